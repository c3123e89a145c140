"""αβ-nDCG: worked examples, reference implementations and the paper's axioms."""

import math

import numpy as np
import pyndeval
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from talkrank import alpha_beta_ndcg, ndcg
from talkrank.emulator.event import simulate_event
from talkrank.rating.ndcg import NdcgScorer, build_aspect_table

ASPECTS = {"T1": {"A"}, "T2": {"A", "B"}, "T3": {"C"}, "T4": {"B", "C"}, "T5": {"A"}}
RATINGS = {"T1": 5, "T2": 4, "T3": 3, "T5": 4}
RANKING = ["T1", "T5", "T4", "T3", "T2"]


@pytest.mark.parametrize(
    ("k", "plain", "shifted"),
    [
        (1, 1, 1),
        (2, 0.902618228245, 0.908720522555),
        (3, 0.832552636936, 0.838360810528),
        (4, 0.838734092886, 0.842795906274),
        (5, 0.952910236874, 0.954075493173),
    ],
)
def test_the_metric_reproduces_the_worked_example(k, plain, shifted):
    assert alpha_beta_ndcg(RANKING, RATINGS, ASPECTS, k=k) == pytest.approx(plain, abs=1e-11)
    lowered = {talk: score - 1 for talk, score in RATINGS.items()}
    assert alpha_beta_ndcg(RANKING, lowered, ASPECTS, k=k, top_score=4) == pytest.approx(
        shifted, abs=1e-11
    )


def test_a_list_can_beat_the_greedy_ideal_and_is_not_clamped():
    aspects = {"X": {"C"}, "Y": {"A", "B"}, "Z": {"B", "C"}}
    assert alpha_beta_ndcg(["Y", "X"], {"X": 5, "Y": 4, "Z": 3}, aspects, k=2) == pytest.approx(
        1.048805635617
    )


@pytest.mark.parametrize(
    ("interest", "expected"), [({"X": 0.5, "Y": 0.5}, 0.928339525463), (None, 0.977858512524)]
)
def test_the_metric_reproduces_the_ndeval_fixture(interest, expected):
    aspects = {"a": {"X"}, "b": {"X"}, "c": {"Y"}, "d": {"Y"}}
    score = alpha_beta_ndcg(list("abdc"), dict.fromkeys("abc", 5), aspects, 4, 0, interest=interest)
    assert score == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"ranking": ["T1", "T1"]}, "ndcg_duplicate_talk"),
        ({"ranking": ["T9"]}, "ndcg_unknown_talk"),
        ({"ratings": {"T9": 1}}, "ndcg_unknown_talk"),
        ({"ratings": {"T1": 6}}, "ndcg_invalid_score"),
        ({"ratings": {"T1": math.nan}}, "ndcg_invalid_score"),
        ({"k": 0}, "ndcg_invalid_k"),
        ({"alpha": -0.1}, "ndcg_invalid_fraction"),
        ({"beta": math.nan}, "ndcg_invalid_fraction"),
        ({"interest": {"A": 2}}, "ndcg_invalid_fraction"),
        ({"top_score": math.inf}, "ndcg_invalid_top_score"),
    ],
)
def test_an_invalid_argument_raises_a_value_error_that_names_it(arguments, code):
    (parameter,) = arguments if code != "ndcg_unknown_talk" else ["aspects"]
    with pytest.raises(ValueError, match=f"^{parameter}") as caught:
        alpha_beta_ndcg(**{"ranking": RANKING, "ratings": RATINGS, "aspects": ASPECTS} | arguments)
    assert caught.value.code == code


def test_all_zero_scores_give_nan_and_a_short_list_loses_its_missing_ranks():
    assert math.isnan(alpha_beta_ndcg(RANKING, {"T1": 0}, ASPECTS))
    assert math.isnan(ndcg(RANKING, {"T1": 0}))
    assert alpha_beta_ndcg(["T1"], RATINGS, ASPECTS, k=9) == pytest.approx(0.325 / 0.509749111476)


# Lists of (aspect, rating or None), one aspect a talk.
talks = st.lists(
    st.tuples(st.sampled_from("ABC"), st.none() | st.integers(1, 5)), min_size=1, max_size=10
)
rated_talks = talks.filter(lambda items: any(score for _, score in items))


def unpack_items(items):
    """Return the talk names in order, their ratings and their aspects."""
    ratings = {}
    aspects = {}
    for index, (talk_aspects, score) in enumerate(items):
        name = f"t{index}"
        aspects[name] = set(talk_aspects)
        if score is not None:
            ratings[name] = score
    return list(aspects), ratings, aspects


@given(rated_talks, st.integers(1, 10), st.sampled_from([0.25, 0.5, 0.9]), st.booleans())
def test_it_equals_trecs_ndeval_where_the_two_coincide(items, k, beta, estimated):
    names, ratings, aspects = unpack_items([(aspect, score and 5) for aspect, score in items])
    qrels = []
    for aspect in "ABC":
        relevant = [talk for talk in ratings if aspects[talk] == {aspect}]
        # ndeval weighs aspects equally, so a larger interest is expressed as more copies.
        for copy in range(len(relevant) if estimated else 1):
            qrels += [("q", f"{aspect}{copy}", talk, 1) for talk in relevant]
    run = [("q", name, float(-rank)) for rank, name in enumerate(names)]
    expected = pyndeval.ndeval(qrels, run, [f"alpha-nDCG@{k}"], alpha=beta)["q"][f"alpha-nDCG@{k}"]
    interest = None if estimated else dict.fromkeys("ABC", 1 / 3)
    assert alpha_beta_ndcg(names, ratings, aspects, k, 0, beta, interest=interest) == pytest.approx(
        expected
    )


