"""A recording's pitch marks, and each frame's linear prediction and band levels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Protocol

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask
from pat_tools.dsp.levels import activity
from pat_tools.dsp.signal import lpc, marks
from pat_tools.dsp.signal.frames import HOP, Piece
from pat_tools.dsp.signal.psola import Plan
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import Stream
from pat_tools.lsp.settings import VoiceSettings

PIECE = 2000  # frames
# The frames on each side of a piece that conversion reads. It searches every other frame, so this is even.
CONTEXT = 56
BANDS, KNEE_HZ, EDGE_HZ = 48, 700, 75
WIDTH, WIDTHS_PER_OCTAVE, UNVOICED_HZ = 1.05, 4, 100  # no band is narrower than WIDTH x the pitch
REACH = 0.45  # of its centre, at most, so that the lowest bands tell what lies under the fundamental
FLOOR_DB = -110  # of a band, under a loud frame's whole power
ACTIVE_DB = 35
STRETCH_SECONDS = 1  # Speech that stays louder or quieter for twice this long has a level of its own.
LONGEST_PERIOD = 0.025  # seconds


class Parameters(Protocol):
    """What voices need of the vocoder's `SpeechParameters`."""

    @property
    def stream(self) -> Stream: ...

    @property
    def cycles(self) -> marks.Cycles: ...

    def pitch_marks(self, piece: Piece) -> Floats: ...


@dataclass(frozen=True)
class LpcAnalysis:
    """A recording's analysis, at the voice's sample rate."""

    settings: VoiceSettings
    transform: Transform
    stream: Stream
    cycles: marks.Cycles
    marks: Floats  # in samples
    powers: Floats  # of each frame
    loud: Floats  # for each frame, the power of a loud one in its stretch
    active: Mask  # the frames that may be speech
    levels: Floats  # of each frame's bands, in dB under `loud`; none unless they were asked for
    lsps: Floats  # of each frame; none unless they were asked for

    def plan(self, ratios: Floats | None = None, also_voiced: Mask | None = None) -> Plan:
        """The PSOLA plan for each frame's ratio, or else for the pitch as it is.

        It moves the marks that the pitch track calls voiced, and those that lie in `also_voiced`.
        """
        rate, step = self.settings.rate, self.transform.step
        at = np.minimum(np.rint(self.marks / step).astype(np.intp), len(self.active) - 1)
        voiced = self.cycles.voiced(self.marks / rate)
        if also_voiced is not None:
            voiced |= also_voiced[at]
        return Plan.of(self.marks, voiced, 1 if ratios is None else ratios[at], round(LONGEST_PERIOD * rate))

    @cached_property
    def times(self) -> Floats:
        return self.transform.times(self.stream)

    def pieces(self) -> Iterator[Piece]:
        return self.transform.pieces(self.stream, CONTEXT, PIECE)

    def f0(self, piece: Piece) -> Floats:
        return self.cycles.f0[self.transform.nearest(piece, len(self.cycles.f0))]


def analyse(
    parameters: Parameters,
    settings: VoiceSettings,
    *,
    with_levels: bool,
    with_lsps: bool,
    transform: Transform | None = None,
) -> LpcAnalysis:
    """Analyse a recording whose `parameters` are already at the voice's sample rate.

    A `transform` may have another hop than the settings' own.
    """
    steady, cycles, transform = parameters.stream, parameters.cycles, transform or settings.transform
    f0 = cycles.f0
    count = len(transform.times(steady))
    (total, toneless), pulses = np.empty((2, count), np.float32), []
    bands = np.empty((count, BANDS * with_levels), np.float32)
    lines = np.empty((count, settings.order * with_lsps), np.float32)
    for piece in transform.pieces(steady, math.ceil(marks.CONTEXT * HOP / transform.hop), PIECE):
        power = power_of(transform.analyse(piece)[piece.core])
        pulses.append(parameters.pitch_marks(piece))
        total[piece.span], toneless[piece.span] = power.sum(axis=1), activity.powers(power)
        if with_levels:
            bands[piece.span] = levels(power, f0[transform.nearest(piece, len(f0))[piece.core]], settings)
        if with_lsps:
            lines[piece.span] = lsps(power, settings)
    found = activity.Activity.of(toneless)
    stretches = found.stretches(round(STRETCH_SECONDS / transform.hop))
    loud, active = found.loud * stretches, found.within(ACTIVE_DB, stretches)
    bands -= 10 * np.log10(loud)[:, None]
    np.clip(bands, FLOOR_DB, -FLOOR_DB, out=bands)
    return LpcAnalysis(
        settings, transform, steady, cycles, np.concatenate(pulses), total, loud, active, bands, lines
    )


def power_of(spectra: Floats) -> Floats:
    return np.square(np.abs(spectra))


@cache
def emphasis(settings: VoiceSettings, size: int) -> Floats:
    """The power response of the pre-emphasis."""
    return power_of(np.fft.rfft([1, -settings.pre_emphasis], size)).astype(np.float32)


def prediction(power: Floats, settings: VoiceSettings) -> tuple[Floats, Floats]:
    """As `lpc.levinson`, from power spectra."""
    size, smoothing = 2 * (power.shape[1] - 1), settings.lag_window_hz / settings.rate
    return lpc.levinson(
        lpc.autocorrelation(power * emphasis(settings, size), size, settings.order, smoothing)
    )


def lsps(power: Floats, settings: VoiceSettings) -> Floats:
    return lpc.to_lsp(prediction(power, settings)[1]).astype(np.float32)


@cache
def centres(settings: VoiceSettings) -> Floats:
    """The bands' centre frequencies in Hz, evenly spaced in mel."""
    return np.geomspace(KNEE_HZ + EDGE_HZ, KNEE_HZ + settings.rate / 2 - EDGE_HZ, BANDS) - KNEE_HZ


def levels(power: Floats, f0: Floats, settings: VoiceSettings) -> Floats:
    """The mean power in each band, in dB. Bands widen with the pitch, so harmonics leave little ripple."""
    widths = np.rint(WIDTHS_PER_OCTAVE * np.log2(np.where(f0 > 0, f0, UNVOICED_HZ))).astype(np.intp)
    means = np.empty((len(power), BANDS), np.float32)
    for width in np.flatnonzero(np.bincount(widths)).tolist():
        own = np.flatnonzero(widths == width)
        means[own] = power.take(own, axis=0) @ _bank(settings, width)
    decibels: Floats = 10 * np.log10(means + np.float32(1e-20))
    return decibels


@cache
def _bank(settings: VoiceSettings, width: int) -> Floats:
    """Rectangles of shape (bins, BANDS)."""
    middles, spacing = centres(settings), settings.transform.spacing
    halves = np.maximum(
        0.75 * np.gradient(middles), np.minimum(WIDTH * 2 ** (width / WIDTHS_PER_OCTAVE) / 2, REACH * middles)
    )
    shares = np.clip(
        (halves - np.abs(settings.transform.frequencies[:, None] - middles)) / spacing + 0.5, 0, 1
    )
    bank: Floats = (shares / shares.sum(axis=0)).astype(np.float32)
    return bank
