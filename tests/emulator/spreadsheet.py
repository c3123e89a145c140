"""A spreadsheet whose `batchUpdate` is atomic and rejects what Google rejects."""

import copy
import threading
from dataclasses import dataclass, field
from typing import Literal, override

from talkrank.emulator.spreadsheet import FORMAT_REQUESTS, Formula, Spreadsheet, Tab, pad_list
from tests.emulator.errors import PROTECTED, HttpError

MAX_CELL_COUNT = 20_000_000
MAX_CELL_LENGTH = 50_000  # in UTF-16 code units
MAX_TITLE_LENGTH = 100


@dataclass
class EmulatorOptions:
    """Behaviours that Google does not document. talkrank must be correct with every value.

    tests/sheets/test_google.py measures them against Google.
    """

    rejects_unmatched_delete: bool = False  # of developer metadata
    recalculates_now: bool = True  # otherwise NOW() is constant, as it may be for a viewer
    copied_metadata: Literal["all", "tabs", "none"] = "all"
    returns_structure: bool = True  # whether includeSpreadsheetInResponse works with a field mask
    rejects_missing_tab: bool = True  # in a data filter; otherwise the filter matches nothing
    keeps_filter_order: bool = True


class FormattedNumber(float):
    """A number that is displayed as `text`, such as the date that Sheets makes of "1-2"."""

    def __new__(cls, number, text):
        cell = super().__new__(cls, number)
        cell.text = text
        return cell


@dataclass(eq=False)
class StrictTab(Tab):
    """A tab that can be protected, and that records its format requests in `styles`."""

    protected: bool = False
    styles: list = field(default_factory=list)

    def insert_column(self, index):
        """Insert a blank column. The columns from `index` on move right, with their metadata."""
        self.rows = [
            [*row[:index], "", *row[index:]] if len(row) > index else row for row in self.rows
        ]
        self.column_metadata = {
            column + (column >= index): entries for column, entries in self.column_metadata.items()
        }
        self.width += 1

    def delete_column(self, index):
        """Delete a column. The columns after `index` move left, with their metadata."""
        self.rows = [row[:index] + row[index + 1 :] for row in self.rows]
        self.column_metadata = {
            column - (column > index): entries
            for column, entries in self.column_metadata.items()
            if column != index
        }
        self.width -= 1

    @override
    def clip_range(self, grid_range):
        """Also require that `grid_range` starts inside the tab."""
        top = grid_range.get("startRowIndex", 0)
        left = grid_range.get("startColumnIndex", 0)
        if top >= self.height or left >= self.width:
            raise _InvalidRequestError(
                f"Range ({self.title}) exceeds grid limits. "
                f"Max rows: {self.height}, max columns: {self.width}"
            )
        return super().clip_range(grid_range)


@dataclass(eq=False)
class StrictSpreadsheet(Spreadsheet):
    """`access` is the caller's permission."""

    tab_class = StrictTab

    access: Literal["editor", "viewer", "none"] = "editor"
    is_office_file: bool = False
    options: EmulatorOptions = field(default_factory=EmulatorOptions)
    lock: threading.RLock = field(default_factory=threading.RLock)

    def delete_tab(self, title):
        """Delete the tab with `title`."""
        deleted = self.get_tab(title)
        self.tabs = [tab for tab in self.tabs if tab is not deleted]

    def clone(self):
        """Return a copy that can be changed without affecting this spreadsheet."""
        draft = copy.copy(self)
        draft.tabs = [copy.copy(tab) for tab in self.tabs]
        return draft

    def apply_batch(self, requests):
        """Apply all `requests` in order, or raise a HttpError and change nothing."""
        if not requests:
            raise HttpError(400, "Must specify at least one request.")
        draft = self.clone()
        for index, request in enumerate(requests):
            (kind,) = request
            try:
                draft.apply_request(kind, request[kind])
                draft._check_cell_count()
            except _InvalidRequestError as error:
                raise HttpError(400, f"Invalid requests[{index}].{kind}: {error}") from None
            except NotImplementedError:
                raise HttpError(
                    400,
                    "Invalid JSON payload received. "
                    f"Unknown name \"{kind}\" at 'requests[{index}]': Cannot find field.",
                ) from None
        self._commit(draft)

    @override
    def apply_request(self, kind, request):
        """Also validate `request`, and support the kinds that the demo never sends."""
        if handler := _EXTRA_HANDLERS.get(kind):
            handler(self, request)
            return
        if validator := _VALIDATORS.get(kind):
            validator(self, request)
        super().apply_request(kind, request)

    @override
    def resolve_tab(self, reference):
        """Also require that the tab is editable."""
        try:
            tab = super().resolve_tab(reference)
        except KeyError as error:
            raise _InvalidRequestError(f"No grid with id: {error}") from None
        if tab.protected:
            raise _InvalidRequestError(PROTECTED)
        return tab

    @override
    def decode_cell(self, cell_data):
        value = super().decode_cell(cell_data)
        text = value.text if isinstance(value, Formula) else value
        if isinstance(text, str) and len(text.encode("utf-16-le")) // 2 > MAX_CELL_LENGTH:
            raise _InvalidRequestError(
                f"Your input contains more than the maximum of {MAX_CELL_LENGTH} characters "
                "in a single cell."
            )
        if isinstance(value, Formula) and not self.options.recalculates_now:
            return _ConstantFormula(text, self.get_serial_time())
        return value

    def _check_cell_count(self):
        if sum(tab.height * tab.width for tab in self.tabs) > MAX_CELL_COUNT:
            raise _InvalidRequestError(
                "This action would increase the number of cells in the workbook "
                f"above the limit of {MAX_CELL_COUNT} cells."
            )

    def _commit(self, draft):
        """Take the state of `draft`, and keep the Tab objects that callers refer to."""
        existing = {tab.id: tab for tab in self.tabs}
        tabs = []
        for draft_tab in draft.tabs:
            tab = existing.get(draft_tab.id, draft_tab)
            vars(tab).update(vars(draft_tab))
            tabs.append(tab)
        self.tabs = tabs
        self.metadata = draft.metadata
        self.auto_recalc = draft.auto_recalc


