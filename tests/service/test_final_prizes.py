"""Prizes in a live spreadsheet, each of which becomes final at its own time."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec import structs

from talkrank.emulator.event import LONG_HEADER
from tests.events import (
    AMEND_COLUMN,
    AUDIENCE,
    CLOSE_COLUMN,
    CLOSES_COLUMN,
    DAY_1,
    DAY_2,
    EVENING_1,
    EVENING_2,
    FINAL_PRIZES_TAB,
    REOPEN_COLUMN,
    download_spreadsheet,
    freeze_time,
    get_codes,
    get_holders,
    get_prize,
    make_bravo_upset_rows,
    make_day_rows,
)
from tests.helpers import make_email


def get_winners(output):
    """Return each prize's winner and whether it is final, by prize name."""
    prizes = output.result.standings.prizes
    return {
        prize.name: (prize.places[0].talk if prize.places else None, prize.is_final)
        for prize in prizes
    }


def get_first_prize(output):
    return output.result.standings.prizes[0]


def edit_alpha_votes(emulator, start):
    for row in range(1, 21):
        emulator.responses.set_cell(row, 0, start + timedelta(seconds=row))
        emulator.responses.set_cell(row, 3, 1)


def make_lamp_picks(start):
    """Return enough picks to make Lamp the audience's winner."""
    return [
        [start + timedelta(minutes=2 * index), make_email(200 + index), "Lamp"]
        for index in range(12)
    ]


def assert_first_alert(prize, code, *titles):
    """Assert that the first alert of `prize` has `code`, and quotes `titles` in that order."""
    assert prize.alerts[0].code == code
    assert ", ".join(f'"{title}"' for title in titles) in str(prize.alerts[0])


def test_one_poller_closes_each_prize_of_two_days_at_its_own_time(conference):
    cycle = conference.create_cycle()
    history = []
    for start, minutes in [(EVENING_1, -30), (EVENING_1, 1), (EVENING_1, 2)]:
        with freeze_time(start, minutes):
            history.append(get_winners(cycle.run()))
    conference.responses.append(make_day_rows(DAY_2) + make_bravo_upset_rows(DAY_2))
    for minutes in (-30, 2, 12):
        with freeze_time(EVENING_2, minutes):
            output = cycle.run()
            history.append(get_winners(output))
    assert [[is_final for _, is_final in winners.values()] for winners in history] == [
        [False, False, False],
        [False, False, False],  # the grace period
        [True, False, False],
        [True, False, False],
        [True, True, False],
        [True, True, True],
    ]
    assert history[-1] == {
        "Day 1": ("Alpha", True),
        "Day 2": ("Echo", True),
        "Overall": ("Echo", True),
    }
    assert output.result.snapshot.prizes == output.result.standings.prizes
    assert get_first_prize(output).closed_at == "2026-03-14 18:00:00 JST"


def test_a_final_prize_costs_a_steady_cycle_one_read_and_one_write(first_evening):
    cycle = first_evening.create_cycle()
    with freeze_time(DAY_2):
        cycle.run()
        first_evening.requests.clear()
        cycle.run()
    assert [call.kind for call in first_evening.requests] == ["read", "write"]
    assert not any("addSheet" in request for request in first_evening.get_last_write())


def test_deleted_rows_and_a_restart_change_no_final_prize(first_evening):
    first_evening.responses.rows = [
        row for row in first_evening.responses.rows if "Alpha" not in row
    ]
    with freeze_time(DAY_2):
        output = first_evening.create_cycle().run()
    assert get_winners(output)["Day 1"] == ("Alpha", True)
    assert get_winners(output)["Overall"] == ("Bravo", False)
    assert not get_first_prize(output).alerts


