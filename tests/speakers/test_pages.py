"""`talkrank report`: what each speaker's page shows, and what it withholds."""

import csv
import random
import shutil
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest

from talkrank.engine import counts
from talkrank.i18n.catalog import MessageCatalog
from talkrank.inference.labels import GENERATED_FORM_SCALES
from tests.browser import PHONE, browser, find_clipped_text, save_screenshot  # noqa: F401

# ruff: noqa: F811
from tests.counting.test_review import make_spoiled_rows
from tests.events import AUDIENCE, DAY_1, JUDGES, TALKS, make_conference_rows
from tests.helpers import (
    EXAMPLE,
    ROOT,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
    write_xlsx,
)
from tests.speakers.helpers import (
    extract_texts,
    get_criteria,
    get_hidden_flags,
    get_medals,
    get_quotes,
    make_commented_rows,
    read_list,
    run_report,
    run_report_after_review,
    set_checkboxes,
)

CATALOG = MessageCatalog("en")
OPEN_NOTE = CATALOG.format("report_prize_open")
NOT_FINAL_CLASS = 'class="provisional"'
WITHHELD_CLASS = "card withheld"
SCALE_LABELS = ["Poor", "Fair", "Good", "Very good", "Excellent"]


def get_figures(page):
    """Return each section's average score and number of votes."""
    cards = extract_texts(page, '<div class="card', "</div>")
    return [next(word for word in card.split() if word[0].isdigit()) for card in cards]


def get_histograms(page):
    return extract_texts(page, '<div class="spread"', "</div>")


def get_headings(page):
    return extract_texts(page, "<h2", "</h2>")


def read_mail_merge():
    with Path("reports/mail-merge.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_page_shows_scores_and_comments_but_no_identity_time_or_low_place(run_cli):
    rows = make_commented_rows(
        "<b>Nice</b>\nand clear", f"Write to {make_email(1)}", "Same", "Same"
    )
    run_cli("comments", write_csv(rows))
    set_checkboxes(show=["Write to [e-mail]"])
    pages = run_report(run_cli, "votes.csv")
    alpha, gamma = pages["001-alpha.html"], pages["004-gamma.html"]
    assert get_quotes(alpha) == ["<b>Nice</b> and clear", "Same", "Write to [e-mail]"]
    assert CATALOG.format("report_times", count=2) in alpha
    assert (get_figures(alpha), get_histograms(alpha)) == (["2.43", "7"], ["5 0 4 1 3 2 2 3 1 1"])
    assert get_medals(alpha) == [f"Overall: 2nd place {OPEN_NOTE}"]
    assert (get_medals(gamma), get_quotes(gamma)) == ([], [])
    assert not any(private_text in str(pages) for private_text in ("example.org", "2026", "10:0"))


def test_the_order_of_comments_reveals_nothing_of_the_rows(run_cli):
    header, *rows = make_long_rows()
    rows = [[*row[:4], f"remark {number * 7 % 29}"] for number, row in enumerate(rows)]
    first = run_report_after_review(run_cli, write_csv([header, *rows]))
    assert len(get_quotes(first["001-alpha.html"])) == 7
    assert (
        run_report(run_cli, write_csv([header, *random.Random(1).sample(rows, len(rows))])) == first
    )


def test_a_page_says_that_it_is_not_final_until_it_is(emulator, run_cli, rank_json):
    assert all(NOT_FINAL_CLASS in page for page in run_report(run_cli, *emulator.flags).values())
    rank_json(*emulator.flags, "--final")
    pages = run_report(run_cli, *emulator.flags)
    assert NOT_FINAL_CLASS not in str(pages)
    assert get_medals(pages["003-delta.html"]) == ["Overall: 1st place"]


def test_a_sheets_pages_are_a_preview_until_its_result_is_stored(emulator, run_cli, expect_error):
    emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["close", True]])
    page = run_report(run_cli, *emulator.flags)["003-delta.html"]
    assert CATALOG.format("report_preview") in page
    assert get_medals(page) == [f"Overall: 1st place {OPEN_NOTE}"]
    assert expect_error("report", *emulator.flags, "--final").code == "final_needs_file"


