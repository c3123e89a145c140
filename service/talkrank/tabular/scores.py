"""Parsing a cell as a score, an abstention, a place or a label."""

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from talkrank.text import Cell, normalize_text, to_match_key

_ABSTAINED = re.compile(
    r"^(?:[-ー―・./?]*|#?n/?a|n\.a\.|none|null|nan|skip(?:ped)?|absent|abstain(?:ed)?"
    r"|no (?:opinion|answer|vote))$"
    r"|[\[(]n/?a[\])]|^n/a\b|not applicable|(?:don't|do not) know$"
    r"|(?:not|n't) (?:seen?|attend(?:ed)?|watch(?:ed)?|there|present|rated)"
    r"(?: (?:it|this|that|the))?(?: (?:one|talk|session))?[.)\]]?$|missed (?:it|this)|^missed$"
    r"|(?:見|観|聞い|聴い|参加し|視聴し)て(?:い?ない|いません)|未視聴|未参加|不参加|該当なし|欠席"
    r"|^nicht (?:gesehen|besucht)$|^no (?:la |lo )?(?:vi|asistí)$|^pas vue?$|^해당 ?없음$"
    r"|^não (?:vi|assisti)$"
)
_NUMBER = r"(?P<number>[+-]?\d{1,9}(?:(?:\.\d+)?e[+-]?0?\d(?!\d)|\.\d+|,(?!\d{3}\b)\d+)?)"
_LEADING_NUMBER = re.compile(
    rf"['★⭐]? ?{_NUMBER}(?: ?(?:/|out of) ?\d+(?P<after>\D*)"
    r"|(?P<words> ?[-:=.)] ?[^\d\s].*| ?\(.*|(?: |(?![a-z]{2}))\D*)|pts|stars?)"
)
_TRAILING_NUMBER = re.compile(rf"(?P<words>\D+(?:\(|\[|[-:=] )){_NUMBER}[)\]]?")
_WORD_THEN_NUMBER = re.compile(rf"(?P<words>\D+?) ?{_NUMBER}")
_IDENTIFIER = re.compile(r"[a-z][ -]?\d+")  # of a poster or a booth
_UNIT = re.compile(r"p|pts?|points?|stars?|sterne?|punkte?|puntos?|点|점|分|[★⭐%]*")
_MEASURE = re.compile(
    r"\d\+? ?(?:years?|yrs?|hours?|hrs?|min|days?|times|歳|年|時間|回|代|대$|세$)"
)
_STARS = re.compile(r"((?:[★⭐🌟*] ?)+)[☆ ]*(?:\D*)")
_PLACE = re.compile(
    r"(?:第|#|no\. ?)?(\d\d?)(?:st|nd|rd|th|位|番目?|위|등|名|o|a|\.o|\.a|°|:[ae]|er|re|e|\.)"
    r"(?: ?(?:place|choice|platz|plats|sija|lugar|puesto))?"
    r"|(?:place|rank|choice|platz|plats|sija|lugar|puesto|#) ?(\d\d?)"
)
_PLACE_WORDS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"]


class NoScore(Enum):
    """The sentinel for a cell in which the voter explicitly gives no score."""

    ABSTAINED = "abstained"


class NumberedLabel(NamedTuple):
    """A number with adjacent text. It may be a score ("4 - Good") or a title ("4. Maps")."""

    number: float
    words: str  # empty for a bare number, stars, or a unit such as "points"
    has_separator: bool = (
        False  # whether a scale's separator joins them: a dash, ":", "=" or brackets
    )


@lru_cache(maxsize=4096, typed=True)
def parse_score(cell: Cell) -> float | NoScore | str:
    """Return the number or abstention in `cell`, or else its label key. Never raises."""
    if _ABSTAINED.search(text := normalize_text(cell)[:300]):
        return NoScore.ABSTAINED
    label = _parse_unambiguous_number(cell)
    return label.number if label else to_label_key(text)


@lru_cache(maxsize=4096, typed=True)
def parse_numbered(cell: Cell) -> NumberedLabel | None:
    """Return the number and text in `cell`, or None.

    Unlike `parse_score` it accepts "Good 4", which only its column can distinguish from "Talk 4".
    """
    if label := _parse_unambiguous_number(cell):
        return label
    text = normalize_text(cell)[:300]
    match = _WORD_THEN_NUMBER.fullmatch(text)
    return _to_numbered_label(match) if match and not _IDENTIFIER.fullmatch(text) else None


def parse_place(cell: Cell) -> int | None:
    """Return the place in a `cell` like "1st", "1位" or "Second choice"; None for a bare number."""
    text = normalize_text(cell)
    if match := _PLACE.fullmatch(text):
        return int(match[1] or match[2])
    word = re.sub(" (?:place|choice)$", "", text)
    return _PLACE_WORDS.index(word) + 1 if word in _PLACE_WORDS else None


def is_measure(cell: Cell) -> bool:
    """Return whether `cell` is a quantity or a range, such as "3 years" or "18-24"."""
    text = normalize_text(cell)
    span = re.fullmatch(r"\d+ ?(?:-|~|to|a|bis|à) ?\d+\D{0,8}|\d\d ?\+|(?:under|over) \d+", text)
    return bool(span or (_MEASURE.search(text) and len(text) <= 12))


def to_label_key(label: str) -> str:
    """Return a key that is equal for all spellings of `label`."""
    return to_match_key(label).rstrip("!")


def _parse_unambiguous_number(cell: Cell) -> NumberedLabel | None:
    if isinstance(cell, int | float) and abs(cell) < 1e9:
        return NumberedLabel(float(cell), "")
    text = normalize_text(cell)[:300]
    if _MEASURE.search(text):
        return None
    if match := _LEADING_NUMBER.fullmatch(text) or _TRAILING_NUMBER.fullmatch(text):
        return _to_numbered_label(match)
    if stars := _STARS.fullmatch(text):
        return NumberedLabel(float(len(stars[1].replace(" ", ""))), "")
    return None


def _to_numbered_label(match: re.Match[str]) -> NumberedLabel:
    affix = (match["words"] or match.groupdict().get("after") or "").strip()
    words = affix.strip(" -:=.()[]")
    marked = affix[:1] in tuple("-:=(") or affix[-1:] in tuple("-:=([")
    number = float(match["number"].replace(",", "."))
    return NumberedLabel(number, "" if _UNIT.fullmatch(words) else words, marked)
