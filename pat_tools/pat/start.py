"""Where training starts: a first track from an untrained tube, and clusters from k-means."""

from dataclasses import replace

import numpy as np

from pat_tools.dsp import gaussians
from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError
from pat_tools.pat import em, excitation, tracking
from pat_tools.pat.model import Model
from pat_tools.pat.observation import BANDS
from pat_tools.pat.settings import DEFAULT, Settings
from pat_tools.pat.take import PIECE, Take
from pat_tools.pat.tube import Tube

FRAMES_FROM_A_PIECE = 400
SAMPLE_FRAMES = 16_000
SETTLING_STEPS = 10
# The untrained tube: whitened spectra lie near LEVEL, and voiced ones carry a comb that fades upward.
LEVEL, DEPTH, FADING, SPREAD, NOISE = 0.75, 0.74, 0.2, 0.003, 0.04
# Without training to weigh them, only the clear low harmonics count, and a short window keeps edges sharp.
UNTRAINED = {
    "window": 280,
    "high_hz": 2200,
    "voiced_clusters": 1,
    "unvoiced_clusters": 1,
    "shared_tube": False,
}


def untrained(settings: Settings) -> Model:
    """A whitened tube over the same pitches, written down rather than learnt."""
    grid = {name: getattr(settings, name) for name in ("lowest_midi", "highest_midi", "midi_step", "silence")}
    plain = DEFAULT.changed(grid | UNTRAINED)
    size = plain.coefficients + plain.aperiodic
    means = np.zeros((2, size))
    means[0, :2], means[:, plain.coefficients] = (DEPTH, FADING), LEVEL
    gains = np.linalg.norm(means, axis=1)
    covariances, noise = (
        np.tile(SPREAD * np.eye(size), (2, 1, 1)),
        np.full(len(excitation.frequencies(plain)), NOISE),
    )
    return Model(
        plain, Tube(gains, np.full(2, SPREAD), means / gains[:, None], covariances, np.ones(2), noise)
    )


def sample(settings: Settings, guide: Model, take: Take) -> list[tuple[Floats, ...]]:
    """For each piece, the spectra, envelopes and pitch of some evenly spaced frames."""
    f0 = tracking.with_first_track(guide, take).f0
    assert f0 is not None
    samples: list[tuple[Floats, ...]] = []
    for seen in take.observe(settings, PIECE, 0):
        some = slice(None, None, -(-seen.piece.count // FRAMES_FROM_A_PIECE))
        samples.append(
            tuple(rows[some].copy() for rows in (seen.spectra, seen.envelopes, f0[seen.piece.span]))
        )
    return samples


def first_model(settings: Settings, spectra: Floats, envelopes: Floats, f0: Floats, seed: int) -> Model:
    """Cluster a sample by its envelopes, and fit each cluster to its frames."""
    rng, voiced = np.random.default_rng(seed), f0 > 0
    clusters = np.full(len(f0), -1)
    kinds = (
        (voiced, 0, settings.voiced_clusters),
        (~voiced, settings.voiced_clusters, settings.unvoiced_clusters),
    )
    for members, first, count in kinds:
        if members.any() and count:
            clusters[members] = first + gaussians.k_means(envelopes[members], count, rng)
    rows = np.flatnonzero(clusters >= 0)
    if not len(rows):
        raise InputError("found no voiced frames, and there are no unvoiced clusters to train")
    pitches = np.where(voiced, excitation.nearest_pitch(settings, f0), settings.pitch_count)
    assignment = em.Assignment(rows, clusters[rows], pitches[rows], np.ones(len(rows)))
    model = _vague(settings, spectra, envelopes, clusters)
    for _ in range(SETTLING_STEPS):
        model = em.maximize(model, em.accumulate(model, spectra, envelopes, assignment, 0.0))
    return model


def _vague(settings: Settings, spectra: Floats, envelopes: Floats, clusters: Floats) -> Model:
    """Flat, broad tubes at each cluster's level. A cluster that gets no frames stays so, and unused."""
    count, size = sum(settings.tubes), settings.coefficients + settings.aperiodic
    powers = np.square(spectra).mean(axis=1, dtype=np.float64) + em.TUBE_FLOOR
    power = np.full(count, powers.mean())
    for cluster in () if settings.shared_tube else np.unique(clusters[clusters >= 0]):
        power[cluster] = powers[clusters == cluster].mean()
    flat, covariance = np.tile(np.eye(size)[0], (count, 1)), power[:, None, None] * np.eye(size)
    model = Model(
        settings, Tube(np.sqrt(power), power, flat, covariance, power, np.full(spectra.shape[1], 0.1))
    )
    if not settings.shared_tube:
        return model
    means = np.tile(envelopes.mean(axis=0), (settings.clusters, 1))
    return replace(
        model, envelopes=gaussians.Gaussians(means, np.tile(1e3 * np.eye(BANDS), (len(means), 1, 1)))
    )
