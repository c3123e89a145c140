"""The expected result of a form, computed from the definitions with none of talkrank's code."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Vote:
    """One talk in one row. `value` is a score, higher being better, or a place on a ballot."""

    voter: str
    talk: int  # an index into the form's titles
    value: int | Fraction


@dataclass(frozen=True)
class ExpectedResult:
    """Counted votes by talk, and the talks tied at the top: none if no two can be compared."""

    votes: dict[int, int]
    winners: frozenset[int]


def rank_by_relative(rows):
    """Rank by the relative rating. A talk that shares no voter with another is unranked."""
    scores = _get_latest_scores(rows)
    ratings = defaultdict(Fraction)
    for talk, talk_scores in scores.items():
        for rival, rival_scores in scores.items():
            shared_voters = talk_scores.keys() & rival_scores.keys()
            if rival != talk and shared_voters:
                difference = sum(
                    talk_scores[voter] - rival_scores[voter] for voter in shared_voters
                )
                ratings[talk] += Fraction(difference, len(shared_voters)) / len(scores)
    return ExpectedResult(_count_votes(scores), _find_winners(ratings))


def rank_by_mean(rows):
    """Rank by the mean score."""
    scores = _get_latest_scores(rows)
    means = {
        talk: Fraction(sum(by_voter.values()), len(by_voter)) for talk, by_voter in scores.items()
    }
    return ExpectedResult(_count_votes(scores), _find_winners(means))


def rank_by_points(rows, points=None):
    """Rank each voter's latest ballot by the sum of points.

    `points` lists what each place earns. Without it the first earns as many as the largest place
    that anybody gave, and that place earns 1. A pick or a checked option is first.
    """
    latest = {}
    for ballot in rows:
        if ballot:
            latest[ballot[0].voter] = ballot
    counted = [vote for ballot in latest.values() for vote in ballot]
    if points is None:
        max_place = max((vote.value for vote in counted), default=0)
        points = range(max_place, 0, -1)
    sums = Counter()
    for vote in counted:
        sums[vote.talk] += points[vote.value - 1]
    return ExpectedResult(dict(Counter(vote.talk for vote in counted)), _find_winners(sums))


def _get_latest_scores(rows):
    scores = defaultdict(dict)
    for row in rows:
        for vote in row:
            scores[vote.talk][vote.voter] = vote.value
    return scores


def _count_votes(scores):
    return {talk: len(by_voter) for talk, by_voter in scores.items()}


def _find_winners(ratings):
    best = max(ratings.values(), default=None)
    return frozenset(talk for talk, rating in ratings.items() if rating == best)
