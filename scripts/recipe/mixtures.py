"""One example for the tracker: a voice, a room, a background and a line."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import signal

from pat_tools.dsp.arrays import Indices
from scripts.recipe import labels, noises, rooms, source_filter, voices
from scripts.recipe.labels import RATE, Voice
from scripts.recipe.rooms import log_uniform
from scripts.signals import Signal, at_snr

LONGEST = 4 * RATE  # of the speech in one example
SUNG_MARGIN = 0.007  # seconds at both ends of a note; references for singing have longer voicing


def any_voice(speech: Sequence[Voice], rng: Generator) -> Voice:
    kind = rng.random()
    if kind < 0.14:  # Some lie above the grid, so that they are not taken for a lower pitch.
        samples, f0 = voices.held(RATE, rng, log_uniform(rng, 1.3, 6) if rng.random() < 0.25 else 1)
        length = int(rng.uniform(0.15, 0.6) * RATE) if rng.random() < 0.4 else len(f0)
        return samples[:length], f0[:length]
    if kind < 0.38:
        is_sung = kind < 0.24
        voice = voices.excerpt(speech, int(LONGEST * (0.35 if is_sung else 0.8)), rng)
        median = (
            voices.any_pitch(rng) if rng.random() < 0.5 else log_uniform(rng, 80, 600 if is_sung else 400)
        )
        voice = voices.change_speed(voice, log_uniform(rng, 0.9, 1.3))
        samples, f0 = source_filter.resynthesize(voice, median, rng, is_sung=is_sung)
        return samples, labels.widened(f0, SUNG_MARGIN * is_sung)
    longest = RATE // 2 if rng.random() < 0.05 else LONGEST
    widest = (0.62, 2.0) if kind < 0.5 else (0.82, 1.3)
    voice = voices.change_speed(voices.excerpt(speech, longest, rng), log_uniform(rng, *widest))
    return voices.warp(voice, rng) if rng.random() < 0.3 else voice


def _test_signal(rng: Generator) -> Voice:
    """It has passed through no room. Unlike a real voice, it keeps its pitch while it fades."""
    length = int(rng.uniform(0.3, 2.5) * RATE)
    samples, f0 = (each[:length] for each in voices.held(RATE, rng))
    samples = samples / np.abs(samples).max()
    if rng.random() < 0.35:
        return samples, f0
    samples *= signal.windows.tukey(len(samples), 2 * rng.uniform(0, 0.025) * RATE / len(samples))
    samples, f0 = (np.pad(each, RATE // 5) for each in (samples, f0))
    return samples + rng.standard_normal(len(samples)) * log_uniform(rng, 1e-6, 1e-2), f0


def _pauses(f0: Signal, rng: Generator, *, has_buzz: bool) -> Indices:
    """Buzz is hardest to tell from a voice in a long pause."""
    longest = RATE * (7 if rng.random() < (0.7 if has_buzz else 0.08) else 1.1)
    return np.asarray(rng.integers(0, int(longest), 2) * (rng.random(2) < (0.35 if f0.all() else 0.6)))


def _stretch_of(pool: Sequence[Signal], length: int, rng: Generator) -> Signal:
    noise = pool[int(rng.integers(len(pool)))]
    if length > len(noise):
        noise = np.pad(noise, (0, length - len(noise)), "reflect")
    return noise[rng.integers(len(noise) - length + 1) :][:length]


def mixture(
    speech: Sequence[Voice], backgrounds: noises.Backgrounds, pool: Sequence[Signal], rng: Generator
) -> Voice:
    """The `pool` has drawn backgrounds, which take longer to make than all the rest."""
    if rng.random() < 0.045:
        return _test_signal(rng)
    samples, f0 = any_voice(speech, rng)
    is_held = np.count_nonzero(f0) > 0.85 * len(f0)
    pauses = _pauses(f0, rng, has_buzz=(has_buzz := rng.random() < 0.07))
    samples, f0 = np.pad(samples.astype(float), pauses), np.pad(f0, pauses)
    length, is_empty = len(samples), rng.random() < 0.04
    if is_empty:
        empty = [noises.coloured, noises.hum, noises.hum, noises.clatter, noises.roar, backgrounds.recorded]
        samples, f0 = empty[rng.integers(len(empty))](length, RATE, rng), np.zeros_like(f0)
    if rng.random() < 0.25:
        samples = rooms.reflect(samples, RATE, rng)
    if rng.random() < 0.22:
        samples = rooms.reverberate(samples, RATE, rng, rng.uniform(0, 22))
    if rng.random() < 0.25:
        samples = samples * noises.swell(length, RATE, rng, rng.uniform(1, 8))
    samples = rooms.microphone(samples, RATE, rng)
    if rng.random() < 0.06:
        samples = samples + at_snr(noises.pops(length, RATE, rng), samples, rng.uniform(-8, 15))
    # Without a pause or a change, nothing tells a held note from a droning background.
    if is_empty or rng.random() < (0.75 if f0.all() or has_buzz else 0.22):
        noise = at_snr(noises.coloured(length, RATE, rng), samples, rng.uniform(25, 100))
    else:
        is_faint = rng.random() < (0.65 if is_held or pauses.sum() > 2.5 * RATE else 0.25)
        snr_db = log_uniform(rng, 10, 45) if is_faint else rng.uniform(-5, 12)
        noise = at_snr(_stretch_of(pool, length, rng), samples, snr_db)
    if has_buzz and not is_empty:  # Were it as loud as the voice, it would be a held vowel.
        spoken = samples[pauses[0] : length - pauses[1]]
        noise = noise + at_snr(noises.buzz(length, RATE, rng), spoken, log_uniform(rng, 6, 22))
    samples = samples + noise
    if rng.random() < 0.1:  # a much louder or quieter stretch, as when speakers take turns
        stretch = samples[:: rng.choice([-1, 1])][: rng.integers(length)]
        stretch *= 1 + (log_uniform(rng, 0.01, 0.4) - 1) * np.minimum(np.arange(len(stretch))[::-1] / 800, 1)
    if rng.random() < 0.12:
        samples = rooms.band_limit(samples, RATE, rng)
    if rng.random() < 0.06:
        samples = rooms.encode(samples, RATE, rng)
    return samples * (0.9 / np.abs(samples).max()), f0
