"""What release 0.1.0 stored stays readable. It wrote the "v1" files in tests/data."""

import json
from pathlib import Path

import pytest

from talkrank.model.state import Phase
from tests.helpers import (
    EXPECTED,
    ROOT,
    get_ratings,
)

EVERY_WARNING_PATH = ROOT / "tests/data/snapshot-v1-every-warning.json"


@pytest.mark.parametrize("language", ["en", "ja"])
def test_every_warning_of_a_version_1_snapshot_keeps_its_parameters(rank_json, language):
    warnings = rank_json(EVERY_WARNING_PATH, "--language", language)["warnings"]
    parameters = ["method", "Gamm", "Something else", "1 to 5", "3", "Gammma", "1"]
    assert all(
        parameter in warning for parameter, warning in zip(parameters, warnings, strict=True)
    )


def test_every_reason_of_a_version_1_snapshot_keeps_its_name(rank_json):
    document = rank_json(EVERY_WARNING_PATH)
    assert get_ratings(document) == list(EXPECTED.items())
    assert [vote["reason"] for vote in document["votes"]["set_aside_rows"][:14]] == [
        *["superseded", "before_opening", "after_closing", "own_talk", "excluded_voter"],
        *["not_allowed", "unknown_talk", "withdrawn_talk", "unreadable_score", "off_scale"],
        *["no_voter", "no_talk", "no_time", "abstained"],
    ]


def test_a_version_1_snapshot_can_be_exported_again(rank_json):
    assert rank_json(EVERY_WARNING_PATH, "--snapshot", "again.json") == rank_json("again.json")


def test_a_live_sheet_keeps_its_renamed_tab_and_the_organizers_cells(emulator):
    emulator.load_fixture("sheet-v1-live.json")
    output = emulator.create_cycle().run()
    assert (output.result.voting.phase, output.result.standings.tally.counted_count) == (
        Phase.OPEN,
        28,
    )
    assert emulator.get_ranking() == list(EXPECTED)
    assert any("Alpha" in row and "pay the runner-up" in row for row in emulator.get_values())


def test_a_final_sheet_stays_final(emulator):
    emulator.load_fixture("sheet-v1-final.json")
    status = emulator.get_values()[0]
    emulator.add_upset_votes()
    assert emulator.create_cycle().run().result.voting.phase is Phase.FINAL
    assert (emulator.get_values()[0], emulator.get_ranking()) == (status, list(EXPECTED))


def test_version_2_stores_each_warning_as_the_sentence_that_the_board_showed(rank_json):
    displayed = rank_json(EVERY_WARNING_PATH, "--language", "ja", "--snapshot", "again.json")[
        "warnings"
    ]
    stored = json.loads(Path("again.json").read_text())
    assert (stored["version"], stored["warnings"]) == (2, displayed)


@pytest.mark.parametrize("rule", [{"method": "borda"}, {"language": "xx"}])
def test_version_2_validates_its_method_and_language(rank_json, expect_error, rule):
    rank_json(EVERY_WARNING_PATH, "--snapshot", "again.json")
    stored = json.loads(Path("again.json").read_text())
    Path("again.json").write_text(json.dumps(stored | {"rules": rule}))
    assert expect_error("again.json").code == "snapshot_inconsistent"


@pytest.mark.parametrize(
    ("order", "is_edited"),
    [
        (["Delta", "Alpha", "Beta", "Gamma"], False),  # Alpha and Beta are almost tied
        (["Delta", "Beta", "Alpha", "Gamma"], False),
        (["Beta", "Delta", "Alpha", "Gamma"], True),
        (["Delta", "Gamma", "Beta", "Alpha"], True),
        (["Delta", "Beta", "Alpha"], True),
    ],
)
def test_a_changed_fit_is_not_reported_as_an_edit_of_a_version_1_snapshot(
    rank_json, order, is_edited
):
    stored = json.loads((ROOT / "tests/data/snapshot-v1.json").read_text())
    stored["rules"]["method"] = "calibrated"
    Path("s.json").write_text(json.dumps(stored | {"order": order}))
    document = rank_json("s.json")
    assert [talk["talk"] for talk in document["talks"]][: len(order)] == order
    assert bool(document["warnings"]) == is_edited


def test_the_state_tab_holds_json_and_unknown_fields_are_ignored(emulator):
    emulator.load_fixture("sheet-v1-live.json")
    emulator.create_cycle().run()
    stored = json.loads(emulator.get_values("talkrank state")[0][0])
    emulator.spreadsheet.get_tab("talkrank state").set_cell(0, 0, json.dumps(stored | {"later": 1}))
    assert (
        emulator.create_cycle().run().evaluation.next_state.responses_id
        == stored["responses_id"]
        == emulator.responses.id
    )
