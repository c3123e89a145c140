"""Which form decides each prize, and which form and settings the board's table uses."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import structs

from talkrank.config.settings import Scope, Settings, get_setting_names
from talkrank.errors import SetupError
from talkrank.inference.criteria import ALL_CRITERIA
from talkrank.inference.reader import infer_schema
from talkrank.inference.responses import ResponseTabs, find_response_tabs
from talkrank.model.prizes import PrizeRule
from talkrank.model.schema import ColumnKey, FormSchema, Role
from talkrank.model.state import PersistedState
from talkrank.model.talks import Talk
from talkrank.tabular import headers
from talkrank.tabular.clock import is_time_of_day
from talkrank.tabular.table import Tab
from talkrank.text import quote, to_match_key

_CRITERIA_SETTINGS = frozenset({"criterion", "weights"})
_DEFAULT_FORM_SETTINGS = {name: getattr(Settings(), name) for name in get_setting_names(Scope.FORM)}


class SchemaCache:
    """Infers the schema of each distinct input once."""

    def __init__(self) -> None:
        self._entries: list[tuple[object, FormSchema | None]] = []

    def infer(
        self, tab: Tab, settings: Settings, talks: Sequence[Talk], roles: Mapping[ColumnKey, Role]
    ) -> FormSchema | None:
        """Return the result of `infer_schema`, which may raise SetupError."""
        values = [getattr(settings, name) for name in _DEFAULT_FORM_SETTINGS]
        # `method` changes only the wording of an error, and no error is cached.
        key = (tab, values, settings.whole_titles, list(talks), roles)
        for cached_key, schema in self._entries:
            if cached_key == key:
                return schema
        schema = infer_schema(tab, settings, talks, roles)
        self._entries.append((key, schema))
        return schema

    def can_infer(
        self,
        tab: Tab | None,
        settings: Settings,
        talks: Sequence[Talk],
        roles: Mapping[ColumnKey, Role],
    ) -> bool:
        """Return whether `infer` succeeds, or there is no `tab` to read."""
        with suppress(SetupError):
            if tab:
                self.infer(tab, settings, talks, roles)
            return True
        return False


class Forms(NamedTuple):
    """The event's forms. The main one is in the table, and decides prizes that name no form."""

    main: ResponseTabs
    prizes: list[PrizeRule]  # with an error on each whose form was not found
    named_tabs: dict[str, Tab]  # by the name that a prize gives

    def get_tab(self, rule: PrizeRule) -> Tab | None:
        """Return the tab that holds the votes for `rule`."""
        return self.named_tabs.get(rule.overrides.get("responses_tab", ""), self.main.tab)

    def find_relinked(self, tabs: list[Tab]) -> dict[str, Tab]:
        """Return, by a prize's tab name, any of `tabs` with all its responses and newer ones."""
        relinked = {}
        for name, tab in self.named_tabs.items():
            if tab is self.main.tab:
                continue
            if newer := find_response_tabs(tabs, tab.title, PersistedState(), "none").newer_tab:
                relinked[name] = newer
        return relinked


def find_forms(
    tabs: list[Tab],
    prizes: Sequence[PrizeRule],
    settings: Settings,
    state: PersistedState,
    schemas: SchemaCache,
) -> Forms:
    """Find the forms among `tabs`. Raise AmbiguousSchemaError if several could be the main one."""
    titles = quote(*(tab.title for tab in tabs))
    named_tabs: dict[str, Tab] = {}
    rules = []
    for rule in prizes:
        if name := rule.overrides.get("responses_tab"):
            if tab := _find_named_tab(name, tabs, state):
                named_tabs[name] = tab
            else:
                error = SetupError("prize_no_tab", typed=quote(name), known=titles)
                rule = rule.with_error("responses_tab", error)
        rules.append(rule)

    finder = _FormFinder(tabs, named_tabs, settings)
    names = [rule.overrides.get("responses_tab") for rule in rules if not rule.error]
    if not settings.responses_tab and names and all(names):
        table_tab = finder.select_table_tab(state, schemas)
        return Forms(finder.find(table_tab.title, PersistedState()), rules, named_tabs)

    main = finder.find_main(state)
    if not settings.responses_tab and finder.may_hold_favourites(main.tab):
        error = SetupError("prize_which_tab", known=titles)
        rules = [
            rule if "responses_tab" in rule.overrides else rule.with_error("responses_tab", error)
            for rule in rules
        ]
    return Forms(main, rules, named_tabs)


