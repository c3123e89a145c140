"""A cycle with a partial read transfers less, and has the same result as one with a full read."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkrank.errors import SetupError
from talkrank.sheets import read_cache
from talkrank.sheets.read_cache import MAX_CACHE_AGE_SECONDS
from tests.emulator.spreadsheet import FormattedNumber
from tests.helpers import EXPECTED, EventEmulator, make_email, make_long_rows, make_timestamp

TICKETS = [["Order", "Paid"], *([f"A-{number}", 40] for number in range(2000))]


@pytest.fixture(autouse=True)
def _enable_partial_reads(monkeypatch):
    monkeypatch.setattr(read_cache, "MAX_SMALL_SPREADSHEET_BYTES", 0)


def run_and_list_reads(emulator, cycle):
    """Run `cycle`, and return the kind of each read of the response spreadsheet."""
    start = len(emulator.requests)
    cycle.run()
    kinds = []
    for request in emulator.requests[start:]:
        if request.kind == "read" and emulator.spreadsheet.id in request.target:
            get_kind = "full" if "rowData" in request.target else "structure"
            kinds.append("partial" if request.method == "POST" else get_kind)
    return kinds


def create_cached_cycle(emulator, **settings):
    """Return a cycle that has started to read partially."""
    cycle = emulator.create_cycle(**settings)
    cycle.run()
    cycle.run()
    assert run_and_list_reads(emulator, cycle)[0] == "partial"
    return cycle


def get_truncated_ids(emulator):
    """Return the ids of the tabs of which the last partial read requested only the head."""
    body = [request.body for request in emulator.requests if "ByDataFilter" in request.target][-1]
    ranges = [data_filter["gridRange"] for data_filter in json.loads(body)["dataFilters"]]
    return [cells["sheetId"] for cells in ranges if "endRowIndex" in cells]


def test_a_routine_cycle_is_one_partial_read_and_one_write_and_counts_an_edit(emulator):
    cycle = create_cached_cycle(emulator, method="sum")
    emulator.responses.set_cell(len(emulator.responses.rows) - 1, 3, 1)
    write_count = emulator.request_counts["write"]
    assert run_and_list_reads(emulator, cycle) == ["partial"]
    assert emulator.request_counts["write"] == write_count + 1
    assert ["Delta", 16] in [row[1:3] for row in emulator.get_values()]


def test_a_small_spreadsheet_is_always_read_in_full(emulator, monkeypatch):
    monkeypatch.setattr(read_cache, "MAX_SMALL_SPREADSHEET_BYTES", 200_000)
    cycle = emulator.create_cycle()
    assert [run_and_list_reads(emulator, cycle) for _ in range(4)] == [["full"]] * 4


def test_only_the_head_of_a_large_unrelated_tab_is_read(emulator):
    emulator.add_upset_votes()
    tickets = emulator.spreadsheet.add_tab("Tickets", TICKETS)
    create_cached_cycle(emulator)
    assert get_truncated_ids(emulator) == [tickets.id]


def test_a_large_tab_is_read_in_full_once_it_is_used(emulator):
    votes = [
        [make_timestamp(n), make_email(n // 2), "AB"[n % 2], 5 - n % 2 * (1 + n % 3)]
        for n in range(400)
    ]
    emulator.spreadsheet.add_tab("Other", [["Timestamp", "Name", "Session", "Score"], *votes])
    settings_tab = emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"]])
    cycle = create_cached_cycle(emulator)
    settings_tab.append([["responses_tab", "Other"]])
    assert cycle.run().board.standings.tally.received_count == 400
    cycle.run()
    assert (run_and_list_reads(emulator, cycle), get_truncated_ids(emulator)) == (["partial"], [])


def test_an_expired_cache_causes_a_full_read(emulator):
    cycle = create_cached_cycle(emulator)
    emulator.clock_offset += MAX_CACHE_AGE_SECONDS
    assert [run_and_list_reads(emulator, cycle), run_and_list_reads(emulator, cycle)] == [
        ["full"],
        ["partial"],
    ]


@pytest.mark.parametrize("returns_structure", [True, False])
@pytest.mark.parametrize("has_results_sheet", [False, True])
def test_a_relinked_form_takes_over_in_the_same_cycle(
    emulator, returns_structure, has_results_sheet
):
    emulator.options.returns_structure = returns_structure
    results = emulator.create_results_sheet() if has_results_sheet else None
    cycle = create_cached_cycle(emulator, results=results and results.url)
    emulator.responses = emulator.spreadsheet.add_tab("Form Responses 2", make_long_rows())
    emulator.add_upset_votes()
    cycle.run()
    assert emulator.get_ranking(spreadsheet=results)[0] == "Gamma"


@pytest.mark.parametrize("rejects", [True, False])
def test_a_deleted_tab_is_detected_whether_or_not_google_rejects_its_id(emulator, rejects):
    emulator.options.rejects_missing_tab = rejects
    emulator.spreadsheet.add_tab("Settings", [["method", "sum"]])
    cycle = create_cached_cycle(emulator)
    emulator.spreadsheet.delete_tab("Settings")
    assert run_and_list_reads(emulator, cycle) == ["partial", "full"]
    assert (emulator.get_ranking(), emulator.sleep_durations) == (list(EXPECTED), [])


def test_tabs_are_matched_by_id_in_any_order(emulator):
    emulator.options.keeps_filter_order = False
    cycle = create_cached_cycle(emulator)
    emulator.add_vote(30, "Alpha", 5)
    assert (run_and_list_reads(emulator, cycle), emulator.get_ranking()) == (
        ["partial"],
        list(EXPECTED),
    )


def test_a_result_is_never_made_final_from_a_partial_read(emulator):
    settings_tab = emulator.spreadsheet.add_tab("Settings", [["close", False], ["grace", 0]])
    cycle = create_cached_cycle(emulator)
    emulator.responses = emulator.spreadsheet.add_tab("Form Responses 2", make_long_rows())
    emulator.add_upset_votes()
    settings_tab.set_cell(0, 1, True)
    assert cycle.run().result.snapshot.order[0] == "Gamma"
    assert [run_and_list_reads(emulator, cycle), emulator.get_ranking()[0]] == [["full"], "Gamma"]


@pytest.mark.parametrize("has_final_prize", [False, True])
def test_a_prize_is_never_made_final_from_a_partial_read(emulator, has_final_prize):
    emulator.spreadsheet.add_tab("Settings", [["grace", 0]])
    prizes = emulator.spreadsheet.add_tab(
        "Prizes", [["Name", "Closes"], ["Best"], ["Early"], ["Earlier"]]
    )
    if has_final_prize:  # so that the Final prizes tab already exists
        prizes.set_cell(3, 1, make_timestamp(50))
    cycle = create_cached_cycle(emulator)
    emulator.responses = emulator.spreadsheet.add_tab("Form Responses 2", make_long_rows())
    emulator.add_upset_votes()
    prizes.set_cell(2, 1, make_timestamp(200))
    early = cycle.run().board.standings.prizes[1]
    assert (early.is_final, early.places[0].talk) == (True, "Gamma")


def test_a_large_tab_that_a_prize_names_is_read_in_full(emulator):
    votes = [
        [make_timestamp(n), f"Judge {n // 2}", "AB"[n % 2], 5 - n % 2 * (1 + n % 3)]
        for n in range(400)
    ]
    emulator.spreadsheet.add_tab("Jury", [["Timestamp", "Name", "Session", "Score"], *votes])
    prizes = emulator.spreadsheet.add_tab("Prizes", [["Name", "Votes"], ["Best"]])
    cycle = create_cached_cycle(emulator)
    prizes.append([["Jury prize", "Jury"]])
    assert cycle.run().board.standings.prizes[1].votes == 400


def test_a_partial_read_does_not_overwrite_another_commands_final_result(emulator):
    cycle = create_cached_cycle(emulator)
    emulator.create_cycle().run(final=True)
    final = emulator.get_values()[3:]
    emulator.add_upset_votes(minute=10**7)
    assert cycle.run().result.snapshot
    assert emulator.get_values()[3:] == final


def test_a_tab_that_another_poller_has_just_added_is_not_added_again(emulator):
    talks = emulator.spreadsheet.add_tab(
        "Talks", [["Title", "Tags"], *([talk] for talk in EXPECTED)]
    )
    cycle = create_cached_cycle(emulator)
    for row in range(1, 5):
        talks.set_cell(row, 1, f"tag {row % 2}")
    emulator.create_cycle().run()
    emulator.spreadsheet.get_tab("Highlights").title = "Worth a look"
    titles = [tab.title for tab in emulator.spreadsheet.tabs]
    cycle.run()
    assert [tab.title for tab in emulator.spreadsheet.tabs] == titles


def test_an_error_that_a_new_tab_fixes_is_never_shown(emulator):
    settings_tab = emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"]])
    cycle = create_cached_cycle(emulator)
    settings_tab.append([["responses_tab", "New"]])
    emulator.spreadsheet.add_tab("New", make_long_rows()[:9])
    assert cycle.run().board.standings.tally.received_count == 8
    settings_tab.set_cell(1, 1, "Absent")
    with pytest.raises(SetupError, match="Absent"):
        cycle.run()


@pytest.mark.parametrize("title", ["Ranking", "Votes"])
@pytest.mark.parametrize("same_width", [False, True])
def test_a_column_that_is_inserted_between_two_cycles_is_not_overwritten(
    emulator, title, same_width
):
    cycle = create_cached_cycle(emulator)
    tab = emulator.spreadsheet.get_tab(title)
    tab.insert_column(1)
    tab.set_cell(5, 1, "mine")
    if same_width:
        tab.delete_column(tab.width - 1)
    emulator.add_vote(30, "Alpha", 5)
    cycle.run()
    assert ["mine"] in [row[1:2] for row in emulator.get_values(title)]


JANUARY_2 = FormattedNumber(46024, "1-2")


def replace_winner_title(rows, title):
    return [[title if cell == "Delta" else cell for cell in row] for row in rows]


@pytest.mark.parametrize("title", [JANUARY_2, FormattedNumber(61 / 1440, "1:01")])
@pytest.mark.parametrize("listed", ["no", "as text", "as a date"])
def test_a_title_that_was_stored_as_a_date_is_ranked_under_its_displayed_text(
    emulator, title, listed
):
    emulator.responses.rows = replace_winner_title(emulator.responses.rows, title)
    if listed != "no":
        talks = [["Title"], *([talk] for talk in EXPECTED)]
        emulator.spreadsheet.add_tab(
            "Talks", replace_winner_title(talks, title.text if listed == "as text" else title)
        )
    cycle = emulator.create_cycle()
    for _ in range(2):
        cycle.run()
        assert emulator.get_ranking() == [title.text, *list(EXPECTED)[1:]]
    assert (run_and_list_reads(emulator, cycle), emulator.get_ranking()[0]) == (
        ["partial"],
        title.text,
    )


def test_a_date_that_first_appears_in_a_partial_read_causes_a_formatted_read(emulator):
    cycle = create_cached_cycle(emulator)
    emulator.add_vote(0, JANUARY_2, 5)
    assert run_and_list_reads(emulator, cycle) == ["partial", "full", "full"]
    assert "1-2" in emulator.get_ranking()


def test_formatted_values_are_not_read_for_a_date_outside_the_title_columns(emulator):
    emulator.responses.set_cell(1, 0, 46095.0)  # at midnight
    emulator.spreadsheet.add_tab(
        "Talks", [["Title", "Day"], *([talk, JANUARY_2] for talk in EXPECTED)]
    )
    emulator.spreadsheet.add_tab("Budget", [["Item", "Yen"], ["Hall", 46000]])
    assert run_and_list_reads(emulator, emulator.create_cycle()) == ["full"]
    assert not any("formattedValue" in request.target for request in emulator.requests)


def test_numbers_stay_numbers_and_an_intended_date_stays_a_date(emulator):
    emulator.responses.rows = replace_winner_title(
        emulator.responses.rows, FormattedNumber(46024, "46,024")
    )
    days = emulator.spreadsheet.add_tab(
        "Days", [["Session", "Day", "Lead"], [JANUARY_2, JANUARY_2]]
    )
    sheets = create_cached_cycle(emulator).connection.read(partial=True).source.sheets
    assert emulator.get_ranking()[0] == "46024"
    assert sheets[days.id].to_tab().head[1] == ["1-2", 46024]


def test_checkboxes_and_errors_decode_equally_in_both_kinds_of_read(emulator):
    notes = emulator.spreadsheet.add_tab("Notes", [[True, False, "#1 (of 3)", "#ERROR!"]])
    connection = create_cached_cycle(emulator).connection
    expected = list(connection.read().source.sheets[notes.id].iter_rows())
    notes.set_cell(0, 3, "#N/A (Did not find the value.)")
    assert list(connection.read(partial=True).source.sheets[notes.id].iter_rows()) == expected


def _pick_managed_tab(emulator, number):
    tabs = emulator.spreadsheet.tabs[2:]
    return tabs[number % len(tabs)]


def _change_method(emulator, number):
    if not any(tab.title == "Settings" for tab in emulator.spreadsheet.tabs):
        emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"]])
    emulator.spreadsheet.get_tab("Settings").set_cell(1, 0, "method")
    emulator.spreadsheet.get_tab("Settings").set_cell(1, 1, ["sum", "mean", "typo"][number % 3])


def _relink_form(emulator, number):
    emulator.responses = emulator.spreadsheet.add_tab(
        f"Form Responses {len(emulator.spreadsheet.tabs)}{number}", emulator.responses.rows
    )
    emulator.add_vote(40 + number, "Gamma", 5, minute=200 + len(emulator.responses.rows))


EDITS = [
    lambda emulator, n: emulator.add_vote(n, list(EXPECTED)[n % 4], 1 + n % 5),
    lambda emulator, n: emulator.responses.set_cell(1 + n, 3, 1 + n % 5),
    lambda emulator, n: setattr(
        _pick_managed_tab(emulator, n), "title", f"Tab {len(emulator.responses.rows)} {n}"
    ),
    lambda emulator, n: emulator.spreadsheet.delete_tab(_pick_managed_tab(emulator, n).title),
    lambda emulator, n: _pick_managed_tab(emulator, n).insert_column(n % 3),
    lambda emulator, n: _pick_managed_tab(emulator, n).set_cell(
        n % 7, _pick_managed_tab(emulator, n).width - 1, "mine"
    ),
    lambda emulator, n: setattr(
        emulator.spreadsheet, "zone", ["Asia/Tokyo", "Europe/Paris"][n % 2]
    ),
    _change_method,
    _relink_form,
]


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from(EDITS), st.integers(0, 20)), min_size=3, max_size=6))
def test_after_any_edits_the_tabs_equal_those_that_full_reads_produce(edits):
    def replay_edits(reuses_cache):
        with EventEmulator() as emulator, emulator.simulate_wall_clock():
            emulator.spreadsheet.add_tab("Tickets", TICKETS[:400])
            cycle = create_cached_cycle(emulator)
            for edit, number in edits:
                edit(emulator, number)
                try:
                    (cycle if reuses_cache else emulator.create_cycle()).run()
                except SetupError as error:
                    yield str(error)
                visible_tabs = [tab for tab in emulator.spreadsheet.tabs if not tab.hidden]
                yield {tab.title: emulator.get_values(tab.title)[1:] for tab in visible_tabs}

    assert list(replay_edits(reuses_cache=True)) == list(replay_edits(reuses_cache=False))
