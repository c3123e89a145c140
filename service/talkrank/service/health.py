"""The health file: the epoch time until which the last successful cycle counts as recent."""

import re
from datetime import datetime
from pathlib import Path

from talkrank.errors import SetupError, TemporaryError
from talkrank.export.files import write_file


def record_health(path: str, now: datetime, stale_timeout: float) -> None:
    """Mark the service healthy for `stale_timeout` seconds. Do nothing if `path` is empty."""
    if not path:
        return
    file = Path(path)
    if file.is_file() and not re.fullmatch(rb"[\d.]*\s*", file.read_bytes()):
        raise SetupError("health_file_in_use", path=path).at("health_file")
    write_file(file, str(now.timestamp() + stale_timeout).encode())


def check_health(path: str, now: datetime) -> None:
    """Raise TemporaryError unless the file at `path` marks the service healthy at `now`."""
    if not path:
        raise SetupError("health_file_missing")
    try:
        overdue_seconds = now.timestamp() - float(Path(path).read_text(encoding="ascii"))
    except OSError, ValueError:
        raise TemporaryError("health_never_succeeded") from None
    if overdue_seconds > 0:
        raise TemporaryError("health_overdue", seconds=overdue_seconds)
