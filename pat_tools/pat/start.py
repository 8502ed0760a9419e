"""Where training starts: a first track from an untrained tube, and tubes fitted along it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.learning import gaussians
from pat_tools.errors import InputError
from pat_tools.pat import em, excitation
from pat_tools.pat.description import Description
from pat_tools.pat.model import Model
from pat_tools.pat.settings import DEFAULT, Settings
from pat_tools.pat.take import PIECE, Take
from pat_tools.pat.tube import Tube

FRAMES_FROM_A_PIECE = 400
SAMPLE_FRAMES = 16_000
SETTLING_STEPS = 10
# The untrained tube: whitened spectra lie near LEVEL, and voiced ones carry a comb that fades upward.
LEVEL, DEPTH, FADING, SPREAD, NOISE = 0.75, 0.74, 0.2, 0.003, 0.04
# Without training to weigh them, only the clear low harmonics count, and a short window keeps edges sharp.
UNTRAINED = {"window": 280, "high_hz": 2200}


@dataclass(frozen=True)
class Sample:
    """Some evenly spaced frames of one piece, and all of its description if the model has a use for that."""

    spectra: Floats
    envelopes: Floats
    f0: Floats
    clusters: Indices  # as given, or -1
    description: Description | None

    @property
    def size(self) -> int:
        """In frames. A long description counts too, or a sample of long recordings would be large."""
        return max(len(self.f0), len(self.description.f0) // 6 if self.description else 0)


def untrained(settings: Settings) -> Model:
    """A whitened tube over the same pitches, written down rather than learnt."""
    grid = {name: getattr(settings, name) for name in ("lowest_midi", "highest_midi", "midi_step", "silence")}
    plain = DEFAULT.changed(grid | UNTRAINED)
    size = plain.coefficients + plain.aperiodic
    means = np.zeros((2, size))
    means[0, :2], means[:, plain.coefficients] = (DEPTH, FADING), LEVEL
    gains = np.linalg.norm(means, axis=1)
    covariances = np.tile(SPREAD * np.eye(size), (2, 1, 1))
    noise = np.full(len(excitation.frequencies(plain)), NOISE)
    return Model(
        plain, Tube(gains, np.full(2, SPREAD), means / gains[:, None], covariances, np.ones(2), noise)
    )


def samples(settings: Settings, take: Take) -> list[Sample]:
    assert take.f0 is not None
    found = []
    for seen in take.observe(settings, PIECE, 0):
        span, some = seen.piece.span, slice(None, None, -(-seen.piece.count // FRAMES_FROM_A_PIECE))
        clusters = np.full(seen.piece.count, -1) if take.clusters is None else take.clusters[span]
        spectra, envelopes, f0 = (rows[some].copy() for rows in (seen.spectra, seen.envelopes, take.f0[span]))
        # A copy, or the sample would keep the whole recording's in memory.
        description = deepcopy(take.description.part(span)) if settings.whiten else None
        found.append(Sample(spectra, envelopes, f0, clusters[some].copy(), description))
    return found


def first_tube(settings: Settings, sample: Sequence[Sample], seed: int) -> Tube:
    """Cluster a sample by its envelopes, unless its clusters are given, and fit each tube to its frames."""
    spectra, envelopes, f0, clusters = (
        np.concatenate([vars(each)[name] for each in sample])
        for name in ("spectra", "envelopes", "f0", "clusters")
    )
    rng, voiced, split = np.random.default_rng(seed), f0 > 0, settings.tubes[0]
    if settings.whiten:
        clusters = (~voiced).astype(np.intp)
    elif (clusters >= 0).any():
        clusters[voiced != (clusters < split)] = -1
    else:
        for members, first, count in (voiced, 0, split), (~voiced, split, settings.tubes[1]):
            if members.any() and count:
                clusters[members] = first + gaussians.k_means(envelopes[members], count, rng)
    rows = np.flatnonzero(clusters >= 0)
    if not len(rows):
        raise InputError("found no voiced frames, and there are no unvoiced clusters to train")
    pitches = np.where(voiced, excitation.nearest_pitch(settings, f0), settings.pitch_count)
    assignment = em.Assignment(rows, clusters[rows], pitches[rows], np.ones(len(rows)))
    model = Model(settings, _vague(settings, spectra, clusters))
    for _ in range(SETTLING_STEPS):
        model = replace(model, tube=em.maximize(model, em.accumulate(model, spectra, assignment, 0.0)))
    return model.tube


def _vague(settings: Settings, spectra: Floats, clusters: Indices) -> Tube:
    """Flat, broad tubes at each cluster's level. One that gets no frames stays so, and unused."""
    count, size = sum(settings.tubes), settings.coefficients + settings.aperiodic
    powers = np.square(spectra).mean(axis=1, dtype=np.float64) + em.TUBE_FLOOR
    power = np.full(count, powers.mean())
    for cluster in () if settings.whiten else np.unique(clusters[clusters >= 0]):
        power[cluster] = powers[clusters == cluster].mean()
    flat, covariance = np.tile(np.eye(size)[0], (count, 1)), power[:, None, None] * np.eye(size)
    return Tube(np.sqrt(power), power, flat, covariance, power, np.full(spectra.shape[1], 0.1))
