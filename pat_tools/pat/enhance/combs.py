"""Where the harmonics lie in each frame, from its match with the tube's comb at every pitch."""

from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.pat.enhance import channels
from pat_tools.pat.enhance.channels import BIN_HZ, EDGES, HARMONIC, HERTZ

PITCHES = np.geomspace(58, 1040, 288).astype(np.float32)  # 1% apart
_OCTAVES = np.log2(PITCHES / 200)
LEAST_KEPT = 0.3  # of a channel's magnitude, when the noise is subtracted
SHARPNESS = 6.0  # nats for each unit of salience
LEAST_WEIGHT = 0.02  # of a channel in an envelope. Without a comb, both envelopes are plain means.
_SIDES = np.array([1, -1], np.float32)[:, None, None]


@cache
def _tables() -> tuple[Floats, Floats, Floats]:
    """A smoother over channels, the filter matched to each pitch, and the comb of each."""
    hertz, bins = HERTZ[HARMONIC], EDGES[HARMONIC.stop]
    smoother = np.exp(-0.5 * ((hertz[:, None] - hertz) / (150 + hertz / 10)) ** 2)
    smoother[smoother < 1e-12] = 0  # Denormal numbers are slow.
    smoother /= smoother.sum(axis=0)
    cycles = BIN_HZ * np.arange(bins) / PITCHES[:, None]
    distance = (cycles - np.maximum(np.rint(cycles), 1)) * PITCHES[:, None]
    # A harmonic has the window's main lobe, widened as the pitch moves within the window.
    lobes = np.exp(-0.5 * (distance / (0.8 * BIN_HZ + 0.005 * BIN_HZ * np.arange(bins))) ** 2)
    lobes = channels.pooled(lobes)[:, HARMONIC]
    combs = lobes - lobes @ smoother
    filters = combs / np.sqrt(1 + hertz / 700)
    filters /= np.sqrt(np.square(filters).sum(axis=1, keepdims=True) + 1)
    return smoother.astype(np.float32), filters.T.astype(np.float32), (2 * combs).astype(np.float32)


def salience(magnitudes: Floats, floor: Floats) -> Floats:
    """Each frame's match with each of the PITCHES, from the channels' magnitudes and their noise."""
    smoother, filters, _ = _tables()
    own = magnitudes[:, HARMONIC]
    cleaned = np.maximum(own - floor[:, HARMONIC], LEAST_KEPT * own)
    whitened = np.sqrt(cleaned / (own @ smoother + 1e-9))
    matches: Floats = (whitened - whitened @ smoother) @ filters
    return matches


def expected(salience: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean comb under the posterior of the pitch, the highest salience, and the mean pitch in octaves.

    Where the pitch is doubtful, the upper harmonics of the combs cancel.
    """
    highest = salience.max(axis=1, keepdims=True)
    posterior = np.exp(np.maximum(SHARPNESS * (salience - highest), -30))
    posterior /= posterior.sum(axis=1, keepdims=True)
    return posterior @ _tables()[2], highest[:, 0], posterior @ _OCTAVES


def envelopes(powers: Floats, combs: Floats) -> Floats:
    """The log envelope through the harmonics, as the tube has it, and that through the valleys between them.

    Each is the mean of the nearby `powers`, weighted by how far the frame's comb lies on its side of zero.
    """
    weights, smoother = np.maximum(combs * _SIDES, 0) + LEAST_WEIGHT, _tables()[0]
    found: Floats = np.log(((weights * powers) @ smoother) / (weights @ smoother))
    return found


def at(pitch: Floats) -> Floats:
    """The comb of each pitch in Hz."""
    return _tables()[2].take(np.searchsorted(PITCHES * 1.005, pitch), axis=0, mode="clip")
