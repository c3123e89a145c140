"""The stored formats of commit af7f64a stay readable, and are written unchanged.

The "v2" files in tests/data are that commit's inputs and outputs; never regenerate them. The
literals below are stored in users' spreadsheets, so a rename in the source must not change them.
"""

import base64
import json
import struct
import zlib
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import time_machine

DATA_DIRECTORY = Path(__file__).parent.parent / "data"
EVENT_START = datetime(2026, 3, 14, 10)
SPREADSHEET_DIGEST = "3fc2b6ecb1f1"
LONG_HEADER = ["Timestamp", "Email Address", "Which talk?", "How was it?"]
SNAPSHOT_NAMES = ["every-reason", "prizes", "amended", "ballot", "anonymous-favourites"]

# The flags with which sheet-v2-live.json was written.
LIVE_FLAGS = {
    "config": DATA_DIRECTORY / "prizes-v2.toml",
    "talks": DATA_DIRECTORY / "schedule-v2.csv",
    "method": "mean",
    "weights": "Idea=3, Demo=1",
    "closes": "2026-03-14 12:00",
    "excluded-voters": "voter5@example.org",
}

# Stored field names, separated by spaces.
SNAPSHOT_FIELDS = """format version closed_at rules scale talks order time_variance votes set_aside
    reading warnings earlier_fit is_ballot amended_at alerts write_ins review min_votes_scaled
    prizes favourites turnout"""
RULES_FIELDS = "event method min_votes highlights language one_prize_each ties_go_to opens closes"
REVIEW_FIELDS = "kind held voters ballots odd winner_with winner_without changes_prizes"
PRIZE_FIELDS = """name kind places others passed_over method clear votes closes closed_at amended_at
    alerts problem other_form"""
PLACING_FIELDS = "place talk speaker track rating votes mean chance_first tied ahead_by"
PRIZE_RECORD_FIELDS = "version prize cutoff ledger write_ins terms home replaced"
STATE_FIELDS = """responses_id responses_setting settings_id talks_id reading home rules results
    ticked cutoff ledger leader prizes_id prize_tabs prize_closes infers_method"""

# Fields added since that commit, which its reader ignores. They too must never be renamed.
ADDED_SNAPSHOT_FIELDS = "warning_codes alert_codes public_alerts translated_reading"
ADDED_PRIZE_FIELDS = "alert_codes problem_code"

REJECTION_REASONS = """abstained no_talk unknown_talk withdrawn_talk unreadable_score off_scale
    no_voter excluded_voter not_allowed own_talk no_time before_opening after_closing superseded
    same_slot held"""

# The column markers of each tab role, from left to right.
COLUMN_MARKERS = {
    "ranking": "rank talk rating votes mean",
    "odds": "rank talk chance range spread stars other_place track note",
    "votes": "row talk reason",
    "highlights": "rank talk why",
    "columns": "header choice role example why",
    "review": "choice state odd winner rows code",
    "details": "row talk reason",
    "audience": "what talk",
    "awarded": "",
    "comments": "",
    "final": "",
    "state": "",
}

# The digests "given" and "in_force" of each deciding setting in talkrank-v2.toml.
SETTINGS_FILE_DIGESTS = {
    "method": ("638b3ae6b868", "9de67906d40c"),
    "min_votes": ("9794c3e48256", "d4735e3a265e"),
    "one_prize_each": ("13ff475ae41d", "b5bea41b6c62"),
    "ties_go_to": ("1e56cb94d4fe", "836b2d1987c5"),
    "opens": ("cb833616b281", "7d2f15faa6bd"),
    "closes": ("de0872cb671a", "f8ba7d4ed899"),
    "excluded_voters": ("42f04c4ac2ca", "84651e912bc5"),
    "allowed_voters": ("b333c8c5b2ec", "ff14160dea2b"),
    "allowed_domain": ("6960acd19fa3", "7021aaec3a84"),
    "recorded": ("13ff475ae41d", "b5bea41b6c62"),
    "approved_ballots": ("9745c28bc91e", "93053d27d5fe"),
    "responses_tab": ("b496bfa9a2d5", "55fd5bf060f7"),
    "favourites_tab": ("eefd83c0f96f", "4057f3106b6a"),
    "favourite_columns": ("575a1af9d0c9", "406423deab40"),
    "layout": ("ea9c289243aa", "c32c497df673"),
    "time_column": ("4ecc86aa689d", "798640599597"),
    "voter_column": ("7171525ab932", "52de5f6bc01c"),
    "talk_columns": ("30f13c1384d5", "15ee0dad81e5"),
    "score_columns": ("d6a697529364", "6febb4be0a6a"),
    "ignore_columns": ("cc867cb88033", "3e0d68cca3d7"),
    "criterion": ("80ae0e3033f4", "5cf7504d9781"),
    "weights": ("7d78506abf9c", "c17e869165bb"),
    "best": ("6afe67d07596", "b57c4299afe3"),
    "not_seen": ("b86475e584a5", "27b76f978aa4"),
    "whole_titles": ("162ec67027ea", "6f9182384074"),
    "accept_losses": ("13ff475ae41d", "b5bea41b6c62"),
    "scale": ("e73271d5b3b1", "741de5475559"),
    "labels": ("4a0111176dcb", "8d70699cd2a8"),
    "day_first": ("13ff475ae41d", "b5bea41b6c62"),
    "talks": ("3b242eab9019", "1508426b10c2"),
    "prizes": ("dac2214b7aca", "fea03cd78867"),
}