def test_a_vote_edited_after_a_prizes_close_counts_for_it_with_its_earlier_score(conference):
    cycle = conference.create_cycle()
    with freeze_time(EVENING_1, -1):
        cycle.run()
    for row in range(1, 21):
        conference.responses.set_cell(row, 0, EVENING_1 + timedelta(seconds=row))
        conference.responses.set_cell(row, 3, 1)
    with freeze_time(EVENING_1, 3):
        output = cycle.run()
    assert get_winners(output)["Day 1"] == ("Alpha", True)
    assert get_first_prize(output).votes == 90
    assert get_winners(output)["Overall"] == ("Bravo", False)


def test_edits_that_no_cycle_saw_raise_an_alert_if_they_decide_the_prize(conference):
    for row in range(1, 31):
        conference.responses.set_cell(row, 0, EVENING_1 + timedelta(seconds=row))
    with freeze_time(EVENING_1, 3):
        output = conference.create_cycle().run()
    assert get_winners(output)["Day 1"] == ("Bravo", True)
    assert_first_alert(get_first_prize(output), "prize_edited_late", "Alpha")


def test_votes_deleted_in_the_grace_period_raise_an_alert_if_they_decide_the_prize(conference):
    cycle = conference.create_cycle()
    with freeze_time(EVENING_1, -1):
        cycle.run()
    conference.responses.rows = [row for row in conference.responses.rows if "Alpha" not in row]
    for minutes in (1, 3):
        with freeze_time(EVENING_1, minutes):
            output = cycle.run()
    assert_first_alert(get_first_prize(output), "prize_lost_late", "Alpha")


def test_late_arrivals_raise_an_alert_and_count_only_after_an_amendment(first_evening):
    first_evening.responses.append(make_bravo_upset_rows(EVENING_1 - timedelta(hours=1)))
    cycle = first_evening.create_cycle()
    with freeze_time(EVENING_1, 5):
        output = cycle.run()
        assert get_winners(output)["Day 1"] == ("Alpha", True)
        assert_first_alert(get_first_prize(output), "prize_recount", "Bravo")
        first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, AMEND_COLUMN, True)
        amended = get_first_prize(cycle.run())
        stored = get_first_prize(cycle.run())
    # A stored alert keeps its code and text, but not its parameters.
    assert structs.replace(stored, alerts=amended.alerts) == amended
    assert [(a.code, str(a)) for a in stored.alerts] == [(a.code, str(a)) for a in amended.alerts]
    assert (amended.places[0].talk, amended.closed_at) == ("Bravo", "2026-03-14 18:00:00 JST")
    assert amended.amended_at
    assert_first_alert(amended, "prize_amended_winner", "Alpha")
    current, record = first_evening.get_values(FINAL_PRIZES_TAB)[1:]
    assert ("Bravo" in current[0], "Alpha" in record[0]) == (True, True)


def test_an_amendment_takes_no_later_vote_and_reopening_does(first_evening):
    first_evening.responses.append(make_bravo_upset_rows(EVENING_1 + timedelta(minutes=5)))
    first_evening.spreadsheet.get_tab("Prizes").set_cell(
        1, CLOSES_COLUMN, EVENING_1 + timedelta(hours=2)
    )
    with freeze_time(EVENING_1, 60):
        first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, AMEND_COLUMN, True)
        assert get_winners(first_evening.create_cycle().run())["Day 1"] == ("Alpha", True)
        first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, REOPEN_COLUMN, True)
        assert get_winners(first_evening.create_cycle().run())["Day 1"] == ("Bravo", False)
        assert get_winners(first_evening.create_cycle().run())["Day 1"] == ("Bravo", False)
    with freeze_time(EVENING_1, 125):
        assert get_winners(first_evening.create_cycle().run())["Day 1"] == ("Bravo", True)


def test_an_amendment_that_leaves_no_winner_keeps_the_result(first_evening):
    first_evening.spreadsheet.get_tab("Settings").append([["min_votes", 99]])
    first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, AMEND_COLUMN, True)
    with freeze_time(DAY_2):
        assert get_winners(first_evening.create_cycle().run())["Day 1"] == ("Alpha", True)
    assert first_evening.get_values(FINAL_PRIZES_TAB)[1][AMEND_COLUMN] is False


