import json
from pathlib import Path

import numpy as np
import parselmouth
import pytest
import soundfile
from parselmouth.praat import call

from scripts import synthetic
from scripts.signals import save_labels


def tier_at(path, tier, times):
    grid = parselmouth.Data.read(str(path))
    return [
        call(grid, "Get label of interval", tier, call(grid, "Get interval at time", tier, t)) for t in times
    ]


@pytest.fixture
def labelled(tmp_path):
    """Two recordings of three vowels, whose labels spell them differently."""
    (tmp_path / "corpus").mkdir()
    for stem, f0, names in ("one", 110, ["AA1", "IY0", "=u"]), ("two", 150, ["aa", "IY1", "=u"]):
        samples, which = synthetic.utterance(
            [synthetic.vowel(f0, 0.5, name=name, pause=0)[0] for name in "aiu"]
        )
        soundfile.write(tmp_path / f"corpus/{stem}.wav", samples, 16000)
        save_labels(tmp_path / f"corpus/{stem}.txt", which, names)


def test_frames_and_the_textgrid_agree(run, example, speech):
    done = run("pat-cluster", example)
    assert list(done.rows[0]) == ["file", "time", "cluster", "f0", "gain_db", "label", "model"]
    assert len(done.rows) == len(speech) // 160 + 1
    assert {row["label"] for row in done.rows} == {""}
    run("pat-cluster", example, "--format", "textgrid", "--out-dir", "out")
    found = tier_at("out/synthetic-john.clusters.TextGrid", 1, done.column("time"))
    assert found == [row["cluster"] for row in done.rows]


def test_textgrids_do_not_share_a_file(run, vowels):
    assert "--out-dir" in run("pat-cluster", "vowels", "--format", "textgrid", status=2).err


@pytest.mark.parametrize("flags", ["", "--self-train", "--preset paper"])
@pytest.mark.parametrize("length", [1, 8000])
def test_silence(run, flags, length):
    soundfile.write("silence.wav", np.zeros(length), 16000)
    done = run("pat-cluster", "silence.wav", *flags.split())
    assert not done.column("f0").any()
    assert done.column("gain_db").tolist() == [-120] * (length // 160 + 1)
    if not flags:
        run("pat-synth", "--params", "-", "-o", "out.wav", stdin=done.out)
        assert not soundfile.read("out.wav")[0].any()


@pytest.mark.parametrize("flags", ["", "--from-scratch", "--preset paper --iterations 1"])
def test_supervised_clusters_are_named(run, labelled, flags):
    run("pat-train", "corpus", "--supervised", *flags.split(), "-o", "pat.h5")
    assert json.loads(run("pat-info", "pat.h5", "--json").out)["training"]["phones"] == [
        "=u",
        "AA",
        "IY",
        "sil",
    ]
    rows = run("pat-cluster", "corpus/two.wav", "-m", "pat.h5").rows
    assert [rows[frame]["label"] for frame in (10, 55, 135, 215)] == ["sil", "AA", "IY", "'=u"]
    run("pat-cluster", "corpus/two.wav", "-m", "pat.h5", "-o", "two.TextGrid")
    assert tier_at("two.TextGrid", 2, [0.1, 0.55, 2.15]) == ["sil", "AA", "=u"]


def test_labels_from_elsewhere_and_their_faults(run, labelled):
    Path("labels").mkdir()
    Path("corpus/one.txt").rename("labels/one.txt")
    assert (
        "one.wav: found no phone labels"
        in run("pat-train", "corpus", "--supervised", "-o", "pat.h5", status=1).err
    )
    Path("corpus/two.txt").rename("labels/two.txt")
    flags = "corpus", "--supervised", "--labels", "labels"
    assert "3 voiced phones" in run("pat-train", *flags, "--voiced-clusters", 2, "-o", "pat.h5", status=1).err
    assert "also an input" in run("pat-train", *flags, "-o", "labels/one.txt", status=2).err
    assert "--supervised" in run("pat-train", "corpus", "--labels", "labels", "-o", "pat.h5", status=2).err
    assert not Path("pat.h5").exists()
    assert run("pat-train", *flags, "-j", 1).out == run("pat-train", *flags, "-j", 2).out


def test_continuing_on_little_speech_loses_no_phone(run, labelled):
    run("pat-train", "corpus", "--supervised", "-o", "first.h5")
    samples, which = synthetic.utterance([synthetic.vowel(130, 0.5, name="i", pause=0)[0]])
    soundfile.write("more.wav", samples, 16000)
    save_labels(Path("more.txt"), which, ["iy"])
    flags = "more.wav", "--init", "first.h5", "-o", "second.h5"
    run("pat-train", *flags, "--supervised")
    rows = run("pat-cluster", "corpus/two.wav", "-m", "second.h5").rows
    assert [rows[frame]["label"] for frame in (55, 135, 215)] == ["AA", "IY", "'=u"]
    assert "--supervised" in run("pat-train", *flags, status=2).err
    save_labels(Path("more.txt"), which, ["ZH"])
    assert "lacks the phones ZH" in run("pat-train", *flags, "--supervised", status=1).err


def test_continuing_keeps_the_clusters_that_new_speech_does_not_use(run, vowels, example):
    run("pat-train", example, "-o", "first.h5")
    run("pat-train", "vowels/a.wav", "--init", "first.h5", "-o", "second.h5")
    first, second = (
        set(run("pat-cluster", example, "-m", model).column("cluster")) for model in ("first.h5", "second.h5")
    )
    assert len(second) > 0.8 * len(first)
    soundfile.write("silence.wav", np.zeros(16000), 16000)
    assert (
        "need at least" in run("pat-train", "silence.wav", "--init", "first.h5", "-o", "x.h5", status=1).err
    )
