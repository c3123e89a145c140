"""Declaring, parsing and merging settings."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from talkrank.config.settings import SETTING_SPECS, Scope, get_setting_names, parse_setting
from talkrank.config.sources import load_sources
from talkrank.i18n.catalog import LANGUAGES
from talkrank.model.schema import Layout
from talkrank.model.talks import Talk
from talkrank.rating.methods import METHODS
from tests.helpers import ROOT, get_ratings, make_long_rows, write_csv, write_xlsx


def test_the_precedence_is_flags_then_environment_then_tab_then_file(rank_json, monkeypatch):
    Path("talkrank.toml").write_text('method = "sum"')
    assert rank_json(write_csv(make_long_rows()))["method"] == "sum"
    name = write_xlsx({"Settings": [["method", "Mean"]], "Votes": make_long_rows()})
    assert rank_json(name)["method"] == "mean"
    monkeypatch.setenv("TALKRANK_METHOD", "calibrated")
    assert rank_json(name)["method"] == "calibrated"
    document = rank_json(name, "--method", "relative")
    assert document["method"] == "relative"
    assert "method in the Settings tab has no effect" in document["warnings"][0]


@pytest.mark.parametrize(
    ("text", "code", "fragment"),
    [
        ("intervall = 5", "setting_misspelt", "interval?"),
        ("interval = 0", "invalid_value", "interval"),
        ("interval = nan", "invalid_value", "interval"),
        ("method = mean", "config_not_toml", "my.toml"),
        ('scale = "5 to 1"', "bad_scale", "my.toml: "),
        ("scale = [1, 5, 9]", "bad_scale", "my.toml: "),
        ('[[talks]]\ntitle = "A"\ntrak = "B"', "invalid_value", "trak"),
        (
            "opens = 2026-01-02T10:00:00\ncloses = 2026-01-01T10:00:00",
            "closes_too_early",
            "closes: ",
        ),
    ],
)
def test_an_invalid_setting_is_named(expect_error, text, code, fragment):
    Path("my.toml").write_text(text)
    error = expect_error(write_csv(make_long_rows()), "--config", "my.toml")
    assert error.code == code
    assert fragment in error


def test_an_unknown_time_zone_is_reported_at_its_flag(expect_error):
    error = expect_error(write_csv(make_long_rows()), "--timezone", "Mars/Olympus")
    assert '--timezone: "Mars/Olympus"' in error


def test_an_unknown_variable_is_named(expect_error, monkeypatch):
    monkeypatch.setenv("TALKRANK_METOD", "mean")
    assert "TALKRANK_METOD" in expect_error(write_csv(make_long_rows()))


def test_paths_in_a_config_are_relative_to_it(rank_json):
    Path("event").mkdir()
    write_csv(make_long_rows(), "event/votes.csv")
    Path("event/my.toml").write_text('source = "votes.csv"', encoding="utf-8-sig")
    assert rank_json("--config", "event/my.toml")["votes"]["counted"] == 28


def test_every_line_of_the_example_config_is_valid_when_uncommented():
    text = (ROOT / "config/talkrank.example.toml").read_text(encoding="utf-8")
    Path("all.toml").write_text(re.sub(r"(?m)^# (?=\w+ = |\[\[)", "", text), encoding="utf-8")
    assert set(load_sources({}, {}, "all.toml").from_file) == set(SETTING_SPECS) - {"stand_in"}


def test_no_source_points_to_the_demo(expect_error):
    assert "talkrank demo" in expect_error()


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("method", METHODS)
def test_every_registered_method_ranks_in_every_language(rank_json, run_cli, method, language):
    flags = ["--method", method, "--language", language]
    assert len(get_ratings(rank_json(write_csv(make_long_rows()), *flags))) == 4
    assert run_cli("explain", "1", "votes.csv", *flags).status == 0
    assert method in SETTING_SPECS["method"].help
    assert language in SETTING_SPECS["language"].help


def test_the_deciding_settings_are_those_of_the_stored_rules():
    assert {name for name, spec in SETTING_SPECS.items() if not spec.is_deciding} == {
        *("event", "language", "highlights", "comment_columns", "timezone", "grace"),
        *("close", "results_view", "release", "release_prizes"),
        *get_setting_names(Scope.SERVICE),
    } - {"talks", "prizes"}


def test_the_layout_setting_accepts_every_layout():
    assert SETTING_SPECS["layout"].value_type == Layout | None


def test_a_scale_may_be_a_pair_of_numpy_numbers():
    assert parse_setting("scale", (np.int64(1), np.float32(5)), "scale") == (1, 5)


def test_voter_lists_are_concatenated_and_any_source_can_close_the_vote():
    sources = load_sources({"excluded_voters": "Ann", "close": "no"}, {}, None)
    settings = sources.resolve({"excluded_voters": ("Bob",), "close": True})
    assert (settings.excluded_voters, settings.close) == (("Bob", "Ann"), True)


def test_a_talks_file_is_read_only_on_request_and_with_the_configured_encoding():
    sources = load_sources({"talks": "talks.csv", "encoding": "cp932"}, {}, None)
    assert sources.overrides["talks"] == Path("talks.csv")
    sources = sources.load_talks(lambda path, encoding: ([Talk(f"{path} {encoding}")], [], ["B2"]))
    assert (sources.resolve().talks, sources.invalid_start_cells) == (
        (Talk("talks.csv cp932"),),
        ("B2",),
    )


def test_importing_the_settings_does_not_load_numpy():
    code = "import sys, talkrank.config.settings; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
