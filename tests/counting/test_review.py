"""Held ballots in every output, their approval, Gmail variants, and the minimum votes."""

import json
import random
from pathlib import Path

import openpyxl
import pytest

from benchmarks.attacks import ranked, spoiler, true_slots
from talkrank.config.settings import Settings
from talkrank.counting.count import count_votes
from talkrank.counting.review import SCREENS, review_ballots
from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.state import Phase
from talkrank.ranking.rank import compute_prize_places
from tests.counting.helpers import get_codes
from tests.favourite_forms import count_tabs
from tests.helpers import (
    EXPECTED,
    ROOT,
    START,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
    write_xlsx,
)

EVENT = simulate_event(0)
ORDER = ranked(EVENT, "relative")
BEST = EVENT.titles[ORDER[0]]
BACKED = EVENT.titles[ORDER[5]]
HONEST_ROWS = [LONG_HEADER, *EVENT.to_rows(START)]


def make_spoiled_rows(attacker_count=2):
    rows = HONEST_ROWS.copy()
    for attacker in range(attacker_count):
        for talk, score in spoiler(ORDER, true_slots(EVENT)).items():
            timestamp = make_timestamp(300 + 10 * attacker + talk / 70)
            rows.append([timestamp, f"cheat{attacker}@example.org", EVENT.titles[talk], score, ""])
    return rows


@pytest.fixture
def held_board(emulator):
    """Return the emulator of a live board with two held ballots."""
    emulator.responses.rows = []
    emulator.responses.append(make_spoiled_rows())
    emulator.create_cycle().run()
    return emulator


def download_workbook(emulator):
    return write_xlsx(
        {tab.title: emulator.get_values(tab.title) for tab in emulator.spreadsheet.tabs}
    )


def get_held_addresses(emulator, cycle_result):
    [entry] = [entry for entry in cycle_result.board.standings.tally.review if entry.is_held]
    return {emulator.responses.rows[row - 1][1] for ballot in entry.ballots for row in ballot.rows}


def test_a_held_ballot_is_not_counted_and_the_list_says_why(rank_json):
    document = rank_json(write_csv(make_spoiled_rows()))
    [entry] = document["review"]
    assert (document["talks"][0]["talk"], document["votes"]["by_reason"]) == (BEST, {"held": 16})
    assert (entry["held"], entry["winner_with"], entry["winner_without"]) == (True, BACKED, BEST)
    assert entry["rows"] == list(range(len(HONEST_ROWS) + 1, len(HONEST_ROWS) + 17))
    description = count_tabs(make_spoiled_rows(), method="relative").tally.review[0].description
    assert (description.code, entry["odd"]) == ("odd_spoiler", MessageCatalog().render(description))
    assert description.params.items() >= {"talk": BACKED, "high": "5", "low": "1"}.items()
    assert document["verdict"].startswith(f'"{BEST}" is in the lead.')
    assert "held for the organizer's review" in document["decisions"][0]


@pytest.mark.parametrize("language", ["en", "ja"])
def test_every_output_has_the_list_and_none_has_an_identity(rank_json, run_cli, language):
    path = write_csv(make_spoiled_rows())
    final = rank_json(path, "--final", "--snapshot", "final.json", "--language", language)
    assert rank_json("final.json") == final
    run_cli("final.json", "--output", "board.xlsx")
    outputs = [
        run_cli("final.json").out,
        run_cli("final.json", "--format", "html").out,
        run_cli("check", path).out,
        run_cli("check", "final.json").out,
        Path("final.json").read_text("utf-8"),
        str(list(openpyxl.load_workbook("board.xlsx").active.values)),
    ]
    for text in outputs:
        assert final["review"][0]["ballots"][0]["code"] in text
        assert "cheat" not in text


def test_a_file_is_approved_by_code(rank_json, expect_error):
    path = write_csv(make_spoiled_rows())
    first, second = (ballot["code"] for ballot in rank_json(path)["review"][0]["ballots"])
    document = rank_json(path, "--approved-ballots", f"{first.upper()}, {second}")
    assert (document["talks"][0]["talk"], document["alerts"]) == (BACKED, [])
    assert [entry["kind"] for entry in document["review"]] == ["approved"]
    unmatched = rank_json(path, "--approved-ballots", "bbbbbbbb")
    assert get_codes(unmatched)[-1] == "unmatched_ballots"
    assert unmatched["warnings"][-1] == MessageCatalog().format("unmatched_ballots", count=1)
    assert expect_error(path, "--approved-ballots", "1442").code == "bad_code"


