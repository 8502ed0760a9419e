"""Viterbi and forward-backward over states that pair a cluster with a pitch."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.kernel import kernel

# Stands for log 0. It is finite so that a lattice with no legal path still has a least bad one.
IMPOSSIBLE = -1e12
# A term this many nats below another adds nothing to their sum in float64.
NEGLIGIBLE = 37.0


@dataclass(frozen=True)
class Lattice:
    """Log probabilities for T frames, K pitch slots a frame, V voiced and U unvoiced clusters.

    Clusters are numbered with the voiced ones first. A move costs `switch` for its clusters and,
    between two voiced states, `step` for its pitches.
    """

    voiced: Floats  # (T, K, V)
    unvoiced: Floats  # (T, U)
    pitches: Indices  # (T, K): each slot's index on the pitch grid
    switch: Floats  # (V + U, V + U), from row to column
    step: Floats  # (grid, grid), from row to column

    def forward(self, *, summed: bool) -> tuple[Floats, Floats]:
        """For every state, the score of the best path that ends there, or of all (alpha, eq. 19)."""
        voiced = np.array(self.voiced, np.float64, order="C")
        unvoiced = np.array(self.unvoiced, np.float64, order="C")
        count, switch = voiced.shape[2], self.switch
        if count > 1 and (switch[:count] == switch[0]).all() and (switch[:, :count] == switch[:, :1]).all():
            # No move depends on which voiced cluster it is, as in the paper, so they go through as one.
            pooled = voiced.max(axis=2, keepdims=True)
            if summed:
                pooled += np.log(np.exp(voiced - pooled).sum(axis=2, keepdims=True))
            merged = replace(self, voiced=pooled, switch=switch[count - 1 :, count - 1 :])
            reached, unvoiced = merged.forward(summed=summed)
            return voiced - pooled + reached, unvoiced
        _sweep(voiced, unvoiced, *self._moves(), summed)
        return voiced, unvoiced

    def best_path(self) -> tuple[Indices, Indices, float]:
        """Each frame's cluster and slot (0 where unvoiced), and the path's score."""
        voiced, unvoiced = self.forward(summed=False)
        clusters, slots = _trace_back(voiced, unvoiced, *self._moves())
        return clusters, slots, float(unvoiced[-1].max(initial=voiced[-1].max()))

    def posteriors(self) -> tuple[Floats, Floats, float]:
        """The probability of every voiced and unvoiced state (eq. 18), and the total log likelihood."""
        voiced, unvoiced = self.forward(summed=True)
        log_likelihood = float(np.logaddexp.reduce(np.append(voiced[-1], unvoiced[-1])))
        mirror = Lattice(
            self.voiced[::-1], self.unvoiced[::-1], self.pitches[::-1], self.switch.T, self.step.T
        )
        backward = mirror.forward(summed=True)
        for ahead, behind, own in zip(
            (voiced, unvoiced), backward, (self.voiced, self.unvoiced), strict=True
        ):
            ahead += behind[::-1]
            ahead -= own  # both sweeps counted the frame itself
            ahead -= log_likelihood
            np.exp(np.minimum(ahead, 0, out=ahead), out=ahead)
        return voiced, unvoiced, log_likelihood

    def _moves(self) -> tuple[Indices, Floats, Floats]:
        # One dtype and layout, so that each kernel is compiled once.
        return (
            np.array(self.pitches, np.intp, order="C"),
            np.ascontiguousarray(self.switch, np.float64),
            np.ascontiguousarray(self.step, np.float64),
        )


@kernel()
def _sweep(
    voiced: Floats, unvoiced: Floats, pitches: Indices, switch: Floats, step: Floats, summed: bool
) -> None:
    """Add to each state's score, in place, the best or the summed score of reaching it.

    Pitch and cluster moves are independent, so they are taken one after the other.
    """

    def join(a: float, b: float) -> float:
        if summed and abs(a - b) < NEGLIGIBLE and a > IMPOSSIBLE / 2:
            return max(a, b) + math.log1p(math.exp(-abs(a - b)))
        return a if a > b else b

    frames, slots, n_voiced = voiced.shape
    clusters = len(switch)
    moved, pooled, arrived = np.empty(n_voiced), np.empty(n_voiced), np.empty(n_voiced)
    resting = np.empty(clusters)
    for t in range(1, frames):
        before = voiced[t - 1]
        resting[:] = -np.inf
        for c in range(n_voiced, clusters):
            for d in range(clusters):
                resting[d] = join(resting[d], unvoiced[t - 1, c - n_voiced] + switch[c, d])
        for k in range(slots):
            moved[:] = -np.inf
            for j in range(slots):
                cost = step[pitches[t - 1, j], pitches[t, k]]
                if cost > IMPOSSIBLE or j == k:
                    for c in range(n_voiced):
                        moved[c] = join(moved[c], before[j, c] + cost)
            for d in range(n_voiced):
                arrived[d] = resting[d]
            for c in range(n_voiced):
                for d in range(n_voiced):
                    arrived[d] = join(arrived[d], moved[c] + switch[c, d])
            for d in range(n_voiced):
                voiced[t, k, d] += arrived[d]
        if clusters > n_voiced:
            pooled[:] = -np.inf
            for j in range(slots):
                for c in range(n_voiced):
                    pooled[c] = join(pooled[c], before[j, c])
            for c in range(n_voiced):
                for d in range(n_voiced, clusters):
                    resting[d] = join(resting[d], pooled[c] + switch[c, d])
            for d in range(n_voiced, clusters):
                unvoiced[t, d - n_voiced] += resting[d]


@kernel()
def _trace_back(
    voiced: Floats, unvoiced: Floats, pitches: Indices, switch: Floats, step: Floats
) -> tuple[Indices, Indices]:
    """Recover the best path from the forward scores, which spares storing a pointer per state."""
    frames, n_slots, n_voiced = voiced.shape
    clusters, slots = np.zeros(frames, np.intp), np.zeros(frames, np.intp)
    for t in range(frames - 1, -1, -1):
        last = t == frames - 1
        after = 0 if last else clusters[t + 1]
        best = -np.inf
        for j in range(n_slots):
            cost = 0.0 if last or after >= n_voiced else step[pitches[t, j], pitches[t + 1, slots[t + 1]]]
            for c in range(n_voiced):
                score = voiced[t, j, c] + cost + (0.0 if last else switch[c, after])
                if score > best:
                    best, clusters[t], slots[t] = score, c, j
        for c in range(n_voiced, len(switch)):
            score = unvoiced[t, c - n_voiced] + (0.0 if last else switch[c, after])
            if score > best:
                best, clusters[t], slots[t] = score, c, 0
    return clusters, slots
