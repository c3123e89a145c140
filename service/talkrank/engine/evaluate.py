"""`evaluate`: the pure middle of every command and cycle, between the read and the write.

workbook ─▶ Setup ─▶ FormCount ─▶ PrizeCounts ─▶ PrizeAllocation ─▶ Result ─▶ Evaluation
snapshot ─────────────────────── replay ──────────────────────────────▲
"""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from msgspec import structs

from talkrank.config.audience import build_release_requests
from talkrank.config.settings import SETTING_SPECS, Scope, get_setting_names
from talkrank.config.sources import SettingSources
from talkrank.config.stored_rules import (
    SettingDifference,
    adopt_rules,
    describe_differences,
    diff_settings,
    record_rules,
)
from talkrank.engine.allocation import build_close_records
from talkrank.engine.counts import FormCount, VoteCounter
from talkrank.engine.evaluation import Evaluation, EvaluationRequest
from talkrank.engine.result import (
    Result,
    amend_result,
    check_voting_is_complete,
    compute_result,
    describe_prize_changes,
    finalize_result,
    replay_snapshot,
)
from talkrank.engine.setup import Setup, read_setup
from talkrank.engine.transitions import (
    apply_request,
    follow_renamed_closes,
    get_recount_action,
    record_close_request,
)
from talkrank.errors import CollectedError, ConfigConflictError, ErrorCollector, SetupError
from talkrank.i18n.catalog import Diagnostic
from talkrank.model.state import Action, CloseRecord, PersistedState, Phase
from talkrank.persistence.snapshot import Snapshot
from talkrank.persistence.state import StoredState
from talkrank.tabular.clock import TIME_FORMAT
from talkrank.tabular.table import Workbook


def evaluate(
    workbook: Workbook,
    state: StoredState,
    config: SettingSources,
    request: EvaluationRequest,
    now: datetime,
) -> Evaluation:
    """Return the result of `workbook` under `config` and the stored `state`, without any I/O.

    `now` must be no later than the time at which `workbook` was read. A SetupError is never
    raised here: it is returned in `Evaluation.errors`, and `Evaluation.get_result` raises it.
    """
    setup = read_setup(workbook, state, config)
    board_config = config
    # `check` tests whether this command could run a cycle on the spreadsheet, so it adopts nothing.
    if not (request.is_cycle or (request.is_check and state.is_spreadsheet)):
        board_config = adopt_rules(state.persisted.rules or {}, config, setup.tab_values)
    if board_config is not config:
        setup = read_setup(workbook, state, board_config)
    setup = follow_renamed_closes(setup)
    recount = get_recount_action(setup, state, request)
    tab_values = setup.control.settings if "settings" in setup.control.tabs else None
    evaluation = Evaluation(
        workbook=workbook,
        counter=VoteCounter(setup),
        state=state,
        release=build_release_requests(tab_values, config, take_over=request.take_over),
        recount=recount,
        fallback_state=record_close_request(setup, state, now),
        next_state=state.persisted,
        rule_differences=_diff_rules(setup, board_config, request),
    )
    if state.load_snapshot and not recount:
        errors = ErrorCollector()
        with errors.catch("final"):
            snapshot = state.load_snapshot()
            evaluation = _evaluate_snapshot(evaluation, snapshot, config, request, now)
        if request.results_id:  # the invalid row may be the one that hides the board
            errors.errors += [item for item in setup.errors if item.topic == "settings"]
        evaluation = replace(evaluation, errors=errors.errors)
    else:
        evaluation = _evaluate_votes(evaluation, board_config, request, now)
    if not request.is_read_only or config.overrides.get("accept_losses"):
        return evaluation
    # Only a board shows an outvoted result, with its alert.
    if alert := next(iter(evaluation.find_outvoted().values()), None):
        error = CollectedError("final", SetupError("result_is_outvoted", alert=alert))
        return replace(evaluation, errors=[*evaluation.errors, error])
    return evaluation


