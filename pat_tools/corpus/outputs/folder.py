"""An output folder: which of its files are up to date, and which are not ours to replace."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from zlib_ng import zlib_ng

from pat_tools.corpus.outputs import ledger
from pat_tools.corpus.outputs.ledger import Entry
from pat_tools.corpus.outputs.origins import Origin
from pat_tools.corpus.source import Name, Source
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats.files import atomic, stamp

INNER_ENDINGS = ".f0", ".clusters", ".summary", ".measures", ".measures-summary", ".points", ".params"
UNKNOWN = "?"  # the cache key of an output whose input may have changed unnoticed; it never matches


@dataclass(frozen=True)
class Output:
    folder: str
    name: str
    run: bytes
    force: bool
    cache_key: str = UNKNOWN
    entries: Sequence[Entry] = ()  # the ledger's, when the run began
    source: Source | None = None  # the recording that it is to be made from
    root: str = ""  # the folder's real path
    has_moved: bool = False  # The source's folder is known to be the one that it was made from.

    @property
    def path(self) -> str:
        return os.path.join(self.folder, self.name)

    def is_plainly_current(self) -> bool:
        """A quick form of `is_current` that compares only the cache key and the file's size and times."""
        known = self.entries[0] if self.entries and not self.force and self.cache_key != UNKNOWN else None
        return known is not None and known.cache_key == self.cache_key and known.stamp == stamp(self.path)

    def is_current(self) -> bool:
        """The resume rule: return True to keep the existing file, or False to write it.

        A file is kept if it is as we wrote it and has this run's cache key. A file that was edited, is not
        ours or was made from another recording raises `InputError`. With `force`, every file is written.
        """
        if self.force or not (now := stamp(self.path)):
            return False
        with naming(self.path):
            if not (own := [each for each in self.entries if each.stamp == now]):
                own = self._by_content(now)
            if not own:
                cause = "was edited since we wrote it" if self.entries else "is not a file that we wrote"
                raise InputError(f"{cause}, so it is kept; --force replaces it")
            if self.cache_key != UNKNOWN and any(each.cache_key == self.cache_key for each in own):
                return True
            if not self._is_made_from(origin := own[-1].origin):
                raise InputError(
                    f"was made from another recording, {origin.path}, so it is kept; "
                    "use another --out-dir, or --force to replace it"
                )
        return False

    def _is_made_from(self, origin: Origin) -> bool:
        if not self.source or self.has_moved:
            return True
        return origin.is_where(self.source.location, self.root) or origin.has_content_of(self.source)

    def _by_content(self, now: str) -> list[Entry]:
        """Find the file's entries by checksum, for when it was copied, touched or written by another run."""
        if not os.path.isfile(self.path):
            return []
        with (
            ledger.locked(os.path.join(self.folder, ledger.NAME)) as (record, _),
            open(self.path, "rb") as file,
        ):
            entries = ledger.of(self.folder, self.run).refreshed().entries(self.name)
            if own := [each for each in entries if each.stamp == stamp(file.fileno())]:
                return own
            checksum = _checksum(iter(lambda: file.read(2**20), b"")) if entries else None
            own = [each._replace(stamp=now) for each in entries if each.checksum == checksum]
            if own:  # so that the next run need not read it
                record.write(ledger.line(self.name, own[-1]))
        return own

    def write(self, chunks: Iterable[bytes]) -> None:
        path, origin = self.path, Origin.of(self.source, self.root) if self.source else Origin()

        def written(file: BinaryIO) -> Iterator[bytes]:
            for chunk in chunks:
                file.write(chunk)
                yield chunk

        def land(draft: str, final: str) -> None:
            self.is_current()  # someone may have edited it while we worked
            with ledger.locked(os.path.join(self.folder, ledger.NAME)) as (record, _):
                record.write(ledger.line(self.name, entry))
                record.flush()  # before the file appears, so that a kill in between leaves nothing unclaimed
                os.replace(draft, final)
                record.write(ledger.line(self.name, entry._replace(stamp=stamp(final) or ledger.PENDING)))

        with naming(path, OSError):
            if not os.path.isdir(parent := os.path.dirname(path) or "."):
                os.makedirs(parent, exist_ok=True)
            with atomic(path, land) as file:
                entry = Entry(_checksum(written(file)), self.cache_key, origin=origin)


def _checksum(chunks: Iterable[bytes]) -> str:
    """The CRC is zlib's, which would take a tenth of pat-analyze's time with zlib's own code."""
    size = crc = 0
    for chunk in chunks:
        size, crc = size + len(chunk), zlib_ng.crc32(chunk, crc)
    return f"{size}:{crc:08x}"


def _is_of(name: str, ending: str) -> bool:
    """A .clusters.TextGrid is not an aligner's .TextGrid, nor a .f0.png a .png."""
    return name.endswith(ending) and not name.removesuffix(ending).endswith(INNER_ENDINGS)


class Folder:
    def __init__(self, path: Name) -> None:
        self.path, self._run = os.fspath(path), os.urandom(16)
        with naming(path):
            self.ledger = ledger.of(self.path, self._run).refreshed()
        self._root = os.path.join(os.path.realpath(path), "")
        self._moved: set[str] = set()

    def __contains__(self, path: object) -> bool:
        """Whether we wrote that file, perhaps a moment ago in another run."""
        name = str(path).removeprefix(self._root)
        return name != path and bool(self.ledger.entries(name) or self.ledger.refreshed().entries(name))

    def names(self, sources: Sequence[Source], ending: str) -> list[str]:
        """The name of each source's output. Two that coincide, or one outside the folder, are refused."""
        owners: dict[str, Source] = {}
        for source in sources:
            name = os.path.normpath(source.stem + ending)
            if name.startswith(("/", "../")):
                raise UsageError(f"{source.name} would be written outside {self.path}")
            if name in owners:
                raise UsageError(f"{owners[name].name} and {source.name} would both be written to {name}")
            owners[name] = source
        return list(owners)

    def follow_moves(self, names: Sequence[str], sources: Sequence[Source]) -> None:
        """Find the folders of recordings that have moved. If half are unchanged, the rest were edited."""
        moves: dict[tuple[str, str], list[tuple[str, Origin, Source]]] = {}
        for name, source in zip(names, sources, strict=True):
            if (
                (entries := self.ledger.entries(name))
                and (origin := entries[-1].origin).path
                and origin.is_gone
            ):
                folders = os.path.dirname(origin.path), os.path.dirname(source.location)
                moves.setdefault(folders, []).append((name, origin, source))
        for moved in moves.values():
            if 2 * sum(origin.has_content_of(source) for _, origin, source in moved) >= len(moved):
                self._moved.update(name for name, _, _ in moved)

    def output(self, name: str, cache_key: str, source: Source | None = None, *, force: bool) -> Output:
        entries, has_moved = self.ledger.entries(name), name in self._moved
        return Output(self.path, name, self._run, force, cache_key, entries, source, self._root, has_moved)

    def prune(self, ending: str, wanted: Collection[str], read: Iterable[Name]) -> None:
        """Remove the other files of this ending that are as we wrote them, but for those that are `read`."""
        spared = set(wanted) | {os.path.realpath(path).removeprefix(self._root) for path in read}
        for name in [name for name in self.ledger.names if _is_of(name, ending) and name not in spared]:
            output = self.output(name, UNKNOWN, force=False)
            # A ledger may have come from anyone, with the folder.
            if os.path.realpath(output.path) == self._root + name:
                with suppress(InputError, FileNotFoundError):
                    output.is_current()
                    os.remove(output.path)
