import pytest

from tests.helpers import make_email, make_long_rows, make_timestamp, write_csv

MARKUP_TITLES = [
    "=1+1",
    "<script>alert(1)</script>",
    "[bold red]x[/] :smile:",
    "\x1b[2Jwipe\u202e",
    "{0}",
]


@pytest.fixture
def markup_csv():
    """A file in which six voters rank MARKUP_TITLES in order, in a track named like a formula."""
    rows = [[*make_long_rows()[0], "Track"]]
    for index, title in enumerate(MARKUP_TITLES):
        for voter in range(6):
            rows.append([make_timestamp(voter), make_email(voter), title, 5 - index, "", "@track"])
    return write_csv(rows)
