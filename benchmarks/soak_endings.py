"""A soak scenario: a whole event from its first vote to an amendment, with injected faults."""

import os
from contextlib import suppress
from datetime import datetime

from talkrank.config.sources import load_sources
from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.errors import SetupError, TemporaryError
from talkrank.service.cycle import Cycle

SECRET = "Zebulon"  # in everything that must stay off the public sheet
RULES = {"method": "sum", "excluded_voters": f"{SECRET}@example.org"}
MAX_ATTEMPTS = 20


class ClosingScenario:
    """One event, whose board is on a public sheet 17 hours behind the responses' sheet."""

    def __init__(self, soak):
        self.soak = soak
        self.emulator = soak.emulator
        self.random = soak.random
        event = simulate_event(self.random.randrange(1000), voters=20, slots=2, fives=0.4)
        self.titles = list(event.titles)
        self.spreadsheet = self.emulator.create_spreadsheet("Ending", "Asia/Tokyo")
        self.public_spreadsheet = self.emulator.create_spreadsheet("Public", "America/Los_Angeles")
        self.public_spreadsheet.add_tab("Sheet1")
        self.responses = self.spreadsheet.add_tab("Form Responses 1", [LONG_HEADER])
        self.responses.append(event.to_rows(datetime(2027, 1, 1)))
        self.spreadsheet.add_tab("Talks", [["Title"], *([title] for title in self.titles)])
        self.settings_tab = self.spreadsheet.add_tab(
            "Settings", [["Setting", "Value"], ["close", False]]
        )
        self.pollers = [self.create_cycle(**RULES), self.create_cycle(**RULES)]

    def create_cycle(self, **settings):
        base_settings = self.emulator.get_settings(self.spreadsheet) | {
            "timeout": 0.5,
            "results": self.public_spreadsheet.url,
        }
        return Cycle(load_sources(base_settings | settings, {}, os.devnull), self.emulator.clock)

    def run_with_retries(self, cycle, **flags):
        """Return the result of `cycle`, rerunning it when faults exhaust its attempts."""
        for _ in range(MAX_ATTEMPTS):
            self.soak.report.cycles += 1
            self.emulator.clock.sleep(15)
            with suppress(TemporaryError):
                return cycle.run(**flags)
        raise AssertionError("no cycle succeeded in MAX_ATTEMPTS runs")

    def poll(self):
        return self.run_with_retries(self.random.choice(self.pollers))

    def expect(self, condition, violation):
        if not condition:
            self.soak.report.violations.append(violation)

    def check_invariants(self, call):
        self.expect(SECRET not in str([tab.rows for tab in self.public_spreadsheet.tabs]), "a leak")

    def get_board(self):
        return self.public_spreadsheet.get_tab("Ranking").get_values(
            self.public_spreadsheet.get_serial_time()
        )

    def get_sums(self):
        """Return each talk's sum by title, whether or not it has enough votes to be ranked."""
        rows = self.get_board()[4 : 4 + len(self.titles)]
        return {row[1]: row[2] or 0 for row in rows}

    def add_vote(self, voter, title, score, timestamp=None):
        self.responses.append(
            [[timestamp or self.spreadsheet.get_serial_time(), voter, title, score, ""]]
        )

    def get_steps(self):
        return [
            self.check_live_board,
            self.check_conflicting_settings,
            self.check_close,
            self.check_amendment,
            self.check_copy,
        ]

    def run(self):
        self.emulator.observers.append(self.check_invariants)
        for step in self.get_steps():
            step()
        self.emulator.observers.remove(self.check_invariants)
        del (
            self.emulator.spreadsheets[self.spreadsheet.id],
            self.emulator.spreadsheets[self.public_spreadsheet.id],
        )

    def check_live_board(self):
        self.add_vote(f"{SECRET}@example.org", self.titles[0], 5)
        self.add_vote("guest@example.org", f"{SECRET} talked too long", 1)
        self.add_vote("cheat@example.org", self.titles[0], 5)
        self.poll()
        self.expect(self.get_board()[0][0].startswith("LIVE"), "stale too soon")
        self.emulator.clock.sleep(200)
        self.expect("STALE" in self.get_board()[0][0], "stale too late")

        self.settings_tab.append([["method", SECRET], [SECRET, 1]])
        with suppress(SetupError):
            self.poll()
        self.settings_tab.rows = self.settings_tab.rows[:2]
        self.poll()
        self.live_sums = self.get_sums()
        self.soak.record_event("public sheet")

    def check_conflicting_settings(self):
        with suppress(SetupError):
            self.run_with_retries(self.create_cycle(), final=True)
        is_unchanged = self.get_sums() == self.live_sums and not self.spreadsheet.metadata
        self.expect(is_unchanged, "a command with conflicting settings changed the board")
        self.soak.record_event("other rules")

    def check_close(self):
        self.time_before_close = self.spreadsheet.get_serial_time()
        trigger = self.random.choice(["box", "time", "flag"])
        if trigger == "box":
            self.settings_tab.set_cell(1, 1, True)
        elif trigger == "time":
            self.settings_tab.append([["closes", self.spreadsheet.get_serial_time() + 1 / 86400]])
            self.poll()
            self.edit_random_row()
            self.emulator.clock.sleep(120)
        self.run_with_retries(self.pollers[0], final=trigger == "flag")
        self.final_status = self.get_board()[0][0]
        matches_live_result = (
            self.final_status.startswith("FINAL") and self.get_sums() == self.live_sums
        )
        self.expect(matches_live_result, "a final result that the board never showed")
        self.soak.record_event(f"closed by {trigger}")

    def edit_random_row(self):
        self.emulator.clock.sleep(5)
        row = self.random.randrange(1, len(self.responses.rows))
        self.responses.set_cell(row, 0, self.spreadsheet.get_serial_time())
        self.responses.set_cell(row, 3, self.random.randint(1, 5))
        self.soak.record_event("edited after the close")

    def check_amendment(self):
        self.edit_random_row()
        self.add_vote("latecomer@example.org", self.titles[1], 5)
        self.add_vote("straggler@example.org", self.titles[2], 4, self.time_before_close)
        self.poll()
        self.expect(self.get_sums() == self.live_sums, "a final result moved")

        self.settings_tab.append([["excluded_voters", "cheat@example.org"]])
        self.spreadsheet.get_tab("Final").set_cell(1, 1, True)
        self.poll()
        expected = dict(self.live_sums)
        expected[self.titles[0]] -= 5
        expected[self.titles[2]] += 4
        self.expect(self.get_sums() == expected, "a wrong amendment")
        self.expect(
            self.get_board()[0][0].startswith(f"{self.final_status} · amended"), "a moved close"
        )
        final_tabs = [tab.title for tab in self.spreadsheet.tabs if tab.title.startswith("Final")]
        self.expect(final_tabs == ["Final", "Final 2"], "an earlier result lost or doubled")
        self.soak.record_event("amended")

    def check_copy(self):
        copied = self.emulator.copy_spreadsheet(self.spreadsheet)
        copied.delete_tab("Settings")
        outcome = self.run_with_retries(self.create_cycle(source=copied.url, results=""))
        self.expect(not outcome.result.snapshot, "a copy that is final")
        del self.emulator.spreadsheets[copied.id]
        self.soak.record_event("copied")
