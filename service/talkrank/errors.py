"""The exceptions. Each carries a diagnostic whose message names the cause and the fix."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self, override

from talkrank.i18n.catalog import Diagnostic, MessageCatalog

MAX_CRASH_FRAMES = 6


class TalkrankError(Exception):
    """A failure that may be shown to the organizer. The arguments are those of Diagnostic."""

    exit_status: int

    def __init__(self, code: str, /, **params: object) -> None:
        super().__init__(code)
        self.diagnostic = Diagnostic(code, **params)

    @property
    def code(self) -> str:
        """The message's code in the catalog."""
        return self.diagnostic.code

    def at(self, location: str) -> Self:
        """Set the cell, flag or setting that caused this error, and return the error."""
        self.diagnostic = self.diagnostic.at(location)
        return self

    def format(self, catalog: MessageCatalog) -> str:
        """Return the message in the language of `catalog`."""
        return catalog.render(self.diagnostic)

    @override
    def __str__(self) -> str:
        return self.format(MessageCatalog())

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        # The default would call __init__ with `args`, which do not hold the parameters.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class SetupError(TalkrankError, ValueError):
    """Invalid settings or input. A retry fails again until a person changes them."""

    exit_status = 2


class AccessError(SetupError):
    """Google rejects the credentials, or has no such spreadsheet."""


class ConfigConflictError(SetupError):
    """The command's settings or request conflict with the board, which must stay unchanged."""


class TemporaryError(TalkrankError):
    """A failure that is worth a retry, after at least `retry_delay` seconds."""

    exit_status = 1

    def __init__(self, code: str, /, *, retry_delay: float = 0, **params: Any) -> None:
        super().__init__(code, **params)
        self.retry_delay = retry_delay


class CollectedError(NamedTuple):
    """An error with the part of the set-up that has it, such as "settings" or "talks"."""

    topic: str
    error: SetupError


class ErrorCollector:
    """Records set-up errors in order, so that one pass can report all of them."""

    def __init__(self) -> None:
        self.errors: list[CollectedError] = []

    def add(self, topic: str, error: SetupError) -> None:
        """Record `error` under `topic`."""
        self.errors.append(CollectedError(topic, error))

    @contextmanager
    def catch(self, topic: str) -> Iterator[None]:
        """Record a SetupError from the block under `topic`, and continue after the block."""
        try:
            yield
        except SetupError as error:
            self.add(topic, error)

    def raise_first(self) -> None:
        """Raise the first recorded error, if there is one."""
        if self.errors:
            raise self.errors[0].error


def describe_crash(error: Exception) -> Diagnostic:
    """Return the type and stack of `error` without its text, which could quote a voter or a key."""
    frames = traceback.extract_tb(error.__traceback__)[-MAX_CRASH_FRAMES:]
    stack = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return Diagnostic("crash", type=type(error).__name__, stack=stack)
