"""Reruns, overlapping runs, shards and kills."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import soundfile

import pat_tools
from pat_tools.corpus.outputs import ledger

BIN = Path(sys.executable).parent
ALL = {"a", "i", "e", "u"}


def redone(action, folder="out"):
    """The stems of the outputs that `action` writes."""

    def stamps():
        return {path: path.stat().st_ctime_ns for path in Path(folder).rglob("[!.]*.*")}

    before = stamps()
    action()
    return {path.name.partition(".")[0] for path, stamp in stamps().items() if before.get(path) != stamp}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("[!.]*.*")}


def rewrite(path):
    """Other samples, under the same size and time."""
    status, (samples, rate) = os.stat(path), soundfile.read(path)
    soundfile.write(path, samples[::-1], rate)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_only_what_changed_is_redone(run, vowels, monkeypatch):
    def track(*flags):
        return redone(lambda: run("pat-pitch", "vowels", "--out-dir", "out", "-j", 1, *flags))

    assert track() == ALL
    assert track() == track("-j", 2) == set()
    rewrite("vowels/a.wav")
    os.remove("out/i.f0.csv")
    assert track() == {"a", "i"}
    assert track("--force") == track("--fmax", 500) == track("--unvoiced", "NA") == track() == ALL
    assert track("--plot", "pictures/") == ALL
    os.remove("pictures/a.f0.png")
    assert track("--plot", "pictures/") == {"a"}
    os.rename("out", "old")
    shutil.copytree("old", "out")
    assert track() == set()

    def in_python():
        return redone(lambda: pat_tools.Tracker().write("vowels", out_dir="out", jobs=1))

    assert in_python() == set()
    monkeypatch.setattr("pat_tools.corpus.outputs.cache_keys.__version__", "9.9")
    assert in_python() == ALL


def test_labels_models_and_the_speakers_other_files_count(run, vowels):
    def normalize(*flags):
        return redone(
            lambda: run("lsp-normalize", "vowels", "-m", "v.h5", "--out-dir", "out", "-j", 1, *flags)
        )

    for path in vowels.rglob("*.wav"):
        path.with_suffix(".txt").write_text(f"0.2\t1.0\t{path.stem}\n")
    run("lsp-train", "vowels", "-o", "v.h5")
    assert (normalize(), normalize()) == (ALL, set())
    Path("vowels/a.txt").write_text("0.3\t1.0\ta\n")
    assert normalize() == {"a"}
    run("lsp-train", "vowels", "-o", "v.h5")
    assert normalize() == normalize("--speakers", "folders") == ALL
    rewrite("vowels/high/e.wav")
    assert normalize("--speakers", "folders") == {"e", "u"}


def test_pipes_and_commands_are_skipped_only_when_their_audio_is_known(run, vowels):
    Path("wav.scp").write_text("a cat vowels/a.wav |\ni cat $(echo vowels/i.wav) |\n")

    def track(piped):
        flags = "-", "--list", "wav.scp", "--allow-commands", "--out-dir", "out"
        return redone(lambda: run("pat-pitch", *flags, stdin=Path(piped).read_bytes()))

    assert (track("vowels/a.wav"), track("vowels/a.wav")) == ({"stdin", "a", "i"}, {"i"})
    rewrite("vowels/a.wav")
    assert track("vowels/a.wav") == {"stdin", "a", "i"}


def test_an_edit_is_noticed_whatever_its_size_and_time(run, vowels):
    run("pat-pitch", "vowels", "--out-dir", "out")
    status, edited = os.stat("out/a.f0.csv"), Path("out/a.f0.csv").read_bytes().replace(b"1", b"2")
    Path("out/a.f0.csv").write_bytes(edited)
    os.utime("out/a.f0.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "a.f0.csv: was edited" in run("pat-pitch", "vowels", "--out-dir", "out", status=1).err
    assert Path("out/a.f0.csv").read_bytes() == edited


def test_pruning_takes_only_our_unedited_outputs_of_this_kind(run, vowels):
    for command in "pat-pitch", "pat-cluster":
        run(command, "vowels", "--out-dir", "out")
    Path("out/i.f0.csv").write_text("corrections")
    Path("out/mine.f0.csv").write_text("mine")
    before = set(contents("out"))
    run("pat-pitch", "vowels/a.wav", "--out-dir", "out", "--prune")
    assert before - set(contents("out")) == {Path("high/e.f0.csv"), Path("high/u.f0.csv")}


def test_pruning_tells_a_longer_ending_from_a_shorter(run, example):
    run("pat-cluster", example, "--format", "textgrid", "--out-dir", "out")
    run("lsp-align", example, "--out-dir", "out", "--prune")
    assert len(contents("out")) == 2


def test_a_file_of_many_tracks_does_not_make_reruns_differ(run, vowels):
    run("pat-pitch", "vowels", "-o", "all.csv")
    command = "pat-pitch", "vowels", "--voicing", "all.csv", "--out-dir", "out"
    runs = (redone(lambda n=n: run(*command, env=os.environ | {"PYTHONHASHSEED": n})) for n in "1234")
    assert list(runs) == [ALL, set(), set(), set()]


def test_the_ledger_stays_small_and_survives_a_torn_line(run, vowels):
    tracker = pat_tools.Tracker()
    for _ in range(40):
        tracker.write("vowels", out_dir="out", jobs=1, force=True)
    record = Path("out", ledger.NAME)
    assert len(record.read_text().splitlines()) < ledger.SPARE_LINES + 20
    record.write_text(record.read_text() + "\na.f0.csv 12:34 56 7")
    assert redone(lambda: tracker.write("vowels", out_dir="out", jobs=1)) == set()


def test_overlapping_runs_and_shards_add_up_to_one_run(run, vowels):
    for copy in range(10):
        shutil.copytree("vowels", f"in/{copy}")
    run("pat-synth", "in", "--out-dir", "whole")
    command = [BIN / "pat-synth", "in", "--out-dir", "in/out", "-j", "1"]
    rivals = [[], [], ["--shard", "1/2"], ["--shard", "2/2"]]
    assert [each.wait() for each in [subprocess.Popen(command + flags) for flags in rivals]] == [0] * 4
    assert contents("in/out") == contents("whole")
    assert [path.name for path in Path("in").rglob(".*")] == [ledger.NAME]
    assert redone(lambda: run(*command), "in/out") == set()


def test_shards_keep_the_order_and_whole_speakers_and_trainers_refuse_them(run, vowels):
    flags = "vowels", "--speakers", "folders"
    parts = [run("pat-pitch", *flags, "--shard", f"{k}/5") for k in range(1, 6)]
    assert [row for part in parts for row in part.rows] == run("pat-pitch", *flags).rows
    assert all(part.out.startswith(b"file,time") for part in parts)
    for shard in "0/2", "3/2", "1", "a/b":
        run("pat-pitch", "vowels", "--shard", shard, status=2)
    for trainer in "pat-train", "lsp-train", "gmm-train":
        assert "part of the data" in run(trainer, "vowels", "--shard", "1/2", status=2).err


def killed_when(command, happened):
    with subprocess.Popen([BIN / command[0], *map(str, command[1:])]) as process:
        while process.poll() is None and not happened():
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL


def test_a_rerun_finishes_a_killed_one_and_removes_its_draft(run, speech):
    soundfile.write("long.wav", list(speech) * 60, 16000)
    command = "pat-synth", "long.wav", "--out-dir", "out"
    killed_when(command, lambda: any(Path("out").glob(".*.part")))
    run(*command)
    assert sorted(os.listdir("out")) == [ledger.NAME, "long.wav"]


@pytest.mark.parametrize(
    "command",
    [
        ("pat-train", "--iterations", 12, "--voiced-clusters", 4),
        (
            "pat-train",
            "--iterations",
            4,
            "--preset",
            "paper",
            "--voiced-clusters",
            2,
            "--unvoiced-clusters",
            2,
        ),
        ("lsp-train", "--iterations", 60),
        ("gmm-train", "--iterations", 200),
    ],
)
def test_a_killed_training_goes_on_to_the_same_model(run, example, command):
    command = *command, example.parent, "-j", 1
    expected = run(*command).out
    killed_when([*command, "-o", "m.h5"], lambda: any(Path().glob(".m.h5.*/iterations")))
    assert not Path("m.h5").exists()
    kept = shutil.copytree(folder := next(Path().glob(".m.h5.*")), "../kept" + Path.cwd().name)
    run(*command, "-o", "m.h5")
    assert Path("m.h5").read_bytes() == expected
    assert os.listdir() == ["m.h5"]

    # That it went on, and did not start again, shows in an objective that we plant.
    from pat_tools.corpus.parallel.checkpoint import Checkpoint

    checkpoint = Checkpoint(Path(shutil.copytree(kept, folder)), lasting=True)
    arrays, facts = checkpoint.load("iterations")
    checkpoint.save("iterations", arrays, facts | {"objectives": [12345.0, *facts["objectives"][1:]]})
    run(*command, "-o", "m.h5")
    assert pat_tools.model_info("m.h5")["training"]["objective_per_frame"][0] == 12345


def test_trainings_whose_names_begin_alike_keep_their_own_checkpoints(tmp_path):
    from pat_tools.corpus.parallel.checkpoint import beside

    first, second = (tmp_path / f"{'a' * 60}{number}.h5" for number in (1, 2))
    with beside(first, "key1", shared=False) as one, beside(second, "key2", shared=False) as other:
        assert one.folder.exists() and other.folder.exists()
