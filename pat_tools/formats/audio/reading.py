"""Which library reads a recording.

libsndfile reads what it can open, except MP3 and Ogg. FFmpeg reads those and everything else. The choice
goes by the content and never by the name, so a pipe gives the same result as its file.
"""

import os
from contextlib import closing
from typing import TYPE_CHECKING, BinaryIO

from pat_tools.errors import InputError, NotAudio
from pat_tools.formats.audio import sndfile, truncation
from pat_tools.formats.audio.sndfile import Header, Pcm
from pat_tools.formats.files import scratch_copy
from pat_tools.formats.kinds import COMPRESSED_START, HEADER_START

if TYPE_CHECKING:
    from pat_tools.formats.audio.ffmpeg import PraatTiming


def header(file: BinaryIO, raw: int | None = None) -> Header:
    """The channels and the duration, without decoding."""
    if pcm := _headerless(file, raw) or _by_libsndfile(file):
        with closing(pcm):
            return pcm.header
    from pat_tools.formats.audio import ffmpeg

    return ffmpeg.header(file)


def load(file: BinaryIO, raw: int | None = None, *, seekable: bool = False) -> Pcm:
    """All the sound in an unbuffered file. It is copied under TMPDIR where libsndfile cannot serve.

    `raw` is the rate of a file that has no header.
    """
    if pcm := _headerless(file, raw) or _by_libsndfile(file):
        pcm = pcm.decoded() if seekable and not pcm.seeks else pcm
    else:
        from pat_tools.formats.audio import ffmpeg

        pcm = ffmpeg.decode(file)
    check_rate(pcm.rate, raw)
    return pcm


def check_rate(rate: int, raw: int | None) -> None:
    if raw not in (None, rate):
        raise InputError(f"it has a header, which gives its rate as {rate} Hz and not as --raw's {raw}")


def _headerless(file: BinaryIO, rate: int | None) -> Pcm | None:
    if rate is None or not (start := os.pread(file.fileno(), 16, 0)) or HEADER_START.match(start):
        return None
    layout = {"samplerate": rate, "channels": 1, "subtype": "PCM_16", "endian": "LITTLE"}
    return Pcm(os.dup(file.fileno()), format="RAW", **layout)


def refuse_unknown_start(file: BinaryIO) -> None:
    """Raise `NotAudio` if a file that is still being written does not begin as any format does."""
    if not HEADER_START.match(os.pread(file.fileno(), 16, 0)):
        try:
            header(file)
        except InputError as error:  # Any other fault may come from the rest not being there yet.
            if isinstance(error, NotAudio):
                raise


def praat_timing(file: BinaryIO) -> PraatTiming | None:
    """None unless it is an MP3."""
    if not COMPRESSED_START.match(os.pread(file.fileno(), 4, 0)):
        return None
    from pat_tools.formats.audio import ffmpeg

    return ffmpeg.praat_timing(file)


def _by_libsndfile(file: BinaryIO) -> Pcm | None:
    start = os.pread(file.fileno(), truncation.HEADER_BYTES, 0)
    if not start:
        raise InputError("it is empty")
    if start.startswith(b"NIST_1A") and b"shorten" in start:
        raise InputError("it is shorten-coded SPHERE; convert it with sph2pipe or ffmpeg")
    # Some taggers put an MP3's kind of tag before any file.
    if (tag := truncation.id3_length(start)) and os.pread(file.fileno(), 4, tag) in (
        b"RIFF",
        b"FORM",
        b"fLaC",
    ):
        with scratch_copy(truncation.chunks(file, tag, os.fstat(file.fileno()).st_size)) as bare:
            return _by_libsndfile(bare)
    return None if COMPRESSED_START.match(start) else sndfile.load(file, start)
