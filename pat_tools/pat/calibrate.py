"""Fitting the calibration to reference pitch."""

from collections.abc import Iterator

import numpy as np

from pat_tools.dsp.arrays import Floats, extend
from pat_tools.dsp.learning.network import Batch, Network
from pat_tools.pat import calibrated, evidence, excitation
from pat_tools.pat.model import Model
from pat_tools.pat.observation import Observation
from pat_tools.pat.take import PIECE, Take

CANDIDATE_WIDTHS, CANDIDATE_TAPS = (32, 16, 1), (1, 1, 1)
FRAME_WIDTHS, FRAME_TAPS = (48, 32, 32, 32, evidence.PATH_OUTPUTS), (1, 3, 3, 3, 1)
ROWS_A_STEP = 768
RUN, RUN_EDGE = 48, 4  # rows are drawn in runs, whose ends lack context and are not scored
FEWEST_STEPS = 300
THINNING = 2  # neighbouring rows are much alike, and their candidates take much room
FRESH_RATE, CONTINUING_RATE = 6e-3, 2e-4
NEAR = 1.5  # semitones from the reference within which a candidate is the pitch
# A frame counts as voiced only if the path is within this many semitones of the reference. The first and
# last cycles of voicing often slip further, and would make most of the gross errors in clean speech.
SLIP = 2.5
OUTLIER = 0.2  # semitones beyond which an error's pull stops growing: references have glitches

type Examples = list[tuple[Floats, ...]]


def _labelled(model: Model, take: Take) -> Iterator[tuple[Observation, slice, Floats]]:
    """Each piece, its own rows, and the reference's grid position (or -inf) in both frames of each."""
    assert take.f0 is not None
    for seen in take.observe(model.settings, PIECE, calibrated.CONTEXT, calibrated.STRIDE):
        f0, first = take.f0[seen.piece.span], seen.piece.core.start // calibrated.STRIDE
        f0 = np.pad(f0, (0, -len(f0) % calibrated.STRIDE), "edge").reshape(-1, calibrated.STRIDE)
        yield (
            seen,
            slice(first, first + len(f0)),
            np.where(f0 > 0, excitation.grid_position(model.settings, f0), -np.inf),
        )


def candidate_examples(model: Model, take: Take) -> Examples:
    """For each piece, some rows' candidates, and which of them are right; the last choice is none."""
    examples: Examples = []
    for seen, rows, truth in _labelled(model, take):
        found = model.pruner.candidates(seen.spectra, range(model.settings.pitch_count))
        right = np.abs(found.positions.T[rows] - truth[:, :1]) * model.settings.midi_step < NEAR
        inputs = evidence.of_candidates(seen, found).T[rows]
        right = np.column_stack([right, ~right.any(axis=1)])
        examples.append((inputs[::THINNING].astype(np.float16, order="C"), right[::THINNING]))
    return examples


def fit_candidates(start: Network | None, inputs: Floats, right: Floats, epochs: int, seed: int) -> Network:
    rng = np.random.default_rng(seed)

    def flat(rows: Floats) -> Floats:
        return rows.reshape(-1, inputs.shape[2]).astype(np.float32)

    def batch() -> Batch:
        rows = rng.integers(len(inputs), size=ROWS_A_STEP // THINNING)

        def gradient(odds: Floats) -> Floats:
            weights = np.exp(
                np.column_stack([odds.reshape(len(rows), -1), np.zeros(len(rows))]).clip(-30, 30)
            )
            wanted = weights * right[rows]
            excess = weights / weights.sum(axis=1, keepdims=True) - wanted / wanted.sum(axis=1, keepdims=True)
            return np.asarray(excess[:, :-1].reshape(-1, 1) / len(rows))

        return flat(inputs[rows]), gradient

    network = start or Network.untrained(flat(some(inputs)), CANDIDATE_WIDTHS, CANDIDATE_TAPS, rng)
    return network.trained(
        batch, _steps(THINNING * len(inputs), epochs), CONTINUING_RATE if start else FRESH_RATE
    )


def frame_examples(model: Model, ranker: Network, take: Take) -> Examples:
    """For each piece, the evidence along its path, the path's errors in semitones, and a mask."""
    examples: Examples = []
    for seen, rows, truth in _labelled(model, take):
        path = calibrated.choose_path(model.pruner, ranker, seen, range(model.settings.pitch_count))
        errors = (truth - path.positions.reshape(-1, calibrated.STRIDE)[rows]) * model.settings.midi_step
        padded = (extend(each, RUN_EDGE).astype(np.float16) for each in (path.evidence[rows], errors))
        examples.append((*padded, np.pad(np.ones(len(errors), np.bool_), RUN_EDGE)))
    return examples


def fit_frames(
    start: Network | None, inputs: Floats, errors: Floats, real: Floats, epochs: int, seed: int
) -> Network:
    rng, runs = np.random.default_rng(seed), ROWS_A_STEP // RUN
    inside = np.tile(np.pad(np.ones(RUN - 2 * RUN_EDGE, np.float32), RUN_EDGE), runs)

    def batch() -> Batch:
        rows = (rng.integers(len(inputs), size=(runs, 1)) + np.arange(RUN)).ravel() % len(inputs)
        error, weights = errors[rows].astype(np.float32), real[rows] * inside / inside.sum()
        voiced = np.abs(error) < SLIP

        def gradient(output: Floats) -> Floats:
            odds, correction = output[:, ::2], output[:, 1::2]
            pull = ((correction - error) / OUTLIER).clip(-1, 1) * voiced
            both = np.stack([calibrated.probability(odds) - voiced, pull], axis=2)
            return np.asarray(both.reshape(output.shape) * weights[:, None])

        return inputs[rows].astype(np.float32), gradient

    network = start or Network.untrained(some(inputs).astype(np.float32), FRAME_WIDTHS, FRAME_TAPS, rng)
    return network.trained(batch, _steps(len(inputs), epochs), CONTINUING_RATE if start else FRESH_RATE)


def some(rows: Floats) -> Floats:
    return rows[:: 1 + len(rows) // 50_000]


def _steps(rows: int, epochs: int) -> int:
    return max(rows * epochs // ROWS_A_STEP, FEWEST_STEPS)
