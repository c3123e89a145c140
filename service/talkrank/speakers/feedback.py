"""Each form's scores and comments for the speakers. Nothing in them identifies a voter."""

import math
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from talkrank.config.settings import SETTING_SPECS
from talkrank.config.stored_rules import describe_differences
from talkrank.counting.closing import Ledger, compute_ledger_keys
from talkrank.counting.count import VoteCount
from talkrank.engine.counts import CountInput, FormCount
from talkrank.engine.evaluation import Evaluation
from talkrank.engine.prize_counts import get_prize_input
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Diagnostic, Message
from talkrank.model.schema import FormSchema
from talkrank.model.talks import TalkIndex
from talkrank.model.tally import Tally
from talkrank.persistence.final_tab import parse_cutoff
from talkrank.ranking.standings import Standings
from talkrank.rating.matrix import BoolArray
from talkrank.speakers.comments import Comment, find_comments, find_withheld_columns
from talkrank.speakers.criteria import (
    CriterionScore,
    compute_criterion_scores,
    find_score_labels,
    get_answer_scale,
)
from talkrank.tabular.headers import PERSON, WordPattern
from talkrank.tabular.table import Tab
from talkrank.text import quote, to_text

MIN_DISCLOSED_VOTES = 5  # with fewer, a speaker could tell who in the audience gave which score
MAX_NAMED_TALKS = 5  # in one warning
MAX_PANEL_SIZE = 12  # voter columns; more are an audience, unless their headers say "judge"

_JUDGES = WordPattern(
    r"judges?|judging|jurors?|jury|adjudicators?|assessors?|jurados?|juez|jueces|juré|domare"
    r"|tuomari|giudice",
    "審査|심사|評審|评委",
)
_AUDIENCE = WordPattern(
    "audience|public|people's|attendees?|peers?|community", "観客|聴衆|来場者|参加者|一般"
)


@dataclass(frozen=True, eq=False)
class Feedback:
    """One form's scores and comments."""

    standings: Standings
    prize_names: list[str]  # of the listed prizes that this form decides
    is_by_judges: bool = False
    score_labels: dict[float, str] = field(default_factory=dict)
    is_reversed: bool = False  # whether the lowest number was the best on the form
    is_total: bool = False  # whether a score is a sum of criteria, with no scale of its own
    criteria: dict[str, list[CriterionScore]] = field(default_factory=dict)  # by title
    comments: list[Comment] = field(default_factory=list)

    @property
    def min_disclosed_votes(self) -> int:
        """The votes that a talk needs before its speaker sees any figure. Judges are named."""
        return 1 if self.is_by_judges else MIN_DISCLOSED_VOTES


class _Form(NamedTuple):
    form_count: FormCount
    standings: Standings
    prize_inputs: dict[str, CountInput]  # of the prizes that it decides, by name
    cutoff: float | None  # in local epoch seconds; None while it is open
    final_tally: Tally | None = None  # from the snapshot


def gather_feedback(
    evaluation: Evaluation, *, judged: bool = False
) -> tuple[list[Feedback], list[Diagnostic]]:
    """Return the feedback of the main form and of each prize's form, and what was left out.

    `judged` makes every form with named voters a judges' form. A snapshot has no comments, so
    the rows are always needed: raise SetupError if they cannot be counted.
    """
    if evaluation.setup.errors:
        raise evaluation.setup.errors[0].error
    stored = [item for item in evaluation.rule_differences if item.stored_value]
    if filters := [item for item in stored if SETTING_SPECS[item.name].filters_votes]:
        raise SetupError("board_rules_needed", description=describe_differences(filters))
    counter = evaluation.counter
    inputs_by_tab: dict[Tab | None, dict[str, CountInput]] = {counter.main_input.tab: {}}
    for rule in evaluation.setup.prizes:
        with suppress(SetupError):
            if not rule.error:
                source = get_prize_input(counter, rule)
                inputs_by_tab.setdefault(source.tab, {})[rule.name] = source

    warnings: list[Diagnostic] = []
    forms = [
        _build_feedback(_count_form(evaluation, tab, inputs), warnings, judged=judged)
        for tab, inputs in inputs_by_tab.items()
    ]
    return forms, warnings


def _count_form(evaluation: Evaluation, tab: Tab | None, inputs: dict[str, CountInput]) -> _Form:
    """Return the count of `tab` up to its close, so that no later vote replaces one in time."""
    result = evaluation.get_result()
    counter = evaluation.counter
    # A result that this evaluation made final includes every row, whatever its timestamp.
    event_cutoff = _to_cutoff(result.closed_at) if result.cutoff is None else None
    closed_at = _get_closing_time(evaluation, inputs)
    cutoff = _to_cutoff(closed_at) if closed_at not in ("", result.closed_at) else event_cutoff

    is_main = tab is counter.main_input.tab
    source = counter.main_input if is_main else next(iter(inputs.values()))
    if is_main and (result.snapshot or not cutoff):
        final_tally = result.snapshot.tally if result.snapshot else None
        return _Form(counter.count(source), result.standings, inputs, event_cutoff, final_tally)
    if cutoff and cutoff < (source.closing.cutoff or math.inf):
        source = source._replace(closing=source.closing._replace(cutoff=cutoff))
    count = counter.count(source)
    return _Form(count, counter.rank(count), inputs, cutoff)


