"""Parsing timestamps in the formats of Forms, Sheets and Excel, as local epoch seconds."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from talkrank.rating.matrix import FloatArray, IntArray
from talkrank.tabular.clock import EPOCH, EPOCH_SERIAL, SECONDS_PER_DAY, to_local_seconds
from talkrank.tabular.table import Column, factorize
from talkrank.text import Cell, normalize_text

_TIME = re.compile(r"(?<!\d)(\d\d?)[:時](\d\d)(?:[:分](\d\d(?:[.,]\d{1,9})?))?")
_DOTTED_TIME = re.compile(r"(?<= )(\d\d?)\.(\d\d)(?:\.(\d\d))?(?![\d.])")
_DATE = re.compile(r"(?<!\d)(\d{1,4}) ?([-/.年년]) ?(\d\d?) ?[-/.月월] ?(\d{1,4})(?!\d)")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = re.compile(rf"\b({'|'.join(_MONTHS)})[a-z]*")
# The space in the Spanish "a. m." is often mojibake, so it matches up to four characters.
_MERIDIEM = re.compile(
    r"(?<![a-z])(?P<letter>[ap])(?:\..{0,4}?| ?)m\b\.?"
    r"|午前|오전|上午|vorm|(?P<afternoon>午後|오후|下午|nachm)"
)
_OFFSET = re.compile(r"(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?$")
# CST, IST and BST are ambiguous. CST is read as the American zone, and the others as no zone.
_OFFSET_HOURS = {
    **{"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2},
    **{"eet": 2, "oez": 2, "eest": 3, "oesz": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11},
    **{"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
}
_TRANSITION_STEP_SECONDS = 900  # every zone changes its offset at a multiple of 15 minutes
_SECONDS_BY_MM_SS = {f"{second // 60:02}:{second % 60:02}": second for second in range(3600)}

type _HourKey = Cell | tuple[str, str]  # the text before and after ":MM:SS", or else the cell


class ParsedTimestamp(NamedTuple):
    """Local epoch seconds under each order of day and month, or NaN if that date is invalid."""

    month_first: float
    day_first: float
    offset: float = math.nan  # seconds east of UTC, if stated
    has_time: bool = True  # whether a time of day is stated


INVALID_TIMESTAMP = ParsedTimestamp(math.nan, math.nan)


class Timestamps(NamedTuple):
    """The time of each vote in local epoch seconds, or NaN where it cannot be parsed."""

    seconds: FloatArray
    zone: tzinfo | None = None
    day_first_seconds: FloatArray | None = None  # the alternative, if 03/04 is still ambiguous


def parse_timestamp(cell: Cell) -> ParsedTimestamp:
    """Return the time in `cell`, with NaN seconds if it holds none. Never raises."""
    if isinstance(cell, datetime):
        seconds = to_local_seconds(cell, None)
        offset = cell.utcoffset()
        offset_seconds = math.nan if offset is None else offset.total_seconds()
        return ParsedTimestamp(seconds, seconds, offset_seconds)
    if not isinstance(cell, str):
        return _parse_number(cell)
    text = cell[:80] if cell.isascii() else normalize_text(cell[:80])
    if match := _TIME.search(text) or _DOTTED_TIME.search(text):
        return _parse_date_and_time(text, match)
    if re.fullmatch(r"\s*\d+([.,]\d+)?\s*", text):
        return _parse_number(float(text.replace(",", ".")))
    midnight, _ = _parse_context(text, "")
    return midnight._replace(has_time=False)


def is_timestamp(cell: Cell) -> bool:
    """Return whether `cell` is a date, with or without a time of day."""
    parsed = parse_timestamp(cell)
    return not (math.isnan(parsed.month_first) and math.isnan(parsed.day_first))


def parse_timestamps(cells: Sequence[Cell]) -> FloatArray:
    """Return a row for each of `cells`: the first three fields of its `parse_timestamp`.

    An event has thousands of timestamps an hour. Where they differ only in minutes and seconds,
    only the hour's first and last second are parsed, and the rest are offsets from the first.
    """
    hour_keys: list[_HourKey] = []
    seconds = []
    for cell in cells:
        prefix, _, rest = cell.partition(":") if isinstance(cell, str) else ("", "", "")
        second = _SECONDS_BY_MM_SS.get(rest[:5])
        hour_keys.append(cell if second is None else (prefix, rest[5:]))
        seconds.append(second or 0)

    codes, hours = factorize(hour_keys)
    starts = list(map(_parse_hour_start, hours, np.bincount(codes).tolist(), strict=True))
    fields = chain.from_iterable(start or INVALID_TIMESTAMP for start in starts)
    parsed = np.fromiter(fields, float).reshape(-1, len(INVALID_TIMESTAMP))[codes, :3]
    parsed[:, :2] += np.array(seconds)[:, None]
    for index in np.flatnonzero(np.array([not start for start in starts], bool)[codes]).tolist():
        parsed[index] = parse_timestamp(cells[index])[:3]
    return parsed


def read_timestamps(
    column: Column, rows: IntArray, zone: tzinfo | None, day_first: bool | None
) -> Timestamps:
    """Return the times in `rows` of `column`. If `day_first` is None, it is inferred.

    Timestamps that state an offset are converted to `zone`, or else to the latest one's offset.
    """
    by_month, by_day, offset = parse_timestamps(column.values).T
    if day_first is None:
        day_first = _infer_day_first(by_month, by_day, column.counts)
    seconds = by_day if day_first else by_month

    has_offset = np.isfinite(offset) & np.isfinite(seconds)
    if has_offset.any() and not zone:
        latest = np.argmax(seconds[has_offset])
        zone = timezone(timedelta(seconds=offset[has_offset][latest]))

    def map_to_rows(by_value: FloatArray) -> FloatArray:
        converted = _convert_to_zone(by_value, offset, zone) if zone else by_value
        return column.map_rows(rows, converted, np.nan)

    alternative = map_to_rows(by_day) if day_first is None else None
    return Timestamps(map_to_rows(seconds), zone, alternative)


def _parse_number(number: float) -> ParsedTimestamp:
    if 20_000 < number < 80_000:  # a spreadsheet's serial number, 1954 to 2119
        seconds = round((number - EPOCH_SERIAL) * SECONDS_PER_DAY * 1000) / 1000
        return ParsedTimestamp(seconds, seconds, has_time=number % 1 > 0)
    for per_second in (1, 1000):  # Unix time, in seconds or milliseconds
        if 1e9 * per_second < number < 4e9 * per_second:
            return ParsedTimestamp(number / per_second, number / per_second, offset=0)
    return INVALID_TIMESTAMP


def _parse_date_and_time(text: str, time: re.Match[str]) -> ParsedTimestamp:
    midnight, meridiem_hours = _parse_context(text[: time.start()], text[time.end() :])
    hour = int(time[1])
    minute = int(time[2])
    second = float((time[3] or "0").replace(",", "."))
    if hour > 24 or minute > 59 or second >= 61:
        return INVALID_TIMESTAMP
    if meridiem_hours is not None and hour <= 12:
        hour = hour % 12 + meridiem_hours
    seconds = hour * 3600 + minute * 60 + second
    return ParsedTimestamp(
        midnight.month_first + seconds, midnight.day_first + seconds, midnight.offset
    )


@lru_cache(maxsize=1024)  # an event has thousands of times of day, but few dates
def _parse_context(prefix: str, suffix: str) -> tuple[ParsedTimestamp, int | None]:
    """Parse the text around a time of day. Return its midnight, and 0 for AM or 12 for PM."""
    prefix = normalize_text(prefix)
    suffix = normalize_text(suffix)
    meridiem_hours = None
    if match := _MERIDIEM.search(suffix) or _MERIDIEM.search(prefix):
        meridiem_hours = 12 if match["letter"] == "p" or match["afternoon"] else 0
    return ParsedTimestamp(*_parse_date(prefix), _parse_offset(suffix)), meridiem_hours


def _parse_offset(text: str) -> float:
    """Return the seconds east of UTC that the end of `text` states, or NaN."""
    match = _OFFSET.search(text)
    if not match:
        return _OFFSET_HOURS.get(text.rpartition(" ")[2], math.nan) * 3600
    seconds = min(int(match["hours"]), 23) * 3600 + int(match["minutes"] or 0) % 60 * 60
    return -seconds if match["sign"] == "-" else seconds


def _parse_date(text: str) -> tuple[float, float]:
    """Return the midnight of the date in `text`, read month first and day first."""
    if match := _DATE.search(text):
        first, second, third = map(int, match.group(1, 3, 4))
        if len(match[1]) == 4:
            midnight = _to_midnight(first, second, third)
        elif match[2] == ".":  # no locale that uses dots puts the month first
            midnight = _to_midnight(third, second, first)
        else:
            return _to_midnight(third, first, second), _to_midnight(third, second, first)
        return midnight, midnight
    month = _MONTH.search(text)
    numbers = re.findall(r"\d+", text)
    if not month or len(numbers) != 2:
        return math.nan, math.nan
    day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    midnight = _to_midnight(int(year), _MONTHS.index(month[1]) + 1, int(day))
    return midnight, midnight


def _to_midnight(year: int, month: int, day: int) -> float:
    """Return the local epoch seconds at the start of a date, or NaN if it is invalid."""
    if year < 100:
        year += 2000
    if not 1970 < year < 2200:
        return math.nan
    try:
        return (date(year, month, day) - EPOCH.date()).days * SECONDS_PER_DAY
    except ValueError, OverflowError:
        return math.nan


def _parse_hour_start(key: _HourKey, cell_count: int) -> ParsedTimestamp | None:
    """Return None if `cell_count` is too low to gain, or "MM:SS" is not minutes and seconds."""
    if not isinstance(key, tuple):
        return parse_timestamp(key)
    if cell_count <= 2:
        return None
    first = parse_timestamp(":00:00".join(key))
    last = parse_timestamp(":59:59".join(key))
    spans_hour = 3599 in (last.month_first - first.month_first, last.day_first - first.day_first)
    return first if spans_hour else None


def _infer_day_first(by_month: FloatArray, by_day: FloatArray, counts: IntArray) -> bool | None:
    """Return whether more cells are valid day first than month first, or None if ambiguous."""
    valid_by_day = counts[np.isfinite(by_day)].sum()
    valid_by_month = counts[np.isfinite(by_month)].sum()
    if valid_by_day != valid_by_month:
        return bool(valid_by_day > valid_by_month)
    return False if np.array_equal(by_month, by_day, equal_nan=True) else None


def _convert_to_zone(seconds: FloatArray, offset: FloatArray, zone: tzinfo) -> FloatArray:
    """Return `seconds`, with each one that has an `offset` converted to local time in `zone`."""
    utc = seconds - offset
    is_aware = np.isfinite(utc) & (utc > 0) & (utc < 1e10)
    steps, step_index = np.unique(utc[is_aware] // _TRANSITION_STEP_SECONDS, return_inverse=True)
    zone_offsets = []
    for start in (steps * _TRANSITION_STEP_SECONDS).tolist():
        zone_offsets.append(to_local_seconds(datetime.fromtimestamp(start, UTC), zone) - start)
    converted = seconds.copy()
    converted[is_aware] = utc[is_aware] + np.array(zone_offsets)[step_index]
    return converted
