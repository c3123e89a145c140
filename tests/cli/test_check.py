"""What `talkrank check` reports about final results, prizes and favourites."""

import pytest

from talkrank.i18n.catalog import MessageCatalog
from tests.events import AMEND_ROW, FAR_FUTURE_MINUTE, REOPEN_ROW, get_findings
from tests.helpers import EXAMPLE, make_email, make_long_rows, make_timestamp, write_csv, write_xlsx

CATALOG = MessageCatalog()


@pytest.mark.parametrize(
    ("row", "close", "label", "reason"),
    [
        (AMEND_ROW, False, "DOUBT", "amend"),
        (REOPEN_ROW, True, "DOUBT", "reopen_closed"),
    ],
)
def test_a_checked_checkbox_of_the_final_tab_is_a_warning_that_names_it(
    emulator, run_cli, row, close, label, reason
):
    emulator.spreadsheet.add_tab("Settings", [["close", close]])
    emulator.create_cycle().run(final=True)
    emulator.spreadsheet.get_tab("Final").set_cell(row, 1, True)
    status, [line] = get_findings(run_cli, "times", *emulator.flags)
    assert (status, line[0]) == (0, label)
    assert CATALOG.format(f"due_cause_{reason}") in line[1]
    assert CATALOG.format(f"due_fix_{reason}") in line[1]


def test_a_prizes_close_checkbox_and_closing_time_each_have_their_own_fix(emulator, run_cli):
    rows = [["Name", "Closes", "Close"], ["One", "", True], ["Two", make_timestamp(200), False]]
    emulator.spreadsheet.add_tab("Prizes", rows)
    lines = get_findings(run_cli, "prizes", *emulator.flags)[1]
    errors = {text.split('"')[1]: text for label, text in lines if label == "FAULT"}
    assert CATALOG.format("due_fix_prize_close") in errors["One"]
    assert CATALOG.format("due_fix_prize_passed") in errors["Two"]


@pytest.mark.parametrize(("prize", "topic"), [("", "final"), ("One", "prizes")])
def test_a_result_that_later_votes_outnumber_is_an_error(emulator, run_cli, prize, topic):
    emulator.spreadsheet.add_tab("Prizes", [["Name", "Places"], ["One", 1], ["Two", 2]])
    emulator.create_cycle().run(final=True, prize=prize)
    emulator.add_vote(99, "Gamma", 5, FAR_FUTURE_MINUTE)
    assert get_findings(run_cli, topic, *emulator.flags)[0] == 0
    emulator.add_upset_votes(FAR_FUTURE_MINUTE)
    status, lines = get_findings(run_cli, topic, *emulator.flags)
    assert status == 2
    assert any(label == "FAULT" and "Reopen" in text for label, text in lines)


def test_an_invalid_prize_row_is_an_error_and_the_other_prizes_are_still_listed(emulator, run_cli):
    emulator.spreadsheet.add_tab("Prizes", [["Name", "Method"], ["Best", ""], ["Odd", "men"]])
    status, (valid, invalid) = get_findings(run_cli, "prizes", *emulator.flags)
    assert (status, valid[0], invalid[0]) == (2, "ok", "FAULT")
    assert "Prizes!B3" in invalid[1]


def test_a_prize_whose_closing_time_has_passed_is_an_error_on_a_spreadsheet(emulator, run_cli):
    emulator.spreadsheet.add_tab(
        "Prizes", [["Name", "Closes"], ["Best", ""], ["Early", make_timestamp(200)]]
    )
    status, lines = get_findings(run_cli, "prizes", *emulator.flags)
    assert (status, lines[-1][0]) == (2, "FAULT")
    assert '"Early" final' in lines[-1][1]


def test_a_tie_is_one_warning_until_it_is_settled_also_in_a_final_result(run_cli):
    votes = [[voter, talk, 4] for voter in "abcde" for talk in ("Alpha", "Beta")]
    votes += [[voter, talk, score] for voter in "abcde" for talk, score in (("C", 2), ("D", 1))]
    source = write_csv([["voter", "talk", "score"], *votes])
    assert [label for label, _ in get_findings(run_cli, "prizes", source)[1]] == ["DOUBT"]
    assert get_findings(run_cli, "prizes", source, "--ties-go-to", "Beta")[1] == []
    assert run_cli(source, "--final", "--snapshot", "final.json").status == 0
    assert [label for label, _ in get_findings(run_cli, "prizes", "final.json")[1]] == ["DOUBT"]


def test_check_reports_where_favourites_were_read_and_how_many_count(emulator, run_cli):
    assert get_findings(run_cli, "favourites", *emulator.flags)[1] == []
    picks = [[make_timestamp(60 + voter), make_email(voter), "Delta"] for voter in range(10)]
    emulator.spreadsheet.add_tab(
        "Form Responses 2", [["Timestamp", "Email Address", "Your favourite talk"], *picks]
    )
    ((label, text),) = get_findings(run_cli, "favourites", *emulator.flags)[1]
    rater_count = sum(map(bool, EXAMPLE["Delta"]))
    assert (label, "Form Responses 2" in text, f"{rater_count} of 10" in text) == ("ok", True, True)


def test_check_reports_a_prizes_error_in_the_events_language(run_cli):
    prizes = [["Prize", "Places"], ["Best", "many"]]
    path = write_xlsx({"Form Responses 1": make_long_rows(), "Prizes": prizes})
    assert "入賞数として読めません" in run_cli("check", path, "--language", "ja").out
