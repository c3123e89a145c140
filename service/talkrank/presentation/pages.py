"""Lay out the board on tabs, for both Google Sheets and xlsx."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple
from unicodedata import east_asian_width

from talkrank.presentation.ranking import HIGHLIGHT_FIELDS, PHONE_WIDTH_PIXELS
from talkrank.presentation.tables import HEADING_PREFIX, Board, Field, Section, Table, TableRow
from talkrank.text import to_title_key

# The banner is the three rows above the ranking: the status, the verdict, the summary or an error.
BANNER_ROW_COUNT = 3
STATUS_ROW = 0
VERDICT_ROW = 1
ALERT_ROW = 2
MAX_VERDICT_PIXELS = 480  # Excel's rows end at 545, and a phone's screen not much later
FROZEN_ROW_COUNT = 1  # the status or the header; a frozen banner would fill a phone
DETAILS_ROLE = "odds"

WARNING_PREFIX = "⚠"
TEXT_COLOR = "#1f2a44"
BACKGROUND_COLOR = "#eef1f7"
HIGHLIGHT_COLOR = "#fff4cc"
ALERT_COLOR = "#b3261e"

# Metrics of bold Arial at 10 points. The widths are slight overestimates.
LETTER_PIXELS = 7.0
CAPITAL_PIXELS = 10.0
WIDE_CHARACTER_PIXELS = 14.0  # kana, Chinese characters and symbols
LINE_HEIGHT_PIXELS = 18  # pixels
HORIZONTAL_PADDING_PIXELS = 8
VERTICAL_PADDING_PIXELS = 6
_UNBREAKABLE_RUN = re.compile(r"[!-\u024f]+ ?|.")  # a word in Latin letters, or any one character


class Page(NamedTuple):
    """All the cells of one tab. Its `role` identifies the tab in any language."""

    role: str
    title: str
    fields: tuple[Field, ...]
    header_row: int  # its index; the rows above it are the banner
    rows: list[TableRow]
    is_optional: bool = False  # if set, an existing tab is updated but none is created
    key_field: str = (
        "talk"  # the key of the field that identifies a row; organizers' cells follow it
    )
    table_row_count: int = 0  # the number of rows under the header that belong to the table
    aliases: Mapping[str, str] = frozendict()  # a row's current key, by a former one
    validations: Mapping[range, list[str]] = frozendict()  # choices by rows; empty for a checkbox
    allows_renaming: bool = False  # whether it takes another title if the organizer's tab has this
    atomic_fields: tuple[
        str, ...
    ] = ()  # keys of fields that are written together, and only on a mismatch
    podium_row_count: int = 0  # the number of top rows that are highlighted, if they have a place

    def estimate_banner_height(self, text: str) -> int:
        """Return the pixels that `text` needs in a banner row, which spans the table."""
        return estimate_text_height(text, sum(field.width for field in self.fields))

    def get_alignment(self, field: Field) -> str:
        """Return "center" for numbers, except in the account of votes, whose columns mix types."""
        return "left" if field.decimals is None or self.key_field == "row" else "center"


def build_pages(board: Board) -> list[Page]:
    """Return the ranking, details, votes and highlights tabs, in that order."""
    catalog = board.catalog
    aliases = {
        to_title_key(alias): to_title_key(talk.title)
        for talk in board.standings.tally.talks
        for alias in talk.aliases
    }
    legend = _format_sections([Section(catalog.format("about"), board.details_legend)])
    details = build_table_page(DETAILS_ROLE, board.details, footer=legend)
    empty_row: TableRow = [None, catalog.format("no_highlights")]
    empty_table = Table(catalog.format("highlights"), HIGHLIGHT_FIELDS, header=[], rows=[empty_row])
    footer = ["", *board.highlights_legend]
    highlights = build_table_page("highlights", board.highlights or empty_table, footer=footer)
    return [
        _build_ranking_page(board)._replace(aliases=aliases, podium_row_count=board.podium_size),
        details._replace(aliases=aliases, allows_renaming=True),
        build_table_page("votes", board.votes)._replace(key_field="row"),
        highlights._replace(aliases=aliases, is_optional=board.highlights is None),
    ]


def build_table_page(
    role: str, table: Table, banner: Sequence[str] = (), footer: Sequence[str] = ()
) -> Page:
    """Return `table` as a tab. The `footer` lines go in the second column, which is the widest."""
    rows: list[TableRow] = [[line] for line in banner]
    rows += [list(table.header), *table.rows]
    rows += [[None, line] for line in footer]
    return Page(role, table.title, table.fields, len(banner), rows, table_row_count=len(table.rows))


def get_number_format(field: Field) -> str:
    """Return the spreadsheet pattern for `field`, like "0.00". Empty for the automatic format."""
    return "" if field.strips_zeros else f"{0:.{field.decimals or 0}f}"


def estimate_text_height(text: str, width: int) -> int:
    """Return the pixels that `text` needs in a cell that is `width` pixels wide.

    No spreadsheet program fits the height of a merged cell by itself.
    """
    line_width = width - HORIZONTAL_PADDING_PIXELS
    line_count = sum(_count_lines(paragraph, line_width) for paragraph in text.split("\n"))
    return LINE_HEIGHT_PIXELS * line_count + VERTICAL_PADDING_PIXELS


def _build_ranking_page(board: Board) -> Page:
    catalog = board.catalog
    # A prize's lines stay together, except the first prize's, which alone may exceed the banner.
    blocks = [*board.headline[0].splitlines(), *board.headline[1:], *board.decisions]
    heights = accumulate(estimate_text_height(block, PHONE_WIDTH_PIXELS) for block in blocks)
    fitting_count = max(1, sum(height <= MAX_VERDICT_PIXELS for height in heights))
    verdict = blocks[:fitting_count]
    overflow = [line for block in blocks[fitting_count:] for line in block.splitlines()]
    if overflow:
        verdict.append(catalog.format("see_continued", count=len(overflow)))
    summary = board.summary
    if board.warnings:
        summary = catalog.format("see_warnings", count=len(board.warnings)) + "\n" + summary
    banner = [board.dated_status, "\n".join(verdict), summary]
    footer = _format_sections([Section(catalog.format("continued"), overflow), *board.sections])
    return build_table_page("ranking", board.ranking, banner, footer)


def _format_sections(sections: list[Section]) -> list[str]:
    lines = []
    for section in sections:
        if section.lines:
            lines += ["", HEADING_PREFIX + section.heading, *section.lines]
    return lines


def _count_lines(paragraph: str, line_width: int) -> int:
    line_count = 1
    used_width = 0.0
    for word in _UNBREAKABLE_RUN.findall(paragraph):
        word_width = sum(map(_estimate_character_width, word))
        if used_width and used_width + word_width > line_width:
            line_count += 1
            used_width = 0
        used_width += word_width
        break_count = math.ceil(used_width / line_width) - 1  # in a word longer than a line
        line_count += break_count
        used_width -= break_count * line_width
    return line_count


def _estimate_character_width(character: str) -> float:
    if east_asian_width(character) in "WF" or character == WARNING_PREFIX:
        return WIDE_CHARACTER_PIXELS
    return CAPITAL_PIXELS if character.isupper() else LETTER_PIXELS
