"""Who speaks when, by clustering and then resegmenting with speakers adapted from the background model.

Windows of speech are first put into too many clusters. Each cluster's model then claims the frames that it
fits, and the two clusters that are most alike are merged, until those that are left are different speakers.
"""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.learning import gaussians
from pat_tools.dsp.paths import chains
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.gmm.background import bands
from pat_tools.gmm.background.model import LEAST_FRAMES, pieces
from pat_tools.gmm.background.subbands import SESSION_VARIANCE, Subband

MOST_SPEAKERS = 20
WINDOW, MOST_WINDOWS = 60, 1200  # frames of speech
CLUSTER_WINDOWS, FIRST_CLUSTERS = 8, 10  # The first clusters have at least so many windows on average.
BLOCK = 5  # frames, which are given to a speaker together
# A frame is scored by models that have not heard its fold, or they would keep every frame that they have.
FOLDS, FOLD_FRAMES = 4, 50
RELEVANCE = 10.0  # frames, in MAP adaptation
LLR_WEIGHT, STAY = 0.15, 0.99
LEAST_SPEAKER = 100  # frames
SAME_SPEAKER = 0.6  # the cosine between two clusters' offsets
MARGIN, PAUSE = 0.14, 0.5  # seconds: around the speech, and the longest silence within a turn