# The same digests for LIVE_FLAGS.
FLAG_DIGESTS = {
    "method": ("e6f594973728", "2007b8e6447e"),
    "closes": ("cf54a7be61fe", "53c40714a697"),
    "excluded_voters": ("a423a3feb5b7", "84651e912bc5"),
    "weights": ("928d9caa7390", "c17e869165bb"),
    "talks": ("ead4a9ef8777", "e7b8c13fcf4b"),
    "prizes": ("32061f8c81b2", "319e0c2d62a9"),
}

for_each_language = pytest.mark.parametrize("language", ["en", "ja"])


@pytest.fixture(autouse=True)
def set_clock():
    """Freeze the clock. Return a function that moves it to a minute offset from EVENT_START."""

    def move_clock(minutes):
        traveller.move_to(get_timestamp(minutes).replace(tzinfo=ZoneInfo("Asia/Tokyo")).timestamp())

    with time_machine.travel(0, tick=False) as traveller:
        move_clock(119)
        yield move_clock


def get_timestamp(minutes):
    return EVENT_START + timedelta(minutes=minutes)


def load_fixture(name):
    return json.loads((DATA_DIRECTORY / name).read_bytes())


def restore_sheet(emulator, name):
    """Restore a fixture under its original spreadsheet id, of which it stores a digest."""
    file_name = f"sheet-v2-{name}.json"
    emulator.load_fixture(file_name)
    emulator.spreadsheet.id = load_fixture(file_name)["id"]
    emulator.spreadsheets[emulator.spreadsheet.id] = emulator.spreadsheet
    return emulator.spreadsheet


def restore_audience_sheets(emulator):
    """Restore both sheets. Return the results sheet; the other becomes `emulator.spreadsheet`."""
    source = emulator.spreadsheet
    emulator.spreadsheet = emulator.create_results_sheet()
    results = restore_sheet(emulator, "audience-results")
    emulator.spreadsheet = source
    restore_sheet(emulator, "audience-source")
    return results


def restore_every_setting(emulator):
    """Restore the sheet of talkrank-v2.toml, and copy that file to the working directory."""
    results = emulator.create_results_sheet()
    results.id = load_fixture("sheet-v2-audience-results.json")["id"]
    emulator.spreadsheets[results.id] = results
    restore_sheet(emulator, "every-setting")
    _, _, emulator_url, _, credentials = emulator.flags
    settings = (DATA_DIRECTORY / "talkrank-v2.toml").read_text("utf-8")
    Path("talkrank.toml").write_text(settings.replace("EMULATOR_URL", emulator_url), "utf-8")
    Path("key.json").write_text(credentials, "utf-8")


def delete_generated_tabs(book):
    """Leave only the organizer's tabs, so that the next command stores everything anew."""
    book.tabs = [tab for tab in book.tabs if not tab.metadata]
    book.metadata = []


def replace_responses(emulator, rows):
    emulator.responses.rows = []
    emulator.responses.append(rows)


def append_low_scores(emulator, talk, minutes):
    """Append enough scores of 1 and 2 for `talk` to make it last by mean."""
    for index in range(8):
        timestamp = get_timestamp(minutes + index)
        emulator.responses.append(
            [[timestamp, f"voter{100 + index}@example.org", talk, 1 + index % 2]]
        )


