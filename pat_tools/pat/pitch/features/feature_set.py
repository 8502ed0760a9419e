"""The shape of a set of features, and the parts that the sets share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, bounded
from pat_tools.dsp.learning.feature_table import FeatureTable
from pat_tools.dsp.levels import noise
from pat_tools.dsp.levels.cells import CELL
from pat_tools.pat.pitch.candidates import Candidates, CandidateScorer
from pat_tools.pat.tube.observation import NEARBY_REACH, WhitenedObservation

# The tube's window is so long that scoring it in every second frame loses little.
STRIDE = 2
# How many frames away a row's features can come from.
REACH = (NEARBY_REACH + 2 * noise.FLOOR_REACH + 2) * CELL
# Every table of path features begins with these, and goes on with the chosen candidate's own features.
RANKING = {"candidate_odds": 1, "candidate_log_probability": 1, "total_odds": 1}


@dataclass(frozen=True)
class FeatureSet:
    """A row stands for two frames: the one that the tube scored, and the next."""

    candidates: FeatureTable  # for each pitch candidate
    path: FeatureTable  # for each row of the chosen path
    cues: tuple[str, ...]  # finer estimates of a frame's pitch, in semitones from the path
    # Gives the `candidates` features in the shape (features, K, rows).
    of_candidates: Callable[[CandidateScorer, WhitenedObservation, Candidates], Floats]
    # Given each frame's position on the grid, fills in the rest of the `path` features (features, rows).
    # Returns the positions, which it may move, and the cues (cues, frames).
    of_path: Callable[[WhitenedObservation, Floats, Floats], tuple[Floats, Floats]]

    @property
    def outputs(self) -> int:
        """For each frame of a row: the log odds of voicing, a correction, and a weight for each cue."""
        return STRIDE * (2 + len(self.cues))


def mean_pitch(observation: WhitenedObservation, semitones: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each row, the weighted mean pitch around it, and how much speech that rests on, from 0 to 1."""
    total, mass = observation.nearby_sums(semitones * weights, weights)
    return total / (mass + 1e-6), mass / (mass + 1)


def fill_steps(padded: Floats, named: dict[str, Floats]) -> None:
    """The path's two steps at each row, from its semitones in these rows and two more."""
    rises, steps = padded[1:] - padded[:-1], named["pitch_steps"]
    steps[0], steps[1] = rises[:-1], rises[1:]
    np.minimum(np.abs(steps), 6, out=named["pitch_step_sizes"])
    steps[:] = bounded(steps, -3, 3)
