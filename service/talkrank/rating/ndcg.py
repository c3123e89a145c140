"""αβ-nDCG for many voters at once, and the selection of highlights that maximizes it.

A talk satisfies a voter with probability p = β·score/max_score, or α if they did not rate it. The
voter's interest w in each aspect starts at γ, and every listed talk with that aspect multiplies it
by 1 - p. So the talk at rank r, counted from 1, adds

    (1 - Π(1 - p·w)) / log2(r + 1),   with the product over the talk's aspects

to the list's DCG, which is then divided by that of the voter's ideal list. The ideal list is
greedy, with ties to the lowest talk index.

Source: Parapar and Radlinski, "Towards Unified Metrics for Accuracy and Diversity for Recommender
Systems", RecSys 2021.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from talkrank.rating.matrix import BoolArray, FloatArray, IntArray, VoteMatrix

DEFAULT_ALPHA = 0.005
DEFAULT_BETA = 0.5
MAX_SAMPLE_VOTERS = 10_000  # a systematic sample of this size gives a mean to two decimals
MAX_BLOCK_CELLS = 40_000  # voters times candidates in one greedy search, to fit in the CPU cache
_UNAVAILABLE = -1  # the sentinel p of padding, and of a talk that is already listed


class AspectTable(NamedTuple):
    """The talks' aspects as integer ids."""

    table: IntArray  # a row for each talk: its aspect ids, from 1, padded with 0
    ids: dict[Hashable, int]


class IdealLists(NamedTuple):
    """The greedy lists of some voters."""

    dcg: FloatArray
    is_exact: BoolArray  # whether no unrated talk could have entered the list
    talks: IntArray  # voters by ranks


class Selection(NamedTuple):
    """The selected talks in rank order, and their metric."""

    talks: list[int]
    score: float  # mean αβ-nDCG@k
    top_k_score: float  # the same for the first k talks of the ranking
    voter_count: int
    excluded_voter_count: (
        int  # voters who gave only the minimum score, for whom the metric is undefined
    )


