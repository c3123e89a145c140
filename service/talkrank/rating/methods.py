"""The methods that can rank an event, and the default vote count that a ranked talk needs."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from talkrank.rating.calibrated import CalibratedFit, create_empty_fit
from talkrank.rating.matrix import FloatArray, IntArray, VoteMatrix, compute_means, compute_sums

# Each method returns a rating per talk, or NaN without evidence. The calibrated fit is an argument
# because the odds need it under every method. The settings and the board use these names.
METHODS: dict[str, Callable[[VoteMatrix, CalibratedFit], FloatArray]] = {
    "relative": lambda votes, fit: compute_relative_rating(votes),
    "calibrated": lambda votes, fit: fit.rating,
    "mean": lambda votes, fit: compute_means(votes),
    "sum": lambda votes, fit: compute_sums(votes),
}

MAX_NEGLIGIBLE_VOTES = 3  # a talk with at most this many votes does not indicate the event's size
MIN_AUDIENCE_VOTES = 8  # below this median, the voters may be judges, and one vote is enough
MIN_LARGE_TALK_VOTES = 30  # one talk with this many makes negligible counts too few at any median
THRESHOLD_COEFFICIENT = 0.6  # chosen so that 3 votes are too few at a median of 30
MAX_THRESHOLD_VOTES = 10


def compute_relative_rating(votes: VoteMatrix) -> FloatArray:
    """Return r = (S - Sᵀ)·1 / n, or NaN for a talk that shares no voter with another.

    s_ij is the mean score for i from the voters who rated i and j, or 0 if there are none, and n
    is the number of talks with a vote. Source: Langville and Meyer, Who's #1?, chapter 10.
    """
    score_sums, voter_counts = votes.pair_sums
    s = np.divide(score_sums, voter_counts, out=np.zeros(score_sums.shape), where=voter_counts > 0)
    n = max(int(np.count_nonzero(votes.vote_counts)), 1)
    rating = (s.sum(axis=1) - s.sum(axis=0)) / n
    return np.where(voter_counts.any(axis=1), rating, np.nan)


def compute_min_votes(vote_counts: IntArray) -> int:
    """Return the default `min_votes` setting, from each talk's number of counted votes.

    It grows with the square root of the median of `vote_counts`, so that a small room stays ranked:
    1 below a median of 8, 3 from 8, 4 at 30, 5 at 60, and at most 10.
    """
    counts = vote_counts[vote_counts > MAX_NEGLIGIBLE_VOTES]
    if len(counts) == 0:
        return 1
    median = float(np.median(counts))
    threshold = 1
    if median >= MIN_AUDIENCE_VOTES:
        threshold = max(math.ceil(THRESHOLD_COEFFICIENT * math.sqrt(median)), MAX_NEGLIGIBLE_VOTES)
    if counts.max() >= MIN_LARGE_TALK_VOTES:
        threshold = max(threshold, MAX_NEGLIGIBLE_VOTES + 1)
    return min(threshold, MAX_THRESHOLD_VOTES)


def fit_points(votes: VoteMatrix) -> CalibratedFit:
    """Return the point totals of pick or ranked ballots and their covariance, without ratings.

    XᵀX is the covariance of a sum over a Poisson number of ballots. Half the squared maximum score
    is added to each variance, so that three unanimous ballots do not give a probability of 1.
    """
    (products,) = votes.compute_pair_sums(votes.score, votes.score)
    covariance = products + np.eye(votes.talk_count) * votes.score.max(initial=1) ** 2 / 2
    empty_fit = create_empty_fit(votes)
    return replace(empty_fit, quality=compute_sums(votes), covariance=covariance, converged=True)
