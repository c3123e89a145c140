"""The shared-voter graph: how talks are connected, and which voters form clusters."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from talkrank.rating.matrix import FloatArray, IntArray, VoteMatrix, compute_means, label_components

MAX_EMBEDDING_AXES = 24
MAX_TRACKS = 96
TRACK_WEIGHT = 2.0  # of a declared track in a talk's embedding, relative to the inferred axes
MAX_SINGLE_VOTE_FRACTION = 0.9  # from this fraction on, single-vote ballots are the event's norm


class HeadToHead(NamedTuple):
    """Voter counts, by how each voter scored one talk against another."""

    better: int
    same: int
    worse: int


def count_head_to_head(votes: VoteMatrix, talk: int, other: int) -> HeadToHead:
    """Count the voters who scored `talk` above, equal to and below `other`."""
    difference = _get_talk_scores(votes, talk) - _get_talk_scores(votes, other)
    return HeadToHead(
        better=int(np.count_nonzero(difference > 0)),
        same=int(np.count_nonzero(difference == 0)),
        worse=int(np.count_nonzero(difference < 0)),
    )


def count_linking_voters(votes: VoteMatrix, group: IntArray) -> IntArray:
    """Return the number of each group's voters who also rated a talk outside it.

    `group` holds each talk's group index.
    """
    group_count = int(group.max()) + 1
    keys = np.sort(votes.voter * group_count + group[votes.talk], kind="stable")
    distinct_keys = keys[np.diff(keys, prepend=-1) > 0]
    voter, voter_group = np.divmod(distinct_keys, group_count)
    is_linking = np.bincount(voter)[voter] > 1
    return np.bincount(voter_group[is_linking], minlength=group_count)


def find_components(votes: VoteMatrix) -> IntArray:
    """Return each talk's connected component in the shared-voter graph of `votes`.

    If the talks that share voters form one component, it is bisected at its weakest cut, if any.
    """
    labels = label_components(votes.shared_voter_counts > 0)
    linked = np.flatnonzero(votes.shared_voter_counts.any(axis=1))
    if len(np.unique(labels[linked])) == 1 and (embedding := _embed_talks(votes)).shape[1] >= 2:
        # Cut at the widest gap along the second axis. The first only measures a talk's degree.
        position = embedding[linked, 1] / embedding[linked, 0]
        sorted_positions = np.sort(position)
        gap_start = sorted_positions[np.argmax(np.diff(sorted_positions))]
        labels[linked[position > gap_start]] = labels.max() + 1
    return labels


def compute_leniency(votes: VoteMatrix) -> FloatArray:
    """Return the mean by which each talk's voters score other talks above those talks' means.

    It is NaN for a talk whose voters rated no other talk.
    """
    residual = votes.score - compute_means(votes)[votes.talk]
    other_residuals = votes.sum_by_voter(residual)[votes.voter] - residual
    other_counts = votes.sum_by_talk(votes.ballot_sizes[votes.voter] - 1)
    return votes.sum_by_talk(other_residuals) / np.where(other_counts > 0, other_counts, np.nan)


def compute_cluster_memberships(votes: VoteMatrix, track: IntArray) -> FloatArray:
    """Return voters by clusters: each voter's membership, from the talks that they rated.

    `track` holds each talk's track index, or -1. Tracks matter where votes cannot be linked, as on
    an anonymous form, because the embedding is then empty. Cluster 0 holds every voter, so that one
    step of the fit can shift all of them against the thresholds. The rest of a row has norm 1 or 0.
    """
    embedding = _normalize_rows(_embed_talks(votes))
    track_count = min(int(track.max()) + 1, MAX_TRACKS)
    if track_count > 1:
        one_hot_tracks = np.where(track[:, None] == np.arange(track_count), TRACK_WEIGHT, 0)
        embedding = np.hstack([embedding, one_hot_tracks])
    incidence = votes.to_sparse(np.ones(len(votes.talk)))
    return np.column_stack([np.ones(votes.voter_count), _normalize_rows(incidence @ embedding)])


def compute_voter_weights(votes: VoteMatrix) -> FloatArray:
    """Return each voter's weight: 1, or less for single-vote voters of a talk with an excess.

    Those who came for one talk are a cluster whose leniency no other vote reveals. As in any
    correlated sample, their effective sample size is smaller than their number.
    """
    is_single = votes.ballot_sizes[votes.voter] == 1
    single_counts = votes.sum_by_talk(is_single)
    is_rated = votes.vote_counts > 0
    median_fraction = float(np.median(single_counts[is_rated] / votes.vote_counts[is_rated]))
    weights = np.ones(votes.voter_count)
    if median_fraction >= MAX_SINGLE_VOTE_FRACTION:
        return weights

    expected = (votes.vote_counts - single_counts) * median_fraction / (1 - median_fraction)
    upper_bound = expected + 2 * np.sqrt(expected) + 1
    excess_fraction = np.clip(1 - upper_bound / np.maximum(single_counts, 1), 0, 1)
    weight_by_talk = 1 / (1 + single_counts * excess_fraction**2)
    weights[votes.voter[is_single]] = weight_by_talk[votes.talk[is_single]]
    return weights


@lru_cache(maxsize=1)  # both the fit and the connectivity warning need it
def _embed_talks(votes: VoteMatrix) -> FloatArray:
    """Return talks by axes, strongest first. Talks with the same voters have the same direction.

    The axes are the leading eigenvectors of the normalized shared-voter graph, as in spectral
    clustering, each attenuated as its eigenvalue approaches that of a random graph.
    """
    degree = votes.shared_voter_counts.sum(axis=1)
    sqrt_degree = np.sqrt(np.maximum(degree, 1))
    values, vectors = np.linalg.eigh(votes.shared_voter_counts / sqrt_degree / sqrt_degree[:, None])
    values = values[::-1][:MAX_EMBEDDING_AXES]
    vectors = vectors[:, ::-1][:, :MAX_EMBEDDING_AXES]
    noise_floor = min(2 * np.sqrt(votes.talk_count / max(degree.sum(), 1)), 0.6)
    strength = np.clip((values - noise_floor) / (0.5 * noise_floor + 0.1), 0, 1)
    return np.asarray((vectors * strength)[:, strength > 0])


def _get_talk_scores(votes: VoteMatrix, talk: int) -> FloatArray:
    """Return each voter's score for `talk`, or NaN."""
    is_for_talk = votes.talk == talk
    scores = np.full(votes.voter_count, np.nan)
    scores[votes.voter[is_for_talk]] = votes.score[is_for_talk]
    return scores


def _normalize_rows(rows: FloatArray) -> FloatArray:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6))