def apply_prize_settings(rule: PrizeRule, event: Settings, *, is_main_form: bool) -> Settings:
    """Return the `event` settings under the rule's own. Another form gets none of Scope.FORM."""
    overrides = {name: value for name, value in rule.overrides.items() if name != "responses_tab"}
    if not is_main_form:
        event = structs.replace(event, **_DEFAULT_FORM_SETTINGS)
    elif overrides.keys() & _CRITERIA_SETTINGS:
        event = event.without_criteria()
    return structs.replace(event, **overrides)


def list_table_settings(event: Settings, forms: Forms, explicit: Collection[str]) -> list[Settings]:
    """Return candidate settings for the table, of which the first that reads the form applies.

    Settings that are not `explicit` come from the form's main prize. The table then agrees with
    that prize, and a form with several criteria needs no second answer.
    """
    on_main_form = [rule for rule in forms.prizes if forms.get_tab(rule) is forms.main.tab]
    on_main_form.sort(
        key=lambda rule: (bool(rule.overrides.keys() & _CRITERIA_SETTINGS), not rule.is_for_all)
    )
    fixed = {*explicit, "responses_tab"}
    if fixed & _CRITERIA_SETTINGS:
        fixed |= _CRITERIA_SETTINGS
    candidates = []
    for rule in on_main_form:
        if not rule.error:
            inherited = {name: value for name, value in rule.overrides.items() if name not in fixed}
            candidates.append(structs.replace(event, **inherited))

    # With a single form, a question about it blocks no other form's prize.
    is_only_form = len(on_main_form) == len(forms.prizes)
    if not on_main_form or (is_only_form and candidates[:1] == [event]):
        return [event]
    return [*candidates, event, structs.replace(event, criterion=ALL_CRITERIA)]


def apply_last_prize_close(settings: Settings, forms: Forms) -> Settings:
    """Close the event with its last prize, if each has a date and one is for all the talks."""
    rules = forms.prizes
    main_tab = forms.main.tab
    times = [rule.closes for rule in rules if rule.closes and not is_time_of_day(rule.closes)]
    if settings.closes or not times or len(times) < len(rules) or not main_tab:
        return settings
    has_overall = any(rule.is_for_all and forms.get_tab(rule) is main_tab for rule in rules)
    header = main_tab.head[0] if main_tab.head else ()
    has_timestamps = any(map(headers.TIMESTAMP.fullmatch, header))
    are_comparable = len({bool(time.tzinfo) for time in times}) == 1
    if has_overall and has_timestamps and are_comparable and not any(r.error for r in rules):
        return structs.replace(settings, closes=max(times))
    return settings


def _find_named_tab(name: str, tabs: list[Tab], state: PersistedState) -> Tab | None:
    """Find a tab by its title or, once it has been renamed, by its stored id."""
    stored_id = state.prize_tab_ids.get(name)
    matches = [tab for tab in tabs if to_match_key(tab.title) == to_match_key(name)]
    matches += [tab for tab in tabs if tab.id is not None and tab.id == stored_id]
    return matches[0] if matches else None


class _FormFinder(NamedTuple):
    """Searches `tabs`. A tab that a prize names cannot also hold the closing question."""

    tabs: list[Tab]
    named_tabs: dict[str, Tab]
    settings: Settings

    def find(self, title: str, state: PersistedState) -> ResponseTabs:
        """Return the form called `title` or, if that is empty, the form that no prize names."""
        favourites_tab = self.settings.favourites_tab
        requested = {to_match_key(title), to_match_key(favourites_tab)}
        taken = [t for t in self.named_tabs.values() if to_match_key(t.title) not in requested]
        available = [tab for tab in self.tabs if tab not in taken]
        return find_response_tabs(available, title, state, favourites_tab)

    def find_main(self, state: PersistedState) -> ResponseTabs:
        """Return the main form: one that a prize names only by a setting, or for lack of others."""
        main = self.find(self.settings.responses_tab, state)
        if self.named_tabs and (not main.tab or main.tab.is_blank):
            return find_response_tabs(self.tabs, "", state, self.settings.favourites_tab)
        return main

    def select_table_tab(self, state: PersistedState, schemas: SchemaCache) -> Tab:
        """Of the named tabs, prefer one that the settings can read, then the previous cycle's."""
        tabs = sorted(
            self.named_tabs.values(), key=lambda tab: tab.id is None or tab.id != state.responses_id
        )
        if self.settings == structs.replace(self.settings, **_DEFAULT_FORM_SETTINGS):
            return tabs[0]
        return next((tab for tab in tabs if schemas.can_infer(tab, self.settings, [], {})), tabs[0])

    def may_hold_favourites(self, main: Tab | None) -> bool:
        """Return whether `main` could as well be the closing question of a named form."""
        others = [tab for tab in self.named_tabs.values() if tab is not main]
        return any(main in self.find(tab.title, PersistedState()).favourites_tabs for tab in others)
