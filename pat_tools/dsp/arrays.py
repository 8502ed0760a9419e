"""Array types, and the indexing that frame-wise code shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Precision is the caller's choice: the tracker works in float32, EM in float64.
type Floats = NDArray[Any]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

# glibc hands freed memory back to the system until it has freed one larger block. Without this untouched one,
# each recording's arrays are paged in afresh, which takes up to a quarter of a corpus run.
np.empty(2**24, np.uint8)


def bounded(values: Floats, low: float, high: float) -> Floats:
    """As `np.clip`, whose checks take longer than the work on a small array. Its loop is the quicker."""
    result: Floats = (
        values.clip(low, high) if np.size(values) > 3000 else np.minimum(np.maximum(values, low), high)
    )
    return result


def extend(rows: Floats, count: int) -> Floats:
    """`rows` with the first and the last repeated `count` more times."""
    return rows.take(np.arange(-count, len(rows) + count), axis=0, mode="clip")


def smoothed(rows: Floats, share: float) -> Floats:
    """Smooth along the rows, giving each of a row's two neighbours the weight `share`."""
    padded = extend(rows, 1)
    result: Floats = share * (padded[:-2] + padded[2:]) + (1 - 2 * share) * rows
    return result


def running(combine: np.ufunc, rows: Floats, reach: int) -> Floats:
    """The minimum or maximum of the rows within `reach` of each, in O(log reach) passes."""
    result, span = extend(rows, reach), 1
    while span <= 2 * reach:
        stride = min(span, 2 * reach + 1 - span)
        result, span = combine(result[:-stride], result[stride:]), span + stride
    return result


def vertex(before: Floats, peak: Floats, after: Floats, limit: float) -> Floats:
    """Where the parabola through three evenly spaced values peaks, within `limit` steps of the middle."""
    return bounded(0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-9), -limit, limit)


def between(rows: Floats, positions: Floats) -> Floats:
    """Each row read at fractional `positions` of its own, linearly, and level beyond its ends.

    Several arrays of rows, stacked along a first axis, are read at the same positions.
    """
    *stacked, count, width = rows.shape
    positions, flat = bounded(positions, 0, width - 1), rows.reshape(*stacked, -1)
    whole = np.floor(positions)
    index = whole.astype(np.intp) + np.arange(0, count * width, width)[:, None]
    values: Floats = flat.take(index, axis=-1, mode="clip")
    index += 1
    rise = flat.take(index, axis=-1, mode="clip")
    rise -= values
    rise *= positions - whole
    values += rise
    return values


def moving_mean(rows: Floats, reach: int) -> Floats:
    """The mean of the rows within `reach` of each."""
    sums = extend(rows, reach + 1).cumsum(axis=0)
    means: Floats = (sums[2 * reach + 1 : -1] - sums[: -2 * reach - 2]) / (2 * reach + 1)
    return means
