"""Ballots: one pick, checkboxes, an order in a cell, a column for each place, or a grid."""

import pytest

from tests.helpers import (
    get_ratings,
    make_email,
    make_timestamp,
    write_csv,
)

KITE, MAPS, OWLS = TITLES = ["Kite Physics", "Maps at Scale", "Owl Acoustics"]
# Kite is first most often, and last on every other ballot. Maps earns most over all places.
ORDERS = [[KITE, MAPS, OWLS]] * 5 + [[MAPS, OWLS, KITE]] * 4 + [[OWLS, MAPS, KITE]] * 3
EXPECTED_POINTS = [(MAPS, 28), (KITE, 22), (OWLS, 22)]


def make_ballot_rows(headers, get_cells):
    rows = [[make_timestamp(n), make_email(n), *get_cells(order)] for n, order in enumerate(ORDERS)]
    return [["Timestamp", "Email Address", *headers], *rows]


def make_grid_rows(format_place):
    headers = [f"Put them in order [{title}]" for title in TITLES]
    return make_ballot_rows(
        headers, lambda order: [format_place(order.index(title)) for title in TITLES]
    )


BALLOTS = {
    "pick": (
        make_ballot_rows(["Best talk"], lambda order: order[:1]),
        [(KITE, 5), (MAPS, 4), (OWLS, 3)],
    ),
    "ticks": (
        make_ballot_rows(["Tick your favourites"], lambda order: [", ".join(sorted(order[:2]))]),
        [(MAPS, 12), (OWLS, 7), (KITE, 5)],
    ),
    "order": (
        make_ballot_rows(["Your ranking"], lambda order: [";".join(order) + ";"]),
        EXPECTED_POINTS,
    ),
    "places": (
        make_ballot_rows(["First choice", "Second choice", "Third choice"], list),
        EXPECTED_POINTS,
    ),
    "places, from the bottom": (
        make_ballot_rows(["3rd place", "2nd place", "1st place"], lambda order: order[::-1]),
        EXPECTED_POINTS,
    ),
    "places with points": (
        make_ballot_rows(["Gold (10 points)", "Silver (2 points)"], lambda order: order[:2]),
        [(MAPS, 56), (KITE, 50), (OWLS, 38)],
    ),
    "grid of numbers": (make_grid_rows(lambda place: place + 1), EXPECTED_POINTS),
    "grid of words": (make_grid_rows(["1st", "2nd", "3rd"].__getitem__), EXPECTED_POINTS),
    "grid in Japanese": (make_grid_rows(lambda place: f"{place + 1}位"), EXPECTED_POINTS),
}


@pytest.mark.parametrize(("rows", "points"), BALLOTS.values(), ids=BALLOTS)
def test_a_ballot_ranks_by_points_without_a_question(rank_json, rows, points):
    document = rank_json(write_csv(rows))
    assert (document["method"], dict(get_ratings(document))) == ("points", dict(points))
    assert get_ratings(document)[0] == points[0]


def test_a_later_ballot_replaces_the_whole_of_the_earlier_one(rank_json):
    rows, _ = BALLOTS["pick"]
    changed = [[make_timestamp(50), make_email(voter), MAPS] for voter in (0, 1)]
    assert get_ratings(rank_json(write_csv(rows + changed)))[0] == (MAPS, 6)


def test_the_sheet_says_that_it_ranks_by_points(emulator):
    emulator.spreadsheet.delete_tab("Form Responses 1")
    emulator.spreadsheet.add_tab("Form Responses 1", BALLOTS["places"][0])
    emulator.create_cycle().run()
    assert "Ranked by points" in str(emulator.get_values()[:3])
    assert emulator.get_ranking()[0] == MAPS


@pytest.mark.parametrize("command", [[], ["--format", "html"], ["explain"]])
def test_every_output_of_a_ballot_mentions_points(run_cli, command):
    name = write_csv(BALLOTS["places"][0])
    result = run_cli("explain", name, MAPS) if command == ["explain"] else run_cli(name, *command)
    assert (result.status, "points" in result.out.lower()) == (0, True), result.err


def test_a_final_ballot_replays_from_its_snapshot(rank_json):
    final = rank_json(write_csv(BALLOTS["places"][0]), "--final", "--snapshot", "final.json")
    assert rank_json("final.json") == final


def test_numbered_titles_are_titles(rank_json):
    numbered = {title: f"{number}. {title}" for number, title in enumerate(TITLES, 1)}
    document = rank_json(
        write_csv(make_ballot_rows(["Best talk"], lambda order: [numbered[order[0]]]))
    )
    assert get_ratings(document)[0] == (f"1. {KITE}", 5)


def test_titles_are_not_joined_because_everyone_put_them_in_the_same_order(rank_json):
    rows = [["Timestamp", "Drag them into your order of preference"]]
    rows += [[make_timestamp(voter), "Maps;Tides;Welding;"] for voter in range(8)]
    assert [talk["talk"] for talk in rank_json(write_csv(rows))["talks"]] == [
        "Maps",
        "Tides",
        "Welding",
    ]
