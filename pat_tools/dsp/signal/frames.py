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

    def parts(self, size: int, context: int) -> Iterator[tuple[slice, Piece]]:
        """The core in smaller pieces with less context, and which of this one's frames each has."""
        for start in range(self.core.start, self.core.stop, size):
            stop = min(start + size, self.core.stop)
            first, last = max(start - context, 0), min(stop + context, self.count)
            samples = self.samples[first * self.step : (last + 2 * OVERHANG) * self.step]
            core = slice(start - first, stop - first)
            yield slice(first, last), Piece(samples, self.step, self.first + first, last - first, core)

    def frames(self, length: int) -> Floats:
        """A view of shape (count, length)."""
        return excerpts(self.samples, length)[OVERHANG * self.step - length // 2 :: self.step][: self.count]


def excerpts(samples: Floats, length: int) -> Floats:
    """As `sliding_window_view` along the last axis of a contiguous array, at a tenth of its overhead."""
    shape = (*samples.shape[:-1], samples.shape[-1] - length + 1, length)
    return np.ndarray(shape, samples.dtype, samples, strides=(*samples.strides, samples.itemsize))


class Framer:
    """Cuts blocks of samples into pieces of `size` frames, with up to `behind` and `ahead` more as context.

    Frames are `step` samples apart. A piece holds `reach` samples past its last frame's centre, by default
    its whole overhang, and zeros after them. Pieces do not depend on how the samples were cut into blocks.
    """

    def __init__(self, step: int, size: int, behind: int, ahead: int, reach: int | None = None) -> None:
        self._step, self._size, self._behind, self._ahead = step, size, behind, ahead
        self._reach = (OVERHANG + 1) * step if reach is None else reach
        self._held = [np.zeros(OVERHANG * step, np.float32)]  # from the overhang before frame `_first`
        self._first = self._next = self._length = 0

    @property
    def look_ahead(self) -> int:
        """The most samples that must arrive from a frame's centre on before its piece is given."""
        return (self._size - 1 + self._ahead) * self._step + self._reach

    def push(self, samples: Floats) -> list[Piece]:
        """The pieces that these samples complete."""
        self._held.append(samples)
        self._length += len(samples)
        found = []
        while self._length >= self._next * self._step + self.look_ahead:
            found.append(self._piece(self._next + self._size + self._ahead))
        return found

    def finish(self, total: int | None = None) -> list[Piece]:
        """The remaining pieces, up to a `total` of frames or else to the last sample."""
        total = self._length // self._step + 1 if total is None else total
        return [self._piece(total) for _ in range(self._next, total, self._size)]

    def _piece(self, total: int) -> Piece:
        start, stop = self._next, min(self._next + self._size, total)
        count = min(stop + self._ahead, total) - self._first
        needed, real = (count + 2 * OVERHANG) * self._step, (count - 1 + OVERHANG) * self._step + self._reach
        missing = max(needed - sum(map(len, self._held)), 0)
        held = (
            np.concatenate([*self._held, np.zeros(missing, np.float32)])
            if missing or self._held[1:]
            else self._held[0]
        )
        samples = held[:needed]
        if real < needed:
            samples = np.concatenate([held[:real], np.zeros(needed - real, np.float32)])
        piece = Piece(samples, self._step, self._first, count, slice(start - self._first, stop - self._first))
        self._next, self._first = stop, max(stop - self._behind, 0)
        self._held = [held[(self._first - piece.first) * self._step : len(held) - missing]]
        return piece


def pieces(stream: Stream, rate: int, size: int, context: int, step: int = 0) -> Iterator[Piece]:
    """A whole recording through a `Framer`, with `context` on both sides. The `step` is HOP by default."""
    step = step or rate // FRAME_RATE
    framer = Framer(step, size, context, context)
    for block in stream.resampled(rate):
        yield from framer.push(block)
    yield from framer.finish(frame_count(stream.duration, step / rate))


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


class PowerMeter:
    """Each frame's full-band mean square, over a 40 ms window with half-weight ends, from blocks."""

    look_ahead = 2 * HOP  # seconds

    def __init__(self, rate: int) -> None:
        self._rate, self._cells, self._length = rate, 0, 0  # A cell runs from one frame's centre to the next.
        self._rest, self._sums = np.empty(0, np.float32), np.zeros(2, np.float32)
        self._window = np.array([0.5, 1, 1, 0.5], np.float32) / (3 * HOP * rate)

    def push(self, samples: Floats) -> Floats:
        squares = np.concatenate([self._rest, samples * samples]) if len(self._rest) else samples * samples
        self._length += len(samples)
        done, self._cells = self._cells, self._length * FRAME_RATE // self._rate
        edges = np.arange(done, self._cells + 1) * self._rate // FRAME_RATE
        edges -= edges[0]
        self._rest = squares[edges[-1] :]
        return self._frames(np.add.reduceat(squares[: edges[-1]], edges[:-1]))

    def finish(self) -> Floats:
        last = np.add.reduceat(self._rest, [0]) if len(self._rest) else np.zeros(1, np.float32)
        return self._frames(np.append(last, np.float32(0)))

    def _frames(self, sums: Floats) -> Floats:
        sums = np.concatenate([self._sums, sums])
        self._sums = sums[-3:]
        return np.convolve(sums, self._window, "valid") if len(sums) > 3 else sums[:0]


def power(stream: Stream) -> Floats:
    """A whole recording through a `PowerMeter`."""
    meter = PowerMeter(stream.rate)
    return np.concatenate([*map(meter.push, stream.blocks()), meter.finish()])


def decibels(powers: Floats, level: float) -> Floats:
    """A stream's `power` in dBFS, where a full-scale square wave has 0."""
    scaled: Floats = 10 * np.log10(powers + 1e-30) + 20 * math.log10(max(level, 1e-30))
    return np.maximum(scaled, SILENCE_DB)
