"""One cycle on a spreadsheet: read, evaluate, write."""

import logging
from datetime import datetime

from talkrank.config.sources import SettingSources
from talkrank.counting.closing import Closing
from talkrank.engine.evaluate import evaluate
from talkrank.engine.evaluation import Evaluation, EvaluationRequest, to_actions
from talkrank.errors import ConfigConflictError, SetupError, TemporaryError
from talkrank.i18n.catalog import Diagnostic
from talkrank.model.prizes import to_prize_id
from talkrank.model.state import Action, Phase
from talkrank.service.health import record_health
from talkrank.service.writing import CycleOutput, WritePlan
from talkrank.sheets.batch import Batch
from talkrank.sheets.connection import Connection, Spreadsheets
from talkrank.sheets.read_cache import StaleReadError
from talkrank.sheets.state import get_final_tab_ids
from talkrank.tabular.clock import Clock, parse_time_zone, to_local_seconds

log = logging.getLogger(__name__)

MIN_STALE_TIMEOUT = 180  # seconds; Sheets recalculates NOW() once a minute
QUIET_PERIOD_SECONDS = 10  # without a new row, after which --final takes all rows to have arrived
MAX_FINAL_WAIT_SECONDS = 30

# The requests that leave every tab, metadata entry and row where it is.
_REFRESH_REQUESTS = {
    "updateCells",
    "appendDimension",
    "setDataValidation",
    "repeatCell",
    "updateDimensionProperties",
}


class Cycle:
    """Runs cycles on one event. Between runs it only caches the last output.

    `take_over` applies to the first successful run only, so that two pollers cannot alternate.
    """

    def __init__(
        self,
        sources: SettingSources,
        clock: Clock,
        *,
        dry_run: bool = False,
        take_over: bool = False,
    ) -> None:
        self.clock = clock
        self.settings = sources.resolve()
        self.connection = Connection(self.settings, clock)
        self.read_at = clock.now()  # the time of the last successful read, in the event's zone
        self.notices: list[Diagnostic] = []  # about the last output
        self._sources = sources
        has_results = self.connection.board_id != self.connection.source_id
        self._request = EvaluationRequest(
            is_cycle=True,
            is_dry_run=dry_run,
            take_over=take_over,
            results_id=self.connection.board_id if has_results else "",
            ledger_lead=self.stale_timeout,
        )
        self._output: CycleOutput | None = None
        self._output_key: object = None
        self._was_refresh = False  # whether the last cycle only refreshed a live board's cells

    @property
    def stale_timeout(self) -> float:
        """The seconds without a successful cycle after which the service counts as stopped."""
        return max(MIN_STALE_TIMEOUT, 3 * self.settings.interval)

    def run(
        self, *, final: bool = False, reopen: bool = False, amend: bool = False, prize: str = ""
    ) -> CycleOutput:
        """Run one cycle, as if Close, Reopen or Amend were checked for the event or for `prize`.

        `final` first waits for rows on their way. Raise SetupError or TemporaryError.
        """
        request = self._request._replace(
            actions=to_actions(close=final, amend=amend, reopen=reopen),
            prize_names=(prize,) if prize else (),
        )
        if request.actions == {Action.CLOSE} and not request.is_dry_run:
            request = request._replace(closing=self._wait_for_rows(request))

        first_result_ids: list[list[int]] = []
        output = self.connection.call_with_retries(self._attempt, request, first_result_ids)
        self._request = self._request._replace(take_over=False)
        record_health(self.settings.health_file, self.clock.now(), self.stale_timeout)
        return output

    def _attempt(self, request: EvaluationRequest, result_ids: list[list[int]]) -> CycleOutput:
        """Read, evaluate and write. `result_ids` collects the Final tabs that each attempt saw."""
        now = self.clock.now()
        if request == self._request and (output := self._try_refresh(now)):
            return output

        sheets = self.connection.read()
        self.read_at = now.astimezone(parse_time_zone(sheets.source.properties.time_zone))
        result_ids.append(get_final_tab_ids(sheets.source))
        if result_ids[-1] != result_ids[0] and request.actions - {Action.CLOSE}:
            request = self._request  # the write landed, so a retry would amend the amendment
        is_foreign = sheets.results_id and set(sheets.board.source_digests) - {
            sheets.source.id_digest
        }
        if is_foreign and not (request.take_over or request.is_dry_run):
            raise ConfigConflictError("results_of_another")

        output = self._get_output(sheets, request, now)
        try:
            self._log_notices(output, sheets)
            if request.is_dry_run:
                return output
            plan = WritePlan(sheets, output.evaluation, self.read_at)
            batches = plan.plan_result(output, self.stale_timeout)
        except SetupError as error:
            # A conflict leaves the board alone, unless the organizer awaits a result.
            evaluation = output.evaluation
            is_awaited = evaluation.recount and not request.actions - {Action.CLOSE}
            is_awaited = is_awaited or evaluation.is_close_waiting(now)
            is_shown = is_awaited or not isinstance(error, ConfigConflictError)
            if is_shown and not request.is_dry_run:
                self._write_error(sheets, evaluation, error)
            raise
        self.connection.write(batches)
        self._was_refresh = _is_refresh(output, sheets, batches)
        return output

    def _try_refresh(self, now: datetime) -> CycleOutput | None:
        """Run the cycle from a partial read. Return None if it needs a full one.

        Such a cycle may only refresh the cells of a live board. It leaves every error, and every
        change that cannot be undone, to the full read.
        """
        client = self.connection.client
        previous = self._output if self._was_refresh else None
        self._was_refresh = False
        if not previous or not client.can_read_partially(self.connection.source_id):
            return None
        try:
            sheets = self.connection.read(partial=True)
            state = sheets.state
            is_live = state.phase is Phase.OPEN and not state.is_copy
            if not is_live or state.persisted != previous.evaluation.next_state:
                return None
            output = self._get_output(sheets, self._request, now)
            local_now = now.astimezone(self.read_at.tzinfo)
            plan = WritePlan(sheets, output.evaluation, local_now)
            batches = plan.plan_result(output, self.stale_timeout)
            if not _is_refresh(output, sheets, batches):
                return None
            self._log_notices(output, sheets)
            self.connection.write(batches)
            client.validate_cache(self.connection.source_id)
        except (StaleReadError, SetupError) as error:
            log.debug("A partial read was not enough (%s).", type(error).__name__)
            return None
        self.read_at = local_now
        self._was_refresh = True
        return output

    def _get_output(
        self, sheets: Spreadsheets, request: EvaluationRequest, now: datetime
    ) -> CycleOutput:
        """Evaluate `sheets`, or reuse the last output if nothing that it depends on has changed."""
        state = sheets.state
        key = (sheets.source.compute_fingerprint(), state.phase, state.is_copy, request)
        if self._output and key == self._output_key:
            evaluation = self._output.evaluation
            is_own_state = state.persisted in (evaluation.state.persisted, evaluation.next_state)
            if is_own_state and _is_current(evaluation, now):
                return self._output
        self._output = None  # frees its memory before the next count
        self._output = CycleOutput(self._evaluate(sheets, request, now))
        self._output_key = key
        return self._output

    def _evaluate(
        self, sheets: Spreadsheets, request: EvaluationRequest, now: datetime
    ) -> Evaluation:
        return evaluate(sheets.source.to_workbook(), sheets.state, self._sources, request, now)

    def _log_notices(self, output: CycleOutput, sheets: Spreadsheets) -> None:
        """Log the notices that are new. Raise the evaluation's error, if it has one."""
        output.evaluation.get_result()
        notices = output.get_notices(sheets)
        for notice in notices:
            if notice not in self.notices:
                log.warning(notice)
        self.notices = notices

    def _write_error(self, sheets: Spreadsheets, evaluation: Evaluation, error: SetupError) -> None:
        try:
            self.connection.write(WritePlan(sheets, evaluation, self.read_at).plan_error(error))
        except (SetupError, TemporaryError) as failure:
            log.debug("Could not show the error on the board: %s", failure)

    def _wait_for_rows(self, request: EvaluationRequest) -> Closing | None:
        """Fix the cutoff at the current time, then wait until no more earlier rows arrive."""
        started = self.clock.now()
        evaluation = self.connection.call_with_retries(self._preview_close, request, started)
        if not evaluation:
            return None
        remaining = min(evaluation.setup.settings.grace, MAX_FINAL_WAIT_SECONDS)
        while remaining > 0:
            delay = min(QUIET_PERIOD_SECONDS, remaining)
            log.info(Diagnostic("waiting_for_rows", seconds=delay))
            self.clock.sleep(delay)
            remaining -= delay
            request = request._replace(closing=_get_closing(evaluation, request))
            later = self.connection.call_with_retries(self._preview_close, request, started)
            if not later or _get_ledgers(later) == _get_ledgers(evaluation):
                break
            evaluation = later
        return _get_closing(evaluation, request)

    def _preview_close(self, request: EvaluationRequest, now: datetime) -> Evaluation | None:
        """Evaluate a close at `now` without writing.

        Return None if the result is stored already, or the cutoff is over `grace` seconds old.
        """
        sheets = self.connection.read()
        if sheets.state.phase is Phase.FINAL or sheets.state.is_copy:
            return None
        evaluation = self._evaluate(sheets, request, now)
        if evaluation.errors and evaluation.is_close_waiting(now):
            self._write_error(sheets, evaluation, evaluation.errors[0].error)
        cutoff = _get_closing(evaluation, request).cutoff
        age = to_local_seconds(now, evaluation.setup.zone) - (cutoff or 0)
        return evaluation if age <= evaluation.setup.settings.grace else None


