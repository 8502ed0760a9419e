"""The mask of format 1: a small neural network weighs the cues in each bin, band by band."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat.enhance.channels import transform
from pat_tools.pat.enhance.enhancer import Enhancer
from pat_tools.pat.enhance.format1.features import (
    BINS_TO_8KHZ,
    CUE_NAMES,
    CUES,
    ENHANCER_FEATURES,
    KNEE_BINS,
    KNOTS,
    observe,
)
from pat_tools.pat.pitch.decoding import PitchDecoding
from pat_tools.pat.tube.recording import NoiseFloor

LAST_KNOT = 280  # the bins above share its weights. Resampling dulls those beyond it in 16 kHz speech.
LEAST_GAIN = 0.03  # a faint, even background hides what the filter gets wrong
OUTPUTS = CUES * KNOTS
WELL_OVER = 6.0  # times the floor's power
BELOW, BELOW_BOOST = slice(220, LAST_KNOT), 1.25  # 5.5 to 7 kHz


@cache
def spreading(bins: int) -> Floats:
    """Interpolation from the network's knots to the bins: shape (KNOTS, bins)."""
    knots = np.geomspace(KNEE_BINS, KNEE_BINS + LAST_KNOT, KNOTS) - KNEE_BINS
    return np.array([np.interp(np.arange(bins), knots, one) for one in np.eye(KNOTS)], np.float32)


def gains(outputs: Floats, cues: Floats, spread: Floats) -> Floats:
    """The mask: a logistic function of the cues, weighted by the network's outputs."""
    odds = outputs[:, :KNOTS] @ spread
    for number, cue in enumerate(cues, 1):
        odds += outputs[:, number * KNOTS : (number + 1) * KNOTS] @ spread * cue
    result: Floats = (1 + LEAST_GAIN) / 2 + (1 - LEAST_GAIN) / 2 * np.tanh(odds / 2)
    return result


class BinEnhancer(Enhancer):
    def __call__(
        self, stream: Stream, decoded: PitchDecoding, background: NoiseFloor | None
    ) -> Iterator[Floats]:
        for piece, spectra, features in observe(stream, decoded, background.bins if background else None):
            found = gains(
                self.network(ENHANCER_FEATURES.select(features.inputs, self.network.inputs)),
                features.cues,
                spreading(spectra.shape[1]),
            )
            if spectra.shape[1] > BINS_TO_8KHZ:
                # The network has no inputs above 8 kHz. A bin there may be /s/ or a clatter, so it is kept
                # only if its SNR is high and the frame has speech between 5.5 and 7 kHz.
                kept = np.minimum(BELOW_BOOST * found[:, BELOW].mean(axis=1, keepdims=True), 1) ** 2
                above = np.maximum(
                    found[:, BINS_TO_8KHZ:],
                    1
                    - WELL_OVER
                    * np.exp(-2 * features.cues[CUE_NAMES.index("smoothed_snr"), :, BINS_TO_8KHZ:]),
                )
                found[:, BINS_TO_8KHZ:] = np.maximum(kept * above, LEAST_GAIN)
            spectra *= found
            yield transform(stream.rate).synthesize(spectra, piece).own_samples
