"""The Python API: `talkrank.rank`, the package's public names and its exceptions."""

import pickle
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

import talkrank
from talkrank.emulator.event import simulate_event
from talkrank.errors import AccessError, ConfigConflictError, TemporaryError
from tests.favourite_forms import (
    MAPS,
    TIDES,
    get_top_three,
    make_form_with_pick_rows,
    make_rating_rows,
)
from tests.helpers import VOTES, make_email, make_frame, write_csv

PUBLIC_NAMES = {"Ranking", "SetupError", "alpha_beta_ndcg", "ndcg", "rank"}


def test_the_version_is_that_of_the_distribution():
    assert talkrank.__version__ == version("talkrank")


def test_dir_lists_the_public_names_without_importing_them():
    script = "import sys, talkrank; print(*dir(talkrank)); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    names, modules = (set(line.split()) for line in output.splitlines())
    assert names >= PUBLIC_NAMES | {"__version__"}
    assert modules.isdisjoint({"numpy", "pandas", "talkrank.api", "talkrank.errors"})


def test_every_public_name_resolves():
    assert set(talkrank.__all__) == PUBLIC_NAMES
    assert all(callable(getattr(talkrank, name)) for name in PUBLIC_NAMES)


@pytest.mark.parametrize(
    "kind", [talkrank.SetupError, AccessError, ConfigConflictError, TemporaryError]
)
def test_every_exception_survives_pickling(kind):
    error = kind("api_invalid_scale", value=(1, 5, 9)).at("scale")
    restored = pickle.loads(pickle.dumps(error))
    assert (type(restored), vars(restored), str(restored)) == (kind, vars(error), str(error))


@pytest.mark.parametrize(
    ("votes", "code"),
    [
        (make_frame([(1, "A", "zork"), (1, "B", "blip"), (2, "A", "blip")]), "ask_labels"),
        (make_frame(VOTES, "abc"), "api_column_missing"),
    ],
)
def test_an_error_from_rank_survives_pickling(votes, code):
    with pytest.raises(talkrank.SetupError) as error:
        talkrank.rank(votes)
    restored = pickle.loads(pickle.dumps(error.value))
    assert (restored.code, str(restored)) == (code, str(error.value))


@pytest.mark.parametrize(
    "scale",
    [
        (np.int64(2), np.int8(5)),
        [np.float32(2), 5],
        np.array([2, 5]),
        np.array([1.5, 5]),
        pd.Series([2, 5]),
        "2 to 5",
    ],
)
def test_scale_accepts_numpy_numbers_and_arrays(scale):
    ranking = talkrank.rank(make_frame(VOTES), scale=scale)
    assert ranking.by_reason == {"off_scale": 5}


@pytest.mark.parametrize("min_votes", [6, np.int64(6), np.uint8(6), np.float64(6), np.array(6)])
def test_min_votes_accepts_numpy_numbers(min_votes):
    table = talkrank.rank(make_frame(VOTES), min_votes=min_votes).table
    assert list(table["talk"][table["rank"].isna()]) == ["Delta"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scale", (1, 5, 9)),
        ("scale", (5, 1)),
        ("scale", (1, np.nan)),
        ("scale", (1, (2, 3))),
        ("scale", np.arange(3)),
        ("scale", 5),
        ("min_votes", -1),
        ("min_votes", 1.5),
        ("min_votes", np.array([1, 2])),
        ("method", "median"),
    ],
)
def test_an_invalid_argument_is_reported_with_its_name_and_value(name, value):
    with pytest.raises(talkrank.SetupError) as error:
        talkrank.rank(make_frame(VOTES), **{name: value})
    assert error.value.code == f"api_invalid_{name}"
    assert str(error.value).startswith(name)
    assert repr(value) in str(error.value)


@pytest.mark.parametrize(
    ("votes", "code", "value"),
    [
        (VOTES, "api_not_dataframe", "list"),
        (make_frame(VOTES, "abc"), "api_column_missing", "['a', 'b', 'c']"),
        (make_frame(VOTES).drop(columns="voter"), "api_voter_required", "['talk', 'score']"),
        (make_frame([(1, talk, 5) for talk in range(2001)]), "api_too_many_talks", "2,001"),
    ],
)
def test_invalid_votes_are_reported_with_the_name_and_value(votes, code, value):
    with pytest.raises(talkrank.SetupError) as error:
        talkrank.rank(votes)
    assert error.value.code == code
    assert str(error.value).startswith("votes")
    assert value in str(error.value)


