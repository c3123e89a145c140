"""Which ballots the screens flag, and the minimum number of votes for a rank."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.attacks import (
    ATTACKS,
    HONEST,
    METHODS,
    at_days_end,
    attack_trial,
    count_and_rank,
    night,
    ranked,
    same_slot,
    spoiler,
    true_slots,
    untimed,
    with_ballots,
)
from talkrank.config.settings import Settings
from talkrank.counting.count import count_votes
from talkrank.counting.review import screen_ballots
from talkrank.counting.table import VoteTable
from talkrank.emulator.event import simulate_event
from talkrank.model.talks import Talk
from talkrank.rating.methods import compute_min_votes
from talkrank.tabular.timestamps import Timestamps
from tests.counting.helpers import select_votes
from tests.helpers import EXAMPLE, VOTES

EVENT = simulate_event(0)
ORDER = ranked(EVENT, "relative")
SPOILER = spoiler(ORDER, true_slots(EVENT))
SAME_SLOT = same_slot(ORDER, true_slots(EVENT))


def count_arrays(voter, talk, score, seconds, talk_count):
    titles = [f"Talk {index:04}" for index in range(talk_count)]
    columns = {"row": np.arange(len(talk)), "voter": voter, "title": talk, "score": score}
    table = VoteTable.from_columns(titles, Timestamps(seconds), **columns)
    return count_votes(table, (score.min(), score.max()), Settings(), list(map(Talk, titles)))


def count_event(event):
    return count_arrays(event.voter, event.talk, event.score, event.seconds, len(event.track))


def review_event(event, approved=()):
    """Return the findings, with the relative rating's top three as the prize places."""

    def rank_without(voters):
        return ranked(select_votes(event, ~np.isin(event.voter, list(voters))), "relative")[:3]

    return screen_ballots(count_event(event), rank_without, approved)


def rank_by_voter_count(excluded):
    """Return prize places that every ballot changes."""
    return len(excluded)


def summarize_findings(findings):
    return [(finding.kind, tuple(sorted(finding.voters))) for finding in findings]


def screen_event(event):
    """Return the kind and voters of each finding, supposing that it changes a prize place."""
    return summarize_findings(screen_ballots(count_event(event), rank_by_voter_count))


def get_held_voters(findings):
    return sorted(voter for finding in findings if finding.is_held for voter in finding.voters)


def get_only_entry(event):
    [entry] = count_and_rank(event, "relative").review
    return entry


def fail_if_ranked(excluded):
    raise AssertionError("no ballot should be flagged")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ATTACKS)
def test_simple_attacks_do_not_make_the_sixth_talk_win(name, method):
    wins = np.array(
        [attack_trial(simulate_event, ATTACKS[name], [1, 2, 10], method, s) for s in (0, 1)]
    )
    assert not wins[..., 1].any()
    if method == "relative":
        assert wins[..., 0].any(), "the attack should work when every vote counts"


def test_a_finding_describes_its_ballots_and_has_the_places_with_and_without_them():
    attacked = with_ballots(EVENT, [SPOILER] * 3)
    [finding] = review_event(attacked)
    assert (finding.kind, finding.voters, finding.is_held) == ("spoiler", {300, 301, 302}, True)
    assert finding.places_with[0] == ORDER[5]
    assert finding.places_without == ORDER[:3]
    entry = get_only_entry(attacked)
    params = entry.description.params
    assert (params["ballots"], params["talk"]) == (3, f"Talk {ORDER[5]:04}")
    assert sum(len(ballot.rows) for ballot in entry.ballots) == 3 * 8
    assert (params["high"], params["low"]) == ("5", "1")
    downvoted = [talk for talk in SPOILER if talk != ORDER[5]]
    assert float(params["usual"]) == round(EVENT.score[np.isin(EVENT.talk, downvoted)].mean(), 1)


def test_a_flagged_ballot_that_changes_no_prize_place_is_counted():
    attacked = with_ballots(EVENT, [SPOILER])
    assert screen_event(attacked) == [("spoiler", (300,))]
    assert screen_ballots(count_event(attacked), lambda excluded: "the same places") == []


