"""Getting all of an MP3 out of libsndfile.

Given a file without a length header, it guesses the length from the first frame and stops there. Given a
pipe, it reads to the end, and states a length only if the header does.
"""

import mmap
import os
import re
import threading
from contextlib import suppress
from typing import BinaryIO

from pat_tools.errors import InputError

LENGTH_HEADER = re.compile(rb"(?:Xing|Info)\0\0\0[\x01-\x0f]")
HAS_FRAMES, HAS_BYTES, HAS_FOOTER = 1, 2, 0x10  # flags of that header, and of an ID3 tag
OLD_TAG, SPARE_BYTES = 128, 4096


def start(file: BinaryIO, at: int = 0) -> int | None:
    """Where the first MPEG frame from `at` on lies, after any ID3 tags; None if this is not an MP3."""
    while (head := os.pread(file.fileno(), 10, at)).startswith(b"ID3") and len(head) == 10:
        size = sum(byte << 7 * place for place, byte in enumerate(head[:5:-1]))
        at += 10 + size + 10 * bool(head[5] & HAS_FOOTER)
    if head.startswith(b"\0"):  # padding, which some taggers leave out of that size
        head = (padded := os.pread(file.fileno(), 16 * SPARE_BYTES, at)).lstrip(b"\0")
        at += len(padded) - len(head)
    return at if len(head) > 1 and head[0] == 0xFF and head[1] >= 0xE0 else None


def _is_joined(file: BinaryIO, content: mmap.mmap, at: int) -> bool:
    """Whether more audio follows that which a length header counts."""
    headers = list(LENGTH_HEADER.finditer(content, at))
    if len(headers) != 1 or not (flags := headers[0][0][-1]) & HAS_BYTES:
        return len(headers) > 1
    field = headers[0].end() + 4 * (flags & HAS_FRAMES)
    end = at + int.from_bytes(content[field : field + 4])
    end += OLD_TAG * (content[end : end + 3] == b"TAG")
    return (
        headers[0].start() < at + OLD_TAG
        and end < len(content) - SPARE_BYTES
        and start(file, end) is not None
    )


def piped(file: BinaryIO, at: int) -> int:
    """A descriptor from which the file can be read from `at` on. The caller closes it."""
    content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if _is_joined(file, content, at):
        raise InputError("it is several MP3 files joined, and only the first would be read; re-encode it")
    reading, writing = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(memoryview(content)[at:])

    threading.Thread(target=feed, daemon=True).start()
    return reading
