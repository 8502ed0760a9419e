"""Workers on other machines, through dask.distributed. They must see the same files under the same paths."""

import logging
import operator
import os
import pickle
import pkgutil
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, chdir, contextmanager
from typing import Any, Self, cast

from pat_tools import __version__
from pat_tools.corpus.parallel import workers
from pat_tools.errors import PatError, notify, require_extra

CONNECT_SECONDS, PATIENCE_SECONDS, COUNT_SECONDS = 20, 30, 5
# The current folder, BLAS's threads and the aligner's decoder all belong to the process.
_turn = threading.Lock()


class Cluster(ExitStack):
    """A `workers.Pool`. Dask itself runs again what a dead worker had."""

    def __init__(self, address: str) -> None:
        super().__init__()
        require_extra("distributed", "cluster", "--scheduler")
        self._address, self._counted, self._width = address, -float("inf"), 1

    def __enter__(self) -> Self:
        import distributed

        self._dask: Any = distributed
        for name in "distributed", "distributed.client":  # or cron would mail every hiccup
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with self._translated(ValueError, RuntimeError), warnings.catch_warnings(action="ignore"):
            client = self._dask.Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        self._client = self.enter_context(client)
        with self._translated():
            try:
                client.wait_for_workers(1, PATIENCE_SECONDS)
            except TimeoutError:
                notify(f"the scheduler at {self._address} has no workers yet; waiting for them")
        return self

    @contextmanager
    def _translated(self, *others: type[Exception]) -> Iterator[None]:
        kinds: tuple[type[BaseException], ...] = OSError, CancelledError, *others
        try:
            yield
        except self._dask.KilledWorker as error:
            raise workers.WorkerDied from error
        except kinds as error:
            raise PatError(f"the Dask scheduler at {self._address} failed: {error}") from error

    @property
    def width(self) -> int:
        """The number of workers, which is counted again every few seconds as they come and go."""
        if time.monotonic() > self._counted + COUNT_SECONDS:
            with self._translated():
                self._counted, self._width = time.monotonic(), max(len(self._client.nthreads()), 1)
        return self._width

    def share(self, payload: bytes) -> Any:
        """As a task's result, which unlike scattered data outlives the worker that holds it."""
        with self._translated(), warnings.catch_warnings(action="ignore"):
            return self._client.submit(bytes, payload, pure=False)

    def submit(self, shared: Any, items: Sequence[Any]) -> Callable[[], tuple[list[Any], float]]:
        """The task holds only bytes and the standard library's functions, so any scheduler can load it."""
        name, batch = f"pat-{uuid.uuid4().hex}", pickle.dumps(items)
        task = (
            operator.call,
            (pkgutil.resolve_name, f"{__name__}:perform"),
            shared,
            batch,
            os.getcwd(),
            __version__,
        )
        with self._translated(self._dask.client.ClosedClientError):
            future = self._client.get({name: task}, name, sync=False)

        def wait() -> tuple[list[Any], float]:
            with self._translated():
                try:
                    answer = future.result()
                except (ImportError, AttributeError) as error:
                    raise PatError(
                        f"a Dask worker of {self._address} lacks pat-tools {__version__} ({error}); "
                        "install it, with the extra cluster, in the Python of every worker"
                    ) from error
            if isinstance(result := pickle.loads(answer), PatError):
                raise result
            return cast(tuple[list[Any], float], result)

        return wait


def perform(payload: bytes, batch: bytes, folder: str, version: str) -> bytes:
    """In a worker: `workers.perform`'s answer or its failure, pickled."""
    if version != __version__:
        raise ImportError(f"it has {__version__}")
    try:
        if not os.path.isdir(folder):
            raise PatError(f"a Dask worker cannot see {folder}; the machines must share it")
        with _turn, chdir(folder), workers.one_blas_thread():
            return pickle.dumps(workers.perform(payload, pickle.loads(batch)))
    except PatError as error:
        return pickle.dumps(error)
