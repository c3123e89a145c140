"""The Sheets API client: single requests with a timeout and no retries, and their errors."""

import math
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, override
from urllib.parse import urlsplit

import gspread
import msgspec
import requests
from google.auth.credentials import Credentials
from google.auth.exceptions import RefreshError, TransportError
from google.auth.transport.requests import AuthorizedSession, Request
from gspread import urls
from gspread.http_client import ParamsType
from msgspec import Struct
from requests.adapters import HTTPAdapter

from talkrank.config.settings import Settings
from talkrank.errors import AccessError, SetupError, TalkrankError, TemporaryError
from talkrank.i18n.catalog import Message
from talkrank.sheets.credentials import (
    SHEETS_SCOPE,
    Principal,
    get_principal,
    load_credentials,
    translate_token_error,
)
from talkrank.sheets.read_cache import ReadCache, StaleReadError, ValuesResponse
from talkrank.sheets.spreadsheet import FORMATTED_MASK, FULL_MASK, STRUCTURE_MASK, Spreadsheet
from talkrank.tabular.clock import Clock
from talkrank.text import to_display_text

QUOTA_WINDOW_SECONDS = 60

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
DEFAULT_QUOTA_DELAY_SECONDS = 10  # if Google does not report the start of the quota window
MAX_QUOTE_LENGTH = 500  # characters of Google's message

_PERMISSION_DENIED = "The caller does not have permission"
_GCLOUD_PROJECTS = ("projects/764086051850", "projects/32555940559")  # of gcloud's OAuth clients
# A write that is no longer valid, because a person or another poller changed the tabs after the
# read. The locks work by causing these errors, and a new read resolves them.
_WRITE_CONFLICT = re.compile(
    r"No (grid|sheet) with id|addSheet: .*(already exists|すでに存在)|exceeds grid limits"
    r"|beyond the last requested|is after last (row|column)|must be less than the grid size"
    r"|Cannot delete a (row|column) that doesn't exist|\.deleteDeveloperMetadata: "
)


class Client:
    """Reads and writes spreadsheets. Every failure is raised as a TalkrankError.

    No request outlasts `deadline`, in monotonic seconds. `gspread` is a plain gspread client on the
    same session, for any other call.
    """

    def __init__(self, settings: Settings, clock: Clock) -> None:
        if settings.stand_in and urlsplit(settings.stand_in).hostname not in LOOPBACK_HOSTS:
            raise SetupError("stand_in_not_loopback")
        self.deadline = math.inf
        self._clock = clock
        self._max_request_seconds = 2 * settings.timeout  # one for the first byte, one for the rest
        self._credentials = load_credentials(settings.credentials)
        session = _create_session(self._credentials, settings.stand_in)
        self.gspread = gspread.Client(self._credentials, session)
        self.gspread.set_timeout(settings.timeout)
        self._caches: dict[str, ReadCache] = {}  # by spreadsheet id
        self._formatted_ids: set[str] = set()  # the spreadsheets that need FORMATTED_MASK

    def read(self, spreadsheet_id: str) -> Spreadsheet:
        """Return the spreadsheet with all its metadata and cells.

        This takes one request, or two the first time that a title may be stored as a date.
        """
        url = urls.SPREADSHEET_URL % spreadsheet_id
        is_formatted = spreadsheet_id in self._formatted_ids
        spreadsheet = self._request(url, Spreadsheet, FORMATTED_MASK if is_formatted else FULL_MASK)
        if not is_formatted and spreadsheet.needs_formatted_values():
            self._formatted_ids.add(spreadsheet_id)
            return self.read(spreadsheet_id)
        previous = self._caches.get(spreadsheet_id)
        self._caches[spreadsheet_id] = ReadCache(spreadsheet, self._clock.monotonic(), previous)
        return spreadsheet

    def can_read_partially(self, spreadsheet_id: str) -> bool:
        """Return whether `read_partially` may replace the next `read`."""
        cache = self._caches.get(spreadsheet_id)
        return bool(cache and cache.can_read_partially(self._clock.monotonic()))

    def read_partially(self, spreadsheet_id: str) -> Spreadsheet:
        """Return the cached spreadsheet with current values, or raise StaleReadError.

        The caller must call `validate_cache` afterwards.
        """
        cache = self._caches[spreadsheet_id]
        url = urls.SPREADSHEET_VALUES_BATCH_URL % spreadsheet_id + "ByDataFilter"
        return cache.apply_response(self._request(url, ValuesResponse, body=cache.build_request()))

    def validate_cache(self, spreadsheet_id: str) -> None:
        """Raise StaleReadError if the tabs differ from those that the partial read assumed.

        This takes no request if a write has returned the structure since that read.
        """
        cache = self._caches[spreadsheet_id]
        if not cache.is_validated:
            url = urls.SPREADSHEET_URL % spreadsheet_id
            cache.validate_structure(self._request(url, Spreadsheet, STRUCTURE_MASK))
        if cache.is_stale:
            raise StaleReadError

    def write(self, spreadsheet_id: str, batch: list[dict[str, Any]]) -> None:
        """Apply the requests in `batch` atomically."""
        body: dict[str, Any] = {"requests": batch}
        fields = "spreadsheetId"
        cache = self._caches.get(spreadsheet_id)
        if cache and cache.is_enabled:
            body["includeSpreadsheetInResponse"] = True
            fields += f",updatedSpreadsheet({STRUCTURE_MASK})"
        url = urls.SPREADSHEET_BATCH_UPDATE_URL % spreadsheet_id
        response = self._request(url, _WriteResponse, fields, body, is_write=True)
        if cache and response.updated_spreadsheet:
            cache.validate_structure(response.updated_spreadsheet)

    def _request[Response](
        self,
        url: str,
        response_type: type[Response],
        fields: str = "",
        body: object = None,
        *,
        is_write: bool = False,
    ) -> Response:
        """Send one request through gspread, with msgspec in place of the json module.

        The body is therefore compact UTF-8, and cells stay undecoded until they are accessed.
        """
        query: ParamsType = {"fields": fields or None, "prettyPrint": "false"}
        request = self.gspread.http_client.request
        if body is None:
            send = partial(request, "get", url, query)
        else:
            headers = {"Content-Type": "application/json; charset=UTF-8"}
            send = partial(request, "post", url, query, msgspec.json.encode(body), headers=headers)
        timeout = min(self._max_request_seconds, self.deadline - self._clock.monotonic())
        principal = get_principal(self._credentials)
        try:
            response = _send_with_timeout(send, timeout)
            return msgspec.json.decode(response.content, type=response_type)
        except gspread.exceptions.APIError as error:
            now = self._clock.now().timestamp()
            raise _translate_http_error(error.response, principal, now, is_write) from None
        except RefreshError as error:
            raise translate_token_error(error, principal) from None
        except requests.Timeout:
            raise TemporaryError("google_timeout") from None
        except (requests.RequestException, TransportError) as error:
            raise TemporaryError("google_connection_failed", type=type(error).__name__) from None
        except msgspec.DecodeError, UnicodeError, TypeError:
            # msgspec, gspread and google-auth raise these for a response from another server.
            raise TemporaryError("response_not_from_google") from None


