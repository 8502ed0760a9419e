"""The measures against voices whose values are known, against dense formulas, and against Praat."""

from itertools import product

import numpy as np
import parselmouth
import pytest
import soxr
from scipy import signal

import pat_tools
from pat_tools.dsp.signal import matching
from pat_tools.pat.measures import spectral
from scripts import known_voices, praat_measures
from scripts.known_voices import RATE, voice


def summary(samples, rate=RATE, **options):
    return pat_tools.measure(samples, rate, **options).summary()


@pytest.mark.parametrize("f0", [90, 140, 210, 290])
@pytest.mark.parametrize("vowel", known_voices.VOWELS)
def test_formants_need_no_ceiling(f0, vowel):
    own = voice(f0, vowel, jitter=0.005, snr_db=45)
    found = summary(own.samples)
    np.testing.assert_allclose([found[f"f{n}"] for n in (1, 2, 3, 4)], own.formants[:4], rtol=0.1)
    assert found["creak"] < 0.1


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_rate_level_and_offset_do_not_matter(rate):
    own = voice(120, jitter=0.01, shimmer=0.05, snr_db=50)
    wanted, found = summary(own.samples), summary(0.01 * soxr.resample(own.samples, RATE, rate) + 0.2, rate)
    for name, tolerance in {
        "f0": 0.005,
        "f1": 0.04,
        "f2": 0.04,
        "f3": 0.04,
        "jitter": 0.1,
        "shimmer": 0.1,
    }.items():
        assert found[name] == pytest.approx(wanted[name], rel=tolerance), name
    assert found["intensity_db"] == pytest.approx(wanted["intensity_db"] - 40, abs=0.2)


@pytest.mark.parametrize("f0", [80, 173, 400])
@pytest.mark.parametrize("snr_db", [10, 20, 40])
def test_hnr_and_cpp(f0, snr_db):
    samples = voice(f0, snr_db=snr_db).samples
    found = summary(samples)
    assert found["hnr_db"] == pytest.approx(snr_db, abs=0.7)
    assert found["cpp_db"] == pytest.approx(known_voices.dense_cpp(samples, f0), abs=1.5)


@pytest.mark.parametrize(("name", "deviation"), [("jitter", 0.01), ("shimmer", 0.06)])
def test_jitter_and_shimmer_are_on_average_as_near_the_truth_as_praats(name, deviation):
    errors = []
    for f0, vowel in product((80, 130, 190, 260, 330, 400), known_voices.VOWELS):
        own = voice(f0, vowel, **{name: deviation}, snr_db=50)
        praat = praat_measures.perturbation(parselmouth.Sound(own.samples, RATE))[name]
        errors.append(np.abs(np.array([summary(own.samples)[name], praat]) - getattr(own, name)))
    ours, praats = np.mean(errors, axis=0)
    assert ours <= praats


@pytest.mark.parametrize("open_share", [0.45, 0.8])
def test_h1_h2_is_the_sources_whatever_the_vowel(open_share):
    for vowel in known_voices.VOWELS:
        own = voice(130, vowel, open_share=open_share, snr_db=50)
        assert summary(own.samples)["h1h2_db"] == pytest.approx(own.h1h2_db, abs=1)


def test_the_tracts_gain_is_scipys():
    poles = np.exp(np.pi * (np.array([2j, -2j]) * 500 - 80) / RATE)
    gains = np.abs(signal.freqz(1, np.poly(poles), [0, 420], fs=RATE)[1])
    found = spectral.tract_gain(np.array([420.0]), np.array([[500, np.nan]]), np.array([[80, np.nan]]))
    assert found[0] == pytest.approx(20 * np.log10(gains[1] / gains[0]))


@pytest.mark.parametrize("seed", range(5))
def test_matching_finds_a_fractional_period(seed):
    rng = np.random.default_rng(seed)
    period, numbers = rng.uniform(20, 300), np.arange(1, 7)
    samples = rng.random(6) @ np.sin(
        np.outer(numbers, np.arange(4000)) * 2 * np.pi / period + numbers[:, None]
    )
    guesses = period * rng.uniform(0.9, 1.1, 8)
    lags, nccf = matching.match(samples.astype(np.float32), rng.uniform(400, 3000, 8), guesses, guesses, 0.2)
    np.testing.assert_allclose(lags, period, atol=0.01)
    np.testing.assert_allclose(nccf, 1, atol=1e-4)


