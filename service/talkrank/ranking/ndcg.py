"""The API's metrics for one voter: `talkrank.alpha_beta_ndcg` and `talkrank.ndcg`."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from talkrank.errors import SetupError
from talkrank.rating.matrix import VoteMatrix
from talkrank.rating.ndcg import (
    DEFAULT_ALPHA,
    DEFAULT_BETA,
    NdcgScorer,
    build_aspect_table,
    compute_discounts,
)


def alpha_beta_ndcg[Id: Hashable](
    ranking: Sequence[Id],
    ratings: Mapping[Id, float],
    aspects: Mapping[Id, Iterable[Hashable]],
    k: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    beta: float = DEFAULT_BETA,
    top_score: float = 5,
    *,
    interest: Mapping[Any, float] | None = None,
) -> float:
    """Return one voter's αβ-nDCG of the first `k` talks of `ranking` (default: all of them).

    `aspects` lists every eligible talk, and the ideal list is drawn from all of them. `ratings`
    holds scores from 0 to `top_score`, which are not rescaled. `alpha` is the satisfaction from an
    unrated talk and `beta` the confidence in ratings. `interest` overrides the aspect weights that
    follow from `ratings`.

    The ideal list is greedy, so the result can be slightly above 1 if talks have several aspects.
    It is NaN if `ratings` is empty or no list could satisfy the voter.
    Raise SetupError, a ValueError, for an invalid argument.
    """
    k = _validate_arguments(ranking, ratings, k, top_score)
    _validate_fraction("alpha", alpha)
    _validate_fraction("beta", beta)
    for aspect, weight in (interest or {}).items():
        _validate_fraction(f"interest[{aspect!r}]", weight)
    if not 0 < top_score < math.inf:
        raise SetupError("ndcg_invalid_top_score", value=top_score)
    for talk in (*ranking, *ratings):
        if talk not in aspects:
            raise SetupError("ndcg_unknown_talk", talk=repr(talk))
    if not ratings:
        return math.nan

    talks = sorted(aspects, key=_to_sort_key)
    talk_index = {talk: index for index, talk in enumerate(talks)}
    table, aspect_ids = build_aspect_table([_to_collection(aspects[talk]) for talk in talks])
    votes = VoteMatrix.from_votes(
        voter=np.zeros(len(ratings), int),
        talk=np.array([talk_index[talk] for talk in ratings]),
        score=np.array([ratings[talk] for talk in ratings], float),
        talk_count=len(talks),
    )
    gamma = None
    if interest is not None:
        weights = [interest.get(aspect, 0) for aspect in aspect_ids]
        gamma = np.array([0, *weights], float)[:, None]  # aspect ids start at 1
    scorer = NdcgScorer(votes, table, top_score, min(k, len(talks)), alpha, beta, gamma)
    return float(scorer.score_list(np.array([talk_index[talk] for talk in ranking], int))[0])


def ndcg[Id: Hashable](
    ranking: Sequence[Id], ratings: Mapping[Id, float], k: int | None = None
) -> float:
    """Return the nDCG@`k` of `ranking`, or NaN if no score in `ratings` is above 0.

    A talk's gain is its score, or 0 if it is unrated. Raise SetupError for an invalid argument.
    """
    k = _validate_arguments(ranking, ratings, k, math.inf)

    def compute_dcg(gains: list[float]) -> float:
        return float(compute_discounts(len(gains[:k])) @ gains[:k])

    ideal = compute_dcg(sorted(ratings.values(), reverse=True))
    return compute_dcg([ratings.get(talk, 0) for talk in ranking]) / ideal if ideal else math.nan


def _validate_arguments[Id: Hashable](
    ranking: Collection[Id], ratings: Mapping[Id, float], k: int | None, max_score: float
) -> int:
    """Validate the arguments of both metrics. Return `k`, or by default the list's length."""
    if len(set(ranking)) < len(ranking):
        raise SetupError("ndcg_duplicate_talk", length=len(ranking), distinct=len(set(ranking)))
    for talk, score in ratings.items():
        if not (isinstance(score, Real) and 0 <= score <= max_score and math.isfinite(score)):
            raise SetupError(
                "ndcg_invalid_score", talk=repr(talk), value=repr(score), max=max_score
            )
    if k is not None and not (isinstance(k, Integral) and k >= 1):
        raise SetupError("ndcg_invalid_k", value=repr(k))
    return k or max(len(ranking), 1)


def _validate_fraction(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise SetupError("ndcg_invalid_fraction", name=name, value=value)


def _to_sort_key(talk: Hashable) -> tuple[int, Any]:
    """Order ids of mixed types, so that ties in the ideal list never depend on input order."""
    return (0, talk) if isinstance(talk, Real) else (1, str(talk))


def _to_collection(aspects: Iterable[Hashable]) -> Iterable[Hashable]:
    """Treat a string as one aspect, not as an iterable of characters."""
    return [aspects] if isinstance(aspects, str) else aspects
