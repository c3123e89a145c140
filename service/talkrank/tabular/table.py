"""Workbooks, tabs and dictionary-encoded columns, with the size limits in docs/forms.md."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, islice, zip_longest
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from talkrank.errors import SetupError
from talkrank.rating.matrix import BoolArray, IntArray
from talkrank.text import Cell, is_email, quote, to_column_letter, to_display_text, to_display_title

MAX_VOTES = 2_000_000
MAX_TALKS = 2_000
MAX_COLUMNS = 10_000
MAX_CELLS = 60_000_000
HEAD_ROW_COUNT = 25  # the header row must be among this many first rows
MAX_ROWS = MAX_VOTES + HEAD_ROW_COUNT
MAX_SAMPLE_VALUES = 40
MAX_HEADER_LENGTH = 60  # the maximum length of a header in a message

type Row = Sequence[Cell]


class Factorized(NamedTuple):
    """Dictionary-encoded cells: cell i is `values[codes[i]]`, and `values` are distinct."""

    codes: NDArray[Any]
    values: list[Any]


@dataclass(frozen=True, eq=False)
class Column:
    """The non-blank cells under one header: the row with index `rows[i]` holds `values[codes[i]]`.

    A million votes have few distinct values, so all parsing is done on `values`.
    """

    index: int
    header: str
    rows: IntArray
    codes: IntArray
    values: list[Cell]

    @classmethod
    def from_series(cls, index: int, header: str, cells: pd.Series[Any]) -> Self:
        """Return the column of `cells`, in which a missing value is blank."""
        codes, uniques = cells.array.factorize()
        values = [*uniques.tolist(), ""]  # a missing value's code is -1
        return cls.from_factorized(index, header, Factorized(codes, values))

    @classmethod
    def from_factorized(
        cls, index: int, header: str, cells: Factorized, first_row: int = 0
    ) -> Self:
        """Return the column of `cells`, without those before the index `first_row`."""
        has_value = np.array(list(map(is_filled, cells.values)), bool).take(cells.codes)
        has_value[:first_row] = False
        rows = np.flatnonzero(has_value)
        return cls(index, header, rows, *_remove_unused_values(cells.codes[rows], cells.values))

    def filter(self, mask: BoolArray) -> Self:
        """Return the column with only the cells for which `mask` is true."""
        codes, values = _remove_unused_values(self.codes[mask], self.values)
        return replace(self, rows=self.rows[mask], codes=codes, values=values)

    def __len__(self) -> int:
        return len(self.rows)

    def __bool__(self) -> bool:
        return True  # so that `if column` distinguishes an empty column from None

    @property
    def letter(self) -> str:
        """The column's letter in A1 notation."""
        return to_column_letter(self.index)

    @property
    def name(self) -> str:
        """The letter and the quoted header, for messages."""
        return f"{self.letter} {quote(to_display_text(self.header, MAX_HEADER_LENGTH))}"

    @cached_property
    def counts(self) -> IntArray:
        """The number of cells that hold each of `values`."""
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def sample(self) -> list[tuple[Cell, int]]:
        """The most frequent values with their counts, which suffice to infer the column's type."""
        codes = np.argsort(-self.counts, kind="stable")[:MAX_SAMPLE_VALUES].tolist()
        return [(self.values[code], int(self.counts[code])) for code in codes]

    def get_fraction(self, predicate: Callable[[Cell], object]) -> float:
        """Return the fraction of the cells in `sample` that satisfy `predicate`, or 0 if empty."""
        match_count = sum(count for value, count in self.sample if predicate(value))
        return match_count / max(sum(count for _, count in self.sample), 1)

    def map_rows(self, rows: IntArray, by_value: NDArray[Any], blank: float) -> NDArray[Any]:
        """Return the entry of `by_value` for the cell in each of `rows`, or `blank` if none."""
        if np.array_equal(rows, self.rows):
            return np.asarray(by_value.take(self.codes))
        height = max(self.rows.max(initial=0), rows.max(initial=0)) + 1
        by_row = np.full(height, blank, by_value.dtype)
        by_row[self.rows] = by_value.take(self.codes)
        return by_row.take(rows)


