"""Opening text, and writing files that appear whole or not at all."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pat_tools.errors import InputError, UsageError

STANDARD = "-"  # the name of standard input and output
DESCRIPTORS = "/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/"
_standard_is_read = False


def opened(path: str | Path) -> BinaryIO:
    """A file or standard input, for reading."""
    global _standard_is_read
    if path == STANDARD and _standard_is_read:
        raise UsageError("standard input can be read only once")
    _standard_is_read |= path == STANDARD
    return open(0 if path == STANDARD else path, "rb", closefd=path != STANDARD)


def read_bytes(path: str | Path, limit: int = -1) -> bytes:
    with opened(path) as file:
        return file.read(limit)


def read_text(path: str | Path, megabytes: int | None = None) -> str:
    """UTF-8 or UTF-16, with or without a BOM. Other bytes survive as they do in file names."""
    content = read_bytes(path) if megabytes is None else _read_within(path, megabytes)
    try:
        return content.decode(json.detect_encoding(content), "surrogateescape")
    except UnicodeError:
        raise InputError("it is not text in UTF-8 or UTF-16, or is cut short") from None


def _read_within(path: str | Path, megabytes: int) -> bytes:
    limit = megabytes * 2**20
    with opened(path) as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe, which has to be read to be measured
        if size <= limit and len(content := file.read(-1 if size else limit + 1)) <= limit:
            return content
    raise InputError(f"it is larger than the limit of {megabytes} MB")


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only on success."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        mode = None
    # A pipe, a device or another name for an open descriptor is written to, not replaced.
    if mode is not None and (not stat.S_ISREG(mode) or str(path).startswith(DESCRIPTORS)):
        with path.open("ab") as file:
            yield file
        return
    if path.is_symlink():
        path = path.resolve()
    draft = path.with_name(f".pat-{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            yield file
        if mode is not None:
            draft.chmod(stat.S_IMODE(mode))
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
