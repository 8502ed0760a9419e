"""Cleaning a live stream frame by frame. A sample is final when the last window over it has ended."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.limiter import LiveLimiter
from pat_tools.dsp.signal.live import GAIN, Hops
from pat_tools.dsp.signal.stft import OverlapAdd
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat.enhance import channels, mask
from pat_tools.pat.enhance.enhancer import PIECE, floor_at
from pat_tools.pat.enhance.measurements import Meter
from pat_tools.pat.tube.recording import NoiseFloor


def observe(stream: Stream) -> Iterator[tuple[frames.Piece, Floats, Floats, Floats]]:
    """As `enhancer.observe`, but as the recording would be measured live."""
    stft, meter = channels.transform(stream.rate), Meter(None, live=True)
    for piece in stft.pieces(stream, 0, PIECE):
        yield piece, (spectra := stft.analyse(piece)), *meter(spectra)


class LiveEnhancing:
    """From blocks of samples to the cleaned ones that they make final, within full scale."""

    def __init__(self, network: Network, rate: int, background: NoiseFloor | None) -> None:
        self._stft = stft = channels.transform(rate)
        self._hops = Hops(Fraction(stft.step))
        self._framer = frames.Framer(stft.step, 1, 0, 0, reach=stft.window // 2)
        self._meter = Meter(floor_at(background, rate, GAIN) if background else None, live=True)
        self._clean, self._adder, self._limiter = mask.masking(network), OverlapAdd(stft), LiveLimiter()
        self._given = 0

    def push(self, samples: Floats) -> Floats:
        return self._samples([piece for hop in self._hops.push(samples) for piece in self._framer.push(hop)])

    def finish(self) -> Floats:
        pieces = [piece for hop in self._hops.finish() for piece in self._framer.push(hop)]
        count, left = self._hops.length // self._stft.step + 1, self._hops.length - self._given
        return self._samples(pieces + self._framer.finish(count + self._stft.overlap // 2))[:left]

    def _samples(self, pieces: list[frames.Piece]) -> Floats:
        found = [np.empty(0, np.float32)]
        for spectra in map(self._stft.analyse, pieces):
            cleaned = self._clean(spectra, self._meter(spectra)[0])
            if len(hop := self._adder.push(cleaned[0])):
                found.append(self._limiter(hop / np.float32(GAIN)))
        self._given += len(samples := np.concatenate(found))
        return samples
