"""Parsing of the command line, and the commands that need no source."""

from pathlib import Path

import pytest

from tests.helpers import make_email, make_long_rows, write_csv


def test_options_may_come_before_the_commands_name(run_cli):
    write_csv(make_long_rows())
    Path("e.toml").write_text('source = "votes.csv"')
    assert run_cli("--config", "e.toml", "check").out.endswith("Ready.\n")
    assert "scores added up" in run_cli("--method", "sum", "explain", "1", "votes.csv").out
    assert run_cli("--output", "pages", "report", "votes.csv").out.startswith("pages")


def test_an_options_value_is_never_parsed_as_a_command(rank_json):
    assert rank_json("--event", "check", write_csv(make_long_rows()))["votes"]["counted"] == 28


def test_a_list_flag_accumulates_on_both_sides_of_the_source(rank_json):
    flags = [
        "--excluded-voters",
        make_email(0),
        write_csv(make_long_rows()),
        "--excluded-voters",
        make_email(1),
    ]
    assert rank_json(*flags)["votes"]["by_reason"] == {"excluded_voter": 6}


@pytest.mark.parametrize(
    ("arguments", "expected_flag"),
    [(["--final", "check", "votes.csv"], "--final"), (["votes.csv", "--metod", "x"], "--method")],
)
def test_a_flag_that_does_not_apply_is_rejected(expect_error, arguments, expected_flag):
    write_csv(make_long_rows())
    assert expected_flag in expect_error(*arguments)


@pytest.mark.parametrize("command", ["demo", "init", "check", "explain", "report", "health"])
def test_a_commands_help_fits_on_a_screen(run_cli, command):
    result = run_cli(command, "--help")
    assert result.status == 0
    assert 5 < len(result.out.splitlines()) <= 24


def test_the_version_is_shown(run_cli):
    assert run_cli("--version").out.startswith("talkrank 0.")


def test_a_mistyped_command_gets_a_suggestion(expect_error):
    assert "Did you mean 'check'?" in expect_error("chek", "votes.csv")


def test_a_mistyped_flag_gets_a_valid_usage_line(expect_error):
    assert expect_error("votes.csv", "--metod", "sum").startswith(
        "Usage: talkrank [OPTIONS] [SOURCE]"
    )


def test_the_demo_needs_no_setup_and_ends_with_a_final_board(run_cli):
    result = run_cli("demo", "--seconds", "0.5")
    assert (result.status, result.err) == (0, "")
    assert "FINAL" in result.out
    # The cycle whose partial read finds Close checked reads again, in full.
    assert "16 cycles made 17 reads and 16 writes" in result.out


@pytest.mark.parametrize("flag", ["--method", "--excluded-voters"])
def test_a_flag_without_its_value_is_an_error(run_cli, flag):
    result = run_cli(write_csv(make_long_rows()), flag)
    assert (result.status, flag in result.err) == (2, True)
