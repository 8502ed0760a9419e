"""What an enhancer is trained to lessen: its output's error in the spectrum, and to a listener."""

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.pat.enhance.channels import CHANNELS, EDGES, HERTZ, OVERLAP
from pat_tools.pat.enhance.disturbance import disturbance

RUN, SEGMENT = 192, 64  # Frames are drawn in runs, and the spectral error is scored in segments.
SINGLE_BINS = 64  # So many of the channels are one bin each.
PHASE_WEIGHT = 0.5  # the share of the spectral error that is taken on complex spectra
# Wide channels count for more, though not in proportion, and those above 8 kHz for less. The two ranges
# are scored apart, in two columns, or the faint clatter in the upper one would count for nothing.
CHANNEL_WEIGHTS = np.float32(np.diff(EDGES) ** 0.7 * [HERTZ <= 8000, 0.3 * (HERTZ > 8000)]).T
NEGLIGIBLE = np.array([1e-4, 1e-3], np.float32)  # a mean square error in each range
# Overlap-add is followed only where all the neighbouring frames and bins are at hand.
_INNER = np.s_[:, OVERLAP - 1 : 1 - OVERLAP, 1 : SINGLE_BINS - 4]


def resynthesized(spectra: Floats) -> Floats:
    """The single bins of the sound that overlap-add makes of these. This map is its own adjoint."""
    window = frames.hann(2 * SINGLE_BINS)
    bins = np.zeros((*spectra.shape[:2], SINGLE_BINS + 1), spectra.dtype)
    bins[..., 1:-1] = spectra[..., 1:SINGLE_BINS]
    grains = (np.fft.irfft(bins) * window).reshape(*spectra.shape[:2], OVERLAP, -1)
    sound = np.zeros((len(grains), grains.shape[1] + OVERLAP - 1, grains.shape[3]), grains.dtype)
    for part in range(OVERLAP):
        sound[:, part : part + grains.shape[1]] += grains[:, :, part]
    excerpts = frames.excerpts(sound.reshape(len(sound), -1), len(window))[:, :: len(window) // OVERLAP]
    return np.fft.rfft(excerpts * (window * (len(window) / (OVERLAP * 3 / 8))), norm="forward")


def _spectral_error(found: Floats, powers: Floats, clean: Floats, wanted: Floats) -> tuple[float, Floats]:
    """The mean over segments of the RMS error in the roots of the magnitudes, and its gradient.

    Roots follow loudness. An RMS for each segment lets faint noise count, which loud noise would outweigh.
    """
    roots, clean_roots = np.sqrt(np.sqrt(powers)), np.sqrt(np.sqrt(wanted))
    plain, inverse = roots * clean_roots, PHASE_WEIGHT / (roots * clean_roots)
    phased = (found * clean.conj()).real * inverse
    errors = roots * roots + clean_roots * clean_roots - 2 * (1 - PHASE_WEIGHT) * plain - 2 * phased
    squares = (errors @ CHANNEL_WEIGHTS).reshape(-1, SEGMENT, len(NEGLIGIBLE)).mean(axis=1)
    rms = np.sqrt(np.maximum(squares, 0) + NEGLIGIBLE)
    weights = (
        ((1 / (2 * SEGMENT * len(rms) * rms)) @ CHANNEL_WEIGHTS.T).repeat(SEGMENT, 0).reshape(found.shape)
    )
    of_powers = (roots * roots - (1 - PHASE_WEIGHT) * plain + phased) * weights / powers
    return float(rms.sum()) / len(rms), found * of_powers - clean * (2 * weights * inverse)


def loss(gains: Floats, noisy: Floats, clean: Floats, weight: float) -> tuple[float, Floats]:
    """The loss, and its gradient with respect to the `gains`. All three have a row for each frame.

    The `weight` is that of the disturbance, beside the spectral error.
    Gains that change quickly leak into their neighbours, so the spectra of the resulting sound are scored.
    """
    noisy, clean = noisy.reshape(-1, RUN, CHANNELS), clean.reshape(-1, RUN, CHANNELS)
    found = gains.reshape(noisy.shape) * noisy
    found[_INNER] = resynthesized(found)[_INNER]
    powers, wanted = (np.square(each.real) + np.square(each.imag) + 1e-12 for each in (found, clean))
    error, gradient = _spectral_error(found, powers, clean, wanted)
    audible, of_powers = disturbance(powers, wanted)
    gradient += found * (2 * weight * of_powers)

    inner = np.zeros_like(gradient[..., :SINGLE_BINS])
    inner[_INNER], gradient[_INNER] = gradient[_INNER], 0
    gradient[..., 1:SINGLE_BINS] += resynthesized(inner)[..., 1:-1]
    return error + weight * audible, (gradient * noisy.conj()).real.reshape(gains.shape)
