import numpy as np
import pytest

from pat_tools.pat.tube.gaussian import Tube


@pytest.fixture
def random_tube():
    def make(settings, rng):
        count, size = sum(settings.tubes), settings.coefficients + settings.aperiodic
        envelope, roots = rng.normal(size=(count, size)), rng.normal(size=(count, size, size))
        gain = rng.uniform(1, 3, count)
        return Tube(
            gain,
            rng.uniform(0.1, 0.2, count),
            envelope / np.linalg.norm(envelope, axis=1, keepdims=True),
            0.01 * (roots @ roots.mT / size + 0.1 * np.eye(size)),
            gain**2,
            rng.uniform(0.005, 0.02, settings.bins.stop - settings.bins.start),
        )

    return make
