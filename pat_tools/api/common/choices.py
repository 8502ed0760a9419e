"""Checks on what the caller chose, and its other forms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pat_tools.checked import refuse_unused
from pat_tools.corpus.source import Name, is_name
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.contour import Contour, PitchTrack
from pat_tools.dsp.tracks.segments import Alignment, Segments
from pat_tools.errors import UsageError
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.model import PatModel
from pat_tools.pat.tube.settings import LATTICE_SETTINGS, DefaultSettings, TubeSettings

type TrackInput = Name | PitchTrack | ClusterTrack | Floats
type LabelInput = Name | Alignment | Segments
SHORTEST_HOP, LONGEST_HOP = 0.0005, 0.5
CONTEXT_SLACK = 3.25  # seconds: a segment may be read with context, for which a track need have no rows


def check_fit(model: PatModel, settings: TubeSettings) -> None:
    for name, own in model.settings.fixed.items():
        if own != (wanted := getattr(settings, name)):
            raise UsageError(f"the model was trained with {name}={own}, and cannot be used with {wanted}")


def refuse_unused_by(model: PatModel | None, settings: TubeSettings, asked: Mapping[str, Any] | None) -> None:
    """Refuse settings that such a model never reads, in training or in use."""
    if model and model.has_networks:
        refuse_unused(asked, LATTICE_SETTINGS, "on a model with networks, such as the built-in one")
    if isinstance(settings, DefaultSettings):
        refuse_unused(asked, ["viterbi"], "where whiten is true")


def check_hop(hop: float) -> None:
    if not SHORTEST_HOP <= hop <= LONGEST_HOP:
        raise UsageError(f"hop is in seconds, from {SHORTEST_HOP} to {LONGEST_HOP:g}, not {hop:g}")


def check_seed(seed: int) -> None:
    if seed < 0:
        raise UsageError(f"seed must be 0 or more, not {seed}")


def as_track(given: TrackInput) -> Name | Contour:
    """An array has the pitch, or whether there is one, every 10 ms from time 0."""
    if is_name(given):
        return given
    if isinstance(given, PitchTrack | ClusterTrack):
        return Contour(given.time, given.f0)
    if (f0 := np.asarray(given)).ndim != 1 or not len(f0) or f0.dtype.kind not in "fiub":
        raise UsageError("a track as an array has one number for each 10 ms frame")
    return Contour(np.arange(len(f0)) * frames.HOP, np.where(f0 > 0, f0, 0.0))


def as_labels(given: LabelInput | None) -> Name | Segments | None:
    return given.phones.gapless(given.duration) if isinstance(given, Alignment) else given


def on_frames(contour: Contour, stream: Stream) -> Floats:
    """A given track at the recording's frames, if the two can belong together."""
    time = stream.start + np.arange(frames.frame_count(stream.duration)) * frames.HOP
    if not stream.place:
        return contour.covering(time, "the audio")
    near = (contour.time > time[0] - frames.HOP) & (contour.time < time[-1] + frames.HOP)
    excerpt = Contour(contour.time[near], contour.f0[near]) if near.any() else contour
    return excerpt.covering(time, "the segment", CONTEXT_SLACK)
