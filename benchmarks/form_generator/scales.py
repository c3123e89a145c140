"""The formats in which a score is written."""

from dataclasses import dataclass

NUMERIC_SCALES = {"1-5": 10, "0-4": 2, "1-10": 3}
LABELLED_SCALES = {
    "stars": 1,
    "4 - Good": 2,
    "Good 4": 1.5,
    "1 is best, by the labels": 1,
    "worded scale": 3,
    "unknown words": 0.7,
}
HEADER_HINTED_SCALES = {"1 is best, by the header": 1.5, "0 is missed": 1.5}


@dataclass(frozen=True)
class Scale:
    """The cells from worst to best, which are equal steps apart."""

    cells: list[str]
    hint: str = ""  # a header suffix that is never obfuscated
    missed: str = ""  # the cell for a talk that the voter did not see

    def format_header(self, question):
        """Return `question` followed by the scale's hint."""
        return f"{question} {self.hint}".strip()


def choose_scale(draft, labels=True, hints=True):
    """Set `draft.scale`. Without `hints`, only scales that need no header hint are chosen."""
    weights = dict(NUMERIC_SCALES)
    if labels:
        weights |= LABELLED_SCALES
    if hints:
        weights |= HEADER_HINTED_SCALES
    name = draft.choose_trait(weights)
    if name in NUMERIC_SCALES:
        low, high = map(int, name.split("-"))
        is_in_header = hints and draft.flip_coin(0.4, "range in the header")
        draft.scale = Scale(format_range(low, high), hint=f"({name})" if is_in_header else "")
    elif name == "1 is best, by the header":
        draft.scale = Scale(format_range(1, 5)[::-1], hint=draft.choose_phrase("one_is_best"))
    elif name == "0 is missed":
        draft.scale = Scale(
            format_range(1, 5), hint=draft.choose_phrase("zero_is_missed"), missed="0"
        )
    else:
        draft.scale = Scale(_build_labels(draft, name))


def format_range(low, high):
    """Return the integers from `low` to `high` inclusive, as cells."""
    return [str(number) for number in range(low, high + 1)]


def _build_labels(draft, name):
    if name == "unknown words":
        return draft.phrases["unknown"]
    if name == "stars":
        padding = draft.random.choice(["", "☆"])
        return ["★" * number + padding * (5 - number) for number in range(1, 6)]
    words = draft.phrases[draft.random.choice(["quality", "satisfaction"])]
    patterns = {
        "worded scale": "{word}",
        "4 - Good": "{number} - {word}",
        "Good 4": "{word} {number}",
        "1 is best, by the labels": "{place} - {word}",
    }
    cells = []
    for number, word in enumerate(words, 1):
        cells.append(patterns[name].format(word=word, number=number, place=6 - number))
    return cells
