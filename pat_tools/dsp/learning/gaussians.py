"""Gaussians: scoring, moments, and k-means for a start."""

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.paths import chains


def log_likelihood(rows: Floats, means: Floats, covariance: Floats) -> Floats:
    """Log densities under Gaussians that share a covariance, of shape (rows, means)."""
    whitener = np.linalg.inv(np.linalg.cholesky(covariance))
    rows, means = rows @ whitener.T, means @ whitener.T
    scores: Floats = rows @ means.T
    scores += np.log(whitener.diagonal() / np.sqrt(2 * np.pi)).sum() - 0.5 * np.vecdot(means, means)
    scores -= 0.5 * np.vecdot(rows, rows)[:, None]
    return scores


def moments(rows: Floats, clusters: Indices, weights: Floats, count: int) -> Floats:
    """Per cluster, the weighted sum of v v' for v = (row, 1): squares, sums and count in one matrix."""
    extended = np.column_stack([rows, np.ones(len(rows))])
    sums = np.zeros((count, extended.shape[1], extended.shape[1]))
    for cluster in np.unique(clusters):
        own = clusters == cluster
        sums[cluster] = (extended[own].T * weights[own]) @ extended[own]
    return sums


def floored(covariance: Floats, floor: float) -> Floats:
    """The most likely covariance with no eigenvalue below `floor`, so EM stays monotonic."""
    values, vectors = np.linalg.eigh(covariance)
    result: Floats = (vectors * np.maximum(values, floor)) @ vectors.T
    return result


def recentre(means: Floats, rows: Floats, members: Indices) -> None:
    """Move each mean to that of its rows, in place. One with none stays."""
    sizes = np.bincount(members, minlength=len(means))
    means[sizes > 0] = chains.sums(rows, members, len(means))[sizes > 0] / sizes[sizes > 0, None]


def k_means(rows: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Each row's cluster, from a k-means++ start. Clusters beyond the distinct rows stay empty."""

    def squared(offsets: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", offsets, offsets), np.float64)

    centres = [rows[rng.integers(len(rows))]]
    distances = squared(rows - centres[0])
    while len(centres) < count and distances.any():
        centres.append(rows[rng.choice(len(rows), p=distances / distances.sum())])
        distances = np.minimum(distances, squared(rows - centres[-1]))
    means = np.array(centres)
    for _ in range(10):
        scores = rows @ (-2 * means.T)
        scores += (means**2).sum(axis=1)
        nearest: Indices = scores.argmin(axis=1)
        recentre(means, rows, nearest)
    return nearest


def statistics(rows: Floats) -> Floats:
    """Each row as (1, x, x^2). A diagonal Gaussian's log density is linear in these, and so are its sums."""
    return np.concatenate([np.ones((len(rows), 1), rows.dtype), rows, rows * rows], axis=1)


def diagonal(means: Floats, variances: Floats) -> Floats:
    """For each diagonal Gaussian, the row whose product with `statistics` is the log density."""
    constants = -0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
    return np.column_stack([constants, means / variances, -0.5 / variances])


def estimates(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Counts, means and variances, from weighted sums of `statistics`."""
    counts = sums[..., 0] + 1e-10
    means, squares = np.split(sums[..., 1:] / counts[..., None], 2, axis=-1)
    return counts, means, np.maximum(squares - means**2, 0)
