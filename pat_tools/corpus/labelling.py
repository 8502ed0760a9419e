"""Pairing recordings with their phone labels."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

from pat_tools.corpus.inputs import files_under
from pat_tools.corpus.references import PathIndex, by_name, channel_stems, key, source_keys
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.segments import Segments
from pat_tools.dsp.stream import Stream
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats import labels
from pat_tools.formats.files import STANDARD, is_read_once
from pat_tools.formats.spans import Recording
from pat_tools.formats.textgrid import CLUSTERS_ENDING


class Labels:
    """The labels in a file, a folder, an MLF or a CTM, or without a `path` those beside the audio.

    A `path` that is of no use to any recording is refused at once.
    """

    def __init__(self, path: Name | None = None, tier: str | None = None) -> None:
        self.path, self.tier = None if path is None else os.fspath(path), tier
        # This is pickled anew with each batch of work, so what it has read is kept by the process
        # instead, under a key that no later run shares.
        self._run = os.urandom(16)
        self._piped: str | None = None  # what a worker could not read again
        self._is_folder = self.path not in (None, STANDARD) and os.path.isdir(self.path or "")
        if self.path is None:
            return
        if self._is_folder:
            _tree(self.path, self._run)
            return
        with naming(self.path):
            if is_read_once(self.path):
                self._piped = labels.load(self.path)
            self._given(self.path)

    @staticmethod
    def unless(unwanted: bool, path: Name | None, tier: str | None) -> Labels | None:
        if unwanted and (path is not None or tier is not None):
            raise UsageError("--no-labels excludes --labels and --tier")
        return None if unwanted else Labels(path, tier)

    @property
    def recipe(self) -> object:
        return self.tier, self._piped

    def of(self, source: Source, stream: Stream, *, alone: bool) -> Segments | None:
        """In the stream's time. A part has labels under its own key, as in Kaldi, or else its recording's."""
        if not source.whole:
            return self.find(source, stream.duration, stream.rate, alone=alone)
        if source.parts and self.path:
            start, end = source.parts.starts[0], min(source.parts.ends[0], stream.total)
            try:
                own = self.find(by_name(source), end - start, stream.rate, alone=False)
            except InputError:  # or in the recording's time, as lsp-align writes them
                own, start = self.find(by_name(source), stream.total, stream.rate, alone=False), 0
            if own:
                return own.within(stream.start - start, stream.duration)
        whole = replace(source.whole, channel=source.channel)
        found = _of_whole(self, whole, stream.total, stream.rate, alone)
        return found and found.within(stream.start, stream.duration)

    def find(self, source: Source, duration: float, rate: int, *, alone: bool) -> Segments | None:
        """The phones as they are spelled, or None if the recording has no timed labels.

        A file for one recording serves a source that is `alone` in its run, whatever their names.
        """
        files = self._files(source)
        for file in files:
            with naming(file):
                if rival := next((other for other in files if _compete(file, other)), None):
                    raise InputError(f"{rival} matches the recording equally well")
                given = file == self.path
                contents = self._given(file) if given else _Contents(labels.load(file), file, self.tier)
                reader = contents.reader(source, alone=alone or not given)
                delay = partial(source.praat_delay, path=file)
                found = reader(Recording(duration, rate, source.channel, delay)) if reader else None
            if found and any(map(str.strip, found.labels)):
                return found
        return None

    def files_for(self, source: Source) -> list[str]:
        """The files that `of` may read."""
        own = self._files(by_name(source)) if source.whole else []
        return own + self._files(source.whole or source)

    def _given(self, path: str) -> _Contents:
        return _contents(path, self._piped, self.tier, self._run)

    def _files(self, source: Source) -> list[str]:
        """In the order in which they are tried."""
        if self.path is None:
            folder, name = os.path.split(source.target)
            stems = channel_stems(os.path.splitext(name)[0], source) if source.is_file else []
            groups = [_listing(folder, self._run).get(stem, []) for stem in stems]
        elif self._is_folder:
            groups = [_tree(self.path, self._run).closest(wanted) for wanted in source_keys(source)]
        else:
            return [self.path]
        files = next(filter(None, groups), [])
        return sorted(files, key=lambda file: (labels.ENDINGS.index(labels.ending(file)), file))


class _Contents:
    """The recordings that one file describes."""

    def __init__(self, text: str, path: str, tier: str | None) -> None:
        readers = labels.readers(text, path, tier)
        self._only = readers[0][1] if len(readers) == 1 else None
        self._index = PathIndex([(key(name or os.path.splitext(path)[0]), each) for name, each in readers])

    def reader(self, source: Source, *, alone: bool) -> labels.Reader | None:
        if alone and self._only:
            return self._only
        for wanted in source_keys(source):
            if len(best := self._index.closest(wanted)) > 1:
                raise InputError(f"{len(best)} of its entries match the recording equally well")
            if best:
                return best[0]
        return None


def _compete(one: str, other: str) -> bool:
    """Only different formats in one folder have an order among them."""
    apart = os.path.dirname(one) != os.path.dirname(other)
    return one != other and (apart or labels.ending(one) == labels.ending(other))


def _label_files(folder: str, names: Sequence[str]) -> list[str]:
    usable = (name for name in names if labels.ending(name) in labels.ENDINGS)
    return [
        os.path.join(folder, name) for name in usable if not name.lower().endswith(CLUSTERS_ENDING.lower())
    ]


@lru_cache(maxsize=1)
def _of_whole(labels: Labels, whole: Source, duration: float, rate: int, alone: bool) -> Segments | None:
    """A long recording's parts come in a row, and would each read all its labels."""
    return labels.find(whole, duration, rate, alone=alone)


@lru_cache(maxsize=2)
def _contents(path: str, piped: str | None, tier: str | None, run: bytes) -> _Contents:
    text = labels.load(path) if piped is None else piped
    if not text or text.isspace():
        raise InputError("it is empty")
    return _Contents(text, path, tier)


@lru_cache(maxsize=2)
def _tree(folder: str, run: bytes) -> PathIndex[str]:
    if not (files := _label_files(folder, files_under(folder, labels.ENDINGS))):
        raise InputError(f"{folder}: found no label files in this folder")
    return PathIndex.of_files(folder, files)


@lru_cache(maxsize=2**16)  # a shuffled list comes back to each of its folders
def _listing(folder: str, run: bytes) -> dict[str, list[str]]:
    """A folder's label files by stem."""
    try:
        with os.scandir(folder or ".") as entries:
            names = [entry.name for entry in entries if not entry.is_dir()]
    except OSError:  # the audio fails in its turn, and is named then
        return {}
    by_stem: dict[str, list[str]] = {}
    for file in _label_files(folder, names):
        by_stem.setdefault(os.path.splitext(os.path.basename(file))[0], []).append(file)
    return by_stem
