"""Which library reads a recording.

libsndfile reads what it can open, except MP3 and Ogg. FFmpeg reads those and everything else. The choice
goes by the content and never by the name, so a pipe gives the same result as its file.
"""

import os
from contextlib import closing
from typing import TYPE_CHECKING, BinaryIO

from pat_tools.errors import InputError
from pat_tools.formats.audio import sndfile, truncation
from pat_tools.formats.audio.sndfile import Header, Pcm
from pat_tools.formats.files import scratch_copy
from pat_tools.formats.kinds import COMPRESSED_START

if TYPE_CHECKING:
    from pat_tools.formats.audio.ffmpeg import PraatTiming


def header(file: BinaryIO) -> Header:
    """The channels and the duration, without decoding."""
    if pcm := _by_libsndfile(file):
        with closing(pcm):
            return pcm.header
    from pat_tools.formats.audio import ffmpeg

    return ffmpeg.header(file)


def load(file: BinaryIO, *, seekable: bool = False) -> Pcm:
    """All the sound in an unbuffered file. It is copied under TMPDIR where libsndfile cannot serve."""
    if pcm := _by_libsndfile(file):
        return pcm.decoded() if seekable and not pcm.seeks else pcm
    from pat_tools.formats.audio import ffmpeg

    return ffmpeg.decode(file)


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
