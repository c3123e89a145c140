"""Ranked choices, for ballots and for favourites: a list of titles in a cell, or a grid of places.

A list holds checked options or an order, and a title in it may contain the separator. A grid has a
column for each talk, in which each voter gives every place once.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations, pairwise

import numpy as np

from talkrank.inference.criteria import Group, derived, with_values
from talkrank.inference.evidence import MARGIN, Candidate, Evidence, Form
from talkrank.inference.profile import Shape
from talkrank.inference.scales import low_is_best_by_header
from talkrank.model.schema import Question, Scale, Scoring, describe_points
from talkrank.tabular import headers
from talkrank.tabular.headers import WordPattern
from talkrank.tabular.scores import parse_numbered, parse_place
from talkrank.tabular.table import Column
from talkrank.text import Cell, to_text, to_title_key

MOST_COMPARED = 300  # rows
TELLING = 8  # the most that the rows alone can say either way


NAMES_NONE = WordPattern("-+|n/?a|none(?: of (?:them|these|the above))?|abstain", "なし|該当なし")


SEPARATORS = ["┋", ";", "\n", " > ", ",", "、"]  # one that is in use makes the later ones text
MOST_ITEMS = 100  # in one cell
SURELY_ONE = 6  # two parts that come only together, so often, are one title


@dataclass(frozen=True)
class Lists:
    """A column's cells as lists."""

    items: list[list[str]]  # for each of the column's distinct values
    counts: list[int]  # how many cells hold each
    unsure: list[str]  # texts that may be one title or two. `items` has them as two

    @property
    def longest(self) -> int:
        """The most items in a cell."""
        return max(map(len, self.items), default=1)

    @property
    def lengths_differ(self) -> bool:
        """Whether some voters name more talks than others."""
        return len(set(map(len, self.items))) > 1

    @property
    def variety(self) -> float:
        """Distinct items for each item: low for titles, and near 1 for the clauses of prose."""
        named = sum(
            len(items) * count for items, count in zip(self.items, self.counts, strict=True)
        )
        return len(set(map(to_title_key, set().union(*self.items)))) / max(named, 1)

    def by_position(self, column: Column) -> list[Column]:
        """The first item of each of the `column`'s cells, then the second, and so on."""
        places = []
        for position in range(self.longest):
            items = [own[position] if position < len(own) else "" for own in self.items]
            cells = np.array(items, object)[column.codes]
            places.append(derived(column, column.rows[cells != ""], cells[cells != ""]))
        return places

    def agreements(self) -> tuple[int, int]:
        """Over the distinct cells: how often two items recur in one order, and in the other."""
        pairs: Counter[tuple[str, str]] = Counter()
        for items in self.items[:500]:
            pairs.update(combinations(items[:12], 2))
        same = sum(min(count - 1, 2) for count in pairs.values()) // max(self.longest // 2, 1)
        return same, sum(min(count, pairs[other, one]) for (one, other), count in pairs.items())


def read_lists(column: Column, titles: Collection[str], whole_given: bool) -> Lists:
    """`titles` holds the keys of titles that are known to be whole.

    If `whole_given`, the organizer has said which titles hold a separator, and no other does.
    """
    texts = [to_text(cell).strip() for cell in column.values]
    counts = column.counts.tolist()
    separator = _separator(texts, titles)
    if not separator:
        return Lists([[text] for text in texts], counts, [])
    items = [_rejoin_known(_parts(text, separator), separator, titles) for text in texts]
    unsure: list[str] = []
    if not whole_given:
        items, unsure = _rejoin_inseparable(items, counts, separator, titles)
    items = [[item.strip() for item in own] for own in items]
    return Lists(items, counts, unsure)


def _separator(texts: list[str], titles: Collection[str]) -> str:
    unknown = [text for text in texts if not titles or to_title_key(text) not in titles]
    found = {mark: sum(mark in text for text in unknown) for mark in SEPARATORS}
    if found[";"] and found[","] > 2 * found[";"] and not any(t.endswith(";") for t in texts):
        return ","  # the semicolon is in a title
    return next((mark for mark in SEPARATORS if found[mark]), "")


def _parts(text: str, separator: str) -> list[str]:
    """A comma between digits, as in "10,000 Hours", parts nothing."""
    pattern = r",(?!\d{3}\b)" if separator == "," else re.escape(separator)
    return [part for part in re.split(pattern, text, maxsplit=MOST_ITEMS) if part.strip()]


def _rejoin_known(parts: list[str], separator: str, titles: Collection[str]) -> list[str]:
    items = []
    start = 0
    while start < len(parts):
        ends = range(min(start + 5, len(parts)), start + 1, -1) if titles else ()
        known = (end for end in ends if to_title_key(separator.join(parts[start:end])) in titles)
        end = next(known, start + 1)
        items.append(separator.join(parts[start:end]))
        start = end
    return items


