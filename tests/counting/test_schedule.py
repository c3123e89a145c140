"""Start, Room and Day: which talks ran in parallel, and which votes are rejected for that."""

import json
import math
from dataclasses import replace
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.attacks import (
    at_days_end,
    lightning,
    night,
    split_judges,
    true_slots,
    untimed,
    with_ballots,
    with_late_voters,
)
from talkrank.counting.schedule import (
    TimedVotes,
    build_timetable,
    find_same_slot_votes,
    infer_slots,
)
from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.model.schedule import parse_start, to_day_key
from talkrank.model.talks import Talk
from tests.counting.helpers import get_codes, select_votes
from tests.favourite_forms import build_tally
from tests.helpers import (
    EXPECTED,
    START,
    get_ratings,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
    write_xlsx,
)

HEADER = ["Title", "Start", "Room", "Day"]
TWO_ROOMS = [["A", "10:00", "Hall"], ["B", "10:00", "Lab"], ["C", "11:00", "Hall"]]


def make_audience_rows(day_of_b=0):
    """Return the rows of twenty voters who each saw A or B, and then C."""
    rows = []
    for voter in range(20):
        minute = voter + (1440 * day_of_b if voter % 2 else 0)
        rows.append([make_timestamp(minute), make_email(voter), "AB"[voter % 2], 3 + voter % 3, ""])
        rows.append([make_timestamp(60 + voter), make_email(voter), "C", 4, ""])
    return rows


def make_voter_rows(*titles, voter=99):
    return [
        [make_timestamp(3000 + n), make_email(voter), title, 5, ""]
        for n, title in enumerate(titles)
    ]


def write_workbook(talks, votes):
    return write_xlsx({"Talks": [HEADER, *talks], "Form Responses 1": [LONG_HEADER, *votes]})


def get_warnings(talks, votes):
    """Return the parameters of each warning about the count, by code."""
    tally = build_tally({"Talks": [HEADER, *talks], "Form Responses 1": [LONG_HEADER, *votes]})
    return {warning.code: warning.params for warning in tally.warnings}


def get_same_slot_titles(document):
    votes = document["votes"]["set_aside_rows"]
    return [vote["talk"] for vote in votes if vote["reason"] == "same_slot"]


@pytest.mark.parametrize(
    "text",
    [
        *["14:30", "14.30", "14.3", "1430", "2:30 PM", "2:30p.m.", "14h30", "14:30:00"],
        *["14時30分", "午後2時半", "１４：３０", "14:30 Uhr", "14:30 CET", "14:30-", "14:30〜"],
        *["0.6041666666666666", "46452.604166666664", "1899-12-30 14:30:00", "Sat 14:30"],
        *["2027-03-06T14:30:00-05:00", "2027-03-06T14:30:00+01:00", "2027-03-06T14:30:00Z"],
        *["2027-03-06T14:30:00", "6 March 2027, 2:30 pm", "Day 2 14:30", "3/6 14:30"],
        *["14:30–15:15", "2:30-3:15 pm", "2:30pm to 3:15", "2027-03-06 14:30 - 15:15"],
    ],
)
def test_a_start_is_parsed_however_it_is_typed_or_stored(text):
    start = parse_start(text)
    assert start.start == 14 * 60 + 30
    assert start.end == 15 * 60 + 15 if "15" in text else math.isnan(start.end)


@pytest.mark.parametrize("text", ["soon", "after 10:00", "10:75", "2027-03-06", "46452", "TRUE"])
def test_text_that_is_not_a_time_of_day_is_not_a_start(text):
    assert parse_start(text) is None


@given(st.text(max_size=12) | st.text("0123456789:. apm-", max_size=14))
def test_any_text_can_be_parsed_as_a_start_or_a_day(text):
    start = parse_start(text)
    assert start is None or not start.end <= start.start
    assert to_day_key(text) == to_day_key(f" {text} ")


@pytest.mark.parametrize(
    "spellings", [["Sat", "saturday"], ["Day 1", "1", "1日目"], ["2027-03-06", "46452", "6.3.2027"]]
)
def test_spellings_of_a_day_are_one_day(spellings):
    assert len(set(map(to_day_key, spellings))) == 1


def test_a_date_that_can_only_be_day_first_is_that_day():
    assert to_day_key("16/03/2027") == to_day_key("2027-03-16")


