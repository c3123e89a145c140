"""Downloads and read-only commands give the board's result, or stop."""

from pathlib import Path

import pytest

from tests.events import (
    CLOSE_COLUMN,
    DAY_2,
    EVENING_2,
    FAR_FUTURE_MINUTE,
    download_spreadsheet,
    freeze_time,
    get_holders,
    make_bravo_upset_rows,
    make_day_rows,
)
from tests.helpers import make_email, make_timestamp

READ_COMMANDS = [["explain", "1"], ["report"], ["ceremony"], ["comments"]]


def get_source(emulator, is_download):
    return [download_spreadsheet(emulator)] if is_download else emulator.flags


@pytest.mark.parametrize("is_download", [False, True])
@pytest.mark.parametrize("has_typo", [False, True])
def test_no_command_presents_a_rehearsals_result(emulator, expect_error, is_download, has_typo):
    emulator.create_cycle().run(final=True)
    emulator.add_upset_votes(FAR_FUTURE_MINUTE)
    if has_typo:
        emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["method", "meen"]])
    source = get_source(emulator, is_download)
    for command in [*READ_COMMANDS, *([[]] if is_download else [])]:
        error = expect_error(*command, *source)
        assert error.code in ("result_is_outvoted", "invalid_value"), command
        assert "Reopen" in error or command == ["comments"]
    assert not Path("ceremony.html").exists()


@pytest.mark.parametrize("situation", ["live", "settings typo", "final"])
def test_no_ceremony_presents_a_rehearsals_prize(first_evening, expect_error, run_cli, situation):
    for day in range(2):
        rows = make_bravo_upset_rows(DAY_2)
        first_evening.responses.append([[row[0], f"{day}{row[1]}", *row[2:]] for row in rows])
    if situation == "settings typo":
        first_evening.spreadsheet.get_tab("Settings").append([["highlights", "many"]])
    if situation == "final":
        first_evening.responses.append(make_day_rows(DAY_2))
        with freeze_time(EVENING_2, 60):
            assert first_evening.create_cycle().run().result.snapshot
    arguments = ["ceremony", *first_evening.flags, "--prize", "Day 1"]
    with freeze_time(DAY_2, 60):
        assert expect_error(*arguments).code in ("result_is_outvoted", "invalid_value")
        del first_evening.spreadsheet.get_tab("Settings").rows[2:]
        first_evening.spreadsheet.get_tab("Settings").set_cell(1, 1, "mean")
        assert run_cli(*arguments, "--accept-losses", "yes").status == 0
    assert 'class="rehearsal"' not in Path("ceremony.html").read_text("utf-8")


@pytest.mark.parametrize(
    "rules",
    [
        {"method": "sum"},
        {"min_votes": 6},
        {"opens": "2026-03-14 10:10", "method": "mean"},
        {"scale": "1 to 4", "accept_losses": True},
        {"recorded": True, "one_prize_each": True, "ties_go_to": ["Beta", "It's, odd"]},
        {"allowed_domain": "example.org", "method": "sum", "score_columns": ["D"]},
    ],
)
def test_a_download_and_explain_use_the_boards_rules(emulator, rank_json, run_cli, rules):
    board = emulator.create_cycle(**rules).run().result.standings
    document = rank_json(download_spreadsheet(emulator))
    assert get_holders(document)["Overall"] == [item.talk for item in board.prizes[0].places]
    assert (document["votes"]["counted"], document["what_if"]) == (board.tally.counted_count, False)
    explanation = run_cli("explain", "1", *emulator.flags)
    assert board.placed[0].talk in explanation.out.splitlines()[0]
    assert "rules_differ_notice" not in explanation.codes


def test_the_settings_tab_still_overrules_a_rule_from_the_pollers_file(emulator, rank_json):
    Path("poller.toml").write_text('method = "sum"')
    rank_json(*emulator.flags, "--config", "poller.toml")
    assert rank_json(download_spreadsheet(emulator))["method"] == "sum"
    emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["method", "mean"]])
    assert rank_json(download_spreadsheet(emulator))["method"] == "mean"


@pytest.mark.parametrize("is_download", [False, True])
def test_a_command_stops_without_a_rule_that_is_private(emulator, run_cli, is_download):
    emulator.create_cycle(excluded_voters=make_email(1)).run()
    source = get_source(emulator, is_download)
    for command in READ_COMMANDS:
        result = run_cli(*command, *source)
        assert (result.status, result.codes[-1]) == (2, "board_rules_needed")
        assert make_email(1) not in result.err
        assert run_cli(*command, *source, "--excluded-voters", make_email(1)).status == 0


def test_other_rules_on_a_download_are_a_what_if_and_never_final(emulator, rank_json):
    emulator.create_cycle(method="sum").run()
    document = rank_json(download_spreadsheet(emulator), "--method", "mean", "--final")
    assert (document["method"], document["what_if"], document["closed_at"]) == ("mean", True, None)


def test_comments_stops_without_the_exclusion_of_an_amendment(emulator, rank_json, expect_error):
    emulator.responses.append([[make_timestamp(50), make_email(66), "Alpha", 1, "Excluded"]])
    emulator.create_cycle().run(final=True)
    rank_json(*emulator.flags, "--amend", "--excluded-voters", make_email(66))
    assert expect_error("comments", *emulator.flags).code == "board_rules_needed"


def test_a_download_keeps_the_cutoff_of_a_close_that_an_error_delayed(conference, rank_json):
    prizes = conference.spreadsheet.get_tab("Prizes")
    prizes.set_cell(1, CLOSE_COLUMN, True)
    prizes.set_cell(1, 1, "many")
    with freeze_time(DAY_2, -20 * 60):
        conference.create_cycle().run()
        conference.responses.append(make_bravo_upset_rows(DAY_2.replace(day=14, hour=15)))
        prizes.set_cell(1, 1, 1)
    with freeze_time(DAY_2, -17 * 60):
        document = rank_json(download_spreadsheet(conference), "--timezone", "Asia/Tokyo")
    assert get_holders(document)["Day 1"] == ["Alpha"]


@pytest.mark.parametrize("language", ["en", "ja"])
def test_a_download_whose_final_tab_was_deleted_is_not_counted_afresh(
    emulator, expect_error, language
):
    emulator.create_cycle(language=language).run(final=True)
    emulator.spreadsheet.delete_tab({"en": "Final", "ja": "確定"}[language])
    assert expect_error(download_spreadsheet(emulator)).code == "download_lacks_final_tab"
