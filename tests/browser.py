"""Pages in a real browser: the Chromium on PATH, driven by Playwright.

    from tests.browser import PHONE, browser, find_clipped_text, save_screenshot  # noqa: F401

    def test_the_board_fits_a_phone(browser):  # noqa: F811
        with browser.open("board.html", PHONE) as page:
            assert find_clipped_text(page) == []
            save_screenshot(page, "board")

Without Chromium these tests are skipped, unless REQUIRE_BROWSER is set, as it is in CI.
Screenshots are saved only when SCREENSHOTS names a directory.
"""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

PHONE = {"width": 390, "height": 844}
PROJECTOR = {"width": 1920, "height": 1080}
OLD_PROJECTOR = {"width": 1024, "height": 768}

_EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]

_FIND_CLIPPED_TEXT_SCRIPT = """oneScreen => {
  const problems = [];
  const root = document.documentElement;
  const screen = {left: 0, top: 0, right: root.clientWidth, bottom: innerHeight};
  const overflowsX = (a, b) => a.left < b.left - 1 || a.right > b.right + 1;
  // A line's box is taller than its letters, so a fifth of it may overflow.
  const overflowsY = (a, b) => a.top < b.top - a.height / 5 || a.bottom > b.bottom + a.height / 5;
  if (root.scrollWidth > root.clientWidth) problems.push("the page scrolls sideways");
  if (oneScreen && root.scrollHeight > innerHeight) problems.push("the page scrolls down");

  const findProblem = (line, element) => {
    if (overflowsX(line, screen) || (oneScreen && overflowsY(line, screen))) return "off screen";
    for (let box = element; box !== document.body && box !== root; box = box.parentElement) {
      const style = getComputedStyle(box), bounds = box.getBoundingClientRect();
      if (style.overflowX !== "visible" && overflowsX(line, bounds)) return "clipped";
      if (style.overflowY !== "visible" && overflowsY(line, bounds)) return "clipped";
    }
  };
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const text = walker.currentNode, element = text.parentElement;
    if (!text.data.trim() || !element.checkVisibility({visibilityProperty: true})) continue;
    const range = document.createRange();
    range.selectNodeContents(text);
    const lines = [...range.getClientRects()];
    const problem = lines.map(line => findProblem(line, element)).find(Boolean);
    if (problem) problems.push(`${problem}: ${text.data.trim().slice(0, 60)}`);
  }
  return problems;
}"""


class Browser:
    """Opens local files, and fails if a page is not self-contained."""

    def __init__(self, chromium):
        self._chromium = chromium

    @contextmanager
    def open(self, path, size, **options):
        """Yield the Playwright page of `path`. Any other request, or a script error, fails.

        `options` are those of Playwright's `new_context`, such as `color_scheme="dark"`.
        """
        url = Path(path).resolve().as_uri()
        problems = []

        def handle_request(route):
            if route.request.url.partition("#")[0] == url:
                route.continue_()
            else:
                problems.append(f"the page requested {route.request.url}")
                route.abort()

        device_options = {"is_mobile": size == PHONE, "has_touch": size == PHONE}
        with self._chromium.new_context(viewport=size, **device_options | options) as context:
            context.route("**/*", handle_request)
            page = context.new_page()
            page.on("pageerror", lambda error: problems.append(f"a script failed: {error}"))
            page.goto(url)
            yield page
        assert problems == [], problems


@pytest.fixture(scope="module")
def browser():
    """One Chromium for the tests of a file."""
    executable = next(filter(None, map(shutil.which, _EXECUTABLE_NAMES)), None)
    if executable is None:
        abort_test = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        abort_test("these tests need Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=_OFFLINE_FLAGS)
        yield Browser(chromium)
        chromium.close()


def find_clipped_text(page, *, one_screen=False):
    """Return each visible text that is clipped, or outside the viewport horizontally.

    With `one_screen`, also vertically. Text in a scrolling element counts as clipped.
    """
    return page.evaluate(_FIND_CLIPPED_TEXT_SCRIPT, one_screen)


def save_screenshot(page, name, *, full_page=False):
    """Save the page as NAME.png in the directory that SCREENSHOTS names, if it is set."""
    if directory := os.environ.get("SCREENSHOTS"):
        path = Path(directory) / f"{name}.png"
        page.screenshot(path=path, full_page=full_page, animations="disabled")
