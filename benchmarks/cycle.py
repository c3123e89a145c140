"""Times a whole cycle against the Sheets emulator, compared with the baseline script.

python -m benchmarks.cycle [--sizes 1000 10000 100000] [--rate 10] [--unrelated 0 20000] [--cpu]

The model: a request takes 150 ms, and a second more for each `--rate` megabytes of JSON in its
reply, before compression. It applies to both sides. The rate is an assumption, not a measurement
of Google. The emulator caches its replies beforehand, so its own work is not timed.
On a busy machine, --cpu reports the client's CPU time plus the modelled waits, not wall time.
"""

import argparse
import math
import os
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import product
from typing import NamedTuple

from benchmarks import baseline
from benchmarks.report import print_table
from talkrank.config.sources import load_sources
from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.service.cycle import Cycle
from talkrank.sheets.read_cache import MAX_CACHE_AGE_SECONDS
from tests.emulator.server import StrictEmulator

SHAPES = {1000: (3, 8), 10_000: (5, 12), 100_000: (5, 34)}  # tracks and slots, by votes
START = datetime(2026, 3, 14, 9)
LATENCY_SECONDS = 0.15
RUN_COUNT = 3
WARM_UP_CYCLES = 4  # after these the tabs exist, and only the votes change


class Timing(NamedTuple):
    """The duration, request count and response size of one run."""

    seconds: float
    requests: int
    megabytes: float


def build_long_rows(event):
    return [LONG_HEADER, *event.to_rows(START)]


