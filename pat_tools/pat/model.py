"""What the commands can ask of a PAT model. `default.py` and `paper.py` each have one."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from pat_tools.checked import ModelParts, damaged
from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stream import Stream, silence
from pat_tools.pat.clusters.features import RATE
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.pitch.decoding import PitchDecoding, PitchTracker
from pat_tools.pat.tube.gaussian import Tube
from pat_tools.pat.tube.model import TubeModel, stored_tube
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.tube.settings import KINDS
from pat_tools.pat.vocoder.parameters import SpeechParameters
from pat_tools.pat.vocoder.synthesis import PitchTarget, Replacement, synthesize

type Mode = Literal["z", "mu", "enhance"]


class MeanSpectra(NamedTuple):
    """The mean spectrum of each of a model's clusters."""

    frequencies: Floats
    levels: Floats  # a row for each, in dB
    shares: Floats  # of the training frames


@dataclass(frozen=True, kw_only=True)
class PatModel(TubeModel, ABC):
    KIND: ClassVar = "pat"
    phones: tuple[str, ...] = ()  # each cluster's, if it was trained with labels
    summary: dict[str, Any] = field(default_factory=dict)
    unused_settings: dict[str, Any] = field(default_factory=dict)  # the other model's, as its file had them

    @cached_property
    @abstractmethod
    def tracker(self) -> PitchTracker: ...

    @abstractmethod
    def analyse(self, recording: Recording, decoded: PitchDecoding) -> SpeechParameters: ...

    @abstractmethod
    def cluster(self, recording: Recording, decoded: PitchDecoding) -> ClusterTrack:
        """Each frame's cluster, pitch and gain (section 3.3)."""

    @abstractmethod
    def resynthesize(
        self, recording: Recording, decoded: PitchDecoding, mode: Mode, target: PitchTarget | None
    ) -> Stream:
        """The recording rebuilt or cleaned. Without a `target`, it keeps its phase."""

    @abstractmethod
    def mean_spectra(self) -> MeanSpectra: ...

    @property
    @abstractmethod
    def used_clusters(self) -> Indices: ...

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A checksum of the clusters' parameters, which tells whether two models' cluster numbers agree."""

    @property
    def has_networks(self) -> bool:
        """Whether it has trained tracker networks. Without them, the lattice tracks the pitch."""
        return False

    @abstractmethod
    def _cluster_means(self, track: ClusterTrack, power: Floats) -> Replacement:
        """Eq. 27, with this `power` in each frame."""

    def with_enhancer(self, other: PatModel) -> PatModel:
        """Return this model with the `other` model's enhancer, if it needs one and has none."""
        return self

    def synthesize_clusters(self, track: ClusterTrack, ratio: float) -> Stream:
        """Speech from clusters, pitch and gain alone, at `ratio` times the pitch."""
        is_sound = track.gain_db.max() > frames.SILENCE_DB
        level = float(np.sqrt(np.mean(10 ** (track.gain_db / 10)))) * is_sound
        stream = replace(silence(RATE, round(track.duration * RATE)), level=level)
        means = self._cluster_means(track, track.power(level))
        return rendered(SpeechParameters(stream, track.f0), PitchTarget(ratio), means)

    def parts(self) -> ModelParts:
        summary = self.summary | ({"phones": list(self.phones)} if self.phones else {})
        arrays = {f"tube.{each.name}": getattr(self.tube, each.name) for each in fields(Tube)}
        return ModelParts(KINDS.joined(self.settings, self.unused_settings), summary, arrays)

    def __getstate__(self) -> dict[str, Any]:
        """Tables are quicker to rebuild than to send to another process."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def _cluster_track(self, stream: Stream, clusters: Indices, f0: Floats, gain_db: Floats) -> ClusterTrack:
        return ClusterTrack(
            clusters, f0, gain_db, stream.duration, self.phones, self.fingerprint, stream.place
        )


def shared_fields(parts: ModelParts) -> dict[str, Any]:
    """Read the fields of `PatModel` from a model file's parts."""
    (settings, unused), summary = KINDS.split(parts.settings), dict(parts.summary)
    phones = summary.pop("phones", [])
    if not isinstance(phones, list) or len(phones) not in (0, settings.clusters):
        raise damaged("it does not have a phone for each cluster")
    tube, phones = stored_tube(parts, settings), tuple(map(str, phones))
    return {
        "settings": settings,
        "tube": tube,
        "phones": phones,
        "summary": summary,
        "unused_settings": unused,
    }


def rendered(
    parameters: SpeechParameters, target: PitchTarget | None, replacement: Replacement | None = None
) -> Stream:
    """Synthesized speech at the level of the parameters' stream."""
    stream = parameters.stream
    return replace(spooled(synthesize(parameters, target, replacement), stream), level=stream.level)


def checksum(arrays: Iterable[Floats]) -> str:
    """A CRC of the arrays. It starts with a letter, so that spreadsheets do not read it as a number."""
    return f"p{zlib.crc32(b''.join(array.tobytes() for array in arrays)):08x}"
