"""Matching a recording with the entries or files whose paths end most like its own."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from pat_tools.corpus.source import Source
from pat_tools.formats import kinds
from pat_tools.formats.files import STANDARD
from pat_tools.formats.tables import tracks

type Key = tuple[str, ...]


def key(name: str) -> Key:
    """A path's folders and stem, which a recording shares with its tracks."""
    base, channel, *_ = *re.split(r":ch(\d+)$", name), ""
    stem, dot, ending = base.rpartition(".")
    if base.lower().endswith(tracks.ENDING):
        base = base[: -len(tracks.ENDING)]
    elif dot + ending.lower() in kinds.AUDIO_ENDINGS | kinds.RAW_ENDINGS | {".csv", ".pitchtier"}:
        base = stem
    return PurePosixPath(f"{base}.ch{channel}" if channel else base).parts


def file_key(file: str) -> Key:
    """The key of a side file, whatever its ending."""
    return key(file if file.lower().endswith(tracks.ENDING) else os.path.splitext(file)[0])


def channel_stems(stem: str, source: Source) -> list[str]:
    """A channel's own stem comes before that of the whole recording."""
    return [f"{stem}.ch{source.channel}", stem] if source.channel else [stem]


def source_keys(source: Source) -> list[Key]:
    """The keys to look a source up by: its name, which may be a list's key, and then its path."""
    names = [source.name.removesuffix(f":ch{source.channel}")]
    names += [os.path.splitext(source.target)[0]] if source.is_file else []
    bases = dict.fromkeys("/".join(key(name)) for name in names)
    own = [key(stem) for base in bases for stem in channel_stems(base, source)]
    return own + source_keys(source.whole) if source.whole else own


def by_name(source: Source) -> Source:
    """A segment as a source of its own, so that it matches side files only under its own name."""
    name = source.stem if source.grid else source.name  # as its outputs are named
    return Source(name, source.stem, "", channel=source.channel, is_spooled=True)


def _shared_ending(one: Key, other: Key) -> int:
    return sum(one[-n:] == other[-n:] for n in range(1, min(len(one), len(other)) + 1))


def _shared_folders(keys: Sequence[Key]) -> int:
    levels = zip(*(own[:-1] for own in keys), strict=False)
    return len(list(takewhile(lambda level: len(set(level)) == 1, levels)))


class PathIndex[Entry]:
    """Entries by the paths of the recordings that they describe.

    The first `root` folders say nothing about which recording is meant; by default, those that all share.
    """

    def __init__(self, entries: Sequence[tuple[Key, Entry]], root: int | None = None) -> None:
        self._root = _shared_folders([own for own, _ in entries]) if root is None else root
        # By folder and stem too, as a thousand speakers may each have a 001.
        self._by_ending: dict[Key, list[tuple[Key, Entry]]] = {}
        for own, entry in entries:
            for ending in dict.fromkeys([own[-2:], own[-1:]]):
                self._by_ending.setdefault(ending, []).append((own, entry))

    @staticmethod
    def of_files(folder: str, files: Iterable[str]) -> PathIndex[str]:
        """Files under a folder, by their paths without the endings."""
        return PathIndex([(file_key(file), file) for file in files], len(PurePosixPath(folder).parts))

    def first(self, keys: Iterable[Key]) -> list[Entry]:
        """The `closest` to the first of `keys` that has any."""
        return next(filter(None, map(self.closest, keys)), [])

    def closest(self, wanted: Key) -> list[Entry]:
        """The entries whose paths end most like `wanted`, and have no folder that contradicts it."""
        for ending in wanted[-2:], wanted[-1:]:
            rivals = [
                (_shared_ending(wanted, own), own, each) for own, each in self._by_ending.get(ending, [])
            ]
            if fits := [(n, each) for n, own, each in rivals if n >= min(len(wanted), len(own) - self._root)]:
                most = max(n for n, _ in fits)
                return [each for n, each in fits if n == most]
        return []


def stems(names: Sequence[str]) -> list[str]:
    """Where outputs for recordings of these names go in a folder: below the folders that they all share."""
    keys = [("stdin",) if name == STANDARD else key(name) or ("unnamed",) for name in names]
    shared = _shared_folders(keys)
    return ["/".join(part for part in own[shared:] if part not in ("/", "..")) for own in keys]
