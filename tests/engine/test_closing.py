"""The cutoff of an event. Nothing that happens around it changes a winner without an alert."""

from datetime import time, timedelta

import pytest

from talkrank.emulator.event import LONG_HEADER
from talkrank.errors import SetupError
from talkrank.model.state import Phase
from tests.events import EVENING_1, evaluate_file, freeze_time, get_codes
from tests.helpers import (
    EXPECTED,
    get_ratings,
    make_email,
    make_long_rows,
    make_timestamp,
    make_wide_rows,
    write_csv,
    write_xlsx,
)

SECOND = 1 / 86400  # in days, the unit of a serial time
CLOSES = "2026-03-14 18:00"  # EVENING_1


def add_upset_votes_now(emulator, seconds_ago=0):
    """Append votes that make Gamma the winner, with timestamps `seconds_ago` before now."""
    start = len(emulator.responses.rows)
    emulator.add_upset_votes()
    for row in range(start, len(emulator.responses.rows)):
        emulator.responses.set_cell(
            row, 0, emulator.spreadsheet.get_serial_time() - seconds_ago * SECOND
        )


def edit_delta_votes(emulator, column=4, value="One more thing"):
    """Edit the votes for Delta as Google Forms does: in place, with a new timestamp."""
    for index, row in enumerate(emulator.responses.rows):
        if row[2] == "Delta":
            emulator.responses.set_cell(index, 0, emulator.spreadsheet.get_serial_time())
            emulator.responses.set_cell(index, column, value)


@pytest.mark.parametrize(
    "trigger", ["reopen checkbox", "amend checkbox", "amend flag", "tab deleted"]
)
def test_a_recount_keeps_the_closing_time(emulator, trigger):
    emulator.spreadsheet.add_tab(
        "Settings", [["close", trigger in ("reopen checkbox", "tab deleted")]]
    )
    closed_at = emulator.create_cycle().run(final=True).result.closed_at
    emulator.clock_offset += 600
    add_upset_votes_now(emulator)
    if trigger == "tab deleted":
        emulator.spreadsheet.delete_tab("Final")
    elif trigger != "amend flag":
        emulator.spreadsheet.get_tab("Final").set_cell(
            ["reopen checkbox", "amend checkbox"].index(trigger), 1, True
        )
    output = emulator.create_cycle().run(
        amend=trigger == "amend flag", reopen=trigger == "tab deleted"
    )
    assert emulator.get_ranking() == list(EXPECTED)
    assert output.result.standings.tally.rejection_counts == {"after_closing": 160}
    assert emulator.get_values()[0][0].startswith(f"FINAL · closed {closed_at} · amended")


def test_a_version_1_final_is_amended_at_its_own_closing_time(emulator):
    emulator.load_fixture("sheet-v1-final.json")
    status = emulator.get_values()[0][0]
    emulator.add_upset_votes(minute=60 * 24 * 365)
    emulator.responses.title = "Form Responses 1"
    emulator.create_cycle().run(amend=True)
    assert (emulator.get_values()[0][0].startswith(status), emulator.get_ranking()) == (
        True,
        list(EXPECTED),
    )


def test_excluding_voters_after_the_close_is_an_amendment_that_archives_the_earlier_result(
    emulator, rank_json
):
    emulator.add_upset_votes()
    emulator.create_cycle().run(final=True)
    earlier = emulator.get_values("Final")[2:]
    emulator.spreadsheet.add_tab(
        "Settings", [["excluded_voters", ", ".join(map(make_email, range(20, 60)))]]
    )
    emulator.queue_faults("write", "late 503")  # the retry must not amend the amendment
    emulator.create_cycle().run(amend=True)
    document = rank_json(*emulator.flags)
    assert (get_ratings(document), bool(document["amended_at"])) == (list(EXPECTED.items()), True)
    assert get_codes(emulator.create_cycle().run().result.alerts) == ["amended_winner"]
    assert document["verdict"].endswith(document["alerts"][0])
    assert '"Gamma"' in document["alerts"][0]
    assert emulator.get_values("Final")[2:] == earlier
    assert "Final 3" not in [tab.title for tab in emulator.spreadsheet.tabs]


