"""Pairing recordings, or estimates, with the pitch tracks that describe them."""

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import ClassVar

from pat_tools.corpus.sidecars.index import Key, PathIndex, file_key, key, source_keys
from pat_tools.corpus.sidecars.side_files import SideFiles
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.tracks.contour import Contour, PitchPoints
from pat_tools.errors import InputError, naming, notify
from pat_tools.formats.files import files_under, read_text
from pat_tools.formats.tables import tracks

TIER_ENDING = tracks.TIER_ENDING.lower()


class Tracks(SideFiles):
    """The tracks in a CSV file, in a folder with a file for each recording or beside the audio, or a contour.

    The first of `columns` that a file has is read. The files whose real paths are `excluded` do not count.
    """

    ENDINGS: ClassVar[tuple[str, ...]] = (".csv",)
    WHAT = f"{tracks.ENDING} files"

    def __init__(
        self,
        given: Name | Contour | None = None,
        columns: Sequence[str] = ("f0",),
        excluded: Iterable[str] = (),
    ) -> None:
        self._columns, self._excluded = columns, frozenset(excluded)
        self._contour = given if isinstance(given, Contour) else None
        super().__init__(None if isinstance(given, Contour) else given)
        if self.path is not None and not self.is_folder:
            _contents(self, self.path)

    @property
    def cache_key(self) -> object:
        return super().cache_key, self._columns, self._contour

    def of(self, source: Source, *, alone: bool) -> Contour:
        if self.path is None and not self._contour:
            if not (files := self.candidates(source.whole or source)):
                stem = os.path.splitext(os.path.basename((source.whole or source).name))[0]
                raise InputError(f"found no {stem}{tracks.ENDING} beside it")
            return self._only_one(files[0])
        return self.find(source_keys(source), alone=alone)

    def find(self, keys: Sequence[Key], *, alone: bool) -> Contour:
        """The track that is closest to the first of `keys` to have one.

        A single track serves a recording that is `alone` in its run, whatever their names. A single
        PitchTier serves all.
        """
        best: Sequence[Contour | str]
        if self.is_folder:
            best = self.matching(keys)
        else:
            only, index = _contents(self, self.path) if self.path else (self._contour, PathIndex[Contour]([]))
            best = [only] if only and (alone or isinstance(only, PitchPoints)) else index.first(keys)
        if len(best) > 1:
            raise InputError(f"{len(best)} tracks in {self.path} match it equally well")
        if not best:
            raise InputError(
                f"{self.path} has no track for it" if self.path else "one track cannot serve many"
            )
        return self._only_one(best[0]) if isinstance(best[0], str) else best[0]

    def files_for(self, source: Source) -> list[str]:
        return [] if self._contour else self.candidates(source if self.path else source.whole or source)

    def _load(self, file: str) -> str:
        return read_text(file)

    def _read(self, file: str) -> dict[str, Contour]:
        with naming(file):
            return tracks.decode(self.text(file), self._columns, tiers=TIER_ENDING in self.ENDINGS)

    def _only_one(self, file: str) -> Contour:
        if len(contours := list(self._read(file).values())) > 1:
            raise InputError(
                f"{file}: it holds the tracks of {len(contours)} recordings, where one is needed"
            )
        return contours[0]

    def _usable(self, files: list[str]) -> list[str]:
        """The `.f0.csv` files, or in a folder that was named and has none, all CSV."""
        chosen = [file for file in files if file.lower().endswith(tracks.ENDING)] or files * self.is_folder
        return [file for file in chosen if not self._excluded or os.path.realpath(file) not in self._excluded]


class TracksOrTiers(Tracks):
    """PitchTiers will do too. Where a folder has both for a recording, the CSV counts."""

    ENDINGS, WHAT = (".csv", TIER_ENDING), f"{tracks.ENDING} files or PitchTiers"

    def __init__(self, given: Name | Contour) -> None:
        super().__init__(given)
        if self.path and self.is_folder:
            tiers = {os.path.join(self.path, name) for name in files_under(self.path, (TIER_ENDING,))}
            if unused := sorted(tiers - set(self.files)):
                notify(
                    f"{len(unused)} PitchTiers, such as {unused[0]}, are passed over for the CSV beside them"
                )

    def _usable(self, files: list[str]) -> list[str]:
        tiers = [file for file in files if file.lower().endswith(TIER_ENDING)]
        tables = super()._usable([file for file in files if not file.lower().endswith(TIER_ENDING)])
        taken = set(map(file_key, tables))
        return tables + [file for file in tiers if file_key(file) not in taken]


@lru_cache(maxsize=2)
def _contents(files: Tracks, path: str) -> tuple[Contour | None, PathIndex[Contour]]:
    """A file's track if it has only one, and all by their names."""
    contours = files._read(path)
    only = next(iter(contours.values())) if len(contours) == 1 else None
    return only, PathIndex([(key(name or path), each) for name, each in contours.items()])
