"""A loopback HTTP server for the calls of the demo: the token request, reads and `batchUpdate`.

It trusts its client and never fails. The tests extend it with Google's checks and with faults.
"""

import json
import re
import secrets
import threading
from collections import Counter
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import ClassVar, Literal, Self, override

import msgspec
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from talkrank.emulator.spreadsheet import Json, Spreadsheet, strip_trailing, to_json_value
from talkrank.tabular.clock import Clock

SERVICE_ACCOUNT_EMAIL = "talkrank@rehearsal.iam.gserviceaccount.com"
TOKEN_LIFETIME_SECONDS = 3600
SHUTDOWN_POLL_SECONDS = 0.01
JSON_CONTENT_TYPE = "application/json; charset=UTF-8"
BY_FILTER_PATH = "/values:batchGetByDataFilter"

type RequestKind = Literal["read", "write", "token"]


class RequestHandler(BaseHTTPRequestHandler):
    """Passes HTTP requests to `emulator`."""

    emulator: SheetsEmulator
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @override
    def handle(self) -> None:
        with suppress(OSError):  # the client disconnected
            super().handle()

    @override
    def log_message(self, format: str, *args: object) -> None:
        """Log nothing."""

    def read_body(self) -> bytes:
        """Return the request's body. Raise ConnectionResetError if it is truncated."""
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError
        return body

    def _respond(self) -> None:
        response = self.emulator.route_request(self.command, self.path, self.read_body())
        body = msgspec.json.encode(response)
        self.send_response(200)
        self.send_header("Content-Type", JSON_CONTENT_TYPE)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = _respond


class SheetsEmulator:
    """Serves at `url` inside a `with` block. `served` counts the requests by kind."""

    spreadsheet_class: ClassVar[type[Spreadsheet]] = Spreadsheet
    handler_class: ClassVar[type[RequestHandler]] = RequestHandler

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.spreadsheets: dict[str, Spreadsheet] = {}  # by id
        self.request_counts: Counter[str] = Counter()
        handler = type("BoundRequestHandler", (self.handler_class,), {"emulator": self})
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        serve = self._server.serve_forever
        threading.Thread(target=serve, args=(SHUTDOWN_POLL_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def create_spreadsheet(self, title: str, zone: str = "Etc/GMT") -> Spreadsheet:
        """Return a new spreadsheet without tabs, in the time zone `zone`."""
        spreadsheet = self.spreadsheet_class("1" + secrets.token_hex(21), title, self.clock, zone)
        self.spreadsheets[spreadsheet.id] = spreadsheet
        return spreadsheet

    def get_settings(self, spreadsheet: Spreadsheet) -> dict[str, str]:
        """Return the settings that connect talkrank to `spreadsheet`, with a temporary key."""
        pem = get_private_key().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        key = {
            "type": "service_account",
            "client_email": SERVICE_ACCOUNT_EMAIL,
            "private_key": pem.decode(),
            "token_uri": f"{self.url}/token",
        }
        return {"source": spreadsheet.url, "stand_in": self.url, "credentials": json.dumps(key)}

    def route_request(self, method: str, target: str, body: bytes) -> Json:
        """Return the response to an HTTP request. `target` is its path and query."""
        kind = classify_request(method, target)
        self.request_counts[kind] += 1
        if kind == "token":
            return create_token_response()
        spreadsheet_id = re.split(r"[/:?]", target.removeprefix("/v4/spreadsheets/"))[0]
        spreadsheet = self.spreadsheets[spreadsheet_id]
        if method == "GET":
            return spreadsheet.to_json(include_cells="rowData" in target)
        request = msgspec.json.decode(body, type=Json)
        if kind == "read":
            matches = [_read_values(spreadsheet, entry) for entry in request["dataFilters"]]
            return {"spreadsheetId": spreadsheet.id, "valueRanges": matches}
        for update in request["requests"]:
            spreadsheet.apply_request(*update.popitem())
        structure = spreadsheet.to_json(include_cells=False)
        return {"spreadsheetId": spreadsheet.id, "updatedSpreadsheet": structure}


@cache
def get_private_key() -> rsa.RSAPrivateKey:
    """Return the service account's key, which is generated once for each process."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def classify_request(method: str, target: str) -> RequestKind:
    """Return the kind of the HTTP request with `method` and the path and query `target`."""
    if target == "/token":
        return "token"
    return "read" if method == "GET" or BY_FILTER_PATH in target else "write"


def create_token_response() -> Json:
    """Return the token endpoint's response, with a new access token."""
    token = secrets.token_urlsafe()
    return {"access_token": token, "expires_in": TOKEN_LIFETIME_SECONDS, "token_type": "Bearer"}


def _read_values(spreadsheet: Spreadsheet, data_filter: Json) -> Json:
    """Return the MatchedValueRange for `data_filter`, which selects a tab or its first rows."""
    tab = spreadsheet.resolve_tab(data_filter["gridRange"])
    max_row_count = data_filter["gridRange"].get("endRowIndex")
    rows = strip_trailing(tab.get_values(spreadsheet.get_serial_time())[:max_row_count], [])
    values = [list(map(to_json_value, row)) for row in rows]
    value_range = {"range": tab.get_a1_range(max_row_count), "values": values}
    return {"dataFilters": [data_filter], "valueRange": value_range}