def test_a_file_with_the_final_flag_gives_final_pages(run_cli, rank_json):
    assert "report_file_open" in run_cli("report", write_csv(make_long_rows())).codes
    rank_json("votes.csv", "--final", "--snapshot", "final.json")
    for name in ("votes.csv", "final.json"):
        page = run_report(run_cli, name, "--final")["003-delta.html"]
        assert NOT_FINAL_CLASS not in page
        assert get_medals(page) == ["Overall: 1st place"]


def test_a_complete_file_keeps_its_comments_though_it_is_stamped_ahead_of_this_clock(run_cli):
    header, *rows = make_commented_rows("Nice")
    name = write_csv([header, *([row[0].replace(year=2090), *row[1:]] for row in rows)])
    run_cli("comments", name)
    set_checkboxes()
    assert get_quotes(run_report(run_cli, name, "--final")["001-alpha.html"]) == ["Nice"]


def test_a_score_between_two_steps_has_a_bar_of_its_own(run_cli):
    pages = run_report(run_cli, ROOT / "docs/judges.csv", "--criterion", "all")
    page = pages["001-team-heron.html"]
    assert (get_figures(page)[0], get_histograms(page)) == ("4.50", ["5 0 4.5 2 4 0 3 0 2 0 1 0"])


def test_many_scores_between_the_steps_are_binned_with_a_note(run_cli):
    score_pairs = [(5, 5), (5, 4), (4, 5), (4, 3), (3, 4), (3, 2), (2, 3), (2, 1), (1, 1)]
    rows = [
        [make_timestamp(v), make_email(v), talk, *pair]
        for v, pair in enumerate(score_pairs)
        for talk in "AB"
    ]
    name = write_csv([["Timestamp", "Email", "Talk", "Idea", "Demo"], *rows])
    page = run_report(run_cli, name, "--weights", "Idea=3, Demo=1")["001-a.html"]
    assert get_histograms(page) == ["5 1 4+ 2 3+ 2 2+ 2 1+ 2"]
    assert CATALOG.format("report_spread_binned") in page


@pytest.mark.parametrize("language", ["en", "ja"])
def test_a_page_says_that_it_leaves_out_only_what_the_form_has(run_cli, language):
    tiny = [make_timestamp(0), make_email(0), "Tiny", 1, "Awful"]
    picks = [[make_timestamp(v), make_email(v), "Alpha" if v else "Tiny"] for v in range(9)]
    forms = {
        "report_too_few": [*make_long_rows(), tiny],
        "report_too_few_scores": [row[:4] for row in [*make_long_rows(), tiny]],
        "report_too_few_picks": [["Timestamp", "Email", "Which talk was the best?"], *picks],
    }
    for code, rows in forms.items():
        *_, page = run_report(run_cli, write_csv(rows), "--language", language).values()
        assert extract_texts(page, f'<p class="{WITHHELD_CLASS}', "</p>") == [
            MessageCatalog(language).format(code, least=5)
        ]


def test_a_tied_place_is_marked_as_tied(run_cli):
    rows = [[voter, talk, 3 + voter % 3] for voter in range(6) for talk in "AB"]
    pages = run_report(run_cli, write_csv([["voter", "talk", "score"], *rows]), "--close")
    tied = [f"Overall: 1st place {CATALOG.format('report_prize_tied')}"]
    assert list(map(get_medals, pages.values())) == [tied, tied]
    assert "medal settled" not in str(pages)
    assert "report_tie" in run_cli("report", "votes.csv").codes


def test_a_talk_is_compared_with_the_average_only_on_request(run_cli, rank_json):
    assert "figures beside" not in str(run_report(run_cli, write_csv(make_long_rows())))
    ratings = {talk["talk"]: talk["calibrated"] for talk in rank_json("votes.csv")["talks"]}
    page = run_report(run_cli, "votes.csv", "--compare")["001-alpha.html"]
    assert get_figures(page)[2:] == [f"{ratings['Alpha']:.2f}", f"{sum(ratings.values()) / 4:.2f}"]


