"""Forms on which people choose talks or put them in order. A vote's value is its place."""

from functools import partial

from benchmarks.form_generator.audience import Audience
from benchmarks.form_generator.draft import Column
from benchmarks.form_generator.titles import choose_titles
from benchmarks.form_generator.truth import Vote, rank_by_points


def build_pick(draft):
    """Fill `draft` as a form on which each voter picks one talk."""
    choose_titles(draft)
    orders = _cast_ballots(draft, min_count=1, max_count=1)
    cells = [draft.titles[order[0]] for order in orders]
    draft.questions = [
        Column(draft.choose_header("pick"), cells, recreated_header=draft.choose_header("pick"))
    ]


def build_checkboxes(draft):
    """Fill `draft` as a checkbox question. A cell lists talks in the order of the options."""
    choose_titles(draft, min_count=3)
    orders = _cast_ballots(
        draft, min_count=1, max_count=min(4, len(draft.titles) - 1), is_ordered=False
    )
    separator = ";" if draft.is_microsoft else draft.random.choice([", ", ", ", ";"])
    cells = [_join_titles(draft, sorted(order), separator) for order in orders]
    draft.questions = [
        Column(draft.choose_header("tick"), cells, recreated_header=draft.choose_header("tick"))
    ]


def build_places(draft):
    """Fill `draft` with a column each for the first, second and optionally third choice."""
    choose_titles(draft, min_count=3)
    place_count = draft.random.choice([2, 3, 3, 3])
    orders = _cast_ballots(
        draft,
        min_count=1 if draft.flip_coin(0.3, "short ballots") else place_count,
        max_count=place_count,
    )
    headers = draft.phrases[draft.random.choice(["places", "medals"])][:place_count]
    if draft.has_nonsense_headers:
        question = draft.choose_header("pick")
        headers = [
            f"{question} {_format_ordinal(draft, place + 1)}" for place in range(place_count)
        ]
    points = list(range(place_count, 0, -1))
    if draft.flip_coin(0.4, "points in the headers"):
        points = draft.random.choice([[3, 2, 1], [5, 3, 1], [10, 5, 2]])[:place_count]
        pattern = draft.choose_phrase("points")
        for place in range(place_count):
            headers[place] += " " + pattern.format(number=points[place])
    draft.compute_result = partial(rank_by_points, points=points)
    for place, header in enumerate(headers):
        cells = [draft.titles[order[place]] if place < len(order) else "" for order in orders]
        draft.questions.append(Column(header, cells))


def build_place_grid(draft):
    """Fill `draft` with a column for each talk, which holds its place."""
    choose_titles(draft, min_count=3)
    uses_digits = (
        draft.choose_trait({"places as digits": 1, "places as ordinals": 1}) == "places as digits"
    )
    place_count = len(draft.titles)
    # Bare digits under nonsense may be taken for scores of which 1 is best. That gives the same
    # result only when everybody places every talk.
    if (
        place_count > 3
        and not (uses_digits and draft.has_nonsense_headers)
        and draft.flip_coin(0.35, "top three only")
    ):
        place_count = 3
    orders = _cast_ballots(draft, min_count=place_count, max_count=place_count)
    question = draft.choose_header("rank_grid")
    if uses_digits and (draft.has_nonsense_headers or draft.flip_coin(0.6)):
        question += " " + draft.phrases["one_is_best"][0]
    labels = [
        str(place) if uses_digits else _format_ordinal(draft, place)
        for place in range(1, place_count + 1)
    ]
    for talk, title in enumerate(draft.titles):
        cells = [labels[order.index(talk)] if talk in order else "" for order in orders]
        draft.questions.append(Column(f"{question} [{title}]", cells))


def build_order_in_cell(draft):
    """Fill `draft` with one column whose cells list the talks, best first."""
    separator = ";" if draft.is_microsoft else draft.random.choice([", ", ";"])
    choose_titles(draft, min_count=3, commas=separator == ";")
    min_count = max_count = len(draft.titles)
    # Only the header distinguishes a short list from checkboxes. Microsoft ranks every talk.
    if (
        not draft.is_microsoft
        and not draft.has_nonsense_headers
        and draft.flip_coin(0.5, "top three only")
    ):
        max_count = 3
        min_count = 2 if draft.flip_coin(0.4, "short ballots") else 3
    cells = [
        _join_titles(draft, order, separator)
        for order in _cast_ballots(draft, min_count, max_count)
    ]
    draft.questions = [Column(draft.choose_header("order"), cells)]


def _cast_ballots(draft, min_count, max_count, is_ordered=True):
    """Add ballots to `draft`, and return the talks that each names, best first."""
    audience = Audience(draft)
    lengths = [draft.random.randint(min_count, max_count) for _ in audience.people]
    orders = []
    for response in audience.add_resubmissions(audience.sample_responses_per_person()):
        order = audience.sample_preference_order()[: lengths[response.person]]
        votes = []
        for place, talk in enumerate(order, 1):
            votes.append(Vote(str(response.person), talk, place if is_ordered else 1))
        orders.append(order)
        draft.people.append(response.person)
        draft.votes.append(votes)
    draft.compute_result = rank_by_points
    return orders


def _join_titles(draft, talks, separator):
    draft.add_trait(f"joined by '{separator}'")
    cell = separator.join(draft.titles[talk] for talk in talks)
    return cell + ";" if draft.is_microsoft else cell


def _format_ordinal(draft, place):
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(place, "th")
    return draft.choose_phrase("ordinal").format(number=place, ending=suffix)
