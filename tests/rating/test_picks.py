"""Picks beside scores: which ratings a pick may change, and which it may not."""

from functools import cache, partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import picks as bench
from benchmarks.workloads import SIMULATED, misordered, with_spoilers
from talkrank.rating.calibrated import fit_calibrated, sample_odds
from talkrank.rating.matrix import VoteMatrix
from talkrank.rating.picks import (
    SLOPE_GRID,
    GaussianPosterior,
    Picks,
    QuadraticLikelihood,
    ScoreStatistics,
    approximate_anonymous_likelihood,
    approximate_choice_likelihood,
    build_choices,
    combine_posterior,
    compute_slope_prior,
    count_picks,
    expand_log_likelihood,
)
from talkrank.rating.probit import Observations, compute_noise_variances, initialize_parameters
from tests.rating import picks_oracle as oracle

TALK_COUNT = 5
UNLINKED_VOTER = 10_000  # above the index of any voter with a score
SCORES = st.dictionaries(
    st.tuples(st.integers(0, 5), st.integers(0, TALK_COUNT - 1)), st.integers(4, 5), min_size=10
)
PICK_ROWS = st.lists(
    st.tuples(st.integers(0, 7), st.integers(0, TALK_COUNT - 1), st.integers(1, 3)), min_size=4
)


def make_matrix(rows, talk_count=TALK_COUNT):
    voter, talk, score = np.array(rows, int).reshape(-1, 3).T
    return VoteMatrix.from_votes(voter, talk, score.astype(float), talk_count)


def to_matrix(scores):
    return make_matrix([(*pair, score) for pair, score in scores.items()])


def make_picks(rows):
    """Return the picks in `rows`, which are anonymous if no picker has a score."""
    anonymous = bool(rows) and all(voter >= UNLINKED_VOTER for voter, _, _ in rows)
    return Picks(*np.array(rows, int).reshape(-1, 3).T, anonymous)


def fit_votes(votes, rows=None, time=None):
    picks = None if rows is None else make_picks(rows)
    return fit_calibrated(votes, np.full(votes.talk_count, -1), picks, time)


def to_rows(picks):
    return list(zip(picks.voter, picks.talk, picks.place, strict=True))


def assert_fits_equal(one, other, tolerance=0):
    for name in ("rating", "low", "high", "quality", "covariance"):
        assert_allclose(getattr(one, name), getattr(other, name), rtol=0, atol=tolerance)


@cache
def simulate_top_three(seed, make_scene=bench.plain):
    """Return a simulated event, and its top-three picks as rows."""
    scene = make_scene(seed)
    return scene.event, to_rows(bench.name_favourites(scene, 3, seed))


def make_tied_votes():
    """Return 40 ballots with a 5 for talks 0 to 2, 3 to 5 for talk 3, and no vote for talk 4."""
    rows = []
    for voter in range(40):
        rows += [(voter, 0, 5), (voter, 1, 5), (voter, 2, 5), (voter, 3, 3 + voter % 3)]
    return make_matrix(rows)


# The equations, against the oracle.


@settings(max_examples=25)
@given(SCORES, PICK_ROWS, st.integers(0, 99))
def test_the_gradient_and_information_match_the_oracle(scores, pick_rows, seed):
    random = np.random.default_rng(seed)
    votes = to_matrix(scores)
    level = votes.score.astype(int)
    statistics = ScoreStatistics(
        level, random.uniform(0.1, 1, len(level)), random.random(votes.voter_count)
    )
    slot = np.array([2, 0, 1, 1, 3])
    pickers = [oracle.Picker({}, {}, {}, weight) for weight in statistics.attentive_weight]
    for vote, (voter, talk) in enumerate(zip(votes.voter, votes.talk, strict=True)):
        pickers[voter].level[talk] = level[vote]
        pickers[voter].noise_variance[talk] = statistics.noise_variance[vote]
    for voter, talk, place in sorted(pick_rows, reverse=True):
        if voter < votes.voter_count:
            pickers[voter].place[talk] = place

    effects = random.normal(0, 0.7, TALK_COUNT + 2)
    expansion = expand_log_likelihood(
        build_choices(votes, make_picks(pick_rows), statistics, 10.0**slot), effects
    )
    gradient = partial(
        oracle.differentiate, lambda point: oracle.compute_log_likelihood(pickers, point, slot)
    )
    assert_allclose(
        expansion.linear - expansion.information @ effects, gradient(effects), atol=1e-6
    )
    assert_allclose(expansion.information, -oracle.differentiate(gradient, effects), atol=1e-5)


