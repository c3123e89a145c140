"""Parsing of spreadsheet URLs and ids. File sources pass through here, so gspread is not loaded."""

import os
import re

from talkrank.errors import SetupError
from talkrank.text import quote, to_display_text

MAX_QUOTED_URL_LENGTH = 80

_DOCS_PREFIX = r"docs\.google\.com/(?:a/[^/]+/)?"  # Google Workspace adds a/DOMAIN/
# u/N/ selects one of several accounts. d/e/ is a published copy, whose id the API does not accept.
_SHEET_URL = re.compile(_DOCS_PREFIX + r"spreadsheets/(?:u/\d+/)?d/(?!e/)(?P<id>[\w-]+)", re.ASCII)
_FORM_URL = re.compile(_DOCS_PREFIX + r"forms/|forms\.gle/")
_ANY_URL = re.compile(r"https?://|docs\.google\.com/")
_BARE_ID = re.compile(r"[\w-]{25,}", re.ASCII)


def parse_spreadsheet_id(source: str) -> str | None:
    """Return the spreadsheet id in `source`, a URL or a bare id, or None if it is a file path.

    Raise SetupError for any other URL.
    """
    source = source.strip().strip("<>")
    if match := _SHEET_URL.search(source):
        return match["id"]
    if _FORM_URL.search(source):
        raise SetupError("source_is_form_url")
    if _ANY_URL.match(source):
        url = quote(to_display_text(source, MAX_QUOTED_URL_LENGTH))
        raise SetupError("source_is_unknown_url", url=url)
    # Unlike pathlib, os.path does not raise on a name that is too long for a file.
    if _BARE_ID.fullmatch(source) and not os.path.exists(source):  # noqa: PTH110
        return source
    return None
