"""Parses a talk's Start and Day as people type them, with ditto marks and implied afternoons."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from talkrank.tabular.clock import SECONDS_PER_DAY, from_local_seconds
from talkrank.tabular.timestamps import is_timestamp, parse_timestamp
from talkrank.text import normalize_text

SCHEDULE_FIELDS = ("start", "room", "day")  # of Talk
HALF_DAY_MINUTES = 12 * 60  # minutes
MAX_HOUR = 29  # in Japan, 25:00 is one in the morning
SLOT_SEPARATOR = "; "  # in the Start of a talk that is given several times
UNKNOWN_SLOT = "?"

_TIME = re.compile(
    r"(?P<prefix>午前|午後)? ?(?P<hour>\d\d?)"
    r"(?:(?P<separator>[:.h時]?)(?P<minute>\d\d?)(?::\d\d(?:\.\d+)?)?分?|時(?P<half>半)?)?"
    r" ?(?:(?P<suffix>[ap])\.?(?: ?m\.?)?|uhr|h)?(?: ?z| ?\+\d\d:\d\d| utc| gmt| [a-z]{1,3}t)?"
)
_RANGE_SEPARATOR = re.compile(r" ?(?:-|~|〜|\bto\b|から) ?")
_WEEKDAY = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|([月火水木金土日])(?:曜日?)?")
_NUMBERED_DAY = re.compile(r"day ?(\d+)|(\d+)日目")
_SHORT_DATE = re.compile(r"\d\d?[/.月]\d\d?[.日]?|\d\d? [a-z]{3,9}|[a-z]{3} \d\d?")
_FULL_WEEKDAY = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun|[月火水木金土日]曜日?"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NAMED_DATE = re.compile(rf"\d\d? {_MONTH}|{_MONTH} \d\d?|\d\d?月\d\d?日|\d\d?/\d\d?")
# In 2027-03-06T10:00:00-05:00, the last dash starts a UTC offset and not an end time.
_NEGATIVE_OFFSET = re.compile(r"(-\d\d[t ]\d\d:\d\d:[\d.]+)-(?:0\d|1[0-2]):[03]0$")
_EPOCH_DATES = ("1899-12-30", "1899-12-31")  # which workbooks give to a bare time of day

type ScheduleCells = dict[str, str]  # a row's filled cells, by field name

MINUTES_PER_HOUR = 60

_DITTO = re.compile(r"""[〃"'″′„々↑]{1,2}|-+ ?["〃] ?-+|同上|同じ|ditto|(?:same )?as above|same""")
# A time with am or pm, a zone or a full date is unambiguous.
_UNAMBIGUOUS_TIME = re.compile(
    r"\d ?(?:[ap]\.?(?:m|\b)|z\b|utc|gmt|\+)|午[前後]|^(?!1899)\d{4}[-/]|\d{5}\."
)


class TimeSlot(NamedTuple):
    """A parsed Start cell. Times are in minutes after midnight."""

    start: float
    end: float = math.nan  # unless a range was given
    day: str = ""  # from `to_day_key`, if the cell names a day
    day_label: str = ""  # the same day, from `format_day`

    @property
    def time_text(self) -> str:
        """The time, like 14:30 or 14:30-15:15."""
        times = [round(minutes) for minutes in (self.start, self.end) if not math.isnan(minutes)]
        return "-".join(f"{minutes // 60:02}:{minutes % 60:02}" for minutes in times)


@lru_cache(maxsize=4096)  # a schedule has few distinct times, and each is parsed often
def parse_start(text: str) -> TimeSlot | None:
    """Return the time of day or the range in `text`, optionally after a day, or None."""
    text = normalize_text(text[:80])
    if ";" in text:
        return None  # see `parse_slots`
    if re.fullmatch(r"0\.\d+|\d{5}\.\d+", text):  # a spreadsheet's serial number, in days
        days, fraction = divmod(float(text), 1)
        minutes = round(fraction * SECONDS_PER_DAY / 60)
        return _with_day(TimeSlot(minutes), f"{days:.0f}" if days else "")
    text = _NEGATIVE_OFFSET.sub(r"\1", text)
    text = re.sub(r"(?<=\d)t(?=\d)", " ", text).replace("noon", "12:00")
    if slot := _parse_range(text):
        return slot
    for separator in re.finditer(r",? ", text):
        day = text[: separator.start()]
        if _is_day(day) and (slot := _parse_range(text[separator.end() :])):
            return _with_day(slot, "" if day in _EPOCH_DATES else day)
    return None


def parse_slots(text: str) -> list[TimeSlot]:
    """Return each slot in a Start like "9:00; 14:00; ?", or none if `text` is invalid.

    The start of an UNKNOWN_SLOT is NaN.
    """
    parts = [part.strip() for part in normalize_text(text).split(";")]
    slots = [TimeSlot(math.nan) if part == UNKNOWN_SLOT else parse_start(part) for part in parts]
    return list(filter(None, slots)) if all(slots) and parts != [UNKNOWN_SLOT] else []


def format_day(text: str) -> str:
    """Return a day for display: as typed, unless a spreadsheet has stored it as a date."""
    is_stored_date = re.fullmatch(r"\d{5}|\d{4}-\d\d-\d\d 00:00:00", text)
    return to_day_key(text) if is_stored_date else text


def to_day_key(text: str) -> str:
    """Return the key that all spellings of one day share. Any `text` can name a day."""
    text = normalize_text(text[:80])
    parsed = parse_timestamp(text)
    seconds = parsed.day_first if math.isnan(parsed.month_first) else parsed.month_first
    if not math.isnan(seconds):
        return f"{from_local_seconds(seconds):%F}"
    if match := _WEEKDAY.fullmatch(text) or _NUMBERED_DAY.fullmatch(text):
        return match[1] or match[2]
    return text.replace(" ", "")


def is_short_date(text: str) -> bool:
    """Return whether `text` is a date without a year, like "6 March" or "3/6"."""
    return bool(_NAMED_DATE.fullmatch(normalize_text(text[:80])))


def is_day_heading(text: str) -> bool:
    """Return whether `text` starts with a day, like "Day 2: Workshops" or "Saturday, 6 March"."""
    prefix = re.split(r"[,:(]| - ", normalize_text(text[:80]))[0].strip()
    weekday, _, date = prefix.partition(" ")
    if _FULL_WEEKDAY.fullmatch(weekday) and (not date or _is_day(date)):
        return True
    is_date = is_timestamp(text) and not parse_timestamp(format_day(text)).has_time
    return is_date or is_short_date(prefix) or bool(_NUMBERED_DAY.fullmatch(prefix))


def _with_day(slot: TimeSlot, day: str) -> TimeSlot:
    return slot._replace(day=to_day_key(day), day_label=format_day(day.title()))


def _is_day(text: str) -> bool:
    if text in _EPOCH_DATES or is_timestamp(text):
        return True
    return any(pattern.fullmatch(text) for pattern in (_WEEKDAY, _NUMBERED_DAY, _SHORT_DATE))


def _parse_range(text: str) -> TimeSlot | None:
    first, *rest = _RANGE_SEPARATOR.split(text.rstrip("-~〜 "))
    start = _parse_minutes(first)
    if start is None or len(rest) > 1:
        return None
    if not rest:
        return TimeSlot(start)
    end = _parse_minutes(rest[0])
    if end is None or end == start:
        return None
    if end - start > HALF_DAY_MINUTES:  # as in 1:00-1:45 pm
        start += HALF_DAY_MINUTES
    while end <= start:  # as in 12:30-1:15
        end += HALF_DAY_MINUTES
    return TimeSlot(start, end)


def _parse_minutes(text: str) -> int | None:
    match = _TIME.fullmatch(re.sub(r"^(\d)(\d\d)$", r"\1:\2", text))
    if not match:
        return None
    hour = int(match["hour"])
    minute_digits = match["minute"] or ("30" if match["half"] else "0")
    if match["separator"] == ".":
        minute_digits = minute_digits.ljust(2, "0")  # a sheet stores 10.30 as the number 10.3
    if hour > MAX_HOUR or int(minute_digits) > 59:
        return None
    if (meridiem := match["prefix"] or match["suffix"]) and hour <= 12:
        hour = hour % 12 + (12 if meridiem in ("午後", "p") else 0)
    return hour * 60 + int(minute_digits)


def is_ditto_mark(text: str) -> bool:
    """Return whether `text` means "the same as above"."""
    return bool(_DITTO.fullmatch(normalize_text(text[:20])))


def fill_ditto_marks(rows: Sequence[ScheduleCells]) -> None:
    """Replace each ditto mark in `rows` with the last value above it, if there is one."""
    above: ScheduleCells = {}
    for cells in rows:
        for key, text in cells.items():
            may_be_title = key == "title" and text.isalpha() and text.isascii()  # like "Ditto"
            if is_ditto_mark(text) and not may_be_title:
                cells[key] = above.get(key, text)
        above |= cells


def has_leading_zero(text: str) -> bool:
    """Return whether the hour in `text` is zero-padded, like 01:00."""
    return bool(re.search(r"(?<![\d:.])0\d[:.]", text))


def move_to_afternoon(rows: Sequence[ScheduleCells]) -> list[ScheduleCells]:
    """Rewrite each start like 1:00 that means 13:00, in place. Return the changed `rows`."""
    rows_by_day: dict[str, list[tuple[ScheduleCells, TimeSlot]]] = {}
    for cells in rows:
        if slot := parse_start(cells.get("start", "")):
            day = to_day_key(cells.get("day", "")) or slot.day
            rows_by_day.setdefault(day, []).append((cells, slot))
    changed_rows = []
    for timed_rows in rows_by_day.values():
        afternoon_times = _find_afternoon_times(timed_rows)
        for cells, slot in timed_rows:
            if slot.start in afternoon_times and not _has_unambiguous_start(cells):
                shifted = slot._replace(
                    start=slot.start + HALF_DAY_MINUTES, end=slot.end + HALF_DAY_MINUTES
                )
                cells["start"] = f"{slot.day_label} {shifted.time_text}".strip()
                changed_rows.append(cells)
    return changed_rows


def _has_unambiguous_start(cells: ScheduleCells) -> bool:
    return bool(_UNAMBIGUOUS_TIME.search(normalize_text(cells["start"])))


def _find_afternoon_times(timed_rows: list[tuple[ScheduleCells, TimeSlot]]) -> set[float]:
    """Return the start times of one day, in minutes, that were parsed twelve hours early.

    One to six o'clock are early unless they continue a night or begin a morning. A later hour is
    early if it continues an evening.
    """
    times = [slot.start for _, slot in timed_rows]
    uses_24_hours = any(
        slot.start >= 13 * MINUTES_PER_HOUR and not _has_unambiguous_start(cells)
        for cells, slot in timed_rows
    )
    intended_times: dict[float, float] = {}
    previous = None
    for cells, slot in timed_rows:
        start = slot.start
        if _has_unambiguous_start(cells) or (uses_24_hours and has_leading_zero(cells["start"])):
            previous = start
            continue
        if not MINUTES_PER_HOUR <= start < HALF_DAY_MINUTES:
            is_pm = False
        elif start >= 7 * MINUTES_PER_HOUR:
            is_pm = not uses_24_hours and _follows_within(
                previous, start + HALF_DAY_MINUTES, hours=2
            )
        elif previous is None:
            is_pm = not _begins_morning(times)
        else:
            is_pm = not _follows_within(previous, start, hours=4)
        previous = intended_times.setdefault(start, start + HALF_DAY_MINUTES * is_pm)
    return {parsed for parsed, intended in intended_times.items() if intended != parsed}


def _follows_within(previous: float | None, minutes: float, hours: int) -> bool:
    max_gap = hours * MINUTES_PER_HOUR
    return previous is not None and (minutes - previous) % (2 * HALF_DAY_MINUTES) <= max_gap


def _begins_morning(times: list[float]) -> bool:
    """Return whether the first time leads into a day that lasts until 11:00 at least."""
    second = next((time for time in times if time != times[0]), 0)
    spans_morning = times[0] >= 5 * MINUTES_PER_HOUR and max(times) >= 11 * MINUTES_PER_HOUR
    return spans_morning and _follows_within(times[0], second, hours=3)
