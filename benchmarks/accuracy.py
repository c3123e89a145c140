"""Measures how often each method finds the true order, and whether the odds are calibrated.

    python -m benchmarks.accuracy [--ratings DIR] [--events 1000]

DIR holds `voter,talk,score` CSV files of real rating panels.
"""

import argparse
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.peers import PEERS
from benchmarks.report import format_estimate, print_table
from benchmarks.workloads import (
    SIMULATED,
    TYPICAL_OPTIONS,
    idealised,
    load_panel_workloads,
    misordered,
    redealt,
    score_top_choice,
    with_spoilers,
)
from talkrank.emulator.event import simulate_event
from talkrank.rating.calibrated import fit_calibrated, sample_odds
from talkrank.rating.methods import compute_relative_rating

FIRST_SEED = 100_000  # the model was tuned on seeds below 1,000
CALIBRATED_METHODS = ["calibrated", "calibrated, tracks given"]
PROBABILITY_BANDS = [(0, 5), (5, 20), (20, 40), (40, 60), (60, 80), (80, 95), (95, 100)]
VOTER_COUNTS = [100, 125, 150, 175, 200, 250, 300]
SPOILER_COUNTS = [1, 3, 10]


def fit(event):
    """Return the calibrated fit of `event`, without its tracks."""
    return fit_calibrated(event.matrix, np.full(len(event.track), -1))


def run_trial(make_event, seed):
    """Return every measure of the event `make_event(seed)`, by name."""
    event = make_event(seed)
    votes = event.matrix
    fitted = fit(event)
    ratings = {name: peer(votes) for name, peer in PEERS.items()}
    ratings["calibrated"] = fitted.rating
    ratings["calibrated, tracks given"] = fit_calibrated(votes, event.track).rating

    measures = odds_measures(fitted, event.quality, votes.vote_counts > 0)
    measures["unconverged"] = 0 if fitted.converged else 100
    for name, rating in ratings.items():
        measures[name, "pairs"] = misordered(rating, event.quality)
        measures[name, "best"] = score_top_choice(rating, event.quality)
    return measures


def odds_measures(fitted, quality, rated):
    """Return measures that compare the odds of the `rated` talks with their true `quality`."""
    odds = sample_odds(fitted.quality[rated], fitted.covariance[np.ix_(rated, rated)])
    true_quality = quality[rated]
    # Talks that are truly equal share a range of places, and the credit for being best.
    first_place = 1 + np.count_nonzero(true_quality > true_quality[:, None], axis=1)
    last_place = np.count_nonzero(true_quality >= true_quality[:, None], axis=1)
    is_best = np.where(first_place == 1, 1 / np.count_nonzero(first_place == 1), 0)
    is_covered = (odds.rank_low <= last_place) & (first_place <= odds.rank_high)
    return {
        "held": 100 * is_covered.mean(),
        "width": (odds.rank_high - odds.rank_low + 1).mean(),
        "stated": 100 * odds.win_probability.max(),
        "observed": 100 * is_best[odds.win_probability.argmax()],
        "shared first": 100 if np.count_nonzero(is_best) > 1 else 0,
        "every chance": np.column_stack([odds.win_probability, is_best]),
    }


def run_odds_trial(make_event, seed):
    """Return only the odds measures of the event `make_event(seed)`."""
    event = make_event(seed)
    return odds_measures(fit(event), event.quality, event.matrix.vote_counts > 0)


def run_size_trial(options, seed):
    """Return both measures of the calibrated rating by voter count, and of the relative at 300."""
    events = {
        voter_count: simulate_event(seed, voters=voter_count, **options)
        for voter_count in VOTER_COUNTS
    }
    ratings = {voter_count: fit(event).rating for voter_count, event in events.items()}
    ratings["relative"] = compute_relative_rating(events[300].matrix)
    true_quality = events[300].quality  # drawn first, so the same at every size
    measures = {}
    for name, rating in ratings.items():
        measures[name, "pairs"] = misordered(rating, true_quality)
        measures[name, "best"] = score_top_choice(rating, true_quality)
    return measures


