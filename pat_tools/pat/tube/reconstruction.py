"""The paper's two reconstructions of the magnitude spectrum, eq. 26 and 27."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.signal import frames
from pat_tools.pat.tube.basis import nearest_pitch
from pat_tools.pat.tube.model import TubeModel
from pat_tools.pat.tube.observation import PIECE, observe
from pat_tools.pat.tube.recording import Recording


@dataclass(frozen=True)
class Inferred:
    envelopes: Floats  # E[z | x] on the best path, for eq. 26
    power: Floats  # that of eq. 27's spectrum, which fixes E[a | x]
    background: Floats  # sigma_n of eq. 28, which the envelopes are free of


def infer(model: TubeModel, recording: Recording, all_tubes: Indices, all_f0: Floats) -> Inferred:
    envelopes, power = np.empty((len(all_f0), model.tube.envelope.shape[1]), np.float32), []
    background = np.zeros(len(model.tube.noise))
    for observation in observe(model.settings, recording, PIECE // 10, 0):
        tubes, f0 = all_tubes[observation.piece.span], all_f0[observation.piece.span]
        tube = observation.adapted(model.tube)
        envelopes[observation.piece.span] = found = tube.infer(
            model.basis, observation.spectra, tubes, _pitches(model, f0)
        )[0]
        gains = np.maximum(tube.expected_gain(found, tubes), 0)
        power.append(frames.spectral_power(render(model, gains[:, None] * tube.envelope[tubes], f0)))
        background = background if observation.background is None else observation.background.mean
    return Inferred(envelopes, np.concatenate(power), background)


def render(model: TubeModel, envelopes: Floats, f0: Floats) -> Floats:
    """The spectra Gamma z, clipped at zero."""
    spectra: Floats = np.maximum(model.basis.render(envelopes, _pitches(model, f0)), 0)
    return spectra


def render_means(model: TubeModel, clusters: Indices, f0: Floats, power: Floats) -> Floats:
    """Eq. 27, with the gain that gives each frame this power."""
    spectra = render(model, model.tube.envelope[clusters], f0)
    scaled: Floats = spectra * np.sqrt(power / (frames.spectral_power(spectra) + 1e-30))[:, None]
    return scaled


def _pitches(model: TubeModel, f0: Floats) -> Indices:
    return np.where(f0 > 0, nearest_pitch(model.settings, f0), model.settings.pitch_count)


def mean_envelopes(model: TubeModel) -> Floats:
    """Each cluster's mu in dB, as it would sound with no pitch."""
    spectra = render(model, model.tube.envelope, np.zeros(len(model.tube.envelope)))
    levels: Floats = 20 * np.log10(spectra + 1e-4 * spectra.max(axis=1, keepdims=True) + 1e-30)
    return levels