def test_only_a_final_result_can_be_amended(emulator, expect_error):
    assert expect_error(*emulator.flags, "--once", "--amend").code == "nothing_to_amend"


@pytest.mark.parametrize(("seconds_ago", "winner"), [(15, "Gamma"), (0, "Delta")])
def test_final_waits_for_delayed_rows_but_counts_none_cast_after_the_cutoff(
    emulator, seconds_ago, winner
):
    sleep = emulator.clock.sleep

    def sleep_and_add_rows(seconds):
        sleep(seconds)
        if len(emulator.sleep_durations) == 1:
            add_upset_votes_now(emulator, seconds_ago)

    emulator.clock = emulator.clock._replace(sleep=sleep_and_add_rows)
    emulator.create_cycle().run(final=True)
    assert emulator.get_ranking()[0] == winner
    assert 10 <= sum(emulator.sleep_durations) <= 30


def test_late_arrivals_raise_an_alert_only_if_they_would_change_the_result(emulator):
    emulator.create_cycle().run(final=True)
    before = emulator.get_values()
    emulator.add_vote(20, "Delta", 5)
    emulator.create_cycle().run()
    assert emulator.get_values() == before
    emulator.add_upset_votes()
    (alert,) = emulator.create_cycle().run().result.alerts
    assert (alert.code, alert.params["change"].params) == ("stragglers", {"talk": "Gamma"})
    emulator.create_cycle(method="sum").run()  # cannot recount by other rules, so keeps the alert
    assert str(alert) in emulator.get_values()[1][0]
    assert emulator.get_ranking() == list(EXPECTED)
    emulator.create_cycle().run(amend=True)
    assert (emulator.get_ranking()[0], "⚠" in emulator.get_values()[1][0]) == ("Gamma", False)


def test_a_vote_on_the_live_board_stays_in_the_final_result_despite_a_future_timestamp(emulator):
    add_upset_votes_now(emulator, seconds_ago=-3600)
    emulator.create_cycle().run(final=True)
    emulator.create_cycle().run(amend=True)
    assert emulator.get_ranking()[0] == "Gamma"


@pytest.mark.parametrize("edit", [(4, "One more thing"), (3, 1)])
@pytest.mark.parametrize("when", ["in the grace period", "before an amendment"])
def test_an_edit_after_the_close_leaves_the_vote_as_it_was(emulator, edit, when):
    emulator.spreadsheet.add_tab(
        "Settings", [["closes", emulator.spreadsheet.get_serial_time() + 10 * SECOND]]
    )
    emulator.create_cycle().run()
    emulator.clock_offset += 300
    if when == "before an amendment":
        emulator.create_cycle().run()
    edit_delta_votes(emulator, *edit)
    standings = emulator.create_cycle().run(amend=when == "before an amendment").result.standings
    assert [(row.talk, round(row.rating, 6)) for row in standings.placed] == list(EXPECTED.items())


def test_the_ledger_is_stored_only_shortly_before_the_closing_time(emulator):
    emulator.responses.rows = []
    emulator.responses.append(make_wide_rows())
    emulator.spreadsheet.add_tab(
        "Settings", [["closes", emulator.spreadsheet.get_serial_time() + 1000 * SECOND]]
    )
    cycle = emulator.create_cycle()
    assert not cycle.run().evaluation.next_state.ledger
    emulator.clock_offset += 990
    assert cycle.run().evaluation.next_state.ledger
    emulator.clock_offset += 200
    emulator.responses.set_cell(10, 0, emulator.spreadsheet.get_serial_time())
    assert cycle.run().result.snapshot.tally.counted_count == 28


def test_a_second_vote_after_the_close_is_not_an_edit(emulator):
    emulator.create_cycle().run(final=True)
    emulator.responses.append([[emulator.spreadsheet.get_serial_time(), make_email(1), "Delta", 5]])
    assert emulator.create_cycle().run(amend=True).result.standings.tally.rejection_counts == {
        "after_closing": 1
    }


