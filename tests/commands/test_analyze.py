"""pat-analyze, and the edits of pat-synth that need files."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import parselmouth
import pytest
import soundfile
from parselmouth.praat import call

import pat_tools
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.formats.labels import textgrid
from scripts.signals import praat_pitch


def samples_of(path):
    return soundfile.read(path, dtype="int16")[0]


def test_both_formats_and_a_pipe_hold_what_python_gives(run, example):
    run("pat-analyze", example, "-o", "a.params.h5")
    run("pat-analyze", example, "-o", "a.npz")
    piped = run("pat-analyze", example).out
    assert piped == Path("a.params.h5").read_bytes()
    with h5py.File("a.params.h5") as file, np.load("a.npz") as archive:
        for name, wanted in vars(pat_tools.analyze(example)).items():
            for found in file[name][()], archive[name], getattr(pat_tools.load_parameters("a.npz"), name):
                np.testing.assert_array_equal(found, wanted)
    spoken = run("pat-synth", "--params", "-", stdin=piped).out
    assert spoken == run("pat-synth", "--params", "a.npz").out
    assert len(spoken) == 44 + 2 * soundfile.info(example).frames


def test_a_corpus_goes_through_folders(run, vowels):
    run("pat-analyze", vowels, "--out-dir", "params", "-j", 2)
    run("pat-synth", "--params", "params", "--tempo", 1, "--tempo", 2, "--out-dir", "out", "-j", 2)
    assert soundfile.info("out/high/u.tempo2.wav").frames == pytest.approx(
        soundfile.info(vowels / "high/u.wav").frames / 2, abs=1
    )
    assert len(list(Path("out").rglob("*.wav"))) == 8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: {"rate": None}, "no rate or fs or sr"),
        (lambda p: {"time": None}, "frame_period"),
        (lambda p: {"time": p.time * 1000}, "in seconds"),
        (lambda p: {"envelope": np.log(p.envelope)}, "not logarithms"),
        (lambda p: {"envelope": p.envelope.T}, "shape"),
        (lambda p: {"aperiodicity": p.aperiodicity * np.nan}, "from 0 to 1"),
        (lambda p: {"f0": p.log_f0}, "outside 20"),
        (lambda p: {"f0": np.array([{}])}, "Python objects"),
    ],
)
def test_wrong_arrays_are_named(run, speech, change, cause):
    found = pat_tools.analyze(speech[:16000], 16000)
    np.savez(
        "bad.npz", **{name: each for name, each in (vars(found) | change(found)).items() if each is not None}
    )
    run("pat-synth", "--params", "bad.npz", "-o", "out.wav", status=1, says=cause)
    assert not Path("out.wav").exists()


def test_models_and_parameters_do_not_replace_each_other(run, example):
    shutil.copy(Path(__file__).parents[1] / "released/format1/gmm.h5", "model.h5")
    run("pat-analyze", example, "-o", "model.h5", status=2, says="holds a model")
    for _ in range(2):
        run("pat-analyze", example, "-o", "a.h5")
    run("gmm-train", example, "-o", "a.h5", status=2, says="would be replaced")
    Path("cut.h5").write_bytes(Path("a.h5").read_bytes()[:100_000])
    run("pat-synth", "--params", "cut.h5", status=1, says="damaged")


def test_repeated_values_make_a_continuum(run, vowels):
    flags = "--pitch-shift", -2, "--pitch-shift", 0.5, "--formant-shift", 1.1, "--tempo", 1, "--tempo", 0.5
    run("pat-synth", vowels / "i.wav", *flags, "-o", "one.wav", status=2, says="4 outputs; use --out-dir")
    run("pat-synth", vowels / "i.wav", *flags, "--out-dir", "out")
    names = [f"i.pitch-shift{shift}.tempo{tempo}.wav" for shift in ("+0.5", "-2") for tempo in (0.5, 1)]
    assert sorted(each.name for each in Path("out").glob("*.wav")) == names
    alone = run(
        "pat-synth", vowels / "i.wav", "--pitch-shift", -2, "--formant-shift", 1.1, "--tempo", 0.5
    ).out
    assert Path("out", names[2]).read_bytes() == alone


@pytest.mark.parametrize("save", ["Save as text file", "Save as short text file"])
def test_a_duration_tier_is_as_praat_reads_it(run, example, speech, save):
    tier = call("Create DurationTier", "slow", 0, len(speech) / 16000)
    for time, factor in (1, 1), (1.5, 2.5), (2.5, 0.5), (3, 1):
        call(tier, "Add point", time, factor)
    call(tier, save, str(Path("slow.DurationTier").resolve()))
    run("pat-synth", example, "--duration", "slow.DurationTier", "-o", "slow.wav")
    result = soundfile.read("slow.wav")[0]
    assert len(result) / 16000 == pytest.approx(
        call(tier, "Get target duration", 0, len(speech) / 16000), abs=1e-3
    )
    assert np.corrcoef(result[:15000], speech[:15000])[0, 1] > 0.99
    run("pat-synth", example, "--duration", "0.8", status=2, says="--tempo")


@pytest.mark.parametrize(
    "flags", [["--pitch-shift", 3], ["--tempo", 0.5, "--formant-shift", 1.1], ["--mode", "enhance"]]
)
@pytest.mark.parametrize("kind", ["TextGrid", "Kaldi"])
def test_splicing_leaves_the_rest_to_the_bit(run, speech, flags, kind):
    soundfile.write("a.wav", (3 * speech + 0.01).clip(-1, 1), 16000)
    parts = Segments(np.array([0.2, 1, 1.5]), np.array([0.6, 1.5, 2]), ["skip", "edit", "edit too"])
    Path("TextGrid").write_bytes(textgrid.encode({"words": parts}, len(speech) / 16000))
    Path("Kaldi").write_text("two a 1.4 2\none a 1 1.5\n")
    match = ["--match", "^edit"] * (kind == "TextGrid")
    run("pat-synth", "a.wav", "--segments", kind, *match, "--splice", *flags, "-o", "b.wav")
    before, after, rest = samples_of("a.wav"), samples_of("b.wav"), len(speech) - 32000
    assert len(after) - len(before) == 16000 * ("--tempo" in flags)
    np.testing.assert_array_equal(after[:16000], before[:16000])
    np.testing.assert_array_equal(after[-rest:], before[-rest:])
    assert not np.array_equal(after[16000:32000], before[16000:32000])
    if "--pitch-shift" in flags:
        old, new = (praat_pitch(each / 2**15, 16000)[103:197] for each in (before, after))
        assert np.median(12 * np.log2(new[old * new > 0] / old[old * new > 0])) == pytest.approx(3, abs=0.1)


def test_match_picks_the_parts_that_are_written(run, example):
    parts = Segments(np.array([0.2, 1.0]), np.array([0.6, 1.5]), ["skip", "keep"])
    Path("a.TextGrid").write_bytes(
        textgrid.encode({"words": parts}, parselmouth.Sound(str(example)).duration)
    )
    run(
        "pat-synth",
        example,
        "--segments",
        "a.TextGrid",
        "--match",
        "keep",
        "--tempo",
        0.5,
        "--out-dir",
        "out",
    )
    assert [(each.name, soundfile.info(each).duration) for each in Path("out").glob("*.wav")] == [
        ("synthetic-john.0002.wav", 1)
    ]


def test_parameters_pair_with_the_tracks_of_their_recordings(run, vowels):
    run("pat-analyze", vowels, "--out-dir", "params")
    files = "--params", "params/a.params.h5", "--params", "params/high/u.params.h5"
    run("pat-synth", *files, "--pitch", vowels, "--pitch-shift", 12, "--out-dir", "out")
    for stem, f0 in {"a": 100, "u": 210}.items():
        found = praat_pitch(soundfile.read(f"out/{stem}.wav")[0], 16000)
        assert np.median(found[found > 0]) == pytest.approx(2 * f0, rel=0.1)