@pytest.mark.parametrize(
    "format_score",
    [
        lambda n: SCALE_LABELS[n - 1],
        lambda n: f"{n} - {SCALE_LABELS[n - 1]}",
        lambda n: f"{SCALE_LABELS[n - 1]} ({n})",
        lambda n: f"{6 - n}: {SCALE_LABELS[n - 1]}",
    ],
)
def test_a_page_gives_the_scale_in_the_forms_own_words(run_cli, format_score):
    best_flags = ["--best", "low"] * format_score(5).startswith("1")
    page = run_report(run_cli, write_csv(make_long_rows(format_score)), *best_flags)[
        "001-alpha.html"
    ]
    assert get_histograms(page) == ["5 Excellent 0 4 Very good 1 3 Good 2 2 Fair 3 1 Poor 1"]
    assert (
        CATALOG.format("report_scale_reversed" if best_flags else "report_scale", low=1, high=5)
        in page
    )


@pytest.mark.parametrize("steps", GENERATED_FORM_SCALES.values(), ids=GENERATED_FORM_SCALES)
def test_inits_scale_is_complete_though_no_vote_uses_its_ends(run_cli, steps):
    rows = make_long_rows(lambda n: steps[1 + n % 3])
    page = run_report(run_cli, write_csv(rows), "--method", "calibrated")["001-alpha.html"]
    assert extract_texts(page, '<span class="label"', "</span>") == steps[::-1]


def test_a_prize_with_an_error_blocks_no_page_and_is_reported(run_cli):
    prizes = [["Prize", "Responses"], ["Best", "Votes"], ["Jury", "No such tab"]]
    name = write_xlsx({"Votes": make_long_rows(), "Prizes": prizes})
    assert get_medals(run_report(run_cli, name)["003-delta.html"]) == [
        f"In the lead: Best {OPEN_NOTE}"
    ]
    result = run_cli("report", name)
    assert "report_invalid_prize" in result.codes
    assert '"Jury"' in result.err and "Prizes!B3" in result.err


def test_a_small_audience_stays_anonymous(run_cli):
    rows = [
        *make_long_rows(),
        *([make_timestamp(v), make_email(v), "Tiny", 1, "Awful"] for v in range(4)),
    ]
    page = run_report_after_review(run_cli, write_csv(rows))["005-tiny.html"]
    assert (WITHHELD_CLASS in page, get_figures(page), get_histograms(page), get_quotes(page)) == (
        True,
        [],
        [],
        [],
    )


def test_any_number_of_named_judges_is_shown_with_each_criterion_but_no_name(run_cli):
    header, *rows = csv.reader((ROOT / "docs/judges.csv").read_text().splitlines())
    name = write_csv([[*header, "Comments"], *([*row, f"Idea worth {row[3]}"] for row in rows)])
    page = run_report_after_review(run_cli, name, "--weights", "Idea=3, Demo=1")[
        "002-team-lynx.html"
    ]
    assert (get_headings(page), get_figures(page)) == (
        [CATALOG.format("report_judges")],
        ["3.50", "2"],
    )
    assert get_criteria(page) == [
        "Idea 75% of the score 3.50 out of 5",
        "Demo 25% of the score 3.50 out of 5",
    ]
    assert get_quotes(page) == ["Idea worth 3", "Idea worth 4"]
    assert "Judge 1" not in page


def test_voters_are_judges_only_if_all_are_named_and_something_says_so(run_cli):
    flags = ["--criterion", "all"]
    assert WITHHELD_CLASS in run_report(run_cli, write_csv(JUDGES), *flags)["001-kite.html"]
    assert (
        WITHHELD_CLASS not in run_report(run_cli, "votes.csv", *flags, "--judged")["001-kite.html"]
    )
    assert (
        WITHHELD_CLASS
        not in run_report(run_cli, write_xlsx({"審査": JUDGES}), *flags)["001-kite.html"]
    )
    assert (
        WITHHELD_CLASS
        in run_report(run_cli, write_xlsx({"観客審査": JUDGES}), *flags)["001-kite.html"]
    )
    anonymous = write_xlsx({"Judges": [[row[0], *row[2:]] for row in JUDGES]})
    assert (
        WITHHELD_CLASS
        in run_report(run_cli, anonymous, *flags, "--method", "mean", "--judged")["001-kite.html"]
    )


