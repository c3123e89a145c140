"""With Japanese data, nothing that a person reads has an English word, except names to type."""

import html
import re
from pathlib import Path

import pytest

from talkrank.config.settings import SETTING_SPECS
from talkrank.emulator.event import simulate_event
from talkrank.i18n.catalog import load_entries
from tests.helpers import START, make_timestamp

# Product names, the labels of the Final tab's checkboxes, and tab titles that are valid in both.
PROPER_NAMES = {"talkrank", "Google", "JavaScript", "Gmail", "Amend", "Reopen", "Settings", "Talks"}
METHOD_NAMES = {"calibrated"}
# Flags with their values, cell references, column letters, time zones and paths.
LITERAL_PATTERN = re.compile(
    r"--[a-z-]+(?: '[^']*'| [a-zA-Z]+)?|\b[A-Z]{1,2}\d*(?![a-zA-Z])|JST|UTC|SOURCE|docs/\S+\.md",
    re.ASCII,
)
STORAGE_TABS = {"フォームの回答 1", "確定", "talkrank state"}  # votes, and encoded data
HEADER = ["タイムスタンプ", "メールアドレス", "発表", "評価", "コメント", "トラック"]
PRIZES_CONFIG = """
prizes = [
  {name = "大賞", places = 3}, {name = "部門賞", track = "無い部門"}, {places = 2}, {name = "大賞"},
  {name = "特別賞", places = 99}, {name = "次点", places = 2, method = "mean"},
]
"""
VALID_PRIZES_CONFIG = 'prizes = [{name = "大賞", places = 3}, {name = "次点", method = "mean"}]'


def find_english_words(text):
    words = re.findall("[A-Za-z][A-Za-z_]+", LITERAL_PATTERN.sub(" ", text))
    return set(words) - PROPER_NAMES - METHOD_NAMES - SETTING_SPECS.keys()


def read_visible_text(path):
    page = Path(path).read_text(encoding="utf-8")
    return html.unescape(re.sub(r"<(style|script)\b.*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL))


def make_rows():
    """Return a two-track event with off-scale, unreadable, untimed and repeated votes."""
    event = simulate_event(5, voters=40, slots=3)
    rows = [HEADER]
    for time, voter, title, score, _ in event.to_rows(START):
        index = event.titles.index(title)
        rows.append([time, voter, f"発表その{index}", score, "", f"部門{index % 2}"])
    time, voter, title, *_ = rows[1]
    for number, score in enumerate([55, "なし？", "？？", "！！", "不明です", "謎"]):
        rows.append([time, f"extra{number}@example.org", title, score, "", ""])
    return [*rows, ["", "untimed@example.org", title, 3], [make_timestamp(900), voter, title, 4]]


def make_pick_rows():
    picks = ["地図の話", "潮の話", "地図の話", "星の話"] * 5
    rows = [[make_timestamp(minute), title] for minute, title in enumerate(picks)]
    return [["タイムスタンプ", "いちばん良かった発表はどれですか"], *rows]


@pytest.mark.parametrize(
    ("make_form_rows", "config", "is_final"),
    [
        (make_rows, "", False),
        (make_rows, "", True),
        (make_rows, PRIZES_CONFIG, False),
        (make_rows, VALID_PRIZES_CONFIG, True),
        (make_pick_rows, "", True),
    ],
    ids=["live", "final", "live prizes", "final prizes", "picks"],
)
def test_no_output_has_an_english_word(emulator, run_cli, make_form_rows, config, is_final):
    emulator.spreadsheet.delete_tab("Form Responses 1")
    emulator.spreadsheet.add_tab("フォームの回答 1", make_form_rows())
    Path("talkrank.toml").write_text(f'language = "ja"\n{config}', encoding="utf-8")
    board = run_cli(*emulator.flags, "--once", "--details", *(["--final"] if is_final else []))
    assert board.status == 0, board.err
    run_cli(*emulator.flags, "--once", "--output", "board.html")
    ceremony = run_cli("ceremony", *emulator.flags)
    texts = {
        "terminal": board.out,
        "page": read_visible_text("board.html"),
        "ceremony": read_visible_text("ceremony.html"),
        "host": " ".join(re.findall("^warning: (.*)", ceremony.err, re.MULTILINE)),
        "explain": run_cli("explain", 2, *emulator.flags, "--details").out,
    }
    for title in {tab.title for tab in emulator.spreadsheet.tabs} - STORAGE_TABS:
        cells = [cell for row in emulator.get_values(title) for cell in row]
        texts[title] = " ".join(cell for cell in cells if isinstance(cell, str))
    assert all(text for name, text in texts.items() if name != "host")
    english = {name: words for name, text in texts.items() if (words := find_english_words(text))}
    assert english == {}


@pytest.mark.parametrize(
    "config", ['talks = ["地図の話", "地図の話"]', 'talks = ["別の話"]', 'criterion = "無い項目"']
)
def test_an_error_on_the_board_has_no_english_word(emulator, run_cli, config):
    emulator.spreadsheet.delete_tab("Form Responses 1")
    emulator.spreadsheet.add_tab("フォームの回答 1", make_rows())
    Path("talkrank.toml").write_text(f'language = "ja"\n{config}', encoding="utf-8")
    run_cli(*emulator.flags, "--once")
    assert (
        find_english_words(str(emulator.get_values("ランキング")[:3]).replace("\\n", " ")) == set()
    )


def test_no_japanese_template_has_an_english_word():
    # Values, examples and stored labels that the message tells the organizer to type or find.
    literals = {"none", "true", "false", "board", "audience", "Close", "xlsx", "URL", "GMT", "FILE"}
    literals |= {"example", "org", "Asia", "Tokyo", "check", "reject"}
    english = {}
    for code, entry in load_entries().items():
        if words := find_english_words(re.sub(r"\{.*?\}", " ", entry.get("ja", ""))) - literals:
            english[code] = words
    assert english == {}
