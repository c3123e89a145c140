"""The QR cards and slides that `init` writes from a sheet, or from a download of it."""

# ruff: noqa: F811
import html
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import segno

from tests.browser import (  # noqa: F401
    OLD_PROJECTOR,
    PHONE,
    PROJECTOR,
    browser,
    find_clipped_text,
    save_screenshot,
)
from tests.helpers import write_csv, write_xlsx
from tests.scaffolding.apps_script import requires_node, run_init_script  # noqa: F401

pytestmark = requires_node

SCHEDULE = [
    ["Title", "Speaker", "Room", "Day", "Start", "Status"],
    ["Later", "Speaker 1", "Hall", "Day 2", "9:00", ""],
    ["Next door", "Speaker 2", "Lab", "Day 1", "10:00-10:30", ""],
    ["<b>Second</b> & more", "Speaker 3", "Hall", "Day 1", "2 pm", "not eligible"],
    ["First", "Speaker 4", "hall", "Day 1", "10:00-10:30", ""],
    ["Called off", "Speaker 5", "Lab", "Day 1", "2 pm", "withdrawn"],
]


def read_cards(name="qr.html"):
    """Return each room's cards, each as its lines of text followed by its link."""
    rooms = []
    for section in Path(name).read_text(encoding="utf-8").split("<section>")[1:]:
        rooms.append([])
        for figure in section.split("<figure>")[1:]:
            lines = re.findall(r'<(?:p|h2) class="(?!prompt)\w+">([^<]*)<', figure)
            link, image_uri = re.search(r'href="(.*?)"><img src="(.*?)"', figure).groups()
            code = segno.make_qr(html.unescape(link), error="l")
            assert html.unescape(image_uri) == code.svg_data_uri(border=4, omitsize=True)
            rooms[-1].append([*map(html.unescape, [*lines, link])])
    return rooms


def get_prefilled_choice(link):
    (choice,) = parse_qs(urlsplit(link).query)["entry.1234567890"]
    return choice


def test_cards_go_by_room_and_time_and_end_with_the_closing_question(
    emulator, run_cli, run_init_script
):
    created = run_init_script(write_csv(SCHEDULE, "talks.csv"), "--event", "Spring meetup")
    created.load_into(emulator)
    assert run_cli("init", *emulator.flags).status == 0
    hall, lab = read_cards()
    assert [card[:-1] for card in hall] == [
        ["Spring meetup", "hall · Day 1 10:00–10:30", "First", "Speaker 4"],
        ["Spring meetup", "Hall · Day 1 14:00", "<b>Second</b> & more", "Speaker 3"],
        ["Spring meetup", "Hall · Day 2 09:00", "Later", "Speaker 1"],
        ["Spring meetup", "hall", "Your top three"],
    ]
    assert [card[2] for card in lab] == ["Next door", "Your top three"]
    for *talks, closing in (hall, lab):
        assert [get_prefilled_choice(card[-1]) for card in talks] == [card[2] for card in talks]
        assert closing[-1] == created.forms[1]["url"]
    assert read_cards("qr-slides.html") == [hall, lab]


@pytest.mark.parametrize(
    ("days", "order"),
    [
        (["2027-03-13", "2027-03-12"], ["B", "A"]),
        (["12/03/2027", "13/03/2027"], ["A", "B"]),
        (["Thu", "Fri"], ["A", "B"]),
    ],
)
def test_days_go_in_order_however_they_are_written(run_cli, run_init_script, days, order):
    created = run_init_script(
        write_csv([["Title", "Day"], *zip("AB", days, strict=True)], "talks.csv")
    )
    run_cli("init", write_xlsx(created.build_tabs()))
    assert [card[1] for card in read_cards()[0]] == order


def test_a_talk_that_is_withdrawn_later_loses_its_card_and_a_new_one_is_named(
    emulator, run_cli, run_init_script
):
    run_init_script(write_csv(SCHEDULE, "talks.csv")).load_into(emulator)
    run_cli("init", *emulator.flags)
    emulator.spreadsheet.get_tab("Talks").set_cell(2, 6, "withdrawn")
    emulator.spreadsheet.get_tab("Talks").append([["Stand-in"]])
    result = run_cli("init", *emulator.flags)
    assert (len(read_cards()), "Next door" in str(read_cards())) == (1, False)
    assert 'No card for "Stand-in".' in result.out


