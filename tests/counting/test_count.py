"""The rejection rules, the tally and its warnings."""

import json
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from talkrank.counting.count import find_write_ins
from talkrank.emulator.event import LONG_HEADER
from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.tally import RejectionReason
from tests.counting.helpers import get_codes
from tests.favourite_forms import build_tally, count_tabs
from tests.helpers import (
    EXPECTED,
    VOTES,
    get_ratings,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
    write_xlsx,
)

TALKS = [
    ["Title", "Aliases", "Speaker e-mails", "Track", "Status"],
    ["Alpha", "First, in draft; Alfa", "host@example.org", "Red", ""],
    ["Beta", "", "", "Blue", "competing"],
    ["Gamma", "", "", "Blue", ""],
    ["Delta", "", "", "Red", ""],
    ["Gone", "", "", "", "Withdrawn"],
    ["Later", "", "", "", ""],
]
SETTINGS = [
    ["Setting", "Value"],
    ["Opening time", make_timestamp(0)],
    ["closes", "2026-03-14 12:00"],
    ["Excluded voters", "Banned@example.org"],
    ["allowed domain", "@example.org"],
]
INVALID_ROWS = {
    "superseded": [make_timestamp(0), make_email(9), "Delta", 1],
    "before_opening": [make_timestamp(-1), make_email(20), "Alpha", 5],
    "after_closing": [make_timestamp(121), make_email(0), "Alpha", 5],
    "own_talk": [make_timestamp(5), "HOST@example.org", "alfa", 5],
    "excluded_voter": [make_timestamp(5), "banned@example.org", "Alpha", 5],
    "not_allowed": [make_timestamp(5), "guest@notexample.org", "Alpha", 5],
    "unknown_talk": [make_timestamp(5), make_email(20), "Gamm", 5],
    "withdrawn_talk": [make_timestamp(5), make_email(1), "Gone", 5],
    "unreadable_score": [make_timestamp(50), make_email(0), "Alpha", "what?"],
    "off_scale": [make_timestamp(50), make_email(0), "Alpha", 55],
    "no_voter": [make_timestamp(5), "", "Alpha", 5],
    "no_talk": [make_timestamp(5), make_email(20), "", 5],
    "no_time": ["soon", make_email(20), "Alpha", 5],
    "abstained": [make_timestamp(50), make_email(0), "Alpha", "N/A"],
}


def write_workbook(extra=(), talks=TALKS, settings=SETTINGS):
    return write_xlsx(
        {"Talks": talks, "Settings": settings, "Answers": [*make_long_rows(), *extra]}
    )


def test_each_invalid_vote_is_rejected_with_its_row_and_reason_and_changes_nothing(rank_json):
    document = rank_json(write_workbook(INVALID_ROWS.values()))
    votes = document["votes"]
    assert get_ratings(document) == list(EXPECTED.items())
    assert [(v["row"], v["reason"]) for v in votes["set_aside_rows"]] == list(
        enumerate(INVALID_ROWS, len(VOTES) + 2)
    )
    assert (votes["received"], votes["counted"], votes["set_aside"]) == (
        len(VOTES) + len(INVALID_ROWS),
        len(VOTES),
        len(INVALID_ROWS),
    )
    assert "@" not in json.dumps(document)


def test_the_votes_tab_accounts_for_every_vote_without_identities(emulator):
    emulator.spreadsheet.add_tab("Talks", TALKS)
    emulator.spreadsheet.add_tab("Settings", [row for row in SETTINGS if row[0] != "closes"])
    emulator.responses.append([INVALID_ROWS["own_talk"]])
    emulator.create_cycle().run()
    rows = emulator.get_values("Votes")
    assert rows[1:5] == [
        ["Received", 29],
        ["Counted", 28],
        ["Set aside", 1],
        ["· Speaker's own talk", 1],
    ]
    assert rows[-1] == [30, "Alpha", "Speaker's own talk"]
    assert emulator.request_counts["read"] == 1
    assert not any(b"@" in call.body for call in emulator.requests if call.kind == "write")


CELLS = st.sampled_from(
    [
        "",
        " ",
        "5",
        "3",
        "55",
        "-",
        "x",
        "=1",
        "2026-03-14 10:00",
        make_email(1),
        make_email(2),
        "Alpha",
    ]
)


