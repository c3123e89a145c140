"""Finding the closing question, in the ratings' form or in a second one."""

import pytest

from talkrank.errors import SetupError
from talkrank.i18n.catalog import MessageCatalog
from talkrank.inference.favourites import asks_for_favourites
from talkrank.inference.questions import AmbiguousSchemaError
from tests.favourite_forms import (
    FIRST_FORM,
    MAPS,
    PICKER_COUNT,
    PLACE_HEADER,
    RATING_HEADER,
    SALT,
    SECOND_FORM,
    TALKS,
    TIDES,
    TOP_THREE,
    WELDING,
    build_tally,
    count_picks_by_place,
    count_tabs,
    get_pick_warning_codes,
    get_top_three,
    make_closing_rows,
    make_form_with_pick_rows,
    make_form_with_picks_on_last_ratings,
    make_rating_rows,
    make_two_forms,
    make_wide_form,
)
from tests.helpers import make_email, make_timestamp, write_csv, write_xlsx

JAPANESE_HEADERS = ["いちばん良かった発表", "2番目に良かった発表", "3番目に良かった発表"]


def raises_code(code, match=None):
    """Return a context manager that expects a SetupError with `code`."""
    return pytest.raises(SetupError, match=match, check=lambda error: error.code == code)


def in_second_form(header=PLACE_HEADER, answer=get_top_three):
    return make_two_forms(make_closing_rows(header, answer))


def make_grid_answer(format_place):
    def answer(voter):
        places = {talk: format_place(place) for place, talk in enumerate(get_top_three(voter), 1)}
        return [places.get(talk, "") for talk in TALKS]

    return answer


def make_fixed_answer(talk):
    return lambda voter: [talk]


GRID_HEADERS = [f"Your favourite talks [{talk}]" for talk in TALKS]
FORM_BUILDERS = [
    make_form_with_pick_rows,
    make_form_with_picks_on_last_ratings,
    make_wide_form,
    in_second_form,
]
QUESTIONS = {
    "three drop-downs": (PLACE_HEADER, get_top_three, TOP_THREE),
    "in Japanese": (JAPANESE_HEADERS, get_top_three, TOP_THREE),
    "the third first": (PLACE_HEADER[::-1], lambda voter: get_top_three(voter)[::-1], TOP_THREE),
    "numbered": (["1st choice", "2nd choice", "3rd choice"], get_top_three, TOP_THREE),
    "a row a place": (
        [f"Your top three talks [{place}]" for place in ("First", "Second", "Third")],
        get_top_three,
        TOP_THREE,
    ),
    "one favourite": (["Which talk did you like most?"], make_fixed_answer(SALT), {(SALT, 1): 12}),
    "checkboxes": (
        ["Your favourite talks (up to 3)"],
        lambda voter: [f"{SALT}, {TIDES}" if voter % 2 else TIDES],
        {(TIDES, 1): 12, (SALT, 1): 6},
    ),
    "checkboxes that ask for an order": (
        ["Rank your top two"],
        make_fixed_answer(f"{MAPS}, {TIDES}"),
        {(MAPS, 1): 12, (TIDES, 1): 12},
    ),
    "an order in a cell": (
        ["Rank your top three"],
        lambda voter: [";".join(get_top_three(voter)) + ";"],
        TOP_THREE,
    ),
    "a grid of places": (
        [f"Your top three [{talk}]" for talk in TALKS],
        make_grid_answer(lambda place: ["1st", "2nd", "3rd"][place - 1]),
        TOP_THREE,
    ),
    "a runner-up": (["Which talk should win?", "Runner-up", "Third"], get_top_three, TOP_THREE),
    "an order on which all agree": (
        ["Rank your top two"],
        make_fixed_answer(f"{WELDING};{MAPS}"),
        {(WELDING, 1): 12, (MAPS, 2): 12},
    ),
    "ticks in a download, in the programme's order": (
        ["Rank your top two"],
        make_fixed_answer(f"{MAPS};{WELDING}"),
        {(WELDING, 1): 12, (MAPS, 1): 12},
    ),
    "a grid of words": (
        GRID_HEADERS,
        make_grid_answer(["", "Favourite", "Second", "Third"].__getitem__),
        TOP_THREE,
    ),
    "a grid of points": (
        GRID_HEADERS,
        make_grid_answer(lambda place: f"{4 - place} points"),
        TOP_THREE,
    ),
    "a grid of stars": (GRID_HEADERS, make_grid_answer(lambda place: "★" * (4 - place)), TOP_THREE),
    "a grid of ticks": (
        GRID_HEADERS,
        make_grid_answer(lambda place: "Yes" * (place == 1)),
        {(TIDES, 1): 12},
    ),
    "a grid whose highest number is best": (
        [f"Rank your favourites (3 = best) [{talk}]" for talk in TALKS],
        make_grid_answer(lambda place: 4 - place),
        TOP_THREE,
    ),
    "a grid of numbers": (
        [f"Rank your favourites (1 = best) [{talk}]" for talk in TALKS],
        make_grid_answer(int),
        TOP_THREE,
    ),
}


