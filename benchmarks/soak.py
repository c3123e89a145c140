"""Runs two pollers against the Sheets emulator on a simulated clock, with injected faults.

python -m benchmarks.soak [--cycles 10000] [--seed 1]
"""

import argparse
import gc
import logging
import os
import random
import re
import sys
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import get_args
from unittest import mock
from zoneinfo import ZoneInfo

import pandas as pd
import time_machine

from benchmarks.baseline import pairwise_loop
from benchmarks.soak_endings import ClosingScenario
from benchmarks.soak_holding import ReviewScenario
from benchmarks.soak_prizes import PrizeScenario
from talkrank.config.sources import load_sources
from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.service.cycle import Cycle
from talkrank.service.poller import Poller
from talkrank.tabular.clock import Clock
from tests.emulator.server import Fault, StrictEmulator

ZONE = ZoneInfo("Europe/Berlin")
CLOCK_CHANGES = [datetime(2027, 3, 28, 1, tzinfo=UTC), datetime(2027, 10, 31, 1, tzinfo=UTC)]
FAULT_ROUNDS = 12  # in each round, both pollers run a cycle
NOTE_COLUMN_INDEX = 6  # the column in which the organizer writes beside each talk
PHASES_PER_SCENARIO = 4
TRACK_COUNT = 3
ROOM_SWITCHER_COUNT = 4  # the voters who may rate several talks of a slot
MAX_CYCLE_GAP_SECONDS = 16  # simulated time between a poller's cycles


class Killed(BaseException):
    """Simulates kill -9: it passes every handler, and the poller's in-memory state is discarded."""


@dataclass
class SoakReport:
    cycles: int = 0
    recoveries: int = 0
    events: Counter = field(default_factory=Counter)
    violations: list = field(default_factory=list)
    allocated_blocks: list = field(default_factory=list)  # live allocations after each recovery


