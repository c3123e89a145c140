"""Renders the Apps Script and the config file that `init` writes."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from talkrank.config.settings import Settings
from talkrank.config.tab_spec import TALKS_TAB, BlankTab
from talkrank.config.talks import validate_talks
from talkrank.errors import SetupError
from talkrank.export.files import write_file
from talkrank.export.html import render_template
from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.talks import Talk
from talkrank.scaffolding.forms import LINK_ROW_NAMES, Form, get_form_choice
from talkrank.scaffolding.tabs import build_empty_tabs, build_settings_tab, build_talks_tab

SIGNATURE = "Made by talkrank init"  # marks a file that may be overwritten
CONFIG_COMMENT = (
    "# The event's rules are in the sheet's Settings tab. "
    "'talkrank --help' lists what else can go here."
)


def render_script(
    forms: list[Form],
    talks: Sequence[Talk],
    settings: Settings,
    share_with: str,
    more_tabs: Sequence[BlankTab] = (),
) -> str:
    """Return the script that creates `forms` and their sheet, shared with `share_with` if set.

    Raise SetupError if one of `talks` has the title of another.
    """
    catalog = MessageCatalog(settings.language)
    listed_talks = list(map(_add_choice_alias, talks))
    validate_talks(listed_talks, [f"talk {number}" for number in range(1, len(talks) + 1)])
    has_links = forms[0].questions[0].kind == "dropdown"
    data = {
        "sheetName": settings.event or forms[0].title,
        "shareWith": share_with,
        "timeZone": settings.timezone,
        "forms": forms,
        "linkHeader": TALKS_TAB.columns_by_key["link"].en,
        "linkedChoices": list(map(get_form_choice, talks)) if has_links else [],
        "linkRows": [
            [LINK_ROW_NAMES[form.purpose], catalog.format(f"link_about_{form.purpose}")]
            for form in forms
        ],
        "talks": build_talks_tab(listed_talks, catalog),
        "settings": build_settings_tab(settings, talks, catalog),
        "moreTabs": [*more_tabs, *build_empty_tabs(settings.language)],
    }
    # ASCII-only JSON is a valid JavaScript literal, whatever the titles contain.
    literal = json.dumps(msgspec.to_builtins(data), indent=1)
    return render_template("setup.gs", signature=SIGNATURE, data=literal)


def render_config(settings: Settings, source: str) -> str:
    """Return a TOML config with the `settings` that are needed to reach `source`."""
    values = {
        "source": source,
        "credentials": _resolve_key_path(settings.credentials),
        "results": settings.results,
    }
    lines = [CONFIG_COMMENT]
    for name, value in values.items():
        if value:
            lines.append(f"{name} = {json.dumps(value, ensure_ascii=False)}")
    lines.append(f"interval = {settings.interval:g}")
    return "\n".join(lines) + "\n"


def write_generated_file(path: Path, text: str) -> None:
    """Write `text` to `path`. Raise SetupError if a file without `SIGNATURE` is there."""
    if path.is_file() and SIGNATURE.encode() not in path.read_bytes():
        raise SetupError("file_not_generated", path=str(path))
    write_file(path, text.encode())


def _add_choice_alias(talk: Talk) -> Talk:
    """List the form's choice as an alias, so that its votes still match after a change of title."""
    if get_form_choice(talk) in (talk.title, *talk.aliases):
        return talk
    return msgspec.structs.replace(talk, aliases=(*talk.aliases, get_form_choice(talk)))


def _resolve_key_path(credentials: str) -> str:
    """Return the key file's absolute path, or "" for anything that could be the key itself."""
    # Unlike pathlib, os.path does not raise on text that cannot be a path.
    path = os.path.expanduser(credentials)  # noqa: PTH111
    if path.endswith(".json") or os.path.isfile(path):  # noqa: PTH113
        return str(Path(path).resolve())
    return ""
