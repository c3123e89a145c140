"""Determines which votes were cast before the close, whatever happened to their rows since.

Forms gives an edited response a new timestamp, so the sheet alone no longer shows that a vote was
on time, or what its score was. The ledger does. It holds no names, but anyone who can guess a voter
can look that voter up in it, so it stays in the spreadsheet that has the responses.
"""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple, Self

import numpy as np

from talkrank.config.settings import Settings
from talkrank.counting.table import VoteTable, compute_checksums
from talkrank.counting.voters import MISSING
from talkrank.rating.matrix import BoolArray, FloatArray, IntArray
from talkrank.tabular.clock import EPOCH, SECONDS_PER_DAY, is_time_of_day, to_local_seconds
from talkrank.text import to_title_key

DAY_START_SECONDS = 5 * 3600  # after midnight, so that a late evening belongs to one day
MIN_EVENT_DAY_VOTERS = 5  # a day with fewer voters had only test votes
MIN_EVENT_DAY_FRACTION = 0.25  # of the busiest day's voters; a day with fewer had only late votes
MIN_ASCENDING_FRACTION = 0.8  # of the steps between timestamps, in a sheet that nobody sorted

_KEY_BYTES = 4
_ENTRY_BYTES = _KEY_BYTES + 8 + 8
_KEY_MULTIPLIER = 0x3779B1  # odd, to spread row numbers; times a checksum, it fits in 64 bits
_PLACE_RADIX = 4096  # a pick's ledger score is its title checksum * this + its place


class Closing(NamedTuple):
    """The stored facts about a close, beyond the settings."""

    cutoff: float | None = None  # when Close or --final ended the vote, in local epoch seconds
    ledger: str = ""  # from `Ledger.to_text`
    leader: str = ""  # the title that was first when the ledger was made
    includes_late_edits: bool = False  # for a trial count: treat `find_late_edits` as on time


class Ledger(NamedTuple):
    """The votes that were on time, as parallel arrays."""

    key: IntArray  # from `compute_ledger_keys`
    seconds: FloatArray
    score: FloatArray

    @classmethod
    def from_tables(cls, tables: Sequence[VoteTable]) -> Self:
        """Return the ledger of the votes that are not late: table by table, the oldest first."""
        parts = []
        for table in tables:
            order = np.argsort(table["seconds"], kind="stable")
            order = order[~table["late"][order]]
            columns = compute_ledger_keys(table), table["seconds"], table["score"]
            parts.append([values[order] for values in columns])
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def from_text(cls, text: str) -> Self | None:
        """Parse the result of `to_text`. Return None if `text` is empty or corrupt."""
        try:
            content = zlib.decompress(base64.b64decode(text))
        except ValueError, zlib.error:
            return None
        size = len(content) // _ENTRY_BYTES
        key = np.frombuffer(content, "<u4", size).astype(int)
        seconds, score = np.frombuffer(content, "<f8", 2 * size, size * _KEY_BYTES).reshape(2, size)
        return cls(key, seconds, score)

    def to_text(self) -> str:
        """Return the ledger compressed and in Base64, which any cell can hold."""
        floats = np.concatenate([self.seconds, self.score]).astype("<f8")
        content = self.key.astype("<u4").tobytes() + floats.tobytes()
        return base64.b64encode(zlib.compress(content)).decode()


def compute_ledger_keys(table: VoteTable) -> IntArray:
    """Return a checksum of each vote's voter and title. An unnamed voter is keyed by row."""
    voter = table["voter"]
    is_named = table.is_named
    voter_key = voter - len(table.voters.keys)
    voter_key[is_named] = compute_checksums(table.voters.keys)[voter[is_named]]
    title_key = compute_checksums(map(to_title_key, table.titles))[table["title"]]
    return np.asarray((voter_key * _KEY_MULTIPLIER + title_key) % 2**32)


def count_arrivals(stored: Ledger, current: Ledger) -> int:
    """Return how many votes in `current` had not yet arrived when `stored` was made."""
    is_new = np.isfinite(current.seconds) & ~np.isin(current.seconds, stored.seconds)
    return max(int(is_new.sum()), len(current.key) - len(stored.key))


def count_losses(stored: Ledger, current: Ledger) -> int:
    """Return how many votes in `stored` have since been deleted or moved to another talk."""
    return int(np.count_nonzero(~np.isin(stored.key, current.key)))


