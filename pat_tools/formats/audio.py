"""Reading audio in blocks, with the checks that libsndfile leaves out."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

import soundfile

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.stream import Stream, block_length, survey
from pat_tools.errors import InputError
from pat_tools.formats import mp3

ENDINGS = frozenset(
    {".aif", ".aifc", ".aiff", ".au", ".caf", ".flac", ".mp3", ".nist", ".oga", ".ogg", ".opus", ".rf64"}
    | {".snd", ".sph", ".voc", ".w64", ".wav", ".wave"}
)
# Writers that cannot seek put sizes from about here to 2^31, or 2^32 - 1, in the header.
PLACEHOLDER_SIZES = range(0x7EFF_0000, 0x8000_1000), range(0xFFFF_0000, 2**64)
# libsndfile trims the audio chunk to what the file holds, and says so only in its log.
# For RF64 and Wave64 it notes only the outer chunk.
SHORT_CHUNK = re.compile(
    r"^\s*(?:data|SSND|Data Size|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE
)
PRECISE = frozenset({"PCM_24", "PCM_32", "FLOAT", "DOUBLE"})
UNKNOWN_FRAMES = 2**62
HEADER_BYTES = 2**16


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after every read of a seekable file, which disturbs MP3 and fails in piped FLAC."""

    def seekable(self) -> bool:
        return False


def channel_count(file: BinaryIO) -> int:
    with _opened(file) as sound:
        return int(sound.channels)


@contextmanager
def read(file: BinaryIO, channel: int | None = None) -> Iterator[Stream]:
    """The audio in a seekable, unbuffered file: one `channel` (from 1), or all of them mixed."""
    with ExitStack() as stack:
        sound = stack.enter_context(_opened(file))
        if not sound.frames and (mended := _with_open_length(file, stack)):
            file, sound = mended, stack.enter_context(_opened(mended))
        _check_length(sound, file)
        if channel is not None and channel > sound.channels:
            raise InputError(f"it has no channel {channel}, only {sound.channels}")
        columns = slice(None) if channel is None else slice(channel - 1, channel)
        unread = [sound]

        def blocks() -> Iterator[Floats]:
            with unread.pop() if unread else _opened(file) as again:
                yield from (block[:, columns] for block in _blocks(again))

        yield replace(survey(blocks, sound.samplerate), precise=sound.subtype in PRECISE)


def _opened(file: BinaryIO) -> Any:
    file.seek(0)
    try:
        # libsndfile gets a descriptor of its own, because it closes it when it fails.
        frame = mp3.start(file)
        return _Sequential(os.dup(file.fileno()) if frame is None else mp3.piped(file, frame))
    except soundfile.LibsndfileError as error:
        header = _header(file)
        if not header:
            raise InputError("it is empty") from error
        if header.startswith(b"NIST_1A") and b"shorten" in header:
            raise InputError("it is shorten-coded SPHERE; convert it with sph2pipe or ffmpeg") from error
        raise InputError(
            f"it is not audio that libsndfile reads ({error.error_string.rstrip('.')})"
        ) from error


def _header(file: BinaryIO) -> bytes:
    return os.pread(file.fileno(), HEADER_BYTES, 0)


def _blocks(sound: Any) -> Iterator[Floats]:
    size = block_length(sound.samplerate, sound.channels)
    # libsndfile's own conversion to float takes three times as long as the read.
    dtype = "int16" if sound.subtype == "PCM_16" else "float32"
    done = 0
    while done < sound.frames:
        try:
            block = sound.read(min(size, sound.frames - done), dtype, always_2d=True)
        except soundfile.LibsndfileError as error:
            raise InputError(f"it is damaged or truncated ({error.error_string.rstrip('.')})") from error
        if not len(block):
            break
        done += len(block)
        yield block
    # The length of MPEG audio inside a WAV is only an estimate.
    if done < sound.frames < UNKNOWN_FRAMES and (sound.format == "MP3" or "MPEG" not in sound.subtype):
        raise _truncated(sound.frames, done, "samples")


def _check_length(sound: Any, file: BinaryIO) -> None:
    log = sound.extra_info
    if "should be" in log and (chunk := SHORT_CHUNK.search(log)):
        stated, held = map(int, chunk.groups())
        if stated > held and not any(stated in sizes for sizes in PLACEHOLDER_SIZES):
            raise _truncated(stated, held, "bytes")
    if "Last page lacks an end-of-stream bit" in log:
        raise InputError("it is truncated: its last Ogg page is missing")
    count = re.search(rb"sample_count -i (\d+)", _header(file)) if sound.format == "NIST" else None
    if count and int(count[1]) > sound.frames:
        raise _truncated(int(count[1]), sound.frames, "samples")


def _truncated(stated: int, held: int, unit: str) -> InputError:
    return InputError(f"it is truncated: its header states {stated} {unit}, and it holds {held}")


def _with_open_length(file: BinaryIO, stack: ExitStack) -> BinaryIO | None:
    """A copy of a WAV whose writer left the length at zero, marked as of unknown length instead."""
    import tempfile

    header = _header(file)
    chunk = header.find(b"data\0\0\0\0")
    if not header.startswith(b"RIFF") or chunk < 0:
        return None
    if int.from_bytes(header[4:8], "little") + 8 == len(header):  # a finished file that really is empty
        return None
    copy = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    file.seek(0)
    shutil.copyfileobj(file, copy)
    os.pwrite(copy.fileno(), b"\xff" * 4, chunk + 4)
    return copy
