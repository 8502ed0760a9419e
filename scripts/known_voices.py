"""Held vowels whose voice quality is known. They share no code with what the shipped networks learnt from."""

from dataclasses import dataclass

import numpy as np
import soxr
from scipy import signal

from scripts.signals import Signal, at_snr

RATE, FINE, SECONDS = 16000, 8, 1.0
VOWELS = {
    "a": (750, 1200, 2600, 3500, 4500),
    "e": (500, 1900, 2550, 3600, 4500),
    "o": (480, 880, 2500, 3400, 4400),
}
BANDWIDTHS = 80, 100, 140, 180, 220


@dataclass(frozen=True)
class KnownVoice:
    samples: Signal
    formants: Signal
    jitter: float
    shimmer: float
    h1h2_db: float  # of the source


def _flow(phase: Signal, open_share: float) -> Signal:
    """Rosenberg's trigonometric pulse, which shuts at the end of the cycle."""
    time = np.maximum(1 - (1 - phase) / open_share, 0)
    return np.where(time < 0.7, (1 - np.cos(np.pi * time / 0.7)) / 2, np.cos(np.pi / 2 * (time - 0.7) / 0.3))


def _local(values: Signal) -> float:
    return float(np.abs(np.diff(values)).mean() / values.mean())


def voice(
    f0: float,
    vowel: str = "a",
    *,
    jitter: float = 0,
    shimmer: float = 0,
    snr_db: float = np.inf,
    open_share: float | None = 0.6,
    seed: int = 0,
) -> KnownVoice:
    """Pulses of one shape, or without an `open_share` impulses. The tract is shorter for a higher voice.

    `jitter` and `shimmer` are the deviations of the log periods and amplitudes.
    """
    rng, count = np.random.default_rng(seed), int(SECONDS * f0)
    periods, amplitudes = rng.lognormal(0, jitter, count) / f0, rng.lognormal(0, shimmer, count)
    impulses = np.zeros(int((periods.sum() + 0.02) * RATE * FINE))
    places = np.cumsum(periods) * RATE * FINE
    impulses[places.astype(int)], impulses[places.astype(int) + 1] = (
        amplitudes * (1 - places % 1),
        amplitudes * (places % 1),
    )
    phase = np.arange(round(RATE * FINE / f0)) * f0 / (RATE * FINE)
    pulse = np.diff(_flow(phase, open_share), append=0) if open_share else np.ones(1)
    first, second = np.abs(np.exp(-2j * np.pi * np.outer([1, 2], phase[: len(pulse)])) @ pulse)
    samples = soxr.resample(signal.fftconvolve(impulses, pulse), FINE, 1)
    formants = np.array(VOWELS[vowel]) * np.interp(f0, [120, 220, 400], [1, 1.15, 1.3])
    for hertz, width in zip(formants, BANDWIDTHS, strict=True):
        poles = np.poly(np.exp(np.pi * (np.array([2j, -2j]) * hertz - width) / RATE)).real
        samples = signal.lfilter([poles.sum()], poles, samples)
    samples -= samples.mean()
    samples += at_snr(rng.standard_normal(len(samples)), samples, snr_db)
    truths = _local(periods), _local(amplitudes), float(20 * np.log10(first / second))
    return KnownVoice(0.5 * samples / np.abs(samples).max(), formants, *truths)


def dense_cpp(samples: Signal, f0: float) -> float:
    """The median CPP by its definition, with a much finer cepstrum and the true period."""
    window = signal.windows.gaussian(1600, 0.0102 * RATE, sym=False)
    frames = np.lib.stride_tricks.sliding_window_view(samples, len(window))[:: RATE // 100]
    logs = np.log(np.abs(np.fft.rfft(frames * window)[:, :501]) ** 2)
    cepstra = np.fft.irfft(logs - logs.mean(axis=1, keepdims=True), 16000)[:, :8000]
    quefrency, levels = np.arange(8000) / 160_000, 20 * np.log10(np.abs(cepstra) + 1e-12)
    slope, intercept = np.polyfit(quefrency[160::16], levels[:, 160::16].T, 1)
    peaks = levels[:, np.abs(quefrency * f0 - 1) < 0.05].max(axis=1)
    return float(np.median(peaks - intercept - slope / f0))
