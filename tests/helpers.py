"""The worked example, builders of its files, and an emulator that holds it."""

import csv
import json
import shlex
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import openpyxl
import pandas as pd
import time_machine

from talkrank.config.sources import load_sources
from talkrank.emulator.event import LONG_HEADER
from talkrank.emulator.spreadsheet import Formula
from talkrank.service.cycle import Cycle
from talkrank.tabular.clock import Clock
from tests.emulator.server import StrictEmulator
from tests.emulator.spreadsheet import StrictTab

ROOT = Path(__file__).parent.parent
START = datetime(2026, 3, 14, 10)

# The worked example in docs/methods.md: one row for each talk, one column for each voter.
EXAMPLE = {
    "Alpha": [4, 3, 1, 2, None, 2, None, 3, None, 2],
    "Beta": [2, 1, None, 4, 3, 3, 4, 1, 3, None],
    "Gamma": [2, None, 2, 2, 2, None, 1, 1, 2, 2],
    "Delta": [None, 2, None, None, 5, None, 3, None, 5, 4],
}
EXPECTED = {"Delta": 1.0, "Alpha": 0.175, "Beta": -0.108333, "Gamma": -1.066667}
VOTES = [
    (voter, talk, scores[voter])
    for voter in range(10)
    for talk, scores in EXAMPLE.items()
    if scores[voter]
]


def make_email(voter):
    return f"voter{voter}@example.org"


def make_timestamp(minutes):
    return START + timedelta(minutes=minutes)


def make_long_rows(score=lambda value: value, stamp=lambda timestamp: timestamp):
    """Return the example with one row for each vote. `score` and `stamp` convert the cells."""
    rows = [LONG_HEADER]
    for minute, (voter, talk, value) in enumerate(VOTES):
        rows.append([stamp(make_timestamp(minute)), make_email(voter), talk, score(value), ""])
    return rows


def make_wide_rows(header=lambda talk: talk, blank="", score=lambda value: value):
    """Return the example with one row for each voter. `header` and `score` convert the cells."""
    rows = [["Timestamp", *map(header, EXAMPLE)]]
    for voter, values in enumerate(zip(*EXAMPLE.values(), strict=True)):
        rows.append(
            [make_timestamp(voter), *(score(value) if value else blank for value in values)]
        )
    return rows


def make_frame(votes, columns=("voter", "talk", "score")):
    return pd.DataFrame(votes, columns=list(columns))


def write_csv(rows, name="votes.csv", encoding="utf-8", **dialect):
    with Path(name).open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return name


def write_xlsx(tabs, name="votes.xlsx"):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in tabs.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(name)
    return name


def parse_try_lines(message):
    """Return the flags on each `try:` line of `message`."""
    return [shlex.split(line)[1:] for line in message.splitlines() if line.startswith("try:")]


def get_ratings(document):
    """Return titles and ratings in rank order, to compare with `list(EXPECTED.items())`."""
    return [(talk["talk"], round(talk["rating"], 6)) for talk in document["talks"] if talk["rank"]]


class EventEmulator(StrictEmulator):
    """An emulator that holds the worked example, with a clock whose `sleep` returns at once."""

    def __init__(self):
        self.sleep_durations = []
        self.requests = []
        self.clock_offset = 0.0
        self.wall_clock = None  # the time_machine traveller, inside `simulate_wall_clock`
        super().__init__(Clock(self._get_now, lambda: self.clock_offset, self._advance_clock))
        self.quota = 1000
        self.tokens.max_clock_skew_seconds = float("inf")
        self.observers.append(self.requests.append)
        self.spreadsheet = self.create_spreadsheet("Event", "Asia/Tokyo")
        self.responses = self.spreadsheet.add_tab("Form Responses 1", make_long_rows())

    @property
    def flags(self):
        """The command-line arguments that connect talkrank to the spreadsheet."""
        settings = self.get_settings(self.spreadsheet)
        url, credentials = settings["stand_in"], settings["credentials"]
        return [settings["source"], "--stand-in", url, "--credentials", credentials]

    @contextmanager
    def simulate_wall_clock(self):
        """Make `sleep` advance the clock of the whole process, which `schedule` reads."""
        with time_machine.travel(
            self._get_now().replace(microsecond=0), tick=False
        ) as self.wall_clock:
            try:
                yield
            finally:
                self.wall_clock = None

    def load_fixture(self, name):
        """Replace the spreadsheet with one that an earlier release wrote, from tests/data."""

        def decode_object(value):
            return Formula(value["formula"]) if "formula" in value else value

        stored = json.loads((ROOT / "tests/data" / name).read_bytes(), object_hook=decode_object)
        self.spreadsheet.tabs = [StrictTab(**fields) for fields in stored["grids"]]
        for tab in self.spreadsheet.tabs:
            tab.column_metadata = {int(key): value for key, value in tab.column_metadata.items()}
        self.spreadsheet.metadata = stored["metadata"]
        self.spreadsheet.auto_recalc = stored["auto_recalc"]
        self.responses = self.spreadsheet.tabs[0]

    def create_results_sheet(self, zone="Etc/GMT"):
        """Return a new, empty spreadsheet for the `results` setting."""
        spreadsheet = self.create_spreadsheet("Results", zone)
        spreadsheet.add_tab("Sheet1")
        return spreadsheet

    def create_cycle(self, take_over=False, **settings):
        sources = load_sources(self.get_settings(self.spreadsheet) | settings, {}, None)
        return Cycle(sources, self.clock, take_over=take_over)

    def get_values(self, title="Ranking", spreadsheet=None):
        """Return the values of the tab `title` in `spreadsheet`, by default the source."""
        spreadsheet = spreadsheet or self.spreadsheet
        return spreadsheet.get_tab(title).get_values(spreadsheet.get_serial_time())

    def get_ranking(self, title="Ranking", spreadsheet=None):
        """Return the titles of the ranked talks on the board, in order."""
        rows = self.get_values(title, spreadsheet)[4:]
        return [row[1] for row in rows if row and isinstance(row[0], float)]

    def get_last_write(self):
        """Return the requests of the last `batchUpdate`."""
        writes = [request for request in self.requests if request.kind == "write"]
        return json.loads(writes[-1].body)["requests"]

    def add_vote(self, voter, talk, score, minute=100):
        self.responses.append([[make_timestamp(minute), make_email(voter), talk, score]])

    def add_upset_votes(self, minute=100):
        """Add votes that make Gamma the winner. They vary, so that the review flags no burst."""
        for voter in range(20, 60):
            for index, talk in enumerate(EXAMPLE):
                offset = voter // 2**index % 2
                self.add_vote(voter, talk, 5 - offset if talk == "Gamma" else 1 + offset, minute)

    def _get_now(self):
        return datetime.now(UTC) + timedelta(seconds=0 if self.wall_clock else self.clock_offset)

    def _advance_clock(self, seconds):
        self.sleep_durations.append(seconds)
        self.clock_offset += seconds
        if self.wall_clock:
            self.wall_clock.shift(seconds)
