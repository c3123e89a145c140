"""Run cycles on a schedule until stopped."""

import logging
from collections.abc import Callable

import schedule

from talkrank.errors import AccessError, ConfigConflictError, TalkrankError, describe_crash
from talkrank.i18n.catalog import Diagnostic
from talkrank.service.cycle import Cycle
from talkrank.service.writing import CycleOutput

log = logging.getLogger(__name__)

MIN_SLEEP_SECONDS = 0.01
MAX_SLEEP_SECONDS = 1.0


class Poller:
    """Runs `cycle` every `interval` seconds, and then calls `on_output` or `on_error`."""

    def __init__(
        self,
        cycle: Cycle,
        on_output: Callable[[CycleOutput], None] = lambda output: None,
        on_error: Callable[[Exception], None] = lambda error: None,
    ) -> None:
        self.cycle = cycle
        self.on_output = on_output
        self.on_error = on_error  # not called for an error that `run` raises
        self.cycle_count = 0  # successful or not
        self._last_output: CycleOutput | None = None
        self._interval = cycle.settings.interval
        self._scheduler = schedule.Scheduler()
        self._scheduler.every(self._interval).seconds.do(self._run_cycle)  # type: ignore[arg-type]

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        """Run a cycle at once, and then on schedule while `until` returns False.

        Raise AccessError or ConfigConflictError from the first cycle. Every other error is logged.
        """
        if not self.cycle_count:
            self._scheduler.run_all()
        while not until():
            delay = self._scheduler.idle_seconds or 0
            # `schedule` uses local time. A delay above the interval means that the clock was put
            # back, as at the end of daylight saving time, which would stall the board for an hour.
            if delay > self._interval + MAX_SLEEP_SECONDS:
                self._scheduler.run_all()
            else:
                self.cycle.clock.sleep(min(max(delay, MIN_SLEEP_SECONDS), MAX_SLEEP_SECONDS))
                self._scheduler.run_pending()

    def _run_cycle(self) -> None:
        """Catch errors here, since `schedule` reruns a job that raised on every tick."""
        try:
            output = self.cycle.run()
            self._log_changes(output)
            self.on_output(output)
        except TalkrankError as error:
            if isinstance(error, AccessError | ConfigConflictError) and not self.cycle_count:
                raise
            log.error("%s The last good ranking stays up.", error, extra={"code": error.code})
            self.on_error(error)
        except Exception as error:
            log.error(describe_crash(error))
            self.on_error(error)
        finally:
            self.cycle_count += 1

    def _log_changes(self, output: CycleOutput) -> None:
        previous, self._last_output = self._last_output, output
        reading = output.result.standings.tally.reading_text
        if reading and not (previous and previous.result.standings.tally.reading_text == reading):
            log.info(Diagnostic("read_as", reading=reading))
        if output is not previous:
            board = output.board
            log.info("%s. %s %s", board.status, board.summary, board.verdict)
