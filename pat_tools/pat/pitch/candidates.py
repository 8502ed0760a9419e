"""Pitch candidates: filters matched to the tube's harmonic combs find a few pitches in each frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, vertex
from pat_tools.dsp.blocks import History
from pat_tools.pat.tube.basis import basis_of
from pat_tools.pat.tube.gaussian import Conditioned, Tube
from pat_tools.pat.tube.settings import TubeSettings

CANDIDATES = 4
# Keeps the faint templates of very low and very high pitches from being scaled up to match the rest.
TEMPLATE_DAMPING = 20.0
OWN_WEIGHT = 3.0  # of a row, against 1 for each neighbour, when peaks are picked
# The salience is also read at a candidate's pitch in nearby rows, and at the intervals of common errors.
NEIGHBOURS = (-2, -1, 0, 1, 2)
RIVAL_SEMITONES = (-12, -7, 7, 12, 19)
SURROUNDINGS = len(NEIGHBOURS) + len(RIVAL_SEMITONES)


@dataclass(frozen=True)
class Candidates:
    """The K most salient pitches in each of T rows, the most salient first.

    Salience is a spectrum's match with the tube's mean comb at a pitch.
    """

    pitches: Indices  # (K, T), on the grid
    positions: Floats  # (K, T), between its points
    height: Floats  # (K, T): of the peak in the salience, smoothed over time
    sharpness: Floats  # (K, T)
    surroundings: Floats  # (SURROUNDINGS, K, T)


class CandidateScorer:
    """Tables for a model with one voiced and one unvoiced tube."""

    def __init__(self, tube: Tube, settings: TubeSettings) -> None:
        self.tube, self.settings, self.basis = tube, settings, basis_of(settings)
        self.unvoiced = settings.pitch_count

        # Matched filters for the mean combs, in the noise that the aperiodic term and Psi make up.
        (mean, *_), (covariance, *_) = tube.prior
        harmonic, smooth = slice(settings.coefficients), slice(settings.coefficients, None)
        combs = self.basis.matrices[:-1, :, harmonic] @ mean[harmonic]
        aperiodic = self.basis.matrices[0, :, smooth]
        clutter = aperiodic @ covariance[smooth, smooth] @ aperiodic.T + np.diag(
            tube.noise_scale[0] * tube.noise
        )
        filters = np.linalg.solve(clutter, combs.T)
        filters /= np.sqrt(np.vecdot(filters.T, combs) + TEMPLATE_DAMPING)
        self.templates = filters.astype(np.float32)
        self.baseline = (aperiodic @ mean[smooth] @ filters).astype(np.float32)

        # Salience is kept inside a border of zeros, so that a candidate's surroundings lie at fixed offsets.
        rivals = np.rint(np.array(RIVAL_SEMITONES) / settings.midi_step).astype(np.intp)
        self.border = int(np.abs(rivals).max())
        self.offsets, self.past_offsets = (
            np.r_[(np.array(NEIGHBOURS) - back) * (self.unvoiced + self.border), rivals][:, None, None]
            for back in (0, max(NEIGHBOURS))
        )

    def __reduce__(self) -> tuple[type, tuple[Tube, TubeSettings]]:
        """Tables are quicker to rebuild than to send to another process."""
        return CandidateScorer, (self.tube, self.settings)

    @cached_property
    def _states(self) -> Conditioned:
        pitches = np.arange(self.unvoiced + 1)
        return self.tube.condition(self.basis, (pitches == self.unvoiced).astype(np.intp), pitches).single()

    def score(self, spectra: Floats, pitches: Indices) -> tuple[Floats, Floats]:
        """E[z | x] and the log-likelihood ratio to unvoiced, at pitches of shape (K, T)."""
        states = np.full((len(pitches) + 1, len(spectra)), self.unvoiced)
        states[:-1] = pitches
        weights = (1 / self.tube.noise).astype(np.float32)
        means, scores = self._states.each(self.basis.project(spectra, weights, states), states)
        alone = self.tube.noise_alone(spectra)
        scores[-1] += alone[:, 1] - alone[:, 0]
        return means[:-1], scores[:-1] - scores[-1]

    def candidates(self, spectra: Floats, allowed: range, past: History | None = None) -> Candidates:
        """A live stream has no later rows, so the rows in its `past` serve as the neighbours."""
        margin, width, count = max(NEIGHBOURS), self.unvoiced + self.border, len(spectra)
        salience = np.zeros((count + 2 * margin, width), np.float32)
        np.subtract(spectra @ self.templates, self.baseline, out=salience[margin:-margin, self.border :])
        first, offsets = margin, self.offsets
        if past:
            salience[:] = past(salience[margin:-margin])
            salience = np.concatenate([salience, np.zeros((1, width), np.float32)])  # the last row's border
            first, offsets = 2 * margin, self.past_offsets
        smooth = salience * OWN_WEIGHT
        smooth[1:] += salience[:-1]
        smooth[:-1] += salience[:-1] if past else salience[1:]
        pitches = _peaks(
            smooth[first : first + count, self.border + allowed.start : self.border + allowed.stop]
        )
        pitches += allowed.start
        at = pitches + np.arange(first * width + self.border, (count + first) * width, width)
        below, peak, above = smooth.take(at + np.arange(-1, 2)[:, None, None])
        positions = pitches.astype(np.float32) + vertex(below, peak, above, 0.5)
        around = salience.take(at + offsets)
        return Candidates(pitches, positions, peak, 2 * peak - below - above, around)


def _peaks(salience: Floats) -> Indices:
    """The columns of each row's highest local maxima; of other points only where there are too few."""
    count, width = salience.shape
    scores = salience.flatten()
    rising = np.empty(len(scores) + 1, np.bool_)
    np.greater(scores[1:], scores[:-1], out=rising[1:-1])
    into, out_of = rising[:-1].copy(), rising[1:]
    into[::width], out_of[width - 1 :: width] = True, False
    scores -= (into <= out_of) * np.float32(1e4)
    table, starts = scores.reshape(count, width), np.arange(0, len(scores), width)
    best = np.empty((CANDIDATES, count), np.intp)
    for slot in best:
        table.argmax(axis=1, out=slot)
        scores[starts + slot] = -np.inf
    return best
