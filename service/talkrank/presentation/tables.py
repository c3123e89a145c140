"""The data types of a board: the plain cells and sentences that every format shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.model.prizes import PODIUM_SIZE
from talkrank.presentation.verdict import format_verdict
from talkrank.ranking.standings import Standings, has_listed_prizes
from talkrank.tabular.clock import TIME_FORMAT
from talkrank.text import to_display_text

HEADING_PREFIX = "■ "  # the prefix of a cell that is styled as a heading

type CellValue = str | float | None
type TableRow = list[CellValue]


class Field(NamedTuple):
    """A table column. Its `key` is stored in the sheet's metadata, so it must not change."""

    key: str
    width: int  # in pixels
    decimals: int | None = None  # None for text
    strips_zeros: bool = False  # whether trailing zeros after the decimal point are omitted

    def format_value(self, value: CellValue) -> str:
        """Return `value` as this column prints it."""
        if value is None or isinstance(value, str):
            return value or ""
        text = f"{value:z.{self.decimals}f}"
        return text.rstrip("0").rstrip(".") if self.strips_zeros else text


class Table(NamedTuple):
    """Rows of cells under a header, with a field for each column."""

    title: str
    fields: tuple[Field, ...]
    header: list[str]
    rows: list[TableRow]

    def format_rows(self) -> list[dict[str, str]]:
        """Return each row's cells as text, by field key."""
        rows = (zip(self.fields, row, strict=True) for row in self.rows)
        return [{field.key: field.format_value(value) for field, value in row} for row in rows]

    def get_filled_columns(self) -> dict[Field, str]:
        """Return the heading of each field that has a value in some row."""
        return {
            field: self.header[index]
            for index, field in enumerate(self.fields)
            if any(field.format_value(row[index]) for row in self.rows)
        }


class Section(NamedTuple):
    """Sentences under a heading."""

    heading: str
    lines: list[str]


class VotingStatus(NamedTuple):
    """The progress of the vote. Times are formatted, and empty if they do not apply."""

    closed_at: str = ""  # set once the result is final
    amended_at: str = ""
    closes: str = ""
    is_closing: bool = False  # whether `closes` has passed
    trial: str = ""  # the status's catalog code, if this is not the official result
    alerts: Sequence[Diagnostic] = ()  # shown beside the verdict
    read_at: datetime | None = None  # when the votes were read, in the display time zone
    stale_timeout: float = 0  # seconds until a live board is stale; 0 if nothing refreshes it


@dataclass(frozen=True, eq=False)
class Board:
    """The standings as sentences and tables, in the event's language."""

    standings: Standings
    catalog: MessageCatalog
    voting: VotingStatus
    headline: list[str]  # the leader and the grade of its lead, or a paragraph for each prize
    decisions: list[str]  # what the organizer must know or do before announcing
    summary: str
    warnings: list[str]  # one for each of `standings.warnings`
    ranking: Table
    sections: list[Section]  # under the ranking
    details: Table
    notes: list[str]  # one for each row of `details`, often empty
    details_legend: list[str]
    review: Section  # on no page, since a page may be public
    rejections: Section  # vote counts by reason, for formats without a Votes tab
    votes: Table
    highlights: Table | None
    highlights_legend: list[str]

    def with_read_time(self, read_at: datetime, stale_timeout: float = 0) -> Board:
        """Return a copy that was read at `read_at` and is stale `stale_timeout` seconds later."""
        voting = self.voting._replace(read_at=read_at, stale_timeout=stale_timeout)
        return replace(self, voting=voting)

    @property
    def title(self) -> str:
        """The event's name, or a generic title if it has none."""
        return to_display_text(self.standings.rules.event) or self.catalog.format("ranking")

    @property
    def verdict(self) -> str:
        """The headline and the decisions, on one line."""
        headline = format_verdict(self.standings, self.catalog, is_final=bool(self.closed_at))
        return self.catalog.join_sentences([headline, *self.decisions])

    @property
    def podium_size(self) -> int:
        """The number of places that the ranking highlights. Listed prizes replace the podium."""
        return 0 if has_listed_prizes(self.standings) else PODIUM_SIZE

    @property
    def closed_at(self) -> str:
        """When voting closed. Empty until the result is final."""
        return self.voting.closed_at

    @property
    def status(self) -> str:
        """Whether the result is final and since when, or else when voting closes."""
        if self.voting.trial:
            return self.catalog.format(self.voting.trial)
        if not self.closed_at:
            return self.catalog.format("provisional") + self.closing_note
        status = self.catalog.format("final", time=self.closed_at)
        if self.voting.amended_at:
            status += self.catalog.format("amended", time=self.voting.amended_at)
        return status

    @property
    def dated_status(self) -> str:
        """The status with the read time. A final status has its closing time instead."""
        read_at = self.voting.read_at
        if self.closed_at or not read_at:
            return self.status
        return self.status + self.catalog.format("as_of", time=read_at.strftime(TIME_FORMAT))

    @property
    def closing_note(self) -> str:
        """The status suffix with the closing time, or empty if none is set."""
        code = "has_closed" if self.voting.is_closing else "closes"
        return self.catalog.format(code, time=self.voting.closes) if self.voting.closes else ""
