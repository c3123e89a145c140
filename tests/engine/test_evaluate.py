"""`evaluate` is the one path to a result: it is pure, and repeats no expensive step."""

import copy
import importlib
import pkgutil
from dataclasses import asdict, replace
from functools import cache

import pytest

import talkrank
from talkrank.cli.source import read_source
from talkrank.config.sources import load_sources
from talkrank.counting.closing import Closing
from talkrank.engine.evaluate import evaluate
from talkrank.engine.evaluation import EvaluationRequest, to_actions
from talkrank.errors import SetupError
from talkrank.inference.questions import AmbiguousSchemaError
from talkrank.model.state import Phase
from talkrank.tabular.clock import to_local_seconds
from tests.events import (
    AMEND_COLUMN,
    AMEND_ROW,
    DAY_2,
    EVENING_2,
    EVENT_ZONE,
    FAR_FUTURE_MINUTE,
    FINAL_PRIZES_TAB,
    JUDGES,
    download_spreadsheet,
    freeze_time,
    get_codes,
    get_holders,
    make_day_rows,
)
from tests.helpers import make_email

# A spy replaces each of these functions in every module that defines or imports it, so that a call
# from a new place is counted too.
PATCH_TARGETS = [
    "read_control_data",
    "infer_schema",
    "build_vote_table",
    "count_votes",
    "fit_calibrated",
    "evaluate",
]

READ_COMMANDS = {
    "explain": ["explain", "1"],
    "report": ["report"],
    "ceremony": ["ceremony", "--output", "ceremony.html"],
    "check": ["check"],
    "comments": ["comments"],
}

REQUESTS = {
    "read": EvaluationRequest(),
    "check": EvaluationRequest(is_check=True),
    "cycle": EvaluationRequest(is_cycle=True),
    "close": EvaluationRequest(to_actions(close=True), is_cycle=True),
    "close one prize": EvaluationRequest(to_actions(close=True), ("Overall",), is_cycle=True),
    "amend": EvaluationRequest(to_actions(amend=True), is_cycle=True),
    "amend one prize": EvaluationRequest(to_actions(amend=True), ("Day 1",), is_cycle=True),
    "reopen": EvaluationRequest(to_actions(reopen=True), is_cycle=True),
}


class Spy:
    """Calls `function`, and records the number of calls and the returned values."""

    def __init__(self, function):
        self.function = function
        self.call_count = 0
        self.results = []

    def __call__(self, *arguments, **keywords):
        self.call_count += 1
        self.results.append(self.function(*arguments, **keywords))
        return self.results[-1]


@cache
def import_all_modules():
    names = [module.name for module in pkgutil.walk_packages(talkrank.__path__, "talkrank.")]
    return [importlib.import_module(name) for name in names if not name.endswith("__main__")]


@pytest.fixture
def install_spies(monkeypatch):
    """Return a function that installs a Spy for each of PATCH_TARGETS, and returns them by name."""

    def install():
        spies = {}
        for name in PATCH_TARGETS:
            # This resolves every lazy import, which could otherwise bind the spy permanently.
            modules = [m for m in import_all_modules() if callable(getattr(m, name, None))]
            (function,) = {getattr(module, name) for module in modules}
            spies[name] = Spy(function)
            for module in modules:
                monkeypatch.setattr(module, name, spies[name])
        return spies

    return install


def get_call_counts(spies, *names):
    return [spies[name].call_count for name in names]


def read_inputs(emulator, **settings):
    """Return the `workbook`, `state` and `config` arguments of `evaluate`."""
    sources = load_sources(emulator.get_settings(emulator.spreadsheet) | settings, {}, None)
    return *read_source(sources), sources


def copy_inputs(workbook, state, config):
    """Return a deep copy of the values in the arguments of `evaluate`."""
    tabs = [(tab.title, tab.id, list(tab.iter_rows()), tab.head) for tab in workbook.tabs]
    stored = asdict(replace(state, load_snapshot=None))
    snapshot = state.load_snapshot and state.load_snapshot()
    result = snapshot and (snapshot.order, snapshot.prizes, snapshot.alerts, snapshot.write_ins)
    return copy.deepcopy([tabs, stored, result, dict(config.overrides), dict(config.from_file)])


# Repeated work


@pytest.mark.parametrize("is_final", [False, True])
@pytest.mark.parametrize("results_view", [None, "board", "audience"])
def test_a_cycle_reads_the_control_tabs_once(emulator, install_spies, results_view, is_final):
    emulator.spreadsheet.add_tab("Settings", [["results_view", results_view or ""]])
    settings = {"results": emulator.create_results_sheet().url} if results_view else {}
    emulator.create_cycle(**settings).run(final=is_final)
    spies = install_spies()
    emulator.create_cycle(**settings).run()
    assert get_call_counts(spies, "read_control_data", "evaluate") == [1, 1]


