"""Running a function of neighbouring rows on a stream that arrives in blocks."""

import sys
from collections.abc import Callable

import numpy as np

from pat_tools.dsp.arrays import Floats

EVERYTHING = sys.maxsize


class BlockFilter:
    """Applies a function that gives a result for each row, such as a running maximum or a best path.

    Results come `size` rows at a time, from a window with up to `behind` rows before those and `ahead` after.
    They do not depend on how the input was cut into blocks.
    """

    def __init__(self, function: Callable[[Floats], Floats], *, size: int, behind: int, ahead: int) -> None:
        self._function, self._size, self._behind, self._ahead = function, size, behind, ahead
        self._held: Floats | None = None
        self._answered = 0  # of the rows that are held

    @staticmethod
    def reaching(function: Callable[[Floats], Floats], reach: int, look_ahead: int | None) -> BlockFilter:
        """For a function that reads `reach` rows on each side. With no `look_ahead` it awaits the end."""
        if look_ahead is None:
            return BlockFilter(function, size=EVERYTHING, behind=0, ahead=0)
        return BlockFilter(function, size=1, behind=reach, ahead=min(look_ahead, reach))

    @property
    def look_ahead(self) -> int:
        """The most rows that must arrive after a row before its result is given."""
        return self._size - 1 + self._ahead

    def push(self, rows: Floats) -> list[Floats]:
        """The blocks of results that these rows make final."""
        return self._results(rows, self.look_ahead)

    def finish(self, rows: Floats | None = None) -> list[Floats]:
        """As `push`, for any last rows and then the end of the stream."""
        return self._results(rows, 0)

    def __call__(self, rows: Floats) -> Floats:
        """The results for a whole stream."""
        first, *others = self.finish(rows)
        return np.concatenate([first, *others]) if others else first

    def _results(self, rows: Floats | None, waiting: int) -> list[Floats]:
        if rows is not None:
            self._held = rows if self._held is None else np.concatenate([self._held, rows])
        results = []
        while self._held is not None and len(self._held) - self._answered > waiting:
            stop = min(self._answered + self._size, len(self._held))
            results.append(self._function(self._held[: stop + self._ahead])[self._answered : stop])
            self._answered = min(stop, self._behind)
            self._held = self._held[stop - self._answered :]
        return results


class History:
    """Puts the last `count` rows in front of each block. The stream's first row stands for earlier ones."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._held: Floats | None = None

    def __call__(self, rows: Floats) -> Floats:
        held = rows[:1].repeat(self._count, axis=0) if self._held is None else self._held
        joined = np.concatenate([held, rows])
        self._held = joined[len(rows) :]
        return joined
