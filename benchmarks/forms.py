"""Checks that generated forms give the expected result or a question, at several row counts.

    python -m benchmarks.forms [--forms 5000] [--first-seed N] [--kind K] [--show SEED]

Exits 1 if any result is wrong, or if talkrank crashes.
"""

import argparse
import contextlib
import csv
import io
import itertools
import json
import shlex
import sys
import tempfile
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.form_generator import KINDS, get_kind, make_form
from benchmarks.report import print_table
from talkrank import cli

OUTCOMES = ["right", "waiting", "asked", "stopped", "WRONG", "crashed"]
ADVICE_OUTCOMES = ["first try right", "another try right", "no try right"]
EARLY_ROW_COUNTS = [1, 2, 3, 5, 10, 20]
MAX_QUESTIONS = 2
MAX_LISTED_FORMS = 100  # of the forms that fail in each way


@dataclass(frozen=True)
class CommandResult:
    """The command's exit status, its standard error, and the talks in its JSON."""

    status: int
    stderr: str
    talks: list[dict]

    @property
    def try_flags(self):
        """The flags of each `try:` line."""
        lines = [line.strip() for line in self.stderr.splitlines()]
        return [shlex.split(line[len("try:") :]) for line in lines if line.startswith("try:")]


@dataclass(frozen=True)
class StageResult:
    """The outcome of one form at one row count."""

    seed: int
    kind: str
    traits: list[str]
    row_count: int
    is_full: bool
    outcome: str
    advice: str | None  # only for a full form that was asked about

    @property
    def is_fatal(self):
        """Whether the outcome fails the benchmark."""
        return self.outcome in ("WRONG", "crashed")

    @property
    def failure(self):
        """The outcome or advice to list as a failure, or None."""
        if (
            self.is_fatal
            or self.outcome == "stopped"
            or (self.is_full and self.outcome == "waiting")
        ):
            return self.outcome
        return None if self.advice == "first try right" else self.advice


