"""New voices with exactly known pitch: glottal pulses and breath through the tract of real speech."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from pat_tools.dsp.kernel import kernel
from pat_tools.dsp.signal import frames, lpc
from scripts.recipe import contours, labels
from scripts.recipe.labels import RATE, Voice
from scripts.recipe.rooms import log_uniform
from scripts.signals import Signal, rms

STEP, WINDOW, SIZE, ORDER = 40, 200, 256, 10  # of the linear prediction
FRAME_RATE = RATE / STEP
PULSE = np.arange(-7, 9)  # the samples of a band-limited impulse


@kernel()
def _all_pole(source: Signal, reflections: Signal) -> Signal:
    """A normalized lattice, which keeps its level and stays stable while its coefficients move."""
    result, state = np.empty(len(source)), np.zeros(ORDER + 1)
    for n in range(len(source)):
        frame, share, forward = n // STEP, n % STEP / STEP, source[n]
        later = min(frame + 1, len(reflections) - 1)
        for stage in range(ORDER - 1, -1, -1):
            k = reflections[frame, stage] * (1 - share) + reflections[later, stage] * share
            c = np.sqrt(1 - k * k)
            forward, state[stage + 1] = c * forward - k * state[stage], k * forward + c * state[stage]
        result[n] = state[0] = forward
    return result


def _tract(samples: Signal, count: int, f0: float) -> tuple[Signal, Signal]:
    """Each frame's reflection coefficients and RMS. The blur keeps the formants off the old harmonics."""
    rows = frames.excerpts(np.pad(samples, WINDOW // 2), WINDOW)[::STEP][:count]
    power = np.square(np.abs(np.fft.rfft(rows * frames.hann(WINDOW), SIZE)))
    lags = lpc.autocorrelation(power, SIZE, ORDER, 0.15 * f0 / RATE)
    return lpc.levinson(lags)[1], np.sqrt(lags[:, 0] / lags[:, 0].max())


def _contour(own: Signal, voiced: Signal, rng: Generator, *, is_sung: bool) -> Signal:
    """Semitones in each frame, given the speaker's `own`."""
    count, own = len(own), ndimage.gaussian_filter1d(ndimage.median_filter(own - np.median(own), 7), 1.2)
    if is_sung:
        semitones = contours.melody(count, FRAME_RATE, rng) + contours.vibrato(count, FRAME_RATE, rng)
    else:
        semitones = (
            own.clip(-9, 9) * rng.uniform(0.5, 2) + contours.swings(count, FRAME_RATE, rng) * rng.random()
        )
    # The pitch is unsettled where voicing starts and stops.
    edges = 1 - ndimage.gaussian_filter1d(1.0 * voiced, rng.uniform(2, 8))
    semitones += edges * contours.wander(count, FRAME_RATE, 3, rng) * rng.uniform(0, 4)
    flutter = contours.wander(count, FRAME_RATE, rng.uniform(4, 8 if is_sung else 25), rng)
    return semitones + flutter * log_uniform(rng, 0.02, 0.15)


def _pulses(pitch: Signal, voiced: Signal, roughness: Signal, rng: Generator) -> tuple[Signal, Signal]:
    """Impulses of unit power with jitter, shimmer and alternating cycles, and their even times in samples."""
    phase, length = np.cumsum(pitch) / RATE + rng.random(), len(pitch)
    even = np.interp(np.arange(1, phase[-1]), phase, np.arange(length))
    even = even[voiced[even.astype(int)]]
    periods, rough = RATE / pitch[even.astype(int)], roughness[even.astype(int)]
    alternation = (-1) ** np.arange(len(even)) * rough * rng.choice([0, 0.5, 1])
    jitter = rng.standard_normal(len(even)) * (log_uniform(rng, 0.001, 0.01) + 0.03 * rough)
    shimmer = rng.standard_normal(len(even)) * (log_uniform(rng, 0.01, 0.08) + 0.2 * rough)
    times = even + periods * (jitter + 0.02 * alternation)
    places = times.astype(int)[:, None] + PULSE
    distance = places - times[:, None]
    shapes = np.sinc(distance) * np.cos(np.pi * distance / len(PULSE)) ** 2
    shapes *= (np.sqrt(periods) * np.exp(shimmer + 0.3 * alternation))[:, None]
    return np.bincount(places.ravel().clip(0, length - 1), shapes.ravel(), length), even


def resynthesize(voice: Voice, median: float, rng: Generator, *, is_sung: bool) -> Voice:
    """The same words spoken or sung about a `median` pitch. Unvoiced sounds are kept as they were."""
    count = len(voice[0]) // STEP
    samples, f0 = (each[: count * STEP].astype(float) for each in voice)
    own, was_voiced = labels.bridge(f0, np.arange(0.0, len(f0), STEP)), f0[::STEP] != 0
    reflections, level = _tract(samples, count, float(np.median(own)))

    stretch = int(rng.integers(2, 9) if is_sung else rng.choice([1, 1, 1, 2]))
    which = np.arange(count).repeat(np.where(ndimage.binary_erosion(was_voiced, iterations=4), stretch, 1))
    reflections, level = (ndimage.uniform_filter1d(each[which], stretch, 0) for each in (reflections, level))
    count, voiced = len(which), was_voiced[which]
    length, positions = count * STEP, np.arange(count * STEP) / STEP

    def at_samples(rows: Signal) -> Signal:
        return np.asarray(np.interp(positions, np.arange(count), rows))

    def now_and_then(share: float) -> Signal:
        """From 0 to 1, in stretches of a `share` of the voices."""
        return np.asarray(
            (2 * contours.wander(count, FRAME_RATE, 2, rng) - 1).clip(0, 1) * (rng.random() < share)
        )

    semitones, creak = _contour(12 * np.log2(own[which]), voiced, rng, is_sung=is_sung), now_and_then(0.15)
    semitones -= creak * rng.uniform(0.3, 1) * np.clip(12 * np.log2(median / 55), 0, 14) * (not is_sung)
    pitch = at_samples(np.maximum(median * 2 ** (semitones / 12), 46).clip(max=2400))
    source, closures = _pulses(pitch, voiced.repeat(STEP), at_samples(creak + now_and_then(0.2)), rng)

    # The old voicing spills past its labels, so the recording is kept only away from them.
    rest = 1 - ndimage.uniform_filter1d(1.0 * ndimage.binary_dilation(voiced, iterations=4), 3)
    breath = log_uniform(rng, 0.02, 0.9) + now_and_then(0.15) * rng.uniform(0.3, 1.5)
    noise = rng.standard_normal(length)
    noise[1:] -= rng.uniform(0.5, 1) * noise[:-1]
    source += noise * at_samples(np.where(voiced, breath, rng.uniform(0.05, 0.5)) * (1 - rest))
    vowels = _all_pole(source * at_samples(level), reflections)
    vowels = signal.sosfilt(
        signal.butter(2, min(0.6 * median, 300), "highpass", fs=RATE, output="sos"), vowels
    )
    if rng.random() < 0.4:  # A breathy or falsetto voice is little but its fundamental.
        low = signal.sosfilt(signal.butter(2, min(1.1 * median, 3000), fs=RATE, output="sos"), vowels)
        vowels += low * (rms(vowels) / rms(low) * log_uniform(rng, 0.5, 6))
    old = samples.reshape(-1, STEP)[which].ravel()
    kept = at_samples(rest)
    vowels *= rms(old * (1 - kept)) / rms(vowels)
    return vowels + old * kept, pitch * (labels.from_closures(closures / RATE, length) > 0)
