"""Schema validation: judges' typos, merged cells, two header rows and lost picks."""

import pytest

from talkrank.errors import SetupError
from talkrank.inference.questions import AmbiguousSchemaError
from tests.favourite_forms import MAPS, SALT, TIDES, build_tally, count_tabs, make_wide_form

SCORES = {"Heron": (5, 3), "Lynx": (4, 5), "Moth": (3, 4), "Newt": (2, 2), "Otter": (2, 1)}
JUDGES = ["Judge A", "Judge B", "Judge C"]


def make_judge_rows():
    rows = [[judge, team, *scores] for judge in JUDGES for team, scores in SCORES.items()]
    return [["Judge", "Team", "Idea", "Demo"], *rows]


def add_total_column(rows):
    totals = [sum(cell for cell in row[2:] if isinstance(cell, int)) for row in rows[1:]]
    return [[*row, total] for row, total in zip(rows, ["Total", *totals], strict=True)]


def get_warning_rows(rows, **settings):
    warnings = build_tally(rows, **settings).warnings
    return [(warning.code, warning.params.get("rows")) for warning in warnings]


@pytest.mark.parametrize("typo", [55, "five-ish", -40])
@pytest.mark.parametrize(
    "settings",
    [{"criterion": "all"}, {"criterion": "Idea"}, {"weights": "Idea=2, Demo=1", "scale": "1 to 5"}],
)
def test_one_mistyped_score_is_reported_with_its_row(typo, settings):
    rows = make_judge_rows()
    assert get_warning_rows(rows, **settings) == []
    rows[6][2] = typo
    assert get_warning_rows(rows, **settings) == [("score_slips", "7")]


@pytest.mark.parametrize("typo", [55, "five-ish"])
def test_a_mistyped_part_of_a_total_is_reported_with_its_row(typo):
    rows = make_judge_rows()
    assert get_warning_rows(add_total_column(rows)) == []
    rows[6][2] = typo
    assert get_warning_rows(add_total_column(rows)) == [("total_slips", "7")]


def test_the_parts_of_a_total_may_have_different_scales():
    rows = make_judge_rows()
    for row in rows[1:]:
        row[2] *= 10
    assert get_warning_rows(add_total_column(rows)) == []


def test_a_typo_in_a_judges_column_is_reported_with_its_row():
    rows = [["Team", *JUDGES], *([team, *scores, 3] for team, scores in SCORES.items())]
    rows[2][2] = "five-ish"
    assert get_warning_rows(rows) == [("score_slips", "3")]


def merge_judge_cells(rows):
    return [[row[0] if row[1] in ("Team", "Heron") else "", *row[1:]] for row in rows]


def test_a_name_at_the_top_of_a_block_is_the_judge_of_all_its_rows():
    rows = make_judge_rows()
    del rows[8]
    expected = count_tabs(rows, criterion="all").votes.table
    actual = count_tabs(merge_judge_cells(rows), criterion="all").votes.table
    assert actual.voters.keys == expected.voters.keys
    assert actual["voter"].tolist() == expected["voter"].tolist()


def test_a_block_that_lacks_its_name_is_not_given_to_the_judge_above():
    rows = merge_judge_cells(make_judge_rows())
    rows[11][0] = ""
    with pytest.raises(AmbiguousSchemaError) as error:
        count_tabs(rows, criterion="all", method="relative")
    assert error.value.code == "ask_nameless"


@pytest.mark.parametrize("settings", [{}, {"weights": "Idea=2, Demo=1"}, {"criterion": "all"}])
@pytest.mark.parametrize("repeats_names", [False, True])
def test_judges_above_criteria_are_refused(settings, repeats_names):
    names = [name for judge in JUDGES for name in (judge, judge * repeats_names)]
    rows = [["", *names], ["Team", *["Idea", "Demo"] * 3]]
    rows += [[team, *scores * 3] for team, scores in SCORES.items()]
    with pytest.raises(SetupError) as error:
        count_tabs(rows, **settings)
    assert error.value.code == "two_header_rows"


def test_the_schema_is_ambiguous_even_if_no_pick_names_a_talk():
    rows = make_wide_form(
        ["Favourite talk"], lambda v: [f"{(MAPS, SALT, TIDES)[v % 3]} (Speaker 1)"]
    )
    with pytest.raises(AmbiguousSchemaError) as error:
        build_tally(rows, favourite_columns="G")
    assert error.value.code == "ask_lost_picks"
