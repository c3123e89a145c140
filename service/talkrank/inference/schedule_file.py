"""The talks in a schedule file, as Sessionize, pretalx or a person wrote it.

Each row is first made whole, with its speakers and the time that it shares. It then becomes a talk
or part of one, or is left out. `TalksFile` reports all that was not taken as it stood.
"""

import csv
import io
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from talkrank.config.tab_spec import to_header_key
from talkrank.config.talks import (
    fill_days_down,
    find_invalid_starts,
    match_talk_columns,
    parse_talk,
    read_talks_tab,
    split_identities,
    validate_talks,
)
from talkrank.errors import SetupError
from talkrank.inference.schedule_columns import (
    State,
    Table,
    heads_titles,
    is_break,
    is_host,
    is_nobody,
    is_placeholder,
    is_service,
    schedules_among,
    side_by_side,
    state_of,
    table_in,
    with_titles_chosen,
)
from talkrank.model.schedule import (
    HALF_DAY_MINUTES,
    MAX_HOUR,
    SCHEDULE_FIELDS,
    SLOT_SEPARATOR,
    UNKNOWN_SLOT,
    ScheduleCells,
    fill_ditto_marks,
    format_day,
    is_day_heading,
    is_ditto_mark,
    move_to_afternoon,
    parse_slots,
    parse_start,
)
from talkrank.model.talks import Talk
from talkrank.tabular.delimited import decode_text, parse_text_tab
from talkrank.tabular.files import SPREADSHEET_SUFFIXES, read_workbook
from talkrank.tabular.table import MAX_TALKS, Row, Tab, Workbook, is_filled
from talkrank.text import normalize_text, quote, split_list, to_match_key, to_text, to_title_key

SHARED_TIME = "shared_time"  # among a row's cells if its time is that of a row above
AFTERNOON = "afternoon"  # likewise, if its time was taken to be after noon
_ROOM = re.compile(r"\b(?:room|hall|stage)\b|会場|ルーム|ホール")
MOST_ROWS = 10 * MAX_TALKS  # with the proposals that were turned down, and a row a speaker


@dataclass
class TalksFile:
    """The talks in a file. The lists of text are for telling the organizer what was done."""

    workbook: Workbook  # empty for lines of text
    talks: list[Talk] = field(default_factory=list)
    talks_tab: Tab | None = None  # if the file is a download of talkrank's Talks tab
    title_headers: list[str] = field(default_factory=list)
    excluded_talks: list[Talk] = field(default_factory=list)  # rows that votes may show to be talks
    unused_tabs: list[str] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)
    invalid_start_cells: list[str] = field(default_factory=list)  # the names of cells
    # Titles that were left out
    break_titles: list[str] = field(default_factory=list)
    placeholder_titles: list[str] = field(default_factory=list)
    rejected_titles: list[str] = field(default_factory=list)
    # Titles that were kept
    merged_titles: list[str] = field(default_factory=list)
    inherited_start_titles: list[str] = field(default_factory=list)
    assumed_pm_titles: list[str] = field(default_factory=list)
    unconfirmed_titles: list[str] = field(default_factory=list)
    speakerless_titles: list[str] = field(default_factory=list)


def read_talks_file(name: str, content: bytes, encoding: str) -> TalksFile:
    """Return the talks in a file's `content`: a table with a title column, or a title a line.

    `name` gives the format by its suffix. Raises SetupError if no talk can be read.
    """
    suffix = Path(name).suffix.lower()
    if suffix == ".json":
        raise SetupError("schedule_is_json", name=name)
    if suffix in {".zip", *SPREADSHEET_SUFFIXES}:
        found = _read_tables(name, read_workbook(name, content, encoding))
    else:
        found = _read_text(name, decode_text(name, content, encoding))
    if found.rejected_titles and not found.talks:
        raise SetupError("schedule_none_accepted", name=name)
    if not found.talks:
        raise SetupError("schedule_no_talks", name=name)
    return found


