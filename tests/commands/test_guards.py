"""No output replaces what a user cannot make again."""

import os
import shutil
import subprocess
from pathlib import Path

import h5py
import pytest
import soundfile

import pat_tools
from pat_tools.corpus.outputs import ledger

FIXTURES = Path(__file__).parents[1] / "released/format1"
COMMANDS = {
    "pat-pitch": [],
    "pat-cluster": [],
    "pat-synth": [],
    "pat-train": [],
    "lsp-align": [],
    "lsp-train": [],
    "lsp-normalize": ["-m", FIXTURES / "voice.h5"],
    "gmm-train": [],
    "gmm-score": ["-m", FIXTURES / "gmm.h5"],
    "gmm-diarize": [],
}


def snapshot(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


@pytest.fixture
def pair(run, speech):
    """Two speakers' folders with the same file names."""
    for who, samples in {"anna": speech[:40000], "ben": speech[40000:80000]}.items():
        os.mkdir(who)
        for number in 1, 2:
            soundfile.write(f"{who}/00{number}.wav", samples[number * 100 :], 16000)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_forgotten_output_name_costs_no_recording(run, pair, command):
    before = snapshot()
    run(command, *COMMANDS[command], "-o", "anna/001.wav", "anna/002.wav", status=2, says="anna/001.wav")
    assert snapshot() == before


def test_only_a_rerun_may_replace_a_wav(run, pair):
    for following in "ben/001.wav", shutil.copy("anna/001.wav", "anna/copy.flac"):
        run("pat-synth", "-o", "anna/001.wav", following, status=2, says="forgotten")
    os.remove("anna/001.wav")
    for flags in [], ["--pitch-shift", 2]:
        run("pat-synth", "-o", "anna/001.wav", "anna/002.wav", *flags)
    run("pat-synth", "ben/001.wav", "-o", "anna/001.wav")
    run("pat-synth", "-o", "anna/001.wav", "anna/002.wav", "--force")


def test_the_content_counts_whatever_the_name(run, pair, example):
    shutil.copy(example, "memo")
    shutil.copy(example, "flac.wav")
    shutil.copy(FIXTURES / "voice.h5", "voice.h5")
    shutil.copy(FIXTURES / "voice.h5", "voice.csv")
    Path("talk.txt").write_text("the words that were said")
    Path("wav.scp").write_text("one anna/001.wav\n")
    with h5py.File("data.h5", "w") as file:
        file["x"] = [1]
    run("pat-pitch", "anna", "--out-dir", "tracks")
    before = snapshot()
    for command, output in [
        ("pat-pitch", "memo"),
        ("pat-pitch", "talk.txt"),
        ("pat-pitch", "voice.csv"),
        ("pat-pitch", "wav.ark"),
        ("pat-synth", "flac.wav"),
        ("gmm-train", "voice.h5"),
        ("gmm-train", "data.h5"),
    ]:
        run(command, "ben/001.wav", "-o", output, status=2, says="would be replaced")
    scored = "tracks/002.f0.csv", "--reference", "tracks/002.f0.csv"
    run("pat-eval", "-o", "tracks/001.f0.csv", *scored, status=2, says="holds a track")
    with pytest.raises(pat_tools.PatError, match="would be replaced"):
        pat_tools.save_model(pat_tools.load_model(), "anna/001.wav")
    assert snapshot() == before


@pytest.mark.parametrize(
    "flags", [[], ["--summary"], ["--format", "pitchtier"], ["--format", "ark"]], ids=" ".join
)
def test_an_output_of_any_name_replaces_its_like(run, pair, flags):
    Path("result").touch()
    for _ in range(2):
        run("pat-pitch", "anna/001.wav", *flags, "-o", "result")
    assert Path("result").stat().st_size


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        *(("pat-pitch", ending) for ending in ("npy", "h5", "tsv", "TextGrid", "csv.gz", "xlsx", "wav")),
        ("pat-cluster", "PitchTier"),
        ("pat-synth", "m4a"),
        ("lsp-align", "lab"),
        ("gmm-train", "pkl"),
        ("gmm-score", "json"),
    ],
)
def test_no_format_is_written_under_the_ending_of_another(run, example, command, ending):
    run(command, example, *COMMANDS[command], "-o", f"a.{ending}", status=2, says="; name it .")
    assert not os.listdir()


