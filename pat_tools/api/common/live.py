"""What the classes for live streams share."""

from abc import ABC, abstractmethod
from typing import Any

from pat_tools.corpus.inputs.recordings import as_samples, whole_rate
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import block_length
from pat_tools.errors import UsageError


class LiveStream[Result](ABC):
    def __init__(self, rate: float) -> None:
        self.rate, self._is_finished = whole_rate(rate), False
        block_length(self.rate, 1)  # This refuses a wild rate.

    def push(self, samples: Any) -> Result:
        """Take samples of shape (samples,) or (samples, channels). Return what is now final."""
        self._refuse_if_finished()
        return self._push(as_samples(samples))

    def finish(self) -> Result:
        """End the stream, and return the rest."""
        self._refuse_if_finished()
        self._is_finished = True
        return self._finish()

    def _refuse_if_finished(self) -> None:
        if self._is_finished:
            raise UsageError(f"this stream is finished; make a new {type(self).__name__} for the next")

    @abstractmethod
    def _push(self, samples: Floats) -> Result: ...

    @abstractmethod
    def _finish(self) -> Result: ...