def to_be_given(entries: list[Entry], found: TalksFile) -> list[tuple[Entry, Talk]]:
    """The talk in each row that is neither a break nor a proposal that was not accepted."""
    states = list(map(_state, entries))
    some_confirmed = "confirmed" in states
    kept = []
    for entry, state in zip(entries, states, strict=True):
        cells = entry.cells
        title = cells.get("title", "")
        fields = {part: text for part, text in cells.items() if part in Talk.__struct_fields__}
        fields["status"] = state if state in ("withdrawn", "not eligible") else "competing"
        talk = parse_talk({"title": ""} | fields)
        if (its_like := _left_out_with(entry, state, found)) is not None:
            its_like.append(title)
            found.excluded_talks.append(talk)
            continue
        is_unanswered = normalize_text(cells.get("confirmed", "")) in ("no", "false")
        if state == "unconfirmed" or is_unanswered or (state == "accepted" and some_confirmed):
            found.unconfirmed_titles.append(title)
        if SHARED_TIME in cells:
            found.inherited_start_titles.append(title)
        if "start" in cells and not parse_slots(cells["start"]):
            found.invalid_start_cells.append(entry.place("start"))
        if AFTERNOON in cells:
            found.assumed_pm_titles.append(title)
        kept.append((entry, talk))
    return kept


def _left_out_with(entry: Entry, state: State, found: TalksFile) -> list[str] | None:
    """The list of left-out titles that the row belongs in. None for a talk."""
    if state == "not chosen":
        return found.rejected_titles
    if _is_no_talk(entry):
        return found.break_titles
    if is_placeholder(entry.cells.get("title", "")) and "speaker" not in entry.cells:
        return found.placeholder_titles
    return None


def _state(entry: Entry) -> State:
    typed = entry.cells.get("status", "")
    if state := state_of(typed):
        return state
    raise SetupError("schedule_unknown_status", status=quote(typed)).at(entry.place("status"))


def _is_no_talk(entry: Entry) -> bool:
    """A title alone proves nothing: with a speaker, or in a plain list, "Coffee" is a talk."""
    cells = entry.cells
    if is_service(cells.get("kind", ""), cells.get("service", "")):
        return True
    is_timetable = entry.table.columns.keys() & {"start", "speaker", "owner", "first_name"}
    has_speaker = "speaker" in cells and not is_host(cells["speaker"])
    return bool(is_timetable) and not has_speaker and is_break(cells.get("title", ""))


def one_talk_a_title(rows: list[tuple[Entry, Talk]], found: TalksFile) -> dict[str, Talk]:
    """Each talk by the cell of its title. Two talks with one title are both kept, to be refused."""
    given = {to_title_key(talk.title) for _, talk in rows if talk.status != "withdrawn"}
    firsts: dict[str, Entry] = {}
    talks: dict[str, Talk] = {}
    for entry, talk in rows:
        key = to_title_key(talk.title)
        if talk.status == "withdrawn" and (key in given or key in firsts):
            continue  # it was sent in twice
        first = firsts.setdefault(key, entry)
        if first is not entry and _are_one_talk(first, entry, talks[first.place()]):
            talks[first.place()] = _joined(talks[first.place()], talk)
            found.merged_titles.append(talk.title)
        else:
            talks[entry.place()] = talk
    return talks


def _are_one_talk(first: Entry, later: Entry, so_far: Talk) -> bool:
    """The later row names one more of its speakers, or a second time at which they give it."""
    if "title" not in later.cells or "speaker" not in later.cells:
        return False
    if speaker_names(later.cells["speaker"]).keys() <= speaker_names(so_far.speaker).keys():
        return True
    if is_placeholder(later.cells["title"]):
        return False
    if "id" in first.cells and "id" in later.cells:
        return first.cells["id"] == later.cells["id"]
    when = [part for part in SCHEDULE_FIELDS if part in later.cells]
    return all(first.cells.get(part) == later.cells[part] for part in when)


def _joined(talk: Talk, more: Talk) -> Talk:
    names = speaker_names(talk.speaker) | speaker_names(more.speaker)
    emails = tuple(dict.fromkeys(talk.speaker_emails + more.speaker_emails))
    talk = replace(talk, speaker=", ".join(names.values()), speaker_emails=emails)
    if not more.start:
        return talk
    day = more.day if talk.day == more.day or not talk.start else ""
    slots = dict.fromkeys(
        (one.day if one.day != day else "", slot)
        for one in (talk, more)
        for slot in filter(None, one.start.split(SLOT_SEPARATOR))
    )
    starts = [
        f"{label} {slot}" if parse_start(f"{label} {slot}") else slot for label, slot in slots
    ]
    return replace(talk, start=SLOT_SEPARATOR.join(map(str.strip, starts)), day=day)


def speaker_names(speakers: str) -> dict[str, str]:
    """The names in a Speaker cell, by their keys."""
    return {to_match_key(name): name for name in split_list(speakers)}


