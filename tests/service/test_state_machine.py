"""Random sequences of votes, closes, amendments and releases, compared with an independent model.

The default run is short and seeded. For a long one with other sequences:

    STATE_MACHINE_EXAMPLES=300 STATE_MACHINE_SEED=1 pytest -n 0 tests/service/test_state_machine.py
"""

import json
import os
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from talkrank.emulator.event import LONG_HEADER
from talkrank.errors import SetupError
from talkrank.export.data import to_json
from tests.events import (
    AMEND_COLUMN,
    AMEND_ROW,
    CLOSE_COLUMN,
    CLOSES_COLUMN,
    DAY_1,
    DAY_2,
    EVENT_ZONE,
    FINAL_PRIZES_TAB,
    REOPEN_COLUMN,
    REOPEN_ROW,
    download_spreadsheet,
    get_holders,
    get_prize,
)
from tests.helpers import make_email

EXAMPLE_COUNT = int(os.environ.get("STATE_MACHINE_EXAMPLES", "8"))
SEED = int(os.environ.get("STATE_MACHINE_SEED", "0"))
STEP_COUNT = 30

TALKS = [
    ["Title", "Track", "Day"],
    ["Alpha", "Data", "2026-03-14"],
    ["Bravo", "Web", "2026-03-14"],
    ["Charlie", "Data", "2026-03-15"],
    ["Delta", "Web", "2026-03-15"],
]
TITLES = [row[0] for row in TALKS[1:]]
DAY_TITLES = {DAY_1: TITLES[:2], DAY_2: TITLES[2:]}
# The titles that compete for each prize
DEFAULT_PRIZES = {"Overall": TITLES, "Data": TITLES[::2], "Web": TITLES[1::2]}
LISTED_PRIZES = {"Day 1": TITLES[:2], "Day 2": TITLES[2:], "Overall": TITLES}
PRIZES = [
    ["Prize", "Places", "Day", "Closes", "Close"],
    ["Day 1", 1, "Day 1", "", False],
    ["Day 2", 1, "Day 2", "", False],
    ["Overall", 1, "", "", False],
]
PLACES_COLUMN = 1
SETTINGS = {
    "method": "",
    "min_votes": 1,
    "scale": "1 to 5",
    "grace": 0,
    "excluded_voters": "",
    "close": False,
    "results_view": "audience",
    "release": False,
}
TYPOS = {"min_votes": "many", "results_view": "audiance"}
# Each talk's first scores, by voter. Alpha leads by sum, and Bravo by any other method.
INITIAL_SCORES = {"Alpha": [3, 4, 3], "Bravo": [4, 5], "Charlie": [2, 3, 2], "Delta": [3, 5]}
MAX_VOTER_COUNT = 14  # with more, the review may hold a ballot, which the model does not predict
TAB_EXCLUDED_VOTER, FLAG_EXCLUDED_VOTER = 1, 2  # voter 0 is never excluded, edited or deleted
DELETED_ROW_CODES = {"amended_without_votes", "prize_amended_without_votes"}

EVENT = "the event"  # a scope is this or the name of a prize
INDEXES = st.integers(0, 11)  # taken modulo the number of candidates
SCORES = st.sampled_from([5, 1, 4])


class Vote(NamedTuple):
    score: int
    timestamp: datetime


class Result(NamedTuple):
    """The expected result of one scope. The keys of `ledger` and `scores` are (voter, title)."""

    ledger: dict  # the score of each vote that was in time
    scores: dict  # the same, without excluded voters
    counted_at: datetime
    cutoff: datetime | None  # None while it is live
    has_own_record: bool  # whether it is a prize that became final before the event

    def get_totals(self):
        """Return the sum and the number of the scores of each title."""
        totals = {}
        for (_, title), score in self.scores.items():
            total, vote_count = totals.get(title, (0, 0))
            totals[title] = (total + score, vote_count + 1)
        return totals

    def get_leaders(self):
        totals = self.get_totals()
        highest = max((total for total, _ in totals.values()), default=0)
        return {title for title, (total, _) in totals.items() if total == highest}


