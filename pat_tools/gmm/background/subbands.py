"""A universal background model (UBM) of one range of frequencies, and its subspace of channels.

A recording moves each Gaussian's mean by its speaker's offset, by a channel's in that subspace, and by
chance. This is inter-session variability modelling (Vogt & Sridharan 2008), with linear scoring.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal import mel
from pat_tools.gmm import mixture
from pat_tools.gmm.background import bands
from pat_tools.gmm.mixture import Mixture

COMPONENTS, CHANNELS = 64, 24
FRAME_WEIGHT = 0.25  # Neighbouring frames are not independent.
# In units of a Gaussian's own variance: that of a speaker's offset, and of one recording's words and mood.
SPEAKER_VARIANCE, SESSION_VARIANCE = 0.05, 0.12


class Range(NamedTuple):
    low_hz: float
    high_hz: float
    cepstra: int  # with c0
    deltas: int

    @property
    def width(self) -> int:
        return self.cepstra + self.deltas

    def features(self, levels: Floats, at: Indices) -> Floats:
        """The cepstra of these frames, and the changes of the first of them."""
        cepstra, changes = (
            levels[at] @ _to_cepstra(self),
            bands.changes(levels, at) @ _to_cepstra(self)[:, : self.deltas],
        )
        return np.concatenate([cepstra, changes], axis=1)


RANGES = {
    "wide": Range(0, 8000, 50, 30),
    "low": Range(0, 3700, 36, 20),
    "telephone": Range(330, 3350, 28, 20),
}


@cache
def _to_cepstra(own: Range) -> Floats:
    inside = (bands.centres() > own.low_hz) & (bands.centres() < own.high_hz)
    matrix = np.zeros((bands.BANDS, own.cepstra), np.float32)
    matrix[inside] = mel.dct(int(inside.sum()), own.cepstra) / np.sqrt(inside.sum())
    return matrix


class Enrolled(NamedTuple):
    """Speakers' offsets from the means, with the parts of their scores that no recording changes."""

    offsets: Floats  # (speakers, components x dimensions)
    squares: Floats  # (speakers, components)
    in_channels: Floats  # (speakers, components, channels)


class Tested(NamedTuple):
    """One recording, as `Subband.compensated` gives it."""

    weighted: Floats
    precisions: Floats
    covariance: Floats

    def scores(self, speakers: Enrolled) -> Floats:
        """For each speaker, the log likelihood ratio over the length of that speaker's offset.

        This gives the scores of strangers the same spread, whoever the speaker is.
        """
        shared, total = self.precisions @ speakers.in_channels, self.precisions.sum() + 1e-6
        squares = speakers.squares @ self.precisions - np.vecdot(shared @ self.covariance, shared)
        squares = np.maximum(squares, 1e-6)
        found: Floats = (speakers.offsets @ self.weighted - squares / 2) / np.sqrt(squares * total)
        return found


@dataclass(frozen=True)
class Subband:
    """Statistics have a row for each Gaussian: its count, and then the sum of its standardized frames."""

    range: Range
    mixture: Mixture
    channels: Floats  # (components, dimensions, channels), in standard deviations

    @cached_property
    def _terms(self) -> Floats:
        return self.mixture.terms.astype(np.float32)

    @cached_property
    def _grams(self) -> Floats:
        return np.asarray(self.channels.swapaxes(1, 2) @ self.channels).reshape(len(self.channels), -1)

    def posteriors(self, rows: Floats) -> Floats:
        """Of shape (components, frames)."""
        return mixture.posteriors(self._terms, rows)

    def standardized(self, counts: Floats, sums: Floats) -> Floats:
        """The statistics of frames with these counts and plain sums. Any leading axes are kept."""
        centred = (sums - counts[..., None] * self.mixture.means) / np.sqrt(self.mixture.variances)
        return np.concatenate([counts[..., None], centred], axis=-1, dtype=np.float32)

    def statistics(self, rows: Floats) -> Floats:
        shares = self.posteriors(rows)
        return self.standardized(shares.sum(axis=1), shares @ rows)

    def compensated(self, statistics: Floats, variance: float) -> tuple[Floats, Floats, Floats]:
        """For the statistics of several recordings, whose offsets have this `variance` besides the channel's.

        Returns the offsets without their likeliest channel and weighted by their precisions, each
        Gaussian's precision, and the covariance of that channel.
        """
        counts, size = statistics[..., 0], self.channels.shape[2]
        gains = FRAME_WEIGHT / (1 + FRAME_WEIGHT * variance * counts)
        weighted, precisions = gains[..., None] * statistics[..., 1:], gains * counts
        covariances = np.linalg.inv(
            (precisions @ self._grams).reshape(-1, size, size) + np.eye(size, dtype=np.float32)
        )
        flat = self.channels.reshape(-1, size)
        factors = np.matvec(covariances, weighted.reshape(len(counts), -1) @ flat)
        weighted -= precisions[..., None] * (factors @ flat.T).reshape(weighted.shape)
        return weighted.reshape(len(counts), -1), precisions, covariances

    def enrolled(self, statistics: Floats) -> Enrolled:
        """MAP estimates of the speakers' offsets."""
        offsets = SPEAKER_VARIANCE * self.compensated(statistics, SPEAKER_VARIANCE + SESSION_VARIANCE)[0]
        apart = offsets.reshape(len(offsets), *self.channels.shape[:2])
        in_channels = (apart.swapaxes(0, 1) @ self.channels).swapaxes(0, 1).copy()
        return Enrolled(offsets, np.vecdot(apart, apart), in_channels)

    def tested(self, statistics: Floats) -> Tested:
        return Tested(*(each[0] for each in self.compensated(statistics[None], SESSION_VARIANCE)))
