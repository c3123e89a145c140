"""Ordering talks by rating, with the tie-break rules."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from talkrank.rating.matrix import BoolArray, FloatArray, IntArray

type TieBreak = Literal["time", "votes", "organizer", "title"]
type TalkOrder = dict[int, TieBreak | None]  # talk indices, best first, with their tie-breaks

TIE_TOLERANCE = 1e-9  # values within this relative difference are equal


class TieGroup(NamedTuple):
    """One talk with the rule that broke its tie, if any, or talks that only title order ranks."""

    talks: list[int]
    rule: TieBreak | None


def compute_time_variance(talk: IntArray, seconds: FloatArray, talk_count: int) -> FloatArray:
    """Return each talk's population variance of vote time, or NaN with under two timed votes.

    `talk` and `seconds` have one entry per vote; `seconds` is NaN for a vote without a time.
    """
    is_timed = np.isfinite(seconds)
    talk = talk[is_timed]
    seconds = seconds[is_timed]
    # A date in floating-point days is accurate to about a microsecond, so round that error away.
    seconds = np.round(seconds - seconds.min(initial=np.inf), 3)
    counts = np.bincount(talk, minlength=talk_count)
    divisor = np.where(counts >= 2, counts, np.nan)
    mean = np.bincount(talk, seconds, talk_count) / divisor
    return np.asarray(np.bincount(talk, (seconds - mean[talk]) ** 2, talk_count) / divisor)


def order_talks(
    rating: FloatArray,
    variance: FloatArray,
    vote_counts: IntArray,
    is_eligible: BoolArray,
    preferred: Sequence[int] = (),
) -> TalkOrder:
    """Return the result of `group_ties`, which takes the same arguments, as a total order."""
    groups = group_ties(rating, variance, vote_counts, is_eligible, preferred)
    return {talk: group.rule for group in groups for talk in group.talks}


def group_ties(
    rating: FloatArray,
    variance: FloatArray,
    vote_counts: IntArray,
    is_eligible: BoolArray,
    preferred: Sequence[int] = (),
) -> list[TieGroup]:
    """Return the eligible talks that have a `rating`, best first.

    Ties go to the smaller time `variance`, then the larger vote count, then the organizer's
    `preferred` talks in that order. Talks that remain tied share a group, in index (title) order.
    """
    preference = np.full(len(rating), len(preferred))
    preference[list(preferred)] = np.arange(len(preferred))
    # Each criterion sorts in ascending order.
    criteria: list[tuple[TieBreak | None, list[float]]] = [
        (None, (-rating).tolist()),
        ("time", np.nan_to_num(variance, nan=np.finfo(float).max).tolist()),
        ("votes", (-vote_counts).tolist()),
        ("organizer", preference.tolist()),
    ]

    def break_ties(talks: list[int], depth: int) -> Iterator[TieGroup]:
        rule, values = criteria[depth]
        for tied in _group_by_value(talks, values):
            if len(tied) == 1:
                yield TieGroup(tied, rule)
            elif depth + 1 < len(criteria):
                yield from break_ties(tied, depth + 1)
            else:
                yield TieGroup(sorted(tied), "title")

    return list(break_ties(np.flatnonzero(is_eligible & np.isfinite(rating)).tolist(), 0))


def _group_by_value(talks: list[int], values: Sequence[float]) -> list[list[int]]:
    """Sort `talks` by `values`, and group neighbours that differ only by rounding error."""
    groups: list[list[int]] = []
    for talk in sorted(talks, key=values.__getitem__):
        tolerance = TIE_TOLERANCE * max(1, abs(values[talk]))
        if groups and values[talk] - values[groups[-1][-1]] <= tolerance:
            groups[-1].append(talk)
        else:
            groups.append([talk])
    return groups
