"""A recording's parameters as arrays in pyworld's shapes and units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import HIGHEST_RATE, LOWEST_RATE
from pat_tools.dsp.tracks.contour import check_f0_range
from pat_tools.errors import InputError

WORLD_FLOOR_HZ = 71  # pyworld's transform holds three periods of this pitch
NO_POWER = 1e-16  # pyworld takes the logarithm of an envelope
LONGEST_HOP = 0.5
# What pyworld's examples and other programs call the arrays.
OTHER_NAMES = {
    "envelope": ("sp", "spectrogram"),
    "aperiodicity": ("ap",),
    "rate": ("fs", "sr"),
    "time": ("t",),
}


@dataclass
class VocoderParameters:
    """What `analyze` gives and `synthesize` takes. Its fields may be changed in between.

    Synthesis reads `time`, `f0`, `envelope`, `aperiodicity` and `rate`, and `length` if that fits `time`.
    """

    time: Floats  # seconds
    f0: Floats  # Hz, 0 where unvoiced
    envelope: Floats  # (frames, bins from 0 Hz to half the rate): power, whose mean is the mean square
    aperiodicity: Floats  # the same shape: the noise's share of the amplitude, from 0 to 1
    rate: int
    length: int | None = None  # samples
    log_f0: Floats | None = None  # natural, and interpolated through unvoiced frames
    voicing: Floats | None = None  # a probability
    pitch_marks: Floats | None = None  # seconds

    @staticmethod
    def of(named: Mapping[str, Any]) -> VocoderParameters:
        """From arrays under our names or pyworld's. `hop` (s) or `frame_period` (ms) will do for `time`."""
        found = {name: named[name] for name in VocoderParameters.__annotations__ if name in named}
        for name, others in OTHER_NAMES.items():
            if name not in found and (other := next((each for each in others if each in named), None)):
                found[name] = named[other]
        for name, unit in ("hop", 1), ("frame_period", 1e-3):
            if "time" not in found and "f0" in found and name in named:
                found["time"] = np.arange(np.size(found["f0"])) * _number(name, named[name]) * unit
        for name in "f0", "envelope", "aperiodicity", "rate", "time":
            if name not in found:
                others = ("hop", "frame_period") if name == "time" else OTHER_NAMES.get(name, ())
                raise InputError(
                    f"it has no {' or '.join((name, *others))}, only {', '.join(named) or 'nothing':.200}"
                )
        return VocoderParameters(**found)

    def checked(self) -> VocoderParameters:
        """With small arrays in memory. The values of the two large ones are checked as they are read."""
        rate, (time, f0) = (
            _number("rate", self.rate),
            (real_numbers(name, getattr(self, name)) for name in ("time", "f0")),
        )
        if rate % 1 or not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise InputError(f"its rate must be whole Hz from {LOWEST_RATE} to {HIGHEST_RATE}, not {rate:g}")
        large = [
            each if hasattr(each, "shape") else np.asarray(each)
            for each in (self.envelope, self.aperiodicity)
        ]
        shapes = time.shape, f0.shape, large[0].shape, large[1].shape
        if (
            f0.ndim != 1
            or not len(f0)
            or len(shapes[2]) != 2
            or shapes != (f0.shape, f0.shape, *[(len(f0), shapes[2][1])] * 2)
        ):
            raise InputError(
                "time and f0 must have the shape (frames,), and envelope and aperiodicity (frames, bins), "
                f"not {', '.join(map(str, shapes))}"
            )
        if shapes[2][1] < 2 or not (
            0 <= time[0] <= LONGEST_HOP
            and ((np.diff(time) > 0) & (np.diff(time) <= LONGEST_HOP + 1e-9)).all()
        ):
            raise InputError(
                f"its times must rise from 0 in seconds, at most {LONGEST_HOP} apart, with two bins or more"
            )
        check_f0_range(f0 := np.where(f0 > 0, f0, 0))
        hop = time[-1] - time[-2] if len(time) > 1 else LONGEST_HOP
        length = None if self.length is None else _number("length", self.length)
        if length is None or not -1 <= length - time[-1] * rate <= hop * rate + 1:
            length = (time[-1] + (hop if len(time) > 1 else frames.HOP)) * rate
        return replace(
            self,
            time=time,
            f0=f0,
            envelope=large[0],
            aperiodicity=large[1],
            rate=int(rate),
            length=max(round(length), 1),
        )


def real_numbers(name: str, values: Any) -> Floats:
    if (array := np.asarray(values)).dtype.kind not in "fiu":
        raise InputError(f"its {name} is not real numbers")
    return array.astype(np.float64, copy=False)


def _number(name: str, value: Any) -> float:
    if (array := real_numbers(name, value)).size != 1 or not np.isfinite(array).all():
        raise InputError(f"its {name} is not one number")
    return float(array.item())


def bin_count(rate: int) -> int:
    return (1 << int(math.log2(3 * rate / WORLD_FLOOR_HZ + 1))) + 1


def density(transform: Transform) -> float:
    """From the power in a bin of the transform to pyworld's units."""
    return transform.window / (2 * frames.HALF_SPECTRUM)
