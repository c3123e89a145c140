"""The benchmarks' workloads and metrics have the properties that they claim."""

import numpy as np
import pytest

from benchmarks.accuracy import fit, odds_measures
from benchmarks.peers import least_squares, steadied_p910
from benchmarks.workloads import anonymous, idealised, masked, misordered, redealt
from talkrank.emulator.event import simulate_event
from talkrank.rating.matrix import compute_means


def test_a_shared_first_place_is_split_and_counted_separately():
    result = fit(simulate_event(1))
    true_quality = np.zeros(24)
    true_quality[np.argsort(-result.rating)[:4]] = 1
    measures = odds_measures(result, true_quality, np.full(24, True))
    assert measures["observed"] == 25
    assert measures["shared first"] == 100


def test_a_resampled_panel_follows_the_new_qualities():
    random = np.random.default_rng(0)
    panel = np.rint(random.normal(3, 1, (300, 24)) + random.normal(0, 0.7, 24)).clip(1, 5)
    panel[:, 0] = np.where(np.arange(300) < 100, panel[:, 0], np.nan)
    first_event = redealt(panel, 1)
    second_event = redealt(panel, 2)
    assert not np.allclose(np.sort(first_event.quality), np.sort(second_event.quality))
    assert misordered(fit(first_event).rating, first_event.quality) < 15
    assert set(first_event.score) == {1, 2, 3, 4, 5}


def test_an_idealised_panel_keeps_its_order_and_its_ties():
    random = np.random.default_rng(0)
    panel = np.rint(random.normal(3, 1, (300, 24)) + random.normal(0, 0.7, 24)).clip(1, 5)
    panel[:, 1] = panel[::-1, 0]
    ideal = idealised(panel, 1)
    real = masked(panel, 1)
    assert misordered(ideal.quality, real.quality) == 0
    assert len(set(ideal.quality)) == len(set(real.quality)) < 24
    assert misordered(fit(ideal).rating, real.quality) < 15


@pytest.mark.parametrize("seed", range(3))
def test_steadied_p910_does_not_collapse_on_voters_who_give_only_fives(seed):
    event = simulate_event(seed)
    baseline_error = misordered(least_squares(event.matrix), event.quality)
    assert misordered(steadied_p910(event.matrix), event.quality) < baseline_error + 3
    assert (
        misordered(steadied_p910(event.matrix, prior_votes=1e-6), event.quality)
        > baseline_error + 3
    )


def test_steadied_p910_is_the_mean_if_nobody_votes_twice():
    votes = anonymous(1).matrix
    np.testing.assert_allclose(steadied_p910(votes), compute_means(votes))
