"""Pruned scoring: one product finds a few pitches a frame, and the tube scores only those."""

from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, extend, pick, vertex
from pat_tools.pat import excitation
from pat_tools.pat.settings import Analysis
from pat_tools.pat.tube import Tube

CANDIDATES = 4
# Keeps the faint templates of very low and very high pitches from being scaled up to match the rest.
TEMPLATE_DAMPING = 20.0


@dataclass(frozen=True)
class Candidates:
    """The best K pitches in each of T frames, best first."""

    salience: Floats  # (T, L): the match with each pitch's mean comb
    pitches: Indices  # (T, K), on the grid
    positions: Floats  # (T, K), between its points
    height: Floats  # (T, K): of the peak in the salience, smoothed over time
    sharpness: Floats  # (T, K)
    log_odds: Floats  # (T, K): the tube's log-likelihood ratio of this pitch to unvoiced
    coefficients: Floats  # (T, K, D): E[z | x]


class Pruner:
    """Tables for a model with one voiced and one unvoiced tube."""

    def __init__(self, tube: Tube, analysis: Analysis) -> None:
        self.tube, self.basis = tube, excitation.basis(analysis)
        self.unvoiced = analysis.pitch_count
        pitches = np.arange(self.unvoiced + 1)
        self.states = tube.condition(self.basis, (pitches == self.unvoiced).astype(np.intp), pitches).single()
        self.weights = (1 / tube.noise).astype(np.float32)

        # Matched filters for the mean combs, in the noise that the aperiodic term and Psi make up.
        (mean, *_), (covariance, *_) = tube.prior
        harmonic, smooth = slice(analysis.coefficients), slice(analysis.coefficients, None)
        combs = self.basis.matrices[:-1, :, harmonic] @ mean[harmonic]
        aperiodic = self.basis.matrices[0, :, smooth]
        clutter = aperiodic @ covariance[smooth, smooth] @ aperiodic.T + np.diag(
            tube.noise_scale[0] * tube.noise
        )
        filters = np.linalg.solve(clutter, combs.T)
        filters /= np.sqrt(np.vecdot(filters.T, combs) + TEMPLATE_DAMPING)
        self.templates = filters.astype(np.float32)
        self.baseline = (aperiodic @ mean[smooth] @ filters).astype(np.float32)

    def score(self, spectra: Floats, pitches: Indices) -> tuple[Floats, Floats]:
        """E[z | x] and the log-likelihood ratio to unvoiced, at pitches of shape (T, K)."""
        states = np.column_stack([pitches, np.full(len(pitches), self.unvoiced)])
        means, scores = self.states.each(self.basis.project(spectra, self.weights, states), states)
        alone = self.tube.noise_alone(spectra)
        scores[:, -1] += alone[:, 1] - alone[:, 0]
        return means[:, :-1], scores[:, :-1] - scores[:, -1:]

    def candidates(self, spectra: Floats, allowed: range) -> Candidates:
        salience = spectra @ self.templates
        salience -= self.baseline
        padded = extend(salience, 1)
        smooth = padded[:-2] + padded[2:]
        smooth += salience
        smooth += salience
        pitches = _peaks(smooth, allowed)
        rows = np.arange(len(spectra))[:, None]
        below, peak, above = pick(smooth, rows, pitches + np.arange(-1, 2)[:, None, None]) / 4
        positions = pitches.astype(np.float32) + vertex(below, peak, above).clip(-0.5, 0.5)
        coefficients, log_odds = self.score(spectra, pitches)
        return Candidates(
            salience, pitches, positions, peak, 2 * peak - below - above, log_odds, coefficients
        )


def _peaks(salience: Floats, allowed: range) -> Indices:
    """The highest local maxima in the allowed range; other points only where there are too few."""
    scores = salience[:, allowed.start : allowed.stop].copy()
    flat = scores.reshape(-1)
    rising = flat[1:] > flat[:-1]
    slope = np.zeros((2, *scores.shape), np.bool_)
    slope[0].reshape(-1)[:-1], slope[1].reshape(-1)[1:] = rising, ~rising
    slope[0, :, -1] = slope[1, :, 0] = False
    scores -= (slope[0] | slope[1]) * np.float32(1e4)
    starts = np.arange(len(scores)) * scores.shape[1]
    best = np.empty((len(scores), CANDIDATES), np.intp)
    for slot in range(CANDIDATES):
        best[:, slot] = chosen = scores.argmax(axis=1)
        flat[starts + chosen] = -np.inf
    return best + allowed.start
