"""Read and write what talkrank stores in a spreadsheet: three tabs and some developer metadata.

The hidden state tab exists while the board is live, and is also the lock between pollers. Every
live write touches it and the final write deletes it, so a live write that was planned before the
close fails as a whole. A write that changes the rules or moves rows replaces the tab, to the same
effect. On a `results` sheet the tab is only the lock, and is empty.
"""

import msgspec
from gspread.utils import Dimension

from talkrank.config.audience import AudienceState
from talkrank.config.tab_spec import FINAL_PRIZES_TAB
from talkrank.errors import SetupError
from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.state import PersistedState
from talkrank.persistence.final_prizes import FinalPrize, encode_final_prize
from talkrank.persistence.final_tab import (
    AMEND_LABEL,
    ARCHIVED_LABEL,
    REOPEN_LABEL,
    FinalTab,
    build_final_rows,
    parse_cutoff,
)
from talkrank.persistence.snapshot import Snapshot
from talkrank.persistence.state import (
    STATE_TAB_TITLE,
    StoredState,
    decode_state,
    encode_state,
    read_state_rows,
    split_into_cells,
)
from talkrank.presentation.verdict import format_prize
from talkrank.sheets.batch import Batch, find_available_title, to_grid_range
from talkrank.sheets.spreadsheet import FINAL_KEY, Sheet, Spreadsheet

# Stored in developer metadata
STATE_ROLE = "state"
FINAL_ROLE = "final"
AUDIENCE_KEY = "talkrank-audience"  # on the whole spreadsheet, so that it outlives any tab
CUTOFFS_KEY = "talkrank-cutoffs"  # likewise
_OWNER_PREFIX = "made in "  # precedes the digest of the spreadsheet that a final result belongs to

_HINT_WIDTH = 260  # pixels


def read_stored_state(source: Spreadsheet, board: Spreadsheet) -> StoredState:
    """Return what `source` stores. A result stays final even if its tab is deleted."""
    digest = source.id_digest
    current = _find_final_tab(source)
    tab = current[1] if current else None
    persisted = tab.read_state() if tab else PersistedState()
    is_final = bool(tab or source.is_final)

    values = source.final_metadata
    owners = {v.removeprefix(_OWNER_PREFIX) for v in values if v.startswith(_OWNER_PREFIX)}
    # Google does not document whether a copy keeps the spreadsheet's own metadata.
    is_copy = is_final and not (owners or {persisted.spreadsheet_digest}) <= {"", digest}

    load_snapshot = None
    if is_final and not is_copy:
        load_snapshot = tab.read_snapshot if tab else _raise_snapshot_deleted
        cutoff = persisted.cutoff or next(filter(None, map(parse_cutoff, values)), None)
        persisted = msgspec.structs.replace(persisted, cutoff=cutoff)
    else:  # release 0.1.0 kept the state beside the board
        persisted = read_live_state(source) or read_live_state(board) or _read_cutoffs(source)
    return StoredState(
        persisted=persisted if persisted.spreadsheet_digest in ("", digest) else PersistedState(),
        load_snapshot=load_snapshot,
        checked_action=tab.checked_action if tab and not is_copy else None,
        is_copy=is_copy,
        is_spreadsheet=True,
        spreadsheet_digest=digest,
    )


def read_live_state(spreadsheet: Spreadsheet) -> PersistedState | None:
    """Return the content of the state tab, or None if it is missing, empty or was edited."""
    sheet = spreadsheet.find_sheet(STATE_ROLE)
    return read_state_rows(sheet.iter_rows()) if sheet else None


def write_state_tab(batch: Batch, state: PersistedState | None, *, replace: bool = False) -> None:
    """Write `state`, as the last part of a live write. `replace` voids other planned writes."""
    parts = split_into_cells(encode_state(state).decode()) if state else [""]
    sheet = batch.spreadsheet.find_sheet(STATE_ROLE)
    if sheet and not (replace or batch.moves_rows):
        sheet_id = sheet.id
        batch.ensure_row_count(sheet, len(parts))
    else:
        delete_state_tab(batch)
        title = sheet.title if sheet else STATE_TAB_TITLE
        sheet_id = batch.add_tab(title, STATE_ROLE, len(parts), 1, hidden=True)
    batch.set_values(to_grid_range(sheet_id), [[part] for part in parts])


