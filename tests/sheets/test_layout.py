"""The board's layout for a phone, and the migration of tabs that earlier releases wrote."""

import hashlib
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkrank.errors import SetupError, TemporaryError
from talkrank.presentation.pages import LINE_HEIGHT_PIXELS, estimate_text_height
from talkrank.presentation.ranking import PHONE_WIDTH_PIXELS
from tests.helpers import EXPECTED, ROOT, make_long_rows, write_csv

COLUMNS = ["rank", "talk", "rating", "votes", "mean"]
OLD_SHEETS = ["v1-live", "v1-final", "wide-board-live", "wide-board-final"]
FIXTURE_DIGEST = "e07ed48d9f18"  # of the spreadsheet that the wide boards come from
LONG_TITLE = "A title that goes on and on, as those of talks do, " * 3


def restore_sheet(emulator, name):
    """Load a fixture with the digest of the emulator's spreadsheet, so that it is not a copy."""
    stored = (ROOT / f"tests/data/sheet-{name}.json").read_text(encoding="utf-8")
    digest = hashlib.sha256(emulator.spreadsheet.id.encode()).hexdigest()[: len(FIXTURE_DIGEST)]
    Path("sheet.json").write_text(stored.replace(FIXTURE_DIGEST, digest), encoding="utf-8")
    emulator.load_fixture(Path("sheet.json").resolve())


def get_managed_columns(tab):
    """Return the field key of each managed column, by index."""
    columns = sorted(tab.column_metadata.items())
    return {column: entries[0]["metadataValue"] for column, entries in columns}


def get_organizer_cells(emulator):
    """Return each cell outside the managed columns, with its talk or else its row index."""
    managed_columns = get_managed_columns(emulator.spreadsheet.get_tab("Ranking"))
    talk_column = next(column for column, key in managed_columns.items() if key == "talk")
    cells = set()
    for index, row in enumerate(emulator.get_values()):
        anchor = row[talk_column] if 4 <= index < 4 + len(EXPECTED) else index
        cells |= {
            (anchor, cell)
            for column, cell in enumerate(row)
            if cell and column not in managed_columns
        }
    return cells


def get_details_titles(emulator, title="Details"):
    return [row[1] for row in emulator.get_values(title)[1 : 1 + len(EXPECTED)]]


def get_pixel_sizes(tab, dimension):
    """Return the last size in pixels that was set for each row or column."""
    sizes = {}
    for request in tab.styles:
        if request.get("range", {}).get("dimension") == dimension:
            sizes[request["range"]["startIndex"]] = request["properties"]["pixelSize"]
    return sizes


def get_merged_spans(tab):
    ranges = [request["range"] for request in tab.styles if "mergeType" in request]
    return {(cells["startColumnIndex"], cells["endColumnIndex"]) for cells in ranges}


def assert_banner_fits(emulator):
    heights = get_pixel_sizes(emulator.spreadsheet.get_tab("Ranking"), "ROWS")
    for index, row in enumerate(emulator.get_values()[:3]):
        min_height = estimate_text_height(row[0], PHONE_WIDTH_PIXELS)
        assert min_height <= heights[index] <= min_height + LINE_HEIGHT_PIXELS


@pytest.mark.parametrize("name", OLD_SHEETS)
def test_an_old_sheet_is_migrated_in_one_write_and_keeps_the_organizers_cells(emulator, name):
    restore_sheet(emulator, name)
    organizer_cells = get_organizer_cells(emulator)
    assert organizer_cells or name == "v1-final"
    cycle = emulator.create_cycle()
    cycle.run()
    tab = emulator.spreadsheet.get_tab("Ranking")
    assert emulator.request_counts["write"] == 1
    assert list(get_managed_columns(tab).values()) == COLUMNS
    assert get_organizer_cells(emulator) == organizer_cells
    assert "%" not in str(emulator.get_values())
    assert emulator.get_ranking() == get_details_titles(emulator) == list(EXPECTED)
    assert tab.frozen == 1
    assert sum(get_pixel_sizes(tab, "COLUMNS").values()) == PHONE_WIDTH_PIXELS
    assert (
        sum(get_pixel_sizes(emulator.spreadsheet.get_tab("Votes"), "COLUMNS").values())
        == PHONE_WIDTH_PIXELS
    )
    assert_banner_fits(emulator)

    cycle.run()
    if name.endswith("final"):
        assert emulator.request_counts["write"] == 1
    else:
        row_counts = [len(request["updateCells"]["rows"]) for request in emulator.get_last_write()]
        assert row_counts == [1, 1]


def test_the_organizers_cells_follow_their_talks_during_a_migration(emulator):
    restore_sheet(emulator, "wide-board-live")
    organizer_cells = get_organizer_cells(emulator)
    emulator.add_upset_votes()
    emulator.create_cycle().run()
    assert emulator.get_ranking()[0] == "Gamma"
    assert get_organizer_cells(emulator) == organizer_cells


