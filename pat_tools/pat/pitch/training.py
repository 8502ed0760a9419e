"""Training the default tracker's networks on reference pitch, in which NaN marks a frame as unknown."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pat_tools.dsp.arrays import Floats, extend
from pat_tools.dsp.learning import reservoir
from pat_tools.dsp.learning.network import FEWEST_STEPS, Batch, Examples, Network, thinned
from pat_tools.dsp.learning.optimizers import Muon
from pat_tools.pat.pitch import tracker
from pat_tools.pat.pitch.candidates import CandidateScorer
from pat_tools.pat.pitch.features import current
from pat_tools.pat.pitch.features.feature_set import STRIDE, FeatureSet
from pat_tools.pat.pitch.live import LivePathFinder
from pat_tools.pat.pitch.path import PathFinder
from pat_tools.pat.pitch.tracker import TrackerNetworks
from pat_tools.pat.tube.basis import grid_position
from pat_tools.pat.tube.observation import WhitenedObservation
from pat_tools.pat.tube.recording import Gather, Recording

CANDIDATE_WIDTHS, CANDIDATE_TAPS = (48, 16, 1), (1, 1, 1)
FRAME_WIDTHS, FRAME_TAPS = (80, 64, 48, 48), (1, 3, 3, 3, 1)  # The last width depends on the cues.
LIVE_FRAME_WIDTHS = 96, 80, 64, 64  # With one row at a time, their size hardly affects the speed.
ROWS_A_STEP = 768
RUN, RUN_EDGE = 64, 4  # rows are drawn in runs, whose ends lack context and are not scored
THINNING = 4  # neighbouring rows are much alike, and their candidates take much room
FRESH_RATE, CONTINUING_RATE = 4e-3, 2e-4
NEAR = 1.5  # semitones from the reference within which a candidate is the pitch
# A frame counts as voiced only if the path is within this many semitones of the reference, so the networks
# learn to leave out what would be a gross error, and any pitch beyond the grid.
SLIP = 3.0
OUTLIER = 0.05  # semitones beyond which the loss is linear: references have glitches
PITCH_WEIGHT = 0.5  # of an error of a semitone, against one nat of the voicing


type Finder = Callable[[], PathFinder]  # makes one for each recording


def fit(
    gather: Gather,
    scorer: CandidateScorer,
    old: TrackerNetworks | None,
    frames: int,
    epochs: int,
    seed: int,
    *,
    live: bool = False,
) -> TrackerNetworks:
    """Train on a sample of so many `frames`, afresh or from the `old` networks and on their features."""
    feature_set, rows = old.feature_set if old else current.FEATURES, frames // STRIDE
    finder = partial(LivePathFinder if live else PathFinder, scorer, feature_set)
    sample = reservoir.sample(
        gather(partial(candidate_examples, finder), "candidates"), rows // THINNING, seed
    )
    ranker = fit_candidates(feature_set, old.candidates if old else None, sample, epochs, seed)
    sample.clear()
    sample = reservoir.sample(gather(partial(frame_examples, finder, ranker), "voicing"), rows, seed)
    network = fit_frames(feature_set, old.frames if old else None, sample, epochs, seed, live=live)
    return TrackerNetworks(feature_set, ranker, network)


def _labelled(
    finder: PathFinder, recording: Recording
) -> Iterator[tuple[WhitenedObservation, slice, Floats]]:
    """Each piece, its own rows, and the reference's grid position (or -inf) in both frames of each."""
    assert recording.f0 is not None
    padded = np.pad(recording.f0, (finder.LAG, STRIDE), "edge")
    for observation in finder.observe(recording):
        span, first = observation.piece.span, observation.piece.core.start // STRIDE
        f0 = padded[span.start : span.stop + span.stop % STRIDE].reshape(-1, STRIDE)
        truth = np.where(f0 == 0, -np.inf, grid_position(finder.settings, f0))
        yield observation, slice(first, first + len(f0)), truth


def candidate_examples(new_finder: Finder, recording: Recording) -> Examples:
    """For each piece, some rows' candidates, and which of them are right; the last choice is none."""
    examples: Examples = []
    for observation, rows, truth in _labelled(finder := new_finder(), recording):
        (found, inputs), scored = finder.candidates(observation), truth[:, finder.LAG]
        right = np.abs(found.positions.T[rows] - scored[:, None]) * finder.settings.midi_step < NEAR
        right, kept = (
            np.column_stack([right, ~right.any(axis=1)]),
            np.flatnonzero(~np.isnan(scored))[::THINNING],
        )
        examples.append((inputs.T[rows][kept].astype(np.float16, order="C"), right[kept]))
    return examples