def test_edits_that_no_cycle_saw_raise_an_alert_if_they_decide_a_prize(rank_json):
    rows = make_long_rows()
    for row in rows[1:-1]:
        if row[2] == "Delta" and row[3] == 5:
            row[0] = make_timestamp(90)
    flags = [
        "--closes",
        make_timestamp(60),
        "--method",
        "mean",
        "--min-votes",
        4,
        "--snapshot",
        "s.json",
    ]
    rank_json(write_csv(rows), *flags)
    (alert,) = evaluate_file("s.json").alerts
    assert alert.code == "edited_late"
    assert '"Delta"' in str(alert)
    assert str(alert) in rank_json("s.json")["verdict"]


def test_votes_moved_in_the_grace_period_raise_an_alert_if_the_leader_changes(emulator):
    emulator.spreadsheet.add_tab(
        "Settings", [["closes", emulator.spreadsheet.get_serial_time() + 10 * SECOND]]
    )
    emulator.create_cycle().run()
    emulator.clock_offset += 20
    edit_delta_votes(emulator, 2, "Other")
    emulator.create_cycle().run()
    emulator.clock_offset += 200
    alerts = {alert.code: alert for alert in emulator.create_cycle().run().result.alerts}
    alert = alerts["lost_late"]
    assert alert.params["talk"] == "Delta"
    assert str(alert) in emulator.get_values()[1][0]


@pytest.mark.parametrize("value", ["10:20", "10:20 AM", "10時20分", time(10, 20), 620 / 1440])
def test_a_closing_time_without_a_date_is_on_the_events_day(rank_json, value):
    rows = make_long_rows()
    rows.insert(1, [make_timestamp(0) - timedelta(days=7), make_email(50), "Alpha", 5])
    rows.append([make_timestamp(0) + timedelta(days=1), make_email(51), "Alpha", 5])
    settings = [["opens", make_timestamp(0) - timedelta(days=30)], ["closes", value]]
    document = rank_json(write_xlsx({"Settings": settings, "Answers": rows}))
    assert document["closed_at"].startswith("2026-03-14 10:20:00")
    assert document["votes"]["by_reason"] == {"after_closing": 8}


def test_a_time_of_day_after_midnight_ends_the_same_evening(rank_json):
    assert rank_json(write_csv(make_long_rows()), "--closes", "0:30")["closed_at"].startswith(
        "2026-03-15 00:30"
    )


def test_a_few_test_votes_do_not_determine_the_events_day(emulator):
    emulator.responses.rows = emulator.responses.rows[:7]
    assert not emulator.create_cycle(closes="17:55").run().result.snapshot
    assert "closes 17:55 on the event's day" in emulator.get_values()[0][0]


def test_the_status_says_when_voting_closes_and_that_it_has(emulator):
    emulator.spreadsheet.add_tab(
        "Settings", [["closes", emulator.spreadsheet.get_serial_time() + 600 * SECOND]]
    )
    cycle = emulator.create_cycle()
    cycle.run()
    assert emulator.get_values()[0][0].startswith("LIVE · voting closes 20")
    emulator.clock_offset += 610
    cycle.run()
    assert emulator.get_values()[0][0].startswith("LIVE · voting closed 20")


@pytest.mark.parametrize("closes", [CLOSES, "2026-03-14T04:00:00-05:00"])
def test_the_phase_changes_exactly_at_the_closing_time_and_at_the_end_of_the_grace_period(
    emulator, closes
):
    cycle = emulator.create_cycle(closes=closes, grace=30)
    phases = []
    for seconds in (-1, 0, 29, 30):
        with freeze_time(EVENING_1 + timedelta(seconds=seconds)):
            phases.append(cycle.run().result.voting.phase)
    assert phases == [Phase.OPEN, Phase.CLOSING, Phase.CLOSING, Phase.FINAL]


