"""Finds the talks that ran in parallel, and rejects all but a voter's latest vote among them.

The schedule decides where it can, and the votes decide elsewhere. A talk's slot is a number that
it shares with the talks that ran in parallel with it, or NO_SLOT.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, pdtr

from talkrank.counting.closing import DAY_START_SECONDS
from talkrank.counting.count import VoteCount, reject_votes
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Diagnostic, Message
from talkrank.model.schedule import TimeSlot, parse_slots, parse_start
from talkrank.model.talks import Talk, get_day_key, sort_by_title
from talkrank.model.tally import MAX_WARNINGS_PER_CODE, RejectionReason
from talkrank.rating.matrix import (
    BoolArray,
    FloatArray,
    IntArray,
    find_duplicates,
    label_components,
)
from talkrank.tabular.clock import SECONDS_PER_DAY
from talkrank.text import to_display_title, to_match_key

NO_SLOT = -1

# Slots from the votes
MIN_TIMED_VOTES = 5  # for a talk to have a time
MAX_MEDIAN_GAP_SECONDS = 300  # between the median vote times of adjacent talks in a slot
MAX_PROMPT_SECONDS = 600  # a prompt vote is within this of its talk's median vote time
MIN_PROMPT_FRACTION = 0.6  # of a talk's votes
MIN_SLOT_VOTERS = 30
MAX_OVERLAP_FRACTION = 0.15  # of a slot's voters may have rated several of its talks
MAX_SEQUENTIAL_P_VALUE = 1e-6  # of so little overlap, had the talks run one after another
MAX_REPEAT_P_VALUE = 1e-3  # of so many votes at other times, had a talk been given only once

# Slots from the schedule
MAX_STAGGER_MINUTES = 15  # between two starts, for the votes to be able to show an overlap
END_QUANTILE = 0.25  # of a talk's vote times: when it ended, even if many people vote much later
# A scheduled slot is wrong if this many voters, and more than this fraction, rated several talks.
MIN_CONFLICT_VOTERS = 5
MAX_CONFLICT_FRACTION = 1 / 3
MIN_WARNING_FRACTION = 0.02  # of all voters must lose a vote to the schedule, for a warning


class TimedVotes(NamedTuple):
    """Parallel arrays, with one vote for each voter and talk."""

    voter: IntArray
    talk: IntArray
    seconds: FloatArray  # NaN for an untimed vote
    talk_count: int


class Timetable(NamedTuple):
    """Talk-by-talk matrices of what the schedule says about each pair."""

    together: BoolArray
    roomless: BoolArray  # at the same time, but a Room is blank, so they may have been consecutive
    apart: BoolArray
    # A block is several talks in one room at one time, which run in sequence in an unknown order.
    in_block: BoolArray  # at the same time, and at least one of the two is in a block
    capacity: IntArray  # for each talk: the most that one room has, of it and its `in_block` talks
    end_seconds: FloatArray  # for each talk: its end, or else its start, after midnight


class _SlotResult(NamedTuple):
    is_rejected: BoolArray  # for each vote
    slot: IntArray  # for each talk
    apart: BoolArray | None = None  # as in `Timetable`, if there is a schedule
    warnings: Sequence[Diagnostic] = ()


def reject_same_slot_votes(count: VoteCount, listed: Sequence[Talk]) -> VoteCount:
    """Return `count` with only each voter's latest vote among talks that ran in parallel.

    Raise SetupError if the result depends on whether the dates are day first.
    """
    if not count.tally.counted_count:
        return count
    table = count.table
    voter, talk, seconds = table.get_counted("voter", "talk", "seconds")
    votes = TimedVotes(voter, talk, seconds, len(count.tally.talks))
    talks = sort_by_title(listed)
    result = _resolve_slots(votes, talks)
    if table.has_ambiguous_dates:
        [day_first] = table.get_counted("day_first_seconds")
        if np.nan_to_num(np.diff(day_first - seconds)).any():  # a constant shift changes nothing
            other = _resolve_slots(votes._replace(seconds=day_first), talks)
            if not np.array_equal(result.is_rejected, other.is_rejected):
                raise SetupError("day_or_month", effect=Message("changes_the_count"))
    is_rejected = table.is_counted.copy()
    is_rejected[table.is_counted] = result.is_rejected
    count = reject_votes(count, is_rejected, RejectionReason.same_slot)
    return replace(count, slot=result.slot, apart=result.apart).add_warnings(result.warnings)


def build_timetable(talks: Sequence[Talk], vote_days: FloatArray) -> Timetable:
    """Return the timetable of `talks`. `vote_days` (day numbers or NaN) replaces a blank Day.

    Two talks are at the same time if they start together, or if more than half of the shorter one
    overlaps the other. A talk with several slots is apart from all others, since anyone could have
    attended it in another slot.
    """
    times = [parse_start(talk.start) or TimeSlot(np.nan) for talk in talks]
    starts = np.array([time.start for time in times], float)
    ends = np.array([time.end for time in times], float)
    gap = np.abs(starts[:, None] - starts)
    overlap = np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts)
    same_time = (gap == 0) | (2 * overlap > np.minimum.outer(ends - starts, ends - starts))

    have_days, same_day = _compare_keys(list(map(get_day_key, talks)))
    have_rooms, same_room = _compare_keys([to_match_key(talk.room) for talk in talks])
    other_day = have_days & ~same_day
    simultaneous = same_time & ~other_day
    if len(set(vote_days[np.isfinite(vote_days)])) > 1:
        simultaneous &= have_days | (vote_days[:, None] == vote_days)
    is_given = np.array([talk.status != "withdrawn" for talk in talks], bool)
    simultaneous &= is_given[:, None] & is_given
    np.fill_diagonal(simultaneous, False)
    is_block = (simultaneous & same_room).any(axis=1)
    in_block = simultaneous & (is_block[:, None] | is_block)
    _, room = np.unique([to_match_key(talk.room) for talk in talks], return_inverse=True)
    capacity = np.ones(len(talks), int)
    for talk in np.flatnonzero(in_block.any(axis=1)):
        capacity[talk] = np.bincount([room[talk], *room[in_block[talk]]]).max()
    other_time = ~same_time & ((gap > MAX_STAGGER_MINUTES) | np.isfinite(overlap))
    is_repeated = np.array([len(parse_slots(talk.start)) > 1 for talk in talks], bool)
    return Timetable(
        together=simultaneous & have_rooms & ~in_block,
        roomless=simultaneous & ~have_rooms & ~in_block,
        apart=same_room | other_day | other_time | is_repeated[:, None] | is_repeated,
        in_block=in_block,
        capacity=capacity,
        end_seconds=60 * np.fmax(starts, ends),
    )


def has_parallel_tracks(talks: Sequence[Talk]) -> bool:
    """Decide by the schedule if every talk has a Start, and else by the tracks and rooms."""
    timetable = build_timetable(talks, np.full(len(talks), np.nan))
    if (timetable.together | (timetable.in_block & ~timetable.apart)).any():
        return True
    if all(parse_slots(talk.start) for talk in talks) and not np.triu(~timetable.apart, 1).any():
        return False
    tracks = {to_match_key(talk.track) for talk in talks} - {""}
    rooms = {to_match_key(talk.room) for talk in talks} - {""}
    return max(len(tracks), len(rooms)) > 1


def find_same_slot_votes(
    votes: TimedVotes,
    slot: IntArray,
    together: BoolArray | None = None,
    capacity: IntArray | None = None,
) -> BoolArray:
    """Flag all but each voter's latest vote in each slot. `slot` has an entry for each talk.

    An untimed vote is older than any timed one. If several share the latest time, or none has a
    time, all are flagged, so that no row or column order decides. With the talk-by-talk matrix
    `together`, a vote is superseded only by one for a talk that ran in parallel with its own.
    `capacity` has for each talk the number of such votes that it takes, which is 1 by default.
    """
    is_rejected = np.zeros(len(votes.talk), bool)
    if np.all(slot == NO_SLOT):
        return is_rejected
    overlapping = np.flatnonzero(_find_overlaps(votes.voter, slot[votes.talk]))
    time = np.nan_to_num(votes.seconds[overlapping], nan=-np.inf)
    group = votes.voter[overlapping] * len(slot) + slot[votes.talk[overlapping]]
    order = np.lexsort((-time, group))  # each voter's votes in each slot, the latest first
    overlapping, time, group = overlapping[order], time[order], group[order]

    # Compare each vote with those of its group in turn, until it is superseded or one is older.
    remaining = (
        np.ones(len(overlapping), int) if capacity is None else capacity[votes.talk[overlapping]]
    )
    current = np.arange(len(overlapping))
    other = np.searchsorted(group, group)
    while len(current):
        is_parallel = current != other
        if together is not None:
            is_parallel &= together[
                votes.talk[overlapping[current]], votes.talk[overlapping[other]]
            ]
        remaining[current] -= is_parallel
        is_superseded = remaining[current] == 0
        is_rejected[overlapping[current[is_superseded]]] = True
        following = np.minimum(other + 1, len(overlapping) - 1)
        is_pending = ~is_superseded & (following > other)
        is_pending &= (group[following] == group[current]) & (time[following] >= time[current])
        current, other = current[is_pending], following[is_pending]
    return is_rejected


def infer_slots(votes: TimedVotes) -> IntArray:
    """Return each talk's slot, numbered in time order; NO_SLOT without overwhelming evidence.

    A slot's votes arrive together, and nearly all of its voters rate only one of its talks. Over
    all slots, far fewer rate several than would by chance. Its audiences mix at other times,
    unlike panels of judges who split the entries.
    """
    voter, talk, seconds, talk_count = votes
    median = compute_time_quantiles(talk, seconds, talk_count)
    group = _group_by_time(median)
    if np.all(group == NO_SLOT):
        return group
    is_overlap = _find_overlaps(voter, group[talk])
    voter_count = int(np.count_nonzero(np.bincount(voter)))

    # Voters who rated several talks of a group do not affect whether those were rated promptly.
    single_counts = np.bincount(talk, ~is_overlap, talk_count)
    is_prompt = np.abs(seconds - median[talk]) <= MAX_PROMPT_SECONDS
    prompt_counts = np.bincount(talk, is_prompt & ~is_overlap, talk_count)
    turnout = np.bincount(talk, minlength=talk_count) / max(voter_count, 1)
    overlap_counts = _count_voters(voter[is_overlap], group[talk[is_overlap]], talk_count)
    never_overlaps = np.bincount(voter, is_overlap)[voter] == 0
    component = _label_audiences(voter[never_overlaps], talk[never_overlaps], talk_count)

    slot = np.full(talk_count, NO_SLOT)
    observed = 0
    expected = 0.0
    for number in np.unique(group[group != NO_SLOT]):
        members = (group == number) & (prompt_counts >= MIN_PROMPT_FRACTION * single_counts)
        audience = single_counts[members].sum()
        if (
            np.bincount(component[members]).max(initial=0) > 1
            and audience >= MIN_SLOT_VOTERS
            and overlap_counts[number] <= MAX_OVERLAP_FRACTION * (audience + overlap_counts[number])
        ):
            slot[members] = slot.max() + 1
            observed += int(overlap_counts[number])
            expected += voter_count * _compute_overlap_probability(turnout[group == number])
    if observed > expected / 2 or pdtr(observed, expected) > MAX_SEQUENTIAL_P_VALUE:
        return np.full(talk_count, NO_SLOT)
    return slot


def compute_time_quantiles(
    talk: IntArray, seconds: FloatArray, talk_count: int, quantile: float = 0.5
) -> FloatArray:
    """Return the `quantile` of each talk's vote times, or NaN with under MIN_TIMED_VOTES.

    One sort of short integers is about ten times faster than a grouped quantile in pandas.
    """
    is_timed = np.isfinite(seconds)
    quantiles = np.full(talk_count, np.nan)
    if not is_timed.any():
        return quantiles
    if not is_timed.all():
        talk, seconds = talk[is_timed], seconds[is_timed]
    start = seconds.min()
    span = round(seconds.max() - start) + 1
    dtype = np.min_scalar_type(-talk_count * span - 1)
    keys = np.rint(seconds - start).astype(dtype)
    keys += talk.astype(dtype) * span
    keys.sort()
    counts = np.bincount(talk, minlength=talk_count)
    index = np.cumsum(counts) - counts + ((counts - 1) * quantile).astype(int)
    has_enough = counts >= MIN_TIMED_VOTES
    quantiles[has_enough] = start + keys[index[has_enough]] % span
    return quantiles


def compute_talk_times(votes: TimedVotes) -> tuple[FloatArray, FloatArray]:
    """Return each talk's day number and end time, as its votes show them, or NaN.

    The end time is known only if its room voted then: END_QUANTILE of its votes are prompt.
    """
    _, talk, seconds, talk_count = votes
    times = compute_time_quantiles(talk, seconds, talk_count, END_QUANTILE)
    is_prompt = np.abs(seconds - times[talk]) <= MAX_MEDIAN_GAP_SECONDS
    min_counts = END_QUANTILE * np.bincount(talk, minlength=talk_count)
    has_time = np.bincount(talk, is_prompt, talk_count) >= min_counts
    return to_day_numbers(times), np.where(has_time, times, np.nan)


def to_day_numbers(seconds: FloatArray) -> FloatArray:
    """Return the days since the epoch, where a day begins at DAY_START_SECONDS."""
    return np.floor((seconds - DAY_START_SECONDS) / SECONDS_PER_DAY)


def _resolve_slots(votes: TimedVotes, talks: Sequence[Talk]) -> _SlotResult:
    slot = infer_slots(votes)
    if not any(talk.start or talk.room or talk.day for talk in talks):
        result = _SlotResult(find_same_slot_votes(votes, slot), slot)
        if not (is_repeated := _find_repeated_talks(votes, result)).any():
            return result
        slot = np.where(is_repeated, NO_SLOT, slot)
        return _SlotResult(find_same_slot_votes(votes, slot), slot)

    days, times = compute_talk_times(votes)
    timetable = build_timetable(talks, days)
    together = (slot[:, None] == slot) & (slot != NO_SLOT) & ~timetable.apart
    np.fill_diagonal(together, False)

    scheduled = _apply_pairs(votes, timetable.together)
    conflict_counts, fraction = _count_conflicts(votes, scheduled)
    is_wrong = (conflict_counts >= MIN_CONFLICT_VOTERS) & (fraction > MAX_CONFLICT_FRACTION)
    _, roomless_fraction = _count_conflicts(votes, _apply_pairs(votes, timetable.roomless))
    # Talks whose rooms voted at different times did not run together, unless their ends explain it.
    lag = times - timetable.end_seconds
    gap = np.minimum(np.abs(times[:, None] - times), np.abs(lag[:, None] - lag))
    is_moved = gap > MAX_PROMPT_SECONDS
    together |= timetable.together & ~is_wrong & ~is_moved
    together |= timetable.roomless & (roomless_fraction <= MAX_OVERLAP_FRACTION) & ~is_moved
    is_unchanged = np.array_equal(together, timetable.together)
    result = scheduled if is_unchanged else _apply_pairs(votes, together)
    if (is_repeated := _find_repeated_talks(votes, result)).any():
        result = _apply_pairs(votes, together & ~is_repeated[:, None] & ~is_repeated)
    is_excess = _apply_pairs(votes, timetable.in_block, timetable.capacity).is_rejected
    is_lost = (result.is_rejected & scheduled.is_rejected) | is_excess

    warnings = []
    _, first_in_slot = np.unique(scheduled.slot[is_wrong], return_index=True)
    for talk in np.sort(np.flatnonzero(is_wrong)[first_in_slot])[:MAX_WARNINGS_PER_CODE].tolist():
        title, voters = to_display_title(talks[talk].title), int(conflict_counts[talk])
        warnings.append(Diagnostic("schedule_conflict", title=title, voters=voters))
    affected_count = len(np.unique(votes.voter[is_lost]))
    voter_count = int(np.count_nonzero(np.bincount(votes.voter)))
    if affected_count >= max(MIN_CONFLICT_VOTERS, MIN_WARNING_FRACTION * voter_count):
        warnings.append(Diagnostic("same_slot_often", voters=affected_count))
    blank_count = sum(not talk.start for talk in talks)
    if len(talks) > blank_count >= len(talks) / 3:
        warnings.append(Diagnostic("blank_starts", count=blank_count))
    return _SlotResult(result.is_rejected | is_excess, result.slot, timetable.apart, warnings)


def _apply_pairs(
    votes: TimedVotes, together: BoolArray, capacity: IntArray | None = None
) -> _SlotResult:
    """Here a slot is a chain of parallel talks, such as a long talk and two short ones."""
    slot = np.where(together.any(axis=1), label_components(together), NO_SLOT)
    return _SlotResult(find_same_slot_votes(votes, slot, together, capacity), slot)


def _find_repeated_talks(votes: TimedVotes, result: _SlotResult) -> BoolArray:
    """Flag each talk that has an audience at another time, unlike the other talks of its slot.

    A voter who rated several talks of the slot at other times is no evidence for any of them.
    """
    voter, talk, seconds, talk_count = votes
    if not result.is_rejected.any():
        return np.zeros(talk_count, bool)
    median = compute_time_quantiles(talk, seconds, talk_count)
    is_other_time = np.abs(seconds - median[talk]) > MAX_PROMPT_SECONDS
    is_other_time &= ~_find_overlaps(voter, np.where(is_other_time, result.slot[talk], NO_SLOT))
    counts = np.bincount(talk, minlength=talk_count)
    other_counts = np.bincount(talk[is_other_time], minlength=talk_count)
    group = result.slot - NO_SLOT
    share = counts / np.maximum(np.bincount(group, counts)[group], 1)
    trials = np.bincount(group, other_counts).astype(int)[group]
    return np.asarray(bdtrc(other_counts - 1, trials, share) <= MAX_REPEAT_P_VALUE)


def _count_conflicts(votes: TimedVotes, result: _SlotResult) -> tuple[IntArray, FloatArray]:
    """Return for each talk the number and the fraction of its slot's voters who lose a vote."""
    is_rejected = result.is_rejected
    if not is_rejected.any():
        return np.zeros(votes.talk_count, int), np.zeros(votes.talk_count)
    slot = result.slot[votes.talk]
    totals = _count_voters(votes.voter[slot != NO_SLOT], slot[slot != NO_SLOT], votes.talk_count)
    conflicts = _count_voters(votes.voter[is_rejected], slot[is_rejected], votes.talk_count)
    conflicts = np.where(result.slot == NO_SLOT, 0, conflicts[result.slot])
    return conflicts, conflicts / np.maximum(totals[result.slot], 1)


