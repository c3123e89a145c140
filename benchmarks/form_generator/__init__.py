"""Generates seeded forms of every kind that talkrank reads, each with its expected result.

Nothing here imports talkrank: the expected result is computed from the generated votes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from benchmarks.form_generator import ballots, judges, scored, tables
from benchmarks.form_generator.draft import Column, Draft
from benchmarks.form_generator.sheet import build_response_sheet
from benchmarks.form_generator.truth import Vote, rank_by_mean

LAYOUT_BUILDERS = {
    "long": scored.build_long,
    "slots": scored.build_slots,
    "branches": scored.build_branches,
    "wide": scored.build_wide,
    "grid": scored.build_grid,
    "pivot": tables.build_pivot,
    "down-the-side": tables.build_sideways,
    "judges": judges.build_judging_form,
    "pick": ballots.build_pick,
    "tick": ballots.build_checkboxes,
    "places": ballots.build_places,
    "place-grid": ballots.build_place_grid,
    "order-in-cell": ballots.build_order_in_cell,
}
KINDS = list(LAYOUT_BUILDERS)
SINGLE_VOTE_KINDS = {"long", "branches", "judges"}
TYPED_TABLE_KINDS = {"pivot", "down-the-side"}
GOOGLE_ONLY_KINDS = {"grid", "place-grid"}  # Microsoft heads a grid's columns with the bare titles


@dataclass(frozen=True)
class Form:
    """A form with its responses. A method's `row_count` is the number received so far."""

    seed: int
    kind: str
    traits: list[str]
    titles: list[str]
    columns: list[Column]
    votes: list[list[Vote]]  # by row
    compute_result: Callable  # from rows of votes
    anonymous_row_count: int  # rows received before a voter column existed

    @property
    def row_count(self):
        """The number of rows below the header."""
        return len(self.votes)

    @property
    def rows(self):
        """All rows of the sheet, header first."""
        return self.get_rows(self.row_count)

    def get_rows(self, row_count):
        """Return the header and `row_count` rows, without the columns that are added later."""
        columns = [column for column in self.columns if column.added_at_row < row_count]
        rows = [[column.header for column in columns]]
        for row in range(row_count):
            rows.append([column.cells[row] for column in columns])
        return rows

    def needs_mean(self, row_count):
        """Return whether the first `row_count` rows identify no voter, so the mean must rank."""
        return self.kind in SINGLE_VOTE_KINDS and row_count <= self.anonymous_row_count

    def get_expected_result(self, row_count, first_row=0):
        """Return the expected result of the rows from `first_row` up to `row_count`."""
        compute = rank_by_mean if self.needs_mean(row_count) else self.compute_result
        return compute(self.votes[first_row:row_count])

    def get_accepted_results(self, row_count):
        """Return every correct result: a leading test row may be counted or not."""
        if "test row" in self.traits:
            return [
                self.get_expected_result(row_count),
                self.get_expected_result(row_count, first_row=1),
            ]
        return [self.get_expected_result(row_count)]


def get_kind(seed):
    """Return the kind of form that `seed` generates. Consecutive seeds cycle through `KINDS`."""
    return KINDS[seed % len(KINDS)]


def make_form(seed):
    """Return the form of `seed`. With all its rows, it always has a winner."""
    random = Random(seed)
    while True:
        form = _generate_form(seed, random)
        if all(expected.winners for expected in form.get_accepted_results(form.row_count)):
            return form


def _generate_form(seed, random):
    kind = get_kind(seed)
    draft = Draft(random, kind)
    if kind not in TYPED_TABLE_KINDS | GOOGLE_ONLY_KINDS:
        draft.is_microsoft = draft.flip_coin(0.5 if kind == "order-in-cell" else 0.15, "Microsoft")
    LAYOUT_BUILDERS[kind](draft)
    columns = draft.questions if kind in TYPED_TABLE_KINDS else build_response_sheet(draft)
    return Form(
        seed=seed,
        kind=kind,
        traits=draft.traits,
        titles=draft.titles,
        columns=columns,
        votes=draft.votes,
        compute_result=draft.compute_result,
        anonymous_row_count=draft.anonymous_row_count,
    )
