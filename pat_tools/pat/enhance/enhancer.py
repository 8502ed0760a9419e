"""Cleaning a whole recording, with the tracker's pitch and with context on both sides of each frame."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.levels import noise, speech_level
from pat_tools.dsp.levels.cells import CELL, cell_means
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.frames import Piece
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat.enhance import channels, mask, measurements
from pat_tools.pat.pitch.decoding import PitchDecoding
from pat_tools.pat.tube.observation import PEAK_FRAMES
from pat_tools.pat.tube.recording import NoiseFloor

PIECE, CONTEXT = 4000, (2 * noise.FLOOR_REACH + 5) * CELL
MASKED_AT_ONCE = 1000  # frames, whose arrays still fit in the processor's caches


def measure_floor(stream: Stream) -> NoiseFloor:
    """From a recording of noise alone."""
    stft, floors = channels.transform(stream.rate), []
    for spectra in map(stft.analyse, stft.pieces(stream, 0)):
        both = np.abs(spectra), np.sqrt(channels.powers(spectra))
        floors.append(np.hstack([noise.floor()(cell_means(each, CELL)) for each in both]))
    floor = np.concatenate(floors).mean(axis=0) * np.float32(stream.level)
    return NoiseFloor(floor[: -channels.CHANNELS], floor[-channels.CHANNELS :])


def floor_at(known: NoiseFloor, rate: int, gain: float) -> Floats:
    """In the channels of a recording at this `rate`. A noise at a lower one is level above its last."""
    last, numbers = channels.present(len(known.bins)) - 1, np.arange(channels.CHANNELS)
    is_present = numbers < channels.present(len(channels.transform(rate).frequencies))
    return np.asarray(known.channels[np.minimum(numbers, last)] * is_present * gain, np.float32)


def pieces(stream: Stream) -> Iterator[Piece]:
    size = PIECE if stream.rate <= 24000 else PIECE // 2 if stream.rate <= 48000 else PIECE // 5
    return channels.transform(stream.rate).pieces(stream, CONTEXT, size)


def observe(
    stream: Stream, decoded: PitchDecoding, background: NoiseFloor | None
) -> Iterator[tuple[Piece, Floats, Floats, Floats]]:
    """Each piece, its spectra, its measurements, and the speech level that they are relative to."""
    stft, powers = channels.transform(stream.rate), frames.power(stream)
    peak = frames.HALF_SPECTRUM * speech_level.overall(powers, min(len(powers) // 30, PEAK_FRAMES))
    floor = floor_at(background, stream.rate, 1 / max(stream.level, 1e-12)) if background else None
    for piece in pieces(stream):
        spectra, at = stft.analyse(piece), stft.nearest(piece, len(decoded.pitch))
        measured, speech = measurements.Meter(floor, live=False, peak=peak)(spectra)
        measurements.add_pitch(measured, decoded.pitch[at], decoded.voicing_probability[at])
        yield piece, spectra, measured, speech


@dataclass(frozen=True)
class Enhancer(ABC):
    network: Network

    @abstractmethod
    def __call__(
        self, stream: Stream, decoded: PitchDecoding, background: NoiseFloor | None
    ) -> Iterator[Floats]:
        """The cleaned samples, in the units of the stream."""


class ChannelEnhancer(Enhancer):
    def __call__(
        self, stream: Stream, decoded: PitchDecoding, background: NoiseFloor | None
    ) -> Iterator[Floats]:
        stft, clean = channels.transform(stream.rate), mask.masking(self.network)
        context = self.network.span // 2 + channels.OVERLAP  # far less than the noise floor needs
        for piece, spectra, measured, _ in observe(stream, decoded, background):
            for rows, part in piece.parts(MASKED_AT_ONCE, context):
                yield stft.synthesize(clean(spectra[rows], measured[rows]), part).own_samples
