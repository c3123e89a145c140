"""Files that cannot be read as tables, through the command."""

import io
import zipfile
from pathlib import Path

import openpyxl
import pytest

from tests.helpers import write_csv


def make_zip(filename):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo(filename), "a,b\n")
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.csv", b"\0\1\2", "file_not_text"),
        ("a.csv", b"caf\xe9,b", "file_encoding_mismatch"),
        ("a.csv", b'a,b\n"x"y,1', "csv_unbalanced_quote"),
        ("a.zip", b"nonsense", "zip_unreadable"),
        ("a.zip", make_zip("notes.txt"), "zip_without_csv"),
        ("a.xlsx", b"nonsense", "workbook_unreadable"),
    ],
    ids=["binary", "cp1252", "quote", "corrupt zip", "zip of text", "corrupt xlsx"],
)
def test_an_unreadable_file_is_an_error_that_names_it(expect_error, name, content, code):
    Path(name).write_bytes(content)
    error = expect_error(name)
    assert error.code == code
    assert name in error


def test_a_missing_file_is_an_error(expect_error):
    assert expect_error("missing.csv").code == "file_unreadable"


def test_a_file_past_the_size_limit_is_rejected(expect_error, monkeypatch):
    monkeypatch.setattr("talkrank.tabular.files.MAX_FILE_BYTES", 3)
    Path("a.csv").write_text("a,b\n")
    assert expect_error("a.csv").code == "file_too_large"


@pytest.mark.parametrize("column", ["Z", "AB"])
def test_a_distant_cell_in_a_workbook_is_rejected_with_its_location(expect_error, column):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "Timestamp"
    workbook.active[f"{column}100000"] = 1
    workbook.save("a.xlsx")
    error = expect_error("a.xlsx")
    assert error.code == "workbook_too_sparse"
    assert f"row 100,000 and column {column}." in error


@pytest.mark.parametrize("encoding", ["hex", "rot13"])
def test_a_codec_that_is_no_text_encoding_is_rejected(expect_error, encoding):
    path = write_csv([["voter", "talk", "score"], [1, "A", 5]])
    assert expect_error(path, "--encoding", encoding).code == "unknown_encoding"