@pytest.mark.parametrize(("role", "is_withheld"), [("Judge", False), ("Voter", True)])
def test_a_table_with_a_column_for_each_person_is_by_judges_unless_it_says_voters(
    run_cli, role, is_withheld
):
    rows = [[talk, 5 - n, 4 - n % 2, 3] for n, talk in enumerate(EXAMPLE)]
    name = write_csv([["Talk", *(f"{role} {n}" for n in (1, 2, 3))], *rows])
    assert (WITHHELD_CLASS in run_report(run_cli, name)["001-alpha.html"]) is is_withheld


def test_a_judges_form_that_a_prize_names_is_on_the_page_beside_the_audience(run_cli):
    judges = [[*JUDGES[0], "Comments"], *([*row, f"On {row[2]}"] for row in JUDGES[1:])]
    prizes = [
        ["Prize", "Responses", "Weights"],
        ["Audience award", "Form Responses 1", ""],
        ["Judges' prize", "Form Responses 2", "Idea=3, Demo=1"],
    ]
    tabs = {"Form Responses 1": AUDIENCE, "Form Responses 2": judges, "Prizes": prizes}
    pages = run_report_after_review(run_cli, write_xlsx(tabs), "--close")
    kite, lamp = pages["001-kite.html"], pages["002-lamp.html"]
    assert get_headings(kite) == [
        CATALOG.format("report_audience"),
        CATALOG.format("report_judges"),
    ]
    assert (get_medals(kite), get_figures(kite)) == (["Winner: Judges' prize"], ["6", "3.75", "4"])
    assert get_criteria(kite) == [
        "Idea 75% of the score 4.50 out of 5",
        "Demo 25% of the score 1.50 out of 5",
    ]
    assert (WITHHELD_CLASS in lamp, get_quotes(lamp)) == (
        True,
        ["On Lamp"],
    )  # four picks, and four judges
    assert get_medals(pages["003-moth.html"]) == ["Winner: Audience award"]


def test_day_one_has_its_scores_and_its_final_prize_while_day_two_is_live(emulator, run_cli):
    emulator.spreadsheet.delete_tab("Form Responses 1")
    emulator.spreadsheet.add_tab("Form Responses 1", make_conference_rows()[:101])
    emulator.spreadsheet.add_tab("Talks", TALKS)
    prizes = [["Prize", "Day", "Closes"], ["Day 1", "Day 1", DAY_1 + timedelta(hours=8)]]
    emulator.spreadsheet.add_tab("Prizes", [*prizes, ["Best of all", "", ""]])
    emulator.create_cycle(method="mean").run()
    pages = run_report(run_cli, *emulator.flags, "--method", "mean")
    alpha = pages["001-alpha.html"]
    assert get_figures(alpha) == ["4.40", "30"]
    assert get_medals(alpha) == [f"Winner: Day 1 {CATALOG.format('report_prize_settled')}"]
    assert "Best of all" not in str(pages)
    assert extract_texts(alpha, '<p class="provisional"', "</p>") == [
        CATALOG.format("report_not_final")
    ]
    assert CATALOG.format("report_no_votes") in pages["005-echo.html"]
    assert WITHHELD_CLASS not in str(pages)


def test_a_question_that_does_not_rank_is_shown_only_if_it_is_about_the_talk(run_cli):
    header = ["Timestamp", "Email", "Talk", "Overall", "Delivery", "Rate the venue", "Invite again"]
    rows = [
        [make_timestamp(v), make_email(v), t, 4 + v % 2, 2 + v % 2, 1, 1 + v % 3]
        for v in range(6)
        for t in "AB"
    ]
    page = run_report(run_cli, write_csv([header, *rows]), "--criterion", "Overall")["001-a.html"]
    assert get_criteria(page) == [
        "Overall 100% of the score 4.50 out of 5",
        "Delivery not part of the score 2.50",
    ]


