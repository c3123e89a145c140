"""Forms in which a header names the talk: a column a talk, a grid, or a pivot table.

A sideways table is a pivot table turned round, with talks down the side and a column a voter.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np

from talkrank.config.settings import Settings
from talkrank.inference.ballot_forms import asks_for_ballot
from talkrank.inference.criteria import (
    ALL_CRITERIA,
    Criterion,
    Group,
    derived,
    header_weights,
    joined,
    no_such_question,
    share_named_twice,
    takes_over,
)
from talkrank.inference.evidence import (
    ENOUGH_ROWS,
    NEVER,
    Candidate,
    Evidence,
    Form,
    GridCell,
    columns_of,
    find_grid,
    is_about_talks,
)
from talkrank.inference.long_form import score_groups
from talkrank.inference.profile import Shape, look_like_people, shape_of
from talkrank.inference.questions import AmbiguousSchemaError, SchemaOption, format_column_letters
from talkrank.inference.ranked_choices import as_places, as_ratings_cost, permutation_evidence
from talkrank.inference.scales import infer_scale
from talkrank.inference.table import (
    formulas_among,
    from_the_extremes_on,
    is_their_mean,
    may_be_total,
    outside_the_total,
    total_among,
)
from talkrank.model.schema import Question, Scoring
from talkrank.tabular import headers
from talkrank.tabular.scores import NumberedLabel, parse_numbered
from talkrank.tabular.table import Column, format_columns
from talkrank.text import normalize_text, to_display_text, to_match_key, to_text, to_title_key

_NUMERIC = (Shape.NUMBER, Shape.NUMBERED, Shape.PLACE)

_TITLE_SHAPES = (Shape.TEXT, Shape.NUMBERED, Shape.NUMBER)


def wide_candidates(form: Form) -> list[Candidate]:
    """The columns as talks with ratings and, if their numbers could be places, with those."""
    alike = alike_scores(form)
    total = total_among(form.free, alike)
    formulas = formulas_among(alike, total)
    alike = [one for one in alike if one not in formulas or one.is_given("score")]
    cells, explained, in_question = _talk_cells(form, alike)
    if not cells and len(in_question) > 1:
        cells = [GridCell(one, one.header, "") for one in in_question]
    titles = {to_title_key(cell.title) for cell in cells}
    if not cells or (len(titles) + len(in_question) < 2 and not _could_be_alone(cells, form)):
        return []
    scores = [cell.column for cell in cells]
    groups = _groups(cells, form)
    cost = _cost(cells, in_question) + _could_be_criteria(cells, form)
    if total and all(one.profile.fill == 1 for one in scores):
        is_average = form.responses >= ENOUGH_ROWS and is_their_mean(total, scores)
        # Criteria are added up more often than one person's votes are.
        cost += 0 if is_average else 4 if form.time else 2
    ratings = Candidate(
        layout="wide",
        cost=cost + as_ratings_cost(scores),
        score=partial(_score, groups, cells, in_question, form),
        scores=scores,
        explained=explained + formulas,
        in_question=in_question,
    )
    return [ratings, *as_places(ratings, cost, groups, form)]


def alike_scores(form: Form) -> list[Evidence]:
    """The largest set of columns that are answered in the same way, as one form's talks are."""
    chosen = [one for one in form.free if one.is_given("score")]
    if chosen and "score" in chosen[0].choices.complete:
        return chosen
    possible = [one for one in form.free if one.as_score < NEVER and len(one.profile)]
    numeric = [one for one in possible if one.shape in _NUMERIC]
    large = [one for one in numeric if one.is_large and not one.profile.is_running]
    best = _worded_alike(max(_families(possible, numeric, large), key=_weight))
    if best == large:  # on a scale to 100, a weak talk's scores may all be small
        best = numeric
    return [one for one in form.free if one in best or one in chosen]


