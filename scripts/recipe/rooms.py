"""Random microphones, rooms and lines."""

import io

import numpy as np
import soundfile
from numpy.random import Generator
from scipy import fft, signal

from scripts.signals import Signal, at_snr, rms

CODECS = ("WAV", "ULAW"), ("WAV", "GSM610"), ("WAV", "IMA_ADPCM"), ("OGG", "VORBIS"), ("OGG", "OPUS")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def equalize(samples: Signal, rate: int, rng: Generator, ripple_db: float, tilt_db: float) -> Signal:
    """Filter by a smooth random curve, tilted by `tilt_db` per octave."""
    size = fft.next_fast_len(len(samples), real=True)
    octaves = np.log2(np.maximum(fft.rfftfreq(size, 1 / rate), 30) / 500)
    knots = np.linspace(-4, np.log2(rate / 1000), rng.integers(5, 14))
    gain_db = np.interp(octaves, knots, rng.normal(0, ripple_db, len(knots))) + tilt_db * octaves
    return np.asarray(fft.irfft(fft.rfft(samples, size) * 10 ** (gain_db / 20), size)[: len(samples)])


def reverberate(samples: Signal, rate: int, rng: Generator, direct_db: float) -> Signal:
    """Add a diffuse tail that lies `direct_db` below the direct sound."""
    decay_time = rng.uniform(0.15, 0.8)
    time = np.arange(int(decay_time * rate)) / rate
    response = rng.standard_normal(len(time)) * 10 ** (-3 * time / decay_time)
    response[: rng.integers(8, 80)] = 0
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(signal.fftconvolve(samples, response)[: len(samples)])


def reflect(samples: Signal, rate: int, rng: Generator) -> Signal:
    """Add the early reflections of a desk and walls."""
    result = samples.copy()
    for _ in range(rng.integers(1, 7)):
        delay = int(log_uniform(rng, 0.001, 0.03) * rate)
        result[delay:] += samples[:-delay] * rng.normal(0, 0.2)
    return result


def encode(samples: Signal, rate: int, rng: Generator) -> Signal:
    """Through a lossy codec and back, at the same peak."""
    (container, codec), file = CODECS[rng.integers(len(CODECS))], io.BytesIO()
    gain = rng.uniform(0.1, 0.8) / np.abs(samples).max()
    compression = rng.uniform(0.9, 1) if container == "OGG" else None
    soundfile.write(file, samples * gain, rate, codec, format=container, compression_level=compression)
    file.seek(0)
    return np.asarray(soundfile.read(file, len(samples))[0] / gain)


def band_limit(samples: Signal, rate: int, rng: Generator) -> Signal:
    """A telephone line, from gentle skirts to a brick wall."""
    edges = [rng.uniform(200, 380), rng.uniform(3000, 3700)]
    sections = signal.butter(rng.integers(2, 9), edges, "bandpass", fs=rate, output="sos")
    return np.asarray(signal.sosfiltfilt(sections, samples))


def microphone(samples: Signal, rate: int, rng: Generator) -> Signal:
    samples = equalize(samples, rate, rng, rng.uniform(0, 5), rng.normal(0, 1.5))
    if rng.random() < 0.3:
        sections = signal.butter(2, rng.uniform(40, 180), "highpass", fs=rate, output="sos")
        samples = signal.sosfilt(sections, samples)
    if rng.random() < 0.05:  # breath, wind or handling
        rumble = signal.sosfilt(
            signal.butter(4, rng.uniform(8, 40), fs=rate, output="sos"), rng.standard_normal(len(samples))
        )
        samples = samples + at_snr(rumble, samples, rng.uniform(-20, 5))
    if rng.random() < 0.04:
        limit = rms(samples) * rng.uniform(0.7, 4)
        samples = np.clip(samples, -limit, limit)
    return samples
