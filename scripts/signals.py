"""Whole recordings as arrays, for the benchmarks and the recipe."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from scipy import signal

type Signal = NDArray[np.float64]
HOP = 0.01  # of every reference track, in seconds


def load(path: Path | BinaryIO, rate: int) -> Signal:
    """A recording mixed to mono, at `rate`."""
    samples, own_rate = soundfile.read(path, always_2d=True)
    return np.asarray(soxr.resample(samples.mean(axis=1), own_rate, rate))


def load_f0(path: Path) -> Signal:
    """The pitch from time 0 in a reference track, whose columns are `time,f0`. It may begin later."""
    time, f0 = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(0, 1), ndmin=2).T
    return np.pad(f0, (round(time[0] / HOP), 0))


def save_f0(path: Path, f0: Signal) -> None:
    rows = np.column_stack([np.arange(len(f0)) * HOP, f0])
    np.savetxt(path, rows, "%.2f", ",", header="time,f0", comments="")


def rms(samples: Signal) -> float:
    return float(np.sqrt(np.mean(samples**2))) + 1e-12


def at_snr(noise: Signal, speech: Signal, snr_db: float) -> Signal:
    """`noise` scaled to lie `snr_db` below `speech`, by whole-file power."""
    return noise * (rms(speech) / rms(noise) * float(10 ** (-snr_db / 20)))


def praat_pitch(samples: Signal, rate: int) -> Signal:
    """Praat's default track, at the nearest of its frames to each of ours."""
    import parselmouth

    pitch = parselmouth.Sound(np.asarray(samples, np.float64), rate).to_pitch_ac(time_step=HOP)
    time = np.arange(int(len(samples) / rate / HOP + 1e-7) + 1) * HOP
    nearest = np.floor((time - pitch.xs()[0]) / HOP + 0.5 + 1e-6).astype(int)
    return np.asarray(np.pad(pitch.selected_array["frequency"], 1).take(nearest + 1, mode="clip"))


def save_labels(path: Path, which: NDArray[np.intp], names: Sequence[str]) -> None:
    """As Audacity does, from the number of each frame's sound, or -1. Each sound is heard once."""
    spans = [np.flatnonzero(which == number) * HOP for number in range(len(names))]
    path.write_text(
        "".join(f"{at[0]:.2f}\t{at[-1]:.2f}\t{name}\n" for at, name in zip(spans, names, strict=True))
    )


def purity(clusters: Signal, truth: NDArray[np.intp]) -> float:
    """The share of frames that belong to their cluster's commonest sound."""
    return float(sum(np.bincount(truth[clusters == each]).max() for each in np.unique(clusters)) / len(truth))


def telephone(samples: Signal) -> Signal:
    """From 16 kHz to the same rate: 300 to 3400 Hz, by way of 8 kHz and mu-law."""
    passed = signal.fftconvolve(samples, signal.firwin(255, [300, 3400], pass_zero=False, fs=16000), "same")
    soundfile.write(file := io.BytesIO(), soxr.resample(passed, 16000, 8000), 8000, "ULAW", format="WAV")
    file.seek(0)
    return load(file, 16000)
