"""Pairing recordings with their transcripts."""

import os
import re
from functools import lru_cache

from pat_tools.corpus.sidecars.index import PathIndex, by_name, file_key, key, source_keys
from pat_tools.corpus.sidecars.side_files import SideFiles
from pat_tools.corpus.source import Name, Source
from pat_tools.errors import InputError, naming
from pat_tools.formats.labels import transcripts
from pat_tools.formats.labels.transcripts import KEYED_ENDING


class Transcripts(SideFiles):
    """The transcripts in a file or a folder, or without a `path` those beside the audio."""

    ENDINGS, WHAT = transcripts.ENDINGS, ".txt or .lab transcripts"

    def __init__(self, path: Name | None = None) -> None:
        super().__init__(path)
        if self.path is not None and not self.is_folder:
            with naming(self.path):
                _contents(self, self.path)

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

    def files_for(self, source: Source) -> list[str]:
        return self._files(by_name(source) if source.whole else source)

    def _load(self, file: str) -> str:
        return transcripts.load(file)

    def _files(self, source: Source) -> list[str]:
        """In the order in which they are tried. LibriSpeech's 84-121.trans.txt serves 84-121-0000.flac."""
        chapter = os.path.basename(source.stem).rpartition("-")[0] + KEYED_ENDING
        return list(dict.fromkeys(self.candidates(source) + self.candidates(source, [file_key(chapter)])))

    def _text(self, file: str, source: Source, alone: bool) -> str | None:
        if file != self.path and not file.lower().endswith(KEYED_ENDING):
            self.refuse_rivals(file, self.candidates(source))
            return _without_name(self.text(file), source)
        text, lines = _contents(self, file)
        has_keys = os.path.basename(file) == "text" or file.lower().endswith(KEYED_ENDING)
        is_own = file_key(file)[-1:] in [wanted[-1:] for wanted in source_keys(source)]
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
def _contents(files: Transcripts, path: str) -> tuple[str, PathIndex[str]]:
    if not (text := files.text(path)).strip():
        raise InputError("it is empty")
    return text, PathIndex([(key(name), words) for name, words in transcripts.keyed(text)])
