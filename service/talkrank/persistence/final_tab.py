"""The snapshot as JSON, and as the cells of the Final tab with its Reopen and Amend checkboxes."""

import re

import msgspec

from talkrank.config.tab_spec import parse_checkbox
from talkrank.errors import SetupError
from talkrank.i18n.catalog import MessageCatalog, get_translations
from talkrank.model.state import Action, PersistedState
from talkrank.persistence import version1, version2
from talkrank.persistence.snapshot import Snapshot
from talkrank.persistence.state import (
    STATE_TAB_TITLE,
    StoredState,
    compress_to_text,
    decode_state,
    decompress_text,
    encode_state,
    read_state_rows,
    split_into_cells,
)
from talkrank.tabular.clock import to_local_seconds
from talkrank.tabular.table import Tab, Workbook
from talkrank.tabular.timestamps import parse_timestamp
from talkrank.text import quote, to_text

FORMAT_NAME = "talkrank-snapshot"
LATEST_VERSION = 2

# Stored labels, in the first column. ARCHIVED_LABEL replaces REOPEN_LABEL in a superseded result.
REOPEN_LABEL = "Reopen"
AMEND_LABEL = "Amend"
ARCHIVED_LABEL = "Reopened"

_PART_LABEL = re.compile(r"talkrank (?P<kind>snapshot|memory) (?P<number>\d+)/\d+")


class _Header(msgspec.Struct):
    """The keys that every version of the snapshot has."""

    format: str
    version: int


def encode_snapshot(snapshot: Snapshot, catalog: MessageCatalog) -> bytes:
    """Return `snapshot` as JSON in the latest version, with messages from `catalog`."""
    return msgspec.json.encode(version2.to_document(snapshot, FORMAT_NAME, catalog))


def decode_snapshot(content: bytes, source: str) -> Snapshot:
    """Parse a snapshot of any version. Raise SetupError, naming the file or tab `source`."""
    try:
        header = msgspec.json.decode(content, type=_Header)
        if header.format != FORMAT_NAME:
            raise SetupError("snapshot_incomplete", source=source)
        if header.version > LATEST_VERSION:
            raise SetupError("snapshot_too_new", where=source, version=header.version)
        if header.version == 1:
            return version1.to_snapshot(msgspec.json.decode(content, type=version1.Document))
        return version2.to_snapshot(msgspec.json.decode(content, type=version2.Document))
    except msgspec.DecodeError, UnicodeError:
        raise SetupError("snapshot_incomplete", source=source) from None
    except SetupError:
        raise
    except KeyError, ValueError:
        raise SetupError("snapshot_inconsistent") from None


def parse_cutoff(closed_at: str) -> float | None:
    """Return the end of the second that `closed_at` names, in local epoch seconds, or None."""
    seconds = parse_timestamp(closed_at[: len("2027-03-06 18:00:00")]).month_first
    return seconds + 0.999 if seconds > 0 else None


def build_final_rows(
    snapshot: Snapshot, state: PersistedState, catalog: MessageCatalog
) -> list[list[str | bool]]:
    """Return the rows of a Final tab. Each has a label, so sorting the tab does no harm."""
    rows: list[list[str | bool]] = [
        [REOPEN_LABEL, False, catalog.format("final_hint")],
        [AMEND_LABEL, False, catalog.format("amend_hint")],
    ]
    contents = {"snapshot": encode_snapshot(snapshot, catalog), "memory": encode_state(state)}
    for kind, content in contents.items():
        parts = split_into_cells(compress_to_text(content))
        for number, part in enumerate(parts, 1):
            rows.append([f"talkrank {kind} {number}/{len(parts)}", part])
    return rows


def is_final_tab(tab: Tab) -> bool:
    """Return whether `tab` holds a snapshot, judging by its first rows."""
    return any(row and _PART_LABEL.fullmatch(to_text(row[0])) for row in tab.head)


