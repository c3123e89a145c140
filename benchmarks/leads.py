"""Measures how often the leader is the best talk, for each grade of lead that a board shows.

python -m benchmarks.leads [--events 200]
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.report import print_table
from talkrank.config.settings import Settings
from talkrank.emulator.event import simulate_event
from talkrank.model.talks import Talk
from talkrank.model.tally import Tally
from talkrank.presentation.verdict import grade_lead
from talkrank.ranking.prizes import award_prizes
from talkrank.ranking.rank import rank_tally

FIRST_SEED = 10_000  # the thresholds were chosen on seeds under 150
GRADES = ["safe", "likely", "narrow", "close", "doubtful"]
METHODS = ["relative", "calibrated", "mean", "sum"]
WORKLOADS = {
    "24 talks, 80% fives": {},
    "24 talks, 40% fives": {"fives": 0.4},
    "8 talks, 40 voters": {"tracks": 1, "voters": 40, "turnout": 0.8},
    "2 talks, 30 voters": {"tracks": 1, "slots": 2, "voters": 30, "turnout": 0.9},
}


def grade_leader(event, method):
    """Return the grade of the lead under `method`, and whether the leader is the best talk."""
    talks = []
    for index, track in enumerate(event.track_names):
        talks.append(Talk(f"Talk {index:02d}", track=track))
    tally = Tally(talks, event.matrix, np.full(len(talks), np.nan))
    standings = rank_tally(tally, Settings(method=method, highlights=0))
    standings = replace(standings, prizes=award_prizes(standings))
    return grade_lead(standings), standings.order[0] == event.quality.argmax()


def format_hit_rate(outcomes):
    """Return the percentage of true `outcomes`, and their number."""
    return f"{np.mean(outcomes):.0%} of {len(outcomes)}" if outcomes else "none"


def main():
    """Print the table by method, and by workload."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=200)
    event_count = parser.parse_args().events
    samples = defaultdict(list)
    for name, options in WORKLOADS.items():
        for seed in range(FIRST_SEED, FIRST_SEED + event_count):
            event = simulate_event(seed, **options)
            for method in METHODS:
                grade, is_best = grade_leader(event, method)
                for group in (name, method, "all"):
                    samples[group, grade].append(is_best)
    rows = []
    for group in [*METHODS, *WORKLOADS, "all"]:
        rows.append([group, *(format_hit_rate(samples[group, grade]) for grade in GRADES)])
    print_table("How often the leader is the best talk", ["events", *GRADES], rows)


if __name__ == "__main__":
    main()
