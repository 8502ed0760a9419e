"""Bad files, dead workers, signals and full disks."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pat_tools
from pat_tools.corpus import training_run
from pat_tools.corpus.parallel.checkpoint import Checkpoint
from pat_tools.corpus.source import Source

BIN = Path(sys.executable).parent
TRAINERS = {"pat-train": ["--voiced-clusters", 4], "lsp-train": [], "gmm-train": ["--components", 4]}


def is_alive(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().rpartition(")")[2].split()[0] != "Z"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_dead_worker_costs_at_most_the_file_that_kills_it(run, vowels):
    once = "once test -e died || { touch died; kill -9 $PPID; }; cat vowels/a.wav |"
    lines = [
        f"{n} sleep 0.05; kill -9 $PPID |" if n in (2, 10, 12) else f"{n} vowels/i.wav" for n in range(24)
    ]
    Path("wav.scp").write_text("\n".join([once, *lines]))
    done = run("pat-pitch", "--list", "wav.scp", "--allow-commands", "--out-dir", "out", "-j", 2, status=1)
    assert re.findall(r"(\w+): its worker process died", done.err) == ["2", "10", "12"]
    assert len(os.listdir("out")) == 23  # with the ledger


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_signal_does_not_wait_for_slow_files_and_ends_their_commands(run, number, jobs):
    Path("wav.scp").write_text(
        "".join(f"{n} sh -c 'echo $$ >> pids; exec sleep 600' | cat |\n" for n in range(4))
    )
    command = [BIN / "pat-pitch", "--list", "wav.scp", "--allow-commands", "-j", jobs, "-o", "all.csv"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        wait_for(lambda: Path("pids").exists() and len(Path("pids").read_text().split()) == int(jobs))
        process.send_signal(number)
        assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == 128 + number
    wait_for(lambda: not any(map(is_alive, Path("pids").read_text().split())))
    assert sorted(os.listdir()) == ["pids", "wav.scp"]


def test_a_full_disk_stops_the_run_with_one_line(run, vowels):
    Path("out").mkdir()
    Path("out/a.f0.csv").symlink_to("/dev/full")
    done = run("pat-pitch", "vowels", "--out-dir", "out", "--force", "-j", 1, status=1)
    assert done.err == "pat-pitch: out/a.f0.csv: No space left on device\n"
    assert os.listdir("out") == ["a.f0.csv"]


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_trainer_names_bad_files_and_goes_on_only_if_asked(run, example, trainer):
    Path("text.wav").write_text("not audio")
    command = trainer, example, "text.wav", "gone.wav", *TRAINERS[trainer], "-o", "m.h5"
    assert run(*command, status=1).err.count("\n") == 2
    assert os.listdir() == ["text.wav"]
    run(*command, "--skip-bad", says="gone.wav: No such file or directory; it is left out")
    assert pat_tools.model_info("m.h5")["training"]["recordings"] == 1


@pytest.mark.parametrize("train", ["train", "train_voice", "train_speaker"])
def test_bad_files_are_found_before_any_other_stage(example, train):
    stages = set()
    with pytest.raises(pat_tools.PatError, match="gone"):
        getattr(pat_tools, train)([example, "gone.wav"], jobs=1, progress=lambda stage, *_: stages.add(stage))
    assert stages == {"checking"}


def test_an_interrupted_sample_rereads_only_what_it_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(training_run, "SAVE_SECONDS", -1)
    sources, read = [Source(str(n), "", "") for n in range(200)], []

    def sample(checkpoint, fatal=None):
        def measure(source):
            read.append(source.name)
            if source.name == fatal:
                raise KeyboardInterrupt
            return training_run.FileStatistics(
                [f"{source.name}a", f"{source.name}b"], np.array([1, int(source.name)])
            )

        read.clear()
        items, tally = training_run.TrainingRun(sources, checkpoint=checkpoint).sample(
            measure, lambda _: 1, 10, 0
        )
        return items, tally.tolist()

    with pytest.raises(KeyboardInterrupt):
        sample(Checkpoint(tmp_path, lasting=True), "150")
    resumed = sample(Checkpoint(tmp_path, lasting=True))
    assert len(read) <= 60
    assert resumed == sample(Checkpoint())


def test_a_long_recording_is_learnt_in_parts_with_its_labels(run, speech, monkeypatch):
    soundfile.write("long.wav", np.tile(speech[:80000], 3), 16000)
    Path("long.txt").write_text("".join(f"{n / 2}\t{n / 2 + 0.5}\t{'abc'[n // 10]}\n" for n in range(30)))
    monkeypatch.setattr(training_run, "LONGEST", 4)
    voice = pat_tools.train_voice("long.wav", jobs=1)
    assert voice.phones[:3] == ("a", "b", "c")
    assert (voice.summary["recordings"], voice.summary["labelled_seconds"]) == (1, 15)
