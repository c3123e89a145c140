"""The board's tables of talks (ranking, details and highlights), with their notes and legends."""

import math
from collections import defaultdict
from statistics import fmean, median

from talkrank.i18n.catalog import MessageCatalog
from talkrank.presentation.tables import Field, Table, TableRow
from talkrank.ranking.highlights import Highlight
from talkrank.ranking.places import get_tie_criteria
from talkrank.ranking.standings import Standing, Standings
from talkrank.rating.ties import TIE_TOLERANCE

PHONE_WIDTH_PIXELS = 344  # pixels: what a screen of 390 has left beside a spreadsheet's row numbers
_RANK = Field("rank", width=32, decimals=0)
_TALK = Field("talk", width=166)
RANKING_FIELDS = (
    _RANK,
    _TALK,
    Field("rating", width=54, decimals=3),
    Field("votes", width=48, decimals=0),
    Field("mean", width=44, decimals=2),
)
DETAILS_FIELDS = (  # the first four fill PHONE_WIDTH
    _RANK,
    _TALK,
    Field("chance", width=90),
    Field("range", width=56),
    Field("spread", width=92),
    Field("stars", width=80, decimals=2),
    Field("other_place", width=80, decimals=0),
    Field("track", width=110),
    Field("note", width=340),
)
HIGHLIGHT_FIELDS = (_RANK, _TALK, Field("why", width=146))
TOTAL_HEADING_CODES = {"sum": "total", "points": "points"}  # the heading's code, by additive method

MAX_NOTED_RANK = 100  # below it only `explain` compares with the mean, to keep a large write small
MAX_FOOTNOTE_TIES = 10  # the details table has them all
MIN_LENIENCY_GAP = 0.02  # in points of the scale
MAX_CLOSE_MEAN_GAP = 0.05  # in points of the scale
MIN_SHARE_GAP = 0.03  # as a fraction of an audience

CHANCE_BAR_EIGHTHS = 32  # a probability of 1 is four full blocks
_PARTIAL_BLOCKS = ("", "▏", "▎", "▍", "▌", "▋", "▊", "▉")
_HISTOGRAM_BARS = "▁▂▃▄▅▆▇█"

type Shares = dict[str, float]  # by title, the fraction of a talk's audience that picked it


def build_ranking_table(standings: Standings, catalog: MessageCatalog) -> Table:
    """Return each talk's place, title, rating, vote count and mean. The table fits a phone."""
    total_code = TOTAL_HEADING_CODES.get(standings.method)
    fields = list(RANKING_FIELDS)
    header = [catalog.format(field.key) for field in fields]
    if total_code:
        fields[2] = fields[2]._replace(strips_zeros=True)
        header[2] = catalog.format(total_code)
    rows: list[TableRow] = []
    for row, place in zip(standings.table, get_display_places(standings), strict=True):
        rating = _round_value(row.rating, 3 if total_code else 6)
        rows.append([place, row.talk, rating, row.votes, _round_value(row.mean)])
    return Table(catalog.format("ranking"), tuple(fields), header, rows)


def build_details_table(standings: Standings, notes: list[str], catalog: MessageCatalog) -> Table:
    """Return each talk's odds, score histogram, place by another method, and entry in `notes`."""
    is_calibrated = standings.rules.method == "calibrated"
    codes = {"other_place": "relative_place" if is_calibrated else "calibrated_place"}
    header = [catalog.format(codes.get(field.key, field.key)) for field in DETAILS_FIELDS]
    rows: list[TableRow] = []
    for row, place, note in zip(standings.table, get_display_places(standings), notes, strict=True):
        odds = [_format_chance_bar(row.chance_first), format_place_range(row)]
        histogram = "" if standings.tally.is_ballot else _format_histogram(row)
        stars = _round_value(row.calibrated)
        other_place = row.relative_rank if is_calibrated else row.calibrated_rank
        track = row.track
        if row.track_rank:
            track = catalog.format("place_in_track", track=row.track, rank=row.track_rank)
        rows.append([place, row.talk, *odds, histogram, stars, other_place, track, note])
    return Table(catalog.format("odds_tab"), DETAILS_FIELDS, header, rows)


def build_highlights_table(standings: Standings, catalog: MessageCatalog) -> Table | None:
    """Return the highlighted talks by place, each with a reason. None if there are none."""
    if not standings.highlights:
        return None
    places = get_display_places(standings)
    talks = standings.highlights.talks
    rows: list[TableRow] = []
    for highlight in talks:
        index = highlight.rank - 1
        reason = _explain_highlight(highlight, standings.table[index], len(talks), catalog)
        rows.append([places[index], highlight.talk, reason])
    header = [catalog.format(field.key) for field in HIGHLIGHT_FIELDS]
    return Table(catalog.format("highlights"), HIGHLIGHT_FIELDS, header, rows)


