"""The enhancer's mask: a neural network weighs the cues in each channel, band by band."""

from collections.abc import Callable
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import Network
from pat_tools.pat.enhance import channels
from pat_tools.pat.enhance.features import FEATURES, Features

KNOT_HERTZ = np.r_[np.geomspace(500, 8000, 25) - 500, 9500, 13000, 19000]
KNOTS = len(KNOT_HERTZ)
LEAST_GAIN = 0.005


@cache
def from_knots() -> Floats:
    """Of shape (KNOTS, channels)."""
    return channels.interpolation(KNOT_HERTZ, channels.HERTZ)


def gains(outputs: Floats, cues: Floats) -> Floats:
    """A logistic function of the `cues` (cues, frames, channels), with each one's weight at the knots."""
    weights = (outputs.reshape(-1, KNOTS) @ from_knots()).reshape(len(outputs), len(cues), -1)
    result: Floats = (1 + LEAST_GAIN) / 2 + (1 - LEAST_GAIN) / 2 * np.tanh(
        np.einsum("tcf,ctf->tf", weights, cues) / 2
    )
    return result


def masking(network: Network) -> Callable[[Floats, Floats], Floats]:
    """A function from spectra and their measurements to the cleaned spectra. A causal one has a memory."""
    features, outputs = Features(live=network.causal), network.stream()

    def clean(spectra: Floats, measured: Floats) -> Floats:
        inputs, cues = features(measured)
        found = gains(outputs(FEATURES.select(inputs, network.inputs)), cues)
        cleaned: Floats = spectra * channels.spread(found, spectra.shape[1])
        return cleaned

    return clean
