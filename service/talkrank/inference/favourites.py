"""The closing question: which columns hold people's favourite talks, and what they say.

It comes as a column for each place, as one column (a favourite, checkboxes or an order), or as a
grid with a column for each talk that holds its place.

A form that only asks for favourites is a ballot, and ranks by points. They are a closing question
only if the rest of the form, read without them, rates the same talks.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from talkrank.config.settings import Settings
from talkrank.errors import SetupError
from talkrank.inference.criteria import derived, share_named_twice, with_values
from talkrank.inference.evidence import Candidate, Choices, identifies_voters, named
from talkrank.inference.long_form import holds_a_title
from talkrank.inference.profile import MOST_CHOICES, Shape, is_abstention, shape_of, without_rows
from talkrank.inference.ranked_choices import NAMES_NONE, Lists, read_lists
from talkrank.model.schema import ColumnRole, Question
from talkrank.rating.matrix import IntArray
from talkrank.tabular import headers
from talkrank.tabular.headers import WordPattern
from talkrank.tabular.scores import parse_numbered, parse_place
from talkrank.tabular.table import Column, format_columns, get_filled_rows
from talkrank.tabular.timestamps import is_timestamp
from talkrank.text import (
    Cell,
    is_email,
    normalize_text,
    quote,
    split_list,
    to_match_key,
    to_text,
    to_title_key,
)

MOSTLY = 0.5
FEW_TIES = 0.2  # the share of rows that give two talks one number, in a grid of places
_UNTICKED = ("no", "false", "いいえ")
_RATINGS = (Shape.NUMBER, Shape.NUMBERED, Shape.LABEL)
_SCORES = (Shape.NUMBER, Shape.LABEL, Shape.PLACE, Shape.YES_OR_NO)


def _pattern(words: str, unspaced: str) -> re.Pattern[str]:
    """Whole folded words, or any part of a text in a script without spaces."""
    return re.compile(rf"(?<![a-zà-ÿ])(?:{words})(?![a-zà-ÿ])|{unspaced}")


# One of these must occur.
_BEST = _pattern(
    r"favou?rites?|faves?|best|top|(?:like|enjoy|love)d? (?:the )?most|rank(?:ing)?"
    r"|(?:first|second|third|fourth|fifth|\d(?:st|nd|rd|th)) (?:choice|place|pick)"
    r"|should win|deserves? (?:to win|the (?:prize|award))"
    r"|lieblings(?:vortrag|vorträge|talk)|beste[nr]?|favorit[ao]s?|mejor|préférée?s?|meilleure?",
    r"[良よ]かった|好きな|好きだった|気に入った|お気に入り|面白かった|ベスト|トップ|\d位|順位",
)
_TALK = _pattern(
    "talks?|sessions?|presentations?|lectures?|pitch(?:es)?|posters?|projects?|lt"
    "|vortrag|vorträge|charlas?|ponencias?|présentations?|conférences?",
    "発表|セッション|トーク|講演",
)
_HARMLESS = _pattern(
    r"(?:of|at|from) (?:the|this) (?:whole )?(?:day|night|evening|event|conference|meetup)"
    r"|today's|today|tonight|overall|so far|all that apply|up to|at most|at least"
    r"|in order|optional|if any"
    r"|(?:that )?you (?:saw|rated|attended|watched)|you think|finally|please|what's"
    r"|which|what|was|were|is|are|did|do|you|your|my|the|a|of|all|for|and|as|lightning"
    r"|pick|picks|choose|select|tick|name|put|vote|choices?|place|award|prize"
    r"|one|two|three|four|five|first|second|third|fourth|fifth|\d+(?:st|nd|rd|th)?"
    r"|dein|ihr|deine|ihre|welcher|war|der|tu|su|la|cuál|fue|votre|ta|quelle|est",
    "いちばん|一番|[二三]番目|番目|最も|もっとも|特に|と思(?:う|った)|どれ|どの|ですか|でしたか"
    "|選んで|お選び|教えて|選択して|投票して|並べて|つけて|ください|下さい|まで|最大|今日|本日"
    "|あなた|複数(?:選択|回答)?可|任意|すべて|全体|順|第|[にのはをがでつ件個]",
)
_SPEAKER = _pattern("speakers?|presenters?|who", "発表者|登壇者|講演者|誰")
_NOT_THE_WHOLE_EVENT = re.compile(r"(?:of|for) the session|session \d")
_HIGH_IS_BEST = re.compile(
    r"(?:[2-9]|10) ?(?:=|is|:|for|が|＝) ?(?:the |your )?(?:best|fav\w*|最\w*|一\w*)"
)
_RUNNER_UP = re.compile(r"runner[ -]?up|次点")
_LOW_IS_BEST = re.compile(r"1 ?(?:=|is|:) ?(?:the |your )?(?:best|favou?rite)|best first")

# Plainly another question, about which nobody needs to be warned.
ANOTHER_PURPOSE = WordPattern(
    r"worst|(?<!at )least|weakest|dislike\w*|disappoint\w*|improve\w*"
    r"|next (?:year|time)|invite|again"
    r"|miss(?:ed)?|look(?:ing)? forward|plan(?:ning)? to",
    "悪かった|最も悪|ワースト|なかった|改善|来年|次回|もう一度|楽しみ",
)

_PLACES = ("first", "second", "third", "fourth", "fifth")
_ORDINAL = re.compile(r"(\d+) ?(?:(?:st|nd|rd|th)\b|位|番目)|(?:#|第) ?(\d+)")
_NUMBERED = re.compile(r"(?:choice|pick|favou?rite|talk) \(?(\d)\)?\W*$")
_ROW_OF_A_GRID = re.compile(r"([^\[]+?) ?\[(.+)\]")

STRAYS = 0.05  # the share of the cells that may be unreadable; a form's own labels never are
_TICK = WordPattern("yes|true|x|y|selected|[✓✔☑○◯〇◎]", "はい")
_POINTS = re.compile(r"\d+ ?(?:points?|pts?|p|stars?|点)|[★⭐]+☆*")
_MEDALS = {"gold": 1, "silver": 2, "bronze": 3, "金": 1, "銀": 2, "銅": 3}

_UNEXPLAINED = ("role_free_text", "role_about_voter")  # reasons for ignoring a column


class Found(NamedTuple):
    """The columns that ask for favourites."""

    usable: Sequence[Column] = ()  # the first choice first
    given: bool = False  # by the organizer, and so beyond doubt
    declined: Sequence[Column] = ()  # the organizer has named others, or none
    clashing: Sequence[Column] = ()  # several questions, of which none can be taken
    unrelated: Sequence[Column] = ()  # they name talks too, for plainly another purpose

    @property
    def columns(self) -> list[Column]:
        """All of them. None is part of the ratings."""
        return [*self.usable, *self.declined, *self.clashing, *self.unrelated]

    def roles(self, reason: str = "role_favourites") -> list[ColumnRole]:
        """For the Columns tab."""
        reason = "role_chosen" if self.given else reason
        roles = [ColumnRole(column, "favourites", reason) for column in self.usable]
        roles += [ColumnRole(column, "ignored", "role_chosen") for column in self.declined]
        roles += [ColumnRole(one, "ignored", "role_unsure_favourites") for one in self.clashing]
        roles += [ColumnRole(one, "ignored", "role_other_question") for one in self.unrelated]
        return roles


def is_turned_off(settings: Settings) -> bool:
    """Whether favourite_columns says none."""
    return list(map(to_match_key, settings.favourite_columns)) == ["none"]


def find_favourites(
    columns: Sequence[Column], choices: Choices, settings: Settings, titles: Collection[str]
) -> Found:
    """By the organizer's word, and else by the headers. `titles` are the listed talks' keys."""
    free = [column for column in columns if column.index not in choices.roles]
    asking, grid = _by_headers([one for one in free if to_title_key(one.header) not in titles])
    chosen = _chosen(columns, choices, settings)
    if chosen and not settings.favourite_columns:  # the question's other places go with it
        places = {place_in(column.header) for column in chosen}
        more = [one for one in asking if place_in(one.header) not in places]
        chosen = _by_place(chosen + more)
    if chosen or settings.favourite_columns:
        return Found(chosen, bool(chosen), [one for one in asking + grid if one not in chosen])
    questions = {grid_parts(column.header)[0] for column in grid}
    is_unclear = bool(grid) and places_by_answer(list(map(_answered, grid))) is None
    if is_unclear or len(questions) + bool(asking) > 1 or not _are_one_question(asking):
        return Found(clashing=asking + grid)
    return Found(asking + grid)


def _by_headers(free: list[Column]) -> tuple[list[Column], list[Column]]:
    """The columns that ask for titles, the first choice first; and those of any grid of places."""
    asking = [column for column in free if _asks_for_titles(column)]
    if asking:
        later = [column for column in free if is_a_later_place(column.header)]
        asking += [one for one in later if one not in asking and not holds_scores(one)]
    grid = [one for one in free if one not in asking and heads_a_grid(grid_parts(one.header)[0])]
    return _by_place(asking), [] if _are_ratings(grid) else grid


def _chosen(columns: Sequence[Column], choices: Choices, settings: Settings) -> list[Column]:
    """In the order in which favourite_columns lists them."""
    in_order = []
    for name in settings.favourite_columns:
        in_order += named(columns, "favourite_columns", [name])
    chosen = [
        one for one in dict.fromkeys([*in_order, *columns]) if choices.gives(one, "favourites")
    ]
    for column in chosen:
        if column.get_fraction(is_email) > MOSTLY or headers.NAME.fullmatch(column.header):
            raise identifies_voters(column)
    return chosen


def _by_place(columns: list[Column]) -> list[Column]:
    return sorted(columns, key=lambda column: (place_in(column.header), column.index))


def _asks_for_titles(column: Column) -> bool:
    """A talk called "Top 10" has scores under its header."""
    if not asks_for_favourites(column.header):
        return False
    return mentions_talks(column.header) or not holds_scores(column)


def holds_scores(column: Column) -> bool:
    """Whether most answers are numbers, a scale's words, places, or yes and no."""
    return column.get_fraction(lambda cell: shape_of(cell) in _SCORES) > MOSTLY


