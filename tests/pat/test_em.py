from dataclasses import replace

import numpy as np
import parselmouth
import pytest
from scipy import optimize, signal

from pat_tools.dsp.signal.stream import from_array
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.pat import training
from pat_tools.pat.paper import PaperModel
from pat_tools.pat.tube import em
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.tube.settings import DEFAULT, PAPER

SMALL = {"voiced_clusters": 3, "unvoiced_clusters": 2, "midi_step": 1}
CASES = {
    "default": DEFAULT.changed(SMALL),
    "paper": PAPER.changed(SMALL | {"coefficients": 16}),
    "as printed": PAPER.changed(SMALL | {"coefficients": 16, "aperiodic": 0}),
    "free noise": PAPER.changed(SMALL | {"coefficients": 16, "tied_noise": False}),
}


@pytest.mark.parametrize("settings", CASES.values(), ids=CASES)
@pytest.mark.parametrize("viterbi", [True, False], ids=["viterbi", "forward-backward"])
@pytest.mark.parametrize("pitch", ["its own", "Praat's"])
def test_em_never_lowers_its_objective(speech, settings, viterbi, pitch):
    settings = settings.changed({"viterbi": viterbi, "iterations": 8})
    recording = Recording(from_array(speech[:32000], 16000))  # it begins with digital silence
    if pitch == "Praat's":
        praat = parselmouth.Sound(speech[:32000], 16000).to_pitch_ac(0.01)
        f0 = Contour(praat.xs(), praat.selected_array["frequency"]).at(np.arange(201) / 100)
        gather = training.only(replace(recording, f0=f0))
    else:
        gather = training.only(training.first_tracker(settings, None).with_pitch(recording))
    trainer = training.TRAINERS[type(settings)](settings=settings, own_pitch=pitch == "Praat's")
    model = trainer.iterate(gather, lambda: trainer.begin(gather, None))
    objectives = model.summary["objective_per_frame"]
    assert np.diff(objectives).min() > -1e-3
    assert objectives[-1] > objectives[0] + 0.05


@pytest.mark.parametrize("tied", [True, False])
def test_parameters_are_recovered_from_a_known_model(tied, random_tube, monkeypatch):
    """Frames are drawn as in eq. 16. EM gets neither their clusters nor their pitches."""
    rng, count = np.random.default_rng(1), 3000
    shape = {"voiced_clusters": 2, "unvoiced_clusters": 1, "coefficients": 4, "aperiodic": 0, "midi_step": 1}
    settings = PAPER.changed(
        shape | {"tied_noise": tied, "silence": 0, "voicing_penalty": 3, "iterations": 25}
    )
    true = PaperModel(settings, random_tube(settings, rng))
    tube, clusters = true.tube, rng.integers(3, size=count // 10).repeat(10)
    pitches = np.where(
        clusters < 2, np.rint(20 + 10 * np.sin(np.arange(count) / 30)).astype(int), settings.pitch_count
    )
    gains = rng.normal(tube.gain_mean[clusters], np.sqrt(tube.gain_variance[clusters]))
    jitter = np.einsum(
        "tij,tj->ti", np.linalg.cholesky(tube.envelope_covariance)[clusters], rng.normal(size=(count, 4))
    )
    spectra = true.basis.render(gains[:, None] * tube.envelope[clusters] + jitter, pitches)
    spectra += rng.normal(size=spectra.shape) * np.sqrt(tube.noise_scale[clusters, None] * tube.noise)
    monkeypatch.setattr("pat_tools.pat.tube.observation.MagnitudeObservation.spectra", spectra)

    skewed = tube.envelope + rng.normal(0, 0.2, tube.envelope.shape)
    skewed /= np.linalg.norm(skewed, axis=1, keepdims=True)
    broad = np.tile(0.1 * np.eye(4), (3, 1, 1))
    first = replace(tube, envelope=skewed, envelope_covariance=broad, noise=np.full(121, 0.05))
    first = replace(first, gain_mean=1.2 * tube.gain_mean, noise_scale=1.44 * tube.noise_scale)
    recording = Recording(from_array(rng.normal(size=80 * (count - 1)), 8000))
    trainer = training.PaperTrainer(settings=settings)
    found = trainer.iterate(training.only(recording), lambda: PaperModel(settings, first)).tube

    np.testing.assert_allclose(np.linalg.norm(found.envelope, axis=1), 1)
    # Only the sum of Phi and the gain's variance along mu can be told from data, and only s Psi.
    np.testing.assert_allclose(found.prior[1], tube.prior[1], atol=0.03)
    np.testing.assert_allclose(
        np.outer(found.noise_scale, found.noise), np.outer(tube.noise_scale, tube.noise), rtol=0.12
    )
    np.testing.assert_allclose(found.envelope, tube.envelope, atol=0.03)
    np.testing.assert_allclose(found.gain_mean, tube.gain_mean, rtol=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_unit_envelope_equals_a_constrained_optimizer(seed):
    rng = np.random.default_rng(seed)
    roots, cross = rng.normal(size=(4, 6)), rng.normal(size=4) * rng.choice([0.3, 3])
    precision = np.linalg.inv(roots @ roots.T)

    def cost(direction):
        mu = direction / np.linalg.norm(direction)
        return 2.0 * mu @ precision @ mu - 2 * mu @ precision @ cross

    best = min(optimize.minimize(cost, rng.normal(size=4)).fun for _ in range(6))
    assert cost(em.unit_envelope(2.0, cross, roots @ roots.T, np.ones(4))) == pytest.approx(best, abs=1e-6)


def test_unit_envelope_stays_where_all_frames_are_zero():
    old = np.array([0.6, 0.8])
    np.testing.assert_array_equal(em.unit_envelope(2.0, np.zeros(2), np.eye(2), old), old)


@pytest.mark.parametrize("background", [0, 0.01], ids=["in silence", "in rumble"])
def test_the_papers_first_track_voices_a_burst_and_little_else(background):
    rng, time = np.random.default_rng(0), np.arange(16000) / 8000
    burst = sum(np.sin(2 * np.pi * 150 * n * time) / n for n in range(1, 20)) * ((time >= 0.8) & (time < 1.2))
    rumble = signal.lfilter([1], [1, -0.95], rng.normal(size=len(time)))
    recording = Recording(from_array(0.2 * burst + background * rumble, 8000))
    f0 = training.first_tracker(PAPER, None).with_pitch(recording).f0
    np.testing.assert_allclose(f0[82:119], 150, rtol=0.02)
    assert not f0[:80].any() and not f0[122:].any()


def test_tied_gain_equals_a_search():
    choices = np.linspace(0.01, 5, 500_000)
    costs = (choices - 2) ** 2 / 0.01 + 2 * 121 * np.log(choices) + 300 / choices**2
    assert em.tied_gain(2, 0.01, 300, 121) == pytest.approx(choices[costs.argmin()], abs=1e-4)
