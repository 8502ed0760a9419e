"""Workers, as scripts, terminals and containers meet them."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pat_tools
from pat_tools.corpus.parallel import cores

BIN = Path(sys.executable).parent
SCRIPT = """import pat_tools
print("started")
pat_tools.Tracker().write("vowels", out_dir="out", jobs=2)
pat_tools.train_speaker("vowels", settings={"components": 2}, jobs=2)
"""


@pytest.mark.parametrize("arguments", [["script.py"], ["-"], ["-c", SCRIPT]], ids=["file", "stdin", "text"])
def test_a_script_needs_no_main_guard(run, vowels, arguments):
    Path("script.py").write_text(SCRIPT)
    assert run("python", *arguments, stdin=SCRIPT.encode()).out == b"started\n"
    assert len(list(Path("out").rglob("*.csv"))) == 4


def test_a_daemonic_process_does_the_work_itself(run, vowels):
    code = f"import multiprocessing as m; m.get_context('spawn').Pool(1).apply(exec, [{SCRIPT!r}])"
    run("python", "-c", code)
    assert len(list(Path("out").rglob("*.csv"))) == 4


def test_workers_see_the_callers_present_environment_and_folder(run, vowels, monkeypatch):
    def rows(**options):
        inputs = pat_tools.Inputs(lists=[vowels / "wav.scp"], allow_commands=True)
        pat_tools.Tracker().write(inputs, output=vowels / "all.csv", **options)
        return (vowels / "all.csv").read_text()

    (vowels / "wav.scp").write_text('one cat $NAME |\ntwo test -z "$PYTHONSAFEPATH" && cat $NAME |\n')
    found = []
    for folder, name in (vowels, "a.wav"), (vowels, "i.wav"), (vowels / "high", "u.wav"):
        monkeypatch.chdir(folder)
        monkeypatch.setenv("NAME", name)
        found.append(rows(jobs=2))
        assert found[-1] == rows(jobs=1)
    assert len(set(found)) == 3


def test_workers_import_nothing_from_the_current_folder(run, vowels):
    for name in "signal", "random", "numpy", "loky":
        Path(f"{name}.py").write_text("raise SystemExit('imported')")
    assert run("pat-pitch", "vowels", "-j", 2).rows


def test_a_worker_that_replaces_another_imports_nothing_from_the_current_folder(run, monkeypatch):
    """loky replaces a worker that has grown, if it finds that out at least a second after its first batch."""
    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "-1e12")
    Path("random.py").write_text("raise SystemExit('imported')")
    code = """import pickle
from pat_tools.corpus.parallel.processes import Processes
work = "__import__('time').sleep(1.1) or __import__('os').getpid()"
with Processes(1) as pool:
    for _ in range(3):
        print(pool.submit(pickle.dumps(eval), [work])()[0])
"""
    assert len(set(run("python", "-P", "-c", code).out.splitlines())) == 2


def test_a_worker_that_crashes_prints_no_traceback(run):
    code = """import pickle, resource, signal
from pat_tools.corpus.parallel import processes, workers
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
try:
    with processes.Processes(1) as pool:
        pool.submit(pickle.dumps(signal.raise_signal), [signal.SIGSEGV])()
except workers.WorkerDied:
    print("died")
"""
    done = run("python", "-c", code)
    assert (done.out, done.err) == (b"died\n", "")


@pytest.mark.parametrize("name", ["/dev/fd/3", "/dev/stdin", "link"])
def test_a_descriptor_is_read_with_any_number_of_jobs(run, vowels, name):
    os.symlink("/dev/fd/3", "link")
    line = f'"$0" {name} vowels/i.wav -j $1 3<vowels/a.wav <vowels/a.wav'
    one, two = (
        subprocess.run(["sh", "-c", line, BIN / "pat-pitch", jobs], capture_output=True, check=True).stdout
        for jobs in "12"
    )
    assert (
        one
        == two
        == run("pat-pitch", "vowels/a.wav", "vowels/i.wav").out.replace(b"vowels/a.wav", name.encode())
    )


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&-"])
def test_workers_start_with_a_standard_stream_closed(run, vowels, closed):
    subprocess.run(["sh", "-c", f'"$0" vowels --out-dir out -j 2 {closed}', BIN / "pat-pitch"], check=True)
    assert len(list(Path("out").rglob("*.csv"))) == 4


def handles_signals(pid):
    caught = next(line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if "SigCgt" in line)
    return int(caught.split()[1], 16) >> (signal.SIGTERM - 1) & 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
@pytest.mark.parametrize("delay", [0, 0.1, 0.2, 0.35, 0.5, 0.7, 1.5])
def test_a_terminals_signal_ends_it_quietly_at_any_moment(run, example, number, delay):
    """A terminal signals the whole process group."""
    with subprocess.Popen(
        [BIN / "pat-pitch", *[example] * 3000, "-j", "2", "-o", "all.csv"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while not handles_signals(process.pid):
            time.sleep(0.001)
        time.sleep(delay)
        os.killpg(process.pid, number)
        assert process.communicate(timeout=60)[0] == b""
    assert process.returncode == 128 + number
    assert not os.listdir()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "4:cpu,cpuacct:/job/step\n0::/\n",
            {"cpu,cpuacct/job/cpu.cfs_quota_us": 200000, "cpu,cpuacct/job/step/cpu.cfs_quota_us": -1},
        ),
        ("3:cpuset:/other\n2:cpu:/docker/abc\n", {"cpu/cpu.cfs_quota_us": 150000}),
        ("0::/a/b\n", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "max 100000"}),
    ],
)
def test_the_quota_of_any_enclosing_cgroup_limits_the_cores(tmp_path, monkeypatch, membership, files):
    for name, content in ({"self": membership} | files).items():
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}")
        path.with_name("cpu.cfs_period_us").write_text("100000\n")
    monkeypatch.setattr(cores, "MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    assert cores.available_cores() == 2
