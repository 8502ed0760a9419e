"""How each glottal cycle differs from the next: harmonics-to-noise ratio, jitter and shimmer."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded
from pat_tools.dsp.signal import frames, matching
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat.vocoder.parameters import SpeechParameters

SHORTEST_WINDOW, LAG_SPREAD, LEAST_NOISE = 0.016, 0.08, 1e-6  # of the HNR: seconds, and two shares
# Praat's defaults: the longest period, and the largest factors between neighbours' periods and amplitudes.
LONGEST_PERIOD, PERIOD_FACTOR, AMPLITUDE_FACTOR = 0.02, 1.3, 1.6
LEAST_NCCF = 0.3  # of two cycles that count as neighbours, as in Praat


def hnr(stream: Stream, f0: Floats) -> Floats:
    """For each frame, 10 log10(r / (1 - r)), where r is the correlation over one period (Boersma 1993)."""
    found, rate = np.full(len(f0), np.nan, np.float32), stream.rate
    for piece in frames.pieces(stream, rate, 1000, 2, step := round(rate * frames.HOP)):
        # At some rates a piece's frames are not quite 10 ms apart.
        first, last = (
            int(edge * step / (rate * frames.HOP) + 0.5) for edge in (piece.span.start, piece.span.stop)
        )
        rows = first + np.flatnonzero(f0[first:last])
        periods = rate / f0[rows]
        widths = np.maximum(periods, SHORTEST_WINDOW * rate)
        starts = rows * (frames.HOP * rate) - (piece.first - frames.OVERHANG) * step - (widths + periods) / 2
        nccf = bounded(
            matching.match(piece.samples, starts, widths, periods, LAG_SPREAD).nccf, 0.01, 1 - LEAST_NOISE
        )
        found[rows] = 10 * np.log10(nccf / (1 - nccf))
    return found


@dataclass(frozen=True)
class GlottalCycles:
    """The cycles of voiced speech, each against the next."""

    time: Floats  # of its pitch mark
    periods: Floats  # seconds
    amplitudes: Floats  # (cycles, 2): its RMS, and the next one's

    @staticmethod
    def of(parameters: SpeechParameters) -> GlottalCycles:
        rate, rows = parameters.stream.rate, []
        for piece, marks in parameters.marked_pieces():
            marks = marks[parameters.cycles.voiced(marks / rate, 0)]
            lags, nccf, gains, powers = parameters.match_cycles(piece, marks)
            is_kept = (nccf > LEAST_NCCF) & (lags < LONGEST_PERIOD * rate)
            is_kept &= parameters.cycles.voiced((marks + lags) / rate, 0)
            rows.append(
                np.array([marks / rate, lags / rate, np.sqrt(powers), gains * np.sqrt(powers)])[:, is_kept]
            )
        time, periods, *amplitudes = np.hstack(rows)
        return GlottalCycles(parameters.stream.start + time, periods, np.column_stack(amplitudes))

    def jitter_and_shimmer(self, start: float, end: float) -> tuple[float, float]:
        """Praat's "local" measures: the mean change between neighbours, as a share of the mean. NaN for none."""
        own = slice(*np.searchsorted(self.time, [start, end]))
        is_inside = self.time[own] + self.periods[own] <= end
        time, periods, amplitudes = (
            each[own][is_inside] for each in (self.time, self.periods, self.amplitudes)
        )
        are_neighbours = np.abs(np.diff(time) - periods[:-1]) < periods[:-1] / 2
        pairs = np.column_stack([periods[:-1], periods[1:]])[are_neighbours]
        return _local(pairs, PERIOD_FACTOR), _local(amplitudes, AMPLITUDE_FACTOR)


def _local(pairs: Floats, factor: float) -> float:
    pairs = pairs[pairs.max(axis=1) <= factor * pairs.min(axis=1)]
    return float(np.abs(np.diff(pairs)).mean() / pairs.mean()) if len(pairs) > 1 else np.nan
