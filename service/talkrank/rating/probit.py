"""The model behind the calibrated rating: an ordinal probit mixture with voter clusters.

Voter v's latent impression of talk t is  q_t + θ_v + noise,  and their score is the level y in
which that falls. With thresholds c_0 < c_1 < ... between the levels, and Φ the normal CDF:

    P(y | t, θ, σ) = Φ((c_y - q_t - θ) / σ) - Φ((c_(y-1) - q_t - θ) / σ)                    (1)

The lowest level has no lower threshold, and the highest no upper one. The unit is the standard
deviation of a typical voter's noise. A talk's quality q, a voter cluster's leniency k and a voter's
leniency θ have normal priors, where x_v is v's membership of each cluster:

    q_t ~ N(0, s_q²)      k_j ~ N(0, s_k²)      θ_v ~ N(x_v·k, s_θ²)                        (2)

Cluster 0 holds every voter, and its prior is N(0, 1). Each voter has a type h, with mixing
proportions π. An attentive voter follows (1) with one of three noise levels σ_h. An inattentive
voter ignores the talk, and gives level y with a fixed probability b_h(y), which for a random voter
is uniform. A partisan, who scores one talk high and its rivals low, gives the lowest level with
probability 0.72, the highest with 0.16, and the others uniformly. Type and leniency are latent, so
both are marginalized, the leniency over a grid θ_g on which its prior is normalized:

    P(v's votes) = Σ_attentive h Σ_g π_h P(θ_g | x_v·k) Π_t P(y_vt | t, θ_g, σ_h)
                 + Σ_inattentive h π_h Π_t b_h(y_vt)                                        (3)

Each term of (3) is a mixture component. With w_v the voter's weight, q and k maximize

    Σ_v w_v log P(v's votes) + log P(q) + log P(k)                                          (4)

This module evaluates (1) and (3). `probit_fit` maximizes (4), and estimates the thresholds c, the
spreads s and the proportions π.

Sources:
- For (1): McCullagh, "Regression Models for Ordinal Data", Journal of the Royal Statistical
  Society B 42, 1980.
- For marginalizing voters on a grid: Bock and Aitkin, "Marginal Maximum Likelihood Estimation of
  Item Parameters: Application of an EM Algorithm", Psychometrika 46, 1981.
- For estimating the spreads: MacKay, "Bayesian Interpolation", Neural Computation 4, 1992.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri

from talkrank.rating.matrix import FloatArray, IntArray, VoteMatrix, VoterBlock, map_in_threads

NOISE_SDS = np.array([0.6, 1.0, 1.7])  # σ of each attentive type
DEFAULT_TYPE_PROPORTIONS = np.array([0.08, 0.81, 0.08, 0.02, 0.01])  # attentive, random, partisan
ATTENTIVE = slice(len(NOISE_SDS))  # on an axis of voter types
INATTENTIVE = slice(len(NOISE_SDS), None)
PARTISAN_LOWEST_PROBABILITY = 0.72
PARTISAN_HIGHEST_PROBABILITY = 0.16
UNIT_GRID = np.linspace(-1, 1, 13)  # the leniency grid, before it is shifted and scaled
MIN_PROBABILITY = 1e-9  # added to (1), so that no vote is impossible
MAX_Z_SCORE = 8  # the normal distribution's mass beyond this is negligible

# These floors keep a voter's probability of being attentive, which is a divisor, above 0.
MIN_PRIOR_DENSITY = 1e-30
MIN_LOG_LIKELIHOOD_RATIO = -100


class PriorSpreads(NamedTuple):
    """The standard deviations s of the priors in (2)."""

    quality: float
    leniency: float
    cluster: float


DEFAULT_SPREADS = PriorSpreads(quality=0.6, leniency=0.9, cluster=0.5)


class IncidenceBlock(NamedTuple):
    """The votes of one block of voters, as a 0/1 matrix."""

    block: VoterBlock
    matrix: csr_array[Any]  # voters by (talk, level) cells
    transposed: Any


@dataclass(frozen=True, eq=False)
class Observations:
    """The data that the model is fitted to."""

    votes: VoteMatrix
    level: IntArray  # y of each vote, numbered from 0 without gaps
    membership: FloatArray  # x, voters by clusters
    weight: FloatArray  # w of each voter

    @cached_property
    def level_count(self) -> int:
        """The number of levels that occur."""
        return int(self.level.max()) + 1

    @cached_property
    def cell(self) -> IntArray:
        """Each vote's index in a flattened table of talks by levels."""
        return self.votes.talk * self.level_count + self.level

    @cached_property
    def inattentive_log_likelihood(self) -> FloatArray:
        """Inattentive types by voters: each ballot's log-likelihood, which has no parameters."""
        log_probability = np.log(compute_inattentive_probabilities(self.level_count))
        by_cell = np.tile(log_probability, self.votes.talk_count).T
        by_voter = np.concatenate([block.matrix @ by_cell for block in self.incidence_blocks])
        return np.ascontiguousarray(by_voter.T)

    @cached_property
    def incidence_blocks(self) -> list[IncidenceBlock]:
        """The incidence matrix of each of `votes.blocks`."""
        ones = np.ones(max(block.row_offsets[-1] for block in self.votes.blocks))
        cell_count = self.votes.talk_count * self.level_count
        blocks = []
        for block in self.votes.blocks:
            cell = self.cell[block.votes].astype(np.int32)
            matrix = block.to_sparse(ones[: len(cell)], cell, cell_count)
            blocks.append(IncidenceBlock(block, matrix, matrix.T))
        return blocks


