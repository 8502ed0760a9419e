"""Reading samples in blocks through libsndfile."""

import os
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import soundfile

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Stream, block_length, excerpt
from pat_tools.errors import InputError
from pat_tools.formats.audio import truncation
from pat_tools.formats.files import scratch_copy

# The bytes in a sample, for the encodings that need no header and can be entered anywhere.
WIDTHS = {"PCM_S8": 1, "PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
WIDTHS |= {"FLOAT": 4, "DOUBLE": 8}
BIG_ENDIAN = "AIFF", "AU", "CAF"  # unless the header says otherwise
UNKNOWN_FRAMES = 2**62


class Header(NamedTuple):
    channels: int
    duration: float  # 0 if it does not say


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after every read of a seekable file, which fails in FLAC that came through a pipe."""

    def seekable(self) -> bool:
        return False


class Pcm:
    """Samples that libsndfile can read again and again. It takes over the `descriptor`.

    `raw` holds soundfile's description of a file with no header.
    """

    def __init__(self, descriptor: int, **raw: Any) -> None:
        self._descriptor, self._raw = descriptor, raw
        self._release = weakref.finalize(self, os.close, descriptor)
        self._unread = [sound := self._opened()]
        self.rate, self.channels, self.frames = sound.samplerate, sound.channels, sound.frames
        self.format, self.subtype, self.endian = sound.format, sound.subtype, sound.endian
        self.precise = WIDTHS.get(self.subtype, 0) > 2 or self.subtype.endswith(("_20", "_24", "_32"))
        self.precise &= "ADPCM" not in self.subtype and not self.subtype.startswith("G72")
        self.notices: Sequence[str] = ()  # of damage that did not stop the reading

    @staticmethod
    def copied(chunks: Iterable[bytes | Floats], **raw: Any) -> Pcm:
        """From a temporary file of these bytes."""
        with scratch_copy(chunks) as copy:
            return Pcm(os.dup(copy.fileno()), **raw)

    @staticmethod
    def of_floats(blocks: Iterable[Floats], rate: int, channels: int, *, precise: bool) -> Pcm:
        """From blocks of shape (samples, channels), whose source may have had no more than 16 bits."""
        chunks = (np.ascontiguousarray(block, "<f4") for block in blocks)
        layout = {"samplerate": rate, "channels": channels, "subtype": "FLOAT", "endian": "LITTLE"}
        pcm = Pcm.copied(chunks, format="RAW", **layout)
        pcm.precise = precise
        return pcm

    @property
    def header(self) -> Header:
        return Header(self.channels, self.frames / self.rate if self.frames < UNKNOWN_FRAMES else 0)

    @property
    def seeks(self) -> bool:
        """Whether it can start at any sample exactly. FLAC's subtypes are PCM too."""
        return self.frames < UNKNOWN_FRAMES and self.subtype in WIDTHS

    def decoded(self) -> Pcm:
        """A copy that `seeks`."""
        scaled = (
            block / np.float32(2**15) if block.dtype == np.int16 else block
            for block in self.blocks(0, self.frames)
        )
        return Pcm.of_floats(scaled, self.rate, self.channels, precise=self.precise)

    def stream(self, channel: int | None = None, window: tuple[float, float] | None = None) -> Stream:
        """One `channel` (from 1), or all of them mixed. A `window` in seconds needs audio that `seeks`."""
        found = excerpt(self.blocks, (self.frames, self.channels), self.rate, channel, window)
        return replace(found, precise=True) if self.precise else found

    def close(self) -> None:
        self._unread.clear()
        self._release()

    def _opened(self) -> Any:
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        # libsndfile gets a descriptor of its own, because it closes it when it fails.
        return _Sequential(os.dup(self._descriptor), **self._raw)

    def blocks(self, first: int, last: int) -> Iterator[Floats]:
        """The samples between two places, in blocks of shape (samples, channels)."""
        size, done = block_length(self.rate, self.channels), first
        # libsndfile's own conversion to float takes three times as long as the read.
        dtype = "int16" if self.subtype == "PCM_16" else "float32"
        with _decoding(), self._unread.pop() if self._unread else self._opened() as sound:
            if first:
                sound.seek(first)
            while done < last and len(block := sound.read(min(size, last - done), dtype, always_2d=True)):
                done += len(block)
                # Every pass shares the file's position, and another may be under way.
                position = os.lseek(self._descriptor, 0, os.SEEK_CUR)
                yield block
                os.lseek(self._descriptor, position, os.SEEK_SET)
        if done < last < UNKNOWN_FRAMES:
            raise truncation.truncated(self.frames, done, "samples")


def load(file: BinaryIO, start: bytes) -> Pcm | None:
    """All the samples in a file that begins with `start`, or None if they are not for libsndfile."""
    extent = truncation.extent(file, start)
    try:
        pcm = Pcm(os.dup(file.fileno()))
    except soundfile.LibsndfileError:
        return None
    if pcm.subtype.startswith("MPEG"):  # inside a WAV, where libsndfile only estimates its length
        return None
    block_length(pcm.rate, pcm.channels)  # This refuses a wild rate.
    truncation.check(file, start, pcm.frames)
    return _mended(pcm, file, start, extent) if extent else pcm


def _mended(pcm: Pcm, file: BinaryIO, start: bytes, extent: truncation.Extent) -> Pcm:
    """A copy of the samples, if the header has led libsndfile to take more or fewer than there are."""
    if pcm.subtype in WIDTHS:
        if (extent.end - extent.start) // (WIDTHS[pcm.subtype] * pcm.channels) == pcm.frames:
            return pcm
        default_endian = "BIG" if pcm.format in BIG_ENDIAN else "LITTLE"
        return Pcm.copied(
            truncation.chunks(file, extent.start, extent.end),
            format="RAW",
            samplerate=pcm.rate,
            channels=pcm.channels,
            subtype=pcm.subtype,
            endian=default_endian if pcm.endian == "FILE" else pcm.endian,
        )
    if not extent.misstated:
        return pcm
    if not start.startswith(b"RIFF") or extent.end >= 2**32:
        raise InputError(f"its {pcm.format} header misstates its length; write it as FLAC")
    size = (extent.end - extent.start).to_bytes(4, "little")
    before, samples = truncation.chunks(file, 0, extent.start - 4), truncation.chunks(file, *extent[:2])
    return Pcm.copied(chunk for part in (before, [size], samples) for chunk in part)


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise InputError(f"it is damaged or truncated ({error.error_string.rstrip('.')})") from error
