"""One recording's way through an analysis, into its files or back to the parent process."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, repeat
from typing import Any, NamedTuple, cast

from pat_tools.corpus.outputs import single_file
from pat_tools.corpus.outputs.folder import Output
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.parallel.cost import HIGH
from pat_tools.corpus.parallel.workers import Later
from pat_tools.corpus.source import Name, Source
from pat_tools.errors import UsageError, naming
from pat_tools.formats import pictures

# A recording's name, any notices, and its result unless that was written to a file of its own.
type Done = tuple[str, Sequence[str], Iterable[bytes]]
# An analysis that yields between its steps, so that short recordings can take each one together: see `Later`.
type Steps[Result] = Generator[None, None, Result]


def finished[Result](steps: Steps[Result]) -> Result:
    """Take all the steps at once."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return cast(Result, end.value)


class Outcome[Result](NamedTuple):
    result: Result
    picture: pictures.Picture | None = None
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class Task:
    source: Source
    files: Sequence[Output] = ()  # the result's, and its index
    picture: Output | Name | None = None

    def __str__(self) -> str:
        return self.source.name

    @property
    def outputs(self) -> list[Output]:
        return [*self.files, *([self.picture] if isinstance(self.picture, Output) else ())]

    @property
    def may_be_skipped(self) -> bool:
        return bool(self.files) and (self.picture is None or isinstance(self.picture, Output))


@dataclass(frozen=True)
class BatchJob[Result]:
    """What a command does to one recording. It must pickle, and whatever it holds goes into the cache key."""

    # The flag asks for a picture too.
    analyse: Callable[[Source, bool], Outcome[Result] | Steps[Outcome[Result]]]
    output_format: OutputFormat[Result]
    also_reads: Sequence[Name] = ()  # models and the like, which no output may replace
    reads: Callable[[Source], Sequence[str]] | None = None  # a source's labels or tracks
    # A first pass by speaker: one function measures each source, and one makes the `speaker_summary`.
    survey: tuple[Callable[[Source], Any], Callable[[Iterable[Any]], Any]] | None = None
    in_context: bool = False  # see `inputs.segments.select`
    regroup: Callable[[Sequence[Source]], Sequence[Source]] | None = None
    speakers_apart: bool = False  # Where speakers take turns, each one's speech is a source of its own.
    routine_notices: Sequence[str] = ()
    # One picture of all the results, from their bytes, for a --plot that names a file.
    overview: Callable[[bytes], pictures.Picture] | None = None
    cost: float = HIGH  # see `parallel.cost`

    def perform(self, task: Task) -> Done | Later[Done]:
        """A short recording is read, analysed, encoded and written in separate steps, with its neighbours."""
        current = [each.is_current() for each in task.outputs]
        if task.may_be_skipped and all(current):
            return task.source.name, (), ()
        with naming(task.source.name):
            loaded = task.source.loaded() if self.cost < HIGH and task.picture is None else None
        if loaded:
            return Later(partial(self._advance, task, self._steps(task, loaded)))
        outcome = finished(self._steps(task, task.source))
        return self._deliver(task, outcome, self._chunks(task, outcome))

    def _steps(self, task: Task, source: Source) -> Steps[Outcome[Result]]:
        with naming(source.name):
            found = self.analyse(source, task.picture is not None)
            return found if isinstance(found, Outcome) else (yield from found)

    def _advance(self, task: Task, steps: Steps[Outcome[Result]]) -> Later[Done]:
        try:
            next(steps)
        except StopIteration as end:
            return Later(partial(self._encode_later, task, end.value))
        return Later(partial(self._advance, task, steps))

    def _chunks(self, task: Task, outcome: Outcome[Result]) -> Iterable[bytes]:
        with naming(task.source.name):
            return self.output_format.chunks(task.source, outcome.result)

    def _encode_later(self, task: Task, outcome: Outcome[Result]) -> Later[Done]:
        """Binary results are large, and are best written while they are in the processor's cache."""
        chunks = self._chunks(task, outcome)
        return Later(
            partial(self._deliver, task, outcome, chunks if self.output_format.binary else list(chunks))
        )

    def _deliver(self, task: Task, outcome: Outcome[Result], chunks: Iterable[bytes]) -> Done:
        source, output_format, (_, picture, notices) = task.source, self.output_format, outcome
        if task.picture is not None:
            if not picture:
                raise UsageError("this command draws no picture")
            if isinstance(task.picture, Output):
                task.picture.write([pictures.encode(picture, task.picture.name)])
            else:
                single_file.save(task.picture, pictures.encode(picture, task.picture))
        if not task.files:
            return source.name, notices, _Sent(chunks)
        chunks = list(chunks) if output_format.index else chunks
        task.files[0].write(chain([output_format.header or b""], chunks))
        if output_format.index:
            offsets = accumulate(map(len, chunks), initial=0)
            task.files[1].write(map(output_format.index[1], chunks, repeat(task.files[0].path), offsets))
        return source.name, notices, ()


@dataclass(frozen=True)
class _Sent:
    """Chunks that are made one by one in this process, or all at once for another."""

    chunks: Iterable[bytes]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.chunks)

    def __reduce__(self) -> Any:
        return list, (list(map(bytes, self.chunks)),)