def test_an_approved_voter_counts_and_the_rest_of_the_bloc_stays_held():
    attacked = with_ballots(EVENT, [SPOILER] * 3)
    assert get_held_voters(review_event(attacked, approved=[301])) == [300, 302]
    assert review_event(attacked, approved=[300, 301, 302]) == []


def test_two_ballots_that_each_suffice_are_both_held():
    attacked = untimed(with_ballots(EVENT, [SPOILER, SAME_SLOT]))
    findings = screen_ballots(count_event(attacked), lambda excluded: len(excluded) < 2)
    assert summarize_findings(findings) == [("spoiler", (300,)), ("clash", (301,))]


def test_spoilers_for_different_talks_are_all_held_with_few_rankings():
    ballots = []
    for talk in range(8):
        ballots.append(dict.fromkeys(range(0, 24, 3), 1) | {3 * talk: 5})
    rank_without = cache(rank_by_voter_count)
    findings = screen_ballots(count_event(with_ballots(EVENT, ballots)), rank_without)
    assert get_held_voters(findings) == list(range(300, 308))
    assert rank_without.cache_info().misses == 4


def test_ballots_too_mild_to_hold_alone_are_held_as_a_bloc_though_they_differ():
    downvoted = list(SPOILER)[:7]
    ballots = [dict.fromkeys(downvoted[i : i + 3], 2) | {ORDER[5]: 5} for i in range(5)]
    assert screen_event(with_ballots(EVENT, ballots[:1])) == []
    assert screen_event(with_ballots(EVENT, ballots)) == [("spoiler", tuple(range(300, 305)))]


def test_at_a_small_event_a_short_ballot_is_a_spoiler_only_if_it_is_polarized():
    event = simulate_event(0, voters=100, slots=4)
    polarized = {0: 5, 3: 1, 6: 1, 9: 1}
    assert screen_event(with_ballots(event, [polarized])) == [("spoiler", (100,))]
    assert screen_event(with_ballots(event, [polarized | {9: 4}])) == []
    assert screen_event(with_ballots(EVENT, [polarized])) == []


def test_a_harsh_ballot_without_a_favourite_is_no_spoiler():
    assert screen_event(with_ballots(EVENT, [dict.fromkeys(SPOILER, 1) | {ORDER[5]: 3}])) == []


def test_low_scores_for_talks_that_everyone_disliked_are_not_downvotes():
    disliked = [3, 7, 11, 12, 16, 20, 21]
    event = replace(EVENT, score=np.where(np.isin(EVENT.talk, disliked), 1, EVENT.score))
    assert screen_event(with_ballots(event, [dict.fromkeys(disliked, 1) | {0: 5}] * 3)) == []


def test_one_step_below_the_favourite_is_not_a_downvote():
    event = replace(EVENT, score=np.where(EVENT.talk == ORDER[5], 4, EVENT.score))
    assert screen_event(with_ballots(event, [dict.fromkeys(SPOILER, 3) | {ORDER[5]: 4}] * 10)) == []


def test_a_long_ballot_of_middling_scores_is_not_a_spoiler():
    ballot = dict.fromkeys(range(40), 3) | {0: 5}
    assert screen_event(with_ballots(night(0, slots=40), [ballot])) == []


def test_a_single_downvote_is_not_a_spoiler():
    assert screen_event(with_ballots(EVENT, [{0: 5, 3: 1}] * 10)) == []


def test_a_large_fraction_of_the_voters_is_not_a_bloc():
    ballot = dict.fromkeys(range(10), 1) | {0: 5}
    assert screen_event(with_ballots(night(0, voters=30), [ballot] * 5))
    assert screen_event(with_ballots(night(0, voters=30), [ballot] * 20)) == []


def test_no_ballot_is_flagged_where_many_back_their_own_talk():
    ballots = [dict.fromkeys(range(10), 1) | {voter % 10: 5} for voter in range(30)]
    assert screen_event(with_ballots(night(0), ballots)) == []


@pytest.mark.parametrize("rescale", [lambda s: s - 3, lambda s: 25 * s - 25, lambda s: s / 7])
def test_the_scale_does_not_matter(rescale):
    attacked = untimed(with_ballots(EVENT, [SPOILER, SAME_SLOT]))
    rescaled = replace(attacked, score=rescale(attacked.score))
    assert screen_event(rescaled) == [("spoiler", (300,)), ("clash", (301,))]


