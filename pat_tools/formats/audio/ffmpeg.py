"""Decoding compressed audio, and the sound of videos, through PyAV."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import batched, chain, groupby
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import soxr

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import block_length
from pat_tools.errors import InputError, naming
from pat_tools.formats.audio import truncation
from pat_tools.formats.audio.containers import opened
from pat_tools.formats.audio.sndfile import Header, Pcm
from pat_tools.formats.audio.timeline import Decoder, Frame
from pat_tools.formats.files import scratch_copy

OPUS_RATES = 8000, 12000, 16000, 24000, 48000
FRAMES_AT_ONCE, FRAME_SAMPLES = 128, 4096
PRAAT_SKIPS = 625  # samples at the start of every MP3


class PraatTiming(NamedTuple):
    """An MP3 as Praat decodes it, in seconds."""

    duration: float
    delay: float  # by which its times are later than ours
    own_duration: float


def _parts[Result](file: BinaryIO, read: Callable[[BinaryIO], Result]) -> Iterator[tuple[str, Result]]:
    """Each link of a chained Ogg file, read alone, with its name. Any other file is one part with no name.

    FFmpeg refuses most links that differ from the first, and turns Vorbis with other codebooks into noise.
    """
    if len(links := truncation.ogg_links(file)) < 2:
        yield "", read(file)
        return
    for number, (start, end, _) in enumerate(links, 1):
        name = f"part {number} of {len(links)}"
        with naming(name), scratch_copy(truncation.chunks(file, start, end)) as link:
            result = read(link)
        yield name, result


def header(file: BinaryIO) -> Header:
    """The first part's channels, and the duration of all the parts."""
    parts = [part for _, part in _parts(file, _part_header)]
    return Header(parts[0].channels, sum(part.duration for part in parts))


def _part_header(file: BinaryIO) -> Header:
    """The duration is added up from the packets, as many files state none or a guess."""
    with opened(file) as (container, track):
        ticks = sum(packet.duration or 0 for packet in container.demux(track))
        return Header(track.cctx.channels, float(ticks * track.time_base))


def praat_timing(file: BinaryIO) -> PraatTiming | None:
    """Praat plays an MP3's first frame even if it is the encoder's header, and leaves out the last."""
    with opened(file) as (container, track):
        if container.format.name != "mp3":
            return None
        rate, size = track.cctx.rate, track.cctx.frame_size
        frames = sum(packet.size > 0 for packet in container.demux(track))
        skipped = float((track.start_time or 0) * track.time_base)
        has_header = bool(skipped) or container.duration_estimation_method == "stream"
        return PraatTiming(
            ((frames + has_header - 1) * size - PRAAT_SKIPS) / rate,
            skipped + (has_header * size - PRAAT_SKIPS) / rate,
            float(track.duration * track.time_base) if has_header else frames * size / rate,
        )


def decode(file: BinaryIO) -> Pcm:
    """All the parts, at the first one's rate and number of channels."""
    parts = _parts(file, _decode_part)
    first_name, first = next(parts)
    if not first_name:
        return first
    notices: list[str] = []

    def frames() -> Iterator[Frame]:
        for name, part in chain([(first_name, first)], parts):
            notices.extend(f"{name}: {notice}" for notice in part.notices)
            with closing(part):
                for block in part.blocks(0, part.frames):
                    for start in range(0, len(block), FRAME_SAMPLES):
                        yield part.rate, block[start : start + FRAME_SAMPLES].T

    blocks = _uniform(frames(), first.rate, first.channels)
    whole = Pcm.of_floats(blocks, first.rate, first.channels, precise=first.precise)
    whole.notices = notices
    return whole


def _decode_part(file: BinaryIO) -> Pcm:
    """The main sound track, on the file's own time line."""
    with opened(file) as (container, track):
        decoder = Decoder(container, track)
        frames = decoder.frames()
        if (first := next(frames, None)) is None:
            raise InputError("it is damaged: none of its sound can be decoded")
        rate, channels, codec = _original_rate(track) or first[0], len(first[1]), track.cctx.codec
        block_length(rate, channels)  # This refuses a wild rate.
        blocks = _uniform(chain([first], frames), rate, channels)
        precise = not codec.lossy and track.cctx.format.bits > 16
        pcm = Pcm.of_floats(blocks, rate, channels, precise=precise)
        pcm.notices = [*truncation.check_container(file, decoder.last_packet), *decoder.notices()]
        return pcm


def _original_rate(track: Any) -> int | None:
    """FFmpeg decodes Opus at 48 kHz, whatever the rate that it was recorded at."""
    header = track.cctx.extradata or b""
    recorded = int.from_bytes(header[12:16], "little") if header.startswith(b"OpusHead") else 0
    return next((rate for rate in OPUS_RATES if 0 < recorded <= rate), None)


def _uniform(frames: Iterable[Frame], rate: int, channels: int) -> Iterator[Floats]:
    """Blocks of shape (samples, channels) at one rate. Files that were joined may differ in both."""
    for own_rate, run in groupby(frames, lambda frame: frame[0]):
        resampler = soxr.ResampleStream(own_rate, rate, channels) if own_rate != rate else None
        for _, alike in groupby((samples for _, samples in run), lambda each: (len(each), each.dtype)):
            for some in batched(alike, FRAMES_AT_ONCE, strict=False):
                block = _as_floats(np.concatenate(some, axis=1)).T
                if block.shape[1] != channels:
                    block = block.mean(axis=1, keepdims=True).repeat(channels, axis=1)
                yield resampler.resample_chunk(np.ascontiguousarray(block)) if resampler else block
        if resampler:
            yield resampler.resample_chunk(np.empty((0, channels), np.float32), last=True)


def _as_floats(samples: Floats) -> Floats:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    scaled: Floats = samples.astype(np.float32) * np.float32(2.0 ** (1 - 8 * samples.itemsize))
    return scaled - 1 if samples.dtype.kind == "u" else scaled
