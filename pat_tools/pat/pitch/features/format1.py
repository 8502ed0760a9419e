"""The features that the tracker's networks in format 1 model files read.

Levels are logarithms of ratios to the nearby speech or to the noise, so none depends on the gain.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded, extend, vertex
from pat_tools.dsp.learning.feature_table import FeatureTable
from pat_tools.dsp.signal import frames, mel
from pat_tools.pat.pitch.candidates import SURROUNDINGS, Candidates, CandidateScorer
from pat_tools.pat.pitch.features.feature_set import RANKING, FeatureSet, fill_steps, mean_pitch
from pat_tools.pat.tube.observation import BAND_KNEE_HZ, BANDS, WhitenedObservation, band_weights
from pat_tools.pat.tube.settings import TubeSettings

DEPTHS = 4  # of the harmonic coefficients in E[z | x]
HARMONICS = np.array([1, 2, 3, 4, 0.5, 1.5], np.float32)[:, None, None]
WHOLE_HARMONICS = 4

SHORT_SECONDS, SHORT_BANDS, SHORT_TOP_HZ = 0.016, 6, 3500.0
CYCLE_SECONDS, CYCLE_LAGS = 0.015, 7
# Multiples of the pitch at which the short-window spectrum is read, to show a glide. The last must be 1.
MULTIPLES = np.array([0.5, 0.75, 1.25, 1.5, 1], np.float32)[:, None]
NCCF_POWER = 4  # cycles that correlate by 0.84 move the pitch halfway to their own

# For each pitch candidate.
CANDIDATE_FEATURES = FeatureTable(
    harmonic_levels=len(HARMONICS),  # over the frame's RMS, the fundamental first
    harmonic_snrs=WHOLE_HARMONICS,
    frame_level=1,
    noise_level=1,
    tube_odds=1,  # the tube's log-likelihood ratio to unvoiced
    tube_odds_from_best=1,
    salience_from_best=1,
    salience_sharpness=1,
    semitones=1,  # above the lowest pitch
    semitones_from_first_octave=1,
    mean_pitch_weight=1,
    semitones_from_mean_pitch=1,
    harmonic_coefficients=DEPTHS,
    salience_around=SURROUNDINGS,
)
# For each row of the chosen path. The features from `brief_levels` on cover both of its frames.
PATH_FEATURES = FeatureTable(
    **RANKING,
    **CANDIDATE_FEATURES.widths,
    band_levels=BANDS,
    band_noise_ratios=BANDS,
    brief_levels=2 * SHORT_BANDS,
    half_frame_levels=4,
    pitch_steps=2,  # in semitones, from the row before and to the row after
    pitch_step_sizes=2,
    nccf=2,
    nccf_pitch_offset=2,
    levels_around_fundamental=2 * (len(MULTIPLES) - 1),
)


def of_candidates(scorer: CandidateScorer, observation: WhitenedObservation, found: Candidates) -> Floats:
    coefficients, log_odds = scorer.score(observation.spectra, found.pitches)
    settings, width = observation.settings, observation.magnitudes.shape[1]
    speech = observation.speech_power.take(observation.cell)
    loudness = observation.power / speech + 1e-8
    semitones = found.positions * settings.midi_step
    features = np.empty((CANDIDATE_FEATURES.width, *semitones.shape), np.float32)
    named = CANDIDATE_FEATURES.views(features)

    bins = HARMONICS * (settings.hertz(found.positions) * (settings.window / settings.rate))
    bins = bounded(bins + (0.5 - settings.bins.start), 0, width - 1).astype(np.intp)
    peaks = observation.magnitudes.take(bins + np.arange(0, observation.magnitudes.size, width))
    floors = observation.noise_floor.take(bins[:WHOLE_HARMONICS] + observation.cell * width)
    faintest = np.sqrt(speech * (2e-7 / width))
    peaks += faintest
    np.divide(peaks, np.sqrt(loudness * speech), out=named["harmonic_levels"])
    np.divide(peaks[:WHOLE_HARMONICS], floors + faintest, out=named["harmonic_snrs"])
    named["frame_level"][:] = loudness
    named["noise_level"][:] = (observation.noise_power / observation.speech_power + 1e-8).take(
        observation.cell
    )
    ratios = features[CANDIDATE_FEATURES.span("harmonic_levels", "noise_level")]
    np.log(ratios, out=ratios)

    named["tube_odds"][:] = np.arcsinh(log_odds / 4)
    named["tube_odds_from_best"][:] = np.arcsinh((log_odds - log_odds.max(axis=0)) / 4)
    named["salience_from_best"][:] = found.height - found.height[0]
    named["salience_sharpness"][:] = found.sharpness
    named["semitones"][:] = semitones
    named["semitones_from_first_octave"][:] = np.abs(semitones - 12)
    weights = bounded(log_odds[0] / 20, 0, 1) * np.minimum(loudness, 1)
    mean, named["mean_pitch_weight"][:] = mean_pitch(observation, semitones[0], weights)
    named["semitones_from_mean_pitch"][:] = bounded(semitones - mean, -18, 18) * named["mean_pitch_weight"]
    named["harmonic_coefficients"][:] = coefficients[:, :, :DEPTHS].transpose(2, 0, 1)
    named["salience_around"][:] = found.surroundings
    return features


def of_path(observation: WhitenedObservation, positions: Floats, features: Floats) -> tuple[Floats, Floats]:
    """There are no cues. The positions move toward the peak of the normalized cross-correlation (NCCF)."""
    named = PATH_FEATURES.views(features)
    settings, count = observation.settings, len(observation.cell)
    piece = replace(observation.piece, count=2 * count)

    def paired(per_frame: Floats) -> Floats:
        return per_frame.reshape(count, -1).T

    # Voicing starts and stops faster than the tube's window can show.
    length, weights = _short_window_bands(settings)
    spectrum = frames.magnitudes(piece.frames(length), slice(len(weights)))
    brief = np.square(spectrum) @ weights
    halves = piece.frames(piece.step).reshape(2 * count, 2, -1)
    noise_bands = np.square(observation.noise_floor) @ band_weights(settings)
    named["band_levels"][:] = observation.bands.T
    named["band_noise_ratios"][:] = noise_bands.take(observation.cell, axis=0).T
    named["brief_levels"][:] = paired(brief)
    named["half_frame_levels"][:] = paired(np.einsum("thn,thn->th", halves, halves) / piece.step)
    levels = features[PATH_FEATURES.span("band_levels", "half_frame_levels")]
    levels /= observation.speech_power.take(observation.cell)
    levels += 2e-8
    np.log(levels, out=levels)
    named["band_noise_ratios"] -= named["band_levels"]

    fill_steps(extend(positions[::2] * settings.midi_step, 1), named)
    f0 = settings.hertz(positions)
    nccf, offset = _nccf_peaks(piece, settings, f0)
    named["nccf"][:], named["nccf_pitch_offset"][:] = paired(nccf), paired(offset)
    around, levels = (
        named["levels_around_fundamental"],
        _levels_around_fundamental(spectrum, f0 * (length / settings.rate)),
    )
    around[::2], around[1::2] = levels[:, ::2], levels[:, 1::2]
    moved = positions + bounded(nccf, 0, 1) ** NCCF_POWER * offset / settings.midi_step
    return moved, np.empty((0, len(moved)), np.float32)


def _levels_around_fundamental(spectrum: Floats, fundamental: Floats) -> Floats:
    """Log magnitudes at `MULTIPLES` times the fundamental (given in bins), relative to the fundamental's."""
    width = spectrum.shape[1]
    share, below = np.modf(np.minimum(MULTIPLES * fundamental, width - 2))
    at = below.astype(np.intp) + np.arange(0, spectrum.size, width)
    levels: Floats = np.log(spectrum.take(at) * (1 - share) + spectrum.take(at + 1) * share + 1e-6)
    levels -= levels[-1]
    return levels[:-1]


