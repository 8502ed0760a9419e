"""From the enhancer's measurements to its network's inputs, and to the cues that the network weighs."""

from functools import cache, partial

import numpy as np

from pat_tools.dsp.arrays import Floats, extend
from pat_tools.dsp.blocks import History
from pat_tools.dsp.learning.feature_table import FeatureTable
from pat_tools.pat.enhance import combs
from pat_tools.pat.enhance.channels import BANDS, CHANNELS, HARMONIC, WIDE, bands
from pat_tools.pat.enhance.measurements import COMB_SCALE, MEASUREMENTS

COMBED_BANDS = 24
FEATURES = FeatureTable(
    band_powers=BANDS,
    bands_over_floor=BANDS,
    bands_over_near_floor=BANDS,
    lasting_bands_over_floor=BANDS,
    comb_matches=COMBED_BANDS,
    tracked_comb_matches=COMBED_BANDS,
    envelope_over_valleys=COMBED_BANDS,
    tonality=CHANNELS - HARMONIC.stop,
    salience=1,
    salient_pitch=1,
    speech_level_from_peak=1,
    tracked_pitch=1,
    voicing_odds=1,
)
# The live enhancer does without the tracker, whose frames would come too late.
LIVE_INPUTS = tuple(name for name in FEATURES.names if not name.startswith(("tracked", "voicing")))
# For each channel. The two changes are from the frames on each side, or in a live stream from the two before.
CUES = (
    "constant",
    "over_floor",
    "smoothed_over_floor",
    "over_near_floor",
    "over_lasting_level",
    "over_neighbours",
    "first_change",
    "second_change",
    "envelope_over_floor",
    "peakiness",  # over the valleys between the harmonics, or in a wide channel its tonality
    "salient_comb",
    "tracked_comb",
)
LIVE_CUES = CUES[:-1]
# Of the nine cues that are differences of levels.
_LOWEST = np.array([-3, -3, -3, -8, -30, -5, -5, -3, -4], np.float32)[:, None, None]
_HIGHEST = np.array([10, 10, 10, 4, 30, 5, 5, 10, 8], np.float32)[:, None, None]
_SCALES = 1 / np.array([3, 3, 3, 3, 2, 2, 2, 3, 3], np.float32)[:, None, None]


@cache
def _smoother(deviation: float) -> Floats:
    weights = np.exp(-0.5 * ((np.arange(CHANNELS)[:, None] - np.arange(CHANNELS)) / deviation) ** 2)
    weights[weights < 1e-6] = 0  # Denormal numbers are slow.
    return np.asarray(weights / weights.sum(axis=0), np.float32)


class Features:
    """For the blocks of one `live` stream, or for any block with context on both sides."""

    def __init__(self, *, live: bool) -> None:
        self._live, self._with_neighbours = live, History(2) if live else partial(extend, count=1)

    def __call__(self, measured: Floats) -> tuple[Floats, Floats]:
        """The FEATURES (frames, width), and the cues (cues, frames, CHANNELS)."""
        floor, near, lasting = (
            measured[:, MEASUREMENTS[name]] for name in ("floor", "near_floor", "lasting_level")
        )
        levels, count = self._with_neighbours(measured[:, MEASUREMENTS["level"]]), len(measured)
        own, other = (slice(2, None), slice(1, -1)) if self._live else (slice(1, -1), slice(2, None))
        powers, level = np.exp(levels), levels[own]
        smoothed = np.log((powers[own] / 2 + (powers[:-2] + powers[other]) / 4) @ _smoother(1))

        cues = np.empty((len(CUES), count, CHANNELS), np.float32)
        cues[0], cues[10:, :, WIDE], differences = 1, 0, cues[1:10]
        both = measured[:, MEASUREMENTS.span("comb", "tracked_comb")].reshape(count, 2, -1)
        salient, tracked = np.divide(both.swapaxes(0, 1), COMB_SCALE, out=cues[10:, :, HARMONIC])
        envelope, valleys = combs.envelopes(powers[own, HARMONIC], salient + tracked)

        firsts = level, smoothed, level, level, level, levels[:-2], levels[other]
        seconds = floor, floor, near, lasting, level @ _smoother(3), level, level
        for cue, first, second in zip(differences, firsts, seconds, strict=False):
            np.subtract(first, second, out=cue)
        cues[8, :, HARMONIC], cues[8, :, WIDE] = envelope - floor[:, HARMONIC], 0
        cues[9, :, HARMONIC] = level[:, HARMONIC] - valleys
        cues[9, :, WIDE] = measured[:, MEASUREMENTS["tonality"]]
        np.minimum(np.maximum(differences, _LOWEST, out=differences), _HIGHEST, out=differences)
        differences *= _SCALES

        band_powers, floors = np.log(powers[own] @ bands()), floor @ bands()
        matches = (2 * cues[CUES.index("over_neighbours")] * cues[10:]) @ bands()[:, :COMBED_BANDS]
        inputs = [
            band_powers,
            band_powers - floors,
            band_powers - near @ bands(),
            lasting @ bands() - floors,
            *matches,
            (envelope - valleys) @ bands()[HARMONIC, :COMBED_BANDS],
            measured[:, MEASUREMENTS.span("tonality", "voicing_odds")],
        ]
        return np.concatenate(inputs, axis=1), cues[: len(LIVE_CUES)] if self._live else cues
