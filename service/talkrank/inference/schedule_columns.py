"""What the tabs, headers and cells of a schedule mean.

That is which tab lists the talks, which column holds each part of a row, which of several likely
columns holds the titles, and which words mark a status, a break or a placeholder.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median
from typing import Literal, NamedTuple

from talkrank.config.tab_spec import to_header_key
from talkrank.config.talks import TALK_HEADER_KEYS, check_header_spelling, parse_status
from talkrank.errors import SetupError
from talkrank.model.schedule import ScheduleCells, is_day_heading, parse_start
from talkrank.model.talks import TalkStatus
from talkrank.tabular.table import Row, Tab, is_filled
from talkrank.text import normalize_text, quote, to_text

# Each part of a row with its headers, as `to_header_key` gives them. The surest comes first.
_SURE = ["talktitle", "発表タイトル"]
_OF_A_TALK = ["talk", "talks", "presentation", "project", "発表"]
_OF_A_SESSION = ["session", "セッション"]
TITLE_HEADERS = [
    *_SURE,
    *["proposaltitle", "presentationtitle", "papertitle", "projecttitle", "sessiontitle"],
    *["講演タイトル", "セッションタイトル", "title", "タイトル", "演題", "題目", "talkname"],
    *["sessionname", "セッション名", *_OF_A_TALK, *_OF_A_SESSION, "topic", "subject", "内容"],
]

_HEADERS = {
    "title": TITLE_HEADERS,
    "id": ["sessionid", "id", "code"],
    "speaker": [
        *[
            "speakernames",
            *TALK_HEADER_KEYS["speaker"],
            "presenter",
            "presenters",
            "author",
            "authors",
        ],
        *["発表者名", "登壇者", "登壇者名", "講演者", "スピーカー", "name", "fullname", "氏名"],
    ],
    "first_name": ["firstname"],
    "last_name": ["lastname"],
    "owner": ["owner"],
    "speaker_emails": [
        *TALK_HEADER_KEYS["speaker_emails"],
        *["emailaddress", "emailaddresses", "presenteremail", "メール", "メールアドレス"],
    ],
    "owner_email": ["owneremail"],
    "track": [*TALK_HEADER_KEYS["track"], "tracks", "assignedtrack"],
    "tags": TALK_HEADER_KEYS["tags"],
    "status": [
        "proposalstate",
        *TALK_HEADER_KEYS["status"],
        "sessionstatus",
        "ステータス",
        "state",
    ],
    "confirmed": ["ownerconfirmed", "isconfirmed", "confirmed"],
    "kind": ["sessiontype", "sessionformat", "type", "format", "種別"],
    "service": ["isservicesession", "servicesession"],
    "start": [
        *TALK_HEADER_KEYS["start"],
        *["scheduledat", "startsat", "開始日時", "time", "timeslot", "when", "begin", "from"],
        *["時刻", "時間", "日時"],
    ],
    "end": ["end", "ends", "endtime", "endsat", "to", "until", "終了", "終了時刻", "終了時間"],
    "minutes": ["scheduledduration", "duration", "durationmin", "length", "minutes"],
    "slot_count": ["slotcount"],
    "room": [*TALK_HEADER_KEYS["room"], "roomname", "hall", "stage", "location", "ルーム", "場所"],
    "day": [*TALK_HEADER_KEYS["day"], "startdate", "日程"],
}
_VAGUE_STARTS = ("time", "timeslot", "when", "from", "時間")  # which may be a length, or a town
_CHOSEN_TAB = re.compile(r"^talks$|^発表一覧$|\b(?:accepted|confirmed)\b|^採択")
_EMPLOYERS = ("company", "organization", "organisation", "affiliation", "employer")
_SHARED = ("start", "end", "minutes", "day", "room", "track")  # by tables that stand side by side
SAMPLE_ROWS = 200  # which show what a column holds

_NO_TITLE = re.compile(
    r"(?:dr|prof|mrs?|ms|mx)\.?|morning|afternoon|evening|[ap]m|午[前後](?:の部)?"
)
LONGEST_USUAL_TITLE = 120  # characters; a column of longer texts holds abstracts

type State = TalkStatus | Literal["accepted", "confirmed", "unconfirmed", "not chosen"]

_STATES: dict[State, list[str]] = {
    "accepted": ["accepted", "approved", "selected", "scheduled", "採択", "採用"],
    "confirmed": ["confirmed", "確定"],
    "unconfirmed": ["unconfirmed", "notconfirmed", "tentative", "tbc", "未確定", "仮"],
    "not chosen": [
        *["submitted", "rejected", "draft", "deleted", "nominated", "declined", "waitlisted"],
        *["acceptqueue", "declinequeue", "inacceptqueue", "indeclinequeue", "waitlist"],
        *["notaccepted", "pending", "backup", "不採択", "不採用", "落選", "補欠", "審査中"],
    ],
}
_PAUSE = (
    r"breaks?|lunch|breakfast|dinner|coffee|tea|refreshments|snacks|pizza|drinks|intermission"
    r"|registration|check-?in|doors|arrivals?|networking|reception|(?:after-? ?)?party|social"
    r"|welcome|opening|closing|close|wrap-? ?up|awards?|changeover"
)
_ABOUT_A_PAUSE = (
    r"morning|afternoon|evening|short|long|light|comfort|group|speakers?|conference|open|opens"
    r"|remarks|words|address|session|ceremony|time|hour|event|and|with|the|day|\d\d?|min(?:ute)?s?"
)
_PAUSE_IN_JAPANESE = (
    r"(?:お?昼|小)?休(?:憩|み)|昼食|ランチ(?:休憩|タイム)?|(?:コーヒー)?ブレイク|受付(?:開始)?"
    r"|開場|[開閉]会(?:式|の?(?:挨拶|あいさつ))?|オープニング|クロージング|懇親会|表彰式?"
    r"|転換|写真撮影|撤収"
)
_BREAK_WORD = re.compile(f"{_PAUSE}|{_PAUSE_IN_JAPANESE}")
_FILLER_WORD = re.compile(_ABOUT_A_PAUSE)
_ASIDE = re.compile(r"\(.*\)|\bsponsored by .*")
_NOBODY = ("", "na", "all", "everyone", "none", "全員", "なし")
_HOSTS = re.compile(r"(?:the )?(?:organi[sz]ers?|staff|hosts?|mc|catering)|運営|司会|事務局")
_UNDECIDED = (
    r"t\.?b\.?[acd]|to be (?:announced|confirmed|decided|determined)|coming soon"
    r"|(?:open|free|empty) slot"
    r"|未定|調整中|募集中"
)
_PLACEHOLDER = re.compile(
    rf"\W*(?:(?:title|talk|session|speaker|タイトル)\W*)?(?:{_UNDECIDED})[\W\d]*|[-?]+|n/a"
)


@dataclass(frozen=True)
class Table:
    """A tab, with the column of each part that it has."""

    tab: Tab
    header_number: int
    header: Row
    columns: dict[str, int]
    label: str = ""  # the room or day that heads it, if it stands beside another table

    def heading(self, part: str) -> str:
        """The header of that part's column, as it was typed."""
        return to_text(self.header[self.columns[part]]).strip()

    def cells(self, row: Row) -> ScheduleCells:
        """What the row says."""
        cells = {}
        for part, index in self.columns.items():
            if index < len(row) and is_filled(row[index]):
                cells[part] = to_text(row[index]).strip()
        return cells

    def under(self, row: Row) -> Table:
        """The table as it goes on below `row`, which may be its header again in another order."""
        title = self.heading("title").casefold()
        if sum(to_text(cell).strip().casefold() == title for cell in row) != 1:
            return self
        keys = list(map(to_header_key, row))
        own = list(map(to_header_key, self.header))
        moved = {part: keys.index(own[at]) for part, at in self.columns.items() if own[at] in keys}
        return replace(self, header=row, columns=moved) if len(moved) > 1 else self

    def unused(self) -> dict[int, str]:
        """The other headers, by their column."""
        used = self.columns.values()
        headed = {index: to_text(cell) for index, cell in enumerate(self.header) if is_filled(cell)}
        return {index: header for index, header in headed.items() if index not in used}

    def check_headers(self) -> None:
        """Refuse a typo such as "Trak". A header of several words is likelier an export's own."""
        for index, header in self.unused().items():
            if header.isalpha():
                check_header_spelling(
                    header, self.tab.format_location(self.header_number, index), self.columns
                )


