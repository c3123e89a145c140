"""Parses the organizer's answers in the Columns tab and approvals in the Review tab."""

import json
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, get_args

from talkrank.config.settings import SETTING_SPECS, Merge
from talkrank.config.settings_tab import parse_flags
from talkrank.config.sources import SettingValues
from talkrank.config.tab_spec import COLUMNS_TAB, REVIEW_TAB
from talkrank.errors import ErrorCollector, SetupError
from talkrank.i18n.catalog import get_translations
from talkrank.model.schema import ColumnKey, Role
from talkrank.model.tally import BALLOT_CODE_PATTERN
from talkrank.tabular.table import Tab
from talkrank.text import normalize_text, quote, to_match_key

QUESTION_PREFIX = "？ "  # starts a question's row in the Columns tab
FLAGS_SEPARATOR = " → "  # separates an answer's description from its flags


class ReviewChoices(NamedTuple):
    """The ballot codes of the Review tab."""

    listed_codes: list[str]  # in row order
    approved_codes: list[str]  # approved; sorted


@dataclass(frozen=True)
class ColumnAnswers:
    """The choices in the Columns tab."""

    values: dict[str, Any] = field(default_factory=dict)  # validated settings
    roles: dict[ColumnKey, Role] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)  # answer cell by question cell

    def merge_into(self, from_settings_tab: SettingValues) -> dict[str, Any]:
        """Return `from_settings_tab` merged with the answers, which take precedence."""
        return _merge_answers(from_settings_tab, self.values)

    def find_overridden(self, from_settings_tab: SettingValues) -> list[str]:
        """Return the names in `from_settings_tab` that have no effect because of an answer."""
        return [
            name
            for name, value in from_settings_tab.items()
            if SETTING_SPECS[name].merge is not Merge.ADD_IN_SHEET
            and self.values.get(name, value) != value
        ]


def read_review_tab(tab: Tab | None, approved_codes: Collection[str]) -> ReviewChoices:
    """Return the listed and the approved ballots. `approved_codes` is from the previous cycle.

    Only clearing a checkbox ends an approval: deleting its row or the tab does not.
    """
    states: dict[str, bool] = {}
    for record in REVIEW_TAB.read_records(tab):
        code = normalize_text(record.get_text("code"))
        if BALLOT_CODE_PATTERN.fullmatch(code):
            states[code] = states.get(code, False) or record.is_checked("choice")
    is_approved = dict.fromkeys(approved_codes, True) | states
    return ReviewChoices(list(states), sorted(filter(is_approved.get, is_approved)))


def read_columns_tab(tab: Tab | None, errors: ErrorCollector) -> ColumnAnswers:
    """Return the chosen roles and answers, and add each invalid choice to `errors`."""
    answers = ColumnAnswers()
    header_counts: Counter[str] = Counter()
    for record in COLUMNS_TAB.read_records(tab):
        subject = record.get_text("header")
        choice = record.get_text("choice")
        location = record.locate("choice")
        with errors.catch("reading"):
            if (header := _parse_column_name(subject)) is not None:
                occurrence = header_counts[header]
                header_counts[header] += 1
                if choice:
                    answers.roles[header, occurrence] = _parse_role(choice, location)
            elif subject.startswith(QUESTION_PREFIX.strip()) and choice:
                answers.questions[subject] = choice
                if not re.search("--|[—–]", choice):
                    raise SetupError("invalid_answer", choice=quote(choice)).at(location)
                values = parse_flags(choice.rpartition(FLAGS_SEPARATOR.strip())[2], location)
                answers.values.update(_merge_answers(answers.values, values))
    return answers


def _merge_answers(earlier: SettingValues, later: SettingValues) -> dict[str, Any]:
    merged = {**earlier, **later}
    for name, value in later.items():
        if SETTING_SPECS[name].merge is Merge.ADD_IN_SHEET:
            merged[name] = earlier.get(name, ()) + value
    return merged


def _parse_column_name(text: str) -> str | None:
    """Return the header in text like `E "Demo"`, or None."""
    if match := re.fullmatch(r'[A-Z]+ (".*")', text):
        with suppress(json.JSONDecodeError):
            return str(json.loads(match[1]))
    return None


def _parse_role(choice: str, location: str) -> Role:
    if role := _load_roles_by_label().get(to_match_key(choice)):
        return role
    raise SetupError("invalid_role", choice=quote(choice)).at(location)


@cache
def _load_roles_by_label() -> dict[str, Role]:
    return {
        to_match_key(label): role
        for role in get_args(Role)
        for label in get_translations(f"as_{role}")
    }
