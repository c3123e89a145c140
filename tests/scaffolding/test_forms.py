"""The forms that `init` creates, and that their votes are read back with no settings."""

# ruff: noqa: F811
import io
import json
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest

from talkrank.config.tab_spec import PRIZES_TAB
from talkrank.emulator.server import SERVICE_ACCOUNT_EMAIL
from talkrank.i18n.catalog import LANGUAGES, MessageCatalog
from talkrank.inference.labels import GENERATED_FORM_SCALES, KNOWN_SCALES, match_known_labels
from talkrank.rating.methods import METHODS
from talkrank.tabular.scores import to_label_key
from tests.helpers import (
    EXAMPLE,
    EXPECTED,
    VOTES,
    get_ratings,
    make_email,
    make_timestamp,
    write_csv,
    write_xlsx,
)
from tests.scaffolding.apps_script import requires_node, run_init_script, run_script  # noqa: F401

pytestmark = requires_node

TITLES = [
    *["-1+1", "007", "1-2", "TRUE", "'Tis the season", "'); throw 1; //", '"</script>${x}`\\'],
    *["日本語\u2028の発表", "Commas, too", "Arrays [and] lists", "Scaling@Example.com"],
]
DISPLAY_TITLES = [title.replace("\u2028", " ") for title in TITLES]


def write_talks_csv(titles=EXAMPLE):
    return write_csv([["Title"], *([title] for title in titles)], "talks.csv")


def get_choices(item):
    return item.get("choices") or range(1, item["RatingScaleLevel"] + 1)


def build_example_votes(created):
    scale = get_choices(created.forms[0]["items"][1])
    return [
        [make_timestamp(row), make_email(voter), talk, scale[score - 1], ""]
        for row, (voter, talk, score) in enumerate(VOTES)
    ]


def get_means(document):
    return {talk["talk"]: talk["mean"] for talk in document["talks"] if talk["votes"]}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_list_of_talks_becomes_a_form_whose_votes_are_ranked(
    emulator, run_cli, rank_json, run_init_script, language
):
    Path("key.json").write_text(emulator.flags[-1])
    created = run_init_script(
        write_talks_csv(TITLES), "--credentials", "key.json", "--language", language
    )
    form, closing = created.forms
    assert [item["kind"] for item in form["items"]] == ["list", "choice", "paragraph"]
    assert [item["Required"] for item in closing["items"]] == [True, False, False]
    for each_form in created.forms:
        assert (each_form["published"], each_form["destination"]) == (True, "SPREADSHEET_ID")
        assert (each_form["EmailCollectionType"], each_form["LimitOneResponsePerUser"]) == (
            "VERIFIED",
            False,
        )
    assert created.spreadsheet["editors"] == [SERVICE_ACCOUNT_EMAIL]
    assert [row[0] for row in created.get_sheet("Talks")["rows"][1:]] == TITLES

    created.load_into(emulator, language=language)
    assert run_cli("init", *emulator.flags[:3]).status == 0
    assert run_cli("check", *emulator.flags[1:3]).status == 0
    choices, labels = (item["choices"] for item in form["items"][:2])
    votes = [
        [make_timestamp(n), make_email(0), choice, labels[n % 5]]
        for n, choice in enumerate(choices)
    ]
    emulator.spreadsheet.tabs[1].append(votes)
    document = rank_json(*emulator.flags[1:3])
    assert get_means(document) == {title: n % 5 + 1 for n, title in enumerate(DISPLAY_TITLES)}
    assert document["reading"]["comments"].startswith("E")


def test_a_title_that_is_a_formula_reaches_the_sheet_as_text(run_init_script):
    assert (
        run_init_script(write_talks_csv(["=1+1", "B"])).get_sheet("Talks")["rows"][1][0] == "=1+1"
    )