def get_live_arguments(emulator, omitted=None):
    flags = [f"--{name}={value}" for name, value in LIVE_FLAGS.items() if name != omitted]
    return [*emulator.flags, *flags]


def get_role(tab):
    return tab.metadata[0]["metadataValue"].partition(":")[0] if tab.metadata else None


def find_tab(book, role):
    """Return the last tab that has `role`."""
    return [tab for tab in book.tabs if get_role(tab) == role][-1]


def get_markers(metadata):
    return [(entry["metadataKey"], entry["metadataValue"]) for entry in metadata]


def unpack_cell(text):
    return zlib.decompress(base64.b64decode(text))


def remove_fields(document, fields):
    """Return `document` without the space-separated `fields`, all of which it must have."""
    assert set(fields.split()) <= set(document)
    return {key: value for key, value in document.items() if key not in fields.split()}


def remove_added_fields(snapshot):
    prizes = [remove_fields(prize, ADDED_PRIZE_FIELDS) for prize in snapshot["prizes"]]
    return remove_fields(snapshot, ADDED_SNAPSHOT_FIELDS) | {"prizes": prizes}


def read_exported_snapshot():
    return remove_added_fields(json.loads(Path("exported.json").read_bytes()))


def read_state(book):
    return json.loads(find_tab(book, "state").rows[0][0])


def read_final_document(book, kind):
    cells = {row[0]: row[1] for row in find_tab(book, "final").rows}
    return json.loads(unpack_cell(cells[f"talkrank {kind} 1/1"]))


def read_prize_records(book):
    cells = [row[3] for row in find_tab(book, "awarded").rows[1:]]
    assert all(cell.startswith("talkrank prize ") for cell in cells)
    return [json.loads(unpack_cell(cell.removeprefix("talkrank prize "))) for cell in cells]


def get_digests(state):
    return {name: (rule["given"], rule["in_force"]) for name, rule in state["rules"].items()}


def get_order(result):
    return [talk["talk"] for talk in result["talks"] if talk["rank"]]


def get_winners(result):
    return {prize["name"]: [one["talk"] for one in prize["places"]] for prize in result["prizes"]}


def get_ballot_states(result):
    return {
        ballot["code"]: (entry["kind"], entry["held"], ballot["rows"])
        for entry in result["review"]
        for ballot in entry["ballots"]
    }


def get_released_prizes(results):
    labels = [row[0] for row in find_tab(results, "audience").rows]
    return [label.removeprefix("■ ") for label in labels if label.startswith("■ ")]


# Snapshot files


@pytest.mark.parametrize("name", SNAPSHOT_NAMES)
def test_a_snapshot_is_exported_again_without_any_change(rank_json, name):
    rank_json(DATA_DIRECTORY / f"snapshot-v2-{name}.json", "--snapshot", "exported.json")
    assert read_exported_snapshot() == load_fixture(f"snapshot-v2-{name}.json")


@pytest.mark.parametrize("name", SNAPSHOT_NAMES)
def test_a_snapshot_gives_its_stored_result(rank_json, name):
    stored = load_fixture(f"snapshot-v2-{name}.json")
    result = rank_json(DATA_DIRECTORY / f"snapshot-v2-{name}.json")
    assert (result["final"], result["closed_at"]) == (True, stored["closed_at"])
    assert result["amended_at"] == (stored["amended_at"] or None)
    assert get_order(result) == stored["order"]
    assert get_winners(result) == get_winners(stored)
    assert result["votes"]["counted"] == len(stored["votes"]["score"])
    assert set(stored["alerts"]) <= set(result["alerts"])
    assert set(stored["warnings"]) <= set(result["warnings"])


def test_a_snapshot_keeps_its_rejection_reasons_favourites_and_held_ballots(rank_json):
    result = rank_json(DATA_DIRECTORY / "snapshot-v2-every-reason.json")
    assert result["votes"]["by_reason"] == dict.fromkeys(REJECTION_REASONS.split(), 1) | {"held": 6}
    assert result["favourites"]["counted"] == 16
    assert result["favourites"]["by_reason"] == {"held": 1, "not_rated": 1}
    assert get_ballot_states(result) == {
        "pbzhdwbd": ("spoiler", True, [26, 51, 76, 101, 126, 151]),
    }


