"""The default enhancer: a gain for every bin, from the decoded comb and the noise floor.

A calibration weighs those cues, band by band, from what it sees of the frames around.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp import frames, mel
from pat_tools.dsp.arrays import Floats, bounded, extend, running
from pat_tools.dsp.frames import Piece
from pat_tools.dsp.network import Network
from pat_tools.dsp.stft import Transform
from pat_tools.dsp.stream import Stream
from pat_tools.pat import noise
from pat_tools.pat.reading import Reading

# At every rate the window lasts 40 ms, so a bin's number stands for one frequency, 25 Hz apart.
OVERLAP = 4
HEARD = 321  # bins, to 8 kHz. Those above share the weights of the last.
BANDS, COMBED_BANDS, KNOTS, KNEE_BINS = 32, 24, 24, 20.0
CUES = 4
INPUTS = 3 * BANDS + COMBED_BANDS + 3
OUTPUTS = CUES * KNOTS
PIECE, CONTEXT = 3000, (2 * noise.FLOOR_REACH + 5) * noise.CELL
FAINTEST = 1e-9  # of a bin's power, relative to the loudest frames near


def transform(rate: int) -> Transform:
    return Transform(rate, frames.HOP, OVERLAP)


@cache
def _bands() -> Floats:
    weights = mel.filter_bank(np.arange(HEARD), BANDS, KNEE_BINS)
    means: Floats = weights / weights.sum(axis=0)
    return means


@cache
def spreading(bins: int) -> Floats:
    """Interpolation from the calibration's knots to the bins: shape (KNOTS, bins)."""
    knots = np.geomspace(KNEE_BINS, KNEE_BINS + HEARD - 1, KNOTS) - KNEE_BINS
    return np.array([np.interp(np.arange(bins), knots, one) for one in np.eye(KNOTS)], np.float32)


@dataclass(frozen=True)
class Evidence:
    inputs: Floats  # (frames, INPUTS)
    cues: Floats  # (CUES - 1, frames, bins)
    level: Floats  # (frames, 1): the magnitude of the loudest sound near


def evidence(magnitudes: Floats, pitch_bins: Floats, chance: Floats, background: Floats | None) -> Evidence:
    count, bins = magnitudes.shape
    heard, cell = min(bins, HEARD), np.arange(count) // noise.CELL
    bands = _bands()[:heard]
    cells = noise.cell_means(magnitudes, noise.CELL)
    floor = noise.floor(cells) if background is None else np.broadcast_to(background, cells.shape)
    loudest = running(np.maximum, np.square(cells[:, :heard]).sum(axis=1), noise.LEVEL_REACH)[:, None] + 1e-12
    floor, level = np.square(floor) / loudest + FAINTEST, np.sqrt(loudest)[cell]
    power = np.square(magnitudes / level)
    power += FAINTEST

    cues = np.zeros((CUES - 1, count, bins), np.float32)
    comb, own, near = cues
    np.cos(np.arange(heard, dtype=np.float32) * (2 * np.pi / pitch_bins[:, None]), out=comb[:, :heard])
    np.divide(power, floor[cell], out=own)
    wide = extend(own, 2)
    np.add(wide[:-4] + wide[4:], wide[1:-3] + wide[3:-1] + own, out=near)
    near[:, 1:-1] += 0.5 * (near[:, :-2] + near[:, 2:])
    near *= 0.1
    cues[1:] = np.log(bounded(cues[1:] + 0.5, 0, 1e3)) / 2

    roots = np.sqrt(power[:, :heard])
    usual = extend(np.log(np.square(cells[:, :heard]) @ bands / loudest + FAINTEST), noise.LEVEL_REACH // 2)
    usual = frames.excerpts(np.ascontiguousarray(usual.T), noise.LEVEL_REACH + 1).mean(axis=2).T
    levels, floors = (np.log(each[:, :heard] @ bands + FAINTEST) for each in (power, floor))
    inputs = [
        levels,
        levels - floors[cell],
        (usual - floors)[cell],
        (roots * comb[:, :heard]) @ bands[:, :COMBED_BANDS] / (roots @ bands[:, :COMBED_BANDS] + 1e-6),
        np.log(pitch_bins),
        chance,
        np.log(chance + 1e-3),
    ]
    return Evidence(np.column_stack(inputs).astype(np.float32), cues, level)


def gains(outputs: Floats, cues: Floats, spread: Floats) -> Floats:
    """From the calibration's outputs: the logistic function of a weighted sum of the cues."""
    odds = outputs[:, :KNOTS] @ spread
    for number, cue in enumerate(cues, 1):
        odds += outputs[:, number * KNOTS : (number + 1) * KNOTS] @ spread * cue
    result: Floats = 0.5 + 0.5 * np.tanh(odds / 2)
    return result


def pieces(stream: Stream) -> Iterator[Piece]:
    return transform(stream.rate).pieces(stream, CONTEXT, PIECE if stream.rate <= 48000 else PIECE // 5)


def observe(
    stream: Stream, reading: Reading, background: Floats | None
) -> Iterator[tuple[Piece, Floats, Evidence]]:
    """Each piece, its spectra and its evidence. `background` is from `measure_floor`."""
    stft = transform(stream.rate)
    if background is not None:  # a noise at a lower rate says nothing of the bins above
        bins = np.arange(len(stft.frequencies))
        background = background.take(bins, mode="clip") / np.float32(max(stream.level, 1e-12))
    for piece in pieces(stream):
        spectra, at = stft.analyse(piece), stft.nearest(piece, len(reading.pitch))
        pitch = reading.pitch[at] / np.float32(stft.spacing)
        yield piece, spectra, evidence(np.abs(spectra), pitch, reading.chance[at], background)


def enhance(
    network: Network, stream: Stream, reading: Reading, background: Floats | None
) -> Iterator[Floats]:
    """Samples in the units of the stream."""
    for piece, spectra, seen in observe(stream, reading, background):
        spectra *= gains(network(seen.inputs), seen.cues, spreading(spectra.shape[1]))
        yield transform(stream.rate).synthesize(spectra, piece).own_samples


def measure_floor(stream: Stream) -> Floats:
    """The floor of a recording of noise alone, relative to full scale."""
    stft = transform(stream.rate)
    floors = [
        noise.floor(noise.cell_means(np.abs(stft.analyse(piece)), noise.CELL))
        for piece in stft.pieces(stream, 0)
    ]
    floor: Floats = np.concatenate(floors).mean(axis=0) * np.float32(stream.level)
    return floor
