"""Parsers for a setting's value, as typed into a flag, a variable, a TOML file or a cell.

Each returns a value that msgspec then converts to the setting's type, or raises SetupError.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import msgspec

from talkrank.errors import SetupError
from talkrank.tabular.clock import NO_DATE, SECONDS_PER_DAY, from_local_seconds, parse_time_zone
from talkrank.text import normalize_text, quote, split_list, to_match_key, to_text
lazy from talkrank.config.tab_spec import parse_checkbox
lazy from talkrank.config.talks import split_identities, split_items
lazy from talkrank.model.tally import BALLOT_CODE_LENGTH, BALLOT_CODE_PATTERN
lazy from talkrank.tabular.timestamps import parse_timestamp

type Parser = Callable[[object], object]

MAX_MAGNITUDE = 1e9  # of a weight or a label's score, exclusive

_WORD_ALIASES = {"english": "en", "japanese": "ja", "日本語": "ja", "average": "mean"}
_WEIGHT = re.compile(r"(?P<name>.+?)(?: *[=＝:：×] *| +x?)(?P<weight>\d*[.．]?\d+) *[%％]?")
_TIME_OF_DAY = re.compile(r"(午[前後] ?)?\d\d?[:時]\d\d(:\d\d|分)?( ?[ap]\.?m\.?)?")
_NUMBER = r"([+-]?\d{1,9}(?:\.\d+)?)"
_SCALE = re.compile(rf"[\[(]?{_NUMBER} ?(?:to|-|\.\.|,|~|〜|から) ?{_NUMBER}[\])]?")


def parse_word(raw: object) -> str:
    """Return a number or a choice as normalized text."""
    word = normalize_text(raw)
    return _WORD_ALIASES.get(word, word)


def parse_text(raw: object) -> object:
    """Return stripped text. A list or a table is returned unchanged, for msgspec to reject."""
    return raw if isinstance(raw, list | dict) else to_text(raw).strip()


def parse_boolean(raw: object) -> object:
    """Return a checkbox's state. Any other mark is returned as text, for msgspec to reject."""
    is_checked = parse_checkbox(raw)
    return normalize_text(raw) if is_checked is None else is_checked


def parse_lines(raw: object) -> list[str]:
    """Return an item for each line. Commas do not separate, because a header may contain them."""
    return split_items(raw, str.splitlines)


def parse_list(raw: object) -> list[str]:
    """Return the items of a comma-separated list or a JSON array."""
    return split_items(raw, _split_list_or_json)


def parse_identities(raw: object) -> list[str]:
    """Return e-mail addresses and names."""
    return split_items(raw, split_identities)


def parse_domains(raw: object) -> list[str]:
    """Return lower-case domains without a leading @."""
    domains = [to_match_key(item).removeprefix("@") for item in split_items(raw, split_list)]
    if not all(re.fullmatch(r"[\w-]+(\.[\w-]+)+", domain) for domain in domains):
        raise SetupError("bad_domain")
    return domains


def parse_ballot_codes(raw: object) -> list[str]:
    """Return lower-case ballot codes."""
    codes = split_items(raw, lambda text: re.split(r"[\s,;、]", normalize_text(text)))
    if not all(map(BALLOT_CODE_PATTERN.fullmatch, codes)):
        raise SetupError("bad_code", length=BALLOT_CODE_LENGTH)
    return codes


def parse_datetime(raw: object) -> datetime:
    """Return an unambiguous date with a time of day. It is naive unless `raw` has an offset."""
    parsed = parse_timestamp(raw if isinstance(raw, datetime | float | int) else str(raw))
    candidates = {
        value for value in (parsed.month_first, parsed.day_first) if not math.isnan(value)
    }
    if len(candidates) > 1:
        raise SetupError("ambiguous_date", value=quote(raw))
    if not candidates or not parsed.has_time:
        raise SetupError("bad_datetime", value=quote(raw))
    zone = None if math.isnan(parsed.offset) else timezone(timedelta(seconds=parsed.offset))
    return from_local_seconds(candidates.pop(), zone)


def parse_closing_time(raw: object) -> datetime:
    """Like `parse_datetime`, but a bare time of day is accepted, and gets the date `NO_DATE`."""
    if isinstance(raw, float) and 0 < raw < 1:  # a sheet stores a time as a fraction of a day
        return from_local_seconds(round(raw * SECONDS_PER_DAY) % SECONDS_PER_DAY)
    if not _TIME_OF_DAY.fullmatch(normalize_text(raw)):
        return parse_datetime(raw)
    try:
        parsed = parse_datetime(f"2000-01-01 {normalize_text(raw)}")
    except SetupError:
        raise SetupError("bad_time_of_day", value=quote(raw)) from None
    return datetime.combine(NO_DATE, parsed.timetz())


def parse_scale(raw: object) -> tuple[float, float]:
    """Return (minimum, maximum) from text like "1 to 5", or from a pair of numbers."""
    text = " to ".join(map(to_text, raw)) if isinstance(raw, list | tuple) else raw
    match = _SCALE.fullmatch(normalize_text(text))
    if not match or float(match[1]) >= float(match[2]):
        raise SetupError("bad_scale", value=quote(raw))
    return float(match[1]), float(match[2])


def parse_weights(raw: object) -> dict[str, float]:
    """Return weights by criterion, from a table or from pairs like "Idea=2" or "Idea 70%"."""
    if not isinstance(raw, dict):
        matches = list(map(_WEIGHT.fullmatch, parse_list(raw)))
        if not all(matches):
            raise SetupError("bad_weights")
        raw = {match["name"]: normalize_text(match["weight"]) for match in matches if match}
    weights = msgspec.convert(raw, dict[str, float], strict=False)
    is_in_range = all(0 <= weight < MAX_MAGNITUDE for weight in weights.values())
    if "" in weights or not is_in_range or not any(weights.values()):
        raise SetupError("bad_weights")
    return weights


def parse_labels(raw: object) -> dict[str, float]:
    """Return scores by label, from a table, `label=score` pairs, or a list numbered from 1."""
    items = _split_list_or_json(raw) if isinstance(raw, str) else raw
    if isinstance(items, list | tuple):
        pairs = [to_text(item).rpartition("=") for item in items]
        if all(label for label, _, _ in pairs):
            items = {label: score.strip() for label, _, score in pairs}
        else:
            items = {to_text(item): score for score, item in enumerate(items, 1)}
    labels = msgspec.convert(items, dict[str, float], strict=False)
    scores = set(labels.values())
    if len(scores) < 2 or not all(abs(score) < MAX_MAGNITUDE for score in scores):
        raise SetupError("bad_labels")
    return labels


def parse_zone_name(raw: object) -> str:
    """Return the name of a time zone that `parse_time_zone` accepts."""
    name = to_text(raw).strip()
    parse_time_zone(name)
    return name


def _split_list_or_json(text: str) -> list[str]:
    """Split at commas. Items that contain commas can be written as a JSON array."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(text, type=list[str])
    return split_list(text)
