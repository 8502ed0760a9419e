"""What the calibration sees: the tube's scores, and the levels and neighbours that put them in context.

A row stands for two frames: the one that the tube scored, and the next. Levels are logarithms of ratios
to the nearby speech or to the noise, so none depends on the gain.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded, extend, vertex
from pat_tools.dsp.levels import noise
from pat_tools.dsp.signal import frames, mel
from pat_tools.pat.candidates import SURROUNDINGS, Candidates
from pat_tools.pat.observation import BAND_KNEE_HZ, BANDS, Observation, band_weights
from pat_tools.pat.settings import Analysis

DEPTHS = 4  # of the harmonic coefficients in E[z | x]
HARMONICS = np.array([1, 2, 3, 4, 0.5, 1.5], np.float32)[:, None, None]
WHOLE_HARMONICS = 4
HABIT_REACH = 30  # cells on either side from which the speaker's usual pitch is taken
RATIOS = len(HARMONICS) + WHOLE_HARMONICS + 2
CANDIDATE_INPUTS = RATIOS + 8 + DEPTHS + SURROUNDINGS

BRIEF_SECONDS, BRIEF_BANDS, BRIEF_TOP_HZ = 0.016, 6, 3500.0
CYCLE_SECONDS, CYCLE_LAGS = 0.015, 7
# Multiples of the pitch at which the brief spectrum shows the fundamental sliding away; the last is 1.
SLIDES = np.array([0.5, 0.75, 1.25, 1.5, 1], np.float32)[:, None]
TRUST_POWER = 4  # cycles that correlate by 0.84 move the pitch halfway to their own
CYCLE_INPUTS = 2 + len(SLIDES) - 1
ROW_INPUTS = 2 * BANDS + 2 * (BRIEF_BANDS + 2 + CYCLE_INPUTS) + 4
PATH_INPUTS = CANDIDATE_INPUTS + ROW_INPUTS + 3
PATH_OUTPUTS = 2 * 2  # for each frame, the log odds of voicing and a correction in semitones

# How many frames away a row's evidence can come from.
REACH = (HABIT_REACH + 2 * noise.FLOOR_REACH + 2) * noise.CELL


def of_candidates(seen: Observation, found: Candidates) -> Floats:
    """Shape (CANDIDATE_INPUTS, K, rows). First comes the log of the fundamental over the frame's RMS."""
    analysis, width = seen.analysis, seen.magnitudes.shape[1]
    speech = seen.speech_power.take(seen.cell)
    loudness = seen.power / speech + 1e-8
    semitones = found.positions * analysis.midi_step
    inputs = np.empty((CANDIDATE_INPUTS, *semitones.shape), np.float32)

    bins = HARMONICS * (analysis.hertz(found.positions) * (analysis.window / analysis.rate))
    bins = bounded(bins + (0.5 - analysis.bins.start), 0, width - 1).astype(np.intp)
    peaks = seen.magnitudes.take(bins + np.arange(0, seen.magnitudes.size, width))
    floors = seen.noise_floor.take(bins[:WHOLE_HARMONICS] + seen.cell * width)
    faintest = np.sqrt(speech * (2e-7 / width))
    peaks += faintest
    ratios, rest = inputs[:RATIOS], inputs[RATIOS:]
    np.divide(peaks, np.sqrt(loudness * speech), out=ratios[: len(HARMONICS)])
    np.divide(peaks[:WHOLE_HARMONICS], floors + faintest, out=ratios[len(HARMONICS) : -2])
    ratios[-2], ratios[-1] = loudness, (seen.noise_power / seen.speech_power + 1e-8).take(seen.cell)
    np.log(ratios, out=ratios)

    best = found.log_odds.max(axis=0)
    rest[0], rest[1] = np.arcsinh(found.log_odds / 4), np.arcsinh((found.log_odds - best) / 4)
    rest[2], rest[3] = found.height - found.height[0], found.sharpness
    rest[4], rest[5] = semitones, np.abs(semitones - 12)
    weights = bounded(found.log_odds[0] / 20, 0, 1) * np.minimum(loudness, 1)
    usual, rest[6] = _usual_pitch(seen, semitones[0], weights)
    rest[7] = bounded(semitones - usual, -18, 18) * rest[6]
    rest[8 : 8 + DEPTHS] = found.coefficients[:, :, :DEPTHS].transpose(2, 0, 1)
    rest[8 + DEPTHS :] = found.surroundings
    return inputs


