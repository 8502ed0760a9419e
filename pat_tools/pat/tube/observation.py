"""From audio to the spectra that the tube models, a piece at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache, cached_property, singledispatch

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded
from pat_tools.dsp.levels import noise, speech_level
from pat_tools.dsp.levels.cells import CELL, cell_means
from pat_tools.dsp.signal import frames, mel
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat.tube.basis import frequencies, smoother
from pat_tools.pat.tube.gaussian import Tube
from pat_tools.pat.tube.recording import Background, Recording
from pat_tools.pat.tube.settings import DefaultSettings, PaperSettings, TubeSettings

PIECE = 6000  # frames, where nothing asks for fewer
LOUD_FRAMES = 0.03  # the share of frames that count as a recording's loudest
PEAK_FRAMES = 20  # A recording's peak level lasts this long, which a click does not.
BANDS = 12
BAND_KNEE_HZ = 300.0  # lower than the mel scale's, for detail around the first harmonics
# Whitening lifts nothing that lies further than this below the frame's RMS.
WHITENING_FLOOR = 0.0025
# In a long pause, the speech level is kept at this share of the power of the recording's loud frames.
# Otherwise a hum would be the loudest thing near, and pass for a held vowel.
QUIETEST_SPEECH = 0.12
# The speech level is at most this many times the loudest power within a few cells. So a quiet speaker
# is still found voiced beside a loud one, or after a bang.
HEADROOM, CLOSE_REACH = 20.0, 7
NEARBY_REACH = 30  # cells on either side from which the speaker's mean pitch is taken
LEAST_KEPT = 0.3  # of a bin's magnitude, when the noise is subtracted


@cache
def band_weights(settings: TubeSettings) -> Floats:
    return mel.filter_bank(frequencies(settings), BANDS, BAND_KNEE_HZ)


def speech_power(close: Floats, near: Floats, loud: Floats | float) -> Floats:
    """From the loudest power within CLOSE_REACH and within the speech level's, and the recording's."""
    power: Floats = np.minimum(np.maximum(near, QUIETEST_SPEECH * loud), HEADROOM * close + 1e-9)
    return power


class Observation(ABC):
    """One piece of a recording. Arrays have a row for every `stride`-th frame, or for each cell."""

    def __init__(
        self,
        piece: frames.Piece,
        settings: TubeSettings,
        background: Background | None,
        levels: tuple[Floats | float, Floats | float],
        stride: int,
    ) -> None:
        self.piece, self.settings, self.background = piece, settings, background
        self.loud, self.peak = levels  # the power of the whole recording's loud frames, and of its loudest
        self.magnitudes = frames.magnitudes(piece.frames(settings.window)[::stride], settings.bins)
        self.cell_rows = CELL // stride
        self.cell = np.arange(len(self.magnitudes)) // self.cell_rows
        self.power = frames.spectral_power(self.magnitudes)

    @cached_property
    @abstractmethod
    def spectra(self) -> Floats:
        """x, the vectors that the tube generates."""

    def adapted(self, tube: Tube) -> Tube:
        """The tube that scores these spectra."""
        return tube

    @cached_property
    def bands(self) -> Floats:
        """The power in each band."""
        return np.square(self.magnitudes) @ band_weights(self.settings)

    @cached_property
    def noise_floor(self) -> Floats:
        """The background's magnitude in each cell and bin."""
        if self.background is not None:
            return np.tile(self.background.floor, (self.cell[-1] + 1, 1))
        return noise.floor()(cell_means(self.magnitudes, self.cell_rows))

    @cached_property
    def envelopes(self) -> Floats:
        """The log gain, and then the cosine coefficients of the log envelope."""
        transform = mel.dct(BANDS, BANDS) / np.sqrt(BANDS)
        envelopes: Floats = np.log(self.bands + 1e-9) @ transform
        return envelopes