def test_a_snapshot_is_written_with_the_released_field_names(rank_json):
    rank_json(DATA_DIRECTORY / "snapshot-v2-every-reason.json", "--snapshot", "exported.json")
    snapshot = read_exported_snapshot()
    assert (snapshot["format"], snapshot["version"]) == ("talkrank-snapshot", 2)
    talk_fields = {field for talk in snapshot["talks"] for field in talk}
    for stored, expected_fields in [
        (snapshot, SNAPSHOT_FIELDS),
        (snapshot["rules"], RULES_FIELDS),
        (talk_fields, "title aliases speaker track tags status"),
        (snapshot["votes"], "voter talk score"),
        (snapshot["set_aside"], "row talk reason"),
        (snapshot["favourites"], "voter talk place anonymous set_aside running_order"),
        (snapshot["favourites"]["set_aside"], "row talk reason"),
        (snapshot["review"][0], REVIEW_FIELDS),
        (snapshot["prizes"][0], PRIZE_FIELDS),
        (snapshot["prizes"][0]["places"][0], PLACING_FIELDS),
    ]:
        assert set(stored) == set(expected_fields.split())


def test_the_added_fields_are_written_with_their_released_values(emulator, rank_json):
    emulator.responses.append([[get_timestamp(50), "voter0@example.org", "Rude words", 5]])
    settings = [["method", "mean"], ["min_votes", 1], ["language", "ja"]]
    settings.append(["excluded_voters", "nobody@example.org"])
    settings_tab = emulator.spreadsheet.add_tab("Settings", settings)
    rank_json(*emulator.flags, "--final")
    settings_tab.set_cell(0, 1, "sum")
    rank_json(*emulator.flags, "--amend")
    snapshot = read_final_document(emulator.spreadsheet, "snapshot")
    assert snapshot["alert_codes"] == ["amended_winner"]
    assert ["Rude" in text for text in snapshot["alerts"] + snapshot["public_alerts"]] == [
        True,
        False,
    ]
    assert len(snapshot["warning_codes"]) == len(snapshot["warnings"])
    assert "unmatched_people" in snapshot["warning_codes"]
    lengths = {key: len(pair) for key, pair in snapshot["translated_reading"].items()}
    assert lengths == dict.fromkeys(snapshot["reading"], 2)  # a label and a value


def test_the_added_prize_fields_are_written_with_their_released_values(emulator, rank_json):
    tab = emulator.spreadsheet.add_tab("Prizes", [["Prize", "Places"], ["Best", 1]])
    rank_json(*emulator.flags, "--final")
    tab.append([["Invalid", "lots"]])
    emulator.add_upset_votes()
    rank_json(*emulator.flags, "--amend")
    prizes = read_final_document(emulator.spreadsheet, "snapshot")["prizes"]
    assert [(prize["alert_codes"], prize["problem_code"]) for prize in prizes] == [
        (["prize_amended_winner"], ""),
        ([], "prize_bad_places"),
    ]


# The state tab and the settings file


def test_the_same_flags_are_the_same_rules_as_the_stored_ones(emulator, rank_json):
    restore_sheet(emulator, "live")
    result = rank_json(*get_live_arguments(emulator))
    assert get_winners(result) == {"Best talk": ["Kite", "Lamp"], "Best demo": ["Lamp"]}
    assert (result["final"], result["votes"]["counted"]) == (False, 15)


@pytest.mark.parametrize("omitted", LIVE_FLAGS)
def test_a_command_that_lacks_a_stored_rule_is_refused(emulator, expect_error, omitted):
    restore_sheet(emulator, "live")
    assert "--take-over" in expect_error(*get_live_arguments(emulator, omitted), "--once")


def test_the_state_is_written_with_the_released_field_names_and_values(emulator, rank_json):
    book = restore_sheet(emulator, "live")
    delete_generated_tabs(book)
    rank_json(*get_live_arguments(emulator))
    state = read_state(book)
    assert set(state) == set(STATE_FIELDS.split())
    assert set(state["rules"]["method"]) == {"given", "in_force", "shown"}
    assert set(state["prize_closes"]["bestdemo"]) == {"cutoff", "ledger", "leader", "final"}
    assert get_digests(state) == FLAG_DIGESTS
    assert (state["home"], state["leader"]) == (SPREADSHEET_DIGEST, "Kite")
    assert state["reading"] == {
        "tab_id": 101,
        "roles": {
            "0 Timestamp": "time",
            "0 Email Address": "voter",
            "0 Which talk?": "talk (long)",
            "0 Idea": "score (long)",
            "0 Demo": "score (long)",
        },
        "change": "",
        "facts": {},
        "votes": 0,
    }


