"""`talkrank check`: list every error and warning of an evaluation. It changes nothing."""

from collections import Counter
from datetime import datetime
from typing import Literal

import numpy as np

from talkrank.ceremony.awards import iter_prize_warnings
from talkrank.cli.output import get_catalog, print_lines
from talkrank.cli.source import is_spreadsheet, read_source
from talkrank.config.sources import SettingSources
from talkrank.config.stored_rules import describe_differences
from talkrank.counting.review import SCREENS
from talkrank.counting.schedule import build_timetable
from talkrank.engine.evaluate import evaluate
from talkrank.engine.evaluation import Evaluation, EvaluationRequest, PendingClose
from talkrank.engine.result import Result
from talkrank.errors import ErrorCollector, SetupError
from talkrank.i18n.catalog import Message, MessageCatalog, Severity
from talkrank.model.schedule import parse_slots, to_day_key
from talkrank.model.talks import Talk
from talkrank.model.tally import RejectedVotes, Tally
from talkrank.presentation.account import format_summary
from talkrank.presentation.review import build_review_section
from talkrank.presentation.verdict import format_prize_state, list_prize_decisions
from talkrank.ranking.standings import Standings
from talkrank.tabular.clock import Clock, is_time_of_day, to_local_seconds
from talkrank.text import quote
lazy from talkrank.sheets.batch import Batch, check_title_available
lazy from talkrank.sheets.connection import Connection, Spreadsheets

MAX_CLOCK_SKEW_SECONDS = 600  # by which a vote's timestamp may be ahead of this machine's clock

type Level = Severity | Literal["ok"]

_LABELS = {"error": "FAULT", "warning": "DOUBT", "info": "note", "ok": "ok"}
_PROBE_KEY = "talkrank-probe"
_TITLE_CODE_BY_ROLE = {"ranking": "ranking", "votes": "votes_tab", "highlights": "highlights"}


class _Report(ErrorCollector):
    """Prints each finding at once, and counts the findings by level."""

    def __init__(self) -> None:
        super().__init__()
        self.catalog = get_catalog()
        self.counts: Counter[Level] = Counter()

    def add(self, topic: str, error: SetupError) -> None:
        """Print `error` as a fault."""
        self.print("error", topic, error.format(self.catalog))

    def print(self, level: Level, topic: str, text: Message | str) -> None:
        """Print one finding."""
        self.counts[level] += 1
        text = self.catalog.render(text) if isinstance(text, Message) else text
        print_lines(f"{_LABELS[level]:5} {topic}: {text}")


def run_check(sources: SettingSources, *, take_over: bool) -> int:
    """Print the findings, and return the exit status. With `take_over`, new rules are no fault."""
    report = _Report()
    is_sheet = is_spreadsheet(sources)
    request = EvaluationRequest(take_over=take_over, is_check=True)
    now = Clock().now()
    with report.catch("access"):
        sheets = _check_access(report, sources) if is_sheet else None
        source = (sheets.source.to_workbook(), sheets.state) if sheets else read_source(sources)
        evaluation = evaluate(*source, sources, request, now)
        result = evaluation.partial_result
        language = (result.standings.rules if result else evaluation.setup.settings).language
        report.catalog = get_catalog(language)
        if evaluation.is_replay:
            _check_final_result(report, evaluation)
        else:
            _check_setup(report, evaluation, take_over=take_over)
            _check_count(report, evaluation)
            _check_times(report, evaluation, now)
        if sheets:
            _check_board_tabs(report, sheets)

    if fault_count := report.counts["error"]:
        print_lines(Message("check_faults", count=fault_count))
        return SetupError.exit_status
    doubt_count = report.counts["warning"]
    print_lines(Message("check_doubts" if doubt_count else "check_ready", count=doubt_count))
    return 0