def test_a_download_gives_the_cards_in_the_sheets_language_with_no_credentials(
    run_cli, run_init_script
):
    created = run_init_script(
        write_csv(SCHEDULE, "talks.csv"), "--language", "ja", "--event", "春の会"
    )
    Path("setup.gs").unlink()
    result = run_cli("init", write_xlsx(created.build_tabs(language="ja")))
    assert [line.split(":")[0] for line in result.out.splitlines()] == ["Wrote the QR codes"]
    assert read_cards()[1][-1] == ["春の会", "Lab", "あなたのベスト3", created.forms[1]["url"]]
    assert not Path("setup.gs").exists()


@pytest.mark.parametrize("kind", ["grid", "pick"])
def test_a_single_form_has_a_single_card(run_cli, run_init_script, kind):
    created = run_init_script(write_csv(SCHEDULE, "talks.csv"), "--form", kind)
    run_cli("init", write_xlsx(created.build_tabs()))
    ((card,),) = read_cards()
    assert card[-1] == created.forms[0]["url"]


def test_a_schedules_own_links_are_not_taken_for_the_forms(run_cli):
    rows = [["Title", "Link"], ["A", "https://example.org/a"], ["B", "https://example.org/b"]]
    assert run_cli("init", write_csv(rows, "talks.csv")).status == 0
    assert (Path("setup.gs").exists(), Path("qr.html").exists()) == (True, False)


def test_cards_never_replace_a_page_of_the_organizers(expect_error, run_init_script):
    created = run_init_script(write_csv(SCHEDULE, "talks.csv"))
    Path("qr-slides.html").write_text("mine")
    assert expect_error("init", write_xlsx(created.build_tabs())).code == "file_not_generated"


LONG_TEXTS = {
    "en": "What we learned from moving four hundred services to one queue without telling anyone, ",
    "ja": "大規模な分散システムを止めずに移行するために私たちが学んだこと、そして失敗したこと。",
}


@pytest.mark.parametrize("language", LONG_TEXTS)
def test_long_titles_fit_a_card_and_a_slide_on_screen_and_on_paper(
    browser, run_cli, run_init_script, language
):
    words = LONG_TEXTS[language] * 5
    titles = [words[:12], words[:25], words[:50], words[:55], words[:110], words[:200], "W" * 50]
    speakers = {"en": "Speaker 1, Speaker 2, Speaker 3", "ja": "発表者1、発表者2、発表者3"}
    rows = [["Title", "Speakers", "Room", "Start"]]
    for number, title in enumerate(titles):
        start = f"2027-03-0{6 + number % 2} {10 + number}:00-{10 + number}:45"
        rows.append([title, speakers[language], "Main hall" if number < 6 else "Lab", start])
    event = {"en": "Spring Systems Conference 2027", "ja": "春のシステム勉強会2027"}[language]
    created = run_init_script(
        write_csv(rows, "talks.csv"), "--event", event, "--language", language
    )
    assert run_cli("init", write_xlsx(created.build_tabs())).status == 0

    def count_pages(page, **paper):
        return len(re.findall(rb"/Type /Page\b", page.pdf(**paper)))

    with browser.open("qr.html", PHONE) as page:
        assert find_clipped_text(page) == []
    with browser.open("qr.html", OLD_PROJECTOR) as page:
        save_screenshot(page, f"cards-{language}", full_page=True)
        # The hall's seven cards take two sheets, and the lab's two take one.
        assert (count_pages(page, format="A4"), count_pages(page, format="Letter")) == (3, 3)
    for size in (PROJECTOR, OLD_PROJECTOR):
        with browser.open("qr-slides.html", size) as page:
            assert find_clipped_text(page) == []
            heights = page.locator("figure").evaluate_all(
                "slides => slides.map(s => [s.getBoundingClientRect().height, s.scrollHeight])"
            )
            assert heights == [[size["height"]] * 2] * 9
            save_screenshot(page, f"slides-{language}-{size['width']}", full_page=True)
            if size == PROJECTOR:  # the printed size does not depend on the viewport
                assert count_pages(page, prefer_css_page_size=True) == 9