def _are_ratings(grid: list[Column]) -> bool:
    """Unlike places and ticks, scores repeat within a row."""
    grid = list(map(_answered, grid))
    has_scores = any(shape_of(cell) in _RATINGS for column in grid for cell, _ in column.sample)
    return has_scores and share_named_twice(grid) >= FEW_TIES


def _are_one_question(columns: list[Column]) -> bool:
    """Places run from the first. One that was deleted and made again has two columns."""
    if len(columns) == 1:
        return ordinal_in(columns[0].header) in (None, 1)
    for one, other in combinations(columns, 2):
        same_place = place_in(one.header) == place_in(other.header)
        if same_place and (one.header != other.header or np.isin(one.rows, other.rows).any()):
            return False
    places = sorted({place_in(column.header) for column in columns})
    return places == list(range(1, len(places) + 1))


def picks_in(columns: Sequence[Column], titles: Collection[str]) -> list[Question]:
    """Questions whose scores are places. `titles` are the known titles' keys, in running order.

    The first place comes last, so that a talk which is named twice keeps the better one.
    """
    if _are_a_grid(columns):
        return _rows_of_a_grid(list(map(_answered, columns)))
    questions = []
    places = list(dict.fromkeys(column.header for column in columns))
    for column in map(_answered, columns):
        if len(places) == 1:
            questions += _items(column, titles)
        else:
            questions.append(_in_place(column, 1 + places.index(column.header)))
    return questions[::-1]


