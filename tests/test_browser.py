"""The browser checks can fail: each is given a page with the defect that it detects."""

from pathlib import Path

import pytest

from tests.browser import OLD_PROJECTOR, PHONE, browser, find_clipped_text  # noqa: F401

# ruff: noqa: F811


def write_page(body):
    path = Path("page.html")
    path.write_text(f'<!doctype html><meta name="viewport" content="width=device-width">{body}')
    return path


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>fits</p><p hidden style='margin-left:900px'>hidden</p>", []),
        ("<p style='margin-left:900px'>far</p>", ["the page scrolls sideways", "off screen: far"]),
        ("<p style='width:9px;overflow:hidden'>narrow</p>", ["clipped: narrow"]),
        ("<p style='height:20px;overflow:hidden'>one<br>two</p>", ["clipped: two"]),
        ("<p style='margin-top:2000px'>low</p>", []),
    ],
)
def test_text_outside_a_phone_viewport_is_detected(browser, body, expected):
    with browser.open(write_page(body), PHONE) as page:
        assert find_clipped_text(page) == expected


def test_a_slide_must_also_fit_vertically(browser):
    with browser.open(write_page("<p style='margin-top:2000px'>low</p>"), OLD_PROJECTOR) as page:
        assert find_clipped_text(page, one_screen=True) == [
            "the page scrolls down",
            "off screen: low",
        ]


@pytest.mark.parametrize(
    ("body", "message"),
    [("<img src='logo.png'>", "requested"), ("<script>missing()</script>", "script failed")],
)
def test_a_page_that_requests_a_resource_or_throws_fails(browser, body, message):
    with pytest.raises(AssertionError, match=message), browser.open(write_page(body), PHONE):
        pass
