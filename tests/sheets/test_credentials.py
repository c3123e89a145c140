"""Service account keys and user credentials, and errors that never quote a secret."""

import json
import re
from pathlib import Path

import google.auth
import pytest
from google.oauth2 import service_account

from talkrank.errors import TemporaryError
from tests.emulator.auth import (
    DRIVE_SCOPE,
    SHEETS_SCOPE,
    TESTING_LIFETIME_SECONDS,
    build_oauth_error,
)
from tests.emulator.errors import (
    build_api_disabled_error,
    build_no_quota_project_error,
    build_project_denied_error,
)
from tests.helpers import EXPECTED, ROOT


def get_user_flags(emulator, file_text=None):
    """Write the user's credentials file, and return the flags that use it."""
    Path("me.json").write_text(file_text or emulator.tokens.user_grant.to_json(), encoding="utf-8")
    return [*emulator.flags[:-1], "me.json"]


def change_grant(**fields):
    return lambda emulator: vars(emulator.tokens.user_grant).update(fields)


def reject_grant(error, description="", **fields):
    return change_grant(error_response=build_oauth_error(error, description) | fields)


def set_access(access):
    return lambda emulator: setattr(emulator.spreadsheet, "access", access)


def expire_grant(emulator):
    emulator.tokens.user_grant.expiry = emulator.clock.now().timestamp() + TESTING_LIFETIME_SECONDS
    emulator.clock_offset += TESTING_LIFETIME_SECONDS


# By error code: the cause, and text of the fix that no other of these errors has.
USER_ERRORS = {
    "sign_in_expired": (expire_grant, "Publish app"),
    "sign_in_reauth": (
        reject_grant("invalid_grant", "reauth related", error_subtype="invalid_rapt"),
        "sign in afresh",
    ),
    "oauth_client_deleted": (
        reject_grant("deleted_client", "The OAuth client was deleted."),
        "six idle months",
    ),
    "oauth_client_disabled": (
        reject_grant("disabled_client", "The OAuth client was disabled."),
        "is disabled",
    ),
    "sign_in_blocked": (reject_grant("admin_policy_enforced"), "API controls"),
    "sign_in_scope_invalid": (reject_grant("invalid_scope", "Bad Request"), "does not cover"),
    "sign_in_account_deleted": (
        reject_grant("invalid_grant", "Account has been deleted"),
        "suspended",
    ),
    "oauth_client_unknown": (change_grant(client_secret="new"), "secret was changed"),
    "sign_in_unknown": (change_grant(refresh_token="new"), "too old"),
    "sheets_scope_missing": (change_grant(scope="openid"), "Sheets checkbox"),
    "quota_project_missing": (
        lambda emulator: emulator.queue_faults("read", build_no_quota_project_error()),
        "set-quota-project",
    ),
    "quota_project_denied": (
        lambda emulator: emulator.queue_faults("read", build_project_denied_error("other")),
        "Service Usage Consumer",
    ),
    "sheets_api_off_for_user": (
        lambda emulator: setattr(emulator, "is_api_enabled", False),
        "sign-in's project",
    ),
    "spreadsheet_not_shared_with_user": (set_access("none"), "the account that owns it"),
    "spreadsheet_read_only": (set_access("viewer"), "you signed in with can view"),
}


def test_a_key_comes_from_a_file_a_variable_or_the_default_with_only_the_sheets_scope(
    emulator, rank_json, monkeypatch
):
    *flags, _, key = emulator.flags
    Path("key.json").write_text(key)
    rank_json(*flags, "--credentials", "key.json")
    monkeypatch.setenv("TALKRANK_CREDENTIALS", key)
    rank_json(*flags)
    monkeypatch.delenv("TALKRANK_CREDENTIALS")
    load_key = service_account.Credentials.from_service_account_info
    monkeypatch.setattr(
        google.auth, "default", lambda scopes: (load_key(json.loads(key), scopes=scopes), None)
    )
    rank_json(emulator.spreadsheet.id, *flags[1:])
    assert [token.scope for token in emulator.tokens.issued.values()] == [SHEETS_SCOPE] * 3