@pytest.mark.parametrize("build_form", FORM_BUILDERS)
@pytest.mark.parametrize("question", QUESTIONS)
def test_every_kind_of_closing_question_is_read_with_no_settings(build_form, question):
    header, answer, expected = QUESTIONS[question]
    count = count_tabs(build_form(header, answer))
    assert count_picks_by_place(count.tally) == expected
    assert count.tally.totals == {"received": 96, "counted": 96, "set_aside": 0}
    assert [talk.title for talk in count.tally.talks] == TALKS
    assert not count.tally.picks.anonymous
    assert not get_pick_warning_codes(count.tally)
    favourite_headers = [
        entry.column.header for entry in count.schema.roles if entry.role == "favourites"
    ]
    assert favourite_headers == header
    assert header[0][:20] in count.tally.reading["favourites"].text


@pytest.mark.parametrize("build_form", FORM_BUILDERS)
@pytest.mark.parametrize("question", QUESTIONS)
def test_a_closing_question_that_nobody_has_answered_is_recognised(build_form, question):
    header = QUESTIONS[question][0]
    tally = build_tally(build_form(header, lambda voter: []))
    assert (tally.counted_count, len(tally.talks), tally.pick_totals["received"]) == (96, 4, 0)
    assert "favourites" in tally.reading


@pytest.mark.parametrize("header", [PLACE_HEADER, JAPANESE_HEADERS])
@pytest.mark.parametrize("answers", [0, 1, PICKER_COUNT])
@pytest.mark.parametrize("votes", [0, 96])
@pytest.mark.parametrize(
    "titles",
    [(FIRST_FORM, SECOND_FORM), ("フォームの回答 2", "フォームの回答 1"), ("Votes", SECOND_FORM)],
)
def test_the_second_form_is_never_taken_for_the_ratings(header, answers, votes, titles):
    tabs = {
        titles[1]: make_closing_rows(header)[: answers + 1],
        titles[0]: make_rating_rows()[: votes + 1],
    }
    tally = build_tally(tabs)
    assert (tally.reading["tab"].text, tally.counted_count) == (f'"{titles[0]}"', votes)
    assert tally.pick_totals["received"] == 3 * answers


def test_favourites_decide_a_download_of_both_forms(rank_json):
    workbook = write_xlsx({SECOND_FORM: make_closing_rows(), FIRST_FORM: make_rating_rows()})
    assert rank_json(workbook, "--method", "calibrated")["talks"][0]["talk"] == TIDES
    without_favourites = rank_json(workbook, "--method", "calibrated", "--favourites-tab", "none")
    assert without_favourites["talks"][0]["talk"] != TIDES


OTHER_QUESTIONS = [
    "Your least favourite talk",
    "Which talk should we invite next year?",
    "Which talk would you most like to see again?",
    "Worst talk",
    "いちばん良くなかった発表",
    "来年も聞きたい発表",
]
AMBIGUOUS_QUESTIONS = [
    "Best slides",
    "Funniest talk",
    "MVP",
    "一番印象に残った発表",
    "Favourite talk of day 1",
    "Best talk in Track A",
    "Which talk was the most surprising?",
    "Best talk of the session",
    "午前でいちばん良かった発表",
]


