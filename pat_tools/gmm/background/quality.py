"""What the calibration knows of a recording besides its scores: its length, and what its bands are worth."""

from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, bounded
from pat_tools.gmm.background import bands

EDGES_HZ = 0, 230, 1000, 3300, 4100, 8000
REGIONS = len(EDGES_HZ) - 1
SUMS = 1 + 3 * REGIONS
LONGEST_LOG, LEAST_LOG = 6.7, 3.0  # of the frames. The calibration has heard neither more nor fewer.


@cache
def _regions() -> Floats:
    members = np.eye(REGIONS, dtype=np.float32)[np.searchsorted(EDGES_HZ, bands.centres()) - 1]
    weights: Floats = members / members.sum(axis=0)
    return weights


def sums(levels: Floats, speech: Indices) -> Floats:
    """The frames of speech, and sums over them of each region's level, its square and its change."""
    regions = levels @ _regions()
    own, changes = regions[speech], np.abs(bands.changes(regions, speech))
    return np.concatenate([[len(own)], np.hstack([own, own * own, changes]).sum(axis=0, dtype=np.float64)])


def measures(totals: Floats) -> Floats:
    """From the `sums`, along their last axis. Noise, rooms and a missing band all make a level steadier."""
    count = np.maximum(totals[..., :1], 1)
    means, squares, changes = np.split(totals[..., 1:] / count, 3, axis=-1)
    deviations = np.sqrt(np.maximum(squares - means * means, 0))
    length = bounded(np.log(count), LEAST_LOG, LONGEST_LOG)
    return np.concatenate([length, means, deviations, changes], axis=-1, dtype=np.float32)


def spreads(totals: Floats) -> Floats:
    """The standard deviation of each region's level."""
    return measures(totals)[1 + REGIONS : 1 + 2 * REGIONS]
