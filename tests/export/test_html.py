"""The HTML board in a real browser, on a phone."""

# ruff: noqa: F811
import html
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.i18n.catalog import MessageCatalog
from talkrank.service.poller import Poller
from tests.browser import PHONE, PROJECTOR, browser, find_clipped_text, save_screenshot  # noqa: F401
from tests.export.conftest import MARKUP_TITLES
from tests.helpers import START, make_long_rows, write_csv

LONG_TITLES = [
    "What ten years of migrating a monolith taught us about people, process and PostgreSQL",
    "大規模モノリスを止めずに分割する：10年間の移行で学んだ組織とデータベースの話",
    "Donaudampfschifffahrtselektrizitätenhauptbetriebswerkbauunterbeamtengesellschaft",
]


def make_conference_rows():
    """Return a simulated event's rows, in which every title is long."""
    event = simulate_event(3, fives=0.4)
    tracks = dict(zip(event.titles, event.track_names, strict=True))
    rows = [[*LONG_HEADER, "Track"]]
    for time, voter, title, score, _ in event.to_rows(START):
        index = event.titles.index(title)
        long_title = f"{title}: {LONG_TITLES[index % len(LONG_TITLES)]}"
        rows.append([time, voter, long_title, score, "", tracks[title]])
    return rows


def get_bottom_edge(page, selector):
    box = page.locator(selector).last.bounding_box()
    return box["y"] + box["height"]


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("source", ["file", "sheet"])
def test_the_verdict_is_on_the_first_screen_and_no_text_is_clipped(
    browser, emulator, run_cli, rank_json, source, language
):
    emulator.responses.rows = []
    emulator.responses.append(make_conference_rows())
    arguments = emulator.flags if source == "sheet" else [write_csv(make_conference_rows())]
    arguments += ["--language", language, "--event", "Spring conference"]
    assert run_cli(*arguments, "--once", "--output", "board.html").status == 0
    leader = rank_json(*arguments)["talks"][0]["talk"]

    with browser.open("board.html", PHONE) as page:
        save_screenshot(page, f"board-{source}-{language}")
        assert leader in page.inner_text(".headline")
        assert page.locator(".status:visible").inner_text().count(":") == 2  # a time of day
        assert (
            get_bottom_edge(page, "#summary") < get_bottom_edge(page, "tbody tr:first-child") < 700
        )
        assert page.locator("th").count() == 5
        assert page.locator(".podium").count() == 3
        assert "%" not in page.inner_text("body")
        assert find_clipped_text(page) == []

        page.click("summary")
        save_screenshot(page, f"board-{source}-{language}-full", full_page=True)
        assert "%" in page.inner_text("details")
        assert find_clipped_text(page) == []


def test_the_plot_is_sorted_by_calibrated_rating(browser, run_cli, rank_json):
    talks = rank_json(write_csv(make_conference_rows()))["talks"]
    assert [talk["calibrated_rank"] for talk in talks[:12]] != list(range(1, 13))
    run_cli("votes.csv", "--output", "board.html")
    with browser.open("board.html", PROJECTOR) as page:
        save_screenshot(page, "board-wide")
        page.click("summary")
        dots = [dot.bounding_box()["x"] for dot in page.locator("circle").all()]
        assert len(dots) == 12
        assert dots == sorted(dots, reverse=True)


def test_a_live_page_shows_its_age_and_turns_stale(browser, emulator, run_cli):
    run_cli(*emulator.flags, "--once", "--output", "board.html")
    with browser.open("board.html", PHONE) as page:
        assert page.inner_text("#age").endswith(("second ago", "seconds ago"))
        assert page.locator(".status:visible").inner_text().startswith("LIVE")
        assert not page.is_visible("[role=alert]")

        page.clock.set_fixed_time(datetime.now(UTC) + timedelta(minutes=10))
        page.wait_for_selector("[role=alert]")
        save_screenshot(page, "board-stale")
        assert page.inner_text("#age") == "10 minutes ago"
        assert page.locator(".status:visible").inner_text().startswith("STALE")


def test_a_live_page_reloads_each_new_board_and_keeps_its_details_open(browser, emulator, run_cli):
    run_cli(*emulator.flags, "--once", "--output", "board.html")
    with browser.open("board.html", PHONE) as page:
        page.clock.install()
        page.reload()
        page.click("summary")
        emulator.add_upset_votes()
        run_cli(*emulator.flags, "--once", "--output", "board.html")
        assert "Delta" in page.inner_text(".headline")
        page.clock.fast_forward(15_000)
        page.wait_for_selector(".headline:has-text('Gamma')")
        page.wait_for_selector("details[open]")


def test_a_cycle_without_new_votes_still_updates_the_read_time(emulator, run_cli, monkeypatch):
    pages = []

    def run_two_cycles(poller):
        for _ in range(2):
            poller.on_output(poller.cycle.run())
            pages.append(Path("board.html").read_text())
            emulator.clock_offset += 60

    monkeypatch.setattr("talkrank.cli.rank.Clock", lambda: emulator.clock)
    monkeypatch.setattr(Poller, "run", run_two_cycles)
    assert run_cli(*emulator.flags, "--output", "board.html").status == 0
    first, second = (float(page.split('data-read-at="')[1].split('"')[0]) for page in pages)
    assert second - first >= 60