@pytest.mark.parametrize(
    ("first", "second", "together"),
    [
        (("10:00", "Hall", ""), ("10 am", "Lab", ""), True),
        (("10:00", "Hall", ""), ("10:00", " hall", ""), False),  # lightning talks
        (("10:00", "Hall", "Sat"), ("10:00", "Lab", "Sun"), False),
        (("2027-03-06 10:00", "Hall", ""), ("2027-03-07 10:00", "Lab", ""), False),
        (("10:00", "Hall", ""), ("10:05", "Lab", ""), False),  # two stages may take turns
        (("10:00-11:00", "Hall", ""), ("10:30-11:00", "Lab", ""), True),
        (("10:00-10:35", "Hall", ""), ("10:30-11:00", "Lab", ""), False),
        (("", "Hall", ""), ("", "Lab", ""), False),
    ],
)
def test_talks_are_parallel_only_at_the_same_time_in_different_rooms(first, second, together):
    talks = [Talk("", start=start, room=room, day=day) for start, room, day in (first, second)]
    timetable = build_timetable(talks, np.full(2, np.nan))
    assert timetable.together.tolist() == [[False, together], [together, False]]


@given(st.lists(st.booleans(), min_size=16, max_size=16), st.data())
def test_a_vote_is_superseded_only_by_one_at_least_as_late_on_a_parallel_talk(pairs, data):
    together = np.triu(np.reshape(pairs, (4, 4)), 1)
    together |= together.T
    pair = st.tuples(st.integers(0, 1), st.integers(0, 3))
    times = data.draw(st.dictionaries(pair, st.integers(0, 2), min_size=1))
    expected = []
    for (voter, talk), own in times.items():
        rivals = np.flatnonzero(together[talk])
        expected.append(any(times.get((voter, rival), -1) >= own for rival in rivals))
    voter, talk = np.array(list(times)).T
    seconds = np.array(list(times.values()), float)
    votes = TimedVotes(voter, talk, seconds, 4)
    assert find_same_slot_votes(votes, np.zeros(4, int), together).tolist() == expected


def test_only_the_latest_vote_of_a_slot_counts_unless_the_event_is_recorded(rank_json):
    path = write_workbook(TWO_ROOMS, make_audience_rows() + make_voter_rows("B", "A", "C"))
    assert get_same_slot_titles(rank_json(path)) == ["B"]
    assert get_same_slot_titles(rank_json(path, "--recorded")) == []


def test_times_that_a_workbook_stores_are_starts(rank_json):
    talks = [["A", time(10), "Hall"], ["B", 10 / 24, "Lab"], ["C", datetime(2026, 3, 14, 10), "C"]]
    single_votes = [
        [make_timestamp(voter), make_email(voter), "ABC"[voter % 3], 4, ""] for voter in range(20)
    ]
    assert get_same_slot_titles(
        rank_json(write_workbook(talks, single_votes + make_voter_rows("A", "B", "C")))
    ) == ["A", "B"]


def test_lightning_talks_in_one_room_all_count_and_supersede_a_parallel_talk(rank_json):
    talks = [*TWO_ROOMS, ["A2", "10:00", "Hall"]]
    assert get_same_slot_titles(
        rank_json(write_workbook(talks, make_audience_rows() + make_voter_rows("B", "A", "A2")))
    ) == ["B"]


def test_a_long_talk_does_not_make_two_short_ones_parallel(rank_json):
    talks = [["A", "10:00-10:30", "Hall"], ["C", "10:30-11:00", "Hall"], ["B", "10-11", "Lab"]]
    votes = [row for row in make_audience_rows() if row[2] != "C"]
    assert get_same_slot_titles(
        rank_json(write_workbook(talks, votes + make_voter_rows("B", "A", "C")))
    ) == ["B"]


def test_without_a_day_the_votes_tell_two_days_apart(rank_json):
    assert (
        get_same_slot_titles(
            rank_json(
                write_workbook(
                    TWO_ROOMS, make_audience_rows(day_of_b=1) + make_voter_rows("A", "B")
                )
            )
        )
        == []
    )


def test_without_rooms_an_equal_start_is_a_slot_only_if_few_rated_several(rank_json):
    talks = [row[:2] for row in TWO_ROOMS]
    assert get_same_slot_titles(
        rank_json(write_workbook(talks, make_audience_rows() + make_voter_rows("A", "B")))
    ) == ["A"]
    talks[2][1] = "10:00"
    assert (
        get_same_slot_titles(
            rank_json(write_workbook(talks, make_audience_rows() + make_voter_rows("A", "B")))
        )
        == []
    )


