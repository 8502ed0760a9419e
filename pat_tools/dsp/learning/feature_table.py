"""Named features, so that a saved network says what it reads."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from pat_tools.dsp.arrays import Floats


class FeatureTable:
    """The names and widths of the features that lie side by side in one array.

    A released feature is never redefined. A new one gets a new name, and older networks go on without it.
    """

    def __init__(self, **widths: int) -> None:
        self.widths, self.names, self.width = widths, tuple(widths), sum(widths.values())
        ends = accumulate(widths.values())
        self._places = {name: slice(end - widths[name], end) for name, end in zip(widths, ends, strict=True)}

    def __getitem__(self, name: str) -> slice:
        return self._places[name]

    def span(self, first: str, last: str) -> slice:
        return slice(self._places[first].start, self._places[last].stop)

    def views(self, array: Floats) -> dict[str, Floats]:
        """Each feature's part of an array whose first axis has the table's width."""
        return {name: array[place] for name, place in self._places.items()}

    def select(self, rows: Floats, names: Sequence[str]) -> Floats:
        """The features of those names, in that order, from rows whose last axis has the table's width."""
        if names == self.names:
            return rows
        return np.concatenate([rows[..., self[name]] for name in names], axis=-1)
