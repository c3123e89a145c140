"""Forms in which a cell names the talk: one vote a row, judges' sheets, slots and branches.

`score_groups` turns such a reading into votes, and serves wide forms too.
"""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from talkrank.config.settings import Settings
from talkrank.i18n.catalog import Message
from talkrank.inference.criteria import (
    Criterion,
    Group,
    are_alternatives,
    chosen_weights,
    describe_weights,
    header_weights,
    joined,
    takes_over,
    weighted_mean,
    which_criterion,
    with_values,
)
from talkrank.inference.evidence import (
    ENOUGH_ROWS,
    NEVER,
    Candidate,
    Evidence,
    Form,
    columns_of,
    find_grid,
)
from talkrank.inference.profile import Profile, Shape
from talkrank.inference.questions import AmbiguousSchemaError, SchemaOption, format_column_letters
from talkrank.inference.ranked_choices import permutation_evidence
from talkrank.inference.scales import infer_scale
from talkrank.inference.table import is_a_formula, total_among
from talkrank.model.schema import CriteriaBreakdown, Question, Scale, Scoring
from talkrank.rating.matrix import FloatArray, IntArray
from talkrank.tabular import headers
from talkrank.tabular.table import Column, format_columns, get_filled_rows
from talkrank.text import Cell, split_list, to_match_key, to_text, to_title_key

MOST_TRIED = 12  # columns as the talk's
MOST_CRITERIA = 60
RIVAL_ANSWERS = 3  # fewer numbers than this in some other column are strays

_BESIDE_A_TITLE = re.compile(r"[()（）「」]| [-–—/] |: |：| by ")


class _Pair(NamedTuple):
    talk: Evidence
    score: Evidence


def long_candidates(form: Form) -> list[Candidate]:
    """A reading for each column that could name the talk, and one for groups of columns."""
    possible = _possible_talks(form)
    found = [_in_groups(form)]
    for talk in possible[:MOST_TRIED]:
        for talks in talk_questions(talk, possible):
            others = [one for one in form.free if one not in talks]
            found += [_one_a_row(form, talks, own) for own in _score_options(others, form)]
    return [candidate for candidate in found if candidate]


def _possible_talks(form: Form) -> list[Evidence]:
    possible = sorted((one for one in form.free if one.as_title < 7), key=lambda e: e.as_title)
    if not form.people and not any(one.shape in (Shape.TEXT, Shape.NUMBERED) for one in form.free):
        # Only repeated voters could show that a column of small numbers is the talk's.
        possible = [one for one in possible if not one.is_scale_like or one.as_title < 0]
    scores = [one for one in form.free if one.is_scale_like]
    if len(scores) <= MOST_CRITERIA or form.settings.layout:
        return possible
    # So many are talks or voters, unless a row fills few and a column plainly has titles.
    if sum(one.profile.fill for one in scores) > MOST_CRITERIA:
        return []
    return [one for one in possible if one.as_title < 0 or one.index in one.choices.roles]


def talk_questions(talk: Evidence, possible: list[Evidence]) -> list[list[Evidence]]:
    """The column alone and, if some rows name their talk elsewhere, with those columns."""
    family = [talk]
    for other in possible:
        if other.as_title < 4 and all(are_alternatives(one, other) for one in family):
            family.append(other)
    family.sort(key=lambda one: one.index)
    return [family, [talk]] if len(family) > 1 else [family]


def family_cost(talks: list[Evidence]) -> float:
    """What speaks against these columns being one question, beyond the best of them alone."""
    cost = min(one.as_title for one in talks)
    for one, other in pairwise(talks):
        shared = one.profile.vocabulary & other.profile.vocabulary
        if not shared and stem(one) != stem(other) and max(one.as_title, other.as_title) >= 0:
            cost += 1
    return cost


def stem(column: Evidence) -> str:
    """A header without what tells a slot or a room from the next: "Room 2: Talk" is "talk"."""
    return _stem(column.header)


@lru_cache(maxsize=4096)
def _stem(header: str) -> str:
    return re.sub(r"[\W\d]", "", to_match_key(re.split(r": | - |：", header)[-1]))


