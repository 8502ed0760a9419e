"""Holding audio that we made until all of it is known, for its level and its peaks."""

import weakref
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Stream, block_length, survey

IN_MEMORY = 2**26  # bytes


def spooled(blocks: Iterable[Floats], like: Stream) -> Stream:
    """Blocks in the units of `like`, cut to its length, as a stream of their own."""
    import tempfile

    file = tempfile.SpooledTemporaryFile(IN_MEMORY, prefix="pat-")  # noqa: SIM115
    for block in blocks:
        file.write(block.astype(np.float32, copy=False).tobytes())
    size = block_length(like.rate, 1)

    def read() -> Iterator[Floats]:
        for start in range(0, like.length, size):
            file.seek(4 * start)
            yield np.frombuffer(file.read(4 * min(size, like.length - start)), np.float32)[:, None]

    weakref.finalize(read, file.close)
    stream = survey(read, like.rate)
    return replace(
        stream, level=stream.level * like.level, offset=stream.offset * like.level, precise=like.precise
    )
