"""The account of the votes: which form they came from, how many count, and why the rest do not."""

from itertools import islice

from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.prizes import Prize
from talkrank.model.tally import RejectedVotes, Tally
from talkrank.presentation.tables import HEADING_PREFIX, Field, Section, Table, TableRow
from talkrank.ranking.standings import Standings, has_listed_prizes
from talkrank.text import to_display_title

MAX_REJECTED_ROWS = 1000
MAX_TITLE_LENGTH = 40  # in the rows of rejected votes
MAX_LOW_TURNOUT_TALKS = 3
MAX_NAMED_PRIZES = 3
VOTES_FIELDS = (
    Field("row", width=114, decimals=0),
    Field("talk", width=90, decimals=0),
    Field("reason", width=140),
)


def get_table_prizes(standings: Standings) -> list[Prize]:
    """Return the prizes that the table's form decides."""
    return [prize for prize in standings.prizes if not prize.other_form and prize.method]


def has_other_forms(standings: Standings) -> bool:
    """Return whether some prize's votes are not in the table."""
    return any(prize.other_form for prize in standings.prizes)


def format_prize_names(prizes: list[Prize], catalog: MessageCatalog) -> str:
    """Return the quoted names of the first MAX_NAMED_PRIZES `prizes`."""
    return catalog.join_quoted([prize.name for prize in prizes], MAX_NAMED_PRIZES)


def format_summary(standings: Standings) -> str:
    """Return one line with the method, and the numbers of received, counted and rejected votes."""
    catalog = MessageCatalog(standings.rules.language)
    prizes = format_prize_names(get_table_prizes(standings), catalog)
    if has_other_forms(standings):
        code = "table_of_form" if prizes else "table_of_no_prize"
    else:
        code = "table_by" if has_listed_prizes(standings) else "ranked_by"
    scope = catalog.format(code, prizes=prizes, method=catalog.format(f"method_{standings.method}"))
    totals = standings.tally.totals
    counts = catalog.format("summary_set_aside" if totals["set_aside"] else "summary", **totals)
    return catalog.join_sentences([scope, counts])


def build_turnout_section(standings: Standings, catalog: MessageCatalog) -> Section:
    """Return how many people voted on the table's form, and the talks with the fewest votes."""
    heading = catalog.format("turnout")
    if has_other_forms(standings):
        prizes = format_prize_names(get_table_prizes(standings), catalog)
        heading = catalog.format("turnout_of_form" if prizes else "turnout_of_table", prizes=prizes)
    tally = standings.tally
    if not tally.counted_count:
        return Section(heading, [])

    votes_per_voter = round(tally.counted_count / tally.votes.voter_count)
    code = "responses" if tally.is_anonymous else "voters"
    code = code if votes_per_voter > 1 else f"{code}_alone"
    lines = [catalog.format(code, voters=tally.votes.voter_count, each=votes_per_voter)]
    if tally.picks is not None:
        code = "picks_responses" if tally.picks.anonymous else "picks_turnout"
        lines.append(catalog.format(code, voters=tally.picks.voter_count))
    if not tally.is_ballot:  # few picks are a result, not a turnout
        lines += _describe_low_turnout(standings, catalog)
    if standings.is_min_votes_scaled and standings.rules.min_votes != 1:
        lines.append(catalog.format("scaled_min_votes", least=standings.rules.min_votes))
    return Section(heading, lines)


def build_rejections_section(tally: Tally, catalog: MessageCatalog) -> Section:
    """Return the number of rejected votes, and of rejected picks, for each reason."""
    rejected_by_code = {"reason_line": tally.rejected, "picks_reason_line": tally.rejected_picks}
    lines = [
        catalog.format(code, reason=catalog.format(reason), votes=count)
        for code, rejected in rejected_by_code.items()
        for reason, count in rejected.counts.items()
    ]
    return Section(catalog.format("set_aside"), lines)


def build_votes_table(tally: Tally, catalog: MessageCatalog) -> Table:
    """Return the totals, how the form was read, and the first rejected votes."""
    title = catalog.format("votes_tab")
    rows = build_total_rows(tally.totals, catalog) + build_private_rows(tally, catalog)
    return Table(title, VOTES_FIELDS, [title, "", ""], rows)


def build_total_rows(totals: dict[str, int], catalog: MessageCatalog) -> list[TableRow]:
    """Return a row for each of `totals`. This is the only public part of the account."""
    return [[catalog.format(code), count] for code, count in totals.items()]


def build_private_rows(tally: Tally, catalog: MessageCatalog) -> list[TableRow]:
    """Return the part of the account that quotes the form or could identify a voter."""
    rows = _build_reason_rows(tally.rejected, catalog)
    if tally.picks is not None:
        rows += [[], [HEADING_PREFIX + catalog.format("picks_account")]]
        rows += build_total_rows(tally.pick_totals, catalog)
        rows += _build_reason_rows(tally.rejected_picks, catalog)
    rows += [[], [HEADING_PREFIX + catalog.format("reading")]]
    for part in tally.reading.values():
        rows.append([catalog.render(part.label), None, catalog.render(part.value)])
    rows += _build_rejected_rows(tally, tally.rejected, "row", catalog)
    return rows + _build_rejected_rows(tally, tally.rejected_picks, "picks_row", catalog)


def _describe_low_turnout(standings: Standings, catalog: MessageCatalog) -> list[str]:
    counts = sorted((row.votes, row.talk) for row in standings.table if row.unranked != "withdrawn")
    if len(counts) <= MAX_LOW_TURNOUT_TALKS:
        return []
    max_votes, _ = counts[-1]
    talks = [
        catalog.format("talk_with_votes", talk=talk, votes=votes)
        for votes, talk in counts[:MAX_LOW_TURNOUT_TALKS]
        if votes < max_votes
    ]
    if not talks:
        return [catalog.format("all_equal", votes=max_votes)]
    code = "fewest" if len(talks) > 1 else "fewest_one"
    return [catalog.format(code, talks=catalog.join_items(talks))]


def _build_reason_rows(rejected: RejectedVotes, catalog: MessageCatalog) -> list[TableRow]:
    return [[f"· {catalog.format(reason)}", count] for reason, count in rejected.counts.items()]


def _build_rejected_rows(
    tally: Tally, rejected: RejectedVotes, heading_code: str, catalog: MessageCatalog
) -> list[TableRow]:
    if not len(rejected.row):
        return []
    codes = (heading_code, "talk", "reason")
    rows: list[TableRow] = [[], [HEADING_PREFIX + catalog.format(code) for code in codes]]
    titles = [to_display_title(talk.title, MAX_TITLE_LENGTH) for talk in tally.talks]
    for row_number, title, reason in islice(rejected.iter_entries(titles), MAX_REJECTED_ROWS):
        rows.append([row_number, title or "", catalog.format(reason)])
    if (omitted_count := len(rejected.row) - MAX_REJECTED_ROWS) > 0:
        rows.append([catalog.format("more_rows", count=omitted_count)])
    return rows
