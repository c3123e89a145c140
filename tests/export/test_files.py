"""Choosing an output format, and writing the file."""

import os
import re
import stat
from pathlib import Path
from types import SimpleNamespace

import pytest

from talkrank.errors import SetupError
from talkrank.export.files import create_directory, is_result_file, write_file
from tests.helpers import EXPECTED, make_long_rows, write_csv


def get_mode(file):
    return stat.S_IMODE(os.stat(file).st_mode)  # noqa: PTH116


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("output_format", ["table", "json", "csv", "html"])
def test_every_text_format_lists_the_talks_in_order_without_identities(
    run_cli, output_format, language
):
    out = run_cli(
        write_csv(make_long_rows()), "--format", output_format, "--language", language
    ).out
    assert re.search(".*".join(EXPECTED), out, re.DOTALL)
    assert "example.org" not in out


@pytest.mark.parametrize("output_format", ["table", "json", "csv", "html", "xlsx"])
def test_every_format_renders_an_event_without_votes(run_cli, output_format):
    source = write_csv(make_long_rows()[:1])
    assert run_cli(source, "--format", output_format, "--output", "out").status == 0
    assert Path("out").stat().st_size > 0


@pytest.mark.parametrize("flag", ["--output", "--snapshot"])
def test_the_source_is_never_overwritten(expect_error, flag):
    before = Path(write_csv(make_long_rows())).read_bytes()
    assert expect_error("votes.csv", "--final", flag, "./votes.csv").code == "output_is_input"
    assert Path("votes.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "code", "suggestion"),
    [
        ("board.pdf", "output_pdf_unsupported", "board.html"),
        ("board.PNG", "output_suffix_unsupported", ".html, .xlsx"),
    ],
)
def test_an_unsupported_suffix_is_rejected_before_any_request(
    emulator, expect_error, name, code, suggestion
):
    error = expect_error(*emulator.flags, "--once", "--final", "--output", name)
    assert error.code == code
    assert suggestion in error
    assert (emulator.requests, Path(name).exists()) == ([], False)


@pytest.mark.parametrize(
    ("name", "output_format", "code"),
    [("b.pdf", "html", "output_pdf_unsupported"), ("b.xlsx", "csv", "output_format_mismatch")],
)
def test_a_format_is_not_written_under_another_suffix(expect_error, name, output_format, code):
    error = expect_error(write_csv(make_long_rows()), "--format", output_format, "--output", name)
    assert error.code == code
    assert name in error
    assert not Path(name).exists()


@pytest.mark.parametrize("name", ["board.txt", "board", "board-2026.03"])
def test_txt_or_no_suffix_gives_the_table_and_can_be_overwritten(run_cli, name):
    table = run_cli(write_csv(make_long_rows())).out
    for _ in range(2):
        assert run_cli("votes.csv", "--output", name).status == 0
        assert Path(name).read_text(encoding="utf-8") == table


def test_a_path_below_a_file_can_be_neither_written_nor_created():
    path = Path(write_csv([])) / "output"
    with pytest.raises(SetupError) as write_error:
        write_file(path, b"")
    assert write_error.value.code == "output_not_writable"
    with pytest.raises(SetupError) as create_error:
        create_directory(path)
    assert create_error.value.code == "output_directory_failed"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o400])
def test_a_replaced_file_keeps_its_mode(run_cli, mode):
    arguments = [
        write_csv(make_long_rows()),
        "--final",
        "--output",
        "b.html",
        "--snapshot",
        "s.json",
    ]
    run_cli(*arguments)
    paths = [Path("b.html"), Path("s.json")]
    assert [get_mode(path) for path in paths] == [get_mode("votes.csv")] * 2
    for path in paths:
        path.chmod(mode)
    assert run_cli(*arguments).status == 0
    assert [get_mode(path) for path in paths] == [mode] * 2


def test_a_temporary_file_is_private_from_its_creation(monkeypatch):
    modes = []

    def open_and_record(*arguments, **options):
        descriptor = os_open(*arguments, **options)
        modes.append(get_mode(descriptor))
        return descriptor

    os_open = os.open
    path = Path(write_csv([]))
    path.chmod(0o600)
    monkeypatch.setattr(os, "open", open_and_record)
    write_file(path, b"new")
    assert (modes, path.read_bytes(), list(Path().iterdir())) == ([0o600], b"new", [path])


def test_a_group_that_cannot_be_kept_passes_its_access_to_no_other(monkeypatch):
    def deny_change(*_):
        raise PermissionError

    monkeypatch.setattr(os, "fchown", deny_change)
    replaced = SimpleNamespace(st_mode=0o640, st_uid=os.getuid(), st_gid=os.getgid() + 1)
    write_file(Path("board.txt"), b"new", replaced)
    assert get_mode("board.txt") == 0o600


def test_a_japanese_final_table_of_an_earlier_release_may_be_replaced():
    Path("board.txt").write_text("ランキング · 確定 (FINAL) · 2026-03-14 18:00:00 締切\n", "utf-8")
    assert is_result_file(Path("board.txt"))
