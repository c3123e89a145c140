"""Events with a known true order: simulated ones, and real panels masked into schedules."""

import csv
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.special import ndtri

from talkrank.emulator.event import SimulatedEvent, schedule_votes, simulate_event
from talkrank.rating.matrix import VoteMatrix
from talkrank.rating.probit import Observations
from talkrank.rating.probit_fit import fit_probit

TYPICAL_OPTIONS = {
    "loyalty 0.7": {},
    "loyalty 0.95": {"loyalty": 0.95},
    "loyalty 0.9, rooms 6:3:1": {"loyalty": 0.9, "rooms": (6, 3, 1)},
    "25% of slots voted": {"turnout": 0.25},
}


def simulate_random_clickers(seed):
    """Simulate an event in which one voter in ten picks scores at random."""
    event = simulate_event(seed)
    random = np.random.default_rng([seed, 1])
    is_random = (random.random(300) < 0.1)[event.voter]
    return replace(
        event, score=np.where(is_random, random.integers(1, 6, len(is_random)), event.score)
    )


def with_friends(seed):
    """Simulate an event where three speakers each bring 15 friends, who only give one five."""
    event = simulate_event(seed)
    talks = np.repeat(np.random.default_rng([seed, 1]).choice(24, 3, replace=False), 15)
    return replace(
        event,
        voter=np.append(event.voter, 300 + np.arange(45)),
        talk=np.append(event.talk, talks),
        score=np.append(event.score, np.full(45, 5.0)),
        seconds=np.append(event.seconds, np.full(45, event.seconds[-1])),
    )


