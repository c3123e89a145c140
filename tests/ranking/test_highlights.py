"""The selection of one short list of highlights for the whole audience."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.rating.calibrated import fit_calibrated
from talkrank.rating.matrix import VoteMatrix
from talkrank.rating.ndcg import (
    NdcgScorer,
    build_aspect_table,
    build_prerequisites,
    select_candidates,
    select_highlights,
)
from tests.helpers import START, write_csv


def build_matrix(ballots, talk_count):
    """Return the VoteMatrix of `ballots`, which has each voter's scores by talk."""
    votes = []
    for voter, ballot in enumerate(ballots):
        votes += [(voter, talk, score) for talk, score in ballot.items()]
    voter, talk, score = np.array(votes).T
    return VoteMatrix.from_votes(voter, talk, score.astype(float), talk_count)


def build_track_aspects(track):
    return build_aspect_table([[index] for index in track]).table


def select_for_event(event, k):
    votes = VoteMatrix.from_votes(event.voter, event.talk, event.score - 1, len(event.track))
    ranking = np.argsort(-fit_calibrated(votes, event.track).rating)
    return select_highlights(votes, build_track_aspects(event.track), event.track, ranking, k, 4)


def test_the_score_is_that_of_the_list_in_order_of_place():
    votes = build_matrix([{0: 5, 1: 4, 2: 3, 4: 4}, {0: 1, 2: 5, 3: 4}], talk_count=5)
    aspects = build_aspect_table(["A", "AB", "C", "BC", "A"]).table
    selection = select_highlights(votes, aspects, np.arange(5), np.array([0, 3, 2, 1, 4]), 3, 5)
    assert selection.talks == [0, 3, 2]
    scores = NdcgScorer(votes, aspects, 5, 3).score_list(np.array([0, 3, 2]))
    assert selection.score == pytest.approx(scores.mean())


def test_a_bigger_audience_does_not_select_a_talk_before_its_tracks_winner():
    ballots = [{0: 4}] * 20 + [{1: 4}] * 20 + [{2: 4}] * 200 + [{3: 1, 4: 1, 5: 1}]
    track = np.array([0, 1, 1, 0, 0, 1])
    ranking = np.arange(6)
    selection = select_highlights(
        build_matrix(ballots, 6), build_track_aspects(track), track, ranking, 2, 4
    )
    assert selection.talks == [0, 1]


def test_only_a_tag_of_its_own_lets_a_talk_precede_a_better_one_of_its_track():
    aspects = build_aspect_table(["A", "A", "Ax", "A", "B", "A"]).table
    prerequisites = build_prerequisites(aspects, track=np.array([0, 0, 0, 0, 1, 0]))
    assert prerequisites == [set(), {0}, {0}, {0, 1, 2}, {0}, {0, 1, 2, 3, 4}]


@pytest.mark.parametrize("seed", range(6))
def test_the_board_lists_by_place_from_the_winner_with_each_tracks_winner_first(rank_json, seed):
    event = simulate_event(seed, rooms=(6, 3, 1), loyalty=0.9)
    tracks = dict(zip(event.titles, event.track_names, strict=True))
    rows = [[*row, tracks[row[2]]] for row in event.to_rows(START)]
    document = rank_json(write_csv([[*LONG_HEADER, "Track"], *rows]))
    talks = document["highlights"]["talks"]
    places = [talk["rank"] for talk in talks]
    assert places == sorted(places)
    assert places[0] == 1
    titles = [talk["talk"] for talk in talks]
    assert all(document["track_winners"][talk["track"]] in titles for talk in talks)


def test_a_diverse_list_beats_a_top_k_from_one_track():
    ballots = [{0: 4, 1: 4, 3: 1}] * 20 + [{2: 4, 4: 1, 5: 1}] * 20
    track = np.array([0, 0, 1, 0, 1, 1])
    selection = select_highlights(
        build_matrix(ballots, 6), build_track_aspects(track), track, np.arange(6), 2, 4
    )
    assert selection.talks == [0, 2]
    assert selection.score > selection.top_k_score


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 8))
def test_the_list_has_k_different_talks_and_never_scores_under_the_top_k(seed, k):
    selection = select_for_event(simulate_event(seed, voters=100, slots=4), k)
    assert len(set(selection.talks)) == k
    assert selection.score >= selection.top_k_score


def test_candidates_are_the_leaders_and_track_winners_of_the_better_half():
    track = np.array([0, 0, 0, 1, 1, 2, 2, 2, 2, 2])
    assert select_candidates(np.arange(10), track, k=1).tolist() == [0, 1, 3]


def test_there_is_no_list_when_nobody_liked_anything():
    track = np.arange(2)
    votes = build_matrix([{0: 0, 1: 0}], talk_count=2)
    assert select_highlights(votes, build_track_aspects(track), track, np.arange(2), 1, 4) is None
