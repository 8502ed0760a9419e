"""Log mel spectra of a recording's speech, and their cepstra."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.levels import activity, bandwidth
from pat_tools.dsp.signal import frames, mel
from pat_tools.dsp.signal.stream import Stream
from pat_tools.gmm.background import bands as fine
from pat_tools.gmm.settings import Features

WINDOW = 0.025  # seconds
PIECE = 1000  # frames, which stay in the processor's cache
FLOOR = 1e-8  # of a band, relative to a loud frame
MISSING_DB = 60  # under the strongest band
# A narrowband recording with this little under 200 Hz has been through a telephone line.
NARROW_HZ, BASS_HZ, NO_BASS_DB, TELEPHONE_HZ = 4000, 200, 25, 300.0


class Band(NamedTuple):
    low_hz: float
    high_hz: float

    def shared_with(self, other: Band) -> Band:
        return Band(max(self.low_hz, other.low_hz), min(self.high_hz, other.high_hz))


@dataclass(frozen=True)
class Spectra:
    """The log mel spectra of the frames that are not silence."""

    levels: Floats  # (frames, bands), in nepers
    band: Band  # in which they have any sound


def _size(rate: int) -> int:
    return 1 << (round(WINDOW * rate) - 1).bit_length()


@cache
def _bank(rate: int, bands: int) -> Floats:
    return mel.filter_bank(np.fft.rfftfreq(_size(rate), 1 / rate), bands)


def centres(settings: Features) -> Floats:
    """The bands' centre frequencies, in Hz."""
    hertz: Floats = _bank(settings.rate, settings.bands).argmax(axis=0) * settings.rate / _size(settings.rate)
    return hertz


def _powers(stream: Stream, rate: int) -> Iterator[tuple[slice, Floats]]:
    for piece in frames.pieces(stream, rate, PIECE, 0):
        yield piece.span, np.square(np.abs(frames.spectra(piece.frames(round(WINDOW * rate)), _size(rate))))


def fine_bands(stream: Stream) -> Floats:
    """The normalized bands that the background model reads."""
    return fine.normalize(
        np.concatenate([fine.paired(power) @ fine.bank() for _, power in _powers(stream, fine.RATE)])
    )


def measure(stream: Stream, settings: Features) -> tuple[Spectra, Floats]:
    """The spectra, and the `fine_bands`. At the default rate both come from one pass."""
    rate, count, finer = settings.rate, frames.frame_count(stream.duration), []
    bands, total = np.empty((count, settings.bands), np.float32), np.empty(count, np.float32)
    for span, power in _powers(stream, rate):
        bands[span], total[span] = power @ _bank(rate, settings.bands), activity.powers(power)
        finer += [fine.paired(power) @ fine.bank()] if rate == fine.RATE else []
    found = activity.Activity.of(total)
    bands = bands[found.within(settings.silence_db)]
    band = _band(np.ones(len(bands), np.float32) @ bands, settings)
    bands += FLOOR * found.loud
    levels = np.log(bands, out=bands)
    if settings.cms and len(levels):
        levels -= levels.mean(axis=0, dtype=np.float64)
    return Spectra(levels, band), fine.normalize(np.concatenate(finer)) if finer else fine_bands(stream)


def _band(sums: Floats, settings: Features) -> Band:
    """From the total power in each band."""
    if (last := bandwidth.in_bands(sums, MISSING_DB) - 1) >= settings.bands - 3:
        return Band(0, settings.rate / 2)
    high_hz = max(100 * (float(centres(settings)[last]) * 0.95 // 100), 1000)
    bass = sums[centres(settings) < BASS_HZ]
    has_bass = high_hz > NARROW_HZ or not len(bass) or bass.max() >= sums.max() / 10 ** (NO_BASS_DB / 10)
    return Band(0 if has_bass else TELEPHONE_HZ, high_hz)


@cache
def to_cepstra(settings: Features, band: Band) -> Floats:
    """The orthonormal DCT of the mel bands within the `band`, without c0. Fewer give fewer cepstra."""
    hertz, bank = (
        np.fft.rfftfreq(_size(settings.rate), 1 / settings.rate),
        _bank(settings.rate, settings.bands),
    )
    below, above = (
        int(bank[outside].any(axis=0).sum()) for outside in (hertz < band.low_hz, hertz > band.high_hz)
    )
    band_count = max(settings.bands - below - above, 2)
    below, count = (
        min(below, settings.bands - band_count),
        max(settings.cepstra * band_count // settings.bands, 1),
    )
    basis = mel.dct(band_count, count + 1)[:, 1:] / np.sqrt(band_count)
    return np.pad(basis, ((below, settings.bands - below - band_count), (0, 0))).astype(np.float32)
