"""Opening text, and writing files that appear whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

STANDARD = "-"  # the name of standard input and output
DESCRIPTORS = "/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/"


def opened(path: str | Path) -> BinaryIO:
    """A file or standard input, for reading."""
    return open(0 if path == STANDARD else path, "rb", closefd=path != STANDARD)


def read_bytes(path: str | Path, limit: int = -1) -> bytes:
    with opened(path) as file:
        return file.read(limit)


def read_text(path: str | Path) -> str:
    """UTF-8, with or without a BOM. Other bytes survive as they do in file names."""
    return read_bytes(path).decode("utf-8-sig", "surrogateescape")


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