def test_a_criterion_that_few_in_the_audience_answered_is_withheld(run_cli):
    rows = [
        [make_timestamp(v), make_email(v), t, 3 + v % 3, 2 if v < 4 else ""]
        for v in range(9)
        for t in "AB"
    ]
    name = write_csv([["Timestamp", "Email", "Talk", "Content", "Demo"], *rows])
    page = run_report(run_cli, name, "--criterion", "all", "--layout", "long")["001-a.html"]
    assert get_criteria(page) == ["Content 4.00 out of 5"]


def test_a_grid_for_each_criterion_is_broken_down_too(run_cli):
    header = [f"{question} [{talk}]" for question in ("Content", "Delivery") for talk in EXAMPLE]
    rows = [[make_timestamp(v), 5, 4, 3, 2 + v % 2, 1 + v % 2, 2, 3, 4] for v in range(6)]
    page = run_report(run_cli, write_csv([["Timestamp", *header], *rows]), "--criterion", "all")
    assert get_criteria(page["001-alpha.html"]) == [
        "Content 5.00 out of 5",
        "Delivery 1.50 out of 5",
    ]


def test_a_total_is_broken_down_without_revealing_other_talks_totals(run_cli):
    rows = [[f"Judge {j}", f"Team {t}", 20 + t + j, 8 - t] for j in (1, 2) for t in (1, 2, 3)]
    rows = [[*row, sum(row[2:])] for row in rows]
    name = write_csv([["Judge", "Team", "Idea /30", "Demo /10", "Total"], *rows])
    page = run_report(run_cli, name)["001-team-1.html"]
    assert (get_criteria(page), get_histograms(page)) == (["Idea /30 22.50", "Demo /10 7.00"], [])
    assert "out of" not in page


def test_what_was_written_to_the_organizers_reaches_neither_the_list_nor_a_speaker(run_cli):
    header, *rows = make_commented_rows("For you")
    name = write_csv(
        [[*header, "Feedback for the organizers"], *([*row, "Between us"] for row in rows)]
    )
    assert get_quotes(run_report_after_review(run_cli, name)["001-alpha.html"]) == ["For you"]
    assert list(get_hidden_flags(read_list())) == ["For you"]


def test_comments_beside_rejected_votes_reach_no_speaker_though_they_were_read(run_cli):
    rows = [
        *make_commented_rows("Counted", "Superseded"),
        [make_timestamp(50), make_email(66), "Alpha", 1, "Excluded"],
    ]
    assert len(get_quotes(run_report_after_review(run_cli, write_csv(rows))["001-alpha.html"])) == 3
    write_csv([*rows, [make_timestamp(60), make_email(1), "Alpha", 3, ""]])
    page = run_report(run_cli, "votes.csv", "--excluded-voters", make_email(66))["001-alpha.html"]
    assert get_quotes(page) == ["Counted"]


def test_comments_beside_held_votes_reach_no_speaker(run_cli, rank_json):
    header, *rows = make_spoiled_rows()
    rows = [[*row[:4], "Held" * row[1].startswith("cheat")] for row in rows]
    rows[0][4] = "Counted"
    assert rank_json(write_csv([header, *rows]))["votes"]["by_reason"] == {"held": 16}
    pages = run_report_after_review(run_cli, "votes.csv")
    assert [quote for page in pages.values() for quote in get_quotes(page)] == ["Counted"]


@pytest.mark.parametrize("final", [False, True])
def test_a_command_that_lacks_the_boards_exclusions_passes_on_no_comment(emulator, run_cli, final):
    emulator.responses.append([[make_timestamp(50), make_email(66), "Alpha", 1, "Excluded"]])
    emulator.create_cycle(excluded_voters=make_email(66)).run(final=final)
    result = run_cli("report", *emulator.flags)
    assert (result.status, result.codes[-1]) == (2, "board_rules_needed")
    assert "--excluded-voters" in result.err
    assert "Comments" not in [tab.title for tab in emulator.spreadsheet.tabs]


def test_after_the_close_a_page_follows_the_snapshot(emulator, run_cli, rank_json):
    emulator.responses.set_cell(1, 4, "In time")
    rank_json(*emulator.flags, "--final")
    emulator.responses.append(
        [[emulator.spreadsheet.get_serial_time() + 1, make_email(30), "Alpha", 1, "Too late"]]
    )
    emulator.responses.append([[make_timestamp(5), make_email(31), "Alpha", 1, "Still on its way"]])
    page = run_report_after_review(run_cli, *emulator.flags, emulator=emulator)["001-alpha.html"]
    assert (get_quotes(page), get_figures(page)) == (["In time"], ["2.43", "7"])


