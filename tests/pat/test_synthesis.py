import numpy as np
import parselmouth
import pytest
import soxr
from pesq import pesq
from pystoi import stoi
from scipy import signal

import pat_tools
from pat_tools.dsp.signal import stft
from pat_tools.dsp.signal.stream import from_array
from pat_tools.pat.enhance import enhancer
from pat_tools.pat.tube import reconstruction
from pat_tools.pat.tube.observation import observe
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.vocoder import harmonics
from scripts import synthetic
from scripts.signals import at_snr, praat_pitch, rms, save_f0

RATE = 16000
WAYS = {
    "z": {},
    "mu": {"mode": "mu"},
    "enhance": {"mode": "enhance"},
    "generated": {"phase": "generated"},
    "mu, shifted": {"mode": "mu", "pitch_shift": -3},
    "enhance, shifted": {"mode": "enhance", "pitch_shift": 3},
}
every_way = pytest.mark.parametrize("options", WAYS.values(), ids=WAYS)


def synth(samples, rate=RATE, **options):
    return pat_tools.synthesize(samples, rate, **options).samples.astype(float)


def decibels(samples, reference):
    return 20 * np.log10(rms(samples) / rms(reference))


def formants(samples):
    """The first two of a synthetic vowel, by Praat."""
    track = parselmouth.Sound(samples, RATE).to_formant_burg(max_number_of_formants=3, maximum_formant=3000)
    return np.median([[track.get_value_at_time(n, t) for n in (1, 2)] for t in np.arange(0.4, 1, 0.02)], 0)


@pytest.fixture(scope="module")
def paper(example):
    return pat_tools.train(example, preset="paper")


@every_way
@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_rate_length_level_and_bandwidth_are_kept(speech, options, rate):
    samples = signal.resample_poly(speech, rate // 50, RATE // 50)[: 3 * rate + 17]
    samples = samples + 0.1 * np.abs(samples) * np.random.default_rng(0).normal(size=len(samples))
    output = pat_tools.synthesize(samples, rate, **options)
    assert (output.rate, len(output.samples)) == (rate, len(samples))
    assert abs(decibels(output.samples, samples)) < 0.5
    top = signal.butter(6, 0.9, "highpass", output="sos")
    assert abs(decibels(signal.sosfilt(top, output.samples), signal.sosfilt(top, samples))) < 6


def test_mu_adds_no_band_that_the_recording_lacks(speech):
    samples = soxr.resample(soxr.resample(speech, 2, 1), 1, 2)
    output = synth(samples, mode="mu")
    assert decibels(signal.sosfilt(signal.butter(12, 0.65, "highpass", output="sos"), output), output) < -60


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({}, 4.0),
        ({"phase": "generated"}, 2.7),
        ({"mode": "mu", "self_train": True}, 2.0),
        ({"mode": "enhance"}, 4.3),
    ],
)
def test_quality(speech, options, least):
    assert pesq(RATE, speech, synth(speech, **options), "wb") > least


def test_z_is_aligned_and_is_not_a_copy(speech):
    assert -25 < decibels(synth(speech) - speech, speech) < -12
    vowel = synthetic.vowel(200)[0]
    between = 0.1 * np.sin(2 * np.pi * 2070 * np.arange(len(vowel)) / RATE)  # no harmonic is near
    assert (synth(vowel + between) @ between) / (between @ between) < 0.85


def test_the_refit_recovers_known_harmonics_and_noise():
    time, amplitudes = np.arange(2 * RATE) / RATE, 1 / np.arange(1, 11)
    samples = amplitudes @ np.cos(2 * np.pi * np.outer(np.arange(1, 11), 237 * time))
    stream = from_array(samples + np.random.default_rng(0).normal(0, 0.05, len(time)), RATE)
    transform = harmonics.transform(RATE)
    power = np.abs(transform.analyse(next(transform.pieces(stream, 0)))[5:-5] * stream.level) ** 2
    envelope = harmonics.fit(power, np.full(len(power), 237 / transform.spacing))
    found = np.sqrt(2 * (envelope.power * envelope.spacing).mean(axis=0)[1:11] / (3 / 16))
    np.testing.assert_allclose(found, amplitudes, rtol=0.03)
    assert envelope.aperiodic[:, 1:4].mean() < 0.01
    assert envelope.aperiodic[:, 15:30].mean() > 0.6


