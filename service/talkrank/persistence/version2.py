"""Version 2 of the stored snapshot, and the stored prize. Their names never change.

A message is stored as the sentence that the board showed, so no wording or parameter is part of
the format. A key with a default may be missing, since earlier releases did not write it.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import zip_longest
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct, structs

from talkrank.config.settings import Settings
from talkrank.i18n.catalog import LANGUAGES, Diagnostic, Message, MessageCatalog, RecordedDiagnostic
from talkrank.model.prizes import Placing, Prize
from talkrank.model.tally import (
    ReadingPart,
    RejectedVotes,
    RejectionReason,
    ReviewBallot,
    ReviewEntry,
    Tally,
    Turnout,
)
from talkrank.persistence.snapshot import (
    Snapshot,
    build_write_in_masks,
    decode_rejected_votes,
    decode_votes,
)
from talkrank.persistence.version1 import Index, StoredRejections, StoredTalk, StoredVotes
from talkrank.rating.methods import METHODS
from talkrank.rating.picks import Picks
from talkrank.text import to_display_text, to_display_title

UNKNOWN_CODE = "as_recorded"  # of a sentence that was stored without its code


class _Rules(Struct, forbid_unknown_fields=True):
    event: str = ""
    method: str = "relative"
    min_votes: Annotated[int, Meta(ge=0)] = 1
    highlights: Annotated[int, Meta(ge=0, le=20)] = 5
    language: str = "en"
    one_prize_each: bool = False
    ties_go_to: tuple[str, ...] = ()
    opens: datetime | None = None
    closes: datetime | None = None


class _Favourites(Struct):
    voter: list[Index]  # as in the votes, unless they are anonymous
    talk: list[Index]
    place: list[Index]
    anonymous: bool
    set_aside: StoredRejections
    running_order: list[float | None]


class _ReviewEntry(Struct):
    kind: str
    held: bool
    voters: int
    ballots: Annotated[dict[str, list[int]], Meta(min_length=1)]  # row numbers, by ballot code
    odd: str
    winner_with: str
    winner_without: str
    changes_prizes: bool


class _Placing(Struct):
    place: int
    talk: str
    speaker: str
    track: str
    rating: float
    votes: int
    mean: float
    chance_first: float
    tied: bool
    ahead_by: Literal["", "time", "votes", "organizer"] = ""


class StoredPrize(Struct):
    """A prize's JSON, in a snapshot or in the Final prizes tab."""

    name: str
    kind: Literal["overall", "track", "listed"]
    places: list[_Placing]
    others: list[_Placing]
    passed_over: list[str]
    method: str
    clear: bool
    votes: int
    closes: str
    closed_at: str
    amended_at: str
    alerts: list[str]
    problem: str
    other_form: bool = False
    alert_codes: list[str] = []
    problem_code: str = ""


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
    reading: dict[str, str]  # in English
    warnings: list[str]
    earlier_fit: bool = False
    is_ballot: bool = False
    amended_at: str = ""
    alerts: list[str] = []
    write_ins: list[str] = []
    review: list[_ReviewEntry] = []
    min_votes_scaled: bool = False
    prizes: list[StoredPrize] = []
    favourites: _Favourites | None = None
    turnout: tuple[int, int] | None = None  # votes and voters, over all forms
    warning_codes: list[str] = []
    alert_codes: list[str] = []
    public_alerts: list[str] = []  # with the write-ins masked
    translated_reading: dict[str, tuple[str, str]] = {}  # label and value, unless in English
    open_ties: bool | msgspec.UnsetType = msgspec.UNSET  # set if equal points are a tie


def encode_prize(prize: Prize, catalog: MessageCatalog) -> StoredPrize:
    """Return `prize` in the stored form, with its messages in `catalog`'s language."""
    messages = {
        "alerts": list(map(catalog.render, prize.alerts)),
        "alert_codes": [alert.code for alert in prize.alerts],
        "problem": catalog.render(prize.problem) if prize.problem else "",
        "problem_code": prize.problem.code if prize.problem else "",
    }
    return msgspec.convert(structs.asdict(prize) | messages, StoredPrize, from_attributes=True)


