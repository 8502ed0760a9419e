"""Speech from arrays in pyworld's shapes and units."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pat_tools.dsp.arrays import Floats, between, bounded
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.spool import spooled
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import Stream, silence
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.errors import InputError
from pat_tools.pat.vocoder import generation, harmonics, tuning
from pat_tools.pat.vocoder.arrays import NO_POWER, VocoderParameters, density, real_numbers
from pat_tools.pat.vocoder.editing import Edit
from pat_tools.pat.vocoder.harmonics import Envelope

SHARPENING = 0.17  # A tracker's pitch is smoother than that of the harmonics.


def speak(given: VocoderParameters, edit: Edit) -> Stream:
    """Speech from `checked` parameters, at the level that the envelope has."""
    assert given.length
    transform, timing = harmonics.transform(given.rate), edit.timing(given.length / given.rate)
    blank = replace(silence(given.rate, max(round(timing.duration * given.rate), 1)), level=1.0)
    time = timing.backward(transform.times(blank))
    f0 = tuning.sharpened(Contour(given.time, edit.ranged(given.f0)).at(time), SHARPENING) * edit.ratio
    excitation = generation.Excitation.of(f0, transform)
    places = np.interp(time, given.time, np.arange(len(given.time)))

    def blocks() -> Iterator[Floats]:
        for piece in transform.pieces(blank, generation.CONTEXT):
            rows = slice(piece.first, piece.first + piece.count)
            pitch = np.where(f0[rows] > 0, excitation.pitch[frames.OVERHANG :][rows] * harmonics.OVERLAP, 0)
            envelope = _envelope(given, places[rows], pitch, transform, edit.formant_shift)
            yield generation.generate(envelope, excitation, transform, piece).own_samples

    return spooled(blocks(), blank)


def _envelope(
    given: VocoderParameters, places: Floats, pitch: Floats, transform: Transform, shift: float
) -> Envelope:
    """At these fractional rows, read at the harmonics of each `pitch` in bins."""
    left, shares = np.divmod(places, 1)
    rows = np.minimum(left.astype(np.intp) + np.arange(2)[:, None], len(given.time) - 1)
    held = slice(int(rows.min()), int(rows.max()) + 1)
    power, noise = (real_numbers(name, getattr(given, name)[held]) for name in ("envelope", "aperiodicity"))
    if not 0 <= power.min() <= power.max() < 1e24:
        raise InputError("its envelope must be powers, which are finite and not negative, and not logarithms")
    if not 0 <= noise.min() <= noise.max() < 1.001:
        raise InputError("its aperiodicity must be from 0 to 1, and not in dB or coded in bands")

    spacing = np.where(pitch > 0, pitch, harmonics.UNVOICED_SPACING).astype(np.float32)[:, None]
    numbers = np.arange(int(transform.window / 2 / spacing.min()) + 3, dtype=np.float32)
    at = numbers * spacing * (2 * (power.shape[1] - 1) / transform.window)
    levels = np.log(power.astype(np.float32) + np.float32(NO_POWER))
    before, after = between(levels := levels[rows - held.start], at / shift)
    if shift != 1:  # Each frame keeps its power.
        wanted, found = (
            np.exp(each).sum(axis=2, keepdims=True)
            for each in (between(levels, at), np.array([before, after]))
        )
        before, after = np.array([before, after]) + np.log(wanted / found)
    level = before + shares.astype(np.float32)[:, None] * (after - before)
    nearer, other = np.where(shares < 0.5, rows, rows[::-1])
    shares = between(noise[np.where(given.f0[nearer] > 0, nearer, other) - held.start].astype(np.float32), at)
    shares = np.where(pitch[:, None] > 0, bounded(np.square(shares), 1e-6, 1), np.float32(1))
    # At 0 Hz there is noise, but no harmonic.
    level[:, 0], shares[:, 0] = level[:, 0] + np.log(shares[:, 0]), 1
    return Envelope(spacing, np.exp(level) / np.float32(density(transform)), shares)
