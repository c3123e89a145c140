"""The sparse voter-by-talk matrix that every rating method takes, and its array routines."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.intp]
type BoolArray = NDArray[np.bool_]

MIN_DENSE_FILL = 0.05  # the fraction of filled cells from which dense blocks multiply faster
MAX_BLOCK_VOTERS = 3000  # the arrays of this many voters fit in the CPU cache
MAX_THREADS = 4
MAX_BINS_PER_KEY = 4  # up to this ratio of key range to key count, counting is faster than sorting


class PairSums(NamedTuple):
    """Talk-by-talk sums over the voters who rated both the row's talk and the column's."""

    score_sums: FloatArray  # of the scores for the row's talk
    voter_counts: FloatArray  # 0 on the diagonal


class VoterBlock(NamedTuple):
    """At most MAX_BLOCK_VOTERS consecutive voters of a VoteMatrix."""

    voters: slice
    votes: slice
    row_offsets: NDArray[np.int32]  # relative to the block's first vote

    def to_sparse(self, values: NDArray[Any], columns: NDArray[Any], width: int) -> csr_array[Any]:
        """Return a matrix with one row per voter. `values` and `columns` have an entry per vote."""
        shape = (len(self.row_offsets) - 1, width)
        return csr_array((values, columns, self.row_offsets), shape=shape)


@dataclass(frozen=True, eq=False)
class VoteMatrix:
    """Voters by talks, as parallel arrays sorted by voter and then talk, with one vote per pair."""

    voter: IntArray
    talk: IntArray
    score: FloatArray
    talk_count: int

    @classmethod
    def from_votes(
        cls, voter: IntArray, talk: IntArray, score: FloatArray, talk_count: int
    ) -> Self:
        """Sort the votes, so that input order cannot matter, and renumber voters without gaps."""
        order = argsort_stable(voter * talk_count + talk)
        ballot_sizes = np.bincount(voter)
        ballot_sizes = ballot_sizes[ballot_sizes > 0]
        renumbered = np.repeat(np.arange(len(ballot_sizes)), ballot_sizes)
        return cls(renumbered, talk.take(order), score.take(order), talk_count)

    @property
    def voter_count(self) -> int:
        """The number of voters."""
        return len(self.ballot_sizes)

    @cached_property
    def ballot_sizes(self) -> IntArray:
        """The number of votes of each voter."""
        return np.bincount(self.voter)

    @cached_property
    def vote_counts(self) -> IntArray:
        """The number of votes for each talk."""
        return np.bincount(self.talk, minlength=self.talk_count)

    @cached_property
    def row_offsets(self) -> IntArray:
        """The CSR index pointer: the index of each voter's first vote, then the vote count."""
        return np.cumulative_sum(self.ballot_sizes, include_initial=True)

    @cached_property
    def blocks(self) -> list[VoterBlock]:
        """The voters, partitioned into the minimum number of blocks of nearly equal size."""
        block_count = math.ceil(self.voter_count / MAX_BLOCK_VOTERS)
        bounds = np.linspace(0, self.voter_count, block_count + 1).astype(int)
        blocks = []
        for start, stop in pairwise(bounds.tolist()):
            offsets = self.row_offsets[start : stop + 1]
            relative = (offsets - offsets[0]).astype(np.int32)
            blocks.append(VoterBlock(slice(start, stop), slice(offsets[0], offsets[-1]), relative))
        return blocks

    @cached_property
    def pair_sums(self) -> PairSums:
        """The score sum and voter count of every pair of talks."""
        score = _downcast_scores(self.score)
        ones = np.ones_like(score)
        score_sums, voter_counts = self.compute_pair_sums(ones, score, ones)
        np.fill_diagonal(voter_counts, 0)
        return PairSums(score_sums, voter_counts)

    @property
    def shared_voter_counts(self) -> FloatArray:
        """Talks by talks: the number of voters who rated both, with 0 on the diagonal."""
        return self.pair_sums.voter_counts

    def select_talks(self, talks: IntArray) -> VoteMatrix:
        """Return the votes for `talks`, with each talk renumbered to its index in `talks`."""
        if np.array_equal(talks, np.arange(self.talk_count)):
            return self
        new_index = np.full(self.talk_count, -1)
        new_index[talks] = np.arange(len(talks))
        talk = new_index[self.talk]
        kept = talk >= 0
        return self.from_votes(self.voter[kept], talk[kept], self.score[kept], len(talks))

    def select_voters(self, mask: BoolArray) -> VoteMatrix:
        """Return the votes of the voters for whom `mask` is true, with the voters renumbered."""
        kept = np.flatnonzero(np.repeat(mask, self.ballot_sizes))
        return self.from_votes(self.voter[kept], self.talk[kept], self.score[kept], self.talk_count)

    def to_sparse(self, values: NDArray[Any]) -> csr_array[Any]:
        """Return the voter-by-talk matrix of `values`, which has one entry per vote."""
        shape = (self.voter_count, self.talk_count)
        return csr_array((values, self.talk, self.row_offsets), shape=shape)

    def sum_by_talk(self, values: NDArray[Any]) -> FloatArray:
        """Return each talk's sum of `values`, which has one entry per vote."""
        return np.bincount(self.talk, values, self.talk_count).astype(float, copy=False)

    def sum_by_voter(self, values: NDArray[Any]) -> FloatArray:
        """Return each voter's sum of `values`, which has one entry per vote."""
        return np.bincount(self.voter, values, self.voter_count).astype(float, copy=False)

    def compute_pair_sums(self, right: NDArray[Any], *lefts: NDArray[Any]) -> list[FloatArray]:
        """Return LᵀR, talks by talks, for each L in `lefts`. Each argument has a value per vote."""
        if len(self.talk) < MIN_DENSE_FILL * self.voter_count * self.talk_count:
            sparse = self.to_sparse(right.astype(float))
            return [(self.to_sparse(left.astype(float)).T @ sparse).toarray() for left in lefts]

        def multiply_block(block: VoterBlock) -> list[NDArray[Any]]:
            talk = self.talk[block.votes].astype(np.int32)
            dense = block.to_sparse(right[block.votes], talk, self.talk_count).toarray()
            products = []
            for left in lefts:
                # BLAS has no integer routines, and integers multiply fastest from sparse rows.
                if left is right and dense.dtype.kind == "f":
                    products.append(dense.T @ dense)
                else:
                    sparse = block.to_sparse(left[block.votes], talk, self.talk_count)
                    products.append(sparse.T @ dense)
            return products

        totals = [np.zeros((self.talk_count, self.talk_count)) for _ in lefts]
        for products in map_in_threads(multiply_block, self.blocks):
            for total, product in zip(totals, products, strict=True):
                total += product
        return totals


