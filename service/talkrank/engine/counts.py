"""Step 2: count and rank the votes of a form, once for each distinct input."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from typing import NamedTuple

from msgspec import structs

from talkrank.config.settings import Settings
from talkrank.counting.closing import (
    Closing,
    Ledger,
    count_arrivals,
    count_losses,
    resolve_closing_time,
    restore_closing_state,
)
from talkrank.counting.count import (
    VoteCount,
    add_unlisted_talks,
    count_votes,
    create_empty_tally,
    find_write_ins,
    rank_count,
)
from talkrank.counting.picks import add_closing_form
from talkrank.counting.review import SCREENS, FindingKind, review_ballots
from talkrank.counting.schedule import reject_same_slot_votes
from talkrank.counting.table import VoteTable, build_vote_table
from talkrank.counting.timing import correct_swaps, find_early_votes, reject_early_votes
from talkrank.engine.setup import Setup
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Diagnostic, Message
from talkrank.inference.closing_form import (
    ClosingForm,
    has_separate_favourites_tab,
    read_closing_form,
)
from talkrank.inference.questions import AmbiguousSchemaError
from talkrank.inference.validation import (
    add_score_typo_warnings,
    check_early_votes,
    check_losses,
    check_lost_picks,
    check_required_columns,
    update_stored_schema,
)
from talkrank.model.prizes import PrizeRule
from talkrank.model.schema import FormSchema
from talkrank.model.state import Phase, StoredSchema, VotingState
from talkrank.model.talks import Talk, TalkIndex, sort_by_title
from talkrank.model.tally import ReadingPart, Tally
from talkrank.ranking.places import FitCache
from talkrank.ranking.rank import compute_prize_places
from talkrank.ranking.standings import Standings
from talkrank.tabular.clock import format_datetime
from talkrank.tabular.table import Tab
from talkrank.text import quote


class CountInput(NamedTuple):
    """What can differ between two counts of one event."""

    tab: Tab | None
    settings: Settings
    closing: Closing

    def normalize(self) -> CountInput:
        """Return a copy without the values that affect no count, for use as a cache key."""
        settings = structs.replace(self.settings, close=False)
        return CountInput(self.tab, settings, self.closing._replace(leader=""))


@dataclass(frozen=True, eq=False)
class FormCount:
    """A form's tally. Its `votes` identify voters, and must reach no output."""

    input: CountInput
    tally: Tally
    zone: tzinfo | None  # a file's may come from its timestamps
    closes: datetime | None = None  # with its date; None while the event's day is unknown
    schema: FormSchema | None = None  # None until there is a form to read
    votes: VoteCount | None = None
    write_ins: list[str] = field(default_factory=list)  # titles and tracks that are not public
    stored_schema: StoredSchema = field(default_factory=StoredSchema)  # for the next cycle
    question: AmbiguousSchemaError | None = None  # about a form that has no responses yet

    @property
    def ledger(self) -> Ledger | None:
        """The votes and picks that came in time."""
        return self.votes.ledger if self.votes else None

    @property
    def ledger_text(self) -> str:
        """`ledger` in its stored form, or empty."""
        return self.ledger.to_text() if self.ledger else ""

    @property
    def late_edit_count(self) -> int:
        """The number of votes and picks that came in time, but were edited after the close."""
        return self.votes.late_edit_count if self.votes else 0

    def count_losses(self, ledger_text: str) -> int:
        """Return how many votes of the stored `ledger_text` were deleted or moved since."""
        stored = Ledger.from_text(ledger_text)
        return count_losses(stored, self.ledger) if stored and self.ledger else 0

    def count_arrivals(self, ledger_text: str) -> int:
        """Return how many votes came in time, but arrived after `ledger_text` was stored."""
        stored = Ledger.from_text(ledger_text)
        return count_arrivals(stored, self.ledger) if stored and self.ledger else 0

    def get_voting_state(
        self, now: datetime, closes: datetime | None, *, is_closed: bool
    ) -> VotingState:
        """Return the state at `now` of a vote that ends at `closes`, or already `is_closed`."""
        if is_closed:
            return VotingState(Phase.FINAL)
        if not closes:
            return VotingState(Phase.OPEN)
        closes = closes.replace(tzinfo=closes.tzinfo or self.zone).astimezone(UTC)
        grace_end = closes + timedelta(seconds=self.input.settings.grace)
        if now < closes:
            return VotingState(Phase.OPEN, until=closes)
        if now < grace_end:
            return VotingState(Phase.CLOSING, until=grace_end)
        # A closing time that passes before the first vote closes nothing.
        return VotingState(Phase.FINAL if self.tally.received_count else Phase.OPEN)


