"""The features of the enhancer of format 1, from the decoded pitch and the noise floor."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, extend, moving_mean, running
from pat_tools.dsp.learning.feature_table import FeatureTable
from pat_tools.dsp.levels import noise, speech_level
from pat_tools.dsp.levels.cells import CELL, cell_means
from pat_tools.dsp.signal import frames, mel
from pat_tools.dsp.signal.frames import Piece
from pat_tools.dsp.signal.stream import Stream
from pat_tools.pat.enhance.channels import transform
from pat_tools.pat.enhance.enhancer import pieces
from pat_tools.pat.pitch.decoding import PitchDecoding

BINS_TO_8KHZ = 321
BANDS, COMBED_BANDS, KNOTS, KNEE_BINS = 32, 24, 24, 20.0
FINE_REACH = 6  # bins on each side, against which a bin's own level stands out
# The network's inputs, for each frame.
ENHANCER_FEATURES = FeatureTable(
    band_levels=BANDS,
    band_snrs=BANDS,
    lasting_band_snrs=BANDS,  # over two seconds
    harmonic_shares=COMBED_BANDS,
    log_pitch=1,
    voicing_probability=1,
    log_voicing_probability=1,
)
# For each bin. The network's outputs weigh these, and a constant.
CUE_NAMES = "comb", "snr", "smoothed_snr", "lasting_snr", "neighbouring_harmonics_snr", "fine_structure"
CUES = len(CUE_NAMES) + 1
FAINTEST = 1e-9  # of a bin's power, relative to the loudest frames near


@cache
def _bands() -> Floats:
    weights = mel.filter_bank(np.arange(BINS_TO_8KHZ), BANDS, KNEE_BINS)
    means: Floats = weights / weights.sum(axis=0)
    return means


@dataclass(frozen=True)
class EnhancerFeatures:
    inputs: Floats  # (frames, ENHANCER_FEATURES.width)
    cues: Floats  # (CUES - 1, frames, bins)
    level: Floats  # (frames, 1): the magnitude of the loudest sound near


def measure(
    magnitudes: Floats, pitch_bins: Floats, voicing_probability: Floats, background: Floats | None
) -> EnhancerFeatures:
    used, cell = min(magnitudes.shape[1], BINS_TO_8KHZ), np.arange(len(magnitudes)) // CELL
    bands, cells = _bands()[:used], cell_means(magnitudes, CELL)
    floor = (
        _floor(cells, voicing_probability) if background is None else np.broadcast_to(background, cells.shape)
    )
    loudest = speech_level.local()(np.square(cells[:, :used]).sum(axis=1))[:, None] + 1e-12
    floor, level = np.square(floor) / loudest + FAINTEST, np.sqrt(loudest)[cell]
    relative = magnitudes / level
    power = np.square(relative) + np.float32(FAINTEST)
    cues = _cues(power, floor[cell], pitch_bins)

    lasting = np.log(np.square(cells[:, :used]) @ bands / loudest + FAINTEST)
    levels, floors = (np.log(each[:, :used] @ bands + FAINTEST) for each in (power, floor))
    combed = bands[:, :COMBED_BANDS]
    named = {
        "band_levels": levels,
        "band_snrs": levels - floors[cell],
        "lasting_band_snrs": (moving_mean(lasting, speech_level.REACH // 2) - floors)[cell],
        "harmonic_shares": (relative * cues[0])[:, :used] @ combed / (relative[:, :used] @ combed + 1e-6),
        "log_pitch": np.log(pitch_bins),
        "voicing_probability": voicing_probability,
        "log_voicing_probability": np.log(voicing_probability + 1e-3),
    }
    inputs = np.column_stack([named[name] for name in ENHANCER_FEATURES.names])
    return EnhancerFeatures(inputs.astype(np.float32, copy=False), cues, level)


def _floor(cells: Floats, voicing_probability: Floats) -> Floats:
    """Under a voice that never pauses, only the valleys between its harmonics show the noise."""
    floor, voicing = noise.floor()(cells), cell_means(voicing_probability, CELL)
    held = noise.floor()(voicing[:, None])[:, 0] > 0.5
    if held.any():
        floor[held] = running(np.minimum, floor[held].T, FINE_REACH).T
    return floor


def _cues(power: Floats, floor: Floats, pitch_bins: Floats) -> Floats:
    count, bins = power.shape
    cues, used = np.zeros((CUES - 1, count, bins), np.float32), min(bins, BINS_TO_8KHZ)
    comb, own, near, lasting, neighbours, fine = cues
    np.cos(np.arange(used, dtype=np.float32) * (2 * np.pi / pitch_bins[:, None]), out=comb[:, :used])
    # The level over the floor: in the bin, around it, over 0.3 s, and one harmonic up and down.
    np.divide(power, floor, out=own)
    wide = extend(own, 2)
    np.add(wide[:-4] + wide[4:], wide[1:-3] + wide[3:-1] + own, out=near)
    near[:, 1:-1] += 0.5 * (near[:, :-2] + near[:, 2:])
    near *= 0.1
    cues[1:3] = np.log(np.minimum(cues[1:3] + 0.5, 1e3)) / 2
    lasting[:] = moving_mean(cell_means(own, CELL), 1).repeat(CELL, axis=0)[:count]
    steps, rows = np.minimum(pitch_bins + 0.5, bins).astype(np.intp), np.arange(count)
    shifted = frames.excerpts(
        near.take(np.arange(-steps.max(), bins + steps.max()), axis=1, mode="clip"), bins
    )
    neighbours[:] = (shifted[rows, steps.max() - steps] + shifted[rows, steps.max() + steps]) / 2
    np.log(power, out=fine)
    fine -= moving_mean(fine.T, FINE_REACH).T
    fine *= 0.5
    return cues


def observe(
    stream: Stream, decoded: PitchDecoding, background: Floats | None
) -> Iterator[tuple[Piece, Floats, EnhancerFeatures]]:
    """Each piece, its spectra and its features. `background` is a `NoiseFloor`'s bins."""
    stft = transform(stream.rate)
    if background is not None:  # a noise at a lower rate says nothing of the bins above
        bins = np.arange(len(stft.frequencies))
        background = background.take(bins, mode="clip") / np.float32(max(stream.level, 1e-12))
    for piece in pieces(stream):
        spectra, at = stft.analyse(piece), stft.nearest(piece, len(decoded.pitch))
        pitch = decoded.pitch[at] / np.float32(stft.spacing)
        yield piece, spectra, measure(np.abs(spectra), pitch, decoded.voicing_probability[at], background)
