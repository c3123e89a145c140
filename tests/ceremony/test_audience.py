"""The audience view of a `results` sheet: the turnout, and only the released prizes."""

import json
from datetime import timedelta
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkrank.config.audience import (
    AudienceState,
    PrizeVersion,
    ReleaseRequest,
    ReleaseRequests,
    update_audience_state,
)
from talkrank.errors import SetupError
from talkrank.i18n.catalog import MessageCatalog
from tests.events import (
    AMEND_COLUMN,
    AUDIENCE,
    DAY_2,
    EVENING_1,
    EVENING_2,
    FINAL_PRIZES_TAB,
    JUDGES,
    QUALITY,
    conference,  # noqa: F401
    freeze_time,
    get_codes,
    make_bravo_upset_rows,
    make_day_rows,
)
from tests.helpers import EXAMPLE, make_email, make_long_rows, make_timestamp

# ruff: noqa: F811

update_state = partial(update_audience_state, is_linked=True)

PODIUM = ["Delta", "Alpha", "Beta"]
DAY_1_PRIZE = PrizeVersion("day 1", "2027-03-06 18:00")
DAY_2_PRIZE = PrizeVersion("day 2", "2027-03-07 18:00")
PRIZE_NAMES = st.sampled_from([(), ("Day 1",), ("Day 2", "DAY 1")])
REQUESTS = st.builds(
    ReleaseRequest, st.sampled_from(["", "board", "audience"]), st.booleans(), PRIZE_NAMES
)


class AudienceEvent:
    """The worked example, with a results sheet and a Settings tab."""

    def __init__(self, emulator):
        self.emulator = emulator
        self.results = emulator.create_results_sheet()
        emulator.spreadsheet.add_tab("Settings", [["Setting", "Value"]])
        self.settings = {}

    def update_settings(self, **values):
        self.settings |= values
        tab = self.emulator.spreadsheet.get_tab("Settings")
        for row, setting in enumerate(self.settings.items(), 1):
            for column, cell in enumerate(setting):
                tab.set_cell(row, column, cell)

    def start_audience_view(self, **values):
        self.update_settings(results_view="audience", **values)
        self.run()

    def create_cycle(self, **settings):
        return self.emulator.create_cycle(results=self.results.url, **settings)

    def run(self, final=False, **settings):
        return self.create_cycle(**settings).run(final=final)

    @property
    def public_text(self):
        """All content of the results sheet, including hidden tabs and metadata."""
        cells = [tab.get_values(self.results.get_serial_time()) for tab in self.results.tabs]
        return json.dumps([cells, self.results.metadata], ensure_ascii=False)

    @property
    def visible_titles(self):
        """The talk titles in the results sheet, in order of appearance."""
        return sorted(
            (title for title in EXAMPLE if title in self.public_text), key=self.public_text.index
        )

    @property
    def tab_titles(self):
        return [tab.title for tab in self.results.tabs if not tab.hidden]

    @property
    def private_text(self):
        return str(self.emulator.get_values("talkrank details"))

    def count_writes(self, cycle):
        """Run `cycle`. Return its write counts for the response sheet and the results sheet."""
        self.emulator.requests.clear()
        cycle.run()
        paths = [call.target for call in self.emulator.requests if call.kind == "write"]
        return [
            sum(book.id in path for path in paths)
            for book in (self.emulator.spreadsheet, self.results)
        ]


@pytest.fixture
def event(emulator):
    return AudienceEvent(emulator)


class FailingEvent:
    """The first day's prize is final, and then a second question makes the form ambiguous."""

    def __init__(self, emulator, language="en"):
        self.emulator = emulator
        self.results = emulator.create_results_sheet()
        self.settings = emulator.spreadsheet.get_tab("Settings")
        self.settings.append([["release", False], ["release_prizes", ""], ["language", language]])
        self.cycle = emulator.create_cycle(results=self.results.url, results_view="audience")
        with freeze_time(EVENING_1, 3):
            self.cycle.run()
        emulator.responses.append(make_day_rows(DAY_2))
        emulator.responses.set_cell(0, 5, "Delivery")
        for row in range(1, len(emulator.responses.rows)):
            emulator.responses.set_cell(row, 5, 1 + row % 5)
        emulator.responses.set_cell(0, 3, "Content")

    def run_failing_cycle(self):
        """Run a cycle that must fail, and return the talk titles in the results sheet."""
        with freeze_time(EVENING_2, 30), pytest.raises(SetupError):
            self.cycle.run()
        cells = str([tab.rows for tab in self.results.tabs])
        return [title for title in QUALITY if title in cells]


