"""Times the command on files, against the baseline script. Requires a POSIX system.

python -m benchmarks.speed [--only files cold rating] [--votes 100000] [--shapes 5x34] [--seed 1]

A shape is tracks by slots. Every measurement of a file runs in a separate process.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import timeit
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks import baseline
from benchmarks.large_events import (
    build_long_rows,
    build_talk_rows,
    build_wide_rows,
    simulate_large_event,
    write_csv,
)
from benchmarks.peers import dense
from benchmarks.report import print_table
from talkrank.rating.methods import compute_relative_rating

SMALL_EVENT = (1000, 3, 8)  # votes, tracks and slots
LAYOUTS = {"long": build_long_rows, "wide": build_wide_rows}
MAX_RUNS = 5
TIME_BUDGET_SECONDS = 4  # after this, a measurement is not repeated

# Each program defines run(*arguments).
TALKRANK_PROGRAM = """from talkrank.cli import main
def run(*arguments):
    assert main(list(arguments)) == 0
"""
BASELINE_PROGRAM = f"""import pandas, runpy
rank = runpy.run_path({str(Path(baseline.__file__).resolve())!r})["rank_votes"]
def run(name):
    print(rank(pandas.read_csv(name)).to_csv())
"""
# pandas uses Arrow if it is installed, as it is beside talkrank. The script may be better without.
BASELINE_PROGRAMS = [
    BASELINE_PROGRAM,
    'import sys; sys.modules["pyarrow"] = None\n' + BASELINE_PROGRAM,
]

# Start-up is the imports and a first, small file.
WARM_DRIVER = """
import sys, time
run("small.csv")
started = time.perf_counter(), time.process_time()
run(*sys.argv[1:])
print()
print(time.perf_counter() - started[0], time.process_time() - started[1])
"""
COLD_DRIVER = "\nimport sys; run(*sys.argv[1:])"
# A child's peak memory counts its parent's at the fork, so a small process launches it.
LAUNCHER = """import json, os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
last_line = child.stdout.read().splitlines()[-1].decode()
_, status, usage = os.wait4(child.pid, 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
whole = [time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes]
print(json.dumps([whole, last_line]))
sys.exit(bool(status))"""


class ResourceUsage(NamedTuple):
    """The usage of one run, or the minimum of each field over several."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def run_once(program, arguments, warm):
    code = program + (WARM_DRIVER if warm else COLD_DRIVER)
    command = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, "-c", code, *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(process.stderr)
    process_usage, last_line = json.loads(process.stdout)
    return (
        ResourceUsage(*map(float, last_line.split()), process_usage[2])
        if warm
        else ResourceUsage(*process_usage)
    )


def measure_usage(programs, *arguments, warm=True):
    """Return the minimum of each measurement, over up to `MAX_RUNS` runs of each of `programs`."""
    usages = []
    for program in programs:
        runs = []
        while len(runs) < MAX_RUNS and sum(run.seconds for run in runs) < TIME_BUDGET_SECONDS:
            runs.append(run_once(program, arguments, warm))
        usages += runs
    return ResourceUsage(*map(min, zip(*usages, strict=True)))


def format_comparison(baseline_usage, talkrank_usage):
    """Return the seconds, the speed-up in wall time and in CPU time, and the peak memory."""
    wall_speedup = baseline_usage.seconds / talkrank_usage.seconds
    cpu_speedup = baseline_usage.cpu_seconds / talkrank_usage.cpu_seconds
    speedups = f"{wall_speedup:.1f}x ({cpu_speedup:.1f}x)"
    return f"{talkrank_usage.seconds:.2f} s, {speedups}, {talkrank_usage.megabytes:.0f} MB"


def measure_file(size, layout, seed, warm=True):
    event = simulate_large_event(*size, seed)
    write_csv("votes.csv", LAYOUTS[layout](event))
    write_csv("talks.csv", build_talk_rows(event))
    baseline_usage = measure_usage(BASELINE_PROGRAMS, "votes.csv", warm=warm)
    without_talks = measure_usage([TALKRANK_PROGRAM], "votes.csv", warm=warm)
    with_talks = measure_usage([TALKRANK_PROGRAM], "votes.csv", "--talks", "talks.csv", warm=warm)
    return [
        f"{size[0]:,}",
        f"{len(event.quality):,}",
        layout,
        f"{baseline_usage.seconds:.2f} s, {baseline_usage.megabytes:.0f} MB",
        format_comparison(baseline_usage, without_talks),
        format_comparison(baseline_usage, with_talks),
    ]


def measure_rating(size, seed):
    event = simulate_large_event(*size, seed)
    array = dense(event.matrix)
    loop_seconds = min(timeit.repeat(lambda: baseline.pairwise_loop(array), number=1, repeat=3))
    matrices = [event.matrix for _ in range(20)]  # a matrix caches its products
    talkrank_seconds = min(
        timeit.repeat(
            lambda: compute_relative_rating(matrices.pop()), number=1, repeat=len(matrices)
        )
    )
    cells = (
        f"{loop_seconds * 1000:,.0f}",
        f"{talkrank_seconds * 1000:.1f}",
        f"{loop_seconds / talkrank_seconds:.0f}x",
    )
    return [f"{size[0]:,}", f"{len(event.quality):,}", *cells]


def parse_shape(text):
    tracks, slots = text.split("x")
    return int(tracks), int(slots)


def main():
    tables = ["files", "cold", "rating"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tables, default=tables)
    parser.add_argument("--votes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--shapes", type=parse_shape, nargs="+", default=[(5, 34), (20, 50)])
    parser.add_argument("--seed", type=int, default=500_000)
    options = parser.parse_args()
    seed = options.seed
    sizes = [(votes, *dimensions) for votes, dimensions in product(options.votes, options.shapes)]
    header = ["votes", "talks", "form", "plain script", "talkrank", "with the list of talks"]
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        write_csv("small.csv", build_long_rows(simulate_large_event(*SMALL_EVENT, seed)))
        if "files" in options.only:
            rows = (measure_file(*case, seed) for case in product(sizes, LAYOUTS))
            print_table("After start-up", header, rows)
        if "cold" in options.only:
            rows = (measure_file(SMALL_EVENT, layout, seed, warm=False) for layout in LAYOUTS)
            print_table("From a cold start", header, rows)
    if "rating" in options.only:
        rows = (measure_rating(size, seed) for size in sizes if size[0] == min(options.votes))
        header = ["votes", "talks", "pairwise loop", "talkrank", "speed-up"]
        print_table("The relative rating alone, ms", header, rows)


if __name__ == "__main__":
    main()
