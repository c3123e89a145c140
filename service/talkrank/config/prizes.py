"""Turns the Prizes tab or the TOML list into prize rules, and resolves their filters to talks.

An invalid prize must not block the others, so its error is stored in its rule and not raised.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import product
from typing import Any

from talkrank.config.settings import SETTING_SPECS, parse_setting
from talkrank.config.settings_tab import parse_flags
from talkrank.config.tab_spec import PRIZES_TAB, Record, parse_checkbox
from talkrank.errors import SetupError
from talkrank.model.prizes import PrizeRule, get_track_keys
from talkrank.model.schedule import parse_start, to_day_key
from talkrank.model.talks import Talk, get_day_key
from talkrank.tabular.clock import from_local_seconds
from talkrank.tabular.table import Tab, is_filled
from talkrank.tabular.timestamps import parse_timestamp
from talkrank.text import (
    find_closest_match,
    normalize_text,
    quote,
    split_list,
    to_display_text,
    to_display_title,
    to_match_key,
    to_text,
)

MAX_PRIZES = 50
MAX_PLACES = 20
MAX_NAME_LENGTH = 80

# Without a Places column, these mark the organizer's own list of what each place receives.
_GIFT_HEADERS = ("place", "rank", "position", "winner", "#", "順位", "受賞者")
_IGNORED_HEADERS = (*_GIFT_HEADERS, "no", "no.", "id", "order", "sponsor", "notes", "note", "備考")
_CHECKED_HEADERS = ("places", "track", "responses", "criterion", "weights", "method", "closes")
_TOTAL_NAMES = ("total", "sum", "合計")  # of the organizer's own columns, such as prize money

MAX_LISTED_NAMES = 8  # tracks, days or tags in one message

_WILDCARDS = ("all", "any", "*", "-", "すべて", "全て")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_JAPANESE_WEEKDAYS = "月火水木金土日"


def has_prizes_header(tab: Tab) -> bool:
    """Return whether one of the first rows of `tab` is the header of a list of prizes."""
    for row in tab.head:
        columns = PRIZES_TAB.match_columns(row)
        if "name" in columns and len(columns) > 1:
            has_gift_header = any(to_match_key(cell) in _GIFT_HEADERS for cell in row)
            if "places" in columns or not has_gift_header:
                return True
    return False


def read_prizes_tab(tab: Tab | None) -> list[PrizeRule]:
    """Return the prizes in row order. Raise SetupError if there are over `MAX_PRIZES`."""
    records = PRIZES_TAB.read_records(tab)
    row_numbers = {record.number for record in records}
    rules = []
    for record in records:
        fields = dict(record.cells)
        if "close" in fields and parse_checkbox(fields["close"]) is False:
            del fields["close"]
        name = to_text(fields.get("name", ""))
        is_note = name.startswith("# ") or to_match_key(name) in _TOTAL_NAMES
        if not fields or record.is_caption or is_note:
            continue
        rule = _parse_prize(fields, {key: record.locate(key) for key in record.header.columns})
        previous = record.number - 1
        follows_gap = previous > record.header.number and previous not in row_numbers
        if follows_gap and sum(map(is_filled, record.row)) == 1:
            rule = rule.with_error("name", SetupError("prize_or_note"))
        rules.append(_check_unknown_columns(rule, record))
    return _validate_prizes(rules)


def read_prize_entries(entries: Sequence[Mapping[str, object]]) -> list[PrizeRule]:
    """Return the prizes of the `prizes` setting. Raise SetupError if there are too many."""
    known_keys = PRIZES_TAB.columns_by_key.keys()
    rules = []
    for number, entry in enumerate(entries, 1):
        fields = {_find_column_key(key) or key: value for key, value in entry.items()}
        rule = _parse_prize(fields, dict.fromkeys(known_keys, f"prizes, entry {number}"))
        for key in fields.keys() - known_keys:
            suggestion = find_closest_match(key, known_keys) or ", ".join(known_keys)
            error = SetupError("prize_key", key=quote(key), likely=suggestion)
            rule = rule.with_error("name", error)
        rules.append(rule)
    return _validate_prizes(rules)


def reject_unknown_column(rule: PrizeRule, header: str, suggestion: str) -> PrizeRule:
    """Return `rule` with the error that the column `header` seems to mean `suggestion`."""
    error = SetupError("prize_header", header=header, likely=suggestion.capitalize())
    return rule.with_error("name", error)


def _find_column_key(header: str) -> str | None:
    column = PRIZES_TAB.find_column(header)
    return column.key if column else None


def _parse_prize(fields: Mapping[str, object], locations: Mapping[str, str]) -> PrizeRule:
    """Return the rule for the filled `fields`. Both arguments are by column key."""
    name = to_display_text(fields.get("name", ""), MAX_NAME_LENGTH)
    filters = {key: _join_list(fields[key]) for key in ("track", "day", "tag") if key in fields}
    rule = PrizeRule(name or locations["name"], locations, filters=filters)
    if not name:
        return rule.with_error("name", SetupError("prize_unnamed"))
    try:
        overrides = _parse_overrides(fields, locations)
        place_count = _parse_place_count(fields.get("places", 1), locations.get("places", ""))
    except SetupError as error:
        return replace(rule, error=error, close=bool(parse_checkbox(fields.get("close", ""))))
    closes = overrides.pop("closes", None)
    close = overrides.pop("close", False)
    return replace(rule, overrides=overrides, places=place_count, closes=closes, close=close)


def _join_list(raw: object) -> str:
    """Return a TOML list as the text that a cell would hold."""
    return "; ".join(map(to_text, raw)) if isinstance(raw, list) else to_text(raw).strip()


def _parse_place_count(raw: object, location: str) -> int:
    pattern = r"(?:top ?|上位)?(\d{1,3}) ?(?:places?|名|件|位まで)?"
    match = re.fullmatch(pattern, normalize_text(raw))
    if not match or not 1 <= int(match[1]) <= MAX_PLACES:
        raise SetupError("prize_bad_places", value=quote(raw), maximum=MAX_PLACES).at(location)
    return int(match[1])


def _parse_overrides(fields: Mapping[str, object], locations: Mapping[str, str]) -> dict[str, Any]:
    """Return the settings from the prize's columns, over any flags in its Settings column."""
    values = {}
    if "settings" in fields:
        values = parse_flags(to_text(fields["settings"]), locations["settings"])
    for name in values:
        if not SETTING_SPECS[name].is_per_prize:
            raise SetupError("prize_bad_setting", setting=name).at(locations["settings"])
    for name in PRIZES_TAB.columns_by_key:
        if name in SETTING_SPECS and name in fields:
            values[name] = parse_setting(name, fields[name], locations[name])
    if "=" in normalize_text(values.get("criterion", "")) and "weights" not in values:
        # The weights were typed one column too early.
        location = locations.get("criterion") or locations["settings"]
        values["weights"] = parse_setting("weights", values.pop("criterion"), location)
    return values


