"""The closing question as a form of its own, whether it has its own tab or shares the ratings'."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from talkrank.config.settings import Settings
from talkrank.errors import SetupError
from talkrank.inference.evidence import read_choices
from talkrank.inference.favourites import (
    find_favourites,
    is_doubtful,
    is_turned_off,
    picks_in,
    titles_of,
)
from talkrank.inference.reader import time_and_voters
from talkrank.inference.responses import (
    asks_only_for_favourites,
    headers_of,
    names_talks,
    rates_talks,
    tab_may_ask_for_favourites,
)
from talkrank.inference.table import header_row, response_columns
from talkrank.model.schema import ColumnKey, ColumnRole, FormSchema, Role, Scale, get_column_keys
from talkrank.tabular.table import MAX_TALKS, Column, Tab, format_columns
from talkrank.text import quote, to_match_key

PLACES = Scale(1, MAX_TALKS)


class UnusedFavourites(NamedTuple):
    """Why some possible favourites are not read: a message's code, and its parameters."""

    code: str
    params: dict[str, str | int]


class Source(NamedTuple):
    """Columns that ask for favourites, with those that say when and who."""

    tab: Tab | None  # None for the ratings' own
    columns: list[Column]
    time: Column | None
    voters: list[Column]
    roles: Sequence[ColumnRole] = ()  # of another tab's columns


@dataclass(frozen=True, eq=False)
class ClosingForm:
    """What was understood of the closing question."""

    roles: list[ColumnRole]  # of the ratings' columns, and then of any in other tabs
    schema: FormSchema | None = None  # its scores are places
    has_own_tab: bool = False
    is_anonymous: bool = False  # whether nobody's favourites can be traced to their ratings
    description: str = ""  # for the "Read as" line
    unused_favourites: list[UnusedFavourites] = field(default_factory=list)


def has_separate_favourites_tab(responses: Tab, others: Sequence[Tab], settings: Settings) -> bool:
    """Whether favourite_columns speaks of a second form's tab."""
    if not others or is_turned_off(settings):
        return False
    if settings.favourites_tab:
        return True
    names_ours = headers_of(responses) & set(map(to_match_key, settings.favourite_columns))
    return not names_ours and any(map(asks_only_for_favourites, others))


def read_closing_form(
    ratings: FormSchema,
    others: Sequence[Tab],
    settings: Settings,
    listed: Collection[str],
    dropped_down: Mapping[ColumnKey, Role],
) -> ClosingForm:
    """Return the one closing question in the tab of `ratings` or in `others`, and none of several.

    `listed` holds the listed talks' title keys, and `dropped_down` the Columns tab's choices.
    Raises SetupError if `favourites_tab` or `favourite_columns` names nothing readable.
    """
    if ratings.layout not in ("long", "wide") or is_turned_off(settings):
        return ClosingForm(ratings.roles)
    is_named = bool(others and settings.favourites_tab)
    roles, left_out = list(ratings.roles), _unsure(ratings.roles, None)
    if is_named:
        roles, left_out = _unused(ratings.roles, "role_other_favourites"), []
    sources = []
    if ratings.favourite_columns and not is_named:
        sources.append(_beside(ratings))
        others = list(filterfalse(rates_talks, others))  # not another day's form
    titles = titles_of(ratings.questions, listed) if sources or others else ()
    for tab in others if is_named else _hinting(others, titles):
        source = _in_tab(tab, ratings, settings, titles, _after(roles, dropped_down))
        roles += source.roles
        left_out += _unsure(source.roles, tab)
        if source.columns:
            sources.append(source)

    sources = [one for one in sources if any(map(len, one.columns))] or sources[-1:]
    if reason := _why_left_out(sources, needs_voters=bool(ratings.voter_columns) and not is_named):
        left_out.append(reason)
    elif sources:
        return replace(_form(sources[0], ratings, titles), roles=roles, unused_favourites=left_out)
    return ClosingForm(_unused(roles, "role_unsure_favourites"), unused_favourites=left_out)


def _hinting(tabs: Sequence[Tab], titles: Collection[str]) -> list[Tab]:
    return [tab for tab in tabs if tab_may_ask_for_favourites(tab) or names_talks(tab, titles)]