class ProbitParameters(NamedTuple):
    """Everything that is estimated from the votes."""

    quality: FloatArray  # q
    cluster_leniency: FloatArray  # k
    thresholds: FloatArray  # c
    spreads: PriorSpreads  # s
    type_proportions: FloatArray  # π


class LikelihoodTables(NamedTuple):
    """Equation (1) by talk, threshold or level, and attentive component (noise level by node)."""

    grid: FloatArray  # the leniencies θ_g
    cdf: FloatArray  # the probability of falling below each threshold
    density: FloatArray  # the derivative of `cdf` in that threshold
    probability: FloatArray  # of each level
    gradient: FloatArray  # the derivative of log(probability) in the talk's quality
    information: FloatArray  # minus its second derivative, at least 0


class VoterPosteriors(NamedTuple):
    """The posterior of each voter's type and leniency, given the parameters."""

    type_weight: FloatArray  # voters by types: the probability of each, times the voter's weight
    attentive_weight: FloatArray  # its sum over the attentive types
    leniency: FloatArray  # the posterior mean, given that the voter is attentive
    leniency_variance: FloatArray
    leniency_residual: FloatArray  # the posterior mean minus the prior mean from the clusters


class MixtureResponsibilities(NamedTuple):
    """The voters' posteriors, and their votes apportioned among the mixture components."""

    voters: VoterPosteriors
    counts: FloatArray  # weighted votes by talk, level and attentive component


def compute_inattentive_probabilities(level_count: int) -> FloatArray:
    """Return b in (3): the probability of each level for a random voter and for a partisan.

    If `level_count` is 2, a partisan keeps the same odds of the lowest level against the highest.
    """
    uniform = np.full(level_count, 1 / level_count)
    interior = 1 - PARTISAN_LOWEST_PROBABILITY - PARTISAN_HIGHEST_PROBABILITY
    partisan = np.full(level_count, interior / max(level_count - 2, 1))
    partisan[0] = PARTISAN_LOWEST_PROBABILITY
    partisan[-1] = PARTISAN_HIGHEST_PROBABILITY
    return np.array([uniform, partisan / partisan.sum()])


def initialize_parameters(observations: Observations) -> ProbitParameters:
    """Return zero effects, with thresholds that match the level frequencies in `observations`."""
    empirical_cdf = np.cumsum(np.bincount(observations.level))[:-1] / len(observations.level)
    latent_sd = np.sqrt(1 + DEFAULT_SPREADS.quality**2 + DEFAULT_SPREADS.leniency**2)
    return ProbitParameters(
        quality=np.zeros(observations.votes.talk_count),
        cluster_leniency=np.zeros(observations.membership.shape[1]),
        thresholds=ndtri(empirical_cdf) * latent_sd,
        spreads=DEFAULT_SPREADS,
        type_proportions=DEFAULT_TYPE_PROPORTIONS,
    )


def tabulate_likelihood(
    observations: Observations, parameters: ProbitParameters
) -> LikelihoodTables:
    """Return (1) and its derivatives at `parameters`, on a grid that spans the leniencies."""
    prior_mean = observations.membership @ parameters.cluster_leniency
    grid = prior_mean.mean() + UNIT_GRID * (3 * parameters.spreads.leniency + prior_mean.std())
    noise_sd = np.repeat(NOISE_SDS, len(grid))
    leniency = np.tile(grid, len(NOISE_SDS))

    z = (parameters.thresholds[:, None] - parameters.quality[:, None, None] - leniency) / noise_sd
    cdf = ndtr(z)
    density = np.exp(-0.5 * z * z) / (np.sqrt(2 * np.pi) * noise_sd)
    probability = _diff_thresholds(cdf, upper_limit=1) + MIN_PROBABILITY
    gradient = -_diff_thresholds(density, upper_limit=0) / probability
    information = _diff_thresholds(density * z / noise_sd, upper_limit=0) / probability
    information += gradient**2
    return LikelihoodTables(grid, cdf, density, probability, gradient, np.maximum(information, 0))


def compute_responsibilities(
    observations: Observations, parameters: ProbitParameters, tables: LikelihoodTables
) -> MixtureResponsibilities:
    """Return the E-step: Bayes' rule on the terms of (3), with two sparse products per block."""
    log_probability = np.log(tables.probability).reshape(-1, tables.probability.shape[2])
    compute_block = partial(_compute_block, observations, parameters, tables.grid, log_probability)
    counts = np.zeros(log_probability.shape)
    voter_blocks = []
    for result in map_in_threads(compute_block, observations.incidence_blocks):
        voter_blocks.append(result.voters)
        counts += result.counts
    voters = VoterPosteriors(*map(np.concatenate, zip(*voter_blocks, strict=True)))
    return MixtureResponsibilities(voters, counts.reshape(tables.probability.shape))


