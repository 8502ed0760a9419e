"""The best path where every change of state costs the same, without a loop over the frames."""

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices

WINDOW = 200  # frames, which are swept once for each change in them


def best_path(scores: Floats, penalty: float) -> Indices:
    """Each frame's state, from `scores` of shape (T, states) and a positive `penalty` for a change.

    A state's best score less its running total, here called its lead, can only rise, and does so only on
    entering it. So one running maximum finds the best paths that have one more change than those before.
    """
    totals = np.ascontiguousarray(scores.T).cumsum(axis=1, dtype=np.float64)
    tolls = totals + penalty  # for entering a state after each frame
    leads = np.zeros_like(totals)
    for start in range(0, len(scores) - 1, WINDOW):
        own, total, toll = (each[:, start : start + WINDOW + 1] for each in (leads, totals, tolls))
        best = (own[:, :1] + total).max(axis=0)
        before = np.full_like(best, -np.inf)
        while (best > before).any():
            np.subtract(best[:-1], toll[:, :-1], out=own[:, 1:])
            np.maximum.accumulate(own, axis=1, out=own)
            best, before = (own + total).max(axis=0), best
    path, end = np.empty(len(scores), np.intp), len(scores)
    while end:
        state = (leads[:, end - 1] + totals[:, end - 1]).argmax()
        start = int(leads[state].searchsorted(leads[state, end - 1]))
        path[start:end], end = state, start
    return path
