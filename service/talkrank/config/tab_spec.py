"""Declares each control tab once. Its header finder, its reader and its blank tab follow from that.

Titles and headers are a stored format, so they are pinned here and not in the message catalog.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, get_args

from msgspec import Struct, field

from talkrank.errors import SetupError
from talkrank.model.talks import TalkStatus
from talkrank.tabular.table import Row, Tab, is_filled
from talkrank.text import Cell, TextTuple, normalize_text, quote, to_match_key, to_text
lazy from talkrank.rating.methods import METHODS

_CHECKED_MARKS = {"true", "yes", "y", "on", "x", "1", "✓", "✔", "はい", "○"}
# Excel writes FALSE in its own language when it saves a CSV.
_UNCHECKED_MARKS = {
    *("", "false", "no", "n", "off", "0", "☐", "いいえ", "falsch", "faux", "falso", "onwaar"),
    *("falskt", "falsk", "usann", "epätosi", "fałsz", "nepravda", "hamis", "ложь"),
}
_HEADER_HINT = re.compile(r"(?s)[(\[（［].*")


def parse_checkbox(cell: object) -> bool | None:
    """Return whether `cell` is checked, or None for an unknown mark. A blank one is unchecked."""
    mark = normalize_text(cell)
    if mark in _CHECKED_MARKS:
        return True
    return False if mark in _UNCHECKED_MARKS else None


@lru_cache(maxsize=4096, typed=True)  # every spec tests the first rows of every tab
def to_header_key(cell: Cell) -> str:
    """Return a header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", to_match_key(cell))


class DataValidation(Struct):
    """A dropdown or, without `choices`, a checkbox. `row` and `column` count from 0."""

    row: int
    column: int
    row_count: int = field(name="rowCount")
    choices: tuple[str, ...]
    strict: bool = True  # whether other values are rejected


class BlankTab(Struct, rename="camel"):
    """A tab to create. setup.gs reads its JSON."""

    title: str
    rows: list[list[object]]
    column_widths: list[int] = field(name="columnWidths")
    validations: list[DataValidation] = field(name="validations")
    is_text: bool = False  # whether cells are formatted as text, so that none becomes a date


@dataclass(frozen=True)
class ColumnSpec:
    """One column. It holds text unless it has `is_checkbox` or `choices`."""

    key: str
    en: str  # its header in each language
    ja: str
    width: int = 0  # in pixels; 0 omits the column from a blank tab
    aliases: str = ""  # other accepted headers, as space-separated header keys
    is_required: bool = False
    prefers_own_header: bool = False  # over an alias in an earlier column
    is_checkbox: bool = False
    unknown_is_checked: bool = False  # what an unknown mark in the checkbox means
    choices: Callable[[], Collection[str]] | None = None  # called late, as it may load scipy

    @cached_property
    def own_keys(self) -> set[str]:
        """The keys of the headers that talkrank writes."""
        return {to_header_key(self.en), to_header_key(self.ja)}

    @property
    def header_keys(self) -> list[str]:
        """The keys of all accepted headers, the most specific first."""
        headers = [self.en, *self.aliases.split(), self.ja]
        return list(dict.fromkeys(map(to_header_key, headers)))


class Header(NamedTuple):
    """A tab's header row."""

    number: int  # from 1; 0 if the tab has no header row
    row: Row
    columns: dict[str, int]  # indexes by column key


@dataclass(frozen=True)
class Record:
    """A non-blank row other than the header. `number` counts from 1."""

    spec: TabSpec
    tab: Tab
    header: Header
    number: int
    row: Row

    @cached_property
    def cells(self) -> dict[str, Cell]:
        """The filled cells of the declared columns, by column key."""
        return {
            key: self.row[index]
            for key, index in self.header.columns.items()
            if index < len(self.row) and is_filled(self.row[index])
        }

    @property
    def is_caption(self) -> bool:
        """Whether the row is a single cell above the header."""
        return self.number < self.header.number and sum(map(is_filled, self.row)) == 1

    def get_text(self, key: str) -> str:
        """Return the stripped text in the column `key`, or "" if the tab lacks that column."""
        return to_text(self.cells.get(key, "")).strip()

    def is_checked(self, key: str) -> bool:
        """Return the state of the checkbox in the column `key`."""
        state = parse_checkbox(self.cells.get(key, ""))
        return self.spec.columns_by_key[key].unknown_is_checked if state is None else state

    def locate(self, key: str) -> str:
        """Return the location, like Talks!B2, of the cell in `key`: a column that the tab has."""
        return self.tab.format_location(self.number, self.header.columns[key])


