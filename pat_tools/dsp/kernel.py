"""Loops that numba compiles, but only once there is enough work to repay loading it."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# Loading numba and a cached kernel takes half a second; this many elements take a fraction of that.
INTERPRETED_ELEMENTS = 30_000
_elements = 0.0


@cache
def compiled(function: Callable[..., Any]) -> Any:
    import numba

    try:
        return numba.njit(cache=True)(function)
    except RuntimeError:  # no folder that numba could cache in is writable
        return numba.njit(function)


def kernel(cost: float = 1) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Run a function as plain Python until this process has passed kernels enough data.

    The first argument is an array whose size, times `cost`, measures the work. Kernels compute in float64
    and call no other kernel, so both ways give the same result and numba's cache sees every edit.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            global _elements
            work: Any = args[0]
            _elements += cost * work.size
            chosen: Callable[P, R] = function if _elements < INTERPRETED_ELEMENTS else compiled(function)
            return chosen(*args, **kwargs)

        return run

    return decorate
