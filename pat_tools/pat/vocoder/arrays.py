"""A recording's parameters as arrays in pyworld's shapes and units, and speech from such arrays."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pat_tools.dsp.arrays import Floats, between, bounded
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import HIGHEST_RATE, LOWEST_RATE, Stream, silence
from pat_tools.dsp.tracks.contour import Contour, check_f0_range
from pat_tools.errors import InputError
from pat_tools.pat.vocoder import generation, harmonics, tuning
from pat_tools.pat.vocoder.editing import Edit
from pat_tools.pat.vocoder.harmonics import Envelope
from pat_tools.pat.vocoder.parameters import SpeechParameters

WORLD_FLOOR_HZ = 71  # pyworld's transform holds three periods of this pitch
NO_POWER = 1e-16  # pyworld takes the logarithm of an envelope
SHARPENING = 0.17  # A tracker's pitch is smoother than that of the harmonics.
LONGEST_HOP, ROWS_AT_ONCE = 0.5, 1000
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
            (_numbers(name, getattr(self, name)) for name in ("time", "f0")),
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


def _numbers(name: str, values: Any) -> Floats:
    if (array := np.asarray(values)).dtype.kind not in "fiu":
        raise InputError(f"its {name} is not real numbers")
    return array.astype(np.float64, copy=False)


def _number(name: str, value: Any) -> float:
    if (array := _numbers(name, value)).size != 1 or not np.isfinite(array).all():
        raise InputError(f"its {name} is not one number")
    return float(array.item())


def bin_count(rate: int) -> int:
    return (1 << int(math.log2(3 * rate / WORLD_FLOOR_HZ + 1))) + 1


def _density(transform: Transform) -> float:
    """From the power in a bin of the transform to pyworld's units."""
    return transform.window / (2 * frames.HALF_SPECTRUM)


def spectra(parameters: SpeechParameters, time: Floats, f0: Floats) -> Iterator[tuple[Floats, Floats]]:
    """The envelope and the aperiodicity at these times, which have this pitch, in blocks of rows."""
    stream = parameters.stream
    transform, count = harmonics.transform(stream.rate), bin_count(stream.rate)
    bins = np.linspace(0, transform.window / 2, count, dtype=np.float32)
    scale, places = stream.level**2 * _density(transform), time * (stream.rate / transform.step)
    last = frames.frame_count(stream.duration, transform.step / stream.rate) - 1
    places = np.minimum(np.where(np.abs(places - np.rint(places)) < 1e-6, np.rint(places), places), last)
    for piece, pitch, envelope, *_ in parameters.envelopes(transform, 1):
        logs = np.log(envelope.power * np.float32(scale) + np.float32(NO_POWER))
        levels, voiced = np.empty((piece.count, count), np.float32), np.flatnonzero(pitch)
        levels[pitch == 0] = _unvoiced(logs[pitch == 0], bins)
        # The aperiodicity of each voiced frame, and last that of all the others.
        noise, noise_rows = np.ones((len(voiced) + 1, count), np.float32), np.full(piece.count, -1)
        if len(voiced):
            width = int(bins[-1] / pitch[voiced].min()) + 2
            tables = np.array([logs[voiced, :width], np.log(envelope.aperiodic[voiced, :width]) / 2])
            # Below the first harmonic, where a lowered pitch will look, the envelope is level.
            tables[1, :, 0] = bounded(tables[0, :, 0] - tables[0, :, 1], -14, -1) / 2
            tables[0, :, 0] = tables[0, :, 1]
            levels[voiced], shares = between(tables, bins / envelope.spacing[voiced])
            np.exp(shares, out=noise[:-1])
            noise_rows[voiced] = np.arange(len(voiced))
        own = slice(*np.searchsorted(places, [piece.span.start, piece.span.stop]))
        for start in range(own.start, own.stop, ROWS_AT_ONCE):
            some = slice(start, min(start + ROWS_AT_ONCE, own.stop))
            left, shares = np.divmod(places[some] - piece.first, 1)
            left = left.astype(np.intp)
            power, right = levels[left], np.minimum(left + 1, piece.count - 1)
            if len(inner := np.flatnonzero(shares)):
                power[inner] += shares[inner, None].astype(np.float32) * (levels[right[inner]] - power[inner])
            nearer, other = noise_rows[np.where(shares < 0.5, [left, right], [right, left])]
            yield (
                np.exp(power, out=power),
                noise[np.where(f0[some] == 0, -1, np.where(nearer < 0, other, nearer))],
            )


