"""The clean recording that belongs to each noisy one."""

import os
from dataclasses import replace

from pat_tools.corpus.inputs.recordings import AnyInputs, Inputs
from pat_tools.corpus.sidecars.index import PathIndex, key
from pat_tools.corpus.source import Source, is_name
from pat_tools.errors import InputError, UsageError, naming


class Counterparts:
    """For each source, the recording of the same name in a folder, or else the only one that is given."""

    def __init__(self, given: AnyInputs, raw: int | None) -> None:
        inputs = Inputs.of(given)
        inputs = replace(inputs, raw=inputs.raw or raw)
        for path in filter(is_name, inputs.paths):
            with naming(path):
                os.stat(path)
        with inputs.recordings() as others:
            if pipe := next((other for other in others if other.is_spooled), None):
                raise UsageError(f"{pipe.name} is a pipe, where a file or a folder is needed")
        self._path, self._others = given if is_name(given) else "the clean speech", others
        self._index = PathIndex([(key(other.name), other) for other in others])

    def closest(self, source: Source, *, alone: bool) -> list[Source]:
        wanted = key((source.whole or source).name.removesuffix(f":ch{source.channel}"))
        return self._others if alone and len(self._others) == 1 else self._index.closest(wanted)

    def find(self, source: Source, *, alone: bool) -> Source:
        if len(best := self.closest(source, alone=alone)) != 1:
            raise InputError(f"{len(best)} recordings in {self._path} match it, where one is needed")
        return replace(best[0], channel=source.channel, window=source.window)
