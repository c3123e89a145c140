"""What a `results` sheet shows of a board, and what only the private page has."""

from dataclasses import replace
from string import Formatter

import pytest
from msgspec import structs

from talkrank.i18n.catalog import (
    Diagnostic,
    Message,
    MessageCatalog,
    MessageList,
    RecordedDiagnostic,
    load_entries,
)
from talkrank.presentation.board import build_board
from talkrank.presentation.public import build_private_pages, build_public_pages
from talkrank.text import quote
from tests.presentation.events import LANGUAGES, make_write_in_rows

WRITE_IN = 'Rude "words" \\'  # `quote` escapes these characters
PUBLIC_CODES = {
    *("order_differs", "fit_not_converged", "no_links"),
    *("weak_track", "weak_group", "weak_talk", "more_weak_links"),
    *("amended_winner", "stragglers", "edited_late", "lost_late", "outvoted"),
    *("held_decides", "held_moves", "burst_decides", "alert_is_private", "amended_without_votes"),
}


@pytest.fixture
def result(emulator):
    """A final result that a write-in wins."""
    emulator.responses.rows = []
    emulator.responses.append(make_write_in_rows())
    return emulator.create_cycle(method="mean", min_votes=1).run(final=True).result


def render_pages(result, language="en", alerts=(), warnings=()):
    """Return the text of the public pages and of the private one, with further diagnostics."""
    standings = result.standings
    rules = structs.replace(standings.rules, language=language)
    standings = replace(standings, rules=rules, warnings=[*standings.warnings, *warnings])
    board = build_board(replace(result, standings=standings, alerts=list(alerts)))
    write_ins = [*result.write_ins, WRITE_IN]
    return [
        "\n".join(
            str(cell) for page in build(board, write_ins) for row in page.rows for cell in row
        )
        for build in (build_public_pages, build_private_pages)
    ]


def make_diagnostic(code, text):
    """Return the diagnostic `code` with `text` in each placeholder that accepts a string."""
    fields = Formatter().parse(load_entries()[code]["en"])
    return Diagnostic(code, **{name: 2 if spec else text for _, name, spec, _ in fields if name})


def test_only_reviewed_diagnostics_are_public():
    entries = load_entries()
    assert {code for code in entries if Diagnostic(code).visibility == "public"} == PUBLIC_CODES


@pytest.mark.parametrize(
    "parameter",
    [
        pytest.param(WRITE_IN, id="plain"),
        pytest.param(quote(WRITE_IN), id="quoted"),
        pytest.param(quote("Alpha", WRITE_IN), id="quoted-list"),
        pytest.param(Message("would_win", talk=WRITE_IN), id="message"),
        pytest.param(Message("would_win", talk=quote(WRITE_IN)), id="quoted-in-message"),
        pytest.param(MessageList([Message("in_quotes", text=WRITE_IN)]), id="message-list"),
        pytest.param(RecordedDiagnostic("amended_winner", WRITE_IN, "(unlisted 3)"), id="recorded"),
    ],
)
def test_no_public_alert_or_warning_shows_a_write_in(result, parameter):
    diagnostics = [make_diagnostic(code, parameter) for code in sorted(PUBLIC_CODES)]
    for language in LANGUAGES:
        for kind in ("alerts", "warnings"):
            public, _ = render_pages(result, language, **{kind: diagnostics})
            assert "Rude" not in public
            assert "3)" in public  # the placeholder of the third write-in


def test_a_private_warning_is_only_on_the_private_page(result):
    warning = Diagnostic("unknown", title="Secret", votes=1)
    public, private = render_pages(result, warnings=[warning])
    assert "Secret" not in public
    assert str(warning) in private
    assert "talkrank details" not in public


@pytest.mark.parametrize("language", LANGUAGES)
def test_private_alerts_move_to_the_private_page_and_leave_one_public_line(result, language):
    texts = ['Before the amendment, "Rude words" was first.', "Another Rude sentence."]
    alerts = [RecordedDiagnostic("as_recorded", text) for text in texts]
    public, private = render_pages(result, language, alerts=alerts)
    catalog = MessageCatalog(language)
    assert public.count(catalog.format("alert_is_private", tab=catalog.format("details_tab"))) == 1
    assert "Rude" not in public
    assert all(text in private for text in texts)


def test_an_amendment_masks_the_earlier_winner_in_the_stored_alert(emulator):
    emulator.responses.rows = []
    emulator.responses.append(make_write_in_rows())
    results = emulator.create_results_sheet()
    settings = {"min_votes": 1, "results": results.id}
    emulator.create_cycle(method="mean", **settings).run(final=True)
    for amend in (True, False):  # the second cycle replays the snapshot
        emulator.create_cycle(take_over=True, method="sum", **settings).run(amend=amend)
        public = str(emulator.get_values(spreadsheet=results))
        assert "Rude" not in public
        assert 'Before the amendment, "(unlisted' in public