def _unvoiced(columns: Floats, bins: Floats) -> Floats:
    """As `between`, for rows that are all read at the same places."""
    left, shares = np.divmod(bins / np.float32(harmonics.UNVOICED_SPACING), 1)
    rises, left = np.diff(columns), left.astype(np.intp)
    found: Floats = columns.take(left, axis=1) + rises.take(left, axis=1, mode="clip") * shares
    return found


def speak(given: VocoderParameters, edit: Edit) -> Stream:
    """Speech from `checked` parameters, at the level that the envelope has."""
    assert given.length
    transform, timing = harmonics.transform(given.rate), edit.timing(given.length / given.rate)
    blank = replace(silence(given.rate, max(round(timing.duration * given.rate), 1)), level=1.0)
    time = timing.backward(transform.times(blank))
    f0 = tuning.sharpened(Contour(given.time, edit.ranged(given.f0)).at(time), SHARPENING) * edit.ratio
    excitation = generation.Excitation.of(f0, transform)
    places = np.interp(time, given.time, np.arange(len(given.time)))

    def blocks() -> Iterator[Floats]:
        for piece in transform.pieces(blank, generation.CONTEXT):
            rows = slice(piece.first, piece.first + piece.count)
            pitch = np.where(f0[rows] > 0, excitation.pitch[frames.OVERHANG :][rows] * harmonics.OVERLAP, 0)
            envelope = _envelope(given, places[rows], pitch, transform, edit.formant_shift)
            yield generation.generate(envelope, excitation, transform, piece).own_samples

    return spooled(blocks(), blank)


def _envelope(
    given: VocoderParameters, places: Floats, pitch: Floats, transform: Transform, shift: float
) -> Envelope:
    """At these fractional rows, read at the harmonics of each `pitch` in bins."""
    left, shares = np.divmod(places, 1)
    rows = np.minimum(left.astype(np.intp) + np.arange(2)[:, None], len(given.time) - 1)
    held = slice(int(rows.min()), int(rows.max()) + 1)
    power, noise = (_numbers(name, getattr(given, name)[held]) for name in ("envelope", "aperiodicity"))
    if not 0 <= power.min() <= power.max() < 1e24:
        raise InputError("its envelope must be powers, which are finite and not negative, and not logarithms")
    if not 0 <= noise.min() <= noise.max() < 1.001:
        raise InputError("its aperiodicity must be from 0 to 1, and not in dB or coded in bands")

    spacing = np.where(pitch > 0, pitch, harmonics.UNVOICED_SPACING).astype(np.float32)[:, None]
    numbers = np.arange(int(transform.window / 2 / spacing.min()) + 3, dtype=np.float32)
    at = numbers * spacing * (2 * (power.shape[1] - 1) / transform.window)
    levels = np.log(power.astype(np.float32) + np.float32(NO_POWER))
    before, after = between(levels := levels[rows - held.start], at / shift)
    if shift != 1:  # Each frame keeps its power.
        wanted, found = (
            np.exp(each).sum(axis=2, keepdims=True)
            for each in (between(levels, at), np.array([before, after]))
        )
        before, after = np.array([before, after]) + np.log(wanted / found)
    level = before + shares.astype(np.float32)[:, None] * (after - before)
    nearer, other = np.where(shares < 0.5, rows, rows[::-1])
    shares = between(noise[np.where(given.f0[nearer] > 0, nearer, other) - held.start].astype(np.float32), at)
    shares = np.where(pitch[:, None] > 0, bounded(np.square(shares), 1e-6, 1), np.float32(1))
    # At 0 Hz there is noise, but no harmonic.
    level[:, 0], shares[:, 0] = level[:, 0] + np.log(shares[:, 0]), 1
    return Envelope(spacing, np.exp(level) / np.float32(_density(transform)), shares)