def get_stage_row_counts(form):
    """Return the row counts at which `form` is checked."""
    early = {
        row_count
        for row_count in [*EARLY_ROW_COUNTS, form.row_count // 2]
        if 0 < row_count < form.row_count
    }
    return [*sorted(early), form.row_count]


def run_talkrank(form, row_count, flags=()):
    """Run talkrank on the first `row_count` rows, in this process and in an empty directory."""
    arguments = ["votes.csv", "--format", "json", "--output", "result.json"]
    arguments += ["--min-votes", "1"]  # the expected result ranks every talk
    if form.needs_mean(row_count):
        arguments += ["--method", "mean"]
    stderr = io.StringIO()
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        with Path("votes.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(form.get_rows(row_count))
        with contextlib.redirect_stderr(stderr):
            try:
                status = cli.main([*arguments, *flags])
            except SystemExit as error:  # an offered flag that the command does not take
                status = error.code
        talks = json.loads(Path("result.json").read_bytes())["talks"] if status == 0 else []
    return CommandResult(status, stderr.getvalue(), talks)


def classify_result(form, row_count, result):
    """Return the entry of `OUTCOMES` that describes `result`."""
    if result.status == 2:
        return "asked" if result.try_flags else "stopped"
    if result.status != 0:
        return "crashed"
    if any(
        _matches_expected(form, expected, result.talks)
        for expected in form.get_accepted_results(row_count)
    ):
        return "right"
    return "WRONG" if any(talk["rank"] for talk in result.talks) else "waiting"


def follow_try_lines(form, result, flags=(), max_questions=MAX_QUESTIONS):
    """Yield the outcome of every path through the `try:` lines of a full form, depth first."""
    outcome = classify_result(form, form.row_count, result)
    if outcome != "asked" or max_questions == 0:
        yield outcome
        return
    for option_flags in result.try_flags:
        all_flags = [*flags, *option_flags]
        yield from follow_try_lines(
            form, run_talkrank(form, form.row_count, all_flags), all_flags, max_questions - 1
        )


def check_form(seed):
    """Return a StageResult for each row count of the form of `seed`, the full form last."""
    form = make_form(seed)
    stages = []
    for row_count in get_stage_row_counts(form):
        result = run_talkrank(form, row_count)
        outcome = classify_result(form, row_count, result)
        is_full = row_count == form.row_count
        advice = None
        if is_full and outcome == "asked":
            advice = _classify_advice(follow_try_lines(form, result))
        if advice == "crashed":
            outcome = "crashed"
        stages.append(
            StageResult(seed, form.kind, form.traits, row_count, is_full, outcome, advice)
        )
    return stages


def _classify_advice(outcomes):
    for index, outcome in enumerate(outcomes):
        if outcome == "crashed":
            return outcome
        if outcome == "right":
            return "another try right" if index else "first try right"
    return "no try right"


def _matches_expected(form, expected, talks):
    expected_counts = Counter(
        (_normalize_title(form.titles[talk]), votes) for talk, votes in expected.votes.items()
    )
    actual_counts = Counter(
        (_resolve_title(form, talk["talk"]), talk["votes"]) for talk in talks if talk["votes"]
    )
    if actual_counts != expected_counts:
        return False
    ranked_first = {_resolve_title(form, talk["talk"]) for talk in talks if talk["rank"] == 1}
    if not ranked_first:
        return not expected.winners
    # A talk that alone has votes has no rating, but it is no mistake to put it first.
    winners = expected.votes if len(expected.votes) == 1 else expected.winners
    return ranked_first <= {_normalize_title(form.titles[talk]) for talk in winners}


def _resolve_title(form, displayed):
    """Return the generated title that `displayed` refers to.

    A title that comes from a header may keep the question as a suffix, or gain a number that
    distinguishes it from another talk with the same title.
    """
    displayed = _normalize_title(displayed)
    if {"two talks with one title", "question after each title"}.isdisjoint(form.traits):
        return displayed
    contained = [title for title in map(_normalize_title, form.titles) if title in displayed]
    return max(contained, key=len, default=displayed)


def _normalize_title(title):
    return unicodedata.normalize("NFKC", title)


def print_form(seed):
    """Print the form of `seed`, and the expected and actual result at each row count."""
    form = make_form(seed)
    print(f"Seed {seed}: {form.kind}; {'; '.join(form.traits)}\n")
    csv.writer(sys.stdout, lineterminator="\n").writerows(form.rows)
    for row_count in get_stage_row_counts(form):
        result = run_talkrank(form, row_count)
        print(f"\n{row_count} of {form.row_count} rows: {classify_result(form, row_count, result)}")
        for expected in form.get_accepted_results(row_count):
            votes = [(form.titles[talk], count) for talk, count in expected.votes.items()]
            print("truth:", [form.titles[talk] for talk in expected.winners], sorted(votes))
        votes = [(talk["talk"], talk["votes"]) for talk in result.talks]
        print("given:", [talk["talk"] for talk in result.talks if talk["rank"] == 1], sorted(votes))
        print(result.stderr, end="")
    if result.try_flags:
        print("\nFollowing the try lines:", ", ".join(follow_try_lines(form, result)))


def _print_outcome_table(title, stages, columns):
    rows = []
    for kind in [*KINDS, "all"]:
        selected = [stage for stage in stages if kind in (stage.kind, "all")]
        counts = Counter(stage.outcome for stage in selected)
        counts.update(stage.advice for stage in selected if stage.outcome == "asked")
        if selected:
            percentages = [_format_percentage(counts[column], len(selected)) for column in columns]
            rows.append([kind, len(selected), *percentages])
    print_table(f"{title}, % of runs", ["kind", "runs", *columns], rows)


def _format_percentage(count, total):
    """Return a percentage that is "0" only if `count` is 0."""
    return f"{100 * count / total:.3g}"


def _print_failures(stages):
    for failure in ["WRONG", "crashed", "waiting", "stopped", *ADVICE_OUTCOMES[1:]]:
        failed = [stage for stage in stages if stage.failure == failure]
        rows = []
        for seed, group in itertools.groupby(failed, key=lambda stage: stage.seed):
            form_stages = list(group)
            row_counts = ", ".join(
                "all" if stage.is_full else str(stage.row_count) for stage in form_stages
            )
            rows.append([seed, form_stages[0].kind, row_counts, "; ".join(form_stages[0].traits)])
        if rows:
            title = (
                f"{failure}: {len(rows)} forms, of which {len(rows[:MAX_LISTED_FORMS])} are listed"
            )
            print_table(title, ["seed", "kind", "rows", "traits"], rows[:MAX_LISTED_FORMS])


def print_report(stages):
    """Print the percentage of each outcome, then the failures."""
    real_headers = [stage for stage in stages if "nonsense" not in stage.traits]
    nonsense = [stage for stage in stages if "nonsense" in stage.traits]
    for headers, selected in [("real headers", real_headers), ("nonsense headers", nonsense)]:
        is_full = [stage for stage in selected if stage.is_full]
        _print_outcome_table(f"Full forms, {headers}", is_full, OUTCOMES + ADVICE_OUTCOMES)
        _print_outcome_table(f"All stages, {headers}", selected, OUTCOMES)
    _print_failures(stages)


def main(arguments=None):
    """Run the benchmark, and return its exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--forms", type=int, default=5000, help="how many (default 5000)")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--kind", choices=KINDS, help="only forms of this kind")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one form and its results")
    options = parser.parse_args(arguments)
    if options.show is not None:
        print_form(options.show)
        return 0
    seeds = itertools.count(options.first_seed)
    selected_seeds = (seed for seed in seeds if options.kind in (None, get_kind(seed)))
    stages = []
    for seed in itertools.islice(selected_seeds, options.forms):
        stages += check_form(seed)
    print_report(stages)
    return 1 if any(stage.is_fatal for stage in stages) else 0


if __name__ == "__main__":
    sys.exit(main())
