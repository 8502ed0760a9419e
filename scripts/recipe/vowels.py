"""Source-filter speech whose formants, bandwidths and creak are known, for voices of every size."""

from dataclasses import dataclass

import numba
import numpy as np
import soxr
from numpy.random import Generator
from scipy import ndimage, signal

from scripts.recipe import contours, rooms
from scripts.recipe.rooms import log_uniform
from scripts.signals import Signal, rms

RATE, STEP, FINE = 16000, 16, 4  # Tracks have a value every STEP samples. Pulses are drawn at FINE x RATE.
POLES = 9
# Men's F1 to F3: the ten vowels of Peterson & Barney 1952, and then round figures for other sonorants.
TARGETS = np.array(
    """270 2290 3010  390 1990 2550  530 1840 2480  660 1720 2410  730 1090 2440  570 840 2410  440 1020 2240
    300 870 2240  640 1190 2390  490 1350 1690  400 2150 2750  430 780 2500  750 1350 2500  500 1500 2500
    290 1750 2150  400 1500 2250  330 1350 2300  300 650 2300  380 1000 2750  350 1150 1550""".split(),  # noqa: SIM905
    float,
).reshape(-1, 3)


@dataclass(frozen=True)
class Labelled:
    """Labels are every 10 ms, and NaN where they are not known."""

    samples: Signal
    formants: Signal  # (frames, 4)
    bandwidths: Signal
    creak: Signal
    ceiling: float  # as Praat would be told it


@numba.njit(fastmath=True)  # type: ignore[untyped-decorator]
def resonate(samples: Signal, hertz: Signal, widths: Signal, is_zero: bool) -> Signal:
    """Through a pair of poles or zeros with a gain of 1 at 0 Hz, which moves every STEP samples."""
    result, last, before = np.empty_like(samples), 0.0, 0.0
    for cell in range(len(hertz)):
        radius = np.exp(-np.pi * widths[cell] / RATE)
        first, second = 2 * radius * np.cos(2 * np.pi * hertz[cell] / RATE), -radius * radius
        gain = 1 - first - second
        for at in range(cell * STEP, (cell + 1) * STEP):
            if is_zero:
                result[at] = (samples[at] - first * last - second * before) / gain
            else:
                result[at] = gain * samples[at] + first * last + second * before
            last, before = samples[at] if is_zero else result[at], last
    return result


def glottal_slope(phase: Signal, open_share: Signal | float, skew: float) -> Signal:
    """The derivative of a flow that opens smoothly, and shuts abruptly at the end of each cycle."""
    time = np.maximum(1 - (1 - phase) / open_share, 0)
    return np.asarray(time ** (skew - 1) * (skew - (skew + 1) * time))


def _tract(sounds: Signal, size: float, rng: Generator) -> tuple[Signal, Signal]:
    """The poles' frequencies and bandwidths, (POLES, cells), given the number of each cell's sound."""
    count = int(sounds[-1]) + 1
    mix = rng.beta(0.3, 1.2, (count, 1))
    first, second = TARGETS[rng.integers(len(TARGETS), size=(2, count))]
    low = (first + mix * (second - first)) * rng.lognormal(0, [0.09, 0.07, 0.045], (count, 3))
    low *= rng.lognormal(0, [0.05, 0.035, 0.03])
    high = (3450 + 980 * np.arange(POLES - 3)) * rng.lognormal(0, 0.045, POLES - 3)
    high = high * rng.lognormal(0, 0.035, (count, POLES - 3))
    high[:, 0] += 0.25 * (low[:, 2] - 2500)
    hertz = np.hstack([low, high])
    for pole in range(1, POLES):
        hertz[:, pole] = np.maximum(hertz[:, pole], hertz[:, pole - 1] + rng.uniform(130, 400, count))
    hertz *= size
    widths = (
        (45 + 0.02 * hertz + 8e-6 * hertz**2) * rng.lognormal(0.1, 0.4) * rng.lognormal(0, 0.35, hertz.shape)
    )
    glide, which = rng.uniform(10, 50), sounds.astype(int)
    hertz, widths = (ndimage.gaussian_filter1d(each[which], glide, axis=0).T for each in (hertz, widths))
    return hertz, widths


