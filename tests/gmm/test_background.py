import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, optimize
from sklearn import metrics

from pat_tools.api.common.speech import background
from pat_tools.dsp.signal.stream import from_array, only
from pat_tools.gmm import diarization, features, resegmentation
from pat_tools.gmm.background import model, subbands
from pat_tools.gmm.detection import detection


@given(st.integers(0, 1000))
def test_scores_are_the_dense_gaussian_likelihood_ratio(seed):
    rng = np.random.default_rng(seed)
    subband = subbands.Subband(None, None, rng.normal(0, 0.3, (5, 4, 3)))
    counts, offsets = rng.uniform(1, 60, (2, 5)), rng.normal(size=(2, 5, 4))
    statistics = np.concatenate([counts[..., None], counts[..., None] * offsets], axis=2)
    channels = subband.channels.reshape(20, 3)
    enrolled, tested = (
        np.diag((1 / (subbands.FRAME_WEIGHT * each) + subbands.SESSION_VARIANCE).repeat(4))
        + channels @ channels.T
        for each in counts
    )
    speaker = subbands.SPEAKER_VARIANCE * linalg.solve(
        enrolled + subbands.SPEAKER_VARIANCE * np.eye(20), offsets[0].ravel()
    )
    precision, seen = linalg.inv(tested), offsets[1].ravel()
    ratio = (seen @ precision @ seen - (seen - speaker) @ precision @ (seen - speaker)) / 2
    test = subband.tested(statistics[1])
    expected = ratio / np.sqrt(speaker @ precision @ speaker * test.precisions.sum())
    assert test.scores(subband.enrolled(statistics[:1])) == pytest.approx([expected], abs=1e-5)


@given(st.integers(0, 1000))
def test_the_equal_error_rate_is_where_the_roc_crosses_the_diagonal(seed):
    rng = np.random.default_rng(seed)
    targets, nontargets = rng.normal(1, 1, 30).round(1), rng.normal(0, 1, 70).round(1)
    false_alarms, hits, _ = metrics.roc_curve(np.arange(100) < 30, np.r_[targets, nontargets])
    expected = optimize.brentq(lambda x: 1 - x - np.interp(x, false_alarms, hits), 0, 1)
    assert detection(targets, nontargets).eer == pytest.approx(expected, abs=1e-6)


def test_pieces_leave_no_trace(speech, monkeypatch):
    powers = features.fine_bands(from_array(speech, 16000))
    expected = background().statistics(powers).flat
    monkeypatch.setattr(model, "PIECE", 37)
    assert background().statistics(powers).flat == pytest.approx(expected, abs=0.01)


def test_the_speakers_of_a_long_recording_are_found_in_a_sample(speech, example, monkeypatch):
    other = soundfile.read(example.with_name("synthetic-ljspeech.flac"))[0]
    powers = features.fine_bands(from_array(np.concatenate([speech, other]), 16000))
    monkeypatch.setattr(resegmentation, "STRETCH", 90)
    monkeypatch.setattr(resegmentation, "MOST_STRETCHES", 4)
    found = diarization.diarize(background(), powers, spoken := background().speech(powers), 2).speakers
    assert spoken.sum() > 4 * 90
    assert np.mean((found == (np.arange(len(found)) * 320 > len(speech)))[spoken]) > 0.9


def test_stretches_are_joined_across_blocks():
    samples = np.random.default_rng(0).normal(size=2_500_000).astype(np.float32)
    starts, ends = np.array([1.0, 60, 140]), np.array([2.0, 135, 150])
    found = only(from_array(samples, 16000), starts, ends)
    expected = np.concatenate(
        [samples[int(16000 * a) : int(16000 * b)] for a, b in zip(starts, ends, strict=True)]
    )
    np.testing.assert_allclose(
        np.concatenate(list(found.blocks())) * found.level, expected - expected.mean(), atol=1e-4
    )
