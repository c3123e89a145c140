"""The table of responses in a tab, apart from what an organizer has added or merged.

That is the titles above it, the totals below it, a summary beside it, and formula columns, which
look like scores but are none. A merged cell holds its text only once, so it is copied down.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from talkrank.errors import SetupError
from talkrank.inference.evidence import ENOUGH_ROWS, Evidence
from talkrank.inference.profile import Shape, without_rows
from talkrank.rating.matrix import FloatArray, IntArray
from talkrank.tabular import headers
from talkrank.tabular.headers import TIMESTAMP
from talkrank.tabular.scores import parse_score
from talkrank.tabular.table import Column, Tab, count_distinct, format_columns, is_filled
from talkrank.tabular.timestamps import is_timestamp
from talkrank.text import Cell, is_email, quote, to_match_key

CLOSING_ROWS = 3  # a table's totals are among its last so many rows

MOST_COMPARED = 500  # rows
MOST_PARTS = 100  # columns that a total is looked for over
ROUNDED = 0.051  # a formula's result may be shown to one decimal

LEADING = 4  # a table's judges and talks are among its first so many columns


def header_row(tab: Tab) -> int | None:
    """The row of headers, which titles and blank rows may precede. None if there is no table."""
    vocabularies = (TIMESTAMP, headers.MAIL, headers.NAME, headers.TALK_NAME, headers.RATING)
    widths = [sum(map(is_filled, row)) for row in tab.head]
    for index, row in enumerate(tab.head):
        if widths[index] < 2:
            continue
        known = sum(any(map(words.fullmatch, row[:8])) for words in vocabularies)
        has_blank_corner = widths[index] == max(widths) - 1 and not is_filled(row[0])
        if widths[index] >= 0.7 * max(widths) or has_blank_corner or known > 2:
            return index
    return None


def response_columns(tab: Tab) -> list[Column]:
    """The tab's columns, without total rows and repeats of the header row."""
    header = header_row(tab)
    if header is None:
        raise SetupError("no_table", tab=quote(tab.title))
    cells = list(filter(is_filled, tab.head[header]))
    has_address = any(map(is_email, cells)) and not TIMESTAMP.fullmatch(cells[0])
    if is_timestamp(cells[0]) or (has_address and not _heads_judges(cells)):
        raise SetupError("no_header_row", tab=quote(tab.title), row=header + 1)
    columns = tab.get_columns(header)
    dropped = [*_repeated_headers(columns), *_total_rows(columns), *_summing_row(columns)]
    return without_rows(columns, dropped)


def own_columns(columns: list[Column]) -> list[Column]:
    """An organizer's summary beside the responses.

    It is a block that starts in the first row, has a height of its own or a total's header, and
    stands apart: after an empty column, or with a title column that names each talk once.
    """
    if not any(map(len, columns)):
        return []
    top = min(int(column.rows[0]) for column in columns if len(column))
    for start in range(2, len(columns)):
        block = _block(columns[start:], top)
        if block and _stands_apart(block, columns[:start]):
            return block
    return []


def _stands_apart(block: list[Column], responses: list[Column]) -> bool:
    first = block[0]
    has_total = any(headers.TOTAL.search(column.header) for column in block)
    has_own_height = len(first) != len(responses[0])
    if first.index <= responses[-1].index + 1:  # no empty column parts them
        return has_total and has_own_height and len(block) > 1 and _lists_once(first, responses)
    if has_total or len(block) == 1:
        return has_total
    has_labels = _is_text(first) and len(first.values) == len(first) and len(responses) > 2
    is_a_forms = any(map(_is_stamped, responses[:2]))  # Forms leaves no gaps
    return has_own_height or (is_a_forms and has_labels) or _lists_once(first, responses)


def _is_stamped(column: Column) -> bool:
    return column.get_fraction(is_timestamp) > 0.5


