"""The list in which the organizer approves comments before they reach a speaker."""

import csv
import random
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkrank.config.comments_tab import (
    CommentList,
    compute_comment_code,
    read_comment_list,
)
from talkrank.config.tab_spec import COMMENTS_TAB
from talkrank.emulator.spreadsheet import Formula
from talkrank.i18n.catalog import MessageCatalog
from talkrank.speakers.comment_list import MAX_BATCH_SIZE, classify_comments
from talkrank.speakers.comments import Comment
from talkrank.tabular.table import Tab
from tests.helpers import EXPECTED, get_ratings, make_email, make_timestamp, write_csv, write_xlsx
from tests.speakers.helpers import (
    BATCH,
    COMMENT,
    HIDE,
    LIST_PATH,
    NOTE,
    get_hidden_flags,
    get_quotes,
    is_batch_row,
    make_commented_rows,
    read_list,
    run_report,
    run_report_after_review,
    set_checkboxes,
    set_tab_checkboxes,
)

KIND_COMMENT = "Clear and kind"
ABUSIVE_COMMENT = "Never let this person speak again"
PHONE_COMMENT = "Our help line is 202-555-0143"
COMMENTS = (KIND_COMMENT, ABUSIVE_COMMENT, PHONE_COMMENT)


def get_alpha_comments(run_cli, *arguments):
    return get_quotes(run_report(run_cli, *arguments or ["votes.csv"])["001-alpha.html"])


@pytest.fixture
def reviewed(run_cli):
    """A file whose list has been read, with one comment hidden and one unhidden."""
    run_cli("comments", write_csv(make_commented_rows(*COMMENTS)))
    set_checkboxes(hide=[ABUSIVE_COMMENT], show=[PHONE_COMMENT])


@pytest.fixture
def comments_tab(emulator, run_cli):
    """The Comments tab of a spreadsheet in the same state as `reviewed`."""
    emulator.spreadsheet.delete_tab("Form Responses 1")
    emulator.responses = emulator.spreadsheet.add_tab(
        "Form Responses 1", make_commented_rows(*COMMENTS)
    )
    assert run_cli("comments", *emulator.flags).status == 0
    set_tab_checkboxes(
        emulator.spreadsheet.get_tab("Comments"), hide=[ABUSIVE_COMMENT], show=[PHONE_COMMENT]
    )
    return emulator.spreadsheet.get_tab("Comments")


def test_no_comment_reaches_a_page_however_often_report_runs_until_the_list_is_read(run_cli):
    before = Path(write_csv(make_commented_rows(*COMMENTS))).read_bytes()
    assert "1 hidden, 2 not yet read" in run_cli("report", "votes.csv").err
    assert get_alpha_comments(run_cli) == get_alpha_comments(run_cli) == []
    assert get_hidden_flags(read_list()) == {
        KIND_COMMENT: False,
        ABUSIVE_COMMENT: False,
        PHONE_COMMENT: True,
    }
    set_checkboxes(hide=[ABUSIVE_COMMENT])
    assert get_alpha_comments(run_cli) == [KIND_COMMENT]
    assert Path("votes.csv").read_bytes() == before


def test_a_comment_that_comes_after_the_list_was_read_waits_for_its_own_batch(run_cli, reviewed):
    write_csv(make_commented_rows(*COMMENTS, "A later insult"))
    assert (
        get_alpha_comments(run_cli) == get_alpha_comments(run_cli) == [KIND_COMMENT, PHONE_COMMENT]
    )
    assert [row[BATCH] for row in read_list()[1:]] == [1, 1, 1, 1, 2, 2]
    set_checkboxes()
    assert get_alpha_comments(run_cli) == ["A later insult", KIND_COMMENT, PHONE_COMMENT]


def test_checkboxes_follow_their_comments_when_responses_are_sorted_deleted_or_rescored(
    run_cli, reviewed
):
    header, *rows = make_commented_rows(*COMMENTS)
    for row in rows:
        if row[4]:
            row[0], row[3] = make_timestamp(90), 5
    write_csv([header, *random.Random(1).sample(rows[:-1], len(rows) - 1)])
    before = Path(LIST_PATH).read_bytes()
    assert get_alpha_comments(run_cli) == [KIND_COMMENT, PHONE_COMMENT]
    assert Path(LIST_PATH).read_bytes() == before


def test_a_comment_that_its_writer_edits_must_be_read_again(run_cli, reviewed):
    write_csv(make_commented_rows(KIND_COMMENT + ", not", ABUSIVE_COMMENT + "!", PHONE_COMMENT))
    assert get_alpha_comments(run_cli) == [PHONE_COMMENT]


