"""A reference implementation of the probit: plain loops, and no code shared with talkrank.

The numbers in brackets are those of the equations in `talkrank.rating.probit`. Derivatives are
numerical, so no derivation is shared either.
"""

import math
import statistics
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

NOISE_SDS = {"precise": 0.6, "typical": 1.0, "noisy": 1.7}
DEFAULT_PROPORTIONS = {
    "precise": 0.08,
    "typical": 0.81,
    "noisy": 0.08,
    "random": 0.02,
    "partisan": 0.01,
}
NORMAL = statistics.NormalDist()


class Voter(NamedTuple):
    """A ballot, with its voter's cluster membership and weight."""

    ballot: dict  # the level given to each talk
    membership: list
    weight: float


class Component(NamedTuple):
    """One term of (3). Only attentive types have a leniency."""

    voter_type: str
    leniency: float | None = None


@dataclass(frozen=True)
class Model:
    """A value for every parameter."""

    quality: list
    cluster_leniency: list
    thresholds: list
    quality_sd: float
    leniency_sd: float
    cluster_sd: float
    proportions: dict


def compute_prior_leniency(model, voter):
    """Return x·k in (2)."""
    return sum(x * k for x, k in zip(voter.membership, model.cluster_leniency, strict=True))


def build_grid(model, voters):
    """Return 13 evenly spaced nodes that span the clusters and the voters within them."""
    expected = [compute_prior_leniency(model, voter) for voter in voters]
    half_width = 3 * model.leniency_sd + statistics.pstdev(expected)
    return [statistics.fmean(expected) + half_width * step / 6 for step in range(-6, 7)]


def get_partisan_probability(level, max_level):
    """Return b in (3) for a partisan, on a scale of the levels 0 to `top`."""
    if max_level == 1:
        return [72 / 88, 16 / 88][level]
    if level == 0:
        return 0.72
    if level == max_level:
        return 0.16
    return 0.12 / (max_level - 1)


def compute_probability(model, quality, level, component):
    """Return P(`level`) for a talk of `quality` under `component`: (1), if it is attentive."""
    if component.voter_type == "random":
        return 1 / (len(model.thresholds) + 1)
    if component.voter_type == "partisan":
        return get_partisan_probability(level, max_level=len(model.thresholds))
    edges = [-math.inf, *model.thresholds, math.inf]
    latent = statistics.NormalDist(quality + component.leniency, NOISE_SDS[component.voter_type])
    return latent.cdf(edges[level + 1]) - latent.cdf(edges[level]) + 1e-9


def compute_prior(model, voter, grid):
    """Return the prior probability of each component for `voter`."""
    leniency = statistics.NormalDist(compute_prior_leniency(model, voter), model.leniency_sd)
    total = sum(leniency.pdf(node) for node in grid)
    prior = {}
    for voter_type, proportion in model.proportions.items():
        if voter_type not in NOISE_SDS:
            prior[Component(voter_type)] = proportion
            continue
        for node in grid:
            prior[Component(voter_type, node)] = proportion * leniency.pdf(node) / total
    return prior


def compute_terms(model, voter, grid):
    """Return the terms of (3): the joint probability of each component and the ballot."""
    joint = compute_prior(model, voter, grid)
    for component in joint:
        for talk, level in voter.ballot.items():
            joint[component] *= compute_probability(model, model.quality[talk], level, component)
    return joint


def compute_posterior(model, voter, grid):
    """Return the posterior probability of each component, times the voter's weight."""
    joint = compute_terms(model, voter, grid)
    total = sum(joint.values())
    return {component: voter.weight * term / total for component, term in joint.items()}


def sum_by_type(components):
    """Return the weights of `components`, summed by voter type."""
    totals = dict.fromkeys(DEFAULT_PROPORTIONS, 0.0)
    for component, weight in components.items():
        totals[component.voter_type] += weight
    return totals


def filter_attentive(components):
    """Return the attentive ones among `components`."""
    return {
        component: weight
        for component, weight in components.items()
        if component.voter_type in NOISE_SDS
    }


def compute_leniency_moment(components, power=1):
    """Return the mean of leniency to the `power`, over the attentive `components`."""
    components = filter_attentive(components)
    return sum(
        weight * component.leniency**power for component, weight in components.items()
    ) / sum(components.values())


def get_prior_sds(model):
    """Return the standard deviations in (2) of each talk, cluster 0 and each other cluster."""
    talks = [model.quality_sd] * len(model.quality)
    clusters = [model.cluster_sd] * (len(model.cluster_leniency) - 1)
    return [*talks, 1.0, *clusters]


def compute_log_posterior(model, voters, grid):
    """Return (4), up to a constant."""
    total = 0.0
    for voter in voters:
        total += voter.weight * math.log(sum(compute_terms(model, voter, grid).values()))
    for effect, sd in zip(
        model.quality + model.cluster_leniency, get_prior_sds(model), strict=True
    ):
        total -= 0.5 * (effect / sd) ** 2
    return total


