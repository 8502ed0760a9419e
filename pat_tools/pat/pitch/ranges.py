"""The range of pitch that is searched."""

import math
from functools import lru_cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask
from pat_tools.dsp.tracks import contour
from pat_tools.errors import UsageError
from pat_tools.pat.tube.basis import nearest_pitch
from pat_tools.pat.tube.settings import TubeSettings

type Limits = tuple[float, float]  # in Hz
DEFAULT_RANGE = 50.0, 1000.0
SPEAKER_RANGE = (0.1, 0.6), (0.9, 1.7)  # quantiles, and how far beyond them a voice may go
RANGE_FRAMES = 100
# A candidate's log odds fall by this much outside the limits, and again outside the speaker's range.
UNEXPECTED = 2.0
TOLERANCE = 1.005  # A pitch at a limit may be measured this far past it.


def search_range(settings: TubeSettings, fmin: float | None, fmax: float | None) -> Limits:
    """The limits asked for, or the default ones as far as the model covers them."""
    lowest, highest = settings.pitch_range
    for name, limit in ("fmin", fmin), ("fmax", fmax):
        if limit is not None and not math.floor(lowest) <= limit <= math.ceil(highest):
            covered = f"{math.floor(lowest)} to {math.ceil(highest)} Hz"
            raise UsageError(f"{name} {limit:g} is outside the model's range of {covered}")
    low = max(DEFAULT_RANGE[0], lowest) if fmin is None else fmin
    high = min(DEFAULT_RANGE[1], highest) if fmax is None else fmax
    if low >= high:
        raise UsageError(f"fmin {low:g} must be below fmax {high:g}")
    return low, high


def speaker_range(pitches: Floats) -> Limits | None:
    """A speaker's usual range, given a histogram of their pitch; None if that has too few frames."""
    if pitches.sum() < RANGE_FRAMES:
        return None
    low, high = (contour.quantile(pitches, share) * reach for share, reach in SPEAKER_RANGE)
    return low, high


@lru_cache
def grid_range(settings: TubeSettings, limits: Limits) -> range:
    low, high = nearest_pitch(settings, np.array(limits)).tolist()
    return range(low, high + 1)


@lru_cache
def log_prior(settings: TubeSettings, *ranges: Limits | None) -> Floats:
    """The log weight of each pitch on the grid, which is 0 within all the `ranges`."""
    prior = np.zeros(settings.pitch_count, np.float32)
    for limits in filter(None, ranges):
        prior -= UNEXPECTED * np.isin(np.arange(len(prior)), grid_range(settings, limits), invert=True)
    return prior


def within(f0: Floats, limits: Limits) -> Mask:
    return (f0 > limits[0] / TOLERANCE) & (f0 < limits[1] * TOLERANCE)
