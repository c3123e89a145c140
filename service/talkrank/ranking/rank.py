"""Compute the standings of a tally: its table, warnings and highlights."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from talkrank.config.settings import Settings
from talkrank.i18n.catalog import Diagnostic
from talkrank.model.prizes import PODIUM_SIZE, PrizeRule
from talkrank.model.tally import MAX_WARNINGS_PER_CODE, Tally
from talkrank.ranking.highlights import compute_highlights
from talkrank.ranking.places import (
    FitCache,
    PlaceOdds,
    Places,
    compute_odds,
    compute_places,
    index_tracks,
    resolve_tie_titles,
)
from talkrank.ranking.prizes import allocate_places
from talkrank.ranking.standings import Standing, Standings
from talkrank.rating.calibrated import CalibratedFit, create_empty_fit
from talkrank.rating.connectivity import compute_leniency, count_linking_voters, find_components
from talkrank.rating.matrix import BoolArray, FloatArray, IntArray, VoteMatrix
from talkrank.rating.methods import compute_min_votes
from talkrank.text import to_display_text

MAX_SCORE_STEPS = 11  # the bins of a talk's score histogram
MIN_TALK_LINKS = 3  # a talk's voters who also rated another talk
MIN_GROUP_LINKS = 10  # the same for a track or a group of talks


class PrizePlaces(NamedTuple):
    """The places, by title, that a ballot must change in order to be held."""

    podium: list[str]
    prize_holders: list[list[tuple[int, str]]]  # each prize's places and titles

    @property
    def winner(self) -> str:
        """The title in first place, or empty if no talk has a place."""
        return self.podium[0] if self.podium else ""


def rank_tally(
    tally: Tally,
    rules: Settings,
    recorded: list[str] | None = None,
    *,
    earlier_fit: bool = False,
    fits: FitCache | None = None,
) -> Standings:
    """Return the standings of `tally` under `rules`, without prizes.

    `recorded` is a final order of titles, which overrides the computed order. `earlier_fit` says
    that it predates the last change to the calibrated model. `fits` shares fits between calls.
    """
    is_min_votes_scaled = rules.min_votes is None
    rules = _resolve_rules(rules, tally)
    fit = (fits or FitCache()).fit(tally)
    places = compute_places(tally, rules, fit, recorded)
    odds = compute_odds(fit, places.competes)

    placed = list(places.orders[rules.method])
    unplaced = np.flatnonzero(~places.competes).tolist()
    order = placed + sorted(unplaced, key=lambda talk: tally.votes.vote_counts[talk] == 0)

    warnings = _list_warnings(tally, rules, fit)
    if places.differs_from_record:
        has_same_talks = recorded == [tally.talks[index].title for index in placed]
        # Only the calibrated method has ever changed.
        may_differ = earlier_fit and has_same_talks and rules.method == "calibrated"
        if not (may_differ and _is_plausible_order(placed, fit)):
            warnings.insert(0, Diagnostic("order_differs"))
    return Standings(
        tally=tally,
        rules=rules,
        table=_build_table(tally, rules.method, order, fit, places, odds),
        order=order,
        score_steps=_get_score_steps(tally).tolist(),
        has_clear_winner=odds.has_clear_winner,
        warnings=warnings,
        highlights=compute_highlights(tally, placed, rules.highlights),
        fit=fit,
        is_min_votes_scaled=is_min_votes_scaled,
    )


def compute_order(tally: Tally, rules: Settings, fits: FitCache | None = None) -> list[int]:
    """Return the placed talks' indices, best first, as `rank_tally` would but at less cost."""
    return _compute_ratings(tally, rules, fits)[0]


def compute_prize_places(
    tally: Tally, rules: Settings, listed: Sequence[PrizeRule] = (), fits: FitCache | None = None
) -> PrizePlaces:
    """Return the table's top three, and the holders of the `listed` or else the default prizes."""
    order, rating = _compute_ratings(tally, rules, fits)
    if rules.one_prize_each and any(
        r.overrides or r.closes or r.is_closed or r.error for r in listed
    ):
        # Other votes decide some prizes, so which talks those take is unknown here. Return every
        # talk that a place could pass down to.
        depth = sum(rule.places for rule in listed)
        listed = [replace(rule, places=depth) for rule in listed]
        rules = structs.replace(rules, one_prize_each=False)
    podium = [tally.talks[index].title for index in order[:PODIUM_SIZE]]
    return PrizePlaces(podium, allocate_places(tally, rules, rating, listed))