@dataclass(frozen=True, eq=False)
class NdcgScorer:
    """Scores lists of `k` talks for each voter. Scores in `votes` run from 0 to `max_score`."""

    votes: VoteMatrix
    aspects: IntArray  # an AspectTable's `table`; interest in the padding, aspect 0, is always 0
    max_score: float
    k: int
    alpha: float = DEFAULT_ALPHA
    beta: float = DEFAULT_BETA
    interest_override: FloatArray | None = None

    @cached_property
    def interest(self) -> FloatArray:
        """γ, aspects by voters: each aspect's fraction of the sum of a voter's scores."""
        if self.interest_override is not None:
            return self.interest_override
        votes = self.votes
        shape = (int(self.aspects.max()) + 1, votes.voter_count)
        cells = self.aspects[votes.talk].T * votes.voter_count + votes.voter
        scores = np.tile(votes.score, len(cells))
        sums = np.bincount(cells.ravel(), scores, math.prod(shape)).reshape(shape)
        sums[0] = 0
        return np.asarray(sums / np.maximum(sums.sum(axis=0), np.finfo(float).tiny))

    @cached_property
    def is_satisfiable(self) -> BoolArray:
        """For each voter, whether some list has a positive DCG."""
        return self.ideal_dcg > 0

    @cached_property
    def ideal_dcg(self) -> FloatArray:
        """Each voter's ideal DCG@k.

        Most ideal lists hold only talks that the voter rated, so those are searched first, and all
        talks only for the remaining voters.
        """
        votes = self.votes
        dcg = np.zeros(votes.voter_count)
        is_exact = np.zeros(votes.voter_count, bool)
        for all_talks in (False, True):
            voters = np.flatnonzero(~is_exact)
            width = votes.talk_count if all_talks else int(votes.ballot_sizes.max())
            for block in np.array_split(voters, len(voters) * width // MAX_BLOCK_CELLS + 1):
                dcg[block], is_exact[block], _ = self.build_ideal_lists(block, all_talks=all_talks)
        return dcg

    def compute_satisfaction(self, talks: IntArray) -> FloatArray:
        """Return p, `talks` by voters."""
        votes = self.votes
        row = np.full(votes.talk_count, -1)
        row[talks] = np.arange(len(talks))
        is_listed = row[votes.talk] >= 0
        p = np.full((len(talks), votes.voter_count), self.alpha, float)
        p[row[votes.talk[is_listed]], votes.voter[is_listed]] = self._vote_satisfaction[is_listed]
        return p

    def score_list(self, talks: IntArray, satisfaction: FloatArray | None = None) -> FloatArray:
        """Return each voter's αβ-nDCG@k of the list `talks`, or NaN if no list satisfies them.

        `satisfaction` overrides the p that follows from the votes.
        """
        talks = talks[: self.k]
        if satisfaction is None:
            satisfaction = self.compute_satisfaction(talks)
        # Only the listed aspects' interest is copied. `rows` indexes the copy for each talk.
        listed_aspects, rows = np.unique(self.aspects[talks], return_inverse=True)
        interest = self.interest[listed_aspects]
        dcg = np.zeros(self.votes.voter_count)
        for row, p, discount in zip(rows, satisfaction, compute_discounts(self.k), strict=False):
            dcg += discount * _compute_gain(p, interest[row])
            interest[row] *= 1 - p
        return dcg / np.where(self.is_satisfiable, self.ideal_dcg, np.nan)

    def build_ideal_lists(self, voters: IntArray, *, all_talks: bool = True) -> IdealLists:
        """Return the greedy lists of `voters`, from all talks or only those that each one rated."""
        talk, p = self._build_candidates(voters, all_talks)
        rows = np.arange(len(voters))
        interest = self.interest[:, voters].copy()
        cells = self.aspects.T[:, talk] * len(voters) + rows[:, None]  # flat indices of `interest`
        dcg = np.zeros(len(voters))
        is_exact = np.ones(len(voters), bool)
        listed = []
        for discount in compute_discounts(min(self.k, self.votes.talk_count)):
            gains = np.where(p == _UNAVAILABLE, -1, _compute_gain(p, interest.take(cells)))
            max_gain = np.maximum(gains.max(axis=1), 0)
            best = np.argmax(gains >= max_gain[:, None] * (1 - 1e-12), axis=1)
            max_unrated_gain = self.alpha * self.aspects.shape[1] * interest.max(axis=0)
            is_exact &= max_gain > max_unrated_gain
            dcg += discount * max_gain

            best_talk = talk[rows, best]
            interest[self.aspects[best_talk].T, rows] *= 1 - np.maximum(p[rows, best], 0)
            p[rows, best] = _UNAVAILABLE
            listed.append(best_talk)
        return IdealLists(dcg, is_exact, np.column_stack(listed))

    def _build_candidates(self, voters: IntArray, all_talks: bool) -> tuple[IntArray, FloatArray]:
        """Return the talk index and its p, each as `voters` by candidates."""
        votes = self.votes
        ballot_sizes = votes.ballot_sizes[voters]
        max_size = ballot_sizes.max(initial=1)
        row, column = np.nonzero(np.arange(max_size) < ballot_sizes[:, None])
        vote = votes.row_offsets[voters][row] + column
        if all_talks:
            talk = np.tile(np.arange(votes.talk_count), (len(voters), 1))
            column = votes.talk[vote]
        else:
            talk = np.zeros((len(voters), max_size), np.intp)
            talk[row, column] = votes.talk[vote]
        p = np.full(talk.shape, self.alpha if all_talks else _UNAVAILABLE, float)
        p[row, column] = self._vote_satisfaction[vote]
        return talk, p

    @cached_property
    def _vote_satisfaction(self) -> FloatArray:
        return self.beta * self.votes.score / self.max_score


def build_aspect_table(aspects: Sequence[Iterable[Hashable]]) -> AspectTable:
    """Assign an id to each aspect. `aspects` has one collection for each talk."""
    rows = [sorted(set(talk_aspects), key=repr) for talk_aspects in aspects]
    table = np.zeros((len(rows), max([1, *map(len, rows)])), int)
    ids: dict[Hashable, int] = {}
    for talk, row in enumerate(rows):
        table[talk, : len(row)] = [ids.setdefault(aspect, len(ids) + 1) for aspect in row]
    return AspectTable(table, ids)


def compute_discounts(k: int) -> FloatArray:
    """Return the DCG weight of each of the first `k` ranks."""
    return 1 / np.log2(np.arange(k) + 2)


def select_highlights(
    votes: VoteMatrix,
    aspects: IntArray,
    track: IntArray,
    ranking: IntArray,
    k: int,
    max_score: float,
) -> Selection | None:
    """Return `k` talks with a high mean αβ-nDCG, or None if every score in `votes` is 0.

    `ranking` holds every talk, best first. The search greedily adds the candidate with the largest
    gain whose prerequisites are listed. Its result must beat the first `k` talks to replace them.
    """
    if votes.voter_count > MAX_SAMPLE_VOTERS:
        stride = math.ceil(votes.voter_count / MAX_SAMPLE_VOTERS)
        votes = votes.select_voters(np.arange(votes.voter_count) % stride == 0)
    k = min(k, len(ranking))
    scorer = NdcgScorer(votes, aspects, max_score, k)
    if not scorer.is_satisfiable.any():
        return None
    pool = select_candidates(ranking, track, k)
    satisfaction = scorer.compute_satisfaction(pool)

    def compute_mean_score(indices: list[int]) -> float:
        # Rounded, so that floating-point error cannot override the ranking's order in a tie.
        scores = scorer.score_list(pool[indices], satisfaction[indices])
        return round(float(scores[scorer.is_satisfiable].mean()), 10)

    prerequisites = build_prerequisites(aspects[pool], track[pool])
    selected: list[int] = []
    for _ in range(k):
        extensions = []
        for index in range(len(pool)):
            if index not in selected and prerequisites[index] <= set(selected):
                extensions.append(sorted([*selected, index]))
        selected = max(extensions, key=compute_mean_score)

    top_k = list(range(k))
    selected = max(top_k, selected, key=compute_mean_score)
    return Selection(
        talks=pool[selected].tolist(),
        score=compute_mean_score(selected),
        top_k_score=compute_mean_score(top_k),
        voter_count=int(np.count_nonzero(scorer.is_satisfiable)),
        excluded_voter_count=int(np.count_nonzero(~scorer.is_satisfiable)),
    )


def select_candidates(ranking: IntArray, track: IntArray, k: int) -> IntArray:
    """Return the first 2`k` talks and each track's best, from the top half of `ranking`, in order.

    The metric gives almost no credit for an unrated talk and more for a talk with many aspects, so
    without this limit a large room or many tags would get a weak talk selected.
    """
    top_half = ranking[: max(k, math.ceil(len(ranking) / 2))]
    leading_indices = np.arange(min(2 * k, len(top_half)))
    _, winner_indices = np.unique(track[top_half], return_index=True)
    return top_half[np.union1d(leading_indices, np.sort(winner_indices)[: 2 * k])]


def build_prerequisites(aspects: IntArray, track: IntArray) -> list[set[int]]:
    """Return for each talk the indices of those that must be listed first. Rows are in rank order.

    Every talk requires the first. One that is not its track's winner also requires the track
    winners above it, and each higher talk of its track that has all of its aspects.
    """
    aspect_sets = [set(row) - {0} for row in aspects.tolist()]  # 0 is padding
    winners: list[int] = []
    prerequisites = []
    for index, aspect_set in enumerate(aspect_sets):
        if higher := np.flatnonzero(track[:index] == track[index]).tolist():
            dominating = (other for other in higher if aspect_set <= aspect_sets[other])
            prerequisites.append({*winners, *dominating})
        else:
            prerequisites.append(set(winners[:1]))
            winners.append(index)
    return prerequisites


def _compute_gain(satisfaction: FloatArray, interest: FloatArray) -> FloatArray:
    """Return 1 - Π(1 - p·w) over axis 0 of `interest`, as a sum that avoids cancellation."""
    gain = satisfaction * interest[0]
    for aspect_interest in interest[1:]:
        gain += satisfaction * aspect_interest * (1 - gain)
    return np.asarray(gain)
