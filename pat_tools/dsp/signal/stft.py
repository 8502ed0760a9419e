"""Short-time spectra at a recording's own rate, and overlap-add back to samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, bounded
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.frames import Piece
from pat_tools.dsp.signal.stream import Stream

CELLS_IN_A_PIECE = 400_000  # frames x bins


@dataclass(frozen=True)
class Transform:
    """Hann windows `overlap` steps long. A step is the whole number of samples nearest to `hop` seconds."""

    rate: int
    hop: float
    overlap: int

    @cached_property
    def step(self) -> int:
        return round(self.rate * self.hop)

    @property
    def window(self) -> int:
        return self.step * self.overlap

    @property
    def spacing(self) -> float:
        """The spacing of the bins, in Hz."""
        return self.rate / self.window

    @cached_property
    def frequencies(self) -> Floats:
        return np.arange(self.window // 2 + 1, dtype=np.float32) * np.float32(self.spacing)

    def pieces(self, stream: Stream, context: int, size: int = 0) -> Iterator[Piece]:
        size = size or max(CELLS_IN_A_PIECE // len(self.frequencies), 4 * context)
        return frames.pieces(stream, self.rate, size, context, self.step)

    def times(self, stream: Stream) -> Floats:
        """The times of all a recording's frames, in seconds."""
        hop = self.step / self.rate
        return np.arange(frames.frame_count(stream.duration, hop)) * hop

    def nearest(self, piece: Piece, count: int) -> Indices:
        """For each of a piece's frames, the nearest of a track's `count`, which are exactly HOP apart."""
        positions = np.arange(piece.first, piece.first + piece.count) * (self.step / self.rate / frames.HOP)
        return np.minimum((positions + 0.5).astype(np.intp), count - 1)

    def analyse(self, piece: Piece) -> Floats:
        return frames.spectra(piece.frames(self.window))

    def grains(self, spectra: Floats) -> Floats:
        """The frames of these spectra, windowed a second time."""
        grains = np.fft.irfft(spectra, self.window)
        grains *= frames.hann(self.window) * np.float32(self.window)
        return grains

    def synthesize(self, spectra: Floats, piece: Piece) -> Piece:
        """The piece whose spectra are nearest to these, by least squares."""
        grains, samples = self.grains(spectra), np.zeros(len(piece.samples), np.float32)
        first, count = frames.OVERHANG * self.step - self.window // 2, piece.count + self.overlap - 1
        cells = samples[first : first + count * self.step].reshape(count, self.step)
        for part in range(self.overlap):
            cells[part : part + piece.count] += grains[:, part * self.step : (part + 1) * self.step]
        # Each step of samples is weighed by the parts of the window that reach it.
        reached_by = np.arange(count)[:, None] - np.arange(self.overlap)
        is_there = ((reached_by >= 0) & (reached_by < piece.count)).astype(np.float32)
        cells /= bounded(
            is_there @ np.square(frames.hann(self.window)).reshape(self.overlap, -1), 0.05, np.inf
        )
        return piece.holding(samples)


class OverlapAdd:
    """As `Transform.synthesize` for a live stream: each frame in turn completes one step of samples."""

    def __init__(self, stft: Transform) -> None:
        self._stft, self._next = stft, -stft.window // 2  # the first sample that is not complete
        self._sums = np.zeros((2, stft.window + stft.step), np.float32)
        self._weights = np.square(frames.hann(stft.window))

    def push(self, spectrum: Floats) -> Floats:
        step, sums = self._stft.step, self._sums
        sums[0, :-step] += self._stft.grains(spectrum)
        sums[1, :-step] += self._weights
        samples: Floats = sums[0, :step] / sums[1, :step] if self._next >= 0 else np.empty(0, np.float32)
        sums[:, :-step] = sums[:, step:]
        self._next += step
        return samples
