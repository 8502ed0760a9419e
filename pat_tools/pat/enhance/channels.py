"""The enhancer's frequency axis: channels that resolve the low harmonics, and widen above them."""

from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal import frames, mel
from pat_tools.dsp.signal.stft import Transform

# At every rate the window lasts 40 ms, so a bin's number stands for one frequency.
OVERLAP, BIN_HZ = 4, 25
# Each channel's first bin: singly to 1.6 kHz, in pairs to 3.2 kHz, then ever wider to 8 and to 24 kHz.
EDGES = np.r_[0:64, 64:128:2, np.geomspace(128, 321, 25)[:-1], np.geomspace(321, 961, 9)].round().astype(int)
CHANNELS = len(EDGES) - 1
HERTZ = BIN_HZ * (EDGES[:-1] + EDGES[1:] - 1) / 2
HARMONIC, SPEECH = slice(96), slice(4, 120)  # where harmonics are resolved, and where the level is measured
WIDE = slice(HARMONIC.stop, CHANNELS)
BANDS, KNEE_HZ = 36, 500.0


def transform(rate: int) -> Transform:
    return Transform(rate, frames.HOP, OVERLAP)


@cache
def _spans(bins: int) -> tuple[Indices, Floats]:
    """The first bin of each channel that is not empty, and the reciprocal of its width."""
    edges = np.minimum(EDGES[: present(bins) + 1], bins)
    return edges[:-1], (1 / np.diff(edges)).astype(np.float32)


def pooled(values: Floats) -> Floats:
    """The mean of each channel's bins. A channel past the last bin is empty.

    A matrix for this, or for `spread`, would push a live network's weights out of the processor's cache.
    """
    (starts, shares), means = _spans(values.shape[1]), np.zeros((len(values), CHANNELS), values.dtype)
    np.multiply(np.add.reduceat(values[:, : EDGES[-1]], starts, axis=1), shares, out=means[:, : len(starts)])
    return means


def interpolation(known: Floats, wanted: Floats) -> Floats:
    """The matrix that reads values at the `known` frequencies at the `wanted` ones."""
    return np.array([np.interp(wanted, known, one) for one in np.eye(len(known))], np.float32)


def present(bins: int) -> int:
    """How many channels are not empty in spectra of so many bins."""
    return int(np.searchsorted(EDGES[:-1], bins))


@cache
def _neighbours(bins: int) -> tuple[Indices, Indices, Floats]:
    """The channels on both sides of each bin, and the upper one's share."""
    count = present(bins)
    lower, shares = np.divmod(np.interp(BIN_HZ * np.arange(bins), HERTZ[:count], np.arange(count)), 1)
    return lower.astype(np.intp), np.minimum(lower + 1, count - 1).astype(np.intp), shares.astype(np.float32)


def spread(values: Floats, bins: int) -> Floats:
    """From channels to bins. Empty channels take no part."""
    lower, upper, shares = _neighbours(bins)
    found: Floats = values.take(lower, axis=1)
    found += (values.take(upper, axis=1) - found) * shares
    return found


def powers(spectra: Floats) -> Floats:
    """The mean power in each channel."""
    return pooled(np.square(spectra.real) + np.square(spectra.imag))


def tonality(spectra: Floats, powers: Floats) -> Floats:
    """How unevenly the power lies within each WIDE channel. A clink rings, and a fricative does not."""
    ratios: Floats = np.log((powers[:, WIDE] + 1e-24) / (np.square(pooled(np.abs(spectra))[:, WIDE]) + 1e-24))
    return ratios


@cache
def bands() -> Floats:
    """The means of mel-like bands, of shape (CHANNELS, BANDS). The last few lie above 8 kHz."""
    weights = np.zeros((CHANNELS, BANDS), np.float32)
    weights[: SPEECH.stop, :-4] = mel.filter_bank(HERTZ[: SPEECH.stop], BANDS - 4, KNEE_HZ)
    weights[SPEECH.stop :, -4:] = np.eye(4).repeat(2, axis=0)
    return np.asarray(weights / weights.sum(axis=0))
