"""Getting all of an MP3 out of libsndfile.

Given a file without a length header, it guesses the length from the first frame and stops there. Given a
pipe, it reads to the end, and states a length only if the header does.
"""

import os
import re
import threading
from contextlib import suppress
from typing import BinaryIO

from pat_tools.errors import InputError

LENGTH_HEADER = re.compile(rb"(?:Xing|Info)\0\0\0[\x01-\x0f]")


def start(file: BinaryIO) -> int | None:
    """Where the first MPEG frame lies, after any ID3 tags; None if this is not an MP3."""
    at = 0
    while (head := os.pread(file.fileno(), 10, at)).startswith(b"ID3") and len(head) == 10:
        at += 10 + sum(byte << 7 * place for place, byte in enumerate(head[:5:-1]))
    return at if len(head) > 1 and head[0] == 0xFF and head[1] >= 0xE0 else None


def piped(file: BinaryIO, at: int) -> int:
    """A descriptor from which the file can be read from `at` on. The caller closes it."""
    import mmap

    content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if len(LENGTH_HEADER.findall(content, at)) > 1:
        raise InputError("it is several MP3 files joined, and only the first would be read; re-encode it")
    reading, writing = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(memoryview(content)[at:])

    threading.Thread(target=feed, daemon=True).start()
    return reading
