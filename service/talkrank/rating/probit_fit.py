"""Maximizing (4) of `probit`: Newton steps on the effects, with EM updates of the rest.

The effects are the talks' qualities followed by the clusters' leniencies, in one vector.
"""

from typing import NamedTuple

import numpy as np

from talkrank.rating import probit
from talkrank.rating.matrix import FloatArray, VoterBlock, map_in_threads
from talkrank.rating.probit import Observations, ProbitParameters, VoterPosteriors

TYPE_PSEUDOCOUNT = 10  # the default type proportions count as this many voters
SPREAD_PSEUDOCOUNT = 2  # each default spread counts as this many observations
MAX_SPREAD = 4
MAX_COMMON_SHIFT = 0.1  # of all qualities together, from the shift that their priors favour

QUALITY_TOLERANCE = 0.005  # a negligible step: few qualities have a standard error under 0.1
SCALE_TOLERANCE = 0.02  # the same for a rescaling of all qualities, as a fraction
MAX_CURVATURE_DRIFT = 0.1  # the distance after which the curvature, the costliest part, is updated

UNDAMPED_STEPS = 25  # a fit that needs more is usually oscillating, so later steps are damped
DAMPING_FACTOR = 0.3
MAX_ITERATIONS = 200


class ProbitFit(NamedTuple):
    """The estimates after the last iteration."""

    parameters: ProbitParameters
    covariance: FloatArray  # of the effects
    voters: VoterPosteriors
    converged: bool


class Curvature(NamedTuple):
    """The Laplace approximation to the posterior of the effects."""

    covariance: FloatArray
    effective_dof: FloatArray  # of each effect, from 0 (set by the prior) to 1 (set by the votes)


def fit_probit(observations: Observations) -> ProbitFit:
    """Fit the model to `observations`, until the qualities converge or the iteration limit."""
    parameters = probit.initialize_parameters(observations)
    drift = np.inf
    for iteration in range(MAX_ITERATIONS):
        tables = probit.tabulate_likelihood(observations, parameters)
        voters, counts = probit.compute_responsibilities(observations, parameters, tables)
        if drift > MAX_CURVATURE_DRIFT:
            curvature = compute_curvature(observations, parameters, tables, voters)
            drift = 0

        gradient = compute_gradient(observations, parameters, tables, voters, counts)
        stepped = _step_effects(parameters, curvature.covariance @ gradient)
        proposed = stepped._replace(
            thresholds=_update_thresholds(parameters.thresholds, tables, counts),
            spreads=_update_spreads(stepped, voters, curvature.effective_dof),
            type_proportions=_update_type_proportions(observations, voters),
        )
        # The undamped step is tested, so that damping cannot be mistaken for convergence.
        if _has_converged(parameters, proposed):
            return ProbitFit(proposed, curvature.covariance, voters, converged=True)
        if iteration >= UNDAMPED_STEPS:
            proposed = _damp_step(parameters, proposed)
        drift += _compute_distance(parameters, proposed)
        parameters = proposed
    return ProbitFit(parameters, curvature.covariance, voters, converged=False)


def compute_gradient(
    observations: Observations,
    parameters: ProbitParameters,
    tables: probit.LikelihoodTables,
    voters: VoterPosteriors,
    counts: FloatArray,
) -> FloatArray:
    """Return the derivative of (4) in each effect. `voters` and `counts` are from the E-step."""
    by_talk = np.einsum("tyg,tyg->t", counts, tables.gradient)
    by_voter = voters.attentive_weight * voters.leniency_residual / parameters.spreads.leniency**2
    likelihood_gradient = np.concatenate([by_talk, by_voter @ observations.membership])
    effects = np.concatenate([parameters.quality, parameters.cluster_leniency])
    return np.asarray(likelihood_gradient - _compute_prior_precision(parameters) * effects)


