"""Giving each frame of speech to one of some clusters, by models that are adapted from the background's."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.paths import switches
from pat_tools.gmm.background import bands
from pat_tools.gmm.background.model import pieces
from pat_tools.gmm.background.subbands import Subband

# Lengths are in frames of speech, 50 to the second.
BLOCK = 3  # Speakers change between blocks.
# A frame is scored by models that have not heard its fold, or they would keep every frame that they have.
FOLDS, FOLD_FRAMES = 4, 40
RELEVANCE, WEIGHT_RELEVANCE = 10.0, 100.0  # in MAP adaptation of each mean, and of all the weights
LLR_WEIGHT, STAY = 0.11, 0.994
STRETCH, MOST_STRETCHES = 400, 120  # The speakers of a long recording are found in a sample of it.


@dataclass(frozen=True)
class Speech:
    """A recording's frames of speech, end to end."""

    model: Subband
    rows: Floats
    shares: Floats  # (frames, components)
    occupancy: float = 0.0  # the weight of each cluster's own mixture weights in its likelihood

    @staticmethod
    def of(model: Subband, powers: Floats, speech: Mask) -> Speech:
        rows = [
            model.range.features(bands.levels(powers[read]), own.start + np.flatnonzero(speech[span]))
            for read, own, span in pieces(len(powers), 1)
        ]
        return Speech(
            model, np.concatenate(rows), np.concatenate([model.posteriors(each).T for each in rows])
        )

    def statistics(self, frames: slice | Indices) -> Floats:
        shares = self.shares[frames]
        return self.model.standardized(shares.sum(axis=0), shares.T @ self.rows[frames])

    def fold(self, number: int) -> Indices:
        return np.flatnonzero(np.arange(len(self.rows)) // FOLD_FRAMES % FOLDS == number)

    def by_fold(self, labels: Indices) -> Floats:
        """The statistics of each fold and cluster."""
        folds = map(self.fold, range(FOLDS))
        return np.array(
            [[self.statistics(own[labels[own] == each]) for each in range(labels.max() + 1)] for own in folds]
        )

    def sampled(self) -> Speech:
        if len(self.rows) <= STRETCH * MOST_STRETCHES:
            return self
        starts = np.linspace(0, len(self.rows) - STRETCH, MOST_STRETCHES).astype(np.intp)
        kept = (starts[:, None] + np.arange(STRETCH)).ravel()
        return Speech(self.model, self.rows[kept], self.shares[kept])

    def shifts(self, counts: Floats, sums: Floats) -> tuple[Floats, Floats]:
        """The part of these standardized sums that moves all Gaussians alike, and its weight."""
        deviations, weights = np.sqrt(self.model.mixture.variances), 1 / (1 + counts / RELEVANCE)
        return (weights * sums / deviations).sum(axis=-2), (weights * counts / deviations**2).sum(axis=-2)

    def adapted(self, statistics: Floats) -> Floats:
        """Each cluster's offsets by MAP, about the recording's offsets moved by that cluster's shift."""
        deviations, counts = np.sqrt(self.model.mixture.variances), statistics[..., :1]
        usual = statistics[..., 1:].sum(axis=0) / (counts.sum(axis=0) + RELEVANCE)
        sums, precisions = self.shifts(counts, rest := statistics[..., 1:] - counts * usual)
        shifts = sums / (precisions + RELEVANCE / deviations.mean(axis=0) ** 2)
        offsets: Floats = usual + (rest + RELEVANCE * shifts[:, None] / deviations) / (counts + RELEVANCE)
        return offsets

    def llrs(self, statistics: Floats) -> Floats:
        """Each frame's log likelihood by each cluster, less a constant, from statistics `by_fold`."""
        mixture, found = self.model.mixture, np.empty((len(self.rows), statistics.shape[1]), np.float32)
        for number in range(FOLDS):
            offsets = self.adapted(heard := statistics.sum(axis=0) - statistics[number])
            counts = heard[..., 0]
            usual = counts.sum(axis=0) + mixture.weights
            weights = counts + WEIGHT_RELEVANCE * usual / usual.sum()
            slopes = offsets / np.sqrt(mixture.variances)
            constants = -np.vecdot(slopes, mixture.means) - np.vecdot(offsets, offsets) / 2
            constants += self.occupancy * np.log(weights / weights.sum(axis=1, keepdims=True))
            for some in np.array_split(own := self.fold(number), len(own) // 500 + 1):
                linear = self.rows[some] @ slopes.reshape(-1, slopes.shape[2]).T
                shares = self.shares[some]
                found[some] = (
                    np.matvec(linear.reshape(len(some), *constants.shape), shares) + shares @ constants.T
                )
        return found

    def best_path(self, statistics: Floats) -> Indices:
        """Each frame's cluster."""
        total = len(self.rows)
        if statistics.shape[1] == 1:
            return np.zeros(total, np.intp)
        scores = LLR_WEIGHT * np.add.reduceat(self.llrs(statistics), np.arange(0, total, BLOCK))
        return switches.best_path(scores, np.log(STAY / (1 - STAY))).repeat(BLOCK)[:total]
