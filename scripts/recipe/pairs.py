"""One example for the enhancement filter: speech with and without a background."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.random import Generator

from scripts.recipe import noises, rooms, voices
from scripts.signals import Signal, at_snr

RATE = 16000


def any_speech(talkers: Sequence[Signal], rng: Generator) -> Signal:
    source = talkers[int(rng.integers(len(talkers)))]
    length = int(rng.uniform(1, 4) * RATE)
    start = rng.integers(max(1, len(source) - length))
    widest = (0.7, 1.6) if rng.random() < 0.25 else (0.85, 1.3)
    return np.asarray(soxr.resample(source[start : start + length], rooms.log_uniform(rng, *widest), 1))


def pair(talkers: Sequence[Signal], backgrounds: noises.Backgrounds, rng: Generator) -> tuple[Signal, int]:
    """The noisy and the clean recording as two columns, and their rate."""
    longest = RATE * 4 if rng.random() < 0.06 else RATE // 2
    held = rng.random() < 0.06
    clean = voices.held(RATE, rng)[0] if held else any_speech(talkers, rng)
    clean = np.pad(clean, rng.integers(0, longest, 2) * (rng.random(2) < (0.25 if held else 0.6)))
    if rng.random() < 0.08:
        clean = rooms.reverberate(clean, RATE, rng, rng.uniform(5, 20))
    if rng.random() < 0.2:
        clean = clean * noises.swell(len(clean), RATE, rng, rng.uniform(1, 6))
    clean = rooms.equalize(clean, RATE, rng, rng.uniform(0, 5), rng.normal(0, 1.5))
    kind = rng.random() * (0.4 if held else 1)
    if kind < 0.1:  # clean speech keeps its own faint background
        clean = clean + at_snr(noises.coloured(len(clean), RATE, rng), clean, rng.uniform(35, 80))
    noise = backgrounds.draw(len(clean), RATE, rng)
    if rng.random() < 0.2:
        noise = noise + at_snr(noises.thumps(len(clean), RATE, rng), noise, rng.uniform(-15, 3))
    both = np.column_stack([noise, clean])
    rate = int(rng.choice([RATE, RATE // 2, 11025], p=[0.5, 0.45, 0.05]))
    if rng.random() < 0.08:
        both = rooms.band_limit(both.T, RATE, rng).T
    noise, clean = soxr.resample(both, RATE, rate).T
    snr_db = 200 if kind < 0.1 else rng.uniform(12, 28) if kind < 0.25 else rng.uniform(-4, 12)
    both = np.column_stack([clean + at_snr(noise, clean, snr_db), clean])
    return both * (0.9 / np.abs(both).max()), rate
