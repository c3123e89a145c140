"""A reference implementation of the pick model: plain loops, and no code shared with talkrank.

The numbers in brackets are those of the equations in `talkrank.rating.picks`.
"""

import math
import statistics
from typing import NamedTuple

import numpy as np

NORMAL = statistics.NormalDist()


class Picker(NamedTuple):
    """One voter. Each dictionary is by talk."""

    level: dict
    noise_variance: dict
    place: dict
    attentive_weight: float


def compute_truncated_variance(low, high, steps=4000):
    """Return the variance of a standard normal truncated to [`low`, `high`], by quadrature."""
    low = max(low, -9)
    high = min(high, 9)
    points = [low + (high - low) * (step + 0.5) / steps for step in range(steps)]
    weights = [NORMAL.pdf(point) for point in points]
    mean = statistics.fmean(points, weights)
    return statistics.fmean([(point - mean) ** 2 for point in points], weights)


def compute_recency(picker, talk, slot):
    """Return r in (6). `slot` numbers each talk's time from 0, without gaps."""
    first = min(slot[rated] for rated in picker.level)
    last = max(slot[rated] for rated in picker.level)
    if first == last:
        return [1, 0]
    return [1 if slot[talk] == last else 0, (slot[talk] - first) / (last - first)]


def compute_weighted_log_probability(picker, talk, utility, rho, slot):
    """Return w log (6) for one pick."""
    if talk not in picker.level:
        return 0.0
    same_level = [other for other, level in picker.level.items() if level == picker.level[talk]]
    rivals = [
        other for other in same_level if picker.place.get(other, math.inf) > picker.place[talk]
    ]
    tied = [other for other in same_level if picker.place.get(other) == picker.place[talk]]
    if not rivals:
        return 0.0

    z = [
        NORMAL.inv_cdf((i - 3 / 8) / (len(same_level) + 1 / 4))
        for i in range(1, len(same_level) + 1)
    ]
    n = len(rivals)
    margin = statistics.fmean(z[n : n + len(tied)]) - statistics.fmean(z[:n])
    d = statistics.fmean(picker.noise_variance[member] for member in [talk, *rivals])
    gain = margin * d / math.sqrt(d + 0.5**2)

    def compute_strength(member):
        is_last, position = compute_recency(picker, member, slot)
        return math.exp(gain * utility[member] + rho[0] * is_last + rho[1] * position)

    probability = compute_strength(talk) / sum(
        compute_strength(member) for member in [talk, *rivals]
    )
    return picker.attentive_weight * (1 + n) / (len(tied) + n) * math.log(probability)


def compute_log_likelihood(pickers, effects, slot):
    """Return Σ w log (6). `effects` holds each talk's utility, and then the two values of ρ."""
    total = 0.0
    for picker in pickers:
        for talk in picker.place:
            total += compute_weighted_log_probability(
                picker, talk, effects[:-2], effects[-2:], slot
            )
    return total


def compute_anonymous_log_likelihood(first_counts, vote_counts, utility):
    """Return (8) at the optimal α, up to a constant, assuming that no talk is an outlier."""
    residuals = []
    precisions = []
    for k, n, u in zip(first_counts, vote_counts, utility, strict=True):
        e = sum(first_counts) * n / sum(vote_counts)
        residuals.append(math.log((k + 0.5) / (e + 0.5)) - u)
        precisions.append(1 / (1 / e + 0.35**2))
    alpha = statistics.fmean(residuals, precisions)
    return -0.5 * sum(
        p * (residual - alpha) ** 2 for p, residual in zip(precisions, residuals, strict=True)
    )


def differentiate(function, point, step=1e-4):
    """Return the gradient of `function` at `point`, by central differences."""
    deltas = step * np.eye(len(point))
    return np.array([function(point + delta) - function(point - delta) for delta in deltas]) / (
        2 * step
    )


def integrate_posterior(mean, covariance, linear, information, slopes, prior):
    """Return the mean and covariance of two talks' qualities, by quadrature instead of (9)."""
    axis = np.linspace(-5, 5, 161)
    points = np.array(np.meshgrid(axis, axis)).reshape(2, -1).T

    def compute_quadratic_form(vectors, matrix):
        return np.sum(vectors @ matrix * vectors, axis=1)

    prior_density = np.exp(-0.5 * compute_quadratic_form(points - mean, np.linalg.inv(covariance)))
    density = np.zeros(len(points))
    for slope, probability in zip(slopes, prior, strict=True):
        utility = slope * points
        density += (
            probability
            * prior_density
            * np.exp(utility @ linear - 0.5 * compute_quadratic_form(utility, information))
        )
    return np.average(points, axis=0, weights=density), np.cov(points.T, aweights=density, ddof=0)
