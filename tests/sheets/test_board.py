"""What a cycle writes to the board's tabs, and what it leaves unchanged."""

import re

import pytest

from talkrank.errors import SetupError
from tests.helpers import EXPECTED, make_email, make_long_rows, make_timestamp


def test_the_ranking_tab_shows_the_table_and_the_time_in_the_sheets_zone(emulator):
    emulator.create_cycle().run()
    status, verdict, _, header, first_row = emulator.get_values()[:5]
    assert re.fullmatch(r"LIVE · votes read \d{4}-\d\d-\d\d \d\d:\d\d:\d\d JST", status[0])
    assert "Delta" in verdict[0]
    expected = {"#": 1, "Talk": "Delta", "Rating": 1, "Votes": 5, "Mean": 3.8}
    assert dict(zip(header, first_row, strict=False)) == expected
    assert emulator.spreadsheet.get_tab("Ranking").frozen == 1


@pytest.mark.parametrize("zone", ["Asia/Calcutta", "Etc/GMT", "GMT-07:00"])
def test_the_status_turns_stale_without_a_write(emulator, zone):
    emulator.spreadsheet.time_zone = zone
    emulator.create_cycle().run()
    emulator.clock_offset += 170
    assert emulator.get_values()[0][0].startswith("LIVE")
    emulator.clock_offset += 20
    assert "STALE" in emulator.get_values()[0][0]
    assert emulator.spreadsheet.auto_recalc == "MINUTE"


@pytest.mark.parametrize("rows", [[], make_long_rows()[:1], [["Timestamp", "Talk A", "Talk B"]]])
def test_a_board_without_votes_shows_a_waiting_message(emulator, rows):
    emulator.responses.rows = rows
    emulator.create_cycle().run()
    assert emulator.get_values()[1] == ["Waiting for the first votes."]


def test_without_new_votes_nothing_is_recomputed_and_only_the_heartbeat_is_written(emulator):
    cycle = emulator.create_cycle()
    assert cycle.run() is cycle.run()
    assert [len(request["updateCells"]["rows"]) for request in emulator.get_last_write()] == [1, 1]
    assert len(emulator.requests[-1].body) < 1200


def test_a_routine_write_is_idempotent(emulator):
    cycle = emulator.create_cycle()
    cycle.run()
    emulator.add_upset_votes()
    cycle.run()
    expected = emulator.get_values()
    cycle.connection.client.write(emulator.spreadsheet.id, emulator.get_last_write())
    assert emulator.get_values() == expected


def test_a_title_is_never_a_formula(emulator):
    titles = ['=HYPERLINK("x")', "+91", "007", '");NOW();("']
    emulator.responses.rows = emulator.responses.rows[:1]
    for score, title in enumerate(reversed(titles), 1):
        emulator.add_vote(0, title, score)
    emulator.create_cycle().run()
    assert emulator.get_ranking() == titles
    assert emulator.requests[-1].body.count(b"formulaValue") == 1


def test_the_grid_grows_and_a_shorter_table_leaves_no_stale_row(emulator):
    cycle = emulator.create_cycle()
    original_rows = emulator.responses.rows
    cycle.run()
    expected = emulator.get_values()
    emulator.responses.append(
        [[make_timestamp(0), make_email(0), f"Extra {index}", 3] for index in range(300)]
    )
    cycle.run()
    assert len(emulator.get_ranking()) == 304
    emulator.responses.rows = original_rows
    cycle.run()
    assert emulator.get_values()[1:] == expected[1:]


def test_an_edit_to_an_old_row_is_counted(emulator):
    cycle = emulator.create_cycle(method="sum")
    cycle.run()
    emulator.responses.set_cell(1, 3, 1)
    cycle.run()
    assert ["Alpha", 14] in [row[1:3] for row in emulator.get_values()]


@pytest.mark.parametrize(
    "title",
    ["フォームの回答 1", "Réponses au formulaire 1", "설문지 응답 시트1", "第 1 张表单回复"],
)
def test_the_response_tab_is_found_in_any_language_and_after_renaming_and_restarts(emulator, title):
    emulator.responses.title = title
    emulator.spreadsheet.add_tab(f"Copy of {title}", make_long_rows()[:5])
    emulator.create_cycle().run()
    emulator.responses.title = "It's raw! [A1]"
    emulator.spreadsheet.get_tab("Ranking").title = "Results"
    emulator.add_upset_votes()
    emulator.create_cycle().run()
    assert emulator.get_ranking("Results")[0] == "Gamma"


def test_a_named_responses_tab_is_followed_when_it_is_renamed(emulator):
    tab = emulator.spreadsheet.add_tab("Form Responses 2", make_long_rows()[:4])
    for title in ("Form Responses 2", "Renamed"):
        tab.title = title
        outcome = emulator.create_cycle(responses_tab="Form Responses 2").run()
        assert outcome.board.standings.tally.received_count == 3


@pytest.mark.parametrize("title", ["ranking", "Votes"])
def test_an_organizers_tab_with_a_board_title_is_an_error_and_stays_unchanged(
    emulator, expect_error, title
):
    organizer_tab = emulator.spreadsheet.add_tab(title, [["mine"]])
    error = expect_error(*emulator.flags, "--once")
    assert error.code == "tab_is_theirs"
    assert f'"{title}"' in error
    assert (organizer_tab.rows, organizer_tab.styles) == ([["mine"]], [])