def test_a_schedule_that_the_votes_contradict_is_reported_and_not_applied(rank_json):
    talks = [["A", "9:00", "Hall"], ["B", "10:00", "Lab"], ["C", "10:00", "Hall"]]
    document = rank_json(write_workbook(talks, make_audience_rows()))
    assert get_same_slot_titles(document) == []
    assert "schedule_conflict" in get_codes(document)
    assert get_warnings(talks, make_audience_rows())["schedule_conflict"] == {
        "title": "B",
        "voters": 10,
    }


def test_slots_are_inferred_without_a_schedule_and_between_staggered_starts(rank_json):
    event = simulate_event(0)
    votes = event.to_rows(START) + make_voter_rows(*event.titles[:2])
    assert get_same_slot_titles(rank_json(write_csv([LONG_HEADER, *votes]))) == event.titles[:1]
    assert get_same_slot_titles(rank_json("votes.csv", "--recorded")) == []

    def make_schedule(stagger):
        for number, title in enumerate(event.titles):
            slot, room = divmod(number, 3)
            yield [title, START + timedelta(minutes=30 * slot + stagger * room), room]

    assert (
        get_same_slot_titles(rank_json(write_workbook(make_schedule(stagger=5), votes)))
        == event.titles[:1]
    )
    assert get_same_slot_titles(rank_json(write_workbook(make_schedule(stagger=20), votes))) == []


def test_an_ordered_ballot_and_a_judge_may_cover_a_whole_slot(rank_json):
    picks = [["Timestamp", "Email Address", "First choice", "Second choice"]]
    picks += [
        [make_timestamp(voter), make_email(voter), "AB"[voter % 2], "C"] for voter in range(20)
    ]
    picks.append([make_timestamp(30), make_email(30), "A", "B"])
    judges = [["Talk", "Judge 1", "Judge 2", "Judge 3"], ["A", 5, 4, 3], ["B", 3, 3, 2]]
    judges.append(["C", 1, 2, 2])
    for rows, layout in ((picks, "places"), (judges, "sideways")):
        path = write_xlsx({"Talks": [HEADER, *TWO_ROOMS], "Form Responses 1": rows})
        assert rank_json(path, "--layout", layout)["votes"]["set_aside"] == 0


def test_extra_columns_are_ignored_and_an_invalid_start_is_located(rank_json):
    talks = [["Title", "Start", "Rooms", "Stars", "Day"], ["", "12:00", "", "", "lunch"]]
    talks += [[title, "after lunch", "big", 3, "sunny"] for title in EXPECTED]
    document = rank_json(write_xlsx({"Talks": talks, "Answers": make_long_rows()}))
    assert get_ratings(document) == list(EXPECTED.items())
    assert "Talks!B3, Talks!B4, Talks!B5, Talks!B6" in document["warnings"][0]


def test_a_schedule_in_toml_accepts_toml_times_and_locates_an_invalid_one(rank_json, expect_error):
    path = write_csv([LONG_HEADER, *make_audience_rows(), *make_voter_rows("A", "B")])
    config = """talks = ["C",
        {title = "A", start = 10:00:00, room = 1, day = 2026-03-14},
        {title = "B", start = 2026-03-14T10:00:00-05:00, room = 2}]"""
    Path("talkrank.toml").write_text(config)
    assert get_same_slot_titles(rank_json(path)) == ["A"]
    Path("talkrank.toml").write_text(config.replace("10:00:00,", '"soon",'))
    assert 'entry 2: "soon"' in expect_error(path)


@pytest.mark.parametrize(
    ("rows", "flags", "method"),
    [
        ([HEADER, *([*row, ""] for row in TWO_ROOMS)], [], "calibrated"),
        ([["Title", "Track"], ["A", "Web"], ["B", "Data"]], [], "calibrated"),
        ([["Title", "Track"], ["A", "Web"], ["B", "Data"]], ["--method", "relative"], "relative"),
        (
            [["Title", "Track", "Start"], ["A", "Web", "9:00"], ["B", "Data", "9:30"]],
            [],
            "relative",
        ),
        ([["Title", "Track"], ["A", "Web"], ["B", "web"]], [], "relative"),
    ],
)
def test_init_chooses_the_calibrated_rating_for_parallel_tracks(run_cli, rows, flags, method):
    result = run_cli("init", write_csv(rows, "talks.csv"), "--no-closing-question", *flags)
    script_data = json.loads(
        Path("setup.gs").read_text().partition("const DATA = ")[2].strip(";\n")
    )
    settings = {name: value for name, value, _ in script_data["settings"]["rows"]}
    assert (settings["method"], settings["min_votes"]) == (method, "")
    assert ("parallel tracks" in result.out) == (method == "calibrated")
    assert script_data["talks"]["rows"][0][-3:] == HEADER[1:]


