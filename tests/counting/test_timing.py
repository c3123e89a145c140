"""A vote is rejected only on evidence: blocks, repeats, swaps, and votes before their talk."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.attacks import (
    MILDER_ATTACKS,
    SCHEDULED,
    at_days_end,
    attack_trial,
    build_schedule_rows,
    run_schedule_trial,
)
from talkrank.counting.schedule import TimedVotes, build_timetable, find_same_slot_votes
from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.model.schedule import parse_slots
from talkrank.model.talks import Talk
from tests.counting.helpers import get_codes
from tests.counting.test_schedule import HEADER, get_warnings, write_workbook
from tests.favourite_forms import build_tally
from tests.helpers import EXPECTED, ROOT, START, get_ratings, make_email, make_timestamp, write_xlsx

DAY_MINUTES = 1440
STARTS = {"A": 0, "B": 120, "C": 240}  # minutes after START


def make_talks(day="2026-03-14"):
    return [
        [title, f"{make_timestamp(start):%H:%M}", "Hall", day] for title, start in STARTS.items()
    ]


def make_rows(starts=STARTS, voters=range(20), shift_minutes=0):
    """Return the rows of `voters`, who rate each talk half an hour after its entry in `starts`."""
    return [
        [make_timestamp(start + 30 + shift_minutes + voter / 10), make_email(voter), title, score]
        for title, start in starts.items()
        for voter in voters
        for score in [3 + (voter + ord(title)) % 3]
    ]


def make_test_rows():
    return make_rows(dict.fromkeys(STARTS, 360 - DAY_MINUTES), voters=[90])


def get_reasons(document):
    return document["votes"]["by_reason"]


@pytest.mark.parametrize(
    ("name", "counted", "winner"),
    [
        ("repeat-a", 420, "A kinder code review"),
        ("slotcount-a", 54, "Taming log files"),
        ("wanderer-a", 405, "Backups that restore"),
        ("early-a", 66, "Reading old code"),
    ],
)
def test_the_schedule_decides_which_votes_count(rank_json, name, counted, winner):
    path = ROOT / "tests/data/schedules" / name
    document = rank_json(f"{path}.votes.csv", "--talks", f"{path}.csv")
    assert (document["votes"]["counted"], get_ratings(document)[0][0]) == (counted, winner)


@pytest.mark.parametrize("name", SCHEDULED)
def test_an_honest_event_loses_no_vote_to_its_schedule(name):
    assert run_schedule_trial(SCHEDULED[name], seed=1) == [0, False, False]


@given(st.lists(st.integers(1, 4), min_size=2, max_size=3), st.data())
def test_a_block_keeps_the_latest_votes_that_one_person_could_have_attended(sizes, data):
    sizes[0] += 1
    rooms = [str(room) for room, size in enumerate(sizes) for _ in range(size)]
    talks = [Talk("", start="10:00", room=room) for room in rooms]
    timetable = build_timetable(talks, np.full(len(talks), np.nan))
    assert not timetable.together[0].any()
    talk = np.array(data.draw(st.lists(st.integers(0, len(talks) - 1), min_size=1, unique=True)))
    votes = TimedVotes(np.zeros_like(talk), talk, -np.arange(len(talk), dtype=float), len(talks))
    slot = np.zeros(len(talks), int)
    is_rejected = find_same_slot_votes(votes, slot, timetable.in_block, timetable.capacity)
    assert not is_rejected[: max(sizes)].any()
    if min(sizes) > 1:
        assert is_rejected[max(sizes) :].all()


def test_a_schedule_does_not_shield_a_bloc_from_the_clash_screen():
    attack = MILDER_ATTACKS["the same, schedule given"]
    assert attack_trial(simulate_event, attack, [40], "relative", seed=100_000) == [[True, False]]


def test_a_withdrawn_talk_and_its_replacement_are_no_block():
    talks = [Talk("", start="10:00", room=room) for room in ("Hall", "Lab")]
    talks.append(Talk("", start="10:00", room="Hall", status="withdrawn"))
    assert build_timetable(talks, np.full(3, np.nan)).together[0, 1]


@pytest.mark.parametrize(
    ("text", "slot_count"),
    [("9:00", 1), ("9:00-9:45；Sun 14:00", 2), ("9:00; ?", 2), ("9:00; soon", 0), ("?", 0)],
)
def test_a_start_may_list_several_slots(text, slot_count):
    assert len(parse_slots(text)) == slot_count


def test_a_talk_with_two_slots_in_the_talks_tab_is_parallel_to_none(rank_json):
    talks = [["A", "10:00; 14:00", "Hall"], ["B", "10:00", "Lab"]]
    rows = make_rows({"A": 0}) + make_rows({"B": 0}, voters=range(19, 40))
    document = rank_json(write_workbook(talks, rows))
    assert get_reasons(document) == {}
    assert set(get_codes(document)) <= {"weak_talk"}


@pytest.mark.parametrize("day", ["2026-03-14", "14/03/2026", "Sat", "1日目", ""])
def test_yesterdays_test_votes_are_rejected_however_the_day_is_given(rank_json, day):
    path = write_workbook(make_talks(day), make_test_rows() + make_rows())
    assert get_reasons(rank_json(path)) == {"before_talk": 3}


@pytest.mark.parametrize("flags", [["--recorded"], ["--early-votes", "count"]])
def test_early_votes_count_on_request(rank_json, flags):
    path = write_workbook(make_talks(), make_test_rows() + make_rows())
    assert get_reasons(rank_json(path, *flags)) == {}


@pytest.mark.parametrize("tester_count", [1, 4, 9])
def test_a_rehearsal_is_rejected_even_if_it_outnumbers_a_talks_audience(rank_json, tester_count):
    rehearsal = make_rows({"C": 360 - DAY_MINUTES}, voters=range(90, 90 + tester_count))
    rows = make_rows({"A": 0, "B": 120}) + make_rows({"C": 240}, voters=[0])
    document = rank_json(write_workbook(make_talks(), rehearsal + rows))
    assert get_reasons(document) == {"before_talk": tester_count}


@pytest.mark.parametrize("minute", [-DAY_MINUTES, 0])
def test_a_few_votes_for_a_talk_that_is_still_to_come_are_rejected(rank_json, minute):
    rows = make_rows({"C": minute}, voters=[90, 91]) + make_rows({"A": 0, "B": 120})
    assert get_reasons(rank_json(write_workbook(make_talks(), rows))) == {"before_talk": 2}


def test_a_small_audience_keeps_its_votes_for_a_talk_that_ran_early(rank_json):
    rows = make_rows({"A": 0, "C": 240}) + make_rows({"B": -20}, voters=[90, 91])
    assert get_reasons(rank_json(write_workbook(make_talks(), rows))) == {}


def test_test_votes_count_during_the_rehearsal(rank_json):
    assert get_reasons(rank_json(write_workbook(make_talks(), make_test_rows()))) == {}


def test_a_vote_within_an_hour_of_the_start_counts(rank_json):
    rows = make_rows() + make_rows({"C": 240 - 90}, [0.1]) + make_rows({"C": 240 - 91}, [0.2])
    assert get_reasons(rank_json(write_workbook(make_talks(), rows))) == {"before_talk": 1}


def test_an_early_vote_stays_rejected_in_a_snapshot(run_cli, rank_json):
    path = write_workbook(make_talks(), make_test_rows() + make_rows())
    assert run_cli(path, "--final", "--snapshot", "final.json").status == 0
    assert get_reasons(rank_json("final.json")) == {"before_talk": 3}
    assert "発表開始の1時間以上前" in run_cli(path, "--language", "ja").out


def test_a_grid_row_loses_only_the_votes_for_later_talks(rank_json):
    rows = [["Timestamp", "Email Address", *(f"Rate the talks [{title}]" for title in STARTS)]]
    rows += [[make_timestamp(480 + n), make_email(n), 3, 4, 3 + n % 3] for n in range(20)]
    rows.append([make_timestamp(40), make_email(99), 4, "", 5])
    document = rank_json(write_xlsx({"Talks": [HEADER, *make_talks()], "Form Responses 1": rows}))
    assert [vote["talk"] for vote in document["votes"]["set_aside_rows"]] == ["C"]


def test_a_date_without_a_time_is_not_early(rank_json):
    rows = [*make_rows(), [f"{START:%F}", make_email(99), "C", 4]]
    assert get_reasons(rank_json(write_workbook(make_talks(), rows))) == {}


def test_without_a_date_the_day_on_which_most_people_vote_is_not_taken_for_the_event(rank_json):
    rows = make_rows(voters=range(3))
    rows += make_rows(dict.fromkeys(STARTS, 2 * DAY_MINUTES + 270), voters=range(3, 40))
    assert get_reasons(rank_json(write_workbook(make_talks(day=""), rows))) == {}


def test_a_talk_that_ran_early_keeps_its_votes_even_if_most_people_vote_later(rank_json):
    rows = make_rows(STARTS | {"C": 60}, range(8))
    rows += make_rows(dict.fromkeys(STARTS, 600), range(8, 30))
    path = write_workbook(make_talks(), rows)
    document = rank_json(path)
    assert get_reasons(document) == {}
    assert "talk_moved" in get_codes(document)
    assert get_reasons(rank_json(path, "--early-votes", "reject")) == {"before_talk": 8}


def test_many_early_votes_cause_a_question_that_can_be_answered(rank_json, expect_error):
    path = write_workbook(make_talks(), make_rows(shift_minutes=-9 * 60))
    assert expect_error(path).code == "ask_early_votes"
    assert rank_json(path, "--early-votes", "count")["votes"]["counted"] == 60


@pytest.mark.parametrize("is_sent_once", [False, True])
def test_swapped_talks_are_named_and_are_parallel_to_their_real_neighbours(is_sent_once):
    event = simulate_event(0)
    talks = [
        [title, START + timedelta(minutes=30 * (index // 3)), index % 3]
        for index, title in enumerate(event.titles)
    ]
    talks[1][0], talks[20][0] = talks[20][0], talks[1][0]
    rows = event.to_rows(START)
    rows += [[make_timestamp(300 + n), make_email(999), event.titles[n], 4, ""] for n in (0, 1)]
    if is_sent_once:
        rows = [[make_timestamp(300), *row[1:]] for row in rows]
    tally = build_tally({"Talks": [HEADER, *talks], "Form Responses 1": [LONG_HEADER, *rows]})
    [warning] = tally.warnings
    assert warning.code == "talks_swapped"
    assert set(warning.params.values()) == {event.titles[1], event.titles[20]}
    assert tally.rejection_counts == {"same_slot": 1 + is_sent_once}


@pytest.mark.parametrize("transform_times", [replace, at_days_end])
def test_a_swap_in_two_rooms_is_corrected_once(transform_times):
    event = transform_times(simulate_event(0, tracks=2))
    rows = build_schedule_rows(event)
    rows[1][2:4], rows[8][2:4] = rows[8][2:4], rows[1][2:4]
    assert run_schedule_trial(lambda _: (event, rows), seed=0) == [0, False, False]


def test_a_swap_in_a_single_room_is_named():
    starts = STARTS | {"D": 300, "E": 360}
    talks = [[title, make_timestamp(start), "Hall"] for title, start in starts.items()]
    warnings = get_warnings(talks, make_rows(starts | {"A": 300, "D": 0}))
    assert warnings == {"talks_swapped": {"title": "A", "other": "D"}}


def test_a_schedule_that_makes_votes_early_does_not_change_a_final_result(emulator, rank_json):
    final = rank_json(*emulator.flags, "--final")
    talks = [[title, "10:00", "Hall", "2026-03-20"] for title in EXPECTED]
    emulator.spreadsheet.add_tab("Talks", [HEADER, *talks])
    document = rank_json(*emulator.flags)
    assert (document["votes"], get_ratings(document)) == (final["votes"], get_ratings(final))