def test_a_vote_that_the_final_result_rejected_stays_out_when_the_rule_is_cleared(
    emulator, run_cli, rank_json
):
    emulator.responses.set_cell(2, 4, "On Beta")
    emulator.responses.append([[make_timestamp(50), make_email(66), "Alpha", 1, "Excluded"]])
    settings = emulator.spreadsheet.add_tab(
        "Settings", [["Setting", "Value"], ["excluded_voters", make_email(66)]]
    )
    rank_json(*emulator.flags, "--final")
    settings.set_cell(1, 1, "")
    pages = run_report_after_review(run_cli, *emulator.flags, emulator=emulator)
    assert [quote for page in pages.values() for quote in get_quotes(page)] == ["On Beta"]
    result = run_cli("report", *emulator.flags)
    assert "comments_votes_changed" in result.codes and 'for "Alpha"' in result.err


@pytest.mark.parametrize("main", ["Jury", "Form Responses 1"])
def test_a_judge_who_votes_again_after_their_prize_is_final_changes_no_page(
    emulator, run_cli, main
):
    emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["responses_tab", main]])
    judges = emulator.spreadsheet.add_tab(
        "Jury", [[*JUDGES[0], "Comments"], *([*r, "Fine"] for r in JUDGES[1:])]
    )
    closes = DAY_1 + timedelta(hours=1)
    prizes = [["Prize", "Responses", "Criterion", "Closes"], ["Jury prize", "Jury", "all", closes]]
    emulator.spreadsheet.add_tab("Prizes", [*prizes, ["Best talk", "Form Responses 1"]])
    emulator.create_cycle().run()
    before = run_report_after_review(run_cli, *emulator.flags, emulator=emulator)
    assert get_quotes(before["005-kite.html"]) == ["Fine"]
    judges.append([[closes + timedelta(hours=1), *JUDGES[1][1:3], 1, 1, "Late"]])
    assert run_report_after_review(run_cli, *emulator.flags, emulator=emulator) == before


def test_criteria_leave_out_a_response_that_was_edited_after_the_close(emulator, run_cli):
    rows = [[make_timestamp(v), make_email(v), t, 4 + v % 2, 3] for v in range(8) for t in "AB"]
    emulator.spreadsheet.delete_tab("Form Responses 1")
    tab = emulator.spreadsheet.add_tab(
        "Form Responses 1", [["Timestamp", "Email", "Talk", "Idea", "Demo"], *rows]
    )
    emulator.create_cycle(criterion="all").run(final=True)
    tab.set_cell(1, 0, emulator.spreadsheet.get_serial_time() + 1)
    tab.set_cell(1, 4, 1)
    page = run_report(run_cli, *emulator.flags, "--criterion", "all")["001-a.html"]
    assert (get_figures(page), get_criteria(page)[1]) == (["3.75", "8"], "Demo 3.00 out of 5")


def test_a_comment_field_after_each_talks_score_goes_to_that_talk_alone(run_cli):
    header = ["Timestamp", "Alpha", "Comments on Alpha", "Beta", "Comments on Beta"]
    rows = [
        [make_timestamp(v), 3 + v % 3, "For A" * (v == 1), 2 + v % 4, "For B" * (v > 4)]
        for v in range(7)
    ]
    pages = run_report_after_review(run_cli, write_csv([header, *rows]))
    assert list(map(get_quotes, pages.values())) == [["For A"], ["For B"]]


def test_a_snapshot_file_gives_pages_without_comments(run_cli, rank_json):
    rank_json(write_csv(make_commented_rows("Nice")), "--final", "--snapshot", "final.json")
    page = run_report(run_cli, "final.json")["001-alpha.html"]
    assert (get_figures(page), get_medals(page)) == (["2.43", "7"], ["Overall: 2nd place"])


