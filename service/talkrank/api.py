"""The Python API: rank the talks in a DataFrame of votes."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import ArrayLike

from talkrank.config.settings import Settings, parse_setting
from talkrank.counting.count import count_votes, rank_count
from talkrank.counting.frames import convert_picks, convert_votes, select_columns
from talkrank.counting.picks import PLACE_SCALE, add_picks
from talkrank.counting.rules import apply_rules
from talkrank.errors import SetupError
from talkrank.i18n.catalog import MessageCatalog
from talkrank.inference.scales import infer_scale
from talkrank.presentation.verdict import format_verdict
from talkrank.ranking.prizes import award_prizes
from talkrank.ranking.standings import Standing, Standings
from talkrank.tabular.table import Column

_UNBOUNDED_SCALE = (-1e9, 1e9)
_NULLABLE_DTYPES = {int | None: "Int64", float | None: "float64"}


@dataclass(frozen=True, eq=False)
class Ranking:
    """The result of `rank`.

    `table` has one row per talk, best first, with the JSON's columns. An unranked talk has the
    rank <NA>. `votes` has the counts received, counted and set_aside, and `by_reason` splits the
    last. `picks` and `picks_by_reason` are the same for the favourites.
    """

    table: pd.DataFrame
    method: str
    verdict: str
    votes: dict[str, int]
    by_reason: dict[str, int]
    picks: dict[str, int] = field(default_factory=dict)
    picks_by_reason: dict[str, int] = field(default_factory=dict)


def rank(
    votes: pd.DataFrame,
    method: str = "relative",
    picks: pd.DataFrame | None = None,
    *,
    min_votes: int | np.integer = 1,
    scale: ArrayLike | None = None,
) -> Ranking:
    """Rank the talks in `votes`. No ballot is held, and no vote is set aside for its time slot.

    Args:
        votes: The columns voter, talk and score, and optionally time and track. Voters and talks
            are ids: they match only if they are equal, and talks are returned as they were given.
            Times are datetimes, text or seconds. A voter's latest vote on a talk counts; without
            times, the last row does.
        method: "relative", "calibrated", "mean" or "sum".
        picks: Favourites, one per row: voter, talk and optionally place, from 1. They enter the
            calibrated rating, so under another method they change only the odds. A pick counts if
            its voter rated that talk.
        min_votes: The votes that a talk needs for a rank. It is never scaled to the event.
        scale: A (minimum, maximum) pair. Scores outside it are set aside. By default, every number
            is taken as given.

    Raises:
        SetupError: If an argument is invalid. It is a ValueError.
    """
    settings = Settings(
        method=_parse_argument("method", method),
        min_votes=_parse_argument("min_votes", min_votes),
        scale=None if scale is None else _parse_argument("scale", scale),
        highlights=0,
        best="high",
        not_seen=("none",),
    )
    columns = select_columns(votes, "votes", ("talk", "score"), ("voter", "time", "track"))
    if "voter" not in columns and settings.method == "relative":
        raise SetupError("api_voter_required", got=list(votes))
    scores = Column.from_series(0, "score", columns["score"])
    score_scale = infer_scale([scores], settings)
    table, talk_ids = convert_votes(columns, scores, score_scale)
    count = count_votes(table, settings.scale or _UNBOUNDED_SCALE, settings, listed=[])
    if picks is not None:
        pick_table = convert_picks(picks, columns, talk_ids)
        count = add_picks(count, apply_rules(pick_table, count.tally.talks, PLACE_SCALE, settings))

    min_score = min(score_scale.low, count.tally.votes.score.min(initial=math.inf))
    max_score = max(score_scale.high, count.tally.votes.score.max(initial=-math.inf))
    tally = replace(count.tally, scale=(min_score, max_score))
    standings = rank_count(tally, settings, count)
    standings = replace(standings, prizes=award_prizes(standings))
    return Ranking(
        table=_build_table(standings, talk_ids),
        method=settings.method,
        verdict=format_verdict(standings, MessageCatalog("en")),
        votes=tally.totals,
        by_reason=tally.rejection_counts,
        picks=tally.pick_totals,
        picks_by_reason=tally.rejected_picks.counts,
    )


def _parse_argument(name: str, value: Any) -> Any:
    """Validate `value` as the setting `name`, with numpy numbers and arrays as Python's own."""
    try:
        return parse_setting(name, np.squeeze(value).tolist(), name)
    except ValueError:  # a SetupError, or numpy's error for a ragged sequence
        raise SetupError(f"api_invalid_{name}", value=value) from None


def _build_table(standings: Standings, talk_ids: list[Any]) -> pd.DataFrame:
    types = {column.name: column.type for column in structs.fields(Standing)}
    table = pd.DataFrame(list(map(structs.astuple, standings.table)), columns=list(types))
    table["talk"] = pd.Index(talk_ids, tupleize_cols=False)[np.array(standings.order, int)]
    nullable = {name: type_ for name, type_ in types.items() if type_ in _NULLABLE_DTYPES}
    return table.astype({name: _NULLABLE_DTYPES[type_] for name, type_ in nullable.items()})