def decode_prize(stored: StoredPrize) -> Prize:
    """Reverse `encode_prize`."""
    fields = structs.asdict(stored)
    problem_code = fields.pop("problem_code") or UNKNOWN_CODE
    fields["problem"] = RecordedDiagnostic(problem_code, stored.problem) if stored.problem else None
    fields["alerts"] = _decode_diagnostics(stored.alerts, fields.pop("alert_codes"))
    for name in ("places", "others"):
        fields[name] = msgspec.convert(fields[name], list[Placing], from_attributes=True)
    return Prize(**fields)


def to_snapshot(document: Document) -> Snapshot:
    """Convert `document`. Raise KeyError or ValueError if its parts are inconsistent."""
    if document.rules.method not in METHODS or document.rules.language not in LANGUAGES:
        raise ValueError("unknown method or language")
    talks = [talk.to_talk(to_display_title(talk.title)) for talk in document.talks]
    if len(document.time_variance) != len(talks):
        raise ValueError("time_variance needs one entry for each talk")
    reading = {}
    scale = Message("read_scale", low=f"{document.scale[0]:g}", high=f"{document.scale[1]:g}")
    for key, text in document.reading.items():
        value = scale if text == str(scale) else text  # so that it can be translated
        reading[key] = ReadingPart.create(key, value, document.translated_reading.get(key))
    tally = Tally(
        talks=talks,
        votes=decode_votes(structs.astuple(document.votes), len(talks), document.scale),
        time_variance=np.array(document.time_variance, float),
        scale=document.scale,
        rejected=_decode_rejections(document.set_aside, len(talks)),
        reading=reading,
        warnings=_decode_diagnostics(document.warnings, document.warning_codes),
        is_ballot=document.is_ballot,
        has_legacy_ties=document.open_ties is not True,
        review=list(map(_decode_review_entry, document.review)),
    )
    if document.favourites:
        tally = _add_favourites(tally, document.favourites)
    # Without a masked form, an alert may quote a write-in and so stays private.
    public_alerts = document.public_alerts if document.write_ins else document.alerts
    return Snapshot(
        closed_at=document.closed_at,
        rules=Settings(**structs.asdict(document.rules)),
        tally=tally,
        order=document.order,
        has_legacy_fit=document.earlier_fit,
        amended_at=document.amended_at,
        alerts=_decode_diagnostics(document.alerts, document.alert_codes, public_alerts),
        write_ins=document.write_ins,
        is_min_votes_scaled=document.min_votes_scaled,
        prizes=list(map(decode_prize, document.prizes)),
        turnout=Turnout(*document.turnout) if document.turnout else None,
    )


def to_document(snapshot: Snapshot, format_name: str, catalog: MessageCatalog) -> Document:
    """Return `snapshot` in the stored form, with its messages in `catalog`'s language."""
    tally = snapshot.tally
    votes = tally.votes
    masks = build_write_in_masks(snapshot.write_ins, catalog)
    translated_reading = {
        key: (catalog.render(part.label), catalog.render(part.value))
        for key, part in tally.reading.items()
        if catalog.language != "en"
    }
    return Document(
        format=format_name,
        version=2,
        closed_at=snapshot.closed_at,
        rules=msgspec.convert(snapshot.rules, _Rules, from_attributes=True),
        scale=tally.scale,
        talks=msgspec.convert(tally.talks, list[StoredTalk], from_attributes=True),
        order=snapshot.order,
        time_variance=tally.time_variance.tolist(),  # JSON writes NaN as null
        votes=StoredVotes(votes.voter.tolist(), votes.talk.tolist(), votes.score.tolist()),
        set_aside=_encode_rejections(tally.rejected),
        reading={key: part.text for key, part in tally.reading.items()},
        warnings=list(map(catalog.render, tally.warnings)),
        earlier_fit=snapshot.has_legacy_fit,
        is_ballot=tally.is_ballot,
        open_ties=(tally.is_ballot and not tally.has_legacy_ties) or msgspec.UNSET,
        amended_at=snapshot.amended_at,
        alerts=list(map(catalog.render, snapshot.alerts)),
        write_ins=snapshot.write_ins,
        review=[_encode_review_entry(entry, catalog) for entry in tally.review],
        min_votes_scaled=snapshot.is_min_votes_scaled,
        prizes=[encode_prize(prize, catalog) for prize in snapshot.prizes],
        favourites=_encode_favourites(tally),
        turnout=snapshot.turnout,
        warning_codes=[warning.code for warning in tally.warnings],
        alert_codes=[alert.code for alert in snapshot.alerts],
        public_alerts=[catalog.render(alert.mask(masks)) for alert in snapshot.alerts],
        translated_reading=translated_reading,
    )


