"""Normalizing user text for comparison, and sanitizing it for display."""

import json
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
lazy from difflib import get_close_matches

type Cell = str | float | datetime
TextTuple = tuple[str, ...]  # not a `type` statement: the settings inspect it at run time

EMAIL_PATTERN = re.compile(r"[\w.+'%-]{1,64}[@＠][\w-]{1,63}(?:\.[\w-]{1,63})*\.[^\W\d_]{2,}")

_INVISIBLE_CHARACTERS = "\u00ad\u200b\u200c\u200d\u2060\ufeff\ufe0f"
_PUNCTUATION_TABLE = str.maketrans("‘’“”–—−‐", "''\"\"----", _INVISIBLE_CHARACTERS)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A letter of a script that separates words with spaces: any except kana and Chinese characters.
_LETTER = r"[^\W\d_\u3040-\u30ff\u3400-\u9fff]"
_SPACE_BETWEEN_WORDS = re.compile(rf"(?<={_LETTER}) (?={_LETTER})|(?<=\d) (?=\d)")


class QuotedText(str):
    """The result of `quote`. It keeps its `items`, so that a language can use its own marks."""

    items: list[str]


def to_text(cell: object) -> str:
    """Return `cell` as it would be typed: 101.0 is "101"."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def normalize_text(cell: object) -> str:
    """Return `cell` case-folded and in NFKC, with ASCII quotes and dashes and single spaces."""
    text = to_text(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION_TABLE)
    return " ".join(text.casefold().split())


def to_match_key(cell: object) -> str:
    """Return a key that is equal for all spellings of the name, header or label in `cell`."""
    return _strip_full_stop(normalize_text(cell).replace(" ", ""))


def to_title_key(cell: object) -> str:
    """Return a key that is equal for all spellings of the title in `cell`.

    Only a space between two words counts: "Talk 1" is "Talk1", but "Now here" is not "Nowhere".
    """
    words = _SPACE_BETWEEN_WORDS.split(normalize_text(cell))
    return _strip_full_stop(" ".join(word.replace(" ", "") for word in words))


def to_title_sort_key(title: str) -> tuple[str, str]:
    """Return the sort key of `title` for "title order", which is the last tie-break."""
    return to_match_key(title), to_title_key(title)


def sanitize_text(text: str) -> str:
    """Return `text` as one line, without control characters or bidirectional overrides."""
    return " ".join(_CONTROL.sub(" ", text).split())


def to_display_text(cell: object, max_length: int = 200) -> str:
    """Return `cell` sanitized, with e-mail addresses masked, in at most `max_length` characters."""
    text = sanitize_text(to_text(cell)[: max_length + 500])
    if "@" in text or "＠" in text:
        text = EMAIL_PATTERN.sub("[e-mail]", text)
    return to_display_title(text, max_length)


def to_display_title(cell: object, max_length: int = 200) -> str:
    """Like `to_display_text` without masking, for a known title such as "Scaling@Example.com"."""
    text = sanitize_text(to_text(cell)[: max_length + 500])
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    return unicodedata.normalize("NFC", text)


def quote(*cells: object) -> str:
    """Return `cells` as comma-separated TOML strings, so that an example can be pasted."""
    literals = [json.dumps(to_display_text(cell), ensure_ascii=False) for cell in cells]
    text = QuotedText(", ".join(literals))
    text.items = [literal[1:-1] for literal in literals]
    return text


def find_closest_match(word: str, choices: Iterable[str], min_ratio: float = 0.6) -> str | None:
    """Return the choice most similar to `word`, or None if none reaches `min_ratio` (0-1)."""
    by_key = {to_match_key(choice): choice for choice in choices}
    matches = get_close_matches(to_match_key(word)[:200], by_key, 1, min_ratio)
    return by_key[matches[0]] if matches else None


def split_list(text: str) -> list[str]:
    """Return the non-empty items of `text`, separated by commas, semicolons or newlines."""
    return [item.strip() for item in re.split(r"[,;\n、，；]", text) if item.strip()]


def to_column_letter(index: int) -> str:
    """Return the A1 notation of the column `index`: 0 is "A", and 26 is "AA"."""
    last = chr(ord("A") + index % 26)
    return to_column_letter(index // 26 - 1) + last if index >= 26 else last


def is_email(cell: Cell) -> bool:
    """Return whether all of `cell` is one e-mail address."""
    return isinstance(cell, str) and bool(EMAIL_PATTERN.fullmatch(cell.strip()))


def _strip_full_stop(text: str) -> str:
    return text.rstrip(".。") or text