def test_titles_can_neither_escape_the_directory_nor_collide(run_cli):
    titles = ["../../up", "a/b", "a\\b", "a?b", "CON", "...", "日本語" * 90, "/etc/passwd"]
    pages = run_report(
        run_cli, write_csv([["voter", "talk", "score"], *([1, title, 5] for title in titles)])
    )
    assert len(pages) == len(titles)
    assert (
        {path.name for path in Path().rglob("*.html")}
        == {path.name for path in Path("reports").iterdir()} - {"mail-merge.csv"}
        == set(pages)
    )


def test_a_rerun_leaves_no_stale_page_and_deletes_nothing_else(run_cli):
    run_report(run_cli, write_csv(make_long_rows()))
    shutil.copy(ROOT / "tests/data/report-0.2.0.html", "reports/009-from-before.html")
    foreign_names = {"003-delta (sent).html", "notes.txt", "002-agenda.html"}
    shutil.copy("reports/003-delta.html", "reports/003-delta (sent).html")
    for name in ("notes.txt", "002-agenda.html"):
        Path("reports", name).write_text("<p>Mine</p>")
    pages = run_report(
        run_cli, write_csv([row for row in make_long_rows() if row[2] not in ("Alpha", "Delta")])
    )
    assert list(pages) == ["001-beta.html", "002-gamma.html"]
    assert {path.name for path in Path("reports").iterdir()} == {
        *pages,
        *foreign_names,
        "mail-merge.csv",
    }


@pytest.mark.parametrize("name", ["mail-merge.csv", "002-beta.html"])
def test_a_foreign_file_at_an_output_path_stops_the_run_before_anything_changes(
    run_cli, expect_error, name
):
    run_report(run_cli, write_csv(make_long_rows()))
    Path("reports", name).write_text("Mine")
    before = {path: path.read_bytes() for path in Path("reports").iterdir()}
    error = expect_error("report", "votes.csv", "--compare")
    assert error.code == "report_file_is_foreign" and name in error
    assert {path: path.read_bytes() for path in Path("reports").iterdir()} == before


SPEAKERS = [
    ["Title", "Speaker", "Speaker emails", "Status"],
    ["Alpha", "=Speaker 1", "one@example.org; Two <two@example.org>, ONE@example.org", ""],
    ["Beta", "発表者2", "ask at the desk", ""],
    ["Delta", "Speaker 3", "three@example.org", ""],
    ["Gamma", "Speaker 4", "four@example.org", "withdrawn"],
]


@pytest.mark.parametrize("final", [False, True])
def test_the_mail_merge_has_a_row_for_each_address_and_one_for_a_talk_with_none(
    emulator, run_cli, final
):
    emulator.spreadsheet.add_tab("Talks", SPEAKERS)
    emulator.create_cycle().run(final=final)
    pages = run_report(run_cli, *emulator.flags)
    assert read_mail_merge() == [
        ["speaker", "address", "file", "talk"],
        ["'=Speaker 1", "one@example.org", "001-alpha.html", "Alpha"],
        ["'=Speaker 1", "two@example.org", "001-alpha.html", "Alpha"],
        ["発表者2", "", "002-beta.html", "Beta"],
        ["Speaker 3", "three@example.org", "003-delta.html", "Delta"],
    ]
    assert "example.org" not in str(pages)


def test_a_talk_that_is_renamed_after_the_close_keeps_its_address_and_comments(emulator, run_cli):
    emulator.responses.set_cell(1, 4, "Nice")
    rows = [["Title", "Aliases", "Speaker emails"], *([talk, "", ""] for talk in EXAMPLE)]
    talks = emulator.spreadsheet.add_tab("Talks", rows)
    emulator.create_cycle().run(final=True)
    for column, cell in enumerate(["Omega", "Alpha", "one@example.org"]):
        talks.set_cell(1, column, cell)
    assert get_quotes(
        run_report_after_review(run_cli, *emulator.flags, emulator=emulator)["001-alpha.html"]
    ) == ["Nice"]
    assert read_mail_merge()[1][1:3] == ["one@example.org", "001-alpha.html"]


