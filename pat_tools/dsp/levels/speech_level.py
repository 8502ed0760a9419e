"""How loud the speech is: around each cell of frames, and in a whole recording."""

from functools import partial

import numpy as np

from pat_tools.dsp.arrays import Floats, running
from pat_tools.dsp.blocks import BlockFilter

REACH = 20  # cells on each side
PEAK_REACH = 300  # cells for which a live stream's loudest sound is remembered


def local(reach: int = REACH, look_ahead: int | None = None) -> BlockFilter:
    """From the powers of cells to that of the loudest within `reach`, which is the speech level there."""
    return BlockFilter.reaching(partial(running, np.maximum, reach=reach), reach, look_ahead)


def overall(powers: Floats, louder: int) -> float:
    """The power of the frame that exactly `louder` other frames exceed."""
    rank = len(powers) - 1 - louder
    return float(np.partition(powers, rank)[rank])
