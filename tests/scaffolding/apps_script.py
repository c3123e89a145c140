"""Runs the script from `init` against a fake Apps Script, and builds the resulting tabs."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

requires_node = pytest.mark.skipif(not shutil.which("node"), reason="runs the script under Node")

# Forms' title for a response tab, and its time and e-mail headers.
FORMS_LABELS = {
    "en": ("Form Responses", "Timestamp", "Email Address"),
    "ja": ("フォームの回答", "タイムスタンプ", "メールアドレス"),
}


class ScriptResult(NamedTuple):
    forms: list
    spreadsheet: dict
    log: list

    def get_sheet(self, name):
        return next(sheet for sheet in self.spreadsheet["sheets"] if sheet["Name"] == name)

    @property
    def settings(self):
        return {name: value for name, value, _ in self.get_sheet("Settings")["rows"]}

    def build_header(self, number=0, language="en"):
        form = self.forms[number]
        _, time, email = FORMS_LABELS[language]
        header = [time, email] if form["CollectEmail"] else [time]
        for item in form["items"]:
            grid_headers = [f"{item['Title']} [{row}]" for row in item.get("rows", [])]
            header += grid_headers or [item["Title"]]
        return header

    def build_tabs(self, *responses, language="en"):
        """Return every tab by title, given the response rows of each form."""
        tabs = {}
        for number in reversed(range(len(self.forms))):  # Forms puts each new tab first
            rows = responses[number] if number < len(responses) else []
            tabs[f"{FORMS_LABELS[language][0]} {number + 1}"] = [
                self.build_header(number, language),
                *rows,
            ]
        return tabs | {
            sheet["Name"]: _fill_empty_checkboxes(sheet) for sheet in self.spreadsheet["sheets"]
        }

    def load_into(self, emulator, *responses, language="en"):
        emulator.spreadsheet.delete_tab(emulator.responses.title)
        for title, rows in self.build_tabs(*responses, language=language).items():
            emulator.spreadsheet.add_tab(title, rows)


def _fill_empty_checkboxes(sheet):
    """An empty checkbox may read as FALSE."""
    rows = [list(row) for row in sheet["rows"]]
    for rule in filter(lambda rule: rule.get("checkbox"), sheet["rules"]):
        for number in range(rule["row"] - 1, rule["row"] - 1 + rule["rows"]):
            if number == len(rows):
                rows.append([""] * len(rows[0]))
            rows[number][rule["column"] - 1] = rows[number][rule["column"] - 1] or False
    return rows


def run_script(verification_mode="works"):
    command = [
        "node",
        Path(__file__).with_name("fake_apps_script.js"),
        "setup.gs",
        verification_mode,
    ]
    process = subprocess.run(command, capture_output=True, check=False)
    assert process.returncode == 0, process.stderr.decode()
    output = json.loads(process.stdout)
    (spreadsheet,) = output["spreadsheets"]
    return ScriptResult(output["forms"], spreadsheet, output["log"])


@pytest.fixture
def run_init_script(run_cli):
    """Run `init`, and then the script that it wrote."""

    def run(*arguments):
        result = run_cli("init", *arguments)
        assert result.status == 0, result.err
        return run_script()

    return run
