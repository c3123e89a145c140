"""The demo's emulator with authentication, quotas, permissions, latency and fault injection."""

import gzip
import math
import re
import time
from collections import Counter, defaultdict, deque
from dataclasses import replace
from typing import Literal, NamedTuple, override
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit

import msgspec

from talkrank.emulator.server import (
    BY_FILTER_PATH,
    JSON_CONTENT_TYPE,
    RequestHandler,
    RequestKind,
    SheetsEmulator,
    classify_request,
)
from talkrank.tabular.clock import Clock
from tests.emulator.auth import TokenService
from tests.emulator.errors import (
    OFFICE_FILE,
    PERMISSION_DENIED,
    REQUESTS_PER_MINUTE,
    UNAVAILABLE,
    HttpError,
    build_api_disabled_error,
    build_quota_error,
)
from tests.emulator.reads import (
    apply_mask,
    build_resource,
    compress,
    get_spreadsheet,
    get_values,
    get_values_by_filter,
    parse_mask,
    put_values,
)
from tests.emulator.spreadsheet import EmulatorOptions, StrictSpreadsheet

MAX_HANG_SECONDS = 60
DRIP_INTERVAL_SECONDS = 0.1  # between the bytes of a "drip" response

_ROUTE = re.compile(
    r"/v4/spreadsheets/(?P<id>[\w-]+)"
    rf"(:batchUpdate|{BY_FILTER_PATH}|/values/(?P<range>[^:]+)(:clear)?)?"
)
_AUTH_CHALLENGE = 'Bearer realm="https://accounts.google.com/", error="invalid_token"'

# "late 503", "cut" and "drip" occur after the request has taken effect, and the others before.
# This is no `type` statement, so that `typing.get_args` lists the faults.
Fault = Literal[
    "429",
    "500",
    "503",
    "late 503",
    "html 502",
    "html 200",
    "odd json",
    "drop",
    "hang",
    "cut",
    "drip",
    "expire",
]


class Request(NamedTuple):
    """An HTTP request. `target` is its path and query."""

    kind: RequestKind
    method: str
    target: str
    body: bytes


class Response(NamedTuple):
    """An HTTP response with a compressed `body`. If `status` is 0, nothing is sent."""

    status: int
    body: bytes
    content_type: str = JSON_CONTENT_TYPE
    fault: Fault | None = None  # for the handler to apply, if it affects the connection