@given(rows=st.lists(st.lists(CELLS, max_size=6), max_size=6))
def test_received_is_counted_plus_set_aside_whatever_rows_are_added(rank_json, rows):
    labels = [cell for row in rows for cell in row[3:4] if cell.strip(" -35")]
    assume(len(labels) < 3)  # three unknown labels make the scale ambiguous
    votes = rank_json(write_csv([*make_long_rows(), *rows]), "--accept-losses", "yes")["votes"]
    added_count = sum(any(cell.strip() for cell in row[2:4]) for row in rows)
    assert (
        votes["received"]
        == len(VOTES) + added_count
        == votes["counted"] + sum(votes["by_reason"].values())
    )


@pytest.mark.parametrize("outlier", [55, 10, 6, 0, -1, 1e8])
def test_one_outlier_never_redefines_the_scale(rank_json, outlier):
    document = rank_json(
        write_csv([*make_long_rows(), [make_timestamp(99), make_email(20), "Gamma", outlier]])
    )
    assert (document["reading"]["scale"], document["votes"]["by_reason"]) == (
        "1 to 5",
        {"off_scale": 1},
    )


@pytest.mark.parametrize(
    "scores",
    [
        [0] + [4] * 60,
        [0] + [9, 10] * 30,
        [5, 4, 9],
        [-2, 0] + [5] * 60,
        [35, 80, 100, 5],
        ["-2"] + ["+5"] * 60,
        ["0"] + ["+5"] * 60,
        [6, 7] + [5] * 60,
    ],
)
def test_a_rare_end_of_a_real_scale_is_a_vote(rank_json, scores):
    path = write_csv(
        [["voter", "talk", "score"], *([n, "A", score] for n, score in enumerate(scores))]
    )
    assert rank_json(path)["votes"]["set_aside"] == 0


def test_a_scale_in_the_header_or_the_settings_decides(rank_json):
    rows = [*make_long_rows(), [make_timestamp(99), make_email(20), "Gamma", 9]]
    assert rank_json(write_csv(rows), "--scale", "1 to 10")["votes"]["set_aside"] == 0
    assert (
        rank_json(write_csv([["Time", "Email", "Talk", "Rating (1-10)"], *rows[1:]]))["votes"][
            "set_aside"
        ]
        == 0
    )


def test_an_alias_is_the_same_talk_and_a_near_miss_is_only_reported(rank_json):
    document = rank_json(
        write_workbook(
            [
                [make_timestamp(60), make_email(20), "first, in DRAFT", 5],
                INVALID_ROWS["unknown_talk"],
            ]
        )
    )
    assert {talk["talk"]: talk["votes"] for talk in document["talks"]}.items() >= {
        "Alpha": 8,
        "Gamma": 8,
    }.items()
    assert get_codes(document)[0] == "unknown_likely"
    tally = build_tally(
        {"Talks": TALKS, "Answers": [*make_long_rows(), INVALID_ROWS["unknown_talk"]]}
    )
    assert tally.warnings[0].params == {"title": "Gamm", "votes": 1, "likely": "Gamma"}


def test_an_ineligible_talk_links_others_but_has_no_rank(rank_json):
    document = rank_json(
        write_workbook(
            talks=[[*row[:4], "not eligible"] if row[0] == "Delta" else row for row in TALKS]
        )
    )
    assert get_ratings(document) == list(EXPECTED.items())[1:]
    unranked = {talk["talk"]: talk["unranked"] for talk in document["talks"] if not talk["rank"]}
    assert unranked == {"Delta": "not_eligible", "Gone": "withdrawn", "Later": "no_votes"}


def test_tracks_have_ranks_and_winners_from_the_same_fit(rank_json):
    document = rank_json(write_workbook())
    assert document["track_winners"] == {"Red": "Delta", "Blue": "Beta"}
    assert [talk["track_rank"] for talk in document["talks"][:4]] == [1, 2, 1, 2]


def test_a_talk_below_min_votes_has_no_rank(rank_json):
    assert (
        get_ratings(rank_json(write_csv(make_long_rows()), "--min-votes", 6))
        == list(EXPECTED.items())[1:]
    )


def test_the_config_can_hold_the_talks_and_the_rules(rank_json):
    Path("talkrank.toml").write_text(
        'allowed_voters = ["voter0@example.org"]\nopens = 2026-03-14T10:01:00\n'
        'talks = ["Alpha", {title = "B", aliases = ["Beta"]}, {title = "Gamma"}]'
    )
    document = rank_json(write_csv(make_long_rows()))
    assert [title for title, _ in get_ratings(document)] == ["B", "Gamma"]
    assert document["votes"]["by_reason"]["before_opening"] == 1