def test_a_prizes_close_checkbox_closes_only_that_prize(conference):
    conference.spreadsheet.get_tab("Prizes").set_cell(1, CLOSE_COLUMN, True)
    with freeze_time(EVENING_1, -120):
        conference.create_cycle().run()
    conference.responses.append(make_bravo_upset_rows(EVENING_1 - timedelta(minutes=100)))
    conference.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, AMEND_COLUMN, True)
    with freeze_time(EVENING_1, -30):
        output = conference.create_cycle().run()
    assert get_winners(output) == {
        "Day 1": ("Alpha", True),
        "Day 2": (None, False),
        "Overall": ("Bravo", False),
    }
    assert get_first_prize(output).closed_at == "2026-03-14 16:00:00 JST"


def test_the_command_closes_amends_and_reopens_one_prize(conference, rank_json):
    def run_and_summarize(*flags):
        result = rank_json(*conference.flags, *flags)
        return (
            result["final"],
            [bool(prize["closed_at"]) for prize in result["prizes"]],
            get_holders(result)["Day 1"],
        )

    with freeze_time(EVENING_1, -60):
        assert run_and_summarize("--final", "--prize", "day 1") == (
            False,
            [True, False, False],
            ["Alpha"],
        )
        conference.responses.append(make_bravo_upset_rows(EVENING_1 - timedelta(hours=3)))
        assert run_and_summarize() == (False, [True, False, False], ["Alpha"])
        assert run_and_summarize("--amend", "--prize", "Day 1") == (
            False,
            [True, False, False],
            ["Bravo"],
        )
        assert run_and_summarize("--reopen", "--prize", "Day 1") == (False, [False] * 3, ["Bravo"])


def test_closing_one_prize_waits_for_delayed_rows(conference):
    late = make_bravo_upset_rows(EVENING_1 - timedelta(hours=3))

    def deliver_rows(call):
        if conference.sleep_durations and late:
            conference.responses.append(late)
            late.clear()

    conference.observers.append(deliver_rows)
    with freeze_time(EVENING_1, -60):
        output = conference.create_cycle().run(final=True, prize="Day 1")
    assert get_winners(output)["Day 1"] == ("Bravo", True)


def test_a_dry_run_stores_no_prize(conference, rank_json):
    with freeze_time(EVENING_1, 3):
        assert rank_json(*conference.flags, "--dry-run")["what_if"]
    assert FINAL_PRIZES_TAB not in [tab.title for tab in conference.spreadsheet.tabs]


def test_an_unknown_prize_name_is_an_error_that_lists_the_prizes(conference, expect_error):
    error = expect_error(*conference.flags, "--once", "--final", "--prize", "Day 3")
    assert (error.code, '"Day 2"' in error) == ("no_such_prize", True)
    assert (
        expect_error(*conference.flags, "--once", "--prize", "Day 1").code == "prize_needs_action"
    )


def test_the_event_cannot_be_closed_while_a_later_prize_has_no_votes(conference, expect_error):
    with freeze_time(EVENING_1, -5):
        error = expect_error(*conference.flags, "--once", "--final")
        assert not conference.create_cycle().run().result.snapshot
    assert error.code == "prize_has_no_votes"
    assert "--prize" in error
    assert "Prizes!A3" in error


@pytest.mark.parametrize("damage", ["delete", "damage"])
def test_a_lost_record_is_recounted_to_the_same_cutoff_and_names_the_earlier_winner(
    first_evening, damage
):
    if damage == "delete":
        first_evening.spreadsheet.delete_tab(FINAL_PRIZES_TAB)
    else:
        first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, 3, "talkrank prize oops")
    first_evening.spreadsheet.get_tab("Prizes").set_cell(1, CLOSES_COLUMN, EVENING_2)
    first_evening.responses.append(make_bravo_upset_rows(EVENING_1 - timedelta(hours=1)))
    with freeze_time(DAY_2):
        restored = get_first_prize(first_evening.create_cycle().run())
    assert (restored.places[0].talk, restored.closed_at) == ("Bravo", "2026-03-14 18:00:00 JST")
    assert_first_alert(restored, "prize_amended_winner", "Alpha")


