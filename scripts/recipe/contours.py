"""Random movements of pitch, in semitones, at any number of points a second."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from scripts.recipe.rooms import log_uniform
from scripts.signals import Signal


def wander(count: int, rate: float, hertz: float, rng: Generator) -> Signal:
    """Smooth noise with a deviation of 1, and a bandwidth of about `hertz`."""
    sigma = rate / (2 * np.pi * hertz)
    noise = ndimage.gaussian_filter1d(rng.standard_normal(count), sigma, mode="wrap")
    return np.asarray(noise * np.sqrt(2 * np.sqrt(np.pi) * sigma))


def swings(count: int, rate: float, rng: Generator) -> Signal:
    """Lively speech. The slower swings are the wider."""
    hertz = log_uniform(rng, 1, 8)
    return wander(count, rate, hertz, rng) * rng.uniform(0.8, 5) / float(hertz**0.6)


def vibrato(count: int, rate: float, rng: Generator) -> Signal:
    speed = rng.uniform(4, 7.5) * (1 + 0.05 * wander(count, rate, 1, rng))
    depth = log_uniform(rng, 0.1, 1.3) * (0.7 + 0.4 * wander(count, rate, 0.7, rng)).clip(0, 1.2)
    return np.asarray(depth * np.sin(2 * np.pi * (np.cumsum(speed) / rate + rng.random())))


def melody(count: int, rate: float, rng: Generator) -> Signal:
    """Notes that are joined by glides, which overshoot."""
    which = np.cumsum(rng.random(count) < rng.uniform(0.7, 4) / rate)
    notes, sigma = rng.normal(0, rng.uniform(1.5, 5), which[-1] + 1)[which], rng.uniform(0.01, 0.045) * rate
    quick, slow = (ndimage.gaussian_filter1d(notes, each) for each in (sigma, 3 * sigma))
    return np.asarray(quick + rng.uniform(0, 0.5) * (quick - slow))