def test_no_choice_is_one_that_a_sheet_could_take_for_a_date_a_number_or_a_formula(run_init_script):
    risky = ["1-2", "3/6", "007", "1e3", "10:30", "50%", "March 6", "3月6日", "=A1", "+x", "true"]
    plain = ["1984 revisited", "Web 3.0", "C++", "May the tests pass", "5分でわかる型"]
    created = run_init_script(write_talks_csv(risky + plain))
    assert created.forms[0]["items"][0]["choices"] == [f"“{title}”" for title in risky] + plain
    assert created.get_sheet("Talks")["formats"][0]["format"] == "@"


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_label_has_one_score_whichever_others_have_been_used(
    rank_json, run_init_script, language
):
    created = run_init_script(write_talks_csv("ABCDE"), "--language", language)
    labels = created.forms[0]["items"][1]["choices"]
    for size in range(1, 6):
        for steps in combinations(range(5), size):
            votes = [
                [make_timestamp(n), make_email(n // 2), "ABCDE"[n], labels[n], ""] for n in steps
            ]
            # As Forms' own download, which has no Settings or Talks tab to help.
            path = write_csv([created.build_header(0, language), *votes])
            document = rank_json(path, "--method", "calibrated")
            assert get_means(document) == {"ABCDE"[n]: n + 1 for n in steps}
            assert document["reading"]["scale"] == "1 to 5"


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("kind", ["each", "grid"])
def test_the_sheet_is_read_alike_from_its_first_row_on(rank_json, run_init_script, language, kind):
    created = run_init_script(write_talks_csv("ABC"), "--language", language, "--form", kind)
    labels = GENERATED_FORM_SCALES[language]
    for step, label in enumerate(labels):
        for voters in (1, 2, 60):
            if kind == "grid":
                votes = [[make_timestamp(n), label, "", ""] for n in range(voters)]
            else:  # with a comment that happens to be a label
                votes = [
                    [make_timestamp(n), make_email(n), "A", label, labels[1]] for n in range(voters)
                ]
            document = rank_json(write_xlsx(created.build_tabs(votes, language=language)))
            assert (get_means(document), document["reading"]["scale"]) == (
                {"A": step + 1},
                "1 to 5",
            )


def test_our_labels_belong_to_no_other_scale_and_change_none():
    for labels in GENERATED_FORM_SCALES.values():
        for label in labels:
            assert sum(to_label_key(label) in scale for scale in KNOWN_SCALES) == 1
    assert match_known_labels(Counter(["good", "verygood"]), Counter()) == {
        "good": 3,
        "verygood": 4,
    }


@pytest.mark.parametrize("flags", [[], ["--stars"], ["--language", "ja"]])
def test_words_and_stars_give_the_ratings_of_the_worked_example(rank_json, run_init_script, flags):
    created = run_init_script(write_talks_csv(), "--method", "relative", *flags)
    assert created.forms[0]["items"][1]["kind"] == ("rating" if "--stars" in flags else "choice")
    document = rank_json(write_xlsx(created.build_tabs(build_example_votes(created))))
    assert get_ratings(document) == list(EXPECTED.items())


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_closing_question_decides_between_talks_with_the_same_ratings(
    rank_json, run_init_script, language
):
    created = run_init_script(write_talks_csv(["1-2", "B", "C"]), "--language", language)
    titles = dict(zip(created.forms[1]["items"][0]["choices"], ["1-2", "B", "C"], strict=True))
    quoted = next(iter(titles))
    top = GENERATED_FORM_SCALES[language][-1]
    low = GENERATED_FORM_SCALES[language][1]
    votes = []
    for voter in range(12):
        for slot, (talk, label) in enumerate({quoted: top, "B": top, "C": low}.items()):
            votes.append([make_timestamp(60 * slot + voter), make_email(voter), talk, label, ""])
    for first, second in ((quoted, "B"), ("B", quoted)):
        picks = [
            [make_timestamp(200 + n), make_email(n), first, second if n % 2 else "", ""]
            for n in range(8)
        ]
        document = rank_json(write_xlsx(created.build_tabs(votes, picks, language=language)))
        assert [talk["talk"] for talk in document["talks"]] == [titles[first], titles[second], "C"]
        assert document["talks"][0]["rating"] > document["talks"][1]["rating"]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("flags", [[], ["--stars"]])
def test_a_grid_is_one_anonymous_form_with_a_row_a_talk(
    rank_json, run_init_script, language, flags
):
    created = run_init_script(write_talks_csv(), "--form", "grid", "--language", language, *flags)
    (form,) = created.forms
    (grid,) = form["items"]
    assert (form["CollectEmail"], grid["Required"]) == (False, False)
    assert "EmailCollectionType" not in form
    scale = [None, *grid["choices"]]
    votes = [
        [make_timestamp(n), *(scale[scores[n] or 0] for scores in EXAMPLE.values())]
        for n in range(10)
    ]
    document = rank_json(write_xlsx(created.build_tabs(votes, language=language)))
    assert get_ratings(document) == list(EXPECTED.items())


def test_odd_titles_survive_a_grid(rank_json, run_init_script):
    created = run_init_script(write_talks_csv(TITLES), "--form", "grid")
    row = [GENERATED_FORM_SCALES["en"][n % 5] for n in range(len(TITLES))]
    document = rank_json(
        write_xlsx(created.build_tabs([[make_timestamp(n), *row] for n in range(3)]))
    )
    assert get_means(document) == {title: n % 5 + 1 for n, title in enumerate(DISPLAY_TITLES)}


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("picks", [[8], [8, 0], [1, 8, 8, 9, 2, 8, 1]])
def test_a_pick_is_one_anonymous_form_and_the_most_votes_win(
    rank_json, run_init_script, language, picks
):
    created = run_init_script(write_talks_csv(TITLES), "--form", "pick", "--language", language)
    (form,) = created.forms
    assert MessageCatalog(language).format("form_winner_pick") in form["Description"]
    assert (form["CollectEmail"], created.settings["method"]) == (False, "")
    votes = [[make_timestamp(row), form["items"][0]["choices"][n]] for row, n in enumerate(picks)]
    document = rank_json(write_xlsx(created.build_tabs(votes, language=language)))
    counts = {talk["talk"]: talk["votes"] for talk in document["talks"] if talk["votes"]}
    assert counts == Counter(DISPLAY_TITLES[n] for n in picks)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("method", METHODS)
def test_the_form_announces_the_method_that_ranks_and_asks_nothing_that_is_not_counted(
    run_init_script, language, method
):
    created = run_init_script(write_talks_csv(), "--method", method, "--language", language)
    has_closing = method == "calibrated"
    assert (created.settings["method"], len(created.forms)) == (method, 1 + has_closing)
    sentence = MessageCatalog(language).format(
        f"form_winner_{'favourites' if has_closing else method}"
    )
    assert all(form["Description"].endswith(sentence) for form in created.forms)


@pytest.mark.parametrize(
    ("titles", "flags", "method", "sentence"),
    [
        ("ABC", [], "calibrated", "favourites"),
        ("AB", [], "relative", "relative"),
        ("ABC", ["--no-closing-question"], "relative", "relative"),
        ("ABC", ["--no-closing-question", "--method", "calibrated"], "calibrated", "calibrated"),
        ("ABC", ["--form", "grid"], "relative", "relative"),
    ],
)
def test_the_closing_question_brings_the_method_that_counts_it(
    run_init_script, titles, flags, method, sentence
):
    created = run_init_script(write_talks_csv(titles), *flags)
    assert (created.settings["method"], len(created.forms)) == (
        method,
        1 + (sentence == "favourites"),
    )
    assert created.forms[0]["Description"].endswith(
        MessageCatalog().format(f"form_winner_{sentence}")
    )


def test_withdrawn_talks_are_on_no_form_and_only_competing_ones_can_be_favourites(run_init_script):
    rows = [
        ["Title", "Status"],
        *zip("ABCDE", ["not eligible", "withdrawn", "", "", ""], strict=True),
    ]
    form, closing = run_init_script(write_csv(rows, "talks.csv")).forms
    assert form["items"][0]["choices"] == list("ACDE")
    assert [item["choices"] for item in closing["items"]] == [list("CDE")] * 3


def test_each_form_has_a_title_of_its_own(run_init_script):
    titles = [
        form["Title"]
        for form in run_init_script(write_talks_csv(), "--event", "Spring meetup").forms
    ]
    assert titles == ["Spring meetup: Rate the talks", "Spring meetup: Your top three"]


@pytest.mark.parametrize("verification_mode", ["works", "missing", "throws"])
def test_the_script_finishes_even_if_its_undocumented_call_fails(
    run_init_script, verification_mode
):
    run_init_script(write_talks_csv())
    created = run_script(verification_mode)
    assert [form["destination"] for form in created.forms] == ["SPREADSHEET_ID", "SPREADSHEET_ID"]
    assert sum("NOW SET" in line for line in created.log) == (
        0 if verification_mode == "works" else 2
    )


@pytest.mark.parametrize("own_credentials", [False, True])
def test_without_a_service_account_the_sheet_is_shared_with_nobody(
    run_init_script, own_credentials
):
    user = dict.fromkeys(["client_id", "client_secret", "refresh_token"], "SECRET")
    Path("me.json").write_text(json.dumps(user | {"type": "authorized_user"}))
    created = run_init_script(write_talks_csv(), *["--credentials", "me.json"] * own_credentials)
    assert created.spreadsheet["editors"] == []
    assert "SECRET" not in Path("setup.gs").read_text() + Path("talkrank.toml").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--form", "pick", "--stars"], "most votes win"),
        (["--form", "pick", "--method", "mean"], "most votes win"),
        (["--form", "grid", "--allowed-domain", "example.org"], "anonymous"),
    ],
)
def test_conflicting_options_are_rejected(expect_error, flags, cause):
    assert cause in expect_error("init", write_talks_csv(), *flags)
    assert not Path("setup.gs").exists()


