"""Speech as a cluster, a pitch and a gain in every frame (section 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Place
from pat_tools.dsp.tracks.segments import Segments


@dataclass(frozen=True)
class ClusterTrack:
    """A value for each frame k, centred at k x 0.01 seconds."""

    cluster: Indices
    f0: Floats  # Hz, 0 where unvoiced
    gain_db: Floats  # dBFS
    duration: float
    phones: Sequence[str] = ()  # each cluster's, if the model was trained with labels
    model: str = ""  # its fingerprint
    place: Place | None = None  # if it is of an excerpt

    @property
    def time(self) -> Floats:
        return np.arange(len(self.f0)) * frames.HOP + (self.place.start if self.place else 0)

    def power(self, level: float) -> Floats:
        """Each frame's power, relative to an RMS `level`."""
        power: Floats = 10 ** (self.gain_db / 10) / max(level, 1e-15) ** 2
        return power * (self.gain_db > frames.SILENCE_DB)

    @property
    def segments(self) -> Segments:
        """The runs of one cluster, labelled with its phone or else its number."""
        names = self.phones or [str(number) for number in range(self.cluster.max() + 1)]
        found = Segments.of_frames([names[number] for number in self.cluster.tolist()], self.duration)
        return found.later(self.place.start) if self.place else found