def test_an_invalid_cell_in_a_final_prizes_row_keeps_its_result(first_evening):
    first_evening.spreadsheet.get_tab("Prizes").set_cell(1, 1, "lots")
    with freeze_time(DAY_2):
        kept = get_first_prize(first_evening.create_cycle().run())
    assert (kept.places[0].talk, kept.is_final, kept.problem.location) == (
        "Alpha",
        True,
        "Prizes!B2",
    )
    assert kept.problem.code == "prize_bad_places"


def test_an_amendment_counts_a_vote_edited_after_the_close_with_its_earlier_score(first_evening):
    edit_alpha_votes(first_evening, DAY_2)
    first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, AMEND_COLUMN, True)
    with freeze_time(DAY_2, 60):
        assert get_first_prize(first_evening.create_cycle().run()).votes == 90


@pytest.mark.parametrize(("is_still_checked", "winner"), [(True, "Alpha"), (False, "Bravo")])
def test_reopen_takes_later_votes_only_once_close_is_unchecked(
    conference, is_still_checked, winner
):
    conference.spreadsheet.get_tab("Prizes").set_cell(1, CLOSE_COLUMN, True)
    with freeze_time(EVENING_1, -120):
        conference.create_cycle().run()
    conference.responses.append(make_bravo_upset_rows(EVENING_1 - timedelta(minutes=100)))
    conference.spreadsheet.get_tab("Prizes").set_cell(1, CLOSE_COLUMN, is_still_checked)
    conference.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, REOPEN_COLUMN, True)
    with freeze_time(EVENING_1, -30):
        assert get_winners(conference.create_cycle().run(final=True, prize="Day 1"))["Day 1"] == (
            winner,
            True,
        )


def test_a_final_prize_raises_an_alert_once_later_votes_outnumber_its_own(first_evening):
    for hours in (1, 2, 3):
        later = make_bravo_upset_rows(DAY_2 + timedelta(hours=hours))
        first_evening.responses.append([[row[0], f"{hours}.{row[1]}", *row[2:]] for row in later])
    with freeze_time(EVENING_2, -60):
        assert get_codes(get_first_prize(first_evening.create_cycle().run()).alerts) == [
            "prize_outvoted"
        ]


def test_the_close_checkbox_fixes_the_cutoff_while_another_prizes_error_delays_the_result(
    conference,
):
    conference.spreadsheet.get_tab("Settings").append([["one_prize_each", True]])
    prizes = conference.spreadsheet.get_tab("Prizes")
    prizes.rows = [["Prize", "Places", "Close"], ["Grand", "lots"], ["Early", 1, True]]
    with freeze_time(EVENING_1, -120):
        conference.create_cycle().run()
    conference.responses.append(make_bravo_upset_rows(EVENING_1 - timedelta(minutes=100)))
    prizes.set_cell(1, 1, 1)
    with freeze_time(EVENING_1, -30):
        winners = get_winners(conference.create_cycle().run())
    assert winners == {"Grand": ("Bravo", False), "Early": ("Alpha", True)}


def test_a_final_prize_keeps_its_talk_from_one_that_is_later_set_to_close_before_it(first_evening):
    first_evening.spreadsheet.get_tab("Settings").append([["one_prize_each", True]])
    first_evening.spreadsheet.get_tab("Prizes").set_cell(1, CLOSES_COLUMN, EVENING_2)
    first_evening.spreadsheet.get_tab("Prizes").append(
        [["Noon", 1, "", EVENING_1 - timedelta(hours=2)]]
    )
    with freeze_time(DAY_2):
        assert get_winners(first_evening.create_cycle().run())["Noon"] == ("Bravo", True)


