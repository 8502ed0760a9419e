"""EM for the tube (section 2.4, eq. 21 to 25): statistics for one recording, their sum, and the update."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices, Mask
from pat_tools.dsp.kernel import kernel
from pat_tools.dsp.learning import gaussians
from pat_tools.dsp.paths.lattice import Lattice
from pat_tools.pat.tube.gaussian import Tube
from pat_tools.pat.tube.lattice import (
    PATH_BEAM,
    fixed_pitch_lattice,
    force_clusters,
    full_lattice,
    piece_size,
)
from pat_tools.pat.tube.model import TubeModel
from pat_tools.pat.tube.observation import PIECE, Observation, observe
from pat_tools.pat.tube.recording import Recording
from pat_tools.pat.tube.settings import TubeSettings

# Spectra have an RMS near 1 or a little below, so these lie far under real variation. They keep a
# cluster of digital silence from collapsing, and as constraints they cannot lower the likelihood in EM.
TUBE_FLOOR = 1e-12
NOISE_FLOOR = 1e-6
FEWEST_FRAMES = 1e-3  # a tube that holds less keeps its parameters
SMALLEST_POSTERIOR = 1e-7
NEWTON_STEPS = 60


@dataclass(frozen=True)
class Assignment:
    """Frames in states, with the probability of each pairing. Unvoiced states have pitch L."""

    rows: Indices
    clusters: Indices
    pitches: Indices
    weights: Floats


@dataclass(frozen=True)
class Statistics:
    objective: float
    states: Floats  # (tubes, L + 1): frames in each
    coefficients: Floats  # (tubes, D + 1, D + 1): expected moments of z
    residuals: Floats  # (tubes, N): expected sums of (x - Gamma z)^2

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


def expect(model: TubeModel, recording: Recording) -> Statistics:
    """The E-step: along the recording's pitch track if it has one, and otherwise over the whole lattice.

    Any clusters that are given with it must be tubes, as in the paper.
    """
    settings, total = model.settings, None
    for observation in observe(
        settings, recording, piece_size(settings) if recording.f0 is None else PIECE, 0
    ):
        lattice, counted = _lattice(model, recording, observation)
        assignment, objective = assign(lattice, settings)
        assignment = replace(assignment, weights=assignment.weights * counted[assignment.rows])
        part = accumulate(model, observation.spectra, assignment, objective)
        total = part if total is None else total + part
    assert total is not None
    return total


def _lattice(model: TubeModel, recording: Recording, observation: Observation) -> tuple[Lattice, Mask]:
    """The lattice, constrained by any known pitch, voicing or clusters, and a mask of the frames to use."""
    settings, span = model.settings, observation.piece.span
    f0 = None if recording.f0 is None else recording.f0[span]
    voiced = None if recording.voiced is None else recording.voiced[span]
    clusters = None if recording.clusters is None else recording.clusters[span]
    if clusters is not None:
        voiced = (clusters >= 0) & (clusters < settings.voiced_clusters)
        clusters = clusters if f0 is None else np.where(voiced == (f0 > 0), clusters, -1)
    if f0 is None:
        # Only the unconstrained best path is proved exact under a beam.
        beam = PATH_BEAM if settings.viterbi and clusters is None else np.inf
        lattice = full_lattice(model, observation, range(settings.pitch_count), voiced, width=beam)
    else:
        lattice = fixed_pitch_lattice(model, observation, f0)
    if clusters is None:
        return lattice, np.ones(observation.piece.count, np.bool_)
    return force_clusters(lattice, clusters), clusters >= 0


def assign(lattice: Lattice, settings: TubeSettings) -> tuple[Assignment, float]:
    """The best path and its score, or the posteriors and the total log likelihood."""
    if settings.viterbi:
        clusters, slots, objective = lattice.best_path()
        rows, weights = np.arange(len(slots)), np.ones(len(slots))
    else:
        voiced, unvoiced, objective = lattice.posteriors()
        first, second = np.nonzero(voiced > SMALLEST_POSTERIOR), np.nonzero(unvoiced > SMALLEST_POSTERIOR)
        rows, weights = np.r_[first[0], second[0]], np.r_[voiced[first], unvoiced[second]]
        slots = np.r_[first[1], np.zeros_like(second[0])]
        clusters = np.r_[first[2], second[1] + settings.tubes[0]]
    pitches = np.where(clusters < settings.tubes[0], lattice.pitches[rows, slots], settings.pitch_count)
    return Assignment(rows, clusters, pitches, weights), objective


def accumulate(model: TubeModel, spectra: Floats, at: Assignment, objective: float) -> Statistics:
    """The expected statistics of frames in known states.

    Each pitch is worked out in its few amplitudes. If v and H are the gradient and the negated Hessian of
    the log density in z's prior mean, z's posterior has the mean `m mu + S v` and the covariance `S - S H S`.
    """
    tube, basis, count = model.tube, model.basis, sum(model.settings.tubes)
    mean, covariance = tube.prior
    states = np.zeros((count, len(basis.factors)))
    np.add.at(states, (at.clusters, at.pitches), at.weights)
    gradients, hessians = np.zeros((len(at.rows), mean.shape[1])), np.zeros_like(covariance)
    residuals = np.zeros((count, spectra.shape[1]))
    for pitch in np.flatnonzero(states.any(axis=0)):
        shapes, rows = basis.factors[pitch]
        mixing, weighted = basis.mixing[rows], shapes / tube.noise[:, None]
        tubes = np.flatnonzero(states[:, pitch])
        counts = states[tubes, pitch, None, None]
        prior = mixing @ covariance[tubes] @ mixing.T
        gram = shapes.T @ weighted / tube.noise_scale[tubes, None, None]
        shrinkage = np.linalg.inv(np.eye(len(rows)) + prior @ gram)
        hessians[tubes] += mixing.T @ (counts * gram @ shrinkage) @ mixing
        residuals[tubes] += np.vecdot(shapes @ (counts * shrinkage @ prior), shapes)
        here = np.flatnonzero(at.pitches == pitch)
        for c, own_prior, own_shrinkage in zip(tubes, prior, shrinkage, strict=True):
            own = here[at.clusters[here] == c]
            errors = spectra[at.rows[own]] - shapes @ (mixing @ mean[c])
            gradient = errors @ weighted @ own_shrinkage / tube.noise_scale[c]
            gradients[own] = gradient @ mixing
            residuals[c] += at.weights[own] @ np.square(errors - gradient @ own_prior @ shapes.T)
    means = mean[at.clusters]
    for c in np.unique(at.clusters):
        means[at.clusters == c] += gradients[at.clusters == c] @ covariance[c]
    coefficients = gaussians.moments(means, at.clusters, at.weights, count)
    coefficients[:, :-1, :-1] += coefficients[:, -1:, -1:] * covariance - covariance @ hessians @ covariance
    return Statistics(objective, states, coefficients, residuals)


def maximize(model: TubeModel, statistics: Statistics) -> Tube:
    """The M-step (eq. 21 to 25). Each parameter in turn takes its best value given the others."""
    old, counts = model.tube, statistics.states.sum(axis=1)
    used = np.flatnonzero(counts > FEWEST_FRAMES)
    gain_mean, gain_variance, scale = old.gain_mean.copy(), old.gain_variance.copy(), old.noise_scale.copy()
    envelope, covariance = old.envelope.copy(), old.envelope_covariance.copy()
    residuals = statistics.residuals
    gain, gain_square = np.zeros((2, len(counts)))  # E[a] and E[a^2]
    slopes, intercepts, conditional_variances = old.gain_given_envelope()
    for c in used:
        moments = statistics.coefficients[c] / counts[c]
        to_gain = np.append(slopes[c], intercepts[c])
        cross = moments @ to_gain
        gain_envelope, gain[c], gain_square[c] = (
            cross[:-1],
            cross[-1],
            cross @ to_gain + conditional_variances[c],
        )

        envelope[c] = mu = unit_envelope(gain_square[c], gain_envelope, covariance[c], envelope[c])
        overlap = np.outer(gain_envelope, mu)
        scatter = moments[:-1, :-1] - overlap - overlap.T + gain_square[c] * np.outer(mu, mu)
        covariance[c] = _floored(scatter)  # Phi, eq. 22

    misfit, bins = residuals[used] @ (1 / old.noise) / counts[used], len(old.noise)
    if model.settings.tied_noise:
        # The noise term pins m and Psi to each other, and EM would creep. So first trade one common
        # factor between them, which leaves that term as it is, to suit the gains.
        weights = (counts * gain_mean / gain_variance)[used]
        factor = np.clip(
            weights @ gain[used] / (weights @ gain_mean[used]), 0.5, np.sqrt(old.noise.min() / NOISE_FLOOR)
        )
        for c, own in zip(used, misfit * factor**2, strict=True):
            gain_mean[c] = tied_gain(gain[c], gain_variance[c], own, bins)
        scale = gain_mean**2
    else:
        gain_mean[used], scale[used] = gain[used], np.maximum(misfit / bins, TUBE_FLOOR)
    variance = gain_square - 2 * gain * gain_mean + gain_mean**2  # sigma^2, eq. 25
    gain_variance[used] = np.maximum(variance[used], TUBE_FLOOR)
    noise = (residuals[used] / scale[used, None]).sum(axis=0) / counts[used].sum()  # Psi, eq. 23
    return Tube(gain_mean, gain_variance, envelope, covariance, scale, np.maximum(noise, NOISE_FLOOR))


def _floored(covariance: Floats) -> Floats:
    """The floor seldom binds, and a Cholesky factor shows that at a tenth of the cost of the eigenvalues."""
    try:
        np.linalg.cholesky(covariance - TUBE_FLOOR * np.eye(len(covariance)))
    except np.linalg.LinAlgError:
        with suppress(np.linalg.LinAlgError):
            return gaussians.floored(covariance, TUBE_FLOOR)
        # LAPACK very rarely fails to converge on many equal eigenvalues, and another order rounds otherwise.
        return gaussians.floored(covariance[::-1, ::-1], TUBE_FLOOR)[::-1, ::-1]
    symmetric: Floats = (covariance + covariance.T) / 2
    return symmetric


def unit_envelope(gain_square: float, gain_envelope: Floats, covariance: Floats, old: Floats) -> Floats:
    """Eq. 21: mu = (E[a^2] I + lambda Phi)^-1 E[a z], with the lambda that gives it unit norm."""
    mu = _unit_solution(np.ascontiguousarray(covariance), gain_envelope / gain_square)
    norm = math.sqrt(mu @ mu)
    return mu / norm if abs(norm - 1) < 1e-6 else old  # No lambda fits where the frames are all zero.


@kernel(reorder_sums=True)
def _unit_solution(covariance: Floats, target: Floats) -> Floats:
    """`(I + lambda covariance)^-1 target`, by the iteration that trust-region methods use for lambda.

    The norm falls steadily as lambda rises from its pole, and its reciprocal is concave. Newton's method on
    that converges unless it steps past the pole, where the matrix has no Cholesky factor.
    """
    size = len(target)
    factor, inverse_diagonal, mu = np.empty((size, size)), np.empty(size), np.zeros(size)

    def substituted(vector: Floats) -> Floats:
        for i in range(size):
            for k in range(i):
                vector[i] -= factor[i, k] * vector[k]
            vector[i] *= inverse_diagonal[i]
        return vector

    multiplier, low, high = 0.0, -1 / np.diag(covariance).max(), np.inf
    for _ in range(NEWTON_STEPS if target.any() else 0):
        for i in range(size):
            for j in range(i + 1):
                total = multiplier * covariance[i, j]
                for k in range(j):
                    total -= factor[i, k] * factor[j, k]
                if j < i:
                    factor[i, j] = total * inverse_diagonal[j]
            if total <= -1:
                break
            inverse_diagonal[i] = 1 / math.sqrt(1 + total)
        if total <= -1:
            low, multiplier = multiplier, (multiplier + high) / 2
            continue
        mu = substituted(target.copy())
        for i in range(size - 1, -1, -1):
            mu[i] *= inverse_diagonal[i]
            mu[:i] -= mu[i] * factor[i, :i]
        norm = math.sqrt(mu @ mu)
        if abs(norm - 1) < 1e-9:
            break
        low, high = (multiplier, high) if norm > 1 else (low, multiplier)
        multiplier += norm**2 * (norm - 1) / (substituted(mu.copy()) @ substituted(covariance @ mu))
        if not low < multiplier < high:
            multiplier = (low + high) / 2
    return mu


def tied_gain(gain: float, variance: float, misfit: float, bins: int) -> float:
    """Eq. 24, with N for its M: the best m when m^2 also scales the noise. Inputs are means per frame."""
    roots = np.roots([1, -gain, bins * variance, 0, -misfit * variance]).real
    choices = np.maximum(np.append(roots, np.sqrt(misfit / bins)), np.sqrt(TUBE_FLOOR))
    costs = (choices - gain) ** 2 / variance + 2 * bins * np.log(choices) + misfit / choices**2
    return float(choices[costs.argmin()])