def _get_closing_time(evaluation: Evaluation, prize_names: Collection[str]) -> str:
    """Return when the last of a form's prizes closed, or "" while any talk can still get votes."""
    prizes = evaluation.get_result().standings.prizes
    times = [prize.closed_at for prize in prizes if prize.name in prize_names]
    is_for_all = any(r.is_for_all for r in evaluation.setup.prizes if r.name in prize_names)
    return max(times) if is_for_all and times and all(times) else ""


def _to_cutoff(closed_at: str) -> float | None:
    """Return the whole second after `closed_at`, whose text has lost the fraction of its second."""
    cutoff = parse_cutoff(closed_at)
    return cutoff and math.ceil(cutoff)


def _build_feedback(form: _Form, warnings: list[Diagnostic], *, judged: bool) -> Feedback:
    """Return the form's feedback, and append to `warnings` what it leaves out."""
    schema, votes = form.form_count.schema, form.form_count.votes
    if not schema or not votes:
        return Feedback(form.standings, list(form.prize_inputs))
    is_included, changed_titles, are_voters_named = _select_votes(votes, form)
    if changed_titles:
        titles: Message | str = quote(*changed_titles[:MAX_NAMED_TALKS])
        if len(changed_titles) > MAX_NAMED_TALKS:
            titles = Message("comments_more_titles", titles=titles)
        warnings.append(Diagnostic("comments_votes_changed", titles=titles))
    settings = form.form_count.input.settings
    withheld = [] if settings.comment_columns else find_withheld_columns(schema)
    if withheld:
        names = ", ".join(column.name for column in withheld)
        warnings.append(Diagnostic("comments_columns_withheld", columns=names))

    prize_criteria: list[str] = []
    for source in form.prize_inputs.values():
        prize_criteria += filter(
            None, [source.settings.criterion, *(source.settings.weights or ())]
        )
    scale = get_answer_scale(schema)
    return Feedback(
        standings=form.standings,
        prize_names=list(form.prize_inputs),
        is_by_judges=are_voters_named and (judged or _is_judges_form(form, schema)),
        score_labels=find_score_labels(schema, settings),
        is_reversed=bool(scale and scale.low_is_best),
        is_total=not scale,
        criteria=compute_criterion_scores(schema, votes, is_included, settings, prize_criteria),
        comments=find_comments(schema, votes, is_included, withheld),
    )


def _select_votes(votes: VoteCount, form: _Form) -> tuple[BoolArray, list[str], bool]:
    """Return a mask of the counted votes, without those that a final result does not include.

    Also return the titles that are masked entirely because their votes differ from the
    snapshot's, and whether every counted vote names its voter.
    """
    table = votes.table
    is_counted, is_named = table.is_counted, table.is_named
    talk, score, seconds = table["talk"], table["score"], table["seconds"]

    is_included = is_counted & ~(seconds > (form.cutoff or math.inf))
    changed: list[int] = []
    if form.final_tally:
        final_counts = _count_final_scores(form.final_tally, TalkIndex(votes.tally.talks))

        def find_changed_talks(mask: BoolArray) -> list[int]:
            """Return the talks that have some score more often in `mask` than in the snapshot."""
            pairs = zip(talk[mask].tolist(), score[mask].round(6).tolist(), strict=True)
            return sorted({index for index, _ in Counter(pairs) - final_counts})

        if ledger := Ledger.from_text(form.form_count.input.closing.ledger):
            is_in_ledger = np.isin(compute_ledger_keys(table), ledger.key) | ~is_named
            is_in_ledger &= np.isnan(seconds) | np.isin(seconds.round(), ledger.seconds.round())
            is_included &= is_in_ledger | ~np.isin(talk, find_changed_talks(is_included))
        changed = find_changed_talks(is_included)
        is_included &= ~np.isin(talk, changed)
    titles = [votes.tally.talks[index].title for index in changed]
    return is_included, titles, bool(is_named[is_counted].all())


def _count_final_scores(tally: Tally, talks: TalkIndex) -> Counter[tuple[int | None, float]]:
    """Return how often each (index in `talks`, score) pair occurs in `tally`."""
    indexes = [talks.find_index(talk.title) for talk in tally.talks]
    pairs = zip(tally.votes.talk.tolist(), tally.votes.score.round(6).tolist(), strict=True)
    return Counter((indexes[talk], score) for talk, score in pairs)


def _is_judges_form(form: _Form, schema: FormSchema) -> bool:
    """Return whether a header, the voters' names, the tab or its prizes call the voters judges."""
    if schema.layout == "sideways":
        names = [question.voter_name or "" for question in schema.questions]
        roles = [name for name in names if PERSON.search(name)]
        return all(map(_mentions_judges, roles)) if roles else len(names) <= MAX_PANEL_SIZE
    if form.prize_inputs and all(map(_mentions_judges, form.prize_inputs)):
        return True
    tab = form.form_count.input.tab
    if tab and tab.id is not None and _mentions_judges(tab.title):
        return True
    return any(
        column.get_fraction(lambda cell: "@" not in to_text(cell) and _JUDGES.search(cell)) == 1
        or (_mentions_judges(column.header) and column in schema.voter_columns)
        for column in schema.identity_columns
    )


def _mentions_judges(name: str) -> bool:
    """An "Audience jury" is still an audience."""
    return _JUDGES.search(name) and not _AUDIENCE.search(name)
