import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from pat_tools.dsp import arrays
from pat_tools.dsp.signal import frames, stream
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.errors import InputError


@given(st.integers(1, 60), st.integers(0, 25), st.integers(0, 99))
def test_running_minimum_equals_scipy(length, reach, seed):
    rows = np.random.default_rng(seed).normal(size=(length, 3))
    expected = ndimage.minimum_filter1d(rows, 2 * reach + 1, axis=0, mode="nearest")
    np.testing.assert_array_equal(arrays.running(np.minimum, rows, reach), expected)


@given(st.integers(0, 10**9), st.sampled_from([8000, 11025, 44100]), st.sampled_from([5, 10, 58, 100, 125]))
def test_frame_count_equals_exact_arithmetic(length, rate, tenths_of_ms):
    length -= length % 441 * (length % 2)  # often exactly on a frame
    assert (
        frames.frame_count(length / rate, tenths_of_ms / 10000) == length * 10000 // (rate * tenths_of_ms) + 1
    )


def test_magnitudes_equal_scipy():
    audio = stream.from_array(np.random.default_rng(0).normal(size=4000), 8000)
    (piece,) = frames.pieces(audio, 8000, 1000, 0)
    transform = signal.ShortTimeFFT(signal.get_window("hann", 240), 80, 8000)
    expected = np.abs(transform.stft(next(audio.blocks()), p0=0, p1=51)).T / 240
    np.testing.assert_allclose(frames.magnitudes(piece.frames(240), slice(None)), expected, atol=1e-6)


@given(st.integers(1, 60_000), st.sampled_from([8000, 11025, 16000]), st.integers(5, 200), st.integers(0, 50))
def test_pieces_of_blocks_equal_the_whole(length, rate, size, context):
    samples = np.random.default_rng(length).normal(size=(length, 1)).astype(np.float32)
    audio = stream.survey(lambda: (samples[at : at + rate] for at in range(0, length, rate)), rate)
    whole = np.pad(soxr.resample(np.concatenate(list(audio.blocks())), rate, 8000), (50, 200))
    expected = np.lib.stride_tricks.sliding_window_view(whole, 100)[::80][: length * 100 // rate + 1]
    cut = [piece.frames(100)[piece.core] for piece in frames.pieces(audio, 8000, size, context)]
    np.testing.assert_allclose(np.concatenate(cut), expected, atol=1e-4)


@pytest.mark.parametrize("rate", [8000, 11025, 48000])
def test_energy_is_full_band_dbfs(rate):
    tone = 0.1 * np.sin(0.8 * np.pi * np.arange(rate)) + 0.3
    audio = stream.from_array(tone, rate)
    levels = frames.decibels(frames.power(audio), audio.level)
    np.testing.assert_allclose(levels[3:-3], 20 * np.log10(0.1 / np.sqrt(2)), atol=0.1)


def test_opposed_channels_do_not_cancel():
    left = np.random.default_rng(0).normal(0, 0.1, 8000)
    assert stream.from_array(np.column_stack([left, -left]), 8000).level == pytest.approx(
        left.std(), rel=1e-4
    )


def test_contour_glides_only_between_near_voiced_frames():
    contour = Contour(np.arange(4.0), np.array([100.0, 110, 220, 0]))
    assert contour.at(np.array([-1, 0.5, 1.4, 1.6, 2.4, 2.6, 9])).tolist() == [100, 105, 110, 220, 220, 0, 0]


def test_a_track_without_its_unvoiced_rows_is_refused():
    time = np.arange(300) / 100
    with pytest.raises(InputError, match=r"no rows from 0.99 to 1.2 s"):
        Contour(np.delete(time, range(100, 120)), np.ones(280)).covering(time, "the audio")


def test_a_track_in_milliseconds_is_refused():
    with pytest.raises(InputError, match="times in seconds"):
        Contour(np.arange(0, 3000, 10.0), np.ones(300)).covering(np.arange(300) / 100, "the audio")
