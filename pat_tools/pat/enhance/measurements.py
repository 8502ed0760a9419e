"""What the enhancer measures in each frame: its levels, the noise under it, and its harmonics.

Levels are logarithms of powers over the nearby speech level, so none depends on the gain.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded, extend, moving_mean
from pat_tools.dsp.blocks import BlockFilter, History
from pat_tools.dsp.learning.feature_table import FeatureTable
from pat_tools.dsp.levels import cells, noise, speech_level
from pat_tools.pat.enhance import channels, combs
from pat_tools.pat.enhance.channels import CHANNELS, HARMONIC, SPEECH

MEASUREMENTS = FeatureTable(
    level=CHANNELS,
    floor=CHANNELS,
    near_floor=CHANNELS,  # which follows quicker changes, and rises under long vowels
    lasting_level=CHANNELS,
    comb=HARMONIC.stop,
    tracked_comb=HARMONIC.stop,
    tonality=CHANNELS - HARMONIC.stop,
    salience=1,
    salient_pitch=1,
    speech_level_from_peak=1,
    tracked_pitch=1,
    voicing_odds=1,
)
NEAR_REACH, LASTING_REACH = 3, 10  # cells
FAINTEST = 1e-10  # of a channel's power over the speech level
CENTRE = -10.0  # is taken from the levels, so that all measurements lie within 16 of zero
COMB_SCALE, TONALITY_SCALE = 4.0, 4.0


def _mean_level(look_ahead: int | None) -> BlockFilter:
    def mean(powers: Floats) -> Floats:
        return moving_mean(powers.astype(np.float64), LASTING_REACH).astype(np.float32)

    return BlockFilter.reaching(mean, LASTING_REACH, look_ahead)


class Meter:
    """Measures a `live` stream block by block from its past alone, or else one block from both sides.

    A `background` is the noise floor, where that is known. A whole recording has a `peak` power.
    """

    def __init__(self, background: Floats | None, *, live: bool, peak: float = 0) -> None:
        def slow(make: Callable[..., BlockFilter]) -> Callable[[Floats], Floats]:
            return (
                cells.Recent(make(look_ahead=0).push)
                if live
                else partial(cells.around, make(look_ahead=None))
            )

        self._floor = slow(noise.floor) if background is None else lambda rows: 0 * rows + background
        self._near_floor = slow(partial(noise.floor, reach=NEAR_REACH))
        self._lasting, self._speech = slow(_mean_level), slow(speech_level.local)
        self._peak = slow(partial(speech_level.local, speech_level.PEAK_REACH)) if live else lambda _: peak
        self._with_neighbours = History(2) if live else partial(extend, count=1)
        self._weights = (0.2, 0.3, 0.5) if live else (0.25, 0.5, 0.25)

    def __call__(self, spectra: Floats) -> tuple[Floats, Floats]:
        """The frames' MEASUREMENTS but for the tracker's, and the speech level."""
        powers = channels.powers(spectra)
        magnitudes, power = np.sqrt(powers), powers[:, SPEECH].sum(axis=1)
        speech = np.maximum(self._speech(power), power / 2) + np.float32(1e-12)
        found = np.zeros((len(powers), MEASUREMENTS.width), np.float32)
        floor, levels = self._floor(magnitudes), found[:, MEASUREMENTS.span("level", "lasting_level")]
        each = powers, np.square(floor), np.square(self._near_floor(magnitudes)), self._lasting(powers)
        levels[:] = log_levels(np.concatenate(each, axis=1), speech)

        salience, (first, second, third) = (
            self._with_neighbours(combs.salience(magnitudes, floor)),
            self._weights,
        )
        comb, highest, octaves = combs.expected(
            first * salience[:-2] + second * salience[1:-1] + third * salience[2:]
        )
        found[:, MEASUREMENTS["comb"]] = COMB_SCALE * comb
        found[:, MEASUREMENTS["tonality"]] = TONALITY_SCALE * channels.tonality(spectra, powers)
        from_peak = np.log(speech / np.maximum(self._peak(power), speech) + 1e-5)
        found[:, MEASUREMENTS.span("salience", "speech_level_from_peak")].T[:] = (
            4 * highest,
            4 * octaves,
            from_peak,
        )
        return found, speech


def log_levels(powers: Floats, speech: Floats) -> Floats:
    levels: Floats = np.log(bounded(powers / speech[:, None], FAINTEST, 100)) - CENTRE
    return levels


def add_pitch(found: Floats, pitch: Floats, voicing_probability: Floats) -> None:
    """Fill in the tracker's measurements."""
    found[:, MEASUREMENTS["tracked_comb"]] = (
        combs.at(pitch) * (COMB_SCALE * np.sqrt(voicing_probability))[:, None]
    )
    odds = np.log((voicing_probability + 1e-3) / (1.001 - voicing_probability))
    found[:, MEASUREMENTS.span("tracked_pitch", "voicing_odds")].T[:] = 4 * np.log2(pitch / 200), odds