def compute_expected_scores(
    observations: Observations,
    parameters: ProbitParameters,
    level_scores: FloatArray,
    quality: FloatArray,
) -> FloatArray:
    """Return the mean score that the event's attentive voters would give to each `quality`.

    `level_scores` holds the score of each level. Leniency is taken as normal, with its mean m and
    variance u over all voters, so that  P(above threshold c) = Φ((q + m - c) / √(σ² + u)).
    """
    prior_mean = observations.membership @ parameters.cluster_leniency
    total_sd = np.sqrt(NOISE_SDS**2 + parameters.spreads.leniency**2 + prior_mean.var())
    z = (quality[:, None, None] + prior_mean.mean() - parameters.thresholds[:, None]) / total_sd
    weights = parameters.type_proportions[ATTENTIVE]
    return np.asarray(level_scores[0] + ndtr(z) @ weights @ np.diff(level_scores) / weights.sum())


def compute_noise_variances(
    observations: Observations, parameters: ProbitParameters, leniency: FloatArray
) -> FloatArray:
    """Return each vote's variance of unit noise truncated to its level. `leniency` is per voter.

    It is near 1 for a maximum score that was almost certain, and near 0 for a narrow level.
    """
    votes = observations.votes
    latent_mean = parameters.quality[votes.talk] + leniency[votes.voter]
    edges = np.concatenate([[-np.inf], parameters.thresholds, [np.inf]])
    lower = np.clip(edges[observations.level] - latent_mean, -MAX_Z_SCORE, MAX_Z_SCORE)
    upper = np.clip(edges[observations.level + 1] - latent_mean, -MAX_Z_SCORE, MAX_Z_SCORE)
    lower_pdf = np.exp(-0.5 * lower**2) / np.sqrt(2 * np.pi)
    upper_pdf = np.exp(-0.5 * upper**2) / np.sqrt(2 * np.pi)
    probability = ndtr(upper) - ndtr(lower)
    divisor = np.maximum(probability, MIN_PROBABILITY)
    second_moment = (probability + lower * lower_pdf - upper * upper_pdf) / divisor
    return np.asarray(np.clip(second_moment - ((lower_pdf - upper_pdf) / divisor) ** 2, 0, 1))


def _diff_thresholds(values: FloatArray, upper_limit: float) -> FloatArray:
    """Return first differences along the threshold axis, between limits of 0 and `upper_limit`."""
    talk_count, threshold_count, component_count = values.shape
    by_level = np.full((talk_count, threshold_count + 1, component_count), upper_limit, float)
    by_level[:, :-1] = values
    by_level[:, 1:] -= values
    return by_level


def _compute_block(
    observations: Observations,
    parameters: ProbitParameters,
    grid: FloatArray,
    log_probability: FloatArray,
    incidence: IncidenceBlock,
) -> MixtureResponsibilities:
    """Return the responsibilities of one block, with counts by cell and attentive component.

    Intermediate arrays have voters on the last axis, which makes sums over components fastest.
    """
    voters = incidence.block.voters
    prior_mean = observations.membership[voters] @ parameters.cluster_leniency
    prior = np.exp(-0.5 * ((grid[:, None] - prior_mean) / parameters.spreads.leniency) ** 2)
    prior += MIN_PRIOR_DENSITY
    prior /= prior.sum(axis=0)

    # Each ballot's log-likelihood under each component. Subtracting the maximum avoids underflow.
    log_attentive = np.ascontiguousarray((incidence.matrix @ log_probability).T)
    log_inattentive = observations.inattentive_log_likelihood[:, voters]
    log_max = np.maximum(log_attentive.max(axis=0), log_inattentive.max(axis=0))

    # The terms of (3). The attentive ones are by noise level, grid node and voter.
    log_attentive -= log_max
    np.maximum(log_attentive, MIN_LOG_LIKELIHOOD_RATIO, out=log_attentive)
    terms = np.exp(log_attentive, out=log_attentive).reshape(len(NOISE_SDS), len(grid), -1)
    terms *= prior
    terms *= parameters.type_proportions[ATTENTIVE, None, None]
    inattentive = np.exp(log_inattentive - log_max) * parameters.type_proportions[INATTENTIVE, None]

    by_type = np.vstack([terms.sum(axis=1), inattentive])
    attentive = by_type[ATTENTIVE].sum(axis=0)
    node_posterior = terms.sum(axis=0) / attentive
    leniency = grid @ node_posterior
    normalizer = observations.weight[voters] / by_type.sum(axis=0)
    posteriors = VoterPosteriors(
        type_weight=(by_type * normalizer).T,
        attentive_weight=attentive * normalizer,
        leniency=leniency,
        leniency_variance=grid**2 @ node_posterior - leniency**2,
        leniency_residual=leniency - grid @ prior,
    )
    terms *= normalizer
    counts = incidence.transposed @ terms.reshape(len(log_attentive), -1).T
    return MixtureResponsibilities(posteriors, counts)
