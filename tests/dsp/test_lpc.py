import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

from pat_tools.dsp.signal import frames, lpc

with warnings.catch_warnings(action="ignore"):
    import pysptk


def analysed(rows, order):
    power = np.abs(frames.spectra(np.asarray(rows, np.float64), 1024)) ** 2
    lags = lpc.autocorrelation(power, 1024, order)
    return lags, *lpc.levinson(lags)


@pytest.fixture
def rows(speech):
    noise = np.random.default_rng(0).normal(0, 3e-3, len(speech))
    return (speech + noise)[4000:28000].reshape(-1, 400)


@pytest.mark.parametrize("order", [4, 10, 11, 20])
def test_prediction_and_lsps_match_scipy_and_sptk(rows, order):
    lags, predictors, reflections = analysed(rows, order)
    for row, own, predictor, lsp in zip(rows, lags, predictors, lpc.to_lsp(reflections), strict=True):
        windowed = row * frames.hann(400)
        assert own * 1024 == pytest.approx(
            np.correlate(windowed, windowed, "full")[399:][: order + 1], abs=1e-9
        )
        column = np.append(own[0] * (1 + lpc.WHITE_NOISE), own[1:-1])
        assert predictor[1:] == pytest.approx(-linalg.solve_toeplitz(column, own[1:]), abs=1e-6)
        theirs = pysptk.lpc2lsp(predictor.copy(), numsp=4096, maxiter=30, eps=1e-12)[1:]
        assert lsp == pytest.approx(theirs, abs=1e-4)


@given(st.integers(2, 40), st.integers(0, 2**32))
def test_lsps_are_the_roots_of_p_and_q_and_lead_back(order, seed):
    reflections = np.random.default_rng(seed).uniform(-0.7, 0.7, (1, order))
    predictor = np.ones(1)
    for k in reflections[0]:
        predictor = np.append(predictor, 0) + k * np.append(0, predictor[::-1])
    lsp = lpc.to_lsp(reflections)
    turned = np.polyval(predictor[::-1], np.exp(-1j * lsp[0])) * np.exp(0.5j * (order + 1) * lsp[0])
    assert np.abs(np.append(turned.real[::2], turned.imag[1::2])).max() < 1e-6 * np.abs(predictor).sum()
    assert lpc.from_lsp(lsp)[0] == pytest.approx(predictor, abs=1e-5 * np.abs(predictor).max())


@pytest.mark.parametrize("order", [10, 15, 27, 40])
def test_zeros_dc_and_tones_give_stable_filters(order):
    time = np.arange(400)
    _, predictors, reflections = analysed([0 * time, 1 + 0 * time, np.sin(time * 0.3), (-1.0) ** time], order)
    assert np.abs(reflections).max() < 1
    rebuilt = lpc.from_lsp(lpc.spaced(lpc.to_lsp(reflections), 0.01))
    assert max(np.abs(np.roots(each)).max() for each in (*predictors, *rebuilt)) < 1


@given(st.lists(st.floats(-1, 4), min_size=2, max_size=20))
def test_spacing_orders_lsps_and_then_leaves_them(values):
    spaced = lpc.spaced(np.array([values]), 0.02)
    assert np.diff(spaced, prepend=0, append=np.pi).min() >= 0.02 - 1e-12
    assert lpc.spaced(spaced, 0.02) == pytest.approx(spaced)


def test_response_and_distance_follow_their_formulas(rows):
    predictors = analysed(rows[:3], 10)[1]
    assert lpc.response(predictors, 64)[1] == pytest.approx(
        signal.freqz(predictors[1], worN=33, include_nyquist=True)[1]
    )
    expected = (1 / 1 + 1 / 0.5) * 0.1**2 + (1 / 0.5 + 1 / (np.pi - 1.5)) * 0.3**2
    assert lpc.inverse_harmonic_mean(np.array([[1, 1.5]]), np.array([[1.1, 1.8]]))[0] == pytest.approx(
        [expected]
    )
