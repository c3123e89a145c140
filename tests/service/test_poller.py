"""The poller's schedule, error handling, health file and shutdown."""

import json
import signal
import subprocess
import sys
import threading

import pytest
import schedule

from talkrank.cli.output import configure_logging
from talkrank.errors import AccessError, TemporaryError
from talkrank.service.health import check_health
from talkrank.service.poller import Poller
from tests.helpers import EXPECTED, make_email


def run_poller(emulator, cycles, on_output=lambda: None, **settings):
    """Run `cycles` cycles, and return the elapsed seconds at each successful one."""
    times = []
    with emulator.simulate_wall_clock():
        poller = Poller(
            emulator.create_cycle(**settings),
            lambda output: (times.append(emulator.clock_offset), on_output()),
        )
        poller.run(until=lambda: poller.cycle_count >= cycles or emulator.clock_offset > 1000)
    return times


def run_poller_process(emulator, request_kind, action):
    """Run a poller process, and call `action` on it while a request of `request_kind` is blocked.

    Return its exit status and its log records.
    """
    command = [sys.executable, "-m", "talkrank", *emulator.flags, "--log-format", "json"]
    reached, release = threading.Event(), threading.Event()

    def block_request(call):
        if call.kind == request_kind:
            reached.set()
            release.wait(60)

    emulator.select_fault = block_request
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert reached.wait(60)
            action(process)
            log = process.communicate(timeout=20)[1]
        finally:
            process.kill()
            release.set()
    return process.returncode, [json.loads(line) for line in log.splitlines()]


def test_the_first_cycle_is_at_once_and_the_rest_follow_every_15_seconds(emulator):
    assert run_poller(emulator, 3) == [0, 15, 30]


def test_schedule_is_the_only_timer(emulator, monkeypatch):
    monkeypatch.setattr(schedule.Job, "should_run", False)
    assert run_poller(emulator, 3) == [0]


@pytest.mark.parametrize("seconds", [-3600, -20, -0.5, 3600])
def test_a_clock_change_neither_stalls_the_poller_nor_makes_it_run_continuously(emulator, seconds):
    sleep = emulator.clock.sleep

    def sleep_and_shift_clock(duration):
        sleep(duration)
        if emulator.clock_offset == 5:
            emulator.wall_clock.shift(seconds)

    emulator.clock = emulator.clock._replace(sleep=sleep_and_shift_clock)
    first, second, third = run_poller(emulator, 3)
    assert 5 <= second - first <= 16
    assert third - second == 15


def test_a_failed_cycle_is_followed_by_the_next_after_the_usual_interval(emulator):
    emulator.queue_faults("read", *["503"] * 4)
    (second,) = run_poller(emulator, 2)
    assert second == pytest.approx(sum(emulator.sleep_durations[:3]) + 15)


def test_an_unexpected_exception_is_logged_without_its_text_and_polling_continues(
    emulator, monkeypatch, capsys, caplog
):
    configure_logging()
    monkeypatch.setattr("talkrank.service.writing.build_pages", lambda board: {}[make_email(1)])
    assert run_poller(emulator, 3) == []
    log = capsys.readouterr().err
    assert (log.count("Unexpected KeyError"), "@" in log) == (3, False)
    assert [record.code for record in caplog.records if record.levelname == "ERROR"] == [
        "crash"
    ] * 3


def test_an_access_error_ends_the_poller_only_on_its_first_cycle(emulator):
    assert run_poller(emulator, 3, lambda: setattr(emulator.spreadsheet, "access", "none")) == [0]
    with pytest.raises(AccessError):
        run_poller(emulator, 3)


def test_the_health_check_fails_without_a_recent_successful_cycle(emulator, run_cli):
    assert run_cli("health", "--health-file", "poller.health").status == 1
    run_poller(emulator, 1, health_file="poller.health")
    assert run_cli("health", "--health-file", "poller.health").status == 0
    emulator.spreadsheet.add_tab("Settings", [["method", "typo"]])
    run_poller(emulator, 15, health_file="poller.health")
    with pytest.raises(TemporaryError) as raised:
        check_health("poller.health", emulator.clock.now())
    assert raised.value.code == "health_overdue"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_sigterm_ends_the_poller_cleanly_even_in_a_hung_request(emulator):
    status, log = run_poller_process(
        emulator, "read", lambda process: process.send_signal(signal.SIGTERM)
    )
    assert (status, log[-1]["code"], log[-1]["severity"]) == (0, "stopped", "INFO")


def test_a_process_killed_during_a_write_leaves_a_complete_board(emulator):
    emulator.create_cycle().run()
    emulator.add_upset_votes()
    status, _ = run_poller_process(emulator, "write", lambda process: process.kill())
    assert status != 0
    assert sorted(emulator.get_ranking()) == sorted(EXPECTED)
    emulator.create_cycle().run()
    assert emulator.get_ranking()[0] == "Gamma"


def test_once_exits_1_when_it_could_not_finish(emulator, run_cli, monkeypatch):
    monkeypatch.setattr("talkrank.sheets.connection.MAX_ATTEMPTS", 1)
    emulator.queue_faults("read", "503")
    assert run_cli(*emulator.flags, "--once").status == 1
