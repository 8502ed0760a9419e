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
from pat_tools.gmm.background import bands, envelopes, model, subbands
from pat_tools.gmm.background.model import Background
from pat_tools.gmm.background.subbands import Range, Subband
from pat_tools.gmm.mixture import Mixture
from scripts.recipe.sessions import GROUP, Group, Session

DETECTOR_WIDTH, DETECTOR_TAPS, DETECTOR_STEPS, RUN = 48, (1, 3, 3, 3, 3, 3, 1), 4000, 100
FALSE_ALARM_COST = 3  # in a recording with no speech at all, where one stray frame makes a speaker of it
UBM_FRAMES, UBM_ITERATIONS, RELEVANCE = 150_000, 10, 4
CALIBRATION_WIDTH, CALIBRATION_STEPS = 32, 2000
PAIR_WEIGHT, STRANGER_SHARE = 0.3, 1 / (GROUP + 1)
WHITENING_FLOOR, INPUT_NOISE = 0.01, 0.5  # Both keep the calibration from learning its few speakers by heart.


def _altered(session: Session, rng: Generator) -> Session:
    """As from a deeper voice, whose harmonics the bands do not resolve, or through a brighter microphone."""
    hertz, widths = bands.centres(), bands.bank().sum(axis=0)
    distances = (hertz[:, None] - hertz * rng.uniform(0.9, 1.3)).clip(-600, 600) / rng.uniform(30, 110)
    warp = np.exp(-0.5 * distances**2) * (np.abs(hertz[:, None] - hertz) < 0.35 * hertz + 300)
    gains_db = np.interp(
        hertz,
        [100, 500, 1500, 3500, 5000, 8000],
        rng.normal(0, 4, 6) + rng.uniform(-10, 22) * np.linspace(0, 1, 6),
    )
    matrix = warp / warp.sum(axis=0) / widths[:, None] * widths * 10 ** (gains_db / 10)
    powers = bands.normalize(session.powers @ matrix.astype(np.float32))
    return session._replace(powers=powers * np.float32(10 ** -rng.exponential(0.3)))


def detector(sessions: Sequence[Session], rng: Generator) -> Network:
    """Runs cross from one recording to the next, as a recording may change its sound."""
    sessions = [*sessions, *(_altered(each, rng) for each in sessions[::2])]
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


def ubm(rows: Sequence[Floats], components: int, rng: Generator) -> Mixture:
    """From as many frames of each session."""
    sample = np.concatenate(
        [each[rng.permutation(len(each))[: UBM_FRAMES // len(rows) + 1]] for each in rows]
    )
    floor = 0.01 * sample.var(axis=0)
    found = mixture.start(sample, components, floor, int(rng.integers(2**32)))
    for _ in range(UBM_ITERATIONS):
        found = mixture.maximize(mixture.expect(found, sample)[0], floor)
    return Mixture(*(each.astype(np.float32) for each in (found.weights, found.means, found.variances)))


def subband(own: Range, sessions: Sequence[Session], rng: Generator) -> Subband:
    """The channels are the main directions in which one voice's sessions differ from each other."""
    rows = [own.features(bands.levels(each.powers), np.flatnonzero(each.speech)) for each in sessions]
    found = Subband(own, ubm(rows, subbands.COMPONENTS, rng), np.empty(0))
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
    cepstra = zip(*(envelopes.cepstra(each.powers[each.speech]) for each in sessions), strict=True)
    return replace(
        start,
        subbands=[subband(each, sessions, rng) for each in subbands.RANGES.values()],
        envelopes=[ubm(each, envelopes.COMPONENTS, rng) for each in cepstra],
    )


def trials(background: Background, groups: Sequence[Group]) -> list[Floats]:
    """For each test and each speaker of its group: the calibration's inputs, its cues, and the truth.

    That is 1 for the test's own speaker, and -1 in the places that a small group leaves empty.
    """
    found = []
    for _, enrolments, tests in groups:
        enrolments = [each for each in enrolments if each.speech.any()]
        speakers = background.enrolments(
            [background.statistics(*each[1:], enrol=True) for each in enrolments]
        )
        places = np.arange(GROUP) % len(enrolments)
        for voice, powers, speech in tests:
            truth = np.array([each.voice == voice for each in enrolments] + [-1] * (GROUP - len(enrolments)))
            if speech.any() and truth.max() > 0:
                inputs, cues = background.prepared(background.statistics(powers, speech)).cues(speakers)
                found.append([each[None] for each in (inputs[places], cues[places], truth)])
    return joined(found)


def joined(parts: Sequence[Sequence[Floats]]) -> list[Floats]:
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


def _errors(scores: Floats, truth: Floats, rng: Generator) -> Floats:
    """The gradient of two cross entropies: of each pair at equal priors, and of the choice among a group.

    The choice includes a stranger, who is right where the test's own speaker has been taken out.
    """
    is_own, is_other = truth > 0, truth == 0
    pairs = (special.expit(scores) - is_own) * (is_own + is_other / is_other.sum(axis=1, keepdims=True)) / 2
    is_there = is_other | (is_own & (rng.random((len(truth), 1)) > STRANGER_SHARE))
    choices = special.softmax(np.pad(np.where(is_there, scores, -np.inf), ((0, 0), (0, 1))), axis=1)[:, :-1]
    return np.asarray(PAIR_WEIGHT * pairs + choices - (is_own & is_there))


def calibration(inputs: Floats, cues: Floats, truth: Floats, rng: Generator) -> Network:
    """From `trials`. The cues are whitened for it, as they are much alike."""
    flat = cues.reshape(-1, model.CUES).astype(np.float64)
    values, vectors = np.linalg.eigh(flat.T @ flat / len(flat))
    whitener = (vectors / np.sqrt(values + WHITENING_FLOOR)).astype(np.float32)
    whitened = cues @ whitener
    start = Network.untrained(inputs[:, 0], (CALIBRATION_WIDTH, model.CUES), (1, 1), rng)

    def batch() -> Batch:
        tests = rng.integers(len(truth), size=128)

        def gradient(weights: Floats) -> Floats:
            scores = np.vecdot(weights.reshape(len(tests), GROUP, -1), own := whitened[tests])
            return (_errors(scores, truth[tests], rng)[..., None] * own).reshape(weights.shape) / len(tests)

        noise = INPUT_NOISE * start.spread * rng.standard_normal((len(tests), 1, inputs.shape[2]), np.float32)
        return (inputs[tests] + noise).reshape(-1, inputs.shape[2]), gradient

    found = start.trained(batch, CALIBRATION_STEPS, 1e-2)
    return replace(
        found,
        weights=[found.weights[0], found.weights[1] @ whitener.T],
        biases=[found.biases[0], whitener @ found.biases[1]],
    )
