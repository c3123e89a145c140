"""A board has one set of rules, whichever command runs next."""

import shlex
from pathlib import Path

import pytest

from talkrank.errors import SetupError
from talkrank.service.poller import Poller
from tests.helpers import make_email, make_long_rows


@pytest.mark.parametrize("final", [False, True])
def test_another_spreadsheet_needs_take_over_to_write_to_a_results_sheet(emulator, final):
    results = emulator.create_results_sheet()
    emulator.create_cycle(results=results.url).run(final=final)
    displayed = emulator.get_values(spreadsheet=results)
    emulator.spreadsheet = emulator.create_spreadsheet("Next year", "Asia/Tokyo")
    emulator.responses = emulator.spreadsheet.add_tab("Form Responses 1", make_long_rows())
    emulator.add_upset_votes()
    with pytest.raises(SetupError) as raised:
        emulator.create_cycle(results=results.url).run()
    assert raised.value.code == "results_of_another"
    assert emulator.get_values(spreadsheet=results) == displayed
    emulator.create_cycle(take_over=True, results=results.url).run()
    emulator.create_cycle(results=results.url).run()
    assert emulator.get_ranking(spreadsheet=results)[0] == "Gamma"


@pytest.mark.parametrize("extra_flags", [[], ["--final"]])
@pytest.mark.parametrize(
    ("rules", "fix"),
    [
        ({"method": "sum"}, "add --method sum"),
        ({"excluded_voters": make_email(4)}, "add --excluded-voters (a list of 1)"),
        ({"min_votes": 6}, "add --min-votes 6"),
        ({"opens": "2026-03-14 10:10"}, "add --opens '2026-03-14 10:10'"),
        ({"talks": ["Alpha", "Beta", "Gamma"]}, "list of 3 talks"),
    ],
)
def test_other_rules_neither_overwrite_the_board_nor_make_it_final(
    emulator, expect_error, rules, fix, extra_flags
):
    emulator.create_cycle(**rules).run()
    error = expect_error(*emulator.flags, "--once", *extra_flags)
    assert error.code == "rules_differ"
    assert fix in error
    assert "--take-over" in error
    assert emulator.request_counts["write"] == 1
    assert "@" not in error + str(emulator.get_values("talkrank state"))


def test_the_flags_that_the_error_names_give_the_boards_result(emulator, expect_error, rank_json):
    emulator.create_cycle(method="sum", scale="1 to 5").run()
    fixes = expect_error(*emulator.flags, "--once").split("result: ")[1].split(". To change")[0]
    flags = shlex.split(fixes.replace("add ", "").replace(";", ""))
    assert rank_json(*emulator.flags, "--final", *flags)["talks"][0]["talk"] == "Beta"


def test_a_settings_file_is_compared_with_the_boards_rules_like_flags(emulator, expect_error):
    emulator.create_cycle().run()
    Path("talkrank.toml").write_text('method = "sum"')
    assert "leave out --method sum" in expect_error(*emulator.flags, "--once")


def test_the_settings_tab_changes_the_rules_for_every_command(emulator):
    emulator.create_cycle(excluded_voters=make_email(99)).run()
    emulator.spreadsheet.add_tab(
        "Settings", [["method", "sum"], ["excluded_voters", make_email(98)]]
    )
    emulator.create_cycle(excluded_voters=make_email(99)).run()
    assert emulator.get_ranking()[0] == "Beta"


def test_the_same_rules_may_come_from_another_source(emulator):
    emulator.create_cycle(method="sum", excluded_voters=make_email(99)).run()
    emulator.spreadsheet.add_tab(
        "Settings", [["method", "sum"], ["excluded_voters", make_email(99).upper()]]
    )
    assert emulator.create_cycle(event="Another name").run(final=True).result.snapshot


def test_take_over_applies_once_so_that_two_pollers_do_not_alternate(emulator):
    first = emulator.create_cycle(take_over=True)
    first.run()
    emulator.create_cycle(take_over=True, method="sum").run()
    with pytest.raises(SetupError, match="add --method sum"):
        first.run()
    assert emulator.get_ranking()[0] == "Beta"


def test_a_write_planned_before_a_take_over_cannot_undo_it(emulator):
    old = emulator.create_cycle()
    old.run()

    def take_over_first(call):
        if call.kind == "write":
            emulator.select_fault = lambda call: None
            emulator.create_cycle(take_over=True, min_votes=2).run()

    emulator.select_fault = take_over_first
    with pytest.raises(SetupError, match="add --min-votes 2"):
        old.run()


def test_a_poller_with_other_rules_stops_at_once(emulator):
    emulator.create_cycle(method="sum").run()
    poller = Poller(emulator.create_cycle())
    with pytest.raises(SetupError, match="--take-over") as raised:
        poller.run(until=lambda: poller.cycle_count > 0)
    assert raised.value.code == "rules_differ"


def test_a_checked_close_waits_for_a_command_with_the_boards_rules(emulator):
    poller = emulator.create_cycle(method="sum")
    poller.run()
    emulator.spreadsheet.add_tab("Settings", [["close", True]])
    with pytest.raises(SetupError) as raised:
        emulator.create_cycle().run()
    assert raised.value.code == "rules_differ"
    assert poller.run().result.snapshot.order[0] == "Beta"


def test_the_rules_are_stored_with_the_responses_and_not_on_the_results_sheet(
    emulator, expect_error
):
    results = emulator.create_results_sheet()
    emulator.create_cycle(results=results.url, method="sum", allowed_domain="example.org").run()
    error = expect_error(*emulator.flags, "--once", "--final")
    assert "add --method sum" in error
    assert f"add --results {results.id}" in error
    assert "example.org" not in str([tab.rows for tab in results.tabs])


def test_a_dry_run_and_check_report_the_difference(emulator, run_cli):
    emulator.create_cycle(method="sum").run()
    result = run_cli("--once", "--dry-run", *emulator.flags)
    assert (result.status, "add --method sum" in result.err) == (0, True)
    assert "rules_differ_notice" in result.codes
    assert "FAULT rules" in run_cli("check", *emulator.flags).out


def test_an_amendment_may_add_a_rule_but_not_omit_one(emulator, rank_json, expect_error):
    emulator.create_cycle(method="sum").run(final=True)
    amend = ["--amend", "--excluded-voters", make_email(0)]
    assert "add --method sum" in expect_error(*emulator.flags, "--once", *amend)
    assert rank_json(*emulator.flags, *amend, "--method", "sum")["votes"]["set_aside"] == 3


def test_a_poller_without_the_stored_prizes_setting_is_rejected(emulator):
    emulator.create_cycle(prizes=[{"name": "Best", "places": 1}]).run()
    with pytest.raises(SetupError, match="list of 1 prize") as raised:
        emulator.create_cycle().run()
    assert raised.value.code == "rules_differ"
