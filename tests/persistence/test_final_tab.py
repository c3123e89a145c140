"""The Final tab, which stores a result: in the original spreadsheet, a copy and a download."""

import base64
import json
import random
import zlib

import pytest

from talkrank.errors import SetupError
from tests.events import download_spreadsheet
from tests.helpers import EXPECTED, make_email, make_timestamp, write_xlsx


@pytest.mark.parametrize("origin", ["current release", "0.1.0", "copy without metadata"])
def test_a_copy_of_the_spreadsheet_does_not_inherit_the_final_result(emulator, origin):
    if origin == "0.1.0":
        emulator.load_fixture("sheet-v1-final.json")
        emulator.responses.title = "Form Responses 1"
    emulator.create_cycle(method="sum").run(final=True)
    emulator.spreadsheet = emulator.copy_spreadsheet(emulator.spreadsheet)
    if origin == "copy without metadata":
        emulator.spreadsheet.metadata = []
    responses = emulator.spreadsheet.get_tab("Form Responses 1")
    responses.rows = responses.rows[:1]
    emulator.create_cycle().run()
    assert (emulator.get_values()[0][0][:4], emulator.get_ranking()) == ("LIVE", [])


def test_a_copy_that_is_still_closed_does_not_make_the_copied_votes_final(emulator):
    emulator.spreadsheet.add_tab("Settings", [["close", True]])
    emulator.create_cycle().run()
    emulator.spreadsheet = emulator.copy_spreadsheet(emulator.spreadsheet)
    with pytest.raises(SetupError) as raised:
        emulator.create_cycle().run()
    assert raised.value.code == "closed_copy"
    assert "COPY" in emulator.get_values()[0][0]


@pytest.mark.parametrize("final_again", [False, True])
def test_a_download_ignores_a_copy_of_an_archived_final_tab(emulator, rank_json, final_again):
    emulator.create_cycle().run(final=True)
    copy = emulator.spreadsheet.add_tab("Copy of Final", emulator.spreadsheet.get_tab("Final").rows)
    emulator.spreadsheet.tabs = [copy, *emulator.spreadsheet.tabs[:-1]]
    emulator.add_upset_votes()
    emulator.create_cycle().run(reopen=True, final=final_again)
    document = rank_json(download_spreadsheet(emulator))
    assert (document["final"], document["talks"][0]["talk"]) == (final_again, "Gamma")


def test_a_snapshot_too_long_for_one_cell_is_read_from_its_parts_in_any_order(emulator, rank_json):
    """Random aliases make the snapshot long, since they do not compress."""
    generator = random.Random(1)
    talks = [["Title", "Aliases"]]
    for title in EXPECTED:
        aliases = [generator.randbytes(95).hex() for _ in range(120)]
        talks.append([title, "; ".join(aliases)])
    emulator.spreadsheet.add_tab("Talks", talks)
    final = rank_json(*emulator.flags, "--final")

    parts = [row for row in emulator.get_values("Final") if row[0].startswith("talkrank snapshot")]
    assert [label for label, _ in parts] == ["talkrank snapshot 1/2", "talkrank snapshot 2/2"]
    assert all(len(text) <= 50_000 for _, text in parts)
    final_tab = emulator.spreadsheet.get_tab("Final")
    final_tab.rows = final_tab.rows[::-1]
    assert rank_json(*emulator.flags) == final


def test_a_new_final_tab_has_unchecked_checkboxes_with_explanations(emulator):
    emulator.create_cycle().run(final=True)
    reopen, amend, *_ = emulator.get_values("Final")
    assert (reopen[:2], amend[:2]) == (["Reopen", False], ["Amend", False])
    assert "Reopen" in reopen[2]
    assert "Amend" in amend[2]


@pytest.mark.parametrize("text", ["eJw", "AAAA"], ids=["not base64", "not compressed"])
def test_a_changed_final_tab_is_an_error_that_names_both_fixes(emulator, text):
    emulator.create_cycle().run(final=True)
    emulator.spreadsheet.get_tab("Final").set_cell(2, 1, text)
    with pytest.raises(SetupError) as raised:
        emulator.create_cycle().run()
    assert raised.value.code == "final_tab_changed"
    for fragment in ('"Final"', "File > Version history", "Reopen", "--once --reopen"):
        assert fragment in str(raised.value)


def test_a_reopened_result_in_a_download_is_neither_the_result_nor_votes(emulator, rank_json):
    cycle = emulator.create_cycle()
    cycle.run(final=True)
    cycle.run(reopen=True)
    emulator.responses.append([[make_timestamp(100), make_email(20), "Alpha", 3]])
    tabs = {title: emulator.get_values(title) for title in ("Final", "Form Responses 1")}
    document = rank_json(write_xlsx(tabs))
    assert (document["final"], document["votes"]["counted"]) == (False, 29)


def test_a_final_tab_from_a_newer_release_is_an_error_and_is_not_overwritten(emulator):
    emulator.create_cycle().run(final=True)
    newer = json.dumps({"format": "talkrank-snapshot", "version": 999}).encode()
    encoded = base64.b64encode(zlib.compress(newer)).decode()
    emulator.spreadsheet.get_tab("Final").set_cell(2, 1, encoded)
    with pytest.raises(SetupError, match=r'"Final".* 999') as raised:
        emulator.create_cycle().run()
    assert raised.value.code == "snapshot_too_new"
    assert emulator.get_values("Final")[2][1] == encoded


def test_an_archived_final_tab_has_no_amend_checkbox_and_refers_to_the_newest(emulator):
    emulator.create_cycle().run(final=True)
    emulator.create_cycle().run(amend=True)
    assert "Amend" not in [row[0] for row in emulator.get_values("Final") if row]
    assert "newest Final tab" in emulator.get_values("Final")[0][2]
