"""Who speaks in each recording."""

import os
from collections.abc import Sequence
from dataclasses import replace

from pat_tools.corpus.inputs import Name, Source
from pat_tools.corpus.references import PathIndex, key, source_keys
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats import lists

FOLDERS = "folders"


def assign(sources: Sequence[Source], speakers: Name | None) -> list[Source]:
    """The sources with their speakers, from a Kaldi utt2spk, or for `folders` from where each file lies."""
    if speakers is None:
        return list(sources)
    if speakers == FOLDERS:
        return [replace(source, speaker=_folder(source)) for source in sources]
    with naming(speakers):
        index = PathIndex([(key(name), who) for name, who in lists.speakers(os.fspath(speakers))])
    found = []
    for source in sources:
        named = set(next(filter(None, map(index.closest, source_keys(source))), []))
        fault = f"{speakers} gives it {'several speakers' if named else 'no speaker'}"
        found.append(
            replace(source, speaker=named.pop()) if len(named) == 1 else replace(source, fault=fault)
        )
    if all(each.speaker is None for each in found):
        raise InputError(
            f"{speakers}: it gives no recording one speaker; its lines must be UTTERANCE SPEAKER"
        )
    return found


def _folder(source: Source) -> str:
    if not source.is_file:
        raise UsageError(f"{source.name} is a pipe, which has no folder; give --speakers an utt2spk file")
    return os.path.basename(os.path.dirname(os.path.abspath(source.target)))


def groups(sources: Sequence[Source]) -> list[tuple[str, list[Source]]]:
    """Each speaker's recordings, in order."""
    found: dict[str, list[Source]] = {}
    for source in sources:
        found.setdefault(source.speaker or "", []).append(source)
    return list(found.items())