def build_ranking_legend(standings: Standings, catalog: MessageCatalog) -> list[str]:
    """Return what the rating means, or nothing if no talk has a place."""
    codes = [f"about_{get_effective_method(standings)}"]
    if uses_favourites(standings):
        codes.append("about_favourites")
    return list(map(catalog.format, codes)) if standings.placed else []


def build_details_legend(standings: Standings, catalog: MessageCatalog) -> list[str]:
    """Return what the details table's columns mean, or nothing if no talk has a place."""
    codes = ["about_chance", "about_range"]
    if not standings.tally.is_ballot:
        other_method = "relative" if standings.method == "calibrated" else "calibrated"
        codes += ["about_spread", "about_stars", f"about_{other_method}_place"]
    return list(map(catalog.format, codes)) if standings.placed else []


def build_highlights_legend(standings: Standings, catalog: MessageCatalog) -> list[str]:
    """Return what the highlights are for and how many tracks they cover, if there are any."""
    highlights = standings.highlights
    lines = [catalog.format("about_highlights")] if highlights else []
    if highlights and highlights.tracks > 1:
        covered = highlights.tracks_covered
        lines.append(catalog.format("coverage", covered=covered, tracks=highlights.tracks))
    return lines


def build_notes(standings: Standings, catalog: MessageCatalog) -> list[str]:
    """Return for each row why it has no place, what broke its tie, or why its mean differs."""
    shares = get_favourite_shares(standings)
    notes = []
    for row in standings.table:
        code = row.unranked or (row.tie_break and f"tie_{row.tie_break}")
        sentences = [catalog.format(code, least=standings.rules.min_votes)] if code else []
        if row.rank and row.rank <= MAX_NOTED_RANK:
            sentences.append(compare_with_mean(row, standings, shares, catalog))
        notes.append(catalog.join_sentences(sentences))
    return notes


def build_footnotes(standings: Standings, catalog: MessageCatalog) -> list[str]:
    """Return what the ranking's five columns cannot show: ties, and why talks have no place."""
    ties: dict[tuple[str, float], list[str]] = defaultdict(list)
    unranked: dict[tuple[str, float], list[str]] = defaultdict(list)
    for row, place in zip(standings.table, get_display_places(standings), strict=True):
        if row.unranked:
            unranked[row.unranked, 0].append(row.talk)
        elif row.tie_break:
            group = place if row.tie_break == "title" else _round_value(row.rating, 9)
            ties[f"tie_{row.tie_break}", group or 0].append(row.talk)

    lines = []
    for (code, _), titles in [*list(ties.items())[:MAX_FOOTNOTE_TIES], *unranked.items()]:
        note = catalog.format(code, least=standings.rules.min_votes)
        lines.append(catalog.format("footnote", talks=catalog.join_quoted(titles), note=note))
    return lines


def compare_with_mean(
    row: Standing, standings: Standings, shares: Shares, catalog: MessageCatalog
) -> str:
    """Return where the mean would place `row`, and why. Empty if the place would be the same."""
    if not row.rank or not row.mean_rank or row.rank == row.mean_rank:
        return ""
    code = _find_cause_of_move(row, standings, shares, has_risen=row.rank < row.mean_rank)
    cause = catalog.format(code, votes=row.votes)
    return catalog.join_sentences([catalog.format("by_mean", place=row.mean_rank), cause])


def get_display_places(standings: Standings) -> list[int | None]:
    """Return each row's place. Talks that only title order separates share one."""
    places = [row.rank for row in standings.table]
    for index in range(1, len(standings.placed)):
        if _is_tied_with_previous(standings, index):
            places[index] = places[index - 1]
    return places


def uses_favourites(standings: Standings) -> bool:
    """Return whether picks affect the places, as they do under the calibrated rating."""
    picks = standings.tally.picks
    return standings.method == "calibrated" and picks is not None and picks.voter_count > 0


def get_favourite_shares(standings: Standings) -> Shares:
    """Return each talk's share of picks. Empty unless picks affect the places."""
    counts = standings.tally.pick_counts
    if counts is None or not uses_favourites(standings):
        return {}
    shares = (counts.picked / counts.could_have.clip(1))[standings.order].tolist()
    return {row.talk: share for row, share in zip(standings.table, shares, strict=True)}


def get_effective_method(standings: Standings) -> str:
    """Return the method, or "unlinked" for a calibrated rating where nobody rated two talks."""
    if standings.method == "calibrated" and not standings.tally.votes.shared_voter_counts.any():
        return "unlinked"
    return standings.method


