"""Creation of the organizer's control tabs, and appending to the Comments tab."""

from collections.abc import Sequence

from gspread.utils import Dimension

from talkrank.config.comments_tab import CommentList, NewRow, is_batch_row, is_comments_tab
from talkrank.config.tab_spec import COMMENTS_TAB, BlankTab
from talkrank.sheets.batch import Batch, find_available_title, to_grid_range
from talkrank.sheets.layout import SPARE_ROW_COUNT, format_header
from talkrank.sheets.spreadsheet import Sheet, Spreadsheet

_TEXT_FORMAT = {"type": "TEXT"}  # so that a title like 1-2 never becomes a date


def add_control_tab(batch: Batch, tab: BlankTab) -> None:
    """Add `tab` without a role: it belongs to the organizer, and is never written again."""
    row_count = len(tab.rows) + SPARE_ROW_COUNT
    sheet_id = batch.add_tab(
        tab.title, role="", rows=row_count, columns=len(tab.column_widths), frozen=1
    )
    all_cells = to_grid_range(sheet_id)
    batch.set_format(all_cells, wrapStrategy="WRAP", verticalAlignment="TOP")
    if tab.is_text:
        batch.set_format(all_cells, numberFormat=_TEXT_FORMAT)
    batch.set_values(all_cells, tab.rows)
    format_header(batch, to_grid_range(sheet_id, rows=0))
    for column, pixels in enumerate(tab.column_widths):
        batch.resize(sheet_id, Dimension.cols, column, pixels)
    for validation in tab.validations:
        rows = range(validation.row, validation.row + validation.row_count)
        cells = to_grid_range(sheet_id, rows, validation.column)
        batch.set_validation(cells, validation.choices, strict=validation.strict)
        if validation.choices:
            batch.set_format(cells, numberFormat=_TEXT_FORMAT)


def find_comment_sheets(spreadsheet: Spreadsheet) -> list[Sheet]:
    """Return the managed Comments tab or, as in a copied spreadsheet, all tabs with its headers."""
    if managed := spreadsheet.find_sheet(COMMENTS_TAB.role):
        return [managed]
    unmanaged = [sheet for sheet in spreadsheet.sheets if not sheet.role]
    return [sheet for sheet in unmanaged if is_comments_tab(sheet.to_tab())]


def add_comment_rows(
    batch: Batch,
    sheet: Sheet | None,
    existing: CommentList,
    new_rows: Sequence[NewRow],
    language: str,
) -> str:
    """Append `new_rows` below the `existing` rows of `sheet`, and return the tab's title.

    If `sheet` is None, create the tab in `language`, with a role that keeps cycles from reading it.
    """
    rows = [existing.build_row(row) for row in new_rows]
    if not existing.columns:
        rows.insert(0, existing.build_row(COMMENTS_TAB.get_headers(language)))
    indexes = range(existing.row_count, existing.row_count + len(rows))
    if sheet:
        title = sheet.title
        sheet_id = sheet.id
        batch.ensure_row_count(sheet, indexes.stop)
    else:
        title = find_available_title(batch.spreadsheet, COMMENTS_TAB.get_title(language))
        sheet_id = batch.add_tab(
            title, COMMENTS_TAB.role, len(rows), len(COMMENTS_TAB.columns), frozen=1
        )
        for index, column in enumerate(COMMENTS_TAB.columns):
            batch.resize(sheet_id, Dimension.cols, index, column.width)

    cells = to_grid_range(sheet_id, indexes, range(len(rows[0])))
    batch.set_values(cells, rows)
    batch.set_format(
        cells, wrapStrategy="WRAP", verticalAlignment="TOP", textFormat={"bold": False}
    )
    code_cells = to_grid_range(sheet_id, indexes, existing.get_column_index("code"))
    batch.set_format(code_cells, wrapStrategy="CLIP")
    checkboxes = to_grid_range(
        sheet_id, indexes[-len(new_rows) :], existing.get_column_index("hide")
    )
    batch.set_validation(checkboxes)
    for index, row in zip(indexes, rows, strict=True):
        if is_batch_row(row):
            batch.set_format(to_grid_range(sheet_id, index), textFormat={"bold": True})
    if not existing.columns:
        format_header(batch, to_grid_range(sheet_id, rows=0))
    return title
