"""What is known about each column, and the candidate readings that are built from that.

The evidence is a column's answers, its header, the list of talks and the roles that the organizer
has chosen. A header in two parts, such as "Rate these [Talk A]", is evidence of a grid.

Every figure is a cost, roughly the logarithm of the odds against. A reading's cost is the sum over
its columns, plus what its own tests find. It wins only if every rival costs MARGIN more.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from talkrank.config.settings import Settings
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Message
from talkrank.inference.labels import KNOWN_LABELS, polarity
from talkrank.inference.profile import Profile, Shape, is_abstention
from talkrank.model.schema import ColumnKey, Layout, Role, Scoring, get_column_keys
from talkrank.tabular import headers
from talkrank.tabular.scores import parse_score, to_label_key
from talkrank.tabular.table import Column, format_columns
from talkrank.text import find_closest_match, quote, split_list, to_match_key, to_title_key

MARGIN = 3.0
NEVER = math.inf
MOST_LABELS = 12
USUAL_TOP = 10  # few scales go further
ENOUGH_ROWS = 8  # to judge by how often answers repeat

_AS_TITLE = {Shape.TEXT: 0.0, Shape.EMPTY: 2, Shape.NUMBER: 6, Shape.LABEL: 6, Shape.MEASURE: 6}
_AS_SCORE = {Shape.NUMBER: 0.0, Shape.LABEL: 0, Shape.PLACE: 0, Shape.EMPTY: 1, Shape.YES_OR_NO: 5}

_BRACKETS = re.compile(r"([^\[]*?) ?\[(.+)\]")
_TWO_PARTS = re.compile(r"(.+)(?:: | - |：)(.+)")
_QUOTED = re.compile(r'([^"“„«「『]*)["“„«「『] ?(.+?) ?["”“»」』]([^"”»」』]*)')
_ASKED = re.compile(
    r"(?:how was|(?:please )?rate|(?:rating|score) for) (.+?)\??|(.+?)(?: rating| score|の評価)",
    re.IGNORECASE,
)

_LETTERS = re.compile(r"([A-Z]{1,3})(?: ?: ?([A-Z]{1,3}))?")


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that is known about one column."""

    profile: Profile
    settings: Settings
    choices: Choices
    listed: set[str]  # the title keys of the listed talks

    @property
    def column(self) -> Column:
        """The column itself, with its abstentions and any trial response."""
        return self.profile.column

    @property
    def header(self) -> str:
        """The column's header."""
        return self.column.header

    @property
    def index(self) -> int:
        """The column's position, from 0."""
        return self.column.index

    @property
    def shape(self) -> Shape:
        """The shape of its answers. Words that `labels` lists are labels."""
        return Shape.LABEL if self._has_given_labels else self.profile.shape

    def is_given(self, role: Role) -> bool:
        """Whether the organizer has given the column that role."""
        return self.choices.gives(self.column, role)

    def may_be(self, role: Role) -> bool:
        """Whether the organizer has left the column free for that role."""
        if self.index in self.choices.roles:
            return self.is_given(role)
        return role not in self.choices.complete

    @cached_property
    def _has_given_labels(self) -> bool:
        given = set(map(to_label_key, self.settings.labels or ()))
        if not given:
            return False
        return self.profile.answers.get_fraction(lambda cell: parse_score(cell) in given) >= 0.5

    @cached_property
    def heads_a_listed_talk(self) -> bool:
        """Whether the header is a title from the list."""
        return to_title_key(self.header) in self.listed

    @cached_property
    def is_aside(self) -> bool:
        """Whether the header is about the voter, the venue or the file."""
        plain = (headers.ASIDE, headers.TRACK, headers.TOTAL)
        return any(words.fullmatch(self.header) for words in plain) and not self.heads_a_listed_talk

    @cached_property
    def is_about_the_event(self) -> bool:
        """Whether the header mentions the event as a whole, which a title may do too."""
        is_a_talks = self.heads_a_listed_talk or headers.TALK.search(self.header)
        return headers.THE_EVENT.search(self.header) and not is_a_talks

    @cached_property
    def is_comment(self) -> bool:
        """A talk called "Feedback loops" is no comment box, and a comment "10/10" is no score."""
        header = self.header
        if self.heads_a_listed_talk or not headers.COMMENT.search(header):
            return False
        ending = re.split(r"[:\[：]| - ", header)[-1].rstrip("]")
        if headers.COMMENT.fullmatch(header) or headers.COMMENT.fullmatch(ending):
            return True
        if header.endswith("]") or headers.asks_for_talk(header):
            return False
        return self.shape not in (Shape.NUMBER, Shape.LABEL)

    @cached_property
    def is_large(self) -> bool:
        """Whether most numbers lie past the scale, as ages and years do."""
        if self.shape not in (Shape.NUMBER, Shape.NUMBERED):
            return False
        top = max(
            map(abs, self.settings.scale or [USUAL_TOP, headers.parse_max_score(self.header)])
        )
        return bool(np.mean(np.abs(self.profile.numbers) > top) > 0.5)

    @cached_property
    def _reads_as_a_scale(self) -> float:
        """For numbered answers: 1 if they plainly are scores, down to 0 if nothing says so."""
        numbered = self.profile.numbered
        rated = [to_label_key(one.words) in KNOWN_LABELS or polarity(one.words) for one in numbered]
        short = all(len(one.words.split()) <= 3 for one in numbered)
        if short and 2 * sum(map(bool, rated)) > len(rated):
            return 1
        return 0.7 if all(one.has_separator for one in numbered) else 0

    @cached_property
    def as_title(self) -> float:
        """The cost of reading the cells as talks' titles."""
        if self.is_given("talk"):
            return 0
        if not self.may_be("talk"):
            return NEVER
        return self._title_by_answers() + self._title_by_header()

    def _title_by_answers(self) -> float:
        profile = self.profile
        cost = _AS_TITLE.get(self.shape, NEVER)
        if self.shape is Shape.EMPTY and self.column.get_fraction(is_abstention):
            return NEVER
        if self.shape is Shape.NUMBERED:
            cost = 5 * self._reads_as_a_scale
        if self.shape is Shape.NUMBER and np.any(profile.numbers % 1 > 0):
            return NEVER
        if self.shape is Shape.NUMBER and self.is_large and not profile.is_running:
            cost = self._title_by_large_numbers()
        if profile.share_among(self.listed) > 0.5:
            return min(cost, 4) - 6
        if len(profile) >= ENOUGH_ROWS and profile.variety > 0.8 and not profile.is_list:
            cost += 3
        if profile.names_people:
            cost += 4
        if profile.is_prose:
            cost += 3
        if self.shape is not Shape.NUMBER and profile.answers.get_fraction(
            headers.ANONYMOUS.fullmatch
        ):
            cost += 4
        return cost

    def _title_by_large_numbers(self) -> float:
        """Tables are numbered in a run, and come again. Ages are scattered."""
        profile, numbers = self.profile, self.profile.numbers
        is_a_run = np.nanmin(numbers) > 100 or np.ptp(numbers) < 2 * len(profile.vocabulary)
        cost = 2 if len(profile) > 1 and profile.variety <= 0.5 else 3
        return cost + 3 if len(profile) >= 2 * ENOUGH_ROWS and not is_a_run else cost

    def _title_by_header(self) -> float:
        header = self.header
        if self.is_comment or self.is_aside or self.heads_a_listed_talk or not header:
            return 7
        if headers.NAME.fullmatch(header) or headers.MAIL.fullmatch(header):
            return 7
        if self.shape is Shape.NUMBER:
            return self._title_by_header_of_numbers()
        if headers.asks_for_talk(header):
            return -5
        if headers.RATING.fullmatch(header) or header.endswith("]"):
            return 3
        if headers.SPEAKER.search(header):
            return -1.5
        return -3 if headers.TALK.search(header) and self.shape is not Shape.EMPTY else 0

    def _title_by_header_of_numbers(self) -> float:
        """Over numbers, "Presentation" may be a criterion; "Group" is not."""
        header = self.header
        is_weighted = "%" in header or headers.parse_max_score(header)
        if headers.asks_for_score(header) or header.endswith("]") or is_weighted:
            return 7
        if headers.asks_for_talk(header):  # tables count from 1, and marks pile up high
            return -9 if self.is_large or np.nanmin(self.profile.numbers) <= 2 else -4
        return 7 if header.endswith("?") else 0

    @cached_property
    def as_score(self) -> float:
        """The cost of reading the cells as scores."""
        if self.is_given("score"):
            return 0
        if not self.may_be("score"):
            return NEVER
        if self.is_comment or self.is_aside or not self.header:
            return NEVER
        is_asked = headers.asks_for_score(self.header)
        if self.profile.is_running and len(self.profile) > 3 and not is_asked:
            return NEVER
        cost = self._score_by_answers()
        if headers.RATING.fullmatch(self.header) and not self.is_about_the_event:
            return min(cost, 2) - 3
        return cost - 2 if is_asked and cost < 4 and not self.is_about_the_event else cost

    def _score_by_answers(self) -> float:
        profile = self.profile
        if self.is_large:
            return 3
        if self.shape is Shape.NUMBERED:
            return 3 - 3 * self._reads_as_a_scale
        if self.shape is Shape.TEXT:  # labels that we do not know, if they are few and short
            few = len(profile.answers.values) <= MOST_LABELS and not profile.is_prose
            names_talks = headers.asks_for_talk(self.header) or profile.share_among(self.listed)
            return 4 if few and profile.fill > 0 and not names_talks else NEVER
        return _AS_SCORE.get(self.shape, NEVER)

    @cached_property
    def is_scale_like(self) -> bool:
        """Whether the answers alone look like scores."""
        if self.shape is Shape.EMPTY or self.as_score == NEVER:
            return False
        return self.is_given("score") or self._score_by_answers() <= 1

    @property
    def awaits_scores(self) -> bool:
        """Whether the column has no answer yet, and could hold scores."""
        return self.shape is Shape.EMPTY and self.as_score < NEVER

    @cached_property
    def unexplained(self) -> float:
        """The cost of giving the column no part in the result."""
        if self.is_given("talk") or self.is_given("score"):
            return NEVER
        if self.profile.names_people and self.profile.fill > 0.5 and not self.is_aside:
            return 4
        if self.as_score == NEVER and self.as_title > 5:
            return 0
        if headers.RATING.fullmatch(self.header) and len(self.profile):
            return 6
        if self.is_scale_like and self.is_about_the_event:
            return 0
        if self.is_scale_like:
            return 2 if headers.TO_THE_VOTER.search(self.header) else 4
        if self.shape is Shape.EMPTY:
            return 2 if headers.asks_for_score(self.header) else 0
        if self.as_title >= 3 or self.profile.fill < 0.5:
            return 0
        return 4 if self.profile.is_list or headers.FAVOURITE.search(self.header) else 2


