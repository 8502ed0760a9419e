"""Loops that numba compiles, but only once there is enough work to repay loading it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pickle import UnpicklingError
from typing import Any, cast

# Loading numba and a cached kernel takes half a second; this many elements take a fraction of that.
INTERPRETED_ELEMENTS = 30_000
_elements = 0.0
_uncached: set[object] = set()
_reordered: set[object] = set()


@cache
def _compiled(function: Callable[..., Any], *, cached: bool) -> Any:
    import numba

    fastmath = {"reassoc", "contract", "nsz"} if function in _reordered else False
    return numba.njit(cache=cached, fastmath=fastmath)(function)


def _run_compiled[R](function: Callable[..., R], *args: Any, **kwargs: Any) -> R:
    if function not in _uncached:
        try:
            return cast(R, _compiled(function, cached=True)(*args, **kwargs))
        except RuntimeError, OSError, EOFError, UnpicklingError:  # the cache is unwritable, or damaged
            _uncached.add(function)
            with suppress(RuntimeError, OSError):  # empty its index, which may now point to old code
                _compiled.__wrapped__(function, cached=True).recompile()
    return cast(R, _compiled(function, cached=False)(*args, **kwargs))


def kernel[**P, R](
    cost: float = 1, *, reorder_sums: bool = False
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Run a function as plain Python until this process has passed kernels enough data.

    The first argument is an array whose size, times `cost`, measures the work. Kernels compute in float64
    and call no other kernel, so both ways give the same result and numba's cache sees every edit.
    With `reorder_sums`, sums use vector instructions and round differently, so it is always compiled.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        if reorder_sums:
            _reordered.add(function)

        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            global _elements
            work: Any = args[0]
            _elements += cost * work.size
            if _elements < INTERPRETED_ELEMENTS and not reorder_sums:
                return function(*args, **kwargs)
            return _run_compiled(function, *args, **kwargs)

        return run

    return decorate
