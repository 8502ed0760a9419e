"""Pairing recordings or estimates with the tracks that describe them."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from pat_tools.corpus.inputs import Name, files_under
from pat_tools.dsp.contour import Contour
from pat_tools.errors import InputError, naming
from pat_tools.formats import audio, tracks

Key = tuple[str, ...]


def key(name: str) -> Key:
    """A path's folders and stem, which a recording shares with its tracks."""
    base, channel, *_ = *re.split(r":ch(\d+)$", name), ""
    for ending in (tracks.ENDING, ".csv", *audio.ENDINGS):
        if base.lower().endswith(ending):
            base = base[: -len(ending)]
            break
    return PurePosixPath(f"{base}.ch{channel}" if channel else base).parts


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


class References:
    """The tracks in one CSV file, or in a folder that has a file for each recording.

    Files in that folder that are among the `others`, such as the estimates being scored, are left out.
    """

    def __init__(self, path: Name, columns: Sequence[str] = ("f0",), others: Sequence[str] = ()) -> None:
        self.path, self._columns = os.fspath(path), columns
        self.files, self._only = csv_files(self.path), None
        entries: Mapping[str, Contour | str]
        if os.path.isdir(self.path):
            excluded = set(map(os.path.realpath, others))
            self.files = [file for file in self.files if os.path.realpath(file) not in excluded]
            entries = {file: file for file in self.files}
            root = len(PurePosixPath(self.path).parts)
        else:
            with naming(self.path):
                entries = {name or self.path: each for name, each in tracks.read(self.path, columns).items()}
            self._only = next(iter(entries.values())) if len(entries) == 1 else None
            folders = (key(name)[:-1] for name in entries)
            root = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False))))
        self._root = root  # how many leading folders say nothing about which recording is meant
        self._by_stem: dict[Key, list[tuple[Key, Contour | str]]] = {}
        for name, entry in entries.items():
            self._by_stem.setdefault(key(name)[-1:], []).append((key(name), entry))

    def find(self, *names: str, alone: bool) -> Contour:
        """The track whose path ends most like one of `names`, and has no folder that contradicts it.

        A file with one track serves a recording that is `alone` in its run, whatever their names.
        """
        if alone and isinstance(self._only, Contour):
            return self._only
        for wanted in map(key, names):
            rivals = [
                (_shared_ending(wanted, own), own, entry) for own, entry in self._by_stem.get(wanted[-1:], [])
            ]
            fits = [(n, entry) for n, own, entry in rivals if n >= min(len(wanted), len(own) - self._root)]
            best = [entry for n, entry in fits if n == max(n for n, _ in fits)]
            if len(best) > 1:
                raise InputError(f"{len(best)} tracks in {self.path} match it equally well")
            if best:
                return read_one(best[0], self._columns) if isinstance(best[0], str) else best[0]
        raise InputError(f"{self.path} has no track for it")


def read_one(path: str, columns: Sequence[str] = ("f0",)) -> Contour:
    with naming(path):
        contours = list(tracks.read(path, columns).values())
        if len(contours) > 1:
            raise InputError(f"it holds the tracks of {len(contours)} recordings, where one is needed")
    return contours[0]