def test_the_banner_is_not_merged_over_an_organizers_cell(emulator):
    restore_sheet(emulator, "wide-board-live")
    emulator.create_cycle().run()
    column = emulator.get_values()[0].index("Checked by the chair")
    ((start, stop),) = get_merged_spans(emulator.spreadsheet.get_tab("Ranking"))
    assert (start, stop) == (0, column)


@pytest.mark.parametrize("name", OLD_SHEETS)
def test_a_migration_that_two_pollers_planned_deletes_no_column_twice(emulator, name):
    restore_sheet(emulator, name)
    cycle = emulator.create_cycle()
    cycle.run()
    migrated = emulator.get_values()
    with pytest.raises((SetupError, TemporaryError)):
        cycle.connection.client.write(emulator.spreadsheet.id, emulator.get_last_write())
    assert emulator.get_values() == migrated


def test_an_organizers_own_details_tab_does_not_block_the_migration(emulator):
    restore_sheet(emulator, "v1-live")
    emulator.spreadsheet.next_tab_id = 99
    organizer_tab = emulator.spreadsheet.add_tab("Details", [["mine"]])
    emulator.create_cycle().run()
    assert organizer_tab.rows == [["mine"]]
    assert get_details_titles(emulator, "Details 2") == list(EXPECTED)


@pytest.mark.parametrize("title", ["Ranking", "Votes"])
def test_a_new_tab_is_as_wide_as_a_phone_and_freezes_one_row(emulator, title):
    emulator.create_cycle().run()
    tab = emulator.spreadsheet.get_tab(title)
    assert sum(get_pixel_sizes(tab, "COLUMNS").values()) <= PHONE_WIDTH_PIXELS
    assert tab.frozen == 1


def test_the_banner_grows_and_shrinks_with_its_text(emulator):
    cycle = emulator.create_cycle()
    cycle.run()
    assert_banner_fits(emulator)
    settings_tab = emulator.spreadsheet.add_tab(
        "Settings", [["method", "not a method at all, " * 5]]
    )
    with pytest.raises(SetupError):
        cycle.run()
    assert_banner_fits(emulator)

    settings_tab.set_cell(0, 1, "relative")
    emulator.responses.rows = [
        [LONG_TITLE if cell == "Delta" else cell for cell in row] for row in emulator.responses.rows
    ]
    cycle.run()
    assert LONG_TITLE.strip() in emulator.get_values()[1][0]
    assert_banner_fits(emulator)


def test_lines_that_overflow_the_banner_go_below_the_table(emulator):
    titles = [f"Talk {index}" for index in range(60)]
    emulator.spreadsheet.add_tab(
        "Talks", [["Title", "Track"], *([title, index // 2] for index, title in enumerate(titles))]
    )
    emulator.responses.rows = emulator.responses.rows[:1]
    for title in titles:
        for voter in range(3):
            emulator.add_vote(voter, title, 3 + voter)
    decisions = emulator.create_cycle().run().board.decisions
    assert len(decisions) > 30  # a tie in every track
    assert get_pixel_sizes(emulator.spreadsheet.get_tab("Ranking"), "ROWS")[1] <= 545
    text = "\n".join(str(cell) for row in emulator.get_values() for cell in row)
    assert set(decisions) <= set(text.split("\n"))


def test_totals_lose_their_decimals_when_the_method_changes(emulator):
    cycle = emulator.create_cycle()
    cycle.run()
    emulator.spreadsheet.add_tab("Settings", [["method", "sum"]])
    cycle.run()
    (format_request,) = [
        request["repeatCell"] for request in emulator.get_last_write() if "repeatCell" in request
    ]
    assert format_request["range"]["startColumnIndex"] == COLUMNS.index("rating")
    assert "pattern" not in json.dumps(format_request)
    assert emulator.get_values()[3][2] == "Total"


def test_a_workbook_has_the_same_five_columns_and_can_be_written_again(run_cli):
    for _ in range(2):
        assert run_cli(write_csv(make_long_rows()), "--output", "board.xlsx").status == 0
    workbook = openpyxl.load_workbook("board.xlsx")
    assert [cell.value for cell in workbook["Ranking"][4]] == [
        "#",
        "Talk",
        "Rating",
        "Votes",
        "Mean",
    ]
    assert "92%" in workbook["Details"]["C2"].value


@pytest.mark.parametrize(
    ("text", "line_count"),
    [("", 1), ("one\ntwo", 2), ("word " * 9, 1), ("word " * 10, 2), ("字" * 24, 1), ("字" * 25, 2)],
)
def test_text_wraps_at_words_and_japanese_is_twice_as_wide(text, line_count):
    assert estimate_text_height(text, PHONE_WIDTH_PIXELS) // LINE_HEIGHT_PIXELS == line_count


@given(st.text(), st.text())
def test_more_text_never_needs_less_height(text, suffix):
    assert estimate_text_height(f"{text} {suffix}", 100) >= estimate_text_height(text, 100)
