"""Opening a file with FFmpeg, and finding its sound."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from pat_tools.errors import InputError, NotAudio
from pat_tools.formats.audio import truncation
from pat_tools.formats.kinds import COMPRESSED_START

# FFmpeg gets the open file and no protocol, so a playlist can reach neither other files nor the network.
NOTHING_ELSE = {"protocol_whitelist": "none"}
PLAYLISTS = b"#EXTM3U", b"ffconcat", b"[playlist]"
LEAST_SCORE = 25  # of FFmpeg's guess at the format. Below it, any bytes may pass for audio.
GUESSED_FORMATS = "amrnb", "amrwb"  # These have no header, and quiet PCM passes for them.


class _Nameless(io.FileIO):
    """A file without its name, whose ending would sway FFmpeg's guess."""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """PyAV would print the exception when a damaged file points outside itself."""
        try:
            return super().seek(offset, whence)
        except OSError as error:
            return -(error.errno or 1)


@contextmanager
def opened(file: BinaryIO) -> Iterator[tuple[InputContainer, Any]]:
    """The container and its main sound track."""
    head = os.pread(file.fileno(), 16, 0)
    with _Nameless(file.fileno(), closefd=False) as nameless:
        try:
            container = _container(nameless)
        except (av.FFmpegError, OSError) as error:
            raise _unreadable(head) from error
        with container:
            is_doubtful = container.probe_score < LEAST_SCORE or container.format.name in GUESSED_FORMATS
            if is_doubtful and not COMPRESSED_START.match(head):
                raise _unreadable(head)
            try:
                yield container, _main_track(container, head)
            except av.FFmpegError as error:
                cause = "several unlike Ogg files joined" if container.format.name == "ogg" else "truncated"
                raise InputError(f"it is damaged, or {cause} ({error.strerror})") from error


def _container(file: _Nameless) -> InputContainer:
    """Some taggers put padding after an MP3's tag, where FFmpeg misses the header that states the delay."""

    def after(skip: int = 0) -> InputContainer:
        file.seek(0)
        return av.open(file, "r", container_options=NOTHING_ELSE | {"skip_initial_bytes": str(skip)})

    container = after()
    if container.format.name != "mp3" or container.duration_estimation_method != "bitrate":
        return container
    with container:
        first = next(container.demux())
    frame, head = bytes(first).lstrip(b"\0"), os.pread(file.fileno(), truncation.HEADER_BYTES, 0)
    if re.search(rb"Xing|Info", frame[:64]):
        return after((first.pos or 0) + first.size - len(frame))
    return after(len(head) - len(head.lstrip(b"\0")))


def _unreadable(head: bytes) -> InputError:
    if head.removeprefix(b"\xef\xbb\xbf").startswith(PLAYLISTS):
        return InputError("it is a playlist, not audio; name its recordings, or list them with --list")
    if truncation.MP4_START.match(head):
        return InputError("it is truncated or damaged: it is an MP4 file without a usable index")
    return NotAudio("it is not audio that libsndfile or FFmpeg reads; for headerless PCM, give --raw RATE")


def _main_track(container: InputContainer, head: bytes) -> Any:
    if not (tracks := sound_tracks(container)):
        if container.streams.audio:
            raise InputError("its sound is damaged, or in a coding that FFmpeg cannot decode")
        raise InputError("it is a video with no sound") if videos(container) else _unreadable(head)
    main = next((each for each in tracks if Disposition.default in each.disposition), tracks[0])
    if main.cctx.format and main.cctx.format.name == "s64":  # PyAV makes no arrays of these.
        raise InputError("its samples are 64-bit integers; convert it to FLAC with ffmpeg")
    if main.duration is not None:  # Otherwise the other streams show how long the file is.
        for each in container.streams:
            each.discard = Discard.default if each.index == main.index else Discard.all
    return main


def sound_tracks(container: InputContainer) -> list[Any]:
    return [each for each in container.streams.audio if each.cctx and each.cctx.channels]


def videos(container: InputContainer) -> list[Any]:
    """The video streams, without cover art and still pictures."""
    if container.format.name.endswith("_pipe"):
        return []
    return [each for each in container.streams.video if Disposition.attached_pic not in each.disposition]