def format_percent(chance: float | None) -> str:
    """Return `chance`, from 0 to 1, in percent. Never 0% or 100%: the model is not that certain."""
    if chance is None:
        return ""
    if chance < 0.005:
        return "<1%"
    return ">99%" if chance >= 0.995 else f"{chance:.0%}"


def format_place_range(row: Standing) -> str:
    """Return the talk's likely places, like "2–5" or "1". Empty if it has no place."""
    if row.rank_low == row.rank_high:
        return str(row.rank_low or "")
    return f"{row.rank_low}–{row.rank_high}"


def _format_chance_bar(chance: float | None) -> str:
    """Return a bar and a percentage as text, because SPARKLINE's syntax depends on the locale."""
    blocks, eighths = divmod(round((chance or 0) * CHANCE_BAR_EIGHTHS), 8)
    return f"{'█' * blocks}{_PARTIAL_BLOCKS[eighths]} {format_percent(chance)}".strip()


def _format_histogram(row: Standing) -> str:
    """Return a bar for each score, lowest first. Only a count of zero has the lowest bar."""
    if not row.votes:
        return ""
    max_count = max(row.spread)
    max_level = len(_HISTOGRAM_BARS) - 1
    return "".join(_HISTOGRAM_BARS[math.ceil(max_level * n / max_count)] for n in row.spread)


def _round_value(value: float | None, decimals: int = 6) -> float | None:
    return None if value is None else round(value, decimals) + 0.0  # turns -0.0 into 0.0


def _is_tied_with_previous(standings: Standings, index: int) -> bool:
    previous, row = standings.table[index - 1 : index + 1]
    if not previous.tie_break == row.tie_break == "title":
        return False
    pair = standings.order[index - 1 : index + 1]
    criteria = [values[pair] for values in get_tie_criteria(standings.tally)]
    are_equal = all(all(map(math.isnan, values)) or _is_close(*values) for values in criteria)
    return _is_close(previous.rating or 0, row.rating or 0) and are_equal


def _is_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=TIE_TOLERANCE, abs_tol=TIE_TOLERANCE)


def _find_rivals(row: Standing, placed: list[Standing], sign: int) -> list[Standing]:
    """Return the talks that `row` overtook (`sign` -1) or fell behind (1), compared to the mean."""
    return [
        other
        for other in placed
        if ((row.rank or 0) - (other.rank or 0)) * sign > 0
        and ((row.mean_rank or 0) - (other.mean_rank or 0)) * sign < 0
    ]


def _find_cause_of_move(
    row: Standing, standings: Standings, shares: Shares, *, has_risen: bool
) -> str:
    """Return the code of the first cause that is present and points in the move's direction."""
    if standings.method == "sum":
        return "rose_on_votes" if has_risen else "fell_on_votes"
    placed = standings.placed
    sign = -1 if has_risen else 1  # strict voters explain a rise, and lenient ones a fall
    rivals = _find_rivals(row, placed, sign)
    if shares:
        share_gap = fmean(shares[rival.talk] for rival in rivals) - shares[row.talk]
        if share_gap * sign >= MIN_SHARE_GAP:
            return "rose_on_favourites" if has_risen else "fell_on_favourites"

    leniency_gap = _get_leniency(row) - fmean(map(_get_leniency, rivals))
    mean_gaps = [abs((rival.mean or 0) - (row.mean or 0)) for rival in rivals]
    if leniency_gap * sign >= max(MIN_LENIENCY_GAP, fmean(mean_gaps) / 2):  # most of the gap
        # The top of the scale censors the scores, so they cannot show that leniency raised them.
        is_censored = _is_close(row.mean or 0, standings.tally.scale[1])
        return "rose_strict" if has_risen else "fell_at_top" if is_censored else "fell_generous"
    if max(mean_gaps) <= MAX_CLOSE_MEAN_GAP:
        return "near_means"
    if row.votes < median(other.votes for other in placed) / 2:
        return "few_votes"
    return f"moved_by_{get_effective_method(standings)}"


def _get_leniency(row: Standing) -> float:
    return row.voter_kindness or 0


def _explain_highlight(
    highlight: Highlight, row: Standing, highlight_count: int, catalog: MessageCatalog
) -> str:
    if highlight.rank == 1:
        return catalog.format("why_first")
    if row.track_rank == 1:
        return catalog.format("why_track", track=highlight.track)
    if highlight.adds:  # its track's winner is above it, so these are tags
        return catalog.format("why_tags", tags=catalog.join_items(highlight.adds))
    if highlight.rank <= highlight_count:
        return catalog.format("why_top", count=highlight_count)
    if row.track_rank:
        return catalog.format("why_in_track", track=highlight.track, rank=row.track_rank)
    return catalog.format("why_liked")
