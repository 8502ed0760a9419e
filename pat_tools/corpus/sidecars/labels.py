"""Pairing recordings with their phone labels."""

import os
from dataclasses import replace
from functools import lru_cache, partial

from pat_tools.corpus.sidecars.index import PathIndex, by_name, key, source_keys
from pat_tools.corpus.sidecars.side_files import SideFiles
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats.labels import label_files
from pat_tools.formats.labels.spans import AudioInfo, Span, fit


class Labels(SideFiles):
    """The labels in a file, a folder, an MLF or a CTM, those beside the audio, or one recording's `Segments`.

    A path that is of no use to any recording is refused at once.
    """

    ENDINGS, WHAT = label_files.ENDINGS, "label files"

    def __init__(self, given: Name | Segments | None = None, tier: str | None = None) -> None:
        self.tier, self._segments = tier, given if isinstance(given, Segments) else None
        super().__init__(None if isinstance(given, Segments) else given)
        if self.path is not None and not self.is_folder:
            with naming(self.path):
                _given(self, self.path)

    @staticmethod
    def unless(unwanted: bool, given: Name | Segments | None, tier: str | None) -> Labels | None:
        if unwanted and (given is not None or tier is not None):
            raise UsageError("--no-labels excludes --labels and --tier")
        return None if unwanted else Labels(given, tier)

    @property
    def cache_key(self) -> object:
        return super().cache_key, self.tier, self._segments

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
        if own := self._segments:
            if not alone:
                raise UsageError("labels that are given as an object serve one recording, not several")
            spans = map(Span, own.starts.tolist(), own.ends.tolist(), own.labels, strict=True)
            return fit(spans, duration, reach=float(own.ends.max(initial=0)), complete=False)
        files = self.candidates(source)
        for file in files:
            with naming(file):
                self.refuse_rivals(file, files)
                is_given = file == self.path
                contents = _given(self, file) if is_given else _Contents(self.text(file), file, self.tier)
                reader = contents.reader(source, alone=alone or not is_given)
                delay = partial(source.praat_delay, path=file)
                found = reader(AudioInfo(duration, rate, source.channel, delay)) if reader else None
            if found and any(map(str.strip, found.labels)):
                return found
        return None

    def files_for(self, source: Source) -> list[str]:
        own = self.candidates(by_name(source)) if source.whole else []
        return own + self.candidates(source.whole or source)


class _Contents:
    """The recordings that one file describes."""

    def __init__(self, text: str, path: str, tier: str | None) -> None:
        readers = label_files.readers(text, path, tier)
        self._only = readers[0][1] if len(readers) == 1 else None
        self._index = PathIndex([(key(name or os.path.splitext(path)[0]), each) for name, each in readers])

    def reader(self, source: Source, *, alone: bool) -> label_files.Reader | None:
        if alone and self._only:
            return self._only
        for wanted in source_keys(source):
            if len(best := self._index.closest(wanted)) > 1:
                raise InputError(f"{len(best)} of its entries match the recording equally well")
            if best:
                return best[0]
        return None


@lru_cache(maxsize=1)
def _of_whole(labels: Labels, whole: Source, duration: float, rate: int, alone: bool) -> Segments | None:
    """A long recording's parts come in a row, and would each read all its labels."""
    return labels.find(whole, duration, rate, alone=alone)


@lru_cache(maxsize=2)
def _given(labels: Labels, path: str) -> _Contents:
    if not (text := labels.text(path)) or text.isspace():
        raise InputError("it is empty")
    return _Contents(text, path, labels.tier)