def test_a_stored_change_of_response_tab_is_still_a_warning(emulator, rank_json):
    book = restore_sheet(emulator, "live")
    (warning,) = rank_json(*get_live_arguments(emulator))["warnings"]
    reading = read_state(book)["reading"]
    assert "Form Responses 1" in warning
    assert (reading["change"], reading["facts"]) == ("relinked", {"tab": "Form Responses 1"})


def test_a_stored_change_of_column_role_is_still_a_warning(emulator, rank_json):
    book = restore_sheet(emulator, "changed-reading")
    warnings = rank_json(*emulator.flags, "--method", "mean")["warnings"]
    reading = read_state(book)["reading"]
    assert any('B "Email Address"' in warning for warning in warnings)
    assert (reading["change"], reading["facts"]) == (
        "reading_changed",
        {"column": 'B "Email Address"', "before": "voter", "after": "ignored"},
    )


def test_a_change_of_reading_is_written_under_its_released_name(emulator, rank_json):
    rank_json(*emulator.flags, "--method", "mean")
    emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["voter_column", "none"]])
    rank_json(*emulator.flags, "--method", "mean")
    assert read_state(emulator.spreadsheet)["reading"]["change"] == "reading_changed"

    emulator.spreadsheet.add_tab("Form Responses 2", emulator.responses.rows)
    emulator.spreadsheet.delete_tab(emulator.responses.title)
    rank_json(*emulator.flags, "--method", "mean")
    assert read_state(emulator.spreadsheet)["reading"]["change"] == "relinked"


def test_a_settings_file_with_every_key_gives_the_stored_rule_digests(emulator, rank_json):
    restore_every_setting(emulator)
    assert get_order(rank_json()) == ["Kite", "Lamp"]
    state = read_state(emulator.spreadsheet)
    assert get_digests(state) == SETTINGS_FILE_DIGESTS
    assert state["prize_tabs"] == {"Form Responses 1": 100}
    assert Path("talkrank.health").exists()


# The ledger


def test_a_stored_ledger_restores_a_vote_that_was_edited_after_the_close(
    emulator, rank_json, set_clock
):
    restore_sheet(emulator, "live")
    for column, value in [(0, get_timestamp(121)), (3, 1), (4, 1)]:
        emulator.responses.set_cell(1, column, value)
    set_clock(125)
    result = rank_json(*get_live_arguments(emulator))
    assert (result["final"], result["votes"]["counted"]) == (True, 15)
    assert (result["talks"][0]["talk"], result["talks"][0]["mean"]) == ("Kite", 4.15)
    assert result["prizes"][1]["votes"] == 15


def test_a_ledger_is_written_in_the_released_encoding(emulator, rank_json):
    rows = [[*LONG_HEADER, "Your favourite talk"]]
    rows.append([get_timestamp(1), "voter0@example.org", "Talk 1", 5])
    rows.append([get_timestamp(2), "Voter.1+tag@gmail.com", "Ｎｏｗ Here.", 3])
    rows.append([get_timestamp(3), "voter0@example.org", "Now here", 4, "Talk 1"])
    replace_responses(emulator, rows)
    rank_json(*emulator.flags, "--closes", "2026-03-14 12:00", "--favourite-columns", "E")
    # Compare the decompressed bytes, since zlib implementations compress differently.
    expected_ledger = (
        "eJyzD0i4caJS/eK7k8WTTPe+u8PAwFDuk3vLEUi3QempaDQQiDhAaA4oLeDAwHRAR+TfaicAfJsWyQ=="
    )
    assert unpack_cell(read_state(emulator.spreadsheet)["ledger"]) == unpack_cell(expected_ledger)


def test_a_ledger_identifies_an_anonymous_voter_by_row(emulator, rank_json):
    rows = [["Timestamp", "Rate the talks [Maps]", "Rate the talks [Tides]"]]
    replace_responses(emulator, [*rows, [get_timestamp(1), 5, 4], [get_timestamp(2), 3, 2]])
    rank_json(*emulator.flags, "--closes", "2026-03-14 12:00")
    keys = struct.unpack_from("<4I", unpack_cell(read_state(emulator.spreadsheet)["ledger"]))
    assert keys == (1197834838, 306073268, 1201470471, 309708901)


# The Final and Final prizes tabs


