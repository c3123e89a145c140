"""Forms on which a few judges score each entry on several criteria."""

from fractions import Fraction

from benchmarks.form_generator.audience import Audience
from benchmarks.form_generator.draft import Column
from benchmarks.form_generator.titles import choose_titles
from benchmarks.form_generator.truth import Vote

TEAMS = ["Heron", "Lynx", "Moth", "Newt", "Otter", "Wren", "Ibis", "Vole", "Pike", "Stoat"]
SCORING_RULES = {
    "total": 2,
    "total with weights of its own": 1,
    "weights": 3,
    "weights and total": 1,
    "no total": 3,
}
PERCENTAGES = {
    2: [[70, 30], [60, 40]],
    3: [[70, 20, 10], [50, 30, 20], [40, 40, 20]],
    4: [[40, 30, 20, 10], [35, 25, 25, 15]],
    5: [[30, 25, 20, 15, 10], [40, 15, 15, 15, 15]],
}


def build_judging_form(draft):
    """Fill `draft` with a row for each judge and entry, scored by total, weights or mean."""
    random = draft.random
    item_key = _choose_items(draft)
    audience = Audience(draft, person_count=random.randint(3, 8))
    audience.attendance_rate = random.choice([0.8, 1, 1])
    audience.has_spread_scores = draft.flip_coin(0.7, "spread scores")
    responses = audience.add_resubmissions(audience.sample_responses_per_vote())
    rule = draft.choose_trait(SCORING_RULES)
    criterion_count = random.randint(2, 5)
    weights = [1] * criterion_count
    if "weights" in rule:
        percentages = random.sample(random.choice(PERCENTAGES[criterion_count]), criterion_count)
        weights = [Fraction(percentage, 100) for percentage in percentages]
    header_weights = weights if rule.startswith("weights") else [1] * criterion_count
    criteria = [Column(header, []) for header in _build_headers(draft, header_weights)]
    step_count = random.choice([5, 10])
    totals = []
    for response in responses:
        total = 0
        for column, weight in zip(criteria, weights, strict=True):
            score = 1 + audience.sample_step(response.person, response.talks[0], step_count)
            column.cells.append(str(score))
            total += weight * score
        totals.append(f"{float(total):g}")
        draft.people.append(response.person)
        draft.votes.append([Vote(str(response.person), response.talks[0], total)])
    item = Column(
        draft.choose_header(item_key), [draft.titles[response.talks[0]] for response in responses]
    )
    item.recreated_header = draft.choose_header(item_key)
    draft.questions = [item, *criteria]
    if rule in ("total", "weights and total"):
        draft.questions.append(Column(draft.choose_header("total"), totals))
    elif rule == "total with weights of its own":
        # Only its header says that this column ranks, so it is never obfuscated.
        draft.questions.append(Column(draft.choose_phrase("total"), totals))


def _choose_items(draft):
    """Name the entries, and return the key of the question that asks for one."""
    style = draft.choose_trait(
        {"items are teams": 2, "items are titles": 2, "items are numbers": 1}
    )
    item_count = draft.random.randint(2, len(TEAMS))
    if style == "items are numbers":
        # Under a nonsense header, small numbers could not be told from one more criterion.
        first_number = draft.random.choice(
            [21, 101] if draft.has_nonsense_headers else [1, 1, 11, 101]
        )
        draft.titles = [str(first_number + index) for index in range(item_count)]
        return "item_number"
    if style == "items are teams":
        pattern = draft.choose_phrase("team")
        draft.titles = [
            pattern.format(word=word) for word in draft.random.sample(TEAMS, item_count)
        ]
    else:
        choose_titles(draft)
    return "item"


def _build_headers(draft, weights):
    names = draft.random.sample(draft.phrases["criteria"], len(weights))
    question = ""
    if not draft.is_microsoft and draft.flip_coin(0.25, "criteria in a grid"):
        question = draft.choose_header("score")
    headers = []
    for name, weight in zip(names, weights, strict=True):
        header = draft.obfuscate(name)
        if weight != 1:
            header += f" ({weight * 100}%)"
        headers.append(f"{question} [{header}]" if question else header)
    return headers
