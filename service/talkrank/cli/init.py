"""`talkrank init`: from a list of talks to a form, or from a sheet to its tabs and QR codes."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from talkrank.cli.output import print_lines
from talkrank.cli.source import is_spreadsheet
from talkrank.config.control_tabs import read_control_data
from talkrank.config.settings import Settings
from talkrank.config.sources import DEFAULT_CONFIG_PATH, SettingSources, read_config
from talkrank.counting.schedule import has_parallel_tracks
from talkrank.engine.evaluate import evaluate
from talkrank.engine.evaluation import Evaluation, EvaluationRequest
from talkrank.engine.setup import Setup
from talkrank.errors import ErrorCollector, SetupError
from talkrank.export.files import create_directory, write_file
from talkrank.i18n.catalog import Message, MessageCatalog
from talkrank.inference.schedule_file import TalksFile, read_talks_file
from talkrank.model.state import Phase
from talkrank.model.talks import Talk, get_day_keys
from talkrank.scaffolding.cards import (
    CARD_PAGES,
    group_cards_by_room,
    read_form_links,
    read_talk_links,
    render_cards,
)
from talkrank.scaffolding.forms import STAR_COUNT, FormDesign, can_ask_for_favourites, design_forms
from talkrank.scaffolding.script import render_config, render_script, write_generated_file
from talkrank.scaffolding.summary import describe_talks_file, format_quoted_list
from talkrank.scaffolding.tabs import build_missing_tabs, build_prizes_tab
from talkrank.tabular.clock import Clock
from talkrank.tabular.files import read_file
from talkrank.tabular.table import Tab, Workbook
from talkrank.text import EMAIL_PATTERN
lazy from talkrank.sheets.batch import Batch
lazy from talkrank.sheets.connection import Connection
lazy from talkrank.sheets.control_tabs import add_control_tab
lazy from talkrank.sheets.credentials import get_account_email, load_credentials

STDIN_SOURCES = ("", "-")


class InitOptions(NamedTuple):
    """The command's own arguments."""

    design: FormDesign
    add_prizes: bool
    share_with: str
    output_directory: Path


def run_init(sources: SettingSources, options: InitOptions) -> None:
    """Write the event's files into `options.output_directory`, and print the next step."""
    settings = sources.resolve()
    directory = options.output_directory
    create_directory(directory)
    if settings.source not in STDIN_SOURCES and is_spreadsheet(sources):
        if options.design != FormDesign():
            raise SetupError("init_form_exists")
        setup = _add_control_tabs(sources, add_prizes=options.add_prizes)
        _write_config(directory / DEFAULT_CONFIG_PATH, settings, settings.source)
        _write_cards(setup.talks, setup.control.tabs, sources.resolve(setup.tab_values), directory)
        _print_messages(Message("init_next_check"))
        return

    file = _read_talks(settings)
    if file.talks_tab and _write_cards_from_download(file, file.talks_tab, sources, options):
        return
    script_path = directory / "setup.gs"
    _write_script(script_path, file, sources, options)
    _write_config(directory / DEFAULT_CONFIG_PATH, settings, "")
    _print_messages(Message("init_next_paste", path=script_path), Message("init_next_log"))


def _print_messages(*messages: Message) -> None:
    print_lines(*map(str, messages))


def _read_talks(settings: Settings) -> TalksFile:
    if settings.source not in STDIN_SOURCES:
        path = Path(settings.source)
        return read_talks_file(path.name, read_file(path), settings.encoding)
    if settings.talks and not settings.source:
        return TalksFile(Workbook([]), list(settings.talks))
    if sys.stdin.isatty():
        _print_messages(Message("init_paste_titles"))
    return read_talks_file("pasted.txt", sys.stdin.buffer.read(), settings.encoding)


def _write_script(
    path: Path, file: TalksFile, sources: SettingSources, options: InitOptions
) -> None:
    settings, explanations = _select_form_settings(file.talks, sources, options.design)
    forms = design_forms(file.talks, settings, options.design)
    share_with = _get_service_account(settings, options.share_with)
    catalog = MessageCatalog(settings.language)
    extra_tabs = [build_prizes_tab(file.talks, catalog)] if options.add_prizes else []
    write_generated_file(path, render_script(forms, file.talks, settings, share_with, extra_tabs))

    talk_count = sum(talk.status != "withdrawn" for talk in file.talks)
    code = "init_wrote_forms" if len(forms) > 1 else "init_wrote_form"
    messages = [Message(code, path=path, count=talk_count), *explanations]
    if not options.add_prizes and len(get_day_keys(file.talks)) > 1:
        messages.append(Message("init_daily_prizes"))
    if not share_with and not settings.credentials:
        messages.append(Message("init_not_shared"))
    print_lines(*describe_talks_file(file))
    _print_messages(*messages)


def _select_form_settings(
    talks: list[Talk], sources: SettingSources, design: FormDesign
) -> tuple[Settings, list[Message]]:
    """Return the values for the new Settings tab, and the messages that explain them."""
    settings = sources.resolve()
    method = settings.method
    explanations = []
    if design.kind == "pick":
        if design.stars or _has_explicit_method(sources):
            raise SetupError("init_pick_has_no_scores")
        method = ""
    elif _has_explicit_method(sources):
        if can_ask_for_favourites(design, talks) and method != "calibrated":
            explanations.append(Message("init_no_closing_question", method=method))
    elif can_ask_for_favourites(design, talks):
        method = "calibrated"
        explanations.append(Message("calibrated_for_favourites"))
    elif has_parallel_tracks(talks):
        method = "calibrated"
        explanations.append(Message("calibrated_for_tracks"))

    if design.kind != "each":
        _reject_voter_filters(settings)
        explanations.append(Message("init_anonymous"))
    if design.kind == "pick" and has_parallel_tracks(talks):
        explanations.append(Message("init_pick_in_parallel"))
    scale = (1, STAR_COUNT) if design.stars else None
    return msgspec.structs.replace(settings, method=method, scale=scale), explanations


