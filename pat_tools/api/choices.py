"""Checks on what the caller chose, shared by training and tracking."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pat_tools.dsp import frames
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.contour import Contour
from pat_tools.dsp.stream import Stream
from pat_tools.errors import UsageError
from pat_tools.pat.model import Model
from pat_tools.pat.settings import PRESETS, Settings


def choose_settings(preset: str | None, changes: Mapping[str, Any] | None, model: Model | None) -> Settings:
    """The preset's settings, or else the model's, with `changes`. They must suit the model's tube."""
    if preset is not None and preset not in PRESETS:
        raise UsageError(f"there is no preset {preset!r}; the presets are {', '.join(PRESETS)}")
    settings = model.settings if model and preset is None else PRESETS[preset or "default"]
    settings = settings.changed(changes) if changes else settings
    for name, own in vars(model.settings.analysis).items() if model else ():
        if own != (wanted := getattr(settings, name)):
            raise UsageError(f"the model was trained with {name}={own}, and cannot be used with {wanted}")
    return settings


def on_frames(contour: Contour, stream: Stream) -> Floats:
    """A given track at the recording's frames, if the two can belong together."""
    time = np.arange(frames.frame_count(stream.duration)) * frames.HOP
    return contour.covering(time, "the audio")
