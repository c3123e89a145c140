"""Measures how each job's CPU time grows with the vote count, at one event of 170 talks.

python -m benchmarks.growth [--only command poller api] [--votes 10000 100000 1000000] [--seed 1]

Everything is on: a schedule, tracks and tags, comments, a second form of favourites, spoilers for
the review to find, and three prizes, one of which closes early.
"""

import argparse
import contextlib
import io
import os
import tempfile
import time
import zipfile
from collections import Counter
from datetime import timedelta
from itertools import pairwise
from unittest import mock

import pandas as pd

import talkrank
from benchmarks import large_events
from benchmarks.report import print_table
from benchmarks.workloads import with_spoilers
from talkrank import cli
from talkrank.config.sources import load_sources
from talkrank.engine import counts, forms
from talkrank.engine.prize_counts import PrizeCounter
from talkrank.rating.methods import compute_relative_rating
from talkrank.service.cycle import Cycle
from tests.emulator.server import StrictEmulator

TRACK_COUNT = 5
SLOT_COUNT = 34
VOTES_PER_SPOILER = 5000
MAX_RUNS = 5
TIME_BUDGET_SECONDS = 3  # after this, a job is not repeated
STAGES = {
    "reading the forms": (forms, "infer_schema"),
    "slots and review": (counts, "apply_integrity_rules"),
    "counting for the prizes": (PrizeCounter, "count_listed"),
}
COMMANDS = {
    "table": "event.zip",
    "JSON": "event.zip --format json",
    "HTML board": "event.zip --format html",
    "workbook": "event.zip --output board.xlsx",
    "final, with a snapshot": "event.zip --final --snapshot final.json",
    "`check`": "check event.zip",
    "`explain`": "explain 2 event.zip",
    "`ceremony`": "ceremony event.zip --final",
    "`report`": "report event.zip",
}


def build_tabs(vote_count, seed):
    """Return the rows of each tab by its title, for an event of about `vote_count` votes."""
    honest = large_events.simulate_large_event(vote_count, TRACK_COUNT, SLOT_COUNT, seed)
    event, _ = with_spoilers(
        honest, compute_relative_rating(honest.matrix), max(vote_count // VOTES_PER_SPOILER, 1)
    )
    midway = large_events.START + timedelta(seconds=event.seconds.max() // 2)
    return {
        "Form Responses 1": large_events.build_long_rows(event),
        "Form Responses 2": list(large_events.build_favourite_rows(honest)),
        "Talks": list(large_events.build_talk_rows(event)),
        "Prizes": [
            ["Prize", "Places", "Track", "Closes"],
            ["Best talk", 3, "", ""],
            ["Best of a track", 1, event.track_names[0], ""],
            ["Best so far", 1, "", f"{midway:%Y-%m-%d %H:%M}"],
        ],
        "Settings": [["method", "calibrated"]],
    }


def measure_cpu_time(name, job, stages=()):
    """Return the minimum CPU seconds of `job` under `name`, and of each of its `stages`."""
    runs = []
    while len(runs) < MAX_RUNS and sum(run[name] for run in runs) < TIME_BUDGET_SECONDS:
        seconds = Counter()
        with contextlib.ExitStack() as patches:
            for stage in stages:
                wrapped = _wrap_with_timer(getattr(*STAGES[stage]), seconds, f"{name}: {stage}")
                patches.enter_context(mock.patch.object(*STAGES[stage], wrapped))
            _wrap_with_timer(job, seconds, name)()
        runs.append(seconds)
    names = [name, *(f"{name}: {stage}" for stage in stages)]
    return {key: min(run[key] for run in runs) for key in names}


def _wrap_with_timer(function, seconds, name):
    def call(*arguments, **keywords):
        started = time.process_time()
        result = function(*arguments, **keywords)
        seconds[name] += time.process_time() - started
        return result

    return call


def run_command(command_line):
    stderr = io.StringIO()
    output = io.TextIOWrapper(io.BytesIO())
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(stderr):
        status = cli.main(command_line.split())
    assert status == 0, stderr.getvalue()


def measure_commands(tabs):
    seconds = {}
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        with zipfile.ZipFile("event.zip", "w") as archive:
            for title, rows in tabs.items():
                large_events.write_csv("tab.csv", rows)
                archive.write("tab.csv", f"{title}.csv")
        for name, command_line in COMMANDS.items():
            stages = STAGES if name == "table" else ()
            seconds |= measure_cpu_time(
                name, lambda command_line=command_line: run_command(command_line), stages
            )
    return seconds


def measure_poller(tabs):
    """Time cycles with a full read. The emulator caches its reply between runs."""
    with StrictEmulator() as emulator:
        emulator.quota = 10**6
        spreadsheet = emulator.create_spreadsheet("Benchmark")
        for title, rows in tabs.items():
            spreadsheet.add_tab(title, rows).width = len(
                rows[0]
            )  # empty columns count towards the limit
        sources = load_sources(
            emulator.get_settings(spreadsheet) | {"timeout": 300}, {}, os.devnull
        )

        def run_cycle():
            standings = Cycle(sources, emulator.clock, dry_run=True).run().board.standings
            assert standings.tally.picks is not None
            assert [bool(prize.places) for prize in standings.prizes] == [True] * 3

        run_cycle()
        return measure_cpu_time("cycle", run_cycle, STAGES)


def measure_api(tabs):
    votes = pd.DataFrame(tabs["Form Responses 1"][1:])
    votes.columns = ["time", "voter", "talk", "score", "comment"]
    picks = pd.DataFrame(tabs["Form Responses 2"][1:], columns=["time", "voter", 1, 2, 3])
    picks = picks.melt("voter", [1, 2, 3], var_name="place", value_name="talk")
    seconds = measure_cpu_time("`rank()`", lambda: talkrank.rank(votes))
    return seconds | measure_cpu_time(
        "`rank()` with picks", lambda: talkrank.rank(votes, "calibrated", picks)
    )


def main():
    interfaces = {"command": measure_commands, "poller": measure_poller, "api": measure_api}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=interfaces, default=list(interfaces))
    parser.add_argument("--votes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--seed", type=int, default=500_000)
    options = parser.parse_args()
    columns = []
    for vote_count in options.votes:
        tabs = build_tabs(vote_count, options.seed)
        columns.append({})
        for interface in options.only:
            columns[-1] |= interfaces[interface](tabs)
    rows = []
    for job in columns[0]:
        seconds = [column[job] for column in columns]
        max_ratio = max((later / earlier for earlier, later in pairwise(seconds)), default=1)
        rows.append([job, *(f"{value:.2f}" for value in seconds), f"{max_ratio:.1f}x"])
    header = ["job", *(f"{vote_count:,} votes" for vote_count in options.votes), "steepest step"]
    print_table("Processor time, seconds", header, rows)


if __name__ == "__main__":
    main()
