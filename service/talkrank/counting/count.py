"""Counts a vote table into a tally, and answers questions about the count."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import structs

from talkrank.config.settings import Settings
from talkrank.counting.closing import Ledger, encode_picks, find_late_edits
from talkrank.counting.rules import apply_rules
from talkrank.counting.table import MIN_CONFIRMING_VOTERS, VoteTable
from talkrank.counting.voters import MISSING
from talkrank.counting.warnings import check_cells, check_people, check_titles, find_title_typos
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Diagnostic, Message
from talkrank.model.schema import FormSchema
from talkrank.model.talks import Talk, TalkIndex, sort_by_title
from talkrank.model.tally import RejectedVotes, RejectionReason, Tally
from talkrank.ranking.places import FitCache, get_tie_preference
from talkrank.ranking.rank import rank_tally
from talkrank.ranking.standings import Standings
from talkrank.rating.matrix import BoolArray, IntArray, VoteMatrix
from talkrank.rating.picks import Picks
from talkrank.rating.ties import compute_time_variance, order_talks
from talkrank.text import to_display_text, to_display_title, to_match_key


@dataclass(frozen=True, eq=False)
class VoteCount:
    """A tally with the tables behind it. Those identify voters, and are never written anywhere."""

    tally: Tally
    table: VoteTable
    picks: VoteTable | None = None  # its `reason` omits the rules that `tally_picks` applies
    slot: IntArray | None = None  # of each talk, after `reject_same_slot_votes`
    apart: BoolArray | None = None  # likewise: the pairs of talks that the schedule separates

    @cached_property
    def ledger(self) -> Ledger:
        """The votes and picks that were on time."""
        return Ledger.from_tables(self._ledger_tables)

    @property
    def latest_seconds(self) -> float:
        """The last timestamp of any vote or pick, in local epoch seconds. NaN if one has none."""
        return float(np.max([t["seconds"].max(initial=-np.inf) for t in self._ledger_tables]))

    @property
    def late_edit_count(self) -> int:
        """The number of votes and picks that were on time, but were edited after the close."""
        return sum(int(find_late_edits(table).sum()) for table in self._ledger_tables)

    @property
    def named_voters(self) -> set[str]:
        """The keys of the named voters who have a counted vote."""
        ids = np.unique(self.table["voter"][self.table.is_named & self.table.is_counted])
        return {self.table.voters.keys[voter] for voter in ids.tolist()}

    @property
    def is_anonymous(self) -> bool:
        """Whether votes are counted although the form names no voter."""
        return bool(self.tally.counted_count and not self.table.voters.keys)

    def count_votes_after(self, seconds: float) -> int:
        """Return the number of votes with a timestamp after `seconds` (local epoch seconds)."""
        return int(np.count_nonzero(self.table["seconds"] > seconds))

    def replace_tally(self, **changes: Any) -> Self:
        """Return a copy whose tally has the fields in `changes`."""
        return replace(self, tally=replace(self.tally, **changes))

    def add_warnings(self, warnings: Iterable[Diagnostic]) -> Self:
        """Return a copy whose tally has `warnings` after its own."""
        return self.replace_tally(warnings=[*self.tally.warnings, *warnings])

    @cached_property
    def _ledger_tables(self) -> list[VoteTable]:
        return [self.table, encode_picks(self.picks)] if self.picks else [self.table]


def create_empty_tally(listed: Sequence[Talk]) -> Tally:
    """Return the tally of the `listed` talks before the first vote."""
    talks = _sanitize_talks(sort_by_title(listed))
    votes = VoteMatrix(np.zeros(0, int), np.zeros(0, int), np.zeros(0), len(talks))
    return Tally(talks, votes, np.full(len(talks), np.nan))


def count_votes(
    table: VoteTable,
    scale: tuple[float, float],
    settings: Settings,
    listed: Sequence[Talk],
    *,
    is_list_open: bool = False,
) -> VoteCount:
    """Apply the rejection rules to `table`. If no talks are `listed`, every title is a talk.

    `scale` is the (minimum, maximum) valid score, and `settings.closes` must have its date.
    With `is_list_open`, `listed` must be the result of `add_unlisted_talks`.
    Raise SetupError if the count depends on whether the dates are day first.
    """
    talks = sort_by_title(listed) or [Talk(title) for title in table.titles]
    table = table.assign(talk=resolve_talks(table, talks) if listed else table["title"])
    table = apply_rules(table, talks, scale, settings)
    talks = _sanitize_talks(_fill_tracks(talks, table))
    warnings = (check_titles if listed and not is_list_open else find_title_typos)(table, talks)
    warnings += check_cells(table, inferred_scale=None if settings.scale else scale)
    warnings += check_people(table, settings)
    tally = replace(create_empty_tally([]), talks=talks, scale=scale, warnings=warnings)
    return VoteCount(_tally_votes(tally, table), table)


def add_unlisted_talks(listed: Sequence[Talk], table: VoteTable) -> list[Talk]:
    """Return `listed`, and a talk for each title in `table` that names none of them."""
    index = TalkIndex(listed)
    return [*listed, *(Talk(title) for title in dict.fromkeys(table.titles) if title not in index)]


def resolve_talks(table: VoteTable, talks: Sequence[Talk]) -> IntArray:
    """Return each vote's index into `talks`, by title or alias, or MISSING."""
    indices = map(TalkIndex(talks).find_index, table.titles)
    ids: IntArray = np.array([*(MISSING if index is None else index for index in indices), MISSING])
    title: IntArray = table["title"]
    return ids[title]


