"""Judges' forms, on which several criteria become one score."""

import pytest

from tests.helpers import get_ratings, parse_try_lines, write_csv


def write_judging_form(*headers, total=lambda idea, demo: []):
    """Heron has the better idea, Lynx the far better demo."""
    teams = [("Heron", 5, 1), ("Lynx", 4, 5), ("Moth", 2, 2)]
    rows = [
        [f"Judge {judge}", team, idea - number % 2, demo, *total(idea - number % 2, demo)]
        for number, judge in enumerate("ABCD")
        for team, idea, demo in teams
    ]
    return write_csv([["Judge", "Team", *headers], *rows])


def test_criteria_are_asked_about_once_with_their_mean_first(rank_json, expect_error):
    name = write_judging_form("Presentation", "Pitch")
    first, second, _ = parse_try_lines(expect_error(name))
    assert first == ["--criterion", "all"]
    assert [get_ratings(rank_json(name, *flags))[0][0] for flags in (first, second)] == [
        "Lynx",
        "Heron",
    ]


def test_weights_in_the_headers_are_used_without_a_question(rank_json):
    assert get_ratings(rank_json(write_judging_form("Idea (90%)", "Demo (10%)")))[0][0] == "Heron"


def test_the_weights_setting_overrides_the_headers(rank_json):
    name = write_judging_form("Idea (90%)", "Demo (10%)")
    assert get_ratings(rank_json(name, "--weights", "Idea=1, Demo=1"))[0][0] == "Lynx"


def test_a_total_column_ranks_unchanged_without_a_question(rank_json):
    name = write_judging_form("Idea", "Demo", "Total", total=lambda idea, demo: [9 * idea + demo])
    assert get_ratings(rank_json(name))[0][0] == "Heron"


@pytest.mark.parametrize(("factor", "typo"), [(1, 22), (10, 220)])
def test_one_mistyped_score_does_not_change_the_weights(rank_json, factor, typo):
    scores = {"Heron": (5, 1), "Lynx": (3, 2.5), "Moth": (2, 2)}
    rows = [["Judge", "Team", "Idea (70%)", "Demo (30%)"]]
    for judge in ("A", "B", "C"):
        rows += [[judge, team, *(factor * n for n in pair)] for team, pair in scores.items()]
    expected = rank_json(write_csv(rows))["reading"]["ranked by"]
    rows[-1][2] = typo
    assert rank_json(write_csv(rows))["reading"]["ranked by"] == expected
