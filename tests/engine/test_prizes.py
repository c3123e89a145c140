"""Which talk takes each prize."""

import json
import random
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkrank.emulator.event import LONG_HEADER
from tests.events import (
    AUDIENCE,
    CRITERIA,
    DAY_1,
    DAY_2,
    JUDGES,
    TALKS,
    evaluate_file,
    freeze_time,
    get_codes,
    get_holders,
    get_prize,
    make_bravo_upset_rows,
    make_conference_rows,
)
from tests.helpers import (
    ROOT,
    VOTES,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
    write_xlsx,
)

TIED_ROWS = [["voter", "talk", "score"]]
TIED_ROWS += [
    [index, talk, score]
    for index in range(4)
    for talk, score in zip("ABCD", [5, 5, 3, 3], strict=True)
]


def write_conference(prizes, talks=TALKS, rows=None, title="Prizes"):
    return write_xlsx(
        {"Form Responses 1": rows or make_conference_rows(), "Talks": talks, title: prizes}
    )


def rank_conference(rank_json, prizes, *flags, **tabs):
    return rank_json(write_conference(prizes, **tabs), *flags)


def evaluate_prizes(path, **settings):
    """Return the Prize objects of the file at `path`, by name."""
    return {item.name: item for item in evaluate_file(path, **settings).standings.prizes}


def get_error(item):
    return item.problem.code, item.problem.location


def make_rating_rows(score):
    """Return the ratings of 24 voters for four talks, given by `score(voter, title)`."""
    rows = [["Timestamp", "Email Address", "Which talk?", "How was it?"]]
    for slot, title in enumerate(["Maps", "Salt", "Tides", "Welding"]):
        rows += [
            [make_timestamp(40 * slot + voter), make_email(voter), title, score(voter, title)]
            for voter in range(24)
        ]
    return rows


def get_tied_score(voter, title):
    return 2 + voter % 3 if title == "Welding" else 5 - (voter % 4 == 3)


def make_tabs_with_favourites():
    """Return ratings that tie three talks, and a closing form on which all prefer Tides."""
    picks = [["Timestamp", "Email Address", "Your favourite talk", "Your second favourite"]]
    picks += [
        [make_timestamp(200 + voter), make_email(voter), "Tides", "Salt" if voter % 3 else "Maps"]
        for voter in range(12)
    ]
    return {"Form Responses 1": make_rating_rows(get_tied_score), "Form Responses 2": picks}


def rank_hackathon(rank_json, prizes, *flags, judges=JUDGES, audience=AUDIENCE):
    tabs = {"Form Responses 1": judges, "Form Responses 2": audience, "Prizes": prizes}
    return rank_json(write_xlsx(tabs), *flags)


def test_a_ballot_that_changes_only_a_days_prize_is_held(rank_json):
    top_score_counts = {
        "Alpha": 4,
        "Bravo": 2,
        "Charlie": 0,
        "Delta": 0,
        "Echo": 30,
        "Foxtrot": 24,
        "Golf": 18,
    }
    rows = [LONG_HEADER]
    for hour, (title, count) in enumerate(top_score_counts.items()):
        for voter in range(30):
            timestamp = DAY_1 + timedelta(hours=hour, minutes=voter)
            rows.append([timestamp, make_email(voter), title, 4 + (voter < count)])
    for title, score in [("Bravo", 5), ("Alpha", 1), ("Charlie", 1), ("Delta", 1)]:
        rows.append([DAY_1 + timedelta(hours=7), make_email(99), title, score])
    talks = [
        ["Title", "Day"],
        *([title, 1 + (index > 3)] for index, title in enumerate(top_score_counts)),
    ]
    tabs = {"Form Responses 1": rows, "Talks": talks}

    assert rank_json(write_xlsx(tabs))["review"] == []
    result = rank_json(write_xlsx(tabs | {"Prizes": [["Prize", "Day"], ["First day", 1]]}))
    assert [entry["held"] for entry in result["review"]] == [True]
    assert get_holders(result) == {"First day": ["Alpha"]}

    as_second_form = [["Prize", "Responses", "Day"], ["Audience", "Picks"], ["First", "Stars", 1]]
    picks = [
        AUDIENCE[0],
        *([*row[:2], ["Echo", "Golf"][index % 3 == 0]] for index, row in enumerate(AUDIENCE[1:])),
    ]
    book = {"Picks": picks, "Stars": rows, "Talks": talks, "Prizes": as_second_form}
    assert [entry["held"] for entry in rank_json(write_xlsx(book))["review"]] == [True]

    # Here the ballot changes only the talk that takes the second prize.
    two_prizes = [["Prize", "Places", "Tag"], ["Best", 1], ["Tagged", 1, "new"]]
    tagged = [
        ["Title", "Tags"],
        *([title, "" if title in ("Foxtrot", "Golf") else "new"] for title in top_score_counts),
    ]
    result = rank_json(
        write_xlsx(tabs | {"Talks": tagged, "Prizes": two_prizes}), "--one-prize-each"
    )
    assert get_holders(result) == {"Best": ["Echo"], "Tagged": ["Alpha"]}


