"""How the board and the explanations are worded in each language."""

import re
from statistics import fmean

import pytest

from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.errors import SetupError
from talkrank.i18n.catalog import MessageCatalog, load_entries
from tests.favourite_forms import PICKER_COUNT, make_two_forms
from tests.helpers import START, write_csv


def test_the_votes_tab_accounts_for_favourites(emulator):
    first, second = make_two_forms().values()
    emulator.responses.rows = []
    emulator.responses.append(first)
    emulator.spreadsheet.add_tab("Form Responses 2", second)
    emulator.create_cycle().run()
    rows = emulator.get_values("Votes")
    assert rows[rows.index(["■ Favourites named"]) + 2] == ["Counted", 3 * PICKER_COUNT]


def test_the_reason_for_a_move_is_given_only_where_the_figures_support_it(rank_json):
    talks = rank_json(write_csv([LONG_HEADER, *simulate_event(0).to_rows(START)]))["talks"]
    explained = [talk for talk in talks if "more strictly" in talk["note"]]
    assert explained
    for talk in explained:
        below = talks[talk["rank"] :]
        passed = [other for other in below if other["mean_rank"] < talk["mean_rank"]]
        leniency_difference = fmean(
            other["voter_kindness"] - talk["voter_kindness"] for other in passed
        )
        assert leniency_difference >= fmean(other["mean"] - talk["mean"] for other in passed) / 2


@pytest.mark.parametrize("method", ["relative", "calibrated", "mean", "sum"])
def test_no_jargon_reaches_the_reader_in_either_language(run_cli, method):
    event = simulate_event(5, voters=100, slots=4)
    tracks = dict(zip(event.titles, event.track_names, strict=True))
    write_csv([[*LONG_HEADER, "Track"], *([*row, tracks[row[2]]] for row in event.to_rows(START))])
    for language in ("en", "ja"):
        flags = ["votes.csv", "--method", method, "--language", language, "--details"]
        text = run_cli(*flags).out + run_cli("explain", 2, *flags).out
        assert event.titles[0] in text
        assert not re.search(r"nDCG|×|#\d|variance|分散|辛い|\d [位票人件点]|[{}]", text)


def test_an_error_in_writing_the_board_is_shown_in_japanese(emulator):
    emulator.spreadsheet.add_tab("票の内訳", [["mine"]])
    with pytest.raises(SetupError):
        emulator.create_cycle(language="ja").run()
    assert "上書きしません" in emulator.get_values("ランキング")[2][0]


def test_japanese_has_no_space_between_a_number_and_its_counter():
    codes = [
        code
        for code, entry in load_entries().items()
        if re.search("} [票人件位点]", entry.get("ja", ""))
    ]
    assert codes == []


@pytest.mark.parametrize(
    ("rank", "expected"),
    [(1, "1st"), (2, "2nd"), (3, "3rd"), (4, "4th"), (11, "11th"), (112, "112th"), (21, "21st")],
)
def test_places_are_ordinals(rank, expected):
    assert MessageCatalog("en").format_field(rank, "ordinal") == expected
    assert MessageCatalog("ja").format_field(rank, "ordinal") == f"{rank}位"


@pytest.mark.parametrize(
    ("votes", "expected"), [(0, "0 votes"), (1, "1 vote"), (1200, "1,200 votes")]
)
def test_a_count_of_one_is_singular(votes, expected):
    assert MessageCatalog("en").format("summary", counted=votes) == f"{expected} counted."
