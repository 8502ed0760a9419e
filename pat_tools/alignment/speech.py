"""A recording as the decoder wants it: 16 kHz integers at a fixed level, without long pauses."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, running
from pat_tools.dsp.signal.stream import Stream
from pat_tools.errors import InputError

RATE, HOP = 16_000, 160
FRAME_RATE = RATE // HOP
LONGEST_MINUTES = 240  # it is held in memory, at 2 MB a minute
LOUD = 4000.0  # the RMS that the loudest syllables are given, which leaves 18 dB for their peaks
DITHER = 2.0  # the acoustic model was not trained on digital silence or on empty bands
DEPTH_DB = 45.0  # below the loudest syllables, there is no speech
LEAST_RANGE_DB = 2.0  # between the loudest syllables and the pauses; steady noise has less
MARGIN = 75  # frames of a long pause that are kept on each side


@dataclass(frozen=True)
class Speech:
    samples: Floats  # int16, of shape (frames, HOP)
    frames: Indices  # where each was in the recording
    loudness: Floats  # of each, from 0 in the pauses to 1 in the loudest syllables


def prepare(stream: Stream) -> Speech:
    """Long pauses are removed: they would dominate the cepstral mean, and words would be found in them."""
    if stream.duration > 60 * LONGEST_MINUTES:
        raise InputError(f"it is longer than the limit of {LONGEST_MINUTES} minutes; give --segments")
    if not stream.level:
        raise InputError("it is silent")
    samples, done = np.zeros((int(stream.duration * FRAME_RATE) + 2, HOP), np.float16), 0
    for block in stream.resampled(RATE):
        samples.reshape(-1)[done : done + len(block)] = block
        done += len(block)
    samples = samples[: done // HOP]
    if len(samples) < 10:
        raise InputError("it is too short to hold a word")
    power = np.convolve(np.einsum("ij,ij->i", samples, samples, dtype=float) / HOP, np.full(10, 0.1), "same")
    level = 10 * np.log10(power + 1e-12)
    top = np.sort(level)[-min(25, len(level) // 10)]  # longer than a click
    floor = max(np.percentile(level, 5), top - DEPTH_DB)
    if top - floor < LEAST_RANGE_DB and len(level) > FRAME_RATE:
        raise InputError("it has no speech, only a steady sound")
    loudness = (level - floor) / max(top - floor, LEAST_RANGE_DB)
    frames = np.flatnonzero(running(np.maximum, loudness, MARGIN) >= min(0.25, loudness.max()))
    kept, rng = samples.view(np.int16)[: len(frames)], np.random.default_rng(0)
    for at in range(0, len(frames), 2**12):
        block = samples[frames[at : at + 2**12]].astype(np.float32) * (LOUD / 10 ** (top / 20))
        kept[at : at + 2**12] = np.clip(np.rint(block + rng.normal(0, DITHER, block.shape)), -32767, 32767)
    return Speech(kept, frames, loudness[frames])
