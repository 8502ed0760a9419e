"""Labelled stretches of time, and how they meet frames."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal.frames import FRAME_RATE

# Frame 35 is at 0.35000000000000003 s and others fall as far short, yet each is on its boundary.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Segments:
    """Times are in seconds, sorted and not overlapping. There may be gaps."""

    starts: Floats
    ends: Floats
    labels: Sequence[str]

    @staticmethod
    def of_frames(labels: Sequence[str], duration: float) -> Segments:
        """The runs of equal labels, from 0 to `duration`, with boundaries halfway between frames."""
        firsts = [k for k in range(len(labels)) if k == 0 or labels[k] != labels[k - 1]]
        edges = np.append(np.maximum((np.array(firsts) - 0.5) / FRAME_RATE, 0), duration)
        return Segments(edges[:-1], edges[1:], [labels[k] for k in firsts])

    def at(self, time: Floats) -> Indices:
        """The segment that holds each time, or -1. A boundary belongs to the later of two that touch."""
        index = np.searchsorted(self.starts - ROUNDING, time, side="right") - 1
        return np.where(time <= np.append(self.ends, -np.inf)[index] + ROUNDING, index, -1)

    def within(self, start: float, duration: float) -> Segments:
        """The segments within a stretch of time, cut to it and timed from its start."""
        some = slice(
            int(self.ends.searchsorted(start, "right")), int(self.starts.searchsorted(start + duration))
        )
        starts, ends = ((each[some] - start).clip(0, duration) for each in (self.starts, self.ends))
        return Segments(starts, ends, self.labels[some])

    def cut_to(self, parts: Segments) -> Segments:
        """Only what lies in the `parts`. Where those touch, a segment is not cut."""
        is_apart = parts.starts[1:] > parts.ends[:-1] + ROUNDING
        spans = zip(
            parts.starts[np.append(True, is_apart)], parts.ends[np.append(is_apart, True)], strict=True
        )
        return Segments.joined([self.within(start, end - start).later(start) for start, end in spans])

    def longest_in(self, parts: Segments) -> list[str | None]:
        """For each of the `parts`, the label that covers most of it, if any covers some."""
        found = []
        for start, end in zip(parts.starts.tolist(), parts.ends.tolist(), strict=True):
            own, seconds = self.within(start, end - start), dict[str | None, float]()
            for label, length in zip(own.labels, (own.ends - own.starts).tolist(), strict=True):
                seconds[label] = seconds.get(label, 0) + length
            found.append(max(seconds, key=seconds.__getitem__, default=None))
        return found

    def labelled(self) -> Segments:
        """The segments whose label is not empty."""
        return self.matching(re.compile(r"\S"))

    def matching(self, pattern: re.Pattern[str] | None) -> Segments:
        """The segments in whose label the pattern is found."""
        kept = [place for place, label in enumerate(self.labels) if not pattern or pattern.search(label)]
        return Segments(self.starts[kept], self.ends[kept], [self.labels[place] for place in kept])

    def gapless(self, duration: float) -> Segments:
        """From 0 to `duration`, with an empty label in each gap."""
        edges, labels = [0.0], []
        for start, end, label in zip(self.starts, self.ends, self.labels, strict=True):
            for edge, text in (min(start, duration), ""), (min(end, duration), label):
                if edge > edges[-1]:
                    edges.append(edge)
                    labels.append(text)
        if edges[-1] < duration:
            edges.append(duration)
            labels.append("")
        return Segments(np.array(edges[:-1]), np.array(edges[1:]), labels)

    def later(self, seconds: float) -> Segments:
        return Segments(self.starts + seconds, self.ends + seconds, self.labels)

    @staticmethod
    def joined(parts: Sequence[Segments]) -> Segments:
        starts, ends = (
            np.concatenate([[], *(getattr(each, name) for each in parts)]) for name in ("starts", "ends")
        )
        return Segments(starts, ends, [label for each in parts for label in each.labels])


@dataclass(frozen=True)
class Stretches:
    """The `parts` of a track that are summed up, with the times that are `shown` for them."""

    name: str  # the recording's
    parts: Segments
    shown: Segments
    speakers: Sequence[str | None]


@dataclass(frozen=True)
class Alignment:
    """`phones` are ARPAbet without stress. Pauses are gaps. `doubts` are times near which the fit is poor."""

    words: Segments
    phones: Segments
    duration: float
    doubts: Sequence[float] = ()