@pytest.mark.parametrize(
    ("tab", "row", "code", "fragments"),
    [
        ("settings", ["methd", "mean"], "setting_misspelt", ["Settings!A6", '"methd"', "method"]),
        ("settings", ["method", "best"], "invalid_value", ["Settings!B6"]),
        ("settings", ["min votes", "few"], "invalid_value", ["Settings!B6"]),
        ("settings", ["closes", "2026-03-14"], "bad_datetime", ["Settings!B6"]),
        ("settings", ["closes", "03/04/2026 18:00"], "ambiguous_date", ["Settings!B6"]),
        ("settings", ["closes", "2026-03-14 13:00"], "set_twice", ["Settings!B6"]),
        ("settings", ["credentials", "key.json"], "not_from_sheet", ["Settings!A6"]),
        ("talks", ["New", "", "", "", "maybe"], "talks_bad_status", ["Talks!E8", '"maybe"']),
        ("talks", ["ALFA"], "talks_same_title", ["Talks!A8", '"ALFA"', "Talks!A2"]),
    ],
)
def test_a_typo_in_a_control_tab_names_the_cell(expect_error, tab, row, code, fragments):
    rows = [*{"talks": TALKS, "settings": SETTINGS}[tab], row]
    error = expect_error(write_workbook(**{tab: rows}))
    assert error.code == code
    assert all(fragment in error for fragment in fragments)


def test_a_line_of_toml_can_be_pasted_into_the_settings_tab(rank_json):
    assert rank_json(write_workbook(settings=[["method = “sum”"]]))["method"] == "sum"


def test_the_date_order_is_required_only_if_the_result_depends_on_it(rank_json, expect_error):
    rows = make_long_rows(stamp=lambda time: f"03/04/2026 {time:%H:%M:%S}")
    assert get_ratings(rank_json(write_csv(rows))) == list(EXPECTED.items())
    assert expect_error("votes.csv", "--closes", "2026-03-04 18:00").code == "day_or_month"
    rows.append(["04/03/2026 10:00:00", make_email(0), "Alpha", 1])
    assert expect_error(write_csv(rows)).code == "day_or_month"
    assert get_ratings(rank_json("votes.csv", "--day-first", "true")) == list(EXPECTED.items())


def test_a_tie_break_that_depends_on_the_date_order_is_an_error(expect_error):
    dates = {"A": ["01/02", "01/03"], "B": ["02/01", "03/01"]}
    rows = [
        [f"{day}/2026 10:00", make_email(v), talk, 5]
        for talk, days in dates.items()
        for v, day in enumerate(days)
    ]
    error = expect_error(write_csv([LONG_HEADER, *rows]))
    assert error.code == "day_or_month"
    assert MessageCatalog().format("changes_a_tie_break") in error


def test_timestamps_with_offsets_are_compared_in_the_event_time_zone(rank_json):
    rows = [
        ["2026/11/01 1:30:00 AM EDT", make_email(0), "A", 1],
        ["2026/11/01 1:10:00 AM EST", make_email(0), "A", 5],
    ]
    path = write_csv([LONG_HEADER, *rows])
    assert get_ratings(rank_json(path, "--method", "mean")) == [("A", 5)]
    closed = ["--method", "mean", "--timezone", "Asia/Tokyo", "--closes", "2026-11-01 15:00"]
    assert get_ratings(rank_json(path, *closed)) == [("A", 1)]


def test_check_lists_every_error_at_once_and_changes_nothing(emulator, run_cli):
    emulator.spreadsheet.access = "viewer"
    emulator.spreadsheet.add_tab("Talks", TALKS)
    emulator.spreadsheet.add_tab(
        "Settings", [["methd", "mean"], ["min_votes", "few"], ["closes", "2020-01-01 10:00"]]
    )
    emulator.spreadsheet.add_tab("Ranking", [["mine"]])
    emulator.responses.append([INVALID_ROWS["unknown_talk"]])
    result = run_cli("check", *emulator.flags)
    assert result.status == 2
    for problem in (
        "make it an Editor",
        "Settings!A1",
        "Settings!B2",
        '"Ranking"',
        '"Gamm"',
        "has passed",
    ):
        assert any(
            line.startswith("FAULT") and problem in line for line in result.out.splitlines()
        ), problem