def _decode_diagnostics(
    texts: Sequence[str], codes: Sequence[str], public_texts: Sequence[str] = ()
) -> list[Diagnostic]:
    return [
        RecordedDiagnostic(code or UNKNOWN_CODE, text, public_text)
        for text, code, public_text in zip_longest(texts, codes, public_texts, fillvalue="")
        if text
    ]


def _decode_review_entry(stored: _ReviewEntry) -> ReviewEntry:
    return ReviewEntry(
        kind=stored.kind,
        is_held=stored.held,
        voter_count=stored.voters,
        ballots=[
            ReviewBallot(to_display_text(code), rows) for code, rows in stored.ballots.items()
        ],
        description=RecordedDiagnostic(UNKNOWN_CODE, stored.odd),
        winner_with=to_display_title(stored.winner_with),
        winner_without=to_display_title(stored.winner_without),
        changes_prizes=stored.changes_prizes,
    )


def _encode_review_entry(entry: ReviewEntry, catalog: MessageCatalog) -> _ReviewEntry:
    return _ReviewEntry(
        kind=entry.kind,
        held=entry.is_held,
        voters=entry.voter_count,
        ballots={ballot.code: ballot.rows for ballot in entry.ballots},
        odd=catalog.render(entry.description),
        winner_with=entry.winner_with,
        winner_without=entry.winner_without,
        changes_prizes=entry.changes_prizes,
    )


def _decode_rejections(stored: StoredRejections, talk_count: int) -> RejectedVotes:
    return decode_rejected_votes(stored.row, stored.talk, stored.reason, talk_count)


def _encode_rejections(rejected: RejectedVotes) -> StoredRejections:
    names = {int(reason): reason.name for reason in RejectionReason}
    reasons = [names[reason] for reason in rejected.reason.tolist()]
    return StoredRejections(rejected.row.tolist(), rejected.talk.tolist(), reasons)


def _add_favourites(tally: Tally, stored: _Favourites) -> Tally:
    talk_count = len(tally.talks)
    voter, talk, place = np.array([stored.voter, stored.talk, stored.place], np.intp)
    is_valid = (voter >= 0) & (talk >= 0) & (talk < talk_count)
    is_valid &= stored.anonymous | (voter < tally.votes.voter_count)
    if not is_valid.all() or len(stored.running_order) != talk_count:
        raise ValueError("a favourite is out of range")
    return replace(
        tally,
        picks=Picks(voter, talk, place, stored.anonymous).deduplicate(),
        rejected_picks=_decode_rejections(stored.set_aside, talk_count),
        running_order=np.array(stored.running_order, float),
    )


def _encode_favourites(tally: Tally) -> _Favourites | None:
    picks = tally.picks
    if picks is None or tally.running_order is None:
        return None
    return _Favourites(
        voter=picks.voter.tolist(),
        talk=picks.talk.tolist(),
        place=picks.place.tolist(),
        anonymous=picks.anonymous,
        set_aside=_encode_rejections(tally.rejected_picks),
        running_order=tally.running_order.tolist(),
    )
