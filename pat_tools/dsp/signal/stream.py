"""A recording as mono blocks that can be read again and again, at any rate."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import soxr

from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError

type Blocks = Callable[[], Iterator[Floats]]

LOWEST_RATE, HIGHEST_RATE = 2_000, 768_000
BLOCK_SAMPLES = 2**20


def block_length(rate: int, channels: int) -> int:
    """The samples in a block: whole seconds, so that frames fall on the same samples in every block."""
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise InputError(f"its rate of {rate} Hz is outside {LOWEST_RATE} to {HIGHEST_RATE} Hz")
    return rate * max(1, BLOCK_SAMPLES // (rate * channels))


class Audio(NamedTuple):
    """A recording in memory. What we return is mono and within full scale."""

    samples: Floats
    rate: int


class Place(NamedTuple):
    """An excerpt's start and its recording's duration, in seconds."""

    start: float
    total: float


@dataclass(frozen=True)
class Stream:
    """Mono float32 audio without DC, scaled to an RMS of 1 so that nothing depends on its level."""

    rate: int
    length: int
    level: float  # the RMS that was divided out, relative to full scale
    blocks: Blocks
    precise: bool = False  # it came with more than 16 bits a sample
    place: Place | None = None
    is_in_memory: bool = False  # so it can be read after its file is closed
    offset: float = 0.0  # the DC that was taken out, relative to full scale
    is_verbatim: bool = False  # It is written with its offset, and its peaks are left as they are.

    @property
    def start(self) -> float:
        return self.place.start if self.place else 0.0

    @property
    def total(self) -> float:
        """The duration of the whole recording."""
        return self.place.total if self.place else self.duration

    @property
    def duration(self) -> float:
        return self.length / self.rate

    def at_rate(self, rate: int) -> Stream:
        length = max(round(self.duration * rate), 1)
        return replace(self, rate=rate, length=length, blocks=partial(self.resampled, rate))

    def resampled(self, rate: int) -> Iterator[Floats]:
        if rate == self.rate:
            yield from self.blocks()
            return
        resampler, done = soxr.ResampleStream(self.rate, rate, 1), 0
        for block in self.blocks():
            done += len(block)
            yield resampler.resample_chunk(block, last=done >= self.length)


def as_channels(samples: Floats) -> Floats:
    block = samples[:, None] if samples.ndim == 1 else samples
    if block.ndim != 2 or not 1 <= block.shape[1] <= 1024:
        raise InputError(f"audio must have the shape (samples,) or (samples, channels), not {samples.shape}")
    return block


def to_full_scale(samples: Floats) -> float:
    """The factor that brings integers at their type's full scale to 1."""
    return 2.0 ** (1 - 8 * samples.itemsize) if samples.dtype.kind in "iu" else 1.0


def refuse_infinite(samples: Floats) -> None:
    if samples.dtype.kind == "f" and not np.isfinite(samples).all():
        raise InputError("it has samples that are NaN or infinite")


def survey(read: Blocks, rate: int) -> Stream:
    """Make a first pass over blocks of shape (samples, channels), for what the whole file decides.

    A channel that opposes the loudest one is inverted before the mix, so they cannot cancel.
    """
    length = 0
    for block in read():
        if not length:
            first, origin = block, block[0].astype(np.float64)
            sums, products = np.zeros(len(origin)), np.zeros((len(origin), len(origin)))
        refuse_infinite(block)
        shifted = block.astype(np.float64)
        shifted -= origin  # makes a constant exactly zero
        length += len(block)
        sums += np.einsum("ij->j", shifted)
        products += shifted.T @ shifted
    if not length:
        raise InputError("it has no samples")
    covariance = products / length - np.outer(sums, sums) / length**2
    weights = np.where(covariance[covariance.diagonal().argmax()] < 0, -1.0, 1.0) / len(origin)
    level = math.sqrt(max(float(weights @ covariance @ weights), 0.0))
    offsets = (origin + sums / length).astype(np.float32)
    gains = (weights / max(level, 1e-30)).astype(np.float32)

    def mix(block: Floats) -> Floats:
        mono: Floats = block[:, 0].astype(np.float32)
        mono -= offsets[0]
        mono *= gains[0]
        for channel in range(1, len(gains)):
            mono += (block[:, channel] - offsets[channel]) * gains[channel]
        return mono

    full_scale = 2**15 if first.dtype == np.int16 else 1
    offset = float(weights @ offsets) / full_scale
    stream = Stream(rate, length, level / full_scale, lambda: map(mix, read()), offset=offset)
    if length == len(first):  # short enough to keep
        whole = mix(first)
        return replace(stream, blocks=lambda: iter([whole]), is_in_memory=True)
    return stream


def excerpt(
    read: Callable[[int, int], Iterator[Floats]],
    shape: tuple[int, int],
    rate: int,
    channel: int | None,
    window: tuple[float, float] | None,
) -> Stream:
    """One `channel` (from 1) or all mixed, within any `window` in seconds.

    The recording has a `shape` of (samples, channels), and `read` gives its blocks between two samples.
    """
    length, channels = shape
    if channel is not None and channel > channels:
        raise InputError(f"it has no channel {channel}, only {channels}")
    columns = slice(None) if channel is None else slice(channel - 1, channel)
    first, last = (int(min(edge * rate + 0.5, length)) for edge in window) if window else (0, length)
    if window and first == length:
        raise InputError(f"it starts after the recording's end, at {length / rate:g} s")
    found = survey(lambda: (block[:, columns] for block in read(first, last)), rate)
    return replace(found, place=Place(first / rate, length / rate)) if window else found


def only(stream: Stream, starts: Floats, ends: Floats) -> Stream:
    """These stretches of a stream, in seconds from its start, end to end. Each has at least one sample."""
    firsts = np.minimum(np.rint(starts * stream.rate).astype(np.intp), stream.length - 1)
    lasts, size = (
        np.maximum(np.rint(ends * stream.rate).astype(np.intp), firsts + 1),
        block_length(stream.rate, 1),
    )

    def read() -> Iterator[Floats]:
        done, held = 0, np.empty(0, np.float32)
        for block in stream.blocks():
            some = slice(int(lasts.searchsorted(done, "right")), int(firsts.searchsorted(done + len(block))))
            parts = [
                block[max(first - done, 0) : last - done]
                for first, last in zip(firsts[some], lasts[some], strict=True)
            ]
            done, held = done + len(block), np.concatenate([held, *parts])
            while len(held) > size:
                yield held[:size, None]
                held = held[size:]
        if len(held):
            yield held[:, None]

    found = survey(read, stream.rate)
    return replace(found, level=found.level * stream.level, precise=stream.precise)


def from_array(
    samples: Floats, rate: int, channel: int | None = None, window: tuple[float, float] | None = None
) -> Stream:
    """Samples of shape (samples,) or (samples, channels). Integers are at their type's full scale."""
    samples = as_channels(np.asarray(samples))
    size, scale = block_length(rate, samples.shape[1]), np.float32(to_full_scale(samples))

    def read(first: int, last: int) -> Iterator[Floats]:
        for at in range(first, last, size):
            yield samples[at : min(at + size, last)].astype(np.float32) * scale

    return excerpt(read, (len(samples), samples.shape[1]), rate, channel, window)


def silence(rate: int, length: int) -> Stream:
    size = block_length(rate, 1)
    return Stream(
        rate,
        length,
        0.0,
        lambda: (np.zeros(min(size, length - at), np.float32) for at in range(0, length, size)),
    )
