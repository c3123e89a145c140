"""An in-memory spreadsheet that supports the API requests of the demo, and does not validate them.

Row and column indexes start at 0. A time is a serial number: days since 30 December 1899.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar

from talkrank.tabular.clock import (
    EPOCH_SERIAL,
    SECONDS_PER_DAY,
    Clock,
    parse_time_zone,
    to_local_seconds,
)
from talkrank.text import Cell, to_column_letter

DEFAULT_ROW_COUNT = 1000
DEFAULT_COLUMN_COUNT = 26
# The requests that change no value, size or metadata.
FORMAT_REQUESTS = {
    "repeatCell",
    "mergeCells",
    "updateDimensionProperties",
    "setDataValidation",
    "addConditionalFormatRule",
    "addProtectedRange",
}
_VALUE_FIELDS = {str: "stringValue", bool: "boolValue", int: "numberValue", float: "numberValue"}
_STATUS_FORMULA = re.compile(
    r'=IF\(NOW\(\)>(?P<days>\d+)\+(?P<seconds>\d+)/86400;"(?P<stale>[^"]*)";"(?P<live>[^"]*)"\)'
)

type Json = dict[str, Any]


@dataclass(frozen=True)
class Formula:
    """A formula cell. Only the board's status formula can be evaluated."""

    text: str

    def evaluate(self, now: float) -> str:
        """Return the value at the serial time `now`, which is an error for any other formula."""
        match = _STATUS_FORMULA.fullmatch(self.text)
        if not match:
            return "#ERROR!"
        deadline = int(match["days"]) + int(match["seconds"]) / SECONDS_PER_DAY
        return match["stale"] if now > deadline else match["live"]


@dataclass(eq=False)
class Tab:
    """A tab. Its lists are replaced and never mutated, so that a reader or cache can keep them."""

    id: int
    title: str
    height: int = DEFAULT_ROW_COUNT
    width: int = DEFAULT_COLUMN_COUNT
    frozen: int = 0
    hidden: bool = False
    rows: list[list[Any]] = field(default_factory=list)
    metadata: list[Json] = field(default_factory=list)
    column_metadata: dict[int, list[Json]] = field(default_factory=dict)

    def append(self, rows: Iterable[Sequence[object]]) -> None:
        """Append `rows` as a Form does, and grow the tab to hold them."""
        new_rows = [list(map(_to_stored_value, row)) for row in rows]
        self.rows = self.rows + new_rows
        self.height = max(self.height, len(self.rows))
        self.width = max([self.width, *map(len, new_rows)])

    def set_cell(self, row: int, column: int, value: object) -> None:
        """Set one cell to `value`, as a person does."""
        self.set_values(range(row, row + 1), range(column, column + 1), [[_to_stored_value(value)]])

    def set_values(self, rows: range, columns: range, values: list[list[Any]]) -> None:
        """Write `values` to the cells in `rows` and `columns`, and clear those that remain."""
        updated = pad_list(self.rows, rows.start + len(values), [])
        indexes = range(rows.start, min(rows.stop, len(updated)))
        for index, row in zip(indexes, pad_list(values, len(indexes), []), strict=True):
            cells = pad_list(updated[index], columns.stop, "")
            cells[columns.start : columns.stop] = pad_list(row, len(columns), "")
            updated[index] = cells
        self.rows = updated

    def get_values(self, now: float) -> list[list[Cell]]:
        """Return the values at the serial time `now`, without trailing blanks as in the API."""
        rows = []
        for row in self.rows:
            values = [cell.evaluate(now) if isinstance(cell, Formula) else cell for cell in row]
            rows.append(strip_trailing(values, ""))
        return strip_trailing(rows, [])

    def clip_range(self, grid_range: Json) -> tuple[range, range]:
        """Return the rows and the columns of `grid_range` that are inside the tab."""
        rows = slice(grid_range.get("startRowIndex"), grid_range.get("endRowIndex"))
        columns = slice(grid_range.get("startColumnIndex"), grid_range.get("endColumnIndex"))
        return range(self.height)[rows], range(self.width)[columns]

    def get_a1_range(self, max_row_count: int | None = None) -> str:
        """Return the range that Google reports for a read: the whole grid, even if it is blank."""
        row_count = min(self.height, max_row_count or self.height)
        last_cell = f"{to_column_letter(self.width - 1)}{row_count}"
        title = self.title.replace("'", "''")
        return f"'{title}'!A1" + ("" if last_cell == "A1" else f":{last_cell}")