def candidate_gradient(right: Floats, odds: Floats) -> Floats:
    """The gradient of the cross-entropy of the `right` choices, in a softmax over candidates and none."""
    weights = np.exp(np.column_stack([odds.reshape(len(right), -1), np.zeros(len(right))]).clip(-30, 30))
    wanted = weights * right
    excess = weights / weights.sum(axis=1, keepdims=True) - wanted / wanted.sum(axis=1, keepdims=True)
    return np.asarray(excess[:, :-1].reshape(-1, 1) / len(right))


def fit_candidates(
    feature_set: FeatureSet, start: Network | None, sample: list[Floats], epochs: int, seed: int
) -> Network:
    rng, names = np.random.default_rng(seed), start.inputs if start else feature_set.candidates.names
    inputs, right = feature_set.candidates.select(sample[0], names), sample[1]

    def flat(rows: Floats) -> Floats:
        return rows.reshape(-1, inputs.shape[2]).astype(np.float32)

    def batch() -> Batch:
        rows = rng.integers(len(inputs), size=ROWS_A_STEP // 2)
        return flat(inputs[rows]), partial(candidate_gradient, right[rows])

    network = start or Network.untrained(flat(thinned(inputs)), CANDIDATE_WIDTHS, CANDIDATE_TAPS, rng, names)
    return network.trained(
        batch, _steps(2 * len(inputs), epochs), CONTINUING_RATE if start else FRESH_RATE, Muon
    )


def frame_examples(new_finder: Finder, ranker: Network, recording: Recording) -> Examples:
    """For each piece, the features and cues along its path, and the path's errors in semitones."""
    examples: Examples = []
    for observation, rows, truth in _labelled(finder := new_finder(), recording):
        path = finder.path(ranker, observation)
        errors = (truth - path.positions.reshape(-1, STRIDE)[rows]) * finder.settings.midi_step
        cues = path.cues.T.reshape(len(path.features), STRIDE, len(path.cues))
        padded = [extend(each[rows], RUN_EDGE) for each in (path.features, cues)]
        padded.append(np.pad(errors, ((RUN_EDGE, RUN_EDGE), (0, 0)), constant_values=np.nan))
        examples.append(tuple(each.astype(np.float16) for each in padded))
    return examples


def frame_gradient(errors: Floats, cues: Floats, weights: Floats, output: Floats) -> Floats:
    """The gradient of the voicing cross-entropy plus Huber's loss on the pitch of voiced frames.

    There is an error and a weight for each frame, and the `cues` have the shape (cues, frames).
    """
    odds, correction = tracker.odds_and_correction(output, cues)
    voiced, gradient = np.abs(errors) < SLIP, np.empty((2 + len(cues), len(errors)), output.dtype)
    gradient[0] = (tracker.probability(odds) - voiced) * weights * ~np.isnan(errors)
    gradient[1] = np.where(voiced, ((correction - errors) / OUTLIER).clip(-1, 1), 0) * weights * PITCH_WEIGHT
    gradient[2:] = gradient[1] * cues
    return gradient.T.reshape(output.shape)


def fit_frames(
    feature_set: FeatureSet,
    start: Network | None,
    sample: list[Floats],
    epochs: int,
    seed: int,
    *,
    live: bool,
) -> Network:
    rng, runs, (features, cues, errors) = np.random.default_rng(seed), ROWS_A_STEP // RUN, sample
    inputs = feature_set.path.select(features, names := start.inputs if start else feature_set.path.names)
    inside = np.tile(np.pad(np.ones(RUN - 2 * RUN_EDGE, np.float32), RUN_EDGE), runs)
    weights = inside.repeat(STRIDE) / inside.sum()

    def batch() -> Batch:
        rows = (rng.integers(len(inputs), size=(runs, 1)) + np.arange(RUN)).ravel() % len(inputs)
        own_inputs, own_cues, own_errors = (each[rows].astype(np.float32) for each in (inputs, cues, errors))
        own_cues = own_cues.reshape(len(weights), cues.shape[2]).T
        return own_inputs, partial(frame_gradient, own_errors.ravel(), own_cues, weights)

    widths = *(LIVE_FRAME_WIDTHS if live else FRAME_WIDTHS), feature_set.outputs
    network = start or Network.untrained(thinned(inputs).astype(np.float32), widths, FRAME_TAPS, rng, names)
    return replace(network, causal=live).trained(
        batch, _steps(len(inputs), epochs), CONTINUING_RATE if start else FRESH_RATE, Muon
    )


def _steps(rows: int, epochs: int) -> int:
    return max(rows * epochs // ROWS_A_STEP, FEWEST_STEPS)