def with_spoilers(event, rating, ballots):
    """Return `event` with `ballots` more, and their target: the talk that `rating` puts 6th.

    Each gives that talk a 5, and a 1 to the best talk of every other slot.
    """
    tracks = event.track.max() + 1
    target = np.argsort(-rating)[5]
    by_slot = rating.reshape(-1, tracks)
    talks = np.arange(len(by_slot)) * tracks + by_slot.argmax(axis=1)
    talks[target // tracks] = target
    scores = np.where(talks == target, 5.0, 1.0)
    voters = event.voter.max() + 1 + np.arange(ballots)
    attacked = replace(
        event,
        voter=np.append(event.voter, np.repeat(voters, len(talks))),
        talk=np.append(event.talk, np.tile(talks, ballots)),
        score=np.append(event.score, np.tile(scores, ballots)),
        seconds=np.append(event.seconds, np.full(ballots * len(talks), event.seconds[-1])),
    )
    return attacked, target


def anonymous(seed):
    """Simulate a form that identifies no voter, so that each vote has a voter of its own."""
    event = simulate_event(seed)
    return replace(event, voter=np.arange(len(event.voter)))


SIMULATED = {
    name: partial(simulate_event, **options) for name, options in TYPICAL_OPTIONS.items()
} | {
    "15% fives": partial(simulate_event, fives=0.15),
    "900 voters, loyalty 0.9": partial(simulate_event, voters=900, loyalty=0.9),
    "voters use the scale differently": partial(simulate_event, habit_sd=0.4),
    "good talks draw bigger rooms": partial(simulate_event, loyalty=0.4, draw=1.5),
    "10% random clickers": simulate_random_clickers,
    "speakers' friends": with_friends,
    "anonymous votes": anonymous,
}


def read_panel(path):
    """Return a `voter,talk,score` file as a dense voters-by-talks array, and the talks' names."""
    with path.open(newline="") as file:
        voters, talks, scores = zip(*list(csv.reader(file))[1:], strict=True)
    voter = np.unique(voters, return_inverse=True)[1]
    names, talk = np.unique(talks, return_inverse=True)
    panel = np.full((voter.max() + 1, len(names)), np.nan)
    panel[voter, talk] = np.array(scores, float)
    return panel, names.tolist()


def masked(panel, seed, tracks=3, loyalty=0.9, truth=None):
    """Return an event of up to 24 of the panel's items, rated by up to 300 of its people.

    Home tracks follow each person's mean score plus noise of twice its spread, so clusters differ
    in leniency about as much as simulated ones. `truth` defaults to the whole panel's means.
    """
    random = np.random.default_rng(seed)
    slots = min(8, panel.shape[1] // tracks)
    items = random.choice(panel.shape[1], slots * tracks, replace=False)
    people = random.choice(len(panel), min(300, len(panel)), replace=False)
    leniency = np.nanmean(panel[people], axis=1)
    order = np.argsort(np.argsort(leniency + random.normal(0, 2 * leniency.std(), len(people))))
    turnout = 0.6 if len(people) == 300 else 1.0
    home_track = order * tracks // len(people)
    voter, talk = schedule_votes(random, home_track, np.ones(tracks), slots, loyalty, turnout)
    score = panel[people[voter], items[talk]]
    is_rated = ~np.isnan(score)
    truth = np.nanmean(panel[:, items], axis=0) if truth is None else truth[items]
    track = np.arange(len(items)) % tracks
    return SimulatedEvent(
        voter[is_rated], talk[is_rated], score[is_rated], np.zeros(is_rated.sum()), truth, track
    )


def redealt(panel, seed):
    """Return a masked panel of the same people, whose items have resampled true qualities.

    A panel has one set of items, so all its events repeat one contest, and odds can only be right
    on average over contests. Here each item keeps who rated it and the order in which they liked
    it, and so every real leniency and taste. Its quality is drawn afresh, with the panel's spread.
    """
    random = np.random.default_rng([seed, 1])
    rated = ~np.isnan(panel)
    rank = np.argsort(np.argsort(panel + random.uniform(0, 1e-6, panel.shape), axis=0), axis=0)
    utility = ndtri(np.where(rated, (rank + 0.5) / rated.sum(axis=0), np.nan))
    spread = np.nanmean(panel, axis=0).std() / np.nanstd(panel, axis=0).mean()
    quality = random.normal(0, spread, panel.shape[1])
    return masked(_discretize_like(panel, utility + quality), seed, truth=quality)


def idealised(panel, seed):
    """Return the opposite of `redealt`: the panel's own items, with voters that fit the model.

    The items keep their order, their ties and their gaps. The voters have a leniency and normal
    noise, and no tastes. What is wrong with the odds here is due to the contest alone.
    """
    quality, leniency_sd = _fit_panel(panel.tobytes(), panel.shape)
    random = np.random.default_rng([seed, 1])
    leniency = random.normal(0, leniency_sd, (len(panel), 1))
    latent = quality + leniency + random.normal(size=panel.shape)
    return masked(_discretize_like(panel, latent), seed, truth=quality)


@cache
def _fit_panel(cells, shape):
    """Return a panel's fitted qualities in the order of its means, and its leniencies' spread."""
    panel = np.frombuffer(cells).reshape(shape)
    voter, talk = np.nonzero(~np.isnan(panel))
    votes = VoteMatrix.from_votes(voter, talk, panel[voter, talk], shape[1])
    level = np.unique(votes.score, return_inverse=True)[1]
    single_cluster = np.ones((votes.voter_count, 1))
    fitted = fit_probit(
        Observations(votes, level, single_cluster, np.ones(votes.voter_count))
    ).parameters
    means = np.nanmean(panel, axis=0)
    assigned = np.sort(fitted.quality)[np.argsort(np.argsort(means))]
    tie_group = np.unique(means, return_inverse=True)[1]
    return (np.bincount(tie_group, assigned) / np.bincount(tie_group))[
        tie_group
    ], fitted.spreads.leniency


def _discretize_like(panel, latent):
    """Return `latent` as scores, with the panel's blanks and its frequency of each score."""
    rated = ~np.isnan(panel)
    scores = np.full(panel.shape, np.nan)
    scores[rated] = np.sort(panel[rated])[np.argsort(np.argsort(latent[rated]))]
    return scores


def load_panel_workloads(directory, transform=masked):
    """Return a function from a seed to an event for each panel in `directory`, if given."""
    if directory is None:
        return {}
    factories = {}
    for path in sorted(directory.glob("*.csv")):
        if ".aspects" not in path.name:
            panel, _ = read_panel(path)
            factories[path.stem] = partial(transform, panel)
    return factories


def misordered(rating, truth):
    """Return the percentage of truly different pairs in the wrong order. A tie counts half."""
    rating = _normalize_rating(rating)
    better = truth[:, None] > truth
    agreement = np.sign(rating[:, None] - rating)[better]
    return 100 * (0.5 - 0.5 * agreement.mean())


def score_top_choice(rating, truth):
    """Return 100 if the true best talk is first, divided among any that tie for first."""
    rating = _normalize_rating(rating)
    return 100 * (truth == truth.max())[rating == rating.max()].mean()


def _normalize_rating(rating):
    """Return `rating` without rounding error, and with unrated talks last."""
    return np.round(np.nan_to_num(rating, nan=-1e9), 9)
