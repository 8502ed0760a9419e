"""Segments, summaries, and what Praat and Kaldi read."""

import io
import subprocess
import sys
from pathlib import Path

import kaldi_native_fbank
import kaldiio
import numpy as np
import parselmouth
import pytest
import soundfile
import soxr
from parselmouth.praat import call

import pat_tools
from scripts import synthetic

SPANS = {"one": (0.513, 1.8), "=two": (3.2, 4.607)}


@pytest.fixture
def talk(run, speech):
    """talk.wav, with Kaldi's `segments` and a talk.TextGrid from Praat."""
    soundfile.write("talk.wav", speech, 16000)
    Path("wav.scp").write_text("rec talk.wav\n")
    Path("segments").write_text(
        "".join(f"{name} rec {start} {end}\n" for name, (start, end) in SPANS.items())
    )
    grid = call(parselmouth.Sound("talk.wav"), "To TextGrid", "notes turns", "")
    for number, (name, span) in enumerate(SPANS.items(), 1):
        for edge in span:
            call(grid, "Insert boundary", 2, edge)
        call(grid, "Set interval text", 2, 2 * number, name)
    grid.save("talk.TextGrid")


KALDI = ("--list", "wav.scp", "--segments", "segments")
PRAAT = ("talk.wav", "--segments", "talk.TextGrid", "--segment-tier", "turns")


def inside(time):
    return np.any([(time >= start) & (time <= end) for start, end in SPANS.values()], axis=0)


@pytest.mark.parametrize("command", [["pat-pitch"], ["pat-pitch", "--hop", "0.007"], ["pat-cluster"]])
def test_frames_keep_the_recordings_times(run, talk, command):
    whole = run(*command, "talk.wav")
    kept = inside(whole.column("time"))
    assert run(*command, *PRAAT).rows == [row for row, own in zip(whole.rows, kept, strict=True) if own]
    kaldi = run(*command, *KALDI)
    assert kaldi.column("time") == pytest.approx(whole.column("time")[kept])
    assert np.mean(np.isclose(kaldi.column("f0"), whole.column("f0")[kept], rtol=0.01)) > 0.97
    assert {row["file"] for row in kaldi.rows} == {"one", "'=two"}


def test_the_summary_has_the_quartiles_of_the_frames(run, talk):
    track = pat_tools.pitch("talk.wav")
    rows = run("pat-pitch", "talk.wav", "--segments", ".", "--tier", "2", "--summary").rows
    rows += run("pat-pitch", "talk.wav", "--summary").rows
    assert [row["label"] for row in rows] == ["one", "'=two", ""]
    for row, (start, end) in zip(rows, [*SPANS.values(), (0, 99)], strict=True):
        f0 = track.f0[(track.time >= start - 1e-9) & (track.time < end - 1e-9)]
        expected = [*np.percentile(f0[f0 > 0], [50, 25, 75]), np.mean(f0 > 0)]
        assert [float(row[name]) for name in ("median", "q1", "q3", "voiced_share")] == pytest.approx(
            expected, abs=0.006
        )
    soundfile.write("hush.wav", np.zeros(800), 16000)
    assert run("pat-pitch", "hush.wav", "--summary").out.endswith(
        b"hush.wav,,0.0000,0.0500,NA,NA,NA,0.000,NA\n"
    )


@pytest.mark.parametrize("source", ["talk.wav", "talk.flac", "talk.mp3", "talk.ogg", "cat talk.wav |"])
def test_a_segment_is_the_same_as_a_file_cut_to_it(run, talk, speech, source):
    if not source.endswith(("wav", "|")):
        soundfile.write(source, speech, 16000)
    Path("wav.scp").write_text(f"rec {source}\n")
    run("pat-synth", *KALDI, "--allow-commands", "--out-dir", "out")
    samples = soundfile.read("talk.wav" if "|" in source else source)[0]
    for name, (start, end) in SPANS.items():
        expected = pat_tools.synthesize(samples[round(start * 16000) : round(end * 16000)], 16000).samples
        assert soundfile.read(f"out/{name}.wav")[0] == pytest.approx(expected, abs=2e-3)


def test_trainers_scores_and_alignment_take_segments(run, talk):
    Path("talk.txt").write_text("0.0\t2.5\tearly\n2.5\t5.1\tlate\n")
    Path("phones.ctm").write_text("one 1 0.0 1.28 x\n=two 1 0.0 1.4 y\n")
    for labels, phones in {"talk.txt": {"early", "late"}, "phones.ctm": {"x", "y"}}.items():
        run("lsp-train", *KALDI, "--labels", labels, "-o", "v.h5")
        facts = pat_tools.model_info("v.h5")["training"]
        assert (set(facts["phones"]) - {"sil"}, facts["seconds"]) == (phones, 2.69)
    Path("utt2spk").write_text("one anna\n=two ben\n")
    run("gmm-train", *KALDI, "--speakers", "utt2spk", "--components", 2, "--out-dir", "models")
    best = [
        (row["file"], row["model"])
        for row in run("gmm-score", *PRAAT, "-m", "models").rows
        if row["rank"] == "1"
    ]
    assert best == [("talk.wav:0.513-1.800", "anna"), ("talk.wav:3.200-4.607", "ben")]
    run("pat-pitch", "talk.wav", "-o", "talk.f0.csv")
    run("pat-synth", *PRAAT, "--pitch", "talk.f0.csv", "--out-dir", "out")
    assert sorted(path.name for path in Path("out").glob("*.wav")) == ["talk.0001.wav", "talk.0002.wav"]


