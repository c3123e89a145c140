"""The board's summary, warnings and sections."""

import re
from datetime import timedelta

import pytest

from talkrank.i18n.catalog import MessageCatalog
from tests.helpers import START, write_csv
from tests.presentation.events import (
    HEADER,
    LANGUAGES,
    make_ordered_votes,
    write_conference,
    write_hackathon,
)


@pytest.mark.parametrize("language", LANGUAGES)
def test_with_two_forms_the_board_names_the_tables_prize_and_counts_each_prizes_votes(
    run_cli, language
):
    lines = run_cli(write_hackathon(), "--language", language).out.splitlines()
    catalog = MessageCatalog(language)
    name = catalog.join_quoted(["Judges' prize"])
    assert re.match(r"Judges' prize\D+12\D", lines[1])
    assert re.match(r"Audience pick\D+20\D", lines[2])
    assert name in lines[3]
    assert catalog.format("turnout_of_form", prizes=name) in lines


def test_the_summary_reports_that_the_table_counts_on_after_a_final_prize(run_cli):
    source = write_conference(
        [["Prize", "Track", "Close"], ["Data prize", "Data", True], ["Web", "Web"]]
    )
    sentence = 'goes on counting, but the places in "Data prize" are final'
    assert sentence in run_cli(source).out
    assert "goes on counting" not in run_cli(source, "--final").out


@pytest.mark.parametrize("judges", [2, 3, 6])
def test_a_small_panel_that_rated_everything_gets_no_warning(rank_json, judges):
    rows = [
        [*row, "Web" if row[1] in "AB" else "Data"] for row in make_ordered_votes(judges, *"ABCD")
    ]
    assert rank_json(write_csv([[*HEADER, "Track"], *rows]), "--method", "mean")["warnings"] == []


@pytest.mark.parametrize(("language", "request_text"), [("en", "Ask "), ("ja", "呼びかけ")])
def test_no_warning_asks_for_votes_once_the_result_is_final(rank_json, language, request_text):
    apart = [[f"w{voter}", "Apart", 4] for voter in range(6)]
    flags = [write_csv([HEADER, *make_ordered_votes(8, "A", "B"), *apart]), "--language", language]
    (live,) = rank_json(*flags)["warnings"]
    (final,) = rank_json(*flags, "--final")["warnings"]
    assert (request_text in live, request_text in final, live.startswith(final)) == (
        True,
        False,
        True,
    )


def test_an_anonymous_form_counts_responses_and_compares_no_voters(run_cli):
    rows = [["Timestamp", "Which talk?", "Rating"]]
    for number, (_, talk, score) in enumerate(make_ordered_votes(8, "A", "B", "C")):
        rows.append([START + timedelta(minutes=number), talk, score])
    flags = [write_csv(rows), "--method", "calibrated"]
    text = run_cli(*flags).out + run_cli("explain", 1, *flags).out
    assert "24 responses count." in text
    assert not re.search("people have voted|other talks that|strict|Ask people", text)


def test_equal_figures_are_reported_once(run_cli):
    votes = write_csv([HEADER, *(row for talk in "ABCD" for row in make_ordered_votes(6, talk))])
    text = run_cli(votes).out + run_cli("explain", "A", votes).out
    assert "Every talk has 6 votes." in text
    assert "All 6 who rated both scored them the same." in text
    assert '"A", "B", "C" and "D" are tied for first place. If that lasts' in text


def test_the_reading_is_japanese_on_the_board_and_keeps_its_keys_in_the_json(emulator, rank_json):
    emulator.create_cycle(language="ja").run()
    shown = str(emulator.get_values("票の内訳"))
    assert ("1行に1票" in shown, "1〜5" in shown) == (True, True)
    assert not re.search(r"long|'tab'| to ", shown)
    assert rank_json(*emulator.flags, "--language", "ja")["reading"]["layout"] == "long"


def test_the_podium_is_highlighted_only_while_no_prizes_are_listed(emulator):
    def get_podium_bold_flags():
        styles = emulator.spreadsheet.get_tab("Ranking").styles
        rules = [style["rule"]["booleanRule"] for style in styles if "rule" in style]
        formats = [rule["format"] for rule in rules if "backgroundColorStyle" in rule["format"]]
        return [item["textFormat"]["bold"] for item in formats]

    cycle = emulator.create_cycle()
    cycle.run()
    prizes = emulator.spreadsheet.add_tab("Prizes", [["Prize", "Places"], ["Best", 1]])
    cycle.run()
    emulator.add_upset_votes()
    cycle.run()
    assert get_podium_bold_flags() == [True, False]  # the last rule takes precedence
    prizes.rows = prizes.rows[:1]
    cycle.run()
    assert get_podium_bold_flags() == [True, False, True]
