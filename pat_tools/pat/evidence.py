"""What the calibration sees: the tube's scores, and the levels and neighbours that put them in context.

Levels are logarithms of ratios to the nearby speech or to the noise, so none depends on the gain.
"""

from functools import cache

import numpy as np

from pat_tools.dsp import frames, mel
from pat_tools.dsp.arrays import Floats, extend, pick, vertex
from pat_tools.pat import noise
from pat_tools.pat.candidates import Candidates
from pat_tools.pat.observation import BAND_KNEE_HZ, BANDS, HALF_SPECTRUM, Observation, band_weights
from pat_tools.pat.settings import Analysis

DEPTHS = 4  # of the harmonic coefficients in E[z | x]
NEIGHBOURS = np.array([-4, -2, -1, 1, 2, 4])  # frames
RIVALS = np.array([-12, -7, 7, 12, 19])  # semitones: the usual confusions
HARMONICS = np.array([1, 2, 3, 4, 0.5, 1.5], np.float32)
WHOLE_HARMONICS = 4
# Cells on either side and semitones over which pitch is pooled: the speaker's range, and the syllable's.
HABITS = (30, 2.5), (2, 1.5)
CANDIDATE_INPUTS = 9 + DEPTHS + len(NEIGHBOURS) + len(RIVALS) + len(HARMONICS) + WHOLE_HARMONICS + len(HABITS)

BRIEF_SECONDS, BRIEF_BANDS = 0.016, 6
CYCLE_SECONDS, CYCLE_LAGS = 0.015, np.arange(-3, 4)
FRAME_INPUTS = CANDIDATE_INPUTS + 2 * BANDS + BRIEF_BANDS + 2 + 2 + 4 + 3

# How many frames away a frame's evidence can come from.
REACH = (HABITS[0][0] + noise.LEVEL_REACH + 2) * noise.CELL


def of_candidates(seen: Observation, found: Candidates) -> Floats:
    """Shape (CANDIDATE_INPUTS, T, K)."""
    analysis, pitches = seen.analysis, found.pitches
    rows, cells = np.arange(len(pitches))[:, None], seen.cell[:, None]
    speech = seen.speech_power[cells]
    loudness = 0.5 * np.log(seen.power[:, None] / speech + 1e-8)
    noise_power = np.einsum("cn,cn->c", seen.noise_floor, seen.noise_floor)[cells] / HALF_SPECTRUM
    semitones = found.positions * analysis.midi_step
    lead = found.log_odds - found.log_odds.max(axis=1, keepdims=True)

    per_bin = HARMONICS[:, None, None] * np.float32(analysis.window / analysis.rate)
    bins = (analysis.hertz(found.positions) * per_bin + 0.5).astype(np.intp) - analysis.bins.start
    typical = np.sqrt(speech * (HALF_SPECTRUM / seen.magnitudes.shape[1]))
    peaks = pick(seen.magnitudes, rows, bins) / typical
    floors = pick(seen.noise_floor, cells, bins[:WHOLE_HARMONICS]) / typical

    # Pitch moves between frames, so a neighbour counts if it matches within two steps.
    near = np.maximum(found.salience, np.roll(found.salience, 2))
    np.maximum(near, np.roll(found.salience, -2), out=near)
    rivals = np.rint(RIVALS / analysis.midi_step).astype(np.intp)
    single = [
        np.arcsinh(found.log_odds / 4),
        np.arcsinh(lead / 4),
        pick(found.salience, rows, pitches),
        found.height - found.height[:, :1],
        found.sharpness,
        semitones,
        np.abs(semitones - 12),
        np.broadcast_to(loudness, pitches.shape),
        np.broadcast_to(0.5 * np.log(noise_power / speech + 1e-8), pitches.shape),
    ]
    groups = [
        np.array(single),
        np.moveaxis(found.coefficients[:, :, :DEPTHS], 2, 0),
        pick(near, rows + NEIGHBOURS[:, None, None], pitches),
        pick(found.salience, rows, pitches + rivals[:, None, None]),
        np.log(peaks + 1e-3) - loudness,
        np.log(peaks[:WHOLE_HARMONICS] / (floors + 1e-3) + 0.1),
        _habits(seen, found),
    ]
    return np.concatenate(groups, dtype=np.float32)


