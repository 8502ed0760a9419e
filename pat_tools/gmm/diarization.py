"""Who speaks when, by clustering and then resegmenting with speakers adapted from the background model.

Windows of speech are first put into too many clusters. Each cluster's model then claims the frames that it
fits, and the two clusters that are most alike are merged, until those that are left are different speakers.
"""

from dataclasses import dataclass, replace

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.learning import gaussians
from pat_tools.dsp.paths import chains
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.gmm.background import bands, quality
from pat_tools.gmm.background.model import LEAST_FRAMES, Background, pieces
from pat_tools.gmm.background.subbands import RANGES, SESSION_VARIANCE, Subband
from pat_tools.gmm.resegmentation import BLOCK, RELEVANCE, Speech

MOST_SPEAKERS = 20
# Lengths are in frames of speech, 50 to the second.
WINDOW, MOST_WINDOWS = 60, 900
CLUSTER_FRAMES, FIRST_CLUSTERS = 240, 10  # A short recording starts with fewer, and a long one with more.
SHIFT_WEIGHT = 0.5  # of a window's mean spectrum, beside its supervector
LEAST_SPEAKER, SEGMENT, MOST_SEGMENTS = 150, 100, 300
# Two clusters are one speaker below this distance. It is greater for small ones, which chance sets apart.
SAME_SPEAKER, SMALL_ALLOWANCE, LARGE = 0.145, 0.08, 1500
# Noise fills the dips in the speech's level, and draws all voices together. These are standard deviations of
# the log level: of clean speech around the first formant, and of a top band that has nothing in it.
CLEAN_SPREAD, EMPTY_SPREAD = 2.4, 0.5
# Mixture weights place the boundaries well, but they would also part a speaker's high voice from their low.
LAST_OCCUPANCY = 1.5  # how much they count, once the speakers are known
MARGIN, PAUSE = 0.14, 0.5  # seconds: around the speech, and the longest silence within a turn


def _unit(rows: Floats) -> Floats:
    scaled: Floats = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9)
    return scaled


def _renumbered(labels: Indices) -> Indices:
    """From 0 without gaps. Frames of no cluster stay at -1."""
    is_used = np.bincount(labels + 1)[1:] > 0
    return np.append(is_used.cumsum() - 1, -1)[labels]


