import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from pat_tools.dsp.arrays import between
from pat_tools.dsp.signal import drift, limiter
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import from_array


def test_spectra_equal_scipys():
    stream = from_array(np.random.default_rng(0).normal(size=4000), 16000)
    transform = Transform(16000, 0.01, 4)
    (piece,) = transform.pieces(stream, 0)
    oracle = signal.ShortTimeFFT(signal.get_window("hann", 640), 160, 16000, phase_shift=None)
    expected = oracle.stft(next(stream.blocks()), p0=0, p1=26).T / 640
    np.testing.assert_allclose(transform.analyse(piece), expected, atol=1e-6)


@given(st.sampled_from([2000, 8000, 11025, 22050, 44100]), st.integers(2, 9000), st.sampled_from([3, 4]))
def test_overlap_add_restores_any_length_across_pieces(rate, length, overlap):
    stream = from_array(np.random.default_rng(length).normal(size=length), rate)
    transform = Transform(rate, 0.01, overlap)
    pieces = transform.pieces(stream, overlap, 7)
    samples = np.concatenate(
        [transform.synthesize(transform.analyse(each), each).own_samples for each in pieces]
    )
    np.testing.assert_allclose(samples[:length], next(stream.blocks()), atol=1e-4)


def test_between_equals_interp():
    rng = np.random.default_rng(0)
    rows, positions = rng.normal(size=(5, 7)), rng.uniform(-1, 8, (5, 20))
    expected = [np.interp(at, np.arange(7), row) for at, row in zip(positions, rows, strict=True)]
    np.testing.assert_allclose(between(rows, positions), expected)


@given(st.floats(0.5, 1e4), st.integers(0, 3999))
def test_the_limiter_leaves_no_peak(peak, at):
    samples = np.random.default_rng(at).normal(0, 0.1, 4000)
    samples[at] = peak
    limited = np.concatenate(list(limiter.limited(from_array(samples, 8000))))
    assert len(limited) == 4000
    assert np.abs(limited).max() < 0.9951


def test_the_limiter_leaves_the_rest_alone(monkeypatch):
    monkeypatch.setattr(limiter, "PIECE", 101)
    samples = 0.3 * np.sin(np.arange(8000) * np.pi / 8)
    samples[4032:4048] *= 5
    limited = np.concatenate(list(limiter.limited(from_array(samples, 8000))))
    assert np.abs(limited).max() == pytest.approx(0.995, abs=0.01)
    np.testing.assert_allclose(limited[:3700], samples[:3700], atol=1e-5)
    np.testing.assert_allclose(limited[4400:], samples[4400:], atol=1e-5)


@pytest.mark.parametrize("rate", [8000, 22050, 96000])
def test_drift_goes_and_the_lowest_voice_stays(rate, monkeypatch):
    monkeypatch.setattr(drift, "PIECE", 777)
    time = np.arange(2 * rate + 5) / rate
    voice = 0.02 * np.sin(2 * np.pi * 45 * time) + 0.02 * np.sin(2 * np.pi * 1234 * time)
    steady = drift.without_drift(from_array(voice + 0.5 * np.cos(np.pi * time), rate))
    samples = np.concatenate(list(steady.blocks())) * steady.level
    assert len(samples) == len(time)
    assert np.abs(samples - voice)[rate // 10 : -rate // 10].max() < 1e-3
    assert np.abs(samples - voice).max() < 0.02


@given(st.integers(1, 70), st.sampled_from([2000, 44100]))
def test_drift_keeps_any_length(length, rate):
    assert drift.without_drift(from_array(np.arange(length) % 3.0, rate)).length == length


@pytest.mark.parametrize("size", [7, 50, 1000])
def test_the_parts_of_a_piece_give_its_samples(size):
    samples, transform = np.random.default_rng(0).normal(size=20_000), Transform(8000, 0.01, 4)
    for piece in transform.pieces(from_array(samples, 8000), 10, 100):
        spectra = transform.analyse(piece) * np.random.default_rng(1).random((piece.count, 161), np.float32)
        parts = [transform.synthesize(spectra[rows], part) for rows, part in piece.parts(size, 2)]
        whole = transform.synthesize(spectra, piece).own_samples
        assert np.allclose(np.concatenate([part.own_samples for part in parts]), whole, atol=1e-6)
        assert (parts[0].span.start, parts[-1].span.stop) == (piece.span.start, piece.span.stop)