def _one_a_row(form: Form, talks: list[Evidence], scores: list[Evidence]) -> Candidate | None:
    others = [one for one in form.free if one not in talks]
    total = total_among(others, scores)
    formulas = [one for one in scores if one is not total and is_a_formula(one, scores, talks)]
    scores = [one for one in scores if one is not total and one not in formulas] or scores
    questions = _as_questions(scores)
    is_chosen = form.settings.layout == "long" or talks[0].is_given("talk")
    if len(questions) > 1 and not is_chosen and are_headed_by_talks(scores, talks):
        return None
    group = Group(columns_of(talks), _criteria(questions), form.comments)
    cost = family_cost(talks) + _scores_cost(scores) + _mismatch(talks, scores)
    if len(questions) > 1:
        cost += _criteria_cost(talks, questions, group.criteria, has_total=total is not None)
    cost += _one_row_a_talk_cost(form, talks[0])
    total = total if len(questions) > 1 else None
    return Candidate(
        layout="long",
        cost=cost + _favourite_cost(talks),
        score=partial(score_groups, [group], total.column if total else None, form.settings),
        talks=talks,
        scores=[*scores, total] if total else scores,
        explained=formulas,
    )


def _score_options(columns: list[Evidence], form: Form) -> list[list[Evidence]]:
    """The columns that look like scores or, failing that, each set of columns that could be."""
    possible = [one for one in columns if one.as_score < NEVER]
    if plain := _plain_scores(possible, form):
        return [plain]
    possible = [one for one in possible if len(one.profile)] or possible
    options: dict[int, list[Evidence]] = {}
    for column in sorted(possible, key=lambda one: one.as_score)[:MOST_TRIED]:
        alike = [one for one in possible if _answered_alike(one, column)]
        options[alike[0].index] = alike
    return list(options.values())


def _plain_scores(possible: list[Evidence], form: Form) -> list[Evidence]:
    scores = [one for one in possible if one.is_scale_like]
    if any(headers.RATING.search(one.header) for one in scores):
        scores = [one for one in scores if not _is_stray(one, form)]
    asked = [one for one in possible if one.as_score < 2 and headers.asks_for_score(one.header)]
    if scores and form.responses >= ENOUGH_ROWS:
        asked = [one for one in asked if one.shape is not Shape.EMPTY]
    weighted = [one for one in possible if one.is_large and "%" in one.header]
    found = {*scores, *asked, *weighted}
    return [one for one in possible if one in found]


def _answered_alike(one: Evidence, other: Evidence) -> bool:
    if one is other or one.profile.vocabulary & other.profile.vocabulary:
        return True
    return one.shape is other.shape is Shape.EMPTY or (one.is_large and other.is_large)


def _is_stray(column: Evidence, form: Form) -> bool:
    rare = len(column.profile) < RIVAL_ANSWERS and form.responses >= ENOUGH_ROWS
    return rare and not headers.asks_for_score(column.header)


def _as_questions(scores: list[Evidence]) -> list[list[Evidence]]:
    """The columns by question: a remade question, or one for each branch, has several."""
    questions: list[list[Evidence]] = []
    for column in scores:
        namesakes = [q for q in questions if stem(q[0]) == stem(column)]
        same = [q for q in namesakes if _is_open_to(q, column)]
        same = same or [
            q for q in questions if takes_over(q[-1], column) and _is_open_to(q, column)
        ]
        same = same or [q for q in namesakes if _unused(q, column)]
        if same:
            same[0].append(column)
        else:
            questions.append([column])
    return questions


def _is_open_to(question: list[Evidence], column: Evidence) -> bool:
    return all(are_alternatives(one, column) for one in question)


def _unused(question: list[Evidence], column: Evidence) -> bool:
    return not len(column.profile) or not any(len(one.profile) for one in question)


def _criteria(questions: list[list[Evidence]]) -> list[Criterion]:
    return [Criterion(question[0].header, joined(columns_of(question))) for question in questions]


def _scores_cost(scores: list[Evidence]) -> float:
    """Many headers that ask for a score say no more than one does."""
    costs = [one.as_score for one in scores]
    return min(costs) if min(costs) <= 0 else sum(costs)


