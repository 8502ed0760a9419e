import io
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

import pat_tools
from pat_tools.api.common import models
from pat_tools.formats import store
from scripts import synthetic
from scripts.signals import praat_pitch, rms

PRESETS = "default", "paper"


@pytest.fixture(scope="module")
def home(example, tmp_path_factory):
    """`a/john.wav` and `b/ljspeech.wav`, labelled by their clusters, and the latter's voices."""
    root = tmp_path_factory.mktemp("voices")
    for folder, name in {"a": "john", "b": "ljspeech"}.items():
        (root / folder).mkdir()
        soundfile.write(
            path := root / folder / f"{name}.wav", *soundfile.read(example.with_stem(f"synthetic-{name}"))
        )
        found = pat_tools.cluster(path).segments
        rows = zip(found.starts, found.ends, found.labels, strict=True)
        path.with_suffix(".txt").write_text(
            "".join(f"{a:.3f}\t{b:.3f}\tɕ{int(n) // 3}\n" for a, b, n in rows)
        )
    for preset in PRESETS:
        pat_tools.train_voice(root / "b", output=root / f"{preset}.h5", preset=preset)
    return root


def audio(done):
    return soundfile.read(io.BytesIO(done.out))


def semitones(samples, rate):
    f0 = praat_pitch(samples, rate)
    return 12 * np.log2(np.median(f0[f0 > 0]))


@pytest.mark.parametrize("flags", [[], ["--no-labels"]])
@pytest.mark.parametrize(("preset", "rate"), [("default", 16000), ("paper", 8000)])
def test_the_output_has_the_voices_pitch_and_scores_as_the_voice(run, home, speech, preset, rate, flags):
    samples, own_rate = audio(run("lsp-normalize", home / "a", "-m", home / f"{preset}.h5", *flags))
    assert (own_rate, len(samples)) == (rate, round(len(speech) * rate / 16000))
    assert rms(samples) == pytest.approx(rms(speech), rel=0.15)
    own, wanted = (
        np.median(f0[f0 > 0])
        for f0 in (pat_tools.pitch(samples, rate).f0, pat_tools.pitch(home / "b/ljspeech.wav").f0)
    )
    assert abs(12 * np.log2(own / wanted)) < 0.25
    judges = {
        name: pat_tools.train_speaker(home / name, preset=preset, settings={"components": 4}) for name in "ab"
    }
    before, after = (
        pat_tools.score(x, judges, r, against="a")[1].llr for x, r in ((speech, 16000), (samples, rate))
    )
    assert before < -3 and after > 1


def test_the_paper_leaves_unvoiced_speech_untouched(home, speech):
    noise = np.diff(np.random.default_rng(0).normal(0, 0.02, 8001))
    samples = np.concatenate([soxr.resample(speech, 16000, 8000), noise])
    result = pat_tools.normalize(samples, home / "paper.h5", 8000, no_labels=True).samples
    assert result[-7000:] == pytest.approx(noise[-7000:], abs=1e-3)


def test_speakers_keep_one_utterance_above_another(run, home):
    Path("anna").mkdir()
    for f0 in 100, 126:
        soundfile.write(f"anna/{f0}.wav", synthetic.vowel(f0, glide=1)[0], 16000)
    for flags, gap in {"": 0, "--speakers folders": 4, "--keep-pitch": 4}.items():
        run("lsp-normalize", "anna", "-m", home / "default.h5", "--out-dir", "out", *flags.split())
        low, high = (semitones(*soundfile.read(f"out/{f0}.wav")) for f0 in (100, 126))
        assert high - low == pytest.approx(gap, abs=0.15)
    assert low == pytest.approx(semitones(*soundfile.read("anna/100.wav")), abs=0.05)


def test_a_run_says_when_labels_are_missing_or_foreign(run, home):
    shutil.copytree(home / "a", "in")
    shutil.copy("in/john.wav", "in/bare.wav")
    flags = "-m", home / "default.h5", "--out-dir", "out"
    run("lsp-normalize", "in", *flags, says="in/bare.wav: found no phone labels")
    assert Path("out/john.wav").read_bytes() != (bare := Path("out/bare.wav").read_bytes())
    run("lsp-train", "in", "-o", "partly.h5", says="in/bare.wav: found no phone labels")
    run("lsp-train", "in/bare.wav", "-o", "alone.h5")
    run("lsp-normalize", "in/john.wav", "-m", "alone.h5", says="trained without phone labels")
    Path("in/john.txt").write_text(Path("in/john.txt").read_text().replace("ɕ", "ʒ"))
    run("lsp-normalize", "in/john.wav", *flags, says="not the voice's")
    assert Path("out/john.wav").read_bytes() == bare


