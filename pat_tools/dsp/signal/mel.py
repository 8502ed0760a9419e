"""The mel filter bank, and cosine bases for smooth functions of frequency."""

import numpy as np

from pat_tools.dsp.arrays import Floats


def filter_bank(frequencies: Floats, bands: int, knee: float = 700.0) -> Floats:
    """Triangles of shape (bins, bands), evenly spaced in log(knee + f). HTK's mel has knee 700."""
    edges = np.geomspace(knee + frequencies[0], knee + frequencies[-1], bands + 2) - knee
    triangles = [np.interp(frequencies, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return np.stack(triangles, axis=1).astype(np.float32)


def cosines(positions: Floats, count: int) -> Floats:
    """The first `count` DCT basis functions at `positions` between 0 and 1, each of mean square 1."""
    orders = np.arange(count)
    basis: Floats = np.cos(np.pi * positions[:, None] * orders) * np.where(orders > 0, np.sqrt(2), 1)
    return basis


def dct(bands: int, count: int) -> Floats:
    """As `cosines`, at the middles of so many bands."""
    return cosines((np.arange(bands) + 0.5) / bands, count)
