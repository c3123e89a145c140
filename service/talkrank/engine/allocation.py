"""Step 4: allocate the prizes, each from its own count and final at its own time."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from msgspec import structs

from talkrank.engine.counts import FormCount, VoteCounter
from talkrank.engine.prize_counts import PrizeCount
from talkrank.engine.setup import Setup
from talkrank.i18n.catalog import Diagnostic, Message, MessageList
from talkrank.model.prizes import Prize, PrizeRule
from talkrank.model.state import Action, CloseRecord, Phase
from talkrank.model.talks import TalkIndex
from talkrank.persistence.final_prizes import FinalPrize
from talkrank.ranking.prizes import award_prize, get_holders
from talkrank.tabular.clock import TIME_FORMAT, from_local_seconds, to_local_seconds
from talkrank.text import find_closest_match, to_display_title, to_title_key

MIN_NAMESAKE_SIMILARITY = 0.8


@dataclass(frozen=True, eq=False)
class PrizeAllocation:
    """The prizes as they stand, and what a spreadsheet must store of them."""

    prizes: dict[str, Prize] = field(default_factory=dict)  # by id, in the order of the rules
    counts: list[PrizeCount] = field(default_factory=list)
    write_ins: list[str] = field(default_factory=list)
    newly_final: list[FinalPrize] = field(default_factory=list)  # not yet stored
    records: list[FinalPrize] | None = None  # all of them, if their tab must be rewritten
    blocking_rule: PrizeRule | None = None  # its error keeps every other prize from closing

    def get_transition_times(self, lead: timedelta) -> list[datetime]:
        """Return when the clock alone closes a prize, or brings it within `lead` of closing."""
        times = []
        for item in self.counts:
            if until := item.voting.until:
                times += [until - lead, until] if item.voting.phase is Phase.OPEN else [until]
        return times

    def match_ledgers(self, records: Mapping[str, CloseRecord]) -> list[tuple[FormCount, str]]:
        """Return the count and the stored ledger of each prize that is in `records`."""
        return [
            (item.count, records[item.rule.id].ledger)
            for item in self.counts
            if item.count and item.rule.id in records
        ]


def allocate_prizes(
    counter: VoteCounter, counts: list[PrizeCount], now: datetime, *, is_event_final: bool
) -> PrizeAllocation:
    """Award every prize in `counts`. With `one_prize_each`, the first to close chooses first."""
    setup = counter.setup
    main = counter.count(counter.main_input)
    write_ins = _merge_write_ins(main, counts)
    blocking_rule = _find_blocking_rule(counts) if setup.settings.one_prize_each else None

    prizes: dict[str, Prize] = {}
    replaced: list[FinalPrize] = []
    newly_final: list[FinalPrize] = []
    for item in sorted(counts, key=lambda item: _get_priority(item, main)):
        taken = _get_taken_titles(prizes.values(), setup)
        prize = _award(counter, item, taken)
        if item.earlier and _keeps_stored_result(item, prize):
            prizes[item.rule.id] = _restore(item, item.earlier, prize)
            continue

        replaced += [item.earlier] if item.earlier else []
        prize = prize.with_alerts(*_get_closing_alerts(counter, item, prize, taken))
        if blocking_rule and prize.places:
            prize = prize.with_alerts(Diagnostic("prize_waits_for", name=blocking_rule.name))
        if item.cutoff is not None and prize.places and (item.earlier or not blocking_rule):
            prize = _finalize(prize, item, setup, now.astimezone(main.zone))
            if item.earlier or not is_event_final:  # otherwise the snapshot is its record
                ledger = item.count.ledger_text if item.count else ""
                record = FinalPrize(prize, item.cutoff, ledger, write_ins, item.rule.terms)
                newly_final.append(record)
        prizes[item.rule.id] = prize

    counts = [item for item in counts if item.rule.locations or item.earlier not in replaced]
    return PrizeAllocation(
        prizes={item.rule.id: prizes[item.rule.id] for item in counts},
        counts=counts,
        write_ins=write_ins,
        newly_final=newly_final,
        records=_update_records(setup.final_prizes, replaced, newly_final),
        blocking_rule=blocking_rule,
    )


def mark_amended(prize: Prize, earlier: Prize, amended_at: str) -> Prize:
    """Return `prize` as amended, naming the `earlier` places unless only a tie was settled."""
    earlier_place = {placing.talk: placing.place for placing in earlier.places}
    earlier_places = [earlier_place.get(placing.talk, math.inf) for placing in prize.places]
    if earlier_places[:1] != [1]:
        prize = prize.with_alerts(Diagnostic("prize_amended_winner", talk=earlier.places[0].talk))
    elif earlier_places != [placing.place for placing in earlier.places][: len(prize.places)]:
        prize = prize.with_alerts(Diagnostic("prize_amended_places", titles=_list_titles(earlier)))
    return structs.replace(prize, amended_at=amended_at)


def rename_holders(prize: Prize, index: TalkIndex) -> Prize:
    """Give each holder its current title, so that a corrected title is not a new winner."""
    places = []
    for placing in prize.places:
        talk = index.find_talk(placing.talk)
        places.append(structs.replace(placing, talk=talk.title) if talk else placing)
    return structs.replace(prize, places=places)


def build_close_records(
    allocation: PrizeAllocation,
    counter: VoteCounter,
    requested: Mapping[str, CloseRecord],
    horizon: datetime,
    *,
    is_event_ending: bool,
) -> dict[str, CloseRecord]:
    """Return what the next cycle needs about each prize that is final or closes by `horizon`.

    `requested` has the stored records, with the cutoffs that Close checkboxes have just set.
    A final prize's own record has its ledger. Its cutoff is repeated in case that is deleted.
    """
    setup = counter.setup
    stored = allocation.records or setup.final_prizes
    cutoffs = {record.prize.id: record.cutoff for record in stored if not record.is_archived}
    records = {}
    for item in allocation.counts:
        key = item.rule.id
        prize = allocation.prizes[key]
        previous = requested.get(key)
        leader = prize.places[0].talk if prize.places else ""
        if key in cutoffs:
            records[key] = CloseRecord(cutoffs[key], leader=leader, is_final=True)
        elif previous and (prize.problem or (not prize.is_final and _has_losses(item, previous))):
            records[key] = previous
        elif prize.places and item.count and _has_own_close(item, counter):
            until = item.voting.until
            if (
                is_event_ending
                or item.voting.phase is not Phase.OPEN
                or (until and until <= horizon)
            ):
                records[key] = CloseRecord(item.cutoff, item.count.ledger_text, leader)
        elif previous and item.rule.close:  # it has no places, and later votes must not give it any
            records[key] = previous
    return records


def _find_blocking_rule(counts: list[PrizeCount]) -> PrizeRule | None:
    """While a rule has an error, it is unknown which talks its prize would take from the others."""
    return next((item.rule for item in counts if item.rule.error and not item.earlier), None)


def _has_losses(item: PrizeCount, record: CloseRecord | FinalPrize) -> bool:
    return bool(item.count and item.count.count_losses(record.ledger))


def _has_own_close(item: PrizeCount, counter: VoteCounter) -> bool:
    """Return whether the event's own ledger and cutoff do not cover this prize."""
    is_main_count = item.count is counter.count(counter.main_input)
    return not is_main_count or bool(item.closes) or item.rule.is_closed


