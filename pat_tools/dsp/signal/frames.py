"""Framing. Frame k is centred at k x hop, and silence lies beyond both ends of a recording."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Stream

FRAME_RATE = 100  # of all analysis, per second; tracks at other hops are interpolated
HOP = 1 / FRAME_RATE
# How far a piece's samples reach past its first and last frame's centre, in frames.
OVERHANG = 8
SILENCE_DB = -120.0
# The share of a frame's mean square in the positive half of its Hann-windowed spectrum.
HALF_SPECTRUM = 3 / 16


def frame_count(duration: float, hop: float = HOP) -> int:
    # The tolerance keeps 0.29 / 0.01 from falling short of 29.
    return int(duration / hop + 1e-7) + 1


@dataclass(frozen=True)
class Piece:
    """A stretch of frames. Those outside `core` are context, and belong to the neighbouring pieces."""

    samples: Floats
    step: int  # samples per frame
    first: int  # the first frame's number in the recording
    count: int
    core: slice

    @property
    def span(self) -> slice:
        """The recording's frames that `core` stands for."""
        return slice(self.first + self.core.start, self.first + self.core.stop)

    @property
    def own_samples(self) -> Floats:
        """From the centre of the core's first frame to that of the next piece's."""
        return self.samples[
            (OVERHANG + self.core.start) * self.step : (OVERHANG + self.core.stop) * self.step
        ]

    def holding(self, samples: Floats) -> Piece:
        return Piece(samples, self.step, self.first, self.count, self.core)

    def frames(self, length: int) -> Floats:
        """A view of shape (count, length)."""
        return excerpts(self.samples, length)[OVERHANG * self.step - length // 2 :: self.step][: self.count]


def excerpts(samples: Floats, length: int) -> Floats:
    """As `sliding_window_view` along the last axis of a contiguous array, at a tenth of its overhead."""
    shape = (*samples.shape[:-1], samples.shape[-1] - length + 1, length)
    return np.ndarray(shape, samples.dtype, samples, strides=(*samples.strides, samples.itemsize))


def pieces(stream: Stream, rate: int, size: int, context: int, step: int = 0) -> Iterator[Piece]:
    """Cut a recording into pieces of `size` frames, with up to `context` more on each side.

    Frames are `step` samples apart, or else HOP.
    """
    step = step or rate // FRAME_RATE
    total = frame_count(stream.duration, step / rate)
    blocks = stream.resampled(rate)
    held, held_from = np.zeros(OVERHANG * step, np.float32), 0
    for start in range(0, total, size):
        first, stop = max(start - context, 0), min(start + size, total)
        count = min(stop + context, total) - first
        needed = (count + 2 * OVERHANG) * step
        parts = [held[(first - held_from) * step :]]
        while (missing := needed - sum(map(len, parts))) > 0:
            block = next(blocks, None)
            parts.append(np.zeros(missing, np.float32) if block is None else block)
        held, held_from = np.concatenate(parts), first
        yield Piece(held[:needed], step, first, count, slice(start - first, stop - first))


@cache
def hann(length: int) -> Floats:
    """The periodic window, which peaks on a frame's centre sample."""
    return np.hanning(length + 1)[:-1].astype(np.float32)


def spectra(frames: Floats, size: int | None = None) -> Floats:
    """The Hann-windowed spectrum of each row, padded to any `size`, and divided by its length."""
    count, length = frames.shape
    rows = np.empty((count, size or length), frames.dtype)
    np.multiply(frames, hann(length), out=rows[:, :length])
    rows[:, length:] = 0  # NumPy's own padding transforms one row at a time, three times slower
    # With any other `norm`, NumPy transforms float32 in float64, six times slower.
    return np.fft.rfft(rows, norm="forward")


def magnitudes(frames: Floats, bins: slice) -> Floats:
    return np.abs(spectra(frames)[:, bins])


def spectral_power(magnitudes: Floats) -> Floats:
    """The mean square of the frame that each row of `magnitudes` came from."""
    power: Floats = np.einsum("tn,tn->t", magnitudes, magnitudes) / HALF_SPECTRUM
    return power


def power(stream: Stream) -> Floats:
    """Each frame's full-band mean square, over a 40 ms window with half-weight ends."""
    cells = [np.zeros(2, np.float32)]
    for block in stream.blocks():
        edges = np.arange(-(-len(block) * FRAME_RATE // stream.rate)) * stream.rate // FRAME_RATE
        cells.append(np.add.reduceat(block * block, edges))
    sums = np.concatenate([*cells, np.zeros(3, np.float32)])
    window = np.array([0.5, 1, 1, 0.5], np.float32) / (3 * HOP * stream.rate)
    return np.convolve(sums, window, "valid")[: frame_count(stream.duration)]


def decibels(powers: Floats, level: float) -> Floats:
    """A stream's `power` in dBFS, where a full-scale square wave has 0."""
    scaled: Floats = 10 * np.log10(powers + 1e-30) + 20 * math.log10(max(level, 1e-30))
    return np.maximum(scaled, SILENCE_DB)