def test_a_final_sheet_stays_final_with_its_amendment(emulator, rank_json):
    book = restore_sheet(emulator, "final")
    titles = [tab.title for tab in book.tabs]
    append_low_scores(emulator, "Alpha", 100)
    result = rank_json(*emulator.flags, "--min-votes", 2, "--snapshot", "exported.json")
    assert (result["final"], get_order(result)) == (True, ["Alpha", "Bravo"])
    assert [tab.title for tab in book.tabs] == titles
    assert read_exported_snapshot() == read_final_document(book, "snapshot")


def test_amending_a_final_sheet_uses_its_stored_cutoff_and_ledger(emulator, rank_json):
    book = restore_sheet(emulator, "final")
    emulator.responses.set_cell(2, 0, get_timestamp(100))
    emulator.responses.set_cell(2, 3, 1)
    append_low_scores(emulator, "Alpha", 100)
    book.get_tab("Final 2").set_cell(1, 1, True)
    result = rank_json(*emulator.flags, "--min-votes", 2)
    assert result["closed_at"] == "2026-03-14 11:00:00 JST"
    assert result["amended_at"] == "2026-03-14 11:59:00 JST"
    assert (result["talks"][0]["talk"], result["talks"][0]["mean"]) == ("Alpha", 4.4)
    assert book.get_tab("Final 2").rows[0][:2] == ["Reopened", True]


def test_a_final_sheet_can_be_reopened_by_its_checkbox(emulator, rank_json):
    book = restore_sheet(emulator, "final")
    append_low_scores(emulator, "Alpha", 100)
    book.get_tab("Final 2").set_cell(0, 1, True)
    result = rank_json(*emulator.flags, "--min-votes", 2)
    assert (result["final"], get_order(result)) == (False, ["Bravo", "Alpha"])


def test_a_final_tab_is_written_with_the_released_labels_and_markers(emulator, rank_json):
    book = restore_sheet(emulator, "final")
    delete_generated_tabs(book)
    rank_json(*emulator.flags, "--close")
    labels = [row[0] for row in book.get_tab("Final").rows]
    assert labels == ["Reopen", "Amend", "talkrank snapshot 1/1", "talkrank memory 1/1"]
    snapshot = remove_added_fields(read_final_document(book, "snapshot"))
    assert set(snapshot) == set(SNAPSHOT_FIELDS.split())
    state = read_final_document(book, "memory")
    assert (set(state), state["cutoff"]) == (set(STATE_FIELDS.split()), 1773489540)
    assert get_markers(book.metadata) == [
        ("talkrank-final", "2026-03-14 11:59:00 JST"),
        ("talkrank-final", f"made in {SPREADSHEET_DIGEST}"),
    ]


@for_each_language
@pytest.mark.parametrize("name", ["Best of Saturday", "Best of day 1"], ids=["same", "renamed"])
def test_a_final_prize_stays_final_even_if_it_is_renamed(
    emulator, rank_json, set_clock, language, name
):
    book = restore_sheet(emulator, f"final-prizes-{language}")
    book.get_tab("Prizes").set_cell(1, 0, name)
    append_low_scores(emulator, "Alpha", 100)
    set_clock(200)
    result = rank_json(*emulator.flags)
    assert list(get_winners(result)) == [name, "Best of Sunday", "Best overall"]
    assert get_winners(result)[name] == ["Alpha"]
    assert result["prizes"][0]["closed_at"] == "2026-03-14 12:00:00 JST"
    assert result["prizes"][0]["amended_at"] == "2026-03-14 12:10:00 JST"
    assert [record["replaced"] for record in read_prize_records(book)] == [False, True]


@for_each_language
def test_a_final_prize_can_be_amended_by_its_checkbox(emulator, rank_json, set_clock, language):
    book = restore_sheet(emulator, f"final-prizes-{language}")
    append_low_scores(emulator, "Alpha", 100)
    find_tab(book, "awarded").set_cell(1, 1, True)
    set_clock(200)
    assert get_winners(rank_json(*emulator.flags))["Best of Saturday"] == ["Bravo"]
    assert [record["replaced"] for record in read_prize_records(book)] == [False, True, True]


@for_each_language
def test_a_final_prize_can_be_reopened_by_its_checkbox(emulator, rank_json, set_clock, language):
    book = restore_sheet(emulator, f"final-prizes-{language}")
    book.get_tab("Prizes").set_cell(1, 4, "2026-03-14 18:00")
    find_tab(book, "awarded").set_cell(1, 2, True)
    set_clock(200)
    assert not rank_json(*emulator.flags)["prizes"][0]["closed_at"]


