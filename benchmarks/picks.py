"""Measures what favourites add to scores, and whether the odds stay calibrated.

    python -m benchmarks.picks [--ratings DIR] [--events 1000]

Half the voters answer. They name the best of the talks that they saw, by the latent utility that
determined each score, recalled with extra noise.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy import SPOILER_COUNTS, odds_measures, run_trials
from benchmarks.report import format_estimate, print_table
from benchmarks.workloads import SIMULATED, load_panel_workloads, misordered, score_top_choice
from talkrank.counting.picks import compute_running_order
from talkrank.emulator.event import (
    NOISE_SD,
    SLOT_SECONDS,
    SimulatedEvent,
    schedule_votes,
    simulate_event,
)
from talkrank.rating.calibrated import fit_calibrated, sample_odds
from talkrank.rating.methods import compute_relative_rating
from talkrank.rating.picks import Picks

RESPONSE_RATE = 0.5
RECALL_SD = 0.35
PLACES_BY_BALLOT = {"one favourite": 1, "top three": 3}


class Utilities(NamedTuple):
    """The latent utility of each talk that each voter saw."""

    voter: np.ndarray
    talk: np.ndarray
    liking: np.ndarray


class Scenario(NamedTuple):
    """An event, and the utilities by which its voters pick favourites."""

    event: SimulatedEvent
    utilities: Utilities
    supporters: tuple = ()  # (voter, talk) for each who picks that talk, whatever they saw
    is_ranked: bool = True  # if not, favourites are unordered checkboxes
    anonymous: bool = False


def replay_utilities(seed, options):
    """Return the latent scores of `simulate_event(seed, **options)`, without voter leniency.

    An event keeps only the scores, so this draws the same random numbers again, in the same order.
    """
    parameters = simulate_event.__kwdefaults__ | options
    voters = parameters["voters"]
    tracks = parameters["tracks"]
    slots = parameters["slots"]
    random = np.random.default_rng(seed)
    rooms = np.array(parameters["rooms"] or (1.0,) * tracks)
    quality = random.normal(0, parameters["quality_sd"], tracks * slots)
    home_track = random.choice(tracks, voters, p=rooms / rooms.sum())
    random.normal(size=voters + tracks)  # leniencies, and the clusters' leniencies
    attraction = rooms * np.exp(parameters["draw"] * quality.reshape(slots, tracks))
    voter, talk = schedule_votes(
        random, home_track, attraction, slots, parameters["loyalty"], parameters["turnout"]
    )
    noise_scale, score_scale = np.exp(random.normal(0, parameters["habit_sd"], (2, voters)))
    noise = random.normal(0, NOISE_SD, len(talk)) * noise_scale[voter]
    return Utilities(voter, talk, (quality[talk] + noise) * score_scale[voter])


def simulated(factory, seed):
    """Return the scenario of a simulated workload, whose voters pick by their utilities."""
    return Scenario(factory(seed), replay_utilities(seed, getattr(factory, "keywords", {})))


def plain(seed, **options):
    """Return the scenario of `simulate_event(seed, **options)`."""
    return simulated(partial(simulate_event, **options), seed)


def simulate_random_clickers(seed):
    """Those who score at random also pick at random."""
    event, utilities, *_ = simulated(SIMULATED["10% random clickers"], seed)
    is_random = (np.random.default_rng([seed, 1]).random(300) < 0.1)[utilities.voter]
    return Scenario(event, utilities._replace(liking=np.where(is_random, 0, utilities.liking)))


def befriended(seed):
    """Each friend also names their speaker's talk."""
    scenario = simulated(SIMULATED["speakers' friends"], seed)
    is_friend = scenario.event.voter >= 300
    supporters = zip(scenario.event.voter[is_friend], scenario.event.talk[is_friend], strict=True)
    return scenario._replace(supporters=tuple(supporters))


def anonymize_picks(factory, seed):
    """Return the scenario with its picks on a separate form that identifies no voter."""
    return factory(seed)._replace(anonymous=True)


def favouring_the_last(seed, bonus=0.7, **options):
    """The last talk that a voter saw seems better by `bonus`: 1.4 times the talks' spread."""
    event, utilities, *_ = plain(seed, **options)
    is_last = np.diff(utilities.voter, append=-1) != 0
    return Scenario(event, utilities._replace(liking=utilities.liking + bonus * is_last))