def _reject_voter_filters(settings: Settings) -> None:
    for name in ("excluded_voters", "allowed_voters", "allowed_domain"):
        if getattr(settings, name):
            raise SetupError("init_needs_voters", setting=name)


def _has_explicit_method(sources: SettingSources) -> bool:
    return "method" in sources.overrides or "method" in sources.from_file


def _get_service_account(settings: Settings, share_with: str) -> str:
    """Return the address to share the sheet with. User credentials have none, and need none."""
    if not share_with and settings.credentials:
        share_with = get_account_email(load_credentials(settings.credentials))
    if share_with and not EMAIL_PATTERN.fullmatch(share_with):
        raise SetupError("init_invalid_share_with")
    return share_with


def _write_cards_from_download(
    file: TalksFile, talks_tab: Tab, sources: SettingSources, options: InitOptions
) -> bool:
    """Write only the cards if `file` is the download of a sheet with a form, and return True."""
    errors = ErrorCollector()
    control = read_control_data(file.workbook, {}, (), errors)
    for topic, error in errors.errors:
        if topic == "settings":
            raise error
    if options.design != FormDesign() or options.add_prizes:
        return False
    tabs = {**control.tabs, "talks": talks_tab}
    settings = sources.resolve(control.settings)
    return _write_cards(file.talks, tabs, settings, options.output_directory)


def _write_cards(
    talks: list[Talk], tabs: Mapping[str, Tab], settings: Settings, directory: Path
) -> bool:
    """Write the QR codes for the links in the control `tabs`. Return False if they hold none."""
    talk_links = read_talk_links(tabs["talks"]) if "talks" in tabs else {}
    form_links = read_form_links(tabs["settings"]) if "settings" in tabs else {}
    rooms = group_cards_by_room(talks, talk_links, form_links, MessageCatalog(settings.language))
    if not rooms:
        return False
    for name in CARD_PAGES:
        write_generated_file(directory / name, render_cards(name, rooms, settings))
    print_path, screen_path = (directory / name for name in CARD_PAGES)
    _print_messages(Message("init_wrote_cards", print_path=print_path, screen_path=screen_path))
    titles = [talk.title for talk in talks if talk.status != "withdrawn"]
    if talk_links and (unlinked := [title for title in titles if title not in talk_links]):
        _print_messages(Message("init_no_card", titles=format_quoted_list(unlinked)))
    return True


def _add_control_tabs(sources: SettingSources, *, add_prizes: bool) -> Setup:
    """Add the missing control tabs to the spreadsheet, and return its earlier set-up."""
    connection = Connection(sources.resolve(), Clock())

    def read_and_write() -> Setup:
        sheets = connection.read()
        evaluation = evaluate(
            sheets.source.to_workbook(),
            replace(sheets.state, load_snapshot=None),  # the talks come from the rows
            sources.with_overrides(method="mean"),  # which can read any form
            EvaluationRequest(is_check=True),
            Clock().now(),
        )
        setup = evaluation.setup
        for topic, error in setup.errors:
            if topic != "reading":  # that is fixed in the Settings tab, which must still be added
                raise error

        # Once there are responses, a method may have been announced and must not change.
        has_responses = bool(setup.responses and len(setup.responses.get_filled_rows()) > 1)
        is_new = sheets.state.phase is Phase.OPEN and not (sheets.state.is_copy or has_responses)
        settings = sources.resolve(setup.tab_values)
        if setup.announced_method is not None and not _has_explicit_method(sources):
            settings = msgspec.structs.replace(settings, method=setup.announced_method)
        missing = build_missing_tabs(
            setup.control,
            settings,
            setup.talks,
            lambda: _list_voted_titles(evaluation),
            add_prizes=add_prizes,
            may_choose_method=is_new and not _has_explicit_method(sources),
        )
        batch = Batch(sheets.source)
        for item in missing:
            add_control_tab(batch, item.tab)
        if batch.requests:
            connection.client.write(connection.source_id, batch.requests)
        _print_messages(*[item.message for item in missing] or [Message("init_tabs_exist")])
        return setup

    return connection.call_with_retries(read_and_write)


def _list_voted_titles(evaluation: Evaluation) -> tuple[list[str], list[str]]:
    """Return the titles that have votes, and the write-ins, which listing would publish."""
    errors = [error for topic, error in evaluation.errors if topic == "reading"]
    if errors:
        print_lines(MessageCatalog().format("init_cannot_list_talks", error=str(errors[0])))
    count = evaluation.count
    return ([talk.title for talk in count.tally.talks], count.write_ins) if count else ([], [])


def _write_config(path: Path, settings: Settings, source: str) -> None:
    """Create the config file at `path`. An existing one can only gain a `source` line."""
    if not path.exists():
        write_file(path, render_config(settings, source).encode())
        _print_messages(Message("init_wrote_config", path=path))
        return
    stored_source = read_config(path).get("source") if source else ""
    if stored_source is None:
        line = f"source = {msgspec.json.encode(source).decode()}\n"
        write_file(path, (line + path.read_text(encoding="utf-8-sig")).encode())
        _print_messages(Message("init_added_source", path=path))
    elif stored_source != source:
        _print_messages(Message("init_other_source", path=path))