def build_wide_rows(event):
    rows = {}
    for voter, talk, score in zip(event.voter, event.talk, event.score, strict=True):
        if voter not in rows:
            timestamp = START.replace(minute=voter % 60, second=voter // 60 % 60)
            rows[voter] = [timestamp, f"voter{voter}@example.org", *[""] * len(event.quality)]
        rows[voter][2 + talk] = int(score)
    return [["Timestamp", "Email Address", *event.titles], *rows.values()]


def build_ticket_rows(row_count):
    """Yield the rows of a tab that is unrelated to the votes."""
    yield ["Order", "Ticket", "Price", "Paid", "Shirt", "Diet", "Country", "Remarks"]
    for index in range(row_count):
        kind = ["Early", "Regular", "Student"][index % 3]
        yield [f"A-{index:06}", kind, 40 + index % 5 * 20, "yes", "M", "none", "JP", "by card"]


class CycleBenchmark:
    """One event in the emulator, with every feature on: ratings, odds, rules and highlights."""

    def __init__(self, emulator, vote_count, layout, unrelated_row_count, options):
        tracks, slots = SHAPES[vote_count]
        voters = round(vote_count / slots / 0.6)
        event = simulate_event(500_000 + vote_count, voters=voters, tracks=tracks, slots=slots)
        self.emulator = emulator
        self.rate = options.rate * 1e6
        self.uses_cpu_time = options.cpu
        emulator.quota = 10**6
        self.spreadsheet = emulator.create_spreadsheet("Benchmark")
        self.responses = self.spreadsheet.add_tab("Form Responses 1", layout(event))
        talks = self.spreadsheet.add_tab("Talks", [["Title", "Track", "Tags"]])
        for index, title in enumerate(event.titles):
            talks.append([[title, event.track_names[index], f"tag {index % 7}"]])
        rules = [["opens", START], ["min_votes", 2], ["allowed_domain", "example.org"]]
        self.spreadsheet.add_tab("Settings", rules)
        self.spreadsheet.add_tab("Plain ranking")
        if unrelated_row_count:
            self.spreadsheet.add_tab("Tickets", build_ticket_rows(unrelated_row_count))
        self.sources = load_sources(
            emulator.get_settings(self.spreadsheet) | {"timeout": 300}, {}, os.devnull
        )
        self.reads = []
        emulator.observers.append(self._record_read)

    def _record_read(self, call):
        if call.kind == "read":
            self.reads.append(call)

    def create_cycle(self):
        """Return a cycle that has its access token, but has read nothing yet."""
        cycle = Cycle(self.sources, self.emulator.clock)
        cycle.connection.client.gspread.open_by_key(self.spreadsheet.id)
        return cycle

    def add_vote(self):
        row = self.responses.rows[len(self.responses.rows) // 2]
        self.responses.append([[row[0], f"late{len(self.responses.rows)}@example.org", *row[2:]]])

    def measure(self, prepare: Callable[[], Callable[[], object]]) -> Timing:
        """Return the fastest timing of the job that `prepare` returns. Each run has a new vote."""
        prepare()()
        timings = []
        for _ in range(RUN_COUNT):
            reads = set(self.reads)
            job = prepare()
            self.add_vote()
            self._cache_replies(reads)
            timings.append(self._time_with_network(job))
        return min(timings)

    def _cache_replies(self, reads):
        """Replay `reads`, so that the emulator has their replies cached."""
        token = f"Bearer {list(self.emulator.tokens.issued)[-1]}"
        for call in reads:
            self.emulator.handle_request(call.method, call.target, token, call.body)
        self.reads.clear()

    def _time_with_network(self, job):
        emulator = self.emulator
        emulator.request_counts.clear()
        emulator.sent_byte_count = 0
        emulator.latency_seconds = LATENCY_SECONDS
        emulator.bytes_per_second = self.rate
        emulator.cpu_seconds = 0
        started = time.perf_counter()
        cpu_before = time.process_time()
        job()
        seconds = time.perf_counter() - started
        if self.uses_cpu_time:
            network_seconds = (
                emulator.request_counts.total() * LATENCY_SECONDS
                + emulator.sent_byte_count / self.rate
            )
            seconds = network_seconds + time.process_time() - cpu_before - emulator.cpu_seconds
        emulator.latency_seconds = 0
        emulator.bytes_per_second = math.inf
        return Timing(seconds, emulator.request_counts.total(), emulator.sent_byte_count / 1e6)


def measure_case(vote_count, layout, unrelated_row_count, options):
    with StrictEmulator() as emulator:
        benchmark = CycleBenchmark(emulator, vote_count, layout, unrelated_row_count, options)
        cycle = benchmark.create_cycle()
        for _ in range(WARM_UP_CYCLES):
            cycle.run()
        script = partial(
            baseline.run_cycle, cycle.connection.client.gspread, benchmark.spreadsheet.id
        )
        baseline_timing = benchmark.measure(lambda: script)
        steady = benchmark.measure(lambda: cycle.run)
        full = benchmark.measure(lambda: benchmark.create_cycle().run)
        assert script().index[0] == cycle.run().board.standings.table[0].talk
    full_read_fraction = cycle.settings.interval / MAX_CACHE_AGE_SECONDS
    average = steady.seconds + full_read_fraction * (full.seconds - steady.seconds)
    return [
        f"{vote_count:,}",
        layout.__name__.removeprefix("build_").removesuffix("_rows"),
        f"{unrelated_row_count:,}",
        *(f"{timing.seconds * 1000:,.0f}" for timing in (baseline_timing, steady, full)),
        *(
            f"{baseline_timing.seconds / seconds:.1f}x"
            for seconds in (steady.seconds, average, full.seconds)
        ),
        f"{baseline_timing.requests} : {steady.requests}",
        " : ".join(f"{timing.megabytes:.2f}" for timing in (baseline_timing, steady, full)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--rate", type=float, default=10, help="megabytes a second")
    parser.add_argument("--unrelated", type=int, nargs="+", default=[0, 20_000], help="rows")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    header = ["votes", "layout", "unrelated rows", "script", "steady cycle", "with a full read"]
    header += ["speed-up, steady", "over ten minutes", "full read", "requests", "MB"]
    cases = product(options.sizes, (build_long_rows, build_wide_rows), options.unrelated)
    rows = (measure_case(*case, options) for case in cases)
    print_table(f"A cycle at {options.rate:g} MB a second, ms", header, rows)


if __name__ == "__main__":
    main()
