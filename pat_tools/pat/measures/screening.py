"""The state of a whole recording, by which a corpus is screened."""

from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask, running
from pat_tools.dsp.levels import bandwidth
from pat_tools.dsp.levels.activity import OVER_NOISE, SILENT, Activity
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import Stream

FEWEST_PAUSED = 5  # frames
SPEECH_RANGE_DB, CONSONANT_REACH = 35, 20  # Unvoiced speech is no fainter, and no more frames from a voice.
BANDWIDTH_RANGE_DB = 65
FLAT, FEWEST_FLAT = 1e-5, 3  # Samples this near to a peak, as a share of it, are level with it.


class Screening(NamedTuple):
    snr_db: float
    clipped_share: float
    bandwidth_hz: float
    speech_share: float
    level_db: float

    @staticmethod
    def of(stream: Stream, power: Floats, voiced: Mask) -> Screening:
        if not stream.level:
            return Screening(np.nan, 0, np.nan, 0, np.nan)
        noise = _noise(power[~running(np.maximum, voiced, 2) & (power > SILENT)])
        least = np.fmax(OVER_NOISE * noise, Activity.of(power).loud * 10 ** (-SPEECH_RANGE_DB / 10))
        speech = voiced | (running(np.maximum, voiced, CONSONANT_REACH) & (power > least))
        excess = float(power[speech].mean()) - noise if speech.any() else np.nan
        snr_db = 10 * np.log10(excess / noise) if excess > 0 else np.nan
        level_db = 20 * np.log10(stream.level)
        return Screening(snr_db, _clipped_share(stream), _bandwidth(stream), float(speech.mean()), level_db)


def _noise(unvoiced: Floats) -> float:
    """The mean power of the quiet ones among the unvoiced frames, which leaves consonants out."""
    if len(unvoiced) < FEWEST_PAUSED:
        return np.nan
    return float(unvoiced[unvoiced <= OVER_NOISE * np.percentile(unvoiced, 15)].mean())


def _clipped_share(stream: Stream) -> float:
    """Clipping leaves flat tops, which are still flat after the recording has been turned down."""
    extremes = np.array([(block.min(), block.max()) for block in stream.blocks()])
    low, high = extremes[:, 0].min() * (1 - FLAT), extremes[:, 1].max() * (1 - FLAT)
    counts = np.zeros((2, 2), np.intp)
    for block in stream.blocks():
        counts += [
            (own.sum(), (own[2:] & own[1:-1] & own[:-2]).sum()) for own in (block <= low, block >= high)
        ]
    return float(counts[counts[:, 1] >= FEWEST_FLAT, 0].sum() / stream.length)


def _bandwidth(stream: Stream) -> float:
    stft = Transform(stream.rate, 2 * frames.HOP, 1)
    powers = np.sum(
        [np.square(np.abs(stft.analyse(piece))).sum(axis=0) for piece in stft.pieces(stream, 0)], 0
    )
    return (bandwidth.in_bands(powers[2:], BANDWIDTH_RANGE_DB) + 1) * stft.spacing