def compute_curvature(
    observations: Observations,
    parameters: ProbitParameters,
    tables: probit.LikelihoodTables,
    voters: VoterPosteriors,
) -> Curvature:
    """Return the covariance of the effects, with every voter's leniency marginalized.

    With i_vt a vote's information and e_v its voter's attentive weight, minus twice the
    log-posterior is near its mode the priors on q and k plus, in deviations from that mode,

        Σ_vt i_vt (q_t + θ_v)²  +  Σ_v e_v (θ_v - x_v·k)² / s_θ²                            (5)

    No term couples two voters, so a Schur complement eliminates the leniencies independently.
    """
    votes = observations.votes
    membership = observations.membership
    information = _compute_vote_information(observations, tables, voters)
    vote_precision = votes.sum_by_voter(information)
    cluster_precision = voters.attentive_weight / parameters.spreads.leniency**2
    leniency_sd = (vote_precision + cluster_precision + 1e-12) ** -0.5

    scaled = information * np.repeat(leniency_sd, votes.ballot_sizes)
    (coupling,) = votes.compute_pair_sums(scaled, scaled)
    talk_block = np.diag(votes.sum_by_talk(information)) - coupling
    scaled_membership = membership * (cluster_precision * leniency_sd)[:, None]
    cross_block = votes.to_sparse(scaled).T @ scaled_membership
    voter_precision = cluster_precision * vote_precision * leniency_sd**2
    cluster_block = (membership.T * voter_precision) @ membership
    precision = np.block([[talk_block, cross_block], [cross_block.T, cluster_block]])

    prior_precision = _compute_prior_precision(parameters)
    covariance = np.asarray(np.linalg.inv(precision + np.diag(prior_precision)))
    return Curvature(covariance, effective_dof=1 - np.diag(covariance) * prior_precision)


def _compute_vote_information(
    observations: Observations, tables: probit.LikelihoodTables, voters: VoterPosteriors
) -> FloatArray:
    """Return i_vt at the grid node nearest to the voter's leniency, weighted over voter types."""
    votes = observations.votes
    grid = tables.grid
    node = np.rint((voters.leniency - grid[0]) / (grid[1] - grid[0])).astype(int)
    information = np.zeros(len(votes.talk))

    def fill_block(block: VoterBlock) -> None:
        ballot_sizes = votes.ballot_sizes[block.voters]
        flat_index = observations.cell[block.votes] * tables.information.shape[2]
        flat_index += np.repeat(node[block.voters], ballot_sizes)
        for voter_type, weight in enumerate(voters.type_weight[block.voters, probit.ATTENTIVE].T):
            given_type = tables.information.take(flat_index + voter_type * len(grid))
            information[block.votes] += given_type * np.repeat(weight, ballot_sizes)

    list(map_in_threads(fill_block, votes.blocks))
    return information


def _compute_prior_precision(parameters: ProbitParameters) -> FloatArray:
    """Return the reciprocal of each effect's prior variance."""
    talks = np.full(len(parameters.quality), parameters.spreads.quality**-2)
    clusters = np.full(len(parameters.cluster_leniency), parameters.spreads.cluster**-2)
    clusters[0] = 1  # the cluster of all voters
    return np.concatenate([talks, clusters])


def _step_effects(parameters: ProbitParameters, step: FloatArray) -> ProbitParameters:
    """Add `step` to the effects, within MAX_COMMON_SHIFT and by at most 1 in any effect.

    Lowering every quality and raising every leniency equally leaves the likelihood unchanged, so
    only the priors identify that shift. But the grid's truncation biases it slightly for each
    voter. With tens of thousands the qualities would drift, and their prior would then favour
    talks with few votes.
    """
    talk_count = len(parameters.quality)
    effects = np.concatenate([parameters.quality, parameters.cluster_leniency])
    direction = np.zeros(len(step))
    direction[:talk_count] = 1
    direction[talk_count] = -1
    weights = _compute_prior_precision(parameters) * direction
    shift = weights @ (effects + step) / (weights @ direction)
    step = step - direction * (shift - np.clip(shift, -MAX_COMMON_SHIFT, MAX_COMMON_SHIFT))
    effects += step / max(1, np.abs(step).max())
    return parameters._replace(quality=effects[:talk_count], cluster_leniency=effects[talk_count:])


