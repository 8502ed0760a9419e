"""Moving a pitch track onto the harmonics that each frame really holds.

The tracker follows the larynx, cycle by cycle. Synthesis needs the spacing of the harmonics, which differs
where the level or the vocal tract changes quickly.
"""

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded, extend
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat.vocoder import harmonics

RATE, BINS = 4000, 36  # to 1200 Hz
ROUNDS, FURTHEST = 5, 0.13
REACH = 0.35  # of the pitch. A component further than this from a harmonic gets no weight.
LOWEST_HZ = 70.0  # below this the window does not part the harmonics
# The analysis window smooths the pitch contour, as any later analysis will again. This undoes some of it.
SHARPENING, GLIDE = 0.07, 0.15


def tuned(stream: Stream, f0: Floats) -> Floats:
    transform, at = harmonics.transform(RATE), np.arange(BINS, dtype=np.float32)
    slope = np.sin(2 * np.pi * np.arange(transform.window) / transform.window).astype(np.float32)
    result = f0.astype(np.float32)
    for piece in transform.pieces(stream, 0):
        rows = np.flatnonzero(f0[piece.span] > LOWEST_HZ)
        excerpts = piece.frames(transform.window)[rows]
        spectra = frames.spectra(excerpts)[:, :BINS]
        power = np.square(np.abs(spectra)) + 1e-20
        # The window's derivative gives the frequency of whatever dominates each bin.
        offsets = (np.fft.rfft(excerpts * slope, norm="forward")[:, :BINS] * spectra.conj()).imag / (
            2 * power
        )
        found, weights = at - offsets, power**0.75 * (np.abs(offsets) < 1.2)
        start = result[piece.span][rows, None] / np.float32(transform.spacing)
        pitch = start
        for _ in range(ROUNDS):
            numbers = np.maximum(np.rint(found / pitch), 1)
            misses = found / pitch - numbers
            influence = weights * numbers * np.maximum(1 - np.square(misses / REACH), 0)
            pitch = (
                pitch * (1 + np.vecdot(influence, misses) / (np.vecdot(influence, numbers) + 1e-20))[:, None]
            )
        result[piece.span][rows] *= bounded(pitch / start, 1 - FURTHEST, 1 + FURTHEST)[:, 0]
    return result


def sharpened(f0: Floats, share: float = SHARPENING) -> Floats:
    wide = extend(f0, 1)
    before, after = f0 - wide[:-2], f0 - wide[2:]
    result: Floats = f0 + share * (before + after) * (np.maximum(np.abs(before), np.abs(after)) < GLIDE * f0)
    return result
