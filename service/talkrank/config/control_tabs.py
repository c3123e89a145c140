"""Finds the control tabs in a workbook, and parses each one once."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from talkrank.config.answer_tabs import (
    ColumnAnswers,
    ReviewChoices,
    read_columns_tab,
    read_review_tab,
)
from talkrank.config.comments_tab import is_comments_tab
from talkrank.config.prizes import has_prizes_header, read_prizes_tab
from talkrank.config.settings import find_setting
from talkrank.config.settings_tab import read_settings_tab
from talkrank.config.sources import SettingValues
from talkrank.config.tab_spec import (
    COMMENTS_TAB,
    CONTROL_TABS,
    PRIZES_TAB,
    SETTINGS_TAB,
    TALKS_TAB,
    Record,
    TabSpec,
)
from talkrank.config.talks import match_talk_columns, parse_status, parse_talks_tab
from talkrank.errors import ErrorCollector, SetupError
from talkrank.model.prizes import PrizeRule
from talkrank.model.schedule import SCHEDULE_FIELDS
from talkrank.model.talks import Talk
from talkrank.tabular.headers import TIMESTAMP
from talkrank.tabular.table import Tab, Workbook, is_filled
from talkrank.tabular.timestamps import is_timestamp
from talkrank.text import quote, to_match_key, to_text

MIN_SETTING_ROW_FRACTION = 0.7  # of a Settings tab that has neither its title nor its headers


class ControlData(NamedTuple):
    """The parsed content of all control tabs. A tab that is missing contributes empty values."""

    tabs: dict[str, Tab]  # those that were found, by role: "settings", "talks", "prizes", ...
    other_tabs: list[Tab]  # every tab that is no control tab, in the workbook's order
    settings: SettingValues  # from the Settings tab
    answers: ColumnAnswers  # from the Columns tab
    talks: list[Talk]
    is_list_open: bool  # whether the Talks tab says that unlisted titles count too
    invalid_start_cells: list[str]  # locations in the Talks tab
    prizes: list[PrizeRule]
    review: ReviewChoices
    unused_talk_tabs: list[Tab]  # they look like a list of talks, and there is no Talks tab
    invalid_prizes_tab: Tab | None  # titled like the Prizes tab, but without its headers

    @property
    def tab_ids(self) -> dict[str, int]:
        """The ids to store, by role, so that the next cycle finds a renamed tab."""
        roles = [spec.role for spec in CONTROL_TABS if not spec.is_generated]
        return {
            role: tab.id for role, tab in self.tabs.items() if role in roles and tab.id is not None
        }

    def read_records(self, spec: TabSpec) -> list[Record]:
        """Return the records of a tab that has no field here. See `TabSpec.read_records`."""
        return spec.read_records(self.tabs.get(spec.role))


def read_control_data(
    workbook: Workbook,
    tab_ids: Mapping[str, int],
    approved_codes: Collection[str],
    errors: ErrorCollector,
) -> ControlData:
    """Find every control tab and parse it once. Set-up errors go to `errors`, and are not raised.

    `tab_ids` and `approved_codes` are `ControlData.tab_ids` and the approved ballots of the
    previous cycle.
    """
    candidates = [tab for tab in workbook.tabs if not is_form_responses_tab(tab)]
    tabs: dict[str, Tab] = {}
    control_tabs: list[Tab] = []  # with the copies of generated tabs
    for spec in CONTROL_TABS:
        unclaimed = [tab for tab in candidates if tab not in control_tabs]
        with errors.catch(spec.role):
            if matches := _find_tabs(spec, unclaimed, tab_ids.get(spec.role)):
                tabs[spec.role] = matches[0]
                control_tabs += matches

    settings = read_settings_tab(tabs["settings"], errors) if "settings" in tabs else {}
    answers = read_columns_tab(tabs.get("columns"), errors)
    talks, invalid_start_cells, is_list_open = parse_talks_tab(tabs.get("talks"), errors)
    prizes: list[PrizeRule] = []
    with errors.catch("prizes"):
        prizes = read_prizes_tab(tabs.get("prizes"))

    titled_prizes = (tab for tab in candidates if PRIZES_TAB.has_title(tab) and not tab.is_blank)
    invalid_prizes_tab = None if "prizes" in tabs else next(titled_prizes, None)
    excluded = [*control_tabs, invalid_prizes_tab]
    return ControlData(
        tabs=tabs,
        other_tabs=[tab for tab in workbook.tabs if tab not in excluded],
        settings=settings,
        answers=answers,
        talks=talks,
        is_list_open=is_list_open,
        invalid_start_cells=invalid_start_cells,
        prizes=prizes,
        review=read_review_tab(tabs.get("review"), approved_codes),
        unused_talk_tabs=[] if "talks" in tabs else list(filter(_may_list_talks, candidates)),
        invalid_prizes_tab=invalid_prizes_tab,
    )


def is_form_responses_tab(tab: Tab) -> bool:
    """Return whether `tab` starts with the Timestamp header, which no control tab does."""
    return bool(tab.head and tab.head[0] and TIMESTAMP.fullmatch(tab.head[0][0]))


def _find_tabs(spec: TabSpec, tabs: list[Tab], stored_id: int | None) -> list[Tab]:
    """Return the matches as TabSpec describes. Raise SetupError for several organizer's tabs."""
    has_content = _CONTENT_TESTS.get(spec, spec.has_signature)
    if spec.is_generated:
        return list(filter(has_content, tabs))
    other_specs = [other for other in CONTROL_TABS if other is not spec and not other.is_generated]
    tabs = [tab for tab in tabs if not any(other.has_title(tab) for other in other_specs)]
    if spec is PRIZES_TAB:  # organizers also give this title to their own list of gifts
        tabs = list(filter(has_prizes_header, tabs))
    matches = (
        list(filter(spec.has_title, tabs))
        or [tab for tab in tabs if stored_id is not None and tab.id == stored_id]
        or list(filter(has_content, tabs))
    )
    if len(matches) > 1:
        titles = quote(*(tab.title for tab in matches))
        raise SetupError("several_control_tabs", tabs=titles, title=spec.en)
    return matches


