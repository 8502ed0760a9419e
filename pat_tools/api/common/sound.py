"""Results that are audio."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pat_tools.corpus.inputs.recordings import Inputs
from pat_tools.corpus.outputs.destination import Destination
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.source import Source
from pat_tools.dsp.signal.limiter import limited
from pat_tools.dsp.signal.stream import Audio, Stream
from pat_tools.formats.audio import wav


def whole(stream: Stream) -> Audio:
    return Audio(np.concatenate(list(limited(stream))), stream.rate)


def _chunks(_source: Source, stream: Stream) -> Iterator[bytes]:
    return wav.encode(stream)


def _raw_chunks(source: Source, stream: Stream) -> Iterator[bytes]:
    """Raw samples cannot state their rate, so they keep the input's."""
    assert source.raw
    return (wav.pcm(block, 2) for block in limited(stream.at_rate(source.raw)))


WAV = OutputFormat(wav.ENDING, _chunks, binary=True)


def output_format(inputs: Inputs, to: Destination) -> OutputFormat[Stream]:
    return replace(WAV, chunks=_raw_chunks) if inputs.raw and to.is_standard_output else WAV
