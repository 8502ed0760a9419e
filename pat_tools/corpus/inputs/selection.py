"""From what the user named to the sources of a run."""

from collections.abc import Container, Iterator
from contextlib import contextmanager

from pat_tools.corpus.inputs import speakers
from pat_tools.corpus.inputs.recordings import Inputs
from pat_tools.corpus.source import Source
from pat_tools.errors import UsageError


@contextmanager
def sources(
    inputs: Inputs, skip: Container[str] = (), *, in_context: bool = False, speakers_apart: bool = False
) -> Iterator[list[Source]]:
    """The recordings or their parts, with their speakers. See `Inputs.recordings` and `segments.select`."""
    if inputs.segment_tier is not None and inputs.segments is None:
        raise UsageError("a tier of segments needs --segments")
    with inputs.recordings(skip) as found:
        if inputs.segments is not None:
            from pat_tools.corpus.inputs import segments

            found = segments.select(
                found, inputs.segments, inputs.segment_tier, in_context=in_context, listed=bool(inputs.lists)
            )
        if (given := speakers.opened(inputs).speakers) is not None:
            found = speakers.assign(found, given, apart=speakers_apart)
        yield found
