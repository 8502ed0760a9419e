"""Synthesis from magnitude spectra that a model gives, as the paper's tubes do."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, between
from pat_tools.dsp.signal.stft import Transform
from pat_tools.pat.vocoder import generation
from pat_tools.pat.vocoder.harmonics import Envelope


@dataclass(frozen=True)
class Magnitudes:
    """A `Replacement` by spectra at these `frequencies`."""

    of_frames: Callable[[Indices], Floats]
    frequencies: Floats
    alone: bool = False  # nothing of the recording is wanted outside their band

    def __call__(self, transform: Transform, measured: Envelope, pitch: Floats, at: Indices) -> Floats:
        own, hertz = self.frequencies, transform.frequencies
        modelled = between(self.of_frames(at), np.interp(hertz, own, np.arange(len(own)))[None])
        rest = 0 if self.alone else generation.magnitudes(measured, pitch, len(hertz))
        return np.where((hertz >= own[0]) & (hertz <= own[-1] + 1), modelled, rest).astype(np.float32)
