"""Worker processes on this machine, which stop at once when asked and leave nothing behind."""

import atexit
import gc
import io
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module
from multiprocessing import resource_tracker as standard_tracker
from typing import Any, NoReturn, Self

from loky import ProcessPoolExecutor
from loky.backend import resource_tracker

from pat_tools.corpus.parallel import workers

GRACE = 5.0  # seconds, for a worker to remove what it was writing
ENDING_SIGNALS = signal.SIGINT, signal.SIGHUP, signal.SIGTERM
# A worker starts no BLAS threads, and takes no file in the current folder for one of Python's modules.
AT_START = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}


class Processes:
    """A `workers.Pool`. When one process dies, all are replaced.

    loky's workers do not run the caller's script again. Each pool has new ones, so they start with the
    caller's present environment and folder.
    """

    def __init__(self, width: int) -> None:
        self.width, self._others = width, set(multiprocessing.active_children())
        self._executor: Any = None
        # With psutil, loky replaces a worker whose memory has grown, as it does when numba loads. Without
        # psutil or pgrep it cannot kill a worker's children, which the worker does itself.
        warnings.filterwarnings("ignore", "A worker was restarted|Failed to kill subprocesses", module="loky")

    def share(self, payload: bytes) -> bytes:
        return payload

    def submit(self, shared: bytes, items: Sequence[Any]) -> Callable[[], tuple[list[Any], float]]:
        try:
            future = self._executor.submit(_perform, shared, items) if self._executor else None
        except BrokenExecutor:
            self._executor.shutdown()
            future = None
        future = future or self._restart(shared, items)

        def wait() -> tuple[list[Any], float]:
            try:
                result: tuple[list[Any], float] = future.result()
            except BrokenExecutor as error:
                raise workers.WorkerDied from error
            return result

        return wait

    def _restart(self, shared: bytes, items: Sequence[Any]) -> Future[Any]:
        """loky starts all the workers when it is given the first batch."""
        # A worker that replaces another starts later, and gets `AT_START` only from `env`. Unless
        # PYTHONFAULTHANDLER is set, even to nothing, loky makes a worker that crashes print a traceback.
        env = AT_START | {"PYTHONFAULTHANDLER": os.environ.get("PYTHONFAULTHANDLER", "")}
        with _starting() as environment:
            self._executor = ProcessPoolExecutor(
                self.width, initializer=_start, initargs=(os.getpid(), environment), env=env
            )
            future: Future[Any] = self._executor.submit(_perform, shared, items)
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_details: object) -> None:
        if failure:  # their files may be hours long
            own, deadline = set(multiprocessing.active_children()) - self._others, time.monotonic() + GRACE
            for each in own:
                each.terminate()
            for each in own:
                each.join(max(deadline - time.monotonic(), 0))
        if self._executor:
            self._executor.shutdown(kill_workers=bool(failure))


@contextmanager
def _starting() -> Iterator[dict[str, str | None]]:
    """Children that start here inherit `AT_START` and blocked signals. Yields the values that it replaced.

    A terminal's signals reach every process, and one that is still importing would print a traceback. A
    hang-up would also kill the processes that keep track of semaphores.
    """
    previous = {name: os.environ.get(name) for name in AT_START}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    try:
        os.environ.update(AT_START)
        # loky flushes both, which fails if one was closed.
        with redirect_stdout(sys.stdout or io.StringIO()), redirect_stderr(sys.stderr or io.StringIO()):
            for tracker in resource_tracker, standard_tracker:
                tracker.ensure_running()  # This may unblock signals.
                signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
            yield previous
    finally:
        _restore(previous)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _restore(environment: dict[str, str | None]) -> None:
    for name, value in environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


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


def _start(parent: int, environment: dict[str, str | None]) -> None:
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_IGN)  # The parent decides what these do.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    import_module("numpy")  # BLAS reads its number of threads now.
    workers.one_blas_thread()
    _restore(environment)  # for the commands in a wav.scp
    atexit.register(os._exit, 0)  # The parent would wait while every module is taken apart.


def _end_with(parent: int) -> None:
    """A worker whose parent was killed would wait for work for ever."""
    while os.getppid() == parent:
        time.sleep(0.2)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(GRACE)
    os._exit(1)
