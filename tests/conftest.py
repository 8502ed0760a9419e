import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings

from scripts import synthetic
from scripts.signals import save_f0

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

BIN = Path(sys.executable).parent


class Run:
    """An installed command that has ended with the expected status, and without a traceback."""

    def __init__(self, command, *arguments, status=0, stdin=b"", says="", **options):
        done = subprocess.run(
            [BIN / command, *map(str, arguments)], input=stdin, capture_output=True, **options
        )
        self.out, self.err = done.stdout, done.stderr.decode(errors="replace")
        assert done.returncode == status, self.err
        assert "Traceback" not in self.err
        assert says in self.err if says else status or not self.err

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out.decode())))

    def column(self, name):
        return np.array([float(row[name]) for row in self.rows])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Run


@pytest.fixture
def homeless():
    """Cron's environment, but for the variables that choose BLAS's kernels, and so the last digit."""
    return {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS")} | {
        "HOME": "/dev/null"
    }


@pytest.fixture(scope="session")
def example():
    return Path(__file__).parents[1] / "docs/examples/synthetic-john.flac"


@pytest.fixture(scope="session")
def speech(example):
    """Synthetic speech at 16 kHz."""
    return soundfile.read(example)[0]


@pytest.fixture
def vowels(tmp_path):
    """A folder `vowels` of four recordings with their reference tracks, two of them in `high`."""
    folder = tmp_path / "vowels"
    (folder / "high").mkdir(parents=True)
    for stem, f0 in {"a": 100, "i": 140, "high/u": 210, "high/e": 280}.items():
        samples, truth = synthetic.vowel(f0, name=stem[-1], glide=3)
        soundfile.write(folder / f"{stem}.wav", samples, 16000)
        save_f0(folder / f"{stem}.f0.csv", truth)
    return folder


@pytest.fixture(scope="session")
def corpora():
    if "PAT_CORPORA" not in os.environ:
        pytest.skip("PAT_CORPORA is not set")
    return Path(os.environ["PAT_CORPORA"]).resolve()