def test_the_audience_sees_the_turnout_and_the_organizer_the_board(event, emulator):
    event.update_settings(results_view="audience", event="Example Conf")
    event.run()
    assert event.tab_titles == ["Sheet1", "Results"]
    assert event.visible_titles == []
    rows = emulator.get_values("Results", event.results)
    assert rows[0] == ["Results", "Example Conf"]
    assert ["Votes", "28"] in rows and ["Voters", "10"] in rows
    assert emulator.get_ranking() == [*PODIUM, "Gamma"]
    assert emulator.spreadsheet.auto_recalc == "MINUTE"


def test_a_pick_ballot_looks_the_same_whoever_leads(event, emulator):
    def get_text_with_picks(picks):
        emulator.responses.rows.clear()
        emulator.responses.append([["Timestamp", "Email Address", "Which talk was best?"]])
        emulator.responses.append(
            [[make_timestamp(voter), make_email(voter), talk] for voter, talk in enumerate(picks)]
        )
        event.run(results_view="audience")
        assert emulator.get_ranking()[0] == picks[0]
        return event.public_text

    assert get_text_with_picks(["Alpha"] * 9 + ["Beta"] * 3) == get_text_with_picks(
        ["Beta"] * 7 + ["Gamma"] * 5
    )


def test_prizes_appear_when_they_are_both_final_and_released(event):
    event.update_settings(results_view="audience")
    event.run(final=True)
    assert event.visible_titles == []
    assert "release" in event.private_text

    event.update_settings(release=True)
    event.run()
    assert event.visible_titles == PODIUM
    assert "release" not in event.private_text

    event.update_settings(release=False)
    event.run()
    assert event.visible_titles == []


def test_a_release_before_the_close_waits_for_the_result(event):
    event.start_audience_view()
    event.update_settings(release=True)
    event.run()
    assert event.visible_titles == []
    event.run(final=True)
    assert event.visible_titles == PODIUM


def test_a_release_left_checked_after_a_rehearsal_does_not_reveal_the_real_result(event, emulator):
    event.start_audience_view()
    event.update_settings(release=True)
    event.run(final=True)
    event.create_cycle().run(reopen=True)
    assert event.visible_titles == []

    emulator.clock.sleep(3600)
    cycle = event.create_cycle()
    cycle.run(final=True)
    assert event.visible_titles == []
    assert get_codes(cycle.notices) == ["audience_release_spent"]
    assert "release_prizes" in event.private_text

    event.update_settings(release_prizes="overall")
    event.run()
    assert event.visible_titles == PODIUM


@pytest.mark.parametrize(("language", "name"), [("en", "Overall"), ("ja", "総合")])
def test_a_prize_name_left_from_a_rehearsal_has_no_effect_until_it_is_entered_again(
    event, emulator, language, name
):
    event.start_audience_view(language=language)
    event.update_settings(release_prizes=name)
    event.run(final=True)
    assert event.visible_titles == PODIUM
    event.create_cycle().run(reopen=True)
    emulator.clock.sleep(3600)
    cycle = event.create_cycle()
    cycle.run(final=True)
    assert event.visible_titles == []
    (notice,) = cycle.notices
    assert (notice.code, name in str(notice)) == ("audience_name_spent", True)
    source_text = str([tab.rows for tab in emulator.spreadsheet.tabs])
    assert MessageCatalog(language).render(notice) in source_text

    for value in ("", name):
        event.update_settings(release_prizes=value)
        event.run()
    assert event.visible_titles == PODIUM


def test_a_prize_name_in_a_pollers_command_applies_to_one_result_too(event, emulator):
    poller = event.create_cycle(results_view="audience", release_prizes="Overall")
    poller.run(final=True)
    assert event.visible_titles == PODIUM
    poller.run(reopen=True)
    emulator.clock.sleep(3600)
    poller.run(final=True)
    assert get_codes(poller.notices) == ["audience_flag_spent"]
    assert event.visible_titles == []

    event.run(results_view="audience", take_over=True)
    poller.run()
    assert event.visible_titles == PODIUM


