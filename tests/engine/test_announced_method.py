"""Without a `method`, the form from `init` is ranked as it announces, or talkrank asks."""

import zipfile

import pytest

from talkrank.i18n.catalog import LANGUAGES, MessageCatalog
from talkrank.inference.labels import GENERATED_FORM_SCALES
from tests.helpers import make_long_rows, make_wide_rows, parse_try_lines, write_csv


def build_rating_rows(language="en", *, stars=False):
    labels = range(1, 6) if stars else GENERATED_FORM_SCALES[language]
    header, *rows = make_long_rows(lambda score: labels[score - 1])
    questions = map(MessageCatalog(language).format, ("form_talk", "form_rating", "form_comment"))
    return [[*header[:2], *questions], *rows]


def build_closing_rows(language="en"):
    questions = (MessageCatalog(language).format(f"form_favourite_{n}") for n in (1, 2, 3))
    return [["Timestamp", "Email Address", *questions]]


def load_forms(emulator):
    emulator.responses.rows = []
    emulator.responses.append(build_rating_rows())
    emulator.spreadsheet.add_tab("Form Responses 2", build_closing_rows())


@pytest.mark.parametrize("stars", [False, True])
@pytest.mark.parametrize("language", LANGUAGES)
def test_the_closing_question_implies_calibrated_and_without_it_talkrank_asks(
    rank_json, expect_error, language, stars
):
    ratings = write_csv(build_rating_rows(language, stars=stars), "ratings.csv")
    with zipfile.ZipFile("both.zip", "w") as archive:
        archive.write(ratings)
        archive.write(write_csv(build_closing_rows(language), "closing.csv"))
    assert rank_json("both.zip")["method"] == "calibrated"
    assert rank_json("both.zip", "--method", "relative")["method"] == "relative"

    error = expect_error(ratings)
    assert error.code == "ask_announced_method"
    assert rank_json(ratings, *parse_try_lines(error)[0])["method"] == "calibrated"


@pytest.mark.parametrize("labels", [GENERATED_FORM_SCALES["en"], ["★" * n for n in range(1, 6)]])
def test_a_generated_grid_does_not_show_its_method(expect_error, labels):
    rows = make_wide_rows("How was each talk? [{}]".format, score=lambda score: labels[score - 1])
    assert expect_error(write_csv(rows)).code == "ask_announced_method"


def test_another_form_with_the_same_short_questions_stays_relative(rank_json):
    for rows in (make_long_rows(), make_wide_rows("How was each talk? [{}]".format)):
        assert rank_json(write_csv(rows))["method"] == "relative"


def test_a_new_board_keeps_the_announced_method_through_init_and_the_close(
    emulator, run_cli, rank_json
):
    load_forms(emulator)
    methods = [rank_json(*emulator.flags)["method"] for _ in range(2)]
    run_cli("init", *emulator.flags)
    methods += [rank_json(*emulator.flags, flag)["method"] for flag in ("--final", "--amend")]
    assert set(methods) == {"calibrated"}


@pytest.mark.parametrize("fixture", ["sheet-v1-live.json", "sheet-v2-live.json"])
def test_a_released_board_keeps_its_method(emulator, rank_json, fixture):
    emulator.load_fixture(fixture)
    emulator.responses.set_cell(0, 4, MessageCatalog().format("form_comment"))
    assert [rank_json(*emulator.flags, "--take-over")["method"] for _ in range(2)] == [
        "relative"
    ] * 2
