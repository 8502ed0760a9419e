import io
import json
import wave
from pathlib import Path

import numpy as np
import pytest
import soundfile

from scripts import synthetic
from scripts.signals import at_snr, rms


def test_a_pipeline_cleans_and_tracks(run, vowels):
    samples, truth = synthetic.vowel(150, rate=44100)
    noisy = samples + at_snr(np.random.default_rng(0).normal(size=len(samples)), samples, 5)
    soundfile.write("noisy.flac", np.column_stack([noisy, noisy]) / 2, 44100)
    cleaned = run("pat-synth", "-", "--mode", "enhance", stdin=Path("noisy.flac").read_bytes()).out
    with wave.open(io.BytesIO(cleaned)) as file:
        assert file.getparams()[:4] == (1, 2, 44100, len(samples))
    assert rms(2 * soundfile.read(io.BytesIO(cleaned))[0] - samples) < 0.15 * rms(samples)
    assert run("pat-pitch", "-", stdin=cleaned).column("f0")[70] == pytest.approx(truth[70], rel=0.01)


def test_a_given_noise_is_removed_from_under_a_vowel_with_no_pause(run):
    samples, rng = synthetic.vowel(200, 2, pause=0)[0], np.random.default_rng(0)
    soundfile.write("noise.wav", rng.normal(0, 0.05, 24000), 16000)
    soundfile.write("noisy.wav", samples + rng.normal(0, 0.05, len(samples)), 16000)
    run("pat-synth", "noisy.wav", "--mode", "enhance", "--noise", "noise.wav", "-o", "clean.wav")
    assert rms(soundfile.read("clean.wav")[0] - samples) < 0.025


def test_quiet_precise_audio_keeps_its_bits(run, speech):
    soundfile.write("quiet.wav", speech[:-1] / 3000, 16000, "FLOAT")
    run("pat-synth", "quiet.wav", "-o", "out.wav")
    assert soundfile.info("out.wav").subtype == "PCM_24"
    assert rms(3000 * soundfile.read("out.wav")[0] - speech[:-1]) < 0.25 * rms(speech)


def test_an_edited_track_from_pat_pitch(run, vowels):
    rows = run("pat-pitch", "vowels").rows
    lines = [f"{row['file']};{row['time']};{180 * (row['f0'] != '0')}" for row in rows]
    Path("flat.csv").write_text("\n".join(["file;time;f0", *lines]))
    run("pat-synth", "vowels", "--pitch", "flat.csv", "--pitch-shift", 12, "--out-dir", "out")
    f0 = run("pat-pitch", "out").column("f0")
    assert np.mean(np.abs(f0[f0 > 0] - 360) < 4) > 0.95
    assert (f0 > 0).sum() > 380


def test_out_dir_inside_the_corpus_and_any_number_of_jobs(run, vowels):
    results = []
    for jobs in 1, 2:
        run("pat-synth", "vowels", "--phase", "generated", "--out-dir", "vowels/out", "-j", jobs)
        results.append({str(path): path.read_bytes() for path in Path("vowels/out").rglob("*.wav")})
    assert results[0] == results[1]
    assert sorted(results[0]) == [f"vowels/out/{stem}.wav" for stem in ("a", "high/e", "high/u", "i")]


def test_speech_from_pat_clusters_output(run, example, speech):
    spoken = run("pat-synth", "--params", "-", stdin=run("pat-cluster", example).out).out
    samples, rate = soundfile.read(io.BytesIO(spoken))
    assert rate == 16000
    assert abs(len(samples) - len(speech)) <= 80
    assert rms(samples) == pytest.approx(rms(speech), rel=0.05)
    before, after = run("pat-pitch", example).column("f0"), run("pat-pitch", "-", stdin=spoken).column("f0")
    assert np.mean(np.abs(after - before)[before > 0] < 0.05 * before[before > 0]) > 0.85


def test_params_of_many_recordings_and_of_another_model(run, vowels):
    run("pat-train", "vowels", "--voiced-clusters", 4, "--unvoiced-clusters", 2, "-o", "pat.h5")
    run("pat-cluster", vowels, "-m", "pat.h5", "-o", "all.csv")
    assert "--out-dir" in run("pat-synth", "--params", "all.csv", "-m", "pat.h5", status=2).err
    run("pat-synth", "--params", "all.csv", "-m", "pat.h5", "--out-dir", "out")
    assert run("pat-pitch", "out/high/e.wav").column("f0")[70] == pytest.approx(280, rel=0.02)
    fingerprint = json.loads(run("pat-info", "pat.h5", "--json").out)["fingerprint"]
    assert fingerprint in run("pat-synth", "--params", "all.csv", "--out-dir", "other", status=1).err
    assert not Path("other").exists()


def test_the_enhancer_learns_from_clean_copies(run, example, speech):
    """It is scored on another voice, in another stretch of the noise: a whistle that comes and goes."""
    rng = np.random.default_rng(0)

    def noisy(clean):
        gate = (rng.random(len(clean) // 2000 + 1) < 0.5).repeat(2000)[: len(clean)]
        return clean + 0.05 * gate * np.sin(np.arange(len(clean)) * 0.9) + rng.normal(0, 0.003, len(clean))

    for folder in "noisy", "clean":
        Path(folder).mkdir()
    unseen = soundfile.read(example.with_name("synthetic-ljspeech.flac"))[0]
    soundfile.write("clean/a.flac", speech, 16000)
    soundfile.write("noisy/a.wav", noisy(speech), 16000)
    soundfile.write("unseen.wav", noisy(unseen), 16000)
    run("pat-train", "noisy", "--clean", "clean", "--keep-tube", "-o", "pat.h5")
    before, after = (
        rms(
            soundfile.read(io.BytesIO(run("pat-synth", "unseen.wav", "--mode", "enhance", *model).out))[0]
            - unseen
        )
        for model in ([], ["-m", "pat.h5"])
    )
    assert after < 0.9 * before
    assert run("pat-pitch", "noisy", "-m", "pat.h5").out == run("pat-pitch", "noisy").out
    soundfile.write("clean/a.flac", speech[1:], 16000)
    assert "rate and length" in run("pat-train", "noisy", "--clean", "clean", "-o", "pat.h5", status=1).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("vowels", "--out-dir"),
        ("vowels --out-dir vowels", "also an input"),
        ("vowels/a.wav -o vowels/a.wav", "also an input"),
        ("vowels/a.wav --pitch vowels/a.f0.csv -o vowels/a.f0.csv", "also an input"),
        ("vowels/a.wav --pitch-shift 2 --phase original", "original phase"),
        ("vowels/a.wav -o a.flac", "is WAV"),
        ("vowels/a.wav --pitch-shift nan", "semitones"),
        ("vowels/a.wav --params a.csv", "one or the other"),
        ("--params a.csv --mode enhance", "--mode mu"),
        ("--params a.csv --self-train", "no audio"),
    ],
)
def test_wrong_usage(run, vowels, arguments, cause):
    assert cause in run("pat-synth", *arguments.split(), status=2).err


def test_a_track_that_does_not_fit_is_refused(run, vowels, example):
    failed = run("pat-synth", example, "--pitch", "vowels/a.f0.csv", "-o", "out.wav", status=1)
    assert "the track runs from" in failed.err
    assert not Path("out.wav").exists()
