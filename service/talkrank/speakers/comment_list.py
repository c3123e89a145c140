"""The organizer's list of comments: which may reach a speaker, and adding the new ones to it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path

lazy import xlsxwriter

from talkrank.config.comments_tab import (
    BATCH_PREFIX,
    TEXT_CODE_LENGTH,
    BatchRow,
    CommentList,
    CommentRow,
    NewRow,
    is_batch_row,
    is_comments_tab,
    read_comment_list,
)
from talkrank.config.settings import Settings
from talkrank.config.tab_spec import COMMENTS_TAB
from talkrank.engine.evaluation import Evaluation
from talkrank.errors import SetupError
from talkrank.export.data import escape_formula
from talkrank.export.files import write_file
from talkrank.i18n.catalog import Diagnostic, Message, MessageCatalog
from talkrank.presentation.pages import HIGHLIGHT_COLOR, TEXT_COLOR, estimate_text_height
from talkrank.speakers.comments import Comment
from talkrank.speakers.feedback import Feedback, gather_feedback
from talkrank.speakers.flags import NON_HIDING_FLAGS
from talkrank.tabular.clock import Clock
from talkrank.tabular.files import read_file, read_workbook
from talkrank.tabular.table import Tab
from talkrank.text import normalize_text, quote
lazy from talkrank.sheets.batch import Batch
lazy from talkrank.sheets.connection import Connection
lazy from talkrank.sheets.control_tabs import add_comment_rows, find_comment_sheets

DEFAULT_PATHS = (Path("speaker-comments.xlsx"), Path("speaker-comments.csv"))
MAX_BATCH_SIZE = 2000  # comments; Excel's longest cell holds that many codes
MAX_NUMERIC_LENGTH = 8  # characters of a comment such as 10/10, which Excel converts to a date
MAX_NAMED_CODES = 5  # in one warning
MAX_ROW_PIXELS = 545  # Excel's limit
COLUMN_PADDING_PIXELS = 35  # since programs wrap text differently

type Rows = Sequence[Sequence[object]]

_BOOLEANS = {"TRUE": True, "FALSE": False}


@dataclass
class CommentStatus:
    """The state of the list. Each comment's code is in exactly one of the four sets."""

    shown: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)
    unread: set[str] = field(default_factory=set)
    reworded: set[str] = field(default_factory=set)  # its row no longer has the voter's words
    new_rows: list[NewRow] = field(default_factory=list)
    location: Message | Path | None = None  # of the list; None if there are no comments
    write_error: SetupError | None = None  # why `new_rows` could not be added

    def describe(self) -> list[Diagnostic]:
        """Return a summary of the list, and then what the organizer has to do next."""
        if self.write_error:
            return [Diagnostic("comments_not_listed", error=self.write_error.diagnostic)]
        if not self.location:
            return []
        counts = {"shown": len(self.shown), "hidden": len(self.hidden), "unread": len(self.unread)}
        notes = [Diagnostic("comments_summary", location=self.location, **counts)]
        if self.reworded:
            codes = ", ".join(sorted(self.reworded)[:MAX_NAMED_CODES])
            notes.append(Diagnostic("comments_reworded", count=len(self.reworded), codes=codes))
        if self.unread:
            notes.append(Diagnostic("comments_unread"))
        return notes


def update_comment_list(
    evaluation: Evaluation, path: Path | None, *, judged: bool = False
) -> tuple[list[Feedback], CommentStatus, list[Diagnostic]]:
    """Add the new comments to the list. Return the feedback, the list's status and any warnings.

    The list is in `path`, or else in a tab of a spreadsheet, or else in one of DEFAULT_PATHS.
    Raise SetupError for a what-if, or if the list cannot be read.
    """
    result = evaluation.get_result()
    if result.trial:
        raise SetupError("report_of_what_if")
    forms, warnings = gather_feedback(evaluation, judged=judged)
    comments = [comment for form in forms for comment in form.comments]
    if not comments:
        return forms, CommentStatus(), warnings
    updater = _ListUpdater(
        comments, evaluation.setup.settings, MessageCatalog(result.standings.rules.language)
    )
    if not evaluation.state.is_spreadsheet:
        return forms, updater.update_download(evaluation.workbook.tabs, path), warnings
    connection = Connection(updater.settings, Clock())
    return forms, connection.call_with_retries(updater.update_sheet, connection, path), warnings


