"""Pairing recordings with their transcripts."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from pat_tools.corpus.inputs import files_under
from pat_tools.corpus.references import PathIndex, by_name, channel_stems, key, source_keys
from pat_tools.corpus.source import Name, Source
from pat_tools.errors import InputError, naming
from pat_tools.formats import transcripts
from pat_tools.formats.files import STANDARD, is_read_once
from pat_tools.formats.labels import ending
from pat_tools.formats.transcripts import ENDINGS, KEYED_ENDING


class Transcripts:
    """The transcripts in a file or a folder, or without a `path` those beside the audio."""

    def __init__(self, path: Name | None = None) -> None:
        self.path = None if path is None else os.fspath(path)
        self._run = os.urandom(16)  # as in `Labels`: what has been read is kept by the process, not pickled
        self._piped: str | None = None
        self._is_folder = self.path not in (None, STANDARD) and os.path.isdir(self.path or "")
        if self.path and self._is_folder:
            _folder(self.path, True, self._run)
        elif self.path is not None:
            with naming(self.path):
                if is_read_once(self.path):
                    self._piped = transcripts.load(self.path)
                _contents(self.path, self._piped, self._run)

    def find(self, source: Source, *, alone: bool) -> str:
        """A file without keys serves a source that is `alone` in its run, whatever their names.

        A part of a recording says what its interval's label does, or else has a transcript under its own key.
        """
        if source.parts and source.parts.labels[0]:
            return source.parts.labels[0]
        source, alone, timed = by_name(source) if source.whole else source, alone and not source.whole, None
        for file in self._files(source):
            try:
                with naming(file):
                    if (text := self._text(file, source, alone)) is not None:
                        return transcripts.spoken(text)
            except InputError as error:
                if not isinstance(error.__cause__, transcripts.TimedLabels):
                    raise
                timed = error  # an Audacity .txt may lie beside a transcript in a .lab
        if self.path is None:
            raise timed or InputError(
                "found no .txt or .lab transcript beside it; --text names one elsewhere"
            )
        raise timed or InputError(f"{self.path} has no transcript for it")

    @property
    def recipe(self) -> object:
        return self._piped

    def files_for(self, source: Source) -> list[str]:
        """The files that `find` may read."""
        return self._files(by_name(source) if source.whole else source)

    def _files(self, source: Source) -> list[str]:
        """In the order in which they are tried."""
        if self.path is None:
            if not source.is_file:
                return []
            folder, name = os.path.split(source.target)
            wanted = [key(stem) for stem in channel_stems(os.path.splitext(name)[0], source)]
            own, shared = _folder(folder, False, self._run)
        elif self._is_folder:
            wanted, (own, shared) = source_keys(source), _folder(self.path, True, self._run)
        else:
            return [self.path]
        files = own.first(wanted)
        stem = os.path.basename(source.stem)
        # LibriSpeech's 84-121123.trans.txt serves 84-121123-0000.flac.
        return sorted(files, key=lambda file: ENDINGS.index(ending(file))) + shared.get(
            stem.rpartition("-")[0], []
        )

    def _text(self, file: str, source: Source, alone: bool) -> str | None:
        if file != self.path and not file.lower().endswith(KEYED_ENDING):
            others = (each for each in self._files(source) if not each.lower().endswith(KEYED_ENDING))
            if rival := next(
                (each for each in others if os.path.dirname(each) != os.path.dirname(file)), None
            ):
                raise InputError(f"{rival} matches the recording equally well")
            return _without_name(transcripts.load(file), source)
        text, lines = _contents(file, self._piped, self._run)
        has_keys = os.path.basename(file) == "text" or file.lower().endswith(KEYED_ENDING)
        is_own = key(os.path.splitext(file)[0])[-1:] in [wanted[-1:] for wanted in source_keys(source)]
        if not has_keys and (is_own or (alone and "\n" not in text.strip())):
            return _without_name(text, source)
        if found := lines.first(source_keys(source)):
            if len(set(found)) > 1:
                raise InputError(f"{len(found)} of its lines match the recording equally well")
            return found[0]
        return text if alone and not has_keys else None


def _without_name(text: str, source: Source) -> str:
    """A line cut from a Kaldi `text` starts with its key, but hello.wav and 7.wav start with their words."""
    name, words = next(transcripts.keyed(text.strip().partition("\n")[0]), ("", ""))
    is_key = re.search(r"[\d_]", name) and not name.isdigit() and key(name)[-1:] == key(source.name)[-1:]
    return text.replace(name, "", 1) if is_key and words else text


@lru_cache(maxsize=8)
def _contents(path: str, piped: str | None, run: bytes) -> tuple[str, PathIndex[str]]:
    text = transcripts.load(path) if piped is None else piped
    if not text.strip():
        raise InputError("it is empty")
    return text, PathIndex([(key(name), words) for name, words in transcripts.keyed(text)])


@lru_cache(maxsize=2**12)  # a shuffled list comes back to each of its folders
def _folder(folder: str, deep: bool, run: bytes) -> tuple[PathIndex[str], dict[str, list[str]]]:
    """Its transcripts of one recording, and by their stems those of many."""
    files = [
        os.path.join(folder, name) for name in (files_under(folder, ENDINGS) if deep else _names(folder))
    ]
    if deep and not files:
        raise InputError(f"{folder}: found no .txt or .lab transcripts in this folder")
    shared: dict[str, list[str]] = {}
    for file in files:
        if file.lower().endswith(KEYED_ENDING):
            shared.setdefault(os.path.basename(file)[: -len(KEYED_ENDING)], []).append(file)
    return PathIndex.of_files(folder, files), shared


def _names(folder: str) -> Iterator[str]:
    try:
        yield from sorted(name for name in os.listdir(folder or ".") if ending(name) in ENDINGS)
    except OSError:  # the audio fails in its turn, and is named then
        return
