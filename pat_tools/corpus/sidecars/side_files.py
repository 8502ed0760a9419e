"""The one way in which recordings are paired with their labels, transcripts, tracks and segments."""

import os
from collections.abc import Iterable
from functools import lru_cache
from typing import ClassVar

from pat_tools.corpus.sidecars.index import Key, PathIndex, channel_stems, key, source_keys
from pat_tools.corpus.source import Name, Source
from pat_tools.errors import InputError, naming
from pat_tools.formats import kinds
from pat_tools.formats.files import STANDARD, files_under, is_read_once
from pat_tools.formats.labels import label_files
from pat_tools.formats.labels.textgrid import CLUSTERS_ENDING


class SideFiles:
    """Files of one kind: those under a folder, a single file, or without a `path` those beside the audio.

    An instance is pickled with each batch of work. So each process keeps what it has listed and read, under
    a token that no later run shares.
    """

    ENDINGS: ClassVar[tuple[str, ...]]  # in lower case, and in the order in which they are tried
    WHAT: ClassVar[str]  # for messages

    def __init__(self, path: Name | None = None) -> None:
        self.path, self._token = None if path is None else os.fspath(path), os.urandom(16)
        self.is_folder = self.path not in (None, STANDARD) and os.path.isdir(self.path or "")
        self._piped: str | None = None  # A worker could not read a pipe again.
        if self.path and self.is_folder:
            _listing(self, self.path)  # This refuses a folder that has none.
        elif self.path is not None and is_read_once(self.path):
            with naming(self.path):
                self._piped = self._load(self.path)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SideFiles) and other._token == self._token

    def __hash__(self) -> int:
        return hash(self._token)

    @property
    def cache_key(self) -> object:
        """Files count only for the recordings that read them, through `files_for`."""
        return self._piped

    @property
    def files(self) -> list[str]:
        """All the side files that the user named, directly or by their folder."""
        if self.path is None:
            return []
        return _listing(self, self.path)[0] if self.is_folder else [self.path]

    def files_for(self, source: Source) -> list[str]:
        """The files that may be read for a recording."""
        return self.candidates(source)

    def candidates(self, source: Source, keys: Iterable[Key] | None = None) -> list[str]:
        """The files that match a recording best, or else match `keys` in its place, the likeliest first."""
        if self.path is not None:
            return self.matching(source_keys(source) if keys is None else keys)
        if not source.is_file:
            return []
        folder, name = os.path.split(source.target)
        stems = channel_stems(os.path.splitext(name)[0], source)
        return self._in_order(_listing(self, folder)[1].first(map(key, stems) if keys is None else keys))

    def matching(self, keys: Iterable[Key]) -> list[str]:
        """As `candidates`, for something that is not a recording."""
        if self.path is None or not self.is_folder:
            return self.files
        return self._in_order(_listing(self, self.path)[1].first(keys))

    def text(self, file: str) -> str:
        return self._piped if self._piped is not None and file == self.path else self._load(file)

    @staticmethod
    def refuse_rivals(file: str, candidates: Iterable[str]) -> None:
        """Only different formats in one folder have an order among them."""
        for other in candidates:
            is_apart = os.path.dirname(other) != os.path.dirname(file)
            if other != file and (is_apart or kinds.ending(other) == kinds.ending(file)):
                raise InputError(f"{other} matches the recording equally well")

    def _load(self, file: str) -> str:
        return label_files.load(file)

    def _usable(self, files: list[str]) -> list[str]:
        """Of a folder's files with the right endings, those that count. Our own clusters do not."""
        return [file for file in files if not file.lower().endswith(CLUSTERS_ENDING.lower())]

    def _in_order(self, files: list[str]) -> list[str]:
        return sorted(files, key=lambda file: (self.ENDINGS.index(kinds.ending(file)), file))


@lru_cache(maxsize=2**16)  # A shuffled list comes back to each of its folders.
def _listing(kind: SideFiles, folder: str) -> tuple[list[str], PathIndex[str]]:
    """The files of that kind under the folder that was named, or directly in a recording's folder."""
    names = _names_in(folder) if kind.path is None else files_under(folder, kind.ENDINGS)
    files = kind._usable([os.path.join(folder, name) for name in names if kinds.ending(name) in kind.ENDINGS])
    if kind.path is not None and not files:
        raise InputError(f"{folder}: found no {kind.WHAT} in this folder")
    return files, PathIndex.of_files(folder, files)


def _names_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder or ".") as entries:
            return [entry.name for entry in entries if not entry.is_dir()]
    except OSError:  # The audio fails in its turn, and is named then.
        return []
