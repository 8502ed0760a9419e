"""Observing a live stream, whose levels and noise are known only from its past."""

from functools import partial

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.levels import noise, speech_level
from pat_tools.dsp.levels.cells import CELL, Recent
from pat_tools.dsp.signal.frames import Piece
from pat_tools.pat.tube.observation import CLOSE_REACH, NEARBY_REACH, WhitenedObservation, speech_power
from pat_tools.pat.tube.recording import Background
from pat_tools.pat.tube.settings import TubeSettings


class Past:
    """What a stream's earlier pieces have shown. There is a row for every `stride`-th frame."""

    def __init__(self, settings: TubeSettings, background: Background | None, stride: int) -> None:
        self.settings, self.background, self.stride = settings, background, stride
        recent = partial(Recent, size=CELL // stride)
        self.floor = recent(noise.floor(look_ahead=0).push)
        reaches = CLOSE_REACH, speech_level.REACH, speech_level.PEAK_REACH
        self.loudest = [recent(speech_level.local(reach, look_ahead=0).push) for reach in reaches]
        self.sums = [0.0, 0.0]


class LiveObservation(WhitenedObservation):
    """Each row is a cell of its own."""

    def __init__(self, piece: Piece, past: Past) -> None:
        super().__init__(piece, past.settings, past.background, (0, 0), past.stride)
        self._past, self.cell_rows, self.cell = past, 1, np.arange(len(self.power))
        close, near, peak = np.maximum([each(self.power) for each in past.loudest], self.power) + np.float32(
            1e-9
        )
        self.speech_power, self.peak = speech_power(close, near, peak), peak
        if past.background is None:
            self.noise_floor = past.floor(self.magnitudes)

    def nearby_sums(self, first: Floats, second: Floats) -> tuple[Floats, ...]:
        """Earlier rows count for ever less."""
        kept, found = 1 - self._past.stride / (NEARBY_REACH * CELL), []
        for values in zip(first.tolist(), second.tolist(), strict=True):
            self._past.sums = [kept * old + new for old, new in zip(self._past.sums, values, strict=True)]
            found.append(self._past.sums)
        return tuple(np.array(found).T)
