"""Tests against Google, which run only if both variables are set. See docs/credentials.md.

They rank a spreadsheet, measure Google's undocumented behaviour, and time both kinds of read. Run
them with -s to see the results. Every test run executes the same steps against the emulator.
"""

import math
import os
import time
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime

import pytest
from gspread.exceptions import APIError

from talkrank.config.sources import load_sources
from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.emulator.spreadsheet import to_serial_time
from talkrank.errors import TalkrankError
from talkrank.service.cycle import Cycle
from talkrank.sheets import read_cache
from talkrank.sheets.address import parse_spreadsheet_id
from talkrank.sheets.batch import Batch, to_dimension_range, to_grid_range
from talkrank.sheets.spreadsheet import FINAL_KEY
from talkrank.tabular.clock import Clock
from tests.emulator.spreadsheet import EmulatorOptions, FormattedNumber
from tests.helpers import EXPECTED, make_long_rows

GOOGLE_SETTINGS = {
    "source": os.environ.get("REAL_SHEET_URL"),
    "credentials": os.environ.get("REAL_SHEET_KEY"),
}
API_URL = "https://sheets.googleapis.com/v4/spreadsheets"
MISSING_SHEET_ID = 1_234_567
ROWS_PER_WRITE = 5000

requires_google = pytest.mark.skipif(
    not all(GOOGLE_SETTINGS.values()),
    reason="set REAL_SHEET_URL and REAL_SHEET_KEY to test against Google",
)


class ScratchSheet:
    """An empty spreadsheet, with talkrank's client for it."""

    def __init__(self, settings, clock):
        self.cycle = Cycle(load_sources(settings | {"timeout": 120}, {}, None), clock)
        self.client = self.cycle.connection.client
        self.id = self.cycle.connection.source_id

    def run_cycle(self, final=False):
        try:
            self.cycle.run(final=final)
        finally:
            self.client.deadline = math.inf  # a manual step may outlast a cycle's deadline

    def read(self):
        return self.client.read(self.id)

    @contextmanager
    def write_batch(self):
        batch = Batch(self.read())
        yield batch
        self.client.write(self.id, batch.requests)

    def add_responses(self, rows):
        """Add a response tab with `rows`, and return its id."""
        with self.write_batch() as batch:
            sheet_id = batch.add_tab("Form Responses 1", "", len(rows) + 10, len(rows[0]))
        for start in range(0, len(rows), ROWS_PER_WRITE):
            chunk = rows[start : start + ROWS_PER_WRITE]
            batch.requests.clear()
            batch.set_values(to_grid_range(sheet_id, range(start, start + len(chunk))), chunk)
            self.client.write(self.id, batch.requests)
        return sheet_id

    def post_json(self, path, body):
        """Send a request that talkrank never makes. Return its JSON, or None for a 400."""
        try:
            url = f"{API_URL}/{self.id}{path}"
            return self.client.gspread.http_client.request("post", url, json=body).json()
        except APIError as error:
            assert error.code == 400
            return None

    def read_ids_by_filter(self, sheet_ids):
        """Return the ids that a read of `sheet_ids` responds with, or None for a 400."""
        filters = [{"gridRange": {"sheetId": sheet_id}} for sheet_id in sheet_ids]
        response = self.post_json("/values:batchGetByDataFilter", {"dataFilters": filters})
        if response is None:
            return None
        matches = response.get("valueRanges", [])
        return [match["dataFilters"][0]["gridRange"].get("sheetId", 0) for match in matches]


@contextmanager
def open_scratch_sheet(settings, clock=None):
    """Yield a ScratchSheet, and empty the spreadsheet afterwards."""
    scratch = ScratchSheet(settings, clock or Clock())
    original_sheets = scratch.read().sheets
    assert all(sheet.to_tab().is_blank for sheet in original_sheets), "use an empty spreadsheet"
    try:
        yield scratch
    finally:
        with scratch.write_batch() as batch:
            for sheet in batch.spreadsheet.sheets[len(original_sheets) :]:
                batch.delete_tab(sheet)
            batch.add_metadata({"spreadsheet": True}, "so that the deletion matches", FINAL_KEY)
            batch.delete_metadata(FINAL_KEY)


@contextmanager
def open_emulated_sheet(emulator):
    spreadsheet = emulator.create_spreadsheet("Empty")
    spreadsheet.add_tab("Sheet1")
    settings = emulator.get_settings(spreadsheet) | {"grace": 0}
    with open_scratch_sheet(settings, emulator.clock) as scratch:
        yield scratch
    assert ([tab.title for tab in spreadsheet.tabs], spreadsheet.metadata) == (["Sheet1"], [])


