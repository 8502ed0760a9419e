"""Running an analysis over many recordings, into one output or a file for each."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pat_tools.corpus.inputs import selection, speakers
from pat_tools.corpus.inputs.recordings import Inputs
from pat_tools.corpus.notices import Notices
from pat_tools.corpus.outputs import guards, single_file
from pat_tools.corpus.outputs.cache_keys import CacheKeys
from pat_tools.corpus.outputs.destination import Destination
from pat_tools.corpus.outputs.folder import UNKNOWN, Folder
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.parallel.cost import is_brief
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.tasks import BatchJob, Task
from pat_tools.errors import UsageError
from pat_tools.formats import kinds, pictures
from pat_tools.formats.files import STANDARD, discard_draft


def write[Result](job: BatchJob[Result], inputs: Inputs, to: Destination) -> None:
    """Run a job over the inputs. If some fail, the rest are finished and `InputsFailed` is raised."""
    folder = None if to.out_dir is None else Folder(to.out_dir)
    inputs = speakers.opened(inputs)
    with selection.sources(
        inputs, folder or (), in_context=job.in_context, speakers_apart=job.speakers_apart
    ) as sources:
        run(replace(job, also_reads=[*job.also_reads, *inputs.files]), sources, to, folder)


def run[Result](
    job: BatchJob[Result], sources: Sequence[Source], to: Destination, folder: Folder | None = None
) -> None:
    stays_here = to.jobs is None and to.plot is None and is_brief(sources, job.cost)
    sources = job.regroup(sources) if job.regroup else sources
    if to.plot_range:
        sources = [replace(each, shown=to.plot_range) for each in sources]
    output_format, folder = job.output_format, folder or (None if to.out_dir is None else Folder(to.out_dir))
    plots = Folder(to.plot) if to.plot is not None and to.plots_in_folder else None
    tasks = planned = _plan(job, sources, to, folder, plots)
    results: list[bytes] = []
    tasks = [
        each
        for each in tasks
        if not (each.may_be_skipped and all(own.is_plainly_current() for own in each.outputs))
    ]
    if folder and to.plot is not None:
        os.makedirs(folder.path, exist_ok=True)  # the picture may be in it, and is written first
    single_file.refuse_pipes(sources, to)
    with ExitStack() as stack:
        stack.push(lambda failure, *_: _clear_up(tasks, [folder, plots], failed=bool(failure)))
        stack.callback((notices := Notices(job.routine_notices)).say)
        if not folder:
            add = stack.enter_context(single_file.shared(to.output or STANDARD, output_format))
        count = len(tasks) if folder or output_format.header is not None else 0
        pool = stack.enter_context(to.workers(min(count, 1) if stays_here else count))
        if job.survey:
            wanted = {name for each in tasks for name in each.source.speakers}
            found = speakers.survey(*job.survey, sources, wanted, pool)
            tasks = [replace(each, source=each.source.knowing(found)) for each in tasks]
        # The rest of the job may be large, and would be sent to every worker.
        lean = BatchJob(job.analyse, output_format, cost=job.cost)
        for name, own_notices, chunks in pool.map(lean.perform, tasks, "files"):
            notices.add(name, own_notices)
            if job.overview:
                results += (chunks := list(chunks))
            if not folder:
                add(chunks)
        if job.overview and to.plot is not None:
            results += [Path(each.path).read_bytes() for task in planned for each in task.files]
            single_file.save(to.plot, pictures.encode(job.overview(b"".join(results)), to.plot))


def _plan[Result](
    job: BatchJob[Result],
    sources: Sequence[Source],
    to: Destination,
    folder: Folder | None,
    plots: Folder | None,
) -> list[Task]:
    """The shard's tasks. Outputs that would clash are refused, whichever shard they belong to."""
    output_format, count = job.output_format, len(sources)
    own_plot = None if job.overview else to.plot
    _refuse_sharing(output_format, sources, replace(to, plot=None) if job.overview else to)
    endings = [(folder, each) for each in (output_format.ending, *(output_format.index or ())[:1]) if folder]
    endings += [(plots, output_format.ending.rpartition(".")[0] + ".png")] if plots else []
    names = [(home, home.names(sources, ending)) for home, ending in endings]
    # An index holds its folder's path.
    home_path = os.path.abspath(folder.path) if folder and output_format.index else None
    cache_keys = CacheKeys((job.analyse, output_format, home_path), sources, job.reads, bool(job.survey))
    paths = [os.path.join(home.path, name) for home, own in names for name in own]
    singles = to.output, None if plots else to.plot, single_file.index_of(to.output, output_format)
    paths += [os.fspath(each) for each in singles if each is not None]

    def read() -> Iterator[Name]:
        yield from job.also_reads
        yield from (
            file for number, each in enumerate(sources) for file in (*each.files, *cache_keys.reads(number))
        )

    guards.refuse_overwriting(paths, read())
    for path, kind in zip(singles, (output_format.kind, kinds.PICTURE, kinds.INDEX), strict=True):
        if path is not None:
            guards.refuse_other_kind(path, kind)
    for (home, ending), (_, wanted) in zip(endings, names, strict=True) if to.prune else ():
        home.prune(ending, wanted, read())

    tasks, (shard, shards) = [], to.shard
    for home, wanted in names:
        home.follow_moves(wanted, sources)
    for number in range(-(-count * (shard - 1) // shards), -(-count * shard // shards)):
        cache_key = (names and cache_keys.of(number)) or UNKNOWN
        own = [home.output(each[number], cache_key, sources[number], force=to.force) for home, each in names]
        tasks.append(
            Task(sources[number], own[:-1], own[-1]) if plots else Task(sources[number], own, own_plot)
        )
    return tasks


def _refuse_sharing[Result](
    output_format: OutputFormat[Result], sources: Sequence[Source], to: Destination
) -> None:
    count = len(sources)
    if to.out_dir is None and output_format.header is None:
        if count > 1:
            raise UsageError(_sharing_advice(output_format, sources))
        if to.shard[1] > 1:
            raise UsageError(f"shards of {output_format.ending} files need --out-dir")
    if count > 1 and to.plot is not None and not to.plots_in_folder:
        raise UsageError(f"{count} recordings cannot share one picture; give --plot a folder, ending in /")


def _sharing_advice[Result](output_format: OutputFormat[Result], sources: Sequence[Source]) -> str:
    refusal = f"cannot share one {output_format.ending} file; use --out-dir"
    recordings = {(each.whole or each).name for each in sources}
    if output_format.kind == kinds.WAV and len(recordings) == 1 and sources[0].window:
        return f"{len(sources)} segments {refusal}, or --splice to write the recording whole"
    paths = (each.target for each in sources if each.is_file and each.target not in ("", STANDARD))
    if missing := next((path for path in paths if not os.path.exists(path)), None):
        return (
            f"there are {len(sources)} inputs for one {output_format.ending} file, and {missing} does "
            "not exist; quote a name that has spaces, and put -o before the output's name"
        )
    return f"{len(sources)} recordings {refusal}"


def _clear_up(tasks: Sequence[Task], folders: Sequence[Folder | None], *, failed: bool) -> None:
    for output in (each for task in tasks if failed for each in task.outputs):
        discard_draft(output.path)  # of a worker that was killed
    for folder in filter(None, folders if tasks else ()):
        folder.ledger.tidy()
