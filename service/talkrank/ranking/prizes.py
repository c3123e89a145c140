"""Award the places of a prize from the standings."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from talkrank.config.settings import Settings
from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.prizes import PODIUM_SIZE, Placing, Prize, PrizeRule, TieRule
from talkrank.model.talks import Talk
from talkrank.model.tally import Tally
from talkrank.ranking.places import compute_odds, get_tie_criteria, get_tie_preference
from talkrank.ranking.standings import Standing, Standings
from talkrank.rating.matrix import FloatArray
from talkrank.rating.ties import TieGroup, group_ties

RUNNER_UP_COUNT = 3  # talks that a prize names after its places


def build_default_rules(standings: Standings) -> list[PrizeRule]:
    """Return the prizes of an event that lists none: a podium, and a winner in each track."""
    return _build_rules(standings.tally.talks, standings.track_winners, standings.rules.language)


def allocate_places(
    tally: Tally, settings: Settings, rating: FloatArray, rules: Sequence[PrizeRule] = ()
) -> list[list[tuple[int, str]]]:
    """Return the `Prize.holders` that `award_prizes` would, without the cost of any odds.

    `rating` is NaN for a talk without a place.
    """
    talks = tally.talks
    groups = _group_by_rating(tally, settings, rating)
    tracks = {talks[index].track for group in groups for index in group.talks} - {""}
    holders: list[list[tuple[int, str]]] = []
    taken: set[str] = set()
    for rule in rules or _build_rules(talks, tracks, settings.language):
        places = _assign_places(talks, groups, rule, taken).items()
        holders.append([(place, talks[i].title) for i, place in places if place <= rule.places])
        if settings.one_prize_each:
            taken.update(title for _, title in holders[-1])
    return holders


def award_prizes(standings: Standings, rules: Sequence[PrizeRule] = ()) -> list[Prize]:
    """Award `rules`, or else the default ones, in order and all from the same `standings`."""
    prizes: list[Prize] = []
    for rule in rules or build_default_rules(standings):
        taken = get_holders(prizes) if standings.rules.one_prize_each else ()
        prizes.append(award_prize(standings, rule, taken))
    return prizes


def get_holders(prizes: Iterable[Prize]) -> set[str]:
    """Return the titles that have a place in any of `prizes`."""
    return {placing.talk for prize in prizes for placing in prize.places}


def award_prize(standings: Standings, rule: PrizeRule, taken: Collection[str] = ()) -> Prize:
    """Give the places of `rule` to the best talks that it admits, skipping the `taken` titles."""
    rows = dict(zip(standings.order, standings.table, strict=True))
    is_admitted = np.array(list(map(rule.admits, standings.tally.talks)), bool)
    ranked = [talk for talk in standings.order if is_admitted[talk] and rows[talk].rank]
    groups = _group_ties(standings, rows, ranked)
    places = _assign_places(standings.tally.talks, groups, rule, taken)
    available = list(places)
    chances, has_clear_winner = _compute_chances(standings, available)

    placings = []
    group_sizes = Counter(places.values())
    for talk, place in places.items():
        next_index = place - 1 + group_sizes[place]
        boundary = available[next_index - 1 : next_index + 1]
        row = rows[talk]
        placing = Placing(
            place=place,
            talk=row.talk,
            speaker=row.speaker,
            track=row.track,
            rating=row.rating or 0.0,
            votes=row.votes,
            mean=row.mean or 0.0,
            chance_first=chances[talk],
            tied=group_sizes[place] > 1,
            ahead_by=_find_tie_rule(standings, rows, boundary) if place <= rule.places else "",
        )
        placings.append(placing)

    winners = [placing for placing in placings if placing.place <= rule.places]
    considered = ranked
    if len(winners) >= rule.places:
        considered = ranked[: ranked.index(available[len(winners) - 1])]
    return Prize(
        name=rule.name,
        kind=rule.kind,
        places=winners,
        others=_select_runners_up(placings[len(winners) :]),
        passed_over=[rows[talk].talk for talk in considered if rows[talk].talk in taken],
        method=standings.method,
        clear=has_clear_winner,
        votes=int(standings.tally.votes.vote_counts[is_admitted].sum()),
    )


def _build_rules(talks: Sequence[Talk], tracks: Iterable[str], language: str) -> list[PrizeRule]:
    name = MessageCatalog(language).format("prize_overall")
    rules = [PrizeRule(name, {"name": name}, PODIUM_SIZE, "overall")]
    for track in sorted(tracks):
        titles = frozenset(talk.title for talk in talks if talk.track == track)
        rules.append(PrizeRule(track, {"name": track}, 1, "track", titles=titles))
    return rules


def _assign_places(
    talks: Sequence[Talk], groups: list[TieGroup], rule: PrizeRule, taken: Collection[str]
) -> dict[int, int]:
    """Return the place, by talk index, of each talk that `rule` admits and that is not `taken`."""
    places: dict[int, int] = {}
    for group in groups:
        tied = [i for i in group.talks if rule.admits(talks[i]) and talks[i].title not in taken]
        places |= dict.fromkeys(tied, len(places) + 1)
    return places


def _group_by_rating(tally: Tally, settings: Settings, rating: FloatArray) -> list[TieGroup]:
    preferred = get_tie_preference(tally, settings)
    return group_ties(rating, *get_tie_criteria(tally), np.isfinite(rating), preferred)


def _compute_chances(standings: Standings, talks: list[int]) -> tuple[dict[int, float], bool]:
    """Return each talk's chance of being the best of `talks`, and whether one almost surely is."""
    if len(talks) == len(standings.placed):  # the table has these already
        chances = [row.chance_first or 0.0 for row in standings.placed]
        return dict(zip(talks, chances, strict=True)), standings.has_clear_winner
    competes = np.zeros(len(standings.table), bool)
    competes[talks] = True
    odds = compute_odds(standings.fit, competes, ranges=False)
    return odds.win_probability, odds.has_clear_winner


def _group_ties(
    standings: Standings, rows: dict[int, Standing], order: list[int]
) -> list[TieGroup]:
    """Split `order` into groups of talks that only title order separates."""
    rating = np.full(len(rows), np.nan)
    rating[order] = [rows[talk].rating for talk in order]
    groups = _group_by_rating(standings.tally, standings.rules, rating)
    if [talk for group in groups for talk in group.talks] != order:
        return [TieGroup([talk], None) for talk in order]  # a recorded order that the fit disputes
    return groups


def _find_tie_rule(standings: Standings, rows: dict[int, Standing], pair: list[int]) -> TieRule:
    """Return the rule that puts the first talk of `pair` above the second, if ratings do not."""
    rule = _group_ties(standings, rows, pair)[0].rule
    return "" if rule is None or rule == "title" else rule


def _select_runners_up(others: list[Placing]) -> list[Placing]:
    """Return the first RUNNER_UP_COUNT, and a lower talk if it is likelier to be the best."""
    runners_up = others[:RUNNER_UP_COUNT]
    likeliest = max(others, key=lambda placing: placing.chance_first, default=None)
    if likeliest is None or likeliest in runners_up:
        return runners_up
    return [*runners_up, likeliest]
