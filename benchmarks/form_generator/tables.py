"""Typed or pivoted tables: no timestamps, and names in the first column."""

from benchmarks.form_generator.audience import Audience
from benchmarks.form_generator.decoys import build_formula_column, build_row_number_column
from benchmarks.form_generator.draft import Column
from benchmarks.form_generator.scales import choose_scale
from benchmarks.form_generator.scored import build_talk_column, cast_scores
from benchmarks.form_generator.titles import choose_titles
from benchmarks.form_generator.voters import format_name


def build_pivot(draft):
    """Fill `draft` with a row for each voter and a column for each talk, optionally with totals."""
    choose_titles(draft)
    choose_scale(draft, labels=False, hints=False)
    audience = Audience(draft)
    cast_scores(draft, audience, audience.sample_responses_per_person())
    missed = draft.random.choice(["", "-"])
    scores = [
        build_talk_column(draft, talk, title, missed) for talk, title in enumerate(draft.titles)
    ]
    pattern = draft.choose_phrase("guest")
    voter_column = Column(
        draft.choose_header("voters"), [format_name(pattern, person) for person in draft.people]
    )
    total = draft.choose_phrase("grand_total")
    if draft.flip_coin(0.4, "total column"):
        scores.append(build_formula_column(total, scores, sum))
    if draft.flip_coin(0.4, "total row"):
        voter_column.cells.append(total)
        draft.votes.append([])
        for column in scores:
            column.cells.append(str(sum(int(cell) for cell in column.cells if cell.isdigit())))
    draft.questions = [voter_column, *scores]


def build_sideways(draft):
    """Fill `draft` with a row for each talk and a column for each judge."""
    choose_titles(draft, min_count=3)
    choose_scale(draft, labels=False, hints=False)
    audience = Audience(draft, person_count=draft.random.randint(3, 8))
    audience.attendance_rate = draft.random.choice([0.85, 1])
    cast_scores(draft, audience, audience.sample_responses_per_person())
    pattern = draft.choose_phrase("judges")
    scores = []
    by_talk = [[] for _ in draft.titles]
    for person, votes in zip(draft.people, draft.votes, strict=True):
        column = Column(format_name(pattern, person), [""] * len(draft.titles))
        for vote in votes:
            column.cells[vote.talk] = draft.scale.cells[vote.value]
            by_talk[vote.talk].append(vote)
        scores.append(column)
    draft.votes = by_talk
    draft.questions = [Column(draft.choose_header("finalists"), list(draft.titles)), *scores]
    if draft.flip_coin(0.3, "total column"):
        draft.questions.append(build_formula_column(draft.choose_phrase("total"), scores, sum))
    if draft.flip_coin(0.15, "row number"):
        draft.questions.insert(0, build_row_number_column(draft))