def test_an_amendment_of_a_released_result_is_shown(event):
    event.start_audience_view()
    event.update_settings(release=True)
    event.run(final=True)
    event.update_settings(method="sum")
    event.create_cycle().run(amend=True)
    assert event.visible_titles == ["Beta", "Delta", "Alpha"]


@pytest.mark.parametrize("final", [False, True])
def test_a_command_without_the_setting_does_not_bring_the_board_back(event, final):
    poller = event.create_cycle()
    poller.run(final=final)
    poller.run()
    assert "Gamma" in event.visible_titles

    event.run(results_view="audience")
    event.results.delete_tab("Results")
    for other in (
        poller,
        event.create_cycle(results_view="board"),
        event.create_cycle(take_over=True),
    ):
        other.run()
        assert (event.tab_titles, event.visible_titles) == (["Sheet1", "Results"], [])
    event.update_settings(results_view="board")
    poller.run()
    assert event.visible_titles == []
    assert "--take-over" in event.private_text

    event.run(results_view="board", take_over=True)
    poller.run()
    assert "Gamma" in event.visible_titles


def test_a_board_planned_before_the_switch_is_not_written_after_it(event, emulator):
    event.run()
    event.results.get_tab("Ranking").set_cell(5, 20, "our own note")
    for title in event.tab_titles[2:]:
        event.results.get_tab(title).set_cell(0, 20, "our own note")
    slow = event.create_cycle(scale="1 to 5", take_over=True)
    slow.run()
    emulator.add_vote(50, "Alpha", 5)
    write = slow.connection.client.write

    def write_after_switch(*request):
        slow.connection.client.write = write
        event.run(results_view="audience", scale="1 to 5")
        write(*request)

    slow.connection.client.write = write_after_switch
    slow.run()
    assert event.visible_titles == []


def test_a_commands_release_persists_until_a_take_over(event):
    event.run(final=True, results_view="audience")
    event.run(release=True)
    event.run()
    assert event.visible_titles == PODIUM
    event.run(results_view="audience", take_over=True)
    assert event.visible_titles == []


def test_the_tab_switches_both_ways_and_leaves_one_board(event, emulator):
    event.run()
    event.update_settings(results_view="audience")
    event.run()
    assert (event.tab_titles, event.visible_titles) == (["Sheet1", "Results"], [])
    assert emulator.spreadsheet.auto_recalc == "MINUTE"

    event.update_settings(results_view="")
    event.run()
    assert event.visible_titles == []

    event.update_settings(results_view="board")
    event.run()
    assert emulator.get_ranking(spreadsheet=event.results) == [*PODIUM, "Gamma"]
    assert "Results" not in event.tab_titles
    assert "Ranking" not in [tab.title for tab in emulator.spreadsheet.tabs]


def test_the_switch_keeps_the_organizers_own_cells_and_tabs(event, emulator):
    event.run()
    event.results.get_tab("Ranking").set_cell(5, 20, "our own note")
    event.results.add_tab("Results", [["Our own tab"]])
    emulator.spreadsheet.add_tab("Ranking", [["Last year's"]])
    cycle = event.create_cycle(results_view="audience")
    cycle.run()
    assert event.visible_titles == []
    assert "our own note" in event.public_text and "Our own tab" in event.public_text
    assert emulator.get_values("Ranking") == [["Last year's"]]
    assert emulator.get_ranking("Ranking 2") == [*PODIUM, "Gamma"]
    assert event.count_writes(cycle) == [1, 0]


def test_a_steady_cycle_writes_once_at_most_to_each_spreadsheet(event, emulator):
    event.update_settings(results_view="audience", release=True)
    cycle = event.create_cycle()
    cycle.run()
    assert event.count_writes(cycle) == [1, 0]
    emulator.add_vote(50, "Alpha", 5)
    assert event.count_writes(cycle) == [1, 1]
    event.run(final=True)
    assert event.count_writes(cycle) == [0, 0]


@pytest.mark.parametrize("previous_view", ["nothing", "board", "audience"])
def test_an_error_is_shown_only_to_the_organizer_and_the_board_is_still_removed(
    event, emulator, previous_view
):
    if previous_view != "nothing":
        event.run(results_view=previous_view)
    event.update_settings(method="secret")
    with pytest.raises(SetupError):
        event.run(results_view="audience")
    assert (event.tab_titles, event.visible_titles) == (["Sheet1", "Results"], [])
    assert "Settings" not in event.public_text
    assert "Settings!B2" in event.private_text
    if previous_view == "audience":
        assert "Settings!B2" in str(emulator.get_values())

    event.update_settings(method="")
    event.run()
    assert event.visible_titles == []
    assert "Settings!B2" not in event.private_text + str(emulator.get_values())


