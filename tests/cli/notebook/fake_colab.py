"""Enough of Colab to execute the notebook's own cells."""

import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import google.auth
from google.oauth2.credentials import Credentials

from tests.helpers import ROOT

ENVIRONMENT = Path("talkrank-python")  # the virtual environment that step 1 creates


def read_code_cells():
    notebook = json.loads((ROOT / "notebook/talkrank.ipynb").read_bytes())
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


class FakeColab:
    """`fields` has the form values. Each upload pops `uploads`, and each prompt pops `answers`."""

    def __init__(self, monkeypatch, emulator=None):
        self.fields = {}
        self.uploads = []
        self.answers = []
        self.prompts = []
        self.downloads = {}
        self.displayed = []
        self.is_signed_in = False
        self._globals = {}
        self._emulator = emulator
        if emulator:
            self.fields["SHEET_LINK"] = emulator.spreadsheet.url
            self.fields["OPTIONS"] = f"--stand-in {emulator.url} --grace 0"

        colab = SimpleNamespace(
            auth=SimpleNamespace(authenticate_user=lambda: setattr(self, "is_signed_in", True)),
            files=SimpleNamespace(upload=lambda: self.uploads.pop(0), download=self._download),
        )
        display = SimpleNamespace(
            HTML=str, clear_output=lambda wait: None, display=self.displayed.append
        )
        monkeypatch.setitem(sys.modules, "google.colab", colab)
        monkeypatch.setitem(sys.modules, "IPython.display", display)
        monkeypatch.setattr(google.auth, "default", self._get_default_credentials)
        monkeypatch.setattr("builtins.input", self._answer_prompt)
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run_steps(self, *numbers):
        """Execute the steps with these `numbers`, or else all, as Run all does."""

        def substitute_field(match):
            name = match[1]
            return f"{name} = {self.fields[name]!r}" if name in self.fields else match[0]

        cells = read_code_cells()
        for number in numbers or range(1, len(cells) + 1):
            source = "".join(cells[number - 1]["source"])
            exec(re.sub(r"(?m)^(\w+) = .*# @param.*", substitute_field, source), self._globals)

    def _answer_prompt(self, prompt):
        self.prompts.append(prompt)
        return self.answers.pop(0)

    def _download(self, path):
        self.downloads[Path(path).name] = Path(path).read_bytes()

    def _get_default_credentials(self):
        assert self.is_signed_in
        grant = self._emulator.tokens.user_grant
        credentials = Credentials(
            None,
            grant.refresh_token,
            token_uri=f"{self._emulator.url}/token",
            client_id=grant.client_id,
            client_secret=grant.client_secret,
        )
        return credentials, None
