"""The structure and formats of the board's tabs.

Formats are sent only when a tab or its columns change, so that the organizer's own formats last.
The organizer's cells stay beside their talks. Rows are moved by sorting, which also moves formulas,
formats and notes, and cannot lose what someone types between the read and the write.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from gspread.utils import (
    Dimension,
    MergeType,
    ValidationConditionType,
    convert_hex_to_colors_dict,
    rowcol_to_a1,
)

from talkrank.model.prizes import PODIUM_SIZE
from talkrank.presentation.pages import (
    ALERT_COLOR,
    BACKGROUND_COLOR,
    FROZEN_ROW_COUNT,
    HIGHLIGHT_COLOR,
    TEXT_COLOR,
    VERDICT_ROW,
    WARNING_PREFIX,
    Page,
    get_number_format,
)
from talkrank.presentation.tables import HEADING_PREFIX, Field
from talkrank.sheets.batch import (
    Batch,
    Json,
    build_condition,
    find_available_title,
    to_dimension_range,
    to_grid_range,
)
from talkrank.sheets.spreadsheet import Sheet
from talkrank.tabular.table import is_filled
from talkrank.text import to_title_key

SPARE_ROW_COUNT = 100
SPARE_COLUMN_COUNT = 4
WHITE = "#ffffff"
NO_PODIUM_KEY = "talkrank-plain"  # metadata with the id of a Ranking tab that has no highlight

type _RowKey = tuple[str, int]  # the row's subject, and the count of earlier rows with that subject


def add_page_tab(batch: Batch, page: Page) -> int:
    """Add an empty, formatted tab for `page`, and return its id."""
    title = page.title
    if page.allows_renaming:
        title = find_available_title(batch.spreadsheet, title)
    columns = range(len(page.fields))
    row_count = len(page.rows) + SPARE_ROW_COUNT
    column_count = len(columns) + SPARE_COLUMN_COUNT
    sheet_id = batch.add_tab(title, page.role, row_count, column_count, frozen=FROZEN_ROW_COUNT)
    for column, field in enumerate(page.fields):
        _initialize_column(batch, sheet_id, page, field, column)
    is_heading = build_condition(ValidationConditionType.text_starts_with, [HEADING_PREFIX.strip()])
    cells = to_grid_range(sheet_id, columns=columns)
    _add_format_rule(batch, cells, is_heading, textFormat={"bold": True})
    if page.header_row:  # only the ranking has a banner
        _format_banner(batch, sheet_id, page, columns)
    return sheet_id


def prepare_page_tab(batch: Batch, sheet: Sheet, page: Page) -> list[int]:
    """Give `sheet` the rows and columns of `page`, and return the column index of each field.

    The caller must then write the page's values, which overwrite temporary sort keys.
    """
    batch.ensure_row_count(sheet, len(page.rows), SPARE_ROW_COUNT)
    obsolete_columns = find_obsolete_columns(sheet, page)
    # Applied twice, these requests would delete the organizer's columns. But Google rejects a
    # second such batch, because it also replaces the state tab and adds the columns' new tab.
    for column in obsolete_columns:
        batch.add("deleteDimension", range=to_dimension_range(sheet.id, Dimension.cols, column))
        batch.moves_rows = True
    columns = _restore_columns(batch, sheet, page, obsolete_columns)
    if obsolete_columns:
        _reformat_tab(batch, sheet, page, columns, obsolete_columns)
    else:
        _update_number_formats(batch, sheet, page, columns)
    _move_organizer_cells(batch, sheet, page, sort_column=columns[0])
    return columns


def find_obsolete_columns(sheet: Sheet, page: Page) -> list[int]:
    """Return the indexes of the managed columns that `page` lacks, in descending order.

    A tab has such columns if an earlier release wrote it.
    """
    keys = {field.key for field in page.fields}
    columns = [column for key, column in sheet.get_managed_columns().items() if key not in keys]
    return sorted(columns, reverse=True)


def migrate_column_widths(batch: Batch, pages: list[Page]) -> None:
    """If any tab of `pages` has obsolete columns, give the other tabs the current widths too.

    Call this before any of their columns is deleted or inserted.
    """
    tabs = [(sheet, page) for page in pages if (sheet := batch.spreadsheet.find_sheet(page.role))]
    unchanged = [(sheet, page) for sheet, page in tabs if not find_obsolete_columns(sheet, page)]
    if len(unchanged) == len(tabs):
        return
    for sheet, page in unchanged:
        columns = sheet.get_managed_columns()
        for field in page.fields:
            if field.key in columns:
                batch.resize(sheet.id, Dimension.cols, columns[field.key], field.width)


def format_header(batch: Batch, cells: Json) -> None:
    """Format the GridRange `cells` as a header: small, bold, and white on dark."""
    text_format = {"bold": True, "fontSize": 9, "foregroundColorStyle": _to_color_style(WHITE)}
    background = _to_color_style(TEXT_COLOR)
    batch.set_format(
        cells, backgroundColorStyle=background, textFormat=text_format, wrapStrategy="WRAP"
    )


def format_podium(
    batch: Batch, sheet_id: int, page: Page, columns: list[int], *, is_new_tab: bool
) -> None:
    """Turn the highlight of the top rows on or off, if it does not match `page`.

    Conditional formats are never read, so each change adds a rule that overrides the earlier ones.
    """
    is_plain = is_new_tab or str(sheet_id) in batch.spreadsheet.get_metadata(NO_PODIUM_KEY)
    has_podium = bool(page.podium_row_count)
    if is_plain == has_podium:
        first_row = page.header_row + 1
        rows = range(first_row, first_row + PODIUM_SIZE)
        cells = to_grid_range(sheet_id, rows, range(min(columns), max(columns) + 1))
        formula = f"=${rowcol_to_a1(first_row + 1, columns[0] + 1)}>0"  # A1 notation starts at 1
        has_rank = build_condition(ValidationConditionType.custom_formula, [formula])
        color = _to_color_style(HIGHLIGHT_COLOR if has_podium else WHITE)
        _add_format_rule(
            batch, cells, has_rank, textFormat={"bold": has_podium}, backgroundColorStyle=color
        )
    elif not is_new_tab:
        return
    batch.delete_metadata(NO_PODIUM_KEY)
    if not has_podium:
        batch.add_metadata({"spreadsheet": True}, str(sheet_id), NO_PODIUM_KEY)


def _restore_columns(
    batch: Batch, sheet: Sheet, page: Page, deleted_columns: list[int]
) -> list[int]:
    """Insert each missing column after the previous field's, and return every field's index."""
    columns = {
        key: _shift_column(column, deleted_columns)
        for key, column in sheet.get_managed_columns().items()
        if column not in deleted_columns
    }
    index = 0
    for field in page.fields:
        if field.key not in columns:
            new_column = to_dimension_range(sheet.id, Dimension.cols, index)
            batch.add("insertDimension", range=new_column, inheritFromBefore=index > 0)
            columns = {key: column + (column >= index) for key, column in columns.items()}
            columns[field.key] = index
            _initialize_column(batch, sheet.id, page, field, index)
        index = columns[field.key] + 1
    return [columns[field.key] for field in page.fields]


def _shift_column(column: int, deleted_columns: list[int]) -> int:
    """Return the index of `column` after the deletion of `deleted_columns`."""
    return column - sum(deleted < column for deleted in deleted_columns)


def _move_organizer_cells(batch: Batch, sheet: Sheet, page: Page, sort_column: int) -> None:
    """Sort the rows so that the organizer's cells follow their subjects to the order of `page`."""
    first_row = page.header_row + 1
    organizer_rows = [row - first_row for row in sheet.find_organizer_rows() if row >= first_row]
    subject_column = sheet.get_managed_columns().get(page.key_field)
    if not organizer_rows or subject_column is None:
        return
    rows = list(sheet.iter_rows())[first_row:]
    subject_index = [field.key for field in page.fields].index(page.key_field)
    new_indexes = _index_rows(page.rows[first_row:], subject_index, {})
    old_indexes = _index_rows(rows, subject_column, page.aliases)
    targets = {index: new_indexes[key] for key, index in old_indexes.items() if key in new_indexes}

    # A cell whose talk was removed must not end up beside another, so it moves below all rows.
    row_count = max(len(rows), len(page.rows) - first_row)
    occupied = {*targets.values(), *range(page.table_row_count)}
    for index in organizer_rows:
        if index not in targets and index in occupied:
            targets[index] = row_count
            row_count += 1
        targets.setdefault(index, index)
    if all(targets[index] == index for index in organizer_rows):
        return

    unused = iter(sorted(set(range(row_count)) - set(targets.values())))
    sort_keys = [[targets[row] if row in targets else next(unused)] for row in range(row_count)]
    sorted_rows = range(first_row, first_row + row_count)
    cells = to_grid_range(sheet.id, sorted_rows)
    batch.ensure_row_count(sheet, sorted_rows.stop)
    batch.add("unmergeCells", range=cells)  # Google does not sort merged rows
    batch.set_values(to_grid_range(sheet.id, sorted_rows, sort_column), sort_keys)
    batch.sort_rows(cells, sort_column)


