"""Parses the settings that the organizer enters in the sheet."""

import re
import shlex
import tomllib
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from talkrank.config.settings import Scope, Settings, find_setting, get_setting, parse_setting
from talkrank.config.tab_spec import SETTINGS_TAB, Header, Record
from talkrank.errors import ErrorCollector, SetupError
from talkrank.tabular.clock import is_time_of_day
from talkrank.tabular.table import Row, Tab, is_filled
from talkrank.text import EMAIL_PATTERN, is_email, quote, to_text

_FLAGS_START = re.compile(r"\s*(?:try:|(?:--|—)[a-z])")
# A space alone separates only after a name with an underscore, since "Event settings" is a heading.
_ENTRY_IN_ONE_CELL = re.compile(r"(?s)(\w+_\w+\s(?!\s*=)|[^=:：,、;]+[:：,、;])\s*(\S.*)")


class _Entry(NamedTuple):
    name: str  # as typed
    raw: Any
    name_location: str
    value_location: str


def read_settings_tab(tab: Tab, errors: ErrorCollector) -> dict[str, Any]:
    """Return the validated values by setting name, and add each invalid row to `errors`.

    A row may also hold a pasted line of TOML or of flags, or a comment that starts with #.
    """
    values: dict[str, Any] = {}
    for record in read_settings_records(tab):
        with errors.catch("settings"):
            index = _find_filled_index(record.row) or 0
            text = to_text(record.row[index])
            if _FLAGS_START.match(text):
                _add_flags(values, text, tab.format_location(record.number, index))
            elif entry := _parse_record(record):
                _add_entry(values, entry)
    return values


def read_settings_records(tab: Tab) -> list[Record]:
    """Return the records of a Settings tab, whose header row is optional."""
    return SETTINGS_TAB.read_table(tab, _infer_header)[1]


def parse_flags(line: str, location: str) -> dict[str, Any]:
    """Return the validated values in a `line` of flags. Raise SetupError at `location`."""
    values: dict[str, Any] = {}
    _add_flags(values, line, location)
    return values


def validate_voting_window(settings: Settings, location: str) -> None:
    """Raise SetupError at `location` unless `settings.closes` is after `settings.opens`."""
    opens = settings.opens
    closes = settings.closes
    if not opens or not closes or is_time_of_day(closes):
        return
    if bool(opens.tzinfo) == bool(closes.tzinfo) and closes <= opens:
        error = SetupError("closes_too_early", closes=f"{closes:%F %R}", opens=f"{opens:%F %R}")
        raise error.at(location)


def _add_flags(values: dict[str, Any], line: str, location: str) -> None:
    # A phone turns two hyphens into a dash, and straight quotes into curly ones.
    text = re.sub(r"(^|\s)[—–](?=[a-z])", r"\1--", line.strip().removeprefix("try:"))
    try:
        words = shlex.split(re.sub(r"(?<= )‘|’(?= |$)", "'", text))
    except ValueError:
        words = []
    if not words or len(words) % 2:
        raise SetupError("bad_flags", value=quote(line)).at(location)
    for flag, raw in zip(words[::2], words[1::2], strict=True):
        _add_entry(values, _Entry(flag, raw, location, location))


def _add_entry(values: dict[str, Any], entry: _Entry) -> None:
    """Validate `entry` and add it to `values`. A list that is set repeatedly is concatenated."""
    spec = get_setting(entry.name, entry.name_location)
    if spec.scope is Scope.SERVICE:
        raise SetupError("not_from_sheet", name=spec.name).at(entry.name_location)
    value = parse_setting(spec.name, entry.raw, entry.value_location)
    if spec.is_list:
        value = values.get(spec.name, ()) + value
    elif values.get(spec.name, value) != value:
        raise SetupError("set_twice", name=spec.name).at(entry.value_location)
    validate_voting_window(Settings(**values | {spec.name: value}), entry.value_location)
    values[spec.name] = value


def _infer_header(rows: Collection[Row]) -> Header:
    """Select the column with the most setting names, and the next column in use for values."""
    name_counts = Counter(index for index in map(_find_name_index, rows) if index is not None)
    first_index = min((_find_filled_index(row) or 0 for row in rows), default=0)
    name_index = name_counts.most_common(1)[0][0] if name_counts else first_index
    named_rows = [row for row in rows if _find_name_index(row) == name_index] or rows
    value_indexes = filter(None, (_find_filled_index(row, name_index + 1) for row in named_rows))
    return Header(0, (), {"name": name_index, "value": min(value_indexes, default=name_index + 1)})


def _find_name_index(row: Row) -> int | None:
    for index, cell in enumerate(row):
        if find_setting(to_text(cell).partition("=")[0]):
            return index
    return None


def _find_filled_index(row: Row, start: int = 0) -> int | None:
    return next((index for index in range(start, len(row)) if is_filled(row[index])), None)


def _parse_record(record: Record) -> _Entry | None:
    """Return None for a repeated header, a comment or a blank value."""
    if "name" not in record.cells and (index := _find_name_index(record.row)) is not None:
        # This setting was typed into a column that the organizer inserted.
        columns = {"name": index, "value": _find_filled_index(record.row, index + 1) or index + 1}
        record = replace(record, header=Header(0, (), columns))
    name = record.get_text("name")
    raw: Any = record.cells.get("value", "")
    value_key = "value"
    if name.startswith("#") or "name" in SETTINGS_TAB.match_columns([name]):
        return None
    entry = _split_entry(name) or (_parse_assignment(name) if "=" in name else None)
    if entry and not is_filled(raw):
        name, raw = entry
        value_key = "name"
    if EMAIL_PATTERN.search(name):
        raise SetupError("address_as_name").at(record.locate("name"))
    if not is_filled(raw):
        return None
    if not name:
        raise SetupError("value_unnamed").at(record.locate("name"))
    spec = find_setting(name)
    if spec and spec.is_private and isinstance(raw, str):
        # People often continue a list of addresses in the cells to the right.
        raw = [raw, *filter(is_email, record.row[record.header.columns["value"] + 1 :])]
    return _Entry(name, raw, record.locate("name"), record.locate(value_key))


def _split_entry(text: str) -> tuple[str, str] | None:
    """Return the name and the value if `text` holds both, like "closes: 17:55"."""
    match = _ENTRY_IN_ONE_CELL.fullmatch(text)
    name = match[1][:-1] if match else ""
    return (name, match[2]) if match and find_setting(name) else None


def _parse_assignment(line: str) -> tuple[str, Any]:
    """Parse a line of TOML whose quotes may be curly, as from a phone, or missing."""
    try:
        return next(iter(tomllib.loads(line.replace("“", '"').replace("”", '"')).items()))
    except tomllib.TOMLDecodeError:
        name, _, raw = line.partition("=")
        return name, raw.strip()
