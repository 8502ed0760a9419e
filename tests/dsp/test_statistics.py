from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from pat_tools.dsp.learning import gaussians, reservoir
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.tracks import metrics


def test_gaussians_equal_scipy_and_numpy():
    rng = np.random.default_rng(0)
    rows, clusters, weights = rng.normal(size=(200, 3)), rng.integers(2, size=200), rng.random(200)
    moments = gaussians.moments(rows, clusters, weights, 3)
    for cluster in range(2):
        own, average = clusters == cluster, moments[cluster] / moments[cluster, -1, -1]
        mean, covariance = average[-1, :-1], np.cov(rows[own].T, aweights=weights[own], ddof=0)
        np.testing.assert_allclose(average[:-1, :-1] - np.outer(mean, mean), covariance)
        expected = [stats.multivariate_normal(each, covariance).logpdf(rows) for each in (mean, -mean)]
        np.testing.assert_allclose(
            gaussians.log_likelihood(rows, np.array([mean, -mean]), covariance).T, expected
        )
    assert not moments[2].any()


def test_k_means_uses_no_more_clusters_than_there_are_points():
    clusters = gaussians.k_means(np.repeat(np.eye(3), 5, axis=0), 10, np.random.default_rng(0)).reshape(3, 5)
    assert len(set(clusters[:, 0])) == 3
    assert (clusters == clusters[:, :1]).all()


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("residual", [False, True])
def test_network_gradients_equal_finite_differences(causal, residual):
    rng = np.random.default_rng(0)
    rows, target = rng.normal(size=(12, 4)), rng.normal(size=(12, 2))
    made = Network.untrained(rows, (5, 5, 5, 2), (1, 3, 3, 1), rng)
    network = Network(
        made.centre,
        made.spread,
        [w.astype(float) for w in made.weights],
        [b + rng.random(len(b)) for b in made.biases],
        causal=causal,
        residual=residual,
    )
    gradients = network.gradients((rows, lambda output: output - target))
    for values, gradient in zip([*network.weights, *network.biases], gradients, strict=True):
        direction, losses = rng.normal(size=values.shape), []
        for move in 1e-6, -2e-6:
            values += move * direction
            losses.append(0.5 * ((replace(network)(rows) - target) ** 2).sum())
        values += 1e-6 * direction
        assert (losses[0] - losses[1]) / 2e-6 == pytest.approx((gradient * direction).sum(), rel=1e-4)


def test_reservoir_is_bounded_ordered_and_spread():
    (kept,) = reservoir.sample(([(np.full(10, n),)] for n in range(1000)), 500, 0)
    assert len(kept) == 500
    assert (np.diff(kept) >= 0).all()
    assert kept.min() < 100 and kept.max() > 900


def test_measures_on_a_worked_example():
    reference = np.array([0, 0, 0, 0, 100, 100, 100, 100, 100, 100.0])
    estimate = np.array([0, 0, 0, 90, 0, 0, 50, 103, 96, 100.0])
    counts = metrics.count_errors(estimate, reference, 3).sum(axis=0)
    np.testing.assert_allclose(metrics.measures(counts), [25, 100 / 3, 25, np.sqrt(25 / 3), 40])


def test_intervals_agree_with_scipy():
    rng = np.random.default_rng(0)
    units = np.stack([rng.integers(20, size=(80, 5)), np.full((80, 5), 100)], axis=1).astype(float)
    expected = stats.bootstrap([units[:, 0, 0]], np.mean, method="percentile").confidence_interval
    np.testing.assert_allclose(metrics.intervals(units, 0)[:, 0], expected, atol=0.25)