def reject_votes(count: VoteCount, is_rejected: BoolArray, reason: RejectionReason) -> VoteCount:
    """Return `count` with the flagged votes rejected for `reason`; itself if none is flagged."""
    if not is_rejected.any():
        return count
    table = count.table.assign(reason=np.where(is_rejected, int(reason), count.table["reason"]))
    return tally_picks(replace(count, tally=_tally_votes(count.tally, table), table=table))


def tally_picks(count: VoteCount) -> VoteCount:
    """Return `count` with its picks tallied. A pick counts only if its voter's rating does."""
    picks, table = count.picks, count.table
    if not picks:
        return count
    talk = picks["talk"]
    reason = picks["reason"].copy()
    rating_voter, rated_talk = table.get_counted("voter", "talk")
    is_anonymous = "rater" not in picks.frame
    if is_anonymous:
        reason[picks.is_counted & ~np.isin(talk, rated_talk)] = RejectionReason.not_rated
        voter = np.unique(picks["voter"], return_inverse=True)[1]
    else:
        rater = picks["rater"]
        talk_count = len(count.tally.talks)
        rated = np.sort(rating_voter * talk_count + rated_talk)
        picked = rater * talk_count + talk
        is_rated = np.searchsorted(rated, picked, "right") > np.searchsorted(rated, picked)
        reason[picks.is_counted & ~is_rated] = RejectionReason.not_rated
        held_voters = table["voter"][table["reason"] == RejectionReason.held]
        reason[picks.is_counted & np.isin(rater, held_voters)] = RejectionReason.held
        voter = np.searchsorted(np.flatnonzero(np.bincount(rating_voter)), rater)

    picks = picks.assign(reason=reason)
    place = picks["score"][picks.is_counted].astype(np.intp)
    counted = Picks(voter[picks.is_counted], talk[picks.is_counted], place, anonymous=is_anonymous)
    return count.replace_tally(picks=counted.deduplicate(), rejected_picks=_list_rejected(picks))