def test_the_api_applies_the_formula_to_the_votes_that_it_is_given():
    event = simulate_event(0)
    votes = [*zip(event.voter, event.talk, event.score, event.seconds, strict=True)]
    votes += [(999, talk, 1 + 4 * (talk == 0), talk) for talk in range(25)]
    ranking = talkrank.rank(make_frame(votes, ["voter", "talk", "score", "time"]))
    assert (ranking.by_reason, ranking.table["rank"].max()) == ({}, 25)


# Picks.


def make_votes_and_picks():
    votes = make_frame([row[1:] for row in make_rating_rows()[1:]])
    rows = [
        (make_email(voter), talk, place)
        for voter in range(12)
        for place, talk in enumerate(get_top_three(voter), 1)
    ]
    return votes, make_frame(rows, ("voter", "talk", "place"))


def test_the_api_takes_picks_as_the_command_does(rank_json):
    votes, picks = make_votes_and_picks()
    votes["time"] = [row[0] for row in make_rating_rows()[1:]]
    table = talkrank.rank(votes, "calibrated", picks=picks).table
    expected = rank_json(write_csv(make_form_with_pick_rows()), "--method", "calibrated")["talks"]
    assert table["talk"][0] == TIDES
    assert table["rating"].tolist() == pytest.approx([talk["rating"] for talk in expected])


def test_the_api_accounts_for_every_pick_and_matches_ids_exactly():
    votes, picks = make_votes_and_picks()
    invalid = [(make_email(20), "tides", 1), (make_email(20).upper(), MAPS, 1), (None, MAPS, 1)]
    invalid += [(make_email(0), TIDES, 3), (make_email(21), MAPS, None)]
    ranking = talkrank.rank(
        votes, "calibrated", pd.concat([picks, make_frame(invalid, picks.columns)])
    )
    assert ranking.picks == {"received": 41, "counted": 36, "set_aside": 5}
    reasons = ["unknown_talk", "not_rated", "no_voter", "superseded", "unreadable_score"]
    assert ranking.picks_by_reason == dict.fromkeys(reasons, 1)
    assert ranking.table.equals(talkrank.rank(votes, "calibrated", picks).table)


def test_the_api_takes_picks_without_places_or_rows_or_named_votes():
    votes, picks = make_votes_and_picks()
    firsts = picks[picks["place"] == 1].drop(columns="place")
    assert talkrank.rank(votes, "calibrated", firsts).table["talk"][0] == TIDES
    assert talkrank.rank(votes[["talk", "score"]], "calibrated", firsts).table["talk"][0] == TIDES
    assert talkrank.rank(votes, picks=picks[:0]).table.equals(talkrank.rank(votes).table)
    assert talkrank.rank(votes[:0], "calibrated", picks).picks["counted"] == 0


@pytest.mark.parametrize(
    ("change", "code", "value"),
    [
        (lambda picks: picks.to_dict(), "api_not_dataframe", "dict"),
        (lambda picks: picks.drop(columns="voter"), "api_column_missing", "'voter'"),
        (lambda picks: pd.DataFrame(), "api_column_missing", "[]"),
        (lambda picks: picks.rename(columns={"place": "Rank"}), "api_place_misnamed", "'Rank'"),
        (lambda picks: picks.assign(place=0), "api_invalid_place", "got 0"),
        (lambda picks: picks.assign(place="first"), "api_invalid_place", "'first'"),
        (lambda picks: picks.assign(place=1.5), "api_invalid_place", "1.5"),
    ],
)
def test_invalid_picks_are_reported_with_the_name_and_value(change, code, value):
    votes, picks = make_votes_and_picks()
    with pytest.raises(talkrank.SetupError) as error:
        talkrank.rank(votes, "calibrated", change(picks))
    assert error.value.code == code
    assert str(error.value).startswith("picks")
    assert value in str(error.value)
