"""Removing the slow swings, far below hearing, that breath, handling and some sound cards add.

A short window cannot separate them from the lowest harmonics, and they may hold most of a recording's power.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stream import Stream, survey

CELL_RATE = 1000  # the drift is worked out from means over about 1 ms
REACH, CUTOFF_HZ = 100, 18  # cells. This removes all below 5 Hz, and keeps all above 32 Hz.
PIECE = 30_000


@cache
def _low_pass() -> Floats:
    taps = np.sinc(np.arange(-REACH, REACH + 1) * 2 * CUTOFF_HZ / CELL_RATE) * np.blackman(2 * REACH + 1)
    weights: Floats = (taps / taps.sum()).astype(np.float32)
    return weights


def without_drift(stream: Stream, rate: int | None = None) -> Stream:
    """Remove the drift from a stream, and resample it if a `rate` is given."""
    rate = rate or stream.rate
    step, length = round(rate / CELL_RATE), max(round(stream.duration * rate), 1)
    shapes = np.array([np.ones(step), (np.arange(step) + 0.5) / step - 0.5], np.float32)  # level and slope

    def read() -> Iterator[Floats]:
        for piece in frames.pieces(stream, rate, PIECE, REACH + 1, step):
            cells = piece.samples.reshape(-1, step)[frames.OVERHANG :]
            # Beyond the ends the drift is mirrored, so that it leaves no step there.
            whole = max(min(piece.count, length // step - piece.first), 1)
            means = cells[:whole] @ np.full(step, 1 / step, np.float32)
            mirrored = np.concatenate([means, means[::-1]]).take(
                np.arange(-REACH - 1, whole + REACH + 1), mode="wrap"
            )
            drift = np.convolve(mirrored, _low_pass(), "valid")  # from the cell before the first
            lines = np.array([drift, np.gradient(drift)]).T[1:][piece.core]
            samples = cells[piece.core] - lines @ shapes
            if len(kept := samples.reshape(-1, 1)[: length - piece.span.start * step]):
                yield kept

    if rate != stream.rate and not stream.is_in_memory:  # Every later pass would resample it again.
        return spooled(read(), replace(stream, rate=rate, length=length))
    steady = survey(read, rate)
    return replace(steady, level=steady.level * stream.level, precise=stream.precise)