def _first_clusters(speech: Speech, least: int) -> Indices:
    """By spectral clustering of overlapping windows."""
    total = len(speech.rows)
    size = min(WINDOW, total // (2 * least))
    starts = np.linspace(0, total - size, min(3 * total // size - 2, MOST_WINDOWS)).astype(np.intp)
    most = min(FIRST_CLUSTERS + total // (12 * CLUSTER_FRAMES), MOST_SPEAKERS)
    count = max(min(total // CLUSTER_FRAMES, most), least + 1)
    statistics = np.array([speech.statistics(slice(start, start + size)) for start in starts])
    counts, sums = statistics[..., :1], statistics[..., 1:]
    supervectors = (sums / np.sqrt((counts + 1) * (1 + counts / (2 * RELEVANCE)))).reshape(len(starts), -1)
    shifts, precisions = speech.shifts(counts, sums)
    first, second = (_unit(each - each.mean(axis=0)) for each in (supervectors, shifts / np.sqrt(precisions)))
    cosines = first @ first.T + SHIFT_WEIGHT**2 * (second @ second.T)
    # Windows that overlap are alike whoever speaks.
    values, axes = np.linalg.eigh(cosines * (np.abs(starts[:, None] - starts) >= size))
    clusters = gaussians.k_means(
        _unit(axes[:, -count:] * np.abs(values[-count:])), count, np.random.default_rng(0)
    )
    return _renumbered(clusters[np.searchsorted((starts[1:] + starts[:-1] + size) / 2, np.arange(total))])


def _resegmented(speech: Speech, labels: Indices, least: int) -> Indices:
    """Clusters that shrink too far are shared out among the others, but the `least` number is kept."""
    while True:
        found = speech.best_path(speech.by_fold(labels))
        sizes = np.bincount(found)
        if (sizes > 0).sum() < least:
            return np.where(labels < 0, found, labels)
        is_kept = sizes >= min(LEAST_SPEAKER, np.sort(sizes)[-least])
        labels = _renumbered(np.where(is_kept[found], found, -1))
        if labels.min() >= 0:
            return labels


def _distances(speech: Speech, labels: Indices) -> Floats:
    """How much more alike the segments are within two clusters than between them, less what is allowed."""
    segments = [
        (start + length * part // parts, start + length * (part + 1) // parts)
        for start, length in zip(*chains.runs(labels), strict=True)
        for parts in [max(round(length / SEGMENT), 1)]
        for part in range(parts)
    ]
    sizes, means, within = np.bincount(labels), [], []
    for cluster in range(len(sizes)):
        own = [each for each in segments if labels[each[0]] == cluster]
        own = own[:: len(own) * len(sizes) // MOST_SEGMENTS + 1]
        statistics = np.array([speech.statistics(slice(*each)) for each in own])
        weighted, precisions, _ = speech.model.compensated(statistics, SESSION_VARIANCE)
        vectors = _unit(
            (weighted.reshape(*precisions.shape, -1) / np.sqrt(precisions + 1)[..., None]).reshape(
                len(own), -1
            )
        )
        weights = (lengths := np.diff(own)[:, 0]) / lengths.sum()
        means.append(weights.astype(np.float32) @ vectors)
        # A segment's cosine with itself is left out.
        within.append((means[-1] @ means[-1] - weights @ weights) / max(1 - weights @ weights, 1e-3))
    usual = np.add.outer(within, within) / 2
    smaller = np.minimum(np.minimum.outer(sizes, sizes), LARGE)
    distances: Floats = (usual - np.inner(means, means)) / np.sqrt(np.maximum(usual, 0.05))
    return distances - SMALL_ALLOWANCE * np.log(LARGE / smaller) + np.diag(np.full(len(sizes), np.inf))


def _speakers(whole: Speech, wanted: int | None, limit: float) -> Indices:
    speech, least = whole.sampled(), wanted or 1
    labels = _resegmented(speech, _resegmented(speech, _first_clusters(speech, least), least), least)
    while labels.max() >= least:
        distances = _distances(speech, labels)
        if not wanted and distances.min() > limit:
            break
        first, second = divmod(int(distances.argmin()), len(distances))
        labels = _resegmented(speech, _renumbered(np.where(labels == second, first, labels)), least)
    last = replace(whole, occupancy=LAST_OCCUPANCY)
    labels = _resegmented(last, labels, least) if speech is whole else last.best_path(speech.by_fold(labels))
    return _resegmented(last, _renumbered(labels), least)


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


def _setting(background: Background, powers: Floats, speech: Mask) -> tuple[Subband, float]:
    """The subband that a recording has, and the distance within which its clusters are one speaker."""
    totals = sum(
        quality.sums(bands.levels(powers[span]), np.flatnonzero(speech[span]))
        for _, _, span in pieces(len(powers), 0)
    )
    spreads = quality.spreads(np.asarray(totals))
    name = "wide" if spreads[-1] > EMPTY_SPREAD else "telephone"
    return background.subbands[list(RANGES).index(name)], SAME_SPEAKER * min(
        spreads[1] / CLEAN_SPREAD, 1
    ) ** 3


def diarize(background: Background, powers: Floats, speech: Mask, count: int | None) -> Diarization:
    """From normalized bands, and which frames are speech. Without a `count` of speakers, it is found."""
    speakers, total = np.full(len(powers), -1), int(speech.sum())
    if total >= LEAST_FRAMES:
        speakers[speech] = 0
    if count != 1 and total >= (2 * count * BLOCK if count else 2 * LEAST_SPEAKER):
        model, limit = _setting(background, powers, speech)
        labels = _speakers(Speech.of(model, powers, speech), count, limit)
        _, firsts, which = np.unique(labels, return_index=True, return_inverse=True)
        speakers[speech] = np.argsort(np.argsort(firsts))[which]
    return Diarization(speakers)
