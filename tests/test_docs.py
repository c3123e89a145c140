"""The examples, messages and links in the docs match the product."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from talkrank.cli import main, program
from talkrank.config.settings import Scope, get_setting_names
from talkrank.config.sources import load_sources
from tests.helpers import (
    ROOT,
)

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(language):
    """Return each code block of `language` in the docs, as a pytest parameter."""
    pattern = rf"(?ms)^ *```{language}\n(.*?)^ *```"
    return [
        pytest.param(block, id=page.name)
        for page in PAGES
        for block in re.findall(pattern, page.read_text("utf-8"))
    ]


@pytest.mark.parametrize("block", find_code_blocks("console"))
def test_every_shown_command_prints_what_the_docs_say(run_cli, block):
    shutil.copytree(ROOT / "docs", "docs")
    command, *displayed = block.splitlines()
    result = run_cli(*shlex.split(command)[2:])
    printed = " ".join((result.out + result.err).split())
    assert all(" ".join(line.split()) in printed for line in displayed), printed


@pytest.mark.parametrize("block", find_code_blocks("pycon"))
def test_every_python_example_gives_what_the_docs_say(block):
    example = doctest.DocTestParser().get_doctest(block, {}, "docs", None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("block", find_code_blocks("toml"))
def test_every_toml_example_is_valid(block):
    Path("example.toml").write_text(block, encoding="utf-8")
    assert load_sources({}, {}, "example.toml").from_file


def test_every_command_line_in_the_docs_parses(monkeypatch):
    for command in (program.rank, *program.talkrank.commands.values()):
        monkeypatch.setattr(command, "callback", lambda **arguments: 0)
    lines = [
        line
        for block in find_code_blocks("sh")
        for line in re.findall(r"(?m)^ *talkrank (.*)", block.values[0])
    ]
    assert {main(shlex.split(line, comments=True)) for line in lines} == {0}


def test_every_setting_is_documented():
    text = (ROOT / "docs/settings.md").read_text("utf-8")
    assert [name for name in get_setting_names(Scope.RANKING) if f"`{name}`" not in text] == []


def test_every_message_in_troubleshooting_exists_in_the_source():
    paths = [*(ROOT / "service").rglob("*.py"), *(ROOT / "service").rglob("messages/*.toml")]
    source = "".join(path.read_text("utf-8") for path in paths)
    source = re.sub(r'"\s*\n\s*f?"', "", source)
    messages = re.findall(
        r"(?m)^\| `(.+?)` \|", (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    )
    assert messages
    assert [message for message in messages if message not in source] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_has_a_target(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    ("arguments", "unused_libraries"),
    [
        (["--help"], {"numpy", "rich"}),
        ([ROOT / "docs/votes.csv"], {"gspread", "jinja2", "xlsxwriter"}),
    ],
)
def test_a_command_loads_no_library_that_it_does_not_use(arguments, unused_libraries):
    command = [sys.executable, "-X", "importtime", "-m", "talkrank", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not unused_libraries & {line.rpartition("|")[2].strip() for line in log.splitlines()}
