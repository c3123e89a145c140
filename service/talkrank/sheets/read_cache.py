"""Partial reads: unformatted values, combined with the structure from the last full read.

A partial read is a third of the size of a full read, and fetches only the head of a large tab whose
body no caller has accessed. It has no metadata, so it is valid only while the managed columns have
not moved. It does not list new tabs either, so the following write returns the structure, and the
cycle restarts from a full read if that has changed.
"""

import re
from typing import Any, cast, override

import msgspec
from gspread.utils import a1_to_rowcol
from msgspec import Raw, Struct
from msgspec.structs import replace

from talkrank.sheets.spreadsheet import (
    ERROR_VALUE,
    SERIAL_PATTERN,
    DateTextCache,
    GridProperties,
    Sheet,
    Spreadsheet,
    TabCells,
    find_serials,
    find_title_columns,
)
from talkrank.tabular.table import HEAD_ROW_COUNT, Row
from talkrank.text import Cell


class StaleReadError(Exception):
    """A partial read is insufficient or out of date: the spreadsheet must be read in full."""


MAX_SMALL_SPREADSHEET_BYTES = (
    200_000  # bytes of cell JSON; a smaller spreadsheet is always read in full
)
MAX_SMALL_TAB_BYTES = 20_000  # of cell JSON; a small tab is never truncated to its head
MAX_CACHE_AGE_SECONDS = 600  # between two full reads

_SERIAL_IN_FIRST_COLUMN = re.compile(rb"\[" + SERIAL_PATTERN)
_SERIAL_IN_LATER_COLUMN = re.compile(rb"," + SERIAL_PATTERN)
_FORMULA_ERROR = re.compile(r"(?s)(#N/A|#NAME\?|#(?:DIV/0|ERROR|NULL|NUM|REF|VALUE)!)( \(.*\))?")


class _GridRange(Struct, rename="camel", frozen=True):
    sheet_id: int = 0


class _DataFilter(Struct, rename="camel"):
    grid_range: _GridRange = _GridRange()


class _ValueRange(Struct):
    range: str
    values: Raw = Raw(b"[]")


class _MatchedValueRange(Struct, rename="camel"):
    value_range: _ValueRange
    data_filters: list[_DataFilter] = []


class ValuesResponse(Struct, rename="camel"):
    """The response of `values.batchGetByDataFilter`."""

    spreadsheet_id: str
    value_ranges: list[_MatchedValueRange] = []


class ReadCache:
    """The state of one spreadsheet between cycles. `now` is in monotonic seconds."""

    def __init__(self, spreadsheet: Spreadsheet, now: float, previous: ReadCache | None) -> None:
        self._spreadsheet = spreadsheet
        self._expiry = now + MAX_CACHE_AGE_SECONDS
        self._accessed_ids: set[int] = set()
        if previous:
            self._inherit_from(previous)
        sizes = {sheet.id: len(sheet.cells.raw) for sheet in spreadsheet.sheets}
        self._large_ids = {key for key, size in sizes.items() if size > MAX_SMALL_TAB_BYTES}
        self.is_enabled = sum(sizes.values()) > MAX_SMALL_SPREADSHEET_BYTES
        self.is_stale = False  # whether a later response had a different structure
        self.is_validated = True  # whether the structure was compared since the last partial read

    def can_read_partially(self, now: float) -> bool:
        """Return whether a partial read would save time and could be validated."""
        managed = [sheet for sheet in self._spreadsheet.sheets if sheet.get_managed_columns()]
        return (
            self.is_enabled
            and self.is_validated
            and not self.is_stale
            and now < self._expiry
            and all(_has_same_columns(sheet, sheet) for sheet in managed)
        )

    def build_request(self) -> dict[str, Any]:
        """Return the body of a partial read. Tabs are selected by id, since titles can swap."""
        truncated_ids = self._large_ids - self._get_accessed_ids()
        filters = []
        for sheet in self._spreadsheet.sheets:
            grid_range = {"sheetId": sheet.id}
            if sheet.id in truncated_ids:
                grid_range |= {"startRowIndex": 0, "endRowIndex": HEAD_ROW_COUNT}
            filters.append({"gridRange": grid_range})
        return {"dataFilters": filters, "valueRenderOption": "UNFORMATTED_VALUE"}

    def apply_response(self, response: ValuesResponse) -> Spreadsheet:
        """Return the spreadsheet with the values in `response`, or raise StaleReadError."""
        self.is_validated = False
        self._accessed_ids = self._get_accessed_ids()
        truncated_ids = self._large_ids - self._accessed_ids
        ranges_by_id = {
            data_filter.grid_range.sheet_id: match.value_range
            for match in response.value_ranges
            for data_filter in match.data_filters
        }
        sheets = []
        for sheet in self._spreadsheet.sheets:
            if sheet.id not in ranges_by_id:
                raise StaleReadError
            sheets.append(_replace_values(sheet, ranges_by_id[sheet.id], sheet.id in truncated_ids))
        self._spreadsheet = replace(self._spreadsheet, sheets=sheets)
        return self._spreadsheet

    def validate_structure(self, current: Spreadsheet) -> None:
        """Mark the cache as stale if `current` has a different structure."""
        self.is_validated = True
        self.is_stale |= _get_structure(current) != _get_structure(self._spreadsheet)

    def _inherit_from(self, previous: ReadCache) -> None:
        """Keep what decoding recorded, because unchanged cells are not decoded again."""
        self._accessed_ids = previous._get_accessed_ids()
        date_texts = {sheet.id: sheet.cells.date_texts for sheet in previous._spreadsheet.sheets}
        for sheet in self._spreadsheet.sheets:
            sheet.cells.date_texts = date_texts.get(sheet.id, sheet.cells.date_texts)

    def _get_accessed_ids(self) -> set[int]:
        sheets = self._spreadsheet.sheets
        return self._accessed_ids | {sheet.id for sheet in sheets if sheet.cells.is_body_accessed}


