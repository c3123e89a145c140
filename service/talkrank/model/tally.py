"""The tally: everything that a count produces, and nothing that identifies a voter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from talkrank.i18n.catalog import Diagnostic, Message, MessageCatalog, to_message
from talkrank.model.talks import Talk
from talkrank.rating.matrix import FloatArray, IntArray, VoteMatrix
from talkrank.rating.picks import PickCounts, Picks, count_picks

# Without vowels or digits, so that a code spells no word and no sheet parses it as a number.
CODE_ALPHABET = "bcdfghjklmnpqrstvwxz"
BALLOT_CODE_LENGTH = 8
BALLOT_CODE_PATTERN = re.compile(f"[{CODE_ALPHABET}]{{{BALLOT_CODE_LENGTH}}}")
MAX_WARNINGS_PER_CODE = 10


class RejectionReason(IntEnum):
    """Why a vote is rejected, by its name in the JSON. If several apply, the first is reported."""

    counted = 0
    abstained = 1
    no_talk = 2
    unknown_talk = 3
    withdrawn_talk = 4
    unreadable_score = 5
    off_scale = 6
    no_voter = 7
    excluded_voter = 8
    not_allowed = 9
    own_talk = 10
    no_time = 11
    before_opening = 12
    after_closing = 13
    superseded = 14
    same_slot = 15  # the voter also rated a talk that ran at the same time
    held = 16  # until the organizer approves the ballot
    not_rated = 17  # a pick of a talk that the voter did not rate
    before_talk = 18  # stamped long before the talk started


class RejectedVotes(NamedTuple):
    """Parallel arrays with an entry for each vote that does not count."""

    row: IntArray = np.zeros(0, int)  # the row number in the sheet
    talk: IntArray = np.zeros(0, int)  # the talk's index, or -1 if it is unknown
    reason: IntArray = np.zeros(0, int)

    @property
    def counts(self) -> dict[str, int]:
        """The number of votes for each reason that applied, by the reason's name."""
        counts = np.bincount(self.reason).tolist()
        return {RejectionReason(code).name: count for code, count in enumerate(counts) if count}

    def get_totals(self, counted: int) -> dict[str, int]:
        """Return the vote totals by JSON key, given the number of `counted` votes."""
        return {"received": counted + len(self.row), "counted": counted, "set_aside": len(self.row)}

    def iter_entries(self, titles: Sequence[str]) -> Iterator[tuple[int, str | None, str]]:
        """Yield each vote's row number, its talk's entry in `titles` or None, and its reason."""
        reason_names = [reason.name for reason in RejectionReason]
        for row, talk, reason in zip(*(column.tolist() for column in self), strict=True):
            yield row, titles[talk] if talk >= 0 else None, reason_names[reason]


class ReviewBallot(NamedTuple):
    """One voter's votes. Ballots that are identical to the second share a code and an entry."""

    code: str
    rows: list[int]  # row numbers in the sheet


class ReviewEntry(NamedTuple):
    """An entry of the Review list: ballots that were flagged for the same anomaly."""

    kind: str
    is_held: bool  # otherwise they are counted
    voter_count: int
    ballots: list[ReviewBallot]
    description: Diagnostic  # of the anomaly
    winner_with: str  # a title, or empty if no talk would have a place
    winner_without: str
    changes_prizes: bool  # whether the top three or a track's winner depend on them

    @property
    def changes_winner(self) -> bool:
        """Whether first place depends on these ballots."""
        return self.winner_with != self.winner_without


class ReadingPart(NamedTuple):
    """One part of how the form was read, such as its scale."""

    label: Message
    value: Message
    text: str  # `value` in English, for the JSON and the log

    @classmethod
    def create(
        cls, key: str, value: Message | str, translation: tuple[str, str] | None = None
    ) -> ReadingPart:
        """Return the part with the JSON key `key`. `translation` is a stored label and value."""
        catalog = MessageCatalog()
        code = "part_" + key.replace(" ", "_")
        label = Message(code) if code in catalog else to_message(key)
        # A layout is stored as its identifier, so its code can be restored.
        if key == "layout" and (layout_code := f"read_layout_{value}") in catalog:
            return cls(label, Message(layout_code), str(value))
        if translation:
            return cls(to_message(translation[0]), to_message(translation[1]), str(value))
        return cls(label, to_message(value), str(value))


@dataclass(frozen=True, eq=False)
class Tally:
    """The whole input of the standings. A snapshot stores one."""

    talks: list[Talk]  # in title order
    votes: VoteMatrix
    time_variance: FloatArray  # of each talk's vote times, in square seconds
    scale: tuple[float, float] = (1, 5)
    rejected: RejectedVotes = field(default_factory=RejectedVotes)
    reading: dict[str, ReadingPart] = field(default_factory=dict)  # by JSON key
    warnings: list[Diagnostic] = field(default_factory=list)
    is_ballot: bool = False  # whether the scores are points from picks or places, not ratings
    has_legacy_ties: bool = False  # whether a release stored it that broke ties of points too
    review: list[ReviewEntry] = field(default_factory=list)

    # The closing question. Each talk that an answer names is one pick.
    picks: Picks | None = None  # the counted ones; None if no such question is read
    rejected_picks: RejectedVotes = field(default_factory=RejectedVotes)  # by that question's rows
    running_order: FloatArray | None = None  # with `picks`: each talk's position from 0, or NaN

    @property
    def counted_count(self) -> int:
        """The number of counted votes."""
        return len(self.votes.talk)

    @property
    def received_count(self) -> int:
        """The number of counted and rejected votes."""
        return self.counted_count + len(self.rejected.row)

    @property
    def totals(self) -> dict[str, int]:
        """The numbers of received, counted and rejected votes, by JSON key."""
        return self.rejected.get_totals(self.counted_count)

    @property
    def rejection_counts(self) -> dict[str, int]:
        """The number of rejected votes for each reason that applied."""
        return self.rejected.counts

    @property
    def pick_totals(self) -> dict[str, int]:
        """The numbers of received, counted and rejected picks, by JSON key."""
        return self.rejected_picks.get_totals(len(self.picks.talk) if self.picks else 0)

    @property
    def pick_counts(self) -> PickCounts | None:
        """How many voters picked each talk, and how many could have. None without picks."""
        return count_picks(self.votes, self.picks) if self.picks else None

    @property
    def is_anonymous(self) -> bool:
        """Whether the form is known not to identify voters, so that each response is one."""
        layout = self.reading.get("layout")
        if layout is None or "voter" in self.reading:
            return False
        return layout.value.code != "read_layout_sideways"  # which has a column for each voter

    @property
    def reading_text(self) -> str:
        """How the form was read, on one line in English."""
        return "; ".join(f"{key} {part.text}" for key, part in self.reading.items())


class Turnout(NamedTuple):
    """Participation, which is all that the audience is told while it votes."""

    vote_count: int  # received, including picks
    voter_count: int  # whose votes count; 0 if that is unknown

    @classmethod
    def from_tally(cls, tally: Tally) -> Turnout:
        """Return the turnout of one form, including its closing question."""
        return cls(tally.received_count + tally.pick_totals["received"], tally.votes.voter_count)