def titles_named(columns: Sequence[Column], titles: Collection[str]) -> Counter[str]:
    """How often each title's key is picked, of the commonest. `titles` are the known ones."""
    found: Counter[str] = Counter()
    if _are_a_grid(columns):
        for column in map(_answered, columns):
            found[to_title_key(_title_over(column))] += len(column)
        return +found
    for question in picks_in(columns, titles):
        for cell, count in question.talk_columns[0].sample:
            found[to_title_key(cell)] += count
    return found


def _title_over(column: Column) -> str:
    return grid_parts(column.header)[1] or column.header


def _are_a_grid(columns: Sequence[Column]) -> bool:
    """Whether the headers name the talks, and the cells their places."""
    if len(columns) < 2 or any(map(_asks_for_titles, columns)):
        return False
    rows = [grid_parts(column.header)[1] for column in columns]
    if all(rows):
        return not any(is_a_later_place(row) for row in rows)
    answered = [column for column in map(_answered, columns) if len(column)]
    return bool(answered) and all(map(holds_scores, answered))


def _rows_of_a_grid(grid: list[Column]) -> list[Question]:
    places = places_by_answer(grid)
    if places is None:
        answers = dict.fromkeys(cell for column in grid for cell, _ in column.sample)
        raise SetupError(
            "unclear_places", columns=format_columns(grid, 2), answers=quote(*list(answers)[:5])
        )
    questions = []
    for column in grid:
        by_value = np.array([places[cell] for cell in column.values], float)
        score = with_values(column, np.where(np.isnan(by_value), np.array("?", object), by_value))
        questions.append(Question(score, _title_over(column)))
    return questions


