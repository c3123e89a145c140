"""The ceremony: which places the audience is shown, in what order, and the notes for the host.

The projector page is rendered from a `Ceremony` alone, so no other data can reach it.
"""

import math
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from talkrank.engine.evaluation import Evaluation
from talkrank.errors import SetupError
from talkrank.export.files import HEAD_BYTES
from talkrank.export.html import render_template
from talkrank.i18n.catalog import Diagnostic, Message, MessageCatalog, to_message
from talkrank.model.prizes import PODIUM_SIZE, Prize
from talkrank.model.state import Action
from talkrank.presentation.board import build_board
from talkrank.presentation.verdict import describe_ties, find_second_opinion
from talkrank.text import quote, sanitize_text, to_display_text, to_match_key

MAX_WINNERS_PER_SCREEN = 3

_GENERATOR_TAG = b'<meta name="generator" content="talkrank ceremony">'
_KANA = re.compile("[\u3040-\u30ff]")


class Winner(NamedTuple):
    """All that the audience is told about a talk."""

    talk: str
    speaker: str


class Award(NamedTuple):
    """One place of one prize. More than one winner means a tie."""

    prize_name: str
    place: int
    is_ranked: bool  # whether the prize has several places, so that this one needs its number
    winners: list[Winner]
    is_track: bool = False  # whether `prize_name` is a track's name

    @property
    def heading(self) -> Message:
        """The place, and whether it is shared."""
        if len(self.winners) == 1:
            return self.place_label
        code = "ceremony_joint" if self.is_ranked else "ceremony_joint_winners"
        return Message(code, place=self.place_label)

    @property
    def place_label(self) -> Message:
        """The place alone, which reveals nothing about the winners."""
        if not self.is_ranked:
            return Message("ceremony_track" if self.is_track else "ceremony_winner")
        code = f"ceremony_place_{self.place}" if self.place <= PODIUM_SIZE else "ceremony_place"
        return Message(code, place=self.place)

    @property
    def screens(self) -> list[list[Winner]]:
        """The winners in groups of nearly equal size, each small enough to be legible."""
        screen_count = math.ceil(len(self.winners) / MAX_WINNERS_PER_SCREEN)
        return [self.winners[start::screen_count] for start in range(screen_count)]


class Ceremony(NamedTuple):
    """The page's content."""

    event: str
    catalog: MessageCatalog
    awards: list[Award]  # in the order in which they are revealed
    is_rehearsal: bool


def plan_ceremony(
    evaluation: Evaluation, prize_names: Sequence[str] = (), *, final: bool = False
) -> tuple[Ceremony, list[Message]]:
    """Return the ceremony of `prize_names`, or of all prizes, and the notes for its host.

    Raise the evaluation's first error, unless every named prize is stored as final. With `final`,
    the prizes were to be closed by this evaluation, so its errors are always raised.
    """
    prizes = evaluation.get_stored_prizes()
    are_stored = {prize.id for prize in prizes}.issuperset(map(to_match_key, prize_names))
    if evaluation.errors and prize_names and are_stored and not final:
        settings, write_ins = evaluation.setup.settings, evaluation.get_stored_write_ins()
        board = None
    else:
        result = evaluation.get_result()
        settings, write_ins = result.standings.rules, result.write_ins
        prizes, board = evaluation.get_official_prizes(result), build_board(result)

    catalog = MessageCatalog(settings.language)
    prizes = order_prizes(prizes, prize_names)
    ceremony = build_ceremony(settings.event, prizes, write_ins, catalog)
    notes = [note for prize in prizes for note in iter_host_notes(prize, write_ins, catalog)]
    notes += [note for prize in prizes for note in iter_prize_warnings(prize, evaluation)]
    if board:
        notes = [*board.voting.alerts, *notes, *map(to_message, board.warnings)]
    if ceremony.is_rehearsal:
        notes.insert(0, _describe_rehearsal(evaluation, prizes))
    return ceremony, notes


def build_ceremony(
    event: str, prizes: list[Prize], write_ins: Collection[str], catalog: MessageCatalog
) -> Ceremony:
    """Return the ceremony of `prizes`, in that order. Any open prize makes it a rehearsal."""
    awards: list[Award] = []
    is_rehearsal = False
    for prize in prizes:
        if places := build_awards(prize, write_ins, catalog):
            awards += reversed(places)
            is_rehearsal |= not prize.is_final
    return Ceremony(to_display_text(event), catalog, awards, is_rehearsal)


def build_awards(prize: Prize, write_ins: Collection[str], catalog: MessageCatalog) -> list[Award]:
    """Return the prize's places, best first, without `write_ins`, which may quote a voter."""
    is_track = prize.kind == "track"
    if is_track and prize.name in write_ins:
        return []
    unlisted = Winner(catalog.format("ceremony_unlisted"), "")
    is_ranked = prize.kind == "overall" or _get_last_place(prize) > 1
    awards = []
    for place, placings in groupby(prize.places, key=lambda placing: placing.place):
        winners = [unlisted if p.talk in write_ins else Winner(p.talk, p.speaker) for p in placings]
        awards.append(Award(to_display_text(prize.name), place, is_ranked, winners, is_track))
    return awards


def order_prizes(prizes: list[Prize], names: Sequence[str] = ()) -> list[Prize]:
    """Return the prizes in `names`, in that order, or else all prizes with the main one last.

    The main prize is the overall one. Among listed prizes it is the one with the most places,
    then the most votes, then the first. Raise SetupError for an unknown name.
    """
    by_key: dict[str, list[Prize]] = {}
    for name in names:
        key = to_match_key(name)
        by_key[key] = [prize for prize in prizes if to_match_key(prize.name) == key]
        if not by_key[key]:
            choices = quote(*(prize.name for prize in prizes))
            raise SetupError("ceremony_unknown_prize", name=quote(name), choices=choices)
    if names or not prizes:
        return [prize for matches in by_key.values() for prize in matches]
    main = max(prizes, key=lambda p: (p.kind == "overall", _get_last_place(p), p.votes))
    others = [prize for prize in prizes if prize is not main and not _duplicates(prize, main)]
    return [*others, main]


