"""Speech as a cluster, a pitch and a gain in every frame (section 3.3), by either kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Place, Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.pat import linear
from pat_tools.pat.clusters import STATES
from pat_tools.pat.description import Description, describe
from pat_tools.pat.model import Model
from pat_tools.pat.reading import Reading
from pat_tools.pat.take import Take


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

    @property
    def segments(self) -> Segments:
        """The runs of one cluster, labelled with its phone or else its number."""
        names = self.phones or [str(number) for number in range(self.cluster.max() + 1)]
        found = Segments.of_frames([names[number] for number in self.cluster.tolist()], self.duration)
        return found.later(self.place.start) if self.place else found


def audible(model: Model, take: Take) -> Stream:
    """The stream that a model's gains and spectra are of. The paper's models all bins, from 0 Hz."""
    return take.steady if model.settings.whiten else take.stream


def encode(model: Model, take: Take, reading: Reading) -> tuple[ClusterTrack, Description | None]:
    """Also what the clusters saw, if the model is whitened."""
    if model.clusters:
        seen = describe(take.steady, reading.f0)
        cluster, power = model.clusters.decode(seen) // STATES, 10 ** (seen.gain / 10)
    else:
        seen, cluster, power = None, reading.tubes, linear.infer(model, take, reading).power
        power = power * (take.power.mean() / (power.mean() + 1e-30))  # a cluster's mean explains only some
    gain_db = frames.decibels(power, audible(model, take).level)
    return ClusterTrack(
        cluster, reading.f0, gain_db, take.stream.duration, model.phones, model.fingerprint, take.stream.place
    ), seen