def run_false_alarm_trial(options, seed):
    """Return 100 under "clear" if an event of identical talks has a clear winner, else 0."""
    fitted = fit(simulate_event(seed, quality_sd=0, **options))
    return {"clear": 100 if sample_odds(fitted.quality, fitted.covariance).has_clear_winner else 0}


def run_spoiler_trial(options, seed):
    """Return 100 for each number of spoiler ballots that makes the 6th talk win, else 0."""
    event = simulate_event(seed, **options)
    initial_rating = fit(event).rating
    wins = {}
    for ballot_count in SPOILER_COUNTS:
        attacked, target = with_spoilers(event, initial_rating, ballot_count)
        wins[ballot_count] = 100 if np.nanargmax(fit(attacked).rating) == target else 0
    return wins


def run_trials(pool, event_count, run_job, argument):
    """Run `run_job(argument, seed)` for `event_count` seeds, and return each measure's samples."""
    samples = defaultdict(list)
    seeds = range(FIRST_SEED, FIRST_SEED + event_count)
    for measures in pool.map(partial(run_job, argument), seeds, chunksize=50):
        for name, value in measures.items():
            samples[name].append(value)
    return samples


def print_order_table(results, title, measure, digits):
    """Print one measure for every workload and method."""
    methods = [*PEERS, *CALIBRATED_METHODS]
    rows = []
    for name, samples in results.items():
        rows.append(
            [name, *(format_estimate(samples[method, measure], digits) for method in methods)]
        )
    print_table(title, ["workload", *methods], rows)


def print_best_peer_table(results):
    """Print the calibrated rating's lead over whichever peer does best on each workload."""
    rows = []
    for name, samples in results.items():
        error_rates = {
            method: np.mean(samples[method, "pairs"]) for method in [*PEERS, *CALIBRATED_METHODS]
        }
        best_peer = min(PEERS, key=error_rates.get)
        differences = np.subtract(samples["calibrated", "pairs"], samples[best_peer, "pairs"])
        reductions = [
            f"{1 - error_rates[method] / error_rates['relative']:.0%}"
            for method in CALIBRATED_METHODS
        ]
        rows.append([name, best_peer, format_estimate(differences, 2), *reductions])
    header = [
        "best peer",
        "calibrated minus it, paired",
        "fewer than relative",
        "with tracks given",
    ]
    print_table("Wrong pairs against the best peer", ["workload", *header], rows)


def print_odds_table(results):
    """Print the coverage of the place intervals, and the calibration of the favourite's odds."""
    columns = {
        "held": "range holds, %",
        "width": "places wide",
        "stated": "favourite's chance, %",
        "observed": "it is best, %",
        "unconverged": "not converged, %",
    }
    rows = []
    for name, samples in results.items():
        rows.append([name, *(format_estimate(samples[measure]) for measure in columns)])
    print_table("Odds", ["workload", *columns.values()], rows)


def print_panels_table(run, directory):
    """Print the favourite's stated probability and hit rate on real and transformed panels."""

    def format_calibration(samples, selection=slice(None)):
        stated = np.array(samples["stated"])[selection]
        observed = np.array(samples["observed"])[selection]
        return f"{stated.mean():.1f} / {format_estimate(observed)}"

    rows = []
    for name, make_event in load_panel_workloads(directory).items():
        samples = run(run_odds_trial, make_event)
        row = [name, format_calibration(samples), f"{np.mean(samples['shared first']):.0f}"]
        row.append(format_calibration(samples, np.equal(samples["shared first"], 0)))
        for transform in (idealised, redealt):
            row.append(
                format_calibration(
                    run(run_odds_trial, load_panel_workloads(directory, transform)[name])
                )
            )
        rows.append(row)
    header = [
        "panel",
        "as it is",
        "first place is shared",
        "events with one best",
        "same contest, ideal voters",
        "same voters, new contests",
    ]
    print_table("The favourite on real panels: stated chance / it is best, %", header, rows)


