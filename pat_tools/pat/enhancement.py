"""The default enhancer: a gain for every bin, from the decoded comb and the noise floor.

A calibration weighs those cues, band by band, from what it sees of the frames around.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, extend, running
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.levels import noise
from pat_tools.dsp.signal import frames, mel
from pat_tools.dsp.signal.frames import Piece
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat.reading import Reading

# At every rate the window lasts 40 ms, so a bin's number stands for one frequency, 25 Hz apart.
OVERLAP = 4
HEARD = 321  # bins, to 8 kHz
LAST_KNOT = 280  # the bins above share its weights. Resampling dulls those beyond it in 16 kHz speech.
BANDS, COMBED_BANDS, KNOTS, KNEE_BINS = 32, 24, 24, 20.0
CUES = 7  # with the constant
FINE_REACH = 6  # bins on each side, against which a bin's own level stands out
LEAST_GAIN = 0.03  # a faint, even background hides what the filter gets wrong
INPUTS = 3 * BANDS + COMBED_BANDS + 3
OUTPUTS = CUES * KNOTS
PIECE, CONTEXT = 3000, (2 * noise.FLOOR_REACH + 5) * noise.CELL
WELL_OVER = 6.0  # times the floor's power
BELOW, TRUST = slice(220, LAST_KNOT), 1.25  # 5.5 to 7 kHz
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
    knots = np.geomspace(KNEE_BINS, KNEE_BINS + LAST_KNOT, KNOTS) - KNEE_BINS
    return np.array([np.interp(np.arange(bins), knots, one) for one in np.eye(KNOTS)], np.float32)


@dataclass(frozen=True)
class Evidence:
    inputs: Floats  # (frames, INPUTS)
    cues: Floats  # (CUES - 1, frames, bins)
    level: Floats  # (frames, 1): the magnitude of the loudest sound near


def evidence(magnitudes: Floats, pitch_bins: Floats, chance: Floats, background: Floats | None) -> Evidence:
    heard, cell = min(magnitudes.shape[1], HEARD), np.arange(len(magnitudes)) // noise.CELL
    bands, cells = _bands()[:heard], noise.cell_means(magnitudes, noise.CELL)
    floor = _floor(cells, chance) if background is None else np.broadcast_to(background, cells.shape)
    loudest = running(np.maximum, np.square(cells[:, :heard]).sum(axis=1), noise.LEVEL_REACH)[:, None] + 1e-12
    floor, level = np.square(floor) / loudest + FAINTEST, np.sqrt(loudest)[cell]
    relative = magnitudes / level
    power = np.square(relative) + np.float32(FAINTEST)
    cues = _cues(power, floor[cell], pitch_bins)

    usual = np.log(np.square(cells[:, :heard]) @ bands / loudest + FAINTEST)
    levels, floors = (np.log(each[:, :heard] @ bands + FAINTEST) for each in (power, floor))
    combed = bands[:, :COMBED_BANDS]
    inputs = [
        levels,
        levels - floors[cell],
        (_mean(usual, noise.LEVEL_REACH // 2) - floors)[cell],
        (relative * cues[0])[:, :heard] @ combed / (relative[:, :heard] @ combed + 1e-6),
        np.log(pitch_bins),
        chance,
        np.log(chance + 1e-3),
    ]
    return Evidence(np.column_stack(inputs).astype(np.float32, copy=False), cues, level)


def _floor(cells: Floats, chance: Floats) -> Floats:
    """Under a voice that never pauses, only the valleys between its harmonics show the noise."""
    floor, voicing = noise.floor(cells), noise.cell_means(chance, noise.CELL)
    held = noise.floor(voicing[:, None])[:, 0] > 0.5
    if held.any():
        floor[held] = running(np.minimum, floor[held].T, FINE_REACH).T
    return floor


def _cues(power: Floats, floor: Floats, pitch_bins: Floats) -> Floats:
    count, bins = power.shape
    cues, heard = np.zeros((CUES - 1, count, bins), np.float32), min(bins, HEARD)
    comb, own, near, lasting, neighbours, fine = cues
    np.cos(np.arange(heard, dtype=np.float32) * (2 * np.pi / pitch_bins[:, None]), out=comb[:, :heard])
    # The level over the floor: in the bin, around it, over 0.3 s, and one harmonic up and down.
    np.divide(power, floor, out=own)
    wide = extend(own, 2)
    np.add(wide[:-4] + wide[4:], wide[1:-3] + wide[3:-1] + own, out=near)
    near[:, 1:-1] += 0.5 * (near[:, :-2] + near[:, 2:])
    near *= 0.1
    cues[1:3] = np.log(np.minimum(cues[1:3] + 0.5, 1e3)) / 2
    lasting[:] = _mean(noise.cell_means(own, noise.CELL), 1).repeat(noise.CELL, axis=0)[:count]
    steps, rows = np.minimum(pitch_bins + 0.5, bins).astype(np.intp), np.arange(count)
    shifted = frames.excerpts(
        near.take(np.arange(-steps.max(), bins + steps.max()), axis=1, mode="clip"), bins
    )
    neighbours[:] = (shifted[rows, steps.max() - steps] + shifted[rows, steps.max() + steps]) / 2
    np.log(power, out=fine)
    fine -= _mean(fine.T, FINE_REACH).T
    fine *= 0.5
    return cues


def _mean(rows: Floats, reach: int) -> Floats:
    """Of the rows within `reach` of each."""
    sums = extend(rows, reach + 1).cumsum(axis=0)
    means: Floats = (sums[2 * reach + 1 : -1] - sums[: -2 * reach - 2]) / (2 * reach + 1)
    return means


def gains(outputs: Floats, cues: Floats, spread: Floats) -> Floats:
    """From the calibration's outputs: a logistic function of a weighted sum of the cues."""
    odds = outputs[:, :KNOTS] @ spread
    for number, cue in enumerate(cues, 1):
        odds += outputs[:, number * KNOTS : (number + 1) * KNOTS] @ spread * cue
    result: Floats = (1 + LEAST_GAIN) / 2 + (1 - LEAST_GAIN) / 2 * np.tanh(odds / 2)
    return result


def pieces(stream: Stream) -> Iterator[Piece]:
    size = PIECE if stream.rate <= 24000 else PIECE // 2 if stream.rate <= 48000 else PIECE // 5
    return transform(stream.rate).pieces(stream, CONTEXT, size)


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
        found = gains(network(seen.inputs), seen.cues, spreading(spectra.shape[1]))
        if spectra.shape[1] > HEARD:
            # The calibration hears nothing up there. What stands well over the floor may be /s/ or a clatter,
            # and stays as far as the frame is kept just below.
            kept = np.minimum(TRUST * found[:, BELOW].mean(axis=1, keepdims=True), 1) ** 2
            above = np.maximum(found[:, HEARD:], 1 - WELL_OVER * np.exp(-2 * seen.cues[2, :, HEARD:]))
            found[:, HEARD:] = np.maximum(kept * above, LEAST_GAIN)
        spectra *= found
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
