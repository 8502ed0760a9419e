"""Running an analysis on one stream as it arrives, and writing each result at once."""

import fcntl
import os
import select
import signal
import stat
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import Any, BinaryIO, NamedTuple

from pat_tools.corpus.inputs import pipes
from pat_tools.corpus.inputs.recordings import Inputs
from pat_tools.corpus.outputs import guards, single_file
from pat_tools.corpus.outputs.destination import Destination
from pat_tools.corpus.source import Name, is_name
from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError, UsageError, naming, notify
from pat_tools.formats import kinds
from pat_tools.formats.audio import reading
from pat_tools.formats.audio.live import PipedAudio
from pat_tools.formats.files import STANDARD, is_replaced, mark_as_ours

POLL_MS, READ_BYTES = 50, 2**16


class LiveInput(NamedTuple):
    name: str
    rate: int
    precise: bool  # It has more than 16 bits a sample.


@dataclass(frozen=True)
class LiveOutput:
    """From samples to bytes. `final_header` corrects the `header`, given how many bytes followed it."""

    header: bytes
    push: Callable[[Floats], bytes]
    finish: Callable[[], bytes]
    final_header: Callable[[int], bytes] | None = None


def refuse(**options: object) -> None:
    """Refuse any of these options that is set."""
    if given := [name for name, value in options.items() if value is not None and value is not False]:
        raise UsageError(
            f"--{given[0].replace('_', '-')} does not work with --live, which follows one stream as it comes"
        )


def run(
    start: Callable[[LiveInput], LiveOutput],
    kind: str,
    also_reads: Sequence[Name],
    inputs: Inputs,
    to: Destination,
) -> None:
    """Write a `kind` of output in place. A signal ends the input, and acts once the rest is written."""
    path, output = _only_input(inputs, to), to.output or STANDARD
    guards.refuse_overwriting([output], [path, *also_reads])
    guards.refuse_other_kind(output, kind)
    with ExitStack() as stack:
        stack.enter_context(to.workers(0))
        if not (is_file := is_replaced(output)) or os.fspath(output).endswith("/"):
            file = stack.enter_context(single_file.single(output, binary=kind == kinds.WAV))
        with naming(path):
            source = stack.enter_context(pipes.open_input(path))
        signals = stack.enter_context(_deferred_signals())
        with naming(path):
            rate, channels, precise, blocks = _audio(source, path, inputs.raw, signals, stack)
            if isinstance(inputs.channel, int) and inputs.channel > channels:
                raise InputError(f"it has no channel {inputs.channel}, only {channels}")
            job = start(LiveInput(f"{path}:ch{inputs.channel}" if inputs.channel else path, rate, precise))
            if (first := next(blocks, None)) is None:
                raise InputError("it has no samples")
        if is_file:  # An older file is replaced only once there is something to put there.
            stack.enter_context(naming(output, OSError))
            mark_as_ours(file := stack.enter_context(open(output, "wb")))
        columns = (
            slice(inputs.channel - 1, inputs.channel) if isinstance(inputs.channel, int) else slice(None)
        )
        _write(job, file, _results(job, path, first, blocks, columns))


def _only_input(inputs: Inputs, to: Destination) -> str:
    refuse(
        list=inputs.lists or None,
        segments=inputs.segments,
        tier=inputs.segment_tier,
        speakers=inputs.speakers,
    )
    refuse(out_dir=to.out_dir, plot=to.plot, scheduler=to.scheduler, shard=to.shard[1] > 1)
    refuse(**{"channel each": inputs.channel == "each"})
    if not inputs.is_one_file or not is_name(path := inputs.paths[0]):
        raise UsageError("--live takes one file or pipe, or - for standard input")
    return os.fspath(path)


def _audio(
    source: BinaryIO, name: str, raw: int | None, signals: list[int], stack: ExitStack
) -> tuple[int, int, bool, Iterator[Floats]]:
    """The rate, the channels, whether it is precise, and the blocks until the end or one of the `signals`."""
    if stat.S_ISREG(os.fstat(source.fileno()).st_mode):
        pcm = stack.enter_context(closing(reading.load(source, raw)))
        for notice in pcm.notices:
            notify(f"{name}: {notice}")
        seconds = (
            each[at : at + pcm.rate]
            for each in pcm.blocks(0, pcm.frames)
            for at in range(0, len(each), pcm.rate)
        )
        return pcm.rate, pcm.channels, pcm.precise, takewhile(lambda _: not signals, seconds)
    arriving = _arriving(source.fileno(), signals)
    piped = PipedAudio(lambda: next(arriving, b""), raw)

    def blocks() -> Iterator[Floats]:
        yield from piped.blocks()
        if piped.shortfall and not signals:
            raise piped.shortfall

    return piped.rate, piped.channels, piped.precise, blocks()


def _arriving(descriptor: int, signals: list[int]) -> Iterator[bytes]:
    """After a signal, it gives what was already in the pipe."""
    (poll := select.poll()).register(descriptor, select.POLLIN)
    is_last = False
    while not is_last:
        is_last = bool(signals)
        if poll.poll(0 if is_last else POLL_MS):
            if not (found := os.read(descriptor, READ_BYTES)):
                return
            yield found


def _results(
    job: LiveOutput, name: str, first: Floats, blocks: Iterator[Floats], columns: slice
) -> Iterator[bytes]:
    """What came before a fault in the input is finished, as it would be at the end."""
    try:
        with naming(name):
            for block in chain([first], blocks):
                yield job.push(block[:, columns])
    except InputError:
        yield job.finish()
        raise
    yield job.finish()


def _write(job: LiveOutput, file: BinaryIO, results: Iterator[bytes]) -> None:
    can_return = file.seekable() and not fcntl.fcntl(file, fcntl.F_GETFL) & os.O_APPEND
    start, size = file.tell() if can_return else 0, 0
    file.write(job.header)
    file.flush()
    try:
        for result in filter(None, results):
            size += file.write(result)
            file.flush()
    finally:
        if job.final_header and can_return:
            os.pwrite(file.fileno(), job.final_header(size), start)


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """A signal that would end the process is only noted until the context ends, unless it comes again."""
    received: list[int] = []
    handlers: dict[int, Any] = {}

    def note(number: int, _frame: object) -> None:
        received.append(number)
        if number != signal.SIGHUP and received.count(number) > 1:  # A terminal that closes hangs up twice.
            restore()

    def restore() -> None:
        while handlers:
            signal.signal(*handlers.popitem())
        if received:
            signal.raise_signal(received[0])

    if threading.current_thread() is threading.main_thread():
        for number in signal.SIGINT, signal.SIGHUP, signal.SIGTERM:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                handlers[number] = signal.signal(number, note)
    try:
        yield received
    finally:
        restore()
