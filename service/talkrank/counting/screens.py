"""The three screens that flag anomalous ballots. A ballot is all of one voter's counted votes.

Scores are normalized so that the lowest given is 0 and the highest given is 1. A p-value here is
roughly the probability that an honest event has such a ballot or group.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import bdtrc, gammaln, pdtr, pdtrc

from talkrank.rating.matrix import BoolArray, FloatArray, IntArray, VoteMatrix

# Spoilers. Each level pairs the highest score that is "low" (from 1 to 5: a 1, a 2 and a 3) with
# the rate x at which the harshest honest voter scores that low beside a favourite.
LOW_SCORE_LEVELS = ((0.1, 0.25), (0.3, 0.45), (0.5, 0.65))
MIN_GAP_TO_MEAN = 0.25
MIN_GAP_TO_BALLOT_MAX = 0.5
TOLERANCE = 1e-9
MAX_WEIGHED_VOTES = 10  # a longer ballot weighs as this many: a harsh voter's votes are correlated
MAX_EXTREME_P_VALUE = 0.005  # a ballot this unlikely even at rate x is no sample of honest voting
MAX_EXTREME_FRACTION = 0.15  # if more ballots are extreme for other talks, that is normal here
MAX_BLOC_FRACTION = 1 / 3  # of the ballots; this many are a body of opinion, not a bloc
MAX_BALLOT_P_VALUE = 1 / 250
MAX_BLOC_P_VALUE = 1 / 1000
MAX_SMALL_EVENT_VOTERS = 150
MIN_POLARIZED_DOWNVOTES = 3  # two are common in honest events
MAX_BASELINE_DOWNVOTE_RATE = 0.03  # on the other ballots, for a polarized one to be flagged

# Clashes
MAX_SCREENED_TALKS = 200  # the most rated, which bounds the work for each vote
MAX_PAIR_P_VALUE = 0.15  # a pair clashes if so few shared voters are at most this likely...
MAX_SHARED_RATIO = 0.25  # ...and are at most this fraction of those expected
MIN_WIDE_RANGE = 0.75  # between a ballot's highest and lowest scores
MAX_WIDE_FRACTION = 0.25  # of the ballots, for wide ones to be distrusted
MAX_CLASH_P_VALUE = 0.02  # a loose bound
MAX_CLASH_BALLOTS = 10  # if more clash, people change rooms here, and only a wide gap is flagged
MAX_UNSHARED_FRACTION = 0.6  # of the pairs of talks; with more, honest ballots have triangles too
MIN_LIKED_MEAN = 0.5  # the lowest score is unsurprising for a talk with a lower mean
MIN_CLASH_BLOC = 4  # wide ballots on one pair, for it to clash whatever the schedule says
MIN_POSITIVE = 1e-300

# Bursts
MIN_BURST_BALLOTS = 4
BURST_WINDOW_SECONDS = 120
ROOM_VOTING_SECONDS = 600  # for which a room keeps voting after its talk has ended
TALK_END_QUANTILE = 0.25  # a talk has ended when this fraction of its votes has arrived
MAX_BURST_P_VALUE = 1e-2


class FlaggedBallots(NamedTuple):
    """Ballots that are anomalous in the same way."""

    voters: IntArray  # rows of the vote matrix
    p_value: float


def find_spoilers(votes: VoteMatrix) -> list[FlaggedBallots]:
    """Return the blocs of ballots that back one talk and downvote most others, in talk order.

    A vote *backs* a talk if it is its ballot's highest and at least the talk's mean. A *downvote*
    is low on the scale, well under the talk's mean and far under its ballot's highest. A ballot is
    *lopsided* if it backs a talk and downvotes most of its others, at least two. A ballot that
    backs several talks may be in several blocs.

    Harsh and careless voters cast lopsided ballots too, so each is tested against the rest of the
    event. Let p be the fraction of pairs of votes on one ballot in which both are downvotes. At
    worst, those pairs all come from voters who downvote at a high rate x, who are then p / x² of
    the voters. So k downvotes among n have probability at most p / x² · P(Binomial(n, x) ≥ k).

    A small event has too few pairs for that bound to flag a short ballot. There it is enough to be
    *polarized*: the top score for one talk and the lowest for all others, where other ballots
    rarely go so low. A large event has such honest ballots, so this rule does not apply to it.
    """
    score = _normalize_scores(votes.score)
    mean = votes.sum_by_talk(score) / np.maximum(votes.vote_counts, 1)
    ballot_max = _reduce_by_voter(np.maximum, votes, score)[votes.voter]
    backs = (score == ballot_max) & (score >= (mean - TOLERANCE)[votes.talk])
    has_favourite = _reduce_by_voter(np.logical_or, votes, backs)
    other_counts = np.where(has_favourite, votes.ballot_sizes - 1, 0)
    is_below = score <= (mean - MIN_GAP_TO_MEAN + TOLERANCE)[votes.talk]
    is_below &= score <= ballot_max - MIN_GAP_TO_BALLOT_MAX + TOLERANCE
    is_below &= has_favourite[votes.voter]

    blocs = defaultdict(list)
    for level, (max_score, rate) in enumerate(LOW_SCORE_LEVELS):
        downvoters = votes.voter[is_below & (score <= max_score + TOLERANCE)]
        downvotes = np.bincount(downvoters, minlength=votes.voter_count)
        for talk, bloc in _find_blocs(votes, backs, downvotes, other_counts, rate).items():
            blocs[talk].append(bloc)
        if level == 0 and votes.voter_count <= MAX_SMALL_EVENT_VOTERS:
            is_backing = _find_polarized(downvotes, other_counts)[votes.voter] & (score == 1)
            for talk in np.unique(votes.talk[is_backing]).tolist():
                backers = votes.voter[is_backing & (votes.talk == talk)]
                blocs[talk].append(FlaggedBallots(backers, MAX_BALLOT_P_VALUE))
    merged = []
    for talk in sorted(blocs):
        voters, p_values = zip(*blocs[talk], strict=True)
        merged.append(FlaggedBallots(np.unique(np.concatenate(voters)), min(p_values)))
    return merged


def find_clashes(votes: VoteMatrix, apart: BoolArray | None = None) -> list[FlaggedBallots]:
    """Return the ballots that rate talks which almost nobody else rated together, by p-value.

    Such talks probably ran in parallel. The relative rating weighs all pairs of talks equally, so
    a voter who alone rated both decides that pair. This screen needs neither times nor a schedule,
    but a pair that is `apart` in the schedule clashes only if a bloc of wide ballots rates it.

    A ballot's p-value is the probability of its clashing pairs having so few other voters, times
    the ways to choose as many of its pairs, times the fraction of ballots with as wide a range.

    Where few voters share any two talks, no pair is significant. A *triangle* still is: the top
    score for one talk and the lowest for two that others liked, where nobody else rated any two of
    the three together.
    """
    matrix = replace(votes, score=_normalize_scores(votes.score))
    voters = np.arange(votes.voter_count)
    shared = votes.shared_voter_counts
    may_clash = np.ones(shared.shape, bool) if apart is None else ~apart
    if votes.talk_count > MAX_SCREENED_TALKS:
        screened = np.sort(np.argsort(-votes.vote_counts, kind="stable")[:MAX_SCREENED_TALKS])
        voters = np.flatnonzero(votes.sum_by_voter(np.isin(votes.talk, screened)))
        matrix = matrix.select_talks(screened)
        shared = shared[np.ix_(screened, screened)]
        may_clash = may_clash[np.ix_(screened, screened)]

    ranges = _reduce_by_voter(np.maximum, matrix, matrix.score)
    ranges -= _reduce_by_voter(np.minimum, matrix, matrix.score)
    log_p, is_unshared = _test_pairs(matrix, shared, ranges >= MIN_WIDE_RANGE, may_clash)
    groups = _find_significant_clashes(matrix, ranges, log_p, votes.voter_count)
    if triangles := _find_triangles(matrix, is_unshared, may_clash):
        groups.append(FlaggedBallots(np.array(triangles), MAX_CLASH_P_VALUE))
    return [FlaggedBallots(voters[group.voters], group.p_value) for group in groups]


def find_bursts(votes: VoteMatrix, seconds: FloatArray) -> list[FlaggedBallots]:
    """Return the densest significant run of each set of identical ballots, ordered by content.

    `seconds` has the time of each of `votes`, or NaN. Many honest ballots are identical, and many
    are simultaneous. A burst is both: of the voters who rated its talks, those who voted just then
    cast this exact ballot far more often than the rest.
    """
    is_timed = np.isfinite(seconds)
    if not is_timed.any():
        return []
    _, content, copies = np.unique(_hash_ballots(votes), return_inverse=True, return_counts=True)
    time = np.rint(seconds - seconds[is_timed].min())
    with np.errstate(invalid="ignore"):  # NaN for a ballot with an untimed vote
        first = _reduce_by_voter(np.minimum, votes, time)
        last = _reduce_by_voter(np.maximum, votes, time)
    # Adding a multiple of this to a time separates each ballot's, or talk's, times in one array.
    stride = time[is_timed].max() + BURST_WINDOW_SECONDS + ROOM_VOTING_SECONDS + 1
    is_quick = last - first <= BURST_WINDOW_SECONDS
    voters = np.flatnonzero(is_quick & (copies[content] >= MIN_BURST_BALLOTS))
    keys = content[voters] * stride + last[voters]
    order = np.argsort(keys)
    voters = voters[order]
    begin, end = _find_densest_runs(keys[order], content[voters])  # run r: voters[begin[r]:end[r]]
    if len(begin) == 0:
        return []

    example = voters[begin]
    bounds = np.column_stack([begin, end]).ravel()
    start_time = np.minimum.reduceat(np.append(first[voters], 0), bounds)[::2]
    end_time = last[voters[end - 1]]
    rarity = votes.vote_counts * votes.talk_count + np.arange(votes.talk_count)
    rarest_talk = _reduce_by_voter(np.minimum, votes, rarity[votes.talk]) % votes.talk_count
    offset = rarest_talk[example] * stride
    timeline = np.sort(votes.talk[is_timed] * stride + time[is_timed])

    def count_before(limit: FloatArray | float) -> IntArray:
        """Return for each run the number of timed votes for its rarest talk before `limit`."""
        earlier = np.searchsorted(timeline, offset + np.maximum(limit, 0))
        return np.asarray(earlier - np.searchsorted(timeline, offset))

    raters = count_before(stride)
    concurrent = count_before(end_time + 1) - count_before(start_time)
    has_just_ended = count_before(start_time - ROOM_VOTING_SECONDS) < TALK_END_QUANTILE * raters
    is_tested = ~(has_just_ended & (votes.ballot_sizes[example] == 1))  # else a room is voting
    # A bound on Fisher's exact test, in which each rater of the talk is as likely to vote then.
    # The factors allow for the window having been fitted to the run, and for the number of tests.
    size = end - begin
    log_p = _log_choose(copies[content[example]], size) + _log_choose(concurrent, size)
    log_p -= _log_choose(raters, size)
    p_value = np.exp(np.minimum(log_p, 0)) * size * raters / concurrent * is_tested.sum()
    runs = np.flatnonzero(is_tested & (p_value <= MAX_BURST_P_VALUE))
    return [FlaggedBallots(voters[begin[run] : end[run]], float(p_value[run])) for run in runs]


def mix_bits(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return `bits` with each bit spread over the word, so that sums of words rarely collide."""
    bits = bits ^ (bits >> np.uint64(31))
    for _ in range(2):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(31)
    return bits


