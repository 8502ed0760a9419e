"""Other ways toward a voice.

`python -m scripts.bench.converters NAME FOLDER VOICE OUT` converts a folder toward the speech in the folder
VOICE, and prints the CPU seconds taken.
"""

import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from parselmouth import Sound
from parselmouth.praat import call

from scripts.signals import Signal, load

with warnings.catch_warnings(action="ignore"):
    import pyworld

RATE = 16000
WARPS = np.geomspace(0.82, 1.21, 7)


@dataclass(frozen=True)
class Target:
    pitch: float
    envelope: Signal  # the mean log envelope of its voiced frames


def _analysed(samples: Signal) -> tuple[Signal, Signal, Signal]:
    f0, times = pyworld.dio(samples, RATE)
    f0 = pyworld.stonemask(samples, f0, times, RATE)
    return f0, times, pyworld.cheaptrick(samples, f0, times, RATE)


@cache
def target(folder: Path) -> Target:
    f0, _, envelopes = map(
        np.concatenate,
        zip(*(_analysed(load(path, RATE)) for path in sorted(folder.glob("*.flac"))), strict=True),
    )
    return Target(float(np.median(f0[f0 > 0])), np.log(envelopes[f0 > 0]).mean(axis=0))


def copied(samples: Signal) -> Signal:
    f0, times, envelopes = _analysed(samples)
    return np.asarray(pyworld.synthesize(f0, envelopes, pyworld.d4c(samples, f0, times, RATE), RATE))


def world(samples: Signal, voice: Target) -> Signal:
    """The voice's median pitch, the warp that best fits its mean envelope, and an equalizer for the rest."""
    f0, times, envelopes = _analysed(samples)
    if not f0.any():
        return copied(samples)
    bins, mean = np.arange(envelopes.shape[1]), np.log(envelopes[f0 > 0]).mean(axis=0)
    readings = [np.minimum(np.rint(bins * warp), bins[-1]).astype(np.intp) for warp in WARPS]
    reading = min(readings, key=lambda own: np.diff((voice.envelope - mean[own])[: len(bins) // 2 : 8]).var())
    envelopes = np.ascontiguousarray(envelopes[:, reading] * np.exp(voice.envelope - mean[reading]))
    noise = pyworld.d4c(samples, f0, times, RATE)
    return np.asarray(pyworld.synthesize(f0 * voice.pitch / np.median(f0[f0 > 0]), envelopes, noise, RATE))


def praat(samples: Signal, voice: Target) -> Signal:
    """Change gender, to the voice's median pitch and with the formants left."""
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(
            call(Sound(samples, RATE), "Change gender", 75, 600, 1.0, voice.pitch, 1.0, 1.0).values[0]
        )


PEERS: dict[str, Callable[[Signal, Target], Signal]] = {"Praat": praat, "WORLD": world}

if __name__ == "__main__":
    wanted, started = target(Path(sys.argv[3])), time.process_time()
    for path in sorted(Path(sys.argv[2]).glob("*.wav")):
        soundfile.write(
            Path(sys.argv[4], path.name), PEERS[sys.argv[1]](soundfile.read(path)[0], wanted), RATE
        )
    print(time.process_time() - started)