def rank_count(
    tally: Tally, rules: Settings, count: VoteCount | None, fits: FitCache | None = None
) -> Standings:
    """Return the standings of `tally`, which derives from `count`.

    Raise SetupError if a tie-break depends on whether the dates are day first.
    """
    standings = rank_tally(tally, rules, fits=fits)
    if tally.is_ballot or not (count and count.table.has_ambiguous_dates):
        return standings
    talk, seconds = count.table.get_counted("talk", "day_first_seconds")
    variance = compute_time_variance(talk, seconds, len(tally.talks))
    ranked = standings.order[: len(standings.placed)]
    rating = np.full(len(tally.talks), np.nan)
    rating[ranked] = [row.rating for row in standings.placed]
    preference = get_tie_preference(tally, rules)
    order = order_talks(rating, variance, tally.votes.vote_counts, np.isfinite(rating), preference)
    if list(order) != ranked:
        raise SetupError("day_or_month", effect=Message("changes_a_tie_break"))
    return standings


def find_write_ins(count: VoteCount, schema: FormSchema, listed: Sequence[Talk]) -> list[str]:
    """Return the titles and tracks that may be one voter's own words, and so must stay private."""
    tally, table = count.tally, count.table
    min_voters = min(MIN_CONFIRMING_VOTERS, max(tally.votes.voter_count, 2))  # or both of 2 judges
    write_ins = set()
    if _has_typed_titles(schema, tally):
        rare_talks = np.flatnonzero(tally.votes.vote_counts < min_voters)
        index = TalkIndex(listed)
        write_ins = {tally.talks[i].title for i in rare_talks if tally.talks[i].title not in index}
    if "track" in table.frame and len(table.frame["track"].cat.categories):
        voter_counts = table.frame[table.is_counted].groupby("track")["voter"].nunique()
        confirmed = [*voter_counts.index[voter_counts >= min_voters], *(t.track for t in listed)]
        keys = {"", *map(to_match_key, confirmed)}
        write_ins |= {talk.track for talk in tally.talks if to_match_key(talk.track) not in keys}
    return sorted(write_ins)


def _has_typed_titles(schema: FormSchema, tally: Tally) -> bool:
    """Whether voters supply the titles. In a judges' table or a score sheet, the organizer does."""
    is_score_sheet = not (schema.time_column or schema.voter_columns or schema.is_ballot)
    if schema.layout == "sideways" or (is_score_sheet and (tally.votes.vote_counts <= 1).all()):
        return False
    return any(question.talk_columns for question in schema.questions)


def _tally_votes(tally: Tally, table: VoteTable) -> Tally:
    """Return `tally` with its votes replaced by the counted votes of `table`."""
    voter, talk, score, seconds = table.get_counted("voter", "talk", "score", "seconds")
    votes = VoteMatrix.from_votes(voter, talk, score, len(tally.talks))
    variance = compute_time_variance(talk, seconds, len(tally.talks))
    return replace(tally, votes=votes, time_variance=variance, rejected=_list_rejected(table))


def _list_rejected(table: VoteTable) -> RejectedVotes:
    votes = np.flatnonzero(~table.is_counted)
    return RejectedVotes(table["row"][votes] + 1, table["talk"][votes], table["reason"][votes])


def _sanitize_talks(talks: Sequence[Talk]) -> list[Talk]:
    """Return `talks` for display and storage: no addresses, and one spelling per track and tag."""
    spellings: dict[str, str] = {}

    def get_spelling(name: str) -> str:
        return spellings.setdefault(to_match_key(name), to_display_text(name, 60))

    return [
        Talk(
            title=to_display_title(talk.title),
            aliases=tuple(map(to_display_text, talk.aliases)),
            speaker=to_display_text(talk.speaker, 100),
            track=get_spelling(talk.track),
            tags=tuple(dict.fromkeys(map(get_spelling, talk.tags))),
            status=talk.status,
        )
        for talk in talks
    ]


def _fill_tracks(talks: list[Talk], table: VoteTable) -> list[Talk]:
    """Give each talk without a track the one in most of its counted votes; the last on a tie."""
    if "track" not in table.frame:
        return talks
    counts = table.frame.loc[table.is_counted, ["talk", "track"]].groupby(["talk", "track"]).size()
    tracks = dict(counts.sort_values(kind="stable").index.tolist())
    return [
        structs.replace(talk, track=talk.track or tracks.get(index, ""))
        for index, talk in enumerate(talks)
    ]
