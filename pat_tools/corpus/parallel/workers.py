"""Mapping a function over files, on any pool of processes, with results in input order."""

import os
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple, Protocol, runtime_checkable

from pat_tools.errors import InputError, InputsFailed, collected_notices, notify

BATCH_SECONDS, LARGEST_BATCH = 0.25, 64
LARGEST_GROUP = 32  # of items that take their steps together
type Attempt[Result] = tuple[Result | InputError, Sequence[str]]  # with its notices


@runtime_checkable
class Progress(Protocol):
    def __call__(self, stage: str, done: int, total: int) -> None: ...


class Later[Result](NamedTuple):
    """What a function returns in place of its result, so that several items take each step together.

    Code that runs many times in a row stays in the processor's caches. On sentences that saves a sixth.
    """

    rest: Callable[[], Result | Later[Result]]


type Work[Item, Result] = Callable[[Item], Result | Later[Result]]


class WorkerDied(Exception):
    """Raised by a pool, for every batch that this lost."""


class Pool(Protocol):
    @property
    def width(self) -> int:
        """How many batches can run at once."""

    def share(self, payload: bytes) -> Any:
        """What stands for `payload` in `submit`."""

    def submit(self, shared: Any, items: Sequence[Any]) -> Callable[[], tuple[list[Any], float]]:
        """Start `perform`, and return a function that waits for it."""


_unpickled = lru_cache(maxsize=1)(pickle.loads)


def perform(payload: bytes, items: Sequence[Any]) -> tuple[list[Any], float]:
    """In a worker: the results, and the seconds taken. The function is kept, for the tables it builds."""
    function, started = _unpickled(payload), time.perf_counter()
    return list(_attempts(function, items)), time.perf_counter() - started


def _attempts[Item, Result](function: Work[Item, Result], items: Sequence[Item]) -> Iterator[Attempt[Result]]:
    group: list[tuple[Item, Any, list[str]]] = []
    for number, item in enumerate(items, 1):
        notices: list[str] = []
        group.append((item, result := _attempt(partial(function, item), item, notices), notices))
        if isinstance(result, Later) and len(group) < LARGEST_GROUP and number < len(items):
            continue
        while any(isinstance(result, Later) for _, result, _ in group):
            group = [
                (own, _attempt(result.rest, own, said) if isinstance(result, Later) else result, said)
                for own, result, said in group
            ]
        yield from ((result, said) for _, result, said in group)
        group = []


def _attempt[Result](step: Callable[[], Result], item: object, notices: list[str]) -> Result | InputError:
    with collected_notices(notices):
        try:
            return step()
        except InputError as error:
            return error
        except MemoryError:
            return InputError(f"{item}: there is not enough memory for it")


@dataclass(frozen=True)
class Workers:
    pool: Pool | None = None
    progress: Progress | None = None
    said: set[str] = field(default_factory=set)  # A recording may be opened many times, and gets one notice.

    def map[Item, Result](
        self, function: Work[Item, Result], items: Sequence[Item], stage: str
    ) -> Iterator[Result]:
        """Yield the results in order. If items failed, raise `InputsFailed` once the rest are done."""
        failures = []
        for result in self.attempt(function, items, stage):
            if isinstance(result, InputError):
                failures.append(str(result))
            else:
                yield result
        if failures:
            raise InputsFailed(failures)

    def attempt[Item, Result](
        self, function: Work[Item, Result], items: Sequence[Item], stage: str
    ) -> Iterator[Result | InputError]:
        """Yield each item's result or failure. As text, an item is its name."""
        results = _pooled(self.pool, function, items) if self.pool else _attempts(function, items)
        for done, (result, notices) in enumerate(results, 1):
            for notice in notices:
                if notice not in self.said:
                    self.said.add(notice)
                    notify(notice)
            if self.progress:
                self.progress(stage, done, len(items))
            yield result


def _pooled[Item, Result](
    pool: Pool, function: Work[Item, Result], items: Sequence[Item]
) -> Iterator[Attempt[Result]]:
    shared, start, size = pool.share(pickle.dumps(function)), 0, 1
    pending: deque[tuple[Sequence[Item], Callable[[], tuple[list[Any], float]]]] = deque()
    while pending or start < len(items):
        # Enough to keep the others busy past a slow file, and few enough to bound the results that wait.
        while start < len(items) and len(pending) < 4 * pool.width:
            batch = items[start : start + max(1, min(size, (len(items) - start) // (4 * pool.width)))]
            pending.append((batch, pool.submit(shared, batch)))
            start += len(batch)
        batch, wait = pending.popleft()
        try:
            results, seconds = wait()
        except WorkerDied:
            # All that was under way ends first, so that each second try runs by itself.
            outcomes = [(batch, None), *((own, _results(each)) for own, each in pending)]
            pending.clear()
            for own, found in outcomes:
                yield from found or (_alone(pool, shared, item) for item in own)
        else:
            size = min(int(BATCH_SECONDS * len(batch) / (seconds + 1e-6)), 2 * len(batch), LARGEST_BATCH)
            yield from results


def _results(wait: Callable[[], tuple[list[Any], float]]) -> list[Any] | None:
    try:
        return wait()[0]
    except WorkerDied:
        return None


def _alone(pool: Pool, shared: Any, item: object) -> Any:
    """A second try, which shows whether this item is what kills workers."""
    found = _results(pool.submit(shared, [item]))
    return (
        found[0]
        if found
        else (InputError(f"{item}: its worker process died, perhaps for lack of memory"), ())
    )


def one_blas_thread() -> ExitStack:
    """Limit BLAS to one thread, so that results are reproducible and workers do not compete for cores."""
    stack = ExitStack()
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":  # the commands set this, and save the import
        from threadpoolctl import threadpool_limits

        stack.enter_context(threadpool_limits(1))
    return stack
