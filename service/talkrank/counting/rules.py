"""The rejection rules. A vote is counted or rejected for one reason, so the totals add up."""

from collections.abc import Sequence

import numpy as np

from talkrank.config.settings import Settings
from talkrank.counting.table import VoteTable
from talkrank.counting.voters import MISSING
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Message
from talkrank.model.talks import Talk
from talkrank.model.tally import RejectionReason
from talkrank.rating.matrix import BoolArray, IntArray, find_duplicates
from talkrank.tabular.clock import to_local_seconds
from talkrank.text import split_list


def apply_rules(
    table: VoteTable, talks: Sequence[Talk], scale: tuple[float, float], settings: Settings
) -> VoteTable:
    """Return `table` with its `reason` column. Its `talk` column must index `talks`.

    Raise SetupError if a reason depends on whether the dates are day first.
    """
    counted = _assign_reasons(table, talks, scale, settings)
    if table.has_ambiguous_dates:
        day_first = table.assign(seconds=table["day_first_seconds"])
        day_first = _assign_reasons(day_first, talks, scale, settings)
        if not np.array_equal(counted["reason"], day_first["reason"]):
            raise SetupError("day_or_month", effect=Message("changes_the_count"))
    return counted


def _assign_reasons(
    table: VoteTable, talks: Sequence[Talk], scale: tuple[float, float], settings: Settings
) -> VoteTable:
    voter, talk, score, seconds = table["voter"], table["talk"], table["score"], table["seconds"]
    min_score, max_score = scale
    opens = to_local_seconds(settings.opens, table.zone) if settings.opens else -np.inf
    closes = to_local_seconds(settings.closes, table.zone) if settings.closes else np.inf
    late = table["late"] | (seconds > closes)
    withdrawn = [index for index, entry in enumerate(talks) if entry.status == "withdrawn"]
    allowed = table.voters.find_ids(settings.allowed_voters, settings.allowed_domain)
    is_restricted = bool(settings.allowed_voters or settings.allowed_domain)
    pair = voter * len(talks) + talk
    conditions = {
        RejectionReason.abstained: table["abstained"],
        RejectionReason.no_talk: table["title"] == MISSING,
        RejectionReason.unknown_talk: talk == MISSING,
        RejectionReason.withdrawn_talk: np.isin(talk, withdrawn),
        RejectionReason.unreadable_score: np.isnan(score),
        RejectionReason.off_scale: (score < min_score) | (score > max_score),
        RejectionReason.no_voter: voter == MISSING,
        RejectionReason.excluded_voter: np.isin(
            voter, table.voters.find_ids(settings.excluded_voters)
        ),
        RejectionReason.not_allowed: ~np.isin(voter, allowed) & is_restricted,
        RejectionReason.own_talk: np.isin(pair, _find_speaker_pairs(table, talks)),
        RejectionReason.no_time: np.isnan(seconds) & bool(settings.opens or settings.closes),
        RejectionReason.before_opening: seconds < opens,
        RejectionReason.after_closing: late,
    }
    reason = np.select(
        list(conditions.values()), list(map(int, conditions)), int(RejectionReason.counted)
    )
    if table.is_ballot:
        is_valid = reason == RejectionReason.counted
        latest_rows = table["row"][is_valid & ~_find_superseded(table, is_valid, voter)]
        reason[is_valid & ~np.isin(table["row"], latest_rows)] = RejectionReason.superseded
    reason[_find_superseded(table, reason == RejectionReason.counted, pair)] = (
        RejectionReason.superseded
    )
    return table.assign(reason=reason, late=late)


def _find_speaker_pairs(table: VoteTable, talks: Sequence[Talk]) -> list[int]:
    """Return voter * len(talks) + talk for each speaker, matched by address or by typed name."""
    pairs = []
    for index, talk in enumerate(talks):
        names = (*talk.speaker_emails, talk.speaker, *split_list(talk.speaker))
        pairs += [voter * len(talks) + index for voter in table.voters.find_ids(names)]
    return pairs


def _find_superseded(table: VoteTable, is_valid: BoolArray, group: IntArray) -> BoolArray:
    """Flag each valid vote that is not the latest valid one in its `group`.

    An untimed vote is the oldest. Between equal times, the vote further down the sheet is later.
    """
    is_superseded = is_valid.copy()
    is_superseded[is_valid] = find_duplicates(group[is_valid])  # few, so only these are sorted
    if is_superseded.any():
        repeats = table.frame.loc[is_superseded, ["seconds"]].assign(group=group[is_superseded])
        repeats = repeats.sort_values("seconds", kind="stable", na_position="first")
        is_superseded[repeats.drop_duplicates("group", keep="last").index] = False
    return is_superseded
