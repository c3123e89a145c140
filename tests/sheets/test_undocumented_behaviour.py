"""talkrank is correct for every value of each behaviour that Google does not document."""

import pytest

from talkrank.errors import SetupError
from tests.helpers import EXPECTED


@pytest.mark.parametrize("rejects", [True, False])
def test_no_command_deletes_metadata_that_does_not_exist(emulator, run_cli, rejects):
    emulator.options.rejects_unmatched_delete = rejects
    results = emulator.create_results_sheet()
    flags = [*emulator.flags, "--results", results.url]
    check_result = run_cli("check", *flags)
    assert (check_result.status, check_result.out.count("allowed.")) == (0, 2)
    assert emulator.spreadsheet.metadata == results.metadata == []
    for action_flags in ([], ["--final"], ["--amend"], ["--reopen"]):
        result = run_cli(*flags, "--once", *action_flags)
        assert (result.status, "Trying again" in result.err) == (0, False)
    assert emulator.get_ranking(spreadsheet=results) == list(EXPECTED)


@pytest.mark.parametrize("rejects", [True, False])
def test_check_distinguishes_a_viewer_from_an_editor(emulator, run_cli, rejects):
    emulator.options.rejects_unmatched_delete = rejects
    emulator.spreadsheet.access = "viewer"
    assert "FAULT writing" in run_cli("check", *emulator.flags).out


@pytest.mark.parametrize("recalculates", [True, False])
def test_a_board_shows_its_age_even_if_now_is_not_recalculated(emulator, recalculates):
    emulator.options.recalculates_now = recalculates
    with emulator.simulate_wall_clock():
        cycle = emulator.create_cycle()
        cycle.run()
        emulator.clock.sleep(3600)
        status = emulator.get_values()[0][0]
        assert f"{cycle.read_at:%H:%M}" in status
        assert ("STALE" in status) == recalculates
        assert cycle.run(final=True).result.snapshot


@pytest.mark.parametrize("copied_metadata", ["all", "tabs", "none"])
def test_a_copy_of_a_final_sheet_does_not_reuse_its_result(emulator, copied_metadata):
    emulator.options.copied_metadata = copied_metadata
    emulator.spreadsheet.add_tab("Settings", [["close", True], ["grace", 0]])
    assert emulator.create_cycle().run().result.snapshot
    emulator.spreadsheet = emulator.copy_spreadsheet(emulator.spreadsheet)
    final_rows = emulator.spreadsheet.get_tab("Final").rows
    with pytest.raises(SetupError):
        emulator.create_cycle().run()
    assert emulator.spreadsheet.get_tab("Final").rows == final_rows


@pytest.mark.parametrize("copied_metadata", ["all", "tabs", "none"])
@pytest.mark.parametrize("final", [True, False])
def test_a_copy_is_reusable_once_the_conflicting_tabs_are_deleted(emulator, copied_metadata, final):
    emulator.options.copied_metadata = copied_metadata
    emulator.create_cycle().run()
    emulator.create_cycle().run(final=final)
    emulator.spreadsheet = emulator.copy_spreadsheet(emulator.spreadsheet)
    emulator.responses = emulator.spreadsheet.tabs[0]
    emulator.responses.rows = emulator.responses.rows[:1]
    emulator.add_upset_votes()
    for _ in emulator.spreadsheet.tabs:
        try:
            outcome = emulator.create_cycle().run()
        except SetupError as error:
            assert copied_metadata == "none"
            (title,) = error.diagnostic.params["tab"].items
            emulator.spreadsheet.delete_tab(title)
        else:
            break
    assert (emulator.get_ranking()[0], outcome.result.snapshot) == ("Gamma", None)
