"""Estimates the upper bound on finding the best talk from scores and a top three.

    python -m benchmarks.ceiling [--events 300]

A Gibbs sampler is given the simulator's own model, with its true variances and thresholds. The
talk that is best in most draws is the optimal guess. The fraction of draws in which a method's
choice is best is its probability of being right, with far less variance than a count of hits.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.accuracy import run_trials
from benchmarks.picks import RECALL_SD, name_favourites, plain, slots_of
from benchmarks.report import format_estimate, print_table
from talkrank.emulator.event import CLUSTER_LENIENCY_SD, LENIENCY_SD, NOISE_SD, simulate_event
from talkrank.rating.calibrated import fit_calibrated
from talkrank.rating.methods import compute_relative_rating

QUALITY_SD = simulate_event.__kwdefaults__["quality_sd"]
PLACE_COUNT = 3
BURN_IN_SWEEPS = 100
SAMPLING_SWEEPS = 800
MAX_Z_SCORE = 7


def sample_truncated_normal(random, mean, sd, low, high):
    """Return normal draws that are truncated to the range from `low` to `high`."""
    lower_quantile = ndtr((low - mean) / sd)
    quantile = lower_quantile + random.random(len(mean)) * (
        ndtr((high - mean) / sd) - lower_quantile
    )
    return np.clip(mean + sd * np.clip(ndtri(quantile), -MAX_Z_SCORE, MAX_Z_SCORE), low, high)


def replay_latents(seed, utilities):
    """Return each voter's cluster leniency and each vote's latent score in the event of `seed`."""
    random = np.random.default_rng(seed)
    random.normal(size=24)  # the qualities
    home_track = random.choice(3, 300, p=np.ones(3) / 3)
    leniency = random.normal(0, LENIENCY_SD, 300)
    cluster_leniency = random.normal(0, CLUSTER_LENIENCY_SD, 3)[home_track]
    latent = utilities.liking + (leniency + cluster_leniency)[utilities.voter]
    return cluster_leniency[np.unique(utilities.voter)], latent


def resample_recalled(random, recalled, latent, voter, place):
    """Redraw `recalled` in place, each value between its voter's next better and next worse."""
    for current_place in range(1, PLACE_COUNT + 2):
        lower_bound = np.full(voter.max() + 1, -np.inf)
        np.maximum.at(lower_bound, voter[place > current_place], recalled[place > current_place])
        upper_bound = np.full(voter.max() + 1, np.inf)
        np.minimum.at(upper_bound, voter[place < current_place], recalled[place < current_place])
        is_current = place == current_place
        current_voter = voter[is_current]
        recalled[is_current] = sample_truncated_normal(
            random,
            latent[is_current],
            RECALL_SD,
            lower_bound[current_voter],
            upper_bound[current_voter],
        )


def sample_winners(seed, votes, picks, cluster_leniency, latent):
    """Return the best talk in each draw from the exact posterior."""
    random = np.random.default_rng([seed, 3])
    thresholds = [latent[votes.score <= score].max() for score in range(1, 5)]
    edges = np.array([-np.inf, *thresholds, np.inf])
    low = edges[votes.score.astype(int) - 1]
    high = edges[votes.score.astype(int)]

    places = np.full((votes.voter_count, votes.talk_count), PLACE_COUNT + 1)
    places[picks.voter, picks.talk] = picks.place
    has_picks = np.isin(votes.voter, picks.voter)
    place = places[votes.voter, votes.talk][has_picks]
    recalled = 1 - 0.1 * place

    # The qualities and the leniencies are drawn together, given the latent scores.
    design = np.hstack(
        [np.eye(votes.talk_count)[votes.talk], np.eye(votes.voter_count)[votes.voter]]
    )
    prior = np.repeat([QUALITY_SD**-2, LENIENCY_SD**-2], [votes.talk_count, votes.voter_count])
    covariance = np.linalg.inv(design.T @ design / NOISE_SD**2 + np.diag(prior))
    cholesky = np.linalg.cholesky(covariance)
    from_prior = prior * np.append(np.zeros(votes.talk_count), cluster_leniency)
    effects = from_prior / prior

    precision = NOISE_SD**-2 + has_picks * RECALL_SD**-2
    winners = []
    for _ in range(BURN_IN_SWEEPS + SAMPLING_SWEEPS):
        weighted_mean = (
            effects[votes.talk] + effects[votes.talk_count + votes.voter]
        ) / NOISE_SD**2
        weighted_mean[has_picks] += recalled / RECALL_SD**2
        latent = sample_truncated_normal(
            random, weighted_mean / precision, precision**-0.5, low, high
        )
        resample_recalled(random, recalled, latent[has_picks], votes.voter[has_picks], place)
        from_votes = np.append(votes.sum_by_talk(latent), votes.sum_by_voter(latent)) / NOISE_SD**2
        effects = covariance @ (from_votes + from_prior) + cholesky @ random.normal(size=len(prior))
        winners.append(effects[: votes.talk_count].argmax())
    return np.array(winners[BURN_IN_SWEEPS:])


def run_trial(_, seed):
    """Return each method's probability of being right, and whether it was.

    The sampler chooses on one half of its draws and is evaluated on the other, which understates
    it slightly. Evaluating it on the draws that it chose on overstates it.
    """
    scenario = plain(seed)
    event = scenario.event
    votes = event.matrix
    picks = name_favourites(scenario, PLACE_COUNT, seed)
    sampled_winners = sample_winners(seed, votes, picks, *replay_latents(seed, scenario.utilities))
    fit = fit_calibrated(votes, np.full(votes.talk_count, -1), picks, slots_of(event))
    first_half, second_half = np.split(sampled_winners, 2)
    choices = {
        "relative": (compute_relative_rating(votes).argmax(), sampled_winners),
        "calibrated, top three": (fit.rating.argmax(), sampled_winners),
        "best possible, at least": (np.bincount(first_half).argmax(), second_half),
        "best possible, at most": (np.bincount(sampled_winners).argmax(), sampled_winners),
    }
    measures = {}
    for name, (talk, test_draws) in choices.items():
        measures[name, "chance"] = 100 * np.mean(test_draws == talk)
        measures[name, "hit"] = 100 if talk == event.quality.argmax() else 0
    return measures


def main():
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=300)
    parser.add_argument("--processes", type=int)
    options = parser.parse_args()
    with ProcessPoolExecutor(options.processes) as pool:
        samples = run_trials(pool, options.events, run_trial, None)
    rows = []
    for name in dict.fromkeys(name for name, _ in samples):
        difference = np.subtract(
            samples[name, "chance"], samples["calibrated, top three", "chance"]
        )
        columns = [samples[name, "chance"], difference, samples[name, "hit"]]
        rows.append([name, *map(format_estimate, columns)])
    header = ["method", "chance of being right", "less calibrated's, paired", "was right"]
    print_table("True best talk first, %", header, rows)


if __name__ == "__main__":
    main()
