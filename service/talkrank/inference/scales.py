"""Work out a form's scale from its headers and answers, or ask.

That is its range and its labels, whether 1 is the best, and whether 0 is "I missed it".
"""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from talkrank.config.settings import Settings
from talkrank.errors import SetupError
from talkrank.inference.evidence import MOST_LABELS
from talkrank.inference.labels import known_order, likely_order, match_known_labels, polarity
from talkrank.inference.profile import without_trials
from talkrank.inference.questions import AmbiguousSchemaError, SchemaOption
from talkrank.model.schema import Scale
from talkrank.tabular.headers import WordPattern
from talkrank.tabular.scores import parse_numbered, parse_score, to_label_key
from talkrank.tabular.table import Column, format_columns
from talkrank.text import normalize_text, quote, to_display_text, to_match_key

RECURRING = 3  # a word that stands so often among digits is one of the form's own
_IN_HEADER = re.compile(
    r"[(\[](?:from |scale )?(?P<low>[01]|-\d) ?(?:-|to|~|〜) ?\+?(?P<high>\d{1,3})[)\]点]"
    r"|out of (?P<top>5|10)\b"
)

ENOUGH_VOTES = 20  # to judge by where the votes pile up
_ANCHOR = re.compile(r"(?<![\d.\-])(\d\d?)(?![\d.]) ?([^\d\[\]]{1,40})")
# The words on both sides of a 0 that is not the end of a range such as "0-5" or "0 to 5".
_AROUND_ZERO = re.compile(
    r"[^\d\[\](),]{0,30}(?<![\d.])0(?![\d.]| ?(?:-|~|〜|to|bis|a|から) ?\d)[^\d\[\](),]{0,30}"
)
_SCHOOL_GRADE = WordPattern("schulnoten?")
_MISSED = WordPattern(
    r"miss(?:ed)?|(?:not|didn't|haven't) (?:seen?|attend\w*|watch\w*|there)|absent|skip\w*|n/a"
    "|nicht gesehen|verpasst",
    "見て|聞いて|未|不参加|欠席",
)


@dataclass
class _Answers:
    """How often each answer is given, over all the columns."""

    numbers: Counter[float] = field(default_factory=Counter)
    words: Counter[str] = field(default_factory=Counter)  # by label key
    spelling: dict[str, str] = field(default_factory=dict)
    numbered: dict[str, float] = field(default_factory=dict)  # the key of "Good 4", and its 4
    wording: dict[float, str] = field(default_factory=dict)  # the words beside each number
    plus_signs: int = 0


def infer_scale(columns: Sequence[Column], settings: Settings) -> Scale:
    """Return the scale that the score `columns` share, under `settings`.

    Raises AmbiguousSchemaError if a label is unknown, or if the best end or a 0 is unclear.
    """
    columns = without_trials(columns)
    not_seen = set(map(to_match_key, settings.not_seen))
    answers = _gather(columns, not_seen)
    if not not_seen and not settings.labels and zero_is_not_seen(columns, answers.numbers):
        not_seen = {"0"}
        del answers.numbers[0]

    if settings.labels:
        labels = {to_label_key(label): score for label, score in settings.labels.items()}
    else:
        labels = match_known_labels(answers.words, answers.numbers)
    _check_labels(columns, answers, labels, settings)
    if settings.labels:
        low, high = settings.scale or (min(labels.values()), max(labels.values()))
        spelling = answers.spelling | {to_label_key(label): label for label in settings.labels}
        return Scale(low, high, answers.numbered | labels, False, frozenset(not_seen), spelling)

    low, high = settings.scale or _ends(columns, answers, labels)
    if settings.best:
        turned = settings.best == "low"
    else:
        turned = not labels and low_is_best(columns, answers.numbers, answers.wording, (low, high))
    labels |= answers.numbered
    return Scale(low, high, labels, turned, frozenset(not_seen), answers.spelling)


def _gather(columns: Sequence[Column], not_seen: set[str]) -> _Answers:
    answers = _Answers()
    for column in columns:
        for cell, count in zip(column.values, column.counts.tolist(), strict=True):
            score = parse_score(cell)
            if not isinstance(score, float | str) or to_match_key(cell) in not_seen:
                continue
            numbered = parse_numbered(cell)
            if numbered and (isinstance(score, float) or 0 <= numbered.number <= 10):
                answers.numbers[numbered.number] += count
                answers.plus_signs += count if normalize_text(cell).startswith("+") else 0
                if numbered.words:
                    answers.wording[numbered.number] = numbered.words
                if isinstance(score, str):
                    answers.numbered[score] = numbered.number
                    answers.spelling[score] = to_display_text(cell, 60)
            elif isinstance(score, str):
                answers.words[score] += count
                answers.spelling[score] = to_display_text(cell, 60)
    return answers


