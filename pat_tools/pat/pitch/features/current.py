"""The features of the default tracker's networks: the tube's salience, and the levels and cycles around it.

Levels are logarithms of ratios to the nearby speech or to the noise, so none depends on the gain.
"""

from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, bounded, extend
from pat_tools.dsp.learning.feature_table import FeatureTable
from pat_tools.dsp.signal import frames
from pat_tools.pat.pitch.candidates import SURROUNDINGS, Candidates, CandidateScorer
from pat_tools.pat.pitch.features import cycles
from pat_tools.pat.pitch.features.feature_set import RANKING, STRIDE, FeatureSet, fill_steps, mean_pitch
from pat_tools.pat.tube.observation import BANDS, WhitenedObservation, band_weights
from pat_tools.pat.tube.settings import TubeSettings

# Multiples of a candidate's pitch. The noise is read at the first few, and the level at a few more.
MULTIPLES = np.array([1, 2, 3, 4, 1 / 2, 3 / 2, 5, 6, 7, 8, 5 / 2, 7 / 2, 1 / 3, 2 / 3, 4 / 3])
NOISE_MULTIPLES, LEVEL_MULTIPLES = 3, 6
FINE_STEPS = 4  # in each step of the grid, so that the upper harmonics are read at their peaks
# Each cue is the pitch in one of the bands of `cycles`, in the frame itself or so many frames away.
CUES = {
    f"{band}_band_pitch{distance:+}": (list(cycles.PITCH_BANDS).index(band), distance)
    for distance, bands in {
        0: "whole low middle",
        -1: "whole low",
        1: "whole low",
        -2: "whole",
        2: "whole",
    }.items()
    for band in bands.split()
}
FURTHEST_CUE = 2.5  # semitones

CANDIDATE_FEATURES = FeatureTable(
    whitened_harmonics=len(MULTIPLES),
    harmonic_powers=LEVEL_MULTIPLES,  # over the speech level, as are the next three
    harmonic_noise=NOISE_MULTIPLES,
    frame_power=1,
    noise_power=1,
    speech_level_from_peak=1,  # which is that of the whole recording
    salience_from_best=1,
    salience_sharpness=1,
    semitones=1,  # above the lowest pitch
    salient_share=1,  # how much speech the mean pitch rests on
    semitones_from_salient_pitch=1,
    salience_around=SURROUNDINGS,
)
# The features from `cycle_levels` on cover both frames of a row.
PATH_FEATURES = FeatureTable(
    **RANKING,
    **CANDIDATE_FEATURES.widths,
    band_levels=BANDS,
    band_noise_levels=BANDS,
    cycle_levels=STRIDE * 2 * cycles.BANDS,
    cycle_incoherence=STRIDE * (cycles.BANDS + 1),
    cycle_pitch_disagreement=STRIDE * 3,  # between the bands, and with the frames on each side
    cycle_pitch_offset=STRIDE,
    pitch_steps=2,  # in semitones, from the row before and to the row after
    pitch_step_sizes=2,
)
_BANDS, _DISTANCES = np.array(list(CUES.values())).T
CUE_REACH = int(_DISTANCES.max())
TWO_AHEAD = list(CUES.values()).index((0, 2))
_CUE = dict(zip(CUES.values(), np.eye(len(CUES), dtype=np.float32), strict=True))
_CONTRASTS = np.array(
    [_CUE[0, 0] - _CUE[1, 0], _CUE[0, 0] - _CUE[2, 0], 2 * _CUE[0, 0] - _CUE[0, -1] - _CUE[0, 1]]
)


@cache
def _bins(settings: TubeSettings) -> Indices:
    """The bin nearest each multiple of each pitch, from half a step under the grid to half a step over."""
    f0 = settings.hertz((np.arange(FINE_STEPS * settings.pitch_count + 1) + 0.5) / FINE_STEPS - 0.5)
    bins = np.rint(np.outer(MULTIPLES, f0) * settings.window / settings.rate).astype(np.intp)
    return np.asarray(bins.clip(settings.bins.start, settings.bins.stop - 1) - settings.bins.start)


