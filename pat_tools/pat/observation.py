"""From audio to the spectra that the tube models, a piece at a time."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded, running
from pat_tools.dsp.levels import noise
from pat_tools.dsp.signal import frames, mel
from pat_tools.pat import excitation
from pat_tools.pat.settings import Analysis

BANDS = 12
BAND_KNEE_HZ = 300.0  # lower than the mel scale's, for detail around the first harmonics
# Whitening lifts nothing that lies further than this below the frame's RMS.
WHITENING_FLOOR = 0.0025
# In a long pause, the speech level is kept at this share of the power of the recording's loud frames.
# Otherwise a hum would be the loudest thing near, and pass for a held vowel.
QUIETEST_SPEECH = 0.12
# The speech level is at most this many times the loudest power within a few cells. So a quiet speaker
# keeps a voice beside a loud one, or after a bang.
HEADROOM, CLOSE_REACH = 20.0, 7
LEAST_KEPT = 0.3  # of a bin's magnitude, when the noise is subtracted


@dataclass(frozen=True)
class Background:
    """A noise known in advance, in the units of the recording that it lies under."""

    analysis: Analysis
    mean: Floats  # sigma_n
    floor: Floats  # as `noise.floor` would find it

    def scaled(self, factor: float) -> Background:
        return Background(self.analysis, self.mean * np.float32(factor), self.floor * np.float32(factor))


@cache
def band_weights(analysis: Analysis) -> Floats:
    return mel.filter_bank(excitation.frequencies(analysis), BANDS, BAND_KNEE_HZ)


class Observation:
    """One piece of a recording. Arrays have a row for every `stride`-th frame, or for each cell."""

    def __init__(
        self,
        piece: frames.Piece,
        analysis: Analysis,
        background: Background | None,
        loud: float,
        stride: int,
    ) -> None:
        self.piece, self.analysis, self.background, self.loud = piece, analysis, background, loud
        self.magnitudes = frames.magnitudes(piece.frames(analysis.window)[::stride], analysis.bins)
        self.cell_rows = noise.CELL // stride
        self.cell = np.arange(len(self.magnitudes)) // self.cell_rows
        self.power = frames.spectral_power(self.magnitudes)

    @cached_property
    def bands(self) -> Floats:
        """The power in each band."""
        return np.square(self.magnitudes) @ band_weights(self.analysis)

    @cached_property
    def speech_power(self) -> Floats:
        """For each cell, the power of the loudest one near it, within QUIETEST_SPEECH and HEADROOM."""
        powers = noise.cell_means(self.power, self.cell_rows)
        close = running(np.maximum, powers, CLOSE_REACH)
        loudest = np.maximum(
            running(np.maximum, close, noise.LEVEL_REACH - CLOSE_REACH), QUIETEST_SPEECH * self.loud
        )
        return np.minimum(loudest, HEADROOM * close + 1e-9)

    @cached_property
    def noise_floor(self) -> Floats:
        """The background's magnitude in each cell and bin."""
        if self.background is not None:
            return np.tile(self.background.floor, (len(self.speech_power), 1))
        return noise.floor(noise.cell_means(self.magnitudes, self.cell_rows))

    @cached_property
    def noise_power(self) -> Floats:
        return frames.spectral_power(self.noise_floor)

    @cached_property
    def spectra(self) -> Floats:
        """x, the vectors that the tube generates, less the noise's mean (eq. 28)."""
        if not self.analysis.whiten:
            clean = self.magnitudes if self.background is None else self.magnitudes - self.background.mean
            return clean.astype(np.float64)
        envelope = self.magnitudes @ excitation.smoother(self.analysis)
        envelope += np.sqrt(self.power * WHITENING_FLOOR**2 + noise.NOTHING**2 / 1e4)[:, None]
        # A steady sound with nothing louder near it is a held vowel, not a background.
        trust = bounded(np.sqrt(self.speech_power / (self.noise_power + 1e-12)) / 3 - 0.5, 0, 1)
        whitened: Floats = self.magnitudes - (self.noise_floor * trust[:, None]).take(self.cell, axis=0)
        np.maximum(whitened, self.magnitudes * LEAST_KEPT, out=whitened)
        whitened /= envelope
        return np.sqrt(whitened, out=whitened)

    @cached_property
    def envelopes(self) -> Floats:
        """The log gain, and then the cosine coefficients of the log envelope."""
        transform = mel.dct(BANDS, BANDS) / np.sqrt(BANDS)
        envelopes: Floats = np.log(self.bands + 1e-9) @ transform
        return envelopes
