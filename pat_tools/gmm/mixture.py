"""Mixtures of diagonal Gaussians (eq. 3): likelihood, EM and MAP adaptation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning import gaussians
from pat_tools.dsp.paths import chains

CELLS = 2**17  # frames x Gaussians at a time, which stay in the processor's cache
START_FRAMES, START_CELLS = 64, 2**25  # in k-means: for each component, and frames x components at most
LEAST_WEIGHT = 1e-10
NEGLIGIBLE = -60.0  # nats under the best; smaller terms would be denormal numbers, which are slow


@dataclass(frozen=True)
class Mixture:
    weights: Floats  # (components,)
    means: Floats  # (components, dimensions)
    variances: Floats

    @cached_property
    def terms(self) -> Floats:
        terms = gaussians.diagonal(self.means, self.variances)
        terms[:, 0] += np.log(self.weights)
        return terms

    def mapped(self, matrix: Floats) -> Mixture:
        """The mixture of `rows @ matrix`, but for the correlations that this brings."""
        return Mixture(self.weights, self.means @ matrix, self.variances @ matrix**2)


def _normalized(scores: Floats) -> tuple[Floats, Floats]:
    """Turn log densities of shape (..., components, frames) into unnormalized posteriors, in place.

    Returns what those of each frame sum to, and the log of its whole density.
    """
    best = scores.max(axis=-2, keepdims=True)
    scores -= best
    totals = np.exp(scores.clip(NEGLIGIBLE, 0, out=scores), out=scores).sum(axis=-2)
    return totals, np.log(totals) + best[..., 0, :]


def stacked(mixtures: Sequence[Mixture]) -> Floats:
    """Stack mixtures for `log_likelihoods`. Smaller ones are padded with components of zero weight."""
    most = max(len(each.weights) for each in mixtures)
    terms = np.zeros((len(mixtures), most, mixtures[0].terms.shape[1]), np.float32)
    terms[:, :, 0] = -1e30
    for own, each in zip(terms, mixtures, strict=True):
        own[: len(each.weights)] = each.terms
    return terms


def log_likelihoods(stack: Floats, rows: Floats) -> Floats:
    """Each mixture's mean log likelihood per row. It does not depend on which others are scored."""
    totals, size = np.zeros(len(stack)), 512
    together = max(CELLS // (stack.shape[1] * size), 1)
    for start in range(0, len(rows), size):
        statistics = gaussians.statistics(rows[start : start + size]).T
        for first in range(0, len(stack), together):
            some = slice(first, first + together)
            totals[some] += _normalized(stack[some] @ statistics)[1].sum(axis=1, dtype=np.float64)
    return totals / len(rows)


def posteriors(terms: Floats, rows: Floats) -> Floats:
    """Each component's share of each row, of shape (components, rows), from a mixture's `terms`."""
    shares: Floats = terms @ gaussians.statistics(rows).T
    shares /= _normalized(shares)[0]
    return shares


def expect(mixture: Mixture, rows: Floats) -> tuple[Floats, float]:
    """Each component's sums of `gaussians.statistics`, and the log likelihood per row."""
    terms, sums, total = mixture.terms.astype(rows.dtype), np.zeros_like(mixture.terms), 0.0
    size = max(CELLS // len(terms), 256)
    for start in range(0, len(rows), size):
        statistics = gaussians.statistics(rows[start : start + size])
        totals, likelihoods = _normalized(shares := terms @ statistics.T)
        shares /= totals
        sums += shares @ statistics
        total += float(likelihoods.sum(dtype=np.float64))
    return sums, total / len(rows)


def maximize(sums: Floats, floor: Floats) -> Mixture:
    counts, means, variances = gaussians.estimates(sums)
    return Mixture(np.maximum(counts / counts.sum(), LEAST_WEIGHT), means, np.maximum(variances, floor))


def start(rows: Floats, components: int, floor: Floats, seed: int) -> Mixture:
    """Initialize a mixture by k-means on a sample of the rows."""
    rng = np.random.default_rng(seed)
    sample = rows[rng.permutation(len(rows))[: min(START_FRAMES * components, START_CELLS // components)]]
    nearest = gaussians.k_means(sample, components, rng)
    return maximize(chains.sums(gaussians.statistics(sample.astype(np.float64)), nearest, components), floor)


def adapt(background: Mixture, sums: Floats, relevance: float) -> Mixture:
    """Each mean moves from the background's toward its frames', as if the former had `relevance` frames."""
    counts, means, _ = gaussians.estimates(sums)
    shares = (counts / (counts + relevance))[:, None]
    return Mixture(background.weights, shares * means + (1 - shares) * background.means, background.variances)