def test_ballot_codes_are_those_of_the_released_version(rank_json):
    ballots = rank_json(write_csv(make_spoiled_rows()))["review"][0]["ballots"]
    assert [ballot["code"] for ballot in ballots] == ["lpmvhzzk", "dchnczbj"]


def test_each_set_of_votes_is_ranked_once_and_the_result_reuses_its_matrix():
    count = count_votes(count_tabs(make_spoiled_rows()).votes.table, (1, 5), Settings(), [])
    matrices = []

    def compute_places(tally):
        matrices.append(tally.votes)
        return compute_prize_places(tally, Settings())

    result = review_ballots(
        count, compute_places, SCREENS, approved_in_tab=(), approved_in_settings=["bbbbbbbb"]
    )
    assert result.tally.rejection_counts == {"held": 16}
    assert len(matrices) == 2
    assert set(map(id, matrices)) == {id(count.tally.votes), id(result.tally.votes)}


def test_a_code_does_not_depend_on_the_address(rank_json):
    renamed = [[row[0], row[1].replace("cheat", "other"), *row[2:]] for row in make_spoiled_rows()]
    assert (
        rank_json(write_csv(make_spoiled_rows()))["review"]
        == rank_json(write_csv(renamed))["review"]
    )


def test_an_approval_follows_its_ballot_whatever_happens_to_the_rows(held_board, rank_json):
    assert [row[:2] for row in held_board.get_values("Review")[1:]] == [[False, "Held"]] * 2
    held_board.spreadsheet.get_tab("Review").set_cell(1, 0, True)
    header, *rows = held_board.responses.rows
    held_board.responses.rows = [header, *random.Random(0).sample(rows[20:], len(rows) - 20)]
    held_board.responses.append([[make_timestamp(400), "cheat0@example.org", BACKED, 5, "again"]])
    cycle = held_board.create_cycle()
    for _ in range(2):
        cycle_result = cycle.run()
        assert get_held_addresses(held_board, cycle_result) == {"cheat1@example.org"}
        assert [row[:2] for row in held_board.get_values("Review")[1:]] == [
            [True, "Counted"],
            [False, "Held"],
        ]
    document = rank_json(download_workbook(held_board))
    assert [talk["talk"] for talk in document["talks"]] == held_board.get_ranking()
    assert document["votes"]["by_reason"] == {"superseded": 1, "held": 8}


def test_only_clearing_the_checkbox_ends_an_approval(held_board):
    cycle = held_board.create_cycle()
    for row in (1, 2):
        held_board.spreadsheet.get_tab("Review").set_cell(row, 0, True)
    cycle.run()
    held_board.spreadsheet.delete_tab("Review")
    for _ in range(2):
        cycle.run()
        assert (
            held_board.get_ranking()[0],
            [row[0] for row in held_board.get_values("Review")[1:]],
        ) == (
            BACKED,
            [1, 1],
        )
    for row in (1, 2):
        held_board.spreadsheet.get_tab("Review").set_cell(row, 0, False)
    cycle.run()
    assert held_board.get_ranking()[0] == BEST


def test_an_approval_between_the_read_and_the_write_is_kept(held_board):
    cycle = held_board.create_cycle()
    write = cycle.connection.client.write

    def check_box_then_write(*arguments):
        held_board.spreadsheet.get_tab("Review").set_cell(1, 0, True)
        write(*arguments)

    cycle.connection.client.write = check_box_then_write
    before = held_board.get_values("Review")[1]
    del held_board.responses.rows[1]
    held_board.responses.rows = held_board.responses.rows.copy()
    cycle.run()
    assert held_board.get_values("Review")[1][0] is True
    assert held_board.get_values("Review")[1][4] != before[4], "the tab should have been rewritten"


