"""The counting rules, applied to the picks of a closing question."""

import json
import random
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import picks as bench
from benchmarks.workloads import with_spoilers
from talkrank.counting.closing import Closing, count_arrivals, count_losses
from talkrank.counting.count import rank_count
from talkrank.persistence.snapshot import pseudonymize
from talkrank.ranking.places import fit_tally
from talkrank.rating.methods import compute_relative_rating
from talkrank.tabular.clock import to_local_seconds
from tests.favourite_forms import (
    MAPS,
    PICKER_COUNT,
    PLACE_HEADER,
    RATING_HEADER,
    SALT,
    SECOND_FORM,
    TALKS,
    TIDES,
    TOP_THREE,
    WELDING,
    build_setup,
    build_tally,
    count_form,
    count_picks_by_place,
    count_tabs,
    get_pick_warning_codes,
    make_closing_rows,
    make_form_with_pick_rows,
    make_rating_rows,
    make_two_forms,
    make_wide_form,
)
from tests.helpers import START, make_email, make_timestamp, write_xlsx

CLOSES = f"{make_timestamp(240):%Y-%m-%d %H:%M}"


def add_talks_tab(tabs, **rows):
    header = ["Title", "Aliases", "Speaker", "Speaker e-mails", "Status"]
    listed = [[talk, *rows.get(talk.lower(), [])] for talk in TALKS]
    return tabs | {"Talks": [header, *listed]}


def add_answer(*answer, minute=230):
    return make_two_forms([*make_closing_rows(), [make_timestamp(minute), *answer]])


def remove_addresses(rows):
    return [[row[0], *row[2:]] for row in rows]


def find_winner(tabs, **settings):
    setup = build_setup(tabs, **settings)
    return rank_count(count_form(setup).tally, setup.settings, None).placed[0].talk


@pytest.mark.parametrize(
    ("tabs", "settings", "rejected"),
    [
        (make_two_forms(), {"excluded_voters": make_email(0)}, {"excluded_voter": 3}),
        (
            make_two_forms(),
            {"allowed_voters": list(map(make_email, range(1, 24)))},
            {"not_allowed": 3},
        ),
        (add_answer("x@example.com", MAPS), {"allowed_domain": "example.org"}, {"not_allowed": 1}),
        (add_talks_tab(make_two_forms(), tides=["", "", make_email(0)]), {}, {"own_talk": 1}),
        (
            add_talks_tab(make_two_forms(), maps=["", "", "", "withdrawn"]),
            {},
            {"withdrawn_talk": 12},
        ),
        (add_answer(make_email(20), "Kites"), {}, {"unknown_talk": 1}),
        (add_answer("", MAPS), {}, {"no_voter": 1}),
        (add_answer(make_email(20), MAPS, minute=241), {"closes": CLOSES}, {"after_closing": 1}),
        (add_answer(make_email(20), MAPS, minute=-9), {"opens": START}, {"before_opening": 1}),
        (add_answer(make_email(0), WELDING), {}, {"superseded": 3}),
        (add_answer(make_email(0), WELDING, minute=100), {}, {"superseded": 1}),
        (add_answer(make_email(99), MAPS, SALT), {}, {"not_rated": 2}),
        (add_answer(make_email(20), MAPS, "None", "-"), {}, {}),
    ],
)
def test_a_pick_is_rejected_for_the_same_reasons_as_a_vote(tabs, settings, rejected):
    tally = build_tally(tabs, **settings)
    assert tally.rejected_picks.counts == rejected
    cells = [cell for row in tabs[SECOND_FORM][1:] for cell in row[2:] if cell not in ("None", "-")]
    assert tally.pick_totals["received"] == len(cells)


def test_a_talk_that_is_named_twice_keeps_its_better_place():
    result = count_picks_by_place(build_tally(add_answer(make_email(20), WELDING, MAPS, WELDING)))
    assert (result[WELDING, 1], (WELDING, 3) in result) == (1, False)


def test_an_alias_and_another_spelling_name_the_same_talk():
    tabs = make_two_forms(
        make_closing_rows(PLACE_HEADER[:2], lambda voter: ["The moon's pull", " MAPS."])
    )
    result = count_picks_by_place(build_tally(add_talks_tab(tabs, tides=["The moon's pull"])))
    assert result == {(TIDES, 1): 12, (MAPS, 2): 12}


