"""What the steps get from Colab: its functions, the organizer's fields, and uploaded files."""

import hashlib
import json
import re
import shlex
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

REOPEN_HINT = "To take more votes, untick Close or move the closing time, and tick Reopen in {tab}."
AMEND_HINT = "To count the same votes again, tick Amend in {tab}."

_REJECTED_FLAGS = {
    **dict.fromkeys(("--close", "--final"), "Step 4 makes a result final."),
    "--reopen": REOPEN_HINT.format(tab="the Final tab") + " Then run step 3.",
    "--amend": AMEND_HINT.format(tab="the Final tab") + " Then run step 4.",
    "--prize": "Steps 4 and 5 each have a field for a prize's name.",
    **dict.fromkeys(
        ("--dry-run", "--format", "--output", "--snapshot", "--comments"),
        "The steps choose what is written, and where.",
    ),
}
_FILE_FLAGS = ("--talks", "--config")
_LINK = re.compile(r"://|docs\.google\.com/|forms\.gle/|^[\w-]{25,}$", re.ASCII)


class Colab(NamedTuple):
    """The functions that the notebook provides."""

    sign_in: Callable[[], Any]  # returns google-auth credentials with a fresh token
    upload: Callable[[], dict[str, bytes]]
    download: Callable[[str], None]
    show_html: Callable[[str], None]  # replaces the step's output so far


class StepError(Exception):
    """Ends a step, and with it Run all."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this instead of a traceback."""
        return [str(self)]


class SavedInputs(NamedTuple):
    """The result of `save_inputs`."""

    votes_path: str  # empty for a sheet
    options: list[str]  # with the path of each file that they name
    digest: str  # of the options and the files' content, but not the name of the votes file


def validate_link(link: str) -> None:
    """Raise StepError unless `link` is a URL, a spreadsheet id, or empty for an upload."""
    if link and not _LINK.search(link):
        raise StepError(
            "SHEET_LINK needs the sheet's link, not its name. Open the sheet and copy the "
            "browser's address, which starts with https://docs.google.com/spreadsheets/"
        )


def split_options(options: str) -> list[str]:
    """Return the arguments in `options`, which may have `try:` lines or a phone's curly quotes.

    Raise StepError for invalid syntax, or for a flag that only the steps may set.
    """
    if not re.search("['\"]", options):
        options = re.sub("[“”]", '"', options)
    try:
        tokens = [token for token in shlex.split(options) if token != "try:"]
    except ValueError:
        raise StepError(
            'In OPTIONS, a quotation mark is not closed. Write text as in: --event "Year\'s end"'
        ) from None
    arguments: list[str] = []
    for token in tokens:
        if not (token.startswith("-") or (arguments and arguments[-1].startswith("--"))):
            raise StepError(
                f'In OPTIONS, "{token}" belongs to no flag. To answer a question, paste a whole '
                "try: line, not its number. Put a value with spaces in quotation marks."
            )
        arguments += token.split("=", 1) if token.startswith("--") else [token]
    for argument in arguments:
        if argument in _REJECTED_FLAGS:
            raise StepError(f"Take {argument} out of OPTIONS. {_REJECTED_FLAGS[argument]}")
    return arguments


def save_inputs(
    colab: Colab, directory: Path, options: list[str], *, needs_votes: bool
) -> SavedInputs:
    """Ask for the votes and for the files that `options` names, and save them in `directory`.

    A named file that is already there need not be uploaded. Raise StepError if one is missing.
    """
    names = {}  # by index in `options`
    for index, flag in enumerate(options[:-1], 1):
        if flag in _FILE_FLAGS:
            names[index] = _normalize_file_name(options[index])
    expected = ["the downloaded responses (.csv, .zip or .xlsx)"] if needs_votes else []
    expected += names.values()
    if not expected:
        return SavedInputs("", options, "")
    print(f"Choose {' and, at the same time, '.join(expected)}.")
    files = upload_files(colab)

    digest = hashlib.sha256(json.dumps(options).encode())
    options = list(options)
    for index, name in names.items():
        path = directory / name
        if name in files:
            path.write_bytes(files.pop(name))
        elif not path.is_file():
            raise StepError(f"OPTIONS names {name}. Run this step again, and choose that file too.")
        options[index] = str(path)
        digest.update(path.read_bytes())
    if not needs_votes:
        return SavedInputs("", options, "")
    if len(files) != 1:
        raise StepError(
            "Run this step again, and choose one file of responses. To add a list of talks, "
            "first name it in OPTIONS, as in: --talks schedule.csv"
        )
    name, content = files.popitem()
    (directory / name).write_bytes(content)
    digest.update(content)
    return SavedInputs(str(directory / name), options, digest.hexdigest())


def upload_files(colab: Colab) -> dict[str, bytes]:
    """Return the chosen files by normalized name. Raise StepError if two have the same one."""
    uploaded = colab.upload()
    files = {_normalize_file_name(name): content for name, content in uploaded.items()}
    if len(files) < len(uploaded):
        raise StepError("Those are copies of one file. Run this step again, and choose the newest.")
    return files


def _normalize_file_name(name: str) -> str:
    """Remove the "(1)" that a browser or Colab adds to a second file of the same name."""
    return unicodedata.normalize("NFC", re.sub(r" ?\(\d+\)", "", Path(name).name))
