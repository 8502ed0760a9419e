"""Opening text, and writing files that appear whole or not at all."""

import errno
import fcntl
import json
import os
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from pat_tools.errors import InputError, UsageError, naming

STANDARD = "-"  # the name of standard input and output
DESCRIPTORS = "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/"
MARK = "user.pat-tools"
TEXT_MEGABYTES = 2048  # a list of twenty million recordings, or a hundred hours of pitch
_standard_is_read = False


def opened(path: str | Path) -> BinaryIO:
    """A file or standard input, for reading."""
    global _standard_is_read
    if path == STANDARD and _standard_is_read:
        raise UsageError("standard input can be read only once")
    _standard_is_read |= path == STANDARD
    return open(0 if path == STANDARD else path, "rb", closefd=path != STANDARD)


def is_read_once(path: str) -> bool:
    """Whether it is a pipe, or a name that would mean another file in another process."""
    return path == STANDARD or names_descriptor(path) or not os.path.isfile(path)


def names_descriptor(path: str) -> bool:
    """Whether it is a name such as /dev/fd/3, or a link to one."""
    with suppress(OSError):
        path = path if path.startswith(DESCRIPTORS) else os.readlink(path)
    return path.startswith(DESCRIPTORS)


def is_replaced(path: str | os.PathLike[str]) -> bool:
    """Whether an output is an ordinary file, and not a pipe or a device."""
    name = os.fspath(path)
    is_ordinary = os.path.isfile(name) or not os.path.exists(name)
    return is_ordinary and name != STANDARD and not name.startswith(DESCRIPTORS)


def read_bytes(path: str | Path, limit: int) -> bytes:
    with opened(path) as file:
        return file.read(limit)


def read_text(path: str | Path, megabytes: int = TEXT_MEGABYTES) -> str:
    """UTF-8 or UTF-16, with or without a BOM. Other bytes survive as they do in file names."""
    content = _read_within(path, megabytes)
    try:
        return content.decode(json.detect_encoding(content), "surrogateescape")
    except UnicodeError:
        raise InputError("it is not text in UTF-8 or UTF-16, or is cut short") from None


def read_plain(path: str | Path, megabytes: int = TEXT_MEGABYTES) -> str:
    """As `read_text`, for formats so loose that a binary file could pass for one."""
    if "\0" in (text := read_text(path, megabytes)):
        if text.startswith("ooBinaryFile"):
            raise InputError("it is a binary Praat file; save it as a text file")
        raise InputError("it is not text in UTF-8 or UTF-16")
    return text


def _read_within(path: str | Path, megabytes: int) -> bytes:
    limit = megabytes * 2**20
    with opened(path) as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe, which has to be read to be measured
        blocks = [] if size > limit else list(islice(iter(lambda: file.read(2**20), b""), megabytes + 1))
    if size <= limit and len(blocks) <= megabytes:
        return b"".join(blocks)
    raise InputError(f"it is larger than the limit of {megabytes} MB")


@contextmanager
def scratch_copy(chunks: Iterable[Any]) -> Iterator[BinaryIO]:
    """A nameless temporary file with these bytes or arrays in it."""
    import tempfile

    with naming("its copy under TMPDIR", OSError), tempfile.TemporaryFile(prefix="pat-") as copy:
        copy.writelines(chunks)
        copy.flush()
        yield copy


def mark_as_ours(file: BinaryIO) -> None:
    """Mark a file by an extended attribute, where the system has them. Its content is unchanged."""
    with suppress(OSError, AttributeError):
        os.setxattr(file.fileno(), MARK, b"")


def is_marked_as_ours(path: str) -> bool | None:
    """None where files cannot be marked."""
    try:
        os.getxattr(path, MARK)
    except (OSError, AttributeError) as error:
        return False if getattr(error, "errno", None) == errno.ENODATA else None
    return True


def stamp(file: str | Path | int) -> str | None:
    """Text that changes whenever the file does, even if its time is set back; None if there is no file."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return f"{status.st_size}:{status.st_mtime_ns:x}:{status.st_ctime_ns:x}"


def sampled_checksum(path: str) -> str:
    """A checksum of a file's size and eight evenly spaced blocks. It is empty if the file cannot be read."""
    crc, piece = 0, 2**12
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        for at in range(0, size, max(piece, size // 8)):
            crc = zlib.crc32(os.pread(file.fileno(), piece, at), crc)
        return f"{size}:{crc:08x}"
    return ""


def is_at(descriptor: int, path: str | Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    return False


@contextmanager
def atomic(path: str | Path, land: Callable[[str, str], object] = os.replace) -> Iterator[BinaryIO]:
    """Write a draft beside `path`, and `land` it there only on success."""
    path = os.fspath(path)  # pathlib would double the time that a small file takes
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        mode = None
    # A pipe, a device or another name for an open descriptor is written to, not replaced.
    if mode is not None and (not stat.S_ISREG(mode) or path.startswith(DESCRIPTORS)):
        with open(path, "ab") as file:
            yield file
        return
    if os.path.islink(path):
        path = os.path.realpath(path)
    draft, lock = _new_draft(path)
    try:
        with open(os.dup(lock), "wb") as file:
            yield file
        if mode is not None:
            os.chmod(draft, stat.S_IMODE(mode))
        land(draft, path)
    except BaseException:
        if is_at(lock, draft):
            os.remove(draft)
        raise
    finally:
        os.close(lock)


def _standard_draft(path: str | Path) -> str:
    """A draft name that a later run on this machine can find. It names the host, as locks may be local."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".pat-{zlib.crc32(os.fsencode(os.uname().nodename + name)):08x}.part")


def _new_draft(path: str) -> tuple[str, int]:
    """Its descriptor holds a lock, which shows that the draft is alive."""
    standard, flags = _standard_draft(path), os.O_WRONLY | os.O_CREAT | os.O_EXCL
    for _ in range(2):
        try:
            descriptor = os.open(standard, flags, 0o666)
        except FileExistsError:
            discard_draft(path)
            continue
        with suppress(OSError):  # on a disk without locks, nobody can take it for dead either
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if is_at(descriptor, standard):
            return standard, descriptor
        os.close(descriptor)
    other = os.path.join(os.path.dirname(path), f".pat-{os.urandom(8).hex()}.part")
    return other, os.open(other, flags, 0o666)


def discard_draft(path: str | Path) -> None:
    """Remove the draft of `path` that a killed process left."""
    draft = _standard_draft(path)
    with suppress(OSError), open(os.open(draft, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if is_at(file.fileno(), draft):
            os.remove(draft)


def files_under(folder: str, endings: tuple[str, ...]) -> list[str]:
    """Sorted paths relative to `folder`. Endings match in any case; hidden names are skipped."""

    def fail(error: OSError) -> None:
        with naming(error.filename):
            raise error

    found, ancestors = [], {folder: {os.path.realpath(folder)}}
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        above = ancestors.pop(parent)
        for name in folders.copy():
            real = os.path.realpath(child := os.path.join(parent, name))
            if name.startswith(".") or real in above:  # a link that leads back up
                folders.remove(name)
            else:
                ancestors[child] = above | {real}
        within = Path(parent).relative_to(folder).parts
        found += [(*within, name) for name in names if name[0] != "." and name.lower().endswith(endings)]
    return ["/".join(parts) for parts in sorted(found)]
