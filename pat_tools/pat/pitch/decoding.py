"""What a pitch tracker finds in a recording, and the steps that both trackers share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask, bounded
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.frames import Piece
from pat_tools.dsp.tracks.contour import PitchTrack
from pat_tools.pat.pitch.ranges import Limits
from pat_tools.pat.tube.model import TubeModel
from pat_tools.pat.tube.recording import Recording


@dataclass(frozen=True)
class PitchDecoding:
    """A value for each frame."""

    pitch: Floats  # Hz, if the frame is voiced
    voicing_probability: Floats
    voiced: Mask
    tubes: Indices  # the row of `Tube` on the lattice's best path, where that was used

    @property
    def f0(self) -> Floats:
        f0: Floats = self.pitch * self.voiced
        return f0


class DecodedPiece(NamedTuple):
    piece: Piece
    frames: PitchDecoding  # includes the piece's context frames


class PitchTracker(TubeModel, ABC):
    def decode(self, recording: Recording, limits: Limits, *, posteriors: bool = False) -> PitchDecoding:
        """Without `posteriors`, the lattice gives probabilities of 0 or 1, in a third of the time."""
        count = frames.frame_count(recording.stream.duration)
        pitch, probability = np.empty((2, count), np.float32)
        voiced, tubes = np.empty(count, np.bool_), np.empty(count, np.intp)
        for piece, found in self._pieces(recording, limits, posteriors):
            pitch[piece.span] = bounded(found.pitch[piece.core], *limits)
            probability[piece.span] = found.voicing_probability[piece.core]
            voiced[piece.span], tubes[piece.span] = found.voiced[piece.core], found.tubes[piece.core]
        if recording.voiced is not None:
            probability, voiced = recording.voiced.astype(np.float32), recording.voiced
        return PitchDecoding(pitch, probability, voiced, tubes)

    def track(self, recording: Recording, limits: Limits) -> PitchTrack:
        found, stream = self.decode(recording, limits, posteriors=True), recording.stream
        energy, first = frames.decibels(recording.power, stream.level), round(stream.start / frames.HOP)
        return PitchTrack(
            frames.HOP, found.f0, found.voicing_probability, energy, stream.total, stream.rate, first
        )

    def with_pitch(self, recording: Recording) -> Recording:
        """Add this tracker's pitch track to the recording, unless it already has one."""
        if recording.f0 is not None:
            return recording
        return replace(recording, f0=self.decode(recording, self.settings.pitch_range).f0)

    @abstractmethod
    def _pieces(self, recording: Recording, limits: Limits, posteriors: bool) -> Iterator[DecodedPiece]:
        """Each piece's frames, of which only those within the `limits` are voiced."""