def _validate_prizes(rules: list[PrizeRule]) -> list[PrizeRule]:
    """Return `rules` with an error on each one that repeats a name."""
    if len(rules) > MAX_PRIZES:
        raise SetupError("prizes_too_many", maximum=MAX_PRIZES).at(
            rules[MAX_PRIZES].locations["name"]
        )
    locations_by_key: dict[str, str] = {}
    validated = []
    for rule in rules:
        location = rule.locations["name"]
        if first_location := locations_by_key.get(rule.id):
            error = SetupError("prize_twice", name=quote(rule.name), first=first_location)
            rule = replace(rule, name=f"{rule.name} ({location})").with_error("name", error)
        locations_by_key.setdefault(rule.id, location)
        validated.append(rule)
    return validated


def _check_unknown_columns(rule: PrizeRule, record: Record) -> PrizeRule:
    """Return `rule` with the cells of undeclared columns, and an error if one looks misnamed.

    Ignoring a column that was meant to restrict a prize would give it to the wrong talk. So a
    column is the organizer's own only if neither its header nor its cell resembles a declared one.
    """
    header = record.header
    unknown_cells = {}
    for index, cell in enumerate(record.row):
        if not is_filled(cell) or index in header.columns.values():
            continue
        name = to_text(header.row[index]) if index < len(header.row) else ""
        if name.startswith("#") or to_match_key(name) in _IGNORED_HEADERS:
            continue
        label = f"{record.tab.format_location(header.number, index)} {quote(name)}"
        suggestion = find_closest_match(name, _CHECKED_HEADERS, 0.75) or _guess_column(cell)
        if suggestion and _find_column_key(suggestion) not in header.columns:
            rule = reject_unknown_column(rule, label, suggestion)
        unknown_cells[label] = to_text(cell)
    return replace(rule, extra_cells=unknown_cells)


