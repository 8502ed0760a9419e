"""Viterbi and forward-backward over states that pair a cluster with a pitch."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.kernel import kernel

# Stands for log 0. It is finite so that a lattice with no legal path still has a least bad one.
IMPOSSIBLE = -1e12
# A term this many nats below another adds nothing to their sum in float64.
NEGLIGIBLE = 37.0
# A sum of probabilities that is smaller than this may have lost terms to underflow.
SMALLEST_SUM = 1e-280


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
        if merged := self._merged(summed=summed):
            reached, unvoiced = merged.forward(summed=summed)
            return self.voiced + (reached - merged.voiced), unvoiced
        voiced = np.array(self.voiced, np.float64, order="C")
        unvoiced = np.array(self.unvoiced, np.float64, order="C")
        _sweep(voiced, unvoiced, *self._moves(), summed)
        return voiced, unvoiced

    def best_path(self) -> tuple[Indices, Indices, float]:
        """Each frame's cluster and slot (0 where unvoiced), and the path's score."""
        return self._best_path

    @cached_property
    def _best_path(self) -> tuple[Indices, Indices, float]:
        if merged := self._merged(summed=False):
            clusters, slots, score = merged.best_path()
            best = self.voiced[np.arange(len(slots)), slots].argmax(axis=1)
            return np.where(clusters, clusters + self.voiced.shape[2] - 1, best), slots, score
        voiced, unvoiced = self.forward(summed=False)
        clusters, slots = _trace_back(voiced, unvoiced, *self._moves())
        return clusters, slots, float(unvoiced[-1].max(initial=voiced[-1].max()))

    def voicing_probability(self) -> Floats:
        """Each frame's posterior probability of being in a voiced state."""
        unvoiced = (self._merged(summed=True) or self).posteriors()[1]
        probability: Floats = (1 - unvoiced.sum(axis=1)).clip(0, 1)
        return probability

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

    def _merged(self, *, summed: bool) -> Lattice | None:
        """The voiced clusters as one, if no move depends on which of them it is, as in the paper."""
        count, switch = self.voiced.shape[2], self.switch
        if count == 1 or (switch[:count] != switch[0]).any() or (switch[:, :count] != switch[:, :1]).any():
            return None
        pooled = _pool(np.ascontiguousarray(self.voiced, np.float64), summed)
        return replace(self, voiced=pooled, switch=switch[count - 1 :, count - 1 :])

    def _moves(self) -> tuple[Indices, Floats, Floats]:
        # One dtype and layout, so that each kernel is compiled once.
        return (
            np.array(self.pitches, np.intp, order="C"),
            np.ascontiguousarray(self.switch, np.float64),
            np.ascontiguousarray(self.step, np.float64),
        )


@kernel()
def _pool(voiced: Floats, summed: bool) -> Floats:
    """The best or the summed score over the last axis."""
    frames, slots, clusters = voiced.shape
    pooled = np.empty((frames, slots, 1))
    for t in range(frames):
        for k in range(slots):
            best, total = -np.inf, 0.0
            for c in range(clusters):
                best = max(best, voiced[t, k, c])
            if summed and best > IMPOSSIBLE / 2:
                for c in range(clusters):
                    if voiced[t, k, c] > best - NEGLIGIBLE:
                        total += math.exp(voiced[t, k, c] - best)
                best += math.log(total)
            pooled[t, k, 0] = best
    return pooled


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
    moved, sums = np.empty((n_voiced, slots)), np.empty(slots)
    pooled, resting = np.empty(n_voiced), np.empty(clusters)
    # The moves from each slot, and the range of slots that they reach. Most lattices keep theirs throughout.
    costs, probabilities = np.empty((slots, slots)), np.empty((slots, slots))
    first, last = np.empty(slots, np.uintp), np.empty(slots, np.uintp)
    for t in range(1, frames):
        changed = t == 1
        for j in range(slots if t > 1 else 0):
            changed |= pitches[t, j] != pitches[t - 1, j] or pitches[t, j] != pitches[t - 2, j]
        for j in range(slots if changed else 0):
            first[j], last[j] = j, j + 1
            for k in range(slots):
                costs[j, k], probabilities[j, k] = step[pitches[t - 1, j], pitches[t, k]], 0.0
                if costs[j, k] > IMPOSSIBLE:
                    first[j], last[j] = min(int(first[j]), k), max(int(last[j]), k + 1)
                    probabilities[j, k] = math.exp(costs[j, k])

        before = voiced[t - 1]
        for c in range(n_voiced):
            top = -np.inf
            for j in range(slots):
                top = max(top, before[j, c])
                moved[c, j], sums[j] = -np.inf, 0.0
            pooled[c] = top
            if summed and top > IMPOSSIBLE / 2:
                total = 0.0
                for j in range(slots):
                    share = math.exp(before[j, c] - top)
                    total += share
                    if share > SMALLEST_SUM * 1e-20:
                        for k in range(first[j], last[j]):
                            sums[k] += share * probabilities[j, k]
                pooled[c] += math.log(total)
                for k in range(slots):
                    if sums[k] > SMALLEST_SUM:
                        moved[c, k] = top + math.log(sums[k])
                    else:
                        for j in range(slots):
                            if costs[j, k] > IMPOSSIBLE or j == k:
                                moved[c, k] = join(moved[c, k], before[j, c] + costs[j, k])
            else:
                for j in range(slots):
                    score = before[j, c]
                    for k in range(first[j], last[j]):
                        reached = score + costs[j, k]
                        moved[c, k] = reached if reached > moved[c, k] else moved[c, k]

        for d in range(clusters):
            resting[d] = -np.inf
            for c in range(n_voiced, clusters):
                resting[d] = join(resting[d], unvoiced[t - 1, c - n_voiced] + switch[c, d])
        for k in range(slots):
            for d in range(n_voiced):
                arrived = resting[d]
                for c in range(n_voiced):
                    arrived = join(arrived, moved[c, k] + switch[c, d])
                voiced[t, k, d] += arrived
        for d in range(n_voiced, clusters):
            for c in range(n_voiced):
                resting[d] = join(resting[d], pooled[c] + switch[c, d])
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
