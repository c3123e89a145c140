"""Adds the closing question to a count. A pick is one talk that one answer to it names.

A pick is a vote whose score is a place, so the rejection rules apply unchanged. One more applies:
a pick counts only while its voter's rating of that talk does. So a voter who only picks changes
nothing, and holding a ballot holds its picks too.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from talkrank.config.settings import Settings
from talkrank.counting.closing import Closing, restore_picks
from talkrank.counting.count import VoteCount, resolve_talks, tally_picks
from talkrank.counting.rules import apply_rules
from talkrank.counting.schedule import compute_time_quantiles
from talkrank.counting.table import VoteTable, build_vote_table
from talkrank.counting.voters import MISSING
from talkrank.i18n.catalog import Diagnostic
from talkrank.model.schema import FormSchema
from talkrank.model.talks import Talk, sort_by_title
from talkrank.model.tally import RejectionReason, Tally
from talkrank.rating.matrix import FloatArray, IntArray
from talkrank.tabular.table import MAX_TALKS

PLACE_SCALE = (1, MAX_TALKS)
MIN_REJECTED_PICKS = 5  # for a warning
MIN_LANDSLIDE_PICKS = 10  # first choices for one talk
MIN_LANDSLIDE_RATIO = 3  # to the first choices that the talk's audience would give it by chance
MAX_SAME_DAY_SECONDS = 6 * 3600  # after the last rating, for a pick to be about those talks

# The warning for when most picks are rejected, by the main reason. Unknown titles have their own.
_WARNING_BY_REASON = {
    RejectionReason.no_talk: "favourites_lost",
    RejectionReason.withdrawn_talk: "favourites_lost",
    RejectionReason.unreadable_score: "favourites_lost",
    RejectionReason.off_scale: "favourites_lost",
    RejectionReason.no_voter: "favourites_nameless",
    RejectionReason.excluded_voter: "favourites_ineligible",
    RejectionReason.not_allowed: "favourites_ineligible",
    RejectionReason.own_talk: "favourites_lost",
    RejectionReason.no_time: "favourites_untimed",
    RejectionReason.before_opening: "favourites_early",
    RejectionReason.after_closing: "favourites_late",
    RejectionReason.not_rated: "favourites_unrated",
}


def add_closing_form(
    count: VoteCount,
    schema: FormSchema,
    settings: Settings,
    listed: Sequence[Talk],
    closing: Closing,
    *,
    anonymous: bool,
    own_tab: bool,
    is_wide: bool,
) -> VoteCount:
    """Return `count` with the picks of the closing question that `schema` describes.

    `anonymous` means that picks cannot be traced to ratings, `own_tab` that the two are in
    different tabs, and `is_wide` that the ratings have one column for each talk.
    """
    talks = sort_by_title(listed) or count.tally.talks
    picks = build_vote_table(schema, count.table.zone, settings.day_first, talks)
    picks = _resolve_date_order(picks, count.table)
    titles = [title for talk in talks for title in (talk.title, *talk.aliases)]
    picks = restore_picks(picks, closing, settings.closes, titles)
    if not anonymous:
        picks = _link_raters(picks, count.table, own_tab=own_tab)
    picks = picks.assign(talk=resolve_talks(picks, talks))
    return add_picks(count, apply_rules(picks, talks, PLACE_SCALE, settings), is_wide=is_wide)


def add_picks(count: VoteCount, picks: VoteTable, *, is_wide: bool = False) -> VoteCount:
    """Return `count` with `picks`, to which `apply_rules` has been applied, and their warnings.

    With `is_wide`, the running order is that of the ratings' columns instead of their timestamps.
    """
    talk, time = count.table.get_counted("talk", "question" if is_wide else "seconds")
    order = compute_running_order(talk, time.astype(float), len(count.tally.talks))
    count = tally_picks(replace(count, picks=picks).replace_tally(running_order=order))
    return count.add_warnings(_check_rejections(count, picks) + _check_landslide(count.tally))


def compute_running_order(talk: IntArray, time: FloatArray, talk_count: int) -> FloatArray:
    """Return each talk's position from 0 by the median `time` of its votes; NaN with too few."""
    median = compute_time_quantiles(talk, time, talk_count)
    return np.where(np.isnan(median), np.nan, np.unique(median, return_inverse=True)[1])