def test_a_prize_record_is_written_with_the_released_field_names_and_terms(
    emulator, rank_json, set_clock
):
    book = restore_sheet(emulator, "final-prizes-en")
    delete_generated_tabs(book)
    set_clock(200)
    rank_json(*emulator.flags)
    (record,) = read_prize_records(book)
    assert set(record) == set(PRIZE_RECORD_FIELDS.split())
    assert set(remove_fields(record["prize"], ADDED_PRIZE_FIELDS)) == set(PRIZE_FIELDS.split())
    assert (record["version"], record["prize"]["kind"]) == (1, "listed")
    assert (record["terms"], record["home"]) == ("b0c39d09f03b", SPREADSHEET_DIGEST)
    assert read_state(book)["prize_closes"] == {
        "bestofsaturday": {"cutoff": 1773489600, "ledger": "", "leader": "Alpha", "final": True},
    }


def test_a_prize_with_every_field_has_the_released_terms(emulator, rank_json):
    restore_every_setting(emulator)
    rank_json("--final", "--prize", "Best first demo")
    assert [record["terms"] for record in read_prize_records(emulator.spreadsheet)] == [
        "cd25999a645a"
    ]


# The Review, Comments and Columns tabs


@for_each_language
@pytest.mark.parametrize("lost_role", ["state", "review"])
def test_a_ticked_ballot_stays_approved_by_either_of_its_records(
    emulator, rank_json, language, lost_role
):
    book = restore_sheet(emulator, f"review-{language}")
    book.delete_tab(find_tab(book, lost_role).title)
    assert get_ballot_states(rank_json(*emulator.flags)) == {
        "cncpgfhq": ("approved", False, [50]),
        "wtxlcmbc": ("spoiler", True, [51]),
    }
    assert read_state(book)["ticked"] == ["cncpgfhq"]


@for_each_language
def test_only_comments_that_were_read_and_not_hidden_reach_a_report(emulator, run_cli, language):
    book = restore_sheet(emulator, f"comments-{language}")
    stored_rows = find_tab(book, "comments").rows
    assert run_cli("report", *emulator.flags).status == 0
    page = Path("reports/001-alpha.html").read_text("utf-8")
    comments = [row[2] for row in stored_rows[1:]]
    assert [text for text in comments if text in page] == ["Clear slides", "図がわかりやすい"]
    assert find_tab(book, "comments").rows == stored_rows


def test_comments_are_listed_with_the_released_codes(emulator, run_cli):
    book = restore_sheet(emulator, "comments-en")
    delete_generated_tabs(book)
    assert run_cli("comments", *emulator.flags).status == 0
    header, batch, *rows = find_tab(book, "comments").rows
    assert header == ["Hide", "Talk", "Comment", "Look out for", "Batch", "Code"]
    assert batch[5] == "batch: " + " ".join(row[5] for row in rows)
    assert {row[2]: row[5] for row in rows} == {
        "Call 202-555-0143": "gsbpprgkdpjr",
        "Clear slides": "spbqclksdpjr",
        "Not read yet": "hwqwlmjwdpjr",
        "The demo was too fast": "dlccrfjkdpjr",
        "図がわかりやすい": "wdjlspzddpjr",
    }


@for_each_language
def test_an_answer_and_a_chosen_role_in_the_columns_tab_still_apply(emulator, rank_json, language):
    book = restore_sheet(emulator, f"columns-{language}")
    result = rank_json(*emulator.flags)
    assert get_order(result) == ["Lamp", "Kite", "Moth"]
    assert read_state(book)["reading"]["roles"]["0 Timing"] == "ignored"
    assert find_tab(book, "columns").rows[1][1].endswith("--criterion Demo")


# The results sheet


def test_released_prizes_stay_released_and_no_other_is_shown(emulator, rank_json, set_clock):
    results = restore_audience_sheets(emulator)
    set_clock(1700)
    for _ in ("with the stored closing times", "with the results that replaced them"):
        results.delete_tab("Results")
        rank_json(*emulator.flags, "--results", results.url)
        assert get_released_prizes(results) == ["Ticked", "Typed", "Named"]
        assert {get_role(tab) for tab in results.tabs} == {None, "state", "audience"}