def heads_titles(row: Row) -> bool:
    """Whether one of the cells is a header for titles."""
    return any(to_header_key(cell) in _HEADERS["title"] for cell in row)


def table_in(tab: Tab) -> Table:
    """The tab, under whichever of its first rows is most like a header."""
    head = tab.head or [[]]
    tables = [
        Table(tab, number, row, _columns(row, head[number:])) for number, row in enumerate(head, 1)
    ]
    best = max(tables, key=lambda table: ("title" in table.columns, len(table.columns)))
    # In a bare list, a talk may be called "Project". A lone header comes before every title.
    is_lone = (
        len(best.columns) == 1 and to_header_key(best.header[0]) not in TALK_HEADER_KEYS["title"]
    )
    if is_lone and any(any(map(is_filled, row)) for row in head[: best.header_number - 1]):
        return Table(tab, 0, [], {})
    return best


def schedules_among(tables: Sequence[Table]) -> list[Table]:
    """The fullest list of talks, and any tab that goes on with it, such as a second day's."""
    lists = [table for table in tables if "title" in table.columns]
    lists = [table for table in lists if state_of(table.tab.title) != "not chosen"]
    lists = [
        table for table in lists if _CHOSEN_TAB.search(normalize_text(table.tab.title))
    ] or lists
    fullest = max(lists, key=lambda table: len(table.columns), default=None)
    return [table for table in lists if fullest and _goes_with(table, fullest)]


