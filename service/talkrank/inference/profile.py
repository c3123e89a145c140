"""What a column's answers look like, whatever its header says."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from functools import cached_property, lru_cache

import numpy as np

from talkrank.inference.labels import KNOWN_LABELS, polarity
from talkrank.rating.matrix import FloatArray, IntArray
from talkrank.tabular import headers
from talkrank.tabular.scores import (
    NoScore,
    NumberedLabel,
    is_measure,
    parse_numbered,
    parse_place,
    parse_score,
)
from talkrank.tabular.table import Column, count_distinct, factorize
from talkrank.tabular.timestamps import is_timestamp, parse_timestamp
from talkrank.text import (
    Cell,
    is_email,
    normalize_text,
    split_list,
    to_match_key,
    to_text,
    to_title_key,
)

MOST_CHOICES = 3000  # distinct answers; a column with more is free text, times or addresses
TEST_ROWS = 3  # a trial response is among the first so many
_TEST = re.compile(r"test(?:ing|i)?(?: ?\d| vote| only)?|asdf|prueba|テスト|테스트|测试|測試")
_YES_OR_NO = {"true", "false", "yes", "no", "ja", "nein", "nej", "sí", "oui", "non", "kyllä", "ei"}
_YES_OR_NO |= {"はい", "いいえ", "예", "네", "아니요", "아니오", "是", "否"}


class Shape(Enum):
    """The kind of answer that most of a column's cells are."""

    EMPTY = auto()
    TIME = auto()
    EMAIL = auto()
    NUMBER = auto()  # 4, 4/5, ★★★★
    NUMBERED = auto()  # "4 - Good" or "Good 4", but also "4. Maps"
    LABEL = auto()  # a word of a scale that we know
    PLACE = auto()  # 1st, 1位
    YES_OR_NO = auto()
    MEASURE = auto()  # 18-24, 3 years
    TEXT = auto()


@lru_cache(maxsize=4096, typed=True)
def shape_of(cell: Cell) -> Shape:
    """The shape of one cell."""
    if _is_moment(cell):
        return Shape.TIME
    if is_email(cell):
        return Shape.EMAIL
    if parse_place(cell):
        return Shape.PLACE
    if normalize_text(cell) in _YES_OR_NO:
        return Shape.YES_OR_NO
    if is_measure(cell):
        return Shape.MEASURE
    if numbered := parse_numbered(cell):
        return Shape.NUMBERED if numbered.words else Shape.NUMBER
    return Shape.LABEL if parse_score(cell) in KNOWN_LABELS else Shape.TEXT


def _is_moment(cell: Cell) -> bool:
    return isinstance(cell, datetime) or (is_timestamp(cell) and parse_timestamp(cell).has_time)


