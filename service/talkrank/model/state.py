"""The voting state machine's types, and the state that one cycle stores for the next.

    OPEN ──closes──▶ CLOSING ──grace──▶ FINAL ──REOPEN──▶ OPEN, with the old result archived
      └──────────────CLOSE───────────────▲ └────AMEND───▶ FINAL, recounted up to the same cutoff

The `name=` of each field below is its key in the stored JSON, and must never change.
"""

from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct, field


class Phase(Enum):
    """Where the voting for an event or a prize stands."""

    OPEN = auto()
    CLOSING = auto()  # the closing time has passed, but rows stamped before it may still arrive
    FINAL = auto()  # the result comes from a stored record, whatever happens to the votes


class Action(Enum):
    """A transition that the organizer requests, with a checkbox or a flag."""

    CLOSE = auto()
    AMEND = auto()
    REOPEN = auto()


class VotingState(NamedTuple):
    """A phase, and the time at which the clock alone ends it."""

    phase: Phase = Phase.OPEN
    until: datetime | None = None


class StoredSetting(Struct, frozen=True):
    """A deciding setting that came from a flag, a variable or the config file."""

    given: str = field(name="given")  # digest of the values in those sources
    in_force: str = field(name="in_force")  # digest of the value merged with the Settings tab
    shown: str = field(name="shown")  # the value as flags, with private entries only counted


class StoredSchema(Struct, frozen=True):
    """The column roles that the previous cycle inferred, and the latest change to them."""

    tab_id: int | None = field(default=None, name="tab_id")
    roles: dict[str, str] = field(default_factory=dict, name="roles")  # by header
    change: str = field(default="", name="change")  # the code of a warning
    facts: dict[str, str] = field(default_factory=dict, name="facts")  # its parameters
    votes: int = field(default=0, name="votes")  # votes received at the time of the change


class CloseRecord(Struct, frozen=True):
    """What is known about the close of one prize; see `counting.closing.Closing`."""

    cutoff: float | None = field(default=None, name="cutoff")
    ledger: str = field(default="", name="ledger")
    leader: str = field(default="", name="leader")
    is_final: bool = field(default=False, name="final")


class PersistedState(Struct, frozen=True):
    """What a cycle stores beside the responses. A new field needs a default."""

    # Tab ids, so that a renamed tab is still found
    responses_id: int | None = field(default=None, name="responses_id")
    responses_setting: str = field(default="", name="responses_setting")  # responses_tab, then
    tab_ids: dict[str, int] = field(default_factory=dict, name="tab_ids")  # control tabs, by role
    prize_tab_ids: dict[str, int] = field(default_factory=dict, name="prize_tabs")  # by tab name
    schema: StoredSchema = field(default_factory=StoredSchema, name="reading")

    # The board's owner and rules
    spreadsheet_digest: str = field(default="", name="home")  # a copy has another digest
    rules: dict[str, StoredSetting] | None = field(default=None, name="rules")  # None if unknown
    results_id: str = field(default="", name="results")  # of the `results` spreadsheet
    infers_method: bool = field(default=False, name="infers_method")  # see Setup.infers_method
    approved_codes: list[str] = field(default_factory=list, name="ticked")  # from the Review tab

    # The close of the event, and of each prize by its id
    cutoff: float | None = field(default=None, name="cutoff")
    ledger: str = field(default="", name="ledger")
    leader: str = field(default="", name="leader")
    prize_closes: dict[str, CloseRecord] = field(default_factory=dict, name="prize_closes")
