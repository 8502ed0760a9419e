"""The live tracker and enhancer from Python."""

import gc
import sys
from types import FunctionType, ModuleType

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from pystoi import stoi
from scipy import signal

import pat_tools
from pat_tools import LiveEnhancer, LiveTracker
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.signal import stft
from pat_tools.dsp.signal.live import Resampler
from pat_tools.dsp.signal.stream import from_array
from pat_tools.pat.enhance import live, mask
from pat_tools.pat.pitch.live import LivePathFinder
from pat_tools.pat.pitch.tracker import pitch_and_voicing
from pat_tools.pat.tube.recording import Recording
from scripts import synthetic
from scripts.signals import at_snr, rms

RATE = 16000
RATES = [8000, 11025, 16000, 22050, 44100, 48000]


def track(samples, rate=RATE, cuts=(), **options):
    """Rows of pitch, voicing, energy and time."""
    tracker = LiveTracker(rate, **options)
    parts = [*map(tracker.push, np.split(samples, sorted(cuts))), tracker.finish()]
    return np.hstack([[each.f0, each.voicing, each.energy_db, each.time] for each in parts])


def enhance(samples, rate=RATE, cuts=(), **options):
    enhancer = LiveEnhancer(rate, **options)
    return np.concatenate([*map(enhancer.push, np.split(samples, sorted(cuts))), enhancer.finish()])


def with_noise(samples, snr_db):
    return samples + at_snr(np.random.default_rng(0).normal(size=len(samples)), samples, snr_db)


def wrong(f0, truth, tolerance=0.05):
    return (np.abs(f0 - truth) > tolerance * truth)[synthetic.steady(truth)].mean()


@settings(max_examples=25)
@given(
    st.sampled_from(RATES),
    st.integers(1, 9000),
    st.lists(st.integers(0, 9000), max_size=12),
    st.sampled_from([0.01, 0.0073, 0.025]),
)
def test_results_do_not_depend_on_the_blocks_and_cover_the_input(speech, rate, length, cuts, hop):
    samples = with_noise(speech, 10)[9000:][:length]
    whole = track(samples, rate, hop=hop)
    assert np.array_equal(track(samples, rate, cuts, hop=hop), whole)
    assert np.array_equal(whole[3], pat_tools.pitch(samples, rate, hop=hop).time)
    assert np.array_equal(enhance(samples, rate, cuts), cleaned := enhance(samples, rate))
    assert len(cleaned) == length


@pytest.mark.parametrize("rate", RATES)
def test_no_result_waits_for_more_than_40_ms(rate):
    tracker, enhancer, frames, samples = LiveTracker(rate), LiveEnhancer(rate), 0, 0
    for count, sample in enumerate(np.random.default_rng(0).normal(0, 0.1, (rate // 6, 1)), 1):
        frames, samples = frames + len(tracker.push(sample).f0), samples + len(enhancer.push(sample))
        assert count / rate - frames / 100 < 0.04 + 1e-9 and count - samples < 0.04 * rate


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44101, 96000])
def test_the_resampler_is_a_delay_for_what_the_tracker_hears(rate):
    def tones(time):
        return np.sin(2 * np.pi * np.outer(time, [70, 900, 3100])).sum(axis=1)

    time, resampler = np.arange(rate // 4) / rate, Resampler(rate, 8000)
    samples = tones(time) + (rate > 12000) * np.sin(2 * np.pi * 5500 * time)
    found = np.concatenate([resampler.push(each) for each in np.array_split(samples.astype(np.float32), 7)])
    np.testing.assert_allclose(
        found[40:], tones(np.arange(len(found)) / 8000 - Resampler.DELAY)[40:], atol=0.02
    )


def test_overlap_add_gives_back_what_was_analysed(speech):
    transform, stream = stft.Transform(RATE, 0.01, 4), from_array(speech[8000:12000], RATE)
    adder, (piece,) = stft.OverlapAdd(transform), transform.pieces(stream, 0)
    found = np.concatenate([adder.push(each) for each in transform.analyse(piece)])
    np.testing.assert_allclose(found, next(stream.blocks())[: len(found)], atol=1e-5)
    assert len(found) == 4000 - 160


def test_a_causal_network_gives_the_same_in_blocks_and_never_looks_ahead():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, 3)).astype(np.float32)
    network = Network(
        **vars(Network.untrained(rows, (5, 5, 5, 2), (1, 3, 3, 1), rng)) | {"causal": True, "residual": True}
    )
    stream = network.stream()
    np.testing.assert_allclose(np.vstack([stream(row[None]) for row in rows]), network(rows), atol=1e-5)


def test_training_sees_what_a_live_stream_does(speech):
    model, samples = pat_tools.load_model(), with_noise(speech, 10) / 2
    networks, stream = model.live_networks, from_array(samples, RATE)
    finder = LivePathFinder(model.tracker.scorer, networks.feature_set)
    (observation,) = finder.observe(Recording(stream))
    path = finder.path(networks.candidates, observation)
    voicing = pitch_and_voicing(observation, path, networks.frames(networks.inputs(path)), (50, 1000))[1]
    assert np.abs(voicing[1:501] - track(samples)[1, :500]).mean() < 0.005
    ((piece, spectra, measured, _),) = live.observe(stream)
    cleaned = stft.Transform(RATE, 0.01, 4).synthesize(
        mask.masking(model.live_enhancer)(spectra, measured), piece
    )
    assert rms(cleaned.own_samples[: len(samples)] * stream.level - enhance(samples)) < 0.02 * rms(speech)


@pytest.mark.parametrize("f0", [60, 110, 220, 500, 950])
@pytest.mark.parametrize("pause", [0, 0.3])
def test_a_voice_is_tracked_from_its_start(f0, pause):
    samples, truth = synthetic.vowel(f0, glide=1, pause=pause)
    assert wrong(track(with_noise(samples, 20))[0], truth) < 0.03


