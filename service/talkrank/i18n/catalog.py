"""Messages and diagnostics as data, and the catalog that formats them in one language.

Every code is declared once, in a file under `messages/`:

    weak_track.en = "The track {track} ..."    # one template for each language; English is required
    weak_track.en_notebook = "..."             # optional wording for one interface
    weak_track.severity = "info"               # for a diagnostic; the default is "warning"
    weak_track.visibility = "public"           # for a diagnostic; the default is "private"

Templates use `str.format` syntax, with two more format specs:

    {rank:ordinal}             2nd, or 2位
    {votes:# vote|# votes}     the first form for 1 and the second otherwise; # is the number
"""

import copy
import json
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, Literal, Self, cast, override

from talkrank.text import QuotedText, quote, sanitize_text

LANGUAGES = ("en", "ja")
MESSAGE_DIRECTORY = Path(__file__).with_name("messages")

type Severity = Literal["info", "warning", "error"]
type Visibility = Literal["public", "private"]


@cache
def load_entries() -> dict[str, dict[str, str]]:
    """Return the templates and properties of every message, by code."""
    entries: dict[str, dict[str, str]] = {}
    for path in sorted(MESSAGE_DIRECTORY.glob("*.toml")):
        entries |= tomllib.loads(path.read_text(encoding="utf-8"))
    return entries


def get_translations(code: str) -> list[str]:
    """Return the template of `code` in each language, to recognize a cell that talkrank wrote."""
    return [MessageCatalog(language).get_template(code) for language in LANGUAGES]


@dataclass(init=False)
class Message:
    """A catalog code with its parameters. A parameter may itself be a Message or a MessageList."""

    code: str
    params: dict[str, Any]

    def __init__(self, code: str, /, **params: object) -> None:
        self.code = code
        self.params = params

    @override
    def __str__(self) -> str:
        return MessageCatalog().render(self)


def to_message(text: Message | str) -> Message:
    """Return a Message that shows plain `text` unchanged in every language."""
    return text if isinstance(text, Message) else Message("as_recorded", sentence=text)


@dataclass
class MessageList:
    """Messages that are joined by the template named `separator`."""

    items: Sequence[Message]
    separator: str = "space"


@dataclass(init=False)
class Diagnostic(Message):
    """An error, warning or alert. `location` names its cell, flag or setting, if it has one."""

    location: str = ""

    @property
    def severity(self) -> Severity:
        """The severity that the catalog declares for this code."""
        return cast(Severity, load_entries().get(self.code, {}).get("severity", "warning"))

    @property
    def visibility(self) -> Visibility:
        """Whether a public sheet may show this diagnostic, after `mask`."""
        return cast(Visibility, load_entries().get(self.code, {}).get("visibility", "private"))

    def at(self, location: str) -> Self:
        """Return a copy at `location`."""
        located = copy.copy(self)
        located.location = location
        return located

    def mask(self, replacements: Mapping[str, str]) -> Diagnostic:
        """Return a copy in which each parameter, at any depth, is looked up in `replacements`."""
        return Diagnostic(self.code, **_mask_params(self, replacements)).at(self.location)


@dataclass(init=False)
class RecordedDiagnostic(Diagnostic):
    """A diagnostic that was stored as `text`, so that its parameters are no longer known.

    `public_text` is the same text with private parameters masked, or empty if none was stored.
    """

    def __init__(self, code: str, /, text: str, public_text: str = "") -> None:
        super().__init__(code, text=text, public_text=public_text)

    @property
    @override
    def visibility(self) -> Visibility:
        return "public" if self.params["public_text"] else "private"

    @override
    def mask(self, replacements: Mapping[str, str]) -> Diagnostic:
        public_text = self.params["public_text"]
        return RecordedDiagnostic(self.code, public_text, public_text)


def _mask_params(message: Message, replacements: Mapping[str, str]) -> dict[str, Any]:
    def mask_value(value: Any) -> Any:
        if isinstance(value, Diagnostic):
            return value.mask(replacements)
        if isinstance(value, QuotedText):  # its items are escaped, and may be truncated
            masks = {quote(text): mask for text, mask in replacements.items()}
            literals = [f'"{item}"' for item in value.items]
            return quote(*(masks.get(literal) or json.loads(literal) for literal in literals))
        if isinstance(value, Message):
            return Message(value.code, **_mask_params(value, replacements))
        if isinstance(value, MessageList):
            return MessageList(list(map(mask_value, value.items)), value.separator)
        return replacements.get(value, value) if isinstance(value, str) else value

    return {name: mask_value(value) for name, value in message.params.items()}


class MessageCatalog(Formatter):
    """Formats messages in `language`, or in English where a translation is missing.

    `interface` selects alternative wordings, such as the notebook's.
    """

    def __init__(self, language: str = "en", interface: str = "") -> None:
        self.language = language
        self._template_keys = (f"{language}_{interface}", language, f"en_{interface}", "en")

    def __contains__(self, code: str) -> bool:
        return code in load_entries()

    def get_template(self, code: str) -> str:
        """Return the unformatted template. Raise KeyError if `code` is not declared."""
        entry = load_entries()[code]
        return next(entry[key] for key in self._template_keys if key in entry)

    @override
    def format(self, code: str, /, **params: object) -> str:  # type: ignore[override]
        """Return the template of `code` with `params` in its placeholders."""
        return self.vformat(self.get_template(code), (), params)

    def render(self, message: Message) -> str:
        """Return `message` as one line without control characters, after its location if any."""
        if isinstance(message, RecordedDiagnostic):
            return sanitize_text(message.params["text"])
        text = self.format(message.code, **message.params)
        if isinstance(message, Diagnostic) and message.location:
            text = self.format("at_location", location=message.location, text=text)
        return sanitize_text(text)

    @override
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Message):
            return self.render(value)
        if isinstance(value, MessageList):
            return self.format(value.separator).join(map(self.render, value.items))
        if isinstance(value, QuotedText):
            return ", ".join(self.format("in_quotes", text=item) for item in value.items)
        if format_spec == "ordinal":
            last_digit = 0 if value % 100 in (11, 12, 13) else value % 10
            return self.format(f"ordinal_{last_digit if last_digit <= 3 else 0}", number=value)
        if "|" in format_spec:
            singular, plural = format_spec.split("|")
            number = f"{value:,}" if isinstance(value, int) else str(value)
            return (singular if value == 1 else plural).replace("#", number)
        return format(value, format_spec)

    def format_place(self, number: int) -> str:
        """Return a place in words, like "first place" or "4th place"."""
        code = f"place_{number}"
        return self.format(code if code in self else "place_other", number=number)

    def join_sentences(self, sentences: Iterable[str]) -> str:
        """Return the non-empty `sentences` as one paragraph."""
        return self.format("space").join(filter(None, sentences))

    def join_items(self, items: Sequence[str], max_count: int = 10) -> str:
        """Return a list like "A, B and C". Items after the first `max_count` are only counted."""
        comma = self.format("comma")
        if len(items) > max_count:
            shown = comma.join(items[:max_count])
            return self.format("and_more", items=shown, count=len(items) - max_count)
        if len(items) < 2:
            return "".join(items)
        return self.format("and_last", items=comma.join(items[:-1]), last=items[-1])

    def join_quoted(self, items: Sequence[str], max_count: int = 10) -> str:
        """Like `join_items`, with each item in the language's quotation marks."""
        return self.join_items([self.format("in_quotes", text=item) for item in items], max_count)
