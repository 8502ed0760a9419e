"""Viterbi over units that are each a left-to-right chain of states, and that may follow in any order."""

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.kernel import kernel


def best_path(scores: Floats, stays: Floats, moves: Floats) -> Indices:
    """Each frame's state, as unit x states + place. The path may start and end anywhere.

    `scores` (T, units, states) are log densities. `stays` (units, states) is the probability of staying in a
    state, and `moves` (units, units) that of the unit which follows a last state.
    """
    return _viterbi(np.array(scores, np.float64, order="C"), np.log(stays), np.log1p(-stays), np.log(moves))


@kernel(cost=0.2)
def _viterbi(scores: Floats, stay: Floats, leave: Floats, move: Floats) -> Indices:
    frames, units, states = scores.shape
    last, spread = states - 1, move.max() - move.min()
    entries, exits = np.empty(units), np.empty(units)
    for t in range(1, frames):
        before, now = scores[t - 1], scores[t]
        for unit in range(units):
            exits[unit], entries[unit] = before[unit, last] + leave[unit, last], -np.inf
        hopeless = exits.max() - spread
        for unit in range(units):
            if exits[unit] >= hopeless:
                for following in range(units):
                    entries[following] = max(entries[following], exits[unit] + move[unit, following])
        for unit in range(units):
            arriving = entries[unit]
            for place in range(states):
                now[unit, place] += max(arriving, before[unit, place] + stay[unit, place])
                arriving = before[unit, place] + leave[unit, place]

    path = np.empty(frames, np.intp)
    path[-1] = scores[-1].argmax()
    for t in range(frames - 2, -1, -1):
        unit, place = path[t + 1] // states, path[t + 1] % states
        path[t], best = path[t + 1], scores[t, unit, place] + stay[unit, place]
        if place and scores[t, unit, place - 1] + leave[unit, place - 1] > best:
            path[t] -= 1
        for source in range(0 if place else units):
            score = scores[t, source, last] + leave[source, last] + move[source, unit]
            if score > best:
                path[t], best = source * states + last, score
    return path


def runs(labels: Floats) -> tuple[Indices, Indices]:
    """Where each run of equal labels starts, and its length."""
    edges = np.flatnonzero(np.concatenate([[True], labels[1:] != labels[:-1], [True]]))
    return edges[:-1], edges[1:] - edges[:-1]


def spread_evenly(units: Indices, states: int) -> Indices:
    """The path that gives each state an equal part of every run of its unit. Negative units stay negative."""
    starts, lengths = runs(units)
    path: Indices = (
        (2 * (np.arange(len(units)) - starts.repeat(lengths)) + 1) * states // (2 * lengths).repeat(lengths)
    )
    return path + units * states


def sums(rows: Floats, labels: Indices, count: int) -> Floats:
    """The sum of the rows that have each label from 0 to `count` - 1."""
    members = labels == np.arange(count)[:, None]
    totals: Floats = (members.astype(rows.dtype) @ rows).astype(np.float64)
    return totals
