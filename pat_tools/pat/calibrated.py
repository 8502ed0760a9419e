"""The default tracker: candidates from the tube, a path through them, and calibrated voicing."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.lattice import Lattice
from pat_tools.dsp.network import Network
from pat_tools.pat import evidence
from pat_tools.pat.candidates import Pruner
from pat_tools.pat.model import Calibration
from pat_tools.pat.observation import Observation
from pat_tools.pat.settings import Analysis

SIZE = 6000  # frames in a piece
CONTEXT = evidence.REACH + 40  # the rest is for the path and the calibration's taps
# The path runs on through unvoiced frames, so a leap is costly but never forbidden.
COST_PER_SEMITONE, LEAP_COST = 0.7, 6.0
# Where no candidate is likely, this much of that doubt goes to each, so that none steers the path.
DOUBT = 0.1


@dataclass(frozen=True)
class Path:
    positions: Floats  # (T,), on the pitch grid
    evidence: Floats  # (T, FRAME_INPUTS)


@cache
def _steps(analysis: Analysis) -> Floats:
    semitones = np.arange(analysis.pitch_count) * analysis.midi_step
    steps: Floats = -np.minimum(COST_PER_SEMITONE * np.abs(semitones - semitones[:, None]), LEAP_COST)
    return steps


def choose_path(pruner: Pruner, ranker: Network, seen: Observation, allowed: range) -> Path:
    """The pitch that each frame has if it is voiced."""
    found = pruner.candidates(seen.spectra, allowed)
    inputs = evidence.of_candidates(seen, found)
    odds = ranker(inputs.reshape(len(inputs), -1).T).reshape(found.pitches.shape).clip(-30, 30)
    weights = np.exp(odds)
    total = np.einsum("tk->t", weights) + 1
    scores = np.log((weights + DOUBT) / total[:, None])
    lattice = Lattice(
        scores[:, :, None], scores[:, :0], found.pitches, np.zeros((1, 1)), _steps(seen.analysis)
    )
    chosen = np.arange(len(scores)) * scores.shape[1] + lattice.best_path()[1]
    positions = found.positions.take(chosen)
    groups = [
        inputs.reshape(len(inputs), -1).take(chosen, axis=1),
        *evidence.of_frames(seen, positions),
        np.array([odds.take(chosen), scores.take(chosen), np.log(total)]),
    ]
    return Path(positions, np.concatenate(groups, dtype=np.float32).T)


def track(
    pruner: Pruner, calibration: Calibration, seen: Observation, allowed: range
) -> tuple[Floats, Floats]:
    """Each frame's pitch in Hz if it is voiced, and the probability that it is."""
    path = choose_path(pruner, calibration.candidates, seen, allowed)
    odds, correction = calibration.frames(path.evidence).T
    f0 = seen.analysis.hertz(path.positions + correction.clip(-3, 3) / seen.analysis.midi_step)
    return f0, probability(odds) * (seen.power > 1e-12)


def probability(log_odds: Floats) -> Floats:
    chance: Floats = 0.5 + 0.5 * np.tanh(log_odds / 2)
    return chance
