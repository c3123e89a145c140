"""The response of `spreadsheets.get`, with lazily decoded cells.

A tab or column that talkrank created is "managed", and is identified by developer metadata.
Sheets stores a title such as "1-2" as a date; decoding restores the displayed text.
"""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import cast, override

import msgspec
from msgspec import Raw, Struct

from talkrank.config.talks import match_talk_columns
from talkrank.tabular.headers import TALK_NAME, TIMESTAMP
from talkrank.tabular.table import HEAD_ROW_COUNT, Row, Tab, Workbook, is_filled
from talkrank.tabular.timestamps import is_timestamp
from talkrank.text import Cell

# Keys of developer metadata.
ROLE_KEY = "talkrank"
FINAL_KEY = "talkrank-final"
SOURCE_KEY = "talkrank-source"

_METADATA_MASK = "developerMetadata(metadataKey,metadataValue)"
_SPREADSHEET_MASK = f"spreadsheetId,properties(title,timeZone,autoRecalc),{_METADATA_MASK}"
_SHEET_MASK = (
    f"properties(sheetId,title,gridProperties(rowCount,columnCount)),{_METADATA_MASK},"
    "protectedRanges(requestingUserCanEdit,warningOnly)"
)
_DATA_MASK = f"data(columnMetadata({_METADATA_MASK}),rowData(values(effectiveValue)))"
STRUCTURE_MASK = f"{_SPREADSHEET_MASK},sheets({_SHEET_MASK})"  # no cells or column metadata
FULL_MASK = f"{_SPREADSHEET_MASK},sheets({_SHEET_MASK},{_DATA_MASK})"
FORMATTED_MASK = FULL_MASK.replace("effectiveValue", "effectiveValue,formattedValue")  # far larger

ERROR_VALUE = "#ERROR!"  # the decoded value of every formula error
MINUTES_PER_DAY = 1440
SERIAL_DAYS = range(10_000, 80_000)  # 1927 to 2119
SERIAL_PATTERN = rb"\s*([1-7]\d{4}(?=\s*[,\]}])|0\.\d+)"  # a possible date or time, in JSON
_SERIAL_IN_GRID = re.compile(rb'"numberValue":' + SERIAL_PATTERN)
_ALL_BUT_FIRST_COLUMN = range(1, 18_278)


class _Response(Struct, rename="camel", frozen=True, gc=False):
    """Fields need defaults, because Google omits those that are empty or zero."""


class _Metadata(_Response, frozen=True):
    metadata_key: str = ""
    metadata_value: str = ""


class _ColumnMetadata(_Response, frozen=True):
    developer_metadata: tuple[_Metadata, ...] = ()


class _GridData(_Response, frozen=True):
    row_data: Raw = Raw(b"[]")
    column_metadata: tuple[_ColumnMetadata, ...] = ()


class _ExtendedValue(_Response, frozen=True):
    string_value: str = ""
    number_value: float | None = None
    bool_value: bool | None = None
    error_value: dict[str, str] | None = None


class _CellData(_Response, frozen=True):
    formatted_value: str = ""  # only with FORMATTED_MASK
    effective_value: _ExtendedValue = _ExtendedValue()


class _RowData(_Response, frozen=True):
    values: tuple[_CellData, ...] = ()


class GridProperties(_Response, frozen=True):
    """The size of a tab, including its blank cells."""

    row_count: int = 0
    column_count: int = 0


class _SheetProperties(_Response, frozen=True):
    sheet_id: int = 0
    title: str = ""
    grid_properties: GridProperties = GridProperties()


class _ProtectedRange(_Response, frozen=True):
    requesting_user_can_edit: bool = False
    warning_only: bool = False


class _SpreadsheetProperties(_Response, frozen=True):
    title: str = ""
    time_zone: str = "Etc/GMT"
    auto_recalc: str = ""