class _WriteResponse(Struct, rename="camel"):
    spreadsheet_id: str  # required, to reject a response that is not Google's
    updated_spreadsheet: Spreadsheet | None = None


class _EmulatorAdapter(HTTPAdapter):
    """Sends each request to the same path at `base_url`, because gspread's URLs are constants."""

    def __init__(self, base_url: str) -> None:
        super().__init__()
        self._base_url = base_url.rstrip("/")

    @override
    def send(
        self, request: requests.PreparedRequest, *args: Any, **kwargs: Any
    ) -> requests.Response:
        request.url = self._base_url + request.path_url
        return super().send(request, *args, **kwargs)


class _RequestThread(threading.Thread):
    """Runs one request. As a daemon, it can be abandoned without keeping the process alive."""

    response: requests.Response | None = None  # the response whose body is being read


def _create_session(credentials: Credentials, emulator_url: str) -> requests.Session:
    """Return a session that refreshes its tokens. `emulator_url`, if set, gets all its requests."""
    token_session = requests.Session()
    api_session = AuthorizedSession(  # type: ignore[no-untyped-call]
        credentials, auth_request=Request(token_session)
    )
    api_session.headers["User-Agent"] = "talkrank (gzip)"  # Google compresses only if it has "gzip"
    for session in (api_session, token_session):
        session.hooks["response"].append(_record_response)
        if emulator_url:
            session.trust_env = False  # otherwise a proxy could receive the tokens
            session.mount("https://", _EmulatorAdapter(emulator_url))
    return api_session


def _record_response(response: requests.Response, **_: object) -> None:
    """Keep `response` so that a timeout can close it. This hook runs before the body is read."""
    thread = threading.current_thread()
    if isinstance(thread, _RequestThread):
        thread.response = response


def _send_with_timeout(send: Callable[[], requests.Response], timeout: float) -> requests.Response:
    """Return the result of `send`, or raise requests.Timeout after `timeout` seconds in total.

    A socket's timeout is not enough, because it restarts with every byte that arrives.
    """
    if timeout <= 0:
        raise requests.Timeout
    future: Future[requests.Response] = Future()

    def run_request() -> None:
        try:
            future.set_result(send())
        except BaseException as error:
            future.set_exception(error)

    thread = _RequestThread(target=run_request, daemon=True)
    thread.start()
    thread.join(timeout)
    if future.done():
        return future.result()
    if thread.response is not None:
        with suppress(ValueError, RuntimeError, OSError):  # it completed in the meantime
            thread.response.raw.shutdown()
    raise requests.Timeout


class _ErrorDetail(Struct):
    reason: str = ""  # only an ErrorInfo has one, and it may be at any index of the list
    metadata: dict[str, object] = {}


