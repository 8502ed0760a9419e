"""An edit changes what it names, and nothing else. Praat is the judge."""

from dataclasses import replace

import numpy as np
import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call
from pesq import pesq
from pystoi import stoi
from scipy import signal

import pat_tools
from pat_tools.dsp.signal.window import SlidingWindow
from scripts import praat_measures
from scripts.known_voices import RATE, voice
from scripts.signals import praat_pitch, rms


def edited(samples, **edit):
    return pat_tools.synthesize(samples, RATE, **edit).samples.astype(float)


def semitones(samples):
    f0 = praat_pitch(samples, RATE)
    return 12 * np.log2(f0[f0 > 0])


def hnr(samples):
    return call(parselmouth.Sound(samples, RATE).to_harmonicity_cc(), "Get mean", 0, 0)


def formants(samples, ceiling=5000):
    sound = parselmouth.Sound(samples, RATE)
    return np.median(
        praat_measures.formants(sound, np.linspace(0.2, 0.8, 9) * sound.duration, ceiling)[0], axis=0
    )


@pytest.fixture(params=["audio", "parameters"])
def change(request):
    if request.param == "audio":
        return edited
    return lambda samples, **edit: pat_tools.synthesize(
        pat_tools.analyze(samples, RATE), **edit
    ).samples.astype(float)


@pytest.mark.parametrize(
    ("shift", "tempo", "formant"), [(0, 0.6, 1), (0, 1.7, 1), (0, 1, 1.15), (-3, 1.25, 0.9), (4, 1, 1)]
)
def test_edits_mix_and_leave_each_other_alone(change, shift, tempo, formant):
    samples = voice(115, "e", jitter=0.004, snr_db=50).samples
    result = change(samples, pitch_shift=shift, tempo=tempo, formant_shift=formant)
    assert len(result) == round(len(samples) / tempo)
    assert np.median(semitones(result)) - np.median(semitones(samples)) == pytest.approx(shift, abs=0.1)
    np.testing.assert_allclose(formants(result, 5000 * formant), formants(samples) * formant, rtol=0.05)
    assert 20 * np.log10(rms(result) / rms(change(samples, tempo=1))) == pytest.approx(0, abs=0.6)


@pytest.mark.parametrize("factor", [0, 0.5, 1.5])
def test_pitch_range(change, speech, factor):
    median = np.nanmedian(pat_tools.measure(speech, RATE).f0)
    tracks = np.array([praat_pitch(each, RATE) for each in (speech, change(speech, pitch_range=factor))])
    before, after = 12 * np.log2(tracks[:, tracks.all(axis=0)] / median)
    assert np.median(np.abs(after - factor * before)) < 0.2


@pytest.mark.parametrize(
    "edit", [{"pitch_shift": 2}, {"pitch_shift": -2}, {"tempo": 0.8}, {"formant_shift": 1.1}]
)
def test_hnr_stays(speech, edit):
    assert hnr(edited(speech, **edit)) == pytest.approx(hnr(speech), abs=1)


def test_a_burst_and_the_onset_of_voicing_keep_their_times():
    samples = np.concatenate([np.zeros(4000), voice(130, snr_db=60).samples[:6000], np.zeros(2000)])
    samples[3200:3280] = np.random.default_rng(0).normal(0, 0.1, 80)
    result = edited(samples, pitch_shift=2)
    assert np.corrcoef(result[3000:3600], samples[3000:3600])[0, 1] > 0.99
    before, after = (np.argmax(np.abs(each[3600:]) > 0.05) for each in (samples, result))
    assert abs(after - before) < 0.002 * RATE


def test_slowed_noise_gains_no_pitch():
    assert not praat_pitch(edited(np.random.default_rng(0).normal(0, 0.1, RATE), tempo=0.5), RATE).any()


@given(st.integers(1, 3000), st.floats(-36, 36), st.floats(0.1, 10), st.floats(0.5, 2), st.floats(0, 4))
def test_any_edit_of_any_excerpt_has_its_length(speech, length, shift, tempo, formant, factor):
    edit = {"pitch_shift": shift, "tempo": tempo, "formant_shift": formant, "pitch_range": factor}
    for given_ in (speech[8000:][:length], RATE), pat_tools.analyze(speech[8000:][:length], RATE):
        result = pat_tools.synthesize(given_, **edit).samples
        assert len(result) == pytest.approx(length / tempo, abs=1) and np.isfinite(result).all()


