"""The requested transitions of the state machine, from checkboxes and flags; see model/state.py."""

from dataclasses import replace
from datetime import datetime

from msgspec import structs

from talkrank.counting.closing import Closing
from talkrank.engine.evaluation import EvaluationRequest
from talkrank.engine.setup import Setup
from talkrank.errors import ConfigConflictError, SetupError
from talkrank.model.prizes import to_prize_id
from talkrank.model.state import Action, CloseRecord, PersistedState, Phase
from talkrank.persistence.state import StoredState
from talkrank.tabular.clock import to_local_seconds
from talkrank.text import quote


def get_recount_action(
    setup: Setup, state: StoredState, request: EvaluationRequest
) -> Action | None:
    """Return AMEND or REOPEN if the event's stored result is to be replaced."""
    if state.phase is not Phase.FINAL:
        return None
    if Action.AMEND in request.actions:
        return Action.AMEND
    if Action.REOPEN in request.actions:
        return Action.AMEND if request.prize_names else Action.REOPEN
    if state.checked_action:
        return state.checked_action
    if state.persisted.rules is None:  # then the approved ballots were not stored either
        return None
    has_new_approvals = setup.control.review.approved_codes != state.persisted.approved_codes
    has_prize_action = any(record.action for record in setup.final_prizes)
    return Action.AMEND if has_new_approvals or has_prize_action else None


def follow_renamed_closes(setup: Setup) -> Setup:
    """Give the cutoff of a closed prize that is not final yet to its new name."""
    records = dict(setup.persisted.prize_closes)
    listed_ids = {rule.id for rule in setup.prizes}
    old_ids = [k for k, r in records.items() if r.cutoff and not r.is_final and k not in listed_ids]
    new_ids = [rule.id for rule in setup.prizes if rule.close and rule.id not in records]
    for old_id, new_id in zip(old_ids, new_ids, strict=False):
        records[new_id] = records.pop(old_id)
    return replace(setup, persisted=structs.replace(setup.persisted, prize_closes=records))


def record_close_request(setup: Setup, state: StoredState, now: datetime) -> PersistedState:
    """Return the stored state with the time at which each Close checkbox was first seen checked.

    A cycle stores this when an error delays the result, so that no later vote counts.
    """
    persisted = state.persisted
    if state.phase is Phase.FINAL or state.is_copy:
        return persisted
    local_now = to_local_seconds(now.astimezone(setup.zone), None)
    cutoff = (persisted.cutoff or local_now) if setup.control.settings.get("close") else None
    if setup.errors and "settings" not in setup.control.tabs:  # the checkbox may still be checked
        cutoff = persisted.cutoff

    records = dict(setup.persisted.prize_closes)
    for rule in setup.prizes:
        record = records.get(rule.id, CloseRecord())
        if rule.close and not record.cutoff:
            records[rule.id] = structs.replace(record, cutoff=local_now)
        elif record.cutoff and not (rule.close or record.is_final):
            records[rule.id] = structs.replace(record, cutoff=None)
    if (cutoff, records) == (persisted.cutoff, persisted.prize_closes):
        return persisted
    return structs.replace(
        persisted, cutoff=cutoff, prize_closes=records, spreadsheet_digest=state.spreadsheet_digest
    )


def apply_request(
    setup: Setup, state: StoredState, recount: Action | None, request: EvaluationRequest
) -> Setup:
    """Return `setup` as if the checkboxes for `request` were checked, with the cutoff to count to.

    Raise SetupError if there is nothing that the request could apply to.
    """
    prize_names = request.prize_names if request.actions else ()
    if request.allows_default_prizes and not setup.prizes:
        prize_names = ()
    for name in prize_names:
        setup = _apply_prize_request(setup, name, request)
    if Action.AMEND in request.actions and not prize_names and not recount:
        raise ConfigConflictError("nothing_to_amend")

    is_requested = Action.CLOSE in request.actions and not prize_names
    is_closed = setup.settings.close or is_requested or recount is Action.AMEND
    if is_closed and state.is_copy and request.is_cycle:
        raise SetupError("closed_copy")

    setup = replace(setup, settings=structs.replace(setup.settings, close=is_closed))
    if prize_names:  # the request was for those prizes, and not for the event
        request = request._replace(actions=frozenset(), closing=None)
    return replace(setup, closing=_select_closing(setup, recount, request))


def _select_closing(setup: Setup, recount: Action | None, request: EvaluationRequest) -> Closing:
    """Return the cutoff and the ledger that the event is counted with."""
    stored = setup.closing
    is_checked = bool(setup.tab_values.get("close"))
    is_new_close = Action.CLOSE in request.actions and not (is_checked or request.is_amendment)
    if recount is Action.REOPEN and is_new_close:
        return Closing()  # Reopen was checked to take more votes, which --final now ends
    if recount:  # an amendment names the earlier winner itself, so it needs no `leader`
        return Closing(stored.cutoff if setup.settings.close else None, stored.ledger)
    if request.closing:
        return request.closing
    # While Close is checked, a cycle that met an error may have stored the cutoff.
    return stored if is_checked else stored._replace(cutoff=None)


def _apply_prize_request(setup: Setup, name: str, request: EvaluationRequest) -> Setup:
    prize_id = to_prize_id(name)
    rule = next((rule for rule in setup.prizes if rule.id == prize_id), None)
    if not rule:
        names = quote(*(rule.name for rule in setup.prizes))
        code = "no_such_prize" if names else "no_listed_prizes"
        raise ConfigConflictError(code, typed=quote(name), names=names)
    if rule.error:
        raise ConfigConflictError("prize_flag_invalid", cause=rule.error.diagnostic)

    if request.actions == {Action.CLOSE}:
        prizes = [replace(item, closes_now=True) if item is rule else item for item in setup.prizes]
        records = dict(setup.persisted.prize_closes)
        if request.closing:
            records[prize_id] = CloseRecord(request.closing.cutoff, request.closing.ledger)
        persisted = structs.replace(setup.persisted, prize_closes=records)
        return replace(setup, prizes=prizes, persisted=persisted)

    action = Action.AMEND if request.is_amendment else Action.REOPEN
    final_prizes = [
        replace(record, action=action)
        if record.prize.id == prize_id and not record.is_archived
        else record
        for record in setup.final_prizes
    ]
    return replace(setup, final_prizes=final_prizes)