def print_bands_table(results):
    """Print how often talks were best, by band of stated probability."""
    pooled = []
    for name in SIMULATED:
        pooled += results[name]["every chance"]
    probability, best = 100 * np.vstack(pooled).T
    rows = []
    for low, high in PROBABILITY_BANDS:
        in_band = (probability >= low) & ((probability < high) | (high == 100))
        rows.append(
            [f"{low}–{high}", f"{probability[in_band].mean():.1f}", format_estimate(best[in_band])]
        )
    header = ["band", "stated", "observed"]
    print_table("Every stated chance, simulated workloads pooled, %", header, rows)


def print_size_table(run):
    """Print the accuracy with 150 voters, and how many match the relative rating with 300."""
    rows = []
    for name, options in TYPICAL_OPTIONS.items():
        samples = run(run_size_trial, options)
        error_rates = np.array(
            [np.mean(samples[voter_count, "pairs"]) for voter_count in VOTER_COUNTS]
        )
        equivalent_count = np.interp(
            -np.mean(samples["relative", "pairs"]), -error_rates, VOTER_COUNTS
        )
        prefix = "≥" if equivalent_count == VOTER_COUNTS[0] else ""
        best = [format_estimate(samples[key, "best"], 0) for key in ("relative", 150)]
        pairs = [format_estimate(samples[key, "pairs"], 1) for key in ("relative", 150)]
        rows.append([name, *best, *pairs, f"{prefix}{300 / equivalent_count:.1f}x"])
    header = [
        "event",
        "best first: relative, 300",
        "calibrated, 150",
        "wrong pairs: relative, 300",
        "calibrated, 150",
        "votes saved on pair order",
    ]
    print_table("Half the voters, %", header, rows)


def print_false_alarm_table(run):
    """Print how often identical talks have a clear winner."""
    options_by_name = {
        "2 talks": {"tracks": 1, "slots": 2},
        "3 talks": {"tracks": 1, "slots": 3},
        "6 talks": {"tracks": 2, "slots": 3},
        "24 talks": {},
        "24 talks, loyalty 0.95": {"loyalty": 0.95},
    }
    clear = [
        format_estimate(run(run_false_alarm_trial, options)["clear"])
        for options in options_by_name.values()
    ]
    print_table('"Clear winner" among identical talks, % of events', list(options_by_name), [clear])


def print_spoiler_table(run):
    """Print how often spoiler ballots choose the calibrated winner, if all of them count."""
    rows = []
    for name, options in TYPICAL_OPTIONS.items():
        samples = run(run_spoiler_trial, options)
        rows.append(
            [name, *(format_estimate(samples[ballot_count]) for ballot_count in SPOILER_COUNTS)]
        )
    print_table(
        "Spoiler ballots lift the 6th talk to first, % of events", ["event", *SPOILER_COUNTS], rows
    )


def main():
    """Print every table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=Path)
    parser.add_argument("--events", type=int, default=1000)
    options = parser.parse_args()
    workloads = SIMULATED | load_panel_workloads(options.ratings)
    with ProcessPoolExecutor() as pool:
        run = partial(run_trials, pool, options.events)
        results = {name: run(run_trial, make_event) for name, make_event in workloads.items()}
        print_order_table(results, "Pairs in the wrong order, %", "pairs", digits=1)
        print_order_table(results, "True best talk first, %", "best", digits=0)
        print_best_peer_table(results)
        print_odds_table(results)
        print_panels_table(run, options.ratings)
        print_bands_table(results)
        print_size_table(run)
        print_false_alarm_table(run)
        print_spoiler_table(run)


if __name__ == "__main__":
    main()