def test_a_sheet_cannot_be_given_another_form(emulator, expect_error):
    assert "has its form already" in expect_error("init", *emulator.flags, "--stars")


def test_pasted_titles_keep_their_commas(run_init_script, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"One, two\r\n\r\n Three \r\n")))
    assert run_init_script("-").forms[0]["items"][0]["choices"] == ["One, two", "Three"]


def test_the_script_handles_the_maximum_number_of_talks(run_init_script):
    created = run_init_script(write_talks_csv(f"Talk {n}" for n in range(2000)))
    assert len(created.get_sheet("Talks")["rows"]) == 2001


def get_setting_choices(emulator):
    """Return each setting's dropdown choices in the Settings tab. A checkbox has none."""
    names = [row[0] for row in emulator.get_values("Settings")]
    choices = {}
    for request in emulator.get_last_write():
        validation = request.get("setDataValidation")
        if (
            validation
            and validation["range"]["sheetId"] == emulator.spreadsheet.get_tab("Settings").id
        ):
            values = validation["rule"]["condition"].get("values", [])
            name = names[validation["range"]["startRowIndex"]]
            choices[name] = [value["userEnteredValue"] for value in values]
    return choices


def test_an_existing_sheet_gets_control_tabs_from_its_votes_once(emulator, run_cli):
    assert run_cli("init", *emulator.flags).status == 0
    assert [row[0] for row in emulator.get_values("Talks")[1:]] == sorted(EXPECTED)
    assert get_setting_choices(emulator) == {
        **{name: [] for name in ("close", "one_prize_each", "release", "recorded")},
        "method": list(METHODS),
        "ties_go_to": sorted(EXPECTED),
        "results_view": ["board", "audience"],
        "language": list(LANGUAGES),
    }
    assert "PRIVATE" not in Path("talkrank.toml").read_text()
    assert (run_cli("init", *emulator.flags).status, emulator.request_counts["write"]) == (0, 1)
    emulator.create_cycle().run()
    assert emulator.get_ranking() == list(EXPECTED)


