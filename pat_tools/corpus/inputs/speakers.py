"""Who speaks in each recording, and when."""

import os
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import PurePath
from typing import Any

from pat_tools.corpus.inputs.recordings import Inputs
from pat_tools.corpus.parallel.workers import Workers
from pat_tools.corpus.sidecars.index import PathIndex, key, source_keys, stems
from pat_tools.corpus.sidecars.turns import SpeakerFiles
from pat_tools.corpus.source import FOLDERS, TOP, Name, Source, by_speaker, is_name
from pat_tools.errors import InputError, UsageError, naming, notify
from pat_tools.formats.labels import turns
from pat_tools.formats.tables import lists


def opened(inputs: Inputs) -> Inputs:
    """With its file of speakers open, as a pipe can be read only once."""
    given = inputs.speakers
    if not is_name(given) or (isinstance(given, str) and given.partition(":")[0] == FOLDERS):
        return inputs
    return replace(inputs, speakers=SpeakerFiles(given))


def has_turns(inputs: Inputs) -> bool:
    """Of inputs that are `opened`."""
    return isinstance(inputs.speakers, SpeakerFiles) and inputs.speakers.has_turns


def assign(sources: Sequence[Source], given: Name | SpeakerFiles, *, apart: bool) -> list[Source]:
    """The sources with their speakers or their turns. `apart`, each speaker's turns become a source."""
    if not isinstance(given, SpeakerFiles):
        return _by_folder(sources, str(given).partition(":")[2] or "1")
    if given.has_turns:
        found = _with_turns(sources, given)
        return _apart(found, given) if apart else found
    with naming(speakers := given.path or ""):
        index = PathIndex([(key(name), who) for name, who in lists.speakers(given.text(speakers))])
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


def _apart(sources: Sequence[Source], given: SpeakerFiles) -> list[Source]:
    if not (found := [own for each in sources for own in each.each_speaker()]):
        raise InputError(f"{given.path}: it has no turns in which one speaker speaks alone")
    for source in sources:
        if source.turns and not source.turns.labels:
            notify(f"{source.name}: it has no turns, so it is left out")
    return found


def _with_turns(sources: Sequence[Source], files: SpeakerFiles) -> list[Source]:
    """A part that is cut from a recording belongs to whoever speaks most in it."""
    wholes = {(each.whole or each).name: each.whole or each for each in sources if not each.fault}
    alone, faults, found = len({each.target for each in wholes.values()}) == 1, {}, {}
    for name, whole in wholes.items():
        try:
            found[name] = files.turns(whole, alone=alone)
        except InputError as error:
            faults[name] = str(error)
    prefixes = stems(list(found)) if len(found) > 1 else []
    for (name, own), prefix in zip(found.items(), prefixes, strict=False):
        labels = [
            f"{prefix.replace('/', '-')}-{each}" if turns.ANONYMOUS.fullmatch(each) else each
            for each in own.labels
        ]
        found[name] = replace(own, labels=labels)

    def marked(source: Source) -> Source:
        if source.fault or (name := (source.whole or source).name) in faults:
            return replace(source, fault=source.fault or faults[name])
        if source.whole and source.parts:
            return replace(source, speaker=found[name].longest_in(source.parts)[0])
        return replace(source, turns=found[name])

    return list(map(marked, sources))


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
    groups = by_speaker([own for each in sources for own in each.each_speaker()])
    ordered = [each for own in groups if own.speaker and own.speaker in wanted for each in own.members]
    found = zip(ordered, pool.attempt(partial(_named, measure), ordered, "speakers"), strict=True)
    return {  # a recording that fails will fail again in its turn, and be named then
        speaker: combine(each for _, each in own if not isinstance(each, InputError))
        for speaker, own in groupby(found, lambda pair: pair[0].speaker)
    }


def _named(measure: Callable[[Source], Any], source: Source) -> Any:
    with naming(source.name):
        return measure(source)
