"""Builds the initial control tabs, which `init` adds through the API or through Apps Script."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from msgspec.structs import asdict, replace

from talkrank.config.control_tabs import ControlData
from talkrank.config.prizes import MAX_PRIZES
from talkrank.config.settings import SETTING_SPECS, Merge, Settings, SettingSpec
from talkrank.config.tab_spec import (
    CONTROL_TABS,
    PRIZES_TAB,
    SETTINGS_TAB,
    TALKS_TAB,
    BlankTab,
    DataValidation,
)
from talkrank.counting.schedule import has_parallel_tracks
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Message, MessageCatalog
from talkrank.model.prizes import PODIUM_SIZE
from talkrank.model.talks import Talk
from talkrank.text import quote, to_match_key

MAX_DROPDOWN_CHOICES = 500  # Google's limit
OPEN_LIST_COLUMN_WIDTH = 260  # in pixels


class MissingTab(NamedTuple):
    """A tab to add, and the message that reports it."""

    tab: BlankTab
    message: Message


def build_missing_tabs(
    control: ControlData,
    settings: Settings,
    talks: Sequence[Talk],
    get_voted_titles: Callable[[], tuple[list[str], list[str]]],
    *,
    add_prizes: bool,
    may_choose_method: bool,
) -> list[MissingTab]:
    """Return the tabs that `init` adds to the spreadsheet that has `control`.

    `talks` are the listed talks. Without any, a new Talks tab is an open list of the titles from
    `get_voted_titles`, except its write-ins. With `may_choose_method`, a schedule with parallel
    tracks selects the calibrated method.
    Raise SetupError if `add_prizes` is set and another tab has the Prizes tab's title.
    """
    catalog = MessageCatalog(settings.language)
    missing = []
    listed_talks = talks
    if "talks" not in control.tabs:
        titles, write_ins = ([], []) if talks else get_voted_titles()
        talks = talks or [Talk(title) for title in titles if title not in write_ins]
        tab = build_talks_tab(talks, catalog)
        if titles:
            tab.rows[0].append(getattr(TALKS_TAB.columns_by_key["is_open"], catalog.language))
            tab.column_widths.append(OPEN_LIST_COLUMN_WIDTH)
        message = Message("added_open_list" if titles else "added_talks_tab", count=len(talks))
        missing.append(MissingTab(tab, message))
    if "settings" not in control.tabs:
        message = Message("added_tab", title=SETTINGS_TAB.en)
        if may_choose_method and listed_talks and has_parallel_tracks(listed_talks):
            settings = replace(settings, method="calibrated")
            message = Message("added_settings_tab", reason=Message("calibrated_for_tracks"))
        missing.append(MissingTab(build_settings_tab(settings, talks, catalog), message))
    if add_prizes and control.invalid_prizes_tab:
        raise SetupError("prizes_title_taken", tab=quote(control.invalid_prizes_tab.title))
    if add_prizes and "prizes" not in control.tabs:
        message = Message("added_tab", title=PRIZES_TAB.en)
        missing.append(MissingTab(build_prizes_tab(talks, catalog), message))
    for tab in build_empty_tabs(settings.language, control.tabs):
        missing.append(MissingTab(tab, Message("added_tab", title=tab.title)))
    return missing


def build_empty_tabs(language: str, existing_roles: Collection[str] = ()) -> list[BlankTab]:
    """Return each tab with `is_added_by_init` but Talks and Settings, which start with rows."""
    skipped_roles = {TALKS_TAB.role, SETTINGS_TAB.role, *existing_roles}
    specs = [spec for spec in CONTROL_TABS if spec.is_added_by_init]
    return [spec.build_blank_tab(language) for spec in specs if spec.role not in skipped_roles]


def build_talks_tab(talks: Sequence[Talk], catalog: MessageCatalog) -> BlankTab:
    """Return a Talks tab with a row for each of `talks`."""
    records = []
    for talk in talks:
        record = asdict(talk)
        record["aliases"] = "; ".join(talk.aliases)
        record["speaker_emails"] = ", ".join(talk.speaker_emails)
        record["tags"] = ", ".join(talk.tags)
        records.append(record)
    return TALKS_TAB.build_blank_tab(catalog.language, records)


def build_settings_tab(
    settings: Settings, talks: Sequence[Talk], catalog: MessageCatalog
) -> BlankTab:
    """Return a Settings tab with a row for each setting that has a `tab_position`."""
    specs = [spec for spec in SETTING_SPECS.values() if spec.tab_position]
    specs.sort(key=lambda spec: spec.tab_position)
    titles = tuple(talk.title for talk in talks if talk.status == "competing")
    tab = SETTINGS_TAB.build_blank_tab(catalog.language)
    for row_index, spec in enumerate(specs, 1):
        code = f"setting_{spec.name}"
        description = catalog.format(code) if code in catalog else spec.help
        tab.rows.append([spec.name, _to_cell(spec, getattr(settings, spec.name)), description])
        if spec.choices or spec.is_flag:
            choices = tuple(spec.choices()) if spec.choices else ()
            tab.validations.append(DataValidation(row_index, 1, 1, choices))
        elif spec.offers_titles and 0 < len(titles) <= MAX_DROPDOWN_CHOICES:
            # Not strict, because talks may be added later.
            tab.validations.append(DataValidation(row_index, 1, 1, titles, strict=False))
    return tab


def build_prizes_tab(talks: Sequence[Talk], catalog: MessageCatalog) -> BlankTab:
    """Return a Prizes tab with a row for each prize that the event would have without it."""
    tracks = {to_match_key(talk.track): talk.track for talk in talks if talk.track}
    records = [{"name": catalog.format("prize_overall"), "places": PODIUM_SIZE}]
    for track in sorted(tracks.values())[: MAX_PRIZES - 1]:
        records.append({"name": track, "places": 1, "track": track})
    return PRIZES_TAB.build_blank_tab(catalog.language, records)


def _to_cell(spec: SettingSpec, value: object) -> object:
    if value is None or spec.merge is Merge.ADD:  # lists of voters stay out of the sheet
        return ""
    arguments = spec.format_value(value)
    return "\n".join(arguments) if spec.is_list else arguments[0]