def test_an_error_is_shown_in_the_language_of_the_settings_tab(event):
    event.update_settings(results_view="audience", language="ja", min_votes="many")
    with pytest.raises(SetupError):
        event.run()
    assert event.tab_titles == ["Sheet1", "結果"]
    assert "ください" in str([tab.rows for tab in event.emulator.spreadsheet.tabs[2:]])


def test_a_released_tie_is_shared_and_a_write_in_is_not_shown(event, emulator):
    emulator.responses.rows.clear()
    emulator.responses.append(make_long_rows()[:1])
    for voter in range(6):
        for talk in ("Alpha", "Beta"):
            emulator.add_vote(voter, talk, 5, minute=voter)
    emulator.add_vote(0, "Rude words", 1)
    event.run(final=True, results_view="audience", release=True, min_votes=1)
    first, second, third = emulator.get_values("Results", event.results)[2:5]
    assert (first[1], second[1]) == ("Alpha", "Beta")
    assert first[0] == second[0] != third[0]
    assert "Rude" not in event.public_text


def test_release_settings_without_effect_give_a_notice(event, emulator):
    cycle = emulator.create_cycle(results_view="audience")
    cycle.run()
    assert get_codes(cycle.notices) == ["audience_needs_results"]
    cycle = event.create_cycle(results_view="audience", release_prizes="Best hat")
    cycle.run()
    (notice,) = cycle.notices
    assert (notice.code, "Best hat" in str(notice)) == ("audience_unknown_prize", True)


@pytest.mark.parametrize("origin", ["tab", "command"])
def test_day_1s_release_does_not_release_day_2(origin):
    requests = ReleaseRequests(**{origin: ReleaseRequest("audience", release=True)})
    view = update_state(AudienceState(), requests, [DAY_1_PRIZE])
    view = update_state(
        view, ReleaseRequests(), [DAY_1_PRIZE, DAY_2_PRIZE]
    )  # another command, and no Settings tab
    view = update_state(view, requests, [DAY_1_PRIZE, DAY_2_PRIZE])
    assert view.is_released(DAY_1_PRIZE) and not view.is_released(DAY_2_PRIZE)


@given(REQUESTS, REQUESTS, st.booleans())
def test_unchanged_settings_never_release_a_second_result(tab, command, take_over):
    requests = ReleaseRequests(tab._replace(view="audience"), command, take_over)
    second_version = DAY_1_PRIZE._replace(closed_at="2027-03-06 19:00")
    view = None
    for finals in ([DAY_1_PRIZE], [], [second_version], [second_version]):
        view = update_state(view, requests, finals)
    assert not view.is_released(second_version)


@given(REQUESTS, st.lists(REQUESTS, min_size=1, max_size=4))
def test_alternating_commands_converge_and_never_undo_the_audience_view(tab, commands):
    view = None
    history = []
    for command in commands * 3:
        view = update_state(view, ReleaseRequests(tab, command), [DAY_1_PRIZE])
        history.append(view)
    displayed = [isinstance(view, AudienceState) for view in history]
    assert displayed == sorted(displayed)
    assert displayed[-1] == any(request.view == "audience" for request in [tab, *commands])
    assert all(view == history[-1] for view in history[-len(commands) :])


def test_each_evening_of_a_conference_needs_its_own_release(conference):
    results = conference.create_results_sheet()
    poller = conference.create_cycle(results=results.url, results_view="audience")
    settings = conference.spreadsheet.get_tab("Settings")

    def get_titles_at(*local_time):
        with freeze_time(*local_time):
            poller.run()
        rows = conference.get_values("Results", results)
        return [row[1] for row in rows if row[1:] and row[1] in QUALITY]

    assert get_titles_at(EVENING_1, 3) == []
    settings.append([["release", True]])
    assert get_titles_at(EVENING_1, 20) == ["Alpha"]

    conference.responses.append(make_day_rows(DAY_2))
    assert get_titles_at(EVENING_2, -60) == ["Alpha"]
    assert get_titles_at(EVENING_2, 15) == ["Alpha"]
    settings.append([["release_prizes", "Day 2"]])
    assert get_titles_at(EVENING_2, 20) == ["Alpha", "Echo"]

    settings.set_cell(2, 1, False)
    assert get_titles_at(EVENING_2, 30) == ["Echo"]
    settings.set_cell(2, 1, True)
    assert get_titles_at(EVENING_2, 31) == ["Echo", "Alpha", "Foxtrot", "Alpha", "Echo"]


