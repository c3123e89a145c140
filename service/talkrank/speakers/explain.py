"""Why a talk has its place, in paragraphs that can be sent to its speaker."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from talkrank.engine.evaluation import Evaluation
from talkrank.errors import SetupError
from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.prizes import Placing, Prize
from talkrank.model.talks import Talk, TalkIndex, get_title_keys
from talkrank.presentation.account import MAX_NAMED_PRIZES, get_table_prizes, has_other_forms
from talkrank.presentation.board import build_board
from talkrank.presentation.ranking import (
    TOTAL_HEADING_CODES,
    build_ranking_table,
    compare_with_mean,
    format_percent,
    format_place_range,
    get_display_places,
    get_effective_method,
    get_favourite_shares,
    uses_favourites,
)
from talkrank.presentation.verdict import describe_tie, find_broken_ties, grade_lead
from talkrank.ranking.prizes import RUNNER_UP_COUNT
from talkrank.ranking.standings import Standings, has_listed_prizes
from talkrank.rating.connectivity import count_head_to_head
from talkrank.speakers.feedback import MIN_DISCLOSED_VOTES, Feedback, gather_feedback
from talkrank.text import find_closest_match, quote, sanitize_text, to_match_key

MAX_NAMED_MATCHES = 10  # in the error for an ambiguous query


class Explanation(NamedTuple):
    """The text about one talk, in the event's language."""

    lines: list[str]  # for its speaker
    details: list[str]  # all its figures, however few votes they come from
    row_error: SetupError | None  # why only a final result was used, and not the rows


def explain_talk(evaluation: Evaluation, query: str, *, judged: bool = False) -> Explanation:
    """Explain the talk that `query` names by its title, its place or part of its title.

    `judged` means that named voters are judges. Raise SetupError unless exactly one talk matches.
    """
    result = evaluation.get_result()
    standings = result.standings
    forms = [Feedback(standings, [prize.name for prize in get_table_prizes(standings)])]
    row_error = None
    try:  # only the rows can show that the voters are named judges
        if evaluation.workbook.tabs:
            forms, _ = gather_feedback(evaluation, judged=judged)
    except SetupError as error:  # a final result stands, whatever has happened to the rows
        row_error = error
    if not has_listed_prizes(standings):
        forms = [replace(forms[0], standings=standings)]

    catalog = MessageCatalog(standings.rules.language)
    talk = TalkIndex([_find_talk(standings, forms, query)])
    rows = [
        _RowExplainer(form, index, catalog)
        for form in forms
        for index, row in enumerate(form.standings.table)
        if row.talk in talk
    ]
    if has_listed_prizes(standings):
        paragraphs, details = _explain_prizes(standings, forms, rows, talk, catalog)
    else:
        paragraphs = [list(rows[0].describe_place(is_final=bool(result.closed_at)))]
        details = list(rows[0].describe_figures())
    text = "\n\n".join(sanitize_text(catalog.join_sentences(item)) for item in paragraphs)
    lines = [build_board(result).status, text] if result.trial else [text]
    return Explanation(lines, list(map(sanitize_text, details)), row_error)


