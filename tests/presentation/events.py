"""Small events for the tests of the board, its formats and `explain`."""

from tests.events import AUDIENCE, JUDGES, TALKS, make_conference_rows
from tests.helpers import make_email, make_long_rows, make_timestamp, write_xlsx

HEADER = ["voter", "talk", "score"]
LANGUAGES = ["en", "ja"]
TWO_PRIZES = [
    ["Prize", "Responses", "Criterion"],
    ["Judges' prize", "Form Responses 1", "Idea"],
    ["Audience pick", "Form Responses 2"],
]


def write_hackathon(audience=AUDIENCE):
    """Write two forms: four judges rank Kite first and Moth last; the audience picks Moth."""
    tabs = {"Form Responses 1": JUDGES, "Form Responses 2": audience, "Prizes": TWO_PRIZES}
    return write_xlsx(tabs)


def write_conference(prizes):
    return write_xlsx(
        {"Form Responses 1": make_conference_rows(), "Talks": TALKS, "Prizes": prizes}
    )


def make_ordered_votes(voter_count, *talks):
    """Return rows in which `voter_count` voters rate each of `talks` above the next."""
    rows = []
    for index, talk in enumerate(talks):
        rows += [[f"v{voter}", talk, 5 - index - voter % 2] for voter in range(voter_count)]
    return rows


def make_write_in_rows(track="Rude track"):
    """Return the worked example, and one top score for the write-in "Rude words" in `track`."""
    rows = [["Timestamp", "Email Address", "Which talk?", "Track", "How was it?"]]
    rows += [[*row[:3], "Web", row[3]] for row in make_long_rows()[1:]]
    return [*rows, [make_timestamp(99), make_email(0), "Rude words", track, 5]]
