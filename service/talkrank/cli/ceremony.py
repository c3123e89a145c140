"""The commands for the ceremony and the speakers: `ceremony`, `explain`, `comments`, `report`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from talkrank.cli.output import get_catalog, log, print_lines
from talkrank.cli.source import build_read_request, evaluate_source
from talkrank.config.sources import SettingSources
from talkrank.errors import SetupError
from talkrank.export.files import write_file
from talkrank.i18n.catalog import Diagnostic, Message
from talkrank.text import quote
lazy from talkrank.ceremony.awards import is_ceremony_file, plan_ceremony, render_ceremony
lazy from talkrank.cli.rank import check_replaceable
lazy from talkrank.speakers.comment_list import update_comment_list
lazy from talkrank.speakers.explain import explain_talk
lazy from talkrank.speakers.pages import write_reports

MAX_PATH_LENGTH = 200  # characters of TALK that are tried as a file name


def run_ceremony(
    sources: SettingSources, output: Path, prizes: Sequence[str], *, final: bool
) -> None:
    """Write the page. The log may be on the projector, so only a note to act on names a winner."""
    for code, text in _write_ceremony_page(sources, output, prizes, final=final):
        log.warning("%s", text, extra={"code": code})
    print_lines(str(output))
    log.info(Message("ceremony_usage"))


def write_ceremony(
    sources: SettingSources, output: Path, prizes: Sequence[str] = (), *, final: bool = False
) -> list[str]:
    """Write the page to `output`, and return the notes for its host. The source is only read.

    `prizes` names the prizes to show, in order; the default is all. `final` means that a file has
    all the votes for them. Raise SetupError if there is no winner to show.
    """
    return [text for _, text in _write_ceremony_page(sources, output, prizes, final=final)]


def run_explain(
    sources: SettingSources, query: str, *, details: bool, final: bool, judged: bool
) -> None:
    """Print why the talk has its place. `query` is a title, part of one, or a place."""
    source = sources.overrides.get("source")
    if source and ("://" in query or Path(query[:MAX_PATH_LENGTH]).is_file()):  # SOURCE TALK
        sources, query = sources.with_overrides(source=query), source
    evaluation = evaluate_source(sources, build_read_request(sources, final=final))
    explanation = explain_talk(evaluation, query, judged=judged)
    if explanation.row_error:
        log.warning(Message("explain_rows_unreadable"))
        log.warning(explanation.row_error)
    print_lines(*explanation.lines)
    if details:
        print_lines("", *explanation.details)


def run_comments(sources: SettingSources, comments_file: Path | None) -> None:
    """Add the new comments to the list, and print its status."""
    evaluation = evaluate_source(sources, build_read_request(sources, final=False))
    _, status, warnings = update_comment_list(evaluation, comments_file)
    if status.write_error:
        raise status.write_error
    print_lines(*warnings, *(status.describe() or [Diagnostic("comments_none")]))


def run_report(sources: SettingSources, directory: Path, *, final: bool, **options: Any) -> None:
    """Write the speakers' pages, and print their paths. `options` are those of `write_reports`."""
    evaluation = evaluate_source(sources, build_read_request(sources, final=final))
    paths, diagnostics = write_reports(evaluation, directory, **options)
    print_lines(*map(str, paths))
    for diagnostic in sorted(diagnostics, key=lambda item: item.severity != "info"):
        log.log(logging.INFO if diagnostic.severity == "info" else logging.WARNING, diagnostic)


def _write_ceremony_page(
    sources: SettingSources, output: Path, prizes: Sequence[str], *, final: bool
) -> list[tuple[str, str]]:
    """Return the code of each note for the host, with its text in the event's language."""
    request = build_read_request(sources, final=final, prize_names=prizes)
    if output.suffix.lower() not in (".html", ".htm"):
        raise SetupError("ceremony_needs_html", path=output)
    check_replaceable(str(output), is_ceremony_file, "ceremony")
    evaluation = evaluate_source(sources, request)
    ceremony, notes = plan_ceremony(evaluation, prizes, final=final)
    if evaluation.errors:
        log.warning(Message("ceremony_stored_prizes_only"))
        log.warning(evaluation.errors[0].error)
    catalog = get_catalog(ceremony.catalog.language)
    if not ceremony.awards:
        raise SetupError("ceremony_no_winner", notes=" ".join(map(catalog.render, notes)))
    write_file(output, render_ceremony(ceremony))
    names = dict.fromkeys(award.prize_name for award in ceremony.awards)
    log.info(Message("ceremony_order", prizes=quote(*names)))
    return [(note.code, catalog.render(note)) for note in notes]