def test_without_a_list_the_prizes_are_three_places_overall_and_one_in_each_track(rank_json):
    document = rank_json(write_xlsx({"Form Responses 1": make_conference_rows(), "Talks": TALKS}))
    assert get_holders(document) == {
        "Overall": ["Echo", "Alpha", "Foxtrot"],
        "Data": ["Alpha"],
        "Web": ["Echo"],
    }
    assert document["track_winners"] == {"Web": "Echo", "Data": "Alpha"}


@pytest.mark.parametrize(
    ("column", "value", "winners"),
    [
        ("Track", "data", ["Alpha", "Foxtrot"]),
        ("Track", "Data, Web", ["Echo", "Alpha"]),
        ("Track", "All", ["Echo", "Alpha"]),
        ("Day", "2026-03-14", ["Alpha", "Bravo"]),
        ("Day", datetime(2026, 3, 15), ["Echo", "Foxtrot"]),
        ("Day", "14/03/2026", ["Alpha", "Bravo"]),
        ("Day", "Day 1", ["Alpha", "Bravo"]),
        ("Day", 2, ["Echo", "Foxtrot"]),
        ("Day", "Saturday", ["Alpha", "Bravo"]),
        ("Day", "日曜日", ["Echo", "Foxtrot"]),
        ("Tag", "First-timer", ["Bravo", "Delta"]),
    ],
)
def test_only_the_talks_that_match_its_filter_compete_for_a_prize(
    rank_json, column, value, winners
):
    document = rank_conference(rank_json, [["Prize", "Places", column], ["Best", 2, value]])
    assert get_holders(document) == {"Best": winners}


def test_track_day_and_tag_must_all_match(rank_json):
    rows = [["Prize", "Track", "Day", "Tag"], ["Best", "Web", "Day 2", "first-timer"]]
    assert get_holders(rank_conference(rank_json, rows)) == {"Best": ["Delta"]}


def test_a_prizes_chances_are_among_its_own_talks(rank_json):
    document = rank_conference(rank_json, [["Prize", "Day"], ["Best", "Day 1"]])
    best = get_prize(document, "Best")
    assert sum(item["chance_first"] for item in best["places"] + best["others"]) == pytest.approx(1)
    assert best["votes"] == 90


def test_a_talk_that_is_not_eligible_takes_no_prize(rank_json):
    talks = [[*TALKS[0], "Status"], [*TALKS[1], "not eligible"], *TALKS[2:]]
    document = rank_conference(rank_json, [["Prize", "Day"], ["Best", "Day 1"]], talks=talks)
    assert get_holders(document) == {"Best": ["Bravo"]}


def test_a_talk_without_a_day_raises_an_alert_on_a_days_prize():
    talks = [TALKS[0], ["Alpha", "Data", ""], *TALKS[2:]]
    prizes = evaluate_prizes(write_conference([["Prize", "Day"], ["Best", "Day 1"]], talks))
    assert get_codes(prizes["Best"].alerts) == ["prize_undated"]


def test_each_prize_uses_its_own_method(rank_json):
    extra_votes = [
        [DAY_1, make_email(100 + index), "Charlie", 3 + index % 2, ""] for index in range(25)
    ]
    rows = [["Prize", "Method"], ["Best", "mean"], ["Biggest", "sum"]]
    document = rank_conference(rank_json, rows, rows=make_conference_rows() + extra_votes)
    assert get_holders(document) == {"Best": ["Echo"], "Biggest": ["Charlie"]}
    assert document["method"] == "mean"  # the table follows the main prize


def test_votes_after_a_prizes_close_count_only_for_the_other_prizes(rank_json):
    late = make_bravo_upset_rows(DAY_2)
    rows = [
        ["Prize", "Day", "Closes"],
        ["Evening", "Day 1", "2026-03-14 18:00"],
        ["Later", "Day 1"],
    ]
    document = rank_conference(
        rank_json, rows, "--method", "mean", rows=make_conference_rows() + late
    )
    assert get_holders(document) == {"Evening": ["Alpha"], "Later": ["Bravo"]}
    assert [bool(item["closed_at"]) for item in document["prizes"]] == [True, False]
    assert not document["final"]


