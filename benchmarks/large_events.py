"""Simulated events of any size, as the rows of their tabs and files."""

import csv
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from talkrank.emulator.event import LONG_HEADER, SLOT_SECONDS, simulate_event

START = datetime(2026, 3, 14, 9)
TURNOUT = 0.6
FAVOURITE_HEADERS = ["Your favourite talk", "Your second favourite", "Your third favourite"]


def simulate_large_event(vote_count, tracks, slots, seed):
    """Return an event with about `vote_count` votes."""
    voters = round(vote_count / slots / TURNOUT)
    return simulate_event(
        seed + vote_count, voters=voters, tracks=tracks, slots=slots, turnout=TURNOUT
    )


def build_long_rows(event):
    """Return a header and a row for each vote."""
    return [LONG_HEADER, *event.to_rows(START)]


def build_wide_rows(event):
    """Yield a header with a column for each talk, and each voter's row, sent after the event."""
    votes = event.matrix
    end = START + timedelta(seconds=int(event.seconds.max()))
    yield ["Timestamp", "Email Address", *event.titles]
    for voter in range(votes.voter_count):
        ballot = slice(votes.row_offsets[voter], votes.row_offsets[voter + 1])
        scores = np.full(votes.talk_count, "", object)
        scores[votes.talk[ballot]] = votes.score[ballot].astype(int).tolist()
        yield [end + timedelta(seconds=voter), f"voter{voter}@example.org", *scores]


def build_talk_rows(event):
    """Yield the list of talks, which enables the schedule, the track prizes and the highlights."""
    tracks = event.track.max() + 1
    yield ["Title", "Track", "Tags", "Room", "Start"]
    for talk, (title, track) in enumerate(zip(event.titles, event.track_names, strict=True)):
        start_time = START + timedelta(seconds=int(talk // tracks * SLOT_SECONDS))
        yield [title, track, f"tag {talk % 7}", track, f"{start_time:%Y-%m-%d %H:%M}"]


def build_favourite_rows(event):
    """Yield a form on which every second voter names their three highest-scored talks."""
    titles = event.titles
    best_first = np.lexsort((-event.quality[event.talk], -event.score, event.voter))
    voters, starts, sizes = np.unique(
        event.voter[best_first], return_index=True, return_counts=True
    )
    timestamp = START + timedelta(seconds=event.seconds.max())
    yield ["Timestamp", "Email Address", *FAVOURITE_HEADERS]
    for voter, start, size in zip(voters[::2], starts[::2], sizes[::2], strict=True):
        if size >= len(FAVOURITE_HEADERS):
            favourites = event.talk[best_first[start : start + len(FAVOURITE_HEADERS)]]
            yield [timestamp, f"voter{voter}@example.org", *(titles[talk] for talk in favourites)]


def write_csv(name, rows):
    """Write `rows` to the file `name`."""
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
