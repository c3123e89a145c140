"""Ordering and tie-breaks, on arrays."""

import numpy as np
import pytest

from talkrank.rating.ties import compute_time_variance, order_talks

NAN = float("nan")


def get_order(rating, variance=None, vote_counts=None, is_eligible=None):
    """Return each ranked talk's index and tie-break, best first. Omitted arguments are tied."""
    ones = [1] * len(rating)
    order = order_talks(
        np.array(rating, float),
        np.array(variance or ones, float),
        np.array(vote_counts or ones),
        np.array(is_eligible or ones, bool),
    )
    return list(order.items())


def compute_variances(*seconds_by_talk):
    talk = np.repeat(range(len(seconds_by_talk)), list(map(len, seconds_by_talk)))
    return compute_time_variance(
        talk, np.concatenate(seconds_by_talk), len(seconds_by_talk)
    ).tolist()


def test_each_criterion_takes_precedence_over_the_later_ones():
    assert get_order([1, 2], variance=[1, 9], vote_counts=[9, 1]) == [(1, None), (0, None)]
    assert get_order([2, 2], variance=[9, 1], vote_counts=[9, 1]) == [(1, "time"), (0, "time")]
    assert get_order([2, 2], vote_counts=[1, 2]) == [(1, "votes"), (0, "votes")]
    assert get_order([2, 2]) == [(0, "title"), (1, "title")]


def test_a_missing_variance_sorts_after_the_largest():
    assert get_order([2, 2], variance=[NAN, 1e18], vote_counts=[9, 1]) == [(1, "time"), (0, "time")]


def test_an_unrated_or_ineligible_talk_is_unranked():
    assert get_order([NAN, 1, 2], is_eligible=[True, True, False]) == [(1, None)]


@pytest.mark.parametrize(
    ("low", "high"),
    [(0, 1e-12), (0, 1e-9), (1e6, 1e6 + 1e-4), (-1e6, -1e6 + 1e-4)],
)
def test_ratings_within_a_billionth_of_their_size_are_tied(low, high):
    assert get_order([low, high]) == [(0, "title"), (1, "title")]


@pytest.mark.parametrize(("low", "high"), [(0, 1.5e-9), (1e6, 1e6 + 1e-2)])
def test_ratings_any_further_apart_are_not_tied(low, high):
    assert get_order([low, high]) == [(1, None), (0, None)]


def test_a_run_of_ratings_that_are_each_tied_with_the_next_is_one_tie():
    rating = [step * 0.8e-9 for step in range(5)]
    assert get_order(rating) == [(talk, "title") for talk in range(5)]


def test_a_tie_break_applies_only_to_the_tied_talks():
    assert get_order([5, 1, 3, 3, 4], vote_counts=[1, 9, 1, 2, 1]) == [
        (0, None),
        (4, None),
        (3, "votes"),
        (2, "votes"),
        (1, None),
    ]


def test_time_variance_is_of_the_population_and_needs_two_timed_votes():
    variances = compute_variances([0, 10], [3, NAN, 6, 9], [7, NAN], [])
    np.testing.assert_array_equal(variances, [25, 6, NAN, NAN])


def test_vote_times_count_to_the_millisecond_and_no_finer():
    start = 1_773_482_400.0007
    variances = compute_variances([start, start + 0.002], [start, start + 0.0004])
    assert variances == pytest.approx([1e-6, 0], abs=1e-12)
