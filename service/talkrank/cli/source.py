"""Read and evaluate a SOURCE, spreadsheet or file, for the commands that write no board."""

import codecs
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

lazy from rich.console import Console
lazy from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

from talkrank.cli.output import log
from talkrank.config.sources import SettingSources
from talkrank.engine.evaluate import evaluate
from talkrank.engine.evaluation import Evaluation, EvaluationRequest, to_actions
from talkrank.engine.result import Result
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Message
from talkrank.persistence.final_tab import decode_snapshot, read_downloaded_state
from talkrank.persistence.state import StoredState
from talkrank.sheets.address import parse_spreadsheet_id
from talkrank.tabular.clock import Clock
from talkrank.tabular.files import read_file, read_workbook
from talkrank.tabular.table import Workbook
lazy from talkrank.sheets.connection import Connection

MIN_PROGRESS_BYTES = 2_000_000


def is_spreadsheet(sources: SettingSources) -> bool:
    """Return whether SOURCE is a spreadsheet and not a file. Raise SetupError if it is not set."""
    source = sources.resolve().source
    if not source:
        raise SetupError("source_missing")
    return parse_spreadsheet_id(source) is not None


def build_read_request(
    sources: SettingSources, *, final: bool, prize_names: Sequence[str] = ()
) -> EvaluationRequest:
    """Return the request of a read-only command. Raise SetupError for `final` on a spreadsheet."""
    if is_spreadsheet(sources) and final:
        raise SetupError("final_needs_file")
    actions = to_actions(close=final)
    return EvaluationRequest(actions, tuple(prize_names), allows_default_prizes=True)


def evaluate_source(sources: SettingSources, request: EvaluationRequest) -> Evaluation:
    """Read SOURCE, evaluate it, and log the notices and how the form was read."""
    now = Clock().now()
    with show_progress(sources):
        evaluation = evaluate(*read_source(sources), sources, request, now)
    for notice in evaluation.notices:
        log.warning(notice)
    if not evaluation.errors:
        log_reading(evaluation.get_result())
    return evaluation


def read_source(sources: SettingSources) -> tuple[Workbook, StoredState]:
    """Return the tabs of SOURCE and what it has stored. A snapshot file has no tabs."""
    settings = sources.resolve()
    if is_spreadsheet(sources):
        connection = Connection(settings, Clock())
        sheets = connection.call_with_retries(connection.read)
        return sheets.source.to_workbook(), sheets.state

    path = Path(settings.source)
    content = read_file(path)
    if path.suffix.lower() == ".json" or content.startswith(b'{"format"'):
        snapshot = decode_snapshot(content.removeprefix(codecs.BOM_UTF8), path.name)
        return Workbook([]), StoredState(load_snapshot=lambda: snapshot)
    workbook = read_workbook(path.name, content, settings.encoding)
    if all(tab.is_blank for tab in workbook.tabs):
        raise SetupError("source_empty", name=path.name)
    return workbook, read_downloaded_state(workbook)


def log_reading(result: Result) -> None:
    """Log how the form was read, so that a person can check it."""
    if reading := result.standings.tally.reading_text:
        log.info(Message("read_as", reading=reading))


@contextmanager
def show_progress(sources: SettingSources) -> Iterator[None]:
    """Show a spinner on a terminal during the block, if SOURCE is a spreadsheet or a large file."""
    path = Path(sources.resolve().source)
    is_slow = is_spreadsheet(sources) or (
        path.is_file() and path.stat().st_size > MIN_PROGRESS_BYTES
    )
    if not (is_slow and sys.stderr.isatty()):
        yield
        return
    columns = (SpinnerColumn(), "Reading and ranking the votes", TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        progress.add_task("", total=None)
        yield
