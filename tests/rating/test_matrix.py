"""The optimized array routines, against plain equivalents."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from talkrank.emulator.event import simulate_event
from talkrank.rating.calibrated import fit_calibrated
from talkrank.rating.matrix import argsort_stable, find_duplicates, label_components


@given(st.lists(st.integers(-3, 3) | st.sampled_from([2**40, -(2**40)])))
def test_sorting_and_duplicate_detection_match_the_standard_library(keys):
    array = np.array(keys, int)
    assert argsort_stable(array).tolist() == sorted(range(len(keys)), key=keys.__getitem__)
    assert find_duplicates(array).tolist() == [Counter(keys)[key] > 1 for key in keys]


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), max_size=12))
def test_component_labels_match_scipy(edges):
    adjacency = np.zeros((9, 9), bool)
    for edge in edges:
        adjacency[edge] = True
    assert (
        label_components(adjacency).tolist()
        == connected_components(adjacency, directed=False)[1].tolist()
    )


def test_ratings_are_bit_identical_for_any_cpu_count(monkeypatch):
    monkeypatch.setattr("talkrank.rating.matrix.MAX_BLOCK_VOTERS", 20)
    event = simulate_event(1)
    ratings = []
    for cpu_count in (1, 4):
        monkeypatch.setattr("os.cpu_count", lambda cpu_count=cpu_count: cpu_count)
        ratings.append(fit_calibrated(event.matrix, event.track).rating.tolist())
    assert ratings[0] == ratings[1]
