"""The built-in model on signals whose pitch is known."""

import numpy as np
import parselmouth
import pytest
import soundfile
import soxr
from scipy import signal

from pat_tools import Clusterer, pitch
from pat_tools.dsp import kernel
from pat_tools.dsp.levels import noise
from pat_tools.dsp.signal import stream
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.pat.pitch import path
from scripts import synthetic
from scripts.signals import at_snr

RATE = 16000


def wrong(f0, truth, tolerance=0.03):
    """The share of frames, away from the edges of voicing, with the wrong voicing or pitch."""
    return (np.abs(f0 - truth) > tolerance * truth)[synthetic.steady(truth)].mean()


def hum(length, mains, harmonics):
    time = np.arange(length) / RATE
    return sum(np.sin(2 * np.pi * mains * n * time + n) / n for n in range(1, harmonics + 1))


@pytest.mark.parametrize("f0", [52, 70, 110, 220, 350, 550, 750, 970])
@pytest.mark.parametrize("band", ["full", "telephone"])
def test_voices_from_50_to_1000_hz(f0, band):
    # docs/pitch.md states the limit: without its low harmonics, a voice is sure only from 60 Hz.
    samples, truth = synthetic.vowel(max(f0, 60) if band == "telephone" else f0, glide=0.5)
    if band == "telephone":
        samples = synthetic.telephone(samples, RATE)
    assert wrong(pitch(samples, RATE).f0, truth) < 0.03


@pytest.mark.parametrize("f0", [101.3, 187.7, 333.3])
def test_pitch_is_finer_than_the_grid(f0):
    samples, truth = synthetic.vowel(f0, glide=2)
    cents = 1200 * np.log2(pitch(samples, RATE).f0[30:-30] / truth[30:-30])
    assert np.sqrt(np.mean(cents**2)) < 7  # rounding to the grid alone would give 14


@pytest.mark.parametrize("f0", [100, 120, 240])
@pytest.mark.parametrize("seconds", [0.3, 12])
def test_a_held_vowel_with_no_pause_is_a_voice(f0, seconds):
    samples, truth = synthetic.vowel(f0, seconds, pause=0)
    assert wrong(pitch(samples, RATE).f0, truth) < 0.01


@pytest.mark.parametrize("f0", [100, 150, 220, 440])
def test_a_pure_tone(f0):
    np.testing.assert_allclose(
        pitch(np.sin(2 * np.pi * f0 * np.arange(RATE) / RATE), RATE).f0[10:-10], f0, rtol=0.01
    )


@pytest.mark.parametrize("name", "ai")
@pytest.mark.parametrize(
    ("f0", "limits"),
    [
        (1100, {}),
        (1400, {}),
        (620, {"fmax": 600}),
        (700, {"fmax": 600}),
        (440, {"fmax": 300}),
        (90, {"fmin": 100}),
    ],
)
def test_a_voice_past_a_limit_is_unvoiced(f0, limits, name):
    samples, truth = synthetic.vowel(f0, name=name)
    track = pitch(samples, RATE, **limits)
    assert not track.f0[synthetic.steady(truth)].any()
    assert track.voicing[synthetic.steady(truth)].max() <= 0.5


def test_given_voicing_gets_a_pitch_within_the_limits():
    samples, truth = synthetic.vowel(440)
    f0 = pitch(samples, RATE, fmax=300, voicing=truth).f0
    assert np.array_equal(f0 > 0, truth > 0) and f0.max() <= 300


