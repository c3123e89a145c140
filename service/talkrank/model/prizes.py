"""A prize's rule and its result. The default podium and track awards use the same types."""

import copy
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct

from talkrank.errors import SetupError
from talkrank.i18n.catalog import Diagnostic
from talkrank.model.talks import Talk
from talkrank.text import split_list, to_match_key

PODIUM_SIZE = 3  # the places of the default overall prize

type PrizeKind = Literal["overall", "track", "listed"]  # "listed" prizes are the organizer's own
type TieRule = Literal["", "time", "votes", "organizer"]


def to_prize_id(name: str, kind: PrizeKind = "listed") -> str:
    """Return the id that matches a prize across counts. The overall prize's name is translated."""
    if kind == "listed":
        return to_match_key(name)
    return f"track: {name}" if kind == "track" else "overall: "  # a match key has no spaces


def get_track_keys(talk: Talk) -> dict[str, str]:
    """Return the talk's track by match key and, for one like "Web, Data", each of its parts."""
    return {to_match_key(track): track for track in [talk.track, *split_list(talk.track)] if track}


@dataclass(frozen=True, eq=False)
class PrizeRule:
    """Which talks compete for a prize, on which votes, and until when."""

    name: str
    locations: Mapping[str, str]  # each field's cell or config entry; empty if the row was deleted
    places: int = 1
    kind: PrizeKind = "listed"
    filters: Mapping[str, str] = field(default_factory=dict)  # track, day and tag, as typed
    overrides: Mapping[str, Any] = field(default_factory=dict)  # settings that override the event's
    closes: datetime | None = None
    close: bool = False  # its Close checkbox
    closes_now: bool = False  # requested by a command
    extra_cells: Mapping[str, str] = field(
        default_factory=dict
    )  # cells of unknown columns, by header
    error: SetupError | None = None  # stops this prize only

    # The resolved filters; see config/prize_filters.py
    tracks: frozenset[str] = frozenset()  # match keys; empty for any track
    titles: frozenset[str] | None = None  # None for all talks
    days: frozenset[str] = frozenset()
    undated_count: int = 0  # the number of talks that have no day, and so cannot compete

    @property
    def id(self) -> str:
        """The id that matches this rule with its Prize and its stored records."""
        return to_prize_id(self.name, self.kind)

    @property
    def is_closed(self) -> bool:
        """Whether the organizer has ended its vote, regardless of `closes`."""
        return self.close or self.closes_now

    @property
    def is_for_all(self) -> bool:
        """Whether every talk competes for it."""
        return not self.tracks and self.titles is None

    @property
    def terms(self) -> str:
        """A stored digest of everything but the name, which identifies a renamed final prize."""
        terms = [self.places, self.filters, self.overrides, self.closes]
        return hashlib.sha256(msgspec.json.encode(terms, order="sorted")).hexdigest()[:12]

    def admits(self, talk: Talk) -> bool:
        """Return whether `talk`, from a tally, competes for this prize."""
        is_in_track = not self.tracks or not self.tracks.isdisjoint(get_track_keys(talk))
        return is_in_track and (self.titles is None or talk.title in self.titles)

    def with_error(self, field_name: str, error: SetupError) -> Self:
        """Return a copy with `error` at the cell of `field_name`, unless it has an error."""
        location = self.locations.get(field_name) or self.locations["name"]
        return replace(self, error=self.error or copy.copy(error).at(location))


class Placing(Struct, frozen=True):
    """One talk's position in a prize. The field names are JSON keys."""

    place: int  # tied talks share one
    talk: str
    speaker: str
    track: str
    rating: float  # by the prize's method
    votes: int
    mean: float
    chance_first: float  # the probability of being the best talk that competes for this prize
    tied: bool = False  # whether only title order separates it from another talk
    ahead_by: TieRule = ""  # the rule that put it above the next talk, whose rating is equal


class Prize(Struct, frozen=True):
    """A prize with its current holders. The field names are JSON keys."""

    name: str
    kind: PrizeKind
    places: list[Placing] = []  # best first; more than the rule's if the last place is tied
    others: list[Placing] = []  # the runners-up, and the talk likeliest to be the best
    passed_over: list[str] = []  # titles that would have a place, but hold another prize
    method: str = ""  # a rating's name, or "points"
    clear: bool = False  # whether one of its talks is almost surely the best
    votes: int = 0  # counted, on the talks that compete for it
    closes: str = ""  # its own closing time, if it has one
    closed_at: str = ""  # empty until this prize is final
    amended_at: str = ""
    alerts: list[Diagnostic] = []  # never public
    problem: Diagnostic | None = None  # why it cannot be computed; never public
    other_form: bool = False  # whether its votes are on another form than the table's

    @property
    def id(self) -> str:
        """The id that matches this prize with its rule, and with itself in another count."""
        return to_prize_id(self.name, self.kind)

    @property
    def is_final(self) -> bool:
        """Whether later votes and edits can no longer change it."""
        return bool(self.closed_at)

    @property
    def holders(self) -> list[tuple[int, str]]:
        """Each place with its title."""
        return [(placing.place, placing.talk) for placing in self.places]

    @property
    def is_tied(self) -> bool:
        """Whether the organizer has a tie to settle."""
        return any(placing.tied for placing in self.places)

    def with_alerts(self, *alerts: Diagnostic) -> Self:
        """Return a copy with `alerts` after its own."""
        return msgspec.structs.replace(self, alerts=[*self.alerts, *alerts])
