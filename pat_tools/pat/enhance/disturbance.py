"""How audible an error is, after the perceptual model of PESQ (Rix et al. 2001), with its gradient.

It leaves out PESQ's compensation of a constant filter, which would let an enhancer colour the voice.
"""

from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded
from pat_tools.pat.enhance.channels import BIN_HZ, EDGES, HERTZ

BANDS, SYLLABLE = 42, 32  # Bark bands, and frames
LISTENING_LEVEL = 2e9  # the speech's power in the telephone band, over the threshold of hearing at 1 kHz
FAINTEST_SPEECH = 0.03  # of the speech level, so that a run of pause is not turned up
ZWICKER_POWER = 0.23
MASKED_SHARE = 0.25  # A difference in loudness is unheard up to this share of the softer sound.
# The weights of all error and of added sound. PESQ weighs the second more, but then faint speech is lost.
ERROR_WEIGHT, ADDED_WEIGHT = 0.22, 0.0055
ADDED_KNEE = 90.0  # Past this, more added sound in a frame counts for ever less.


def _bark(hertz: Floats) -> Floats:
    barks: Floats = 13 * np.arctan(0.00076 * hertz) + 3.5 * np.arctan(np.square(hertz / 7500))
    return barks


@cache
def _tables() -> tuple[Floats, Floats, Floats]:
    """From channels to power per Bark, and to the telephone band's power; and each band's threshold."""
    hertz, widths = np.arange(8001.0), np.diff(EDGES)
    edges, own = np.linspace(0.7, _bark(hertz)[-1], BANDS + 1), _bark(BIN_HZ * np.maximum(EDGES - 0.5, 0))
    overlaps = np.minimum(own[1:, None], edges[1:]) - np.maximum(own[:-1, None], edges[:-1])
    high_pass = HERTZ**4 / (HERTZ**4 + 100.0**4)
    to_bands = np.maximum(overlaps, 0) * (widths * high_pass / np.diff(own))[:, None] / np.diff(edges)
    khz = np.interp((edges[1:] + edges[:-1]) / 2, _bark(hertz), hertz) / 1000
    threshold_db = 3.64 * khz**-0.8 - 5.2 * np.exp(-0.6 * (khz - 3.3) ** 2) - 3  # after Terhardt 1979
    found = to_bands, widths * ((HERTZ > 350) & (HERTZ < 3250)), 10 ** (threshold_db / 10)
    return found[0].astype(np.float32), found[1].astype(np.float32), found[2].astype(np.float32)


def _loudness(powers: Floats) -> tuple[Floats, Floats]:
    """In sones per Bark by Zwicker's law, and its derivative."""
    threshold = _tables()[2]
    raised = 0.1866 * np.exp(ZWICKER_POWER * np.log(threshold + powers))
    loudness = raised - 0.1866 * (2 * threshold) ** ZWICKER_POWER
    return np.maximum(loudness, 0), (loudness > 0) * ZWICKER_POWER * raised / (threshold + powers)


def _pooled(frames: Floats) -> tuple[float, Floats]:
    """The mean over runs of the RMS of each syllable's sixth-power mean, and its gradient."""
    values = frames.astype(np.float64).reshape(len(frames), -1, SYLLABLE)
    fifths = np.square(np.square(values)) * values
    sixths = (fifths * values).mean(axis=2, keepdims=True) + 1e-6
    runs = np.sqrt(np.cbrt(sixths).mean(axis=1, keepdims=True))
    gradient = fifths * np.cbrt(sixths) / (sixths * runs * values.size)
    return float(runs.mean()), gradient.reshape(frames.shape).astype(frames.dtype)


def disturbance(found: Floats, wanted: Floats) -> tuple[float, Floats]:
    """From powers of shape (runs, frames, channels), and its gradient with respect to those `found`."""
    to_bands, telephone, _ = _tables()
    scale = LISTENING_LEVEL / ((wanted @ telephone).mean(axis=1)[:, None, None] + FAINTEST_SPEECH)
    heard, clean = found @ to_bands * scale, wanted @ to_bands * scale
    # A listener forgives an error in a frame's overall gain.
    total, clean_total = (each.sum(axis=2, keepdims=True) + 5e3 for each in (heard, clean))
    gain = bounded(clean_total / total, 3e-4, 5)
    heard *= gain

    (loudness, slope), clean_loudness = _loudness(heard), _loudness(clean)[0]
    errors = np.abs(loudness - clean_loudness) - MASKED_SHARE * np.minimum(loudness, clean_loudness)
    errors = np.maximum(errors, 0)
    ratios = 1.3 * np.exp(1.2 * np.log((heard + 50) / (clean + 50)))
    excess, weights = bounded(ratios - 2, 0, 12), (clean_total / 1e7 + 0.01) ** -0.04
    norms = np.sqrt(np.vecdot(errors, errors)[..., None] + 1e-6)
    added = weights * np.vecdot(errors, excess)[..., None]
    (all_error, of_norms), (all_added, of_added) = map(
        _pooled, (weights * norms, ADDED_KNEE * np.log1p(added / ADDED_KNEE))
    )

    of_added = of_added * (ADDED_WEIGHT * weights) / (1 + added / ADDED_KNEE)
    of_errors = errors * (of_norms * ERROR_WEIGHT * weights / norms) + of_added * excess
    signs = (loudness > clean_loudness) * np.float32(2 + MASKED_SHARE) - np.float32(1 + MASKED_SHARE)
    of_heard = of_errors * slope * signs * (errors > 0)
    of_heard += of_added * errors * ((excess > 0) & (excess < 12)) * (1.2 * ratios / (heard + 50))
    of_total = np.vecdot(of_heard, heard)[..., None] * (gain == clean_total / total) / total
    gradient = ((of_heard * gain - of_total) * scale) @ to_bands.T
    return ERROR_WEIGHT * all_error + ADDED_WEIGHT * all_added, gradient