def _evaluate_votes(
    evaluation: Evaluation,
    config: SettingSources,
    request: EvaluationRequest,
    now: datetime,
) -> Evaluation:
    state = evaluation.state
    setup = evaluation.setup
    errors = ErrorCollector()
    errors.errors += setup.errors
    notices = []
    if not errors.errors:
        with errors.catch("rules"):
            notices = _check_rules(evaluation, config, request)
    with errors.catch("request"):
        setup = apply_request(setup, state, evaluation.recount, request)
    counter = VoteCounter(setup)
    evaluation = replace(evaluation, counter=counter, errors=errors.errors, notices=notices)

    # Even after an error, the count yields further errors, outvoted prizes and the ledgers.
    with errors.catch("reading"):
        evaluation = replace(evaluation, count=counter.count(counter.main_input))
        evaluation = replace(evaluation, partial_result=compute_result(counter, now))
    count, result = evaluation.count, evaluation.partial_result
    if not count or not result:
        return evaluation
    fallback_state = _add_ledgers(evaluation.fallback_state, state.persisted, count, result)
    evaluation = replace(evaluation, fallback_state=fallback_state)

    if result.cutoff is not None:
        with errors.catch("final"):
            if state.is_copy and request.is_cycle:
                raise SetupError("closed_copy")
            if evaluation.recount is not Action.AMEND:
                check_voting_is_complete(result.allocation, counter)
            result = finalize_result(result, counter)
    if evaluation.recount and result.snapshot:
        result = _amend(result, result.snapshot, state, count, now.astimezone(count.zone))

    next_state, valid_until = _build_next_state(evaluation, count, result, config, request, now)
    if request.is_dry_run and (result.snapshot or result.allocation.newly_final):
        result = replace(result, snapshot=None, trial="dry_run")
    elif notices and request.is_read_only:  # this command's rules differ from the board's
        result = replace(result, snapshot=None, trial="what_if")
    return replace(
        evaluation, partial_result=result, next_state=next_state, valid_until=valid_until
    )


def _add_ledgers(
    state: PersistedState, previous: PersistedState, count: FormCount, result: Result
) -> PersistedState:
    """Return `state` with a ledger beside each cutoff that `previous` lacks."""
    records = dict(state.prize_closes)
    for item in result.allocation.counts:
        record = records.get(item.rule.id, CloseRecord())
        is_new = record.cutoff != previous.prize_closes.get(item.rule.id, CloseRecord()).cutoff
        if record.cutoff and is_new and item.count:
            records[item.rule.id] = structs.replace(record, ledger=item.count.ledger_text)
    ledger = count.ledger_text if state.cutoff and not previous.cutoff else state.ledger
    return structs.replace(state, ledger=ledger, prize_closes=records)


def _evaluate_snapshot(
    evaluation: Evaluation,
    snapshot: Snapshot,
    config: SettingSources,
    request: EvaluationRequest,
    now: datetime,
) -> Evaluation:
    """Replay `snapshot`, and compare it with the rows as they are now."""
    # The rows are counted as an amendment would count them, with the stored cutoff and ledger.
    setup = apply_request(evaluation.setup, evaluation.state, Action.AMEND, EvaluationRequest())
    counter = VoteCounter(setup)
    allows_what_if = request.is_dry_run or not request.is_cycle
    result = replay_snapshot(snapshot, config.overrides if allows_what_if else None, counter.fits)
    notices = _check_unused_settings(
        config, result, setup.persisted, has_rows=bool(evaluation.workbook.tabs)
    )

    are_rows_checked = False
    if result.snapshot and setup.closing.cutoff:
        with suppress(SetupError):
            result = _warn_if_outvoted(result, counter.count(counter.main_input))
            if setup.closing.ledger and not (setup.errors or evaluation.rule_differences):
                result = _warn_of_late_arrivals(result, counter, now)
                are_rows_checked = True
    return replace(
        evaluation,
        counter=counter,
        partial_result=result,
        notices=notices,
        are_rows_checked=are_rows_checked,
    )