def _families(
    possible: list[Evidence], numeric: list[Evidence], large: list[Evidence]
) -> list[list[Evidence]]:
    """Small numbers, known labels, other words that columns share, large numbers, and a grid."""
    worded = [one for one in possible if one.shape is not Shape.NUMBER]
    words = Counter(word for one in possible for word in one.profile.vocabulary)
    shared = [one for one in worded if any(words[word] > 1 for word in one.profile.vocabulary)]
    return [
        _with_their_kin([one for one in numeric if one.is_scale_like], possible),
        _with_their_kin([one for one in worded if one.shape is Shape.LABEL], possible),
        _with_their_kin([one for one in shared if not one.is_scale_like], possible),
        large,
        [one for one in worded if one.header.endswith("]")],
    ]


def _worded_alike(family: list[Evidence]) -> list[Evidence]:
    """Without a column that words its numbers as no other does, like "5 stars for everyone"."""
    wordings: dict[float, Counter[str]] = defaultdict(Counter)
    own = {}
    for column in family:
        own[column] = [parse_numbered(cell) for cell, _ in column.profile.answers.sample]
        for one, (_, count) in zip(own[column], column.profile.answers.sample, strict=True):
            if one:
                wordings[one.number][one.words] += count

    def is_usual(one: NumberedLabel | None) -> bool:
        return not one or 2 * wordings[one.number][one.words] >= max(wordings[one.number].values())

    return [
        one for one in family if one.shape is not Shape.NUMBERED or any(map(is_usual, own[one]))
    ]


def _weight(family: list[Evidence]) -> float:
    return sum((1 + one.profile.fill) * (1 if one.is_scale_like else 0.7) for one in family)


def _with_their_kin(family: list[Evidence], possible: list[Evidence]) -> list[Evidence]:
    """And the columns that so far hold only a rarer answer of the same kind."""
    if not family:
        return []
    words = {word for one in family for word in one.profile.vocabulary}
    shapes = {one.shape for one in family}

    def is_kin(one: Evidence) -> bool:
        if one.is_large:
            return one.profile.share_among(words) > 0.9
        shares_a_word = bool(one.profile.vocabulary & words)
        if one.shape is Shape.TEXT:
            is_inside = family[0].index <= one.index < family[-1].index
            is_asked = one.header.endswith(("?", "？"))
            return Shape.NUMBER not in shapes and (shares_a_word or (is_inside and not is_asked))
        if one.shape is Shape.LABEL and Shape.NUMBER in shapes:
            return True  # digits, with words on the scale's ends
        return shares_a_word or (one.shape in shapes and one.shape is not Shape.NUMBER)

    members = set(family)
    return [one for one in possible if one in members or is_kin(one)]


def _could_be_alone(cells: list[GridCell], form: Form) -> bool:
    """So far just one talk has a vote, and the other talks' columns are empty."""
    if headers.is_question(cells[0].title):
        return False
    is_waiting = any(one.awaits_scores for one in form.free)
    return is_waiting or cells[0].column.is_given("score") or len(form.free) == 1


def _talk_cells(
    form: Form, alike: list[Evidence]
) -> tuple[list[GridCell], list[Evidence], list[Evidence]]:
    """The talks' columns; those that are plainly other questions; and those that may be either."""
    members = set(alike)
    possible = [one for one in form.free if one in members or one.awaits_scores]
    named = [form.settings.criterion, *(form.settings.weights or ())]
    grid = find_grid(possible, form.listed, list(filter(None, named)))
    in_grid = {cell.column for cell in grid}
    if len(grid) < len(members) and members.isdisjoint(in_grid):
        grid, in_grid = [], set()
    cells = _with_stray_answers(grid, form)
    explained: list[Evidence] = []
    in_question: list[Evidence] = []
    for column in possible:
        if column in in_grid:
            continue
        verdict = _is_a_talk(column, alike, form, beside_grid=bool(grid))
        if verdict:
            cells.append(GridCell(column, column.header, cells[0].question if grid else ""))
        else:
            (in_question if verdict is None else explained).append(column)
    if not grid and form.responses < ENOUGH_ROWS:
        in_question += _with_new_labels(alike, form)
    return sorted(cells, key=lambda cell: cell.column.index), explained, in_question


