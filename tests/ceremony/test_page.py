"""The ceremony in a real browser, as a host would run it."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from talkrank.ceremony.awards import Award, Ceremony, Winner, render_ceremony
from talkrank.i18n.catalog import MessageCatalog
from tests.browser import (  # noqa: F401
    OLD_PROJECTOR,
    PHONE,
    PROJECTOR,
    browser,
    find_clipped_text,
    save_screenshot,
)
from tests.helpers import EXAMPLE, make_long_rows, write_csv

# ruff: noqa: F811

SMALL_WINDOW = {"width": 480, "height": 270}  # renders faster, for tests that ignore the layout
SIZES = {"1080p": PROJECTOR, "4to3": OLD_PROJECTOR, "phone": PHONE}
PODIUM = [[], [], ["Beta"], [], ["Alpha"], [], ["Delta"]]  # each place is announced, then revealed
TYPICAL_TITLE = "What we learned from moving four hundred services off the mainframe"
LONGEST_TITLE = ("Observability without tears, and other stories " * 5)[:200]
JAPANESE_TITLE = "型安全なデータパイプラインを三年間運用してわかったこと、やめたこと"
# Each title, with its minimum font size on a projector, as a fraction of the screen height.
MIN_FONT_SIZES = {
    "Go": 0.10,
    TYPICAL_TITLE: 0.08,
    JAPANESE_TITLE: 0.08,
    "Donaudampfschifffahrtsgesellschaft": 0.06,
    LONGEST_TITLE: 0.05,
    (JAPANESE_TITLE * 7)[:200]: 0.04,
    "W" * 200: 0.04,
    "مقدمة في تعلم الآلة 🎉": 0.08,
}


@contextmanager
def open_page(browser, size=SMALL_WINDOW):
    """Yield the page, with a clock that only the test advances."""
    with browser.open("ceremony.html", size, reduced_motion="reduce") as page:
        page.clock.install(time=0)
        page.clock.pause_at(3600)
        yield page


def press_key(page, key="ArrowRight"):
    page.clock.run_for(2000)
    page.keyboard.press(key)


def find_titles(page):
    """Return the titles that a person could find, also by searching or printing the page."""
    text = page.text_content("body") + page.title() + page.url
    return [title for title in EXAMPLE if title in text]


def get_relative_font_size(page, selector):
    pixels = page.eval_on_selector(selector, "text => parseFloat(getComputedStyle(text).fontSize)")
    return pixels / page.viewport_size["height"]


def write_page(*awards, event="Example Conf", is_rehearsal=False):
    ceremony = Ceremony(event, MessageCatalog("en"), list(awards), is_rehearsal)
    Path("ceremony.html").write_bytes(render_ceremony(ceremony))


@pytest.fixture
def podium(run_cli):
    assert run_cli("ceremony", write_csv(make_long_rows()), "--final").status == 0


@pytest.mark.parametrize("size", SIZES)
def test_places_are_revealed_one_at_a_time_and_first_place_stays(browser, emulator, run_cli, size):
    emulator.create_cycle().run(final=True)
    pages = set()
    for arguments in (emulator.flags, [write_csv(make_long_rows()), "--final"]):
        assert run_cli("ceremony", *arguments, "--event", "Example Conf").status == 0
        pages.add(Path("ceremony.html").read_bytes())
    assert len(pages) == 1  # a sheet and a file give the same page
    with open_page(browser, SIZES[size]) as page:
        for index, expected in enumerate([*PODIUM, ["Delta"]]):
            assert find_titles(page) == expected
            assert find_clipped_text(page, one_screen=True) == []
            assert page.locator(".rehearsal").count() == 0
            save_screenshot(page, f"ceremony-{size}-{index}")
            press_key(page)


def test_every_key_of_a_keyboard_or_clicker_moves_one_screen(browser, podium):
    with open_page(browser) as page:
        actual = []
        for key in ["ArrowRight", "PageDown", "Space", "ArrowDown", "Enter", "PageDown"]:
            press_key(page, key)
            actual.append(find_titles(page))
        for key in ["ArrowLeft", "PageUp", "ArrowUp", "Backspace", "PageUp", "PageUp"]:
            press_key(page, key)
            actual.append(find_titles(page))
    assert actual == PODIUM[1:] + PODIUM[-2::-1]


def test_no_other_key_reveals_anything(browser, podium):
    with open_page(browser) as page:
        press_key(page)
        for key in ["End", "Tab", "Escape", "b", ".", "Alt+Enter", "F5"]:
            press_key(page, key)
            assert page.locator(".suspense").count() == 1, key
        page.wait_for_function("document.fullscreenElement !== null")


@pytest.mark.parametrize("size", ["1080p", "phone"])
def test_a_double_click_or_tap_moves_one_screen_and_the_left_edge_goes_back(browser, podium, size):
    with open_page(browser, SIZES[size]) as page:
        touch = page.touchscreen.tap if size == "phone" else page.mouse.click
        for expected in PODIUM[1:4]:
            page.clock.run_for(2000)
            touch(250 if size == "phone" else 900, 400)
            page.clock.run_for(450)
            touch(250 if size == "phone" else 900, 400)
            assert find_titles(page) == expected
        touch(10, 400)
        assert find_titles(page) == ["Beta"]


@pytest.mark.parametrize(
    "key_event", ["down", "press"]
)  # a keyboard repeats, a clicker presses again
def test_a_held_key_moves_one_screen(browser, podium, key_event):
    with open_page(browser) as page:
        press_key(page)
        for delay_ms in [2000, 2000 if key_event == "down" else 660, *[100] * 25]:
            page.clock.run_for(delay_ms)
            getattr(page.keyboard, key_event)("PageDown")
            assert find_titles(page) == ["Beta"]


def test_a_reload_or_the_home_key_returns_to_the_title(browser, podium):
    with open_page(browser) as page:
        for reset in (lambda: press_key(page, "Home"), page.reload):
            for _ in PODIUM:
                press_key(page)
            assert find_titles(page) == ["Delta"]
            reset()
            assert page.locator(".opening").count() == 1


def test_without_scripts_the_page_says_so_and_reveals_nothing(browser, podium):
    with browser.open("ceremony.html", PHONE, java_script_enabled=False) as page:
        assert "JavaScript" in page.text_content("main")
        assert find_titles(page) == []


def test_a_live_sheet_says_rehearsal_on_every_screen(browser, emulator, run_cli):
    run_cli("ceremony", *emulator.flags, "--language", "ja")
    with open_page(browser, OLD_PROJECTOR) as page:
        for index, expected in enumerate(PODIUM):
            assert find_titles(page) == expected
            assert "リハーサル" in page.inner_text("body")
            assert get_relative_font_size(page, ".rehearsal") > 0.035
            assert find_clipped_text(page, one_screen=True) == []
            save_screenshot(page, f"rehearsal-{index}")
            press_key(page)


@pytest.mark.parametrize("size", SIZES)
def test_any_title_fits_and_is_large_enough(browser, size):
    write_page(
        *(Award("Overall", 1, True, [Winner(title, "Speaker 1")]) for title in MIN_FONT_SIZES)
    )
    with open_page(browser, SIZES[size]) as page:
        for index, (title, min_size) in enumerate(MIN_FONT_SIZES.items()):
            press_key(page)
            press_key(page)
            save_screenshot(page, f"title-{size}-{index}")
            assert page.inner_text("h1") == title
            assert find_clipped_text(page, one_screen=True) == []
            if size != "phone":
                assert get_relative_font_size(page, "h1") >= min_size, title
                assert get_relative_font_size(page, ".speaker") >= 0.035, title


@pytest.mark.parametrize("size", SIZES)
def test_the_longest_of_everything_fits_also_after_the_screen_is_rotated(browser, size):
    winners = [
        Winner(title, LONGEST_TITLE[:100]) for title in (LONGEST_TITLE, "W" * 200, "あ" * 200)
    ]
    write_page(Award(LONGEST_TITLE, 1, False, winners), event="あ" * 200, is_rehearsal=True)
    with open_page(browser, SIZES[size]) as page:
        for index in range(3):
            save_screenshot(page, f"longest-{size}-{index}")
            assert find_clipped_text(page, one_screen=True) == []
            press_key(page)
        page.set_viewport_size({"width": 844, "height": 390})
        page.wait_for_function("innerWidth === 844")
        page.screenshot()  # draws a frame, which is when a page gets its resize event
        assert find_clipped_text(page, one_screen=True) == []


def test_markup_in_a_title_stays_text(browser):
    text = '</template></script><img src="x.png"> & {{ 1 + 1 }}'
    write_page(Award(text, 1, False, [Winner(text, text)]), event=text)
    with open_page(browser) as page:
        press_key(page)
        press_key(page)
        assert page.inner_text("h1") == page.inner_text(".speaker") == text
        assert page.locator("img").count() == 0