def write_cutoffs(batch: Batch, state: PersistedState) -> None:
    """Store the cutoffs of `state` in metadata, in case the tabs that record them are deleted."""
    records = {
        key: msgspec.structs.replace(record, ledger="")
        for key, record in state.prize_closes.items()
        if record.cutoff
    }
    stored = _read_cutoffs(batch.spreadsheet)
    if (state.cutoff, records) != (stored.cutoff, stored.prize_closes):
        digest = state.spreadsheet_digest
        backup = PersistedState(
            spreadsheet_digest=digest, cutoff=state.cutoff, prize_closes=records
        )
        batch.delete_metadata(CUTOFFS_KEY)
        batch.add_metadata({"spreadsheet": True}, encode_state(backup).decode(), CUTOFFS_KEY)


def delete_state_tab(batch: Batch) -> None:
    """Delete the state tab, if there is one."""
    if sheet := batch.spreadsheet.find_sheet(STATE_ROLE):
        batch.delete_tab(sheet)


def enable_recalculation(batch: Batch) -> None:
    """Recalculate every minute when a board goes live. Otherwise it could never turn stale."""
    spreadsheet = batch.spreadsheet
    is_live = spreadsheet.find_sheet(STATE_ROLE) and spreadsheet.find_sheet("ranking")
    if not is_live and spreadsheet.properties.auto_recalc != "MINUTE":
        properties = {"autoRecalc": "MINUTE"}
        batch.add("updateSpreadsheetProperties", properties=properties, fields="autoRecalc")


def get_final_tab_ids(spreadsheet: Spreadsheet) -> list[int]:
    """Return the id of every Final tab, archived or not."""
    return [sheet.id for sheet in spreadsheet.sheets if sheet.role == FINAL_ROLE]


def add_final_tab(
    batch: Batch, snapshot: Snapshot, state: PersistedState, catalog: MessageCatalog
) -> None:
    """Add a Final tab, and mark the whole spreadsheet as final."""
    rows = build_final_rows(snapshot, state, catalog)
    title = find_available_title(batch.spreadsheet, catalog.format("final_tab"))
    sheet_id = batch.add_tab(title, FINAL_ROLE, len(rows), 3)
    batch.set_values(to_grid_range(sheet_id), rows)
    batch.set_validation(to_grid_range(sheet_id, range(2), 1))
    batch.set_format(to_grid_range(sheet_id, None, 2), wrapStrategy="WRAP")
    batch.set_format(to_grid_range(sheet_id, None, 1), wrapStrategy="CLIP")
    batch.resize(sheet_id, Dimension.cols, 2, _HINT_WIDTH)
    _protect_with_warning(batch, sheet_id)
    batch.add_metadata({"spreadsheet": True}, snapshot.closed_at, FINAL_KEY)


def bind_final_result(batch: Batch, *, is_new: bool) -> None:
    """Record that the final result belongs to this spreadsheet, so that a copy starts afresh."""
    value = _OWNER_PREFIX + batch.spreadsheet.id_digest
    if is_new or value not in batch.spreadsheet.final_metadata:
        batch.add_metadata({"spreadsheet": True}, value, FINAL_KEY)


def archive_final_tab(batch: Batch, catalog: MessageCatalog) -> None:
    """Keep the current Final tab as a record, and mark the spreadsheet as not final."""
    if current := _find_final_tab(batch.spreadsheet):
        sheet, _ = current
        labels = [row[0] if row else "" for row in sheet.iter_rows()]
        if REOPEN_LABEL in labels:
            row = labels.index(REOPEN_LABEL)
        else:
            row = sheet.properties.grid_properties.row_count
            batch.ensure_row_count(sheet, row + 1)
        batch.set_values(to_grid_range(sheet.id, row, range(2)), [[ARCHIVED_LABEL, True]])
        if AMEND_LABEL in labels:  # its checkbox would have no effect now
            hint = catalog.format("record_hint")
            batch.set_values(to_grid_range(sheet.id, row, 2), [[hint]])
            amend_row = to_grid_range(sheet.id, labels.index(AMEND_LABEL), range(3))
            batch.set_values(amend_row, [])
            batch.add("setDataValidation", range=amend_row)
    if batch.spreadsheet.is_final:
        batch.delete_metadata(FINAL_KEY)


