"""Where results go, and the rules that keep them from replacing anything precious."""

import os
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, unquote

from pat_tools.corpus.inputs import Name, Source
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats.files import STANDARD, atomic

LEDGER = ".pat-tools-written"


def refuse_overwriting(outputs: Iterable[Name], inputs: Iterable[Name | None]) -> None:
    """Refuse an output that is an input under any name."""
    existing = {identity: path for path in outputs if path != STANDARD and (identity := _identity(path))}
    for path in (STANDARD, *inputs) if existing else ():
        if path is not None and (identity := _identity(path)) in existing:
            raise UsageError(f"the output {existing[identity]} is also an input")


def _identity(path: Name) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(0 if path == STANDARD else path)
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None


@contextmanager
def single(path: Name, *, binary: bool = False) -> Iterator[BinaryIO]:
    """Standard output for `-`, or else a file that appears only if the context ends well."""
    if path != STANDARD:
        with naming(path, OSError), atomic(Path(path)) as file:
            yield file
        return
    if sys.stdout is None:
        raise UsageError("standard output is closed; use -o FILE")
    if binary and sys.stdout.isatty():
        raise UsageError("will not write binary data to a terminal; use -o FILE or a pipe")
    with naming("standard output", OSError):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def save(path: Name, content: bytes) -> None:
    with single(path, binary=True) as file:
        file.write(content)


@dataclass(frozen=True)
class Output:
    """One file in an output folder."""

    folder: str
    name: str
    replaceable: frozenset[str] | None  # checksums of what we wrote there; None for anything

    @cached_property
    def path(self) -> Path:
        return Path(self.folder, self.name)

    def check(self) -> None:
        if self.replaceable is None:
            return
        with naming(self.path), suppress(FileNotFoundError), self.path.open("rb") as file:
            if _checksum(iter(lambda: file.read(2**20), b"")) not in self.replaceable:
                cause = "was edited since we wrote it" if self.replaceable else "is not a file that we wrote"
                raise InputError(f"{cause}, so it is kept; --force replaces it")

    def write(self, chunks: Iterable[bytes]) -> None:
        path = self.path

        def written(file: BinaryIO) -> Iterator[bytes]:
            for chunk in chunks:
                file.write(chunk)
                yield chunk

        with naming(path):
            if not path.parent.is_dir():
                path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path) as file:
                entry = f"\n{_checksum(written(file))} {quote(os.fsencode(self.name))}"
                # Noted before the file appears, so that a kill in between leaves nothing unclaimed.
                with open(os.path.join(self.folder, LEDGER), "ab", buffering=0) as ledger:
                    ledger.write(entry.encode())


def _checksum(chunks: Iterable[bytes]) -> str:
    size = crc = 0
    for chunk in chunks:
        size, crc = size + len(chunk), zlib.crc32(chunk, crc)
    return f"{size}:{crc:08x}"


class Folder:
    """An output folder. Its hidden ledger lists the checksum of every file that we wrote into it."""

    def __init__(self, path: Name) -> None:
        self.path = os.fspath(path)
        self._written: dict[str, set[str]] = {}
        with naming(path), suppress(FileNotFoundError):
            for entry in Path(path, LEDGER).read_text("ascii", "replace").splitlines():
                checksum, _, name = entry.partition(" ")
                self._written.setdefault(unquote(name, errors="surrogateescape"), set()).add(checksum)

    def earlier_outputs(self) -> set[str]:
        return {os.path.abspath(os.path.join(self.path, name)) for name in self._written}

    def plan(self, sources: Sequence[Source], ending: str, *, force: bool) -> list[Output]:
        """Each source's output. Two that coincide, or one outside the folder, are refused."""
        owners: dict[str, Source] = {}
        for source in sources:
            name = os.path.normpath(source.stem + ending)
            if name.startswith(("/", "../")):
                raise UsageError(f"{source.name} would be written outside {self.path}")
            if name in owners:
                raise UsageError(f"{owners[name].name} and {source.name} would both be written to {name}")
            owners[name] = source
        return [
            Output(self.path, name, None if force else frozenset(self._written.get(name, ())))
            for name in owners
        ]