def _check_labels(
    columns: Sequence[Column], answers: _Answers, labels: dict[str, float], settings: Settings
) -> None:
    """On a worded scale every word is one of the form's own, however rare. Among digits, a word
    is a stray unless it recurs."""
    unknown = [count for word, count in answers.words.items() if word not in labels]
    is_worded = answers.words.total() > answers.numbers.total()
    recurring = any(count >= RECURRING for count in unknown)
    if len(answers.words) == 1 and not answers.numbers:
        labels.setdefault(next(iter(answers.words)), 1)  # one word has no order to ask about
        return
    if not unknown or not (is_worded or (recurring and len(answers.words) <= MOST_LABELS)):
        return
    if len(answers.words) > MOST_LABELS + len(labels):
        raise SetupError("free_text_as_scores", column=format_columns(columns, 1))
    raise _which_order(columns, answers, labels, settings)


def _which_order(
    columns: Sequence[Column], answers: _Answers, labels: dict[str, float], settings: Settings
) -> AmbiguousSchemaError:
    spelling = answers.spelling | {to_label_key(label): label for label in settings.labels or ()}
    digits = {f"{number:g}": number for number in answers.numbers}
    keys = likely_order(answers.words, labels | (digits if len(digits) <= MOST_LABELS else {}))
    order = [spelling.get(key, key) for key in keys]
    strange = [spelling[word] for word in answers.words if word not in labels]
    options = [
        SchemaOption("answer_labels", {"labels": " < ".join(words)}, {"labels": _as_setting(words)})
        for words in (order, order[::-1])
    ]
    if labels or answers.numbers:
        not_seen = {"not_seen": _as_setting(strange)}
        # Where the scale is whole without them, words that lean to neither end are off it.
        is_whole = len(answers.numbers) + len(labels) >= 4 and not any(map(polarity, strange))
        answer = SchemaOption("answer_not_seen", {"answers": quote(*strange)}, not_seen)
        options.insert(0 if is_whole else 1, answer)
    return AmbiguousSchemaError(
        "ask_labels", options, columns=format_columns(columns, 2), labels=quote(*strange)
    )


def _as_setting(words: list[str]) -> str:
    if any(re.search("[,;、，；=]", word) for word in words):
        return json.dumps(words, ensure_ascii=False)
    return ", ".join(words)


def _ends(
    columns: Sequence[Column], answers: _Answers, labels: dict[str, float]
) -> tuple[float, float]:
    numbers = answers.numbers.copy()
    votes = numbers.total() + answers.words.total()
    numbers.update(dict.fromkeys([*labels.values(), *answers.wording], votes))  # never strays
    signed = 2 * answers.plus_signs > answers.numbers.total()
    return _stated(columns, numbers) or _inferred(numbers, signed=signed)


def _stated(columns: Sequence[Column], numbers: Counter[float]) -> tuple[float, float] | None:
    """The scale that every header gives, as in "Rating (1-10)", if most answers agree."""
    hints = [_IN_HEADER.search(normalize_text(column.header)) for column in columns]
    hint = hints[0]
    if not hint or any(not other or other.groups() != hint.groups() for other in hints):
        return None
    low = float(hint["low"] or (0 if 0 in numbers else 1))
    high = float(hint["high"] or hint["top"])
    inside = sum(count for number, count in numbers.items() if low <= number <= high)
    return (low, high) if low < high and inside >= numbers.total() * 0.8 else None


def _inferred(numbers: Counter[float], *, signed: bool) -> tuple[float, float]:
    """The narrowest usual scale that leaves out nothing but strays."""
    reach = _reach(numbers)
    near = [number for number in numbers if abs(number) <= reach]
    above_five = [number for number in near if number > 5]
    high = 5 if _are_strays(above_five, 5, numbers) else min(reach, max(*near, 100))
    largest = max((number for number in near if number <= high), default=high)

    negative = [number for number in near if number < 0]
    if signed or not _are_strays(negative, 0, numbers) or (negative and 0 in numbers):
        widest = max(largest, -min(negative, default=-1))
        return -widest, widest
    from_zero = _starts_at_zero(near, largest, numbers)
    if numbers.total() >= 50 and largest in ((3, 4) if from_zero else (6, 7)):
        high = largest
    return 0.0 if from_zero else 1.0, float(high)


def _starts_at_zero(near: list[float], largest: float, numbers: Counter[float]) -> bool:
    """On a scale that never reaches 5, or goes past it, even a single 0 is a vote."""
    below_one = [number for number in near if number < 1]
    return not _are_strays(below_one, 1, numbers) or (0 in numbers and largest != 5)


def _reach(numbers: Counter[float]) -> float:
    """Few forms go past 10, so each wider scale must be needed by a quarter of the answers.

    Only a little past it, as with 12 points for the best, one answer in twenty is enough.
    """
    just_past = {number: count for number, count in numbers.items() if 10 < number <= 20}
    is_needed = sum(just_past.values()) > max(1, numbers.total() / 20)
    if is_needed and max(numbers) <= 20 and any(5 < number <= 10 for number in numbers):
        return max(just_past)
    for reach in (10, 100):
        beyond = sum(count for number, count in numbers.items() if abs(number) > reach)
        if beyond < max(2, numbers.total() / 4):
            return reach
    return math.inf


