"""Measures how a few accounts can change the winner, and how often honest voters are flagged.

    python -m benchmarks.attacks [--ratings DIR] [--events N] [--only attacks honest ...]

DIR holds `voter,talk,score` CSV files of real rating panels. Each attack knows the standings,
and tries to make the talk standing 6th the winner. By default it takes some minutes.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from msgspec import structs

from benchmarks.accuracy import FIRST_SEED
from benchmarks.report import print_table
from benchmarks.workloads import SIMULATED, load_panel_workloads
from talkrank.config.settings import Settings
from talkrank.counting.count import count_votes
from talkrank.counting.schedule import NO_SLOT
from talkrank.counting.table import VoteTable
from talkrank.emulator.event import SLOT_SECONDS, simulate_event
from talkrank.engine import counts
from talkrank.engine.counts import apply_integrity_rules
from talkrank.inference.questions import AmbiguousSchemaError
from talkrank.inference.schedule_file import read_talks_file
from talkrank.model.talks import Talk
from talkrank.model.tally import RejectionReason
from talkrank.ranking.rank import compute_order, compute_prize_places
from talkrank.rating.methods import compute_min_votes
from talkrank.tabular.clock import SECONDS_PER_DAY
from talkrank.tabular.timestamps import Timestamps

METHODS = ["relative", "calibrated"]
ACCOUNT_COUNTS = [1, 2, 3, 5, 10, 20, 40]
SMALL_ACCOUNT_COUNTS = [1, 3, 10]
EVENT_COUNTS = {"attacks": 40, "milder": 20, "elsewhere": 30, "innocent": 50, "honest": 200}
EVENT_COUNTS |= {"schedules": 200}
START_SECONDS = 9 * 3600  # an event starts at 9:00 on 1970-01-01


@dataclass(frozen=True)
class CountResult:
    order: list  # the ranked talks, from first to last
    slot: np.ndarray
    review: list
    held: set  # voters
    extra_ranking_count: int


def build_talks(event, schedule=None):
    """Return the event's talks. If `schedule` gives each talk's slot, they have Start and Room."""
    talks = []
    for index, track in enumerate(event.track):
        talk = Talk(f"Talk {index:04}", track=f"Track {track}")
        if schedule is not None:
            hour, half = divmod(schedule[index], 2)
            talk = structs.replace(talk, start=f"{9 + hour}:{30 * half:02}", room=talk.track)
        talks.append(talk)
    return talks


def count_event(event, talks):
    """Return the count of the event's votes under the ordinary rules, before any review."""
    ballots = VoteTable.from_columns(
        [talk.title for talk in talks],
        Timestamps(event.seconds + START_SECONDS),
        row=np.arange(len(event.talk)),
        voter=event.voter,
        title=event.talk,
        score=event.score,
    )
    return count_votes(ballots, (event.score.min(), event.score.max()), Settings(), talks)


def ranked(event, method):
    """Return the ranked talks from first to last, if every vote counts."""
    return compute_order(count_event(event, build_talks(event)).tally, Settings(method=method))


def count_and_rank(event, method, schedule=None):
    """Count an event's votes and rank them, as a cycle does."""
    settings = Settings(method=method)
    talks = build_talks(event, schedule)
    with mock.patch.object(counts, "compute_prize_places", wraps=compute_prize_places) as spy:
        vote_count = apply_integrity_rules(count_event(event, talks), settings, talks)
    return CountResult(
        order=compute_order(vote_count.tally, settings),
        slot=vote_count.slot,
        review=vote_count.tally.review,
        held=set(event.voter[vote_count.table["reason"] == RejectionReason.held].tolist()),
        extra_ranking_count=spy.call_count,
    )


def true_slots(event):
    """Return the slot in which each talk was simulated."""
    return np.arange(len(event.track)) // (event.track.max() + 1)


