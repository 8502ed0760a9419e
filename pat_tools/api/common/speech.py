"""The frames that speaker models are trained and scored on, and the background model that finds them."""

from dataclasses import replace
from functools import cache

from pat_tools.api.common import models
from pat_tools.dsp.signal.stream import Stream
from pat_tools.gmm import features
from pat_tools.gmm.background.model import Background, Statistics
from pat_tools.gmm.features import Spectra
from pat_tools.gmm.settings import Features

LEAST_FRAMES = 8  # the two ends of a beep make fewer
NO_SPEECH = "found no speech, and so no score"


@cache
def background() -> Background:
    model: Background = models.load(Background.KIND, models.BUILT_IN.with_name("background.h5"))
    return model


def measure(stream: Stream, settings: Features, *, enrol: bool = False) -> tuple[Spectra, Statistics]:
    """For a speaker's own mixture and for the background model. Without speech, the spectra are empty."""
    spectra, powers = features.measure(stream, settings)
    statistics = background().statistics(powers, enrol=enrol)
    spoken = statistics.has_speech and len(spectra.levels) >= LEAST_FRAMES
    return spectra if spoken else replace(spectra, levels=spectra.levels[:0]), statistics