def _why_left_out(sources: list[Source], needs_voters: bool) -> UnusedFavourites | None:
    if len(sources) > 1:
        return UnusedFavourites(
            "favourites_several", {"columns": "; ".join(map(_described, sources))}
        )
    if sources and sources[0].tab and needs_voters and not sources[0].voters:
        return UnusedFavourites("favourites_unsigned", {"tab": sources[0].tab.title})
    return None


def _unused(roles: Sequence[ColumnRole], reason: str) -> list[ColumnRole]:
    """With no column read as favourites."""
    return [
        one._replace(role="ignored", reason_code=reason) if one.role == "favourites" else one
        for one in roles
    ]


def _beside(ratings: FormSchema) -> Source:
    whole = {column.index: column for column in ratings.columns}
    time = whole[ratings.time_column.index] if ratings.time_column else None
    return Source(
        None, ratings.favourite_columns, time, [whole[one.index] for one in ratings.voter_columns]
    )


def _form(source: Source, ratings: FormSchema, titles: Collection[str]) -> ClosingForm:
    layout = replace(
        ratings,
        layout="places",
        questions=picks_in(source.columns, titles),
        scale=PLACES,
        time_column=source.time,
        voter_columns=source.voters,
        track_column=None,
    )
    if source.tab:
        anonymous = not (ratings.voter_columns and source.voters)
    else:  # without names, only a row that rates several talks is a person's whole ballot
        rows = np.concatenate([question.score_column.rows for question in ratings.questions])
        anonymous = not ratings.voter_columns and ratings.layout == "long"
        anonymous = anonymous and int(np.bincount(rows).max(initial=0)) < 2
    return ClosingForm([], layout, source.tab is not None, bool(anonymous), _described(source))


def _described(source: Source) -> str:
    columns = format_columns(source.columns, max_count=6)
    return f"{quote(source.tab.title)}: {columns}" if source.tab else columns


def _unsure(roles: Sequence[ColumnRole], tab: Tab | None) -> list[UnusedFavourites]:
    columns = [one.column for one in roles if one.reason_code == "role_unsure_favourites"]
    if not columns:
        return []
    facts: dict[str, str | int] = {"columns": format_columns(columns, 4)}
    if tab:
        return [UnusedFavourites("favourites_unsure_tab", facts | {"tab": tab.title})]
    return [UnusedFavourites("favourites_unsure", facts)]


def _after(
    shown: Sequence[ColumnRole], dropped_down: Mapping[ColumnKey, Role]
) -> dict[ColumnKey, Role]:
    """The choices for a tab whose columns the Columns tab lists after those `shown`."""
    before = [header for header, _ in get_column_keys([one.column for one in shown])]
    choices: dict[ColumnKey, Role] = {}
    for (header, twin), role in dropped_down.items():
        if role in ("favourites", "ignored"):
            choices[header, twin - before.count(header)] = role
    return choices


def _in_tab(
    tab: Tab,
    ratings: FormSchema,
    settings: Settings,
    titles: Collection[str],
    dropped_down: Mapping[ColumnKey, Role],
) -> Source:
    """The settings for the ratings' columns mean nothing here."""
    if header_row(tab) is None:
        return Source(tab, [], None, [])
    columns = response_columns(tab)
    own = Settings(favourite_columns=settings.favourite_columns)
    choices = read_choices(columns, own, dropped_down)
    found = find_favourites(columns, choices, own, titles)
    rest = [column for column in columns if column not in found.columns]
    roles = found.roles("role_favourites_tab")
    for column in rest:
        if choices.gives(column, "ignored"):
            roles.append(ColumnRole(column, "ignored", "role_chosen"))
        elif not found.given and is_doubtful(column, titles):
            roles.append(ColumnRole(column, "ignored", "role_unsure_favourites"))
    if settings.favourites_tab and not found.usable and not choices.roles:
        raise SetupError(
            "no_favourites_in_tab", tab=tab.title, columns=format_columns(columns, max_count=20)
        )
    roles.sort(key=lambda one: one.column.index)
    return Source(tab, list(found.usable), *time_and_voters(rest, ratings), roles)
