"""Columns that are derived from a form's own, chiefly one score from several criteria.

The criteria are weighted by their headers or by the settings. The columns of one question, such as
one that was deleted and made again, are joined.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from talkrank.config.settings import Settings
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Message
from talkrank.inference.evidence import Evidence
from talkrank.inference.questions import AmbiguousSchemaError, SchemaOption
from talkrank.model.schema import Scale
from talkrank.rating.matrix import IntArray
from talkrank.tabular.table import Column, factorize, format_columns, get_filled_rows
from talkrank.text import (
    find_closest_match,
    normalize_text,
    quote,
    to_display_text,
    to_match_key,
    to_title_key,
)

ALL_CRITERIA = "all"  # the `criterion` that means the mean of them all
UNREADABLE = "unreadable"
_WEIGHT = re.compile(
    r"(\d+(?:\.\d+)?) ?%"
    r"|(?:\(x|×|(?:weight|peso|poids|coef\w*|gewicht\w*|重み|权重)[:.]?) ?(\d+(?:\.\d+)?)"
)


class Criterion(NamedTuple):
    """One of the questions that each talk is scored on."""

    name: str
    column: Column

    def matches_name(self, typed: str) -> bool:
        """By its name, its letter, or the part inside or outside its brackets."""
        parts = re.split(r"[\[\]()]", self.name)
        names = [self.name, self.column.header, self.column.letter, *parts]
        return to_match_key(typed) in map(to_match_key, names)


def header_weights(criteria: Sequence[Criterion]) -> list[float] | None:
    """The weights in headers such as "Idea (30%)", with 0 for a question that has none."""
    found = [_WEIGHT.search(normalize_text(criterion.name)) for criterion in criteria]
    if sum(map(bool, found)) < 2:
        return None
    weights = [float(match[1] or match[2]) if match else 0.0 for match in found]
    in_percent = all(match[1] for match in found if match)
    return weights if all(found) or (in_percent and abs(sum(weights) - 100) <= 2) else None


def chosen_weights(criteria: Sequence[Criterion], settings: Settings) -> list[float] | None:
    """The weights that `weights` or `criterion` gives. A name that matches nothing is an error."""
    setting = "weights" if settings.weights else "criterion"
    wanted = settings.weights or {settings.criterion: 1.0}
    if "" in wanted:
        return None
    weights = [0.0] * len(criteria)
    for typed, weight in wanted.items():
        found = [index for index, criterion in enumerate(criteria) if criterion.matches_name(typed)]
        if not found and to_match_key(typed) == ALL_CRITERIA:
            found = list(range(len(criteria)))
        if not found:
            raise no_such_question(setting, typed, [criterion.name for criterion in criteria])
        for index in found:
            weights[index] = weight
    return weights


def no_such_question(setting: str, typed: str, names: Sequence[str]) -> SetupError:
    """The error for a criterion that the form does not have."""
    hint = Message("the_questions_are" if names else "no_questions", names=quote(*names[:20]))
    if likely := find_closest_match(typed, names):
        hint = Message("perhaps_meant", likely=quote(likely))
    return SetupError("no_such_question", name=quote(typed), hint=hint).at(setting)


def which_criterion(
    criteria: Sequence[Criterion], likeliest: Criterion | None = None
) -> AmbiguousSchemaError:
    """The mean of all comes first, unless just one of them plainly asks about the talk."""
    answers = [SchemaOption("answer_all_criteria", {}, {"criterion": ALL_CRITERIA})]
    for criterion in criteria:
        namesakes = sum(other.matches_name(criterion.name) for other in criteria)
        name = criterion.name if namesakes == 1 else criterion.column.letter
        facts = {"name": to_display_text(criterion.name, 60)}
        answer = SchemaOption("answer_one_criterion", facts, {"criterion": name})
        answers.insert(0 if criterion is likeliest else len(answers), answer)
    return AmbiguousSchemaError(
        "ask_criterion", answers, columns=format_columns([one.column for one in criteria])
    )


def describe_weights(criteria: Sequence[Criterion], weights: Sequence[float]) -> Message | None:
    """Like "Idea × 70, Build × 30". None where one criterion ranks alone."""
    used = [(one, weight) for one, weight in zip(criteria, weights, strict=True) if weight]
    text = ", ".join(f"{to_display_text(one.name, 30)} × {weight:g}" for one, weight in used)
    return Message("as_recorded", sentence=text) if len(used) > 1 else None


def weighted_mean(columns: Sequence[Column], weights: Sequence[float], scale: Scale) -> Column:
    """Each row's mean over the criteria that it scores. One bad cell spoils its row."""
    rows = get_filled_rows(columns)
    total = np.zeros(len(rows))
    weight_given = np.zeros(len(rows))
    for column, weight in zip(columns, weights, strict=True):
        score, abstained = scale.read_scores(column, rows)
        score[(score < scale.low) | (score > scale.high)] = np.nan
        total += np.where(abstained, 0, weight * score)
        weight_given += np.where(abstained, 0, weight)
    scored = weight_given > 0
    mean = np.clip(np.round(total[scored] / weight_given[scored], 12), scale.low, scale.high)
    cells = mean.astype(object)
    cells[np.isnan(mean)] = UNREADABLE
    return derived(columns[0], rows[scored], cells)


def derived(like: Column, rows: IntArray, cells: NDArray[Any]) -> Column:
    """A column in the place of `like` that holds `cells` in `rows`."""
    return Column(like.index, like.header, rows, *factorize(cells.tolist()))


def with_values(column: Column, values: Sequence[object] | NDArray[Any]) -> Column:
    """The column with each of its distinct values replaced by the same entry of `values`."""
    return derived(column, column.rows, np.array(values, object)[column.codes])


def joined(columns: Sequence[Column]) -> Column:
    """One question that has several columns: each row's first filled cell."""
    if len(columns) == 1:
        return columns[0]
    rows = get_filled_rows(columns)
    cells = np.empty(len(rows), object)
    for column in reversed(columns):
        cells[np.searchsorted(rows, column.rows)] = np.array(column.values, object)[column.codes]
    return derived(columns[0], rows, cells)


def are_alternatives(one: Evidence, other: Evidence) -> bool:
    """Whether no response answers both, as with a branch's question or one that was remade."""
    sizes = len(one.profile), len(other.profile)
    if not all(sizes) or sum(sizes) > one.profile.responses:
        return False
    return not one.profile.together_with(other.profile)


def takes_over(old: Evidence, new: Evidence) -> bool:
    """Whether `new` starts where `old` stops, as a question that was deleted and made again does.

    An edited response stays in its row, so a few rows may be out of turn.
    """
    before, after = old.profile.answers.rows, new.profile.answers.rows
    is_later = len(before) and len(after) and after[len(after) // 5] > before[-1]
    return bool(is_later and are_alternatives(old, new))


def share_named_twice(columns: list[Column]) -> float:
    """The share of the rows in which two of the columns hold the same answer."""
    numbers: dict[str, int] = {}
    rows = get_filled_rows(columns)[:1000]
    table = []
    for position, column in enumerate(columns):
        by_value = [numbers.setdefault(to_title_key(cell), len(numbers)) for cell in column.values]
        table.append(column.map_rows(rows, np.array(by_value, int), -1 - position))
    repeats = np.diff(np.sort(table, axis=0), axis=0) == 0
    return float(repeats.any(axis=0).mean()) if len(rows) else 0


class Group(NamedTuple):
    """The columns about one talk in a row. A wide form's group has a `title` instead of `talks`."""

    talks: list[Column]
    criteria: list[Criterion]
    comments: list[Column]
    title: str = ""