@pytest.mark.parametrize("results_view", [None, "board", "audience"])
@pytest.mark.parametrize("setting", [["method", "typo"], ["score_columns", "No such question"]])
def test_a_failing_cycle_reads_the_control_tabs_once(
    first_evening, install_spies, results_view, setting
):
    settings_tab = first_evening.spreadsheet.get_tab("Settings")
    settings_tab.rows = [["close", True], ["results_view", results_view or ""], setting]
    settings = {"results": first_evening.create_results_sheet().url} if results_view else {}
    spies = install_spies()
    with pytest.raises(SetupError):
        first_evening.create_cycle(take_over=True, **settings).run()
    assert get_call_counts(spies, "read_control_data", "evaluate") == [1, 1]


def test_a_cycle_that_adds_a_rule_reads_the_control_tabs_once(emulator, install_spies):
    emulator.create_cycle().run()
    spies = install_spies()
    with pytest.raises(SetupError) as raised:
        emulator.create_cycle(method="sum").run()
    assert raised.value.code == "rules_differ"
    assert get_call_counts(spies, "read_control_data", "infer_schema") == [1, 1]


@pytest.mark.parametrize("is_closed", [False, True])
def test_prizes_on_one_form_share_its_schema_vote_table_and_fit(emulator, install_spies, is_closed):
    methods = ["calibrated", "mean", "sum"]
    emulator.spreadsheet.add_tab("Settings", [["close", is_closed]])
    rows = [[f"By {method}", method] for method in methods]
    emulator.spreadsheet.add_tab("Prizes", [["Prize", "Method"], *rows])
    spies = install_spies()
    prizes = emulator.create_cycle().run().result.standings.prizes
    assert [prize.method for prize in prizes if prize.places] == methods
    assert get_call_counts(spies, "infer_schema", "build_vote_table", "fit_calibrated") == [1, 1, 1]


@pytest.mark.parametrize("is_final", [False, True])
@pytest.mark.parametrize("form_count", [1, 2])
@pytest.mark.parametrize("command", READ_COMMANDS)
def test_a_read_command_evaluates_once_and_counts_each_form_once(
    request, run_cli, install_spies, command, form_count, is_final
):
    emulator = request.getfixturevalue("hackathon" if form_count == 2 else "emulator")
    emulator.create_cycle().run(final=is_final)
    spies = install_spies()
    result = run_cli(*READ_COMMANDS[command], *emulator.flags)
    assert result.status == 0, result.err + result.out
    assert get_call_counts(spies, "evaluate", "read_control_data") == [1, 1]
    per_form = get_call_counts(spies, "infer_schema", "build_vote_table", "count_votes")
    assert per_form == [form_count] * 3


# One result for every command


@pytest.mark.parametrize(("minute", "code"), [(100, "stragglers"), (FAR_FUTURE_MINUTE, "outvoted")])
@pytest.mark.parametrize("is_download", [False, True])
def test_every_command_gets_the_pollers_alerts_on_a_final_result(
    emulator, run_cli, rank_json, install_spies, is_download, minute, code
):
    emulator.create_cycle().run(final=True)
    emulator.add_upset_votes(minute)
    (alert,) = emulator.create_cycle().run().result.alerts
    assert alert.code == code

    source = [download_spreadsheet(emulator)] if is_download else emulator.flags
    source += ["--accept-losses", "yes"] if code == "outvoted" else []
    document = rank_json(*source)
    assert (document["alerts"], get_holders(document)["Overall"][0]) == ([str(alert)], "Delta")
    spy = install_spies()["evaluate"]
    for command in ("explain", "report", "ceremony"):
        spy.results.clear()
        result = run_cli(*READ_COMMANDS[command], *source)
        assert result.status == 0, result.err
        assert [evaluation.get_result().alerts for evaluation in spy.results] == [[alert]]
    assert str(alert) in result.err  # for the ceremony's host


def test_a_download_with_amend_checked_is_an_amendment(emulator, rank_json):
    closed_at = emulator.create_cycle().run(final=True).result.closed_at
    emulator.add_upset_votes()
    assert rank_json(download_spreadsheet(emulator))["amended_at"] is None

    emulator.spreadsheet.get_tab("Final").set_cell(AMEND_ROW, 1, True)
    document = rank_json(download_spreadsheet(emulator))
    assert (document["final"], document["closed_at"]) == (True, closed_at)
    assert document["amended_at"]
    assert get_holders(document)["Overall"][0] == "Gamma"


