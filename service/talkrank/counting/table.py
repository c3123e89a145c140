"""The vote table: a DataFrame with one row for each vote received, and its construction."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from talkrank.counting.voters import MISSING, VoterIndex, identify_voters, merge_gmail_aliases
from talkrank.errors import SetupError
from talkrank.model.schema import FormSchema
from talkrank.model.talks import Talk, TalkIndex
from talkrank.model.tally import RejectionReason
from talkrank.rating.matrix import BoolArray, IntArray, argsort_stable
from talkrank.tabular.table import MAX_TALKS, MAX_VOTES, Column, format_columns, get_filled_rows
from talkrank.tabular.timestamps import Timestamps, read_timestamps
from talkrank.text import (
    Cell,
    to_display_text,
    to_display_title,
    to_match_key,
    to_title_key,
    to_title_sort_key,
)

MIN_CONFIRMING_VOTERS = 3  # a text that this many voters gave counts as one of the form's choices
ID_COLUMNS = frozenset({"voter", "title", "talk", "rater"})

type VoteFrame = pd.DataFrame  # `dataclass` evaluates annotations, which would import pandas


@dataclass(frozen=True, eq=False)
class VoteTable:
    """Every vote received, in row order. It identifies voters, so it is never written anywhere.

    The columns of `frame`:

        row                the sheet row, from 0
        question           the index of the form's question
        voter              categorical: an id in `voters`
        title              categorical: an index into `titles`
        score              NaN if the cell holds no number
        abstained          whether the cell is blank or means "not seen"
        seconds            local epoch seconds; NaN if unreadable
        late               whether it was cast after the close
        talk               after counting; categorical: an index into the tally's talks
        reason             after counting: a `Reason`
        day_first_seconds  only if 03/04 could be either order: `seconds`, read day first
        track              only if the form asks for it; categorical: the track's name
        rater              only for traceable picks; categorical: the voter's id in the ratings

    The categories of ID_COLUMNS are integers, since names and displayed titles are not unique.
    """

    frame: VoteFrame
    titles: list[str]  # in title order, sanitized for display
    voters: VoterIndex = field(default_factory=VoterIndex)
    zone: tzinfo | None = None
    has_time_column: bool = False
    is_ballot: bool = False  # whether a voter's later row replaces all of an earlier row

    @classmethod
    def from_columns(
        cls, titles: list[str], times: Timestamps | None, *, row: IntArray, **columns: Any
    ) -> Self:
        """Return a table of `columns`, which must include voter, title and score."""
        columns = {"question": 0, "abstained": False, "late": False, "seconds": np.nan} | columns
        table = cls(pd.DataFrame({"row": row}, copy=False), titles)
        if times:
            columns |= {"seconds": times.seconds, "day_first_seconds": times.day_first_seconds}
            table = replace(table, zone=times.zone, has_time_column=True)
        return table.assign(**columns)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """Return a column as an array. Category codes are widened, since int8 would overflow."""
        values = self.frame[name].array
        if isinstance(values, pd.Categorical):
            return values.codes.astype(np.intp)
        return np.asarray(values)

    def assign(self, **columns: Any) -> Self:
        """Return a copy with `columns`, except those that are None. ID_COLUMNS take integer ids."""
        frame = self.frame.copy(deep=False)
        for name, values in columns.items():
            if values is None:
                continue
            if name in ID_COLUMNS:
                categories = pd.RangeIndex(values.max(initial=MISSING) + 1)
                values = pd.Categorical.from_codes(values, categories, validate=False)
            frame[name] = pd.Series(values, frame.index, copy=False)
        return replace(self, frame=frame)

    def get_counted(self, *names: str) -> list[NDArray[Any]]:
        """Return the columns called `names` as arrays of only the counted votes."""
        return [self[name][self.is_counted] for name in names]

    def group_by_question(self, selected: BoolArray) -> dict[int, Self]:
        """Return the `selected` votes of each question that has any, by question index."""
        groups = self.frame[selected].groupby("question")
        return {cast(int, index): replace(self, frame=frame) for index, frame in groups}

    @cached_property
    def is_counted(self) -> BoolArray:
        """For each vote, whether it counts."""
        return np.asarray(self["reason"] == RejectionReason.counted)

    @property
    def is_named(self) -> BoolArray:
        """For each vote, whether its voter would be recognized in another row."""
        voter: IntArray = self["voter"]
        return (voter != MISSING) & (voter < len(self.voters.keys))

    @property
    def has_ambiguous_dates(self) -> bool:
        """Whether the timestamps could be day first or month first."""
        return "day_first_seconds" in self.frame


def build_vote_table(
    schema: FormSchema, zone: tzinfo | None, day_first: bool | None, listed: Sequence[Talk] = ()
) -> VoteTable:
    """Return a table with a vote for each answer to each question of `schema`.

    Raise SetupError if there are more than MAX_VOTES votes or MAX_TALKS titles.
    """
    check_vote_limit(sum(len(question.score_column) for question in schema.questions))
    titles = _collect_titles(schema, listed)
    columns = _read_answers(schema, {key: index for index, key in enumerate(titles)})
    rows = columns["row"]
    voter, voters = merge_gmail_aliases(*_read_voters(schema, rows, columns["question"]))
    times = (
        read_timestamps(schema.time_column, rows, zone, day_first) if schema.time_column else None
    )
    track = read_tracks(schema.track_column, rows) if schema.track_column else None
    table = VoteTable.from_columns([*titles.values()], times, voter=voter, track=track, **columns)
    return replace(table, voters=voters, zone=table.zone or zone, is_ballot=schema.is_ballot)


def check_vote_limit(vote_count: int) -> None:
    """Raise SetupError if `vote_count` exceeds MAX_VOTES."""
    if vote_count > MAX_VOTES:
        raise SetupError("too_many_votes", most=MAX_VOTES)


def read_tracks(column: Column, rows: IntArray) -> pd.Categorical:
    """Return the track name in each of `rows`. The categories are sorted."""
    names = pd.Categorical([to_display_text(value, 60) or None for value in column.values])
    codes = column.map_rows(rows, names.codes, MISSING)
    return pd.Categorical.from_codes(codes, dtype=names.dtype)


def compute_checksums(texts: Iterable[str]) -> IntArray:
    """Return the CRC-32 of each of `texts`, and a last 0 for the index MISSING."""
    return np.array([*(zlib.crc32(text.encode(errors="replace")) for text in texts), 0])


def _collect_titles(schema: FormSchema, listed: Sequence[Talk]) -> dict[str, str]:
    """Return the most frequent spelling of each title by its key, in title order."""
    cells: Counter[Cell] = Counter(question.title for question in schema.questions)
    known_keys = TalkIndex(listed).get_keys() | set(map(to_title_key, cells))
    for column in {column for question in schema.questions for column in question.talk_columns}:
        cells.update(dict(zip(column.values, column.counts.tolist(), strict=True)))
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in cells.items():
        if key := to_title_key(cell):
            text = to_display_text(cell)
            is_masked = text != to_display_title(cell)
            if is_masked and (key in known_keys or _is_form_choice(cell, count, schema)):
                text = to_display_title(cell)
            spellings[key][text] += count
        if len(spellings) > MAX_TALKS:
            columns = schema.questions[0].talk_columns[:1]
            code = "too_many_titles_in" if columns else "too_many_titles"
            raise SetupError(code, most=MAX_TALKS, column=format_columns(columns))
    keys = sorted(spellings, key=to_title_sort_key)
    return {key: max(sorted(spellings[key]), key=spellings[key].__getitem__) for key in keys}


def _is_form_choice(cell: Cell, count: int, schema: FormSchema) -> bool:
    """Whether a title that looks like an address is the form's own text, and no voter's address."""
    if count < MIN_CONFIRMING_VOTERS:
        return False
    key = to_match_key(cell)
    people = (to_match_key(value) for column in schema.identity_columns for value in column.values)
    return not any("@" in person and person in key for person in people)


def _read_answers(schema: FormSchema, title_ids: dict[str, int]) -> dict[str, NDArray[Any]]:
    """Return the columns that depend on the question, in row order."""
    parts = []
    for index, question in enumerate(schema.questions):
        rows = get_filled_rows([question.score_column, *question.talk_columns])
        score, abstained = schema.scale.read_scores(question.score_column, rows)
        title = np.full(len(rows), title_ids.get(to_title_key(question.title), MISSING))
        for column in question.talk_columns:
            ids = np.array([title_ids.get(to_title_key(c), MISSING) for c in column.values], int)
            title = np.where(title == MISSING, column.map_rows(rows, ids, MISSING), title)
        part = [rows, np.full(len(rows), index), title, score, abstained]
        is_grid = question.title or question.voter_name is not None  # where "not seen" is no vote
        parts.append([values[~abstained] for values in part] if is_grid else part)
    columns = parts[0]
    if len(parts) > 1:
        order = argsort_stable(np.concatenate([part[0] for part in parts]))
        columns = [np.concatenate(values).take(order) for values in zip(*parts, strict=True)]
    return dict(zip(("row", "question", "title", "score", "abstained"), columns, strict=True))


def _read_voters(
    schema: FormSchema, rows: IntArray, question: IntArray
) -> tuple[IntArray, VoterIndex]:
    if schema.layout != "sideways":
        return identify_voters(schema.voter_columns, rows)
    keys = [to_match_key(judge.voter_name) for judge in schema.questions]
    ids_by_key = defaultdict(list)
    for voter_id, key in enumerate(keys):
        ids_by_key[key].append(voter_id)
    return question, VoterIndex(keys, dict(ids_by_key))