def _update_records(
    stored: list[FinalPrize], replaced: list[FinalPrize], newly_final: list[FinalPrize]
) -> list[FinalPrize] | None:
    """Return the rows of the Final prizes tab, or None if it need not be rewritten."""
    if not newly_final and not any(record.is_renamed or record.action for record in stored):
        return None
    kept = [replace(r, is_archived=True) if r in replaced else r for r in stored]
    return kept + newly_final


def _merge_write_ins(main: FormCount, counts: list[PrizeCount]) -> list[str]:
    """Return the write-ins of all forms, except titles that enough voters gave on any prize's."""
    candidates = []
    confirmed = set()
    for item in counts:
        if item.count:
            candidates += item.count.write_ins
            confirmed |= {talk.title for talk in item.count.tally.talks} - set(item.count.write_ins)
        candidates += item.earlier.write_ins if item.earlier else []
    write_ins = [text for text in candidates if text not in confirmed]
    if all(item.count is not main for item in counts):
        write_ins = main.write_ins + write_ins
    return list(dict.fromkeys(write_ins))


def _get_priority(item: PrizeCount, main: FormCount) -> tuple[bool, float]:
    """Sort stored prizes before open ones, and each group by its closing time."""
    if item.earlier and item.earlier.action is not Action.REOPEN:
        return False, item.earlier.cutoff
    closes = item.closes or main.closes
    return True, item.cutoff or (to_local_seconds(closes, main.zone) if closes else math.inf)


def _get_taken_titles(prizes: Iterable[Prize], setup: Setup) -> set[str]:
    """Return the titles that can take no other prize. A final prize may hold an earlier title."""
    if not setup.settings.one_prize_each:
        return set()
    titles = get_holders(prizes)
    talks = map(TalkIndex(setup.talks).find_talk, titles)
    return titles | {to_display_title(talk.title) for talk in talks if talk}


