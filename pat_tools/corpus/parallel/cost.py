"""Whether a run is long enough to repay starting workers."""

import math
import os
from collections.abc import Iterable

from pat_tools.corpus.source import Source
from pat_tools.formats import kinds

# A cost is CPU milliseconds per second of audio, as in docs/benchmarks.md. This one always repays workers.
HIGH = math.inf
START_MS = 350  # what workers take to start, on the same machine
# The fewest bytes that a second of speech is likely to take.
BYTES_A_SECOND, LOSSY_BYTES_A_SECOND = {".wav": 32_000, ".flac": 16_000}, 2_000
LEAST_BYTES = 2**16  # Opening any file costs as much as this many.


def is_brief(sources: Iterable[Source], cost: float) -> bool:
    """It goes by the sizes of the files, and opens none."""
    seconds = 0.0
    for source in sources:
        if source.is_command or not os.path.isfile(source.target):
            return False
        rate = BYTES_A_SECOND.get(kinds.ending(source.target), LOSSY_BYTES_A_SECOND)
        seconds += max(os.path.getsize(source.target), LEAST_BYTES) / rate
        if seconds * cost > START_MS:
            return False
    return True