def _read_text(name: str, text: str) -> TalksFile:
    is_csv = Path(name).suffix.lower() in (".csv", ".tsv")
    lines = [[line] for line in text.splitlines()]
    first_line = next((line for (line,) in lines if line.strip()), "")
    if not is_csv and not heads_titles(re.split("[,;\t]", first_line)):
        return _bare_titles(name, Workbook([]), lines)
    tab = parse_text_tab(name, text)
    _check_bare_dittos(tab)
    table = table_in(tab)
    if "title" in table.columns and len(table.header) == 1:
        # With one column, a comma or semicolon is part of a title, whether it is quoted or not.
        rows = list(csv.reader(io.StringIO(text, newline=""))) if is_csv else lines
        tab = Tab(tab.title, lambda: ([",".join(row)] for row in rows))
    return _read_tables(name, Workbook([tab]))


def _check_bare_dittos(tab: Tab) -> None:
    """Two ditto marks that were typed straight into a CSV make one cell of all between them."""
    for number, row in enumerate(islice(tab.iter_rows(), MOST_ROWS), 1):
        for index, cell in enumerate(map(to_text, row)):
            if "\n" in cell and cell[0] + cell[-1] in (",,", ",\n", "\n,", "\r,", ";;", ";\n"):
                raise SetupError("schedule_lone_quote").at(tab.format_location(number, index))


def _read_tables(name: str, book: Workbook) -> TalksFile:
    tables = [table_in(tab) for tab in book.tabs if not tab.is_blank]
    for table in tables:
        if {"title", "aliases"} <= match_talk_columns(table.header).keys():
            return _read_own_tab(book, table)
    schedules = schedules_among(tables)
    if not schedules:
        return _bare_titles(name, book, tables[0].tab.iter_rows() if tables else [])

    found = TalksFile(book)
    entries = []
    for table in schedules:
        entries += _entries_of_tab(table, found)
    addresses = {}
    for table in tables:
        if "title" not in table.columns and (of_speakers := _addresses_by_name(table)):
            addresses.update(of_speakers)
        elif table not in schedules:
            found.unused_tabs.append(table.tab.title)
            found.excluded_talks += _talks_on_unused_tab(table)
    by_place = one_talk_a_title(to_be_given(entries, found), found)
    found.talks = [_with_addresses(talk, addresses) for talk in by_place.values()]
    _check_talks(found, list(by_place))
    return found


def _check_talks(found: TalksFile, places: list[str]) -> None:
    """Refuse clashing titles, and note the talks that the organizer should look at."""
    try:
        validate_talks(found.talks, places)
    except SetupError as error:
        taken = quote(*dict.fromkeys(found.title_headers))
        raise SetupError("schedule_invalid_talks", error=error.diagnostic, header=taken) from None
    timed = {talk.title for talk in found.talks if talk.start}
    found.inherited_start_titles = [
        title for title in found.inherited_start_titles if title in timed
    ]
    if any(talk.speaker for talk in found.talks):
        found.speakerless_titles = [talk.title for talk in found.talks if not talk.speaker]


def _entries_of_tab(whole: Table, found: TalksFile) -> list[Entry]:
    whole.check_headers()
    tables = side_by_side(with_titles_chosen(whole))
    entries = []
    unused = tables[0].unused()
    for table in tables:
        entries += entries_in(table)
        found.title_headers.append(table.heading("title"))
        unused = {index: header for index, header in table.unused().items() if index in unused}
    found.unused_columns += unused.values()
    return entries


def _talks_on_unused_tab(table: Table) -> list[Talk]:
    """Such a tab need not be a list of talks at all, so its faults stop nothing."""
    aside = TalksFile(Workbook([]))
    if "title" in table.columns:
        with suppress(SetupError):
            rows = to_be_given(_entries_of_tab(table, aside), aside)
            return [*one_talk_a_title(rows, aside).values(), *aside.excluded_talks]
    return []


def _read_own_tab(book: Workbook, table: Table) -> TalksFile:
    """Every row is meant, and is read just as it would be in the sheet."""
    used = match_talk_columns(table.header).values()
    others = [cell for index, cell in enumerate(table.header) if index not in used]
    return TalksFile(
        book,
        read_talks_tab(table.tab),
        talks_tab=table.tab,
        unused_columns=list(map(to_text, filter(is_filled, others))),
        invalid_start_cells=find_invalid_starts(table.tab),
    )


def _addresses_by_name(table: Table) -> dict[str, list[str]]:
    """From a tab of speakers, which Sessionize puts beside its tab of sessions."""
    addresses = {}
    if "speaker_emails" in table.columns:
        for number, row in table.tab.get_filled_rows().items():
            cells = table.cells(row)
            if number > table.header_number and full_name(cells):
                addresses[to_match_key(full_name(cells))] = split_identities(
                    cells.get("speaker_emails", "")
                )
    return addresses


