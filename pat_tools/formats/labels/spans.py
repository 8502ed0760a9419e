"""From the times in a label file to segments that fit their recording."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats.labels.phones import is_silence

NUMBER = re.compile(r"[-+]?(?:\d{1,30}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?0?\d\d?)?")  # always finite
UNDECODED = re.compile("[\ud800-\udfff]")
OVERLAP = 0.0151  # seconds; a CTM rounds each start and length to 10 ms
OVERRUN = 0.1  # seconds; aligners pad their last frame, and MP3 decoders differ


class Span(NamedTuple):
    start: float
    end: float
    label: str


# From the length of a Praat file, the seconds by which its times are later than the recording's.
type Delay = Callable[[float], float]


def no_delay(_duration: float) -> float:
    return 0.0


@dataclass(frozen=True)
class AudioInfo:
    """What a reader must know of the audio."""

    duration: float
    rate: int
    channel: int | None = None
    praat_delay: Delay = no_delay


@lru_cache(maxsize=4096)  # Each interval starts where the last one ended.
def number(text: str) -> float | None:
    """Parse a number with a decimal point or comma, or return None."""
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def fit(spans: Iterable[Span], duration: float, *, reach: float, complete: bool, unit: str = "") -> Segments:
    """The spans in order and within the recording, without those of no length.

    The file describes the time up to `reach`, which is the recording's end if it is `complete`.
    """
    # Labels that leave out the last pause may stop well short, but not as short as wrong units make them.
    spare = max(0.5, duration / 4) if complete else max(duration / 2, min(3, 0.9 * duration))
    if not duration - spare <= reach <= duration + OVERRUN:
        raise InputError(
            f"the labels end at {reach:g} s{unit and f' (read as {unit})'} and the audio at {duration:g} s; "
            "check their unit of time, and that they are this recording's"
        )
    kept: list[Span] = []
    for start, end, label in sorted(span for span in spans if span.start != span.end):
        fault = (
            "is not UTF-8 or UTF-16; save the file as either" if UNDECODED.search(label)
            else f"ends earlier, at {end:g} s" if end < start
            else "comes before the audio starts" if end < -OVERRUN and not is_silence(label)
            else f"overlaps {kept[-1].label!r:.40}" if kept and max(start, 0) < kept[-1].end - OVERLAP
            else None
        )  # fmt: skip
        if fault:
            raise InputError(f"the label {label!r:.40} at {start:g} s {fault}")
        reached = kept[-1].end if kept else 0.0
        # A start plus a length can miss the next start by a rounding error, which is no gap.
        start, end = reached if start < reached + 1e-9 else start, min(end, duration)
        if start < end:
            kept.append(Span(start, end, label))
    starts, ends = np.array([span[:2] for span in kept], np.float64).reshape(-1, 2).T
    return Segments(starts, ends, [span.label for span in kept])
