"""Pitch marks: one instant in each period of voiced speech, on the peak that the glottis's closure makes.

The pitch track says how many cycles have passed by any time. The waveform, folded by that count and pooled
over a few cycles, says where in the cycle the peak lies.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask, between, vertex
from pat_tools.dsp.signal import frames

PARTS = 16  # of a cycle
POOLING = np.hanning(7)[1:-1]  # over cycles
SEARCH = 0.3  # of a period, on each side
CONTEXT = 20  # frames, which hold the pooling at the lowest pitch
# A tracker calls the weak cycles at the ends of voicing unvoiced, and they would keep their old pitch.
MARGIN = 0.01  # seconds


@dataclass(frozen=True)
class Cycles:
    """The glottal cycles that a pitch track implies. They run on through unvoiced frames."""

    f0: Floats  # at each frame, 0 where unvoiced

    @cached_property
    def _filled(self) -> Floats:
        voiced = np.flatnonzero(self.f0)
        return np.interp(np.arange(len(self.f0)), voiced, self.f0[voiced]) if len(voiced) else self.f0

    @cached_property
    def _counts(self) -> Floats:
        """The cycles elapsed at each edge between frames, from half a frame before the first."""
        return np.concatenate([[0], np.cumsum(self._filled * frames.HOP, dtype=np.float64)])

    def pitch(self, times: Floats) -> Floats:
        return between(self._filled[None], times[None] / frames.HOP).ravel()

    def parts(self, start: float, end: float) -> Floats:
        """When each part of the whole cycles between two times begins, and when the last ends."""
        first, last = (min(max(round(time / frames.HOP), 0), len(self.f0)) for time in (start, end))
        counts = self._counts[first : last + 1]
        parts = np.arange(np.ceil(counts[0]) * PARTS, np.floor(counts[-1]) * PARTS + 1) / PARTS
        return np.interp(parts, counts, (np.arange(first, last + 1) - 0.5) * frames.HOP)

    def voiced(self, times: Floats, margin: float = MARGIN) -> Mask:
        around = (times + np.array([[-margin], [0], [margin]])) / frames.HOP + 0.5
        voiced: Mask = self.f0.take(around.astype(np.intp), mode="clip").any(axis=0)
        return voiced


def find(piece: frames.Piece, rate: int, cycles: Cycles) -> Floats:
    """A mark in every cycle of the piece's core, voiced or not, in samples from the recording's start."""
    origin, samples = (piece.first - frames.OVERHANG) * piece.step, piece.samples
    times = cycles.parts(origin / rate, (origin + len(samples)) / rate)
    if len(times) <= 2 * PARTS:
        return np.empty(0)
    upright = (samples if samples @ (samples * samples) > 0 else -samples).clip(0, np.inf)
    edges = times * rate - origin
    cuts = np.clip(edges + 1, 0, len(samples) - 1).astype(np.intp)
    folded = np.add.reduceat(upright * upright, cuts)[:-1] / np.maximum(np.diff(cuts), 1)
    folded = (folded * folded * folded).reshape(-1, PARTS)  # the highest peak decides
    turns = folded @ np.exp(2j * np.pi * (np.arange(PARTS) + 0.5) / PARTS)
    turns *= (cycles.voiced(times[PARTS // 2 :: PARTS], 0) + 1e-3) / (folded.sum(axis=1) + 1e-30)
    pooled = np.convolve(turns, POOLING)[len(POOLING) // 2 :][: len(turns)]
    # Where the track runs slow or fast, cycles are gained or lost here.
    phase = np.arange(len(turns)) + 0.5 - np.unwrap(np.angle(pooled)) / (2 * np.pi)
    rough = np.interp(np.arange(np.ceil(phase[0]), phase[-1]), phase, edges[PARTS // 2 :: PARTS])
    marks = origin + (_on_peaks(upright, rough) if len(rough) > 1 else rough)
    kept: Floats = marks[(marks >= piece.span.start * piece.step) & (marks < piece.span.stop * piece.step)]
    return kept


def _on_peaks(samples: Floats, marks: Floats) -> Floats:
    gaps = np.diff(marks)
    reach = (SEARCH * np.minimum(np.append(gaps, gaps[-1]), np.append(gaps[0], gaps))).astype(np.float32)
    offsets, centres = np.arange(-int(reach.max()), int(reach.max()) + 1), np.rint(marks).astype(np.intp)
    nearness = 1 - np.square(offsets.astype(np.float32) / reach[:, None])
    padded = np.concatenate([samples[:1].repeat(offsets[-1]), samples, samples[-1:].repeat(offsets[-1] + 1)])
    heights = frames.excerpts(padded, len(offsets))[centres] + np.float32(1e-6)
    peaks = centres + offsets[(heights * nearness).argmax(axis=1)]
    before, on, after = samples.take(peaks + np.array([[-1], [0], [1]]), mode="clip")
    found: Floats = peaks + vertex(before, on, after, 0.5)
    return found