@pytest.mark.parametrize(
    "header", [*OTHER_QUESTIONS, *AMBIGUOUS_QUESTIONS, "Rank the talks (5 = best)"]
)
def test_a_header_with_an_unknown_word_does_not_ask_for_favourites(header):
    assert not asks_for_favourites(header)


@pytest.mark.parametrize("build_form", FORM_BUILDERS)
@pytest.mark.parametrize("header", OTHER_QUESTIONS + AMBIGUOUS_QUESTIONS)
def test_another_question_is_ignored_and_an_ambiguous_one_gets_a_warning(build_form, header):
    tally = build_tally(build_form([header], make_fixed_answer(WELDING)))
    assert tally.picks is None
    assert tally.counted_count == 96
    assert len(get_pick_warning_codes(tally)) == (header in AMBIGUOUS_QUESTIONS)


@pytest.mark.parametrize("build_form", FORM_BUILDERS)
def test_a_least_favourite_beside_the_top_three_is_left_out(build_form):
    tally = build_tally(
        build_form([*PLACE_HEADER, OTHER_QUESTIONS[0]], lambda v: [*get_top_three(v), WELDING])
    )
    assert (count_picks_by_place(tally), tally.counted_count, get_pick_warning_codes(tally)) == (
        TOP_THREE,
        96,
        [],
    )


@pytest.mark.parametrize("build_form", FORM_BUILDERS)
@pytest.mark.parametrize("headers", [["Best talk", "Favourite talk"], PLACE_HEADER[1:]])
def test_columns_that_are_not_one_question_from_first_place_on_are_left_out(build_form, headers):
    tally = build_tally(build_form(headers, lambda voter: [MAPS, TIDES]))
    assert (tally.picks, tally.counted_count, len(get_pick_warning_codes(tally))) == (None, 96, 1)


def test_of_two_closing_forms_neither_is_taken_until_one_is_named():
    other = make_closing_rows(["Best talk"], make_fixed_answer(MAPS))
    other[1:] = [[make_timestamp(300), *row[1:]] for row in other[1:]]
    tabs = make_two_forms() | {"Form Responses 3": other}
    assert (build_tally(tabs).picks, get_pick_warning_codes(build_tally(tabs))) == (
        None,
        ["favourites_several"],
    )
    assert count_picks_by_place(build_tally(tabs, favourites_tab=SECOND_FORM)) == TOP_THREE


def test_a_closing_form_that_was_linked_again_is_followed():
    tabs = make_two_forms(make_closing_rows()[:5]) | {"Form Responses 3": make_closing_rows()}
    assert count_picks_by_place(build_tally(tabs)) == TOP_THREE


def test_a_backup_of_the_form_is_no_second_form():
    assert (
        count_picks_by_place(
            build_tally(
                {FIRST_FORM: make_form_with_pick_rows(), "Copy": make_form_with_pick_rows()[:-2]}
            )
        )
        == TOP_THREE
    )


@pytest.mark.parametrize(
    "questions",
    [
        ["How was the event overall?"],
        ["Overall satisfaction", "How likely are you to recommend us to a friend?"],
        ["Rate the following [Venue]", "Rate the following [Food]"],
        ["イベント全体の満足度"],
    ],
)
def test_a_survey_about_the_event_may_carry_the_closing_question(questions):
    header = [*questions, *PLACE_HEADER, "Comments"]
    tabs = in_second_form(header, lambda v: [*(4 for _ in questions), *get_top_three(v), "Thanks."])
    assert count_picks_by_place(build_tally(tabs)) == TOP_THREE


@pytest.mark.parametrize("build_form", [make_form_with_pick_rows, make_wide_form])
def test_another_days_form_is_no_closing_form_though_it_has_a_closing_question(build_form):
    other_day = build_form(["Best talk"], make_fixed_answer("Kites"))
    other_day[0] = [header.replace("]", " II]") for header in other_day[0]]
    other_day[1:] = [[make_timestamp(2000), *row[1:]] for row in other_day[1:]]
    tabs = make_two_forms(other_day, build_form())
    with raises_code("ask_tab"):
        build_tally(tabs)
    assert count_picks_by_place(build_tally(tabs, responses_tab=FIRST_FORM)) == TOP_THREE


