"""Voices of any pitch, made by replaying real speech or from nothing."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from scripts.recipe import contours
from scripts.recipe.labels import RATE, STEP, Voice
from scripts.recipe.rooms import log_uniform
from scripts.signals import HOP, Signal

LOWEST, HIGHEST = 48, 1040
MAINS_HARMONICS = 100, 120, 150, 180, 200
OVERSAMPLING = 4  # enough for linear interpolation


def excerpt(speech: Sequence[Voice], longest: int, rng: Generator) -> Voice:
    """A stretch of some recording that has voiced speech in it."""
    while True:
        samples, f0 = speech[int(rng.integers(len(speech)))]
        start = rng.integers(max(1, len(f0) - longest))
        if np.count_nonzero(f0[start : start + longest] > 0) > 20 * STEP:
            return samples[start : start + longest], f0[start : start + longest]


def change_speed(voice: Voice, speed: float) -> Voice:
    samples = soxr.resample(voice[0], RATE * speed, RATE)
    return samples, speed * voice[1].take((np.arange(len(samples)) * speed).astype(int), mode="clip")


def warp(voice: Voice, rng: Generator) -> Voice:
    """Play at a changing speed, which gives a real voice wide swings or vibrato."""
    samples, f0 = voice
    movement = contours.vibrato if rng.random() < 0.25 else contours.swings
    speeds = 2 ** (movement(len(f0) // STEP + 1, 1 / HOP, rng).clip(-7, 7) / 12)
    dense = soxr.resample(samples, 1, OVERSAMPLING)
    speeds = np.interp(np.arange(len(dense)) / (OVERSAMPLING * STEP), np.arange(len(speeds)), speeds)
    positions = np.cumsum(speeds) - speeds[0]
    positions = positions[positions < len(dense) - 1]
    samples = soxr.resample(np.interp(positions, np.arange(len(dense)), dense), OVERSAMPLING, 1)
    kept = slice(0, OVERSAMPLING * len(samples), OVERSAMPLING)
    return samples, speeds[kept] * f0[(positions[kept] / OVERSAMPLING).astype(int)]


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


def held(rate: int, rng: Generator, transposition: float = 1) -> Voice:
    """A held or gliding vowel or tone, often with no pause around it."""
    time = np.arange(0, log_uniform(rng, 0.3, 5), 1 / rate)
    octaves = np.linspace(-1, 1, len(time)) * rng.choice([0, 0, 0.1, 0.5]) * rng.normal()
    octaves += rng.choice([0, 0, 0.01, 0.06]) * np.sin(2 * np.pi * rng.uniform(2, 7) * time)
    pitch = np.clip(any_pitch(rng) * 2**octaves, LOWEST, HIGHEST)
    if rng.random() < 0.2:  # These teach that hum is known by its spectrum and level, and not by its pitch.
        pitch = np.full(len(time), rng.choice(MAINS_HARMONICS, p=[0.3, 0.3, 0.2, 0.1, 0.1]) * 1.0)
    pitch = np.minimum(pitch * transposition, 0.4 * rate)
    if rng.random() < 0.35 and pitch.min() > 68:  # any lower, a bare tone is mains hum
        samples = pulses(pitch, rate, float(rng.choice([0.0, 1.0, 2.0, 20.0, 20.0])))
    else:
        samples = pulses(pitch, rate, rng.uniform(0, 1.2))
        for low, high in (270, 900), (900, 2400), (2400, 3500):
            radius = np.exp(-np.pi * rng.uniform(50, 200) / rate)
            angle = 2 * np.pi * rng.uniform(low, high) / rate
            samples = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], samples)
    return samples, pitch