def _block(columns: list[Column], top: int) -> list[Column]:
    """The first few columns, as long as they are filled from the top to about the same row."""
    block: list[Column] = []
    for column in columns[:8]:
        from_the_top = len(column) and column.rows[0] == top
        if not from_the_top or is_email(column.values[0]):
            break
        if block and (column.rows[-1] > block[0].rows[-1] or column.index > block[-1].index + 1):
            break
        block.append(column)
    return block if block and block[0].rows[-1] - top + 1 == len(block[0]) else []


def _is_text(column: Column) -> bool:
    return (
        column.get_fraction(lambda cell: isinstance(cell, str) and any(map(str.isalpha, cell)))
        > 0.5
    )


def _lists_once(column: Column, responses: list[Column]) -> bool:
    """Whether the column names, once each, things that the responses' headers or cells name."""
    if len(column.values) < max(len(column), 2) or not _is_text(column):
        return False
    named = " ".join(f"{one.header} {[value for value, _ in one.sample]}" for one in responses)
    return column.get_fraction(lambda cell: str(cell).strip() in named) > 0.5


def _heads_judges(cells: list[Cell]) -> bool:
    """Talks down the side may have a judge's address over each column."""
    return len(cells) > 2 and all(map(is_email, cells[1:]))


def _repeated_headers(columns: list[Column]) -> IntArray:
    """Rows in which most cells repeat their header, as where two exports were joined."""
    found = [np.zeros(0, int)]
    for column in columns[:8]:
        if column.header in column.values and not isinstance(parse_score(column.header), float):
            found.append(column.rows[column.codes == column.values.index(column.header)])
    rows, cells = np.unique(np.concatenate(found), return_counts=True)
    return rows[cells >= max(2, len(columns[:8]) // 2 + 1)]


def _total_rows(columns: list[Column]) -> list[int]:
    """A row with a timestamp is a response, whatever else it says."""
    last = max(int(column.rows.max(initial=0)) for column in columns)
    stamped = columns[0].rows if _is_stamped(columns[0]) else np.zeros(0, int)
    found = []
    for column in columns:
        if column is not columns[0] and not headers.NAME.fullmatch(column.header):
            continue
        closing = zip(column.rows[-CLOSING_ROWS:], column.codes[-CLOSING_ROWS:], strict=True)
        for row, code in closing:
            is_total = column.counts[code] == 1 and headers.TOTAL.fullmatch(column.values[code])
            is_response = column is not columns[0] and row in stamped[-CLOSING_ROWS:]
            if is_total and not is_response and row > last - CLOSING_ROWS:
                found.append(int(row))
    return found


def _summing_row(columns: list[Column]) -> list[int]:
    """The last row, if it has no timestamp and holds each column's sum or mean, by any name."""
    if _is_stamped(columns[0]):
        return []
    last = max(int(column.rows.max(initial=0)) for column in columns)
    matches = []
    for column in columns[1:20]:
        if len(column) > 1 and column.rows[-1] == last and len(column.values) < 1000:
            scores = [
                one if isinstance(one, float) else np.nan for one in map(parse_score, column.values)
            ]
            *above, closing = np.array(scores)[column.codes]
            given = np.count_nonzero(np.isfinite(above))
            is_sum = closing == np.nansum(above)
            is_mean = given and abs(closing - np.nansum(above) / given) < ROUNDED
            matches.append((is_sum and given > 1, is_sum, is_mean, is_mean and closing % 1 > 0))
    if len(matches) < 2:
        return []
    # One row's sums or means, never a mix: a row number 3 is the sum of 1 and 2.
    plainly_sums, sums, means, plainly_means = np.array(matches, bool).T
    fits = (sums.all() and plainly_sums.any()) or (means.all() and plainly_means.any())
    return [last] if fits else []


def total_among(columns: list[Evidence], scores: list[Evidence]) -> Evidence | None:
    """The column that adds up or averages each row's `scores`, by its header or by its numbers."""
    numeric = [one for one in columns if one.shape is Shape.NUMBER and _is_open(one)]
    for column in numeric:
        if headers.TOTAL.fullmatch(column.header) and column.profile.fill >= 0.3:
            return column  # an emptier one is a summary
    for column in numeric[-3:]:
        parts = [one for one in scores if one is not column]
        if 1 <= len(parts) <= MOST_PARTS and _combines(column, parts):
            return column
    return None


def is_their_mean(column: Evidence, parts: list[Evidence]) -> bool:
    """Whether each row has the plain mean of its `parts` here."""
    table = _beside(column, parts[:MOST_PARTS])
    mean = np.nansum(table, axis=1) / np.maximum(np.isfinite(table).sum(axis=1), 1)
    return np.allclose(column.profile.numbers[:MOST_COMPARED], mean, atol=ROUNDED)


def may_be_total(column: Evidence, parts: list[Evidence]) -> bool:
    """Whether the column has so far held each row's sum or mean, in too few rows to be sure."""
    if not 0 < len(parts) <= MOST_PARTS or column.profile.fill < 1:
        return False
    total = np.nansum(_beside(column, parts), axis=1)
    own = column.profile.numbers[:MOST_COMPARED]
    are_phrases = 2 * sum(" " in one.header for one in parts) > len(parts)
    stands_out = are_phrases and " " not in column.header
    is_their_sum = len(parts) > 1 and len(own) <= 3 and np.allclose(own, total)
    return is_their_sum or (stands_out and is_their_mean(column, parts))


def is_a_formula(column: Evidence, scores: list[Evidence], talks: list[Evidence]) -> bool:
    """Whether the column has fractions among whole scores, or just follows from the talk."""
    if len(scores) < 2 or column.is_given("score"):
        return False
    is_headed = headers.TOTAL.search(column.header) and not headers.TALK.search(column.header)
    scores = scores[:MOST_PARTS]
    if is_headed and talks and any(headers.RATING.search(one.header) for one in scores):
        return True
    if _has_odd_fractions(column):
        return 2 * sum(map(_has_odd_fractions, scores)) <= len(scores)
    return len(talks) == 1 and _follows_from(column, talks[0])


def formulas_among(scores: list[Evidence], total: Evidence | None) -> list[Evidence]:
    """The `total` and any other formula, where no column names the talk."""
    return [one for one in scores if one is total or is_a_formula(one, scores, [])]


def outside_the_total(total: Evidence | None, scores: list[Evidence]) -> list[Evidence]:
    """Leading columns, such as a pupil's grade, without which the scores add up to the total."""
    if not total or len(total.profile) < 2 or len(scores) > MOST_PARTS:
        return []
    parts = [one for one in scores if one.index < total.index]
    for skipped in range(len(parts) - 1):
        if _combines(total, parts[skipped:]):
            return [one for one in parts[:skipped] if one.index not in one.choices.roles]
    return []


def from_the_extremes_on(scores: list[Evidence]) -> list[Evidence]:
    """A jury's table may end with each row's highest and lowest score, and a result from those."""
    if not 4 <= len(scores) <= MOST_PARTS or len(scores[0].profile) < 3:
        return []
    table = _beside(scores[0], scores)
    for judges in range(3, len(scores) - 1):
        marks = table[:, :judges]
        extremes = np.column_stack([np.fmin.reduce(marks, axis=1), np.fmax.reduce(marks, axis=1)])
        pair = table[:, judges : judges + 2]
        is_both = np.allclose(pair, extremes) or np.allclose(pair[:, ::-1], extremes)
        if is_both and np.count_nonzero(extremes[:, 0] < extremes[:, 1]) >= 3:
            return scores[judges:]
    return []


def _is_open(column: Evidence) -> bool:
    """Whether the organizer has left the column free to be a score."""
    return column.choices.roles.get(column.index, "score") == "score"


def _has_odd_fractions(column: Evidence) -> bool:
    """People give halves. Formulas give 4.67."""
    return column.shape is Shape.NUMBER and bool(np.any(column.profile.numbers * 2 % 1 > 0))


def _combines(column: Evidence, parts: list[Evidence]) -> bool:
    own = column.profile.numbers[:MOST_COMPARED]
    table = _beside(column, parts)
    given = np.maximum(np.isfinite(table).sum(axis=1), 1)
    total = np.nansum(table, axis=1)
    # With so few rows, or such even scores, a talk could match the others by chance.
    differing_rows = np.count_nonzero(np.abs(total / given - np.nan_to_num(table[:, 0])) > ROUNDED)
    is_headed = headers.TOTAL.search(column.header)
    beyond = own.max() > max(5, np.nanmax(table, initial=0))
    if np.allclose(own, total) and (is_headed or beyond or np.count_nonzero(given > 1) > 3):
        return True
    telling = is_headed or differing_rows >= ENOUGH_ROWS or np.any(own % 1 > 0)
    return bool(telling and np.allclose(own, total / given, atol=ROUNDED, rtol=0))


def _beside(column: Evidence, parts: list[Evidence]) -> FloatArray:
    """The numbers of `parts`, a column each, in the first rows that `column` fills."""
    rows = column.profile.answers.rows[:MOST_COMPARED]
    return np.column_stack([_in_rows(one, rows) for one in parts])


def _in_rows(column: Evidence, rows: IntArray) -> FloatArray:
    filled = column.profile.answers.rows
    if not len(filled):
        return np.full(len(rows), np.nan)
    nearest = np.minimum(np.searchsorted(filled, rows), len(filled) - 1)
    return np.where(filled[nearest] == rows, column.profile.numbers[nearest], np.nan)


def _follows_from(column: Evidence, talk: Evidence) -> bool:
    """Whether every row of a talk has the same number here, as with a slot or a talk's mean."""
    if len(column.profile) < 3 * ENOUGH_ROWS or headers.asks_for_score(column.header):
        return False
    answers, named = column.profile.answers, talk.profile.answers
    title = named.map_rows(answers.rows, np.arange(len(named.values)), -1)
    titles = count_distinct(title)
    pairs = count_distinct(title * len(answers.values) + answers.codes)
    return pairs == titles and len(answers.values) > 2 and len(answers) >= 4 * titles


def with_names_copied_down(columns: list[Column]) -> list[Column]:
    """A judge's name that heads a block of rows, in each of those rows."""
    leading = columns[:LEADING]
    if any(map(_is_stamped, leading)):  # Forms merges no cells
        return columns
    for names in leading:
        for talks in leading if headers.NAME.fullmatch(names.header) else []:
            if _heads_blocks(names, talks):
                block = np.searchsorted(names.rows, talks.rows, side="right") - 1
                copied = replace(names, rows=talks.rows, codes=names.codes[block])
                return [copied if column is names else column for column in columns]
    return columns


def _heads_blocks(names: Column, talks: Column) -> bool:
    """Whether each name stands once, at the top of its own run through the same talks."""
    if not 1 < len(names) == len(names.values) < len(talks) or names.rows[0] != talks.rows[0]:
        return False
    if headers.asks_for_score(talks.header) and not headers.asks_for_talk(talks.header):
        return False
    is_worded = talks.get_fraction(lambda cell: any(map(str.isalpha, str(cell)))) > 0.5
    if not (is_worded or headers.asks_for_talk(talks.header)):
        return False
    block = np.searchsorted(names.rows, talks.rows, side="right") - 1
    sizes = np.bincount(block, minlength=len(names))
    each_once = len(np.unique(block * len(talks.values) + talks.codes)) == len(talks)
    return bool(each_once and sizes.min() > 1 and sizes.max() == len(talks.values))


def check_one_header_row(scores: list[Column]) -> None:
    """Refuse "Idea, Demo, Idea, Demo": another row of headers must say whose scores they are."""
    counts = Counter(to_match_key(column.header) for column in scores if len(column))
    repeated = [count for count in counts.values() if count > 1]
    if len(repeated) > 1 and len(repeated) == len(counts):
        raise SetupError("two_header_rows", columns=format_columns(scores, 4))
