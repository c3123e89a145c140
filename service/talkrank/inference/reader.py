"""Read a form: weigh the few whole readings that could explain its table, and take a clear winner.

    columns ─▶ profiles ─▶ evidence ─▶ candidates ─▶ the one that wins, or an AmbiguousSchemaError

A right reading gives every column a role, supersedes few votes, and leaves no column unexplained
that repeats like titles or looks like scores. `evidence` says how that is weighed.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from talkrank.config.settings import Settings
from talkrank.errors import SetupError
from talkrank.inference.ballot_forms import asks_for_ballot, ballot_candidates, check_not_the_worst
from talkrank.inference.criteria import ALL_CRITERIA, no_such_question
from talkrank.inference.evidence import (
    MARGIN,
    NEVER,
    Candidate,
    Choices,
    Evidence,
    Form,
    columns_of,
    identifies_voters,
    read_choices,
)
from talkrank.inference.favourites import (
    Found,
    find_favourites,
    rates_the_same_talks,
    the_rest,
    with_doubts,
    with_other_questions,
    without_closing_rows,
)
from talkrank.inference.long_form import long_candidates
from talkrank.inference.profile import Shape, profile_columns
from talkrank.inference.questions import AmbiguousSchemaError, SchemaOption, format_column_letters
from talkrank.inference.table import (
    check_one_header_row,
    own_columns,
    response_columns,
    with_names_copied_down,
)
from talkrank.inference.voters import (
    VoterOption,
    known_voters,
    makes_a_difference,
    names_people,
    superseded_cost,
    voter_options,
)
from talkrank.inference.wide_form import is_likelier_a_talk, sideways_candidates, wide_candidates
from talkrank.model.schema import BALLOT_LAYOUTS, ColumnKey, ColumnRole, FormSchema, Role, Scoring
from talkrank.model.talks import Talk, TalkIndex
from talkrank.tabular import headers
from talkrank.tabular.headers import TIMESTAMP
from talkrank.tabular.table import Column, Tab, format_columns, get_filled_rows
from talkrank.text import is_email, to_display_text, to_match_key, to_title_key

OFFERED_WITHIN = 10  # a reading that costs this much more than the best is not even offered

_CANNOT_IDENTIFY = (Shape.LABEL, Shape.PLACE, Shape.YES_OR_NO)
_WHY_IGNORED = {
    Shape.EMPTY: "role_empty",
    Shape.TIME: "role_other_time",
    Shape.YES_OR_NO: "role_about_voter",
    Shape.MEASURE: "role_about_voter",
}


class _Attempt(NamedTuple):
    """Some columns, weighed."""

    evidence: list[Evidence]
    form: Form
    weighed: list[Weighed]


def infer_schema(
    tab: Tab,
    settings: Settings,
    listed: Sequence[Talk],
    dropped_down: Mapping[ColumnKey, Role],
) -> FormSchema | None:
    """Return the schema of the responses in `tab`, or None if it is blank or has only trials.

    `listed` is the list of talks, and `dropped_down` the roles chosen in the Columns tab.
    Raises AmbiguousSchemaError if no reading clearly wins, and SetupError if none fits.
    """
    if tab.is_blank:
        return None
    columns = with_names_copied_down(response_columns(tab))
    titles = TalkIndex(listed).get_keys()
    choices = read_choices(columns, settings, dropped_down)
    own = [column for column in own_columns(columns) if column.index not in choices.roles]
    asked = [column for column in columns if column not in own]
    found, (evidence, form, weighed) = _around_favourites(asked, choices, settings, titles)

    if not form.responses and (not weighed or any(len(one.column) for one in evidence)):
        return None  # there are only trials so far, or headers that say nothing
    if not weighed:
        code = "found_no_such_form" if settings.layout else "found_no_talks"
        raise SetupError(
            code, layout=settings.layout, columns=format_columns(columns, max_count=20)
        )
    best = weighed[0]
    parts = Parts(evidence, own, form, best.candidate, best.voters, found.roles())
    scoring = _score_best(weighed, parts)
    roles = assign_roles(parts, settled=True)
    questions = scoring.questions
    if best.candidate.layout in ("long", "wide") and not settings.favourite_columns:
        # Where a cell names the talk, another may well name its speaker.
        speakers = [talk.speaker for talk in listed if best.candidate.layout == "wide"]
        roles = with_doubts(roles, questions, titles | set(map(to_title_key, speakers)))
    if found.columns:
        closing = get_filled_rows(found.columns)
        questions = [without_closing_rows(question, closing) for question in questions]
    return FormSchema(
        layout=best.candidate.layout,
        questions=questions,
        scale=scoring.scale,
        ranked_by=scoring.ranked_by,
        roles=roles,
        time_column=form.time,
        voter_columns=columns_of(best.voters),
        track_column=next((one.column for one in roles if one.role == "track"), None),
        identity_columns=columns_of([*form.people, *best.voters]),
        response_count=form.responses,
        favourite_columns=list(found.usable),
        columns=columns,
    )


def time_and_voters(
    columns: list[Column], ratings: FormSchema
) -> tuple[Column | None, list[Column]]:
    """For a second form. A column names the voter if it plainly does, or does so in `ratings`."""
    if not columns:
        return None, []
    theirs = {to_match_key(column.header) for column in ratings.voter_columns}
    same: dict[int, Role] = {
        column.index: "voter" for column in columns if to_match_key(column.header) in theirs
    }
    _, form = _sorted_out(columns, Choices(same, set()), Settings(), set())
    return form.time, columns_of(known_voters(form))


def _score_best(weighed: list[Weighed], parts: Parts) -> Scoring:
    """The votes under the cheapest reading, unless the organizer must be asked something first."""
    best, form = weighed[0], parts.form
    if not form.time and len(best.candidate.talks) < 2:
        check_one_header_row(columns_of(best.candidate.scores))
    try:
        check_not_the_worst(best.candidate, form.settings)
        _check_layout(weighed, form)
        _check_voter(best)
        scoring = best.candidate.score()
    except AmbiguousSchemaError as doubt:
        doubt = _for_anonymous_votes(doubt, best, form)
        doubt.roles = assign_roles(parts, settled=False)
        doubt.response_count = form.responses
        raise doubt from None
    _check_criteria_apply(best.candidate, form.settings)
    return scoring


def _around_favourites(
    columns: list[Column], choices: Choices, settings: Settings, titles: set[str]
) -> tuple[Found, _Attempt]:
    """Any closing question, and the rest of the form. Without one, the whole form."""
    found = find_favourites(columns, choices, settings, titles)
    if settings.layout in (None, "wide"):
        found = with_other_questions(found, columns, choices)
    if found.columns:
        asking = found.usable or found.declined or found.columns
        rest = _attempt(the_rest(columns, found.columns), choices, settings, titles)
        best = rest.weighed[0].candidate if rest.weighed else None
        if found.given or (best and rates_the_same_talks(best, asking, titles)):
            return found, rest
    return Found(), _attempt(columns, choices, settings, titles)


def _attempt(
    columns: list[Column], choices: Choices, settings: Settings, titles: set[str]
) -> _Attempt:
    if not columns:
        return _Attempt([], Form([], [], None, [], settings, titles, 0), [])
    evidence, form = _sorted_out(columns, choices, settings, titles)
    return _Attempt(evidence, form, weigh(form))


def _sorted_out(
    columns: list[Column], choices: Choices, settings: Settings, titles: set[str]
) -> tuple[list[Evidence], Form]:
    """Set apart the columns that every reading treats alike."""
    profiles = profile_columns(columns, set(map(to_match_key, settings.not_seen)))
    evidence = [Evidence(profile, settings, choices, titles) for profile in profiles]
    time = _time_column(evidence)
    people = [one for one in evidence if one is not time and names_people(one)]
    comments = []
    free = []
    for one in evidence:
        column = one.column
        role = one.choices.roles.get(one.index)
        if role in ("talk", "score") and _holds_addresses(column):
            raise identifies_voters(column)
        if role == "comments" or (one.is_comment and one.may_be("comments")):
            if role or not headers.NOT_FOR_SPEAKERS.search(one.header):
                comments.append(column)
        elif one is not time and one not in people and role != "ignored":
            free.append(one)
    responses = evidence[0].profile.responses
    time_column = time.column if time else None
    return evidence, Form(free, comments, time_column, people, settings, titles, responses)


def _holds_addresses(column: Column) -> bool:
    return headers.MAIL.fullmatch(column.header) or (
        column.get_fraction(is_email) > 0.5 and not headers.asks_for_talk(column.header)
    )


def _time_column(evidence: list[Evidence]) -> Evidence | None:
    """Where a form records when it was opened and when it was sent, the second."""
    allowed = [one for one in evidence if one.may_be("time")]
    timed = [one for one in allowed if one.shape is Shape.TIME]
    pair = timed[1:2] if len(timed) > 1 and timed[1].index == timed[0].index + 1 else []
    found = [one for one in allowed if one.is_given("time")]
    found += [one for one in allowed if TIMESTAMP.fullmatch(one.header)]
    found += pair + timed
    found += [
        one for one in allowed if headers.TIME.fullmatch(one.header) and not one.is_scale_like
    ]
    return next(iter(found), None)


def _check_layout(weighed: list[Weighed], form: Form) -> None:
    best, *rivals = weighed
    close = [one for one in rivals if one.cost < best.cost + _margin(best, one)]
    if close or _is_unproven(best, form):
        involved = {column for one in [best, *close] for column in one.candidate.talks}
        involved |= {column for one in [best, *close] for column in one.candidate.scores[:4]}
        columns = columns_of(sorted(involved, key=lambda one: one.index))
        first, *others = (_as_answer(one.candidate) for one in weighed[:6])
        answers = [first.followed_by(next_one) for next_one in _next_answers(best, form)] or [first]
        answers[1:1] = others[:1]  # the likeliest rival comes before finer points
        answers += others[1:]
        raise AmbiguousSchemaError("ask_layout", answers, columns=format_columns(columns))


def _margin(best: Weighed, rival: Weighed) -> float:
    """With the voter and the talk swapped, the votes pair up just as well. Looks must say more."""
    voter = best.options[0].column
    talks = best.candidate.talks
    is_swapped = rival.candidate.talks == [voter] and [rival.options[0].column] == talks
    if voter and is_swapped and talks[0].as_title >= 0 and len(best.candidate.scores) > 1:
        return 2 * MARGIN
    return MARGIN


def _next_answers(best: Weighed, form: Form) -> list[SchemaOption]:
    """To the question about the voter or the criteria that taking this reading would raise."""
    try:
        _check_voter(best)
        best.candidate.score()
    except AmbiguousSchemaError as doubt:
        if doubt.code in ("ask_voter", "ask_criterion"):
            return _for_anonymous_votes(doubt, best, form).options[:4]
    except SetupError:
        pass  # it is reported if the organizer does choose this reading
    return []


def _for_anonymous_votes(
    doubt: AmbiguousSchemaError, best: Weighed, form: Form
) -> AmbiguousSchemaError:
    """A choice of criterion would be followed by one of method, so let one answer settle both."""
    is_anonymous = not best.voters and len(best.candidate.talks) == 1
    if doubt.code == "ask_criterion" and is_anonymous and form.settings.method == "relative":
        return doubt.with_mean_method()
    return doubt


def _is_unproven(best: Weighed, form: Form) -> bool:
    """Having no rival is not enough: almost any column of text could be read as a pick."""
    if form.settings.layout or form.settings.talk_columns or form.settings.score_columns:
        return False
    if any(one.index in one.choices.roles for one in best.candidate.talks):
        return False
    candidate = best.candidate
    if candidate.layout in ("pick", "ticks", "order") and not asks_for_ballot(candidate.talks[0]):
        return _is_unproven_ballot(best, form)
    if candidate.layout == "sideways" and candidate.cost > 0:
        return True  # if it is a pivot table after all, this would rank the voters
    answered = [one for one in candidate.scores if len(one.profile)]
    if form.responses < 3 and answered and all(one.as_score >= MARGIN for one in answered):
        return True  # a word or two that may be scores, under headers that do not say so
    return best.cost > 3 * MARGIN


def _is_unproven_ballot(best: Weighed, form: Form) -> bool:
    """For a ballot in one column, whose header asks for none."""
    candidate = best.candidate
    picked = candidate.talks[0].profile
    if any(picked.vocabulary & one.profile.vocabulary for one in best.voters):
        return True
    others = [one for one in form.free if one not in (*candidate.used, *best.voters)]
    if any(one.unexplained or (one.as_score < NEVER and one.profile.fill > 0.5) for one in others):
        return True
    return candidate.layout == "pick" and picked.variety > 0.6


def _as_answer(candidate: Candidate) -> SchemaOption:
    talks = columns_of(candidate.talks)
    settings: dict[str, str] = {"layout": candidate.layout}
    if talks:
        settings["talk_columns"] = format_column_letters(talks)
    unlikely = [one for one in candidate.in_question if not is_likelier_a_talk(one)]
    if unlikely:
        settings["ignore_columns"] = format_column_letters(columns_of(unlikely))
    if candidate.layout == "long" and not any(one.is_scale_like for one in candidate.scores):
        settings["score_columns"] = format_column_letters(columns_of(candidate.scores))
    facts = {
        "talks": format_columns(talks, 4),
        "scores": format_columns(columns_of(candidate.scores), 4),
    }
    return SchemaOption("answer_" + candidate.layout.replace("-", "_"), facts, settings)


def _check_voter(best: Weighed) -> None:
    """Ask only if the answer would join some rows that the other would not."""
    first, *others = best.options
    close = [one for one in others if one.cost < first.cost + MARGIN]
    if not close or not any(makes_a_difference(one.column) for one in [first, *close]):
        return
    answers = []
    for option in [first, *close]:
        named = columns_of([*best.known, option.column] if option.column else best.known)
        phrase = "answer_voter" if option.column else "answer_no_voter"
        facts = {"column": option.column.profile.column.name if option.column else ""}
        answers.append(
            SchemaOption(phrase, facts, {"voter_column": format_column_letters(named) or "none"})
        )
    columns = columns_of([one.column for one in [first, *close] if one.column])
    raise AmbiguousSchemaError("ask_voter", answers, columns=format_columns(columns))


def _check_criteria_apply(candidate: Candidate, settings: Settings) -> None:
    """A criterion on a form that has none is a typo, or is left over from another event."""
    named = next(iter(settings.weights or [settings.criterion]))
    if candidate.layout in (*BALLOT_LAYOUTS, "sideways") and to_match_key(named) not in (
        "",
        ALL_CRITERIA,
    ):
        raise no_such_question("weights" if settings.weights else "criterion", named, [])
    if settings.best and candidate.layout in BALLOT_LAYOUTS and candidate.layout != "place-grid":
        raise SetupError("best_without_scores")


class Weighed(NamedTuple):
    """A reading, with its voters."""

    cost: float
    candidate: Candidate
    known: list[Evidence]  # the columns that plainly name the voter
    options: list[VoterOption]  # for one more, likeliest first

    @property
    def voters(self) -> list[Evidence]:
        """The columns that tell voters apart under this reading."""
        guessed = self.options[0].column
        return [*self.known, guessed] if guessed else self.known


def weigh(form: Form) -> list[Weighed]:
    """The readings that differ in their effect, the cheapest first."""
    kinds = (long_candidates, wide_candidates, sideways_candidates, ballot_candidates)
    candidates = [candidate for kind in kinds for candidate in kind(form)]
    candidates = [one for one in candidates if form.settings.layout in (None, one.layout)]
    floors = {candidate: _cost_of_columns(form, candidate) for candidate in candidates}
    by_effect: dict[object, Weighed] = {}
    least = NEVER
    for candidate in sorted(candidates, key=floors.__getitem__):
        if floors[candidate] >= least + OFFERED_WITHIN + MARGIN:
            break  # looking at its voters takes time, and cannot save it
        weighed = _with_voters(form, candidate, floors[candidate])
        least = min(least, weighed.cost)
        twin = by_effect.get(candidate.effect)
        if weighed.cost < (twin.cost if twin else NEVER):
            by_effect[candidate.effect] = weighed
    ranked = sorted(by_effect.values(), key=lambda one: one.cost)
    return [one for one in ranked if one.cost < least + OFFERED_WITHIN]


def _cost_of_columns(form: Form, candidate: Candidate) -> float:
    used = set(candidate.used)
    left = [one for one in form.free if one not in used]
    texts = [one.unexplained for one in left if one.shape is Shape.TEXT]
    others = sum(one.unexplained for one in left if one.shape is not Shape.TEXT)
    # A survey may ask many things besides, and one more of them says nothing new.
    return candidate.cost + others + min(sum(texts), max([2 * MARGIN, *texts]))


def _with_voters(form: Form, candidate: Candidate, cost: float) -> Weighed:
    weighed = Weighed(
        cost, candidate, known_voters(form, candidate.talks), voter_options(form, candidate)
    )
    guess = weighed.options[0]
    if guess.column:  # that column is explained after all, as far as it behaves like names
        cost += max(guess.cost / 2, -2) - guess.column.unexplained
        if candidate.layout == "long":
            cost += _swapped_cost(guess.column, candidate)
    return weighed._replace(cost=cost + superseded_cost(weighed.voters, candidate))


def _swapped_cost(voter: Evidence, candidate: Candidate) -> float:
    """Voters and talks pair up alike, so this only orders a question's answers.

    Forms ask who you are first, and an audience outnumbers the talks. Judges, who have criteria,
    seldom do.
    """
    talk = candidate.talks[0]
    fewer = len(voter.profile.answers.values) * 1.5 < len(talk.profile.answers.values)
    return 0.4 * (voter.index > talk.index) + 0.6 * (fewer and len(candidate.scores) == 1)


class Parts(NamedTuple):
    """What the reader knows once it has weighed the readings."""

    evidence: list[Evidence]
    own: list[Column]  # the organizer's summary
    form: Form
    candidate: Candidate
    voters: list[Evidence]
    favourites: list[ColumnRole]


def assign_roles(parts: Parts, settled: bool) -> list[ColumnRole]:
    """In the sheet's order. Until the reading is `settled`, a "talk" may still be a person."""
    known = _known_roles(parts)
    roles = [ColumnRole(column, "ignored", "role_own") for column in parts.own]
    roles += parts.favourites
    for one in parts.evidence:
        role, reason = known.get(one.index) or ("ignored", _why_ignored(one, parts))
        if one.index in one.choices.roles:
            reason = "role_chosen"
        is_title = role == "talk" and (settled or one.as_title < 0)
        is_score = one.is_scale_like and one.shape is Shape.NUMBER and role != "voter"
        safe = (
            is_title or is_score or (role == "score" and settled) or one.shape in _CANNOT_IDENTIFY
        )
        answers = one.profile.answers.values
        example = to_display_text(answers[0], 40) if safe and answers and role != "voter" else ""
        roles.append(ColumnRole(one.column, role, reason, example))
    return sorted(roles, key=lambda one: one.column.index)


