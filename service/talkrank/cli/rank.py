"""`talkrank [SOURCE]`: poll a spreadsheet, or rank a spreadsheet or a file once."""

import codecs
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

lazy from rich.console import Console

from talkrank.cli.output import configure_logging, log, print_bytes
from talkrank.cli.source import evaluate_source, is_spreadsheet, log_reading, show_progress
from talkrank.config.sources import SettingSources
from talkrank.engine.evaluation import EvaluationRequest, to_actions
from talkrank.engine.result import Result
from talkrank.errors import SetupError
from talkrank.export.files import (
    choose_format,
    is_result_file,
    is_snapshot_file,
    render_board,
    write_file,
)
from talkrank.i18n.catalog import Message
from talkrank.persistence.final_tab import encode_snapshot
from talkrank.presentation.board import build_board
from talkrank.presentation.tables import Board
from talkrank.tabular.clock import Clock
lazy from talkrank.export.html import insert_error
lazy from talkrank.export.terminal import build_terminal_board
lazy from talkrank.service.cycle import Cycle
lazy from talkrank.service.poller import Poller
lazy from talkrank.service.writing import CycleOutput

MAX_PATH_LENGTH = 250  # a longer value of `credentials` is the key itself


@dataclass(frozen=True)
class RankOptions:
    """The command's own flags."""

    once: bool
    format: str | None
    output: str | None
    details: bool
    dry_run: bool
    final: bool
    reopen: bool
    amend: bool
    prize: str | None
    take_over: bool
    snapshot: str | None

    @property
    def output_format(self) -> str:
        """--format, or else the suffix of --output, or else "table"."""
        return choose_format(self.format, self.output)

    @property
    def page_path(self) -> Path | None:
        """--output, if it is an HTML page, which a browser may have open."""
        return Path(self.output) if self.output and self.output_format == "html" else None


def run_rank(sources: SettingSources, options: RankOptions) -> None:
    """Run the command. Invalid flags raise SetupError before anything is read or made final."""
    is_sheet = is_spreadsheet(sources)
    _validate_flags(options, is_sheet=is_sheet)
    _validate_output_paths(options, sources)
    if is_sheet and not options.once:
        _poll(sources, options)
        return

    result, board = (_rank_spreadsheet if is_sheet else _rank_file)(sources, options)
    if options.snapshot:
        if not result.snapshot:
            raise SetupError("snapshot_of_trial" if result.trial else "snapshot_before_final")
        write_file(Path(options.snapshot), encode_snapshot(result.snapshot, board.catalog))
    _write_board(board, options)


def check_replaceable(target: str | None, is_own_file: Callable[[Path], bool], kind: str) -> None:
    """Raise SetupError if `target` is a non-empty file other than an earlier output of `kind`."""
    path = Path(target or "")
    try:
        if not path.is_file() or not path.stat().st_size or is_own_file(path):
            return
    except OSError as error:
        raise SetupError("output_unreadable", path=path, reason=error.strerror) from None
    raise SetupError("output_is_foreign", path=path, kind=kind)


def _validate_flags(options: RankOptions, *, is_sheet: bool) -> None:
    is_polling = is_sheet and not options.once
    has_action = options.final or options.reopen or options.amend
    if is_polling and (has_action or options.snapshot):
        raise SetupError("flag_needs_once")
    sheet_flags = {"reopen": options.reopen, "amend": options.amend, "take-over": options.take_over}
    for flag, is_set in sheet_flags.items():
        if is_set and not is_sheet:
            raise SetupError("flag_needs_spreadsheet", flag=flag)
    if options.prize and not has_action:
        raise SetupError("prize_needs_action")
    if options.prize and options.snapshot:
        raise SetupError("prize_with_snapshot")
    if options.reopen and options.amend:
        raise SetupError("reopen_with_amend")
    if (
        options.output_format == "xlsx"
        and not options.output
        and (is_polling or sys.stdout.isatty())
    ):
        raise SetupError("xlsx_needs_output")


def _validate_output_paths(options: RankOptions, sources: SettingSources) -> None:
    settings = sources.resolve()
    inputs = [settings.source, settings.credentials[:MAX_PATH_LENGTH], str(sources.config_path)]
    used_paths = {Path(name).resolve() for name in inputs if name}
    for target in filter(None, (options.output, options.snapshot)):
        path = Path(target)
        if path.resolve() in used_paths:
            raise SetupError("output_is_input", path=target)
        if not path.parent.is_dir():
            raise SetupError("output_directory_missing", path=target)
        used_paths.add(path.resolve())
    check_replaceable(options.output, is_result_file, "result")
    check_replaceable(options.snapshot, is_snapshot_file, "snapshot")


def _rank_spreadsheet(sources: SettingSources, options: RankOptions) -> tuple[Result, Board]:
    with show_progress(sources), _show_raised_error(options):
        cycle = Cycle(sources, Clock(), dry_run=options.dry_run, take_over=options.take_over)
        output = cycle.run(
            final=options.final,
            reopen=options.reopen,
            amend=options.amend,
            prize=options.prize or "",
        )
    log_reading(output.result)
    return output.result, output.board.with_read_time(cycle.read_at, cycle.stale_timeout)


def _rank_file(sources: SettingSources, options: RankOptions) -> tuple[Result, Board]:
    request = EvaluationRequest(
        actions=to_actions(close=options.final),
        prize_names=(options.prize,) if options.prize else (),
        is_dry_run=options.dry_run,
    )
    result = evaluate_source(sources, request).get_result()
    board = build_board(result)
    path = Path(sources.resolve().source)
    if path.is_file():  # and not a pipe
        board = board.with_read_time(datetime.fromtimestamp(path.stat().st_mtime).astimezone())
    return result, board


def _write_board(board: Board, options: RankOptions) -> None:
    output_format = options.output_format
    if not options.output and output_format == "table" and sys.stdout.isatty():
        console = Console()
        console.print(build_terminal_board(board, console.width, details=options.details))
        return
    content = render_board(board, output_format, details=options.details)
    if not options.output:
        print_bytes(content)
        return
    if output_format == "csv" and not content.isascii():
        content = codecs.BOM_UTF8 + content  # without it, Excel misreads UTF-8
    write_file(Path(options.output), content)


def _show_error(options: RankOptions, error: Exception) -> None:
    """Name the cause on the page that the last successful cycle wrote, in any process."""
    if (path := options.page_path) and path.is_file():
        with suppress(OSError, UnicodeError, SetupError):  # `error` is the one to report
            page = path.read_bytes().decode()
            write_file(path, insert_error(page, error, Clock().now().astimezone()).encode())


@contextmanager
def _show_raised_error(options: RankOptions) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _show_error(options, error)
        raise


def _poll(sources: SettingSources, options: RankOptions) -> None:
    writes_boards = options.output or options.dry_run or options.output_format != "table"
    previous: CycleOutput | None = None

    def write_output(output: CycleOutput) -> None:
        nonlocal previous
        if writes_boards and (output is not previous or options.page_path):
            _write_board(output.board.with_read_time(cycle.read_at, cycle.stale_timeout), options)
        previous = output

    settings = sources.resolve()
    configure_logging(settings.log_format, has_timestamps=True)
    # A write is atomic and a cycle keeps no state, so it is safe to stop at any time.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _show_raised_error(options):
            cycle = Cycle(sources, Clock(), dry_run=options.dry_run, take_over=options.take_over)
            log.info(Message("polling", interval=settings.interval))
            Poller(cycle, write_output, partial(_show_error, options)).run()
    except KeyboardInterrupt:
        log.info(Message("stopped"))