def test_rows_pasted_into_another_tab_without_headers_stop_nothing():
    pasted = [[make_timestamp(minute), make_email(1), "The best talk", 5] for minute in range(5)]
    assert count_picks_by_place(build_tally(make_two_forms() | {"Scratch": pasted})) == TOP_THREE


@pytest.mark.parametrize("build_form", FORM_BUILDERS)
def test_favourite_columns_names_any_columns_in_order_or_none(build_form):
    tabs = build_form(["Runner-up", "Deserves the prize"], lambda voter: [MAPS, TIDES])
    tab_setting = {"favourites_tab": SECOND_FORM} if build_form is in_second_form else {}
    tally = build_tally(tabs, favourite_columns=["Deserves the prize", "Runner-up"], **tab_setting)
    assert (count_picks_by_place(tally), get_pick_warning_codes(tally)) == (
        {(TIDES, 1): 12, (MAPS, 2): 12},
        [],
    )
    disabled = build_tally(build_form(), favourite_columns="none")
    assert (disabled.picks, disabled.counted_count, get_pick_warning_codes(disabled)) == (
        None,
        96,
        [],
    )


def test_favourite_columns_finds_the_second_form_by_itself():
    assert count_picks_by_place(
        build_tally(make_two_forms(), favourite_columns=PLACE_HEADER[0])
    ) == {(TIDES, 1): 12}


@pytest.mark.parametrize(
    ("settings", "code", "detail"),
    [
        ({"favourites_tab": "Closing"}, "no_such_tab", 'favourites_tab: .*"Closing"'),
        ({"favourites_tab": "Notes"}, "no_favourites_in_tab", "favourite_columns"),
        ({"favourite_columns": "Your favorite talk"}, "no_such_column", r'"Your favourite talk"\?'),
        ({"favourite_columns": "Email Address"}, "identifies_voters", "Email Address"),
        ({"favourite_columns": "B"}, "identifies_voters", "Email Address"),
    ],
)
def test_a_setting_that_names_nothing_usable_raises_a_translated_error(settings, code, detail):
    with raises_code(code, match=detail) as raised:
        build_tally(make_two_forms() | {"Notes": [["To do", "Who"], ["Tea", "Host"]]}, **settings)
    assert not raised.value.format(MessageCatalog("ja")).isascii()


@pytest.mark.parametrize("build_form", [make_form_with_pick_rows, in_second_form])
@pytest.mark.parametrize(
    ("header", "choice", "picks"), [("Best slides", "Favourites", 12), ("Best talk", "Ignored", 0)]
)
def test_the_columns_tab_overrides_the_header(build_form, header, choice, picks):
    tabs = build_form([header], make_fixed_answer(TIDES))
    tabs = tabs if isinstance(tabs, dict) else {FIRST_FORM: tabs}
    tabs["Columns"] = [["Column", "Your choice", "Read as"], [f'C "{header}"', choice]]
    count = count_tabs(tabs)
    assert (count.tally.pick_totals["counted"], get_pick_warning_codes(count.tally)) == (picks, [])
    assert [entry.reason_code for entry in count.schema.roles][-1] == "role_chosen"


def test_the_drop_down_that_leads_to_the_closing_section_is_no_talk():
    rows = make_form_with_pick_rows()
    for row in rows[-PICKER_COUNT:]:
        row[2] = "I am done: take me to the last question"
    tally = build_tally(rows)
    assert (count_picks_by_place(tally), tally.received_count, len(tally.talks)) == (
        TOP_THREE,
        96,
        4,
    )


@pytest.mark.parametrize(
    ("header", "answer"),
    [
        ([], []),
        (["How was the venue?"], [4]),
    ],
)
def test_a_form_that_rates_no_talk_is_still_a_ballot(header, answer):
    tally = build_tally(
        make_closing_rows(PLACE_HEADER + header, lambda voter: get_top_three(voter) + answer)
    )
    assert (tally.is_ballot, tally.picks) == (True, None)


def test_a_least_favourite_with_an_overall_score_raises_a_question():
    header = [*PLACE_HEADER, "Least favourite talk", "Overall rating"]
    with pytest.raises(AmbiguousSchemaError):
        build_tally(
            make_closing_rows(header, lambda voter: [*get_top_three(voter), TALKS[voter % 4], 4])
        )