@pytest.mark.parametrize("days", [["2026-03-14", "2026-03-15"], ["Day 1", "Day 2"]])
def test_a_closing_time_without_a_date_is_on_the_prizes_own_day(rank_json, days):
    talks = [
        TALKS[0],
        *(
            [title, track, days[day.endswith("15")], *rest]
            for title, track, day, *rest in TALKS[1:]
        ),
    ]
    late = make_bravo_upset_rows(DAY_2)
    rows = [["Prize", "Day", "Closes"], ["First", days[0], "18:00"], ["Second", days[1], "6:00 pm"]]
    document = rank_conference(
        rank_json, rows, "--method", "mean", talks=talks, rows=make_conference_rows() + late
    )
    assert [item["closes"] for item in document["prizes"]] == [
        "2026-03-14 18:00",
        "2026-03-15 18:00",
    ]
    assert get_holders(document)["First"] == ["Alpha"]


def test_a_time_of_day_after_midnight_ends_the_previous_evening(rank_json):
    document = rank_conference(
        rank_json, [["Prize", "Day", "Closes"], ["Late show", "Day 1", "00:30"]]
    )
    assert (get_prize(document, "Late show")["closes"], get_holders(document)) == (
        "2026-03-15 00:30",
        {"Late show": ["Alpha"]},
    )


def test_a_form_with_too_few_voters_takes_its_day_from_another_form(rank_json):
    rows = [
        ["Prize", "Responses", "Criterion", "Closes"],
        ["Audience", "Form Responses 2"],
        ["Jury", "Form Responses 1", "Idea", "18:00"],
    ]
    assert get_prize(rank_hackathon(rank_json, rows), "Jury")["closes"] == "2026-03-14 18:00"


def test_a_prize_cannot_close_before_voting_opens():
    rows = [["Prize", "Closes"], ["Best", "2026-03-14 08:00"], ["Other"]]
    prizes = evaluate_prizes(write_conference(rows), opens="2026-03-14 09:00")
    assert get_error(prizes["Best"]) == ("prize_too_early", "Prizes!B2")


def test_a_date_that_matches_two_of_the_events_days_is_an_error():
    talks = [
        ["Title", "Day"],
        *([row[0], ["2026-03-04", "2026-04-03"][index > 2]] for index, row in enumerate(TALKS[1:])),
    ]
    prizes = evaluate_prizes(write_conference([["Prize", "Day"], ["Best", "03/04/2026"]], talks))
    assert get_error(prizes["Best"]) == ("ambiguous_date", "Prizes!B2")


def test_a_track_that_no_vote_names_is_an_error(rank_json):
    votes = [["voter", "talk", "score", "track"], *([*vote, "Web"] for vote in VOTES)]
    rows = [["Prize", "Track"], ["Good", "web"], ["Bad", "Wbe"]]
    document = rank_json(write_xlsx({"Votes": votes, "Prizes": rows}))
    assert (get_holders(document)["Good"], get_prize(document, "Bad")["problem"][:9]) == (
        ["Delta"],
        "Prizes!B3",
    )


def test_the_events_closing_time_applies_to_a_second_form(rank_json):
    late = [
        [DAY_2 + timedelta(minutes=3 * index), make_email(200 + index), "Lamp"]
        for index in range(8)
    ]
    rows = [
        ["Prize", "Responses", "Criterion"],
        ["Jury", "Form Responses 1", "Idea"],
        ["Audience", "Form Responses 2"],
    ]
    document = rank_hackathon(
        rank_json, rows, "--closes", "2026-03-14 18:00", audience=AUDIENCE + late
    )
    assert get_holders(document)["Audience"] == ["Moth"]


def test_a_prizes_criterion_replaces_the_events_weights(rank_json):
    rows = [
        ["Prize", "Responses", "Criterion"],
        ["Jury", "Form Responses 1"],
        ["Demo", "Form Responses 1", "Demo"],
    ]
    document = rank_hackathon(rank_json, rows, "--weights", "Idea=3, Demo=1")
    assert get_holders(document) == {"Jury": ["Kite"], "Demo": ["Lamp"]}


def test_the_closing_question_counts_only_for_the_form_that_it_belongs_to(rank_json):
    _, *second = make_rating_rows(
        lambda voter, title: (
            5 if title == "Maps" or get_tied_score(voter, title) < 5 else 4 + voter % 2
        )
    )
    workbook = make_tabs_with_favourites() | {
        "Jury": [["Timestamp", "Email Address", "Talk", "Score"], *second]
    }
    rows = [["Prize", "Responses"], ["Audience", "Form Responses 1"], ["Jury", "Jury"]]
    document = rank_json(write_xlsx(workbook | {"Prizes": rows}), "--method", "calibrated")
    assert get_holders(document)["Audience"] == ["Tides"]
    assert "favourite" not in document["reading"]['prize "Jury"']