@dataclass(eq=False)
class Spreadsheet:
    """A spreadsheet in the time zone `zone`."""

    tab_class: ClassVar[type[Tab]] = Tab

    id: str
    title: str
    clock: Clock
    time_zone: str = "Etc/GMT"
    auto_recalc: str = "ON_CHANGE"
    tabs: list[Tab] = field(default_factory=list)
    metadata: list[Json] = field(default_factory=list)
    next_tab_id: int = 0

    @property
    def url(self) -> str:
        """The URL that an organizer would copy from the browser."""
        return f"https://docs.google.com/spreadsheets/d/{self.id}/edit"

    def add_tab(self, title: str, rows: Iterable[Sequence[object]] = ()) -> Tab:
        """Add a tab with `rows` after the other tabs, and return it."""
        tab = self.tab_class(self.next_tab_id, title)
        self.next_tab_id += 1
        tab.append(rows)
        self.tabs = [*self.tabs, tab]
        return tab

    def get_tab(self, title: str) -> Tab:
        """Return the tab with `title`, ignoring case. Raise KeyError if there is none."""
        return {tab.title.casefold(): tab for tab in self.tabs}[title.casefold()]

    def resolve_tab(self, reference: Json) -> Tab:
        """Return the tab with the `sheetId` of `reference`. Raise KeyError if there is none."""
        return {tab.id: tab for tab in self.tabs}[reference.get("sheetId", 0)]

    def get_serial_time(self) -> float:
        """Return the value of NOW() in this spreadsheet."""
        return to_serial_time(self.clock.now().astimezone(parse_time_zone(self.time_zone)))

    def to_json(self, *, include_cells: bool) -> Json:
        """Return the API's Spreadsheet resource, with the fields that talkrank reads."""
        sheets = []
        for tab in self.tabs:
            size = {"rowCount": tab.height, "columnCount": tab.width}
            sheet: Json = {
                "properties": {"sheetId": tab.id, "title": tab.title, "gridProperties": size},
                "developerMetadata": tab.metadata,
            }
            if include_cells:
                sheet["data"] = [_to_grid_data(tab, self.get_serial_time())]
            sheets.append(sheet)
        properties = {
            "title": self.title,
            "timeZone": self.time_zone,
            "autoRecalc": self.auto_recalc,
        }
        return {
            "spreadsheetId": self.id,
            "properties": properties,
            "sheets": sheets,
            "developerMetadata": self.metadata,
        }

    def apply_request(self, kind: str, request: Json) -> None:
        """Apply one request of a `batchUpdate`. Raise NotImplementedError for an unknown `kind`."""
        match kind:
            case "addSheet":
                self._add_sheet(request["properties"])
            case "deleteSheet":
                self.tabs.remove(self.resolve_tab(request))
            case "updateCells":
                tab = self.resolve_tab(request["range"])
                rows = [row.get("values", []) for row in request.get("rows", [])]
                values = [list(map(self.decode_cell, row)) for row in rows]
                tab.set_values(*tab.clip_range(request["range"]), values)
            case "appendDimension" if request["dimension"] == "ROWS":
                self.resolve_tab(request).height += request["length"]
            case "createDeveloperMetadata":
                self._add_metadata(request["developerMetadata"])
            case "deleteDeveloperMetadata":
                key = request["dataFilter"]["developerMetadataLookup"]["metadataKey"]
                self.metadata = [entry for entry in self.metadata if entry["metadataKey"] != key]
            case "updateSpreadsheetProperties":
                self.auto_recalc = request["properties"]["autoRecalc"]
            case _ if kind not in FORMAT_REQUESTS:
                raise NotImplementedError(f"The emulator does not support the kind {kind!r}.")

    def decode_cell(self, cell_data: Json) -> object:
        """Return the value to store for a CellData."""
        if "userEnteredValue" not in cell_data:
            return ""
        ((kind, value),) = cell_data["userEnteredValue"].items()
        if kind == "formulaValue":
            return Formula(value)
        return float(value) if kind == "numberValue" else value

    def _add_sheet(self, properties: Json) -> None:
        grid = properties.get("gridProperties", {})
        tab = self.tab_class(
            id=properties["sheetId"],
            title=properties["title"],
            height=grid.get("rowCount", DEFAULT_ROW_COUNT),
            width=grid.get("columnCount", DEFAULT_COLUMN_COUNT),
            frozen=grid.get("frozenRowCount", 0),
            hidden=properties.get("hidden", False),
        )
        self.tabs.append(tab)

    def _add_metadata(self, entry: Json) -> None:
        location = entry["location"]
        if dimension_range := location.get("dimensionRange"):
            tab = self.resolve_tab(dimension_range)
            column = dimension_range["startIndex"]
            entries = [*tab.column_metadata.get(column, []), entry]
            tab.column_metadata = tab.column_metadata | {column: entries}
        else:
            owner = self if location.get("spreadsheet") else self.resolve_tab(location)
            owner.metadata = [*owner.metadata, entry]


def to_serial_time(timestamp: datetime) -> float:
    """Return the serial number of the local time of `timestamp`."""
    return to_local_seconds(timestamp, None) / SECONDS_PER_DAY + EPOCH_SERIAL


def to_json_value(cell: object) -> object:
    """Return `cell` as an unformatted JSON value. Google writes 5, not 5.0."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else float(cell)
    return cell


def to_cell_data(cell: object) -> Json:
    """Return the CellData with the effective value of `cell`."""
    value = to_json_value(cell)
    return {} if value == "" else {"effectiveValue": {_VALUE_FIELDS[type(value)]: value}}


def strip_trailing[T](items: Sequence[T], blank: T) -> list[T]:
    """Return `items` without the trailing elements that equal `blank`."""
    end = len(items)
    while end and items[end - 1] == blank:
        end -= 1
    return list(items[:end])


def pad_list[T](items: list[T], length: int, blank: T) -> list[T]:
    """Return a copy of `items`, extended with `blank` to at least `length` elements."""
    return items + [blank] * (length - len(items))


def _to_stored_value(cell: object) -> object:
    return to_serial_time(cell) if isinstance(cell, datetime) else cell


def _to_grid_data(tab: Tab, now: float) -> Json:
    columns = [{"developerMetadata": tab.column_metadata.get(i, [])} for i in range(tab.width)]
    rows = [{"values": list(map(to_cell_data, row))} if row else {} for row in tab.get_values(now)]
    return {"columnMetadata": columns, "rowData": rows}
