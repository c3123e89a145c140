"""Standard output, and the log on standard error as text or as one JSON object a line."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import override

import click

from talkrank.errors import TalkrankError
from talkrank.i18n.catalog import Message, MessageCatalog

log = logging.getLogger("talkrank")


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    """Formats a logged Message or TalkrankError last, and sets the record's `code`."""

    def __init__(self, log_format: str, interface: str, *, has_timestamps: bool) -> None:
        super().__init__()
        self._is_json = log_format == "json"
        self._catalog = MessageCatalog("en", interface)
        self._has_timestamps = has_timestamps

    @override
    def format(self, record: logging.LogRecord) -> str:
        message = record.msg
        if isinstance(message, TalkrankError):
            text, record.code = message.format(self._catalog), message.code
        elif isinstance(message, Message):
            text, record.code = self._catalog.render(message), message.code
        else:
            text = record.getMessage()

        time = datetime.fromtimestamp(record.created, UTC)
        if self._is_json:  # with the keys that Cloud Logging reads
            fields = {"time": time.isoformat(), "severity": record.levelname, "message": text}
            code = getattr(record, "code", None)
            return json.dumps(fields | ({"code": code} if code else {}))
        if record.levelno > logging.INFO:
            text = f"{record.levelname.lower()}: {text}"
        return f"{time.astimezone():%F %T} {text}" if self._has_timestamps else text


def configure_logging(log_format: str = "text", *, has_timestamps: bool = False) -> None:
    """Send the log to standard error. With `has_timestamps`, text lines show the time."""
    log.handlers = [_Handler(log_format, _get_interface(), has_timestamps=has_timestamps)]
    log.setLevel(logging.INFO)


def get_catalog(language: str = "en") -> MessageCatalog:
    """Return the catalog for `language`, with the wording of the interface that is running."""
    return MessageCatalog(language, _get_interface())


def print_lines(*lines: Message | str) -> None:
    """Print `lines` in UTF-8, since the locale of cron or Windows may not hold a title."""
    catalog = get_catalog()
    texts = [catalog.render(line) if isinstance(line, Message) else line for line in lines]
    print_bytes("".join(text + "\n" for text in texts).encode(errors="replace"))


def print_bytes(content: bytes) -> None:
    """Write `content` to standard output, and flush it."""
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def _get_interface() -> str:
    """Return the `interface` that `main` was called with."""
    context = click.get_current_context(silent=True)
    return str(context.obj or "") if context else ""
