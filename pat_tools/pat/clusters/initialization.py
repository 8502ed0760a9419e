"""The first clusters of a default model: steady stretches of a sample, merged until few and distinct."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask, running
from pat_tools.dsp.learning import gaussians
from pat_tools.dsp.paths import chains
from pat_tools.pat.clusters.features import CEPSTRA, EnvelopeFeatures, MeanEnvelope
from pat_tools.pat.clusters.hmm import FORBIDDEN, IDLE, ClusterHmm
from pat_tools.pat.tube.settings import TubeSettings

# Distances are between cepstra, in dB. A stretch ends where they change by this much in 40 ms.
BOUNDARY = 3.5
# Two groups are one sound if they are closer than the first. If each occurs only once, the second is
# enough, and the third if they also ran into each other: a held vowel drifts so far as its pitch rises.
SAME, SAME_ONCE, SAME_JOINED = 2.0, 3.0, 10.0
TYPICAL = 4.5  # between neighbouring phones
LEAST_SHARE = 0.25  # of an even share of the frames
GROUPS_A_CLUSTER, MOST_GROUPS = 7, 600
PITCH_DOUBT = 50  # stretches. With fewer, the pitch may just differ between the sounds.
LEAST_SPREAD = 0.04  # octaves. A flatter voice says little about how the envelope varies with pitch.
SETTLING_STEPS = 10


def first_clusters(settings: TubeSettings, sample: Sequence[EnvelopeFeatures], seed: int) -> ClusterHmm:
    clusters, rng = blank(settings, sample), np.random.default_rng(seed)
    each = [(clusters.features(envelopes), envelopes.f0 > 0) for envelopes in sample]
    features, voiced = map(np.concatenate, zip(*each, strict=True))
    stretch = np.concatenate([_boundaries(*own) for own in each]).cumsum() - 1
    starts, lengths = chains.runs(stretch)
    means = np.add.reduceat(features[:, : CEPSTRA + 1], starts) / lengths[:, None]
    labels = np.full(len(starts), -1)
    kinds = (
        (voiced, 0, settings.voiced_clusters),
        (~voiced, settings.voiced_clusters, settings.unvoiced_clusters),
    )
    for members, first, count in kinds:
        if count and len(own := np.flatnonzero(members[starts])):
            joined = np.diff(own) == 1
            labels[own] = first + _group(means[own], lengths[own], joined, count, rng, by_gain=bool(first))

    given: Sequence[Indices | None] = np.split(
        labels[stretch], np.cumsum([len(envelopes.f0) for envelopes in sample[:-1]])
    )
    for _ in range(SETTLING_STEPS):
        parts = [
            clusters.expect(envelopes, own, skip_unvoiced=not settings.unvoiced_clusters)
            for envelopes, own in zip(sample, given, strict=True)
        ]
        clusters, given = clusters.updated(sum(parts[1:], parts[0])), [None] * len(sample)
        clusters = replace(clusters, shares=clusters.shares * (clusters.shares > IDLE))
    return clusters


def blank(settings: TubeSettings, sample: Sequence[EnvelopeFeatures]) -> ClusterHmm:
    """Identical clusters that hold only the sample's mean envelope, mean pitch and pitch slope."""
    weights = np.array([np.count_nonzero(envelopes.f0) for envelopes in sample]) + 1e-6
    cepstra, shape, octave, occupied = (
        np.average(parts, axis=0, weights=weights)
        for parts in zip(*(vars(envelopes.mean).values() for envelopes in sample), strict=True)
    )
    corpus_mean = MeanEnvelope(cepstra, shape, float(octave), occupied > 0.25)
    cross_products, spread, stretches = np.zeros(CEPSTRA), LEAST_SPREAD**2 * weights.sum(), 0
    for envelopes in sample:
        features, octaves = envelopes.features(corpus_mean, np.zeros(CEPSTRA)), envelopes.octaves(corpus_mean)
        cross_products, spread = (
            cross_products + octaves @ (features[:, :CEPSTRA] - cepstra),
            spread + octaves @ octaves,
        )
        stretches += int(_boundaries(features, envelopes.f0 > 0)[envelopes.f0 > 0].sum())

    arrays = {name: np.zeros(size) for name, size in ClusterHmm.sizes(settings.clusters).items()}
    arrays["voicing"][settings.voiced_clusters :, 1] = FORBIDDEN  # but creak may join a voiced cluster
    return replace(
        ClusterHmm(**arrays),
        mean_cepstra=cepstra,
        mean_shape=shape,
        occupied=corpus_mean.occupied.astype(float),
        mean_pitch=np.array([2**octave]),
        pitch_slope=cross_products / spread * stretches / (stretches + PITCH_DOUBT),
        shares=arrays["shares"] + 1 / settings.clusters,
        covariance=np.eye(len(arrays["covariance"])),
        stays=arrays["stays"] + 0.5,
        moves=arrays["moves"] + 1 / settings.clusters,
        shapes=arrays["shapes"] + shape,
        aperiodic=arrays["aperiodic"] - 10,
    )