def of_candidates(_scorer: CandidateScorer, observation: WhitenedObservation, found: Candidates) -> Floats:
    settings, cell, width = observation.settings, observation.cell, observation.magnitudes.shape[1]
    features = np.empty((CANDIDATE_FEATURES.width, *found.pitches.shape), np.float32)
    named, speech = CANDIDATE_FEATURES.views(features), observation.speech_power.take(cell)

    bins = _bins(settings).take(((found.positions + 0.5) * FINE_STEPS).astype(np.intp), axis=1)
    observation.noise_floor.take(
        bins[:NOISE_MULTIPLES] + cell * width, out=named["harmonic_noise"], mode="clip"
    )
    bins += np.arange(0, observation.magnitudes.size, width)
    observation.spectra.take(bins, out=named["whitened_harmonics"], mode="clip")
    observation.magnitudes.take(bins[:LEVEL_MULTIPLES], out=named["harmonic_powers"], mode="clip")
    magnitudes = features[CANDIDATE_FEATURES.span("harmonic_powers", "harmonic_noise")]
    np.square(magnitudes, out=magnitudes)
    named["frame_power"][:], named["noise_power"][:] = observation.power, observation.noise_power.take(cell)
    levels = features[CANDIDATE_FEATURES.span("harmonic_powers", "noise_power")]
    levels /= speech
    levels += 2e-9
    np.log(levels, out=levels)
    named["speech_level_from_peak"][:] = np.log(bounded(speech / observation.peak, 1e-6, 0.1))

    np.subtract(found.height, found.height[0], out=named["salience_from_best"][0])
    named["salience_sharpness"][:] = found.sharpness
    semitones = np.multiply(found.positions, settings.midi_step, out=named["semitones"][0])
    weights = bounded(found.height[0] / 20 - 0.5, 0, 1) * np.minimum(observation.power / speech, 1)
    mean, named["salient_share"][:] = mean_pitch(observation, semitones[0], weights)
    named["semitones_from_salient_pitch"][:] = bounded(semitones - mean, -18, 18) * named["salient_share"]
    named["salience_around"][:] = found.surroundings
    return features


def of_path(observation: WhitenedObservation, positions: Floats, features: Floats) -> tuple[Floats, Floats]:
    settings = observation.settings
    found = cycles.measure(observation.piece, settings.rate, settings.hertz(positions))
    semitones = positions * settings.midi_step
    pitches = np.empty((len(found.offsets), len(positions) + 2 * CUE_REACH), np.float32)
    np.add(found.offsets, semitones, out=pitches[:, CUE_REACH:-CUE_REACH])
    pitches[:, :CUE_REACH], pitches[:, -CUE_REACH:] = semitones[0], semitones[-1]
    return positions, fill_path(
        observation, found, pitches, semitones, extend(semitones[::STRIDE], 1), features
    )


def fill_path(
    observation: WhitenedObservation,
    found: cycles.Cycles,
    pitches: Floats,
    semitones: Floats,
    row_semitones: Floats,
    features: Floats,
) -> Floats:
    """Fill in the path's own features, and return the cues.

    The path has `semitones` in each frame, and `row_semitones` in each row and two more. The cycles'
    `pitches` in each band reach CUE_REACH frames past it on each side.
    """
    named, settings, count = PATH_FEATURES.views(features), observation.settings, len(semitones)
    cues = frames.excerpts(pitches, count)[_BANDS, _DISTANCES + CUE_REACH] - semitones
    cues = bounded(cues, -FURTHEST_CUE, FURTHEST_CUE)

    powers, disagreements = found.powers.reshape(-1, count), np.abs(_CONTRASTS @ cues) + 0.05
    per_frame = np.concatenate([powers, 1.01 - found.coherence, disagreements, cues[:1]])
    per_row = features[PATH_FEATURES.span("cycle_levels", "cycle_pitch_offset")].reshape(
        len(per_frame), STRIDE, -1
    )
    per_row[:] = per_frame.reshape(len(per_frame), -1, STRIDE).mT
    noise = band_weights(settings).T @ np.square(observation.noise_floor).T
    noise.take(observation.cell, axis=1, out=named["band_noise_levels"], mode="clip")
    named["band_levels"][:] = observation.bands.T
    levels = features[PATH_FEATURES.span("band_levels", "cycle_levels")]
    levels /= observation.speech_power.take(observation.cell)
    levels += 2e-8
    logarithms = features[PATH_FEATURES.span("band_levels", "cycle_pitch_disagreement")]
    np.log(logarithms, out=logarithms)
    fill_steps(row_semitones, named)
    return cues


FEATURES = FeatureSet(CANDIDATE_FEATURES, PATH_FEATURES, tuple(CUES), of_candidates, of_path)
