"""Warnings about a count: likely mistakes in the set-up that do not stop the ranking."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from talkrank.config.settings import Settings
from talkrank.counting.table import VoteTable
from talkrank.counting.voters import to_voter_key
from talkrank.i18n.catalog import Diagnostic, Message
from talkrank.model.talks import Talk
from talkrank.model.tally import MAX_WARNINGS_PER_CODE, RejectionReason
from talkrank.rating.matrix import IntArray
from talkrank.text import find_closest_match, normalize_text, to_match_key

MAX_TYPO_VOTES = 2  # for a title that may be a typo
MIN_INTENDED_VOTES = 5  # for the title that was intended
MIN_TITLE_SIMILARITY = 0.85  # from 0 to 1
MAX_UNREPORTED_SCORES = 2  # this few unreadable scores cause no warning


def check_titles(table: VoteTable, talks: list[Talk]) -> list[Diagnostic]:
    """Warn about the unlisted titles with most votes, each with its likely match in `talks`."""
    counts = np.bincount(table["title"][table["reason"] == RejectionReason.unknown_talk])
    most_frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    warnings = []
    for index in most_frequent[:MAX_WARNINGS_PER_CODE].tolist():
        title, votes = table.titles[index], int(counts[index])
        if likely := find_closest_match(title, (talk.title for talk in talks)):
            warnings.append(Diagnostic("unknown_likely", title=title, votes=votes, likely=likely))
        else:
            warnings.append(Diagnostic("unknown", title=title, votes=votes))
    return warnings


def find_title_typos(table: VoteTable, talks: list[Talk]) -> list[Diagnostic]:
    """Warn about each title that is nearly another, since without a list each one is a talk.

    A typo is rare beside a frequent title, or its votes stop where the other's start, as when the
    form was corrected.
    """
    pairs = _find_similar_pairs([talk.title for talk in talks])
    if not pairs:
        return []
    counts = np.bincount(table["talk"][table.is_counted], minlength=len(talks))
    rows = table.frame.loc[table.is_counted, ["talk", "row"]].groupby("talk")["row"]
    first_row, last_row = rows.min(), rows.max()
    warnings = []
    for typo, other in pairs:
        if not counts[typo] or counts[other] <= MAX_TYPO_VOTES:
            continue
        is_rare = counts[typo] <= MAX_TYPO_VOTES and counts[other] >= MIN_INTENDED_VOTES
        is_corrected = last_row[typo] < first_row[other]
        if is_rare or (is_corrected and _have_one_audience(counts, typo, other)):
            warnings.append(
                Diagnostic("title_typo", title=talks[typo].title, likely=talks[other].title)
            )
    return warnings[:MAX_WARNINGS_PER_CODE]


def check_people(table: VoteTable, settings: Settings) -> list[Diagnostic]:
    """Warn about people and domains in `settings` that match no voter, without naming them."""
    known_keys = table.voters.ids_by_key.keys()
    excluded = set(map(to_voter_key, settings.excluded_voters))
    allowed = set(map(to_voter_key, settings.allowed_voters))
    known_domains = (key.rpartition("@")[2] for key in known_keys if settings.allowed_domain)
    unmatched = {
        "excluded_voters": {key for key in excluded if key not in known_keys},
        "allowed_domain": set(settings.allowed_domain).difference(known_domains),
        "allowed_voters": allowed if known_keys.isdisjoint(allowed) else set(),  # some never vote
    }
    return [
        Diagnostic("unmatched_people", setting=setting, count=len(entries))
        for setting, entries in unmatched.items()
        if entries and len(table.frame)
    ]


def check_cells(table: VoteTable, inferred_scale: tuple[float, float] | None) -> list[Diagnostic]:
    """Warn about signs that the timestamps, or an `inferred_scale`, were misread."""
    warnings = []
    untimed_count = int((np.isnan(table["seconds"]) & table.is_counted).sum())
    if table.has_time_column and untimed_count:
        warnings.append(Diagnostic("untimed", votes=untimed_count))
    counts = np.bincount(table["reason"], minlength=len(RejectionReason)).tolist()
    if inferred_scale and counts[RejectionReason.off_scale]:
        scale = Message("read_scale", low=f"{inferred_scale[0]:g}", high=f"{inferred_scale[1]:g}")
        warnings.append(
            Diagnostic("off_the_scale", votes=counts[RejectionReason.off_scale], scale=scale)
        )
    if counts[RejectionReason.unreadable_score] > MAX_UNREPORTED_SCORES:
        warnings.append(Diagnostic("unread", votes=counts[RejectionReason.unreadable_score]))
    return warnings


def _have_one_audience(counts: IntArray, first: int, second: int) -> bool:
    """Whether two talks have about one talk's votes in total. Two real talks have twice that."""
    others = np.delete(counts, [first, second])
    others = others[others > 0]
    typical = np.median(others) if len(others) else max(counts[first], counts[second])
    return bool(counts[first] + counts[second] <= 1.5 * typical)


def _find_similar_pairs(titles: list[str]) -> list[tuple[int, int]]:
    """Return the index pairs of titles that differ by a typo, in both orders.

    A typo leaves a title's start or end intact, so the pair is close in one of two sort orders.
    """
    keys = list(map(to_match_key, titles))
    numbers = [re.findall(r"\d+|\b(?:[ivx]+|[a-z])$", normalize_text(title)) for title in titles]
    pairs = set()
    for sort_keys in (keys, [key[::-1] for key in keys]):
        order = sorted(range(len(keys)), key=sort_keys.__getitem__)
        for first, second in [*pairwise(order), *zip(order, order[2:], strict=False)]:
            if numbers[first] == numbers[second] and _are_similar(keys[first], keys[second]):
                pairs |= {(first, second), (second, first)}
    return sorted(pairs)


def _are_similar(first: str, second: str) -> bool:
    matcher = SequenceMatcher(None, first, second)
    # One wrong letter is allowed even in a short title.
    min_ratio = min(MIN_TITLE_SIMILARITY, 1 - 1.01 / max(len(first), 4))
    is_candidate = abs(len(first) - len(second)) <= 3 and matcher.quick_ratio() >= min_ratio
    return is_candidate and matcher.ratio() >= min_ratio
