"""The methods that the calibrated rating is compared with. Each maps a vote matrix to ratings."""

import contextlib
import io
import types
import warnings
from operator import attrgetter

import numpy as np
lazy import choix
lazy import sureal
lazy from sureal.dataset_reader import RawDatasetReader

from talkrank.rating.matrix import compute_means, compute_sums
from talkrank.rating.methods import compute_relative_rating


def dense(votes):
    """Return the scores as a voters-by-talks array, with NaN where there is no vote."""
    table = np.full((votes.voter_count, votes.talk_count), np.nan)
    table[votes.voter, votes.talk] = votes.score
    return table


def compute_bayesian_average(votes, prior_votes=10):
    """Return each talk's mean after adding `prior_votes` votes at the event's mean."""
    return (compute_sums(votes) + prior_votes * votes.score.mean()) / (
        votes.vote_counts + prior_votes
    )


def least_squares(votes):
    """Return the talk effects of the least-squares fit of score = talk + voter."""
    indicator = votes.to_sparse(np.ones(len(votes.talk)))
    averaging = votes.to_sparse(1 / votes.ballot_sizes[votes.voter])
    normal_matrix = np.diag(votes.vote_counts) - (indicator.T @ averaging).toarray()
    centred = votes.score - (votes.sum_by_voter(votes.score) / votes.ballot_sizes)[votes.voter]
    return np.linalg.lstsq(normal_matrix, votes.sum_by_talk(centred), rcond=1e-10)[0]


def _fit_sureal(model_name, votes):
    """Return the ratings of the sureal model `model_name`, with each talk as a video."""
    rated = np.flatnonzero(votes.vote_counts)
    videos = []
    for index, scores in enumerate(dense(votes).T[rated].tolist()):
        videos.append({"content_id": 0, "asset_id": index, "path": str(index), "os": scores})
    source = [{"content_id": 0, "content_name": "event", "path": "event"}]
    reader = RawDatasetReader(
        types.SimpleNamespace(ref_videos=source, dis_videos=videos, ref_score=5.0)
    )
    rating = np.full(votes.talk_count, np.nan)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        rating[rated] = attrgetter(model_name)(sureal)(reader).run_modeling()["quality_scores"]
    return rating


def steadied_p910(votes, prior_votes=20, iterations=200):
    """Fit the model of P.910 Annex E, with each voter's variance shrunk to the pooled one.

    The standard weighs a voter by one over their own variance, which a lab measures on dozens of
    clips. On a handful of votes it can reach 0, and those voters then decide everything. Here each
    also has `prior_votes` votes of the usual variance.
    """
    rating = compute_means(votes)
    for _ in range(iterations):
        residual = votes.score - rating[votes.talk]
        bias = (votes.sum_by_voter(residual) / votes.ballot_sizes)[votes.voter]
        squares = (residual - bias) ** 2
        squared_error = votes.sum_by_voter(squares) + prior_votes * squares.mean() + 1e-12
        weight = ((votes.ballot_sizes + prior_votes) / squared_error)[votes.voter]
        total_weight = np.where(votes.vote_counts > 0, votes.sum_by_talk(weight), np.nan)
        rating = votes.sum_by_talk(weight * (votes.score - bias)) / total_weight
    return rating


def fit_bradley_terry(votes):
    """Fit choix to each voter's pairwise preferences. Equal scores are half a win each way."""
    table = dense(votes)
    left = table[:, :, None]
    right = table[:, None, :]
    wins = (left > right).sum(axis=0) + 0.5 * (left == right).sum(axis=0)
    np.fill_diagonal(wins, 0)
    return choix.ilsr_pairwise_dense(wins, alpha=0.01, max_iter=1000, tol=1e-5)


PEERS = {
    "mean": compute_means,
    "Bayesian average": compute_bayesian_average,
    "relative": compute_relative_rating,
    "least squares": least_squares,
    "sureal bias removal": lambda votes: _fit_sureal("subjective_model.BiasremvMosModel", votes),
    "sureal P.910 (collapses)": lambda votes: _fit_sureal("P910AnnexEModel", votes),
    "P.910, steadied": steadied_p910,
    "Bradley-Terry": fit_bradley_terry,
}