def _award(counter: VoteCounter, item: PrizeCount, taken: set[str]) -> Prize:
    rule = item.rule
    count = item.count
    if not count:
        return Prize(rule.name, rule.kind, problem=rule.error.diagnostic if rule.error else None)

    taken_keys = set(map(to_title_key, taken))
    taken_here = {t.title for t in count.tally.talks if to_title_key(t.title) in taken_keys}
    prize = award_prize(counter.rank(count), rule, taken_here)

    alerts = [Diagnostic("prize_undated", count=rule.undated_count)] if rule.undated_count else []
    if not counter.setup.talks or counter.setup.control.is_list_open:
        alerts += _find_namesakes(prize, taken_keys - set(map(to_title_key, taken_here)))
    if rule.closes and (late := item.late_vote_count) > prize.votes:
        alerts.append(Diagnostic("prize_mostly_late", late=late, counted=prize.votes))
    if rule.close and not prize.places:
        alerts.append(Diagnostic("prize_closed_without_places"))
    closes = ""
    if item.closes:
        closes = f"{from_local_seconds(to_local_seconds(item.closes, count.zone)):%Y-%m-%d %H:%M}"
    elif rule.closes and prize.places:
        alerts.append(Diagnostic("prize_never_closes"))
    is_other_form = count.input.tab is not counter.setup.responses
    return structs.replace(prize, closes=closes, alerts=alerts, other_form=is_other_form)


def _find_namesakes(prize: Prize, other_keys: set[str]) -> list[Diagnostic]:
    """Warn of holders whose title resembles a prize holder's on another form (`other_keys`)."""
    alerts = []
    for placing in prize.places:
        key = to_title_key(placing.talk)
        overlaps = any(key in other or other in key for other in other_keys)
        if overlaps or find_closest_match(key, other_keys, MIN_NAMESAKE_SIMILARITY):
            alerts.append(Diagnostic("prize_namesake", talk=placing.talk))
    return alerts


def _keeps_stored_result(item: PrizeCount, recount: Prize) -> bool:
    """Return whether the stored result stays. A recount without places never replaces it."""
    wants_reopen = bool(item.earlier and item.earlier.action is Action.REOPEN)
    is_reopened = wants_reopen and item.cutoff is None and not recount.problem
    return item.is_frozen or not (recount.places or is_reopened)


def _restore(item: PrizeCount, earlier: FinalPrize, recount: Prize) -> Prize:
    """Return the stored prize, with an alert if `recount` would give other places."""
    prize = structs.replace(earlier.prize, problem=recount.problem)
    if item.count:  # the table may show another form by now, and a name may have been corrected
        speakers = {talk.title: talk.speaker for talk in item.count.tally.talks}
        places = [
            structs.replace(placing, speaker=speakers.get(placing.talk) or placing.speaker)
            for placing in prize.places
        ]
        prize = structs.replace(prize, other_form=recount.other_form, places=places)
    if item.is_outvoted:
        return prize.with_alerts(Diagnostic("prize_outvoted", counted=prize.votes))
    # A recount without deleted rows would prove nothing.
    if not recount.places or recount.holders == prize.holders or _has_losses(item, earlier):
        return prize
    return prize.with_alerts(Diagnostic("prize_recount", titles=_list_titles(recount)))


def _finalize(prize: Prize, item: PrizeCount, setup: Setup, now: datetime) -> Prize:
    """Return `prize` as final, and as amended if it has been final before."""
    closed_at = from_local_seconds(item.cutoff or 0, now.tzinfo).strftime(TIME_FORMAT)
    prize = structs.replace(prize, closed_at=closed_at)
    if item.earlier:
        if item.count and (loss_count := item.count.count_losses(item.earlier.ledger)):
            prize = prize.with_alerts(Diagnostic("prize_amended_without_votes", votes=loss_count))
        earlier = rename_holders(item.earlier.prize, TalkIndex(setup.talks))
        return mark_amended(prize, earlier, now.strftime(TIME_FORMAT))
    record = setup.persisted.prize_closes.get(item.rule.id, CloseRecord())
    if not record.is_final:
        return prize
    if record.leader != prize.places[0].talk:  # its row was deleted, so only the winner is known
        prize = prize.with_alerts(Diagnostic("prize_amended_winner", talk=record.leader))
    return structs.replace(prize, amended_at=now.strftime(TIME_FORMAT))


def _get_closing_alerts(
    counter: VoteCounter, item: PrizeCount, prize: Prize, taken: set[str]
) -> list[Diagnostic]:
    """Report edits and deletions around the close that would change the places.

    The event's own alerts report these for the default prizes.
    """
    count = item.count
    if item.voting.phase is Phase.OPEN or not count or not prize.places or prize.kind != "listed":
        return []
    alerts = []
    if edit_count := count.late_edit_count:
        other = _award(counter, replace(item, count=counter.count_with_late_edits(count)), taken)
        if other.holders != prize.holders:
            titles = _list_titles(other)
            alerts.append(Diagnostic("prize_edited_late", votes=edit_count, titles=titles))
    leader = item.closing.leader
    loss_count = count.count_losses(item.closing.ledger) if item.closes else 0
    if loss_count and leader not in ("", prize.places[0].talk):
        alerts.append(Diagnostic("prize_lost_late", votes=loss_count, talk=leader))
    return alerts


def _list_titles(prize: Prize) -> MessageList:
    return MessageList([Message("in_quotes", text=p.talk) for p in prize.places], "comma")