@dataclass(frozen=True, eq=False)
class TabSpec:
    """One kind of tab.

    An organizer's tab is found by its title, its stored id or its signature, and must be unique.
    A generated tab is found only by its signature, so that a download reads the same. If there are
    several, the first is read and the others are copies.
    """

    role: str
    en: str  # its title in each language
    ja: str
    columns: Sequence[ColumnSpec]
    title_aliases: TextTuple = ()
    signature: TextTuple = ()  # columns whose own headers identify it; default: the required ones
    is_generated: bool = False
    is_added_by_init: bool = False
    allows_hints: bool = False  # whether a header may end in brackets, like "Closes (JST)"
    is_text: bool = False  # see BlankTab
    spare_row_count: int = 0  # empty rows of a blank tab that have its validations
    missing_column_code: str = "missing_column"

    @cached_property
    def columns_by_key(self) -> dict[str, ColumnSpec]:
        """The columns in declaration order."""
        return {column.key: column for column in self.columns}

    @cached_property
    def required_keys(self) -> set[str]:
        """The keys of the columns without which the tab cannot be read."""
        return {column.key for column in self.columns if column.is_required}

    @cached_property
    def _columns_by_header_key(self) -> dict[str, ColumnSpec]:
        return {key: column for column in self.columns for key in column.header_keys}

    def get_title(self, language: str) -> str:
        """Return the title of a new tab."""
        return str(getattr(self, language))

    def get_headers(self, language: str) -> dict[str, str]:
        """Return the headers of a new tab, by column key."""
        return {column.key: getattr(column, language) for column in self.columns if column.width}

    def has_title(self, tab: Tab) -> bool:
        """Return whether `tab` has one of this spec's titles."""
        return to_match_key(tab.title) in map(to_match_key, (self.en, self.ja, *self.title_aliases))

    def has_signature(self, tab: Tab) -> bool:
        """Return whether one of the first rows of `tab` has all the identifying headers."""
        columns = [self.columns_by_key[key] for key in self.signature or self.required_keys]
        rows = (set(map(to_header_key, row)) for row in tab.head)
        return bool(columns) and any(
            all(column.own_keys & keys for column in columns) for keys in rows
        )

    def find_column(self, header: Cell) -> ColumnSpec | None:
        """Return the column that `header` names, or None."""
        if self.allows_hints and isinstance(header, str):
            header = _HEADER_HINT.sub("", header)
        return self._columns_by_header_key.get(to_header_key(header))

    def match_columns(self, row: Row) -> dict[str, int]:
        """Return the index of each column that `row` names, by key. The first match wins."""
        indexes: dict[str, int] = {}
        preferred: dict[str, int] = {}
        for index, cell in enumerate(row):
            if column := self.find_column(cell):
                indexes.setdefault(column.key, index)
                if column.prefers_own_header and to_header_key(cell) in column.own_keys:
                    preferred.setdefault(column.key, index)
        return indexes | preferred

    def find_header(self, rows: Mapping[int, Row]) -> Header | None:
        """Return the row that names the most columns, among them all required ones, or None.

        `rows` is from `Tab.get_filled_rows`. All are searched, because sorting moves the header.
        """
        best = None
        for number, row in rows.items():
            columns = self.match_columns(row)
            best_count = len(best.columns) if best else 0
            if columns.keys() >= self.required_keys and len(columns) > best_count:
                best = Header(number, row, columns)
            if len(columns) == len(self.columns):
                break
        return best

    def read_table(
        self, tab: Tab, infer_header: Callable[[Collection[Row]], Header] | None = None
    ) -> tuple[Header, list[Record]]:
        """Return the header of `tab` and its records in order.

        If no header is found, call `infer_header` with the rows. Without that, raise SetupError
        unless the tab is blank or no column is required.
        """
        rows = tab.get_filled_rows()
        header = self.find_header(rows) or (infer_header(rows.values()) if infer_header else None)
        if not header and rows and self.required_keys:
            headers = quote(*(column.en for column in self.columns if column.is_required))
            error = SetupError(self.missing_column_code, headers=headers)
            raise error.at(tab.format_location(1, 0))
        header = header or Header(0, (), {})
        rows.pop(header.number, None)
        return header, [Record(self, tab, header, number, row) for number, row in rows.items()]

    def read_records(self, tab: Tab | None) -> list[Record]:
        """Like `read_table`, but return only the records, and none if `tab` is None."""
        return self.read_table(tab)[1] if tab else []

    def build_blank_tab(
        self, language: str, records: Sequence[Mapping[str, object]] = ()
    ) -> BlankTab:
        """Return a new tab with a row for each of `records`, whose cells are by column key."""
        columns = [column for column in self.columns if column.width]
        rows: list[list[object]] = [list(self.get_headers(language).values())]
        for record in records:
            end = max(index for index, column in enumerate(columns, 1) if column.key in record)
            rows.append([record.get(column.key, "") for column in columns[:end]])
        validations = []
        row_count = len(records) + self.spare_row_count
        for index, column in enumerate(columns):
            if row_count and (column.is_checkbox or column.choices):
                choices = tuple(column.choices()) if column.choices else ()
                validations.append(DataValidation(1, index, row_count, choices))
        widths = [column.width for column in columns]
        return BlankTab(self.get_title(language), rows, widths, validations, self.is_text)