@dataclass
class Model:
    """What docs/final.md, docs/prizes.md and docs/ceremony.md promise, for `method = sum`."""

    titles: dict  # by scope
    votes: dict = field(default_factory=dict)  # the response rows in order, by (voter, title)
    excluded_voters: set = field(default_factory=set)
    invalid_prize: str = ""  # its row has an error
    checked_scopes: set = field(default_factory=set)  # their Close is checked
    closing_times: dict = field(default_factory=dict)  # the Closes cells
    seen_closes: dict = field(default_factory=dict)  # when a cycle first saw each checked Close
    amend_scopes: set = field(default_factory=set)  # requested, and not yet applied
    reopen_scopes: set = field(default_factory=set)  # likewise
    results: dict = field(default_factory=dict)  # of the last successful cycle, by scope
    amended: dict = field(default_factory=dict)  # the results that that cycle replaced
    is_release_checked: bool = False
    released: set = field(default_factory=set)  # the (prize, cutoff) pairs that it covers

    @property
    def finals(self):
        return {scope: result for scope, result in self.results.items() if result.cutoff}

    @property
    def recorded_prizes(self):
        return [scope for scope, result in self.finals.items() if result.has_own_record]

    @property
    def pending_closes(self):
        """The scopes with a close that no successful cycle has applied."""
        return {*self.checked_scopes, *self.closing_times, *self.seen_closes} - set(self.finals)

    @property
    def has_pending_recount(self):
        return bool(self.amend_scopes or self.reopen_scopes)

    @property
    def released_prizes(self):
        return {
            name for name, final in self.finals.items() if (name, final.cutoff) in self.released
        }

    def get_dependent_scopes(self, scope):
        """Return `scope` and, if the event is final, the scopes that ended with the event."""
        if EVENT not in self.finals:
            return {scope}
        return {scope} | (set(self.finals) - set(self.recorded_prizes))

    def observe_checkboxes(self, now):
        """Record the Close checkboxes, as every cycle must, even one that fails."""
        open_scopes = self.checked_scopes - set(self.finals)
        self.seen_closes = {scope: self.seen_closes.get(scope, now) for scope in open_scopes}

    def is_close_refused(self, cutoff):
        """Return whether a day has no votes up to the event's `cutoff`."""
        voted = {title for (_, title), vote in self.votes.items() if vote.timestamp <= cutoff}
        return any(voted.isdisjoint(titles) for titles in DAY_TITLES.values())

    def apply_cycle(self, now, close_scope=None):
        """Update `results`. Return False, with no change, if the event's close is refused."""
        cutoffs = ({close_scope: now} if close_scope else {}) | self.seen_closes
        cutoffs |= self.closing_times
        if EVENT in cutoffs and self.is_close_refused(cutoffs[EVENT]):
            return False
        finals = {key: final for key, final in self.finals.items() if key not in self.reopen_scopes}
        self.amended = {scope: finals[scope] for scope in self.amend_scopes}
        self.results = {
            scope: self._compute_result(scope, finals.get(scope), cutoffs, now)
            for scope in self.titles
            if scope != self.invalid_prize
        }
        self.amend_scopes, self.reopen_scopes = set(), set()
        if not self.is_release_checked:
            self.released = set()
        elif not self.released:
            self.released = {(scope, final.cutoff) for scope, final in self.finals.items()}
        return True

    def count_missed_votes(self, scope, since):
        """Return how many rows stamped after `since` are on the talks of `scope`."""
        return sum(
            title in self.titles[scope] and vote.timestamp > since
            for (voter, title), vote in self.votes.items()
            if voter not in self.excluded_voters
        )

    def _compute_result(self, scope, final, cutoffs, now):
        if final and scope not in self.amend_scopes:
            return final
        if final:
            cutoff, has_own_record = final.cutoff, final.has_own_record
        else:
            cutoff = min((cutoffs[key] for key in (scope, EVENT) if key in cutoffs), default=None)
            has_own_record = EVENT not in cutoffs
        ledger = {}
        for key, vote in self.votes.items():
            if key[1] not in self.titles[scope]:
                continue
            if not cutoff or vote.timestamp <= cutoff:
                ledger[key] = vote.score
            elif final and key in final.ledger:  # edited after the close
                ledger[key] = final.ledger[key]
        scores = {key: ledger[key] for key in ledger if key[0] not in self.excluded_voters}
        return Result(ledger, scores, now, cutoff, has_own_record)


def select_item(candidates, index):
    return candidates[index % len(candidates)]


def to_flags(values):
    return [part for name in values for part in ("--" + name.replace("_", "-"), values[name])]