class FinalTab:
    """A Final tab, parsed once."""

    def __init__(self, tab: Tab) -> None:
        self.title = tab.title
        self._cells = {to_text(row[0]): to_text(row[1]) for row in tab.iter_rows() if len(row) > 1}

    @property
    def is_archived(self) -> bool:
        """Whether an earlier cycle reopened or amended this result."""
        return ARCHIVED_LABEL in self._cells

    @property
    def checked_action(self) -> Action | None:
        """The action whose checkbox is checked. With both checked, AMEND is the safer one."""
        if parse_checkbox(self._cells.get(AMEND_LABEL, "")):
            return Action.AMEND
        return Action.REOPEN if parse_checkbox(self._cells.get(REOPEN_LABEL, "")) else None

    def get_text(self, kind: str) -> str:
        """Return the compressed "snapshot" or "memory", joined from its cells."""
        parts = {}
        for label, text in self._cells.items():
            if (match := _PART_LABEL.fullmatch(label)) and match["kind"] == kind:
                parts[int(match["number"])] = text
        return "".join(parts[number] for number in sorted(parts))

    def read_snapshot(self) -> Snapshot:
        """Return the snapshot. Raise SetupError if its cells were edited."""
        try:
            content = decompress_text(self.get_text("snapshot"))
        except ValueError:
            raise SetupError("final_tab_changed", tab=quote(self.title)) from None
        return decode_snapshot(content, f"The tab {quote(self.title)}")

    def read_state(self) -> PersistedState:
        """Return the state at the close. A version 1 tab has none, so its snapshot is used."""
        try:
            return decode_state(decompress_text(self.get_text("memory")))
        except ValueError, msgspec.MsgspecError:
            pass
        try:
            snapshot = self.read_snapshot()
        except SetupError:
            return PersistedState()
        cutoff = parse_cutoff(snapshot.closed_at)
        closes = snapshot.rules.closes
        if cutoff and closes and not closes.tzinfo:
            cutoff = min(cutoff, to_local_seconds(closes, None))
        return PersistedState(cutoff=cutoff)


def read_downloaded_state(workbook: Workbook) -> StoredState:
    """Return the stored state in a downloaded spreadsheet.

    A download has no metadata to tell the current Final tab from a copy, so only cells are used.
    Raise SetupError if it holds several different results that are not archived.
    """
    if state_tab := next((tab for tab in workbook.tabs if tab.title == STATE_TAB_TITLE), None):
        persisted = _remove_tab_ids(read_state_rows(state_tab.iter_rows()) or PersistedState())
        return StoredState(persisted, spreadsheet_digest=persisted.spreadsheet_digest)
    tabs = [FinalTab(tab) for tab in workbook.tabs if is_final_tab(tab)]
    archived = {tab.get_text("snapshot") for tab in tabs if tab.is_archived}
    current: dict[str, FinalTab] = {}
    for tab in sorted(tabs, key=lambda tab: len(tab.title)):  # a copy has the longer title
        if (text := tab.get_text("snapshot")) not in archived:
            current.setdefault(text, tab)
    if len(current) > 1:
        raise SetupError("several_final_tabs", tabs=quote(*(tab.title for tab in current.values())))
    if not current:
        if board := next(filter(_is_final_board, workbook.tabs), None):
            raise SetupError("download_lacks_final_tab", tab=quote(board.title))
        return StoredState()
    (tab,) = current.values()
    persisted = _remove_tab_ids(tab.read_state())
    return StoredState(
        persisted,
        tab.read_snapshot,
        tab.checked_action,
        spreadsheet_digest=persisted.spreadsheet_digest,
    )


def _is_final_board(tab: Tab) -> bool:
    """Return whether `tab` starts with the status line of a final board."""
    prefixes = tuple(template.partition("{")[0] for template in get_translations("final"))
    return bool(tab.head and tab.head[0]) and to_text(tab.head[0][0]).startswith(prefixes)


def _remove_tab_ids(state: PersistedState) -> PersistedState:
    """A download numbers its tabs anew, so no stored id is valid in it."""
    schema = msgspec.structs.replace(state.schema, tab_id=None)
    return msgspec.structs.replace(
        state, responses_id=None, tab_ids={}, prize_tab_ids={}, schema=schema
    )
