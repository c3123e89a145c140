"""Loads and merges settings. By precedence: flags, variables, the Settings tab, the TOML file."""

import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from talkrank.config.settings import (
    SETTING_SPECS,
    Merge,
    Settings,
    get_setting,
    parse_setting,
    to_flag,
)
from talkrank.errors import SetupError
from talkrank.model.talks import Talk

VARIABLE_PREFIX = "TALKRANK_"
CONFIG_VARIABLE = VARIABLE_PREFIX + "CONFIG"
DEFAULT_CONFIG_PATH = Path("talkrank.toml")
MAX_PATH_LENGTH = 200  # a longer `credentials` value is the key itself

type SettingValues = Mapping[str, Any]  # validated values by setting name
# Takes a path and an encoding. Returns the talks, the omitted rows and the invalid Start cells.
type TalksReader = Callable[[Path, str], tuple[Sequence[Talk], Sequence[Talk], Sequence[str]]]

_NO_VALUES: SettingValues = MappingProxyType({})


class SettingSources(NamedTuple):
    """The settings from outside the sheet."""

    overrides: SettingValues = _NO_VALUES  # flags and variables, which override the Settings tab
    from_file: SettingValues = _NO_VALUES  # which that tab overrides
    config_path: Path = DEFAULT_CONFIG_PATH  # need not exist
    omitted_talks: tuple[Talk, ...] = ()  # rows of the `talks` file that were not taken as talks
    invalid_start_cells: tuple[str, ...] = ()  # locations of its invalid Start cells

    def resolve(self, from_tab: SettingValues = _NO_VALUES) -> Settings:
        """Return the effective settings, given the values `from_tab`."""
        layers = (self.from_file, from_tab, self.overrides)
        values = {**self.from_file, **from_tab, **self.overrides}
        for name in values:
            spec = SETTING_SPECS[name]
            if spec.merge is Merge.ADD:
                values[name] = sum((layer.get(name, ()) for layer in layers), ())
            elif spec.merge is Merge.ANY and spec.is_flag:
                values[name] = any(layer.get(name) for layer in layers)
        return Settings(**values)

    def find_overridden(self, from_tab: SettingValues) -> list[str]:
        """Return the names in `from_tab` that have no effect because of a flag or a variable."""
        return [
            name
            for name, value in from_tab.items()
            if SETTING_SPECS[name].merge not in (Merge.ADD, Merge.ANY)
            and self.overrides.get(name, value) != value
        ]

    def with_overrides(self, **values: Any) -> SettingSources:
        """Return a copy with `values` added as flags."""
        return self._replace(overrides={**self.overrides, **values})

    def without_settings(self, names: Collection[str]) -> SettingSources:
        """Return a copy in which no source sets any of `names`."""

        def omit_names(values: SettingValues) -> SettingValues:
            return {name: value for name, value in values.items() if name not in names}

        return self._replace(
            overrides=omit_names(self.overrides), from_file=omit_names(self.from_file)
        )

    def load_talks(self, read_talks: TalksReader) -> SettingSources:
        """Return a copy in which each `talks` Path is replaced with what `read_talks` returns."""
        layers = [dict(self.from_file), dict(self.overrides)]
        sources = self._replace(from_file=layers[0], overrides=layers[1])
        for layer in layers:
            if isinstance(path := layer.get("talks"), Path):
                talks, omitted, invalid_starts = read_talks(path, self.resolve().encoding)
                layer["talks"] = tuple(talks)
                sources = sources._replace(
                    omitted_talks=tuple(omitted), invalid_start_cells=tuple(invalid_starts)
                )
        return sources


def load_sources(
    flags: Mapping[str, object], environment: Mapping[str, str], config: str | None
) -> SettingSources:
    """Return the validated `flags`, `environment` variables and `config` file.

    Without `config` or its variable, talkrank.toml is read if it exists. A `talks` file remains a
    Path until `SettingSources.load_talks`. Raise SetupError at the first invalid value.
    """
    overrides: dict[str, Any] = {}
    for variable, value in environment.items():
        if variable.startswith(VARIABLE_PREFIX) and variable != CONFIG_VARIABLE:
            overrides |= _parse_entry(variable.removeprefix(VARIABLE_PREFIX), value, variable)
    for name, raw in flags.items():
        overrides |= _parse_entry(name, raw, to_flag(name))
    explicit_path = config or environment.get(CONFIG_VARIABLE)
    path = Path(explicit_path or DEFAULT_CONFIG_PATH)
    from_file = read_config(path) if explicit_path or path.exists() else {}
    return SettingSources(overrides, from_file, path)


def read_config(path: Path) -> dict[str, Any]:
    """Return the validated values in the TOML file at `path`, or raise SetupError."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SetupError("config_unreadable", path=str(path), reason=error.strerror) from None
    except UnicodeDecodeError:
        raise SetupError("config_not_utf8", path=str(path)) from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError("config_not_toml", path=str(path), reason=str(error)) from None
    values: dict[str, Any] = {}
    for key, raw in document.items():
        values |= _parse_entry(key, raw, str(path))
    # Paths are relative to the config file, because cron's working directory is arbitrary.
    for name, value in values.items():
        if isinstance(value, Path):
            values[name] = path.parent / value
        elif SETTING_SPECS[name].is_path and len(value) < MAX_PATH_LENGTH:
            values[name] = str(path.parent / value) if (path.parent / value).is_file() else value
    return values


def _parse_entry(key: str, raw: object, location: str) -> dict[str, Any]:
    """Return {name: value}, or an empty dict if `raw` is blank."""
    name = get_setting(key, location).name
    if raw is None or raw == "":
        return {}
    if name == "talks" and isinstance(raw, str):
        return {name: Path(raw).expanduser()}
    return {name: parse_setting(name, raw, location)}
