"""Edge cases of counting and tie-breaks, each of which can decide a prize."""

import json
from pathlib import Path

import pytest

import talkrank
from talkrank.emulator.event import LONG_HEADER
from tests.helpers import (
    get_ratings,
    make_email,
    make_frame,
    make_long_rows,
    make_timestamp,
    write_csv,
    write_xlsx,
)


def rank_by_mean(rank_json, rows, *flags):
    return rank_json(write_csv([LONG_HEADER, *rows]), "--method", "mean", "--min-votes", 1, *flags)


def get_rejections(document):
    return [(vote["row"], vote["reason"]) for vote in document["votes"]["set_aside_rows"]]


def get_field_by_title(document, field):
    return {talk["talk"]: talk[field] for talk in document["talks"]}


def test_the_tie_break_uses_the_population_variance_of_time(rank_json):
    """Population variances are 25 and 30.25; sample variances would be 50 and 40.3."""
    minutes = {"Two votes": [0, 10], "Four votes": [0, 0, 11, 11]}
    rows = []
    for talk, times in minutes.items():
        rows += [
            [make_timestamp(minute), make_email(voter), talk, 5]
            for voter, minute in enumerate(times)
        ]
    first, second = rank_by_mean(rank_json, rows)["talks"]
    assert (first["talk"], first["tie_break"]) == ("Two votes", "time")
    assert second["talk"] == "Four votes"


def test_votes_exactly_at_opening_and_closing_count_and_a_second_outside_does_not(rank_json):
    times = ["09:59:59", "10:00:00", "11:00:00", "11:00:01"]
    rows = [[f"2026-03-14 {time}", make_email(voter), "A", 5] for voter, time in enumerate(times)]
    document = rank_by_mean(
        rank_json, rows, "--opens", make_timestamp(0), "--closes", make_timestamp(60)
    )
    assert get_rejections(document) == [(2, "before_opening"), (5, "after_closing")]


def test_of_two_votes_at_the_same_time_the_lower_row_counts(rank_json):
    rows = [[make_timestamp(0), make_email(1), "A", 1], [make_timestamp(0), make_email(1), "A", 5]]
    assert get_ratings(rank_by_mean(rank_json, rows)) == [("A", 5)]
    assert get_ratings(rank_by_mean(rank_json, rows[::-1])) == [("A", 1)]


def test_a_timed_vote_beats_an_untimed_repeat_wherever_its_row_is(rank_json):
    rows = [[make_timestamp(0), make_email(1), "A", 5], ["", make_email(1), "A", 1]]
    assert get_ratings(rank_by_mean(rank_json, rows)) == [("A", 5)]
    assert get_ratings(rank_by_mean(rank_json, rows[::-1])) == [("A", 5)]


def test_a_speakers_vote_under_their_typed_name_is_rejected_on_their_own_talk_only(rank_json):
    talks = [["Title", "Speaker"], ["A", "Speaker One"], ["B", "Speaker Two; Speaker Three"]]
    votes = [["Name", "Talk", "Score"]]
    for voter in ("speaker  one", "Speaker Three", "Guest"):
        votes += [[voter, "A", 5], [voter, "B", 4]]
    document = rank_json(write_xlsx({"Talks": talks, "Answers": votes}))
    assert document["votes"]["set_aside_rows"] == [
        {"row": 2, "talk": "A", "reason": "own_talk"},
        {"row": 5, "talk": "B", "reason": "own_talk"},
    ]


def test_titles_that_differ_in_their_words_are_different_talks_listed_or_not(rank_json):
    votes = [["Name", "Talk", "Score"], ["Guest", "Now here", 5], ["Guest", "Nowhere", 1]]
    talks = [["Title"], ["Now here"], ["Nowhere"]]
    for name in (write_csv(votes), write_xlsx({"Talks": talks, "Answers": votes})):
        assert get_ratings(rank_json(name)) == [("Now here", 2), ("Nowhere", -2)]