def with_titles_chosen(table: Table) -> Table:
    """The table, with the likeliest of its columns as that of the titles."""
    keys = _keys(table.header)
    rows = list(
        islice(table.tab.iter_rows(), table.header_number, table.header_number + SAMPLE_ROWS)
    )
    names = {table.columns.get(part) for part in ("speaker", "first_name", "last_name")}
    employers = {index for index, key in enumerate(keys) if key in _EMPLOYERS}
    candidates = []
    for index, key in enumerate(keys):
        if key in TITLE_HEADERS and keys.index(key) == index:
            cells = [to_text(row[index]).strip() if index < len(row) else "" for row in rows]
            beside = index - 1 in names or bool({index - 1, index + 1} & employers)
            candidates.append(Candidate(index, to_text(table.header[index]), key, cells, beside))
    chosen = choose_titles(candidates, table.tab.title)
    return replace(table, columns=table.columns | {"title": chosen.column})


def side_by_side(table: Table) -> list[Table]:
    """A table for each time that the titles' header stands. A column that stands once is shared."""
    keys = list(map(_unnumbered, table.header))
    copies = {}
    for part, column in table.columns.items():
        copies[part] = [index for index, key in enumerate(keys) if key == keys[column]]
    count = len(copies["title"])
    if count == 1:
        return [table]
    for part, indexes in copies.items():
        if len(indexes) != count and (len(indexes) > 1 or part not in _SHARED):
            raise SetupError(
                "schedule_uneven_tables",
                tab=table.tab.title,
                title_count=count,
                title_header=quote(table.heading("title")),
                other_count=len(indexes),
                other_header=quote(table.heading(part)),
            )
    tables = []
    for number, label in enumerate(_labels(table, count)):
        columns = {part: indexes[number % len(indexes)] for part, indexes in copies.items()}
        tables.append(replace(table, columns=columns, label=label))
    return tables


def _labels(table: Table, count: int) -> list[str]:
    """What the row above the header calls each of the tables, if it names them all."""
    above = table.tab.head[: table.header_number - 1]
    labels = [to_text(cell).strip() for cell in (above[-1] if above else []) if is_filled(cell)]
    return labels if len(labels) == count else [""] * count


def _keys(header: Row) -> list[str]:
    """Numbers are dropped only where they count tables: "Speaker 2" may be a talk's second."""
    unnumbered = list(map(_unnumbered, header))
    if any(unnumbered.count(key) > 1 for key in TITLE_HEADERS):
        return unnumbered
    return list(map(to_header_key, header))


def _unnumbered(header: object) -> str:
    """The key of "Title 2" or "Title (Room B)" is that of "Title"."""
    return to_header_key(
        re.sub(r"\((?:room|track|hall|day)\b.*|\d\)?$", "", normalize_text(header))
    )


def _goes_with(table: Table, fullest: Table) -> bool:
    are_days = all(is_day_heading(one.tab.title) for one in (table, fullest))
    return are_days or table.columns.keys() == fullest.columns.keys()


def _columns(header: Row, below: Sequence[Row]) -> dict[str, int]:
    keys = _keys(header)
    columns: dict[str, int] = {}
    for part, names in _HEADERS.items():
        for name in filter(keys.__contains__, names):
            index = keys.index(name)
            cells = [to_text(row[index]) for row in below if index < len(row)]
            if _cells_agree(name, cells):
                columns[part] = index
                break
    return columns


def _cells_agree(header: str, cells: list[str]) -> bool:
    """Whether a header that has other meanings too has ours."""
    if header in _VAGUE_STARTS:
        return any(parse_start(cell) and not _may_be_minutes(cell) for cell in cells)
    if header == "state":
        return any(state_of(cell) for cell in cells if cell.strip())
    return True


