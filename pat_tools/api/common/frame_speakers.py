"""Whose each frame is, in a recording that is to be normalized."""

from collections.abc import Sequence

import numpy as np

from pat_tools.corpus.source import Source
from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.signal.frames import HOP
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.lsp.analysis import LpcAnalysis

# In fewer frames, speakers cannot be counted by their spectra. Two are then told apart only by pitch:
# each must have LEAST_VOICED frames, and their medians must lie OTHER_PITCH octaves apart.
SHORT_FRAMES, LEAST_VOICED, OTHER_PITCH = 1500, 100, 0.4
PHRASE_FRAMES = 150  # voiced ones


def find(source: Source, stream: Stream, speech: LpcAnalysis) -> tuple[list[str], Indices]:
    """The speakers' names, and each frame's among them. A turn lasts until halfway to the next."""
    turns = source.turns if source.turns or source.speaker else _found_turns(source, stream, speech.cycles.f0)
    if not turns or not turns.labels:
        return [source.speaker or ""], np.zeros(len(speech.times), np.intp)
    names, numbers = np.unique(turns.labels, return_inverse=True)
    return names.tolist(), numbers[np.searchsorted((turns.ends[:-1] + turns.starts[1:]) / 2, speech.times)]


def chosen(source: Source, speech: LpcAnalysis) -> Mask:
    """The frames that the user wants changed."""
    parts = source.spliced_parts
    return parts.at(speech.times) >= 0 if parts else np.ones(len(speech.times), np.bool_)


def _found_turns(source: Source, stream: Stream, f0: Floats) -> Segments | None:
    frames, parts = np.arange(len(f0)), source.spliced_parts
    frames = frames[parts.at(frames * HOP) >= 0] if parts else frames
    voiced, is_short = frames[f0[frames] > 0], len(frames) < SHORT_FRAMES
    pitches = np.log2(f0[voiced])
    # Most short recordings are of one speaker, which is quick to see.
    if is_short and not _differ(np.array_split(pitches, max(len(voiced) // PHRASE_FRAMES, 2))):
        return None
    from pat_tools.api.gmm_diarize import Diarizer

    turns = Diarizer(count=2 if is_short else None).turns(stream, parts)
    who = np.array([*turns.labels, ""])[turns.at(voiced * HOP)]
    return None if is_short and not _differ([pitches[who == name] for name in set(turns.labels)]) else turns


def _differ(groups: Sequence[Floats]) -> bool:
    """Whether groups of log pitches are long enough, and far enough apart, to be of different speakers."""
    is_enough = min(map(len, groups), default=0) >= LEAST_VOICED
    return is_enough and bool(np.ptp([np.sort(each)[len(each) // 2] for each in groups]) > OTHER_PITCH)
