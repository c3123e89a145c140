"""The board for a terminal. Widths are in character cells."""

from collections.abc import Collection
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
lazy from rich.text import Text

from talkrank.presentation.tables import Board, Field, Section, Table

FILE_WIDTH = 130  # of a table that goes to a file or a pipe
MIN_UNSPLIT_DETAILS_WIDTH = 120
MIN_TITLE_WIDTH = 12
COLUMN_GAP = "  "
_SECOND_DETAILS_KEYS = {"spread", "stars", "other_place", "track"}  # if the details are split


class Line(NamedTuple):
    """Text with a rich style. The text is never parsed as markup."""

    text: str = ""
    style: str = ""


def to_plain_text(board: Board, *, details: bool = False) -> bytes:
    """Return the board for a file or a pipe: no colours, and each sentence on one line."""
    lines = _format_board(board, FILE_WIDTH, details=details)
    return "".join(line.text + "\n" for line in lines).encode()


def build_terminal_board(board: Board, width: int, *, details: bool = False) -> Text:
    """Return the styled board for a window that is `width` cells wide."""
    return style_lines(_format_board(board, width, details=details))


def style_lines(lines: list[Line]) -> Text:
    """Return `lines` as one styled text, which rich wraps when it prints it."""
    return Text("\n").join(Text(line.text, line.style) for line in lines)


def format_table(table: Table, width: int, hidden: Collection[str] = ()) -> list[Line]:
    """Return `table` without empty columns or the `hidden` keys. Titles wrap to fit `width`."""
    rows = table.format_rows()
    columns = table.get_filled_columns().items()
    headings = {field: text.split(" ", 1) for field, text in columns if field.key not in hidden}
    widths = {
        field: max(map(cell_len, [*heading, *(row[field.key] for row in rows)]))
        for field, heading in headings.items()
    }
    excess = sum(widths.values()) + len(COLUMN_GAP) * (len(widths) - 1) - width
    for field, field_width in widths.items():
        if field.key == "talk":
            widths[field] = min(field_width, max(field_width - excess, MIN_TITLE_WIDTH))

    lines = [Line(text, "bold") for text in _format_row(list(headings.values()), widths)]
    for row in rows:
        cells = [_wrap_text(row[field.key], widths[field]) for field in widths]
        lines += map(Line, _format_row(cells, widths))
    return lines


def _format_board(board: Board, width: int, *, details: bool) -> list[Line]:
    lines = [Line(f"{board.title} · {board.dated_status}")]
    lines += [Line(sentence, "bold") for sentence in board.headline]
    lines += [Line(sentence, "bold red") for sentence in board.decisions]
    if board.warnings:
        lines.append(Line(board.catalog.format("see_warnings", count=len(board.warnings)), "red"))
    lines.append(Line(board.summary))
    if board.ranking.rows:
        lines += [Line(), *format_table(board.ranking, width)]
    for section in _list_sections(board):
        lines += _format_section(*section)
    if details and board.details.rows:
        lines += _format_details(board, width)
    elif board.standings.placed:
        lines += [Line(), Line(board.catalog.format("see_details"), "dim")]
    return lines


def _list_sections(board: Board) -> list[Section]:
    """Return the board's sections, with a sheet's other tabs before the last one."""
    sections = [board.review, *board.sections]
    if board.highlights:
        lines = [
            board.catalog.format("highlight_line", rank=rank, talk=talk, why=reason)
            for rank, talk, reason in board.highlights.rows
        ]
        sections.insert(-1, Section(board.highlights.title, lines + board.highlights_legend))
    sections.insert(-1, board.rejections)
    return sections


def _format_section(heading: str, sentences: list[str]) -> list[Line]:
    lines = [Line(COLUMN_GAP + sentence) for sentence in sentences]
    return [Line(), Line(heading, "bold"), *lines] if lines else []


def _format_details(board: Board, width: int) -> list[Line]:
    """Return the details as one table, or as two in a narrow window, with the notes below."""
    table, catalog = board.details, board.catalog
    lines = [Line(), Line(table.title, "bold")]
    if width >= MIN_UNSPLIT_DETAILS_WIDTH:
        lines += format_table(table, width, hidden={"note"})
    else:
        lines += [*format_table(table, width, hidden={"note", *_SECOND_DETAILS_KEYS}), Line()]
        lines += format_table(table, width, hidden={"note", "chance", "range"})
    notes = [
        catalog.format("footnote", talks=catalog.join_quoted([row.talk]), note=note)
        for row, note in zip(board.standings.table, board.notes, strict=True)
        if note
    ]
    lines += _format_section(catalog.format("note"), notes)
    return lines + _format_section(catalog.format("about"), board.details_legend)


def _format_row(cells: list[list[str]], widths: dict[Field, int]) -> list[str]:
    """Return the lines of one table row, given the lines of each of its `cells`."""
    lines = []
    for texts in zip_longest(*cells, fillvalue=""):
        aligned = []
        for (field, width), text in zip(widths.items(), texts, strict=True):
            padding = " " * (width - cell_len(text))
            aligned.append(text + padding if field.decimals is None else padding + text)
        lines.append(COLUMN_GAP.join(aligned).rstrip())
    return lines


def _wrap_text(text: str, width: int) -> list[str]:
    """Break `text` at spaces, and anywhere in a word that is longer than `width`."""
    if cell_len(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split(" "):
        if lines and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, width)
    return lines