def _update_thresholds(
    thresholds: FloatArray, tables: probit.LikelihoodTables, counts: FloatArray
) -> FloatArray:
    """Take a clipped Newton step towards equal expected and observed counts below each one."""
    observed = np.cumsum(counts.sum(axis=(0, 2)))[:-1]
    component_counts = counts.sum(axis=1)
    expected = np.einsum("tg,tcg->c", component_counts, tables.cdf)
    derivative = np.einsum("tg,tcg->c", component_counts, tables.density)
    step = (observed - expected) / (derivative + 0.1)
    return np.asarray(np.sort(thresholds + np.clip(step, -0.5, 0.5)))


def _update_spreads(
    parameters: ProbitParameters, voters: VoterPosteriors, dof: FloatArray
) -> probit.PriorSpreads:
    """MacKay's update: a variance is a sum of squares over its effective degrees of freedom."""
    talk_count = len(parameters.quality)
    sums_of_squares = [
        np.sum(parameters.quality**2),
        np.sum(voters.attentive_weight * voters.leniency_residual**2),
        np.sum(parameters.cluster_leniency[1:] ** 2),
    ]
    shrinkage = voters.leniency_variance / parameters.spreads.leniency**2
    voter_dof = np.sum(voters.attentive_weight * (1 - shrinkage))
    total_dof = np.maximum([dof[:talk_count].sum(), voter_dof, dof[talk_count + 1 :].sum()], 0)
    prior_squares = SPREAD_PSEUDOCOUNT * np.square(probit.DEFAULT_SPREADS)
    variance = (sums_of_squares + prior_squares) / (total_dof + SPREAD_PSEUDOCOUNT)
    return probit.PriorSpreads(*np.minimum(np.sqrt(variance), MAX_SPREAD).tolist())


def _update_type_proportions(observations: Observations, voters: VoterPosteriors) -> FloatArray:
    """Return each type's fraction of the voters, shrunk towards its default."""
    counts = voters.type_weight.sum(axis=0) + TYPE_PSEUDOCOUNT * probit.DEFAULT_TYPE_PROPORTIONS
    return np.asarray(counts / (observations.weight.sum() + TYPE_PSEUDOCOUNT))


def _has_converged(old: ProbitParameters, new: ProbitParameters) -> bool:
    """Return whether the step from `old` to `new` left the relative qualities unchanged.

    A common shift or a slight rescaling converges slowly and changes neither order nor odds, so
    that component of the step is ignored.
    """
    centered = new.quality - new.quality.mean()
    step = new.quality - old.quality
    step -= step.mean()
    rescaling = centered @ step / (centered @ centered + 1e-12)
    step -= centered * np.clip(rescaling, -SCALE_TOLERANCE, SCALE_TOLERANCE)
    log_spread_ratio = np.log(new.spreads.quality / old.spreads.quality)
    return bool(np.abs(step).max() < QUALITY_TOLERANCE and abs(log_spread_ratio) < SCALE_TOLERANCE)


def _compute_distance(old: ProbitParameters, new: ProbitParameters) -> float:
    """Return the largest change in a quality or in the logarithm of a spread."""
    quality_changes = np.abs(new.quality - old.quality)
    spread_changes = np.abs(np.log(np.divide(new.spreads, old.spreads)))
    return float(max(quality_changes.max(), spread_changes.max()))


def _damp_step(old: ProbitParameters, new: ProbitParameters) -> ProbitParameters:
    """Interpolate every parameter from `old` towards `new` by DAMPING_FACTOR."""

    def interpolate(start: FloatArray, end: FloatArray) -> FloatArray:
        return start + DAMPING_FACTOR * (end - start)

    return ProbitParameters(
        quality=interpolate(old.quality, new.quality),
        cluster_leniency=interpolate(old.cluster_leniency, new.cluster_leniency),
        thresholds=interpolate(old.thresholds, new.thresholds),
        spreads=probit.PriorSpreads(*interpolate(np.array(old.spreads), np.array(new.spreads))),
        type_proportions=interpolate(old.type_proportions, new.type_proportions),
    )
