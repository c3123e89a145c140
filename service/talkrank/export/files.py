"""Output files: choose a format, write atomically, and recognize the files that talkrank wrote.

Each renderer's library is loaded only when its format is requested.
"""

import os
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path
lazy import zipfile
lazy from xml.etree import ElementTree

from talkrank.errors import SetupError
from talkrank.i18n.catalog import get_translations
lazy from talkrank.export.data import to_csv, to_json
lazy from talkrank.export.html import to_html
lazy from talkrank.export.terminal import to_plain_text
lazy from talkrank.export.xlsx import to_xlsx
lazy from talkrank.presentation.tables import Board

FORMATS = ("table", "json", "csv", "xlsx", "html")
HEAD_BYTES = 20_000  # bytes that suffice to identify a file
_FORMAT_BY_SUFFIX = {f".{name}": name for name in FORMATS if name != "table"}
_FORMAT_BY_SUFFIX |= {".htm": "html", ".txt": "table"}
_STATUS_CODES = ("provisional", "final", "what_if", "dry_run")  # one follows a table's title


def choose_format(requested: str | None, output: str | None) -> str:
    """Return the `requested` format, or else that of the suffix of `output`, or else "table".

    Raise SetupError if the suffix implies a file type that would not be written.
    """
    path = Path(output or "")
    suffix = path.suffix.lower()
    if not any(map(str.isalpha, suffix)):  # "board-2026.03" has no real suffix
        return requested or "table"
    if suffix == ".pdf":
        raise SetupError("output_pdf_unsupported", path=output, html=path.with_suffix(".html"))
    if suffix not in _FORMAT_BY_SUFFIX:
        raise SetupError("output_suffix_unsupported", path=output, suffix=suffix)
    is_plain_text = suffix == ".txt" and requested != "xlsx"
    if requested and requested != _FORMAT_BY_SUFFIX[suffix] and not is_plain_text:
        raise SetupError("output_format_mismatch", path=output, format=requested)
    return requested or _FORMAT_BY_SUFFIX[suffix]


def render_board(board: Board, output_format: str, *, details: bool = False) -> bytes:
    """Return `board` in one of FORMATS, as UTF-8 if text. Only a table's `details` are optional."""
    match output_format:
        case "json":
            return to_json(board)
        case "csv":
            return to_csv(board)
        case "xlsx":
            return to_xlsx(board)
        case "html":
            return to_html(board)
        case _:
            return to_plain_text(board, details=details)


def write_file(path: Path, content: bytes, replaced: os.stat_result | None = None) -> None:
    """Replace the file at `path` atomically, and keep its permissions. Raise SetupError on failure.

    `replaced` is the status of the earlier file, if the caller has deleted it already.
    """
    try:
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            path.write_bytes(content)
        else:
            path = path.resolve()  # so that a symlink stays a symlink
            _replace_file(path, content, path.stat() if path.exists() else replaced)
    except OSError as error:
        raise SetupError("output_not_writable", path=path, cause=error.strerror) from None


def create_directory(path: Path) -> Path:
    """Create `path` with its parents if needed, and return it. Raise SetupError on failure."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError("output_directory_failed", path=path, cause=error.strerror) from None
    return path


def is_result_file(path: Path) -> bool:
    """Return whether `path` is a board from this or an earlier release, and so may be replaced."""
    if zipfile.is_zipfile(path):
        return _is_board_workbook(path)
    head = _read_head(path)
    compact = "".join(head.split())
    first_line = head.partition("\n")[0]
    if compact.startswith('{"method":'):
        return '"final":' in compact and '"verdict":' in compact
    if compact.startswith("<!doctypehtml>"):
        return "default-src'none'" in compact and '<spanclass="status' in compact
    if first_line.startswith("rank,talk,rating,"):
        return first_line.rstrip().endswith(",status,verdict,summary")
    statuses = (template.partition("{")[0].strip() for template in _get_templates(*_STATUS_CODES))
    heading = " ".join(head.split()[:100])  # a long title wraps
    heading = heading.replace(" (FINAL)", "")  # in the Japanese status of earlier releases
    return any(f" · {status}" in heading for status in statuses) and not compact.startswith("{")


def is_snapshot_file(path: Path) -> bool:
    """Return whether `path` is an exported snapshot."""
    return "".join(_read_head(path).split()).startswith('{"format":"talkrank-snapshot"')


def _replace_file(path: Path, content: bytes, replaced: os.stat_result | None) -> None:
    """The temporary file is its owner's alone until it has the permissions of `replaced`."""
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}")
    opener = partial(os.open, mode=0o600 if replaced else 0o666)
    try:
        temporary_path.unlink(missing_ok=True)  # left by a killed process with the same id
        with open(temporary_path, "xb", opener=opener) as file:
            if replaced and os.name == "posix":
                _copy_permissions(file.fileno(), replaced)
            file.write(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _copy_permissions(descriptor: int, source: os.stat_result) -> None:
    """Copy the group, owner and mode as far as allowed. Another group gets no access of its own."""
    with suppress(OSError):
        os.fchown(descriptor, -1, source.st_gid)
        os.fchown(descriptor, source.st_uid, -1)
    mode = stat.S_IMODE(source.st_mode)
    has_same_group = os.fstat(descriptor).st_gid == source.st_gid
    with suppress(OSError):  # some file systems, such as FAT, have no modes
        os.fchmod(descriptor, mode if has_same_group else mode & ~stat.S_IRWXG)


def _read_head(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES).decode("utf-8-sig", errors="replace")


def _get_templates(*codes: str) -> set[str]:
    return {template for code in codes for template in get_translations(code)}


def _is_board_workbook(path: Path) -> bool:
    """Require only the board's tabs: a spreadsheet's download also has the votes or a snapshot."""
    try:
        with zipfile.ZipFile(path) as archive:
            workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            strings = archive.read("xl/sharedStrings.xml").decode(errors="replace")
    except KeyError, zipfile.BadZipFile, ElementTree.ParseError:
        return False
    titles = {sheet.get("name") for sheet in workbook.iterfind(".//{*}sheet")}
    has_only_board_tabs = titles <= _get_templates("ranking", "odds_tab", "votes_tab", "highlights")
    has_ranking = bool(titles & _get_templates("ranking"))
    has_totals = any(f">{heading}<" in strings for heading in _get_templates("received"))
    return has_only_board_tabs and has_ranking and has_totals
