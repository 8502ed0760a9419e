"""Checks on what the caller chose, shared by training and tracking."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pat_tools.checked import refuse_unused
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.errors import UsageError
from pat_tools.pat.model import Model
from pat_tools.pat.settings import LATTICE_SETTINGS, Settings

CONTEXT_SLACK = 3.25  # seconds: a segment may be read with context, for which a track need have no rows


def check_fit(model: Model, settings: Settings) -> None:
    for name, own in vars(model.settings.analysis).items():
        if own != (wanted := getattr(settings, name)):
            raise UsageError(f"the model was trained with {name}={own}, and cannot be used with {wanted}")


def refuse_unused_by(model: Model | None, settings: Settings, asked: Mapping[str, Any] | None) -> None:
    """Refuse settings that a model of this kind never reads, in training or in use."""
    if model and model.calibration:
        refuse_unused(asked, LATTICE_SETTINGS, "on a calibrated model, such as the built-in one")
    if settings.whiten:
        refuse_unused(asked, ("leading_noise", "viterbi"), "unless whiten is false, as in --preset paper")


def on_frames(contour: Contour, stream: Stream) -> Floats:
    """A given track at the recording's frames, if the two can belong together."""
    time = stream.start + np.arange(frames.frame_count(stream.duration)) * frames.HOP
    if not stream.place:
        return contour.covering(time, "the audio")
    near = (contour.time > time[0] - frames.HOP) & (contour.time < time[-1] + frames.HOP)
    excerpt = Contour(contour.time[near], contour.f0[near]) if near.any() else contour
    return excerpt.covering(time, "the segment", CONTEXT_SLACK)