def test_a_steady_cycle_with_a_held_ballot_sends_only_the_heartbeat(held_board):
    cycle = held_board.create_cycle()
    cycle.run()
    cycle_result = cycle.run()  # from the partial read, which every later cycle makes
    held_board.request_counts.clear()
    assert cycle.run() is cycle_result
    assert (
        held_board.request_counts["read"],
        held_board.request_counts["write"],
        len(held_board.get_last_write()),
    ) == (1, 1, 2)


def test_the_public_sheet_says_that_ballots_are_held_and_no_more(held_board):
    public = held_board.create_results_sheet()
    held_board.create_cycle(take_over=True, results=public.url).run()
    assert "held for the organizer's review" in held_board.get_values(spreadsheet=public)[1][0]
    everything = str([tab.rows for tab in public.tabs])
    for _, _, description, winner, rows, code in held_board.get_values("Review")[1:]:
        assert not any(text in everything for text in (description[-40:], winner[-30:], rows, code))


def test_an_approval_after_the_close_is_one_amendment(held_board, rank_json):
    cycle = held_board.create_cycle(grace=0)
    closed_at = cycle.run(final=True).result.closed_at
    held_board.clock_offset += 600
    held_board.responses.append(
        [[held_board.spreadsheet.get_serial_time(), make_email(999), BEST, 5]]
    )
    for row in (1, 2):
        held_board.spreadsheet.get_tab("Review").set_cell(row, 0, True)
    assert rank_json(download_workbook(held_board))["talks"][0]["talk"] == BACKED
    for _ in range(3):
        cycle_result = cycle.run()
    assert (cycle_result.result.closed_at, held_board.get_ranking()[0]) == (closed_at, BACKED)
    assert cycle_result.board.standings.tally.rejection_counts == {"after_closing": 1}
    assert f'Before the amendment, "{BEST}" was first.' in held_board.get_values()[1][0]
    assert [tab.title for tab in held_board.spreadsheet.tabs if "Final" in tab.title] == [
        "Final",
        "Final 2",
    ]
    assert rank_json(download_workbook(held_board)) == rank_json(*held_board.flags)


def test_deleting_a_tab_after_the_close_amends_nothing(held_board, expect_error):
    held_board.spreadsheet.get_tab("Review").set_cell(1, 0, True)
    held_board.create_cycle(grace=0).run(final=True)
    listed = held_board.get_values("Review")
    held_board.spreadsheet.delete_tab("Review")
    result = held_board.create_cycle().run().result
    assert (result.voting.phase, result.snapshot.amended_at) == (Phase.FINAL, "")
    assert sorted(held_board.get_values("Review")[1:]) == sorted(listed[1:])
    held_board.spreadsheet.delete_tab("Final")
    assert "was deleted" in expect_error(*held_board.flags, "--once")


def test_an_honest_event_gets_no_review_tab(emulator):
    emulator.create_cycle().run()
    assert "Review" not in [tab.title for tab in emulator.spreadsheet.tabs]


def test_a_burst_that_decides_is_counted_listed_and_announced(rank_json):
    rows = [["Timestamp", "Email Address", "A", "B", "C"]]
    for voter in range(30):
        rows.append(
            [make_timestamp(3 * voter), make_email(voter), 4 + (voter % 3 == 0), 4, 2 + voter % 4]
        )
    rows += [[make_timestamp(200 + n / 10), make_email(50 + n), 1, 5, ""] for n in range(6)]
    document = rank_json(write_csv(rows))
    [entry] = document["review"]
    assert (document["talks"][0]["talk"], document["votes"]["set_aside"]) == ("B", 0)
    assert (entry["kind"], entry["held"], entry["winner_without"]) == ("burst", False, "A")
    assert entry["odd"].startswith("6 identical ballots came within 30 seconds")
    assert "First place hangs on 6 counted ballots" in document["verdict"]


SPELLINGS = ["ab@gmail.com", "A.B@gmail.com", "ab+2@gmail.com", "a.b+x.y@googlemail.com"]


def write_votes_by(addresses):
    rows = [
        [make_timestamp(50 + n), address, "Gamma", 5, ""] for n, address in enumerate(addresses)
    ]
    return write_csv(make_long_rows() + rows)


