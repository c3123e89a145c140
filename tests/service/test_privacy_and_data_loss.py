"""Private data stays out of public outputs, and the organizer's cells and files are preserved."""

import shutil
import threading
from pathlib import Path

import pytest

from talkrank.emulator.spreadsheet import Formula
from talkrank.errors import SetupError, TemporaryError
from talkrank.export.files import FORMATS
from talkrank.speakers.comments import is_for_speaker
from tests.helpers import (
    EXPECTED,
    ROOT,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
    write_xlsx,
)
from tests.speakers.helpers import run_report_after_review

PRIVATE_HEADERS = [
    *["Comments (not shared with the speaker)", "Feedback for the jury only", "Notes"],
    *["Internal comments", "Speaker notes", "Comments about the speaker", "Anything else?"],
    *["審査員へのコメント", "コメント（発表者には非公開）", "Comments - please don't share"],
]


@pytest.mark.parametrize("header", PRIVATE_HEADERS)
def test_only_what_is_plainly_for_the_speaker_reaches_them_unless_named(run_cli, header):
    first, *rows = make_long_rows()
    name = write_csv([[*first, header], *([*row[:4], "Well done", "Between us"] for row in rows)])
    run_report_after_review(run_cli, name)
    page = Path("reports/001-alpha.html")
    assert ("Well done" in page.read_text(), "Between us" in page.read_text()) == (True, False)
    run_report_after_review(run_cli, name, "--comment-columns", "F")
    assert "Between us" in page.read_text()


@pytest.mark.parametrize(
    "header",
    [
        *[
            "Comments",
            "Any feedback? (optional)",
            "Comments for the speaker",
            "Notes to the speaker",
        ],
        *["Alpha: comments", "Comment 2", "What did you like?", "コメント", "発表者へのメッセージ"],
        *["ご意見・ご感想（任意）", "Comments (shared with the speaker)", "Alphaへのコメント"],
    ],
)
def test_a_plain_request_for_comments_is_for_the_speaker(header):
    assert is_for_speaker(header, "Alpha")


def dump_cells(spreadsheet):
    return str([(tab.title, tab.rows) for tab in spreadsheet.tabs])


@pytest.mark.parametrize("final", [False, True])
def test_the_public_sheet_has_nothing_typed_outside_the_list_of_talks(emulator, final):
    public = emulator.create_results_sheet()
    talks = [["Title", "Speaker e-mails"], *([title, make_email(0)] for title in EXPECTED)]
    emulator.spreadsheet.add_tab("Talks", talks)
    emulator.responses.title = "Secret tab"
    emulator.responses.set_cell(0, 4, "Secret comments")
    emulator.add_vote(30, "Secret write-in", 1)
    cycle = emulator.create_cycle(
        results=public.url, responses_tab="Secret tab", excluded_voters=make_email(1)
    )
    cycle.run(final=final)
    for text in ("Secret write-in", "Secret tab", "Secret comments", "own talk", "Excluded voter"):
        assert text not in dump_cells(public)
        assert text in str(emulator.get_values("talkrank details"))
    assert sorted(emulator.get_ranking(spreadsheet=public)) == sorted(EXPECTED)


def test_an_errors_details_appear_only_on_the_private_sheet(emulator):
    public = emulator.create_results_sheet()
    settings_tab = emulator.spreadsheet.add_tab(
        "Settings", [["Setting", "Value"], ["Ann Smith", "cheated"]]
    )
    with pytest.raises(SetupError):
        emulator.create_cycle(results=public.url).run()
    assert "Not updating" in dump_cells(public)
    assert "Ann" not in dump_cells(public)
    assert "Ann Smith" in emulator.get_values("talkrank details")[0][2]
    settings_tab.rows = []
    emulator.create_cycle(results=public.url).run()
    assert "Not updating" not in dump_cells(public) + dump_cells(emulator.spreadsheet)


def test_without_a_list_one_voters_title_or_track_is_not_public(emulator):
    public = emulator.create_results_sheet()
    emulator.responses.set_cell(0, 5, "Track")
    emulator.responses.append(
        [[make_timestamp(50), make_email(0), "Secret title", 5, "", "Secret track"]]
    )
    for final in (False, True, False):
        emulator.create_cycle(results=public.url).run(final=final)
        assert "Secret" not in dump_cells(public)
        assert "(unlisted 1)" in emulator.get_ranking(spreadsheet=public)


def test_a_counted_vote_costs_one_write_with_a_results_sheet_too(emulator):
    emulator.add_vote(20, "Alpha", 99)
    cycle = emulator.create_cycle(results=emulator.create_results_sheet().url, scale="1 to 5")
    cycle.run()
    before = emulator.request_counts["write"]
    emulator.add_upset_votes()
    cycle.run()
    assert emulator.request_counts["write"] == before + 1


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("format_", FORMATS)
def test_output_replaces_an_earlier_result(run_cli, format_, language):
    flags = ["--format", format_, "--output", "out", "--language", language]
    for extra in ([], ["--final"], ["--final", "--dry-run"], []):
        assert run_cli(write_csv(make_long_rows()), *flags, *extra).status == 0


