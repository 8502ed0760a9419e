"""Cache keys: digests of the recording, side files, options, model and version behind an output."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any

from pat_tools import __version__
from pat_tools.corpus.source import Source
from pat_tools.formats.files import stamp


class _Digester(pickle.Pickler):
    """Walks any object, so that no new option can be forgotten. Nothing is ever unpickled."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            return NotImplemented
        if hasattr(type(value), "cache_key"):  # it holds more than its meaning
            return tuple, ((type(value).__name__, value.cache_key),)
        if is_dataclass(value):  # without its cached properties
            return tuple, ((type(value).__name__, *(getattr(value, each.name) for each in fields(value))),)
        return NotImplemented


def digest(*values: object) -> str:
    """A digest of these values and of the program's version."""
    total = hashlib.sha256()
    digester = _Digester(SimpleNamespace(write=total.update), 4)
    digester.fast = True  # equal things count alike, whether or not they are one object
    digester.dump((__version__, values))
    return total.hexdigest()[:20]


class CacheKeys:
    """The cache keys of a run's sources, by their numbers. Each is computed only when it is asked for.

    Every key depends on `common`. With `by_speaker`, each also depends on its speaker's other recordings.
    """

    def __init__(
        self,
        common: object,
        sources: Sequence[Source],
        reads: Callable[[Source], Sequence[str]] | None,
        by_speaker: bool,
    ) -> None:
        self._sources = sources
        self.reads = cache(lambda number: reads(sources[number]) if reads else ())
        self._common, self._stamp = cache(lambda: digest(common)), cache(stamp)
        self._version, self._speaker = cache(self._of_source), cache(self._of_speaker)
        self._members: dict[str, list[int]] = {}
        for number, source in enumerate(sources if by_speaker else ()):
            for speaker in source.speakers:
                self._members.setdefault(speaker, []).append(number)

    def of(self, number: int) -> str | None:
        """The source's cache key, or None if a change in its inputs could go unnoticed."""
        parts = self._version(number), *map(self._speaker, self._sources[number].speakers)
        return digest(self._common(), parts) if all(parts) else None

    def _of_source(self, number: int) -> object:
        own = self._sources[number].version()
        return own and (own, [(file, self._stamp(file)) for file in self.reads(number)])

    def _of_speaker(self, speaker: str) -> str | None:
        own = self._members.get(speaker, [])
        is_known = all(self._version(number) or not self._sources[number].is_command for number in own)
        return digest(list(map(self._version, own))) if is_known else None
