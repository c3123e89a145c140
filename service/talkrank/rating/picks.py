"""Picks, the favourites that voters name beside their scores, and their part in the calibrated fit.

The notation and (1) to (5) are those of `probit` and `probit_fit`. Given the scores, the qualities
q are normal with mean m and covariance C. Picks add only what the scores do not say: the order of
talks to which one voter gave the same score. They follow each talk's utility u = βq, where the
slope β measures how closely this audience's picks follow quality.

**Picks that can be linked to scores.** Each is a Plackett-Luce choice c of its talk t from a set
S_c: t and its rivals, which the voter scored the same as t and ranked lower or not at all.

    P(c) = exp(a_ct) / Σ_(j in S_c) exp(a_cj)          a_cj = g_c u_j + ρ·r_cj              (6)

A talk that the voter did not rate is in no set, even if they picked it. The other talks that they
saw without rating are unknown, so it could only ever win, and the largest room would win most.

r_cj holds two recency features: whether j is the last talk that the voter rated, and its relative
position among their talks, from 0 to 1. The coefficients ρ are estimated. Each has a normal prior
as wide as its estimate in a first fit, so an audience without recency bias loses little precision.

Two talks with the same score can differ only by the width of that level. Let d_c be the mean over
S_c of the variance of unit noise, truncated to the vote's level in (1). Recall adds its own noise.
And the first of many exceeds its rivals by more than the third does: with z the expected normal
order statistics for as many talks as the voter gave that score, l_c is the mean z of the talks in
t's place minus that of its rivals. So that (6) matches the probit's normal noise,

    g_c = l_c d_c / √(d_c + RECALL_NOISE_SD²)                                               (7)

The picks' log-likelihood is Σ_c w_c log P(c), where w_c is the voter's attentive weight. Where k
talks share a place above the same n rivals, those k choices are not independent, and each weight
is multiplied by (1 + n) / (k + n).

**Anonymous picks.** Only first places count. With k_t of them for a talk that n_t voters rated,
and e_t its expected count if first places were proportional to n_t,

    log((k_t + ½) / (e_t + ½))  ~  N(α + u_t,  1 / e_t + OVERDISPERSION_SD²)                (8)

α is free. An outlier from (8), given the talk's scores, has its variance inflated.

**Combining.** Either log-likelihood is approximated near its mode by b·u - ½ uᵀHu, with ρ or α
marginalized. For a given β, q is then normal again:

    precision  C⁻¹ + β²H          mean  m + (C⁻¹ + β²H)⁻¹ β (b - βHm)                       (9)

β is marginalized over a grid that includes 0, so picks that are unrelated to quality have little
effect. The result is the mean and covariance of that mixture.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
lazy from scipy.special import ndtri, softmax

from talkrank.rating.matrix import BoolArray, FloatArray, IntArray, VoteMatrix

RECALL_NOISE_SD = 0.5  # the noise that recall adds to an impression, in the probit's unit
MAX_CHOICES_PER_VOTER = 10  # a long ranking would otherwise cost its length squared
MIN_RECENCY_SD = 0.05  # the prior of a ρ that the first fit estimates as 0
STEP_TOLERANCE = 0.1  # after a step this short, the one more step that (9) takes reaches the mode
MAX_NEWTON_ITERATIONS = 30

OVERDISPERSION_SD = 0.35  # the effect of a talk's rivals and turnout on its logarithm in (8)
OUTLIER_Z_SCORE = 2

SLOPE_GRID = np.linspace(0, 2, 21)  # β
ZERO_SLOPE_PROBABILITY = 0.25  # the prior probability that β is 0
SLOPE_SD = 0.3  # of the prior of β around 1, if β is not 0


@dataclass(frozen=True, eq=False)
class Picks:
    """Which voter named which talk in which place, as parallel arrays in any order.

    Voters and talks are indexed as in the VoteMatrix, unless the picks are `anonymous`. A lower
    place is better, and talks that were chosen by checkbox share one.

    `anonymous` follows from the form, never from the responses. Otherwise, enough accounts that
    only pick could change which likelihood applies to them.
    """

    voter: IntArray
    talk: IntArray
    place: IntArray
    anonymous: bool = False  # whether no voter's picks can be linked to their scores

    def deduplicate(self) -> Self:
        """Return the picks sorted by voter and talk, with only the best place of each pair."""
        order = np.lexsort((self.place, self.talk, self.voter))
        is_new_voter = np.diff(self.voter[order], prepend=-1) != 0
        is_new_talk = np.diff(self.talk[order], prepend=-1) != 0
        kept = order[is_new_voter | is_new_talk]
        return replace(self, voter=self.voter[kept], talk=self.talk[kept], place=self.place[kept])

    @property
    def voter_count(self) -> int:
        """The number of voters who named a talk."""
        return len(np.unique(self.voter))

    @property
    def is_first(self) -> BoolArray:
        """For each pick, whether its voter ranked no talk higher."""
        best_place = np.full(self.voter.max(initial=0) + 1, np.inf)
        np.minimum.at(best_place, self.voter, self.place)
        return np.asarray(self.place == best_place[self.voter])


class PickCounts(NamedTuple):
    """Voter counts for each talk. The field names are JSON keys."""

    picked: IntArray  # named it, in any place
    first: IntArray  # ranked no talk above it
    could_have: IntArray  # answered the question, and rated it


class ScoreStatistics(NamedTuple):
    """The results of the probit fit that the choice model needs."""

    level: IntArray  # of each vote
    noise_variance: FloatArray  # of each vote, given its level
    attentive_weight: FloatArray  # of each voter


class Choices(NamedTuple):
    """The choices of (6). A member is one talk of one choice set."""

    sets: VoteMatrix  # a row for each choice, with 1 for the picked talk and 0 for each rival
    weight: FloatArray  # w of each choice
    gain: FloatArray  # g of each choice
    recency: FloatArray  # r, members by features


class GaussianPosterior(NamedTuple):
    """A normal distribution of the talks' qualities."""

    mean: FloatArray
    covariance: FloatArray