class Form(NamedTuple):
    """What every kind of reading starts from."""

    free: list[Evidence]  # the columns that are not the time, a known voter or a comment
    comments: list[Column]
    time: Column | None
    people: list[Evidence]  # those that their answers or their headers show to name voters
    settings: Settings
    listed: set[str]
    responses: int


@dataclass(frozen=True, eq=False)
class Candidate:
    """A layout with its columns. `score` does the rest of the work, and may raise a question."""

    layout: Layout
    cost: float  # of the columns that it uses, and of its own tests
    score: Callable[[], Scoring]
    talks: list[Evidence] = field(default_factory=list)
    scores: list[Evidence] = field(default_factory=list)
    explained: list[Evidence] = field(default_factory=list)  # unused, but for a good reason
    in_question: list[Evidence] = field(default_factory=list)  # `score` asks about these

    @property
    def used(self) -> list[Evidence]:
        """The columns that the reading accounts for."""
        return [*self.talks, *self.scores, *self.explained, *self.in_question]

    @property
    def effect(self) -> Hashable:
        """Two candidates with the same effect count the same votes, so neither is a rival."""
        answered = [one.index for one in (*self.talks, *self.scores) if len(one.profile)]
        talks = frozenset(one.index for one in self.talks if len(one.profile))
        return self.layout, talks, frozenset(answered)