@pytest.mark.parametrize(("row_count", "method"), [(1, "calibrated"), (None, "relative")])
def test_init_keeps_the_method_of_an_event_that_has_begun(emulator, run_cli, row_count, method):
    emulator.responses.rows = emulator.responses.rows[:row_count]
    emulator.spreadsheet.add_tab("Talks", [HEADER, *TWO_ROOMS])
    assert run_cli("init", *emulator.flags).status == 0
    assert ["method", method] in [row[:2] for row in emulator.get_values("Settings")]


TWO_DAYS = [["A", "10:00", "Hall", "Sat"], ["C", "11:00", "Hall"], ["B", "10:00", "Lab", "Sun"]]
TWO_DAYS += [["D", "11:00", "Lab"]]


def make_two_day_rows():
    """Return the rows of thirty voters who all voted at the end. Six came on both days."""
    attended = ["AC", "BD"] * 12 + ["ACBD"] * 6
    return [
        [make_timestamp(voter), make_email(voter), title, 3 + (voter + n) % 3, ""]
        for voter, titles in enumerate(attended)
        for n, title in enumerate(titles)
    ]


def test_a_day_that_is_typed_once_applies_to_the_rows_below(rank_json):
    assert rank_json(write_workbook(TWO_DAYS, make_two_day_rows()))["votes"]["set_aside"] == 0


def test_a_schedule_that_rejects_votes_of_many_voters_causes_a_warning():
    warnings = get_warnings([talk[:3] for talk in TWO_DAYS], make_two_day_rows())
    assert warnings["same_slot_often"] == {"voters": 6}


def test_a_start_that_is_typed_once_per_slot_causes_a_warning():
    talks = [["A", "10:00", "Hall"], ["B", "", "Lab"], ["C", "11:00", "Hall"]]
    assert get_warnings(talks, make_audience_rows())["blank_starts"] == {"count": 1}


def test_check_summarizes_the_schedule(run_cli):
    assert (
        "3 talks have a Start, and 2 run beside"
        in run_cli("check", write_workbook(TWO_ROOMS, make_audience_rows())).out
    )
    assert (
        "schedule: none"
        in run_cli("check", write_workbook([["A"], ["B"], ["C"]], make_audience_rows())).out
    )


# Slots that are inferred from the votes.


NAN = np.nan
SLOTS = np.array([0, 0, 0, 1, 1, -1, -1])


def find_rejected(votes):
    """Return a flag for each of `votes`, which are (voter, talk, seconds)."""
    voter, talk, seconds = np.array(votes, float).reshape(-1, 3).T
    timed_votes = TimedVotes(voter.astype(int), talk.astype(int), seconds, len(SLOTS))
    return find_same_slot_votes(timed_votes, SLOTS).tolist()


def infer_event_slots(event):
    return infer_slots(
        TimedVotes(event.voter, event.talk, event.seconds, len(event.track))
    ).tolist()


def test_the_latest_vote_of_a_slot_counts_wherever_its_row_is():
    assert find_rejected([(0, 0, 10), (0, 1, 30), (0, 2, 20)]) == [True, False, True]


def test_votes_in_other_slots_in_none_or_by_others_all_count():
    assert not any(
        find_rejected([(0, 0, 1), (0, 3, 1), (0, 5, 1), (0, 6, 1), (1, 1, 1), (1, 4, NAN)])
    )


@pytest.mark.parametrize("times", [(5, 5, 5), (NAN, NAN, NAN), (1, 5, 5), (NAN, 5, 5)])
def test_without_a_latest_vote_none_of_the_slot_counts(times):
    assert all(find_rejected([(0, talk, time) for talk, time in enumerate(times)]))


def test_an_untimed_vote_is_older_than_a_timed_one():
    assert find_rejected([(0, 0, -5), (0, 1, NAN)]) == [False, True]


def test_no_votes_give_no_slots_and_no_rejections():
    assert find_rejected([]) == []
    assert infer_event_slots(select_votes(simulate_event(0), slice(0))) == [-1] * 24


