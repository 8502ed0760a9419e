"""Random backgrounds: recorded, coloured, babble, hum, tones and clatter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.random import Generator
from scipy import fft, ndimage, signal

from pat_tools.pat.enhance.channels import interpolation
from scripts.recipe.rooms import equalize, log_uniform, reverberate
from scripts.signals import Signal, at_snr, rms


def excerpt(pool: Sequence[Signal], length: int, rng: Generator, speed: float) -> Signal:
    """`length` samples from anywhere in the pool, played at `speed`."""
    source = pool[int(rng.integers(len(pool)))]
    where = rng.integers(len(source)) + np.arange(int(length * speed) + 16)
    piece = soxr.resample(source.take(where, mode="wrap"), speed, 1, "LQ")
    return np.asarray(piece[:length])


def swell(length: int, rate: int, rng: Generator, depth_db: float) -> Signal:
    """A gain that wanders by about `depth_db`."""
    knots = np.linspace(0, length, int(length / rate * log_uniform(rng, 0.3, 8)) + 2)
    return 10 ** (np.interp(np.arange(length), knots, rng.normal(0, depth_db, len(knots))) / 20)


def coloured(length: int, rate: int, rng: Generator) -> Signal:
    white = rng.standard_normal(length)
    if rng.random() < 0.35:
        return white
    return equalize(white, rate, rng, rng.uniform(0, 8), rng.uniform(-9, 2))


def roar(length: int, rate: int, rng: Generator) -> Signal:
    """Machines and traffic: bands of noise among the low harmonics, swelling independently."""
    total = np.zeros(length)
    for _ in range(rng.integers(1, 4)):
        centre, width = log_uniform(rng, 70, 1200), log_uniform(rng, 1.05, 3)
        sections = signal.butter(
            rng.integers(1, 3), [centre / width, centre * width], "bandpass", fs=rate, output="sos"
        )
        band = signal.sosfilt(sections, rng.standard_normal(length))
        total += band / rms(band) * swell(length, rate, rng, rng.uniform(0, 3))
    return total


def hum(length: int, rate: int, rng: Generator, multiple: int = 1) -> Signal:
    """Mains at 50 or 60 Hz, from a pure tone to a rasp."""
    phase = 2 * np.pi * multiple * (rng.choice([50, 60]) + rng.normal(0, 0.05)) * np.arange(length) / rate
    numbers = np.arange(1, int(log_uniform(rng, 2, 30)))
    weights = numbers ** -rng.uniform(0.3, 2) * 10 ** rng.normal(0, 0.2, len(numbers))
    weights[1::2] *= rng.choice([0.05, 1, 1, 1.5])
    return np.asarray(weights @ np.sin(np.outer(numbers, phase) + rng.uniform(0, 7, (len(numbers), 1))))


def buzz(length: int, rate: int, rng: Generator) -> Signal:
    """Rectified mains, which has the pitch of a man's voice."""
    return hum(length, rate, rng, 2)