def test_check_passes_a_valid_sheet_and_leaves_it_unchanged(emulator, run_cli):
    before = [(tab.title, tab.rows) for tab in emulator.spreadsheet.tabs]
    result = run_cli("check", *emulator.flags)
    assert (result.status, result.out.splitlines()[-1]) == (0, "Ready.")
    assert [(tab.title, tab.rows) for tab in emulator.spreadsheet.tabs] == before


def test_without_a_talk_list_a_likely_typo_is_reported_but_not_merged(rank_json):
    document = rank_json(
        write_csv(
            [
                *make_long_rows(),
                [make_timestamp(99), make_email(0), "Gammma", 1],
                [make_timestamp(99), make_email(1), "Gamma.", 1],
            ]
        )
    )
    assert {talk["talk"]: talk["votes"] for talk in document["talks"]}.items() >= {
        "Gammma": 1,
        "Gamma": 9,
    }.items()
    assert get_codes(document)[0] == "title_typo"
    assert '"Gamma"' in document["warnings"][0]


def test_exclusions_from_the_tab_add_to_those_from_elsewhere(rank_json, expect_error):
    path = write_workbook(settings=[["excluded_voters", make_email(0), make_email(1)]])
    assert rank_json(path, "--excluded-voters", make_email(2))["votes"]["by_reason"] == {
        "excluded_voter": 8
    }
    assert "Settings!A2: an address" in expect_error(
        write_workbook(settings=[["excluded_voters", make_email(0)], [make_email(1)]])
    )


def test_a_heading_above_the_talks_is_not_a_talk(rank_json):
    assert (
        rank_json(write_workbook(talks=[["Programme"], [], *TALKS]))["talks"]
        == rank_json(write_workbook())["talks"]
    )


def test_two_well_attended_talks_with_similar_titles_are_not_a_typo():
    titles = ["Securing Cloud at night", "Scaling Cloud at night", "Maps", "Tides"]
    rows = [["Email", "Talk", "Score"]]
    for title in titles:
        rows += [[make_email(voter), title, 3 + voter % 3] for voter in range(50)]
    assert [warning.code for warning in build_tally(rows).warnings] == []
    del rows[26:76]  # now the two share one audience, as after a corrected typo
    assert [warning.code for warning in build_tally(rows).warnings] == ["title_typo"]


@pytest.mark.parametrize(("judges", "private"), [(1, ["Kites", "Maps", "Tides"]), (2, ["Kites"])])
def test_a_title_that_both_of_two_judges_give_is_not_a_write_in(judges, private):
    rows = [["Email", "Talk", "Score"], [make_email(0), "Kites", 3]]
    rows += [
        [make_email(judge), title, 4] for judge in range(judges) for title in ("Maps", "Tides")
    ]
    result = count_tabs(rows)
    assert find_write_ins(result.votes, result.schema, []) == private


def test_the_schema_description_spells_labels_as_the_form_does():
    labels = ["Really good", "One of the best ever"]
    rows = [
        [make_email(voter), talk, labels[voter % 2]]
        for voter in range(6)
        for talk in ("Maps", "Tides")
    ]
    reading = build_tally([["Email", "Talk", "How was it?"], *rows]).reading
    assert "Really good=3" in reading["labels"].text


def test_the_vote_table_has_a_row_and_a_reason_for_every_vote():
    rows = [*make_long_rows(), INVALID_ROWS["no_voter"], INVALID_ROWS["unknown_talk"]]
    frame = count_tabs({"Talks": TALKS, "Answers": rows}).votes.table.frame
    assert list(frame.dtypes[["voter", "talk"]]) == ["category", "category"]
    assert list(frame["reason"]) == [RejectionReason.counted] * len(VOTES) + [
        RejectionReason.no_voter,
        RejectionReason.unknown_talk,
    ]
    assert list(frame[["voter", "talk"]].isna().sum()) == [1, 1]


def test_narrow_category_codes_do_not_overflow_into_duplicate_votes():
    rows = [[make_email(voter), f"Talk {talk}", 3] for voter in range(100) for talk in range(8)]
    assert build_tally([["Email", "Talk", "Score"], *rows]).counted_count == 800
