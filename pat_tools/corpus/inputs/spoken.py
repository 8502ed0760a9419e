"""`pat-synth --params`: the files that stand in the place of audio."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from pat_tools.corpus.outputs.cache_keys import digest
from pat_tools.corpus.sidecars.index import stems
from pat_tools.corpus.source import Source
from pat_tools.errors import InputError, naming
from pat_tools.formats import parameters
from pat_tools.formats.files import STANDARD, files_under, is_read_once, opened
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.vocoder.arrays import VocoderParameters


@dataclass(frozen=True)
class InMemory(Source):
    content: ClusterTrack | VocoderParameters = field(kw_only=True)

    @property
    def location(self) -> str:
        """That of the recording which was coded."""
        return self.name if self.name == "-" else os.path.abspath(self.name)

    def checksum(self) -> str:
        return digest(self.content)

    def version(self) -> object:
        return self.name, self.content, self.variant


def in_memory(path: str, found: dict[str, ClusterTrack] | dict[str, VocoderParameters]) -> list[Source]:
    """From the contents of one file, by the names of their recordings."""
    names = stems([name or path for name in found])
    return [
        InMemory(name or path, stem, path, content=found[name])
        for name, stem in zip(found, names, strict=True)
    ]


@contextmanager
def files(path: str) -> Iterator[list[Source]]:
    """The parameter files under a folder, or else one file of any kind. A pipe is copied first."""
    with ExitStack() as stack:
        if path != STANDARD and os.path.isdir(path):
            if not (names := files_under(path, (".h5", ".hdf5", ".npz"))):
                raise InputError(
                    f"{path}: found no {' or '.join(parameters.ENDINGS.values())} files in this folder"
                )
            yield [_file(os.path.join(path, name), _stem(name)) for name in names]
        elif is_read_once(path):
            with naming(path), opened(path) as pipe:
                shutil.copyfileobj(
                    pipe, copy := stack.enter_context(tempfile.NamedTemporaryFile(prefix="pat-"))
                )
                copy.flush()
            yield [
                Source(
                    path,
                    "stdin" if path == STANDARD else _stem(os.path.basename(path)),
                    copy.name,
                    is_spooled=True,
                )
            ]
        else:
            yield [_file(path, _stem(os.path.basename(path)))]


def _file(path: str, stem: str) -> Source:
    """It is paired with tracks and tiers under the name of its recording."""
    recording = _stem(path) + ".wav"
    return Source(path, stem, path, whole=Source(recording, stem, recording))


def _stem(name: str) -> str:
    return os.path.splitext(name)[0].removesuffix(".params")
