"""Which bands a recording holds. Telephone speech has nothing in the upper ones, whatever its rate."""

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask


def occupied(powers: Floats, range_db: float, reference: float | None = None) -> Mask:
    """The bands whose power is within `range_db` of a `reference`, by default the strongest band's."""
    found: Mask = powers >= (powers.max() if reference is None else reference) * 10 ** (-range_db / 10)
    return found


def in_bands(powers: Floats, range_db: float) -> int:
    """How many bands there are up to the last one that is `occupied`."""
    return int(np.flatnonzero(occupied(powers, range_db))[-1]) + 1