class _RowExplainer:
    """Describes the talk at `index` in the table of `form`. Its methods yield sentences."""

    def __init__(self, form: Feedback, index: int, catalog: MessageCatalog) -> None:
        self.form = form
        self.standings = form.standings
        self.index = index
        self.rival_index = index - 1 if index else 1  # the talk above or, for the leader, below
        self.row = form.standings.table[index]
        self.places = get_display_places(form.standings)
        self.catalog = catalog

    def describe_place(self, *, is_final: bool) -> Iterator[str]:
        """The whole paragraph, for an event without listed prizes."""
        place = self.places[self.index]
        code = "explain_came" if is_final else "explain_stands"
        if place is None:
            code = "explain_unplaced"
        elif self.places.count(place) > 1:
            code += "_joint"
        yield self._format_place(code)
        for prize in self.standings.prizes:
            for placing in prize.places:
                if placing.talk == self.row.talk and prize.kind == "track":
                    outcome = "tied" if placing.tied else "won" if prize.is_final else "holds"
                    yield self.catalog.format(f"explain_track_{outcome}", name=prize.name)
        yield from self.describe_reasons()
        if self.index <= 1 and self.row.rank and grade_lead(self.standings) in ("narrow", "close"):
            yield self.catalog.format("explain_close")

    def describe_form_place(self, event: Standings) -> Iterator[str]:
        """The paragraph on a form that none of the talk's prizes has explained."""
        code = "explain_on_form" if self.places[self.index] else "explain_off_form"
        yield self._format_place(code, among=self.format_form_name(event))
        yield from self.describe_reasons()

    def format_form_name(self, event: Standings) -> str:
        """Return a phrase that distinguishes this form from the others of `event`."""
        if not has_other_forms(event):
            return self.catalog.format("among_all")
        prizes = self.catalog.join_quoted(self.form.prize_names, MAX_NAMED_PRIZES)
        return self.catalog.format("among_form" if prizes else "among_table", prizes=prizes)

    def describe_reasons(self) -> Iterator[str]:
        """Why the talk has its place, without any figure that too few voters gave."""
        standings, row, catalog = self.standings, self.row, self.catalog
        min_votes = self.form.min_disclosed_votes
        if row.unranked:
            yield catalog.format(row.unranked, least=standings.rules.min_votes)
        if 0 < row.votes < min_votes:
            yield _format_withheld(min_votes, standings.method, catalog)
            if row.rank:
                method = catalog.format(f"method_{standings.method}")
                yield catalog.format("ranked_how", method=method)
            return
        yield from self._describe_votes()
        yield from self._describe_favourites()
        if not row.rank:
            return
        yield catalog.format(f"how_{get_effective_method(standings)}")
        if uses_favourites(standings):
            yield catalog.format("how_favourites")
        if len(standings.placed) > 1 and standings.table[self.rival_index].votes >= min_votes:
            cells = build_ranking_table(standings, catalog).format_rows()
            yield catalog.format(
                _get_gap_code(standings.method),
                talk=standings.table[self.rival_index].talk,
                rank=self.places[self.rival_index],
                own=cells[self.index]["rating"],
                other=cells[self.rival_index]["rating"],
            )
            yield from self._describe_head_to_head(min_votes)
        if row.tie_break:
            yield catalog.format(f"tie_{row.tie_break}")
        elif standings.method != "sum":
            yield compare_with_mean(row, standings, get_favourite_shares(standings), catalog)

    def describe_figures(self) -> Iterator[str]:
        """The lines of --details."""
        row, catalog = self.row, self.catalog
        yield catalog.format("figure_votes", votes=row.votes)
        if row.rank:
            if self.standings.method in TOTAL_HEADING_CODES:
                yield catalog.format("figure_total", total=row.rating)
            yield catalog.format("figure_chance", chance=format_percent(row.chance_first))
            yield catalog.format("figure_range", range=format_place_range(row))
        for code, rating, place in (
            ("figure_relative", row.relative, row.relative_rank),
            ("figure_calibrated", row.calibrated, row.calibrated_rank),
            ("figure_mean", row.mean, row.mean_rank),
        ):
            if place:
                yield catalog.format(code, rating=rating, place=place)
        if not row.mean_rank and row.mean is not None:
            yield catalog.format("figure_unplaced_mean", mean=row.mean)
        if row.rank and len(self.standings.placed) > 1:
            yield from islice(self._describe_head_to_head(min_votes=1), 1)

    def _format_place(self, code: str, **params: object) -> str:
        place, count = self.places[self.index], len(self.standings.placed)
        return self.catalog.format(code, talk=self.row.talk, rank=place, places=count, **params)

    def _describe_votes(self) -> Iterator[str]:
        row, tally = self.row, self.standings.tally
        if row.votes and tally.is_ballot:
            yield self.catalog.format("explain_chosen", votes=row.votes)
        elif row.votes:
            low, high = tally.scale
            params = {"votes": row.votes, "mean": row.mean, "low": low, "high": high}
            yield self.catalog.format("explain_mean", **params)
            scores = tally.votes.score[tally.votes.talk == self.standings.order[self.index]]
            if top_score_count := int((scores == high).sum()):
                yield self.catalog.format("explain_top_marks", votes=top_score_count)

    def _describe_favourites(self) -> Iterator[str]:
        tally = self.standings.tally
        if tally.picks is None or tally.pick_counts is None:
            return
        talk_index = self.standings.order[self.index]
        counts = {key: int(array[talk_index]) for key, array in tally.pick_counts._asdict().items()}
        if counts["picked"] and counts["could_have"] >= self.form.min_disclosed_votes:
            code = "explain_first_choices" if tally.picks.anonymous else "explain_favourites"
            yield self.catalog.format(code, **counts)
            if self.standings.method != "calibrated":
                yield self.catalog.format("explain_favourites_unused")

    def _describe_head_to_head(self, min_votes: int) -> Iterator[str]:
        """How the voters who rated both the talk and its rival scored them."""
        standings, catalog = self.standings, self.catalog
        if get_effective_method(standings) not in ("relative", "calibrated"):
            return
        votes = standings.tally.votes
        talk, rival = standings.order[self.index], standings.order[self.rival_index]
        voters = count_head_to_head(votes, talk, rival)
        total = sum(voters)
        shared_counts = votes.shared_voter_counts
        if not total and shared_counts[talk].any() and shared_counts[rival].any():
            yield catalog.format("versus_nobody")
        if total < min_votes:
            return
        wins = {self.row.talk: voters.better, standings.table[self.rival_index].talk: voters.worse}
        if voters.same == total:
            yield catalog.format("versus_all_same", both=total)
        elif total in wins.values():
            yield catalog.format(
                "versus_all_better", both=total, talk=max(wins, key=wins.__getitem__)
            )
        else:
            parts = [
                catalog.format("versus_better", voters=n, talk=t) for t, n in wins.items() if n
            ]
            if voters.same:
                parts.append(catalog.format("versus_same", voters=voters.same))
            yield catalog.format("versus", both=total, counts=catalog.join_items(parts))
        if voters.better > voters.worse and self.index > self.rival_index:
            yield catalog.format("versus_outweighed")