def test_a_board_planned_before_a_prize_was_amended_is_not_written_after(first_evening):
    first_evening.responses.append(make_bravo_upset_rows(EVENING_1 - timedelta(hours=1)))
    others = [first_evening.create_cycle()]

    slow = first_evening.create_cycle()
    write = slow.connection.write

    def write_after_amendment(batches):
        while others:
            others.pop().run(amend=True, prize="Day 1")
        write(batches)

    slow.connection.write = write_after_amendment
    with freeze_time(DAY_2):
        assert get_winners(slow.run())["Day 1"] == ("Bravo", True)


def test_a_corrected_speaker_name_applies_to_a_final_prize(first_evening):
    first_evening.spreadsheet.get_tab("Talks").set_cell(0, 4, "Speaker")
    first_evening.spreadsheet.get_tab("Talks").set_cell(1, 4, "Speaker 1")
    with freeze_time(DAY_2):
        assert get_first_prize(first_evening.create_cycle().run()).places[0].speaker == "Speaker 1"


def test_an_amendment_that_changes_a_lower_place_names_the_earlier_places(first_evening):
    first_evening.responses.append(make_day_rows(DAY_2))
    with freeze_time(EVENING_2, 15):
        first_evening.create_cycle().run()
        first_evening.spreadsheet.get_tab("Talks").set_cell(0, 4, "Status")
        first_evening.spreadsheet.get_tab("Talks").set_cell(6, 4, "not eligible")
        overall = (
            first_evening.create_cycle().run(amend=True, prize="Day 2").result.standings.prizes[2]
        )
    assert_first_alert(overall, "prize_amended_places", "Echo", "Alpha", "Foxtrot")


@pytest.mark.parametrize("prize_rows", [[], [["Prize", "Places"], ["Best", 1]]])
def test_settling_a_tie_names_no_earlier_winner(emulator, prize_rows):
    emulator.responses.rows = [LONG_HEADER]
    emulator.responses.append(
        [DAY_1, make_email(index), *vote]
        for index in range(4)
        for vote in zip("ABC", [5, 5, 3], strict=True)
    )
    emulator.spreadsheet.add_tab("Prizes", prize_rows)
    emulator.create_cycle().run(final=True)
    result = emulator.create_cycle(ties_go_to="B").run(amend=True).result
    settled = result.standings.prizes[0]
    assert (settled.holders[0], settled.alerts, result.alerts) == ((1, "B"), [], [])


def test_a_renamed_prize_stays_final(conference):
    conference.spreadsheet.get_tab("Prizes").set_cell(1, CLOSE_COLUMN, True)
    with freeze_time(EVENING_1, -120):
        conference.create_cycle().run()
    conference.responses.append(make_bravo_upset_rows(EVENING_1 - timedelta(minutes=100)))
    conference.spreadsheet.get_tab("Prizes").set_cell(1, 0, "Saturday")
    with freeze_time(EVENING_1, -30):
        for _ in range(2):
            assert get_winners(conference.create_cycle().run())["Saturday"] == ("Alpha", True)
    assert [row[0][:8] for row in conference.get_values(FINAL_PRIZES_TAB)[1:]] == ["Saturday"]


def test_a_final_prize_whose_row_is_deleted_stays_until_it_is_reopened(first_evening):
    first_evening.spreadsheet.delete_tab("Prizes")
    with freeze_time(DAY_2):
        first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, AMEND_COLUMN, True)
        winners = get_winners(first_evening.create_cycle().run())
        assert (winners["Day 1"], winners["Overall"]) == (("Alpha", True), ("Alpha", False))
        first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, REOPEN_COLUMN, True)
        for _ in range(2):
            assert "Day 1" not in get_winners(first_evening.create_cycle().run())


def test_a_setup_error_does_not_stop_a_final_prizes_ceremony(first_evening, run_cli):
    first_evening.spreadsheet.get_tab("Settings").append([["score_columns", "No such question"]])
    arguments = ["ceremony", *first_evening.flags, "--output", "show.html", "--prize"]
    with freeze_time(DAY_2):
        assert (run_cli(*arguments, "Day 2").status, run_cli(*arguments, "Day 1").status) == (2, 0)
    page = Path("show.html").read_text("utf-8")
    assert ("Alpha" in page, "Rehearsal" in page) == (True, False)


