"""Schema inference through the command, for every layout and file format."""

import json
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest

from benchmarks import forms
from tests.helpers import (
    EXAMPLE,
    EXPECTED,
    ROOT,
    VOTES,
    get_ratings,
    make_email,
    make_long_rows,
    make_timestamp,
    make_wide_rows,
    parse_try_lines,
    write_csv,
    write_xlsx,
)

ENGLISH_LABELS = ["Poor", "FAIR", "good", "Very Good", "Excellent"]
JAPANESE_LABELS = ["不満", "やや不満", "普通", "やや満足", "満足"]

# Small forms that are easy to misread. Each represents a kind of form, and is named for it.
CASE_DIRECTORY = ROOT / "tests/data/forms"
CASES = json.loads((CASE_DIRECTORY / "expected.json").read_bytes())
# Nothing in these says how to weigh their criteria, who voted, or which column is the voter's.
CASES_WITH_A_QUESTION = ("criteria-as-talks", "criteria-total", "criterion-presentation")
CASES_WITH_A_QUESTION += ("both-suggestions", "unnamed-voters", "name-column-missed")


def replace_header(header, rows):
    return [header, *rows[1:]]


def insert_column(rows, header, get_cell, index=None):
    index = len(rows[0]) if index is None else index
    return [
        [*row[:index], get_cell(n) if n else header, *row[index:]] for n, row in enumerate(rows)
    ]


def make_slot_rows(numbered):
    header = [
        f"{name} {slot}" if numbered else name
        for slot in range(1, 5)
        for name in ("Talk", "Score", "Comment")
    ]
    rows = [
        [make_timestamp(v), *(c for voter, talk, n in VOTES if voter == v for c in (talk, n, ""))]
        for v in range(10)
    ]
    return [["Timestamp", *header], *rows]


def make_branch_rows(shared_score):
    rows = []
    for i, (voter, talk, score) in enumerate(VOTES):
        first = talk in ("Alpha", "Beta")
        shared_cells = [talk * first, talk * (not first), score]
        separate_cells = [talk, score, "", ""] if first else ["", "", talk, score]
        rows.append(
            [
                make_timestamp(i),
                make_email(voter),
                "AB"[first],
                *(shared_cells if shared_score else separate_cells),
            ]
        )
    groups = (
        ["Talk in room A", "Talk in room B", "Score"] if shared_score else ["Talk", "Score"] * 2
    )
    return [["Timestamp", "Email Address", "Track", *groups], *rows]


def make_pivot_rows():
    rows = [[f"視聴者{v}", *(s[v] or "-" for s in EXAMPLE.values()), 9] for v in range(10)]
    return [["視聴者", *EXAMPLE, "Grand Total"], *rows, ["Grand Total", 17, 21, 14, 19, 71]]


def make_microsoft_rows():
    header = [
        "ID",
        "Start time",
        "Completion time",
        "Email",
        "Name",
        "Your name",
        "Which talk?",
        "Rating",
    ]
    return [
        header,
        *(
            [
                i,
                make_timestamp(i),
                make_timestamp(i),
                "anonymous",
                "",
                f" Guest  {v}".swapcase() if i % 2 else f"guest {v}",
                t,
                n,
            ]
            for i, (v, t, n) in enumerate(VOTES)
        ),
    ]