def write_final_prizes_tab(
    batch: Batch, records: list[FinalPrize], catalog: MessageCatalog
) -> None:
    """Replace the Final prizes tab, with its checkboxes cleared.

    Replacing it is also the lock: of two pollers that close one prize, the second fails.
    """
    spreadsheet = batch.spreadsheet
    rows: list[list[object]] = [list(FINAL_PRIZES_TAB.get_headers(catalog.language).values())]
    for record in sorted(records, key=lambda record: record.is_archived):
        line = format_prize(record.prize, catalog)
        cells = encode_final_prize(record, spreadsheet.id_digest, catalog)
        if record.is_archived:
            rows.append([catalog.format("awarded_earlier", line=line), "", "", *cells])
        else:
            rows.append([line, False, False, *cells])

    if old := spreadsheet.find_sheet(FINAL_PRIZES_TAB.role):
        batch.delete_tab(old)
    default_title = FINAL_PRIZES_TAB.get_title(catalog.language)
    title = old.title if old else find_available_title(spreadsheet, default_title)
    sheet_id = batch.add_tab(title, FINAL_PRIZES_TAB.role, len(rows), max(map(len, rows)))
    batch.set_values(to_grid_range(sheet_id), rows)
    if current_count := sum(not record.is_archived for record in records):
        batch.set_validation(to_grid_range(sheet_id, range(1, 1 + current_count), range(1, 3)))
    batch.set_format(to_grid_range(sheet_id), wrapStrategy="CLIP", verticalAlignment="TOP")
    batch.set_format(to_grid_range(sheet_id, None, 0), wrapStrategy="WRAP")
    batch.set_format(to_grid_range(sheet_id, 0), wrapStrategy="WRAP", textFormat={"bold": True})
    for index, column in enumerate(FINAL_PRIZES_TAB.columns):
        batch.resize(sheet_id, Dimension.cols, index, column.width)
    _protect_with_warning(batch, sheet_id)
    batch.moves_rows = True  # voids a board that another poller planned before this write


def read_audience_state(spreadsheet: Spreadsheet) -> AudienceState | None:
    """Return the state of the audience view, or None if the spreadsheet does not show it."""
    values = spreadsheet.get_metadata(AUDIENCE_KEY)
    return msgspec.json.decode(values[0], type=AudienceState) if values else None


def write_audience_state(batch: Batch, state: AudienceState | None) -> None:
    """Store `state`, unless the spreadsheet has it already. None ends the audience view."""
    if state == read_audience_state(batch.spreadsheet):
        return
    batch.delete_metadata(AUDIENCE_KEY)
    if state:
        batch.add_metadata({"spreadsheet": True}, msgspec.json.encode(state).decode(), AUDIENCE_KEY)


def _find_final_tab(spreadsheet: Spreadsheet) -> tuple[Sheet, FinalTab] | None:
    """Return the first Final tab that is not archived."""
    for sheet in spreadsheet.sheets:
        if sheet.role == FINAL_ROLE and not (tab := FinalTab(sheet.to_tab())).is_archived:
            return sheet, tab
    return None


def _read_cutoffs(spreadsheet: Spreadsheet) -> PersistedState:
    values = spreadsheet.get_metadata(CUTOFFS_KEY)
    return decode_state(values[0]) if values else PersistedState()


def _raise_snapshot_deleted() -> Snapshot:
    raise SetupError("final_tab_deleted")


def _protect_with_warning(batch: Batch, sheet_id: int) -> None:
    protection = {"range": to_grid_range(sheet_id), "warningOnly": True}
    batch.add("addProtectedRange", protectedRange=protection)
