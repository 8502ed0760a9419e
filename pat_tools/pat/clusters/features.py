"""The clusters' features: each frame's gain and its pitch-free envelope, up to 8 kHz."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask, between, bounded, extend, running
from pat_tools.dsp.levels import bandwidth, speech_level
from pat_tools.dsp.levels.cells import CELL, cell_means
from pat_tools.dsp.signal import frames, mel
from pat_tools.pat.vocoder import harmonics
from pat_tools.pat.vocoder.parameters import SpeechParameters

RATE = 16000
BANDS, NOISE_BANDS, CEPSTRA = 48, 16, 16
LOWEST_HZ = 130.0  # bands below say more of the pitch and the microphone than of the phone
GAIN_WEIGHT, LIFTER = 0.2, 0.4
# In the cepstra, no band lies further under the frame's mean band, or under the speech level, than this.
DEPTH, RANGE = 1e-3, 3e-6
MISSING_DB = -10 * np.log10(3e-5)  # A band that never comes this close to the speech level is cut off.
# The speech level is that of the loudest voiced 0.1 s within so many more, and at most so far under the
# recording's loudest. It is held through pauses.
LEVEL_REACH, LEVEL_RANGE = 15, 10**-3.5
SURROUNDINGS = 7  # frames; the peak gain within this reach tells a stop's closure from a pause
DELTA_REACH = 2
FEATURES = 2 * CEPSTRA + 1
# A recording's mean envelope describes its speaker and channel only if it holds many phones. Its weight
# reaches one half once this many frames differ by CHANGE from the one LAG frames before.
HALF_WEIGHT, CHANGE, LAG = 40, 5.0, 10
ROWS_AT_ONCE = 2**15
DECIBELS = np.float32(10 / np.log(10))


@cache
def _filters(bands: int) -> Floats:
    weights = mel.filter_bank(harmonics.transform(RATE).frequencies, bands)
    means: Floats = weights / weights.sum(axis=0)
    return means


@cache
def centres(bands: int) -> Floats:
    """The bands' centre frequencies, in Hz."""
    hertz: Floats = harmonics.transform(RATE).frequencies @ _filters(bands)
    return hertz


@cache
def to_cepstra() -> Floats:
    """The matrix from band levels to weighted cosine coefficients, of which the first is the gain."""
    used = centres(BANDS) > LOWEST_HZ
    matrix = np.zeros((BANDS, CEPSTRA), np.float32)
    matrix[used] = mel.dct(int(used.sum()), CEPSTRA) / used.sum()
    return matrix * np.append(GAIN_WEIGHT, np.arange(2, CEPSTRA + 1) ** LIFTER).astype(np.float32)


@dataclass(frozen=True)
class MeanEnvelope:
    """The mean of the voiced frames, of one recording or of a model's training speech."""

    cepstra: Floats
    shape: Floats
    octave: float  # log2 of the pitch
    occupied: Mask  # the bands that the recording holds at all


@dataclass(frozen=True)
class EnvelopeFeatures:
    """Levels are in dB, and the first six arrays have a row for each frame."""

    f0: Floats
    gain: Floats  # relative to the recording's RMS
    loudness: Floats  # the gain, relative to the speech level
    cepstra: Floats
    shapes: Floats  # (frames, BANDS): the power per bin, relative to the gain
    aperiodic: Floats  # (frames, NOISE_BANDS): the noise's share
    mean: MeanEnvelope
    mean_weight: float  # how far `mean` is trusted to describe the speaker and channel, from 0 to 1

    def arrays(self) -> list[Floats]:
        *own, mean, weight = vars(self).values()
        return [*own, mean.cepstra, mean.shape, mean.occupied, np.array([mean.octave, weight])]

    @staticmethod
    def of_arrays(arrays: Sequence[Floats]) -> EnvelopeFeatures:
        f0, gain, relative, cepstra, shapes, aperiodic, mean_cepstra, mean_shape, occupied, numbers = arrays
        octave, weight = numbers.tolist()
        mean = MeanEnvelope(mean_cepstra, mean_shape, octave, occupied)
        return EnvelopeFeatures(f0, gain, relative, cepstra, shapes, aperiodic, mean, weight)

    def part(self, span: slice) -> EnvelopeFeatures:
        names = "f0", "gain", "loudness", "cepstra", "shapes", "aperiodic"
        return replace(self, **{name: getattr(self, name)[span] for name in names})

    def features(self, corpus_mean: MeanEnvelope, pitch_slope: Floats) -> Floats:
        """The mean-normalized cepstra, the peak gain nearby, and the deltas."""
        own = self.cepstra - self.mean_weight * (self.mean.cepstra - corpus_mean.cepstra)
        near = running(np.maximum, own[:, :1], SURROUNDINGS)
        own -= self.octaves(corpus_mean)[:, None] * pitch_slope
        wide = extend(own, DELTA_REACH)
        return np.hstack([own, near, wide[2 * DELTA_REACH :] - wide[: -2 * DELTA_REACH]])

    def octaves(self, corpus_mean: MeanEnvelope) -> Floats:
        """The pitch in octaves above the mean pitch that `features` normalizes to; 0 where unvoiced."""
        centre = corpus_mean.octave + self.mean_weight * (self.mean.octave - corpus_mean.octave)
        return np.where(self.f0 > 0, bounded(np.log2(np.maximum(self.f0, 1)) - centre, -1, 1), 0)

    def channel_offset(self, corpus_mean: MeanEnvelope) -> Floats:
        """The difference in dB between this recording's mean envelope and the training speech's."""
        mean_weight = np.where(self.mean.occupied == corpus_mean.occupied, self.mean_weight, 1.0)
        channel_offset: Floats = mean_weight * (self.mean.shape - corpus_mean.shape)
        return channel_offset


