"""Cycles that close, replay and reopen an event."""

import json
from datetime import timedelta

import pytest

from talkrank.errors import SetupError
from tests.events import EVENT_ZONE, REOPEN_ROW
from tests.helpers import EXPECTED


def close_by_checkbox(emulator):
    emulator.spreadsheet.add_tab("Settings", [["close", True]])
    emulator.create_cycle().run()


def close_by_time(emulator):
    closes = emulator.clock.now().astimezone(EVENT_ZONE) - timedelta(minutes=3)
    emulator.spreadsheet.add_tab("Settings", [["closes", closes]])
    emulator.create_cycle().run()


@pytest.mark.parametrize(
    "close",
    [close_by_checkbox, close_by_time, lambda emulator: emulator.create_cycle().run(final=True)],
)
def test_a_final_board_is_not_rewritten_whatever_happens_to_the_votes_and_settings(emulator, close):
    running = emulator.create_cycle()
    running.run()
    close(emulator)
    final, write_count = emulator.get_values(), emulator.request_counts["write"]
    assert final[0][0].startswith("FINAL")
    emulator.add_upset_votes()
    del emulator.responses.rows[1:9]
    emulator.spreadsheet.tabs = [
        tab for tab in emulator.spreadsheet.tabs if tab.title != "Settings"
    ]
    emulator.spreadsheet.add_tab("Settings", [["method", "nonsense"]])
    emulator.spreadsheet.get_tab("Final").rows = emulator.spreadsheet.get_tab("Final").rows[::-1]
    for cycle in (running, emulator.create_cycle(method="sum")):
        cycle.run()
    assert (emulator.get_values(), emulator.request_counts["write"]) == (final, write_count)


def test_delayed_rows_count_during_the_grace_period_and_then_the_result_becomes_final(emulator):
    emulator.spreadsheet.add_tab(
        "Settings", [["closes", emulator.clock.now().astimezone(EVENT_ZONE)]]
    )
    cycle = emulator.create_cycle()
    emulator.clock_offset += 100
    cycle.run()
    emulator.add_upset_votes()
    assert not cycle.run().result.snapshot
    emulator.clock_offset += 25
    assert cycle.run().result.snapshot
    assert emulator.get_ranking()[0] == "Gamma"


@pytest.mark.parametrize("final", [False, True])
def test_a_slow_second_poller_cannot_overwrite_the_final_board(emulator, final):
    slow, fast = emulator.create_cycle(), emulator.create_cycle()
    slow.run()
    before = emulator.responses.rows
    emulator.add_upset_votes()

    def close_first(call):
        if call.kind == "write":
            emulator.select_fault, emulator.responses.rows = lambda call: None, before
            fast.run(final=True)
            emulator.observers.append(lambda call: rankings.append(emulator.get_ranking()))

    rankings, emulator.select_fault = [], close_first
    slow.run(final=final)
    assert rankings
    assert all(order == list(EXPECTED) for order in rankings)
    assert [tab.title for tab in emulator.spreadsheet.tabs] == [
        "Form Responses 1",
        "Ranking",
        "Details",
        "Votes",
        "Columns",
        "Final",
    ]


@pytest.mark.parametrize("uses_checkbox", [True, False])
def test_reopening_takes_new_votes_and_archives_the_old_snapshot(emulator, uses_checkbox):
    cycle = emulator.create_cycle()
    cycle.run(final=True)
    stored = emulator.get_values("Final")[2:]
    emulator.add_upset_votes()
    emulator.spreadsheet.get_tab("Final").set_cell(REOPEN_ROW, 1, uses_checkbox)
    cycle.run(reopen=not uses_checkbox)
    emulator.create_cycle().run()
    assert (emulator.get_values()[0][0][:4], emulator.get_ranking()[0]) == ("LIVE", "Gamma")
    cycle.run(final=True)
    assert emulator.get_values("Final")[2:] == stored != emulator.get_values("Final 2")[2:]


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda book: book.delete_tab("Final"), "final_tab_deleted"),
        (lambda book: book.get_tab("Final").set_cell(2, 1, "eJw"), "final_tab_changed"),
    ],
)
def test_a_lost_snapshot_does_not_reopen_the_result(emulator, damage, code):
    emulator.create_cycle().run(final=True)
    damage(emulator.spreadsheet)
    emulator.add_upset_votes()
    with pytest.raises(SetupError, match="Version history") as raised:
        emulator.create_cycle().run()
    assert raised.value.code == code
    assert (emulator.get_values()[0][0][:5], emulator.get_ranking()) == ("FINAL", list(EXPECTED))
    assert emulator.create_cycle().run(reopen=True).result.standings.table[0].talk == "Gamma"


def test_no_board_says_final_until_the_snapshot_is_stored(emulator):
    results = emulator.create_spreadsheet("Results")
    results.add_tab("Sheet1")
    cycle = emulator.create_cycle(results=results.url)
    cycle.run()
    emulator.spreadsheet.access = "viewer"
    with pytest.raises(SetupError):
        cycle.run(final=True)
    assert emulator.get_values(spreadsheet=results)[0][0].startswith("LIVE")


def test_an_error_in_the_settings_tab_is_shown_in_the_language_that_it_sets(emulator):
    emulator.spreadsheet.add_tab("Settings", [["language", "ja"], ["closes", "お茶の時間"]])
    with pytest.raises(SetupError) as raised:
        emulator.create_cycle().run()
    assert raised.value.code == "bad_datetime"
    assert "「お茶の時間」は日時として読めません" in json.dumps(
        [tab.rows for tab in emulator.spreadsheet.tabs], ensure_ascii=False
    )