def test_gmail_variants_are_one_voter_and_are_listed(rank_json):
    document = rank_json(write_votes_by(SPELLINGS))
    [entry] = document["review"]
    assert document["votes"]["by_reason"] == {"superseded": 3}
    assert (entry["kind"], entry["held"], entry["rows"]) == ("variants", False, [30, 31, 32, 33])
    assert "gmail.com" not in json.dumps(document)


@pytest.mark.parametrize("domain", ["example.org", "notgmail.com", "gmail.com.example.org"])
def test_dots_and_pluses_at_other_domains_are_other_people(rank_json, domain):
    document = rank_json(write_votes_by([f"{name}@{domain}" for name in ("ab", "a.b", "ab+2")]))
    assert (document["votes"]["set_aside"], document["review"]) == (0, [])


def test_any_spelling_excludes_allows_or_names_a_speaker(rank_json):
    path = write_votes_by(SPELLINGS[1:])
    excluded = rank_json(path, "--excluded-voters", "a.b+other@gmail.com")
    assert (excluded["votes"]["by_reason"], excluded["warnings"]) == ({"excluded_voter": 3}, [])
    allowed = rank_json(path, "--allowed-voters", "AB@googlemail.com", "--method", "mean")
    assert allowed["votes"]["by_reason"] == {"not_allowed": 28, "superseded": 2}
    gamma = '{title = "Gamma", speaker_emails = "a.b.@gmail.com"}'
    Path("talkrank.toml").write_text(f'talks = ["Alpha", "Beta", "Delta", {gamma}]')
    assert rank_json(path)["votes"]["by_reason"] == {"own_talk": 3}


def make_rows_with_rare_talk(voter_count, rare_count):
    rows = [LONG_HEADER]
    for voter in range(voter_count):
        for number, title in enumerate("ABC"):
            rows.append(
                [
                    make_timestamp(30 * number + voter),
                    make_email(voter),
                    title,
                    4 - number + voter % 2,
                    "",
                ]
            )
    return rows + [
        [make_timestamp(100 + voter), make_email(2 * voter), "Rare", 5, ""]
        for voter in range(rare_count)
    ]


def test_three_votes_do_not_beat_thirty_unless_min_votes_says_so(rank_json, run_cli):
    path = write_csv(make_rows_with_rare_talk(30, 3))
    document = rank_json(path)
    assert [document["talks"][n]["talk"] for n in (0, -1)] == ["A", "Rare"]
    assert (document["talks"][-1]["unranked"], document["min_votes"]) == ("too_few_votes", 4)
    assert (
        "A talk needs 4 votes for a place. That number grows with the turnout" in run_cli(path).out
    )
    assert rank_json(path, "--min-votes", 1)["talks"][0]["talk"] == "Rare"
    assert "scaled" not in run_cli(path, "--min-votes", 4).out


@pytest.mark.parametrize("voter_count", [8, 12, 30])
def test_a_talk_from_yesterday_does_not_win_today_with_two_votes(rank_json, voter_count):
    yesterday = [
        [make_timestamp(voter - 1440), make_email(voter), "Rare", 3, ""] for voter in range(40)
    ]
    path = write_csv(make_rows_with_rare_talk(voter_count, 2) + yesterday)
    assert rank_json(path, "--opens", START)["talks"][0]["talk"] == "A"
    assert rank_json(path, "--opens", START, "--min-votes", 1)["talks"][0]["talk"] == "Rare"


def test_the_snapshot_stores_the_min_votes_that_applied(rank_json, run_cli):
    rank_json(write_csv(make_rows_with_rare_talk(30, 3)), "--final", "--snapshot", "final.json")
    assert json.loads(Path("final.json").read_text())["rules"]["min_votes"] == 4
    assert "That number grows with the turnout" in run_cli("final.json").out
    assert rank_json("final.json", "--min-votes", 1)["what_if"]
    assert rank_json(ROOT / "tests/data/snapshot-v1.json")["min_votes"] == 1
    assert [talk["talk"] for talk in rank_json(write_csv(make_long_rows()))["talks"]] == list(
        EXPECTED
    )
