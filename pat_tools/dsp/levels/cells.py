"""Slow quantities, such as the speech level and the noise floor, are kept for cells of several frames."""

from collections.abc import Callable

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.blocks import BlockFilter

CELL = 10  # frames


def cell_means(rows: Floats, size: int) -> Floats:
    """The mean of every `size` rows. The last cell may overlap its neighbour, so that it too is whole."""
    if len(rows) % size:
        cells = -(-len(rows) // size)
        members = np.arange(cells * size)
        members[-size:] -= cells * size - len(rows)
        rows = rows.take(members, axis=0, mode="clip")
    means: Floats = np.einsum("cn...->c...", rows.reshape(-1, size, *rows.shape[1:])) / size
    return means


def around(of_cells: BlockFilter, rows: Floats) -> Floats:
    """For each of a whole recording's frames, what a filter finds at its cell."""
    return of_cells(cell_means(rows, CELL)).repeat(CELL, axis=0)[: len(rows)]


class Recent:
    """For each row of a stream, what a filter with no look-ahead found at the last cell that is complete.

    A cell has `size` rows. Within the first, the mean of the rows so far stands for the filter's result.
    """

    def __init__(self, of_cells: Callable[[Floats], list[Floats]], size: int = CELL) -> None:
        self._of_cells, self._size, self._count = of_cells, size, 0
        self._sum: Floats | int = 0
        self._found: Floats | None = None

    def __call__(self, rows: Floats) -> Floats:
        if len(rows) == 1:
            return self._next(rows)
        return np.concatenate([self._next(row) for row in rows[:, None]] or [rows])

    def _next(self, row: Floats) -> Floats:
        self._sum, self._count = self._sum + row, self._count + 1
        if self._count == self._size:
            self._found = self._of_cells(np.divide(self._sum, self._size))[0]
            self._sum = self._count = 0
        return np.divide(self._sum, self._count) if self._found is None else self._found
