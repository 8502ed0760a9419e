"""The best path through a few slots in each frame, without a loop over the frames."""

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices


def best_path(first: Floats, moves: Floats) -> Indices:
    """Each frame's slot, from the `first` frame's scores (K,) and those of the `moves` (from, to, T - 1).

    Neighbouring moves are joined in pairs until one is left, and then each pair's best middle is looked up.
    That is K times Viterbi's work, but in log T steps, which spares the default tracker loading numba.
    """
    slots, _, count = moves.shape
    size = 1 << max(count - 1, 0).bit_length()
    joined = np.zeros((slots, slots, size))  # the moves past the end are free
    joined[:, :, :count] = moves
    levels = []
    while joined.shape[2] > 1:
        levels.append(joined[:, :, None, ::2] + joined[None, :, :, 1::2])  # from, middle, to, pair
        joined = np.maximum.reduce(levels[-1], axis=1)
    path, pairs = np.empty(size + 1, np.intp), np.arange(size // 2)
    path[::size] = divmod(int((first[:, None] + joined[:, :, 0]).argmax()), slots)
    for through in reversed(levels):
        span = size // through.shape[3]
        middles = through[path[:-1:span], :, path[span::span], pairs[: size // span]]
        path[span // 2 :: span] = middles.argmax(axis=1)
    return path[: count + 1]