def _mismatch(talks: list[Evidence], scores: list[Evidence]) -> float:
    """A score needs a talk in its row, and most talks that are named get a score."""
    named = get_filled_rows([one.profile.answers for one in talks])
    scored = get_filled_rows([one.column for one in scores])
    both = int(np.isin(scored, named, kind="table").sum())
    trial_rows = max(len(one.column) - len(one.profile) for one in talks)
    without_talk = max(len(scored) - both - trial_rows, 0) / max(len(scored), 1)
    without_score = (len(named) - both) / max(len(named), 1)
    return min(without_talk * 40, 5) + 8 * without_talk + 6 * without_score


def _criteria_cost(
    talks: list[Evidence],
    questions: list[list[Evidence]],
    criteria: list[Criterion],
    has_total: bool,
) -> float:
    """Criteria are all scored in every row. Columns with gaps are more likely talks."""
    named = len(get_filled_rows([one.profile.answers for one in talks]))
    gaps = sum(max(named - sum(len(one.profile) for one in question), 0) for question in questions)
    cost = 1 + min(gaps * 1.5, 30 * gaps / max(named * len(questions), 1), 8)
    if all(question[0].shape is Shape.NUMBER for question in questions):
        numbers = [one for one in talks if one.is_scale_like] + [one[0] for one in questions]
        cost += max(permutation_evidence(numbers), 0)  # a grid of places
    if header_weights(criteria):
        cost -= 8
    endings = Counter(one.name.rpartition(": ")[2] for one in criteria if ": " in one.name)
    if any(count > 1 and headers.RATING.fullmatch(ending) for ending, count in endings.items()):
        cost += 6  # "Talk A: Rating" and "Talk B: Rating"
    if has_total:
        cost -= 1
    if any(
        headers.CRITERION.fullmatch(one.name) or headers.parse_max_score(one.name) > 10
        for one in criteria
    ):
        cost -= 2
    return cost + 6 * any(question[0].heads_a_listed_talk for question in questions)


def _one_row_a_talk_cost(form: Form, talk: Evidence) -> float:
    """A typed table that names each talk once more likely has a column for each judge."""
    return 4 if not form.time and talk.profile.all_differ and len(talk.profile) > 2 else 0


def _favourite_cost(talks: list[Evidence]) -> float:
    """A score beside "Which talk was the best?" is seldom about that talk."""
    return 6 if all(headers.FAVOURITE.search(one.header) for one in talks) else 0


def _in_groups(form: Form) -> Candidate | None:
    """Talk, score, talk, score: a group of columns for each slot or branch."""
    pairs = _alike(_pairs(form))
    if len(pairs) < 2:
        return None
    ends = [pair.talk.index for pair in pairs[1:]]
    ends.append(pairs[-1].talk.index + ends[0] - pairs[0].talk.index)  # as wide as the first
    groups = []
    scores = []
    cost = min(pair.talk.as_title for pair in pairs) + min(pair.score.as_score for pair in pairs)
    cost += min(_one_row_a_talk_cost(form, pair.talk) for pair in pairs)
    for pair, end in zip(pairs, ends, strict=True):
        inside = [one for one in form.free if pair.score.index < one.index < end]
        own = [pair.score, *(one for one in inside if _is_criterion(one))]
        comments = [column for column in form.comments if pair.talk.index < column.index < end]
        groups.append(Group([pair.talk.column], _criteria([[s] for s in own]), comments))
        scores += own
        cost += _mismatch([pair.talk], own)
    return Candidate(
        layout="long",
        cost=cost - min(sum(_likeness(*two) for two in pairwise(pairs)), 6),
        score=partial(score_groups, groups, None, form.settings),
        talks=[pair.talk for pair in pairs],
        scores=scores,
    )


def _is_criterion(column: Evidence) -> bool:
    unanswered = column.shape is Shape.EMPTY and headers.asks_for_score(column.header)
    return column.is_scale_like or unanswered


def _pairs(form: Form) -> list[_Pair]:
    """Each column that could name a talk, with the one after it if that could hold its score."""
    pairs: list[_Pair] = []
    for talk, score in pairwise(form.free):
        if pairs and talk is pairs[-1].score:
            continue
        holds_titles = talk.as_title < 4 and talk.shape is not Shape.NUMBER
        named = talk.shape is Shape.NUMBER and talk.as_title <= 0
        holds_scores = score.as_score <= 4 and not score.is_large
        differ = named or not talk.profile.vocabulary & score.profile.vocabulary
        if (holds_titles or named) and holds_scores and differ:
            following = next((one for one in form.free if one.index > score.index), None)
            if not (following and _pair_cost(score, following) + 1 < _pair_cost(talk, score)):
                pairs.append(_Pair(talk, score))
    return pairs


