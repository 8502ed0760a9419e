"""The one file or pipe that a run writes when there is no output folder."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.parallel.machines import Machines
from pat_tools.corpus.source import Name, Source
from pat_tools.errors import UsageError, naming
from pat_tools.formats import kinds
from pat_tools.formats.files import STANDARD, atomic, is_replaced, mark_as_ours


@contextmanager
def single(path: Name, *, binary: bool = False) -> Iterator[BinaryIO]:
    """Standard output for `-`, or else a file that appears only if the context ends well."""
    if os.fspath(path).endswith("/"):
        raise UsageError(f"{path} names a folder, and -o takes a file; --out-dir writes into a folder")
    if path != STANDARD:
        with naming(path, OSError), atomic(Path(path)) as file:
            yield file
        return
    if sys.stdout is None:
        raise UsageError("standard output is closed; use -o FILE")
    if binary and sys.stdout.isatty():
        raise UsageError("will not write binary data to a terminal; use -o FILE or a pipe")
    with naming("standard output", OSError):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def save(path: Name, content: bytes) -> None:
    with single(path, binary=True) as file:
        file.write(content)


def refuse_pipes(sources: Iterable[Source], machines: Machines) -> None:
    if machines.scheduler is not None and (pipe := next((each for each in sources if each.is_spooled), None)):
        raise UsageError(
            f"{pipe.name} is a pipe, which other machines cannot read; save it, or leave out --scheduler"
        )


def index_of(path: Name | None, output_format: OutputFormat[Any]) -> str | None:
    """The file that goes beside one that many results share."""
    if output_format.index and path is not None and is_replaced(path):
        return os.path.splitext(path)[0] + "." + output_format.index[0].rpartition(".")[2]
    return None


@contextmanager
def shared(path: Name, output_format: OutputFormat[Any]) -> Iterator[Callable[[Iterable[bytes]], None]]:
    """A function that adds each result to a `single` file."""
    with ExitStack() as stack:
        if (beside := index_of(path, output_format)) == os.fspath(path):
            raise UsageError(f"{path} would be both the archive and its index; name it .ark")
        index = stack.enter_context(single(beside)) if beside else None
        file = stack.enter_context(single(path, binary=output_format.binary))
        if output_format.kind == kinds.WAV and is_replaced(path):
            mark_as_ours(file)
        header = output_format.header or b""
        offset = 0

        def add(chunks: Iterable[bytes]) -> None:
            nonlocal header, offset
            file.write(header)
            header = b""
            for chunk in chunks:
                if index and output_format.index:
                    index.write(output_format.index[1](chunk, os.fspath(path), offset))
                offset += file.write(chunk)

        yield add
        add(())