def check_event_lifecycle(scratch):
    """Rank, move an organizer's cell with its talk, and make the result final."""
    scratch.add_responses(make_long_rows(stamp=str))
    for final, status in [(False, "LIVE"), (False, "LIVE"), (True, "FINAL"), (False, "FINAL")]:
        scratch.run_cycle(final=final)
        board = scratch.read().find_sheet("ranking")
        rows = board.to_tab().head
        free_column = len(board.get_managed_columns())
        assert rows[0][0].startswith(status)
        assert [row[1] for row in rows[4:8]] == list(EXPECTED)
        if status == "LIVE":
            with scratch.write_batch() as batch:
                batch.set_values(to_grid_range(board.id, range(4, 6), 1), [["Alpha"], ["Delta"]])
                batch.set_values(to_grid_range(board.id, range(4, 6), free_column), [[""], ["pay"]])
    assert rows[4][free_column] == "pay"


def check_column_migration(scratch):
    """Delete a column below a merged and frozen banner, as the migration of an old board does."""
    with scratch.write_batch() as batch:
        sheet_id = batch.add_tab("Old board", "", 10, 12, frozen=4)
        batch.add("mergeCells", range=to_grid_range(sheet_id, 0, range(12)), mergeType="MERGE_ALL")
    with scratch.write_batch() as batch:
        batch.add("deleteDimension", range=to_dimension_range(sheet_id, "COLUMNS", 6))
        frozen = {"sheetId": sheet_id, "gridProperties": {"frozenRowCount": 1}}
        batch.add(
            "updateSheetProperties", properties=frozen, fields="gridProperties.frozenRowCount"
        )
        batch.add("unmergeCells", range=to_grid_range(sheet_id, range(3)))
        batch.add("mergeCells", range=to_grid_range(sheet_id, 0, range(5)), mergeType="MERGE_ALL")
    assert scratch.read().sheets[-1].column_count == 11


def measure_api_behaviour(scratch):
    """Return the options that the API reveals. Also check that lock errors count as conflicts."""
    first_sheet = scratch.read().sheets[0]
    responses_id = scratch.add_responses(make_long_rows(stamp=str))
    lookup = {"developerMetadataLookup": {"metadataKey": "talkrank-no-such-key"}}
    unmatched_delete = {"requests": [{"deleteDeveloperMetadata": {"dataFilter": lookup}}]}
    reversed_ids = [responses_id, first_sheet.id]
    options = {
        "rejects_unmatched_delete": scratch.post_json(":batchUpdate", unmatched_delete) is None,
        "rejects_missing_tab": scratch.read_ids_by_filter([responses_id, MISSING_SHEET_ID]) is None,
        "keeps_filter_order": scratch.read_ids_by_filter(reversed_ids) == reversed_ids,
    }
    batch = Batch(scratch.read())
    batch.set_values(to_grid_range(MISSING_SHEET_ID), [["x"]])
    batch.add("deleteSheet", sheetId=MISSING_SHEET_ID)
    batch.add("addSheet", properties={"sheetId": MISSING_SHEET_ID, "title": first_sheet.title})
    for request in batch.requests:
        with pytest.raises(TalkrankError) as raised:
            scratch.client.write(scratch.id, [request])
        assert raised.value.code == "google_write_conflict"

    batch.requests.clear()
    batch.set_values(to_grid_range(responses_id, 0, 0), [["Timestamp"]])
    body = {"requests": batch.requests, "includeSpreadsheetInResponse": True}
    path = ":batchUpdate?fields=updatedSpreadsheet(sheets(properties(sheetId)))"
    return options | {"returns_structure": "updatedSpreadsheet" in scratch.post_json(path, body)}


def measure_manual_behaviour(scratch, prompt_user):
    """Return the options that need a person. `prompt_user(topic, task)` returns their answer."""
    scratch.add_responses(make_long_rows(stamp=str))
    scratch.run_cycle()
    stale_answer = prompt_user(
        "viewer",
        "Open the Ranking tab as a viewer, on a phone too, and touch nothing for five minutes. "
        "Did its first line turn to STALE by itself on both? (y/n) ",
    )
    scratch.run_cycle(final=True)
    url = prompt_user(
        "copy", "Use File > Make a copy, share it as this one is, and paste its URL: "
    )
    copy = scratch.client.read(parse_spreadsheet_id(url))
    tab_metadata = "tabs" if copy.find_sheet("ranking") else "none"

    url = prompt_user(
        "form",
        "Make a form with a drop-down whose only choice is 1-2, and answer it once. "
        "Share its response sheet as this one is, and paste that sheet's URL: ",
    )
    responses = scratch.client.read(parse_spreadsheet_id(url)).sheets[0]
    return {
        "recalculates_now": stale_answer.strip().lower().startswith("y"),
        "copied_metadata": "all" if copy.is_final else tab_metadata,
        "choice_is_stored_as_date": bytes(responses.cells.raw).count(b"numberValue") > 1,
        "choice_is_read_as": responses.to_tab().head[1][-1],
    }


