"""The board in a terminal."""

import re
from pathlib import Path

import pytest
from rich.cells import cell_len

from talkrank.export.terminal import format_table
from talkrank.presentation.ranking import RANKING_FIELDS
from talkrank.presentation.tables import Table
from tests.helpers import make_long_rows, write_csv


def test_titles_stay_text_in_a_terminal(run_cli, markup_csv):
    out = run_cli(markup_csv, "--details").out
    assert "[bold red]x[/] :smile:" in out
    assert not re.search("[\x1b\u202e]", out)


def test_the_footnotes_report_a_tie(run_cli):
    rows = [["voter", "talk", "score"]]
    for voter in range(3):
        rows += [[voter, "A", 5], [voter, "B", 5]]
    assert '"A" and "B": This is a tie' in run_cli(write_csv(rows)).out


def test_a_terminal_has_odds_only_with_details(run_cli):
    assert "%" not in run_cli(write_csv(make_long_rows())).out
    assert "92%" in run_cli("votes.csv", "--details").out


@pytest.mark.parametrize("width", [40, 60, 100])
def test_a_narrow_terminal_wraps_titles_and_loses_no_character(width):
    titles = ["Ten years of migrating a monolith " * 3, "大規模モノリスを分割する" * 5, "x" * 120]
    rows = [[1, title.strip(), -0.5, 1200, 4.5] for title in titles]
    table = Table("", RANKING_FIELDS, ["#", "Talk", "Rating", "Votes", "Mean"], rows)
    _, *lines = (line.text for line in format_table(table, width))
    assert max(map(cell_len, lines)) <= width
    assert re.sub(r"[\d .-]", "", "".join(lines)) == "".join(titles).replace(" ", "")


def test_a_track_stays_text_before_the_first_vote(run_cli):
    Path("talkrank.toml").write_text(r'talks = [{title = "A", track = "\u001b[2Jwipe"}]')
    out = run_cli(write_csv([["Timestamp", "A", "B"]]), "--details").out
    assert "wipe" in out
    assert "\x1b" not in out
