"""What the ceremony's page holds, and what its host is told."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkrank.ceremony.awards import build_ceremony, iter_host_notes, order_prizes, render_ceremony
from talkrank.cli.ceremony import write_ceremony
from talkrank.config.sources import load_sources
from talkrank.emulator.event import LONG_HEADER
from talkrank.i18n.catalog import Diagnostic, MessageCatalog, RecordedDiagnostic
from talkrank.model.prizes import Placing, Prize
from tests.counting.test_review import held_board  # noqa: F401
from tests.events import EVENING_1, conference, freeze_time  # noqa: F401
from tests.helpers import (
    EXAMPLE,
    ROOT,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
    write_xlsx,
)

# ruff: noqa: F811

CATALOG = MessageCatalog("en")
REHEARSAL_CLASS = 'class="rehearsal"'
TRACKS_CONFIG = """
talks = [
  {title = "Alpha", speaker = "Speaker 1", track = "Web"},
  {title = "Beta", speaker = "Speaker 2", track = "Data"},
  {title = "Gamma", speaker = "Speaker 3", track = "Data"},
  {title = "Delta", speaker = "Speaker 4", track = "Web"},
]
"""


def read_page():
    return Path("ceremony.html").read_text(encoding="utf-8")


def get_revealed_titles():
    """Return the worked example's titles on each screen that has any, in screen order."""
    screens = read_page().split("<template>")
    titles = ([title for title in EXAMPLE if f">{title}<" in screen] for screen in screens)
    return list(filter(None, titles))


def make_placing(place, talk, speaker=""):
    return Placing(place, talk, speaker, "", rating=4.0, votes=9, mean=4.0, chance_first=0.5)


def make_prize(name, *talks, kind="listed", closed_at="18:00", **fields):
    places = [make_placing(place, talk) for place, talk in enumerate(talks, 1)]
    return Prize(name, kind, places, closed_at=closed_at, **fields)


def make_tied_rows():
    """Return votes in which Alpha and Beta have the same scores and timestamps."""
    scores = {"Alpha": 5, "Beta": 5, "Gamma": 2}
    votes = [
        [make_timestamp(v), make_email(v), talk, scores[talk], ""]
        for v in range(6)
        for talk in scores
    ]
    return [LONG_HEADER, *votes]


def test_tracks_come_first_and_then_third_second_and_first(run_cli):
    Path("talkrank.toml").write_text(TRACKS_CONFIG)
    result = run_cli("ceremony", write_csv(make_long_rows()), "--final")
    assert (result.status, result.out) == (0, "ceremony.html\n")
    assert get_revealed_titles() == [["Beta"], ["Delta"], ["Beta"], ["Alpha"], ["Delta"]]
    assert "Speaker 4" in read_page()
    assert REHEARSAL_CLASS not in read_page()
    assert "warning" not in result.err
    assert "Delta" not in result.err


def test_the_source_holds_nothing_but_the_winners(run_cli):
    Path("talkrank.toml").write_text(TRACKS_CONFIG)
    rows = make_long_rows()
    rows[1][4] = "a private remark"
    run_cli("ceremony", write_csv(rows), "--final")
    for private in ("Gamma", "Speaker 3", "private remark", "example.org", "0.175", "alibrated"):
        assert private not in read_page()


def test_the_only_tracks_prize_does_not_reveal_first_place(run_cli):
    Path("talkrank.toml").write_text(TRACKS_CONFIG.replace("Data", "Web"))
    run_cli("ceremony", write_csv(make_long_rows()), "--final")
    assert get_revealed_titles() == [["Beta"], ["Alpha"], ["Delta"]]


def test_named_prizes_are_shown_alone_and_in_that_order(run_cli, expect_error):
    Path("talkrank.toml").write_text(TRACKS_CONFIG)
    run_cli(
        "ceremony",
        write_csv(make_long_rows()),
        "--prize",
        "ｗｅｂ ",
        "--prize",
        "Data",
        "--prize",
        "Web",
    )
    assert get_revealed_titles() == [["Delta"], ["Beta"]]
    error = expect_error("ceremony", "votes.csv", "--prize", "Cloud")
    assert error.code == "ceremony_unknown_prize" and '"Overall", "Data", "Web"' in error


def test_listed_prizes_end_on_the_one_with_most_places_and_then_most_votes():
    days = [make_prize("Day 1", "A", votes=50), make_prize("Day 2", "B", votes=60)]
    both = make_prize("Both", "B", votes=110)
    judges = make_prize("Judges", "A", "B", votes=12)
    assert order_prizes([both, *days]) == [*days, both]
    assert order_prizes([judges, both, *days]) == [both, *days, judges]


def test_a_file_is_a_rehearsal_without_the_final_flag(run_cli):
    result = run_cli("ceremony", write_csv(make_long_rows()))
    assert REHEARSAL_CLASS in read_page()
    assert "ceremony_open_file" in result.codes


def test_one_open_prize_makes_the_whole_page_a_rehearsal():
    day_1 = make_prize("Day 1", "A")
    assert build_ceremony(
        "", [make_prize("Day 2", "B", closed_at=""), day_1], [], CATALOG
    ).is_rehearsal
    assert not build_ceremony(
        "", [make_prize("Not shown", closed_at=""), day_1], [], CATALOG
    ).is_rehearsal


