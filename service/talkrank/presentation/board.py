"""Assemble the board of a result."""

from talkrank.engine.result import Result
from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.model.state import Phase
from talkrank.presentation import account, ranking, verdict
from talkrank.presentation.review import build_review_section, get_review_alerts
from talkrank.presentation.tables import Board, Section, VotingStatus
from talkrank.ranking.standings import Standings
from talkrank.text import sanitize_text

MAX_TRACK_WINNERS = 100


def build_board(result: Result) -> Board:
    """Return everything that is shown of `result`, in the event's language."""
    catalog = MessageCatalog(result.standings.rules.language)
    voting = VotingStatus(
        closed_at=sanitize_text(result.closed_at),
        amended_at=sanitize_text(result.snapshot.amended_at) if result.snapshot else "",
        closes=catalog.render(result.closes) if result.closes else "",
        is_closing=result.voting.phase is Phase.CLOSING,
        trial=result.trial,
        alerts=result.alerts + get_review_alerts(result.standings.tally.review),
    )
    return assemble_board(result.standings, voting, catalog)


def assemble_board(standings: Standings, voting: VotingStatus, catalog: MessageCatalog) -> Board:
    """Return the board of `standings` with the status `voting`, formatted by `catalog`."""
    prizes = account.get_table_prizes(standings)
    final_prizes = [prize for prize in prizes if prize.is_final]
    is_counting = not (voting.closed_at or voting.trial)
    summary = [account.format_summary(standings)]
    if is_counting and final_prizes:  # the table may come to differ from them
        names = account.format_prize_names(final_prizes, catalog)
        summary.append(catalog.format("table_goes_on", prizes=names))

    are_prizes_final = bool(prizes) and final_prizes == prizes
    is_open = is_counting and not voting.is_closing and not are_prizes_final
    warnings = [_format_warning(w, standings, catalog, is_open=is_open) for w in standings.warnings]
    notes = ranking.build_notes(standings, catalog)
    alerts = list(map(catalog.render, voting.alerts))
    return Board(
        standings=standings,
        catalog=catalog,
        voting=voting,
        headline=verdict.build_headline(standings, catalog, is_final=bool(voting.closed_at)),
        decisions=alerts + verdict.list_decisions(standings, catalog),
        summary=catalog.join_sentences(summary),
        warnings=warnings,
        ranking=ranking.build_ranking_table(standings, catalog),
        sections=_build_sections(standings, warnings, catalog),
        details=ranking.build_details_table(standings, notes, catalog),
        notes=notes,
        details_legend=ranking.build_details_legend(standings, catalog),
        review=build_review_section(standings.tally.review, catalog),
        rejections=account.build_rejections_section(standings.tally, catalog),
        votes=account.build_votes_table(standings.tally, catalog),
        highlights=ranking.build_highlights_table(standings, catalog),
        highlights_legend=ranking.build_highlights_legend(standings, catalog),
    )


def _format_warning(
    warning: Diagnostic, standings: Standings, catalog: MessageCatalog, *, is_open: bool
) -> str:
    """Format `warning`, with what to ask of the voters only while more votes can help."""
    if warning.code == "no_links" and standings.tally.is_anonymous:
        return catalog.format("no_links_anonymous")
    request_code = f"request_{warning.code}"
    request = catalog.format(request_code) if is_open and request_code in catalog else ""
    return catalog.join_sentences([catalog.render(warning), request])


def _build_sections(
    standings: Standings, warnings: list[str], catalog: MessageCatalog
) -> list[Section]:
    """Return the non-empty sections under the ranking."""
    track_prizes = [prize for prize in standings.prizes if prize.kind == "track"]
    winners = [verdict.format_prize(prize, catalog) for prize in track_prizes[:MAX_TRACK_WINNERS]]
    sections = [
        Section(catalog.format("warnings"), warnings),
        Section(catalog.format("track_winners"), winners),
        Section(catalog.format("footnotes"), ranking.build_footnotes(standings, catalog)),
        account.build_turnout_section(standings, catalog),
        Section(catalog.format("about"), ranking.build_ranking_legend(standings, catalog)),
    ]
    return [section for section in sections if section.lines]
