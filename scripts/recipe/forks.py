"""Work on two cores, in processes that share the training speech instead of copying it."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from numpy.random import Generator

_inherited: list[Callable[[int], Any]] = []


def _call(number: int) -> Any:
    return _inherited[-1](number)


def each[Result](function: Callable[[int], Result], count: int) -> Iterator[Result]:
    """The `function` of each number below `count`, in order. It need not be picklable."""
    _inherited[:] = [function]
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        yield from pool.map(_call, range(count), chunksize=min(-(-count // 2), 16) or 1)


def drawn[Result](draw: Callable[[Generator], Result], count: int, seed: int) -> Iterator[Result]:
    """So many random results, each from a generator of its own."""
    return each(lambda number: draw(np.random.default_rng([seed, number])), count)