def columns_of(evidence: list[Evidence]) -> list[Column]:
    """The columns themselves."""
    return [one.column for one in evidence]


class GridCell(NamedTuple):
    """A column of a grid: one question about one talk."""

    column: Evidence
    title: str
    question: str

    def turned(self) -> GridCell:
        """With the header's two parts the other way round."""
        return GridCell(self.column, self.question, self.title)


def find_grid(columns: list[Evidence], listed: set[str], named: list[str]) -> list[GridCell]:
    """The headers that follow a pattern. Titles that merely hold a colon or brackets follow none.

    `named` holds the criteria that the settings name, which tell the question from the talk.
    """
    cells = _repeating(_split(columns, _BRACKETS), len(columns), prefix_is_enough=True)
    if not cells:
        cells = _repeating(_split(columns, _TWO_PARTS), len(columns), prefix_is_enough=False)
    if cells and _are_separate_grids(cells):
        return cells
    if cells:
        turned = [cell.turned() for cell in cells]
        return max(cells, turned, key=lambda side: _fitness(side, listed, named))
    return _quoted_alike(columns) or _each_asked_alike(columns)


def is_about_talks(question: str) -> bool:
    """Whether a grid with this heading holds talks rather than, say, the catering."""
    about = (headers.RATING, headers.TALK, headers.PART_OF_DAY)
    if not question:
        return True
    return any(words.search(question) for words in about) and not headers.ASIDE.fullmatch(question)