class WhitenedObservation(Observation):
    """The default model's observation: the spectral fine structure alone, which carries the pitch."""

    @cached_property
    def speech_power(self) -> Floats:
        """For each cell, the power of the loudest one near it, within QUIETEST_SPEECH and HEADROOM."""
        powers = cell_means(self.power, self.cell_rows)
        close = speech_level.local(CLOSE_REACH)(powers)
        near = speech_level.local(speech_level.REACH - CLOSE_REACH)(close)
        return speech_power(close, near, self.loud)

    def nearby_sums(self, first: Floats, second: Floats) -> tuple[Floats, ...]:
        """For each row, the sums of two values over the rows of the seconds around it."""
        window = np.ones(2 * NEARBY_REACH + 1)
        sums = (np.correlate(np.bincount(self.cell, each), window, "full") for each in (first, second))
        return tuple(each[NEARBY_REACH:].take(self.cell) for each in sums)

    @cached_property
    def noise_power(self) -> Floats:
        return frames.spectral_power(self.noise_floor)

    @cached_property
    def spectra(self) -> Floats:
        """The roots of the magnitudes over their own envelope, once the noise is subtracted."""
        envelope = self.magnitudes @ smoother(self.settings)
        least = np.sqrt(self.power * WHITENING_FLOOR**2 + noise.NOTHING**2 / 1e4)
        least[self.power < noise.NOTHING**2] = np.inf  # The spectrum of digital silence is only rounding.
        envelope += least[:, None]
        # A steady sound with nothing louder near it is a held vowel, not a background.
        weight = bounded(np.sqrt(self.speech_power / (self.noise_power + 1e-12)) / 3 - 0.5, 0, 1)
        whitened: Floats = self.magnitudes - (self.noise_floor * weight[:, None]).take(self.cell, axis=0)
        np.maximum(whitened, self.magnitudes * LEAST_KEPT, out=whitened)
        whitened /= envelope
        return np.sqrt(whitened, out=whitened)


class MagnitudeObservation(Observation):
    """The paper's observation: magnitude spectra."""

    @cached_property
    def spectra(self) -> Floats:
        """The magnitudes, less the noise's mean (eq. 28)."""
        clean = self.magnitudes if self.background is None else self.magnitudes - self.background.mean
        return clean.astype(np.float64)

    def adapted(self, tube: Tube) -> Tube:
        """The tube with the noise covariance of eq. 28."""
        return tube if self.background is None else tube.in_noise(self.background.mean)


@singledispatch
def observe(
    settings: TubeSettings, recording: Recording, size: int = PIECE, context: int = 0
) -> Iterator[Observation]:
    """A recording as that kind of model sees it, in pieces of `size` frames with `context` on each side."""
    raise NotImplementedError


@observe.register(DefaultSettings)
def observe_whitened(
    settings: TubeSettings, recording: Recording, size: int = PIECE, context: int = 0, stride: int = 1
) -> Iterator[WhitenedObservation]:
    background, levels = _whole_recording(settings, recording)
    for piece in frames.pieces(recording.stream, settings.rate, size, context):
        yield WhitenedObservation(piece, settings, background, levels, stride)


@observe.register(PaperSettings)
def _observe_magnitudes(
    settings: PaperSettings, recording: Recording, size: int = PIECE, context: int = 0
) -> Iterator[Observation]:
    background, levels = _whole_recording(settings, recording)
    for piece in frames.pieces(recording.stream, settings.rate, size, context):
        observation = MagnitudeObservation(piece, settings, background, levels, 1)
        if background is None and settings.leading_noise:
            mean = noise.leading(observation.magnitudes, observation.power)
            observation.background = background = Background(settings.fixed, mean, mean)
        yield observation


def _whole_recording(
    settings: TubeSettings, recording: Recording
) -> tuple[Background | None, tuple[float, float]]:
    """Its known noise, unless that was measured for other bins, and its loud and its peak level."""
    count, known = len(recording.power), recording.background
    louder = count - 1 - int(count * (1 - LOUD_FRAMES))
    loud, peak = (
        max(speech_level.overall(recording.power, each), 1e-3) for each in (louder, min(louder, PEAK_FRAMES))
    )
    if known and known.fixed == settings.fixed:
        return known.scaled(1 / max(recording.stream.level, 1e-12)), (loud, peak)
    return None, (loud, peak)


def measure_background(stream: Stream, settings: TubeSettings) -> Background:
    """The background in a recording of noise alone, relative to full scale."""
    means, floors = [], []
    for observation in observe_whitened(settings, Recording(stream)):  # Both kinds have the same magnitudes.
        means.append(observation.magnitudes.sum(axis=0))
        floors.append(observation.noise_floor[observation.cell].sum(axis=0))
    sums = Background(settings.fixed, np.sum(means, axis=0), np.sum(floors, axis=0))
    return sums.scaled(stream.level / frames.frame_count(stream.duration))
