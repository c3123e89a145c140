"""What `explain` reports about prizes and small audiences."""

import re
from datetime import timedelta

import pytest

from tests.events import AUDIENCE, DAY_1
from tests.helpers import make_long_rows, write_csv
from tests.presentation.events import (
    HEADER,
    LANGUAGES,
    make_ordered_votes,
    write_conference,
    write_hackathon,
)


def test_a_won_prize_comes_first_and_each_prize_has_its_own_figures(run_cli):
    won, missed = run_cli("explain", "Moth", write_hackathon(), "--final").out.split("\n\n")
    assert won.startswith('"Moth" won the prize "Audience pick". 10 people chose it.')
    assert missed.startswith('For the prize "Judges\' prize", "Moth" came 3rd, which is outside')
    assert "4 people rated it, with an average of 1.50" in missed  # judges, so not withheld


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_talk_that_is_only_on_the_second_form_can_be_explained(run_cli, language):
    fans = [[DAY_1, f"fan{number}@example.org", "Newt"] for number in range(11)]
    fans = [[DAY_1 + timedelta(minutes=7 * index), *row[1:]] for index, row in enumerate(fans)]
    out = run_cli("explain", "newt", write_hackathon(AUDIENCE + fans), "--language", language).out
    assert ("Audience pick" in out, "11" in out, "Judges" in out) == (True, True, False)


def test_a_snapshot_explains_a_prize_whose_form_it_lacks(run_cli):
    assert run_cli(write_hackathon(), "--final", "--snapshot", "final.json").status == 0
    out = run_cli("explain", "Moth", "final.json").out
    assert out.startswith('"Moth" won the prize "Audience pick". 10 people chose it.')


def test_an_overall_place_is_not_presented_as_a_prize_if_prizes_are_listed(run_cli):
    source = write_conference([["Prize", "Track"], ["Data prize", "Data"]])
    out = run_cli("explain", "Echo", source, "--final").out
    assert out.startswith('Among all the talks, "Echo" is 1st of 6. That order is not itself a')
    prize_part, table_part = run_cli("explain", "Alpha", source, "--final").out.split("\n\n")
    assert 'for "Foxtrot" in 2nd place' in prize_part
    assert "is 2nd of 6. That order is not itself a prize." in table_part


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("method", ["mean", "calibrated"])
def test_no_paragraph_has_a_figure_of_a_talk_with_under_five_votes(run_cli, language, method):
    tiny = [["v0", "Tiny", 1], ["v1", "Tiny", 1], ["v2", "Tiny", 2]]
    last = [[f"v{voter}", "Last", 1] for voter in range(8)]
    votes = write_csv([HEADER, *make_ordered_votes(8, "Big"), *tiny, *last])
    flags = [votes, "--method", method, "--language", language, "--min-votes", 1]
    assert not re.search(r"\d\.\d", run_cli("explain", "Tiny", *flags).out)
    assert (
        "1.33" not in run_cli("explain", "Last", *flags).out + run_cli("explain", "Big", *flags).out
    )
    assert "1.33" in run_cli("explain", "Tiny", *flags, "--details").out
    assert "1.33" in run_cli("explain", "Tiny", *flags, "--judged").out


def test_an_audience_prize_withholds_a_count_under_five(run_cli):
    judges, audience = run_cli("explain", "Lamp", write_hackathon()).out.split("\n\n")
    assert "4 people rated it" in judges
    assert "Fewer than 5 people chose it" in audience


def test_final_applies_to_a_file_but_never_closes_a_sheet(run_cli, emulator):
    assert run_cli("explain", 1, write_csv(make_long_rows()), "--final").out.startswith(
        '"Delta" came 1st'
    )
    result = run_cli("explain", 1, *emulator.flags, "--final")
    assert (result.status != 0, "--once --final" in result.err) == (True, True)
