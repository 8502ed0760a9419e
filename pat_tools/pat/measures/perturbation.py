"""How each glottal cycle differs from the next: harmonics-to-noise ratio, jitter and shimmer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded, moving_mean
from pat_tools.dsp.signal import frames, lpc, matching
from pat_tools.dsp.signal.frames import Piece
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat.vocoder.parameters import SpeechParameters

SHORTEST_WINDOW, LAG_SPREAD, LEAST_NOISE = 0.016, 0.08, 1e-6  # of the HNR: seconds, and two shares
# Praat's defaults: the longest period, and the largest factors between neighbours' periods and amplitudes.
LONGEST_PERIOD, PERIOD_FACTOR, AMPLITUDE_FACTOR = 0.02, 1.3, 1.6
LEAST_NCCF = 0.6  # of two cycles that count as neighbours
CYCLE_RATE, DAMPING_HZ, DAMPING_ORDER = 16000, 25, 16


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


def _damped(stream: Stream) -> Iterator[Floats]:
    """With each formant a little wider. One that rings on into the next cycle hides how that differs.

    The filter follows the spectrum over a quarter of a second, so that it adds no jitter of its own.
    """
    stft = Transform(CYCLE_RATE, 2 * frames.HOP, 3)
    radii = np.exp(-np.pi * DAMPING_HZ / CYCLE_RATE * np.arange(DAMPING_ORDER + 1, dtype=np.float32))
    for piece in stft.pieces(stream, 12):
        spectra = stft.analyse(piece)
        lags = lpc.autocorrelation(np.square(np.abs(spectra)), stft.window, DAMPING_ORDER, 60 / CYCLE_RATE)
        lags = moving_mean(moving_mean(lags, 5), 4)
        lags[:, 0] += 1e-3 * lags[:, 0] + 1e-10  # The faintest formants are left alone.
        predictors = lpc.levinson(lags)[0].astype(np.float32)
        spectra *= lpc.response(predictors, stft.window) / lpc.response(predictors * radii, stft.window)
        yield stft.synthesize(spectra, piece).own_samples


def _amplitudes(piece: Piece, marks: Floats, periods: Floats) -> Floats:
    """The RMS under a Hann window one period long."""
    reach, centres = int(periods.max(initial=0) / 2) + 1, np.rint(marks).astype(np.intp)
    offsets = np.arange(-reach, reach + 1, dtype=np.float32) + (centres - marks).astype(np.float32)[:, None]
    window = np.square(np.cos(np.pi * np.minimum(np.abs(offsets) / periods.astype(np.float32)[:, None], 0.5)))
    rows = frames.excerpts(piece.samples, 2 * reach + 1)[
        centres - reach - (piece.first - frames.OVERHANG) * piece.step
    ]
    rows *= window
    found: Floats = np.sqrt(np.vecdot(rows, rows) / np.vecdot(window, window))
    return found


@dataclass(frozen=True)
class GlottalCycles:
    """The cycles of voiced speech, each against the next."""

    time: Floats  # of its pitch mark
    periods: Floats  # seconds
    amplitudes: Floats  # (cycles, 2): its RMS, and the next one's

    @staticmethod
    def of(stream: Stream, f0: Floats) -> GlottalCycles:
        rate, rows = CYCLE_RATE, []
        like = replace(stream, rate=rate, length=max(round(stream.duration * rate), 1))
        damped = SpeechParameters(spooled(_damped(stream), like), f0)
        for piece, marks in damped.marked_pieces():
            lags, nccf = damped.match_cycles(piece, marks := marks[damped.cycles.voiced(marks / rate)])
            is_kept = (
                (nccf > LEAST_NCCF)
                & (lags < LONGEST_PERIOD * rate)
                & damped.cycles.voiced((marks + lags) / rate)
            )
            marks, lags = marks[is_kept], lags[is_kept]
            rows.append(
                [
                    marks / rate,
                    lags / rate,
                    *(_amplitudes(piece, each, lags) for each in (marks, marks + lags)),
                ]
            )
        time, periods, *amplitudes = np.hstack(rows)
        return GlottalCycles(stream.start + time, periods, np.column_stack(amplitudes))

    def jitter_and_shimmer(self, start: float, end: float) -> tuple[float, float]:
        """Praat's "local" measures: the mean change between neighbours over the mean, or NaN."""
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
