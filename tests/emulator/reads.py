"""Responses with field masks: `spreadsheets.get`, and the `values` calls.

A tab's cells are encoded and compressed again only when they change, so that a benchmark measures
the client and not the emulator.
"""

import gzip
import re
from datetime import timedelta
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from talkrank.emulator.spreadsheet import Formula, strip_trailing, to_cell_data, to_json_value
from talkrank.tabular.clock import EPOCH, EPOCH_SERIAL, SECONDS_PER_DAY
from talkrank.text import to_text
from tests.emulator.errors import HttpError
from tests.emulator.spreadsheet import FormattedNumber

MAX_FORMULA_ROWS = 5  # only the first rows of a tab are searched for a formula
# The emulator stores no formats, so a fractional number between these is displayed as a time.
MIN_SERIAL_TIME = 20_000
MAX_SERIAL_TIME = 80_000
_CELLS_PLACEHOLDER = "\0cells\0"


class _CacheEntry(NamedTuple):
    rows: list  # compared by identity
    a1_range: str
    body: bytes


_cache = WeakKeyDictionary()  # by tab, then by view


def compress(body):
    """Return `body` as a gzip member. Concatenated members decompress as one stream."""
    return gzip.compress(body, compresslevel=1, mtime=0)


def parse_mask(mask):
    """Return a field mask like `a.b,c(d,e)` as nested dicts. An empty dict selects everything."""
    root = {}
    parents = [root]
    node = root
    for token in re.findall(r"[\w.]+|[()]", mask):
        if token == "(":
            parents.append(node)
        elif token == ")":
            parents.pop()
        else:
            node = parents[-1]
            for name in token.split("."):
                node = node.setdefault(name, {})
    return root


