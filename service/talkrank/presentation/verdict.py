"""The verdict: who holds each prize, how safe the lead is, and what the organizer must decide.

The leader is the talk that the announced method puts first. Its lead is graded by its probability
of being the best talk, which comes from the calibrated rating whichever method ranks.
`python -m benchmarks.leads` measures how often the leader of each grade really is the best.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from talkrank.i18n.catalog import Diagnostic, Message, MessageCatalog
from talkrank.model.prizes import Placing, Prize
from talkrank.ranking.places import get_tie_preference
from talkrank.ranking.standings import Standing, Standings, has_listed_prizes
from talkrank.rating.ties import TIE_TOLERANCE
from talkrank.text import sanitize_text, to_display_title, to_title_key

MAX_TIED_TITLES = 4  # that one sentence names
MINUTE_TIMESTAMP_LENGTH = len("2027-03-06 18:00")
MIN_LIKELY_CHANCE = 0.8
MIN_NARROW_CHANCE = 0.5
MIN_NARROW_RATIO = 1.5  # of the leader's chance to any rival's, so that 52 against 48 is no lead
MIN_DOUBTFUL_RATIO = 4  # of a rival's chance to the leader's

type LeadGrade = Literal["safe", "likely", "narrow", "close", "doubtful", "tied", "alone"]


def format_verdict(standings: Standings, catalog: MessageCatalog, *, is_final: bool = False) -> str:
    """Return the headline on one line."""
    if not has_listed_prizes(standings):
        return catalog.join_sentences(build_headline(standings, catalog, is_final=is_final))
    return catalog.join_sentences(_format_prize_line(prize, catalog) for prize in standings.prizes)


def build_headline(standings: Standings, catalog: MessageCatalog, *, is_final: bool) -> list[str]:
    """Return the leader and the grade of its lead or, with listed prizes, a paragraph for each."""
    if has_listed_prizes(standings):
        return [_format_prize_paragraph(prize, catalog) for prize in standings.prizes]
    grade = grade_lead(standings)
    if grade is None:
        return [catalog.format("none_placed" if standings.tally.received_count else "waiting")]

    leader = standings.table[0]
    lines = [catalog.format("wins" if is_final else "leads", talk=leader.talk)]
    if grade == "tied":
        talks = catalog.join_quoted(_get_overall_winners(standings), MAX_TIED_TITLES)
        lines = [catalog.format("tied_first", talks=talks)]
    elif grade == "alone" and leader.votes < standings.tally.counted_count:
        lines.append(catalog.format("alone_placed"))
    elif grade == "alone":
        code = "alone_chosen" if standings.tally.is_ballot else "alone_rated"
        lines.append(catalog.format(code, votes=leader.votes))
    elif not leader.tie_break:
        lines.append(catalog.format(f"win_{grade}" if is_final else f"lead_{grade}"))
    return lines + _describe_distinct_ties(standings.prizes, catalog)


def list_decisions(standings: Standings, catalog: MessageCatalog) -> list[str]:
    """Return the prizes' decisions, ineffective `ties_go_to` entries, and a second opinion."""
    lines = list_prize_decisions(standings.prizes, catalog)
    lines += _list_overruled_preferences(standings, catalog)
    return lines + list(
        map(catalog.render, filter(None, map(find_second_opinion, standings.prizes)))
    )


def find_second_opinion(prize: Prize) -> Diagnostic | None:
    """Return an alert if a talk that is not first in `prize` is probably its best.

    Only the relative rating gets one: like the calibrated one, it estimates which talk is best.
    """
    if prize.method != "relative" or prize.kind == "track":
        return None
    for rival in [*prize.places, *prize.others]:
        if rival.place > 1 and rival.chance_first >= MIN_LIKELY_CHANCE:
            code = "second_opinion" if prize.kind == "overall" else "prize_second_opinion"
            return Diagnostic(code, name=prize.name, talk=rival.talk, rank=rival.place)
    return None


def list_prize_decisions(prizes: list[Prize], catalog: MessageCatalog) -> list[str]:
    """Return each prize's error, unsettled ties and alerts. They may quote a private cell."""
    lines = []
    for prize in prizes:
        messages: list[Message] = [prize.problem] if prize.problem else []
        code = "prize_settle_final" if prize.is_final else "prize_settle"
        for place, titles in _group_titles_by_place(prize).items():
            if len(titles) > 1:
                talks = _join_titles(titles, catalog)
                messages.append(Message(code, place=catalog.format_place(place), talks=talks))
        lines += [format_decision(prize, item, catalog) for item in messages + prize.alerts]
    return lines


