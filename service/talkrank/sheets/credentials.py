"""Loading of Google credentials, and their errors. No error quotes a key, secret or token."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import google.auth
from google.auth.credentials import Credentials
from google.auth.exceptions import GoogleAuthError, RefreshError
from google.oauth2 import service_account
from google.oauth2.credentials import Credentials as UserCredentials

from talkrank.errors import AccessError, TalkrankError, TemporaryError
from talkrank.i18n.catalog import Message

SHEETS_SCOPE = "https://www.googleapis.com/auth/spreadsheets"
MAX_QUOTED_PATH_LENGTH = 200  # a longer setting may be a key

_NEW_KEY = Message("fix_new_key")
_LOGIN_COMMAND = Message("gcloud_login_command", scope=SHEETS_SCOPE)
_SIGN_IN_AGAIN = Message("fix_sign_in_again", command=_LOGIN_COMMAND)
_NEW_CLIENT = Message("fix_new_oauth_client", sign_in=_SIGN_IN_AGAIN)

_REJECTED_KEY = re.compile("invalid_(grant|client)|(disabled|deleted|unauthorized)_client")
# For a user: a pattern of google-auth's message, the error code and the fix. The first match wins.
_SIGN_IN_ERRORS = (
    ("Reauthentication is needed|invalid_rapt|rapt_required", "sign_in_reauth", _SIGN_IN_AGAIN),
    (
        "admin_policy_enforced|access_not_configured|org_internal|access_denied",
        "sign_in_blocked",
        _SIGN_IN_AGAIN,
    ),
    ("deleted_client", "oauth_client_deleted", _NEW_CLIENT),
    ("disabled_client", "oauth_client_disabled", _NEW_CLIENT),
    ("invalid_client|unauthorized_client", "oauth_client_unknown", _NEW_CLIENT),
    ("invalid_scope|restricted_client", "sign_in_scope_invalid", _SIGN_IN_AGAIN),
    ("invalid_grant.*[Aa]ccount.*(deleted|disabled)", "sign_in_account_deleted", _SIGN_IN_AGAIN),
    ("invalid_grant.*expired or revoked", "sign_in_expired", _SIGN_IN_AGAIN),
    ("invalid_grant", "sign_in_unknown", _SIGN_IN_AGAIN),
)


class Principal(NamedTuple):
    """The identity that talkrank has at Google, which determines the fix for an access error."""

    email: str = ""  # of a service account, if it is known
    is_user: bool = False
    in_notebook: bool = False

    @property
    def name(self) -> Message | str:
        """The account, as the object of a sentence."""
        return self.email or Message("account_of_user" if self.is_user else "account_of_machine")

    @property
    def renewal_fix(self) -> Message:
        """The instructions for getting valid credentials."""
        if self.in_notebook:
            return Message("fix_notebook_sign_in")
        return _SIGN_IN_AGAIN if self.is_user else _NEW_KEY


def load_credentials(setting: str) -> Credentials:
    """Return the credentials in `setting`: a path, JSON, or "" for the application default.

    Raise AccessError if they are missing, unreadable or of an unsupported type.
    """
    if not setting:
        try:
            credentials, _project = google.auth.default(scopes=[SHEETS_SCOPE])
        except GoogleAuthError:
            raise AccessError("credentials_not_found") from None
        return credentials
    text = setting if setting.lstrip().startswith("{") else _read_key_file(setting)
    try:
        fields = json.loads(text)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise _build_malformed_error(is_user="refresh_token" in str(text))
    return _parse_credentials(fields)


def get_account_email(credentials: Credentials) -> str:
    """Return the service account's address, or "" if `credentials` have none."""
    email = str(getattr(credentials, "service_account_email", ""))
    return email if "@" in email else ""


def get_principal(credentials: Credentials) -> Principal:
    """Return the identity of `credentials`."""
    if isinstance(credentials, UserCredentials):
        return Principal(is_user=True, in_notebook=not credentials.refresh_token)
    return Principal(get_account_email(credentials))


def translate_token_error(error: RefreshError, principal: Principal) -> TalkrankError:
    """Return the error to show for a failed token request. It never quotes the response."""
    message = str(error)
    if principal.in_notebook:
        return AccessError("notebook_sign_in_expired", fix=principal.renewal_fix)
    if "reasonable timeframe" in message:
        return TemporaryError("key_clock_skew")
    if error.retryable:
        return TemporaryError("token_request_failed")
    if principal.is_user:
        for pattern, code, fix in _SIGN_IN_ERRORS:
            if re.search(pattern, message):
                return AccessError(code, fix=fix)
    elif _REJECTED_KEY.search(message):
        return AccessError("key_rejected", fix=_NEW_KEY)
    return TemporaryError("token_request_failed")


def _read_key_file(path: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except ValueError:  # not a valid file name
        raise _build_malformed_error(is_user=False) from None
    except OSError as error:
        is_quotable = len(path) < MAX_QUOTED_PATH_LENGTH and path.endswith(".json")
        suffix = f" {path}" if is_quotable else ""
        raise AccessError("key_file_unreadable", path=suffix, reason=error.strerror) from None


def _parse_credentials(fields: dict[str, Any]) -> Credentials:
    kind = fields.get("type")
    if "installed" in fields or "web" in fields:
        raise AccessError("credentials_are_oauth_client", command=_LOGIN_COMMAND)
    if kind in ("external_account", "impersonated_service_account"):
        raise AccessError("credentials_type_unsupported", type=kind)
    if kind == "notebook":  # Colab fetches a token for each step, which cannot be refreshed here
        return UserCredentials(  # type: ignore[no-untyped-call]
            fields.get("token"), quota_project_id=fields.get("quota_project_id")
        )

    is_user = kind == "authorized_user" or "refresh_token" in fields  # Python clients save no type
    secrets = [fields.get(name) for name in ("client_id", "client_secret", "refresh_token")]
    if is_user and not all(isinstance(secret, str) and secret for secret in secrets):
        raise _build_malformed_error(is_user=True)
    load_user = UserCredentials.from_authorized_user_info
    load_key = service_account.Credentials.from_service_account_info
    try:
        # A user keeps the granted scopes, because Sheets also accepts the Drive scope.
        credentials: Credentials = (
            load_user(fields) if is_user else load_key(fields, scopes=[SHEETS_SCOPE])  # type: ignore[no-untyped-call]
        )
    except ValueError, TypeError, AttributeError, GoogleAuthError:
        raise _build_malformed_error(is_user=is_user) from None
    return credentials


def _build_malformed_error(*, is_user: bool) -> AccessError:
    code = "sign_in_file_malformed" if is_user else "key_malformed"
    return AccessError(code, fix=Principal(is_user=is_user).renewal_fix)