class Sheet(Struct, rename="camel", dict=True):
    """One tab."""

    properties: _SheetProperties
    developer_metadata: tuple[_Metadata, ...] = ()
    protected_ranges: tuple[_ProtectedRange, ...] = ()
    data: tuple[_GridData, ...] = (_GridData(),)

    @property
    def id(self) -> int:
        """The sheet id, which a rename does not change."""
        return self.properties.sheet_id

    @property
    def title(self) -> str:
        """The tab's name."""
        return self.properties.title

    @property
    def column_count(self) -> int:
        """The number of columns, including blank ones."""
        return self.properties.grid_properties.column_count

    @property
    def role(self) -> str:
        """The purpose of a managed tab, or "". The metadata has the id, so a copy is unmanaged."""
        entries = (value.rpartition(":") for value in _filter_metadata(self.developer_metadata))
        return next((role for role, _, sheet_id in entries if sheet_id == str(self.id)), "")

    @property
    def is_protected(self) -> bool:
        """Whether any range is protected against the caller."""
        return any(
            not (protection.requesting_user_can_edit or protection.warning_only)
            for protection in self.protected_ranges
        )

    @cached_property
    def cells(self) -> TabCells:
        """The cells of the full read. A partial read assigns its own."""
        return _GridCells(self.data[0].row_data, DateTextCache())

    def get_managed_columns(self) -> dict[str, int]:
        """Return the current index of each managed column, by field key."""
        return {
            key: index
            for index, column in enumerate(self.data[0].column_metadata)
            for key in _filter_metadata(column.developer_metadata)
        }

    def iter_rows(self) -> Iterator[Row]:
        """Yield the values of each row, without trailing blanks."""
        return self.cells.iter_rows()

    def get_row(self, index: int) -> Row:
        """Return the row at `index`, which is empty beyond the last value."""
        return next(islice(self.iter_rows(), index, None), [])

    def find_organizer_rows(self) -> list[int]:
        """Return the indexes of the rows that have a value outside the managed columns."""
        managed_columns = set(self.get_managed_columns().values())
        return [
            index
            for index, row in enumerate(self.iter_rows())
            if any(
                is_filled(cell) for column, cell in enumerate(row) if column not in managed_columns
            )
        ]

    def to_tab(self) -> Tab:
        """Return the tab in the form that files also have."""
        return Tab(self.title, self.iter_rows, self.id)


class Spreadsheet(Struct, rename="camel"):
    """All tabs of a spreadsheet, as they were read."""

    properties: _SpreadsheetProperties
    sheets: list[Sheet]
    spreadsheet_id: str
    developer_metadata: tuple[_Metadata, ...] = ()

    @property
    def id_digest(self) -> str:
        """A hash that distinguishes the spreadsheet from its copies without revealing its id."""
        return hashlib.sha256(self.spreadsheet_id.encode()).hexdigest()[:12]

    @property
    def final_metadata(self) -> list[str]:
        """The metadata values that were stored when the result became final."""
        return self.get_metadata(FINAL_KEY)

    @property
    def source_digests(self) -> list[str]:
        """For a `results` spreadsheet, the `id_digest` of each source whose board it has shown."""
        return self.get_metadata(SOURCE_KEY)

    @property
    def is_final(self) -> bool:
        """Whether the result is final and not reopened. Deleting a tab does not change this."""
        return bool(self.final_metadata)

    def get_metadata(self, key: str) -> list[str]:
        """Return the values of the spreadsheet-level metadata with `key`."""
        return _filter_metadata(self.developer_metadata, key)

    def find_sheet(self, role: str) -> Sheet | None:
        """Return the managed tab with `role`, whatever its current title, or None."""
        return next((sheet for sheet in self.sheets if sheet.role == role), None)

    def needs_formatted_values(self) -> bool:
        """Return whether a title may be stored as a date, which requires FORMATTED_MASK."""
        unmanaged = [sheet.cells for sheet in self.sheets if not sheet.role]
        return any(isinstance(cells, _GridCells) and cells.has_serials() for cells in unmanaged)

    def to_workbook(self) -> Workbook:
        """Return the tabs that the organizer edits: managed tabs with inputs, then the others."""
        sheets = [sheet for sheet in self.sheets if sheet.role in ("columns", "review", "awarded")]
        sheets += [sheet for sheet in self.sheets if not sheet.role]
        return Workbook([sheet.to_tab() for sheet in sheets], self.properties.time_zone)

    def compute_fingerprint(self) -> bytes:
        """Return a hash of everything in the spreadsheet that a result depends on."""
        digest = hashlib.sha256(f"{self.properties.time_zone} {self.is_final}".encode())
        for sheet in self.sheets:
            if sheet.role in ("", "final", "review", "awarded"):
                digest.update(f"\0{sheet.id} {sheet.title}\0".encode())
                digest.update(sheet.cells.raw)
            elif (column := sheet.get_managed_columns().get("choice")) is not None:
                # Only the rows with a choice are input; talkrank writes the rest of this tab.
                for row in islice(sheet.iter_rows(), 1, None):
                    if column < len(row) and row[column]:
                        digest.update(repr(row[: column + 1]).encode())
        return digest.digest()


@dataclass
class DateTextCache:
    """The displayed text of the numbers in one tab's title columns that are dates or times."""

    texts: dict[tuple[int, float], str] = field(default_factory=dict)  # by column and number
    numeric_columns: set[int] = field(default_factory=set)  # where a candidate was a plain number

    def record(self, column: int, number: float, formatted_value: str) -> None:
        """Record that a full read found `number` displayed as `formatted_value` in `column`."""
        if number < 1:
            is_date = ":" in formatted_value
        else:
            digits = re.sub(r"\D", "", formatted_value)
            is_date = bool(formatted_value) and str(int(number)) not in digits
        if is_date:
            self.texts[column, number] = formatted_value
        else:
            self.texts.pop((column, number), None)
            self.numeric_columns.add(column)

    def resolve(self, column: int, number: float) -> str | float | None:
        """Return the date's text, `number` if it is no date, or None if a full read is needed."""
        return self.texts.get((column, number), number if column in self.numeric_columns else None)