@pytest.mark.parametrize(
    ("corrupt", "code"),
    [
        (lambda key: key[:-60], "key_malformed"),
        (lambda key: key.replace("MII", "xyz", 1), "key_malformed"),
        (lambda key: json.loads(key)["private_key"].strip("-"), "key_file_unreadable"),
        (lambda key: '{"installed": {}}', "credentials_are_oauth_client"),
        (lambda key: str(ROOT / "credentials.example.json"), "key_malformed"),
        (lambda key: "", "credentials_not_found"),
    ],
)
def test_an_invalid_key_is_diagnosed_and_never_quoted(emulator, expect_error, corrupt, code):
    *flags, key = emulator.flags
    error = expect_error(*flags, corrupt(key), "--once")
    assert error.code == code
    assert not re.search(r"PRIVATE|[A-Za-z0-9+]{30}", error)


def test_a_revoked_key_is_diagnosed(emulator, expect_error):
    emulator.tokens.is_key_revoked = True
    error = expect_error(*emulator.flags, "--once")
    assert error.code == "key_rejected"
    assert "Add key" in error


def test_clock_skew_is_a_temporary_error(emulator):
    emulator.tokens.max_clock_skew_seconds = 300
    emulator.clock_offset = 3600
    with pytest.raises(TemporaryError) as raised:
        emulator.create_cycle().run()
    assert raised.value.code == "key_clock_skew"


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text,
        lambda text: "\ufeff" + text,
        lambda text: text.replace('"type": "authorized_user", ', ""),
    ],
    ids=["saved by gcloud", "saved by Notepad", "saved by a Python library"],
)
def test_user_credentials_are_accepted(emulator, rank_json, transform):
    rank_json(*get_user_flags(emulator, transform(emulator.tokens.user_grant.to_json())))
    assert emulator.get_ranking() == list(EXPECTED)


def test_the_drive_scope_is_accepted(emulator, rank_json):
    emulator.tokens.user_grant.scope = DRIVE_SCOPE
    rank_json(*get_user_flags(emulator))
    assert emulator.get_ranking() == list(EXPECTED)


@pytest.mark.parametrize("code", USER_ERRORS)
def test_each_user_error_has_its_own_fix_and_quotes_no_secret(emulator, expect_error, code):
    flags = get_user_flags(emulator)
    secrets = [emulator.tokens.user_grant.client_secret, emulator.tokens.user_grant.refresh_token]
    cause_error, _ = USER_ERRORS[code]
    cause_error(emulator)
    error = expect_error(*flags, "--once")
    assert error.code == code
    assert [other for other, (_, fix) in USER_ERRORS.items() if fix in error] == [code]
    assert not any(text in error for text in ["Add key", *secrets, *emulator.tokens.issued])
    assert emulator.request_counts["token"] == 1


def test_a_secret_in_the_token_response_is_not_quoted(emulator, expect_error):
    refresh_token = emulator.tokens.user_grant.refresh_token
    reject_grant("invalid_grant", f"Bad token {refresh_token}")(emulator)
    assert refresh_token not in expect_error(*get_user_flags(emulator), "--once")


def test_a_disabled_api_in_gclouds_project_means_a_missing_quota_project(emulator, expect_error):
    emulator.queue_faults("read", build_api_disabled_error("764086051850"))
    assert expect_error(*get_user_flags(emulator), "--once").code == "quota_project_missing"


@pytest.mark.parametrize(
    ("corrupt", "code"),
    [
        (lambda text: text[:-9], "sign_in_file_malformed"),
        (lambda text: text.replace("client_id", "id"), "sign_in_file_malformed"),
        (lambda text: text[:-1] + ', "expiry": 5}', "sign_in_file_malformed"),
        (lambda text: f'{{"installed": {text}}}', "credentials_are_oauth_client"),
        (lambda text: f'{{"web": {text}}}', "credentials_are_oauth_client"),
        (
            lambda text: text.replace("authorized_user", "external_account"),
            "credentials_type_unsupported",
        ),
    ],
)
def test_an_invalid_user_file_is_diagnosed_before_any_request(
    emulator, expect_error, corrupt, code
):
    flags = get_user_flags(emulator, corrupt(emulator.tokens.user_grant.to_json()))
    error = expect_error(*flags, "--once")
    assert error.code == code
    assert ("--client-id-file=client.json" in error) == (code != "credentials_type_unsupported")
    assert emulator.tokens.user_grant.client_secret not in error
    assert not emulator.requests


def test_a_temporary_token_error_is_retried_for_a_user(emulator):
    emulator.queue_faults("token", "html 502", "drop")
    emulator.create_cycle(credentials=emulator.tokens.user_grant.to_json()).run()
    assert emulator.get_ranking() == list(EXPECTED)
