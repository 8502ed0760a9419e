"""A random sample of bounded size from any number of arrays."""

import heapq
from collections.abc import Iterable

import numpy as np

from pat_tools.dsp.arrays import Floats


def sample(groups: Iterable[Iterable[tuple[Floats, ...]]], rows: int, seed: int) -> list[Floats]:
    """Keep items at random until they hold about `rows` rows, and join them in their order.

    An item is a tuple of arrays with equally many rows.
    """
    rng, held = np.random.default_rng(seed), 0
    kept: list[tuple[float, int, tuple[Floats, ...]]] = []
    for number, item in enumerate(item for group in groups for item in group):
        heapq.heappush(kept, (rng.random(), number, item))
        held += len(item[0])
        while held - len(kept[0][2][0]) >= rows:
            held -= len(heapq.heappop(kept)[2][0])
    ordered = [item for _, _, item in sorted(kept, key=lambda entry: entry[1])]
    return [np.concatenate(parts) for parts in zip(*ordered, strict=True)]