def _normalize_scores(score: FloatArray) -> FloatArray:
    return (score - float(score.min())) / (float(np.ptp(score)) or 1)


def _reduce_by_voter(function: np.ufunc, votes: VoteMatrix, values: NDArray[Any]) -> NDArray[Any]:
    return function.reduceat(values, votes.row_offsets[:-1])


def _log_choose(n: IntArray, k: IntArray) -> FloatArray:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))


def _find_polarized(downvotes: IntArray, other_counts: IntArray) -> BoolArray:
    """Flag the polarized ballots, unless such voting is normal at this event."""
    is_polarized = (downvotes >= MIN_POLARIZED_DOWNVOTES) & (downvotes == other_counts)
    is_rare = np.count_nonzero(is_polarized) <= MAX_EXTREME_FRACTION * len(downvotes)
    max_downvotes = MAX_BASELINE_DOWNVOTE_RATE * other_counts[~is_polarized].sum()
    return np.asarray(is_polarized & is_rare & (downvotes[~is_polarized].sum() <= max_downvotes))


def _find_blocs(
    votes: VoteMatrix, backs: BoolArray, downvotes: IntArray, other_counts: IntArray, rate: float
) -> dict[int, FlaggedBallots]:
    """Return the significant blocs at one level, by talk.

    Each ballot has `downvotes` among its `other_counts` votes beside its favourite.
    """
    is_lopsided = (downvotes >= 2) & (2 * downvotes > other_counts)
    trials = np.minimum(other_counts[is_lopsided], MAX_WEIGHED_VOTES)
    successes = downvotes[is_lopsided] * trials // other_counts[is_lopsided]
    tail = np.ones(len(downvotes))
    tail[is_lopsided] = bdtrc(successes - 1, trials, rate)

    # Spoilers for one talk must not make those for another look ordinary.
    is_extreme = tail <= MAX_EXTREME_P_VALUE
    extreme_count = np.count_nonzero(is_extreme)
    downvote_pairs = np.where(is_extreme, 0, downvotes * (downvotes - 1))
    pairs = np.where(is_extreme, 0, other_counts * (other_counts - 1))
    downvote_pair_total = downvote_pairs.sum() + 2  # one more pair than observed, so that p > 0
    pair_total = pairs.sum() + 2

    backing = np.flatnonzero(backs & is_lopsided[votes.voter])
    backed_talks = votes.talk[backing]
    blocs = {}
    for talk in np.unique(backed_talks).tolist():
        backers = votes.voter[backing[backed_talks == talk]]
        extreme_elsewhere = extreme_count - np.count_nonzero(is_extreme[backers])
        is_normal = extreme_elsewhere > MAX_EXTREME_FRACTION * votes.voter_count
        if is_normal or len(backers) / votes.voter_count >= MAX_BLOC_FRACTION:
            continue
        pairs_elsewhere = pair_total - pairs[backers].sum()
        fraction = (downvote_pair_total - downvote_pairs[backers].sum()) / pairs_elsewhere
        if bloc := _test_backers(votes, talk, backers, fraction / rate**2 * tail[backers]):
            blocs[talk] = bloc
    return blocs


