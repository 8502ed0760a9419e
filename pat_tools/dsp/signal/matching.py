"""Waveform matching: how a stretch of samples compares with the one about a period later."""

from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats, vertex
from pat_tools.dsp.signal import frames

TAPS, FINE = 12, 8  # on each side of a peak: the lags that are read, and the points between two of them
_DELAYS = np.arange(-TAPS, TAPS + 1)[:, None] - np.arange(-FINE, FINE + 1) / FINE
# An HNR of 50 dB needs the correlation to five places, and so a steep Kaiser window.
_FINER = np.sinc(_DELAYS) * np.i0(11 * np.sqrt(np.maximum(1 - np.square(_DELAYS / TAPS), 0)))
_FINER /= _FINER.sum(axis=0)


class Matches(NamedTuple):
    lags: Floats  # in samples, with their fractions
    nccf: Floats  # the normalized cross-correlation there


def match(samples: Floats, starts: Floats, widths: Floats, periods: Floats, spread: float) -> Matches:
    """For each stretch, the best lag within a share `spread` of its period. All three are in samples."""
    starts, widths, lags, reaches = (
        np.rint(each).astype(np.intp) for each in (starts, widths, periods, spread * periods + 1)
    )
    sizes, found = (
        2 ** np.ceil(np.log2(widths + 2 * (reaches + TAPS) + 1)).astype(int),
        np.empty((2, len(lags))),
    )
    margin = 2 * sizes.max(initial=0) + lags.max(initial=0)
    padded = np.pad(samples, margin)
    for size in np.unique(sizes).tolist():
        own, stretches = sizes == size, frames.excerpts(padded, size)
        first, width, reach = starts[own] + margin, widths[own], reaches[own]
        least = lags[own] - reach - TAPS
        found[:, own] = _best(stretches[first], stretches[first + least], width, reach)
        found[0, own] += least
    return Matches(*found)


def _best(earlier: Floats, later: Floats, widths: Floats, reaches: Floats) -> Matches:
    count, size = earlier.shape
    earlier *= np.arange(size) < widths[:, None]
    spectra = np.fft.rfft(earlier, norm="forward").conj() * np.fft.rfft(later, norm="forward")
    lags, rows = np.arange(2 * (reaches.max() + TAPS) + 1), np.arange(count)[:, None]
    products = np.fft.irfft(spectra)[:, : len(lags)] * np.float32(size * size)
    sums = np.zeros((count, size + len(lags)), np.float32)
    np.cumsum(later * later, axis=1, out=sums[:, 1 : size + 1])
    energies = frames.excerpts(sums, len(lags))[rows[:, 0], widths] - sums[:, : len(lags)]
    energy = np.vecdot(earlier, earlier)[:, None] + np.float32(1e-12)
    energies = np.maximum(energies, 0) + 1e-6 * energy
    nccf = products / np.sqrt(energies * energy)

    is_allowed = (lags >= TAPS) & (lags <= TAPS + 2 * reaches[:, None])
    peaks = np.where(is_allowed, nccf, -2).argmax(axis=1)
    fine = frames.excerpts(nccf, 2 * TAPS + 1)[rows[:, 0], peaks - TAPS] @ _FINER
    tops = fine[:, 1:-1].argmax(axis=1)
    before, top, after = fine[rows, tops[:, None] + np.arange(3)].T
    step = vertex(before, top, after, 0.5)
    return Matches(peaks + (tops + 1 + step) / FINE - 1, top + (after - before) * step / 4)
