"""The rules that every command shares, through pat-pitch."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pat_tools

PAT_PITCH = Path(sys.executable).with_name("pat-pitch")


def test_out_dir_mirrors_the_tree_and_matches_standard_output(run, vowels):
    run("pat-pitch", "vowels", "--out-dir", "out")
    files = sorted(Path("out").rglob("*.csv"))
    assert [str(file) for file in files] == [f"out/{stem}.f0.csv" for stem in ("a", "high/e", "high/u", "i")]
    rows = [line for file in files for line in file.read_bytes().splitlines()[1:]]
    assert rows == run("pat-pitch", "vowels").out.splitlines()[1:]


def test_results_are_the_same_for_any_number_of_jobs(run, vowels):
    assert run("pat-pitch", "vowels", "-j", 1).out == run("pat-pitch", "vowels", "-j", 3).out


def test_edited_and_foreign_files_are_kept_without_force(run, vowels):
    run("pat-pitch", "vowels", "--out-dir", "out")
    Path("out/a.f0.csv").write_text("corrections")
    done = run("pat-pitch", "vowels", "--out-dir", "out", "--unvoiced", "NA", status=1)
    assert done.err.count("\n") == 1
    assert "out/a.f0.csv: was edited" in done.err
    assert Path("out/a.f0.csv").read_text() == "corrections"
    assert ",NA," in Path("out/i.f0.csv").read_text()
    assert (
        run("pat-pitch", "vowels", "--out-dir", "vowels", status=1).err.count("not a file that we wrote") == 4
    )
    run("pat-pitch", "vowels", "--out-dir", "out", "--force")
    assert Path("out/a.f0.csv").read_text().startswith("file,")


def test_clashes_are_refused_before_any_work(run, vowels):
    shutil.copy("vowels/a.wav", "vowels/high/a.wav")
    assert "both" in run("pat-pitch", "vowels/a.wav", "vowels/high/a.wav", "--out-dir", "out", status=2).err
    Path("wav.scp").write_text("../escaped vowels/a.wav\n")
    assert "outside" in run("pat-pitch", "--list", "wav.scp", "--out-dir", "out", status=2).err
    os.link("vowels/a.wav", "alias")
    assert "also an input" in run("pat-pitch", "vowels", "-o", "alias", status=2).err
    assert sorted(os.listdir()) == ["alias", "vowels", "wav.scp"]


def test_a_failed_run_leaves_the_old_output(run, vowels):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    Path("all.csv").write_text("old")
    run("pat-pitch", "vowels", "gone.wav", "-o", "all.csv", status=1)
    assert (
        "all.csv: File too large"
        in run("pat-pitch", "vowels", "-j", 1, "-o", "all.csv", status=1, preexec_fn=small_disk).err
    )
    assert Path("all.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["all.csv", "vowels"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_nothing_behind(example, tmp_path, number):
    command = [PAT_PITCH, *[example] * 5000, "-o", tmp_path / "all.csv"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not any(path.stat().st_size for path in tmp_path.iterdir()):
            time.sleep(0.02)
        process.send_signal(number)
        assert process.communicate()[1] == b""
    assert process.returncode == 128 + number
    assert not list(tmp_path.iterdir())


def test_a_closed_pipe_ends_quietly(example):
    done = subprocess.run(
        ["sh", "-c", '"$@" | head -1', "sh", PAT_PITCH, *[example] * 30], capture_output=True
    )
    assert (done.stdout, done.stderr) == (b"file,time,f0,voicing,energy_db\n", b"")


def test_a_model_is_not_written_to_a_terminal(example):
    ends = pty.openpty()
    done = subprocess.run([PAT_PITCH.with_name("pat-train"), example], stdout=ends[1], stderr=subprocess.PIPE)
    for end in ends:
        os.close(end)
    assert done.returncode == 2
    assert b"terminal" in done.stderr


def test_cron_with_nowhere_to_cache(run, example, homeless):
    """Files stand where numba would make its folders, which stops even root."""
    copy = shutil.copytree(
        Path(pat_tools.__file__).parent, "lib/pat_tools", ignore=shutil.ignore_patterns("__pycache__")
    )
    for module in Path(copy).rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    inputs = [example] * 30  # enough to compile the kernels
    bare = run("pat-cluster", *inputs, "-j", 1, env=homeless | {"PYTHONPATH": "lib"})
    assert bare.out == run("pat-cluster", *inputs).out


def test_a_damaged_cache_mends_itself(run, example, tmp_path):
    environment, inputs = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, [example] * 12
    expected = run("pat-cluster", *inputs, "-j", 1, env=environment).out
    for kind in "*.nbi", "*.nbc":
        files = list(tmp_path.rglob(kind))
        assert files
        for file in files:
            file.write_bytes(b"")
        for _ in range(2):
            assert run("pat-cluster", *inputs, "-j", 1, env=environment).out == expected
        assert all(file.stat().st_size for file in files)


def test_many_cold_starts_at_once(example, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [PAT_PITCH.with_name("pat-cluster"), *[example] * 12, "-j", "1", "-o"]
    processes = [subprocess.Popen([*command, tmp_path / f"{n}.csv"], env=environment) for n in range(6)]
    assert [process.wait() for process in processes] == [0] * 6
    assert list((tmp_path / "cache").rglob("*.nbi"))
    assert len({path.read_bytes() for path in tmp_path.glob("*.csv")}) == 1


def test_a_corpus_is_tracked_and_cleaned_without_numba_or_scipy(example, tmp_path):
    code = f"""import sys, pat_tools
pat_tools.Tracker().write([{str(example)!r}] * 30, output="all.csv", jobs=1)
[pat_tools.synthesize({str(example)!r}, mode="enhance", pitch_shift=1) for _ in range(12)]
assert not {{"numba", "scipy"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)


def test_labels_and_redirected_files_are_not_replaced(run, vowels):
    assert (
        "also an input"
        in run("pat-pitch", "vowels/a.wav", "--voicing", "vowels", "-o", "vowels/a.f0.csv", status=2).err
    )
    script = 'echo old > log; "$0" vowels/a.wav -o /dev/stdout >> log; "$0" - -o vowels/a.wav < vowels/a.wav'
    assert subprocess.run(["sh", "-c", script, PAT_PITCH], capture_output=True).returncode == 2
    assert Path("log").read_text().startswith("old\nfile,")


def test_workers_end_with_a_killed_parent(example):
    with subprocess.Popen([PAT_PITCH, *[example] * 2000, "-j", "2"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
        process.communicate(timeout=60)  # the pipe stays open while any worker lives
    assert process.returncode == -signal.SIGKILL
