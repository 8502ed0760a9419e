"""Cepstral peak prominence, and the levels of the first two harmonics."""

from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, between, vertex
from pat_tools.dsp.signal.frames import Piece
from pat_tools.pat.measures.formants import RATE

LENGTH, DEVIATION = 1280, 0.0102  # the Gaussian window's samples, and its width in seconds, which is Praat's
BIN_HZ = RATE / LENGTH
CEPSTRUM_HZ, LEAST_QUEFRENCY = 5000, 0.001  # the top of the cepstrum's band, and the start of its trend line
PEAK_SPREAD = 0.08  # of the period
_WINDOW = np.exp(-0.5 * ((np.arange(LENGTH) - LENGTH / 2) / (DEVIATION * RATE)) ** 2).astype(np.float32)


def powers(piece: Piece, rows: Floats, rate: int) -> Floats:
    """The spectra of these frames of a piece at RATE, as far as a recording at `rate` fills them."""
    bins = int(min(CEPSTRUM_HZ, 0.45 * rate) / BIN_HZ) // 20 * 20 + 1
    spectra = np.fft.rfft(piece.frames(LENGTH)[rows] * _WINDOW, norm="forward")[:, :bins]
    found: Floats = np.square(np.abs(spectra)) + np.float32(1e-14)
    return found


@cache
def _trend(count: int, first: int) -> Floats:
    """From so many values to the intercept and the slope of the line through all from the `first`."""
    design = np.vander(np.arange(count), 2, increasing=True) * (np.arange(count) >= first)[:, None]
    return np.linalg.pinv(design).T.astype(np.float32)


def cpp(powers: Floats, f0: Floats) -> Floats:
    """In dB: the power cepstrum's peak near the period, over its trend (Hillenbrand et al. 1994)."""
    count, bins = powers.shape
    logs, rate = np.zeros((count, 2 * bins - 1), np.complex64), 4 * (bins - 1) * BIN_HZ
    # With zeros after the logarithms, the cepstrum comes twice as fine, and its peak is not missed.
    own = np.log(powers)
    logs.real[:, :bins] = own - own.mean(axis=1, keepdims=True)
    cepstra = np.fft.irfft(logs)[:, : 2 * bins - 1]
    levels = np.log10(np.square(cepstra[:, ::2]) + np.float32(1e-12))
    intercept, slope = (levels @ _trend(bins, round(LEAST_QUEFRENCY * rate / 2))).T

    periods, rows = (rate / f0)[:, None], np.arange(count)[:, None]
    reach = int(PEAK_SPREAD * periods.max(initial=0)) + 1
    steps = np.arange(-reach, reach + 1)
    near = (periods + steps.clip(-PEAK_SPREAD * periods, PEAK_SPREAD * periods) + 0.5).astype(np.intp)
    near = near.clip(1, 2 * bins - 3)
    peaks = near[rows[:, 0], cepstra[rows, near].argmax(axis=1)]
    before, top, after = np.abs(cepstra[rows, peaks[:, None] + np.arange(-1, 2)]).T
    top += (after - before) * vertex(before, top, after, 0.5) / 4
    prominence: Floats = 10 * (2 * np.log10(top + 1e-6) - intercept - slope * peaks / 2)
    return prominence


def h1_h2(powers: Floats, f0: Floats) -> Floats:
    """In dB, from the power in a band around each, which holds a harmonic even while its pitch moves."""
    centres = f0[:, None] * [1, 2]
    reaches = np.minimum(0.4 * f0[:, None], 35 + 0.03 * centres)
    below = np.cumsum(powers[:, : int(2.4 * f0.max(initial=0) / BIN_HZ) + 2], axis=1, dtype=np.float64)
    first, second = (
        between(below, (centres + reaches) / BIN_HZ - 0.5)
        - between(below, (centres - reaches) / BIN_HZ - 0.5)
    ).T + 1e-20
    difference: Floats = 10 * np.log10(first / second)
    return difference


def tract_gain(hertz: Floats, formants: Floats, bandwidths: Floats) -> Floats:
    """The dB that each row's formants add at its frequency (Iseli & Alwan 2004). Missing ones add none."""
    poles = np.exp(np.pi * (2j * formants - bandwidths) / RATE)
    delay = np.exp(-2j * np.pi * hertz / RATE)[:, None]
    gains = np.abs(1 - poles) ** 2 / np.abs((1 - poles * delay) * (1 - poles.conj() * delay))
    total: Floats = 20 * np.nansum(np.log10(gains), axis=1)
    return total
