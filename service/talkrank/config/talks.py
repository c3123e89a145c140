"""Parses and validates the list of talks, from the Talks tab or from TOML."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

from talkrank.config.tab_spec import TALKS_TAB, Record
from talkrank.errors import ErrorCollector, SetupError
from talkrank.model.schedule import (
    SCHEDULE_FIELDS,
    fill_ditto_marks,
    has_leading_zero,
    move_to_afternoon,
    parse_slots,
)
from talkrank.model.talks import ALIAS_SEPARATOR, Talk, TalkStatus, get_title_keys
from talkrank.tabular.table import MAX_TALKS, Row, Tab
from talkrank.text import (
    EMAIL_PATTERN,
    find_closest_match,
    quote,
    split_list,
    to_match_key,
    to_text,
    to_title_key,
)

# The accepted header keys of each field of Talk.
TALK_HEADER_KEYS = {
    key: TALKS_TAB.columns_by_key[key].header_keys for key in Talk.__struct_fields__
}

_STATUS_SPELLINGS: dict[TalkStatus, list[str]] = {
    "competing": ["", "competing", "対象"],
    "not eligible": ["noteligible", "not_eligible", "not-eligible", "ineligible", "対象外"],
    "withdrawn": ["withdrawn", "cancelled", "canceled", "辞退"],
}
# A header close to one of these is a typo. "Stars" and "Rooms" may be the organizer's own.
_SPELL_CHECKED_FIELDS = [key for key in TALK_HEADER_KEYS if key not in SCHEDULE_FIELDS]


def split_items(raw: object, split: Callable[[str], list[str]]) -> list[str]:
    """Return the non-blank items that `split` finds in `raw`, or in each element of a list."""
    items = []
    for text in raw if isinstance(raw, list | tuple) else [raw]:
        items += [item.strip() for item in split(to_text(text)) if item.strip()]
    return items


def split_identities(text: str) -> list[str]:
    """Return the addresses and names in `text`. "Name <address>" gives only the address."""
    identities = []
    for item in split_list(text):
        identities += EMAIL_PATTERN.findall(item) or [item]
    return identities


def parse_status(cell: object) -> TalkStatus | None:
    """Return the status that `cell` spells, or None. A blank cell means competing."""
    for status, spellings in _STATUS_SPELLINGS.items():
        if to_match_key(cell) in spellings:
            return status
    return None


def parse_talk(fields: dict[str, Any]) -> Talk:
    """Return the talk with the raw `fields`. Raise SetupError if its status is invalid."""
    status = parse_status(fields.get("status", ""))
    if not status:
        raise SetupError("talks_bad_status", status=quote(fields["status"]))
    parsed: dict[str, object] = {
        "status": status,
        "aliases": split_items(fields.get("aliases", ()), ALIAS_SEPARATOR.split),
        "speaker_emails": split_items(fields.get("speaker_emails", ()), split_identities),
        "tags": split_items(fields.get("tags", ()), lambda tag: split_list(tag.replace("|", ","))),
    }
    for key in SCHEDULE_FIELDS:  # TOML has its own numbers, dates and times
        raw = fields.get(key, "")
        parsed[key] = to_text(
            raw.replace(tzinfo=None) if isinstance(raw, datetime) else raw
        ).strip()
    return msgspec.convert(fields | parsed, Talk)


def parse_talk_entries(raw: object) -> list[Talk]:
    """Return the talks of a TOML list of tables or titles. Raise SetupError if one is invalid."""
    entries = msgspec.convert(raw, list[str | dict[str, Any]])
    talks = [parse_talk({"title": entry} if isinstance(entry, str) else entry) for entry in entries]
    for number, talk in enumerate(talks, 1):
        if talk.start and not parse_slots(talk.start):
            raise SetupError("talks_bad_start", number=number, value=quote(talk.start))
    return talks


def validate_talks(talks: Sequence[Talk], locations: Sequence[str]) -> None:
    """Raise SetupError for too many talks, or for a missing or repeated title or alias.

    `locations` has the cell or entry of each of `talks`.
    """
    if len(talks) > MAX_TALKS:
        raise SetupError("talks_too_many", maximum=MAX_TALKS).at(locations[MAX_TALKS])
    locations_by_key: dict[str, str] = {}
    for talk, location in zip(talks, locations, strict=True):
        if not to_title_key(talk.title):
            raise SetupError("talks_untitled").at(location)
        for key, name in get_title_keys(talk).items():
            if key in locations_by_key:
                other = locations_by_key[key]
                raise SetupError("talks_same_title", title=quote(name), other=other).at(location)
            locations_by_key[key] = location


def match_talk_columns(row: Row) -> dict[str, int]:
    """Return the index of each field of Talk that the header `row` names."""
    return {
        key: index for key, index in TALKS_TAB.match_columns(row).items() if key in TALK_HEADER_KEYS
    }


def check_header_spelling(header: object, location: str, found_keys: Collection[str]) -> None:
    """Raise SetupError at `location` if `header` is a typo for a field not in `found_keys`."""
    key = find_closest_match(to_text(header), _SPELL_CHECKED_FIELDS, 0.8)
    if key and key not in found_keys:
        raise SetupError("talks_misspelt_header", header=quote(header), suggestion=key).at(location)


def fill_days_down(rows: list[dict[str, str]]) -> None:
    """Copy a day that is typed only once, or in a merged cell, to the `rows` below it."""
    days = [cells["day"] for cells in rows if "day" in cells]
    if len(set(days)) == len(days) > 1:
        for above, cells in pairwise(rows):
            if "day" in above:
                cells.setdefault("day", above["day"])


class TalkList(NamedTuple):
    """The content of a Talks tab."""

    talks: list[Talk]  # in row order
    invalid_start_cells: list[str]  # the locations of the Start cells that hold no time
    is_open: bool = False  # whether unlisted titles count too


def parse_talks_tab(tab: Tab | None, errors: ErrorCollector) -> TalkList:
    """Return the content of `tab`, which is empty if `tab` is None.

    Invalid Start cells are not errors, because the column may be the organizer's own. Errors go
    to `errors`; after any but an invalid status, no talk is returned.
    """
    invalid_starts: list[str] = []
    if not tab:
        return TalkList([], [])
    with errors.catch("talks"):
        header, records = TALKS_TAB.read_table(tab)
        rows = _expand_records(records)
        for record, cells in zip(records, rows, strict=True):
            if cells.keys() >= {"title", "start"} and not parse_slots(cells["start"]):
                invalid_starts.append(record.locate("start"))
        for index, cell in enumerate(header.row):
            if index not in header.columns.values():
                check_header_spelling(
                    cell, tab.format_location(header.number, index), header.columns
                )
        talks = {}
        for record, cells in zip(records, rows, strict=True):
            if not record.is_caption and cells.keys() - {"status", *SCHEDULE_FIELDS}:
                talks[record.locate("title")] = _parse_row(record, cells, errors)
        validate_talks(list(talks.values()), list(talks))
        is_open = bool(talks) and "is_open" in header.columns
        return TalkList(list(talks.values()), invalid_starts, is_open)
    return TalkList([], invalid_starts)


def read_talks_tab(tab: Tab) -> list[Talk]:
    """Return the talks of `parse_talks_tab`, or raise its first SetupError."""
    errors = ErrorCollector()
    talks = parse_talks_tab(tab, errors).talks
    errors.raise_first()
    return talks


def find_invalid_starts(tab: Tab) -> list[str]:
    """Return the invalid Start cells of `parse_talks_tab`."""
    return parse_talks_tab(tab, ErrorCollector()).invalid_start_cells


def _expand_records(records: list[Record]) -> list[dict[str, str]]:
    """Return the fields of each record, with ditto marks, days and afternoon times written out."""
    rows = [
        {key: record.get_text(key) for key in record.cells if key in TALK_HEADER_KEYS}
        for record in records
    ]
    fill_ditto_marks(rows)
    fill_days_down(rows)
    # In this tab 01:00 is at night, because that is how `init` writes it.
    move_to_afternoon([cells for cells in rows if not has_leading_zero(cells.get("start", ""))])
    return rows


def _parse_row(record: Record, cells: dict[str, str], errors: ErrorCollector) -> Talk:
    try:
        return parse_talk({"title": ""} | cells)
    except SetupError as error:
        errors.add("talks", error.at(record.locate("status")))
        return Talk(cells.get("title", ""))
