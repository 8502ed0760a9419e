"""Formants, their bandwidths and creak, which one small neural network reads from the harmonics.

It has learnt from voices of every size, so it needs no ceiling. For each formant it gives a probability at
each of a row of frequencies, and one more for a formant that the recording does not hold.
"""

from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats, between, bounded, running
from pat_tools.dsp.learning.feature_table import FeatureTable
from pat_tools.dsp.signal import frames
from pat_tools.pat.vocoder import harmonics
from pat_tools.pat.vocoder.parameters import EnvelopePiece

RATE, COUNT, STEPS = 16000, 4, 40
TRANSFORM = harmonics.transform(RATE)
CONTEXT = 40  # frames
LIMITS = np.log([[180, 1500], [500, 3900], [1250, 5000], [2300, 6400]])  # of each formant's row
LOG_STEPS = np.diff(LIMITS)[:, 0] / (STEPS - 1)
USUAL_BANDWIDTH = 100.0
CEILINGS = 4400, 7500  # the values of Praat's setting that it has learnt to take as a hint
FAINT_VOICING = 0.05  # A vowel's breathy edges have formants, though they have no certain pitch.
# A formant is reported if this much of its probability lies within NEAR of it, in log frequency.
LEAST_CERTAINTY, NEAR = 0.4, 0.11
_FINE, _SPEECH = slice(2, 58), slice(6, 120)  # bins
_ENVELOPE_BINS = ((np.geomspace(1650, 9100, 88) - 1500) / TRANSFORM.spacing).astype(np.float32)
_CELLS = 5  # in a frame, which show single glottal pulses
FEATURES = FeatureTable(
    low_bins=_FINE.stop - _FINE.start,
    envelope=len(_ENVELOPE_BINS),
    pulses=_CELLS,
    level=1,
    log_pitch=1,
    voicing_probability=1,
    has_ceiling=1,
    log_ceiling=1,
)
OUTPUTS = FeatureTable(frequencies=COUNT * (STEPS + 1), bandwidths=COUNT, creak=1)


class Formants(NamedTuple):
    frequencies: Floats  # (frames, COUNT) in Hz, or NaN
    bandwidths: Floats
    creak: Floats  # a probability for each frame


def harmonics_f0(pitch: Floats, voicing_probability: Floats) -> Floats:
    f0: Floats = pitch * (voicing_probability > FAINT_VOICING)
    return f0


def features(found: EnvelopePiece, pitch: Floats, voicing: Floats, ceiling: float | None) -> Floats:
    """The FEATURES of a piece at RATE, given its frames' pitch in Hz and probability of voicing."""
    piece, power = found.piece, found.power[:, _SPEECH].mean(axis=1, keepdims=True) + np.float32(1e-12)
    rows = np.empty((piece.count, FEATURES.width), np.float32)
    rows[:, FEATURES["low_bins"]] = np.log(found.power[:, _FINE] / power + 1e-5)
    levels = np.log(found.envelope.power / power + 1e-6)
    rows[:, FEATURES["envelope"]] = between(levels, _ENVELOPE_BINS / found.envelope.spacing)

    first = (frames.OVERHANG - 1) * piece.step - piece.step // 2
    slopes = np.diff(piece.samples[first - 1 : first + (piece.count + 2) * piece.step])
    cells = np.vecdot(*[slopes.reshape(piece.count + 2, _CELLS, -1)] * 2) + np.float32(1e-10)
    means = cells.mean(axis=1, keepdims=True)
    rows[:, FEATURES["pulses"]] = np.log(cells[1:-1] / (means[:-2] + means[1:-1] + means[2:]) + 1e-3)
    rows[:, FEATURES["level"]] = np.log(power / running(np.maximum, power, 20) + 1e-5)
    hint = np.log(min(max(ceiling, CEILINGS[0]), CEILINGS[1]) / 5500) if ceiling else 0
    rows[:, FEATURES.span("log_pitch", "voicing_probability")].T[:] = np.log(pitch / 200), voicing
    rows[:, FEATURES.span("has_ceiling", "log_ceiling")] = bool(ceiling), hint
    return rows


def probabilities(outputs: Floats) -> Floats:
    """Of shape (frames, COUNT, STEPS + 1)."""
    odds = outputs[:, OUTPUTS["frequencies"]].reshape(len(outputs), COUNT, -1)
    shares: Floats = np.exp(np.maximum(odds - odds.max(axis=2, keepdims=True), -30))
    shares /= shares.sum(axis=2, keepdims=True)
    return shares


def decode(outputs: Floats) -> Formants:
    """Each formant is the mean of the likeliest stretch of its row."""
    steps, shares = np.arange(STEPS, dtype=np.float32), probabilities(outputs)[..., :STEPS].swapaxes(0, 1)
    distances = np.abs(steps[:, None] - steps) - NEAR / LOG_STEPS[:, None, None]
    near = bounded(0.5 - distances, 0, 1).astype(np.float32)
    masses = shares @ near
    best = (masses + 0.1 * shares).argmax(axis=2)[..., None]
    mass, moment = (np.take_along_axis(each, best, 2)[..., 0].T for each in (masses, shares * steps @ near))
    hertz = np.exp(LIMITS[:, 0] + LOG_STEPS * moment / mass)
    hertz[mass < LEAST_CERTAINTY] = np.nan
    hertz[:, 1:][hertz[:, 1:] <= np.fmax.accumulate(hertz, axis=1)[:, :-1]] = np.nan
    widths = USUAL_BANDWIDTH * np.exp(outputs[:, OUTPUTS["bandwidths"]]) + 0 * hertz
    return Formants(hertz, widths, (1 + np.tanh(outputs[:, OUTPUTS["creak"]][:, 0] / 2)) / 2)