def test_a_snapshot_is_official_and_a_what_if_is_a_rehearsal(run_cli):
    run_cli(write_csv(make_long_rows()), "--final", "--snapshot", "final.json")
    run_cli("ceremony", "final.json", "--language", "ja")
    assert REHEARSAL_CLASS not in read_page()
    assert "Overall" not in read_page()
    result = run_cli("ceremony", "final.json", "--method", "sum", "--final")
    assert get_revealed_titles()[-1] == ["Beta"]
    assert REHEARSAL_CLASS in read_page()
    assert "ceremony_what_if" in result.codes


def test_a_sheet_is_only_read_and_is_a_rehearsal_until_its_result_is_stored(
    emulator, run_cli, expect_error
):
    emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], ["close", True]])
    assert run_cli("ceremony", *emulator.flags).status == 0
    assert REHEARSAL_CLASS in read_page()
    assert expect_error("ceremony", *emulator.flags, "--final").code == "final_needs_file"
    assert "write" not in {call.kind for call in emulator.requests}

    emulator.create_cycle().run(final=True)
    emulator.add_upset_votes(minute=10**7)
    emulator.requests.clear()
    run_cli("ceremony", *emulator.flags, "--accept-losses", "yes")
    assert REHEARSAL_CLASS not in read_page()
    assert get_revealed_titles()[-1] == ["Delta"]
    assert "write" not in {call.kind for call in emulator.requests}


def test_the_host_is_told_of_late_votes_that_would_change_the_winner(emulator, run_cli):
    emulator.create_cycle().run(final=True)
    emulator.add_upset_votes()
    result = run_cli("ceremony", *emulator.flags)
    assert "Gamma" in result.err
    assert "Gamma" not in read_page()


def test_a_tie_is_shown_as_shared_until_the_organizer_settles_it(run_cli):
    result = run_cli("ceremony", write_csv(make_tied_rows()), "--final")
    assert get_revealed_titles() == [["Gamma"], ["Alpha", "Beta"]]
    assert CATALOG.format("ceremony_joint", place=CATALOG.format("ceremony_place_1")) in read_page()
    assert '"Alpha", "Beta"' in result.err and "ceremony_tie" in result.codes

    result = run_cli("ceremony", "votes.csv", "--final", "--ties-go-to", "Beta")
    assert get_revealed_titles() == [["Gamma"], ["Alpha"], ["Beta"]]
    assert "ceremony_tie" not in result.codes


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("is_listed", [False, True])
def test_the_host_is_told_when_a_tie_rule_chose_the_winner(language, is_listed):
    rows = [
        [make_timestamp(v * step), make_email(v), talk, 4]
        for v in range(8)
        for talk, step in (("Alpha", 3), ("Beta", 1))
    ]
    tabs = {"Picks": [LONG_HEADER, *rows]}
    if is_listed:  # on another form than the table's, and Alpha has no place
        prizes = [["Prize", "Responses"], ["Best", "Votes"], ["Pick", "Picks"]]
        tabs |= {"Votes": make_long_rows(), "Prizes": prizes}
    sources = load_sources({"source": write_xlsx(tabs), "language": language}, {}, None)
    note = "\n".join(write_ceremony(sources, Path("ceremony.html"), final=True))
    catalog = MessageCatalog(language)
    assert (
        catalog.format("ahead_by_time", talk="Beta", other="Alpha", place=catalog.format_place(1))
        in note
    )


def test_the_winners_of_two_judges_are_named_without_a_list_of_talks(run_cli):
    result = run_cli("ceremony", ROOT / "docs/judges.csv", "--criterion", "all", "--final")
    assert "ceremony_write_in" not in result.codes
    assert all(team in read_page() for team in ("Team Heron", "Team Lynx", "Team Moth"))


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        (["Team", "Judge A", "Judge B"], []),
        (["チーム", "審査員A", "審査員B"], ["--language", "ja"]),
        (["Team", "Idea", "Demo"], ["--criterion", "all", "--method", "mean"]),
    ],
)
def test_titles_in_a_tables_row_headers_are_not_write_ins(run_cli, header, flags):
    name = write_csv([header, ["Alpha", 5, 4], ["Beta", 3, ""], ["Gamma", 2, 2]])
    run_cli("ceremony", name, "--final", "--min-votes", 1, *flags)
    assert get_revealed_titles() == [["Gamma"], ["Beta"], ["Alpha"]]


@given(st.integers(1, 40))
def test_however_many_share_a_place_each_is_shown_once_and_never_alone(count):
    tied = Prize("Pick", "listed", [make_placing(1, f"Talk {number}") for number in range(count)])
    (award,) = build_ceremony("", [tied], [], CATALOG).awards
    shown = [winner for screen in award.screens for winner in screen]
    assert sorted(shown) == sorted(award.winners) and len(shown) == count
    assert all(min(count, 2) <= len(screen) <= 3 for screen in award.screens)


