"""Forms and control tabs that change during an event. Nothing is dropped without a warning."""

import pytest

from tests.helpers import (
    EXPECTED,
    get_ratings,
    make_email,
    make_long_rows,
    make_timestamp,
    parse_try_lines,
    write_csv,
    write_xlsx,
)

TALKS = [["Title", "Speaker"], *([title, "Someone"] for title in ["Alpha", "Beta", "Gamma"])]


def get_codes(document):
    return [diagnostic["code"] for diagnostic in document["diagnostics"]]


def join_warnings(document):
    return " ".join(document["warnings"])


@pytest.mark.parametrize("title", ["Form Responses 2", "Formulärsvar 2", "qwxz"])
def test_a_relinked_form_is_followed_in_any_language_and_the_board_says_so(emulator, title):
    emulator.create_cycle().run()
    emulator.responses = emulator.spreadsheet.add_tab(title, make_long_rows())
    emulator.add_upset_votes()
    emulator.create_cycle().run()
    assert emulator.get_ranking()[0] == "Gamma"
    assert f'now read from the tab "{title}"' in str(emulator.get_values())


def test_a_tab_with_newer_votes_but_not_the_old_ones_is_asked_about(emulator, expect_error):
    emulator.create_cycle().run()
    emulator.responses = emulator.spreadsheet.add_tab("Formulärsvar 2", make_long_rows()[:1])
    emulator.add_upset_votes()
    assert parse_try_lines(expect_error(*emulator.flags, "--once"))[0] == [
        "--responses-tab",
        "Formulärsvar 2",
    ]


def test_a_named_tab_is_kept_with_a_warning_about_its_successor(emulator, rank_json):
    emulator.responses = emulator.spreadsheet.add_tab("Formulärsvar 2", make_long_rows())
    emulator.add_upset_votes()
    document = rank_json(*emulator.flags, "--responses-tab", "Form Responses 1")
    assert get_ratings(document) == list(EXPECTED.items())
    assert "newer_tab" in get_codes(document)
    assert '"Formulärsvar 2"' in join_warnings(document)


def test_a_change_of_schema_gets_a_warning(emulator, rank_json):
    emulator.responses.set_cell(0, 5, "Plugh")
    emulator.responses.set_cell(1, 5, "See you next year.")
    emulator.create_cycle().run()
    for number in range(1, len(emulator.responses.rows)):
        emulator.responses.set_cell(number, 5, emulator.responses.rows[number][1])
        emulator.responses.set_cell(number, 1, "")
    assert 'column F "Plugh" was ignored, and is now voter' in join_warnings(
        rank_json(*emulator.flags)
    )


def test_an_unchanged_schema_gets_no_warning(emulator, rank_json):
    emulator.create_cycle().run()
    emulator.add_upset_votes()
    assert "reading_changed" not in get_codes(rank_json(*emulator.flags))


def test_a_typo_fixed_in_the_form_gets_a_warning_without_a_list_of_talks(rank_json):
    rows = [
        [make_timestamp(n), make_email(n), "Kite Phsyics" if n < 6 else "Kite Physics", 5]
        for n in range(12)
    ]
    rows += [[make_timestamp(20 + n), make_email(n), "Owl Acoustics", 1 + n % 5] for n in range(12)]
    warning = join_warnings(rank_json(write_csv([make_long_rows()[0][:4], *rows])))
    assert "Kite Phsyics" in warning
    assert "Kite Physics" in warning


@pytest.mark.parametrize("column_index", [0, 1, 2])
def test_a_column_inserted_in_settings_drops_no_rule(emulator, rank_json, column_index):
    settings = emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["method", "sum"]])
    settings.insert_column(column_index)
    settings.set_cell(0, column_index, "Who set it")
    settings.set_cell(1, column_index, "mean")
    assert rank_json(*emulator.flags)["method"] == "sum"


def test_a_renamed_talks_tab_still_lists_the_talks(emulator):
    talks = emulator.spreadsheet.add_tab("Talks", TALKS)
    emulator.create_cycle().run()
    talks.title = "Programme 2027"
    emulator.create_cycle().run()
    assert emulator.get_ranking() == ["Alpha", "Beta", "Gamma"]


