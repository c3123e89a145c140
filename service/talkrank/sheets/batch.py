"""A builder for the requests of one atomic `batchUpdate`.

As in Google's API, row and column indexes start at 0.
"""

import itertools
import secrets
from collections.abc import Iterable, Sequence
from typing import Any

from gspread.utils import Dimension, ValidationConditionType

from talkrank.errors import SetupError
from talkrank.sheets.spreadsheet import ROLE_KEY, Sheet, Spreadsheet
from talkrank.text import quote

NEW_SHEET_IDS = range(1_700_000_000, 2_000_000_000)

type Json = dict[str, Any]


class Formula(str):
    """The only type of string that is sent as a formula."""

    longest_result = ""  # determines the height of the formula's row


class Batch:
    """Requests that are valid for `spreadsheet` as it was last read.

    `moves_rows` is true if the batch must not be applied after a concurrent one.
    """

    def __init__(self, spreadsheet: Spreadsheet) -> None:
        self.spreadsheet = spreadsheet
        self.requests: list[Json] = []
        self.moves_rows = False
        self._used_sheet_ids = {sheet.id for sheet in spreadsheet.sheets}
        self._deleted_titles: set[str] = set()
        self._added_metadata_keys: set[str] = set()
        self._row_counts: dict[int, int] = {}  # by sheet id, after the requests so far

    def add(self, kind: str, **body: object) -> None:
        """Append a request. `kind` and the keys of `body` are the API's names."""
        self.requests.append({kind: body})

    def add_tab(
        self, title: str, role: str, rows: int, columns: int, frozen: int = 0, **properties: object
    ) -> int:
        """Add a tab of `rows` by `columns` cells with `frozen` frozen rows, and return its id.

        A non-empty `role` marks the tab as managed. Raise SetupError if `title` is in use. If
        another poller adds the tab first, Google rejects the whole batch.
        """
        if title not in self._deleted_titles:
            check_title_available(self.spreadsheet, title)
        sheet_id = self._generate_sheet_id()
        grid = {"rowCount": rows, "columnCount": columns, "frozenRowCount": frozen}
        required = {"sheetId": sheet_id, "title": title, "gridProperties": grid}
        self.add("addSheet", properties=required | properties)
        if role:
            self.add_metadata({"sheetId": sheet_id}, f"{role}:{sheet_id}")
        return sheet_id

    def delete_tab(self, sheet: Sheet) -> None:
        """Delete `sheet`. If another poller deletes it first, Google rejects the whole batch."""
        self.add("deleteSheet", sheetId=sheet.id)
        self._deleted_titles.add(sheet.title)

    def ensure_row_count(self, sheet: Sheet, row_count: int, spare_count: int = 0) -> None:
        """If `sheet` has fewer than `row_count` rows, grow it to `row_count + spare_count`."""
        current_count = self._row_counts.get(sheet.id, sheet.properties.grid_properties.row_count)
        if current_count < row_count:
            length = row_count + spare_count - current_count
            self.add("appendDimension", sheetId=sheet.id, dimension=Dimension.rows, length=length)
            self._row_counts[sheet.id] = current_count + length

    def sort_rows(self, cells: Json, column: int) -> None:
        """Sort the rows of the GridRange `cells` in ascending order of `column`."""
        sort_spec = {"dimensionIndex": column, "sortOrder": "ASCENDING"}
        self.add("sortRange", range=cells, sortSpecs=[sort_spec])
        self.moves_rows = True

    def add_metadata(self, location: Json, value: str, key: str = ROLE_KEY) -> None:
        """Attach developer metadata to `location`: the spreadsheet, a tab or a column."""
        entry = {
            "metadataKey": key,
            "metadataValue": value,
            "location": location,
            "visibility": "DOCUMENT",
        }
        self.add("createDeveloperMetadata", developerMetadata=entry)
        self._added_metadata_keys.add(key)

    def delete_metadata(self, key: str) -> None:
        """Delete the metadata with `key`, if any: Google may reject a lookup without a match."""
        if key in self._added_metadata_keys or self.spreadsheet.get_metadata(key):
            lookup = {"developerMetadataLookup": {"metadataKey": key}}
            self.add("deleteDeveloperMetadata", dataFilter=lookup)

    def set_values(self, cells: Json, rows: Iterable[Sequence[object]]) -> None:
        """Write `rows` to the GridRange `cells` and clear the rest of it. Formats are kept."""
        row_data = [{"values": list(map(_to_cell_data, row))} for row in rows]
        self.add("updateCells", range=cells, rows=row_data, fields="userEnteredValue")

    def set_format(self, cells: Json, **cell_format: object) -> None:
        """Set the given CellFormat fields of `cells`. A field whose value is None is reset."""
        fields = f"userEnteredFormat({','.join(cell_format)})"
        values = {name: value for name, value in cell_format.items() if value is not None}
        self.add("repeatCell", range=cells, cell={"userEnteredFormat": values}, fields=fields)

    def resize(self, sheet_id: int, dimension: str, index: int, pixels: int) -> None:
        """Set the height of a row or the width of a column."""
        self.add(
            "updateDimensionProperties",
            range=to_dimension_range(sheet_id, dimension, index),
            properties={"pixelSize": pixels},
            fields="pixelSize",
        )

    def set_validation(
        self, cells: Json, choices: Sequence[str] = (), *, strict: bool = True
    ) -> None:
        """Make each of `cells` a dropdown of `choices`, or a checkbox if there are none."""
        kind = ValidationConditionType.one_of_list if choices else ValidationConditionType.boolean
        rule = {"condition": build_condition(kind, choices), "strict": strict, "showCustomUi": True}
        self.add("setDataValidation", range=cells, rule=rule)

    def _generate_sheet_id(self) -> int:
        """Return a random id, so that a write planned for a deleted tab misses its successor."""
        while (sheet_id := secrets.choice(NEW_SHEET_IDS)) in self._used_sheet_ids:
            pass
        self._used_sheet_ids.add(sheet_id)
        return sheet_id


