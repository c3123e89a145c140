"""A list of talks that `init` infers from the votes stays open; the organizer's own is closed."""

import pytest

from talkrank.emulator.event import LONG_HEADER, simulate_event
from tests.helpers import EXAMPLE, START, make_email, make_timestamp, write_csv, write_xlsx

LATER = "A later talk"
OPEN_LIST_COLUMN = 10


def add_later_talk(emulator):
    for voter in range(10):
        emulator.add_vote(voter, LATER, 5, minute=100 + voter)


def download_workbook(emulator):
    return write_xlsx({t.title: emulator.get_values(t.title) for t in emulator.spreadsheet.tabs})


@pytest.mark.parametrize("language", [None, "en", "ja"], ids=["no Settings tab", "en", "ja"])
def test_a_later_talk_wins_on_every_route(emulator, run_cli, rank_json, language):
    if language:
        emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["language", language]])
    assert run_cli("init", *emulator.flags).status == 0
    add_later_talk(emulator)
    documents = [rank_json(*emulator.flags), rank_json(download_workbook(emulator))]
    documents += [rank_json(*emulator.flags, flag) for flag in ("--final", "--amend")]
    for document in documents:
        assert (document["talks"][0]["talk"], document["votes"]["by_reason"]) == (LATER, {})


def test_clearing_the_header_cell_closes_the_list(emulator, run_cli, rank_json):
    run_cli("init", *emulator.flags)
    add_later_talk(emulator)
    emulator.spreadsheet.get_tab("Talks").set_cell(0, OPEN_LIST_COLUMN, "")
    assert rank_json(*emulator.flags)["votes"]["by_reason"] == {"unknown_talk": 10}


def test_the_organizers_own_list_is_closed(emulator, run_cli, rank_json):
    path = write_csv([["Title"], *([title] for title in EXAMPLE)], "talks.csv")
    run_cli("init", *emulator.flags, "--talks", path)
    add_later_talk(emulator)
    assert rank_json(*emulator.flags)["votes"]["by_reason"] == {"unknown_talk": 10}


def test_the_rows_of_an_open_list_apply(emulator, rank_json):
    rows = [["Title", "Aliases", "Track", "Status", "Open list"]]
    rows += [["Renamed", "Alpha", "Web"], ["Gamma", "", "", "withdrawn"]]
    emulator.spreadsheet.add_tab("Talks", rows)
    document = rank_json(*emulator.flags)
    tracks = {talk["talk"]: talk["track"] for talk in document["talks"] if talk["rank"]}
    assert tracks == {"Renamed": "Web", "Beta": "", "Delta": ""}
    assert document["votes"]["by_reason"] == {"withdrawn_talk": 8}


def test_a_write_in_stays_private_whether_it_came_before_or_after_init(emulator, run_cli):
    emulator.add_vote(0, "Earlier secret", 1)
    run_cli("init", *emulator.flags)
    emulator.add_vote(1, "Later secret", 1)
    results = emulator.create_results_sheet()
    emulator.create_cycle(results=results.url).run()
    public = str([emulator.get_values(tab.title, results) for tab in results.tabs])
    assert "Delta" in public
    assert "secret" not in public
    assert "(unlisted 2)" in public


@pytest.mark.parametrize("header", ["{}", "Rate the talks [{}]"])
def test_an_open_list_counts_the_other_columns_of_a_wide_form(rank_json, header):
    rows = [["Timestamp", "Email", *map(header.format, EXAMPLE)]]
    for voter, scores in enumerate(zip(*EXAMPLE.values(), strict=True)):
        rows.append([make_timestamp(voter), make_email(voter), *scores])
    talks = [["Title", "Open list"], ["Alpha"], ["Beta"], ["Gamma"]]
    listed = rank_json(write_xlsx({"Form Responses 1": rows, "Talks": talks}))
    assert listed["talks"] == rank_json(write_xlsx({"Form Responses 1": rows}))["talks"]


@pytest.mark.parametrize("listed_count", [1, 6])
def test_an_open_list_of_bare_titles_counts_ratings_and_favourites_as_no_list_does(
    rank_json, listed_count
):
    event = simulate_event(0, voters=40, slots=4)
    rows = event.to_rows(START)
    picks = [[make_timestamp(600), email, title] for _, email, title, *_ in rows[-30:]]
    tabs = {
        "Form Responses 1": [LONG_HEADER, *rows],
        "Form Responses 2": [["Timestamp", "Email Address", "Your favourite talk"], *picks],
    }
    unlisted = rank_json(write_xlsx(tabs), "--method", "calibrated")
    tabs["Talks"] = [["Title", "Open list"], *([title] for title in event.titles[:listed_count])]
    assert rank_json(write_xlsx(tabs), "--method", "calibrated") == unlisted