class VoteCounter:
    """Counts and ranks the forms of one `setup`. Equal inputs share one result."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.main_input = CountInput(setup.responses, setup.settings, setup.closing)
        self.fits = FitCache()
        self.counts: list[FormCount] = []
        self._vote_tables: dict[tuple[FormSchema, bool | None], VoteTable] = {}
        self._closing_forms: dict[tuple[FormSchema, Sequence[str]], ClosingForm] = {}
        self._standings: dict[FormCount, Standings] = {}

    def count(self, source: CountInput) -> FormCount:
        """Return the count of `source`.

        Raise SetupError, or AmbiguousSchemaError if the organizer must say how to read the form.
        Before the first response, that question is returned in the count and not raised.
        """
        for count in self.counts:
            if count.input.normalize() == source.normalize():
                return count
        schema = None
        try:
            schema = self._infer_schema(source)
            count = self._count_form(source, schema) if schema else self._count_nothing(source)
        except AmbiguousSchemaError as question:
            question.roles = schema.roles if schema else question.roles
            if schema.response_count if schema else question.response_count:
                raise
            count = replace(self._count_nothing(source), question=question)
        self.counts.append(count)
        return count

    def find_schema(self, source: CountInput) -> FormSchema | None:
        """Return the schema of `source`, or None if `count` has no form to read or raises."""
        with suppress(SetupError):
            return self._infer_schema(source)
        return None

    def count_with_late_edits(self, count: FormCount) -> FormCount:
        """Return what `count` would be if the votes edited after the close had come in time."""
        closing = count.input.closing._replace(includes_late_edits=True)
        return self.count(count.input._replace(closing=closing))

    def rank(self, count: FormCount, tally: Tally | None = None) -> Standings:
        """Return the standings of `count`. The first call may substitute an equivalent `tally`."""
        if count not in self._standings:
            rules = count.input.settings.rules
            if count.input is not self.main_input:  # only the table shows highlights
                rules = structs.replace(rules, highlights=0)
            self._standings[count] = rank_count(tally or count.tally, rules, count.votes, self.fits)
        return self._standings[count]

    def _is_main(self, source: CountInput) -> bool:
        """Only the main form has a closing question, Columns answers and a stored schema."""
        return source.tab is self.setup.responses

    def _has_separate_favourites(self, source: CountInput) -> bool:
        """Return whether `favourite_columns` refers to a second form's tab."""
        others = self.setup.forms.main.favourites_tabs if self._is_main(source) else ()
        return bool(source.tab and has_separate_favourites_tab(source.tab, others, source.settings))

    def _infer_schema(self, source: CountInput) -> FormSchema | None:
        if not source.tab:
            return None
        settings = source.settings
        if self._has_separate_favourites(source):
            settings = structs.replace(settings, favourite_columns=())
        roles = self.setup.control.answers.roles if self._is_main(source) else {}
        return self.setup.schemas.infer(source.tab, settings, self.setup.talks, roles)

    def _get_vote_table(self, schema: FormSchema, day_first: bool | None) -> VoteTable:
        if (schema, day_first) not in self._vote_tables:
            table = build_vote_table(schema, self.setup.zone, day_first, self.setup.talks)
            self._vote_tables[schema, day_first] = table
        return self._vote_tables[schema, day_first]

    def _get_closing_form(self, source: CountInput, schema: FormSchema) -> ClosingForm:
        settings = source.settings
        key = (schema, settings.favourite_columns)
        if key not in self._closing_forms:
            setup = self.setup
            is_main = self._is_main(source)
            others = [tab for tab in setup.forms.main.favourites_tabs if tab is not source.tab]
            is_in_own_tab = settings.favourite_columns and not self._has_separate_favourites(source)
            self._closing_forms[key] = read_closing_form(
                schema,
                others if is_main and not is_in_own_tab else [],
                settings,
                TalkIndex(setup.talks).get_keys(),
                setup.control.answers.roles if is_main else {},
            )
        return self._closing_forms[key]

    def _count_nothing(self, source: CountInput) -> FormCount:
        tally = replace(
            create_empty_tally(self.setup.talks),
            reading=_describe_reading({}, source.tab, source.settings),
            warnings=self.setup.warnings if self._is_main(source) else [],
        )
        closes = resolve_closing_time(source.settings, None)
        return FormCount(source, tally, self.setup.zone, closes)

    def _count_form(self, source: CountInput, schema: FormSchema) -> FormCount:
        setup = self.setup
        check_required_columns(schema, source.settings)
        table = self._get_vote_table(schema, source.settings.day_first)
        closes = resolve_closing_time(source.settings, table)
        settings = structs.replace(source.settings, closes=closes)
        table = restore_closing_state(table, source.closing, closes)

        is_list_open = setup.control.is_list_open
        talks = add_unlisted_talks(setup.talks, table) if is_list_open else setup.talks
        scale = (schema.scale.low, schema.scale.high)
        votes = count_votes(table, scale, settings, talks, is_list_open=is_list_open)
        if not settings.accept_losses:
            check_losses(schema, votes, settings.method)
        votes = votes.replace_tally(is_ballot=schema.is_ballot)
        votes = add_score_typo_warnings(votes, schema)
        closing_form = self._get_closing_form(source, schema)
        if closing_form.schema:
            votes = add_closing_form(
                votes,
                closing_form.schema,
                settings,
                talks,
                source.closing,
                anonymous=closing_form.is_anonymous,
                own_tab=closing_form.has_own_tab,
                is_wide=schema.layout == "wide",
            )
            if settings.method == "calibrated" and not settings.accept_losses:
                check_lost_picks(votes, closing_form.description)
        final_ids = {record.prize.id for record in setup.final_prizes if not record.is_archived}
        votes = apply_integrity_rules(
            votes,
            settings,
            talks,
            approved_codes=setup.control.review.approved_codes,
            is_panel=schema.layout == "sideways",
            prizes=[replace(r, close=True) if r.id in final_ids else r for r in setup.prizes],
            fits=self.fits,
        )

        parts = schema.describe_parts() | {"favourites": closing_form.description}
        schema = replace(schema, roles=closing_form.roles)
        previous = setup.persisted.schema if self._is_main(source) else StoredSchema()
        stored = update_stored_schema(previous, schema, source.tab, votes.tally.received_count)
        warnings = [Diagnostic(stored.change, **stored.facts)] if stored.change else []
        warnings += setup.warnings if self._is_main(source) else []
        warnings += [Diagnostic(code, **params) for code, params in closing_form.unused_favourites]
        tally = replace(
            votes.tally,
            reading=_describe_reading(parts, source.tab, settings),
            warnings=warnings + votes.tally.warnings,
        )
        write_ins = find_write_ins(votes, schema, setup.talks)
        return FormCount(source, tally, table.zone, closes, schema, votes, write_ins, stored)


