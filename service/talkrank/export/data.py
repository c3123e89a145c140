"""The board for programs: JSON and CSV."""

import csv
import io

import msgspec

from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.model.prizes import Prize
from talkrank.model.tally import RejectedVotes, ReviewEntry, Tally
from talkrank.presentation.tables import Board
from talkrank.presentation.verdict import find_clear_winner, grade_lead
from talkrank.ranking.standings import Standing, Standings

_FORMULA_PREFIXES = tuple("=+-@＝＋－＠")
_CSV_FIELDS = [name for name in Standing.__struct_fields__ if name != "spread"]
_CSV_EXTRA_FIELDS = ["note", "highlight", "highlight_reason", "status", "verdict", "summary"]

type JsonObject = dict[str, object]


def to_json(board: Board) -> bytes:
    """Return the whole result as indented JSON, with every rejected vote."""
    standings = board.standings
    tally = standings.tally
    winner = find_clear_winner(standings)
    rows = zip(standings.table, board.notes, strict=True)
    document = {
        "method": standings.method,
        "final": bool(board.closed_at),
        "closed_at": board.closed_at or None,
        "amended_at": board.voting.amended_at or None,
        "what_if": bool(board.voting.trial),
        "status": board.status,
        "alerts": list(map(board.catalog.render, board.voting.alerts)),
        "verdict": board.verdict,
        "lead": grade_lead(standings),
        "decisions": board.decisions,
        "clear_winner": winner.talk if winner else None,
        "talks": [msgspec.structs.asdict(row) | {"note": note} for row, note in rows],
        "track_winners": standings.track_winners,
        "prizes": [_encode_prize(prize, board.catalog) for prize in standings.prizes],
        "highlights": standings.highlights,
        "warnings": board.warnings,
        "diagnostics": _encode_diagnostics(board),
        "review": [_encode_review_entry(entry, board.catalog) for entry in tally.review],
        "min_votes": standings.rules.min_votes,
        "scale": standings.score_steps,
        "reading": {key: part.text for key, part in tally.reading.items()},
        "votes": {
            **tally.totals,
            "voters": tally.votes.voter_count,
            **_encode_rejections(tally, tally.rejected),
        },
        "favourites": _encode_favourites(standings),
    }
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def to_csv(board: Board) -> bytes:
    """Return a row for each talk, so that any program can read it. The first has the verdict."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    spread_fields = [f"scored_{step:g}" for step in board.standings.score_steps]
    writer.writerow(_CSV_FIELDS + spread_fields + _CSV_EXTRA_FIELDS)

    highlight_rows = enumerate(board.highlights.rows if board.highlights else [], 1)
    highlights = {talk: [number, reason] for number, (_, talk, reason) in highlight_rows}
    summary = " | ".join([board.summary, *board.warnings, *board.highlights_legend])
    board_cells = [board.status, board.verdict, summary]
    for row, note in zip(board.standings.table, board.notes, strict=True):
        values = [getattr(row, name) for name in _CSV_FIELDS]
        cells = [*values, *row.spread, note, *highlights.get(row.talk, ["", ""]), *board_cells]
        writer.writerow(map(escape_formula, cells))
        board_cells = ["", "", ""]
    return output.getvalue().encode()


def escape_formula(value: object) -> object:
    """Return `value`, after an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) else value


def _encode_diagnostics(board: Board) -> list[JsonObject]:
    """List the alerts, the warnings, and each prize's error and alerts, worded as on the board."""
    render = board.catalog.render
    items = [_encode_diagnostic(alert, render(alert)) for alert in board.voting.alerts]
    items += map(_encode_diagnostic, board.standings.warnings, board.warnings, strict=True)
    for prize in board.standings.prizes:
        if error := prize.problem:
            items.append(_encode_diagnostic(error, render(error), prize) | {"severity": "error"})
        items += [_encode_diagnostic(alert, render(alert), prize) for alert in prize.alerts]
    return items


def _encode_diagnostic(item: Diagnostic, message: str, prize: Prize | None = None) -> JsonObject:
    """Omit the parameters: they may hold more than `message` shows."""
    return {
        "code": item.code,
        "severity": item.severity,
        "message": message,
        "location": item.location or None,
        "prize": prize.name if prize else None,
    }


def _encode_prize(prize: Prize, catalog: MessageCatalog) -> JsonObject:
    alerts = list(map(catalog.render, prize.alerts))
    problem = catalog.render(prize.problem) if prize.problem else ""
    return msgspec.structs.asdict(prize) | {"alerts": alerts, "problem": problem}


def _encode_review_entry(entry: ReviewEntry, catalog: MessageCatalog) -> JsonObject:
    return {
        "kind": entry.kind,
        "held": entry.is_held,
        "rows": sorted({row for ballot in entry.ballots for row in ballot.rows}),
        "ballots": [ballot._asdict() for ballot in entry.ballots],
        "odd": catalog.render(entry.description),
        "winner_with": entry.winner_with or None,
        "winner_without": entry.winner_without or None,
        "changes_prizes": entry.changes_prizes,
    }


def _encode_favourites(standings: Standings) -> JsonObject | None:
    """Return None if the form has no closing question."""
    tally = standings.tally
    pick_counts = tally.pick_counts
    if tally.picks is None or pick_counts is None:
        return None
    talks = []
    for row, index in zip(standings.table, standings.order, strict=True):
        counts = {name: int(by_talk[index]) for name, by_talk in pick_counts._asdict().items()}
        talks.append({"talk": row.talk, **counts})
    return {
        **tally.pick_totals,
        "voters": tally.picks.voter_count,
        "anonymous": tally.picks.anonymous,
        **_encode_rejections(tally, tally.rejected_picks),
        "talks": talks,
    }


def _encode_rejections(tally: Tally, rejected: RejectedVotes) -> JsonObject:
    entries = rejected.iter_entries([talk.title for talk in tally.talks])
    rows = [{"row": row, "talk": title, "reason": reason} for row, title, reason in entries]
    return {"by_reason": rejected.counts, "set_aside_rows": rows}
