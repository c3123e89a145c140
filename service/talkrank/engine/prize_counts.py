"""Step 3: for each prize, the count that decides it and the state of its voting."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np
from msgspec import structs

from talkrank.config.prizes import parse_day_key, validate_prize_tracks
from talkrank.counting.closing import DAY_START_SECONDS, Closing, resolve_closing_time
from talkrank.engine.counts import CountInput, FormCount, VoteCounter
from talkrank.engine.forms import apply_prize_settings
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Diagnostic, Message, MessageList
from talkrank.inference.questions import AmbiguousSchemaError
from talkrank.model.prizes import PrizeRule
from talkrank.model.state import Action, CloseRecord, Phase, VotingState
from talkrank.model.talks import get_day_key
from talkrank.model.tally import ReadingPart, RejectionReason, Tally, Turnout
from talkrank.persistence.final_prizes import FinalPrize
from talkrank.tabular.clock import (
    SECONDS_PER_DAY,
    format_datetime,
    is_time_of_day,
    to_local_seconds,
)
from talkrank.text import quote

MAX_OPTIONS_PER_LINE = 4

_UNMATCHED_CODES = ("unmatched_people", "unmatched_ballots")  # true only if so on every form


@dataclass(frozen=True, eq=False)
class PrizeCount:
    """One prize with its count. It has none if its rule has an error or was deleted."""

    rule: PrizeRule
    earlier: FinalPrize | None  # its stored result, if it has been final
    count: FormCount | None = None
    voting: VotingState = field(default_factory=VotingState)
    closing: Closing = field(default_factory=Closing)
    closes: datetime | None = None  # its own closing time, once that has a date
    cutoff: float | None = None  # in local epoch seconds; set if this count makes it final

    @property
    def is_frozen(self) -> bool:
        """Whether its stored result stays, whatever this count gives."""
        return bool(self.earlier and not self.earlier.action)

    @property
    def late_vote_count(self) -> int:
        """The number of votes on its talks that came after its close."""
        if not self.count:
            return 0
        tally = self.count.tally
        is_admitted = np.array([*map(self.rule.admits, tally.talks), False])[tally.rejected.talk]
        return int(
            np.count_nonzero(is_admitted & (tally.rejected.reason == RejectionReason.after_closing))
        )

    @property
    def is_outvoted(self) -> bool:
        """Whether more votes missed its stored result than it counts, as after a rehearsal."""
        return self.earlier is not None and self.late_vote_count > self.earlier.prize.votes


class PrizeCounter:
    """Builds the PrizeCounts of an event. `event_cutoff` is set once the whole event is final."""

    def __init__(self, counter: VoteCounter, now: datetime, event_cutoff: float | None) -> None:
        self._counter = counter
        self._setup = counter.setup
        self._main = counter.count(counter.main_input)
        self._now = now
        self._event_cutoff = event_cutoff

    def count_listed(self) -> list[PrizeCount]:
        """Return the listed prizes in order, then the final ones whose rows were deleted."""
        records = {r.prize.id: r for r in self._setup.final_prizes if not r.is_archived}
        counts = [self.count(rule, records.pop(rule.id, None)) for rule in self._setup.prizes]
        return counts + [PrizeCount(PrizeRule(r.prize.name, {}), r) for r in records.values()]

    def count(self, rule: PrizeRule, earlier: FinalPrize | None = None) -> PrizeCount:
        """Return the count for `rule`. An error goes into the returned rule, and is not raised."""
        try:
            return PrizeCount(rule, earlier) if rule.error else self._count(rule, earlier)
        except SetupError as error:
            return PrizeCount(_attach_error(rule, error), earlier)

    def _count(self, rule: PrizeRule, earlier: FinalPrize | None) -> PrizeCount:
        source = get_prize_input(self._counter, rule)
        count = self._counter.count(source)
        rule = validate_prize_tracks(rule, count.tally.talks)
        if rule.closes and is_time_of_day(rule.closes) and len(self._get_days(rule)) > 1:
            return PrizeCount(rule.with_error("closes", SetupError("prize_needs_date")), earlier)
        closes = self._resolve_closing_time(rule, count)
        rule = self._validate_closing_time(rule, closes, source.settings.opens)
        if rule.error:
            return PrizeCount(rule, earlier, closes=closes)

        closing, is_closed = self._get_closing(rule, earlier, source.closing)
        if _may_exclude_votes(count, closes, closing):
            settings = structs.replace(source.settings, closes=closes or source.settings.closes)
            count = self._counter.count(CountInput(source.tab, settings, closing))

        local_closes = closes and closes.replace(tzinfo=closes.tzinfo or self._main.zone)
        voting = count.get_voting_state(self._now, local_closes, is_closed=is_closed)
        if voting.phase is not Phase.FINAL and self._event_cutoff is None:
            return PrizeCount(rule, earlier, count, voting, closing, closes)
        cutoffs = [end for end in (closing.cutoff, self._event_cutoff) if end is not None]
        cutoff = min(cutoffs, default=self._to_seconds(self._now))
        cutoff = min(cutoff, self._to_seconds(closes)) if closes else cutoff
        return PrizeCount(rule, earlier, count, VotingState(Phase.FINAL), closing, closes, cutoff)

    def _get_closing(
        self, rule: PrizeRule, earlier: FinalPrize | None, default: Closing
    ) -> tuple[Closing, bool]:
        """Return what is known of the prize's own close, and whether its vote has ended."""
        record = self._setup.persisted.prize_closes.get(rule.id, CloseRecord())
        if earlier and (earlier.action is not Action.REOPEN or rule.close):
            return Closing(earlier.cutoff, earlier.ledger), True
        if earlier:
            return Closing(default.cutoff, earlier.ledger), rule.closes_now
        if default.cutoff and record.cutoff and default.cutoff < record.cutoff:
            return default, True  # the event's Close came first
        if record.is_final or (rule.is_closed and record.cutoff):  # is_final: its tab was deleted
            return Closing(record.cutoff, record.ledger), True
        if record.ledger and (rule.closes or rule.is_closed):
            return Closing(default.cutoff, record.ledger, record.leader), rule.is_closed
        return default, rule.is_closed

    def _get_days(self, rule: PrizeRule) -> frozenset[str]:
        return rule.days or frozenset(map(get_day_key, self._setup.talks)) - {""}

    def _resolve_closing_time(self, rule: PrizeRule, count: FormCount) -> datetime | None:
        """Put a bare time of day on the prize's day. Return None while that day is unknown."""
        closes = rule.closes
        if not closes or not is_time_of_day(closes):
            return closes
        if day := parse_day_key(min(self._get_days(rule), default="")):
            is_after_midnight = to_local_seconds(closes, None) % SECONDS_PER_DAY < DAY_START_SECONDS
            return datetime.combine(day + timedelta(days=is_after_midnight), closes.timetz())
        settings = structs.replace(self._setup.settings, closes=closes)
        for candidate in [count, *self._counter.counts]:  # a panel has too few votes to show it
            table = candidate.votes.table if candidate.votes else None
            talks = [index for index, talk in enumerate(candidate.tally.talks) if rule.admits(talk)]
            if resolved := resolve_closing_time(settings, table, talks if rule.days else None):
                return resolved
        return None

    def _validate_closing_time(
        self, rule: PrizeRule, closes: datetime | None, opens: datetime | None
    ) -> PrizeRule:
        if not closes:
            return rule
        zone = self._main.zone
        event_closes = self._main.closes
        end = to_local_seconds(closes, zone)
        if event_closes and end > to_local_seconds(event_closes, zone):
            error = SetupError("prize_too_late", closes=format_datetime(event_closes))
            return rule.with_error("closes", error)
        if opens and end <= to_local_seconds(opens, zone):
            error = SetupError("prize_too_early", opens=format_datetime(opens))
            return rule.with_error("closes", error)
        return rule

    def _to_seconds(self, time: datetime) -> float:
        return to_local_seconds(time.astimezone(self._main.zone) if time.tzinfo else time, None)


