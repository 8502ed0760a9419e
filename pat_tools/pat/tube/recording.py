"""A recording with whatever is known about it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.drift import without_drift
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Segments


@dataclass(frozen=True)
class Background:
    """A noise known in advance, in the units of the recording that it lies under."""

    fixed: dict[str, Any]  # the settings that its bins depend on
    mean: Floats  # sigma_n
    floor: Floats  # as `noise.floor` would find it

    def scaled(self, factor: float) -> Background:
        return Background(self.fixed, self.mean * np.float32(factor), self.floor * np.float32(factor))


@dataclass(frozen=True)
class NoiseFloor:
    """A known noise as the enhancer measures it: magnitudes relative to full scale."""

    bins: Floats
    channels: Floats


@dataclass(frozen=True)
class Recording:
    stream: Stream
    f0: Floats | None = None  # for each frame
    voiced: Mask | None = None  # for each frame
    usual_ranges: Sequence[tuple[float, float] | None] = (
        None,
    )  # of pitch in Hz, in each turn and then elsewhere
    turns: Segments | None = None
    background: Background | None = None  # relative to full scale
    noise_floor: NoiseFloor | None = None  # of the same noise
    labels: Segments | None = None  # its phones, as they are spelled
    clusters: Indices | None = None  # for each frame, as the labels demand; -1 for none
    clean: Stream | None = None  # the same recording without its background
    derived: list[Floats] = field(default_factory=list, init=False)  # what training keeps between iterations

    @cached_property
    def steady(self) -> Stream:
        """The stream without low-frequency drift, for analyses that reach below the tracker's band."""
        return without_drift(self.stream)

    @cached_property
    def power(self) -> Floats:
        return frames.power(self.stream)


class Gather(Protocol):
    """Maps a function over the training recordings, in order. The `stage` names that pass."""

    def __call__[Result](self, function: Callable[[Recording], Result], stage: str) -> Iterator[Result]: ...
