"""Voices of any pitch, made from adult speech or from nothing."""

import numpy as np
import soxr
from numpy.random import Generator
from scipy import ndimage, signal, special

from scripts.recipe.rooms import log_uniform
from scripts.signals import HOP, Signal, at_snr

RATE = 8000  # the tracker hears nothing above 4 kHz
type Voice = tuple[Signal, Signal]  # samples, and the pitch at each sample (0 if unvoiced)
STEP = round(HOP * RATE)
LOWEST, HIGHEST = 48, 1040
# Some references count voicing from the first closure to the last, others from the middle of the
# first cycle to the middle of the last. This share of a cycle at each end lies between the two.
TRIM = 0.15


def bridge(f0: Signal, positions: Signal) -> Signal:
    """The contour at fractional `positions`, carried across unvoiced gaps."""
    voiced = np.flatnonzero(f0)
    return np.asarray(np.interp(positions, voiced, f0[voiced]))


def from_closures(samples: Signal, closures: Signal) -> Voice:
    """Label speech by its glottal closures, each cycle's pitch standing at the cycle's middle."""
    periods, middles = np.diff(closures), (closures[1:] + closures[:-1]) / 2
    cycles = np.where(periods < 1 / 50, 1 / periods, 0)
    time = np.arange(len(samples)) / RATE
    insides = np.column_stack([closures[:-1] + TRIM * periods, closures[1:] - TRIM * periods]).ravel()
    voiced = np.interp(time, insides, np.repeat(cycles > 0, 2), left=0, right=0) == 1
    return samples, np.interp(time, middles[cycles > 0], cycles[cycles > 0]) * voiced


def from_track(samples: Signal, f0: Signal, voicing: Signal) -> Voice:
    """Label speech by a tracker's frames, placing each boundary where the odds of voicing cross."""
    frames = np.arange(len(samples)) / STEP
    odds = special.logit(np.clip(voicing, 0.002, 0.998))
    return samples, bridge(f0, frames) * (np.interp(frames, np.arange(len(f0)), odds) > 0)


def change_speed(samples: Signal, f0: Signal, speed: float) -> Voice:
    samples = soxr.resample(samples, RATE * speed, RATE)
    return samples, speed * f0.take((np.arange(len(samples)) * speed).astype(int), mode="clip")


def any_pitch(rng: Generator) -> float:
    """The lowest voices come more often: the window barely parts their harmonics, so they are hardest."""
    return log_uniform(rng, LOWEST, 70 if rng.random() < 0.12 else HIGHEST)


def pulses(pitch: Signal, rate: int, rolloff: float = 0) -> Signal:
    """Band-limited harmonics of a pitch given per sample; harmonic n has amplitude n^-rolloff."""
    turn = np.exp(2j * np.pi * np.cumsum(pitch) / rate)
    harmonic, total = turn, np.zeros(len(pitch))
    for number in range(1, int(rate / 2 / pitch.min()) + 1):
        total += harmonic.real * np.clip((rate / 2 - number * pitch) / 200, 0, 1) / number**rolloff
        harmonic = harmonic * turn
    return total


def resynthesize(samples: Signal, f0: Signal, rng: Generator) -> Voice:
    """The same words on a moved and stretched contour, which is then known exactly."""
    contour = np.log(bridge(f0, np.arange(0.0, len(f0), STEP)))
    contour = ndimage.gaussian_filter1d(ndimage.median_filter(contour, 5), 0.8)
    contour = (contour - np.median(contour)) * rng.uniform(0.6, 1.6)
    contour = np.clip(np.exp(contour) * any_pitch(rng), LOWEST, HIGHEST)
    pitch = bridge(contour, np.arange(len(samples)) / STEP)
    source = pulses(pitch, RATE) * np.sqrt(pitch)
    source += at_snr(rng.standard_normal(len(source)), source, rng.uniform(8, 35))

    transform = signal.ShortTimeFFT(signal.get_window("hann", 192), 48, RATE, mfft=512)
    blur = 0.5 * np.median(f0[f0 > 0]) / transform.delta_f
    power = ndimage.gaussian_filter1d(np.abs(transform.stft(samples)) ** 2, blur, axis=0)
    vowels = transform.istft(transform.stft(source) * np.sqrt(power), k1=len(samples))
    gate = ndimage.uniform_filter1d((f0 > 0).astype(float), STEP)
    # The original's voicing spills past its labels, so it is kept away from them.
    rest = 1 - ndimage.uniform_filter1d(ndimage.maximum_filter1d(gate, 3 * STEP), 2 * STEP)
    return at_snr(vowels * gate, samples * gate, 0) + samples * rest, pitch * (f0 > 0)


def held(rate: int, rng: Generator) -> Voice:
    """A held or gliding vowel or tone, often with no pause around it."""
    time = np.arange(0, log_uniform(rng, 0.3, 5), 1 / rate)
    octaves = np.linspace(-1, 1, len(time)) * rng.choice([0, 0, 0.1, 0.5]) * rng.normal()
    octaves += rng.choice([0, 0, 0.01, 0.06]) * np.sin(2 * np.pi * rng.uniform(2, 7) * time)
    pitch = np.clip(any_pitch(rng) * 2**octaves, LOWEST, HIGHEST)
    if rng.random() < 0.35 and pitch.min() > 68:  # any lower, a bare tone is mains hum
        samples = pulses(pitch, rate, float(rng.choice([0.0, 1.0, 2.0, 20.0, 20.0])))
    else:
        samples = pulses(pitch, rate, rng.uniform(0, 1.2))
        for low, high in (270, 900), (900, 2400), (2400, 3500):
            radius = np.exp(-np.pi * rng.uniform(50, 200) / rate)
            angle = 2 * np.pi * rng.uniform(low, high) / rate
            samples = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], samples)
    return samples, pitch
