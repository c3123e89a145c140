"""A listed talk, and the resolution of titles and aliases to talks."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from talkrank.text import (
    TextTuple,
    normalize_text,
    to_display_title,
    to_title_key,
    to_title_sort_key,
)
lazy from talkrank.model.schedule import format_day, is_short_date, parse_start, to_day_key
lazy from talkrank.tabular.timestamps import is_timestamp

type TalkStatus = Literal["competing", "not eligible", "withdrawn"]

ALIAS_SEPARATOR = re.compile(r"[;|\n；]")  # not a comma, which a title may contain

# Text that a sheet may convert to a formula, a number, an amount or a boolean.
_CONVERTIBLE_TEXT = re.compile(r"[=+'].*|-\w.*|[\W\d]*\d[\W\d]*|[\d.]+e[+-]?\d+|true|false")


class Talk(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One entry of the list of talks. Its JSON is part of the stored rule digests."""

    title: str
    aliases: TextTuple = ()
    speaker: str = ""
    speaker_emails: TextTuple = ()
    track: str = ""
    tags: TextTuple = ()
    status: TalkStatus = "competing"
    start: str = ""  # start, room and day are as typed; model/schedule.py parses them
    room: str = ""
    day: str = ""


class TalkIndex:
    """Resolves a title, an alias or the form's spelling of a title to an index into `talks`."""

    def __init__(self, talks: Sequence[Talk]) -> None:
        self.talks = talks
        self._index_by_key = {
            key: index for index, talk in enumerate(talks) for key in get_title_keys(talk)
        }

    def __contains__(self, title: object) -> bool:
        return self.find_index(title) is not None

    def find_index(self, title: object) -> int | None:
        """Return the index of the talk that `title` names, or None."""
        return self._index_by_key.get(to_title_key(to_display_title(title)))

    def find_talk(self, title: object) -> Talk | None:
        """Return the talk that `title` names, or None."""
        index = self.find_index(title)
        return None if index is None else self.talks[index]

    def get_keys(self) -> set[str]:
        """Return the title key of every name that resolves to a talk."""
        return set(self._index_by_key)


def get_title_keys(talk: Talk) -> dict[str, str]:
    """Return each name of `talk` by its key: the title, its form choice and the aliases.

    A key is that of the displayed name, which is also the one that `init` lists.
    """
    names = dict.fromkeys((talk.title, to_form_choice(talk.title), *talk.aliases))
    return {to_title_key(to_display_title(name)): name for name in names}


@lru_cache(maxsize=4096)
def to_form_choice(title: str) -> str:
    """Return `title` as a choice in the form that `init` creates.

    Forms writes a choice into the sheet, where "1-2" might become a date and "007" a number.
    Such a title is put in quotation marks, so that it stays text.
    """
    is_date_or_time = is_timestamp(title) or parse_start(title) or is_short_date(title)
    if is_date_or_time or _CONVERTIBLE_TEXT.fullmatch(normalize_text(title)):
        return "“" + ALIAS_SEPARATOR.sub(",", title) + "”"  # it will be listed as one alias
    return title


def sort_by_title(talks: Sequence[Talk]) -> list[Talk]:
    """Return `talks` in title order, which defines talk indexes and is the last tie-break."""
    return sorted(talks, key=lambda talk: to_title_sort_key(talk.title))


def get_day_key(talk: Talk) -> str:
    """Return the key of the day in `talk.day` or else in `talk.start`, or "" if there is none."""
    slot = parse_start(talk.start) if talk.start else None
    return to_day_key(talk.day) or (slot.day if slot else "")


def get_day_label(talk: Talk) -> str:
    """Like `get_day_key`, but return the day for display."""
    slot = parse_start(talk.start)
    return format_day(talk.day) or (slot.day_label if slot else "")


def get_day_keys(talks: Iterable[Talk]) -> list[str]:
    """Return the distinct day keys of `talks`, in order of first appearance."""
    labels = filter(None, map(get_day_label, talks))
    return list(dict.fromkeys(map(to_day_key, labels)))
