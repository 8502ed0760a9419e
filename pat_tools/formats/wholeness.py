"""Refusing audio of which libsndfile would read only a part, without a word."""

import mmap
import os
import re
from typing import Any, BinaryIO, Literal

from pat_tools.errors import InputError

HEADER_BYTES = 2**16
# Writers that cannot seek put sizes from about here to 2^31, or 2^32 - 1, in the header.
PLACEHOLDER_SIZES = range(0x7EFF_0000, 0x8000_1000), range(0xFFFF_0000, 2**64)
# libsndfile trims the audio chunk to what the file holds, and says so only in its log.
# For RF64 and Wave64 it notes only the outer chunk.
SHORT_CHUNK = re.compile(
    r"^\s*(?:data|SSND|Data Size|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE
)
LONGEST_LOG = 2000  # it keeps 2047 bytes, which long tags fill
BYTE_ORDERS: dict[bytes, Literal["little", "big"]] = {b"RIFF": "little", b"FORM": "big"}
PAGE, PAGE_HEADER = b"OggS\0", 27
FIRST_PAGE, PLAIN_PAGE = PAGE + b"\2" + bytes(8), PAGE + b"\0"


def header(file: BinaryIO) -> bytes:
    return os.pread(file.fileno(), HEADER_BYTES, 0)


def truncated(stated: int, held: int, unit: str) -> InputError:
    return InputError(f"it is truncated: its header states {stated} {unit}, and it holds {held}")


def check(sound: Any, file: BinaryIO) -> None:
    log, size = sound.extra_info, os.fstat(file.fileno()).st_size
    if "should be" in log and (chunk := SHORT_CHUNK.search(log)):
        _check_size(*map(int, chunk.groups()))
    if len(log) >= LONGEST_LOG or size > PLACEHOLDER_SIZES[0].start:
        _check_chunks(file, size)
    if not sound.frames and size > HEADER_BYTES:
        raise InputError(f"its {sound.format} header was left without a length; write it as FLAC")
    if sound.format == "OGG":
        _check_pages(file)
    count = re.search(rb"sample_count -i (\d+)", header(file)) if sound.format == "NIST" else None
    if count and int(count[1]) > sound.frames:
        raise truncated(int(count[1]), sound.frames, "samples")


def _check_chunks(file: BinaryIO, size: int) -> None:
    order, at = BYTE_ORDERS.get(header(file)[:4]), 12
    while order and len(chunk := os.pread(file.fileno(), 8, at)) == 8:
        stated = int.from_bytes(chunk[4:], order)
        if chunk.startswith((b"data", b"SSND")):
            return _check_size(stated, size - at - 8)
        at += 8 + stated + stated % 2


def _check_size(stated: int, held: int) -> None:
    if not any(stated in sizes for sizes in PLACEHOLDER_SIZES):
        if stated > held:
            raise truncated(stated, held, "bytes")
    elif held > stated + HEADER_BYTES:
        raise InputError(
            f"it runs on past the {stated / 2**30:.0f} GB that its header can state; write it as FLAC"
        )


def _check_pages(file: BinaryIO) -> None:
    """The last need not be marked as such: a live recorder cannot know."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if 0 < content.find(PLAIN_PAGE) < content.rfind(FIRST_PAGE):
            raise InputError("it is several Ogg files joined, and only the first would be read; re-encode it")
        last = content[content.rfind(PAGE) :]
    count = last[PAGE_HEADER - 1] if len(last) >= PAGE_HEADER else 0
    end = PAGE_HEADER + count + sum(last[PAGE_HEADER : PAGE_HEADER + count])
    if end > len(last) or (end < len(last) and PAGE.startswith(last[end:])):
        raise InputError("it is truncated: its last Ogg page is cut short")