def test_a_prize_that_names_no_form_is_not_decided_by_the_closing_question_alone():
    rows = [["Prize", "Responses"], ["Stars", "Form Responses 1"], ["Overall"]]
    prizes = evaluate_prizes(write_xlsx(make_tabs_with_favourites() | {"Prizes": rows}))
    assert get_error(prizes["Overall"]) == ("prize_which_tab", "Prizes!B3")


def test_an_event_does_not_close_automatically_while_a_prize_has_an_error(rank_json):
    rows = [
        ["Prize", "Track", "Closes"],
        ["Best", "", "2026-03-15 18:00"],
        ["Bad", "Mobile", "2026-03-15 18:00"],
    ]
    assert not rank_conference(rank_json, rows)["final"]


def test_a_recorded_order_gives_the_prizes_of_a_snapshot_that_has_none(rank_json):
    stored = json.loads((ROOT / "tests/data/snapshot-v1.json").read_text())
    Path("s.json").write_text(json.dumps(stored | {"order": ["Beta", "Delta", "Alpha", "Gamma"]}))
    assert get_holders(rank_json("s.json"))["Overall"] == ["Beta", "Delta", "Alpha"]


def test_an_event_ends_with_its_last_prize_only_if_one_is_for_all_its_talks(rank_json):
    rows = [["Prize", "Day", "Closes"], ["First", "Day 1", "2026-03-14 18:00"]]
    assert not rank_conference(rank_json, rows)["final"]
    document = rank_conference(rank_json, [*rows, ["Overall", "", "2026-03-15 18:00"]])
    assert document["closed_at"].startswith("2026-03-15 18:00")


def test_judges_weighted_criteria_and_an_audiences_pick_give_two_prizes(rank_json):
    rows = [
        ["Prize", "Places", "Responses", "Weights"],
        ["Jury", 2, "Form Responses 1", "Idea=3, Demo=1"],
        ["Showtime", 1, "Form Responses 1", "Idea=1, Demo=3"],
        ["Audience", 1, "form responses 2"],
    ]
    document = rank_hackathon(rank_json, rows)
    assert get_holders(document) == {
        "Jury": ["Kite", "Lamp"],
        "Showtime": ["Lamp"],
        "Audience": ["Moth"],
    }
    assert [item["method"] for item in document["prizes"]] == ["relative", "relative", "points"]
    assert document["talks"][0]["talk"] == "Kite"
    assert "20 of 20 votes counted" in document["reading"]['prize "Audience"']


def test_a_prize_that_names_no_form_uses_the_one_that_no_other_prize_names(rank_json):
    rows = [
        ["Prize", "Responses", "Criterion"],
        ["Audience", "Form Responses 2"],
        ["Jury", "", "Demo"],
    ]
    assert get_holders(rank_hackathon(rank_json, rows)) == {"Audience": ["Moth"], "Jury": ["Lamp"]}


def test_the_main_forms_settings_do_not_apply_to_a_second_form(rank_json):
    rows = [["Prize", "Responses"], ["Jury", "Form Responses 1"], ["Audience", "Form Responses 2"]]
    document = rank_hackathon(
        rank_json, rows, "--criterion", "Demo", "--scale", "1 to 5", "--layout", "long"
    )
    assert get_holders(document) == {"Jury": ["Lamp"], "Audience": ["Moth"]}


def test_an_excluded_voter_is_excluded_from_every_form(rank_json):
    rows = [
        ["Prize", "Responses", "Criterion"],
        ["Jury", "Form Responses 1", "Idea"],
        ["Audience", "Form Responses 2"],
    ]
    voters = ",".join([row[1] for row in AUDIENCE if row[2] == "Moth"][:6])
    assert get_holders(rank_hackathon(rank_json, rows, "--excluded-voters", voters))[
        "Audience"
    ] == ["Kite"]


def test_a_judges_table_without_timestamps_counts_in_full_at_the_close(rank_json):
    table = [
        ["Project", "Judge A", "Judge B", "Judge C"],
        ["Kite", 7, 8, 6],
        ["Lamp", 9, 9, 8],
        ["Moth", 5, 6, 7],
    ]
    rows = [
        ["Prize", "Responses", "Closes"],
        ["Audience", "Form Responses 2", "2026-03-14 18:00"],
        ["Jury", "Scores", "2026-03-14 18:30"],
    ]
    document = rank_json(
        write_xlsx({"Form Responses 2": AUDIENCE, "Scores": table, "Prizes": rows})
    )
    assert get_holders(document) == {"Audience": ["Moth"], "Jury": ["Lamp"]}
    assert document["final"]