class _InvalidRequestError(Exception):
    """The error of one request, in Google's wording."""


@dataclass(frozen=True)
class _ConstantFormula(Formula):
    """A formula that is never recalculated after the serial time `written_at`."""

    written_at: float

    @override
    def evaluate(self, now):
        return super().evaluate(self.written_at)


def _validate_add_sheet(spreadsheet, request):
    properties = request["properties"]
    title = properties["title"]
    grid = properties.get("gridProperties", {})
    if len(title) > MAX_TITLE_LENGTH:
        raise _InvalidRequestError(
            f"The sheet name cannot be greater than {MAX_TITLE_LENGTH} characters."
        )
    if any(tab.title.casefold() == title.casefold() for tab in spreadsheet.tabs):
        raise _InvalidRequestError(
            f'A sheet with the name "{title}" already exists. Please enter another name.'
        )
    if any(tab.id == properties["sheetId"] for tab in spreadsheet.tabs):
        raise _InvalidRequestError(f"A sheet with the id {properties['sheetId']} already exists.")
    if grid.get("frozenRowCount", 0) >= grid.get("rowCount", Tab.height):
        raise _InvalidRequestError("Sorry, it is not possible to delete all non-frozen rows.")


def _validate_update_cells(spreadsheet, request):
    rows, columns = spreadsheet.resolve_tab(request["range"]).clip_range(request["range"])
    lengths = [len(row.get("values", [])) for row in request.get("rows", [])]
    sizes = [("row", len(lengths), rows), ("column", max(lengths, default=0), columns)]
    for dimension, size, span in sizes:
        if size > len(span):
            raise _InvalidRequestError(
                f"Attempting to write {dimension}: {span.stop}, "
                f"beyond the last requested {dimension} of: {span.stop - 1}"
            )


def _validate_create_metadata(spreadsheet, request):
    if dimension_range := request["developerMetadata"]["location"].get("dimensionRange"):
        tab = spreadsheet.resolve_tab(dimension_range)
        tab.clip_range({"startColumnIndex": dimension_range["startIndex"]})


def _validate_delete_metadata(spreadsheet, request):
    key = request["dataFilter"]["developerMetadataLookup"]["metadataKey"]
    has_match = any(entry["metadataKey"] == key for entry in spreadsheet.metadata)
    if not has_match and spreadsheet.options.rejects_unmatched_delete:
        raise _InvalidRequestError("No developer metadata matches the filter.")  # guessed wording


def _sort_range(spreadsheet, request):
    """Sort whole rows by one numeric column, which is all that talkrank requests."""
    tab = spreadsheet.resolve_tab(request["range"])
    span, _ = tab.clip_range(request["range"])
    (sort_spec,) = request["sortSpecs"]
    rows = pad_list(tab.rows, span.stop, [])
    selected = slice(span.start, span.stop)
    rows[selected] = sorted(rows[selected], key=lambda row: row[sort_spec["dimensionIndex"]])
    tab.rows = rows


def _unmerge_cells(spreadsheet, request):
    spreadsheet.resolve_tab(request["range"]).clip_range(request["range"])


def _insert_columns(spreadsheet, request):
    span = request["range"]
    tab = spreadsheet.resolve_tab(span)
    max_index = tab.width if request.get("inheritFromBefore") else tab.width - 1
    if span["dimension"] != "COLUMNS" or span["startIndex"] > max_index:
        raise _InvalidRequestError(
            "range.startIndex must be less than the grid size if inheritFromBefore is false."
        )
    for index in range(span["startIndex"], span["endIndex"]):
        tab.insert_column(index)


def _delete_columns(spreadsheet, request):
    span = request["range"]
    tab = spreadsheet.resolve_tab(span)
    if span["dimension"] != "COLUMNS" or span["endIndex"] > tab.width:
        raise _InvalidRequestError("Cannot delete a column that doesn't exist.")
    for _ in range(span["startIndex"], span["endIndex"]):
        tab.delete_column(span["startIndex"])


def _update_frozen_rows(spreadsheet, request):
    properties = request["properties"]
    spreadsheet.resolve_tab(properties).frozen = properties["gridProperties"]["frozenRowCount"]


def _record_format(spreadsheet, request):
    """Validate the range of a format request and record the request, without applying it."""
    if "protectedRange" in request:
        grid_range = request["protectedRange"]["range"]
    elif "range" in request:
        grid_range = request["range"]
    else:
        grid_range = request["rule"]["ranges"][0]
    tab = spreadsheet.resolve_tab(grid_range)
    tab.clip_range(grid_range)
    tab.styles = [*tab.styles, request]


_VALIDATORS = {
    "addSheet": _validate_add_sheet,
    "updateCells": _validate_update_cells,
    "createDeveloperMetadata": _validate_create_metadata,
    "deleteDeveloperMetadata": _validate_delete_metadata,
}
_EXTRA_HANDLERS = {
    "sortRange": _sort_range,
    "unmergeCells": _unmerge_cells,
    "insertDimension": _insert_columns,
    "deleteDimension": _delete_columns,
    "updateSheetProperties": _update_frozen_rows,
    **dict.fromkeys(FORMAT_REQUESTS, _record_format),
}
