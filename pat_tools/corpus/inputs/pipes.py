"""Copying pipes to temporary files, so that they can be read twice and by any process."""

import os
import shutil
import stat
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import IO, BinaryIO

from pat_tools.corpus.source import Source
from pat_tools.errors import NotAudio, UsageError, naming
from pat_tools.formats.audio import reading
from pat_tools.formats.files import STANDARD, names_descriptor, opened

# A pipe may never end, so its format is judged once it has given MOST_BYTES, or FEWEST_BYTES and some time.
FEWEST_BYTES, MOST_BYTES, PATIENCE_SECONDS = 2**10, 2**20, 0.5


def is_pipe(source: Source) -> bool:
    """Whether it is a pipe, or an open descriptor's name, which would mean another file in a worker."""
    with suppress(OSError):
        if source.samples or source.target == STANDARD:
            return not source.samples
        return stat.S_ISFIFO(os.stat(source.target).st_mode) or names_descriptor(source.target)
    return False


def open_input(path: str) -> BinaryIO:
    if path in (STANDARD, "/dev/stdin") and os.isatty(0):
        raise UsageError("standard input is a terminal; pipe audio in, or name a file")
    return opened(path)


def spooled(source: Source, stack: ExitStack) -> Source:
    import tempfile

    with naming(source.name), open_input(source.target) as pipe:
        copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="pat-"))  # noqa: SIM115
        source = replace(source, target=copy.name, is_spooled=True)
        if not source.raw and _copy_start(pipe.fileno(), copy):
            try:
                with open(copy.name, "rb", buffering=0) as start:
                    reading.refuse_unknown_start(start)
            except NotAudio as error:
                return replace(source, fault=str(error))
        shutil.copyfileobj(pipe, copy)
        copy.flush()
    return source


def _copy_start(pipe: int, copy: IO[bytes]) -> bool:
    """Return whether more may follow."""
    import selectors

    deadline = None
    with selectors.PollSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while copy.tell() < MOST_BYTES:
            if deadline and ((left := deadline - time.monotonic()) < 0 or not selector.select(left)):
                break
            if not copy.write(os.read(pipe, MOST_BYTES)):
                return False
            if not deadline and copy.tell() >= FEWEST_BYTES:
                deadline = time.monotonic() + PATIENCE_SECONDS
    copy.flush()
    return True