@pytest.mark.parametrize(
    "window", [["--opens", make_timestamp(0)], ["--closes", make_timestamp(60)]]
)
def test_either_end_of_a_window_is_enough_to_reject_an_untimed_vote(rank_json, window):
    rows = [
        [make_timestamp(5), make_email(0), "A", 5],
        [make_timestamp(6), make_email(1), "A", 5],
        ["", make_email(2), "A", 1],
    ]
    assert get_rejections(rank_by_mean(rank_json, rows, *window)) == [(4, "no_time")]


def test_a_window_given_with_an_offset_is_moved_to_the_events_zone(rank_json):
    rows = [[make_timestamp(minute), make_email(minute), "A", 5] for minute in (0, 30, 60)]
    window = ["--opens", "2026-03-14T01:15:00Z", "--closes", "2026-03-14T01:45:00Z"]
    document = rank_by_mean(rank_json, rows, "--timezone", "Asia/Tokyo", *window)
    assert get_rejections(document) == [(2, "before_opening"), (4, "after_closing")]


def test_among_many_repeats_at_one_time_each_voters_lowest_row_counts(rank_json):
    """There are enough rows for an unstable sort to show."""
    rows = []
    for score in [1] * 19 + [5]:
        rows += [[make_timestamp(voter % 3), make_email(voter), "A", score] for voter in range(10)]
    document = rank_by_mean(rank_json, rows, "--accept-losses", "yes")
    assert (get_ratings(document), document["votes"]["counted"]) == ([("A", 5)], 10)


def test_a_speaker_with_a_comma_in_their_name_cannot_vote_for_their_own_talk(rank_json):
    talks = [["Title", "Speaker"], ["A", "One, Speaker"]]
    votes = [["Name", "Talk", "Score"], ["One, Speaker", "A", 5], ["Guest", "A", 3]]
    document = rank_json(write_xlsx({"Talks": talks, "Answers": votes}), "--method", "mean")
    assert get_rejections(document) == [(2, "own_talk")]


def test_allowed_voters_and_an_allowed_domain_each_admit_a_voter(rank_json):
    voters = ["a@example.org", "b@example.com", "c@example.com", "d@sub.example.org"]
    rows = [[make_timestamp(0), voter, "A", 5] for voter in voters]
    flags = ["--allowed-domain", "example.org", "--allowed-voters", "B@example.com"]
    assert get_rejections(rank_by_mean(rank_json, rows, *flags)) == [
        (4, "not_allowed"),
        (5, "not_allowed"),
    ]


def test_a_talk_with_exactly_the_minimum_of_votes_has_a_place(rank_json):
    document = rank_json(write_csv(make_long_rows()), "--min-votes", 7)
    assert get_field_by_title(document, "unranked") == {
        "Alpha": None,
        "Beta": None,
        "Gamma": None,
        "Delta": "too_few_votes",
    }


def test_the_last_tie_break_goes_by_title_whatever_the_order_or_case_of_the_list(rank_json):
    titles = ["Cherry", "apple", "Banana"]
    talks = [["Title"], *([title] for title in titles)]
    votes = [["Name", "Talk", "Score"], *(["Guest", title, 5] for title in titles)]
    document = rank_json(write_xlsx({"Talks": talks, "Answers": votes}))
    assert list(get_field_by_title(document, "rank").items()) == [
        ("apple", 1),
        ("Banana", 2),
        ("Cherry", 3),
    ]


def test_a_talks_track_is_the_listed_one_or_else_the_one_that_most_votes_give(rank_json):
    talks = [["Title", "Track"], ["A", "Green"], ["B"], ["C"], ["D"]]
    tracks_by_talk = {
        "A": ["Red"] * 4,
        "B": ["Blue", "Red", "Blue", "Red", "Blue"],
        "C": ["", "", "", "Blue"],
        "D": ["", ""],
        "Not listed": ["Red"],
    }
    votes = [["Email", "Talk", "Track", "Score"]]
    for talk, tracks in tracks_by_talk.items():
        votes += [[make_email(voter), talk, track, 5] for voter, track in enumerate(tracks)]
    document = rank_json(write_xlsx({"Talks": talks, "Answers": votes}))
    assert get_field_by_title(document, "track") == {
        "A": "Green",
        "B": "Blue",
        "C": "Blue",
        "D": "",
    }


