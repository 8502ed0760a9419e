"""Checks on what the caller chose, shared by training and tracking."""

import numpy as np

from pat_tools.dsp import frames
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.contour import Contour
from pat_tools.dsp.stream import Stream
from pat_tools.errors import UsageError
from pat_tools.pat.model import Model
from pat_tools.pat.settings import Settings


def check_fit(model: Model, settings: Settings) -> None:
    for name, own in vars(model.settings.analysis).items():
        if own != (wanted := getattr(settings, name)):
            raise UsageError(f"the model was trained with {name}={own}, and cannot be used with {wanted}")


def on_frames(contour: Contour, stream: Stream) -> Floats:
    """A given track at the recording's frames, if the two can belong together."""
    time = np.arange(frames.frame_count(stream.duration)) * frames.HOP
    return contour.covering(time, "the audio")
