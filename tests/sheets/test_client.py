"""Request counts, retries, and the diagnosis of each of Google's error responses."""

import json

import pytest

from talkrank.emulator.server import SERVICE_ACCOUNT_EMAIL
from talkrank.errors import SetupError, TemporaryError
from tests.emulator.errors import HttpError, build_api_disabled_error
from tests.helpers import EXPECTED

ACTIVATION_URL = "https://console.developers.google.com"


def test_every_cycle_is_one_read_and_one_write(emulator):
    cycle = emulator.create_cycle()
    for cycle_count in range(1, 4):
        emulator.add_vote(20 + cycle_count, "Alpha", 5)
        cycle.run()
        assert emulator.request_counts == {"read": cycle_count, "write": cycle_count, "token": 1}


def test_a_write_is_sent_as_compact_utf_8(emulator):
    emulator.add_vote(0, "発表", 5)
    emulator.create_cycle().run()
    assert '{"stringValue":"発表"}'.encode() in emulator.requests[-1].body


def test_stand_in_must_be_a_loopback_url(emulator):
    with pytest.raises(SetupError) as raised:
        emulator.create_cycle(stand_in="file:///nowhere")
    assert raised.value.code == "stand_in_not_loopback"


@pytest.mark.parametrize("kind", ["read", "write", "token"])
@pytest.mark.parametrize(
    "fault",
    ["429", "500", "late 503", "html 502", "html 200", "odd json", "drop", "hang", "cut", "expire"],
)
def test_a_temporary_error_is_retried_within_the_cycle(emulator, kind, fault):
    emulator.queue_faults(kind, fault)
    emulator.create_cycle(timeout=0.3).run()
    assert emulator.get_ranking() == list(EXPECTED)
    titles = [tab.title for tab in emulator.spreadsheet.tabs]
    assert titles == [
        "Form Responses 1",
        "Ranking",
        "Details",
        "Votes",
        "Columns",
        "talkrank state",
    ]


def test_retries_are_bounded_and_jittered_and_keep_the_last_ranking(emulator):
    cycle = emulator.create_cycle()
    cycle.run()
    before = emulator.get_values()
    emulator.add_upset_votes()
    emulator.queue_faults("write", *["503"] * 9)
    with pytest.raises(TemporaryError) as raised:
        cycle.run()
    assert raised.value.code == "google_unavailable"
    assert [int(seconds) for seconds in emulator.sleep_durations] == [1, 2, 4]
    assert all(seconds % 1 for seconds in emulator.sleep_durations)
    assert emulator.get_values() == before


def test_an_exceeded_quota_delays_the_retry_until_the_next_window(emulator):
    emulator.quota = 1
    emulator.clock_offset = 65 - emulator.clock.now().timestamp() % 60
    cycle = emulator.create_cycle()
    cycle.run()
    cycle.run()
    assert emulator.request_counts["over quota"] == 1
    assert 50 < sum(emulator.sleep_durations) < 63


@pytest.mark.parametrize(
    ("access", "code"), [("none", "spreadsheet_not_shared"), ("viewer", "spreadsheet_read_only")]
)
def test_a_missing_permission_names_the_account(emulator, expect_error, access, code):
    emulator.spreadsheet.access = access
    error = expect_error(*emulator.flags, "--once")
    assert error.code == code
    assert SERVICE_ACCOUNT_EMAIL in error


def test_a_disabled_api_links_to_its_activation_page(emulator, expect_error):
    emulator.is_api_enabled = False
    error = expect_error(*emulator.flags, "--once")
    assert error.code == "sheets_api_off_for_key"
    assert ACTIVATION_URL in error


def test_a_missing_spreadsheet_is_diagnosed(emulator, expect_error):
    emulator.spreadsheets.clear()
    assert expect_error(*emulator.flags, "--once").code == "spreadsheet_not_found"


def test_an_office_file_is_diagnosed(emulator, expect_error):
    emulator.spreadsheet.is_office_file = True
    assert expect_error(*emulator.flags, "--once").code == "source_is_office_file"


def test_a_protected_tab_is_diagnosed(emulator, expect_error):
    emulator.create_cycle().run()
    emulator.spreadsheet.get_tab("Ranking").protected = True
    assert expect_error(*emulator.flags, "--once").code == "google_protected"


@pytest.mark.parametrize("step", [1, -1])
def test_the_reason_for_a_403_is_found_in_any_detail(emulator, expect_error, step):
    response = build_api_disabled_error()
    body = json.loads(response.body)
    body["error"]["details"] = body["error"]["details"][::step]
    response.body = json.dumps(body).encode()
    emulator.queue_faults("read", response)
    error = expect_error(*emulator.flags, "--once")
    assert error.code == "sheets_api_off_for_key"
    assert ACTIVATION_URL in error


@pytest.mark.parametrize("kind", ["read", "write"])
@pytest.mark.parametrize("reason", ["", "SECURITY_POLICY_VIOLATED"])
def test_an_unknown_403_quotes_google_and_does_not_blame_sharing(
    emulator, expect_error, kind, reason
):
    message = "Request is prohibited by organization's policy."
    emulator.queue_faults(kind, HttpError(403, message, reason=reason))
    error = expect_error(*emulator.flags, "--once")
    assert error.code == "google_access_denied"
    assert message in error
    assert reason in error
    assert "Share" not in error


def test_an_unknown_400_quotes_google_and_is_not_retried(emulator):
    message = (
        "Invalid requests[3].setDataValidation: This is not allowed on cells in typed columns."
    )
    emulator.queue_faults("write", HttpError(400, message))
    with pytest.raises(SetupError, match="typed columns") as raised:
        emulator.create_cycle().run()
    assert raised.value.code == "google_refused"
    assert (emulator.request_counts["write"], emulator.sleep_durations) == (1, [])


@pytest.mark.parametrize(
    "message",
    [
        "updateCells: No grid with id: 7",
        "deleteSheet: No sheet with id: 7",
        'addSheet: A sheet with the name "Final" already exists. Please enter another name.',
        "updateCells: Attempting to write row: 9, beyond the last requested row of: 8",
    ],
)
def test_a_write_conflict_is_retried_from_the_read(emulator, message):
    emulator.queue_faults("write", HttpError(400, f"Invalid requests[0].{message}"))
    emulator.create_cycle().run()
    assert (emulator.get_ranking(), emulator.request_counts["read"]) == (list(EXPECTED), 2)
