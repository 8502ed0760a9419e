import numpy as np
import pytest
import soundfile
import soxr
from scipy import fft, signal
from sklearn.cluster import KMeans

import pat_tools
from pat_tools.dsp.paths import chains
from pat_tools.dsp.signal import mel
from pat_tools.pat.clusters import hmm
from scripts import synthetic
from scripts.signals import at_snr, praat_pitch, purity, save_labels

RATE = 16000


def held(name, f0=120, glide=1, scale=1.0):
    """`scale` moves the formants, as a shorter vocal tract does."""
    return soxr.resample(synthetic.vowel(f0 / scale, name=name, glide=glide, pause=0)[0], scale, 1)


@pytest.fixture
def discover(tmp_path):
    def cluster(sounds, voiced, unvoiced, pause=0.3):
        samples, which = synthetic.utterance(sounds, pause)
        soundfile.write(tmp_path / "vowels.wav", samples, RATE)
        settings = {"voiced_clusters": voiced, "unvoiced_clusters": unvoiced}
        track = pat_tools.cluster(
            samples, RATE, model=pat_tools.train(tmp_path / "vowels.wav", settings=settings)
        )
        counted = (praat_pitch(samples, RATE) > 0) & (which >= 0)
        return track.cluster[counted], which[counted], samples, counted

    return cluster


@pytest.mark.parametrize(("f0", "glide", "pause"), [(120, 7, 0.3), (140, 12, 0), (260, 12, 0.3)])
def test_two_vowels_on_a_rising_pitch_are_two_clusters(discover, f0, glide, pause):
    """Section 3.3."""
    found, truth, *_ = discover([held(name, f0, glide) for name in "au"], 4, 3, pause)
    assert len(set(found)) == 2
    assert purity(found, truth) > 0.98


def test_five_vowels_are_five_clusters_and_purer_than_k_means(discover):
    found, truth, samples, counted = discover([held(name, 230, 12) for name in "aeiou"], 5, 2)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, 200), 400)[::160]
    power = np.abs(fft.rfft(frames * np.hanning(400), 512)) ** 2
    mfccs = fft.dct(np.log(power @ mel.filter_bank(fft.rfftfreq(512, 1 / RATE), 40)))[counted, 1:13]
    assert len(set(found)) == 5
    assert purity(found, truth) > max(0.98, purity(KMeans(5, random_state=0).fit_predict(mfccs), truth))


def test_loudness_makes_no_cluster(discover):
    found, truth, *_ = discover([held("a"), 0.15 * held("i"), 0.15 * held("a"), held("i")], 4, 2)
    assert len(set(found)) == 2
    assert purity(found, truth % 2) > 0.98


def test_a_file_for_each_vowel(tmp_path):
    """The mean of a recording is not taken for its microphone where it holds one sound."""
    for name in "aeiou":
        soundfile.write(tmp_path / f"{name}.wav", synthetic.vowel(120, name=name)[0], RATE)
    model = pat_tools.train(tmp_path, settings={"voiced_clusters": 5, "unvoiced_clusters": 2})
    assert {pat_tools.cluster(path, model=model).cluster[70] for path in tmp_path.iterdir()} == set(range(5))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_five_labelled_vowels_serve_another_speaker_in_noise(tmp_path, preset):
    """Section 3.4."""
    samples, which = synthetic.utterance([held(name, 110, 2) for name in "aeiou"])
    soundfile.write(tmp_path / "first.wav", samples, RATE)
    save_labels(tmp_path / "first.txt", which, "aeiou")
    settings = {"voiced_clusters": 5, "unvoiced_clusters": 0}
    model = pat_tools.train(tmp_path / "first.wav", supervised=True, preset=preset, settings=settings)
    assert model.phones == tuple("aeiou")
    assert purity(pat_tools.cluster(samples, RATE, model=model).cluster[which >= 0], which[which >= 0]) > 0.95

    samples, which = synthetic.utterance([held(name, 135, 2, 1.05) for name in "aeiou"])
    noisy = samples + at_snr(np.random.default_rng(1).normal(size=len(samples)), samples, 10)
    track, truth = pat_tools.cluster(noisy, RATE, model=model), praat_pitch(samples, RATE)
    counted = (which >= 0) & (truth > 0)
    assert np.mean(np.abs(track.f0[counted] / truth[counted] - 1) < 0.03) > 0.95
    if preset == "default":
        assert np.mean(track.cluster[counted] == which[counted]) > 0.75


def test_clusters_do_not_flicker_and_hold_every_voiced_frame(speech):
    track = pat_tools.cluster(speech, RATE)
    assert chains.runs(track.cluster)[1][1:-1].min() >= 3
    assert len(set(track.cluster)) > 12
    assert track.cluster[track.f0 > 0].max() < pat_tools.load_model().settings.voiced_clusters
    np.testing.assert_array_equal(track.f0, pat_tools.pitch(speech, RATE).f0)


def test_level_offset_and_rate_change_nothing(speech):
    plain, quiet = pat_tools.cluster(speech, RATE), pat_tools.cluster(speech / 100 + 0.1, RATE)
    assert np.mean(quiet.cluster == plain.cluster) > 0.995
    loud = plain.gain_db > -50
    np.testing.assert_allclose(quiet.gain_db[loud], plain.gain_db[loud] - 40, atol=0.01)
    assert (
        np.mean(pat_tools.cluster(soxr.resample(speech, RATE, 44100), 44100).cluster == plain.cluster) > 0.9
    )


@pytest.mark.parametrize("line", ["tilted", "narrow"])
def test_another_microphone_keeps_most_clusters(speech, line):
    other = (
        (signal.lfilter([1, -0.8], 1, speech), RATE)
        if line == "tilted"
        else (soxr.resample(speech, 2, 1), 8000)
    )
    plain = pat_tools.cluster(speech, RATE)
    assert np.mean((pat_tools.cluster(*other).cluster == plain.cluster)[plain.f0 > 0]) > 0.6


def test_gain_is_in_dbfs():
    tone = 0.1 * np.sin(2 * np.pi * 200 * np.arange(RATE) / RATE)
    assert pat_tools.cluster(tone, RATE).gain_db[50] == pytest.approx(-23.01, abs=0.05)


def test_pieces_leave_no_seam(speech, monkeypatch):
    whole = pat_tools.cluster(speech, RATE).cluster
    monkeypatch.setattr(hmm, "PIECE", 77)
    np.testing.assert_array_equal(pat_tools.cluster(speech, RATE).cluster, whole)


def test_pauses_and_a_louder_speaker_elsewhere_change_little(speech):
    samples = speech + np.random.default_rng(0).normal(0, 1e-4, len(speech))
    samples, pause = samples[: 500 * 160], np.random.default_rng(1).normal(0, 1e-4, 60 * RATE)
    alone = pat_tools.cluster(samples, RATE).cluster[:500]
    among = pat_tools.cluster(np.concatenate([samples, pause, 20 * samples]), RATE).cluster
    assert np.mean(among[:500] == alone) > 0.93
    assert np.mean(among[6500:7000] == alone) > 0.93