class _ValueCells(TabCells):
    """Cells from a partial read. Decoding raises StaleReadError for data that it lacks."""

    def __init__(self, raw: Raw, date_texts: DateTextCache, is_truncated: bool) -> None:
        super().__init__(raw, date_texts)
        self._is_truncated = is_truncated

    @override
    def _decode(self, part: slice) -> list[Row]:
        if part.start and self._is_truncated:
            raise StaleReadError
        encoded = msgspec.json.encode(self._raw_rows[part])
        rows = _decode_values(encoded)
        if self._is_truncated:  # Google omits trailing blank rows, but the tab continues
            rows += [[] for _ in range(HEAD_ROW_COUNT - len(rows))]
        columns = find_title_columns(self.head if part.start else rows)
        matches = _SERIAL_IN_LATER_COLUMN.findall(encoded)
        if 0 in columns:
            matches += _SERIAL_IN_FIRST_COLUMN.findall(encoded)
        for index, column, number in find_serials(rows, columns, matches):
            value = self.date_texts.resolve(column, number)
            if value is None:
                raise StaleReadError
            rows[index][column] = value
        return cast(list[Row], rows)


def _decode_values(encoded: bytes) -> list[list[Cell]]:
    """Return the rows in `encoded`, with booleans and errors as a full read decodes them."""
    if b'"#' not in encoded:
        try:
            return cast(
                list[list[Cell]], msgspec.json.decode(encoded, type=list[list[str | float]])
            )
        except msgspec.ValidationError:  # it has booleans
            pass
    rows = msgspec.json.decode(encoded, type=list[list[str | float | bool]])
    return [list(map(_normalize_value, row)) for row in rows]


def _normalize_value(value: str | float | bool) -> Cell:
    if isinstance(value, str):
        return ERROR_VALUE if value.startswith("#") and _FORMULA_ERROR.fullmatch(value) else value
    return str(value).upper() if isinstance(value, bool) else value


def _replace_values(sheet: Sheet, value_range: _ValueRange, is_truncated: bool) -> Sheet:
    """Return `sheet` with new values. The A1 range covers the grid, so it has the current size."""
    title, _, cells = value_range.range.rpartition("!")
    last_cell = re.fullmatch(r"(?:A1:)?([A-Z]+[1-9]\d*)", cells)
    if not last_cell or sheet.title not in (title, title[1:-1].replace("''", "'")):
        raise StaleReadError
    row_count, column_count = a1_to_rowcol(last_cell[1])
    if is_truncated:
        row_count = sheet.properties.grid_properties.row_count
    properties = replace(sheet.properties, grid_properties=GridProperties(row_count, column_count))
    data = replace(sheet.data[0], row_data=Raw(b"[]"))  # releases the full read's buffer
    updated = replace(sheet, properties=properties, data=(data,))
    updated.cells = _ValueCells(value_range.values, sheet.cells.date_texts, is_truncated)
    if sheet.get_managed_columns() and not _has_same_columns(sheet, updated):
        raise StaleReadError
    return updated


def _has_same_columns(previous: Sheet, current: Sheet) -> bool:
    """Return whether no column, and so no column metadata, was inserted, deleted or moved.

    The headers show that. A tab without headers passes while it has no organizer's cell to lose.
    """
    if previous.column_count != current.column_count:
        return False
    columns = set(previous.get_managed_columns().values())
    for index, row in enumerate(previous.cells.head):
        headers = _select_cells(row, columns)
        if len(set(headers) - {""}) == len(headers):  # distinct, and unlike a blank column
            head = current.cells.head
            return index < len(head) and headers == _select_cells(head[index], columns)
    return not any(
        cell != "" and column not in columns
        for sheet in (previous, current)
        for row in sheet.iter_rows()
        for column, cell in enumerate(row)
    )


def _select_cells(row: Row, columns: set[int]) -> list[Cell]:
    return [row[column] if column < len(row) else "" for column in columns]


def _get_structure(spreadsheet: Spreadsheet) -> list[object]:
    """Return everything that a partial read assumes to be unchanged."""
    parts: list[object] = [spreadsheet.properties, set(spreadsheet.developer_metadata)]
    for sheet in spreadsheet.sheets:
        parts.append((sheet.id, sheet.title, sheet.role, sheet.is_protected, sheet.column_count))
    return parts
