"""The three stages of the background speaker model: its speech detector, its mixtures and its calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import special
from sklearn.utils.extmath import randomized_svd

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import Batch, Network
from pat_tools.dsp.learning.optimizers import Muon
from pat_tools.dsp.paths import chains
from pat_tools.gmm import mixture
from pat_tools.gmm.background import bands, model, subbands
from pat_tools.gmm.background.model import Background
from pat_tools.gmm.background.subbands import Range, Subband
from scripts.recipe.sessions import Group, Session

DETECTOR_WIDTH, DETECTOR_TAPS, DETECTOR_STEPS, RUN = 48, (1, 3, 3, 3, 3, 3, 1), 3500, 100
FALSE_ALARM_COST = 4  # in a recording with no speech at all, where one stray frame makes a speaker of it
UBM_FRAMES, UBM_ITERATIONS, RELEVANCE = 150_000, 10, 4
CALIBRATION_WIDTH, CALIBRATION_STEPS = 32, 2000
WHITENING_FLOOR, INPUT_NOISE = 0.01, 0.3  # Both keep the calibration from learning its few speakers by heart.


def detector(sessions: Sequence[Session], rng: Generator) -> Network:
    """Runs cross from one recording to the next, as a recording may change its sound."""
    order = rng.permutation(len(sessions))
    inputs = np.concatenate([model.detector_inputs(bands.levels(sessions[each].powers)) for each in order])
    truth = np.concatenate([sessions[each].speech for each in order])
    costs = np.concatenate(
        [np.full(len(own := sessions[each].speech), 1 if own.any() else FALSE_ALARM_COST) for each in order]
    )

    def batch() -> Batch:
        rows = (rng.integers(len(truth) - RUN, size=(24, 1)) + np.arange(RUN)).ravel()
        return inputs[
            rows
        ], lambda odds: ((special.expit(odds[:, 0]) - truth[rows]) * costs[rows])[:, None] / len(rows)

    widths = *[DETECTOR_WIDTH] * (len(DETECTOR_TAPS) - 1), 1
    start = Network.untrained(inputs[::50], widths, DETECTOR_TAPS, rng)
    start = replace(start, weights=[each * np.float32(0.4) for each in start.weights], residual=True)
    return start.trained(batch, DETECTOR_STEPS, 4e-3, Muon)


def subband(own: Range, sessions: Sequence[Session], rng: Generator) -> Subband:
    """The channels are the main directions in which one voice's sessions differ from each other."""
    rows = [own.features(bands.levels(each.powers))[each.speech] for each in sessions]
    sample = np.concatenate(
        [each[rng.permutation(len(each))[: UBM_FRAMES // len(rows) + 1]] for each in rows]
    )
    floor = 0.01 * sample.var(axis=0)
    ubm = mixture.start(sample, subbands.COMPONENTS, floor, int(rng.integers(2**32)))
    for _ in range(UBM_ITERATIONS):
        ubm = mixture.maximize(mixture.expect(ubm, sample)[0], floor)
    found = Subband(
        own,
        mixture.Mixture(*(each.astype(np.float32) for each in (ubm.weights, ubm.means, ubm.variances))),
        np.empty(0),
    )

    statistics = np.array(list(map(found.statistics, rows)))
    names, who = np.unique([each.voice for each in sessions], return_inverse=True)
    totals = chains.sums(statistics.reshape(len(who), -1), who, len(names)).reshape(-1, *statistics.shape[1:])
    usual, counts = (totals[..., 1:] / (totals[..., :1] + RELEVANCE)).astype(np.float32), statistics[..., :1]
    offsets = ((statistics[..., 1:] - counts * usual[who]) / (counts + RELEVANCE)).reshape(len(who), -1)
    _, sizes, directions = randomized_svd(offsets, subbands.CHANNELS, n_iter=3, random_state=0)
    channels = (directions.T * sizes / np.sqrt(len(who))).reshape(subbands.COMPONENTS, own.width, -1)
    return replace(found, channels=channels.astype(np.float16).astype(np.float32))


def mixtures(start: Background, groups: Sequence[Group], rng: Generator) -> Background:
    sessions = [each for group in groups for each in (*group.enrolments, *group.tests)]
    return replace(start, subbands=[subband(each, sessions, rng) for each in subbands.RANGES.values()])


def trials(background: Background, groups: Sequence[Group]) -> list[Floats]:
    """The calibration's inputs and cues for every pair in each group, and whether it is one speaker."""
    found = []
    for _, enrolments, tests in groups:
        enrolments = [each for each in enrolments if each.speech.any()]
        speakers = background.enrolments(
            [background.statistics(*each[1:], enrol=True) for each in enrolments]
        )
        for voice, powers, speech in tests:
            if speech.any():
                is_same = np.array([each.voice == voice for each in enrolments])
                found.append(
                    (*background.prepared(background.statistics(powers, speech)).cues(speakers), is_same)
                )
    return joined(found)


def joined(parts: Sequence[Sequence[Floats]]) -> list[Floats]:
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


def calibration(inputs: Floats, cues: Floats, is_same: Floats, rng: Generator) -> Network:
    """By logistic regression with equal priors. The cues are whitened for it, as they are much alike."""
    cues = cues.astype(np.float64)
    values, vectors = np.linalg.eigh(cues.T @ cues / len(cues))
    whitener = (vectors / np.sqrt(values + WHITENING_FLOOR)).astype(np.float32)
    whitened, kinds = (
        (cues @ whitener).astype(np.float32),
        [np.flatnonzero(~is_same), np.flatnonzero(is_same)],
    )

    def batch() -> Batch:
        rows = np.concatenate([rng.choice(each, 256) for each in kinds])

        def gradient(weights: Floats) -> Floats:
            errors = special.expit(np.vecdot(weights, whitened[rows])) - is_same[rows]
            return np.asarray(errors[:, None] * whitened[rows] / len(rows))

        return inputs[rows] + rng.normal(0, INPUT_NOISE, (len(rows), inputs.shape[1])).astype(
            np.float32
        ) * start.spread, gradient

    start = Network.untrained(inputs, (CALIBRATION_WIDTH, model.CUES), (1, 1), rng)
    found = start.trained(batch, CALIBRATION_STEPS, 1e-2)
    return replace(
        found,
        weights=[found.weights[0], found.weights[1] @ whitener.T],
        biases=[found.biases[0], whitener @ found.biases[1]],
    )
