"""The schema of a form: its layout, the role of each column, and the scale of its scores."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

lazy import numpy as np

from talkrank.i18n.catalog import Message
from talkrank.text import Cell, to_display_text, to_match_key, to_text
lazy from talkrank.rating.matrix import BoolArray, FloatArray, IntArray
lazy from talkrank.tabular.scores import NoScore, parse_score, to_label_key
lazy from talkrank.tabular.table import MAX_HEADER_LENGTH, Column, format_columns

# Plain assignments, since `get_args` does not look through a `type` statement.
Layout = Literal["long", "wide", "sideways", "pick", "ticks", "order", "places", "place-grid"]
Role = Literal["time", "voter", "talk", "score", "track", "comments", "favourites", "ignored"]

# NamedTuple and dataclass evaluate their fields' annotations, which would import numpy for
# `--help`. The value of a `type` statement is evaluated only on access.
type _Column = Column
type ColumnKey = tuple[str, int]  # a header, and the number of earlier columns with that header

# In these layouts a response is one ballot that awards points, and a voter's latest ballot counts.
BALLOT_LAYOUTS: tuple[Layout, ...] = ("pick", "ticks", "order", "places", "place-grid")


@dataclass(frozen=True)
class Scale:
    """The range and labels of a form's scores, and the answers that are abstentions."""

    low: float
    high: float
    labels: Mapping[str, float] = field(default_factory=dict)  # scores by label key
    low_is_best: bool = False
    abstention_keys: frozenset[str] = (
        frozenset()
    )  # match keys of the abstentions specific to this form
    label_spellings: Mapping[str, str] = field(
        default_factory=dict
    )  # the form's text, by label key

    def describe(self) -> Message:
        """Return the range, like "1 to 5", with a note if it is reversed or 0 is an abstention."""
        low, high = f"{self.low:g}", f"{self.high:g}"
        return Message(
            "read_scale_with_notes",
            scale=Message("read_scale", low=low, high=high),
            direction_note=Message("read_turned", low=low) if self.low_is_best else "",
            zero_note=Message("read_zero") if "0" in self.abstention_keys else "",
        )

    def read_scores(self, column: Column, rows: IntArray) -> tuple[FloatArray, BoolArray]:
        """Return the score of `column` in each of `rows`, and a mask of blanks and abstentions.

        A higher score is always better, even if `low_is_best`. A cell without a score gives NaN.
        """
        parsed = list(map(self._parse_cell, column.values))
        scores = np.array([item if isinstance(item, float) else math.nan for item in parsed], float)
        if self.low_is_best:
            scores = self.low + self.high - scores
        is_abstention = np.array([item is NoScore.ABSTAINED for item in parsed], bool)
        return column.map_rows(rows, scores, np.nan), column.map_rows(rows, is_abstention, True)

    def _parse_cell(self, cell: Cell) -> float | NoScore | str:
        if self.abstention_keys and to_match_key(cell) in self.abstention_keys:
            return NoScore.ABSTAINED
        if self.labels and (label_key := to_label_key(to_text(cell))) in self.labels:
            return float(self.labels[label_key])
        return parse_score(cell)


class ColumnRole(NamedTuple):
    """A column's role. `reason` is the code of the message that explains it."""

    column: _Column
    role: Role
    reason_code: str
    example: str = ""  # empty if a cell could identify a person


class CriteriaBreakdown(NamedTuple):
    """The criteria that a score is computed from, for the speakers' pages."""

    criteria: Sequence[tuple[str, _Column]]  # (name, column)
    weights: list[float]  # 0 for a criterion that does not affect the ranking
    scale: Scale | None  # of the weighted criteria, with labels; None if a Total column ranks


@dataclass(frozen=True, eq=False)
class Question:
    """A score column and its talk: a fixed `title`, or whichever of `talks` the row fills.

    The columns may be derived from the form's, such as a weighted mean or a place's points.
    """

    score_column: _Column
    title: str = ""
    talk_columns: list[_Column] = field(default_factory=list)
    comment_columns: list[_Column] = field(default_factory=list)
    voter_name: str | None = None  # set only if a header, not a cell, names the voter
    breakdown: CriteriaBreakdown | None = None


class Scoring(NamedTuple):
    """The scored questions of a form, and their common scale."""

    questions: list[Question]
    scale: Scale
    ranked_by: Message | None = None  # how several criteria or places are combined into one score


@dataclass(frozen=True, eq=False)
class FormSchema:
    """A complete interpretation of a form, in which every column has a role."""

    layout: Layout
    questions: list[Question]
    scale: Scale
    ranked_by: Message | None
    roles: list[ColumnRole]
    time_column: _Column | None
    voter_columns: list[
        _Column
    ]  # the voter's key: an e-mail column, a name column, both or neither
    track_column: _Column | None
    identity_columns: list[_Column]  # every column that may identify a person; never displayed
    response_count: int  # the row count, without test responses
    favourite_columns: list[_Column] = field(default_factory=list)  # the closing question's, if any
    columns: list[_Column] = field(default_factory=list)  # all, including favourites-only rows

    @property
    def is_ballot(self) -> bool:
        """Whether talks are ranked by points rather than by ratings."""
        return self.layout in BALLOT_LAYOUTS

    def describe_parts(self) -> dict[str, Message]:
        """Return a message for each non-empty part of the schema, by the part's name."""
        parts = {"layout": Message(f"read_layout_{self.layout}")}
        for role in ("time", "voter", "talk", "score", "track", "comments", "ignored"):
            if columns := [entry.column for entry in self.roles if entry.role == role]:
                parts[role] = Message("as_recorded", sentence=format_columns(columns, max_count=6))
        if self.ranked_by:
            parts["ranked by"] = self.ranked_by
        if not self.is_ballot:
            parts["scale"] = self.scale.describe()
            if self.scale.labels:
                parts["labels"] = Message("as_recorded", sentence=_format_labels(self.scale))
        return parts


def describe_points(points: Iterable[float]) -> Message:
    """Return the `points` of first, second and later places as a message like "points 3, 2, 1"."""
    numbers = [f"{value:g}" for value in points]
    if len(numbers) > 8:
        numbers = [*numbers[:3], "…", numbers[-1]]
    return Message("read_points", points=", ".join(numbers))


def get_column_keys(columns: Sequence[Column]) -> list[ColumnKey]:
    """Return a key for each of `columns` that stays the same if other columns are inserted."""
    header_counts: Counter[str] = Counter()
    keys = []
    for column in columns:
        header = to_display_text(column.header, MAX_HEADER_LENGTH)
        keys.append((header, header_counts[header]))
        header_counts[header] += 1
    return keys


def _format_labels(scale: Scale) -> str:
    """Return the labels in ascending order of score, like "Poor=1, Good=2"."""
    items = []
    for key, score in sorted(scale.labels.items(), key=lambda item: item[1]):
        items.append(f"{to_display_text(scale.label_spellings.get(key, key), 30)}={score:g}")
    return ", ".join(items)