def get_prize_input(counter: VoteCounter, rule: PrizeRule) -> CountInput:
    """Return the input for the prize's whole form up to the event's close."""
    setup = counter.setup
    tab = setup.forms.get_tab(rule)
    is_main_form = tab is setup.responses
    settings = apply_prize_settings(rule, setup.event_settings, is_main_form=is_main_form)
    settings = structs.replace(settings, closes=setup.settings.closes, close=setup.settings.close)
    if is_main_form and settings == setup.settings:
        return counter.main_input

    # The event's ledger holds other scores than this prize's.
    record = setup.persisted.prize_closes.get(rule.id, CloseRecord())
    closing = Closing(setup.closing.cutoff, record.ledger)
    if is_main_form:
        return CountInput(tab, settings, closing)

    untimed = CountInput(tab, structs.replace(settings, opens=None, closes=None), Closing())
    schema = counter.find_schema(untimed)
    if not schema or not schema.time_column:  # a judges' table counts as it stands
        return untimed
    event_closes = counter.count(counter.main_input).closes
    return CountInput(tab, structs.replace(settings, closes=event_closes), closing)


def merge_prize_reports(tally: Tally, prize_counts: list[PrizeCount]) -> Tally:
    """Return the main `tally` with the readings, warnings and review entries of other counts."""
    counted = [(item.rule, item.count.tally) for item in prize_counts if item.count]

    def applies(warning: Diagnostic) -> bool:
        tallies = [tally, *(other for _, other in counted)]
        return warning.code not in _UNMATCHED_CODES or all(warning in t.warnings for t in tallies)

    reading = dict(tally.reading)
    warnings = list(filter(applies, tally.warnings))
    seen_warnings = list(warnings)
    review = list(tally.review)
    seen_ballots = {(ballot.code, entry.is_held) for entry in review for ballot in entry.ballots}
    for rule, other in counted:
        if rule.overrides:
            reading[f"prize {quote(rule.name)}"] = _describe_prize_reading(rule, other)
        for warning in filter(applies, other.warnings):
            if warning not in seen_warnings:
                seen_warnings.append(warning)
                warnings.append(Diagnostic("in_prize", name=rule.name, sentence=warning))
        for entry in other.review:
            ballots = {(ballot.code, entry.is_held) for ballot in entry.ballots}
            if not ballots <= seen_ballots:
                seen_ballots |= ballots
                description = Diagnostic("in_prize", name=rule.name, sentence=entry.description)
                review.append(entry._replace(description=description))
    return replace(tally, reading=reading, warnings=warnings, review=review)


