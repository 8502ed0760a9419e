"""The default tracker: candidates from the tube, a path through them, and a network's voicing."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask, bounded, extend
from pat_tools.dsp.learning.network import Network
from pat_tools.dsp.paths import slots
from pat_tools.pat.pitch.candidates import CandidateScorer
from pat_tools.pat.pitch.decoding import DecodedPiece, PitchDecoding, PitchTracker
from pat_tools.pat.pitch.features import CANDIDATE_FEATURES, PATH_FEATURES, REACH, of_candidates, of_rows
from pat_tools.pat.tube.observation import PIECE, WhitenedObservation, observe_whitened
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.tube.settings import TubeSettings

# The tube's window is so long that scoring it in every second frame loses little.
STRIDE = 2
CONTEXT = REACH + 40  # the rest is for the path and the network's taps
# The path runs on through unvoiced frames, so a leap is costly but never forbidden.
COST_PER_SEMITONE, LEAP_COST = 0.3, 4.0
# Each candidate gets this share of the probability of "none", so that unlikely ones do not steer the path.
DOUBT = 0.1
# The network cannot tell a pure tone from hum. If it is the recording's loudest sound and lies
# above the mains, it is the signal. The level of its fundamental is -1.04, less up to 0.16 off a bin.
TONE_FUNDAMENTAL, TONE_NCCF, LOWEST_TONE_HZ = -1.3, 0.995, 68
# Voicing ends on a long, faint cycle, which the louder ones before it hide. So a stretch's last frame is
# lowered by this many semitones, unless it ends a held note: cycles this alike, at a pitch this steady.
LAST_FALL, HELD_NCCF, HELD_SEMITONES = 0.4, 0.95, 0.15
GLIDE = 3.0  # semitones from row to row, within which the frame between them lies halfway
CANDIDATES_ON_PATH = PATH_FEATURES.span(CANDIDATE_FEATURES.names[0], CANDIDATE_FEATURES.names[-1])


@dataclass(frozen=True)
class Path:
    positions: Floats  # (2 x rows,), on the pitch grid
    features: Floats  # (rows, PATH_FEATURES.width)
    nccf: Floats  # (2 x rows,): the normalized cross-correlation of one period with the next
    tonal: Mask  # (2 x rows,): where the frame is a loud pure tone


@cache
def _step_scores(settings: TubeSettings) -> Floats:
    semitones = np.arange(settings.pitch_count) * settings.midi_step
    steps: Floats = -np.minimum(COST_PER_SEMITONE * np.abs(semitones - semitones[:, None]), LEAP_COST)
    return steps


def choose_path(
    scorer: CandidateScorer, ranker: Network, observation: WhitenedObservation, allowed: range
) -> Path:
    """The pitch that each frame has if it is voiced."""
    found = scorer.candidates(observation.spectra, allowed)
    inputs = of_candidates(observation, found).reshape(CANDIDATE_FEATURES.width, -1)
    odds = ranker(CANDIDATE_FEATURES.select(inputs.T, ranker.inputs)).reshape(found.pitches.shape)
    weights = np.exp(bounded(odds, -30, 30))
    total = weights.sum(axis=0) + 1
    scores, rows = np.log((weights + DOUBT) / total), len(total)
    moves = (
        _step_scores(observation.settings)[found.pitches[:, None, :-1], found.pitches[:, 1:]] + scores[:, 1:]
    )
    chosen = slots.best_path(scores[:, 0], moves) * rows + np.arange(rows)

    # The frame between two rows follows a glide, and otherwise takes the likelier row's pitch.
    own, likelihood = extend(found.positions.take(chosen), 1)[1:], extend(scores.take(chosen), 1)[1:]
    rise = own[1:] - own[:-1]
    share = np.where(
        np.abs(rise) < GLIDE / observation.settings.midi_step, 0.5, likelihood[1:] > likelihood[:-1]
    )
    positions = own[:-1].repeat(STRIDE)
    positions[1::STRIDE] += share * rise

    features = np.empty((PATH_FEATURES.width, rows), np.float32)
    features[PATH_FEATURES["candidate_odds"]] = odds.take(chosen)
    features[PATH_FEATURES["candidate_log_probability"]] = likelihood[:-1]
    features[PATH_FEATURES["total_odds"]] = np.log(total)
    features[CANDIDATES_ON_PATH] = inputs.take(chosen, axis=1)
    positions, nccf = of_rows(observation, positions, features)
    fundamental = features[PATH_FEATURES["harmonic_levels"].start]
    pure = (fundamental > TONE_FUNDAMENTAL) & (observation.power > observation.loud / 2)
    return Path(positions, features.T, nccf, pure.repeat(STRIDE) & (nccf > TONE_NCCF))


@dataclass(frozen=True)
class TrackerNetworks:
    """Small neural networks that turn the tube's scores into probabilities."""

    candidates: Network  # one candidate's log odds of being the pitch
    frames: Network  # the log odds of voicing and a correction to the pitch, along the chosen path


@dataclass(frozen=True)
class CandidateTracker(PitchTracker):
    """The default tracker. Its voicing decision is a threshold of 0.5 on the `frames` network's probability.

    Digital silence is always unvoiced, and a loud pure tone above the mains frequency is always voiced.
    """

    networks: TrackerNetworks

    @cached_property
    def scorer(self) -> CandidateScorer:
        return CandidateScorer(self.tube, self.settings)

    def _pieces(self, recording: Recording, allowed: range, posteriors: bool) -> Iterator[DecodedPiece]:
        for observation in observe_whitened(self.settings, recording, PIECE, CONTEXT, STRIDE):
            f0, voicing = self._pitch_and_voicing(observation, allowed)
            yield DecodedPiece(
                observation.piece, PitchDecoding(f0, voicing, voicing > 0.5, np.zeros(len(f0), np.intp))
            )

    def _pitch_and_voicing(self, observation: WhitenedObservation, allowed: range) -> tuple[Floats, Floats]:
        """Each frame's pitch in Hz if it is voiced, and the probability that it is."""
        settings, network = self.settings, self.networks.frames
        path = choose_path(self.scorer, self.networks.candidates, observation, allowed)
        odds, correction = network(PATH_FEATURES.select(path.features, network.inputs)).reshape(-1, 2).T
        voicing = probability(odds) * (observation.power > 1e-12).repeat(STRIDE)
        correction[_voicing_offsets(path, voicing > 0.5, settings)] -= LAST_FALL
        correction[path.tonal] = 0
        f0 = settings.hertz(path.positions + bounded(correction, -3, 3) / settings.midi_step)
        voicing[path.tonal & (f0 > LOWEST_TONE_HZ)] = 1
        return f0[: observation.piece.count], voicing[: observation.piece.count]


def _voicing_offsets(path: Path, voiced: Mask, settings: TubeSettings) -> Indices:
    """The frames that end a voiced stretch which is not a held note."""
    last = np.flatnonzero(voiced[2:-1] > voiced[3:]) + 2
    step = np.abs(path.positions[last - 1] - path.positions[last - 2]) * settings.midi_step
    falling: Indices = last[(path.nccf[last - 2] < HELD_NCCF) | (step > HELD_SEMITONES)]
    return falling


def probability(log_odds: Floats) -> Floats:
    result: Floats = 0.5 + 0.5 * np.tanh(log_odds / 2)
    return result