@pytest.mark.parametrize(("f0", "steps"), [(120, 4), (120, 12), (230, -7), (160, -12), (60, 7)])
def test_a_shift_moves_the_pitch_and_not_the_formants(f0, steps):
    samples, truth = synthetic.vowel(f0, name="e", glide=2)
    output, inside = synth(samples, pitch_shift=steps), synthetic.steady(truth, 5) & (truth > 0)
    errors = 12 * np.log2((praat_pitch(output, RATE)[inside] + 1e-9) / truth[inside]) - steps
    assert np.abs(errors).max() < 0.2
    spoken_so = synthetic.vowel(f0 * 2 ** (steps / 12), name="e", glide=2)[0]
    np.testing.assert_allclose(formants(output), formants(spoken_so), rtol=0.125)


def test_a_very_high_voice_is_shifted():
    output = synth(synthetic.vowel(800)[0], pitch_shift=-7)
    assert praat_pitch(output, RATE)[70] == pytest.approx(800 * 2 ** (-7 / 12), rel=0.02)


@every_way
def test_drift_below_hearing_changes_nothing(speech, options):
    drifting = speech + 0.5 * np.cos(2 * np.pi * np.arange(len(speech)) / len(speech) * 5)
    plain, output = synth(speech, **options), synth(drifting, **options)
    assert abs(decibels(output, plain)) < 0.2
    generated = {"phase", "pitch_shift"} & set(options)  # then one frame of voicing moves all later pulses
    assert stoi(plain, output, RATE) > (0.95 if generated else 0.97)


def test_a_very_low_voice_keeps_its_pulses():
    output = synth(synthetic.vowel(100)[0], pitch_shift=-15)
    pitch = parselmouth.Sound(output, RATE).to_pitch_ac(pitch_floor=30).get_value_at_time(0.7)
    assert pitch == pytest.approx(100 * 2 ** (-15 / 12), rel=0.02)


