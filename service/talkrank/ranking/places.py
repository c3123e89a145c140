"""Rate and order a tally's talks under each method, and compute the odds of their places."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from talkrank.config.settings import Settings
from talkrank.model.talks import Talk, TalkIndex
from talkrank.model.tally import Tally
from talkrank.ranking.standings import UnrankedReason
from talkrank.rating.calibrated import CalibratedFit, fit_calibrated, sample_odds
from talkrank.rating.matrix import BoolArray, FloatArray, IntArray
from talkrank.rating.methods import METHODS, fit_points
from talkrank.rating.ties import TalkOrder, order_talks


class Places(NamedTuple):
    """Each method's ratings and order, by its name. Talks are indices into the tally."""

    ratings: dict[str, FloatArray]
    orders: dict[str, TalkOrder]  # of the talks that compete under the announced method
    unranked: list[UnrankedReason | None]
    competes: BoolArray
    differs_from_record: bool


class PlaceOdds(NamedTuple):
    """The odds of the competing talks, by talk index."""

    win_probability: dict[int, float]  # the probability of being the best
    rank_low: dict[int, int]
    rank_high: dict[int, int]
    has_clear_winner: bool  # whether one talk is almost surely the best


class FitCache:
    """Fits each distinct input of the calibrated model once."""

    def __init__(self) -> None:
        self._entries: list[tuple[list[ArrayLike], CalibratedFit]] = []

    def fit(self, tally: Tally) -> CalibratedFit:
        """Return `fit_tally(tally)`, cached for equal votes, tracks and picks."""
        votes = tally.votes
        key: list[ArrayLike] = [tally.is_ballot, index_tracks(tally)[1]]
        key += [votes.talk, votes.voter, votes.score]
        if (picks := tally.picks) and tally.running_order is not None:
            key += [picks.anonymous, picks.voter, picks.talk, picks.place, tally.running_order]
        is_equal = partial(np.array_equal, equal_nan=True)
        for cached_key, fit in self._entries:
            if len(cached_key) == len(key) and all(map(is_equal, cached_key, key, strict=True)):
                return fit
        fit = fit_tally(tally)
        self._entries.append((key, fit))
        return fit


def fit_tally(tally: Tally) -> CalibratedFit:
    """Return each talk's quality with its uncertainty."""
    if tally.is_ballot:
        return fit_points(tally.votes)
    return fit_calibrated(tally.votes, index_tracks(tally)[1], tally.picks, tally.running_order)


def index_tracks(tally: Tally) -> tuple[list[str], IntArray]:
    """Return the sorted track names, and each talk's index into them or -1."""
    names = sorted({talk.track for talk in tally.talks} - {""})
    indices = [names.index(talk.track) if talk.track else -1 for talk in tally.talks]
    return names, np.array(indices, int)


def compute_places(
    tally: Tally, rules: Settings, fit: CalibratedFit, recorded: list[str] | None = None
) -> Places:
    """Return the places. `recorded`, a final order of titles, overrides the computed order."""
    votes = tally.votes
    ratings = {name: rate(votes, fit) for name, rate in METHODS.items()}
    if tally.is_ballot:  # points are additive, and meaningless to the other methods
        undefined = np.full(votes.talk_count, np.nan)
        ratings = dict.fromkeys(METHODS, undefined) | {"sum": ratings["sum"]}
    rows = zip(tally.talks, votes.vote_counts, ratings[rules.method], strict=True)
    unranked = [_find_unranked_reason(talk, count, rating, rules) for talk, count, rating in rows]
    competes = np.array([reason is None for reason in unranked], bool)
    preferred = get_tie_preference(tally, rules)
    orders = {
        name: order_talks(rating, *get_tie_criteria(tally), competes, preferred)
        for name, rating in ratings.items()
    }

    titles = {index: tally.talks[index].title for index in orders[rules.method]}
    differs = recorded is not None and recorded != list(titles.values())
    if recorded and differs:
        positions = {title: position for position, title in enumerate(recorded)}
        recorded_order = sorted(titles, key=lambda index: positions.get(titles[index], math.inf))
        orders[rules.method] = dict.fromkeys(recorded_order)
    return Places(ratings, orders, unranked, competes, differs)


def get_tie_criteria(tally: Tally) -> tuple[FloatArray, IntArray]:
    """Return the time variances and vote counts that break ties. For points, all are equal.

    A ballot's timestamp says nothing about the talks on it, so the organizer settles such a tie.
    """
    if tally.is_ballot and not tally.has_legacy_ties:
        return np.zeros(len(tally.talks)), np.zeros(len(tally.talks), int)
    return tally.time_variance, tally.votes.vote_counts


def get_tie_preference(tally: Tally, rules: Settings) -> list[int]:
    """Return the indices of the talks that `rules.ties_go_to` names, in its order."""
    indices = resolve_tie_titles(tally, rules).values()
    return list(dict.fromkeys(index for index in indices if index is not None))


def resolve_tie_titles(tally: Tally, rules: Settings) -> dict[str, int | None]:
    """Return the talk index of each title in `rules.ties_go_to`, or None if it names no talk."""
    if not rules.ties_go_to:  # skips building the index
        return {}
    talks = TalkIndex(tally.talks)
    return {title: talks.find_index(title) for title in rules.ties_go_to}


def compute_odds(fit: CalibratedFit, competes: BoolArray, *, ranges: bool = True) -> PlaceOdds:
    """Return the odds among the talks in the mask `competes`. The rank `ranges` cost the most."""
    talks = np.flatnonzero(competes).tolist()
    if not talks:
        return PlaceOdds({}, {}, {}, has_clear_winner=False)
    odds = sample_odds(fit.quality[talks], fit.covariance[np.ix_(talks, talks)])
    return PlaceOdds(
        win_probability=dict(zip(talks, odds.win_probability.tolist(), strict=True)),
        rank_low=dict(zip(talks, odds.rank_low.tolist(), strict=True)) if ranges else {},
        rank_high=dict(zip(talks, odds.rank_high.tolist(), strict=True)) if ranges else {},
        has_clear_winner=odds.has_clear_winner and fit.converged,
    )


def _find_unranked_reason(
    talk: Talk, vote_count: int, rating: float, rules: Settings
) -> UnrankedReason | None:
    if talk.status == "withdrawn":
        return "withdrawn"
    if talk.status == "not eligible":
        return "not_eligible"
    if not vote_count:
        return "no_votes"
    if vote_count < (rules.min_votes or 0):
        return "too_few_votes"
    return "no_shared_voter" if math.isnan(rating) else None
