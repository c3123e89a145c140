"""A seeded simulation of a multi-track event, in which each talk's true quality is known."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from talkrank.rating.matrix import FloatArray, IntArray, VoteMatrix

LONG_HEADER = ["Timestamp", "Email Address", "Which talk?", "How was it?", "Comments"]
SLOT_SECONDS = 1800
MEAN_VOTE_DELAY_SECONDS = 150  # after the end of a talk
VOTES_PER_COMMENT = 7

# Standard deviations, on the scale of a talk's quality.
LENIENCY_SD = 0.8
CLUSTER_LENIENCY_SD = 0.4  # of the leniency that the voters of one home track share
NOISE_SD = 0.7

# The cumulative shares of 1, 2, 3 and 4 among the scores below 5.
LOW_SCORE_SHARES = (0.05, 0.15, 0.4, 1)

_VERBS = (
    "Debugging",
    "Scaling",
    "Testing",
    "Rethinking",
    "Securing",
    "Profiling",
    "Teaching",
    "Shipping",
)
_TOPICS = (
    "Web",
    "Data",
    "Cloud",
    "Mobile",
    "Games",
    "Compilers",
    "Robots",
    "Search",
    "Audio",
    "Maps",
)
_SUFFIXES = ("apps", "at night", "on a budget", "in teams", "for fun")
_COMMENTS = (
    "Clear and useful.",
    "A little fast for me.",
    "Loved the live demo!",
    "More examples, please.",
)


@dataclass(frozen=True, eq=False)
class SimulatedEvent:
    """The votes and talks of an event. A talk's index is `slot * track_count + track`."""

    # One element for each vote, in chronological order.
    voter: IntArray
    talk: IntArray
    score: FloatArray
    seconds: FloatArray  # since the start of the event

    # One element for each talk.
    quality: FloatArray
    track: IntArray

    @property
    def matrix(self) -> VoteMatrix:
        """The votes as input to the rating methods."""
        return VoteMatrix.from_votes(self.voter, self.talk, self.score, len(self.quality))

    @property
    def track_names(self) -> list[str]:
        """The name of each talk's track."""
        return [_generate_track_name(track) for track in self.track.tolist()]

    @property
    def titles(self) -> list[str]:
        """The title of each talk."""
        track_count = int(self.track.max()) + 1
        return [_generate_title(*divmod(talk, track_count)) for talk in range(len(self.track))]

    def to_rows(self, start: datetime) -> list[list[object]]:
        """Return the votes as response rows under LONG_HEADER, for an event starting at `start`."""
        titles = self.titles
        columns = (self.seconds, self.voter, self.talk, self.score)
        votes = zip(*(column.tolist() for column in columns), strict=True)
        rows: list[list[object]] = []
        for seconds, voter, talk, score in votes:
            timestamp = start + timedelta(seconds=seconds)
            email = f"voter{voter}@example.org"
            comment = (
                "" if (voter + talk) % VOTES_PER_COMMENT else _COMMENTS[voter % len(_COMMENTS)]
            )
            rows.append([timestamp, email, titles[talk], int(score), comment])
        return rows


def schedule_votes(
    random: np.random.Generator,
    home_tracks: IntArray,
    track_weights: FloatArray,
    slot_count: int,
    loyalty: float,
    turnout: float,
) -> tuple[IntArray, IntArray]:
    """Sample who rates which talk, and return the voter index and talk index of each vote.

    `home_tracks` has one element for each voter. A voter who leaves that track picks one in
    proportion to `track_weights`, which has one row in all or one for each slot. `loyalty` and
    `turnout` are as in `simulate_event`.
    """
    track_count = track_weights.shape[-1]
    voter, slot = np.nonzero(random.random((len(home_tracks), slot_count)) < turnout)

    # Inverse transform sampling, with one distribution for each slot.
    cumulative = np.cumsum(np.broadcast_to(track_weights, (slot_count, track_count)), axis=1)
    distribution = cumulative / cumulative[:, -1:]
    sampled_track = np.count_nonzero(distribution[slot] < random.random((len(slot), 1)), axis=1)

    is_in_home_track = random.random(len(slot)) < loyalty
    track = np.where(is_in_home_track, home_tracks[voter], sampled_track)
    return voter, slot * track_count + track


def simulate_event(
    seed: int,
    *,
    voters: int = 300,
    tracks: int = 3,
    slots: int = 8,
    loyalty: float = 0.7,
    turnout: float = 0.6,
    fives: float = 0.8,
    rooms: tuple[float, ...] | None = None,
    quality_sd: float = 0.5,
    habit_sd: float = 0.0,
    draw: float = 0.0,
) -> SimulatedEvent:
    """Return an event whose scores are quality + leniency + noise, quantized to 1 to 5.

    `voters`, `tracks` and `slots` are counts. `loyalty` is the probability of staying in the home
    track, and `turnout` that of voting in a slot. `fives` is the share of top scores, and `rooms`
    has the tracks' relative sizes. `habit_sd` is the log-scale standard deviation of each voter's
    noise and scale. `draw` is how strongly quality attracts voters who leave their home track.
    """
    random = np.random.default_rng(seed)
    room_sizes = np.array(rooms or (1.0,) * tracks)
    quality = random.normal(0, quality_sd, tracks * slots)
    track = np.arange(len(quality)) % tracks

    home_tracks = random.choice(tracks, voters, p=room_sizes / room_sizes.sum())
    voter_leniency = random.normal(0, LENIENCY_SD, voters)
    cluster_leniency = random.normal(0, CLUSTER_LENIENCY_SD, tracks)
    leniency = voter_leniency + cluster_leniency[home_tracks]

    track_weights = room_sizes * np.exp(draw * quality.reshape(slots, tracks))
    voter, talk = schedule_votes(random, home_tracks, track_weights, slots, loyalty, turnout)

    noise_scale, score_scale = np.exp(random.normal(0, habit_sd, (2, voters)))
    noise = random.normal(0, NOISE_SD, len(talk)) * noise_scale[voter]
    latent_score = (quality[talk] + noise) * score_scale[voter] + leniency[voter]
    thresholds = np.quantile(latent_score, (1 - fives) * np.array(LOW_SCORE_SHARES))
    score = 1.0 + np.searchsorted(thresholds, latent_score)

    end_seconds = (talk // tracks + 1) * SLOT_SECONDS
    seconds = np.rint(end_seconds + random.exponential(MEAN_VOTE_DELAY_SECONDS, len(talk)))
    order = np.argsort(seconds, kind="stable")
    return SimulatedEvent(voter[order], talk[order], score[order], seconds[order], quality, track)


def _generate_track_name(track: int) -> str:
    repeat_count, topic = divmod(track, len(_TOPICS))
    return _append_number(_TOPICS[topic], repeat_count)


def _generate_title(slot: int, track: int) -> str:
    """Return a unique title, such as "Scaling Data in teams"."""
    verb = _VERBS[(slot + track) % len(_VERBS)]
    suffix = _SUFFIXES[(slot + 2 * track) % len(_SUFFIXES)]
    return _append_number(f"{verb} {_generate_track_name(track)} {suffix}", slot // len(_VERBS))


def _append_number(name: str, repeat_count: int) -> str:
    """Return `name`, made unique by a number if the word list has wrapped around."""
    return f"{name} {repeat_count + 1}" if repeat_count else name