@dataclass(frozen=True, eq=False)
class Tab:
    """A spreadsheet tab or a text file. Each call of `iter_rows` reads it lazily from the start."""

    title: str
    iter_rows: Callable[[], Iterable[Row]]
    id: int | None = None  # None for a text file
    _column_cache: dict[int, list[Column]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def head(self) -> list[Row]:
        """The first HEAD_ROW_COUNT rows, from which the tab's purpose is inferred."""
        return list(islice(self.iter_rows(), HEAD_ROW_COUNT))

    @property
    def is_blank(self) -> bool:
        """Whether every cell of `head` is blank."""
        return not any(any(map(is_filled, row)) for row in self.head)

    def get_filled_rows(self) -> dict[int, Row]:
        """Return the non-blank rows, by their 1-based row numbers."""
        rows = enumerate(self.iter_rows(), 1)
        return {number: row for number, row in rows if any(map(is_filled, row))}

    def format_location(self, row_number: int, column: int) -> str:
        """Return a reference like "Settings!B2". `row_number` is 1-based, and `column` 0-based."""
        return f"{self.title}!{to_column_letter(column)}{row_number}"

    def read_cells(self, max_rows: int) -> list[Factorized]:
        """Return every column, with its header and blanks. Reading may stop after `max_rows`."""
        rows = islice(self.iter_rows(), max_rows)
        return list(map(factorize, zip_longest(*rows, fillvalue="")))  # rows omit trailing blanks

    def get_columns(self, header_row: int) -> list[Column]:
        """Return each column that has a header at the index `header_row`, or a cell below it.

        The result is cached, since each prize may need it. Raise SetupError past a size limit.
        """
        if header_row not in self._column_cache:
            self._column_cache[header_row] = self._read_columns(header_row)
        return self._column_cache[header_row].copy()

    def _read_columns(self, header_row: int) -> list[Column]:
        headers = self.head[header_row]
        if sum(map(is_filled, headers)) > MAX_COLUMNS:
            raise SetupError("tab_too_wide", tab=quote(self.title), columns=MAX_COLUMNS)
        max_rows = min(MAX_ROWS, MAX_CELLS // len(headers))
        table = self.read_cells(max_rows + 1)
        if len(table[0].codes) > max_rows:
            raise SetupError("tab_too_long", tab=quote(self.title), rows=MAX_VOTES, cells=MAX_CELLS)
        # Several e-mail addresses are judges, and are masked. A single one is probably a title.
        format_header = to_display_text if sum(map(is_email, headers)) > 1 else to_display_title
        columns: list[Column] = []
        for index, cells in enumerate(table):
            header = format_header(headers[index], 500) if index < len(headers) else ""
            column = Column.from_factorized(index, header, cells, header_row + 1)
            if columns and np.array_equal(column.rows, columns[0].rows):
                column = replace(column, rows=columns[0].rows)  # share the array's memory
            if header or len(column):
                columns.append(column)
        return columns


@dataclass(frozen=True)
class Workbook:
    """The organizer's tabs, from a spreadsheet or a file."""

    tabs: list[Tab]
    time_zone: str = ""  # empty for a file


def is_filled(cell: Cell) -> bool:
    """Return whether `cell` holds anything but whitespace."""
    return not isinstance(cell, str) or bool(cell.strip())


def factorize(cells: Collection[Hashable]) -> Factorized:
    """Encode `cells`, with values in order of appearance. On few values pandas is twice as slow."""
    code_by_value: dict[Hashable, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_by_value.__getitem__, cells), np.intp, len(cells))
    return Factorized(codes, list(code_by_value))


def count_distinct(keys: IntArray) -> int:
    """Return the number of distinct `keys`. On many values, hashing is twice as slow as sorting."""
    return int(np.count_nonzero(np.diff(np.sort(keys)))) + (len(keys) > 0)


def format_columns(columns: Sequence[Column], max_count: int = 8) -> str:
    """Return the names of the first `max_count` of `columns`, and a count of the rest."""
    suffix = f" (+{len(columns) - max_count})" if len(columns) > max_count else ""
    return ", ".join(column.name for column in columns[:max_count]) + suffix


def get_filled_rows(columns: Sequence[Column]) -> IntArray:
    """Return the indices of the rows in which any of `columns` is not blank."""
    if len(columns) == 1:
        return columns[0].rows
    return np.flatnonzero(np.bincount(np.concatenate([column.rows for column in columns])) > 0)


def _remove_unused_values(codes: NDArray[Any], values: list[Any]) -> Factorized:
    """Re-encode the cells with only the `values` that occur, in order of appearance."""
    new_codes, used_codes = pd.factorize(codes)
    return Factorized(new_codes, [values[code] for code in used_codes.tolist()])
