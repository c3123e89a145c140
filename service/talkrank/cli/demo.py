"""`talkrank demo`: the real poller against the emulator, while a simulated audience votes."""

import logging
import math
from datetime import timedelta

from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

from talkrank.cli.output import log
from talkrank.config.sources import SettingSources
from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.emulator.server import SheetsEmulator
from talkrank.errors import SetupError
from talkrank.export.terminal import Line, format_table, style_lines
from talkrank.presentation.pages import BANNER_ROW_COUNT, STATUS_ROW
from talkrank.presentation.ranking import RANKING_FIELDS
from talkrank.presentation.tables import CellValue, Table
from talkrank.service.cycle import Cycle
from talkrank.service.poller import Poller
from talkrank.service.writing import CycleOutput
from talkrank.tabular.clock import Clock
from talkrank.text import Cell

CYCLE_COUNT = 16  # the first has no votes, and the last is the close
MAX_SECONDS = 45
MAX_TABLE_ROWS = 8


def run_demo(sources: SettingSources, seconds: float, seed: int) -> None:
    """Play the simulated event of `seed` in about `seconds`."""
    if not 0 < seconds <= MAX_SECONDS or seed < 0:
        raise SetupError(
            "demo_options_invalid", max_seconds=MAX_SECONDS, seconds=seconds, seed=seed
        )
    log.setLevel(logging.WARNING)  # the board replaces the cycle's log lines
    event = simulate_event(seed)
    clock = Clock()
    console = Console()
    start_time = clock.now().replace(tzinfo=None) - timedelta(seconds=event.seconds[-1])
    votes = event.to_rows(start_time)
    batch_size = math.ceil(len(votes) / (CYCLE_COUNT - 2))
    batches = [votes[start : start + batch_size] for start in range(0, len(votes), batch_size)]

    with SheetsEmulator(clock) as emulator, Live(console=console, auto_refresh=False) as live:
        spreadsheet = emulator.create_spreadsheet("Demo event")
        responses = spreadsheet.add_tab("Form Responses 1", [LONG_HEADER])
        talks = zip(event.titles, event.track_names, strict=True)
        spreadsheet.add_tab("Talks", [["Title", "Track"], *talks])
        settings_tab = spreadsheet.add_tab("Settings", [["Setting", "Value"], ["close", False]])

        def show_and_advance(output: CycleOutput) -> None:
            """Show the board as the spreadsheet holds it, then add the next votes or close."""
            rows = spreadsheet.get_tab(output.pages[0].title).get_values(
                spreadsheet.get_serial_time()
            )
            if console.is_terminal or output.result.snapshot:
                live.update(_render_board(rows, console.width), refresh=True)
            else:
                console.print(_render_status_line(rows, output), soft_wrap=True)
            if batches:
                responses.append(batches.pop(0))
            else:
                settings_tab.set_cell(1, 1, True)

        flags = {k: v for k, v in sources.overrides.items() if k in ("method", "language")}
        settings = {
            **flags,
            **emulator.get_settings(spreadsheet),
            "interval": seconds / CYCLE_COUNT,
        }
        poller = Poller(Cycle(SettingSources(settings), clock), show_and_advance)
        poller.run(until=lambda: poller.cycle_count >= CYCLE_COUNT)
    print()
    console.print(
        f"{poller.cycle_count} cycles made {emulator.request_counts['read']} reads and "
        f"{emulator.request_counts['write']} writes. "
        f"The simulation's truly best talk: {event.titles[event.quality.argmax()]}.",
        highlight=False,
    )


def _render_status_line(rows: list[list[Cell]], output: CycleOutput) -> Text:
    standings = output.board.standings
    line = f"{rows[STATUS_ROW][0]} · {standings.tally.received_count:4} votes."
    if standings.placed:
        first_talk = rows[BANNER_ROW_COUNT + 1]
        line += f" Leading: {first_talk[1]}"
    return Text(line)


def _render_board(rows: list[list[Cell]], width: int) -> RenderableType:
    status, *banner = [str(row[0]) for row in rows[:BANNER_ROW_COUNT]]
    header, *body = rows[BANNER_ROW_COUNT:]
    talks = [_to_table_row(row) for row in body[:MAX_TABLE_ROWS] if row and row[0]]
    table = format_table(Table("", RANKING_FIELDS, list(map(str, header)), talks), width)
    return style_lines([Line(status, "bold"), *map(Line, banner), Line(), *table])


def _to_table_row(row: list[Cell]) -> list[CellValue]:
    """Return `row` with the trailing blank cells that a spreadsheet omits."""
    values: list[CellValue] = [cell if isinstance(cell, float) else str(cell) for cell in row]
    return values + [""] * (len(RANKING_FIELDS) - len(values))