def test_a_copy_of_a_managed_tab_is_not_managed(emulator):
    emulator.create_cycle().run()
    copy = emulator.spreadsheet.add_tab("Copy of Ranking", [["kept"]])
    copy.metadata = emulator.spreadsheet.get_tab("Ranking").metadata
    emulator.spreadsheet.delete_tab("Ranking")
    emulator.create_cycle().run()
    assert (copy.rows, emulator.get_ranking()) == ([["kept"]], list(EXPECTED))


def test_the_organizers_cells_and_formats_are_preserved(emulator):
    cycle = emulator.create_cycle()
    cycle.run()
    tab = emulator.spreadsheet.get_tab("Ranking")
    tab.insert_column(2)
    tab.set_cell(4, 2, "between")
    tab.set_cell(40, 14, "beside")
    styles = tab.styles
    emulator.add_upset_votes()
    cycle.run()
    assert ["Delta", "between"] in [row[1:3] for row in emulator.get_values()]
    assert (emulator.get_ranking()[0], emulator.get_values()[40][14]) == ("Gamma", "beside")
    assert all(style["range"].get("dimension") == "ROWS" for style in tab.styles[len(styles) :])


@pytest.mark.parametrize(
    "damage",
    [
        lambda spreadsheet: spreadsheet.delete_tab("Ranking"),
        lambda spreadsheet: spreadsheet.delete_tab("talkrank state"),
        lambda spreadsheet: spreadsheet.get_tab("Ranking").delete_column(0),
        lambda spreadsheet: spreadsheet.get_tab("Ranking").delete_column(3),
        lambda spreadsheet: spreadsheet.get_tab("Ranking").set_cell(5, 1, "typed over"),
        lambda spreadsheet: vars(spreadsheet.get_tab("Ranking")).update(rows=[], height=5),
    ],
)
def test_damage_to_a_managed_tab_is_repaired_by_the_next_cycle(emulator, damage):
    cycle = emulator.create_cycle()
    cycle.run()
    before = emulator.get_values()
    damage(emulator.spreadsheet)
    cycle.run()
    assert emulator.get_values()[1:] == before[1:]


def test_an_invalid_setting_keeps_the_last_ranking_and_names_the_cell(emulator):
    cycle = emulator.create_cycle()
    cycle.run()
    before = emulator.get_values()
    settings_tab = emulator.spreadsheet.add_tab(
        "Settings", [["Setting", "Value"], ["method", "men"]]
    )
    with pytest.raises(SetupError):
        cycle.run()
    assert "Settings!B2" in emulator.get_values()[2][0]
    assert emulator.get_values()[3:] == before[3:]
    settings_tab.set_cell(1, 1, "sum")
    settings_tab.title = "Knobs"
    cycle.run()
    assert emulator.get_ranking()[0] == "Beta"
    assert emulator.get_values()[2][0].startswith("Ranked by sum")


def test_results_can_go_to_a_second_spreadsheet_without_identities(emulator):
    results = emulator.create_spreadsheet("Results")
    results.add_tab("Sheet1")
    emulator.create_cycle(results=results.url).run()
    assert emulator.get_ranking(spreadsheet=results) == list(EXPECTED)
    titles = [tab.title for tab in emulator.spreadsheet.tabs]
    assert titles == ["Form Responses 1", "Columns", "talkrank state"]
    emulator.create_cycle(results=results.url).run(final=True)
    titles = [tab.title for tab in emulator.spreadsheet.tabs]
    assert titles == ["Form Responses 1", "Columns", "Final"]
    assert emulator.get_values(spreadsheet=results)[0][0].startswith("FINAL")
    assert "@" not in str([tab.rows for tab in results.tabs])


def test_the_board_is_translated_to_japanese(emulator):
    emulator.create_cycle(language="ja").run()
    assert emulator.get_values("ランキング")[3][:3] == ["順位", "発表", "評価"]


def test_a_dry_run_writes_nothing(emulator, rank_json):
    assert rank_json(*emulator.flags, "--dry-run", "--final")["talks"][0]["talk"] == "Delta"
    assert emulator.request_counts["write"] == 0


def test_the_write_stays_under_two_megabytes_at_the_maximum_talk_count(emulator):
    make_title = "A fairly long title, of the kind that talks at conferences have, {}".format
    emulator.responses.rows = emulator.responses.rows[:1]
    emulator.responses.append(
        [
            make_timestamp(index),
            make_email(index // 9),
            make_title(index * 7 % 2000),
            1 + index % 7 % 5,
        ]
        for index in [*range(12000)] * 2
    )
    emulator.spreadsheet.add_tab(
        "Talks",
        [
            ["Title", "Track"],
            *([make_title(index), f"Track {index % 20}"] for index in range(2000)),
        ],
    )
    emulator.create_cycle(accept_losses=True).run()
    assert len(emulator.get_ranking()) == 2000
    assert len(emulator.requests.pop().body) < 2_000_000


def test_an_error_before_the_first_ranking_is_shown_and_then_replaced(emulator):
    settings_tab = emulator.spreadsheet.add_tab("Settings", [["method", "men"]])
    with pytest.raises(SetupError):
        emulator.create_cycle().run()
    assert "Settings!B1" in emulator.get_values()[2][0]
    settings_tab.set_cell(0, 1, "relative")
    emulator.create_cycle().run()
    assert (emulator.get_ranking(), emulator.get_values()[2][0][:6]) == (list(EXPECTED), "Ranked")
