"""Which columns tell voters apart, and whether a reading's voters behave as voters do."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from talkrank.inference.evidence import ENOUGH_ROWS, MARGIN, Candidate, Evidence, Form
from talkrank.inference.profile import Profile, Shape
from talkrank.rating.matrix import IntArray
from talkrank.tabular import headers
from talkrank.tabular.table import count_distinct
from talkrank.text import Cell, to_text

REVOTES = 0.08  # the share of honest votes that a later one replaces
TELLING = 10  # the most that repeats can say either way
MOST_COMPARED = 20_000  # rows


class VoterOption(NamedTuple):
    """A column that may name the voter, or None for no such column, and the odds against it."""

    column: Evidence | None
    cost: float


def names_people(column: Evidence) -> bool:
    """Whether the column plainly identifies someone: by its addresses, or by its header."""
    if column.index in column.choices.roles:
        return column.is_given("voter")
    if column.shape is Shape.EMAIL:
        return not column.is_comment
    if column.profile.answers.get_fraction(headers.ANONYMOUS.fullmatch) == 1:
        return True
    if column.heads_a_listed_talk or column.profile.share_among(column.listed) > 0.5:
        return False
    is_score = column.shape is Shape.NUMBER and not headers.PERSON.search(column.header)
    return (
        headers.MAIL.fullmatch(column.header) or headers.NAME.fullmatch(column.header)
    ) and not is_score


def known_voters(form: Form, talks: Sequence[Evidence] = ()) -> list[Evidence]:
    """The address and the name that the form plainly has. A full address needs no name."""
    usable = [one for one in form.people if one not in talks and _tells_apart(one)]
    chosen = [one for one in usable if one.is_given("voter")]
    if chosen:
        return chosen[:2]
    addresses = [one for one in usable if one.shape is Shape.EMAIL]
    address = max(addresses, key=lambda one: len(one.profile), default=None)
    if address and address.profile.fill > 0.95:
        return [address]
    names = [one for one in usable if one not in addresses]
    name = max(names, key=lambda one: len(one.profile), default=None)
    return [one for one in (address, name) if one and (len(one.profile) or not form.responses)]


def _tells_apart(column: Evidence) -> bool:
    """Microsoft Forms writes "anonymous" as everyone's address."""
    if column.is_given("voter"):
        return True
    if not column.may_be("voter"):
        return False
    is_nobody = column.profile.answers.get_fraction(headers.ANONYMOUS.fullmatch) == 1
    return not headers.SPEAKER.search(column.header) and not (
        is_nobody and not headers.NAME.fullmatch(column.header)
    )


def voter_options(form: Form, candidate: Candidate) -> list[VoterOption]:
    """For a form that plainly names nobody, or only some: the columns that may, likeliest first."""
    known = known_voters(form, candidate.talks)
    options = [VoterOption(None, 0)]
    has_names = any(one.shape is not Shape.EMAIL and len(one.profile) for one in known)
    if candidate.layout == "sideways" or has_names or any(k.profile.fill > 0.95 for k in known):
        return options
    used = set(candidate.used)
    for column in form.free:
        if column not in used and _may_name_people(column):
            cost = _looks_cost(column) - _repeats_evidence(column.profile, candidate)
            options.append(VoterOption(column, cost))
    return sorted(options, key=lambda option: option.cost)


def makes_a_difference(column: Evidence | None) -> bool:
    """Whether taking the column for the voter would join any two rows."""
    if not column:
        return False
    _, keys = _named(column.profile)
    return count_distinct(keys) < len(keys)


def superseded_cost(voters: list[Evidence], candidate: Candidate) -> float:
    """A right reading replaces few votes. In a long one, people come back for other talks."""
    has_criteria = candidate.layout == "long" and len(candidate.scores) > len(candidate.talks)
    if not voters or candidate.layout == "sideways":
        return 2 if has_criteria else 0  # judges sign their sheets
    profile = max((one.profile for one in voters), key=len)
    votes, people = _votes(profile, candidate)
    if not len(votes):
        return 0
    # No one voter can say much, however often they vote.
    repeats = np.minimum(np.unique(votes, return_counts=True)[1] - 1, 3).sum()
    cost = min(max(repeats - REVOTES * len(votes), 0) * 1.5, TELLING * 3 * repeats / len(votes))
    nobody_is_back = candidate.layout == "long" and len(np.unique(votes)) == people
    if nobody_is_back and len(candidate.talks[0].profile.vocabulary) > 1:
        # Without criteria, that is also how a first slot looks.
        cost += min((0.4 if has_criteria else 0.15) * (len(votes) - 1), MARGIN)
    return float(cost)


