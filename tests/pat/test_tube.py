import numpy as np
import pytest
from scipy import fft, signal, stats

from pat_tools import load_model
from pat_tools.dsp.signal.stream import from_array
from pat_tools.pat.pitch.candidates import CandidateScorer
from pat_tools.pat.tube.basis import basis_of
from pat_tools.pat.tube.lattice import full_lattice, moves
from pat_tools.pat.tube.observation import observe
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.tube.settings import DEFAULT, PAPER

SETTINGS = {"default": DEFAULT, "paper": PAPER, "as printed": PAPER.changed({"aperiodic": 0})}


def dense(tube, gamma, cluster):
    """The mean and covariance of (a, z, x), straight from eq. 7, 9, 14 and 15."""
    size, bins = gamma.shape[1], len(gamma)
    mu = tube.envelope[cluster][:, None]
    mixing = np.block(
        [
            [np.ones((1, 1)), np.zeros((1, size + bins))],
            [mu, np.eye(size), np.zeros((size, bins))],
            [gamma @ mu, gamma, np.eye(bins)],
        ]
    )
    sources = np.diag(
        np.r_[tube.gain_variance[cluster], np.zeros(size), tube.noise_scale[cluster] * tube.noise]
    )
    sources[1 : size + 1, 1 : size + 1] = tube.envelope_covariance[cluster]
    return mixing[:, 0] * tube.gain_mean[cluster], mixing @ sources @ mixing.T


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
@pytest.mark.parametrize("pitch", [0, 60, -2, -1], ids=["lowest", "middle", "highest", "unvoiced"])
def test_likelihood_and_posteriors_equal_a_dense_gaussian(settings, pitch, random_tube):
    rng, basis = np.random.default_rng(0), basis_of(settings)
    tube, pitch, cluster = random_tube(settings, rng), pitch % len(basis.matrices), 1
    spectra, hidden = rng.random((5, len(tube.noise))), 1 + tube.envelope.shape[1]
    mean, covariance = dense(tube, basis.matrices[pitch], cluster)
    expected = stats.multivariate_normal(mean[hidden:], covariance[hidden:, hidden:]).logpdf(spectra)
    gain = np.linalg.solve(covariance[hidden:, hidden:], covariance[hidden:, :hidden])
    posterior = mean[:hidden] + (spectra - mean[hidden:]) @ gain
    spread = covariance[:hidden, :hidden] - covariance[:hidden, hidden:] @ gain

    clusters, pitches, alone = np.full(5, cluster), np.full(5, pitch), tube.noise_alone(spectra)[:, cluster]
    envelopes, scores = tube.infer(basis, spectra, clusters, pitches)
    np.testing.assert_allclose(alone + scores, expected, rtol=1e-6)
    np.testing.assert_allclose(
        alone + tube.scores(basis, spectra, slice(None), pitch)[:, cluster], expected, rtol=1e-6
    )
    np.testing.assert_allclose(envelopes, posterior[:, 1:], atol=1e-6)
    np.testing.assert_allclose(tube.expected_gain(envelopes, clusters), posterior[:, 0], atol=1e-6)
    np.testing.assert_allclose(
        tube.condition(basis, clusters, pitches).covariance[0], spread[1:, 1:], atol=1e-8
    )


def test_paper_preset_is_table_1():
    assert (PAPER.rate, PAPER.window, PAPER.coefficients, PAPER.pitch_count) == (8000, 240, 60, 217)
    assert (PAPER.voiced_clusters, PAPER.unvoiced_clusters, PAPER.iterations, PAPER.voicing_penalty) == (
        15,
        15,
        3,
        20,
    )


def test_excitation_is_eq_12_and_13():
    matrices = basis_of(SETTINGS["as printed"]).matrices
    window, bins = signal.get_window("hann", 240), np.arange(121) * 8000 / 240
    inverse_dct = fft.idct(np.eye(121), norm="ortho", axis=0)[:, :60] * np.sqrt(121)

    def bump(centre):
        return np.abs(signal.freqz(window, worN=bins - centre, fs=8000)[1]) / window.sum()

    f0, voiced = PAPER.hertz(150), np.zeros((121, 121))
    for harmonic in np.arange(f0, 4000, f0):
        voiced[:, np.abs(bins - harmonic).argmin()] = bump(harmonic)
    np.testing.assert_allclose(matrices[150], voiced @ inverse_dct, atol=0.015)
    np.testing.assert_allclose(
        matrices[-1], np.column_stack([bump(f) for f in bins]) @ inverse_dct, atol=1e-6
    )


def test_moves_are_eq_6_with_the_five_semitone_limit():
    switch, step = moves(PAPER)
    assert switch[0, 1] - switch[0, 15] == pytest.approx(20)
    assert np.flatnonzero(np.exp(step[100])).tolist() == list(range(100 - 33, 100 + 34))
    np.testing.assert_allclose(np.exp(step).sum(axis=1), 1)
    np.testing.assert_allclose(np.exp(switch[20]) @ np.repeat([217, 1], 15), 1)


def test_pruned_scoring_agrees_with_the_full_lattice(speech):
    model = load_model()
    settings = model.settings
    (observation,) = observe(settings, Recording(from_array(speech, 16000)))
    everything = range(settings.pitch_count)
    found = CandidateScorer(model.tube, settings).candidates(observation.spectra, everything)
    spectra, alone = observation.spectra.astype(float), model.tube.noise_alone(observation.spectra)
    full = np.hstack([model.tube.scores(model.basis, spectra, slice(0, 1), pitch) for pitch in everything])
    full += (
        alone[:, :1] - alone[:, 1:] - model.tube.scores(model.basis, spectra, slice(1, 2), len(everything))
    )
    np.testing.assert_allclose(found.log_odds.T, np.take_along_axis(full, found.pitches.T, 1), atol=0.05)

    clusters, slots, _ = full_lattice(model, observation, everything).best_path()
    voiced = clusters == 0
    assert voiced.sum() > 150
    assert (np.abs(found.pitches - slots).min(axis=0)[voiced] <= 1).mean() > 0.95