def test_an_edited_track_sets_pitch_and_voicing(tmp_path):
    whisper = signal.lfilter([0.01], [1, -1.6, 0.9], np.random.default_rng(0).normal(size=RATE // 2))
    samples = np.concatenate([synthetic.vowel(120, pause=0)[0], whisper])
    wanted = np.concatenate([np.linspace(100, 200, 50), np.zeros(50), np.full(51, 150)])
    save_f0(tmp_path / "edit.csv", wanted)
    found = praat_pitch(synth(samples, pitch=tmp_path / "edit.csv"), RATE)
    inside = synthetic.steady(wanted, 4)
    np.testing.assert_allclose(found[4:-4][inside[4:-4]], wanted[4:-4][inside[4:-4]], rtol=0.03)


def test_unvoiced_input_stays_unvoiced():
    output = synth(np.random.default_rng(0).normal(0, 0.1, 4 * RATE), pitch_shift=-24)
    assert not praat_pitch(output, RATE).any()
    assert signal.correlate(output, output)[len(output) + 20 :].max() < 0.1 * (output @ output)


@every_way
@pytest.mark.parametrize(
    "samples", [np.zeros(RATE), np.full(50, 0.3), np.zeros(1)], ids=["zeros", "DC", "one"]
)
def test_silence_gives_silence(options, samples):
    np.testing.assert_array_equal(synth(samples, **options), np.zeros(len(samples)))


@every_way
def test_loud_speech_is_not_clipped_and_gets_no_dc(speech, options):
    samples = speech * 0.99 / np.abs(speech).max()
    output = synth(samples, **options)
    assert np.abs(output).max() < 0.999
    assert (np.abs(output) > 0.99).mean() < 1e-3
    assert abs(output.mean()) < 2e-3
    assert decibels(output, samples) > -1.5


@every_way
def test_pieces_leave_no_seam(speech, options, monkeypatch):
    samples = soxr.resample(np.tile(speech, 2), RATE, 11025)
    samples += np.random.default_rng(0).normal(0, 0.003, len(samples))
    whole = synth(samples, 11025, **options)
    monkeypatch.setattr(stft, "CELLS_IN_A_PIECE", 7000)
    monkeypatch.setattr(enhancer, "PIECE", 200)
    assert decibels(synth(samples, 11025, **options) - whole, whole) < -50


def test_speech_from_clusters_alone_is_intelligible_by_stoi(speech):
    track = pat_tools.cluster(speech, RATE)
    output, rate = pat_tools.Synthesizer().speak(track)
    assert rate == RATE
    assert stoi(speech, np.pad(output, (0, 1))[: len(speech)], RATE) > 0.7
    assert abs(decibels(output, speech)) < 0.3


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_enhancement_removes_noise(speech, rate):
    clean = soxr.resample(speech, RATE, rate)
    noisy = clean + at_snr(np.random.default_rng(0).normal(size=len(clean)), clean, 5)
    output = synth(noisy, rate, mode="enhance")
    assert decibels(output - clean, clean) < -12
    assert stoi(clean, output, rate) > stoi(clean, noisy, rate)


def test_enhancement_keeps_a_quiet_speaker_after_a_loud_one(speech):
    clean = np.r_[speech, speech / 30] / 2
    noisy = clean + at_snr(np.random.default_rng(0).normal(size=len(clean)), clean[len(speech) :], 25)
    assert decibels((synth(noisy, mode="enhance") - clean)[len(speech) :], clean[len(speech) :]) < -20


def test_enhancement_keeps_a_held_vowel_with_no_pause():
    samples = synthetic.vowel(140, 4, pause=0)[0]
    assert decibels(synth(samples, mode="enhance") - samples, samples) < -20


def test_the_papers_reconstructions_equal_dense_formulas(paper, speech):
    """Eq. 26 and 27, with the posterior worked out in all N dimensions."""
    recording = Recording(from_array(speech, RATE))
    decoded = paper.tracker.decode(recording, paper.settings.pitch_range)
    found = reconstruction.infer(paper, recording, decoded.tubes, decoded.f0)
    (observation,) = observe(paper.settings, recording)
    tube = observation.adapted(paper.tube)
    for frame in np.flatnonzero(decoded.voiced)[5::40]:
        c, f0, at = decoded.tubes[frame], decoded.f0[frame], slice(frame, frame + 1)
        gamma = paper.basis.matrices[round((69 + 12 * np.log2(f0 / 440) - 35) / 0.15)]
        mean, covariance = (part[c] for part in tube.prior)
        pull = gamma.T @ np.linalg.solve(
            gamma @ covariance @ gamma.T + np.diag(tube.noise_scale[c] * tube.noise),
            observation.spectra[frame] - gamma @ mean,
        )
        z, a = mean + covariance @ pull, tube.gain_mean[c] + tube.gain_variance[c] * tube.envelope[c] @ pull
        rendered = reconstruction.render(paper, found.envelopes[at], decoded.f0[at])[0]
        np.testing.assert_allclose(rendered, np.maximum(gamma @ z, 0), atol=1e-5)
        rendered = reconstruction.render_means(paper, decoded.tubes[at], decoded.f0[at], found.power[at])[0]
        np.testing.assert_allclose(rendered, np.maximum(a * gamma @ tube.envelope[c], 0), atol=1e-5)


def test_a_paper_model_serves_wideband_speech(paper, speech):
    high = signal.butter(6, 0.6, "highpass", output="sos")
    for options, least in ({}, 0.95), ({"mode": "mu"}, 0.8), ({"pitch_shift": 2}, 0.7):
        output = synth(speech, model=paper, **options)
        assert stoi(speech, output, RATE) > least
        assert abs(decibels(signal.sosfilt(high, output), signal.sosfilt(high, speech))) < 4
    spoken = pat_tools.Synthesizer(paper).speak(pat_tools.cluster(speech, RATE, model=paper)).samples
    assert stoi(speech, np.pad(spoken, (0, 1))[: len(speech)], RATE) > 0.7
    assert abs(decibels(spoken, speech)) < 0.5


def test_the_paper_preset_enhances_by_resynthesis():
    clean = synthetic.vowel(130, rate=8000, glide=3, pause=0.4)[0]
    noisy = clean + at_snr(np.random.default_rng(0).normal(size=len(clean)), clean, 5)
    assert decibels(synth(noisy, 8000, preset="paper", mode="enhance") - clean, clean) < -10
