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
RIDGE = 1e-13  # The shapes of a very low pitch are linearly dependent.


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
    alone, whitened = np.ascontiguousarray(tube.noise_alone(spectra)[:, voiced]), (spectra * weights).T
    scores, best = np.empty((len(pitches), *alone.shape)), rival.astype(np.float64)
    for slot in sorted(range(len(pitches)), key=lambda slot: (slot % COARSE_STEP > 0, -slot)):
        shapes, rows = basis.factors[pitches[slot]]
        shapes = shapes.T * weights
        amplitudes = shapes @ whitened, shapes @ shapes.T, rows
        _score_pitch(*amplitudes, mean, covariance, scale, alone, beam, best, scores[slot])
    return scores.transpose(1, 0, 2)


@kernel(cost=50, reorder_sums=True)
def _score_pitch(
    projections: Floats,
    gram: Floats,
    rows: Indices,
    mean: Floats,
    covariance: Floats,
    scale: Floats,
    alone: Floats,
    beam: Floats,
    best: Floats,
    scores: Floats,
) -> None:
    """Fill `scores` (T, V) and raise `best` (T,). The `projections` (r, T) are overwritten.

    With `gram = R'R` for a lower triangular R, the frame's coordinates `u = R'^-1 projections` have the
    covariance `R K R' + s I`, where K is the amplitudes' prior. Its leading rows need only K's leading rows.
    """
    rank, frames = projections.shape
    ridge = RIDGE * np.trace(gram)
    root, fitted = np.zeros((rank, rank)), np.zeros(frames)
    for i in range(rank - 1, -1, -1):
        for j in range(i + 1):
            root[i, j] = gram[i, j]
        for k in range(i + 1, rank):
            weight = root[k, i]
            for j in range(i + 1):
                root[i, j] -= weight * root[k, j]
            for t in range(frames):
                projections[i, t] -= weight * projections[k, t]
        root[i, i] = max(root[i, i], 0.0) + ridge
        weight = 1 / math.sqrt(root[i, i])
        for j in range(i + 1):
            root[i, j] *= weight
        for t in range(frames):
            projections[i, t] *= weight
            fitted[t] += projections[i, t] ** 2

    prior, factor = np.empty((rank, rank)), np.empty((rank, rank))
    link, inverse_diagonal = np.empty(rank), np.empty(rank)
    innovations, active = np.empty((frames, rank)), np.empty(frames, np.uintp)
    for c in range(len(scale)):
        count = 0
        for t in range(frames):
            scores[t, c] = alone[t, c] + 0.5 * fitted[t] / scale[c]
            active[count] = t
            count += scores[t, c] >= best[t] - beam[t]
        for i in range(rank):
            if not count:
                break
            # Row i of the covariance, and then of its Cholesky factor.
            expected = 0.0
            for j in range(i + 1):
                prior[i, j] = prior[j, i] = covariance[c, rows[i], rows[j]]
                expected += root[i, j] * mean[c, rows[j]]
            for j in range(i + 1):
                total = 0.0
                for k in range(i + 1):
                    total += prior[j, k] * root[i, k]
                link[j] = total
            for j in range(i):
                total = root[j, j] * link[j]
                for k in range(j):
                    total += root[j, k] * link[k] - factor[j, k] * factor[i, k]
                factor[i, j] = total * inverse_diagonal[j]
            total = root[i, i] * link[i]
            for k in range(i):
                total += root[i, k] * link[k] - factor[i, k] ** 2
            variance = scale[c] + max(total, 0.0)
            inverse_diagonal[i] = 1 / math.sqrt(variance)
            volume = math.log(variance / scale[c])

            kept = 0
            for place in range(count):
                frame = active[place]
                total = projections[i, frame] - expected
                for k in range(i):
                    total -= factor[i, k] * innovations[frame, k]
                innovations[frame, i] = total = total * inverse_diagonal[i]
                scores[frame, c] -= 0.5 * (total * total + volume)
                active[kept] = frame
                kept += scores[frame, c] >= best[frame] - beam[frame]
            count = kept
        for place in range(count):
            frame = active[place]
            best[frame] = max(best[frame], scores[frame, c])
