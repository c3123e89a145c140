"""Helpers that edit the list of comments as an organizer does, and parse the speakers' pages."""

import html
import re
from pathlib import Path

import openpyxl

from tests.helpers import make_long_rows

LIST_PATH = "speaker-comments.xlsx"
HIDE, TALK, COMMENT, NOTE, BATCH, CODE = range(6)


def make_commented_rows(*texts, talk="Alpha"):
    """Return the worked example, with these comments beside the first votes on one talk."""
    rows = make_long_rows()
    for row, text in zip([row for row in rows if row[2] == talk], texts, strict=False):
        row[4] = text
    return rows


def run_report(run_cli, *arguments):
    """Run `report`, and return each page by its file name."""
    result = run_cli("report", *arguments)
    assert result.status == 0, result.err
    return {Path(name).name: Path(name).read_text("utf-8") for name in result.out.splitlines()}


def run_report_after_review(run_cli, *arguments, emulator=None):
    """Return the pages after every batch is approved, with each comment's checkbox unchanged."""
    assert run_cli("comments", *arguments).status == 0
    if emulator:
        set_tab_checkboxes(emulator.spreadsheet.get_tab("Comments"))
    elif Path(LIST_PATH).exists():
        set_checkboxes()
    return run_report(run_cli, *arguments)


def is_batch_row(row):
    return str(row[CODE]).startswith("batch:")


def read_list(name=LIST_PATH):
    """Return the rows of the list, with its header."""
    rows = openpyxl.load_workbook(name).active.iter_rows(values_only=True)
    return [["" if cell is None else cell for cell in row] for row in rows]


def get_hidden_flags(rows):
    """Return whether each comment is hidden, by its text."""
    return {row[COMMENT]: row[HIDE] in (True, "TRUE") for row in rows[1:] if not is_batch_row(row)}


def set_checkboxes(hide=(), show=(), read=True, name=LIST_PATH):
    """Hide and show comments by their text. With `read`, also untick every batch."""
    workbook = openpyxl.load_workbook(name)
    for cells in workbook.active.iter_rows(min_row=2):
        row = [cell.value for cell in cells]
        cells[HIDE].value = _choose_checkbox_value(row, hide, show, read)
    workbook.save(name)


def set_tab_checkboxes(tab, hide=(), show=(), read=True):
    for index, row in enumerate(tab.rows[1:], 1):
        tab.set_cell(index, HIDE, _choose_checkbox_value(row, hide, show, read))


def _choose_checkbox_value(row, hide, show, read):
    if row[COMMENT] in show or (read and is_batch_row(row)):
        return False
    return True if row[COMMENT] in hide else row[HIDE]


def extract_texts(page, start, end):
    """Return the text of each element from the pattern `start` to the pattern `end`."""
    matches = re.findall(f"(?s){start}[^>]*>(.*?){end}", page.partition("<body>")[2])
    return [" ".join(html.unescape(re.sub("<[^>]+>", " ", match)).split()) for match in matches]


def get_quotes(page):
    return extract_texts(page, "<blockquote", "</p>")


def get_medals(page):
    return extract_texts(page, '<p class="card medal', "</p>")


def get_criteria(page):
    return extract_texts(page, "<tr", "</tr>")
