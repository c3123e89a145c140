"""The code by which the organizer approves a voter's ballot.

A code is a hash of the titles, scores and times of day of the voter's votes. So it follows the
ballot when rows move, is the same in a download, and cannot be derived from an address. A ballot
that grows gets a new code, and still matches its earlier ones.
"""

from collections.abc import Collection

import numpy as np
lazy import pandas as pd

from talkrank.counting.screens import mix_bits
from talkrank.counting.table import VoteTable, compute_checksums
from talkrank.counting.voters import MISSING
from talkrank.model.tally import BALLOT_CODE_LENGTH, CODE_ALPHABET
from talkrank.rating.matrix import BoolArray
from talkrank.tabular.clock import SECONDS_PER_DAY
from talkrank.text import to_title_key

_BASE = len(CODE_ALPHABET)


def compute_ballot_codes(table: VoteTable, voters: Collection[int]) -> dict[int, str]:
    """Return the current code of each of `voters`."""
    history = _compute_history(table, np.isin(table["voter"], list(voters)))
    latest = history.drop_duplicates("voter", keep="last")
    return {voter: _encode(number) for voter, number in latest.to_numpy().tolist()}


def match_ballot_codes(table: VoteTable, codes: Collection[str]) -> dict[int, list[str]]:
    """Return, by voter, those of `codes` that the voter's ballot has or once had, oldest first."""
    matches: dict[int, list[str]] = {}
    if codes:
        history = _compute_history(table, table["voter"] != MISSING)
        history = history[history["number"].isin(list(map(_decode, codes)))]
        for voter, number in history.to_numpy().tolist():
            matches.setdefault(voter, []).append(_encode(number))
    return matches


def _compute_history(table: VoteTable, selected: BoolArray) -> pd.DataFrame:
    """Return a voter and a code number for each second with a `selected` vote, oldest first."""
    second = np.nan_to_num(np.floor(table["seconds"][selected].round(3)), nan=-1)
    score = np.nan_to_num(table["score"][selected]).round(6) + 0.0
    checksums = compute_checksums(map(to_title_key, table.titles)).astype(np.uint64)
    bits = checksums[table["title"][selected]]
    for values in (second % SECONDS_PER_DAY, score):
        bits = mix_bits(mix_bits(bits) ^ values.view(np.uint64))
    votes = pd.DataFrame({"voter": table["voter"][selected], "second": second, "bits": bits})
    votes = votes.sort_values(["voter", "second"])
    total = votes.groupby("voter")["bits"].cumsum().to_numpy()  # modulo 2**64
    votes["number"] = (total % np.uint64(_BASE**BALLOT_CODE_LENGTH)).astype(int)
    return votes.drop_duplicates(["voter", "second"], keep="last")[["voter", "number"]]


def _encode(number: int) -> str:
    return "".join(CODE_ALPHABET[number // _BASE**i % _BASE] for i in range(BALLOT_CODE_LENGTH))


def _decode(code: str) -> int:
    return sum(CODE_ALPHABET.index(letter) * _BASE**i for i, letter in enumerate(code))
