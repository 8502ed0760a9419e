"""Slow quantities, such as the speech level and the noise floor, are kept for cells of several frames."""

import numpy as np

from pat_tools.dsp.arrays import Floats

CELL = 10  # frames


def cell_means(rows: Floats, size: int) -> Floats:
    """The mean of every `size` rows. The last cell may overlap its neighbour, so that it too is whole."""
    if len(rows) % size:
        cells = -(-len(rows) // size)
        members = np.arange(cells * size)
        members[-size:] -= cells * size - len(rows)
        rows = rows.take(members, axis=0, mode="clip")
    means: Floats = np.einsum("cn...->c...", rows.reshape(-1, size, *rows.shape[1:])) / size
    return means