def _may_name_people(column: Evidence) -> bool:
    may = column.may_be("voter")
    if len(column.header.split()) > 7 and not headers.NAME.search(column.header):
        return False  # it asks something else
    is_text = column.shape in (Shape.TEXT, Shape.NUMBERED)
    is_id = column.is_large and not column.profile.is_running and column.profile.numbers.min() > 120
    return bool(may and (is_text or is_id) and not (column.is_aside or column.profile.is_prose))


def _looks_cost(column: Evidence) -> float:
    """By the answers one at a time, and by how they are typed."""
    profile = column.profile
    values = [cell for cell, _ in profile.answers.sample]
    cost = 0.0
    if profile.names_people or headers.PERSON.search(column.header):
        cost -= 5
    if any(map(headers.ANONYMOUS.fullmatch, values)):
        cost -= 4
    if len(profile.vocabulary) < len(values):  # typed, since one answer has two spellings
        cost -= 1.5
    cost += 5 * profile.answers.get_fraction(_is_no_name)
    if len(values) <= 6 < len(profile) / 2:  # as few as a drop-down has
        cost += 2
    if len(values) > 2 and profile.answers.get_fraction(_is_full_name) > 0.8:
        cost -= 2
    about_talks = (headers.TALK, headers.PART_OF_DAY, headers.FAVOURITE)
    if any(words.search(column.header) for words in about_talks):
        cost += 5
    return cost + 5 * max(0.6 - profile.fill, 0) / 0.6


def _is_full_name(cell: Cell) -> bool:
    words = to_text(cell).split()
    return 2 <= len(words) <= 3 and all(word.istitle() for word in words)


def _is_no_name(cell: Cell) -> bool:
    text = to_text(cell).strip()
    return len(text.split()) > 4 or len(text) > 40 or text.endswith((".", "!", "?", "。"))


def _named(profile: Profile) -> tuple[IntArray, IntArray]:
    """The rows that give a name other than "Anonymous", and each one's key."""
    answers = profile.answers
    nobody = np.zeros(len(answers.values), bool)
    if profile.shape is not Shape.EMAIL:
        nobody[:] = list(map(headers.ANONYMOUS.fullmatch, answers.values))
    kept = np.flatnonzero(~nobody[answers.codes])[:MOST_COMPARED]
    keys = answers.codes if profile.shape is Shape.EMAIL else profile.keys
    return answers.rows[kept], keys[kept]


def _votes(profile: Profile, candidate: Candidate) -> tuple[IntArray, int]:
    """A number for each vote that its repeats share, and how many people there are."""
    rows, keys = _named(profile)
    people = count_distinct(keys)
    if candidate.layout != "long":
        return keys, people
    numbers: dict[Cell, int] = {}
    votes = []
    for talk in candidate.talks:
        answers = talk.profile.answers
        by_value = [numbers.setdefault(cell, len(numbers)) for cell in answers.values]
        title = answers.map_rows(rows, np.array(by_value, int), -1)
        votes.append((title * (keys.max(initial=0) + 1) + keys)[title >= 0])
    return np.concatenate(votes), people


def _repeats_evidence(profile: Profile, candidate: Candidate) -> float:
    """The log odds that these are names rather than, say, departments, by how votes repeat.

    Two people of one department often rate the same talk. One person seldom rates it twice.
    """
    votes, people = _votes(profile, candidate)
    count = len(votes)
    if count < 2:
        return 0
    repeats = count - count_distinct(votes)
    talks = 1
    if candidate.layout == "long":
        talks = len(set().union(*(talk.profile.vocabulary for talk in candidate.talks)))
    cells = people * max(talks, 1)
    by_chance = 1 - cells * (1 - (1 - 1 / cells) ** count) / count
    by_chance = min(max(by_chance, repeats / count, REVOTES), 0.95)
    evidence = repeats * math.log(REVOTES / by_chance)
    evidence += (count - repeats) * math.log((1 - REVOTES) / (1 - by_chance))
    if people >= 2 * ENOUGH_ROWS and repeats < 2 * REVOTES * count:
        evidence += MARGIN + 1  # no drop-down about the voter has so many options
    limit = TELLING if count >= ENOUGH_ROWS else MARGIN - 0.5
    return max(-limit, min(evidence, limit))
