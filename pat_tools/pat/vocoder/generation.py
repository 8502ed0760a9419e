"""From pitch, envelope and aperiodicity to spectra: with a recording's own phase, or with none."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, between, bounded, extend
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.frames import Piece
from pat_tools.dsp.signal.stft import Transform
from pat_tools.pat.vocoder import harmonics
from pat_tools.pat.vocoder.harmonics import Envelope

CONTEXT = 2 * harmonics.OVERLAP  # frames: a window's reach, through two rounds of overlap-add
LOWEST_HZ = 20.0
PHASED_HARMONICS = 96  # those above take the phase of the last
# A phase that moves with the envelope bends a harmonic's frequency. So the lowest harmonics, which carry the
# pitch, keep a phase of 0, and it comes in between these two.
STEADY_HARMONICS = 3, 9
NOISE_TABLE = 2**15


@dataclass(frozen=True)
class Excitation:
    """The excitation in every frame of a recording. It runs on in silence through unvoiced frames."""

    pitch: Floats  # in cycles per step
    cycle: Floats  # how much of a cycle has passed at the frame's centre

    @staticmethod
    def of(f0: Floats, transform: Transform) -> Excitation:
        voiced = np.flatnonzero(f0)
        hertz = np.interp(np.arange(len(f0)), voiced, f0[voiced]) if len(voiced) else np.full(len(f0), 100.0)
        pitch = bounded(hertz, LOWEST_HZ, 0.45 * transform.rate) * (transform.step / transform.rate)
        pitch = extend(pitch, frames.OVERHANG + 1)[1:]
        cycle = (np.cumsum(pitch) - pitch / 2) % 1
        return Excitation(pitch.astype(np.float32), cycle.astype(np.float32))

    def pulses(self, piece: Piece) -> Piece:
        """A band-limited pulse train, scaled so that its spectrum has a mean power of 1."""
        rows = slice(piece.first, piece.first + piece.count + 2 * frames.OVERHANG)
        start, end = self.pitch[rows, None], self.pitch[1:][rows, None]
        share = np.arange(piece.step, dtype=np.float32) / piece.step
        pitch = start + (end - start) * share
        cycle = self.cycle[rows, None] + (start + pitch) * (share / 2)
        angle = (cycle - np.rint(cycle)) * np.float32(np.pi) + np.float32(1e-9)
        period = piece.step / pitch
        # This is a sinc that dies away halfway to the next pulse.
        samples = np.sin(angle * period) / np.tan(angle)
        samples *= np.sqrt(piece.step * harmonics.OVERLAP / (2 * frames.HALF_SPECTRUM) / period)
        return piece.holding(samples.ravel())


def magnitudes(envelope: Envelope, pitch: Floats, bins: int) -> Floats:
    """Gamma z, for each frame's pitch in bins or 0."""
    at = np.arange(bins, dtype=np.float32)
    power = np.square(envelope.noise(at))
    if len(rows := np.flatnonzero(pitch)):
        number, comb = harmonics.comb(at, own := pitch[rows, None])
        power[rows] += comb * np.square(envelope.of(rows).harmonic(number * own))
    result: Floats = np.sqrt(power)
    return result


def with_phase(magnitudes: Floats, spectra: Floats) -> Floats:
    result: Floats = spectra * (magnitudes / (np.abs(spectra) + 1e-20))
    return result


def generate(envelope: Envelope, excitation: Excitation, transform: Transform, piece: Piece) -> Piece:
    """Pulses through the minimum-phase envelope, and noise, each with its share of the power."""
    at = np.arange(len(transform.frequencies), dtype=np.float32)
    wanted = envelope.noise(at)
    wanted[:, 0] = 0
    starts = np.arange(piece.first, piece.first + piece.count) ** 2 * 7919 % (NOISE_TABLE - 19)
    spectra = frames.excerpts(_random_phases(), len(at))[starts] * wanted
    if len(rows := np.flatnonzero(envelope.aperiodic.min(axis=1) < 1)):
        pitch = excitation.pitch[rows + piece.first + frames.OVERHANG, None] * harmonics.OVERLAP
        voice = frames.spectra(excitation.pulses(piece).frames(transform.window)[rows])
        index = (at / pitch + 0.5).astype(np.intp)
        gains = _harmonic_gains(envelope.of(rows), pitch, len(at))
        voice *= gains.take(index + np.arange(0, gains.size, gains.shape[1])[:, None])
        spectra[rows] += voice
        wanted[rows] = np.sqrt(np.square(wanted[rows]) + np.square(np.abs(voice)))
    # Frames of noise cancel in part when they are added up. One round of Griffin and Lim's restores them.
    first = transform.analyse(transform.synthesize(spectra, piece))
    return transform.synthesize(with_phase(wanted, first), piece)


def _harmonic_gains(envelope: Envelope, pitch: Floats, bins: int) -> Floats:
    """The complex gain of every harmonic from number 0, which has none."""
    numbers = np.arange(max(int(bins / pitch.min()) + 2, PHASED_HARMONICS), dtype=np.float32)
    gains = envelope.harmonic(numbers * pitch) * (numbers * pitch < bins - 0.5)
    gains[:, 0] = 0
    # A shifted comb reads the envelope elsewhere, but the frame stays as loud.
    columns = np.arange(envelope.power.shape[1], dtype=np.float32) * envelope.spacing
    own = (envelope.power * (1 - envelope.aperiodic) * (columns < bins - 0.5)).sum(axis=1, keepdims=True)
    gains *= np.sqrt(own * envelope.spacing / (np.square(gains).sum(axis=1, keepdims=True) * pitch + 1e-30))
    levels = between(
        np.log(envelope.power), np.maximum(numbers[:PHASED_HARMONICS] * pitch / envelope.spacing, 1)
    )
    phases = (levels @ _minimum_phase()).take(np.arange(len(numbers)), axis=1, mode="clip")
    result = np.empty(gains.shape, np.complex64)
    result.real, result.imag = gains * np.cos(phases), gains * np.sin(phases)
    return result


@cache
def _minimum_phase() -> Floats:
    """The matrix that takes log powers at evenly spaced frequencies to the phase, by way of the cepstrum."""
    cepstra = np.fft.irfft(np.eye(PHASED_HARMONICS))
    cepstra[:, PHASED_HARMONICS:] = 0
    ramp = np.interp(np.arange(PHASED_HARMONICS), STEADY_HARMONICS, [0, 1])
    return (np.fft.rfft(cepstra).imag * ramp).astype(np.float32)


@cache
def _random_phases() -> Floats:
    angles = np.random.default_rng(0).random(2 * NOISE_TABLE, np.float32) * np.float32(2 * np.pi)
    phases: Floats = np.cos(angles) + np.complex64(1j) * np.sin(angles)
    return phases
