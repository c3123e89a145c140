"""The notebook's own cells, in a fake Colab. Their commands run in this process, for speed."""

import html
import io
import os
import runpy
import subprocess
import sys
import time
import zipfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

import openpyxl
import pytest

from talkrank.cli.program import talkrank
from talkrank.i18n.catalog import LANGUAGES, MessageCatalog
from tests.cli.notebook.fake_colab import ENVIRONMENT, FakeColab
from tests.emulator.errors import HttpError
from tests.helpers import EXAMPLE, EXPECTED, ROOT, make_long_rows, make_timestamp, write_csv
from tests.speakers.helpers import LIST_PATH, set_checkboxes

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Colab runs Linux")

POLL_INTERVAL_SECONDS = 30


@pytest.fixture
def colab(emulator, monkeypatch):
    """With the sheet's link filled in, and the working tree in place of an installation."""
    site_packages = ENVIRONMENT / "lib/python/site-packages"
    site_packages.mkdir(parents=True)
    (site_packages / "talkrank").symlink_to(ROOT / "service/talkrank")
    monkeypatch.setattr(subprocess, "run", run_in_process)
    return FakeColab(monkeypatch, emulator)


def run_in_process(arguments, *, cwd, env, **_):
    """Replace `subprocess.run` for `python -m MODULE`. The module's subcommands do not persist."""
    argv = arguments[arguments.index("-m") + 1 :]
    stdout, stderr = io.TextIOWrapper(BytesIO(), "utf-8", write_through=True), io.StringIO()
    with (
        chdir(cwd),
        patch.dict(os.environ, env),
        patch.dict(talkrank.commands),
        patch.object(sys, "argv", argv),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        pytest.raises(SystemExit) as exit_info,
    ):
        runpy.run_module(argv[0], run_name="__main__")
    output = stdout.buffer.getvalue().decode()
    return subprocess.CompletedProcess(arguments, exit_info.value.code, output, stderr.getvalue())


def replace_poll_delays(monkeypatch, *actions):
    """Call the next of `actions` instead of each delay between two polls. Then interrupt."""
    remaining = list(actions)
    real_sleep = time.sleep

    def sleep(seconds):
        if seconds < POLL_INTERVAL_SECONDS:
            real_sleep(seconds)
        elif remaining:
            remaining.pop(0)()
        else:
            raise KeyboardInterrupt

    monkeypatch.setattr(time, "sleep", sleep)


def list_report_files(colab):
    return zipfile.ZipFile(BytesIO(colab.downloads["reports.zip"])).namelist()


def read_report_text(colab):
    archive = zipfile.ZipFile(BytesIO(colab.downloads["reports.zip"]))
    return b"".join(map(archive.read, archive.namelist())).decode()


def expect_step_error(colab, *steps):
    """Run `steps`, and return the message of the StepError that they raise."""
    with pytest.raises(Exception) as error:
        colab.run_steps(*steps)
    assert hasattr(error.value, "_render_traceback_"), error.value
    return str(error.value)


def make_final(colab, prize=""):
    colab.fields |= {"MAKE_FINAL": True, "PRIZE": prize}
    colab.answers = ["FINAL"]
    colab.run_steps(4)
    colab.fields["MAKE_FINAL"] = False


def add_late_votes(emulator):
    """Add many votes for Gamma, with timestamps after a result that was just made final."""
    before = len(emulator.responses.rows)
    emulator.add_upset_votes()
    late = emulator.responses.rows[before:]
    del emulator.responses.rows[before:]
    time.sleep(1.1)  # timestamps are in whole seconds
    now = (emulator.clock.now() + timedelta(hours=9)).replace(tzinfo=None, microsecond=0)
    emulator.responses.append([[now, *row[1:4]] for row in late])


def build_workbook(**tabs):
    workbook = openpyxl.Workbook()
    for row in make_long_rows():
        workbook.active.append(row)
    for title, rows in tabs.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    content = BytesIO()
    workbook.save(content)
    return content.getvalue()


def is_final(colab):
    return "FINAL · closed" in html.unescape(colab.displayed[-1])


def test_run_all_checks_shows_and_downloads_but_only_a_typed_word_makes_it_final(
    colab, emulator, capsys
):
    colab.fields["MAKE_FINAL"] = True  # left ticked from a rehearsal
    colab.answers = [""]
    colab.run_steps()
    assert (emulator.get_ranking(), emulator.spreadsheet.metadata) == (list(EXPECTED), [])
    assert "Delta" in html.unescape(colab.displayed[-1])
    assert len([name for name in list_report_files(colab) if name.endswith(".html")]) == len(
        EXPECTED
    )
    rehearsal = colab.downloads["ceremony.html"]

    colab.answers = ["final"]
    colab.run_steps(4, 5)
    assert emulator.create_cycle().connection.read().source.is_final
    assert colab.downloads["ceremony.html"] != rehearsal
    printed = capsys.readouterr().out
    assert "ok    writing" in printed
    assert not any(token in printed + str(colab.displayed) for token in emulator.tokens.issued)


