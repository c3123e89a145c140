"""The notebook's steps. They depend on a command's exit status and JSON, never on its messages."""

import html
import json
import os
import shutil
import subprocess
import time
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .inputs import (
    AMEND_HINT,
    REOPEN_HINT,
    Colab,
    StepError,
    save_inputs,
    split_options,
    upload_files,
    validate_link,
)

POLL_INTERVAL_SECONDS = 30
CONFIRMATION_WORD = "FINAL"
COMMENTS_FILE_STEM = "speaker-comments"
WHOLE_EVENT = ""  # as a prize name
SETUP_ERROR_STATUS = 2

_COMMAND_FLAGS = {"--once", "--take-over", "--details", "--compare", "--judged"}  # not settings
# Scripts are off, so that the page does not try to reload a file that the browser cannot reach.
_IFRAME = '<iframe sandbox srcdoc="{}" style="width:100%;height:720px;border:0"></iframe>'


class IncompleteStepError(StepError):
    """The command could not finish, so its write may or may not have been applied."""


class Notebook:
    """One event's votes, and a method for each step. Every step may raise StepError.

    `python` is an interpreter that has talkrank. Uploads and outputs are kept in `directory`.
    """

    def __init__(self, python: str, directory: str, colab: Colab) -> None:
        self._python = python
        self._directory = Path(directory).absolute()
        self._upload_directory = self._directory / "uploaded"
        self._upload_directory.mkdir(parents=True, exist_ok=True)
        self._colab = colab
        self._source = ""
        self._options: list[str] = []  # for every command
        self._command_flags: set[str] = set()  # for the commands that accept them
        self._is_sheet = False
        self._confirmations_path = Path()  # what step 4 made final, for these files and options

    def open_votes(self, link: str, options: str = "") -> None:
        """Step 2: sign in or, without `link`, ask for a file. Then run `talkrank check`."""
        self._source = ""
        link = link.strip()
        validate_link(link)
        arguments = split_options(options)
        self._is_sheet = bool(link)
        self._command_flags = _COMMAND_FLAGS.intersection(arguments)
        if not link:
            self._command_flags.discard("--take-over")  # a file has no board to take over
        settings = [argument for argument in arguments if argument not in _COMMAND_FLAGS]
        inputs = save_inputs(self._colab, self._upload_directory, settings, needs_votes=not link)
        self._source = link or inputs.votes_path
        self._options = inputs.options
        self._confirmations_path = self._directory / f"{inputs.digest}.final"
        check = self._run_command("check", *self._select_flags("--take-over"))
        print(check.stdout + check.stderr)
        # `check` fails for any error, and `final-status` only if the source cannot be read.
        if check.returncode and self._run_command("final-status").returncode:
            raise StepError("The votes could not be opened. Fix that, and run this step again.")
        if self._load_confirmations():
            print("You took this same file through step 4, and that still holds.")
        elif not link and any(self._directory.glob("*.final")):
            print("The file or OPTIONS has changed since step 4, so that step has to be repeated.")

    def show_board(self, minutes: float = 0) -> None:
        """Step 3: show the board, and keep updating a sheet's board for `minutes`."""
        if unconfirmed := self._describe_unconfirmed_closes():
            self._update_board("--dry-run")
            print("The sheet was left as it is." if self._is_sheet else "This is only a preview.")
            print(unconfirmed)
            return
        deadline = time.monotonic() + 60 * minutes
        self._update_board()
        try:
            while self._is_sheet and time.monotonic() < deadline:
                time.sleep(POLL_INTERVAL_SECONDS)
                try:
                    self._update_board()
                except StepError as error:
                    print(f"{error} The board above is the last good one.")
        except KeyboardInterrupt:
            print("Stopped. Votes still arrive, and count when you run this step again.")

    def make_final(self, is_requested: bool, prize: str = "") -> None:
        """Step 4: close `prize`, or else the event, once CONFIRMATION_WORD is typed.

        `is_requested` is not enough, since its checkbox stays ticked from one Run all to the next.
        """
        if not is_requested:
            print("This step did nothing. To make a result final, tick its checkbox and run it.")
            return
        if _find_covering_name(prize, self._load_confirmations()) is not None:
            self.show_board()
            print("That is final already. For newer votes, upload them in step 2 and come back.")
            return
        try:
            status = self._get_final_status()
            final_name = _find_covering_name(prize, status["closed_at"])
            if final_name is None:
                self._confirm_and_close(prize.strip(), status["pending"])
                return
        except (IncompleteStepError, KeyboardInterrupt) as error:
            raise StepError(
                f"{error}\nThis step did not finish, so voting may still be open. Run it again: "
                "if the result is final already, it says so."
            ) from None
        except StepError as error:
            raise StepError(
                f"{error}\nNothing was made final. Voting stays open, unless it was closed before. "
                "Fix that, and repeat step 4."
            ) from None
        self._report_already_final(final_name, status)

    def download_ceremony(self, prize: str = "") -> None:
        """Step 5: download the projector page for `prize`, or else for all prizes."""
        if not self._allow_download("page", prize):
            return
        path = self._directory / "ceremony.html"
        flags = ["--prize", prize.strip()] if prize.strip() else []
        print(self._run_checked("ceremony", "--output", path.name, *flags).stderr)
        self._colab.download(str(path))

    def download_reports(self, upload_comments: bool = False) -> None:
        """Step 6: download the speakers' pages and, separately, a file's list of comments."""
        if not self._allow_download("reports"):
            return
        if upload_comments and not self._is_sheet:
            self._replace_comment_list()
        flags = self._select_flags("--compare", "--judged")
        print(self._run_checked("report", "--output", "reports", *flags).stderr)
        directory = str(self._directory / "reports")
        self._colab.download(shutil.make_archive(directory, "zip", directory))
        for path in [] if self._is_sheet else self._directory.glob(f"{COMMENTS_FILE_STEM}.*"):
            self._colab.download(str(path))

    def _confirm_and_close(self, prize: str, pending: list[dict[str, Any]]) -> None:
        close = next((item for item in pending if _is_same_prize(prize, item["prize"])), None)
        if prize and not self._is_sheet and not close:
            raise StepError(
                "Leave PRIZE empty, or tick that prize's Close in the file's Prizes tab and "
                "upload it again."
            )
        effect = f"This ends the voting for {_format_prize(prize)}."
        if close and close["is_recount"]:
            effect = f"{close['cause']}. This recounts {_format_prize(prize)}, with no new votes."
        elif close:
            effect = f"{close['cause']}. {effect}"
        if not self._is_sheet:
            effect += " Only the votes in the file count, so download it after voting has ended."
        answer = input(f"{effect} To go on, type {CONFIRMATION_WORD}: ")
        if answer.strip().upper() != CONFIRMATION_WORD:
            print("Nothing was made final.")
            return
        self._update_board("--final", *(["--prize", prize] if prize else []))
        if not self._is_sheet:
            self._confirmations_path.write_text(json.dumps([*self._load_confirmations(), prize]))

    def _report_already_final(self, name: str, status: dict[str, Any]) -> None:
        self.show_board()
        tab = "the Final prizes tab" if name else "the Final tab"
        message = (
            f"The result of {_format_prize(name)} is final already: it closed "
            f"{status['closed_at'][name]}. This step did not change it.\n"
            f"{REOPEN_HINT.format(tab=tab)} {AMEND_HINT.format(tab=tab)}"
        )
        message += " Then repeat this step." if self._is_sheet else " Then upload the sheet again."
        if name in status["outvoted"]:
            raise StepError(
                f"More votes have come since than it counts. Was it a rehearsal?\n{message}"
            )
        print(message)

    def _get_final_status(self) -> dict[str, Any]:
        """See `final_status` in command.py."""
        status: dict[str, Any] = json.loads(self._run_checked("final-status").stdout)
        return status

    def _describe_unconfirmed_closes(self, prize: str = WHOLE_EVENT) -> str:
        """Return a line for each result that a count would make final without step 4, or ""."""
        confirmed = self._load_confirmations()
        if WHOLE_EVENT in confirmed:
            return ""
        lines = []
        for close in self._get_final_status()["pending"]:
            name = close["prize"]
            is_relevant = not (prize.strip() and name) or _is_same_prize(prize, name)
            if is_relevant and _find_covering_name(name, confirmed) is None:
                step = f'step 4 with "{name}" in PRIZE' if name else "step 4"
                lines.append(f"{close['cause']}. {close['fix']} To go ahead, use {step}.")
        return "\n".join(lines)

    def _allow_download(self, noun: str, prize: str = WHOLE_EVENT) -> bool:
        """A file past its close counts as final, though it may have been downloaded too early."""
        unconfirmed = "" if self._is_sheet else self._describe_unconfirmed_closes(prize)
        if unconfirmed:
            print(f"The {noun} would look final, so nothing was downloaded.\n{unconfirmed}")
        return not unconfirmed

    def _load_confirmations(self) -> list[str]:
        """Return what step 4 closed. It is on disk, since Run all creates a new Notebook."""
        if self._is_sheet or not self._confirmations_path.is_file():
            return []
        return list(json.loads(self._confirmations_path.read_text()))

    def _replace_comment_list(self) -> None:
        """The current list has the organizer's ticks, so only a valid upload replaces it."""
        print(f"Choose your edited {COMMENTS_FILE_STEM}.xlsx.")
        files = upload_files(self._colab)
        unchanged = "The list of comments is unchanged. Run this step again."
        if len(files) != 1:
            raise StepError(f"Choose one file, or untick UPLOAD_COMMENTS. {unchanged}")
        name, content = files.popitem()
        uploaded = self._upload_directory / "comments" / name  # it may have the votes file's name
        uploaded.parent.mkdir(exist_ok=True)
        uploaded.write_bytes(content)
        current_paths = list(self._directory.glob(f"{COMMENTS_FILE_STEM}.*"))
        flags = [f"--current={path}" for path in current_paths]
        process = self._run_command("validate-comments", f"--uploaded={uploaded}", *flags)
        if process.returncode:
            raise StepError(f"{process.stderr.strip()} {unchanged}")
        for path in current_paths:
            path.unlink()
        uploaded.replace(self._directory / f"{COMMENTS_FILE_STEM}{uploaded.suffix.lower()}")

    def _select_flags(self, *accepted: str) -> list[str]:
        return sorted(self._command_flags.intersection(accepted))

    def _update_board(self, *flags: str) -> None:
        path = self._directory / "board.html"
        arguments = ["--once", "--interval", str(2 * POLL_INTERVAL_SECONDS), "--output", path.name]
        arguments += [*flags, *self._select_flags("--take-over", "--details")]
        process = self._run_checked("", *arguments)
        if "--dry-run" not in flags:
            self._command_flags.discard("--take-over")  # or two pollers would keep taking over
        self._colab.show_html(_IFRAME.format(html.escape(path.read_text(encoding="utf-8"))))
        print(process.stderr)

    def _run_checked(self, command: str, *flags: str) -> subprocess.CompletedProcess[str]:
        process = self._run_command(command, *flags)
        if process.returncode == SETUP_ERROR_STATUS:
            raise StepError(process.stderr.strip())
        if process.returncode:
            raise IncompleteStepError(process.stderr.strip())
        return process

    def _run_command(self, command: str, *flags: str) -> subprocess.CompletedProcess[str]:
        """-I keeps Colab's packages out. The token is in no file and on no command line."""
        if not self._source:
            raise StepError("There are no votes to work on yet. Run step 2 first.")
        token = {"TALKRANK_CREDENTIALS": self._get_credentials_json()} if self._is_sheet else {}
        if WHOLE_EVENT in self._load_confirmations() and command != "check":
            flags += ("--close",)  # `check` would report it as a ticked Close
        program = [self._python, "-I", "-X", "utf8", "-m", "talkrank.cli.notebook.command"]
        arguments = [command, self._source] if command else [self._source]
        return subprocess.run(
            [*program, *arguments, *flags, *self._options],
            cwd=self._directory,
            env=os.environ | token,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    def _get_credentials_json(self) -> str:
        try:
            credentials = self._colab.sign_in()
        except Exception as error:  # from Colab or google-auth, which this module cannot import
            raise StepError(
                f"Your sign-in has expired, or could not be renewed ({type(error).__name__}). "
                "Run step 2 again and sign in. If Google does not ask, choose "
                "Runtime > Disconnect and delete runtime, and then Run all."
            ) from None
        fields = {"token": credentials.token, "quota_project_id": credentials.quota_project_id}
        return json.dumps({"type": "notebook", **fields})


def _is_same_prize(first: str, second: str) -> bool:
    """Ignore case, character width and extra spaces."""
    keys = [unicodedata.normalize("NFKC", name).casefold().split() for name in (first, second)]
    return keys[0] == keys[1]


def _find_covering_name(prize: str, names: Collection[str]) -> str | None:
    """Return the spelling of `prize` in `names`, or else WHOLE_EVENT if that is there, or None."""
    default = WHOLE_EVENT if WHOLE_EVENT in names else None
    return next((name for name in names if _is_same_prize(prize, name)), default)


def _format_prize(prize: str) -> str:
    return f'the prize "{prize}"' if prize else "the whole event"