def test_a_prizes_error_and_alerts_are_private(conference):
    results = conference.create_results_sheet()
    conference.spreadsheet.get_tab("Prizes").set_cell(2, 2, "Secret day")
    with freeze_time(EVENING_1, 3):
        conference.create_cycle(results=results.url).run()
        conference.responses.append(make_bravo_upset_rows(EVENING_1 - timedelta(hours=2)))
        day_1, day_2, _ = conference.create_cycle(results=results.url).run().result.standings.prizes
    displayed = [cell for tab in results.tabs for row in tab.rows for cell in row]
    private = [cell for row in conference.get_values("talkrank details") for cell in row]
    for sentence in map(str, (day_2.problem, day_1.alerts[0])):
        assert any(sentence in str(cell) for cell in private)
        assert not any(sentence in str(cell) for cell in displayed)


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("view", ["board", "audience"])
def test_a_prize_won_by_a_write_in_names_neither_it_nor_its_track(event, emulator, view, language):
    emulator.responses.rows.clear()
    emulator.responses.append(
        [["Timestamp", "Email Address", "Which talk?", "Track", "How was it?"]]
    )
    emulator.responses.append([[*row[:3], "Web", row[3]] for row in make_long_rows()[1:]])
    emulator.responses.append([[make_timestamp(99), make_email(0), "Rude words", "Rude track", 5]])
    event.update_settings(method="mean", min_votes=1, language=language, results_view=view)
    event.run()
    event.update_settings(release=True)
    prizes = event.run(final=True).result.standings.prizes
    assert (prizes[0].places[0].talk, prizes[1].name) == ("Rude words", "Rude track")
    assert "Delta" in event.public_text and "Rude" not in event.public_text

    event.update_settings(method="sum")  # the alert now names the earlier winner
    assert "Rude words" in str(event.create_cycle().run(amend=True).result.alerts[0])
    assert "Rude" not in event.public_text


@pytest.mark.parametrize("has_voters", [True, False])
def test_the_turnout_is_that_of_every_form_before_and_after_the_close(event, emulator, has_voters):
    picks = [*AUDIENCE, [make_timestamp(99), "Judge0@example.org", "Kite"]]
    emulator.spreadsheet.delete_tab("Form Responses 1")
    emulator.spreadsheet.add_tab("Judges", JUDGES)
    emulator.spreadsheet.add_tab(
        "Picks", picks if has_voters else [[row[0], row[2]] for row in picks]
    )
    prizes = [["Jury", "Judges", "all"], ["Idea", "Judges", "Idea"], ["Pick", "Picks", ""]]
    emulator.spreadsheet.add_tab("Prizes", [["Prize", "Responses", "Criterion"], *prizes])
    for final in (False, True, False):
        event.run(results_view="audience", final=final)
        rows = emulator.get_values("Results", event.results)
        assert ["Votes", "33"] in rows
        assert [row[1] for row in rows if row[:1] == ["Voters"]] == (["24"] if has_voters else [])


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize(
    ("row", "release_value", "hide_value"), [(2, True, False), (3, "Day 1\nDay 2", "")]
)
def test_a_final_prize_can_be_released_and_hidden_while_cycles_fail(
    conference, language, row, release_value, hide_value
):
    event = FailingEvent(conference, language)
    assert event.run_failing_cycle() == []
    event.settings.set_cell(row, 1, release_value)
    assert event.run_failing_cycle() == ["Alpha"]
    conference.requests.clear()
    assert event.run_failing_cycle() == ["Alpha"]
    writes = [call.target for call in conference.requests if call.kind == "write"]
    assert event.results.id not in str(writes)
    event.settings.set_cell(row, 1, hide_value)
    assert event.run_failing_cycle() == []