def _known_roles(parts: Parts) -> dict[int, tuple[Role, str]]:
    candidate = parts.candidate
    known: dict[int, tuple[Role, str]] = {}
    if candidate.layout == "long":
        tracks = [one for one in parts.form.free if one.is_given("track")]
        tracks += [one for one in parts.form.free if headers.TRACK.fullmatch(one.header)]
        known |= {one.index: ("track", "role_track") for one in tracks[:1]}
    if candidate.layout in ("long", "wide"):
        known |= {one.index: ("comments", "role_comments") for one in parts.form.comments}
    if parts.form.time:
        known[parts.form.time.index] = ("time", "role_time")
    for one in parts.voters:
        known[one.index] = ("voter", "role_address" if one.shape is Shape.EMAIL else "role_name")
    known |= {one.index: ("talk", "role_talk") for one in candidate.talks}
    why_score = {"long": "role_score", "sideways": "role_judge"}.get(candidate.layout)
    known |= {one.index: ("score", why_score or "role_titled") for one in candidate.scores}
    return known


def _why_ignored(column: Evidence, parts: Parts) -> str:
    if column in parts.form.people:
        return "role_other_person"
    if column.profile.is_running:
        return "role_row_number"
    if column.shape in _WHY_IGNORED:
        return _WHY_IGNORED[column.shape]
    if column in parts.candidate.explained and not headers.is_question(column.header):
        return "role_formula"
    if column.is_comment or column.profile.is_prose or column.profile.fill < 0.5:
        return "role_free_text"
    return "role_own" if headers.TOTAL.fullmatch(column.header) else "role_about_voter"