def test_the_spellings_of_a_gmail_address_are_one_voter_across_both_forms():
    second = make_closing_rows(name=lambda voter: f"Vo.ter{voter}+late@gmail.com")
    second.append([make_timestamp(100), "v.oter0@googlemail.com", WELDING])
    tally = build_tally(
        make_two_forms(second, make_rating_rows(name=lambda voter: f"vot.er{voter}@gmail.com"))
    )
    assert (count_picks_by_place(tally), tally.rejected_picks.counts) == (
        TOP_THREE,
        {"superseded": 1},
    )


def test_someone_who_is_excluded_by_the_name_on_their_ratings_is_excluded_in_both_forms():
    first = [[*row, f"Guest {row[1][5:-12]}"] for row in make_rating_rows()]
    first[0][-1] = "Your name"
    for row in first[1:25]:
        row[1] = ""  # addresses were switched on after the first talk
    tally = build_tally(make_two_forms(first=first), excluded_voters="Guest 3")
    assert tally.rejected_picks.counts == {"excluded_voter": 3}


@pytest.mark.parametrize("header", ["Your name", "Ticket"])
def test_typed_names_link_the_two_forms(header):
    first = make_rating_rows(
        [RATING_HEADER[0], header, *RATING_HEADER[2:]], lambda voter: f"Guest {voter}"
    )
    second = make_closing_rows(name=lambda voter: f"guest{voter} ")
    second[0][1] = header
    assert (
        count_picks_by_place(build_tally(make_two_forms(second, first), voter_column=header))
        == TOP_THREE
    )


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 30), st.lists(st.sampled_from([*TALKS, "?x"]), max_size=3))),
    st.integers(0, 99),
)
def test_picks_add_up_belong_to_ratings_and_do_not_depend_on_row_order(answers, seed):
    rows = [
        [make_timestamp(200 + n), make_email(voter), *talks]
        for n, (voter, talks) in enumerate(answers)
    ]
    first = [row for number, row in enumerate(make_rating_rows()) if number % 7 != 3]
    tally = build_tally(make_two_forms(make_closing_rows()[:1] + rows, first))
    assert tally.pick_totals["received"] == sum(len(talks) for _, talks in answers)
    rated = set(zip(tally.votes.voter, tally.votes.talk, strict=True))
    assert rated.issuperset(zip(tally.picks.voter, tally.picks.talk, strict=True))
    random.Random(seed).shuffle(rows)
    shuffled = build_tally(make_two_forms(make_closing_rows()[:1] + rows, first))
    assert np.array_equal(fit_tally(shuffled).quality, fit_tally(tally).quality)


# Who can move the result.


@pytest.mark.parametrize("honest", [0, 12])
@pytest.mark.parametrize("accounts", [1, 10, 500])
def test_accounts_that_only_pick_change_nothing(honest, accounts):
    second = make_closing_rows()[: honest + 1]
    stuffed = second + [
        [make_timestamp(230), make_email(100 + n), WELDING] for n in range(accounts)
    ]
    before, after = (build_tally(make_two_forms(rows)) for rows in (second, stuffed))
    assert np.array_equal(fit_tally(before).quality, fit_tally(after).quality)
    assert get_pick_warning_codes(after) == ["favourites_unrated"] * (accounts > max(1, 3 * honest))


def test_one_account_that_answers_a_hundred_times_answers_once():
    flood = [[make_timestamp(220 + n), make_email(20), MAPS] for n in range(100)]
    assert find_winner(make_two_forms(make_closing_rows() + flood)) == TIDES


def test_an_anonymous_second_form_does_not_weaken_signed_ratings_unless_it_is_named():
    tabs = make_two_forms(remove_addresses(make_closing_rows()))
    assert (build_tally(tabs).picks, get_pick_warning_codes(build_tally(tabs))) == (
        None,
        ["favourites_unsigned"],
    )
    assert build_tally(tabs, favourites_tab=SECOND_FORM).picks.anonymous


def test_on_anonymous_forms_picks_are_traced_only_within_a_row():
    assert not build_tally(remove_addresses(make_wide_form())).picks.anonymous
    assert build_tally(remove_addresses(make_form_with_pick_rows())).picks.anonymous
    both = make_two_forms(
        remove_addresses(make_closing_rows()), remove_addresses(make_rating_rows())
    )
    assert build_tally(both).picks.anonymous
    assert find_winner(both) == find_winner(remove_addresses(make_wide_form())) == TIDES


