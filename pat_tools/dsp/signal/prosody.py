"""Pitch, timing and formants changed at once by pitch-synchronous overlap-add (Moulines & Charpentier 1990).

A grain is the waveform around one mark. Voiced grains are spaced anew, and unvoiced sound is copied in order.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.psola import rising
from pat_tools.dsp.signal.window import SlidingWindow
from pat_tools.dsp.tracks.timing import TimeMap

# In seconds. Both are random within their limits, or slowed noise would repeat at one period, and buzz.
UNVOICED_GAPS, UNVOICED_JUMPS = (0.003, 0.007), (0.002, 0.009)
CLEARANCE = 0.002  # seconds between a voiced run and the nearest unvoiced grain
BLOCK = 2**16
PHASES, TAPS = 16, 16  # of the filter that reads between samples
_DELAYS = np.arange(TAPS)[:, None] - (TAPS // 2 - 1) - np.arange(PHASES) / PHASES
INTERPOLATOR = (np.sinc(_DELAYS) * np.cos(np.pi * _DELAYS / (TAPS + 1)) ** 2).astype(np.float32)


def _uneven(limits: tuple[float, float], rate: int, reach: float) -> Floats:
    """Whole samples from 0 to past `reach`, with random steps within the `limits`."""
    steps = np.random.default_rng(0).uniform(*limits, int(reach / (limits[0] * rate)) + 2)
    return np.append(0, np.cumsum(np.ceil(steps * rate)))


def _is_lone_repeat(numbers: Indices) -> Mask:
    """Two equal grains in a row are more periodic than any voice, so the second becomes the one before.

    Where repeats are frequent, that would make a subharmonic.
    """
    repeats = np.diff(numbers, prepend=-1) == 0
    counts = np.convolve(np.append(repeats, 0), np.ones(5))[2:-3]
    is_lone: Mask = repeats & (counts == 1)
    return is_lone


class Cycles(NamedTuple):
    """Pitch marks in samples, the period after each but the last, and the marks that bound voiced runs."""

    marks: Floats
    periods: Floats
    firsts: Indices
    lasts: Indices


@dataclass(frozen=True)
class Schedule:
    """Each grain's place in the output and in the source, and its window's longest reach, in samples."""

    targets: Floats
    sources: Floats
    before: Floats
    after: Floats

    @staticmethod
    def of(cycles: Cycles, ratios: Floats, timing: TimeMap, rate: int, scale: float) -> Schedule:
        """With `ratios` for each cycle's pitch, from a source resampled to `scale` times its length.

        Each run's first grain keeps its time.
        """
        marks, periods, firsts, lasts = cycles
        moved, numbers, gaps = timing.forward(marks / rate) * rate, np.arange(len(marks)), np.diff(marks)
        # Where a mark slips to another peak, its window follows it, but the waveform keeps its phase.
        slips = np.append(0, np.cumsum(gaps - periods))[: len(marks)]
        spans = np.maximum(np.diff(moved - slips), 0.1 * np.diff(moved))
        phase, steady = (
            np.append(0, np.cumsum(each))[: len(marks)] for each in (ratios * spans / periods, spans)
        )
        counts = np.rint(phase[lasts] - phase[firsts]).astype(np.intp) + 1
        starts = np.cumsum(counts) - counts
        wanted = (phase[firsts] - starts).repeat(counts) + np.arange(counts.sum())
        places, targets = (
            np.interp(wanted, phase, each) if len(wanted) else wanted for each in (numbers, steady)
        )
        nearest = np.minimum(np.rint(places).astype(np.intp), lasts.repeat(counts))
        nearest = np.maximum(nearest - _is_lone_repeat(nearest), firsts.repeat(counts))
        targets += (moved - steady)[nearest]
        before, after = (scale * gaps.take(nearest - back, mode="clip") for back in (1, 0))
        before[starts] = after[starts + counts - 1] = np.inf
        voiced = np.array([targets, scale * marks[nearest], before, after])

        grid = _uneven(UNVOICED_GAPS, rate, (timing.duration + 0.2) * rate)
        ends = np.maximum.accumulate(np.maximum(targets[starts + counts - 1], moved[lasts]))
        run = np.searchsorted(moved[firsts] - CLEARANCE * rate, grid) - 1
        grid = grid[grid > np.append(ends + CLEARANCE * rate, -1)[run]]
        grid = np.union1d(grid, [0])
        offsets = scale * timing.backward(grid / rate) * rate - grid
        jumps = _uneven(UNVOICED_JUMPS, rate, np.abs(offsets).max(initial=0))
        offsets = np.sign(offsets) * jumps[np.searchsorted((jumps[1:] + jumps[:-1]) / 2, np.abs(offsets))]
        unvoiced = np.array([grid, grid + offsets, *np.full((2, len(grid)), np.inf)])

        grains = np.hstack([voiced, unvoiced])
        return Schedule(*grains[:, np.unique(grains[0], return_index=True)[1]])

    def render(self, source: Iterable[Floats], length: int, rate: int) -> Iterator[Floats]:
        """Windows never pass the next grain's place, so each sample comes from two grains."""
        read, cuts = SlidingWindow(source, rate), np.ceil(self.targets).astype(np.intp)
        cuts[0], cuts[-1] = 0, max(cuts[-1], length)
        gaps = np.diff(self.targets)
        shifts = np.rint((self.sources - self.targets) * PHASES).astype(np.intp)
        for start in range(0, length, BLOCK):
            time = np.arange(start, min(start + BLOCK, length))
            first, last = np.searchsorted(cuts, time[[0, -1]], "right") - 1
            own = slice(first, last + 1)
            counts, near = np.diff(cuts[first : last + 2].clip(start, time[-1] + 1)), shifts[first : last + 2]
            low, high = (time[0] + near.min() // PHASES), (time[-1] + near.max() // PHASES + 1)
            table = frames.excerpts(read(low - TAPS // 2 + 1, high + TAPS // 2), TAPS).copy() @ INTERPOLATOR
            places, total = (time - low) * PHASES, np.zeros(len(time), np.float32)
            for grains, reaches in (own, self.after), (slice(first + 1, last + 2), self.before):
                distances = np.abs(time - self.targets[grains].repeat(counts)).astype(np.float32)
                distances /= np.minimum(reaches[grains], gaps[own]).astype(np.float32).repeat(counts)
                total += rising(np.maximum(1 - distances, 0)) * table.take(
                    places + shifts[grains].repeat(counts)
                )
            yield total


def runs(voiced: Mask, breaks: Indices) -> tuple[Indices, Indices]:
    """The first and last marks of each run of voiced ones. A new run also begins at each of the `breaks`."""
    linked = np.append(False, voiced[1:] & voiced[:-1])[: len(voiced)]
    linked[breaks[breaks < len(voiced)]] = False
    return np.flatnonzero(voiced & ~linked), np.flatnonzero(
        voiced & ~np.append(linked[1:], False)[: len(voiced)]
    )
