"""The audience view of a `results` sheet: the released prizes, and then the turnout.

It is built from totals and from the ceremony's awards, so no talk's figures can reach it.
"""

from collections import defaultdict
from collections.abc import Sequence

from talkrank.ceremony.awards import build_awards, order_prizes
from talkrank.config.audience import AudienceState, PrizeVersion, ReleaseRequests
from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.model.prizes import Prize
from talkrank.model.tally import Turnout
from talkrank.presentation.pages import Page, build_table_page
from talkrank.presentation.tables import HEADING_PREFIX, Board, Field, Table, TableRow
from talkrank.text import quote, to_display_text, to_match_key

AUDIENCE_ROLE = "audience"

_FIELDS = (Field("what", width=110), Field("talk", width=230))


def get_final_versions(prizes: list[Prize]) -> list[PrizeVersion]:
    """Return the versions of the `prizes` that can be released."""
    return [_get_version(prize) for prize in prizes if prize.is_final and prize.places]


def build_audience_page(
    board: Board, turnout: Turnout, write_ins: list[str], audience: AudienceState
) -> Page:
    """Return the page with the released prizes, the voting status and `turnout`."""
    catalog, voting = board.catalog, board.voting
    status = "audience_open_until" if voting.closes else "audience_open"
    if voting.closed_at or voting.is_closing:
        status = "audience_closed"
    rows: list[TableRow] = [
        [catalog.format("audience_voting"), catalog.format(status, time=voting.closes)],
        [catalog.format("audience_votes"), f"{turnout.vote_count:,}"],
    ]
    if turnout.voter_count:
        rows.append([catalog.format("audience_voters"), f"{turnout.voter_count:,}"])
    event, prizes = board.standings.rules.event, board.standings.prizes
    return build_uncounted_page(event, prizes, write_ins, audience, catalog, rows)


def build_uncounted_page(
    event: str,
    prizes: list[Prize],
    write_ins: list[str],
    audience: AudienceState,
    catalog: MessageCatalog,
    turnout_rows: Sequence[TableRow] = (),
) -> Page:
    """Return the page of released prizes, main prize first. An error may leave no turnout."""
    ordered = order_prizes(prizes)
    rows: list[TableRow] = []
    for prize in ordered[-1:] + ordered[:-1]:
        if prize.is_final and audience.is_released(_get_version(prize)):
            rows += _build_prize_rows(prize, write_ins, catalog)
    placeholder: TableRow = [catalog.format("audience_winners"), catalog.format("audience_not_yet")]
    rows = [*rows, *turnout_rows] if rows else [*turnout_rows, placeholder]
    title = catalog.format("audience_tab")
    table = Table(title, _FIELDS, [title, to_display_text(event)], rows)
    return build_table_page(AUDIENCE_ROLE, table)._replace(allows_renaming=True)


def list_unreleased(prizes: list[Prize], audience: AudienceState) -> list[str]:
    """Return the names of the `prizes` that are final, but not shown to the audience."""
    final = [prize for prize in prizes if prize.is_final and prize.places]
    return [prize.name for prize in final if not audience.is_released(_get_version(prize))]


def describe_ineffective_settings(
    prizes: list[Prize], audience: AudienceState, requests: ReleaseRequests
) -> list[Diagnostic]:
    """Return a notice for each setting in `requests` that does not have its apparent effect."""
    notices = [Diagnostic("audience_stays")] if requests.has_view("board") else []
    notices += describe_expired_releases(prizes, audience, requests)
    known = {to_match_key(prize.name) for prize in prizes}
    for request in requests.all:
        if unknown := [name for name in request.prize_names if to_match_key(name) not in known]:
            notices.append(Diagnostic("audience_unknown_prize", prizes=quote(*unknown)))
    return notices


def describe_expired_releases(
    prizes: list[Prize], audience: AudienceState, requests: ReleaseRequests
) -> list[Diagnostic]:
    """Return notices of the final `prizes` whose release request applied to an earlier result."""
    names_by_code = defaultdict(list)
    for name in list_unreleased(prizes, audience):
        if requests.tab and requests.tab.names_prize(name):
            names_by_code["audience_name_spent"].append(name)
        elif requests.command.names_prize(name):
            names_by_code["audience_flag_spent"].append(name)
        elif requests.tab and requests.tab.release:
            names_by_code["audience_release_spent"].append(name)
        elif requests.command.release:
            names_by_code["audience_release_flag_spent"].append(name)
    return [Diagnostic(code, prizes=quote(*names)) for code, names in names_by_code.items()]


def _get_version(prize: Prize) -> PrizeVersion:
    return PrizeVersion(to_match_key(prize.name), prize.closed_at)


def _build_prize_rows(
    prize: Prize, write_ins: list[str], catalog: MessageCatalog
) -> list[TableRow]:
    awards = build_awards(prize, write_ins, catalog)
    rows: list[TableRow] = [
        [catalog.render(award.heading), f"{winner.talk}\n{winner.speaker}".strip()]
        for award in awards
        for winner in award.winners
    ]
    return [[HEADING_PREFIX + awards[0].prize_name], *rows, []] if awards else []
