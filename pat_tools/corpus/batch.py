"""Running an analysis over many recordings, into one output or a file for each."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Generic, TypeVar

from pat_tools.corpus import outputs
from pat_tools.corpus.inputs import Inputs, Name, Source
from pat_tools.corpus.remarks import Remarks
from pat_tools.corpus.workers import Progress, Workers, workers
from pat_tools.errors import UsageError, naming
from pat_tools.formats import pictures
from pat_tools.formats.files import STANDARD

Result = TypeVar("Result")


@dataclass(frozen=True)
class Layout(Generic[Result]):
    """How results are written. Only those with a `header` can share a file."""

    ending: str
    chunks: Callable[[str, Result], Iterable[bytes]]
    header: bytes = b""
    binary: bool = False


@dataclass(frozen=True)
class Destination:
    """Where results go: standard output, `output`, or a file for each input under `out_dir`.

    `plot` is a picture's file, or a folder for a picture of each input. `force` replaces files in these
    folders that were edited or are not ours. `jobs` is the number of processes.
    """

    output: Name | None = None
    out_dir: Name | None = None
    plot: Name | None = None
    force: bool = False
    jobs: int | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.output is not None and self.out_dir is not None:
            raise UsageError("-o and --out-dir exclude each other")
        if self.plot is not None:
            pictures.check(None if self.plots_in_folder else self.plot)

    @property
    def ending(self) -> str:
        """Of `output`, in lower case."""
        return os.path.splitext(self.output or "")[1].lower()

    @property
    def plots_in_folder(self) -> bool:
        return self.plot is not None and (os.fspath(self.plot).endswith("/") or os.path.isdir(self.plot))

    @contextmanager
    def sources(self, inputs: Inputs) -> Iterator[list[Source]]:
        with inputs.sources(
            () if self.out_dir is None else outputs.Folder(self.out_dir).earlier_outputs()
        ) as found:
            yield found


@dataclass(frozen=True)
class _Task:
    source: Source
    output: outputs.Output | None
    picture: outputs.Output | Name | None


@dataclass(frozen=True)
class Analysis(Generic[Result]):
    """What a command does to one recording. It must pickle."""

    analyse: Callable[[Source, bool], tuple[Result, pictures.Picture | None]]  # and draws it, if asked
    layout: Layout[Result]
    also_reads: Sequence[Name] = ()  # models and the like, which no output may replace
    remarks: Callable[[Result], Sequence[str]] | None = None
    # A first pass over the corpus, which fills in what is `known` of each source.
    prepare: Callable[[Sequence[Source], Workers], Sequence[Source]] | None = None

    def perform(self, task: _Task) -> tuple[str, Sequence[str], Result | None]:
        """The name, any remarks, and the result unless it has been written to a file of its own."""
        for target in task.output, task.picture:
            if isinstance(target, outputs.Output):
                target.check()
        name = task.source.name
        with naming(name):
            result, picture = self.analyse(task.source, task.picture is not None)
        if picture and isinstance(task.picture, outputs.Output):
            task.picture.write([pictures.encode(picture, task.picture.name)])
        elif picture and task.picture and not isinstance(task.picture, outputs.Output):
            outputs.save(task.picture, pictures.encode(picture, task.picture))
        if task.output:
            task.output.write(chain([self.layout.header], self.layout.chunks(name, result)))
        return name, self.remarks(result) if self.remarks else (), None if task.output else result


def run(
    analysis: Analysis[Result],
    sources: Sequence[Source],
    to: Destination,
    lists: Sequence[Name] = (),
    remarks: Remarks | None = None,
) -> None:
    layout, count = analysis.layout, len(sources)
    if count > 1 and to.out_dir is None and not layout.header:
        raise UsageError(f"{count} recordings cannot share one {layout.ending} file; use --out-dir")
    if count > 1 and to.plot is not None and not to.plots_in_folder:
        raise UsageError(f"{count} recordings cannot share one picture; give --plot a folder, ending in /")
    files: Sequence[outputs.Output | None] = [None] * count
    plots: Sequence[outputs.Output | Name | None] = [to.plot] * count
    if to.out_dir is not None:
        files = outputs.Folder(to.out_dir).plan(sources, layout.ending, force=to.force)
    if to.plot is not None and to.plots_in_folder:
        plots = outputs.Folder(to.plot).plan(
            sources, layout.ending.rpartition(".")[0] + ".png", force=to.force
        )
    paths = [
        each.path if isinstance(each, outputs.Output) else each
        for each in (*files, *plots, to.output)
        if each
    ]
    if (
        to.output is not None
        and to.plot is not None
        and os.path.abspath(to.output) == os.path.abspath(to.plot)
    ):
        raise UsageError("-o and --plot name the same file")
    outputs.refuse_overwriting(paths, [*(source.target for source in sources), *lists, *analysis.also_reads])

    if to.out_dir is not None and to.plot is not None:
        os.makedirs(to.out_dir, exist_ok=True)  # the picture may be in it, and is written first
    with workers(to.jobs, count, to.progress) as pool, ExitStack() as stack:
        remarks, header = stack.enter_context(remarks or Remarks()), layout.header
        if to.out_dir is None:
            file = stack.enter_context(outputs.single(to.output or STANDARD, binary=layout.binary))
        sources = analysis.prepare(sources, pool) if analysis.prepare else sources
        for name, said, result in pool.map(
            analysis.perform, list(map(_Task, sources, files, plots)), "files"
        ):
            remarks.add(name, said)
            if result is not None:
                file.write(header)
                file.writelines(layout.chunks(name, result))
                header = b""
