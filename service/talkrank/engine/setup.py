"""Step 1: combine the control tabs with the settings from outside the workbook."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from msgspec import structs

from talkrank.config.control_tabs import ControlData, is_form_responses_tab, read_control_data
from talkrank.config.prizes import read_prize_entries, resolve_prize_filters
from talkrank.config.settings import Settings
from talkrank.config.settings_tab import validate_voting_window
from talkrank.config.sources import SettingSources, SettingValues
from talkrank.config.talks import validate_talks
from talkrank.counting.closing import Closing
from talkrank.counting.table import build_vote_table
from talkrank.engine.forms import (
    Forms,
    SchemaCache,
    apply_last_prize_close,
    find_forms,
    list_table_settings,
)
from talkrank.errors import CollectedError, ErrorCollector, SetupError
from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.inference.generated_form import build_method_question, find_announced_method
from talkrank.inference.responses import ResponseTabs
from talkrank.model.prizes import PrizeRule
from talkrank.model.state import PersistedState, Phase
from talkrank.model.talks import Talk, TalkIndex, get_title_keys
from talkrank.persistence.final_prizes import (
    FinalPrize,
    follow_renames,
    is_final_prizes_tab,
    read_final_prizes,
)
from talkrank.persistence.final_tab import is_final_tab
from talkrank.persistence.state import StoredState
from talkrank.tabular.clock import parse_time_zone
from talkrank.tabular.table import Tab, Workbook
from talkrank.text import quote

MAX_ITEMS_PER_WARNING = 5


@dataclass(frozen=True, eq=False)
class Setup:
    """The rules, the talks and the location of the votes. With `errors`, parts are defaults."""

    control: ControlData
    tab_values: SettingValues  # from the Settings and Columns tabs
    event_settings: Settings
    settings: Settings  # for the table: those of the event, completed by its main prize
    talks: list[Talk]  # any title counts if it is empty, or if `control.is_list_open`
    infers_method: bool  # False for the board of a release that ignored what the form announces
    announced_method: str | None  # see `find_announced_method`; None without `infers_method`
    forms: Forms
    prizes: list[PrizeRule]  # empty for the default ones
    final_prizes: list[FinalPrize]
    zone: tzinfo | None
    closing: Closing
    persisted: PersistedState  # of the previous cycle
    schemas: SchemaCache
    warnings: list[Diagnostic]
    errors: list[CollectedError]

    @property
    def responses(self) -> Tab | None:
        """The main form's tab. None while no tab holds anything."""
        return self.forms.main.tab


def read_setup(
    workbook: Workbook, state: StoredState, sources: SettingSources, parsed: Setup | None = None
) -> Setup:
    """Return the set-up, with any errors in its `errors`.

    `parsed` is a set-up of the same `workbook` under other `sources`, whose tabs are reused.
    """
    errors = ErrorCollector()
    persisted = state.persisted
    if parsed:
        control, final_prizes, schemas = parsed.control, parsed.final_prizes, parsed.schemas
    else:
        control = read_control_data(workbook, persisted.tab_ids, persisted.approved_codes, errors)
        final_prizes = read_final_prizes(workbook.tabs, state.spreadsheet_digest)
        schemas = SchemaCache()

    tab_values = control.answers.merge_into(dict(control.settings))
    settings = sources.resolve(tab_values)
    zone = None
    with errors.catch("settings"):
        zone_name = workbook.time_zone or settings.timezone
        zone = parse_time_zone(zone_name) if zone_name else None
        validate_voting_window(settings, "closes")

    tabs = list(filter(_may_hold_responses, control.other_tabs))
    talks = control.talks
    voted_talks = []
    if not talks:
        voted_talks = _find_voted_talks(
            sources.omitted_talks, tabs, settings, control, state, schemas
        )
        talks = [*settings.talks, *voted_talks]
        settings = structs.replace(settings, talks=tuple(talks))
        with errors.catch("talks"):
            catalog = MessageCatalog(settings.language)
            numbers = range(1, len(talks) + 1)
            validate_talks(talks, [catalog.format("talk_entry", number=n) for n in numbers])

    prizes = []
    with errors.catch("prizes"):
        rules = control.prizes or read_prize_entries(settings.prizes, settings.language)
        prizes = resolve_prize_filters(rules, talks)
    forms = Forms(ResponseTabs(None), prizes, {})
    with errors.catch("reading"):
        forms = find_forms(tabs, prizes, settings, persisted, schemas)

    explicit = {*sources.from_file, *tab_values, *sources.overrides}
    has_board = persisted.rules is not None or persisted.responses_id is not None
    infers_method = persisted.infers_method or not (has_board or state.phase is Phase.FINAL)
    method = None
    if infers_method and forms.main.tab:
        method = find_announced_method(forms.main.tab, tabs)
    if method is not None and "method" not in explicit:
        with errors.catch("reading"):
            settings = _apply_announced_method(settings, method, forms)

    table_settings, *fallbacks = candidates = list_table_settings(settings, forms, explicit)
    for candidate in candidates if fallbacks else ():
        if schemas.can_infer(forms.main.tab, candidate, talks, control.answers.roles):
            table_settings = candidate
            break

    return Setup(
        control=control,
        tab_values=tab_values,
        event_settings=settings,
        settings=apply_last_prize_close(table_settings, forms),
        talks=talks,
        infers_method=infers_method,
        announced_method=method,
        forms=forms,
        prizes=forms.prizes,
        final_prizes=follow_renames(final_prizes, prizes),
        zone=zone,
        closing=Closing(persisted.cutoff, persisted.ledger, persisted.leader),
        persisted=persisted,
        schemas=schemas,
        warnings=[
            *_warn_about_settings(control, sources, tab_values, voted_talks),
            *_warn_about_tabs(control, sources, forms, tabs),
        ],
        errors=errors.errors,
    )


