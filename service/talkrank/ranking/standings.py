"""The standings, as the board, the JSON and the API use them."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from talkrank.config.settings import Settings
from talkrank.i18n.catalog import Diagnostic
from talkrank.model.prizes import Prize
from talkrank.model.tally import Tally
from talkrank.ranking.highlights import Highlights
from talkrank.rating.calibrated import CalibratedFit
from talkrank.rating.ties import TieBreak

type UnrankedReason = Literal[
    "withdrawn", "no_votes", "not_eligible", "too_few_votes", "no_shared_voter"
]


class Standing(Struct, frozen=True):
    """One talk. The fields are the JSON's keys and the API's columns; see docs/methods.md."""

    rank: int | None
    talk: str
    rating: float | None
    votes: int
    mean: float | None
    chance_first: float | None
    rank_low: int | None
    rank_high: int | None
    calibrated: float | None
    calibrated_low: float | None
    calibrated_high: float | None
    calibrated_rank: int | None
    relative: float | None
    relative_rank: int | None
    mean_rank: int | None
    voter_kindness: float | None
    tie_break: TieBreak | None
    unranked: UnrankedReason | None
    speaker: str
    track: str
    track_rank: int | None
    spread: list[int]


@dataclass(frozen=True, eq=False)
class Standings:
    """A tally ranked under `rules`."""

    tally: Tally
    rules: Settings
    table: list[Standing]  # by place, then the unranked talks
    order: list[int]  # for each row of `table`, the talk's index in the tally
    score_steps: list[float]  # the scores that `Standing.spread` counts
    has_clear_winner: bool  # whether one talk is almost surely the best
    warnings: list[Diagnostic]
    highlights: Highlights | None
    fit: CalibratedFit
    prizes: list[Prize] = field(default_factory=list)  # in the order of their rules
    is_min_votes_scaled: bool = False  # whether `rules.min_votes` came from the event's size

    @property
    def method(self) -> str:
        """The method that ranks. Picks and places rank by points, whatever `rules` names."""
        return "points" if self.tally.is_ballot else self.rules.method

    @property
    def placed(self) -> list[Standing]:
        """The talks that have a place, best first."""
        return [row for row in self.table if row.rank]

    @property
    def track_winners(self) -> dict[str, str]:
        """The best-placed title, by track."""
        return {row.track: row.talk for row in self.table if row.track_rank == 1}


def has_listed_prizes(standings: Standings) -> bool:
    """Return whether the organizer's own prizes replace the overall prize and the tracks'."""
    return any(prize.kind == "listed" for prize in standings.prizes)
