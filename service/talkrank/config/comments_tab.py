"""Parses the organizer's list of comments, from a tab or a file.

talkrank only appends to it, a batch at a time, so nothing typed there is overwritten. A batch
starts with a row of its own, whose Hide checkbox withholds the batch until it has been read.
That row stores the batch's codes, so a comment whose row was deleted is still known.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from talkrank.config.tab_spec import COMMENTS_TAB
from talkrank.model.tally import CODE_ALPHABET
from talkrank.tabular.table import Row, Tab, is_filled
from talkrank.text import normalize_text, to_text, to_title_key

BATCH_PREFIX = "batch:"  # starts the Code cell of a batch row
TEXT_CODE_LENGTH = 8  # of a code, derived from the comment's text
TITLE_CODE_LENGTH = 4  # the remaining letters, derived from its talk
MIN_HEADER_COUNT = 4  # so that no response passes for the header row

type NewRow = dict[str, object]  # cells by column key

_COMMENT_CODE = re.compile(rf"\b[{CODE_ALPHABET}]{{{TEXT_CODE_LENGTH + TITLE_CODE_LENGTH}}}\b")
_DEFAULT_COLUMNS = {column.key: index for index, column in enumerate(COMMENTS_TAB.columns)}


class CommentRow(NamedTuple):
    """The row of one comment."""

    code: str
    is_hidden: bool
    text: str  # the cell's current text
    batch: int  # 0 if the cell has no number


class BatchRow(NamedTuple):
    """The row that starts a batch."""

    number: int
    is_approved: bool  # whether the organizer has cleared its checkbox
    codes: list[str]


class CommentList(NamedTuple):
    """The content and layout of a list."""

    entries: Sequence[CommentRow] = ()
    batches: Sequence[BatchRow] = ()
    columns: Mapping[str, int] = {}  # indexes by key; empty if there is no header row yet
    row_count: int = 0  # the number of the last row that has more than a cleared checkbox

    def get_column_index(self, key: str) -> int:
        """Return the index of the column `key`, or its default index if the list lacks it."""
        return self.columns.get(key, _DEFAULT_COLUMNS[key])

    def build_row(self, cells: Mapping[str, object]) -> list[object]:
        """Return a row with each of `cells` under its header, wherever that has been moved."""
        columns = self.columns or _DEFAULT_COLUMNS
        row: list[object] = [""] * (max(columns.values()) + 1)
        for key, index in columns.items():
            row[index] = cells[key]
        return row


def compute_comment_code(title: str, text: str) -> str:
    """Return a code that depends only on `title` and `text`, so on no voter and no row."""
    text_code = _hash_to_letters(normalize_text(text), TEXT_CODE_LENGTH)
    return text_code + _hash_to_letters(to_title_key(title), TITLE_CODE_LENGTH)


def is_comments_tab(tab: Tab) -> bool:
    """Return whether the first rows have the headers or, after a sort, mostly comment codes."""
    rows = [row for row in tab.head if any(map(is_filled, row))]
    coded_rows = [row for row in rows if any(map(_COMMENT_CODE.fullmatch, map(to_text, row)))]
    return any(map(_is_header_row, rows)) or 2 * len(coded_rows) > len(rows)


def is_batch_row(row: Sequence[object]) -> bool:
    """Return whether `row`, which is about to be written, starts a batch."""
    return any(isinstance(cell, str) and cell.startswith(f"{BATCH_PREFIX} ") for cell in row)


def read_comment_list(tab: Tab) -> CommentList:
    """Return the list in `tab`, ignoring row order and the organizer's own rows and columns.

    Raise SetupError if a required header is missing.
    """
    header, records = COMMENTS_TAB.read_table(tab)
    entries = []
    batches = []
    height = header.number
    for record in records:
        is_hidden = record.is_checked("hide")
        code = normalize_text(record.get_text("code"))
        match = re.match(r"[0-9]{1,6}", record.get_text("batch"))
        batch = int(match[0]) if match else 0
        if code.startswith(BATCH_PREFIX):
            batches.append(BatchRow(batch, not is_hidden, _COMMENT_CODE.findall(code)))
        elif _COMMENT_CODE.fullmatch(code):
            text = to_text(record.cells.get("comment", ""))
            entries.append(CommentRow(code, is_hidden, text, batch))
        if is_hidden or sum(map(is_filled, record.row)) > ("hide" in record.cells):
            height = max(height, record.number)
    return CommentList(entries, batches, header.columns, height)


def _is_header_row(row: Row) -> bool:
    columns = COMMENTS_TAB.match_columns(row)
    return len(columns) >= MIN_HEADER_COUNT and ("hide" in columns or "batch" in columns)


def _hash_to_letters(text: str, length: int) -> str:
    digest = hashlib.sha256(text.encode(errors="replace")).digest()
    return "".join(CODE_ALPHABET[byte % len(CODE_ALPHABET)] for byte in digest[:length])