def test_a_question_about_a_second_form_is_answered_in_its_prizes_row(rank_json):
    rows = [
        ["Prize", "Responses", "Settings"],
        ["Audience", "Form Responses 2"],
        ["Jury", "Form Responses 1"],
    ]
    ambiguous = rank_hackathon(rank_json, rows)
    assert get_holders(ambiguous) == {"Audience": ["Moth"], "Jury": []}
    assert "Prizes!B3" in get_prize(ambiguous, "Jury")["problem"]
    assert "--criterion" in get_prize(ambiguous, "Jury")["problem"]
    rows[2].append("try: --criterion Demo")
    assert get_holders(rank_hackathon(rank_json, rows))["Jury"] == ["Lamp"]


def test_a_typo_in_the_first_prizes_criterion_does_not_affect_the_others(rank_json):
    rows = [
        ["Prize", "Responses", "Criterion"],
        ["Jury", "Form Responses 1", "Ideas!"],
        ["Audience", "Form Responses 2"],
    ]
    document = rank_hackathon(rank_json, rows)
    assert get_holders(document) == {"Jury": [], "Audience": ["Moth"]}
    assert get_prize(document, "Jury")["problem"].startswith("Prizes!C2: ")
    assert CRITERIA[0] in get_prize(document, "Jury")["problem"]


@pytest.mark.parametrize(
    ("column", "value", "code", "fragment"),
    [
        ("Places", "several", "prize_bad_places", "whole number"),
        ("Places", 0, "prize_bad_places", "whole number"),
        ("Track", "Wbe", "prize_unknown_track", '"Data", "Web"'),
        ("Track", "Web, Mobile", "prize_unknown_track", '"Mobile"'),
        ("Day", "Day 3", "prize_unknown_day", "2026-03-15"),
        ("Tag", "veteran", "prize_unknown_tag", "first-timer"),
        ("Responses", "Form Responses 9", "prize_no_tab", '"Form Responses 1"'),
        ("Criterion", "Delivery", "no_such_question", "Delivery"),
        ("Weights", "heavy", "bad_weights", "Idea=2"),
        ("Method", "best", "invalid_value", "calibrated"),
        ("Closes", "teatime", "bad_datetime", "teatime"),
        ("Closes", "18:00", "prize_needs_date", "date"),
        ("Closes", "2026-03-16 18:00", "prize_too_late", "2026-03-15 19:00"),
        ("Close", "perhaps", "invalid_value", "true or false"),
        ("Settings", "--language ja", "prize_bad_setting", "language"),
    ],
)
@freeze_time(DAY_2, 5 * 60)
def test_an_invalid_cell_is_an_error_at_that_cell_and_does_not_affect_other_prizes(
    rank_json, column, value, code, fragment
):
    rows = [["Prize", column], ["Bad", value], ["Good"]]
    document = rank_conference(rank_json, rows, "--closes", "2026-03-15 19:00")
    assert get_holders(document) == {"Bad": [], "Good": ["Echo"]}
    assert get_prize(document, "Bad")["problem"].startswith("Prizes!B2: ")
    assert fragment in get_prize(document, "Bad")["problem"]
    assert evaluate_prizes("votes.xlsx", closes="2026-03-15 19:00")["Bad"].problem.code == code


def test_a_prize_with_an_empty_or_duplicate_name_is_not_awarded(rank_json):
    document = rank_conference(
        rank_json, [["Prize", "Track"], ["Best"], ["best", "Data"], ["", "Web"]]
    )
    assert [bool(item["places"]) for item in document["prizes"]] == [True, False, False]
    assert [item["problem"][:10] for item in document["prizes"][1:]] == ["Prizes!A3:", "Prizes!A4:"]


def test_a_misspelt_header_does_not_open_a_prize_to_every_talk(rank_json):
    document = rank_conference(
        rank_json, [["Prize", "Places", "Trak"], ["Data", 1, "Data"], ["Best", 1]]
    )
    assert get_holders(document) == {"Data": [], "Best": ["Echo"]}
    assert "Prizes!C1" in get_prize(document, "Data")["problem"]


