"""The one result of analysis, which synthesis, clusters and normalization start from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames, marks, matching
from pat_tools.dsp.signal.drift import without_drift
from pat_tools.dsp.signal.frames import Piece
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.pat.vocoder import harmonics
from pat_tools.pat.vocoder.harmonics import Envelope

MARKED_FRAMES = 2000  # in a piece
CYCLE_SPREAD = 0.2  # of a period, by which one cycle may differ from the pitch track


class EnvelopePiece(NamedTuple):
    """The parameters of a piece's frames, with those of its context."""

    piece: Piece
    pitch: Floats  # in bins, or 0
    envelope: Envelope  # with the aperiodicity
    spectra: Floats  # of the recording, for its phase
    power: Floats  # their squared magnitudes


@dataclass(frozen=True)
class SpeechParameters:
    """A recording's pitch, spectral envelope, aperiodicity and pitch marks.

    The last three are measured a piece at a time when they are asked for, so that hours fit in memory.
    """

    stream: Stream
    f0: Floats  # every 10 ms, and 0 where unvoiced
    harmonics_f0: Floats | None = None  # where the harmonics are looked for, if not at `f0`

    @staticmethod
    def of(stream: Stream, f0: Floats, rate: int | None = None) -> SpeechParameters:
        """Without the drift that a short window would take for harmonics, and at any other `rate`."""
        return SpeechParameters(without_drift(stream, rate), f0)

    @property
    def measured_f0(self) -> Floats:
        return self.f0 if self.harmonics_f0 is None else self.harmonics_f0

    def on_frames(self, track: Floats, transform: Transform) -> Floats:
        """A pitch track at the transform's frames, which at some rates are not quite 10 ms apart."""
        if transform.step * frames.FRAME_RATE != transform.rate:
            track = Contour(np.arange(len(track)) * frames.HOP, track).at(transform.times(self.stream))
        return track.astype(np.float32, copy=False)

    def spectra(self, transform: Transform, context: int) -> Iterator[tuple[Piece, Floats, Floats, Floats]]:
        """Yield each piece, its pitch in bins, its spectra and their power."""
        hertz = np.minimum(self.on_frames(self.measured_f0, transform), transform.rate / 8)
        pitches = hertz / np.float32(transform.spacing)
        for piece in transform.pieces(self.stream, context):
            spectra, pitch = transform.analyse(piece), pitches[piece.first : piece.first + piece.count]
            yield piece, pitch, spectra, np.square(np.abs(spectra))

    def envelopes(
        self, transform: Transform, context: int = 0, *, aperiodicity: bool = True
    ) -> Iterator[EnvelopePiece]:
        """Yield each piece's envelopes. `transform` comes from `harmonics.transform`, at any rate."""
        for piece, pitch, spectra, power in self.spectra(transform, context):
            yield EnvelopePiece(piece, pitch, harmonics.fit(power, pitch, noise=aperiodicity), spectra, power)

    @cached_property
    def cycles(self) -> marks.Cycles:
        return marks.Cycles(self.f0)

    def pitch_marks(self, piece: Piece) -> Floats:
        """The pitch marks, in samples, of a piece's core. It needs the stream's rate and `marks.CONTEXT`."""
        return marks.find(piece, self.stream.rate, self.cycles)

    def marked_pieces(self) -> Iterator[tuple[Piece, Floats]]:
        """Each piece, and its `pitch_marks`. They run on through unvoiced frames."""
        for piece in frames.pieces(self.stream, self.stream.rate, MARKED_FRAMES, marks.CONTEXT):
            yield piece, self.pitch_marks(piece)

    def match_cycles(self, piece: Piece, centres: Floats) -> matching.Matches:
        """The cycle around each of these samples of the recording, against the next."""
        periods = self.stream.rate / self.cycles.pitch(centres / self.stream.rate)
        starts = centres - (piece.first - frames.OVERHANG) * piece.step - periods / 2
        return matching.match(piece.samples, starts, periods, periods, CYCLE_SPREAD)