def _are_strays(outside: list[float], end: float, numbers: Counter[float]) -> bool:
    """One vote, or 0.2% of them, or 5% if they are one value far from the scale's `end`."""
    total = numbers.total()
    fewest = 20 if all(0 <= number <= 10 for number in outside) else 10  # those may well be real
    one_far_value = len(outside) == 1 and abs(outside[0] - end) > 1
    allowed = max(1, total // 500, total // 20 if one_far_value else 0) if total >= fewest else 0
    return bool(np.sum([numbers[number] for number in outside]) <= allowed)


def low_is_best_by_header(headers: Sequence[str]) -> bool | None:
    """What a note that every header has says, such as "1 = best". None if there is none."""
    votes = []
    for number, words in _shared_notes(headers):
        if number and polarity(words):
            votes.append((polarity(words) > 0) == (number == 1))
    return votes[0] if votes and len(set(votes)) == 1 else None


def low_is_best(
    columns: Sequence[Column],
    numbers: Counter[float],
    wording: dict[float, str],
    ends: tuple[float, float],
) -> bool:
    """`wording` has the words that stand beside each number. Asks if it is unclear."""
    headers = [column.header for column in columns]
    said = _by_wording(wording, ends) if wording else None
    said = low_is_best_by_header(headers) if said is None else said
    if said is not None or len(numbers) < 2:
        return bool(said)

    # Audiences are kind, so the votes pile up at the good end.
    scores = np.repeat(list(numbers), np.minimum(list(numbers.values()), 10**6))
    lean = (scores.mean() - sum(ends) / 2) / (ends[1] - ends[0])
    has_note = any(number == 1 and "=" in words for number, words in _shared_notes(headers))
    if has_note or len(wording) > 1 or _SCHOOL_GRADE.search(headers[0]):
        is_unclear = lean * np.sqrt(len(scores)) < 0.8 or lean < 0.1
    else:
        is_unclear = _piles_up_at_one(numbers, ends)
    if not is_unclear:
        return False
    answers = [SchemaOption(f"answer_{end}_is_best", {}, {"best": end}) for end in ("high", "low")]
    raise AmbiguousSchemaError(
        "ask_best", answers[::-1] if lean < 0 else answers, columns=format_columns(columns, 2)
    )


def zero_is_not_seen(columns: Sequence[Column], numbers: Counter[float]) -> bool:
    """By a note in the headers. Asks if there is none but the zeros stand apart."""
    notes = [set(_AROUND_ZERO.findall(normalize_text(column.header))) for column in columns[:50]]
    beside_zero = set.intersection(*notes)
    if any(_MISSED.search(words) for words in beside_zero):
        return True
    if not numbers[0] or min(numbers) < 0 or any(map(polarity, beside_zero)):
        return False
    has_note = bool(beside_zero)
    stand_apart = numbers[0] > 2 * (numbers[1] + numbers[2]) + 2 and max(numbers) in (5, 10)
    if not (has_note or (stand_apart and len(columns) > 1)):
        return False
    answers = [
        SchemaOption("answer_not_seen", {"answers": "0"}, {"not_seen": "0"}),
        SchemaOption("answer_zero_is_a_score", {}, {"not_seen": "none"}),
    ]
    raise AmbiguousSchemaError("ask_zero", answers, columns=format_columns(columns, 2))


def _shared_notes(headers: Sequence[str]) -> list[tuple[int, str]]:
    """Each number that all the headers mention, with the words that follow it."""
    shared = _ANCHOR.findall(normalize_text(headers[0]))
    for header in headers[1:50]:
        found = _ANCHOR.findall(normalize_text(header))
        shared = [note for note in shared if note in found]
    return [(int(number), words) for number, words in shared]


def _by_wording(wording: dict[float, str], ends: tuple[float, float]) -> bool | None:
    numbers = sorted(wording)
    rising = known_order([wording[number] for number in numbers])
    if rising is not None:
        return not rising
    middle = sum(ends) / 2
    lean = sum(polarity(wording[number]) * (number - middle) for number in numbers)
    return None if abs(lean) < (ends[1] - ends[0]) / 2 else lean < 0


def _piles_up_at_one(numbers: Counter[float], ends: tuple[float, float]) -> bool:
    """As school grades do, where 1 is the best: it is the commonest, and the worst are rare."""
    total = numbers.total()
    if total < ENOUGH_VOTES or ends[0] != 1 or numbers[1] < max(0.3 * total, *numbers.values()):
        return False
    above_three = sum(count for number, count in numbers.items() if number > 3)
    seldom_high = total >= 2 * ENOUGH_VOTES and 8 * above_three < total
    return numbers[2] > above_three and (2 * numbers[1] >= total or seldom_high)
