"""What an amendment reports about the result that it replaces."""

import pytest

from tests.events import get_codes

TRACKS = [
    ["Title", "Track", "Status", "Aliases"],
    ["Alpha", "Red"],
    ["Beta", "Blue"],
    ["Gamma", "Blue"],
    ["Delta", "Red"],
]
STATUS_COLUMN, ALIASES_COLUMN = 2, 3


def get_prizes(result):
    return {prize.name: prize for prize in result.standings.prizes}


def test_an_amendment_names_the_earlier_places_of_the_default_prizes(emulator):
    talks = emulator.spreadsheet.add_tab("Talks", TRACKS)
    emulator.create_cycle().run(final=True)
    talks.set_cell(2, STATUS_COLUMN, "not eligible")  # Beta
    for amend in (True, False, True):  # the alerts survive a replay and a second amendment
        result = emulator.create_cycle().run(amend=amend).result
        prizes = get_prizes(result)
        assert result.alerts == []
        assert {name: (get_codes(p.alerts), bool(p.amended_at)) for name, p in prizes.items()} == {
            "Overall": (["prize_amended_places"], True),
            "Red": ([], False),
            "Blue": (["prize_amended_winner"], True),
        }
        assert '"Delta", "Alpha", "Beta"' in str(prizes["Overall"].alerts[0])
        assert '"Beta"' in str(prizes["Blue"].alerts[0])


def test_an_amendment_names_the_earlier_overall_winner_once(emulator):
    emulator.create_cycle().run(final=True)
    emulator.add_upset_votes()
    result = emulator.create_cycle().run(amend=True).result
    assert [(alert.code, alert.params) for alert in result.alerts] == [
        ("amended_winner", {"talk": "Delta"})
    ]
    assert get_prizes(result)["Overall"].alerts == []


@pytest.mark.parametrize(
    ("prize_rows", "prize"),
    [([], ""), ([["Best", 2]], ""), ([["Best", 2]], "Best")],
    ids=["default prizes", "listed prize", "prize closed by itself"],
)
def test_a_title_corrected_through_an_alias_is_not_a_new_winner(emulator, prize_rows, prize):
    talks = emulator.spreadsheet.add_tab("Talks", TRACKS)
    if prize_rows:
        emulator.spreadsheet.add_tab("Prizes", [["Prize", "Places"], *prize_rows])
    emulator.create_cycle().run(final=True, prize=prize)
    talks.set_cell(4, 0, "River mouths")
    talks.set_cell(4, ALIASES_COLUMN, "Delta")
    result = emulator.create_cycle().run(amend=True, prize=prize).result
    prizes = result.standings.prizes
    assert prizes[0].holders[0] == (1, "River mouths")
    assert result.alerts + [alert for item in prizes for alert in item.alerts] == []
