"""Reading CSV, TSV, spreadsheet and Google Forms zip files as workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time
from functools import partial
from pathlib import Path
from typing import Any

lazy from python_calamine import CalamineError, CalamineWorkbook

from talkrank.errors import SetupError
from talkrank.tabular.delimited import parse_utf8_tab, transcode_to_utf8
from talkrank.tabular.table import MAX_CELLS, Row, Tab, Workbook
from talkrank.text import Cell, to_column_letter

SPREADSHEET_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
MAX_FILE_BYTES = 300_000_000
XML_SIZE_RATIO = 4  # the size of a workbook's XML, relative to the same table as text
MAX_SPARSE_CELLS = 1_000_000  # a bounding box up to this size is read, however few cells are filled
MAX_CELLS_PER_FILLED_CELL = 200  # in a larger bounding box

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)
_ROW_TAG = re.compile(rb'<(?:\w+:)?row [^>]*?\br="(\d+)"')
_CELL_PAST_Z = re.compile(rb' r="([A-Z]{2,3})\d+"[^>]*[^/]>')  # not self-closing, so with content


def read_file(path: Path) -> bytes:
    """Return the content of `path`. Raise SetupError if it is unreadable or over MAX_FILE_BYTES."""
    try:
        _validate_size(path.name, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise SetupError("file_unreadable", path=str(path), reason=error.strerror) from None


def read_workbook(name: str, content: bytes, encoding: str = "utf-8") -> Workbook:
    """Parse `content` by the suffix of `name`, as text in `encoding` if the suffix is unknown.

    Raise SetupError if it is corrupt, too large, or in another encoding.
    """
    suffix = Path(name).suffix.lower()
    if suffix in SPREADSHEET_SUFFIXES:
        return _read_spreadsheet(name, content)
    files = _extract_tables(name, content) if suffix == ".zip" else {name: content}
    tabs = [parse_utf8_tab(file, transcode_to_utf8(file, files[file], encoding)) for file in files]
    return Workbook(tabs)


def _validate_size(name: str, byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise SetupError("file_too_large", name=name, max_megabytes=MAX_FILE_BYTES // 10**6)


def _extract_tables(name: str, content: bytes) -> dict[str, bytes]:
    """Return the content of each CSV and TSV file in a zip archive, by file name."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = [entry for entry in archive.infolist() if _is_table(entry.filename)]
            _validate_size(name, sum(entry.file_size for entry in entries))
            if not entries:
                raise SetupError("zip_without_csv", name=name)
            return {entry.filename: archive.read(entry) for entry in entries}
    except _ZIP_ERRORS:
        raise SetupError("zip_unreadable", name=name) from None


def _is_table(filename: str) -> bool:
    return filename.lower().endswith((".csv", ".tsv")) and "__MACOSX" not in filename


def _read_spreadsheet(name: str, content: bytes) -> Workbook:
    tabs = []
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _validate_archive(name, content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for index, title in enumerate(workbook.sheet_names):
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False)
            tabs.append(Tab(title, partial(_convert_rows, rows), index))
    except (CalamineError, *_ZIP_ERRORS):
        raise SetupError("workbook_unreadable", name=name) from None
    return Workbook(tabs)


def _convert_rows(rows: list[list[Any]]) -> Iterator[Row]:
    cell_types = {str, float, int, datetime}
    for row in rows:
        yield row if cell_types.issuperset(map(type, row)) else list(map(_convert_cell, row))


def _convert_cell(value: object) -> Cell:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str | float | int | datetime):
        return value
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _validate_archive(name: str, content: bytes) -> None:
    """Raise SetupError if reading the zipped workbook `content` would exhaust the memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _validate_size(name, sum(entry.file_size for entry in archive.infolist()) // XML_SIZE_RATIO)
        for entry in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", entry):
                _validate_extent(name, archive.read(entry))


def _validate_extent(name: str, xml: bytes) -> None:
    """Raise SetupError if the cell addresses in a worksheet's `xml` span too large an area.

    Calamine allocates a tab's whole bounding box, so one stray cell in row 1,048,576 of a 7 KB
    file takes gigabytes.
    """
    filled = xml.count(b"v>") // 2 + xml.count(b"is>") // 2
    last_value = max(xml.rfind(b"v>"), xml.rfind(b"is>"))
    last_row = _ROW_TAG.match(xml, max(xml.rfind(b"<", 0, xml.rfind(b"row ", 0, last_value)), 0))
    height = int(last_row[1]) if last_row else 1
    sample = xml[:20_000] + xml[-20_000:]  # enough for a width of at most 26
    letters = _CELL_PAST_Z.findall(xml) or re.findall(rb' r="([A-Z])\d', sample)
    width = max(map(_parse_column_number, set(letters)), default=1)
    if height * width > min(max(MAX_SPARSE_CELLS, MAX_CELLS_PER_FILLED_CELL * filled), MAX_CELLS):
        column = to_column_letter(width - 1)
        raise SetupError("workbook_too_sparse", name=name, cells=filled, row=height, column=column)


def _parse_column_number(letters: bytes) -> int:
    """Return the 1-based number of a column: b"A" is 1."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