def test_a_closing_time_that_has_passed_does_not_make_it_final_on_run_all(colab, emulator):
    emulator.spreadsheet.add_tab("Settings", [["closes", "2026-03-14 18:00"]])
    colab.run_steps(1, 2, 3, 4)
    assert [tab.title for tab in emulator.spreadsheet.tabs] == ["Form Responses 1", "Settings"]
    assert "Delta" in colab.displayed[-1]


def test_the_live_board_follows_the_votes_and_survives_an_error(colab, emulator, monkeypatch):
    replace_poll_delays(
        monkeypatch,
        lambda: emulator.queue_faults("read", HttpError(403, "Not now.")),
        emulator.add_upset_votes,
    )
    colab.fields["MINUTES"] = 60
    colab.run_steps(1, 2, 3)
    assert (len(colab.displayed), emulator.get_ranking()[0]) == (2, "Gamma")


def test_without_a_link_it_ranks_an_upload_and_never_signs_in(colab, emulator, capsys):
    rows = make_long_rows()
    rows[1][-1] = "A clear talk."
    colab.fields = {"MAKE_FINAL": True}
    colab.uploads = [{"回答 (1).csv": Path(write_csv(rows)).read_bytes()}]
    colab.answers = ["FINAL"]
    colab.run_steps()
    assert (colab.is_signed_in, emulator.requests) == (False, [])
    assert set(colab.downloads) == {"ceremony.html", "reports.zip", "speaker-comments.xlsx"}
    assert "speaker-comments.xlsx" not in list_report_files(colab)
    assert "not final" not in capsys.readouterr().out
    assert "A clear talk." not in read_report_text(colab)

    Path(LIST_PATH).write_bytes(colab.downloads[LIST_PATH])
    set_checkboxes()
    colab.fields["UPLOAD_COMMENTS"] = True
    colab.uploads = [{"speaker-comments (1).xlsx": Path(LIST_PATH).read_bytes()}]
    colab.run_steps(6)
    assert "A clear talk." in read_report_text(colab)


@pytest.mark.parametrize(
    ("fields", "steps", "fix"),
    [
        ({}, (1, 3), "Run step 2 first"),
        ({"OPTIONS": "--close"}, (1, 2), "Take --close out"),
        ({"OPTIONS": "--reopen"}, (1, 2), "tick Reopen"),
        ({"OPTIONS": "--dry-run"}, (1, 2), "Take --dry-run out"),
        ({"OPTIONS": "1"}, (1, 2), "whole try: line"),
        ({"SHEET_LINK": "My event (Responses)"}, (1, 2), "link, not its name"),
        ({"OPTIONS": "--event 'Spring"}, (1, 2), "quotation mark"),
        ({"SHEET_LINK": "https://forms.gle/abc"}, (1, 2), "could not be opened"),
    ],
)
def test_invalid_input_stops_run_all_with_a_fix(colab, fields, steps, fix):
    colab.fields |= fields
    with pytest.raises(Exception, match=fix) as error:
        colab.run_steps(*steps)
    assert error.typename == "StepError"


def test_an_expired_token_sends_the_organizer_back_to_the_notebook(emulator, expect_error):
    credentials = '{"type": "notebook", "token": "expired"}'
    assert "step 2 again" in expect_error(*emulator.flags[:-1], credentials, "--once")


def test_a_rehearsal_left_final_is_an_error_and_stops_step_4_until_it_is_reopened(
    colab, emulator, capsys
):
    colab.run_steps(1, 2)
    make_final(colab)
    colab.fields["MAKE_FINAL"] = True
    colab.run_steps(4)
    assert "final already" in capsys.readouterr().out

    add_late_votes(emulator)
    assert "tick Reopen" in expect_step_error(colab, 2, 4)
    assert "FAULT final" in capsys.readouterr().out
    assert (len(colab.prompts), emulator.get_ranking()[0]) == (1, "Delta")

    emulator.spreadsheet.get_tab("Final").set_cell(0, 1, True)
    make_final(colab)
    assert is_final(colab)
    assert emulator.get_ranking()[0] == "Gamma"


