"""How much of a frame's envelope comes from the voice, and how much stays the source's.

Who speaks is told by the lasting shape of each sound, most of all under 500 Hz and around 3.5 kHz. What is
said is told by the quick changes, and by the second formant, which lies between those two regions.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats, Mask, moving_mean
from pat_tools.lsp import analysis, matching
from pat_tools.lsp.matching import CEPSTRA, FrameBank
from pat_tools.lsp.settings import VoiceSettings


class Weights[Curve](NamedTuple):
    """Of what is added to the levels of the voice's nearest frames."""

    lasting: Curve  # the lasting part of the source's difference from them, in the cepstra
    quick: Curve  # the rest of that difference
    contrast: Curve  # the cepstra's distance from their mean, as averaging flattens a spectrum
    voice_detail: Curve  # what the cepstra do not hold, less its mean, for the same reason
    source_detail: Curve


HERTZ = 100, 350, 700, 1300, 2200, 3500, 7000
WEIGHTS = Weights(
    lasting=(-0.05, 0.15, 0.55, 0.6, 0.45, -0.15, 0.5),
    quick=(0.45, 0.65, 0.9, 1.1, 0.95, 1.1, 1.2),
    contrast=(0.45, 0.2, 0.0, 0.1, -0.05, 0.25, 0.25),
    voice_detail=(2.4, 1.85, 1.05, 0.85, 1.0, 1.8, 2.2),
    source_detail=(-0.2, 0.05, -0.2, 0.6, 0.55, -0.1, -0.1),
)
LASTING = 1, 1, 1  # the reaches, in frames, of moving means that part a lasting difference from a quick one
LASTING_LEVEL = 0.6  # is added to `lasting` for the first cepstrum, which is the level
# Faint frames, and those far from any of the voice's, are the likeliest to be matched with another phone.
# Up to this much is added to `lasting` over these ranges, and a share of that where a label names the phone.
FAINT_DOUBT, FAINT_DB = 0.7, (5, 25)  # under the loud frames
FAR_DOUBT, FAR = 0.4, (0.3, 0.7)  # the RMS lasting difference in FAR_CEPSTRA
FAR_CEPSTRA, LABELLED_DOUBT = slice(1, 7), 0.3
CONTRAST_SOURCE = 0.45  # the share of the lasting difference in the cepstra whose contrast is raised
CONTRAST_SLOPE = -0.09, 0.3  # is added to `contrast`, from the second cepstrum to the last


class Frames(NamedTuple):
    """A run of the source's frames, or of the voice's nearest ones."""

    cepstra: Floats  # normalized, and adapted to the voice
    detail: Floats  # in each band, less its mean


def additions(
    source: Frames, voice: Frames, depths: Floats, labelled: Mask, bank: FrameBank, settings: VoiceSettings
) -> Floats:
    """In dB, to the bands of the voice's frames. The source's lie `depths` dB under its loud ones."""
    weights, to_bands = _weights(settings), bank.spread[:, None] * matching.cosines(bank.bandwidth).T
    lasting = difference = source.cepstra - voice.cepstra
    for reach in LASTING:
        lasting = moving_mean(lasting, reach).astype(np.float32)
    distances = np.sqrt(np.square(lasting[:, FAR_CEPSTRA]).mean(axis=1))
    doubts = np.interp(depths, FAINT_DB, (0, FAINT_DOUBT)) + np.interp(distances, FAR, (0, FAR_DOUBT))
    doubts[labelled] *= LABELLED_DOUBT
    is_level = np.arange(CEPSTRA)[:, None] == 0
    slope = np.append(0, np.linspace(*CONTRAST_SLOPE, CEPSTRA - 1))[:, None]
    rows, factors = zip(
        (lasting, weights.lasting + LASTING_LEVEL * is_level),
        (lasting * doubts.astype(np.float32)[:, None], 1),
        (difference - lasting, weights.quick),
        (source.cepstra - (1 - CONTRAST_SOURCE) * lasting, (weights.contrast + slope) * ~is_level),
        strict=True,
    )
    broad = np.hstack(rows) @ np.vstack([to_bands * each for each in factors], dtype=np.float32)
    return np.asarray(broad + voice.detail * weights.voice_detail + source.detail * weights.source_detail)


@cache
def _weights(settings: VoiceSettings) -> Weights[Floats]:
    """In each band."""
    hertz = analysis.centres(settings)
    return Weights(*(np.interp(hertz, HERTZ, each).astype(np.float32) for each in WEIGHTS))
