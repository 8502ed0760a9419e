"""Training the default tracker's networks on reference pitch."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from pat_tools.dsp.arrays import Floats, extend
from pat_tools.dsp.learning.network import FEWEST_STEPS, Batch, Examples, Network, thinned
from pat_tools.pat.pitch import tracker
from pat_tools.pat.pitch.candidates import CandidateScorer
from pat_tools.pat.pitch.features import CANDIDATE_FEATURES, PATH_FEATURES, PATH_OUTPUTS, of_candidates
from pat_tools.pat.tube.basis import grid_position
from pat_tools.pat.tube.observation import PIECE, WhitenedObservation, observe_whitened
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.tube.settings import TubeSettings

CANDIDATE_WIDTHS, CANDIDATE_TAPS = (32, 16, 1), (1, 1, 1)
FRAME_WIDTHS, FRAME_TAPS = (48, 32, 32, 32, PATH_OUTPUTS), (1, 3, 3, 3, 1)
ROWS_A_STEP = 768
RUN, RUN_EDGE = 48, 4  # rows are drawn in runs, whose ends lack context and are not scored
THINNING = 2  # neighbouring rows are much alike, and their candidates take much room
FRESH_RATE, CONTINUING_RATE = 6e-3, 2e-4
NEAR = 1.5  # semitones from the reference within which a candidate is the pitch
# A frame counts as voiced only if the path is within this many semitones of the reference. The first and
# last cycles of voicing often slip further, and would make most of the gross errors in clean speech.
SLIP = 2.5
OUTLIER = 0.2  # semitones beyond which the loss is linear: references have glitches


def _labelled(
    settings: TubeSettings, recording: Recording
) -> Iterator[tuple[WhitenedObservation, slice, Floats]]:
    """Each piece, its own rows, and the reference's grid position (or -inf) in both frames of each."""
    assert recording.f0 is not None
    for observation in observe_whitened(settings, recording, PIECE, tracker.CONTEXT, tracker.STRIDE):
        f0, first = recording.f0[observation.piece.span], observation.piece.core.start // tracker.STRIDE
        f0 = np.pad(f0, (0, -len(f0) % tracker.STRIDE), "edge").reshape(-1, tracker.STRIDE)
        yield (
            observation,
            slice(first, first + len(f0)),
            np.where(f0 > 0, grid_position(settings, f0), -np.inf),
        )


def candidate_examples(scorer: CandidateScorer, recording: Recording) -> Examples:
    """For each piece, some rows' candidates, and which of them are right; the last choice is none."""
    examples: Examples = []
    for observation, rows, truth in _labelled(scorer.settings, recording):
        found = scorer.candidates(observation.spectra, range(scorer.settings.pitch_count))
        right = np.abs(found.positions.T[rows] - truth[:, :1]) * scorer.settings.midi_step < NEAR
        inputs = of_candidates(observation, found).T[rows]
        right = np.column_stack([right, ~right.any(axis=1)])
        examples.append((inputs[::THINNING].astype(np.float16, order="C"), right[::THINNING]))
    return examples


def candidate_gradient(right: Floats, odds: Floats) -> Floats:
    """The gradient of the cross-entropy of the `right` choices, in a softmax over candidates and none."""
    weights = np.exp(np.column_stack([odds.reshape(len(right), -1), np.zeros(len(right))]).clip(-30, 30))
    wanted = weights * right
    excess = weights / weights.sum(axis=1, keepdims=True) - wanted / wanted.sum(axis=1, keepdims=True)
    return np.asarray(excess[:, :-1].reshape(-1, 1) / len(right))


def fit_candidates(start: Network | None, features: Floats, right: Floats, epochs: int, seed: int) -> Network:
    rng, names = np.random.default_rng(seed), start.inputs if start else CANDIDATE_FEATURES.names
    inputs = CANDIDATE_FEATURES.select(features, names)

    def flat(rows: Floats) -> Floats:
        return rows.reshape(-1, inputs.shape[2]).astype(np.float32)

    def batch() -> Batch:
        rows = rng.integers(len(inputs), size=ROWS_A_STEP // THINNING)
        return flat(inputs[rows]), partial(candidate_gradient, right[rows])

    network = start or Network.untrained(flat(thinned(inputs)), CANDIDATE_WIDTHS, CANDIDATE_TAPS, rng, names)
    return network.trained(
        batch, _steps(THINNING * len(inputs), epochs), CONTINUING_RATE if start else FRESH_RATE
    )


def frame_examples(scorer: CandidateScorer, ranker: Network, recording: Recording) -> Examples:
    """For each piece, the features along its path, the path's errors in semitones, and a mask."""
    examples: Examples = []
    for observation, rows, truth in _labelled(scorer.settings, recording):
        path = tracker.choose_path(scorer, ranker, observation, range(scorer.settings.pitch_count))
        errors = (truth - path.positions.reshape(-1, tracker.STRIDE)[rows]) * scorer.settings.midi_step
        padded = (extend(each, RUN_EDGE).astype(np.float16) for each in (path.features[rows], errors))
        examples.append((*padded, np.pad(np.ones(len(errors), np.bool_), RUN_EDGE)))
    return examples


def frame_gradient(errors: Floats, weights: Floats, output: Floats) -> Floats:
    """The gradient of the voicing cross-entropy plus Huber's loss on voiced frames' pitch correction."""
    odds, correction, voiced = output[:, ::2], output[:, 1::2], np.abs(errors) < SLIP
    huber_gradient = ((correction - errors) / OUTLIER).clip(-1, 1) * voiced
    both = np.stack([tracker.probability(odds) - voiced, huber_gradient], axis=2)
    return np.asarray(both.reshape(output.shape) * weights[:, None])


def fit_frames(
    start: Network | None, features: Floats, errors: Floats, real: Floats, epochs: int, seed: int
) -> Network:
    rng, runs = np.random.default_rng(seed), ROWS_A_STEP // RUN
    inputs = PATH_FEATURES.select(features, names := start.inputs if start else PATH_FEATURES.names)
    inside = np.tile(np.pad(np.ones(RUN - 2 * RUN_EDGE, np.float32), RUN_EDGE), runs)

    def batch() -> Batch:
        rows = (rng.integers(len(inputs), size=(runs, 1)) + np.arange(RUN)).ravel() % len(inputs)
        weights = real[rows] * inside / inside.sum()
        return inputs[rows].astype(np.float32), partial(
            frame_gradient, errors[rows].astype(np.float32), weights
        )

    network = start or Network.untrained(
        thinned(inputs).astype(np.float32), FRAME_WIDTHS, FRAME_TAPS, rng, names
    )
    return network.trained(batch, _steps(len(inputs), epochs), CONTINUING_RATE if start else FRESH_RATE)


def _steps(rows: int, epochs: int) -> int:
    return max(rows * epochs // ROWS_A_STEP, FEWEST_STEPS)
