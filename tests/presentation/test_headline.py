"""The headline of listed prizes: a line for each place, within the height of a phone's banner."""

import pytest

from talkrank.presentation.pages import (
    LINE_HEIGHT_PIXELS,
    MAX_VERDICT_PIXELS,
    estimate_text_height,
)
from talkrank.presentation.ranking import PHONE_WIDTH_PIXELS
from tests.presentation.events import HEADER, write_conference


def test_each_place_has_a_line_and_the_json_verdict_stays_on_one(run_cli, rank_json):
    source = write_conference([["Prize", "Places"], ["Best", 3]])
    lines = run_cli(source, "--method", "mean").out.splitlines()
    assert lines[1:5] == ["Best (not final; 180 votes):", '1. "Echo"', '2. "Alpha"', '3. "Foxtrot"']
    verdict = rank_json(source, "--method", "mean")["verdict"]
    assert verdict.startswith('Best (not final; 180 votes): 1. "Echo", 2. "Alpha", 3. "Foxtrot". ')


@pytest.mark.parametrize(("prize_count", "place_count"), [(1, 20), (6, 3)])
def test_places_that_exceed_the_banner_continue_under_the_table(emulator, prize_count, place_count):
    titles = [f"Talk {n}: what ten years of migrating a monolith taught us" for n in range(24)]
    votes = [[f"v{v}", t, 1 + (n * v + n // 5) % 5] for n, t in enumerate(titles) for v in range(9)]
    emulator.responses.rows = []
    emulator.responses.append([HEADER, *votes])
    prizes = [[f"Prize {n}", place_count] for n in range(prize_count)]
    emulator.spreadsheet.add_tab("Prizes", [["Prize", "Places"], *prizes])
    board = emulator.create_cycle(method="mean").run().board
    rows = emulator.get_values()
    *banner, _ = rows[1][0].splitlines()
    height = estimate_text_height(rows[1][0], PHONE_WIDTH_PIXELS)
    assert height <= MAX_VERDICT_PIXELS + LINE_HEIGHT_PIXELS

    cells = [row[1] for row in rows if len(row) > 1]
    continued = cells[cells.index("■ Continued from the top") + 1 :]
    expected = "\n".join(board.headline).splitlines()
    assert (banner + continued)[: len(expected)] == expected
    assert continued[0].startswith("Prize") == (prize_count > 1)