def _with_new_labels(alike: list[Evidence], form: Form) -> list[Evidence]:
    """On a scale of unknown words, any other column of text may hold a label that is new so far."""
    if not any(one.shape is Shape.TEXT for one in alike):
        return []
    texts = [one for one in form.free if one.shape is Shape.TEXT and one.as_score < NEVER]
    return [one for one in texts if one not in alike]


def _with_stray_answers(grid: list[GridCell], form: Form) -> list[GridCell]:
    """A grid's row belongs to it whatever its few answers look like."""
    known = {cell.column for cell in grid}
    starts = {f"{cell.question} [": cell.question for cell in grid if cell.question}
    cells = list(grid)
    for column in form.free:
        start = column.header.partition("[")[0] + "["
        if column not in known and start in starts and column.as_score < NEVER:
            cells.append(GridCell(column, column.header[len(start) : -1], starts[start]))
    return cells


def _is_a_talk(
    column: Evidence, alike: list[Evidence], form: Form, beside_grid: bool
) -> bool | None:
    """For a column that is headed by no pattern. None if only the organizer can tell."""
    if column.heads_a_listed_talk or column.is_given("score"):
        return True
    if not form.responses and not beside_grid:  # there are only headers to go by
        return None if headers.is_question(column.header) else True
    if column.shape is Shape.EMPTY:  # though a trial response may have rated it
        return (
            column.profile.column.get_fraction(lambda cell: shape_of(cell) is Shape.NUMBER) > 0.5
            and not beside_grid
        )
    if beside_grid and (_asks_something(column) or form.settings.criterion):
        return False
    if form.settings.layout == "wide":
        return True
    all_ask = len(alike) > 1 and all(headers.is_question(one.header) for one in alike)
    return None if beside_grid or (_is_suspect(column, alike) and not all_ask) else True


def _asks_something(column: Evidence) -> bool:
    has_question_mark = column.header.endswith(("?", "？"))
    return has_question_mark or headers.is_question(column.header) or column.is_about_the_event


def _stands_apart(column: Evidence, alike: list[Evidence]) -> bool:
    """Whether everyone answers this opening or closing column, which chance would not do to a talk.

    An opening talk may well be seen by all, but then it also gets the scores that the others do.
    """
    if column.profile.fill < 1:
        return False
    skipped = [one for one in alike if one.profile.fill < 1]
    if len(skipped) < 2 or skipped[0].index < column.index < skipped[-1].index:
        return False
    if column.index < skipped[0].index:
        tops = [np.nanmax(one.profile.numbers, initial=0) for one in (column, *skipped)]
        if not tops[0] < np.median(tops[1:]) - 1:
            return False
    return bool(max(one.profile.fill for one in skipped) ** column.profile.responses < 0.1)


def _is_suspect(column: Evidence, alike: list[Evidence]) -> bool:
    """Whether a column among the talks may be some other question."""
    # Everyone answers a question about themselves. Not everyone sees "Why Rust?".
    asks_everyone = column.header.endswith(("?", "？")) and column.profile.fill == 1
    is_outermost = column in (alike[0], alike[-1])
    counts_rows = column.profile.is_running and " " not in column.header and is_outermost
    suspect = headers.is_question(column.header) or asks_everyone or counts_rows
    if column.shape is Shape.NUMBERED and not column.is_scale_like:  # "Fine 3", or "Guest 3"?
        others = [one.profile.vocabulary for one in alike[:50] if one is not column]
        suspect |= not any(column.profile.vocabulary & words for words in others)
    suspect |= column is alike[-1] and may_be_total(column, alike[:-1])
    suspect |= is_outermost and column.is_about_the_event
    return suspect or _stands_apart(column, alike)


