"""From audio to the spectra that the tube models, a piece at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pat_tools.dsp import frames, mel
from pat_tools.dsp.arrays import Floats, running
from pat_tools.dsp.stream import Stream
from pat_tools.pat import excitation, noise
from pat_tools.pat.settings import Analysis, Settings

BANDS = 12
BAND_KNEE_HZ = 300.0  # lower than the mel scale's, for detail around the first harmonics
# Whitening lifts nothing that lies further than this below the frame's strongest bin.
WHITENING_FLOOR = 0.01
# In a long pause, the level of nearby speech is taken to be this share of the recording's RMS.
QUIETEST_SPEECH = 0.3
# The share of a frame's mean square in the positive half of its Hann-windowed spectrum.
HALF_SPECTRUM = 3 / 16


@dataclass(frozen=True)
class Background:
    """A noise known in advance, in the units of the recording that it lies under."""

    mean: Floats  # sigma_n
    floor: Floats  # as `noise.floor` would find it

    def scaled(self, factor: float) -> "Background":
        return Background(self.mean * np.float32(factor), self.floor * np.float32(factor))


@cache
def band_weights(analysis: Analysis) -> Floats:
    return mel.filter_bank(excitation.frequencies(analysis), BANDS, BAND_KNEE_HZ)


class Observation:
    """One piece of a recording. Arrays have a row for each of its frames, or for each cell."""

    def __init__(self, piece: frames.Piece, analysis: Analysis, background: Background | None = None) -> None:
        self.piece, self.analysis, self.background = piece, analysis, background
        self.magnitudes = frames.magnitudes(piece.frames(analysis.window), analysis.bins)
        self.cell = np.arange(piece.count) // noise.CELL

    @cached_property
    def bands(self) -> Floats:
        """The power in each band."""
        return np.square(self.magnitudes) @ band_weights(self.analysis)

    @cached_property
    def power(self) -> Floats:
        """Each frame's power, relative to the recording's mean."""
        power: Floats = np.einsum("tn,tn->t", self.magnitudes, self.magnitudes) / np.float32(HALF_SPECTRUM)
        return power

    @cached_property
    def speech_power(self) -> Floats:
        """For each cell, the power of the loudest one near it."""
        loudest = running(np.maximum, noise.cell_means(self.power[:, None])[:, 0], noise.LEVEL_REACH)
        return np.maximum(loudest, np.float32(QUIETEST_SPEECH**2))

    @cached_property
    def noise_floor(self) -> Floats:
        """The background's magnitude in each cell and bin."""
        if self.background is not None:
            return np.tile(self.background.floor, (len(self.speech_power), 1))
        return noise.floor(noise.cell_means(self.magnitudes))

    @cached_property
    def spectra(self) -> Floats:
        """x, the vectors that the tube generates."""
        if not self.analysis.whiten:
            clean = self.magnitudes if self.background is None else self.magnitudes - self.background.mean
            return clean.astype(np.float64)
        envelope = self.magnitudes @ excitation.smoother(self.analysis)
        envelope += WHITENING_FLOOR * self.magnitudes.max(axis=1, keepdims=True) + noise.NOTHING / 100
        whitened: Floats = np.divide(self.magnitudes, envelope, out=envelope)
        return np.sqrt(whitened, out=whitened)

    @cached_property
    def envelopes(self) -> Floats:
        """The log gain, and then the cosine coefficients of the log envelope."""
        transform = mel.cosines((np.arange(BANDS) + 0.5) / BANDS, BANDS) / np.sqrt(BANDS)
        envelopes: Floats = np.log(self.bands + 1e-9) @ transform
        return envelopes


def observe(
    stream: Stream, settings: Settings, size: int, context: int, background: Background | None = None
) -> Iterator[Observation]:
    for piece in frames.pieces(stream, settings.rate, size, context):
        seen = Observation(piece, settings.analysis, background)
        if background is None and settings.leading_noise:
            mean = noise.leading(seen.magnitudes, seen.power)
            seen.background = background = Background(mean, mean)
        yield seen


def measure_background(stream: Stream, analysis: Analysis) -> Background:
    """The background in a recording of noise alone, relative to full scale."""
    means, floors = [], []
    for piece in frames.pieces(stream, analysis.rate, 6000, 0):
        seen = Observation(piece, analysis)
        means.append(seen.magnitudes.sum(axis=0))
        floors.append(seen.noise_floor[seen.cell].sum(axis=0))
    sums = Background(np.sum(means, axis=0), np.sum(floors, axis=0))
    return sums.scaled(stream.level / frames.frame_count(stream.duration))
