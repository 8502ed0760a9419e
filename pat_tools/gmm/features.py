"""Log mel spectra of a recording's speech, and their cepstra."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp import frames, mel
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.stream import Stream
from pat_tools.gmm.settings import Features

WINDOW = 0.025  # seconds
PIECE = 1000  # frames, which stay in the processor's cache
FLOOR = 1e-8  # of a band, relative to a loud frame
LOUD_FRAMES, PERIODIC_FRAMES, RUMBLE_HZ = 40, 5, 500
# Speech comes and goes, and its loud frames repeat within 2.5 to 12.5 ms. A tone fills few bands.
PLAIN_RANGE, PLAIN_LIKENESS, PERIODS = 30.0, 0.45, (0.0025, 0.0125)
TONE_SHARE, TONE_NEPERS = 0.11, 7.0


@dataclass(frozen=True)
class Spectra:
    """Of the frames that are not silence."""

    levels: Floats  # (frames, bands), in nepers
    high_hz: float  # as far as the recording's rate lets it reach
    plainly_speech: bool  # otherwise it may be noise, or speech in noise, or one held sound


def _size(rate: int) -> int:
    return 1 << (round(WINDOW * rate) - 1).bit_length()


@cache
def _bank(rate: int, bands: int) -> Floats:
    return mel.filter_bank(np.fft.rfftfreq(_size(rate), 1 / rate), bands)


def _power(rows: Floats, rate: int) -> Floats:
    return np.square(np.abs(frames.spectra(rows, _size(rate))))


def measure(stream: Stream, settings: Features) -> Spectra:
    rate, bank, powers, likeness = settings.rate, _bank(settings.rate, settings.bands), [], 0.0
    for piece in frames.pieces(stream, rate, PIECE, 0):
        power = _power(piece.frames(round(WINDOW * rate)), rate)
        powers.append(power @ bank)
        likeness = likeness if likeness > PLAIN_LIKENESS else _likeness(power, powers[-1], rate)
    power = np.concatenate(powers)
    total = power @ np.ones(settings.bands, np.float32)
    loud = frames.loud_power(total)
    levels = np.log(power[total > max(loud / 10 ** (settings.silence_db / 10), 1e-12)] + FLOOR * loud)
    mean = np.ones(len(levels), np.float32) @ levels / max(len(levels), 1)
    is_tone = np.mean(mean > mean.max() - TONE_NEPERS) < TONE_SHARE
    plain = likeness > PLAIN_LIKENESS and np.mean(total < loud / PLAIN_RANGE) > 0.1
    levels = levels[:0] if is_tone else levels - mean if settings.cms else levels
    return Spectra(levels, stream.reach(rate), bool(plain))


def _likeness(power: Floats, bands: Floats, rate: int) -> float:
    """How well the more periodic of the loud frames match themselves a period later."""
    loudest = power[np.argsort(bands[:, 1:].sum(axis=1))[-LOUD_FRAMES:]]
    # Flattened, so that neither rumble nor a narrow band of noise passes.
    lags = np.fft.irfft(np.sqrt(loudest) * np.minimum(np.fft.rfftfreq(_size(rate), RUMBLE_HZ / rate), 1))
    periods = np.arange(round(PERIODS[0] * rate), round(PERIODS[1] * rate))
    overlap = np.cos(np.pi / 2 * periods / (WINDOW * rate)) ** 4  # about that of the window with itself
    peaks = (lags[:, periods] / overlap).max(axis=1) / (lags[:, 0] + 1e-20)
    return float(np.sort(peaks)[-PERIODIC_FRAMES:][0])


@cache
def to_cepstra(settings: Features, high_hz: float) -> Floats:
    """The orthonormal DCT of the bands under `high_hz`, without c0. Fewer bands give fewer cepstra."""
    above = np.fft.rfftfreq(_size(settings.rate), 1 / settings.rate) > min(high_hz, settings.high_hz)
    heard = max(settings.bands - int(_bank(settings.rate, settings.bands)[above].any(axis=0).sum()), 2)
    count = max(settings.cepstra * heard // settings.bands, 1)
    basis = mel.cosines((np.arange(heard) + 0.5) / heard, count + 1)[:, 1:] / np.sqrt(heard)
    return np.pad(basis, ((0, settings.bands - heard), (0, 0))).astype(np.float32)
