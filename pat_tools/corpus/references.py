"""Pairing recordings or estimates with the tracks that describe them."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePosixPath

from pat_tools.corpus.inputs import Inputs, files_under
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.contour import Contour, PitchPoints
from pat_tools.errors import InputError, UsageError, naming, notify
from pat_tools.formats import kinds, tracks
from pat_tools.formats.files import STANDARD

type Key = tuple[str, ...]


def key(name: str) -> Key:
    """A path's folders and stem, which a recording shares with its tracks."""
    base, channel, *_ = *re.split(r":ch(\d+)$", name), ""
    stem, dot, ending = base.rpartition(".")
    if base.lower().endswith(tracks.ENDING):
        base = base[: -len(tracks.ENDING)]
    elif dot + ending.lower() in kinds.AUDIO_ENDINGS or dot + ending.lower() in (".csv", ".pitchtier"):
        base = stem
    return PurePosixPath(f"{base}.ch{channel}" if channel else base).parts


def channel_stems(stem: str, source: Source) -> list[str]:
    """A channel's own stem comes before that of the whole recording."""
    return [f"{stem}.ch{source.channel}", stem] if source.channel else [stem]


def source_keys(source: Source) -> list[Key]:
    """By its name, which may be a list's key, and then by its path."""
    names = [source.name.removesuffix(f":ch{source.channel}")]
    names += [os.path.splitext(source.target)[0]] if source.is_file else []
    bases = dict.fromkeys("/".join(key(name)) for name in names)
    own = [key(stem) for base in bases for stem in channel_stems(base, source)]
    return own + source_keys(source.whole) if source.whole else own


def by_name(source: Source) -> Source:
    """A part of a recording, known by nothing of that recording's."""
    name = source.stem if source.grid else source.name  # as its outputs are named
    return Source(name, source.stem, "", channel=source.channel, is_spooled=True)


def _shared_ending(one: Key, other: Key) -> int:
    return sum(one[-n:] == other[-n:] for n in range(1, min(len(one), len(other)) + 1))


def csv_files(path: str) -> list[str]:
    """A file itself, or a folder's `.f0.csv` files, or failing those its `.csv` files."""
    if not os.path.isdir(path):
        return [path]
    names = files_under(path, (tracks.ENDING,)) or files_under(path, (".csv",))
    if not names:
        raise InputError(f"{path}: found no {tracks.ENDING} files in this folder")
    return [os.path.join(path, name) for name in names]


def _with_tiers(folder: str) -> list[str]:
    """A folder's PitchTiers and `csv_files`. Where a recording has both, the CSV counts."""
    if not (
        tiers := [os.path.join(folder, name) for name in files_under(folder, (tracks.TIER_ENDING.lower(),))]
    ):
        return csv_files(folder)
    tables = [os.path.join(folder, name) for name in files_under(folder, (".csv",))]
    tables = [file for file in tables if file.lower().endswith(tracks.ENDING)] or tables
    taken = set(map(key, tables))
    if unused := [file for file in tiers if key(file) in taken]:
        notify(f"{len(unused)} PitchTiers, such as {unused[0]}, are passed over for the CSV beside them")
    return tables + [file for file in tiers if key(file) not in taken]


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
        return PathIndex(
            [(key(os.path.splitext(file)[0]), file) for file in files], len(PurePosixPath(folder).parts)
        )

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