def format_decision(prize: Prize, message: Message, catalog: MessageCatalog) -> str:
    """Return `message` after the name of `prize`."""
    return catalog.render(Message("prize_decision", name=prize.name, sentence=message))


def find_clear_winner(standings: Standings) -> Standing | None:
    """Return the talk that ranks first, is almost surely the best, and is first in some prize."""
    if not standings.has_clear_winner:
        return None
    likeliest = max(standings.placed, key=_get_chance)
    winners = [prize.places[0].talk for prize in standings.prizes if prize.places]
    return likeliest if likeliest.rank == 1 and likeliest.talk in winners else None


def grade_lead(standings: Standings) -> LeadGrade | None:
    """Return the lead's grade. None if no talk has a place, or listed prizes replace the leader."""
    if not standings.placed or has_listed_prizes(standings):
        return None
    if len(_get_overall_winners(standings)) > 1:
        return "tied"
    chances = list(map(_get_chance, standings.placed))
    return _grade_chances(chances, has_clear_winner=standings.has_clear_winner)


def format_prize(prize: Prize, catalog: MessageCatalog, *, with_votes: bool = False) -> str:
    """Return the name and the holders of `prize`. A listed prize also has its state."""
    name = _format_prize_name(prize, catalog, with_votes=with_votes)
    holders = catalog.format("comma").join(_list_holders(prize, catalog))
    line = catalog.format("prize_line", name=name, holders=holders)
    return sanitize_text(catalog.join_sentences([line, _describe_passed_over(prize, catalog)]))


def format_prize_state(prize: Prize, catalog: MessageCatalog) -> str:
    """Return since when `prize` is final, or until when it is open."""
    if prize.is_final:
        code = "prize_amended" if prize.amended_at else "prize_final"
        return catalog.format(code, time=prize.closed_at[:MINUTE_TIMESTAMP_LENGTH])
    return catalog.format("prize_closes" if prize.closes else "prize_open", time=prize.closes)


def find_broken_ties(prize: Prize) -> Iterator[tuple[Placing, Placing]]:
    """Yield each talk that has its place by a tie rule, with the talk that it was put above."""
    for ahead, behind in pairwise([*prize.places, *prize.others]):
        if ahead.ahead_by and ahead.place < behind.place:
            yield ahead, behind


def describe_tie(ahead: Placing, behind: Placing, catalog: MessageCatalog) -> str:
    """Return a sentence for the host on why `ahead` has its place despite a tie with `behind`."""
    place = catalog.format_place(ahead.place)
    code = f"ahead_by_{ahead.ahead_by}"
    return sanitize_text(catalog.format(code, talk=ahead.talk, other=behind.talk, place=place))


def describe_ties(prize: Prize, catalog: MessageCatalog) -> list[str]:
    """Return a sentence for each place that a tie rule decided. None of them names `prize`."""
    return [describe_tie(ahead, behind, catalog) for ahead, behind in find_broken_ties(prize)]


def _get_chance(row: Standing) -> float:
    return row.chance_first or 0


def _grade_chances(chances: list[float], *, has_clear_winner: bool) -> LeadGrade:
    """Grade the lead of the first talk, from each talk's probability of being the best."""
    if len(chances) == 1:
        return "alone"
    chance, rival_chance = chances[0], max(chances[1:])
    if has_clear_winner and chance > rival_chance:
        return "safe"
    if chance >= MIN_LIKELY_CHANCE:
        return "likely"
    if chance >= max(MIN_NARROW_CHANCE, MIN_NARROW_RATIO * rival_chance):
        return "narrow"
    return "doubtful" if rival_chance >= MIN_DOUBTFUL_RATIO * chance else "close"


def _get_overall_winners(standings: Standings) -> list[str]:
    """Return the titles in first place of the overall prize, which is the first default prize."""
    placings = standings.prizes[0].places if standings.prizes else []
    return [placing.talk for placing in placings if placing.place == 1]


def _format_prize_line(prize: Prize, catalog: MessageCatalog) -> str:
    line = format_prize(prize, catalog, with_votes=True)
    return catalog.join_sentences([line, *_describe_prize_lead(prize, catalog)])


