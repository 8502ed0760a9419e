"""Worker processes on this machine, which stop at once when asked and leave nothing behind."""

import math
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, Self

from pat_tools.corpus import workers

GRACE = 5.0  # seconds, for a worker to remove what it was writing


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


class Processes:
    """A `workers.Pool`. When one process dies, all are replaced."""

    def __init__(self, width: int) -> None:
        self.width, self._others = width, set(multiprocessing.active_children())
        self._executor = ProcessPoolExecutor(width, initializer=_start)

    def share(self, payload: bytes) -> bytes:
        return payload

    def submit(self, shared: bytes, items: Sequence[Any]) -> Callable[[], tuple[list[Any], float]]:
        try:
            future = self._executor.submit(_perform, shared, items)
        except BrokenExecutor:
            self._executor.shutdown()
            self._executor = ProcessPoolExecutor(self.width, initializer=_start)
            future = self._executor.submit(_perform, shared, items)

        def wait() -> tuple[list[Any], float]:
            try:
                return future.result()
            except BrokenExecutor as error:
                raise workers.WorkerDied from error

        return wait

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_details: object) -> None:
        if failure:  # their files may be hours long
            own, deadline = set(multiprocessing.active_children()) - self._others, time.monotonic() + GRACE
            for each in own:
                each.terminate()
            for each in own:
                each.join(max(deadline - time.monotonic(), 0))
                each.kill()
        self._executor.shutdown(cancel_futures=True)


class _Stop(BaseException):
    pass


def _stop(*_signal: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the parent and the executor may both send one
    raise _Stop


def _perform(payload: bytes, items: Sequence[Any]) -> tuple[list[Any], float]:
    try:
        signal.signal(signal.SIGTERM, _stop)
        try:
            return workers.perform(payload, items)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except _Stop:  # which has removed drafts and ended commands on its way here
        os._exit(1)


def _start() -> None:
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_IGN)  # the parent decides what these do
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    workers.one_blas_thread()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker whose parent was killed would wait for work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        time.sleep(GRACE)
        os._exit(1)
