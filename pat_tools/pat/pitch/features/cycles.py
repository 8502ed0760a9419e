"""How alike a frame's glottal cycles are, and how far apart, from two short windows a period apart.

Voicing and pitch change faster than the tube's long window can show. The cross-spectrum of the two windows
gives their correlation at fractional lags, and its phase in each band gives the period there.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames

WINDOW_SECONDS = 0.02
# The bins overlap up to 1600 Hz, and the few above are enough to tell frication. DC and rumble stay out.
HERTZ = np.r_[100:1650:75, 2000:3300:600]
BAND_CENTRES = 100, 250, 450, 800, 1500, 2600
BANDS = len(BAND_CENTRES)
PITCH_BANDS = {"whole": (0, 1650), "low": (0, 350), "middle": (350, 850)}  # Each gives a pitch.
SHORTEST_LAG = 0.005  # seconds; at a high pitch the windows are several periods apart
LAGS = (np.arange(-12, 13) / 16000).astype(np.float32)  # seconds by which the lag is varied


@dataclass(frozen=True)
class Cycles:
    """Each array has a column for each frame."""

    powers: Floats  # (2, BANDS, T): of the earlier and the later window
    coherence: Floats  # (BANDS + 1, T): from -1 to 1, in each band and then in the whole
    offsets: Floats  # (PITCH_BANDS, T): the pitch in semitones above the one given


@dataclass(frozen=True)
class _Tables:
    """A complex spectrum is a row of alternating real and imaginary parts."""

    transform: Floats  # (samples, 2 x bins)
    powers: Floats  # (BANDS, 2 x bins)
    correlation: Floats  # (2 x bins, lags)
    delays: Floats  # (lags, bins), complex
    # The ratios of these sums are the coherence, and then Newton's step to each band's best lag.
    numerators: Floats  # (BANDS + 1 + PITCH_BANDS, 2 x bins)
    denominators: Floats  # (BANDS + 1 + PITCH_BANDS, bins)


@cache
def _tables(rate: int) -> _Tables:
    length, angles = 2 * round(WINDOW_SECONDS * rate / 2), 2 * np.pi * HERTZ
    transform = np.exp(-1j * np.outer(np.arange(length) / rate, angles)) * (rate > 2 * HERTZ)
    bands = np.array([np.interp(np.log(HERTZ), np.log(BAND_CENTRES), each) for each in np.eye(BANDS)])
    pitch_bands = np.array([(low < HERTZ) & (high > HERTZ) for low, high in PITCH_BANDS.values()])
    delays, whole = np.exp(1j * np.outer(LAGS, angles)), pitch_bands[0]

    def paired(values: Floats) -> Floats:
        return values.astype(np.complex64).view(np.float32)

    return _Tables(
        paired(transform * frames.hann(length)[:, None] / length),
        paired(bands * (1 + 1j)),
        paired(delays.conj() * whole).T.copy(),
        delays.astype(np.complex64),
        paired(np.vstack([bands, whole, -1j * angles * pitch_bands])),
        np.vstack([bands, whole, angles**2 * pitch_bands]).astype(np.float32),
    )


def measure(piece: frames.Piece, rate: int, f0: Floats) -> Cycles:
    """Compare the cycles on each side of every frame's centre, given its rough pitch in Hz."""
    tables, count = _tables(rate), len(f0)
    length, expected = len(tables.transform), np.ceil(f0 * SHORTEST_LAG) / f0  # the lag in seconds
    whole_samples = np.rint(expected * rate)
    lag, starts = whole_samples.astype(np.intp), np.empty((2, count), np.intp)
    centres = np.arange(frames.OVERHANG * piece.step, (frames.OVERHANG + count) * piece.step, piece.step)
    np.subtract(centres, (lag + length) >> 1, out=starts[0])
    np.add(starts[0], lag, out=starts[1])
    spectra = frames.excerpts(piece.samples, length)[starts.ravel()] @ tables.transform
    earlier, later = spectra.view(np.complex64).reshape(2, count, -1)
    cross = later * earlier.conj()
    powers = tables.powers @ np.square(spectra, out=spectra).reshape(2, count, -1).mT

    # The root of the magnitude keeps one strong harmonic from deciding alone.
    root = np.sqrt(np.abs(cross) + 1e-20)
    cross *= 1 / root
    best = (cross.view(np.float32) @ tables.correlation).argmax(axis=1)
    cross *= tables.delays.take(best, axis=0)
    ratios = (tables.numerators @ cross.view(np.float32).T) / (tables.denominators @ root.T)
    lags = ratios[BANDS + 1 :] + (whole_samples / rate + LAGS.take(best))
    return Cycles(powers, ratios[: BANDS + 1], 12 * np.log2(expected / lags))