def test_a_speakers_range_is_no_wall(run, tmp_path):
    (tmp_path / "corpus/man").mkdir(parents=True)
    for number, f0 in enumerate([100, 104, 108, 112, 116] * 4 + [304]):
        soundfile.write(tmp_path / f"corpus/man/{number:02}.wav", synthetic.vowel(f0, glide=1)[0], RATE)
    rows = run("pat-pitch", tmp_path / "corpus", "--speakers", "folders").rows
    raised = np.array([float(row["f0"]) for row in rows if row["file"].endswith("20.wav")])
    assert wrong(raised, synthetic.vowel(304, glide=1)[1]) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_half_a_second_of_speech_in_a_minute_of_room_noise(speech, seed):
    word = speech[RATE // 2 : RATE]
    room = signal.lfilter([1], [1, -0.97], np.random.default_rng(seed).standard_normal(60 * RATE))
    room = at_snr(room + at_snr(hum(len(room), 60, 6), room, 6), word, 38)
    room[30 * RATE : 30 * RATE + len(word)] += word
    voiced = np.flatnonzero(pitch(room, RATE).f0)
    assert len(voiced) > 20 and 2998 <= voiced.min() <= voiced.max() <= 3052


@pytest.mark.parametrize(("f0", "depth", "speed"), [(120, 3, 4), (220, 1, 6), (500, 2, 7)])
def test_quick_swings_are_followed(f0, depth, speed):
    time = np.arange(2 * RATE) / RATE
    truth = f0 * 2 ** (depth / 12 * np.sin(2 * np.pi * speed * time))
    samples = sum(np.sin(2 * np.pi * n * np.cumsum(truth) / RATE) / n for n in range(1, 7))
    cents = 1200 * np.log2(pitch(samples, RATE).f0[10:190] / truth[::160][10:190])
    assert np.abs(cents).mean() < 5 * depth


def test_a_hop_may_be_a_fraction(run, tmp_path):
    soundfile.write(tmp_path / "a.wav", synthetic.vowel(200, 20, rate=22050)[0], 22050)
    time = run("pat-pitch", tmp_path / "a.wav", "--hop", "256/22050").column("time")
    np.testing.assert_allclose(
        time, np.arange(soundfile.info(tmp_path / "a.wav").frames // 256 + 1) * 256 / 22050, atol=1e-6
    )


def test_clipping():
    samples, truth = synthetic.vowel(130, glide=4)
    assert wrong(pitch(np.clip(20 * samples, -1, 1), RATE).f0, truth) < 0.01


@pytest.mark.parametrize("mains", [50, 60])
@pytest.mark.parametrize("harmonics", [1, 8])
def test_no_voicing_from_hum(mains, harmonics):
    samples, truth = synthetic.vowel(170, glide=4, pause=6)
    buzz = at_snr(hum(len(samples), mains, harmonics), samples[truth.repeat(160)[: len(samples)] > 0], 15)
    assert wrong(pitch(samples + buzz, RATE).f0, truth) < 0.01
    assert (pitch(buzz, RATE).f0 > 0).mean() < 0.01


@pytest.mark.parametrize("mains", [100, 120])
def test_no_voicing_from_buzz_in_long_pauses(speech, mains):
    padded = np.pad(speech, 5 * RATE)
    f0 = pitch(padded + at_snr(hum(len(padded), mains, 12), speech, 12), RATE).f0
    assert (np.r_[f0[:500], f0[-500:]] > 0).mean() < 0.02


def test_a_quiet_speaker_beside_a_loud_one(speech):
    alone = pitch(speech, RATE).f0
    assert wrong(pitch(np.r_[speech / 30, speech], RATE).f0[: len(alone)], alone) < 0.05


def test_rumble(speech):
    rumble = at_snr(np.sin(2 * np.pi * 15 * np.arange(len(speech)) / RATE), speech, -10)
    assert wrong(pitch(speech + rumble, RATE).f0, pitch(speech, RATE).f0) < 0.05


def test_noise_alone_is_unvoiced():
    white = np.random.default_rng(0).standard_normal(10 * RATE)
    assert not pitch(white, RATE).f0.any()
    assert (pitch(np.cumsum(white), RATE).f0 > 0).mean() < 0.01


def test_noise_that_starts_midway(speech):
    twice = np.tile(speech, 2)
    white = at_snr(np.random.default_rng(0).standard_normal(len(twice)), twice, 5)
    white[: len(speech)] = 0
    assert wrong(pitch(twice + white, RATE).f0, pitch(twice, RATE).f0, 0.2) < 0.03


def test_the_noise_floor_follows_a_step_and_ignores_bursts_and_digital_silence():
    floor = np.r_[np.full(60, 1.0), np.full(60, 5.0)][:, None]
    cells = floor.copy()
    cells[10:20], cells[30:33], cells[80:90] = 30, 0, 30
    np.testing.assert_array_equal(noise.floor()(cells), np.minimum(floor, cells))


@pytest.mark.parametrize("preset", [None, "paper"])
def test_a_noise_file_is_used(preset, tmp_path):
    samples, truth = synthetic.vowel(150, glide=4, pause=0)
    white = at_snr(np.random.default_rng(0).standard_normal(3 * RATE), samples, 5)
    soundfile.write(tmp_path / "noise.wav", white[RATE:], RATE, "FLOAT")
    told = pitch(samples + white[:RATE], RATE, preset=preset, noise=tmp_path / "noise.wav")
    assert wrong(told.f0, truth) < 0.03
    assert not np.array_equal(told.f0, pitch(samples + white[:RATE], RATE, preset=preset).f0)


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.parametrize(
    "samples",
    [np.zeros(8000), np.full(8000, 0.3), np.ones(1), np.sin(np.arange(100.0))],
    ids=["silence", "DC", "one sample", "shorter than a window"],
)
def test_nothing_to_track(samples, preset):
    track = pitch(samples, RATE, preset=preset)
    assert track.f0.tolist() == [0] * (len(samples) // 160 + 1)
    assert np.isfinite([track.voicing, track.energy_db]).all()


@pytest.mark.parametrize(("gain", "offset"), [(1e-4, 0), (3e4, 0), (0.1, 0.5)])
def test_level_and_dc_change_only_the_energy(speech, gain, offset):
    plain, changed = pitch(speech, RATE), pitch(gain * speech + offset, RATE)
    np.testing.assert_allclose(changed.f0, plain.f0, rtol=2e-3)
    loud = plain.energy_db > -35
    np.testing.assert_allclose((changed.energy_db - plain.energy_db)[loud], 20 * np.log10(gain), atol=0.01)


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 96000])
def test_any_rate_gives_the_same_pitch_at_the_same_times(speech, rate):
    plain, changed = pitch(speech, RATE).f0, pitch(soxr.resample(speech, RATE, rate), rate).f0
    assert (np.abs(changed - plain) > 0.002 * plain).mean() < 0.01


def test_a_hop_of_no_whole_samples_does_not_drift():
    samples, truth = synthetic.vowel(200, 20, rate=11025, glide=12)
    track = pitch(samples, 11025, hop=0.0073)
    assert len(track.f0) == int(len(samples) / 11025 / 0.0073) + 1
    assert wrong(track.f0, Contour(np.arange(len(truth)) / 100, truth).at(track.time), 0.01) < 0.005


def test_blocks_leave_no_seams(speech, monkeypatch):
    rng = np.random.default_rng(0)
    long = np.concatenate([rng.uniform(0.2, 1) * speech[rng.integers(999) :] for _ in range(12)])
    long += 0.01 * rng.standard_normal(len(long))
    monkeypatch.setattr(path, "PIECE", 100_000)
    whole = pitch(long, RATE)
    monkeypatch.setattr(path, "PIECE", 430)
    monkeypatch.setattr(stream, "BLOCK_SAMPLES", 3 * RATE)
    cut = pitch(long, RATE)
    np.testing.assert_allclose(cut.f0, whole.f0, rtol=1e-4)
    np.testing.assert_allclose(cut.voicing, whole.voicing, atol=2e-3)
    np.testing.assert_allclose(cut.energy_db, whole.energy_db, atol=1e-3)


def test_compiled_and_interpreted_kernels_write_the_same_bytes(example, tmp_path, monkeypatch):
    for name, limit in ("compiled", 0), ("interpreted", np.inf):
        monkeypatch.setattr(kernel, "INTERPRETED_ELEMENTS", limit)
        Clusterer().write(example, output=tmp_path / name)
    assert (tmp_path / "compiled").read_bytes() == (tmp_path / "interpreted").read_bytes()


@pytest.mark.parametrize("options", [{}, {"self_train": True}, {"preset": "paper"}], ids=str)
def test_speech_agrees_with_praat(speech, options):
    praat = parselmouth.Sound(speech, RATE).to_pitch_ac(0.01)
    track = pitch(speech, RATE, **options)
    theirs = Contour(praat.xs(), praat.selected_array["frequency"]).at(track.time)
    both = (theirs > 0) & (track.f0 > 0)
    assert both.sum() > 0.85 * (theirs > 0).sum()
    assert (np.abs(track.f0[both] / theirs[both] - 1) < 0.05).mean() > 0.92


def test_pitch_stays_within_the_limits(speech):
    f0 = pitch(speech, RATE, fmin=100, fmax=104).f0
    assert 100 <= f0[f0 > 0].min() <= f0.max() <= 104


@pytest.mark.parametrize("name", "ai")
@pytest.mark.parametrize("hertz", [80, 120, 200, 300])
def test_a_held_vowel_keeps_its_pitch_to_the_last_frame(hertz, name):
    f0 = pitch(synthetic.vowel(hertz, name=name)[0], RATE).f0
    assert f0[-1] == 0
    assert f0[f0 > 0][-1] == pytest.approx(hertz, rel=0.01)