def _compare_keys(keys: list[str]) -> tuple[BoolArray, BoolArray]:
    """Return for each pair whether neither key is blank, and whether they are also equal."""
    is_given = np.array(list(map(bool, keys)), bool)
    _, codes = np.unique(keys, return_inverse=True)
    both_given = is_given[:, None] & is_given
    return both_given, both_given & (codes[:, None] == codes)


def _find_overlaps(voter: IntArray, slot: IntArray) -> BoolArray:
    """Flag each vote whose voter has another vote in the same slot."""
    is_overlap = slot != NO_SLOT
    keys = voter * (int(slot.max(initial=0)) + 1) + slot
    is_overlap[slot != NO_SLOT] = find_duplicates(keys[is_overlap])
    return np.asarray(is_overlap)


def _count_voters(voter: IntArray, group: IntArray, group_count: int) -> IntArray:
    """Return the number of distinct voters in each group."""
    keys = np.sort(voter * group_count + group)
    return np.bincount(keys[np.diff(keys, prepend=-1) > 0] % group_count, minlength=group_count)


def _label_audiences(voter: IntArray, talk: IntArray, talk_count: int) -> IntArray:
    """Return one label for all talks that a chain of shared voters connects."""
    anchor = np.zeros(voter.max(initial=0) + 1, np.intp)
    anchor[voter] = talk  # any one talk of each voter
    linked = np.zeros((talk_count, talk_count), bool)
    linked[anchor[voter], talk] = True
    return label_components(linked)


def _group_by_time(median: FloatArray) -> IntArray:
    """Number the runs of talks with close `median` vote times; NO_SLOT for a talk in none.

    A long run is not a group: it is a sequence of short talks.
    """
    timed = np.flatnonzero(np.isfinite(median))
    order = timed[np.argsort(median[timed])]
    breaks = np.flatnonzero(np.diff(median[order]) > MAX_MEDIAN_GAP_SECONDS) + 1
    group = np.full(len(median), NO_SLOT)
    for number, run in enumerate(np.split(order, breaks)):
        if len(run) > 1 and np.ptp(median[run]) <= MAX_PROMPT_SECONDS:
            group[run] = number
    return group


def _compute_overlap_probability(turnout: FloatArray) -> float:
    """Return P(at least two talks are rated), if talk i is rated with probability `turnout[i]`."""
    p_none, p_one = 1.0, 0.0
    for probability in turnout:
        p_one = p_one * (1 - probability) + p_none * probability
        p_none *= 1 - probability
    return 1 - p_none - p_one
