import numpy as np
import pytest
from scipy import fft, signal, stats

from pat_tools import load_model
from pat_tools.dsp.signal.stream import from_array
from pat_tools.pat import training
from pat_tools.pat.pitch.candidates import CandidateScorer
from pat_tools.pat.tube import em
from pat_tools.pat.tube.basis import basis_of
from pat_tools.pat.tube.beam import voiced_scores
from pat_tools.pat.tube.lattice import full_lattice, moves
from pat_tools.pat.tube.model import TubeModel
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


@pytest.mark.parametrize(
    "settings", [*SETTINGS.values(), PAPER.reaching(33, 1000)], ids=[*SETTINGS, "more harmonics than bins"]
)
@pytest.mark.parametrize("width", [np.inf, 10])
def test_beam_scores_equal_a_dense_gaussian_or_bound_it(settings, width, random_tube):
    rng, settings = np.random.default_rng(0), settings.changed({"voiced_clusters": 3})
    model = TubeModel(settings, random_tube(settings, rng))
    pitches, hidden = range(0, settings.pitch_count, 35), 1 + model.tube.envelope.shape[1]
    spectra = rng.random((6, len(model.tube.noise)))
    expected = np.empty((len(spectra), len(pitches), settings.tubes[0]))
    for slot, cluster in np.ndindex(expected.shape[1:]):
        mean, covariance = dense(model.tube, model.basis.matrices[pitches[slot]], cluster)
        gaussian = stats.multivariate_normal(mean[hidden:], covariance[hidden:, hidden:])
        expected[:, slot, cluster] = gaussian.logpdf(spectra)

    found = voiced_scores(model, spectra, pitches, np.full(6, -1e9), np.full(6, float(width)))
    inside = found >= expected.max(axis=(1, 2), keepdims=True) - width
    np.testing.assert_allclose(found[inside], expected[inside], rtol=1e-6)
    assert (found > expected - 1e-3).all()
    assert (found > expected + 1).any() == np.isfinite(width)


@pytest.mark.parametrize("labelled", [False, True])
def test_pruning_keeps_the_best_path(speech, labelled):
    settings = PAPER.changed(
        {"voiced_clusters": 4, "unvoiced_clusters": 3, "midi_step": 0.5, "iterations": 1}
    )
    recording = Recording(from_array(speech[:32000], 16000))
    model = training.PaperTrainer(settings=settings).self_trained(recording, None)
    (observation,) = observe(settings, recording)
    voiced = observation.power > 0.001 if labelled else None
    whole, narrow, usual = (
        full_lattice(model, observation, range(settings.pitch_count), voiced, **options)
        for options in ({"width": np.inf}, {"width": 0.5}, {})
    )
    assert (narrow.voiced > whole.voiced + 1).any()
    for found, expected in zip(narrow.best_path(), whole.best_path(), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-9)
    np.testing.assert_allclose(usual.voicing_probability(), whole.voicing_probability(), atol=1e-4)


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_expected_statistics_equal_a_dense_gaussian(settings, random_tube):
    rng = np.random.default_rng(0)
    model = TubeModel(settings, random_tube(settings, rng))
    spectra, hidden = rng.random((4, len(model.tube.noise))), 1 + model.tube.envelope.shape[1]
    rows, clusters, pitches = np.array([[0, 0, 1, 2, 3, 3], [0, 1, 1, 1, 0, 1], [0, 60, 60, -1, 60, -2]])
    at = em.Assignment(rows, clusters, pitches % len(model.basis.matrices), rng.random(6))
    moments, residuals = np.zeros((2, hidden, hidden)), np.zeros((2, spectra.shape[1]))
    for x, cluster, pitch, weight in zip(spectra[rows], clusters, pitches, at.weights, strict=True):
        gamma = model.basis.matrices[pitch]
        mean, covariance = dense(model.tube, gamma, cluster)
        gain = np.linalg.solve(covariance[hidden:, hidden:], covariance[hidden:, 1:hidden])
        z = mean[1:hidden] + (x - mean[hidden:]) @ gain
        spread = covariance[1:hidden, 1:hidden] - covariance[1:hidden, hidden:] @ gain
        moments[cluster] += weight * (np.outer(np.r_[z, 1], np.r_[z, 1]) + np.pad(spread, (0, 1)))
        residuals[cluster] += weight * ((x - gamma @ z) ** 2 + np.diag(gamma @ spread @ gamma.T))

    found = em.accumulate(model, spectra, at, 0.0)
    np.testing.assert_allclose(found.coefficients[:2], moments, atol=1e-8)
    np.testing.assert_allclose(found.residuals[:2], residuals, atol=1e-8)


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
    scorer = CandidateScorer(model.tube, settings)
    found = scorer.candidates(observation.spectra, everything)
    spectra, alone = observation.spectra.astype(float), model.tube.noise_alone(observation.spectra)
    full = np.hstack([model.tube.scores(model.basis, spectra, slice(0, 1), pitch) for pitch in everything])
    full += (
        alone[:, :1] - alone[:, 1:] - model.tube.scores(model.basis, spectra, slice(1, 2), len(everything))
    )
    log_odds = scorer.score(observation.spectra, found.pitches)[1]
    np.testing.assert_allclose(log_odds.T, np.take_along_axis(full, found.pitches.T, 1), atol=0.05)

    clusters, slots, _ = full_lattice(model, observation, everything).best_path()
    voiced = clusters == 0
    assert voiced.sum() > 150
    assert (np.abs(found.pitches - slots).min(axis=0)[voiced] <= 1).mean() > 0.95
