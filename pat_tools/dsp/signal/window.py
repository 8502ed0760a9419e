"""Reading stretches of a stream by their place, in about their order."""

from collections.abc import Iterable

import numpy as np

from pat_tools.dsp.arrays import Floats


class SlidingWindow:
    """Each stretch may begin at most `slack` samples before any earlier one. Zeros lie beyond the ends."""

    def __init__(self, blocks: Iterable[Floats], slack: int = 0) -> None:
        self._blocks, self._slack = iter(blocks), slack
        self._held, self._first = np.empty(0, np.float32), 0

    def __call__(self, start: int, stop: int) -> Floats:
        while self._first + len(self._held) < stop and (block := next(self._blocks, None)) is not None:
            dropped = min(max(start - self._slack - self._first, 0), len(self._held))
            self._held, self._first = np.concatenate([self._held[dropped:], block]), self._first + dropped
        assert max(start, 0) >= self._first
        own = self._held[max(start - self._first, 0) : max(stop - self._first, 0)]
        samples = np.zeros(stop - start, np.float32)
        samples[max(self._first - start, 0) :][: len(own)] = own
        return samples
