"""Recognizes the rating form that `init` creates, and the method that it announces to voters."""

from collections.abc import Sequence

from talkrank.i18n.catalog import LANGUAGES, MessageCatalog
from talkrank.inference.labels import GENERATED_FORM_SCALES
from talkrank.inference.questions import AmbiguousSchemaError, SchemaOption
from talkrank.inference.responses import headers_of
from talkrank.tabular.table import Tab
from talkrank.text import to_match_key

_METHOD_OPTIONS = [
    SchemaOption("answer_calibrated_form", {}, {"method": "calibrated"}),
    *(SchemaOption(f"form_winner_{m}", {}, {"method": m}) for m in ("relative", "mean", "sum")),
]


def find_announced_method(tab: Tab, tabs: Sequence[Tab]) -> str | None:
    """Return the method that the form of `tab` announces, or None if `init` did not create it.

    Return "" if the responses do not show which: `init` asks the same questions under every method.
    Only its closing question, in one of `tabs`, implies one.
    """
    for catalog in map(MessageCatalog, LANGUAGES):
        if _is_generated(tab, catalog):
            closing = {to_match_key(catalog.format(f"form_favourite_{n}")) for n in (1, 2, 3)}
            return "calibrated" if any(closing <= headers_of(other) for other in tabs) else ""
    return None


def build_method_question() -> AmbiguousSchemaError:
    """Return the error that asks which method the form announces."""
    return AmbiguousSchemaError("ask_announced_method", _METHOD_OPTIONS)


def _is_generated(tab: Tab, catalog: MessageCatalog) -> bool:
    """Organizers write the same short questions, so the comment question or a label must match."""
    headers = headers_of(tab)
    talk, rating, comment, grid = (
        to_match_key(catalog.format(f"form_{name}"))
        for name in ("talk", "rating", "comment", "grid")
    )
    cells = {cell for row in tab.head for cell in row}
    has_labels = not cells.isdisjoint(GENERATED_FORM_SCALES[catalog.language])
    if headers >= {talk, rating}:
        return has_labels or comment in headers
    has_stars = any(isinstance(cell, str) and set(cell) == {"★"} for cell in cells)
    return (has_labels or has_stars) and any(key.startswith(f"{grid}[") for key in headers)
