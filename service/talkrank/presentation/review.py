"""What the organizer is asked to review: flagged ballots, and the role of each column."""

from collections.abc import Sequence
from typing import get_args

from talkrank.config.answer_tabs import (
    FLAGS_SEPARATOR,
    QUESTION_PREFIX,
    ColumnAnswers,
    ReviewChoices,
)
from talkrank.config.tab_spec import COLUMNS_TAB, REVIEW_TAB, TabSpec
from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.inference.questions import AmbiguousSchemaError
from talkrank.model.schema import ColumnRole, Role, get_column_keys
from talkrank.model.tally import ReviewBallot, ReviewEntry
from talkrank.presentation.pages import Page, build_table_page
from talkrank.presentation.tables import Field, Section, Table, TableRow
from talkrank.text import to_display_text

MAX_BALLOT_ROW_NUMBERS = 30  # the JSON has them all
MAX_SECTION_BALLOTS = 20  # of one entry; the tab and the JSON have them all

MAX_FORM_COLUMNS = 200
MAX_OPTION_SENTENCE_LENGTH = 150


def get_review_alerts(review: list[ReviewEntry]) -> list[Diagnostic]:
    """Return the alerts for `review`. They are public, so name no title, row or reason."""
    alerts = []
    if held := [entry for entry in review if entry.is_held]:
        code = "held_decides" if any(entry.changes_winner for entry in held) else "held_moves"
        alerts.append(Diagnostic(code, ballots=sum(entry.voter_count for entry in held)))
    if bursts := [entry for entry in review if entry.kind == "burst" and entry.changes_winner]:
        ballot_count = sum(entry.voter_count for entry in bursts)
        alerts.append(Diagnostic("burst_decides", ballots=ballot_count))
    return alerts


def build_review_section(review: list[ReviewEntry], catalog: MessageCatalog) -> Section:
    """Return a line for each entry of `review`, and how to approve a held ballot."""
    lines = []
    for entry in review:
        ballots = [
            catalog.format("review_ballot", code=ballot.code, rows=_format_rows(ballot, catalog))
            for ballot in entry.ballots[:MAX_SECTION_BALLOTS]
        ]
        ballot_list = _join_truncated(ballots, len(entry.ballots), catalog)
        description = _describe_entry(entry, catalog)
        lines.append(catalog.format("review_entry", ballots=ballot_list, **description))
    if held := [entry for entry in review if entry.is_held]:
        lines.append(catalog.format("review_how", code=held[0].ballots[0].code))
    return Section(REVIEW_TAB.get_title(catalog.language), lines)


def build_review_page(
    review: list[ReviewEntry], choices: ReviewChoices, catalog: MessageCatalog
) -> Page:
    """Return the Review tab. Ballots in `choices` keep their order, so no checkbox moves."""
    rows_by_code: dict[str, TableRow] = {}
    for entry in review:
        description = _describe_entry(entry, catalog).values()
        for ballot in entry.ballots:
            is_approved = ballot.code in choices.approved_codes
            row: TableRow = [is_approved, *description, _format_rows(ballot, catalog), ballot.code]
            rows_by_code.setdefault(ballot.code, row)
    codes = dict.fromkeys([*choices.listed_codes, *rows_by_code])
    rows = [rows_by_code[code] for code in codes if code in rows_by_code]
    return _build_page(REVIEW_TAB, rows, catalog)._replace(
        key_field="code",
        validations={range(1, 1 + len(rows)): []} if rows else {},
        atomic_fields=("choice", "code"),
    )


def build_columns_page(
    roles: Sequence[ColumnRole],
    question: AmbiguousSchemaError | None,
    answers: ColumnAnswers,
    catalog: MessageCatalog,
) -> Page:
    """Return the Columns tab: `question` and `roles` with drop-downs, which keep the `answers`."""
    answer_by_question: dict[str, str | None] = dict(answers.questions)
    validations: dict[range, list[str]] = {}
    if question:
        text = QUESTION_PREFIX + catalog.render(question.question)
        answer_by_question.setdefault(text, None)
        index = 1 + list(answer_by_question).index(text)
        validations[range(index, index + 1)] = _format_options(question, catalog)
    rows: list[TableRow] = [[text, answer] for text, answer in answer_by_question.items()]

    labels = {role: catalog.format(f"as_{role}") for role in get_args(Role)}
    roles = roles[:MAX_FORM_COLUMNS]
    if roles:
        validations[range(1 + len(rows), 1 + len(rows) + len(roles))] = list(labels.values())
    for item, key in zip(roles, get_column_keys([item.column for item in roles]), strict=True):
        choice = labels.get(answers.roles.get(key))
        reason = catalog.format(item.reason_code)
        rows.append([item.column.name, choice, labels[item.role], item.example, reason])
    page = _build_page(COLUMNS_TAB, rows, catalog)
    return page._replace(key_field="header", validations=validations)


def _build_page(spec: TabSpec, rows: list[TableRow], catalog: MessageCatalog) -> Page:
    fields = tuple(Field(column.key, width=column.width) for column in spec.columns)
    header = list(spec.get_headers(catalog.language).values())
    table = Table(spec.get_title(catalog.language), fields, header, rows)
    page = build_table_page(spec.role, table)
    return page._replace(is_optional=not rows, allows_renaming=True)


def _format_options(question: AmbiguousSchemaError, catalog: MessageCatalog) -> list[str]:
    options = []
    for option in question.options:
        sentences = map(catalog.render, option.descriptions)
        text = " ".join(to_display_text(item, MAX_OPTION_SENTENCE_LENGTH) for item in sentences)
        options.append(text + FLAGS_SEPARATOR + option.flags)
    return options


def _describe_entry(entry: ReviewEntry, catalog: MessageCatalog) -> dict[str, str]:
    """Return the cells that all ballots of `entry` share, by field key and in column order."""
    winner_with = entry.winner_with or catalog.format("no_winner")
    winner_without = entry.winner_without or catalog.format("no_winner")
    if entry.changes_winner:
        winner = catalog.format("winner_differs", counted=winner_with, left=winner_without)
    else:
        code = "winner_same_moves" if entry.changes_prizes else "winner_same"
        winner = catalog.format(code, talk=winner_with)
    state = catalog.format("review_held" if entry.is_held else "review_counted")
    return {"state": state, "odd": catalog.render(entry.description), "winner": winner}


def _format_rows(ballot: ReviewBallot, catalog: MessageCatalog) -> str:
    row_numbers = list(map(str, ballot.rows[:MAX_BALLOT_ROW_NUMBERS]))
    return _join_truncated(row_numbers, len(ballot.rows), catalog)


def _join_truncated(items: list[str], total_count: int, catalog: MessageCatalog) -> str:
    """Join `items`, which are the first of `total_count`, and count the omitted ones."""
    if omitted_count := total_count - len(items):
        items = [*items, catalog.format("more", count=omitted_count)]
    return catalog.format("comma").join(items)
