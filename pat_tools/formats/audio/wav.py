"""Writing WAV as a run of bytes. libsndfile cannot write it to a pipe, and clips without a word."""

import struct
from collections.abc import Iterator

import numpy as np

from pat_tools.dsp.signal.limiter import limited
from pat_tools.dsp.signal.stream import Stream
from pat_tools.errors import InputError

ENDING = ".wav"
LARGEST_DATA = 2**32 - 64


def data_size(stream: Stream) -> int:
    if (size := stream.length * _width(stream)) > LARGEST_DATA:
        raise InputError("its output would pass the 4 GB that a WAV file can hold; cut it into parts")
    return size


def encode(stream: Stream) -> Iterator[bytes]:
    """Mono PCM of 16 bits, or of 24 for a stream that had more."""
    width, size = _width(stream), data_size(stream)
    layout = struct.pack("<HHIIHH", 1, 1, stream.rate, stream.rate * width, width, 8 * width)
    yield struct.pack("<4sI8sI16s4sI", b"RIFF", 36 + size + size % 2, b"WAVEfmt ", 16, layout, b"data", size)
    for block in limited(stream):
        whole = np.rint(block * np.float32(2 ** (8 * width - 1)))
        yield (
            whole.astype("<i2").tobytes()
            if width == 2
            else whole.astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes()
        )
    yield bytes(size % 2)


def _width(stream: Stream) -> int:
    return 3 if stream.precise else 2