def _habits(seen: Observation, found: Candidates) -> Floats:
    """How usual each candidate is among the clear, loud frames around it."""
    rows, size = np.arange(len(seen.cell)), seen.analysis.pitch_count
    best = found.log_odds.argmax(axis=1)
    loudness = np.minimum(seen.power / seen.speech_power[seen.cell], 1)
    weights = (found.log_odds[rows, best] / 20).clip(0, 1) * loudness
    cells = len(seen.speech_power)
    counts = np.bincount((seen.cell + 1) * size + found.pitches[rows, best], weights, (cells + 1) * size)
    totals, cell, shares = counts.reshape(-1, size).cumsum(axis=0), np.arange(cells), []
    for reach, semitones in HABITS:
        pooled = totals.take(cell + reach + 1, axis=0, mode="clip") - totals.take(
            cell - reach, axis=0, mode="clip"
        )
        density = pooled.astype(np.float32) @ _blur(size, semitones / seen.analysis.midi_step)
        density /= density.max(axis=1, keepdims=True) + 0.3
        shares.append(density[seen.cell[:, None], found.pitches])
    habits: Floats = np.sqrt(np.array(shares))
    return habits


@cache
def _blur(size: int, steps: float) -> Floats:
    distance = np.abs(np.arange(size) - np.arange(size)[:, None]) / steps
    weights: Floats = (np.exp(-0.5 * distance**2) * (distance < 5)).astype(np.float32)
    return weights


def of_frames(seen: Observation, positions: Floats) -> list[Floats]:
    """Groups of rows, each of shape (n, T), about the frames and the path through them."""
    analysis, piece = seen.analysis, seen.piece
    speech = seen.speech_power[seen.cell] * np.float32(HALF_SPECTRUM)
    bands = seen.bands.T / speech + 1e-7
    floors = (np.square(seen.noise_floor) @ band_weights(analysis))[seen.cell].T / speech + 1e-7

    # Voicing starts and stops faster than the tube's window can show.
    weights = _brief_bands(analysis)
    brief = frames.magnitudes(piece.frames(_even(BRIEF_SECONDS, analysis)), slice(len(weights)))
    halves = piece.frames(piece.step).reshape(piece.count, 2, -1)
    instants = np.einsum("thn,thn->ht", halves, halves) / piece.step
    levels = np.log(np.concatenate([(np.square(brief) @ weights).T, instants]) / speech + 1e-7)

    semitones = positions * analysis.midi_step
    padded = extend(semitones, 1)
    moves = np.array([padded[:-2], padded[2:]]) - semitones
    cycles = _cycles(seen, analysis.hertz(positions))
    return [
        np.log(bands),
        np.log(bands / floors),
        levels,
        cycles,
        moves.clip(-2, 2),
        np.minimum(np.abs(moves), 4),
    ]


def _even(seconds: float, analysis: Analysis) -> int:
    return 2 * round(seconds * analysis.rate / 2)


@cache
def _brief_bands(analysis: Analysis) -> Floats:
    hertz = np.arange(0, analysis.high_hz, analysis.rate / _even(BRIEF_SECONDS, analysis))
    return mel.filter_bank(hertz, BRIEF_BANDS, BAND_KNEE_HZ)


def _cycles(seen: Observation, f0: Floats) -> Floats:
    """How alike the cycles at the frame's centre are, and their pitch in semitones above `f0`."""
    piece, length = seen.piece, _even(CYCLE_SECONDS, seen.analysis)
    rows = np.arange(piece.count)
    period = seen.analysis.rate / f0
    lag = (period + 0.5).astype(np.intp)
    start = (rows + frames.OVERHANG) * piece.step - (length + lag) // 2
    first = piece.excerpts(length)[start]
    second = piece.excerpts(length + len(CYCLE_LAGS) - 1)[start + lag + CYCLE_LAGS[0]]
    shifted = np.lib.stride_tricks.sliding_window_view(second, length, axis=1)
    energies = np.einsum("tln,tln->tl", shifted, shifted) * np.einsum("tn,tn->t", first, first)[:, None]
    likeness = np.einsum("tln,tn->tl", shifted, first) / np.sqrt(energies + 1e-20)
    best = likeness[:, 1:-1].argmax(axis=1) + 1
    below, peak, above = likeness[rows, best + np.arange(-1, 2)[:, None]]
    found = np.maximum(lag + CYCLE_LAGS[best] + vertex(below, peak, above).clip(-1, 1), 1)
    return np.array([peak, (12 * np.log2(period / found)).clip(-2, 2)], np.float32)
