"""A recording with whatever is known about it, and its passage into observations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.levels import noise
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.drift import without_drift
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.pat.description import Description, describe
from pat_tools.pat.observation import Background, Observation
from pat_tools.pat.settings import Settings

LOUD_FRAMES = 0.03  # the share of frames that count as a recording's loudest
PIECE = 6000  # frames, where nothing asks for fewer


@dataclass(frozen=True)
class Take:
    stream: Stream
    f0: Floats | None = None  # for each frame
    voiced: Mask | None = None  # for each frame
    background: Background | None = None  # relative to full scale
    labels: Segments | None = None  # its phones, as they are spelled
    clusters: Indices | None = None  # for each frame, as the labels demand; -1 for none
    clean: Stream | None = None  # the same recording without its background

    @cached_property
    def steady(self) -> Stream:
        """The stream for all that looks below the tracker's band."""
        return without_drift(self.stream)

    @cached_property
    def description(self) -> Description:
        assert self.f0 is not None
        return describe(self.steady, self.f0, to_learn=True)

    @cached_property
    def power(self) -> Floats:
        return frames.power(self.stream)

    def observe(self, settings: Settings, size: int, context: int, stride: int = 1) -> Iterator[Observation]:
        rank = int(len(self.power) * (1 - LOUD_FRAMES))
        loud = max(float(np.partition(self.power, rank)[rank]), 1e-3)
        background = None
        if self.background and self.background.analysis == settings.analysis:  # a guide's may differ
            background = self.background.scaled(1 / max(self.stream.level, 1e-12))
        for piece in frames.pieces(self.stream, settings.rate, size, context):
            seen = Observation(piece, settings.analysis, background, loud, stride)
            if background is None and settings.leading_noise and not settings.whiten:
                mean = noise.leading(seen.magnitudes, seen.power)
                seen.background = background = Background(settings.analysis, mean, mean)
            yield seen


def measure_background(stream: Stream, settings: Settings) -> Background:
    """The background in a recording of noise alone, relative to full scale."""
    means, floors = [], []
    for seen in Take(stream).observe(settings.changed({"leading_noise": False}), PIECE, 0):
        means.append(seen.magnitudes.sum(axis=0))
        floors.append(seen.noise_floor[seen.cell].sum(axis=0))
    sums = Background(settings.analysis, np.sum(means, axis=0), np.sum(floors, axis=0))
    return sums.scaled(stream.level / frames.frame_count(stream.duration))
