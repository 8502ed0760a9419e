"""What every trainer does with its recordings: check them all first, cut the long ones, and sample them."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, pairwise
from typing import BinaryIO, NamedTuple

import numpy as np

from pat_tools.corpus.inputs import selection, speakers
from pat_tools.corpus.inputs.recordings import Inputs
from pat_tools.corpus.notices import Notices
from pat_tools.corpus.outputs import guards, single_file
from pat_tools.corpus.outputs.cache_keys import digest
from pat_tools.corpus.parallel import checkpoint
from pat_tools.corpus.parallel.checkpoint import Checkpoint
from pat_tools.corpus.parallel.cost import HIGH, is_brief
from pat_tools.corpus.parallel.machines import Machines
from pat_tools.corpus.parallel.workers import Workers
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.reservoir import Reservoir
from pat_tools.dsp.signal.stream import Stream
from pat_tools.errors import InputError, InputsFailed, naming, notify
from pat_tools.formats import kinds
from pat_tools.formats.files import stamp

type Check = Callable[[Source, Stream], object]  # raises if a recording's labels or tracks are of no use
LONGEST = 600  # seconds; a longer recording is learnt from in parts, which bounds memory and shares the work
SAVE_SECONDS = 10


class FileStatistics[Item](NamedTuple):
    """The training items and counts from one recording."""

    items: Sequence[Item]
    tally: Floats  # summed over all of them
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class TrainingRun:
    sources: Sequence[Source]
    recordings: int = 0  # before long ones were cut
    pool: Workers = field(default_factory=Workers)
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    notices: Notices = field(default_factory=Notices)
    file: BinaryIO | None = None  # for the model

    def checked(self, check: Check | None, *, skip_bad: bool) -> TrainingRun:
        """Without a `check`, only headers are read, unless bad recordings are to be left out."""
        if saved := self.checkpoint.load("checked"):
            durations = saved[0]["durations"].tolist()
        else:
            found = list(
                self.pool.attempt(
                    partial(_duration, check, bool(check or skip_bad)), self.sources, "checking"
                )
            )
            failures = [str(each) for each in found if isinstance(each, InputError)]
            if failures and (not skip_bad or len(failures) == len(found)):
                raise InputsFailed(failures)
            for failure in failures:
                notify(f"{failure}; it is left out")
            durations = [-1.0 if isinstance(each, InputError) else each for each in found]
            self.checkpoint.save("checked", {"durations": np.array(durations)}, {})
        good = [
            (source, seconds) for source, seconds in zip(self.sources, durations, strict=True) if seconds >= 0
        ]
        return replace(self, sources=[part for each in good for part in _cut(*each)], recordings=len(good))

    def sample[Item](
        self,
        measure: Callable[[Source], FileStatistics[Item]],
        size: Callable[[Item], int],
        room: int,
        seed: int,
        first: Callable[[Item], bool] = lambda _: False,
    ) -> tuple[list[Item], Floats]:
        """Items at random until their sizes add up to about `room`, with some `first`; and the tallies' sum.

        Of the recordings that a killed run had read, only those with items in its sample are read again.
        """
        arrays, facts = self.checkpoint.load("sample") or ({}, {"done": 0, "owners": []})
        order = [*facts["owners"], *range(facts["done"], len(self.sources))]
        kept = Reservoir[Item](room)
        tally = arrays.get("tally", np.zeros(1))
        due = time.monotonic() + SAVE_SECONDS
        results = self.pool.attempt(measure, [self.sources[number] for number in order], "files")
        failures = []
        for number, found in zip(order, results, strict=True):
            if isinstance(found, InputError):
                failures.append(str(found))
                continue
            self.notices.add(self.sources[number].name, found.notices)
            priorities = np.random.default_rng([seed, number]).random(len(found.items))
            for place, item in enumerate(found.items):
                kept.add(priorities[place] + first(item), (number, place), size(item), item)
            if number >= facts["done"]:
                tally = tally + found.tally
                if not failures and (time.monotonic() > due or number == order[-1]):
                    owners = sorted({owner for owner, _ in kept.places})
                    self.checkpoint.save("sample", {"tally": tally}, {"done": number + 1, "owners": owners})
                    due = time.monotonic() + SAVE_SECONDS
        if failures:
            raise InputsFailed(failures)
        return kept.items, tally


def _duration(check: Check | None, deep: bool, source: Source) -> float:
    with naming(source.name):
        if not deep:
            start, end = source.window or (0, math.inf)
            return max(min(source.header().duration, end) - start, 0)
        with source.open() as stream:
            if check:
                check(source, stream)
            return stream.duration


def _cut(source: Source, duration: float) -> list[Source]:
    if duration <= LONGEST:
        return [source]
    start, end = source.window or (0, math.inf)
    count = math.ceil(duration / LONGEST)
    edges = [*(start + round(duration * n / count) for n in range(count)), end]
    return [
        replace(source, window=(first, last), whole=source.whole or source)
        for first, last in pairwise(edges)
        if not source.kept or source.kept.within(first, last - first).labels
    ]


@contextmanager
def begin(
    inputs: Inputs,
    kind: str,
    cache_key: object,
    output: Name | None,
    machines: Machines,
    *,
    reads: Callable[[Source], Sequence[str]] | None = None,
    also_reads: Iterable[Name] = (),
    routine_notices: Sequence[str] = (),
    cost: float = HIGH,
) -> Iterator[TrainingRun]:
    """`cache_key` is all that the model depends on, besides the inputs and what it `reads` for each.

    An `output` that cannot take this `kind` of model fails now, and not after the training.
    """
    inputs = speakers.opened(inputs)
    with selection.sources(inputs) as sources, ExitStack() as stack:
        single_file.refuse_pipes(sources, machines)
        file, known = None, None
        if output is not None:
            read = dict.fromkeys(file for each in sources for file in (reads(each) if reads else ()))
            guards.refuse_overwriting(
                [output], chain(read, also_reads, inputs.files, *(each.files for each in sources))
            )
            guards.refuse_other_kind(output, kinds.HDF5, kind)
            versions = [each.version() for each in sources]
            known = (
                digest(cache_key, versions, [(file, stamp(file)) for file in read]) if all(versions) else None
            )
        kept = checkpoint.beside(output, known, shared=machines.scheduler is not None)
        saved, notices = stack.enter_context(kept), Notices(routine_notices)
        if output is not None:
            file = stack.enter_context(single_file.single(output, binary=True))
        if machines.jobs is None and is_brief(sources, cost):
            count = 1
        else:  # One long recording makes work for many.
            count = len(sources) if len(sources) > 1 or not _is_long(sources[0]) else 2**16
        yield TrainingRun(
            sources, len(sources), stack.enter_context(machines.workers(count)), saved, notices, file
        )
        notices.say()


def _is_long(source: Source) -> bool:
    try:
        return _duration(None, False, source) > LONGEST
    except InputError:  # it fails again when it is checked
        return False
