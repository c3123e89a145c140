"""Columns that are headed by talks are talks, whatever other question names them."""

import pytest

from tests.favourite_forms import (
    FIRST_FORM,
    TALKS,
    TIDES,
    VOTER_COUNT,
    build_tally,
    count_picks_by_place,
    count_tabs,
    get_pick_warning_codes,
    get_score,
    make_closing_rows,
    make_two_forms,
)
from tests.helpers import make_email, make_timestamp

SPEAKERS = {talk: f"Speaker {letter}" for talk, letter in zip(TALKS, "ABCD", strict=True)}
TALKS_TAB = {"Talks": [["Title", "Speaker"], *map(list, SPEAKERS.items())]}
DEFAULT_QUESTION = "Which talk blew you away?"


def make_tabs(question=DEFAULT_QUESTION, header="Rate the talks [{}]", answer=str):
    rows = [["Timestamp", "Email Address", *map(header.format, TALKS), question]]
    for voter in range(VOTER_COUNT):
        pick = answer(TIDES if voter % 3 else TALKS[0])
        rows.append(
            [
                make_timestamp(voter),
                make_email(voter),
                *(get_score(voter, talk) for talk in TALKS),
                pick,
            ]
        )
    return {FIRST_FORM: rows}


@pytest.mark.parametrize("talks_tab", [{}, TALKS_TAB])
@pytest.mark.parametrize("header", ["Rate the talks [{}]", "{}", "{}: Rating", 'How was "{}"?'])
@pytest.mark.parametrize("answer", [str, lambda talk: f"{talk} ({SPEAKERS[talk]})"])
def test_talks_that_a_question_names_are_no_criteria(talks_tab, header, answer):
    count = count_tabs(make_tabs(header=header, answer=answer) | talks_tab)
    assert count.schema.layout == "wide"
    assert count.tally.votes.vote_counts.tolist() == [VOTER_COUNT] * len(TALKS)
    assert get_pick_warning_codes(count.tally) == ["favourites_unsure"]


def test_listed_talks_are_no_criteria_of_something_else():
    tabs = make_tabs("Which session are you in?", answer={TIDES: "Early", TALKS[0]: "Late"}.get)
    assert count_tabs(tabs | TALKS_TAB).schema.layout == "wide"


def test_the_question_that_was_left_out_can_be_the_favourites():
    assert (
        count_picks_by_place(build_tally(make_tabs() | TALKS_TAB, favourite_columns="G"))[TIDES, 1]
        == 16
    )


@pytest.mark.parametrize("team", ["Demo", "Rust: Speed"])
def test_a_team_may_share_a_word_with_a_criterion(team):
    rows = [["Timestamp", "Judge", "Team", "Speed", "Demo"]]
    rows += [
        [make_timestamp(judge), f"Judge {judge}", team, 3 + judge % 2, 4] for judge in range(3)
    ]
    assert count_tabs(rows, criterion="all").schema.layout == "long"


@pytest.mark.parametrize("question", ["Which speaker was your favourite?", "Who blew you away?"])
def test_a_question_that_is_answered_with_speakers_gets_a_warning(question):
    assert get_pick_warning_codes(
        build_tally(make_tabs(question, answer=SPEAKERS.get) | TALKS_TAB)
    ) == ["favourites_unsure"]


def test_a_second_form_that_asks_for_a_speaker_gets_a_warning():
    second = make_closing_rows(["Your favourite speaker"], lambda voter: [SPEAKERS[TIDES]])
    assert get_pick_warning_codes(build_tally(make_two_forms(second))) == ["favourites_unsure_tab"]