def test_aligned_segments_serve_as_their_labels(run, talk):
    Path("text").write_text("one we measured every vowel twice\n")
    Path("segments").write_text("one rec 0.1 2.1\n")
    run("lsp-align", *KALDI, "--text", "text", "--out-dir", "labels")
    grid = parselmouth.read("labels/one.TextGrid")
    assert call(grid, "Get label of interval", 1, call(grid, "Get interval at time", 1, 1.75)) == "twice"
    run("lsp-train", *KALDI, "--labels", "labels", "-o", "v.h5")
    assert "AY" in pat_tools.model_info("v.h5")["training"]["phones"]


def test_the_segments_textgrid_is_not_replaced(run, talk):
    flags = "talk.wav", "--segments", ".", "--tier", 2, "-o", "talk.TextGrid"
    assert "also an input" in run("pat-cluster", *flags, status=2).err


def test_bad_segments_are_named_and_the_rest_finish(run, talk):
    Path("segments").write_text("fine rec 1 -1\nlate rec 9 10\nlong rec 1 6\nlost other 0 1\n")
    done = run("pat-pitch", *KALDI, "--summary", status=1)
    assert [line.split(": ")[1] for line in done.err.splitlines()] == ["late", "long", "lost"]
    assert [(row["file"], row["end"]) for row in done.rows] == [("fine", "5.1369")]
    for text, cause in {
        "a rec 2 1": "before its end",
        "a rec 1\nb rec 1 2": "line 1",
        "a rec 0 1\na rec 1 2": "twice",
        "": "neither",
    }.items():
        Path("segments").write_text(text)
        assert cause in run("pat-pitch", *KALDI, status=1).err
    assert "1 'notes', 2 'turns'" in run("pat-pitch", *PRAAT[:3], status=1).err
    Path("segments").write_text("../up rec 0 1\n")
    assert "outside" in run("pat-pitch", *KALDI, "--out-dir", "out", status=2).err


def test_segments_as_a_spreadsheet_saves_them(run, talk):
    expected = run("pat-pitch", *KALDI).out
    Path("segments").write_text(
        'My turns\r\nutt;rec;start;end\r\none;rec;0,513;1,8;\r\n;;;\r\n"=two";rec;3,2;4,607\r\n', "utf-16"
    )
    assert run("pat-pitch", *KALDI).out == expected


def test_praat_reads_the_pitch_tier_and_the_segments_clusters(run, talk):
    run("pat-pitch", "talk.wav", "-o", "talk.PitchTier")
    tier, track = parselmouth.read("talk.PitchTier"), pat_tools.pitch("talk.wav")
    points = [
        [call(tier, f"Get {each}", n + 1) for each in ("time from index", "value at index")]
        for n in range(call(tier, "Get number of points"))
    ]
    assert points == pytest.approx(np.column_stack([track.time, track.f0])[track.f0 > 0], abs=0.006)
    assert call(tier, "Get end time") == pytest.approx(soundfile.info("talk.wav").duration)
    run("pat-cluster", *KALDI, "--format", "textgrid", "--out-dir", "out")
    grid = parselmouth.read("out/=two.clusters.TextGrid")
    assert [call(grid, "Get label of interval", 1, 1), call(grid, "Get end time of interval", 1, 1)] == [
        "",
        3.2,
    ]


@pytest.mark.parametrize("form", ["text", "short text"])
def test_a_pitch_tier_from_praat_is_spoken(run, talk, form):
    tier = call("Create PitchTier", "rise", 0, 5)
    for time, hertz in (1, 100), (4, 190):
        call(tier, "Add point", time, hertz)
    call(tier, f"Save as {form} file", str(Path("rise.PitchTier").absolute()))
    done = run("pat-pitch", "-", stdin=run("pat-synth", "talk.wav", "--pitch", "rise.PitchTier").out)
    time, f0 = done.column("time"), done.column("f0")
    assert np.median(np.abs(f0 / np.interp(time, [1, 4], [100, 190]) - 1)[f0 > 0]) < 0.005
    assert np.mean((f0 > 0) == (pat_tools.pitch("talk.wav").f0 > 0)) > 0.93


def test_slips_of_the_hand_get_the_right_hint(run, talk):
    assert "--out-dir" in run("pat-pitch", "talk.wav", "-o", "pitch/", status=2).err
    assert "in seconds" in run("pat-pitch", "talk.wav", "--hop", 5, status=2).err
    assert "--pitch-shift" in run("pat-synth", "talk.wav", "--pitch", 4, status=2).err


