import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, signal
from sklearn.mixture import GaussianMixture

from pat_tools.dsp.levels.activity import Activity
from pat_tools.dsp.signal.stream import from_array
from pat_tools.gmm import features, mixture
from pat_tools.gmm.settings import Settings


def clumps(seed, components, dimensions):
    rng = np.random.default_rng(seed)
    rows = rng.normal(0, 3, (components, dimensions)).repeat(100, axis=0)
    rows += rng.normal(size=rows.shape)
    return rows, mixture.start(rows, components, np.full(dimensions, 0.1), seed)


def theirs(rows, start, iterations):
    given = {"weights_init": start.weights, "means_init": start.means, "precisions_init": 1 / start.variances}
    model = GaussianMixture(
        len(start.weights), covariance_type="diag", max_iter=iterations, tol=0, reg_covar=0, **given
    )
    with warnings.catch_warnings(action="ignore"):
        return model.fit(rows)


@given(st.integers(0, 1000), st.integers(1, 8), st.integers(3, 20))
def test_em_and_scores_match_scikit_learn(seed, components, dimensions):
    rows, ours = clumps(seed, components, dimensions)
    expected = theirs(rows, ours, 3)
    for _ in range(3):
        ours = mixture.maximize(mixture.expect(ours, rows)[0], np.zeros(dimensions))
    for found, wanted in zip(
        (ours.weights, ours.means, ours.variances),
        (expected.weights_, expected.means_, expected.covariances_),
        strict=True,
    ):
        assert found == pytest.approx(wanted, abs=1e-6)
    beside = mixture.stacked([clumps(0, 9, dimensions)[1], ours])
    far = (rows + 5).astype(np.float32)
    assert mixture.log_likelihoods(beside, far)[1] == pytest.approx(expected.score(far), rel=1e-4)


def test_map_follows_reynolds():
    rows, start = clumps(0, 4, 3)
    fitted = theirs(rows, start, 5)
    background, own = mixture.Mixture(fitted.weights_, fitted.means_, fitted.covariances_), rows[:150] + 0.5
    shares = fitted.predict_proba(own)
    expected = (shares.T @ own + 16 * fitted.means_) / (shares.sum(axis=0)[:, None] + 16)
    assert mixture.adapt(background, mixture.expect(background, own)[0], 16).means == pytest.approx(expected)


def test_cepstra_follow_the_textbook(speech, monkeypatch):
    speech = speech + np.random.default_rng(0).normal(0, 1e-2, len(speech))
    speech -= speech.mean()
    hertz, _, spectra = signal.stft(speech, 16000, "hann", 400, 240, 512, padded=False)
    edges = 700 * (10 ** (np.linspace(0, np.log10(1 + 8000 / 700), 42)) - 1)
    bank = np.array([np.interp(hertz, edges[n : n + 3], [0, 1, 0]) for n in range(40)])
    expected = fft.dct(np.log(bank @ np.abs(spectra) ** 2).T, norm="ortho")[:, 1:21]
    settings = Settings()
    monkeypatch.setattr(Activity, "within", lambda self, _: self.powers >= 0)
    found = features.measure(from_array(speech, 16000), settings)[0].levels
    found = found @ features.to_cepstra(settings, features.Band(0, 8000))
    assert found == pytest.approx(expected, abs=0.03)
