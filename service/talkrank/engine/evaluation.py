"""The request that `evaluate` takes, and the Evaluation that it returns."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from msgspec import structs

from talkrank.config.audience import ReleaseRequests
from talkrank.config.stored_rules import SettingDifference
from talkrank.counting.closing import Closing
from talkrank.engine.counts import FormCount, VoteCounter
from talkrank.engine.result import Result
from talkrank.engine.setup import Setup
from talkrank.errors import CollectedError
from talkrank.i18n.catalog import Diagnostic, Message, MessageCatalog
from talkrank.model.prizes import Prize
from talkrank.model.state import Action, PersistedState, Phase
from talkrank.persistence.state import StoredState
from talkrank.tabular.clock import is_time_of_day, to_local_seconds
from talkrank.tabular.table import Workbook


class EvaluationRequest(NamedTuple):
    """What a command asks for, beyond its settings. The defaults only read."""

    actions: frozenset[Action] = frozenset()  # CLOSE with REOPEN is an amendment
    prize_names: tuple[str, ...] = ()  # the prizes that `actions` apply to; empty for the event
    allows_default_prizes: bool = False  # if none are listed, CLOSE then applies to the event
    closing: Closing | None = None  # fixed when CLOSE was first requested
    is_cycle: bool = False  # whether the result is for the board, and so must follow its rules
    is_dry_run: bool = False
    take_over: bool = False  # replace the board's stored rules with this command's
    is_check: bool = False  # whether the caller reports the set-up, and presents no result
    results_id: str = ""  # of the `results` spreadsheet that this cycle writes
    ledger_lead: float = 0  # seconds before a closing time from which its ledger is stored

    @property
    def is_read_only(self) -> bool:
        """Whether the caller presents a result elsewhere than on the board."""
        return not (self.is_cycle or self.is_check)

    @property
    def is_amendment(self) -> bool:
        """Whether the command recounts a final result and leaves it final."""
        return Action.AMEND in self.actions or {Action.CLOSE, Action.REOPEN} <= self.actions


def to_actions(
    *, close: bool = False, amend: bool = False, reopen: bool = False
) -> frozenset[Action]:
    """Return the actions that the flags --final, --amend and --reopen request."""
    flags = {Action.CLOSE: close, Action.AMEND: amend, Action.REOPEN: reopen}
    return frozenset(action for action, is_set in flags.items() if is_set)


class PendingClose(NamedTuple):
    """A result that the next cycle makes final, or recounts."""

    prize_name: str  # empty for the whole event
    reason: str  # the catalog has "due_cause_<reason>" and "due_fix_<reason>"
    is_recount: bool = False  # whether it is final already, and takes no later vote
    time: str = ""  # the closing time that has passed, for the event

    @property
    def cause(self) -> Message:
        """A clause that says why."""
        return Message(f"due_cause_{self.reason}", time=self.time)

    @property
    def fix(self) -> Message:
        """A sentence for an organizer who did not intend it."""
        return Message(f"due_fix_{self.reason}")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Everything that a command presents or a cycle writes."""

    workbook: Workbook
    counter: VoteCounter  # has the set-up, and the counts that were made
    state: StoredState
    release: ReleaseRequests
    recount: Action | None  # AMEND or REOPEN, if the stored result is being replaced
    fallback_state: PersistedState  # to store if the result cannot be written
    next_state: PersistedState  # to store with the result
    errors: list[CollectedError] = field(default_factory=list)
    count: FormCount | None = None  # of the main form; None in a replay
    partial_result: Result | None = None  # not to be presented while there are `errors`
    rule_differences: list[SettingDifference] = field(
        default_factory=list
    )  # from the board's rules
    notices: list[Diagnostic] = field(default_factory=list)  # for the log
    valid_until: datetime | None = None  # when the clock alone changes the result
    are_rows_checked: bool = True  # False if a stored result could not be compared with the rows

    @property
    def setup(self) -> Setup:
        """The set-up, with the request applied."""
        return self.counter.setup

    @property
    def is_replay(self) -> bool:
        """Whether the result comes from a stored snapshot."""
        return self.state.phase is Phase.FINAL and not self.recount

    def get_result(self) -> Result:
        """Return the result. Raise the first of `errors` if there is any."""
        if self.errors:
            raise self.errors[0].error
        assert self.partial_result, "an evaluation without errors has a result"
        return self.partial_result

    def is_close_waiting(self, now: datetime) -> bool:
        """Return whether a Close checkbox or a closing time has ended a vote that is not final.

        A checkbox that was just unchecked counts too, since its cutoff must be cleared.
        """
        state = self.fallback_state
        records = [record for record in state.prize_closes.values() if not record.is_final]
        is_checked = bool(state.cutoff) or any(record.cutoff for record in records)
        has_passed = (self.get_seconds_until_close(now) or 0) < 0
        return self.state.phase is Phase.OPEN and (
            is_checked or has_passed or state != self.state.persisted
        )

    def find_outvoted(self) -> dict[str, Diagnostic]:
        """Return, by prize id, the alert of each final prize that is probably a rehearsal's."""
        if not (result := self.partial_result):
            return {}
        outvoted = {}
        for prize in result.standings.prizes:
            for alert in [*prize.alerts, *result.alerts]:
                if alert.code == "prize_outvoted":
                    outvoted[prize.id] = Diagnostic("in_prize", name=prize.name, sentence=alert)
                elif alert.code == "outvoted":
                    outvoted[prize.id] = alert
        return outvoted

    def get_stored_prizes(self) -> list[Prize]:
        """Return the prizes that are final in the Final prizes tab. No error can change them.

        A prize that is known to be outvoted is left out.
        """
        outvoted = self.find_outvoted()
        records = [record for record in self.setup.final_prizes if record.prize.id not in outvoted]
        return [record.prize for record in records if not (record.is_archived or record.action)]

    def get_stored_write_ins(self) -> list[str]:
        """Return the write-ins of the current records in the Final prizes tab."""
        records = self.setup.final_prizes
        return [text for record in records if not record.is_archived for text in record.write_ins]

    def get_official_prizes(self, result: Result) -> list[Prize]:
        """Return the prizes of `result`, each final only if a page may call it so.

        A spreadsheet's prize is final once it is stored there. Until then a row can change it.
        """
        allocation = result.allocation
        stored_ids = {item.rule.id for item in allocation.counts if item.earlier}
        stored_ids -= {record.prize.id for record in allocation.newly_final}
        catalog = MessageCatalog(result.standings.rules.language)
        prizes = []
        for prize in result.standings.prizes:
            is_stored = self.is_replay or prize.id in stored_ids
            if result.trial or (self.state.is_spreadsheet and not is_stored):
                prize = structs.replace(prize, closed_at="")
            if prize.kind == "overall":  # a snapshot has the name in its own language
                prize = structs.replace(prize, name=catalog.format("prize_overall"))
            prizes.append(prize)
        return prizes

    def get_seconds_until_close(self, now: datetime) -> float | None:
        """Return the seconds from `now` to the event's closing time, or None if it has no date."""
        zone = self.count.zone if self.count else self.setup.zone
        closes = (self.count and self.count.closes) or self.setup.settings.closes
        if not closes or is_time_of_day(closes):
            return None
        return to_local_seconds(closes, zone) - to_local_seconds(now.astimezone(zone), None)

    def find_pending_event_close(self, now: datetime) -> PendingClose | None:
        """Return why a cycle at `now` would make the event final or recount it, if it would."""
        is_reopened = self.recount is Action.REOPEN
        if self.recount is Action.AMEND:
            return PendingClose("", "amend", is_recount=True)
        if self.setup.settings.close:
            return PendingClose("", "reopen_closed" if is_reopened else "close", is_reopened)
        if (self.get_seconds_until_close(now) or 0) < 0:
            closes = (self.count and self.count.closes) or self.setup.settings.closes
            reason = "reopen_passed" if is_reopened else "passed"
            return PendingClose("", reason, time=f"{closes:%F %R}")
        return None

    def find_pending_prize_closes(self, result: Result) -> list[PendingClose]:
        """Return the prizes that `result` makes final by themselves."""
        counts = {item.rule.id: item for item in result.allocation.counts}
        pending = []
        for record in result.allocation.newly_final:
            item = counts[record.prize.id]
            name = record.prize.name
            action = item.earlier and item.earlier.action
            if action is Action.AMEND:
                pending.append(PendingClose(name, "prize_amend", is_recount=True))
            elif item.rule.close and action is Action.REOPEN:
                pending.append(PendingClose(name, "prize_reopen_closed", is_recount=True))
            else:
                pending.append(
                    PendingClose(name, "prize_close" if item.rule.close else "prize_passed")
                )
        return pending
