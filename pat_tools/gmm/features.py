"""Log mel spectra of a recording's speech, and their cepstra."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.levels import activity, bandwidth
from pat_tools.dsp.signal import frames, mel
from pat_tools.dsp.signal.stream import Stream
from pat_tools.gmm.settings import Features

WINDOW = 0.025  # seconds
PIECE = 1000  # frames, which stay in the processor's cache
FLOOR = 1e-8  # of a band, relative to a loud frame
LOUD_FRAMES, PERIODIC_FRAMES, RUMBLE_HZ = 40, 5, 500
# Speech comes and goes, and its loud frames repeat within 2.5 to 12.5 ms.
PLAIN_RANGE, PLAIN_NCCF, PERIODS = 8.0, 0.4, (0.0025, 0.0125)
MISSING_DB = 60  # under the strongest band


@dataclass(frozen=True)
class Spectra:
    """The log mel spectra of the frames that are not silence."""

    levels: Floats  # (frames, bands), in nepers
    high_hz: float  # how far up they have any sound
    plainly_speech: bool  # otherwise it may be noise, or speech in noise, or one held sound


def _size(rate: int) -> int:
    return 1 << (round(WINDOW * rate) - 1).bit_length()


@cache
def _bank(rate: int, bands: int) -> Floats:
    return mel.filter_bank(np.fft.rfftfreq(_size(rate), 1 / rate), bands)


def centres(settings: Features) -> Floats:
    """The bands' centre frequencies, in Hz."""
    hertz: Floats = _bank(settings.rate, settings.bands).argmax(axis=0) * settings.rate / _size(settings.rate)
    return hertz


def _power(rows: Floats, rate: int) -> Floats:
    return np.square(np.abs(frames.spectra(rows, _size(rate))))


def measure(stream: Stream, settings: Features) -> Spectra:
    rate, count, nccf = settings.rate, frames.frame_count(stream.duration), 0.0
    bands, total = np.empty((count, settings.bands), np.float32), np.empty(count, np.float32)
    for piece in frames.pieces(stream, rate, PIECE, 0):
        power = _power(piece.frames(round(WINDOW * rate)), rate)
        bands[piece.span], total[piece.span] = power @ _bank(rate, settings.bands), activity.powers(power)
        nccf = nccf if nccf > PLAIN_NCCF else _periodicity(power, total[piece.span], rate)
    found = activity.Activity.of(total)
    bands = bands[found.within(settings.silence_db)]
    high_hz = _bandwidth(np.ones(len(bands), np.float32) @ bands, settings)
    bands += FLOOR * found.loud
    levels = np.log(bands, out=bands)
    if settings.cms and len(levels):
        levels -= levels.mean(axis=0, dtype=np.float64)
    return Spectra(levels, high_hz, nccf > PLAIN_NCCF and found.loud > PLAIN_RANGE * found.noise)


def _bandwidth(sums: Floats, settings: Features) -> float:
    """The bandwidth in Hz, from the total power in each band."""
    last = bandwidth.in_bands(sums, MISSING_DB) - 1
    peak = centres(settings)[last]
    return max(100 * (float(peak) * 0.95 // 100), 1000) if last < settings.bands - 3 else settings.rate / 2


def _periodicity(power: Floats, total: Floats, rate: int) -> float:
    """The normalized autocorrelation peak of the most periodic of the loud frames."""
    loudest = power[np.argsort(total)[-LOUD_FRAMES:]]
    flattening, periods, overlap = _periods(rate)
    lags = np.fft.irfft(np.sqrt(loudest) * flattening)  # the root keeps a narrow band of noise out
    peaks = (lags[:, periods] / overlap).max(axis=1) / (lags[:, 0] + 1e-20)
    return float(np.sort(peaks)[-PERIODIC_FRAMES:][0])


@cache
def _periods(rate: int) -> tuple[Floats, slice, Floats]:
    """Weights that keep rumble out, the lags to look at, and about the window's overlap with itself there."""
    periods = slice(round(PERIODS[0] * rate), round(PERIODS[1] * rate))
    flattening = np.minimum(np.fft.rfftfreq(_size(rate), RUMBLE_HZ / rate), 1)
    overlap = np.cos(np.pi / 2 * np.r_[periods] / (WINDOW * rate)) ** 4
    return flattening.astype(np.float32), periods, overlap.astype(np.float32)


@cache
def to_cepstra(settings: Features, high_hz: float) -> Floats:
    """The orthonormal DCT of the bands under `high_hz`, without c0. Fewer bands give fewer cepstra."""
    above = np.fft.rfftfreq(_size(settings.rate), 1 / settings.rate) > high_hz
    band_count = max(settings.bands - int(_bank(settings.rate, settings.bands)[above].any(axis=0).sum()), 2)
    count = max(settings.cepstra * band_count // settings.bands, 1)
    basis = mel.dct(band_count, count + 1)[:, 1:] / np.sqrt(band_count)
    return np.pad(basis, ((0, settings.bands - band_count), (0, 0))).astype(np.float32)