def _amend(
    result: Result, snapshot: Snapshot, state: StoredState, count: FormCount, now: datetime
) -> Result:
    """A recount that is final at once is an amendment of the stored result."""
    persisted = state.persisted
    ledgers = [(count, persisted.ledger), *result.allocation.match_ledgers(persisted.prize_closes)]
    if loss_count := max(form.count_losses(ledger) for form, ledger in ledgers):
        alert = Diagnostic("amended_without_votes", votes=loss_count)
        result = replace(result, alerts=[*result.alerts, alert])
    earlier = None
    with suppress(SetupError):  # a recount is also the fix for a lost snapshot
        earlier = state.load_snapshot() if state.load_snapshot else None
    if earlier and result.cutoff == persisted.cutoff:
        result = replace(result, snapshot=replace(snapshot, closed_at=earlier.closed_at))
    return amend_result(result, earlier, now.strftime(TIME_FORMAT))


def _warn_if_outvoted(result: Result, recount: FormCount) -> Result:
    """Add an alert if more votes missed `result` than it counts, as after a rehearsal."""
    tally = result.standings.tally
    late_before = tally.rejection_counts.get("after_closing", 0)
    late_now = recount.tally.rejection_counts.get("after_closing", 0)
    if late_now - late_before <= tally.counted_count:
        return result
    alert = Diagnostic("outvoted", counted=tally.counted_count)
    return replace(result, alerts=[*result.alerts, alert])


def _warn_of_late_arrivals(result: Result, counter: VoteCounter, now: datetime) -> Result:
    """Add an alert if votes stamped in time arrived after `result`, and would change a prize."""
    persisted = counter.setup.persisted
    arrival_count = counter.count(counter.main_input).count_arrivals(persisted.ledger)
    if not arrival_count and not persisted.prize_closes:
        return result
    recount = compute_result(counter, now)
    for count, ledger in recount.allocation.match_ledgers(persisted.prize_closes):
        arrival_count = max(arrival_count, count.count_arrivals(ledger))
    change = describe_prize_changes(result.standings.prizes, recount.standings.prizes)
    if not arrival_count or not change:
        return result
    return replace(
        result,
        alerts=[*result.alerts, Diagnostic("stragglers", votes=arrival_count, change=change)],
        write_ins=list(dict.fromkeys(result.write_ins + recount.write_ins)),
    )


def _diff_rules(
    setup: Setup, config: SettingSources, request: EvaluationRequest
) -> list[SettingDifference]:
    """Return how `config` differs from the board's stored rules, in settings that have effect."""
    if setup.persisted.rules is None:
        return []
    has_no_effect = {
        "talks": setup.talks != list(setup.settings.talks),  # a tab replaces the setting
        "prizes": bool(setup.control.prizes),
        "accept_losses": setup.settings.accept_losses and not request.is_cycle,  # skips errors only
    }
    differences = diff_settings(setup.persisted.rules, config, setup.tab_values)
    return [item for item in differences if not has_no_effect.get(item.name)]


def _check_rules(
    evaluation: Evaluation, config: SettingSources, request: EvaluationRequest
) -> list[Diagnostic]:
    """Return notices about rule differences. Raise ConfigConflictError if a cycle must stop."""
    differences = evaluation.rule_differences
    added = [item.name for item in differences if not item.stored_value]
    if added and not request.is_check:
        board_config = config.without_settings(added)
        if request.is_amendment or not _can_count(evaluation, board_config):
            differences = [item for item in differences if item.stored_value]

    writes = request.is_cycle and not request.is_dry_run
    stored_results_id = evaluation.state.persisted.results_id
    if writes and stored_results_id not in ("", request.results_id):
        requested = f"--results {request.results_id}" if request.results_id else ""
        differences = [
            *differences,
            SettingDifference("results", f"--results {stored_results_id}", requested),
        ]
    if not differences:
        return []
    description = describe_differences(differences)
    is_incomplete = any(not item.requested_value for item in differences)
    if is_incomplete and request.is_read_only:
        raise ConfigConflictError("board_rules_needed", description=description)
    if not writes:
        return [Diagnostic("rules_differ_notice", description=description)]
    names = ", ".join(item.name for item in differences)
    if not request.take_over:
        raise ConfigConflictError("rules_differ", said=description, names=names)
    return [Diagnostic("took_over", names=names)]