def test_a_release_while_cycles_fail_applies_once_and_an_invalid_value_does_not_renew_it(
    conference,
):
    event = FailingEvent(conference)
    for value in (True, "perhaps", True):
        event.settings.set_cell(2, 1, value)
        assert event.run_failing_cycle() == ["Alpha"]
    event.settings.append([["criterion", "Content"]])
    with freeze_time(EVENING_2, 40):
        assert event.cycle.run().result.snapshot
    displayed = str(conference.get_values("Results", event.results))
    assert "Alpha" in displayed and "Echo" not in displayed


def test_a_prize_that_awaits_its_amendment_is_not_released_while_cycles_fail(conference):
    event = FailingEvent(conference)
    conference.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, AMEND_COLUMN, True)
    event.settings.set_cell(2, 1, True)
    assert event.run_failing_cycle() == []


# Publishing fails closed


@pytest.mark.parametrize("row", [{"results_view": "audiance"}, {"result_view": "audience"}])
def test_a_typo_in_the_settings_of_a_final_sheet_publishes_nothing(event, emulator, row):
    emulator.create_cycle().run(final=True)
    event.update_settings(**row)
    with pytest.raises(SetupError):
        event.run()
    assert event.visible_titles == []
    assert "Settings!" in event.private_text


def test_a_release_does_not_cover_a_later_prize_with_the_same_closing_time(emulator):
    event = AudienceEvent(emulator)
    judges = emulator.spreadsheet.add_tab("Jury", [["Judge", "Project", "Score"]])
    closes = make_timestamp(200)
    prizes = [["Prize", "Responses", "Closes"], ["Audience", "", closes], ["Jury", "Jury", closes]]
    emulator.spreadsheet.add_tab("Prizes", [*prizes, ["Later", "", ""]])
    event.start_audience_view(method="mean")
    event.update_settings(release=True)
    event.run()
    assert event.visible_titles == ["Delta"]

    judges.append([[name, *entry] for name in "ABC" for entry in (("Kite", 5), ("Lamp", 3))])
    audience, jury, _ = event.run().result.standings.prizes
    assert (jury.closed_at, jury.places[0].talk) == (audience.closed_at, "Kite")
    assert "Kite" not in event.public_text


@pytest.mark.parametrize("setting", [{"release": True}, {"release_prizes": "Overall"}])
@pytest.mark.parametrize("origin", ["tab", "command"])
@pytest.mark.parametrize("replaced", ["results sheet", "response sheet"])
def test_a_rehearsals_release_survives_neither_a_new_results_sheet_nor_a_copy(
    event, emulator, setting, origin, replaced
):
    flags = setting if origin == "command" else {}
    event.start_audience_view()
    event.update_settings(**({} if flags else setting))
    event.run(final=True, **flags)
    assert event.visible_titles == PODIUM

    if replaced == "results sheet":
        event.create_cycle(**flags).run(reopen=True)
        event.results = emulator.create_results_sheet()
    else:
        emulator.spreadsheet = emulator.copy_spreadsheet(emulator.spreadsheet)
    event.create_cycle(take_over=True, **flags).run()
    emulator.clock.sleep(3600)
    assert event.run(final=True, **flags).result.snapshot
    assert event.visible_titles == []


def test_a_command_can_start_the_audience_view_and_release_a_final_result_at_once(event, emulator):
    emulator.create_cycle().run(final=True)
    event.run(results_view="audience", release=True)
    assert event.visible_titles == PODIUM


@pytest.mark.parametrize("separator", [": ", ", ", " ", "：", " = "])
def test_a_setting_and_its_value_in_one_cell_take_effect(event, emulator, separator):
    rows = [["Event settings"], [f"results_view{separator}audience"]]
    emulator.spreadsheet.get_tab("Settings").append(rows)
    assert event.run().result.standings.rules.event == ""
    assert (event.visible_titles, event.tab_titles[-1]) == ([], "Results")


def test_a_used_up_release_flag_names_a_fix_that_works(event, emulator):
    event.start_audience_view()
    event.run(final=True, release=True)
    event.create_cycle().run(reopen=True)
    emulator.clock.sleep(3600)
    cycle = event.create_cycle(release=True)
    cycle.run(final=True)
    assert (get_codes(cycle.notices), event.visible_titles) == (["audience_release_flag_spent"], [])
    event.run(release_prizes="Overall")
    assert event.visible_titles == PODIUM