def _may_be_minutes(cell: str) -> bool:
    return cell.strip().isdecimal() and len(cell.strip()) < 3


class Candidate(NamedTuple):
    """A column with one of the `TITLE_HEADERS`."""

    column: int
    header: str
    key: str
    cells: list[str]
    beside_speaker: bool  # where a job title would stand


def choose_titles(candidates: Sequence[Candidate], tab: str) -> Candidate:
    """The surest header among the columns whose cells could be titles."""
    ranked = sorted(candidates, key=lambda one: TITLE_HEADERS.index(one.key))
    if ranked[0].key in _SURE:
        return ranked[0]
    ranked = [one for one in ranked if not _mostly(_NO_TITLE.fullmatch, one)]
    if not ranked:
        raise SetupError("schedule_no_titles", header=quote(candidates[0].header)).at(tab)
    possible = list(filter(_could_be_titles, ranked)) or ranked
    finest = [one for one in possible if not any(_groups(one, other) for other in possible)]
    first, *rivals = finest or possible
    if not rivals:
        return first
    rival = rivals[0]
    may_be_a_job = first.key == "title" and first.beside_speaker
    if may_be_a_job and rival.key in _OF_A_TALK:
        return rival
    if (may_be_a_job and rival.key != "タイトル") or _are_alike(first.key, rival.key):
        headers = {"first": quote(first.header), "second": quote(rival.header)}
        raise SetupError("schedule_ambiguous_titles", **headers).at(tab)
    return first


def _are_alike(first: str, rival: str) -> bool:
    """Whether neither header is a surer sign of titles than the other."""
    if first == "title":
        return rival in _OF_A_TALK
    return first in _OF_A_SESSION and rival in ("topic", "subject")


def _mostly(holds: Callable[[str], object], candidate: Candidate) -> bool:
    texts = [normalize_text(cell) for cell in candidate.cells if cell]
    return 2 * len(list(filter(holds, texts))) > len(texts)


def _could_be_titles(candidate: Candidate) -> bool:
    """Not if it is blank, or holds numbers, times, links, abstracts, or Session 1, Session 2."""
    texts = [normalize_text(cell) for cell in candidate.cells if cell]
    if not texts or median(map(len, texts)) > LONGEST_USUAL_TITLE:
        return False
    code = r".*\d[a-z]?" if candidate.key in _OF_A_SESSION else r"[\W\d]+"
    is_code = re.compile(f"{code}|http.*").fullmatch
    return not _mostly(is_code, candidate) and not _mostly(parse_start, candidate)


def _groups(coarse: Candidate, fine: Candidate) -> bool:
    """Whether one column only sorts the other into groups, as Morning and Afternoon do."""
    pairs = [pair for pair in zip(coarse.cells, fine.cells, strict=True) if all(pair)]
    groups = {group for group, _ in pairs}
    members = {member for _, member in pairs}
    return bool(pairs) and 4 * len(groups) <= 3 * len(members)


def state_of(text: str) -> State | None:
    """What a Status or Proposal state cell says. None for a word that we do not know."""
    for state, spellings in _STATES.items():
        if to_header_key(text) in spellings:
            return state
    return parse_status(text)


def is_break(title: str) -> bool:
    """Whether the title says nothing but a break or a formality, like "Coffee & networking"."""
    words = re.findall(r"\w+(?:-\w+)?", _ASIDE.sub("", normalize_text(title[:200])))
    telling = [word for word in words if not _FILLER_WORD.fullmatch(word)]
    return bool(telling) and all(map(_BREAK_WORD.fullmatch, telling))


def is_service(kind: str, flag: str) -> bool:
    """Whether a row's type, or Sessionize's flag, says that it is no talk."""
    kinds = ("break", "service", "servicesession", "休憩")
    return to_header_key(kind) in kinds or normalize_text(flag) in ("true", "yes", "1")


def is_nobody(speaker: str) -> bool:
    """Whether a Speaker cell names no one, as "-" and "All" do."""
    return to_header_key(speaker) in _NOBODY or is_placeholder(speaker)


def is_host(speaker: str) -> bool:
    """Whether a Speaker cell names only those who run the event."""
    return bool(_HOSTS.fullmatch(normalize_text(speaker)))


def is_placeholder(text: str) -> bool:
    """Whether a cell only keeps a place, as "TBA" does."""
    return bool(_PLACEHOLDER.fullmatch(normalize_text(text[:200])))
