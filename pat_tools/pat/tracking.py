"""A recording's pitch track, by whichever decoder its model has."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask, bounded
from pat_tools.dsp.signal import frames
from pat_tools.dsp.tracks import contour
from pat_tools.dsp.tracks.contour import PitchTrack
from pat_tools.errors import UsageError
from pat_tools.pat import calibrated, decoding, excitation
from pat_tools.pat.model import Model
from pat_tools.pat.observation import Observation
from pat_tools.pat.reading import Reading
from pat_tools.pat.settings import Settings
from pat_tools.pat.take import PIECE, Take

USUAL_RANGE = 50.0, 600.0
SPEAKER_RANGE = (0.1, 0.6), (0.9, 1.7)  # quantiles, and how far beyond them a voice may go
RANGE_FRAMES = 100


def search_range(
    settings: Settings, fmin: float | None, fmax: float | None, usual: tuple[float, float] = USUAL_RANGE
) -> tuple[float, float]:
    """The limits asked for, or the `usual` ones as far as the model covers them."""
    lowest, highest = settings.pitch_range
    for name, limit in ("fmin", fmin), ("fmax", fmax):
        if limit is not None and not math.floor(lowest) <= limit <= math.ceil(highest):
            covered = f"{math.floor(lowest)} to {math.ceil(highest)} Hz"
            raise UsageError(f"{name} {limit:g} is outside the model's range of {covered}")
    low = max(usual[0], lowest) if fmin is None else fmin
    high = min(usual[1], highest) if fmax is None else fmax
    if low >= high:
        raise UsageError(f"fmin {low:g} must be below fmax {high:g}")
    return low, high


def speaker_range(pitches: Floats, limits: tuple[float, float]) -> tuple[float, float]:
    """What of `limits` a speaker can be expected to use, by a histogram of their pitch."""
    if pitches.sum() < RANGE_FRAMES:
        return limits
    low, high = (contour.quantile(pitches, share) * reach for share, reach in SPEAKER_RANGE)
    return max(limits[0], low), min(limits[1], high)


@lru_cache
def grid_range(settings: Settings, limits: tuple[float, float]) -> range:
    low, high = excitation.nearest_pitch(settings, np.array(limits)).tolist()
    return range(low, high + 1)


def with_first_track(guide: Model, take: Take) -> Take:
    """The take with `guide`'s pitch as its own, unless it has some."""
    if take.f0 is not None:
        return take
    return replace(take, f0=read(guide, take, guide.settings.pitch_range).f0)


def track(model: Model, take: Take, limits: tuple[float, float]) -> PitchTrack:
    found = read(model, take, limits, posteriors=True)
    stream, energy = take.stream, frames.decibels(take.power, take.stream.level)
    return PitchTrack(
        frames.HOP,
        found.f0,
        found.chance,
        energy,
        stream.total,
        stream.rate,
        round(stream.start / frames.HOP),
    )


def read(model: Model, take: Take, limits: tuple[float, float], *, posteriors: bool = False) -> Reading:
    """Without `posteriors`, a model with no calibration gives chances of 0 or 1, in a third of the time."""
    count = frames.frame_count(take.stream.duration)
    pitch, chance = np.empty((2, count), np.float32)
    whole = Reading(pitch, chance, np.empty(count, np.bool_), np.zeros(count, np.intp))
    allowed = grid_range(model.settings, limits)
    sizes = PIECE, calibrated.CONTEXT, calibrated.STRIDE
    if not model.calibration:
        sizes = decoding.piece_size(model.settings), decoding.CONTEXT, 1
    for seen in take.observe(model.settings, *sizes):
        piece = seen.piece
        given = None if take.voiced is None else take.voiced[piece.first : piece.first + piece.count]
        if model.calibration:
            pitch, chance = calibrated.track(model.pruner, model.calibration, seen, allowed)
            voiced = chance > 0.5
        else:
            pitch, chance, tubes = _decode(model, seen, allowed, given, posteriors and given is None)
            voiced, whole.tubes[piece.span] = tubes < model.settings.tubes[0], tubes[piece.core]
        if given is not None:
            chance, voiced = given.astype(np.float32), given
        whole.pitch[piece.span] = bounded(pitch[piece.core], *limits)
        whole.chance[piece.span], whole.voiced[piece.span] = chance[piece.core], voiced[piece.core]
    return whole


def facing_noise(model: Model, seen: Observation) -> Model:
    """With the covariance of eq. 28."""
    if seen.background is None or model.settings.whiten:
        return model
    return replace(model, tube=model.tube.in_noise(seen.background.mean))


def _decode(
    model: Model, seen: Observation, allowed: range, given: Mask | None, posteriors: bool
) -> tuple[Floats, Floats, Indices]:
    """The best path's pitch, the posterior of voicing, and the best path's tubes."""
    lattice = decoding.free(facing_noise(model, seen), seen, allowed, given)
    tubes, slots, _ = lattice.best_path()
    voiced = tubes < model.settings.tubes[0]
    chance = (1 - lattice.posteriors()[1].sum(axis=1)).clip(0, 1) if posteriors else voiced
    return model.settings.hertz(slots + allowed.start), chance, tubes
