"""Writing WAV and raw PCM as bytes. libsndfile cannot write WAV to a pipe, and clips without a word."""

import struct
from collections.abc import Iterator

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.limiter import limited
from pat_tools.dsp.signal.stream import Stream
from pat_tools.errors import InputError

ENDING = ".wav"
LARGEST_DATA = 2**32 - 64
UNKNOWN_SIZE = 2**32 - 1  # as FFmpeg writes it


def data_size(stream: Stream) -> int:
    if (size := stream.length * width(stream.precise)) > LARGEST_DATA:
        raise InputError("its output would pass the 4 GB that a WAV file can hold; cut it into parts")
    return size


def width(is_precise: bool) -> int:
    """The bytes in a sample: 16 bits, or 24 for audio that had more."""
    return 3 if is_precise else 2


def header(rate: int, width: int, size: int = UNKNOWN_SIZE) -> bytes:
    """For `size` bytes of mono PCM."""
    layout, whole = struct.pack("<HHIIHH", 1, 1, rate, rate * width, width, 8 * width), 36 + size + size % 2
    return struct.pack(
        "<4sI8sI16s4sI", b"RIFF", min(whole, UNKNOWN_SIZE), b"WAVEfmt ", 16, layout, b"data", size
    )


def pcm(samples: Floats, width: int) -> bytes:
    """From samples that lie within full scale."""
    whole = np.rint(samples * np.float32(2 ** (8 * width - 1)))
    if width == 2:
        return whole.astype("<i2").tobytes()
    return whole.astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes()


def encode(stream: Stream) -> Iterator[bytes]:
    own_width, size = width(stream.precise), data_size(stream)
    yield header(stream.rate, own_width, size)
    yield from (pcm(block, own_width) for block in limited(stream))
    yield bytes(size % 2)
