"""The leader that the headline names, the grade of its lead, and the decisions to make."""

from pathlib import Path

import pytest

from talkrank.emulator.event import LONG_HEADER, simulate_event
from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.prizes import Placing, Prize
from talkrank.presentation.verdict import describe_ties
from tests.helpers import START, make_long_rows, make_timestamp, write_csv, write_xlsx
from tests.presentation.events import (
    HEADER,
    LANGUAGES,
    make_ordered_votes,
    write_conference,
)

METHODS = ["relative", "calibrated", "mean", "sum"]


def make_votes(talk, scores, voter_count):
    """Return rows in which the first `voter_count` voters rate `talk`, cycling over `scores`."""
    return [[f"v{voter}", talk, scores[voter % len(scores)]] for voter in range(voter_count)]


def write_event_with_outlier(gem_voter_count):
    """Write an event in which "Gem" is far better than two talks that all 60 voters rated."""
    gem = make_votes("Gem", [5, 5, 5, 4], gem_voter_count)
    keynote = make_votes("Keynote", [3, 4, 3], 60)
    filler = make_votes("Filler", [1, 2, 3, 2, 2], 60)
    return write_csv([HEADER, *gem, *keynote, *filler])


def write_two_talk_event(lead):
    """Write two talks that 40 voters rate equally, and `lead` more rate one point apart."""
    ahead = make_votes("Ahead", [5, 4, 3, 4], 40) + [[f"w{n}", "Ahead", 5] for n in range(lead)]
    behind = make_votes("Behind", [4, 5, 4, 3], 40) + [[f"w{n}", "Behind", 4] for n in range(lead)]
    return write_csv([HEADER, *ahead, *behind])


def write_simulated_event(seed, **options):
    return write_csv([LONG_HEADER, *simulate_event(seed, **options).to_rows(START)])


@pytest.mark.parametrize("method", METHODS)
def test_the_likeliest_best_talk_that_ranks_first_is_the_clear_winner(rank_json, method):
    document = rank_json(write_event_with_outlier(gem_voter_count=60), "--method", method)
    assert (document["clear_winner"], document["lead"]) == ("Gem", "safe")
    assert document["verdict"] == '"Gem" is in the lead. On the votes so far, the lead is safe.'
    final = rank_json("votes.csv", "--method", method, "--final")
    assert final["verdict"] == '"Gem" wins. It is a clear win.'


def test_under_sum_a_better_talk_makes_the_lead_doubtful_but_is_not_named(rank_json):
    document = rank_json(write_event_with_outlier(gem_voter_count=20), "--method", "sum")
    assert (document["clear_winner"], document["lead"]) == (None, "doubtful")
    assert document["verdict"].startswith('"Keynote" is in the lead.')
    assert "Gem" not in document["verdict"]


@pytest.mark.parametrize(("lead", "grade"), [(1, "close"), (4, "narrow"), (12, "likely")])
def test_a_wider_lead_has_a_higher_grade_and_is_still_no_clear_winner(rank_json, lead, grade):
    document = rank_json(write_two_talk_event(lead))
    assert (document["lead"], document["clear_winner"]) == (grade, None)
    assert document["verdict"].startswith('"Ahead" is in the lead.')


def test_92_against_4_is_not_too_close_to_call(rank_json):
    document = rank_json(write_csv(make_long_rows()))
    assert round(document["talks"][0]["chance_first"], 2) == 0.92
    assert document["lead"] == "likely"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(4))
def test_the_headline_names_the_leader_first_and_gives_no_odds(rank_json, seed, method):
    document = rank_json(write_simulated_event(seed, voters=100, slots=4), "--method", method)
    leader, *others = (talk["talk"] for talk in document["talks"])
    assert document["verdict"].startswith(f'"{leader}"')
    assert "%" not in document["verdict"]
    places = [place for prize in document["prizes"] for place in prize["places"]]
    if not document["decisions"] and not any(place["ahead_by"] for place in places):
        assert not any(title in document["verdict"] for title in others)


def test_a_strong_second_opinion_is_one_line_and_only_under_the_relative_rating(rank_json):
    votes = write_simulated_event(19, fives=0.4, loyalty=0.95)
    document = rank_json(votes)
    leader = document["talks"][0]
    likeliest = max(document["talks"], key=lambda talk: talk["chance_first"])
    assert likeliest["chance_first"] >= 0.8 and likeliest is not leader
    assert document["verdict"].startswith(f'"{leader["talk"]}" is in the lead.')
    (line,) = document["decisions"]
    assert likeliest["talk"] in line
    for method in ("calibrated", "mean", "sum"):
        assert rank_json("votes.csv", "--method", method)["decisions"] == []


def test_a_tie_that_only_title_order_breaks_is_announced_until_it_is_settled(rank_json, run_cli):
    rows = [*make_votes("A", [5, 4], 6), *make_votes("B", [5, 4], 6), *make_votes("C", [2], 6)]
    document = rank_json(write_csv([HEADER, *rows]))
    assert document["lead"] == "tied"
    assert document["verdict"].startswith('"A" and "B" are tied for first place.')
    assert "ties_go_to" in document["decisions"][0]
    assert [talk["rank"] for talk in document["talks"]] == [1, 2, 3]
    table = [
        line.split()[:2] for line in run_cli("votes.csv").out.splitlines() if line[:1].isdigit()
    ]
    assert table == [["1", "A"], ["1", "B"], ["3", "C"]]

    settled = rank_json("votes.csv", "--ties-go-to", "B")
    assert settled["verdict"].startswith('"B" is in the lead. "B" and "A" are level')
    assert settled["decisions"] == []


