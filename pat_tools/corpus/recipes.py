"""Digests of all that an output depends on."""

import hashlib
import pickle
from dataclasses import fields, is_dataclass
from types import SimpleNamespace
from typing import Any

from pat_tools import __version__


class _Digester(pickle.Pickler):
    """Walks any object, so that no new option can be forgotten. Nothing is ever unpickled."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            return NotImplemented
        if hasattr(type(value), "recipe"):  # it holds more than its meaning
            return tuple, ((type(value).__name__, value.recipe),)
        if is_dataclass(value):  # without its cached properties
            return tuple, ((type(value).__name__, *(getattr(value, each.name) for each in fields(value))),)
        return NotImplemented


def digest(*values: object) -> str:
    """Of these and of the program's version."""
    total = hashlib.sha256()
    digester = _Digester(SimpleNamespace(write=total.update), 4)
    digester.fast = True  # equal things count alike, whether or not they are one object
    digester.dump((__version__, values))
    return total.hexdigest()[:20]