FORMS = {
    "long": make_long_rows(),
    "long, Japanese": replace_header(
        ["タイムスタンプ", "メールアドレス", "どの発表ですか？", "評価", "ご感想"], make_long_rows()
    ),
    "long, unknown words": [
        r[:4]
        for r in replace_header(["Aika", "Osoite", "Esitys", "Arvosana", ""], make_long_rows())
    ],
    "long, in sentences": replace_header(
        ["Timestamp", "Email", "Talk you are rating", "How useful was it?", "What did you learn?"],
        make_long_rows(),
    ),
    "long, spaced headers": replace_header(
        [" Timestamp", "Email Address ", " Talk ", "Score ", "Comments "], make_long_rows()
    ),
    "long, age": insert_column(make_long_rows(), "Age", lambda n: 20 + n, 2),
    "long, unnamed age": insert_column(make_long_rows(), "Ikä", lambda n: 20 + n),
    "long, hours": insert_column(make_long_rows(), "Sleep", lambda n: "6-12 hours"),
    "long, ticks": insert_column(make_long_rows(), "May we quote you", lambda n: "TRUE"),
    "long, numeric comments": [
        [*r[:4], "10/10\nreally"[: 5 + n % 9] if n else r[4]]
        for n, r in enumerate(make_long_rows())
    ],
    "long, speaker too": insert_column(make_long_rows(), "Speaker", lambda n: f"s{n % 4}", 3),
    "long, title rows": [["Votes"], ["Exported", "2026-03-14"], [], *make_long_rows(), [], []],
    "exponents": make_long_rows("{:e}".format),
    "long, header twice": [*make_long_rows()[:9], make_long_rows()[0], *make_long_rows()[9:]],
    "stars": make_long_rows(lambda n: "★" * n),
    "full width": make_long_rows(lambda n: "０１２３４５"[n]),
    "numbered labels": make_long_rows(lambda n: f"{n} - {ENGLISH_LABELS[n - 1]}"),
    "labelled ends": make_long_rows(lambda n: {1: "Bad", 5: "Good"}.get(n, n)),
    "English labels": make_long_rows(lambda n: ENGLISH_LABELS[n - 1]),
    "Japanese labels": make_long_rows(lambda n: JAPANESE_LABELS[n - 1]),
    "0 to 4": make_long_rows(lambda n: n - 1),
    "6 to 10": make_long_rows(lambda n: f"{n + 5} p"),
    "signed": make_long_rows(lambda n: f"{n - 3:+}"),
    "wide": make_wide_rows(),
    "wide, named": insert_column(make_wide_rows(), "Name", lambda n: f"guest {n}" * (n > 2), 1),
    "wide, decoys": insert_column(
        insert_column(make_wide_rows(), "Age", lambda n: n), "Comments", lambda n: 5
    ),
    "wide, abstentions": make_wide_rows(blank="[N/A] I have not seen it"),
    "wide, labels": make_wide_rows(score=lambda n: ENGLISH_LABELS[n - 1]),
    "wide, suffixed": insert_column(
        make_wide_rows(lambda t: f"{t}: Rating"), "How thirsty are you?", lambda n: 3
    ),
    "wide, asked": make_wide_rows(lambda talk: f"How was {talk}?"),
    "grid": insert_column(
        make_wide_rows(lambda t: f"Rate the talks [{t}]"), "Would you come again?", lambda n: 4
    ),
    "grid, untitled": make_wide_rows(lambda talk: f" [{talk}]"),
    "grid, by track": make_wide_rows(lambda talk: f"Track {len(talk)} [{talk}]"),
    "grid, criterion in brackets": make_wide_rows(lambda talk: f"{talk} [Delivery]"),
    "slots": make_slot_rows(False),
    "slots, numbered": make_slot_rows(True),
    "branches": make_branch_rows(False),
    "branches, one score": make_branch_rows(True),
    "pivot": make_pivot_rows(),
    "pivot, voters last": [[*row[1:], row[0]] for row in make_pivot_rows()],
    "pivot, bare corner": replace_header(["", *EXAMPLE, "総計"], make_pivot_rows()),
    "Microsoft Forms": make_microsoft_rows(),
}
for_each_form = pytest.mark.parametrize("rows", FORMS.values(), ids=FORMS)


def write_zip(rows):
    with zipfile.ZipFile("votes.zip", "w") as archive:
        archive.write(write_csv(rows, quoting=1))
    return "votes.zip"


@for_each_form
@pytest.mark.parametrize(
    "write",
    [
        write_csv,
        lambda rows: write_csv(rows, "votes.tsv", delimiter="\t"),
        lambda rows: write_csv(rows, encoding="utf-8-sig", delimiter=";"),
        lambda rows: write_csv(rows, "votes.txt", encoding="utf-16", delimiter="\t"),
        lambda rows: write_xlsx({"Sheet1": rows}),
        write_zip,
    ],
    ids=["csv", "tsv", "semicolons", "utf-16", "xlsx", "zip"],
)
def test_every_form_in_every_file_gives_the_same_standings(rank_json, rows, write):
    document = rank_json(write(rows))
    assert get_ratings(document) == list(EXPECTED.items())
    assert (document["votes"]["received"], document["votes"]["counted"]) == (len(VOTES), len(VOTES))


@for_each_form
def test_every_form_in_a_sheet_gives_the_same_standings(emulator, rows):
    emulator.responses.rows = []
    emulator.responses.append(rows)
    emulator.create_cycle().run()
    assert emulator.get_ranking() == list(EXPECTED)


@pytest.mark.parametrize("name", [name for name in FORMS if "title rows" not in name])
def test_the_schema_is_stable_as_the_first_rows_arrive(rank_json, name):
    rows = FORMS[name]
    final_schema = rank_json(write_csv(rows))["reading"]
    for row_count in range(1, 8):
        document = rank_json(write_csv(rows[:row_count]))
        assert {talk["talk"] for talk in document["talks"]} <= set(EXAMPLE)
        assert document["votes"]["set_aside"] == 0
        if document["votes"]["received"]:
            for part in ("layout", "time", "talk"):
                assert document["reading"].get(part, "")[:1] == final_schema.get(part, "")[:1], (
                    row_count,
                    part,
                )
            assert (
                "voter" not in document["reading"]
                or document["reading"]["voter"] == final_schema["voter"]
            )