def loudness(power: Floats, voiced: Mask) -> Floats:
    """Each frame's gain in dB from the speech level around it."""
    cells = cell_means(power * voiced if voiced.any() else power, CELL)
    near = speech_level.local(LEVEL_REACH)(cells)
    speech_cells = np.flatnonzero(cells >= LEVEL_RANGE * cells.max())
    levels = np.log(np.maximum(near[speech_cells], 1e-6))
    level = np.interp(np.arange(len(power)) / CELL - 0.5, speech_cells, levels)
    decibels: Floats = (DECIBELS * (np.log(power + harmonics.NOTHING) - level)).astype(np.float32)
    return decibels


def envelope_features(parameters: SpeechParameters, *, aperiodicity: bool = False) -> EnvelopeFeatures:
    """Measure a recording's features. Only training needs the `aperiodicity`."""
    transform, f0 = harmonics.transform(RATE), parameters.f0
    bins, count = np.arange(len(transform.frequencies), dtype=np.float32), len(f0)
    noise_bins = centres(NOISE_BANDS) / np.float32(transform.spacing)
    power, bands, aperiodic = (np.empty((count, size), np.float32) for size in (1, BANDS, NOISE_BANDS))
    for piece, pitch, envelope, _, spectra in parameters.envelopes(transform, aperiodicity=aperiodicity):
        power[piece.span, 0] = spectra.sum(axis=1) / frames.HALF_SPECTRUM + harmonics.NOTHING
        at = np.maximum(bins / envelope.spacing, pitch[:, None] > 0)
        bands[piece.span] = np.square(between(np.sqrt(envelope.power), at)) @ _filters(BANDS)
        aperiodic[piece.span] = between(envelope.aperiodic, np.maximum(noise_bins / envelope.spacing, 1))

    voiced, shapes = f0 > 0, np.divide(bands, power, out=bands)
    gain, relative = DECIBELS * np.log(power[:, 0]), loudness(power[:, 0], voiced)
    cepstra, occupied = np.empty((count, CEPSTRA), np.float32), np.zeros(BANDS, np.bool_)
    for span in (slice(start, start + ROWS_AT_ONCE) for start in range(0, count, ROWS_AT_ONCE)):
        # A frame at the speech level has a mean bin of 1.
        scale = np.exp(relative[span] / DECIBELS)[:, None] * np.float32(len(bins) / frames.HALF_SPECTRUM)
        occupied |= bandwidth.occupied((levels := shapes[span] * scale).max(axis=0), MISSING_DB, 1)
        levels += DEPTH * levels.mean(axis=1, keepdims=True) + RANGE
        cepstra[span] = DECIBELS * np.log(levels, out=levels) @ to_cepstra()
    for each in shapes, aperiodic:
        np.multiply(DECIBELS, np.log(each, out=each), out=each)
    weights = (voiced if voiced.any() else ~voiced).astype(np.float32)
    weights /= weights.sum()
    mean = MeanEnvelope(
        weights @ cepstra, weights @ shapes, float(weights @ np.log2(np.maximum(f0, 1))), occupied
    )
    sounds = cepstra[voiced, 1:]
    changes = int((np.linalg.norm(sounds[LAG:] - sounds[:-LAG], axis=1) > CHANGE).sum())
    mean_weight = changes / (changes + HALF_WEIGHT)
    return EnvelopeFeatures(f0, gain, relative, cepstra, shapes, aperiodic, mean, mean_weight)