@pytest.mark.parametrize("flag", ["--output", "--snapshot", "--health-file"])
def test_no_other_file_is_replaced(emulator, expect_error, monkeypatch, flag):
    emulator.create_cycle().run()
    Path("event.toml").write_text('event = "Spring"')
    monkeypatch.setenv("TALKRANK_CONFIG", "event.toml")
    names = [
        write_csv(make_long_rows(), "day1.csv"),
        write_xlsx({"Votes": make_long_rows()}),
        "event.toml",
    ]
    names.append(
        write_xlsx(
            {tab.title: emulator.get_values(tab.title) for tab in emulator.spreadsheet.tabs},
            "whole.xlsx",
        )
    )
    if flag != "--snapshot":
        names.append(shutil.copy(ROOT / "tests/data/snapshot-v1.json", "final.json"))
    for name in names:
        before = Path(name).read_bytes()
        message = expect_error(*emulator.flags, "--once", flag, name)
        assert "Choose another name" in message or "makes no .toml files" in message
        assert Path(name).read_bytes() == before


def get_titles_by_note(emulator, column=12):
    rows = emulator.spreadsheet.get_tab("Ranking").rows
    return {row[column]: row[1] for row in rows if len(row) > column and row[column]}


def test_the_organizers_cells_follow_their_talk(emulator):
    emulator.create_cycle().run()
    emulator.spreadsheet.get_tab("Ranking").set_cell(4, 12, "pay Ann")
    emulator.spreadsheet.get_tab("Ranking").set_cell(7, 12, Formula("=1+1"))
    emulator.add_upset_votes()
    emulator.queue_faults("write", "late 503")
    emulator.create_cycle().run(final=True)
    assert emulator.get_ranking()[0] == "Gamma"
    assert get_titles_by_note(emulator) == {"pay Ann": "Delta", Formula("=1+1"): "Gamma"}


def test_a_cell_follows_a_corrected_title_and_never_moves_to_another_talk(emulator):
    emulator.create_cycle().run()
    emulator.spreadsheet.get_tab("Ranking").set_cell(4, 12, "pay Ann")
    emulator.spreadsheet.get_tab("Ranking").set_cell(5, 12, "pay Bo")
    emulator.spreadsheet.add_tab(
        "Talks", [["Title", "Aliases"], ["Beta"], ["Gamma"], ["Alfa", "Alpha"]]
    )
    emulator.create_cycle().run()
    assert get_titles_by_note(emulator) == {"pay Ann": "", "pay Bo": "Alfa"}


def test_two_pollers_do_not_move_the_cells_twice(emulator):
    emulator.create_cycle().run()
    emulator.spreadsheet.get_tab("Ranking").set_cell(4, 12, "pay Ann")
    emulator.add_upset_votes()

    def run_other_poller_first(call):
        if call.kind == "write":
            emulator.select_fault = lambda call: None
            emulator.create_cycle().run()

    emulator.select_fault = run_other_poller_first
    emulator.create_cycle().run()
    assert get_titles_by_note(emulator) == {"pay Ann": "Delta"}


@pytest.mark.parametrize("kind", ["read", "write", "token"])
def test_a_slow_response_times_out_and_its_thread_ends(emulator, kind):
    before = set(threading.enumerate())
    emulator.queue_faults(kind, "drip")
    emulator.create_cycle(timeout=0.4).run()
    assert (emulator.get_ranking(), bool(emulator.sleep_durations)) == (list(EXPECTED), True)
    for thread in set(threading.enumerate()) - before:
        if type(thread).__module__.startswith("talkrank."):  # a request's thread
            thread.join(3)
            assert not thread.is_alive()


def test_a_cycle_ends_at_its_deadline_whatever_attempts_are_left(emulator):
    def fail_slowly(call):
        if call.kind == "read":
            emulator.clock_offset += 100
            return "503"
        return None

    emulator.select_fault = fail_slowly
    with pytest.raises(TemporaryError):
        emulator.create_cycle().run()
    assert emulator.request_counts["read"] == 2


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Auckland"])
def test_stale_goes_by_the_clock_of_the_sheet_that_shows_it(emulator, zone):
    public = emulator.create_results_sheet(zone)
    emulator.create_cycle(results=public.url).run()
    emulator.clock_offset += 170
    assert emulator.get_values(spreadsheet=public)[0][0].startswith("LIVE")
    emulator.clock_offset += 20
    assert "STALE" in emulator.get_values(spreadsheet=public)[0][0]