def compute_gradient(model, voters, step=1e-5):
    """Return the derivative of (4) in each quality, and then in each cluster leniency."""
    grid = build_grid(model, voters)
    talk_count = len(model.quality)

    def evaluate_perturbed(index, delta):
        effects = model.quality + model.cluster_leniency
        effects[index] += delta
        perturbed = replace(
            model, quality=effects[:talk_count], cluster_leniency=effects[talk_count:]
        )
        return compute_log_posterior(perturbed, voters, grid)

    indices = range(talk_count + len(model.cluster_leniency))
    return [
        (evaluate_perturbed(index, step) - evaluate_perturbed(index, -step)) / (2 * step)
        for index in indices
    ]


def compute_information(model, talk, level, component, step=1e-3):
    """Return minus the second derivative of log (1) in the talk's quality, at least 0."""

    def compute_log_probability(delta):
        return math.log(compute_probability(model, model.quality[talk] + delta, level, component))

    return max(
        0,
        (
            2 * compute_log_probability(0)
            - compute_log_probability(step)
            - compute_log_probability(-step)
        )
        / step**2,
    )


def compute_covariance(model, voters):
    """Return the effects' covariance, by inverting (5) as one matrix with a row for each voter."""
    grid = build_grid(model, voters)
    talk_count = len(model.quality)
    effects = talk_count + len(model.cluster_leniency)
    size = effects + len(voters)
    precision = np.diag([sd**-2 for sd in get_prior_sds(model)] + [0] * len(voters))
    for row, voter in enumerate(voters, effects):
        components = compute_posterior(model, voter, grid)
        node = grid[np.argmin(np.abs(np.array(grid) - compute_leniency_moment(components)))]
        for talk, level in voter.ballot.items():
            latent = np.zeros(size)  # q + θ
            latent[[talk, row]] = 1
            for voter_type in NOISE_SDS:
                information = sum_by_type(components)[voter_type] * compute_information(
                    model, talk, level, Component(voter_type, node)
                )
                precision += information * np.outer(latent, latent)
        residual = np.zeros(size)  # θ - x·k
        residual[row] = 1
        residual[talk_count:effects] = np.negative(voter.membership)
        attentive_weight = sum(filter_attentive(components).values())
        precision += attentive_weight * np.outer(residual, residual) / model.leniency_sd**2
    return np.linalg.inv(precision)[:effects, :effects]


def compute_excess_below(model, voters, threshold):
    """Return the observed minus the expected count of attentive votes below `threshold`."""
    grid = build_grid(model, voters)
    excess = 0.0
    for voter in voters:
        for component, weight in filter_attentive(compute_posterior(model, voter, grid)).items():
            for talk, level in voter.ballot.items():
                if level <= threshold:
                    excess += weight
                for lower in range(threshold + 1):
                    excess -= weight * compute_probability(
                        model, model.quality[talk], lower, component
                    )
    return excess


def estimate_proportions(model, voters):
    """Return the type proportions among `voters` and 10 pseudo-voters with the defaults."""
    grid = build_grid(model, voters)
    totals = {voter_type: 10 * proportion for voter_type, proportion in DEFAULT_PROPORTIONS.items()}
    for voter in voters:
        for voter_type, weight in sum_by_type(compute_posterior(model, voter, grid)).items():
            totals[voter_type] += weight
    return {voter_type: total / sum(totals.values()) for voter_type, total in totals.items()}


def estimate_spreads(model, voters):
    """Return MacKay's estimates for quality, leniency and clusters, with a pseudocount of 2."""

    def estimate_sd(effects, variances, weights, sd, default):
        squares = 2 * default**2
        dof = 2
        for effect, variance, weight in zip(effects, variances, weights, strict=True):
            squares += weight * effect**2
            dof += weight * (1 - variance / sd**2)
        return math.sqrt(squares / dof)

    grid = build_grid(model, voters)
    residuals = []
    leniency_variances = []
    weights = []
    for voter in voters:
        components = compute_posterior(model, voter, grid)
        residuals.append(
            compute_leniency_moment(components)
            - compute_leniency_moment(compute_prior(model, voter, grid))
        )
        leniency_variances.append(
            compute_leniency_moment(components, power=2) - compute_leniency_moment(components) ** 2
        )
        weights.append(sum(filter_attentive(components).values()))
    talk_count = len(model.quality)
    clusters = model.cluster_leniency[1:]
    variances = np.diag(compute_covariance(model, voters))
    return [
        estimate_sd(model.quality, variances[:talk_count], [1] * talk_count, model.quality_sd, 0.6),
        estimate_sd(residuals, leniency_variances, weights, model.leniency_sd, 0.9),
        estimate_sd(
            clusters, variances[talk_count + 1 :], [1] * len(clusters), model.cluster_sd, 0.5
        ),
    ]


def compute_expected_score(model, voters, quality, values):
    """Return an attentive voter's mean score, by quadrature over the event's leniency."""
    expected = [compute_prior_leniency(model, voter) for voter in voters]
    center = statistics.fmean(expected)
    spread = math.sqrt(model.leniency_sd**2 + statistics.pvariance(expected))
    weighted_sum = 0.0
    total = 0.0
    for voter_type in NOISE_SDS:
        for step in range(-70, 71):
            component = Component(voter_type, center + spread * step / 10)
            weight = model.proportions[voter_type] * NORMAL.pdf(step / 10)
            total += weight
            for level, value in enumerate(values):
                weighted_sum += (
                    weight * value * compute_probability(model, quality, level, component)
                )
    return weighted_sum / total