def tones(length: int, rate: int, rng: Generator) -> Signal:
    """Engines, horns and chords: a few steady or drifting notes that come and go."""
    total = np.zeros(length)
    for _ in range(rng.integers(1, 6)):
        pitch = log_uniform(rng, 25, 900) * swell(length, rate, rng, float(rng.choice([0, 0.03, 0.15])))
        if rng.random() < 0.3:  # a tune
            beats = np.arange(length) // rng.integers(rate // 8, rate)
            pitch = pitch * 2 ** (rng.integers(-5, 6, beats[-1] + 1)[beats] / 12)
        numbers = np.arange(1, min(float(rng.integers(2, 10)), 0.475 * rate // float(pitch.max()) + 1))
        weights = 10 ** rng.normal(0, 0.4, len(numbers)) / numbers
        note = weights @ np.sin(np.outer(numbers, np.cumsum(pitch) * 2 * np.pi / rate))
        total += note * swell(length, rate, rng, rng.uniform(0, 9))
    return total + at_snr(coloured(length, rate, rng), total, rng.uniform(-8, 8))


def clatter(length: int, rate: int, rng: Generator) -> Signal:
    """Knocks, thuds and clinks."""
    total = 1e-3 * rng.standard_normal(length)
    for start in rng.integers(length, size=1 + int(length / rate * rng.uniform(0.3, 3))):
        time = np.arange(min(rate // 2, length - start)) / rate
        ring = sum(np.sin(2 * np.pi * log_uniform(rng, 40, 0.475 * rate) * time) for _ in range(3))
        burst = ring * rng.random() + rng.standard_normal(len(time)) * rng.random() ** 2
        decay = np.exp(-time / log_uniform(rng, 0.003, 0.06))
        total[start : start + len(time)] += burst * decay * rng.random()
    return total


def crockery(length: int, rate: int, rng: Generator) -> Signal:
    """Cups, cutlery, keys and coins: a few things, each with its own high modes, struck again and again."""
    total, time = 1e-4 * rng.standard_normal(length), np.arange(rate // 3) / rate
    for _ in range(rng.integers(1, 7)):
        hertz = np.exp(rng.uniform(np.log(log_uniform(rng, 800, 7000)), np.log(19000), rng.integers(3, 16)))
        hertz = hertz[hertz < 0.48 * rate, None]
        decays = log_uniform(rng, 0.005, 0.08) * rng.lognormal(0, 0.5, hertz.shape)
        modes = np.sin(np.float32(2 * np.pi * hertz * time)) * np.exp(np.float32(-time / decays))
        scrape = rng.standard_normal(len(time)) * np.exp(-time / log_uniform(rng, 0.001, 0.04))
        gaps = rng.exponential(log_uniform(rng, 0.04, 0.8) * rate, rng.integers(1, 6))
        for start in (rng.integers(length) + np.cumsum(gaps).astype(int)) % length:
            strike = rng.lognormal(0, 0.8, len(modes)) @ modes + np.gradient(scrape) * rng.random() * 3
            total[start : start + len(time)] += strike[: length - start] * rng.lognormal(0, 0.7)
    return reverberate(total, rate, rng, rng.uniform(-8, 15))


def thumps(length: int, rate: int, rng: Generator) -> Signal:
    """Steps, doors and machines: dull bursts of noise, evenly spaced or not."""
    gap, decay = log_uniform(rng, 0.12, 1.2) * rate, log_uniform(rng, 0.01, 0.1) * rate
    starts = (
        np.cumsum(gap * rng.lognormal(0, rng.choice([0.03, 0.8]), int(length / gap) + 3)) - gap * rng.random()
    )
    knocks, inside = np.zeros(length), starts[(starts > 0) & (starts < length)].astype(int)
    knocks[inside] = rng.lognormal(0, 0.4, len(inside))
    burst = signal.lfilter([1], [1, -np.exp(-1 / decay)], knocks) + log_uniform(rng, 0.01, 0.3)
    body, click = roar(length, rate, rng), coloured(length, rate, rng)
    return np.asarray(burst * (body + at_snr(click, body, rng.uniform(0, 30))))


def drone(length: int, rate: int, rng: Generator) -> Signal:
    """Engines and fans: narrow, unsteady peaks over a rumble, which look like a faint voice's fundamental."""
    hertz, base = fft.rfftfreq(length, 1 / rate), log_uniform(rng, 60, 450)
    count = rng.integers(1, 5)
    centres = base * (np.arange(1, count + 1) if rng.random() < 0.5 else rng.lognormal(0, 0.7, count))
    peaks = sum(
        rng.lognormal(0, 0.7) / (1 + ((hertz - each) / log_uniform(rng, 2, 25)) ** 2) for each in centres
    )
    total = fft.irfft(fft.rfft(rng.standard_normal(length)) * peaks, length)
    speed = swell(length, rate, rng, rng.uniform(0, 0.5))
    total = np.interp(np.cumsum(speed), np.arange(length), total, period=length)
    total *= swell(length, rate, rng, rng.uniform(0, 6))
    rumble = equalize(rng.standard_normal(length), rate, rng, rng.uniform(0, 5), rng.uniform(-9, -2))
    return np.asarray(total + at_snr(rumble, total, rng.uniform(-10, 8)))


def texture(length: int, rate: int, rng: Generator) -> Signal:
    """Noise whose spectrum has peaks of any width, and changes at any speed."""
    size = rate // 62
    hertz, times, spectra = signal.stft(rng.standard_normal(length), rate, nperseg=size)
    places, gain_db = np.log(hertz + 150) - np.log(150), np.zeros(spectra.shape)
    for change_hz, depth_db in (0, 9), (log_uniform(rng, 0.3, 4), 6), (log_uniform(rng, 4, 50), 7):
        knots = int(log_uniform(rng, 2, 40))
        field = rng.normal(0, rng.uniform(0, depth_db), (knots, int(change_hz * times[-1]) + 2))
        rows, columns = (
            interpolation(np.linspace(0, axis[-1], count), axis)
            for count, axis in zip(field.shape, (places, times), strict=True)
        )
        gain_db += rows.T @ field @ columns
    gain_db += rng.uniform(-10, 4) * places[:, None]
    return np.asarray(signal.istft(spectra * 10 ** (gain_db / 20), rate, nperseg=size)[1][:length])


def whine(length: int, rate: int, rng: Generator) -> Signal:
    """Motors and electronics: unrelated tones, under the voice or over it, which may glide or throb."""
    time, total = np.arange(length) / rate, np.zeros(length)
    glide = np.exp(time * rng.normal(0, rng.choice([0, 0, 0.03]))) * swell(length, rate, rng, 0.01)
    phase, highest = np.cumsum(glide) * 2 * np.pi / rate, float(rng.choice([150, 1000, 0.35 * rate]))
    for _ in range(int(log_uniform(rng, 1, 9))):
        total += np.sin(log_uniform(rng, 25, highest) * phase) * swell(length, rate, rng, rng.uniform(0, 5))
    total += at_snr(texture(length, rate, rng), total, rng.uniform(-5, 35))
    throb = np.sin(log_uniform(rng, 1, 30) * phase)
    return np.asarray(total * np.exp(throb * rng.choice([0, 0, 0.3, 1])))


def chirps(length: int, rate: int, rng: Generator) -> Signal:
    """Insects, birds, beeps and squeaks: bursts in a narrow band, evenly spaced or not."""
    time, gap = np.arange(length) / rate, log_uniform(rng, 0.08, 1.5)
    starts = np.cumsum(gap * rng.lognormal(0, rng.choice([0.02, 0.6]), int(time[-1] / gap) + 4)) - 2 * gap
    starts[0] = min(starts[0], 0)
    burst = np.searchsorted(starts, time, "right") - 1
    phase = (time - starts[burst]) / min(gap * rng.uniform(0.1, 0.9), 0.5)
    envelope = np.sin(np.pi * np.minimum(phase, 1)) ** 2
    envelope = np.minimum(envelope * log_uniform(rng, 1, 30), 1)
    envelope *= np.exp(rng.choice([0, 2]) * np.sin(2 * np.pi * log_uniform(rng, 10, 90) * time))
    spread, sweep = rng.choice([0, 0.15]), rng.choice([0, 0.05, 0.3]) * rng.normal()
    hertz = rng.triangular(400, 3000, 7500) * rng.lognormal(0, spread, len(starts))[burst]
    hertz = np.minimum(hertz * np.exp(sweep * np.minimum(phase, 1)), 0.48 * rate)
    width = signal.butter(2, log_uniform(rng, 5, 900), fs=rate, output="sos")
    roughness = signal.sosfilt(width, rng.standard_normal(length)) if rng.random() < 0.5 else 1
    total = envelope * roughness * np.sin(np.cumsum(hertz) * 2 * np.pi / rate)
    total = reverberate(total, rate, rng, rng.uniform(-5, 30))
    return np.asarray(total + at_snr(texture(length, rate, rng), total, rng.uniform(5, 50)))


def beeps(length: int, rate: int, rng: Generator) -> Signal:
    """Telephones and timers: one or two pure tones, held or switched on and off, over little else."""
    time = np.arange(length) / rate
    tone = sum(np.sin(2 * np.pi * log_uniform(rng, 100, 4000) * time) for _ in range(rng.integers(1, 3)))
    is_on = (time / log_uniform(rng, 0.15, 8) + rng.random()) % 1 < rng.uniform(0.2, 1.2)
    return np.asarray(tone * is_on + rng.standard_normal(length) * log_uniform(rng, 1e-6, 0.1))


def crackle(length: int, rate: int, rng: Generator) -> Signal:
    """Sparks, paper and loose wires: irregular clicks that come in bursts."""
    clicks = rng.standard_normal(length) * (rng.random(length) < log_uniform(rng, 3e-4, 0.1))
    total = equalize(
        clicks + 1e-3 * rng.standard_normal(length), rate, rng, rng.uniform(0, 10), rng.normal(0, 3)
    )
    return total * swell(length, rate, rng, rng.uniform(0, 15))


def pops(length: int, rate: int, rng: Generator) -> Signal:
    """Breath on the microphone: gusts of low noise."""
    gusts = ndimage.gaussian_filter1d(rng.standard_normal(length // 100 + 2), rng.uniform(3, 20))
    gusts = np.maximum(gusts / rms(gusts) - rng.uniform(0.3, 1.2), 0)
    sections = signal.butter(rng.integers(1, 4), log_uniform(rng, 50, 500), fs=rate, output="sos")
    gain = np.interp(np.arange(length) / 100, np.arange(len(gusts)), gusts)
    return np.asarray(gain * signal.sosfilt(sections, rng.standard_normal(length)))


@dataclass(frozen=True)
class Backgrounds:
    recordings: Sequence[Signal]
    talkers: Sequence[Signal]

    def recorded(self, length: int, rate: int, rng: Generator) -> Signal:
        piece = excerpt(self.recordings, length, rng, log_uniform(rng, 0.6, 1.6))
        return equalize(piece, rate, rng, 3, rng.normal(0, 2))

    def babble(self, length: int, rate: int, rng: Generator) -> Signal:
        total = np.zeros(length)
        for _ in range(int(log_uniform(rng, 3, 16))):
            voice = excerpt(self.talkers, length, rng, log_uniform(rng, 0.85, 1.3))
            total += voice / rms(voice) * 10 ** rng.normal(0, 0.15)
        if rng.random() < 0.75:
            total = reverberate(total, rate, rng, rng.uniform(-8, 10))
        return equalize(total, rate, rng, 3, rng.normal(0, 1.5))

    def draw(self, length: int, rate: int, rng: Generator) -> Signal:
        """One background, or two together, steady or changing."""
        kinds = [coloured, self.recorded, self.babble, hum, tones, clatter, roar]
        shares = [0.23, 0.19, 0.26, 0.05, 0.09, 0.04, 0.14]
        first, second = rng.choice(len(kinds), 2, p=shares)
        noise: Signal = kinds[first](length, rate, rng)
        if rng.random() < 0.4:
            noise = noise + at_snr(kinds[second](length, rate, rng), noise, rng.uniform(0, 15))
        if rng.random() < 0.25:
            noise = noise * swell(length, rate, rng, rng.uniform(1, 4))
        elif rng.random() < 0.1:
            noise[:: rng.choice([-1, 1])][: rng.integers(length)] *= log_uniform(rng, 0.03, 0.5)
        return noise
