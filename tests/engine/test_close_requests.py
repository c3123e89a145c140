"""A close takes effect when it is requested, and covers only what was requested."""

from contextlib import suppress
from datetime import timedelta

import pytest

from talkrank.errors import ConfigConflictError, SetupError
from talkrank.persistence.state import STATE_TAB_TITLE
from tests.events import (
    AMEND_COLUMN,
    CLOSE_COLUMN,
    CLOSES_COLUMN,
    DAY_1,
    DAY_2,
    EVENING_1,
    FINAL_PRIZES_TAB,
    TALKS,
    download_spreadsheet,
    freeze_time,
    get_codes,
    make_bravo_upset_rows,
    make_conference_rows,
    make_day_rows,
)
from tests.helpers import make_email, make_long_rows, make_timestamp, write_csv, write_xlsx

AFTERNOON = DAY_1.replace(hour=14)  # after the last vote of day 1, and before its closing time


def run_cycle(emulator, minutes, **settings):
    """Return the Result of a cycle `minutes` after AFTERNOON, or None if it met an error."""
    with freeze_time(AFTERNOON, minutes), suppress(SetupError):
        return emulator.create_cycle(**settings).run().result
    return None


def delete_last_rows(tab, row_count):
    rows, tab.rows = tab.rows[:-row_count], []
    tab.append(rows)


def add_upset(emulator, minutes):
    emulator.responses.append(make_bravo_upset_rows(AFTERNOON + timedelta(minutes=minutes)))


@pytest.mark.parametrize(("title", "value"), [("Settings", "meen"), ("Prizes", "many")])
def test_a_prize_closes_when_its_checkbox_is_first_seen_despite_an_error(conference, title, value):
    tab = conference.spreadsheet.get_tab(title)
    valid_value = tab.rows[1][1]
    tab.set_cell(1, 1, value)
    conference.spreadsheet.get_tab("Prizes").set_cell(1, CLOSE_COLUMN, True)
    run_cycle(conference, 0)
    add_upset(conference, 5)
    run_cycle(conference, 60)
    tab.set_cell(1, 1, valid_value)
    prize = run_cycle(conference, 90).standings.prizes[0]
    assert (prize.places[0].talk, prize.closed_at) == ("Alpha", "2026-03-14 14:00:00 JST")


def test_unchecking_close_during_an_error_withdraws_the_request(conference):
    settings, prizes = map(conference.spreadsheet.get_tab, ("Settings", "Prizes"))
    settings.set_cell(1, 1, "meen")
    for minutes, is_checked in ((0, True), (1, False), (60, True)):
        prizes.set_cell(1, CLOSE_COLUMN, is_checked)
        run_cycle(conference, minutes)
    add_upset(conference, 5)
    settings.set_cell(1, 1, "mean")
    prize = run_cycle(conference, 90).standings.prizes[0]
    assert (prize.places[0].talk, prize.closed_at) == ("Bravo", "2026-03-14 15:00:00 JST")


def test_a_prize_that_is_closed_without_votes_is_not_won_by_the_next_vote(conference):
    conference.spreadsheet.get_tab("Prizes").set_cell(2, CLOSE_COLUMN, True)
    run_cycle(conference, 0)
    conference.responses.append(make_day_rows(DAY_2))
    prize = run_cycle(conference, 24 * 60).standings.prizes[1]
    assert (prize.places, prize.is_final) == ([], False)
    assert "prize_closed_without_places" in get_codes(prize.alerts)


@pytest.mark.parametrize("subject", ["event", "prize"])
def test_a_close_is_recorded_and_explained_while_the_rules_conflict(one_day, subject):
    set_close(one_day, subject, True)
    rules = {"excluded_voters": make_email(1)}
    with freeze_time(AFTERNOON), pytest.raises(ConfigConflictError):
        one_day.create_cycle(**rules).run()
    banner = str(one_day.get_values()[:3])
    assert "--take-over" in banner and make_email(1) not in banner

    add_upset(one_day, 5)
    prize = run_cycle(one_day, 90, take_over=True, **rules).standings.prizes[0]
    assert (prize.places[0].talk, prize.closed_at) == ("Alpha", "2026-03-14 14:00:00 JST")


def test_a_passed_closing_time_is_explained_while_the_rules_conflict(conference):
    run_cycle(conference, 0)
    assert run_cycle(conference, 1, min_votes=2) is None
    assert "--take-over" not in str(conference.get_values()[:3])
    assert run_cycle(conference, 48 * 60, min_votes=2) is None
    assert "--take-over" in str(conference.get_values()[:3])