def compute_turnout(main: FormCount, prize_counts: list[PrizeCount]) -> Turnout:
    """Return the turnout over all forms. Someone who is named on several is one voter.

    An anonymous form does not show how many people voted, so with one the voter count is 0.
    """
    by_tab = {main.input.tab: main}
    for count in filter(None, (item.count for item in prize_counts)):
        known = by_tab.setdefault(count.input.tab, count)
        if count.tally.counted_count > known.tally.counted_count:
            by_tab[count.input.tab] = count

    turnouts = [Turnout.from_tally(count.tally) for count in by_tab.values()]
    vote_count = sum(turnout.vote_count for turnout in turnouts)
    counts = [count.votes for count in by_tab.values() if count.votes and count.tally.counted_count]
    if any(votes.is_anonymous for votes in counts):
        return Turnout(vote_count, 0)
    if len(turnouts) == 1:
        return turnouts[0]
    named = {voter for votes in counts for voter in votes.named_voters}
    return Turnout(vote_count, max(len(named), *(turnout.voter_count for turnout in turnouts)))


def _describe_prize_reading(rule: PrizeRule, tally: Tally) -> ReadingPart:
    parts = [Message("labelled", label=p.label, value=p.value) for p in tally.reading.values()]
    value = Message("prize_reading", reading=MessageList(parts, "semicolon"), **tally.totals)
    return ReadingPart(Message("part_prize", name=quote(rule.name)), value, str(value))


def _may_exclude_votes(count: FormCount, closes: datetime | None, closing: Closing) -> bool:
    """Return whether a count up to the prize's own close could differ from `count`."""
    if not (count.votes and count.schema and count.schema.time_column):
        return False
    if closing.cutoff is not None:
        return True
    if not closes:
        return False
    are_all_in_time = count.votes.latest_seconds <= to_local_seconds(closes, count.zone)
    return not are_all_in_time or count.votes.table.has_ambiguous_dates


def _attach_error(rule: PrizeRule, error: SetupError) -> PrizeRule:
    """Return `rule` with `error` at the cell that most likely caused it."""
    setting = error.diagnostic.location
    if isinstance(error, AmbiguousSchemaError):  # answered in the prize's row, not in Columns
        options = [
            Message("prize_answer", meaning=MessageList(option.descriptions), flags=option.flags)
            for option in error.options[:MAX_OPTIONS_PER_LINE]
        ]
        answers = MessageList(options, "option_separator")
        error = SetupError("prize_question", question=error.question, answers=answers)
    field_name = "responses_tab" if "responses_tab" in rule.overrides else "name"
    if setting in rule.overrides:
        field_name = setting if setting in rule.locations else "settings"
    rule = rule.with_error(field_name, error)
    if setting and rule.error:
        rule.error.at(f"{rule.error.diagnostic.location}: {setting}")
    return rule
