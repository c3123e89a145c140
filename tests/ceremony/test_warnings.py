"""What `ceremony` and `check` tell the host about a doubtful or uncontested place."""

import shlex

import pytest

from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.i18n.catalog import MessageCatalog
from tests.events import get_findings
from tests.helpers import START, make_long_rows, write_csv, write_xlsx

DOUBTFUL_ROWS = [LONG_HEADER, *simulate_event(19, fives=0.4, loyalty=0.95).to_rows(START)]
TALKS = [["Title", "Track"], ["Alpha", "Web"], ["Beta", "Web"], ["Gamma", "Web"], ["Delta", "Data"]]


def get_host_codes(run_cli, *arguments):
    result = run_cli("ceremony", *arguments)
    assert result.status == 0, result.err
    return [code for code in result.codes if code.startswith("host_")]


@pytest.mark.parametrize("source", ["file", "open sheet", "final sheet"])
def test_ceremony_and_check_repeat_the_second_opinion_with_a_command_that_works(
    emulator, run_cli, rank_json, source
):
    emulator.responses.rows = []
    emulator.responses.append(DOUBTFUL_ROWS)
    name, *options = (
        [write_csv(DOUBTFUL_ROWS, "my votes.csv")] if source == "file" else emulator.flags
    )
    document = rank_json(name, *options, *(["--final"] if source == "final sheet" else []))
    (decision,) = document["decisions"]
    likeliest = max(document["talks"], key=lambda talk: talk["chance_first"])["talk"]
    assert likeliest in decision

    ceremony = run_cli("ceremony", name, *options)
    assert "host_second_opinion" in ceremony.codes
    _, [(label, finding)] = get_findings(run_cli, "prizes", name, *options)
    assert (label, decision in finding) == ("DOUBT", True)
    assert finding.removeprefix("prizes: ") in ceremony.err
    switched = rank_json(*shlex.split(finding.partition("run: talkrank ")[2]), *options)
    assert switched["talks"][0]["talk"] == likeliest
    assert switched["final"] == (source == "final sheet")


@pytest.mark.parametrize(("method", "count"), [("relative", 1), ("calibrated", 0)])
def test_a_listed_prize_gets_a_second_opinion_by_its_own_method(run_cli, rank_json, method, count):
    prizes = [["Prize", "Places", "Method"], ["Best", 1, method]]
    source = write_xlsx({"Form Responses 1": DOUBTFUL_ROWS, "Prizes": prizes})
    assert len(rank_json(source)["decisions"]) == count
    assert get_host_codes(run_cli, source) == ["host_second_opinion"] * count


@pytest.mark.parametrize(
    ("tabs", "flags", "expected"),
    [
        ({}, [], []),
        ({"Talks": TALKS}, [], ["host_only_talk"]),
        ({"Talks": TALKS}, ["--prize", "Overall"], []),
        ({"Prizes": [["Prize", "Places"], ["Best", 4]]}, [], ["host_last_ranked"]),
        ({"Prizes": [["Prize", "Places"], ["A", 3], ["B", 1]]}, [], []),
        (
            {"Prizes": [["Prize", "Places"], ["A", 3], ["B", 1]]},
            ["--one-prize-each"],
            ["host_last_ranked"],
        ),
    ],
)
def test_the_host_is_warned_of_a_place_that_beat_no_talk(run_cli, tabs, flags, expected):
    source = write_xlsx({"Form Responses 1": make_long_rows(), **tabs})
    assert get_host_codes(run_cli, source, "--final", *flags) == expected


def test_check_warns_that_third_of_three_is_last_in_a_stored_result(emulator, run_cli):
    emulator.responses.rows = []
    emulator.responses.append([row for row in make_long_rows() if row[2] != "Beta"])
    emulator.create_cycle().run(final=True)
    text = MessageCatalog().format("host_last_ranked", prize="Overall", rank=3, talks='"Gamma"')
    assert get_findings(run_cli, "prizes", *emulator.flags)[1] == [["DOUBT", f"prizes: {text}"]]


@pytest.mark.parametrize("name", ["sheet-v1-final.json", "sheet-wide-board-final.json"])
def test_a_released_result_keeps_its_runners_up_and_so_has_no_warning(emulator, run_cli, name):
    emulator.load_fixture(name)
    assert "host_last_ranked" not in get_host_codes(run_cli, *emulator.flags)