def test_a_votes_noise_variance_is_that_of_a_normal_truncated_to_its_level():
    votes = make_matrix([(0, 0, 0), (0, 1, 1), (0, 2, 2), (1, 0, 2), (1, 1, 1)])
    observations = Observations(votes, votes.score.astype(int), np.ones((2, 1)), np.ones(2))
    quality = np.linspace(-1, 1, TALK_COUNT)
    parameters = initialize_parameters(observations)._replace(
        quality=quality, thresholds=np.array([-1.0, 0.2])
    )
    leniency = np.array([-0.5, 2.0])
    edges = np.array([-np.inf, -1, 0.2, np.inf])
    latent_mean = quality[votes.talk] + leniency[votes.voter]
    expected = map(
        oracle.compute_truncated_variance,
        edges[observations.level] - latent_mean,
        edges[observations.level + 1] - latent_mean,
        strict=True,
    )
    assert_allclose(
        compute_noise_variances(observations, parameters, leniency), list(expected), atol=1e-5
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_combined_posterior_has_the_moments_of_the_oracle(seed):
    random = np.random.default_rng(seed)
    prior = GaussianPosterior(random.normal(0, 0.7, 2), np.array([[0.3, 0.1], [0.1, 0.2]]))
    contrast = np.array([1.0, -1.0])
    picks = QuadraticLikelihood(random.normal(0, 4) * contrast, 3 * np.outer(contrast, contrast))
    mean, covariance = oracle.integrate_posterior(*prior, *picks, SLOPE_GRID, compute_slope_prior())
    assert_allclose(combine_posterior(prior, picks).mean, mean, atol=1e-6)
    assert_allclose(combine_posterior(prior, picks).covariance, covariance, atol=1e-6)


@pytest.mark.parametrize("gain", [1.0, 4.0])
def test_the_expansion_is_at_the_mode_even_if_the_prior_is_far_from_it(gain):
    votes = make_matrix(
        [(voter, talk, 5) for voter in range(400) for talk in range(2)], talk_count=2
    )
    picks = make_picks([(voter, 0 if voter < 300 else 1, 1) for voter in range(400)])
    statistics = ScoreStatistics(np.zeros(800, int), np.ones(800), np.ones(400))
    choices = build_choices(votes, picks, statistics, None)._replace(gain=np.full(400, gain))
    likelihood = approximate_choice_likelihood(
        choices, GaussianPosterior(np.array([-3.5, 3.5]), 100 * np.eye(2))
    )
    difference = likelihood.linear[0] / likelihood.information[0, 0]
    assert gain * difference == pytest.approx(np.log(300 / 100), abs=0.1)


def test_anonymous_picks_are_normalized_by_each_talks_vote_count():
    vote_counts = [200, 100, 20, 20]
    firsts = [35, 25, 3, 6]
    rows = [(voter, talk, 5) for talk in range(4) for voter in range(vote_counts[talk])]
    pick_rows = np.repeat(np.arange(4), firsts)
    picks = make_picks([(UNLINKED_VOTER + voter, talk, 1) for voter, talk in enumerate(pick_rows)])
    likelihood = approximate_anonymous_likelihood(
        make_matrix(rows, talk_count=4), picks, GaussianPosterior(np.zeros(4), np.eye(4))
    )
    gradient = partial(
        oracle.differentiate, partial(oracle.compute_anonymous_log_likelihood, firsts, vote_counts)
    )
    assert_allclose(likelihood.linear, gradient(np.zeros(4)), atol=1e-6)
    assert_allclose(likelihood.information, -oracle.differentiate(gradient, np.zeros(4)), atol=1e-5)


# Invariants for any votes and picks.


@given(SCORES, PICK_ROWS)
def test_any_picks_give_intervals_around_the_ratings_and_probabilities_that_sum_to_one(
    scores, pick_rows
):
    votes = to_matrix(scores)
    fit = fit_votes(votes, pick_rows, time=np.array([0, 1, np.nan, 1, 2]))
    rated = votes.vote_counts > 0
    assert_array_equal(np.isfinite(fit.rating), rated)
    assert np.all((fit.low <= fit.rating) & (fit.rating <= fit.high) & (fit.high <= 5), where=rated)
    odds = sample_odds(fit.quality[rated], fit.covariance[np.ix_(rated, rated)])
    assert odds.win_probability.sum() == pytest.approx(1)


@given(SCORES, PICK_ROWS, st.randoms(use_true_random=False))
def test_row_order_duplicates_and_renumbering_change_nothing(scores, pick_rows, random):
    votes = to_matrix(scores)
    new_index = random.sample(range(votes.voter_count), votes.voter_count) + list(range(50, 40, -1))
    renumbered = VoteMatrix.from_votes(
        np.take(new_index, votes.voter), votes.talk, votes.score, TALK_COUNT
    )
    shuffled = [
        (new_index[voter], talk, 10 * place) for voter, talk, place in pick_rows + pick_rows[:2]
    ]
    random.shuffle(shuffled)
    time = np.arange(TALK_COUNT, dtype=float)
    assert_fits_equal(
        fit_votes(votes, pick_rows, time), fit_votes(renumbered, shuffled, time), tolerance=1e-6
    )


@given(SCORES)
def test_an_unanswered_question_changes_nothing(scores):
    votes = to_matrix(scores)
    assert_fits_equal(
        fit_votes(votes), fit_votes(votes, [], time=np.arange(TALK_COUNT, dtype=float))
    )


def test_picks_without_any_scores_rate_nothing():
    assert np.isnan(fit_votes(make_matrix([]), [(0, 1, 1)]).rating).all()


# What picks change.


def test_picks_separate_talks_with_equal_scores_and_reduce_the_variance():
    before = fit_votes(make_tied_votes())
    after = fit_votes(make_tied_votes(), [(voter, 1, 1) for voter in range(20)])
    assert before.rating[1] == pytest.approx(before.rating[0])
    assert after.rating[1] > after.rating[0] == pytest.approx(after.rating[2])
    assert after.low[1] > before.low[1]
    assert sample_odds(after.quality[:4], after.covariance[:4, :4]).win_probability[1] > 0.9
    gap = np.array([1, -1, 0, 0, 0])
    assert gap @ after.covariance @ gap < gap @ before.covariance @ gap


def test_ranked_picks_are_ordered_and_checkbox_picks_are_equal():
    ranked = fit_votes(
        make_tied_votes(), [(v, talk, 2 - talk) for v in range(20) for talk in (0, 1)]
    ).rating
    unordered = fit_votes(
        make_tied_votes(), [(v, talk, 1) for v in range(20) for talk in (0, 1)]
    ).rating
    assert ranked[1] > ranked[0] > ranked[2]
    assert unordered[1] == pytest.approx(unordered[0])
    assert unordered[0] > unordered[2]


def test_a_pick_has_less_effect_between_middle_scores_than_between_maximum_scores():
    scores = (5, 5, 4, 4, 3)
    rows = [(voter, talk, scores[talk]) for voter in range(20) for talk in range(TALK_COUNT)]
    rows += [(20 + v, talk, 3 + 2 * (v % 2)) for v in range(60) for talk in range(TALK_COUNT)]
    votes = make_matrix(rows)
    top = fit_votes(votes, [(voter, 0, 1) for voter in range(5)]).quality
    middle = fit_votes(votes, [(voter, 2, 1) for voter in range(5)]).quality
    assert 0 < middle[2] - middle[3] < 0.25 * (top[0] - top[1])


def test_picks_decide_an_event_of_nothing_but_fives():
    votes = make_matrix([(voter, talk, 5) for voter in range(30) for talk in range(TALK_COUNT)])
    fit = fit_votes(votes, [(voter, 3, 1) for voter in range(15)])
    assert fit.rating.argmax() == 3
    assert_allclose(fit.rating, 5, atol=1 / 150)
    assert sample_odds(fit.quality, fit.covariance).has_clear_winner


# What picks do not change.


def test_a_pick_that_the_voters_scores_imply_changes_nothing():
    votes = make_matrix([(voter, talk, 5 - talk) for voter in range(20) for talk in range(3)])
    assert_fits_equal(fit_votes(votes), fit_votes(votes, [(voter, 0, 1) for voter in range(20)]))


def test_picks_of_a_talk_that_the_voter_did_not_rate_change_nothing():
    event, picks = simulate_top_three(1)
    votes = event.matrix
    non_raters = np.setdiff1d(np.arange(votes.voter_count), votes.voter[votes.talk == 7])
    assert_fits_equal(
        fit_votes(votes, picks), fit_votes(votes, picks + [(voter, 7, 0) for voter in non_raters])
    )


def test_only_a_voters_ten_best_places_are_choices():
    votes = make_matrix(
        [(voter, talk, 5) for voter in range(3) for talk in range(30)], talk_count=30
    )
    pick_rows = [(0, talk, 1 + talk) for talk in range(30)]
    pick_rows += [(1, talk, 1) for talk in range(11)]
    pick_rows += [(2, talk, 1) for talk in range(10)]
    statistics = ScoreStatistics(np.zeros(90, int), np.ones(90), np.ones(3))
    sets = build_choices(votes, make_picks(pick_rows), statistics, None).sets
    assert sets.talk[sets.score == 1].tolist() == [*range(10), *range(10)]


def test_a_talk_with_picks_but_no_scores_stays_unrated():
    for first_voter in (0, UNLINKED_VOTER):
        fit = fit_votes(make_tied_votes(), [(first_voter + voter, 4, 1) for voter in range(30)])
        assert np.isnan(fit.rating[4])
        assert_fits_equal(fit, fit_votes(make_tied_votes()))


def test_friends_who_rate_one_talk_or_none_gain_nothing_by_picking_it():
    event, picks = simulate_top_three(1, bench.befriended)
    votes = event.matrix
    honest = [row for row in picks if votes.ballot_sizes[row[0]] > 1]
    unlinked = [(UNLINKED_VOTER + friend, 7, 1) for friend in range(50)]
    assert len(picks) >= len(honest) + 45
    assert_fits_equal(fit_votes(votes, honest), fit_votes(votes, picks + unlinked))


@pytest.mark.parametrize("friend_count", [5, 15, 200])
def test_friends_gain_little_by_being_the_only_ones_to_pick(friend_count):
    votes = bench.plain(1).event.matrix
    before = fit_votes(votes).quality
    sixth = np.argsort(-before)[5]
    after = fit_votes(
        votes, [(UNLINKED_VOTER + friend, sixth, 1) for friend in range(friend_count)]
    ).quality
    assert np.abs(after - before).max() < 0.05


def test_a_partisans_picks_count_for_almost_nothing():
    event, picks = simulate_top_three(1)
    before = fit_votes(event.matrix).rating
    spoiled, _ = with_spoilers(event, before, ballots=10)
    votes = spoiled.matrix
    marked_down = votes.talk[(votes.voter == votes.voter_count - 1) & (votes.score == 1)]
    partisan_picks = [(votes.voter_count - 1 - spoiler, marked_down[0], 1) for spoiler in range(10)]
    assert_allclose(
        fit_votes(votes, picks + partisan_picks).quality, fit_votes(votes, picks).quality, atol=0.01
    )


@pytest.mark.parametrize("first_voter", [0, UNLINKED_VOTER], ids=["linked", "anonymous"])
def test_a_big_room_gains_nothing_from_its_many_picks(first_voter):
    rows = []
    picks = []
    for voter in range(220):
        room = (0, 1) if voter < 200 else (2, 3)
        rows += [(voter, talk, 4 if voter % 5 == 0 else 5) for talk in room]
        picks.append((first_voter + voter, room[voter % 2], 1))
    votes = make_matrix(rows, talk_count=4)
    assert_allclose(fit_votes(votes, picks).quality, fit_votes(votes).quality, atol=0.02)


def test_a_pick_says_nothing_of_talks_that_the_voter_did_not_see():
    rows = []
    for voter in range(80):
        room = (0, 1) if voter < 40 else (2, 3)
        rows += [(voter, talk, 4 if voter % 5 == 0 else 5) for talk in room]
    votes = make_matrix(rows, talk_count=4)
    change = (
        fit_votes(votes, [(voter, 0, 1) for voter in range(30)]).quality - fit_votes(votes).quality
    )
    assert change[0] > 0.1
    assert_allclose(change[2:], 0, atol=1e-9)


def test_anonymous_picks_count_only_first_places_and_divide_tied_ones():
    firsts = [(UNLINKED_VOTER + voter, voter % 2, 1) for voter in range(20)]
    seconds = [(UNLINKED_VOTER + voter, 2, 2) for voter in range(20)]
    checkboxes = [(UNLINKED_VOTER + voter, talk, 1) for voter in range(20) for talk in (0, 1)]
    fit = fit_votes(make_tied_votes(), firsts)
    assert fit.rating[0] > fit.rating[2]
    assert_fits_equal(fit, fit_votes(make_tied_votes(), firsts + seconds))
    assert_fits_equal(fit, fit_votes(make_tied_votes(), checkboxes))


# Simulated events.


@cache
def count_baseline_inversions(seed, make_scene):
    event, _ = simulate_top_three(seed, make_scene)
    return misordered(fit_votes(event.matrix).rating, event.quality)


def compute_inversion_ratio(make_scene, timed=True):
    """Return the ratio of inversions with top-three picks to those without, over 20 events."""
    with_picks = 0
    without = 0
    for seed in range(20):
        event, picks = simulate_top_three(seed, make_scene)
        time = bench.slots_of(event) if timed else None
        with_picks += misordered(fit_votes(event.matrix, picks, time).rating, event.quality)
        without += count_baseline_inversions(seed, make_scene)
    return with_picks / without


@pytest.mark.parametrize("make_scene", [bench.plain, bench.seeing_more])
def test_top_three_picks_reduce_inversions(make_scene):
    assert compute_inversion_ratio(make_scene) < 0.9


@pytest.mark.parametrize("make_scene", [bench.favouring_the_last, bench.fading])
def test_talk_times_separate_recency_bias_from_quality(make_scene):
    assert compute_inversion_ratio(make_scene) < 0.9 * compute_inversion_ratio(
        make_scene, timed=False
    )


def test_talk_times_add_little_variance_without_recency_bias():
    contrast = np.repeat([-1, 1], 12)
    variance = {"timed": 0, "untimed": 0}
    for event, picks in map(simulate_top_three, range(10)):
        for name, time in {"timed": bench.slots_of(event), "untimed": None}.items():
            covariance = fit_votes(event.matrix, picks, time).covariance
            variance[name] += contrast @ covariance @ contrast
    assert variance["untimed"] < variance["timed"] < 1.25 * variance["untimed"]


def test_random_picks_have_little_effect():
    for seed in range(5):
        event, picks = simulate_top_three(seed, bench.careless)
        assert_allclose(
            fit_votes(event.matrix, picks).quality, fit_votes(event.matrix).quality, atol=0.1
        )


def test_rank_intervals_with_picks_have_about_90_percent_coverage():
    coverage = []
    for event, picks in map(simulate_top_three, range(25)):
        fit = fit_votes(event.matrix, picks, bench.slots_of(event))
        is_rated = event.matrix.vote_counts > 0
        coverage.append(bench.odds_measures(fit, event.quality, is_rated)["held"])
    assert 87 <= np.mean(coverage) <= 96


@pytest.mark.parametrize("name", ["loyalty 0.9, rooms 6:3:1", "good talks draw bigger rooms"])
def test_simulated_picks_and_scores_come_from_the_same_impressions(name):
    event, memories, *_ = bench.simulated(SIMULATED[name], 1)
    votes = event.matrix
    assert_array_equal(memories.talk, votes.talk)
    order = np.lexsort((memories.liking, votes.voter))
    assert np.all(np.diff(votes.score[order]) >= 0, where=np.diff(votes.voter) == 0)


# The counts that `explain` reports.


def test_pick_counts_include_the_voters_who_picked_a_talk_and_who_could_have():
    votes = make_matrix(
        [(0, 0, 5), (0, 1, 5), (1, 0, 5), (1, 1, 4), (2, 0, 5), (3, 0, 5), (4, 1, 5)]
    )
    picks = make_picks([(0, 0, 1), (0, 0, 2), (0, 1, 3), (1, 1, 1), (2, 0, 1), (4, 1, 1)])
    counts = count_picks(votes, picks)
    assert (counts.picked[0], counts.first[0], counts.could_have[0]) == (2, 2, 3)
    assert (counts.picked[1], counts.first[1], counts.could_have[1]) == (3, 2, 3)
    assert not np.any(count_picks(votes, make_picks([])))


def test_on_an_anonymous_form_everyone_who_rated_a_talk_could_have_picked_it():
    counts = count_picks(
        make_tied_votes(), make_picks([(UNLINKED_VOTER, 0, 1), (UNLINKED_VOTER + 1, 0, 1)])
    )
    assert (counts.picked[0], counts.could_have[0]) == (2, 40)
