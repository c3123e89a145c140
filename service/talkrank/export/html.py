"""Self-contained HTML: the board's page, and the template engine that all pages share."""

import base64
import hashlib
import html
import re
from datetime import datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from talkrank.errors import AccessError, ConfigConflictError, SetupError, TemporaryError
from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.presentation.ranking import format_percent
from talkrank.presentation.tables import Board
from talkrank.presentation.verdict import grade_lead
from talkrank.tabular.clock import TIME_FORMAT

MAX_PLOTTED_TALKS = 12
REFRESH_INTERVAL_SECONDS = 15
_LIVE_SCRIPT_PATH = Path(__file__).parent / "templates" / "live.js"
_ALERT_PATTERN = re.compile(r'<html lang="(\w+)">.*?(<p id="alert".*?</p>)', re.DOTALL)
_CAUSE_CODES = {  # the first type that matches applies
    TemporaryError: "cause_outage",
    AccessError: "cause_access",
    ConfigConflictError: "cause_conflict",
    SetupError: "cause_setup",
    Exception: "cause_crash",
}


def render_template(template: str, **values: object) -> str:
    """Render the file `template` in `templates/`. An HTML template escapes `values`."""
    return _get_environment().get_template(template).render(**values)


def to_html(board: Board) -> bytes:
    """Return the board as one page that loads no resource. Only a sheet's page has a script."""
    standings = board.standings
    rated = [row for row in standings.placed if row.calibrated_rank]
    plotted = sorted(rated, key=lambda row: row.calibrated_rank or 0)[:MAX_PLOTTED_TALKS]
    low = min((row.calibrated_low or 0 for row in plotted), default=0)
    span = max((row.calibrated_high or 0 for row in plotted), default=0) - low
    page = render_template(
        "board.html",
        board=board,
        catalog=board.catalog,
        live=_build_live_context(board),
        lead=grade_lead(standings),
        plotted=plotted,
        format_position=lambda rating: f"{100 * (rating - low) / span:.1f}%" if span else "50%",
        format_percent=format_percent,
    )
    return page.encode()


def insert_error(page: str, error: Exception, now: datetime) -> str:
    """Return `page` with the cause of `error` as its alert, if it is the page of a spreadsheet.

    The page may be public, so of a private diagnostic it gets only the category and the location.
    """
    if not (match := _ALERT_PATTERN.search(page)):
        return page
    cause = Diagnostic(next(code for kind, code in _CAUSE_CODES.items() if isinstance(error, kind)))
    if isinstance(error, SetupError | TemporaryError):
        diagnostic = error.diagnostic
        cause = diagnostic if diagnostic.visibility == "public" else cause.at(diagnostic.location)
    text = MessageCatalog(match[1]).format(
        "page_error", cause=cause, time=now.strftime(TIME_FORMAT)
    )
    alert = f'<p id="alert" class="card decision" role="alert">{html.escape(text)}</p>'
    return page[: match.start(2)] + alert + page[match.end(2) :]


@cache
def _get_environment() -> Environment:
    return Environment(
        loader=PackageLoader("talkrank.export"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _build_live_context(board: Board) -> dict[str, object] | None:
    """Return what a page needs to reload and to show its age. None for a file's board.

    A final page reloads too, since it may be amended or reopened, but it does not age.
    """
    voting = board.voting
    if not voting.read_at or not voting.stale_timeout:
        return None
    time = voting.read_at.strftime(TIME_FORMAT)
    script = _LIVE_SCRIPT_PATH.read_text(encoding="utf-8")
    return {
        "is_aging": not (voting.closed_at or voting.trial),
        "status": board.catalog.format("live", time=time, closing=board.closing_note),
        "stale_status": board.catalog.format("stale", time=time),
        "read_at": voting.read_at.timestamp(),
        "refresh_interval": REFRESH_INTERVAL_SECONDS,
        "script": script,
        # The Content-Security-Policy allows only the script with this digest.
        "digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