def test_the_event_stays_open_while_a_prize_without_a_closing_time_has_no_votes(
    conference, expect_error
):
    prizes = conference.spreadsheet.get_tab("Prizes")
    for row in (1, 2, 3):
        prizes.set_cell(row, CLOSES_COLUMN, "")
    with freeze_time(EVENING_1):
        error = expect_error(*conference.flags, "--once", "--final")
    assert (error.code, '"Day 2"' in error, "--prize" in error) == (
        "prize_has_no_votes",
        True,
        True,
    )


@pytest.mark.parametrize(
    "rows",
    [
        [["Judge", "Project", "Score"]],
        [["Judge", "Project", "Score"], ["Ada", "Kite", ""], ["Ada", "Lamp", ""]],
        [["Project", "Ada", "Bo", "Cy"], ["Kite"], ["Lamp"], ["Moth"]],
        [],
    ],
)
def test_the_event_does_not_close_by_itself_while_the_judges_table_is_empty(
    emulator, expect_error, rows
):
    closes = make_timestamp(200)
    emulator.spreadsheet.add_tab("Jury", rows)
    prizes = [["Prize", "Responses", "Closes"], ["Audience", "", closes], ["Jury", "Jury", closes]]
    emulator.spreadsheet.add_tab("Prizes", prizes)
    assert expect_error(*emulator.flags, "--once").code in (
        "prize_has_no_votes",
        "prize_blocks_close",
    )
    assert not emulator.spreadsheet.metadata


def test_a_file_is_not_final_while_a_scheduled_day_has_no_votes(expect_error, rank_json):
    votes = write_csv(make_conference_rows()[: 1 + len(make_day_rows(DAY_1))], "day1.csv")
    error = expect_error("ceremony", votes, "--talks", write_csv(TALKS, "talks.csv"), "--final")
    assert (error.code, "2026-03-15" in error) == ("day_has_no_votes", True)

    statuses = ["Status", "", "", "", "not eligible", "not eligible", "withdrawn"]
    write_csv([[*row, status] for row, status in zip(TALKS, statuses, strict=True)], "talks.csv")
    assert rank_json(votes, "--talks", "talks.csv", "--final")["closed_at"]


def test_a_day_that_no_prize_covers_needs_no_votes(rank_json):
    rows = make_conference_rows()[: 1 + len(make_day_rows(DAY_1))]
    prizes = [["Prize", "Day"], ["Best of Saturday", "2026-03-14"]]
    path = write_xlsx({"Form Responses 1": rows, "Talks": TALKS, "Prizes": prizes})
    assert rank_json(path, "--final")["closed_at"]


@pytest.mark.parametrize("is_anonymous", [False, True])
def test_an_amendment_reports_the_votes_that_were_deleted(emulator, is_anonymous):
    if is_anonymous:
        emulator.responses.rows = []
        emulator.responses.append([[row[0], *row[2:]] for row in make_long_rows()])
    cycle = emulator.create_cycle(method="mean")
    cycle.run(final=True)
    assert not cycle.run(amend=True).result.alerts
    delete_last_rows(emulator.responses, 3)
    (alert, *_) = cycle.run(amend=True).result.alerts
    assert (alert.code, alert.params["votes"]) == ("amended_without_votes", 3)


def test_a_prizes_amendment_reports_the_votes_that_were_deleted(first_evening):
    delete_last_rows(first_evening.responses, 5)
    first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, AMEND_COLUMN, True)
    (alert,) = run_cycle(first_evening, 300).standings.prizes[0].alerts
    assert (alert.code, alert.params["votes"]) == ("prize_amended_without_votes", 5)


def test_a_prize_keeps_its_cutoff_when_both_tabs_that_record_it_are_deleted(conference):
    conference.spreadsheet.get_tab("Prizes").set_cell(1, CLOSE_COLUMN, True)
    closed_at = run_cycle(conference, 0).standings.prizes[0].closed_at
    add_upset(conference, 5)
    for title in (FINAL_PRIZES_TAB, STATE_TAB_TITLE):
        conference.spreadsheet.delete_tab(title)
    prize = run_cycle(conference, 90).standings.prizes[0]
    assert (prize.places[0].talk, prize.closed_at, bool(prize.amended_at)) == (
        "Alpha",
        closed_at,
        True,
    )


def test_the_ceremony_names_the_command_that_closes_only_its_prize(conference, run_cli, rank_json):
    ceremony = ["ceremony", *conference.flags, "--prize", "Day 1"]
    with freeze_time(AFTERNOON):
        result = run_cli(*ceremony)
        assert "ceremony_open_sheet_prizes" in result.codes
        assert "talkrank SOURCE --once --final --prize 'Day 1'." in result.err
        document = rank_json(*conference.flags, "--final", "--prize", "Day 1", "--grace", 0)
        assert [bool(prize["closed_at"]) for prize in document["prizes"]] == [True, False, False]
        assert "ceremony_open_sheet_prizes" not in run_cli(*ceremony).codes


