from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from pat_tools.dsp.learning import hmm


def test_forward_backward_matches_a_sum_over_all_paths():
    rng = np.random.default_rng(0)
    lengths, states = np.array([3, 7, 5]), 3
    scores, stays = rng.normal(size=(lengths.sum(), states)), rng.uniform(0.1, 0.9, (3, states))
    posteriors, total = hmm.forward_backward(scores, lengths, stays)
    expected, expected_total = np.zeros_like(scores), 0
    for start, length, stay in zip(np.cumsum(lengths) - lengths, lengths, stays, strict=True):
        rows = np.arange(start, start + length)
        for cuts in combinations(range(1, length), states - 1):
            counts = np.diff([0, *cuts, length])
            path = np.arange(states).repeat(counts)
            expected[rows, path] += np.exp(scores[rows, path].sum()) * np.prod(
                stay ** (counts - 1) * (1 - stay)
            )
        expected_total += np.log(expected[start].sum())
        expected[rows] /= expected[start].sum()
    assert posteriors == pytest.approx(expected)
    assert total == pytest.approx(expected_total)


def test_baum_welch_finds_the_states_that_made_the_tokens():
    rng = np.random.default_rng(1)
    means, units = np.array([[0, 3, 6], [10, 7, 13]]), rng.integers(2, size=300)
    counts = rng.geometric([0.2, 0.5, 0.3], (300, 3))
    truth = (3 * units[:, None] + np.arange(3)).ravel().repeat(counts.ravel())
    rows = means.ravel()[truth, None] + rng.normal(0, 0.7, (len(truth), 2))
    models, states, objectives = hmm.train(hmm.Tokens(rows, counts.sum(axis=1), units), 2, 3, 6)
    assert np.diff(objectives).min() > -1e-9
    assert models.means[..., 0] == pytest.approx(means, abs=0.15)
    assert models.stays == pytest.approx(np.tile([0.8, 0.5, 0.7], (2, 1)), abs=0.06)
    assert min(np.mean(states == truth), np.mean(models.decode(rows) == truth)) > 0.97
    density = stats.multivariate_normal(models.means[1, 2], models.variances[1, 2])
    assert models.scores(rows[:9])[:, 1, 2] == pytest.approx(density.logpdf(rows[:9]))


def test_a_unit_seen_for_one_frame_gets_a_usable_model():
    rows = np.random.default_rng(2).normal(size=(21, 4))
    models, states, _ = hmm.train(hmm.Tokens(rows, np.array([20, 1]), np.array([0, 1])), 2, 5, 6)
    assert np.isfinite(models.scores(rows)).all()
    assert models.means[1] == pytest.approx(np.tile(rows[-1], (5, 1)))
    assert states[-1] // 5 == 1
