"""Which tabs hold the ratings and the favourites, even after a form was renamed or linked again.

What a tab is for is judged by its first rows alone, since the rest may not have been fetched.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from talkrank.errors import SetupError
from talkrank.inference.favourites import (
    ANOTHER_PURPOSE,
    asks_for_favourites,
    grid_parts,
    heads_a_grid,
    may_ask_for_favourites,
    mentions_talks,
    names_a_title,
)
from talkrank.inference.profile import Shape, shape_of
from talkrank.inference.questions import AmbiguousSchemaError, SchemaOption
from talkrank.inference.table import header_row
from talkrank.model.state import PersistedState
from talkrank.rating.matrix import FloatArray
from talkrank.tabular import headers
from talkrank.tabular.clock import SECONDS_PER_DAY
from talkrank.tabular.headers import TIMESTAMP
from talkrank.tabular.table import Row, Tab, is_filled
from talkrank.tabular.timestamps import is_timestamp, read_timestamps
from talkrank.text import Cell, is_email, quote, to_match_key, to_text

MOST_KEPT = 0.9  # of a tab's timestamps, in the tab that replaces it; some responses get edited
SOON = 14 * SECONDS_PER_DAY  # after the last rating, the first favourite comes

FEW_ROWS = 7  # among more, some score comes twice
_SCORES = (Shape.NUMBER, Shape.NUMBERED, Shape.LABEL)


class ResponseTabs(NamedTuple):
    """The tab to read, and any tab that has taken its place in spite of `responses_tab`."""

    tab: Tab | None  # None if no tab holds anything yet
    newer_tab: Tab | None = None
    favourites_tabs: tuple[Tab, ...] = ()  # the tabs of other forms that may ask for favourites


def find_response_tabs(
    tabs: list[Tab], wanted: str, memory: PersistedState, favourites_tab: str = ""
) -> ResponseTabs:
    """Return the tab of the ratings, and those of other forms that may ask for favourites.

    `wanted` is the setting `responses_tab`, and `memory` has the tab that was read last.
    Raises SetupError if a setting names no tab, and AmbiguousSchemaError if several tabs fit.
    """
    named = _titled(favourites_tab, tabs)
    is_off = to_match_key(favourites_tab) == "none" and not named
    if favourites_tab and not named and not is_off:
        raise _no_such_tab("favourites_tab", favourites_tab, tabs)

    found = _find(tabs if wanted else _without_closing_forms(tabs, named, memory), wanted, memory)
    if is_off or not found.tab:
        return found
    if named:
        return found._replace(
            favourites_tabs=tuple(tab for tab in named[:1] if tab is not found.tab)
        )
    return found._replace(favourites_tabs=_other_forms(found.tab, tabs))


def _titled(title: str, tabs: list[Tab]) -> list[Tab]:
    return [tab for tab in tabs if to_match_key(tab.title) == to_match_key(title)]


def _was_read(tab: Tab, memory: PersistedState) -> bool:
    return tab.id is not None and tab.id == memory.responses_id


def _without_closing_forms(tabs: list[Tab], named: list[Tab], memory: PersistedState) -> list[Tab]:
    """The tabs to seek the ratings in: all of them, unless a closing form has ratings beside it."""
    beside = [tab for tab in tabs if len(tabs) > 1 and _is_beside_ratings(tab, tabs, memory)]
    closing = named + beside
    rest = [tab for tab in tabs if tab not in closing]
    if any(_was_read(tab, memory) for tab in closing):  # a live board stays put
        rest = [tab for tab in rest if headers.FORM_TAB.fullmatch(tab.title)]
    has_ratings = closing and any(_goes_with(tab, closing, memory) for tab in rest)
    return rest if has_ratings or (named and rest) else tabs


def _other_forms(ratings: Tab, tabs: list[Tab]) -> tuple[Tab, ...]:
    """The live tab of each other form that may ask for favourites, or that rates no talk."""
    others = []
    for tab in tabs:
        if tab is ratings or not _is_a_forms(tab) or _are_one_form(tab, ratings):
            continue
        if tab_may_ask_for_favourites(tab) or not rates_talks(tab):
            others.append(tab)
    return tuple(tab for tab in others if not any(_outlives(new, tab, others) for new in others))


def _is_beside_ratings(tab: Tab, tabs: list[Tab], memory: PersistedState) -> bool:
    """Whether the tab should give way to one that rates talks.

    The ratings' own form may look so too: in words that are unknown, or just linked again.
    """
    if asks_only_for_favourites(tab):
        return True
    if not holds_no_scores(tab) or _was_read(tab, memory):
        return False
    return not any(_are_one_form(tab, other) and rates_talks(other) for other in tabs)


def _goes_with(tab: Tab, closing: list[Tab], memory: PersistedState) -> bool:
    """Whether `tab` holds the ratings that a `closing` form follows, and not last year's."""
    if not (is_stamped(tab) and rates_talks(tab)):
        return False
    if headers.FORM_TAB.fullmatch(tab.title) or _was_read(tab, memory):
        return True
    last_rating = max(_times(tab).tolist(), default=np.inf)
    return any(min(_times(one).tolist(), default=-np.inf) < last_rating + SOON for one in closing)