@dataclass(frozen=True, eq=False)
class Profile:
    """One column. `answers` leaves out its abstentions and any trial response."""

    column: Column
    answers: Column
    responses: int  # rows in the whole table

    def __len__(self) -> int:
        return len(self.answers)

    def __bool__(self) -> bool:
        return True

    @property
    def fill(self) -> float:
        """The share of the responses that answer here."""
        return len(self) / max(self.responses, 1)

    @cached_property
    def shape(self) -> Shape:
        """The commonest shape, seen in the light of the column's other answers."""
        shapes: Counter[Shape] = Counter()
        for cell, count in self.answers.sample:
            shapes[shape_of(cell)] += count
        if not shapes:
            return Shape.EMPTY
        if shapes[Shape.NUMBERED] and not self._numbers_have_own_words():
            shapes[Shape.TEXT] += shapes.pop(Shape.NUMBERED)
        if headers.asks_for_talk(self.column.header):  # a title may look like an address
            shapes[Shape.TEXT] += shapes.pop(Shape.EMAIL, 0)
        # Titles may start with a number, and a scale may have words on its ends only.
        for unsure in (Shape.NUMBERED, Shape.MEASURE):
            if shapes[Shape.TEXT] * 4 > shapes[unsure] and not shapes[Shape.NUMBER]:
                shapes[Shape.TEXT] += shapes.pop(unsure, 0)
        if shapes[Shape.NUMBER] * 4 > shapes[Shape.NUMBERED]:
            shapes[Shape.NUMBER] += shapes.pop(Shape.NUMBERED, 0) + shapes.pop(Shape.LABEL, 0)
        if shapes[Shape.LABEL] * 2 >= shapes[Shape.TEXT] and len(self.answers.values) <= 12:
            shapes[Shape.LABEL] += shapes.pop(Shape.TEXT, 0) if shapes[Shape.LABEL] else 0
        return max(shapes, key=lambda shape: (shapes[shape], shape is not Shape.TEXT))

    @cached_property
    def numbered(self) -> list[NumberedLabel]:
        """The commonest answers that have both a number and words."""
        found = (parse_numbered(cell) for cell, _ in self.answers.sample)
        return [one for one in found if one and one.words]

    def _numbers_have_own_words(self) -> bool:
        """On a scale each number has its own words. "Judge 1" and "Judge 2" are names."""
        numbers_of = defaultdict(set)
        for one in self.numbered:
            numbers_of[one.words].add(one.number)
        if any(len(found) > 1 and not polarity(words) for words, found in numbers_of.items()):
            return False
        numbers = {one.number for one in self.numbered}
        return len(numbers_of) <= len(numbers) and max(map(abs, numbers)) <= 100

    @cached_property
    def numbers(self) -> FloatArray:
        """The number in each answer, or NaN."""
        found = map(parse_numbered, self.answers.values[:MOST_CHOICES])
        by_value = np.full(len(self.answers.values), np.nan)
        by_value[:MOST_CHOICES] = [one.number if one else np.nan for one in found]
        return np.asarray(by_value[self.answers.codes])

    @cached_property
    def is_running(self) -> bool:
        """Whether the answers count the rows: 1, 2, 3, ..., with gaps where rows were deleted."""
        if self.shape is not Shape.NUMBER or self.fill < 0.9:
            return False
        steps = np.diff(self.numbers[:1000])
        if len(steps) < 5:
            first = 1 + len(self.column) - len(self)  # after any trials
            is_numbered = self.column.get_fraction(lambda cell: shape_of(cell) is Shape.NUMBER) == 1
            return bool(is_numbered and self.numbers[0] == first and np.all(steps == 1))
        return bool(np.all(steps != 0) and np.mean(np.abs(steps) == 1) > 0.8 and self.all_differ)

    @cached_property
    def keys(self) -> IntArray:
        """For each answer, a number that its other spellings share."""
        by_value = factorize(list(map(to_match_key, self.answers.values))).codes
        return np.asarray(by_value[self.answers.codes])

    @property
    def all_differ(self) -> bool:
        """Whether no answer is given twice in the same spelling."""
        return len(self.answers.values) == len(self)

    @property
    def variety(self) -> float:
        """Distinct answers for each answer: near 1 for names and prose, near 0 for choices."""
        return len(self.answers.values) / max(len(self), 1)

    @cached_property
    def vocabulary(self) -> set[str]:
        """The commonest answers' keys, to compare with other columns'."""
        return {to_title_key(cell) for cell, _ in self.answers.sample}

    @cached_property
    def is_prose(self) -> bool:
        """Whether the answers are mostly sentences, which differ from row to row."""
        return (
            self.variety > 0.5
            and self.answers.get_fraction(_is_sentence) > 0.5
            and not self.is_list
        )

    @cached_property
    def names_people(self) -> bool:
        """Whether the answers themselves say that they are people."""
        return look_like_people([cell for cell, _ in self.answers.sample])

    @cached_property
    def is_list(self) -> bool:
        """Whether the cells are lists whose items, unlike the clauses of prose, come again."""
        if self.shape is not Shape.TEXT:
            return False
        items = [split_list(to_text(cell)) for cell, _ in self.answers.sample]
        named = [item for own in items for item in own]
        return len(named) >= 1.3 * len(items) and len(set(named)) <= 0.7 * len(named)

    def share_among(self, keys: Collection[str]) -> float:
        """The share of the answers whose title key is one of `keys`."""
        return self.answers.get_fraction(lambda cell: to_title_key(cell) in keys) if keys else 0

    def crosses(self, other: Profile) -> bool:
        """Whether both columns repeat but their pairs hardly do, as judges and entries would."""
        if min(self.fill, other.fill) < 1 or max(self.variety, other.variety) > 0.6:
            return False
        pairs = self.answers.codes.astype(int) * len(other.answers.values) + other.answers.codes
        return len(self) >= 6 and count_distinct(pairs) >= 0.95 * len(self)

    def together_with(self, other: Profile) -> int:
        """In how many rows both columns are answered."""
        return int(np.isin(self.answers.rows, other.answers.rows, kind="table").sum())