def test_a_board_without_a_closing_time_is_open(emulator):
    assert emulator.create_cycle().run().result.voting.phase is Phase.OPEN


def test_a_closing_time_that_passes_before_any_vote_closes_nothing(emulator):
    emulator.responses.rows = [LONG_HEADER]
    with freeze_time(EVENING_1, 60):
        assert emulator.create_cycle(closes=CLOSES).run().result.voting.phase is Phase.OPEN


def test_a_final_result_is_dated_in_the_events_zone(emulator, rank_json):
    with freeze_time(EVENING_1):
        closed_at = rank_json(*emulator.flags, "--final")["closed_at"]
    assert closed_at == rank_json(*emulator.flags)["closed_at"] == "2026-03-14 18:00:00 JST"


def test_closing_without_a_placed_talk_is_an_error_that_gives_the_vote_counts(expect_error):
    error = expect_error(write_csv(make_long_rows()), "--final", "--min-votes", 99)
    assert error.code == "nothing_to_close"
    assert "Of 28 votes, 28 counted." in error


@pytest.mark.parametrize("flags", [[], ["--closes", "2020-01-01 10:00"], ["--final"]])
def test_an_ambiguous_date_order_that_would_break_a_tie_is_an_error(expect_error, flags):
    days = {"A": ["01/02", "01/03"], "B": ["02/01", "03/01"]}
    rows = [LONG_HEADER]
    for talk, timestamps in days.items():
        rows += [
            [f"{day}/2019 10:00", make_email(voter), talk, 5]
            for voter, day in enumerate(timestamps)
        ]
    error = expect_error(write_csv(rows), *flags)
    assert error.code == "day_or_month"
    assert "tie-break" in error
    assert "3rd of April, set: day_first = true" in error
    assert "If it is March 4th, set: day_first = false" in error


@pytest.mark.parametrize(("is_still_checked", "winner"), [(True, "Delta"), (False, "Gamma")])
def test_the_close_checkbox_fixes_the_cutoff_even_if_the_cycle_fails(
    emulator, is_still_checked, winner
):
    settings = emulator.spreadsheet.add_tab("Settings", [["min_votes", "three"], ["close", True]])
    with pytest.raises(SetupError):
        emulator.create_cycle().run()
    emulator.clock_offset += 60
    emulator.add_upset_votes()
    for row in range(29, len(emulator.responses.rows)):
        emulator.responses.set_cell(row, 0, emulator.spreadsheet.get_serial_time())
    emulator.clock_offset += 60
    settings.set_cell(0, 1, 3)
    settings.set_cell(1, 1, is_still_checked)
    emulator.create_cycle().run()
    assert emulator.get_ranking()[0] == winner


def test_final_with_reopen_checked_counts_the_votes_up_to_now(emulator):
    with freeze_time(EVENING_1):
        emulator.create_cycle().run(final=True)
    emulator.add_upset_votes(minute=600)
    emulator.spreadsheet.get_tab("Final").set_cell(0, 1, True)
    with freeze_time(EVENING_1, 180):
        result = emulator.create_cycle().run(final=True).result
    assert (result.snapshot.order[0], result.closed_at[:16]) == ("Gamma", "2026-03-14 21:00")


def test_a_final_result_raises_an_alert_once_later_votes_outnumber_its_own(emulator):
    with freeze_time(EVENING_1):
        emulator.create_cycle().run(final=True)
    emulator.add_vote(99, "Gamma", 5, minute=600)
    assert emulator.create_cycle().run().result.alerts == []
    emulator.responses.rows = emulator.responses.rows[:1]
    emulator.add_upset_votes(minute=600)
    assert get_codes(emulator.create_cycle().run().result.alerts) == ["outvoted"]


def test_a_mistyped_closing_time_that_leaves_no_votes_makes_nothing_final(emulator):
    with pytest.raises(SetupError) as raised:
        emulator.create_cycle(closes="2020-03-14 18:00").run()
    assert raised.value.code == "nothing_to_close"
    assert not emulator.create_cycle().run().result.snapshot
