"""The background model's front end: fine mel bands every 20 ms, relative to the loudest frame nearby."""

from functools import cache

import numpy as np
from numpy.random import Generator

from pat_tools.dsp.arrays import Floats, Indices, running
from pat_tools.dsp.signal import frames, mel

RATE, SIZE = 16000, 512
BANDS, KNEE_HZ, BINS = 80, 1500.0, slice(2, 244)  # from 60 Hz to 7.6 kHz, and near linear for the harmonics
STRIDE = 2
HOP = STRIDE * frames.HOP
PEAK_REACH = 50  # frames
FLOOR, SILENT = 3e-7, 1e-12  # of a band under that peak, and of a peak in a recording whose power is 1
# The degraded copies: white noise, low noise, and a room's tail with its decay in each frame.
NOISES = (0.0, 0.012), (500.0, 0.06)  # a corner in Hz, and the power under the peak
TAIL, DECAY = 0.4, 0.6


@cache
def bank() -> Floats:
    """Of shape (bins, BANDS)."""
    weights = np.zeros((SIZE // 2 + 1, BANDS), np.float32)
    weights[BINS] = mel.filter_bank(np.fft.rfftfreq(SIZE, 1 / RATE)[BINS], BANDS, KNEE_HZ)
    return weights


@cache
def centres() -> Floats:
    hertz: Floats = np.fft.rfftfreq(SIZE, 1 / RATE) @ bank() / bank().sum(axis=0)
    return hertz


def paired(rows: Floats) -> Floats:
    """From frames 10 ms apart to the sums of their pairs. A last one without a partner counts twice."""
    sums: Floats = rows[::STRIDE].copy()
    sums[: len(rows) // STRIDE] += rows[1::STRIDE]
    sums[len(rows) // STRIDE :] *= STRIDE
    return sums


def normalize(powers: Floats) -> Floats:
    """Divide the bands by the nearby peak, in place, so that a quiet turn is measured like a loud one."""
    powers /= running(np.maximum, powers @ np.ones(BANDS, np.float32), PEAK_REACH)[:, None] + np.float32(
        SILENT
    )
    return powers


def levels(powers: Floats) -> Floats:
    found: Floats = np.log(powers + np.float32(FLOOR))
    return found


def changes(rows: Floats, at: Indices) -> Floats:
    """From the frame before each of these to the one after."""
    found: Floats = rows.take(at + 1, axis=0, mode="clip") - rows.take(at - 1, axis=0, mode="clip")
    return found


def degraded(powers: Floats, rng: Generator) -> list[Floats]:
    """Copies of normalized bands as they would be in two noises and in a room."""
    widths = bank().sum(axis=0)
    # A band of noise has about one degree of freedom for each of its bins, over a pair of frames.
    flutter = rng.standard_gamma(widths, powers.shape, np.float32) / widths
    copies = []
    for corner, power in NOISES:
        shape = widths / (1 + (centres() / corner) ** 2 if corner else 1)
        copies.append(powers + flutter * (shape * (power / shape.sum())).astype(np.float32))
    tail = np.zeros_like(powers)
    tail[1:] = TAIL * powers[:-1]
    for reach in 1, 2, 4, 8:  # Each pass doubles the length of the exponential tail.
        tail[reach:] += DECAY**reach * tail[:-reach]
    return [*copies, normalize(powers + flutter * tail)]
