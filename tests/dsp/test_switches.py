from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pat_tools.dsp.paths import switches


def total(scores, penalty, path):
    return scores[np.arange(len(path)), path].sum() - penalty * np.count_nonzero(np.diff(path))


@given(st.integers(1, 3), st.integers(1, 7), st.integers(1, 4), st.integers(0, 99))
def test_no_path_is_better_even_among_ties(count, frames, penalty, seed):
    scores = np.random.default_rng(seed).integers(-3, 3, (frames, count))
    best = max(total(scores, penalty, np.array(path)) for path in product(range(count), repeat=frames))
    assert total(scores, penalty, switches.best_path(scores, penalty)) == best


@pytest.mark.parametrize("frames", [switches.WINDOW + more for more in (0, 1, 2, 2801)])
@pytest.mark.parametrize("penalty", [0.1, 5])
def test_a_long_path_scores_as_viterbis(frames, penalty):
    scores = np.random.default_rng(frames).normal(size=(frames, 5))
    reached = scores[0]
    for row in scores[1:]:
        reached = np.maximum(reached, reached.max() - penalty) + row
    assert total(scores, penalty, switches.best_path(scores, penalty)) == pytest.approx(reached.max())