def _contains_settings(tab: Tab) -> bool:
    """Test for the headers or, in a workbook, for short rows that start with setting names."""
    if SETTINGS_TAB.has_signature(tab):
        return True
    rows = [cells for row in tab.head if (cells := list(filter(is_filled, row)))]
    named_rows = [row for row in rows if find_setting(to_text(row[0]).partition("=")[0])]
    is_narrow = all(len(row) <= len(SETTINGS_TAB.columns) for row in named_rows)
    has_enough_names = len(named_rows) > MIN_SETTING_ROW_FRACTION * len(rows)
    return tab.id is not None and is_narrow and has_enough_names


def _contains_talks(tab: Tab) -> bool:
    """Test for Title and a column that only talkrank's own list of talks would have."""
    for row_index, row in enumerate(tab.head):
        columns = match_talk_columns(row)
        if "title" not in columns:
            continue
        if "aliases" in columns or "speakere" in "".join(map(to_match_key, row)):
            return True
        if "status" in columns:
            index = columns["status"]
            statuses = [below[index] for below in tab.head[row_index + 1 :] if index < len(below)]
            return any(map(is_filled, statuses)) and all(map(parse_status, statuses))
    return False


def _may_list_talks(tab: Tab) -> bool:
    """Test for a tab that is either a list of talks or only the organizer's own schedule."""
    rows = [row for row in tab.head if any(map(is_filled, row))]
    if tab.id is None or len(rows) < 2 or is_timestamp(rows[1][0]):
        return False
    keys = match_talk_columns(rows[0]).keys() - SCHEDULE_FIELDS  # any schedule has those
    return "title" in keys and 2 * len(keys) > sum(map(is_filled, rows[0]))


# Tabs that are recognized by more than `TabSpec.has_signature`.
_CONTENT_TESTS: dict[TabSpec, Callable[[Tab], bool]] = {
    SETTINGS_TAB: _contains_settings,
    TALKS_TAB: _contains_talks,
    COMMENTS_TAB: is_comments_tab,
}