def test_a_release_is_written_with_the_released_markers(emulator, rank_json, set_clock):
    results = restore_audience_sheets(emulator)
    delete_generated_tabs(results)
    set_clock(1700)
    flags = ["--results-view", "audience", "--release", "--release-prizes", "Named"]
    rank_json(*emulator.flags, "--results", results.url, *flags)
    markers = dict(get_markers(results.metadata))
    minutes = {"ticked": 40, "typed": 42, "named": 43, "withheld": 44}
    assert json.loads(markers.pop("talkrank-audience")) == {
        "by_command": True,
        "ticked": [["", ""]],
        "commanded": [[key, f"2026-03-15 12:{minute}:00 JST"] for key, minute in minutes.items()],
        "typed": [["typed", ""]],
        "named": [["named", "2026-03-15 12:43:00 JST"]],
    }
    assert markers == {"talkrank-source": SPREADSHEET_DIGEST}
    assert read_state(emulator.spreadsheet)["results"] == results.id


# Developer metadata


def test_tabs_and_columns_are_written_with_the_released_markers(
    emulator, run_cli, rank_json, set_clock
):
    set_clock(1700)
    results = restore_audience_sheets(emulator)
    delete_generated_tabs(results)
    delete_generated_tabs(emulator.spreadsheet)
    emulator.spreadsheet.get_tab("Settings").set_cell(2, 1, False)
    rank_json(*emulator.flags, "--results", results.url)
    ranking_id = find_tab(emulator.spreadsheet, "ranking").id
    markers = dict(get_markers(emulator.spreadsheet.metadata))
    assert json.loads(markers.pop("talkrank-cutoffs"))["prize_closes"]["typed"]["final"]
    assert markers == {"talkrank-plain": str(ranking_id)}

    tabs = [*results.tabs, *emulator.spreadsheet.tabs]
    for name, command in [("review-en", ["--once", "--close"]), ("comments-en", ["comments"])]:
        delete_generated_tabs(restore_sheet(emulator, name))
        assert run_cli(*command, *emulator.flags).status == 0
        tabs += emulator.spreadsheet.tabs

    column_markers = {}
    for tab in filter(get_role, tabs):
        assert get_markers(tab.metadata) == [("talkrank", f"{get_role(tab)}:{tab.id}")]
        columns = sorted(tab.column_metadata.items())
        column_markers[get_role(tab)] = get_markers(metadata[0] for _, metadata in columns)
    assert column_markers == {
        role: [("talkrank", name) for name in names.split()]
        for role, names in COLUMN_MARKERS.items()
    }


# Title keys


@pytest.mark.parametrize(
    ("title", "spelling", "is_same_talk"),
    [
        ("Talk 1", "talk1", True),
        ("Talk 1", "Ｔａｌｋ　１", True),
        ("Now here", " NOW   HERE. ", True),
        ("Now here", "Now\u200b here\ufeff", True),
        ('It\'s "done" - or not', "It’s “done”—or not", True),
        ("Straße", "STRASSE", True),
        ("Café", "Cafe\u0301", True),
        ("型の 話", "型の話。", True),
        ("テスト入門", "ﾃｽﾄ入門", True),
        ("Now here", "Nowhere", False),
        ("Part 1 2", "Part 12", False),
        ("Café", "Cafe", False),
        ("Why Rust", "Why Rust?", False),
        ("テスト入門", "てすと入門", False),
    ],
)
def test_spellings_of_a_title_match_as_released(emulator, rank_json, title, spelling, is_same_talk):
    emulator.spreadsheet.add_tab(
        "Talks", [["Title"], [title], ["Alpha"], ["Beta"], ["Gamma"], ["Delta"]]
    )
    emulator.responses.append([[get_timestamp(50), "voter0@example.org", spelling, 4]])
    assert rank_json(*emulator.flags)["votes"]["by_reason"] == (
        {} if is_same_talk else {"unknown_talk": 1}
    )


@pytest.mark.parametrize(
    ("title", "expected_suffix"),
    [
        ("Talk 1", "tbqk"),
        ("Now Here.", "ptrn"),
        ("It’s “done” — or not", "fqmm"),
        ("Part 1 2", "pvqh"),
        ("ﾃｽﾄ 入門。", "fjhk"),
    ],
)
def test_a_comment_code_ends_with_the_released_digest_of_the_title_key(
    emulator, run_cli, title, expected_suffix
):
    emulator.responses.append([[get_timestamp(50), "voter0@example.org", title, 4, "Clear slides"]])
    assert run_cli("comments", *emulator.flags).status == 0
    assert find_tab(emulator.spreadsheet, "comments").rows[2][5] == "spbqclks" + expected_suffix
