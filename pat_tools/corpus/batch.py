"""Running an analysis over many recordings, into one table or a file for each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from pat_tools.corpus import outputs
from pat_tools.corpus.inputs import Inputs, Name, Source
from pat_tools.corpus.workers import Progress, workers
from pat_tools.errors import UsageError, naming
from pat_tools.formats.files import STANDARD

Result = TypeVar("Result")


@dataclass(frozen=True)
class Analysis(Generic[Result]):
    """What a command does to one recording, and how its results are written. It must pickle."""

    analyse: Callable[[Source], Result]
    header: bytes
    rows: Callable[[str, Result], Iterable[bytes]]
    ending: str
    also_reads: Sequence[Name | None] = ()  # models and the like, which no output may replace

    def result(self, source: Source) -> tuple[str, Result]:
        with naming(source.name):
            return source.name, self.analyse(source)

    def save(self, task: tuple[Source, outputs.Output]) -> None:
        source, output = task
        output.check()
        rows = self.rows(*self.result(source))
        output.write(chunk for part in ([self.header], rows) for chunk in part)


def run(
    analysis: Analysis[Result],
    inputs: Inputs,
    *,
    output: Name | None,
    out_dir: Name | None,
    force: bool,
    jobs: int | None,
    progress: Progress | None,
) -> None:
    if output is not None and out_dir is not None:
        raise UsageError("-o and --out-dir exclude each other")
    folder = None if out_dir is None else outputs.Folder(out_dir)
    with (
        inputs.sources(folder.earlier_outputs() if folder else ()) as sources,
        workers(jobs, len(sources), progress) as pool,
    ):
        protect = partial(
            outputs.refuse_overwriting,
            inputs=[*(source.target for source in sources), *inputs.lists, *analysis.also_reads],
        )
        if folder:
            planned = folder.plan(sources, analysis.ending, force=force)
            protect(each.path for each in planned)
            for _ in pool.map(analysis.save, list(zip(sources, planned, strict=True)), "files"):
                pass
            return
        protect([output or STANDARD])
        with outputs.single(output or STANDARD) as file:
            header = analysis.header
            for name, result in pool.map(analysis.result, sources, "files"):
                file.write(header)
                file.writelines(analysis.rows(name, result))
                header = b""