def _boundaries(features: Floats, voiced: Floats) -> Floats:
    """The frames that begin a stretch. A slow drift begins none."""
    change = np.linalg.norm(features[:, -CEPSTRA:], axis=1)
    begins: Floats = (change > BOUNDARY) & (change == running(np.maximum, change, 2))
    begins[chains.runs(voiced)[0]] = True
    return begins


def _group(
    means: Floats, frames: Indices, joined: Mask, count: int, rng: np.random.Generator, *, by_gain: bool
) -> Indices:
    """Each stretch's cluster: k-means into many groups, and then merges, the cheapest first.

    `joined` tells which stretches run into the next. A voiced sound is the same however loud it is, so
    only `by_gain` does the gain keep groups apart that would fit in `count` clusters.
    """
    many = min(GROUPS_A_CLUSTER * count, MOST_GROUPS)
    groups: Indices = gaussians.k_means(means.repeat(frames, axis=0), many, rng)[frames.cumsum() - 1]
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups, frames)
    centres = chains.sums(means * frames[:, None], groups, len(sizes)) / sizes[:, None]
    while len(sizes) > 1:
        harmonic = sizes * sizes[:, None] / (sizes + sizes[:, None])
        same = np.square(_merge_thresholds(groups, joined))
        # The logarithm keeps a few odd frames from taking a cluster that two sounds then have to share.
        costs = harmonic * np.log1p(_distances(centres) / np.maximum(same, TYPICAL**2))
        if len(sizes) <= count:
            apart = _distances(centres if by_gain else centres[:, 1:CEPSTRA]) > same
            large = sizes >= LEAST_SHARE * sizes.sum() / count
            costs[apart & large & large[:, None]] = np.inf
        np.fill_diagonal(costs, np.inf)
        if costs.min() == np.inf:
            break
        kept, gone = sorted(divmod(int(costs.argmin()), len(sizes)))
        centres[kept] = np.average(centres[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        sizes[kept] += sizes[gone]
        centres, sizes = np.delete(centres, gone, axis=0), np.delete(sizes, gone)
        groups = np.where(groups == gone, kept, groups - (groups > gone))
    return groups


def _merge_thresholds(groups: Indices, joined: Mask) -> Floats:
    """For every two groups, the distance within which they are one sound."""
    links = np.zeros((groups.max() + 1,) * 2)
    np.add.at(links, (groups[:-1][joined], groups[1:][joined]), 1)
    visits = np.bincount(groups) - links.diagonal()
    rarity = ((1 / visits + 1 / visits[:, None]) / 2) ** 0.25
    bond = np.minimum((links + links.T) / np.maximum(visits, visits[:, None]), 1)
    limits: Floats = np.maximum(rarity * (SAME_ONCE + bond * (SAME_JOINED - SAME_ONCE)), SAME)
    return limits


def _distances(rows: Floats) -> Floats:
    """The squared distance between every two rows."""
    squares = np.vecdot(rows, rows)
    distances: Floats = np.maximum(squares + squares[:, None] - 2 * rows @ rows.T, 0)
    return distances
