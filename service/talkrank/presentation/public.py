"""The pages of a `results` sheet, and the private page that holds what they omit.

The public pages are built from allow-lists. A new page or prize field is private until it is named
here, and a new diagnostic until the catalog declares it public. Declare one public only if its
parameters are numbers, titles and tracks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.model.prizes import Placing, Prize
from talkrank.model.tally import ReadingPart
from talkrank.persistence.snapshot import build_write_in_masks
from talkrank.presentation.account import VOTES_FIELDS, build_private_rows, build_total_rows
from talkrank.presentation.board import assemble_board
from talkrank.presentation.pages import DETAILS_ROLE, Page, build_pages, build_table_page
from talkrank.presentation.tables import HEADING_PREFIX, Board, Table, TableRow
from talkrank.presentation.verdict import format_decision
from talkrank.ranking.highlights import Highlight
from talkrank.ranking.standings import Standing, Standings

PRIVATE_ROLE = "details"
PUBLIC_ROLES = ("ranking", DETAILS_ROLE, "votes", "highlights")

type Masks = Mapping[str, str]  # placeholders, by write-in


def build_public_pages(board: Board, write_ins: list[str]) -> list[Page]:
    """Return `board` with `write_ins` masked, and without anything that could identify a voter."""
    catalog = board.catalog
    masks = build_write_in_masks(write_ins, catalog)
    alerts = _mask_diagnostics(board.voting.alerts, masks)
    if len(alerts) < len(board.voting.alerts):
        alerts.append(Diagnostic("alert_is_private", tab=catalog.format("details_tab")))
    standings = _mask_standings(board.standings, masks)
    public = assemble_board(standings, board.voting._replace(alerts=alerts), catalog)
    totals = board.votes._replace(rows=build_total_rows(standings.tally.totals, catalog))
    pages = build_pages(replace(public, votes=totals))
    return [page for page in pages if page.role in PUBLIC_ROLES]


def build_private_pages(board: Board, write_ins: list[str]) -> list[Page]:
    """Return what the public pages omit. A counted vote changes nothing here, so costs no write."""
    catalog = board.catalog
    tally = board.standings.tally
    diagnostics = [*board.voting.alerts, *board.standings.warnings]
    lines = [catalog.render(item) for item in diagnostics if item.visibility != "public"]
    for prize in board.standings.prizes:
        for diagnostic in filter(None, [prize.problem, *prize.alerts]):
            lines.append(format_decision(prize, diagnostic, catalog))
    for number, text in enumerate(write_ins, 1):
        lines.append(catalog.format("write_in_is", number=number, text=text))
    rows: list[TableRow] = [[HEADING_PREFIX + catalog.format("warnings")]] if lines else []
    rows += [[None, None, line] for line in lines]
    page = build_private_page(catalog, rows + build_private_rows(tally, catalog))
    return [page._replace(is_optional=not lines and not tally.totals["set_aside"])]


def build_private_page(catalog: MessageCatalog, rows: list[TableRow], error: str = "") -> Page:
    """Return the private page with `rows`, and with `error` in the last cell of its header."""
    title = catalog.format("details_tab")
    table = Table(title, VOTES_FIELDS, [title, "", error], rows)
    return build_table_page(PRIVATE_ROLE, table)._replace(key_field="row")


def _mask_diagnostics(diagnostics: Sequence[Diagnostic], masks: Masks) -> list[Diagnostic]:
    return [item.mask(masks) for item in diagnostics if item.visibility == "public"]


def _mask_texts(texts: list[str], masks: Masks) -> list[str]:
    return [masks.get(text, text) for text in texts]


def _mask_rows[T: (Standing, Placing, Highlight)](rows: list[T], masks: Masks) -> list[T]:
    return [
        structs.replace(
            row, talk=masks.get(row.talk, row.talk), track=masks.get(row.track, row.track)
        )
        for row in rows
    ]


def _mask_standings(standings: Standings, masks: Masks) -> Standings:
    if highlights := standings.highlights:
        talks = [structs.replace(h, adds=_mask_texts(h.adds, masks)) for h in highlights.talks]
        highlights = structs.replace(highlights, talks=_mask_rows(talks, masks))
    # Enough for `Tally.is_anonymous`, and none of the form's headers.
    reading = {key: part for key, part in standings.tally.reading.items() if key == "layout"}
    if "voter" in standings.tally.reading:
        reading["voter"] = ReadingPart.create("voter", "")
    return replace(
        standings,
        tally=replace(standings.tally, review=[], warnings=[], reading=reading),
        table=_mask_rows(standings.table, masks),
        warnings=_mask_diagnostics(standings.warnings, masks),
        highlights=highlights,
        prizes=[_mask_prize(prize, masks) for prize in standings.prizes],
    )


def _mask_prize(prize: Prize, masks: Masks) -> Prize:
    """Return a new Prize, so that a field is omitted until it is named here."""
    return Prize(
        name=masks.get(prize.name, prize.name) if prize.kind == "track" else prize.name,
        kind=prize.kind,
        places=_mask_rows(prize.places, masks),
        others=_mask_rows(prize.others, masks),
        passed_over=_mask_texts(prize.passed_over, masks),
        method=prize.method,
        other_form=prize.other_form,
        clear=prize.clear,
        votes=prize.votes,
        closes=prize.closes,
        closed_at=prize.closed_at,
        amended_at=prize.amended_at,
        problem=Diagnostic("problem_is_private") if prize.problem else None,
    )