def _usual_pitch(seen: Observation, semitones: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each row, the weighted mean pitch around it, and how much speech that rests on, from 0 to 1."""
    window = np.ones(2 * HABIT_REACH + 1)
    total, mass = (
        np.correlate(np.bincount(seen.cell, each), window, "full")[HABIT_REACH:-HABIT_REACH]
        for each in (semitones * weights, weights)
    )
    return (total / (mass + 1e-6)).take(seen.cell), (mass / (mass + 1)).take(seen.cell)


def of_rows(seen: Observation, positions: Floats, out: Floats) -> tuple[Floats, Floats]:
    """Fill `out`, of shape (ROW_INPUTS, rows), given the path's position in each frame.

    Returns the positions, moved to the pitch of the cycles themselves as far as those are alike, and
    that likeness.
    """
    analysis, count = seen.analysis, len(seen.cell)
    piece = replace(seen.piece, count=2 * count)

    def paired(per_frame: Floats) -> Floats:
        return per_frame.reshape(count, -1).T

    # Voicing starts and stops faster than the tube's window can show.
    length, weights = _brief_bands(analysis)
    spectrum = frames.magnitudes(piece.frames(length), slice(len(weights)))
    brief = np.square(spectrum) @ weights
    halves = piece.frames(piece.step).reshape(2 * count, 2, -1)
    levels, rest = out[: -4 - 2 * CYCLE_INPUTS], out[-4 - 2 * CYCLE_INPUTS :]
    levels[:BANDS] = seen.bands.T
    levels[BANDS : 2 * BANDS] = (
        (np.square(seen.noise_floor) @ band_weights(analysis)).take(seen.cell, axis=0).T
    )
    levels[2 * BANDS : -4] = paired(brief)
    levels[-4:] = paired(np.einsum("thn,thn->th", halves, halves) / piece.step)
    levels /= seen.speech_power.take(seen.cell)
    levels += 2e-8
    np.log(levels, out=levels)
    levels[BANDS : 2 * BANDS] -= levels[:BANDS]

    steps = np.diff(extend(positions[::2] * analysis.midi_step, 1))
    rest[0], rest[1] = steps[:-1], steps[1:]
    rest[2:4] = np.minimum(np.abs(rest[:2]), 6)
    rest[:2] = bounded(rest[:2], -3, 3)
    f0 = analysis.hertz(positions)
    cycles = np.concatenate([_cycles(piece, analysis, f0), _slides(spectrum, f0 * (length / analysis.rate))])
    rest[4::2], rest[5::2] = cycles[:, ::2], cycles[:, 1::2]
    refined: Floats = positions + bounded(cycles[0], 0, 1) ** TRUST_POWER * cycles[1] / analysis.midi_step
    return refined, cycles[0]


def _slides(spectrum: Floats, fundamental: Floats) -> Floats:
    """Log magnitudes around the fundamental, which is given in bins, relative to its own."""
    width = spectrum.shape[1]
    share, below = np.modf(np.minimum(SLIDES * fundamental, width - 2))
    at = below.astype(np.intp) + np.arange(0, spectrum.size, width)
    levels: Floats = np.log(spectrum.take(at) * (1 - share) + spectrum.take(at + 1) * share + 1e-6)
    levels -= levels[-1]
    return levels[:-1]


@cache
def _brief_bands(analysis: Analysis) -> tuple[int, Floats]:
    length = 2 * round(BRIEF_SECONDS * analysis.rate / 2)
    hertz = np.arange(0, min(BRIEF_TOP_HZ, analysis.rate / 2), analysis.rate / length)
    return length, mel.filter_bank(hertz, BRIEF_BANDS, BAND_KNEE_HZ)


@cache
def _boxes(length: int) -> Floats:
    """The matrix that sums `length` samples from each of CYCLE_LAGS starts."""
    offsets = np.arange(length + CYCLE_LAGS - 1)[:, None] - np.arange(CYCLE_LAGS)
    boxes: Floats = ((offsets >= 0) & (offsets < length)).astype(np.float32)
    return boxes


def _cycles(piece: frames.Piece, analysis: Analysis, f0: Floats) -> Floats:
    """How alike the cycles at each frame's centre are, and their pitch in semitones above `f0`."""
    length, rows = round(CYCLE_SECONDS * analysis.rate), np.arange(piece.count)
    period = analysis.rate / f0
    lag = (period + 0.5).astype(np.intp)
    start = (rows + frames.OVERHANG) * piece.step - ((length + lag) >> 1)
    lag -= CYCLE_LAGS // 2
    first = frames.excerpts(piece.samples, length)[start]
    second = frames.excerpts(piece.samples, length + CYCLE_LAGS - 1)[start + lag]
    # Rumble is nearly constant over so short a time, so taking out the mean removes it.
    first -= (first @ _boxes(length)[:length, :1]) / length
    likeness = np.einsum("tln,tn->tl", frames.excerpts(second, length), first)
    sums = second @ _boxes(length)
    energies = np.square(second, out=second) @ _boxes(length) - np.square(sums) / length
    likeness /= np.sqrt(np.maximum(energies, 1e-12))
    best = likeness[:, 1:-1].argmax(axis=1)
    below, peak, above = likeness.take(rows * CYCLE_LAGS + best + np.arange(3)[:, None])
    found = np.maximum(lag + best + 1 + vertex(below, peak, above, 1), 1)
    peak = bounded(peak / np.sqrt(np.einsum("tn,tn->t", first, first) + 1e-12), -1, 1)
    return np.array([peak, bounded(12 * np.log2(period / found), -3, 3)], np.float32)
