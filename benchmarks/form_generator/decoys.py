"""Columns that are neither talks nor scores.

A column that the organizer adds keeps its real header in a form with nonsense headers: a row
number or an average under an invented word would be indistinguishable from a talk.
"""

from statistics import mean

from benchmarks.form_generator.draft import TESTER, Column


def build_side_questions(draft):
    """Return a random selection of columns about the voter and the event."""
    phrases = draft.phrases
    columns = []
    if draft.flip_coin(0.12, "age"):
        columns.append(_build_voter_question(draft, "age", [str(age) for age in range(21, 65)]))
    if draft.flip_coin(0.12, "age band"):
        columns.append(_build_voter_question(draft, "age_band", phrases["age_bands"]))
    if draft.flip_coin(0.15, "yes or no"):
        answers = draft.random.choice(
            [phrases["yes_and_no"], phrases["yes_and_no"], ["TRUE", "FALSE"]]
        )
        columns.append(_build_voter_question(draft, "yes_or_no", answers))
    if draft.flip_coin(0.15, "question about the voter"):
        columns.append(_build_voter_question(draft, "about", phrases["abouts"]))
    if draft.flip_coin(0.45, "comments"):
        columns.append(_build_comment_column(draft))
    return columns


def sample_comments(draft, cells):
    """Return a comment for some of the non-empty `cells`, and "" for the others."""
    return [
        draft.choose_phrase("remarks") if cell and draft.flip_coin(0.2) else "" for cell in cells
    ]


def build_row_number_column(draft):
    """Return a column that numbers the rows from 1."""
    header = draft.random.choice(["No.", "#", "ID", "Nr"])
    return Column(header, [str(row + 1) for row in range(len(draft.votes))])


def build_formula_column(header, columns, formula):
    """Return a column that applies `formula` to the integers in each row of `columns`."""
    cells = []
    for row in zip(*(column.cells for column in columns), strict=True):
        numbers = [int(cell) for cell in row if cell.isdigit()]
        cells.append(f"{round(formula(numbers), 2):g}" if numbers else "")
    return Column(header, cells)


def build_organizer_columns(draft):
    """Return a formula column, a summary block or nothing, to go right of the form's columns."""
    is_numeric = draft.scale is not None and draft.scale.cells[0].isdigit()
    if is_numeric and draft.kind in ("wide", "grid") and draft.flip_coin(0.15, "formula column"):
        key, formula = draft.random.choice([("average", mean), ("total", sum)])
        return [build_formula_column(draft.choose_phrase(key), draft.questions, formula)]
    if len(draft.votes) >= len(draft.titles) and draft.flip_coin(0.08, "summary block"):
        return _build_summary_columns(draft, is_numeric)
    return []


def _build_voter_question(draft, key, options):
    answers = {person: draft.random.choice(options) for person in sorted(set(draft.people))}
    return Column(draft.choose_header(key), [answers[person] for person in draft.people])


def _build_comment_column(draft):
    cells = sample_comments(draft, ["filled"] * len(draft.people))
    if draft.flip_coin(0.3, "comment like a score"):
        if draft.flip_coin(0.5):
            cells = [""] * len(cells)
        cells[draft.random.randrange(min(5, len(cells)))] = draft.choose_phrase("praise")
    if draft.people[0] == TESTER:
        cells[0] = "test"
    return Column(draft.choose_header("comment"), cells)


def _build_summary_columns(draft, is_numeric):
    """Return an empty column, the titles, and each title's mean score or vote count."""
    values = [[] for _ in draft.titles]
    for votes in draft.votes:
        for vote in votes:
            values[vote.talk].append(vote.value)
    statistics = []
    for steps in values:
        if is_numeric and steps:
            statistics.append(f"{mean(int(draft.scale.cells[step]) for step in steps):.3g}")
        else:
            statistics.append("" if is_numeric else str(len(steps)))
    padding = [""] * (len(draft.votes) - len(draft.titles))
    return [
        Column("", [""] * len(draft.votes)),
        Column(draft.choose_phrase("finalists"), draft.titles + padding),
        Column(draft.choose_phrase("average" if is_numeric else "count"), statistics + padding),
    ]
