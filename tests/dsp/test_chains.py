import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pat_tools.dsp.paths import chains


@pytest.mark.parametrize("seed", range(6))
def test_the_best_path_equals_a_dense_viterbi(seed):
    rng, (units, states) = np.random.default_rng(seed), [(4, 3), (3, 2), (1, 3)][seed % 3]
    scores, stays = rng.normal(0, 3, (40, units, states)), rng.uniform(0.1, 0.9, (units, states))
    moves = rng.dirichlet(np.ones(units), units)
    dense = np.diag(stays.ravel()) + np.diag(
        (1 - stays.ravel()[:-1]) * (np.arange(1, stays.size) % states > 0), 1
    )
    dense[states - 1 :: states, ::states] += (1 - stays[:, -1:]) * moves
    dense, flat = np.log(dense + 1e-300), scores.reshape(40, -1)
    best = flat[0]
    for row in flat[1:]:
        best = (best[:, None] + dense).max(axis=0) + row
    path = chains.best_path(scores, stays, moves)
    assert flat[np.arange(40), path].sum() + dense[path[:-1], path[1:]].sum() == pytest.approx(best.max())


def test_states_share_each_run_evenly():
    units = np.array([2, 2, 2, 2, 2, 2, -1, -1, 0, 1, 1, 1])
    assert np.maximum(chains.spread_evenly(units, 3), -1).tolist() == [6, 6, 7, 7, 8, 8, -1, -1, 1, 3, 4, 5]


@given(st.lists(st.integers(-2, 3), min_size=1, max_size=30))
def test_sums_equal_a_masked_sum(labels):
    labels, rows = np.array(labels), np.random.default_rng(0).normal(size=(len(labels), 2))
    np.testing.assert_allclose(
        chains.sums(rows, labels, 4), (labels == np.arange(4)[:, None]) @ rows, atol=1e-12
    )