def test_a_landslide_of_anonymous_picks_causes_a_warning():
    first = remove_addresses(make_rating_rows())
    assert get_pick_warning_codes(
        build_tally(make_two_forms(remove_addresses(make_closing_rows()), first))
    ) == ["favourites_landslide"]
    mixed = make_closing_rows(PLACE_HEADER[:1], lambda voter: [TALKS[voter % 3]])
    assert not get_pick_warning_codes(build_tally(make_two_forms(remove_addresses(mixed), first)))


def test_holding_a_ballot_holds_its_picks():
    event = bench.plain(3).event
    spoiled, backed = with_spoilers(event, compute_relative_rating(event.matrix), ballots=1)
    first = [[*RATING_HEADER, "Comments"], *spoiled.to_rows(START)]
    second = [
        make_closing_rows()[0],
        [make_timestamp(400), make_email(300), spoiled.titles[backed]],
    ]
    tally = build_tally(make_two_forms(second, first), method="relative")
    assert (tally.rejection_counts["held"], tally.rejected_picks.counts) == (8, {"held": 1})
    code = tally.review[0].ballots[0].code
    approved = build_tally(make_two_forms(second, first), method="relative", approved_ballots=code)
    assert approved.pick_totals == {"received": 1, "counted": 1, "set_aside": 0}


def test_under_another_method_picks_change_only_the_odds_and_the_board_says_so():
    tables = {}
    for tab in (SECOND_FORM, "none"):
        setup = build_setup(make_two_forms(), method="relative", favourites_tab=tab)
        standings = rank_count(count_form(setup).tally, setup.settings, None)
        tables[tab] = {row.talk: row for row in standings.table}
        assert get_pick_warning_codes(standings) == ["favourites_unused"] * (tab != "none")
    with_picks, without = tables.values()
    assert [row.rating for row in with_picks.values()] == [row.rating for row in without.values()]
    assert list(with_picks) == list(without)
    assert with_picks[TIDES].chance_first > without[TIDES].chance_first + 0.3


@pytest.mark.parametrize("form", [make_two_forms, make_wide_form])
def test_the_tally_has_the_running_order_of_the_talks(form):
    assert build_tally(form()).running_order.tolist() == [0, 1, 2, 3]


# The close.


def count_after_close(tabs, before):
    """Count `tabs`, given that Close was checked at minute 240 with the rows of `before`."""
    stored = Closing(
        to_local_seconds(make_timestamp(240), None), count_tabs(before).ledger.to_text()
    )
    return count_form(replace(build_setup(tabs), closing=stored))


def test_a_pick_after_the_cutoff_is_late():
    tally = count_after_close(add_answer(make_email(0), MAPS, minute=241), make_two_forms()).tally
    assert (count_picks_by_place(tally), tally.rejected_picks.counts) == (
        TOP_THREE,
        {"after_closing": 1},
    )


def test_picks_edited_after_the_close_count_with_their_earlier_values():
    before = make_closing_rows()
    before[1][2:] = [WELDING, TIDES]
    edited = make_closing_rows()
    edited[1] = [make_timestamp(250), make_email(0), MAPS, SALT, TIDES]
    result = count_after_close(make_two_forms(edited), make_two_forms(before))
    assert count_picks_by_place(result.tally) == count_picks_by_place(
        build_tally(make_two_forms(before))
    )
    assert result.tally.rejected_picks.counts == {"after_closing": 1}


def test_the_ledger_detects_picks_that_arrive_late_or_are_deleted():
    stored = count_tabs(make_two_forms()).ledger
    assert count_arrivals(stored, count_tabs(add_answer(make_email(20), MAPS, SALT)).ledger) == 2
    assert count_losses(stored, count_tabs(make_two_forms(make_closing_rows()[:-1])).ledger) == 3


def test_ambiguous_dates_on_a_second_form_follow_those_of_the_ratings():
    first = make_rating_rows()
    second = make_closing_rows()
    for number, row in enumerate(first[1:]):
        row[0] = f"{13 if number == 0 else 12}/03/2026 {row[0]:%H:%M:%S}"
    for row in second[1:]:
        row[0] = f"12/03/2026 {row[0]:%H:%M:%S}"
    assert (
        count_picks_by_place(build_tally(make_two_forms(second, first), closes="2026-03-13 18:00"))
        == TOP_THREE
    )


