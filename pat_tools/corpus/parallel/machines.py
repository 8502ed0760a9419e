"""Choosing where work is done: in this process, in worker processes, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypedDict

from pat_tools.corpus.parallel.cores import available_cores
from pat_tools.corpus.parallel.workers import Pool, Progress, Workers, one_blas_thread
from pat_tools.errors import UsageError


@dataclass(frozen=True)
class Machines:
    """Where work is done: in `jobs` processes here, or by the workers of a Dask `scheduler`."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError("jobs must be at least 1")

    @contextmanager
    def workers(self, count: int) -> Iterator[Workers]:
        """For `count` items at a time. With none, work stays in this process."""
        with one_blas_thread() as stack:
            pool: Pool | None = None
            if self.scheduler is not None and count:
                from pat_tools.corpus.parallel.dask import Cluster

                pool = stack.enter_context(Cluster(self.scheduler))
            elif count > 1 and (width := min(self.jobs or available_cores(), count)) > 1:
                import multiprocessing

                from pat_tools.corpus.parallel.processes import Processes

                # A data loader's worker, for one, may have no children.
                if not multiprocessing.current_process().daemon:
                    pool = stack.enter_context(Processes(width))
            yield Workers(pool, self.progress)


class MachineOptions(TypedDict, total=False):
    """The keywords that stand for `Machines`."""

    jobs: int | None
    scheduler: str | None
    progress: Progress | None
