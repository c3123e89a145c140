"""Scales that are worded, reversed, or have a 0 for "not seen"."""

import pytest

from tests.helpers import (
    EXPECTED,
    get_ratings,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
)


@pytest.mark.parametrize(
    ("header", "cell", "flags"),
    [
        ("Rating (1 = best)", lambda n: 6 - n, []),
        ("Rating", lambda n: ["5 - Poor", "4", "3", "2", "1 - Excellent"][n - 1], []),
        ("Rating", lambda n: 6 - n, ["--best", "low"]),
        ("Rating", lambda n: f"{['Poor', 'Fair', 'Okay', 'Good', 'Excellent'][n - 1]} {n}", []),
        ("Rating", lambda n: ["Poor", "Fair", "Good", "Great", "Excellent"][n - 1], []),
        ("評価", lambda n: ["不満", "やや不満", "普通", "やや満足", "満足"][n - 1], []),
    ],
)
def test_every_way_to_word_five_steps_gives_the_same_ratings(rank_json, header, cell, flags):
    rows = make_long_rows(score=cell)
    rows[0] = [*rows[0][:3], header, "Comments"]
    assert get_ratings(rank_json(write_csv(rows), *flags)) == list(EXPECTED.items())


@pytest.mark.parametrize(
    ("header", "flags"), [("Rating (0 = missed it)", []), ("Rating", ["--not-seen", "0"])]
)
def test_a_zero_that_means_missed_is_no_score(rank_json, header, flags):
    rows = make_long_rows() + [
        [make_timestamp(90), make_email(voter), "Delta", 0, ""] for voter in (0, 2, 3)
    ]
    rows[0] = [*rows[0][:3], header, "Comments"]
    assert get_ratings(rank_json(write_csv(rows), *flags)) == list(EXPECTED.items())


def test_one_unknown_label_is_asked_about(expect_error):
    rows = make_long_rows(score=lambda n: ["Poor", "Fair", "Good", "Very good", "Excellent"][n - 1])
    rows.append([make_timestamp(90), make_email(50), "Gamma", "Smashing", ""])
    error = expect_error(write_csv(rows))
    assert (error.code, "Smashing" in error) == ("ask_labels", True)