def test_the_command_lists_the_files_and_what_is_left_to_do(run_cli):
    result = run_cli("report", write_csv(make_commented_rows("Nice")), "--output", "out")
    paths = {*map(Path, result.out.splitlines()), Path("out/mail-merge.csv")}
    assert paths == set(Path("out").iterdir())
    assert {"report_mail_merge", "comments_summary", "comments_unread"} <= set(result.codes)
    assert "speaker-comments.xlsx: 0 passed on, 0 hidden, 1 not yet read" in result.err


@pytest.mark.parametrize("command", [["report"], ["comments"], ["explain", "Kite"], ["ceremony"]])
def test_a_command_counts_each_form_once(run_cli, monkeypatch, command):
    prizes = [
        ["Prize", "Responses", "Criterion"],
        ["Audience", "Votes", ""],
        ["Jury", "Jury", "all"],
    ]
    name = write_xlsx({"Votes": AUDIENCE, "Jury": JUDGES, "Prizes": prizes})
    count_votes = Mock(wraps=counts.count_votes)
    monkeypatch.setattr(counts, "count_votes", count_votes)
    assert run_cli(*command, name).status == 0
    assert count_votes.call_count == 2


LONG_TITLES = {
    "en": "What we learned from moving a hundred services to one repository, and back again",
    "ja": "大規模なモノレポへの移行で学んだこと、そして元に戻すまでの長い道のりについて",
}
LABELS = {"en": SCALE_LABELS, "ja": ["不満", "やや不満", "どちらともいえない", "やや満足", "満足"]}
QUESTIONS = {
    "en": ["Which talk?", "Content", "Delivery", "Comments for the speaker"],
    "ja": ["発表", "内容", "わかりやすさ", "コメント"],
}
COMMENTS = {
    "en": ["The live demo made it click.\nMore of that, please.", "Wow" + "w" * 90, "Too fast"],
    "ja": ["デモが分かりやすかったです。\n資料も公開してほしいです。", "少し早口でした", "Thanks!"],
}


@pytest.mark.parametrize(("language", "source"), [("en", "sheet"), ("ja", "file")])
def test_a_page_fits_a_phone(run_cli, emulator, browser, language, source):
    title = LONG_TITLES[language]
    labels = LABELS[language]
    rows = [["Timestamp", "Email Address", *QUESTIONS[language]]]
    for voter in range(14):
        for number, talk in enumerate([title, "Beta", "Gamma"]):
            scores = [labels[max(4 - number - voter % step, 0)] for step in (2, 3)]
            comment = COMMENTS[language][min(voter, 2)] * (voter < 4)
            rows.append(
                [make_timestamp(20 * number + voter), make_email(voter), talk, *scores, comment]
            )
    talks = [["Title", "Speaker", "Track"], [title, "Speaker 1", "Web"], ["Beta"], ["Gamma"]]
    flags = ["--language", language, "--criterion", "all", "--event", "DevConf 2027"]
    if source == "sheet":
        emulator.spreadsheet.delete_tab("Form Responses 1")
        emulator.spreadsheet.add_tab("Form Responses 1", rows)
        emulator.spreadsheet.add_tab("Talks", talks)
        pages = run_report_after_review(run_cli, *emulator.flags, *flags, emulator=emulator)
    else:
        run_report_after_review(run_cli, write_xlsx({"R": rows, "Talks": talks}), *flags)
        pages = run_report(run_cli, "votes.xlsx", *flags, "--close", "--compare")
    with browser.open(Path("reports", list(pages)[-1]), PHONE) as page:
        assert page.locator("h1").inner_text() == title
        assert (page.locator("blockquote").count(), page.locator(".medal").count()) == (3, 2)
        assert page.locator(".spread i").first.bounding_box()["width"] > 80
        assert find_clipped_text(page) == []
        save_screenshot(page, f"speaker-{language}", full_page=True)


def test_replaced_pages_keep_their_modes(run_cli):
    arguments = ["report", write_csv(make_long_rows()), "--final", "--output", "private"]
    run_cli(*arguments)
    for path in Path("private").iterdir():
        path.chmod(0o600)
    assert run_cli(*arguments).status == 0
    assert {path.stat().st_mode & 0o777 for path in Path("private").iterdir()} == {0o600}
