"""The highlights in a result."""

import pytest

from talkrank.emulator.event import LONG_HEADER, simulate_event
from tests.helpers import START, write_xlsx


def write_simulated_event(seed=2, edit=lambda rows: rows, **options):
    """Write a simulated event to votes.xlsx. `edit` transforms the rows of its Talks tab."""
    event = simulate_event(seed, **options)
    talks = [
        [title, track, "", ""] for title, track in zip(event.titles, event.track_names, strict=True)
    ]
    return write_xlsx(
        {
            "Talks": [["Title", "Track", "Tags", "Status"], *edit(talks)],
            "R": [LONG_HEADER, *event.to_rows(START)],
        }
    )


@pytest.mark.parametrize("seed", range(4))
def test_highlights_score_at_least_the_ndcg_of_the_top_five_and_do_not_change_the_ranking(
    rank_json, seed
):
    document, without = (
        rank_json(write_simulated_event(seed)),
        rank_json("votes.xlsx", "--highlights", 0),
    )
    highlights = document["highlights"]
    assert len(highlights["talks"]) == 5
    assert highlights["alpha_beta_ndcg"] >= highlights["top_k_alpha_beta_ndcg"]
    assert highlights["tracks_covered"] == len({talk["track"] for talk in highlights["talks"]})
    assert (without["talks"], without["highlights"]) == (document["talks"], None)


def test_neither_many_votes_nor_many_tags_make_a_weak_talk_a_highlight(rank_json):
    votes = [[voter, "Plenary", 3] for voter in range(300)] + [
        [voter, f"T{(voter + index) % 11}", 4 + voter % 2]
        for voter in range(60)
        for index in range(2)
    ]
    talks = [
        ["Title", "Track", "Tags"],
        ["Plenary", "Hall", "a, b, c, d, e"],
        *([f"T{index}", index % 2, "a"] for index in range(11)),
    ]
    document = rank_json(write_xlsx({"Talks": talks, "R": [["voter", "talk", "score"], *votes]}))
    assert "Plenary" not in [talk["talk"] for talk in document["highlights"]["talks"]]


def test_only_eligible_talks_are_highlighted(rank_json):
    first = rank_json(write_simulated_event())["highlights"]["talks"][0]["talk"]
    name = write_simulated_event(
        edit=lambda rows: [[*row[:3], "not eligible" * (row[0] == first)] for row in rows]
    )
    assert first not in [talk["talk"] for talk in rank_json(name)["highlights"]["talks"]]


def test_the_highlights_tab_is_filled_only_while_there_are_tracks(emulator):
    cycle = emulator.create_cycle(highlights=2)
    emulator.spreadsheet.add_tab(
        "Talks",
        [
            ["Title", "Track"],
            ["Alpha", "Red"],
            ["Beta", "Blue"],
            ["Gamma", "Blue"],
            ["Delta", "Red"],
        ],
    )
    cycle.run()
    assert {row[1] for row in emulator.get_values("Highlights")[1:3]} == {"Alpha", "Delta"}
    assert "1 of the 2 tracks" in emulator.get_values("Highlights")[-1][1]
    emulator.spreadsheet.delete_tab("Talks")
    cycle.run()
    assert "Delta" not in str(emulator.get_values("Highlights"))
