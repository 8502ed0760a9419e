"""The likelihood of every voiced state, with beam pruning.

At one pitch, a frame is a few amplitudes times their shapes, plus noise. What the shapes cannot fit gives
an upper bound on the log density in any cluster. Each amplitude's innovation then lowers the bound, and
after the last one it is exact. A frame leaves a state as soon as its bound falls out of the beam, which is
partial distance elimination, and the state's covariance is factored only as far as some frame needs it.
"""

import math

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.kernel import kernel
from pat_tools.pat.tube.model import TubeModel

COARSE_STEP = 6  # Every sixth pitch is scored first, so that the beam is narrow for the rest.
RIDGE = 1e-11  # The shapes of a very low pitch are linearly dependent.


def voiced_scores(model: TubeModel, spectra: Floats, pitches: range, rival: Floats, beam: Floats) -> Floats:
    """Log densities of shape (frames, pitches, voiced tubes).

    A value within a frame's `beam` of its best one, and of its `rival` score, is exact. Any other may be
    an upper bound.
    """
    tube, basis, voiced = model.tube, model.basis, slice(model.settings.tubes[0])
    mean = tube.prior[0][voiced] @ basis.mixing.T
    covariance = basis.mixing @ tube.prior[1][voiced] @ basis.mixing.T
    scale, weights = np.array(tube.noise_scale[voiced]), 1 / np.sqrt(tube.noise)
    spectra = spectra.astype(np.float64)
    alone, whitened = (
        np.ascontiguousarray(tube.noise_alone(spectra)[:, voiced].T),
        (spectra * weights).T.copy(),
    )
    scores, best = np.empty((len(pitches), *alone.shape)), rival.astype(np.float64)
    for slot in sorted(range(len(pitches)), key=lambda slot: (slot % COARSE_STEP > 0, -slot)):
        shapes, rows = basis.factors[pitches[slot]]
        shapes = shapes.T * weights
        root = _inverse_root(shapes @ shapes.T)
        coordinates = root.T @ shapes @ whitened
        fitted = np.einsum("it,it->t", coordinates, coordinates)
        np.add(alone, fitted * (0.5 / scale[:, None]), out=scores[slot])
        estimates = root @ coordinates, root @ root.T, root.diagonal() ** 2
        _subtract_innovations(
            *estimates, rows.astype(np.uintp), mean, covariance, scale, beam, best, scores[slot]
        )
    return scores.transpose(2, 0, 1)


@kernel(cost=50, reorder_sums=True)
def _inverse_root(gram: Floats) -> Floats:
    """The lower triangular Cholesky factor of the inverse of `gram`."""
    rank = len(gram)
    upper, root = np.zeros((rank, rank)), np.zeros((rank, rank))  # gram = upper upper', root = upper'^-1
    for i in range(rank - 1, -1, -1):
        own, ridge = upper[i, i + 1 :], RIDGE * gram[i, i] + 1e-100
        for j in range(i, -1, -1):
            total, other = gram[i, j], upper[j, i + 1 :]
            for k in range(len(own)):
                total -= own[k] * other[k]
            upper[j, i] = math.sqrt(max(total, 0.0) + ridge) if j == i else total / upper[i, i]
    for i in range(rank):
        root[i, i] = 1 / upper[i, i]
        for j in range(i):
            weight = upper[j, i] * root[i, i]
            for k in range(j + 1):
                root[i, k] -= weight * root[j, k]
    return root


@kernel(cost=50, reorder_sums=True)
def _subtract_innovations(
    amplitudes: Floats,
    errors: Floats,
    least_variances: Floats,
    rows: Indices,
    mean: Floats,
    covariance: Floats,
    scale: Floats,
    beam: Floats,
    best: Floats,
    scores: Floats,
) -> None:
    """Lower the bounds in `scores` (V, T) to the log densities, and raise `best` (T,) to match.

    The least-squares `amplitudes` (r, T) have the covariance of their prior plus s times `errors`. The
    bounds assume innovations of zero, with s times the `least_variances`, which the noise alone would give.
    """
    rank, frames = amplitudes.shape
    factor, inverse_diagonal = np.empty((rank, rank)), np.empty(rank)
    innovations, active = np.empty((frames, rank)), np.empty(frames, np.uintp)
    for c in range(len(scale)):
        count = 0
        for t in range(frames):
            active[count] = t
            count += scores[c, t] >= best[t] - beam[t]
        for i in range(rank):
            if not count:
                break
            for j in range(i + 1):  # Row i of the Cholesky factor.
                total = covariance[c, rows[i], rows[j]] + scale[c] * errors[i, j]
                for k in range(j):
                    total -= factor[j, k] * factor[i, k]
                if j < i:
                    factor[i, j] = total * inverse_diagonal[j]
            least = scale[c] * least_variances[i]
            variance = max(total, least)
            inverse_diagonal[i], volume = 1 / math.sqrt(variance), math.log(variance / least)

            kept, expected = 0, mean[c, rows[i]]
            for place in range(count):
                frame = active[place]
                total = amplitudes[i, frame] - expected
                for k in range(i):
                    total -= factor[i, k] * innovations[frame, k]
                innovations[frame, i] = total = total * inverse_diagonal[i]
                scores[c, frame] -= 0.5 * (total * total + volume)
                active[kept] = frame
                kept += scores[c, frame] >= best[frame] - beam[frame]
            count = kept
        for place in range(count):
            frame = active[place]
            best[frame] = max(best[frame], scores[c, frame])
