"""The calibrated rating, a typical voter's expected score under `probit`, and its odds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import expit, ndtri

from talkrank.rating.connectivity import compute_cluster_memberships, compute_voter_weights
from talkrank.rating.matrix import FloatArray, IntArray, VoteMatrix
from talkrank.rating.picks import GaussianPosterior, Picks, ScoreStatistics, condition_on_picks
from talkrank.rating.probit import Observations, compute_expected_scores, compute_noise_variances
from talkrank.rating.probit_fit import fit_probit

MAX_LEVELS = 11

SAMPLE_COUNT = 2000  # half are antithetic; a probability is accurate to about 0.01
INTERVAL_SAMPLE_COUNT = SAMPLE_COUNT * 9 // 10  # the samples that a rank interval must cover

# One of several equal talks reaches these win probabilities in under 5% of events.
MIN_CLEAR_PROBABILITY = 0.95
MIN_CLEAR_PROBABILITY_OF_TWO = 0.99


@dataclass(frozen=True, eq=False)
class CalibratedFit:
    """Each talk's rating and its uncertainty. A talk without votes has NaN."""

    rating: FloatArray  # on the scale of the scores
    low: FloatArray  # the bounds of its 90% credible interval
    high: FloatArray
    quality: FloatArray  # on the latent scale
    covariance: FloatArray  # of the qualities
    converged: bool  # if False, the values are those of the last iteration, and are unreliable


def fit_calibrated(
    votes: VoteMatrix, track: IntArray, picks: Picks | None = None, time: FloatArray | None = None
) -> CalibratedFit:
    """Fit the model to `votes` and rate every talk. `track` holds each talk's track index, or -1.

    The scores give a normal posterior of the qualities q. A pick of talk t multiplies it by

        exp(g β q_t + ρ·r_t) / Σ_j exp(g β q_j + ρ·r_j)

    over t and the talks that its voter scored the same and ranked lower. g is how much that score
    leaves undetermined, β how closely picks follow quality, and ρ·r the recency bias. The `picks`
    module has the details, and the rule for anonymous picks.

    `time` is when each talk was given, in any unit, or NaN if unknown. Without it, recency bias is
    confounded with quality.
    """
    level_scores, level = _quantize_scores(votes.score)
    if len(level_scores) < 2:
        return _fit_constant_scores(votes, picks, time)

    membership = compute_cluster_memberships(votes, track)
    observations = Observations(votes, level, membership, compute_voter_weights(votes))
    parameters, covariance, voters, converged = fit_probit(observations)
    talks = slice(votes.talk_count)
    posterior = GaussianPosterior(parameters.quality, covariance[talks, talks])
    if picks is not None:
        noise_variance = compute_noise_variances(observations, parameters, voters.leniency)
        statistics = ScoreStatistics(level, noise_variance, voters.attentive_weight)
        posterior = condition_on_picks(posterior, votes, statistics, picks, time)
    to_score = partial(compute_expected_scores, observations, parameters, level_scores)
    return _build_fit(votes, posterior, to_score, converged)


def create_empty_fit(votes: VoteMatrix) -> CalibratedFit:
    """Return a fit that rates no talk of `votes`, for callers that need only the other methods."""
    nans = np.full(votes.talk_count, np.nan)
    return CalibratedFit(nans, nans, nans, nans, np.eye(votes.talk_count), converged=False)


def _build_fit(
    votes: VoteMatrix,
    posterior: GaussianPosterior,
    to_score: Callable[[FloatArray], FloatArray],
    converged: bool,
) -> CalibratedFit:
    """Map the qualities and their interval bounds to the score scale with `to_score`."""
    quality = np.where(votes.vote_counts > 0, posterior.mean, np.nan)
    covariance = posterior.covariance
    # Of each quality minus the mean quality: uncertainty that all talks share changes no rank.
    variance = np.diag(covariance) - 2 * covariance.mean(axis=0) + covariance.mean()
    margin = ndtri(0.95) * np.sqrt(np.abs(variance))
    low, high = to_score(quality - margin), to_score(quality + margin)
    return CalibratedFit(to_score(quality), low, high, quality, covariance, converged)


