"""Mapping a function over files on several cores, with results in input order."""

import math
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from pat_tools.errors import InputError, InputsFailed, UsageError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Item = TypeVar("Item")
Result = TypeVar("Result")
LARGEST_BATCH = 16


class Progress(Protocol):
    def __call__(self, stage: str, done: int, total: int) -> None: ...


def available_cores() -> int:
    """The cores that affinity, the cgroup and Slurm all allow."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["SLURM_CPUS_PER_TASK"]))
    root, group = Path("/sys/fs/cgroup"), Path()
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
    quotas = [[root / level / "cpu.max"] for level in (group, *group.parents)]
    for files in (*quotas, [root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            limits.append(math.ceil(quota / period))
    return min(limit for limit in limits if limit > 0)


@dataclass(frozen=True)
class _Batch(Generic[Item, Result]):
    function: Callable[[Item], Result]
    items: Sequence[Item]

    def run(self) -> list[Result | InputError]:
        results: list[Result | InputError] = []
        for item in self.items:
            try:
                results.append(self.function(item))
            except InputError as error:
                results.append(error)
        return results


@dataclass(frozen=True)
class Workers:
    pool: "Executor | None" = None
    jobs: int = 1
    progress: Progress | None = None

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], stage: str) -> Iterator[Result]:
        """Yield the results in order. If items failed, raise `InputsFailed` once the rest are done."""
        failures = []
        for done, result in enumerate(self._results(function, items), 1):
            if isinstance(result, InputError):
                failures.append(str(result))
            else:
                yield result
            if self.progress:
                self.progress(stage, done, len(items))
        if failures:
            raise InputsFailed(failures)

    def _results(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result | InputError]:
        if self.pool is None:
            for item in items:
                yield from _Batch(function, [item]).run()
            return
        from concurrent.futures import BrokenExecutor

        size = max(1, min(LARGEST_BATCH, len(items) // (8 * self.jobs)))
        pending: deque[Future[list[Result | InputError]]] = deque()
        try:
            for start in range(0, len(items), size):
                pending.append(self.pool.submit(_Batch(function, items[start : start + size]).run))
                if len(pending) > 2 * self.jobs:  # bounds the results that wait for a slow file
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        except BrokenExecutor as error:
            raise InputError("a worker process died, perhaps for lack of memory; try a lower -j") from error


def _one_blas_thread() -> ExitStack:
    stack = ExitStack()
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":  # the commands set this, and save the import
        from threadpoolctl import threadpool_limits

        stack.enter_context(threadpool_limits(1))
    return stack


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    _one_blas_thread()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker whose parent was killed would wait for work for ever."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def workers(jobs: int | None, count: int, progress: Progress | None = None) -> Iterator[Workers]:
    """Up to `jobs` processes for `count` items, each with one BLAS thread so that results agree."""
    if jobs is not None and jobs < 1:
        raise UsageError("jobs must be at least 1")
    jobs = 1 if count < 2 else min(jobs or available_cores(), count)
    with _one_blas_thread():
        if jobs == 1:
            yield Workers(progress=progress)
            return
        from concurrent.futures import ProcessPoolExecutor

        pool = ProcessPoolExecutor(jobs, initializer=_start_worker)
        try:
            yield Workers(pool, jobs, progress)
        finally:
            pool.shutdown(cancel_futures=True)
