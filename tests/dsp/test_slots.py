from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pat_tools.dsp.paths import slots


def total(first, moves, path):
    return first[path[0]] + moves[path[:-1], path[1:], np.arange(len(path) - 1)].sum()


@given(st.integers(1, 3), st.integers(1, 7), st.integers(0, 99))
def test_no_path_is_better_even_among_ties(count, frames, seed):
    rng = np.random.default_rng(seed)
    first, moves = rng.integers(-3, 3, count), rng.integers(-3, 3, (count, count, frames - 1))
    best = max(total(first, moves, np.array(path)) for path in product(range(count), repeat=frames))
    assert total(first, moves, slots.best_path(first, moves)) == best


@pytest.mark.parametrize("frames", [256, 257, 258, 3001])
def test_a_long_path_scores_as_viterbis(frames):
    rng = np.random.default_rng(frames)
    first, moves = rng.normal(size=4), rng.normal(size=(4, 4, frames - 1))
    reached = first
    for move in moves.transpose(2, 0, 1):
        reached = (reached[:, None] + move).max(axis=0)
    path = slots.best_path(first, moves)
    assert len(path) == frames
    assert total(first, moves, path) == pytest.approx(reached.max())
