"""Puts a form's questions among the other columns of its response sheet."""

from benchmarks.form_generator.decoys import (
    build_organizer_columns,
    build_row_number_column,
    build_side_questions,
)
from benchmarks.form_generator.draft import TESTER, Column
from benchmarks.form_generator.platforms import build_google_columns, build_microsoft_columns
from benchmarks.form_generator.voters import build_voter_columns


def build_response_sheet(draft):
    """Return all the columns of the sheet, from left to right."""
    if draft.flip_coin(0.08, "test row"):
        draft.people[0] = TESTER
    identities = build_voter_columns(draft)
    build_platform_columns = build_microsoft_columns if draft.is_microsoft else build_google_columns
    columns = build_platform_columns(draft, identities.platform_email)
    blocks = [identities.questions, draft.questions]
    blocks += [[column] for column in build_side_questions(draft)]
    if draft.flip_coin(0.4, "shuffled columns"):
        draft.random.shuffle(blocks)
    for block in blocks:
        columns += block
    if not draft.is_microsoft and draft.flip_coin(0.1, "row number"):
        columns.insert(draft.random.choice([0, len(columns)]), build_row_number_column(draft))
    columns += build_organizer_columns(draft)
    columns += _recreate_question(draft)
    if draft.flip_coin(0.1, "spaces around headers"):
        for column in columns:
            if column.header and draft.flip_coin(0.3):
                column.header += " "
    # A column that is added during voting goes to the far right, whatever its position in the form.
    return sorted(columns, key=lambda column: column.added_at_row)


def _recreate_question(draft):
    """Return no column, or one that receives a question's answers from some row on."""
    candidates = [column for column in draft.questions if column.recreated_header]
    row_count = len(draft.votes)
    if not candidates or row_count < 8 or not draft.flip_coin(0.12, "question remade"):
        return []
    old_column = draft.random.choice(candidates)
    first_row = draft.random.randint(row_count // 4, row_count * 3 // 4)
    header = draft.random.choice([old_column.header, old_column.recreated_header])
    new_column = Column(
        header, [""] * first_row + old_column.cells[first_row:], added_at_row=first_row
    )
    old_column.cells[first_row:] = [""] * (row_count - first_row)
    return [new_column]