def test_an_unused_list_of_talks_gets_a_warning(rank_json):
    document = rank_json(write_xlsx({"Form Responses 1": make_long_rows(), "Running order": TALKS}))
    assert "unused_talks_tab" in get_codes(document)
    assert '"Running order"' in join_warnings(document)


@pytest.mark.parametrize(
    ("flag", "correct", "misspelt"),
    [
        ("--excluded-voters", make_email(1), "votr1@example.org"),
        ("--allowed-domain", "example.org", "example.org,exmaple.com"),
    ],
)
def test_a_rule_about_people_that_matches_nobody_is_reported_without_the_name(
    rank_json, flag, correct, misspelt
):
    name = write_csv(make_long_rows())
    assert "unmatched_people" not in get_codes(rank_json(name, flag, correct))
    document = rank_json(name, flag, misspelt)
    assert "unmatched_people" in get_codes(document)
    assert misspelt not in join_warnings(document)


def test_a_misspelt_criterion_is_refused(expect_error):
    error = expect_error(write_csv(make_long_rows()), "--criterion", "Delivry")
    assert (error.code, "Delivry" in error) == ("no_such_question", True)


@pytest.mark.parametrize(
    "header",
    [
        ["Timestamp", "Email Address", "Team", "Idea", "Demo"],
        ["Timestamp", "Which talk?", "How was it?"],
        ["Tidsstämpel", "Qwxz", "Plugh"],
    ],
    ids=["several criteria", "no voter", "headers that say nothing"],
)
def test_check_never_says_ready_over_an_empty_form_that_will_need_asking(run_cli, header):
    report = run_cli("check", write_csv([header])).out
    assert "Ready" not in report
    assert "DOUBT" in report or "FAULT" in report


def test_check_says_ready_for_a_plain_empty_form(run_cli):
    assert run_cli("check", write_csv(make_long_rows()[:1])).out.endswith("Ready.\n")


def test_a_schema_that_loses_a_third_of_the_votes_raises_a_question(rank_json, expect_error):
    name = write_xlsx({"Answers": make_long_rows(), "Talks": TALKS[:3]})
    message = expect_error(name)
    assert (message.code, "13 of 28" in message) == ("ask_lost_unknown_talk", True)
    assert rank_json(name, *parse_try_lines(message)[0])["votes"]["counted"] == 15


def test_one_voter_cannot_stop_the_board_by_flooding_it(rank_json):
    repeated_rows = [[make_timestamp(-1), make_email(0), "Alpha", 4, ""]] * 200
    assert get_ratings(rank_json(write_csv([*make_long_rows(), *repeated_rows]))) == list(
        EXPECTED.items()
    )


def test_a_title_that_most_of_its_voters_rate_twice_is_asked_about(expect_error):
    titles = ["Lightning talk", "Kites", "Owls", "Lightning talk", "Maps"]
    rows = [
        [make_timestamp(60 * slot + n), make_email(n), title, 1 + (n + slot) % 5]
        for slot, title in enumerate(titles)
        for n in range(12)
    ]
    assert expect_error(write_csv([make_long_rows()[0][:4], *rows])).code == "ask_twins"


def test_an_optional_address_beside_a_required_name_loses_no_vote(rank_json):
    rows = [["Timestamp", "Your name", "E-mail (optional)", "Which talk?", "How was it?"]]
    for number, (timestamp, voter, talk, score, _) in enumerate(make_long_rows()[1:]):
        rows.append([timestamp, f"Guest {voter[5]}", voter if number % 2 else "", talk, score])
    assert get_ratings(rank_json(write_csv(rows))) == list(EXPECTED.items())


def test_people_called_anonymous_are_not_one_voter(rank_json):
    rows = [["Name", "Kite Physics", "Owl Acoustics"], ["Guest A", 5, 4]]
    rows += [["Anonymous", 2 + n % 2, 4] for n in range(5)]
    assert rank_json(write_csv(rows))["votes"]["counted"] == 12
