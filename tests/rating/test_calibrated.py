"""The calibrated rating and its odds, on degenerate and simulated events."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import talkrank
from benchmarks.workloads import anonymous, misordered, with_friends, with_spoilers
from talkrank.emulator.event import simulate_event
from talkrank.rating.calibrated import fit_calibrated, sample_odds
from talkrank.rating.methods import compute_relative_rating
from tests.helpers import VOTES, make_frame, write_csv

NO_TRACKS = np.full(24, -1)
DEGENERATE = {
    "all fives": [(v, t, 5) for v in range(9) for t in "ABC"],
    "one voter": [(1, "A", 5), (1, "B", 3), (1, "C", 1)],
    "one talk": [(v, "A", 1 + v % 5) for v in range(9)],
    "one vote": [(1, "A", 4)],
    "separate rooms": [(v, f"{v % 2}{t}", 3 + (v + t) % 3) for v in range(20) for t in range(3)],
    "nobody rates twice": [(v, "AB"[v % 2], 1 + v % 5) for v in range(30)],
    "no disagreement": [
        (v, t, s) for v in range(500) for t, s in zip("ABC", (5, 3, 1), strict=True)
    ],
    "percentages": [(v, t, (v * 7 + 31 * t) % 101) for v in range(30) for t in range(4)],
}


def rank_and_validate(votes):
    table = talkrank.rank(make_frame(votes), "calibrated").table
    scores = [score for _, _, score in votes]
    assert table["rating"].between(min(scores) - 1e-9, max(scores) + 1e-9).all()
    assert table["rating"].between(table["calibrated_low"], table["calibrated_high"]).all()
    assert table["chance_first"].sum() == pytest.approx(1)
    assert ((table["rank_low"] >= 1) & (table["rank_low"] <= table["rank_high"])).all()
    assert (table["rank_high"] <= len(table)).all()
    return table


@pytest.mark.parametrize("votes", DEGENERATE.values(), ids=DEGENERATE)
def test_degenerate_events_have_ratings_in_range_and_probabilities_that_sum_to_one(votes):
    rank_and_validate(votes)


@given(
    st.dictionaries(
        st.tuples(st.integers(0, 12), st.integers(0, 5)), st.integers(-5, 10), min_size=1
    )
)
def test_any_votes_have_ratings_in_range_and_probabilities_that_sum_to_one(votes):
    rank_and_validate([(*pair, score) for pair, score in votes.items()])


def test_equal_scores_give_uniform_odds_and_unanimity_gives_certainty():
    probabilities = [
        talkrank.rank(make_frame(DEGENERATE[name])).table["chance_first"].max()
        for name in ("all fives", "no disagreement")
    ]
    assert probabilities == pytest.approx([1 / 3, 1], abs=0.04)


def test_talks_with_the_same_votes_are_tied():
    votes = VOTES + [(voter, "Twin", score) for voter, talk, score in VOTES if talk == "Delta"]
    assert list(rank_and_validate(votes)["tie_break"][:2]) == ["title", "title"]


def test_rescaling_the_scores_rescales_the_rating_and_preserves_the_odds():
    original = rank_and_validate(VOTES)
    rescaled = rank_and_validate([(v, t, 2 * s - 7) for v, t, s in VOTES])
    np.testing.assert_allclose(rescaled["rating"], 2 * original["rating"] - 7)
    assert list(rescaled["chance_first"]) == list(original["chance_first"])


@pytest.mark.parametrize("with_tracks", [True, False])
def test_clustered_voters_cause_far_fewer_inversions_than_under_the_relative_rating(with_tracks):
    events = [simulate_event(seed, loyalty=0.95) for seed in range(40)]
    ratings = [
        fit_calibrated(e.matrix, e.track if with_tracks else NO_TRACKS).rating for e in events
    ]
    errors = [misordered(rating, e.quality) for rating, e in zip(ratings, events, strict=True)]
    assert sum(errors) < 0.65 * sum(
        misordered(compute_relative_rating(e.matrix), e.quality) for e in events
    )


def test_given_tracks_rank_anonymous_votes_better():
    errors = {"given": 0, "not given": 0}
    for seed in range(1000, 1040):
        event = anonymous(seed)
        for name, track in {"given": event.track, "not given": NO_TRACKS}.items():
            errors[name] += misordered(fit_calibrated(event.matrix, track).rating, event.quality)
    assert errors["given"] < 0.9 * errors["not given"]


def test_an_interval_contains_its_rating_and_narrows_with_more_votes():
    widths = []
    for voters in (100, 1000):
        fit = fit_calibrated(simulate_event(1, voters=voters).matrix, NO_TRACKS)
        assert ((fit.low < fit.rating) & (fit.rating < fit.high)).all()
        widths.append(np.mean(fit.high - fit.low))
    assert widths[1] < 0.5 * widths[0]


def test_rank_intervals_have_about_90_percent_coverage():
    is_covered = []
    for event in map(simulate_event, range(40)):
        fit = fit_calibrated(event.matrix, NO_TRACKS)
        odds = sample_odds(fit.quality, fit.covariance)
        true_rank = np.argsort(np.argsort(-event.quality)) + 1
        is_covered.append((odds.rank_low <= true_rank) & (true_rank <= odds.rank_high))
    assert 0.87 <= np.mean(is_covered) <= 0.96


@pytest.mark.parametrize(("tracks", "slots"), [(1, 2), (3, 8)])
def test_identical_talks_seldom_have_a_clear_winner(tracks, slots):
    events = [simulate_event(seed, tracks=tracks, slots=slots, quality_sd=0) for seed in range(100)]
    fits = [fit_calibrated(event.matrix, event.track) for event in events]
    assert sum(sample_odds(fit.quality, fit.covariance).has_clear_winner for fit in fits) <= 5


def test_a_speakers_friends_barely_move_the_rating():
    before = fit_calibrated(simulate_event(1).matrix, NO_TRACKS).rating
    after = fit_calibrated(with_friends(1).matrix, NO_TRACKS).rating
    assert np.abs(after - before).max() < 0.02


@pytest.mark.parametrize("ballots", [3, 10])
def test_spoiler_ballots_do_not_lift_the_sixth_talk_to_first(ballots):
    for event in map(simulate_event, range(1000, 1010)):
        before = fit_calibrated(event.matrix, NO_TRACKS).rating
        spoiled, promoted_talk = with_spoilers(event, before, ballots)
        assert fit_calibrated(spoiled.matrix, NO_TRACKS).rating.argmax() != promoted_talk


def test_each_method_reports_the_rank_under_the_other(rank_json):
    event = simulate_event(1)
    name = write_csv(
        [
            ["voter", "talk", "score"],
            *zip(event.voter, (f"t{t}" for t in event.talk), event.score, strict=True),
        ]
    )
    by_relative = rank_json(name, "--method", "relative")
    by_calibrated = rank_json(name, "--method", "calibrated")
    ranks = {talk["talk"]: (talk["rank"], talk["calibrated_rank"]) for talk in by_relative["talks"]}
    assert ranks == {
        talk["talk"]: (talk["relative_rank"], talk["rank"]) for talk in by_calibrated["talks"]
    }
    assert by_relative["talks"][0]["talk"] != by_calibrated["talks"][0]["talk"]


def test_explain_reports_voter_leniency_and_head_to_head_counts(run_cli):
    name = write_csv([["voter", "talk", "score"], *VOTES])
    output = run_cli("explain", "alp", name).out
    assert all(fact in output for fact in ('"Alpha"', "0.175", '"Delta"', "strictly"))
    assert run_cli("explain", name, "2").out == output


def test_explain_suggests_a_title_and_never_guesses(expect_error):
    name = write_csv([["voter", "talk", "score"], *VOTES])
    assert 'Did you mean "Gamma"?' in expect_error("explain", "Gammma", name)
    assert "could be" in expect_error("explain", "ta", name)
