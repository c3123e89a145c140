"""The Columns tab, where an organizer with only a phone sees and corrects how the form is read."""

import json

import pytest

from talkrank.errors import SetupError
from tests.helpers import (
    EXPECTED,
    get_ratings,
    make_email,
    make_long_rows,
    make_timestamp,
    parse_try_lines,
    write_csv,
    write_xlsx,
)

# Heron has the better idea, Lynx the far better demo.
JUDGE_ROWS = [["Timestamp", "Email Address", "Team", "Idea", "Demo"]] + [
    [make_timestamp(3 * judge + number), make_email(judge), team, idea - judge % 2, demo]
    for judge in range(4)
    for number, (team, idea, demo) in enumerate([("Heron", 5, 1), ("Lynx", 4, 5), ("Moth", 2, 2)])
]


@pytest.fixture
def judges_event(emulator):
    emulator.spreadsheet.delete_tab("Form Responses 1")
    emulator.responses = emulator.spreadsheet.add_tab("Form Responses 1", JUDGE_ROWS)
    return emulator


def get_dropdown_choices(emulator):
    """Return the choices of each dropdown in the last write, in order."""
    rules = [
        item["setDataValidation"].get("rule")
        for item in emulator.get_last_write()
        if "setDataValidation" in item
    ]
    conditions = [
        rule["condition"] for rule in rules if rule and rule["condition"]["type"] == "ONE_OF_LIST"
    ]
    return [[value["userEnteredValue"] for value in item["values"]] for item in conditions]


def trigger_question(emulator, **settings):
    with pytest.raises(SetupError):
        emulator.create_cycle(**settings).run()
    return get_dropdown_choices(emulator)[0]


def test_each_column_is_shown_with_its_role_an_example_and_a_reason(emulator):
    emulator.create_cycle().run()
    _, *rows = emulator.get_values("Columns")
    assert [row[2] for row in rows] == ["Time", "Voter", "Talk", "Score", "Comments"]
    assert rows[2][3] in EXPECTED
    assert all(row[4] for row in rows)


@pytest.mark.parametrize("header", ["Email Address", "Name", "Vad heter du?", "qwxz"])
def test_no_example_names_a_voter(emulator, header):
    names = [f"Zebulon {letter}son" for letter in "ABCDEFGHIJ"]
    emulator.responses.set_cell(0, 1, header)
    for number, row in enumerate(emulator.responses.rows[1:], 1):
        name = names[int(row[1][5])]
        emulator.responses.set_cell(
            number, 1, name.replace(" ", "") + "@example.org" if "mail" in header else name
        )
    emulator.create_cycle().run()
    assert "Zebulon" not in json.dumps(
        [call.body.decode() for call in emulator.requests if call.kind == "write"]
    )


@pytest.mark.parametrize(
    ("language", "title", "word"), [("en", "Columns", "Which"), ("ja", "列", "どれ")]
)
def test_a_question_is_asked_in_the_boards_language_and_answered_by_a_dropdown(
    judges_event, language, title, word
):
    answers = trigger_question(judges_event, language=language)
    (columns_tab,) = (tab for tab in judges_event.spreadsheet.tabs if tab.title.startswith(title))
    assert word in columns_tab.rows[1][0]
    for answer, winner in zip(answers, ["Lynx", "Heron", "Lynx"], strict=True):
        columns_tab.set_cell(1, 1, answer)
        result = judges_event.create_cycle(language=language).run().result
        assert result.standings.placed[0].talk == winner
        (columns_tab,) = (
            tab for tab in judges_event.spreadsheet.tabs if tab.title.startswith(title)
        )
        assert columns_tab.rows[1][1] == answer


def test_while_a_question_waits_the_board_names_no_winner_and_points_to_it(judges_event):
    trigger_question(judges_event)
    assert judges_event.get_ranking() == []
    assert 'tab "Columns"' in str(judges_event.get_values())


