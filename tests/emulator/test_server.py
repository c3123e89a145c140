"""The strict emulator rejects what Google rejects, and the demo's emulator agrees with it."""

import pytest
from gspread.exceptions import APIError
from gspread.urls import SPREADSHEET_URL

from talkrank.config.sources import load_sources
from talkrank.emulator.server import SheetsEmulator
from talkrank.service.cycle import Cycle
from talkrank.sheets import read_cache
from tests.helpers import make_long_rows
from tests.schema import check_value


def build_update_cells(row_count, value="x", sheet_id=0, **bounds):
    """Return a request that writes `value` to the first column of `row_count` rows."""
    row = {"values": [{"userEnteredValue": {"stringValue": value}}]}
    grid_range = {"sheetId": sheet_id, **bounds}
    return {
        "updateCells": {
            "range": grid_range,
            "rows": [row] * row_count,
            "fields": "userEnteredValue",
        }
    }


def build_add_sheet(title):
    return {"addSheet": {"properties": {"sheetId": 5, "title": title}}}


@pytest.fixture
def http(emulator):
    """gspread's HTTP client, connected to the emulator."""
    yield emulator.create_cycle().connection.client.gspread.http_client
    emulator.requests.clear()  # the requests are invalid on purpose, so skip the schema check


@pytest.mark.parametrize(
    ("bad_request", "message"),
    [
        (
            build_update_cells(1001),
            "requests[1].updateCells: "
            "Attempting to write row: 1000, beyond the last requested row of: 999",
        ),
        (build_update_cells(1, sheet_id=7), "No grid with id: 7"),
        (build_update_cells(1, startRowIndex=1000), "exceeds grid limits"),
        (build_update_cells(1, "😀" * 25_001), "maximum of 50000 characters"),
        (build_add_sheet("form responses 1"), "already exists"),
        (build_add_sheet("x" * 101), "greater than 100 characters"),
        (
            {"appendDimension": {"dimension": "ROWS", "length": 10**6}},
            "number of cells in the workbook",
        ),
        ({"x": {}}, 'Unknown name "x"'),
    ],
)
def test_a_batch_with_one_bad_request_changes_nothing(emulator, http, bad_request, message):
    before = emulator.get_values(emulator.responses.title)
    assert len(before) == len(make_long_rows())
    with pytest.raises(APIError) as raised:
        http.batch_update(
            emulator.spreadsheet.id, {"requests": [build_update_cells(1), bad_request]}
        )
    assert raised.value.code == 400
    assert message in str(raised.value)
    assert emulator.get_values(emulator.responses.title) == before


def test_rows_end_at_their_last_value(emulator, http):
    emulator.spreadsheet.add_tab("Ragged", [["a", "", "b", ""], [], ["c"], [""]])
    assert http.values_get(emulator.spreadsheet.id, "'Ragged'")["values"] == [
        ["a", "", "b"],
        [],
        ["c"],
    ]


def test_an_empty_tab_has_no_values(emulator, http):
    emulator.spreadsheet.add_tab("Empty")
    assert "values" not in http.values_get(emulator.spreadsheet.id, "'Empty'")


def test_a_missing_tab_is_rejected(emulator, http):
    with pytest.raises(APIError, match="Unable to parse range"):
        http.values_get(emulator.spreadsheet.id, "'Missing'")


def test_latency_depends_on_the_uncompressed_size(emulator, http, monkeypatch):
    http.values_get(emulator.spreadsheet.id, "'Form Responses 1'")
    delays = []
    monkeypatch.setattr("tests.emulator.server.time.sleep", delays.append)
    monkeypatch.setattr("tests.emulator.server.time.monotonic", lambda: 0)
    emulator.latency_seconds = 0.5
    emulator.bytes_per_second = 1000
    response = http.request(
        "get", f"{SPREADSHEET_URL % emulator.spreadsheet.id}/values/'Form Responses 1'"
    )
    assert (emulator.sent_byte_count, delays) == (
        len(response.content),
        [0.5 + len(response.content) / 1000],
    )


@pytest.mark.parametrize(
    "bad_request", [{"updateCell": {}}, {"addSheet": {"properties": {"sheetType": "ROUND"}}}]
)
def test_the_schema_check_rejects_an_unknown_field_or_value(bad_request):
    with pytest.raises(AssertionError):
        check_value(bad_request, {"$ref": "Request"})


def test_both_emulators_give_the_same_tabs_and_request_counts(emulator, monkeypatch):
    monkeypatch.setattr(read_cache, "MAX_SMALL_SPREADSHEET_BYTES", 0)
    monkeypatch.setattr(read_cache, "MAX_SMALL_TAB_BYTES", 2000)
    header, *votes = make_long_rows()

    def replay_event(server):
        spreadsheet = server.create_spreadsheet("Event")
        responses = spreadsheet.add_tab("Form Responses 1", [header])
        spreadsheet.add_tab("Tickets", [[f"A-{index}", 40] for index in range(100)])
        settings = server.get_settings(spreadsheet) | {"grace": 0}
        cycle = Cycle(load_sources(settings, {}, None), emulator.clock)
        for index in range(5):
            responses.append(votes if index == 1 else [])
            cycle.run(final=index == 4)
            # The hidden tab and the Final tab hold the spreadsheet's id digest.
            tabs = [tab for tab in spreadsheet.tabs if not tab.hidden and tab.title != "Final"]
            values = {tab.title: tab.get_values(spreadsheet.get_serial_time()) for tab in tabs}
            yield values, dict(server.request_counts)

    with emulator.simulate_wall_clock(), SheetsEmulator(emulator.clock) as demo_emulator:
        assert list(replay_event(demo_emulator)) == list(replay_event(emulator))
    assert any(
        b"endRowIndex" in request.body for request in emulator.requests if request.kind == "read"
    )