def test_with_listed_prizes_the_headline_gives_them_and_no_overall_winner(rank_json):
    Path("talkrank.toml").write_text(
        'talks = ["Gem", {title = "Keynote", tags = ["new"]}, {title = "Filler", tags = ["new"]}]\n'
        '[[prizes]]\nname = "Newcomer"\ntags = ["new"]\n'
    )
    document = rank_json(write_event_with_outlier(gem_voter_count=60))
    assert document["talks"][0]["talk"] == "Gem"
    assert (
        document["verdict"]
        == 'Newcomer (not final; 120 votes): "Keynote". First place is well ahead.'
    )
    assert (document["lead"], document["clear_winner"]) == (None, None)


def test_the_only_talk_with_a_place_is_no_clear_winner(rank_json):
    document = rank_json(write_csv([HEADER, *make_votes("Alone", [5, 4], 10)]), "--method", "mean")
    assert (document["lead"], document["clear_winner"]) == ("alone", None)


def test_a_unanimous_pick_is_reported_and_points_have_no_decimals(run_cli):
    rows = [
        ["Timestamp", "Which talk was the best?"],
        *([make_timestamp(n), "Alpha"] for n in range(12)),
    ]
    out = run_cli(write_csv(rows), "--talk-column", "B").out
    assert '"Alpha" is in the lead.\nAll 12 voters chose it.' in out
    assert ["1", "Alpha", "12", "12"] in [line.split() for line in out.splitlines()]


def test_nobody_wins_before_the_first_vote(rank_json):
    document = rank_json(write_csv(make_long_rows()[:1]))
    assert document["clear_winner"] is None
    assert document["verdict"] == "Waiting for the first votes."


def test_a_calibrated_rating_lies_between_its_interval_bounds(rank_json):
    talks = rank_json(write_csv(make_long_rows()))["talks"]
    assert len(talks) == 4
    for talk in talks:
        assert talk["calibrated_low"] < talk["calibrated"] < talk["calibrated_high"]


def test_a_fit_that_does_not_converge_warns_and_has_no_clear_winner(rank_json, monkeypatch):
    rows = [["voter", "talk", "score"]]
    for voter in range(40):
        rows += [[voter, "A", 5 - voter % 2], [voter, "B", 1 + voter % 3]]
    assert rank_json(write_csv(rows))["clear_winner"] == "A"
    monkeypatch.setattr("talkrank.rating.probit_fit.MAX_ITERATIONS", 1)
    document = rank_json("votes.csv")
    assert document["clear_winner"] is None
    assert document["diagnostics"][0]["code"] == "fit_not_converged"


def test_a_prize_that_skipped_talks_compares_only_the_remaining_ones(run_cli):
    source = write_conference([["Prize", "Places"], ["Best", 1], ["Next best", 1]])
    lines = run_cli(source, "--one-prize-each").out.splitlines()
    assert ("remaining talks" in lines[1], "remaining talks" in lines[2]) == (False, True)
    assert 'left out of "Next best"' in run_cli("explain", "Echo", source, "--one-prize-each").out


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_verdict_reports_a_place_that_a_tie_rule_decided(rank_json, language):
    votes = write_ratings(Top=(5, [0, 10, 20]), Quick=(4, [1, 5, 9]), Slow=(4, [2, 42, 82]))
    document = rank_json(votes, "--language", language)
    places = document["prizes"][0]["places"]
    assert [place["ahead_by"] for place in places] == ["", "time", ""]
    catalog = MessageCatalog(language)
    expected = catalog.format(
        "ahead_by_time", talk="Quick", other="Slow", place=catalog.format_place(2)
    )
    assert expected in document["verdict"]


def write_ratings(**votes):
    """Write a form from each talk's score and the minutes at which its voters give it."""
    rows = [LONG_HEADER]
    for talk, (score, minutes) in votes.items():
        rows += [
            [make_timestamp(m), f"v{n}@example.org", talk, score] for n, m in enumerate(minutes)
        ]
    return write_csv(rows)


def test_a_listed_prize_reports_its_tie_rule_instead_of_its_lead(rank_json):
    rows = [HEADER, *make_ordered_votes(6, "Many"), *make_ordered_votes(4, "Few")]
    source = write_xlsx({"Form Responses 1": rows, "Prizes": [["Prize", "Places"], ["Best", 1]]})
    verdict = rank_json(source, "--method", "mean")["verdict"]
    assert verdict.endswith('first place goes to "Many", which has more votes.')
    assert "very close" not in verdict


def test_no_tie_rule_is_reported_between_talks_that_share_a_place():
    def make_placing(place, talk, ahead_by=""):
        return Placing(place, talk, "", "", 4.0, 9, 4.0, 0.3, ahead_by=ahead_by)

    shared = [make_placing(1, "A", "time"), make_placing(1, "B", "time")]
    (sentence,) = describe_ties(
        Prize("P", "listed", shared, [make_placing(3, "C")]), MessageCatalog("en")
    )
    assert '"C"' in sentence


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_tie_preference_that_an_earlier_rule_overrules_is_reported(rank_json, language):
    votes = write_ratings(Quick=(4, [1, 5, 9]), Slow=(4, [2, 42, 82]), Last=(1, [7, 8, 9]))
    (decision,) = rank_json(votes, "--ties-go-to", "slow", "--language", language)["decisions"]
    assert MessageCatalog(language).format("choice_after_time", talk="Slow") in decision
    for title in ("Quick", "Last"):
        assert rank_json(votes, "--ties-go-to", title)["decisions"] == []
