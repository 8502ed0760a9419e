"""An output folder's record of what we wrote there, and from what."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import quote, unquote

from pat_tools.corpus.outputs.origins import Origin
from pat_tools.formats.files import atomic, is_at

NAME = ".pat-tools-written"
PENDING = "-"
SPARE_LINES = 100


class Entry(NamedTuple):
    checksum: str
    cache_key: str  # the digest of all that it was made from
    stamp: str = PENDING  # the file's, once it is in place
    origin: Origin = Origin()


def line(name: str, entry: Entry) -> bytes:
    """Encode an entry. The final full stop shows that a full disk did not cut the line short."""
    origin = ",".join(map(_quoted, entry.origin))
    return f"\n{_quoted(name)} {entry.checksum} {entry.cache_key} {entry.stamp} {origin} .".encode()


def _quoted(text: str) -> str:
    return quote(os.fsencode(text))


def _unquoted(text: str) -> str:
    return unquote(text, errors="surrogateescape")


class Ledger:
    """Lines are only ever added, under a lock, until the whole file is replaced."""

    def __init__(self, folder: str) -> None:
        self.path = Path(folder, NAME)
        self._entries: dict[str, list[Entry]] = {}
        self._inode = self._offset = self._lines = 0

    def entries(self, name: str) -> list[Entry]:
        """The last version of that file to land, and any that may have landed since."""
        return self._entries.get(name, [])

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    def refreshed(self) -> Ledger:
        """Read what any process has added since the last read, and return this ledger."""
        with suppress(FileNotFoundError, NotADirectoryError), self.path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_ino != self._inode or status.st_size < self._offset:
                self._entries, self._inode, self._offset, self._lines = {}, status.st_ino, 0, 0
            file.seek(self._offset)
            text = file.read().decode("ascii", "replace")
            self._offset += len(text) if text.endswith(" .") else max(text.rfind("\n"), 0)
            for cells in map(str.split, text.split("\n")):
                if len(cells) in (5, 6) and cells[-1] == ".":  # Release 0.1 wrote no origin.
                    name, origin = _unquoted(cells[0]), "".join(cells[4:-1]).split(",")[:3]
                    entry = Entry(cells[1], cells[2], cells[3], Origin(*map(_unquoted, origin)))
                    self._entries[name] = [*(self.entries(name) if entry.stamp == PENDING else ()), entry]
                    self._lines += 1
        return self

    def tidy(self) -> None:
        """Drop the lines that later ones replaced, once they are many."""
        if self.refreshed()._lines < 3 * len(self._entries) + SPARE_LINES:
            return
        with suppress(OSError), locked(self.path) as (_, alone):
            if alone:
                with atomic(self.path) as file:
                    entries = self.refreshed()._entries.items()
                    file.writelines(line(name, entry) for name, own in entries for entry in own)


@lru_cache(maxsize=4)
def of(folder: str, _run: bytes) -> Ledger:
    """The folder's ledger. Each process keeps its own copy for a run."""
    return Ledger(folder)


@contextmanager
def locked(path: str | Path) -> Iterator[tuple[BinaryIO, bool]]:
    """The ledger, open for appending, and whether its disk has locks."""
    while True:
        with open(path, "ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
            except OSError:
                alone = False
            else:
                alone = True
            if is_at(file.fileno(), path):  # or it was tidied while we waited
                yield file, alone
                return
