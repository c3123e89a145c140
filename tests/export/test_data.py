"""The board as CSV and JSON."""

import csv
import io

import pytest

from tests.events import get_prize
from tests.presentation.events import (
    LANGUAGES,
    make_write_in_rows,
    write_conference,
)


def test_titles_stay_text_in_csv_while_negative_numbers_stay_numbers(run_cli, markup_csv):
    out = run_cli(markup_csv, "--format", "csv").out
    first, *_, last = csv.DictReader(io.StringIO(out))
    assert first["talk"] == "'=1+1"
    assert first["track"] == "'@track"
    assert first["highlight"] == "1"
    assert float(last["rating"]) == -2


@pytest.mark.parametrize("language", LANGUAGES)
def test_diagnostics_list_each_warning_and_prize_error_as_the_board_words_it(rank_json, language):
    source = write_conference([["Prize", "Track"], ["Web prize", "Web"], ["Typo", "Dtaa"]])
    document = rank_json(source, "--ties-go-to", "Nothing", "--language", language)
    assert document["diagnostics"] == [
        {
            "code": "unmatched_tie",
            "severity": "warning",
            "message": document["warnings"][0],
            "location": None,
            "prize": None,
        },
        {
            "code": "prize_unknown_track",
            "severity": "error",
            "message": get_prize(document, "Typo")["problem"],
            "location": "Prizes!B3",
            "prize": "Typo",
        },
    ]


def test_diagnostics_list_the_alerts_of_the_event_and_of_a_default_prize(emulator, rank_json):
    emulator.responses.rows = []
    emulator.responses.append(make_write_in_rows(track="Web"))
    rank_json(*emulator.flags, "--final", "--method", "mean", "--min-votes", 1)
    document = rank_json(
        *emulator.flags, "--amend", "--take-over", "--method", "sum", "--min-votes", 1
    )
    messages = {(item["code"], item["prize"]): item["message"] for item in document["diagnostics"]}
    assert [messages["amended_winner", None]] == document["alerts"]
    assert [messages["prize_amended_winner", "Web"]] == get_prize(document, "Web")["alerts"]