class QuadraticLikelihood(NamedTuple):
    """The log-likelihood  b·x - ½ xᵀHx,  up to a constant."""

    linear: FloatArray  # b
    information: FloatArray  # H


def count_picks(votes: VoteMatrix, picks: Picks) -> PickCounts:
    """Count `picks` by talk. If they are anonymous, all who rated a talk could have picked it."""
    picks = picks.deduplicate()
    picked = np.bincount(picks.talk, minlength=votes.talk_count)
    first = np.bincount(picks.talk[picks.is_first], minlength=votes.talk_count)
    has_answered = np.isin(votes.voter, picks.voter) | picks.anonymous
    rater_counts = np.bincount(votes.talk[has_answered], minlength=votes.talk_count)
    return PickCounts(picked, first, np.maximum(rater_counts, picked))


def condition_on_picks(
    prior: GaussianPosterior,
    votes: VoteMatrix,
    statistics: ScoreStatistics,
    picks: Picks,
    time: FloatArray | None,
) -> GaussianPosterior:
    """Return `prior` conditioned on `picks`, or the same object if they compare no talks."""
    if picks.anonymous:
        likelihood = approximate_anonymous_likelihood(votes, picks, prior)
        return combine_posterior(prior, likelihood) if likelihood.information.any() else prior
    choices = build_choices(votes, picks, statistics, time)
    if len(choices.weight) == 0:
        return prior
    return combine_posterior(prior, approximate_choice_likelihood(choices, prior))