def test_speech_is_tracked_as_it_is_offline(speech):
    offline, (f0, voicing, energy, _) = pat_tools.pitch(speech, RATE), track(speech)
    assert wrong(f0, offline.f0) < 0.02 and np.array_equal(f0 > 0, voicing > 0.5)
    np.testing.assert_allclose(
        energy[offline.energy_db > -45], offline.energy_db[offline.energy_db > -45], atol=0.2
    )


@pytest.mark.parametrize(("gain", "offset"), [(1e-4, 0), (0.1, 0.5)])
def test_level_and_dc_do_not_matter(speech, gain, offset):
    samples = with_noise(speech, 20) / 2
    np.testing.assert_allclose(track(gain * samples + offset)[0], track(samples)[0], rtol=2e-3)
    assert rms(enhance(gain * samples + offset) / gain - enhance(samples)) < 0.01 * rms(samples)


def test_changes_of_level_and_noise_are_followed(speech):
    gains, count = np.repeat([1, 0.03, 0.5], len(speech)), len(speech)
    clean = np.tile(speech, 3) * gains / 2
    noisy = np.r_[with_noise(speech, 40), with_noise(speech, 25), with_noise(speech, 5)] * gains / 2
    f0, truth = track(noisy)[0], pat_tools.pitch(np.tile(speech, 3), RATE).f0
    assert wrong(f0, truth, 0.2) < 0.04
    errors = (enhance(noisy) - clean).reshape(3, count)
    assert all(
        rms(error) < 0.3 * rms(own) for error, own in zip(errors, clean.reshape(3, count), strict=True)
    )


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_noise_is_removed_from_the_first_word(speech, rate):
    """Nearly as well as after a pause. docs/live.md states the limit for a start inside a vowel."""
    clean = soxr.resample(speech, RATE, rate) / 2
    noisy, word, vowel, first = with_noise(clean, 5), int(0.23 * rate), rate // 2, slice(rate // 2)
    after_a_pause = enhance(np.r_[(noisy - clean)[::-1], noisy], rate)[len(clean) :] - clean
    at_word, in_vowel = (enhance(noisy[start:], rate) - clean[start:] for start in (word, vowel))
    assert rms(at_word[first]) < 1.25 * rms(after_a_pause[word:][first])
    assert max(rms(at_word[first]), rms(in_vowel[first])) < rms(noisy - clean)
    assert stoi(clean[vowel:], clean[vowel:] + in_vowel, rate) > stoi(clean[vowel:], noisy[vowel:], rate)


@pytest.mark.parametrize(
    "clean_up",
    [enhance, lambda x: pat_tools.synthesize(x, RATE, mode="enhance").samples],
    ids=["live", "offline"],
)
def test_speech_whispers_and_held_vowels_pass(speech, clean_up):
    _, _, spectra = signal.stft(speech, nperseg=128)
    hiss = signal.stft(np.random.default_rng(0).normal(size=len(speech)), nperseg=128)[2]
    whisper = np.diff(signal.istft(hiss * np.abs(spectra), nperseg=128)[1])
    for sound in speech, whisper / np.abs(whisper).max(), synthetic.vowel(180, 5, glide=1)[0]:
        assert rms(clean_up(sound / 2) - sound / 2) < 0.15 * rms(sound / 2)


def test_a_given_noise_is_used():
    samples, truth = synthetic.vowel(200, 2, pause=0)
    noisy, noise = (
        with_noise(samples, 5) / 2,
        at_snr(np.random.default_rng(1).normal(size=RATE), samples, 5) / 2,
    )
    assert rms(enhance(noisy, noise=noise) - samples / 2) < min(
        0.5 * rms(noise), rms(enhance(noisy) - samples / 2)
    )
    told = track(noisy, noise=noise)
    assert wrong(told[0], truth) < 0.03 and not np.array_equal(told, track(noisy))


def test_output_is_never_clipped(speech):
    assert 0.9 < np.abs(enhance(np.clip(8 * speech, -1, 1))).max() <= 0.996


def test_silence_and_nothing():
    assert not track(np.full(4000, 0.3))[:2].any() and not enhance(np.full(4000, 0.3)).any()
    assert track(np.empty(0)).shape == (4, 0) and not len(enhance(np.empty(0)))


@pytest.mark.parametrize("kind", [LiveTracker, LiveEnhancer])
def test_what_it_holds_does_not_grow(speech, kind):
    follower, sizes = kind(8000), []
    for _ in range(2):
        for _ in range(4):
            follower.push(speech)
        sizes.append(held_bytes(follower, set()))
    assert sizes[1] < sizes[0] + 2000


def held_bytes(value, seen):
    """Of all that an object refers to, but for code."""
    if id(value) in seen or isinstance(value, type | ModuleType):
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes if value.base is None else held_bytes(value.base, seen)
    parts = value.__closure__ or () if isinstance(value, FunctionType) else gc.get_referents(value)
    return sys.getsizeof(value) + sum(held_bytes(part, seen) for part in parts)


@pytest.mark.parametrize("kind", [LiveTracker, LiveEnhancer])
def test_wrong_use_is_named(kind):
    follower = kind(RATE)
    follower.push(np.zeros(10))
    for block, cause in ([np.nan], "NaN"), (np.zeros((5, 2)), "channels"), ("text", "real numbers"):
        with pytest.raises(pat_tools.PatError, match=cause):
            follower.push(block)
    follower.finish()
    with pytest.raises(pat_tools.PatError, match="finished"):
        follower.push([0.0])
    with pytest.raises(pat_tools.PatError, match="rate"):
        kind(100)
