"""The injectable clock, time zones, and conversions to and from local epoch seconds."""

import re
import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
lazy from zoneinfo import ZoneInfo

from talkrank.errors import SetupError
from talkrank.text import quote

EPOCH = datetime(1970, 1, 1)
SECONDS_PER_DAY = 86400
EPOCH_SERIAL = 25569  # EPOCH as a spreadsheet's serial number: days since 1899-12-30
TIME_FORMAT = "%Y-%m-%d %H:%M:%S %Z"
NO_DATE = date(1970, 1, 1)  # the placeholder date of a time of day, until the votes supply one

_FIXED_ZONE = re.compile(r"(?:GMT|UTC)(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?")


class Clock(NamedTuple):
    """The system clock by default. Tests and the emulator inject their own functions."""

    now: Callable[[], datetime] = lambda: datetime.now(UTC)
    monotonic: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep


def parse_time_zone(name: str) -> tzinfo:
    """Return the zone for an IANA `name` or a Sheets offset (GMT-07:00), or raise SetupError."""
    try:
        if match := _FIXED_ZONE.fullmatch(name):
            offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
            return timezone(-offset if match["sign"] == "-" else offset)
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise SetupError("no_such_zone", name=quote(name)) from None


def to_local_seconds(timestamp: datetime, zone: tzinfo | None) -> float:
    """Return `timestamp` as local epoch seconds: seconds since 1970-01-01 00:00 in local time.

    Sheets also stores local time. An aware `timestamp` is first converted to `zone`, if given.
    """
    local = timestamp.astimezone(zone) if timestamp.tzinfo and zone else timestamp
    return (local.replace(tzinfo=None) - EPOCH).total_seconds()


def from_local_seconds(seconds: float, zone: tzinfo | None = None) -> datetime:
    """Return the local epoch `seconds` as a datetime in `zone`. Inverts `to_local_seconds`."""
    return (EPOCH + timedelta(seconds=seconds)).replace(tzinfo=zone)


def is_time_of_day(timestamp: datetime) -> bool:
    """Return whether `timestamp` was given without a date."""
    return timestamp.date() == NO_DATE


def format_datetime(timestamp: datetime) -> str:
    """Return the opening or closing time `timestamp` as it would be typed in a setting."""
    text = timestamp.isoformat(" ", "seconds" if timestamp.second else "minutes")
    return text.partition(" ")[2] if is_time_of_day(timestamp) else text
