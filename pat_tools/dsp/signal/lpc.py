"""Linear prediction and line spectrum pairs. A predictor is a row (1, a1, ..., ap) of A(z)."""

from functools import cache
from typing import Any

import numpy as np

from pat_tools.dsp.arrays import Floats

# A floor 70 dB under each frame keeps the filter stable for silence, DC and pure tones.
WHITE_NOISE, SILENT = 1e-7, 1e-20


def autocorrelation(power: Floats, size: int, order: int, smoothing: float = 0) -> Floats:
    """Lags 0 to `order` from power spectra of `size` samples, blurred by a Gaussian of `smoothing` x rate."""
    lags: Floats = power @ _to_lags(size, order, smoothing)
    return lags


@cache
def _to_lags(size: int, order: int, smoothing: float) -> Floats:
    bins, lags = np.arange(size // 2 + 1)[:, None], np.arange(order + 1)
    twice = np.where((bins > 0) & (2 * bins < size), 2, 1)
    basis: Floats = (
        twice * np.cos(2 * np.pi * bins * lags / size) * np.exp(-2 * (np.pi * smoothing * lags) ** 2)
    )
    return basis


def levinson(lags: Floats) -> tuple[Floats, Floats]:
    """The predictors, and their reflection coefficients."""
    lags = np.array(lags.T, np.float64, order="C")
    error = lags[0] * (1 + WHITE_NOISE) + SILENT
    predictors, reflections = np.zeros_like(lags), np.empty_like(lags[1:])
    predictors[0] = 1
    for order in range(1, len(lags)):
        reflections[order - 1] = k = np.einsum("it,it->t", predictors[:order], lags[order:0:-1]) / -error
        predictors[1 : order + 1] += k * predictors[order - 1 :: -1]
        error *= 1 - k * k
    return predictors.T, reflections.T


def to_lsp(reflections: Floats) -> Floats:
    """The line spectrum frequencies, in rising radians.

    By the split Levinson recursion, 4 cos^2(w / 2) are the eigenvalues of two tridiagonal matrices. Unlike a
    search on a grid, this cannot miss two that lie close together.
    """
    count, order = reflections.shape
    padded = np.column_stack([np.ones(count), reflections, -np.ones(count)])
    links = np.column_stack([(1 + padded[:, :-1]) * (1 - padded[:, 1:]), np.zeros(count)])
    difference = _eigenvalues(links, order // 2 + 1)[:, :-1]  # the last is the root at 0 Hz
    links[:, order] = 0
    values = np.column_stack([difference, _eigenvalues(links, (order + 1) // 2)])
    lsps: Floats = np.sort(np.arccos(np.clip(values / 2 - 1, -1, 1)))
    return lsps


def _eigenvalues(links: Floats, size: int) -> Floats:
    even, odd, diagonal = links[:, : 2 * size : 2], links[:, 1 : 2 * size : 2], np.arange(size)
    matrices = np.zeros((len(links), size, size))
    matrices[:, diagonal, diagonal] = even + odd
    matrices[:, diagonal[1:], diagonal[:-1]] = np.sqrt(odd[:, :-1] * even[:, 1:])
    return np.linalg.eigvalsh(matrices)


def from_lsp(lsp: Floats) -> Floats:
    count, order = lsp.shape
    halves, twice_cosines = np.zeros((2, order + 4, count)), 2 * np.cos(lsp.T.astype(np.float64))
    halves[:, 2] = 1  # after two rows of zeros
    if order % 2:
        halves[1, 4] = -1
    else:
        halves[:, 3] = [[1], [-1]]
    for number, factor in enumerate(twice_cosines):
        half = halves[number % 2, : number + 7]
        half[2:] += half[:-2] - factor * half[1:-1]
    predictors: Floats = (halves[0, 2:-1] + halves[1, 2:-1]).T / 2
    return predictors


def spaced(lsp: Floats, gap: float) -> Floats:
    """Sort the LSPs and keep them at least `gap` from each other, 0 and pi. Valid rows are unchanged."""
    steps = gap * np.arange(1, lsp.shape[1] + 1)
    slack = np.sort(lsp) - steps
    upward, downward = np.maximum.accumulate(slack, 1), np.minimum.accumulate(slack[:, ::-1], 1)[:, ::-1]
    result: Floats = np.clip((upward + downward) / 2, 0, np.pi - gap - steps[-1]) + steps
    return result


def inverse_harmonic_mean(lsp: Floats, others: Floats) -> Floats:
    """Eq. 1 and 2 of Pellom & Hansen, in the shape (lsp, others). Lines that lie close count most."""
    closeness = 1 / np.maximum(np.diff(lsp, prepend=0, append=np.pi), 1e-6)
    weights = closeness[:, :-1] + closeness[:, 1:]
    distances: Floats = np.hstack([weights, -2 * weights * lsp]) @ np.hstack([others**2, others]).T
    distances += np.vecdot(weights, lsp**2)[:, None]
    return distances


def response(predictors: Floats, size: int) -> Floats:
    """A(z) at the bins of a transform of `size` samples."""
    basis = _to_bins(predictors.shape[1], size, predictors.dtype)
    return (predictors @ basis).view(np.result_type(basis, np.complex64))


@cache
def _to_bins(width: int, size: int, kind: np.dtype[Any]) -> Floats:
    return np.fft.rfft(np.eye(width), size).view(np.float64).astype(kind)