@pytest.mark.parametrize(
    ("header", "cell", "expected_header"),
    [
        ("Category", "Data", "Track"),
        ("For", "first-timer", "Tag"),
        ("When", "Day 1", "Day"),
        ("Until", "2026-03-14 18:00", "Closes"),
        ("How many", 2, "Places"),
    ],
)
def test_a_known_field_under_an_unknown_header_is_an_error_that_suggests_the_header(
    rank_json, header, cell, expected_header
):
    best = evaluate_prizes(write_conference([["Prize", "Method", header], ["Best", "", cell]]))[
        "Best"
    ]
    assert (best.places, best.problem.code) == ([], "prize_header")
    assert best.problem.params["likely"] == expected_header
    commented_out = rank_conference(
        rank_json, [["Prize", "Method", f"# {header}"], ["Best", "", cell]]
    )
    assert get_holders(commented_out) == {"Best": ["Echo"]}


def test_a_hint_in_parentheses_is_not_part_of_a_header(rank_json):
    rows = [["Award", "Number of winners", "Track (optional)", "Budget"], ["Best", 2, "Data", 12.5]]
    assert get_holders(rank_conference(rank_json, rows)) == {"Best": ["Alpha", "Foxtrot"]}


def test_a_note_under_the_table_is_not_awarded(rank_json):
    document = rank_conference(rank_json, [["Prize", "Places"], ["Best"], [], ["Buy the trophies"]])
    assert get_holders(document) == {"Best": ["Echo"], "Buy the trophies": []}


@pytest.mark.parametrize(
    ("track", "winners"), [("Wbe", []), ("Webb", []), ("Web, Data", ["Echo"]), ("Web 2", ["Bravo"])]
)
def test_a_typo_in_a_talks_track_does_not_silently_exclude_it_from_the_prize(
    rank_json, track, winners
):
    talks = [[row[0], track] if row[0] == "Echo" else row[:2] for row in TALKS]
    document = rank_conference(rank_json, [["Prize", "Track"], ["Best", "Web"]], talks=talks)
    assert get_holders(document) == {"Best": winners}
    assert winners or "Echo" in get_prize(document, "Best")["problem"]


@pytest.mark.parametrize(
    "weights", ["Idea 25%, Demo 75%", "Idea＝１、Demo＝３", "Idea: 1; Demo x3"]
)
def test_weights_are_parsed_in_several_notations(rank_json, weights):
    rows = [["Prize", "Responses", "Weights"], ["Jury", "Form Responses 1", weights]]
    assert get_holders(rank_hackathon(rank_json, rows)) == {"Jury": ["Lamp"]}


def test_the_order_of_the_rows_does_not_decide_which_form_the_settings_read(rank_json):
    rows = [["Prize", "Responses"], ["Audience", "Form Responses 2"], ["Jury", "Form Responses 1"]]
    assert get_holders(rank_hackathon(rank_json, rows, "--criterion", "Demo"))["Jury"] == ["Lamp"]
    assert get_holders(rank_hackathon(rank_json, [rows[0], rows[2], rows[1]]))["Audience"] == [
        "Moth"
    ]


def test_a_closing_time_before_most_votes_raises_an_alert():
    rows = [["Prize", "Day", "Closes"], ["Best", "Day 1", "5:55"]]
    alert = evaluate_prizes(write_conference(rows))["Best"].alerts[0]
    assert (alert.code, alert.params["late"]) == ("prize_mostly_late", 90)


def test_a_warning_that_holds_for_only_one_form_is_not_reported_for_the_event(run_cli, rank_json):
    rows = [
        ["Prize", "Responses", "Criterion"],
        ["Jury", "Form Responses 1", "Idea"],
        ["Audience", "Form Responses 2"],
    ]
    audience = [row for row in AUDIENCE if row[2] != "Kite"] + [[DAY_1, make_email(99), "Kite"]]
    document = rank_hackathon(
        rank_json, rows, "--excluded-voters", make_email(10), audience=audience
    )
    assert not any("excluded_voters" in warning for warning in document["warnings"])
    assert run_cli("ceremony", "votes.xlsx", "--final", "--output", "show.html").status == 0
    assert "Kite" in Path("show.html").read_text("utf-8")


def test_with_one_prize_each_similar_titles_on_two_forms_raise_an_alert(rank_json):
    rows = [
        ["Prize", "Responses", "Criterion"],
        ["Jury", "Form Responses 1", "Idea"],
        ["Audience", "Form Responses 2"],
    ]
    audience = [
        [*row[:2], {"Moth": "Team Kite", "Kite": "Team Moth"}.get(row[2], row[2])]
        for row in AUDIENCE
    ]
    document = rank_hackathon(rank_json, rows, "--one-prize-each", audience=audience)
    assert "Team Kite" in get_prize(document, "Audience")["alerts"][0]