def _get_closing(evaluation: Evaluation, request: EvaluationRequest) -> Closing:
    """Return the close of the event, or of the requested prize. Raise the evaluation's error."""
    newly_final = evaluation.get_result().allocation.newly_final
    if not request.prize_names:
        state = evaluation.next_state
        return Closing(state.cutoff, state.ledger, state.leader)
    for record in newly_final:
        if record.prize.id == to_prize_id(request.prize_names[0]):
            return Closing(record.cutoff, record.ledger)
    return Closing()


def _get_ledgers(evaluation: Evaluation) -> list[str]:
    """Return the ledgers of all forms, which change while rows sent in time still arrive."""
    state = evaluation.next_state
    newly_final = evaluation.get_result().allocation.newly_final
    ledgers = [state.ledger, *(record.ledger for record in state.prize_closes.values())]
    return ledgers + [record.ledger for record in newly_final]


def _is_current(evaluation: Evaluation, now: datetime) -> bool:
    """Return whether evaluating the same cells again at `now` would give the same result."""
    if evaluation.errors:
        return False
    if evaluation.get_result().snapshot:  # one that was not stored has an outdated closing time
        return evaluation.is_replay
    return evaluation.valid_until is None or now < evaluation.valid_until


def _is_refresh(output: CycleOutput, sheets: Spreadsheets, batches: list[Batch]) -> bool:
    """Return whether `batches` only refresh a live board that is not about to close."""
    state = output.evaluation.next_state
    if output.result.snapshot or state.ledger or state != sheets.state.persisted:
        return False
    requests = (request for batch in batches for request in batch.requests)
    return all(map(_REFRESH_REQUESTS.issuperset, requests))