def _check_access(report: _Report, sources: SettingSources) -> Spreadsheets:
    """Read the spreadsheets, and try a write to each that only an editor may make."""
    connection = Connection(sources.resolve(), Clock())
    sheets = connection.call_with_retries(connection.read)
    properties = sheets.source.properties
    message = Message("check_access", title=quote(properties.title), zone=properties.time_zone)
    report.print("ok", "access", message)

    probe = Batch(sheets.source)
    probe.add_metadata({"spreadsheet": True}, "check", _PROBE_KEY)
    probe.delete_metadata(_PROBE_KEY)
    topics = {connection.board_id: "writing results", connection.source_id: "writing"}
    for spreadsheet_id, topic in reversed(topics.items()):
        with report.catch(topic):
            connection.call_with_retries(connection.client.write, spreadsheet_id, probe.requests)
            report.print("ok", topic, Message("check_writable"))
    return sheets


def _check_board_tabs(report: _Report, sheets: Spreadsheets) -> None:
    for role, title_code in _TITLE_CODE_BY_ROLE.items():
        with report.catch("tabs"):
            sheet = sheets.board.find_sheet(role)
            if not sheet:
                check_title_available(sheets.board, report.catalog.format(title_code))
            elif sheet.is_protected:
                raise SetupError("check_tab_protected", tab=quote(sheet.title))


def _check_final_result(report: _Report, evaluation: Evaluation) -> None:
    result = evaluation.get_result()
    report.print("info", "final", Message("check_final", time=result.closed_at))
    for alert in result.alerts:
        report.print(alert.severity, "final", alert)
    _check_review(report, result.standings.tally)
    _check_prizes(report, evaluation, result)


def _check_setup(report: _Report, evaluation: Evaluation, *, take_over: bool) -> None:
    setup = evaluation.setup
    if evaluation.state.is_copy:
        report.print("info", "final", Message("check_copy"))
    for topic, error in setup.errors:
        report.add(topic, error)
    if (differences := evaluation.rule_differences) and take_over:
        names = ", ".join(difference.name for difference in differences)
        report.print("info", "rules", Message("check_take_over", names=names))
    elif differences:
        message = Message("check_rules", description=describe_differences(differences))
        report.print("error", "rules", message)
    code = "check_talks" if setup.talks else "check_no_talks"
    code = "check_open_list" if setup.control.is_list_open else code
    report.print("ok", "talks", Message(code, count=len(setup.talks)))
    if setup.talks and not setup.settings.recorded:
        _check_schedule(report, setup.talks)


def _check_schedule(report: _Report, talks: list[Talk]) -> None:
    timed_count = sum(bool(parse_slots(talk.start)) for talk in talks)
    if not timed_count:
        report.print("info", "schedule", Message("check_no_schedule"))
        return
    timetable = build_timetable(talks, np.full(len(talks), np.nan))
    is_parallel = timetable.together | timetable.roomless | (timetable.in_block & ~timetable.apart)
    parallel_count = np.count_nonzero(is_parallel.any(axis=1))
    day_count = len({to_day_key(talk.day) for talk in talks} - {""})
    code = "check_schedule_days" if day_count else "check_schedule"
    message = Message(code, timed=timed_count, parallel=parallel_count, days=day_count)
    report.print("ok", "schedule", message)


def _check_count(report: _Report, evaluation: Evaluation) -> None:
    count = evaluation.count
    if count and count.votes:
        report.print("ok", "reading", count.tally.reading_text)
    elif count and count.question:
        report.add("reading", count.question)
    elif count:
        report.print("warning", "reading", Message("check_too_few_responses"))
    if result := evaluation.partial_result:
        _check_votes(report, result.standings)
        _check_review(report, result.standings.tally)
        _check_favourites(report, result.standings.tally)
        _check_prizes(report, evaluation, result)
    for topic, error in evaluation.errors[len(evaluation.setup.errors) :]:
        report.add(topic, error)