def to_grid_range(
    sheet_id: int, rows: range | int | None = None, columns: range | int | None = None
) -> Json:
    """Return a GridRange. `rows` and `columns` are each a range, one index, or None for all."""
    grid_range = {"sheetId": sheet_id}
    for dimension, indexes in (("Row", rows), ("Column", columns)):
        if indexes is not None:
            span = indexes if isinstance(indexes, range) else range(indexes, indexes + 1)
            grid_range[f"start{dimension}Index"] = span.start
            grid_range[f"end{dimension}Index"] = span.stop
    return grid_range


def to_dimension_range(sheet_id: int, dimension: str, index: int) -> Json:
    """Return the DimensionRange of one row or column. `dimension` is a gspread Dimension."""
    return {"sheetId": sheet_id, "dimension": dimension, "startIndex": index, "endIndex": index + 1}


def build_condition(kind: ValidationConditionType, values: Sequence[str] = ()) -> Json:
    """Return a BooleanCondition for a validation or conditional format rule."""
    if not values:
        return {"type": kind}
    return {"type": kind, "values": [{"userEnteredValue": value} for value in values]}


def check_title_available(spreadsheet: Spreadsheet, title: str) -> None:
    """Raise SetupError if a tab already has `title`. Like Google, this ignores case."""
    for sheet in spreadsheet.sheets:
        if sheet.title.casefold() == title.casefold():
            raise SetupError("tab_is_theirs", tab=quote(sheet.title))


def find_available_title(spreadsheet: Spreadsheet, title: str) -> str:
    """Return `title` or, if it is in use, `title` followed by the first free number."""
    used_titles = {sheet.title.casefold() for sheet in spreadsheet.sheets}
    candidates = (f"{title} {number}" if number > 1 else title for number in itertools.count(1))
    return next(candidate for candidate in candidates if candidate.casefold() not in used_titles)


def _to_cell_data(value: object) -> Json:
    """Return a CellData with an explicit type, so that Google never parses a string."""
    if value is None or value == "":
        return {}
    if isinstance(value, Formula):
        return {"userEnteredValue": {"formulaValue": str(value)}}
    if isinstance(value, str):
        return {"userEnteredValue": {"stringValue": str(value)}}
    if isinstance(value, bool):
        return {"userEnteredValue": {"boolValue": value}}
    return {"userEnteredValue": {"numberValue": value}}