def resolve_closing_time(
    settings: Settings, table: VoteTable | None, talks: Sequence[int] | None = None
) -> datetime | None:
    """Return `settings.closes`, with a bare time of day dated to the event's last day.

    With `talks`, indices into the talks of a counted `table`, only the day on which those had most
    votes qualifies. Return None while no day has enough voters.
    """
    closes = settings.closes
    if not closes or not is_time_of_day(closes):
        return closes
    if not table:
        return None
    votes = table.frame.assign(day=(table["seconds"] - DAY_START_SECONDS) // SECONDS_PER_DAY)
    if talks is not None:
        votes = votes[votes["talk"].isin(talks)]
        votes = votes[votes["day"] == votes["day"].mode().min()]
    opens = to_local_seconds(settings.opens, table.zone) if settings.opens else -np.inf
    turnout = votes[votes["seconds"] >= opens].groupby("day")["voter"].nunique(dropna=False)
    min_turnout = max(MIN_EVENT_DAY_VOTERS, MIN_EVENT_DAY_FRACTION * turnout.max())
    days = turnout.index[turnout >= min_turnout]
    if days.empty:
        return None
    offset = (to_local_seconds(closes, None) - DAY_START_SECONDS) % SECONDS_PER_DAY
    closing_time = EPOCH + timedelta(days=days[-1], seconds=DAY_START_SECONDS + offset)
    return closing_time.replace(tzinfo=closes.tzinfo)


def restore_closing_state(table: VoteTable, closing: Closing, closes: datetime | None) -> VoteTable:
    """Return `table` with edits after the close undone, and votes after the cutoff marked late."""
    cutoff = np.inf if closing.cutoff is None else closing.cutoff
    end = min(cutoff, to_local_seconds(closes, table.zone) if closes else np.inf)
    if end == np.inf:
        return table
    late = table["seconds"] > cutoff
    if ledger := Ledger.from_text(closing.ledger):
        keys = compute_ledger_keys(table)
        table = _undo_edits(table, keys, ledger, end)
        seconds = table["seconds"]
        # A vote in the ledger is on time, even if its timestamp is unreadable or in the future.
        late = (seconds > cutoff) & ~np.isin(seconds, ledger.seconds)
        if closing.cutoff is not None:
            late |= np.isnan(seconds) & ~np.isin(keys, ledger.key)
    if closing.includes_late_edits:
        is_edit = find_late_edits(table.assign(late=late | (table["seconds"] > end)))
        return table.assign(seconds=np.where(is_edit, end, table["seconds"]), late=late & ~is_edit)
    return table.assign(late=late)


def find_late_edits(table: VoteTable) -> BoolArray:
    """Flag the late votes that are above an on-time row. Flag none if the sheet was sorted.

    Forms appends rows at the bottom, so these votes were first submitted on time.
    """
    is_on_time = ~table["late"] & np.isfinite(table["seconds"])
    steps = np.diff(table["seconds"][is_on_time])
    if np.count_nonzero(steps > 0) < MIN_ASCENDING_FRACTION * np.count_nonzero(steps):
        return np.zeros(len(is_on_time), bool)
    return np.asarray(table["late"] & (table["row"] < table["row"][is_on_time].max(initial=-1)))


def encode_picks(picks: VoteTable) -> VoteTable:
    """Return `picks` as the ledger stores them: position in the row as title, and talk as score.

    The ledger restores an edited vote's score, which in this encoding restores the picked talk.
    """
    position = picks.frame.groupby("row").cumcount(ascending=False).to_numpy()
    checksums = compute_checksums(map(to_title_key, picks.titles))
    place = np.clip(np.nan_to_num(picks["score"]), 0, _PLACE_RADIX - 1)
    encoded = picks.assign(title=position, score=checksums[picks["title"]] * _PLACE_RADIX + place)
    return replace(encoded, titles=[f"\0pick {n}" for n in range(position.max(initial=0) + 1)])


def restore_picks(
    picks: VoteTable, closing: Closing, closes: datetime | None, titles: Sequence[str]
) -> VoteTable:
    """Like `restore_closing_state`, for picks. An undone edit may restore any of `titles`."""
    encoded = encode_picks(picks)
    restored = restore_closing_state(encoded, closing, closes)
    picks = picks.assign(seconds=restored["seconds"], late=restored["late"])
    is_undone = restored["score"] != encoded["score"]
    if not is_undone.any():
        return picks
    all_titles = [*picks.titles, *titles]
    known_checksums = compute_checksums(map(to_title_key, all_titles))[:-1]
    title_ids = {checksum: index for index, checksum in enumerate(known_checksums)}
    checksums, places = np.divmod(restored["score"], _PLACE_RADIX)
    title = picks["title"]
    title[is_undone] = [title_ids.get(int(checksum), MISSING) for checksum in checksums[is_undone]]
    picks = picks.assign(title=title, score=np.where(is_undone, places, picks["score"]))
    return replace(picks, titles=all_titles)


def _undo_edits(table: VoteTable, keys: IntArray, ledger: Ledger, end: float) -> VoteTable:
    """Restore the score and time of each vote after `end` whose ledger entry has lost its row."""
    seconds = table["seconds"].copy()
    score = table["score"].copy()
    is_in_ledger = np.isin(keys, ledger.key)
    is_candidate = (seconds > end) & is_in_ledger
    if not is_candidate.any():
        return table
    entries = list(zip(ledger.key.tolist(), ledger.seconds.tolist(), strict=True))
    present = set(zip(keys.tolist(), seconds.tolist(), strict=True))
    # Of a voter's entries for one talk, this keeps the latest.
    missing = {entry[0]: index for index, entry in enumerate(entries) if entry not in present}

    is_unchanged = ~table.is_named & (seconds <= end) & is_in_ledger
    if not set(entries).issuperset(zip(keys[is_unchanged], seconds[is_unchanged], strict=True)):
        is_candidate &= table.is_named  # rows were sorted or deleted, so a row identifies nobody

    for vote in np.flatnonzero(is_candidate):
        if (index := missing.pop(int(keys[vote]), None)) is not None:
            seconds[vote] = ledger.seconds[index]
            score[vote] = ledger.score[index]
    abstained = table["abstained"] & np.isnan(score)
    return table.assign(score=score, abstained=abstained, seconds=seconds)
