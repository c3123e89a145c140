"""Consistency of the message files."""

import tomllib
from collections import Counter
from string import Formatter

import pytest

from talkrank.i18n.catalog import LANGUAGES, MESSAGE_DIRECTORY, load_entries
from talkrank.model.tally import RejectionReason

ENTRIES_BY_FILE = {
    path.stem: tomllib.loads(path.read_text(encoding="utf-8"))
    for path in MESSAGE_DIRECTORY.glob("*.toml")
}
INTERFACES = ["notebook"]
TEMPLATE_KEYS = {
    *LANGUAGES,
    *(f"{language}_{name}" for language in LANGUAGES for name in INTERFACES),
}
PROPERTY_VALUES = {"severity": {"info", "warning", "error"}, "visibility": {"public", "private"}}

TRANSLATED_FILES = ["board", "prizes", "audience", "ceremony", "speakers", "favourites"]
# The entries of TRANSLATED_FILES that only a command prints.
ENGLISH_ONLY_CODES = """
    ceremony_needs_html ceremony_no_winner ceremony_order ceremony_stored_prizes_only
    ceremony_unknown_prize ceremony_usage comments_columns_withheld comments_file_has_other_tabs
    comments_file_is_foreign comments_file_suffix comments_in_download
    comments_in_download_and_file comments_in_tab comments_more_titles
    comments_need_board_settings comments_none comments_not_listed comments_reworded
    comments_summary comments_tab_unwritable comments_two_files comments_unread
    comments_upload_not_a_list comments_upload_of_other_event comments_votes_changed
    explain_rows_unreadable explain_talk_ambiguous explain_talk_typo explain_talk_unknown
    report_addresses_missing report_do_not_send report_file_is_foreign report_file_locked
    report_file_open report_invalid_prize report_mail_merge report_no_talks report_of_what_if
    report_open_prizes_omitted report_result_open report_tie
""".split()  # noqa: SIM905

# By code and template key, the placeholders that only it or only the English template has.
PLACEHOLDER_EXCEPTIONS = {
    ("ceremony_open_sheet_prizes", "en_notebook"): {"commands"},
    ("ceremony_open_sheet_prizes", "ja_notebook"): {"commands"},
    ("ceremony_open_file_prizes", "en_notebook"): {"flags"},
    ("ceremony_open_file_prizes", "ja_notebook"): {"flags"},
    # These parameters are English sentences, which the Japanese templates omit or replace.
    ("takes_other", "ja"): {"about", "error"},
    ("snapshot_too_new", "ja"): {"where"},
    ("rules_differ", "ja"): {"said", "names"},
    # The notebook has no command-line flags.
    ("host_second_opinion", "en_notebook"): {"fix"},
    ("host_second_opinion", "ja_notebook"): {"fix"},
    ("ceremony_some_final", "en_notebook"): {"flags"},
    ("ceremony_some_final", "ja_notebook"): {"flags"},
}


def get_placeholders(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def test_no_code_is_declared_in_two_files():
    counts = Counter(code for entries in ENTRIES_BY_FILE.values() for code in entries)
    assert [code for code, count in counts.items() if count > 1] == []


def test_every_entry_has_an_english_template():
    assert [code for code, entry in load_entries().items() if "en" not in entry] == []


def test_entries_have_only_known_keys_and_property_values():
    invalid = [
        (code, key)
        for code, entry in load_entries().items()
        for key, value in entry.items()
        if key not in TEMPLATE_KEYS and value not in PROPERTY_VALUES.get(key, ())
    ]
    assert invalid == []


def test_all_templates_of_an_entry_have_the_same_placeholders():
    for code, entry in load_entries().items():
        english = get_placeholders(entry["en"])
        for key in TEMPLATE_KEYS & entry.keys():
            difference = english ^ get_placeholders(entry[key])
            assert difference <= PLACEHOLDER_EXCEPTIONS.get((code, key), set()), (code, key)


@pytest.mark.parametrize("name", TRANSLATED_FILES)
def test_every_entry_has_a_japanese_template_unless_it_is_listed_as_english_only(name):
    entries = ENTRIES_BY_FILE[name]
    untranslated = {code for code, entry in entries.items() if "ja" not in entry}
    assert untranslated == entries.keys() & ENGLISH_ONLY_CODES


def test_every_rejection_reason_has_a_template_in_each_language():
    for reason in RejectionReason:
        assert load_entries()[reason.name].keys() >= set(LANGUAGES)