@pytest.fixture
def one_day(conference):
    """The conference with only its first day and that day's prize, after one cycle."""
    del conference.spreadsheet.get_tab("Talks").rows[4:]
    del conference.spreadsheet.get_tab("Prizes").rows[2:]
    conference.spreadsheet.get_tab("Settings").append([["close", False]])
    run_cycle(conference, -1)
    return conference


def set_close(emulator, subject, is_checked):
    title, row, column = ("Settings", 2, 1) if subject == "event" else ("Prizes", 1, CLOSE_COLUMN)
    emulator.spreadsheet.get_tab(title).set_cell(row, column, is_checked)


def set_method(emulator, method):
    emulator.spreadsheet.get_tab("Settings").set_cell(1, 1, method)


def test_a_prizes_close_cannot_extend_the_events(one_day):
    set_method(one_day, "meen")
    for minutes, subject in ((0, "event"), (60, "prize")):
        set_close(one_day, subject, True)
        run_cycle(one_day, minutes)
    add_upset(one_day, 5)
    set_method(one_day, "mean")
    assert run_cycle(one_day, 90).standings.prizes[0].holders == [(1, "Alpha")]


@pytest.mark.parametrize("subject", ["event", "prize"])
def test_unchecking_close_during_a_conflict_withdraws_the_request(one_day, subject):
    for minutes, is_checked in ((0, True), (1, False), (60, True)):
        set_close(one_day, subject, is_checked)
        run_cycle(one_day, minutes, min_votes=2)
    add_upset(one_day, 5)
    assert run_cycle(one_day, 90).standings.prizes[0].holders == [(1, "Bravo")]


def test_a_final_command_that_fails_still_records_a_checked_close(one_day, expect_error):
    set_method(one_day, "meen")
    set_close(one_day, "event", True)
    with freeze_time(AFTERNOON):
        expect_error(*one_day.flags, "--once", "--final")
    add_upset(one_day, 5)
    set_method(one_day, "mean")
    assert run_cycle(one_day, 90).standings.prizes[0].holders == [(1, "Alpha")]


@pytest.mark.parametrize("subject", ["event", "prize"])
def test_a_vote_that_is_edited_while_an_error_delays_the_close_still_counts(one_day, subject):
    set_method(one_day, "meen")
    set_close(one_day, subject, True)
    run_cycle(one_day, 0)
    one_day.responses.set_cell(1, 0, AFTERNOON + timedelta(minutes=5))
    set_method(one_day, "mean")
    assert run_cycle(one_day, 90).standings.prizes[0].votes == len(make_day_rows(DAY_1))


@pytest.mark.parametrize("subject", ["event", "prize"])
def test_a_delayed_close_keeps_its_cutoff_when_the_state_tab_is_deleted(one_day, subject):
    set_method(one_day, "meen")
    set_close(one_day, subject, True)
    run_cycle(one_day, 0)
    add_upset(one_day, 5)
    one_day.spreadsheet.delete_tab(STATE_TAB_TITLE)
    set_method(one_day, "mean")
    assert run_cycle(one_day, 90).standings.prizes[0].holders == [(1, "Alpha")]


def test_a_delayed_close_keeps_its_cutoff_when_the_prize_is_renamed(one_day):
    prizes = one_day.spreadsheet.get_tab("Prizes")
    prizes.set_cell(1, 2, "Dya 1")
    set_close(one_day, "prize", True)
    run_cycle(one_day, 0)
    add_upset(one_day, 5)
    prizes.set_cell(1, 2, "Day 1")
    prizes.set_cell(1, 0, "Best of Saturday")
    assert run_cycle(one_day, 90).standings.prizes[0].holders == [(1, "Alpha")]


def test_the_ceremony_names_an_amendment_that_is_not_stored_yet(emulator, run_cli):
    emulator.create_cycle().run(final=True)
    emulator.spreadsheet.get_tab("Final").set_cell(1, 1, True)
    assert "ceremony_amendment_waits" in run_cli("ceremony", *emulator.flags).codes


def test_a_download_without_its_time_zone_shows_the_stored_closing_time(one_day, rank_json):
    set_method(one_day, "meen")
    set_close(one_day, "event", True)
    run_cycle(one_day, 0)
    set_method(one_day, "mean")
    with freeze_time(AFTERNOON, 1):  # in UTC, this is hours before the stored local time
        document = rank_json(download_spreadsheet(one_day), "--timezone", "UTC")
    closing_times = [document["closed_at"], document["prizes"][0]["closed_at"]]
    assert closing_times == ["2026-03-14 14:00:00 UTC"] * 2
