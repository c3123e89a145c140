"""A soak scenario with spoilers: ballots are held, then approved before and after the close."""

from collections import Counter
from datetime import datetime

from benchmarks.soak_endings import ClosingScenario
from talkrank.emulator.event import simulate_event

SPOILER_COUNT = 2


class ReviewScenario(ClosingScenario):
    """Talks rank by their sums, so that every expected value is a plain addition."""

    def __init__(self, soak):
        super().__init__(soak)
        event = simulate_event(0, voters=60, tracks=2, slots=8, turnout=0.4)
        self.titles = event.titles
        self.responses.rows = self.responses.rows[:1]
        self.responses.append(event.to_rows(datetime(2027, 1, 1)))
        talks = self.spreadsheet.get_tab("Talks")
        talks.rows = [["Title", "Start", "Room"]]
        talks.append(
            [title, f"{9 + index // 2}:00", index % 2] for index, title in enumerate(self.titles)
        )
        self.expected = Counter()
        for _, _, title, score, _ in self.responses.rows[1:]:
            self.expected[title] += score

    def get_steps(self):
        return [
            self.check_same_slot_votes,
            self.check_spoilers_are_held,
            self.check_approval_while_live,
            self.check_approval_after_close,
        ]

    def get_review_tab(self):
        return self.spreadsheet.get_tab("Review")

    def approve_held_ballot(self):
        """Check a held ballot's checkbox, and add the votes of its voter to `expected`."""
        number = [row[1] for row in self.get_review_tab().rows].index("Held")
        self.get_review_tab().set_cell(number, 0, True)
        first_row = int(self.get_review_tab().rows[number][4].partition(",")[0])
        voter = self.responses.rows[first_row - 1][1]
        for _, address, title, score, _ in self.responses.rows[1:]:
            if address == voter:
                self.expected[title] += score

    def check_same_slot_votes(self):
        self.add_vote("hopper@example.org", self.titles[0], 1)
        self.emulator.clock.sleep(5)
        self.add_vote("hopper@example.org", self.titles[1], 4)
        self.expected[self.titles[1]] += 4
        self.poll()
        self.expect(self.get_sums() == self.expected, "two votes counted in one slot")
        self.soak.record_event("same slot")

    def check_spoilers_are_held(self):
        """First add votes until the top three are so close that each spoiler changes a place."""
        first, second, target = (title for title, _ in self.expected.most_common(3))
        base_sum = self.expected[first] + 10
        for title, target_sum in {
            first: base_sum + 7,
            second: base_sum + 2,
            target: base_sum,
        }.items():
            while missing := target_sum - self.expected[title]:
                self.add_vote(f"fan{self.expected.total()}@example.org", title, min(missing, 5))
                self.expected[title] += min(missing, 5)
                self.emulator.clock.sleep(200)
        ballot = {target: 5}
        for slot in range(len(self.titles) // 2):
            pair = self.titles[2 * slot : 2 * slot + 2]
            other_titles = [title for title in pair if title not in (first, second)]
            if other_titles and target not in pair:
                ballot[other_titles[0]] = 1
        for spoiler in range(SPOILER_COUNT):
            self.emulator.clock.sleep(5)
            for title, score in ballot.items():
                self.add_vote(f"spoiler{spoiler}@example.org", title, score)
        self.poll()
        self.expect(self.get_sums() == self.expected, "a held ballot counted")
        self.expect("held for" in self.get_board()[1][0], "a held ballot unannounced")
        codes = [row[5] for row in self.get_review_tab().rows[1:]]
        public = str([tab.rows for tab in self.public_spreadsheet.tabs])
        self.expect(not any(code in public for code in codes), "a leak")
        self.soak.record_event("ballots held")

    def check_approval_while_live(self):
        self.approve_held_ballot()
        header, *rows = self.responses.rows
        self.responses.rows = [header, *self.random.sample(rows, len(rows))]
        self.poll()
        if self.random.random() < 0.5:
            self.spreadsheet.delete_tab("Review")
        self.poll()
        self.expect(self.get_sums() == self.expected, "an approval lost or on another ballot")
        self.soak.record_event("ticked")

    def check_approval_after_close(self):
        self.settings_tab.set_cell(1, 1, True)
        self.poll()
        final_status = self.get_board()[0][0]
        self.approve_held_ballot()
        self.poll()
        self.poll()
        self.expect(self.get_sums() == self.expected, "a wrong amendment")
        self.expect(self.get_board()[0][0].startswith(f"{final_status} · amended"), "a moved close")
        final_tabs = [tab.title for tab in self.spreadsheet.tabs if tab.title.startswith("Final")]
        self.expect(final_tabs == ["Final", "Final 2"], "an earlier result lost or doubled")
        self.soak.record_event("ticked after the close")