def _guess_column(cell: object) -> str | None:
    """Recognize a place count or a time. A track, day or tag needs the list of talks."""
    text = to_text(cell).strip()
    if text.isdecimal():
        return "places" if 1 < int(text) <= MAX_PLACES else None
    is_price = re.fullmatch(r"[1-9]\d?\.\d+", text)
    return "closes" if parse_start(text) and not is_price else None


def parse_day_key(day_key: str) -> date | None:
    """Return the date that `day_key` stands for, or None if it is only a label."""
    with suppress(ValueError):
        return date.fromisoformat(day_key)
    return None


def resolve_prize_filters(rules: Sequence[PrizeRule], talks: Sequence[Talk]) -> list[PrizeRule]:
    """Return `rules` with their filters resolved against the listed `talks`, or with an error."""
    resolved = []
    for rule in rules:
        for key, apply_filter in _FILTERS.items():
            text = rule.filters.get(key, "")
            if text and to_match_key(text) not in _WILDCARDS:
                try:
                    rule = apply_filter(rule, text, talks)
                except SetupError as error:
                    rule = rule.with_error(key, error)
        rule = _check_misnamed_filters(rule, talks)
        if rule.titles is not None and not any(_is_eligible(rule, talk) for talk in talks):
            rule = rule.with_error("name", SetupError("prize_no_talk"))
        resolved.append(rule)
    return [_check_typos(rule, resolved, talks) for rule in resolved]


def validate_prize_tracks(rule: PrizeRule, talks: Sequence[Talk]) -> PrizeRule:
    """Return `rule` with an error if none of the counted `talks` has its track.

    This is for tracks that come from the votes, where a typo would look like a lack of votes.
    """
    tracks = _collect_tracks(talks)
    if talks and rule.tracks and not rule.tracks & tracks.keys():
        error = _build_unknown_name_error("track", rule.filters["track"], tracks.values())
        return rule.with_error("track", error)
    return rule


def _collect_tracks(talks: Iterable[Talk]) -> dict[str, str]:
    return {key: track for talk in talks for key, track in get_track_keys(talk).items()}


def _is_eligible(rule: PrizeRule, talk: Talk) -> bool:
    """Test a listed talk under the display title that the tally will have."""
    return rule.admits(Talk(to_display_title(talk.title), track=talk.track))


def _check_misnamed_filters(rule: PrizeRule, talks: Sequence[Talk]) -> PrizeRule:
    """Reject a track, day or tag under a header such as "Category": it was meant as a filter."""
    for (header, text), (key, apply_filter) in product(rule.extra_cells.items(), _FILTERS.items()):
        if (
            key in rule.filters
            or text.isdecimal()
            or (key == "track" and not _collect_tracks(talks))
        ):
            continue
        with suppress(SetupError):
            apply_filter(rule, text, talks)
            return reject_unknown_column(rule, header, key)
    return rule


def _check_typos(rule: PrizeRule, rules: list[PrizeRule], talks: Sequence[Talk]) -> PrizeRule:
    """Reject a prize for "Web" if one talk is alone in "Wbe", for which there is no prize."""
    for key in rule.filters:
        names = {talk: _get_filter_values(talk, key) for talk in talks}
        counts = Counter(name for talk_names in names.values() for name in talk_names)
        included = {name for talk in names if _is_eligible(rule, talk) for name in names[talk]}
        filtered_rules = [other for other in rules if key in other.filters and not other.is_for_all]
        for talk, talk_names in names.items():
            unique_names = [
                name for name in talk_names if counts[name] == 1 and name not in included
            ]
            if not unique_names or any(_is_eligible(other, talk) for other in filtered_rules):
                continue
            for name, intended in product(unique_names, sorted(included)):
                if _is_typo(name, intended):
                    params = {"value": quote(name), "suggestion": quote(intended)}
                    error = SetupError("prize_typo", talk=to_display_title(talk.title), **params)
                    return rule.with_error(key, error)
    return rule