def _is_sentence(cell: Cell) -> bool:
    text = to_text(cell).strip()
    is_long = any(len(part) > 120 for part in split_list(text))
    return is_long or "\n" in text or text.endswith((".", "!", "。", "！"))


def look_like_people(names: Sequence[object]) -> bool:
    """Whether most names are such as "Judge 2", "P07" or "Mr Lee", unlike most talks."""
    found = 0
    for text in map(to_text, names):
        is_code = re.fullmatch(r"[JPVjpv]\d+|\[e-mail\]", text)
        is_called_so = headers.PERSON.search(text) and len(text.split()) <= 3
        found += bool(is_code or is_called_so or headers.HONORIFIC.fullmatch(text))
    return 2 * found > len(names)


def profile_columns(columns: Sequence[Column], not_seen: Collection[str]) -> list[Profile]:
    """`not_seen` holds the keys of answers that are abstentions on this form."""
    trials = _trial_rows(columns)
    answered = [_answers(column, trials, not_seen) for column in columns]
    is_response = np.zeros(max(column.rows.max(initial=0) for column in answered) + 1, bool)
    for column in answered:
        is_response[column.rows] = True
    responses = int(np.count_nonzero(is_response))
    return [Profile(*pair, responses) for pair in zip(columns, answered, strict=True)]


def without_trials(columns: Sequence[Column]) -> list[Column]:
    """The columns without the rows in which someone typed "test" into one of them."""
    return without_rows(columns, _trial_rows(columns))


def without_rows(columns: Sequence[Column], rows: Sequence[int] | IntArray) -> list[Column]:
    """The columns without their cells in `rows`."""
    if not len(rows):
        return list(columns)
    return [column.filter(~np.isin(column.rows, rows)) for column in columns]


def _trial_rows(columns: Sequence[Column]) -> list[int]:
    """The first rows in which someone typed "test"."""
    top = min((int(column.rows[0]) for column in columns if len(column)), default=0)
    rows = set()
    for column in columns:
        for row, code in zip(column.rows[:TEST_ROWS], column.codes[:TEST_ROWS], strict=True):
            is_early_and_rare = row < top + TEST_ROWS and column.counts[code] <= TEST_ROWS
            if is_early_and_rare and _TEST.fullmatch(normalize_text(column.values[code])):
                rows.add(int(row))
    return sorted(rows)


def _answers(column: Column, trials: list[int], not_seen: Collection[str]) -> Column:
    dropped = np.isin(column.rows, trials) if trials else np.zeros(len(column), bool)
    has_choices = 0 < len(column.values) <= MOST_CHOICES
    if has_choices and shape_of(column.sample[0][0]) not in (Shape.TIME, Shape.EMAIL):
        abstains = [is_abstention(cell) or to_match_key(cell) in not_seen for cell in column.values]
        if any(abstains):
            dropped |= np.array(abstains)[column.codes]
    return column.filter(~dropped) if dropped.any() else column


def is_abstention(cell: Cell) -> bool:
    """Whether the cell says "not seen" in words that mean so on any form."""
    return parse_score(cell) is NoScore.ABSTAINED
