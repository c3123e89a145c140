"""The form generator and its benchmark, which must be correct before they can check talkrank."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest

from benchmarks import forms
from benchmarks.form_generator import KINDS, make_form
from benchmarks.form_generator.draft import LANGUAGES, Column
from benchmarks.form_generator.truth import (
    ExpectedResult,
    Vote,
    rank_by_mean,
    rank_by_points,
    rank_by_relative,
)
from benchmarks.forms import CommandResult, classify_result

SAMPLE_FORMS = [make_form(seed) for seed in range(20 * len(KINDS))]


def make_vote_rows(*ballots):
    """Return rows of votes from (voter, values by talk) pairs."""
    rows = []
    for voter, values in ballots:
        rows.append([Vote(voter, talk, value) for talk, value in values.items()])
    return rows


def make_wide_form(*ballots, titles=("Kites", "Maps"), traits=()):
    """Return a form with a column for each of `titles`."""
    columns = []
    for talk, title in enumerate(titles):
        columns.append(Column(title, [str(values.get(talk, "")) for _, values in ballots]))
    return replace(
        SAMPLE_FORMS[KINDS.index("wide")],
        traits=list(traits),
        titles=list(titles),
        columns=columns,
        votes=make_vote_rows(*ballots),
    )


def make_ranked_result(*talks):
    """Return a CommandResult from (rank, title, vote count) triples."""
    return CommandResult(
        0, "", [dict(zip(["rank", "talk", "votes"], talk, strict=True)) for talk in talks]
    )


def make_question_result(*option_flags):
    return CommandResult(
        2, "error: Which?\n" + "".join(f"  try: {flags}\n" for flags in option_flags), []
    )


KITES_WIN = make_wide_form(("a", {0: 5, 1: 3}), ("b", {0: 4, 1: 4}), ("c", {0: 5}))
RIGHT = make_ranked_result((1, "Kites", 3), (2, "Maps", 2))
WRONG = make_ranked_result((1, "Maps", 2), (2, "Kites", 3))


def test_the_expected_relative_rating_compares_only_shared_voters():
    rows = make_vote_rows(("harsh", {0: 2, 1: 1}), ("kind", {1: 5}))
    assert rank_by_relative(rows) == ExpectedResult({0: 1, 1: 2}, frozenset({0}))
    assert rank_by_mean(rows).winners == {1}


def test_talks_that_share_no_voter_have_no_winner():
    assert rank_by_relative(make_vote_rows(("a", {0: 5}), ("b", {1: 1}))).winners == frozenset()


def test_a_later_score_replaces_only_the_one_on_that_talk():
    rows = make_vote_rows(("a", {0: 5, 1: 4}), ("a", {0: 3}))
    assert rank_by_relative(rows) == ExpectedResult({0: 1, 1: 1}, frozenset({1}))


def test_a_later_ballot_replaces_the_whole_of_the_earlier_one():
    assert rank_by_points(make_vote_rows(("a", {0: 1}), ("a", {1: 1}))) == ExpectedResult(
        {1: 1}, frozenset({1})
    )


def test_places_earn_from_k_down_to_one_unless_points_are_given():
    rows = make_vote_rows(("a", {0: 1, 1: 2, 2: 3}), ("b", {3: 1, 1: 2}))
    assert rank_by_points(rows).winners == {1}
    assert rank_by_points(rows, points=[10, 3, 1]).winners == {0, 3}


def test_a_seed_always_gives_the_same_form():
    for form in SAMPLE_FORMS[: len(KINDS)]:
        assert make_form(form.seed).rows == form.rows


def test_every_language_has_every_phrase():
    for phrases in LANGUAGES.values():
        assert phrases.keys() == LANGUAGES["en"].keys()


def test_the_forms_cover_every_kind_and_language_and_a_quarter_are_nonsense():
    traits = Counter(trait for form in SAMPLE_FORMS for trait in form.traits)
    assert {form.kind for form in SAMPLE_FORMS} == set(KINDS)
    assert traits.keys() >= LANGUAGES.keys()
    assert 0.18 < traits["nonsense"] / len(SAMPLE_FORMS) < 0.32


def test_every_vote_is_in_the_sheet():
    for form in SAMPLE_FORMS:
        header, *rows = form.rows
        for row, votes in zip(rows, form.votes, strict=True):
            filled = [f"{name} {cell}" for name, cell in zip(header, row, strict=True) if cell]
            for vote in votes:
                assert any(form.titles[vote.talk] in text for text in filled), form.seed


def test_header_weights_give_the_expected_score_even_with_nonsense_headers():
    weighted = [form for form in SAMPLE_FORMS if "weights" in form.traits]
    assert any("nonsense" in form.traits for form in weighted)
    for form in weighted:
        total = 0
        for column in form.columns:
            if "%" in column.header:
                percentage = column.header.split("(")[-1].split("%")[0]
                total += Fraction(int(percentage), 100) * int(column.cells[0])
        assert total == form.votes[0][0].value


def test_a_remade_question_has_no_column_before_it_is_remade():
    form = next(form for form in SAMPLE_FORMS if "question remade" in form.traits)
    assert len(form.get_rows(1)[0]) < len(form.rows[0])


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (RIGHT, "right"),
        (make_ranked_result((1, "Kites", 3), (2, "Maps", 2), (None, "Owls", 0)), "right"),
        (WRONG, "WRONG"),
        (make_ranked_result((1, "Kites", 2), (2, "Maps", 2)), "WRONG"),
        (make_ranked_result((1, "Kites", 3)), "WRONG"),
        (make_ranked_result((1, "Kites", 3), (2, "Maps", 2), (3, "Age", 3)), "WRONG"),
        (make_ranked_result((1, "Kites, Owls", 3), (2, "Maps", 2)), "WRONG"),
        (make_ranked_result((None, "Kites", 3), (None, "Maps", 2)), "waiting"),
        (make_ranked_result(), "waiting"),
        (make_question_result("--layout wide"), "asked"),
        (make_question_result(), "stopped"),
        (CommandResult(1, "", []), "crashed"),
    ],
)
def test_each_result_is_classified(result, outcome):
    assert classify_result(KITES_WIN, 3, result) == outcome


def test_any_talk_tied_at_the_top_is_a_right_winner():
    form = make_wide_form(("a", {0: 4, 1: 4}))
    assert classify_result(form, 1, make_ranked_result((1, "Kites", 1), (2, "Maps", 1))) == "right"
    assert classify_result(form, 1, make_ranked_result((2, "Kites", 1), (1, "Maps", 1))) == "right"


def test_a_winner_among_talks_that_cannot_be_compared_is_wrong():
    form = make_wide_form(("a", {0: 5}), ("b", {1: 1}))
    assert classify_result(form, 2, make_ranked_result((1, "Kites", 1), (2, "Maps", 1))) == "WRONG"
    assert (
        classify_result(form, 2, make_ranked_result((None, "Kites", 1), (None, "Maps", 1)))
        == "right"
    )


def test_only_a_test_row_may_be_set_aside():
    without_first = make_ranked_result((1, "Kites", 2), (2, "Maps", 1))
    assert classify_result(KITES_WIN, 3, without_first) == "WRONG"
    assert classify_result(replace(KITES_WIN, traits=["test row"]), 3, without_first) == "right"


def test_two_talks_with_one_title_must_stay_two():
    ballots = [("a", {0: 5, 1: 3}), ("b", {0: 5})]
    form = make_wide_form(*ballots, titles=["Kites", "Kites"], traits=["two talks with one title"])
    assert (
        classify_result(form, 2, make_ranked_result((1, "Kites", 2), (2, "Kites (2)", 1)))
        == "right"
    )
    assert classify_result(form, 2, make_ranked_result((1, "Kites", 2))) == "WRONG"


@pytest.mark.parametrize(
    ("results_by_flags", "advice"),
    [
        ({"": make_question_result("--a 'x y'"), "--a|x y": RIGHT}, "first try right"),
        (
            {"": make_question_result("--a"), "--a": make_question_result("--b"), "--a|--b": RIGHT},
            "first try right",
        ),
        ({"": make_question_result("--a", "--b"), "--a": WRONG, "--b": RIGHT}, "another try right"),
        (
            {
                "": make_question_result("--a"),
                "--a": make_question_result("--b"),
                "--a|--b": make_question_result("--c"),
            },
            "no try right",
        ),
    ],
)
def test_the_try_lines_are_followed_twice_at_most(monkeypatch, results_by_flags, advice):
    monkeypatch.setattr(forms, "make_form", lambda seed: KITES_WIN)
    monkeypatch.setattr(
        forms, "run_talkrank", lambda form, row_count, flags=(): results_by_flags["|".join(flags)]
    )
    assert [stage.advice for stage in forms.check_form(0)] == [None, None, advice]


def test_the_benchmark_fails_when_another_talk_wins(monkeypatch, capsys):
    monkeypatch.setattr(forms, "make_form", lambda seed: KITES_WIN)
    assert forms.main(["--forms", "1"]) == 0
    assert "WRONG:" not in capsys.readouterr().out

    maps_win = make_vote_rows(("a", {0: 1, 1: 3}), ("b", {0: 1, 1: 4}), ("c", {0: 5}))
    monkeypatch.setattr(forms, "make_form", lambda seed: replace(KITES_WIN, votes=maps_win))
    assert forms.main(["--forms", "1"]) == 1
    assert "WRONG: 1 forms" in capsys.readouterr().out