def test_with_one_prize_each_no_prize_becomes_final_while_another_has_an_error(conference):
    conference.spreadsheet.get_tab("Settings").append([["one_prize_each", True]])
    del conference.spreadsheet.get_tab("Talks").rows[4:]  # a one-day event
    prizes = conference.spreadsheet.get_tab("Prizes")
    prizes.rows = [
        ["Prize", "Track", "Closes"],
        ["Grand", "", "teatime"],
        ["Data", "Data", "2026-03-14 18:00"],
    ]
    with freeze_time(EVENING_1, 5):
        assert get_winners(conference.create_cycle().run())["Data"] == ("Alpha", False)
        prizes.set_cell(1, 2, EVENING_1)
        assert get_winners(conference.create_cycle().run()) == {
            "Grand": ("Alpha", True),
            "Data": ("Charlie", True),
        }


def test_a_winner_with_a_corrected_title_still_takes_no_second_prize(first_evening):
    first_evening.spreadsheet.get_tab("Settings").append([["one_prize_each", True]])
    talks = first_evening.spreadsheet.get_tab("Talks")
    talks.set_cell(0, 4, "Aliases")
    talks.set_cell(1, 0, "The first")
    talks.set_cell(1, 4, "Alpha")
    with freeze_time(DAY_2):
        assert get_winners(first_evening.create_cycle().run())["Overall"] == ("Bravo", False)


def test_a_final_prizes_winner_takes_no_later_prize(first_evening):
    first_evening.spreadsheet.get_tab("Settings").append([["one_prize_each", True]])
    first_evening.responses.append(make_day_rows(DAY_2))
    with freeze_time(DAY_2, 300):
        overall = first_evening.create_cycle().run().result.standings.prizes[2]
    assert [placing.talk for placing in overall.places] == ["Foxtrot", "Bravo", "Delta"]
    assert overall.passed_over == ["Echo", "Alpha"]


def test_amending_the_event_keeps_a_final_prize_until_its_own_amend_is_checked(first_evening):
    first_evening.responses.append(make_day_rows(DAY_2))
    with freeze_time(EVENING_2, 15):
        assert first_evening.create_cycle().run().result.snapshot
        first_evening.responses.append(make_bravo_upset_rows(EVENING_1 - timedelta(hours=1)))
        assert get_winners(first_evening.create_cycle().run(amend=True))["Day 1"] == ("Alpha", True)
        first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, AMEND_COLUMN, True)
        assert get_winners(first_evening.create_cycle().run())["Day 1"] == ("Bravo", True)
        first_evening.requests.clear()
        assert get_winners(first_evening.create_cycle().run())["Day 1"] == ("Bravo", True)
    assert [call.kind for call in first_evening.requests if call.kind == "write"] == []


def test_two_pollers_that_close_a_prize_concurrently_store_one_record(conference):
    with freeze_time(EVENING_1, -30):
        conference.create_cycle().run()
    others = [conference.create_cycle()]

    def run_other_cycle(call):
        if call.kind == "write" and others:
            others.pop().run()

    conference.observers.append(run_other_cycle)
    with freeze_time(EVENING_1, 3):
        output = conference.create_cycle().run()
    assert get_winners(output)["Day 1"] == ("Alpha", True)
    assert len(conference.get_values(FINAL_PRIZES_TAB)) == 2


def test_a_download_holds_the_final_prize(first_evening, rank_json):
    first_evening.responses.rows = [
        row for row in first_evening.responses.rows if "Alpha" not in row
    ]
    book = download_spreadsheet(first_evening)
    with freeze_time(DAY_2):
        assert get_holders(rank_json(book))["Day 1"] == ["Alpha"]


