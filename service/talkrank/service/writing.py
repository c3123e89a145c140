"""Plan the requests that put an evaluation, or its error, on each spreadsheet."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from talkrank.ceremony.audience import (
    AUDIENCE_ROLE,
    build_audience_page,
    build_uncounted_page,
    describe_expired_releases,
    describe_ineffective_settings,
    get_final_versions,
    list_unreleased,
)
from talkrank.config.audience import AudienceState, update_audience_state
from talkrank.config.tab_spec import COLUMNS_TAB
from talkrank.engine.evaluation import Evaluation
from talkrank.engine.result import Result
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.inference.questions import AmbiguousSchemaError
from talkrank.model.prizes import Prize
from talkrank.model.state import Phase
from talkrank.presentation.board import build_board
from talkrank.presentation.pages import Page, build_pages
from talkrank.presentation.public import (
    PUBLIC_ROLES,
    build_private_page,
    build_private_pages,
    build_public_pages,
)
from talkrank.presentation.review import build_columns_page, build_review_page
from talkrank.presentation.tables import Board, TableRow
from talkrank.sheets.batch import Batch, find_available_title
from talkrank.sheets.board import (
    build_status_formula,
    remove_tabs,
    write_error,
    write_final,
    write_if_changed,
    write_live,
    write_private_error,
    write_status,
    write_verdict,
)
from talkrank.sheets.connection import Spreadsheets
from talkrank.sheets.spreadsheet import SOURCE_KEY
from talkrank.sheets.state import (
    add_final_tab,
    archive_final_tab,
    bind_final_result,
    delete_state_tab,
    enable_recalculation,
    read_audience_state,
    read_live_state,
    write_audience_state,
    write_cutoffs,
    write_final_prizes_tab,
    write_state_tab,
)
from talkrank.text import quote


@dataclass(frozen=True, eq=False)
class CycleOutput:
    """An evaluation with its pages, which are built once for as long as it stays current."""

    evaluation: Evaluation

    @property
    def result(self) -> Result:
        """The evaluation's result. Raises its first error, if it has any."""
        return self.evaluation.get_result()

    @cached_property
    def board(self) -> Board:
        """The whole board, for the organizer."""
        return build_board(self.result)

    @cached_property
    def pages(self) -> list[Page]:
        """The whole board, for the spreadsheet that has the responses."""
        return build_pages(self.board)

    @cached_property
    def public_pages(self) -> list[Page]:
        """The board as a `results` sheet may show it."""
        return build_public_pages(self.board, self.result.write_ins)

    @cached_property
    def private_pages(self) -> list[Page]:
        """What `public_pages` leaves out."""
        return build_private_pages(self.board, self.result.write_ins)

    def get_audience_state(self, sheets: Spreadsheets) -> AudienceState | None:
        """Return the state to store if the `results` sheet is to show the audience view."""
        if not sheets.results_id:
            return None
        stored = read_audience_state(sheets.board)
        finals = get_final_versions(self.result.standings.prizes)
        return update_audience_state(
            stored, self.evaluation.release, finals, is_linked=sheets.is_board_linked
        )

    def get_notices(self, sheets: Spreadsheets) -> list[Diagnostic]:
        """Return the evaluation's notices, and those on release settings that have no effect."""
        notices = self.evaluation.notices
        release = self.evaluation.release
        if audience := self.get_audience_state(sheets):
            prizes = self.result.standings.prizes
            return notices + describe_ineffective_settings(prizes, audience, release)
        if release.has_view("audience"):
            return [*notices, Diagnostic("audience_needs_results")]
        return notices