def test_a_ticked_amend_is_called_amend_and_waits_for_step_4(colab, emulator, capsys):
    colab.run_steps(1, 2)
    make_final(colab)
    emulator.add_upset_votes()
    emulator.spreadsheet.get_tab("Final").set_cell(1, 1, True)
    capsys.readouterr()
    colab.run_steps(2, 3, 5)
    printed = capsys.readouterr().out
    assert printed.count("Amend is ticked") == 2
    assert not any(text in printed for text in ("Close", "--once", "--final"))
    assert emulator.get_ranking()[0] == "Delta"
    make_final(colab)
    assert "no new votes" in colab.prompts[-1]
    assert emulator.get_ranking()[0] == "Gamma"


def test_a_ticked_prize_sends_the_organizer_to_step_4_for_that_prize_alone(colab, emulator, capsys):
    emulator.spreadsheet.add_tab("Prizes", [["Name", "Close"], ["One", True], ["Two", False]])
    colab.run_steps(1, 2, 3)
    printed = capsys.readouterr().out
    assert 'with "One" in PRIZE' in printed
    assert "Move" not in printed
    make_final(colab, "one")
    make_final(colab, "ONE")
    assert len(colab.prompts) == 1
    assert "Final prizes tab" in capsys.readouterr().out
    assert not emulator.create_cycle().connection.read().source.is_final


@pytest.mark.parametrize(
    ("tabs", "prize"),
    [
        ({"Settings": [["close", True]]}, ""),
        ({"Settings": [["closes", make_timestamp(500)]]}, ""),
        ({"Prizes": [["Name", "Close"], ["One", True], ["Two", False]]}, "One"),
    ],
)
def test_an_upload_past_its_close_is_not_final_until_step_4(colab, tabs, prize):
    colab.fields = {"SHOWN_PRIZE": prize}
    colab.uploads = [{"event.xlsx": build_workbook(**tabs)}]
    colab.run_steps()
    assert "DRY RUN" in colab.displayed[-1]
    assert colab.downloads == {}
    make_final(colab, prize)
    colab.run_steps(5)
    assert b"REHEARSAL" not in colab.downloads["ceremony.html"]


def test_a_download_of_a_final_sheet_stays_final(colab, emulator):
    emulator.create_cycle().run(final=True)
    workbook = openpyxl.Workbook()
    for tab in emulator.spreadsheet.tabs:
        if tab.title in ("Final", emulator.responses.title):
            sheet = workbook.create_sheet(tab.title)
            for row in emulator.get_values(tab.title):
                sheet.append(row)
    workbook.save("event.xlsx")
    colab.fields = {}
    colab.uploads = [{"event.xlsx": Path("event.xlsx").read_bytes()}]
    colab.run_steps(1, 2, 3, 5)
    assert is_final(colab)
    assert b"REHEARSAL" not in colab.downloads["ceremony.html"]


def test_step_4_holds_for_the_same_file_and_options_and_for_no_others(colab, capsys):
    votes = Path(write_csv(make_long_rows())).read_bytes()
    newer = Path(write_csv(make_long_rows()[:-1])).read_bytes()
    colab.fields = {}
    colab.uploads = [{"a.csv": votes}, {"a (1).csv": votes}, {"a.csv": newer}, {"a.csv": votes}]
    colab.run_steps(1, 2)
    make_final(colab)
    colab.run_steps(1, 2, 3)
    assert is_final(colab)
    assert "Close is ticked" not in capsys.readouterr().out
    colab.run_steps(2, 3)
    assert not is_final(colab)
    colab.fields["OPTIONS"] = "--method mean"
    colab.run_steps(2, 3)
    assert not is_final(colab)
    assert capsys.readouterr().out.count("has to be repeated") == 2


def test_an_expired_sign_in_is_reported_and_polling_survives_it(colab, emulator, monkeypatch):
    def expire():
        emulator.tokens.user_grant.expiry = 0

    def renew():
        emulator.tokens.user_grant.expiry = float("inf")

    replace_poll_delays(monkeypatch, expire, renew)
    colab.fields |= {"MINUTES": 60, "MAKE_FINAL": True}
    colab.run_steps(1, 2, 3)
    assert len(colab.displayed) == 2
    expire()
    for step in range(2, 7):
        assert "sign-in has expired" in expect_step_error(colab, step)


def test_take_over_in_the_options_changes_the_rules_and_breaks_no_step(colab, emulator, capsys):
    emulator.create_cycle().run()
    colab.fields["OPTIONS"] += " --method sum --take-over --compare"
    colab.run_steps()
    assert "FAULT" not in capsys.readouterr().out
    assert set(colab.downloads) == {"ceremony.html", "reports.zip"}
    assert emulator.create_cycle(method="sum").run().result.standings.method == "sum"


