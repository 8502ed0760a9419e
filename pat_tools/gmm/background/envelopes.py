"""The classic GMM-UBM on mel-cepstra (Reynolds et al. 2000), scored frame by frame.

Unlike the subbands' offsets, it adapts weights and variances too, and keeps what the microphone tells.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning import gaussians
from pat_tools.dsp.signal import mel
from pat_tools.gmm import mixture
from pat_tools.gmm.background import bands
from pat_tools.gmm.mixture import Mixture

COMPONENTS, RELEVANCE, FLOOR = 32, 8.0, 1e-9
DRAWN_FRAMES = 300


class Envelope(NamedTuple):
    low_hz: float
    high_hz: float
    cepstra: int  # from c1


ENVELOPES = {"wide_envelope": Envelope(0, 8000, 24), "telephone_envelope": Envelope(330, 3350, 16)}


@cache
def _to_cepstra(own: Envelope) -> Floats:
    """The bands are nearly linear, so each counts for its width in mels."""
    inside = (bands.centres() > own.low_hz) & (bands.centres() < own.high_hz)
    widths = np.gradient(np.log(700 + bands.centres()[inside]))
    widths /= widths.sum()
    matrix = np.zeros((bands.BANDS, own.cepstra), np.float32)
    matrix[inside] = mel.cosines(widths.cumsum() - widths / 2, own.cepstra + 1)[:, 1:] * widths[:, None]
    return matrix * np.float32(np.sqrt(inside.sum()))


def cepstra(powers: Floats) -> list[Floats]:
    """For each of the ENVELOPES, from normalized bands."""
    levels = np.log(powers + np.float32(FLOOR))
    return [levels @ _to_cepstra(each) for each in ENVELOPES.values()]


def adapted(background: Mixture, sums: Floats) -> Mixture:
    """By MAP, from each component's sums of `gaussians.statistics`."""
    prior = np.hstack(
        [np.ones((COMPONENTS, 1)), background.means, background.variances + background.means**2]
    )
    _, means, variances = gaussians.estimates(sums + RELEVANCE * prior)
    counts = np.maximum(sums[:, 0], 0) + RELEVANCE * COMPONENTS * background.weights
    return Mixture(counts / counts.sum(), means, np.maximum(variances, 0.01 * background.variances))


def stacked(background: Mixture, speakers: Sequence[Floats]) -> Floats:
    return mixture.stacked([background, *(adapted(background, each) for each in speakers)])


def drawn(background: Mixture, sums: Floats) -> Floats:
    """Frames like those that had these sums."""
    own, rng = adapted(background, sums), np.random.default_rng(0)
    which = rng.choice(COMPONENTS, DRAWN_FRAMES, p=own.weights)
    return rng.normal(own.means[which], np.sqrt(own.variances[which])).astype(np.float32)


def llrs(stack: Floats, rows: Floats) -> Floats:
    """Each speaker's log likelihood ratio per frame."""
    found = mixture.log_likelihoods(stack, rows) if len(rows) else np.zeros(len(stack))
    return np.asarray(found[1:] - found[0], np.float32)