class _ErrorBody(Struct):
    message: str
    details: list[_ErrorDetail] | None = None

    @property
    def reasons(self) -> dict[str, dict[str, object]]:
        """The metadata of each ErrorInfo, by reason."""
        return {detail.reason: detail.metadata for detail in self.details or [] if detail.reason}

    @property
    def quote(self) -> str:
        """Google's message and reasons, sanitized for display."""
        reasons = [f"[{to_display_text(reason)}]" for reason in self.reasons]
        return " ".join([to_display_text(self.message, MAX_QUOTE_LENGTH), *reasons])


class _ErrorResponse(Struct):
    error: _ErrorBody


def _translate_http_error(
    response: requests.Response, principal: Principal, now: float, is_write: bool
) -> TalkrankError:
    """Return the error to show for `response`. `now` is in seconds since the epoch.

    An unknown error quotes Google's message.
    """
    status = response.status_code
    try:
        error = msgspec.json.decode(response.content, type=_ErrorResponse).error
    except msgspec.DecodeError, UnicodeError:
        code = "google_unavailable" if status >= 500 else "http_error_not_from_google"
        return TemporaryError(code, status=status)
    if status == 429 or "RATE_LIMIT_EXCEEDED" in error.reasons:
        return TemporaryError("google_quota_exceeded", retry_delay=_compute_quota_delay(error, now))
    if status >= 500 or status in (408, 409):
        return TemporaryError("google_unavailable", status=status)
    if status == 401:
        return TemporaryError("access_token_rejected", fix=principal.renewal_fix)
    return (
        _find_project_error(error, principal)
        or _find_scope_error(error, principal)
        or _find_permission_error(error, status, principal, is_write)
        or _translate_bad_request(error, principal, is_write)
    )


def _compute_quota_delay(error: _ErrorBody, now: float) -> float:
    """Return the seconds until the quota window ends."""
    metadata = error.reasons.get("RATE_LIMIT_EXCEEDED", {})
    window_start = str(metadata.get("window_start_time", ""))
    if not window_start.isdigit():
        return DEFAULT_QUOTA_DELAY_SECONDS
    remaining = int(window_start) + QUOTA_WINDOW_SECONDS - now
    return max(min(remaining, QUOTA_WINDOW_SECONDS), 0)  # the local clock may differ from Google's


def _find_project_error(error: _ErrorBody, principal: Principal) -> AccessError | None:
    """Return the error if it concerns the Cloud project, and so every spreadsheet."""
    if "USER_PROJECT_DENIED" in error.reasons:
        return AccessError("quota_project_denied", quote=error.quote)
    if "CONSUMER_INVALID" in error.reasons:
        return AccessError("cloud_project_invalid", quote=error.quote)
    metadata = error.reasons.get("SERVICE_DISABLED")
    if metadata is None:
        return None
    if "quota project" in error.message or metadata.get("consumer") in _GCLOUD_PROJECTS:
        return AccessError("quota_project_missing")
    link = to_display_text(metadata.get("activationUrl", "")) or Message("cloud_console_apis")
    code = "sheets_api_off_for_user" if principal.is_user else "sheets_api_off_for_key"
    return AccessError(code, link=link)


def _find_scope_error(error: _ErrorBody, principal: Principal) -> AccessError | None:
    has_reason = "ACCESS_TOKEN_SCOPE_INSUFFICIENT" in error.reasons
    if not (has_reason or "insufficient authentication scopes" in error.message):
        return None
    if principal.in_notebook:
        fix = principal.renewal_fix
    elif principal.is_user:
        fix = Message("fix_user_scope", sign_in=principal.renewal_fix)
    else:
        fix = Message("fix_machine_scope", scope=SHEETS_SCOPE)
    return AccessError("sheets_scope_missing", fix=fix)


def _find_permission_error(
    error: _ErrorBody, status: int, principal: Principal, is_write: bool
) -> AccessError | None:
    if status == 404:
        return AccessError("spreadsheet_not_found")
    if status != 403:
        return None
    if error.message.rstrip(".") != _PERMISSION_DENIED or error.reasons:
        return AccessError("google_access_denied", quote=error.quote)
    if is_write:
        name = principal.name
        account = Message(f"{name.code}_capitalized") if isinstance(name, Message) else name
        return AccessError("spreadsheet_read_only", account=account)
    code = "spreadsheet_not_shared_with_user" if principal.is_user else "spreadsheet_not_shared"
    return AccessError(code, account=principal.name)


def _translate_bad_request(
    error: _ErrorBody, principal: Principal, is_write: bool
) -> TalkrankError:
    if error.message.startswith("This operation is not supported for this document"):
        return AccessError("source_is_office_file")
    if "protected cell" in error.message:
        return SetupError("google_protected", account=principal.name)
    if "number of cells in the workbook" in error.message:
        return SetupError("google_full")
    if not is_write:
        return SetupError("google_refused_read", quote=error.quote)
    if _WRITE_CONFLICT.search(error.message):
        return TemporaryError("google_write_conflict", quote=error.quote)
    return SetupError("google_refused", quote=error.quote)