def _index_rows(
    rows: Iterable[Sequence[object]], column: int, aliases: Mapping[str, str]
) -> dict[_RowKey, int]:
    """Return the index of each row that has a subject in `column`."""
    counts: Counter[str] = Counter()
    indexes = {}
    for index, row in enumerate(rows):
        if column < len(row) and row[column] not in (None, ""):
            key = to_title_key(row[column])
            key = aliases.get(key, key)
            indexes[key, counts[key]] = index
            counts[key] += 1
    return indexes


def _reformat_tab(
    batch: Batch, sheet: Sheet, page: Page, columns: list[int], deleted_columns: list[int]
) -> None:
    """Format the managed `columns`, and the banner above them, like those of a new tab."""
    frozen = {
        "frozenRowCount": FROZEN_ROW_COUNT,
        "frozenColumnCount": 0,
    }  # a merge cannot cross them
    batch.add(
        "updateSheetProperties",
        properties={"sheetId": sheet.id, "gridProperties": frozen},
        fields="gridProperties(frozenRowCount,frozenColumnCount)",
    )
    if page.header_row:
        batch.add("unmergeCells", range=to_grid_range(sheet.id, range(page.header_row)))
    for field, column in zip(page.fields, columns, strict=True):
        _format_column(batch, sheet.id, page, field, column)
    if page.header_row:
        banner_columns = _get_banner_columns(sheet, page, columns, deleted_columns)
        _format_banner(batch, sheet.id, page, banner_columns)


