"""The paper's two reconstructions of the magnitude spectrum, from a tube that is not whitened."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal import frames
from pat_tools.pat import excitation, tracking
from pat_tools.pat.model import Model
from pat_tools.pat.reading import Reading
from pat_tools.pat.take import PIECE, Take


@dataclass(frozen=True)
class Inferred:
    envelopes: Floats  # E[z | x] on the best path, for eq. 26
    power: Floats  # that of eq. 27's spectrum, which fixes E[a | x]
    background: Floats  # sigma_n of eq. 28, which the envelopes are free of


def infer(model: Model, take: Take, reading: Reading) -> Inferred:
    envelopes, power = np.empty((len(reading.f0), model.tube.envelope.shape[1]), np.float32), []
    background = np.zeros(len(model.tube.noise))
    for seen in take.observe(model.settings, PIECE // 10, 0):
        tubes, f0 = reading.tubes[seen.piece.span], reading.f0[seen.piece.span]
        tube = tracking.facing_noise(model, seen).tube
        envelopes[seen.piece.span] = found = tube.infer(
            model.basis, seen.spectra, tubes, _pitches(model, f0)
        )[0]
        gains = np.maximum(tube.expected_gain(found, tubes), 0)
        power.append(frames.spectral_power(render(model, gains[:, None] * tube.envelope[tubes], f0)))
        background = background if seen.background is None else seen.background.mean
    return Inferred(envelopes, np.concatenate(power), background)


def render(model: Model, envelopes: Floats, f0: Floats) -> Floats:
    """Gamma z, which cannot be less than nothing."""
    spectra: Floats = np.maximum(model.basis.render(envelopes, _pitches(model, f0)), 0)
    return spectra


def render_means(model: Model, clusters: Indices, f0: Floats, power: Floats) -> Floats:
    """Eq. 27, with the gain that gives each frame this power."""
    spectra = render(model, model.tube.envelope[clusters], f0)
    scaled: Floats = spectra * np.sqrt(power / (frames.spectral_power(spectra) + 1e-30))[:, None]
    return scaled


def _pitches(model: Model, f0: Floats) -> Indices:
    return np.where(f0 > 0, excitation.nearest_pitch(model.settings, f0), model.settings.pitch_count)


def mean_envelopes(model: Model) -> Floats:
    """Each cluster's mu in dB, as it would sound with no pitch."""
    spectra = render(model, model.tube.envelope, np.zeros(len(model.tube.envelope)))
    levels: Floats = 20 * np.log10(spectra + 1e-4 * spectra.max(axis=1, keepdims=True) + 1e-30)
    return levels
