"""What a snapshot holds, and what it must not hold."""

import base64
import json
import zlib
from pathlib import Path

import pytest

from talkrank.emulator.event import LONG_HEADER
from tests.events import (
    evaluate_file,
)
from tests.helpers import (
    EXPECTED,
    ROOT,
    get_ratings,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
    write_xlsx,
)


def test_the_ledger_is_not_exported(emulator, rank_json):
    rank_json(*emulator.flags, "--final", "--snapshot", "s.json")
    assert not {"ledger", "memory"} & json.loads(Path("s.json").read_text()).keys()


def test_a_snapshot_with_votes_for_no_known_talk_can_be_read_again(rank_json):
    rows = [
        *make_long_rows(),
        [make_timestamp(99), make_email(20), "", 5],
        [make_timestamp(99), make_email(21), "Not listed", 5],
    ]
    name = write_xlsx({"Talks": [["Title"], *([title] for title in EXPECTED)], "Answers": rows})
    final = rank_json(name, "--final", "--snapshot", "final.json")
    assert final["votes"]["by_reason"] == {"no_talk": 1, "unknown_talk": 1}
    assert rank_json("final.json") == final


def test_a_snapshot_holds_no_identity_time_or_stable_pseudonym(rank_json):
    name = write_csv(make_long_rows())
    texts = []
    for _ in range(2):
        rank_json(
            name, "--final", "--snapshot", "final.json", "--excluded-voters", "banned@example.org"
        )
        texts.append(Path("final.json").read_text())
    assert not any(secret in texts[0] for secret in ("@", "voter0", "banned", "2026"))
    assert json.loads(texts[0])["votes"] != json.loads(texts[1])["votes"]


def test_a_version_1_snapshot_gives_its_whole_result(rank_json):
    document = rank_json(ROOT / "tests/data/snapshot-v1.json")
    assert get_ratings(document) == list(EXPECTED.items())
    assert (document["final"], document["warnings"]) == (True, [])
    assert document["votes"]["by_reason"] == {"superseded": 1}
    assert document["track_winners"] == {"Red": "Delta", "Blue": "Beta"}


def test_a_newer_or_edited_snapshot_is_reported(rank_json, expect_error):
    stored = json.loads((ROOT / "tests/data/snapshot-v1.json").read_text())
    Path("s.json").write_text(json.dumps(stored | {"version": 3}))
    assert expect_error("s.json").code == "snapshot_too_new"
    Path("s.json").write_text(json.dumps(stored | {"talks": stored["talks"][:1]}))
    assert expect_error("s.json").code == "snapshot_inconsistent"
    Path("s.json").write_text(json.dumps(stored | {"order": stored["order"][::-1]}))
    assert rank_json("s.json")["diagnostics"][0]["code"] == "order_differs"


def test_a_snapshot_keeps_the_time_variance_that_broke_a_tie(rank_json):
    minutes = {"A slow talk": [0, 60], "Prompt": [5, 6]}
    rows = [LONG_HEADER]
    for talk, times in minutes.items():
        rows += [
            [make_timestamp(minute), make_email(voter), talk, 5]
            for voter, minute in enumerate(times)
        ]
    rank_json(write_csv(rows), "--final", "--snapshot", "final.json")
    winner = rank_json("final.json")["talks"][0]
    assert (winner["talk"], winner["tie_break"]) == ("Prompt", "time")


def test_a_snapshot_holds_no_speaker_address(rank_json):
    talks = [["Title", "Speaker", "Speaker e-mails"]]
    talks += [[title, "Team <team@example.org>", "host@example.org"] for title in EXPECTED]
    name = write_xlsx({"Talks": talks, "Answers": make_long_rows()})
    rank_json(name, "--final", "--snapshot", "final.json")
    assert "example.org" not in Path("final.json").read_text()


@pytest.mark.parametrize(("write_ins", "visibility"), [([], "public"), (["Bravo"], "private")])
def test_an_alert_stored_without_a_masked_form_is_private_if_there_are_write_ins(
    write_ins, visibility
):
    stored = json.loads((ROOT / "tests/data/snapshot-v2-amended.json").read_bytes())
    Path("s.json").write_text(json.dumps(stored | {"write_ins": write_ins}))
    alerts = evaluate_file("s.json").alerts
    assert list(map(str, alerts)) == stored["alerts"]
    assert {alert.visibility for alert in alerts} == {visibility}


@pytest.mark.parametrize("has_masked_form", [True, False], ids=["current", "af7f64a"])
def test_a_stored_alert_never_shows_a_write_in_on_a_results_sheet(emulator, has_masked_form):
    results = emulator.create_results_sheet()
    emulator.add_vote(0, "Rude words", 5)
    settings = emulator.spreadsheet.add_tab("Settings", [["method", "mean"], ["min_votes", 1]])
    emulator.create_cycle(results=results.url).run(final=True)
    settings.set_cell(0, 1, "sum")
    emulator.create_cycle(results=results.url).run(amend=True)
    if not has_masked_form:
        tab = emulator.spreadsheet.get_tab("Final 2")
        stored = json.loads(zlib.decompress(base64.b64decode(tab.rows[2][1])))
        del stored["public_alerts"], stored["alert_codes"]
        tab.set_cell(2, 1, base64.b64encode(zlib.compress(json.dumps(stored).encode())).decode())

    results.delete_tab("Ranking")
    (alert,) = emulator.create_cycle(results=results.url).run().result.alerts
    assert "Rude words" in str(alert)
    public_text = str([tab.rows for tab in results.tabs])
    assert "Rude" not in public_text
    assert (str(alert).partition('"')[0] in public_text) == has_masked_form
