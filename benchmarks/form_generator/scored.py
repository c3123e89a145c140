"""Forms on which the audience gives each talk one score."""

from benchmarks.form_generator.audience import Audience, Response
from benchmarks.form_generator.decoys import sample_comments
from benchmarks.form_generator.draft import Column
from benchmarks.form_generator.scales import choose_scale
from benchmarks.form_generator.titles import choose_titles
from benchmarks.form_generator.truth import Vote


def build_long(draft):
    """Fill `draft` with one vote in each row."""
    choose_titles(draft)
    choose_scale(draft)
    audience = Audience(draft)
    responses = audience.add_resubmissions(audience.sample_responses_per_vote())
    cast_scores(draft, audience, responses)
    talk, score = _build_column_pair(
        draft, audience.talks, draft.choose_header("talk"), draft.choose_header("score")
    )
    talk.recreated_header = draft.choose_header("talk")
    score.recreated_header = draft.scale.format_header(draft.choose_header("score"))
    draft.questions = [talk, score]
    if draft.flip_coin(0.15, "score before talk"):
        draft.questions.reverse()


def build_slots(draft):
    """Fill `draft` with rows that name and score one talk from each time slot."""
    choose_titles(draft, min_count=4)
    choose_scale(draft)
    audience = Audience(draft)
    groups = _partition_talks(draft, min(4, len(draft.titles) // 2))
    responses = []
    for person in audience.people:
        attended = [group for group in groups if draft.flip_coin(audience.attendance_rate)]
        responses.append(
            Response(person, [draft.random.choice(group) for group in attended or groups])
        )
    cast_scores(draft, audience, audience.add_resubmissions(responses))
    prefixes = [""] * len(groups)
    if draft.flip_coin(0.5, "numbered sections"):
        pattern = draft.choose_phrase("slot")
        prefixes = [pattern.format(number=index + 1) + ": " for index in range(len(groups))]
    draft.questions = _build_sections(draft, groups, prefixes)


def build_branches(draft):
    """Fill `draft` with rows that name a track, and answer only that track's section."""
    choose_titles(draft, min_count=4)
    choose_scale(draft)
    audience = Audience(draft)
    groups = _partition_talks(draft, min(3, len(draft.titles) // 2))
    responses = audience.add_resubmissions(audience.sample_responses_per_vote())
    cast_scores(draft, audience, responses)
    names = draft.phrases["tracks"][: len(groups)]
    track = [names[response.talks[0] % len(groups)] for response in responses]
    prefixes = [""] * len(groups)
    if draft.flip_coin(0.4, "named sections"):
        prefixes = [f"{name}: " for name in names]
    draft.questions = [
        Column(draft.choose_header("track"), track),
        *_build_sections(draft, groups, prefixes),
    ]


def build_wide(draft):
    """Fill `draft` with a column for each talk, headed by its title."""
    choose_titles(draft)
    choose_scale(draft, hints=False)
    audience = Audience(draft)
    responses = audience.sample_responses_per_person()
    has_duplicate_title = len(draft.titles) > 2 and draft.flip_coin(
        0.12, "two talks with one title"
    )
    if has_duplicate_title:
        draft.titles[-1] = draft.titles[0]
        # A row that scores both shows that the second is not the first one recreated.
        responses[0] = Response(0, list(audience.talks))
    cast_scores(draft, audience, audience.add_resubmissions(responses))
    score_suffix = ""
    if draft.flip_coin(0.2, "question after each title"):
        score_suffix = ": " + draft.choose_header("score")
    comment_suffix = ""
    if score_suffix and draft.flip_coin(0.5, "comment on each talk"):
        comment_suffix = ": " + draft.choose_header("comment")
    for talk, title in enumerate(draft.titles):
        column = build_talk_column(draft, talk, title + score_suffix)
        column.recreated_header = None if has_duplicate_title else column.header
        draft.questions.append(column)
        if comment_suffix:
            draft.questions.append(
                Column(title + comment_suffix, sample_comments(draft, column.cells))
            )


def build_grid(draft):
    """Fill `draft` with one grid question, whose headers have the titles in brackets."""
    choose_titles(draft)
    choose_scale(draft)
    audience = Audience(draft)
    cast_scores(draft, audience, audience.add_resubmissions(audience.sample_responses_per_person()))
    question = ""
    if draft.scale.hint or not draft.flip_coin(0.1, "grid without a question"):
        question = draft.scale.format_header(draft.choose_header("grid"))
    missed = draft.scale.missed
    if not missed and draft.flip_coin(0.15, "N/A"):
        missed = "N/A"
    for talk, title in enumerate(draft.titles):
        draft.questions.append(build_talk_column(draft, talk, f"{question} [{title}]", missed))


def cast_scores(draft, audience, responses):
    """Add a row to `draft` for each response. A vote's value is its step on the scale, from 0."""
    audience.has_spread_scores = draft.flip_coin(0.3, "spread scores")
    step_count = len(draft.scale.cells)
    for response in responses:
        votes = []
        for talk in response.talks:
            votes.append(
                Vote(
                    str(response.person),
                    talk,
                    audience.sample_step(response.person, talk, step_count),
                )
            )
        draft.people.append(response.person)
        draft.votes.append(votes)


def build_talk_column(draft, talk, header, missed=""):
    """Return the column of scores for `talk`, with `missed` in rows that have none."""
    cells = []
    for votes in draft.votes:
        scores = [draft.scale.cells[vote.value] for vote in votes if vote.talk == talk]
        cells.append(scores[0] if scores else missed)
    return Column(header, cells)


def _partition_talks(draft, group_count):
    talks = range(len(draft.titles))
    return [talks[start::group_count] for start in range(group_count)]


def _build_column_pair(draft, group, talk_header, score_header):
    """Return a column that names a talk of `group`, and a column that scores it."""
    talk = Column(talk_header, [""] * len(draft.votes))
    score = Column(draft.scale.format_header(score_header), [""] * len(draft.votes))
    for row, votes in enumerate(draft.votes):
        for vote in votes:
            if vote.talk in group:
                talk.cells[row] = draft.titles[vote.talk]
                score.cells[row] = draft.scale.cells[vote.value]
        if draft.scale.missed and talk.cells[row] and draft.flip_coin(0.08):
            score.cells[row] = draft.scale.missed
            draft.votes[row] = [vote for vote in votes if vote.talk not in group]
    return [talk, score]


def _build_sections(draft, groups, prefixes):
    talk_header = draft.choose_header("talk")
    score_header = draft.choose_header("score")
    comment_header = (
        draft.choose_header("comment") if draft.flip_coin(0.5, "comment a section") else ""
    )
    columns = []
    for group, prefix in zip(groups, prefixes, strict=True):
        talk, score = _build_column_pair(draft, group, prefix + talk_header, prefix + score_header)
        columns += [talk, score]
        if comment_header:
            columns.append(Column(prefix + comment_header, sample_comments(draft, talk.cells)))
    return columns
