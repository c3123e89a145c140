"""Step 5: the result of a count, made final if that is due, or replayed from a snapshot."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from msgspec import structs

from talkrank.config.settings import SETTING_SPECS, Scope, get_setting_names
from talkrank.counting.closing import MIN_EVENT_DAY_VOTERS
from talkrank.engine.allocation import (
    PrizeAllocation,
    allocate_prizes,
    mark_amended,
    rename_holders,
)
from talkrank.engine.counts import FormCount, VoteCounter
from talkrank.engine.prize_counts import PrizeCounter, compute_turnout, merge_prize_reports
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Diagnostic, Message, MessageList, to_message
from talkrank.model.prizes import Prize
from talkrank.model.state import Phase, VotingState
from talkrank.model.talks import Talk, TalkIndex, get_day_key, get_day_label
from talkrank.model.tally import Turnout
from talkrank.persistence.snapshot import Snapshot, pseudonymize
from talkrank.ranking.places import FitCache
from talkrank.ranking.prizes import award_prizes, build_default_rules
from talkrank.ranking.rank import rank_tally
from talkrank.ranking.standings import Standings
from talkrank.tabular.clock import (
    TIME_FORMAT,
    format_datetime,
    from_local_seconds,
    is_time_of_day,
    to_local_seconds,
)
from talkrank.text import to_display_title

# The settings that still apply when a snapshot is all that is left of the votes.
_REPLAY_SETTINGS = set(get_setting_names(Scope.RANKING)) - {"opens", "closes"}


@dataclass(frozen=True, eq=False)
class Result:
    """What a board shows. It has a snapshot exactly when the event is final."""

    standings: Standings  # with the prizes
    voting: VotingState
    turnout: Turnout
    snapshot: Snapshot | None = None
    closes: Message | None = None  # the closing time, if one is set
    cutoff: float | None = None  # in local epoch seconds; set if this count makes the event final
    trial: Literal["", "what_if", "dry_run"] = ""  # why this is not the official result
    alerts: list[Diagnostic] = field(default_factory=list)  # shown beside the verdict
    write_ins: list[str] = field(default_factory=list)  # titles and tracks that are not public
    allocation: PrizeAllocation = field(default_factory=PrizeAllocation)  # empty in a replay

    @property
    def closed_at(self) -> str:
        """When voting closed. Empty until the result is final."""
        return self.snapshot.closed_at if self.snapshot else ""


def compute_result(counter: VoteCounter, now: datetime) -> Result:
    """Rank the votes and allocate the prizes. If that sets `cutoff`, `finalize_result` is due.

    `now` must be no later than the time at which the workbook was read.
    """
    setup = counter.setup
    count = counter.count(counter.main_input)
    voting = count.get_voting_state(now, count.closes, is_closed=setup.settings.close)
    cutoff = None
    if voting.phase is Phase.FINAL:
        cutoff = setup.closing.cutoff or to_local_seconds(now.astimezone(count.zone), None)
        if count.closes:
            cutoff = min(cutoff, to_local_seconds(count.closes, count.zone))

    prize_counter = PrizeCounter(counter, now, cutoff)
    prize_counts = prize_counter.count_listed()
    tally = merge_prize_reports(count.tally, prize_counts)
    if cutoff is not None:  # ranked as it will be stored, so that this board equals every replay
        seed = secrets.randbits(128)  # the same for all counts, so that equal votes share a fit
        tally = pseudonymize(tally, seed)
        for item in prize_counts:
            if item.count and item.count is not count:
                counter.rank(item.count, pseudonymize(item.count.tally, seed))
    standings = counter.rank(count, tally)
    if not setup.prizes:
        prize_counts += map(prize_counter.count, build_default_rules(standings))
    allocation = allocate_prizes(counter, prize_counts, now, is_event_final=cutoff is not None)
    return Result(
        standings=replace(standings, prizes=list(allocation.prizes.values())),
        voting=voting,
        turnout=compute_turnout(count, prize_counts),
        closes=_describe_closing_time(count),
        cutoff=cutoff,
        alerts=[] if voting.phase is Phase.OPEN else _get_closing_alerts(counter, count),
        write_ins=allocation.write_ins,
        allocation=allocation,
    )


def check_voting_is_complete(allocation: PrizeAllocation, counter: VoteCounter) -> None:
    """Raise SetupError if the event has votes, but a listed prize or a scheduled day has none."""
    open_rules = [item.rule for item in allocation.counts if not item.earlier]
    voted_titles = {
        talk.title
        for count in filter(None, (item.count for item in allocation.counts))
        for talk, vote_count in zip(count.tally.talks, count.tally.votes.vote_counts, strict=True)
        if vote_count
    }
    if not voted_titles:
        return
    for rule in open_rules:
        if rule.error:  # as when its judges' table is still too empty to be read
            raise SetupError("prize_blocks_close", name=rule.name, cause=rule.error.diagnostic)
        if rule.kind == "listed" and not allocation.prizes[rule.id].votes:
            raise SetupError("prize_has_no_votes", name=rule.name, cell=rule.locations["name"])

    talks = counter.setup.talks
    voted_days = {get_day_key(t) for t in talks if to_display_title(t.title) in voted_titles}
    voted_days.add("")  # a talk without a day holds nothing up
    for talk in talks:
        if talk.status == "competing" and get_day_key(talk) not in voted_days:
            entry = Talk(to_display_title(talk.title), track=talk.track)
            if any(rule.admits(entry) for rule in open_rules):
                raise SetupError("day_has_no_votes", day=get_day_label(talk))


def finalize_result(result: Result, counter: VoteCounter) -> Result:
    """Return `result` with its snapshot. Raise SetupError if it must not become final yet."""
    count = counter.count(counter.main_input)
    standings = result.standings
    tally = standings.tally
    if (rule := result.allocation.blocking_rule) and rule.error:
        raise SetupError("prize_blocks_close", name=rule.name, cause=rule.error.diagnostic)
    if not standings.placed:
        raise SetupError(
            "nothing_to_close", received=tally.received_count, counted=tally.counted_count
        )

    closed = from_local_seconds(result.cutoff or 0, count.zone)
    closed_at = closed.astimezone(count.zone).strftime(TIME_FORMAT)
    prizes = _close_prizes(standings.prizes, closed_at)
    snapshot = Snapshot(
        closed_at=closed_at,
        rules=structs.replace(
            counter.setup.settings.rules, closes=count.closes, min_votes=standings.rules.min_votes
        ),
        tally=tally,
        order=[row.talk for row in standings.placed],
        alerts=result.alerts,
        write_ins=result.write_ins,
        is_min_votes_scaled=standings.is_min_votes_scaled,
        prizes=prizes,
        turnout=result.turnout,
    )
    return replace(result, standings=replace(standings, prizes=prizes), snapshot=snapshot)


def amend_result(result: Result, earlier: Snapshot | None, amended_at: str) -> Result:
    """Return the final `result` as an amendment that names what `earlier` had placed otherwise."""
    if not result.snapshot:
        return result
    prizes = result.standings.prizes
    alerts = result.alerts
    write_ins = result.write_ins
    if earlier:
        index = TalkIndex(result.standings.tally.talks)
        # A prize with a record of its own reports its own amendments.
        recorded = {item.rule.id for item in result.allocation.counts if item.earlier}
        earlier_prizes = {
            prize.id: rename_holders(prize, index)
            for prize in earlier.prizes or replay_snapshot(earlier).standings.prizes
            if prize.id not in recorded
        }
        prizes = [_amend_prize(p, earlier_prizes.get(p.id), amended_at) for p in prizes]
        for prize in prizes:
            before = earlier_prizes.get(prize.id)
            if prize.kind == "overall" and before and _has_new_winner(prize, before):
                winner = before.places[0].talk
                alerts = [*alerts, Diagnostic("amended_winner", talk=winner)]
                if winner in earlier.write_ins and winner not in write_ins:
                    write_ins = [*write_ins, winner]
    snapshot = replace(
        result.snapshot, amended_at=amended_at, prizes=prizes, alerts=alerts, write_ins=write_ins
    )
    standings = replace(result.standings, prizes=prizes)
    return replace(
        result, standings=standings, snapshot=snapshot, alerts=alerts, write_ins=write_ins
    )


def replay_snapshot(
    snapshot: Snapshot, overrides: Mapping[str, Any] | None = None, fits: FitCache | None = None
) -> Result:
    """Return the result in `snapshot`, or a what-if if `overrides` changes a deciding setting."""
    stored = snapshot.rules
    changes = {name: value for name, value in (overrides or {}).items() if name in _REPLAY_SETTINGS}
    rules = structs.replace(stored, **changes)
    turnout = snapshot.turnout or Turnout.from_tally(snapshot.tally)
    is_scaled = snapshot.is_min_votes_scaled and rules.min_votes == stored.min_votes
    if any(SETTING_SPECS[n].is_deciding and v != getattr(stored, n) for n, v in changes.items()):
        standings = rank_tally(snapshot.tally, rules, fits=fits)
        standings = replace(
            standings, prizes=award_prizes(standings), is_min_votes_scaled=is_scaled
        )
        return Result(
            standings, VotingState(), turnout, trial="what_if", write_ins=snapshot.write_ins
        )

    standings = rank_tally(
        snapshot.tally, rules, snapshot.order, earlier_fit=snapshot.has_legacy_fit, fits=fits
    )
    prizes = _close_prizes(snapshot.prizes or award_prizes(standings), snapshot.closed_at)
    return Result(
        standings=replace(standings, prizes=prizes, is_min_votes_scaled=is_scaled),
        voting=VotingState(Phase.FINAL),
        turnout=turnout,
        snapshot=snapshot,
        alerts=snapshot.alerts,
        write_ins=snapshot.write_ins,
    )


def describe_prize_changes(shown: Sequence[Prize], other: Sequence[Prize]) -> Message | None:
    """Describe how the `other` prizes differ from the `shown` ones. None if no place does."""
    holders = {prize.id: prize.holders for prize in shown}
    changed = [prize for prize in other if prize.holders != holders.get(prize.id, [])]
    if listed := [to_message(prize.name) for prize in changed if prize.kind == "listed"]:
        return Message("prize_would_move", names=MessageList(listed, "comma"))
    for prize in changed:
        if prize.kind == "overall" and prize.holders[:1] not in ([], holders.get(prize.id, [])[:1]):
            return Message("would_win", talk=prize.places[0].talk)
    return Message("would_move") if changed else None


def _close_prizes(prizes: list[Prize], closed_at: str) -> list[Prize]:
    return [structs.replace(prize, closed_at=prize.closed_at or closed_at) for prize in prizes]


def _has_new_winner(prize: Prize, earlier: Prize) -> bool:
    """Return whether first place went to a talk that neither had nor shared it `earlier`."""
    return bool(earlier.places and prize.places) and prize.holders[0] not in earlier.holders


def _amend_prize(prize: Prize, earlier: Prize | None, amended_at: str) -> Prize:
    """Report that this amendment, or an earlier one, changed the places of `prize`."""
    if not earlier or not earlier.places:
        return prize
    if earlier.holders == prize.holders:
        if not earlier.amended_at:
            return prize
        return structs.replace(prize, amended_at=earlier.amended_at, alerts=earlier.alerts)
    if prize.kind == "overall" and _has_new_winner(prize, earlier):  # the event's alert names it
        return structs.replace(prize, amended_at=amended_at)
    return mark_amended(prize, earlier, amended_at)


def _get_closing_alerts(counter: VoteCounter, count: FormCount) -> list[Diagnostic]:
    """Report edits and deletions after the close that would change the table's top places."""
    standings = counter.rank(count)
    alerts = []
    if edit_count := count.late_edit_count:
        other = counter.rank(counter.count_with_late_edits(count))
        if change := describe_prize_changes(award_prizes(standings), award_prizes(other)):
            alerts.append(Diagnostic("edited_late", votes=edit_count, change=change))
    closing = counter.setup.closing
    has_new_leader = closing.leader and [r.talk for r in standings.placed[:1]] != [closing.leader]
    if has_new_leader and (loss_count := count.count_losses(closing.ledger)):
        alerts.append(Diagnostic("lost_late", votes=loss_count, talk=closing.leader))
    return alerts


def _describe_closing_time(count: FormCount) -> Message | None:
    closes = count.closes or count.input.settings.closes
    if not closes:
        return None
    if is_time_of_day(closes):
        return Message("on_the_day", time=format_datetime(closes), voters=MIN_EVENT_DAY_VOTERS)
    return to_message(f"{from_local_seconds(to_local_seconds(closes, count.zone)):%Y-%m-%d %H:%M}")