def _are_one_form(one: Tab, other: Tab) -> bool:
    """As a backup is, or the tab from before a form was linked again."""
    return _same_questions(other, one) and not asks_only_for_favourites(one)


def _outlives(new: Tab, old: Tab, tabs: list[Tab]) -> bool:
    """Whether `new` holds all that `old` does. Of two that hold the same, the later tab stays."""
    if new is old or not _replaces(new, old):
        return False
    return (_times(new).max(), tabs.index(new)) > (_times(old).max(), tabs.index(old))


def _no_such_tab(setting: str, title: str, tabs: list[Tab]) -> SetupError:
    titles = quote(*(tab.title for tab in tabs))
    return SetupError("no_such_tab", tab=quote(title), tabs=titles).at(setting)


def _find(tabs: list[Tab], wanted: str, memory: PersistedState) -> ResponseTabs:
    """The tab that is `wanted`, that the last cycle read, or that Forms named; else the only table.

    A form that is linked again writes all its responses into a new tab, which then takes over.
    """
    is_same_setting = memory.responses_setting == wanted
    read_before = [tab for tab in tabs if is_same_setting and _was_read(tab, memory)]
    if not wanted:
        return ResponseTabs(_guess(tabs, read_before))
    named = _titled(wanted, tabs) or read_before
    if not named:
        raise _no_such_tab("responses_tab", wanted, tabs)
    newer = (tab for tab in _with_later_votes(named[0], tabs) if _replaces(tab, named[0]))
    return ResponseTabs(named[0], next(newer, None))


def _guess(tabs: list[Tab], read_before: list[Tab]) -> Tab | None:
    found = [tab for tab in tabs if tab in read_before or headers.FORM_TAB.fullmatch(tab.title)]
    if not found:
        tables = [tab for tab in tabs if header_row(tab) is not None]
        found = list(filter(is_stamped, tables)) or tables
    if len(found) == 1:
        found += _with_later_votes(found[0], tabs)
    if len(found) > 1:
        return _the_live_one(found)
    return found[0] if found else next((tab for tab in tabs if not tab.is_blank), None)


def _the_live_one(tabs: list[Tab]) -> Tab:
    """The one that holds every other's responses, and later ones. Else the organizer must say."""
    latest = {tab: _times(tab).max(initial=-np.inf) for tab in tabs}
    tabs = sorted(tabs, key=latest.__getitem__)[::-1]  # of equals, the later tab first
    newest, *others = tabs
    if all(latest[tab] < latest[newest] and _replaces(newest, tab) for tab in others):
        return newest
    tabs.sort(key=lambda tab: not rates_talks(tab))
    answers = [
        SchemaOption("answer_tab", {"tab": tab.title}, {"responses_tab": tab.title}) for tab in tabs
    ]
    raise AmbiguousSchemaError("ask_tab", answers, tabs=quote(*(tab.title for tab in tabs)))


def _with_later_votes(tab: Tab, tabs: list[Tab]) -> list[Tab]:
    """The other tabs with the same questions that have a later response, as no backup has."""
    alike = [other for other in tabs if other is not tab and _same_questions(tab, other)]
    # Beside an emptied tab, such a tab is as likely last year's backup.
    latest = max(_times(tab), default=np.inf) if alike else np.inf
    return [other for other in alike if _times(other).max(initial=-np.inf) > latest]


def _replaces(new: Tab, old: Tab) -> bool:
    if not _same_questions(old, new):
        return False
    kept = np.isin(_times(old), _times(new))
    return bool(len(kept) and kept.mean() >= MOST_KEPT)


def _same_questions(one: Tab, other: Tab) -> bool:
    fewer, more = sorted([headers_of(one), headers_of(other)], key=len)
    return len(fewer) > 1 and len(fewer & more) >= 0.75 * len(fewer) and is_stamped(other)


def _times(tab: Tab) -> FloatArray:
    """The readable times in the tab's first column, to the second."""
    header = header_row(tab)
    if header is None:
        return np.zeros(0)
    column = tab.get_columns(header)[0]
    seconds = read_timestamps(column, column.rows, zone=None, day_first=None).seconds
    return np.asarray(np.round(seconds[np.isfinite(seconds)]))


