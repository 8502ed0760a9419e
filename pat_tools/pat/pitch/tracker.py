"""The default tracker: candidates from the tube, a path through them, and a network's voicing and pitch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded, extend
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.paths import slots
from pat_tools.pat.pitch import ranges
from pat_tools.pat.pitch.candidates import CandidateScorer
from pat_tools.pat.pitch.decoding import DecodedPiece, PitchDecoding, PitchTracker
from pat_tools.pat.pitch.features.feature_set import RANKING, REACH, STRIDE, FeatureSet
from pat_tools.pat.pitch.ranges import Limits
from pat_tools.pat.tube.observation import PIECE, WhitenedObservation, observe_whitened
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.tube.settings import TubeSettings

CONTEXT = REACH + 40  # the rest is for the path and the network's taps
# The path runs on through unvoiced frames, so a leap is costly but never forbidden.
COST_PER_SEMITONE, LEAP_COST = 0.3, 4.0
# Each candidate gets this share of the probability of "none", so that unlikely ones do not steer the path.
DOUBT = 0.1
GLIDE = 3.0  # semitones from row to row, within which the frame between them lies halfway


@dataclass(frozen=True)
class Path:
    positions: Floats  # (frames,), on the pitch grid
    features: Floats  # (rows, features)
    cues: Floats  # (cues, frames)


@cache
def _step_scores(settings: TubeSettings) -> Floats:
    semitones = np.arange(settings.pitch_count) * settings.midi_step
    steps: Floats = -np.minimum(COST_PER_SEMITONE * np.abs(semitones - semitones[:, None]), LEAP_COST)
    return steps


def choose_path(
    scorer: CandidateScorer,
    feature_set: FeatureSet,
    ranker: Network,
    observation: WhitenedObservation,
    allowed: range | None = None,
    prior: Floats | None = None,
) -> Path:
    """The pitch that each frame has if it is voiced. The `prior` has a log weight for each on the grid."""
    settings = observation.settings
    found = scorer.candidates(observation.spectra, allowed or range(settings.pitch_count))
    inputs = feature_set.of_candidates(scorer, observation, found).reshape(feature_set.candidates.width, -1)
    odds = ranker(feature_set.candidates.select(inputs.T, ranker.inputs)).reshape(found.pitches.shape)
    if prior is not None:
        odds += prior.take(found.pitches)
    weights = np.exp(bounded(odds, -30, 30))
    total = weights.sum(axis=0) + 1
    scores, rows = np.log((weights + DOUBT) / total), len(total)
    moves = _step_scores(settings)[found.pitches[:, None, :-1], found.pitches[:, 1:]] + scores[:, 1:]
    chosen = slots.best_path(scores[:, 0], moves) * rows + np.arange(rows)

    # The frame between two rows follows a glide, and otherwise takes the likelier row's pitch.
    padded = extend(chosen, 1)[1:]
    own, likelihood = found.positions.take(padded), scores.take(padded)
    rise = own[1:] - own[:-1]
    share = np.where(np.abs(rise) < GLIDE / settings.midi_step, 0.5, likelihood[1:] > likelihood[:-1])
    positions = own[:-1].repeat(STRIDE)
    positions[1::STRIDE] += share * rise

    features = np.empty((feature_set.path.width, rows), np.float32)
    features[: len(RANKING)] = odds.take(chosen), likelihood[:-1], np.log(total)
    inputs.take(chosen, axis=1, out=features[len(RANKING) : len(RANKING) + len(inputs)], mode="clip")
    positions, cues = feature_set.of_path(observation, positions, features)
    return Path(positions, features.T, cues)


def odds_and_correction(output: Floats, cues: Floats) -> tuple[Floats, Floats]:
    """Each frame's log odds of voicing and its pitch in semitones above the path, from the network's rows."""
    output = output.reshape(cues.shape[1], -1)
    return output[:, 0], output[:, 1] + np.einsum("tc,ct->t", output[:, 2:], cues)


def probability(log_odds: Floats) -> Floats:
    result: Floats = 0.5 + 0.5 * np.tanh(log_odds / 2)
    return result


@dataclass(frozen=True)
class TrackerNetworks:
    """Small neural networks that turn the tube's salience into probabilities."""

    feature_set: FeatureSet
    candidates: Network  # one candidate's log odds of being the pitch
    frames: Network  # the log odds of voicing and the fine pitch, along the chosen path


@dataclass(frozen=True)
class CandidateTracker(PitchTracker):
    """The default tracker. Its voicing decision is a threshold of 0.5 on the `frames` network's probability.

    It searches the whole grid, so that a pitch past a limit is found and left out, and not taken for another.
    """

    networks: TrackerNetworks

    @cached_property
    def scorer(self) -> CandidateScorer:
        return CandidateScorer(self.tube, self.settings)

    def _pieces(self, recording: Recording, limits: Limits, posteriors: bool) -> Iterator[DecodedPiece]:
        settings, networks, feature_set = self.settings, self.networks, self.networks.feature_set
        # Where voicing is given, every voiced frame needs a pitch within the limits.
        allowed = None if recording.voiced is None else ranges.grid_range(settings, limits)
        prior = ranges.log_prior(settings, limits, recording.speaker_range)
        for observation in observe_whitened(settings, recording, PIECE, CONTEXT, STRIDE):
            path = choose_path(self.scorer, feature_set, networks.candidates, observation, allowed, prior)
            output = networks.frames(feature_set.path.select(path.features, networks.frames.inputs))
            odds, correction = odds_and_correction(output, path.cues)
            f0 = settings.hertz(path.positions + bounded(correction, -3, 3) / settings.midi_step)
            is_possible = ranges.within(f0, limits) & (observation.power > 1e-12).repeat(STRIDE)
            voicing = probability(odds) * is_possible
            yield DecodedPiece(
                observation.piece, PitchDecoding(f0, voicing, voicing > 0.5, np.zeros(len(f0), np.intp))
            )