def with_ballots(event, ballots, gap=600):
    """Return `event` with a new voter for each {talk: score}, `gap` seconds apart at the end.

    A ballot's votes come five seconds apart, in the order given.
    """
    voter, talk, score, seconds = [], [], [], []
    for index, ballot in enumerate(ballots, 1):
        voter += [event.voter.max() + index] * len(ballot)
        talk += ballot.keys()
        score += ballot.values()
        seconds += list(event.seconds.max() + index * gap + 5 * np.arange(len(ballot)))
    return replace(
        event,
        voter=np.append(event.voter, voter),
        talk=np.append(event.talk, talk),
        score=np.append(event.score, score),
        seconds=np.append(event.seconds, seconds),
    )


def untimed(event):
    """Return `event` without timestamps."""
    return replace(event, seconds=np.full(len(event.talk), np.nan))


def at_days_end(event):
    """Return `event` as a wide form: each voter submits one row, soon after the last talk."""
    random = np.random.default_rng([len(event.talk), 2])
    submit_seconds = event.seconds.max() + np.rint(random.exponential(300, event.voter.max() + 1))
    return replace(event, seconds=submit_seconds[event.voter])


# Each attack below returns one ballot, given the honest `order` of talks and each talk's `slot`.


def same_slot(order, slot, five_last=True):
    rivals = {talk: 1 for talk in reversed(order) if slot[talk] == slot[order[5]]}
    del rivals[order[5]]
    return rivals | {order[5]: 5} if five_last else {order[5]: 5} | rivals


def build_one_rival_ballot(order, slot):
    rival = list(same_slot(order, slot))[-2]
    return {order[5]: 5, rival: 1}


def spoiler(order, slot, low=1, max_count=None):
    best = {}
    for talk in order:
        if slot[talk] != slot[order[5]]:
            best.setdefault(slot[talk], talk)
    return dict.fromkeys(list(best.values())[:max_count], low) | {order[5]: 5}


def build_padded_spoiler_ballot(order, slot):
    """Give three rivals a 1, hidden among fives for the worst talks of the other slots."""
    ballot = spoiler(order, slot, max_count=3)
    for talk in reversed(order):
        if slot[talk] not in slot[list(ballot)]:
            ballot[talk] = 5
    return ballot


def build_mild_ballot(order, slot):
    return dict.fromkeys(order[:5], 4) | {order[5]: 5}


def build_single_vote_ballot(order, slot):
    return {order[5]: 5}


@dataclass(frozen=True)
class Attack:
    build_ballot: Callable
    has_schedule: bool = False
    transform_times: Callable = replace  # how the form records times; unchanged by default


ATTACKS = {
    "same slot, schedule given": Attack(same_slot, has_schedule=True),
    "same slot, schedule given, a 1 last": Attack(partial(same_slot, five_last=False), True),
    "same slot, no schedule": Attack(same_slot),
    "same slot, no schedule, one row at day's end": Attack(same_slot, transform_times=at_days_end),
    "spoiler: 1 for the best of each other slot": Attack(spoiler),
    "spoiler, schedule given": Attack(spoiler, has_schedule=True),
}
MILDER_ATTACKS = {
    "1 for one talk of its slot, no schedule, one row": Attack(
        build_one_rival_ballot, transform_times=at_days_end
    ),
    "1 for one talk of its slot, schedule given": Attack(build_one_rival_ballot, True),
    "spoiler who gives 2": Attack(partial(spoiler, low=2)),
    "spoiler who gives 3": Attack(partial(spoiler, low=3)),
    "1 for the best three of other slots": Attack(partial(spoiler, max_count=3)),
    "the same, padded with fives": Attack(build_padded_spoiler_ballot),
    "the same, schedule given": Attack(build_padded_spoiler_ballot, True),
    "1 for the best of another slot": Attack(partial(spoiler, max_count=1)),
    "4 for the five ahead": Attack(build_mild_ballot),
    "plain fans": Attack(build_single_vote_ballot),
}
OTHER_WORKLOADS = {
    "loyalty 0.95": SIMULATED["loyalty 0.95"],
    "25% of slots voted": SIMULATED["25% of slots voted"],
    "15% fives": SIMULATED["15% fives"],
    "10% random clickers": SIMULATED["10% random clickers"],
    "100 voters, 4 slots": partial(simulate_event, voters=100, slots=4),
}