class _FaultInjectingHandler(RequestHandler):
    """Applies the latency, and the faults that affect the connection."""

    def _respond(self):
        emulator = self.emulator
        deadline = time.monotonic() + emulator.latency_seconds
        start_cpu_seconds = time.thread_time()
        authorization = self.headers.get("Authorization", "")
        response = emulator.handle_request(self.command, self.path, authorization, self.read_body())
        if emulator.bytes_per_second < math.inf:
            byte_count = len(gzip.decompress(response.body))
            emulator.sent_byte_count += byte_count
            deadline += byte_count / emulator.bytes_per_second
        emulator.cpu_seconds += time.thread_time() - start_cpu_seconds
        time.sleep(max(deadline - time.monotonic(), 0))

        self.close_connection = response.fault in ("drop", "hang", "cut", "drip")
        if response.fault == "hang":
            self.connection.settimeout(MAX_HANG_SECONDS)
            self.rfile.read(1)  # blocks until the client disconnects
        if response.status:
            self._write_response(response)

    do_GET = do_POST = do_PUT = _respond

    def _write_response(self, response):
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Transfer-Encoding", "chunked")
        if response.status == 401:
            self.send_header("WWW-Authenticate", _AUTH_CHALLENGE)
        self.end_headers()
        # One chunk after its length in hexadecimal, then the empty chunk that ends a body.
        chunks = b"%x\r\n%b\r\n0\r\n\r\n" % (len(response.body), response.body)
        if response.fault == "cut":
            chunks = chunks[: len(chunks) // 2]
        if response.fault == "drip":
            for byte in chunks:
                self.wfile.write(bytes([byte]))
                time.sleep(DRIP_INTERVAL_SECONDS)
        else:
            self.wfile.write(chunks)


class StrictEmulator(SheetsEmulator):
    """Rejects what Google rejects, and fails on demand.

    `chaos` may return a fault for any request that has none queued. Each of `watchers` is called
    with a request after it was handled. `served` also counts the requests that were "over quota".

    A response takes at least `latency` seconds, plus one for each `bytes_a_second` of uncompressed
    JSON: a model of the time that Google takes to gather and send cells. `sent` counts those bytes
    while the rate is finite, and `busy` the emulator's own CPU seconds.
    """

    spreadsheet_class = StrictSpreadsheet
    handler_class = _FaultInjectingHandler

    def __init__(self, clock=None):
        super().__init__(clock or Clock())
        self.tokens = TokenService()
        self.options = EmulatorOptions()
        self.is_api_enabled = True
        self.quota = REQUESTS_PER_MINUTE
        self.select_fault = lambda request: None
        self.observers = []
        self.latency_seconds = 0
        self.bytes_per_second = math.inf
        self.sent_byte_count = 0
        self.cpu_seconds = 0.0
        self._queued_faults = defaultdict(deque)  # by request kind
        self._window_start = 0  # of the quota, in seconds since the epoch
        self._window_counts = Counter()

    @override
    def create_spreadsheet(self, title, zone="Etc/GMT"):
        spreadsheet = super().create_spreadsheet(title, zone)
        spreadsheet.options = self.options
        return spreadsheet

    def copy_spreadsheet(self, spreadsheet):
        """Return the result of File > Make a copy."""
        blank = self.create_spreadsheet(f"Copy of {spreadsheet.title}")
        duplicate = replace(spreadsheet.clone(), id=blank.id, title=blank.title, lock=blank.lock)
        if self.options.copied_metadata != "all":
            duplicate.metadata = []
        if self.options.copied_metadata == "none":
            for tab in duplicate.tabs:
                tab.metadata = []
                tab.column_metadata = {}
        self.spreadsheets[duplicate.id] = duplicate
        return duplicate

    def queue_faults(self, kind, *faults):
        """Queue `faults`, each a Fault or a HttpError, for the next requests of `kind`."""
        self._queued_faults[kind].extend(faults)

    def handle_request(self, method, target, authorization, body):
        """Return the Response to one HTTP request."""
        request = Request(classify_request(method, target), method, target, body)
        self.request_counts[request.kind] += 1
        queue = self._queued_faults[request.kind]
        fault = queue.popleft() if queue else self.select_fault(request)
        try:
            response = self._serve_with_fault(request, authorization, fault)
        except HttpError as error:
            response = _to_error_response(error)
        for watcher in self.observers:
            watcher(request)
        return response if isinstance(fault, HttpError) else response._replace(fault=fault)

    def _serve_with_fault(self, request, authorization, fault):
        self._consume_quota(request.kind)
        if isinstance(fault, HttpError):
            raise fault
        if fault == "429":
            raise build_quota_error(request.kind, self._window_start)
        if fault in _FAULT_RESPONSES:
            return _FAULT_RESPONSES[fault]
        if fault == "expire":
            self.tokens.issued = {}
        response = self._serve_request(request, authorization)
        return _FAULT_RESPONSES["503"] if fault == "late 503" else response

    def _consume_quota(self, kind):
        window_start = int(self.clock.now().timestamp()) // 60 * 60
        if window_start != self._window_start:
            self._window_start = window_start
            self._window_counts = Counter()
        self._window_counts[kind] += 1
        if kind != "token" and self._window_counts[kind] > self.quota:
            self.request_counts["over quota"] += 1
            raise build_quota_error(kind, window_start)

    def _serve_request(self, request, authorization):
        now = self.clock.now().timestamp()
        if request.kind == "token":
            form = dict(parse_qsl(request.body.decode()))
            return _to_json_response(*self.tokens.exchange_grant(form, now))

        self.tokens.verify_token(authorization, now)
        if not self.is_api_enabled:
            raise build_api_disabled_error()
        url = urlsplit(request.target)
        route = _ROUTE.fullmatch(url.path)
        if not route or route["id"] not in self.spreadsheets:
            raise HttpError(404, "Requested entity was not found.")
        spreadsheet = self.spreadsheets[route["id"]]
        _check_access(spreadsheet, request.kind)
        a1_range = unquote(route["range"] or "")
        fields = "".join(parse_qs(url.query).get("fields", []))
        with spreadsheet.lock:
            if request.kind == "write":
                result = _apply_write(spreadsheet, a1_range, _decode_body(request.body))
                return _to_json_response(200, apply_mask(result, parse_mask(fields)))
            if url.path.endswith(BY_FILTER_PATH):
                return Response(200, get_values_by_filter(spreadsheet, _decode_body(request.body)))
            if a1_range:
                return Response(200, get_values(spreadsheet, a1_range))
            return Response(200, get_spreadsheet(spreadsheet, fields))


def _check_access(spreadsheet, kind):
    if spreadsheet.access == "none" or (spreadsheet.access == "viewer" and kind == "write"):
        raise HttpError(403, PERMISSION_DENIED)
    if spreadsheet.is_office_file:
        raise HttpError(400, OFFICE_FILE, "FAILED_PRECONDITION")


def _decode_body(body):
    try:
        return msgspec.json.decode(body or b"{}", type=dict)
    except msgspec.DecodeError:
        raise HttpError(400, "Invalid JSON payload received. Unexpected token.") from None


def _apply_write(spreadsheet, a1_range, body):
    """Apply a `values` write to `a1_range`, or else a `batchUpdate`, and return the response."""
    result = {"spreadsheetId": spreadsheet.id}
    if a1_range:
        put_values(spreadsheet, a1_range, body.get("values", []))
        return result
    spreadsheet.apply_batch(body.get("requests"))
    result |= {"replies": [{} for _ in body["requests"]], "commentUpdateState": "NO_UPDATES"}
    if body.get("includeSpreadsheetInResponse") and spreadsheet.options.returns_structure:
        result["updatedSpreadsheet"] = build_resource(spreadsheet, include_cells=False)
    return result


def _to_json_response(status, document):
    return Response(status, compress(msgspec.json.encode(document)))


def _to_html_response(status, title):
    page = f"<!DOCTYPE html><title>{title}</title>"
    return Response(status, compress(page.encode()), "text/html; charset=UTF-8")


def _to_error_response(error):
    return Response(error.code, compress(error.body))


# The faults whose response replaces that of the request, which then has no effect.
_FAULT_RESPONSES = {
    "500": _to_error_response(HttpError(500, "Internal error encountered.")),
    "503": _to_error_response(HttpError(503, UNAVAILABLE)),
    "html 502": _to_html_response(502, "Error 502 (Server Error)!!1"),
    "html 200": _to_html_response(200, "Sign in to the venue's network"),
    "odd json": _to_json_response(403, {"error": "blocked by proxy"}),
    "drop": Response(0, b""),
    "hang": Response(0, b""),
}