def _rejoin_inseparable(
    items: list[list[str]], counts: list[int], separator: str, titles: Collection[str]
) -> tuple[list[list[str]], list[str]]:
    """Join the parts that never come apart, where that cannot be chance. Also returns the rest."""
    key_of = cache(to_title_key)  # there are few titles, in very many combinations
    alone: Counter[str] = Counter()
    together: Counter[tuple[str, str]] = Counter()
    for parts, count in zip(items, counts, strict=True):
        keys = list(map(key_of, parts))
        alone.update(dict.fromkeys(keys, count))
        together.update(dict.fromkeys(pairwise(keys), count))
    ends_each = sum(map(len, items)) > len(items) and separator not in ",、"
    can_tell = len(alone) > 2 and len(items) > 1  # if all give one answer, nothing comes apart

    unsure = {}
    result = []
    for parts in items:
        own = parts[:1]
        for before, part in pairwise(parts):
            pair = (key_of(before), key_of(part))
            inseparable = together[pair] == alone[pair[0]] == alone[pair[1]]
            if not inseparable or pair[0] in titles or _cannot_be_one(before, part):
                own.append(part)
            elif _goes_on(before, part) or (together[pair] >= SURELY_ONE and can_tell):
                own[-1] += separator + part
            else:
                own.append(part)
                if not ends_each:
                    unsure[pair] = (before + separator + part).strip()
        result.append(own)
    return result, list(unsure.values())


def _cannot_be_one(before: str, part: str) -> bool:
    """Numbers, numbered titles and whole questions each stand alone."""
    return bool(re.match(r"\s*\d+(?:$|[.)] )", part)) or before.endswith(("?", "？"))


def _goes_on(before: str, part: str) -> bool:
    """Whether the second part continues a title, as in "Salt, sand and glass"."""
    return part.strip()[:1].islower() and not before.strip()[:1].islower()


def as_ratings_cost(columns: list[Evidence]) -> float:
    """What speaks against these columns holding ratings."""
    if any(column.shape is Shape.PLACE for column in columns):
        return 2 * MARGIN
    said = 2 if _header_says_order(columns) else 0
    return max(permutation_evidence(columns), 0) + said


def as_places(ratings: Candidate, cost: float, groups: list[Group], form: Form) -> list[Candidate]:
    """The same columns as places, if they can be. `cost` is that of reading them as talks."""
    columns = ratings.scores
    shapes = {column.shape for column in columns} - {Shape.EMPTY}
    if not shapes <= {Shape.PLACE, Shape.NUMBER, Shape.NUMBERED} or len(groups[0].criteria) > 1:
        return []
    if Shape.PLACE not in shapes:
        evidence = permutation_evidence(columns)
        low_is_best = low_is_best_by_header([column.header for column in columns])
        if low_is_best is False:
            cost += 2 * TELLING
        elif not (low_is_best or _header_says_order(columns)):
            # The rows may show that each number is given once, but not which end is best.
            cost += max(evidence - 1, MARGIN)
        cost += max(-evidence, 0)
        if all(headers.asks_for_score(column.header) for column in columns) and not low_is_best:
            cost += 0 if _header_says_order(columns) else MARGIN
    score = partial(_score, groups)
    explained = [*ratings.explained, *ratings.in_question]
    return [Candidate("place-grid", cost, score, scores=columns, explained=explained)]


def _header_says_order(columns: list[Evidence]) -> bool:
    return all(headers.IN_ORDER.search(column.header) for column in columns)


def _place(cell: Cell) -> float:
    if place := parse_place(cell):
        return place
    numbered = parse_numbered(cell)
    return numbered.number if numbered else np.nan


def permutation_evidence(columns: list[Evidence]) -> float:
    """Above 0 if rows hold 1, 2, 3, ... once each, as ratings seldom do; below 0 if they do not."""
    answers = [column.profile.answers for column in columns]
    rows = np.concatenate([one.rows[:MOST_COMPARED] for one in answers])
    places = np.concatenate([column.profile.numbers[:MOST_COMPARED] for column in columns])
    whole = rows <= min(
        one.rows[MOST_COMPARED - 1] if len(one) >= MOST_COMPARED else np.inf for one in answers
    )
    order = np.lexsort((places[whole], rows[whole]))
    _, first, size = np.unique(rows[whole][order], return_index=True, return_counts=True)
    in_turn = places[whole][order] == np.arange(len(order)) - np.repeat(first, size) + 1
    is_permutation = np.logical_and.reduceat(in_turn, first)
    # Some voters skip a place or give one twice, where the form lets them.
    evidence = np.where(is_permutation, np.minimum(size - 1, 3) * 1.5, -6.0).sum()
    return float(np.clip(evidence, -TELLING, TELLING))


def _score(groups: list[Group]) -> Scoring:
    """Of k places the first earns k points, and the last 1."""
    columns = [group.criteria[0].column for group in groups]
    places = [np.array(list(map(_place, column.values)), float) for column in columns]
    possible = np.concatenate(places)
    last = float(possible[possible <= len(groups)].max(initial=1))
    questions = []
    for group, column, place in zip(groups, columns, places, strict=True):
        # What is no place stays as it was typed.
        points = np.where(np.isnan(place), np.array(column.values, object), last + 1 - place)
        questions.append(Question(with_values(column, points), group.title))
    return Scoring(questions, Scale(1, last), describe_points(range(int(last), 0, -1)))
