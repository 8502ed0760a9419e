"""Telling by their power which of a recording's frames may be speech."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask, running
from pat_tools.dsp.levels import speech_level

SILENT = 1e-12
TONE_BINS, TONE_LEAK = np.arange(-4, 5), 1e-3  # all but this share of a tone lies around its peak
NOISE_SHARE, OVER_NOISE = 0.05, 4.0
HELD = 16.0  # a "noise floor" this near to the loud frames is a held sound, or speech without a pause
BANG_FRAMES, BANG = 60, 100.0  # what is shorter, and this much louder than the rest, is not speech
PAUSE = 10**-3.5
SWING = 4.0  # by which the peaks of even speech lie over or under its loud frames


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

    def within(self, decibels: float, stretches: Floats | float = 1.0) -> Mask:
        """The frames that stand over the noise, and are no further than this under the loud ones.

        With `stretches`, the loud ones are those of each frame's own stretch.
        """
        least = np.maximum(self.loud * stretches / 10 ** (decibels / 10), self._quietest)
        speech: Mask = (self.powers > least) & (self.powers < self.loud * BANG * np.maximum(stretches, 1))
        return speech

    @property
    def _quietest(self) -> float:
        return max(min(self.noise, self.loud / HELD), SILENT)

    def stretches(self, reach: int) -> Floats:
        """How much louder than `loud` the speech is around each frame. It is 1 within ordinary swings.

        This is a morphological closing, which bridges dips of twice the `reach` but follows a step at once.
        """
        sounds = np.flatnonzero(self.powers > self._quietest)
        if not len(sounds):
            return np.ones_like(self.powers)
        peaks = running(np.minimum, running(np.maximum, self.powers[sounds] / self.loud, reach), reach)
        beyond = (peaks / peaks.clip(1 / SWING, SWING)) ** 2  # Twice as steep, so that it soon catches up.
        found = np.where(peaks < 1, np.maximum(beyond, peaks), np.minimum(beyond, peaks))
        return np.asarray(np.interp(np.arange(len(self.powers)), sounds, found), np.float32)