def test_a_copy_of_the_spreadsheet_does_not_inherit_a_prize(first_evening):
    copy = first_evening.create_spreadsheet("Next year", "Asia/Tokyo")
    copy.tabs = first_evening.spreadsheet.clone().tabs
    first_evening.spreadsheet = copy
    copy.get_tab("Form Responses 1").rows = [LONG_HEADER]
    with freeze_time(DAY_2):
        assert get_winners(first_evening.create_cycle().run())["Day 1"] == (None, False)


def test_a_prizes_record_names_no_voter(first_evening):
    assert "example.org" not in json.dumps(first_evening.get_values(FINAL_PRIZES_TAB))


def test_a_prize_follows_its_form_and_the_prizes_tab_through_a_rename(hackathon):
    hackathon.create_cycle().run()
    hackathon.spreadsheet.get_tab("Form Responses 2").title = "The crowd"
    hackathon.spreadsheet.get_tab("Prizes").title = "Trophies"
    for _ in range(2):
        assert get_winners(hackathon.create_cycle().run()) == {
            "Jury": ("Kite", False),
            "Audience": ("Moth", False),
        }


def test_closing_the_event_closes_every_form_and_an_amendment_takes_no_later_pick(hackathon):
    with freeze_time(EVENING_1):
        hackathon.create_cycle().run(final=True)
    hackathon.spreadsheet.get_tab("Form Responses 2").append(
        make_lamp_picks(EVENING_1 + timedelta(minutes=1))
    )
    with freeze_time(DAY_2):
        output = hackathon.create_cycle().run(amend=True)
    assert get_winners(output) == {"Jury": ("Kite", True), "Audience": ("Moth", True)}


def test_a_pick_edited_after_the_events_close_counts_with_its_earlier_value(hackathon):
    with freeze_time(EVENING_1):
        hackathon.create_cycle().run(final=True)
    for row in range(1, 8):
        hackathon.spreadsheet.get_tab("Form Responses 2").set_cell(
            row, 0, DAY_2 + timedelta(seconds=row)
        )
    with freeze_time(DAY_2, 60):
        assert hackathon.create_cycle().run(amend=True).result.standings.prizes[1].votes == 20


def test_late_arrivals_on_a_second_form_raise_an_alert_after_the_event_is_final(
    hackathon, rank_json
):
    with freeze_time(EVENING_1):
        hackathon.create_cycle().run(final=True)
        hackathon.spreadsheet.get_tab("Form Responses 2").append(
            make_lamp_picks(DAY_1 + timedelta(hours=3))
        )
        result = rank_json(*hackathon.flags)
        assert get_holders(result)["Audience"] == ["Moth"]
        assert get_codes(hackathon.create_cycle().run().result.alerts) == ["stragglers"]
        assert "Audience" in result["alerts"][0]
        amended = rank_json(*hackathon.flags, "--amend")
    assert get_holders(amended)["Audience"] == ["Lamp"]
    assert '"Moth"' in get_prize(amended, "Audience")["alerts"][0]
    assert [bool(prize["amended_at"]) for prize in amended["prizes"]] == [False, True]
    assert rank_json(*hackathon.flags, "--amend")["prizes"] == amended["prizes"]


def test_a_relinked_second_form_is_a_warning(hackathon):
    hackathon.spreadsheet.add_tab("Form Responses 3", AUDIENCE + make_lamp_picks(DAY_2))
    warnings = hackathon.create_cycle().run().result.standings.warnings
    assert [w.params["tab"] for w in warnings if w.code == "prize_relinked"] == ["Form Responses 3"]


def test_an_unknown_title_on_a_second_form_is_a_warning(hackathon, rank_json):
    hackathon.spreadsheet.add_tab("Talks", [["Title"], ["Kite"], ["Lamp"], ["Moth"]])
    hackathon.spreadsheet.get_tab("Form Responses 2").append([[DAY_1, make_email(300), "Mothh"]])
    result = rank_json(*hackathon.flags)
    assert any("Audience" in text and "Mothh" in text for text in result["warnings"])
    assert get_prize(result, "Audience")["votes"] == 20