def compute_sums(votes: VoteMatrix) -> FloatArray:
    """Return the sum of each talk's scores in `votes`, or NaN for a talk without votes."""
    return np.where(votes.vote_counts > 0, votes.sum_by_talk(votes.score), np.nan)


def compute_means(votes: VoteMatrix) -> FloatArray:
    """Return the mean of each talk's scores in `votes`, or NaN for a talk without votes."""
    return compute_sums(votes) / np.maximum(votes.vote_counts, 1)


def map_in_threads[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield `function(item)` for each of `items`, in order, so that sums are deterministic."""
    thread_count = min(len(items) // 2, os.cpu_count() or 1, MAX_THREADS)  # 2 or more items each
    if thread_count < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(function, items)


def argsort_stable(keys: IntArray) -> IntArray:
    """Return the indices that sort `keys` stably. Every key must be within ±2⁴⁰.

    Sorting the keys with their indices in the low bits is many times faster than a stable argsort.
    """
    order = np.arange(len(keys))
    if np.all(keys[:-1] <= keys[1:]):
        return order
    index_bits = len(keys).bit_length()
    order |= keys << index_bits
    order.sort()
    order &= (1 << index_bits) - 1
    return order


def find_duplicates(keys: IntArray) -> BoolArray:
    """Return a mask of the `keys` that occur more than once. pandas is over 4 times slower."""
    if len(keys) and keys.min() >= 0 and keys.max() < MAX_BINS_PER_KEY * len(keys):
        return (np.bincount(keys) > 1).take(keys)
    order = argsort_stable(keys)
    repeats = np.flatnonzero(np.diff(keys.take(order)) == 0)
    is_duplicate = np.zeros(len(keys), bool)
    is_duplicate[order[repeats]] = True
    is_duplicate[order[repeats + 1]] = True
    return is_duplicate


def label_components(adjacency: BoolArray) -> IntArray:
    """Return each node's connected component, numbered in the order of their first nodes.

    `adjacency` is taken as undirected. Importing SciPy's routine takes longer than most rankings.
    """
    adjacency = adjacency | adjacency.T
    labels = np.full(len(adjacency), -1)
    component_count = 0
    for node in range(len(adjacency)):
        if labels[node] >= 0:
            continue
        frontier = np.array([node])
        while len(frontier):
            labels[frontier] = component_count
            frontier = np.flatnonzero(adjacency[frontier].any(axis=0) & (labels < 0))
        component_count += 1
    return labels


def _downcast_scores(score: FloatArray) -> NDArray[Any]:
    """Return `score` as int16, which multiplies 4 times faster, if a block's sums stay exact."""
    max_magnitude = max(score.max(initial=0), -score.min(initial=0))
    if max_magnitude * MAX_BLOCK_VOTERS > np.iinfo(np.int16).max:
        return score
    integers = score.astype(np.int16)
    return integers if np.array_equal(integers, score) else score
