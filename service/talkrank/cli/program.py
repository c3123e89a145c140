"""The argument parser. Nothing heavy is imported until the arguments are known to be valid."""

import os
from collections.abc import Callable, Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any, override

import click
from click.core import ParameterSource

from talkrank.cli.output import configure_logging
from talkrank.config.settings import SETTING_SPECS, to_flag
from talkrank.export.files import FORMATS
lazy from talkrank.cli.rank import RankOptions, run_rank
lazy from talkrank.config.sources import SettingSources, load_sources
lazy from talkrank.inference.schedule_file import read_talks_file
lazy from talkrank.model.talks import Talk
lazy from talkrank.tabular.files import read_file

source_argument = click.argument("source", required=False)
_version_option = click.version_option(package_name="talkrank", message="talkrank %(version)s")


def _build_setting_options(visible: Collection[str]) -> list[click.Option]:
    """Return a flag for every setting, so that one set of flags serves every command."""
    config_help = "settings in TOML (default: talkrank.toml, if it is there)"
    options = [click.Option(["--config"], metavar="FILE", help=config_help)]
    for name, spec in SETTING_SPECS.items():
        if not spec.help:
            continue
        flag = spec.flag
        option = click.Option(
            [flag, flag.removesuffix("s"), name] if name.endswith("columns") else [flag],
            is_flag=spec.is_flag or None,  # with False, click accepts a missing value
            multiple=spec.is_list,
            metavar="X",
            help=spec.help,
            hidden=name not in visible,
        )
        options.append(option)
    return options


def _build_rank_options() -> list[click.Parameter]:
    def build_flag(flag: str, help_text: str) -> click.Option:
        return click.Option([flag], is_flag=True, help=help_text)

    formats = click.Choice(FORMATS)
    prize_help = "with --final, --amend or --reopen: that prize alone"
    return [
        build_flag("--once", "one cycle, then exit; a file is always ranked once"),
        click.Option(["--format"], type=formats, help="default: table, or as --output ends"),
        click.Option(["--output"], metavar="FILE", help="write the result here"),
        build_flag("--details", "in a table: add the chances, likely places and other ratings"),
        build_flag("--dry-run", "write nothing to the spreadsheet"),
        build_flag("--final", "with --once: make the result final"),
        build_flag("--reopen", "with --once: undo that, keeping the old snapshot"),
        build_flag("--amend", "with --once: recount a final result, keeping its closing time"),
        click.Option(["--prize"], metavar="NAME", help=prize_help),
        build_flag("--take-over", "rank by this command's rules, though the board has others"),
        click.Option(["--snapshot"], metavar="FILE", help="with --once: export the final result"),
        *_build_setting_options(visible=SETTING_SPECS),
    ]


def _parse_arguments(context: click.Context) -> tuple[SettingSources, dict[str, Any]]:
    """Return the settings and the command's own arguments. Options may precede its name."""
    values = dict(context.params)
    root = context.find_root()
    for name, value in root.params.items():
        if root.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            continue
        if name not in values:
            raise click.NoSuchOption(to_flag(name), ctx=context)
        if isinstance(value, tuple):
            values[name] = value + values[name]
        elif context.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            values[name] = value

    flags = {name: values.pop(name) or None for name in SETTING_SPECS if name in values}
    configure_logging(flags["log_format"] or os.environ.get("TALKRANK_LOG_FORMAT", "text"))
    sources = load_sources(flags, os.environ, values.pop("config")).load_talks(_read_talks)
    configure_logging(sources.resolve().log_format)
    return sources, values


def _read_talks(path: Path, encoding: str) -> tuple[list[Talk], list[Talk], list[str]]:
    file = read_talks_file(path.name, read_file(path), encoding)
    return file.talks, file.excluded_talks, file.invalid_start_cells


def _pass_settings(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `function` as a callback that passes it the SettingSources and its own arguments."""

    def callback(**_: Any) -> Any:
        sources, arguments = _parse_arguments(click.get_current_context())
        return function(sources, **arguments)

    return callback


class _DefaultCommandContext(click.Context):
    """Keeps a command name out of the usage line of the default command."""

    @property
    @override
    def command_path(self) -> str:
        return self.find_root().command_path


@click.command(params=_build_rank_options())
@source_argument
@_version_option
@_pass_settings
def rank(sources: SettingSources, **options: Any) -> None:
    run_rank(sources, RankOptions(**options))


rank.context_class = _DefaultCommandContext


class _DefaultCommandGroup(click.Group):
    """Takes a first argument that names no command as a SOURCE to rank."""

    @override
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in self.commands:
            return super().resolve_command(ctx, args)
        matches = get_close_matches(args[0], self.commands, n=1, cutoff=0.75)
        if matches and args[0].isalpha() and not Path(args[0]).exists():
            ctx.fail(f"There is no command or file {args[0]!r}. Did you mean {matches[0]!r}?")
        return "SOURCE", rank, args


@click.group(
    cls=_DefaultCommandGroup,
    params=_build_rank_options(),
    invoke_without_command=True,
    subcommand_metavar="[SOURCE | COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Each setting is also TALKRANK_NAME in the environment, or a key in TOML.\n\n"
    "Exit status: 0 done, 1 could not finish (worth retrying), 2 bad settings or input.",
)
@_version_option
@click.pass_context
def talkrank(context: click.Context, /, **_: Any) -> None:
    """Rank talks from a form's votes, and keep the sheet up to date.

    SOURCE is a sheet's URL or id, or a CSV, TSV, xlsx, zip or snapshot file.
    """
    if not context.invoked_subcommand:
        rank.invoke(rank.make_context("SOURCE", [], parent=context))


def command(*visible_settings: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Register a subcommand that takes the SettingSources first, and lists `visible_settings`."""

    def register(function: Callable[..., Any]) -> click.Command:
        epilog = "Every setting that 'talkrank --help' lists is accepted too."
        subcommand = talkrank.command(epilog=epilog)(function)
        subcommand.params += _build_setting_options(visible_settings)
        subcommand.callback = _pass_settings(function)
        return subcommand

    return register