def _items(column: Column, titles: Collection[str]) -> list[Question]:
    lists = read_lists(column, titles, whole_given=bool(titles))
    in_order = asks_for_order(column.header) and _is_the_voters_order(lists, column, titles)
    places = lists.by_position(column)
    return [_in_place(talks, 1 + position * in_order) for position, talks in enumerate(places)]


def _is_the_voters_order(lists: Lists, column: Column, titles: Collection[str]) -> bool:
    """Checkboxes keep the form's own order of options, whatever the header asks for.

    So the order is the voters' if they contradict each other. It is too, if the cells are not
    parted by commas as a sheet parts ticks, and follow neither the programme nor the alphabet.
    """
    if lists.agreements()[1] > 0:
        return True
    if not any(mark in str(cell) for cell in column.values for mark in ";>\n┋"):
        return False
    turn = {title: number for number, title in enumerate(titles)}
    cells = [[key for key in map(to_title_key, own) if key in turn] for own in lists.items]
    by_programme = all(keys == sorted(keys, key=turn.__getitem__) for keys in cells)
    return not by_programme and any(keys != sorted(keys) for keys in cells)


def _in_place(talks: Column, place: int) -> Question:
    return Question(
        derived(talks, talks.rows, np.full(len(talks), float(place))), talk_columns=[talks]
    )


def _answered(column: Column) -> Column:
    return column.filter(~np.array(list(map(_is_no_answer, column.values)), bool)[column.codes])


def _is_no_answer(cell: Cell) -> bool:
    return NAMES_NONE.fullmatch(cell) or normalize_text(cell) in _UNTICKED or is_abstention(cell)


def without_closing_rows(question: Question, closing: IntArray) -> Question:
    """Of the `closing` rows, one that scores nothing is no vote, whatever its drop-down says."""
    talks = []
    for column in question.talk_columns:
        is_closing = np.isin(column.rows, closing, kind="table")
        talks.append(
            column.filter(
                ~is_closing | np.isin(column.rows, question.score_column.rows, kind="table")
            )
        )
    return replace(question, talk_columns=talks)


def asks_for_favourites(header: str) -> bool:
    """Whether the header is only that question, as "Your second favourite" or "Top 3 talks" is.

    "Least favourite", "funniest talk" and "best talk of day 1" are answered with titles too, and no
    list of such words could be complete. So a header counts only if *every* word of it is known.
    """
    text = normalize_text(header).replace("_", " ")
    if not _BEST.search(text) or _NOT_THE_WHOLE_EVENT.search(text) or _HIGH_IS_BEST.search(text):
        return False
    return _has_no_other_word(text)


def heads_a_grid(question: str) -> bool:
    """The same for a grid's question, which may also say that its highest number is best."""
    return asks_for_favourites(_HIGH_IS_BEST.sub("best", normalize_text(question)))


def is_a_later_place(header: str) -> bool:
    """Whether the header is no more than "Second" or "Runner-up", which follow a first choice."""
    return (ordinal_in(header) or 1) > 1 and _has_no_other_word(
        _RUNNER_UP.sub("", normalize_text(header))
    )


def _has_no_other_word(text: str) -> bool:
    for words in (_BEST, _TALK, _HARMLESS):
        text = words.sub(" ", text)
    return not re.search(r"\w", text)


def may_ask_for_favourites(header: str) -> bool:
    """Whether a person should look, if such a header is answered with titles."""
    hints = _BEST.search(normalize_text(header)) or headers.FAVOURITE.search(header)
    return bool(hints) and not ANOTHER_PURPOSE.search(header)


def asks_for_a_speaker(header: str) -> bool:
    """As "Which speaker was your favourite?" and "Who was best?" do, but not "What ... best?"."""
    text = normalize_text(header)
    if not may_ask_for_favourites(header):
        return False
    if text.startswith("who "):
        return True
    return headers.SPEAKER.search(header) and _has_no_other_word(_SPEAKER.sub(" ", text))


def mentions_talks(header: str) -> bool:
    """Whether the header has a word for a talk."""
    return bool(_TALK.search(normalize_text(header)))


def asks_for_order(header: str) -> bool:
    """Whether it asks voters to put talks in order."""
    return headers.IN_ORDER.search(header) or bool(_LOW_IS_BEST.search(normalize_text(header)))


