"""Fixtures for all tests."""

import json
import logging
import os
import socket
from functools import cache
from types import SimpleNamespace

import google.auth
import pytest
from cryptography.hazmat.primitives import serialization
from google.auth.exceptions import DefaultCredentialsError
from hypothesis import HealthCheck, settings

lazy from talkrank.cli import main
lazy from talkrank.tabular.clock import Clock
lazy from tests.helpers import EventEmulator
lazy from tests.schema import check_request

# As in the command. It must be set before numpy loads, hence the lazy imports.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _cache_private_keys():
    """Validate each RSA key once. Otherwise that dominates the time of every short test."""
    with pytest.MonkeyPatch.context() as patch:
        load_key = cache(serialization.load_pem_private_key)
        patch.setattr(serialization, "load_pem_private_key", load_key)
        yield


@pytest.fixture(autouse=True)
def _isolate_environment(monkeypatch, tmp_path, request):
    """Hide the machine's settings and credentials, and allow only loopback connections."""

    def raise_no_credentials(**_):
        raise DefaultCredentialsError

    def resolve_loopback_only(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost", "::1"), f"a test tried to reach {host}"
        return getaddrinfo(host, *arguments, **options)

    getaddrinfo = socket.getaddrinfo
    if "real_spreadsheet" not in request.node.name:  # those tests opt in to Google
        monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)
    monkeypatch.setattr(google.auth, "default", raise_no_credentials)
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    for name in [name for name in os.environ if name.startswith("TALKRANK_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("talkrank"), "handlers", [])


@pytest.fixture
def run_cli(capsysbinary, caplog):
    """Run the command in this process. `codes` has the code of each diagnostic that it logged."""

    def run_command(*arguments):
        caplog.clear()
        status = main(list(map(str, arguments)))
        out, err = (stream.decode(errors="replace") for stream in capsysbinary.readouterr())
        codes = [record.code for record in caplog.records if hasattr(record, "code")]
        return SimpleNamespace(status=status, out=out, err=err, codes=codes)

    return run_command


@pytest.fixture
def rank_json(run_cli):
    """Rank a source once, require status 0, and return the parsed JSON output."""

    def run_command(*arguments):
        result = run_cli(*arguments, "--once", "--format", "json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    return run_command


class ErrorText(str):
    """The text on standard error, with the `code` of the error."""

    def __new__(cls, text, code):
        self = super().__new__(cls, text)
        self.code = code
        return self


@pytest.fixture
def expect_error(run_cli):
    """Run a command that must exit with status 2, and return its ErrorText."""

    def run_command(*arguments):
        result = run_cli(*arguments)
        assert (result.status, result.out) == (2, ""), result.err
        return ErrorText(result.err, result.codes[-1] if result.codes else "")

    return run_command


@pytest.fixture
def emulator(monkeypatch):
    """An emulator with a response sheet. Every request to it must match Google's API schema."""
    # So that --final does not wait on the real clock.
    monkeypatch.setattr("talkrank.cli.rank.Clock", lambda: Clock(sleep=lambda seconds: None))
    with EventEmulator() as emulator:
        yield emulator
    for request in emulator.requests:
        check_request(request)