@pytest.mark.parametrize("command", ["pat-pitch", "pat-cluster", "pat-synth", "lsp-normalize", "gmm-score"])
def test_another_corpus_does_not_replace_the_outputs_of_the_first(run, pair, command):
    flags = *COMMANDS[command], "--out-dir", "out", "-j", 1
    run(command, "anna", *flags)
    before = snapshot("out")
    assert run(command, "ben", *flags, status=1, says="anna/001.wav, so it is kept").err.count("\n") == 2
    assert snapshot("out") == before
    run(command, "ben", *flags, "--force")
    assert snapshot("out") != before


def track(inputs):
    pat_tools.Tracker().write(inputs, out_dir="out", jobs=1)


def test_a_corpus_is_told_from_another_when_the_first_is_gone_or_named_alike(pair, monkeypatch):
    track("anna")
    shutil.rmtree("anna")
    with pytest.raises(pat_tools.PatError, match="another recording"):
        track("ben")
    monkeypatch.chdir("ben")
    with pytest.raises(pat_tools.PatError, match="another recording"):
        pat_tools.Tracker().write(".", out_dir="../out", jobs=1)


def test_a_corpus_is_known_after_a_move_an_edit_or_a_conversion(pair, speech):
    def rows():
        return Path("out/001.f0.csv").read_text().splitlines()[1:]

    track("anna")
    shutil.copytree("anna", "copy")
    track("copy")
    assert rows()[0].startswith("copy/001.wav")
    os.rename("copy", "moved")
    soundfile.write("moved/001.wav", speech[:16000], 16000)
    track("moved")
    assert len(rows()) == 101
    os.remove("moved/001.wav")
    soundfile.write("moved/001.flac", speech[:8000], 16000)
    track("moved")
    assert len(rows()) == 51


def test_a_project_that_moves_with_its_outputs_can_be_edited(pair, speech, monkeypatch):
    track("anna")
    subprocess.run("mkdir new && mv anna out new", shell=True, check=True)
    monkeypatch.chdir("new")
    for name in "001", "002":
        soundfile.write(f"anna/{name}.wav", speech[:16000], 16000)
    track("anna")
    assert len(Path("out/002.f0.csv").read_text().splitlines()) == 102


def test_speaker_models_commands_and_coded_speech_are_guarded_too(run, pair):
    for who in "anna", "ben":
        shutil.copytree(who, f"{who}-study/s1")
        Path(f"{who}.scp").write_text(f"one cat {who}/001.wav |\n")
        run("pat-cluster", who, "-o", f"{who}.csv")
    for line in (
        "gmm-train {}-study --speakers folders --components 2",
        "pat-pitch --list {}.scp --allow-commands",
        "pat-synth --params {}.csv",
    ):
        run(*line.format("anna").split(), "--out-dir", "out")
        run(*line.format("ben").split(), "--out-dir", "out", status=1, says="another recording")
    os.remove("anna-study/s1/001.wav")
    run("gmm-train", "anna-study", "--speakers", "folders", "--components", 2, "--out-dir", "out")


def test_the_ledger_of_the_first_release_is_read(pair):
    track("anna")
    record = Path("out", ledger.NAME)
    lines = [line.split() for line in record.read_text().splitlines() if line]
    record.write_text("".join(f"\n{name} {checksum} old {stamp} ." for name, checksum, _, stamp, *_ in lines))
    track("anna")
    assert " old " not in record.read_text().splitlines()[-1]