def ordinal_in(header: str) -> int | None:
    """The place in "Your second favourite", "2nd choice" or 「2番目に良かった発表」."""
    text = _LOW_IS_BEST.sub("", normalize_text(header))
    text = _RUNNER_UP.sub("second", text.replace("二番", "2番").replace("三番", "3番"))
    if found := _ORDINAL.search(text):
        return int(found[1] or found[2])
    return next((place for place, word in enumerate(_PLACES, 1) if word in text), None)


def place_in(header: str) -> int:
    """Among several such columns: "Favourite 2" is second too, and one with no number is first."""
    numbered = _NUMBERED.search(normalize_text(header))
    return ordinal_in(header) or (int(numbered[1]) if numbered else 1)


def grid_parts(header: str) -> tuple[str, str]:
    """The question and the title in "Rank your favourites [Talk A]". Else both are empty."""
    found = _ROW_OF_A_GRID.fullmatch(header)
    return (found[1], found[2]) if found else ("", "")


def places_by_answer(grid: Sequence[Column]) -> dict[Cell, float] | None:
    """The place that each answer in a grid stands for.

    None if that is not certain: with unknown words, or numbers that could run either way.
    """
    counts: Counter[Cell] = Counter()
    for column in grid:
        counts.update(dict(zip(column.values, column.counts.tolist(), strict=True)))
    question = grid_parts(grid[0].header)[0]
    readings = [
        {cell: _named_place(cell) for cell in counts},
        {cell: 1.0 if _TICK.fullmatch(cell) else math.nan for cell in counts},
        _turned({cell: _points(cell) for cell in counts}),
    ]
    numbers = {cell: _bare_number(cell) for cell in counts}
    if _HIGH_IS_BEST.search(normalize_text(question)):
        readings.append(_turned(numbers))
    elif asks_for_order(question):
        readings.append(numbers)
    for places in readings:
        unread = sum(count for cell, count in counts.items() if math.isnan(places[cell]))
        if unread <= STRAYS * counts.total():
            return places
    return None


def _named_place(cell: Cell) -> float:
    """As in "2nd", "Silver", "Runner-up" or just "Favourite"."""
    text = normalize_text(cell)
    if place := parse_place(cell) or _MEDALS.get(text.removesuffix("賞")):
        return place
    is_worded = asks_for_favourites(text) or is_a_later_place(text)
    return place_in(text) if is_worded else math.nan


def _points(cell: Cell) -> float:
    numbered = parse_numbered(cell) if _POINTS.fullmatch(normalize_text(cell)) else None
    return numbered.number if numbered else math.nan


def _bare_number(cell: Cell) -> float:
    return float(text) if re.fullmatch(r"\d{1,4}", text := normalize_text(cell)) else math.nan


def _turned(points: dict[Cell, float]) -> dict[Cell, float]:
    """The most points are first place. No points are no place, which is off the scale."""
    top = max((one for one in points.values() if not math.isnan(one)), default=0)
    return {cell: top + 1 - one if one else 0 for cell, one in points.items()}


def the_rest(columns: Sequence[Column], favourites: Sequence[Column]) -> list[Column]:
    """The other columns, without the rows that answer only the closing question."""
    others = [column for column in columns if column not in favourites]
    closing = get_filled_rows(favourites)
    for column in others:
        if not _is_on_every_row(column):
            closing = closing[~np.isin(closing, column.rows, kind="table")]
    return without_rows(others, closing)


def _is_on_every_row(column: Column) -> bool:
    """A time, an address or a name."""
    by_answers = column.get_fraction(lambda cell: is_email(cell) or is_timestamp(cell)) > MOSTLY
    return by_answers or headers.NAME.fullmatch(column.header)


def rates_the_same_talks(
    reading: Candidate, favourites: Sequence[Column], listed: Collection[str]
) -> bool:
    """Whether the best `reading` of the rest is one of ratings, of talks that `favourites` name."""
    if reading.layout not in ("long", "wide"):
        return False
    if any(ANOTHER_PURPOSE.search(one.header) for one in reading.talks):
        return False
    if all(one.is_aside or one.is_about_the_event for one in reading.scores):
        return False
    if reading.layout == "wide":
        return len(reading.scores) > 1 and _head_columns(favourites, reading, listed)
    titles = set(listed)
    for talks in reading.talks:
        titles.update(map(to_title_key, talks.profile.answers.values[:MOST_CHOICES]))
    if not any(len(talks.profile) for talks in reading.talks):
        return all(headers.asks_for_talk(talks.header) for talks in reading.talks)
    named = titles_named(favourites, titles)
    return sum(named[title] for title in titles) >= MOSTLY * named.total()