def _test_backers(
    votes: VoteMatrix, talk: int, backers: IntArray, probability: FloatArray
) -> FlaggedBallots | None:
    """Return the lopsided `backers` of `talk` who are significant alone or together, if any."""
    ascending = np.sort(probability)
    # For each bloc size, the probability that some talk has this many equally unlikely backers.
    expected = ascending * votes.vote_counts[talk]
    bloc_p = votes.talk_count * pdtrc(np.arange(len(ascending)), expected)
    is_flagged = probability * votes.voter_count <= MAX_BALLOT_P_VALUE
    if bloc_p.min() <= MAX_BLOC_P_VALUE:
        is_flagged |= probability <= ascending[bloc_p == bloc_p.min()][-1]
    p_value = float(min(bloc_p.min(), ascending[0] * votes.voter_count))
    return FlaggedBallots(backers[is_flagged], p_value) if is_flagged.any() else None


def _test_pairs(
    matrix: VoteMatrix, shared: FloatArray, is_wide: BoolArray, may_clash: BoolArray
) -> tuple[FloatArray, BoolArray]:
    """Return two talk-by-talk matrices, as seen from a ballot that rates both talks.

    The first has the log probability that so few others rated both if the pair clashes, else 0.
    The second says whether no other ballot supports the pair. Wide ballots support no pair where
    they are rare, or else two of them could cover for each other.
    """
    distrusted = matrix.select_voters(is_wide & (is_wide.mean() <= MAX_WIDE_FRACTION))
    ones = np.ones(len(distrusted.talk), np.int16)
    support = shared - distrusted.compute_pair_sums(ones, ones)[0]
    np.fill_diagonal(support, 0)
    others = np.minimum(shared - 1, support)
    expected = _estimate_shared_voters(matrix, shared) * support.sum() / max(shared.sum(), 1)
    is_rare = (shared > 0) & (others <= expected * MAX_SHARED_RATIO)
    is_rare &= may_clash | (shared - support >= MIN_CLASH_BLOC)
    p_value = np.ones(shared.shape)
    p_value[is_rare] = pdtr(np.maximum(others[is_rare], 0), expected[is_rare])
    log_p = np.where(p_value <= MAX_PAIR_P_VALUE, np.log(np.maximum(p_value, MIN_POSITIVE)), 0)
    return log_p, (others <= 0) & ~np.eye(matrix.talk_count, dtype=bool)