def headers_of(tab: Tab) -> set[str]:
    """The keys of the tab's headers."""
    return set(map(to_match_key, filter(is_filled, _header_texts(tab))))


def is_stamped(tab: Tab) -> bool:
    """Whether it is a table with timestamps, as a form's responses are."""
    header = header_row(tab)
    if header is None:
        return False
    first_cells = [row[0] for row in tab.head[header + 1 : header + 3] if row]
    is_headed = any(map(TIMESTAMP.fullmatch, tab.head[header][:3]))
    return is_headed or any(map(is_timestamp, first_cells))


def tab_may_ask_for_favourites(tab: Tab) -> bool:
    """Whether it is a form's tab with a header that hints at favourites."""
    return any(map(may_ask_for_favourites, _header_texts(tab))) and _is_a_forms(tab)


def asks_only_for_favourites(tab: Tab) -> bool:
    """Whether it is a form's tab that plainly asks for favourite talks, and rates none."""
    asks = any(map(_asks_for_favourites, _header_texts(tab)))
    return asks and _is_a_forms(tab) and not rates_talks(tab)


def holds_no_scores(tab: Tab) -> bool:
    """Whether it is a form's tab without scores. One with no answers must ask about talks."""
    hints = (may_ask_for_favourites, mentions_talks, ANOTHER_PURPOSE.search)
    asks = any(hint(header) for header in _header_texts(tab) for hint in hints)
    has_answers = any(any(map(is_filled, row)) for row in _first_responses(tab))
    return (asks or has_answers) and _is_a_forms(tab) and not _scored_headers(tab)


def names_talks(tab: Tab, titles: Collection[str]) -> bool:
    """Whether any of the first answers, or any row of a grid, is one of the `titles`."""
    cells: list[Cell] = [grid_parts(header)[1] for header in _header_texts(tab)]
    for row in _first_responses(tab):
        cells += row[1:]
    return any(names_a_title(cell, titles.__contains__) for cell in set(cells))


def _is_a_forms(tab: Tab) -> bool:
    lacks_headers = any(is_timestamp(text) or is_email(text) for text in _header_texts(tab)[:2])
    return is_stamped(tab) and not lacks_headers


def rates_talks(tab: Tab) -> bool:
    """Scores are talks' if their headers could hold titles, or if a column says which talk.

    So a survey may ask "How likely are you to come again?" beside the favourites.
    """
    scored = _scored_headers(tab)
    if not all(map(_is_about_the_voter, scored)) and len(scored) > 1:
        return True
    for header in _header_texts(tab):
        is_other = ANOTHER_PURPOSE.search(header) or headers.COMMENT.search(header)
        names_one = headers.TALK.search(header) or header.lower().startswith(("which", "どれ"))
        if scored and names_one and not (is_other or _asks_for_favourites(header)):
            return True
    return False


def _is_about_the_voter(header: str) -> bool:
    """Unlike "How was Maps?" and "Rate the talks [Maps]", which name a talk."""
    if header.endswith("]") or headers.RATING.search(header):
        return headers.RATING.fullmatch(header) or header.lower().startswith(("overall ", "全体"))
    return headers.is_question(header)


def _scored_headers(tab: Tab) -> list[str]:
    rows = _first_responses(tab)
    scored = []
    for index, header in enumerate(_header_texts(tab)):
        subject = grid_parts(header)[1] or header
        is_aside = headers.ASIDE.fullmatch(subject) or headers.THE_EVENT.search(subject)
        if index == 0 or is_aside or headers.NAME.fullmatch(header) or _asks_for_favourites(header):
            continue
        cells = [row[index] for row in rows if index < len(row) and is_filled(row[index])]
        if headers.asks_for_score(header) or _are_scores(cells) or header.endswith("]"):
            scored.append(header)
    return scored


def _are_scores(cells: list[Cell]) -> bool:
    """Unlike tickets' numbers, scores soon repeat."""
    if len(cells) > FEW_ROWS and len(set(cells)) == len(cells):
        return False
    return 2 * sum(shape_of(cell) in _SCORES for cell in cells) > len(cells)


def _asks_for_favourites(header: str) -> bool:
    question = grid_parts(header)[0]
    return heads_a_grid(question) if question else asks_for_favourites(header)


def _header_texts(tab: Tab) -> list[str]:
    header = header_row(tab)
    return [] if header is None else [to_text(cell)[:500] for cell in tab.head[header]]


def _first_responses(tab: Tab) -> list[Row]:
    return tab.head[(header_row(tab) or 0) + 1 :]