def _check_votes(report: _Report, standings: Standings) -> None:
    tally = standings.tally
    if tally.received_count:
        text = format_summary(standings) + _list_reasons(tally.rejected, report.catalog)
        report.print("ok" if tally.counted_count else "error", "votes", text)
    for warning in standings.warnings:
        report.print(warning.severity, "votes", warning)


def _check_favourites(report: _Report, tally: Tally) -> None:
    """Report the picks. A closing question that was not read has a warning of its own."""
    if tally.picks is None:
        return
    totals = tally.pick_totals
    source = part.text if (part := tally.reading.get("favourites")) else "the form"
    text = report.catalog.format("check_favourites", source=source, **totals)
    text += _list_reasons(tally.rejected_picks, report.catalog)
    level: Level = "warning" if totals["received"] and not totals["counted"] else "ok"
    report.print(level, "favourites", text)


def _list_reasons(rejected: RejectedVotes, catalog: MessageCatalog) -> str:
    return "".join(
        f" {catalog.format(code)}: {count:,}." for code, count in rejected.counts.items()
    )


def _check_review(report: _Report, tally: Tally) -> None:
    for entry in tally.review:
        text = " ".join(build_review_section([entry], report.catalog).lines)
        report.print("warning" if entry.kind in SCREENS else "info", "review", text)


def _check_prizes(report: _Report, evaluation: Evaluation, result: Result) -> None:
    """An invalid row is a fault. A tie is not, since the talks may share the prize."""
    for prize in evaluation.get_official_prizes(result):
        decisions = list_prize_decisions([prize], report.catalog)
        is_fault = prize.problem or any(alert.severity == "error" for alert in prize.alerts)
        for decision in decisions:
            report.print("error" if is_fault else "warning", "prizes", decision)
        if prize.kind == "listed" and not decisions:
            state = format_prize_state(prize, report.catalog)
            figures = {"state": state, "method": prize.method, "votes": prize.votes}
            report.print("ok", "prizes", Message("check_prize", name=quote(prize.name), **figures))
        for warning in iter_prize_warnings(prize, evaluation):
            report.print(warning.severity, "prizes", warning)
    for pending in evaluation.find_pending_prize_closes(result):
        _print_pending_close(report, "prizes", pending, evaluation)


def _check_times(report: _Report, evaluation: Evaluation, now: datetime) -> None:
    settings = evaluation.setup.settings
    count = evaluation.count
    if pending := evaluation.find_pending_event_close(now):
        _print_pending_close(report, "times", pending, evaluation)
    elif (seconds := evaluation.get_seconds_until_close(now)) is not None:
        report.print("ok", "times", Message("check_closes_in", hours=seconds / 3600))
    elif settings.closes and is_time_of_day(settings.closes):
        report.print("ok", "times", Message("check_closes_at", time=f"{settings.closes:%R}"))

    zone = count.zone if count else evaluation.setup.zone
    local_now = to_local_seconds(now.astimezone(zone), None)
    if settings.opens and (delay := to_local_seconds(settings.opens, zone) - local_now) > 0:
        report.print("info", "times", Message("check_opens_in", hours=delay / 3600))
    if count and count.votes and zone:
        future_count = count.votes.count_votes_after(local_now + MAX_CLOCK_SKEW_SECONDS)
        if future_count:
            report.print("info", "times", Message("check_future_votes", count=future_count))


def _print_pending_close(
    report: _Report, topic: str, pending: PendingClose, evaluation: Evaluation
) -> None:
    """A recount was requested with a checkbox and a file stores nothing, so neither is a fault."""
    level: Level = "warning" if pending.is_recount else "error"
    message = Message(
        "check_due_recount" if pending.is_recount else "check_due_final",
        cause=pending.cause,
        subject=quote(pending.prize_name) if pending.prize_name else "the result",
        fix=pending.fix,
    )
    report.print(level if evaluation.state.is_spreadsheet else "info", topic, message)
