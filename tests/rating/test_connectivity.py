"""Components of the shared-voter graph."""

import numpy as np
import pytest

from talkrank.rating.connectivity import find_components
from talkrank.rating.matrix import VoteMatrix
from tests.helpers import write_csv


def test_talks_share_a_component_only_if_a_path_of_voters_connects_them():
    voter = np.array([0, 0, 1, 1, 2, 2, 3])
    talk = np.array([0, 2, 2, 4, 1, 3, 5])
    votes = VoteMatrix.from_votes(voter, talk, np.ones(7), 7)
    assert find_components(votes).tolist() == [0, 1, 0, 1, 0, 2, 3]


@pytest.mark.parametrize(("linking_count", "expects_warning"), [(0, True), (2, True), (15, False)])
@pytest.mark.parametrize("with_tracks", [True, False])
def test_weakly_connected_rooms_cause_a_warning(
    rank_json, linking_count, expects_warning, with_tracks
):
    votes = [(f"v{v}", f"{'AB'[v % 2]}{t}", 3 + (v + t) % 3) for v in range(60) for t in range(4)]
    votes += [(f"v{2 * v}", "B0", 4) for v in range(linking_count)]
    rows = [
        ["voter", "talk", "score", "track"],
        *([*vote, vote[1][0] * with_tracks] for vote in votes),
    ]
    warnings = rank_json(write_csv(rows))["warnings"]
    assert bool(warnings) == expects_warning
    assert all(f"({linking_count})" in warning for warning in warnings)