def test_a_prizes_error_is_shown_in_the_boards_language(rank_json):
    rows = [["賞", "入賞数", "トラック"], ["データ賞", "1名", "Data"], ["モバイル賞", 1, "Mobile"]]
    document = rank_conference(rank_json, rows, "--language", "ja", title="賞一覧")
    assert get_holders(document)["データ賞"] == ["Alpha"]
    assert "トラックの発表はありません" in get_prize(document, "モバイル賞")["problem"]


def test_a_heading_blank_rows_own_columns_and_another_title_change_nothing(rank_json):
    rows = [
        ["Our awards"],
        [],
        ["Sponsor", "Places", " prize ", "TRACK", "Close"],
        ["The host", "top 2", "Best", "Data", False],
        ["", "", "", "", False],
        ["", 2, "Total"],
    ]
    assert get_holders(rank_conference(rank_json, rows, title="Trophies")) == {
        "Best": ["Alpha", "Foxtrot"]
    }


def test_a_tab_that_lists_gifts_is_not_read_as_prizes(rank_json):
    document = rank_conference(
        rank_json, [["Place", "Prize", "Track"], [1, "A tablet", "Web"], [2, "A mug"]]
    )
    assert list(get_holders(document)) == ["Overall", "Data", "Web"]
    assert "unused_prizes_tab" in [diagnostic["code"] for diagnostic in document["diagnostics"]]
    assert any("Prizes" in warning for warning in document["warnings"])


def test_too_many_prizes_are_an_error(expect_error):
    rows = [["Prize", "Places"], *([f"Prize {index}", 1] for index in range(51))]
    error = expect_error(write_xlsx({"Votes": make_long_rows(), "Prizes": rows}))
    assert (error.code, "Prizes!A52" in error) == ("prizes_too_many", True)


def test_the_settings_file_lists_prizes_for_a_source_without_tabs(rank_json):
    Path("talkrank.toml").write_text(
        'talks = [{title = "Alpha", tags = ["new"]}, "Beta",'
        '{title = "Gamma", tags = ["old"]}, "Delta"]\n'
        '[[prizes]]\nname = "Best"\nplaces = 2\n'
        '[[prizes]]\nname = "Tagged"\ntags = ["old", "new"]\ncloses = 2026-03-14T18:00:00\n'
        '[[prizes]]\nname = "Typo"\ntrak = "Web"\n'
    )
    document = rank_json(write_csv(make_long_rows()))
    assert get_holders(document) == {"Best": ["Delta", "Alpha"], "Tagged": ["Alpha"], "Typo": []}
    assert "prizes, entry 3" in get_prize(document, "Typo")["problem"]


def test_a_talk_may_take_two_prizes_unless_one_prize_each_is_set(rank_json):
    rows = [["Prize", "Places", "Track"], ["Overall", 2], ["Web", 1, "Web"]]
    assert get_holders(rank_conference(rank_json, rows))["Web"] == ["Echo"]
    document = rank_conference(rank_json, rows, "--one-prize-each")
    assert get_holders(document) == {"Overall": ["Echo", "Alpha"], "Web": ["Bravo"]}
    assert get_prize(document, "Web")["passed_over"] == ["Echo"]


def test_one_prize_each_applies_to_the_default_prizes(rank_json):
    workbook = write_xlsx({"Form Responses 1": make_conference_rows(), "Talks": TALKS})
    assert get_holders(rank_json(workbook, "--one-prize-each"))["Data"] == ["Charlie"]


def test_a_prize_whose_close_is_checked_is_allocated_before_the_open_ones(rank_json):
    rows = [["Prize", "Close"], ["Later"], ["Now", True]]
    document = rank_conference(rank_json, rows, "--one-prize-each")
    assert get_holders(document) == {"Later": ["Alpha"], "Now": ["Echo"]}


@pytest.mark.parametrize("close_flags", [["--final"], ["--closes", "2099-03-15 18:00"]])
def test_prizes_that_close_together_are_allocated_in_row_order(rank_json, close_flags):
    rows = [["Prize", "Closes"], ["Top"], ["Next", "2099-03-15 18:00"]]
    document = rank_conference(rank_json, rows, "--one-prize-each", *close_flags)
    assert get_holders(document) == {"Top": ["Echo"], "Next": ["Alpha"]}


def test_with_one_prize_each_an_invalid_row_keeps_the_event_from_becoming_final(expect_error):
    rows = [["Prize", "Places"], ["Grand", "lots"], ["Other"]]
    workbook = write_xlsx({"Form Responses 1": make_conference_rows(), "Prizes": rows})
    error = expect_error(workbook, "--one-prize-each", "--final")
    assert (error.code, "Prizes!B2" in error) == ("prize_blocks_close", True)