def kaldi_frames(samples, rate):
    options = kaldi_native_fbank.MfccOptions()
    options.frame_opts.samp_freq = rate
    mfcc = kaldi_native_fbank.OnlineMfcc(options)
    mfcc.accept_waveform(rate, samples.tolist())
    mfcc.input_finished()
    return mfcc.num_frames_ready


def test_archives_are_on_kaldis_frames(run, talk):
    Path("in").mkdir()
    signals = {
        "a b": (16000, 399),
        "c": (16000, 400),
        "d": (8000, 11111),
        "e": (22050, 30000),
        "f": (44100, 61000),
    }
    glide, truth = synthetic.vowel(150, glide=12)
    for name, (rate, length) in signals.items():
        soundfile.write(f"in/{name}.wav", soxr.resample(glide, 16000, rate)[:length], rate)
    run("pat-pitch", "in", "-o", "pitch.ark", "-j", 2)
    run("pat-pitch", "in", "--format", "ark", "--out-dir", "out")
    Path("joined.scp").write_text("".join(path.read_text() for path in sorted(Path("out").glob("*.scp"))))
    piped = dict(kaldiio.load_ark(io.BytesIO(run("pat-pitch", "in", "--format", "ark").out)))
    for found in kaldiio.load_scp("pitch.scp"), kaldiio.load_scp("joined.scp"), piped:
        assert {key: len(rows) for key, rows in found.items()} == {
            name.replace(" ", "_"): kaldi_frames(*soundfile.read(f"in/{name}.wav")) for name in signals
        }
        centres = (np.arange(40, 90) * 220 + 551 / 2) / 22050
        assert found["e"][40:90, 0] == pytest.approx(
            np.interp(centres, np.arange(len(truth)) / 100, truth), rel=0.004
        )
    run("pat-pitch", *KALDI, "-o", "parts.ark")
    assert [len(rows) for rows in kaldiio.load_scp("parts.scp").values()] == [
        kaldi_frames(np.zeros(round((end - start) * 16000)), 16000) for start, end in SPANS.values()
    ]
    assert "both have the key" in run("pat-pitch", "in/c.wav", "in/c.wav", "--format", "ark", status=2).err
    assert "also an input" in run("pat-pitch", "--list", "wav.scp", "-o", "wav.ark", status=2).err


def test_a_speakers_range_counts_where_the_octave_is_in_doubt(run):
    """In one recording the odd harmonics fade in, so that it starts an octave above the others."""
    Path("ben").mkdir()
    for n in range(1, 40):
        soundfile.write(f"ben/{n}.wav", synthetic.vowel(80 + n)[0], 16000)
    phase, fade = 2 * np.pi * np.cumsum(np.linspace(120, 135, 64000)) / 16000, np.geomspace(0.005, 1, 64000)
    samples = sum(np.sin(n * phase) / n * fade ** (n % 2) for n in range(1, 20))
    soundfile.write(
        "ben/0.wav", np.pad(samples, 4000) / 3 + np.random.default_rng(0).normal(0, 0.003, 72000), 16000
    )
    ranged, free = (
        (run("pat-pitch", "ben", *flags).column("f0") > 220).sum()
        for flags in (["--speakers", "folders"], [])
    )
    assert 100 < ranged < free - 5


def test_the_corpus_recipe_has_nothing_to_do_the_second_time(run, example):
    for who in "john", "ljspeech":
        Path("my corpus", who).mkdir(parents=True)
        for n, part in enumerate(np.array_split(soundfile.read(example.with_stem(f"synthetic-{who}"))[0], 2)):
            soundfile.write(f"my corpus/{who}/take {n}.wav", part, 16000)
    Path("corpus").symlink_to("my corpus")
    recipe = example.parents[2] / "scripts/corpus.mk"
    command = [
        "make",
        "-j2",
        "-f",
        recipe,
        "CORPUS=corpus",
        "VOICE=ljspeech",
        f"BIN={Path(sys.executable).parent}/",
        "GMM_FLAGS=--components 4",
    ]

    def make(*flags):
        return subprocess.run([*command, *flags], capture_output=True, text=True, check=True).stdout

    make()
    best = [
        line.split(",")[1]
        for line in Path("results/scores.csv").read_text().splitlines()
        if line.endswith(",1")
    ]
    assert best == ["ljspeech"] * 4
    assert len(list(Path("results/pitch").rglob("*.f0.csv"))) == 4
    assert "Nothing to be done" in make()
    make("--question")
    Path("corpus/john/take 1.wav").rename("corpus/john/take 2.wav")
    assert "lsp-normalize" in (again := make()) and "lsp-train" not in again
    assert [path.name for path in sorted(Path("results/normalized/john").iterdir())] == [
        "take 0.wav",
        "take 2.wav",
    ]