def test_hidden_words_stay_hidden_when_their_talk_is_renamed(run_cli, reviewed):
    write_csv(
        [
            [str(cell).replace("Alpha", "Alpha 2") for cell in row]
            for row in make_commented_rows(*COMMENTS)
        ]
    )
    assert ABUSIVE_COMMENT not in str(run_report_after_review(run_cli, "votes.csv"))
    assert KIND_COMMENT in str(run_report(run_cli, "votes.csv"))


def test_the_list_may_be_sorted_and_given_columns_and_notes_of_the_organizers_own(
    run_cli, reviewed
):
    rows = [["mine", *row[::-1]] for row in read_list()[::-1]]
    write_xlsx({"List": [["A title"], *rows]}, LIST_PATH)
    write_csv(make_commented_rows(*COMMENTS, "New"))
    assert (
        get_alpha_comments(run_cli) == get_alpha_comments(run_cli) == [KIND_COMMENT, PHONE_COMMENT]
    )
    assert read_list()[1 : len(rows) + 1] == rows
    assert read_list()[-1][::-1][COMMENT] == "New"


def test_deleting_a_comments_row_hides_it_and_deleting_a_batchs_row_is_not_reading_it(
    run_cli, reviewed
):
    write_xlsx(
        {
            "List": [
                row for row in read_list() if row[COMMENT] not in (KIND_COMMENT, ABUSIVE_COMMENT)
            ]
        },
        LIST_PATH,
    )
    assert get_alpha_comments(run_cli) == get_alpha_comments(run_cli) == [PHONE_COMMENT]
    assert get_hidden_flags(read_list()) == {
        KIND_COMMENT: True,
        ABUSIVE_COMMENT: True,
        PHONE_COMMENT: False,
    }
    write_xlsx({"List": [row for row in read_list() if not is_batch_row(row)]}, LIST_PATH)
    assert get_alpha_comments(run_cli) == []
    set_checkboxes()
    assert get_alpha_comments(run_cli) == [PHONE_COMMENT]


def test_a_comment_that_was_reworded_in_the_list_is_withheld(run_cli, reviewed):
    rows = [
        ["Our help line" if cell == PHONE_COMMENT else cell for cell in row] for row in read_list()
    ]
    write_xlsx({"List": rows}, LIST_PATH)
    assert get_alpha_comments(run_cli) == [KIND_COMMENT]
    result = run_cli("report", "votes.csv")
    assert "comments_reworded" in result.codes and " 1 of " in result.err


@pytest.mark.parametrize(
    ("yes", "no", "dialect"),
    [
        ("TRUE", "FALSE", {"encoding": "utf-8-sig"}),
        ("WAHR", "FALSCH", {"delimiter": ";"}),
        ("x", "", {"delimiter": "\t", "encoding": "utf-16"}),
        ("hide this!", "no", {}),
    ],
)
def test_the_list_may_be_saved_as_a_csv_by_any_excel(run_cli, expect_error, yes, no, dialect):
    run_cli("comments", write_csv(make_commented_rows(*COMMENTS, "10/10", "- good pace")))
    set_checkboxes(hide=[ABUSIVE_COMMENT], show=[PHONE_COMMENT])
    excel = {True: yes, False: no, "10/10": "10-Oct", "- good pace": "#NAME?"}
    rows = [[excel.get(cell, cell) for cell in row[:BATCH]] + row[BATCH:] for row in read_list()]
    write_csv(rows, "speaker-comments.csv", **dialect)
    assert expect_error("report", "votes.csv").code == "comments_two_files"
    Path(LIST_PATH).unlink()
    write_csv(make_commented_rows(*COMMENTS, "10/10", "- good pace", "New"))
    assert (
        get_alpha_comments(run_cli)
        == get_alpha_comments(run_cli)
        == ["- good pace", "10/10", KIND_COMMENT, PHONE_COMMENT]
    )


def test_a_comment_is_never_a_formula_in_the_list(run_cli, emulator):
    formula = '=HYPERLINK("https://example.org","x")'
    run_cli("comments", write_csv(make_commented_rows(formula)), "--comments", "list.csv")
    rows = list(csv.reader(Path("list.csv").read_text("utf-8-sig").splitlines()))
    assert rows[-1][COMMENT] == "'" + formula
    run_cli("comments", "votes.csv")
    assert b"<f>" not in zipfile.ZipFile(LIST_PATH).read("xl/worksheets/sheet1.xml")
    emulator.responses.set_cell(1, 4, formula)
    run_cli("comments", *emulator.flags)
    cell = emulator.spreadsheet.get_tab("Comments").rows[-1][COMMENT]
    assert (cell, isinstance(cell, Formula)) == (formula, False)