def _fit_constant_scores(
    votes: VoteMatrix, picks: Picks | None, time: FloatArray | None
) -> CalibratedFit:
    """Rate the talks when all scores are equal, so that there is nothing to fit.

    Every rating is that score, unless `picks` separate the talks. Each rating is then below the
    score by less than 1 / the vote count, and by less for a higher quality.
    """
    count = len(votes.score)
    prior = GaussianPosterior(np.zeros(votes.talk_count), np.eye(votes.talk_count))
    if picks is not None and count > 0:
        level = np.zeros(count, np.intp)
        statistics = ScoreStatistics(level, np.ones(count), np.ones(votes.voter_count))
        posterior = condition_on_picks(prior, votes, statistics, picks, time)
        if posterior is not prior:
            score = votes.score[0]
            return _build_fit(votes, posterior, lambda q: score - expit(-q) / count, converged=True)

    quality = np.where(votes.vote_counts > 0, 0, np.nan)
    rating = np.full(votes.talk_count, np.nan)
    rating[votes.talk] = votes.score
    return CalibratedFit(rating, rating, rating, quality, prior.covariance, converged=True)


def _quantize_scores(score: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the score of each level that occurs, and the level of each vote.

    More than MAX_LEVELS distinct scores are pooled into equal-width bins, each valued at its mean.
    """
    values = np.unique(score)
    if len(values) <= MAX_LEVELS:
        return values, np.searchsorted(values, score)
    bins = np.rint((score - values[0]) / np.ptp(values) * (MAX_LEVELS - 1))
    _, level = np.unique(bins, return_inverse=True)
    return np.bincount(level, score) / np.bincount(level), level


@dataclass(frozen=True, eq=False)
class Odds:
    """Each talk's probability of being the best, and its 90% rank interval."""

    samples: FloatArray  # qualities, samples by talks

    @cached_property
    def win_probability(self) -> FloatArray:
        """The fraction of samples in which each talk is the best."""
        winners = self.samples.argmax(axis=1)
        return np.bincount(winners, minlength=self.samples.shape[1]) / SAMPLE_COUNT

    @property
    def rank_low(self) -> IntArray:
        """The lower bound of each talk's rank interval."""
        return self._rank_intervals[0]

    @property
    def rank_high(self) -> IntArray:
        """The upper bound of each talk's rank interval."""
        return self._rank_intervals[1]

    @property
    def has_clear_winner(self) -> bool:
        """Whether the leader's margin is statistically significant. False for a single talk."""
        talk_count = len(self.win_probability)
        threshold = MIN_CLEAR_PROBABILITY_OF_TWO if talk_count == 2 else MIN_CLEAR_PROBABILITY
        return talk_count >= 2 and bool(self.win_probability.max() >= threshold)

    @cached_property
    def _rank_intervals(self) -> tuple[IntArray, IntArray]:
        """Computed on demand: the intervals take most of the time, and a prize needs none."""
        talks = np.arange(self.samples.shape[1])
        ranks = np.empty((len(talks), SAMPLE_COUNT), np.int32)  # int32 sorts faster than int64
        ranks[np.argsort(-self.samples, axis=1), np.arange(SAMPLE_COUNT)[:, None]] = talks + 1
        ranks.sort(axis=1)
        # Each window of sorted samples is an interval. Take the shortest, then the most central.
        lower = ranks[:, : SAMPLE_COUNT - INTERVAL_SAMPLE_COUNT + 1]
        upper = ranks[:, INTERVAL_SAMPLE_COUNT - 1 :]
        center_distance = np.abs(np.linspace(-0.5, 0.5, lower.shape[1]))
        shortest = np.argmin(upper - lower + center_distance, axis=1)
        return lower[talks, shortest].astype(int), upper[talks, shortest].astype(int)


def sample_odds(quality: FloatArray, covariance: FloatArray) -> Odds:
    """Return the odds of talks whose qualities are N(`quality`, `covariance`), by a fixed seed."""
    standard = np.random.default_rng(0).standard_normal((SAMPLE_COUNT // 2, len(quality)))
    noise = standard @ np.linalg.cholesky(covariance).T
    return Odds(quality - np.vstack([noise, -noise]))