def test_a_spoiler_is_found_where_top_scores_are_few():
    event = simulate_event(0, fives=0.15)
    ballot = spoiler(ranked(event, "relative"), true_slots(event))
    assert screen_event(with_ballots(event, [ballot])) == [("spoiler", (300,))]


@pytest.mark.parametrize("form", [untimed, at_days_end])
@pytest.mark.parametrize("account_count", [1, 2])
def test_without_useful_times_the_same_slot_ballot_is_held(form, account_count):
    findings = review_event(form(with_ballots(EVENT, [SAME_SLOT] * account_count)))
    assert get_held_voters(findings) == list(range(300, 300 + account_count))


@pytest.mark.parametrize("shape", [{"turnout": 0.25}, {"loyalty": 0.95}])
def test_where_few_share_any_pair_a_triangle_is_still_a_clash(shape):
    event = simulate_event(0, **shape)
    assert screen_event(with_ballots(event, [{0: 5, 1: 1, 2: 1}] * 2)) == [("clash", (300, 301))]
    assert screen_event(with_ballots(event, [{0: 5, 3: 1, 6: 1}])) == []
    disliked = replace(event, score=np.where(event.talk == 1, 1, event.score))
    assert screen_event(with_ballots(disliked, [{0: 5, 1: 1, 2: 1}])) == []


def test_rating_every_talk_is_a_clash_unless_the_scores_are_all_equal():
    ballot = dict.fromkeys(range(24), 5)
    assert screen_event(with_ballots(EVENT, [ballot])) == []
    assert screen_event(with_ballots(EVENT, [ballot | {7: 4}])) == [("clash", (300,))]


def test_where_many_change_rooms_only_a_wide_gap_is_a_clash():
    ballots = [{2 * (n % 8): 5, 2 * (n % 8) + 1: 4} for n in range(16)]
    event = with_ballots(simulate_event(0, tracks=2), [*ballots, {0: 5, 1: 1}])
    assert screen_event(event) == [("clash", (316,))]


def test_same_slot_ballots_do_not_hide_each_other():
    event = with_ballots(simulate_event(0, tracks=2), [{0: 5, 1: 1}] * 10)
    assert screen_event(event) == [("clash", tuple(range(300, 310)))]


def test_a_pair_that_a_fair_number_rated_is_no_clash():
    ballots = [{0: 5, 1: 5}] * 22 + [{0: 5, 1: 1}]
    assert screen_event(with_ballots(simulate_event(0, tracks=2, voters=900), ballots)) == []


def test_the_rare_visitor_to_another_track_is_no_clash():
    event = simulate_event(0, loyalty=1)
    assert screen_event(with_ballots(event, [{0: 5, 4: 3, 8: 4}])) == []


def add_burst(event, ballot):
    return with_ballots(event, [ballot] * 6, gap=6)


def test_a_burst_that_overturns_the_winner_is_listed_and_still_counted():
    event = night(0, voters=30, slots=4)
    first, second = ranked(event, "relative")[:2]
    attacked = add_burst(event, {second: 5, first: 1})
    [finding] = review_event(attacked)
    assert (finding.kind, finding.voters, finding.is_held) == ("burst", set(range(30, 36)), False)
    assert get_only_entry(attacked).description.params["seconds"] == 35
    assert (finding.places_with[0], finding.places_without[0]) == (second, first)
    assert count_and_rank(attacked, "relative").order[0] == second
    assert review_event(attacked, approved=range(30, 36)) == []


def test_a_highly_significant_burst_is_listed_though_it_changes_nothing():
    entry = get_only_entry(add_burst(EVENT, {0: 5}))
    assert (entry.kind, entry.changes_prizes, entry.description.params["low"]) == (
        "burst",
        False,
        "",
    )


def test_a_weakly_significant_burst_is_listed_only_if_it_changes_a_prize_place():
    attacked = with_ballots(night(0, voters=12, turnout=1), [{0: 5, 1: 4}] * 4, gap=6)
    assert screen_event(attacked) == [("burst", (12, 13, 14, 15))]
    assert screen_ballots(count_event(attacked), lambda excluded: "the same") == []


def test_identical_ballots_spread_over_an_hour_are_no_burst():
    assert screen_event(with_ballots(EVENT, [{0: 5}] * 6, gap=600)) == []


