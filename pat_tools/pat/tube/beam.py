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

COARSE_STEP = 6  # Every sixth pitch is scored first, which raises the best scores early.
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
    alone, whitened = tube.noise_alone(spectra)[:, voiced].T.copy(), (spectra * weights).T.copy()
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
    size = (rank + 3) // 4 * 4  # The rows that pad the last block keep an inverse diagonal of zero.
    # The Cholesky factor's rows, and then each frame's innovations. Both come from forward substitution.
    solved, inverse = np.zeros((size + frames, size)), np.zeros(size)
    active, column = np.empty(frames, np.intp), np.zeros(size)

    def substitute(row: int, i: int, a: float, b: float, c: float, d: float) -> float:
        """Solve for the four entries from i on at once, which keeps the vector units busy."""
        for k in range(i):
            known = solved[row, k]
            a -= solved[i, k] * known
            b -= solved[i + 1, k] * known
            c -= solved[i + 2, k] * known
            d -= solved[i + 3, k] * known
        a *= inverse[i]
        b = (b - solved[i + 1, i] * a) * inverse[i + 1]
        c = (c - solved[i + 2, i] * a - solved[i + 2, i + 1] * b) * inverse[i + 2]
        d = (d - solved[i + 3, i] * a - solved[i + 3, i + 1] * b - solved[i + 3, i + 2] * c) * inverse[i + 3]
        solved[row, i], solved[row, i + 1], solved[row, i + 2], solved[row, i + 3] = a, b, c, d
        return float(a * a + b * b + c * c + d * d)

    for tube in range(len(scale)):
        count = 0
        for t in range(frames):
            active[count] = t
            count += scores[tube, t] >= best[t] - beam[t]
        for first in range(0, rank, 4):
            if not count:
                break
            inverse[first : first + 4], growth = 0.0, 1.0
            for i in range(first, min(first + 4, rank)):
                for j in range(i + 1):
                    column[j] = covariance[tube, rows[i], rows[j]] + scale[tube] * errors[i, j]
                variance, least = column[i], scale[tube] * least_variances[i]
                for j in range(0, i, 4):
                    variance -= substitute(i, j, column[j], column[j + 1], column[j + 2], column[j + 3])
                variance = max(variance, least)
                inverse[i], growth = 1 / math.sqrt(variance), growth * variance / least

            p, q, r, s = first, min(first + 1, rank - 1), min(first + 2, rank - 1), min(first + 3, rank - 1)
            e, f, g, h = mean[tube, rows[p]], mean[tube, rows[q]], mean[tube, rows[r]], mean[tube, rows[s]]
            kept, volume = 0, math.log(growth)
            for place in range(count):
                t = active[place]
                w, x, y, z = amplitudes[p, t], amplitudes[q, t], amplitudes[r, t], amplitudes[s, t]
                scores[tube, t] -= 0.5 * (volume + substitute(size + t, first, w - e, x - f, y - g, z - h))
                active[kept] = t
                kept += scores[tube, t] >= best[t] - beam[t]
            count = kept
        for t in active[:count]:
            best[t] = max(best[t], scores[tube, t])
