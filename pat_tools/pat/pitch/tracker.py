"""The default tracker: candidates from the tube, a path through them, and a network's voicing and pitch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.signal import frames
from pat_tools.pat.pitch import ranges
from pat_tools.pat.pitch.candidates import CandidateScorer
from pat_tools.pat.pitch.decoding import DecodedPiece, PitchDecoding, PitchTracker
from pat_tools.pat.pitch.features.feature_set import STRIDE, FeatureSet
from pat_tools.pat.pitch.path import Path, PathFinder
from pat_tools.pat.pitch.ranges import Limits
from pat_tools.pat.tube.observation import WhitenedObservation
from pat_tools.pat.tube.recording import Recording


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

    def inputs(self, path: Path) -> Floats:
        return self.feature_set.path.select(path.features, self.frames.inputs)


def pitch_and_voicing(
    observation: WhitenedObservation, path: Path, output: Floats, limits: Limits
) -> tuple[Floats, Floats]:
    """Each frame's pitch in Hz and its probability of voicing, from the `frames` network's output."""
    settings, (odds, correction) = observation.settings, odds_and_correction(output, path.cues)
    f0 = settings.hertz(path.positions + bounded(correction, -3, 3) / settings.midi_step)
    return f0, probability(odds) * (ranges.within(f0, limits) & (observation.power > 1e-12).repeat(STRIDE))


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
        settings, networks = self.settings, self.networks
        # Where voicing is given, every voiced frame needs a pitch within the limits.
        allowed = None if recording.voiced is None else ranges.grid_range(settings, limits)
        priors = np.array([ranges.log_prior(settings, limits, each) for each in recording.usual_ranges])
        finder = PathFinder(self.scorer, networks.feature_set)
        for observation in finder.observe(recording):
            prior = priors[-1]
            if recording.turns:
                rows = observation.piece.first + STRIDE * np.arange(len(observation.power))
                prior = priors[recording.turns.at(rows * frames.HOP)]
            path = finder.path(networks.candidates, observation, allowed, prior)
            f0, voicing = pitch_and_voicing(observation, path, networks.frames(networks.inputs(path)), limits)
            yield DecodedPiece(
                observation.piece, PitchDecoding(f0, voicing, voicing > 0.5, np.zeros(len(f0), np.intp))
            )
