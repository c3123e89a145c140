"""An event's one or two spreadsheets, and the retry policy for reaching them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import tenacity

from talkrank.config.settings import Settings
from talkrank.errors import SetupError, TemporaryError
from talkrank.i18n.catalog import Diagnostic
from talkrank.persistence.state import StoredState
from talkrank.sheets.address import parse_spreadsheet_id
from talkrank.sheets.batch import Batch
from talkrank.sheets.client import QUOTA_WINDOW_SECONDS, Client
from talkrank.sheets.spreadsheet import Spreadsheet
from talkrank.sheets.state import read_stored_state
from talkrank.tabular.clock import Clock

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 4


@dataclass(frozen=True, eq=False)
class Spreadsheets:
    """The spreadsheets of one read. Both are the same object unless `results` is set."""

    source: Spreadsheet  # has the responses, the control tabs and the stored state
    board: Spreadsheet

    @property
    def results_id(self) -> str:
        """The id of the `results` spreadsheet, or empty."""
        return "" if self.board is self.source else self.board.spreadsheet_id

    @property
    def is_board_linked(self) -> bool:
        """Whether the `results` spreadsheet records `source`, and no other, as its source."""
        return self.board.source_digests == [self.source.id_digest]

    @cached_property
    def state(self) -> StoredState:
        """What earlier cycles stored."""
        return read_stored_state(self.source, self.board)


class Connection:
    """A client with the ids of the spreadsheets that `settings` names."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.source_id = _require_id(settings.source, "SOURCE")
        self.board_id = _require_id(settings.results or settings.source, "results")
        self.client = Client(settings, clock)
        self._clock = clock
        self._retry_timeout = MAX_ATTEMPTS * settings.timeout + QUOTA_WINDOW_SECONDS

    def read(self, *, partial: bool = False) -> Spreadsheets:
        """Read each spreadsheet with one request. For `partial`, see sheets/read_cache.py."""
        read_source = self.client.read_partially if partial else self.client.read
        source = read_source(self.source_id)
        if self.board_id == self.source_id:
            return Spreadsheets(source, source)
        try:
            return Spreadsheets(source, self.client.read(self.board_id))
        except SetupError as error:
            raise error.at("results") from None

    def write(self, batches: list[Batch]) -> None:
        """Send each non-empty batch as one request, in order."""
        for batch in batches:
            if batch.requests:
                self.client.write(batch.spreadsheet.spreadsheet_id, batch.requests)

    def call_with_retries[**P, T](
        self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call `function`, and again after a TemporaryError. All attempts share one deadline.

        `function` must start from the read, since a write may land though its reply is lost.
        """
        self.client.deadline = self._clock.monotonic() + self._retry_timeout
        get_backoff = tenacity.wait_exponential_jitter(initial=1, max=32, jitter=1)

        def get_delay(state: tenacity.RetryCallState) -> float:
            error = state.outcome and state.outcome.exception()
            return get_backoff(state) + getattr(error, "retry_delay", 0)

        def should_stop(state: tenacity.RetryCallState) -> bool:
            is_too_late = self._clock.monotonic() + state.upcoming_sleep >= self.client.deadline
            return is_too_late or state.attempt_number >= MAX_ATTEMPTS

        def log_retry(state: tenacity.RetryCallState) -> None:
            error = state.outcome and state.outcome.exception()
            log.warning(Diagnostic("retrying", error=error, seconds=state.upcoming_sleep))

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TemporaryError),
            stop=should_stop,
            before_sleep=log_retry,
            wait=get_delay,
            sleep=self._clock.sleep,
            reraise=True,
        )
        return retrying(function, *args, **kwargs)


def _require_id(address: str, setting: str) -> str:
    if spreadsheet_id := parse_spreadsheet_id(address):
        return spreadsheet_id
    raise SetupError("not_a_spreadsheet", setting=setting)
