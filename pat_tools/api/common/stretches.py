"""The stretches of a recording that get a row of a summary, with their speakers."""

import numpy as np

from pat_tools.corpus.source import Source
from pat_tools.dsp.tracks.segments import Segments, Stretches


def of(source: Source, duration: float) -> Stretches:
    """Its parts or turns, or all of it. One speaker's turns are joined, and are shown by their extent."""
    parts = source.parts or source.turns or Segments(np.zeros(1), np.array([duration]), [""])
    parts = Segments(parts.starts.clip(0), np.minimum(parts.ends, duration), parts.labels)
    if source.kept and source.whole:
        shown = Segments(source.kept.starts[:1], source.kept.ends[-1:], [""])
        return Stretches(source.whole.name, parts, shown, [source.speaker])
    speakers = source.turns.longest_in(parts) if source.turns else [source.speaker] * len(parts.labels)
    return Stretches(source.name, parts, parts, speakers)


def turns(source: Source) -> Segments:
    """Who speaks when. A part that was cut from a recording has one speaker throughout."""
    return source.turns or Segments(np.zeros(1), np.array([np.inf]), [source.speaker or "NA"])
