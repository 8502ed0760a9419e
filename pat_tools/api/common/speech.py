"""The frames that speaker models are trained and scored on."""

from dataclasses import replace

from pat_tools.api.common import models
from pat_tools.dsp.signal.stream import Stream
from pat_tools.gmm import features
from pat_tools.gmm.features import Spectra
from pat_tools.gmm.settings import Features
from pat_tools.pat.pitch import ranges
from pat_tools.pat.tube.recording import Recording

LEAST_FRAMES = 8  # the two ends of a beep make fewer
LEAST_VOICED, SURE = 5, 0.8  # frames, and their probability


def spectra(stream: Stream, settings: Features) -> Spectra:
    """No frames, if there is no speech. Where the spectra leave that in doubt, the pitch tracker decides."""
    found = features.measure(stream, settings)
    spoken = len(found.levels) >= LEAST_FRAMES and (found.plainly_speech or _has_voice(stream))
    return found if spoken else replace(found, levels=found.levels[:0])


def _has_voice(stream: Stream) -> bool:
    probabilities = (
        models.built_in().tracker.decode(Recording(stream), ranges.DEFAULT_RANGE).voicing_probability
    )
    return bool((probabilities > SURE).sum() >= LEAST_VOICED)
