"""Who speaks in each recording."""

import os
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import PurePath
from typing import Any

from pat_tools.corpus.references import PathIndex, key, source_keys
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.workers import Workers
from pat_tools.errors import InputError, UsageError, naming, notify
from pat_tools.formats import lists

FOLDERS, TOP, ANYONE = "folders", "top", "unknown"


def assign(sources: Sequence[Source], speakers: Name) -> list[Source]:
    """The sources with their speakers, from a Kaldi utt2spk, or for `folders` from where each file lies."""
    if isinstance(speakers, str) and speakers.partition(":")[0] == FOLDERS:
        return _by_folder(sources, speakers.partition(":")[2] or "1")
    with naming(speakers):
        index = PathIndex([(key(name), who) for name, who in lists.speakers(os.fspath(speakers))])
    found = []
    for source in sources:
        named = set(index.first(source_keys(source)))
        fault = source.fault or f"{speakers} gives it {'several speakers' if named else 'no speaker'}"
        found.append(
            replace(source, speaker=named.pop()) if len(named) == 1 else replace(source, fault=fault)
        )
    if all(each.speaker is None for each in found):
        raise InputError(
            f"{speakers}: it gives no recording one speaker; its lines must be UTTERANCE SPEAKER"
        )
    return found


def _by_folder(sources: Sequence[Source], level: str) -> list[Source]:
    if level != TOP and not (level.isdecimal() and int(level)):
        raise UsageError(f"--speakers takes folders, folders:N with N from 1, or folders:{TOP}")
    folders = [_folder(source, level) for source in sources]
    named: dict[str, list[PurePath]] = {}
    for folder in dict.fromkeys(folders):
        named.setdefault(folder.name, []).append(folder)
    if merged := [own for own in named.values() if own[1:]]:
        first, second = (os.path.relpath(each) for each in merged[0][:2])
        more = f", as are the folders of {len(merged) - 1} more names" if merged[1:] else ""
        notify(
            f"{first} and {second} are taken for one speaker, {merged[0][0].name}{more}; if they are not, "
            f"choose the speakers' level with --speakers folders:{TOP} or folders:N, or give an utt2spk"
        )
    return [replace(source, speaker=folder.name) for source, folder in zip(sources, folders, strict=True)]


def _folder(source: Source, level: str) -> PurePath:
    """The `level`th folder above the file, or for `top` the first under the folder that was named."""
    if not source.is_file:
        raise UsageError(f"{source.name} is a pipe, which has no folder; give --speakers an utt2spk file")
    above = PurePath(os.path.abspath(source.target)).parents[:-1]
    steps = max((source.whole or source).stem.count("/"), 1) if level == TOP else int(level)
    if steps > len(above):
        raise UsageError(f"{source.name} does not lie {steps} folders deep")
    return above[steps - 1]


@dataclass(frozen=True)
class Group(Source):
    """Recordings that make one output together."""

    members: Sequence[Source] = ()

    @property
    def files(self) -> list[str]:
        return [file for each in self.members for file in each.files]

    @property
    def location(self) -> str:
        paths = [each.location for each in self.members]
        folders = [os.path.dirname(path) for path in paths if path.startswith("/")]
        return os.path.join(os.path.commonpath(folders), "") if folders else paths[0]

    def checksum(self) -> str:
        return self.members[0].checksum()

    def version(self) -> object:
        versions = [each.version() for each in self.members]
        return versions if all(versions) else None


def groups(sources: Sequence[Source]) -> list[Group]:
    """Each speaker's recordings, in order. Those with no speaker are a group too."""
    found: dict[str | None, list[Source]] = {}
    for source in sources:
        found.setdefault(source.speaker, []).append(source)
    return [Group(who or ANYONE, who or ANYONE, "", speaker=who, members=own) for who, own in found.items()]


def survey(
    evidence: Callable[[Source], Any],
    conclude: Callable[[Iterable[Any]], Any],
    sources: Sequence[Source],
    wanted: Container[str | None],
    pool: Workers,
) -> dict[str | None, Any]:
    """For each speaker who is `wanted`, what follows from the evidence of all their recordings."""
    ordered = [
        each for own in groups(sources) if own.speaker and own.speaker in wanted for each in own.members
    ]
    found = zip(ordered, pool.attempt(partial(_named, evidence), ordered, "speakers"), strict=True)
    return {  # a recording that fails will fail again in its turn, and be named then
        speaker: conclude(each for _, each in own if not isinstance(each, InputError))
        for speaker, own in groupby(found, lambda pair: pair[0].speaker)
    }


def _named(evidence: Callable[[Source], Any], source: Source) -> Any:
    with naming(source.name):
        return evidence(source)
