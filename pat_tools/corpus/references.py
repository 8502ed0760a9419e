"""Pairing recordings or estimates with the tracks that describe them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pat_tools.corpus.inputs import Name, files_under
from pat_tools.dsp.contour import Contour
from pat_tools.errors import InputError, naming
from pat_tools.formats import audio, tracks

Key = tuple[str, ...]


def key(name: str) -> Key:
    """A path's folders and stem, which a recording shares with its tracks."""
    base, _, channel = name.partition(":ch")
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
    """The tracks in one CSV file, or in a folder that has a file for each recording."""

    def __init__(self, path: Name, columns: Sequence[str] = ("f0",)) -> None:
        self.path, self._columns = os.fspath(path), columns
        self._by_stem: dict[str, list[tuple[Key, Contour | str]]] = {}
        self._only: Contour | None = None
        for name, entry in self._entries():
            self._by_stem.setdefault("".join(key(name)[-1:]), []).append((key(name), entry))

    def _entries(self) -> Iterator[tuple[str, Contour | str]]:
        if os.path.isdir(self.path):
            yield from ((file, file) for file in csv_files(self.path))
            return
        with naming(self.path):
            contours = tracks.read(self.path, self._columns)
        if len(contours) == 1:
            (self._only,) = contours.values()
        yield from ((name or self.path, contour) for name, contour in contours.items())

    def find(self, *names: str, alone: bool) -> Contour:
        """The track whose path ends most like one of `names`.

        A file with one track serves a recording that is `alone` in its run, whatever their names.
        """
        if alone and self._only:
            return self._only
        for wanted in map(key, names):
            rivals = self._by_stem.get("".join(wanted[-1:]), [])
            shared = [_shared_ending(wanted, own) for own, _ in rivals]
            best = [entry for (_, entry), count in zip(rivals, shared, strict=True) if count == max(shared)]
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