def _find_talk(standings: Standings, forms: Sequence[Feedback], query: str) -> Talk:
    """Search the table, the other forms and the prizes: by title, else place, else substring."""
    talks = [standings.tally.talks[index] for index in standings.order]
    others = [talk for form in forms for talk in form.standings.tally.talks]
    others += [Talk(p.talk) for prize in standings.prizes for p in prize.places + prize.others]
    known_keys = TalkIndex(talks).get_keys()
    for talk in others:
        if known_keys.isdisjoint(get_title_keys(talk)):
            talks.append(talk)
            known_keys.update(get_title_keys(talk))

    index = TalkIndex(talks)
    by_place = {str(row.rank): row.talk for row in standings.placed}
    if match := index.find_talk(query) or index.find_talk(by_place.get(query.lstrip("#"), query)):
        return match
    matches = [talk for talk in talks if to_match_key(query) in to_match_key(talk.title)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        titles = quote(*(talk.title for talk in matches[:MAX_NAMED_MATCHES]))
        raise SetupError("explain_talk_ambiguous", query=quote(query), titles=titles)
    closest = find_closest_match(query, [talk.title for talk in talks])
    code = "explain_talk_typo" if closest else "explain_talk_unknown"
    raise SetupError(code, query=quote(query), title=quote(closest))


def _explain_prizes(
    event: Standings,
    forms: Sequence[Feedback],
    rows: list[_RowExplainer],
    talk: TalkIndex,
    catalog: MessageCatalog,
) -> tuple[list[list[str]], list[str]]:
    """Return paragraphs and details: on each prize of `talk`, best first, then on each form."""
    results = [
        (prize, placing)
        for prize in event.prizes
        for placing in prize.places + prize.others
        if placing.talk in talk
    ]
    results.sort(key=lambda pair: (pair[1] not in pair[0].places, pair[1].place))
    form_by_prize = {name: form for form in forms for name in form.prize_names}
    unexplained = {row.form: row for row in rows}
    paragraphs, details = [], []
    for prize, placing in results:
        form = form_by_prize.get(prize.name)
        if form and form in unexplained and _matches_table(prize, placing, form.standings):
            reasons = unexplained.pop(form).describe_reasons()
        else:
            min_votes = form.min_disclosed_votes if form else MIN_DISCLOSED_VOTES
            reasons = _describe_placing(prize, placing, min_votes, catalog)
        paragraphs.append([_format_outcome(prize, placing, catalog), *reasons])
        method = catalog.format(f"method_{prize.method}")
        figures = {"votes": placing.votes, "rating": _format_rating(prize, placing)}
        details.append(catalog.format("figure_prize", name=prize.name, method=method, **figures))
    for prize in event.prizes:
        for title in filter(talk.__contains__, prize.passed_over):
            paragraphs.append([catalog.format("explain_passed_over", talk=title, name=prize.name)])
    paragraphs += [list(row.describe_form_place(event)) for row in unexplained.values()]
    for row in rows:
        heading = catalog.format("figure_form", among=row.format_form_name(event))
        details += ["", heading, *row.describe_figures()]
    return paragraphs, details


def _format_outcome(prize: Prize, placing: Placing, catalog: MessageCatalog) -> str:
    if placing not in prize.places:
        outcome = "missed" if prize.is_final else "outside"
    elif placing.tied:
        outcome = "tied"
    elif prize.is_final:
        outcome = "won" if placing.place == 1 else "came"
    else:
        outcome = "holds"
    code = f"explain_prize_{outcome}"
    return catalog.format(code, talk=placing.talk, name=prize.name, rank=placing.place)


def _matches_table(prize: Prize, placing: Placing, standings: Standings) -> bool:
    """Return whether the prize has the order and figures of `standings`, whose reasons apply."""
    placings = prize.places + prize.others[:RUNNER_UP_COUNT]
    in_prize = [(item.talk, item.rating, item.votes) for item in placings]
    in_table = [(row.talk, row.rating, row.votes) for row in standings.placed[: len(placings)]]
    return placing in placings and prize.method == standings.method and in_prize == in_table


def _describe_placing(
    prize: Prize, placing: Placing, min_votes: int, catalog: MessageCatalog
) -> Iterator[str]:
    """Yield the reasons for `placing` that the prize's own figures give."""
    if placing.votes < min_votes:
        yield _format_withheld(min_votes, prize.method, catalog)
        return
    code = "explain_chosen" if prize.method == "points" else "explain_prize_mean"
    yield catalog.format(code, votes=placing.votes, mean=placing.mean)
    yield catalog.format("explain_prize_method", method=catalog.format(f"method_{prize.method}"))
    placings = prize.places + prize.others
    index = placings.index(placing)
    if len(placings) > 1 and (rival := placings[index - 1 if index else 1]).votes >= min_votes:
        ratings = {"own": _format_rating(prize, placing), "other": _format_rating(prize, rival)}
        code = _get_gap_code(prize.method)
        yield catalog.format(code, talk=rival.talk, rank=rival.place, **ratings)
    yield from (describe_tie(*pair, catalog) for pair in find_broken_ties(prize) if placing in pair)


def _format_withheld(min_votes: int, method: str, catalog: MessageCatalog) -> str:
    code = "explain_few_chose" if method == "points" else "explain_few_rated"
    return catalog.format(code, fewest=min_votes)


def _get_gap_code(method: str) -> str:
    return "gap_in_total" if method in TOTAL_HEADING_CODES else "gap_in_rating"


def _format_rating(prize: Prize, placing: Placing) -> str:
    return format(
        round(placing.rating, 3), "z.10g" if prize.method in TOTAL_HEADING_CODES else "z.3f"
    )
