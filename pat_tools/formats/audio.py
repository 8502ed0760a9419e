"""Reading audio in blocks."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any, BinaryIO, NamedTuple

import numpy as np
import soundfile

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.stream import Place, Stream, block_length, survey
from pat_tools.errors import InputError, naming
from pat_tools.formats import mp3, wholeness

ENDINGS = frozenset(
    {".aif", ".aifc", ".aiff", ".au", ".caf", ".flac", ".mp3", ".nist", ".oga", ".ogg", ".opus", ".rf64"}
    | {".snd", ".sph", ".voc", ".w64", ".wav", ".wave"}
)
PRECISE = frozenset({"PCM_24", "PCM_32", "FLOAT", "DOUBLE"})
SEEKING = "PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW"  # FLAC's subtypes are PCM too
UNKNOWN_FRAMES = 2**62


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after every read of a seekable file, which disturbs MP3 and fails in piped FLAC."""

    def seekable(self) -> bool:
        return False


class Header(NamedTuple):
    channels: int
    duration: float  # 0 if it does not say
    seeks: bool  # to any sample exactly


def header(file: BinaryIO) -> Header:
    with ExitStack() as stack:
        sound = _checked(file, stack)[1]
        known = sound.frames < UNKNOWN_FRAMES
        return Header(
            sound.channels,
            known * sound.frames / sound.samplerate,
            known and sound.subtype.startswith(SEEKING),
        )


def decode(file: BinaryIO, copy: IO[bytes]) -> None:
    """Write the audio in a form that `seeks`."""
    with ExitStack() as stack, naming("a decoded copy under TMPDIR", soundfile.LibsndfileError):
        sound = _checked(file, stack)[1]
        with soundfile.SoundFile(
            os.dup(copy.fileno()), "w", sound.samplerate, sound.channels, "FLOAT", format="RF64"
        ) as plain:
            for block in _blocks(sound, sound.frames):
                plain.write(block / np.float32(2**15) if block.dtype == np.int16 else block)


@contextmanager
def read(
    file: BinaryIO, channel: int | None = None, window: tuple[float, float] | None = None
) -> Iterator[Stream]:
    """The audio in a seekable, unbuffered file: one `channel` (from 1), or all of them mixed.

    A `window` in seconds needs audio that `seeks`.
    """
    with ExitStack() as stack:
        file, sound = _checked(file, stack)
        if channel is not None and channel > sound.channels:
            raise InputError(f"it has no channel {channel}, only {sound.channels}")
        columns, rate = slice(None) if channel is None else slice(channel - 1, channel), sound.samplerate
        first, last = (
            (int(min(edge * rate + 0.5, sound.frames)) for edge in window) if window else (0, sound.frames)
        )
        if window and first == sound.frames:
            raise InputError(f"it starts after the recording's end, at {sound.frames / rate:g} s")
        unread = [sound]

        def blocks() -> Iterator[Floats]:
            with unread.pop() if unread else _opened(file) as again:
                if first:
                    with _decoding():
                        again.seek(first)
                for block in _blocks(again, last - first):
                    position = file.tell()  # which every pass shares, and another may be under way
                    yield block[:, columns]
                    file.seek(position)

        place = Place(first / rate, sound.frames / rate) if window else None
        yield replace(survey(blocks, rate), precise=sound.subtype in PRECISE, place=place)


def _checked(file: BinaryIO, stack: ExitStack) -> tuple[BinaryIO, Any]:
    sound = stack.enter_context(_opened(file))
    if not sound.frames and (mended := _with_open_length(file, stack)):
        file, sound = mended, stack.enter_context(_opened(mended))
    wholeness.check(sound, file)
    block_length(sound.samplerate, sound.channels)  # refuses a wild rate
    return file, sound


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise InputError(f"it is damaged or truncated ({error.error_string.rstrip('.')})") from error


def _opened(file: BinaryIO) -> Any:
    file.seek(0)
    try:
        # libsndfile gets a descriptor of its own, because it closes it when it fails.
        frame = mp3.start(file)
        return _Sequential(os.dup(file.fileno()) if frame is None else mp3.piped(file, frame))
    except soundfile.LibsndfileError as error:
        start = wholeness.header(file)
        if not start:
            raise InputError("it is empty") from error
        if start.startswith(b"NIST_1A") and b"shorten" in start:
            raise InputError("it is shorten-coded SPHERE; convert it with sph2pipe or ffmpeg") from error
        raise InputError(
            f"it is not audio that libsndfile reads ({error.error_string.rstrip('.')})"
        ) from error


def _blocks(sound: Any, count: int) -> Iterator[Floats]:
    size = block_length(sound.samplerate, sound.channels)
    # libsndfile's own conversion to float takes three times as long as the read.
    dtype = "int16" if sound.subtype == "PCM_16" else "float32"
    done = 0
    while done < count:
        with _decoding():
            block = sound.read(min(size, count - done), dtype, always_2d=True)
        if not len(block):
            break
        done += len(block)
        yield block
    # The length of MPEG audio inside a WAV is only an estimate.
    if done < count < UNKNOWN_FRAMES and (sound.format == "MP3" or "MPEG" not in sound.subtype):
        raise wholeness.truncated(count, done, "samples")


def _with_open_length(file: BinaryIO, stack: ExitStack) -> BinaryIO | None:
    """A copy of a WAV whose writer left the length at zero, marked as of unknown length instead."""
    import tempfile

    header = wholeness.header(file)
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