def test_slow_irregular_pulses_are_creak():
    modal, creaky = (
        voice(110, jitter=0.005, snr_db=45),
        voice(55, jitter=0.2, shimmer=0.2, open_share=0.2, snr_db=45),
    )
    found = pat_tools.measure(np.concatenate([modal.samples, creaky.samples]), RATE)
    assert found.summary(0.1, 0.9)["creak"] < 0.1 and found.summary(1.2, 1.9)["creak"] > 0.5


@pytest.mark.parametrize("samples", [np.zeros(RATE), np.random.default_rng(0).normal(0, 0.1, RATE)])
def test_what_has_no_voice_has_no_measures(samples):
    found = summary(samples)
    assert {name for name, value in found.items() if np.isfinite(value)} == {
        "intensity_db",
        "creak",
        "voiced_share",
    }


def test_a_click_shorter_than_a_window_is_not_creak(speech):
    assert np.isnan([summary(speech[16000:16080])[name] for name in ("creak", "f1")]).all()


def test_a_formant_past_the_band_or_the_ceiling_is_missing():
    samples = voice(300, snr_db=45).samples  # Its F4 is at 4.3 kHz.
    assert np.isnan(summary(soxr.resample(samples, RATE, 8000), 8000)["f4"])
    assert (
        np.isnan(summary(samples, max_formant=3600)["f4"]) and summary(samples, max_formant=6200)["f4"] > 3900
    )


def test_screening(speech):
    def screened(samples, rate=RATE):
        return pat_tools.measure(samples, rate).screening

    padded = np.pad(speech, (0, len(speech)))
    noise = np.random.default_rng(0).standard_normal(len(padded)) * np.sqrt(np.mean(speech**2))
    at_20, at_10 = screened(padded + 0.1 * noise), screened(padded + 10**-0.5 * noise)
    assert 20 < at_20.snr_db < 23 and at_20.snr_db - at_10.snr_db == pytest.approx(10, abs=1.5)
    assert at_20.speech_share == pytest.approx(screened(speech).speech_share / 2, abs=0.06)
    assert screened(noise).speech_share == 0
    assert screened(speech).level_db == pytest.approx(20 * np.log10(speech.std()), abs=0.01)
    assert screened(speech).clipped_share == 0
    assert screened(0.3 * speech.clip(-0.2, 0.2)).clipped_share == pytest.approx(
        np.mean(np.abs(speech) >= 0.2), rel=0.01
    )
    assert (
        3600
        < screened(soxr.resample(soxr.resample(speech, RATE, 8000), 8000, 44100), 44100).bandwidth_hz
        <= 4100
    )


def test_long_recordings_are_measured_as_short_ones(speech):
    sentence = np.pad(speech, (0, -len(speech) % 160 + 1600))
    frames, found = (
        len(sentence) // 160,
        pat_tools.measure(soxr.resample(np.tile(sentence, 7), RATE, 22050), 22050),
    )
    for name, tolerance in {
        "f0": 0.2,
        "f1": 3,
        "f3": 10,
        "hnr_db": 0.2,
        "cpp_db": 0.2,
        "h1h2_db": 0.2,
    }.items():
        first, last = getattr(found, name)[: 7 * frames].reshape(7, -1)[[1, 5]]
        assert np.nanmedian(np.abs(first - last)) < tolerance, name
    first, last = (found.summary(n * frames / 100, (n + 1) * frames / 100) for n in (1, 5))
    assert [last["jitter"], last["shimmer"]] == pytest.approx([first["jitter"], first["shimmer"]], rel=0.05)


def test_no_formant_is_made_up_for_a_tone_or_past_a_filter(speech):
    tone = summary(np.sin(2 * np.pi * 200 * np.arange(RATE) / RATE))
    assert (
        tone["f0"] == pytest.approx(200, abs=1) and np.isnan([tone["f2"], tone["f3"], tone["h1h2_db"]]).all()
    )
    low = pat_tools.measure(np.convolve(speech, signal.firwin(401, 2000, window="blackman", fs=RATE)), RATE)
    assert np.isfinite(low.f4).sum() < 0.02 * np.isfinite(low.f1).sum()


def test_times_outside_the_recording_have_no_measures():
    found = pat_tools.measure(voice(120).samples, RATE)
    np.testing.assert_allclose(found.at([0.5, 9]).f0, [120, np.nan], atol=1)
    assert found.at(0.5).f0.shape == (1,)
    for start, end in (5, 6), (0.8, 0.2):
        with pytest.raises(pat_tools.PatError, match="not a stretch"):
            found.summary(start, end)
