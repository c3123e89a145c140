"""Breaks a talk's score down: the labels of the scale, and the mean of each criterion."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from talkrank.config.settings import Settings
from talkrank.counting.count import VoteCount
from talkrank.errors import SetupError
from talkrank.inference.criteria import Criterion
from talkrank.inference.labels import GENERATED_FORM_SCALES
from talkrank.inference.scales import infer_scale
from talkrank.model.schema import FormSchema, Scale
from talkrank.rating.matrix import BoolArray
from talkrank.tabular import headers
from talkrank.tabular.scores import parse_numbered
from talkrank.tabular.table import Column
from talkrank.text import to_display_text, to_match_key

MAX_LABEL_LENGTH = 80
MAX_SHARED_SCALE = 10  # above this, each criterion may have its own maximum

_LABEL_NUMBER = re.compile(
    r"^[-+]?[\d.,]+点?[\s\-–—:：=.)）]*[(（]?|[\s\-–—:：=(（\[]*\d*[)）\]]?$"
)


class CriterionScore(NamedTuple):
    """One talk's mean on one criterion."""

    name: str
    mean: float
    vote_count: int
    max_score: float  # the maximum score; 0 if it is unknown or the name states it
    weight_fraction: float | None  # its fraction of the talk's score; None if all weights are equal


class _FormCriterion(NamedTuple):
    """One criterion, across all questions that have it."""

    name: str
    columns: dict[int, Column]  # by question index
    weight: float  # 0 if it does not affect the ranking


def get_answer_scale(schema: FormSchema) -> Scale | None:
    """Return the scale on which voters answered, or None if a Total column decides the ranking."""
    breakdown = schema.questions[0].breakdown
    return breakdown.scale if breakdown else schema.scale


def find_score_labels(schema: FormSchema, settings: Settings) -> dict[float, str]:
    """Return the label of each score, as the form spells it.

    The responses hold only labels that somebody chose, so any scale but `init`'s may have gaps.
    """
    scale = get_answer_scale(schema)
    if not scale or schema.is_ballot:
        return {}
    spellings: dict[float, Counter[str]] = defaultdict(Counter)
    for column in set(_get_weighted_columns(schema)):
        _, first = np.unique(column.codes, return_index=True)
        scores, _ = scale.read_scores(column, column.rows[first])
        for score, cell, count in zip(scores.tolist(), column.values, column.counts, strict=True):
            if scale.low <= score <= scale.high:
                spellings[score][_extract_label(cell)] += int(count)
    labels = {score: label for label, score in (settings.labels or {}).items()}
    for score, counts in spellings.items():
        labels[score] = max(sorted(counts), key=counts.__getitem__)
    for steps in GENERATED_FORM_SCALES.values():
        built_in = {float(score): label for score, label in enumerate(steps, 1)}
        if labels and labels.items() <= built_in.items():
            labels = built_in
    labels = {score: label for score, label in labels.items() if label}
    return {score: to_display_text(label, MAX_LABEL_LENGTH) for score, label in labels.items()}


def compute_criterion_scores(
    schema: FormSchema,
    count: VoteCount,
    selected: BoolArray,
    settings: Settings,
    prize_criteria: Sequence[str] = (),
) -> dict[str, list[CriterionScore]]:
    """Return the criterion means of the `selected` votes by title; empty with only one criterion.

    A question without weight may be about the venue or for the jury only. So it is omitted unless
    it is a standard criterion or is one of `prize_criteria`.
    """
    criteria = [c for c in _collect_criteria(schema) if c.weight or _is_public(c, prize_criteria)]
    if len(criteria) < 2:
        return {}
    talks = count.tally.talks
    unedited = {}
    for index, votes in count.table.group_by_question(selected).items():
        # A response that was edited after the close no longer holds the scores that counted.
        is_same = (
            schema.scale.read_scores(schema.questions[index].score_column, votes["row"])[0]
            == votes["score"]
        )
        unedited[index] = votes["row"][is_same], votes["talk"][is_same]

    weights = [criterion.weight for criterion in criteria]
    result = defaultdict(list)
    for criterion in criteria:
        if not (scale := _find_criterion_scale(criterion, schema, settings)):
            continue
        totals = np.zeros(len(talks))
        counts = np.zeros(len(talks), int)
        for index in sorted(criterion.columns.keys() & unedited):
            rows, talk = unedited[index]
            scores, _ = scale.read_scores(criterion.columns[index], rows)
            is_valid = (scores >= scale.low) & (scores <= scale.high)
            totals += np.bincount(talk[is_valid], scores[is_valid], len(talks))
            counts += np.bincount(talk[is_valid], minlength=len(talks))
        is_shared = criterion.weight and scale.high <= MAX_SHARED_SCALE
        top = scale.high if is_shared and not headers.parse_max_score(criterion.name) else 0
        name = to_display_text(criterion.name)
        share = criterion.weight / sum(weights) if len(set(weights)) > 1 else None
        for entry, total, size in zip(talks, totals.tolist(), counts.tolist(), strict=True):
            if size:
                result[entry.title].append(CriterionScore(name, total / size, size, top, share))
    return dict(result)


def _get_weighted_columns(schema: FormSchema) -> list[Column]:
    """Return the form's own columns that affect the ranking."""
    columns = []
    for question in schema.questions:
        if breakdown := question.breakdown:
            pairs = zip(breakdown.criteria, breakdown.weights, strict=True)
            columns += [column for (_, column), weight in pairs if weight]
        else:
            columns.append(question.score_column)
    return columns


def _extract_label(cell: object) -> str:
    """Return "Good" for "4 - Good", and "" for a bare number or a row of stars."""
    text = to_display_text(cell)
    if not (numbered := parse_numbered(text)):
        return text
    return _LABEL_NUMBER.sub("", text) if numbered.words else ""


def _collect_criteria(schema: FormSchema) -> list[_FormCriterion]:
    """Return them in form order. Each time slot repeats the same criteria, in any wording."""
    criteria: dict[object, _FormCriterion] = {}
    for index, question in enumerate(schema.questions):
        if breakdown := question.breakdown:
            pairs = zip(breakdown.criteria, breakdown.weights, strict=True)
            for position, ((name, column), weight) in enumerate(pairs):
                key = to_match_key(name) if question.title else position
                criteria.setdefault(key, _FormCriterion(name, {}, weight)).columns[index] = column
    return list(criteria.values())


def _is_public(criterion: _FormCriterion, prize_criteria: Sequence[str]) -> bool:
    name = criterion.name
    if any(
        map(Criterion(name, next(iter(criterion.columns.values()))).matches_name, prize_criteria)
    ):
        return True
    private = (headers.NOT_FOR_SPEAKERS, headers.THE_EVENT, headers.PERSON)
    is_standard = any(map(headers.CRITERION.fullmatch, re.split(r"[\[\]]", name)))
    return is_standard and not any(pattern.search(name) for pattern in private)


def _find_criterion_scale(
    criterion: _FormCriterion, schema: FormSchema, settings: Settings
) -> Scale | None:
    """Return None if the answers to an unweighted criterion are ambiguous."""
    scale = get_answer_scale(schema)
    if not scale or criterion.weight:
        return scale or Scale(-np.inf, np.inf)
    columns = list(criterion.columns.values())
    if scale.labels:  # a label must not have two values on one page
        columns += _get_weighted_columns(schema)
    with suppress(SetupError):
        return infer_scale(columns, settings)
    return None
