"""A random sample of bounded size from any number of arrays."""

import heapq
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pat_tools.dsp.arrays import Floats


class Reservoir[Item]:
    """Keeps the items of the highest priority whose sizes add up to about `room`."""

    def __init__(self, room: int) -> None:
        self._room, self._held = room, 0
        self._heap: list[tuple[float, Any, int, Item]] = []

    def add(self, priority: float, place: Any, size: int, item: Item) -> None:
        heapq.heappush(self._heap, (priority, place, size, item))
        self._held += size
        while self._held - self._heap[0][2] >= self._room:
            self._held -= heapq.heappop(self._heap)[2]

    @property
    def places(self) -> list[Any]:
        return [entry[1] for entry in self._heap]

    @property
    def items(self) -> list[Item]:
        """In the order of their places."""
        return [entry[3] for entry in sorted(self._heap, key=lambda entry: entry[1])]


def choose[Item](
    groups: Iterable[Iterable[Item]], size: Callable[[Item], int], room: int, seed: int
) -> list[Item]:
    """Keep items at random, in their order, until their sizes add up to about `room`."""
    rng, kept = np.random.default_rng(seed), Reservoir[Item](room)
    for number, item in enumerate(item for group in groups for item in group):
        kept.add(rng.random(), number, size(item), item)
    return kept.items


def sample(groups: Iterable[Iterable[tuple[Floats, ...]]], rows: int, seed: int) -> list[Floats]:
    """Choose among tuples of arrays with equally many rows, and join them."""
    chosen = choose(groups, lambda item: len(item[0]), rows, seed)
    return [np.concatenate(parts) for parts in zip(*chosen, strict=True)]
