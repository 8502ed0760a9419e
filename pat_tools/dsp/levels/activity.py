"""Telling by their power which of a recording's frames may be speech."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask
from pat_tools.dsp.levels import speech_level

SILENT = 1e-12
TONE_BINS, TONE_LEAK = np.arange(-4, 5), 1e-3  # all but this share of a tone lies around its peak
NOISE_SHARE, OVER_NOISE = 0.05, 4.0
HELD = 16.0  # a "noise floor" this near to the loud frames is a held sound, or speech without a pause
BANG_FRAMES, BANG = 60, 100.0  # what is shorter, and this much louder than the rest, is not speech
PAUSE = 10**-3.5


def powers(spectra: Floats) -> Floats:
    """Each frame's total, from power spectra. A beep or a hum counts as silence."""
    total = spectra @ np.ones(spectra.shape[1], np.float32)
    peaks = spectra.argmax(axis=1).clip(TONE_BINS[-1], spectra.shape[1] - 1 - TONE_BINS[-1])
    around = spectra.take((peaks + np.arange(len(peaks)) * spectra.shape[1])[:, None] + TONE_BINS).sum(axis=1)
    kept: Floats = total * (around < total * (1 - TONE_LEAK))
    return kept


@dataclass(frozen=True)
class Activity:
    powers: Floats
    loud: float  # the 95th percentile of the sounds, which pauses and bangs do not move
    noise: float

    @staticmethod
    def of(powers: Floats) -> Activity:
        ranked = np.sort(powers[powers > SILENT])
        if not len(ranked):
            return Activity(powers, SILENT, SILENT)
        noise = OVER_NOISE * float(ranked[int(NOISE_SHARE * len(ranked))])
        top = ranked[-1 - min(BANG_FRAMES, int((ranked > noise).sum()) // 4)]
        first, last = np.searchsorted(ranked, [max(top * PAUSE, min(noise, top / HELD)), top * BANG])
        return Activity(powers, speech_level.overall(ranked[:last], (last - first) // 20), noise)

    def within(self, decibels: float) -> Mask:
        """The frames that stand over the noise, and are no further than this under the loud ones."""
        least = max(self.loud / 10 ** (decibels / 10), min(self.noise, self.loud / HELD), SILENT)
        speech: Mask = (self.powers > least) & (self.powers < self.loud * BANG)
        return speech
