import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from pat_tools.dsp import kernel
from pat_tools.dsp.paths.lattice import IMPOSSIBLE, Lattice


@pytest.fixture(autouse=True, params=["interpreted", "compiled"])
def both_ways(request, monkeypatch):
    monkeypatch.setattr(kernel, "INTERPRETED_ELEMENTS", 0 if request.param == "compiled" else np.inf)


def tiny(seed, unvoiced):
    rng = np.random.default_rng(seed)
    step = np.where(rng.random((5, 5)) < 0.3, IMPOSSIBLE, rng.normal(size=(5, 5)))
    step[0, 0] = 0  # with the first slots, a legal path
    pitches = rng.integers(5, size=(4, 3)) * [0, 1, 1]
    switch = rng.normal(size=(2 + unvoiced, 2 + unvoiced))
    if seed % 2:  # the voiced clusters move alike
        switch[1], switch[:, 1] = switch[0], switch[:, 0]
        switch[1, 1] = switch[0, 0]
    return Lattice(3 * rng.normal(size=(4, 3, 2)), 3 * rng.normal(size=(4, unvoiced)), pitches, switch, step)


def every_path(lattice):
    states = [(c, k) for c in range(2) for k in range(3)] + [(c, 0) for c in range(2, len(lattice.switch))]
    scores = {}
    for path in itertools.product(states, repeat=4):
        score = sum(
            lattice.voiced[t, k, c] if c < 2 else lattice.unvoiced[t, c - 2] for t, (c, k) in enumerate(path)
        )
        for t, ((c, j), (d, k)) in enumerate(itertools.pairwise(path)):
            score += lattice.switch[c, d]
            if c < 2 and d < 2:
                score += lattice.step[lattice.pitches[t, j], lattice.pitches[t + 1, k]]
        scores[path] = score
    return scores


@pytest.mark.parametrize("unvoiced", [0, 2])
@pytest.mark.parametrize("seed", range(4))
def test_decoding_equals_brute_force(seed, unvoiced):
    lattice = tiny(seed, unvoiced)
    scores = every_path(lattice)
    clusters, slots, best = lattice.best_path()
    assert tuple(zip(clusters, slots, strict=True)) == max(scores, key=scores.get)
    assert best == pytest.approx(max(scores.values()))

    voiced, rest, evidence = lattice.posteriors()
    assert evidence == pytest.approx(logsumexp(list(scores.values())))
    expected = np.zeros((4, 3, 2 + unvoiced))
    for path, score in scores.items():
        for t, (c, k) in enumerate(path):
            expected[t, k, c] += np.exp(score - evidence)
    np.testing.assert_allclose(voiced, expected[:, :, :2], atol=1e-9)
    np.testing.assert_allclose(rest, expected[:, 0, 2:], atol=1e-9)
    np.testing.assert_allclose(lattice.voicing_probability(), expected[:, :, :2].sum(axis=(1, 2)), atol=1e-9)


def test_a_forced_path_far_below_the_best_state_does_not_underflow():
    voiced = np.array([[[0.0], [-2000.0]], [[-5000.0], [0.0]]])
    step = np.where(np.eye(2), 0, IMPOSSIBLE)
    lattice = Lattice(voiced, np.empty((2, 0)), np.tile([0, 1], (2, 1)), np.zeros((1, 1)), step)
    assert lattice.posteriors()[2] == pytest.approx(-2000)


def test_one_frame():
    lattice = Lattice(
        np.array([[[1.0], [3.0]]]), np.array([[2.0]]), np.array([[0, 1]]), np.zeros((2, 2)), np.zeros((2, 2))
    )
    clusters, slots, score = lattice.best_path()
    assert (clusters[0], slots[0], score) == (0, 1, 3.0)
