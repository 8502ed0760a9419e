"""What the classes for live streams share."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from pat_tools.corpus.inputs.recordings import as_samples, whole_rate
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import block_length
from pat_tools.errors import UsageError


class Follower[Result](Protocol):
    def push(self, samples: Floats) -> Result: ...

    def finish(self) -> Result: ...


class LiveStream[Result]:
    def __init__(self, rate: float, make: Callable[[int], Follower[Result]]) -> None:
        self.rate, self._is_finished = whole_rate(rate), False
        block_length(self.rate, 1)  # This refuses a wild rate.
        make(self.rate).push(np.zeros(self.rate // 20))  # Otherwise the first pushes would build the tables.
        self._follower = make(self.rate)

    def push(self, samples: Any) -> Result:
        """Take samples of shape (samples,) or (samples, channels), and return what is now final."""
        self._refuse_if_finished()
        return self._follower.push(as_samples(samples))

    def finish(self) -> Result:
        """End the stream, and return the rest."""
        self._refuse_if_finished()
        self._is_finished = True
        return self._follower.finish()

    def _refuse_if_finished(self) -> None:
        if self._is_finished:
            raise UsageError(f"this stream is finished; make a new {type(self).__name__} for the next")
