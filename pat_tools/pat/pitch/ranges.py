"""The range of pitch that is searched."""

import math
from functools import lru_cache

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.tracks import contour
from pat_tools.errors import UsageError
from pat_tools.pat.tube.basis import nearest_pitch
from pat_tools.pat.tube.settings import TubeSettings

type Limits = tuple[float, float]  # in Hz
DEFAULT_RANGE = 50.0, 600.0
SPEAKER_RANGE = (0.1, 0.6), (0.9, 1.7)  # quantiles, and how far beyond them a voice may go
RANGE_FRAMES = 100


def search_range(
    settings: TubeSettings, fmin: float | None, fmax: float | None, default: Limits = DEFAULT_RANGE
) -> Limits:
    """The limits asked for, or the `default` ones as far as the model covers them."""
    lowest, highest = settings.pitch_range
    for name, limit in ("fmin", fmin), ("fmax", fmax):
        if limit is not None and not math.floor(lowest) <= limit <= math.ceil(highest):
            covered = f"{math.floor(lowest)} to {math.ceil(highest)} Hz"
            raise UsageError(f"{name} {limit:g} is outside the model's range of {covered}")
    low = max(default[0], lowest) if fmin is None else fmin
    high = min(default[1], highest) if fmax is None else fmax
    if low >= high:
        raise UsageError(f"fmin {low:g} must be below fmax {high:g}")
    return low, high


def speaker_range(pitches: Floats, limits: Limits) -> Limits:
    """Narrow `limits` to a speaker's range, given a histogram of their pitch."""
    if pitches.sum() < RANGE_FRAMES:
        return limits
    low, high = (contour.quantile(pitches, share) * reach for share, reach in SPEAKER_RANGE)
    return max(limits[0], low), min(limits[1], high)


@lru_cache
def grid_range(settings: TubeSettings, limits: Limits) -> range:
    low, high = nearest_pitch(settings, np.array(limits)).tolist()
    return range(low, high + 1)
