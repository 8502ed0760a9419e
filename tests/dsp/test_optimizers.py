"""The optimizers' steps, against the linear algebra that they approximate."""

import numpy as np
import pytest

from pat_tools.dsp.learning.optimizers import Muon


@pytest.mark.parametrize("shape", [(3, 20, 16), (1, 12, 48)])
def test_muon_keeps_the_singular_vectors_and_levels_the_values(shape):
    gradient = np.random.default_rng(0).standard_normal(shape) * np.geomspace(1, 10, shape[-1])
    left, _, right = np.linalg.svd(matrix := gradient.reshape(-1, shape[-1]), full_matrices=False)
    step = Muon(gradient).step(gradient).reshape(matrix.shape) / (Muon.RMS * max(matrix.shape) ** 0.5)
    core = left.T @ step @ right.T
    np.testing.assert_allclose(core, np.diag(core.diagonal()), atol=1e-6)
    assert 0.65 < core.diagonal().min() < core.diagonal().max() < 1.25