# Purity


@pytest.mark.parametrize(
    ("title", "rows", "topic"),
    [
        ("Settings", [["method", "typo"]], "settings"),
        ("Settings", [["opens", "2026-03-15 10:00"], ["closes", "2026-03-14 10:00"]], "settings"),
        ("Settings", [["score_columns", "No such question"]], "reading"),
        ("Settings", [["responses_tab", "No such tab"]], "reading"),
        ("Settings", [["close", True], ["min_votes", 99]], "final"),
        ("Talks", [["Title"], ["Alpha"], ["alpha"]], "talks"),
        ("Prizes", [["Prize", "Places"], *([f"Prize {n}", 1] for n in range(51))], "prizes"),
    ],
)
def test_evaluate_returns_an_error_in_a_tab_and_does_not_raise_it(emulator, title, rows, topic):
    emulator.spreadsheet.add_tab(title, rows)
    inputs = read_inputs(emulator)
    for request in REQUESTS.values():
        evaluation = evaluate(*inputs, request, emulator.clock.now())
        with pytest.raises(SetupError) as raised:
            evaluation.get_result()
        assert raised.value is evaluation.errors[0].error
    assert evaluate(*inputs, REQUESTS["read"], emulator.clock.now()).errors[0].topic == topic


def test_evaluate_returns_a_question_about_the_form_and_does_not_raise_it(emulator):
    emulator.responses.rows = []
    emulator.responses.append(JUDGES)  # two criteria, and no setting that selects one
    evaluation = evaluate(*read_inputs(emulator), REQUESTS["cycle"], emulator.clock.now())
    assert [type(item.error) for item in evaluation.errors] == [AmbiguousSchemaError]


@pytest.mark.parametrize(
    ("is_final", "settings", "request_name", "code"),
    [
        (False, {}, "amend", "nothing_to_amend"),
        (False, {}, "close one prize", "no_listed_prizes"),
        (False, {"method": "sum"}, "cycle", "rules_differ"),
        (True, {"criterion": "Demo"}, "read", "final_from_other_votes"),
    ],
)
def test_evaluate_returns_a_conflict_with_the_board_and_does_not_raise_it(
    emulator, is_final, settings, request_name, code
):
    emulator.create_cycle().run(final=is_final)
    inputs = read_inputs(emulator, **settings)
    evaluation = evaluate(*inputs, REQUESTS[request_name], emulator.clock.now())
    assert get_codes(item.error for item in evaluation.errors) == [code]


@pytest.mark.parametrize("code", ["final_tab_changed", "final_tab_deleted"])
def test_evaluate_returns_the_error_of_a_lost_snapshot_and_does_not_raise_it(emulator, code):
    emulator.create_cycle().run(final=True)
    if code == "final_tab_deleted":
        emulator.spreadsheet.delete_tab("Final")
    else:
        emulator.spreadsheet.get_tab("Final").set_cell(2, 1, "AAAA")
    inputs = read_inputs(emulator)
    for name in ("read", "check", "cycle", "close"):
        evaluation = evaluate(*inputs, REQUESTS[name], emulator.clock.now())
        assert get_codes(item.error for item in evaluation.errors) == [code]


@pytest.mark.parametrize("phase", [Phase.OPEN, Phase.FINAL])
def test_evaluate_does_not_change_its_inputs_or_call_the_api(first_evening, phase):
    settings = {"excluded_voters": make_email(0)}
    first_evening.responses.append(make_day_rows(DAY_2))
    with freeze_time(EVENING_2, -120):
        first_evening.create_cycle(take_over=True, **settings).run(final=phase is Phase.FINAL)
    if phase is Phase.OPEN:
        first_evening.spreadsheet.get_tab(FINAL_PRIZES_TAB).set_cell(1, AMEND_COLUMN, True)
    inputs = read_inputs(first_evening, **settings)
    assert inputs[1].phase is phase
    expected = copy_inputs(*inputs)
    first_evening.requests.clear()

    now = DAY_2.replace(hour=17, tzinfo=EVENT_ZONE)
    for name, request in REQUESTS.items():
        for closing in (None, Closing(cutoff=to_local_seconds(now, None) - 60)):
            evaluation = evaluate(*inputs, request._replace(closing=closing), now)
            assert not evaluation.errors or (name, phase) == ("amend", Phase.OPEN)
            assert copy_inputs(*inputs) == expected, name
    assert first_evening.requests == []