def test_the_page_of_a_file_has_no_script(run_cli):
    page = run_cli(write_csv(make_long_rows()), "--format", "html").out
    assert "<script" not in page
    assert "Delta" in page


@pytest.mark.parametrize("language", ["en", "ja"])
def test_listed_prizes_are_the_headline_and_no_row_is_highlighted(
    browser, emulator, run_cli, language
):
    talks = [["Alpha", "Web"], ["Beta", "Web"], ["Gamma", "Data"], ["Delta", "Data"]]
    emulator.spreadsheet.add_tab("Talks", [["Title", "Track"], *talks])
    prizes = [["Web prize", "Web", 2, True], ["Data prize", "Data", 1], ["Typo", "Dtaa", 1]]
    emulator.spreadsheet.add_tab("Prizes", [["Prize", "Track", "Places", "Close"], *prizes])
    run_cli(*emulator.flags, "--once", "--output", "board.html", "--language", language)
    with browser.open("board.html", PHONE) as page:
        save_screenshot(page, f"board-prizes-{language}")
        web, data, _ = page.locator(".headline p").all_inner_texts()
        assert ("Alpha" in web.splitlines()[1], "Beta" in web.splitlines()[2]) == (True, True)
        assert "Delta" in data
        assert "Prizes!B4" in page.inner_text(".decision:visible")
        assert get_bottom_edge(page, ".decision") < PHONE["height"]
        assert page.locator(".podium").count() == 0
        assert find_clipped_text(page) == []


def test_a_speaker_is_named_under_the_title_and_fits_a_phone(browser, emulator, run_cli):
    speaker = "<b>Speaker 1</b> and " + "Speakerwithaverylongname" * 3
    talks = [["Delta", speaker], ["Alpha", ""], ["Beta", "発表者3"], ["Gamma", ""]]
    emulator.spreadsheet.add_tab("Talks", [["Title", "Speaker"], *talks])
    run_cli(*emulator.flags, "--once", "--output", "board.html")
    with browser.open("board.html", PHONE) as page:
        assert page.locator("td.talk small").all_inner_texts() == [speaker, "発表者3"]
        assert find_clipped_text(page) == []


def test_the_page_is_self_contained_and_titles_stay_text(run_cli, markup_csv):
    page = run_cli(markup_csv, "--format", "html").out
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<link|src=|https?:", page)
    assert page.count("<circle") == len(MARKUP_TITLES)


def test_a_final_page_never_turns_stale_and_follows_an_amendment_and_a_reopening(
    browser, emulator, run_cli
):
    arguments = [*emulator.flags, "--once", "--output", "board.html"]
    run_cli(*arguments, "--final")
    with browser.open("board.html", PHONE) as page:
        page.clock.install()
        page.reload()
        emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["min_votes", 6]])
        run_cli(*arguments, "--amend")
        assert "Delta" in page.inner_text(".headline")
        page.clock.fast_forward(3_600_000)
        page.wait_for_selector(".status.final:has-text('amended')")
        page.wait_for_load_state()
        assert "Delta" not in page.inner_text(".headline")
        assert not page.is_visible("[role=alert]")

        run_cli(*arguments, "--reopen")
        page.clock.fast_forward(15_000)
        page.wait_for_selector("#age")


@pytest.mark.parametrize("language", ["en", "ja"])
def test_a_failed_run_names_the_cell_on_the_page_without_its_value(
    browser, emulator, run_cli, language
):
    arguments = [*emulator.flags, "--once", "--output", "board.html", "--language", language]
    run_cli(*arguments)
    emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["closes", "private words"]])
    for _ in range(2):
        assert "private words" in run_cli(*arguments).err
    assert "private words" not in Path("board.html").read_text(encoding="utf-8")
    with browser.open("board.html", PHONE) as page:
        assert page.is_visible("[role=alert]")
        page.clock.set_fixed_time(datetime.now(UTC) + timedelta(minutes=10))
        page.wait_for_selector("body.stale")
        save_screenshot(page, f"board-error-{language}")
        (alert,) = page.locator("[role=alert]").all_inner_texts()
        assert MessageCatalog(language).format("cause_setup") in alert
        assert "Settings!B2" in alert
        assert "Delta" in page.inner_text(".headline")
        assert find_clipped_text(page) == []


@pytest.mark.parametrize("is_final", [False, True])
def test_a_poller_names_each_cause_on_the_page_until_it_recovers(
    emulator, run_cli, monkeypatch, is_final
):
    causes = []

    def run_cycle(poller):
        poller._run_cycle()
        page = html.unescape(Path("board.html").read_text(encoding="utf-8"))
        codes = ("cause_outage", "cause_access", "cause_setup")
        causes.append([code for code in codes if MessageCatalog().format(code) in page])

    def run_cycles(poller):
        run_cycle(poller)
        emulator.queue_faults("read", *["503"] * 4)
        run_cycle(poller)
        access, emulator.spreadsheet.access = emulator.spreadsheet.access, "none"
        run_cycle(poller)
        emulator.spreadsheet.access = access
        run_cycle(poller)

    run_cli(*emulator.flags, "--once", *(["--final"] if is_final else []))
    monkeypatch.setattr(Poller, "run", run_cycles)
    assert run_cli(*emulator.flags, "--output", "board.html").status == 0
    assert causes == [[], ["cause_outage"], ["cause_access"], []]