def _cost(cells: list[GridCell], in_question: list[Evidence]) -> float:
    cost = _answers_cost([cell.column for cell in cells if len(cell.column.profile)])
    titles = [cell.title for cell in cells]
    if any(to_title_key(title) in cells[0].column.listed for title in titles):
        return cost - 6
    if header_weights([Criterion(cell.title, cell.column.profile.column) for cell in cells]):
        cost += 6
    asking = sum(
        headers.is_question(title) or headers.CRITERION.fullmatch(title) for title in titles
    )
    cost += 8 * asking / len(titles)
    if len(cells) == 1:
        cost += 2
    if any(cell.question for cell in cells) and any(len(title.split()) > 1 for title in titles):
        cost -= 2
    return cost + min(len(in_question), 2)


def _answers_cost(answered: list[Evidence]) -> float:
    cost = min((one.as_score for one in answered), default=1.0)
    if len(answered) > 1:  # answers that many columns share are a scale, even if we know none
        cost = min(cost, 1)
    if len(answered) > 1 and answered[0].shape is Shape.TEXT:
        if not share_named_twice(columns_of(answered[:30])):
            cost += 2  # but a voter gives some talks the same score
        if 2 * sum(map(asks_for_ballot, answered)) > len(answered):
            cost += 6  # "Best design" is a prize, and its answers are titles
    return cost - min(len(answered) // 10, 8)  # no other reading accounts for so many


def _could_be_criteria(cells: list[GridCell], form: Form) -> float:
    """Two other columns pair up as judges and entries. Or these have a word each, are all filled
    in, and another column could name the talk."""
    columns = {cell.column for cell in cells}
    texts = [one for one in (*form.people, *form.free) if one not in columns][:8]
    if any(one.profile.crosses(other.profile) for one, other in combinations(texts, 2)):
        return 6
    has_item = any(
        one.as_title <= 4 and len(one.profile) for one in form.free if one not in columns
    )
    if not has_item or any(" " in cell.title or cell.column.profile.fill < 1 for cell in cells):
        return 0
    return 1.5 if form.responses > 4 else 3.5  # the first rows cannot tell


def _groups(cells: list[GridCell], form: Form) -> list[Group]:
    """A group for each talk, with a criterion for each question that is asked about it."""
    by_talk: dict[str, dict[str, list[GridCell]]] = defaultdict(dict)
    titles: dict[str, str] = {}
    for cell in cells:
        title = cell.title
        twin = 1
        while (earlier := by_talk[to_title_key(title)].get(to_match_key(cell.question))) and (
            len(earlier[-1].column.profile) and len(cell.column.profile)
        ):
            if _was_remade(earlier[-1].column, cell.column):
                break
            twin += 1
            title = f"{cell.title} ({twin})"
        titles.setdefault(to_title_key(title), title)
        by_talk[to_title_key(title)].setdefault(to_match_key(cell.question), []).append(cell)

    groups = []
    for key, questions in by_talk.items():
        criteria = []
        for same in questions.values():
            column = joined(columns_of([cell.column for cell in same]))
            criteria.append(Criterion(same[0].question, column))
        comments = _comments_on(criteria[-1].column, titles[key], form.comments)
        groups.append(Group([], criteria, comments, titles[key]))
    return groups


def _was_remade(old: Evidence, new: Evidence) -> bool:
    """Rather than a second talk with the same title, whose first few votes came later by chance."""
    return (len(old.profile) >= 3 or len(new.profile) >= 4) and takes_over(old, new)


def _comments_on(score: Column, title: str, comments: list[Column]) -> list[Column]:
    """The comment box right after a talk's score, if it names the talk or each talk has one."""
    for column in comments:
        if column.index == score.index + 1:
            header = to_match_key(column.header)
            twins = sum(to_match_key(other.header) == header for other in comments)
            return [column] if twins > 1 or to_match_key(title) in header else []
    return []


def _score(
    groups: list[Group], cells: list[GridCell], in_question: list[Evidence], form: Form
) -> Scoring:
    if in_question:
        raise _talk_or_question(in_question)
    groups = _of_the_talks(groups, cells, form)
    settings = form.settings
    if len(groups[0].criteria) == 1:
        settings = settings.without_criteria()
    return score_groups(groups, None, settings)


def _talk_or_question(doubtful: list[Evidence]) -> AmbiguousSchemaError:
    """For columns of scores whose headers may be no titles."""
    columns = columns_of(doubtful)
    likely_talks = [one for one in doubtful if is_likelier_a_talk(one)]
    others = columns_of([one for one in doubtful if one not in likely_talks])
    answers = [
        SchemaOption("answer_leave_out", {}, {"ignore_columns": format_column_letters(columns)}),
        SchemaOption("answer_rank_as_talk", {}, {"layout": "wide"}),
    ]
    if not others:
        answers.reverse()
    elif likely_talks:
        settings = {"layout": "wide", "ignore_columns": format_column_letters(others)}
        answers.insert(
            0, SchemaOption("answer_leave_some_out", {"columns": format_columns(others)}, settings)
        )
    return AmbiguousSchemaError("ask_talk_or_question", answers, columns=format_columns(columns))


def is_likelier_a_talk(column: Evidence) -> bool:
    """For a column in question: a title may end in a question mark, but not all will see it."""
    if not column.header.endswith(("?", "？")) or column.is_about_the_event:
        return False
    return column.profile.fill < 0.95 or not headers.is_question(column.header)


def _of_the_talks(groups: list[Group], cells: list[GridCell], form: Form) -> list[Group]:
    """Grids for each track or day add up. One about something else is left out, or asked about."""
    questions = list(dict.fromkeys(cell.question for cell in cells))
    wanted = [*(form.settings.weights or filter(None, [form.settings.criterion]))]
    if wanted and to_match_key(wanted[0]) != ALL_CRITERIA:
        return _asked_about(groups, wanted, questions)
    if any(len(group.criteria) > 1 for group in groups):
        return [group for group in groups if len(group.criteria) > 1 or _is_about_talks(group)]
    if len(questions) == 1 or wanted or all(cell.column.is_given("score") for cell in cells):
        return groups
    if _are_all_about_talks(cells):
        return list(filter(_is_about_talks, groups)) or groups
    raise _which_grid(questions, cells)


def _are_all_about_talks(cells: list[GridCell]) -> bool:
    """A word like "rate" says too little where the grids are not even worded the same."""
    answered = {cell.question for cell in cells if len(cell.column.profile)}
    questions = [text for text in answered if not headers.ASIDE.fullmatch(text)]
    if not all(map(is_about_talks, questions)):
        return False
    about = (headers.TALK, headers.PART_OF_DAY)
    if all(not text or any(words.search(text) for words in about) for text in questions):
        return True
    return len({re.sub(r"\d|\b\w\b", "", normalize_text(text)) for text in questions}) == 1


def _is_about_talks(group: Group) -> bool:
    return is_about_talks(group.criteria[0].name)


def _asked_about(groups: list[Group], wanted: list[str], questions: list[str]) -> list[Group]:
    """The talks of which the named criteria are asked, each with those criteria in that order."""
    kept = []
    for group in groups:
        criteria = [one for name in wanted for one in group.criteria if one.matches_name(name)]
        if len(criteria) == len(wanted):
            kept.append(group._replace(criteria=criteria))
    if not kept:
        known = set(map(to_match_key, questions))
        unknown = next((name for name in wanted if to_match_key(name) not in known), wanted[0])
        raise no_such_question("criterion", unknown, list(filter(None, questions)))
    return kept


def _which_grid(questions: list[str], cells: list[GridCell]) -> AmbiguousSchemaError:
    answers = [SchemaOption("answer_all_grids", {}, {"criterion": ALL_CRITERIA})]
    likely = [text for text in questions if headers.TALK.search(text)]
    likely = likely or [text for text in questions if is_about_talks(text)]
    for question in filter(None, questions):
        facts = {"name": to_display_text(question, 60)}
        answer = SchemaOption("answer_one_criterion", facts, {"criterion": question})
        answers.insert(0 if [question] == likely else len(answers), answer)
    firsts = {cell.question: cell.column.profile.column for cell in reversed(cells)}
    return AmbiguousSchemaError(
        "ask_grid", answers, columns=format_columns(list(firsts.values())[::-1])
    )


def sideways_candidates(form: Form) -> list[Candidate]:
    """Only a table without timestamps can be so, since a row is no response."""
    if form.time or any(one.shape is Shape.EMAIL for one in form.people):
        return []
    alike = alike_scores(form)
    found = []
    for side in [one for one in [*form.people, *form.free] if _could_list_talks(one, alike)][:3]:
        scores = [one for one in alike if one.index > side.index or one.is_given("score")]
        scores = scores or [one for one in alike if one is not side]
        total = total_among(form.free, scores)
        formulas = formulas_among(scores, total)
        formulas += from_the_extremes_on(scores) + outside_the_total(total, scores)
        scores = [one for one in scores if one not in formulas]
        if len(scores) > 1:
            score = partial(_score_sideways, side.column, columns_of(scores), form.settings)
            cost = _sideways_cost(side, scores)
            found.append(Candidate("sideways", cost, score, [side], scores, formulas))
    return found


def _start_alike(names: Sequence[object]) -> bool:
    """Whether all start with one word, as numbered people do, and it is no word for a talk."""
    starts = {to_text(name).partition(" ")[0] for name in names}
    return len(starts) == 1 and not headers.TALK.search(starts.pop())


def _could_list_talks(column: Evidence, alike: list[Evidence]) -> bool:
    is_named = column.as_title < 0 or column.is_given("talk")
    stands_before = sum(one.index > column.index for one in alike) * 2 > len(alike)
    is_first = is_named or (column.shape is not Shape.NUMBER and (stands_before or not alike))
    may = column.may_be("talk") and column.shape in _TITLE_SHAPES
    return may and is_first and column.profile.variety > 0.7 and column.profile.fill > 0.7


def _sideways_cost(side: Evidence, scores: list[Evidence]) -> float:
    """Against a pivot table, which costs 0 or less, this needs evidence from names or headers."""
    if side.profile.share_among(side.listed) > 0.5:
        return -12
    cost = 1.0 if len(side.profile) < 4 * len(scores) else 1.9  # audiences are long
    cost += max(permutation_evidence(scores), 0)  # a row that gives each place once is a voter's
    return cost + _as_voters([one.header for one in scores]) + _as_talks(side, scores)


def _as_voters(names: list[str]) -> float:
    if look_like_people(names):
        return -10
    if _start_alike(names):
        return -2.5
    return 6 if any(map(headers.CRITERION.fullmatch, names)) else 0


def _as_talks(side: Evidence, scores: list[Evidence]) -> float:
    cost = 2.5 if side.shape is Shape.NUMBER else 0  # its title may be there too
    if side.profile.names_people:
        cost += 6
    elif _start_alike([side.header, *side.profile.answers.values[:3]]):
        cost += 3
    if headers.asks_for_talk(side.header) or headers.SPEAKER.search(side.header):
        return cost - 4
    if headers.PERSON.search(side.header) or any(one.heads_a_listed_talk for one in scores):
        return cost + 6
    return cost + 3 * headers.NAME.fullmatch(side.header)


def _score_sideways(side: Column, scores: list[Column], settings: Settings) -> Scoring:
    seen: Counter[str] = Counter()
    titles = []
    for code in side.codes.tolist():
        title = to_text(side.values[code])
        seen[to_title_key(title)] += 1
        twin = seen[to_title_key(title)]
        titles.append(title if twin == 1 else f"{title} ({twin})")
    talks = derived(side, side.rows, np.array(titles, object))
    questions = [
        Question(column, talk_columns=[talks], voter_name=column.header) for column in scores
    ]
    return Scoring(questions, infer_scale(scores, settings))
