"""Compares the highlights with simpler lists on held-out voters, and αβ-nDCG with nDCG.

    python -m benchmarks.highlights [--ratings DIR] [--events 300]

DIR holds `NAME.csv` (voter,talk,score) with `NAME.aspects.csv` (talk,aspects) beside it.
"""

import argparse
import csv
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import kendalltau

from benchmarks.accuracy import FIRST_SEED
from benchmarks.report import format_estimate, print_table
from benchmarks.workloads import read_panel
from talkrank import alpha_beta_ndcg, ndcg
from talkrank.emulator.event import simulate_event
from talkrank.rating.matrix import VoteMatrix
from talkrank.rating.methods import compute_relative_rating
from talkrank.rating.ndcg import NdcgScorer, build_aspect_table, select_highlights

LIST_LENGTH = 5
MAX_SCORE = 4  # the top score, once the lowest is 0
SCORED_DEPTH = 10  # of a degraded list that is scored
DEGRADATION_STEPS = 5
BASELINES = ["top 5", "round robin", "MMR"]


class Workload(NamedTuple):
    """An event to choose highlights from."""

    votes: VoteMatrix  # shifted to start at 0
    aspects: list  # each talk's, with its track first
    quality: np.ndarray  # the true quality of each talk


def simulate_workload(seed, tags=0, **options):
    """Return an event of 600 voters, in which each talk has up to `tags` of eight tags."""
    event = simulate_event(seed, voters=600, **options)
    random = np.random.default_rng([seed, 2])
    aspects = []
    for track in event.track:
        talk_tags = random.choice(8, random.integers(tags + 1), replace=False)
        aspects.append([f"track {track}", *talk_tags.tolist()])
    return Workload(replace(event.matrix, score=event.matrix.score - 1), aspects, event.quality)


def load_panel_workload(path):
    """Return a function of a seed that always returns the panel whose aspects are in `path`."""
    panel, names = read_panel(path.with_name(path.name.replace(".aspects", "")))
    with path.open(newline="") as file:
        aspects = {
            talk: talk_aspects.split(";") for talk, talk_aspects in list(csv.reader(file))[1:]
        }
    voter, talk = np.nonzero(~np.isnan(panel))
    votes = VoteMatrix.from_votes(voter, talk, panel[voter, talk] - 1, len(names))
    workload = Workload(votes, [aspects[name] for name in names], np.nanmean(panel, axis=0))
    return lambda seed: workload


def select_round_robin(ranking, track):
    """Return every track's best talk, then every track's second best, and so on."""
    rank_in_track = {}
    for index, talk in enumerate(ranking):
        rank_in_track[talk] = np.count_nonzero(track[ranking[:index]] == track[talk])
    return sorted(ranking, key=rank_in_track.get)[:LIST_LENGTH]


def select_mmr(ranking, rating, aspects, weight=0.5):
    """Select by maximal marginal relevance: normalized rating less the maximum overlap."""
    relevance = (rating - rating.min()) / np.ptp(rating)
    sets = [set(talk_aspects) for talk_aspects in aspects]
    chosen = []

    def compute_jaccard(talk, other):
        return len(sets[talk] & sets[other]) / len(sets[talk] | sets[other])

    def compute_marginal_relevance(talk):
        overlap = max((compute_jaccard(talk, other) for other in chosen), default=0)
        return weight * relevance[talk] - (1 - weight) * overlap

    for _ in range(LIST_LENGTH):
        chosen.append(
            max((talk for talk in ranking if talk not in chosen), key=compute_marginal_relevance)
        )
    return chosen


def select_all_lists(votes, aspects):
    """Return the highlights and each of `BASELINES`, by name."""
    aspect_table = build_aspect_table(aspects).table
    _, track = np.unique([talk_aspects[0] for talk_aspects in aspects], return_inverse=True)
    rating = compute_relative_rating(votes)
    rating = np.nan_to_num(rating, nan=np.nanmin(rating))
    ranking = np.argsort(-rating, kind="stable")
    return {
        "highlights": select_highlights(
            votes, aspect_table, track, ranking, LIST_LENGTH, MAX_SCORE
        ).talks,
        "top 5": ranking[:LIST_LENGTH],
        "round robin": select_round_robin(ranking, track),
        "MMR": select_mmr(ranking, rating, aspects),
    }


def run_held_out_trial(make_workload, seed):
    """Select each list on half the voters. Return its score on the rest, and its true quality."""
    votes, aspects, quality = make_workload(seed)
    is_training = np.random.default_rng([seed, 3]).permutation(votes.voter_count) % 2 == 0
    held_out_scorer = NdcgScorer(
        votes.select_voters(~is_training), build_aspect_table(aspects).table, MAX_SCORE, LIST_LENGTH
    )
    measures = {}
    for name, talks in select_all_lists(votes.select_voters(is_training), aspects).items():
        measures[name, "score"] = np.nanmean(held_out_scorer.score_list(np.array(talks)))
        measures[name, "quality"] = quality[talks].mean()
    return measures