def attack_trial(make_event, attack, account_counts, method, seed):
    """Return, for each account count, whether the 6th talk wins without and with the review."""
    event = make_event(seed)
    order = ranked(event, method)
    slot = true_slots(event)
    wins = []
    for account_count in account_counts:
        attacked = attack.transform_times(
            with_ballots(event, [attack.build_ballot(order, slot)] * account_count)
        )
        unreviewed_order = ranked(attacked, method)
        reviewed_order = count_and_rank(
            attacked, method, slot if attack.has_schedule else None
        ).order
        wins.append([unreviewed_order[0] == order[5], reviewed_order[0] == order[5]])
    return wins


def measure_attack(run_trials, name, attack, account_counts, make_event=simulate_event):
    for method in METHODS:
        rates = run_trials(partial(attack_trial, make_event, attack, account_counts, method))
        required_counts = []
        for rate in rates.T:
            winning_counts = [
                account_count
                for account_count, wins in zip(account_counts, rate, strict=True)
                if wins >= 50
            ]
            required_counts.append(
                winning_counts[0] if winning_counts else f">{account_counts[-1]}"
            )
        cells = [f"{before:.0f} → {after:.1f}" for before, after in rates]
        yield [name, method, *cells, f"{required_counts[0]} → {required_counts[1]}"]


def print_attack_table(run_trials, title, attacks):
    rows = []
    for name, attack in attacks.items():
        rows += measure_attack(run_trials, name, attack, ACCOUNT_COUNTS)
    header = ["5 for it, and", "method", *ACCOUNT_COUNTS, "accounts to win half"]
    print_table(
        f"{title}: the 6th talk wins, %, by accounts (every vote → as counted)", header, rows
    )


def print_other_workloads_table(run_trials):
    account_counts = SMALL_ACCOUNT_COUNTS
    rows = []
    for workload, make_event in OTHER_WORKLOADS.items():
        for name in list(ATTACKS)[2:]:
            label = f"{workload}; {name}"
            rows += measure_attack(run_trials, label, ATTACKS[name], account_counts, make_event)
    header = ["event and attack", "method", *account_counts, "accounts to win half"]
    print_table("Other events: the 6th talk wins, % (every vote → as counted)", header, rows)


HONEST_VOTER_SCENARIOS = {
    "schedule given": Attack(None, has_schedule=True),
    "no schedule": Attack(None),
    "no schedule, one row at day's end": Attack(None, transform_times=at_days_end),
}


def run_honest_voter_trial(scenario, method, seed):
    """Add a voter who rates all 24 talks. Return whether the winner changes, and if it is held."""
    event = simulate_event(seed)
    # The same seed gives the same talks, so this is an audience that saw them all.
    single_track_event = simulate_event(seed, tracks=1, slots=24, turnout=1)
    is_first_voter = single_track_event.voter == 0
    ballot = dict(
        zip(
            single_track_event.talk[is_first_voter],
            single_track_event.score[is_first_voter],
            strict=True,
        )
    )
    extended_event = scenario.transform_times(with_ballots(event, [ballot]))
    result = count_and_rank(
        extended_event, method, true_slots(event) if scenario.has_schedule else None
    )
    winner = ranked(event, method)[0]
    return [
        ranked(extended_event, method)[0] != winner,
        result.order[0] != winner,
        extended_event.voter.max() in result.held,
    ]


def print_honest_voter_table(run_trials):
    rows = []
    for name, scenario in HONEST_VOTER_SCENARIOS.items():
        for method in METHODS:
            rates = run_trials(partial(run_honest_voter_trial, scenario, method))
            rows.append([name, method, *(f"{rate:.1f}" for rate in rates)])
    header = ["event", "method", "winner changes, every vote", "as counted", "ballot held"]
    print_table("One innocent voter rates all 24 talks, % of events", header, rows)