def classify_comments(
    comments: Sequence[Comment], lists: Sequence[CommentList], catalog: MessageCatalog
) -> CommentStatus:
    """Return the status of `comments` in `lists`, with the rows that those lack.

    A comment is shown once it has a row, no row hides it, and its batch has been read.
    """
    entries: dict[str, list[CommentRow]] = defaultdict(list)
    batches: list[BatchRow] = []
    for comment_list in lists:
        batches += comment_list.batches
        for entry in comment_list.entries:
            entries[entry.code].append(entry)
    is_approved: dict[str, bool] = {}  # for each code that is in a batch
    for batch in sorted(batches, key=lambda batch: batch.is_approved):
        is_approved |= dict.fromkeys(batch.codes, batch.is_approved)

    status, new_comments = _classify_by_code(
        _merge_by_code(comments), entries, is_approved, catalog
    )
    orphans = [rows[0] for code, rows in entries.items() if code not in is_approved]
    last_number = max((batch.number for batch in batches), default=0)
    status.new_rows += _build_batches(orphans, new_comments, last_number, catalog)
    return status


def to_excel_csv(rows: Rows) -> bytes:
    """Return `rows` as CSV, with the BOM by which Excel detects UTF-8 and with formulas escaped."""
    text = io.StringIO()
    csv.writer(text).writerows(map(escape_formula, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


@dataclass(frozen=True)
class _ListUpdater:
    """Adds `comments` to a list. Each method returns the list's status."""

    comments: Sequence[Comment]
    settings: Settings
    catalog: MessageCatalog

    def update_sheet(self, connection: Connection, path: Path | None) -> CommentStatus:
        """Read the list's tabs anew, as a retry must. Append to the first, or else to `path`."""
        spreadsheet = connection.client.read(connection.source_id)
        sheets = find_comment_sheets(spreadsheet)
        lists = [read_comment_list(sheet.to_tab()) for sheet in sheets]
        if path:
            return self.update_file(path, lists)
        status = classify_comments(self.comments, lists, self.catalog)
        sheet, target = (sheets[0], lists[0]) if sheets else (None, CommentList())
        title = sheet.title if sheet else COMMENTS_TAB.get_title(self.catalog.language)
        if status.new_rows:
            batch = Batch(spreadsheet)
            title = add_comment_rows(batch, sheet, target, status.new_rows, self.catalog.language)
            try:
                connection.write([batch])
            except SetupError as error:
                status.write_error = SetupError("comments_tab_unwritable", error=error.diagnostic)
        status.location = Message("comments_in_tab", tab=quote(title))
        return status

    def update_download(self, tabs: Sequence[Tab], path: Path | None) -> CommentStatus:
        """Append to a file. A list among the downloaded `tabs` counts too, and is not repeated."""
        paths = [path] if path else [default for default in DEFAULT_PATHS if default.exists()]
        if len(paths) > 1:
            raise SetupError("comments_two_files", first=paths[0], second=paths[1])
        path = paths[0] if paths else DEFAULT_PATHS[0]
        tabs = list(filter(is_comments_tab, tabs))
        status = self.update_file(path, list(map(read_comment_list, tabs)))
        if tabs:
            code = "comments_in_download_and_file" if path.exists() else "comments_in_download"
            source = self.settings.source
            status.location = Message(code, tab=quote(tabs[0].title), source=source, path=path)
        return status

    def update_file(self, path: Path, other_lists: list[CommentList]) -> CommentStatus:
        """Append to `path` the comments that neither it nor `other_lists` has."""
        if path.suffix.lower() not in (".xlsx", ".csv"):
            raise SetupError("comments_file_suffix", path=path).at("--comments")
        tabs = []
        if path.exists():
            workbook = read_workbook(path.name, read_file(path), self.settings.encoding)
            tabs = [tab for tab in workbook.tabs if tab.get_filled_rows()]
        tab = next(filter(is_comments_tab, tabs), None)
        if tabs and not tab:
            raise SetupError("comments_file_is_foreign", path=path)
        target = read_comment_list(tab) if tab else CommentList()
        status = classify_comments(self.comments, [target, *other_lists], self.catalog)
        status.location = path
        if status.new_rows and len(tabs) > 1:
            status.write_error = SetupError("comments_file_has_other_tabs", path=path)
        elif status.new_rows:
            rows = (
                _copy_rows(tab, target)
                if tab
                else [target.build_row(COMMENTS_TAB.get_headers(self.catalog.language))]
            )
            rows += map(target.build_row, status.new_rows)
            is_csv = path.suffix.lower() == ".csv"
            content = to_excel_csv(rows) if is_csv else _to_xlsx(rows, target, self.catalog)
            try:
                write_file(path, content)
            except SetupError as error:
                status.write_error = error
        return status


def _merge_by_code(comments: Sequence[Comment]) -> dict[str, Comment]:
    """The same text on one talk has one row, whichever forms and questions it answers."""
    by_code: dict[str, Comment] = {}
    for comment in comments:
        first = by_code.get(comment.code, comment)
        by_code[comment.code] = first._replace(flags=first.flags | comment.flags)
    return by_code


def _classify_by_code(
    comments: dict[str, Comment],
    entries: dict[str, list[CommentRow]],
    is_approved: dict[str, bool],
    catalog: MessageCatalog,
) -> tuple[CommentStatus, list[Comment]]:
    """Return the status, with a row for each deleted comment, and the comments that are new."""
    hidden_codes = {code for code, rows in entries.items() if any(row.is_hidden for row in rows)}
    hidden_texts = {code[:TEXT_CODE_LENGTH] for code in hidden_codes}
    status = CommentStatus()
    new_comments = []
    for code, comment in comments.items():
        if code in hidden_codes:
            status.hidden.add(code)
        elif code in entries:
            is_intact = all(_has_same_words(row.text, comment.text) for row in entries[code])
            codes = status.shown if is_approved.get(code) else status.unread
            (codes if is_intact else status.reworded).add(code)
        elif code in is_approved:
            status.hidden.add(code)
            comment = comment._replace(flags=comment.flags | {"deleted"})
            status.new_rows.append(_build_comment_row(comment, "", catalog))
        else:
            if code[:TEXT_CODE_LENGTH] in hidden_texts and comment.flags <= NON_HIDING_FLAGS:
                comment = comment._replace(flags=comment.flags | {"duplicate"})
            (status.unread if comment.flags <= NON_HIDING_FLAGS else status.hidden).add(code)
            new_comments.append(comment)
    return status, new_comments


def _has_same_words(cell: str, text: str) -> bool:
    """Ignore what Excel does to a CSV. After any other edit, other words were approved."""
    if cell == text:
        return True
    was_evaluated = text.startswith(tuple("=+-@")) and cell.startswith("#")
    is_numeric = len(text) <= MAX_NUMERIC_LENGTH and not any(map(str.isalpha, text))
    return was_evaluated or is_numeric or _to_alphanumeric(cell) == _to_alphanumeric(text)


def _to_alphanumeric(text: str) -> str:
    return re.sub(r"[\W_]", "", normalize_text(text.replace("_x000D_", "")))


def _build_batches(
    orphans: list[CommentRow], comments: list[Comment], last_number: int, catalog: MessageCatalog
) -> list[NewRow]:
    """Return the batch rows that `orphans` lost, then new batches of `comments`.

    Deleting a batch's row does not approve the batch, so the row is restored.
    """
    rows = []
    for number in sorted({entry.batch for entry in orphans}):
        codes = [entry.code for entry in orphans if entry.batch == number]
        for chunk in batched(codes, MAX_BATCH_SIZE, strict=False):
            rows.append(_build_batch_row(number, chunk, catalog))
        last_number = max(last_number, number)
    for number, batch in enumerate(
        batched(comments, MAX_BATCH_SIZE, strict=False), last_number + 1
    ):
        rows.append(_build_batch_row(number, [comment.code for comment in batch], catalog))
        rows += [_build_comment_row(comment, number, catalog) for comment in batch]
    return rows


def _build_batch_row(number: int, codes: Sequence[str], catalog: MessageCatalog) -> NewRow:
    return {
        "hide": True,
        "talk": catalog.format("list_batch_talk", batch=number),
        "comment": catalog.format("list_batch_instructions", batch=number, count=len(codes)),
        "note": "",
        "batch": number,
        "code": " ".join([BATCH_PREFIX, *codes]),
    }


def _build_comment_row(comment: Comment, batch: int | str, catalog: MessageCatalog) -> NewRow:
    flags = comment.flags - {"maybe_name"} if "name" in comment.flags else comment.flags
    return {
        "hide": not flags <= NON_HIDING_FLAGS,
        "talk": comment.talk,
        "comment": comment.text,
        "note": "\n".join(catalog.format(f"flag_{flag}") for flag in sorted(flags)),
        "batch": batch,
        "code": comment.code,
    }


def _copy_rows(tab: Tab, comment_list: CommentList) -> list[list[object]]:
    """Return every cell of `tab`, with its checkboxes as booleans, for rewriting the file."""
    index = comment_list.get_column_index("hide")
    rows: list[list[object]] = [list(row) for row in tab.get_filled_rows().values()]
    for row in rows:
        if index < len(row):
            row[index] = _BOOLEANS.get(str(row[index]).upper(), row[index])
    return rows


def _to_xlsx(rows: Rows, comment_list: CommentList, catalog: MessageCatalog) -> bytes:
    """Return the content of an .xlsx file, with a checkbox for each boolean."""
    content = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(content, options) as workbook:
        sheet = workbook.add_worksheet(COMMENTS_TAB.get_title(catalog.language))
        style = {"font_size": 10, "text_wrap": True, "valign": "top"}
        bold = style | {"bold": True}
        plain = workbook.add_format(style)
        header = workbook.add_format(bold | {"bg_color": TEXT_COLOR, "font_color": "white"})
        batch = workbook.add_format(bold | {"bg_color": HIGHLIGHT_COLOR})
        clipped = workbook.add_format({"valign": "top", "align": "fill", "font_color": "gray"})
        checkbox = workbook.add_format({"valign": "top", "align": "center", "checkbox": True})
        widths = {
            comment_list.get_column_index(item.key): item.width for item in COMMENTS_TAB.columns
        }
        for column, width in widths.items():
            sheet.set_column_pixels(column, column, width + COLUMN_PADDING_PIXELS)
        for index, row in enumerate(rows):
            row_format = header if not index else batch if is_batch_row(row) else plain
            height = estimate_text_height("", COMMENTS_TAB.columns_by_key["hide"].width)
            for column, cell in enumerate(row):
                if isinstance(cell, bool):
                    sheet.write_boolean(index, column, cell, checkbox)
                elif not isinstance(cell, str) or not cell:
                    sheet.write(index, column, cell, row_format)
                elif index and column == comment_list.get_column_index("code"):
                    sheet.write_string(index, column, cell, clipped)
                else:
                    sheet.write_string(index, column, cell, row_format)  # never a formula or URL
                    width = widths.get(column, COMMENTS_TAB.columns_by_key["batch"].width)
                    height = max(height, estimate_text_height(cell, width))
            # Not every program fits a row to wrapped text, and a clipped line would go unread.
            sheet.set_row_pixels(index, min(height, MAX_ROW_PIXELS))
        sheet.freeze_panes(1, 0)
    return content.getvalue()