def _estimate_shared_voters(matrix: VoteMatrix, shared: FloatArray) -> FloatArray:
    """Return how many voters each pair of talks would share if they ran at different times.

    Tracks and days separate audiences honestly. So talk i is expected to share with j what the
    talks with i's audience share with j, and never more than if people chose talks at random.
    """
    audience = np.maximum(matrix.vote_counts, 1)[:, None]
    similarity = (shared / audience.T) ** 2
    weight = similarity.sum(axis=1, keepdims=True) - similarity
    estimate = audience * (similarity @ (shared / audience)) / np.maximum(weight, MIN_POSITIVE)
    at_random = audience * audience.T / matrix.voter_count
    return np.asarray(np.minimum(np.minimum(estimate, estimate.T), at_random))


def _find_significant_clashes(
    matrix: VoteMatrix, ranges: FloatArray, pair_log_p: FloatArray, voter_count: int
) -> list[FlaggedBallots]:
    """`ranges` has each ballot's highest score minus its lowest."""
    is_clash = pair_log_p < 0
    if not is_clash.any():
        return []
    rated = matrix.to_sparse(np.ones(len(matrix.talk)))
    clash_counts = _sum_over_pairs(rated, is_clash).astype(int)
    voters = np.flatnonzero(clash_counts)
    gap = np.zeros(len(voters))  # the widest between two clashing talks on each ballot
    for index, voter in enumerate(voters.tolist()):
        talk, score = _get_ballot(matrix, voter)
        gap[index] = (score[:, None] - score)[is_clash[np.ix_(talk, talk)]].max()

    ranges = np.sort(ranges[matrix.ballot_sizes > 1])
    fraction_as_wide = 1 - np.searchsorted(ranges, gap) / len(ranges)
    size = matrix.ballot_sizes[voters]
    log_p = _sum_over_pairs(rated[voters], pair_log_p)
    log_p += _log_choose(size * (size - 1) // 2, clash_counts[voters])
    log_p = np.round(log_p + np.log(fraction_as_wide * voter_count), 6)

    is_flagged = log_p <= np.log(MAX_CLASH_P_VALUE)
    if np.count_nonzero(is_flagged) > MAX_CLASH_BALLOTS:
        is_flagged &= gap >= MIN_WIDE_RANGE
    is_flagged &= gap > 0  # equal scores leave a pair tied, as if nobody had rated both
    return [
        FlaggedBallots(voters[is_flagged & (log_p == value)], float(np.exp(value)))
        for value in np.unique(log_p[is_flagged])
    ]


def _find_triangles(matrix: VoteMatrix, is_unshared: BoolArray, may_clash: BoolArray) -> list[int]:
    """Return the voters whose ballots have a triangle."""
    is_rated = matrix.vote_counts > 0
    if is_unshared[np.ix_(is_rated, is_rated)].mean() > MAX_UNSHARED_FRACTION:
        return []
    is_unshared = is_unshared & may_clash
    is_liked = matrix.sum_by_talk(matrix.score) > MIN_LIKED_MEAN * matrix.vote_counts
    is_downvote = (matrix.score == 0) & is_liked[matrix.talk]
    cells = (matrix.voter[is_downvote], matrix.talk[is_downvote])
    downvotes = csr_array((np.ones(len(cells[0])), cells), (matrix.voter_count, matrix.talk_count))
    voters = []
    for voter in np.flatnonzero(_sum_over_pairs(downvotes, is_unshared)).tolist():
        talk, score = _get_ballot(matrix, voter)
        lowest = talk[(score == 0) & is_liked[talk]]
        edges = is_unshared[np.ix_(talk[score == 1], lowest)]
        if (edges @ is_unshared[np.ix_(lowest, lowest)] & edges).any():
            voters.append(voter)
    return voters


def _get_ballot(matrix: VoteMatrix, voter: int) -> tuple[IntArray, FloatArray]:
    """Return the talks and scores of `voter`."""
    ballot = slice(matrix.row_offsets[voter], matrix.row_offsets[voter + 1])
    return matrix.talk[ballot], matrix.score[ballot]


def _sum_over_pairs(rated: csr_array[np.float64], values: FloatArray | BoolArray) -> FloatArray:
    """Return each ballot's sum of the symmetric `values` over the pairs of talks that it rates."""
    return np.asarray((rated @ csr_array(values, dtype=float)).multiply(rated).sum(axis=1) / 2)


def _hash_ballots(votes: VoteMatrix) -> NDArray[np.uint64]:
    """Return a hash of each ballot's talks and scores."""
    bits = (_normalize_scores(votes.score) + 1).view(np.uint64)
    bits ^= mix_bits(np.arange(1, votes.talk_count + 1, dtype=np.uint64))[votes.talk]
    return _reduce_by_voter(np.add, votes, mix_bits(bits))


def _find_densest_runs(keys: FloatArray, content: IntArray) -> tuple[IntArray, IntArray]:
    """Return the bounds of the longest run of sorted `keys` in one window, for each `content`.

    A run has at least MIN_BURST_BALLOTS. Of equally long runs, the earliest is returned.
    """
    end = np.searchsorted(keys, keys + BURST_WINDOW_SECONDS, side="right")
    size = end - np.arange(len(keys))
    max_size = np.full(content.max(initial=0) + 1, MIN_BURST_BALLOTS)
    np.maximum.at(max_size, content, size)
    densest = np.flatnonzero(size == max_size[content])
    begin = densest[np.unique(content[densest], return_index=True)[1]]
    return begin, end[begin]
