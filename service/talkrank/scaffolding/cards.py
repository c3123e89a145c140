"""Renders QR cards to print and slides to show, from the links that setup.gs put in the sheet."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import segno

from talkrank.config.settings import Settings
from talkrank.config.settings_tab import read_settings_records
from talkrank.config.tab_spec import TALKS_TAB
from talkrank.errors import SetupError
from talkrank.export.html import render_template
from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.schedule import parse_start, to_day_key
from talkrank.model.talks import Talk, get_day_keys, get_day_label
from talkrank.scaffolding.forms import LINK_ROW_NAMES, FormPurpose
from talkrank.scaffolding.script import SIGNATURE
from talkrank.tabular.table import Tab
from talkrank.text import quote, to_display_text, to_display_title, to_match_key

CARD_PAGES = ("qr.html", "qr-slides.html")  # each names both a template and its output file
MAX_TITLE_WIDTHS = {"short": 50, "medium": 110, "long": 220}  # in Latin letters, by CSS class


class Card(NamedTuple):
    """One QR code with its captions."""

    prompt: str
    title: str
    url: str
    image_uri: str
    speaker: str = ""
    room: str = ""
    time: str = ""

    @property
    def size_class(self) -> str:
        """The title's CSS class. A Japanese character is as wide as two Latin letters."""
        width = sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in self.title)
        return next((name for name, limit in MAX_TITLE_WIDTHS.items() if width <= limit), "huge")


def read_talk_links(talks_tab: Tab) -> dict[str, str]:
    """Return the pre-filled links in `talks_tab`, by title."""
    return {
        record.get_text("title"): link
        for record in TALKS_TAB.read_records(talks_tab)
        if (link := record.get_text("link")).startswith("https://")
    }


def read_form_links(settings_tab: Tab) -> dict[FormPurpose, str]:
    """Return the forms' links in `settings_tab`, by purpose."""
    purposes = {to_match_key(name): purpose for purpose, name in LINK_ROW_NAMES.items()}
    links = {}
    for record in read_settings_records(settings_tab):
        purpose = purposes.get(to_match_key(record.get_text("name")))
        if purpose and record.get_text("value").startswith("https://"):
            links[purpose] = record.get_text("value")
    return links


def group_cards_by_room(
    talks: Sequence[Talk],
    talk_links: Mapping[str, str],
    form_links: Mapping[FormPurpose, str],
    catalog: MessageCatalog,
) -> list[list[Card]]:
    """Return each room's cards in schedule order, followed by the closing question's card.

    Raise SetupError if a link is too long for a QR code.
    """
    linked = [talk for talk in talks if talk.status != "withdrawn" and talk.title in talk_links]
    day_keys = get_day_keys(linked)
    rooms: dict[str, list[Card]] = {to_match_key(talk.room): [] for talk in linked}
    for talk in sorted(linked, key=lambda talk: _get_schedule_sort_key(talk, day_keys)):
        card = _build_card(catalog.format("card_rate_talk"), talk.title, talk_links[talk.title])
        time = _format_time(talk, with_day=len(day_keys) > 1)
        speaker = to_display_text(talk.speaker, 100)
        card = card._replace(speaker=speaker, room=to_display_text(talk.room, 60), time=time)
        rooms[to_match_key(talk.room)].append(card)
    groups = [rooms[room] for room in sorted(rooms, key=lambda room: not room)]

    if not groups and "form" in form_links:
        title = catalog.format("form_title_pick")
        groups = [[_build_card(catalog.format("card_vote"), title, form_links["form"])]]
    if "closing" in form_links:
        title = catalog.format("form_title_closing")
        closing_card = _build_card(catalog.format("card_closing"), title, form_links["closing"])
        for cards in groups:
            cards.append(closing_card._replace(room=cards[0].room))
    return groups


def render_cards(name: str, rooms: list[list[Card]], settings: Settings) -> str:
    """Return the HTML of the page `name`, which is one of `CARD_PAGES`."""
    catalog = MessageCatalog(settings.language)
    event = to_display_text(settings.event, 100)
    return render_template(name, signature=SIGNATURE, catalog=catalog, event=event, rooms=rooms)


def _get_schedule_sort_key(talk: Talk, day_keys: list[str]) -> tuple[str, int, float]:
    """Sort days like 2027-03-06 and Day 2 by value, others as listed, and untimed talks last."""
    label = get_day_label(talk)
    day = to_day_key(label)
    slot = parse_start(talk.start)
    is_sortable = day.isdecimal() or re.fullmatch(r"\d{4}-\d\d-\d\d", label)
    day_index = day_keys.index(day) if day else len(day_keys)
    return day.zfill(10) if is_sortable else "", day_index, slot.start if slot else math.inf


def _format_time(talk: Talk, *, with_day: bool) -> str:
    slot = parse_start(talk.start)
    time = slot.time_text.replace("-", "–") if slot else talk.start
    return to_display_text(f"{get_day_label(talk)} {time}" if with_day else time, 60)


def _build_card(prompt: str, title: str, url: str) -> Card:
    try:
        # The lowest error correction gives the coarsest code, which scans from furthest away.
        code = segno.make_qr(url, error="l")
    except segno.DataOverflowError:
        raise SetupError("link_too_long", title=quote(title)) from None
    return Card(prompt, to_display_title(title), url, code.svg_data_uri(border=4, omitsize=True))