def _compute_ratings(
    tally: Tally, rules: Settings, fits: FitCache | None
) -> tuple[list[int], FloatArray]:
    """Return the placed talks' indices, best first, and each talk's rating; NaN if unplaced."""
    rules = _resolve_rules(rules, tally)
    needs_fit = rules.method == "calibrated"
    fit = (fits or FitCache()).fit(tally) if needs_fit else create_empty_fit(tally.votes)
    places = compute_places(tally, rules, fit)
    rating = np.where(places.competes, places.ratings[rules.method], np.nan)
    return list(places.orders[rules.method]), rating


def _resolve_rules(rules: Settings, tally: Tally) -> Settings:
    """Set `min_votes`. Points need no minimum: they add up, so a few cannot beat many."""
    if tally.is_ballot:
        rules = structs.replace(rules, method="sum", highlights=0)
    if rules.min_votes is not None:
        return rules
    min_votes = 1 if tally.is_ballot else compute_min_votes(tally.votes.vote_counts)
    return structs.replace(rules, min_votes=min_votes)


def _is_plausible_order(order: list[int], fit: CalibratedFit) -> bool:
    """Return whether an earlier calibrated model, rather than an edit, could have given `order`.

    It could if the winner is that of `fit`, and no talk is rated above the whole 90% interval of
    one that was placed ahead of it.
    """
    rating = fit.rating[order]
    upper_bound = np.minimum.accumulate(fit.high[order])
    return bool(order and rating[0] == rating.max() and np.all(rating <= upper_bound))


def _build_table(
    tally: Tally, method: str, order: list[int], fit: CalibratedFit, places: Places, odds: PlaceOdds
) -> list[Standing]:
    ranks = {}
    for name, talks in places.orders.items():
        ranks[name] = {talk: rank for rank, talk in enumerate(talks, 1)}
    leniency = compute_leniency(tally.votes)
    histograms = _compute_histograms(tally)
    track_counts: Counter[str] = Counter()
    table = []
    for index in order:
        talk = tally.talks[index]
        rank = ranks[method].get(index)
        track_counts[talk.track] += 1
        standing = Standing(
            rank=rank,
            talk=talk.title,
            rating=_to_output_value(places.ratings[method][index]),
            votes=int(tally.votes.vote_counts[index]),
            mean=_to_output_value(places.ratings["mean"][index]),
            chance_first=odds.win_probability.get(index),
            rank_low=odds.rank_low.get(index),
            rank_high=odds.rank_high.get(index),
            calibrated=_to_output_value(fit.rating[index]),
            calibrated_low=_to_output_value(fit.low[index]),
            calibrated_high=_to_output_value(fit.high[index]),
            calibrated_rank=ranks["calibrated"].get(index),
            relative=_to_output_value(places.ratings["relative"][index]),
            relative_rank=ranks["relative"].get(index),
            mean_rank=ranks["mean"].get(index),
            voter_kindness=None if tally.is_ballot else _to_output_value(leniency[index]),
            tie_break=places.orders[method].get(index),
            unranked=places.unranked[index],
            speaker=talk.speaker,
            track=talk.track,
            track_rank=track_counts[talk.track] if rank and talk.track else None,
            spread=histograms[index].tolist(),
        )
        table.append(standing)
    return table


def _to_output_value(value: float) -> float | None:
    """Return None for NaN, or else `value` without floating-point noise and without -0.0."""
    return None if math.isnan(value) else round(float(value), 12) + 0.0


def _get_score_steps(tally: Tally) -> FloatArray:
    """Return the scale's whole steps or, if it has too many, evenly spaced ones."""
    low, high = tally.scale
    return np.linspace(low, high, min(math.ceil(high - low) + 1, MAX_SCORE_STEPS))


