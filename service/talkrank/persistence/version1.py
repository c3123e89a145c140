"""Version 1 of the stored snapshot, which is read but no longer written. Its names never change."""

from datetime import datetime
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct, structs

from talkrank.config.settings import Settings
from talkrank.i18n.catalog import Diagnostic
from talkrank.model.talks import Talk
from talkrank.model.tally import ReadingPart, Tally
from talkrank.persistence.snapshot import Snapshot, decode_rejected_votes, decode_votes
from talkrank.text import to_display_text

Index = Annotated[int, Meta(ge=-1, le=4_000_000)]

# For each stored kind of warning: the current code, and the parameters that it takes.
_WARNINGS = {
    "unknown": ("unknown", ("title", "votes")),
    "unknown_likely": ("unknown_likely", ("title", "votes", "likely")),
    "slip": ("title_typo", ("title", "likely")),
    "untimed": ("untimed", ("votes",)),
    "off_the_scale": ("off_the_scale", ("votes", "scale")),
    "unread": ("unread", ("votes",)),
    "overruled": ("overruled", ("setting",)),
}


class _Rules(Struct, forbid_unknown_fields=True):
    event: str = ""
    method: Literal["relative", "calibrated", "mean", "sum"] = "relative"
    min_votes: Annotated[int, Meta(ge=0)] = 1
    highlights: Annotated[int, Meta(ge=0, le=20)] = 5
    language: Literal["en", "ja"] = "en"
    opens: datetime | None = None
    closes: datetime | None = None


class StoredTalk(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A talk in versions 1 and 2."""

    title: str
    aliases: tuple[str, ...] = ()
    speaker: str = ""
    track: str = ""
    tags: tuple[str, ...] = ()
    status: Literal["competing", "not eligible", "withdrawn"] = "competing"

    def to_talk(self, title: str) -> Talk:
        """Return this talk under the sanitized `title`."""
        return Talk(**structs.asdict(structs.replace(self, title=title)))


class StoredVotes(Struct):
    """The counted votes in versions 1 and 2."""

    voter: list[Index]
    talk: list[Index]
    score: list[float]


class StoredRejections(Struct):
    """The rejected votes in versions 1 and 2. A reason is its name in the JSON output."""

    row: list[Index]
    talk: list[Index]
    reason: list[str]


class _Warning(Struct):
    kind: str
    facts: dict[str, str | int] = {}


class Document(Struct):
    """The JSON, key for key."""

    format: str
    version: int
    closed_at: str
    rules: _Rules
    scale: tuple[float, float]
    talks: Annotated[list[StoredTalk], Meta(max_length=2000)]
    order: list[str]
    time_variance: list[float | None]
    votes: StoredVotes
    set_aside: StoredRejections
    understood: dict[str, str]
    notices: list[_Warning]


def to_snapshot(document: Document) -> Snapshot:
    """Convert `document`. Raise KeyError or ValueError if its parts are inconsistent."""
    talks = [talk.to_talk(to_display_text(talk.title)) for talk in document.talks]
    if len(document.time_variance) != len(talks):
        raise ValueError("time_variance needs one entry for each talk")
    warnings = []
    for warning in document.notices:
        code, names = _WARNINGS[warning.kind]
        warnings.append(Diagnostic(code, **{name: warning.facts[name] for name in names}))
    rejected = document.set_aside
    tally = Tally(
        talks=talks,
        votes=decode_votes(structs.astuple(document.votes), len(talks), document.scale),
        time_variance=np.array(document.time_variance, float),
        scale=document.scale,
        rejected=decode_rejected_votes(rejected.row, rejected.talk, rejected.reason, len(talks)),
        reading={key: ReadingPart.create(key, text) for key, text in document.understood.items()},
        warnings=warnings,
    )
    rules = Settings(**structs.asdict(document.rules))
    return Snapshot(document.closed_at, rules, tally, document.order, has_legacy_fit=True)