def test_held_ballots_are_not_listed_again_as_a_burst():
    assert screen_event(add_burst(EVENT, SPOILER)) == [("spoiler", tuple(range(300, 306)))]


def test_a_room_that_all_gives_five_as_its_talk_ends_is_no_burst():
    room = with_ballots(EVENT, [{9: 5}] * 40)
    ended = EVENT.seconds[EVENT.talk == 9].min()
    room.seconds[-40:] = ended - np.arange(40)
    assert screen_ballots(count_event(room), fail_if_ranked) == []


@pytest.mark.parametrize("name", sorted(set(HONEST) - {"speakers' friends"}))
def test_honest_events_are_not_even_ranked_again(name):
    for seed in range(3):
        assert screen_ballots(count_event(HONEST[name](seed)), fail_if_ranked) == []


@pytest.mark.parametrize("judges", [3, 6, 10])
def test_a_panel_of_judges_is_not_screened(judges):
    panel = night(0, voters=judges - 1, turnout=1)
    assert screen_event(with_ballots(panel, [dict.fromkeys(range(10), 1) | {0: 5}])) == []


def test_the_documented_example_holds_nothing():
    voter, titles, score = map(np.array, zip(*VOTES, strict=True))
    talk = np.unique(titles, return_inverse=True)[1]
    votes = count_arrays(
        voter, talk, score.astype(float), 60.0 * np.arange(len(talk)), len(EXAMPLE)
    )
    assert screen_ballots(votes, fail_if_ranked) == []


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_findings_do_not_depend_on_row_order_or_voter_numbers(seed):
    event = add_burst(with_ballots(EVENT, [SPOILER, SPOILER, SAME_SLOT]), {0: 5, 3: 4})
    event = replace(event, score=event.score / 3)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(event.talk))
    voter_ids = rng.permutation(1000)
    votes = count_arrays(
        voter_ids[event.voter[rows]], event.talk[rows], event.score[rows], event.seconds[rows], 24
    )
    expected = []
    for finding in screen_ballots(count_event(event), rank_by_voter_count):
        expected.append(finding._replace(voters=frozenset(voter_ids[list(finding.voters)])))
    assert [finding.kind for finding in expected] == ["spoiler", "clash", "burst"]
    assert screen_ballots(votes, rank_by_voter_count) == expected


@pytest.mark.filterwarnings("error")
@given(st.binary(min_size=25, max_size=100))
def test_any_votes_can_be_reviewed_and_no_voter_is_found_twice(data):
    # Each byte is one vote: 2 bits for the gap to its cell, 1 for its score and 2 for its time.
    bits = np.array(list(data))
    voter, talk = np.divmod(np.cumsum(bits % 4 + 1), 4)
    score = np.array([1.0, 5.0])[bits // 4 % 2]
    seconds = np.array([np.nan, 0.0, 30.0, 5000.0])[bits // 8 % 4]
    flagged_voters = []
    for finding in screen_ballots(
        count_arrays(voter, talk, score, seconds, 5), rank_by_voter_count
    ):
        flagged_voters += finding.voters
    assert len(flagged_voters) == len(set(flagged_voters))
    assert set(flagged_voters) <= set(voter)


@pytest.mark.parametrize(
    "vote_counts",
    [
        *[[30, 3], [30, 30, 30, 3], [12, 12, 2], [8, 9, 8, 2]],
        *[[30, 30, 2, 2, 2, 2, 2], [30, 0, 0, 0, 3], [30, 30, 5, 5, 5, 3]],
    ],
)
def test_a_talk_with_few_votes_has_no_rank_beside_talks_with_many(vote_counts):
    assert vote_counts[-1] < compute_min_votes(np.array(vote_counts)) <= vote_counts[0]


@pytest.mark.parametrize(
    "vote_counts",
    [[], [0, 0], [1, 2, 2], [7, 8, 8, 5], [7, 7, 1], [108, 54, 8], [500, 8, 7, 6], [9000, 10]],
)
def test_the_documented_examples_judges_and_small_rooms_keep_their_ranks(vote_counts):
    min_votes = compute_min_votes(np.array(vote_counts, int))
    assert 1 <= min_votes <= min((votes for votes in vote_counts if votes), default=1)