@cache
def _short_window_bands(settings: TubeSettings) -> tuple[int, Floats]:
    length = 2 * round(SHORT_SECONDS * settings.rate / 2)
    hertz = np.arange(0, min(SHORT_TOP_HZ, settings.rate / 2), settings.rate / length)
    return length, mel.filter_bank(hertz, SHORT_BANDS, BAND_KNEE_HZ)


@cache
def _boxes(length: int) -> Floats:
    """The matrix that sums `length` samples from each of CYCLE_LAGS starts."""
    offsets = np.arange(length + CYCLE_LAGS - 1)[:, None] - np.arange(CYCLE_LAGS)
    boxes: Floats = ((offsets >= 0) & (offsets < length)).astype(np.float32)
    return boxes


def _nccf_peaks(piece: frames.Piece, settings: TubeSettings, f0: Floats) -> Floats:
    """The NCCF's peak at each frame's centre, and its pitch in semitones above `f0`."""
    length, rows = round(CYCLE_SECONDS * settings.rate), np.arange(piece.count)
    period = settings.rate / f0
    lag = (period + 0.5).astype(np.intp)
    start = (rows + frames.OVERHANG) * piece.step - ((length + lag) >> 1)
    lag -= CYCLE_LAGS // 2
    first = frames.excerpts(piece.samples, length)[start]
    second = frames.excerpts(piece.samples, length + CYCLE_LAGS - 1)[start + lag]
    # Rumble is nearly constant over so short a time, so taking out the mean removes it.
    first -= (first @ _boxes(length)[:length, :1]) / length
    nccf = np.einsum("tln,tn->tl", frames.excerpts(second, length), first)
    sums = second @ _boxes(length)
    energies = np.square(second, out=second) @ _boxes(length) - np.square(sums) / length
    nccf /= np.sqrt(np.maximum(energies, 1e-12))
    best = nccf[:, 1:-1].argmax(axis=1)
    below, peak, above = nccf.take(rows * CYCLE_LAGS + best + np.arange(3)[:, None])
    found = np.maximum(lag + best + 1 + vertex(below, peak, above, 1), 1)
    peak = bounded(peak / np.sqrt(np.einsum("tn,tn->t", first, first) + 1e-12), -1, 1)
    return np.array([peak, bounded(12 * np.log2(period / found), -3, 3)], np.float32)


FEATURES = FeatureSet(CANDIDATE_FEATURES, PATH_FEATURES, (), of_candidates, of_path)
