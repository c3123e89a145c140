"""Compares the votes with the schedule, to find swapped talks and votes cast before their talk.

A talk's own audience is the evidence for when it ran. All times are local epoch seconds.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from talkrank.counting.closing import MIN_EVENT_DAY_FRACTION
from talkrank.counting.count import VoteCount, reject_votes
from talkrank.counting.schedule import (
    MAX_OVERLAP_FRACTION,
    MAX_PROMPT_SECONDS,
    MIN_CONFLICT_VOTERS,
    MIN_TIMED_VOTES,
    TimedVotes,
    build_timetable,
    compute_talk_times,
    to_day_numbers,
)
from talkrank.i18n.catalog import Diagnostic
from talkrank.model.schedule import SCHEDULE_FIELDS, TimeSlot, parse_slots
from talkrank.model.talks import Talk, get_day_label
from talkrank.model.tally import MAX_WARNINGS_PER_CODE, RejectionReason
from talkrank.rating.matrix import BoolArray, FloatArray, IntArray
from talkrank.tabular.clock import SECONDS_PER_DAY
from talkrank.tabular.timestamps import parse_timestamp

EARLY_MARGIN_SECONDS = 3600  # before a talk's start, since an event may run ahead of its schedule
ON_TIME_SECONDS = 2 * 3600  # after a talk's start, in which a vote confirms that start


class EarlyVotes(NamedTuple):
    """The counted votes that are stamped over EARLY_MARGIN_SECONDS before their talk starts."""

    is_early: BoolArray  # for each counted vote
    counts: IntArray  # of early votes, for each talk
    is_audience: BoolArray  # for each counted vote: whether it is early because its talk ran early


def correct_swaps(count: VoteCount, talks: Sequence[Talk]) -> tuple[VoteCount, list[Talk]]:
    """Return `count` with a warning for each swap, and `talks` in the slots that they really had.

    `talks` must be in title order.
    """
    corrected = list(talks)
    swapped: set[int] = set()
    while len(swapped) < 2 * MAX_WARNINGS_PER_CODE:
        # One at a time, since in two rooms the talks beside a swapped pair look swapped too.
        pair = next(filter(swapped.isdisjoint, _find_swaps(count, corrected)), None)
        if not pair:
            break
        swapped.update(pair)
        for index, other in (pair, pair[::-1]):
            slot = {name: getattr(talks[other], name) for name in SCHEDULE_FIELDS}
            corrected[index] = structs.replace(talks[index], **slot)
        title, other_title = (count.tally.talks[index].title for index in pair)
        count = count.add_warnings([Diagnostic("talks_swapped", title=title, other=other_title)])
    return count, corrected


def find_early_votes(count: VoteCount, talks: Sequence[Talk]) -> EarlyVotes:
    """Return the early votes for `talks`, which must be in title order.

    A talk has moved if its early votes are at least half of all, or if they are at least
    MIN_TIMED_VOTES and outnumber those at its scheduled time. Once votes confirm the schedule,
    fewer than that move no talk whose start is still to come. Nor do votes from before the event's
    first day, unless they are that many and all that the talk has.
    """
    talk, seconds = count.table.get_counted("talk", "seconds")
    lag = _compute_lags(count, talks, seconds)
    if count.table.has_ambiguous_dates:
        [day_first] = count.table.get_counted("day_first_seconds")
        lag = np.maximum(lag, _compute_lags(count, talks, day_first))
    is_early = lag < -EARLY_MARGIN_SECONDS
    counts = np.bincount(talk[is_early], minlength=len(talks))
    on_time_counts = np.bincount(talk, ~is_early & (lag <= ON_TIME_SECONDS), len(talks))
    all_counts = count.tally.votes.vote_counts
    is_test = np.zeros(len(talk), bool)
    if is_early.any() and on_time_counts.max() >= MIN_TIMED_VOTES:
        starts = seconds - lag
        is_few = counts < MIN_TIMED_VOTES
        is_before_event = to_day_numbers(seconds) < to_day_numbers(np.nanmin(starts))
        is_test = is_early & is_before_event & (is_few | (counts < all_counts))[talk]
        is_test |= is_early & is_few[talk] & (starts > np.nanmax(seconds))

    test_counts = np.bincount(talk[is_test], minlength=len(talks))
    moved_counts = counts - test_counts
    is_moved = (moved_counts >= MIN_TIMED_VOTES) & (moved_counts > on_time_counts)
    is_moved |= 2 * moved_counts >= all_counts - test_counts
    return EarlyVotes(is_early, counts, is_early & ~is_test & is_moved[talk])


def reject_early_votes(count: VoteCount, early: EarlyVotes, *, even_if_moved: bool) -> VoteCount:
    """Return `count` without its `early` votes. A talk that has moved gets a warning instead."""
    is_kept = early.is_audience & (not even_if_moved)
    [talks] = count.table.get_counted("talk")
    kept_counts = np.bincount(talks[is_kept])
    moved = np.flatnonzero(kept_counts >= MIN_TIMED_VOTES)[:MAX_WARNINGS_PER_CODE]
    count = count.add_warnings(
        Diagnostic("talk_moved", title=count.tally.talks[talk].title, votes=int(kept_counts[talk]))
        for talk in moved.tolist()
    )
    is_rejected = np.zeros(len(count.table.frame), bool)
    is_rejected[count.table.is_counted] = early.is_early & ~is_kept
    return reject_votes(count, is_rejected, RejectionReason.before_talk)


def _find_swaps(count: VoteCount, talks: Sequence[Talk]) -> Iterator[list[int]]:
    """Yield the index pairs of talks that each fit the other's slot, and not their own.

    The vote times can show that, and so can the voters that a talk shares with a slot's others.
    """
    voter, talk, seconds = count.table.get_counted("voter", "talk", "seconds")
    days, times = compute_talk_times(TimedVotes(voter, talk, seconds, len(talks)))
    timetable = build_timetable(talks, days)
    starts = _compute_starts(count, talks, seconds)
    has_day = np.array([bool(get_day_label(entry)) for entry in talks]) & np.isfinite(starts)
    days = np.where(has_day, starts // SECONDS_PER_DAY, days)
    expected = days * SECONDS_PER_DAY + timetable.end_seconds
    if np.isfinite(lag := times - expected).any():
        expected += np.nanmedian(lag)
        misfits = np.flatnonzero(np.abs(times - expected) > MAX_PROMPT_SECONDS)
        fits = np.abs(times[misfits, None] - expected[misfits]) <= MAX_PROMPT_SECONDS
        yield from misfits[np.argwhere(np.triu(fits & fits.T))].tolist()

    if timetable.together.any():
        shared = count.tally.votes.shared_voter_counts
        own_conflicts = (shared * timetable.together).sum(axis=1)
        misfits = np.flatnonzero(own_conflicts >= MIN_CONFLICT_VOTERS)
        conflicts = shared[misfits] @ timetable.together[misfits].T
        fits = conflicts <= MAX_OVERLAP_FRACTION * own_conflicts[misfits, None]
        fits &= ~timetable.together[np.ix_(misfits, misfits)]
        yield from misfits[np.argwhere(np.triu(fits & fits.T))].tolist()


def _compute_lags(count: VoteCount, talks: Sequence[Talk], seconds: FloatArray) -> FloatArray:
    """Return the seconds from the start of each counted vote's talk to `seconds`, or NaN."""
    [talk] = count.table.get_counted("talk")
    is_bare_date = seconds == np.floor(seconds / SECONDS_PER_DAY) * SECONDS_PER_DAY
    latest = seconds + is_bare_date * SECONDS_PER_DAY
    return np.asarray(latest - _compute_starts(count, talks, seconds)[talk])