def assert_matches_model(document, model):
    """Assert that the JSON `document` has the cutoffs, votes and winners in `model.results`."""
    for scope, result in model.results.items():
        entry = document if scope == EVENT else get_prize(document, scope)
        closed_at = f"{result.cutoff:%Y-%m-%d %H:%M:%S}" if result.cutoff else ""
        assert (entry["closed_at"] or "")[:19] == closed_at, f"wrong closed_at for {scope}"

        rows = entry["talks"] if scope == EVENT else entry["places"] + entry["others"]
        totals = {row["talk"]: (row["rating"], row["votes"]) for row in rows if row["votes"]}
        assert totals == result.get_totals(), f"wrong votes counted for {scope}"
        assert not totals or rows[0]["talk"] in result.get_leaders(), f"wrong winner of {scope}"


class EventMachine(RuleBasedStateMachine):
    """Applies each operation to a spreadsheet in the emulator and to the Model."""

    def __init__(self, emulator, run_cli):
        super().__init__()
        self.emulator = emulator
        self.run_cli = run_cli
        self.fault = ""  # a key of TYPOS, "command" or "prize"
        self.poller = None
        self.needs_take_over = False  # until a cycle has stored the new `results` sheet
        self.document = None  # the JSON of the last successful cycle
        self.previous_document = None  # of the one before it
        self.previous_finals = {}
        self.must_show_release = True  # False if the release was checked for another spreadsheet

    @initialize(
        has_listed_prizes=st.booleans(),
        is_day_1=st.booleans(),
        flag_names=st.sampled_from([(), ("method",), ("excluded_voters",)]),
    )
    def create_event(self, has_listed_prizes, is_day_1, flag_names):
        emulator = self.emulator
        emulator.requests.clear()
        self.set_time(DAY_1)
        emulator.spreadsheet = emulator.create_spreadsheet("Event", EVENT_ZONE.key)
        emulator.spreadsheet.add_tab("Form Responses 1", [LONG_HEADER])
        emulator.spreadsheet.add_tab("Talks", TALKS)
        emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"], *SETTINGS.items()])
        if has_listed_prizes:
            emulator.spreadsheet.add_tab("Prizes", PRIZES)
        self.has_listed_prizes = has_listed_prizes
        self.results_sheet = emulator.create_results_sheet()
        self.model = Model(
            {EVENT: TITLES} | (LISTED_PRIZES if has_listed_prizes else DEFAULT_PRIZES)
        )

        flags = {"method": "sum", "excluded_voters": make_email(FLAG_EXCLUDED_VOTER)}
        self.stored_rules = {name: flags[name] for name in flag_names}
        if "method" not in flag_names:
            self.set_setting("method", "sum")
        if "excluded_voters" in flag_names:
            self.model.excluded_voters.add(FLAG_EXCLUDED_VOTER)
        self.voter_counts = Counter()
        self.add_initial_votes(DAY_1)
        if not is_day_1:
            self.start_day_2()
        self.run_cycle()

    # Voters

    @rule(index=INDEXES, score=SCORES, vote_count=st.sampled_from([2, 1, 11]))
    def vote(self, index, score, vote_count):
        title = select_item(TITLES if self.now >= DAY_2 else DAY_TITLES[DAY_1], index)
        self.add_votes(title, [score] * vote_count)

    @precondition(lambda self: self.get_mutable_votes())
    @rule(index=INDEXES, score=SCORES)
    def edit_vote(self, index, score):
        key = select_item(self.get_mutable_votes(), index)
        self.model.votes[key] = Vote(score, self.tick_clock())
        self.write_responses()

    @precondition(lambda self: self.get_mutable_votes())
    @rule(index=INDEXES)
    def delete_vote(self, index):
        del self.model.votes[select_item(self.get_mutable_votes(), index)]
        self.write_responses()

    # Settings

    @precondition(lambda self: TAB_EXCLUDED_VOTER not in self.model.excluded_voters)
    @rule()
    def exclude_voter(self):
        self.set_setting("excluded_voters", make_email(TAB_EXCLUDED_VOTER))
        self.model.excluded_voters.add(TAB_EXCLUDED_VOTER)

    @precondition(lambda self: not self.fault)
    @rule(index=INDEXES)
    def break_setting(self, index):
        faults = [*TYPOS, "command"] if self.stored_rules and not self.needs_take_over else [*TYPOS]
        is_event_open = EVENT not in {*self.model.finals, *self.model.pending_closes}
        if self.has_listed_prizes and is_event_open and "Day 1" not in self.model.finals:
            faults.append("prize")
        self.fault = select_item(faults, index)
        if self.fault in TYPOS:
            self.set_setting(self.fault, TYPOS[self.fault])
        elif self.fault == "prize":
            self.set_prize_cell("Day 1", PLACES_COLUMN, "many")
            self.model.invalid_prize = "Day 1"
        else:
            self.poller = None

    @precondition(lambda self: self.fault)
    @rule()
    def fix_setting(self):
        if self.fault in TYPOS:
            self.set_setting(self.fault, SETTINGS[self.fault])
        elif self.fault == "prize":
            self.set_prize_cell("Day 1", PLACES_COLUMN, 1)
            self.model.invalid_prize = ""
        else:
            self.poller = None
        self.fault = ""
        self.run_cycle()

    # Closing, amending and reopening

    @precondition(lambda self: self.can_close_event())
    @rule(route=st.sampled_from(["checkbox", "command", "checkbox, no cycle"]))
    def close_event(self, route):
        if route == "command":
            self.run_cycle("--final", close_scope=EVENT)
            return
        self.set_setting("close", True)
        self.model.checked_scopes.add(EVENT)
        if route == "checkbox":
            self.run_cycle()

    @precondition(lambda self: self.get_closable_prizes())
    @rule(index=INDEXES, route=st.sampled_from(["checkbox", "command", "checkbox, no cycle"]))
    def close_prize(self, index, route):
        name = select_item(self.get_closable_prizes(), index)
        if route == "command" and name != self.model.invalid_prize:
            self.run_cycle("--final", "--prize", name, close_scope=name)
            return
        self.set_prize_cell(name, CLOSE_COLUMN, True)
        self.model.checked_scopes.add(name)
        if route == "checkbox":
            self.run_cycle()

    @precondition(lambda self: {"Day 1", "Overall"} <= set(self.get_closable_prizes()))
    @rule()
    def close_two_prizes_by_time(self):
        closing_time = self.tick_clock()
        for name in ("Day 1", "Overall"):
            self.set_prize_cell(name, CLOSES_COLUMN, closing_time)
            self.model.closing_times[name] = closing_time
        self.run_cycle()

    @precondition(lambda self: self.model.pending_closes & self.model.checked_scopes)
    @rule(index=INDEXES)
    def uncheck_close(self, index):
        scopes = sorted(self.model.pending_closes & self.model.checked_scopes)
        self.clear_close(select_item(scopes, index))
        self.run_cycle()

    @precondition(lambda self: self.get_amendable_scopes())
    @rule(index=INDEXES, route=st.sampled_from(["checkbox", "command", "checkbox, no cycle"]))
    def amend(self, index, route):
        scope = select_item(self.get_amendable_scopes(), index)
        self.model.amend_scopes = self.model.get_dependent_scopes(scope)
        self.request_recount("amend", scope, route)

    @precondition(lambda self: self.get_reopenable_scopes())
    @rule(index=INDEXES, route=st.sampled_from(["checkbox", "command", "checkbox, no cycle"]))
    def reopen(self, index, route):
        scope = select_item(self.get_reopenable_scopes(), index)
        self.model.reopen_scopes = self.model.get_dependent_scopes(scope)
        for reopened in self.model.reopen_scopes:
            self.clear_close(reopened)
        self.request_recount("reopen", scope, route)

    @precondition(
        lambda self: (
            self.is_idle() and self.model.recorded_prizes and EVENT not in self.model.finals
        )
    )
    @rule(includes_state_tab=st.booleans())
    def delete_final_prizes_tab(self, includes_state_tab):
        self.emulator.spreadsheet.delete_tab(FINAL_PRIZES_TAB)
        if includes_state_tab:
            self.emulator.spreadsheet.delete_tab("talkrank state")
        for name in self.model.recorded_prizes:  # their ledgers were in that tab
            self.model.results[name] = self.model.results[name]._replace(ledger={})
            self.model.amend_scopes.add(name)
        self.poller = None  # one that sees the cells of its last cycle writes that tab again
        self.run_cycle()

    # Publishing

    @precondition(lambda self: not self.is_blocked() and EVENT not in self.model.pending_closes)
    @rule()
    def toggle_release(self):
        self.model.is_release_checked = not self.model.is_release_checked
        self.set_setting("release", self.model.is_release_checked)
        self.must_show_release = True
        self.run_cycle()

    @precondition(lambda self: self.fault != "command")
    @rule()
    def replace_results_sheet(self):
        self.results_sheet = self.emulator.create_results_sheet()
        self.take_over()

    @precondition(lambda self: self.is_idle() and self.model.finals)
    @rule(has_new_results_sheet=st.booleans())
    def copy_spreadsheet(self, has_new_results_sheet):
        self.emulator.spreadsheet = self.emulator.copy_spreadsheet(self.emulator.spreadsheet)
        if has_new_results_sheet:
            self.results_sheet = self.emulator.create_results_sheet()
        for scope in self.model.titles:
            self.clear_close(scope)
        self.model.votes, self.model.results = {}, {}
        self.voter_counts.clear()
        for day in DAY_TITLES:
            if day <= self.now:
                self.add_initial_votes(day)
        self.take_over()

    # Other routes to the result. They have none of the board's flags.

    @rule()
    def download(self):
        path = download_spreadsheet(self.emulator)
        output, expected = self.run_read_only_command(
            path, "--once", "--format", "json", "--timezone", EVENT_ZONE.key
        )
        if not expected:
            return
        document = json.loads(output.out)
        assert_matches_model(document, expected)
        for scope in expected.amended:
            if scope == EVENT or scope in expected.recorded_prizes:
                entry = document if scope == EVENT else get_prize(document, scope)
                assert entry["amended_at"], f"the download recounts {scope} without amended_at"

    @rule()
    def write_ceremony(self):
        name = "Overall" if self.has_listed_prizes else "Data"
        path = Path("ceremony.html")
        path.unlink(missing_ok=True)
        _, expected = self.run_read_only_command(
            "ceremony", *self.emulator.flags, "--prize", name, "--output", path, scopes=[name]
        )
        if expected:
            titles = {title for title in TITLES if title in path.read_text(encoding="utf-8")}
            assert titles, "the ceremony has no winner"
            assert titles <= expected.results[name].get_leaders(), "the ceremony has another winner"

    # The service and the clock

    @rule(is_restart=st.booleans())
    def poll(self, is_restart):
        if is_restart:
            self.poller = None
        self.run_cycle()

    @rule()
    def advance_clock(self):
        if self.now < DAY_2:
            self.start_day_2()
        else:
            self.set_time(self.now + timedelta(minutes=20))

    # Invariants

    @invariant()
    def check_exactly_the_votes_in_time_count(self):
        assert_matches_model(self.document, self.model)
        ranked = [row["talk"] for row in self.document["talks"] if row["rank"]]
        assert self.emulator.get_ranking() == ranked, "the Ranking tab differs from the JSON"

    @invariant()
    def check_final_places_change_only_by_amendment(self):
        for name, result in self.model.finals.items():
            if name != EVENT and result is self.previous_finals.get(name):
                earlier_holders = get_holders(self.previous_document)[name]
                assert get_holders(self.document)[name] == earlier_holders, f"{name} has changed"

    @invariant()
    def check_an_amendment_is_announced(self):
        for scope, earlier in self.model.amended.items():
            result = self.model.results[scope]
            entry = self.document if scope == EVENT else get_prize(self.document, scope)
            if scope == EVENT or result.has_own_record:
                amended_at = f"{result.counted_at:%Y-%m-%d %H:%M:%S}"
                assert (entry["amended_at"] or "")[:19] == amended_at, f"no amended_at for {scope}"
            if scope == EVENT:
                continue
            winner = get_holders(self.previous_document)[scope][0]
            if winner not in result.get_leaders() and len(earlier.get_leaders()) == 1:
                alerts = self.document["alerts"] + entry["alerts"]
                assert winner in str(alerts), f"no alert names the earlier winner of {scope}"

    @invariant()
    def check_an_amendment_reports_deleted_rows(self):
        codes = {item["code"] for item in self.document["diagnostics"]}
        for scope, earlier in self.model.amended.items():
            deleted = earlier.ledger.keys() - self.model.results[scope].ledger.keys()
            if any(voter not in self.model.excluded_voters for voter, _ in deleted):
                assert codes & DELETED_ROW_CODES, f"no alert for rows deleted from {scope}"

    @invariant()
    def check_only_released_prizes_are_public(self):
        sheet = self.results_sheet
        rows = [row for tab in sheet.tabs for row in tab.get_values(sheet.get_serial_time())]
        text = json.dumps([rows, sheet.metadata])
        released = self.model.released_prizes - {EVENT}
        holders = {title for name in released for title in get_holders(self.document)[name]}
        titles = {title for title in TITLES if title in text}
        names = {name for name in self.model.titles if [f"■ {name}"] in rows}
        assert titles <= holders, "the results sheet shows a title that no release covers"
        assert names <= released, "the results sheet shows a prize that no release covers"
        if self.must_show_release and not self.fault:
            assert (names, titles) == (released, holders), "a released prize is not shown"

    # Preconditions

    def get_mutable_votes(self):
        return [key for key in self.model.votes if key[0]]

    def is_blocked(self):
        """Return whether the fault keeps a cycle from counting."""
        return self.fault not in ("", "prize")

    def is_idle(self):
        return not (self.fault or self.model.pending_closes or self.model.has_pending_recount)

    def can_close_event(self):
        model = self.model
        return not (EVENT in model.finals or model.has_pending_recount or model.invalid_prize)

    def get_closable_prizes(self):
        if not self.has_listed_prizes or self.model.has_pending_recount:
            return []
        closed = {*self.model.finals, *self.model.pending_closes}
        return [
            name
            for name, titles in LISTED_PRIZES.items()
            if name not in closed and any(self.voter_counts[title] for title in titles)
        ]

    def get_amendable_scopes(self):
        if self.model.has_pending_recount:
            return []
        return [EVENT] * (EVENT in self.model.finals) + self.model.recorded_prizes

    def get_reopenable_scopes(self):
        scopes = [] if EVENT in self.model.pending_closes else self.get_amendable_scopes()
        return [EVENT] if EVENT in scopes else scopes

    # Editing the spreadsheet

    def set_time(self, local_time):
        self.now = local_time
        self.emulator.wall_clock.move_to(local_time.replace(tzinfo=EVENT_ZONE).timestamp())

    def tick_clock(self):
        """Advance the clock, so that no two votes or cycles have the same time, and return it."""
        self.set_time(self.now + timedelta(seconds=10))
        return self.now

    def start_day_2(self):
        self.set_time(DAY_2)
        self.add_initial_votes(DAY_2)

    def add_initial_votes(self, day):
        for title in DAY_TITLES[day]:
            self.add_votes(title, INITIAL_SCORES[title])

    def add_votes(self, title, scores):
        voters = range(self.voter_counts[title], MAX_VOTER_COUNT)
        for voter, score in zip(voters, scores, strict=False):
            self.model.votes[voter, title] = Vote(score, self.tick_clock())
            self.voter_counts[title] += 1
        self.write_responses()

    def write_responses(self):
        tab = self.emulator.spreadsheet.get_tab("Form Responses 1")
        tab.rows = tab.rows[:1]
        tab.append(
            [vote.timestamp, make_email(voter), title, vote.score]
            for (voter, title), vote in self.model.votes.items()
        )

    def set_setting(self, name, value):
        self.emulator.spreadsheet.get_tab("Settings").set_cell(
            1 + [*SETTINGS].index(name), 1, value
        )

    def set_prize_cell(self, name, column, value):
        row = 1 + [*LISTED_PRIZES].index(name)
        self.emulator.spreadsheet.get_tab("Prizes").set_cell(row, column, value)

    def clear_close(self, scope):
        if scope == EVENT:
            self.set_setting("close", False)
        elif self.has_listed_prizes:
            self.set_prize_cell(scope, CLOSE_COLUMN, False)
            self.set_prize_cell(scope, CLOSES_COLUMN, "")
        self.model.checked_scopes.discard(scope)
        self.model.closing_times.pop(scope, None)

    def check_recount_checkbox(self, action, scope):
        """Check Amend or Reopen in the newest Final tab, or in the current row of a final prize."""
        spreadsheet = self.emulator.spreadsheet
        if scope == EVENT:
            (tab,) = [tab for tab in spreadsheet.tabs if tab.rows and tab.rows[0][:1] == ["Reopen"]]
            tab.set_cell(AMEND_ROW if action == "amend" else REOPEN_ROW, 1, True)
            return
        tab = spreadsheet.get_tab(FINAL_PRIZES_TAB)
        row = max(index for index, cells in enumerate(tab.rows) if cells[0].startswith(scope))
        tab.set_cell(row, AMEND_COLUMN if action == "amend" else REOPEN_COLUMN, True)

    # Running talkrank

    def request_recount(self, action, scope, route):
        if route == "command":
            self.run_cycle(f"--{action}", *([] if scope == EVENT else ["--prize", scope]))
            self.model.amend_scopes, self.model.reopen_scopes = set(), set()  # even if it failed
            return
        self.check_recount_checkbox(action, scope)
        if route == "checkbox":
            self.run_cycle()

    def take_over(self):
        self.must_show_release = not (self.model.is_release_checked or self.model.released)
        self.needs_take_over = True
        self.poller = None
        self.run_cycle()

    def get_command_settings(self):
        values = self.stored_rules | {"results": self.results_sheet.url}
        if self.fault == "command":
            changed = {"method": "mean", "excluded_voters": make_email(99)}
            values |= {name: changed[name] for name in self.stored_rules}
        return values

    def execute_cycle(self, flags):
        """Run the command with `flags`, or else the poller. Return its JSON or None, and codes."""
        values = self.get_command_settings()
        if flags:
            output = self.run_cli(
                *self.emulator.flags, *to_flags(values), *flags, "--once", "--format", "json"
            )
            assert output.status in (0, 2), output.err
            return (None if output.status else json.loads(output.out)), output.codes
        self.poller = self.poller or self.emulator.create_cycle(**values)
        try:
            return json.loads(to_json(self.poller.run().board)), []
        except SetupError as error:
            return None, [error.diagnostic.code]

    def run_cycle(self, *flags, close_scope=None):
        """Run one cycle in talkrank and in the model, and assert that both or neither succeed."""
        model = self.model
        now = self.tick_clock()
        document, codes = self.execute_cycle(flags + ("--take-over",) * self.needs_take_over)
        is_replay = EVENT in model.finals and not model.has_pending_recount
        model.observe_checkboxes(now)
        if self.is_blocked():
            assert is_replay or not document, f"a cycle succeeded with the fault {self.fault}"
            if not document:
                return
        finals = model.finals
        if not model.apply_cycle(now, close_scope):
            assert not document, "the event closed while a day had no votes"
            return
        assert document, f"a cycle failed without a cause: {codes}"
        self.needs_take_over &= is_replay
        self.previous_finals = finals
        self.previous_document, self.document = self.document, document

    def run_read_only_command(self, *arguments, scopes=None):
        """Return the output, and the model after a cycle at this time or None if it stopped.

        Assert that it stops if late votes outnumber those of the final event or of a final prize
        in `scopes`, and that it does not stop without a cause.
        """
        now = self.tick_clock()
        output = self.run_cli(*arguments)
        expected = deepcopy(self.model)
        expected.observe_checkboxes(now)
        is_refused = not expected.apply_cycle(now)
        finals = {
            scope: final
            for scope, final in expected.finals.items()
            if scope == EVENT or final.has_own_record
        }
        if output.status:
            has_cause = (
                is_refused
                or self.fault not in ("", "command")
                or "excluded_voters" in self.stored_rules
                or self.model.has_pending_recount
                or any(
                    expected.count_missed_votes(scope, final.cutoff) > len(final.scores)
                    for scope, final in finals.items()
                )
            )
            assert output.status == 2 and has_cause, f"stopped without a cause: {output.codes}"
            return output, None

        needs_count = not scopes or not set(scopes) <= set(self.model.recorded_prizes)
        assert not (is_refused and needs_count), "a result was presented despite a refused close"
        for scope in sorted(finals.keys() & {EVENT, *(scopes or finals)}):
            final = finals[scope]
            new_count = sum(
                key[1] in expected.titles[scope] and vote.timestamp > final.counted_at
                for key, vote in expected.votes.items()
                if key not in final.ledger and key[0] not in expected.excluded_voters
            )
            assert new_count <= len(final.scores), f"an outvoted result of {scope} was presented"
        return output, expected


def test_every_sequence_of_operations_gives_the_documented_result(emulator, run_cli):
    emulator.quota = float("inf")
    machine_factory = seed(SEED)(lambda: EventMachine(emulator, run_cli))
    with emulator.simulate_wall_clock():
        run_state_machine_as_test(
            machine_factory,
            settings=settings(max_examples=EXAMPLE_COUNT, stateful_step_count=STEP_COUNT),
        )