def test_a_ballot_is_not_given_up_for_last_years_ratings_or_for_a_survey():
    last_year = [
        RATING_HEADER,
        *([make_timestamp(-500_000), *row[1:]] for row in make_rating_rows()[1:]),
    ]
    assert build_tally({"2025": last_year, FIRST_FORM: make_closing_rows()}).is_ballot
    with raises_code("ask_tab"):
        build_tally(
            make_two_forms(first=make_closing_rows(["Overall satisfaction"], make_fixed_answer(4)))
        )


@pytest.mark.parametrize("build_form", [make_form_with_pick_rows, in_second_form])
@pytest.mark.parametrize("format_place", [int, ["", "Wow", "Neat", "Nice"].__getitem__])
def test_a_grid_of_unknown_direction_is_never_counted(build_form, format_place):
    tabs = build_form(GRID_HEADERS, make_grid_answer(format_place))
    tally = build_tally(tabs)
    assert (tally.picks, tally.counted_count, len(get_pick_warning_codes(tally))) == (None, 96, 1)
    with raises_code("unclear_places"):
        build_tally(tabs, favourite_columns=GRID_HEADERS)


def test_losing_a_third_of_the_picks_is_asked_about():
    tabs = in_second_form(PLACE_HEADER[:2], lambda voter: ["Tides (Room 2)", MAPS])
    with raises_code("ask_lost_picks") as raised:
        build_tally(tabs)
    assert raised.value.diagnostic.params["lost"] in (12, "12")
    without_favourites, accepted = (
        build_tally(tabs, **answer.settings) for answer in raised.value.options
    )
    assert (without_favourites.picks, count_picks_by_place(accepted)) == (None, {(MAPS, 2): 12})


def test_people_who_only_pick_cannot_stop_the_board_with_unknown_titles():
    unknown_picks = [
        [make_timestamp(230), make_email(100 + number), "Kites"] for number in range(50)
    ]
    assert (
        count_picks_by_place(build_tally(make_two_forms(make_closing_rows() + unknown_picks)))
        == TOP_THREE
    )


@pytest.mark.parametrize("header", ["Your least favourite talk", "いちばん良くなかった発表"])
def test_a_ballot_for_the_worst_talk_raises_a_question(header):
    rows = make_closing_rows([header], lambda voter: [WELDING if voter % 3 else MAPS])
    with raises_code("ask_worst") as raised:
        build_tally(rows)
    assert build_tally(rows, **raised.value.options[0].settings).is_ballot


@pytest.mark.parametrize("first", ["Best talk", "Funniest talk"])
def test_beside_a_grid_of_ratings_no_column_of_titles_is_the_talk(first):
    rows = make_wide_form([first, "Worst talk"], lambda voter: [TALKS[voter % 3], TALKS[voter % 4]])
    anonymous = [[row[0], *row[2:]] for row in rows[: PICKER_COUNT + 1]]
    assert build_tally(anonymous).counted_count == 4 * PICKER_COUNT


def test_two_ballots_still_raise_the_question_which_tab():
    with raises_code("ask_tab"):
        build_tally(make_two_forms(first=make_closing_rows(["Best talk"], make_fixed_answer(MAPS))))


def test_a_talk_called_top_10_is_a_talk(rank_json):
    rows = [["Timestamp", "Email Address", "Top 10", MAPS, TIDES, "Best talk"]]
    rows += [
        [make_timestamp(voter), make_email(voter), 5, 5, 3 + voter % 3, "Top 10"]
        for voter in range(12)
    ]
    assert count_picks_by_place(build_tally(rows)) == {("Top 10", 1): 12}
    assert len(rank_json(write_csv(rows))["talks"]) == 3


def test_answers_that_name_no_talk_get_a_warning():
    same_form = build_tally(
        make_form_with_picks_on_last_ratings(["Best talk"], lambda voter: [f"Speaker {voter % 2}"])
    )
    assert (same_form.picks, get_pick_warning_codes(same_form)) == (None, ["favourites_unsure"])
    second_form = in_second_form(["Best talk"], make_fixed_answer("Speaker 1"))
    with raises_code("ask_lost_picks"):
        build_tally(second_form)
    assert get_pick_warning_codes(build_tally(second_form, accept_losses="yes")) == [
        "favourites_unknown"
    ]
