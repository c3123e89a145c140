"""The command as the notebook runs it: in the notebook's wording, and with two more subcommands.

python -m talkrank.cli.notebook.command ARGUMENTS
"""

import json
import sys
from pathlib import Path

import click

from talkrank.cli import main
from talkrank.cli.output import get_catalog, print_lines
from talkrank.cli.program import command, source_argument
from talkrank.errors import SetupError
lazy from talkrank.cli.source import read_source
lazy from talkrank.config.comments_tab import is_comments_tab, read_comment_list
lazy from talkrank.config.sources import SettingSources
lazy from talkrank.engine.evaluate import evaluate
lazy from talkrank.engine.evaluation import EvaluationRequest, PendingClose
lazy from talkrank.tabular.clock import Clock
lazy from talkrank.tabular.files import read_file, read_workbook


@command()
@source_argument
def final_status(sources: SettingSources) -> None:
    """Print, as JSON, what is final and what the next cycle would make final.

    The prize name "" is the whole event. The exit status is 0 unless SOURCE cannot be read.
    """
    now = Clock().now()
    evaluation = evaluate(*read_source(sources), sources, EvaluationRequest(is_check=True), now)
    closing_times = {}
    outvoted = []
    pending = []
    if not evaluation.errors:  # the step's own command reports those, also in the sheet
        result = evaluation.get_result()
        if evaluation.is_replay:
            closing_times[""] = result.closed_at
            outvoted = [""] if any(alert.code == "outvoted" for alert in result.alerts) else []
        for item in result.allocation.counts:
            if item.earlier and item.is_frozen:
                closing_times[item.rule.name] = item.earlier.prize.closed_at
                outvoted += [item.rule.name] if item.is_outvoted else []
        event = evaluation.find_pending_event_close(now) if result.cutoff is not None else None
        pending = [event] if event else evaluation.find_pending_prize_closes(result)
    closes = list(map(_to_json_object, pending))
    print_lines(json.dumps({"closed_at": closing_times, "outvoted": outvoted, "pending": closes}))


@command()
@source_argument
@click.option("--uploaded", type=Path, required=True)
@click.option("--current", type=Path, multiple=True)
def validate_comments(sources: SettingSources, uploaded: Path, current: tuple[Path, ...]) -> None:
    """Exit with status 2 unless `uploaded` is an edited copy of each `current` list."""
    encoding = sources.resolve().encoding
    codes = _read_comment_codes(uploaded, encoding)
    for path in current:
        known = _read_comment_codes(path, encoding)
        if known and not known & codes:
            raise SetupError("comments_upload_of_other_event", name=uploaded.name)


def _to_json_object(close: PendingClose) -> dict[str, object]:
    cause, fix = map(get_catalog().render, (close.cause, close.fix))
    return {"prize": close.prize_name, "cause": cause, "fix": fix, "is_recount": close.is_recount}


def _read_comment_codes(path: Path, encoding: str) -> set[str]:
    if path.suffix.lower() in (".xlsx", ".csv"):
        workbook = read_workbook(path.name, read_file(path), encoding)
        for tab in filter(is_comments_tab, workbook.tabs):
            comments = read_comment_list(tab)
            codes = {entry.code for entry in comments.entries}
            return codes.union(*(batch.codes for batch in comments.batches))
    raise SetupError("comments_upload_not_a_list", name=path.name)


if __name__ == "__main__":
    sys.exit(main(interface="notebook"))
