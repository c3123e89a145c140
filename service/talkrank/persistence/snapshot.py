"""A final result: the counted votes without identities or times, the rules and the order."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from talkrank.config.settings import Settings
from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.model.prizes import Prize
from talkrank.model.tally import RejectedVotes, RejectionReason, Tally, Turnout
from talkrank.rating.matrix import VoteMatrix


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A snapshot in the current types, whichever format version stored it."""

    closed_at: str
    rules: Settings  # only those of Scope.RANKING are set
    tally: Tally
    order: list[str]  # the placed titles, best first
    has_legacy_fit: bool = False  # whether the calibrated model has changed since that order
    amended_at: str = ""  # empty unless it replaces an earlier result
    alerts: list[Diagnostic] = field(default_factory=list)
    write_ins: list[str] = field(default_factory=list)  # titles and tracks that are not public
    is_min_votes_scaled: bool = False
    prizes: list[Prize] = field(default_factory=list)  # empty in version 1
    turnout: Turnout | None = None  # over all forms, if it was stored


def build_write_in_masks(write_ins: Sequence[str], catalog: MessageCatalog) -> dict[str, str]:
    """Return the placeholder that a public sheet shows for each of `write_ins`."""
    return {text: catalog.format("write_in", number=n) for n, text in enumerate(write_ins, 1)}


def pseudonymize(tally: Tally, seed: int) -> Tally:
    """Shuffle the voter indices, which follow the addresses' order, by the secret `seed`."""
    random = np.random.default_rng(seed)
    votes = tally.votes
    pseudonyms = random.permutation(votes.voter_count)
    votes = VoteMatrix.from_votes(
        pseudonyms[votes.voter], votes.talk, votes.score, votes.talk_count
    )
    picks = tally.picks
    if picks and picks.anonymous:
        pseudonyms = random.permutation(picks.voter.max(initial=0) + 1)
    if picks:
        picks = replace(picks, voter=pseudonyms[picks.voter]).deduplicate()
    return replace(tally, votes=votes, picks=picks)


def decode_votes(
    columns: Sequence[Sequence[float]], talk_count: int, scale: tuple[float, float]
) -> VoteMatrix:
    """Return the stored voter, talk and score `columns`. Raise ValueError if out of range."""
    voter, talk, score = np.array(columns)
    low, high = scale
    if not np.all(
        (voter >= 0) & (talk >= 0) & (talk < talk_count) & (score >= low) & (score <= high)
    ):
        raise ValueError("a vote is out of range")
    return VoteMatrix.from_votes(voter.astype(int), talk.astype(int), score, talk_count)


def decode_rejected_votes(
    rows: list[int], talks: list[int], reasons: list[str], talk_count: int
) -> RejectedVotes:
    """Return stored rejected votes. Raise ValueError or KeyError for an unknown talk or reason."""
    rejected = RejectedVotes(
        *np.array([rows, talks, [RejectionReason[name] for name in reasons]], int)
    )
    if rejected.talk.max(initial=-1) >= talk_count:
        raise ValueError("a rejected vote names no talk")
    return rejected