def get_prize_winners(document):
    return [[place["talk"] for place in prize["places"]] for prize in document["prizes"]]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_new_prizes_tab_gives_the_default_prizes(
    emulator, run_cli, rank_json, run_init_script, language
):
    expected = [list(EXPECTED)[:3]]
    for _ in range(2):
        assert run_cli("init", *emulator.flags, "--prizes", "--language", language).status == 0
    assert emulator.request_counts["write"] == 1
    assert len(emulator.get_values(PRIZES_TAB.get_title(language))) > 1
    assert get_prize_winners(rank_json(*emulator.flags)) == expected

    created = run_init_script(
        write_talks_csv(), "--prizes", "--language", language, "--method", "relative"
    )
    assert created.get_sheet(PRIZES_TAB.get_title(language))["rules"]
    assert (
        get_prize_winners(rank_json(write_xlsx(created.build_tabs(build_example_votes(created)))))
        == expected
    )


def test_init_overwrites_nothing_of_the_organizers(run_cli, expect_error):
    Path("talks.txt").write_text("A\nB")
    Path("talkrank.toml").write_text("interval = 30")
    assert run_cli("init", "talks.txt").status == 0
    Path("setup.gs").write_text("mine")
    assert expect_error("init", "talks.txt").code == "file_not_generated"
    assert (Path("talkrank.toml").read_text(), Path("setup.gs").read_text()) == (
        "interval = 30",
        "mine",
    )


@pytest.mark.parametrize(
    ("text", "cause"), [("", "no talks"), ("A\na", "already names"), ("A,x\nB,y", "Title")]
)
def test_a_bad_list_is_rejected_with_the_cause(expect_error, text, cause):
    Path("talks.csv").write_text(text)
    assert cause in expect_error("init", "talks.csv")


def test_a_key_that_is_neither_json_nor_a_path_stays_out_of_the_config(emulator, run_cli):
    Path("talks.txt").write_text("A\nB")
    bare_key = json.loads(emulator.flags[-1])["private_key"].strip("-")
    assert (
        run_cli(
            "init", "talks.txt", "--share-with", SERVICE_ACCOUNT_EMAIL, "--credentials", bare_key
        ).status
        == 0
    )
    assert "PRIVATE" not in Path("talkrank.toml").read_text()