def build_choices(
    votes: VoteMatrix, picks: Picks, statistics: ScoreStatistics, time: FloatArray | None
) -> Choices:
    """Return a choice for each pick that has a rival. `time` orders the talks; NaN is unknown."""
    place = _get_vote_places(votes, picks)
    picked = _select_best_picks(votes, place)

    # Pair each picked vote with every vote of the same voter, itself included.
    voter = votes.voter[picked]
    sizes = votes.ballot_sizes[voter]
    pick = np.repeat(np.arange(len(picked)), sizes)
    own = picked[pick]
    offsets = votes.row_offsets[voter] - np.cumsum(sizes) + sizes
    other = np.arange(len(pick)) + np.repeat(offsets, sizes)

    def count_by_pick(pair_mask: BoolArray) -> IntArray:
        return np.bincount(pick[pair_mask], minlength=len(picked))

    is_same_level = statistics.level[other] == statistics.level[own]
    is_rival = is_same_level & (place[other] > place[own])
    rival_count = count_by_pick(is_rival)
    tied_count = count_by_pick(is_same_level & (place[other] == place[own]))
    weight = statistics.attentive_weight[voter] * (1 + rival_count) / (tied_count + rival_count)

    has_rival = rival_count > 0
    is_member = (is_rival | (other == own)) & has_rival[pick]
    member = other[is_member]
    outcome = np.where(member == own[is_member], 1.0, 0.0)
    sets = VoteMatrix.from_votes(pick[is_member], votes.talk[member], outcome, votes.talk_count)
    variance = sets.sum_by_voter(statistics.noise_variance[member]) / sets.ballot_sizes
    margin = _compute_expected_margins(count_by_pick(is_same_level), tied_count, rival_count)
    gain = margin[has_rival] * variance / np.sqrt(variance + RECALL_NOISE_SD**2)
    return Choices(sets, weight[has_rival], gain, _compute_recency(votes, time)[member])


def approximate_choice_likelihood(
    choices: Choices, prior: GaussianPosterior
) -> QuadraticLikelihood:
    """Return (6) as a quadratic in the utilities, around its mode under `prior` with β = 1."""
    n = len(prior.mean)
    (linear, information), mode = _find_mode(choices, prior)

    # A Schur complement marginalizes ρ.
    recency_precision = np.diag(1 / (mode[n:] ** 2 + MIN_RECENCY_SD**2))
    cross_block = information[:n, n:]
    projection = cross_block @ np.linalg.inv(information[n:, n:] + recency_precision)
    return QuadraticLikelihood(
        linear[:n] - projection @ linear[n:], information[:n, :n] - projection @ cross_block.T
    )


def expand_log_likelihood(choices: Choices, effects: FloatArray) -> QuadraticLikelihood:
    """Return the second-order expansion of Σ w log (6) at `effects`: the utilities, then ρ."""
    sets = choices.sets
    gain = choices.gain[sets.voter]
    weight = choices.weight[sets.voter]
    probability = _compute_choice_probabilities(choices, effects)

    residual = weight * (sets.score - probability)
    gradient = np.concatenate([sets.sum_by_talk(gain * residual), residual @ choices.recency])

    # The information is the covariance, within each set, of the derivatives of a.
    expected = weight * probability
    mean_recency = np.column_stack([sets.sum_by_voter(probability * r) for r in choices.recency.T])
    recency = choices.recency - mean_recency[sets.voter]
    scaled = np.sqrt(weight) * gain * probability
    (coupling,) = sets.compute_pair_sums(scaled, scaled)
    talk_block = np.diag(sets.sum_by_talk(expected * gain**2)) - coupling
    cross_block = np.column_stack([sets.sum_by_talk(expected * gain * r) for r in recency.T])
    recency_block = (recency.T * expected) @ recency
    information = np.block([[talk_block, cross_block], [cross_block.T, recency_block]])
    return QuadraticLikelihood(gradient + information @ effects, information)


