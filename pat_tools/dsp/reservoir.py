"""A random sample of bounded size from any number of arrays."""

import heapq
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from pat_tools.dsp.arrays import Floats

Item = TypeVar("Item")


def choose(
    groups: Iterable[Iterable[Item]],
    size: Callable[[Item], int],
    room: int,
    seed: int,
    first: Callable[[Item], bool] = lambda _: False,
) -> list[Item]:
    """Keep items at random, in their order, until their sizes add up to about `room`. Some may come `first`."""
    rng, held = np.random.default_rng(seed), 0
    kept: list[tuple[float, int, Item]] = []
    for number, item in enumerate(item for group in groups for item in group):
        heapq.heappush(kept, (rng.random() + first(item), number, item))
        held += size(item)
        while held - size(kept[0][2]) >= room:
            held -= size(heapq.heappop(kept)[2])
    return [item for _, _, item in sorted(kept, key=lambda entry: entry[1])]


def sample(groups: Iterable[Iterable[tuple[Floats, ...]]], rows: int, seed: int) -> list[Floats]:
    """Choose among tuples of arrays with equally many rows, and join them."""
    chosen = choose(groups, lambda item: len(item[0]), rows, seed)
    return [np.concatenate(parts) for parts in zip(*chosen, strict=True)]