def test_clearing_an_answer_brings_the_question_back(judges_event):
    with pytest.raises(SetupError) as first_question:
        judges_event.create_cycle().run()
    answers = get_dropdown_choices(judges_event)[0]
    judges_event.spreadsheet.get_tab("Columns").set_cell(1, 1, answers[0])
    judges_event.create_cycle().run()
    judges_event.spreadsheet.get_tab("Columns").set_cell(1, 1, "")
    with pytest.raises(SetupError) as second_question:
        judges_event.create_cycle().run()
    assert str(second_question.value) == str(first_question.value)
    assert judges_event.get_values()[1][0].startswith("No winner is named")


def test_a_corrected_role_stays_with_its_column_when_another_is_inserted(judges_event):
    trigger_question(judges_event)
    columns = judges_event.spreadsheet.get_tab("Columns")
    (demo,) = (number for number, row in enumerate(columns.rows) if row[0] == 'E "Demo"')
    columns.set_cell(demo, 1, "Ignored")
    judges_event.responses.insert_column(2)
    judges_event.create_cycle().run()
    assert judges_event.get_ranking()[0] == "Heron"
    assert ['F "Demo"', "Ignored", "Ignored"] in [
        row[:3] for row in judges_event.get_values("Columns")
    ]


def test_a_download_of_the_spreadsheet_keeps_the_answers(judges_event, rank_json):
    answers = trigger_question(judges_event)
    judges_event.spreadsheet.get_tab("Columns").set_cell(1, 1, answers[1])
    name = write_xlsx(
        {"Form Responses 1": JUDGE_ROWS, "Columns": judges_event.get_values("Columns")}
    )
    assert get_ratings(rank_json(name))[0][0] == "Heron"


def test_a_role_that_is_not_on_the_list_names_its_cell(emulator, expect_error):
    emulator.create_cycle().run()
    emulator.spreadsheet.get_tab("Columns").set_cell(3, 1, "Banana")
    error = expect_error(*emulator.flags, "--once")
    assert error.code == "invalid_role"
    assert 'B4: "Banana"' in error


def test_a_damaged_column_name_is_ignored(emulator):
    emulator.create_cycle().run()
    emulator.spreadsheet.get_tab("Columns").set_cell(3, 0, 'C "Which" talk?"')
    emulator.create_cycle().run()
    assert emulator.get_ranking() == list(EXPECTED)


def test_the_dropdown_cannot_put_addresses_on_the_board(emulator, expect_error):
    emulator.create_cycle().run()
    emulator.spreadsheet.get_tab("Columns").set_cell(2, 1, "Talk")
    assert "identifies voters" in expect_error(*emulator.flags, "--once")
    assert "@" not in str(emulator.get_values())


@pytest.mark.parametrize("prefix", ["try: ", ""])
def test_a_try_line_can_be_pasted_into_the_settings_tab(rank_json, expect_error, prefix):
    flags = " ".join(parse_try_lines(expect_error(write_csv(JUDGE_ROWS)))[1])
    name = write_xlsx({"Answers": JUDGE_ROWS, "Settings": [["Setting", "Value"], [prefix + flags]]})
    assert get_ratings(rank_json(name))[0][0] == "Heron"


def test_an_answer_that_overrules_the_settings_tab_says_so(judges_event):
    answers = trigger_question(judges_event)
    judges_event.spreadsheet.get_tab("Columns").set_cell(1, 1, answers[1])
    judges_event.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["criterion", "Demo"]])
    judges_event.create_cycle().run()
    assert "criterion in the Settings tab has no effect" in str(judges_event.get_values())


def test_a_steady_cycle_with_the_tab_is_still_one_read_and_one_write(emulator):
    cycle = emulator.create_cycle()
    cycle.run()
    before = dict(emulator.request_counts)
    emulator.responses.append(make_long_rows()[1:2])
    cycle.run()
    assert [emulator.request_counts[kind] - before[kind] for kind in ("read", "write")] == [1, 1]