def _compute_starts(count: VoteCount, talks: Sequence[Talk], seconds: FloatArray) -> FloatArray:
    """Return each talk's first start, or NaN. The votes date a day that has no unambiguous date."""
    slots = [parse_slots(talk.start) or [TimeSlot(np.nan)] for talk in talks]
    starts = 60.0 * np.array([np.min([slot.start for slot in times]) for times in slots])
    labels, day_index = np.unique(list(map(get_day_label, talks)), return_inverse=True)
    [talk] = count.table.get_counted("talk")
    for index, label in enumerate(labels.tolist()):
        midnight, day_first, *_ = parse_timestamp(label)
        is_ambiguous = abs(midnight - day_first) > 0 or count.table.has_ambiguous_dates
        if is_ambiguous or np.isnan(midnight := np.fmin(midnight, day_first)):
            is_used = (day_index == index)[talk] & np.isfinite(seconds)
            midnight = _infer_midnight(seconds[is_used], starts[talk[is_used]])
        starts[day_index == index] += midnight
    return starts


def _infer_midnight(seconds: FloatArray, start_of_day: FloatArray) -> float:
    """Return the midnight of the first day on which most votes closely follow their talk's start.

    Return NaN if there is none, or if an earlier day is too busy to have had only test votes.
    """
    if not len(seconds):
        return np.nan
    days = to_day_numbers(seconds)
    lag = seconds - days * SECONDS_PER_DAY - start_of_day
    index = (days - days.min()).astype(int)
    counts = np.bincount(index)
    on_time_counts = np.bincount(index, (lag >= 0) & (lag <= ON_TIME_SECONDS))
    is_confirmed = (on_time_counts >= MIN_TIMED_VOTES) & (2 * on_time_counts > counts)
    first = np.argmax(is_confirmed | (counts >= MIN_EVENT_DAY_FRACTION * counts.max()))
    return float(days.min() + first) * SECONDS_PER_DAY if is_confirmed[first] else np.nan
