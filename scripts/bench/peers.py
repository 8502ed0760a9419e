"""Other pitch trackers, each with the time shift that suits it best on the Edinburgh database.

`python -m scripts.bench.peers NAME FOLDER` reads and tracks a folder, and prints the CPU seconds taken.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import parselmouth
import soundfile
import swift_f0

from pat_tools.dsp.tracks.contour import Contour
from scripts.signals import HOP, Signal

with warnings.catch_warnings(action="ignore"):  # it imports pkg_resources
    import pysptk

RATE = 16000


def praat(samples: Signal) -> Contour:
    pitch = parselmouth.Sound(samples, RATE).to_pitch_ac(time_step=HOP)
    return Contour(pitch.xs() + 0.002, pitch.selected_array["frequency"])


def rapt(samples: Signal) -> Contour:
    f0 = pysptk.rapt(np.asarray(samples * 32768, np.float32), RATE, round(HOP * RATE), min=60, max=500)
    return Contour(np.arange(len(f0)) * HOP + 0.010, f0)


@cache
def _swift_detector() -> Any:
    return swift_f0.SwiftF0(threads=1)


def swift(samples: Signal) -> Contour:
    result = _swift_detector().detect(np.asarray(samples, np.float32), RATE, 60, 500)
    return Contour(result.timestamps + 0.004, result.pitch_hz * (result.confidence > 0.5))


PEERS: dict[str, Callable[[Signal], Contour]] = {"Praat": praat, "RAPT": rapt, "SwiftF0": swift}

if __name__ == "__main__":
    started = time.process_time()
    for path in sorted(Path(sys.argv[2]).glob("*.wav")):
        PEERS[sys.argv[1]](soundfile.read(path, dtype="float32")[0])
    print(time.process_time() - started)