def time_reads(scratch, vote_count):
    """Return the minimum seconds of each kind of read, and check that both return the same rows."""
    event = simulate_event(1, voters=round(vote_count / 8 / 0.6))
    votes = event.to_rows(datetime(2026, 3, 14, 9))
    rows = [[to_serial_time(timestamp), *cells] for timestamp, *cells in votes]
    scratch.add_responses([LONG_HEADER, *rows])
    readers = {"full": scratch.client.read, "partial": scratch.client.read_partially}
    durations = {kind: [] for kind in readers}
    for _ in range(3):
        rows_by_kind = {}
        for kind, read in readers.items():
            start = time.perf_counter()
            spreadsheet = read(scratch.id)
            durations[kind].append(time.perf_counter() - start)
            rows_by_kind[kind] = list(spreadsheet.sheets[-1].iter_rows())
        assert len(rows_by_kind["full"]) == len(rows) + 1
        assert rows_by_kind["partial"] == rows_by_kind["full"]
    for _ in range(3):
        scratch.run_cycle()
    assert scratch.client.can_read_partially(scratch.id)
    return {kind: min(seconds) for kind, seconds in durations.items()}


@requires_google
def test_a_real_spreadsheet_is_ranked_and_made_final():
    with open_scratch_sheet(GOOGLE_SETTINGS) as scratch:
        check_event_lifecycle(scratch)
        check_column_migration(scratch)


@requires_google
def test_a_real_spreadsheet_reveals_the_api_behaviour():
    with open_scratch_sheet(GOOGLE_SETTINGS) as scratch:
        print(measure_api_behaviour(scratch))


@requires_google
@pytest.mark.skipif(not os.environ.get("REAL_SHEET_ASK"), reason="set REAL_SHEET_ASK, and use -s")
def test_a_real_spreadsheet_reveals_the_behaviour_that_needs_a_person():
    with open_scratch_sheet(GOOGLE_SETTINGS) as scratch:
        measured = measure_manual_behaviour(scratch, lambda topic, task: input(task))
    print(measured)
    assert measured["choice_is_read_as"] == "1-2", "list the displayed date as the title's alias"


@requires_google
@pytest.mark.parametrize("vote_count", [2000, 100_000])
def test_a_real_spreadsheet_times_both_kinds_of_read(vote_count):
    time.sleep(60)  # for a new quota window
    with open_scratch_sheet(GOOGLE_SETTINGS) as scratch:
        print(vote_count, time_reads(scratch, vote_count))


def test_the_same_steps_pass_against_the_emulator_and_leave_it_empty(emulator):
    with open_emulated_sheet(emulator) as scratch:
        check_event_lifecycle(scratch)
        check_column_migration(scratch)


@pytest.mark.parametrize(
    ("options", "choice"),
    [
        (EmulatorOptions(), "1-2"),
        (EmulatorOptions(True, False, "none", False, False, False), FormattedNumber(46024, "1-2")),
        (EmulatorOptions(copied_metadata="tabs"), "1-2"),
    ],
)
def test_the_measured_behaviour_equals_the_emulators_options(emulator, options, choice):
    vars(emulator.options).update(asdict(options))

    def simulate_user(topic, task):
        spreadsheet = emulator.spreadsheets[scratch.id]
        if topic == "viewer":
            emulator.clock_offset += 300
            return "y" if "STALE" in emulator.get_values(spreadsheet=spreadsheet)[0][0] else "n"
        if topic == "copy":
            return emulator.copy_spreadsheet(spreadsheet).url
        form = emulator.create_spreadsheet("Form")
        form.add_tab("Form Responses 1", [["Timestamp", "Choose"], [datetime.now(), choice]])
        return form.url

    with open_emulated_sheet(emulator) as scratch:
        measured = measure_api_behaviour(scratch)
    with open_emulated_sheet(emulator) as scratch:
        measured |= measure_manual_behaviour(scratch, simulate_user)
    date_behaviour = {"choice_is_stored_as_date": choice != "1-2", "choice_is_read_as": "1-2"}
    assert measured == asdict(options) | date_behaviour


def test_both_kinds_of_read_are_timed_against_the_emulator(emulator, monkeypatch):
    monkeypatch.setattr(read_cache, "MAX_SMALL_SPREADSHEET_BYTES", 0)
    with open_emulated_sheet(emulator) as scratch:
        assert set(time_reads(scratch, 300)) == {"full", "partial"}
