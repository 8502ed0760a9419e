"""Freely licensed recordings from Debian's packages, which are unpacked and never installed."""

import subprocess
import tempfile
from pathlib import Path

import av
import numpy as np
import soxr

from scripts.signals import Signal, load

FOLDER = Path("build/packages")


def files(package: str, pattern: str) -> list[Path]:
    """The package's files whose paths end in the glob `pattern`. It is downloaded the first time."""
    if not (root := FOLDER / package).exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as work:
            subprocess.run(["apt-get", "download", "-qq", package], cwd=work, check=True)
            subprocess.run(["dpkg-deb", "-x", next(Path(work).glob("*.deb")), f"{work}/root"], check=True)
            Path(work, "root").rename(root)
    if not (found := sorted(path for path in root.rglob(pattern) if path.is_file())):
        raise FileNotFoundError(f"{package} has no {pattern}")
    return found


def sound(path: Path, rate: int) -> Signal:
    """As `load`, and also for G.722, which has no header."""
    if path.suffix != ".g722":
        return load(path, rate)
    with av.open(str(path), format="g722") as container:
        blocks = [frame.to_ndarray()[0] / 2**15 for frame in container.decode(audio=0)]
    return np.asarray(soxr.resample(np.concatenate([np.zeros(1), *blocks]), 16000, rate))