def _resolve_date_order(picks: VoteTable, ratings: VoteTable) -> VoteTable:
    """If only the dates of `picks` are ambiguous, use the reading that is nearer the `ratings`."""
    seconds = ratings.frame["seconds"].dropna()
    if not picks.has_ambiguous_dates or ratings.has_ambiguous_dates or seconds.empty:
        return picks
    readings = picks.frame[["seconds", "day_first_seconds"]]
    nearer = (readings - seconds.median()).abs().sum().idxmin()
    picks = picks.assign(seconds=readings[nearer])
    return replace(picks, frame=picks.frame.drop(columns="day_first_seconds"))


def _link_raters(picks: VoteTable, ratings: VoteTable, *, own_tab: bool) -> VoteTable:
    """Return `picks` with its `rater` column, and each voter also under their ratings' keys.

    A name that matches several raters matches none. Within one tab, a row is one person's.
    """
    matches = (set(ratings.voters.ids_by_key.get(key, ())) for key in picks.voters.keys)
    rater_ids = [ids.pop() if len(ids) == 1 else MISSING for ids in matches]
    rater = np.array([*rater_ids, MISSING])[np.where(picks.is_named, picks["voter"], MISSING)]
    if not own_tab:
        rows = picks["row"]
        by_row = np.full(max(rows.max(initial=0), ratings["row"].max(initial=0)) + 1, MISSING)
        by_row[ratings["row"]] = ratings["voter"]
        rater = np.where(by_row[rows] == MISSING, rater, by_row[rows])

    pickers = defaultdict(set)
    for rater_id, picker_id in zip(rater.tolist(), picks["voter"].tolist(), strict=True):
        pickers[rater_id].add(picker_id)
    ids_by_key = dict(picks.voters.ids_by_key)
    for key, ids in ratings.voters.ids_by_key.items():
        linked = [picker_id for rater_id in ids for picker_id in pickers.get(rater_id, ())]
        ids_by_key[key] = ids_by_key.get(key, []) + linked
    return replace(picks.assign(rater=rater), voters=replace(picks.voters, ids_by_key=ids_by_key))


def _check_rejections(count: VoteCount, picks: VoteTable) -> list[Diagnostic]:
    """Warn about signs that the titles, voters or times of `picks` do not match the ratings'."""
    warnings = []
    unknown = np.bincount(picks["title"][picks["reason"] == RejectionReason.unknown_talk])
    if len(unknown):
        title = picks.titles[unknown.argmax()]
        warnings.append(Diagnostic("favourites_unknown", picks=int(unknown.sum()), title=title))
    counts = count.tally.rejected_picks.counts
    rejected = {reason: counts.get(reason.name, 0) for reason in _WARNING_BY_REASON}
    if _is_earlier_day(count.table, picks):
        del rejected[RejectionReason.after_closing]
    total = sum(rejected.values())
    if total >= MIN_REJECTED_PICKS and total > count.tally.pick_totals["counted"]:
        main_reason = max(rejected, key=rejected.__getitem__)
        warnings.append(Diagnostic(_WARNING_BY_REASON[main_reason], picks=total))
    return warnings


def _is_earlier_day(ratings: VoteTable, picks: VoteTable) -> bool:
    """Whether the count is for an earlier day's prize, which is meant to close before the picks.

    In such a count, some talks were rated only after the close.
    """
    talk, seconds = ratings.get_counted("talk", "seconds")
    late_talks = ratings["talk"][ratings["reason"] == RejectionReason.after_closing]
    late_seconds = picks["seconds"][picks["reason"] == RejectionReason.after_closing]
    day_end = np.nanmax(seconds, initial=-np.inf) + MAX_SAME_DAY_SECONDS
    return bool(not np.isin(late_talks, talk).all() and np.all(late_seconds > day_end))


def _check_landslide(tally: Tally) -> list[Diagnostic]:
    """The fit discounts a flood of anonymous picks for one talk, so a person must review it."""
    counts = tally.pick_counts
    if not (counts and tally.picks and tally.picks.anonymous and tally.counted_count):
        return []
    talk = int(counts.first.argmax())
    first_count = int(counts.first[talk])
    total = counts.first.sum()
    expected = total * tally.votes.vote_counts[talk] / tally.counted_count
    if first_count < max(MIN_LANDSLIDE_PICKS, MIN_LANDSLIDE_RATIO * expected, total / 2):
        return []
    title, voters = tally.talks[talk].title, tally.picks.voter_count
    return [Diagnostic("favourites_landslide", title=title, picks=first_count, voters=voters)]
