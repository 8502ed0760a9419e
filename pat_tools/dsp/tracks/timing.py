"""Where each moment of a recording falls once its timing is edited."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.frames import HOP
from pat_tools.dsp.tracks.segments import Segments


@dataclass(frozen=True)
class DurationTier:
    """As in Praat: how many times longer each moment becomes, linear between points and level beyond them."""

    time: Floats
    factors: Floats
    duration: float | None = None

    def at(self, time: Floats) -> Floats:
        return np.interp(time, self.time, self.factors) if len(self.time) else np.ones(len(time))


@dataclass(frozen=True)
class TimeMap:
    """Pairs of times in seconds from 0, between which it is linear."""

    old: Floats
    new: Floats

    @staticmethod
    def of(duration: float, tempo: float, tier: DurationTier | None, parts: Segments | None) -> TimeMap:
        """With `parts`, only they change."""
        knots = [np.array([0, duration])]
        knots += [np.arange(0, duration, HOP), tier.time] if tier else []
        knots += [parts.starts, parts.ends] if parts else []
        old = np.unique(np.concatenate(knots).clip(0, duration))
        middles = (old[1:] + old[:-1]) / 2
        factors = (tier.at(middles) if tier else np.ones(len(middles))) / tempo
        if parts:
            factors[parts.at(middles) < 0] = 1
        # Only the changes are summed, so that time before the first one is exactly as it was.
        return TimeMap(old, old + np.append(0, np.cumsum((factors - 1) * np.diff(old))))

    @property
    def duration(self) -> float:
        return float(self.new[-1])

    def forward(self, time: Floats) -> Floats:
        moved: Floats = time + np.interp(time, self.old, self.new - self.old)
        return moved

    def backward(self, time: Floats) -> Floats:
        moved: Floats = time + np.interp(time, self.new, self.old - self.new)
        return moved