def test_without_a_list_the_votes_give_each_talk_its_track(rank_json):
    tracks_by_talk = {
        "A": ["Blue", "Red", "Red"],
        "B": ["Blue"] * 3,
        "C": ["Green", "Green", "Red"],
    }
    votes = [["Email", "Talk", "Track", "Score"]]
    for talk, tracks in tracks_by_talk.items():
        votes += [[make_email(voter), talk, track, 5] for voter, track in enumerate(tracks)]
    assert rank_json(write_csv(votes))["track_winners"] == {"Red": "A", "Blue": "B", "Green": "C"}


def test_two_spellings_of_a_track_give_one_prize(rank_json):
    talks = [["Title", "Track"], ["Alpha", "Red room"], ["Delta", "RED  ROOM"], ["Beta"], ["Gamma"]]
    document = rank_json(write_xlsx({"Talks": talks, "Answers": make_long_rows()}))
    assert document["track_winners"] == {"Red room": "Delta"}


def test_a_final_result_keeps_each_talks_details_without_addresses_or_unbounded_text(rank_json):
    talks = [
        ["Title", "Aliases", "Speaker", "Track", "Tags"],
        ["Alpha", "Ask a@example.org", "s" * 500, "t" * 500, "Web, web, b@example.org"],
    ]
    name = write_xlsx({"Talks": talks, "Answers": make_long_rows()})
    rank_json(
        name, "--method", "mean", "--accept-losses", "yes", "--final", "--snapshot", "final.json"
    )
    (stored,) = json.loads(Path("final.json").read_text())["talks"]
    assert (stored["aliases"], stored["tags"]) == (["Ask [e-mail]"], ["Web", "[e-mail]"])
    assert (stored["speaker"], stored["track"]) == ("s" * 99 + "…", "t" * 59 + "…")


@pytest.mark.parametrize("answers", [[], [LONG_HEADER]], ids=["no form", "no rows"])
def test_before_the_first_vote_every_listed_talk_waits_without_a_place(
    emulator, rank_json, answers
):
    emulator.responses.rows = answers
    emulator.spreadsheet.add_tab("Talks", [["Title"], ["B"], ["A"]])
    document = rank_json(*emulator.flags)
    assert list(get_field_by_title(document, "unranked").items()) == [
        ("A", "no_votes"),
        ("B", "no_votes"),
    ]
    assert document["votes"]["received"] == 0


def test_a_vote_off_a_guessed_scale_is_reported_but_not_one_off_a_given_scale(rank_json):
    name = write_csv([*make_long_rows(), [make_timestamp(99), make_email(20), "Gamma", 55]])
    (warning,) = rank_json(name)["warnings"]
    assert "1 to 5" in warning
    assert rank_json(name, "--scale", "1 to 5")["warnings"] == []


def test_a_final_result_keeps_a_scale_of_ten(rank_json):
    rank_json(
        write_csv(make_long_rows(score=lambda n: 2 * n)), "--final", "--snapshot", "final.json"
    )
    assert rank_json("final.json")["scale"] == list(range(1, 11))


def test_day_and_month_are_asked_about_when_they_decide_which_votes_count(expect_error):
    rows = make_long_rows(stamp=lambda time: f"03/04/2026 {time:%H:%M:%S}")
    assert "changes which votes count." in expect_error(
        write_csv(rows), "--opens", "2026-04-01 09:00"
    )


def test_a_vote_that_names_no_talk_is_shown_without_one(rank_json):
    document = rank_json(
        write_csv([*make_long_rows(), [make_timestamp(99), make_email(20), "", 5]])
    )
    assert document["votes"]["set_aside_rows"] == [{"row": 30, "talk": None, "reason": "no_talk"}]


def test_an_untimed_repeat_loses_even_to_a_time_before_zero():
    votes = make_frame([(1, "A", 5, -60), (1, "A", 1, None)], ("voter", "talk", "score", "time"))
    assert list(talkrank.rank(votes, "mean").table["mean"]) == [5]
