"""`talkrank explain`: the paragraph for a speaker."""

import pytest

from talkrank.i18n.catalog import MessageCatalog
from tests.favourite_forms import PICKER_COUNT, TIDES, make_two_forms
from tests.helpers import make_long_rows, write_csv, write_xlsx

HEADER = ["voter", "talk", "score"]


def test_the_runner_up_gets_one_paragraph_that_compares_it_with_the_winner(run_cli):
    (paragraph,) = run_cli("explain", 2, write_csv(make_long_rows()), "--close").out.splitlines()
    assert paragraph.startswith('"Alpha" came 2nd of 4. 7 people rated it')
    assert 'Its rating is 0.175, against 1.000 for "Delta" in 1st place.' in paragraph
    assert "rated both:" not in paragraph  # only two did
    assert (
        "would be 3rd. It does better here because its audience marked more strictly" in paragraph
    )
    assert "%" not in paragraph


def test_details_add_the_odds(run_cli):
    out = run_cli("explain", 1, write_csv(make_long_rows()), "--details").out
    assert "best talk: 92%" in out
    assert '2 people rated both: 1 scored "Delta" higher and 1 scored "Alpha" higher.' in out


def test_a_talk_without_a_place_is_told_why(run_cli):
    out = run_cli("explain", "Delta", write_csv(make_long_rows()), "--min-votes", 6).out
    assert out.startswith('"Delta" has no place in the ranking. A talk needs at least 6 votes')


def test_tied_talks_are_both_joint_first(run_cli):
    rows = [HEADER, *([voter, talk, 4 + voter % 2] for voter in range(6) for talk in "AB")]
    assert run_cli("explain", "B", write_csv(rows)).out.startswith('"B" is joint 1st of 2 so far.')


@pytest.mark.parametrize(("method", "counts"), [("calibrated", True), ("relative", False)])
def test_favourites_are_given_with_whether_they_count(run_cli, rank_json, method, counts):
    out = run_cli("explain", TIDES, write_xlsx(make_two_forms()), "--method", method).out
    assert f"{PICKER_COUNT} named it, and {PICKER_COUNT} put it first" in out
    assert ("count towards it too" in out, "do not count" in out) == (counts, not counts)
    favourites = rank_json("votes.xlsx", "--method", method)["favourites"]
    assert {"talk": TIDES, "picked": 12, "first": 12, "could_have": 12} in favourites["talks"]
    assert favourites["counted"] == 3 * PICKER_COUNT


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("ta", "explain_talk_ambiguous"),
        ("Gammma", "explain_talk_typo"),
        ("9", "explain_talk_unknown"),
    ],
)
def test_a_query_must_match_exactly_one_talk(expect_error, query, code):
    assert expect_error("explain", query, write_csv(make_long_rows())).code == code


def test_a_final_result_is_explained_though_its_rows_cannot_be_counted(emulator, run_cli):
    emulator.create_cycle().run(final=True)
    emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["min_votes", "many"]])
    result = run_cli("explain", 1, *emulator.flags)
    assert result.out.startswith('"Delta" came 1st')
    assert "explain_rows_unreadable" in result.codes and "Settings!B2" in result.err


@pytest.mark.parametrize("language", ["en", "ja"])
def test_a_talk_with_only_top_scores_is_not_told_that_its_audience_was_generous(run_cli, language):
    rows = [HEADER]
    for voter in range(8):
        rows += [[f"a{voter}", "Perfect", 5], [f"a{voter}", "Keynote", 5 - voter % 2]]
        rows += [[f"b{voter}", "Rival", 5 - voter % 2], [f"b{voter}", "Keynote", 1 + voter % 2]]
    out = run_cli("explain", "Perfect", write_csv(rows), "--language", language).out
    catalog = MessageCatalog(language)
    assert catalog.format("fell_generous") not in out
    assert catalog.format("fell_at_top") in out