def _compute_histograms(tally: Tally) -> IntArray:
    """Return, by talk and score step, the number of votes that are nearest to that step."""
    low, high = tally.scale
    votes = tally.votes
    step_count = len(_get_score_steps(tally))
    step = np.rint((votes.score - low) / ((high - low) or 1) * (step_count - 1)).astype(int)
    counts = np.bincount(votes.talk * step_count + step, minlength=votes.talk_count * step_count)
    return counts.reshape(-1, step_count)


def _list_warnings(tally: Tally, rules: Settings, fit: CalibratedFit) -> list[Diagnostic]:
    warnings = [] if fit.converged else [Diagnostic("fit_not_converged")]
    warnings += tally.warnings + _find_weak_links(tally)
    for title, index in resolve_tie_titles(tally, rules).items():
        if index is None:
            warnings.append(Diagnostic("unmatched_tie", title=to_display_text(title)))
    if tally.picks is not None and rules.method != "calibrated":
        warnings.append(Diagnostic("favourites_unused", method=rules.method))
    return warnings


def _find_weak_links(tally: Tally) -> list[Diagnostic]:
    """Warn of talks and tracks that too few voters link to the rest, while votes can fix that."""
    votes = tally.votes
    if tally.is_ballot or np.count_nonzero(votes.vote_counts) < 2:
        return []
    if not votes.shared_voter_counts.any():
        return [Diagnostic("no_links")]

    majority = votes.voter_count // 2 + 1  # suffices in a small panel, which has no more voters
    min_group_links = min(MIN_GROUP_LINKS, majority)
    names, tracks = index_tracks(tally)
    weak_tracks = _find_weak_tracks(votes, tracks, min_group_links)
    groups = [Diagnostic("weak_track", track=names[i], voters=n) for i, n in weak_tracks.items()]
    groups += _find_weak_groups(tally, np.isin(tracks, list(weak_tracks)), min_group_links)
    talks = _find_weak_talks(tally, min(MIN_TALK_LINKS, majority))

    warnings = groups[:MAX_WARNINGS_PER_CODE] + talks[:MAX_WARNINGS_PER_CODE]
    if omitted_count := len(groups) + len(talks) - len(warnings):
        warnings.append(Diagnostic("more_weak_links", more=omitted_count))
    return warnings


def _find_weak_tracks(votes: VoteMatrix, tracks: IntArray, min_links: int) -> dict[int, int]:
    """Return the number of linking voters, by the index of each track that has too few."""
    rated = set(tracks[votes.vote_counts > 0].tolist())
    if len(rated) < 2:
        return {}
    links = count_linking_voters(votes, tracks + 1)[1:].tolist()
    return {index: links[index] for index in sorted(rated - {-1}) if links[index] < min_links}


def _find_weak_groups(tally: Tally, is_reported: BoolArray, min_links: int) -> list[Diagnostic]:
    """Warn of groups of talks with an audience of their own. The largest group is "the rest"."""
    groups = find_components(tally.votes)
    links = count_linking_voters(tally.votes, groups).tolist()
    warnings = []
    for group in np.argsort(-np.bincount(groups), kind="stable")[1:]:
        members = np.flatnonzero(groups == group)
        if len(members) > 1 and links[group] < min_links and not is_reported[members].all():
            params = {"title": tally.talks[members[0]].title, "others": len(members) - 1}
            warnings.append(Diagnostic("weak_group", voters=links[group], **params))
    return warnings


def _find_weak_talks(tally: Tally, min_links: int) -> list[Diagnostic]:
    """Warn of rated talks with fewer than `min_links` linking voters, the least linked first."""
    votes = tally.votes
    links = count_linking_voters(votes, np.arange(votes.talk_count))
    weak = np.flatnonzero((votes.vote_counts > 0) & (links < min_links))
    return [
        Diagnostic("weak_talk", title=tally.talks[index].title, voters=int(links[index]))
        for index in weak[np.argsort(links[weak], kind="stable")]
    ]
