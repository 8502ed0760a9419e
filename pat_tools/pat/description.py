"""What clusters see of a recording: each frame's gain and its pitch-free envelope, up to 8 kHz."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask, between, bounded, extend, running
from pat_tools.dsp.levels import noise
from pat_tools.dsp.signal import frames, mel
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat import harmonics

RATE = 16000
BANDS, NOISE_BANDS, CEPSTRA = 48, 16, 16
LOWEST_HZ = 130.0  # bands below say more of the pitch and the microphone than of the phone
GAIN_WEIGHT, LIFTER = 0.2, 0.4
# In the cepstra, no band lies further under the frame's mean band, or under the speech level, than this.
DEPTH, RANGE = 1e-3, 3e-6
UNHEARD = 3e-5  # a band that never rises to this share of the speech level is cut off
# The speech level is that of the loudest voiced 0.1 s within so many more, and at most so far under the
# recording's loudest. It is held through pauses.
LEVEL_REACH, LEVEL_RANGE = 15, 10**-3.5
SURROUNDINGS = 7  # frames. The loudest one so near tells the closure of a stop from a pause.
DELTA_REACH = 2
FEATURES = 2 * CEPSTRA + 1
# A recording's mean envelope is its speaker's and its microphone's only if it holds many sounds. Half of it
# is believed once this many frames differ by CHANGE from the one LAG frames before.
HALF_TRUST, CHANGE, LAG = 40, 5.0, 10
ROWS_AT_ONCE = 2**15
DECIBELS = np.float32(10 / np.log(10))


@cache
def _filters(bands: int) -> Floats:
    weights = mel.filter_bank(harmonics.transform(RATE).frequencies, bands)
    means: Floats = weights / weights.sum(axis=0)
    return means


@cache
def centres(bands: int) -> Floats:
    """In Hz."""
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
class Colour:
    """The mean of the voiced frames, of one recording or of a model's training speech."""

    cepstra: Floats
    shape: Floats
    octave: float  # log2 of the pitch
    heard: Mask  # the bands that the recording holds at all


@dataclass(frozen=True)
class Description:
    """Levels are in dB, and the first six arrays have a row for each frame."""

    f0: Floats
    gain: Floats  # relative to the recording's RMS
    loudness: Floats  # the gain, relative to the speech level
    cepstra: Floats
    shapes: Floats  # (frames, BANDS): the power per bin, relative to the gain
    aperiodic: Floats  # (frames, NOISE_BANDS): the noise's share
    colour: Colour
    trust: float  # in the colour, from 0 to 1

    def part(self, span: slice) -> Description:
        names = "f0", "gain", "loudness", "cepstra", "shapes", "aperiodic"
        return replace(self, **{name: getattr(self, name)[span] for name in names})

    def features(self, usual: Colour, pitch_slope: Floats) -> Floats:
        """The cepstra as the usual voice would give them, the loudest gain near, and the cepstra's change."""
        own = self.cepstra - self.trust * (self.colour.cepstra - usual.cepstra)
        near = running(np.maximum, own[:, :1], SURROUNDINGS)
        own -= self.octaves(usual)[:, None] * pitch_slope
        wide = extend(own, DELTA_REACH)
        return np.hstack([own, near, wide[2 * DELTA_REACH :] - wide[: -2 * DELTA_REACH]])

    def octaves(self, usual: Colour) -> Floats:
        """How far the pitch is up, beyond what the colour accounts for; 0 where unvoiced."""
        centre = usual.octave + self.trust * (self.colour.octave - usual.octave)
        return np.where(self.f0 > 0, bounded(np.log2(np.maximum(self.f0, 1)) - centre, -1, 1), 0)

    def tint(self, usual: Colour) -> Floats:
        """What this recording adds to the usual voice's shapes."""
        trust = np.where(self.colour.heard == usual.heard, self.trust, 1.0)
        tint: Floats = trust * (self.colour.shape - usual.shape)
        return tint


def loudness(power: Floats, voiced: Mask) -> Floats:
    """Each frame's gain in dB from the speech level around it."""
    cells = noise.cell_means(power * voiced if voiced.any() else power, noise.CELL)
    near = running(np.maximum, cells, LEVEL_REACH)
    speaking = np.flatnonzero(cells >= LEVEL_RANGE * cells.max())
    levels = np.log(np.maximum(near[speaking], 1e-6))
    level = np.interp(np.arange(len(power)) / noise.CELL - 0.5, speaking, levels)
    decibels: Floats = (DECIBELS * (np.log(power + harmonics.NOTHING) - level)).astype(np.float32)
    return decibels


def describe(stream: Stream, f0: Floats, *, to_learn: bool = False) -> Description:
    """The aperiodicity is measured only `to_learn` from."""
    transform = harmonics.transform(RATE)
    bins, count = np.arange(len(transform.frequencies), dtype=np.float32), len(f0)
    noise_bins = centres(NOISE_BANDS) / np.float32(transform.spacing)
    power, bands, aperiodic = (np.empty((count, size), np.float32) for size in (1, BANDS, NOISE_BANDS))
    for piece in transform.pieces(stream, 0):
        spectra = np.square(np.abs(transform.analyse(piece)))
        pitch = (np.minimum(f0[piece.span], RATE / 8) / transform.spacing).astype(np.float32)
        envelope = harmonics.fit(spectra, pitch, noise=to_learn)
        power[piece.span, 0] = spectra.sum(axis=1) / frames.HALF_SPECTRUM + harmonics.NOTHING
        at = np.maximum(bins / envelope.spacing, pitch[:, None] > 0)
        bands[piece.span] = np.square(between(np.sqrt(envelope.power), at)) @ _filters(BANDS)
        aperiodic[piece.span] = between(envelope.aperiodic, np.maximum(noise_bins / envelope.spacing, 1))

    voiced, shapes = f0 > 0, np.divide(bands, power, out=bands)
    gain, relative = DECIBELS * np.log(power[:, 0]), loudness(power[:, 0], voiced)
    cepstra, heard = np.empty((count, CEPSTRA), np.float32), np.zeros(BANDS, np.bool_)
    for span in (slice(start, start + ROWS_AT_ONCE) for start in range(0, count, ROWS_AT_ONCE)):
        # A frame at the speech level has a mean bin of 1.
        scale = np.exp(relative[span] / DECIBELS)[:, None] * np.float32(len(bins) / frames.HALF_SPECTRUM)
        heard |= (levels := shapes[span] * scale).max(axis=0) > UNHEARD
        levels += DEPTH * levels.mean(axis=1, keepdims=True) + RANGE
        cepstra[span] = DECIBELS * np.log(levels, out=levels) @ to_cepstra()
    for each in shapes, aperiodic:
        np.multiply(DECIBELS, np.log(each, out=each), out=each)
    weights = (voiced if voiced.any() else ~voiced).astype(np.float32)
    weights /= weights.sum()
    colour = Colour(weights @ cepstra, weights @ shapes, float(weights @ np.log2(np.maximum(f0, 1))), heard)
    sounds = cepstra[voiced, 1:]
    changes = int((np.linalg.norm(sounds[LAG:] - sounds[:-LAG], axis=1) > CHANGE).sum())
    trust = changes / (changes + HALF_TRUST)
    return Description(f0, gain, relative, cepstra, shapes, aperiodic, colour, trust)
