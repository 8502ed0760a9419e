"""Checking the arguments of public functions against their annotations."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial, wraps
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, TypeAliasType, get_args, get_origin

import numpy as np

from pat_tools.errors import ArgumentError

CHECKED_ITEMS = 100  # of a list, which may be a recording's samples
NUMBERS: dict[object, Any] = {float: Real, int: Integral, bool: Integral | np.bool_}


def public[**P, Result](
    *defaults: Callable[..., Any],
) -> Callable[[Callable[P, Result]], Callable[P, Result]]:
    """Raise `ArgumentError` for an unknown keyword, or for a value of the wrong type.

    Keywords that a `TypedDict` groups are spelled out for `help` and for notebooks, with the default values
    that they have in the function or class to which they are passed on, or else None.
    """

    def decorate(function: Callable[P, Result]) -> Callable[P, Result]:
        signature, name = _spelled_out(function, defaults), function.__qualname__.removesuffix(".__init__")

        @wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> Result:
            try:
                given = signature.bind(*args, **kwargs).arguments
            except TypeError as error:
                raise ArgumentError(f"{name}: {error}") from None
            for key, value in given.items():
                if not _matches(value, signature.parameters[key].annotation):
                    raise ArgumentError(f"{name}: {key} cannot be the {type(value).__name__} {value!r:.60}")
            return function(*args, **kwargs)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return checked

    return decorate


def _spelled_out(function: Callable[..., Any], sources: Iterable[Callable[..., Any]]) -> inspect.Signature:
    signature = inspect.signature(function)
    *own, last = signature.parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        return signature
    passed = {name: each for source in sources for name, each in inspect.signature(source).parameters.items()}
    grouped = get_args(last.annotation)[0].__annotations__
    unset = partial(inspect.Parameter, kind=last.KEYWORD_ONLY, default=None)
    return signature.replace(
        parameters=own
        + [
            passed[name].replace(kind=last.KEYWORD_ONLY) if name in passed else unset(name, annotation=kind)
            for name, kind in grouped.items()
        ]
    )


def _matches(value: Any, kind: Any) -> bool:
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if isinstance(origin, TypeAliasType):
        return _matches(value, origin.__value__)
    if origin is UnionType:
        return any(_matches(value, part) for part in parts)
    if origin is Literal:  # The function's own message lists the choices.
        return isinstance(value, str)
    if origin is np.ndarray:
        return hasattr(value, "__array__")
    if origin is tuple:
        return (
            isinstance(value, tuple | list)
            and len(value) == len(parts)
            and all(map(_matches, value, parts, strict=True))
        )
    if origin in (Any, inspect.Parameter.empty):
        return True
    if not isinstance(value, NUMBERS.get(origin, origin)):
        return False
    if isinstance(value, Mapping) and parts:
        return all(isinstance(key, str) and _matches(each, parts[-1]) for key, each in value.items())
    if isinstance(value, list | tuple) and parts:
        return all(_matches(each, parts[0]) for each in value[:CHECKED_ITEMS])
    # An array can be iterated over, but it is samples and not a list of inputs.
    return not (parts and origin is Iterable and isinstance(value, np.ndarray | bytes))