def _format_prize_paragraph(prize: Prize, catalog: MessageCatalog) -> str:
    """Return one line for a prize with one place. With more, each place has a line of its own."""
    holders = _list_holders(prize, catalog)
    if len(holders) == 1:
        return _format_prize_line(prize, catalog)
    name = _format_prize_name(prize, catalog, with_votes=True)
    remarks = [_describe_passed_over(prize, catalog), *_describe_prize_lead(prize, catalog)]
    lines = [catalog.format("prize_heading", name=name), *holders, catalog.join_sentences(remarks)]
    return "\n".join(map(sanitize_text, filter(None, lines)))


def _format_prize_name(prize: Prize, catalog: MessageCatalog, *, with_votes: bool) -> str:
    if prize.kind != "listed" or (prize.problem and not prize.places):
        return prize.name
    state = format_prize_state(prize, catalog)
    if with_votes and prize.method:
        state = catalog.format("prize_state_votes", state=state, votes=prize.votes)
    return catalog.format("prize_with_state", name=prize.name, state=state)


def _describe_passed_over(prize: Prize, catalog: MessageCatalog) -> str:
    talks = _join_titles(prize.passed_over, catalog)
    return catalog.format("prize_passed_over", talks=talks) if prize.places and talks else ""


def _describe_prize_lead(prize: Prize, catalog: MessageCatalog) -> list[str]:
    sentences = []
    chances = [placing.chance_first for placing in [*prize.places, *prize.others]]
    if prize.places and len(chances) > 1 and not (prize.places[0].tied or prize.places[0].ahead_by):
        grade = _grade_chances(chances, has_clear_winner=prize.clear)
        code = f"rest_lead_{grade}" if prize.passed_over else f"prize_lead_{grade}"
        sentences.append(catalog.format(code))
    return sentences + describe_ties(prize, catalog)


def _list_holders(prize: Prize, catalog: MessageCatalog) -> list[str]:
    if not prize.places:
        return [catalog.format("prize_waits" if prize.problem else "prize_vacant")]
    titles_by_place = _group_titles_by_place(prize)
    holders = []
    for place, titles in titles_by_place.items():
        holder = _join_titles(titles, catalog)
        if len(titles) > 1:
            holder = catalog.format("prize_tie", talks=holder)
        if len(titles_by_place) > 1:
            holder = catalog.format("prize_place", place=place, holder=holder)
        holders.append(holder)
    return holders


def _group_titles_by_place(prize: Prize) -> dict[int, list[str]]:
    titles: dict[int, list[str]] = {}
    for place, title in prize.holders:
        titles.setdefault(place, []).append(title)
    return titles


def _join_titles(titles: list[str], catalog: MessageCatalog) -> str:
    if len(titles) == 2:  # Japanese has a conjunction for a pair
        return catalog.format("prize_and").join(catalog.join_quoted([title]) for title in titles)
    return catalog.join_quoted(titles, MAX_TIED_TITLES)


def _describe_distinct_ties(prizes: list[Prize], catalog: MessageCatalog) -> list[str]:
    """Describe the broken ties of the default `prizes`, overall and in tracks, each only once."""
    lines: dict[str, str] = {}
    for prize in prizes:
        for sentence in describe_ties(prize, catalog):
            in_track = catalog.render(Message("track_tie", track=prize.name, sentence=sentence))
            lines.setdefault(sentence, in_track if prize.kind == "track" else sentence)
    return list(lines.values())


def _list_overruled_preferences(standings: Standings, catalog: MessageCatalog) -> list[str]:
    """Return a line for each talk that `ties_go_to` names, but an earlier tie rule put behind."""
    tally = standings.tally
    titles = [tally.talks[index].title for index in get_tie_preference(tally, standings.rules)]
    titles += map(to_display_title, standings.rules.ties_go_to)  # perhaps on another form
    preferred = set(map(to_title_key, titles))
    lines = []
    for prize in standings.prizes:
        for ahead, _ in find_broken_ties(prize):
            if ahead.ahead_by == "organizer" or to_title_key(ahead.talk) in preferred:
                continue
            for other in [*prize.places, *prize.others]:
                is_tied = math.isclose(other.rating, ahead.rating, abs_tol=TIE_TOLERANCE)
                if is_tied and other.place > ahead.place and to_title_key(other.talk) in preferred:
                    message = Message(f"choice_after_{ahead.ahead_by}", talk=other.talk)
                    lines.append(format_decision(prize, message, catalog))
    return list(dict.fromkeys(lines))
