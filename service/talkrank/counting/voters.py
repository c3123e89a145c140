"""Resolves the voter of each row from an e-mail address, a typed name, both or neither."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
lazy import pandas as pd

from talkrank.rating.matrix import IntArray
from talkrank.tabular import headers
from talkrank.tabular.scores import NoScore, parse_score
from talkrank.tabular.table import Column
from talkrank.text import is_email, to_match_key

MISSING = -1  # the id of a missing voter, title or talk: pandas' code for a missing category
MAX_BLANK_FRACTION = 0.1  # an address column with at most this fraction of blanks is required
GMAIL_DOMAINS = ("@gmail.com", "@googlemail.com")


@dataclass(frozen=True, eq=False)
class VoterIndex:
    """Maps between voter ids and the match keys of names and addresses."""

    keys: list[str] = field(default_factory=list)  # by id; a higher id is an unnamed voter
    ids_by_key: dict[str, list[int]] = field(default_factory=dict)
    aliased_ids: Sequence[int] = ()  # the voters who used several spellings of a Gmail address

    def find_ids(self, people: Iterable[str], domains: Sequence[str] = ()) -> list[int]:
        """Return the ids of `people` (names or addresses) and of every address at `domains`."""
        keys = list(map(to_voter_key, people))
        if suffixes := tuple("@" + domain for domain in domains):
            keys += [key for key in self.ids_by_key if key.endswith(suffixes)]
        return [voter for key in keys for voter in self.ids_by_key.get(key, ())]


def to_voter_key(text: str) -> str:
    """Return the key that all spellings of one name or address share."""
    return _normalize_gmail(to_match_key(text))


def identify_voters(columns: list[Column], rows: IntArray) -> tuple[IntArray, VoterIndex]:
    """Return the voter id of each of `rows`, from the first of `columns` that is filled in it.

    A name that occurs with exactly one address belongs to that address. A row without a name, or
    with "Anonymous", is a separate voter, or MISSING if it lacks a required address.
    """
    ids_by_key: dict[str, list[int]] = defaultdict(list)
    voter = np.full(len(rows), MISSING)
    all_keys: list[str] = []
    for column in columns:
        codes, keys = _read_keys(column, rows)
        has_both = (codes != MISSING) & (voter != MISSING)
        pairs = pd.DataFrame({"key": codes[has_both], "voter": voter[has_both]}).drop_duplicates()
        is_shared = pairs.duplicated("key", keep=False)
        ids = np.arange(len(keys)) + len(all_keys)
        ids[pairs["key"][~is_shared]] = pairs["voter"][~is_shared]
        for code, owner in pairs[is_shared].to_numpy().tolist():
            ids_by_key[keys[code]].append(owner)
        for key, voter_id in zip(keys, ids.tolist(), strict=True):
            ids_by_key[key].append(voter_id)
        voter = np.where(voter == MISSING, np.append(ids, MISSING)[codes], voter)
        all_keys += keys

    is_unnamed = voter == MISSING
    if len(columns) == 1 and _is_required_address(columns[0], rows):
        is_unnamed &= rows < columns[0].rows[0]  # from before addresses were collected
    voter[is_unnamed] = len(all_keys) + rows[is_unnamed]
    return voter, VoterIndex(all_keys, dict(ids_by_key))


def merge_gmail_aliases(voter: IntArray, index: VoterIndex) -> tuple[IntArray, VoterIndex]:
    """Return `voter` and `index` with one id for all spellings of each Gmail address."""
    ids_by_mailbox = defaultdict(list)
    for voter_id, key in enumerate(index.keys):
        if key.endswith(GMAIL_DOMAINS):
            ids_by_mailbox[_normalize_gmail(key)].append(voter_id)
    if not ids_by_mailbox:
        return voter, index

    vote_counts = np.bincount(voter[voter != MISSING], minlength=len(index.keys)).tolist()
    merged_ids = list(range(len(vote_counts)))
    keys = index.keys.copy()
    aliased_ids = []
    for mailbox, ids in ids_by_mailbox.items():
        if len({keys[voter_id] for voter_id in ids if vote_counts[voter_id]}) > 1:
            aliased_ids.append(ids[0])
        for voter_id in ids:
            merged_ids[voter_id] = ids[0]
            keys[voter_id] = mailbox

    ids_by_key: dict[str, list[int]] = defaultdict(list)
    for key, ids in index.ids_by_key.items():
        for spelling in {key, _normalize_gmail(key)}:
            ids_by_key[spelling] += map(merged_ids.__getitem__, ids)
    return np.append(merged_ids, MISSING)[voter], VoterIndex(keys, dict(ids_by_key), aliased_ids)


def _read_keys(column: Column, rows: IntArray) -> tuple[IntArray, list[str]]:
    """Return each row's key index, and the keys, sorted so that row order cannot matter."""
    texts = list(map(to_match_key, column.values))
    keys = sorted(text for text in dict.fromkeys(texts) if "@" in text or not _is_placeholder(text))
    codes = pd.Index(keys, dtype=object).get_indexer(pd.Index(texts, dtype=object))
    return column.map_rows(rows, codes, MISSING), keys


def _is_placeholder(key: str) -> bool:
    return not key or headers.ANONYMOUS.fullmatch(key) or parse_score(key) is NoScore.ABSTAINED


def _is_required_address(column: Column, rows: IntArray) -> bool:
    if column.get_fraction(is_email) <= 0.5 or headers.OPTIONAL.search(column.header):
        return False
    is_filled = column.map_rows(rows, np.ones(len(column.values), bool), False)
    is_filled = is_filled[rows >= column.rows[0]]
    return bool(len(is_filled) and is_filled.mean() >= 1 - MAX_BLANK_FRACTION)


def _normalize_gmail(key: str) -> str:
    """Gmail ignores the dots in an address, and everything after a plus sign."""
    if not key.endswith(GMAIL_DOMAINS):
        return key
    return key.rpartition("@")[0].partition("+")[0].replace(".", "") + GMAIL_DOMAINS[0]