def _head_columns(
    favourites: Sequence[Column], reading: Candidate, listed: Collection[str]
) -> bool:
    """Whether the picks stand in the scores' headers, whose titles are not cut out yet."""
    all_headers = _as_one_text([one.header for one in reading.scores])
    named = titles_named(favourites, listed)
    titles = {title for title in named if title and title.replace(" ", "") in all_headers}
    if any(title.replace(" ", "") in all_headers for title in listed):
        titles.update(listed)
    return sum(named[title] for title in titles) >= MOSTLY * named.total()


def titles_of(questions: Sequence[Question], listed: Collection[str]) -> Collection[str]:
    """The keys of the titles that the ratings or the list of talks know, as they first appear."""
    titles = [to_title_key(question.title) for question in questions]
    for column in dict.fromkeys(
        column for question in questions for column in question.talk_columns
    ):
        titles += map(to_title_key, column.values[:MOST_CHOICES])
    return dict.fromkeys(filter(None, [*titles, *sorted(listed)]))


def with_other_questions(found: Found, columns: Sequence[Column], choices: Choices) -> Found:
    """Where talks head columns of scores, a column that names those talks is no talk column."""
    free = [one for one in columns if one.index not in choices.roles and one not in found.columns]
    asking = [column for column in free if _asks_something_else(column)]
    scored = [column.header for column in free if holds_scores(column)] if asking else []
    all_headers = _as_one_text(scored)
    naming = []
    for column in asking if len(scored) > 1 else []:
        if _names(column, lambda key: len(key) > 2 and key.replace(" ", "") in all_headers):
            naming.append(column)
    unrelated = [one for one in naming if found.given or ANOTHER_PURPOSE.search(one.header)]
    unsure = [column for column in naming if column not in unrelated]
    return found._replace(clashing=[*found.clashing, *unsure], unrelated=unrelated)


def _asks_something_else(column: Column) -> bool:
    """Something other than "Which talk?"."""
    header = column.header
    hints = may_ask_for_favourites(header) or ANOTHER_PURPOSE.search(header)
    is_odd = mentions_talks(header) and not headers.asks_for_talk(header)
    return (hints or is_odd) and not holds_scores(column)


def _as_one_text(texts: Sequence[str]) -> str:
    return "\n".join(map(to_title_key, texts)).replace(" ", "")


def names_a_title(cell: Cell, is_title: Callable[[str], bool]) -> bool:
    """Whether the cell is a title, or a list with one. A bare number could be anything."""
    text = to_text(cell)[:2000]
    return not text.isdigit() and any(
        is_title(to_title_key(one)) for one in [text, *split_list(text)]
    )


def _names(column: Column, is_title: Callable[[str], bool]) -> bool:
    return column.get_fraction(lambda cell: names_a_title(cell, is_title)) >= MOSTLY


def is_doubtful(column: Column, titles: Collection[str]) -> bool:
    """For a column that is not used: whether it might hold favourites after all."""
    header = column.header
    if not len(column) or ANOTHER_PURPOSE.search(header):
        return False
    is_plain = asks_for_favourites(header) and mentions_talks(header)
    question, row = grid_parts(header)
    in_a_grid = to_title_key(row) in titles and not headers.asks_for_score(question)
    if is_plain or in_a_grid or asks_for_a_speaker(header):
        return True
    return column.get_fraction(lambda cell: holds_a_title(cell, titles)) >= MOSTLY


def with_doubts(
    roles: list[ColumnRole], questions: Sequence[Question], listed: Collection[str]
) -> list[ColumnRole]:
    """Mark the ignored columns that may ask for favourites, so that the board can say so.

    `listed` has the keys of whatever else may stand for a talk in an answer.
    """
    unused = [one for one in roles if one.role == "ignored" and one.reason_code in _UNEXPLAINED]
    titles = titles_of(questions, listed) if unused else ()
    doubtful = {one.column for one in unused if is_doubtful(one.column, titles)}
    return [
        one._replace(reason_code="role_unsure_favourites") if one.column in doubtful else one
        for one in roles
    ]