def _are_separate_grids(cells: list[GridCell]) -> bool:
    """Several headings, no two of which share a row. Talks would share their criteria."""
    rows = {to_match_key(cell.title) for cell in cells}
    return len(rows) == len(cells) and len({cell.question for cell in cells}) > 1


def _quoted_alike(columns: list[Evidence]) -> list[GridCell]:
    """Headers that put one sentence around different quoted titles."""
    cells = []
    for column in columns:
        match = _QUOTED.fullmatch(column.header)
        opens_a_title = column.header.startswith(('"', "“"))
        if match and not (column.heads_a_listed_talk or opens_a_title) and (match[1] or match[3]):
            cells.append(GridCell(column, match[2], f"{match[1]}…{match[3]}"))
    sentences = Counter(cell.question for cell in cells)
    return [cell for cell in cells if sentences[cell.question] > 1]


def _split(columns: list[Evidence], pattern: re.Pattern[str]) -> list[GridCell]:
    cells = []
    for column in columns:
        match = pattern.fullmatch(column.header)
        if match and not column.heads_a_listed_talk:
            cells.append(GridCell(column, title=match[2], question=match[1]))
    return cells


def _asks(text: str) -> bool:
    return (
        headers.RATING.fullmatch(text)
        or headers.CRITERION.fullmatch(text)
        or text.endswith(("?", "？"))
    )


def _repeating(cells: list[GridCell], columns: int, prefix_is_enough: bool) -> list[GridCell]:
    firsts = Counter(to_match_key(cell.question) for cell in cells)
    seconds = Counter(to_match_key(cell.title) for cell in cells)
    found = []
    for cell in cells:
        first_repeats = firsts[to_match_key(cell.question)] > 1
        second_repeats = seconds[to_match_key(cell.title)] > 1
        is_usual_ending = second_repeats and seconds[to_match_key(cell.title)] == columns
        if (
            (first_repeats and (prefix_is_enough or second_repeats or _asks(cell.question)))
            or (second_repeats and _asks(cell.title))
            or is_usual_ending
            or not cell.question
        ):
            found.append(cell)
    if found and prefix_is_enough:  # a track with one talk has a grid with one row
        return [cell for cell in cells if cell in found or is_about_talks(cell.question)]
    return found