def _source(f0: Signal, creaky: Signal, rng: Generator) -> tuple[Signal, Signal]:
    """The glottal flow's slope with its breath, and in each cell whether the glottis is open."""
    jitter, shimmer, open_share = (
        log_uniform(rng, 0.001, 0.025),
        log_uniform(rng, 0.005, 0.1),
        rng.uniform(0.35, 0.9),
    )
    creak_hz, roughness, doubling = log_uniform(rng, 25, 90), rng.uniform(0.05, 0.35), rng.random() < 0.35
    times, cycles = [0.0], []
    while (cell := int(times[-1] * RATE / STEP)) < len(f0):
        period, gain, opening = rng.lognormal(0, jitter) / f0[cell], rng.lognormal(0, shimmer), open_share
        if creaky[cell] > 0.5:
            if doubling:
                period *= rng.lognormal(0.15, roughness / 3) * (0.8 if len(times) % 2 else 1.3)
                gain *= 0.4 if len(times) % 2 else 0.9
            else:
                period = max(rng.lognormal(0, roughness) / creak_hz, 1.3 * period)
            gain, opening = gain * rng.lognormal(-0.4, roughness), min(0.0025 / period, 0.45)
        times.append(times[-1] + period)
        cycles.append((gain, opening))
    numbers = np.interp(np.arange(len(f0) * STEP * FINE) / (RATE * FINE), times, np.arange(len(times)))
    (gains, openings), phase = np.array(cycles)[numbers.astype(int)].T, numbers % 1
    is_open = phase > 1 - openings
    if rng.random() < 0.12:  # as simple synthesizers have it
        slope = signal.lfilter([1], [1, -rng.choice([0, 0.98, 0.99, 0.995])], np.diff(phase, prepend=0) < 0)
    else:
        slope = glottal_slope(phase, openings, rng.uniform(1.5, 4))
    slope = soxr.resample(slope * gains, FINE, 1, "LQ")
    slope = signal.lfilter([1], [1, -np.exp(-2 * np.pi * log_uniform(rng, 350, 12000) / RATE)], slope)
    breath = signal.lfilter([1], [1, -rng.uniform(0, 0.8)], rng.standard_normal(len(slope)))
    breath *= (0.4 + is_open[::FINE]) * rms(slope) / rms(breath) * 10 ** (rng.uniform(-55, -16) / 20)
    return slope - slope.mean() + breath, is_open[:: FINE * STEP]


def _side_branch(samples: Signal, hertz: float, depth: Signal, rng: Generator) -> Signal:
    """A pole and a zero from the nose, the windpipe or the piriform sinuses. They cancel at no `depth`."""
    widths = np.full(len(depth), (60 + 0.05 * hertz) * rng.lognormal(0.2, 0.35))
    samples = resonate(samples, np.full(len(depth), hertz), widths, False)
    return np.asarray(resonate(samples, hertz * (1 + depth), widths, True))


def draw(rng: Generator) -> Labelled:
    cells, cell_rate = int(rng.uniform(80, 200)) * 10, RATE / STEP
    size = log_uniform(rng, 0.88, 1.45)
    median = (
        np.clip(115 * size**2.3 * rng.lognormal(0, 0.22), 65, 480)
        if rng.random() < 0.8
        else log_uniform(rng, 70, 450)
    )
    is_held = rng.random() < 0.1
    f0 = median * 2 ** (
        contours.swings(cells, cell_rate, rng) * (0.03 if is_held else rng.uniform(0.2, 1)) / 12
    )
    sounds = np.cumsum(rng.random(cells) < (0 if is_held else log_uniform(rng, 2.5, 9)) / cell_rate)
    hertz, widths = _tract(sounds.astype(float), size, rng)
    stretches = np.cumsum(rng.random(cells) < (0.3 if is_held else 4) / cell_rate)
    kinds = rng.choice(4, stretches[-1] + 1, p=[0.68, 0.1, 0.13, 0.09])[
        stretches
    ]  # modal, creak, pause, hiss
    voiced, creaky = kinds < 2, kinds == 1
    samples, is_open = _source(f0, creaky.astype(float), rng)
    gain = ndimage.gaussian_filter1d(voiced.astype(float), rng.uniform(2, 15))
    gain *= 10 ** (contours.wander(cells, cell_rate, 3, rng) * rng.uniform(0, 5) * (not is_held) / 20)
    samples *= gain.repeat(STEP)

    is_plain = rng.random() < 0.2  # It has only a few poles, and nothing else.
    damping = np.zeros_like(widths)
    damping[:2] = np.outer([1, 0.4], is_open) * rng.uniform(0, 150) * (not is_plain)
    for pole in range(rng.choice([3, 4, 4, 5, 5, 6]) if is_plain else POLES):
        if hertz[pole].mean() < (7700 if is_plain else 8300):
            samples = resonate(samples, np.minimum(hertz[pole], 7900), widths[pole] + damping[pole], False)
            highest = pole
    for centre, depth, share in (
        (270, 0.35, 0.35),
        (620, 0.08, 0.4),
        (1000, 0.15, 0.2),
        (1500, 0.05, 0.4),
        (2250, 0.03, 0.3),
        (5000, -0.12, 0.5),
    ):
        if not is_plain and rng.random() < share:
            strength = np.abs(contours.wander(cells, cell_rate, 1.5, rng)) * depth * rng.uniform(0.3, 1)
            samples = _side_branch(
                samples, min(centre * size * rng.lognormal(0, 0.1), 7500), strength.clip(-0.3, 0.8), rng
            )
    if not is_plain:
        samples = signal.lfilter([1], [1, -rng.uniform(0, 0.7)], samples)
    hiss = rooms.equalize(rng.standard_normal(len(samples)), RATE, rng, 7, rng.uniform(-2, 8))
    hiss *= ndimage.gaussian_filter1d((kinds == 3) * 1.0, 8).repeat(STEP) / rms(hiss)
    samples = samples / rms(samples) + hiss * log_uniform(rng, 0.02, 0.5)

    is_known = (ndimage.gaussian_filter1d(voiced.astype(float), 6) > 0.7)[::10, None]
    hertz[highest + 1 :] = np.inf
    widths = widths + damping.mean(axis=1, keepdims=True)
    formants, bandwidths = (np.where(is_known, each[:4, ::10].T, np.nan) for each in (hertz, widths))
    return Labelled(samples, formants, bandwidths, creaky[::10].astype(float), 5000 * size)