def approximate_anonymous_likelihood(
    votes: VoteMatrix, picks: Picks, prior: GaussianPosterior
) -> QuadraticLikelihood:
    """Return (8) for anonymous `picks`. Outliers are measured against `prior`."""
    first_counts = _count_first_places(votes, picks)
    expected = first_counts.sum() * votes.vote_counts / votes.vote_counts.sum()
    log_ratio = np.log((first_counts + 0.5) / (expected + 0.5))
    precision = expected / (1 + expected * OVERDISPERSION_SD**2)
    if not precision.any():
        return QuadraticLikelihood(precision, np.diag(precision))

    residual = log_ratio - prior.mean
    residual -= np.average(residual, weights=precision)
    squared_z = residual**2 * precision / (1 + precision * np.diag(prior.covariance))
    precision /= np.maximum(squared_z / OUTLIER_Z_SCORE**2, 1) ** 2

    information = np.diag(precision) - np.outer(precision, precision) / precision.sum()
    return QuadraticLikelihood(information @ log_ratio, information)


def combine_posterior(
    prior: GaussianPosterior, likelihood: QuadraticLikelihood
) -> GaussianPosterior:
    """Return the mean and covariance of (9) for `prior` and `likelihood`, marginalized over β.

    In a basis that makes C the identity and H diagonal, each β costs only a division.
    """
    cholesky = np.linalg.cholesky(prior.covariance)
    eigenvalues, eigenvectors = np.linalg.eigh(cholesky.T @ likelihood.information @ cholesky)
    basis = cholesky @ eigenvectors
    b, m = likelihood.linear, prior.mean
    hm = likelihood.information @ m

    # These arrays are slopes by basis vectors.
    slope = SLOPE_GRID[:, None]
    gradient = slope * (b @ basis - slope * (hm @ basis))
    variance = 1 / (1 + slope**2 * eigenvalues)
    shift = gradient * variance

    log_likelihood_at_mean = SLOPE_GRID * (b @ m) - 0.5 * SLOPE_GRID**2 * (hm @ m)
    log_correction = 0.5 * np.sum(gradient * shift + np.log(variance), axis=1)
    weight = softmax(np.log(compute_slope_prior()) + log_likelihood_at_mean + log_correction)

    mean_shift = weight @ shift
    deviation = (shift - mean_shift) @ basis.T
    covariance = (basis * (weight @ variance)) @ basis.T + (deviation.T * weight) @ deviation
    return GaussianPosterior(m + basis @ mean_shift, covariance)


def compute_slope_prior() -> FloatArray:
    """Return the prior probability of each β in SLOPE_GRID."""
    density = np.exp(-0.5 * ((SLOPE_GRID[1:] - 1) / SLOPE_SD) ** 2)
    return np.append(ZERO_SLOPE_PROBABILITY, (1 - ZERO_SLOPE_PROBABILITY) * density / density.sum())


def _compute_expected_margins(
    same_level_count: IntArray, tied_count: IntArray, rival_count: IntArray
) -> FloatArray:
    """Return l in (7) for each pick, with z from Blom's approximation."""
    margin = np.zeros(len(rival_count))
    for size in np.unique(same_level_count[rival_count > 0]):
        mask = (same_level_count == size) & (rival_count > 0)
        z = ndtri((np.arange(1, size + 1) - 0.375) / (size + 0.25))
        prefix_sums = np.cumulative_sum(z, include_initial=True)
        rival_sum = prefix_sums[rival_count[mask]]
        tied_sum = prefix_sums[rival_count[mask] + tied_count[mask]] - rival_sum
        margin[mask] = tied_sum / tied_count[mask] - rival_sum / rival_count[mask]
    return margin


def _get_vote_places(votes: VoteMatrix, picks: Picks) -> FloatArray:
    """Return for each vote the place that its voter gave its talk, or infinity."""
    vote_keys = votes.voter * votes.talk_count + votes.talk
    pick_keys = picks.voter * votes.talk_count + picks.talk
    vote = np.minimum(np.searchsorted(vote_keys, pick_keys), len(vote_keys) - 1)
    is_rated = vote_keys[vote] == pick_keys
    place = np.full(len(vote_keys), np.inf)
    np.minimum.at(place, vote[is_rated], picks.place[is_rated])
    return place


