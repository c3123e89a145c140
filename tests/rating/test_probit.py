"""The vectorized fit against the reference implementation in `probit_oracle`."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from talkrank.emulator.event import simulate_event
from talkrank.rating import probit_fit
from talkrank.rating.calibrated import fit_calibrated
from talkrank.rating.connectivity import compute_cluster_memberships, compute_voter_weights
from talkrank.rating.matrix import VoteMatrix
from talkrank.rating.probit import (
    Observations,
    PriorSpreads,
    compute_inattentive_probabilities,
    compute_responsibilities,
    initialize_parameters,
    tabulate_likelihood,
)
from talkrank.rating.probit_fit import compute_curvature, fit_probit
from tests.rating import probit_oracle as oracle

TRACK = np.arange(6) % 2


def build_observations(votes, track):
    _, level = np.unique(votes.score, return_inverse=True)
    return Observations(
        votes, level, compute_cluster_memberships(votes, track), compute_voter_weights(votes)
    )


def make_small_event(seed):
    """Return 6 talks on 2 tracks, with 8 extra voters who rate only the first talk."""
    event = simulate_event(seed, voters=24, tracks=2, slots=3, turnout=0.9, fives=0.4)
    return VoteMatrix.from_votes(
        np.append(event.voter, 24 + np.arange(8)),
        np.append(event.talk, np.zeros(8, int)),
        np.append(event.score, np.full(8, 5.0)),
        talk_count=6,
    )


def to_oracle_voters(observations):
    votes = observations.votes
    voters = []
    for membership, weight in zip(
        observations.membership.tolist(), observations.weight.tolist(), strict=True
    ):
        voters.append(oracle.Voter({}, membership, weight))
    for voter, talk, level in zip(votes.voter, votes.talk, observations.level, strict=True):
        voters[voter].ballot[talk] = level
    return voters


def to_oracle_model(parameters):
    return oracle.Model(
        parameters.quality.tolist(),
        parameters.cluster_leniency.tolist(),
        parameters.thresholds.tolist(),
        *parameters.spreads,
        dict(zip(oracle.DEFAULT_PROPORTIONS, parameters.type_proportions.tolist(), strict=True)),
    )


def make_random_parameters(observations, seed):
    """Return parameters that are far from the optimum."""
    rng = np.random.default_rng(seed)
    start = initialize_parameters(observations)
    return start._replace(
        quality=rng.normal(0, 0.5, len(start.quality)),
        cluster_leniency=rng.normal(0, 0.3, len(start.cluster_leniency)),
        spreads=PriorSpreads(*rng.uniform(0.4, 1.1, 3)),
        type_proportions=rng.dirichlet(np.full(len(start.type_proportions), 3)),
    )


def assert_one_step_agrees(observations, parameters):
    model = to_oracle_model(parameters)
    voters = to_oracle_voters(observations)
    tables = tabulate_likelihood(observations, parameters)
    posteriors, counts = compute_responsibilities(observations, parameters, tables)

    grid = oracle.build_grid(model, voters)
    for index, voter in enumerate(voters):
        components = oracle.compute_posterior(model, voter, grid)
        assert_allclose(
            posteriors.type_weight[index], [*oracle.sum_by_type(components).values()], atol=1e-8
        )
        assert_allclose(
            posteriors.leniency[index], oracle.compute_leniency_moment(components), atol=1e-8
        )

    gradient = probit_fit.compute_gradient(observations, parameters, tables, posteriors, counts)
    assert_allclose(gradient, oracle.compute_gradient(model, voters), atol=1e-6)

    curvature = compute_curvature(observations, parameters, tables, posteriors)
    assert_allclose(curvature.covariance, oracle.compute_covariance(model, voters), atol=1e-5)


@pytest.mark.parametrize("block_size", [7, 3000])
def test_responsibilities_gradient_and_covariance_match_the_oracle(block_size, monkeypatch):
    monkeypatch.setattr("talkrank.rating.matrix.MAX_BLOCK_VOTERS", block_size)
    observations = build_observations(make_small_event(block_size), TRACK)
    assert observations.weight.min() < 0.5
    assert_one_step_agrees(observations, make_random_parameters(observations, block_size))


voter_and_talk = st.tuples(st.integers(0, 4), st.integers(0, 3))


@settings(max_examples=25)
@given(st.dictionaries(voter_and_talk, st.integers(0, 10), min_size=2), st.integers(0, 99))
def test_one_step_matches_the_oracle_for_any_votes_on_any_scale(scores, seed):
    assume(len(set(scores.values())) > 1)
    voter, talk = np.array(list(scores)).T
    votes = VoteMatrix.from_votes(voter, talk, np.array(list(scores.values()), float), talk_count=4)
    observations = build_observations(votes, np.array([0, 1, 0, -1]))
    assert_one_step_agrees(observations, make_random_parameters(observations, seed))


@pytest.mark.parametrize("level_count", [2, 3, 5, 11])
def test_partisan_probabilities_sum_to_one_on_any_scale(level_count):
    _, partisan = compute_inattentive_probabilities(level_count)
    assert partisan.sum() == pytest.approx(1)
    assert_allclose(
        partisan, [oracle.get_partisan_probability(y, level_count - 1) for y in range(level_count)]
    )


@pytest.fixture
def fit_to_convergence(monkeypatch):
    """Return a function that fits without stopping early or reusing a curvature."""

    def fit(observations, steps):
        with monkeypatch.context() as patch:
            patch.setattr(probit_fit, "QUALITY_TOLERANCE", 1e-8)
            patch.setattr(probit_fit, "MAX_CURVATURE_DRIFT", -1)
            patch.setattr(probit_fit, "UNDAMPED_STEPS", steps)
            patch.setattr(probit_fit, "MAX_ITERATIONS", steps)
            return fit_probit(observations)

    return fit


@pytest.mark.parametrize("seed", [1, 2])
def test_the_fit_converges_to_the_fixed_point_of_every_update(seed, fit_to_convergence):
    observations = build_observations(make_small_event(seed), TRACK)
    parameters = fit_to_convergence(observations, steps=1000).parameters
    model = to_oracle_model(parameters)
    voters = to_oracle_voters(observations)

    assert_allclose(oracle.compute_gradient(model, voters), 0, atol=1e-4)
    for threshold in range(len(model.thresholds)):
        assert oracle.compute_excess_below(model, voters, threshold) == pytest.approx(0, abs=1e-4)
    assert model.proportions == pytest.approx(oracle.estimate_proportions(model, voters), abs=1e-5)
    assert_allclose(parameters.spreads, oracle.estimate_spreads(model, voters), atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_the_fit_stops_near_the_fixed_point_up_to_shift_and_scale(seed, fit_to_convergence):
    event = simulate_event(seed)
    observations = build_observations(event.matrix, event.track)
    stopped = fit_probit(observations)
    limit = fit_to_convergence(observations, steps=100).parameters.quality
    rescaled_limit = np.polyval(np.polyfit(limit, stopped.parameters.quality, 1), limit)
    standard_error = np.sqrt(np.diag(stopped.covariance)[:24])
    assert (np.abs(stopped.parameters.quality - rescaled_limit) < 0.25 * standard_error).all()


@pytest.mark.parametrize("seed", [1, 2])
def test_the_rating_and_its_bounds_are_expected_scores_of_the_quality_and_its_bounds(seed):
    votes = make_small_event(seed)
    votes = replace(votes, score=votes.score**2)  # uneven steps
    observations = build_observations(votes, TRACK)
    model = to_oracle_model(fit_probit(observations).parameters)
    voters = to_oracle_voters(observations)
    result = fit_calibrated(votes, TRACK)

    # The fit's last curvature may be a few small steps old.
    assert_allclose(result.covariance, oracle.compute_covariance(model, voters)[:6, :6], rtol=0.25)
    values = sorted(set(votes.score))
    for talk, quality in enumerate(model.quality):
        contrast = np.eye(6)[talk] - 1 / 6
        margin = 1.6448536 * np.sqrt(contrast @ result.covariance @ contrast)
        for actual, shift in [(result.low, -margin), (result.rating, 0), (result.high, margin)]:
            expected = oracle.compute_expected_score(model, voters, quality + shift, values)
            assert actual[talk] == pytest.approx(expected)


def make_nearly_constant_event(seed):
    """Return an event on which undamped steps oscillate."""
    event = simulate_event(seed, voters=200, tracks=1, slots=8, quality_sd=0)
    fours = np.random.default_rng(seed).random(len(event.score)) < 0.01
    return replace(event, score=np.where(fours, 4.0, 5.0))


def test_damping_makes_an_oscillating_fit_converge(monkeypatch):
    events = [make_nearly_constant_event(seed) for seed in range(6)]
    assert all(fit_calibrated(event.matrix, event.track).converged for event in events)
    monkeypatch.setattr(probit_fit, "DAMPING_FACTOR", 1)
    assert not all(fit_calibrated(event.matrix, event.track).converged for event in events)


def test_damping_is_not_mistaken_for_convergence(monkeypatch):
    monkeypatch.setattr(probit_fit, "UNDAMPED_STEPS", 0)
    monkeypatch.setattr(probit_fit, "DAMPING_FACTOR", 1e-6)
    assert not fit_calibrated(make_small_event(1), TRACK).converged


def test_a_fit_at_the_iteration_limit_is_unconverged_and_still_rates_every_talk(monkeypatch):
    assert fit_calibrated(make_small_event(1), TRACK).converged
    monkeypatch.setattr(probit_fit, "MAX_ITERATIONS", 1)
    result = fit_calibrated(make_small_event(1), TRACK)
    assert not result.converged
    assert ((result.low < result.rating) & (result.rating < result.high)).all()
    assert (np.linalg.eigvalsh(result.covariance) > 0).all()


@pytest.mark.parametrize("votes", [0, 3])
def test_with_nothing_to_fit_the_fit_has_converged(votes):
    fives = VoteMatrix.from_votes(
        np.arange(votes), np.zeros(votes, int), np.full(votes, 5.0), talk_count=2
    )
    result = fit_calibrated(fives, np.full(2, -1))
    assert result.converged
    assert_allclose(result.rating, [5 if votes else np.nan, np.nan])


def test_qualities_stay_near_the_prior_mean_in_a_large_event(monkeypatch):
    """Otherwise the prior no longer shrinks a talk with few votes towards the others."""
    event = simulate_event(3, voters=10_000, tracks=2, slots=30, turnout=0.9)
    assert abs(fit_calibrated(event.matrix, event.track).quality.mean()) < 0.2
    monkeypatch.setattr(probit_fit, "MAX_COMMON_SHIFT", np.inf)
    assert abs(fit_calibrated(event.matrix, event.track).quality.mean()) > 2