class TabCells(ABC):
    """The cells of a tab, decoded on demand from the JSON array `raw`.

    `is_body_accessed` is true once a caller has iterated beyond the head.
    """

    def __init__(self, raw: Raw, date_texts: DateTextCache) -> None:
        self.raw = raw
        self.date_texts = date_texts
        self.is_body_accessed = False

    @cached_property
    def head(self) -> list[Row]:
        """The first HEAD_ROW_COUNT rows, which are enough to classify the tab."""
        return self._decode(slice(HEAD_ROW_COUNT))

    def iter_rows(self) -> Iterator[Row]:
        """Yield the values of each row, without trailing blanks."""
        return chain(self.head, self._iter_body())

    @abstractmethod
    def _decode(self, part: slice) -> list[Row]:
        """Return the rows in `part`, which is either the head or the body."""

    @cached_property
    def _body(self) -> list[Row]:
        return self._decode(slice(HEAD_ROW_COUNT, None))

    @cached_property
    def _raw_rows(self) -> list[Raw]:
        return msgspec.json.decode(self.raw, type=list[Raw])

    def _iter_body(self) -> Iterator[Row]:
        self.is_body_accessed = True
        yield from self._body


def find_title_columns(head: Sequence[Row]) -> Container[int]:
    """Return the columns that may hold titles. Elsewhere, as under Day, a date is intended."""
    first_cells = [row[0] for row in head[:2] if row]
    has_timestamp = any(
        isinstance(cell, float) and cell % 1 and is_timestamp(cell) for cell in first_cells
    )
    if has_timestamp or any(map(TIMESTAMP.fullmatch, first_cells)):
        return _ALL_BUT_FIRST_COLUMN
    for row in head:
        columns = {index for index, cell in enumerate(row) if TALK_NAME.fullmatch(cell)}
        fields = match_talk_columns(row)
        columns |= {fields[name] for name in ("title", "aliases") if name in fields}
        if columns:
            return columns
    return ()


def find_serials(
    rows: Sequence[Row], columns: Container[int], matches: list[bytes]
) -> Iterator[tuple[int, int, float]]:
    """Yield the row index, column index and value of each possible date or time in `columns`.

    `matches` are those of SERIAL_PATTERN in the JSON of `rows`.
    """
    numbers = set(filter(_is_date_or_time, map(float, set(matches))))
    if not (columns and numbers):
        return
    for index, row in enumerate(rows):
        if numbers.isdisjoint(row):
            continue
        for column, cell in enumerate(row):
            if isinstance(cell, float) and column in columns and cell in numbers:
                yield index, column, cell


class _GridCells(TabCells):
    """Cells from `spreadsheets.get`."""

    def has_serials(self) -> bool:
        """Return whether a title column has a number that may be a date or a time."""
        if not _SERIAL_IN_GRID.search(self.raw) or not (columns := find_title_columns(self.head)):
            return False
        matches = _SERIAL_IN_GRID.findall(self.raw)
        return any(find_serials(self.head + self._body, columns, matches))

    @override
    def _decode(self, part: slice) -> list[Row]:
        encoded = msgspec.json.encode(self._raw_rows[part])
        grid = msgspec.json.decode(encoded, type=list[_RowData])
        rows = [list(map(_decode_cell, row.values)) for row in grid]
        columns = find_title_columns(self.head if part.start else rows)
        for index, column, number in find_serials(rows, columns, _SERIAL_IN_GRID.findall(encoded)):
            self.date_texts.record(column, number, grid[index].values[column].formatted_value)
            rows[index][column] = self.date_texts.resolve(column, number) or number
        return cast(list[Row], rows)


def _decode_cell(cell: _CellData) -> Cell:
    value = cell.effective_value
    if value.string_value:
        return value.string_value
    if value.number_value is not None:
        return value.number_value
    if value.bool_value is not None:
        return str(value.bool_value).upper()
    return ERROR_VALUE if value.error_value else ""


def _is_date_or_time(number: float) -> bool:
    """Return whether `number` is the serial number of a whole day, or of a time of day."""
    if 0 < number < 1:
        minutes = number * MINUTES_PER_DAY
        return abs(minutes - round(minutes)) < 1e-6
    return number.is_integer() and int(number) in SERIAL_DAYS


def _filter_metadata(metadata: tuple[_Metadata, ...], key: str = ROLE_KEY) -> list[str]:
    return [entry.metadata_value for entry in metadata if entry.metadata_key == key]
