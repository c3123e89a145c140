"""Ballots whose cells name talks: pick one, tick several, an order in a cell, a column a place."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from talkrank.config.settings import Settings
from talkrank.inference.criteria import joined, share_named_twice, takes_over, with_values
from talkrank.inference.evidence import ENOUGH_ROWS, Candidate, Evidence, Form, columns_of
from talkrank.inference.long_form import MOST_TRIED, family_cost, stem, talk_questions
from talkrank.inference.profile import MOST_CHOICES
from talkrank.inference.questions import AmbiguousSchemaError, SchemaOption, format_column_letters
from talkrank.inference.ranked_choices import NAMES_NONE, Lists, read_lists
from talkrank.model.schema import BALLOT_LAYOUTS, Layout, Question, Scale, Scoring, describe_points
from talkrank.tabular import headers
from talkrank.tabular.headers import WordPattern
from talkrank.tabular.table import Column
from talkrank.text import normalize_text, quote, to_display_text, to_text, to_title_key

_ORDINALS = [
    WordPattern(
        "first|gold|top|winner|erste[rs]?|prim(?:a|o|er[ao]?|eir[ao])|oro"
        "|première?|första(?:val)?|guld",
        "金|第一|첫|금",
    ),
    WordPattern(
        "second|silver|runner[ -]up|zweite[rs]?|silber|se[gc][uo]nd[aeo]|deuxième"
        "|plata|andra(?:val)?",
        "銀|第二|두 번|은상",
    ),
    WordPattern(
        "third|bronze|dritte[rs]?|tercei?r[ao]?|terz[ao]|bronce|troisième|tredje(?:val)?|brons",
        "銅|第三|세 번|동상",
    ),
    WordPattern("fourth"),
    WordPattern("fifth"),
]
_POINTS = re.compile(r"(\d+(?:\.\d+)?) ?(?:p\b|pk?ts?|p[ou]i?nk?t|po[äe]ng|pist|点|점)\w*")


def ballot_candidates(form: Form) -> list[Candidate]:
    """Each column that could name talks, as each kind of ballot; and such columns as places."""
    possible = [one for one in form.free if one.as_title < 7]
    possible = [one for one in possible if len(one.profile.answers.values) <= MOST_CHOICES * 30]
    possible.sort(key=lambda one: one.as_title)
    found = _places(form, possible)
    for column in possible[:MOST_TRIED]:
        for family in talk_questions(column, possible):
            found += _in_one_cell(form, family)
    return found


def asks_for_ballot(column: Evidence) -> bool:
    """Whether the header asks for the best talk, for several, or for an order."""
    asks = [headers.FAVOURITE, headers.TICK_SEVERAL, headers.IN_ORDER]
    return any(words.search(column.header) for words in asks)


def check_not_the_worst(reading: Candidate, settings: Settings) -> None:
    """Points for being named the worst would crown the talk that most people disliked."""
    if reading.layout not in BALLOT_LAYOUTS or settings.talk_columns:
        return
    talks = columns_of(reading.talks)
    for column in reading.talks:
        if headers.WORST.search(column.header) and not column.is_given("talk"):
            given = {"layout": reading.layout, "talk_columns": format_column_letters(talks)}
            answers = [SchemaOption("answer_most_named", {}, given)]
            raise AmbiguousSchemaError("ask_worst", answers, column=column.profile.column.name)


def _in_one_cell(form: Form, family: list[Evidence]) -> list[Candidate]:
    header = family[0].header
    whole = joined(columns_of(family))
    column = joined([one.profile.answers for one in family])
    lists = Lists([], [], []) if family[0].profile.is_prose else _lists(whole, form)
    cost = family_cost(family) + 8 * (1 - len(column) / form.responses if len(column) else 0)
    cost += -4 if asks_for_ballot(family[0]) else 1
    if headers.WORST.search(header):
        cost += 10

    costs: dict[Layout, float] = {"pick": 0}
    if lists.longest > 1:
        costs = _list_costs(lists, header)
        if len(column) >= ENOUGH_ROWS and lists.variety <= 0.5:
            cost -= 2
    elif form.settings.layout in ("ticks", "order"):
        costs = {form.settings.layout: 0}
    return [
        Candidate(layout, cost + extra, partial(_score_cell, layout, whole, form), talks=family)
        for layout, extra in costs.items()
    ]


def _lists(column: Column, form: Form) -> Lists:
    whole = form.settings.whole_titles
    return read_lists(column, form.listed | set(map(to_title_key, whole)), whole_given=bool(whole))


def _list_costs(lists: Lists, header: str) -> dict[Layout, float]:
    """Ticks keep the form's own order of options. Voters' orders contradict each other."""
    same, contradictions = lists.agreements()
    ticks = min(4.0 * contradictions, 12)
    order = 0 if contradictions else min(0.5 * same, 6)
    if lists.lengths_differ:
        order += 2
    else:
        ticks += 2
    if headers.IN_ORDER.search(header):
        ticks += 6
    elif headers.TICK_SEVERAL.search(header):
        order += 6
    costs: dict[Layout, float] = {"ticks": ticks, "order": order}
    # If every separator may be inside a title, each cell may be one title.
    parted = sum(len(items) - 1 for items in lists.items)
    only_unsure = parted <= len(lists.unsure) and not headers.TICK_SEVERAL.search(header)
    costs["pick"] = min(ticks, order) - 0.5 if only_unsure and lists.unsure else 12
    return costs


def _score_cell(layout: Layout, column: Column, form: Form) -> Scoring:
    if layout == "pick":
        titles = [to_text(cell).rstrip("; ") for cell in column.values]
        return _as_points([with_values(column, titles)], [1])
    lists = _lists(column, form)
    if lists.unsure:
        raise _one_title_or_two(column, lists.unsure)
    places = lists.by_position(column)
    if layout == "ticks":
        return _as_points(places, [1] * len(places))
    return _as_points(places, range(len(places), 0, -1))


def _one_title_or_two(column: Column, unsure: list[str]) -> AmbiguousSchemaError:
    answers = [SchemaOption("answer_two_titles", {}, {"whole_titles": "none"})]
    for text in unsure:
        title = to_display_text(text)
        answers.append(SchemaOption("answer_one_title", {"title": title}, {"whole_titles": title}))
    return AmbiguousSchemaError(
        "ask_one_title_or_two", answers, column=column.name, titles=quote(*unsure[:5])
    )


def _as_points(places: Sequence[Column], points: Sequence[float]) -> Scoring:
    """A talk that a ballot names twice keeps its better place, so that comes last."""
    questions = []
    for column, worth in sorted(zip(places, points, strict=True), key=lambda pair: pair[1]):
        names_none = np.array(list(map(NAMES_NONE.fullmatch, column.values)), bool)
        score = with_values(column, np.where(names_none, np.array("-", object), float(worth)))
        questions.append(Question(score, talk_columns=[column.filter(~names_none[column.codes])]))
    described = describe_points(points if len(set(points)) > 1 else points[:1])
    return Scoring(questions, Scale(min(points), max(points)), described)


def _places(form: Form, possible: list[Evidence]) -> list[Candidate]:
    """Columns headed first, second and third; or else columns that name the same talks."""
    in_order = sorted(possible, key=lambda one: one.index)
    headed = _headed_by_places(in_order)
    headed = [one for one in headed if not any(_follows_up(one, other) for other in headed)]
    columns = headed or _with_shared_titles(in_order)
    questions = _by_question(columns)
    if len(questions) < 2:
        return []
    if len({_place_in(question[0].header) for question in questions}) < len(questions):
        headed = []  # "Slot 1: Talk" and "Slot 1: Score" are not both first
    if headed:
        questions.sort(key=lambda question: _place_in(question[0].header) or 0)
    places = [joined(columns_of(question)) for question in questions]

    cost = min(one.as_title for one in columns) + min(20 * share_named_twice(places), 8)
    between = [one for one in form.free if columns[0].index < one.index < columns[-1].index]
    cost += -8 if headed and not any(one.is_scale_like for one in between) else 1
    is_confirmed = bool(headed) or form.settings.layout == "places"
    return [Candidate("places", cost, partial(_score_places, places, is_confirmed), talks=columns)]


def _by_question(columns: list[Evidence]) -> list[list[Evidence]]:
    """A place that was deleted and made again has several columns."""
    questions: list[list[Evidence]] = []
    for column in columns:
        remade = [q for q in questions if takes_over(q[-1], column) and _same_place(q[0], column)]
        if remade:
            remade[0].append(column)
        else:
            questions.append([column])
    return questions


def _score_places(places: list[Column], is_confirmed: bool) -> Scoring:
    """Without a word in the headers, they could as well be prizes, or the best and the worst."""
    if is_confirmed:
        stated = [_POINTS.search(normalize_text(column.header)) for column in places]
        points = [float(found[1]) for found in stated if found]
        return _as_points(places, points if all(stated) else range(len(places), 0, -1))
    names = ", ".join(column.name for column in places)
    settings = {"layout": "places", "talk_columns": format_column_letters(places)}
    answers = [SchemaOption("answer_places", {"talks": names}, settings)]
    for column in places:
        settings = {"layout": "pick", "talk_columns": column.letter}
        answers.append(SchemaOption("answer_pick", {"talks": column.name}, settings))
    raise AmbiguousSchemaError("ask_layout", answers, columns=names)


def _place_in(header: str) -> float | None:
    """The place that a header names. One that gives only points goes by those, the most first."""
    text = _POINTS.sub("", normalize_text(header))
    if number := re.search(r"(?<![\d.])\d\d?(?!\d)", re.sub(r"top \d+", "", text)):
        return int(number[0])
    ordinals = [place for place, words in enumerate(_ORDINALS, 1) if words.search(text)]
    points = _POINTS.search(normalize_text(header))
    return max(ordinals) if ordinals else -float(points[1]) if points else None


def _is_a_prize(header: str) -> bool:
    """Whether the header is little more than a place, as "2nd choice" or "Gold (3 points)" is."""
    text = re.sub(r"\(.*\)", "", _POINTS.sub("", normalize_text(header)))
    has_points = _POINTS.search(normalize_text(header))
    has_number = re.search(r"\d(?:st|nd|rd|th|位|등|위)", text)
    has_word = any(words.search(text) for words in _ORDINALS)
    return bool(has_points or has_number or has_word) and len(text.split()) <= 6


def _follows_up(column: Evidence, place: Evidence) -> bool:
    """Like "Why is it your first choice?" after "First choice"."""
    own, named = normalize_text(column.header), normalize_text(place.header)
    return own != named and named in own and _same_place(column, place)


def _same_place(one: Evidence, other: Evidence) -> bool:
    return _place_in(one.header) == _place_in(other.header)


def _headed_by_places(columns: list[Evidence]) -> list[Evidence]:
    """Numbered slots and days are no places."""
    headed = [one for one in columns if _place_in(one.header) is not None]
    headed = [one for one in headed if not one.is_scale_like or _is_a_prize(one.header)]
    headed = [one for one in headed if not headers.PART_OF_DAY.search(one.header)]
    stems = Counter(stem(one) for one in headed)  # "Choice 1" has a "Choice 2"; "1. Maps" has not
    headed = [one for one in headed if stems[stem(one)] > 1 or _is_a_prize(one.header)]
    places = sorted({_place_in(one.header) or 0 for one in headed})
    by_points = bool(places) and places[-1] < 0
    return headed if len(places) > 1 and (by_points or places[:2] == [1, 2]) else []


def _with_shared_titles(columns: list[Evidence]) -> list[Evidence]:
    chosen = [one for one in columns if one.is_given("talk")]
    texts = [one for one in columns if one.as_title < 4 and not one.is_scale_like][:40]
    shared = []
    for column in texts:
        others = (one.profile.vocabulary for one in texts if one is not column)
        if any(column.profile.vocabulary & vocabulary for vocabulary in others):
            shared.append(column)
    return chosen or shared