def test_the_ceremony_warns_of_votes_for_an_unknown_talk(run_cli):
    talks = [["Title"], *([row[0]] for row in TALKS[1:] if row[0] != "Echo"), ["Echoes of old"]]
    workbook = write_xlsx({"Form Responses 1": make_conference_rows(), "Talks": talks})
    assert '"Echo"' in run_cli("ceremony", workbook, "--final", "--output", "show.html").err


def test_the_prize_that_closes_first_is_allocated_first(rank_json):
    rows = [
        ["Prize", "Places", "Day", "Closes"],
        ["Overall", 2],
        ["First", 1, "Day 1", "2026-03-14 18:00"],
    ]
    document = rank_conference(rank_json, rows, "--one-prize-each")
    assert get_holders(document) == {"Overall": ["Echo", "Foxtrot"], "First": ["Alpha"]}


@given(
    specs=st.lists(
        st.tuples(st.integers(1, 3), st.sampled_from(["", "Web", "Data"])), min_size=1, max_size=4
    ),
    seed=st.integers(0, 9),
)
def test_with_one_prize_each_every_prize_takes_its_best_available_talks(rank_json, specs, seed):
    header, *votes = make_conference_rows()
    random.Random(seed).shuffle(votes)
    rows = [[f"Prize {index}", places, track] for index, (places, track) in enumerate(specs)]
    prizes = [["Prize", "Places", "Track"], *rows]
    document = rank_conference(rank_json, prizes, "--one-prize-each", rows=[header, *votes])
    available = list(document["talks"])
    for name, places, track in rows:
        best = [talk for talk in available if track in ("", talk["track"])][:places]
        assert get_holders(document)[name] == [talk["talk"] for talk in best]
        available = [talk for talk in available if talk not in best]


def test_a_tie_that_only_title_order_breaks_is_a_tie_on_the_prize(rank_json):
    places = get_prize(rank_json(write_csv(TIED_ROWS)), "Overall")["places"]
    assert [(item["place"], item["talk"], item["tied"]) for item in places] == [
        (1, "A", True),
        (1, "B", True),
        (3, "C", True),
        (3, "D", True),
    ]


def test_the_organizer_settles_a_tie_in_the_prize_and_in_the_table(rank_json):
    document = rank_json(write_csv(TIED_ROWS), "--ties-go-to", "b", "--ties-go-to", "D")
    places = get_prize(document, "Overall")["places"]
    assert [(item["talk"], item["tied"]) for item in places] == [
        ("B", False),
        ("A", False),
        ("D", False),
    ]
    assert [(item["talk"], item["tie_break"]) for item in document["talks"]][:1] == [
        ("B", "organizer")
    ]


def test_ties_go_to_moves_no_talk_that_is_not_tied(rank_json):
    document = rank_json(
        write_csv(make_long_rows()), "--ties-go-to", "Gamma", "--ties-go-to", "Omega"
    )
    assert get_holders(document)["Overall"] == ["Delta", "Alpha", "Beta"]
    assert any("Omega" in warning for warning in document["warnings"])


def test_a_tie_that_the_vote_times_break_is_not_a_tie_on_the_prize(rank_json):
    rows = [["time", *TIED_ROWS[0]]]
    rows += [
        [DAY_1 + timedelta(minutes=row[0] * (1 if row[1] == "B" else 9)), *row]
        for row in TIED_ROWS[1:]
    ]
    first = get_prize(rank_json(write_csv(rows)), "Overall")["places"][0]
    assert (first["talk"], first["tied"]) == ("B", False)


def test_a_snapshot_carries_the_prizes_of_every_form(rank_json):
    rows = [
        ["Prize", "Responses", "Criterion"],
        ["Jury", "Form Responses 1", "Idea"],
        ["Audience", "Form Responses 2"],
    ]
    document = rank_hackathon(rank_json, rows, "--final", "--snapshot", "final.json")
    assert all(item["closed_at"] for item in document["prizes"])
    assert rank_json("final.json")["prizes"] == document["prizes"]


def test_a_final_result_is_not_returned_for_another_responses_tab(emulator, run_cli, expect_error):
    emulator.spreadsheet.add_tab("Audience", AUDIENCE)
    main = ["--responses-tab", "Form Responses 1"]
    assert run_cli(*emulator.flags, *main, "--once", "--final").status == 0
    error = expect_error(*emulator.flags, "--once", "--responses-tab", "Audience")
    assert error.code == "final_from_other_votes"
    assert run_cli(*emulator.flags, *main, "--once").status == 0