def _pair_cost(talk: Evidence, score: Evidence) -> float:
    both = talk.profile.together_with(score.profile)
    unequal = len(talk.profile) + len(score.profile.column) - 2 * both
    return talk.as_title + score.as_score + 10 * unequal / max(both + unequal, 1)


def _alike(pairs: list[_Pair]) -> list[_Pair]:
    """The pairs that resemble another, or all that have answers if none does."""
    if sum(pair.score.is_scale_like for pair in pairs) > 1:  # so free text is no slot's score
        pairs = [pair for pair in pairs if pair.score.shape is not Shape.TEXT]
    alike = [pair for pair in pairs if any(_likeness(pair, other) for other in pairs[:40])]
    answered = [pair for pair in pairs if len(pair.talk.profile) and pair.score.is_scale_like]
    return [pair for pair in pairs if pair in alike or pair in answered] if alike else answered


def _likeness(one: _Pair, other: _Pair) -> float:
    """How strongly two pairs look like the same two questions asked again."""
    if one is other:
        return 0
    same_headers = stem(one.talk) == stem(other.talk) and stem(one.score) == stem(other.score)
    same_titles = one.talk.profile.vocabulary & other.talk.profile.vocabulary
    both_ask = max(one.talk.as_title, other.talk.as_title) < 0
    return 4 * bool(same_headers) + 2 * bool(same_titles or both_ask)


def holds_a_title(cell: Cell, titles: Collection[str]) -> bool:
    """Whether the cell is one of the `titles`, a list with one, or like "Maps (Speaker 3)"."""
    text = to_text(cell)[:2000]
    parts = [text, *split_list(text), *_BESIDE_A_TITLE.split(text)]
    return any(to_title_key(part) in titles for part in parts if not part.strip().isdigit())


def are_headed_by_talks(scores: list[Evidence], talks: list[Evidence]) -> bool:
    """Whether `scores` are no criteria, as most headers are listed titles or named in `talks`."""
    listed = scores[0].listed
    parts = {one: {one.header} for one in scores}
    for cell in find_grid(scores, listed, []):
        parts[cell.column] |= {cell.title, cell.question}
    keys = [set(map(to_title_key, own)) - {""} for own in parts.values()]

    with_listed = [own & listed for own in keys if own & listed]
    if len(set().union(*with_listed)) > 1 and 2 * len(with_listed) > len(scores):
        return True
    # A team may call itself "Demo", so the usual criteria prove nothing.
    titles = {key for own in keys for key in own if not headers.CRITERION.fullmatch(key)}
    return any(_names_them(one.profile, titles) for one in talks)


def _names_them(column: Profile, titles: Collection[str]) -> bool:
    """One title alone may have a criterion's name in it by chance, as "Rust: Speed" does."""
    if column.share_among(titles) > 0.5:
        return True
    naming = {cell for cell, _ in column.answers.sample if holds_a_title(cell, titles)}
    return len(naming) > 1 and column.answers.get_fraction(naming.__contains__) > 0.5


def score_groups(groups: list[Group], total: Column | None, settings: Settings) -> Scoring:
    """One score for each group. Asks if nothing says how to weigh its criteria."""
    criteria = groups[0].criteria
    if total and _total_ranks(total, criteria, settings):
        return _by_total(groups[0], total)
    if any(len(group.criteria) != len(criteria) for group in groups):
        raise _uneven(groups)
    weights = chosen_weights(criteria, settings) or _evident_weights(criteria, total)
    used = [index for index, weight in enumerate(weights) if weight]
    columns = [[group.criteria[index].column for index in used] for group in groups]
    scale = infer_scale([column for own in columns for column in own], settings)

    questions = []
    for group, own in zip(_with_twins_apart(groups), columns, strict=True):
        score = own[0] if len(own) == 1 else weighted_mean(own, [weights[i] for i in used], scale)
        parts = CriteriaBreakdown(group.criteria, weights, scale)
        questions.append(Question(score, group.title, group.talks, group.comments, breakdown=parts))
    if len(used) > 1:
        scale = Scale(scale.low, scale.high)
    return Scoring(questions, scale, describe_weights(criteria, weights))


