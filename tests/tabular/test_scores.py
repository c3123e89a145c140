"""Parsing score cells."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkrank.tabular.scores import NoScore, parse_score
from talkrank.tabular.timestamps import parse_timestamp

SCORES = {
    **dict.fromkeys(
        [4, 4.0, "4", " 4 ", "4.0", "4,0", "４", "★★★★", "★★★★☆", "⭐️⭐️⭐️⭐️", "4/5", "4 out of 5"],
        4,
    ),
    **dict.fromkeys(
        [
            "4 - Would watch again",
            "4 stars",
            "4点",
            "4 (good)",
            "Good (4)",
            "4. Top 10 stuff",
            "'4",
        ],
        4,
    ),
    **{
        "10 p": 10,
        "4E+00": 4,
        "+2": 2,
        "-5": -5,
        "−3": -3,
        "0": 0,
        "4,5": 4.5,
        "2 - Did not see the point": 2,
    },
}

FRAGMENTS = [
    *"0123456789/.:-+, TZ(★",
    "99999999999",
    "2026",
    "PM",
    "午後",
    "GMT",
    "mar",
    "٣",
    "²",
    "\ud800",
    "24:",
]
any_cell = (
    st.text()
    | st.floats()
    | st.integers()
    | st.datetimes()
    | st.lists(st.sampled_from(FRAGMENTS)).map("".join)
)


@pytest.mark.parametrize(("cell", "score"), SCORES.items())
def test_scores_are_parsed_in_every_format(cell, score):
    assert parse_score(cell) == score


@pytest.mark.parametrize(
    "cell", ["-", "N/A", "[N/A] I have not seen it", "0 - Did not attend", "見ていない", "ー"]
)
def test_an_abstention_is_not_a_zero(cell):
    assert parse_score(cell) is NoScore.ABSTAINED


@pytest.mark.parametrize(
    "cell", ["6-12 hours", "4 or 5", "4-5", "TRUE", "1e300", "inf", "3 years", "1,000", "Talk 1"]
)
def test_text_that_only_resembles_a_score_is_a_label(cell):
    assert isinstance(parse_score(cell), str)


@settings(max_examples=1500)
@given(any_cell)
def test_no_cell_makes_a_parser_raise_or_return_infinity(cell):
    score = parse_score(cell)
    assert not isinstance(score, float) or math.isfinite(score)
    assert not any(map(math.isinf, parse_timestamp(cell)))
