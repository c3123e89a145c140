"""Everything that earlier cycles stored about an event, from a spreadsheet or a downloaded file."""

import base64
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from talkrank.model.state import Action, PersistedState, Phase
from talkrank.persistence.snapshot import Snapshot
from talkrank.tabular.table import Row

STATE_TAB_TITLE = "talkrank state"  # a spreadsheet has this tab only while its board is live
MAX_CELL_LENGTH = 40_000  # characters; Google's limit is 50,000

_FLAT_TAB_ROLES = ("settings", "talks", "prizes")  # stored as "settings_id", not under "tab_ids"


@dataclass(frozen=True, eq=False)
class StoredState:
    """The stored input of `evaluate`. The defaults describe a source that has stored nothing."""

    persisted: PersistedState = field(default_factory=PersistedState)
    load_snapshot: Callable[[], Snapshot] | None = None  # set if final; may raise SetupError
    checked_action: Action | None = None  # a checkbox of the Final tab
    is_copy: bool = False  # whether it holds the final result of the spreadsheet that it copies
    is_spreadsheet: bool = False  # if not, a result cannot be stored and is official at once
    spreadsheet_digest: str = ""  # empty if a download does not record it

    @property
    def phase(self) -> Phase:
        """FINAL or OPEN. CLOSING follows from the clock, and is never stored."""
        return Phase.FINAL if self.load_snapshot else Phase.OPEN


def encode_state(state: PersistedState) -> bytes:
    """Return `state` as JSON."""
    document = msgspec.to_builtins(state)
    for role in _FLAT_TAB_ROLES:
        document[f"{role}_id"] = document["tab_ids"].pop(role, None)
    if not document["tab_ids"]:
        del document["tab_ids"]
    return msgspec.json.encode(document)


def decode_state(content: bytes | str) -> PersistedState:
    """Parse the JSON of `encode_state`. Raise msgspec.MsgspecError if it was edited."""
    document = msgspec.json.decode(content, type=dict[str, Any])
    tab_ids = msgspec.convert(document.get("tab_ids", {}), dict[str, int])
    for role in _FLAT_TAB_ROLES:
        if (tab_id := document.get(f"{role}_id")) is not None:
            tab_ids[role] = tab_id
    return msgspec.convert(document | {"tab_ids": tab_ids}, PersistedState)


def read_state_rows(rows: Iterable[Row]) -> PersistedState | None:
    """Return the state in the `rows` of a state tab, or None if it is empty or was edited."""
    text = "".join(str(row[0]) for row in rows if row)
    if not text:
        return None
    if not text.startswith("{"):  # as release 0.1.0 wrote it
        tab_id, _, setting = text.partition(" ")
        return PersistedState(int(tab_id) if tab_id.isdigit() else None, setting)
    try:
        return decode_state(text)
    except msgspec.MsgspecError:
        return None


def compress_to_text(content: bytes) -> str:
    """Return `content` compressed, as text that a cell keeps unchanged."""
    return base64.b64encode(zlib.compress(content)).decode()


def decompress_text(text: str) -> bytes:
    """Reverse `compress_to_text`. Raise ValueError if `text` was edited."""
    try:
        return zlib.decompress(base64.b64decode(text))
    except zlib.error as error:
        raise ValueError("not compressed text") from error


def split_into_cells(text: str) -> list[str]:
    """Cut `text` into pieces of at most MAX_CELL_LENGTH characters."""
    return [text[start : start + MAX_CELL_LENGTH] for start in range(0, len(text), MAX_CELL_LENGTH)]