def _get_filter_values(talk: Talk, key: str) -> Sequence[str]:
    return {"track": [talk.track], "day": [talk.day], "tag": talk.tags}[key]


def _is_typo(name: str, intended: str) -> bool:
    """Return False for "Track B" and "Track A", or "Day 2" and "Day 1", which differ on purpose."""
    texts = [normalize_text(name), normalize_text(intended)]
    words, intended_words = (re.findall(r"[^\W\d_]{3,}", text) for text in texts)
    if not words or words == intended_words:
        return False
    return sorted(texts[0]) == sorted(texts[1]) or bool(find_closest_match(name, [intended], 0.8))


def _filter_by_track(rule: PrizeRule, text: str, talks: Sequence[Talk]) -> PrizeRule:
    tracks = _collect_tracks(talks)
    if not tracks:  # the form may ask for the track
        return replace(rule, tracks=frozenset(map(to_match_key, [text, *split_list(text)])))
    return replace(rule, tracks=_parse_names("track", text, tracks, to_match_key))


def _filter_by_tag(rule: PrizeRule, text: str, talks: Sequence[Talk]) -> PrizeRule:
    tags = {to_match_key(tag): tag for talk in talks for tag in talk.tags}
    selected = _parse_names("tag", text, tags, to_match_key)
    return _restrict(rule, [talk for talk in talks if selected & set(map(to_match_key, talk.tags))])


def _filter_by_day(rule: PrizeRule, text: str, talks: Sequence[Talk]) -> PrizeRule:
    days = {talk: get_day_key(talk) for talk in talks}
    labels = {
        day: day if parse_day_key(day) else talk.day or day for talk, day in days.items() if day
    }
    aliases = _build_day_aliases(labels)

    def resolve_day(name: str) -> str:
        day = to_day_key(name)
        seconds = parse_timestamp(name).day_first
        day_first = "" if math.isnan(seconds) else f"{from_local_seconds(seconds):%F}"
        matches = labels.keys() & {day, day_first}
        if len(matches) > 1:
            raise SetupError("ambiguous_date", value=quote(name))
        return matches.pop() if matches else aliases.get(day, day)

    selected = _parse_names("day", text, labels, resolve_day)
    undated_count = sum(not day and talk.status == "competing" for talk, day in days.items())
    rule = replace(rule, days=selected, undated_count=undated_count)
    return _restrict(rule, [talk for talk, day in days.items() if day in selected])


def _build_day_aliases(day_keys: Collection[str]) -> dict[str, str]:
    """If every day is a date, map the keys of names like "Day 2" and "Sunday" to those dates."""
    dates = sorted(filter(None, map(parse_day_key, day_keys)))
    if len(dates) < len(day_keys):
        return {}
    aliases = {str(number): str(day) for number, day in enumerate(dates, 1)}
    if len({day.weekday() for day in dates}) == len(dates):
        for day in dates:
            aliases[_WEEKDAYS[day.weekday()]] = str(day)
            aliases[_JAPANESE_WEEKDAYS[day.weekday()]] = str(day)
    return aliases


def _parse_names(
    key: str, text: str, known_names: dict[str, str], to_key: Callable[[str], str]
) -> frozenset[str]:
    """Return the keys of the names in `text`. A known name is not split at its commas."""
    names = [text] if to_key(text) in known_names else split_list(text) or [text]
    for name in names:
        if to_key(name) not in known_names:
            raise _build_unknown_name_error(key, name, known_names.values())
    return frozenset(map(to_key, names))


def _build_unknown_name_error(key: str, name: str, known_names: Collection[str]) -> SetupError:
    if not known_names:
        return SetupError(f"prize_no_{key}s")
    known = quote(*sorted(known_names)[:MAX_LISTED_NAMES])
    return SetupError(f"prize_unknown_{key}", typed=quote(name), known=known)


def _restrict(rule: PrizeRule, talks: list[Talk]) -> PrizeRule:
    titles = frozenset(to_display_title(talk.title) for talk in talks)
    return replace(rule, titles=titles if rule.titles is None else titles & rule.titles)


_FILTERS = {"track": _filter_by_track, "day": _filter_by_day, "tag": _filter_by_tag}
