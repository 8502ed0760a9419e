"""One example for the tracker: a voice, a room, a background and a line."""

import numpy as np
from numpy.random import Generator

from scripts.recipe import noises, rooms, voices
from scripts.recipe.voices import RATE, STEP, Voice
from scripts.signals import at_snr

LONGEST = 5 * RATE  # of the speech in one example


def any_voice(speech: Voice, rng: Generator) -> Voice:
    samples, f0 = speech
    start = rng.integers(max(1, len(f0) - LONGEST))
    if np.count_nonzero(f0[start : start + LONGEST]) > 10 * STEP:
        samples, f0 = samples[start : start + LONGEST], f0[start : start + LONGEST]
    kind = rng.random()
    if kind < 0.12:
        return voices.held(RATE, rng)
    if kind < 0.22:
        return voices.resynthesize(samples, f0, rng)
    widest = (0.62, 2.0) if kind < 0.4 else (0.82, 1.4)
    return voices.change_speed(samples, f0, rooms.log_uniform(rng, *widest))


def with_pauses(voice: Voice, rng: Generator) -> Voice:
    longest = RATE * (5 if rng.random() < 0.1 else 1)
    pauses = rng.integers(0, longest, 2) * (rng.random(2) < (0.35 if voice[1].all() else 0.6))
    return np.pad(voice[0], pauses), np.pad(voice[1], pauses)


def mixture(speech: Voice, backgrounds: noises.Backgrounds, rng: Generator) -> Voice:
    samples, f0 = with_pauses(any_voice(speech, rng), rng)
    if rng.random() < 0.03:
        empty = [noises.coloured, noises.hum, noises.hum, noises.clatter, backgrounds.recorded]
        samples, f0 = empty[rng.integers(len(empty))](len(samples), RATE, rng), np.zeros_like(f0)
    if rng.random() < 0.15:
        samples = rooms.reverberate(samples, RATE, rng, rng.uniform(2, 20))
    if rng.random() < 0.2:
        samples = samples * noises.swell(len(samples), RATE, rng, rng.uniform(1, 7))
    samples = rooms.microphone(samples, RATE, rng)
    # Without a pause or a change, nothing tells a held note from a droning background.
    if not f0.any() or rng.random() < (0.7 if f0.all() else 0.3):
        noise = at_snr(noises.coloured(len(samples), RATE, rng), samples, rng.uniform(25, 80))
    else:
        snr_db = rng.uniform(-5, 10) if rng.random() < 0.7 else rng.uniform(10, 30)
        noise = at_snr(backgrounds.draw(len(samples), RATE, rng), samples, snr_db)
    samples = samples + noise
    if rng.random() < 0.1:  # a much louder or quieter stretch, as when speakers take turns
        stretch = samples[:: rng.choice([-1, 1])][: rng.integers(len(samples))]
        stretch *= 1 + (rooms.log_uniform(rng, 0.03, 0.4) - 1) * np.minimum(
            np.arange(len(stretch))[::-1] / 800, 1
        )
    if rng.random() < 0.12:
        samples = rooms.band_limit(samples, RATE, rng)
    return samples * (0.9 / np.abs(samples).max()), f0
