"""One recording from several versions of it, each of which is right in some of its turns."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Segments

FADE = 0.02  # seconds


def by_turns(versions: Mapping[str, Stream], turns: Segments) -> Stream:
    """Each turn has the version of its label, up to halfway to the next. All have one rate and length."""
    first, changes = next(iter(versions.values())), (turns.ends[:-1] + turns.starts[1:]) / 2
    halves = np.minimum(FADE, np.minimum(np.diff(changes, prepend=0), np.diff(changes, append=np.inf))) / 2
    knots = np.append(0, np.column_stack([changes - halves, changes + halves])) * first.rate
    labels = np.array(turns.labels).repeat(2)[:-1]

    def blocks() -> Iterator[Floats]:
        done = 0
        for own in zip(*(each.blocks() for each in versions.values()), strict=True):
            at = np.arange(done, done := done + len(own[0]))
            parts = zip(versions.items(), own, strict=True)
            yield np.asarray(
                sum(
                    np.interp(at, knots, labels == name) * (block * each.level)
                    for (name, each), block in parts
                )
            )

    return spooled(blocks(), replace(first, level=1.0))
