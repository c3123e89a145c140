"""A source that is neither a spreadsheet nor a readable file is diagnosed."""

import pytest


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("https://docs.google.com/forms/d/e/abc/viewform", "source_is_form_url"),
        ("https://forms.gle/abc", "source_is_form_url"),
        ("https://docs.google.com/spreadsheets/d/e/2PACX/pubhtml", "source_is_unknown_url"),
    ],
)
def test_a_url_that_is_not_a_spreadsheets_is_rejected(expect_error, source, code):
    assert expect_error(source, "--once").code == code


def test_a_source_that_is_no_url_is_read_as_a_file(expect_error):
    assert "Cannot read missing.csv" in expect_error("missing.csv", "--once")