class References:
    """The tracks in one CSV file, or in a folder that has a file for each recording.

    `estimates` has each file or folder that is being scored, with its `csv_files`. With `tiers`,
    PitchTiers will do too.
    """

    def __init__(
        self,
        path: Name,
        columns: Sequence[str] = ("f0",),
        estimates: Iterable[tuple[str, list[str]]] = (),
        *,
        tiers: bool = False,
    ) -> None:
        self.path, self._columns, self._tiers = os.fspath(path), columns, tiers
        self.files = _with_tiers(self.path) if tiers and os.path.isdir(path) else csv_files(self.path)
        self._only = None
        self._index: PathIndex[Contour | str]
        if os.path.isdir(self.path):
            excluded = _kept_apart(estimates, self.path)
            self.files = [file for file in self.files if os.path.realpath(file) not in excluded]
            root = len(PurePosixPath(self.path).parts)
            self._index = PathIndex([(key(file), file) for file in self.files], root)
        else:
            with naming(self.path):
                contours = tracks.read(self.path, columns, tiers=tiers)
            self._only = next(iter(contours.values())) if len(contours) == 1 else None
            self._index = PathIndex([(key(name or self.path), each) for name, each in contours.items()])

    @property
    def recipe(self) -> object:
        """A folder's files count only for the recordings that read them."""
        return self._columns, os.path.isdir(self.path) or self._index

    def files_for(self, *names: str) -> list[str]:
        """Those in a folder that `find` may read."""
        return [each for name in names for each in self._index.closest(key(name)) if isinstance(each, str)]

    def find(self, *names: str, alone: bool) -> Contour:
        """The track that is closest to the first of `names` to have one.

        A file with one track serves a recording that is `alone` in its run, whatever their names. One
        PitchTier serves all.
        """
        if (alone or (self._tiers and isinstance(self._only, PitchPoints))) and self._only:
            return self._only
        for name in names:
            best = self._index.closest(key(name))
            if len(best) > 1:
                raise InputError(f"{len(best)} tracks in {self.path} match it equally well")
            if best:
                return (
                    read_one(best[0], self._columns, tiers=self._tiers)
                    if isinstance(best[0], str)
                    else best[0]
                )
        raise InputError(f"{self.path} has no track for it")


def _kept_apart(estimates: Iterable[tuple[str, list[str]]], folder: str) -> set[str]:
    """Estimates in a subfolder of the references must not be scored against themselves.

    Naming the references' own folder, or a file directly in it, asks for just that.
    """
    root, apart = os.path.realpath(folder), set[str]()
    for path, files in estimates:
        real = os.path.realpath(path)
        if root != (os.path.dirname(real) if os.path.isfile(real) else real):
            apart.update(map(os.path.realpath, files))
    return apart


def read_one(path: str, columns: Sequence[str] = ("f0",), *, tiers: bool = False) -> Contour:
    with naming(path):
        contours = list(tracks.read(path, columns, tiers=tiers).values())
        if len(contours) > 1:
            raise InputError(f"it holds the tracks of {len(contours)} recordings, where one is needed")
    return contours[0]


def stems(names: Sequence[str]) -> list[str]:
    """Where outputs for recordings of these names go in a folder: below the folders that they all share."""
    keys = [("stdin",) if name == STANDARD else key(name) or ("unnamed",) for name in names]
    shared = _shared_folders(keys)
    return ["/".join(part for part in own[shared:] if part not in ("/", "..")) for own in keys]


class Counterparts:
    """For each source, the recording of the same name in a folder, or else the one file that `path` is."""

    def __init__(self, path: Name) -> None:
        with naming(path):
            os.stat(path)
        with Inputs([path]).recordings() as others:
            if any(other.is_spooled for other in others):
                raise UsageError(f"{path} is a pipe, where a file or a folder is needed")
        self._path, self._others = path, others
        self._index = PathIndex([(key(other.name), other) for other in others])

    def closest(self, source: Source, *, alone: bool) -> list[Source]:
        wanted = key((source.whole or source).name.removesuffix(f":ch{source.channel}"))
        return self._others if alone and len(self._others) == 1 else self._index.closest(wanted)

    def find(self, source: Source, *, alone: bool) -> Source:
        if len(best := self.closest(source, alone=alone)) != 1:
            raise InputError(f"{len(best)} recordings in {self._path} match it, where one is needed")
        return replace(best[0], channel=source.channel, window=source.window)