def swap_ends(ideal, step, **_):
    """Swap the first `step` talks of `ideal` with its last `step`."""
    return [*ideal[: -step - 1 : -1], *ideal[step : len(ideal) - step], *ideal[:step][::-1]]


def repeat_aspect(ideal, step, aspects, **_):
    """Move `step` talks with the first talk's aspect to directly after it."""
    same_aspect = [talk for talk in ideal[1:] if aspects[talk][0] == aspects[ideal[0]][0]][:step]
    return [ideal[0], *same_aspect, *(talk for talk in ideal[1:] if talk not in same_aspect)]


def promote_least_liked(ideal, step, interest, **_):
    """Move the `step` listed talks whose aspects have the least `interest` to the front."""
    front = sorted(ideal[:SCORED_DEPTH], key=interest.__getitem__)[:step]
    return [*front, *(talk for talk in ideal if talk not in front)]


DEGRADATIONS = {
    "swap top with bottom": swap_ends,
    "satisfied aspects": repeat_aspect,
    "less-liked first": promote_least_liked,
}


def run_degradation_trial(make_workload, seed):
    """Return Kendall's tau between one voter's list degradation and its score, by column name."""
    votes, aspects, _ = make_workload(seed)
    eligible_voters = np.flatnonzero(votes.sum_by_voter(votes.score) > 0)
    voter = np.random.default_rng([seed, 4]).choice(eligible_voters)
    is_by_voter = votes.voter == voter
    ratings = dict(
        zip(votes.talk[is_by_voter].tolist(), votes.score[is_by_voter].tolist(), strict=True)
    )
    scorer = NdcgScorer(votes, build_aspect_table(aspects).table, MAX_SCORE, votes.talk_count)
    ideal = scorer.build_ideal_lists(np.array([voter])).talks[0].tolist()
    interest = scorer.interest[scorer.aspects, voter].max(axis=1)
    metrics = {
        "αβ-nDCG": partial(alpha_beta_ndcg, aspects=dict(enumerate(aspects)), top_score=MAX_SCORE),
        "nDCG": ndcg,
    }
    taus = {}
    for degradation, degrade in DEGRADATIONS.items():
        lists = [
            degrade(ideal, step, aspects=aspects, interest=interest)
            for step in range(DEGRADATION_STEPS + 1)
        ]
        for name, metric in metrics.items():
            scores = [round(metric(talks, ratings, k=SCORED_DEPTH), 12) for talks in lists]
            tau = kendalltau(scores, range(DEGRADATION_STEPS, -1, -1)).statistic
            taus[f"{degradation}: {name}"] = np.nan_to_num(tau)
    return taus


def print_held_out_tables(workloads, seeds):
    """Print each list's held-out score and true quality."""
    lists = ["highlights", *BASELINES]
    score_rows = []
    quality_rows = []
    for name, make_workload in workloads.items():
        samples = pd.DataFrame([run_held_out_trial(make_workload, seed) for seed in seeds])
        highlight_scores = samples["highlights", "score"]
        leads = [
            format_estimate(highlight_scores - samples[baseline, "score"], 4)
            for baseline in BASELINES
        ]
        score_rows.append([name, format_estimate(highlight_scores, 3), *leads])
        quality_rows.append(
            [name, *(format_estimate(samples[list_name, "quality"], 2) for list_name in lists)]
        )
    lead_header = [f"lead over {baseline}" for baseline in BASELINES]
    print_table("Held-out αβ-nDCG@5", ["workload", "highlights", *lead_header], score_rows)
    print_table("Mean true quality of the listed talks", ["workload", *lists], quality_rows)


def print_degradation_table(workloads, seeds):
    """Print how well each metric follows each degradation."""
    rows = []
    for name, make_workload in workloads.items():
        taus = pd.DataFrame([run_degradation_trial(make_workload, seed) for seed in seeds])
        rows.append([name, *(format_estimate(taus[column], 2) for column in taus)])
    print_table("Kendall's tau with the degree of degradation", ["workload", *taus.columns], rows)


def main():
    """Print every table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=Path)
    parser.add_argument("--events", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    options = parser.parse_args()
    workloads = {
        "3 tracks": simulate_workload,
        "rooms 6:3:1": partial(simulate_workload, loyalty=0.9, rooms=(6, 3, 1)),
        "6 tracks, tags": partial(simulate_workload, tracks=6, tags=2),
        "15% fives": partial(simulate_workload, fives=0.15),
    }
    if options.ratings:
        for path in sorted(options.ratings.glob("*.aspects.csv")):
            workloads[path.name.removesuffix(".aspects.csv")] = load_panel_workload(path)
    seeds = range(options.first_seed, options.first_seed + options.events)
    print_held_out_tables(workloads, seeds)
    print_degradation_table(workloads, seeds)


if __name__ == "__main__":
    main()