@dataclass(frozen=True)
class _Speech:
    """A recording's frames of speech, end to end."""

    model: Subband
    rows: Floats
    shares: Floats  # (frames, components)

    @staticmethod
    def of(model: Subband, powers: Floats, speech: Mask) -> _Speech:
        rows = [
            model.range.features(bands.levels(powers[read]))[own][speech[span]]
            for read, own, span in pieces(len(powers), 1)
        ]
        return _Speech(
            model, np.concatenate(rows), np.concatenate([model.posteriors(each).T for each in rows])
        )

    def statistics(self, frames: slice | Indices) -> Floats:
        shares = self.shares[frames]
        return self.model.standardized(shares.sum(axis=0), shares.T @ self.rows[frames])

    def fold(self, number: int) -> Indices:
        return np.flatnonzero(np.arange(len(self.rows)) // FOLD_FRAMES % FOLDS == number)

    def by_fold(self, labels: Indices, count: int) -> Floats:
        """The statistics of each fold and cluster."""
        folds = map(self.fold, range(FOLDS))
        return np.array(
            [[self.statistics(own[labels[own] == each]) for each in range(count)] for own in folds]
        )

    def offsets(self, statistics: Floats) -> Floats:
        """Supervectors without their channel, scaled so that chance moves each dimension alike."""
        weighted, precisions, _ = self.model.compensated(statistics, SESSION_VARIANCE)
        scaled: Floats = weighted / np.sqrt(precisions + 1).repeat(self.rows.shape[1], axis=1)
        return scaled

    def llrs(self, statistics: Floats) -> Floats:
        """Each frame's log likelihood by each cluster, less a constant, from statistics `by_fold`."""
        mixture, found = self.model.mixture, np.empty((len(self.rows), statistics.shape[1]), np.float32)
        for number in range(FOLDS):
            heard = statistics.sum(axis=0) - statistics[number]
            usual = (pooled := heard.sum(axis=0))[:, 1:] / (pooled[:, :1] + RELEVANCE)
            offsets = (heard[..., 1:] + RELEVANCE * usual) / (heard[..., :1] + RELEVANCE)
            slopes = offsets / np.sqrt(mixture.variances)
            constants = -np.vecdot(slopes, mixture.means) - np.vecdot(offsets, offsets) / 2
            for some in np.array_split(own := self.fold(number), len(own) // 500 + 1):
                linear = (self.rows[some] @ slopes.reshape(-1, slopes.shape[2]).T).reshape(
                    len(some), *constants.shape
                )
                found[some] = np.matvec(linear, self.shares[some]) + self.shares[some] @ constants.T
        return found


def _unit(rows: Floats) -> Floats:
    scaled: Floats = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9)
    return scaled


def _first_clusters(speech: _Speech, least: int) -> Indices:
    """By spectral clustering of windows. Frames that are in none of them are left at -1."""
    total = len(speech.rows)
    size = min(WINDOW, max(total // (2 * least), 1))
    starts = np.linspace(0, total - size, min(2 * total // size - 1, MOST_WINDOWS)).astype(np.intp)
    count = min(
        max(min(len(starts) // CLUSTER_WINDOWS, FIRST_CLUSTERS + len(starts) // 100), least, 2), len(starts)
    )
    vectors = speech.offsets(np.array([speech.statistics(slice(start, start + size)) for start in starts]))
    vectors = _unit(vectors - vectors.mean(axis=0))
    # Windows that overlap are alike whoever speaks.
    values, axes = np.linalg.eigh((vectors @ vectors.T) * (np.abs(starts[:, None] - starts) >= size))
    points = _unit(axes[:, -count:] * np.abs(values[-count:]))
    labels = np.full(total, -1)
    for start, cluster in zip(
        starts, gaussians.k_means(points, count, np.random.default_rng(0)), strict=True
    ):
        labels[start + size // 4 * (labels[start] >= 0) : start + size] = cluster
    return labels


def _resegmented(speech: _Speech, statistics: Floats) -> Indices:
    count, total = statistics.shape[1], len(speech.rows)
    if count == 1:
        return np.zeros(total, np.intp)
    scores = LLR_WEIGHT * np.add.reduceat(speech.llrs(statistics), np.arange(0, total, BLOCK))
    path = chains.best_path(scores[:, :, None], np.full((count, 1), STAY), np.ones((count, count)))
    return path.repeat(BLOCK)[:total]


def _similarities(speech: _Speech, statistics: Floats) -> Floats:
    """The cosines between the clusters' offsets. Lengths are taken between halves, so chance adds nothing."""
    first, second = (speech.offsets(half.sum(axis=0)) for half in np.split(statistics, 2))
    products = (first @ second.T + second @ first.T) / 2
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-6))
    cosines: Floats = (first + second) @ (first + second).T / (4 * np.outer(lengths, lengths))
    return cosines


def _speakers(speech: _Speech, wanted: int | None) -> Indices:
    least = wanted or 1
    labels = _first_clusters(speech, least)
    statistics = speech.by_fold(labels, labels.max() + 1)
    while True:
        again = _resegmented(speech, statistics)
        sizes = np.bincount(again, minlength=statistics.shape[1])
        if (sizes > 0).sum() < least:  # The count that was asked for is kept.
            return labels if labels.min() >= 0 else again
        kept = np.sort(np.argsort(-sizes)[: max((sizes >= LEAST_SPEAKER).sum(), least)])
        statistics = speech.by_fold(again, len(sizes))[:, kept]
        labels = again
        if len(kept) < (sizes > 0).sum():
            continue
        if len(kept) == least:
            break
        cosines = np.triu(_similarities(speech, statistics) + 10, 1) - 10
        first, second = np.unravel_index(cosines.argmax(), cosines.shape)
        if not wanted and cosines[first, second] < SAME_SPEAKER:
            break
        statistics[:, first] += statistics[:, second]
        statistics = np.delete(statistics, second, axis=1)
    last = _resegmented(speech, statistics)
    return last if len(np.unique(last)) == len(kept) else labels


@dataclass(frozen=True)
class Diarization:
    """Each frame's speaker, numbered from 0 in the order in which they first speak, or -1."""

    speakers: Indices

    @property
    def count(self) -> int:
        return int(self.speakers.max()) + 1

    def turns(self, names: list[str], duration: float) -> Segments:
        """With a margin around the speech, and over short pauses."""
        spoken = np.flatnonzero(self.speakers >= 0)
        if not len(spoken):
            return Segments(np.empty(0), np.empty(0), [])
        who, times = self.speakers[spoken], (spoken + 0.25) * bands.HOP
        firsts = np.flatnonzero(np.append(True, (np.diff(who) != 0) | (np.diff(times) > PAUSE + 2 * MARGIN)))
        starts, ends = times[firsts], times[np.append(firsts[1:], len(who)) - 1]
        middles = (starts[1:] + ends[:-1]) / 2
        return Segments(
            np.maximum(starts - MARGIN, np.append(0, middles)),
            np.minimum(ends + MARGIN, np.append(middles, duration)),
            [names[each] for each in who[firsts]],
        )


def diarize(model: Subband, powers: Floats, speech: Mask, count: int | None) -> Diarization:
    """From normalized bands, and which frames are speech. Without a `count` of speakers, it is found."""
    speakers, total = np.full(len(powers), -1), int(speech.sum())
    if total >= LEAST_FRAMES:
        is_one = count == 1 or total < (count * BLOCK if count else 2 * LEAST_SPEAKER)
        labels = np.zeros(total, np.intp) if is_one else _speakers(_Speech.of(model, powers, speech), count)
        _, firsts, which = np.unique(labels, return_index=True, return_inverse=True)
        speakers[speech] = np.argsort(np.argsort(firsts))[which]
    return Diarization(speakers)
