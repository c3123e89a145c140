"""Select an event's highlights, with tracks and tags as the aspects of αβ-nDCG."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from talkrank.model.talks import Talk
from talkrank.model.tally import Tally
from talkrank.rating.ndcg import build_aspect_table, select_highlights

MAX_TAGS_PER_TALK = 2  # each aspect adds gain, so a talk's further tags are ignored


class Highlight(Struct, frozen=True):
    """One talk of the list. The field names are JSON keys."""

    talk: str
    rank: int
    track: str
    adds: list[str]  # the track and tags that no talk higher in the list has


class Highlights(Struct, frozen=True):
    """The list by place, with its metrics and the top k talks'. The field names are JSON keys."""

    talks: list[Highlight]
    alpha_beta_ndcg: float
    tracks_covered: int
    top_k_alpha_beta_ndcg: float
    top_k_tracks_covered: int
    tracks: int
    voters: int
    voters_left_out: int


class _Aspect(NamedTuple):
    kind: str  # a track and a tag may share a name
    name: str


def compute_highlights(tally: Tally, placed: list[int], k: int) -> Highlights | None:
    """Return up to `k` of the talk indices in `placed`, which is ordered best first.

    Return None if the talks have no tracks or tags, or no voter liked any of them.
    """
    eligible = sorted(placed)  # all further indices are into this list
    talks = [tally.talks[index] for index in eligible]
    low, high = tally.scale
    if not k or low == high or not any(talk.track or talk.tags for talk in talks):
        return None
    votes = tally.votes.select_talks(np.array(eligible))
    votes = replace(votes, score=votes.score - low)
    ranking = np.searchsorted(eligible, placed)
    aspects = list(map(_list_aspects, talks))
    aspect_table, _ = build_aspect_table(aspects)
    _, track_indices = np.unique([talk.track for talk in talks], return_inverse=True)
    selection = select_highlights(votes, aspect_table, track_indices, ranking, k, high - low)
    if not selection:
        return None

    highlights = []
    covered: set[_Aspect] = set()
    for index in selection.talks:
        adds = [aspect.name for aspect in aspects[index] if aspect.name and aspect not in covered]
        rank = placed.index(eligible[index]) + 1
        highlights.append(Highlight(talks[index].title, rank, talks[index].track, adds))
        covered.update(aspects[index])
    return Highlights(
        talks=highlights,
        alpha_beta_ndcg=selection.score,
        tracks_covered=_count_tracks([talks[index] for index in selection.talks]),
        top_k_alpha_beta_ndcg=selection.top_k_score,
        top_k_tracks_covered=_count_tracks([talks[index] for index in ranking[:k]]),
        tracks=_count_tracks(talks),
        voters=selection.voter_count,
        voters_left_out=selection.excluded_voter_count,
    )


def _count_tracks(talks: list[Talk]) -> int:
    return len({talk.track for talk in talks if talk.track})


def _list_aspects(talk: Talk) -> list[_Aspect]:
    """Treat "no track" as a track if `talk` has no tags, since only an aspect yields gain."""
    tags = [_Aspect("tag", tag) for tag in talk.tags[:MAX_TAGS_PER_TALK]]
    return tags if tags and not talk.track else [_Aspect("track", talk.track), *tags]