def _fitness(cells: list[GridCell], listed: set[str], named: list[str]) -> tuple[float, ...]:
    """How well the parts fit as title and question, the strongest evidence first."""
    titles = {cell.title for cell in cells}
    questions = {cell.question for cell in cells}
    keys = set(map(to_match_key, questions))
    return (
        all(titles),
        any(to_match_key(name) in keys for name in named),
        any(to_title_key(title) in listed for title in titles),
        len(titles) > 1,
        any(headers.asks_for_score(text) or headers.TOTAL.fullmatch(text) for text in questions)
        and not any(map(headers.CRITERION.fullmatch, titles)),
        any(map(headers.TALK.search, titles)),
        len(titles) - len(questions),
    )


def _each_asked_alike(columns: list[Evidence]) -> list[GridCell]:
    """Headers such as "How was Talk A?", if most are so."""
    cells = []
    for column in columns:
        match = _ASKED.fullmatch(column.header)
        if match and not headers.RATING.fullmatch(column.header):
            cells.append(GridCell(column, match[1] or match[2], ""))
    return cells if len(cells) > 1 and 2 * len(cells) > len(columns) else []


@dataclass(frozen=True)
class Choices:
    """A setting lists all the columns of its role. A drop-down speaks for one column only."""

    roles: dict[int, Role]  # by the column's index
    complete: set[Role]  # no other column has these roles

    def gives(self, column: Column, role: Role) -> bool:
        """Whether the column must get that role."""
        return self.roles.get(column.index) == role


def read_choices(
    columns: Sequence[Column], settings: Settings, dropped_down: Mapping[ColumnKey, Role]
) -> Choices:
    """Where the two disagree on a column, the drop-down stands, as the later word."""
    named_in: dict[Role, tuple[str, Sequence[str]]] = {
        "ignored": ("ignore_columns", settings.ignore_columns),
        "comments": ("comment_columns", settings.comment_columns),
        "favourites": ("favourite_columns", settings.favourite_columns),
        "time": ("time_column", [settings.time_column] if settings.time_column else []),
        "voter": ("voter_column", [settings.voter_column] if settings.voter_column else []),
        "score": ("score_columns", settings.score_columns),
        "talk": ("talk_columns", settings.talk_columns),
    }
    roles: dict[int, Role] = {}
    for role, (setting, names) in named_in.items():
        for column in named(columns, setting, names):
            if roles.get(column.index) == "voter":
                raise identifies_voters(column)
            roles[column.index] = role
    for column, key in zip(columns, get_column_keys(columns), strict=True):
        if key in dropped_down:
            roles[column.index] = dropped_down[key]
    complete: set[Role] = {
        role for role, (_, names) in named_in.items() if names and role != "ignored"
    }
    return Choices(roles, complete)


def identifies_voters(column: Column) -> SetupError:
    """The error for a choice that would put people's identities on the board."""
    return SetupError("identifies_voters", column=column.name)


def named(columns: Sequence[Column], setting: str, names: Iterable[str]) -> list[Column]:
    """The columns that a setting names by header, letter or range, in the sheet's order."""
    chosen: set[Column] = set()
    for name in names:
        found = [column for column in columns if to_match_key(column.header) == to_match_key(name)]
        found = found or _by_letters(columns, name)
        if not found and len(split_list(name)) > 1:
            found = named(columns, setting, split_list(name))
        if not found and to_match_key(name) != "none":
            hint = Message("the_columns_are", columns=format_columns(columns, max_count=20))
            if likely := find_closest_match(name, (column.header for column in columns)):
                hint = Message("perhaps_meant", likely=quote(likely))
            raise SetupError("no_such_column", name=quote(name), hint=hint).at(setting)
        chosen.update(found)
    return [column for column in columns if column in chosen]


def _by_letters(columns: Sequence[Column], name: str) -> list[Column]:
    span = _LETTERS.fullmatch(name.upper())
    if not span:
        return []
    first = span[1].rjust(3)  # so that Z sorts before AA
    last = (span[2] or span[1]).rjust(3)
    return [column for column in columns if first <= column.letter.rjust(3) <= last]
