"""A soak scenario with two prizes, of which one is final and amended while the other is live."""

from benchmarks.soak_endings import ClosingScenario


class PrizeScenario(ClosingScenario):
    """Talks rank by their sums, so that every expected value is a plain addition."""

    def __init__(self, soak):
        super().__init__(soak)
        self.prizes = self.spreadsheet.add_tab(
            "Prizes", [["Prize", "Closes", "Close"], ["Early"], ["Late"]]
        )

    def get_steps(self):
        return [
            self.check_early_prize_closes,
            self.check_later_votes,
            self.check_prize_amendment,
            self.check_event_closes,
        ]

    def get_prize_states(self, outcome):
        """Return each prize's winning sum, and whether it is final."""
        return [
            (prize.places[0].rating, prize.is_final) for prize in outcome.result.standings.prizes
        ]

    def count_final_prize_rows(self):
        return len(self.spreadsheet.get_tab("Final prizes").rows) - 1

    def check_early_prize_closes(self):
        self.poll()
        self.leader, self.leader_sum = max(self.get_sums().items(), key=lambda pair: pair[1])
        self.time_before_close = self.spreadsheet.get_serial_time()
        trigger = self.random.choice(["box", "time", "flag"])
        if trigger == "box":
            self.prizes.set_cell(1, 2, True)
        elif trigger == "time":
            self.prizes.set_cell(1, 1, self.spreadsheet.get_serial_time() + 1 / 86400)
            self.emulator.clock.sleep(120)
        flags = {"final": True, "prize": "Early"} if trigger == "flag" else {}
        prize_states = self.get_prize_states(self.run_with_retries(self.pollers[0], **flags))
        self.expect(
            prize_states == [(self.leader_sum, True), (self.leader_sum, False)], "a wrong prize"
        )
        self.soak.record_event(f"prize closed by {trigger}")

    def check_later_votes(self):
        self.emulator.clock.sleep(5)
        self.add_vote("latecomer@example.org", self.leader, 5)
        self.add_vote("straggler@example.org", self.leader, 2, self.time_before_close)
        for _ in range(3):
            prize_states = self.get_prize_states(self.poll())
            self.expect(
                prize_states == [(self.leader_sum, True), (self.leader_sum + 7, False)],
                "a prize moved",
            )
        self.expect(self.count_final_prize_rows() == 1, "a prize stored twice")

    def check_prize_amendment(self):
        self.spreadsheet.get_tab("Final prizes").set_cell(1, 1, True)
        for _ in range(2):
            prize_states = self.get_prize_states(self.poll())
            self.expect(
                prize_states[0] == (self.leader_sum + 2, True), "a wrong amendment of a prize"
            )
        self.expect(self.count_final_prize_rows() == 2, "an earlier prize lost or doubled")
        self.soak.record_event("prize amended")

    def check_event_closes(self):
        self.settings_tab.set_cell(1, 1, True)
        for _ in range(2):
            prize_states = self.get_prize_states(self.poll())
            self.expect(
                prize_states == [(self.leader_sum + 2, True), (self.leader_sum + 7, True)],
                "a prize moved",
            )
