"""The default tracker: candidates from the tube, a path through them, and calibrated voicing."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask, bounded, extend
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.paths import slots
from pat_tools.pat import evidence
from pat_tools.pat.candidates import Pruner
from pat_tools.pat.model import Calibration
from pat_tools.pat.observation import Observation
from pat_tools.pat.settings import Analysis

# The tube's window is so long that scoring it in every second frame loses little.
STRIDE = 2
CONTEXT = evidence.REACH + 40  # the rest is for the path and the calibration's taps
# The path runs on through unvoiced frames, so a leap is costly but never forbidden.
COST_PER_SEMITONE, LEAP_COST = 0.3, 4.0
# Where no candidate is likely, this much of that doubt goes to each, so that none steers the path.
DOUBT = 0.1
# A pure tone is so like hum that the calibration wavers. If it is the recording's loudest sound and lies
# above the mains, it is the signal. Its `evidence` for the fundamental is -1.04, less up to 0.16 off a bin.
TONE_FUNDAMENTAL, TONE_LIKENESS, LOWEST_TONE_HZ = -1.3, 0.995, 68
# Voicing ends on a long, faint cycle, which the louder ones before it hide. So a stretch's last frame is
# lowered by this many semitones, unless it ends a held note: cycles this alike, at a pitch this steady.
LAST_FALL, HELD_LIKENESS, HELD_SEMITONES = 0.4, 0.95, 0.15
GLIDE = 3.0  # semitones from row to row, within which the frame between them lies halfway


@dataclass(frozen=True)
class Path:
    positions: Floats  # (2 x rows,), on the pitch grid
    evidence: Floats  # (rows, PATH_INPUTS)
    likeness: Floats  # (2 x rows,): of one cycle to the next
    tonal: Mask  # (2 x rows,): where the frame is a loud pure tone


@cache
def _steps(analysis: Analysis) -> Floats:
    semitones = np.arange(analysis.pitch_count) * analysis.midi_step
    steps: Floats = -np.minimum(COST_PER_SEMITONE * np.abs(semitones - semitones[:, None]), LEAP_COST)
    return steps


def choose_path(pruner: Pruner, ranker: Network, seen: Observation, allowed: range) -> Path:
    """The pitch that each frame has if it is voiced."""
    found = pruner.candidates(seen.spectra, allowed)
    inputs = evidence.of_candidates(seen, found)
    odds = ranker(inputs.reshape(len(inputs), -1).T).reshape(found.pitches.shape)
    weights = np.exp(bounded(odds, -30, 30))
    total = weights.sum(axis=0) + 1
    scores, rows = np.log((weights + DOUBT) / total), len(total)
    moves = _steps(seen.analysis)[found.pitches[:, None, :-1], found.pitches[:, 1:]] + scores[:, 1:]
    chosen = slots.best_path(scores[:, 0], moves) * rows + np.arange(rows)

    # The frame between two rows follows a glide, and otherwise takes the likelier row's pitch.
    own, likelihood = extend(found.positions.take(chosen), 1)[1:], extend(scores.take(chosen), 1)[1:]
    rise = own[1:] - own[:-1]
    share = np.where(np.abs(rise) < GLIDE / seen.analysis.midi_step, 0.5, likelihood[1:] > likelihood[:-1])
    positions = own[:-1].repeat(STRIDE)
    positions[1::STRIDE] += share * rise

    along = np.empty((evidence.PATH_INPUTS, rows), np.float32)
    along[0], along[1], along[2] = odds.take(chosen), likelihood[:-1], np.log(total)
    along[3 : 3 + len(inputs)] = inputs.reshape(len(inputs), -1).take(chosen, axis=1)
    positions, likeness = evidence.of_rows(seen, positions, along[3 + len(inputs) :])
    pure = (along[3] > TONE_FUNDAMENTAL) & (seen.power > seen.loud / 2)
    return Path(positions, along.T, likeness, pure.repeat(STRIDE) & (likeness > TONE_LIKENESS))


def track(
    pruner: Pruner, calibration: Calibration, seen: Observation, allowed: range
) -> tuple[Floats, Floats]:
    """Each frame's pitch in Hz if it is voiced, and the probability that it is."""
    path, count = choose_path(pruner, calibration.candidates, seen, allowed), seen.piece.count
    odds, correction = calibration.frames(path.evidence).reshape(-1, 2).T
    chance = probability(odds) * (seen.power > 1e-12).repeat(STRIDE)
    correction[_falling(path, chance > 0.5, seen.analysis)] -= LAST_FALL
    correction[path.tonal] = 0
    f0 = seen.analysis.hertz(path.positions + bounded(correction, -3, 3) / seen.analysis.midi_step)
    chance[path.tonal & (f0 > LOWEST_TONE_HZ)] = 1
    return f0[:count], chance[:count]


def _falling(path: Path, voiced: Mask, analysis: Analysis) -> Indices:
    """The frames that end a voiced stretch which is not a held note."""
    last = np.flatnonzero(voiced[2:-1] > voiced[3:]) + 2
    step = np.abs(path.positions[last - 1] - path.positions[last - 2]) * analysis.midi_step
    falling: Indices = last[(path.likeness[last - 2] < HELD_LIKENESS) | (step > HELD_SEMITONES)]
    return falling


def probability(log_odds: Floats) -> Floats:
    chance: Floats = 0.5 + 0.5 * np.tanh(log_odds / 2)
    return chance
