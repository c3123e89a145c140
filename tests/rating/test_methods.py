"""The rating methods, through `talkrank.rank`."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import talkrank
from benchmarks.baseline import pairwise_loop
from benchmarks.peers import dense
from talkrank.emulator.event import simulate_event
from talkrank.rating.methods import compute_relative_rating
from tests.helpers import EXPECTED, VOTES, make_frame, make_timestamp

vote_lists = st.dictionaries(
    st.tuples(st.integers(0, 7), st.sampled_from("ABCDE")),
    st.integers(1, 5) | st.just(2.1),
    min_size=1,
).map(lambda votes: [(*pair, score) for pair, score in votes.items()])
TIMED_COLUMNS = ("voter", "talk", "score", "time")


def get_ratings(votes, method="relative"):
    return talkrank.rank(make_frame(votes), method).table.set_index("talk")["rating"].sort_index()


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("relative", EXPECTED),
        ("sum", {"Beta": 21, "Delta": 19, "Alpha": 17, "Gamma": 14}),
        ("mean", {"Delta": 3.8, "Beta": 2.625, "Alpha": 2.428571, "Gamma": 1.75}),
    ],
)
def test_each_method_reproduces_the_worked_example(method, expected):
    table = talkrank.rank(make_frame(VOTES), method).table
    assert list(zip(table["talk"], table["rating"].round(6), strict=True)) == list(expected.items())
    assert list(table["rank"]) == [1, 2, 3, 4]


@given(vote_lists)
def test_the_relative_rating_equals_the_literal_pairwise_loop(votes):
    table = make_frame(votes).pivot(index="voter", columns="talk", values="score")
    linked = table[table.count(axis=1) > 1].count() > 0
    expected = np.where(linked, pairwise_loop(table.to_numpy(float)), np.nan)
    np.testing.assert_allclose(get_ratings(votes), expected, atol=1e-9)


@pytest.mark.parametrize("shape", [{"voters": 1500}, {"voters": 600, "tracks": 30, "slots": 3}])
def test_dense_blocks_and_sparse_rows_both_equal_the_loop(shape):
    votes = simulate_event(1, **shape).matrix
    np.testing.assert_allclose(
        compute_relative_rating(votes), pairwise_loop(dense(votes)), atol=1e-12
    )


@given(vote_lists, st.randoms(), st.sampled_from(["relative", "calibrated", "mean", "sum"]))
def test_row_order_changes_nothing(votes, random, method):
    timed = [(*vote, make_timestamp(i * i)) for i, vote in enumerate(votes)]
    first, second = (
        talkrank.rank(make_frame(v, TIMED_COLUMNS), method)
        for v in (timed, random.sample(timed, len(timed)))
    )
    pd.testing.assert_frame_equal(first.table, second.table, check_exact=True)
    assert first.verdict == second.verdict


@given(vote_lists, st.integers(-60, 60))
def test_adding_a_constant_to_one_voters_scores_changes_no_relative_rating(votes, constant):
    shifted = [
        (voter, talk, score + constant * (voter == votes[0][0])) for voter, talk, score in votes
    ]
    np.testing.assert_allclose(get_ratings(votes), get_ratings(shifted), atol=1e-9)


def test_ties_break_by_time_variance_then_vote_count_then_title():
    minutes = {
        "slow": [0, 60],
        "prompt": [5, 6],
        "more": [0, None, None],
        "b": [None, 0],
        "a": [None, None],
    }
    votes = [
        (v, talk, 5, m if m is None else make_timestamp(m))
        for talk, talk_minutes in minutes.items()
        for v, m in enumerate(talk_minutes)
    ]
    table = talkrank.rank(make_frame(votes, TIMED_COLUMNS)).table
    assert list(table["talk"]) == ["prompt", "slow", "more", "a", "b"]
    assert list(table["tie_break"]) == ["time", "time", "votes", "title", "title"]


def test_ratings_that_differ_only_by_rounding_are_tied():
    votes = [(1, "A", 0.1, 0), (2, "A", 0.2, 900), (1, "B", 0.3, 0), (2, "B", 0.0, 1)]
    assert list(talkrank.rank(make_frame(votes, TIMED_COLUMNS), "sum").table["talk"]) == ["B", "A"]


def test_a_talk_that_shares_no_voter_is_unranked_with_the_reason():
    last = talkrank.rank(make_frame([*VOTES, (99, "Alone", 5)])).table.iloc[-1]
    assert (last["talk"], last["unranked"], last["votes"]) == ("Alone", "no_shared_voter", 1)
    assert pd.isna(last["rank"])
    assert math.isnan(last["rating"])


def test_the_latest_vote_counts_wherever_its_row_is():
    ranking = talkrank.rank(
        make_frame([(1, "A", 5, make_timestamp(9)), (1, "A", 1, make_timestamp(0))], TIMED_COLUMNS),
        "mean",
    )
    assert list(ranking.table["mean"]) == [5]
    assert ranking.votes == {"received": 2, "counted": 1, "set_aside": 1}


def test_integer_talk_ids_are_preserved_and_missing_values_are_rejected():
    ranking = talkrank.rank(make_frame([(1, 7, 5), (1, 8, 3), (None, 8, 5), (2, 8, None)]))
    assert list(ranking.table["talk"]) == [7, 8]
    assert ranking.by_reason == {"abstained": 1, "no_voter": 1}


def test_no_votes_give_an_empty_table_with_its_columns():
    table = talkrank.rank(make_frame([])).table
    assert table.empty
    assert {
        "rank",
        "talk",
        "rating",
        "votes",
        "mean",
        "chance_first",
        "rank_low",
        "rank_high",
    } <= set(table)


@pytest.mark.parametrize(
    ("votes", "method", "parameter"),
    [
        (make_frame(VOTES), "median", "method"),
        (make_frame(VOTES, "abc"), "mean", "talk"),
        ([], "mean", "DataFrame"),
    ],
)
def test_invalid_input_raises_a_value_error_that_names_the_parameter(votes, method, parameter):
    with pytest.raises(ValueError, match=parameter):
        talkrank.rank(votes, method)


def test_ids_are_exact_whatever_their_case_or_spacing():
    votes = [("aB3x", "Now here", 5), ("Ab3X", "Now here", 1), ("aB3x", "Nowhere", 2)]
    votes += [("aB3x", "nowhere", 1), ("anonymous", "nowhere", 1)]
    ranking = talkrank.rank(make_frame(votes), "mean")
    assert dict(zip(ranking.table["talk"], ranking.table["votes"], strict=True)) == {
        "Now here": 2,
        "Nowhere": 1,
        "nowhere": 2,
    }


def test_talk_ids_are_returned_unchanged():
    ids = ["go@example.org", "x" * 300, ("day", 1), 7, "7"]
    votes = [(1, talk, 5 - index) for index, talk in enumerate(ids)]
    assert list(talkrank.rank(make_frame(votes)).table["talk"]) == ids


@pytest.mark.parametrize(
    "time",
    [
        make_timestamp,
        lambda n: n * 1e-2,
        lambda n: 1e9 + n,
        lambda n: str(make_timestamp(n)),
        lambda n: make_timestamp(n) - make_timestamp(0),
    ],
    ids=["datetimes", "small seconds", "Unix time", "text", "timedeltas"],
)
def test_times_of_every_type_resolve_duplicates_and_ties(time):
    votes = [(1, "A", 5, 30), (1, "A", 1, 0), (2, "A", 5, 90), (1, "B", 5, 1), (2, "B", 5, 2)]
    table = talkrank.rank(
        make_frame([(*vote[:3], time(vote[3])) for vote in votes], TIMED_COLUMNS)
    ).table
    assert list(table["talk"]) == ["B", "A"]
    assert list(table["tie_break"]) == ["time", "time"]