def _with_addresses(talk: Talk, addresses: dict[str, list[str]]) -> Talk:
    emails = list(talk.speaker_emails)
    for name in speaker_names(talk.speaker):
        emails += addresses.get(name, [])
    return replace(talk, speaker_emails=tuple(dict.fromkeys(emails)))


def _bare_titles(name: str, book: Workbook, rows: Iterable[Row]) -> TalksFile:
    found = TalksFile(book)
    by_line = {}
    for number, row in enumerate(rows, 1):
        cells = list(filter(is_filled, row))
        if len(cells) > 1:
            raise SetupError("schedule_no_title_column", name=name)
        for cell in cells:
            talk = Talk(to_text(cell).strip())
            if is_placeholder(talk.title):
                found.placeholder_titles.append(talk.title)
                found.excluded_talks.append(talk)
            else:
                by_line[f"{name}, line {number}"] = talk
    found.talks = list(by_line.values())
    validate_talks(found.talks, list(by_line))
    return found


class Entry(NamedTuple):
    """One row of a schedule."""

    table: Table
    number: int
    cells: ScheduleCells

    def place(self, part: str = "title") -> str:
        """The name of the cell that holds that part."""
        return self.table.tab.format_location(self.number, self.table.columns[part])


def entries_in(table: Table) -> list[Entry]:
    """The rows below the header that have a title or a speaker."""
    entries = _under_their_days(table)
    rows = [entry.cells for entry in entries]
    _fill_dittos(entries)
    for cells in rows:
        _take_day_from_heading(cells)
    fill_days_down(rows)
    _fill_rooms_down(rows)
    for cells in move_to_afternoon(rows):
        cells[AFTERNOON] = cells["start"]
    _fill_slots_down(rows)
    for cells in rows:
        _tidy_title(cells)
        _name_speakers(cells)
        _drop_placeholders(cells)
        _tidy_time(cells)
    return [entry for entry in entries if entry.cells.keys() & {"title", "speaker"}]


def full_name(cells: ScheduleCells) -> str:
    """The row's speakers: from their own column, from a first and a last name, or its owner."""
    in_parts = " ".join(cells[part] for part in ("first_name", "last_name") if part in cells)
    names = cells.get("speaker") or in_parts or cells.get("owner", "")
    return "" if is_nobody(names) else re.sub(r"\s*[\r\n]\s*", ", ", names)


def _under_their_days(table: Table) -> list[Entry]:
    """In a timetable, a day may be the tab's name, or stand alone in a row above its talks."""
    has_times = "start" in table.columns
    tab = table.tab
    day, room = _labels_of(table)
    headings = []  # the numbers of their rows
    entries = []
    for number, row in enumerate(tab.iter_rows(), 1):
        texts = [to_text(cell).strip() for cell in row if is_filled(cell)]
        if number > table.header_number:
            table = table.under(row)
        cells = table.cells(row)
        if has_times and len(set(texts)) == 1 and is_day_heading(texts[0]):
            day = texts[0]
            headings.append(number)
        elif len(texts) == 1 and _names_a_room(cells):
            room = {"room": texts[0]}
        elif cells and number > table.header_number and cells != table.cells(table.header):
            entries.append(Entry(table, number, room | cells | {"heading": day}))
        if len(entries) > MOST_ROWS:
            raise SetupError("schedule_too_many_rows", tab=tab.title, max_rows=MOST_ROWS)
    if headings and headings[-1] < table.header_number:  # it may be the day of the export
        for entry in entries:
            del entry.cells["heading"]
    return entries


def _labels_of(table: Table) -> tuple[str, ScheduleCells]:
    """The day, and the room, that the whole table is headed with."""
    if is_day_heading(table.label):
        return table.label, {}
    tab = table.tab
    day = tab.title if tab.id is not None and is_day_heading(tab.title) else ""
    return day, {"room": table.label} if table.label else {}


def _names_a_room(cells: ScheduleCells) -> bool:
    """Whether a row has a room where its time should be, as a heading for the talks below."""
    return bool(_ROOM.search(normalize_text(cells.get("start", ""))))


