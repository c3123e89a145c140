"""Example events, their fixtures, and accessors for results. The winners are evident by eye."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from talkrank.cli.source import read_source
from talkrank.config.sources import load_sources
from talkrank.emulator.event import LONG_HEADER
from talkrank.engine.evaluate import evaluate
from talkrank.engine.evaluation import EvaluationRequest
from talkrank.tabular.clock import Clock
from tests.helpers import make_email, write_xlsx

EVENT_ZONE = ZoneInfo("Asia/Tokyo")  # of the `emulator` fixture's spreadsheet
DAY_1 = datetime(2026, 3, 14, 10)
DAY_2 = datetime(2026, 3, 15, 10)
EVENING_1 = datetime(2026, 3, 14, 18)
EVENING_2 = datetime(2026, 3, 15, 18)
FAR_FUTURE_MINUTE = 60 * 24 * 365 * 20  # a vote at this offset is after any cutoff

FINAL_PRIZES_TAB = "Final prizes"
AMEND_COLUMN, REOPEN_COLUMN = 1, 2  # of that tab
CLOSES_COLUMN, CLOSE_COLUMN = 3, 4  # of the conference's Prizes tab
REOPEN_ROW, AMEND_ROW = 0, 1  # of the Final tab

# A two-day conference
TALKS = [
    ["Title", "Track", "Day", "Tags"],
    ["Alpha", "Data", "2026-03-14", ""],
    ["Bravo", "Web", "2026-03-14", "first-timer"],
    ["Charlie", "Data", "2026-03-14", ""],
    ["Delta", "Web", "2026-03-15", "first-timer"],
    ["Echo", "Web", "2026-03-15", ""],
    ["Foxtrot", "Data", "2026-03-15", ""],
]
# Each talk's mean score, in tenths
QUALITY = {"Alpha": 44, "Bravo": 36, "Charlie": 25, "Delta": 31, "Echo": 48, "Foxtrot": 40}

# A hackathon with two forms
CRITERIA = ["Idea", "Demo"]
_PROJECT_SCORES = [("Kite", 5, 2), ("Lamp", 3, 5), ("Moth", 2, 3)]
_PICKS = ["Moth", "Kite", "Moth", "Lamp", "Moth", "Kite", "Moth", "Kite", "Moth", "Lamp"] * 2
JUDGES = [["Timestamp", "Email Address", "Which project?", *CRITERIA]] + [
    [
        DAY_1 + timedelta(minutes=10 * index + judge),
        f"judge{judge}@example.org",
        project,
        idea - judge % 2,
        demo - judge // 2,
    ]
    for judge in range(4)
    for index, (project, idea, demo) in enumerate(_PROJECT_SCORES)
]
AUDIENCE = [["Timestamp", "Email Address", "Your favourite project"]] + [
    [DAY_1 + timedelta(minutes=3 * voter), make_email(voter), project]
    for voter, project in enumerate(_PICKS, 10)
]


def make_day_rows(day):
    """Return the votes of 30 voters on each talk of `day`, one talk an hour."""
    rows = []
    for hour, (title, *_) in enumerate(TALKS[1:4] if day == DAY_1 else TALKS[4:]):
        for voter in range(30):
            score = (QUALITY[title] + (voter * (hour * 4 + 3) + hour) % 10) // 10
            timestamp = day + timedelta(hours=hour, minutes=voter)
            rows.append([timestamp, make_email(voter), title, score, ""])
    return rows


def make_conference_rows():
    """Return the header and the votes of both days."""
    return [LONG_HEADER, *make_day_rows(DAY_1), *make_day_rows(DAY_2)]


def make_bravo_upset_rows(start):
    """Return votes of new voters that put Bravo ahead of Alpha by mean, and leave Echo first."""
    rows = []
    for index in range(40):
        timestamp = start + timedelta(minutes=index)
        rows.append([timestamp, make_email(100 + index), "Alpha", 1 + index % 3, ""])
        rows.append([timestamp, make_email(100 + index), "Bravo", 3 + index % 2, ""])
    return rows


def freeze_time(local_time, minutes=0):
    """Return a context manager that stops the clock `minutes` after `local_time` in EVENT_ZONE."""
    time = (local_time + timedelta(minutes=minutes)).replace(tzinfo=EVENT_ZONE)
    return time_machine.travel(time.timestamp(), tick=False)


def download_spreadsheet(emulator):
    """Save the values of every tab as an .xlsx file, and return its name."""
    titles = [tab.title for tab in emulator.spreadsheet.tabs]
    return write_xlsx({title: emulator.get_values(title) for title in titles})


def evaluate_file(path, **settings):
    """Return the Result of the file at `path`, whose diagnostics are objects and not text."""
    sources = load_sources({"source": str(path), **settings}, {}, None)
    return evaluate(*read_source(sources), sources, EvaluationRequest(), Clock().now()).get_result()


def get_codes(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]


def get_holders(document):
    """Return each prize's titles by its name, from the JSON output."""
    prizes = document["prizes"]
    return {prize["name"]: [placing["talk"] for placing in prize["places"]] for prize in prizes}


def get_prize(document, name):
    """Return the prize called `name` from the JSON output."""
    return next(prize for prize in document["prizes"] if prize["name"] == name)


def get_findings(run_cli, topic, *arguments):
    """Run `check`. Return its exit status, and the label and text of each finding on `topic`."""
    result = run_cli("check", *arguments)
    lines = [line.split(None, 1) for line in result.out.splitlines() if f" {topic}: " in line]
    return result.status, lines


@pytest.fixture
def conference(emulator):
    """The emulator with the conference's three prizes and the votes of its first day."""
    spreadsheet = emulator.spreadsheet
    spreadsheet.delete_tab("Form Responses 1")
    emulator.responses = spreadsheet.add_tab(
        "Form Responses 1", [LONG_HEADER, *make_day_rows(DAY_1)]
    )
    spreadsheet.add_tab("Talks", TALKS)
    spreadsheet.add_tab("Settings", [["Setting", "Value"], ["method", "mean"]])
    prizes = [
        ["Prize", "Places", "Day", "Closes", "Close"],
        ["Day 1", 1, "Day 1", EVENING_1, False],
        ["Day 2", 1, "Day 2", EVENING_2, False],
        ["Overall", 3, "", EVENING_2 + timedelta(minutes=10), False],
    ]
    spreadsheet.add_tab("Prizes", prizes)
    return emulator


@pytest.fixture
def first_evening(conference):
    """The conference once the prize "Day 1" is final."""
    with freeze_time(EVENING_1, 3):
        conference.create_cycle().run()
    return conference


@pytest.fixture
def hackathon(emulator):
    """The emulator with a judges' form and an audience's form, and one prize for each."""
    spreadsheet = emulator.spreadsheet
    spreadsheet.delete_tab("Form Responses 1")
    emulator.responses = spreadsheet.add_tab("Form Responses 1", JUDGES)
    spreadsheet.add_tab("Form Responses 2", AUDIENCE)
    prizes = [
        ["Prize", "Responses", "Weights"],
        ["Jury", "Form Responses 1", "Idea=3, Demo=1"],
        ["Audience", "Form Responses 2"],
    ]
    spreadsheet.add_tab("Prizes", prizes)
    return emulator