def apply_integrity_rules(
    votes: VoteCount,
    settings: Settings,
    talks: Sequence[Talk],
    *,
    approved_codes: Collection[str] = (),
    is_panel: bool = False,
    prizes: Sequence[PrizeRule] = (),
    fits: FitCache | None = None,
) -> VoteCount:
    """Apply the schedule and the ballot review, which keep one account from choosing the winner.

    A panel of judges is the organizer's own choice, and may have seen everything. A ballot of
    picks or places gives the same points whoever casts it, so only a burst can be anomalous.
    """
    has_times = votes.tally.counted_count and any(talk.start for talk in talks)
    if has_times and not (is_panel or settings.recorded):
        votes, talks = correct_swaps(votes, sort_by_title(talks))
        if settings.early_votes != "count":
            early = find_early_votes(votes, talks)
            if not settings.early_votes:
                check_early_votes(early)
            votes = reject_early_votes(votes, early, even_if_moved=bool(settings.early_votes))
    screens: tuple[FindingKind, ...]
    if is_panel:
        screens = ()
    elif votes.tally.is_ballot:
        screens = ("burst",)
    elif settings.recorded:
        screens = ("spoiler", "burst")
    else:
        screens = SCREENS
        votes = reject_same_slot_votes(votes, talks)
    get_places = partial(compute_prize_places, rules=settings, listed=prizes, fits=fits)
    return review_ballots(
        votes,
        get_places,
        screens,
        approved_in_tab=approved_codes,
        approved_in_settings=settings.approved_ballots,
    )


def _describe_reading(
    schema_parts: Mapping[str, Message | str], tab: Tab | None, settings: Settings
) -> dict[str, ReadingPart]:
    """Return `schema_parts` and the settings that shaped the count, with voters only counted."""
    parts = {
        **schema_parts,
        "tab": quote(tab.title) if tab and tab.id is not None else "",
        "opens": format_datetime(settings.opens) if settings.opens else "",
        "closes": format_datetime(settings.closes) if settings.closes else "",
        "excluded_voters": str(len(settings.excluded_voters) or ""),
        "allowed_voters": str(len(settings.allowed_voters) or ""),
        "allowed_domain": ", ".join(settings.allowed_domain),
    }
    return {key: ReadingPart.create(key, value) for key, value in parts.items() if value}