@pytest.mark.parametrize("name", ["votes.csv", "budget.xlsx", "list.pdf"])
def test_a_file_that_is_no_list_is_never_overwritten(expect_error, name):
    write_csv(make_commented_rows(KIND_COMMENT))
    write_xlsx({"Budget": [["Item", "Cost"], ["Hall", 5]]}, "budget.xlsx")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    error = expect_error("comments", "votes.csv", "--comments", name)
    assert error.code == ("comments_file_suffix" if "pdf" in name else "comments_file_is_foreign")
    assert "--comments" in error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_list_that_has_lost_its_hide_column_is_refused(expect_error, reviewed):
    write_xlsx({"List": [row[1:] for row in read_list()]}, LIST_PATH)
    assert "Put them back" in expect_error("report", "votes.csv")


def test_the_list_has_no_address_time_or_order_of_the_voters(run_cli):
    header, *rows = make_commented_rows(
        "B", f"Write to {make_email(1)}.", f"連絡は{make_email(2)}まで", "A"
    )
    run_cli("comments", write_csv([header, *rows]))
    first = read_list()
    assert not any(private_text in str(first) for private_text in ("example.org", "2026"))
    assert (
        get_hidden_flags(first)["Write to [e-mail]."]
        is get_hidden_flags(first)["連絡は[e-mail]まで"]
        is True
    )
    Path(LIST_PATH).unlink()
    run_cli("comments", write_csv([header, *rows[::-1]]))
    assert read_list() == first


def test_names_are_flagged_and_never_rewritten(run_cli):
    comments_by_name = {"Will": "I will use this", "Bob Smith": "Bob here", "Guest 3": "Fine"}
    names = [*comments_by_name, "Guest 4", "Guest 5"]
    rows = [
        [name, talk, 5, comments_by_name.get(name, "") * (talk == "A")]
        for name in names
        for talk in "AB"
    ]
    pages = run_report_after_review(
        run_cli, write_csv([["Name", "Talk", "Score", "Comments"], *rows])
    )
    assert get_quotes(pages["001-a.html"]) == ["Fine", "I will use this"]
    assert [row[COMMENT] for row in read_list() if row[NOTE]][1:] == ["Bob here", "I will use this"]
    assert "Smith" not in str(read_list())
    set_checkboxes(show=["Bob here"])
    assert "Bob here" in get_quotes(run_report(run_cli, "votes.csv")["001-a.html"])


def test_a_sheet_gets_a_tab_beside_its_responses_and_no_cycle_writes_it(emulator, run_cli):
    public = emulator.create_results_sheet()
    emulator.responses.set_cell(1, 4, KIND_COMMENT)
    responses = emulator.responses.rows
    cycle = emulator.create_cycle(results=public.url)
    cycle.run()
    assert "Comments" not in [tab.title for tab in emulator.spreadsheet.tabs]
    assert get_alpha_comments(run_cli, *emulator.flags, "--results", public.url) == []
    rows = emulator.spreadsheet.get_tab("Comments").rows
    emulator.responses.set_cell(2, 4, "Later")
    cycle.run()
    assert (get_hidden_flags(rows), emulator.spreadsheet.get_tab("Comments").rows) == (
        {KIND_COMMENT: False},
        rows,
    )
    assert KIND_COMMENT not in str([tab.rows for tab in public.tabs])
    assert emulator.responses.rows[:2] == responses[:2]
    assert emulator.get_ranking(spreadsheet=public) == list(EXPECTED)


def test_a_tab_is_only_added_to_and_not_written_at_all_when_nothing_is_new(
    emulator, run_cli, comments_tab
):
    comments_tab.title = "Read these"
    comments_tab.insert_column(0)
    comments_tab.set_cell(1, 0, Formula("=1+1"))
    comments_tab.rows = before = [comments_tab.rows[0], *comments_tab.rows[:0:-1]]
    emulator.requests.clear()
    assert get_alpha_comments(run_cli, *emulator.flags) == [KIND_COMMENT, PHONE_COMMENT]
    assert "write" not in [call.kind for call in emulator.requests]
    emulator.responses.append([[make_timestamp(99), make_email(40), "Alpha", 3, "New"]])
    assert get_alpha_comments(run_cli, *emulator.flags) == [KIND_COMMENT, PHONE_COMMENT]
    rows = emulator.spreadsheet.get_tab("Read these").rows
    assert (rows[:-2], rows[-1][COMMENT + 1], rows[-2][HIDE + 1]) == (before, "New", True)


