"""Left-to-right HMMs with one diagonal Gaussian in each state, trained by Baum-Welch on labelled tokens."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.learning import gaussians, iteration
from pat_tools.dsp.paths import chains, decoder

VARIANCE_FLOOR = 0.02  # of the variance of all frames
DECODED_AT_ONCE = 4000  # frames
LEAST_PROBABILITY = 0.02  # of staying in a state, and of leaving it


@dataclass(frozen=True)
class Tokens:
    """Stretches of `rows` that follow each other, each one example of a unit."""

    rows: Floats
    lengths: Indices
    units: Indices


@dataclass(frozen=True)
class Models:
    """Shapes are (units, states, ...). Every token passes through all of its unit's states."""

    means: Floats
    variances: Floats
    stays: Floats

    def scores(self, rows: Floats) -> Floats:
        """Log densities of shape (rows, units, states)."""
        flat = (each.reshape(-1, rows.shape[1]) for each in (self.means, self.variances))
        return (gaussians.diagonal(*flat) @ gaussians.statistics(rows).T).T.reshape(
            len(rows), *self.stays.shape
        )

    def decode(self, rows: Floats) -> Indices:
        """Each frame's state, as unit x states + place, when any unit may follow any other."""
        units = len(self.stays)
        search = partial(chains.best_path, stays=self.stays, moves=np.full((units, units), 1 / units))
        scores = (self.scores(rows[at : at + DECODED_AT_ONCE]) for at in range(0, len(rows), DECODED_AT_ONCE))
        return decoder.decode(search, scores, DECODED_AT_ONCE, 0)


def train(
    tokens: Tokens,
    units: int,
    states: int,
    iterations: int,
    checkpoint: iteration.CheckpointStore | None = None,
) -> tuple[Models, Indices, list[float]]:
    """The models, each row's likeliest state, and the log likelihood per frame before each iteration.

    Every unit needs a token. One with fewer frames than states is stretched.
    """
    lengths = np.maximum(tokens.lengths, states)
    token = np.arange(len(lengths)).repeat(lengths)
    place = np.arange(len(token)) - (np.cumsum(lengths) - lengths)[token]
    firsts = np.cumsum(tokens.lengths) - tokens.lengths
    original = firsts[token] + place * tokens.lengths[token] // lengths[token]
    statistics, unit = gaussians.statistics(tokens.rows[original].astype(np.float64)), tokens.units[token]
    members = [np.flatnonzero(unit == each) for each in range(units)]
    floor = VARIANCE_FLOOR * tokens.rows.var(axis=0, dtype=np.float64) + 1e-8

    def updated(posteriors: Floats) -> Models:
        sums = np.array([posteriors[own].T @ statistics[own] for own in members])
        counts, means, variances = gaussians.estimates(sums)
        stays = 1 - np.bincount(tokens.units, minlength=units)[:, None] / counts
        return Models(
            means, np.maximum(variances, floor), stays.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        )

    def expect(models: Models) -> tuple[Floats, float]:
        scores = np.empty((len(statistics), states))
        for each, own in enumerate(members):
            scores[own] = statistics[own] @ gaussians.diagonal(models.means[each], models.variances[each]).T
        return forward_backward(scores, lengths, models.stays[tokens.units])

    def step(models: Models, _number: int) -> tuple[Models, float]:
        posteriors, total = expect(models)
        return updated(posteriors), total / len(statistics)

    even = np.eye(states)[(2 * place + 1) * states // (2 * lengths[token])]
    models, objectives = iteration.repeat(
        step, lambda: updated(even), iterations, iteration.of_arrays(Models), checkpoint
    )
    likeliest = np.empty(len(tokens.rows), np.intp)
    likeliest[original] = unit * states + expect(models)[0].argmax(axis=1)
    return models, likeliest, objectives


def forward_backward(scores: Floats, lengths: Indices, stays: Floats) -> tuple[Floats, float]:
    """The states' posteriors, and the total log likelihood, from log densities of shape (frames, states).

    All tokens take each step together. `stays` has a row for each.
    """
    order = np.argsort(-lengths, kind="stable")
    firsts, lasts = (np.cumsum(lengths) - lengths)[order], np.cumsum(lengths)[order] - 1
    stay, leave = np.log(stays[order]), np.log1p(-stays[order])
    forward, backward = np.full((2, *scores.shape), -np.inf)
    forward[firsts, 0], backward[lasts, -1] = scores[firsts, 0], leave[:, -1]
    for step in range(1, lengths.max()):
        going = slice(np.count_nonzero(lengths > step))
        at = firsts[going] + step
        before = forward[at - 1]
        now = before + stay[going]
        now[:, 1:] = np.logaddexp(now[:, 1:], (before + leave[going])[:, :-1])
        forward[at] = now + scores[at]

        at = lasts[going] - step
        after = backward[at + 1] + scores[at + 1]
        now = after + stay[going]
        now[:, :-1] = np.logaddexp(now[:, :-1], after[:, 1:] + leave[going, :-1])
        backward[at] = now
    totals = (forward + backward)[np.cumsum(lengths) - 1, -1]
    return np.exp(forward + backward - totals.repeat(lengths)[:, None]), float(totals.sum())
