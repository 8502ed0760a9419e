"""The file of `--speakers`, or a folder of them, where it says who speaks when."""

import re
from functools import lru_cache, partial

from pat_tools.corpus.sidecars.index import PathIndex, file_key, key, source_keys
from pat_tools.corpus.sidecars.side_files import SideFiles
from pat_tools.corpus.source import Source
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError, naming, notify
from pat_tools.formats import kinds
from pat_tools.formats.labels import textgrid, turns
from pat_tools.formats.labels.spans import Span
from pat_tools.formats.tables.interchange import kaldi_key


class SpeakerFiles(SideFiles):
    ENDINGS, WHAT = (".rttm", ".textgrid", ".csv"), "RTTM files, TextGrids or .turns.csv files"

    @property
    def has_turns(self) -> bool:
        """Otherwise it is an utt2spk."""
        assert self.path is not None
        with naming(self.path):
            return (
                self.is_folder
                or kinds.ending(self.path) == ".rttm"
                or turns.has_turns(_text(self, self.path))
            )

    def turns(self, source: Source, *, alone: bool) -> Segments:
        """Of a whole recording. One that is `alone` takes a file's only recording, whatever its name."""
        found = self.candidates(
            source, [own for each in source_keys(source) for own in (each, (*each[:-1], f"{each[-1]}.turns"))]
        )
        if not found:
            raise InputError(f"no turns in {self.path} match it")
        with naming(file := found[0]):
            self.refuse_rivals(file, found)
            is_its_own = alone or self.is_folder
            if not textgrid.HEADER.match(text := _text(self, file)):
                return _exclusive(_spans(_index(self, file), source, is_its_own), source)
            stems = (
                key(file[: -len(turns.TEXTGRID_ENDING)])
                if file.endswith(turns.TEXTGRID_ENDING)
                else file_key(file)
            )
            if not is_its_own and not PathIndex([(stems, file)]).first(source_keys(source)):
                raise InputError("it is a TextGrid of another recording; give a folder of them")
            return _exclusive(turns.of_textgrid(text, partial(source.praat_delay, path=file)), source)

    def _usable(self, files: list[str]) -> list[str]:
        kept = super()._usable(files)
        return [each for each in kept if kinds.ending(each) != ".csv" or each.endswith(turns.CSV_ENDING)]


type _Channels = dict[int, list[Span]]


@lru_cache(maxsize=1)
def _text(files: SpeakerFiles, file: str) -> str:
    return files.text(file)


@lru_cache(maxsize=1)
def _index(files: SpeakerFiles, file: str) -> tuple[dict[str, _Channels], PathIndex[_Channels]]:
    recordings: dict[str, _Channels] = {}
    for (name, channel), spans in turns.decode(_text(files, file)).items():
        recordings.setdefault(name, {})[channel] = spans
    return recordings, PathIndex([(key(kaldi_key(name)), own) for name, own in recordings.items()])


def _spans(
    index: tuple[dict[str, _Channels], PathIndex[_Channels]], source: Source, is_its_own: bool
) -> list[Span]:
    everything, by_name = index
    found = by_name.first(tuple(map(kaldi_key, each)) for each in source_keys(source))
    if not found and is_its_own and len(everything) <= 1:
        is_of_a_channel = any(re.search(r"[.:]ch\d+$", name) for name in everything)
        found = [{}] if not everything or (is_of_a_channel and source.channel) else list(everything.values())
    if len(found) != 1:
        raise InputError(f"{len(found) or 'none'} of its recordings have this one's name")
    return _of_channel(found[0], source.channel)


def _of_channel(channels: _Channels, wanted: int | None) -> list[Span]:
    """Rows that are all on the first channel are of the mix. Channels may count from 0."""
    if set(channels) in ({0}, {1}):
        return channels[min(channels)]
    if wanted:
        return channels.get(wanted - (0 in channels), [])
    return [
        span._replace(label=f"ch{number}-{span.label}") if turns.ANONYMOUS.fullmatch(span.label) else span
        for number, own in channels.items()
        for span in own
    ]


def _exclusive(spans: list[Span], source: Source) -> Segments:
    found = turns.exclusive(spans)
    if lost := sorted({span.label for span in spans} - set(found.labels)):
        notify(f"{source.name}: {', '.join(lost):.200} never speaks alone, and is left out")
    return found