@pytest.mark.parametrize("preset", PRESETS)
def test_odd_inputs_come_out_whole_and_unclipped(home, speech, preset):
    normalizer, time = pat_tools.Normalizer(home / f"{preset}.h5", no_labels=True), np.arange(16000) / 16000
    inputs = {
        "one sample": speech[:1],
        "under a window": speech[8000:8100],
        "silence": 0 * time,
        "noise": np.random.default_rng(0).normal(0, 0.1, 16000),
        "hot": speech * 0.99 / np.abs(speech).max(),
        "gaps": np.concatenate(
            [speech[:9000], 0 * time, 0 * time + 0.3, np.sin(3000 * time) / 2, speech[9000:]]
        ),
        "glide": synthetic.vowel(170, glide=36)[0],
    }
    for name, samples in inputs.items():
        result, rate = normalizer(samples, 16000)
        assert len(result) == max(round(len(samples) * rate / 16000), 1), name
        assert np.abs(result).max() < 1 and abs(result.mean()) < 1e-3, name
        assert result.any() == (name not in ("one sample", "silence")), name


@pytest.mark.parametrize("preset", PRESETS)
def test_level_rate_and_pieces_do_not_matter(home, speech, preset, monkeypatch):
    normalizer = pat_tools.Normalizer(home / f"{preset}.h5", no_labels=True)
    expected = normalizer(speech / 4, 16000).samples
    quiet = normalizer(speech / 400 + 0.01, 16000).samples * 100
    for other in quiet, normalizer(soxr.resample(speech / 4, 16000, 44100), 44100).samples:
        envelopes = [
            np.abs(x[: len(x) // 400 * 400]).reshape(-1, 400).mean(axis=1) for x in (other, expected)
        ]
        assert rms(np.subtract(*envelopes)) < 0.15 * rms(envelopes[1])
    monkeypatch.setattr("pat_tools.lsp.analysis.PIECE", 150)
    assert rms(normalizer(speech / 4, 16000).samples - expected) < 0.01 * rms(expected)


def test_a_voice_is_bounded_and_the_same_for_any_jobs(run, home):
    flags = "--set", "frames=300", "--set", "seconds=10"
    few, many = (run("lsp-train", *[home / "b"] * count, *flags, "-j", 2).out for count in (3, 12))
    assert len(many) < 1.02 * len(few)
    assert many == run("lsp-train", *[home / "b"] * 12, *flags, "-j", 1).out
    assert audio(run("lsp-normalize", home / "a", "-m", "-", stdin=many))[0].any()


def test_refusals(run, home, speech):
    soundfile.write("word.wav", speech[:5000], 16000)
    assert "a voice needs 0.5 s" in run("lsp-train", "word.wav", status=1).err
    assert "kind 'pat'" in run("lsp-normalize", "word.wav", "-m", models.BUILT_IN, status=1).err
    assert (
        "not for that method"
        in run("lsp-normalize", "word.wav", "-m", home / "default.h5", "--preset", "paper", status=2).err
    )
    assert "no phone labels" in run("lsp-train", home / "b", "--labels", home / "a", status=1).err
    shutil.copytree(home / "a", "a")
    assert "also an input" in run("lsp-train", "a", "-o", "a/john.txt", status=2).err


@pytest.mark.parametrize("preset", PRESETS)
def test_a_voice_with_any_array_missing_or_wild_is_refused(home, preset, tmp_path):
    stored = store.read(home / f"{preset}.h5")
    for name, array in stored.parts.arrays.items():
        rest = {key: each for key, each in stored.parts.arrays.items() if key != name}
        for arrays in rest, rest | {name: array + 1e9}, rest | {name: array[..., None]}:
            (tmp_path / "bad.h5").write_bytes(
                store.encode(replace(stored, parts=replace(stored.parts, arrays=arrays)))
            )
            with pytest.raises(pat_tools.PatError, match="damaged"):
                models.load("voice", tmp_path / "bad.h5")


def decibels(samples):
    return 20 * np.log10(rms(samples) + 1e-10)


@pytest.mark.parametrize("preset", PRESETS)
def test_each_stretch_and_each_pause_keeps_its_level(home, speech, preset):
    hiss = soxr.resample(np.random.default_rng(0).normal(0, 1e-4, 18000), 6000, 16000)
    parts = [speech, 0 * hiss, speech / 32, hiss, speech / 4, 10 * hiss]
    samples, rate = pat_tools.normalize(np.concatenate(parts), home / f"{preset}.h5", 16000)
    found = np.split(soxr.resample(samples, rate, 16000), np.cumsum(list(map(len, parts)))[:-1])
    before, after = ([decibels(each[1600:-1600]) for each in own] for own in (parts, found))
    assert np.delete(after, 1) == pytest.approx(np.delete(before, 1), abs=1)
    assert after[1] < -96


@pytest.mark.parametrize("margin", [0, 4000])
def test_a_very_high_vowel_keeps_its_level_and_gains_no_click(home, margin):
    vowel = synthetic.vowel(800, glide=1, pause=0)[0] / 10
    samples = pat_tools.normalize(np.pad(vowel, margin), home / "default.h5", 16000).samples
    middle = samples[len(samples) // 3 : -len(samples) // 3]
    assert decibels(middle) == pytest.approx(decibels(vowel), abs=1)
    assert np.abs(samples).max() < 2 * np.abs(middle).max()


def test_speech_that_is_cut_in_a_vowel_ends_without_a_click(home):
    speech = soundfile.read(home / "b/ljspeech.wav")[0]
    loudest = 16000 + np.convolve(speech[16000:] ** 2, np.ones(1600), "same").argmax()
    for end in range(loudest, loudest + 240, 13):
        cut = signal.lfilter([0.1], [1, -0.9], speech[:end])  # muffled, so that its top is raised far
        samples = pat_tools.normalize(cut, home / "default.h5", 16000).samples
        assert np.abs(samples[-16:]).max() < 1.5 * np.abs(samples[-1600:-16]).max()


@pytest.fixture
def dialogue(home):
    """A man and then a woman, each twice over, and the sample at which she starts."""
    first, second = (np.tile(soundfile.read(home / name)[0], 2) for name in ("a/john.wav", "b/ljspeech.wav"))
    soundfile.write("talk.wav", np.append(first, second), 16000)
    return len(first)


# With three seconds of each, the change is placed only to about half a second.
@pytest.mark.parametrize(("seconds", "tolerance"), [(3, 1.5), (60, 0.7)])
def test_speakers_who_are_not_named_are_found_and_get_one_pitch(run, home, dialogue, seconds, tolerance):
    whole, dialogue = np.split(soundfile.read("talk.wav")[0], [dialogue]), min(dialogue, 16000 * seconds)
    soundfile.write("talk.wav", np.append(whole[0][:dialogue], whole[1][: 16000 * seconds]), 16000)
    before = [semitones(each, 16000) for each in np.split(soundfile.read("talk.wav")[0], [dialogue])]
    samples, rate = audio(run("lsp-normalize", "talk.wav", "-m", home / "default.h5"))
    assert before[1] - before[0] > 6
    assert [semitones(each, rate) for each in np.split(samples, [dialogue])] == pytest.approx(
        [semitones(whole[1], 16000)] * 2, abs=tolerance
    )


@pytest.mark.parametrize("speakers", [[], ["--speakers", "utt2spk"]])
def test_splice_gives_one_file_in_which_only_the_segments_change(run, home, dialogue, speakers):
    start = dialogue / 16000
    Path("segments").write_text(f"his talk 0 4\nhers talk {start} {start + 4}\n")
    Path("utt2spk").write_text("his john\nhers linda\n")
    flags = "-m", home / "default.h5", "--segments", "segments", "--splice", *speakers
    (samples, rate), original = audio(run("lsp-normalize", "talk.wav", *flags)), soundfile.read("talk.wav")[0]
    for rest in slice(4 * rate, dialogue), slice(dialogue + 4 * rate, None):
        assert np.array_equal(samples[rest], original[rest])
    his, hers = (semitones(samples[at : at + 4 * rate], rate) for at in (0, dialogue))
    assert his == pytest.approx(hers, abs=1)


def test_splice_needs_segments_and_follows_a_voice_of_another_rate(run, home, dialogue):
    flags = "talk.wav", "-m", home / "paper.h5", "--splice"
    run("lsp-normalize", *flags, status=2, says="needs --segments")
    Path("segments").write_text("his talk 0 2\n")
    samples, rate = audio(run("lsp-normalize", *flags, "--segments", "segments"))
    original = soxr.resample(soundfile.read("talk.wav")[0], 16000, rate)
    assert samples[2 * rate :] == pytest.approx(original[2 * rate :], abs=1e-3)
