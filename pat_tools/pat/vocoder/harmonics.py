"""The tube refitted to each frame, at any rate: the power of each harmonic, and of the noise beside it.

This is z of eq. 26 with as many coefficients as the pitch excites. Frequencies are counted in bins.
"""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, between, bounded
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stft import Transform
from pat_tools.pat.tube.basis import lobe

OVERLAP = 3  # the paper's 30 ms window
UNVOICED_SPACING = 2.0  # bins: the window resolves nothing finer
VALLEY = 0.15  # the noise is read within this share of the pitch of the midpoints between harmonics
# A moving pitch smears the harmonics into the valleys, so only this share of a low valley counts as noise.
NOISE_SHARE, LEAST_NOISE = 0.7, 1e-3
# The window begins to resolve harmonics at the first spacing, in bins, and resolves them well at the second.
RESOLVING = 2.0, 2.6
HALF_NOISE = 150.0  # bins, or 5 kHz
NOTHING = 1e-14
LOBE_POWER = 1.5  # the sum of a Hann lobe's squares


def transform(rate: int) -> Transform:
    return Transform(rate, frames.HOP, OVERLAP)


@dataclass(frozen=True)
class Envelope:
    """Pitch-free spectra. Column n of each frame stands for n times that frame's spacing."""

    spacing: Floats  # (frames, 1)
    power: Floats  # (frames, columns): per bin
    aperiodic: Floats  # (frames, columns): the share of the power that is noise

    def of(self, rows: Indices) -> Envelope:
        return Envelope(self.spacing[rows], self.power[rows], self.aperiodic[rows])

    def harmonic(self, at: Floats) -> Floats:
        """The harmonics' mean magnitude per bin. Below the first column above 0 Hz it stays level."""
        return between(np.sqrt(self.power * (1 - self.aperiodic)), np.maximum(at / self.spacing, 1))

    def noise(self, at: Floats) -> Floats:
        magnitudes: Floats = np.exp(between(0.5 * np.log(self.power * self.aperiodic), at / self.spacing))
        return magnitudes


def comb(at: Floats, pitch: Floats) -> tuple[Floats, Floats]:
    """The number of the harmonic nearest to each frequency, and the comb's power there, of mean 1."""
    number = np.maximum(np.rint(at / pitch), 1)
    distance = np.abs(at - number * pitch)
    lobes = np.square(lobe(distance)) + np.square(lobe(pitch - distance)) * (at > pitch)
    return number, lobes * (pitch / LOBE_POWER)


def typical_aperiodicity(at: Floats) -> Floats:
    """A voice's aperiodic share, for where it cannot be measured."""
    shares: Floats = np.maximum(np.square(at) / (np.square(at) + HALF_NOISE**2), LEAST_NOISE)
    return shares


def fit(power: Floats, pitch: Floats, *, noise: bool = True) -> Envelope:
    """From power spectra, and each frame's pitch or 0. Without `noise`, the shares are left at 1."""
    spacing = np.where(pitch[:, None] > 0, pitch[:, None], np.float32(UNVOICED_SPACING))
    numbers = np.arange(int(power.shape[1] / spacing.min()) + 2)
    shape = len(power), len(numbers)
    total, aperiodic = np.empty(shape, np.float32), np.ones(shape, np.float32)
    if len(rows := np.flatnonzero(pitch <= 0)):
        total[rows] = fit_unvoiced(power[rows]).take(numbers, axis=1, mode="clip")
    if len(rows := np.flatnonzero(pitch > 0)):
        own = fit_voiced(power[rows], pitch[rows], noise=noise)
        total[rows] = own.power.take(numbers, axis=1, mode="clip")
        if noise:
            aperiodic[rows] = own.aperiodic.take(numbers, axis=1, mode="clip")
    return Envelope(spacing, total, aperiodic)


def fit_voiced(power: Floats, pitch: Floats, *, noise: bool = True) -> Envelope:
    """As `fit` for frames that all have a pitch, with as few columns as the lowest pitch needs."""
    (count, bins), spacing = power.shape, pitch[:, None]
    below = np.zeros((count, bins + 1))  # float32 would lose the faint bins beside the loud ones
    np.cumsum(power, axis=1, dtype=np.float64, out=below[:, 1:])
    last = np.floor((bins - 1) / spacing + 0.2).astype(np.intp)
    numbers, rows = np.arange(width := last.max() + 1), np.arange(count)[:, None]
    middles = (np.arange(width + 1, dtype=np.float32) - 0.5) * spacing + 0.5
    edges = bounded(middles, 0, bins)
    sums = between(below, edges)
    means = (sums[:, 1:] - sums[:, :-1]).astype(np.float32) / np.maximum(edges[:, 1:] - edges[:, :-1], 1e-3)
    # Columns past the last bin repeat the last harmonic.
    total = np.maximum(means, NOTHING, dtype=np.float32).take(np.minimum(numbers, last) + rows * width)
    aperiodic = np.ones_like(total)
    if noise:
        shares = _noise_shares(below, middles[:, 1:width], total, spacing)
        aperiodic[:, 1:] = shares.take(np.minimum(numbers[:-1], last - 2) + rows * (width - 1))
    return Envelope(spacing, total, aperiodic)


def fit_unvoiced(power: Floats) -> Floats:
    """The mean power around every second bin, as UNVOICED_SPACING has it."""
    count = (power.shape[1] + 1) // 2
    sums, weights = power[:, ::2].copy(), np.ones(count, np.float32)
    for columns, halves in (
        (slice(1, None), power[:, 1 : 2 * count - 1 : 2]),
        (slice(power.shape[1] // 2), power[:, 1::2]),
    ):
        sums[:, columns] += halves / 2
        weights[columns] += 0.5
    means: Floats = np.maximum(sums / weights, NOTHING)
    return means


def _noise_shares(below: Floats, middles: Floats, total: Floats, pitch: Floats) -> Floats:
    """For each harmonic from the first, by the valleys at the `middles` on both sides of it."""
    reach = VALLEY * pitch
    valleys = (between(below, middles + reach) - between(below, middles - reach)) / (2 * reach)
    depths = 2 * valleys.astype(np.float32) / (total[:, 1:] + total[:, :-1])
    lobes = comb((1.5 + np.linspace(-VALLEY, VALLEY, 5, dtype=np.float32)) * pitch, pitch)[1]
    overlap = lobes.mean(axis=1, keepdims=True)  # what the harmonics alone would leave there
    filled = bounded((depths - overlap) / np.maximum(1 - overlap, 0.1), LEAST_NOISE, 1)
    shares: Floats = filled * (NOISE_SHARE + (1 - NOISE_SHARE) * filled)
    resolved = bounded((pitch - RESOLVING[0]) / (RESOLVING[1] - RESOLVING[0]), 0, 1)
    shares -= (1 - resolved) * np.maximum(shares - typical_aperiodicity(middles - 0.5), 0)
    shares[:, 0] = shares[:, 1]  # rumble says nothing of the first harmonic
    shares[:, :-1] = np.sqrt(shares[:, :-1] * shares[:, 1:])
    return shares
