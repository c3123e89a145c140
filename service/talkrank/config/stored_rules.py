"""Records the settings that decided a board, and compares another command's settings with them.

Every command reads the same Settings tab, so two can differ only in their flags, variables and
files. The record holds only those, which leaves the tab free to change at any time.
"""

import hashlib
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from talkrank.config.settings import SETTING_SPECS, Merge, Settings, SettingSpec
from talkrank.config.sources import SettingSources, SettingValues
from talkrank.i18n.catalog import Diagnostic, Message, MessageList
from talkrank.model.state import StoredSetting
from talkrank.text import to_display_text, to_match_key


class SettingDifference(NamedTuple):
    """One setting as flags. A value is empty if no source outside the sheet sets it."""

    name: str
    stored_value: str  # the board's
    requested_value: str  # this command's


def record_rules(sources: SettingSources, from_tab: SettingValues) -> dict[str, StoredSetting]:
    """Return the record of each deciding setting that `sources` sets, by name."""
    settings = sources.resolve(from_tab)
    settings_without_tab = sources.resolve()
    record = {}
    for name, spec in SETTING_SPECS.items():
        values = [sources.overrides.get(name), sources.from_file.get(name)]
        if spec.is_deciding and any(value not in (None, ()) for value in values):
            displayed = settings_without_tab if spec.merge is Merge.ADD else settings
            record[name] = StoredSetting(
                given=_compute_digest([_normalize_value(spec, value) for value in values]),
                in_force=_digest_setting(spec, settings),
                shown=_format_as_flags(spec, getattr(displayed, name)),
            )
    return record


def diff_settings(
    record: Mapping[str, StoredSetting], sources: SettingSources, from_tab: SettingValues
) -> list[SettingDifference]:
    """Return the deciding settings in which `sources` differs from `record` to any effect."""
    requested_record = record_rules(sources, from_tab)
    tab_settings = SettingSources().resolve(from_tab)
    differences = []
    for name, spec in SETTING_SPECS.items():
        if spec.is_deciding and (name in record or name in requested_record):
            unset = StoredSetting("", _digest_setting(spec, tab_settings), "")
            stored = record.get(name, unset)
            requested = requested_record.get(name, unset)
            if requested.given != stored.given and requested.in_force != stored.in_force:
                differences.append(SettingDifference(name, stored.shown, requested.shown))
    return differences


def adopt_rules(
    record: Mapping[str, StoredSetting], sources: SettingSources, from_tab: SettingValues
) -> SettingSources:
    """Return `sources` with each setting in `record` that it lacks, and that can be restored.

    A private setting cannot be, since only its digest is stored. A value is adopted only if it
    reproduces the stored digest.
    """
    for name, stored_value, requested_value in diff_settings(record, sources, from_tab):
        if requested_value:
            continue
        try:
            value = _parse_flags(SETTING_SPECS[name], stored_value)
        except ValueError:
            continue
        from_file = sources._replace(from_file={**sources.from_file, name: value})
        for candidate in (from_file, sources.with_overrides(**{name: value})):
            if all(item.name != name for item in diff_settings(record, candidate, from_tab)):
                sources = candidate
                break
    return sources


def describe_differences(differences: list[SettingDifference]) -> Diagnostic:
    """Return a diagnostic that lists the flags to change in order to get the board's result."""
    changes = []
    for _, stored, requested in differences:
        code = "flag_replace" if stored and requested else "flag_add" if stored else "flag_remove"
        changes.append(Message(code, stored=stored, requested=requested))
    return Diagnostic("settings_differ", changes=MessageList(changes, "flag_separator"))


def _format_as_flags(spec: SettingSpec, value: Any) -> str:
    """Return `value` as command-line text. The items of a private setting are only counted."""
    if spec.name == "talks":
        return f"{spec.flag} (a list of {len(value)} talks, from a file or the settings)"
    if spec.name == "prizes":
        return f"the settings file's list of {len(value)} prizes"
    if spec.is_private:
        return f"{spec.flag} (a list of {len(set(map(to_match_key, value)))})"
    if spec.is_flag:
        return spec.flag if value else f"{spec.name} = false"
    arguments = map(to_display_text, spec.format_value(value))
    return " ".join(f"{spec.flag} {shlex.quote(argument)}" for argument in arguments)


def _parse_flags(spec: SettingSpec, text: str) -> Any:
    """Reverse `_format_as_flags`. Raise ValueError if `text` only counts the items."""
    if spec.is_private or spec.name in ("talks", "prizes"):
        raise ValueError(f"the value of {spec.name} is not stored")
    if spec.is_flag:
        return text == spec.flag
    return spec.parse("\n".join(shlex.split(text)[1::2]))


def _digest_setting(spec: SettingSpec, settings: Settings) -> str:
    return _compute_digest(_normalize_value(spec, getattr(settings, spec.name)))


def _normalize_value(spec: SettingSpec, value: Any) -> object:
    """Make a concatenated list independent of its order, spelling and duplicates."""
    return sorted(set(map(to_match_key, value or ()))) if spec.merge is Merge.ADD else value


def _compute_digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]