def _apply_announced_method(settings: Settings, method: str, forms: Forms) -> Settings:
    """Return `settings` with `method`. If it is "", ask, unless each prize names its own."""
    if method:
        return structs.replace(settings, method=method)
    if forms.prizes and all("method" in rule.overrides for rule in forms.prizes):
        return settings
    raise build_method_question()


def _may_hold_responses(tab: Tab) -> bool:
    return is_form_responses_tab(tab) or not (is_final_tab(tab) or is_final_prizes_tab(tab))


def _find_voted_talks(
    skipped_rows: Sequence[Talk],
    tabs: list[Tab],
    settings: Settings,
    control: ControlData,
    state: StoredState,
    schemas: SchemaCache,
) -> list[Talk]:
    """Return the `skipped_rows` of a schedule file that a vote names, and so are talks."""
    used_keys = TalkIndex(settings.talks).get_keys() if skipped_rows else set()
    candidates = []
    for talk in skipped_rows:
        if talk.title and used_keys.isdisjoint(get_title_keys(talk)):
            used_keys.update(get_title_keys(talk))
            candidates.append(talk)
    if not candidates:
        return []

    talks = [*settings.talks, *candidates]
    try:
        tab = find_forms(tabs, [], settings, state.persisted, schemas).main.tab
        schema = schemas.infer(tab, settings, talks, control.answers.roles) if tab else None
        titles = build_vote_table(schema, None, settings.day_first, talks).titles if schema else []
    except SetupError:  # the count meets the same error, and reports it
        return []
    voted = set(map(TalkIndex(candidates).find_talk, titles))
    return [talk for talk in candidates if talk in voted]


def _warn_about_settings(
    control: ControlData, sources: SettingSources, tab_values: SettingValues, voted: list[Talk]
) -> list[Diagnostic]:
    warnings = [
        Diagnostic("overruled", setting=name) for name in sources.find_overridden(tab_values)
    ]
    for name in control.answers.find_overridden(dict(control.settings)):
        warnings.append(Diagnostic("answered", setting=name))
    file_talks = sources.overrides.get("talks")
    if control.talks and file_talks is not None and control.talks != list(file_talks):
        warnings.append(Diagnostic("talks_file_unused", tab=control.tabs["talks"].title))
    if voted:
        titles = quote(*(talk.title for talk in voted[:MAX_ITEMS_PER_WARNING]))
        warnings.append(Diagnostic("talks_by_votes", titles=titles))
    return warnings


def _warn_about_tabs(
    control: ControlData, sources: SettingSources, forms: Forms, tabs: list[Tab]
) -> list[Diagnostic]:
    warnings = []
    for name, tab in forms.find_relinked(tabs).items():
        warnings.append(Diagnostic("prize_relinked", name=name, tab=tab.title))
    if forms.main.newer_tab:
        warnings.append(Diagnostic("newer_tab", tab=forms.main.newer_tab.title))
    for tab in control.unused_talk_tabs:
        if tab is not forms.main.tab:
            warnings.append(Diagnostic("unused_talks_tab", tab=tab.title))
    if control.invalid_prizes_tab:
        warnings.append(Diagnostic("unused_prizes_tab", tab=control.invalid_prizes_tab.title))
    if cells := control.invalid_start_cells if control.talks else sources.invalid_start_cells:
        shown = ", ".join(cells[:MAX_ITEMS_PER_WARNING])
        warnings.append(Diagnostic("unread_starts", cells=shown, count=len(cells)))
    return warnings
