"""The command line: arguments, logs and exit status. Each command presents one Evaluation."""

from talkrank.cli.commands import main

__all__ = ["main"]
