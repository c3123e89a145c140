"""Builds vote tables from the API's DataFrames, whose voters and talks are exact ids."""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy import pandas as pd

from talkrank.counting.table import VoteTable, check_vote_limit, read_tracks
from talkrank.counting.voters import MISSING
from talkrank.errors import SetupError
from talkrank.model.schema import Scale
from talkrank.rating.matrix import FloatArray, IntArray
from talkrank.tabular.table import MAX_TALKS, Column
from talkrank.tabular.timestamps import Timestamps, read_timestamps
from talkrank.text import TextTuple, to_display_text, to_match_key, to_title_sort_key

type Columns = dict[str, pd.Series[Any]]

_PLACE_LIKE = ("rank", "ranking", "position", "order", "choice", "preference", "points", "score")


def select_columns(
    frame: object, parameter: str, required: TextTuple, optional: TextTuple
) -> Columns:
    """Return the `required` and `optional` columns of `frame`, matched in any case.

    Raise SetupError, naming `parameter`, unless `frame` is a DataFrame with each required one once.
    """
    if not isinstance(frame, pd.DataFrame):
        raise SetupError("api_not_dataframe", name=parameter, type=type(frame).__name__)
    check_vote_limit(len(frame))
    names = list(map(to_match_key, frame.columns))
    for name in required:
        if names.count(name) != 1:
            raise SetupError("api_column_missing", name=parameter, column=name, got=list(frame))
    return {name: frame.iloc[:, names.index(name)] for name in required + optional if name in names}


def convert_votes(votes: Columns, scores: Column, scale: Scale) -> tuple[VoteTable, list[Any]]:
    """Return a table of the rows of `votes` that have a talk or a score, and each title's id.

    Raise SetupError if there are more than MAX_TALKS talks.
    """
    title, talk_ids = _factorize(votes["talk"], lambda id_: to_title_sort_key(to_display_text(id_)))
    if len(talk_ids) > MAX_TALKS:
        raise SetupError("api_too_many_talks", limit=MAX_TALKS, count=len(talk_ids))
    is_vote = title != MISSING
    is_vote[scores.rows] = True
    rows = np.flatnonzero(is_vote)
    score, abstained = scale.read_scores(scores, rows)
    tracks = Column.from_series(0, "track", votes["track"]) if "track" in votes else None
    table = VoteTable.from_columns(
        list(map(to_display_text, talk_ids)),
        _read_times(votes["time"], rows) if "time" in votes else None,
        row=rows,
        voter=_factorize(votes["voter"])[0][rows] if "voter" in votes else rows,
        title=title[rows],
        score=score,
        abstained=abstained,
        track=read_tracks(tracks, rows) if tracks else None,
    )
    return table, talk_ids


def convert_picks(picks: pd.DataFrame, votes: Columns, talk_ids: list[Any]) -> VoteTable:
    """Return a table of the rows of `picks` that have a talk, linked to `votes` and `talk_ids`.

    Without a place column, all picks have place 1. Raise SetupError for invalid columns or places.
    """
    columns = select_columns(picks, "picks", ("voter", "talk"), ("place",))
    misnamed = [name for name in picks.columns if to_match_key(name) in _PLACE_LIKE]
    if misnamed and "place" not in columns:
        raise SetupError("api_place_misnamed", column=misnamed[0])
    title, title_ids = _factorize(columns["talk"])
    voter, voter_ids = _factorize(columns["voter"])
    place = _read_places(columns["place"]) if "place" in columns else np.ones(len(title))
    rows = np.flatnonzero(title != MISSING)
    rows = rows[np.argsort(-place[rows], kind="stable")]  # of a repeated talk, the last one counts
    title, voter = title[rows], voter[rows]
    rater = _find_ids(voter_ids, _factorize(votes["voter"])[1])[voter] if "voter" in votes else None
    titles = list(map(to_display_text, title_ids))
    table = VoteTable.from_columns(titles, None, row=rows, voter=voter, title=title)
    return table.assign(score=place[rows], talk=_find_ids(title_ids, talk_ids)[title], rater=rater)


def _read_places(cells: pd.Series[Any]) -> FloatArray:
    """Return NaN for a missing place."""
    places = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    is_invalid = cells.notna().to_numpy() & ~((places >= 1) & (places == np.floor(places)))
    if is_invalid.any():
        raise SetupError("api_invalid_place", value=cells[is_invalid].tolist()[0])
    return places


def _find_ids(ids: list[Any], known_ids: list[Any]) -> IntArray:
    """Return the index of each of `ids` in `known_ids`, and a last MISSING for a missing id."""
    indices = {id_: index for index, id_ in enumerate(known_ids)}
    return np.array([*(indices.get(id_, MISSING) for id_ in ids), MISSING])


def _factorize(ids: pd.Series[Any], key: Callable[[Any], Any] = str) -> tuple[IntArray, list[Any]]:
    """Return each row's code, MISSING for a missing or blank id, and the distinct ids.

    They are sorted by `key`, so that row order cannot matter even for ids of mixed types.
    """
    column = Column.from_series(0, "", ids)
    values = column.values
    order = sorted(range(len(values)), key=lambda code: (key(values[code]), repr(values[code])))
    codes = column.map_rows(np.arange(len(ids)), np.argsort(order), MISSING)
    return codes, [values[code] for code in order]


def _read_times(cells: pd.Series[Any], rows: IntArray) -> Timestamps:
    if cells.dtype.kind in "Mm":  # datetimes or timedeltas
        cells = (cells - cells.min()).dt.total_seconds()
    if cells.dtype.kind in "iuf":
        return Timestamps(cells.to_numpy(float, na_value=np.nan)[rows])
    return read_timestamps(Column.from_series(0, "time", cells), rows, zone=None, day_first=None)