def _get_banner_columns(
    sheet: Sheet, page: Page, columns: list[int], deleted_columns: list[int]
) -> range:
    """Return the span of `columns` before the organizer's first cell, which a merge would erase."""
    managed_columns = sheet.get_managed_columns().values()
    stop = max(columns) + 1
    for row in islice(sheet.iter_rows(), page.header_row):
        for column, cell in enumerate(row):
            new_column = _shift_column(column, deleted_columns)
            if is_filled(cell) and column not in managed_columns and new_column >= columns[0]:
                stop = min(stop, new_column)
    return range(columns[0], max(stop, columns[0] + 1))


def _format_banner(batch: Batch, sheet_id: int, page: Page, columns: range) -> None:
    """Merge each row above the header across `columns`. Its height is set with its text."""
    for row in range(page.header_row):
        cells = to_grid_range(sheet_id, row, columns)
        batch.add("mergeCells", range=cells, mergeType=MergeType.merge_all)
        batch.set_format(
            cells,
            textFormat={"bold": row == VERDICT_ROW, "fontSize": 10},
            verticalAlignment="MIDDLE",
            backgroundColorStyle=_to_color_style(BACKGROUND_COLOR),
            horizontalAlignment="LEFT",
            wrapStrategy="WRAP",
        )
    banner = to_grid_range(sheet_id, range(page.header_row), columns.start)
    is_warning = build_condition(ValidationConditionType.text_contains, [WARNING_PREFIX])
    alert_format = {"foregroundColorStyle": _to_color_style(ALERT_COLOR), "bold": True}
    _add_format_rule(batch, banner, is_warning, textFormat=alert_format)


def _initialize_column(batch: Batch, sheet_id: int, page: Page, field: Field, column: int) -> None:
    """Mark `column` as the managed column of `field`, and format it."""
    location = {"dimensionRange": to_dimension_range(sheet_id, Dimension.cols, column)}
    batch.add_metadata(location, field.key)
    _format_column(batch, sheet_id, page, field, column)


def _format_column(batch: Batch, sheet_id: int, page: Page, field: Field, column: int) -> None:
    batch.set_format(
        to_grid_range(sheet_id, columns=column),
        horizontalAlignment=page.get_alignment(field).upper(),
        verticalAlignment="MIDDLE",
        wrapStrategy="CLIP" if field.key == "chance" else "WRAP",
    )
    _format_numbers(batch, sheet_id, field, column)
    batch.resize(sheet_id, Dimension.cols, column, field.width)
    format_header(batch, to_grid_range(sheet_id, page.header_row, column))


def _update_number_formats(batch: Batch, sheet: Sheet, page: Page, columns: list[int]) -> None:
    """Format each column whose header changed, as when a new method turns ratings into totals."""
    old_headers = sheet.get_row(page.header_row)
    new_headers = next(iter(page.rows[page.header_row :]), [])
    for field, header, column in zip(page.fields, new_headers, columns, strict=False):
        if header and header not in old_headers:
            _format_numbers(batch, sheet.id, field, column)


def _format_numbers(batch: Batch, sheet_id: int, field: Field, column: int) -> None:
    if field.decimals is not None:
        pattern = get_number_format(field)
        number_format = {"type": "NUMBER", "pattern": pattern} if pattern else None
        batch.set_format(to_grid_range(sheet_id, columns=column), numberFormat=number_format)


def _add_format_rule(batch: Batch, cells: Json, condition: Json, **cell_format: object) -> None:
    rule = {"ranges": [cells], "booleanRule": {"condition": condition, "format": cell_format}}
    batch.add("addConditionalFormatRule", rule=rule, index=0)


def _to_color_style(hex_code: str) -> Json:
    """Return a ColorStyle. Three decimals distinguish all 256 levels and keep the request short."""
    levels = convert_hex_to_colors_dict(hex_code)
    return {"rgbColor": {name: round(level, 3) for name, level in levels.items()}}
