"""From a piece's candidates to one pitch for each frame, and the features along that path."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, bounded, extend
from pat_tools.dsp.blocks import History
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.paths import slots
from pat_tools.pat.pitch.candidates import Candidates, CandidateScorer
from pat_tools.pat.pitch.features.feature_set import RANKING, REACH, STRIDE, FeatureSet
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
def step_scores(settings: TubeSettings) -> Floats:
    semitones = np.arange(settings.pitch_count) * settings.midi_step
    steps: Floats = -np.minimum(COST_PER_SEMITONE * np.abs(semitones - semitones[:, None]), LEAP_COST)
    return steps


class PathFinder:
    """For one recording, which it sees on both sides of each row."""

    LAG = 0  # frames from a row's first to the one that the tube scores
    _past_salience: History | None = None

    def __init__(self, scorer: CandidateScorer, feature_set: FeatureSet) -> None:
        self.scorer, self.feature_set, self.settings = scorer, feature_set, scorer.settings

    def observe(self, recording: Recording) -> Iterator[WhitenedObservation]:
        return observe_whitened(self.settings, recording, PIECE, CONTEXT, STRIDE)

    def candidates(
        self, observation: WhitenedObservation, allowed: range | None = None
    ) -> tuple[Candidates, Floats]:
        """A piece's candidates, and their features."""
        allowed = allowed or range(self.settings.pitch_count)
        found = self.scorer.candidates(observation.spectra, allowed, self._past_salience)
        return found, self.feature_set.of_candidates(self.scorer, observation, found)

    def path(
        self,
        ranker: Network,
        observation: WhitenedObservation,
        allowed: range | None = None,
        prior: Floats | None = None,
    ) -> Path:
        """The pitch that each frame has if it is voiced.

        The `prior` has log weights on the grid, for all rows or for each.
        """
        (found, inputs), feature_set = self.candidates(observation, allowed), self.feature_set
        inputs = inputs.reshape(feature_set.candidates.width, -1)
        odds = ranker(feature_set.candidates.select(inputs.T, ranker.inputs)).reshape(found.pitches.shape)
        if prior is not None:
            odds += prior[found.pitches] if prior.ndim == 1 else prior[np.arange(len(prior)), found.pitches]
        weights = np.exp(bounded(odds, -30, 30))
        total = np.add.reduce(weights) + 1
        scores, rows = np.log((weights + DOUBT) / total), len(total)
        chosen = self._slots(found.pitches, scores) * rows + np.arange(rows)
        own, likelihood = found.positions.take(chosen), scores.take(chosen)

        features = np.empty((feature_set.path.width, rows), np.float32)
        features[: len(RANKING)] = odds.take(chosen), likelihood, np.log(total)
        inputs.take(chosen, axis=1, out=features[len(RANKING) : len(RANKING) + len(inputs)], mode="clip")
        positions, cues = self._along(observation, own, likelihood, features)
        return Path(positions, features.T, cues)

    def _slots(self, pitches: Indices, scores: Floats) -> Indices:
        moves = step_scores(self.settings)[pitches[:, None, :-1], pitches[:, 1:]] + scores[:, 1:]
        return slots.best_path(scores[:, 0], moves)

    def _along(
        self, observation: WhitenedObservation, own: Floats, likelihood: Floats, features: Floats
    ) -> tuple[Floats, Floats]:
        """As `FeatureSet.of_path`, from each row's `own` position."""
        positions = self._glide(extend(own, 1)[1:], extend(likelihood, 1)[1:])[:-1]
        return self.feature_set.of_path(observation, positions, features)

    def _glide(self, own: Floats, likelihood: Floats) -> Floats:
        """The frames from the first row to the last. One between two follows a glide, or the likelier row."""
        rise = own[1:] - own[:-1]
        share = np.where(
            np.abs(rise) < GLIDE / self.settings.midi_step, 0.5, likelihood[1:] > likelihood[:-1]
        )
        positions = own.repeat(STRIDE)[:-1]
        positions[1::STRIDE] += share * rise
        return positions
