"""Other pitch trackers, each with the time shift that suits it best on the Edinburgh database.

`python -m scripts.bench.peers NAME FOLDER` reads and tracks a folder, and prints the CPU seconds taken.
"""

import contextlib
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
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
FCPE_THRESHOLDS = 0.003, 0.006, 0.012, 0.025, 0.05, 0.1, 0.2, 0.3, 0.45


def praat(samples: Signal, ceiling: float = 600) -> Contour:
    pitch = parselmouth.Sound(samples, RATE).to_pitch_ac(time_step=HOP, pitch_ceiling=ceiling)
    return Contour(pitch.xs() + 0.002, pitch.selected_array["frequency"])


def rapt(samples: Signal, ceiling: float = 500) -> Contour:
    f0 = pysptk.rapt(np.asarray(samples * 32768, np.float32), RATE, round(HOP * RATE), min=60, max=ceiling)
    return Contour(np.arange(len(f0)) * HOP + 0.010, f0)


@cache
def _swift_detector() -> Any:
    return swift_f0.SwiftF0(threads=1)


def swift(samples: Signal, ceiling: float = 500) -> Contour:
    result = _swift_detector().detect(np.asarray(samples, np.float32), RATE, 60, ceiling)
    return Contour(result.timestamps + 0.004, result.pitch_hz * (result.confidence > 0.5))


@cache
def _fcpe_model() -> Any:
    import torch
    import torchfcpe

    torch.set_num_threads(1)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(None):
        return torchfcpe.spawn_bundled_infer_model(device="cpu")


def fcpe(samples: Signal, thresholds: Sequence[float] = FCPE_THRESHOLDS) -> list[Contour]:
    """torchfcpe's track at each of the voicing `thresholds`, from one pass of its network."""
    import torch

    model, audio = _fcpe_model(), torch.tensor(samples / np.abs(samples).max(), dtype=torch.float32)
    with torch.no_grad():
        salience = model.model(model.wav2mel(audio[None, :, None], RATE))
        cents = model.model.latent2cents_local_decoder(salience, mask=False)
        f0, confidence = model.model.cent_to_f0(cents).numpy().ravel(), salience[0].numpy().max(axis=1)
    return [Contour(np.arange(len(f0)) * HOP, f0 * (confidence > each)) for each in thresholds]


PEERS: dict[str, Callable[..., Contour]] = {"Praat": praat, "RAPT": rapt, "SwiftF0": swift}

if __name__ == "__main__":
    track = partial(fcpe, thresholds=[0.006]) if sys.argv[1] == "torchfcpe" else PEERS[sys.argv[1]]
    track(np.random.default_rng(0).standard_normal(RATE))  # loads any model
    started = time.process_time()
    for path in sorted(Path(sys.argv[2]).glob("*.wav")):
        track(soundfile.read(path, dtype="float32")[0])
    print(time.process_time() - started)
