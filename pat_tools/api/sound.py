"""Results that are audio."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pat_tools.corpus.outputs import Layout
from pat_tools.corpus.source import Source
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.limiter import limited
from pat_tools.dsp.stream import Stream
from pat_tools.formats.audio import wav


class Audio(NamedTuple):
    samples: Floats  # mono, within full scale
    rate: int


def whole(stream: Stream) -> Audio:
    return Audio(np.concatenate(list(limited(stream))), stream.rate)


def _chunks(_source: Source, stream: Stream) -> Iterator[bytes]:
    return wav.encode(stream)


WAV = Layout(wav.ENDING, _chunks, binary=True)
