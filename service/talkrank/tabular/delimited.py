"""Decoding CSV and TSV files, and reading them as tabs."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, override

import numpy as np
import webencodings
lazy import pyarrow as arrow
lazy from pyarrow import csv as arrow_csv

from talkrank.errors import SetupError
from talkrank.tabular.table import HEAD_ROW_COUNT, Factorized, Row, Tab, factorize
from talkrank.text import quote

DELIMITERS = "\t,;|"  # in order of preference
MAX_SNIFF_BYTES = 200_000
CHUNK_BYTES = 2**22  # decoded or parsed at a time


def decode_text(name: str, content: bytes, encoding: str) -> str:
    """Return the text of the file `name`. See `transcode_to_utf8`."""
    return transcode_to_utf8(name, content, encoding).decode()


def transcode_to_utf8(name: str, content: bytes, encoding: str) -> bytes:
    """Return `content` in UTF-8 without a byte-order mark. UTF-8 is validated, not re-encoded.

    A byte-order mark overrides `encoding`. Raise SetupError if the file `name` cannot be decoded.
    """
    chunks = (content[start : start + CHUNK_BYTES] for start in range(0, len(content), CHUNK_BYTES))
    try:
        "".encode(encoding)  # LookupError also for a codec that is no text encoding, such as hex
        fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
        texts, detected = webencodings.iter_decode(chunks, fallback, errors="strict")
        if detected.codec_info.name != "utf-8":
            return "".join(texts).encode()
        deque(texts, maxlen=0)
        return content.removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise SetupError("unknown_encoding", encoding=quote(encoding)) from None
    except UnicodeError:
        raise SetupError("file_encoding_mismatch", name=name, encoding=encoding) from None


def parse_text_tab(name: str, text: str) -> Tab:
    """Return the tab of the file `name`, which contains `text`. See `parse_utf8_tab`."""
    return parse_utf8_tab(name, text.encode())


def parse_utf8_tab(name: str, content: bytes) -> Tab:
    """Return the tab of the file `name`. Raise SetupError if its UTF-8 `content` contains NUL."""
    if b"\0" in content:
        raise SetupError("file_not_text", name=name)
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    delimiter = _sniff_delimiter(content[:MAX_SNIFF_BYTES].decode(errors="ignore"))
    file = _DelimitedFile(name, content, delimiter)
    # Excel quotes a TSV's cells. Sheets does not, so its quote marks can be unbalanced.
    if delimiter == "\t" and b'"' in content:
        try:
            file.validate_quotes()
        except SetupError:
            file = replace(file, quoting=csv.QUOTE_NONE)
    return _DelimitedTab(Path(name).stem, file.iter_rows, file=file)


@dataclass(frozen=True)
class _DelimitedFile:
    name: str
    content: bytes  # UTF-8
    delimiter: str
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL

    def iter_rows(self) -> Iterator[Row]:
        reader = csv.reader(
            io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8", newline=""),
            delimiter=self.delimiter,
            quoting=self.quoting,
            skipinitialspace=True,
            strict=True,
        )
        try:
            yield from reader
        except csv.Error:
            raise SetupError("csv_unbalanced_quote", name=self.name, line=reader.line_num) from None

    def validate_quotes(self) -> None:
        """Raise SetupError for invalid quoting. Parse only if a closing quote is inside a cell."""
        cell_end = rf'(?![^"\r\n{self.delimiter}])'
        balanced = rf'(?:[^"]*+"[^"]*+"{cell_end})*+[^"]*+'
        if not re.fullmatch(balanced.encode(), self.content):
            deque(self.iter_rows(), maxlen=0)

    def read_with_arrow(self, width: int, max_rows: int) -> list[Factorized]:
        """Return the columns, many times faster than `iter_rows`, or [] for a ragged table."""
        names = list(map(str, range(width)))
        read_options = arrow_csv.ReadOptions(column_names=names, block_size=CHUNK_BYTES)
        parse_options = arrow_csv.ParseOptions(
            delimiter=self.delimiter,
            quote_char=self.quoting == csv.QUOTE_MINIMAL and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
        )
        types = dict.fromkeys(names, arrow.dictionary(arrow.int32(), arrow.string()))
        convert_options = arrow_csv.ConvertOptions(column_types=types, check_utf8=False)
        source = arrow.BufferReader(self.content)
        batches = []
        try:
            for batch in arrow_csv.open_csv(source, read_options, parse_options, convert_options):
                batches.append(batch)
                if sum(map(len, batches)) >= max_rows:
                    break
        except arrow.ArrowInvalid:
            return []
        columns = list(map(_convert_arrow_column, arrow.Table.from_batches(batches).columns))
        batches.clear()
        arrow.default_memory_pool().release_unused()
        return columns


@dataclass(frozen=True, eq=False, kw_only=True)
class _DelimitedTab(Tab):
    file: _DelimitedFile

    @override
    def read_cells(self, max_rows: int) -> list[Factorized]:
        """Columns to the right of every row of `head` have no header, and are omitted."""
        width = max(map(len, self.head))
        columns = self.file.read_with_arrow(width, max_rows)
        texts = [text for column in columns for text in column.values]
        unpadded = [text.lstrip(" ") for text in texts if text[:1] == " "]
        # Arrow supports neither ragged rows nor an opening quote that follows a space.
        if not columns or any(text.startswith('"') for text in unpadded):
            return super().read_cells(max_rows)[:width]
        # It also reads all the rows between two stray quote marks as one cell.
        if any(self.file.delimiter in text for text in texts if "\n" in text or "\r" in text):
            self.file.validate_quotes()
        return list(map(_strip_leading_spaces, columns)) if unpadded else columns


def _sniff_delimiter(text: str) -> str:
    """Infer it from the first lines or, if they are ragged, the header. Quoted text is ignored."""
    lines = re.sub(r'"[^"]*"', "", text).splitlines()
    lines = [line for line in lines if set(line) & set(DELIMITERS)]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    for sample in (lines[:HEAD_ROW_COUNT], lines[:1]):
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(sample).replace("'", ""), DELIMITERS).delimiter
    return ","


def _convert_arrow_column(column: Any) -> Factorized:
    """Merge the chunks of a dictionary-encoded Arrow column, which have separate dictionaries."""
    chunks = column.unify_dictionaries().chunks
    values = chunks[0].dictionary.to_pylist()
    codes = [chunk.indices.to_numpy() for chunk in chunks]
    dtype = np.min_scalar_type(len(values))
    return Factorized(np.concatenate(codes, dtype=dtype, casting="unsafe"), values)


def _strip_leading_spaces(column: Factorized) -> Factorized:
    codes, values = factorize([text.lstrip(" ") for text in column.values])
    return Factorized(codes.take(column.codes), values)