def iter_host_notes(
    prize: Prize, write_ins: Collection[str], catalog: MessageCatalog
) -> Iterator[Message]:
    """Yield a note for each alert of `prize`, and for each place that is not a plain win."""
    name = to_display_text(prize.name)
    for alert in prize.alerts:
        yield Message("prize_decision", name=name, sentence=alert)
    if not prize.places:
        code = "ceremony_invalid_prize" if prize.problem else "ceremony_no_holder"
        yield Message(code, prize=name, problem=prize.problem)
        return
    if prize.problem:  # it was final before its row became invalid, and stays final
        yield Message("prize_decision", name=name, sentence=prize.problem)
    if prize.kind == "track" and prize.name in write_ins:
        yield Message("ceremony_write_in_track", prize=name, talk=prize.places[0].talk)
        return
    for tie_break in describe_ties(prize, catalog):
        yield Message("in_prize", name=name, sentence=tie_break)
    for award in build_awards(prize, (), catalog):
        titles = [winner.talk for winner in award.winners]
        if len(titles) > 1:
            yield _build_place_note("ceremony_tie", prize, award, talks=quote(*titles))
        for title in titles:
            if title in write_ins:
                yield _build_place_note("ceremony_write_in", prize, award, talk=title)


def iter_prize_warnings(prize: Prize, evaluation: Evaluation) -> Iterator[Diagnostic]:
    """Yield the reasons to think again before announcing `prize`, for `ceremony` and `check`."""
    if opinion := find_second_opinion(prize):
        yield Diagnostic(
            "host_second_opinion", opinion=opinion, fix=_describe_switch(prize, evaluation)
        )
    last_place = _get_last_place(prize)
    titles = [title for place, title in prize.holders if place == last_place]
    if prize.others or not titles:
        return
    if last_place > 1 or prize.passed_over:
        yield Diagnostic(
            "host_last_ranked", prize=prize.name, rank=last_place, talks=quote(*titles)
        )
    elif len(titles) == 1:  # a tie of all talks has a note of its own
        yield Diagnostic("host_only_talk", prize=prize.name, talks=quote(*titles))


def render_ceremony(ceremony: Ceremony) -> bytes:
    """Return a self-contained page. A screen is an inert <template> until it is revealed."""
    catalog = ceremony.catalog

    def detect_language(text: str) -> str:
        """A browser breaks Japanese between phrases only if it is marked as Japanese."""
        return "ja" if _KANA.search(text) else catalog.language

    return render_template(
        "ceremony.html", ceremony=ceremony, catalog=catalog, detect_language=detect_language
    ).encode()


def is_ceremony_file(path: Path) -> bool:
    """Return whether `path` holds a page from `render_ceremony`."""
    with path.open("rb") as file:
        return _GENERATOR_TAG in file.read(HEAD_BYTES)


def _build_place_note(code: str, prize: Prize, award: Award, **params: object) -> Message:
    fix = Message(f"{code}_fix")
    fix = Message("ceremony_then_amend", fix=fix) if prize.is_final else fix
    return Message(code, prize=award.prize_name, place=award.place_label, fix=fix, **params)


def _describe_rehearsal(evaluation: Evaluation, prizes: list[Prize]) -> Message:
    if evaluation.get_result().trial:
        return Message("ceremony_what_if")
    if evaluation.recount is Action.AMEND:
        return Message("ceremony_amendment_waits")
    is_sheet = evaluation.state.is_spreadsheet
    reason = Message("ceremony_open_sheet" if is_sheet else "ceremony_open_file")
    due = [prize for prize in prizes if prize.places and not prize.is_final]
    all_prizes = evaluation.get_official_prizes(evaluation.get_result())
    if any(p.kind == "listed" and not p.is_final and p not in due for p in all_prizes):
        # Closing the event would also end a prize that this ceremony does not show.
        flags = list(map(_format_prize_flag, due))
        commands = "; ".join(f"talkrank SOURCE --once --final {flag}" for flag in flags)
        code = "ceremony_open_sheet_prizes" if is_sheet else "ceremony_open_file_prizes"
        reason = Message(code, commands=commands, flags=" ".join(flags))
    final_flags = " ".join(_format_prize_flag(prize) for prize in prizes if prize.is_final)
    return (
        Message("ceremony_some_final", reason=reason, flags=final_flags) if final_flags else reason
    )


def _format_prize_flag(prize: Prize) -> str:
    return f"--prize {shlex.quote(sanitize_text(prize.name))}"


def _describe_switch(prize: Prize, evaluation: Evaluation) -> Message:
    """Return how to decide `prize` by the calibrated rating."""
    if prize.kind == "listed":  # its own method would override the flag
        return Message("switch_prize")
    command = f"talkrank {shlex.quote(evaluation.setup.settings.source)}"
    if not evaluation.state.is_spreadsheet:
        return Message("switch_file", command=command)
    return Message("switch_final" if prize.is_final else "switch_open", command=command)


def _get_last_place(prize: Prize) -> int:
    return max((placing.place for placing in prize.places), default=0)


def _duplicates(prize: Prize, main: Prize) -> bool:
    """The prize of an event's only track repeats first place, and would reveal it early."""
    has_same_votes = prize.kind == "track" and prize.votes == main.votes
    return has_same_votes and prize.places == main.places[: len(prize.places)]
