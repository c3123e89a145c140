"""Prizes that became final before the event, as rows of the Final prizes tab."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from talkrank.config.tab_spec import FINAL_PRIZES_TAB
from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.prizes import Prize, PrizeRule
from talkrank.model.state import Action
from talkrank.persistence.state import compress_to_text, decompress_text, split_into_cells
from talkrank.persistence.version2 import StoredPrize, decode_prize, encode_prize
from talkrank.tabular.table import Row, Tab
from talkrank.text import to_text

RECORD_PREFIX = "talkrank prize "  # starts the first cell of a row's record

_ACTIONS = {"amend": Action.AMEND, "reopen": Action.REOPEN}  # by column; the first one wins


@dataclass(frozen=True, eq=False)
class FinalPrize:
    """A final prize, with what a recount up to the same cutoff needs."""

    prize: Prize
    cutoff: float  # in local epoch seconds
    ledger: str = ""
    write_ins: list[str] = field(default_factory=list)  # titles that are not public
    terms: str = ""  # `PrizeRule.terms` at the close
    is_archived: bool = False  # replaced by an amendment or reopened, and kept as a record
    action: Action | None = None  # requested with its checkbox, or by a command
    is_renamed: bool = False  # since it was stored


class _Record(msgspec.Struct):
    """Version 1 of a row's JSON. The field names are stored."""

    version: int
    prize: StoredPrize
    cutoff: float
    ledger: str
    write_ins: list[str]
    terms: str
    home: str  # the spreadsheet's digest, so that a copy starts afresh
    replaced: bool


def is_final_prizes_tab(tab: Tab) -> bool:
    """Return whether `tab` holds prize records, judging by cells so that a download works too."""
    return any(_find_record_column(row) is not None for row in tab.head)


def encode_final_prize(
    final_prize: FinalPrize, spreadsheet_digest: str, catalog: MessageCatalog
) -> list[str]:
    """Return the cells that end the row of `final_prize`."""
    record = _Record(
        version=1,
        prize=encode_prize(final_prize.prize, catalog),
        cutoff=final_prize.cutoff,
        ledger=final_prize.ledger,
        write_ins=final_prize.write_ins,
        terms=final_prize.terms,
        home=spreadsheet_digest,
        replaced=final_prize.is_archived,
    )
    return split_into_cells(RECORD_PREFIX + compress_to_text(msgspec.json.encode(record)))


def read_final_prizes(tabs: Iterable[Tab], spreadsheet_digest: str) -> list[FinalPrize]:
    """Return the records in the first Final prizes tab. A damaged row is skipped.

    Records of other spreadsheets are skipped too, unless `spreadsheet_digest` is empty.
    """
    tab = next(filter(is_final_prizes_tab, tabs), None)
    if not tab:
        return []
    final_prizes = []
    for row in FINAL_PRIZES_TAB.read_records(tab):
        record = _decode_record(row.row)
        if not record or spreadsheet_digest not in ("", record.home):
            continue
        checked = [action for key, action in _ACTIONS.items() if row.is_checked(key)]
        final_prize = FinalPrize(
            prize=decode_prize(record.prize),
            cutoff=record.cutoff,
            ledger=record.ledger,
            write_ins=record.write_ins,
            terms=record.terms,
            is_archived=record.replaced,
            action=checked[0] if checked and not record.replaced else None,
        )
        final_prizes.append(final_prize)
    return final_prizes


def follow_renames(final_prizes: list[FinalPrize], rules: Sequence[PrizeRule]) -> list[FinalPrize]:
    """Give a final prize whose rule is gone the name of a new rule with the same terms."""
    final_ids = {record.prize.id for record in final_prizes if not record.is_archived}
    new_names = {rule.terms: rule.name for rule in reversed(rules) if rule.id not in final_ids}
    rule_ids = {rule.id for rule in rules}
    renamed = []
    for record in final_prizes:
        if not record.is_archived and record.prize.id not in rule_ids and record.terms in new_names:
            prize = msgspec.structs.replace(record.prize, name=new_names.pop(record.terms))
            record = replace(record, prize=prize, is_renamed=True)
        renamed.append(record)
    return renamed


def _find_record_column(row: Row) -> int | None:
    for index in reversed(range(len(row))):
        if to_text(row[index]).startswith(RECORD_PREFIX):
            return index
    return None


def _decode_record(row: Row) -> _Record | None:
    column = _find_record_column(row)
    if column is None:
        return None
    text = "".join(map(to_text, row[column:])).removeprefix(RECORD_PREFIX)
    try:
        return msgspec.json.decode(decompress_text(text), type=_Record)
    except ValueError, msgspec.DecodeError:
        return None
