"""Keeping samples under full scale without changing the level of the rest."""

from collections.abc import Iterator

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded, running
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream

CEILING = 0.995
DEEPEST = 0.25  # a recording that would need less gain than this somewhere is first turned down as a whole
CELL_SECONDS, REACH = 0.0025, 4  # the gain holds for 10 ms on each side of a peak, and glides for 20 ms more
PIECE = 20_000  # cells


def limited(stream: Stream) -> Iterator[Floats]:
    """The stream's samples at its level, relative to full scale."""
    if stream.is_verbatim:
        gain, top = np.float32(stream.level), 1 - 2 ** (-23 if stream.precise else -15)
        yield from (bounded(block * gain + np.float32(stream.offset), -1, top) for block in stream.blocks())
        return
    peak = stream.level * max(float(np.abs(block).max()) for block in stream.blocks())
    if peak <= CEILING:
        yield from (block * np.float32(stream.level) for block in stream.blocks())
        return
    level, step = stream.level * min(1, CEILING / DEEPEST / peak), max(round(CELL_SECONDS * stream.rate), 1)
    window, left = np.hanning(2 * REACH + 3)[1:-1], stream.length
    for piece in frames.pieces(stream, stream.rate, PIECE, 4 * REACH, step):
        cells = piece.samples.reshape(-1, step) * np.float32(level)
        allowed = CEILING / np.maximum(np.abs(cells).max(axis=1), CEILING)
        # No gain in the average is above what the cell in its middle, or the next, allows.
        held = np.pad(running(np.minimum, allowed, 2 * REACH), REACH, "edge")
        gains = np.convolve(held, window / window.sum(), "valid")
        glide = np.interp(np.arange(cells.size) / step, np.arange(len(gains)), gains)
        samples = piece.holding((cells.ravel() * glide).astype(np.float32)).own_samples[:left]
        left -= len(samples)
        yield samples


class LiveLimiter:
    """With no look-ahead past a block: the gain falls by its first peak, and recovers over the next ones."""

    RECOVERY = 1.01  # for each block

    def __init__(self) -> None:
        self._gain = 1.0

    def __call__(self, samples: Floats) -> Floats:
        sizes, before = np.abs(samples), self._gain
        self._gain = min(CEILING / max(float(sizes.max()), CEILING), before * self.RECOVERY)
        if before == self._gain == 1:
            return samples
        first = int(np.append(sizes * before > CEILING, True).argmax())
        return np.asarray(
            samples * np.interp(np.arange(len(sizes)), [-1, first], [before, self._gain]), np.float32
        )