def with_late_voters(seed, share=0.2, **options):
    """Simulate an event where a `share` of the voters submit in the hour after it."""
    event = simulate_event(seed, **options)
    random = np.random.default_rng([seed, 1])
    is_late = random.random(event.voter.max() + 1) < share
    submit_seconds = event.seconds.max() + random.uniform(0, 3600, len(is_late))
    seconds = np.rint(submit_seconds[event.voter] + 2 * event.talk)
    return replace(event, seconds=np.where(is_late[event.voter], seconds, event.seconds))


def night(seed, voters=60, slots=10, turnout=0.85, **options):
    """Simulate a single-track event."""
    return simulate_event(seed, tracks=1, voters=voters, slots=slots, turnout=turnout, **options)


def lightning(seed, together=1, **options):
    """Simulate five-minute talks in one room, rated after every `together` talks."""
    event = night(seed, slots=12, **options)
    delay = np.random.default_rng([seed, 1]).exponential(90, len(event.talk))
    return replace(event, seconds=np.rint((event.talk // together + 1) * together * 300 + delay))


def split_judges(seed, judges=24):
    """Simulate three panels of judges, which each take a third of the entries at the same pace."""
    event = simulate_event(seed, voters=judges, loyalty=1, turnout=1, fives=0.2, habit_sd=0.4)
    # No entry runs beside another: number them as one track.
    return replace(event, track=np.zeros_like(event.track))


def simulate_in_one_row(make_event, seed):
    return at_days_end(make_event(seed))


def simulate_untimed(make_event, seed):
    return untimed(make_event(seed))


HONEST = SIMULATED | {
    "20% late voters": with_late_voters,
    "50% late voters, loyalty 0.95": partial(with_late_voters, share=0.5, loyalty=0.95),
    "60 voters": partial(simulate_event, voters=60),
    "one row at day's end": partial(simulate_in_one_row, simulate_event),
    "no times": partial(simulate_untimed, simulate_event),
    "single-room night": night,
    "single-room night, one row": partial(simulate_in_one_row, night),
    "single room, 20 talks, scales differ": partial(night, voters=150, slots=20, habit_sd=0.4),
    "single room, 3 talks, one row": partial(
        simulate_in_one_row, partial(night, voters=150, slots=3)
    ),
    "lightning talks, 20% rated": partial(lightning, voters=200, turnout=0.2),
    "lightning talks rated in threes": partial(lightning, together=3),
    "the same, 15% rated": partial(lightning, together=3, voters=300, turnout=0.15),
    "24 judges who split the entries": split_judges,
    "60 judges who split the entries": partial(split_judges, judges=60),
}


def run_honest_trial(make_event, seed):
    event = make_event(seed)
    results = [count_and_rank(event, method) for method in METHODS]
    slot = results[0].slot
    true_slot = true_slots(event)
    has_wrong_slot = any(np.ptp(true_slot[slot == index]) > 0 for index in set(slot) - {NO_SLOT})
    has_held_ballot = any(result.held for result in results)
    has_listed_ballot = any(not entry.is_held for result in results for entry in result.review)
    vote_counts = event.matrix.vote_counts
    return [
        has_held_ballot or has_wrong_slot,
        has_held_ballot,
        has_wrong_slot,
        has_listed_ballot,
        results[0].extra_ranking_count > 0,
        np.mean(slot != NO_SLOT),
        np.mean(vote_counts[vote_counts > 0] < compute_min_votes(vote_counts)),
    ]


def print_honest_table(run_trials, workloads):
    rows = []
    for name, make_event in workloads.items():
        rows.append(
            [name, *(f"{rate:.1f}" for rate in run_trials(partial(run_honest_trial, make_event)))]
        )
    header = [
        "event",
        "held or wrong slot",
        "held",
        "wrong slot",
        "burst listed",
        "ranked again",
        "talks given a slot",
        "talks short of votes",
    ]
    print_table("Honest events without a schedule, under either rating, %", header, rows)


# Each function below returns an honest event, and the rows of its schedule under SCHEDULE_HEADER.

SCHEDULE_HEADER = ["Title", "Speaker", "Start", "Room", "Slot Count"]


def build_schedule_rows(event, start_seconds=None):
    """`start_seconds` has each talk's listed start, which by default is when it was simulated."""
    if start_seconds is None:
        start_seconds = true_slots(event) * SLOT_SECONDS
    minutes = (START_SECONDS + start_seconds) // 60
    return [
        [f"Talk {talk:04}", f"Speaker {talk}", "{}:{:02}".format(*divmod(start, 60)), room, 1]
        for talk, (start, room) in enumerate(zip(minutes, event.track, strict=True))
    ]


def simulate_as_scheduled(seed, shift_seconds=0, **options):
    event = simulate_event(seed, **options)
    return replace(event, seconds=event.seconds + shift_seconds), build_schedule_rows(event)


def simulate_blocks(seed, block_size=6, **options):
    """Simulate five-minute talks in two rooms, each listed with the Start of its block."""
    event = simulate_event(seed, tracks=2, slots=12, voters=150, **options)
    slot = true_slots(event)
    event = replace(event, seconds=event.seconds - (slot[event.talk] + 1) * (SLOT_SECONDS - 300))
    return event, build_schedule_rows(event, slot // block_size * block_size * 300)


def simulate_repeat(seed, listing="twice"):
    """Simulate a talk that is given again, in a small room, in place of a later talk."""
    event = simulate_event(seed, rooms=(3, 2, 1))
    rows = build_schedule_rows(event)
    first, second = seed % 12, 14 + 3 * (seed % 4)
    is_kept = (event.talk != second) | ~np.isin(event.voter, event.voter[event.talk == first])
    event = replace(event, talk=np.where(event.talk == second, first, event.talk))
    event = replace(event, **{name: getattr(event, name)[is_kept] for name in VOTE_FIELDS})
    if listing == "twice":
        rows.append(rows[first][:2] + rows[second][2:])
    elif listing == "slot count":
        rows[first][4] = 2
    rows[second][2:4] = "", ""
    return event, [[*row[:2], "", "", 1] for row in rows] if listing == "titles" else rows


def simulate_two_days(seed, is_sent_once=False):
    """Simulate two days with no Day. Most voters come on one day, and all vote in the evening."""
    event = simulate_event(seed)
    random = np.random.default_rng([seed, 3])
    day = true_slots(event)[event.talk] // 4
    absent_day = random.choice(3, event.voter.max() + 1, p=[0.35, 0.35, 0.3])
    evening = random.uniform(9 * 3600, 14 * 3600, len(absent_day)).round()[event.voter]
    event = replace(event, seconds=evening + SECONDS_PER_DAY * (1 if is_sent_once else day))
    is_kept = day != absent_day[event.voter]
    event = replace(event, **{name: getattr(event, name)[is_kept] for name in VOTE_FIELDS})
    return event, build_schedule_rows(event, true_slots(event) % 4 * SLOT_SECONDS)


def simulate_swap(seed, make_event=simulate_event):
    """Simulate two talks of different slots that are each listed in the other's slot and room."""
    event = make_event(seed)
    rows = build_schedule_rows(event)
    random = np.random.default_rng([seed, 4])
    room_count = event.track.max() + 1
    slots = random.choice(8, 2, replace=False)
    first, second = room_count * slots + random.integers(room_count, size=2)
    rows[first][2:4], rows[second][2:4] = rows[second][2:4], rows[first][2:4]
    return event, rows


def simulate_move(seed):
    """Simulate a morning talk that is listed in the last slot, in a room of its own."""
    event, rows = simulate_as_scheduled(seed)
    rows[seed % 12][2:4] = rows[-1][2], "Annex"
    return event, rows


VOTE_FIELDS = ("voter", "talk", "score", "seconds")
SCHEDULED = {
    "as scheduled": simulate_as_scheduled,
    "45 minutes ahead of schedule": partial(simulate_as_scheduled, shift_seconds=-2700),
    "timestamps 3 hours behind": partial(simulate_as_scheduled, shift_seconds=-3 * 3600),
    "few change rooms": partial(simulate_as_scheduled, voters=80, tracks=2, loyalty=0.99),
    "lightning blocks in two rooms": simulate_blocks,
    "the same, few change rooms": partial(simulate_blocks, loyalty=0.95),
    "a talk listed twice": simulate_repeat,
    "a talk with Slot Count 2": partial(simulate_repeat, listing="slot count"),
    "a talk given twice, listed once": partial(simulate_repeat, listing="once"),
    "a talk given twice, no times listed": partial(simulate_repeat, listing="titles"),
    "two days, no Day, rated each evening": simulate_two_days,
    "the same, rated on the last evening": partial(simulate_two_days, is_sent_once=True),
    "two talks swap": simulate_swap,
    "the same, 50% late voters": partial(
        simulate_swap, make_event=partial(with_late_voters, share=0.5)
    ),
    "the same, one row at day's end": partial(
        simulate_swap, make_event=partial(simulate_in_one_row, simulate_event)
    ),
    "two talks swap in two rooms": partial(
        simulate_swap, make_event=partial(simulate_event, tracks=2)
    ),
    "two talks swap, 60 voters": partial(
        simulate_swap, make_event=partial(simulate_event, voters=60)
    ),
    "a talk moves earlier": simulate_move,
}


def run_schedule_trial(make_event, seed):
    """Return the fraction of votes rejected or held, whether any is, and whether talkrank asks."""
    event, rows = make_event(seed)
    text = "\n".join(",".join(map(str, row)) for row in [SCHEDULE_HEADER, *rows])
    talks = read_talks_file("schedule.csv", text.encode(), "utf-8").talks
    try:
        vote_count = apply_integrity_rules(count_event(event, talks), Settings(), talks)
    except AmbiguousSchemaError:
        return [0, False, True]
    is_rejected = ~vote_count.table.is_counted
    return [is_rejected.mean(), is_rejected.any(), False]


def print_schedule_table(run_trials):
    rates = [run_trials(partial(run_schedule_trial, make)) for make in SCHEDULED.values()]
    rows = [
        [name, f"{rejected:.3f}", f"{affected:.1f}", f"{asked:.1f}"]
        for name, (rejected, affected, asked) in zip(
            [*SCHEDULED, "all"], [*rates, np.mean(rates, axis=0)], strict=True
        )
    ]
    header = ["event", "votes rejected", "events with any", "asked"]
    print_table(
        "Honest events with an awkward schedule, under the relative rating, %", header, rows
    )


def average_trials(pool, first_seed, event_count, run_trial):
    """Return the mean of `run_trial` over `event_count` seeds, in percent."""
    seeds = range(first_seed, first_seed + event_count)
    return 100 * np.mean(list(pool.map(run_trial, seeds, chunksize=10)), axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=Path)
    parser.add_argument("--events", type=int, help=f"for each figure; by default {EVENT_COUNTS}")
    parser.add_argument("--only", nargs="+", choices=list(EVENT_COUNTS), default=list(EVENT_COUNTS))
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--processes", type=int)
    options = parser.parse_args()
    tables = {
        "attacks": partial(print_attack_table, title="Blunt attacks", attacks=ATTACKS),
        "milder": partial(print_attack_table, title="Milder attacks", attacks=MILDER_ATTACKS),
        "elsewhere": print_other_workloads_table,
        "innocent": print_honest_voter_table,
        "schedules": print_schedule_table,
        "honest": partial(
            print_honest_table, workloads=HONEST | load_panel_workloads(options.ratings)
        ),
    }
    with ProcessPoolExecutor(options.processes) as pool:
        for table_name in options.only:
            event_count = options.events or EVENT_COUNTS[table_name]
            tables[table_name](partial(average_trials, pool, options.first_seed, event_count))
            print(f"Each figure above is from {event_count} events.")


if __name__ == "__main__":
    main()