def test_a_step_4_that_fails_reports_that_voting_stays_open(colab, emulator):
    colab.run_steps(1, 2)
    colab.fields["MAKE_FINAL"] = True
    colab.answers = ["FINAL"]
    emulator.spreadsheet.add_tab("Talks", [["Title"], ["Other"]])
    message = expect_step_error(colab, 4)
    assert "Voting stays open" in message
    assert "OPTIONS" in message
    emulator.queue_faults("read", HttpError(403, "Not now."))
    assert "Voting stays open" in expect_step_error(colab, 4)


def test_a_wrong_upload_leaves_the_list_of_comments_and_its_ticks(colab, run_cli):
    rows = make_long_rows()
    rows[1][-1] = "Of another event."
    run_cli("comments", write_csv(rows), "--comments", "other.xlsx")
    rows[1][-1] = "A clear talk."
    colab.fields = {}
    colab.uploads = [{"a.csv": Path(write_csv(rows)).read_bytes()}]
    colab.run_steps(1, 2, 6)
    Path(LIST_PATH).write_bytes(colab.downloads[LIST_PATH])
    set_checkboxes()
    colab.fields["UPLOAD_COMMENTS"] = True
    colab.uploads = [{LIST_PATH: Path(LIST_PATH).read_bytes()}]
    colab.run_steps(6)

    other = Path("other.xlsx").read_bytes()
    for upload in (
        {},
        {"x.pdf": b"%PDF"},
        {"a.csv": b"a,b"},
        {LIST_PATH: build_workbook()},
        {LIST_PATH: other},
    ):
        colab.uploads = [upload]
        assert "unchanged" in expect_step_error(colab, 6)
    colab.fields["UPLOAD_COMMENTS"] = False
    colab.run_steps(6)
    assert "A clear talk." in read_report_text(colab)


def test_a_list_of_talks_is_uploaded_with_the_votes_or_beside_a_link(colab, capsys):
    talks = {"schedule (1).csv": "\n".join(["Title", *EXAMPLE]).encode()}
    votes = {"a.csv": Path(write_csv(make_long_rows())).read_bytes()}
    colab.fields["OPTIONS"] += " --talks=schedule.csv"
    colab.uploads = [{}, talks, talks | votes, talks | votes]
    assert "OPTIONS names schedule.csv" in expect_step_error(colab, 1, 2)
    colab.run_steps(2)
    colab.fields = {"OPTIONS": "--talks “schedule.csv”"}
    colab.run_steps(2)
    assert capsys.readouterr().out.count(f"talks: {len(EXAMPLE)} listed") == 2
    colab.fields = {}
    assert "--talks schedule.csv" in expect_step_error(colab, 2)


@pytest.mark.parametrize("step", range(2, 7))
def test_a_step_before_the_first_asks_for_the_first(colab, step):
    with pytest.raises(SystemExit, match="step 1"):
        colab.run_steps(step)


def test_an_unknown_flag_is_attributed_to_the_options(colab, capsys):
    colab.fields["OPTIONS"] += " --metod mean"
    expect_step_error(colab, 1, 2)
    printed = capsys.readouterr().out
    assert "Fix OPTIONS" in printed
    assert "Usage" not in printed


def test_an_error_in_the_set_up_does_not_stop_step_2_but_an_unreadable_sheet_does(colab, emulator):
    emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["min_votes", "many"]])
    colab.run_steps(1, 2)
    emulator.spreadsheet.access = "none"
    assert "could not be opened" in expect_step_error(colab, 2)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    "code",
    [
        "ceremony_open_sheet",
        "ceremony_open_file",
        "ceremony_some_final",
        "comments_unread",
        "comments_votes_changed",
        "report_file_open",
    ],
)
def test_the_notebooks_wording_names_no_flag_or_command(language, code):
    template = MessageCatalog(language, "notebook").get_template(code)
    assert not any(text in template for text in ("--", "{flags}", "talkrank"))


def test_a_command_uses_the_notebooks_wording(colab, capsys):
    rows = make_long_rows()
    rows[1][-1] = "A clear talk."
    colab.fields = {}
    colab.uploads = [{"a.csv": Path(write_csv(rows)).read_bytes()}]
    colab.run_steps(1, 2, 5, 6)
    printed = capsys.readouterr().out
    for code in ("ceremony_open_file", "report_file_open", "comments_unread"):
        assert MessageCatalog("en", "notebook").format(code) in printed
