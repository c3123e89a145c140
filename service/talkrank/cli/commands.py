"""The subcommands with their arguments, and the entry point."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Any

import click

from talkrank.cli.output import configure_logging, log, print_lines
from talkrank.cli.program import command, source_argument, talkrank
from talkrank.errors import TalkrankError, describe_crash
from talkrank.i18n.catalog import Message
lazy from talkrank.cli.ceremony import run_ceremony, run_comments, run_explain, run_report
lazy from talkrank.cli.check import run_check
lazy from talkrank.cli.demo import run_demo
lazy from talkrank.cli.init import InitOptions, run_init
lazy from talkrank.config.sources import SettingSources
lazy from talkrank.scaffolding.forms import FormDesign, FormKind
lazy from talkrank.service.health import check_health
lazy from talkrank.tabular.clock import Clock

_final_option = click.option("--final", is_flag=True, help="for a file: it has all the votes")
_judged_option = click.option(
    "--judged", is_flag=True, help="the voters are named judges: show even a few votes"
)
_comments_option = click.option(
    "--comments",
    "comments_file",
    metavar="FILE",
    type=Path,
    help="the list of comments (default: a tab of the sheet, or speaker-comments.xlsx)",
)


def main(arguments: list[str] | None = None, interface: str = "") -> int:
    """Run a command line, and return its exit status. `interface` selects message wordings."""
    # The matrices are small, and on a shared machine idle BLAS threads cost more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # imports and rows create many objects, and almost no cycles
    atexit.register(gc.freeze)  # skips the collection at exit
    with click.Context(talkrank, obj=interface):
        configure_logging()
        try:
            status = talkrank.main(
                arguments,
                "talkrank",
                standalone_mode=False,
                windows_expand_args=False,
                obj=interface,
            )
            return int(status or 0)
        except click.ClickException as error:
            if interface:  # the usage line describes a command that the user never typed
                log.error(Message("invalid_options", error=error.format_message()))
            else:
                error.show(sys.stderr)
            return error.exit_code
        except TalkrankError as error:
            log.error(error)
            return error.exit_status
        except click.Abort:
            log.error(Message("interrupted"))
        except Exception as error:
            log.error(describe_crash(error))
    return 1


@command("credentials", "event", "language", "timezone")
@source_argument
@click.option(
    "--form",
    type=click.Choice(["each", "grid", "pick"]),
    default="each",
    metavar="KIND",
    help="each (default); or, anonymous, grid or pick",
)
@click.option("--stars", is_flag=True, help="ask for stars, not on the worded scale")
@click.option("--no-closing-question", is_flag=True, help="do not ask for each voter's top three")
@click.option("--prizes", "prizes_tab", is_flag=True, help="add a Prizes tab, for your own prizes")
@click.option("--share-with", metavar="EMAIL", help="a service account (default: the key's)")
@click.option("--output", metavar="DIR", default=".", help="for the files (default: here)")
def init(
    sources: SettingSources,
    *,
    form: FormKind,
    stars: bool,
    no_closing_question: bool,
    prizes_tab: bool,
    share_with: str | None,
    output: str,
) -> None:
    """Make a form from a list of talks, or a sheet's tabs and QR codes.

    SOURCE is a schedule or list of titles, - to paste one, or a sheet's URL.
    """
    design = FormDesign(form, stars, not no_closing_question)
    run_init(sources, InitOptions(design, prizes_tab, share_with or "", Path(output)))


@command("credentials")
@source_argument
@click.option("--take-over", is_flag=True, help="rules that differ from the board's are meant")
def check(sources: SettingSources, take_over: bool) -> int:
    """List everything that would go wrong on the day. Changes nothing."""
    return run_check(sources, take_over=take_over)


@command("credentials", "language", "event")
@source_argument
@click.option("--output", metavar="FILE", default="ceremony.html", help="default: ceremony.html")
@click.option("--prize", metavar="NAME", multiple=True, help="only this prize; repeat it for more")
@_final_option
def ceremony(sources: SettingSources, output: str, prize: tuple[str, ...], final: bool) -> None:
    """Write the page that reveals the winners on a projector."""
    run_ceremony(sources, Path(output), prize, final=final)


@command("credentials", "method", "language")
@click.argument("talk")
@source_argument
@click.option("--details", is_flag=True, help="add all its figures, which are not for sending")
@_final_option
@_judged_option
def explain(sources: SettingSources, talk: str, **options: bool) -> None:
    """Say why a talk has its place, in words for its speaker.

    TALK is a title, part of one, or a place such as 2.
    """
    run_explain(sources, talk, **options)


@command("credentials", "language", "comment_columns")
@source_argument
@_comments_option
def comments(sources: SettingSources, comments_file: Path | None) -> None:
    """List the comments, each with a Hide checkbox."""
    run_comments(sources, comments_file)


@command("credentials", "language", "comment_columns")
@source_argument
@click.option("--output", metavar="DIR", default="reports", help="default: reports")
@_comments_option
@click.option("--compare", is_flag=True, help="show each talk beside the average of all talks")
@_judged_option
@_final_option
def report(sources: SettingSources, output: str, **options: Any) -> None:
    """Write a page for each speaker."""
    run_report(sources, Path(output), **options)


@command("method", "language")
@click.option("--seconds", default=20.0, help="how long the event lasts (default 20)")
@click.option("--seed", default=1, help="which event to play")
def demo(sources: SettingSources, seconds: float, seed: int) -> None:
    """Play a simulated event into an emulated sheet and watch the board."""
    run_demo(sources, seconds, seed)


@command("health_file")
def health(sources: SettingSources) -> None:
    """Exit 1 unless the poller has succeeded lately."""
    check_health(sources.resolve().health_file, Clock().now())
    print_lines("Healthy.")
