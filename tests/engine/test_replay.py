"""Replays of a snapshot, what-ifs and dry runs."""

import json
from pathlib import Path

import pytest

from talkrank.emulator.event import LONG_HEADER, simulate_event
from tests.events import download_spreadsheet
from tests.helpers import (
    ROOT,
    START,
    get_ratings,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
)

SNAPSHOT_PATH = ROOT / "tests/data/snapshot-v1.json"


def test_a_dry_run_is_never_final(emulator, rank_json, expect_error):
    for source in (emulator.flags, [write_csv(make_long_rows())]):
        document = rank_json(*source, "--dry-run", "--final")
        assert (document["final"], document["status"][:7]) == (False, "DRY RUN")
        error = expect_error(*source, "--once", "--dry-run", "--final", "--snapshot", "s")
        assert error.code == "snapshot_of_trial"


def test_a_what_if_is_marked_in_every_output(emulator, run_cli, expect_error):
    emulator.create_cycle().run(final=True)
    for source in (
        [SNAPSHOT_PATH],
        [download_spreadsheet(emulator)],
        [*emulator.flags, "--once", "--dry-run"],
    ):
        for output_format in ("table", "json", "csv", "html"):
            assert "WHAT-IF" in run_cli(*source, "--method", "sum", "--format", output_format).out
    assert "WHAT-IF" in run_cli("explain", "1", *emulator.flags, "--method", "sum").out
    assert "what-if" in expect_error("report", *emulator.flags, "--method", "sum")


@pytest.mark.parametrize(
    "flag",
    [("--excluded-voters", make_email(1)), ("--closes", make_timestamp(5)), ("--scale", "1 to 10")],
)
def test_a_flag_that_cannot_apply_to_a_final_result_is_never_silently_ignored(
    emulator, run_cli, flag
):
    result = run_cli(SNAPSHOT_PATH, *flag)
    assert (result.status, result.codes) == (2, ["snapshot_cannot_recount"])
    emulator.create_cycle().run(final=True)
    assert "settings_had_no_effect" in run_cli(*emulator.flags, "--once", *flag).codes


def test_another_min_votes_on_a_snapshot_is_a_what_if(rank_json):
    rank_json(write_csv(make_long_rows()), "--final", "--snapshot", "final.json")
    document = rank_json("final.json", "--min-votes", 6)
    assert (document["final"], document["talks"][0]["talk"]) == (False, "Alpha")


def test_a_snapshot_stays_final_under_its_own_method_and_in_another_language(rank_json):
    final = rank_json(
        write_csv(make_long_rows()), "--final", "--snapshot", "final.json", "--method", "sum"
    )
    replayed = rank_json("final.json", "--method", "sum", "--language", "ja")
    assert (replayed["final"], get_ratings(replayed)) == (True, get_ratings(final))
    assert replayed["verdict"] != final["verdict"]


def test_a_talk_missing_from_the_recorded_order_goes_last(rank_json):
    rank_json(write_csv(make_long_rows()), "--final", "--snapshot", "final.json")
    stored = json.loads(Path("final.json").read_text())
    Path("final.json").write_text(json.dumps(stored | {"order": ["Alpha", "Beta", "Gamma"]}))
    titles = [title for title, _ in get_ratings(rank_json("final.json"))]
    assert titles == ["Alpha", "Beta", "Gamma", "Delta"]


@pytest.mark.parametrize("method", ["relative", "calibrated"])
def test_an_exported_snapshot_or_workbook_reproduces_the_result(emulator, rank_json, method):
    event = simulate_event(3)
    emulator.responses.rows = [LONG_HEADER]
    emulator.responses.append([*event.to_rows(START), ["", "", "x", 5]])
    emulator.spreadsheet.add_tab(
        "Talks", [["Title", "Track"], *zip(event.titles, event.track_names, strict=True)]
    )
    live = rank_json(*emulator.flags, "--method", method)
    final = rank_json(*emulator.flags, "--method", method, "--final", "--snapshot", "final.json")
    assert get_ratings(final) == get_ratings(live)
    assert rank_json("final.json") == final
    emulator.add_upset_votes()
    assert rank_json(download_spreadsheet(emulator)) == final


def test_another_method_on_a_snapshot_is_a_what_if(rank_json):
    rank_json(write_csv(make_long_rows()), "--final", "--snapshot", "final.json")
    document = rank_json("final.json", "--method", "sum")
    assert (document["final"], document["talks"][0]["talk"]) == (False, "Beta")


def test_the_recorded_order_applies_even_if_the_votes_now_give_another(rank_json):
    stored = json.loads((ROOT / "tests/data/snapshot-v1.json").read_text())
    recorded = ["Gamma", "Delta", "Beta", "Alpha"]
    Path("s.json").write_text(json.dumps(stored | {"order": recorded}))
    document = rank_json("s.json")
    assert [(talk["rank"], talk["talk"]) for talk in document["talks"]] == list(
        enumerate(recorded, 1)
    )
    assert document["track_winners"] == {"Blue": "Gamma", "Red": "Delta"}
