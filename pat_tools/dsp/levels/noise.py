"""Estimating a recording's background from the recording itself (section 3.4 of the PAT paper)."""

from functools import partial

import numpy as np

from pat_tools.dsp.arrays import Floats, running
from pat_tools.dsp.blocks import BlockFilter

# Speech leaves a gap in any one bin within this many cells on either side.
FLOOR_REACH = 15
LEADING = slice(2, 12)  # the first frames that lie wholly inside the recording
# Relative to the recording's RMS. Anything quieter is digital silence, which says nothing of the noise.
NOTHING = 1e-6


def floor(look_ahead: int | None = None, reach: int = FLOOR_REACH) -> BlockFilter:
    """From the cells' mean magnitudes to their noise floor. It can use twice its `reach` as `look_ahead`."""
    return BlockFilter.reaching(partial(_opening, reach), 2 * reach, look_ahead)


def _opening(reach: int, cells: Floats) -> Floats:
    """The background in each cell and bin: the highest curve under `cells` that has no brief peaks.

    This is a morphological opening. Unlike a running minimum, it follows a step in the noise at once.
    """
    sounding = np.where(cells.max(axis=1, keepdims=True) > NOTHING, cells, np.inf)
    opened = running(np.maximum, running(np.minimum, sounding, reach), reach)
    background: Floats = np.minimum(opened, cells)
    return background


def leading(magnitudes: Floats, powers: Floats) -> Floats:
    """sigma_n of eq. 28, or zero if the recording does not begin more quietly than it goes on."""
    if len(magnitudes) < LEADING.stop or powers[LEADING].mean() > 0.75 * powers.mean():
        return np.zeros(magnitudes.shape[1], np.float32)
    mean: Floats = magnitudes[LEADING].mean(axis=0)
    return mean
