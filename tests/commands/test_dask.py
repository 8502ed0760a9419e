"""`--scheduler`, against a scheduler and two workers on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def cluster(tmp_path_factory, request):
    """The scheduler's address, and the workers, which run in another folder than the commands.

    The scheduler cannot import pat-tools, and with a parameter nor can the workers.
    """
    home, processes = tmp_path_factory.mktemp("dask"), []
    (home / "lacking").mkdir()
    (home / "lacking/pat_tools.py").write_text("raise ModuleNotFoundError(\"No module named 'pat_tools'\")")

    def start(*arguments):
        command = [
            BIN / "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        lacks = arguments[0] == "scheduler" or hasattr(request, "param")
        environment = os.environ | ({"PYTHONPATH": str(home / "lacking")} if lacks else {})
        with (home / f"{len(processes)}.log").open("w") as log:
            processes.append(
                subprocess.Popen(
                    [*command, "--scheduler-file", "address.json"], cwd=home, stderr=log, env=environment
                )
            )

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", home)
        wait_for(lambda: all("Registered to" in (home / f"{n}.log").read_text() for n in (1, 2)))
        yield json.loads((home / "address.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file() and "written" not in path.name
    }


def test_results_equal_the_local_ones_though_a_worker_is_killed(run, example, cluster):
    address, workers = cluster
    for copy in range(20):
        shutil.copytree(example.parent, f"in/{copy}")
    for command in [
        ("pat-train", "--iterations", 2),
        ("gmm-train",),
        ("lsp-train",),
        ("pat-pitch", "--speakers", "folders"),
    ]:
        local = run(*command, "in/0", "in/1").out
        assert run(*command, "in/0", "in/1", "--scheduler", address).out == local
    assert "gone.wav" in run("pat-pitch", "in/0", "gone.wav", "--scheduler", address, status=1).err
    assert "pipe" in run("pat-pitch", "-", "--scheduler", address, stdin=b"x", status=2).err

    run("pat-synth", "in", "--out-dir", "local")
    command = [BIN / "pat-synth", "in", "--out-dir", "remote", "--scheduler", address]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        wait_for(lambda: len(list(Path("remote").rglob("*.wav"))) >= 6)
        workers[0].send_signal(signal.SIGKILL)
        assert len(list(Path("remote").rglob("*.wav"))) < 40
        assert process.communicate()[1] == b""
    assert process.returncode == 0
    assert contents("remote") == contents("local")
    assert sorted(os.listdir()) == ["in", "local", "remote"]


def test_an_address_that_is_none_gives_one_line(run, example):
    assert run("pat-pitch", example, "--scheduler", "nonsense://127.0.0.1", status=1).err.count("\n") == 1


@pytest.mark.parametrize("cluster", ["lacking"], indirect=True)
def test_workers_without_pat_tools_give_one_line(run, example, cluster):
    done = run("pat-pitch", example.parent, "--scheduler", cluster[0], status=1, timeout=120)
    assert done.err.count("\n") == 1
    assert "in the Python of every worker" in done.err
