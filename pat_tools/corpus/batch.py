"""Running an analysis over many recordings, into one output or a file for each."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate, chain, repeat
from typing import Any, Generic, NamedTuple, TypeVar

from pat_tools.corpus import gathering, outputs, speakers
from pat_tools.corpus.folder import UNKNOWN, Folder, Output
from pat_tools.corpus.inputs import Inputs
from pat_tools.corpus.outputs import Layout
from pat_tools.corpus.recipes import digest
from pat_tools.corpus.remarks import Remarks
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.workers import Machines
from pat_tools.errors import UsageError, naming
from pat_tools.formats import pictures
from pat_tools.formats.files import STANDARD, discard_draft, stamp

Result = TypeVar("Result")


@dataclass(frozen=True)
class Destination(Machines):
    """Where results go: standard output, `output`, or a file for each input under `out_dir`.

    `plot` is a picture's file, or a folder for a picture of each input. `force` redoes the files in these
    folders, even those that are up to date, were edited or are not ours. `shard` is (K, N), for the Kth of N
    parts of the inputs.
    """

    output: Name | None = None
    out_dir: Name | None = None
    plot: Name | None = None
    force: bool = False
    shard: tuple[int, int] = 1, 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.output is not None and self.out_dir is not None:
            raise UsageError("-o and --out-dir exclude each other")
        if not 1 <= self.shard[0] <= self.shard[1]:
            raise UsageError("--shard takes K/N, with K from 1 to N")
        if self.plot is not None:
            pictures.check(None if self.plots_in_folder else self.plot)
            if self.output is not None and os.path.abspath(self.output) == os.path.abspath(self.plot):
                raise UsageError("-o and --plot name the same file")

    @property
    def ending(self) -> str:
        """Of `output`, in lower case."""
        return os.path.splitext(self.output or "")[1].lower()

    @property
    def plots_in_folder(self) -> bool:
        return self.plot is not None and (os.fspath(self.plot).endswith("/") or os.path.isdir(self.plot))


class Outcome(NamedTuple, Generic[Result]):
    result: Result
    picture: pictures.Picture | None = None
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class _Task:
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
class Analysis(Generic[Result]):
    """What a command does to one recording. It must pickle, and whatever it holds is part of the recipe."""

    analyse: Callable[[Source, bool], Outcome[Result]]  # and draws it, if asked
    layout: Layout[Result]
    also_reads: Sequence[Name] = ()  # models and the like, which no output may replace
    reads: Callable[[Source], Sequence[str]] | None = None  # a source's labels or tracks
    # What a first pass finds `known` of a speaker, from what the first function gives for each source.
    survey: tuple[Callable[[Source], Any], Callable[[Iterable[Any]], Any]] | None = None
    in_context: bool = False  # see `parts.select`
    regroup: Callable[[Sequence[Source]], Sequence[Source]] | None = None
    usual_remarks: Sequence[str] = field(default=())

    def perform(self, task: _Task) -> tuple[str, Sequence[str], Iterable[bytes]]:
        """The name, any remarks, and the result unless it has been written to a file of its own."""
        source, layout = task.source, self.layout
        current = [each.is_current() for each in task.outputs]
        if task.may_be_skipped and all(current):
            return source.name, (), ()
        with naming(source.name):
            result, picture, remarks = self.analyse(source, task.picture is not None)
            chunks = layout.chunks(source, result)
        if picture and isinstance(task.picture, Output):
            task.picture.write([pictures.encode(picture, task.picture.name)])
        elif picture and task.picture and not isinstance(task.picture, Output):
            outputs.save(task.picture, pictures.encode(picture, task.picture))
        if not task.files:
            return source.name, remarks, _Sent(chunks)
        chunks = list(chunks) if layout.index else chunks
        task.files[0].write(chain([layout.header or b""], chunks))
        if layout.index:
            offsets = accumulate(map(len, chunks), initial=0)
            task.files[1].write(map(layout.index[1], chunks, repeat(task.files[0].path), offsets))
        return source.name, remarks, ()


@dataclass(frozen=True)
class _Sent:
    """Chunks that are made one by one in this process, or all at once for another."""

    chunks: Iterable[bytes]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.chunks)

    def __reduce__(self) -> Any:
        return list, (list(self.chunks),)


def write(analysis: Analysis[Result], inputs: Inputs, to: Destination) -> None:
    """If inputs fail, the rest are finished and `InputsFailed` is raised."""
    folder = None if to.out_dir is None else Folder(to.out_dir)
    with gathering.sources(inputs, folder or (), in_context=analysis.in_context) as sources:
        run(replace(analysis, also_reads=[*analysis.also_reads, *inputs.files]), sources, to, folder)


def run(
    analysis: Analysis[Result], sources: Sequence[Source], to: Destination, folder: Folder | None = None
) -> None:
    sources = analysis.regroup(sources) if analysis.regroup else sources
    layout, folder = analysis.layout, folder or (None if to.out_dir is None else Folder(to.out_dir))
    plots = Folder(to.plot) if to.plot is not None and to.plots_in_folder else None
    tasks = _plan(analysis, sources, to, folder, plots)
    tasks = [
        each
        for each in tasks
        if not (each.may_be_skipped and all(own.is_plainly_current() for own in each.outputs))
    ]
    if folder and to.plot is not None:
        os.makedirs(folder.path, exist_ok=True)  # the picture may be in it, and is written first
    outputs.refuse_pipes(sources, to)
    with ExitStack() as stack:
        stack.push(lambda failure, *_: _clear_up(tasks, [folder, plots], failed=bool(failure)))
        stack.callback((remarks := Remarks(analysis.usual_remarks)).say)
        if not folder:
            add = stack.enter_context(outputs.shared(to.output or STANDARD, layout))
        pool = stack.enter_context(to.workers(len(tasks), here=not folder and layout.header is None))
        if analysis.survey:
            known = speakers.survey(*analysis.survey, sources, {each.source.speaker for each in tasks}, pool)
            tasks = [
                replace(each, source=replace(each.source, known=known.get(each.source.speaker)))
                for each in tasks
            ]
        lean = Analysis(analysis.analyse, layout)  # the rest may be large, and would be sent to every worker
        for name, said, chunks in pool.map(lean.perform, tasks, "files"):
            remarks.add(name, said)
            if not folder:
                add(chunks)


def _plan(
    analysis: Analysis[Result],
    sources: Sequence[Source],
    to: Destination,
    folder: Folder | None,
    plots: Folder | None,
) -> list[_Task]:
    """The shard's tasks. What would clash is refused, in whichever shard it lies."""
    layout, count = analysis.layout, len(sources)
    if count > 1 and not folder and layout.header is None:
        raise UsageError(f"{count} recordings cannot share one {layout.ending} file; use --out-dir")
    if count > 1 and to.plot is not None and not plots:
        raise UsageError(f"{count} recordings cannot share one picture; give --plot a folder, ending in /")
    endings = [(folder, each) for each in (layout.ending, *(layout.index or ())[:1]) if folder]
    endings += [(plots, layout.ending.rpartition(".")[0] + ".png")] if plots else []
    names = [(home, home.names(sources, ending)) for home, ending in endings]
    reads = cache(lambda number: analysis.reads(sources[number]) if analysis.reads else ())
    paths = [os.path.join(home.path, name) for home, own in names for name in own]
    singles = to.output, None if plots else to.plot, outputs.index_of(to.output, layout)
    paths += [os.fspath(each) for each in singles if each is not None]
    read = (file for number, each in enumerate(sources) for file in (*each.files, *reads(number)))
    outputs.refuse_overwriting(paths, chain(analysis.also_reads, read))

    stamps, common = cache(stamp), digest(analysis.analyse, layout) if names else ""

    @cache
    def version(number: int) -> object:
        own = sources[number].version()
        return own and (own, [(file, stamps(file)) for file in reads(number)])

    members: dict[str | None, list[int]] = {}
    for number, each in enumerate(sources if analysis.survey else ()):
        members.setdefault(each.speaker, []).append(number)

    @cache
    def of_speaker(speaker: str | None) -> str | None:
        """Each of a speaker's recordings has a say in the outputs of all."""
        own = [] if speaker is None else members.get(speaker, [])
        is_known = all(version(number) or not sources[number].is_command for number in own)
        return digest(list(map(version, own))) if is_known else None

    tasks, (shard, shards) = [], to.shard
    for number in range(-(-count * (shard - 1) // shards), -(-count * shard // shards)):
        parts = (version(number), of_speaker(sources[number].speaker)) if names else (None,)
        recipe = digest(common, parts) if all(parts) else UNKNOWN
        own = [home.output(each[number], recipe, force=to.force) for home, each in names]
        tasks.append(
            _Task(sources[number], own[:-1], own[-1]) if plots else _Task(sources[number], own, to.plot)
        )
    return tasks


def _clear_up(tasks: Sequence[_Task], folders: Sequence[Folder | None], *, failed: bool) -> None:
    for output in (each for task in tasks if failed for each in task.outputs):
        discard_draft(output.path)  # of a worker that was killed
    for folder in filter(None, folders if tasks else ()):
        folder.ledger.tidy()