def _can_count(evaluation: Evaluation, config: SettingSources) -> bool:
    """Return whether `config` gives any result. If not, a command may add settings to fix that."""
    counter = VoteCounter(
        read_setup(evaluation.workbook, evaluation.state, config, parsed=evaluation.setup)
    )
    with suppress(SetupError):
        counter.count(counter.main_input)
        return not counter.setup.errors
    return False


def _check_unused_settings(
    config: SettingSources, result: Result, persisted: PersistedState, *, has_rows: bool
) -> list[Diagnostic]:
    """Return a notice of the deciding settings that a stored result ignores.

    Raise SetupError for a flag that a snapshot file cannot apply, or that selects other votes.
    """
    stored = persisted.rules or {}
    requested = config.resolve()
    unused = []
    for name, setting in record_rules(config, {}).items():
        is_stored = name in stored and stored[name].given == setting.given
        is_applied = name in get_setting_names(Scope.RANKING) and (
            getattr(result.standings.rules, name) == getattr(requested, name)
        )
        if not is_stored and not is_applied and name != "accept_losses":
            unused.append(name)

    if not has_rows and (flags := [name for name in unused if name in config.overrides]):
        raise SetupError("snapshot_cannot_recount", settings=", ".join(flags))
    selecting = [name for name in unused if SETTING_SPECS[name].selects_votes]
    if selecting and persisted.rules is not None:
        raise ConfigConflictError("final_from_other_votes", settings=", ".join(selecting))
    return [Diagnostic("settings_had_no_effect", settings=", ".join(unused))] if unused else []


def _build_next_state(
    evaluation: Evaluation,
    count: FormCount,
    result: Result,
    config: SettingSources,
    request: EvaluationRequest,
    now: datetime,
) -> tuple[PersistedState, datetime | None]:
    """Return the state for the next cycle, and when the clock alone next changes it."""
    if not request.is_cycle:
        return evaluation.state.persisted, None
    setup = evaluation.setup
    lead = timedelta(seconds=request.ledger_lead)
    until = result.voting.until
    times = result.allocation.get_transition_times(lead)
    if until:
        times += [until - lead, until] if result.voting.phase is Phase.OPEN else [until]
    is_event_ending = result.voting.phase is not Phase.OPEN or bool(until and until - lead <= now)

    state = PersistedState(
        responses_id=setup.responses.id if setup.responses else None,
        responses_setting=setup.settings.responses_tab,
        tab_ids=setup.control.tab_ids,
        prize_tab_ids={
            n: tab.id for n, tab in setup.forms.named_tabs.items() if tab.id is not None
        },
        schema=count.stored_schema,
        spreadsheet_digest=evaluation.state.spreadsheet_digest,
        rules=record_rules(config, setup.tab_values),
        results_id=request.results_id,
        infers_method=setup.infers_method,
        approved_codes=setup.control.review.approved_codes,
        cutoff=result.cutoff,
        prize_closes=build_close_records(
            result.allocation,
            evaluation.counter,
            evaluation.fallback_state.prize_closes,
            now + lead,
            is_event_ending=is_event_ending,
        ),
    )
    # A stored ledger that shows a deleted vote is kept until the result is final.
    if result.voting.phase is Phase.CLOSING and count.count_losses(setup.closing.ledger):
        state = structs.replace(state, ledger=setup.closing.ledger, leader=setup.closing.leader)
    elif is_event_ending and count.ledger:
        leader = next((row.talk for row in result.standings.placed), "")
        state = structs.replace(state, ledger=count.ledger_text, leader=leader)
    return state, min((time for time in times if time > now), default=None)
