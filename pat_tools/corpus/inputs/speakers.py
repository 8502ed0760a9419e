"""Who speaks in each recording."""

import os
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import PurePath
from typing import Any

from pat_tools.corpus.parallel.workers import Workers
from pat_tools.corpus.sidecars.index import PathIndex, key, source_keys
from pat_tools.corpus.source import FOLDERS, TOP, Name, Source, by_speaker
from pat_tools.errors import InputError, UsageError, naming, notify
from pat_tools.formats.tables import lists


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


def survey(
    measure: Callable[[Source], Any],
    combine: Callable[[Iterable[Any]], Any],
    sources: Sequence[Source],
    wanted: Container[str | None],
    pool: Workers,
) -> dict[str | None, Any]:
    """For each `wanted` speaker, apply `measure` to all their recordings and `combine` the results."""
    ordered = [
        each for own in by_speaker(sources) if own.speaker and own.speaker in wanted for each in own.members
    ]
    found = zip(ordered, pool.attempt(partial(_named, measure), ordered, "speakers"), strict=True)
    return {  # a recording that fails will fail again in its turn, and be named then
        speaker: combine(each for _, each in own if not isinstance(each, InputError))
        for speaker, own in groupby(found, lambda pair: pair[0].speaker)
    }


def _named(measure: Callable[[Source], Any], source: Source) -> Any:
    with naming(source.name):
        return measure(source)
