"""Match keys, and the masking of e-mail addresses in everything but titles."""

import pytest

from talkrank.text import to_match_key, to_title_key
from tests.helpers import (
    EXAMPLE,
    make_email,
    make_long_rows,
    make_timestamp,
    make_wide_rows,
    write_csv,
)
from tests.speakers.helpers import (
    extract_texts,
    get_quotes,
    make_commented_rows,
    run_report,
    run_report_after_review,
)

TITLE = "Scaling@Example.com"


def test_names_match_across_case_spacing_and_width():
    assert to_match_key("  Ｔａｌｋ\u3000Ａ ") == to_match_key("talk a") == to_match_key("TalkA")
    assert to_match_key("It’s ｾｯｼｮﾝ") == to_match_key("it's セッション")
    assert to_match_key("C++") != to_match_key("C#")


@pytest.mark.parametrize(
    ("title", "other", "is_same"),
    [
        ("Now here", "Nowhere", False),
        ("Top 1 0", "Top 10", False),
        ("아버지 가방", "아버지가 방", False),
        ("Talk 1", "talk1", True),
        ("Go: a  tour.", "GO : A tour", True),
        ("Rust の 話", "Ｒｕｓｔの話", True),
    ],
)
def test_titles_match_unless_their_words_differ(title, other, is_same):
    assert (to_title_key(title) == to_title_key(other)) == is_same


def replace_title(rows):
    return [[str(cell).replace("Delta", TITLE) for cell in row] for row in rows]


@pytest.mark.parametrize(
    "rows",
    [
        make_long_rows(),
        make_wide_rows(),
        make_wide_rows(lambda talk: f"Rate [{talk}]"),
        [row for row in make_long_rows() if row[2] not in ("Alpha", "Beta", "Gamma")],
    ],
    ids=["long", "wide", "grid", "the only talk so far"],
)
def test_a_title_that_looks_like_an_address_is_a_title(run_cli, rank_json, rows):
    assert rank_json(write_csv(replace_title(rows)))["talks"][0]["talk"] == TITLE
    assert extract_texts(list(run_report(run_cli, "votes.csv").values())[-1], "<h1", "</h1>") == [
        TITLE
    ]


def test_an_address_like_title_is_unmasked_when_listed_final_or_quoted_in_a_comment(
    emulator, run_cli, rank_json
):
    emulator.spreadsheet.delete_tab("Form Responses 1")
    comments = [f"{TITLE} was great", "I am rescaling@example.com"]
    emulator.spreadsheet.add_tab(
        "Form Responses 1", replace_title(make_commented_rows(*comments, talk="Delta"))
    )
    emulator.spreadsheet.add_tab(
        "Talks", replace_title([["Title"], *([talk] for talk in EXAMPLE), ["Ops@Example.com"]])
    )
    rank_json(*emulator.flags, "--final")
    assert "[e-mail]" not in str(rank_json(*emulator.flags))
    pages = run_report_after_review(run_cli, *emulator.flags, emulator=emulator)
    assert get_quotes(pages["005-scaling-example-com.html"]) == comments[:1]


def test_an_address_that_a_voter_types_for_a_title_is_still_masked(rank_json):
    typed = [[make_timestamp(minute), make_email(3), make_email(3), 4, ""] for minute in range(3)]
    rows = [
        *make_long_rows(),
        *typed,
        [make_timestamp(1), make_email(4), "voter3@example.com", 4, ""],
    ]
    assert "voter3" not in str(rank_json(write_csv(rows)))
