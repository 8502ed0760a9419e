"""Results that are audio."""

from collections.abc import Iterator

import numpy as np

from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.source import Source
from pat_tools.dsp.signal.limiter import limited
from pat_tools.dsp.signal.stream import Audio, Stream
from pat_tools.formats.audio import wav


def whole(stream: Stream) -> Audio:
    return Audio(np.concatenate(list(limited(stream))), stream.rate)


def _chunks(_source: Source, stream: Stream) -> Iterator[bytes]:
    return wav.encode(stream)


WAV = OutputFormat(wav.ENDING, _chunks, binary=True)
