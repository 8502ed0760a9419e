"""Vowels of known pitch for tests and benchmarks, made unlike the built-in model's training voices."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import signal

from scripts.signals import HOP, Signal

# Formant frequencies in Hz, typical of a man.
VOWELS = {
    "a": (730, 1090, 2440),
    "i": (270, 2290, 3010),
    "u": (300, 870, 2240),
    "e": (530, 1840, 2480),
    "o": (570, 840, 2410),
}
BANDWIDTHS = (80, 100, 140)
FINE_RATE = 96000  # glottal pulses are made at this rate, so that they do not alias


def vowel(
    f0: float,
    seconds: float = 1.0,
    *,
    rate: int = 16000,
    name: str = "a",
    glide: float = 0.0,
    pause: float = 0.2,
    seed: int = 0,
) -> tuple[Signal, Signal]:
    """Rosenberg pulses through three resonances, and their pitch every HOP.

    The pitch moves through `glide` semitones around `f0`, with a slight vibrato. `pause` seconds of faint
    noise lie on each side.
    """
    time = np.arange(round(seconds * FINE_RATE)) / FINE_RATE
    pitch = f0 * 2 ** ((glide * (time / seconds - 0.5) + 0.1 * np.sin(2 * np.pi * 5 * time)) / 12)
    phase = np.cumsum(pitch) / FINE_RATE % 1
    flow = np.where(
        phase < 0.4,
        (1 - np.cos(np.pi * phase / 0.4)) / 2,
        np.cos(np.pi * np.minimum(phase - 0.4, 0.16) / 0.32),
    )
    speech = np.diff(flow, prepend=0)
    for frequency, bandwidth in zip(VOWELS[name], BANDWIDTHS, strict=True):
        pole = np.exp((2j * frequency - bandwidth) * np.pi / FINE_RATE)
        speech = signal.lfilter([1], np.poly([pole, pole.conjugate()]).real, speech)
    speech *= signal.windows.tukey(len(speech), min(1, 0.02 / seconds))
    speech = np.pad(soxr.resample(0.5 * speech / np.abs(speech).max(), FINE_RATE, rate), round(pause * rate))
    speech += 3e-4 * np.random.default_rng(seed).standard_normal(len(speech))
    frames = np.arange(int(len(speech) / rate / HOP + 1e-7) + 1) * HOP - pause
    return speech, np.interp(frames, time, pitch, left=0, right=0)


def telephone(samples: Signal, rate: int) -> Signal:
    """Only 300 to 3400 Hz."""
    return np.asarray(
        signal.sosfiltfilt(signal.butter(8, [300, 3400], "bandpass", fs=rate, output="sos"), samples)
    )


def steady(f0: Signal, margin: int = 3) -> NDArray[np.bool_]:
    """The frames that lie at least `margin` frames from any change of voicing, and from the ends."""
    voiced = np.convolve(f0 > 0, np.ones(2 * margin + 1), "same")
    return np.asarray((voiced == 0) | (voiced == 2 * margin + 1))


def utterance(
    sounds: Sequence[Signal], pause: float = 0.3, rate: int = 16000
) -> tuple[Signal, NDArray[np.intp]]:
    """Sounds with faint noise around them, and for every HOP the number of the sound that is heard, or -1."""
    gap = round(pause * rate)
    samples = np.concatenate([*(np.pad(each, (gap, 0)) for each in sounds), np.zeros(gap)])
    numbers = [np.repeat([-1, number], [gap, len(each)]) for number, each in enumerate(sounds)]
    which = np.concatenate([*numbers, np.full(gap + 1, -1)])[:: round(HOP * rate)]
    return samples + 2e-4 * np.random.default_rng(0).standard_normal(len(samples)), which