@given(rated_talks, st.integers(1, 10))
def test_it_equals_plain_ndcg_when_nothing_saturates(items, k):
    names, ratings, aspects = unpack_items(items)
    actual = alpha_beta_ndcg(
        names, ratings, aspects, k, 0, 1e-12, interest=dict.fromkeys("ABC", 1 / 3)
    )
    assert actual == pytest.approx(ndcg(names, ratings, k))


def test_all_voters_at_once_equal_each_voter_alone():
    event = simulate_event(1, voters=40)
    votes = event.matrix
    aspects = [{f"track {t % 3}", f"tag {t % 5}"} for t in range(24)]
    scores = NdcgScorer(votes, build_aspect_table(aspects).table, 5, 4).score_list(
        np.array([3, 1, 8, 20])
    )
    for voter, score in enumerate(scores):
        is_own = votes.voter == voter
        ratings = dict(zip(votes.talk[is_own].tolist(), votes.score[is_own], strict=True))
        assert score == pytest.approx(
            alpha_beta_ndcg([3, 1, 8, 20], ratings, dict(enumerate(aspects)))
        )


# The paper's eight axioms. Lists that are compared hold the same talks, so they share one ideal.
def score_list(items, order=None, interest=(0.2, 0.2, 0.2, 0.2, 0.2), beta=0.5):
    names, ratings, aspects = unpack_items(items)
    weights = dict(zip("ABCXY", interest, strict=False)) | {str(n): 0.05 for n in range(10)}
    return alpha_beta_ndcg(
        [names[i] for i in order or range(len(names))],
        ratings,
        aspects,
        len(names),
        beta=beta,
        interest=weights,
    )


def score_swapped(items, i, j, **options):
    order = list(range(len(items)))
    order[i] = j
    order[j] = i
    return score_list(items, order, **options)


low_high = st.lists(st.integers(1, 5), min_size=2, max_size=2, unique=True).map(sorted)
rating = st.integers(1, 5)


@given(talks, talks, low_high)
def test_axiom_1_within_an_aspect_the_higher_rating_goes_first(before, between, pair):
    items = [*before, ("A", pair[0]), *between, ("A", pair[1])]
    assert score_swapped(items, len(before), len(items) - 1) > score_list(items)


@given(talks, talks, low_high)
def test_axiom_2_fixing_an_early_inversion_gains_more_than_fixing_a_late_one(before, between, pair):
    inverted = [("A", score) for score in pair]
    items = [*before, *inverted, *between, *inverted]
    assert score_swapped(items, len(before), len(before) + 1) > score_swapped(
        items, len(items) - 2, len(items) - 1
    )


@given(st.integers(1, 8), rating, rating, st.floats(0.05, 0.5), st.floats(0.05, 0.5))
def test_axiom_3_a_fresh_aspect_beats_a_saturated_one(n, seen, fresh, interest_a, interest_b):
    assume(fresh * interest_b > 1.001 * seen * interest_a * (1 - 0.5 * seen / 5) ** n)
    items = [*[("A", seen)] * (n + 1), ("B", fresh)]
    assert score_swapped(items, n, n + 1, interest=(interest_a, interest_b)) > score_list(
        items, interest=(interest_a, interest_b)
    )


def compare_one_early_with_many_late(aspects, score, beta):
    n = len(aspects)
    items = [(aspect, score) for aspect in aspects] + [("A", 0)] * (2 * n)
    early = [0, *range(n, 3 * n - 1)]
    late = [*range(n, 2 * n), *range(n)]
    return score_list(items, early, beta=beta) - score_list(items, late, beta=beta)


@given(rating, st.floats(0.05, 0.95))
def test_axiom_4_one_good_talk_on_top_beats_some_number_further_down(score, beta):
    assert compare_one_early_with_many_late("A", score, beta) > 0


@given(rating, st.floats(0.05, 0.95), st.integers(3, 9), st.integers(5, 9))
def test_axiom_5_enough_good_talks_further_down_beat_one_on_top(
    score, beta, aspect_count, same_aspect_count
):
    assert compare_one_early_with_many_late("0123456789"[:aspect_count], score, beta) < 0
    assert compare_one_early_with_many_late("A" * same_aspect_count, 5, 0.25) < 0


@given(talks, talks, rating)
def test_axiom_6_the_aspect_of_more_interest_goes_first(before, between, score):
    items = [*before, ("X", score), *between, ("Y", score)]
    interest = (0.2, 0.2, 0.2, 0.1, 0.3)
    assert score_swapped(items, len(before), len(items) - 1, interest=interest) > score_list(
        items, interest=interest
    )


@given(talks, talks, rating, rating)
def test_axiom_7_the_less_satisfied_aspect_goes_first(before, between, earlier, score):
    items = [("X", earlier), *before, ("X", score), *between, ("Y", score)]
    assert score_swapped(items, len(before) + 1, len(items) - 1) > score_list(items)


@given(rated_talks, talks, st.sampled_from(["X", "XY"]))
def test_axiom_8_an_unrated_talk_goes_before_one_rated_zero(before, between, aspects):
    items = [*before, ("A", 0), *between, (aspects, None)]
    assert score_swapped(items, len(before), len(items) - 1) > score_list(items)