@given(st.lists(st.tuples(st.integers(-3, 30), st.integers(0, 40)), max_size=8), st.integers(1, 9))
def test_a_sliding_window_reads_as_slices_do(steps, blocks):
    samples, furthest = np.arange(1, 101, dtype=np.float32), -5
    window, padded = SlidingWindow(np.array_split(samples, blocks), 3), np.pad(samples, (10, 400))
    for step, length in steps:
        start, furthest = furthest + step, furthest + max(step, 0)
        np.testing.assert_array_equal(window(start, start + length), padded[start + 10 :][:length])


@pytest.mark.parametrize(
    ("rate", "hop", "bins"), [(16000, 0.01, 513), (22050, 256 / 22050, 513), (48000, 0.005, 1025)]
)
def test_parameters_have_pyworlds_shapes_and_units(speech, rate, hop, bins):
    samples = signal.resample_poly(speech, rate // 50, RATE // 50)
    found = pat_tools.analyze(samples, rate, hop=hop)
    assert found.envelope.shape == found.aperiodicity.shape == (int(len(samples) / rate / hop) + 1, bins)
    assert found.envelope.dtype == np.float64 and found.envelope.min() > 0
    assert found.envelope.mean() == pytest.approx(np.mean(samples**2), rel=0.3)
    assert (found.aperiodicity[found.f0 == 0] == 1).all() and found.aperiodicity[found.f0 > 0, 0].max() < 0.9
    np.testing.assert_allclose(found.f0, pat_tools.pitch(samples, rate, hop=hop).f0, rtol=1e-6)
    np.testing.assert_allclose(np.exp(found.log_f0[found.f0 > 0]), found.f0[found.f0 > 0])
    assert np.median(1 / np.diff(found.pitch_marks)) == pytest.approx(
        np.median(found.f0[found.f0 > 0]), rel=0.05
    )
    result = pat_tools.synthesize(found)
    assert (len(result.samples), result.rate) == (len(samples), rate)
    assert (
        pesq(RATE, speech, signal.resample_poly(result.samples, RATE // 50, rate // 50)[: len(speech)]) > 2.9
    )


def test_pyworld_speaks_ours_and_we_speak_pyworlds(speech):
    import pyworld

    found = pat_tools.analyze(speech, RATE, hop=0.005)
    theirs = pyworld.synthesize(found.f0, found.envelope, found.aperiodicity, RATE)
    f0, sp, ap = pyworld.wav2world(speech, RATE)
    ours = pat_tools.synthesize({"f0": f0, "sp": sp, "ap": ap, "fs": RATE, "frame_period": 5}).samples
    with_d4c = pyworld.synthesize(f0, found.envelope, ap, RATE)
    world = stoi(speech, pyworld.synthesize(f0, sp, ap, RATE)[: len(speech)], RATE)
    for result in with_d4c, ours:
        assert stoi(speech, result[: len(speech)], RATE) > world - 0.02
    # Our aperiodicity is higher than D4C's, which costs pyworld's synthesis some clarity.
    assert stoi(speech, theirs[: len(speech)], RATE) > 0.93
    for result in theirs, ours:
        assert np.median(semitones(result)) == pytest.approx(np.median(semitones(speech)), abs=0.4)
        assert 20 * np.log10(rms(result) / rms(speech)) == pytest.approx(0, abs=1.5)


def test_parameters_can_be_edited(speech):
    found = pat_tools.analyze(speech, RATE)
    plain = pat_tools.synthesize(found).samples
    assert rms(pat_tools.synthesize(replace(found, envelope=found.envelope / 100)).samples) == pytest.approx(
        rms(plain) / 10, rel=0.01
    )
    assert len(pat_tools.synthesize(replace(found, time=2 * found.time)).samples) == pytest.approx(
        2 * len(speech), abs=320
    )
    found.f0 *= 1.5
    higher = pat_tools.synthesize(found).samples
    assert np.median(semitones(higher)) - np.median(semitones(plain)) == pytest.approx(7, abs=0.4)