def test_a_write_whose_response_is_lost_lists_each_comment_once(emulator, run_cli, monkeypatch):
    monkeypatch.setattr("talkrank.speakers.comment_list.Clock", lambda: emulator.clock)
    emulator.responses.set_cell(1, 4, KIND_COMMENT)
    emulator.queue_faults("write", "cut")
    assert run_cli("comments", *emulator.flags).status == 0
    assert emulator.sleep_durations
    assert [row[COMMENT] for row in emulator.spreadsheet.get_tab("Comments").rows[2:]] == [
        KIND_COMMENT
    ]


def test_an_organizers_own_tab_called_comments_is_left_alone(emulator, run_cli):
    emulator.responses.set_cell(1, 4, KIND_COMMENT)
    emulator.spreadsheet.add_tab("Comments", [["Mine"]])
    assert 'the tab "Comments 2"' in run_cli("comments", *emulator.flags).out
    assert emulator.get_values("Comments") == [["Mine"]]


def test_a_copy_of_the_tab_without_its_marker_is_still_the_list(
    emulator, run_cli, rank_json, comments_tab
):
    comments_tab.metadata = []
    assert get_alpha_comments(run_cli, *emulator.flags) == [KIND_COMMENT, PHONE_COMMENT]
    assert get_ratings(rank_json(*emulator.flags)) == list(EXPECTED.items())


def test_a_download_of_the_sheet_ranks_the_same_and_keeps_its_checkboxes(
    emulator, run_cli, rank_json, comments_tab
):
    download = {
        "Comments": comments_tab.rows,
        "Votes": [row[1:] for row in make_commented_rows(*COMMENTS)],
    }
    assert get_ratings(rank_json(write_xlsx(download))) == list(EXPECTED.items())
    assert (get_alpha_comments(run_cli, "votes.xlsx"), Path(LIST_PATH).exists()) == (
        [KIND_COMMENT, PHONE_COMMENT],
        False,
    )
    write_xlsx(download | {"Votes": make_commented_rows(*COMMENTS, "New")})
    assert "New" in str(run_report_after_review(run_cli, "votes.xlsx"))
    assert get_hidden_flags(read_list()) == {"New": False}


def test_a_sheet_that_can_only_be_read_gets_pages_and_a_list_in_a_file(
    emulator, run_cli, expect_error
):
    emulator.responses.set_cell(1, 4, KIND_COMMENT)
    emulator.spreadsheet.access = "viewer"
    assert expect_error("comments", *emulator.flags).code == "comments_tab_unwritable"
    assert get_alpha_comments(run_cli, *emulator.flags) == []
    assert KIND_COMMENT in str(
        run_report_after_review(run_cli, *emulator.flags, "--comments", LIST_PATH)
    )


def test_the_list_is_read_in_either_language(run_cli):
    run_cli("comments", write_csv(make_commented_rows(KIND_COMMENT)), "--language", "ja")
    assert read_list()[0][HIDE] == "非表示"
    set_checkboxes()
    assert get_alpha_comments(run_cli) == [KIND_COMMENT]


def parse_list(rows):
    return read_comment_list(Tab("List", lambda: rows))


def classify_texts(texts, rows):
    comments = [
        Comment("T", "", text, compute_comment_code("T", text), frozenset(), 1) for text in texts
    ]
    status = classify_comments(comments, [parse_list(rows)], MessageCatalog("en"))
    return status, [CommentList().build_row(row) for row in status.new_rows]


HEADER = CommentList().build_row(COMMENTS_TAB.get_headers("en"))


def test_no_cell_of_a_long_list_is_too_long_for_excel():
    _, rows = classify_texts([f"Remark {number}" for number in range(MAX_BATCH_SIZE + 1)], [HEADER])
    assert sum(map(is_batch_row, rows)) == 2
    assert max(len(str(cell)) for row in rows for cell in row) < 32_767


@given(st.lists(st.sampled_from(["arrive", "run", "read", "hide", "delete", "sort"])), st.randoms())
def test_after_any_edits_only_approved_and_unticked_comments_are_shown(steps, rng):
    texts, rows, approved = [], [], set()
    for step in [*steps, "run"]:
        if step == "arrive":
            texts.append(f"Remark {len(texts)}")
        elif step == "run":
            status, new = classify_texts(texts, [HEADER, *rows])
            rows += new
            assert status.shown <= {compute_comment_code("T", text) for text in approved}
            assert classify_texts(texts, [HEADER, *rows])[1] == []
        elif step == "read":
            rows = [[False, *row[1:]] if is_batch_row(row) else row for row in rows]
            approved = {row[COMMENT] for row in rows if not row[HIDE]}
        elif step == "sort":
            rng.shuffle(rows)
        elif rows:
            row = rows.pop(rng.randrange(len(rows)))
            approved.discard(row[COMMENT])
            rows += [[True, *row[1:]]] * (step == "hide")