@pytest.mark.parametrize("what_if", [[], ["--method", "mean"]])
def test_a_write_in_title_is_left_to_the_host(run_cli, what_if):
    rows = [*make_long_rows(), [make_timestamp(90), make_email(0), "Rude words", 5, ""]]
    run_cli(write_csv(rows), "--min-votes", 1, "--final", "--snapshot", "final.json")
    result = run_cli("ceremony", "final.json", *what_if)
    assert "ceremony_write_in" in result.codes and "Rude words" in result.err
    assert "Rude" not in read_page()
    assert CATALOG.format("ceremony_unlisted") in read_page()


def test_prizes_that_cannot_be_shown_are_told_to_the_host_alone():
    prizes = [
        make_prize("Judges", problem=Diagnostic("interrupted").at("Prizes!B2")),
        make_prize("Newcomer"),
        make_prize("Typed track", "Beta", kind="track"),
        make_prize(
            "Audience", "Alpha", alerts=[RecordedDiagnostic("held", "Held ballots decide it")]
        ),
    ]
    notes = [
        str(note) for item in prizes for note in iter_host_notes(item, ["Typed track"], CATALOG)
    ]
    shown = render_ceremony(build_ceremony("", prizes, ["Typed track"], CATALOG)).decode()
    private = ["Prizes!B2", "Newcomer", "Typed track", "Held ballots"]
    for text, note in zip(private, notes, strict=True):
        assert text in note
        assert text not in shown
    assert "Alpha" in shown


def test_without_a_winner_no_page_is_written(expect_error):
    error = expect_error("ceremony", write_csv(make_long_rows()), "--min-votes", 99)
    assert error.code == "ceremony_no_winner"
    assert not Path("ceremony.html").exists()


def test_only_an_earlier_ceremony_is_replaced(run_cli, expect_error):
    run_cli(write_csv(make_long_rows()), "--output", "board.html")
    Path("index.html").write_text("<!doctype html>The event's own page")
    for name in ("board.html", "index.html", "votes.csv"):
        before = Path(name).read_bytes()
        assert name in expect_error("ceremony", "votes.csv", "--output", name)
        assert Path(name).read_bytes() == before
    assert expect_error("ceremony", "votes.csv", "--output", "a.pdf").code == "ceremony_needs_html"
    assert "Cannot write" in expect_error("ceremony", "votes.csv", "--output", "no/such.html")

    assert run_cli("ceremony", "votes.csv").status == 0
    assert run_cli("ceremony", "votes.csv", "--final").status == 0
    assert REHEARSAL_CLASS not in read_page()


def test_a_program_gets_the_hosts_notes_in_the_events_language():
    sources = load_sources({"source": write_csv(make_tied_rows()), "language": "ja"}, {}, None)
    note, *_ = write_ceremony(sources, Path("ceremony.html"), final=True)
    assert "同点" in note
    assert '<html lang="ja">' in read_page()


def test_the_first_evening_shows_its_own_prize_officially_once_that_is_stored(conference, run_cli):
    with freeze_time(EVENING_1, 3):
        run_cli("ceremony", *conference.flags, "--prize", "Day 1")
        assert REHEARSAL_CLASS in read_page()

        conference.create_cycle().run()
        result = run_cli("ceremony", *conference.flags)
        assert REHEARSAL_CLASS in read_page()  # the overall prize is still open
        assert {"ceremony_some_final", "ceremony_no_holder"} <= set(result.codes)
        assert "--prize 'Day 1'" in result.err and '"Day 2"' in result.err

        result = run_cli("ceremony", *conference.flags, "--prize", "Day 1")
    assert REHEARSAL_CLASS not in read_page() and "warning" not in result.err
    assert get_revealed_titles() == [["Alpha"]] and "Bravo" not in read_page()


def test_a_final_prize_stands_though_its_row_becomes_invalid_later(conference, run_cli):
    with freeze_time(EVENING_1, 3):
        conference.create_cycle().run()
        conference.spreadsheet.get_tab("Prizes").set_cell(1, 1, "many")
        result = run_cli("ceremony", *conference.flags, "--prize", "Day 1")
    assert get_revealed_titles() == [["Alpha"]] and REHEARSAL_CLASS not in read_page()
    assert "Prizes!B2" in result.err and "Prizes!B2" not in read_page()


def test_the_host_is_told_of_held_ballots_that_change_the_winner(held_board, run_cli):
    output = held_board.create_cycle().run(final=True)
    (alert,) = output.board.voting.alerts
    text = CATALOG.render(alert)
    assert text in run_cli("ceremony", *held_board.flags).err
    assert text not in read_page()


def test_the_first_days_download_is_final_for_that_days_prize_alone(conference, run_cli):
    download = write_xlsx({tab.title: tab.rows for tab in conference.spreadsheet.tabs})
    with freeze_time(EVENING_1, -60):
        result = run_cli(
            "ceremony", download, "--final", "--prize", "Day 1", "--timezone", "Asia/Tokyo"
        )
    assert result.status == 0, result.err
    assert get_revealed_titles() == [["Alpha"]] and REHEARSAL_CLASS not in read_page()
