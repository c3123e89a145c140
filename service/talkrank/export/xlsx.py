"""The board as an Excel workbook, with the same tabs as the sheet."""

import io
from dataclasses import replace
from functools import cache

import xlsxwriter

from talkrank.presentation import pages
from talkrank.presentation.pages import FROZEN_ROW_COUNT
from talkrank.presentation.tables import HEADING_PREFIX, Board

type Style = dict[str, object]  # the properties of an xlsxwriter format

_BASE_STYLE: Style = {"font_size": 10, "text_wrap": True, "valign": "vcenter"}
_HEADER_STYLE: Style = {"bold": True, "bg_color": pages.TEXT_COLOR, "font_color": "white"}
_PODIUM_STYLE: Style = {"bold": True, "bg_color": pages.HIGHLIGHT_COLOR}


def to_xlsx(board: Board) -> bytes:
    """Return the content of an .xlsx file. No cell in it is a formula."""
    board = replace(board, sections=[board.review, *board.sections])
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        for page in pages.build_pages(board):
            if not page.is_optional:
                _TabWriter(workbook, page).write()
    return content.getvalue()


class _TabWriter:
    """Adds one page to a workbook."""

    def __init__(self, workbook: xlsxwriter.Workbook, page: pages.Page) -> None:
        self._page = page
        self._sheet = workbook.add_worksheet(page.title)
        self._get_format = cache(lambda **style: workbook.add_format(_BASE_STYLE | style))

    def write(self) -> None:
        """Write every row."""
        page = self._page
        for column, field in enumerate(page.fields):
            self._sheet.set_column_pixels(column, column, field.width)
        for index, row in enumerate(page.rows):
            if index < page.header_row:
                self._write_banner(index, str(row[0]))
            elif index == page.header_row:
                self._write_row(index, _HEADER_STYLE)
            else:
                is_podium = index <= page.header_row + page.podium_row_count and row[0]
                self._write_row(index, _PODIUM_STYLE if is_podium else {})
        self._sheet.freeze_panes(FROZEN_ROW_COUNT, 0)
        self._sheet.fit_to_pages(1, 0)  # one page wide, and any number of pages long

    def _write_banner(self, index: int, text: str) -> None:
        color = pages.ALERT_COLOR if pages.WARNING_PREFIX in text else pages.TEXT_COLOR
        cell_format = self._get_format(
            bg_color=pages.BACKGROUND_COLOR, font_color=color, bold=index == pages.VERDICT_ROW
        )
        self._sheet.set_row_pixels(index, self._page.estimate_banner_height(text))
        self._sheet.merge_range(index, 0, index, len(self._page.fields) - 1, "", cell_format)
        self._sheet.write_string(index, 0, text, cell_format)

    def _write_row(self, index: int, row_style: Style) -> None:
        page = self._page
        # Not every program fits a row to its wrapped text when it opens a file.
        height = pages.estimate_text_height("", page.fields[0].width)
        for column, (value, field) in enumerate(zip(page.rows[index], page.fields, strict=False)):
            style: Style = {
                "bold": str(value).startswith(HEADING_PREFIX),
                "align": page.get_alignment(field),
                "num_format": pages.get_number_format(field) or "General",
            }
            cell_format = self._get_format(**(style | row_style))
            if isinstance(value, str) and value:  # `write` would turn text into formulas and links
                self._sheet.write_string(index, column, value, cell_format)
                height = max(height, pages.estimate_text_height(value, field.width))
            else:
                self._sheet.write(index, column, value, cell_format)
        self._sheet.set_row_pixels(index, height)