def _evident_weights(criteria: list[Criterion], total: Column | None) -> list[float]:
    if len(criteria) == 1:
        return [1]
    weights = header_weights(criteria)
    if weights and not _scored_out_of(criteria, weights):
        return weights
    if weights or (total and _is_their_sum(total, criteria)):
        return [1] * len(criteria)
    of_the_talk = [one for one in criteria if not headers.THE_EVENT.search(one.name)]
    rating = [one for one in of_the_talk if headers.RATING.search(one.name)] or of_the_talk
    others_are_criteria = any(headers.CRITERION.fullmatch(one.name) for one in criteria)
    stands_alone = len(rating) == 1 and not others_are_criteria
    raise which_criterion(criteria, rating[0] if stands_alone else None)


def _numbers(column: Column, rows: IntArray) -> FloatArray:
    return Scale(0, 0).read_scores(column, rows)[0]


def _scored_out_of(criteria: list[Criterion], weights: list[float]) -> bool:
    """Whether "Idea (30%)" holds up to 30 points, so that the weight is in the score already."""
    columns = [_numbers(one.column, one.column.rows) for one in criteria]
    # A high quantile and not the maximum, so that one mistyped score cannot change the weights.
    tops = [
        np.nanquantile(numbers, 0.8, method="lower") if np.isfinite(numbers).any() else 0
        for numbers in columns
    ]
    within = all(top <= weight for top, weight in zip(tops, weights, strict=True))
    return bool(within and max(tops) > 10)


def _is_their_sum(total: Column, criteria: list[Criterion]) -> bool:
    parts = [_numbers(criterion.column, total.rows) for criterion in criteria]
    return len(total) > 0 and np.allclose(_numbers(total, total.rows), np.nansum(parts, axis=0))


def _total_ranks(total: Column, criteria: list[Criterion], settings: Settings) -> bool:
    """A formula that was not filled down leaves the newest rows without a Total."""
    if settings.criterion or settings.weights:
        return (
            Criterion(total.header, total).matches_name(settings.criterion) and not settings.weights
        )
    scored = get_filled_rows([criterion.column for criterion in criteria])
    return bool(np.isin(scored, total.rows).all())


def _by_total(group: Group, total: Column) -> Scoring:
    """A formula that was filled down too far gives totals in rows that are no response."""
    responses = get_filled_rows([*group.talks, *(criterion.column for criterion in group.criteria)])
    total = total.filter(np.isin(total.rows, responses))
    numbers = _numbers(total, total.rows)
    scale = Scale(float(np.nanmin(numbers, initial=0)), float(np.nanmax(numbers, initial=1)))
    parts = CriteriaBreakdown(group.criteria, [1.0] * len(group.criteria), None)
    question = Question(total, "", group.talks, group.comments, breakdown=parts)
    return Scoring([question], scale, Message("as_recorded", sentence=total.name))


def _uneven(groups: list[Group]) -> AmbiguousSchemaError:
    columns = [criterion.column for group in groups for criterion in group.criteria]
    first = [group.criteria[0].column for group in groups]
    settings = {"score_columns": format_column_letters(first)}
    answer = SchemaOption("answer_scores", {"columns": format_columns(first)}, settings)
    return AmbiguousSchemaError("ask_criterion", [answer], columns=format_columns(columns))


def _with_twins_apart(groups: list[Group]) -> list[Group]:
    """A title that most of its voters give in two slots of one response is two talks."""
    seen: dict[str, list[IntArray]] = {}
    result = []
    for group in groups:
        if len(group.talks) != 1 or len(groups) == 1:
            return groups
        column = group.talks[0]
        titles = []
        for code, cell in enumerate(column.values[:200]):
            rows = column.rows[column.codes == code]
            earlier = seen.setdefault(to_title_key(cell), [])
            twins = [one for one in earlier if np.isin(rows, one).sum() >= max(2, len(rows) / 3)]
            titles.append(f"{to_text(cell)} ({len(twins) + 1})" if twins else cell)
            earlier.append(rows)
        result.append(group._replace(talks=[with_values(column, titles + column.values[200:])]))
    return result