def test_unquoted_commas_and_quotes_in_a_tsv_are_text(rank_json):
    rows = make_wide_rows(lambda talk: f'"{talk}", really, truly')
    Path("votes.tsv").write_text("\n".join("\t".join(map(str, row)) for row in rows))
    assert get_ratings(rank_json("votes.tsv"))[0] == ('"Delta", really, truly', 1)


@pytest.mark.parametrize(
    "title",
    [
        "Feedback loops",
        "The age of AI",
        "Rate limiting",
        "Rust: a tour",
        "Is Go fast?",
        "Go [beginner]",
        "101",
        "Name resolution",
        "My best talk",
        "Rate limiting [live]",
    ],
)
@pytest.mark.parametrize(
    "rows", [make_long_rows(), make_wide_rows(), FORMS["grid"]], ids=["long", "wide", "grid"]
)
def test_a_title_that_resembles_a_question_is_still_a_talk(rank_json, rows, title):
    rows = [
        [cell.replace("Delta", title) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    ]
    assert get_ratings(rank_json(write_csv(rows)))[0] == (title, 1)


AMBIGUOUS_FORMS = {
    "criteria": insert_column(
        replace_header(["Timestamp", "Email", "Which talk?", "Content", ""], make_long_rows()),
        "Delivery",
        lambda n: 3,
    ),
    "decoy": insert_column(make_long_rows(), "Cups of coffee", lambda n: 1 + n % 4),
    "grid of criteria": [
        a + b[1:]
        for a, b in zip(
            make_wide_rows(lambda t: f"{t} [Content]"),
            make_wide_rows(lambda t: f"{t} [Delivery]", score=lambda n: 3),
            strict=True,
        )
    ],
    "question beside a grid": insert_column(
        FORMS["grid, untitled"], "Lightning round", lambda n: 1 + n % 5
    ),
    "measure among talks": insert_column(make_wide_rows(), "Years here", lambda n: 1 + n % 5),
    "question among talks": insert_column(
        make_wide_rows(), "How tired are you?", lambda n: 1 + n % 5
    ),
}


@pytest.mark.parametrize("rows", AMBIGUOUS_FORMS.values(), ids=AMBIGUOUS_FORMS)
def test_an_ambiguous_form_raises_a_question_with_a_correct_option(rank_json, expect_error, rows):
    options = parse_try_lines(expect_error(write_csv(rows)))
    assert list(EXPECTED.items()) in [
        get_ratings(rank_json("votes.csv", *flags)) for flags in options
    ]


@pytest.mark.parametrize(
    "make_rows",
    [make_long_rows, make_wide_rows, lambda score: make_wide_rows(" [{}]".format, score=score)],
)
def test_unknown_labels_stop_until_their_order_is_given(rank_json, expect_error, make_rows):
    words = ["Ugh", "Meh", "Hm", "Yay", "Wow"]
    message = expect_error(write_csv(make_rows(score=lambda n: words[n - 1])))
    assert sorted(parse_try_lines(message)[0][1].split(", ")) == sorted(words)
    assert get_ratings(rank_json("votes.csv", "--labels", ", ".join(words))) == list(
        EXPECTED.items()
    )


def test_columns_can_be_named_by_header_or_letter(rank_json, expect_error):
    name = write_csv(
        [["a", "b", "c", "d"], *([3, score, talk, voter] for voter, talk, score in VOTES)]
    )
    flags = ["--talk-column", "C", "--score-column", "b", "--voter-column", "d"]
    assert get_ratings(rank_json(name, *flags)) == list(EXPECTED.items())
    error = expect_error(name, "--score-column", "Points")
    assert (error.code, '"Points"' in error) == ("no_such_column", True)


def test_a_recreated_question_stays_one_question(rank_json):
    rows = [
        [*row[:3], *([row[3], "", ""] if n < 15 else ["", "", row[3]])]
        for n, row in enumerate(make_long_rows())
    ]
    document = rank_json(write_csv(replace_header([*make_long_rows()[0], "How was it?"], rows)))
    assert (get_ratings(document), document["votes"]["set_aside"]) == (list(EXPECTED.items()), 0)


def test_a_long_form_without_voters_suggests_addresses_or_the_mean(rank_json, expect_error):
    name = write_csv([[row[0], *row[2:]] for row in make_long_rows()])
    error = expect_error(name)
    assert error.code == "ask_no_voters"
    assert re.search("(?s)Collect email addresses.*--method mean", error)
    assert get_ratings(rank_json(name, "--method", "mean"))[0] == ("Delta", 3.8)


def test_the_inferred_schema_is_always_logged(run_cli):
    assert (
        'voter B "Email Address"; talk C "Which talk?"; score D "How was it?"'
        in run_cli(write_csv(make_long_rows())).err
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", "voter,talk,score\n1,café,5".encode("cp1252"), "--encoding cp1252"),
        ("a.csv", b'voter,talk,score\n1,"A,5\n2,B,4\n', "quote"),
        ("a.csv", b"\0\1\2", "not plain text"),
        ("a.xlsx", b"nonsense", "no workbook"),
        ("a.zip", b"nonsense", "damaged"),
        ("a.json", b"{}", "snapshot"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(expect_error, name, content, cause):
    Path(name).write_bytes(content)
    message = expect_error(name)
    assert cause in message
    assert "@" not in message


def test_a_named_encoding_is_used(rank_json):
    assert get_ratings(
        rank_json(write_csv(FORMS["Japanese labels"], encoding="cp932"), "--encoding", "cp932")
    )[0] == (
        "Delta",
        1,
    )


def test_free_text_named_as_the_talk_is_refused_at_the_limit(expect_error):
    name = write_csv(
        [["voter", "talk", "score", "notes"], *([n, "A", 5, f"remark {n}"] for n in range(2001))]
    )
    error = expect_error(name, "--talk-column", "notes")
    assert (error.code, "2,000" in error) == ("too_many_titles_in", True)


def test_the_voters_column_cannot_be_shown_as_talks(expect_error):
    name = write_csv(make_long_rows())
    assert expect_error(name, "--talk-column", "B").code == "identifies_voters"


@pytest.mark.parametrize("name", ["long", "wide", "grid", "slots"])
def test_a_leading_test_row_does_not_affect_the_schema(rank_json, name):
    header, *rows = FORMS[name]
    for row_count in (0, 1, 2, 3, len(rows)):
        document = rank_json(
            write_csv(
                [header, [make_timestamp(-5), *["test"] * (len(header) - 1)], *rows[:row_count]]
            )
        )
        assert {talk["talk"] for talk in document["talks"] if talk["votes"]} <= set(EXAMPLE)
    assert get_ratings(document) == list(EXPECTED.items())


def test_too_many_columns_are_refused(expect_error):
    assert "limit of 10,000 columns" in expect_error(write_csv([range(10_001), [5] * 10_001]))


@pytest.mark.parametrize("header", ["Talk you are rating", "Name of the session"])
def test_titles_that_start_with_a_number_are_not_scores(rank_json, header):
    rows = [
        [make_timestamp(0), make_email(voter), f"{len(talk)} tips on {talk}", score]
        for voter, talk, score in VOTES
    ]
    name = write_csv([["Timestamp", "Email", header, "How was it?"], *rows])
    assert get_ratings(rank_json(name))[0] == ("5 tips on Delta", 1)


def test_an_unbalanced_quote_mark_is_rejected_instead_of_merging_rows(expect_error):
    lines = ["voter,talk,score,comments", *(f"{voter},A,5," for voter in range(60))]
    lines[40] += '"great'
    lines[50] += '"fine"'
    Path("votes.csv").write_text("\n".join(lines))
    assert "quote mark at or before line 51" in expect_error("votes.csv")


@pytest.mark.parametrize("cell", ["A1048576", "E1048576", "XFD1048576", "XFD900"])
def test_a_cell_far_from_the_table_is_rejected_before_the_tab_is_loaded(expect_error, cell):
    book = openpyxl.Workbook()
    for row in make_long_rows():
        book.active.append(row)
    book.active[cell] = "x"
    book.save("votes.xlsx")

    assert "Delete the stray cells" in expect_error("votes.xlsx")


@pytest.mark.parametrize("seed", range(900_000, 900_024))
def test_a_generated_form_is_right_or_asked_about_at_every_stage(seed):
    assert [stage for stage in forms.check_form(seed) if stage.is_fatal] == []


@pytest.mark.parametrize("name", CASES)
def test_a_hard_form_is_read_directly_or_with_the_first_option(expect_error, rank_json, name):
    flags = (
        parse_try_lines(expect_error(CASE_DIRECTORY / name))[0]
        if name.startswith(CASES_WITH_A_QUESTION)
        else []
    )
    talks = rank_json(CASE_DIRECTORY / name, *flags)["talks"]
    expected = CASES[name]
    if "talks" in expected:
        assert len(talks) == expected["talks"]
    else:
        assert {talk["talk"]: talk["votes"] for talk in talks} == expected["votes"]
        assert (talks[0]["rank"], talks[0]["talk"]) == (1, expected["winner"])


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"2026-03-14 10:00,voter1@example.org,A,5\n", "no_header_row"),
        (b"just some words\nand more\n", "no_table"),
    ],
)
def test_a_file_without_a_header_row_is_rejected_without_quoting_it(expect_error, content, code):
    Path("a.csv").write_bytes(content)
    error = expect_error("a.csv")
    assert (error.code, "@" in error) == (code, False)
