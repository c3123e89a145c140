"""Decides which anomalous ballots are held, and which are listed for the organizer to review.

The event is ranked again only if a screen flags ballots, to see whether they change a prize place.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache, partial
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from talkrank.counting.ballot_codes import compute_ballot_codes, match_ballot_codes
from talkrank.counting.count import VoteCount, reject_votes
from talkrank.counting.screens import FlaggedBallots, find_bursts, find_clashes, find_spoilers
from talkrank.i18n.catalog import Diagnostic
from talkrank.model.tally import RejectionReason, ReviewBallot, ReviewEntry, Tally
from talkrank.ranking.rank import PrizePlaces
from talkrank.rating.matrix import BoolArray, FloatArray, IntArray, VoteMatrix, argsort_stable

type FindingKind = Literal["spoiler", "clash", "burst", "approved", "variants"]
type VoterSet = frozenset[int]

SCREENS: tuple[FindingKind, ...] = ("spoiler", "clash", "burst")
MIN_VOTER_COUNT = 15  # fewer are a panel, with no norm to deviate from
MAX_FINDINGS_PER_SCREEN = 3  # each costs a ranking, so the least significant groups are merged
MAX_ALWAYS_LISTED_P_VALUE = 1e-3  # such a burst is listed even if it changes no prize place


class Finding[Places](NamedTuple):
    """A group of ballots, and the prize places with and without them.

    Approved ballots and Gmail address variants are listed too, although no screen flags them.
    """

    kind: FindingKind
    voters: VoterSet
    places_with: Places
    places_without: Places

    @property
    def is_held(self) -> bool:
        """Whether the ballots are excluded from the count."""
        return self.kind in ("spoiler", "clash")


def review_ballots(
    count: VoteCount,
    compute_places: Callable[[Tally], PrizePlaces],
    screens: Collection[FindingKind],
    *,
    approved_in_tab: Collection[str],
    approved_in_settings: Collection[str],
) -> VoteCount:
    """Return `count` without the ballots that `screens` hold, and with its review list.

    Ballots whose codes are in `approved_in_tab` or `approved_in_settings` always count.
    `compute_places` is called at most once for each set of votes. If it was called for the votes
    that count in the end, the result's `tally.votes` is the same object that it received.
    """
    table = count.table
    approved = match_ballot_codes(table, {*approved_in_tab, *approved_in_settings})

    def find_counted_votes(voters: Collection[int]) -> BoolArray:
        return np.isin(table["voter"], list(voters)) & table.is_counted

    @cache
    def count_without(voters: VoterSet) -> VoteCount:
        return reject_votes(count, find_counted_votes(voters), RejectionReason.held)

    @cache
    def rank_without(voters: VoterSet) -> PrizePlaces:
        return compute_places(count_without(voters).tally)

    findings = screen_ballots(count, rank_without, approved, screens)
    held = frozenset[int]().union(*(finding.voters for finding in findings if finding.is_held))
    listed = {voter for finding in findings for voter in finding.voters}
    unscreened: dict[FindingKind, Collection[int]] = {
        "approved": approved,
        "variants": table.voters.aliased_ids,
    }
    for kind, candidates in unscreened.items():
        if voters := frozenset(table["voter"][find_counted_votes(candidates)].tolist()) - listed:
            listed |= voters
            findings.append(Finding(kind, voters, rank_without(held), rank_without(held | voters)))

    codes = compute_ballot_codes(table, listed) if listed else {}
    for voter, approved_codes in approved.items():
        codes[voter] = max(approved_codes, key=lambda code: code in approved_in_tab)
    entries = [_build_entry(finding, count, codes) for finding in findings]
    result = count_without(held).replace_tally(review=entries)
    if unmatched := set(approved_in_settings).difference(*approved.values()):
        return result.add_warnings([Diagnostic("unmatched_ballots", count=len(unmatched))])
    return result


def screen_ballots[Places](
    count: VoteCount,
    rank_without: Callable[[VoterSet], Places],
    approved: Collection[int] = (),
    screens: Collection[FindingKind] = SCREENS,
) -> list[Finding[Places]]:
    """Return the findings to hold, then the bursts to list. No voter is in two, or is `approved`.

    Spoilers and clashes are held if they change a prize place. Bursts stay counted, and are listed
    if they change one or are highly significant. `rank_without` returns the prize places without
    some voters, which are only compared. It is called for at most ten distinct sets of voters.
    """
    votes = count.tally.votes
    if votes.voter_count < MIN_VOTER_COUNT or not screens:
        return []
    voter, talk, seconds = count.table.get_counted("voter", "talk", "seconds")
    order = argsort_stable(voter * votes.talk_count + talk)  # that of `votes`
    voter_ids = voter[order[votes.row_offsets[:-1]]]

    groups: list[tuple[FindingKind, VoterSet]] = []
    held = frozenset[int]()
    holding_screens: dict[FindingKind, Callable[[VoteMatrix], list[FlaggedBallots]]] = {
        "spoiler": find_spoilers,
        "clash": partial(find_clashes, apart=count.apart),
    }
    for kind, screen in holding_screens.items():
        flagged = screen(votes) if kind in screens else []
        for voters, _ in _select_groups(flagged, voter_ids, held.union(approved)):
            groups.append((kind, voters))
            held |= voters

    # Start from the result without any of them, and admit each group that leaves it unchanged.
    # Excluding one group at a time would miss two that each suffice to change a place.
    findings = []
    for kind, voters in groups:
        finding = Finding(kind, voters, rank_without(held - voters), rank_without(held))
        if finding.places_with == finding.places_without:
            held -= voters
        else:
            findings.append(finding)

    bursts = find_bursts(votes, seconds[order]) if "burst" in screens else []
    for voters, p_value in _select_groups(bursts, voter_ids, held.union(approved)):
        finding = Finding("burst", voters, rank_without(held), rank_without(held | voters))
        if finding.places_with != finding.places_without or p_value <= MAX_ALWAYS_LISTED_P_VALUE:
            findings.append(finding)
    return findings


def _select_groups(
    flagged: list[FlaggedBallots], voter_ids: IntArray, excluded: VoterSet
) -> list[tuple[VoterSet, float]]:
    """Return a few disjoint groups of voter ids with their p-values, the most significant first."""
    groups: list[tuple[VoterSet, float]] = []
    for ballots in sorted(flagged, key=lambda ballots: ballots.p_value):
        voters = frozenset(voter_ids[ballots.voters].tolist()) - excluded
        excluded |= voters
        if len(groups) == MAX_FINDINGS_PER_SCREEN:
            last_voters, p_value = groups.pop()
            groups.append((last_voters | voters, p_value))
        elif voters:
            groups.append((voters, ballots.p_value))
    return groups


def _build_entry(
    finding: Finding[PrizePlaces], count: VoteCount, codes: dict[int, str]
) -> ReviewEntry:
    table = count.table
    is_listed = np.isin(table["voter"], list(finding.voters))
    if finding.kind != "variants":  # whose purpose is to show the superseded rows
        is_listed &= table.is_counted
    rows = defaultdict(set)
    for voter, row in table.frame.loc[is_listed, ["voter", "row"]].itertuples(index=False):
        rows[codes[voter]].add(row + 1)
    return ReviewEntry(
        kind=finding.kind,
        is_held=finding.is_held,
        voter_count=len(finding.voters),
        ballots=[ReviewBallot(code, sorted(numbers)) for code, numbers in rows.items()],
        description=_describe_finding(finding, count),
        winner_with=finding.places_with.winner,
        winner_without=finding.places_without.winner,
        changes_prizes=finding.places_with != finding.places_without,
    )


def _describe_finding(finding: Finding[PrizePlaces], count: VoteCount) -> Diagnostic:
    """Describe the ballots without identifying their voters.

    Their favourite is the talk that they raise most above their own mean score.
    """
    voter, all_talks, all_scores = count.table.get_counted("voter", "talk", "score")
    is_member = np.isin(voter, list(finding.voters))
    talk, score = all_talks[is_member], all_scores[is_member]
    rated = np.unique(talk)
    favourite = rated[np.bincount(talk, score - score.mean())[rated].round(6).argmax()]
    duration = np.ptp(count.table["seconds"][count.table.is_counted][is_member])
    return Diagnostic(
        f"odd_{finding.kind}",
        ballots=len(finding.voters),
        talk=count.tally.talks[favourite].title,
        high=_format_mean(score[talk == favourite]),
        low=_format_mean(score[talk != favourite]),
        usual=_format_mean(all_scores[~is_member & np.isin(all_talks, rated[rated != favourite])]),
        seconds=0 if np.isnan(duration) else round(duration),
    )


def _format_mean(scores: FloatArray) -> str:
    """`fmean` sums exactly, so row order cannot affect the result."""
    return f"{round(fmean(scores.tolist()), 1):g}" if len(scores) else ""
