"""Writing the board's values. Requests depend on what the tabs hold, so any cycle repairs them."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from itertools import islice, zip_longest

from gspread.utils import Dimension

from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.prizes import PODIUM_SIZE
from talkrank.presentation.pages import (
    ALERT_ROW,
    BANNER_ROW_COUNT,
    STATUS_ROW,
    VERDICT_ROW,
    WARNING_PREFIX,
    Page,
)
from talkrank.presentation.public import build_private_page
from talkrank.presentation.ranking import RANKING_FIELDS
from talkrank.presentation.tables import Board, CellValue
from talkrank.sheets.batch import Batch, Formula, to_grid_range
from talkrank.sheets.layout import (
    add_page_tab,
    find_obsolete_columns,
    format_podium,
    migrate_column_widths,
    prepare_page_tab,
)
from talkrank.sheets.spreadsheet import Sheet, Spreadsheet
from talkrank.tabular.clock import (
    EPOCH_SERIAL,
    SECONDS_PER_DAY,
    TIME_FORMAT,
    parse_time_zone,
    to_local_seconds,
)
from talkrank.tabular.table import is_filled

_EMPTY_RANKING = Page("ranking", "", RANKING_FIELDS, BANNER_ROW_COUNT, [])


def build_status_formula(
    now: datetime, spreadsheet: Spreadsheet, stale_timeout: float, board: Board
) -> Formula:
    """Return a status line that turns stale `stale_timeout` seconds after `now`, with no write.

    `now` is in the event's time zone, whereas NOW() uses that of `spreadsheet`. The formula has no
    user text, and only semicolons and integers: commas and decimal points depend on the locale.
    """
    zone = parse_time_zone(spreadsheet.properties.time_zone)
    # Around a daylight saving change either sum may be the later, and a false alarm is worse.
    deadline = max(
        to_local_seconds(now.astimezone(UTC) + timedelta(seconds=stale_timeout), zone),
        to_local_seconds(now, zone) + stale_timeout,
    )
    days, seconds = divmod(int(deadline), SECONDS_PER_DAY)
    time = now.strftime(TIME_FORMAT)
    stale = f"{WARNING_PREFIX} {board.catalog.format('stale', time=time)}"
    live = board.catalog.format("live", time=time, closing=board.closing_note)
    formula = Formula(
        f'=IF(NOW()>{days + EPOCH_SERIAL}+{seconds}/{SECONDS_PER_DAY};"{stale}";"{live}")'
    )
    formula.longest_result = max(live, stale, key=_EMPTY_RANKING.estimate_banner_height)
    return formula


def write_live(batch: Batch, pages: list[Page], status: Formula) -> None:
    """Write `pages`, of which the first is the ranking, or only `status` if they are unchanged."""
    ranking, *others = pages
    ranking = ranking._replace(rows=[[status], *ranking.rows[1:]])
    if not write_if_changed(batch, [ranking, *others], from_row=STATUS_ROW + 1):
        _write_banner(batch, STATUS_ROW, status)


def write_final(batch: Batch, pages: list[Page], *, keep_alerts: bool) -> None:
    """Write `pages`, of which the first is the ranking, if they have changed.

    `keep_alerts` keeps the lines that a command with more information added below the verdict.
    """
    ranking, *others = pages
    verdict = _read_banner(batch, VERDICT_ROW)
    is_same_result = _read_banner(batch, STATUS_ROW) == ranking.rows[STATUS_ROW][0]
    new_lines = set(str(ranking.rows[VERDICT_ROW][0]).split("\n"))
    if keep_alerts and is_same_result and new_lines.issubset(verdict.split("\n")):
        rows = ranking.rows.copy()
        rows[VERDICT_ROW] = [verdict]
        ranking = ranking._replace(rows=rows)
    write_if_changed(batch, [ranking, *others])


def write_error(batch: Batch, message: str, catalog: MessageCatalog) -> None:
    """Show the error `message` in the banner, and leave the last valid ranking unchanged."""
    alert = catalog.format("problem", message=message)
    if batch.spreadsheet.find_sheet("ranking"):
        _update_banner(batch, ALERT_ROW, alert)
        return
    rows: list[list[CellValue]] = [[], [], [alert]]
    title = catalog.format("ranking")
    _write_page(
        batch, _EMPTY_RANKING._replace(title=title, rows=rows, podium_row_count=PODIUM_SIZE)
    )


def write_private_error(batch: Batch, message: str, catalog: MessageCatalog) -> None:
    """Show the error `message` in the header of the private details tab."""
    alert = catalog.format("problem", message=message)
    page = build_private_page(catalog, [], alert)
    sheet = batch.spreadsheet.find_sheet(page.role)
    column = sheet.get_managed_columns().get(page.fields[-1].key) if sheet else None
    if not sheet or column is None:
        _write_page(batch, page)
    elif alert not in sheet.get_row(0):
        batch.set_values(to_grid_range(sheet.id, 0, column), [[alert]])


def write_status(batch: Batch, text: str) -> None:
    """Replace only the status line with `text`."""
    _update_banner(batch, STATUS_ROW, text)


def write_verdict(batch: Batch, text: str) -> None:
    """Replace only the sentence that names the winner with `text`."""
    _update_banner(batch, VERDICT_ROW, text)


def write_if_changed(batch: Batch, pages: list[Page], from_row: int = 0) -> bool:
    """Write all `pages` if any has changed, and return whether they were written.

    All or none are written, so that two pollers cannot leave one tab each. Banner rows before
    `from_row` are not compared.
    """
    find_sheet = batch.spreadsheet.find_sheet
    pages = [page for page in pages if find_sheet(page.role) or not page.is_optional]
    for page in pages:
        sheet = find_sheet(page.role)
        if not sheet or not _matches_page(sheet, page, from_row if page.header_row else 0):
            break
    else:
        return False
    migrate_column_widths(batch, pages)
    for page in pages:
        _write_page(batch, page)
    return True


def remove_tabs(batch: Batch, roles: Collection[str]) -> None:
    """Delete the tabs with `roles`. If one has the organizer's cells, clear its managed columns.

    Add any new tabs first, because Google does not delete a spreadsheet's last tab.
    """
    for sheet in batch.spreadsheet.sheets:
        if sheet.role not in roles:
            continue
        if not sheet.find_organizer_rows():
            batch.delete_tab(sheet)
            continue
        for column in sorted(set(sheet.get_managed_columns().values())):
            if any(column < len(row) and is_filled(row[column]) for row in sheet.iter_rows()):
                batch.set_values(to_grid_range(sheet.id, columns=column), [])


def _read_banner(batch: Batch, row: int) -> str:
    sheet = batch.spreadsheet.find_sheet("ranking")
    if not sheet:
        return ""
    cells = sheet.get_row(row)
    column = sheet.get_managed_columns().get(RANKING_FIELDS[0].key, len(cells))
    return str(cells[column]) if column < len(cells) else ""


def _update_banner(batch: Batch, row: int, text: str) -> None:
    if _read_banner(batch, row) != text:
        _write_banner(batch, row, text)


def _write_banner(batch: Batch, row: int, text: str) -> None:
    sheet = batch.spreadsheet.find_sheet("ranking")
    if sheet and (column := sheet.get_managed_columns().get(RANKING_FIELDS[0].key)) is not None:
        batch.set_values(to_grid_range(sheet.id, row, column), [[text]])
        _resize_banner(batch, sheet.id, row, text, _read_banner(batch, row))


def _resize_banner(batch: Batch, sheet_id: int, row: int, text: str, old_text: str | None) -> None:
    """Set the height of `row` for `text`, unless `old_text` is given and needed the same height."""
    height = _estimate_row_height(row, text)
    if old_text is None or height != _estimate_row_height(row, old_text):
        batch.resize(sheet_id, Dimension.rows, row, height)


def _estimate_row_height(row: int, text: str) -> int:
    """Return pixels. The status has at least two lines, since it turns stale with no write."""
    estimate_height = _EMPTY_RANKING.estimate_banner_height
    height = estimate_height(text.longest_result if isinstance(text, Formula) else text)
    return max(height, estimate_height("\n")) if row == STATUS_ROW else height


def _matches_page(sheet: Sheet, page: Page, from_row: int = 0, keys: Collection[str] = ()) -> bool:
    """Return whether `sheet` has the values of `page`, in the fields with `keys` or else in all."""
    managed_columns = sheet.get_managed_columns()
    if managed_columns.keys() != {field.key for field in page.fields}:
        return False
    columns = {
        index: managed_columns[field.key]
        for index, field in enumerate(page.fields)
        if not keys or field.key in keys
    }
    row_pairs = zip_longest(sheet.iter_rows(), page.rows, fillvalue=())
    for actual_row, expected_row in islice(row_pairs, from_row, None):
        for index, column in columns.items():
            actual = actual_row[column] if column < len(actual_row) else ""
            expected = expected_row[index] if index < len(expected_row) else None
            if actual != _to_decoded_value(expected):
                return False
    return True


def _to_decoded_value(value: CellValue) -> str | float:
    """Return `value` as a read would decode it after a write."""
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else value


def _write_page(batch: Batch, page: Page) -> None:
    sheet = batch.spreadsheet.find_sheet(page.role)
    if sheet:
        sheet_id = sheet.id
        columns = prepare_page_tab(batch, sheet, page)
    else:
        sheet_id = add_page_tab(batch, page)
        columns = list(range(len(page.fields)))
    if page.role == "ranking":
        format_podium(batch, sheet_id, page, columns, is_new_tab=sheet is None)

    has_new_layout = sheet is None or bool(find_obsolete_columns(sheet, page))
    for row, cells in enumerate(page.rows[: page.header_row]):
        text = cells[0] if cells and isinstance(cells[0], str) else ""
        old_text = None if has_new_layout else _read_banner(batch, row)
        _resize_banner(batch, sheet_id, row, text, old_text)

    for fields in _group_fields(sheet, page, columns):
        span = range(columns[fields.start], columns[fields.stop - 1] + 1)
        batch.set_values(to_grid_range(sheet_id, columns=span), (row[fields] for row in page.rows))
    for field, column in zip(page.fields, columns, strict=True):
        if field.key == "choice":
            # Without a rule, this request clears the column's validation.
            batch.add("setDataValidation", range=to_grid_range(sheet_id, columns=column))
            for rows, choices in page.validations.items():
                batch.set_validation(to_grid_range(sheet_id, rows, column), choices, strict=False)


def _group_fields(sheet: Sheet | None, page: Page, columns: list[int]) -> list[slice]:
    """Return the slices of `page.fields` to write. The `columns` of each slice are adjacent."""
    if sheet and page.atomic_fields and _matches_page(sheet, page, keys=page.atomic_fields):
        # Skipping the paired fields keeps a checkbox that is ticked between the read and the write.
        starts = [
            index for index, field in enumerate(page.fields) if field.key not in page.atomic_fields
        ]
        return [slice(start, start + 1) for start in starts]
    starts = [i for i in range(len(columns)) if i == 0 or columns[i] != columns[i - 1] + 1]
    return list(map(slice, starts, [*starts[1:], len(columns)], strict=True))