@given(
    st.dictionaries(
        st.tuples(st.integers(0, 3), st.integers(0, 6)), st.sampled_from([NAN, 0, 1, 2])
    )
)
def test_a_vote_counts_only_if_it_is_later_than_all_its_rivals(times):
    def is_superseded(voter, talk):
        for rival in np.flatnonzero(SLOTS[talk] == SLOTS):
            if SLOTS[talk] >= 0 and rival != talk and (voter, rival) in times:
                own, other = np.nan_to_num([times[voter, talk], times[voter, rival]], nan=-1)
                if own <= other:
                    return True
        return False

    votes = [(voter, talk, time) for (voter, talk), time in times.items()]
    assert find_rejected(votes) == [is_superseded(*vote) for vote in times]


@pytest.mark.parametrize(
    "shape", [{}, {"loyalty": 0.95}, {"rooms": (6, 3, 1)}, {"turnout": 0.25}, {"tracks": 2}]
)
def test_parallel_tracks_have_their_slots_inferred(shape):
    event = simulate_event(1, **shape)
    assert infer_event_slots(event) == true_slots(event).tolist()


def test_ten_attackers_and_late_voters_do_not_hide_the_slots():
    event = with_late_voters(2)
    attacked = with_ballots(event, [dict.fromkeys(range(24), 1)] * 10)
    assert infer_event_slots(attacked) == true_slots(event).tolist()


def test_slots_do_not_depend_on_row_order_or_voter_numbers():
    event = with_late_voters(3, share=0.35)
    rng = np.random.default_rng(0)
    shuffled = select_votes(event, rng.permutation(len(event.talk)))
    renumbered = replace(shuffled, voter=rng.permutation(900)[shuffled.voter])
    assert max(infer_event_slots(event)) > 0
    assert infer_event_slots(renumbered) == infer_event_slots(event)


def make_favourites_event(seed):
    """Return a single-room event in which each voter rates only their favourite."""
    event = at_days_end(night(seed, voters=300))
    return select_votes(event, event.talk == event.voter % 10)


NOT_PARALLEL = {
    "single room": night,
    "lightning talks that few rate": lambda seed: lightning(seed, voters=300, turnout=0.1),
    "lightning talks rated together": lambda seed: lightning(seed, together=3),
    "the same, by few": lambda seed: lightning(seed, together=3, voters=300, turnout=0.15),
    "favourites only": make_favourites_event,
    "judges": split_judges,
    "many judges, and a chair who rates every entry": lambda seed: with_ballots(
        split_judges(seed, judges=60), [dict.fromkeys(range(24), 3)]
    ),
    "tiny event": lambda seed: simulate_event(seed, voters=20),
    "one small class in two rooms": lambda seed: simulate_event(
        seed, voters=28, tracks=2, turnout=1
    ),
    "no times": lambda seed: untimed(simulate_event(seed)),
    "one row at day's end": lambda seed: at_days_end(simulate_event(seed)),
    "everyone late": lambda seed: with_late_voters(seed, share=1),
}


@pytest.mark.parametrize("name", NOT_PARALLEL)
def test_no_slot_is_inferred_without_overwhelming_evidence(name):
    for seed in range(10):
        assert set(infer_event_slots(NOT_PARALLEL[name](seed))) == {-1}


def test_late_voters_never_join_talks_of_different_slots():
    for seed in range(30):
        event = with_late_voters(seed, share=0.45, loyalty=0.95)
        slot = np.array(infer_event_slots(event))
        for number in range(slot.max() + 1):
            assert len(set(true_slots(event)[slot == number])) == 1


def test_talks_rated_together_after_the_parallel_ones_are_no_slot():
    event = simulate_event(4)
    closing = at_days_end(night(4, voters=300, slots=3, turnout=0.4))
    both = replace(
        event,
        voter=np.append(event.voter, closing.voter),
        talk=np.append(event.talk, closing.talk + 24),
        seconds=np.append(event.seconds, closing.seconds + 20_000),
        track=np.zeros(27, int),
    )
    assert infer_event_slots(both) == [*true_slots(event), -1, -1, -1]


def test_a_talk_whose_votes_are_spread_out_joins_no_slot():
    event = simulate_event(5)
    jitter = np.random.default_rng(0).uniform(-1500, 1500, len(event.talk))
    event = replace(event, seconds=event.seconds + np.where(event.talk == 4, jitter, 0))
    assert infer_event_slots(event)[3:6] == [1, -1, 1]


def test_a_talk_with_a_few_votes_joins_no_slot():
    event = simulate_event(5)
    is_kept = (event.talk != 4) | (np.cumsum(event.talk == 4) <= 3)
    assert infer_event_slots(select_votes(event, is_kept))[3:6] == [1, -1, 1]
