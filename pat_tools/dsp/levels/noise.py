"""Estimating a recording's background from the recording itself (section 3.4)."""

import numpy as np

from pat_tools.dsp.arrays import Floats, running

CELL = 10  # slow quantities are kept for cells of this many frames
# Speech leaves a gap in any one bin within this many cells on either side.
FLOOR_REACH = 15
LEVEL_REACH = 20
LEADING = slice(2, 12)  # the first frames that lie wholly inside the recording
# Relative to the recording's RMS. Anything quieter is digital silence, which says nothing of the noise.
NOTHING = 1e-6


def cell_means(rows: Floats, size: int) -> Floats:
    """The mean of every `size` rows. The last cell may overlap its neighbour, so that it too is whole."""
    if len(rows) % size:
        cells = -(-len(rows) // size)
        members = np.arange(cells * size)
        members[-size:] -= cells * size - len(rows)
        rows = rows.take(members, axis=0, mode="clip")
    means: Floats = np.einsum("cn...->c...", rows.reshape(-1, size, *rows.shape[1:])) / size
    return means


def floor(cells: Floats) -> Floats:
    """The background in each cell and bin: the highest curve under `cells` that has no brief peaks.

    This is a morphological opening. Unlike a running minimum, it follows a step in the noise at once.
    """
    sounding = np.where(cells.max(axis=1, keepdims=True) > NOTHING, cells, np.inf)
    opened = running(np.maximum, running(np.minimum, sounding, FLOOR_REACH), FLOOR_REACH)
    background: Floats = np.minimum(opened, cells)
    return background


def leading(magnitudes: Floats, powers: Floats) -> Floats:
    """sigma_n of eq. 28, or zero if the recording does not begin more quietly than it goes on."""
    if len(magnitudes) < LEADING.stop or powers[LEADING].mean() > 0.75 * powers.mean():
        return np.zeros(magnitudes.shape[1], np.float32)
    mean: Floats = magnitudes[LEADING].mean(axis=0)
    return mean
