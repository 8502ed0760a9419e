"""Full-covariance Gaussians: scoring, moments, and k-means for a start."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices

# A cluster that holds less than this many frames keeps its parameters.
FEWEST_FRAMES = 1e-3


@dataclass(frozen=True)
class Gaussians:
    means: Floats  # (clusters, dimensions)
    covariances: Floats  # (clusters, dimensions, dimensions)

    def log_likelihood(self, rows: Floats) -> Floats:
        """Shape (rows, clusters)."""
        clusters, dimensions = self.means.shape
        whiteners = np.linalg.inv(np.linalg.cholesky(self.covariances))
        white = (rows @ whiteners.reshape(-1, dimensions).T).reshape(len(rows), clusters, dimensions)
        white -= np.einsum("cij,cj->ci", whiteners, self.means)
        volume = np.log(whiteners.diagonal(axis1=1, axis2=2) / np.sqrt(2 * np.pi)).sum(axis=1)
        scores: Floats = volume - 0.5 * np.einsum("tci,tci->tc", white, white)
        return scores

    def updated(self, sums: Floats, floor: float) -> "Gaussians":
        """The most likely Gaussians, given their `moments`, with no variance below `floor`."""
        means, covariances = self.means.copy(), self.covariances.copy()
        for cluster in np.flatnonzero(sums[:, -1, -1] > FEWEST_FRAMES):
            average = sums[cluster] / sums[cluster, -1, -1]
            means[cluster] = mean = average[-1, :-1]
            covariances[cluster] = floored(average[:-1, :-1] - np.outer(mean, mean), floor)
        return Gaussians(means, covariances)


def moments(rows: Floats, clusters: Indices, weights: Floats, count: int) -> Floats:
    """Per cluster, the weighted sum of v v' for v = (row, 1): squares, sums and count in one matrix."""
    extended = np.column_stack([rows, np.ones(len(rows))])
    sums = np.zeros((count, extended.shape[1], extended.shape[1]))
    for cluster in np.unique(clusters):
        own = clusters == cluster
        sums[cluster] = (extended[own].T * weights[own]) @ extended[own]
    return sums


def floored(covariance: Floats, floor: float) -> Floats:
    """The most likely covariance with no eigenvalue below `floor`, so EM still cannot lose ground."""
    values, vectors = np.linalg.eigh(covariance)
    result: Floats = (vectors * np.maximum(values, floor)) @ vectors.T
    return result


def k_means(rows: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Each row's cluster, from a k-means++ start. Clusters beyond the distinct rows stay empty."""
    centres = [rows[rng.integers(len(rows))]]
    distances = ((rows - centres[0]) ** 2).sum(axis=1).astype(np.float64)
    while len(centres) < count and distances.any():
        centres.append(rows[rng.choice(len(rows), p=distances / distances.sum())])
        distances = np.minimum(distances, ((rows - centres[-1]) ** 2).sum(axis=1))
    means = np.array(centres)
    for _ in range(10):
        nearest: Indices = ((means**2).sum(axis=1) - 2 * rows @ means.T).argmin(axis=1)
        for cluster in np.unique(nearest):
            means[cluster] = rows[nearest == cluster].mean(axis=0)
    return nearest
