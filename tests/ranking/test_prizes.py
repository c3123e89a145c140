"""The review sees the prizes as they are allocated, and equal points are the organizer's tie."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkrank.config.settings import Settings
from talkrank.emulator.event import LONG_HEADER
from talkrank.model.prizes import PrizeRule
from talkrank.model.talks import Talk
from talkrank.model.tally import Tally
from talkrank.ranking.prizes import award_prizes
from talkrank.ranking.rank import compute_prize_places, rank_tally
from talkrank.rating.matrix import VoteMatrix
from tests.helpers import make_email, make_timestamp, write_csv, write_xlsx

TITLES = ["Maps", "Tides", "Welding", "Bees", "Clocks", "Dyes", "Ferns", "Glass"]


def build_tally(scores):
    talks = [Talk(f"Talk {index}", track="AB"[index % 2]) for index in range(len(scores))]
    indices = np.arange(len(scores))
    votes = VoteMatrix.from_votes(0 * indices, indices, np.array(scores, float), len(scores))
    return Tally(talks, votes, np.full(len(scores), np.nan))


@given(st.lists(st.integers(1, 5), min_size=2, max_size=8), st.booleans(), st.booleans())
def test_the_review_compares_the_holders_that_are_awarded(scores, one_prize_each, is_listed):
    tally = build_tally(scores)
    settings = Settings(method="mean", min_votes=1, highlights=0, one_prize_each=one_prize_each)
    rules = [PrizeRule("Best", {}, 2), PrizeRule("A", {}, tracks=frozenset("a"))] * is_listed
    prizes = award_prizes(rank_tally(tally, settings), rules)
    holders = compute_prize_places(tally, settings, rules).prize_holders
    assert holders == [prize.holders for prize in prizes]


def test_the_review_covers_each_talk_that_a_prize_on_other_votes_could_pass_a_place_to():
    settings = Settings(method="mean", min_votes=1, one_prize_each=True)
    audience = PrizeRule("Audience", {}, tracks=frozenset("b"))
    judges = PrizeRule("Judges", {})
    tallies = build_tally([5, 3, 5, 2, 5, 1]), build_tally([5, 3, 5, 1, 5, 2])
    for overrides, is_same in [({}, True), ({"responses_tab": "Judges"}, False)]:
        rules = [replace(judges, overrides=overrides), audience]
        before, after = (compute_prize_places(tally, settings, rules) for tally in tallies)
        assert (before == after) is is_same


def test_a_spoiler_is_held_if_it_takes_a_track_prize_that_passed_down(rank_json):
    rows = [LONG_HEADER]
    for voter in range(40):
        for index, five_count in enumerate([40, 35, 30, 21, 20, 10, 8, 6]):
            score = 5 if (voter + 7 * index) % 40 < five_count else 4
            timestamp = make_timestamp(60 * index + voter / 4)
            rows.append([timestamp, make_email(voter), TITLES[index], score])
    for index, title in enumerate(TITLES):
        rows.append([make_timestamp(60 * index), make_email(99), title, 5 if index == 4 else 1])
    talks = [["Title", "Track"], *([title, "Web"] for title in TITLES)]
    path = write_xlsx({"Form Responses 1": rows, "Talks": talks})
    assert rank_json(path)["votes"]["by_reason"] == {}
    document = rank_json(path, "--one-prize-each")
    assert document["votes"]["by_reason"] == {"held": 8}
    assert document["prizes"][1]["places"][0]["talk"] == "Bees"


def write_tied_picks():
    rows = [[make_timestamp(n * n), "Maps"] for n in range(9)]
    rows += [[make_timestamp(n), "Tides"] for n in range(9)]
    return write_csv([["Timestamp", "Which talk was the best?"], *rows])


def write_tied_places():
    """Both have 6 points: Maps from three ballots, and Tides from four."""
    ballots = [("Maps", "Tides")] * 2 + [("Maps", "Bees"), ("Tides", "Dyes"), ("Tides", "Ferns")]
    rows = [[make_timestamp(n), *ballot] for n, ballot in enumerate(ballots)]
    return write_csv([["Timestamp", "First choice", "Second choice"], *rows])


def get_first_places(document):
    return [(item["talk"], item["place"]) for item in document["prizes"][0]["places"][:2]]


@pytest.mark.parametrize("write_ballots", [write_tied_picks, write_tied_places])
def test_equal_points_are_a_tie_until_the_organizer_settles_it(rank_json, write_ballots):
    path = write_ballots()
    final = rank_json(path, "--final", "--snapshot", "final.json")
    assert get_first_places(final) == [("Maps", 1), ("Tides", 1)]
    assert rank_json("final.json") == final
    for winner, other in [("Maps", "Tides"), ("Tides", "Maps")]:
        document = rank_json(path, "--ties-go-to", winner)
        assert get_first_places(document) == [(winner, 1), (other, 2)]


def test_a_released_final_result_keeps_the_tie_break_that_ordered_it(rank_json):
    rank_json(write_tied_picks(), "--final", "--snapshot", "final.json")
    stored = json.loads(Path("final.json").read_text())
    del stored["open_ties"], stored["prizes"]
    Path("final.json").write_text(json.dumps(stored | {"order": ["Tides", "Maps"]}))
    document = rank_json("final.json")
    assert (document["talks"][0]["talk"], document["talks"][0]["tie_break"]) == ("Tides", "time")
    assert document["warnings"] == []