@pytest.mark.parametrize("transform", [list, remove_addresses])
def test_pseudonyms_keep_each_pick_with_its_ratings(transform):
    second = make_closing_rows(answer=list(permutations(TALKS, 3)).__getitem__)
    tally = build_tally(make_two_forms(transform(second), transform(make_rating_rows())))
    pseudonymized = pseudonymize(tally, seed=1)
    assert not np.array_equal(pseudonymized.picks.place, tally.picks.place)
    assert np.allclose(fit_tally(pseudonymized).quality, fit_tally(tally).quality)


def test_a_live_sheet_is_closed_and_replayed_with_its_favourites(emulator, rank_json):
    emulator.responses.rows = make_rating_rows()[:1]
    emulator.responses.append(make_rating_rows()[1:])
    second = emulator.spreadsheet.add_tab(
        SECOND_FORM, [*make_closing_rows(), [make_timestamp(230), make_email(99), MAPS]]
    )
    live = emulator.create_cycle(method="calibrated").run().result.standings
    assert live.placed[0].talk == TIDES
    assert [row[2] for row in emulator.get_values("Columns")[-3:]] == ["Favourites"] * 3

    final = rank_json(*emulator.flags, "--method", "calibrated", "--final")
    second.rows = second.rows[:1]
    assert rank_json(*emulator.flags)["talks"] == final["talks"]
    replayed = emulator.create_cycle(method="calibrated").run().result.standings.tally
    assert (count_picks_by_place(replayed), replayed.rejected_picks.counts) == (
        TOP_THREE,
        {"not_rated": 1},
    )


@pytest.mark.parametrize("corruption", [{"voter": [24] * 36}, {"talk": [4] * 36}, {"place": [1]}])
def test_a_snapshot_names_no_picker_and_is_refused_if_its_picks_are_inconsistent(
    run_cli, expect_error, corruption
):
    run_cli(write_xlsx(make_two_forms()), "--final", "--snapshot", "final.json")
    text = Path("final.json").read_text("utf-8")
    assert "@" not in text
    document = json.loads(text)
    document["favourites"] |= corruption
    Path("final.json").write_text(json.dumps(document), "utf-8")
    assert "snapshot" in expect_error("final.json")


# Warnings when most picks are rejected.


RATING_TIME = datetime(2025, 3, 14, 15)
AFTERNOON_CLOSE = "2025-03-14 17:00"


def set_timestamps(rows, get_time):
    return [rows[0], *([get_time(row), *row[1:]] for row in rows[1:])]


def make_timed_forms(pick_time, welding=RATING_TIME):
    first = set_timestamps(
        make_rating_rows(), lambda row: welding if row[2] == WELDING else RATING_TIME
    )
    return make_two_forms(set_timestamps(make_closing_rows(), lambda row: pick_time), first)


@pytest.mark.parametrize(
    ("hours", "settings", "code"),
    [
        (3, {"closes": AFTERNOON_CLOSE}, "favourites_late"),
        (20, {"closes": AFTERNOON_CLOSE}, "favourites_late"),
        (-3, {"opens": "2025-03-14 14:00"}, "favourites_early"),
    ],
)
def test_picks_outside_the_voting_hours_cause_a_warning(hours, settings, code):
    tally = build_tally(make_timed_forms(RATING_TIME + timedelta(hours=hours)), **settings)
    assert [(warning.code, warning.params) for warning in tally.warnings] == [
        (code, {"picks": 3 * PICKER_COUNT})
    ]


def test_picks_on_time_cause_no_warning():
    assert (
        get_pick_warning_codes(
            build_tally(make_timed_forms(RATING_TIME + timedelta(hours=1)), closes=AFTERNOON_CLOSE)
        )
        == []
    )


@pytest.mark.parametrize(("hours", "codes"), [(24, []), (3, ["favourites_late"])])
def test_only_an_earlier_day_is_meant_to_close_before_the_favourites(hours, codes):
    later = RATING_TIME + timedelta(hours=hours)
    assert (
        get_pick_warning_codes(
            build_tally(make_timed_forms(later, welding=later), closes=AFTERNOON_CLOSE)
        )
        == codes
    )


def test_picks_by_voters_who_are_not_allowed_cause_a_warning():
    second = make_closing_rows(name=lambda voter: f"guest{voter}@example.net")
    allowed = make_rating_rows()[1][1].partition("@")[2]
    assert get_pick_warning_codes(build_tally(make_two_forms(second), allowed_domain=allowed)) == [
        "favourites_ineligible"
    ]