SETTINGS_TAB = TabSpec(
    "settings",
    "Settings",
    "Settings",
    title_aliases=("設定",),
    is_added_by_init=True,
    columns=[
        ColumnSpec("name", "Setting", "設定", 120, "settings key name 項目", is_required=True),
        ColumnSpec("value", "Value", "値", 140, is_required=True),
        ColumnSpec("help", "What it does", "説明", 260),
    ],
)
TALKS_TAB = TabSpec(
    "talks",
    "Talks",
    "Talks",
    title_aliases=("発表一覧",),
    signature=("title", "aliases"),
    is_added_by_init=True,
    is_text=True,
    spare_row_count=50,
    missing_column_code="talks_no_title_column",
    columns=[
        ColumnSpec(
            "title",
            "Title",
            "タイトル",
            220,
            "talk talktitle session sessiontitle タイトル 発表",
            is_required=True,
        ),
        ColumnSpec("aliases", "Aliases", "別名", 120, "alias"),
        ColumnSpec("speaker", "Speaker", "発表者", 120, "speakers speakername"),
        ColumnSpec(
            "speaker_emails",
            "Speaker e-mails",
            "発表者のメール",
            160,
            "speakeremail speakersemails emails email",
        ),
        ColumnSpec("track", "Track", "トラック", 90),
        ColumnSpec("tags", "Tags", "タグ", 120, "tag"),
        ColumnSpec("status", "Status", "状態", 110, choices=lambda: get_args(TalkStatus.__value__)),
        ColumnSpec("start", "Start", "開始時刻", 90, "starts starttime 開始 開始時刻 開始時間"),
        ColumnSpec("room", "Room", "会場", 90, "部屋"),
        ColumnSpec("day", "Day", "開催日", 90, "date 日 日付"),
        ColumnSpec("link", "Link", "Link"),  # setup.gs appends it
        ColumnSpec(  # an empty column, whose header alone keeps the list open
            "is_open",
            "Other titles count too. Clear this cell to count only these.",
            "一覧にない発表も集計します。一覧の発表だけを集計するには、このセルを空にしてください。",
            aliases="openlist",
        ),
    ],
)
PRIZES_TAB = TabSpec(
    "prizes",
    "Prizes",
    "賞一覧",
    title_aliases=("Awards", "賞"),
    signature=("name", "places"),
    allows_hints=True,
    spare_row_count=10,
    columns=[
        ColumnSpec(
            "name",
            "Prize",
            "賞",
            160,
            "prizename award awardname name 賞名 賞の名前",
            is_required=True,
            prefers_own_header=True,  # beside Prize, a Name column holds people
        ),
        ColumnSpec("places", "Places", "入賞数", 60, "numberofplaces winners numberofwinners 人数"),
        ColumnSpec("track", "Track", "トラック", 90, "tracks"),
        ColumnSpec("day", "Day", "開催日", 90, "days date 日 日付"),
        ColumnSpec("tag", "Tag", "タグ", 90, "tags"),
        ColumnSpec(
            "closes", "Closes", "締切", 130, "closesat closingtime closing deadline 締切時刻"
        ),
        ColumnSpec("close", "Close", "締め切る", 70, "closenow", is_checkbox=True),
        ColumnSpec(
            "responses_tab",
            "Responses",
            "回答シート",
            140,
            "responsestab responsetab votes form tab 回答",
        ),
        ColumnSpec("criterion", "Criterion", "評価項目", 110, "criteria"),
        ColumnSpec("weights", "Weights", "重み", 140, "weight"),
        ColumnSpec("method", "Method", "方式", 100, choices=lambda: METHODS),
        ColumnSpec("min_votes", "Min votes", "最低票数", aliases="minimumvotes"),
        ColumnSpec("settings", "Settings", "設定", 140),
    ],
)
REVIEW_TAB = TabSpec(
    "review",
    "Review",
    "要確認",
    is_generated=True,
    columns=[
        ColumnSpec("choice", "Approve", "承認", 64, is_required=True, is_checkbox=True),
        ColumnSpec("state", "Now", "現在の扱い", 76),
        ColumnSpec("odd", "What is odd", "不自然な点", 220),
        ColumnSpec("winner", "The winner either way", "1位への影響", 200),
        ColumnSpec("rows", "Rows", "行", 110),
        ColumnSpec("code", "Ballot code", "投票コード", 90, is_required=True),
    ],
)
COLUMNS_TAB = TabSpec(
    "columns",
    "Columns",
    "列の役割",
    is_generated=True,
    columns=[
        ColumnSpec("header", "Column", "列", 130, is_required=True),
        ColumnSpec("choice", "Your choice", "変更する", 100, is_required=True),
        ColumnSpec("role", "Read as", "役割", 60, is_required=True),
        ColumnSpec("example", "Example", "例", 70),
        ColumnSpec("why", "Why", "理由", 260),
    ],
)
COMMENTS_TAB = TabSpec(
    "comments",
    "Comments",
    "コメント一覧",
    signature=("hide", "talk", "comment", "code"),
    is_generated=True,
    missing_column_code="comments_no_headers",
    columns=[
        ColumnSpec(
            "hide",
            "Hide",
            "非表示",
            55,
            is_required=True,
            is_checkbox=True,
            unknown_is_checked=True,
        ),
        ColumnSpec("talk", "Talk", "発表", 110),
        ColumnSpec("comment", "Comment", "コメント", 340, is_required=True),
        ColumnSpec("note", "Look out for", "注意点", 130),
        ColumnSpec("batch", "Batch", "追加回", 55),
        ColumnSpec("code", "Code", "コード", 110, is_required=True),
    ],
)

# `read_control_data` finds every tab that is declared above, and excludes it from the responses.
CONTROL_TABS = [value for value in list(globals().values()) if isinstance(value, TabSpec)]

# Not one of those: persistence recognizes this tab by its records, even without its headers.
FINAL_PRIZES_TAB = TabSpec(
    "awarded",
    "Final prizes",
    "確定した賞",
    is_generated=True,
    columns=[
        ColumnSpec("prize", "Prize", "賞", 230),
        ColumnSpec("amend", "Amend", "訂正", 70, is_checkbox=True),
        ColumnSpec("reopen", "Reopen", "再開", 70, is_checkbox=True),
        ColumnSpec(
            "note",
            "Amend counts the same votes again, by today's Talks and Settings. To take more votes, "
            "first move the prize's closing time or untick its Close, then tick Reopen.",
            "「訂正」は、同じ票をいまの発表一覧と設定で集計し直します。投票を再開するには、"
            "その賞の締切を延ばすか「締め切る」のチェックを外してから、"
            "「再開」にチェックを入れてください。",
            260,
        ),
    ],
)