class SoakTest(logging.Handler):
    """Alternates phases of faults and edits with fault-free cycles, and checks the board."""

    def __init__(self, emulator, wall_clock, seed):
        super().__init__()
        self.emulator = emulator
        self.wall_clock = wall_clock
        self.random = random.Random(seed)
        self.report = SoakReport()
        event = simulate_event(seed, voters=60, slots=3, fives=0.4)
        self.titles, self.injects_faults, self.is_racing = event.titles, False, False
        self.spreadsheet = emulator.create_spreadsheet("Soak", ZONE.key)
        self.responses = self.spreadsheet.add_tab(
            "Form Responses 1", [LONG_HEADER, *event.to_rows(datetime(2027, 1, 1))]
        )
        self.slots = {title: number // TRACK_COUNT for number, title in enumerate(self.titles)}
        talks = self.spreadsheet.add_tab(
            "Talks", [["Title", "Aliases", "Track", "Start", "Room", "Day"]]
        )
        for title, track in zip(self.titles, event.track_names, strict=True):
            talks.append([[title, "", track, f"{10 + self.slots[title]}:00", track, "Sat"]])
        self.spreadsheet.add_tab("Notes", [["the organizer's own"]])
        self.organizer_rows = {tab: tab.rows for tab in self.spreadsheet.tabs}
        self.is_board_damaged = True
        self.pollers = [self.start_poller(), self.start_poller()]
        emulator.select_fault = self.choose_fault
        emulator.observers.append(self.check_invariants)

    def emit(self, record):
        if "Unexpected" in record.getMessage():
            self.report.violations.append(record.getMessage())

    def start_poller(self):
        settings = self.emulator.get_settings(self.spreadsheet) | {"timeout": 0.5, "min_votes": 1}
        sources = load_sources(settings, {}, os.devnull)
        cycle = Cycle(sources, self.emulator.clock)
        write = cycle.connection.client.write

        def write_with_faults(*arguments):
            """Between the read and the write, maybe run the other poller or kill this one."""
            draw = self.random.random() if self.injects_faults and not self.is_racing else 1
            if draw < 0.1:
                self.is_racing = self.record_event("two pollers at once")
                self.apply_random_edit()
                self.run_one_cycle(1 - [poller.cycle for poller in self.pollers].index(cycle))
                self.is_racing = False
            elif draw < 0.13 and self.record_event("killed before the write"):
                raise Killed
            write(*arguments)
            if 0.13 <= draw < 0.16 and self.record_event("killed after the write"):
                raise Killed

        cycle.connection.client.write = write_with_faults
        return Poller(cycle)

    def record_event(self, event):
        self.report.events[event] += 1
        return True

    def choose_fault(self, call):
        if not self.injects_faults or call.kind == "token" or self.random.random() > 0.3:
            return None
        fault = self.random.choices(
            get_args(Fault), [0.2 if kind in ("hang", "drip") else 1 for kind in get_args(Fault)]
        )[0]
        self.record_event(fault)
        return fault

    def find_ranking_tab(self):
        ranking_tabs = (
            tab
            for tab in self.spreadsheet.tabs
            if any(entry["metadataValue"].startswith("ranking") for entry in tab.metadata)
        )
        return next(ranking_tabs, None)

    def read_board(self):
        tab = self.find_ranking_tab()
        rows = tab.get_values(self.spreadsheet.get_serial_time()) if tab else []
        return rows, [row for row in rows[4:] if len(row) > 4 and isinstance(row[0], float)]

    def check_invariants(self, call):
        """After every request, check that the board is complete and that no other cell changed."""
        if any(tab.rows is not rows or tab.styles for tab, rows in self.organizer_rows.items()):
            self.report.violations.append("a write outside our tabs")
        rows, talks = self.read_board()
        is_complete = [row[0] for row in talks] == list(range(1, 10)) and {
            row[1] for row in talks
        } == set(self.titles)
        counted = f"{sum(row[3] or 0 for row in talks):,.0f}"
        if is_complete and "Not updating" in str(
            rows[2]
        ):  # in the summary's place, over a whole table
            self.record_event(f"shown: {rows[2][0][:80]}")
        else:
            is_complete = is_complete and bool(
                re.search(rf"\. {counted} (of|votes) ", str(rows[2]))
            )
        if not is_complete and not self.is_board_damaged:
            self.report.violations.append(f"a blank or half-written board, headed {rows[1:3]}")
        self.is_board_damaged &= not is_complete or self.is_racing
        if any(row[NOTE_COLUMN_INDEX:] not in ([], [f"pay {row[1]}"]) for row in talks):
            self.report.violations.append("an organizer's cell beside another talk")

    def write_notes(self, *, blank=False):
        """Write a note beside every talk, or with `blank` clear them after a mid-cycle sort."""
        tab = self.find_ranking_tab()
        for number, row in enumerate(tab.rows if tab else []):
            if blank or (len(row) > 4 and row[1] in self.titles):
                tab.set_cell(number, NOTE_COLUMN_INDEX, "" if blank else f"pay {row[1]}")

    def apply_random_edit(self):
        """Apply one random change that a voter or an organizer could make."""
        rng, rows = self.random, self.responses.rows
        output_tabs = [tab for tab in self.spreadsheet.tabs if tab not in self.organizer_rows]
        action = rng.choice(
            ["row edited", "row added", "row deleted", "tab renamed", "tab sorted", "tab deleted"]
        )
        if action == "row edited":
            row = rng.randrange(1, len(rows))
            self.responses.set_cell(row, 0, self.spreadsheet.get_serial_time())
            self.responses.set_cell(row, 3, rng.randint(1, 5))
        elif action == "row added" and len(rows) < 150:
            self.responses.append([[self.spreadsheet.get_serial_time(), *self.sample_vote()]])
        elif action == "row deleted" and len(rows) > 100:
            deleted_index = rng.randrange(1, len(rows))
            self.responses.rows = rows[:deleted_index] + rows[deleted_index + 1 :]
        elif action == "tab renamed":
            rng.choice(self.spreadsheet.tabs).title = f"Renamed {rng.getrandbits(40)}"
        elif action == "tab sorted":
            tab = rng.choice(self.spreadsheet.tabs)
            tab.rows = tab.rows[: max(tab.frozen, 1)] + sorted(
                tab.rows[max(tab.frozen, 1) :], key=lambda row: str(row[1:])
            )
            self.is_board_damaged |= tab is self.find_ranking_tab()
            if self.is_racing and tab is self.find_ranking_tab():
                self.write_notes(blank=True)
        elif action == "tab deleted" and output_tabs:
            tab = rng.choice(output_tabs)
            self.is_board_damaged |= tab is self.find_ranking_tab()
            self.spreadsheet.delete_tab(tab.title)
        else:
            return
        self.record_event(action)
        self.organizer_rows = {tab: tab.rows for tab in self.organizer_rows}

    def sample_vote(self):
        """Return an address, a title and a score. Most people stay in one room for a slot."""
        number = self.random.randrange(self.random.choice([ROOM_SWITCHER_COUNT, 60, 60, 60]))
        voter = f"voter{number}@example.org"
        title = self.random.choice(self.titles)
        for _, address, rated_title, *_ in self.responses.rows[1:]:
            if (
                number >= ROOM_SWITCHER_COUNT
                and address == voter
                and self.slots[rated_title] == self.slots[title]
            ):
                title = rated_title
        return voter, title, self.random.randint(1, 5)

    def get_held_rows(self):
        """Return the row numbers that the Review tab lists as held, even if it was renamed."""
        numbers = []
        for tab in self.spreadsheet.tabs:
            for row in tab.rows:
                if row[1:2] == ["Held"]:
                    numbers += map(int, row[4].split(","))
        return numbers

    def run_one_cycle(self, poller_index):
        """Run the loop of poller `poller_index` until it has completed one more cycle."""
        poller, clock = self.pollers[poller_index], self.emulator.clock
        target_cycle_count, deadline = (
            poller.cycle_count + 1,
            clock.monotonic() + MAX_CYCLE_GAP_SECONDS,
        )
        try:
            poller.run(
                until=lambda: (
                    poller.cycle_count >= target_cycle_count or clock.monotonic() > deadline
                )
            )
        except Killed:
            self.pollers[poller_index] = self.start_poller()
        if poller.cycle_count < target_cycle_count:
            self.report.violations.append("a poller stalled")
        self.report.cycles += 1

    def is_ranking_correct(self):
        """Compare the board with the baseline loop, which shares no code with talkrank."""
        votes = pd.DataFrame(
            [row[:4] for row in self.responses.rows[1:]], columns=["time", "voter", "talk", "score"]
        )
        votes["time"] = (votes.time * 86_400_000).round()  # milliseconds
        votes["slot"] = votes.talk.map(self.slots)
        votes = votes.sort_values("time", kind="stable")
        votes = votes.drop_duplicates(["voter", "talk"], keep="last")
        recency_in_slot = votes.groupby(["voter", "slot"]).time.rank(method="max", ascending=False)
        votes = votes[(recency_in_slot == 1) & ~(votes.index + 2).isin(self.get_held_rows())]
        table = votes.pivot(index="voter", columns="talk", values="score")
        expected = dict(zip(table.columns, pairwise_loop(table.to_numpy(float)), strict=True))
        rows, talks = self.read_board()
        is_sorted = [row[2] for row in talks] == sorted((row[2] for row in talks), reverse=True)
        is_live = bool(rows) and str(rows[0][0]).startswith("LIVE")
        return (
            is_live
            and is_sorted
            and len(talks) == 9
            and all(abs(expected[row[1]] - row[2]) < 1e-6 for row in talks)
        )

    def run(self, cycles):
        for half, change in enumerate(CLOCK_CHANGES, 1):
            self.wall_clock.move_to(change.timestamp() - 300)
            while self.report.cycles < cycles * half // 2:
                self.run_fault_phase()
            if self.emulator.clock.now() > change:
                self.record_event(f"clock change in {change:%B}")
        if self.emulator.request_counts["over quota"]:
            self.report.violations.append("a quota overrun")
        return self.report

    def run_fault_phase(self):
        self.run_one_cycle(0)
        self.write_notes()
        self.injects_faults = True
        if len(self.report.allocated_blocks) % PHASES_PER_SCENARIO == 0:
            ClosingScenario(self).run()
        if len(self.report.allocated_blocks) % PHASES_PER_SCENARIO == 1:
            PrizeScenario(self).run()
        if len(self.report.allocated_blocks) % PHASES_PER_SCENARIO == 2:
            ReviewScenario(self).run()
        for round_index in range(2 * FAULT_ROUNDS):
            self.apply_random_edit()
            self.run_one_cycle(round_index % 2)
        self.injects_faults = False
        self.run_one_cycle(0)
        self.run_one_cycle(1)
        if self.is_ranking_correct():
            self.report.recoveries += 1
        else:
            self.report.violations.append(
                f"a wrong ranking two cycles after the faults, at {self.report.cycles}"
            )
        gc.collect()
        self.report.allocated_blocks.append(sys.getallocatedblocks())


@contextmanager
def _simulate_clock():
    """Yield a clock whose sleep only advances the process's time, in a daylight-saving zone."""
    elapsed = [0.0]
    with time_machine.travel(CLOCK_CHANGES[0].astimezone(ZONE), tick=False) as wall_clock:

        def sleep(seconds):
            elapsed[0] += seconds
            wall_clock.shift(timedelta(seconds=seconds))

        yield Clock(monotonic=lambda: elapsed[0], sleep=sleep), wall_clock


def soak(cycles, seed):
    """Run `cycles` cycles with the random `seed`, and return the SoakReport."""
    logger = logging.getLogger("talkrank")
    partial_reads = mock.patch(
        "talkrank.sheets.read_cache.MAX_SMALL_SPREADSHEET_BYTES", 0
    )  # as if the sheet were large
    with partial_reads, _simulate_clock() as (clock, wall_clock), StrictEmulator(clock) as emulator:
        logger.handlers = [soak_test := SoakTest(emulator, wall_clock, seed)]
        gc.freeze()  # so that each phase's collection skips the objects that exist already
        try:
            return soak_test.run(cycles)
        finally:
            gc.unfreeze()
            logger.handlers = []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    started = time.perf_counter()
    report = soak(**vars(parser.parse_args()))
    early, late = (
        report.allocated_blocks[len(report.allocated_blocks) // 4],
        report.allocated_blocks[-1],
    )
    if late > 1.05 * early:
        report.violations.append("growing memory")
    seconds = time.perf_counter() - started
    print(f"{report.cycles:,} cycles in {seconds:.0f} s; {report.recoveries} recoveries")
    print(", ".join(f"{name} {count}" for name, count in sorted(report.events.items())))
    print(f"live allocations at the end, against a quarter of the way: {late / early:.3f}x")
    print(f"violations: {dict(Counter(report.violations)) or 'none'}")
    return bool(report.violations)


if __name__ == "__main__":
    sys.exit(main())