def _fill_dittos(entries: list[Entry]) -> None:
    for entry in entries:
        if is_ditto_mark(entry.cells.get("start", "")):
            entry.cells[SHARED_TIME] = "ditto"
    fill_ditto_marks([entry.cells for entry in entries])
    for entry in entries:
        for part in entry.cells.keys() & entry.table.columns.keys() - {"title"}:
            if is_ditto_mark(entry.cells[part]):
                mark = quote(entry.cells[part])
                raise SetupError("schedule_ditto_at_top", mark=mark).at(entry.place(part))


def _take_day_from_heading(cells: ScheduleCells) -> None:
    """Unless the row has a day of its own."""
    start = parse_start(cells.get("start", ""))
    if cells.get("heading") and not (start and start.day):
        cells.setdefault("day", cells["heading"])


def _fill_rooms_down(rows: list[ScheduleCells]) -> None:
    """Where the talks are listed room by room, each room may be typed only above its own."""
    typed = [number for number, cells in enumerate(rows) if "room" in cells]
    rooms = {rows[number]["room"] for number in typed}
    heads_a_block = all(after - number > 1 for number, after in pairwise([*typed, len(rows)]))
    if len(rooms) == len(typed) > 1 and typed[0] == 0 and heads_a_block:
        for above, cells in pairwise(rows):
            cells.setdefault("room", above["room"])


def _fill_slots_down(rows: list[ScheduleCells]) -> None:
    """A time that is typed once, or in a merged cell, holds for the other rooms below it.

    If any time is typed twice, a blank means that the talk has none yet.
    """
    timed = [cells for cells in rows if parse_start(cells.get("start", ""))]
    times = [(cells.get("day"), cells["start"]) for cells in timed if SHARED_TIME not in cells]
    if len(set(times)) < len(times):
        return
    slot: ScheduleCells = {}
    taken: set[str] = set()
    lanes = "room"
    for cells in rows:
        if "start" in cells:
            lanes = "room" if "room" in cells else "track"
        lane = to_match_key(cells.get("room") or cells.get(lanes, ""))
        if "start" in cells:
            slot = {part: cells[part] for part in ("start", "end", "day") if part in cells}
            slot = slot if parse_start(cells["start"]) else {}
            taken = set()
        elif lane in taken or cells.get("day", slot.get("day")) != slot.get("day"):
            slot = {}
        elif lane:
            cells.update(slot | cells)
            if slot:
                cells[SHARED_TIME] = slot["start"]
        taken |= {lane} - {""}


def _tidy_title(cells: ScheduleCells) -> None:
    """One line, without the apostrophe by which an export keeps it from becoming a formula."""
    if "title" in cells:
        one_line = re.sub(r"\s*[\r\n\t]\s*", " ", cells["title"])
        cells["title"] = re.sub(r"^'(?=[-=+@])", "", one_line)


def _name_speakers(cells: ScheduleCells) -> None:
    """Sessionize's owner is whoever sent the proposal in, so the speakers' own columns go first."""
    name = full_name(cells)
    cells.pop("speaker", None)
    if name:
        cells["speaker"] = name
    if "owner_email" in cells:
        cells.setdefault("speaker_emails", cells["owner_email"])


def _drop_placeholders(cells: ScheduleCells) -> None:
    for part in (*SCHEDULE_FIELDS, "track"):
        if is_placeholder(cells.get(part, "")):
            del cells[part]


def _tidy_time(cells: ScheduleCells) -> None:
    """Write Start like 14:30-15:15, with its date under Day."""
    if "day" in cells:
        cells["day"] = format_day(cells["day"])
    if not to_header_key(cells.get("start", "")):
        cells.pop("start", None)
    start = parse_start(cells.get("start", ""))
    if not start:
        return
    if start.day_label:
        cells.setdefault("day", start.day_label)
    if math.isnan(start.end):
        start = start._replace(end=_end(start.start, cells))
    cells["start"] = start.time_text
    if re.fullmatch(r"[2-9]|\d\d+", cells.get("slot_count", "")):  # pretalx exports only one slot
        cells["start"] += SLOT_SEPARATOR + UNKNOWN_SLOT


def _end(begins: float, cells: ScheduleCells) -> float:
    """In minutes after midnight. NaN if the row gives none that makes sense."""
    length = re.fullmatch(
        r"(\d{1,3})(?:\.0+)? ?(?:m|mins?|minutes|分)?", normalize_text(cells.get("minutes", ""))
    )
    ends = math.nan
    if end := parse_start(cells.get("end", "")):
        ends = begins + (end.start - begins) % HALF_DAY_MINUTES
    elif length:
        ends = begins + int(length[1])
    return ends if begins < ends < MAX_HOUR * 60 else math.nan