def apply_mask(value, mask):
    """Return the parts of `value` that `mask` selects. Like Google, omit empty and false fields."""
    if isinstance(value, list):
        return [apply_mask(item, mask) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for name, item in value.items():
        is_empty = item is None or item is False or item == []
        if (not mask or name in mask) and not is_empty:
            result[name] = apply_mask(item, mask.get(name, {}))
    return result


def build_resource(spreadsheet, *, include_cells):
    """Return the unmasked Spreadsheet resource, with a placeholder for each tab's cells."""
    resource = spreadsheet.to_json(include_cells=False)
    resource["properties"]["locale"] = "en_US"
    for index, (sheet, tab) in enumerate(zip(resource["sheets"], spreadsheet.tabs, strict=True)):
        sheet["properties"] |= {"index": index, "sheetType": "GRID", "hidden": tab.hidden}
        sheet["protectedRanges"] = [{"range": {}}] if tab.protected else []
        if include_cells:
            columns = [
                {"pixelSize": 100, "developerMetadata": tab.column_metadata.get(column)}
                for column in range(tab.width)
            ]
            row_data = _CELLS_PLACEHOLDER if _has_values(tab) else None
            sheet["data"] = [{"columnMetadata": columns, "rowData": row_data}]
    return resource


def get_spreadsheet(spreadsheet, fields):
    """Return the compressed response of `spreadsheets.get` with the field mask `fields`."""
    mask = parse_mask(fields)
    data_mask = mask.get("sheets", {}).get("data")
    resource = build_resource(spreadsheet, include_cells=data_mask is not None)
    encoded = msgspec.json.encode(apply_mask(resource, mask))
    cell_mask = (data_mask or {}).get("rowData", {}).get("values", {})
    prefix, *suffixes = encoded.split(msgspec.json.encode(_CELLS_PLACEHOLDER))

    now = spreadsheet.get_serial_time()
    parts = [compress(prefix)]
    for suffix, tab in zip(suffixes, filter(_has_values, spreadsheet.tabs), strict=False):
        parts.append(_encode_cells(tab, str(cell_mask), partial(_to_row_data, cell_mask), now))
        parts.append(compress(suffix))
    return b"".join(parts)


def get_values(spreadsheet, a1_range):
    """Return the compressed response of `values.get`: the whole tab of `a1_range`, as text."""
    return _encode_value_range(spreadsheet, _find_tab(spreadsheet, a1_range), _format_value)


def get_values_by_filter(spreadsheet, request):
    """Return the compressed response of `values.batchGetByDataFilter`, for tabs or their heads."""
    is_unformatted = request.get("valueRenderOption") == "UNFORMATTED_VALUE"
    render = to_json_value if is_unformatted else _format_value
    tabs = {tab.id: tab for tab in spreadsheet.tabs}
    matches = []
    for data_filter in request["dataFilters"]:
        grid_range = data_filter["gridRange"]
        sheet_id = grid_range.get("sheetId", 0)
        if sheet_id in tabs:
            echo = {"gridRange": {name: value for name, value in grid_range.items() if value}}
            prefix = compress(b'{"dataFilters":[%b],"valueRange":' % msgspec.json.encode(echo))
            max_row_count = grid_range.get("endRowIndex")
            cells = _encode_value_range(spreadsheet, tabs[sheet_id], render, max_row_count)
            matches.append(prefix + cells + compress(b"}"))
        elif spreadsheet.options.rejects_missing_tab:
            raise HttpError(400, f"No sheet with id: {sheet_id}")
    if not spreadsheet.options.keeps_filter_order:
        matches.reverse()
    prefix = compress(b'{"spreadsheetId":"%b","valueRanges":[' % spreadsheet.id.encode())
    return prefix + compress(b",").join(matches) + compress(b"]}")


def put_values(spreadsheet, a1_range, rows):
    """Replace the first rows of the tab of `a1_range`, or clear the tab if `rows` is empty."""
    tab = _find_tab(spreadsheet, a1_range)
    remaining_rows = tab.rows[len(rows) :] if rows else []
    tab.rows = [strip_trailing(row, "") for row in rows] + remaining_rows
    tab.height = max(tab.height, len(rows))


def _find_tab(spreadsheet, a1_range):
    """Return the tab of a range like 'Bob''s votes'!A1."""
    title = re.sub(r"^'|'(![A-Z]+\d*)?$", "", a1_range).replace("''", "'")
    try:
        return spreadsheet.get_tab(title)
    except KeyError:
        raise HttpError(400, f"Unable to parse range: {a1_range}") from None


def _has_values(tab):
    return any(strip_trailing(row, "") for row in tab.rows)


def _to_row_data(mask, rows):
    """`mask` is applied here, because `apply_mask` would omit a checkbox's `false`."""

    def convert_cell(cell):
        cell_data = to_cell_data(cell) if not mask or "effectiveValue" in mask else {}
        if cell != "" and (not mask or "formattedValue" in mask):
            cell_data["formattedValue"] = _format_value(cell)
        return cell_data

    return [{"values": list(map(convert_cell, row))} if row else {} for row in rows]


def _format_value(cell):
    """Return the text of `cell` in the locale en_US."""
    if isinstance(cell, FormattedNumber):
        return cell.text
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and MIN_SERIAL_TIME < cell < MAX_SERIAL_TIME and cell % 1:
        time = EPOCH + timedelta(seconds=round((cell - EPOCH_SERIAL) * SECONDS_PER_DAY))
        return f"{time.month}/{time.day}/{time.year} {time.hour}:{time:%M:%S}"
    return to_text(cell)


def _encode_value_range(spreadsheet, tab, render, max_row_count=None):
    a1_range = tab.get_a1_range(max_row_count)

    def convert_rows(rows):
        value_range = {"range": a1_range, "majorDimension": "ROWS"}
        if rows := strip_trailing(rows[:max_row_count], []):
            value_range["values"] = [list(map(render, row)) for row in rows]
        return value_range

    view = f"{render.__name__} {max_row_count}"
    return _encode_cells(tab, view, convert_rows, spreadsheet.get_serial_time(), a1_range)


def _encode_cells(tab, view, convert_rows, now, a1_range=""):
    """Return the compressed JSON of `convert_rows(values)`, cached under the key `view`."""
    entries = _cache.setdefault(tab, {})
    entry = entries.get(view)
    rows = tab.rows
    has_formula = any(isinstance(cell, Formula) for row in rows[:MAX_FORMULA_ROWS] for cell in row)
    if not entry or entry.rows is not rows or entry.a1_range != a1_range or has_formula:
        body = compress(msgspec.json.encode(convert_rows(tab.get_values(now))))
        entries[view] = _CacheEntry(rows, a1_range, body)
    return entries[view].body