def _select_best_picks(votes: VoteMatrix, place: FloatArray) -> IntArray:
    """Return the picked votes in each voter's best places that fit in MAX_CHOICES_PER_VOTER."""
    picked = np.flatnonzero(np.isfinite(place))
    voter_keys = votes.voter[picked] * len(picked)
    keys = voter_keys + np.unique(place[picked], return_inverse=True)[1]
    sorted_keys = np.sort(keys)
    place_stop = np.searchsorted(sorted_keys, keys, side="right")
    return picked[place_stop - np.searchsorted(sorted_keys, voter_keys) <= MAX_CHOICES_PER_VOTER]


def _compute_recency(votes: VoteMatrix, time: FloatArray | None) -> FloatArray:
    """Return r in (6) for each vote.

    The relative position uses the ranks of the event's distinct times, so their unit is irrelevant.
    A talk with an unknown time is never last, and has position 0.5.
    """
    if time is None:
        return np.zeros((len(votes.talk), 2))
    slot = np.where(np.isnan(time), np.nan, np.unique(time, return_inverse=True)[1])[votes.talk]
    first = np.fmin.reduceat(slot, votes.row_offsets[:-1])[votes.voter]
    last = np.fmax.reduceat(slot, votes.row_offsets[:-1])[votes.voter]
    position = (slot - first) / np.maximum(last - first, 1)
    return np.column_stack([slot == last, np.nan_to_num(position, nan=0.5)])


def _find_mode(
    choices: Choices, prior: GaussianPosterior
) -> tuple[QuadraticLikelihood, FloatArray]:
    """Return the expansion near the posterior mode, and the mode, with N(0, 1) priors on ρ.

    The log-posterior is concave, so Newton's method with backtracking converges.
    """
    talk_count = len(prior.mean)
    prior_mean = np.concatenate([prior.mean, np.zeros(choices.recency.shape[1])])
    precision = np.eye(len(prior_mean))
    precision[:talk_count, :talk_count] = np.linalg.inv(prior.covariance)

    def compute_log_posterior(effects: FloatArray) -> float:
        probability = _compute_choice_probabilities(choices, effects)[choices.sets.score == 1]
        deviation = effects - prior_mean
        return float(choices.weight @ np.log(probability) - 0.5 * deviation @ precision @ deviation)

    effects = prior_mean
    for _ in range(MAX_NEWTON_ITERATIONS):
        linear, information = expansion = expand_log_likelihood(choices, effects)
        mode = np.linalg.solve(precision + information, precision @ prior_mean + linear)
        step_norm = np.abs(mode - effects).max()
        if step_norm < STEP_TOLERANCE:
            break
        step = (mode - effects) / max(1, step_norm)
        log_posterior = compute_log_posterior(effects)
        while compute_log_posterior(effects + step) < log_posterior:
            step /= 2
        effects = effects + step
    return expansion, np.asarray(mode, float)


def _compute_choice_probabilities(choices: Choices, effects: FloatArray) -> FloatArray:
    """Return (6) for every member, as if it were the picked talk."""
    sets = choices.sets
    utility = choices.gain[sets.voter] * effects[sets.talk]
    strength = np.exp(utility + choices.recency @ effects[sets.talk_count :])
    return np.asarray(strength / sets.sum_by_voter(strength)[sets.voter])


def _count_first_places(votes: VoteMatrix, picks: Picks) -> FloatArray:
    """Return each rated talk's first places. A voter's tied first places share one equally."""
    picks = picks.deduplicate()
    is_first = picks.is_first
    voter = picks.voter[is_first]
    counts = np.bincount(picks.talk[is_first], 1 / np.bincount(voter)[voter], votes.talk_count)
    return np.where(votes.vote_counts > 0, counts, 0)