def fading(seed):
    """A talk seems worse by 0.1 for each slot since it was given."""
    event, utilities, *_ = plain(seed)
    return Scenario(
        event, utilities._replace(liking=utilities.liking + 0.1 * (utilities.talk // 3))
    )


def careless(seed):
    """Everyone picks at random among the talks that they saw."""
    event, utilities, *_ = plain(seed)
    return Scenario(event, utilities._replace(liking=np.zeros(len(utilities.talk))))


def seeing_more(seed):
    """Voters see a talk in every slot, in rooms of 6:3:1, but rate only 60% of them."""
    event, utilities, *_ = plain(seed, turnout=1, loyalty=0.9, rooms=(6, 3, 1))
    rated = np.random.default_rng([seed, 1]).random(len(event.talk)) < 0.6
    kept = {name: getattr(event, name)[rated] for name in ("voter", "talk", "score", "seconds")}
    return Scenario(replace(event, **kept), utilities)


def simulate_unordered_picks(seed):
    """Favourites are checkboxes, with no order."""
    return plain(seed)._replace(is_ranked=False)


def build_panel_scenario(factory, max_score, seed):
    """Return a masked panel that picks by its real scores, with votes capped at `max_score`.

    With a `max_score` of 5 the picks add no information to the scores, so they can only do harm.
    """
    event = factory(seed)
    utilities = Utilities(event.voter, event.talk, event.score)
    seconds = SLOT_SECONDS * (event.talk // 3.0)
    return Scenario(
        replace(event, score=np.minimum(event.score, max_score), seconds=seconds), utilities
    )


def get_scenario_factories(directory):
    """Return a function from a seed to a scenario for each workload, by name."""
    factories = {name: partial(simulated, factory) for name, factory in SIMULATED.items()}
    factories |= {
        "10% random clickers": simulate_random_clickers,
        "speakers' friends": befriended,
        "anonymous votes": partial(anonymize_picks, factories["anonymous votes"]),
        "rooms 6:3:1": partial(plain, rooms=(6, 3, 1)),
        "the last talk is favoured": favouring_the_last,
        "memories fade": fading,
        "picks are random": careless,
        "40% of talks seen go unrated": seeing_more,
        "picks are ticked": simulate_unordered_picks,
        "anonymous picks, rooms 6:3:1": partial(
            anonymize_picks, factories["loyalty 0.9, rooms 6:3:1"]
        ),
        "anonymous picks, friends": partial(anonymize_picks, befriended),
        "anonymous picks, last favoured": partial(anonymize_picks, favouring_the_last),
    }
    for name, factory in load_panel_workloads(directory).items():
        factories[name] = partial(build_panel_scenario, factory, 5)
        factories[f"{name}, 4 and 5 merged"] = partial(build_panel_scenario, factory, 4)
    return factories


def name_favourites(scenario, place_count, seed):
    """Return the picks of half the voters, who each name up to `place_count` talks."""
    random = np.random.default_rng([seed, 2])
    voter, talk, utility = scenario.utilities
    recalled = utility + random.normal(0, RECALL_SD, len(talk))
    responds = random.random(voter.max() + 1) < RESPONSE_RATE
    order = np.lexsort((-recalled, voter))
    voter = voter[order]
    place = 1 + np.arange(len(voter)) - np.searchsorted(voter, voter)
    is_picked = responds[voter] & (place <= place_count)
    if not scenario.is_ranked:
        place[:] = 1

    supporter, target = np.array(scenario.supporters, int).reshape(-1, 2).T
    return Picks(
        voter=_to_matrix_indexes(scenario.event, np.append(voter[is_picked], supporter)),
        talk=np.append(talk[order][is_picked], target),
        place=np.append(place[is_picked], np.ones_like(target)),
        anonymous=scenario.anonymous,
    )


def _to_matrix_indexes(event, voter):
    """Return each voter's index in the event's matrix, or a higher one if they rated nothing."""
    raters = np.unique(event.voter)
    return np.where(np.isin(voter, raters), np.searchsorted(raters, voter), len(raters) + voter)


def slots_of(event):
    """Return each talk's position in the running order, as talkrank infers it from vote times."""
    return compute_running_order(event.talk, event.seconds, len(event.track))


def trial(factory, seed):
    """Return every measure of one event, by ballot and name. The fit is not given the tracks."""
    scenario = factory(seed)
    event = scenario.event
    votes = event.matrix
    no_tracks = np.full(votes.talk_count, -1)
    fits = {"stars": fit_calibrated(votes, no_tracks)}
    for ballot, place_count in PLACES_BY_BALLOT.items():
        picks = name_favourites(scenario, place_count, seed)
        fits[ballot] = fit_calibrated(votes, no_tracks, picks, slots_of(event))

    measures = {
        ("relative", "best"): score_top_choice(compute_relative_rating(votes), event.quality)
    }
    for ballot, fit in fits.items():
        measures[ballot, "best"] = score_top_choice(fit.rating, event.quality)
        measures[ballot, "pairs"] = misordered(fit.rating, event.quality)
        for name, value in odds_measures(fit, event.quality, votes.vote_counts > 0).items():
            measures[ballot, name] = value
    return measures


def run_false_alarm_trial(factory, seed):
    """Return 100 under "clear" if identical talks have a clear winner with a top three, else 0."""
    scenario = factory(seed, quality_sd=0)
    event = scenario.event
    fit = fit_calibrated(
        event.matrix, event.track, name_favourites(scenario, 3, seed), slots_of(event)
    )
    return {"clear": 100 if sample_odds(fit.quality, fit.covariance).has_clear_winner else 0}


def run_campaign_trial(factory, seed):
    """Return 100 for each number of ballots that makes the 6th talk win without review, else 0."""
    scenario = factory(seed)

    def compute_rating(scenario):
        picks = name_favourites(scenario, 3, seed)
        return fit_calibrated(
            scenario.event.matrix, scenario.event.track, picks, slots_of(scenario.event)
        ).rating

    event = scenario.event
    leaders = np.argsort(-compute_rating(scenario))[:6]
    wins = {}
    for ballot_count in SPOILER_COUNTS:
        friends = event.voter.max() + 1 + np.arange(ballot_count)
        padded_event = replace(
            event,
            voter=np.append(event.voter, np.repeat(friends, 6)),
            talk=np.append(event.talk, np.tile(leaders, ballot_count)),
            score=np.append(event.score, np.full(6 * ballot_count, 5.0)),
            seconds=np.append(event.seconds, np.full(6 * ballot_count, event.seconds[-1])),
        )
        supporters = tuple((friend, leaders[-1]) for friend in friends)
        variants = {
            "only name it": scenario._replace(supporters=supporters),
            "name it, and give it and the five ahead a 5": scenario._replace(
                event=padded_event, supporters=supporters
            ),
        }
        for name, variant in variants.items():
            wins[name, ballot_count] = 100 if compute_rating(variant).argmax() == leaders[-1] else 0
    return wins


def print_gain_table(results, title, measure, digits):
    """Print one measure on stars alone, and each ballot's paired difference from that."""
    rows = []
    for name, samples in results.items():
        baseline = samples["stars", measure]
        changes = [np.subtract(samples[ballot, measure], baseline) for ballot in PLACES_BY_BALLOT]
        rows.append([name, *(format_estimate(values, digits) for values in [baseline, *changes])])
    print_table(
        title,
        ["workload", "stars", *(f"change with {ballot}" for ballot in PLACES_BY_BALLOT)],
        rows,
    )


def print_headline_table(results):
    """Print how often a top three finds the best talk, against the relative rating."""
    rows = []
    for name, samples in results.items():
        before = samples["relative", "best"]
        after = samples["top three", "best"]
        ratio = np.mean(after) / np.mean(before)
        rows.append([name, format_estimate(before), format_estimate(after), f"{ratio:.1f}x"])
    header = ["workload", "relative, stars", "calibrated, top three", "ratio"]
    print_table("True best talk first, %", header, rows)


def print_odds_table(results):
    """Print the interval coverage and the calibration of the favourite's odds, by ballot."""
    columns = {"held": "range holds", "stated": "favourite's chance", "observed": "it is best"}
    header = ["workload"]
    for ballot in PLACES_BY_BALLOT:
        header += [f"{ballot}: {column}" for column in columns.values()]
    rows = []
    for name, samples in results.items():
        row = [name]
        for ballot in PLACES_BY_BALLOT:
            row += [format_estimate(samples[ballot, measure]) for measure in columns]
        rows.append(row)
    print_table("Odds, %", header, rows)


def print_robustness_tables(run):
    """Print how often picks give identical talks a clear winner, and a campaign's effect."""
    factories = {
        "2 talks": partial(plain, tracks=1, slots=2),
        "24 talks": plain,
        "24 talks, rooms 6:3:1": partial(plain, rooms=(6, 3, 1)),
        "24 talks, the last is favoured": favouring_the_last,
    }
    clear = [
        format_estimate(run(run_false_alarm_trial, factory)["clear"])
        for factory in factories.values()
    ]
    print_table(
        '"Clear winner" among identical talks, with a top three, %', list(factories), [clear]
    )
    rows = []
    for form, factory in {"signed": plain, "anonymous": partial(anonymize_picks, plain)}.items():
        samples = run(run_campaign_trial, factory)
        for name in dict.fromkeys(name for name, _ in samples):
            rows.append(
                [
                    form,
                    name,
                    *(
                        format_estimate(samples[name, ballot_count])
                        for ballot_count in SPOILER_COUNTS
                    ),
                ]
            )
    header = ["closing form", "the accounts", *SPOILER_COUNTS]
    print_table("Accounts that back the 6th talk lift it to first, % of events", header, rows)


def main():
    """Print every table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=Path)
    parser.add_argument("--events", type=int, default=1000)
    parser.add_argument("--processes", type=int)
    options = parser.parse_args()
    with ProcessPoolExecutor(options.processes) as pool:
        run = partial(run_trials, pool, options.events)
        results = {
            name: run(trial, factory)
            for name, factory in get_scenario_factories(options.ratings).items()
        }
        print_headline_table(results)
        print_gain_table(results, "True best talk first: what picks change, %", "best", digits=1)
        print_gain_table(
            results, "Pairs in the wrong order: what picks change, %", "pairs", digits=2
        )
        print_odds_table(results)
        print_robustness_tables(run)


if __name__ == "__main__":
    main()