class WritePlan:
    """The batches for one read of `sheets`. `now` is in the event's time zone."""

    def __init__(self, sheets: Spreadsheets, evaluation: Evaluation, now: datetime) -> None:
        self._sheets = sheets
        self._evaluation = evaluation
        self._now = now
        self._source = Batch(sheets.source)
        self._results = Batch(sheets.board) if sheets.results_id else self._source

    def plan_result(self, output: CycleOutput, stale_timeout: float) -> list[Batch]:
        """Return the batches for `output`. A live board turns stale after `stale_timeout` seconds.

        The source's batch is first, so that a final board is never visible without its snapshot.
        """
        sheets, evaluation, source = self._sheets, self._evaluation, self._source
        result = output.result
        catalog = output.board.catalog
        if sheets.results_id and not sheets.is_board_linked:
            self._results.delete_metadata(SOURCE_KEY)
            self._results.add_metadata({"spreadsheet": True}, sheets.source.id_digest, SOURCE_KEY)
        if evaluation.recount or evaluation.state.is_copy:
            archive_final_tab(source, catalog)
        if result.allocation.records is not None:
            write_final_prizes_tab(source, result.allocation.records, catalog)

        audience = output.get_audience_state(sheets)
        self._write_boards(output, audience, stale_timeout)
        control = evaluation.setup.control
        review_page = build_review_page(result.standings.tally.review, control.review, catalog)
        batches = list(dict.fromkeys([source, self._results]))
        if result.snapshot:
            for batch in batches:
                delete_state_tab(batch)
            if not evaluation.is_replay:
                add_final_tab(source, result.snapshot, evaluation.next_state, catalog)
            bind_final_result(source, is_new=not evaluation.is_replay)
            write_if_changed(source, [review_page])
        elif count := evaluation.count:
            guess = count.schema or count.question
            roles = guess.roles if guess else []
            columns_page = build_columns_page(roles, count.question, control.answers, catalog)
            write_if_changed(source, [columns_page])
            write_if_changed(source, [review_page])
            self._write_live_state(audience)
        return batches

    def plan_error(self, error: SetupError) -> list[Batch]:
        """Return the batches that show `error` above the last good ranking.

        A public board says only that there is an error, and the audience view says nothing.
        """
        sheets, evaluation, source = self._sheets, self._evaluation, self._source
        state = evaluation.state
        is_open = state.phase is Phase.OPEN and not state.is_copy
        catalog = MessageCatalog(evaluation.setup.settings.language)
        audience = None
        if sheets.results_id:  # an error never delays hiding the board, nor brings it back
            stored = read_audience_state(sheets.board)
            audience = stored or update_audience_state(
                None, evaluation.release, (), is_linked=False
            )
        board = source if audience else self._results

        message = catalog.render(error.diagnostic)
        if isinstance(error, AmbiguousSchemaError):
            message = self._write_question(error, catalog)
            if is_open:  # the last verdict rests on a schema that is now in question
                write_verdict(board, catalog.format("winner_in_doubt"))
        if evaluation.fallback_state != state.persisted:
            write_cutoffs(source, evaluation.fallback_state)
            write_state_tab(source, evaluation.fallback_state)
        if state.is_copy:
            write_status(board, catalog.format("copied"))

        if not sheets.results_id:
            write_error(source, message, catalog)
            return [source]
        if not audience:
            write_private_error(source, message, catalog)
            write_error(self._results, catalog.format("problem_is_private"), catalog)
            return [self._results, source]

        if sheets.source.find_sheet("ranking"):
            write_error(source, message, catalog)
        if is_open and self._can_release_stored_prizes():
            self._release_stored_prizes(audience, message, catalog)
        else:
            write_private_error(source, message, catalog)
            placeholder = build_uncounted_page("", [], [], audience, catalog)
            has_page = sheets.board.find_sheet(AUDIENCE_ROLE)
            self._write_audience_view(None if has_page else placeholder, audience)
        return [self._results, source]

    def _write_boards(
        self, output: CycleOutput, audience: AudienceState | None, stale_timeout: float
    ) -> None:
        result = output.result
        batch, pages = self._source, output.pages
        if audience:
            page = build_audience_page(output.board, result.turnout, result.write_ins, audience)
            self._write_audience_view(page, audience)
            prizes = result.standings.prizes
            notices = describe_ineffective_settings(prizes, audience, self._evaluation.release)
            self._write_release_notes(prizes, audience, notices, output.board.catalog)
            pages = [page._replace(allows_renaming=True) for page in pages]
        elif self._sheets.results_id:
            write_if_changed(self._source, output.private_pages)
            batch, pages = self._results, output.public_pages

        if result.snapshot:
            write_final(batch, pages, keep_alerts=not self._evaluation.are_rows_checked)
        else:
            status = build_status_formula(self._now, batch.spreadsheet, stale_timeout, output.board)
            write_live(batch, pages, status)
            enable_recalculation(batch)

        if batch is not self._source and read_audience_state(batch.spreadsheet):
            # The board has moved back, and the one beside the responses would go out of date.
            remove_tabs(self._source, PUBLIC_ROLES)
            remove_tabs(batch, [AUDIENCE_ROLE])
            write_audience_state(batch, None)

    def _write_audience_view(self, page: Page | None, audience: AudienceState) -> None:
        """Replace the board with `page` in one write, so that both are never visible."""
        write_if_changed(self._results, [page] if page else [])
        remove_tabs(self._results, PUBLIC_ROLES)
        write_audience_state(self._results, audience)

    def _write_release_notes(
        self,
        prizes: list[Prize],
        audience: AudienceState,
        notices: list[Diagnostic],
        catalog: MessageCatalog,
        error_message: str = "",
    ) -> None:
        """Tell the organizer, on the private page, which final prizes the audience cannot see."""
        if not notices and (unreleased := list_unreleased(prizes, audience)):
            notices = [Diagnostic("audience_unreleased", prizes=quote(*unreleased))]
        rows: list[TableRow] = [[None, None, catalog.render(notice)] for notice in notices]
        page = build_private_page(catalog, rows, error_message)
        write_if_changed(self._source, [page._replace(is_optional=not rows and not error_message)])

    def _write_live_state(self, audience: AudienceState | None) -> None:
        """Touch the lock of each spreadsheet that is written, and store the next state."""
        source, results = self._source, self._results
        state = self._evaluation.next_state
        stored = read_live_state(source.spreadsheet)
        has_new_rules = stored is not None and stored.rules != state.rules
        if results is not source and results.requests:
            has_new_audience = audience != read_audience_state(results.spreadsheet)
            write_state_tab(results, None, replace=has_new_rules or has_new_audience)
        write_cutoffs(source, state)
        if source.requests or stored != state:
            write_state_tab(source, state, replace=has_new_rules)

    def _write_question(self, question: AmbiguousSchemaError, catalog: MessageCatalog) -> str:
        """Put `question` into the Columns tab, and return the message that points to it."""
        answers = self._evaluation.setup.control.answers
        page = build_columns_page(question.roles, question, answers, catalog)
        write_if_changed(self._source, [page])
        spreadsheet = self._sheets.source
        sheet = spreadsheet.find_sheet(COLUMNS_TAB.role)
        title = sheet.title if sheet else find_available_title(spreadsheet, page.title)
        return catalog.format("columns_see_tab", tab=title)

    def _can_release_stored_prizes(self) -> bool:
        """An error in the Settings tab may hide a `release`, which would later count as new."""
        setup = self._evaluation.setup
        has_settings_error = any(item.topic == "settings" for item in setup.errors)
        has_records = any(not record.is_archived for record in setup.final_prizes)
        return self._sheets.is_board_linked and has_records and not has_settings_error

    def _release_stored_prizes(
        self, stored: AudienceState, error_message: str, catalog: MessageCatalog
    ) -> None:
        """Show or hide the prizes in the Final prizes tab, which no error can change."""
        evaluation = self._evaluation
        prizes = evaluation.get_stored_prizes()
        finals = get_final_versions(prizes)
        audience = update_audience_state(stored, evaluation.release, finals, is_linked=True)
        audience = audience or stored
        notices = describe_expired_releases(prizes, audience, evaluation.release)
        self._write_release_notes(prizes, audience, notices, catalog, error_message)

        page = None  # keeps the last turnout for as long as possible
        if audience != stored or not self._sheets.board.find_sheet(AUDIENCE_ROLE):
            event = evaluation.setup.settings.event
            write_ins = evaluation.get_stored_write_ins()
            page = build_uncounted_page(event, prizes, write_ins, audience, catalog)
        self._write_audience_view(page, audience)
        if page:
            write_state_tab(self._results, None, replace=True)
