"""Columns that resemble talks, scores or voters are never used as such without a question."""

import random

import pytest

from tests.helpers import get_ratings, make_email, make_timestamp, parse_try_lines, write_csv

TITLES = ["Kite Physics", "Maps at Scale", "Owl Acoustics", "Slow Bread"]
BEST_TITLE = TITLES[1]


def make_rating_rows(format_header, other_headers=(), has_gaps=True):
    """Return a wide form in which BEST_TITLE gets 4, other talks less, and `other_headers` 5."""
    rng = random.Random(1)
    rows = [["Timestamp", "Email Address", *map(format_header, TITLES), *other_headers]]
    for voter in range(30):
        scores = [4 if title == BEST_TITLE else rng.randint(1, 4) for title in TITLES]
        if has_gaps:
            scores[voter % 4] = ""
        rows.append([make_timestamp(voter), make_email(voter), *scores, *[5] * len(other_headers)])
    return rows


def make_pick_rows(*headers):
    """Return a form on which most pick BEST_TITLE, and the others give the higher score."""
    chosen = [BEST_TITLE if voter % 4 else TITLES[voter // 4 % 4] for voter in range(40)]
    rows = [
        [make_timestamp(n), make_email(n), title, 3 if title == BEST_TITLE else 5]
        for n, title in enumerate(chosen)
    ]
    return [["Timestamp", "Email Address", *headers], *rows]


def get_judge_score(title, judge):
    return (
        9.5 - judge**2 / 10
        if title == BEST_TITLE
        else 6.1 + judge**2 / 10 + TITLES.index(title) / 2
    )


def make_jury_rows(*headers, before=lambda number: [], between=(), after=lambda scores: []):
    rows = []
    for number, title in enumerate(TITLES):
        scores = [get_judge_score(title, judge) for judge in range(3)]
        rows.append([*before(number), title, *between, *scores, *after(scores)])
    return [list(headers), *rows]


FORMS = {
    "a closing question in an unknown language": make_rating_rows(str, ["Blorp vum snib"]),
    "the event, last": make_rating_rows(str, ["Note globale de la soirée"], has_gaps=False),
    "quoted titles": make_rating_rows(
        'How would you rate "{}"?'.format, ["How would you rate the pizza?"]
    ),
    "quoted titles without spaces": make_rating_rows("请为“{}”打分".format, ["年级"]),
    "a second grid": make_rating_rows(
        "Rate the talks [{}]".format, [f"How satisfied were you? [{x}]" for x in ("Seats", "Tea")]
    ),
    "a second grid without a hint": make_rating_rows(
        "Sessions [{}]".format, ["Logistics [Seats]", "Logistics [Tea]"]
    ),
    "a survey around the ratings": [
        row
        + ([f"Guess {n}" for n in range(5)] if not voter else list("ABCDEABCD"[voter % 5 :][:5]))
        for voter, row in enumerate(
            make_rating_rows("{}: Rating".format, ["How thirsty are you?"], has_gaps=False)
        )
    ],
    "a year at school before the talks": [
        [*row[:2], 1 + voter % 2 if voter else "Blorp", *row[2:]]
        for voter, row in enumerate(make_rating_rows(str))
    ],
    "a grade that the total leaves out": make_jury_rows(
        *["Act", "Blorp", "Mr A", "Ms B", "Dr C", "Total"],
        between=[4],
        after=lambda scores: [sum(scores)],
    ),
    "the reason for a first place": [
        ["Timestamp", "1位", "2位", "1位に選んだ理由"],
        *(
            [make_timestamp(n), BEST_TITLE, TITLES[[0, 2, 3][n % 3]], ["特になし", "楽しい"][n % 2]]
            for n in range(12)
        ),
    ],
    "a pick beside a rating of the event": make_pick_rows(
        "Op welke pitch stem je?", "Cijfer voor de avond"
    ),
    "judges and entrants, both by name": [
        ["Blorp", "Vum", "Snib /40", "Trel /40"],
        *(
            [name, title, round(4 * get_judge_score(title, judge)), 20 + judge]
            for title in TITLES
            for judge, name in enumerate(["Judge A", "Judge B", "Judge C"])
        ),
    ],
    "highest and lowest marks": make_jury_rows(
        *["作品", "评委1", "评委2", "评委3", "最高分", "最低分", "最终得分"],
        after=lambda scores: [max(scores), min(scores), sorted(scores)[1]],
    ),
    "numbers before the titles": make_jury_rows(
        "Grade", "Blorp", "Mr A", "Ms B", "Dr C", before=lambda number: [7 - number % 2]
    ),
    "places in a typed table": [
        ["Name", *TITLES],
        *(
            [f"{name}son", *[[2, 1, 3, 4], [4, 1, 2, 3]][n % 2]]
            for n, name in enumerate("ABCDEFGH")
        ),
    ],
    "twelve points for the best": [
        ["Timestamp", *TITLES],
        *(
            [make_timestamp(n), *([12, 10] if n == 0 else [10, 12]), 8 - n % 2, 7 + n % 2]
            for n in range(12)
        ),
    ],
    "points that rise": [
        ["Timestamp", "1 punt", "2 punten"],
        *(
            [make_timestamp(n), TITLES[2 * (n % 2)], BEST_TITLE if n % 5 else TITLES[3]]
            for n in range(20)
        ),
    ],
    "a word for absence among digits": [
        [cell or "Was in the other room" for cell in row]
        for row in make_rating_rows("Rate [{}]".format)
    ],
}


@pytest.mark.parametrize("rows", FORMS.values(), ids=FORMS)
def test_only_talks_are_ranked_directly_or_with_the_first_option(run_cli, rank_json, rows):
    name = write_csv(rows)
    flags = next(iter(parse_try_lines(run_cli(name).err)), [])
    document = rank_json(name, *flags)
    assert get_ratings(document)[0][0] == BEST_TITLE
    assert {talk["talk"] for talk in document["talks"]} == set(TITLES)
    assert max(talk["votes"] for talk in document["talks"]) <= (3 if len(rows) == 5 else 33)


def test_a_word_for_absence_is_not_first_offered_as_a_score(expect_error):
    message = expect_error(write_csv(FORMS["a word for absence among digits"]))
    assert parse_try_lines(message)[0] == ["--not-seen", "Was in the other room"]


def test_one_option_sets_both_the_layout_and_the_criteria(rank_json, expect_error):
    header = ["Timestamp", "Blorp", "Vum", "Snib", "Trel"]
    rows = [
        [make_timestamp(n), f"{'ABC'[n // 4]}son", TITLES[n % 4], 1 + n % 4, 2 + n % 3]
        for n in range(12)
    ]
    name = write_csv([header, *rows])
    assert rank_json(name, *parse_try_lines(expect_error(name))[0])["votes"]["counted"] == 12


def test_best_is_refused_on_a_ballot_where_it_would_do_nothing(expect_error):
    error = expect_error(write_csv(FORMS["points that rise"]), "--best", "low")
    assert error.code == "best_without_scores"


def test_a_blank_column_inserted_before_the_talks_hides_nothing(rank_json):
    rows = [[*row[:2], "", *row[2:]] for row in make_pick_rows("Which talk?", "How was it?")]
    assert rank_json(write_csv(rows))["votes"]["counted"] == 40


def test_poster_codes_are_titles(rank_json):
    rows = [[make_timestamp(n), "P-06", f"P-0{1 + n % 3}"] for n in range(12)]
    name = write_csv([["Timestamp", "Your top 2 [1st]", "Your top 2 [2nd]"], *rows])
    assert get_ratings(rank_json(name))[0] == ("P-06", 24)


def test_scores_concentrated_at_one_raise_the_question_of_direction(expect_error):
    grades = [1] * 16 + [2] * 14 + [3] * 12 + [4] * 2
    rows = [
        [make_timestamp(n), make_email(n // 4), TITLES[n % 4], grade]
        for n, grade in enumerate(grades)
    ]
    message = expect_error(
        write_csv([["Timestamp", "Email Address", "Which talk?", "Rating"], *rows])
    )
    assert parse_try_lines(message)[0] == ["--best", "low"]


def test_a_third_row_of_equal_scores_is_no_row_of_totals(rank_json):
    rows = [[title, number, 5, 5] for number, title in enumerate(TITLES[:3], 1)]
    assert (
        rank_json(write_csv([["Talk", "No.", "Judge 1", "Judge 2"], *rows]))["votes"]["counted"]
        == 6
    )


def test_names_in_the_first_column_are_never_ranked_without_a_question(run_cli):
    header = ["Blorp", "Kites", "Why?", "Owls", "How?", "Maps"]
    rows = [[f"{name} Vum", 3, 4, 2 + n, 5, 4] for n, name in enumerate(["Snib", "Trel", "Gaw"])]
    assert "Snib" not in run_cli(write_csv([header, *rows])).out
